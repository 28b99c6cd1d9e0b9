//! Automations and scripts as rules.

use std::rc::Rc;

use kripke_home::{
    AssignmentKind, Entity, EntityId, Expr, Flaw, Handler, Kind, Mode, Op, Pc, Rule, RuleId, RuleKind, TriggerKind,
    Types, Value,
};
use kripke_source::{Result, Span};
use rustc_hash::FxHashSet;

use crate::Lowering;
use crate::configuration::Configuration;
use crate::entities::slug;
use crate::templates::{Scope, Symbol};
use crate::triggers::Origin;
use crate::validation::find_flaw;
use crate::yaml::{Content, Node};

const MAX_CALL_DEPTH: usize = 12;
/// The instructions of one automation, with all its triggers and scripts.
const MAX_CODE: usize = 100_000;
/// The value of a start marker before the first run. Each run then flips it between two other values.
pub const NEVER_STARTED: &str = "never";
const START_MARKER_SUFFIX: &str = "[last_triggered]";

fn build_rule(node: &Node, id: &str, kind: RuleKind, span: Span) -> Rule {
    let mode = match node.word("mode").as_deref() {
        Some("restart") => Mode::Restart,
        Some("queued") => Mode::Queued,
        Some("parallel") => Mode::Parallel,
        _ => Mode::Single,
    };
    let mut rule = Rule::new(id, kind, mode, span);
    rule.mode_span = node.get("mode").map(|mode| mode.span);
    rule.max_runs = node.get("max").and_then(|max| max.value()?.to_number()).map_or(rule.max_runs, |max| max as usize);
    rule.drops_on_purpose = node.word("max_exceeded").is_some_and(|level| level.eq_ignore_ascii_case("silent"));
    rule
}

/// Whether a text at any depth of `node` is `name`.
pub fn mentions_name(node: &Node, name: &str) -> bool {
    match &node.content {
        Content::List(items) => items.iter().any(|item| mentions_name(item, name)),
        Content::Map(entries) => entries.iter().any(|(_, value)| mentions_name(value, name)),
        _ => node.text() == Some(name),
    }
}

impl Lowering<'_, '_> {
    /// Names every automation and script, so that each can refer to any other.
    pub fn enrol(&mut self, configuration: &Configuration) -> Result<()> {
        let (mut unique_ids, mut automation_count) = (FxHashSet::default(), 0);
        for (domain, key, given) in configuration.rules() {
            let instance = configuration.instance(self.loader, domain, &given)?;
            let node = instance.as_ref().unwrap_or(&given);
            let flaw = instance
                .as_ref()
                .ok()
                .and_then(|node| find_flaw(key.as_deref(), node, self.registry, self.loader.sources));
            let (mut rule, name) = match key {
                // Home Assistant keeps the first script of a name.
                Some(key) if self.rules.contains_key(&self.get_script_entity_id(&key)) => continue,
                Some(key) => (
                    build_rule(node, &format!("script.{key}"), RuleKind::Script, given.span),
                    self.get_script_entity_id(&key),
                ),
                None => {
                    let (unique_id, alias) = (node.word("id"), node.word("alias").map(|alias| alias.trim().to_owned()));
                    let id =
                        unique_id.clone().or(alias.clone()).unwrap_or_else(|| self.loader.sources.place(given.span));
                    let mut rule = build_rule(node, &id, RuleKind::Automation, given.span);
                    let title = alias.clone().unwrap_or(format!("automation {automation_count}"));
                    rule.name = alias.unwrap_or(rule.name);
                    automation_count += 1;
                    if unique_id.as_ref().is_some_and(|id| !unique_ids.insert(id.clone())) {
                        let why =
                            format!("an earlier automation has the id `{id}` too, so Home Assistant ignores this one");
                        rule.flaw = Some(Flaw { why, span: given.span, stray_id: None });
                        (rule, String::new())
                    } else {
                        (rule, self.generate_automation_name(unique_id.as_deref(), &title))
                    }
                }
            };
            rule.flaw = flaw.or(rule.flaw);
            rule.blueprint = given.get("use_blueprint").and_then(|usage| usage.word("path"));
            let rule = self.home.add_rule(rule);
            self.rules.extend((!name.is_empty()).then(|| (name.clone(), rule)));
            self.bodies.push((name, instance));
        }
        Ok(())
    }

