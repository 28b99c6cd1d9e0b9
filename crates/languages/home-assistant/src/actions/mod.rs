//! Sequences of actions, and the control flow between them.

mod durations;
mod loops;
mod summaries;
mod variables;

use kripke_home::{Exit, Expr, Op, Pc, Types, Value, Wait};
use kripke_source::Span;

use crate::Lowering;
use crate::entities::DEVICE_DOMAINS;
use crate::templates::Symbol;
use crate::yaml::Node;

const BLOCK_KEYS: [&str; 5] = ["choose", "if", "repeat", "parallel", "sequence"];

fn is_condition(step: &Node) -> bool {
    step.template().is_some() || ["condition", "and", "or", "not"].iter().any(|key| step.has(key))
}

impl Lowering<'_, '_> {
    pub fn here(&self) -> Pc {
        self.home.code.len()
    }

    /// Emits a placeholder for an instruction that points ahead.
    pub fn reserve(&mut self, span: Span) -> Pc {
        self.home.emit(Op::End, span)
    }

    /// Lowers `then` and `otherwise` as the test needs them.
    pub fn branch(&mut self, test: Expr, span: Span, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        match test.truth() {
            Some(true) => then(self),
            Some(false) => otherwise(self),
            None => {
                let start = self.reserve(span);
                then(self);
                let jump = self.reserve(span);
                otherwise(self);
                let end = self.here();
                self.home.code[jump].op = Op::Jump(end);
                self.home.code[start].op = Op::Branch { test, otherwise: jump + 1, end };
            }
        }
    }

    /// Whether a trigger or a condition is enabled. Its template is rendered once, and a condition's without variables.
    pub fn is_enabled(&mut self, node: &Node) -> bool {
        let Some(enabled) = node.get("enabled") else { return true };
        let outer_scope = is_condition(node).then(|| std::mem::take(&mut self.scope));
        let test = self.fold_failures(|this| this.render_enabled(enabled));
        outer_scope.into_iter().for_each(|scope| self.scope = scope);
        test.truth().unwrap_or_else(|| {
            let description = "the `enabled` of a trigger or a condition is not constant";
            self.record_effect(vec![crate::effects::WriteScope::Everything], description, enabled.span);
            self.abstracted(description.to_owned(), enabled.span);
            true
        })
    }

    fn render_enabled(&mut self, enabled: &Node) -> Expr {
        let value = self.render(enabled);
        match enabled.template() {
            Some(_) => self.test_truth(&value),
            None => Expr::apply(kripke_home::Function::Affirms, [self.expr(&value)]),
        }
    }

    /// Lowers steps, of which a failed condition ends only these.
    pub fn sequence(&mut self, steps: &[Node]) {
        self.lower_steps(steps);
    }

    /// Lowers steps whose end is not the end of an automation's run, and summarizes the rest after a condition.
    pub fn lower_inner_sequence(&mut self, steps: &[Node], span: Span) {
        for checkpoint in self.lower_steps(steps) {
            let old_end = self.here();
            if self.summarize_since(checkpoint, false, span) {
                let new_end = self.here();
                for instruction in
                    self.home.code[..checkpoint.pc].iter_mut().rev().take(checkpoint.pc - self.first_instruction)
                {
                    if let Op::Gate { otherwise, .. } = &mut instruction.op
                        && *otherwise == old_end
                    {
                        *otherwise = new_end;
                    }
                }
                break;
            }
        }
    }

    /// Returns a checkpoint before each condition.
    fn lower_steps(&mut self, steps: &[Node]) -> Vec<summaries::Checkpoint> {
        let mut gates = Vec::new();
        for step in steps.iter().flat_map(Node::items) {
            if self.is_too_large() {
                self.skip_action("the rest is too large to follow".to_owned(), step.span);
                break;
            }
            self.templates.failures.clear();
            let is_enabled = step.get("enabled").map_or(true.into(), |enabled| self.render_enabled(enabled));
            self.check(Exit::Invalid, step.span);
            if is_enabled.truth() == Some(false) {
                continue;
            }
            let checkpoint = self.create_checkpoint();
            let is_enabled = self.steering(is_enabled, "a condition", step.span);
            if is_condition(step) {
                let test = Expr::any([is_enabled.negated(), self.condition(step)]);
                let truth = test.truth();
                gates.extend((truth != Some(true)).then(|| (self.reserve(step.span), test, checkpoint)));
                if truth == Some(false) {
                    break;
                }
                continue;
            }
            let is_conditional = is_enabled.truth().is_none();
            if is_conditional || BLOCK_KEYS.iter().any(|key| step.has(key)) {
                self.share_variables(step);
            }
            let checkpoint = checkpoint.starting_at(self.here());
            if is_conditional {
                self.branch(is_enabled, step.span, |this| this.in_block(|this| this.lower_step(step)), |_| {});
            } else {
                self.lower_step(step);
            }
            if is_conditional || BLOCK_KEYS.iter().any(|key| step.has(key)) {
                self.summarize_since(checkpoint, false, step.span);
            }
            if step.flag("continue_on_error") == Some(true) {
                self.set_error_handler(checkpoint.pc);
            }
        }
        let otherwise = self.here();
        let patched = gates.into_iter().map(|(pc, test, checkpoint)| {
            self.home.code[pc].op = Op::Gate { test, otherwise };
            checkpoint
        });
        patched.collect()
    }

