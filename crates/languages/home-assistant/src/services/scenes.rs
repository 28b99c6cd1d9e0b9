//! Scenes, which reproduce states by calling the actions of each entity's domain.

use kripke_home::{AssignmentKind, Expr, Op, Value};
use kripke_source::Span;

use super::Call;
use super::table::Command;
use crate::Lowering;
use crate::effects::WriteScope;
use crate::entities::{DEVICE_DOMAINS, domain_of, slug};
use crate::templates::Symbol;

fn lacks_mode_attribute(color_mode: &Symbol, attributes: &Symbol) -> bool {
    let key = match color_mode.text() {
        Some("color_temp") => "color_temp_kelvin".to_owned(),
        Some("white") => "brightness".to_owned(),
        Some(mode @ ("hs" | "rgb" | "rgbw" | "rgbww" | "xy")) => format!("{mode}_color"),
        _ => return false,
    };
    attributes.entry(&key).is_none_or(|value| value.constant() == Some(&Value::None))
}

impl Lowering<'_, '_> {
    /// What activating the scene `name` may write.
    pub fn collect_scene_writes(&self, name: &str) -> Vec<WriteScope> {
        let declarations = &self.declarations;
        let mut scopes: Vec<WriteScope> = [name, "scene."]
            .iter()
            .filter_map(|&key| declarations.created_scenes.get(key))
            .flatten()
            .cloned()
            .collect();
        match declarations.scenes.get(name) {
            Some(entities) if entities.is_absent() => scopes.push(WriteScope::Everything),
            Some(entities) => scopes.extend(entities.named().map(|(name, _)| WriteScope::Entity(name.to_lowercase()))),
            None if declarations.created_scenes.contains_key(name) && name != "scene." => {}
            // The scene belongs to an integration, unless it is in a file that was not read.
            None => scopes.push(match self.registry.find_entity(name).map(|entity| entity.platform.as_str()) {
                Some(platform) if platform != "homeassistant" => WriteScope::Integration(platform.to_owned()),
                None if declarations.is_section_complete("scene") => WriteScope::Devices,
                _ => WriteScope::Everything,
            }),
        }
        // A scene with an `id` keeps its entity id when it is renamed, which only the registry shows.
        let is_declared = declarations.scenes.contains_key(name) || declarations.created_scenes.contains_key(name);
        if !is_declared && !self.registry.has_entities() && name != "scene." {
            let has_id = |scene: &&String| declarations.platforms[*scene].1.has("id");
            scopes.extend(declarations.scenes.keys().filter(has_id).cloned().map(WriteScope::Entity));
        }
        scopes
    }

    /// Records the entities of a scene that `scene.create` makes. The action itself writes nothing.
    pub(super) fn declare_created_scene(&mut self, call: &Call) -> Vec<WriteScope> {
        let name =
            format!("scene.{}", call.data.entry("scene_id").and_then(Symbol::text).map(slug).unwrap_or_default());
        let mut scopes = Vec::from_iter(call.has_unknown_fields.then_some(WriteScope::Everything));
        for entities in ["entities", "snapshot_entities"].iter().filter_map(|key| call.data.entry(key)) {
            let entities = self.convert_to_map(entities.clone());
            let target = Symbol::Map([("entity_id".to_owned(), entities)].into());
            let options = crate::targets::TargetOptions {
                domain: "scene",
                membership: crate::registry::Membership::All,
                expands_groups: true,
            };
            let selection = self.select_entities(&target, options);
            scopes.extend(selection.unresolved_reason.map(|_| WriteScope::Everything));
            scopes.extend(selection.entities.into_iter().map(|(_, name)| WriteScope::Entity(name)));
        }
        self.declarations.created_scenes.entry(name).or_default().extend(scopes);
        Vec::new()
    }

