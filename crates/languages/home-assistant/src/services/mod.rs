//! Calls of actions. The table makes an action exact or pure; any other is an unmodelled effect with a scope.

mod devices;
pub mod fields;
mod helpers;
mod mqtt;
mod rules;
mod scenes;
mod table;
mod template_devices;
mod unmodelled;

use std::hash::BuildHasher;

use kripke_home::{Exit, Expr, Op, Value};
use kripke_source::Span;

use crate::Lowering;
use crate::effects::WriteScope;
use crate::entities::{DEVICE_DOMAINS, HELPERS, domain_of, is_entity_id, object_of};
use crate::registry::Membership;
use crate::targets::{TARGET_KEYS, TargetOptions};
use crate::templates::Symbol;
use crate::yaml::Node;
use table::{Command, find_command, find_device_action, find_global_action, is_non_idempotent};

/// The keys of a device action that are not fields of the action that it calls.
const DEVICE_ACTION_KEYS: [&str; 7] = ["domain", "type", "alias", "enabled", "continue_on_error", "metadata", "note"];

#[derive(Clone)]
pub struct Call<'c> {
    pub domain: &'c str,
    pub verb: &'c str,
    /// A map of the data and the target.
    pub data: Symbol,
    /// Whether a template gives further fields, whose keys are unknown.
    pub has_unknown_fields: bool,
    /// Whether a target that rejects a value leaves the failure to the caller, which commands the other targets first.
    pub defers_failure: bool,
    pub span: Span,
}

impl Call<'_> {
    fn format_name(&self) -> String {
        format!("{}.{}", self.domain, self.verb)
    }

    fn has_target(&self) -> bool {
        TARGET_KEYS.iter().any(|key| self.data.entry(key).is_some())
    }
}

impl Lowering<'_, '_> {
    /// A step that calls an action, activates a scene or commands a device.
    pub fn action(&mut self, step: &Node) {
        let name = match (step.first_of(&["action", "service", "service_template"]), step.word("domain")) {
            (Some(name), _) => self.render_action_name(name),
            (None, Some(domain)) if step.has("device_id") => return self.lower_device_action(&domain, step),
            _ if step.has("scene") => "scene.turn_on".into(),
            _ => return self.skip_action("a step is not understood".to_owned(), step.span),
        };
        let mut parts = vec![name.clone()];
        for key in ["data", "data_template", "target"] {
            parts.extend(step.get(key).map(|node| self.render(node)));
        }
        let entity_id = step.first_of(&["entity_id", "scene"]).map(|node| self.render(node));
        parts.extend(entity_id.map(|entity_id| Symbol::Map([("entity_id".to_owned(), entity_id)].into())));
        self.check(Exit::Failed, step.span);
        self.lower_data_cases(&name, &parts[1..], Vec::new(), false, step.span);
    }

    /// Keeps the literal start of a template whose value is unknown, since that holds the action's domain.
    fn render_action_name(&mut self, node: &Node) -> Symbol {
        match (self.render(node), node.template().and_then(|source| source.split('{').next())) {
            (Symbol::Opaque(_, reason) | Symbol::Expr(Expr::Unknown(reason)), Some(prefix)) => {
                Expr::Apply(kripke_home::Function::Concat, [prefix.into(), Expr::Unknown(reason)].into()).into()
            }
            (name, _) => name,
        }
    }

    /// Merges the mappings in `parts` into `entries`, with one branch for each mapping that a template may give.
    fn lower_data_cases(
        &mut self,
        name: &Symbol,
        parts: &[Symbol],
        mut entries: Vec<(String, Symbol)>,
        has_unknown_fields: bool,
        span: Span,
    ) {
        let Some((part, rest)) = parts.split_first() else {
            let call = Call {
                domain: "",
                verb: "",
                data: Symbol::Map(entries.into()),
                has_unknown_fields,
                defers_failure: false,
                span,
            };
            return self.lower_name_cases(name, &call);
        };
        match self.convert_to_map(part.clone()) {
            Symbol::Map(part) => {
                entries.extend(part.iter().cloned());
                self.lower_data_cases(name, rest, entries, has_unknown_fields, span);
            }
            part if part.constant().is_some() => {
                self.emit_failure("action", "its data or target is not a mapping", Exit::Failed, span)
            }
            part => match self.cases(&part) {
                Ok(cases) => self.lower_cases(cases, "an action's data", span, |this, value| {
                    let parts = [&[value.clone().into()], rest].concat();
                    this.lower_data_cases(name, &parts, entries.clone(), has_unknown_fields, span);
                }),
                Err(_) => self.lower_data_cases(name, rest, entries, true, span),
            },
        }
    }