    /// The entity id from the registry, or else the first free one of `automation.TITLE`, `automation.TITLE_2`, ...
    fn generate_automation_name(&self, unique_id: Option<&str>, title: &str) -> String {
        if let Some(name) = unique_id.and_then(|id| self.registry.find_by_unique_id("automation", "automation", id)) {
            return name.to_owned();
        }
        let base =
            format!("automation.{}", Some(slug(title)).filter(|slug| !slug.is_empty()).unwrap_or("unknown".to_owned()));
        let is_free = |name: &String| {
            !self.rules.contains_key(name) && self.registry.enabled_entities().all(|entity| entity.id != *name)
        };
        let mut candidates = [base.clone()].into_iter().chain((2..).map(|suffix| format!("{base}_{suffix}")));
        candidates.find(is_free).expect("the candidates are infinite")
    }

    pub fn is_too_large(&self) -> bool {
        self.here() - self.first_instruction > MAX_CODE
    }

    pub fn automation(&mut self, rule: RuleId) {
        (self.current, self.first_instruction) = (Some(rule), self.here());
        let (name, node) = match self.bodies[rule.index()].clone() {
            // An automation whose id is taken has no entity.
            (name, _) if name.is_empty() => return,
            (name, Ok(node)) => (name, node),
            (_, Err(why)) => return self.skip_unread_rule(rule, why, self.home[rule].span),
        };
        if node.flag("initial_state") == Some(false) {
            let entity = self.entity(&name);
            (self.home[entity].idle_value, self.home[entity].is_reset_by_restart) = (Value::text("off"), true);
        }
        if self.is_rejected(rule) {
            return self.declare_rejected_rule(&name, &node);
        }
        self.asked_ids.clear();
        self.scope = Scope::default();
        self.scope.variables.insert("this".to_owned(), Symbol::This(name, false));
        self.define_trigger_variables(node.get("trigger_variables"));
        let origins = self.triggers(node.list(&["triggers", "trigger"]));
        let handler_count = self.home.handlers.len();
        self.lower_handlers(rule, &origins, &node);
        let acts = self.home.code[self.first_instruction..].iter().any(|instruction| instruction.op.acts());
        let ids: Vec<String> =
            node.list(&["triggers", "trigger"]).iter().filter_map(|trigger| trigger.word("id")).collect();
        let stray = self
            .asked_ids
            .iter()
            .find(|(id, _)| !ids.contains(id) && origins.iter().all(|origin| origin.id != *id))
            .cloned();
        if let Some((id, span)) = stray.filter(|_| !acts && self.home[rule].blueprint.is_none()) {
            self.flaw(format!("none of its triggers has the id `{id}`"), span, Some(id.to_string()));
        }
        if self.home[rule].flaw.is_some() {
            self.home.handlers.truncate(handler_count);
        }
    }

    /// These are rendered once, by limited templates, which cannot read a state or the time.
    fn define_trigger_variables(&mut self, variables: Option<&Node>) {
        for (name, node) in variables.into_iter().flat_map(Node::named) {
            let (mut value, _) = self.capture_failures(|this| this.render_variable(node));
            let reads_state = |part: &Expr| matches!(part, Expr::Entity(_) | Expr::Clock(_) | Expr::Past(_));
            if self.expr(&value).has(reads_state) {
                let why = format!(
                    "`{name}` in `trigger_variables` reads a state or the time, so its triggers are never set up"
                );
                self.flaw(why, node.span, None);
                value = Symbol::unknown("a limited template that fails");
            }
            self.scope.variables.insert(name, value);
        }
    }

    fn lower_handlers(&mut self, rule: RuleId, origins: &[Rc<Origin>], node: &Node) {
        let mut shared_code = None;
        for origin in origins {
            let is_special = origin.node.has("variables") || origin.has_guard();
            let code = shared_code.clone().filter(|_| !is_special).unwrap_or_else(|| {
                let start = self.here();
                self.scope = Scope { trigger: Some(origin.clone()), ..Scope::default() };
                self.scope.variables.insert("trigger".to_owned(), Symbol::Trigger(false, Vec::new()));
                self.define_defaults(origin.node.get("variables").into_iter().flat_map(Node::named), None);
                let guard = self.lower_trigger_guard(origin);
                self.branch(guard, origin.node.span, |this| this.lower_body(rule, node, true), |_| {});
                self.home.emit(Op::End, origin.node.span);
                shared_code =
                    shared_code.take().or((!origin.is_asked.get() && !is_special).then(|| start..self.here()));
                start..self.here()
            });
            self.home.handlers.push(Handler { rule, trigger: origin.trigger, code });
        }
    }

