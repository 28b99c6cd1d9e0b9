//! The few values of an entity that some expressions can tell apart.

use rustc_hash::FxHashMap;

use crate::{EntityId, Expr, Function, Home, Kind, TriggerId, TriggerKind, Value};

/// Stands for every text that no rule names.
const OTHER: &str = "other";

#[derive(Clone, Debug, Default)]
struct Mentioned {
    values: Vec<Value>,
    thresholds: Vec<f64>,
    is_number: bool,
}

/// What each entity is compared with.
#[derive(Clone, Debug, Default)]
pub(crate) struct ComparedValues {
    of: FxHashMap<EntityId, Mentioned>,
    /// The entities with a comparison that the samples may not cover, such as one with another entity.
    pub undersampled: Vec<EntityId>,
}

impl ComparedValues {
    pub fn new<'a>(
        home: &Home,
        triggers: &[TriggerId],
        expressions: impl Iterator<Item = &'a Expr>,
        observed: &'a [Expr],
    ) -> Self {
        let mut compared = Self::default();
        triggers.iter().for_each(|&trigger| compared.add_cause(home, &home[trigger].cause));
        expressions.chain(observed).for_each(|expr| compared.add(home, expr));
        compared
    }

    pub fn add_cause(&mut self, home: &Home, cause: &TriggerKind) {
        match cause {
            TriggerKind::Change { entity, from, to, .. } => {
                self.of.entry(*entity).or_default().values.extend([to.values(), from.values()].concat());
                if matches!(home[*entity].kind, Kind::Derived(_)) {
                    for value in [to.values(), from.values()].concat() {
                        self.compare(home, Function::Equal, &Expr::Entity(*entity), &[&value.into()]);
                    }
                }
            }
            _ => cause.get_tests().for_each(|test| self.add(home, test)),
        }
    }

    pub fn add(&mut self, home: &Home, expr: &Expr) {
        expr.visit(&mut |part| match part {
            Expr::Apply(function, operands) if function.compares() => {
                for (at, operand) in operands.iter().enumerate() {
                    let others: Vec<&Expr> = operands[..at].iter().chain(&operands[at + 1..]).collect();
                    self.compare(home, *function, operand, &others);
                }
            }
            Expr::Apply(Function::Float | Function::Int | Function::IsNumber | Function::Duration, operands) => {
                self.add_number(home, &operands[0])
            }
            Expr::Apply(Function::Affirms | Function::Bool, operands) => {
                self.compare(home, Function::Affirms, &operands[0], &[&"on".into()])
            }
            Expr::Apply(Function::IsText, operands) => {
                for one in sources(home, &operands[0]).into_iter().filter(|&one| !home[one].is_textual) {
                    self.of.entry(one).or_default().values.push(Value::text(OTHER));
                }
            }
            Expr::Apply(Function::TimeOfDay, operands) => {
                let times = Value::List(["00:00:00", "23:59:59"].map(Value::text).into());
                self.compare(home, Function::In, &operands[0], &[&times.into()]);
            }
            Expr::Apply(Function::Item, operands) => self.compare(home, Function::In, &operands[1], &[&operands[0]]),
            _ => {
                part.numeric_operands().iter().filter(|one| !one.is_number()).for_each(|one| self.add_number(home, one))
            }
        });
    }

    fn add_number(&mut self, home: &Home, expr: &Expr) {
        sources(home, expr).into_iter().for_each(|one| self.of.entry(one).or_default().is_number = true);
    }

    fn compare(&mut self, home: &Home, function: Function, side: &Expr, others: &[&Expr]) {
        let entities = sources(home, side);
        if entities.is_empty() {
            return;
        }
        let is_ordered =
            matches!(function, Function::Less | Function::LessOrEqual | Function::Within | Function::NumericState);
        let is_plain = is_direct(home, side, 0)
            && others.iter().all(|other| {
                other.constant().is_some_and(|value| function != Function::In || value.as_text().is_none())
            })
            && (matches!(function, Function::Equal | Function::In)
                || is_ordered
                    && !others.iter().any(|other| other.constant().is_some_and(|value| value.as_text().is_some())));
        let mut constants = Vec::new();
        for other in others {
            home.trace(other, &mut |part| match part {
                Expr::Constant(Value::List(items)) => constants.extend(items.iter().cloned()),
                Expr::Constant(Value::Map(entries)) => constants.extend(entries.iter().map(|(key, _)| key.clone())),
                Expr::Constant(value) if value.is_definite() && !(is_ordered && *value == Value::None) => {
                    constants.push(value.clone());
                }
                Expr::Entity(entity) if !is_ordered && home[*entity].values.len() <= 8 => {
                    constants.extend(home[*entity].values.iter().cloned());
                }
                _ => {}
            });
        }
        for entity in entities {
            let mentioned = self.of.entry(entity).or_default();
            if is_ordered {
                mentioned.thresholds.extend(constants.iter().filter_map(Value::to_number));
                mentioned.thresholds.extend((!is_plain).then_some(20.0));
            } else {
                mentioned.values.extend(constants.iter().cloned());
            }
            self.undersampled.extend((!is_plain && !home[entity].has_finite_domain).then_some(entity));
        }
    }

    pub fn get_samples(&self, home: &Home, id: EntityId) -> Vec<Value> {
        let (entity, nothing) = (&home[id], Mentioned::default());
        let mentioned = self.of.get(&id).unwrap_or(&nothing);
        let is_field = matches!(entity.kind, Kind::Field(_));
        let mut samples = Vec::from_iter((entity.idle_value != Value::Missing).then(|| entity.idle_value.clone()));
        if entity.has_finite_domain {
            samples.extend(entity.values.iter().cloned());
        } else {
            let is_named = |value: &&Value| {
                let is_absence = value.is("unavailable") || value.is("unknown") || **value == Value::Missing;
                !is_absence && (!entity.is_textual || value.as_text().is_some() || value.as_number().is_some())
            };
            samples.extend(mentioned.values.iter().filter(is_named).cloned());
            let is_number = mentioned.is_number || entity.bounds.is_some() || !mentioned.thresholds.is_empty();
            if is_number {
                samples.extend(mentioned.numbers(entity.bounds).into_iter().map(Value::number));
            } else if entity.values.is_empty() {
                samples.push(Value::text(OTHER));
            }
            samples.extend(entity.values.iter().take(2).cloned());
            if samples.iter().all(|sample| *sample == samples[0]) && !is_field {
                samples.push(Value::text("another"));
            }
        }
        let mut distinct: Vec<Value> = Vec::new();
        for sample in samples.into_iter().map(|sample| entity.holding(sample)) {
            if entity.has_finite_domain || !distinct.contains(&sample) {
                distinct.extend((distinct.first() != Some(&sample)).then_some(sample));
            }
        }
        distinct
    }
}

