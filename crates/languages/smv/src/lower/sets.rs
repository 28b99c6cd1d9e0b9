//! Sets: membership, and choosing a member.

use std::rc::Rc;

use kripke_model::{ExprId, Model, Operator, Range};
use rustc_hash::FxHashMap;

use super::value::Value;
use super::variables::Domain;

pub enum Set {
    One(Value),
    Range(Range),
    Union(Vec<Rc<Set>>, Tally),
    If(ExprId, Rc<Set>, Rc<Set>, Tally),
    /// A single value or range that belongs to the union around it only where the condition holds.
    Where(ExprId, Rc<Set>),
}

/// Of the single values and ranges under a set.
#[derive(Clone, Copy)]
pub struct Tally {
    /// As often as a walk meets them.
    visits: usize,
    /// At least this many are different.
    distinct: usize,
}

/// Fewer repeats than this are not worth removing.
const FEW_REPEATS: usize = 64;

/// A range of more integers than this is compared with another set only if that is a range too.
const LONGEST_LISTED: u64 = 1 << 16;

impl Set {
    /// A single value stands for the set of just that.
    pub fn of(value: &Value) -> Rc<Self> {
        if let Value::Set(set, _) = value { set.clone() } else { Rc::new(Self::One(value.clone())) }
    }

    pub fn union(model: &mut Model, parts: Vec<Rc<Self>>) -> Rc<Self> {
        let tally = Self::tally_of(&parts);
        Rc::new(Self::Union(parts, tally)).compacted(model)
    }

    pub fn choice(model: &mut Model, test: ExprId, then: Rc<Self>, otherwise: Rc<Self>) -> Rc<Self> {
        let tally = Self::tally_of([&then, &otherwise]);
        Rc::new(Self::If(test, then, otherwise, tally)).compacted(model)
    }