    pub(super) fn lower_scene_activation(&mut self, name: &str, span: Span) {
        match self.declarations.scenes.get(name).cloned().map(|entities| self.render(&entities)) {
            Some(Symbol::Map(entities)) => self.lower_scene_states(&entities, span),
            _ => self.emit_havoc(
                vec![WriteScope::Entity(name.to_owned())],
                &format!("the states of {name} are not in the files"),
                span,
            ),
        }
    }

    pub(super) fn lower_scene_application(&mut self, call: &Call) {
        match call.data.entry("entities").map(|entities| self.convert_to_map(entities.clone())) {
            Some(entities @ Symbol::Map(_)) if let Symbol::Map(entities) = self.frozen(entities.clone(), call.span) => {
                self.lower_scene_states(&entities, call.span);
            }
            _ => {
                self.skip_action("the entities of `scene.apply` are computed".to_owned(), call.span);
                self.emit_external_action(call);
            }
        }
    }

    fn lower_scene_states(&mut self, entities: &[(String, Symbol)], span: Span) {
        self.home.emit(Op::Yield, span);
        let (start, mut assertions, mut names_with_level) = (self.here(), Vec::new(), Vec::new());
        for (name, description) in entities {
            let attributes = self.convert_to_map(description.clone());
            let state = self.cases(attributes.entry("state").unwrap_or(&attributes));
            for name in self.expand_groups_where(&name.to_lowercase(), |group| domain_of(group) == "group") {
                names_with_level.extend(attributes.entry("brightness").map(|_| name.clone()));
                let scopes = self.get_indirect_scopes(&name, "homeassistant");
                self.emit_havoc(scopes, &format!("what {name} commands is not in the files"), span);
                // These fail the action when they reject a state. The other entities are still commanded.
                if ["input_select", "counter"].contains(&domain_of(&name)) && attributes.entry("options").is_none() {
                    let state = self.expr(attributes.entry("state").unwrap_or(&attributes));
                    assertions.push((
                        self.test_helper_value(&name, &state),
                        super::helpers::get_rejection_exit(domain_of(&name)),
                    ));
                }
                match state.clone() {
                    Ok(cases) => self.lower_cases(cases, "a scene", span, |this, state| match state {
                        Value::Bool(is_on) => {
                            this.reproduce_state(&name, if *is_on { "on" } else { "off" }, &attributes, span)
                        }
                        state => this.reproduce_state(&name, &state.to_string(), &attributes, span),
                    }),
                    Err(_) => self.emit_havoc(
                        vec![WriteScope::Entity(name.clone())],
                        &format!("a scene computes the state of {name}"),
                        span,
                    ),
                }
            }
        }
        for instruction in &mut self.home.code[start..] {
            if let Op::Set { entity, value, assignment: assignment @ AssignmentKind::Plain } = &mut instruction.op {
                // A light must match in every attribute too, and one that is off has no brightness.
                let name = &*self.home.entities[entity.index()].name;
                let has_attributes = *value == "on".into() || names_with_level.iter().any(|own| own == name);
                *assignment =
                    AssignmentKind::Scene { is_usually_skipped: domain_of(name) != "light" || !has_attributes };
            }
        }
        self.home.emit(Op::Yield, span);
        assertions.into_iter().for_each(|(is_accepted, exit)| _ = self.emit_assertion(is_accepted, exit, span));
    }

