//! The edits that a person might make for a fault. None is trusted: each is written, read again and checked.

mod findings;
mod periods;
mod properties;
mod recoveries;

use kripke_home::edit::{Action, Edit, NewRule, When};
use kripke_home::time::{self, Millis};
use kripke_home::{Condition, HandlerId, Home, Mode, Op, Pc, RuleId, RuleKind, Test, TriggerKind, Value};

use crate::runs::Stage;
use crate::version::Fault;
pub use periods::timed_period;
pub use properties::demands_at_rest;
pub use recoveries::{recoveries, recovery_claim};

pub struct Proposal {
    pub edits: Vec<Edit>,
    pub summary: String,
    /// Edits of one family mend like faults in the same way.
    pub family: &'static str,
}

struct Proposer<'a> {
    stage: &'a Stage<'a>,
    home: &'a Home,
    proposals: Vec<Proposal>,
}

pub fn preventions<'a>(stage: &'a Stage<'a>, fault: &Fault) -> Vec<Proposal> {
    let mut proposer = Proposer::new(stage);
    match fault {
        Fault::Finding(found) => proposer.for_finding(found),
        Fault::Violation(number, violation) => {
            proposer.for_claim(&stage.home.properties[*number].claim, &violation.timeline)
        }
    }
    proposer.proposals
}

impl<'a> Proposer<'a> {
    fn new(stage: &'a Stage<'a>) -> Self {
        Self { stage, home: stage.home, proposals: Vec::new() }
    }

    fn offer(&mut self, family: &'static str, summary: String, edits: Vec<Edit>) {
        if !edits.iter().any(|edit| self.delays_something_urgent(edit))
            && self.proposals.iter().all(|known| known.edits != edits)
        {
            self.proposals.push(Proposal { edits, summary, family });
        }
    }

    fn delays_something_urgent(&self, edit: &Edit) -> bool {
        let home = self.home;
        let is_urgent = |handler: HandlerId, from: Option<Pc>| {
            let code: Vec<Pc> =
                from.map_or_else(|| home[handler].code.clone().collect(), |pc| [vec![pc], home.after(pc)].concat());
            // The end of an urgent action may come later, but not its beginning.
            code.into_iter().any(|pc| match &home.code[pc].op {
                Op::Set { entity, value, .. } => {
                    (home[*entity].is_urgent || home[home[handler].rule].is_urgent)
                        && !self.is_ending(handler, pc)
                        && (home[home[handler].rule].is_urgent || value.constant() != Some(&home[*entity].idle_value))
                }
                op => op.acts() && home[home[handler].rule].is_urgent,
            })
        };
        let waits =
            |actions: &[Action]| actions.iter().any(|action| matches!(action, Action::Delay(_) | Action::WaitUntil(_)));
        match edit {
            Edit::Mode(rule, Mode::Queued) | Edit::Hold(rule, ..) => {
                let handlers =
                    [self.stage.dependencies.get_handlers(*rule), self.stage.dependencies.callers(*rule)].concat();
                handlers.into_iter().any(|handler| is_urgent(handler, None))
            }
            Edit::InsertBefore(pc, actions) | Edit::Replace(pc, actions) if waits(actions) => home
                .handler_ids()
                .filter(|&handler| home[handler].code.contains(pc))
                .any(|handler| is_urgent(handler, Some(*pc))),
            _ => false,
        }
    }

    /// Whether it takes back, after a wait, what the same run has set.
    fn is_ending(&self, handler: HandlerId, pc: Pc) -> bool {
        let (code, start) = (&self.home.code, self.home[handler].code.start);
        let Op::Set { entity, .. } = code[pc].op else { return false };
        let earlier = (start..pc).find(|&at| matches!(code[at].op, Op::Set { entity: own, .. } if own == entity));
        earlier.is_some_and(|at| code[at..pc].iter().any(|one| one.op.waits()))
    }

    fn name(&self, rule: RuleId) -> String {
        kripke_interactions::rule_name(self.home, rule)
    }

