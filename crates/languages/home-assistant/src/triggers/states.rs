//! The `state`, `numeric_state`, `zone` and `device` triggers.

use kripke_home::{EntityId, Expr, Match, TriggerKind, Value};

use super::Cause;
use crate::Lowering;
use crate::device_types::{DeviceType, find_device_type};
use crate::entities::HVAC_MODES;
use crate::services::fields::test_membership;
use crate::templates::Symbol;
use crate::yaml::Node;

fn test_match(value: Expr, filter: &Match) -> Expr {
    let is_listed = test_membership(value, filter.values().iter().cloned());
    if matches!(filter, Match::OneOf(_)) { is_listed } else { is_listed.negated() }
}

impl Lowering<'_, '_> {
    pub(super) fn lower_entity_causes(&mut self, platform: &str, node: &Node) -> Option<Vec<Cause>> {
        let names = self.list_entity_ids(node).filter(|_| node.has("entity_id"))?;
        let causes = names.iter().map(|name| {
            let kind = match platform {
                "state" => self.lower_state_trigger(name, node),
                "numeric_state" => self.lower_numeric_trigger(name, node.word("attribute").as_deref(), node),
                "zone" => self.lower_zone_trigger(name, node.word("event").is_none_or(|event| event == "enter"), node),
                _ => self.lower_device_trigger(name, node),
            };
            Some(Cause::for_entity(kind?, name))
        });
        causes.collect()
    }

    /// The filter of `from` and `not_from`, or of `to` and `not_to`.
    fn lower_state_filter(&mut self, entity: EntityId, key: &str, node: &Node) -> Option<Match> {
        Some(match (node.get(key), node.get(&format!("not_{key}"))) {
            (Some(states), _) if states.text() == Some("*") => Match::Any,
            (Some(states), _) => Match::OneOf(self.list_states(states, entity)?),
            (_, Some(states)) if states.text() == Some("*") => Match::OneOf(Vec::new()),
            (_, Some(states)) => Match::NoneOf(self.list_states(states, entity)?),
            _ => Match::Any,
        })
    }

    fn lower_state_trigger(&mut self, name: &str, node: &Node) -> Option<TriggerKind> {
        let entity = self.get_state_or_attribute(name, node.word("attribute").as_deref());
        let (from, mut to) =
            (self.lower_state_filter(entity, "from", node)?, self.lower_state_filter(entity, "to", node)?);
        let any_update = !["from", "to", "not_from", "not_to", "attribute"].iter().any(|key| node.has(key));
        // With the key `from` and without the key `to`, a `for` lasts while the old value does not return.
        match (node.has("for"), node.has("from") && !node.has("to"), &from) {
            (true, true, Match::OneOf(values)) if values.len() == 1 && to != Match::Any => {
                let has_left = Expr::Entity(entity).equals(values[0].clone()).negated();
                let fires = Expr::all([
                    test_match(Expr::Before(entity), &from),
                    has_left.clone(),
                    test_match(Expr::Entity(entity), &to),
                ]);
                return Some(TriggerKind::Transition { watched: vec![entity], fires, sustains: has_left });
            }
            (true, true, Match::OneOf(values)) if values.len() == 1 => {}
            // Several durations may then run at once.
            (true, true, _) => return None,
            (true, false, Match::OneOf(_)) if to == Match::Any => to = Match::NoneOf(Vec::new()),
            _ => {}
        }
        Some(TriggerKind::Change { entity, from, to, any_update })
    }

    fn lower_numeric_trigger(&mut self, name: &str, attribute: Option<&str>, node: &Node) -> Option<TriggerKind> {
        let outer_variables = self.scope.variables.clone();
        let get_option = |key: &str| node.get(key).and_then(Node::value).cloned().unwrap_or(Value::None).into();
        let options = ["above", "below", "attribute"].map(|key| (key.to_owned(), get_option(key)));
        let trigger = [("entity_id".to_owned(), name.into()), ("platform".to_owned(), "numeric_state".into())];
        self.scope.variables.insert("trigger".to_owned(), Symbol::Map(trigger.into_iter().chain(options).collect()));
        let test = self.lower_numeric_test(name, attribute, node);
        self.scope.variables = outer_variables;
        // Only an update of the entity itself makes Home Assistant evaluate the test.
        let owner = self.entity(name);
        let (mut watched, other_entities): (Vec<_>, Vec<_>) =
            test.entities().into_iter().partition(|&entity| self.home[entity].owner.unwrap_or(entity) == owner);
        if !watched.contains(&owner) && (watched.is_empty() || !other_entities.is_empty()) {
            watched.push(owner);
        }
        let reads_time = test.has(|part| matches!(part, Expr::Past(_) | Expr::Clock(_) | Expr::Settled(..)));
        (self.unknown_in(&test).is_none() && !reads_time).then_some(TriggerKind::Becomes { test, watched })
    }

    /// A change from or to `unavailable` has no location, and fires nothing.
    fn lower_zone_trigger(&mut self, name: &str, is_entering: bool, node: &Node) -> Option<TriggerKind> {
        let (entity, zone) = (self.entity(name), node.get("zone")?.text()?);
        let (state, overlap) = self.get_zone_state(name, zone);
        let is_available = Match::NoneOf(vec![Value::text("unavailable")]);
        let Some(overlap) = overlap else {
            let is_inside = Match::OneOf(vec![state]);
            let (from, to) = if is_entering { (is_available, is_inside) } else { (is_inside, is_available) };
            return Some(TriggerKind::Change { entity, from, to, any_update: false });
        };
        let [was_inside, is_inside] = [Expr::Before, Expr::Entity].map(|read| self.test_zone(name, zone, read));
        let crossing = if is_entering { [was_inside.negated(), is_inside] } else { [was_inside, is_inside.negated()] };
        let availability = [Expr::Before, Expr::Entity].map(|read| test_match(read(entity), &is_available));
        Some(TriggerKind::Transition {
            watched: vec![entity, overlap],
            fires: Expr::all(availability.into_iter().chain(crossing)),
            sustains: true.into(),
        })
    }

    fn lower_device_trigger(&mut self, name: &str, node: &Node) -> Option<TriggerKind> {
        let (domain, device_type, entity) = (node.word("domain")?, node.word("type")?, self.entity(name));
        let (from, to) = match (domain.as_str(), device_type.as_str()) {
            ("select", "current_option_changed") | ("button", "pressed") => {
                return self.lower_state_trigger(name, node);
            }
            ("light" | "switch" | "fan" | "remote" | "humidifier" | "update" | "media_player", "changed_states") => {
                (Match::Any, Match::Any)
            }
            ("device_tracker", "enters" | "leaves") => {
                return self.lower_zone_trigger(name, device_type == "enters", node);
            }
            ("climate", "hvac_mode_changed") => (
                Match::OneOf(HVAC_MODES.map(Value::text).into()),
                Match::OneOf(self.list_states(node.get("to")?, entity)?),
            ),
            (domain, device_type) => match find_device_type(domain, device_type)? {
                DeviceType::State(state) => (Match::Any, Match::OneOf(vec![Value::text(state)])),
                DeviceType::Numeric(attribute) => return self.lower_numeric_trigger(name, attribute, node),
            },
        };
        Some(TriggerKind::Change { entity, from, to, any_update: false })
    }
}