    fn tally_of<'s>(parts: impl IntoIterator<Item = &'s Rc<Self>>) -> Tally {
        parts.into_iter().fold(Tally { visits: 0, distinct: 1 }, |all, part| match **part {
            Self::Union(_, own) | Self::If(.., own) => {
                Tally { visits: all.visits + own.visits, distinct: all.distinct.max(own.distinct) }
            }
            _ => Tally { visits: all.visits + 1, ..all },
        })
    }

    /// Sets are walked as trees, so one that uses another twice must not double at each level. Where the same leaves
    /// come up too often, it becomes one union with each leaf once.
    fn compacted(mut self: Rc<Self>, model: &mut Model) -> Rc<Self> {
        let Tally { visits, distinct } = Self::tally_of([&self]);
        if visits < 2 * distinct + FEW_REPEATS {
            return self;
        }
        let (mut leaves, mut places) = (Vec::<(&Rc<Self>, Vec<ExprId>)>::new(), FxHashMap::default());
        let mut waiting = vec![(&self, ExprId::TRUE)];
        while let Some((set, guard)) = waiting.pop() {
            match &**set {
                Self::Union(parts, _) => waiting.extend(parts.iter().rev().map(|part| (part, guard))),
                Self::If(test, a, b, _) => {
                    let otherwise = model.not(*test);
                    waiting.extend([(b, model.and(guard, otherwise)), (a, model.and(guard, *test))]);
                }
                Self::Where(test, leaf) => waiting.push((leaf, model.and(guard, *test))),
                Self::One(_) | Self::Range(_) => {
                    let place = *places.entry(Rc::as_ptr(set)).or_insert(leaves.len());
                    leaves.extend((place == leaves.len()).then(|| (set, Vec::new())));
                    leaves[place].1.push(guard);
                }
            }
        }
        let distinct = leaves.len();
        if 2 * visits > 3 * distinct {
            let guarded = |(leaf, guards): (&Rc<Self>, Vec<_>)| Rc::new(Self::Where(model.any(&guards), leaf.clone()));
            return Rc::new(Self::Union(
                leaves.into_iter().map(guarded).collect(),
                Tally { visits: distinct, distinct },
            ));
        }
        if let Some(Self::Union(_, tally) | Self::If(.., tally)) = Rc::get_mut(&mut self) {
            tally.distinct = distinct;
        }
        self
    }

    pub fn map(&self, convert: &mut dyn FnMut(ExprId) -> ExprId) -> Self {
        match self {
            Self::One(value) => Self::One(value.map(convert)),
            Self::Range(range) => Self::Range(*range),
            Self::Union(parts, tally) => {
                Self::Union(parts.iter().map(|part| Rc::new(part.map(convert))).collect(), *tally)
            }
            Self::If(test, a, b, tally) => {
                Self::If(convert(*test), Rc::new(a.map(convert)), Rc::new(b.map(convert)), *tally)
            }
            Self::Where(test, leaf) => Self::Where(convert(*test), Rc::new(leaf.map(convert))),
        }
    }

    /// Combines what `test` says of the single values and ranges: with `all` of all, and otherwise of any.
    fn ask(&self, model: &mut Model, all: bool, test: &impl Fn(&mut Model, &Self) -> Option<ExprId>) -> Option<ExprId> {
        match self {
            Self::Union(parts, _) => {
                let answers: Vec<ExprId> =
                    parts.iter().map(|part| part.ask(model, all, test)).collect::<Option<_>>()?;
                Some(if all { model.all(&answers) } else { model.any(&answers) })
            }
            Self::If(condition, a, b, _) => {
                let (a, b) = (a.ask(model, all, test)?, b.ask(model, all, test)?);
                Some(model.choice(*condition, a, b))
            }
            Self::Where(condition, leaf) => {
                let (answer, absent) = (test(model, leaf)?, model.constant(all.into()));
                Some(model.choice(*condition, answer, absent))
            }
            leaf => test(model, leaf),
        }
    }

    pub fn contains(&self, model: &mut Model, value: &Value) -> Option<ExprId> {
        self.ask(model, false, &|model, leaf| match (leaf, value.parts()) {
            (Self::One(member), _) => Value::equal(model, value, member),
            (Self::Range(range), Some((is_symbol, _, Some(number)))) => {
                let inside = within(model, number, *range);
                Some(model.choice(is_symbol, ExprId::FALSE, inside))
            }
            _ => Some(ExprId::FALSE),
        })
    }

    /// `None` if that would take too long to say.
    pub fn is_subset(&self, model: &mut Model, other: &Self) -> Option<ExprId> {
        self.ask(model, true, &|model, leaf| match (leaf, other) {
            (Self::One(value), _) => other.contains(model, value),
            (Self::Range(inner), Self::Range(outer)) => Some(model.constant(outer.covers(*inner).into())),
            (Self::Range(range), _) if range.high.abs_diff(range.low) < LONGEST_LISTED => {
                let members = (range.low..=range.high).map(|number| {
                    let number = Value::Integer(model.constant(number));
                    other.contains(model, &number)
                });
                members.collect::<Option<Vec<_>>>().map(|members| model.all(&members))
            }
            _ => None,
        })
    }

    /// Whether the domain has every member.
    pub fn fits(&self, model: &mut Model, domain: &Domain) -> ExprId {
        let fits = |model: &mut Model, leaf: &Self| match leaf {
            Self::One(value) => Some(domain.has(model, value)),
            Self::Range(range) => Some(model.constant(domain.first_missing(*range).is_none().into())),
            _ => None,
        };
        self.ask(model, true, &fits).expect("only values and ranges are asked")
    }

    /// The number of members, with repeats.
    pub fn size(&self, model: &mut Model) -> ExprId {
        match self {
            Self::One(_) => ExprId::ONE,
            Self::Range(range) => model.constant(range.high - range.low + 1),
            Self::Union(parts, _) => parts.iter().fold(ExprId::ZERO, |sum, part| {
                let size = part.size(model);
                model.binary(Operator::Add, sum, size)
            }),
            Self::If(test, a, b, _) => {
                let (a, b) = (a.size(model), b.size(model));
                model.choice(*test, a, b)
            }
            Self::Where(test, leaf) => {
                let size = leaf.size(model);
                model.choice(*test, size, ExprId::ZERO)
            }
        }
    }

    /// The code of the member at a position, which must be less than the size.
    pub fn member(&self, model: &mut Model, domain: &Domain, position: ExprId) -> ExprId {
        match self {
            Self::One(value) => domain.encode(model, value),
            Self::Range(range) => {
                let number = Value::Integer(model.with_constant(Operator::Add, position, range.low));
                domain.encode(model, &number)
            }
            Self::Union(parts, _) => {
                let (mut cases, mut start) = (Vec::new(), ExprId::ZERO);
                for part in parts {
                    let (own, size) = (model.binary(Operator::Subtract, position, start), part.size(model));
                    start = model.binary(Operator::Add, start, size);
                    cases.push((model.binary(Operator::Less, position, start), part.member(model, domain, own)));
                }
                let (_, last) = cases.pop().expect("a set is never empty");
                model.first_of(&cases, last)
            }
            Self::If(test, a, b, _) => {
                let (a, b) = (a.member(model, domain, position), b.member(model, domain, position));
                model.choice(*test, a, b)
            }
            Self::Where(_, leaf) => leaf.member(model, domain, position),
        }
    }

    /// The members' codes, if they are always the same and leave no gap.
    pub fn as_range(&self, model: &mut Model, domain: &Domain) -> Option<Range> {
        let mut code = |value: &Value| {
            let code = domain.encode(model, value);
            model.as_constant(code)
        };
        match self {
            Self::One(value) => code(value).map(Range::only),
            Self::Range(range) => matches!(domain, Domain::Range(_)).then_some(*range),
            Self::Union(parts, _) => {
                let mut ranges: Vec<Range> =
                    parts.iter().map(|part| part.as_range(model, domain)).collect::<Option<_>>()?;
                ranges.sort_by_key(|range| range.low);
                ranges.iter().try_fold(ranges[0], |all, &next| (next.low <= all.high + 1).then(|| all.join(next)))
            }
            Self::If(..) | Self::Where(..) => None,
        }
    }
}

pub fn within(model: &mut Model, number: ExprId, range: Range) -> ExprId {
    if let Some(only) = range.single() {
        return model.with_constant(Operator::Equal, number, only);
    }
    let low = model.constant(range.low);
    let (above, below) =
        (model.binary(Operator::AtMost, low, number), model.with_constant(Operator::AtMost, number, range.high));
    model.and(above, below)
}
