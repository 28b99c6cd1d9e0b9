//! A part of a home that is searched alone: some handlers, the instructions of theirs that matter, and their entities.

mod closure;
mod evaluation;
mod partition;
mod precision;
mod relations;
mod requirements;
mod roles;
mod schedule;

use rustc_hash::{FxHashMap, FxHashSet};

pub use evaluation::View;
pub use precision::{Approximation, Coverage, Detail, Precision};
pub(crate) use relations::{Relation, decide_comparison};
use requirements::Requirements;
pub use roles::Role;
pub use schedule::{Schedule, SunWindow};

use crate::samples::ComparedValues;
use crate::time::{Millis, Moment, SunTimes};
use crate::{
    DependencyIndex, EntityId, Expr, HandlerId, Home, Kind, Op, Pc, RuleId, SignalId, Slot, TriggerId, TriggerKind,
    Value,
};

/// What a home's rules do not determine. In a proof, `latency` and `travel` are upper bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnvironmentParameters {
    /// How long a device takes to report, where that is not stated.
    pub latency: Millis,
    /// How long a cover is `opening` or `closing`. With 0 it never is.
    pub travel: Millis,
    pub sun_times: SunTimes,
    /// Whether the sun rises and sets at any time in [`Home::sun_range`], and not at `sun_times`.
    pub has_variable_sun: bool,
    /// A single-mode rule that runs what it would drop, with the run marked as a dropped one.
    pub mode_override: Option<RuleId>,
}

impl Default for EnvironmentParameters {
    fn default() -> Self {
        Self { latency: 0, travel: 0, sun_times: SunTimes::DEFAULT, has_variable_sun: false, mode_override: None }
    }
}

/// What a slice must preserve.
#[derive(Clone, Debug, Default)]
pub struct SliceCriterion {
    pub handlers: Vec<HandlerId>,
    /// What a monitor looks at.
    pub observed: Vec<Expr>,
    pub signals: Vec<SignalId>,
    /// Whether a monitor looks at every action, and not only at those on what is observed or read.
    pub sees_all_actions: bool,
    /// Whether a monitor can tell a command from the device's report of it.
    pub sees_reports: bool,
    /// Further instructions that a monitor looks at.
    pub targets: Vec<Pc>,
    /// Whether to leave out the waits that only keep a rule busy. The slice may then do more than the home does.
    pub omits_idle_waits: bool,
    /// Whether to leave out, too, a choice that only decides whether to wait.
    pub omits_wait_branches: bool,
    /// With [`Approximation::Sampled`], the most entities that change besides each trigger's first. As many more start
    /// with any value.
    pub max_free_inputs: usize,
    pub approximation: Approximation,
    pub parameters: EnvironmentParameters,
}

#[derive(Clone, Copy, Debug, Hash)]
pub(crate) enum Subscriber {
    Derived(EntityId),
    Handler(HandlerId),
}

pub struct Slice<'h> {
    pub home: &'h Home,
    pub parameters: EnvironmentParameters,
    pub handlers: Vec<HandlerId>,
    /// The entities that matter, in order.
    pub entities: Vec<EntityId>,
    /// The triggers of the handlers and of their waits.
    pub triggers: Vec<TriggerId>,
    pub schedule: Schedule,
    /// The entities that the slice's own rules write.
    pub written: FxHashSet<EntityId>,
    /// Whether an input was held idle to keep the slice small.
    pub is_truncated: bool,
    approximation: Approximation,
    roles: FxHashMap<EntityId, Role>,
    compared_values: ComparedValues,
    /// With a precision, the classes or the representatives of each tracked entity's values.
    domains: FxHashMap<EntityId, Vec<Value>>,
    /// In a proof, the devices that only the monitor reads, so that their latency cannot matter.
    unread_devices: FxHashSet<EntityId>,
    /// With a precision, the helpers that nothing changes and whose restored value the files do not give.
    constant_settings: FxHashSet<EntityId>,
    /// In a proof, the covers and valves that a rule may leave partly open.
    pub(crate) partly_open_covers: FxHashSet<EntityId>,
    /// In a proof, the triggers that keep no state, each with the untracked details that it depends on.
    stateless_triggers: FxHashMap<TriggerId, Vec<Detail>>,
    /// In a proof, the rules that something outside the slice may start or stop, in order.
    pub contended_rules: Vec<RuleId>,
    pub(crate) relations: Vec<Relation>,
    pub(crate) subscribers: FxHashMap<EntityId, Vec<Subscriber>>,
    pub(crate) signal_subscribers: FxHashMap<SignalId, Vec<HandlerId>>,
    /// The derived entities whose changes matter, each after its inputs.
    pub(crate) derived: Vec<EntityId>,
    pub(crate) ages: Vec<(EntityId, Millis)>,
    requirements: Requirements<'h>,
}

