//! The conditions that can be written back into a user's file. They name entities, so they outlive a reading.

use kripke_source::Span;

use crate::time::{Millis, Moment};
use crate::{EntityId, Expr, Function, Home, Kind, Text, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Is(Text, Value),
    Above(Text, Value),
    Below(Text, Value),
    /// It has had the value for this long.
    Lasted(Text, Value, Millis),
    Past(Moment),
    /// A condition of the user's, as it stands there.
    Written(Span),
}

/// Negations stand only on tests.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Literal(Test, bool),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Test {
    pub fn entity(&self) -> Option<&Text> {
        match self {
            Self::Is(name, _) | Self::Above(name, _) | Self::Below(name, _) | Self::Lasted(name, ..) => Some(name),
            Self::Past(_) | Self::Written(_) => None,
        }
    }

    /// Its truth just after the entity has taken the value.
    fn given(&self, entity: &str, value: &Value) -> Option<bool> {
        match self {
            _ if self.entity().is_none_or(|own| **own != *entity) => None,
            Self::Is(_, wanted) => Some(wanted.equals(value)),
            Self::Above(_, limit) => Some(value.to_number()? > limit.to_number()?),
            Self::Below(_, limit) => Some(value.to_number()? < limit.to_number()?),
            _ => Some(false),
        }
    }
}

impl From<bool> for Condition {
    fn from(truth: bool) -> Self {
        if truth { Self::All(Vec::new()) } else { Self::Any(Vec::new()) }
    }
}

impl From<Test> for Condition {
    fn from(test: Test) -> Self {
        Self::Literal(test, true)
    }
}

impl Condition {
    pub fn is(entity: &str, value: impl Into<Value>) -> Self {
        Test::Is(entity.into(), value.into()).into()
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut kept: Vec<Self> = Vec::new();
        for part in parts.into_iter().flat_map(Self::conjuncts) {
            let excludes = |known: &Self| match known {
                Self::Literal(Test::Is(entity, value), true) => part.given(entity, value).truth() == Some(false),
                _ => *known == part.negated(),
            };
            if part.truth() == Some(false) || kept.iter().any(excludes) {
                return false.into();
            }
            kept.extend((!kept.contains(&part)).then_some(part));
        }
        if kept.len() == 1 { kept.remove(0) } else { Self::All(kept) }
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::all(parts.into_iter().map(|part| part.negated())).negated()
    }

    pub fn conjuncts(self) -> Vec<Self> {
        if let Self::All(parts) = self { parts } else { vec![self] }
    }

