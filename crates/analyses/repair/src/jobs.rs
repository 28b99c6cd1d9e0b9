//! What an edit must not take away: each rule's job, each shut-off, and the length of a period.
//!
//! A finding can be made to vanish by switching a rule off, or by writing its fault so that no suspicion falls on it.
//! These checks compare what the two versions do.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::OnceLock;

use kripke_home::time::{HOUR, Millis, SECOND};
use kripke_home::{
    EntityId, Expr, Guesses, HandlerId, Input, Monitor, Move, Simulation, Slice, SliceCriterion, State, Timeline,
    TimerKind, TraceEvent,
};
use kripke_interactions::{End, is_active, is_inactive, periods};
use kripke_model::Budget;
use kripke_timed::{Found, SearchBounds, search};

use crate::runs::{AFTERMATH, Deed, Stage};

/// Up to this many handlers, a job must be possible with all that influences it. Above, what others write is left free.
const SMALL_CONE: usize = 40;
const RANDOM_RUNS: u64 = 32;

const FREE: SearchBounds = SearchBounds { allows_any_input: true, max_zones: 1500, ..kripke_interactions::ORDINARY };
const ORDINARY: SearchBounds = SearchBounds {
    allows_manual_control: false,
    max_zones: 5000,
    max_moves: 50_000,
    max_non_idle_reads: 8,
    ..kripke_interactions::ORDINARY
};

/// Sees a fault in one deed of some handlers, and notes all that they do.
struct Doing<'a> {
    handlers: &'a [HandlerId],
    wanted: Option<&'a Deed>,
    seen: RefCell<BTreeSet<Deed>>,
}

impl Monitor for Doing<'_> {
    type State = ();
    type Fault = ();

    fn observe(&self, slice: &Slice, _: &mut (), state: &mut State, trace_event: &TraceEvent) -> Option<()> {
        let (_, deed) =
            Deed::of(slice.home, state, trace_event).filter(|(handler, _)| self.handlers.contains(handler))?;
        let is_wanted = self.wanted == Some(&deed);
        self.seen.borrow_mut().insert(deed);
        is_wanted.then_some(())
    }
}

/// Sees a fault when one of `enders` switches the entity off before a period of `starters` is over.
struct Lasting {
    entity: EntityId,
    starters: Vec<HandlerId>,
    enders: Vec<HandlerId>,
    length: Millis,
}

impl Monitor for Lasting {
    type State = ();
    type Fault = ();

    fn observe(&self, _: &Slice, _: &mut (), state: &mut State, trace_event: &TraceEvent) -> Option<()> {
        let TraceEvent::Commanded { command, .. } = trace_event else { return None };
        let (is_set, starts) =
            (state.timers.iter().any(|timer| timer.kind == TimerKind::Monitor), is_active(&command.value));
        if command.entity == Some(self.entity)
            && (is_inactive(&command.value) || starts && self.starters.contains(&command.handler))
        {
            state.timers.retain(|timer| timer.kind != TimerKind::Monitor);
            starts.then(|| state.start_timer(TimerKind::Monitor, self.length));
            return (is_set && !starts && self.enders.contains(&command.handler)).then_some(());
        }
        None
    }
}