impl Mentioned {
    /// A round number below, between and above the thresholds.
    fn numbers(&self, bounds: Option<(f64, f64)>) -> Vec<f64> {
        let mut cuts = self.thresholds.clone();
        if cuts.is_empty() {
            cuts.extend(self.values.iter().filter_map(Value::to_number));
        }
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        let (low, high) = bounds.unwrap_or((f64::MIN, f64::MAX));
        let (Some(&first), Some(&last)) = (cuts.first(), cuts.last()) else {
            return [1f64, 5.0].into_iter().map(|number| number.clamp(low, high)).collect();
        };
        let margin = |cut: f64| (cut.abs() / 10.0).floor().max(1.0);
        let below = if first > 0.0 { (first - margin(first)).max(0.0) } else { first - margin(first) };
        let mut numbers = vec![below];
        for pair in cuts.windows(2) {
            let middle = pair[0].midpoint(pair[1]);
            numbers.push(if middle.floor() > pair[0] { middle.floor() } else { middle });
        }
        numbers.push(last + margin(last));
        numbers.extend(cuts.iter().filter(|&&cut| cut == 0.0));
        numbers.into_iter().map(|number| number.clamp(low, high)).collect()
    }
}

/// The entities whose values flow into the expression's, other than through a test.
fn sources(home: &Home, expr: &Expr) -> Vec<EntityId> {
    let (mut waiting, mut seen, mut entities) = (vec![expr], Vec::new(), Vec::new());
    while let Some(expr) = waiting.pop() {
        match expr {
            Expr::Entity(entity) | Expr::Before(entity) if !entities.contains(entity) => {
                entities.push(*entity);
                if let Kind::Derived(definition) = &home[*entity].kind {
                    waiting.push(definition);
                }
            }
            Expr::Local(slot) if !seen.contains(slot) => {
                seen.push(*slot);
                waiting.extend(&home.slots[slot.0 as usize]);
            }
            Expr::If(parts) => waiting.extend(&parts[1..]),
            _ if expr.is_boolean() => {}
            _ => waiting.extend(expr.operands()),
        }
    }
    entities
}

/// Whether the expression is just an entity's value, perhaps as a number.
fn is_direct(home: &Home, expr: &Expr, depth: usize) -> bool {
    match expr {
        Expr::Entity(entity) | Expr::Before(entity) if let Kind::Derived(definition) = &home[*entity].kind => {
            is_direct(home, definition, depth)
        }
        Expr::Entity(_) | Expr::Before(_) | Expr::Constant(_) => true,
        Expr::Local(slot) => depth < 4 && home.slots[slot.0 as usize].iter().all(|one| is_direct(home, one, depth + 1)),
        Expr::Apply(Function::Float | Function::Native, operands) => {
            operands.iter().all(|one| is_direct(home, one, depth))
        }
        _ => false,
    }
}
