//! Actions that are not commands to target entities, and the scopes of those that are not modelled.

use kripke_home::{Exit, Expr, Function, Op};

use super::Call;
use super::table::{GlobalAction, find_global_action, is_non_idempotent};
use crate::Lowering;
use crate::effects::WriteScope;
use crate::entities::{DEVICE_DOMAINS, HELPERS, domain_of};
use crate::integrations::find_commandable_entities;
use crate::registry::Membership;
use crate::targets::TargetOptions;
use crate::templates::Symbol;

impl Lowering<'_, '_> {
    /// The text with which `value` starts in every case, and whether that is all of it.
    pub(super) fn get_constant_prefix(&self, value: &Expr) -> (String, bool) {
        match value {
            Expr::Constant(value) => (value.to_string(), true),
            Expr::Local(slot)
                if let [only] = &self.home.slots[slot.0 as usize][..]
                    && !matches!(only, Expr::Local(_)) =>
            {
                self.get_constant_prefix(only)
            }
            Expr::Apply(Function::Native | Function::Trim, operands) => {
                (self.get_constant_prefix(&operands[0]).0.trim().to_owned(), false)
            }
            Expr::Apply(Function::Concat, operands) => {
                let mut prefix = String::new();
                for operand in operands.iter() {
                    let (text, is_complete) = match operand {
                        Expr::Local(_) if !prefix.trim().is_empty() => break,
                        _ => self.get_constant_prefix(operand),
                    };
                    prefix += &text;
                    if !is_complete {
                        break;
                    }
                }
                (prefix, false)
            }
            _ => (String::new(), false),
        }
    }

    /// An action whose name is computed. Its domain is known if the template starts with it.
    pub(super) fn lower_unknown_name(&mut self, name: &Symbol, reason: &str, call: &Call) {
        let name = self.expr(name);
        let prefix = self.get_constant_prefix(&name).0;
        let (description, span) = (format!("an action's name uses {reason}"), call.span);
        let domain = prefix.split_once('.').map_or("", |(domain, _)| domain.trim());
        let scopes = match (domain, find_global_action(domain, "")) {
            (_, Some(GlobalAction::Pure | GlobalAction::ExternalProgram)) => {
                self.home
                    .emit(Op::Emit { name: domain.into(), key: None, is_noticed: is_non_idempotent(domain, "") }, span);
                return;
            }
            ("" | "homeassistant" | "hassio" | "scene" | "group" | "conversation", _) | (_, Some(_)) => {
                vec![WriteScope::Everything]
            }
            ("script" | "automation", _) => vec![WriteScope::Domain(domain.to_owned())],
            _ => self.collect_call_scopes(&Call { domain, ..call.clone() }),
        };
        self.emit_havoc(scopes, &description, span);
        self.abstracted(description, span);
        self.home.emit(Op::Emit { name: "an action that is not modelled".into(), key: None, is_noticed: false }, span);
        if domain == "script" {
            self.emit_unknown_completion(span);
        }
        self.emit_assertion(Expr::unknown("an action that may not exist"), Exit::Invalid, span);
    }

    fn collect_named_entities(&mut self, data: &Symbol) -> Vec<WriteScope> {
        let mut scopes = Vec::new();
        for leaf in data.leaves() {
            let values = self.cases(&leaf).unwrap_or_default();
            scopes.extend(values.iter().filter_map(|(_, value)| value.as_text()).flat_map(find_commandable_entities));
        }
        scopes
    }