impl<'h> Slice<'h> {
    /// The handlers with all their code, for a simulation.
    pub fn whole(home: &'h Home, handlers: &[HandlerId], observed: &[Expr], parameters: EnvironmentParameters) -> Self {
        let criterion = SliceCriterion {
            handlers: handlers.to_vec(),
            observed: observed.to_vec(),
            sees_all_actions: true,
            approximation: Approximation::Whole,
            parameters,
            ..SliceCriterion::default()
        };
        Self::from_requirements(home, &criterion, Requirements::new(home, None, &criterion))
    }

    /// With a precision, the slice gets every further handler that can change what it tracks or watches.
    pub fn new(dependencies: &DependencyIndex<'h>, criterion: &SliceCriterion) -> Self {
        let home = dependencies.home;
        if criterion.approximation.precision().is_none() {
            let mut slice = Self::from_requirements(home, criterion, Requirements::new(home, None, criterion));
            slice.assign_sampled_roles(dependencies, criterion);
            return slice;
        }
        let (criterion, requirements) = closure::close_criterion(dependencies, criterion.clone());
        let mut slice = Self::from_requirements(home, &criterion, requirements);
        slice.assign_precise_roles(dependencies, &criterion);
        slice
    }

    fn from_requirements(home: &'h Home, criterion: &SliceCriterion, requirements: Requirements<'h>) -> Self {
        let mut written = FxHashSet::default();
        for &pc in &requirements.instructions {
            match home.code[pc].op {
                Op::Set { entity, .. } | Op::Countdown(entity, _) => drop(written.insert(entity)),
                Op::Call { rule, .. } => written.extend(home.get_running_entity(rule)),
                _ => {}
            }
        }
        written.extend(criterion.handlers.iter().filter_map(|&handler| home.get_running_entity(home[handler].rule)));
        let mut slice = Self {
            home,
            parameters: criterion.parameters,
            handlers: criterion.handlers.clone(),
            entities: requirements.read.iter().copied().collect(),
            triggers: requirements.triggers.clone(),
            schedule: Schedule::new(home, criterion, &requirements),
            written,
            is_truncated: false,
            approximation: criterion.approximation.clone(),
            roles: FxHashMap::default(),
            compared_values: ComparedValues::default(),
            domains: FxHashMap::default(),
            unread_devices: FxHashSet::default(),
            constant_settings: FxHashSet::default(),
            partly_open_covers: FxHashSet::default(),
            stateless_triggers: FxHashMap::default(),
            contended_rules: Vec::new(),
            relations: Vec::new(),
            subscribers: FxHashMap::default(),
            signal_subscribers: FxHashMap::default(),
            derived: Vec::new(),
            ages: requirements.ages.iter().copied().collect(),
            requirements,
        };
        slice.handlers.sort();
        slice.handlers.dedup();
        slice.entities.sort();
        slice.ages.sort();
        if criterion.approximation.precision().is_none() {
            let expressions = slice.requirements.rule_expressions.iter().chain(&slice.requirements.definitions);
            slice.compared_values =
                ComparedValues::new(home, &slice.triggers, expressions.copied(), &criterion.observed);
        }
        let mut seen = FxHashSet::default();
        slice.requirements.watched.clone().into_iter().for_each(|entity| slice.subscribe_derived(entity, &mut seen));
        for &handler in &slice.handlers {
            for entity in home.get_subscriptions(home.cause(handler)) {
                slice.subscribers.entry(entity).or_default().push(Subscriber::Handler(handler));
            }
            if let TriggerKind::Signal(signal, _) = home.cause(handler) {
                slice.signal_subscribers.entry(*signal).or_default().push(handler);
            }
        }
        slice
    }

