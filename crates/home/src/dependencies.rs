//! Who reads, watches and writes what.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{EffectId, EntityId, Expr, HandlerId, Home, Kind, Mode, Op, Pc, RuleId, SignalId, TriggerKind};

/// What a handler's code touches, scripts included.
#[derive(Debug, Default)]
pub struct AccessSet {
    pub reads: Vec<EntityId>,
    /// Each command, and each use of a timer.
    pub writes: Vec<(EntityId, Pc)>,
    pub fires: Vec<SignalId>,
    /// The signals that it waits for.
    pub awaits: Vec<SignalId>,
    /// The rules that it calls or cancels.
    pub calls: Vec<(RuleId, Pc)>,
    pub effects: Vec<EffectId>,
    pub restarts: bool,
    pub waits: bool,
}

pub struct DependencyIndex<'h> {
    pub home: &'h Home,
    access_sets: Vec<Arc<AccessSet>>,
    interruptible_rules: FxHashSet<RuleId>,
    /// By entity.
    writers: Vec<Vec<HandlerId>>,
    watchers: Vec<Vec<HandlerId>>,
    dependents: Vec<Vec<EntityId>>,
    /// By signal.
    senders: Vec<Vec<HandlerId>>,
    hearers: Vec<Vec<HandlerId>>,
    /// By rule.
    handlers: Vec<Vec<HandlerId>>,
    callers: Vec<Vec<HandlerId>>,
}

/// The events that a timer entity sends, each with its name in the field `entity_id`.
pub(crate) const TIMER_SIGNALS: [&str; 5] =
    ["timer.started", "timer.restarted", "timer.paused", "timer.cancelled", "timer.finished"];

impl AccessSet {
    fn of(home: &Home, handler: HandlerId) -> Self {
        let mut print = Self::default();
        for pc in home[handler].code.clone() {
            let op = &home.code[pc].op;
            let mut expressions = op.expressions();
            match op {
                Op::Set { entity, .. } | Op::Countdown(entity, _) => print.writes.push((*entity, pc)),
                Op::Fire { signal, .. } => print.fires.push(*signal),
                Op::Call { rule, .. } | Op::Cancel(rule) => print.calls.push((*rule, pc)),
                Op::Havoc(effect) => print.effects.push(*effect),
                Op::Restart => print.restarts = true,
                Op::Let(..) => expressions.clear(),
                Op::Wait(wait) => {
                    for &trigger in &wait.triggers {
                        print.reads.extend(home[trigger].cause.watched());
                        expressions.extend(home[trigger].cause.get_tests());
                        if let TriggerKind::Signal(signal, _) = home[trigger].cause {
                            print.awaits.push(signal);
                        }
                        print.reads.extend(home.timers_of(&home[trigger].cause));
                    }
                }
                _ => {}
            }
            print.waits |= op.waits();
            for expr in expressions {
                home.trace(expr, &mut |part| {
                    if let Expr::Entity(entity) | Expr::Settled(entity, _) = part {
                        print.reads.push(*entity);
                    }
                });
            }
        }
        print.reads.sort();
        print.reads.dedup();
        print
    }
}

/// Each call has its own specialized copy of the callee's code, so a rule can suspend if any of its copies can.
fn list_interruptible_rules(home: &Home) -> FxHashSet<RuleId> {
    let may_suspend = |code: Range<Pc>| {
        home.code[code].iter().any(|instruction| match instruction.op {
            Op::Call { rule, waits: true, .. } => matches!(home[rule].mode, Mode::Queued | Mode::Restart),
            ref op => op.waits() || op.yields(),
        })
    };
    let handlers = home
        .handlers
        .iter()
        .filter(|handler| home[handler.rule].mode == Mode::Restart || may_suspend(handler.code.clone()));
    let callees = home.code.iter().filter_map(|instruction| match instruction.op {
        Op::Call { rule, entry, next, .. } if home[rule].mode == Mode::Restart || may_suspend(entry..next) => {
            Some(rule)
        }
        Op::Cancel(rule) => Some(rule),
        _ => None,
    });
    handlers.map(|handler| handler.rule).chain(callees).collect()
}