    fn reproduce_state(&mut self, name: &str, state: &str, attributes: &Symbol, span: Span) {
        let domain = domain_of(name);
        let get_attribute =
            |key: &str| attributes.entry(key).filter(|value| value.constant() != Some(&Value::None)).cloned();
        let make_call = |field: &str, attribute: &str| Call {
            domain: "scene",
            verb: "turn_on",
            data: Symbol::Map(get_attribute(attribute).map(|value| (field.to_owned(), value)).into_iter().collect()),
            has_unknown_fields: false,
            defers_failure: false,
            span,
        };
        let is_switch =
            ["light", "switch", "fan", "input_boolean", "remote", "humidifier", "automation"].contains(&domain);
        match (domain, state) {
            // Without the colour of its colour mode, Home Assistant skips the light.
            ("light", "on")
                if get_attribute("color_mode").is_some_and(|mode| lacks_mode_attribute(&mode, attributes)) => {}
            ("light", "on") => self.lower_command(name, Command::TurnOn, &make_call("brightness", "brightness")),
            ("fan", "on") => self.lower_command(name, Command::TurnOn, &make_call("percentage", "percentage")),
            // A group whose own state matches is skipped, whatever its members are.
            (_, "on" | "off")
                if is_switch
                    && matches!(self.definitions.get(name), Some(crate::entities::Definition::Group { .. })) =>
            {
                let command = if state == "on" { Command::TurnOn } else { Command::TurnOff };
                let differs = Expr::Entity(self.entity(name)).equals(state).negated();
                self.branch(differs, span, |this| this.lower_command(name, command, &make_call("", "")), |_| {});
            }
            (_, "on") if is_switch => self.lower_command(name, Command::TurnOn, &make_call("", "")),
            (_, "off") if is_switch => self.lower_command(name, Command::TurnOff, &make_call("", "")),
            ("cover", "open" | "opening" | "closed" | "closing") => {
                let command = match get_attribute("current_position") {
                    Some(_) => Command::SetPosition,
                    None if state.starts_with("open") => Command::TurnOn,
                    None => Command::TurnOff,
                };
                self.lower_command(name, command, &make_call("position", "current_position"));
            }
            _ if is_switch || domain == "cover" || ["unavailable", "unknown"].contains(&state) => {}
            ("input_number" | "input_select" | "input_text" | "counter" | "number" | "select" | "text", _) => {
                let is_accepted = self.test_helper_value(name, &state.into());
                let value = Self::convert_helper_value(name, state.into());
                self.branch(
                    is_accepted,
                    span,
                    |this| this.emit_state(name, value, AssignmentKind::Plain, span),
                    |_| {},
                );
                if domain == "input_select" && get_attribute("options").is_some() {
                    self.declare_scene_options(name, &get_attribute("options"), span);
                }
            }
            ("lock" | "climate" | "media_player" | "water_heater" | "alarm_control_panel" | "vacuum", _) => {
                for member in self.expanded(name) {
                    for attribute in ["temperature", "target_temp_low", "target_temp_high", "humidity"] {
                        if let Some(value) = get_attribute(attribute).map(|value| self.expr(&value)) {
                            self.emit_attribute(&member, attribute, value, AssignmentKind::Aside, span);
                        }
                    }
                    self.emit_state(&member, state.into(), AssignmentKind::Plain, span);
                }
            }
            _ if DEVICE_DOMAINS.contains(&domain) || ["timer", "input_datetime", "script"].contains(&domain) => {
                self.emit_havoc(
                    vec![WriteScope::Entity(name.to_owned())],
                    &format!("what a scene does to {name} is not modelled"),
                    span,
                );
            }
            _ => {}
        }
        if ["preset_mode", "mode"].iter().any(|key| get_attribute(key).is_some())
            && ["fan", "climate", "humidifier"].contains(&domain)
        {
            self.emit_havoc(
                vec![WriteScope::Entity(name.to_owned())],
                &format!("what a preset does to {name} depends on the device"),
                span,
            );
        }
        if domain == "humidifier" && get_attribute("humidity").is_some() && state == "on" {
            self.lower_command(name, Command::SetAttribute("humidity"), &make_call("humidity", "humidity"));
        }
    }

    /// A scene replaces the options of a select with those that it lists.
    fn declare_scene_options(&mut self, name: &str, options: &Option<Symbol>, span: Span) {
        let entity = self.entity(name);
        let options = options.as_ref().map(|options| self.expr(options));
        if options != Some(Expr::from(Value::List(self.home[entity].values.clone().into()))) {
            self.facts.changing_options.insert(name.to_owned());
            self.emit_havoc(
                vec![WriteScope::Entity(name.to_owned())],
                &format!("a scene replaces the options of {name}"),
                span,
            );
        }
    }
}