    /// The targets of `call` and the entities in its data, or else the entities of its integration.
    pub(super) fn collect_call_scopes(&mut self, call: &Call) -> Vec<WriteScope> {
        let options = TargetOptions { domain: call.domain, membership: Membership::All, expands_groups: true };
        let selection = self.select_entities(&call.data, options);
        let mut scopes = self.collect_named_entities(&call.data);
        let targets_all = call.data.entry("entity_id").and_then(Symbol::text) == Some("all");
        let has_computed_field = |key: &str| call.data.entry(key).is_some_and(|value| !value.is_definite());
        let is_complete = selection.unresolved_reason.is_none()
            && !call.has_unknown_fields
            && !targets_all
            && !["entities", "entity", "group_members", "lights"].into_iter().any(has_computed_field);
        scopes.extend(selection.entities.into_iter().map(|(_, name)| WriteScope::Entity(name)));
        if !is_complete || scopes.is_empty() {
            scopes.push(match call.domain {
                "homeassistant" => WriteScope::Devices,
                domain if DEVICE_DOMAINS.contains(&domain) || HELPERS.contains(&domain) => {
                    WriteScope::Domain(domain.to_owned())
                }
                domain => WriteScope::Integration(domain.to_owned()),
            });
        }
        scopes
    }

    pub(super) fn lower_unmodelled_call(&mut self, call: &Call) {
        let scopes = self.collect_call_scopes(call);
        self.emit_havoc(scopes, &format!("what `{}` does is not modelled", call.format_name()), call.span);
        self.emit_external_action(call);
    }

    pub(super) fn lower_global_action(&mut self, action: GlobalAction, call: &Call) {
        let scopes = match action {
            GlobalAction::Restart => {
                self.home.emit(Op::Restart, call.span);
                return;
            }
            GlobalAction::ApplyScene => return self.lower_scene_application(call),
            GlobalAction::CreateScene => self.declare_created_scene(call),
            GlobalAction::Pure => Vec::new(),
            GlobalAction::ExternalProgram => {
                let mut scopes = self.collect_named_entities(&call.data);
                scopes.extend(
                    self.declarations.external_programs.get(&call.format_name()).into_iter().flatten().cloned(),
                );
                scopes
            }
            GlobalAction::Arbitrary => vec![WriteScope::Everything],
            GlobalAction::ReloadDerivedEntities => vec![WriteScope::DerivedEntityListeners],
            GlobalAction::ReloadIntegration => {
                // Every entity of the targets' integrations becomes unavailable.
                let mut scopes = self.collect_call_scopes(call);
                for scope in scopes.clone() {
                    let WriteScope::Entity(name) = scope else { continue };
                    let platform = self.registry.find_entity(&name).map(|entity| entity.platform.clone());
                    scopes.push(platform.map_or(WriteScope::Devices, WriteScope::Integration));
                }
                scopes
            }
            GlobalAction::RedefineGroup => {
                let name =
                    call.data.entry("object_id").and_then(Symbol::text).map(|object_id| format!("group.{object_id}"));
                self.facts.redefined_groups.insert(name);
                Vec::new()
            }
            GlobalAction::PublishMqtt => self.collect_mqtt_scopes(call),
        };
        self.emit_havoc(scopes, &format!("what `{}` does is not modelled", call.format_name()), call.span);
        self.emit_external_action(call);
    }

    /// What an action of `action_domain` may write through `name`, if that is a group, a template entity or a rule
    /// whose definition is not in the files.
    pub fn get_indirect_scopes(&self, name: &str, action_domain: &str) -> Vec<WriteScope> {
        let domain = domain_of(name);
        let declared_platform = self.declarations.platforms.get(name).map(|(platform, _)| platform.as_str());
        // The actions of a declared template entity have an effect of their own.
        if self.definitions.contains_key(name) || self.rules.contains_key(name) || declared_platform == Some("template")
        {
            return Vec::new();
        }
        match (domain, declared_platform.or(self.registry.find_entity(name).map(|entity| entity.platform.as_str()))) {
            ("group", _) => vec![WriteScope::from_action_domain(action_domain)],
            ("script" | "automation", _) if !self.declarations.is_section_complete(domain) => {
                vec![WriteScope::Everything]
            }
            (_, Some("group")) => vec![WriteScope::Domain(domain.to_owned())],
            ("light", Some("switch")) | (_, Some("switch_as_x")) => vec![WriteScope::Domain("switch".to_owned())],
            ("sensor" | "binary_sensor", _) => Vec::new(),
            (_, Some("template")) => vec![WriteScope::Everything],
            _ => Vec::new(),
        }
    }
}