    /// Lowers `lower_case` for the first of `cases` whose test is true.
    fn lower_cases(
        &mut self,
        cases: Vec<(Expr, Value)>,
        role: &str,
        span: Span,
        mut lower_case: impl FnMut(&mut Self, &Value),
    ) {
        let mut branches = Vec::new();
        for (test, value) in cases {
            let test = self.steering(test, role, span);
            if test.truth() == Some(true) {
                lower_case(self, &value);
                break;
            }
            let start = self.reserve(span);
            lower_case(self, &value);
            branches.push((start, test, self.reserve(span)));
        }
        let end = self.here();
        for (start, test, jump) in branches {
            self.home.code[jump].op = Op::Jump(end);
            self.home.code[start].op = Op::Branch { test, otherwise: jump + 1, end };
        }
    }

    fn lower_name_cases(&mut self, name: &Symbol, call: &Call) {
        match self.cases(name) {
            Ok(cases) => self.lower_cases(cases, "an action's name", call.span, |this, name| {
                match name.to_string().to_lowercase() {
                    name if is_entity_id(&name) => {
                        this.lower_call(&Call { domain: domain_of(&name), verb: object_of(&name), ..call.clone() })
                    }
                    _ => _ = this.emit_assertion(false.into(), Exit::Failed, call.span),
                }
            }),
            Err(reason) => self.lower_unknown_name(name, &reason, call),
        }
    }

    fn lower_device_action(&mut self, domain: &str, step: &Node) {
        let action_type = step.word("type").unwrap_or_default();
        let action = find_device_action(domain, &action_type);
        let is_field = |key: &str| match (domain, key) {
            (_, "device_id") => !step.has("entity_id"),
            ("light", "flash") => false,
            ("light", "brightness_pct") => action_type == "turn_on",
            _ => !DEVICE_ACTION_KEYS.contains(&key),
        };
        let mut entries: Vec<_> =
            step.named().filter(|(key, _)| is_field(key)).map(|(key, node)| (key, self.render(node))).collect();
        entries
            .extend(action.as_ref().and_then(|(_, field)| *field).map(|(key, value)| (key.to_owned(), value.into())));
        let data = Symbol::Map(entries.into());
        self.check(Exit::Failed, step.span);
        let call = Call {
            domain,
            verb: &action_type,
            data,
            has_unknown_fields: false,
            defers_failure: false,
            span: step.span,
        };
        match &action {
            Some((verb, _)) => self.lower_call(&Call { verb, ..call }),
            None => self.lower_unmodelled_call(&call),
        }
    }

    fn lower_call(&mut self, call: &Call) {
        let (domain, verb) = (call.domain, call.verb);
        if domain == "homeassistant" && ["turn_on", "turn_off", "toggle"].contains(&verb)
            || find_command(domain, verb).is_some()
        {
            self.lower_entity_call(call);
        } else if let Some(action) = find_global_action(domain, verb) {
            self.lower_global_action(action, call);
        } else if domain == "script" {
            self.lower_script_call(call);
        } else {
            self.lower_unmodelled_call(call);
            if DEVICE_DOMAINS.contains(&domain)
                || HELPERS.contains(&domain)
                || ["homeassistant", "automation", "scene"].contains(&domain)
            {
                // Home Assistant has no such action, but a custom integration may register it.
                self.remark(format!("Home Assistant has no action `{}`", call.format_name()), call.span);
                self.emit_assertion(Expr::unknown("an action that may not exist"), Exit::Invalid, call.span);
            }
        }
    }

    /// The condition under which the data of `call` is valid for the entities of `domain`.
    fn validate_call(&mut self, call: &Call, domain: &str) -> Result<Expr, String> {
        match find_command(domain, call.verb).and_then(|(_, fields)| fields) {
            _ if call.has_unknown_fields => Ok(Expr::unknown("computed data")),
            _ if !call.has_target() => Err("it has no target".to_owned()),
            Some(fields) => self.validate_data(fields, &call.data),
            None => Ok(true.into()),
        }
    }

    fn lower_entity_call(&mut self, call: &Call) {
        let (span, is_generic) = (call.span, call.domain == "homeassistant");
        let is_valid = match self.validate_call(call, call.domain) {
            Ok(is_valid) => is_valid,
            Err(reason) => return self.emit_failure(&call.format_name(), &reason, Exit::Invalid, span),
        };
        let options = TargetOptions { domain: call.domain, membership: Membership::Primary, expands_groups: true };
        let mut selection = self.select_entities(&call.data, options);
        let is_target_valid = Expr::any(selection.invalid_guards).negated();
        if is_target_valid.truth() == Some(false) {
            return self.emit_failure(&call.format_name(), "its target is not an entity id", Exit::Failed, span);
        }
        self.emit_assertion(is_target_valid, Exit::Failed, span);
        self.emit_assertion(is_valid, Exit::Invalid, span);
        let start = self.here();
        let unknown_fields =
            call.has_unknown_fields.then(|| "a target may lie in data that is one template".to_owned());
        let is_inexact = selection.unresolved_reason.is_some() || !call.has_target();
        if let Some(reason) = selection.unresolved_reason.or(unknown_fields) {
            self.emit_havoc(vec![WriteScope::from_action_domain(call.domain)], &reason, span);
            if is_inexact {
                self.abstracted(reason, span);
            }
        }
        for (_, name) in selection
            .entities
            .iter()
            .filter(|(_, name)| is_generic || [call.domain, "group"].contains(&domain_of(name)))
        {
            let scopes = self.get_indirect_scopes(name, call.domain);
            self.emit_havoc(scopes, &format!("what {name} commands is not in the files"), span);
        }
        let is_supported = |name: &str| {
            (is_generic || domain_of(name) == call.domain) && find_command(domain_of(name), call.verb).is_some()
        };
        selection.entities.retain(|(_, name)| is_supported(name));
        self.lower_commands(selection.entities, call);
        let has_command = self.home.code[start..]
            .iter()
            .any(|instruction| instruction.op.acts() && !matches!(instruction.op, Op::Havoc(_)));
        if !has_command || call.verb == "play_media" {
            self.emit_external_action(call);
        }
    }

