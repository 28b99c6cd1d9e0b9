//! Attributes and items of objects, including the data of triggers and waits.

use kripke_home::{Expr, Function, Types, Value};

use super::Symbol;
use crate::Lowering;

const STATE_KEYS: [&str; 2] = ["from_state", "to_state"];

/// Whether a path into a trigger's data leads to a mapping, unless it is undefined.
pub(super) fn is_mapping_path(path: &[String]) -> bool {
    match &Vec::from_iter(path.iter().map(String::as_str))[..] {
        [] | ["event", "data"] | ["payload_json" | "json" | "data" | "query" | "slots"] => true,
        [state, "attributes"] => STATE_KEYS.contains(state),
        _ => false,
    }
}

impl Lowering<'_, '_> {
    /// Jinja's `object.name`, for which a Python attribute takes precedence over an item.
    pub(super) fn get_attribute(&mut self, object: Symbol, name: &str) -> Symbol {
        if name.starts_with("__") || Types::MAP.has_attribute(name) && self.infer_types(&object).intersects(Types::MAP)
        {
            return self.give_up(Types::ANY, &format!("`{name}` as a value"));
        }
        self.get_item(object, name.into())
    }

    pub(super) fn get_item(&mut self, object: Symbol, key: Symbol) -> Symbol {
        let key = self.resolve_trigger(&key);
        self.map_choices(object, &mut |this, object| {
            this.map_choices(key.clone(), &mut |this, key| this.get_item_of_alternative(&object, key))
        })
    }

    fn get_item_of_alternative(&mut self, object: &Symbol, key: Symbol) -> Symbol {
        let index = key.constant().and_then(Value::as_integer);
        match (object, key.text()) {
            (Symbol::Map(_), Some(name)) if let Some(value) = object.entry(name) => value.clone(),
            (Symbol::Map(_), Some(name)) if !Types::MAP.has_attribute(name) => Value::Missing.into(),
            (Symbol::Map(entries), None) if key.constant().is_none() => {
                entries.iter().fold(Value::Missing.into(), |otherwise, (name, value)| {
                    let is_key = self.test_equal(&key, &name.as_str().into());
                    self.either(&is_key, value.clone(), otherwise)
                })
            }
            (Symbol::Namespace(index), Some(name)) => {
                let fields = self.templates.renderer.namespaces.get(*index).map_or(&[][..], Vec::as_slice);
                fields.iter().find(|(known, _)| known == name).map_or(Value::Missing.into(), |(_, value)| value.clone())
            }
            (Symbol::List(_) | Symbol::Repeated(_), _) if let Some(index) = index => self.get_by_index(object, index),
            (Symbol::Sequence(kind, list), _) if kind.is_indexable() => self.get_item_of_alternative(list, key),
            (Symbol::Trigger(is_of_wait, path), Some(step)) => self.extend_trigger_path(*is_of_wait, path, step),
            (Symbol::Wait, Some("trigger")) if self.scope.has_unlisted_wait => {
                Symbol::unknown("an earlier wait's trigger")
            }
            (Symbol::Wait, Some("trigger")) => Symbol::Trigger(true, Vec::new()),
            (Symbol::Wait, Some("completed")) if let Some(slot) = self.scope.completed => Expr::Local(slot).into(),
            (Symbol::Wait, Some("remaining")) => Symbol::opaque(Types::FLOAT | Types::NONE, "`wait.remaining`"),
            (Symbol::States | Symbol::Domain(_) | Symbol::Attributes(_), None)
                if key.constant().is_none()
                    && let Ok(result) =
                        self.map_values(&key, |this, key| this.get_item(object.clone(), key.clone().into())) =>
            {
                result
            }
            (Symbol::Domain(_), None) if let Some(index) = index => {
                self.get_item(object.clone(), index.to_string().as_str().into())
            }
            (_, Some(name)) if let Some(result) = self.get_state_member(object, name) => result,
            (_, Some(name)) if let Some(result) = self.get_time_member(object, name) => result,
            _ => match self.apply(Function::Item, &[object.clone(), key.clone()]) {
                Symbol::Opaque(_, reason) if self.infer_types(object) == Types::TEXT && key.text().is_none() => {
                    Symbol::Opaque(Types::TEXT | Types::UNDEFINED, reason)
                }
                result => result,
            },
        }
    }