    /// Gives a handler to each script that nothing calls, since it exists to be run by a person.
    pub fn lower_uncalled_scripts(&mut self) {
        // A script that an uncalled script names is skipped at first, since it will probably be called from there.
        for skips_mentioned in [true, false] {
            let is_uncalled =
                |rule: &RuleId| self.home[*rule].kind == RuleKind::Script && !self.lowered_rules.contains(rule);
            let uncalled: Vec<RuleId> = self.home.rule_ids().filter(is_uncalled).collect();
            for &rule in &uncalled {
                let is_caller = |other: &RuleId| {
                    self.bodies[other.index()]
                        .1
                        .as_ref()
                        .is_ok_and(|body| mentions_name(body, &self.bodies[rule.index()].0))
                };
                if !self.lowered_rules.contains(&rule) && !(skips_mentioned && uncalled.iter().any(is_caller)) {
                    self.lower_manual_start(rule);
                }
            }
        }
    }

    fn lower_manual_start(&mut self, rule: RuleId) {
        let (start, span) = (self.here(), self.home[rule].span);
        (self.current, self.first_instruction) = (None, start);
        self.lowered_rules.insert(rule);
        let (name, node) = match self.bodies[rule.index()].clone() {
            _ if self.home[rule].flaw.is_some() || self.is_rejected(rule) => return,
            (name, Ok(node)) => (name, node),
            (_, Err(why)) => return self.skip_unread_rule(rule, why, span),
        };
        let signal = self.home.signal(&name);
        let trigger = self.home.add_trigger(TriggerKind::Signal(signal, Vec::new()), None, span);
        self.scope = Scope { manual_start: Some((trigger, signal)), has_passed_variables: true, ..Scope::default() };
        self.lower_body(rule, &node, false);
        self.home.handlers.push(Handler { rule, trigger, code: start..self.here() });
    }

    /// The hidden entity that changes whenever a run of `rule` starts. Its age is that of `last_triggered`.
    pub fn get_start_marker(&mut self, rule: RuleId) -> EntityId {
        let rule_name = self.bodies[rule.index()].0.clone();
        let name = format!("{rule_name}{START_MARKER_SUFFIX}");
        self.facts.timed_rules.insert(rule_name);
        self.home.entity_named(&name).unwrap_or_else(|| {
            self.home.add_entity(Entity {
                values: [NEVER_STARTED, "odd", "even"].map(Value::text).into(),
                idle_value: Value::text(NEVER_STARTED),
                has_finite_domain: true,
                is_textual: true,
                is_hidden: true,
                has_unknown_initial_value: true,
                ..Entity::new(&name, Kind::Helper)
            })
        })
    }

    pub fn is_start_marker(&self, entity: EntityId) -> bool {
        self.home[entity].is_hidden && self.home[entity].name.ends_with(START_MARKER_SUFFIX)
    }

    /// A script that is already running drops a call before it renders its variables, so they cannot fail then.
    fn skip_checks_while_running(&mut self, script_name: &str, start: Pc) {
        for pc in start..self.here() {
            if let Op::Check(value, exit) = self.home.code[pc].op.clone() {
                let is_running = Expr::Entity(self.entity(script_name)).equals("on");
                self.home.code[pc].op = Op::Check(Expr::either(is_running, Value::None.into(), value), exit);
            }
        }
    }

