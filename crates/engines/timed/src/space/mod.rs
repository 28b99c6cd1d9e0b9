//! The states of a slice, and the edges that its moves give.

mod choices;
mod timing;

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::ops::Range;
use std::rc::Rc;

use kripke_home::{Coverage, Detail, EntityId, Interpreter, Monitor, Move, Slice, State, TimerKind, TraceEvent, Value};
use kripke_model::{Budget, Stop};
use kripke_source::Span;
use rustc_hash::FxHashMap;

use crate::inputs::{EVENT_COST, GUESS_COST, InputMove, Inputs, UNUSUAL_COST};
use crate::{Guess, SearchBounds};
use choices::{ChoiceEnumerator, Configurations};

/// The most executions of one move.
const MAX_ALTERNATIVES: usize = 20_000;
/// The same while a proof can still track more of what the move reads, which rules alternatives out.
const MAX_REFINABLE_ALTERNATIVES: usize = 2048;
/// [`SearchBounds::max_non_idle_reads`] applies after so many executions of a move.
const UNBOUNDED_ALTERNATIVES: usize = 64;

/// One way in which a move can go.
pub struct Edge<F> {
    pub what: Move,
    pub reads: Vec<(EntityId, Value)>,
    pub guesses: Vec<(Span, bool)>,
    pub guess: Option<Guess>,
    /// What it has depended on that the slice does not track.
    pub untracked: Vec<Detail>,
    pub target: usize,
    pub origins: Vec<Option<usize>>,
    pub cost: u32,
    pub fault: Option<F>,
}

/// Why runs were left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pruning {
    Bound,
    /// A move did not end.
    Divergence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum MoveSource {
    Timer(usize),
    Outside,
    Spontaneous,
}

pub struct Space<'a, 'h, M: Monitor> {
    pub slice: &'a Slice<'h>,
    monitor: &'a M,
    pub inputs: Rc<Inputs>,
    pub bounds: SearchBounds,
    pub budget: &'a Budget<'a>,
    pub states: Vec<Rc<(State, M::State)>>,
    state_ids: FxHashMap<Rc<(State, M::State)>, usize>,
    pub edges: Vec<Edge<M::Fault>>,
    edge_ranges: FxHashMap<(usize, MoveSource), Range<usize>>,
    pruning: Option<Pruning>,
    /// The untracked details of the move that was executed last.
    pub last_untracked: Vec<Detail>,
    pub bytes: usize,
    pub move_count: usize,
}

impl<'a, 'h, M: Monitor> Space<'a, 'h, M> {
    pub fn new(
        slice: &'a Slice<'h>,
        monitor: &'a M,
        inputs: Inputs,
        bounds: SearchBounds,
        budget: &'a Budget<'a>,
    ) -> Self {
        let (states, state_ids, edges, edge_ranges, last_untracked) = Default::default();
        let mut space = Self {
            slice,
            monitor,
            inputs: Rc::new(inputs),
            bounds,
            budget,
            states,
            state_ids,
            edges,
            edge_ranges,
            pruning: None,
            last_untracked,
            bytes: 0,
            move_count: 0,
        };
        if bounds.min_event_interval > 0 && slice.is_proof() {
            space.pruning = Some(Pruning::Bound);
        }
        space
    }

    pub fn state(&self, id: usize) -> &State {
        &self.states[id].0
    }

    pub fn pruning(&self) -> Option<Pruning> {
        self.pruning
    }

    /// Every run that a search leaves out passes through here. A proof search stops, as it can no longer succeed.
    pub fn prune(&mut self, pruning: Pruning) -> Result<(), Stop> {
        self.pruning = self.pruning.max(Some(pruning));
        if self.slice.is_proof() { Err(Stop::TooManyChoices) } else { Ok(()) }
    }

