//! What integrations other than automations and scripts may write, and what may be in files that were not read.

use crate::Lowering;
use crate::configuration::{Configuration, PACKAGE};
use crate::effects::WriteScope;
use crate::entities::{DEVICE_DOMAINS, HELPERS, domain_of, is_entity_id};
use crate::registry::Membership;
use crate::targets::TARGET_KEYS;
use crate::yaml::{Content, Node};

/// Sections that command no entity, except through action steps or on a person's request.
const PASSIVE_SECTIONS: &[&str] = &[
    "alert",
    "alexa",
    "api",
    "assist_pipeline",
    "backup",
    "binary_sensor",
    "calendar",
    "cloud",
    "command_line",
    "config",
    "conversation",
    "default_config",
    "device_tracker",
    "emulated_hue",
    "energy",
    "frontend",
    "google_assistant",
    "group",
    "history",
    "homeassistant",
    "homekit",
    "http",
    "influxdb",
    "input_button",
    "ios",
    "logbook",
    "logger",
    "lovelace",
    "media_source",
    "mobile_app",
    "mqtt",
    "mqtt_statestream",
    "notify",
    "panel_custom",
    "person",
    "plant",
    "powercalc",
    "prometheus",
    "proximity",
    "recorder",
    "rest",
    "rest_command",
    "schedule",
    "scrape",
    "sensor",
    "shell_command",
    "sql",
    "sun",
    "system_log",
    "telegram_bot",
    "template",
    "tts",
    "utility_meter",
    "weather",
    "zone",
];

/// Platforms whose entities command others only when they are commanded, or through action steps.
const PASSIVE_PLATFORMS: [&str; 4] = ["group", "switch", "template", "mqtt"];

/// The domains whose entities the actions of `integration` command, for when there is no entity registry.
pub fn get_integration_domains(integration: &str) -> &'static [&'static str] {
    match integration {
        // These reach devices of any kind.
        "deconz"
        | "esphome"
        | "homematic"
        | "homematicip_cloud"
        | "insteon"
        | "isy994"
        | "knx"
        | "lcn"
        | "matter"
        | "modbus"
        | "mqtt"
        | "presence_simulation"
        | "rflink"
        | "rfxtrx"
        | "velbus"
        | "zha"
        | "zwave_js" => &DEVICE_DOMAINS,
        "androidtv" | "bluesound" | "cast" | "denonavr" | "heos" | "kodi" | "music_assistant" | "plex" | "snapcast"
        | "sonos" | "spotify" | "squeezebox" | "webostv" | "yamaha" => &["media_player"],
        "adaptive_lighting" | "flux_led" | "hue" | "lifx" | "wled" | "yeelight" => &["light"],
        "ecobee" | "evohome" | "nest" | "netatmo" | "tado" => &["climate", "water_heater"],
        "alarmo" | "blink" => &["alarm_control_panel", "camera"],
        "rachio" | "rainbird" | "rainmachine" => &["switch"],
        "harmony" => &["remote", "select"],
        "nuki" => &["lock"],
        "roborock" => &["vacuum"],
        "xiaomi_miio" => &["fan", "humidifier", "light", "remote", "switch", "vacuum"],
        _ => &[],
    }
}

/// The entity ids in `text` that can be commanded.
pub fn find_commandable_entities(text: &str) -> impl Iterator<Item = WriteScope> {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric() && !"_.".contains(character));
    let is_commandable = |domain: &str| {
        DEVICE_DOMAINS.contains(&domain)
            || HELPERS.contains(&domain)
            || ["group", "scene", "script", "automation"].contains(&domain)
    };
    let names = words.map(str::to_lowercase).filter(move |word| is_entity_id(word) && is_commandable(domain_of(word)));
    names.map(WriteScope::Entity)
}

fn is_action_step(node: &Node) -> bool {
    let name = node.first_of(&["action", "service", "service_template"]);
    name.is_some_and(|name| name.template().is_some() || name.text().is_some_and(is_entity_id))
        || node.get("scene").and_then(Node::text).is_some_and(is_entity_id)
        || ["device_id", "domain", "type"].iter().all(|key| node.has(key))
            && node.first_of(&["trigger", "platform", "condition"]).is_none()
}

/// What may be written because `section` has an unread include under the keys in `path`.
fn get_unread_scopes(section: &str, path: &[String]) -> Vec<WriteScope> {
    let has_key = |keys: &[&str]| path.iter().any(|key| keys.contains(&key.as_str()));
    let list_domains = |domains: &[&str]| domains.iter().map(|&domain| WriteScope::Domain(domain.into())).collect();
    match section {
        // A deeper include is an unknown part of a rule that is lowered.
        "automation" if !path.is_empty() => Vec::new(),
        "script" if path.len() > 1 => Vec::new(),
        "template" if has_key(&["sensor", "binary_sensor"]) => Vec::new(),
        PACKAGE | "automation" | "script" | "template" | "intent_script" => vec![WriteScope::Everything],
        // These may hold a group, a wrapped switch, a generic thermostat or a generic hygrostat.
        "climate" | "generic_hygrostat" => list_domains(&["switch", "input_boolean", "fan", "valve"]),
        "light" | "switch" => list_domains(&["light", "switch"]),
        _ if DEVICE_DOMAINS.contains(&section) || HELPERS.contains(&section) => list_domains(&[section]),
        _ if section == "scene" || PASSIVE_SECTIONS.contains(&section) => Vec::new(),
        _ => vec![WriteScope::Integration(section.to_owned())],
    }
}

