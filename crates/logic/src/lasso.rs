//! The truth of a formula on one run, straight from the definitions. It checks what the automata find.

use Value::{False, Open, True};

use crate::ctl::Claim;
use crate::{Formula, Infix, Prefix};

/// In this order, so that `and` is the least of two and `or` the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    False,
    Open,
    True,
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        if value { True } else { False }
    }
}

impl std::ops::Not for Value {
    type Output = Self;

    fn not(self) -> Self {
        [True, Open, False][self as usize]
    }
}

/// Whether `formula` holds on the run that goes through positions `0..length` and then repeats `loop_start..length`.
///
/// # Panics
/// If the loop is empty.
pub fn holds_on_lasso<A: PartialEq>(
    formula: &Formula<A>,
    length: usize,
    loop_start: usize,
    truth: &impl Fn(&A, usize) -> bool,
) -> bool {
    truth_along(formula, length, Some(loop_start), truth, &[])[0] == Some(true)
}

/// The truth at each position, and for a loop then at those of its later turns. It is `None` where it depends on how a
/// run with no loop goes on, or on other runs. `known` gives the truth of some parts at some positions.
pub fn truth_along<A: PartialEq>(
    formula: &Formula<A>,
    length: usize,
    loop_start: Option<usize>,
    truth: &impl Fn(&A, usize) -> bool,
    known: &[(usize, Claim<'_, A>)],
) -> Vec<Option<bool>> {
    let period = loop_start.map_or(0, |start| length - start);
    // Each nested past operator may need one more turn of the loop to settle.
    let unrolled = length + period * past_depth(formula);
    let original = |at: usize| if at < length { at } else { length - period + (at - length) % period };
    let run = Run { length: unrolled, loop_start: loop_start.map(|_| unrolled - period), known };
    let values = run.values(formula, &|atom, at| truth(atom, original(at)));
    values.into_iter().map(|value| (value != Open).then_some(value == True)).collect()
}

fn past_depth<A>(formula: &Formula<A>) -> usize {
    match formula {
        Formula::Atom(_) => 0,
        Formula::Prefix(operator, operand) => {
            let past =
                matches!(operator, Prefix::Previous | Prefix::WeakPrevious | Prefix::Once | Prefix::Historically);
            past_depth(operand) + usize::from(past)
        }
        Formula::Infix(operator, left, right) => {
            past_depth(left).max(past_depth(right)) + usize::from(matches!(operator, Infix::Since | Infix::Triggered))
        }
    }
}

struct Run<'a, A> {
    length: usize,
    loop_start: Option<usize>,
    known: &'a [(usize, Claim<'a, A>)],
}

impl<A: PartialEq> Run<'_, A> {
    fn values(&self, formula: &Formula<A>, truth: &dyn Fn(&A, usize) -> bool) -> Vec<Value> {
        let mut values = match formula {
            Formula::Atom(atom) => self.each(|at| truth(atom, at).into()),
            Formula::Prefix(operator, operand) => {
                let a = self.values(operand, truth);
                match operator {
                    Prefix::Not => self.each(|at| !a[at]),
                    Prefix::Next => {
                        self.each(|at| *a.get(at + 1).or(self.loop_start.map(|start| &a[start])).unwrap_or(&Open))
                    }
                    Prefix::Eventually => self.backwards(False, |at, later| a[at].max(later)),
                    Prefix::Always => self.backwards(True, |at, later| a[at].min(later)),
                    Prefix::Previous => self.each(|at| if at == 0 { False } else { a[at - 1] }),
                    Prefix::WeakPrevious => self.each(|at| if at == 0 { True } else { a[at - 1] }),
                    Prefix::Once => self.forwards(False, |at, earlier| a[at].max(earlier)),
                    Prefix::Historically => self.forwards(True, |at, earlier| a[at].min(earlier)),
                    // One run can refute the one, and bear out the other.
                    Prefix::OnAllPaths => self.each(|at| a[at].min(Open)),
                    Prefix::OnSomePath => self.each(|at| a[at].max(Open)),
                }
            }
            Formula::Infix(operator, left, right) => {
                let (a, b) = (self.values(left, truth), self.values(right, truth));
                match operator {
                    Infix::And => self.each(|at| a[at].min(b[at])),
                    Infix::Or => self.each(|at| a[at].max(b[at])),
                    Infix::Implies => self.each(|at| (!a[at]).max(b[at])),
                    Infix::Equivalent => self.each(|at| a[at].min(b[at]).max(!a[at].max(b[at]))),
                    Infix::Until => self.backwards(False, |at, later| b[at].max(a[at].min(later))),
                    Infix::WeakUntil => self.backwards(True, |at, later| b[at].max(a[at].min(later))),
                    Infix::Release => self.backwards(True, |at, later| b[at].min(a[at].max(later))),
                    Infix::Since => self.forwards(False, |at, earlier| b[at].max(a[at].min(earlier))),
                    Infix::Triggered => self.forwards(True, |at, earlier| b[at].min(a[at].max(earlier))),
                }
            }
        };
        for &(at, (_, value)) in self.known.iter().filter(|(_, (part, _))| *part == formula) {
            values.get_mut(at).into_iter().for_each(|own| *own = value.into());
        }
        values
    }

    fn each(&self, value: impl FnMut(usize) -> Value) -> Vec<Value> {
        (0..self.length).map(value).collect()
    }

    fn forwards(&self, mut carried: Value, rule: impl Fn(usize, Value) -> Value) -> Vec<Value> {
        self.each(|at| {
            carried = rule(at, carried);
            carried
        })
    }

    /// The least (`False`) or greatest (`True`) fixed point. One extra turn settles the loop's first position.
    fn backwards(&self, extreme: Value, rule: impl Fn(usize, Value) -> Value) -> Vec<Value> {
        let (mut values, mut carried) = (vec![Open; self.length], self.loop_start.map_or(Open, |_| extreme));
        for at in (self.loop_start.unwrap_or(self.length)..self.length).rev().chain((0..self.length).rev()) {
            carried = rule(at, carried);
            values[at] = carried;
        }
        values
    }
}
