//! Edits for a period that is cut short, and for one that never ends.

use kripke_home::edit::{Action, Edit, NewRule, When};
use kripke_home::time::{MINUTE, Millis};
use kripke_home::{Command, Condition, EntityId, Expr, HandlerId, Home, Mode, Op, Pc, RuleId, Test, Text, TriggerKind};
use kripke_interactions::{End, is_active, is_inactive, may_set, periods};

use super::Proposer;

/// For a shut-off whose rules name no time.
const BACKSTOP: Millis = 30 * MINUTE;

pub struct TimedPeriod {
    delay: Pc,
    pub length: Millis,
    off: Pc,
}

/// What follows the command at `on`, if that is plainly a fixed delay and then the entity's off.
pub fn timed_period(home: &Home, on: Pc, entity: EntityId) -> Option<TimedPeriod> {
    let straight = std::iter::successors(Some(on + 1), |&pc| match &home.code[pc].op {
        Op::Fork { branches, .. } => branches.first().copied(),
        op => (op.acts() || matches!(op, Op::Let(..) | Op::Check(..) | Op::Delay(_))).then_some(pc + 1),
    });
    let mut steps = straight.filter(|&pc| home.code[pc].op.waits() || may_set(home, pc, entity, is_inactive));
    let (delay, off) = (steps.next()?, steps.next().filter(|&pc| home.code[pc].op.acts())?);
    let Op::Delay(length) = &home.code[delay].op else { return None };
    Some(TimedPeriod { delay, length: length.constant()?.as_number()? as Millis, off })
}

