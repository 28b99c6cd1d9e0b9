//! The values of a home at rest.

use rustc_hash::FxHashMap;

use crate::samples::ComparedValues;
use crate::time::{HOUR, SunTimes};
use crate::{EntityId, Expr, Home, Kind, TriggerKind, Value};

impl Home {
    /// Gives every entity its value at rest: for a number, one at which the fewest triggers stand.
    pub fn settle(&mut self) {
        let mut mentions = ComparedValues::default();
        let mut tests: FxHashMap<EntityId, Vec<Expr>> = FxHashMap::default();
        for trigger in &self.triggers {
            mentions.add_cause(self, &trigger.cause);
            match &trigger.cause {
                TriggerKind::Becomes { test, watched } if watched.len() == 1 => {
                    tests.entry(watched[0]).or_default().push(test.clone())
                }
                TriggerKind::Change { entity, to, .. } => {
                    tests
                        .entry(*entity)
                        .or_default()
                        .extend(to.values().iter().map(|value| Expr::Entity(*entity).equals(value.clone())));
                }
                _ => {}
            }
        }
        self.code.iter().flat_map(|one| one.op.expressions()).for_each(|expr| mentions.add(self, expr));
        for entity in &self.entities {
            if let Kind::Derived(definition) = &entity.kind {
                mentions.add(self, definition);
            }
        }
        for id in self.entity_ids() {
            if self[id].idle_value == Value::Missing && !matches!(self[id].kind, Kind::Field(_) | Kind::Derived(_)) {
                let tests = tests.remove(&id).unwrap_or_default();
                let standing = |sample: &Value| {
                    let count =
                        tests.iter().filter(|test| test.evaluate(&mut |_: &Expr| sample.clone()).is_true()).count();
                    (sample.to_number().is_none() && !sample.is("other"), count)
                };
                self[id].idle_value =
                    mentions.get_samples(self, id).into_iter().min_by_key(standing).unwrap_or_default();
            }
        }
        for id in self.entity_ids() {
            self.rest_of(id);
        }
    }

    fn rest_of(&mut self, id: EntityId) -> Value {
        let definition = if let Kind::Derived(definition) = &self[id].kind { Some(definition.clone()) } else { None };
        // Taking it ends a circle of such entities.
        if let Some(definition) =
            definition.filter(|_| self[id].idle_value == Value::Missing).or(self[id].follows.take())
        {
            let value = definition.evaluate(&mut |leaf: &Expr| match *leaf {
                Expr::Entity(input) => self.rest_of(input),
                Expr::Past(moment) => Value::Bool(12 * HOUR >= SunTimes::DEFAULT.time_of(moment)),
                Expr::Clock(unit) => Value::Int(12 * HOUR / unit),
                _ => Value::Bool(true),
            });
            self[id].idle_value = self[id].shown(value);
        }
        self[id].idle_value.clone()
    }
}

impl crate::Entity {
    /// What a derived entity shows when its definition has this value.
    pub(crate) fn shown(&self, value: Value) -> Value {
        if value == Value::Error { Value::text("unavailable") } else { self.holding(value) }
    }
}