    fn intern(&mut self, state: (State, M::State)) -> usize {
        if let Some(&id) = self.state_ids.get(&state) {
            return id;
        }
        self.bytes += 400 + 200 * (state.0.runs.len() + state.0.timers.len());
        let state = Rc::new(state);
        self.state_ids.insert(state.clone(), self.states.len());
        self.states.push(state);
        self.states.len() - 1
    }

    /// Executes the move with the next combination of choices. `None` if it is pruned, or joins an earlier execution.
    fn execute_once(
        &mut self,
        source: &(State, M::State),
        (what, cost, mut guess): (&Move, u32, Option<Guess>),
        choices: &mut Vec<(usize, usize)>,
        configurations: &mut Configurations,
    ) -> Result<Option<Edge<M::Fault>>, Stop> {
        let (slice, monitor, inputs) = (self.slice, self.monitor, self.inputs.clone());
        let (mut state, monitor_state, has_fault) =
            (source.0.clone(), RefCell::new(source.1.clone()), Cell::new(false));
        let (mut fault, mut untracked, mut unknown_count) = (None, Vec::new(), 0);
        let mut enumerator = ChoiceEnumerator {
            inputs: &inputs,
            given_count: choices.len(),
            choices,
            used_count: 0,
            configurations,
            write_monitor_state: &|mut hasher| monitor_state.borrow().hash(&mut hasher),
            is_abandoned: false,
            has_fault: &has_fault,
            reads: Vec::new(),
            guesses: Vec::new(),
            max_repeated_guesses: self.bounds.max_repeated_guesses,
            has_forced_a_guess: false,
            cost,
        };
        let result = Interpreter::step(slice, &mut state, what, &mut enumerator, &mut |state, trace_event| {
            if fault.is_some() {
                return;
            }
            match *trace_event {
                TraceEvent::Guessed(_, span) => {
                    guess.get_or_insert(Guess::Value(span));
                    unknown_count += 1;
                }
                TraceEvent::Reordered => _ = guess.get_or_insert(Guess::Order),
                TraceEvent::Havocked(effect) => guess = Some(Guess::Effect(effect)),
                TraceEvent::Untracked(detail) if !untracked.contains(&detail) => untracked.push(detail),
                _ => fault = monitor.observe(slice, &mut monitor_state.borrow_mut(), state, trace_event),
            }
            has_fault.set(fault.is_some());
        });
        let ChoiceEnumerator { reads, guesses, cost, has_forced_a_guess, is_abandoned, .. } = enumerator;
        self.last_untracked.clone_from(&untracked);
        if is_abandoned {
            return Ok(None);
        }
        if fault.is_none() {
            let max_runs = self.bounds.max_runs;
            let exceeds_runs = max_runs < usize::MAX
                && (state.runs.iter().any(|run| state.runs_of(run.rule).count() > max_runs)
                    || state.timers.len() / 6 > max_runs);
            if result.diverged || exceeds_runs {
                return self.prune(if result.diverged { Pruning::Divergence } else { Pruning::Bound }).map(|()| None);
            }
            if has_forced_a_guess {
                self.prune(Pruning::Bound)?;
            }
        }
        // A simulation can try both outcomes of an unknown test, but not every length of an unknown duration.
        if slice.precision().is_some() && !slice.is_proof() && unknown_count > guesses.len() {
            return self.prune(Pruning::Bound).map(|()| None);
        }
        // A guess that more precision may settle is no dearer than an event.
        let is_unmodelled = guess.is_some_and(|guess| untracked.is_empty() || matches!(guess, Guess::Effect(_)));
        let cost = cost + untracked.len() as u32 + if is_unmodelled { GUESS_COST } else { 0 };
        let target = self.intern((state, monitor_state.into_inner()));
        Ok(Some(Edge {
            what: what.clone(),
            reads,
            guesses,
            guess,
            untracked,
            target,
            origins: result.origins,
            cost,
            fault,
        }))
    }

