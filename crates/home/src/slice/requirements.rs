//! The instructions, variables and entities that a slice cannot do without, found by a fixed point.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Approximation, Coverage, Detail, SliceCriterion};
use crate::time::{Millis, Moment};
use crate::{
    DependencyIndex, Disturbance, EffectId, EntityId, Expr, Home, Kind, Mode, Op, Pc, RuleId, SignalId, Slot,
    TriggerId, TriggerKind,
};

#[derive(Default)]
pub(super) struct Requirements<'h> {
    pub instructions: FxHashSet<Pc>,
    pub slots: FxHashSet<Slot>,
    pub signals: FxHashSet<SignalId>,
    pub read: FxHashSet<EntityId>,
    /// The entities whose changes a trigger or the monitor sees, in the order of discovery.
    pub watched: Vec<EntityId>,
    /// Those, and the entities that they are derived from.
    pub watched_inputs: FxHashSet<EntityId>,
    pub triggers: Vec<TriggerId>,
    pub moments: FxHashSet<Moment>,
    /// The largest subexpressions that read nothing but the clock.
    pub clock_expressions: FxHashSet<Expr>,
    pub ages: FxHashSet<(EntityId, Millis)>,
    /// The expressions of the triggers and the instructions.
    pub rule_expressions: Vec<&'h Expr>,
    /// The definitions of the derived entities that are read.
    pub definitions: Vec<&'h Expr>,
    /// With a precision, the rules whose runs matter and are interruptible, so that it matters who else starts or stops
    /// them.
    pub lasting_rules: FxHashSet<RuleId>,
}

struct Analysis<'a, 'h> {
    home: &'h Home,
    criterion: &'a SliceCriterion,
    is_precise: bool,
    /// Present with a precision.
    dependencies: Option<&'a DependencyIndex<'h>>,
    targets: FxHashSet<Pc>,
    /// The rules that the handlers belong to or call.
    rules: FxHashSet<RuleId>,
    found: Requirements<'h>,
}

impl Home {
    /// Whether the expression, or what its variables hold, can be an error.
    pub(crate) fn may_fail(&self, value: &Expr) -> bool {
        let mut may_fail = false;
        self.trace(value, &mut |part| may_fail |= part.is_fallible());
        may_fail
    }

    /// Whether the expression, or what its variables hold, has a part that is not modelled.
    pub fn is_unmodelled(&self, value: &Expr) -> bool {
        let mut is_unmodelled = false;
        self.trace(value, &mut |part| is_unmodelled |= matches!(part, Expr::Unknown(_)));
        is_unmodelled
    }

    /// Whether the entity is in the effect's scope, and no `assume` statement takes it out.
    pub fn may_write(&self, effect: EffectId, entity: EntityId) -> bool {
        self[effect].may_write(&self[entity])
            && self.is_assumed_possible(Disturbance::UnmodelledWrite, &self[entity].name) != Some(false)
    }
}

/// Whether the expression reads only constants and the clock. Otherwise, adds its largest such parts that read the clock.
fn collect_clock_expressions(expr: &Expr, found: &mut FxHashSet<Expr>) -> bool {
    let operands = expr.operands();
    if operands.is_empty() {
        return matches!(expr, Expr::Clock(_) | Expr::Constant(_));
    }
    let clock_only: Vec<&Expr> = operands.iter().filter(|operand| collect_clock_expressions(operand, found)).collect();
    if clock_only.len() < operands.len() {
        found.extend(clock_only.iter().filter(|operand| operand.constant().is_none()).map(|&operand| operand.clone()));
    }
    clock_only.len() == operands.len()
}