    fn words(&self, condition: &Condition) -> String {
        condition
            .spoken(&|span| self.stage.reading.sources.slice(span).split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// As in `set fan to off`.
    fn deed(&self, pc: Pc) -> String {
        match &self.home.code[pc].op {
            Op::Set { entity, value, .. } if let Some(value) = value.constant() => {
                format!("set {} to {value}", self.home[*entity].name)
            }
            Op::Set { entity, .. } | Op::Countdown(entity, _) => format!("change {}", self.home[*entity].name),
            Op::Emit { name, .. } => format!("call {name}"),
            Op::Fire { signal, .. } => format!("fire {}", self.home[*signal].name),
            _ => "go on".to_owned(),
        }
    }

    fn test(&self, pc: Pc) -> Option<Condition> {
        let (Op::Gate { test, .. } | Op::Branch { test, .. }) = &self.home.code[pc].op else { return None };
        let written =
            || matches!(self.home.code[pc].op, Op::Gate { .. }).then(|| Test::Written(self.home.code[pc].span).into());
        Condition::of(self.home, test).or_else(written)
    }

    /// Where the handler's run is let in. Its rule's own conditions come before that.
    fn admission(&self, handler: HandlerId) -> Pc {
        self.home[handler]
            .code
            .clone()
            .find(|&pc| matches!(self.home.code[pc].op, Op::Admit))
            .unwrap_or(self.home[handler].code.start)
    }

    fn gates(&self, handler: HandlerId) -> Vec<Pc> {
        (self.home[handler].code.start..self.admission(handler))
            .filter(|&pc| matches!(self.home.code[pc].op, Op::Gate { .. }))
            .collect()
    }

    /// The rule's own conditions.
    fn requirement(&self, handler: HandlerId) -> Condition {
        Condition::all(self.gates(handler).into_iter().filter_map(|pc| self.test(pc)))
    }

    /// What is true while the handler's cause lasts.
    fn standing(&self, handler: HandlerId) -> Option<Condition> {
        match self.home.cause(handler) {
            // A sensor's reports come while a test holds.
            TriggerKind::Signal(signal, _) => {
                let sender = self
                    .stage
                    .dependencies
                    .senders(*signal)
                    .iter()
                    .find(|&&handler| self.home[self.home[handler].rule].kind == RuleKind::Nature)?;
                self.test(self.admission(*sender) + 1).filter(|test| test.truth().is_none())
            }
            _ => Condition::of(self.home, &kripke_interactions::standing(self.home, handler)?),
        }
    }

    fn acts(&self, handler: HandlerId) -> impl Iterator<Item = Pc> + use<'a> {
        let home = self.home;
        home[handler].code.clone().filter(move |&pc| home.code[pc].op.acts())
    }

    /// The handler's first step, be it a wait or an action.
    fn first_step(&self, handler: HandlerId) -> Option<Pc> {
        let is_step = |&pc: &Pc| {
            !matches!(self.home.code[pc].op, Op::Let(..) | Op::Check(..) | Op::Fork { .. } | Op::End | Op::Jump(_))
        };
        (self.admission(handler) + 1..self.home[handler].code.end).find(is_step)
    }

    fn modes(&mut self, rule: RuleId, modes: &[Mode]) {
        for &mode in
            modes.iter().filter(|&&mode| mode != self.home[rule].mode && self.home[rule].kind != RuleKind::Nature)
        {
            let effect = [
                "drop a trigger while it runs",
                "start afresh on each trigger",
                "queue its runs",
                "let its runs overlap",
            ];
            self.offer(
                "mode",
                format!("let {} {}", self.name(rule), effect[mode as usize]),
                vec![Edit::Mode(rule, mode)],
            );
        }
    }

    /// The rule's own condition if that comes to the same, and else one for the action alone.
    fn guard(&mut self, handler: HandlerId, pc: Pc, condition: &Condition) {
        let (home, rule, condition) = (self.home, self.home[handler].rule, condition.affirmed(self.home));
        let entity = |pc: Pc| if let Op::Set { entity, .. } = home.code[pc].op { Some(entity) } else { None };
        let is_all = self.acts(handler).all(|own| {
            home.code[own].span == home.code[pc].span || own > pc && entity(own).is_some() && entity(own) == entity(pc)
        });
        let is_first = self
            .first_step(handler)
            .is_some_and(|first| first <= pc && home.code[first..=pc].iter().all(|one| one.op.acts()));
        let shares_code =
            self.stage.dependencies.get_handlers(rule).iter().all(|&other| home[other].code == home[handler].code);
        let edit = if is_all && is_first && shares_code {
            Edit::Require(rule, condition.clone())
        } else {
            Edit::Guard(pc, condition.clone())
        };
        if condition.truth().is_none() {
            self.offer(
                "guard",
                format!("let {} {} only if {}", self.name(rule), self.deed(pc), self.words(&condition)),
                vec![edit],
            );
        }
    }

    fn wait_before(&mut self, handler: HandlerId, pc: Pc, condition: &Condition) {
        let condition = condition.affirmed(self.home);
        let summary = format!(
            "let {} wait until {} before it goes on to {}",
            self.name(self.home[handler].rule),
            self.words(&condition),
            self.deed(pc)
        );
        if condition.truth().is_none() {
            self.offer("wait", summary, vec![Edit::InsertBefore(pc, vec![Action::WaitUntil(condition)])]);
        }
    }

    fn put_off(&mut self, family: &'static str, handler: HandlerId, pc: Pc, length: Millis) {
        let summary = format!(
            "let {} wait {} before it goes on to {}",
            self.name(self.home[handler].rule),
            time::spoken(length),
            self.deed(pc)
        );
        self.offer(family, summary, vec![Edit::InsertBefore(pc, vec![Action::Delay(length)])]);
    }

    fn constant_delay(&self, pc: Pc) -> Option<Millis> {
        let Op::Delay(length) = &self.home.code[pc].op else { return None };
        Some(length.constant()?.as_number()? as Millis)
    }

    /// A rule that begins with a delay may instead ask that its cause last so long.
    fn delay_to_hold(&mut self, handler: HandlerId) -> Option<()> {
        let (home, rule, first) = (self.home, self.home[handler].rule, self.first_step(handler)?);
        let (length, handlers) = (self.constant_delay(first)?, self.stage.dependencies.get_handlers(rule));
        let hold = |&handler: &HandlerId| {
            home[home[handler].trigger].for_duration.is_none().then_some(Edit::Hold(
                rule,
                home[handler].trigger,
                length,
            ))
        };
        let edits = handlers.iter().map(hold).chain([Some(Edit::Replace(first, Vec::new()))]).collect::<Option<_>>()?;
        let summary = format!(
            "let {} act once its trigger has held for {}, in place of the delay",
            self.name(rule),
            time::spoken(length)
        );
        self.offer("hold", summary, edits);
        Some(())
    }

    /// Drops the condition, or one part of it, or waits for it to come true.
    fn open_gate(&mut self, handler: HandlerId, pc: Pc, may_wait: bool) -> Option<()> {
        let (test, name) = (self.test(pc)?, self.name(self.home[handler].rule));
        let parts = test.clone().conjuncts();
        for part in &parts {
            let rest = Edit::Condition(pc, Condition::all(parts.iter().filter(|other| *other != part).cloned()));
            self.offer("drop", format!("drop {name}'s condition that {}", self.words(part)), vec![rest.clone()]);
            let wait = vec![Action::WaitUntil(part.affirmed(self.home))];
            let edits = match (pc < self.admission(handler), &self.home.code[pc].op) {
                (true, _) => vec![rest, Edit::InsertBefore(self.first_step(handler)?, wait)],
                (false, Op::Gate { .. }) if parts.len() == 1 => vec![Edit::Replace(pc, wait)],
                (false, _) => vec![Edit::InsertBefore(pc, wait)],
            };
            if may_wait {
                self.offer("wait", format!("let {name} wait until {}, instead of giving up", self.words(part)), edits);
            }
        }
        Some(())
    }

    /// A name that no rule or entity has yet.
    fn fresh_name(&self, words: &[&str]) -> String {
        let plain = |word: &&str| {
            word.rsplit('.')
                .next()
                .unwrap_or_default()
                .to_lowercase()
                .replace(|one: char| !one.is_ascii_alphanumeric(), " ")
        };
        let stem = words
            .iter()
            .map(plain)
            .collect::<Vec<_>>()
            .join(" ")
            .split_whitespace()
            .take(8)
            .collect::<Vec<_>>()
            .join("_");
        let stem = if stem.starts_with(|first: char| first.is_ascii_alphabetic()) {
            stem
        } else {
            format!("rule_{stem}").trim_end_matches('_').to_owned()
        };
        kripke_source::free_name(&stem, "_", |name| !self.stage.reading.sources.texts().any(|text| text.contains(name)))
    }

    /// A rule that gives the entity a value.
    fn new_rule(
        &self,
        triggers: Vec<When>,
        condition: Condition,
        (entity, value): (&str, &Value),
        after: Option<RuleId>,
    ) -> NewRule {
        let name = self.fresh_name(&["set", entity, &value.to_string()]);
        let after = after.filter(|&rule| self.home[rule].kind == RuleKind::Automation);
        NewRule {
            name,
            mode: None,
            triggers,
            condition: condition.affirmed(self.home),
            actions: vec![Action::Set(entity.into(), value.clone())],
            after,
        }
    }

    /// The events on which the condition may turn true.
    fn rises(&self, condition: &Condition) -> Vec<When> {
        let mut events = Vec::new();
        for (test, holds) in condition.affirmed(self.home).literals() {
            let event = When::Becomes(test.clone(), holds, None);
            events.extend((!events.contains(&event)).then_some(event));
        }
        events
    }

    fn add(&mut self, family: &'static str, purpose: String, rule: NewRule) {
        self.offer(family, format!("add a rule that {purpose}"), vec![Edit::AddRule(rule)]);
    }
}