impl Lowering<'_, '_> {
    /// What the action steps within `node` write. With `includes_names`, also every entity that it names.
    fn collect_node_writes(&mut self, node: &Node, includes_names: bool, scopes: &mut Vec<WriteScope>) {
        match &node.content {
            Content::Map(_) if is_action_step(node) => {
                scopes.extend(self.collect_step_writes(std::slice::from_ref(node)))
            }
            Content::Map(entries) => {
                for (key, value) in entries.iter() {
                    scopes
                        .extend(key.text().filter(|_| includes_names).into_iter().flat_map(find_commandable_entities));
                    self.collect_node_writes(value, includes_names, scopes);
                }
            }
            Content::List(items) => {
                items.iter().for_each(|item| self.collect_node_writes(item, includes_names, scopes))
            }
            _ => scopes.extend(node.text().filter(|_| includes_names).into_iter().flat_map(find_commandable_entities)),
        }
    }

    /// What a blueprint that was not read may write, given its `inputs`.
    pub fn collect_input_scopes(&mut self, inputs: &Node) -> Vec<WriteScope> {
        let mut scopes = Vec::new();
        self.collect_node_writes(inputs, true, &mut scopes);
        let mut pending = vec![(String::new(), inputs)];
        while let Some((key, node)) = pending.pop() {
            match &node.content {
                Content::Map(_) if is_action_step(node) => {}
                Content::Map(_) => pending.extend(node.named()),
                Content::List(items) => pending.extend(items.iter().map(|item| (key.clone(), item))),
                Content::Absent | Content::Secret(_) => scopes.push(WriteScope::Devices),
                _ => {
                    let Some(id) = node.text() else { continue };
                    let is_selector = TARGET_KEYS[1..].contains(&key.as_str());
                    scopes.extend(self.registry.find_entity(id).map(|entity| WriteScope::Entity(entity.id.clone())));
                    for key in &TARGET_KEYS[1..] {
                        match self.registry.list_members(key, id, Membership::All) {
                            Some(members) => scopes.extend(members.into_iter().map(WriteScope::Entity)),
                            None => scopes.extend(is_selector.then_some(WriteScope::Devices)),
                        }
                    }
                }
            }
        }
        scopes
    }

    fn record_unread_includes(&mut self, section: &str, node: &Node, path: &mut Vec<String>) {
        match &node.content {
            Content::Absent => {
                let scopes = get_unread_scopes(section, path);
                if !scopes.is_empty() {
                    self.record_effect(scopes, &format!("a file under `{section}` was not read"), node.span);
                }
            }
            Content::List(items) => items.iter().for_each(|item| self.record_unread_includes(section, item, path)),
            _ => {
                for (key, value) in node.entries() {
                    path.push(key.spelled().unwrap_or_default());
                    self.record_unread_includes(section, value, path);
                    path.pop();
                }
            }
        }
    }

    fn record_section_item(&mut self, section: &str, item: &Node) {
        let platform = item.word("platform").filter(|_| DEVICE_DOMAINS.contains(&section));
        let integration = platform.as_deref().unwrap_or(section);
        let mut scopes = Vec::new();
        match integration {
            "automation" | "script" | "scene" | "homeassistant" | "lovelace" | "adaptive_lighting" | "flux" => return,
            "generic_thermostat" | "generic_hygrostat" => {
                for actuator in item.first_of(&["heater", "humidifier"]).into_iter() {
                    scopes.push(
                        actuator
                            .text()
                            .map_or(WriteScope::Devices, |name| WriteScope::Entity(self.resolve_entity_id(name))),
                    );
                }
            }
            "template" if item.has("use_blueprint") => scopes = self.collect_input_scopes(item),
            _ => {
                let is_passive = PASSIVE_SECTIONS.contains(&integration)
                    || HELPERS.contains(&integration)
                    || platform.is_some() && PASSIVE_PLATFORMS.contains(&integration);
                self.collect_node_writes(item, !is_passive, &mut scopes);
            }
        }
        if !scopes.is_empty() {
            self.record_effect(scopes, &format!("the commands under `{integration}` are not modelled"), item.span);
        }
    }

    /// Records the effects of every section that is not lowered, and of every file that was not read.
    pub fn record_integration_effects(&mut self, configuration: &Configuration) {
        let start = configuration.root.span;
        for (section, content) in &configuration.sections {
            self.record_unread_includes(section, content, &mut Vec::new());
            content.items().iter().flat_map(Node::items).for_each(|item| self.record_section_item(section, item));
        }
        if configuration.has_unread_parent {
            let description = "the configuration.yaml that this file is a part of was not read";
            self.remark(description.to_owned(), start);
            self.record_effect(vec![WriteScope::Everything], description, start);
        }
        let entries = self.registry.config_entries.iter().map(|entry| (entry.domain.clone(), entry.options.clone()));
        for (integration, options) in entries.collect::<Vec<_>>() {
            self.record_section_item(&integration, &options);
        }
        for (description, scopes) in self.registry.damaged_files.clone() {
            self.remark(description.clone(), start);
            if !scopes.is_empty() {
                self.record_effect(scopes, &description, start);
            }
        }
        let has_options =
            |id: &Option<String>| self.registry.config_entries.iter().any(|entry| Some(&entry.id) == id.as_ref());
        let controllers = self.registry.enabled_entities().filter(|entity| {
            entity.platform.starts_with("generic_")
                && entity.config_entry_id.is_some()
                && !has_options(&entity.config_entry_id)
        });
        for name in controllers.map(|entity| entity.id.clone()).collect::<Vec<_>>() {
            self.record_effect(
                get_unread_scopes("climate", &[]),
                &format!("the actuator of {name} is not in the files"),
                start,
            );
        }
        for (names, description, span) in self.declarations.self_updating_entities.clone() {
            self.record_effect(names.into_iter().map(WriteScope::Entity).collect(), &description, span);
        }
    }
}