impl<'h> DependencyIndex<'h> {
    pub fn new(home: &'h Home) -> Self {
        let mut dependencies = Self {
            home,
            access_sets: Vec::new(),
            interruptible_rules: list_interruptible_rules(home),
            writers: vec![Vec::new(); home.entities.len()],
            watchers: vec![Vec::new(); home.entities.len()],
            dependents: vec![Vec::new(); home.entities.len()],
            senders: vec![Vec::new(); home.signals.len()],
            hearers: vec![Vec::new(); home.signals.len()],
            handlers: vec![Vec::new(); home.rules.len()],
            callers: vec![Vec::new(); home.rules.len()],
        };
        let mut shared: FxHashMap<Pc, Arc<AccessSet>> = FxHashMap::default();
        for handler in home.handler_ids() {
            let add = |list: &mut Vec<HandlerId>| list.extend((list.last() != Some(&handler)).then_some(handler));
            let print = match shared.entry(home[handler].code.start) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => new.insert(Arc::new(AccessSet::of(home, handler))).clone(),
            };
            print.writes.iter().for_each(|(entity, _)| add(&mut dependencies.writers[entity.index()]));
            print.fires.iter().for_each(|signal| add(&mut dependencies.senders[signal.index()]));
            for (rule, _) in &print.calls {
                add(&mut dependencies.callers[rule.index()]);
                if let Some(entity) = home[*rule].entity.filter(|&entity| matches!(home[entity].kind, Kind::Running(_)))
                {
                    add(&mut dependencies.writers[entity.index()]);
                }
            }
            let cause = home.cause(handler);
            cause
                .watched()
                .iter()
                .chain(&home.timer_of(cause))
                .for_each(|entity| add(&mut dependencies.watchers[entity.index()]));
            if let TriggerKind::Signal(signal, _) = cause {
                add(&mut dependencies.hearers[signal.index()]);
            }
            add(&mut dependencies.handlers[home[handler].rule.index()]);
            dependencies.access_sets.push(print);
        }
        for entity in home.entity_ids() {
            if let Kind::Derived(definition) = &home[entity].kind {
                definition.entities().iter().for_each(|input| dependencies.dependents[input.index()].push(entity));
            }
        }
        dependencies
    }

    pub fn get_access_set(&self, handler: HandlerId) -> &AccessSet {
        &self.access_sets[handler.index()]
    }

    /// Whether another run can find a run of `rule` unfinished, or end it.
    pub fn is_interruptible(&self, rule: RuleId) -> bool {
        self.interruptible_rules.contains(&rule)
    }

    pub fn writers(&self, entity: EntityId) -> &[HandlerId] {
        &self.writers[entity.index()]
    }

    pub fn hearers(&self, signal: SignalId) -> &[HandlerId] {
        &self.hearers[signal.index()]
    }

    pub fn senders(&self, signal: SignalId) -> &[HandlerId] {
        &self.senders[signal.index()]
    }

    pub fn get_handlers(&self, rule: RuleId) -> &[HandlerId] {
        &self.handlers[rule.index()]
    }

    pub fn callers(&self, rule: RuleId) -> &[HandlerId] {
        &self.callers[rule.index()]
    }

    /// The handlers whose triggers a change of the entity can fire, also through entities that are derived from it.
    pub fn watchers(&self, entity: EntityId) -> Vec<HandlerId> {
        let affected = closure(vec![entity], |entity| self.dependents[entity.index()].clone());
        let mut handlers: Vec<HandlerId> =
            affected.iter().flat_map(|entity| &self.watchers[entity.index()]).copied().collect();
        handlers.sort();
        handlers.dedup();
        handlers
    }

    /// Whether a rule can take the entity out of its idle value.
    pub fn is_activated(&self, id: EntityId) -> bool {
        let is_reset = |pc: Pc| matches!(&self.home.code[pc].op, Op::Set { value, .. } if value.constant() == Some(&self.home[id].idle_value));
        let mut writes = self.writers(id).iter().flat_map(|&handler| &self.get_access_set(handler).writes);
        writes.any(|&(entity, pc)| entity == id && !is_reset(pc))
    }

    /// Whether, in ordinary use, only rules change the entity.
    pub fn is_controlled(&self, id: EntityId) -> bool {
        let entity = &self.home[id];
        match entity.kind {
            Kind::Running(_) | Kind::Enabled(_) => true,
            Kind::Timer(_) => !self.writers(id).is_empty(),
            Kind::Device | Kind::Helper => {
                entity.is_rule_controlled || !entity.is_externally_controlled && !self.writers(id).is_empty()
            }
            _ => false,
        }
    }

    /// The handlers, and the world's own rules that they depend on, such as a sensor's reports.
    pub fn with_nature(&self, handlers: &[HandlerId]) -> Vec<HandlerId> {
        let home = self.home;
        closure(handlers.to_vec(), |handler| {
            let sealed = self.get_access_set(handler).reads.iter().filter(|&&entity| home[entity].is_rule_controlled);
            let inputs = home.with_inputs(home.cause(handler).watched().iter().chain(sealed).copied().collect());
            let senders =
                if let TriggerKind::Signal(signal, _) = home.cause(handler) { self.senders(*signal) } else { &[] };
            let causes = inputs.iter().flat_map(|&input| self.writers(input)).chain(senders).copied();
            causes.filter(|&other| home[home[other].rule].kind != crate::RuleKind::Automation).collect()
        })
    }

    /// The handlers on which the claim's truth depends.
    pub fn influences(&self, claim: &crate::PropertyKind) -> Vec<HandlerId> {
        self.cone(&[], &claim.expressions().iter().flat_map(Expr::entities).collect::<Vec<_>>(), &claim.signals())
    }

    /// Every handler that can have any influence on these handlers, entities and signals.
    pub fn cone(&self, handlers: &[HandlerId], entities: &[EntityId], signals: &[SignalId]) -> Vec<HandlerId> {
        let home = self.home;
        let mut seen = FxHashSet::default();
        let mut writers_of = |entities: Vec<EntityId>| -> Vec<HandlerId> {
            let fresh: Vec<EntityId> = entities.into_iter().filter(|&entity| seen.insert(entity)).collect();
            home.with_inputs(fresh).iter().flat_map(|&entity| self.writers(entity)).copied().collect()
        };
        let senders = signals.iter().flat_map(|&signal| self.senders(signal)).copied();
        let timers = signals.iter().flat_map(|&signal| home.timers_behind(signal));
        let start = handlers
            .iter()
            .copied()
            .chain(writers_of(entities.iter().copied().chain(timers).collect()))
            .chain(senders)
            .collect();
        let mut rules = FxHashSet::default();
        let mut cone = closure(start, |handler| {
            let (print, cause, rule) = (self.get_access_set(handler), home.cause(handler), home[handler].rule);
            let mut looked_at = [&print.reads, cause.watched()].concat();
            looked_at.extend(home.timers_of(cause).into_iter().chain(home[rule].entity));
            let trigger = &home[home[handler].trigger];
            looked_at.extend(trigger.for_duration.iter().flat_map(Expr::entities));
            let mut signals = print.awaits.clone();
            match cause {
                TriggerKind::Signal(signal, _) => signals.push(*signal),
                TriggerKind::AtEntity { entity, .. } => looked_at.push(*entity),
                _ => looked_at.extend(cause.get_tests().flat_map(Expr::entities)),
            }
            let mut next = writers_of(looked_at);
            next.extend(signals.iter().flat_map(|&signal| self.senders(signal)));
            for rule in print.calls.iter().map(|(rule, _)| *rule).chain([rule]).filter(|&rule| rules.insert(rule)) {
                next.extend(self.get_handlers(rule));
                if !self.get_handlers(rule).is_empty() || self.is_interruptible(rule) {
                    next.extend(self.callers(rule));
                }
            }
            next
        });
        cone.sort();
        cone
    }
}