    /// A rule's variables, conditions and actions.
    fn lower_body(&mut self, rule: RuleId, node: &Node, has_conditions: bool) {
        let (name, is_script) = (self.bodies[rule.index()].0.clone(), self.home[rule].kind == RuleKind::Script);
        let is_specialized = has_conditions || self.scope.has_passed_variables;
        self.calls.push((rule, (!is_specialized).then_some(self.here())));
        self.lowered_rules.insert(rule);
        let has_own_this = !self.scope.variables.contains_key("this");
        self.scope.variables.entry("this".to_owned()).or_insert(Symbol::This(name.clone(), true));
        // `variables` replaces the values of `trigger_variables`, but not their order.
        let [early, late] = ["trigger_variables", "variables"].map(|key| node.get(key));
        let merged = [early, late].into_iter().flatten().flat_map(Node::named).map(|(name, value)| {
            let replacement =
                late.and_then(|late| late.named().find(|(own, _)| *own == name).filter(|_| early.is_some()));
            (name, replacement.map_or(value, |(_, value)| value))
        });
        let start = self.here();
        self.define_defaults(merged, node.get("fields"));
        if is_script && self.home[rule].mode == Mode::Single {
            self.skip_checks_while_running(&name, start);
        }

        let mut gates = Vec::new();
        for condition in node.list(&["conditions", "condition"]).iter().filter(|_| has_conditions) {
            let test = self.conditions(std::slice::from_ref(condition));
            gates.extend((test.truth() != Some(true)).then(|| (self.reserve(condition.span), test)));
        }
        self.home.emit(Op::Admit, node.span);
        if self.previous_facts.timed_rules.contains(&name) {
            let entity = self.get_start_marker(rule);
            let value = Expr::either(Expr::Entity(entity).equals("odd"), "even".into(), "odd".into());
            self.home.emit(Op::Set { entity, value, assignment: AssignmentKind::Plain }, node.span);
        }
        self.scope.variables.extend(has_own_this.then(|| ("this".to_owned(), Symbol::This(name, false))));
        self.scope.variables.insert("context".to_owned(), Symbol::opaque(Types::OTHER, "`context`"));
        let steps = node.list(&["actions", "action", "sequence"]);
        if is_script {
            let checkpoint = self.create_checkpoint();
            self.lower_inner_sequence(steps, node.span);
            self.summarize_since(checkpoint, true, node.span);
        } else if gates.iter().all(|(_, test)| test.truth() != Some(false)) {
            self.sequence(steps);
        }
        let otherwise = self.home.emit(Op::End, node.span);
        gates.into_iter().for_each(|(pc, test)| self.home.code[pc].op = Op::Gate { test, otherwise });
        self.calls.pop();
    }

    /// Inlines a run of another rule here, with these variables.
    pub fn call(&mut self, rule: RuleId, variables: &Symbol, waits: bool, has_conditions: bool, span: Span) {
        self.lowered_rules.insert(rule);
        if self.is_rejected(rule) {
            return self.call_rejected_rule(rule, waits, span);
        }
        let (name, node) = match self.bodies[rule.index()].clone() {
            (name, Ok(node)) if self.calls.len() < MAX_CALL_DEPTH => (name, node),
            (name, Ok(_)) => return self.skip_action(format!("{name} is called too deeply to follow"), span),
            (name, Err(why)) => return self.skip_unread_rule(rule, format!("{name} is skipped: {why}"), span),
        };
        let has_variables =
            !matches!(variables, Symbol::Map(given) if given.is_empty()) && variables.constant() != Some(&Value::None);
        let mut enclosing_entries = self.calls.iter().filter(|(running, _)| *running == rule).map(|(_, entry)| *entry);
        let is_plain_call = !has_variables && !has_conditions;
        if let Some(entry) = enclosing_entries.clone().flatten().next().filter(|_| is_plain_call) {
            self.home.emit(Op::Call { rule, entry, next: self.here() + 1, waits }, span);
            return;
        }
        if !is_plain_call && enclosing_entries.next().is_some() {
            return self.skip_action(format!("{name} calls itself with variables or conditions"), span);
        }
        let mut inner =
            Scope { trigger: self.scope.trigger.clone(), has_passed_variables: has_variables, ..Scope::default() };
        match self.frozen(variables.clone(), span) {
            Symbol::Map(given) => inner.variables.extend(given.iter().cloned()),
            _ => inner.is_open = has_variables,
        }
        if self.home[rule].kind == RuleKind::Automation {
            inner
                .variables
                .insert("trigger".to_owned(), Symbol::Map([("platform".to_owned(), Value::None.into())].into()));
        }
        let (call, outer) = (self.reserve(span), std::mem::replace(&mut self.scope, inner));
        self.lower_body(rule, &node, has_conditions);
        self.scope = outer;
        self.home.code[call].op = Op::Call { rule, entry: call + 1, next: self.here(), waits };
    }
}