    /// A nested sequence.
    fn lower_block(&mut self, steps: &[Node]) {
        if let Some(first) = steps.first() {
            self.in_block(|this| this.lower_inner_sequence(steps, first.span));
        }
    }

    fn lower_step(&mut self, step: &Node) {
        let span = step.span;
        if let Some(length) = step.get("delay") {
            let length = self.period(length);
            self.home.emit(Op::Delay(length), span);
        } else if step.has("wait_template") || step.has("wait_for_trigger") {
            self.lower_wait(step);
        } else if step.has("choose") {
            self.lower_choose(step.list(&["choose"]), step.list(&["default"]));
        } else if step.has("if") {
            let test = self.conditions(step.list(&["if"]));
            self.branch(
                test,
                span,
                |this| this.lower_block(step.list(&["then"])),
                |this| this.lower_block(step.list(&["else"])),
            );
        } else if let Some(repeat) = step.get("repeat") {
            self.lower_repeat(repeat);
        } else if step.has("parallel") {
            self.lower_parallel(step.list(&["parallel"]), span);
        } else if step.has("sequence") {
            self.lower_block(step.list(&["sequence"]));
        } else if step.has("variables") {
            for (name, node) in step.get("variables").into_iter().flat_map(Node::named) {
                self.render_and_assign(&name, node);
            }
        } else if step.has("stop") {
            self.home.emit(Op::Stop, span);
        } else if let Some(event_type) = step.word("event") {
            self.lower_event(&event_type, step);
        } else if step.has("set_conversation_response") {
            step.get("set_conversation_response").into_iter().for_each(|response| _ = self.render(response));
            self.check(Exit::Invalid, span);
            self.home.emit(Op::Emit { name: "conversation response".into(), key: None, is_noticed: false }, span);
        } else {
            let action = step.first_of(&["action", "service"]).and_then(Node::text).unwrap_or_default();
            let has_no_response = action.split_once('.').is_some_and(|(domain, verb)| {
                ["turn_on", "turn_off", "toggle"].contains(&verb)
                    && (DEVICE_DOMAINS.contains(&domain)
                        || ["input_boolean", "script", "scene", "automation"].contains(&domain))
            });
            if has_no_response && step.has("response_variable") {
                self.home.emit(Op::Check(kripke_home::Value::Error.into(), Exit::Invalid), span);
            }
            self.action(step);
            if let Some(name) = step.word("response_variable") {
                // After an error that the run survives, the variable keeps its value.
                let types = if step.has("continue_on_error") { Types::ANY } else { Types::MAP };
                self.assign_variable(&name, Symbol::opaque(types, "an action's response"), span);
            }
        }
    }

    fn lower_choose(&mut self, options: &[Node], default: &[Node]) {
        let Some((option, rest)) = options.split_first() else { return self.lower_block(default) };
        let checkpoint = self.create_checkpoint();
        let test = self.conditions(option.list(&["conditions", "condition"]));
        self.branch(
            test,
            option.span,
            |this| this.lower_block(option.list(&["sequence"])),
            |this| this.lower_choose(rest, default),
        );
        self.summarize_since(checkpoint, false, option.span);
    }

