//! Collects the entities that the configuration and the UI declare.

use kripke_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::location::Zone;
use super::{DEVICE_DOMAINS, Definition, HELPERS, domain_of, slug};
use crate::Lowering;
use crate::configuration::{Configuration, PACKAGE};
use crate::effects::WriteScope;
use crate::integrations::find_commandable_entities;
use crate::yaml::{Content, Node};

/// All maps are by entity id, unless stated otherwise.
#[derive(Default)]
pub struct Declarations {
    /// The integration and the options of each declared entity that is not a helper.
    pub platforms: FxHashMap<String, (String, Node)>,
    pub customizations: FxHashMap<String, Node>,
    /// Whether a pattern, or a file that was not read, may customize device classes or units.
    pub has_unknown_customizations: bool,
    /// The `entities` of each scene.
    pub scenes: FxHashMap<String, Node>,
    /// What `scene.create` stores. The key `scene.` stands for a computed id.
    pub created_scenes: FxHashMap<String, Vec<WriteScope>>,
    pub zones: FxHashMap<String, Zone>,
    /// Whether another zone is known to overlap the home zone.
    pub has_zone_at_home: bool,
    /// The `use_blueprint` of each rule that has one, by the rule's span.
    pub blueprint_inputs: FxHashMap<Span, Node>,
    /// The entities that each `shell_command` and `rest_command` names, by action.
    pub external_programs: FxHashMap<String, Vec<WriteScope>>,
    /// Each topic filter of a declared MQTT entity, with the entity.
    pub mqtt_subscriptions: Vec<(String, WriteScope)>,
    /// Devices whose state does not follow from their commands, with the reason.
    pub self_updating_entities: Vec<(Vec<String>, String, Span)>,
    pub adjusts_brightness: bool,
    /// The unit of the temperatures in attributes.
    pub temperature_unit: Option<String>,
    pub toggled_covers: Vec<(String, Span)>,
    pub positioned_covers: FxHashSet<String>,
    /// The template entities whose actions are being lowered.
    pub running_template_entities: FxHashSet<String>,
    pub root_span: Span,
    is_whole_configuration: bool,
    unread_sections: FxHashSet<String>,
}

impl Declarations {
    /// Whether no include that may hold `section` failed.
    pub fn is_section_read(&self, section: &str) -> bool {
        ![section, PACKAGE].iter().any(|&section| self.unread_sections.contains(section))
    }

    /// Whether every item of `section` that Home Assistant loads is known.
    pub fn is_section_complete(&self, section: &str) -> bool {
        self.is_whole_configuration && self.is_section_read(section)
    }

    /// The devices that the files declare under `integration`.
    pub fn list_platform_scopes(&self, integration: &str) -> Vec<WriteScope> {
        let mut entities = Vec::from_iter(self.platforms.iter().filter(|(_, (platform, _))| platform == integration));
        entities.retain(|(name, _)| DEVICE_DOMAINS.contains(&domain_of(name)));
        entities.sort_by_key(|(name, _)| *name);
        entities.into_iter().map(|(name, (_, options))| get_declared_scope(name, options)).collect()
    }
}

/// The entities that the declaration `options` makes, if `name` is the id that its options suggest.
fn get_declared_scope(name: &str, options: &Node) -> WriteScope {
    // Without a literal name of its own, the id comes from a device or from the integration.
    let has_own_name = options.get("name").is_some_and(|name| name.text().is_some() && name.template().is_none());
    match has_own_name && !options.has("device") || options.has("default_entity_id") {
        true => WriteScope::Entity(name.to_owned()),
        false => WriteScope::Domain(domain_of(name).to_owned()),
    }
}

fn has_unread_include(node: &Node) -> bool {
    match &node.content {
        Content::List(items) => items.iter().any(has_unread_include),
        _ => node.is_absent() || node.entries().iter().any(|(_, value)| has_unread_include(value)),
    }
}

fn list_entity_domains() -> impl Iterator<Item = &'static str> {
    DEVICE_DOMAINS.into_iter().chain(["binary_sensor", "sensor"])
}

