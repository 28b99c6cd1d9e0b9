//! The kinds of number that the solvers work in. They never subtract, so rounding errors stay relative.

use dashu_int::ops::BitTest;
use dashu_ratio::RBig;
use kripke_model::Number;

/// A positive float is never let fall below this, so zero means zero.
pub const TINY: f64 = 1e-200;

/// More than all that raising numbers to [`TINY`] can add up to.
pub const NEGLIGIBLE: f64 = 1e-180;

/// With weights outside this range, a product with [`TINY`] could vanish.
const FLOAT_WEIGHTS: std::ops::Range<f64> = 1e-120..1e120;

pub trait Scalar: Clone + Send + Sync + 'static {
    const ZERO: Self;
    const ONE: Self;
    /// The greatest relative error of one operation.
    const ROUNDING: f64;

    fn plus(&self, other: &Self) -> Self;
    fn times(&self, other: &Self) -> Self;
    fn over(&self, other: &Self) -> Self;
    fn is_zero(&self) -> bool;

    /// What working with it costs, where a float costs one.
    fn cost(&self) -> usize {
        1
    }

    /// By halves, so that the error grows only with the logarithm of their number.
    fn sum(terms: &[Self]) -> Self {
        match terms {
            [] => Self::ZERO,
            [only] => only.clone(),
            _ => Self::sum(&terms[..terms.len() / 2]).plus(&Self::sum(&terms[terms.len() / 2..])),
        }
    }
}

/// How many roundings a term of a [sum](Scalar::sum) of so many goes through.
pub fn sum_depth(terms: usize) -> f64 {
    f64::from(terms.next_power_of_two().ilog2())
}

/// A scalar that answers are given in.
pub trait Arithmetic: Scalar + PartialOrd {
    /// One with the same digits that cannot overflow or vanish.
    type Wide: Scalar;

    /// `None` if it cannot stand for this weight.
    fn of(number: &Number) -> Option<Self>;
    fn from_float(value: f64) -> Self;
    fn to_number(&self) -> Number;
    fn widened(&self) -> Self::Wide;
    fn narrowed(wide: Self::Wide) -> Self;
    /// For a number that is known to be positive.
    fn raised(self) -> Self;
}

impl Scalar for f64 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
    // The excess covers errors of the second order, and the rounding of the bounds themselves.
    const ROUNDING: f64 = 0.51 * f64::EPSILON;

    #[inline]
    fn plus(&self, other: &Self) -> Self {
        self + other
    }

    #[inline]
    fn times(&self, other: &Self) -> Self {
        self * other
    }

    #[inline]
    fn over(&self, other: &Self) -> Self {
        self / other
    }

    #[inline]
    fn is_zero(&self) -> bool {
        *self == 0.0
    }
}

impl Arithmetic for f64 {
    type Wide = Wide;

    fn of(number: &Number) -> Option<Self> {
        Some(number.to_f64()).filter(|value| FLOAT_WEIGHTS.contains(value) || number.is_zero())
    }

    fn from_float(value: f64) -> Self {
        value
    }

    fn to_number(&self) -> Number {
        Number::rounded(*self)
    }

    fn widened(&self) -> Wide {
        Wide::new(*self, 0)
    }

    fn narrowed(wide: Wide) -> Self {
        (0..wide.scale.unsigned_abs().min(8))
            .fold(wide.digits, |value, _| if wide.scale < 0 { value / STRIDE } else { value * STRIDE })
    }

    #[inline]
    fn raised(self) -> Self {
        if self < TINY { TINY } else { self }
    }
}

impl Scalar for RBig {
    const ZERO: Self = RBig::ZERO;
    const ONE: Self = RBig::ONE;
    const ROUNDING: f64 = 0.0;

    fn plus(&self, other: &Self) -> Self {
        self + other
    }

    fn times(&self, other: &Self) -> Self {
        self * other
    }

    fn over(&self, other: &Self) -> Self {
        self / other
    }

    fn is_zero(&self) -> bool {
        RBig::is_zero(self)
    }

    fn cost(&self) -> usize {
        4 + (self.numerator().bit_len() + self.denominator().bit_len()) / 16
    }
}

impl Arithmetic for RBig {
    type Wide = Self;

    fn of(number: &Number) -> Option<Self> {
        number.as_exact().cloned()
    }

    fn from_float(value: f64) -> Self {
        Self::try_from(value).expect("it is finite")
    }

    fn to_number(&self) -> Number {
        Number::Exact(self.clone())
    }

    fn widened(&self) -> Self {
        self.clone()
    }

    fn narrowed(wide: Self) -> Self {
        wide
    }

    fn raised(self) -> Self {
        self
    }
}

/// Two to the 256th.
const STRIDE: f64 = f64::from_bits((1023 + 256) << 52);

/// A float that is not negative, times a power of [`STRIDE`].
#[derive(Clone, Copy, Debug)]
pub struct Wide {
    digits: f64,
    scale: i32,
}

impl Wide {
    #[inline]
    fn new(mut digits: f64, mut scale: i32) -> Self {
        if digits == 0.0 {
            return Self::ZERO;
        }
        while digits >= STRIDE && digits.is_finite() {
            (digits, scale) = (digits / STRIDE, scale + 1);
        }
        while digits < 1.0 / STRIDE {
            (digits, scale) = (digits * STRIDE, scale - 1);
        }
        Self { digits, scale }
    }
}

impl Scalar for Wide {
    const ZERO: Self = Self { digits: 0.0, scale: i32::MIN / 4 };
    const ONE: Self = Self { digits: 1.0, scale: 0 };
    const ROUNDING: f64 = f64::ROUNDING;

    #[inline]
    fn plus(&self, other: &Self) -> Self {
        let (large, small) = if self.scale >= other.scale { (self, other) } else { (other, self) };
        let shift =
            [1.0, 1.0 / STRIDE, 1.0 / STRIDE / STRIDE].get((large.scale - small.scale) as usize).unwrap_or(&0.0);
        Self::new(large.digits + small.digits * shift, large.scale)
    }

    #[inline]
    fn times(&self, other: &Self) -> Self {
        Self::new(self.digits * other.digits, self.scale + other.scale)
    }

    #[inline]
    fn over(&self, other: &Self) -> Self {
        Self::new(self.digits / other.digits, self.scale - other.scale)
    }

    fn is_zero(&self) -> bool {
        self.digits == 0.0
    }
}

/// A value whose logarithm is off by no more than the error. Such errors add up along a computation.
#[derive(Clone, Debug)]
pub struct Cell<S> {
    pub value: S,
    pub error: f64,
}

impl<S: Scalar> Cell<S> {
    pub const ZERO: Self = Self { value: S::ZERO, error: 0.0 };
    pub const ONE: Self = Self { value: S::ONE, error: 0.0 };
    /// Also stands for a value of which it is only known that it is not zero.
    pub const INFINITE: Self = Self { value: S::ONE, error: f64::INFINITY };

    pub fn is_zero(&self) -> bool {
        self.value.is_zero()
    }
}
