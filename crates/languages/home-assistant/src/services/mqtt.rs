//! The entities that a published MQTT message may command.

use kripke_home::{Expr, Value};

use super::Call;
use crate::Lowering;
use crate::effects::WriteScope;

/// Topic levels by which Zigbee2MQTT, Tasmota, ESPHome, Shelly and Z-Wave JS mark commands.
const COMMAND_LEVELS: [&str; 5] = ["set", "cmnd", "cmd", "command", "rpc"];

/// Whether the subscription `filter`, which may have the wildcards `+` and `#`, matches `topic`.
fn matches_topic(filter: &str, topic: &str) -> bool {
    let mut levels = topic.split('/');
    for filter_level in filter.split('/') {
        if filter_level == "#" {
            return true;
        }
        if levels.next().is_none_or(|level| filter_level != "+" && filter_level != level) {
            return false;
        }
    }
    levels.next().is_none()
}

fn is_command_topic(topic: &str) -> bool {
    topic.split('/').any(|level| COMMAND_LEVELS.contains(&level.trim()))
}

impl Lowering<'_, '_> {
    pub(super) fn collect_mqtt_scopes(&mut self, call: &Call) -> Vec<WriteScope> {
        let topic = self.get_field(call, "topic").unwrap_or_else(|| Expr::unknown("`topic_template`"));
        let everything = vec![WriteScope::Integration("mqtt".to_owned())];
        if !self.declarations.is_section_read("mqtt") {
            return everything;
        }
        let Some(topics) = self.possible(&topic) else {
            // A computed topic is no command if its literal parts, which include its last level, mark none.
            let mut literals = Vec::new();
            topic.visit(&mut |part| literals.extend(part.constant().and_then(Value::as_text)));
            let is_other = literals.last().is_some_and(|literal| literal.trim_end_matches('/').contains('/'))
                && !literals.into_iter().any(is_command_topic);
            let declared_scopes = self.declarations.list_platform_scopes("mqtt");
            return if is_other && !self.registry.has_entities() { declared_scopes } else { everything };
        };
        let mut scopes = Vec::new();
        for topic in topics.iter().map(ToString::to_string) {
            let subscribers =
                self.declarations.mqtt_subscriptions.iter().filter(|(filter, _)| matches_topic(filter, &topic));
            let subscribers: Vec<_> = subscribers.collect();
            scopes.extend(subscribers.iter().map(|(_, scope)| scope.clone()));
            // The topics of a discovered entity are in no file.
            let is_declared = subscribers.iter().any(|(filter, _)| *filter == topic);
            if !is_declared && (self.registry.has_entities() || is_command_topic(&topic)) {
                scopes.push(WriteScope::Integration("mqtt".to_owned()));
            }
        }
        scopes
    }
}