impl<'h> Requirements<'h> {
    /// `dependencies` is required if `criterion` has a precision.
    pub fn new(home: &'h Home, dependencies: Option<&DependencyIndex<'h>>, criterion: &SliceCriterion) -> Self {
        let mut analysis = Analysis {
            home,
            criterion,
            dependencies,
            is_precise: criterion.approximation.precision().is_some(),
            targets: criterion.targets.iter().copied().collect(),
            rules: FxHashSet::default(),
            found: Self::default(),
        };
        let mut bodies = Vec::new();
        for &handler in &criterion.handlers {
            analysis.add_trigger(home[handler].trigger);
            analysis.rules.insert(home[handler].rule);
            home[home[handler].rule].entity.into_iter().for_each(|entity| analysis.add_entity(entity));
            bodies.push((home[handler].code.clone(), home[handler].rule));
        }
        bodies.sort_by_key(|(code, _)| code.start);
        bodies.dedup();
        for pc in bodies.iter().flat_map(|(code, _)| code.clone()) {
            if let Op::Call { rule, .. } = home.code[pc].op {
                analysis.rules.insert(rule);
            }
        }
        for expr in &criterion.observed {
            analysis.add_leaves(expr);
            expr.entities().into_iter().for_each(|entity| analysis.watch(entity));
        }
        analysis.found.signals.extend(&criterion.signals);
        criterion.signals.iter().flat_map(|&signal| home.timers_behind(signal)).for_each(|timer| analysis.watch(timer));
        let mut captured = FxHashSet::default();
        loop {
            let size_before = analysis.found.get_size();
            bodies.iter().for_each(|(code, rule)| analysis.sweep(code.clone(), *rule));
            for trigger in analysis.found.triggers.clone() {
                for (slot, value) in &home[trigger].captures {
                    if analysis.found.slots.contains(slot) && captured.insert((trigger, *slot)) {
                        analysis.add_rule_expression(value);
                    }
                }
            }
            if analysis.found.get_size() == size_before {
                return analysis.found;
            }
        }
    }

    /// Whether a restart can make a difference.
    pub fn depends_on_restarts(&self, home: &Home) -> bool {
        let is_affected = |&trigger: &TriggerId| {
            home[trigger].for_duration.is_some()
                || matches!(
                    home[trigger].cause,
                    TriggerKind::Restart | TriggerKind::Shutdown | TriggerKind::Becomes { .. }
                )
        };
        self.instructions.iter().any(|&pc| home.code[pc].op.waits())
            || !self.ages.is_empty()
            || self.triggers.iter().any(is_affected)
            || self.read.iter().any(|&entity| home[entity].is_reset_by_restart)
    }

    fn get_size(&self) -> usize {
        self.instructions.len()
            + self.slots.len()
            + self.read.len()
            + self.watched_inputs.len()
            + self.lasting_rules.len()
    }
}