impl Proposer<'_> {
    pub(super) fn for_breaking(&mut self, entity: EntityId, off: &Command, on: &Command) {
        let (home, breaker) = (self.home, self.home[off.handler].rule);
        self.modes(breaker, &[Mode::Restart, Mode::Queued]);
        self.delay_to_hold(off.handler);
        for end in periods(&self.stage.dependencies, entity).into_iter().filter(|period| period.on == on.handler) {
            let lasting = match (&end.end, home.cause(end.on), home.cause(end.off)) {
                (End::Sensor(raised), ..) => Condition::of(home, raised),
                (End::Timer(timer, _), ..) => Some(Condition::is(&home[*timer].name, "idle").negated()),
                (End::Schedule, TriggerKind::At(from), TriggerKind::At(to)) => {
                    Condition::of(home, &Expr::between(*from, *to))
                }
                _ => self.standing(on.handler),
            };
            if let Some(over) = lasting.map(|lasting| lasting.negated()) {
                self.guard(off.handler, off.pc, &over);
                self.wait_before(off.handler, off.pc, &over);
            }
        }
        self.wait_before(on.handler, on.pc, &Condition::is(&home[entity].name, off.value.clone()));
        self.merge_alike(entity, on.handler);
        self.share_timers(entity, off);
    }

    /// The text of the handler's conditions and actions, without its spacing.
    fn wording(&self, handler: HandlerId) -> Vec<String> {
        let steps = self.home.code[self.home[handler].code.clone()]
            .iter()
            .filter(|one| !matches!(one.op, Op::Admit | Op::End | Op::Jump(_)));
        steps.map(|one| self.stage.reading.sources.slice(one.span).split_whitespace().collect()).collect()
    }

    /// Gives the first rule the triggers of the others, and removes those.
    pub(super) fn merger(&self, rules: &[RuleId]) -> Vec<Edit> {
        let (home, get_handlers) =
            (self.home, |rule: RuleId| self.stage.dependencies.get_handlers(rule).iter().copied());
        let (mut occasions, mut spans): (Vec<String>, Vec<_>) =
            (get_handlers(rules[0]).map(|handler| self.stage.occasion(handler)).collect(), Vec::new());
        let mut edits = Vec::new();
        for handler in rules[1..].iter().flat_map(|&rule| get_handlers(rule)) {
            let (occasion, span) = (self.stage.occasion(handler), home[home[handler].trigger].span);
            if !occasions.contains(&occasion) && !spans.contains(&span) {
                edits.push(Edit::AddTrigger(rules[0], When::Copy(home[handler].trigger)));
            }
            occasions.push(occasion);
            spans.push(span);
        }
        edits.extend(rules[1..].iter().map(|&rule| Edit::RemoveRule(rule)));
        edits
    }

    /// The rules that command the entity and have the same conditions and actions as this handler.
    pub(super) fn alike(&self, entity: EntityId, handler: HandlerId) -> Vec<RuleId> {
        let (home, wording, dependencies) = (self.home, self.wording(handler), &self.stage.dependencies);
        let mut rules: Vec<RuleId> = dependencies.writers(entity).iter().map(|&writer| home[writer].rule).collect();
        rules.dedup();
        rules.retain(|&rule| dependencies.get_handlers(rule).iter().all(|&own| self.wording(own) == wording));
        rules
    }

    pub(super) fn names(&self, rules: &[RuleId]) -> String {
        rules.iter().map(|&rule| self.name(rule)).collect::<Vec<_>>().join(" and ")
    }

    fn merge_alike(&mut self, entity: EntityId, handler: HandlerId) {
        let rules = self.alike(entity, handler);
        if rules.len() > 1 {
            let mode = (self.home[rules[0]].mode != Mode::Restart).then_some(Edit::Mode(rules[0], Mode::Restart));
            let summary = format!("merge {} into one rule that starts afresh on each trigger", self.names(&rules));
            self.offer("merge", summary, self.merger(&rules).into_iter().chain(mode).collect());
        }
    }

    /// Each timed period starts a timer, and one new rule ends them when no timer is left.
    fn share_timers(&mut self, entity: EntityId, off: &Command) -> Option<()> {
        let (home, dependencies) = (self.home, &self.stage.dependencies);
        let mut timed: Vec<(HandlerId, TimedPeriod)> = Vec::new();
        for &handler in dependencies.writers(entity) {
            for period in self
                .acts(handler)
                .filter(|&pc| may_set(home, pc, entity, is_active))
                .filter_map(|pc| timed_period(home, pc, entity))
            {
                let is_known =
                    timed.iter().any(|(_, known)| home.code[known.delay].span == home.code[period.delay].span);
                timed.extend((!is_known).then_some((handler, period)));
            }
        }
        let (last, model) =
            timed.last().filter(|_| timed.len() > 1).map(|(handler, period)| (home[*handler].rule, period.off))?;
        // Only Home Assistant has timers of its own. Elsewhere a variable that one rule holds for a time stands for one.
        let (is_native, name) = (home.has_unknown_latency, &home[entity].name);
        let is_shared = is_native && timed.iter().all(|(_, period)| period.length == timed[0].1.length);
        let (mut timers, mut edits): (Vec<Text>, _) = Default::default();
        for (number, (handler, period)) in timed.iter().enumerate() {
            let (rule, count) = (home[*handler].rule, (number + 1).to_string());
            if timers.is_empty() || !is_shared {
                let stem = self.fresh_name(&[name, "timer", if is_shared { "" } else { &count }]);
                timers.push(if is_native { format!("timer.{stem}") } else { stem }.into());
            }
            let start = vec![Action::StartTimer(timers[timers.len() - 1].clone(), period.length)];
            let is_own = |pc: Pc| home.code[pc].span == home.code[period.off].span;
            let does_more = home.after(period.delay).into_iter().any(|pc| home.code[pc].op.acts() && !is_own(pc));
            let edit = if does_more { Edit::InsertBefore } else { Edit::Replace };
            Vec::extend(&mut edits, [edit(period.delay, start), Edit::Replace(period.off, Vec::new())]);
            edits.extend((!is_native && home[rule].mode != Mode::Restart).then_some(Edit::Mode(rule, Mode::Restart)));
        }
        let idle = Condition::all(timers.iter().map(|timer| Condition::is(timer, "idle")));
        let rule = self.new_rule(
            self.rises(&idle),
            if is_shared { true.into() } else { idle },
            (name, &off.value),
            Some(last),
        );
        edits.extend([
            Edit::AddRule(NewRule { actions: vec![Action::Copy(model)], ..rule }),
            Edit::DeclareTimers(home[timed[0].0].rule, timers),
        ]);
        let mut rules: Vec<RuleId> = timed.iter().map(|(handler, _)| home[*handler].rule).collect();
        rules.dedup();
        let (timers, end) = if is_shared { ("one timer", "it has") } else { ("a timer each", "all have") };
        self.offer(
            "timers",
            format!("let {} start {timers}, and set {name} to {} when {end} run out", self.names(&rules), off.value),
            edits,
        );
        Some(())
    }

    pub(super) fn for_stuck(&mut self, entity: EntityId, on: &Command, refusals: &[(HandlerId, Pc)]) {
        let (home, name) = (self.home, &self.home[entity].name);
        let own: Vec<_> =
            periods(&self.stage.dependencies, entity).into_iter().filter(|period| period.on == on.handler).collect();
        for &(handler, pc) in refusals {
            self.open_gate(handler, pc, true);
            for event in self.test(pc).map(|test| self.rises(&test)).unwrap_or_default().into_iter().take(3) {
                let (rule, standing) = (home[handler].rule, self.standing(handler).unwrap_or(true.into()));
                let summary = format!("let {} also run when its condition comes true", self.name(rule));
                let requirement = standing.truth().is_none().then_some(Edit::Require(rule, standing));
                if pc < self.admission(handler) && handler != on.handler {
                    self.offer(
                        "trigger",
                        summary,
                        [Edit::AddTrigger(rule, event)].into_iter().chain(requirement).collect(),
                    );
                }
            }
        }
        self.delay_to_hold(on.handler);
        self.standing(on.handler).inspect(|standing| self.guard(on.handler, on.pc, standing));
        for period in &own {
            self.modes(home[period.off].rule, &[Mode::Restart, Mode::Queued, Mode::Parallel]);
            let Some(off) = self.acts(period.off).find(|&pc| may_set(home, pc, entity, is_inactive)) else { continue };
            let Op::Set { value, .. } = &home.code[off].op else { continue };
            let Some(value) = value.constant() else { continue };
            let raised = if let End::Sensor(raised) = &period.end {
                Condition::of(home, raised)
            } else {
                self.standing(on.handler)
            };
            let over = raised.map_or(true.into(), |raised| raised.negated());
            let hold = home[home[period.off].trigger]
                .for_duration
                .as_ref()
                .and_then(|hold| hold.constant()?.as_number())
                .map(|hold| hold as Millis);
            let length = hold
                .or_else(|| home[period.off].code.clone().filter_map(|pc| self.constant_delay(pc)).max())
                .unwrap_or(0);
            let length = if length < MINUTE { BACKSTOP } else { 2 * length };
            let is_on = Condition::is(name, on.value.clone());
            let lasted = |condition: &Condition| {
                condition.affirmed(home).mapped(&|test, holds| match test {
                    Test::Is(name, value) if holds => Test::Lasted(name.clone(), value.clone(), length).into(),
                    _ => Condition::Literal(test.clone(), holds),
                })
            };
            let due = lasted(&Condition::all([is_on, over.clone()]));
            let rule = self.new_rule(
                self.rises(&due),
                if over.truth().is_some() { true.into() } else { due.clone() },
                (name, value),
                Some(home[period.off].rule),
            );
            self.add("shut-off", format!("sets {name} to {value} once {}", self.words(&due)), rule);
        }
    }
}