    fn subscribe_derived(&mut self, entity: EntityId, seen: &mut FxHashSet<EntityId>) {
        if let Kind::Derived(definition) = &self.home[entity].kind
            && seen.insert(entity)
        {
            for input in definition.entities() {
                self.subscribe_derived(input, seen);
                self.subscribers.entry(input).or_default().push(Subscriber::Derived(entity));
            }
            self.derived.push(entity);
        }
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.approximation, Approximation::Whole)
    }

    pub fn is_proof(&self) -> bool {
        matches!(self.approximation, Approximation::Proof(_))
    }

    pub fn precision(&self) -> Option<&Precision> {
        self.approximation.precision()
    }

    /// Whether the slice follows the detail exactly.
    pub fn tracks(&self, detail: Detail) -> bool {
        self.approximation.tracks(detail)
            && match detail {
                Detail::Moment(moment) => moment.to_sun_offset().is_none_or(|(event, _)| {
                    !self.parameters.has_variable_sun || self.schedule.get_sun_window(event).is_some()
                }),
                Detail::Pattern(pattern) => self.schedule.patterns.contains(&pattern),
                Detail::Clock => self.schedule.is_clock_exact || !self.is_proof(),
                _ => true,
            }
    }

    /// In a proof, its stage. Nothing that is not modelled acts in another search.
    pub fn get_coverage(&self) -> Coverage {
        self.precision().filter(|_| self.is_proof()).map_or(Coverage::Core, |precision| precision.coverage)
    }

    pub fn follows_sun(&self) -> bool {
        self.requirements.moments.iter().any(|moment| !matches!(moment, Moment::Clock(_)))
    }

    /// Whether Home Assistant's start is the first event of every run.
    pub fn begins_with_start(&self) -> bool {
        self.precision().is_some()
            && self.handlers.iter().any(|&handler| *self.home.cause(handler) == TriggerKind::Restart)
    }

    pub fn depends_on_restarts(&self) -> bool {
        self.requirements.depends_on_restarts(self.home)
    }

    /// Whether anything in the slice looks at the entity.
    pub fn reads(&self, entity: EntityId) -> bool {
        self.requirements.read.contains(&entity)
    }

    /// Whether a trigger or the monitor sees the entity's changes, also through a derived entity.
    pub fn watches(&self, entity: EntityId) -> bool {
        self.requirements.watched_inputs.contains(&entity)
    }

    /// The values of the entity that a search tries. Except in a proof, the idle value is the first.
    pub fn get_values(&self, entity: EntityId) -> Vec<Value> {
        self.domains.get(&entity).cloned().unwrap_or_else(|| self.compared_values.get_samples(self.home, entity))
    }

    /// Whether a trigger fires on a change of the entity's attributes alone.
    pub fn has_update_trigger(&self, id: EntityId) -> bool {
        self.triggers.iter().any(|&trigger| match &self.home[trigger].cause {
            TriggerKind::Change { entity, any_update, .. } => *any_update && *entity == id,
            // The update makes the trigger read entities that it does not watch, such as a limit.
            TriggerKind::Becomes { test, watched } if self.precision().is_some() => {
                watched.contains(&id) && test.entities().iter().any(|entity| !watched.contains(entity))
            }
            _ => false,
        })
    }

    pub fn has_unknown_initial_value(&self, id: EntityId) -> bool {
        self.home[id].has_unknown_initial_value || self.constant_settings.contains(&id)
    }

    /// Whether the entity is compared with more than constants.
    pub fn is_undersampled(&self, entity: EntityId) -> bool {
        self.compared_values.undersampled.contains(&entity)
    }

    /// The untracked details that the trigger depends on, if it keeps no state.
    pub fn get_stateless_details(&self, trigger: TriggerId) -> Option<&[Detail]> {
        self.stateless_triggers.get(&trigger).map(Vec::as_slice)
    }

    /// The instructions that matter, in no order.
    pub fn instructions(&self) -> impl Iterator<Item = &'h Op> {
        self.requirements.instructions.iter().map(|&pc| &self.home.code[pc].op)
    }

    /// The signals that the slice's triggers or its monitor listen for.
    pub fn signals(&self) -> impl Iterator<Item = SignalId> {
        self.requirements.signals.iter().copied()
    }

    /// Whether a command to the entity may show later, without a stated latency.
    pub fn has_latency(&self, entity: EntityId) -> bool {
        self.parameters.latency > 0 && self.home[entity].kind == Kind::Device && !self.unread_devices.contains(&entity)
    }

    /// Whether the instruction can be passed over.
    pub(crate) fn skips(&self, pc: Pc) -> bool {
        !self.requirements.instructions.contains(&pc)
    }

    pub(crate) fn keeps(&self, slot: Slot) -> bool {
        self.requirements.slots.contains(&slot)
    }
}