    pub fn truth(&self) -> Option<bool> {
        matches!(self, Self::All(parts) | Self::Any(parts) if parts.is_empty()).then_some(matches!(self, Self::All(_)))
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Literal(test, holds) => Self::Literal(test.clone(), !holds),
            Self::All(parts) => Self::Any(parts.iter().map(Self::negated).collect()),
            Self::Any(parts) => Self::All(parts.iter().map(Self::negated).collect()),
        }
    }

    /// With each literal replaced.
    pub fn mapped(&self, change: &impl Fn(&Test, bool) -> Self) -> Self {
        match self {
            Self::Literal(test, holds) => change(test, *holds),
            Self::All(parts) => Self::all(parts.iter().map(|part| part.mapped(change))),
            Self::Any(parts) => Self::any(parts.iter().map(|part| part.mapped(change))),
        }
    }

    /// What is left of it just after the entity has taken the value.
    pub fn given(&self, entity: &str, value: &Value) -> Self {
        self.mapped(&|test, holds| match test.given(entity, value) {
            Some(truth) => (truth == holds).into(),
            None => Self::Literal(test.clone(), holds),
        })
    }

    pub fn literals(&self) -> Vec<(&Test, bool)> {
        match self {
            Self::Literal(test, holds) => vec![(test, *holds)],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::literals).collect(),
        }
    }

    /// `is off` for `is not on`, which also rules out a device that is moving or unavailable.
    pub fn affirmed(&self, home: &Home) -> Self {
        self.mapped(&|test, holds| match (test, test.entity().and_then(|name| home.entity_named(name))) {
            (Test::Is(name, value), Some(id))
                if !holds
                    && home[id].has_finite_domain
                    && (home[id].values.len() == 2 || home[id].travel.is_some()) =>
            {
                let others = home[id].values.iter().filter(|other| *other != value);
                Self::any(others.map(|other| Self::is(name, other.clone())))
            }
            _ => Self::Literal(test.clone(), holds),
        })
    }

    /// `None` if the expression says more than a condition can.
    pub fn of(home: &Home, expr: &Expr) -> Option<Self> {
        let name = |expr: &Expr| {
            let is_nameable = |id: &&EntityId| {
                home[**id].owner.is_none() && !matches!(home[**id].kind, Kind::Field(_) | Kind::Calendar(_))
            };
            let inner = if let Expr::Apply(Function::Float, operands) = expr { &operands[0] } else { expr };
            let Expr::Entity(id) = inner else { return None };
            Some(id).filter(is_nameable).map(|&id| home[id].name.clone())
        };
        let each = |parts: &[Expr]| parts.iter().map(|part| Self::of(home, part)).collect::<Option<Vec<_>>>();
        let number = |expr: &Expr| expr.constant().filter(|value| value.as_number().is_some()).cloned();
        let less = |a: &Expr, b: &Expr| match (number(a), number(b)) {
            (Some(limit), _) => Some(Self::from(Test::Above(name(b)?, limit))),
            (_, limit) => Some(Test::Below(name(a)?, limit?).into()),
        };
        Some(match (expr, expr.operands()) {
            (Expr::Constant(_), _) => expr.truth()?.into(),
            (Expr::Past(moment), _) => Test::Past(*moment).into(),
            (Expr::Not(inner), _) => Self::of(home, inner)?.negated(),
            (Expr::And(_), [test, Expr::Settled(_, time)]) => match Self::of(home, test)? {
                Self::Literal(Test::Is(name, value), true) => Test::Lasted(name, value, *time).into(),
                _ => return None,
            },
            (Expr::And(_), parts) => Self::all(each(parts)?),
            (Expr::Or(_), parts) => Self::any(each(parts)?),
            (Expr::Apply(Function::Equal, _), [a @ Expr::Entity(_), Expr::Constant(value)]) => {
                Self::is(&name(a)?, value.clone())
            }
            (Expr::Apply(Function::In, _), [a @ Expr::Entity(_), Expr::Constant(Value::List(values))]) => {
                let name = name(a)?;
                Self::any(values.iter().map(|value| Self::is(&name, value.clone())))
            }
            (Expr::Apply(Function::Less, _), [a, b]) => less(a, b)?,
            (Expr::Apply(Function::LessOrEqual, _), [a, b]) => less(b, a)?.negated(),
            (Expr::Apply(Function::Within | Function::NumericState, _), [now, above, below]) => {
                let side =
                    |limit: &Expr, a, b| if *limit == Value::None.into() { Some(true.into()) } else { less(a, b) };
                Self::all([side(above, above, now)?, side(below, now, below)?])
            }
            _ => return None,
        })
    }

    /// `None` if the home lacks one of its entities, or it has a condition of the user's.
    pub fn expression(&self, home: &Home) -> Option<Expr> {
        let each = |parts: &[Self]| parts.iter().map(|part| part.expression(home)).collect::<Option<Vec<_>>>();
        let (test, holds) = match self {
            Self::All(parts) => return each(parts).map(Expr::all),
            Self::Any(parts) => return each(parts).map(Expr::any),
            Self::Literal(test, holds) => (test, *holds),
        };
        let entity = test.entity().and_then(|name| home.entity_named(name));
        let within = |limits: [&Value; 2]| {
            Some(Expr::apply(
                Function::Within,
                [Expr::Entity(entity?)].into_iter().chain(limits.map(|limit| limit.clone().into())),
            ))
        };
        let expr = match test {
            Test::Is(_, value) => Expr::Entity(entity?).equals(value.clone()),
            Test::Lasted(_, value, time) => {
                Expr::all([Expr::Entity(entity?).equals(value.clone()), Expr::Settled(entity?, *time)])
            }
            Test::Above(_, limit) => within([limit, &Value::None])?,
            Test::Below(_, limit) => within([&Value::None, limit])?,
            Test::Past(moment) => Expr::Past(*moment),
            Test::Written(_) => return None,
        };
        Some(if holds { expr } else { expr.negated() })
    }

    /// In the words of the rules language. `written` gives those for a condition of the user's.
    pub fn spoken(&self, written: &impl Fn(Span) -> String) -> String {
        let listed = |parts: &[Self], word: &str| {
            let part = |part: &Self| match part {
                Self::Literal(..) => part.spoken(written),
                _ => format!("({})", part.spoken(written)),
            };
            parts.iter().map(part).collect::<Vec<_>>().join(word)
        };
        match self {
            _ if let Some(truth) = self.truth() => truth.to_string(),
            Self::All(parts) => listed(parts, " and "),
            Self::Any(parts) => listed(parts, " or "),
            Self::Literal(test, holds) => match (test, if *holds { "" } else { "not " }) {
                (Test::Is(name, value), not) => format!("{name} is {not}{}", value.as_word()),
                (Test::Above(name, limit), _) => {
                    format!("{name} is {} {limit}", if *holds { "above" } else { "at most" })
                }
                (Test::Below(name, limit), _) => {
                    format!("{name} is {} {limit}", if *holds { "below" } else { "at least" })
                }
                (Test::Lasted(name, value, time), not) => {
                    format!("{not}{name} has been {} for {}", value.as_word(), crate::time::spoken(*time))
                }
                (Test::Past(moment), _) => format!("it is {} {moment}", if *holds { "after" } else { "before" }),
                (Test::Written(span), not) => format!("{not}({})", written(*span)),
            },
        }
    }
}

impl Value {
    /// In quotes, unless it is one word or a number.
    pub fn as_word(&self) -> String {
        let (text, is_letter) = (self.to_string(), |one: char| one.is_alphabetic() || one == '_');
        let is_word = text.starts_with(is_letter) && text.chars().all(|one| is_letter(one) || one.is_numeric());
        if is_word && text != "not" || self.as_number().is_some() { text } else { format!("\"{text}\"") }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl std::fmt::Display for Moment {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Clock(time) => out.write_str(&crate::time::on_the_clock(*time)),
            Self::Sunrise(_) => out.write_str("sunrise"),
            Self::Sunset(_) => out.write_str("sunset"),
        }
    }
}