impl Stage<'_> {
    fn explore(
        &self,
        doers: &[HandlerId],
        handlers: &[HandlerId],
        wanted: Option<&Deed>,
        bounds: SearchBounds,
        budget: &Budget,
    ) -> (BTreeSet<Deed>, Option<Timeline>) {
        let slice = Slice::new(
            &self.dependencies,
            &SliceCriterion {
                handlers: self.dependencies.with_nature(handlers),
                sees_all_actions: true,
                ..SliceCriterion::default()
            },
        );
        let doing = Doing { handlers: doers, wanted, seen: RefCell::default() };
        let timeline = match search(&self.dependencies, &slice, &doing, bounds, budget).0 {
            Found::Fault((), witness) => witness.map(|witness| witness.timeline),
            _ => None,
        };
        (doing.seen.into_inner(), timeline)
    }

    /// What each of the handlers can do by itself.
    pub fn abilities(&self, handlers: &[HandlerId], budget: &Budget) -> BTreeSet<Deed> {
        handlers.iter().flat_map(|&handler| self.explore(&[handler], &[handler], None, FREE, budget).0).collect()
    }

    /// Whether they do it in ordinary use. `None` if too much can influence them to say.
    fn reaches(&self, handlers: &[HandlerId], deed: &Deed, budget: &Budget) -> Option<bool> {
        let cone = Some(self.dependencies.cone(handlers, &[], &[])).filter(|cone| cone.len() <= SMALL_CONE)?;
        Some(self.explore(handlers, &cone, Some(deed), ORDINARY, budget).0.contains(deed))
    }

    /// Whether the entity is still on, long after the timeline.
    pub fn leaves_on(&self, slice: &Slice, entity: EntityId, timeline: &Timeline) -> bool {
        let (longer, guesses) =
            (Timeline { until: timeline.until + AFTERMATH, ..timeline.clone() }, Guesses::default());
        is_active(
            &slice.value(&Simulation::run(slice, &longer, &guesses, |_, _, _| ControlFlow::Continue(())).state, entity),
        )
    }

    /// The handlers that command the entity, and those that work the timers and flags that these wait for.
    pub fn commanders(&self, entity: EntityId, touched: &BTreeSet<String>) -> Vec<HandlerId> {
        let mut handlers: Vec<HandlerId> =
            self.dependencies.writers(entity).iter().copied().chain(self.handlers(touched)).collect();
        let timers = handlers.iter().flat_map(|&handler| {
            self.home.cause(handler).watched().iter().copied().chain(self.home.timer_of(self.home.cause(handler)))
        });
        let timers: Vec<EntityId> = timers
            .filter(|&id| matches!(self.home[id].kind, kripke_home::Kind::Timer(_)) || self.home[id].is_rule_controlled)
            .collect();
        handlers.extend(timers.into_iter().flat_map(|timer| self.dependencies.writers(timer)));
        handlers.sort();
        handlers.dedup();
        handlers
    }
}

/// The jobs of the home as it was.
pub struct Jobs<'a> {
    pub before: Stage<'a>,
    /// By handler.
    abilities: Vec<OnceLock<BTreeSet<Deed>>>,
}

impl<'a> Jobs<'a> {
    pub fn new(before: Stage<'a>) -> Self {
        Self { abilities: vec![OnceLock::new(); before.home.handlers.len()], before }
    }

    /// What a changed rule could do on one of its triggers, and now nothing does. `involved` may take a job over.
    pub fn lost(
        &self,
        after: &Stage,
        touched: &BTreeSet<String>,
        involved: &BTreeSet<String>,
        budget: &Budget,
    ) -> Option<String> {
        let (before, successors) = (&self.before, after.handlers(touched));
        for handler in before.handlers(touched) {
            let occasion = before.occasion(handler);
            let heirs: Vec<HandlerId> =
                successors.iter().copied().filter(|&heir| after.occasion(heir) == occasion).collect();
            let (could, can) = (
                self.abilities[handler.index()].get_or_init(|| before.abilities(&[handler], budget)),
                after.abilities(&heirs, budget),
            );
            let is_kept = |deed: &Deed| {
                can.contains(deed)
                    && (after.reaches(&heirs, deed, budget) != Some(false)
                        || before.reaches(&[handler], deed, budget) != Some(true))
            };
            let is_handed_over = |deed: &Deed| {
                let timeline = before
                    .explore(&[handler], &[handler], Some(deed), FREE, budget)
                    .1
                    .and_then(|timeline| before.carried(&timeline, after));
                timeline.is_some_and(|timeline| {
                    [false, true]
                        .iter()
                        .any(|&guess| after.deeds(&after.handlers(involved), &timeline, guess).contains(deed))
                })
            };
            if let Some(deed) =
                could.iter().find(|deed| !is_kept(deed) && (can.contains(deed) || !is_handed_over(deed)))
            {
                return Some(format!("`{}` could no longer {deed}", before.home[before.home[handler].rule].name));
            }
        }
        None
    }

