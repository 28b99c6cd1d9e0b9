//! The `trigger` variable: what a run can read of the trigger that started it.

use kripke_home::{EntityId, Expr, Match, SignalId, TriggerKind, Value};

use super::Origin;
use crate::Lowering;
use crate::entities::{domain_of, object_of};
use crate::yaml::Node;

const COMMON_KEYS: [&str; 5] = ["id", "idx", "alias", "platform", "description"];
const STATE_KEYS: [&str; 10] = [
    "entity_id",
    "state",
    "attributes",
    "domain",
    "object_id",
    "name",
    "last_changed",
    "last_updated",
    "last_reported",
    "context",
];

/// A mapping of which only the keys are known.
fn make_opaque_map<'k>(keys: impl IntoIterator<Item = &'k &'k str>) -> Expr {
    Value::Map(keys.into_iter().map(|key| (Value::text(key), Value::Unknown)).collect()).into()
}

impl Lowering<'_, '_> {
    /// The keys of `trigger` besides the common ones, if they are known.
    fn list_trigger_keys(&self, origin: &Origin) -> Option<&'static [&'static str]> {
        Some(match (origin.platform.as_str(), &self.home[origin.trigger].cause) {
            ("state", _) | ("device", TriggerKind::Change { .. }) if !origin.node.has("zone") => {
                &["entity_id", "from_state", "to_state", "for", "attribute"]
            }
            ("numeric_state", _) | ("device", TriggerKind::Becomes { .. }) => {
                &["entity_id", "from_state", "to_state", "for", "above", "below"]
            }
            ("zone", _) | ("device", TriggerKind::Change { .. } | TriggerKind::Transition { .. }) => {
                &["entity_id", "from_state", "to_state", "zone", "event"]
            }
            ("template", _) => &["entity_id", "from_state", "to_state", "for"],
            ("time", _) => &["entity_id", "now"],
            ("time_pattern", _) => &["now"],
            ("sun", _) => &["event", "offset"],
            ("event" | "homeassistant", _) => &["event"],
            ("mqtt", _) => &["topic", "payload", "payload_json", "qos"],
            ("webhook", _) => &["webhook_id", "json", "data", "query"],
            _ if origin.entity.is_some() => &["entity_id", "from_state", "to_state", "for"],
            _ => return None,
        })
    }

    /// What lies at `path` in `trigger.to_state`, or in `trigger.from_state`.
    fn get_state_data(&mut self, name: &str, is_previous: bool, path: &[&str], cause: &TriggerKind) -> Option<Expr> {
        let entity = match path {
            [] => return Some(make_opaque_map(&STATE_KEYS)),
            ["entity_id"] => return Some(name.into()),
            ["domain"] => return Some(domain_of(name).into()),
            ["object_id"] => return Some(object_of(name).into()),
            ["name"] | ["attributes", "friendly_name"] => {
                return Some(Expr::Entity(self.attribute(name, "friendly_name")));
            }
            ["state"] => self.entity(name),
            ["attributes", attribute] => self.attribute(name, attribute),
            _ => return None,
        };
        let is_watched = cause.watched().contains(&entity);
        match cause {
            TriggerKind::Change { entity: own, to: Match::OneOf(values), .. }
                if !is_previous && *own == entity && values.len() == 1 =>
            {
                Some(values[0].clone().into())
            }
            _ if !is_previous => Some(Expr::Entity(entity)),
            TriggerKind::Signal(..) => None,
            _ => is_watched.then_some(Expr::Before(entity)),
        }
    }

    fn get_field_data(&mut self, signal: SignalId, key: &str, filter: &[(EntityId, Value)]) -> Option<Expr> {
        let prefix = format!("{key}.");
        let field = self.home.field(signal, key);
        match filter.iter().find(|(known, _)| *known == field) {
            Some((_, value)) if value.as_text().is_some_and(|text| text.starts_with("secret_")) => None,
            Some((_, value)) => Some(value.clone().into()),
            None if filter.iter().any(|(known, _)| self.home.key_of(*known).starts_with(&prefix)) => None,
            None => Some(Expr::Entity(field)),
        }
    }

    /// What lies at `path` in `trigger` at the moment when it fires. `None` if that is not modelled.
    fn get_trigger_data(&mut self, origin: &Origin, path: &[&str]) -> Option<Expr> {
        let (cause, keys) = (self.home[origin.trigger].cause.clone(), self.list_trigger_keys(origin));
        let get_option = |key: &str| origin.node.get(key).map_or(Some(Value::None), |node| Node::value(node).cloned());
        let signal = match &cause {
            TriggerKind::Signal(signal, filter) if !self.home[*signal].is_guess => Some((*signal, filter)),
            _ => None,
        };
        let undefined = Some(if path.len() == 1 { Value::Missing } else { Value::Error }.into());
        match (origin.platform.as_str(), path) {
            (_, []) => Some(make_opaque_map(COMMON_KEYS.iter().chain(keys.unwrap_or_default()))),
            (_, ["id"]) => Some(origin.id.as_str().into()),
            (_, ["idx"]) => Some(origin.index.to_string().as_str().into()),
            (_, ["platform"]) => Some(origin.platform.as_str().into()),
            (_, ["alias"]) => get_option("alias").map(Expr::from),
            (_, [key, ..]) if COMMON_KEYS.contains(key) => None,
            (_, [key, ..]) if keys.is_some_and(|keys| !keys.contains(key)) => undefined,
            ("time", ["entity_id"]) if signal.is_some() || !matches!(cause, TriggerKind::Signal(..)) => {
                Some(origin.entity.as_deref().map_or(Value::None, Value::text).into())
            }
            ("time", _) => None,
            (_, ["entity_id"]) if let Some(name) = &origin.entity => Some(name.as_str().into()),
            (_, [side @ ("to_state" | "from_state"), rest @ ..]) if let Some(name) = &origin.entity => {
                self.get_state_data(name, *side == "from_state", rest, &cause)
            }
            (_, [key @ ("above" | "below")]) if keys.is_some() => {
                get_option(key).map(|limit| limit.to_number().map_or(limit, Value::float).into())
            }
            (_, ["attribute"]) if keys.is_some() => get_option("attribute").map(Expr::from),
            (_, ["for"]) if keys.is_some() && !origin.node.has("for") => Some(Value::None.into()),
            ("sun" | "homeassistant", ["event"]) => get_option("event").map(Expr::from),
            ("zone", ["event"]) => Some(origin.node.word("event").as_deref().unwrap_or("enter").into()),
            ("calendar", ["event"]) => Some(origin.node.word("event").as_deref().unwrap_or("start").into()),
            ("event", ["event"]) => Some(make_opaque_map(&["event_type", "data", "origin", "time_fired", "context"])),
            ("event", ["event", "event_type"]) => Some(Value::Text(self.home[signal?.0].name.clone()).into()),
            ("event", ["event", "data", key @ ..]) if !key.is_empty() => {
                self.get_field_data(signal?.0, &key.join("."), signal?.1)
            }
            ("tag", ["event", "data", key @ ("tag_id" | "device_id")]) => {
                self.get_field_data(signal?.0, key, signal?.1)
            }
            ("event", _) => None,
            _ if origin.entity.is_some() => None,
            ("tag" | "conversation" | "persistent_notification", ["entity_id" | "to_state" | "from_state", ..]) => {
                undefined
            }
            // The options of other triggers are not repeated in their data.
            (platform, [key, ..]) if !["mqtt", "webhook"].contains(&platform) && origin.node.has(key) => None,
            _ => self.get_field_data(signal?.0, &path.join("."), signal?.1),
        }
    }

    /// What lies at `path` in `trigger`, or with `is_of_wait` in `wait.trigger`, as the run has captured it.
    pub fn remembered(&mut self, is_of_wait: bool, path: &[String]) -> Expr {
        let origins = if is_of_wait { self.scope.waits.clone() } else { Vec::from_iter(self.scope.trigger.clone()) };
        origins.iter().for_each(|origin| origin.is_asked.set(true));
        let keys: Vec<&str> = path.iter().map(String::as_str).collect();
        let unknown = || Expr::unknown(&format!("`trigger.{}`", path.join(".")));
        let values: Vec<Expr> =
            origins.iter().map(|origin| self.get_trigger_data(origin, &keys).unwrap_or_else(unknown)).collect();
        let value = match &values[..] {
            [] => (if path == ["platform"] { Value::None } else { Value::Missing }).into(),
            [first @ (Expr::Constant(_) | Expr::Unknown(_)), rest @ ..] if rest.iter().all(|other| other == first) => {
                first.clone()
            }
            [only]
                if let Some((slot, _)) =
                    self.home[origins[0].trigger].captures.iter().find(|(_, known)| known == only) =>
            {
                Expr::Local(*slot)
            }
            _ => {
                let slot = self.home.add_slot();
                origins.iter().zip(values).for_each(|(origin, value)| self.home.capture(origin.trigger, slot, value));
                Expr::Local(slot)
            }
        };
        match self.scope.completed.filter(|_| is_of_wait) {
            Some(completed) => Expr::either(
                Expr::Local(completed),
                value,
                (if path.is_empty() { Value::None } else { Value::Missing }).into(),
            ),
            None => value,
        }
    }
}
