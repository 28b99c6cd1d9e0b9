//! The entities that the target of an action, a trigger or a condition selects.

use kripke_home::{Expr, Value};

use crate::Lowering;
use crate::entities::{domain_of, is_entity_id};
use crate::registry::Membership;
use crate::templates::Symbol;

pub const TARGET_KEYS: [&str; 5] = ["entity_id", "device_id", "area_id", "floor_id", "label_id"];

#[derive(Clone, Copy)]
pub struct TargetOptions<'d> {
    /// The domain of `entity_id: all`, and of the placeholder for an id that cannot be resolved.
    pub domain: &'d str,
    pub membership: Membership,
    /// Whether an entity of the `group` domain stands for its members, as it does in an action.
    pub expands_groups: bool,
}

#[derive(Default)]
pub struct Selection {
    /// Each entity id, with the condition under which it is selected.
    pub entities: Vec<(Expr, String)>,
    /// Why other entities may be selected too.
    pub unresolved_reason: Option<String>,
    /// The condition under which the target is malformed.
    pub invalid_guards: Vec<Expr>,
}

impl Lowering<'_, '_> {
    /// The entity id for what may be the registry's id of an entity.
    pub fn resolve_entity_id(&self, id: &str) -> String {
        self.registry.find_entity(id).map_or_else(|| id.trim().to_lowercase(), |entity| entity.id.clone())
    }

    /// `target` has the keys of [`TARGET_KEYS`] and `exclude`.
    pub fn select_entities(&mut self, target: &Symbol, options: TargetOptions) -> Selection {
        let mut selection = self.select_included_entities(target, options);
        if let Some(exclude) = target.entry("exclude").filter(|exclude| exclude.constant() != Some(&Value::None)) {
            let exclude = self.convert_to_map(exclude.clone());
            let excluded =
                self.select_included_entities(&exclude, TargetOptions { membership: Membership::All, ..options });
            let is_unknown = excluded.unresolved_reason.is_some() || !matches!(exclude, Symbol::Map(_));
            for (guard, name) in &mut selection.entities {
                let exclusions = excluded.entities.iter().filter(|(_, excluded_name)| excluded_name == name);
                let unknown_exclusion = is_unknown.then(|| Expr::unknown("an `exclude` that is not resolved"));
                let is_excluded = Expr::any(exclusions.map(|(guard, _)| guard.clone()).chain(unknown_exclusion));
                *guard = Expr::all([guard.clone(), is_excluded.negated()]);
            }
        }
        selection.entities.retain(|(guard, _)| guard.truth() != Some(false));
        selection
    }

    /// Turns a constant mapping into a [`Symbol::Map`], and leaves any other symbol as it is.
    pub fn convert_to_map(&self, symbol: Symbol) -> Symbol {
        match symbol.constant() {
            Some(Value::Map(entries)) => {
                Symbol::Map(entries.iter().map(|(key, value)| (key.to_string(), value.clone().into())).collect())
            }
            _ => symbol,
        }
    }

    fn select_included_entities(&mut self, target: &Symbol, options: TargetOptions) -> Selection {
        let mut selection = Selection::default();
        for key in TARGET_KEYS {
            let mut pending = Vec::from_iter(target.entry(key).map(|value| (Expr::from(true), value.clone())));
            while let Some((guard, value)) = pending.pop() {
                let parts = match (value.items(), value.constant()) {
                    (Some(items), _) => items,
                    (None, Some(Value::None | Value::Error)) => continue,
                    (None, Some(ids)) => {
                        for id in ids.to_string().split(',').map(str::trim).filter(|&id| id != "none") {
                            self.select_by_id(key, id, &guard, options, &mut selection);
                        }
                        continue;
                    }
                    (None, None) => match self.cases(&value) {
                        Ok(cases) => cases.into_iter().map(|(test, value)| (test, value.into())).collect(),
                        Err(reason) => {
                            selection.unresolved_reason = Some(format!("a target uses {reason}"));
                            continue;
                        }
                    },
                };
                pending.extend(parts.into_iter().rev().map(|(test, part)| (Expr::all([guard.clone(), test]), part)));
            }
        }
        selection
    }

    fn select_by_id(&mut self, key: &str, id: &str, guard: &Expr, options: TargetOptions, selection: &mut Selection) {
        let placeholder_domain = if options.domain == "homeassistant" { "switch" } else { options.domain };
        let names = match key {
            "entity_id" if id.eq_ignore_ascii_case("all") => {
                self.facts.uses_all_entities = true;
                let rule_names = self.bodies.iter().map(|(name, _)| name);
                let names = self.previous_facts.entity_names.iter().chain(rule_names);
                names.filter(|name| domain_of(name) == options.domain && !self.is_group(name)).cloned().collect()
            }
            "entity_id" if is_entity_id(&id.to_lowercase()) || self.registry.find_entity(id).is_some() => {
                let name = self.resolve_entity_id(id);
                let is_expanded = |group: &str| options.expands_groups && ["group", "lock"].contains(&domain_of(group));
                self.expand_groups_where(&name, is_expanded)
            }
            "entity_id" if !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                selection.unresolved_reason =
                    Some("an entity is known only by its id in a registry that is not there".into());
                vec![format!("{placeholder_domain}.{id}")]
            }
            "entity_id" => return selection.invalid_guards.push(guard.clone()),
            _ => self.registry.list_members(key, id, options.membership).unwrap_or_else(|| {
                selection.unresolved_reason =
                    Some(format!("without the registries, a target by `{key}` is taken to be a device of its own"));
                vec![format!("{placeholder_domain}.{}_{}", key.trim_end_matches("_id"), id.to_lowercase())]
            }),
        };
        for name in
            names.into_iter().filter(|name| self.registry.find_entity(name).is_none_or(|entity| !entity.is_disabled))
        {
            match selection.entities.iter_mut().find(|(_, selected_name)| *selected_name == name) {
                Some((earlier_guard, _)) if earlier_guard != guard => {
                    *earlier_guard = Expr::any([earlier_guard.clone(), guard.clone()])
                }
                Some(_) => {}
                None => selection.entities.push((guard.clone(), name)),
            }
        }
    }
}
