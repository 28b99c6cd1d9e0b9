//! Actions on scripts and automations.

use kripke_home::{AssignmentKind, Exit, Expr, Function, Op, Value};

use super::Call;
use super::table::Command;
use crate::Lowering;
use crate::entities::domain_of;
use crate::templates::{Symbol, mapped};

impl Lowering<'_, '_> {
    /// The action of a script is always `script.KEY`, but its entity may have been renamed.
    pub fn get_script_entity_id(&self, key: &str) -> String {
        self.registry.find_by_unique_id("script", "script", key).map_or_else(|| format!("script.{key}"), str::to_owned)
    }

    /// `script.NAME`, which waits for the script.
    pub(super) fn lower_script_call(&mut self, call: &Call) {
        let name = call.format_name();
        match self.rules.get(&self.get_script_entity_id(call.verb)) {
            Some(&rule) if call.has_unknown_fields => {
                self.call(rule, &Symbol::unknown("computed data"), true, false, call.span)
            }
            Some(&rule) => self.call(rule, &call.data, true, false, call.span),
            None if self.declarations.is_section_complete("script") => {
                self.emit_failure(&name, "there is no such script", Exit::Invalid, call.span);
            }
            None => {
                self.skip_action(format!("{name} is not in the files"), call.span);
                self.emit_external_action(call);
            }
        }
    }

    /// A boolean field that is true by default.
    fn get_flag(&mut self, call: &Call, key: &str) -> Expr {
        let flag = self.get_field(call, key).map_or(true.into(), |flag| mapped(Function::Affirms, flag));
        self.steering(flag, &format!("`{key}`"), call.span)
    }

    pub(super) fn lower_rule_command(&mut self, name: &str, command: Command, call: &Call) {
        let (span, is_script) = (call.span, domain_of(name) == "script");
        let Some(&rule) = self.rules.get(name) else {
            if !self.declarations.is_section_complete(domain_of(name)) {
                self.abstracted(format!("{name} is not in the files"), span);
            } else {
                self.remark(format!("{name} is not in the files, so a command to it is taken to do nothing"), span);
            }
            return;
        };
        let variables = match call.data.entry("variables") {
            _ if call.verb == "toggle" => Value::None.into(),
            Some(variables) => self.convert_to_map(variables.clone()),
            None if call.has_unknown_fields => Symbol::unknown("computed data"),
            None => Value::None.into(),
        };
        match command {
            _ if self.is_rejected(rule) => {}
            Command::Toggle => {
                let is_on = Expr::Entity(self.entity(name)).equals("on");
                self.branch(
                    is_on,
                    span,
                    |this| this.lower_rule_command(name, Command::TurnOff, call),
                    |this| this.lower_rule_command(name, Command::TurnOn, call),
                );
            }
            Command::TurnOn if is_script => self.call(rule, &variables, false, false, span),
            Command::TurnOn => self.emit_state(name, "on".into(), AssignmentKind::Plain, span),
            Command::TurnOff => {
                let stops_actions = self.get_flag(call, "stop_actions");
                if !is_script {
                    self.emit_state(name, "off".into(), AssignmentKind::Plain, span);
                }
                self.branch(stops_actions, span, |this| _ = this.home.emit(Op::Cancel(rule), span), |_| {});
            }
            _ => {
                let skips_conditions = self.get_flag(call, "skip_condition");
                self.branch(
                    skips_conditions,
                    span,
                    |this| this.call(rule, &variables, true, false, span),
                    |this| this.call(rule, &variables, true, true, span),
                );
            }
        }
    }
}