impl Lowering<'_, '_> {
    pub fn declare_entities(&mut self, configuration: &Configuration) {
        self.declarations.is_whole_configuration = configuration.is_whole;
        self.declarations.root_span = configuration.root.span;
        for (section, content) in &configuration.sections {
            self.declarations.unread_sections.extend(has_unread_include(content).then(|| section.clone()));
            let has_missing_directory = self.loader.missing_directories.contains(&content.span);
            self.declarations.unread_sections.extend(has_missing_directory.then(|| section.clone()));
            self.declarations.adjusts_brightness |= section == "adaptive_lighting";
        }
        for (_, _, rule) in configuration.rules() {
            self.declarations
                .blueprint_inputs
                .extend(rule.get("use_blueprint").map(|usage| (rule.span, usage.clone())));
        }
        self.helpers.extend(self.registry.helpers.iter().cloned());
        for domain in HELPERS {
            for (key, node) in configuration.entries(domain) {
                let name = self
                    .registry
                    .find_by_unique_id(domain, domain, &key)
                    .map_or_else(|| format!("{domain}.{key}"), str::to_owned);
                self.helpers.insert(name, node);
            }
        }
        for (key, node) in configuration.entries("homeassistant") {
            match key.as_str() {
                "customize" if !has_unread_include(&node) => {
                    self.declarations.customizations.extend(node.named().map(|(name, node)| (name, node.clone())))
                }
                "customize" | "customize_glob" | "customize_domain" => {
                    let sets_class =
                        |(_, options): &(Node, Node)| options.has("device_class") || options.has("unit_of_measurement");
                    self.declarations.has_unknown_customizations |=
                        has_unread_include(&node) || node.entries().iter().any(sets_class);
                }
                _ => {}
            }
        }
        for section in ["shell_command", "rest_command"] {
            for (key, node) in configuration.entries(section) {
                let texts =
                    [&node].into_iter().chain(node.entries().iter().map(|(_, value)| value)).filter_map(Node::text);
                self.declarations
                    .external_programs
                    .insert(format!("{section}.{key}"), texts.flat_map(find_commandable_entities).collect());
            }
        }
        for (key, node) in configuration.entries("group") {
            let members = if node.entries().is_empty() { node.items() } else { node.list(&["entities"]) };
            self.declare_group(&format!("group.{key}"), members, &node);
        }
        self.declare_location(configuration);
        self.declare_platforms(configuration);
        self.declare_ui_helpers(configuration.root.span);
        self.declare_scenes(configuration);
    }

    fn declare_group(&mut self, name: &str, members: &[Node], options: &Node) {
        let is_redefined =
            [None, Some(name.to_owned())].iter().any(|name| self.previous_facts.redefined_groups.contains(name));
        let texts: Option<Vec<&str>> = members.iter().map(Node::text).collect();
        match texts.filter(|_| !(is_redefined && domain_of(name) == "group")) {
            Some(texts) => {
                let members =
                    texts.iter().flat_map(|ids| ids.split(',')).map(|id| self.resolve_entity_id(id)).collect();
                self.definitions.insert(
                    name.to_owned(),
                    Definition::Group { members, needs_all: options.flag("all") == Some(true) },
                );
            }
            None => self.remark(format!("the members of {name} are not known"), options.span),
        }
    }

    /// Gives an entity its id: the registry's, or else the first free one that its name suggests.
    fn allocate_entity_id(&mut self, domain: &str, platform: &str, unique_id: Option<String>, node: &Node) -> String {
        let registered_name = unique_id.and_then(|id| self.registry.find_by_unique_id(domain, platform, &id));
        let name = registered_name.map(str::to_owned).unwrap_or_else(|| {
            let default_name =
                if platform == "group" { format!("{domain} group") } else { format!("{platform} {domain}") };
            let base = node.word("default_entity_id").unwrap_or_else(|| {
                format!(
                    "{domain}.{}",
                    slug(&node.first_of(&["object_id", "name"]).and_then(Node::spelled).unwrap_or(default_name))
                )
            });
            let mut candidates = [base.clone()].into_iter().chain((2..).map(|suffix| format!("{base}_{suffix}")));
            let is_taken = |name: &String| {
                self.declarations.platforms.contains_key(name) || self.registry.find_entity(name).is_some()
            };
            candidates.find(|name| !is_taken(name)).unwrap_or_default()
        });
        self.declarations.platforms.insert(name.clone(), (platform.to_owned(), node.clone()));
        name
    }

    fn declare_platform_entity(&mut self, name: &str, platform: &str, node: &Node) {
        match (platform, domain_of(name)) {
            ("group", "sensor" | "button") => {}
            ("group", _) => self.declare_group(name, node.list(&["entities"]), node),
            ("switch", "light") => self.declare_group(name, node.list(&["entity_id"]), node),
            ("tod", _) => _ = self.definitions.insert(name.to_owned(), Definition::TimeOfDay(node.clone())),
            ("flux", _) => self.declarations.adjusts_brightness = true,
            ("template", "sensor" | "binary_sensor") => {
                _ = self.definitions.insert(name.to_owned(), Definition::Template(node.clone()))
            }
            ("template", _)
                if ["state", "value_template", "position", "level", "percentage", "availability"]
                    .iter()
                    .any(|key| node.has(key)) =>
            {
                let description = format!("{name} shows what its template says");
                self.declarations.self_updating_entities.push((vec![name.to_owned()], description, node.span));
            }
            ("mqtt", _) => {
                let base = node.word("~").unwrap_or_default();
                for (_, topic) in node.named().filter(|(key, _)| key.ends_with("topic")) {
                    let filter = topic.text().map_or("#".to_owned(), |topic| topic.replace('~', &base));
                    self.declarations.mqtt_subscriptions.push((filter, get_declared_scope(name, node)));
                }
            }
            _ => {}
        }
    }