/// The items and all that follows from them, in the order of discovery.
fn closure<T: Copy + Eq + std::hash::Hash>(start: Vec<T>, mut next: impl FnMut(T) -> Vec<T>) -> Vec<T> {
    let mut seen = FxHashSet::default();
    let mut all: Vec<T> = start.into_iter().filter(|&item| seen.insert(item)).collect();
    let mut done = 0;
    while let Some(&item) = all.get(done) {
        all.extend(next(item).into_iter().filter(|&item| seen.insert(item)));
        done += 1;
    }
    all
}

impl Home {
    /// The entities, followed by those that they are derived from.
    pub fn with_inputs(&self, entities: Vec<EntityId>) -> Vec<EntityId> {
        closure(entities, |entity| match &self[entity].kind {
            Kind::Derived(definition) => definition.entities(),
            _ => Vec::new(),
        })
    }

    /// The timer entity whose event this cause is.
    pub fn timer_of(&self, cause: &TriggerKind) -> Option<EntityId> {
        let TriggerKind::Signal(signal, data) = cause else { return None };
        TIMER_SIGNALS.contains(&&*self[*signal].name).then_some(())?;
        data.iter().find_map(|(_, value)| self.entity_named(value.as_text()?))
    }

    /// That one, or else every timer entity that sends the event.
    pub(crate) fn timers_of(&self, cause: &TriggerKind) -> Vec<EntityId> {
        match (cause, self.timer_of(cause)) {
            (TriggerKind::Signal(signal, _), None) => self.timers_behind(*signal),
            (_, named) => Vec::from_iter(named),
        }
    }

    pub(crate) fn timers_behind(&self, signal: SignalId) -> Vec<EntityId> {
        if !TIMER_SIGNALS.contains(&&*self[signal].name) {
            return Vec::new();
        }
        self.entity_ids().filter(|&entity| matches!(self[entity].kind, Kind::Timer(_))).collect()
    }

    /// Every position that can follow `pc`, in the run there or in one that it starts.
    pub fn after(&self, pc: Pc) -> Vec<Pc> {
        closure(self.code[pc].op.successors(pc), |pc| self.code[pc].op.successors(pc))
    }

    /// Whether the call at `pc` starts a run that may wait.
    pub fn lasts(&self, pc: Pc) -> bool {
        match self.code[pc].op {
            Op::Call { entry, next, .. } => self.code[entry..next].iter().any(|one| one.op.waits()),
            _ => false,
        }
    }
}