impl<'h> Analysis<'_, 'h> {
    fn add_rule_expression(&mut self, expr: &'h Expr) {
        self.found.rule_expressions.push(expr);
        self.add_leaves(expr);
    }

    fn add_leaves(&mut self, expr: &Expr) {
        let mut reads_clock = false;
        expr.visit(&mut |part| match *part {
            Expr::Entity(entity) | Expr::Before(entity) => self.add_entity(entity),
            Expr::Settled(entity, age) if self.is_precise && !self.tracks(entity) => {
                self.found.ages.insert((entity, age));
                self.add_entity(entity);
            }
            Expr::Settled(entity, age) => {
                self.found.ages.insert((entity, age));
                self.watch(entity);
            }
            Expr::Local(slot) => drop(self.found.slots.insert(slot)),
            Expr::Past(moment) => drop(self.found.moments.insert(moment)),
            Expr::Clock(_) => reads_clock = true,
            _ => {}
        });
        if reads_clock && collect_clock_expressions(expr, &mut self.found.clock_expressions) {
            self.found.clock_expressions.insert(expr.clone());
        }
    }

    fn tracks(&self, entity: EntityId) -> bool {
        self.criterion.approximation.tracks(Detail::Entity(entity))
    }

    fn is_proof(&self) -> bool {
        matches!(self.criterion.approximation, Approximation::Proof(_))
    }

    fn add_entity(&mut self, entity: EntityId) {
        if self.found.read.insert(entity)
            && let Kind::Derived(definition) = &self.home[entity].kind
            && (!self.is_proof() || self.tracks(entity))
        {
            self.add_definition(definition);
            // A rule can read it before it has followed its inputs, so a proof keeps it in the state.
            if self.is_proof() {
                self.watch(entity);
            }
        }
    }

    fn add_definition(&mut self, definition: &'h Expr) {
        self.found.definitions.push(definition);
        self.add_leaves(definition);
    }

    fn watch(&mut self, entity: EntityId) {
        self.found.watched.push(entity);
        self.watch_input(entity);
    }

    fn watch_input(&mut self, entity: EntityId) {
        if !self.found.watched_inputs.insert(entity) {
            return;
        }
        self.add_entity(entity);
        if let Kind::Derived(definition) = &self.home[entity].kind {
            if self.is_proof() && !self.tracks(entity) {
                self.add_definition(definition);
            }
            definition.entities().into_iter().for_each(|input| self.watch_input(input));
        }
    }

    fn add_trigger(&mut self, id: TriggerId) {
        let (home, trigger) = (self.home, &self.home[id]);
        self.found.triggers.push(id);
        trigger.for_duration.iter().for_each(|duration| self.add_rule_expression(duration));
        for entity in home.get_subscriptions(&trigger.cause).into_iter().chain(home.timers_of(&trigger.cause)) {
            self.watch(entity);
        }
        trigger.cause.get_tests().for_each(|test| self.add_rule_expression(test));
        match &trigger.cause {
            TriggerKind::Becomes { test, .. } => test.entities().into_iter().for_each(|entity| self.watch(entity)),
            TriggerKind::Signal(signal, filter) => {
                self.found.signals.insert(*signal);
                self.found.read.extend(filter.iter().filter(|_| self.is_precise).map(|(field, _)| *field));
            }
            TriggerKind::At(moment) => drop(self.found.moments.insert(*moment)),
            TriggerKind::AtEntity { entity, .. } => self.add_entity(*entity),
            _ => {}
        }
    }

    /// Whether anything in the slice can notice a write to the entity.
    fn notices_writes(&self, entity: EntityId) -> bool {
        self.found.read.contains(&entity) && self.tracks(entity) || self.found.watched_inputs.contains(&entity)
    }

    /// Whether a call's caller can tell that the instruction in the callee has run.
    fn is_visible_to_caller(&self, pc: Pc) -> bool {
        let op = &self.home.code[pc].op;
        op.acts()
            || matches!(op, Op::Check(..))
            || self.is_precise && matches!(op, Op::Call { .. } | Op::Fork { .. } | Op::Yield)
            || self.targets.contains(&pc)
    }

    /// With `is_timing_needed`, it matters when the run goes on from here, and whether it does.
    fn is_needed(&self, pc: Pc, is_timing_needed: bool) -> bool {
        let (home, found, sees_all_actions) = (self.home, &self.found, self.criterion.sees_all_actions);
        let has_needed = |range: Range<Pc>| range.into_iter().any(|pc| found.instructions.contains(&pc));
        match &home.code[pc].op {
            Op::Let(slot, _) => found.slots.contains(slot),
            Op::Set { entity, .. } => {
                sees_all_actions
                    || self.notices_writes(*entity)
                    || home[*entity].owner.is_some_and(|owner| found.watched_inputs.contains(&owner))
            }
            Op::Countdown(entity, _) => sees_all_actions || self.notices_writes(*entity),
            Op::Emit { .. } => sees_all_actions,
            Op::Havoc(effect) => {
                sees_all_actions
                    || self
                        .criterion
                        .approximation
                        .precision()
                        .is_some_and(|precision| precision.coverage == Coverage::Complete)
                        && found.read.iter().any(|&entity| self.tracks(entity) && home.may_write(*effect, entity))
            }
            Op::Restart => sees_all_actions || self.is_precise,
            Op::Fire { signal, .. } => sees_all_actions || found.signals.contains(signal),
            Op::Cancel(rule) => sees_all_actions || self.rules.contains(rule),
            Op::Delay(_) | Op::Wait(_) | Op::Stop => is_timing_needed,
            Op::Gate { otherwise, .. } => sees_all_actions || has_needed(pc + 1..*otherwise),
            Op::Branch { end, .. } => has_needed(pc + 1..*end),
            // A run that has yielded still occupies its rule, and a loop that yields may never end.
            op if op.yields() && self.is_precise && is_timing_needed => true,
            Op::Fork { next, .. } => has_needed(pc + 1..*next),
            Op::Repeat { start, .. } => has_needed(*start..pc),
            Op::Call { rule, entry, next, waits } => {
                let is_wait_needed = is_timing_needed && (*waits || sees_all_actions);
                home[*rule].entity.is_some_and(|entity| self.notices_writes(entity))
                    || found.lasting_rules.contains(rule)
                    || self.may_meet_other_run(*rule, *waits)
                    || (*entry..*next).any(|pc| {
                        found.instructions.contains(&pc) && self.is_visible_to_caller(pc)
                            || is_wait_needed && home.code[pc].op.waits()
                    })
            }
            Op::Admit | Op::Yield | Op::Check(..) | Op::Jump(_) | Op::End => false,
        }
    }

    fn is_interruptible(&self, rule: RuleId) -> bool {
        self.dependencies.is_some_and(|dependencies| dependencies.is_interruptible(rule))
    }

    /// Whether a call of `rule` matters even if its own copy of the code does not: it may wait for another run or end one.
    fn may_meet_other_run(&self, rule: RuleId, waits: bool) -> bool {
        matches!(self.home[rule].mode, Mode::Queued | Mode::Restart)
            && match self.criterion.approximation {
                Approximation::Sampled => false,
                _ => !self.is_precise || waits && self.is_interruptible(rule),
            }
    }

    /// The instructions in `code` that may be needed. A call that is not needed hides most of its callee.
    fn list_candidates(&self, code: Range<Pc>) -> Vec<Pc> {
        let (mut candidates, mut pc) = (Vec::new(), code.start);
        while pc < code.end {
            candidates.push(pc);
            let is_needed = self.found.instructions.contains(&pc);
            pc = match self.home.code[pc].op {
                Op::Call { entry, next, .. } if !is_needed && entry > pc => {
                    candidates.extend((entry..next).filter(|&inner| self.is_visible_to_caller(inner)));
                    next
                }
                Op::Branch { end, .. } if self.criterion.omits_wait_branches && !is_needed => {
                    candidates.extend((pc + 1..end).filter(|inner| {
                        let op = &self.home.code[*inner].op;
                        op.acts() || matches!(op, Op::Let(..)) || self.targets.contains(inner)
                    }));
                    end.max(pc + 1)
                }
                _ => pc + 1,
            };
        }
        candidates
    }

    /// Whether the instruction can end the run or postpone it, which matters if the run has more to do.
    fn may_interrupt(&self, op: &Op) -> bool {
        match op {
            Op::Yield => true,
            _ if matches!(self.criterion.approximation, Approximation::Sampled) => false,
            Op::Check(..) | Op::Fork { .. } | Op::Repeat { yields: true, .. } => true,
            Op::Set { value, .. } => self.home.may_fail(value),
            Op::Countdown(..) => op.expressions().iter().any(|duration| duration.constant().is_none()),
            _ => false,
        }
    }

    /// Marks what is needed of a handler's code, from the end.
    fn sweep(&mut self, code: Range<Pc>, rule: RuleId) {
        let home = self.home;
        let admit = code.clone().find(|&pc| matches!(home.code[pc].op, Op::Admit)).unwrap_or(code.start);
        let (mut is_timing_needed, mut has_needed_successor) = (!self.criterion.omits_idle_waits, false);
        for pc in self.list_candidates(code).into_iter().rev() {
            let op = &home.code[pc].op;
            if !self.found.instructions.contains(&pc) {
                let is_required = pc < admit && matches!(op, Op::Gate { .. })
                    || (has_needed_successor || pc < admit || !self.is_precise && !matches!(op, Op::Yield))
                        && self.may_interrupt(op)
                    || self.targets.contains(&pc);
                if !is_required && !self.is_needed(pc, is_timing_needed) {
                    continue;
                }
                self.add_instruction(pc, rule);
            } else {
                is_timing_needed = true;
            }
            has_needed_successor = true;
        }
    }

    fn add_instruction(&mut self, pc: Pc, handler_rule: RuleId) {
        let op = &self.home.code[pc].op;
        self.found.instructions.insert(pc);
        match op {
            Op::Wait(wait) => wait.triggers.iter().for_each(|&trigger| self.add_trigger(trigger)),
            Op::Call { rule, .. } if self.is_interruptible(*rule) => drop(self.found.lasting_rules.insert(*rule)),
            _ => {}
        }
        self.found.lasting_rules.extend(self.is_interruptible(handler_rule).then_some(handler_rule));
        op.expressions().into_iter().for_each(|expr| self.add_rule_expression(expr));
    }
}