    /// A device with a shut-off that now stays on, on a timeline that ends with everything calm.
    pub fn left_on(&self, after: &Stage, touched: &BTreeSet<String>, witness: Option<&Timeline>) -> Option<String> {
        let (before, home) = (&self.before, self.before.home);
        let written = |stage: &Stage| -> Vec<EntityId> {
            let writes = stage
                .handlers(touched)
                .into_iter()
                .flat_map(|handler| stage.dependencies.get_access_set(handler).writes.clone());
            writes.filter_map(|(entity, _)| home.entity_named(&stage.home[entity].name)).collect()
        };
        let has_shut_off =
            |&entity: &EntityId| periods(&before.dependencies, entity).iter().any(|period| period.end != End::Schedule);
        let entities: BTreeSet<EntityId> = written(before).into_iter().chain(written(after)).collect();
        let is_left_on = |&entity: &EntityId| {
            let Some(own) = after.home.entity_named(&home[entity].name) else { return false };
            let (handlers, observed) = (before.commanders(entity, touched), vec![Expr::Entity(entity)]);
            let inputs = Slice::new(
                &before.dependencies,
                &SliceCriterion {
                    handlers: before.dependencies.with_nature(&handlers),
                    observed: observed.clone(),
                    ..SliceCriterion::default()
                },
            );
            let (old, new) = (
                before.whole(&handlers, &observed, 0),
                after.whole(&after.commanders(own, touched), &[Expr::Entity(own)], 0),
            );
            let random = (0..RANDOM_RUNS)
                .map(|seed| Timeline::random(&before.dependencies, &inputs, seed, 1 + seed as usize % 5));
            witness.cloned().into_iter().chain(random).map(|timeline| calmed(before, timeline, entity)).any(
                |timeline| {
                    before.carried(&timeline, after).is_some_and(|carried| after.leaves_on(&new, own, &carried))
                        && !before.leaves_on(&old, entity, &timeline)
                },
            )
        };
        entities
            .into_iter()
            .filter(has_shut_off)
            .find(is_left_on)
            .map(|entity| format!("it could leave {} on for good", home[entity].name))
    }

    /// Whether a period of this length, begun by the victim's trigger, can still be cut short.
    pub fn is_cut_short(
        &self,
        after: &Stage,
        involved: &BTreeSet<String>,
        [breaker, victim]: [HandlerId; 2],
        (entity, length): (EntityId, Millis),
        budget: &Budget,
    ) -> bool {
        let (before, handlers) = (&self.before, after.handlers(involved));
        let Some(entity) = after.home.entity_named(&before.home[entity].name) else { return true };
        let like = |old: HandlerId| {
            handlers.iter().copied().filter(move |&handler| after.occasion(handler) == before.occasion(old))
        };
        let new = handlers
            .iter()
            .copied()
            .filter(|&handler| !before.reading.keys.contains(after.reading.key(after.home[handler].rule)));
        let (starters, enders): (Vec<_>, Vec<_>) =
            (like(victim).collect(), like(breaker).chain(like(victim)).chain(new).collect());
        let criterion = SliceCriterion {
            handlers: after
                .dependencies
                .with_nature(&BTreeSet::from_iter(enders.clone()).into_iter().collect::<Vec<_>>()),
            observed: vec![Expr::Entity(entity)],
            ..SliceCriterion::default()
        };
        let lasting = Lasting { entity, starters, enders, length: (length - SECOND / 2).max(1) };
        let bounds = SearchBounds { min_event_interval: SECOND, max_runs: 2, max_zones: 50_000, ..SearchBounds::NONE };
        !matches!(
            search(&after.dependencies, &Slice::new(&after.dependencies, &criterion), &lasting, bounds, budget).0,
            Found::Nothing
        )
    }
}

/// The timeline, after which all that it has changed goes back to rest.
fn calmed(stage: &Stage, mut timeline: Timeline, spared: EntityId) -> Timeline {
    let changed = timeline
        .inputs
        .iter()
        .filter_map(|input| if let Move::Change(entity, _) = input.what { Some(entity) } else { None });
    let changed: BTreeSet<EntityId> = changed.chain(timeline.initial.iter().map(|(entity, _)| *entity)).collect();
    for entity in changed.into_iter().filter(|&entity| entity != spared) {
        timeline.until += 7 * SECOND;
        timeline
            .inputs
            .push(Input { at: timeline.until, what: Move::Change(entity, stage.home[entity].idle_value.clone()) });
    }
    Timeline { latency: 0, until: timeline.until + HOUR, ..timeline }
}