    fn lower_commands(&mut self, mut targets: Vec<(Expr, String)>, call: &Call) {
        let (span, mut call) = (call.span, Call { defers_failure: targets.len() > 1, ..call.clone() });
        // Home Assistant runs the commands to several entities as tasks, and suspends the run until they are done.
        let is_concurrent =
            targets.len() > 1 && call.domain != "script" || call.domain == "homeassistant" && !targets.is_empty();
        if is_concurrent || targets.len() > 1 || targets.iter().any(|(_, name)| self.is_group(name)) {
            // The data and the targets are rendered before the first command changes any state.
            if let Symbol::Map(entries) = &call.data {
                let fields = entries.iter().filter(|(key, _)| !TARGET_KEYS.contains(&key.as_str()) && key != "exclude");
                let fields = Symbol::Map(fields.cloned().chain([("entity_id".to_owned(), "none".into())]).collect());
                call.data = self.frozen(fields, span);
            }
            for (guard, _) in &mut targets {
                *guard = self.snapshot_value(guard.clone(), span);
            }
        }
        self.emit_yield_if(is_concurrent, span);
        // The action fails after all targets have been commanded, if one of them rejected the data.
        let mut assertions = Vec::new();
        for (mut guard, name) in targets {
            let Some((command, _)) = find_command(domain_of(&name), call.verb) else { continue };
            guard = self.steering(guard, "a target", span);
            if call.domain == "homeassistant" && !call.has_unknown_fields {
                let is_valid = self.validate_call(&call, domain_of(&name)).unwrap_or(false.into());
                assertions.push(Expr::any([guard.clone().negated(), is_valid.clone()]));
                guard = Expr::all([guard, is_valid]);
            }
            let value = match command {
                Command::SetValue if call.defers_failure && domain_of(&name) != "input_text" => {
                    self.get_field(&call, "value")
                }
                Command::SelectOption if call.defers_failure => self.get_field(&call, "option"),
                _ => None,
            };
            assertions
                .extend(value.map(|value| Expr::any([guard.clone().negated(), self.test_helper_value(&name, &value)])));
            self.branch(guard, span, |this| this.lower_command(&name, command, &call), |_| {});
        }
        self.emit_yield_if(is_concurrent, span);
        self.emit_assertion(Expr::all(assertions), helpers::get_rejection_exit(call.domain), span);
    }

    fn lower_command(&mut self, name: &str, command: Command, call: &Call) {
        match domain_of(name) {
            "scene" => self.lower_scene_activation(name, call.span),
            "script" | "automation" => self.lower_rule_command(name, command, call),
            "timer" => self.lower_timer_command(name, command, call),
            "input_number" | "input_select" | "input_text" | "input_datetime" | "counter" | "number" | "select"
            | "text" => {
                self.lower_value_command(name, command, call);
            }
            _ => self.lower_device_command(name, command, call),
        }
    }

    fn emit_yield_if(&mut self, is_concurrent: bool, span: Span) {
        if is_concurrent {
            self.home.emit(Op::Yield, span);
        }
    }

    /// Stores the current value of `value`, so that later commands do not change it.
    fn snapshot_value(&mut self, value: Expr, span: Span) -> Expr {
        let snapshot = self.frozen(value.into(), span);
        self.expr(&snapshot)
    }

    /// The value of a field of the data, if it may be given.
    fn get_field(&mut self, call: &Call, key: &str) -> Option<Expr> {
        match call.data.entry(key) {
            Some(value) => Some(self.expr(value)),
            None => call.has_unknown_fields.then(|| Expr::unknown("computed data")),
        }
    }

    /// An action that sets no state of the model.
    fn emit_external_action(&mut self, call: &Call) {
        let (name, is_definite) = (call.format_name(), call.data.is_definite() && !call.has_unknown_fields);
        let key = is_definite.then(|| rustc_hash::FxBuildHasher.hash_one(format!("{name} {:?}", call.data)));
        self.home.emit(
            Op::Emit { name: name.into(), key, is_noticed: is_non_idempotent(call.domain, call.verb) },
            call.span,
        );
    }
}
