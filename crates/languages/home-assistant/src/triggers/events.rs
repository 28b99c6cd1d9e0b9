//! Triggers on events: those of the event bus, MQTT messages, and others from outside.

use kripke_home::{EntityId, Expr, Function, SignalId, TriggerKind, Value};

use super::Cause;
use crate::Lowering;
use crate::entities::domain_of;
use crate::templates::Symbol;
use crate::yaml::{Content, Node};

/// The keys of a trigger that do not select its events.
const COMMON_KEYS: [&str; 12] = [
    "platform",
    "trigger",
    "id",
    "alias",
    "enabled",
    "variables",
    "for",
    "note",
    "metadata",
    "options",
    "allowed_methods",
    "local_only",
];
/// Event types whose events follow from other parts of the model.
const DERIVED_EVENT_TYPES: [&str; 3] = ["state_changed", "call_service", "*"];

/// The path `a.b` of a template that is exactly `{{ value_json.a.b }}` or `{{ value_json['a']['b'] }}`.
fn parse_json_path(template: &str) -> Option<String> {
    let dotted = template.replace('"', "'").replace("['", ".").replace("']", "");
    let path = dotted.trim().strip_prefix("{{")?.strip_suffix("}}")?.trim().strip_prefix("value_json.")?;
    path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte)).then(|| path.to_owned())
}

impl Lowering<'_, '_> {
    /// Adds the values in `data` to `fields`, by their paths. A nested mapping comes before its own values.
    pub fn event_data(&mut self, signal: SignalId, path: &str, data: &Symbol, fields: &mut Vec<(EntityId, Expr)>) {
        match self.convert_to_map(data.clone()) {
            Symbol::Map(entries) => {
                if !path.is_empty() {
                    fields.push((self.home.field(signal, path), self.expr(data)));
                }
                for (key, value) in entries.iter() {
                    self.event_data(
                        signal,
                        &if path.is_empty() { key.clone() } else { format!("{path}.{key}") },
                        value,
                        fields,
                    );
                }
            }
            _ if path.is_empty() => {}
            value => fields.push((self.home.field(signal, path), self.expr(&value))),
        }
    }

    /// The trigger on events of the type `name` that have at least `data`.
    pub fn lower_signal(&mut self, name: &str, data: &Symbol, node: &Node) -> TriggerKind {
        let (signal, mut fields) = (self.home.signal(name), Vec::new());
        self.home[signal].is_lifecycle_event =
            name.ends_with("_reloaded") || name.starts_with("homeassistant_") || name == "component_loaded";
        self.event_data(signal, "", data, &mut fields);
        // A nested mapping matches one that has further keys.
        let keys: Vec<String> = fields.iter().map(|(field, _)| self.home.key_of(*field).to_owned()).collect();
        fields.retain(|(field, _)| !keys.iter().any(|key| key.starts_with(&format!("{}.", self.home.key_of(*field)))));
        if self.home[signal].is_internal {
            let named_timer = data.entry("entity_id").and_then(Symbol::text).map(|timer| vec![timer.to_owned()]);
            let mut timers = named_timer.unwrap_or_else(|| self.helpers.keys().cloned().collect());
            timers.sort();
            timers.iter().filter(|name| domain_of(name) == "timer").for_each(|timer| _ = self.entity(timer));
        }
        match fields.iter().map(|(field, value)| Some((*field, value.constant()?.clone()))).collect() {
            Some(filter) => TriggerKind::Signal(signal, filter),
            None => self.guessed_cause("an event's data is compared with what is not known", node),
        }
    }

    /// A node without its templates rendered. A secret only identifies an event here, so its name stands for it.
    pub(super) fn convert_literal(node: &Node) -> Symbol {
        match &node.content {
            Content::Map(_) => {
                Symbol::Map(node.named().map(|(key, value)| (key, Self::convert_literal(value))).collect())
            }
            Content::List(items) => Symbol::list(items.iter().map(Self::convert_literal)),
            Content::Scalar(value) => value.clone().into(),
            _ => node.spelled().unwrap_or_default().as_str().into(),
        }
    }

    pub(super) fn lower_event_causes(&mut self, node: &Node) -> Option<Vec<Cause>> {
        let data = node.get("event_data").map_or(Symbol::Map([].into()), |data| self.render(data));
        if node.has("context") || !matches!(data, Symbol::Map(_)) {
            return None;
        }
        let event_types = self.render(node.get("event_type")?);
        let causes = event_types.leaves().into_iter().map(|event_type| {
            let event_type = event_type.text().filter(|event_type| !DERIVED_EVENT_TYPES.contains(event_type))?;
            Some(self.lower_signal(event_type, &data, node).into())
        });
        causes.collect()
    }

    pub(super) fn lower_mqtt_cause(&mut self, node: &Node) -> Option<Cause> {
        let topic = self.render(node.get("topic")?).constant()?.to_string();
        let has_wildcard = topic.contains(['+', '#']);
        let mut fields = Vec::from_iter((!has_wildcard).then(|| ("topic".to_owned(), Symbol::from(topic.as_str()))));
        if let Some(payload) = node.get("payload") {
            let payload = Value::text(&self.render(payload).constant()?.to_string());
            fields.push(match node.get("value_template") {
                Some(template) => (
                    format!("payload_json.{}", parse_json_path(template.text()?)?),
                    Function::Native.apply(&[payload]).into(),
                ),
                None => ("payload".to_owned(), payload.into()),
            });
        }
        let kind = self.lower_signal("mqtt", &Symbol::Map(fields.into()), node);
        Some(Cause { topic_filter: has_wildcard.then_some(topic), ..kind.into() })
    }

    /// Whether the topic of the trigger in scope matches `filter`.
    pub(super) fn test_topic(&mut self, filter: &str) -> Expr {
        let escape_level = |level: &str| match level {
            "+" => "[^/]*".to_owned(),
            _ => level
                .chars()
                .flat_map(|character| {
                    r"\.+*?()|[]{}^$".contains(character).then_some('\\').into_iter().chain([character])
                })
                .collect(),
        };
        let levels: Vec<String> = filter.split('/').map(escape_level).collect();
        let pattern =
            if filter == "#" { String::new() } else { format!("^{}$", levels.join("/").replace("/#", "(/.*)?")) };
        let topic = self.remembered(false, &["topic".to_owned()]);
        // The example is one of the topics that match. It gives a search a value to try.
        let example = filter.replace(['+', '#'], "any");
        Expr::any([
            topic.clone().equals(example.as_str()),
            Expr::apply(Function::Search, [topic, pattern.as_str().into()]),
        ])
    }

    /// A trigger whose events come from outside, and are identified by its options.
    pub(super) fn lower_external_causes(&mut self, platform: &str, node: &Node) -> Option<Vec<Cause>> {
        let options = node.named().filter(|(key, _)| !COMMON_KEYS.contains(&key.as_str()));
        let mut alternatives: Vec<Vec<(String, Symbol)>> = vec![Vec::new()];
        for (key, value) in options {
            // A tag trigger lists alternatives.
            let values = if platform == "tag" { value.items() } else { std::slice::from_ref(value) };
            let extend_fields = |fields: &Vec<(String, Symbol)>| {
                Vec::from_iter(
                    values.iter().map(|value| [&fields[..], &[(key.clone(), Self::convert_literal(value))]].concat()),
                )
            };
            alternatives = alternatives.iter().flat_map(extend_fields).collect();
        }
        Some(
            alternatives
                .into_iter()
                .map(|fields| self.lower_signal(platform, &Symbol::Map(fields.into()), node).into())
                .collect(),
        )
    }
}
