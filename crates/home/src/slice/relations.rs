//! Comparisons of two entities. A proof keeps the class of their difference, which their own classes do not determine.

use super::partition::{MAX_MAGNITUDE, split_range};
use crate::{EntityId, Expr, Function, Home, Interval, Kind, Value};

/// Two entities that are compared with each other.
#[derive(Clone, Debug)]
pub(crate) struct Relation {
    /// The difference is the first minus the second.
    pub entities: [EntityId; 2],
    /// What the difference is compared with, in order.
    thresholds: Vec<f64>,
}

/// `entities[0] - entities[1] < threshold`, or `<=` unless `is_strict`, while both entities hold numbers.
struct Inequality {
    entities: [EntityId; 2],
    threshold: f64,
    is_strict: bool,
}

/// Adds `sign * expr` to a sum of signed entities and a constant. `None` if the expression is no such sum.
fn add_terms(expr: &Expr, sign: f64, terms: &mut Vec<(EntityId, f64)>, constant: &mut f64) -> Option<()> {
    match (expr, expr.operands()) {
        (Expr::Constant(value), _) => *constant += sign * value.as_number()?,
        (Expr::Apply(Function::Float | Function::Native, _), [Expr::Entity(entity), ..]) => terms.push((*entity, sign)),
        (Expr::Apply(Function::Float | Function::Native, _), [inner, ..]) => add_terms(inner, sign, terms, constant)?,
        (Expr::Apply(function @ (Function::Add | Function::Subtract), _), [a, b]) => {
            add_terms(a, sign, terms, constant)?;
            add_terms(b, if *function == Function::Add { sign } else { -sign }, terms, constant)?;
        }
        _ => return None,
    }
    Some(())
}

/// The pairs of operands that must be in order for the comparison to be true, and whether strictly.
fn list_ordered_operands(comparison: &Expr) -> Vec<([Expr; 2], bool)> {
    let to_number = |operand: &Expr| Expr::apply(Function::Float, [operand.clone()]);
    match (comparison, comparison.operands()) {
        (Expr::Apply(function @ (Function::Less | Function::LessOrEqual), _), [a, b]) => {
            vec![([a.clone(), b.clone()], *function == Function::Less)]
        }
        (Expr::Apply(Function::Within | Function::NumericState, _), [value, above, below]) => {
            [[above, value], [value, below]]
                .into_iter()
                .filter(|pair| pair.iter().all(|operand| operand.constant() != Some(&Value::None)))
                .map(|pair| (pair.map(to_number), true))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn to_inequality([lower, upper]: &[Expr; 2], is_strict: bool) -> Option<Inequality> {
    let (mut terms, mut constant) = (Vec::new(), 0.0);
    add_terms(lower, 1.0, &mut terms, &mut constant)?;
    add_terms(upper, -1.0, &mut terms, &mut constant)?;
    terms.sort_by(|a, b| b.1.total_cmp(&a.1));
    match terms[..] {
        [(first, 1.0), (second, -1.0)] if first != second => {
            Some(Inequality { entities: [first, second], threshold: 0.0 - constant, is_strict })
        }
        _ => None,
    }
}

impl Relation {
    /// Adds the relations of the comparisons in the expression.
    pub fn collect(home: &Home, expr: &Expr, relations: &mut Vec<Self>) {
        expr.visit(&mut |part| {
            for (operands, is_strict) in list_ordered_operands(part) {
                let Some(Inequality { entities, threshold, .. }) = to_inequality(&operands, is_strict) else {
                    continue;
                };
                if entities.iter().any(|&id| matches!(home[id].kind, Kind::Derived(_) | Kind::Field(_))) {
                    continue;
                }
                let (entities, threshold) = match entities {
                    [first, second] if first > second => ([second, first], 0.0 - threshold),
                    _ => (entities, threshold),
                };
                let index = relations.iter().position(|known| known.entities == entities).unwrap_or_else(|| {
                    relations.push(Self { entities, thresholds: Vec::new() });
                    relations.len() - 1
                });
                let thresholds = &mut relations[index].thresholds;
                thresholds.push(threshold);
                thresholds.sort_by(f64::total_cmp);
                thresholds.dedup();
            }
        });
    }

    /// The classes that the difference can be in, for these values of the entities. Empty if one is no number.
    pub fn list_differences(&self, values: &[Value; 2]) -> Vec<Interval> {
        let [Some(first), Some(second)] = values.each_ref().map(Value::to_interval) else { return Vec::new() };
        let mut classes = split_range([-2.0 * MAX_MAGNITUDE, 2.0 * MAX_MAGNITUDE], &self.thresholds);
        classes.retain(|class| class.intersects(first.combine(second, |a, b| a - b)));
        classes
    }
}

/// Decides a comparison by the classes of the differences, one for each relation. `evaluate` gives the value of a
/// part that is not about two entities.
pub(crate) fn decide_comparison(
    relations: &[Relation],
    differences: &[Option<Interval>],
    comparison: &Expr,
    mut evaluate: impl FnMut(&Expr) -> Value,
) -> Option<bool> {
    let parts = (!relations.is_empty()).then(|| list_ordered_operands(comparison)).filter(|parts| !parts.is_empty())?;
    let truths = parts.iter().map(|(operands, is_strict)| match to_inequality(operands, *is_strict) {
        Some(Inequality { entities: [first, second], threshold, is_strict }) => {
            let index = relations.iter().position(|one| one.entities == [first.min(second), first.max(second)])?;
            let sign = if first < second { 1.0 } else { -1.0 };
            (*differences.get(index)?)?.combine(sign.into(), |a, b| a * b).compare(threshold.into(), is_strict)
        }
        None => evaluate(&operands[0]).as_interval()?.compare(evaluate(&operands[1]).as_interval()?, *is_strict),
    });
    crate::abstract_value::conjoin(truths)
}