    fn lower_parallel(&mut self, branches: &[Node], span: Span) {
        // A branch runs on a copy of the slots, so what another branch assigns is unknown in it, and afterwards.
        let assigned_names: Vec<Vec<String>> = branches.iter().map(variables::list_assigned_names).collect();
        let (fork, mut entries) = (self.reserve(span), Vec::new());
        for (index, branch) in branches.iter().enumerate() {
            entries.push(self.here());
            let outer_scope = self.scope.clone();
            let others = assigned_names.iter().enumerate().filter(|(other, _)| *other != index);
            self.scope.contested_names.extend(others.flat_map(|(_, names)| names.iter().cloned()));
            for name in self.scope.contested_names.clone() {
                self.scope.variables.insert(name, Symbol::unknown(variables::PARALLEL_ASSIGNMENT));
            }
            // Of a branch with `sequence`, Home Assistant reads only that key and `enabled`.
            if branch.has("sequence") {
                let entries = branch.entries().iter().filter(|(key, _)| key.text() != Some("continue_on_error"));
                self.sequence(&[Node::merged(entries.cloned(), branch.span)]);
            } else {
                self.sequence(branch.items());
            }
            self.scope = outer_scope;
            self.home.emit(Op::End, span);
        }
        self.home.code[fork].op = Op::Fork { branches: entries, next: self.here() };
        for name in assigned_names.concat() {
            self.assign_variable(&name, Symbol::unknown(variables::PARALLEL_ASSIGNMENT), span);
        }
    }

    /// If a template in the data fails, Home Assistant fires the event without that data.
    fn lower_event(&mut self, event_type: &str, step: &Node) {
        let parts = ["event_data", "event_data_template"].iter().filter_map(|key| step.get(key)).map(|node| {
            let (data, failures) = self.capture_failures(|this| this.render(node));
            (data, Self::test_success(failures))
        });
        let parts: Vec<(Symbol, Expr)> = parts.collect();
        self.fire_event(event_type, &parts, Vec::new(), step.span);
    }

    fn fire_event(
        &mut self,
        event_type: &str,
        parts: &[(Symbol, Expr)],
        mut entries: Vec<(String, Symbol)>,
        span: Span,
    ) {
        if let Some(((data, succeeds), rest)) = parts.split_first() {
            let without_data = entries.clone();
            match data {
                Symbol::Map(added) => {
                    added.iter().for_each(|(key, value)| crate::templates::set_entry(&mut entries, key, value.clone()))
                }
                _ => self.skip_action("an event's data has computed keys".to_owned(), span),
            }
            return self.branch(
                succeeds.clone(),
                span,
                |this| this.fire_event(event_type, rest, entries, span),
                |this| this.fire_event(event_type, rest, without_data, span),
            );
        }
        let (signal, mut data) = (self.home.signal(event_type), Vec::new());
        self.event_data(signal, "", &Symbol::Map(entries.into()), &mut data);
        self.home.emit(Op::Fire { signal, data }, span);
    }

    fn lower_wait(&mut self, step: &Node) {
        let timeout = step.get("timeout").map(|timeout| self.period(timeout));
        let (already, triggers) = match step.get("wait_template") {
            Some(template) => {
                // The first test is that of a condition. Later ones accept any true result, such as `on`.
                let already = self.lower_template_test(template);
                self.render(template);
                self.check(Exit::Invalid, template.span);
                let (_, cause) = self.turning_true(template);
                (Some(already), vec![self.home.add_trigger(cause, None, template.span)])
            }
            None => {
                let origins = self.lower_wait_triggers(step.list(&["wait_for_trigger"]));
                self.scope.waits.extend(origins.iter().cloned());
                (None, origins.iter().map(|origin| origin.trigger).collect())
            }
        };
        self.scope.has_unlisted_wait = already.is_some();
        let completed = self.get_completed_slot();
        self.scope.variables.insert("wait".to_owned(), Symbol::Wait);
        // Without an enabled trigger, Home Assistant goes on at once.
        let is_skipped = already.is_none() && step.list(&["wait_for_trigger"]).iter().all(|one| !self.is_enabled(one));
        let timeout = if is_skipped { Some(0.into()) } else { timeout };
        let stops_on_timeout = step.flag("continue_on_timeout") == Some(false) && !is_skipped;
        self.home.emit(Op::Wait(Box::new(Wait { triggers, already, timeout, stops_on_timeout, completed })), step.span);
        for name in variables::list_assigned_names(step) {
            self.assign_variable(&name, Symbol::unknown("the variables of a wait's trigger"), step.span);
        }
    }

    fn get_completed_slot(&mut self) -> kripke_home::Slot {
        let slot = self.scope.completed.unwrap_or_else(|| self.home.add_slot());
        self.home.slots[slot.0 as usize] = vec![false.into(), true.into()];
        self.scope.completed = Some(slot);
        slot
    }

    /// Defines `wait` where a wait may or may not have run.
    fn define_conditional_wait(&mut self) {
        if self.scope.variables.get("wait") != Some(&Symbol::Wait) {
            let has_not_waited = Expr::Local(self.get_completed_slot()).equals(Value::Missing);
            let wait = self.either(&has_not_waited, Value::Missing.into(), Symbol::Wait);
            self.scope.variables.insert("wait".to_owned(), wait);
        }
    }
}