    /// A negative `index` counts from the end.
    pub(super) fn get_by_index(&mut self, list: &Symbol, index: i64) -> Symbol {
        let Some(mut items) = list.items() else {
            let types = self.infer_item_types(list) | Types::UNDEFINED;
            return Symbol::opaque(types, &self.find_unknown_reason(std::slice::from_ref(list), "a list's item"));
        };
        if index < 0 {
            items.reverse();
        }
        let offset = if index < 0 { -(index + 1) } else { index } as usize;
        if items.iter().take(offset).any(|(guard, _)| guard.truth() != Some(true)) {
            return self.apply(Function::Item, &[list.clone(), index.into()]);
        }
        let candidates = items.into_iter().skip(offset).rev();
        candidates.fold(Value::Missing.into(), |otherwise, (guard, item)| self.either(&guard, item, otherwise))
    }

    fn extend_trigger_path(&mut self, is_of_wait: bool, path: &[String], step: &str) -> Symbol {
        // After a timeout `wait.trigger` is `None`, so its members are undefined.
        if let (true, [_], Some(completed)) = (is_of_wait, path, self.scope.completed) {
            self.record_failure(Expr::either(Expr::Local(completed), true.into(), Value::Error.into()));
        }
        let object = Symbol::Trigger(is_of_wait, path.to_vec());
        match (&Vec::from_iter(path.iter().map(String::as_str))[..], step) {
            ([state], "last_changed" | "last_updated" | "last_reported") if STATE_KEYS.contains(state) => {
                self.require_types(&object, Types::DEFINED);
                Symbol::opaque(Types::DATETIME, &format!("`trigger.{state}.{step}`"))
            }
            ([.., last], _)
                if STATE_KEYS.contains(&path[0].as_str())
                    && (path.len() > 2 || ["state", "name", "entity_id"].contains(last)) =>
            {
                let value = self.resolve_trigger(&object);
                self.get_item(value, step.into())
            }
            _ => Symbol::Trigger(is_of_wait, [path, &[step.to_owned()]].concat()),
        }
    }

    /// Replaces a path into a trigger's data by its value. Returns any other symbol unchanged.
    pub(super) fn resolve_trigger(&mut self, symbol: &Symbol) -> Symbol {
        let Symbol::Trigger(is_of_wait, path) = symbol else { return symbol.clone() };
        let value = self.remembered(*is_of_wait, path);
        let mut can_fail = false;
        self.home.trace(&value, &mut |part| can_fail |= part.is_fallible());
        if let ["event", "data", _, _, ..] | ["payload_json" | "json" | "data", _, ..] =
            &Vec::from_iter(path.iter().map(String::as_str))[..]
        {
            // Fields are stored by their whole paths, so another field says whether a missing one has a parent.
            let flag_path = [&path[..path.len() - 1], &["(parent)".to_owned()]].concat();
            let is_missing = value.clone().equals(Value::Missing);
            let lacks_parent = Expr::all([is_missing, self.remembered(*is_of_wait, &flag_path).equals("undefined")]);
            self.record_failure(Expr::either(lacks_parent, Value::Error.into(), true.into()));
        }
        let is_state = path.first().is_some_and(|first| STATE_KEYS.contains(&first.as_str()));
        // A state object has a context, and an event has a context and a time.
        let is_always_defined =
            path.get(1).is_some_and(|step| ["context", "time_fired"].contains(&step.as_str())) && path.len() <= 3;
        if can_fail && path.len() > 1 && !(is_always_defined && matches!(value, Expr::Unknown(_))) {
            self.record_failure(value.clone());
        }
        match value {
            Expr::Unknown(reason) if path == &["now"] => Symbol::Opaque(Types::DATETIME, reason),
            Expr::Constant(Value::Map(_)) if is_state && path.len() == 1 => {
                Symbol::opaque(Types::STATE, "a whole object")
            }
            Expr::Constant(value) => Symbol::from_value(&value),
            value if is_state && path.len() == 3 && path[1] == "attributes" => Symbol::Attribute(value),
            value => value.into(),
        }
    }

    /// Evaluates a path into a trigger's data now, so that its failure is recorded, unless it can still be extended.
    pub(super) fn force_trigger_path(&mut self, symbol: Symbol) -> Symbol {
        if matches!(&symbol, Symbol::Trigger(_, path) if path.len() > 1 && !is_mapping_path(path)) {
            self.resolve_trigger(&symbol);
        }
        symbol
    }
}