    /// Adds an edge for each distinct outcome of the move.
    fn execute(&mut self, source: &(State, M::State), input: (&Move, u32, Option<Guess>)) -> Result<(), Stop> {
        let (first, mut choices, mut configurations) = (self.edges.len(), Vec::new(), Configurations::default());
        for alternative in 0..MAX_ALTERNATIVES {
            self.budget.check()?;
            self.move_count += 1;
            if self.move_count > self.bounds.max_moves {
                return Err(Stop::TooManyStates);
            }
            configurations.execution_index = alternative;
            if let Some(edge) = self.execute_once(source, input, &mut choices, &mut configurations)? {
                let is_sufficient = edge.fault.is_some() && edge.cost < UNUSUAL_COST;
                let is_alike = |other: &&mut Edge<M::Fault>| {
                    (other.target, &other.origins, other.fault.is_some())
                        == (edge.target, &edge.origins, edge.fault.is_some())
                };
                match self.edges[first..].iter_mut().find(is_alike) {
                    Some(other) if other.cost > edge.cost => *other = edge,
                    Some(_) => {}
                    None => {
                        self.bytes += 250;
                        self.edges.push(edge);
                    }
                }
                if is_sufficient {
                    return Ok(());
                }
            }
            let is_refinable =
                |&detail: &Detail| self.slice.precision().is_some_and(|precision| !precision.tracks(detail));
            let is_early_stage = self.slice.get_coverage() < Coverage::Complete;
            if alternative > MAX_REFINABLE_ALTERNATIVES
                && is_early_stage
                && self.last_untracked.iter().any(is_refinable)
            {
                break;
            }
            while let Some(&(choice, count)) = choices.last() {
                let is_bounded = alternative >= UNBOUNDED_ALTERNATIVES
                    && choices[..choices.len() - 1].iter().filter(|(earlier, _)| *earlier > 0).count()
                        >= self.bounds.max_non_idle_reads;
                match choice + 1 < count {
                    true if is_bounded => self.prune(Pruning::Bound)?,
                    true => break,
                    false => {}
                }
                choices.pop();
            }
            let Some((choice, _)) = choices.last_mut() else { return Ok(()) };
            *choice += 1;
        }
        Err(Stop::TooManyChoices)
    }

    fn is_enabled(&self, state: &State, input: &InputMove) -> bool {
        match input.what {
            Move::Change(entity, ref value) => {
                let current = state.value(entity).unwrap_or(&self.slice.home[entity].idle_value);
                let restarts_timer = self.slice.precision().is_some()
                    && matches!(self.slice.home[entity].kind, kripke_home::Kind::Timer(_))
                    && value.is("active");
                (current != value || !value.is_definite() || restarts_timer)
                    && (!input.ends_outage || current.is("unavailable") || current.is("unknown"))
            }
            Move::Sun(event) => {
                let schedule = &self.slice.schedule;
                let window = schedule.get_sun_window(event).expect("only a window has such moves");
                usize::from(state.sun_counts[event as usize])
                    < window.get_count_range(schedule.get_phase_start(state))[1]
                    && state.timers.iter().all(|timer| timer.kind != TimerKind::Sun(event))
            }
            Move::Stop(rule) => state.runs_of(rule).next().is_some(),
            _ => true,
        }
    }

    fn get_edges(&mut self, state: usize, source: MoveSource) -> Result<Range<usize>, Stop> {
        if let Some(range) = self.edge_ranges.get(&(state, source)) {
            return Ok(range.clone());
        }
        let (from, first, inputs) = (self.states[state].clone(), self.edges.len(), self.inputs.clone());
        if let MoveSource::Timer(timer) = source {
            self.execute(&from, (&Move::Expire(timer), 1, None))?;
        } else {
            for input in inputs.moves.iter().filter(|input| input.is_spontaneous == (source == MoveSource::Spontaneous))
            {
                if self.is_enabled(&from.0, input) {
                    self.execute(&from, (&input.what, input.cost + EVENT_COST, input.guess))?;
                }
            }
        }
        self.edge_ranges.insert((state, source), first..self.edges.len());
        Ok(first..self.edges.len())
    }
}