    fn declare_platforms(&mut self, configuration: &Configuration) {
        for domain in list_entity_domains() {
            for item in configuration.items(domain) {
                let platform = item.word("platform").unwrap_or_default();
                if platform == "template" {
                    self.declare_legacy_templates(domain, &item);
                } else {
                    let name = self.allocate_entity_id(domain, &platform, item.word("unique_id"), &item);
                    self.declare_platform_entity(&name, &platform, &item);
                }
            }
        }
        for integration in ["template", "mqtt"] {
            for block in configuration.items(integration) {
                for (domain, item) in list_entity_domains()
                    .flat_map(|domain| block.list(&[domain]).iter().map(move |item| (domain, item)))
                {
                    let prefix = block.word("unique_id").map(|id| id + "-").unwrap_or_default();
                    let name = self.allocate_entity_id(
                        domain,
                        integration,
                        item.word("unique_id").map(|id| prefix + &id),
                        item,
                    );
                    if block.has("trigger") || block.has("triggers") {
                        self.triggered.push((name.clone(), item.clone()));
                        if ["sensor", "binary_sensor"].contains(&domain) {
                            continue;
                        }
                    }
                    self.declare_platform_entity(
                        &name,
                        integration,
                        &super::template_entities::merge_variables(&block, item),
                    );
                }
            }
        }
    }

    /// Home Assistant no longer loads `platform: template`, and older versions do, so these entities are free.
    fn declare_legacy_templates(&mut self, domain: &str, item: &Node) {
        let entities = item
            .entries()
            .iter()
            .flat_map(|(_, entities)| entities.named())
            .filter(|(_, node)| !node.entries().is_empty());
        let mut names: Vec<String> = entities.map(|(key, _)| format!("{domain}.{key}")).collect();
        names.extend(item.word("name").map(|name| format!("{domain}.{}", slug(&name))));
        self.remark(
            "Home Assistant no longer loads `platform: template`, so its entities are taken to change freely".into(),
            item.span,
        );
        if DEVICE_DOMAINS.contains(&domain) {
            self.declarations.self_updating_entities.push((
                names,
                "`platform: template` is not modelled".to_owned(),
                item.span,
            ));
        }
    }

    fn declare_ui_helpers(&mut self, span: Span) {
        let mut helpers = Vec::new();
        for entity in self.registry.enabled_entities() {
            let entry =
                self.registry.config_entries.iter().find(|entry| Some(&entry.id) == entity.config_entry_id.as_ref());
            helpers.extend(entry.map(|entry| (entity.id.clone(), entry.domain.clone(), entry.options.clone())));
            let Some((switch, is_inverted)) = &entity.wrapped_switch else { continue };
            let (name, switch) = (entity.id.clone(), self.resolve_entity_id(switch));
            if ["light", "fan", "siren"].contains(&domain_of(&name)) && !is_inverted {
                self.definitions.insert(name, Definition::Group { members: vec![switch], needs_all: false });
            } else {
                let description = format!("that {name} is {switch} is not modelled");
                self.declarations.self_updating_entities.push((vec![name, switch], description, span));
            }
        }
        for (name, integration, options) in helpers {
            // The UI keeps some options in sections.
            let sections =
                options.entries().iter().filter(|(key, _)| key.text().is_some_and(|key| key.ends_with("_options")));
            let options = Node::merged(
                options.entries().iter().chain(sections.flat_map(|(_, section)| section.entries())).cloned(),
                span,
            );
            self.declarations.platforms.insert(name.clone(), (integration.clone(), options.clone()));
            self.declare_platform_entity(&name, &integration, &options);
        }
    }

    fn declare_scenes(&mut self, configuration: &Configuration) {
        let items = configuration.items("scene");
        for scene in items.iter().flat_map(|item| item.get("states").map_or(item.items(), Node::items)) {
            let Some(entities) = scene.get("entities") else { continue };
            let name = self.allocate_entity_id("scene", "homeassistant", scene.word("id"), scene);
            self.declarations.scenes.insert(name, entities.clone());
        }
    }
}
