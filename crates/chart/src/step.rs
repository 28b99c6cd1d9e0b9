//! What a chart does in one step.
//!
//! A trigger reaches every active state, and each region may answer it. An inner transition overrides an outer one,
//! and one with a guard overrides one without, as far as its guard is known to hold. A transition with no trigger is a
//! step of its own. A step goes on through choices, forks and histories until it rests in states proper.

use kripke_model::Stop;

use crate::data::{Expression, Value};
use crate::machine::{Action, Guard, NO_TRIGGER};
use crate::{Kind, Machine, ROOT, StateId, TransitionId};

/// The most ways in which one trigger can be answered in one state.
const MOST_WAYS: usize = 1 << 14;
/// The most choices and forks that one step may pass, and the most events that may be waiting.
const LONGEST_STEP: usize = 1000;
const LONGEST_QUEUE: usize = 16;
/// In SCXML, how the events begin that say that a state has finished.
const DONE: &str = "done.state";

/// All that decides what a chart does next.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Situation {
    /// In rising order, with the root and the regions.
    pub active: Vec<StateId>,
    pub values: Vec<Value>,
    /// Each history that remembers something, with each state that it remembers.
    memory: Vec<(StateId, StateId)>,
    /// Raised events.
    queue: Vec<u32>,
}

/// A step, or the part of one that is decided so far.
#[derive(Clone, Debug, Default)]
pub struct Step<'a> {
    pub trigger: u32,
    pub preconditions: Vec<&'a str>,
    pub outputs: Vec<&'a str>,
    pub fired: Vec<TransitionId>,
    /// Whether a guard was left open because a counter is no longer followed exactly.
    pub is_blurred: bool,
    pub situation: Situation,
    /// The choices passed, each with the values there.
    passed: Vec<(StateId, Vec<Value>)>,
    left: Vec<StateId>,
}

impl Situation {
    pub fn is_active(&self, state: StateId) -> bool {
        self.active.binary_search(&state).is_ok()
    }

    /// In a flat chart with no variables.
    pub fn only(state: StateId) -> Self {
        Self { active: vec![ROOT, state], ..Self::default() }
    }
}

/// A transition whose guard may hold. With no preconditions, it does.
#[derive(Clone)]
struct Open<'a> {
    transition: TransitionId,
    preconditions: Vec<&'a str>,
    is_blurred: bool,
}

/// Transitions that fire together.
type Way<'a> = Vec<Open<'a>>;

impl Machine<'_> {
    fn test<'a>(&self, transition: TransitionId, guard: &'a Guard, now: &Situation) -> Option<Open<'a>> {
        let mut open = Open { transition, preconditions: Vec::new(), is_blurred: false };
        for (conjunct, text) in &guard.conjuncts {
            let truth = conjunct.value(&now.values, &now.active).truth();
            if truth == Some(false) {
                return None;
            } else if truth.is_none() {
                open.preconditions.push(text);
                open.is_blurred |=
                    conjunct.any(&|part| matches!(part, &Expression::Variable(one) if now.values[one].is_blurred()));
            }
        }
        if open.preconditions.len() > 1 && open.preconditions.len() == guard.conjuncts.len() {
            open.preconditions = vec![&guard.text];
        }
        Some(open)
    }

    /// Of rivals in the order of their ranks, those that no transition of a better rank is sure to take the place of,
    /// and whether one is sure to fire.
    fn contest<'a>(&self, rivals: impl Iterator<Item = (usize, Open<'a>)>) -> (Vec<Open<'a>>, bool) {
        let rivals: Vec<_> = rivals.collect();
        let best = rivals.iter().filter(|(_, open)| open.preconditions.is_empty()).map(|&(rank, _)| rank).min();
        let left = rivals.into_iter().filter(|&(rank, _)| best.is_none_or(|best| rank <= best));
        (left.map(|(_, open)| open).collect(), best.is_some())
    }

    /// Whether a composite has come to its `[*]`, if it has one.
    fn is_done(&self, state: StateId, now: &Situation) -> bool {
        let mut children = self.tree.children[state].iter().copied();
        match self.tree.kinds[state] {
            Kind::Parallel => children.all(|region| self.is_done(region, now)),
            _ => children.filter(|&child| self.tree.kinds[child] == Kind::End).all(|end| now.is_active(end)),
        }
    }

    /// The state's own answers to a trigger, and whether it is sure to answer.
    fn answers(&self, offers: &[TransitionId], now: &Situation) -> (Vec<Open<'_>>, bool) {
        let rivals = offers.iter().enumerate().filter_map(|(place, &id)| {
            let (rule, source) = (self.rule(id), self.chart.transitions[id].source);
            let is_wild = self.tree.kinds[source] == Kind::Any;
            let is_ready = match self.joins.get(&source) {
                Some(branches) => branches.iter().all(|ready| ready.iter().any(|&(state, _)| now.is_active(state))),
                None if is_wild => !now
                    .active
                    .iter()
                    .any(|&state| self.tree.kinds[state] == Kind::End && self.tree.parents[state] == ROOT),
                None => rule.trigger != NO_TRIGGER || !rule.guard.text.is_empty() || self.is_done(source, now),
            };
            let is_fallback = rule.guard.is_else || rule.guard.text.is_empty() && rule.trigger != NO_TRIGGER;
            let rank = match (self.chart.runs_to_completion, rule.trigger == NO_TRIGGER) {
                (true, _) => place,
                (_, true) => usize::from(is_fallback),
                _ => 2 * usize::from(is_wild) + usize::from(is_fallback),
            };
            Some((rank, self.test(id, &rule.guard, now).filter(|_| is_ready)?))
        });
        self.contest(rivals)
    }

    /// How the state and those within it can answer. An empty way means that they may not.
    fn ways(&self, state: StateId, offers: &[(StateId, TransitionId)], now: &Situation) -> Result<Vec<Way<'_>>, Stop> {
        let mut ways = vec![Way::new()];
        for &child in now.active.iter().filter(|&&child| child != ROOT && self.tree.parents[child] == state) {
            let inner = self.ways(child, offers, now)?;
            if ways.len() * inner.len() > MOST_WAYS {
                return Err(Stop::TooManyChoices);
            }
            ways = ways.iter().flat_map(|way| inner.iter().map(move |more| [&way[..], more].concat())).collect();
        }
        if let Some(unanswered) = ways.iter().position(Vec::is_empty) {
            let own: Vec<TransitionId> = offers.iter().filter(|&&(home, _)| home == state).map(|&(_, id)| id).collect();
            let (answers, is_sure) = self.answers(&own, now);
            ways.splice(unanswered..unanswered + usize::from(is_sure), answers.into_iter().map(|open| vec![open]));
        }
        Ok(ways)
    }

    pub(crate) fn first_steps(&self) -> Result<Vec<Step<'_>>, Stop> {
        let situation = Situation { values: vec![Value::ZERO; self.data.variables.len()], ..Situation::default() };
        let mut step = Step { situation, ..Step::default() };
        self.enter(ROOT, &mut step);
        self.settle(step)
    }

    pub(crate) fn steps(&self, now: &Situation) -> Result<Vec<Step<'_>>, Stop> {
        let mut offers: Vec<(StateId, TransitionId)> =
            now.active.iter().flat_map(|&state| self.offers[state].iter().map(move |&id| (state, id))).collect();
        offers.sort_by_key(|&(_, id)| self.trigger_of(id));
        let (mut steps, mut is_busy) = (Vec::new(), false);
        let mut before = Step { situation: now.clone(), ..Step::default() };
        let raised = (!now.queue.is_empty()).then(|| before.situation.queue.remove(0));
        let mut is_raised_answered = false;
        for offers in offers.chunk_by(|a, b| self.trigger_of(a.1) == self.trigger_of(b.1)) {
            let trigger = self.trigger_of(offers[0].1);
            if trigger == NO_TRIGGER {
                let ways = match self.chart.runs_to_completion {
                    true => self.ways(ROOT, offers, now)?,
                    false => self.lone_ways(offers, now),
                };
                is_busy = self.chart.runs_to_completion && !ways.iter().any(Vec::is_empty);
                self.take(&ways, &Step { situation: now.clone(), ..Step::default() }, &mut steps)?;
            } else if !is_busy && raised.map_or_else(|| self.may_come_from_outside(trigger), |raised| raised == trigger)
            {
                let ways = self.ways(ROOT, offers, now)?;
                is_raised_answered = !ways.iter().any(Vec::is_empty);
                before.trigger = if raised.is_some() { NO_TRIGGER } else { trigger };
                self.take(&ways, &before, &mut steps)?;
            }
        }
        steps.extend((raised.is_some() && !is_busy && !is_raised_answered).then_some(before));
        Ok(steps)
    }

    fn may_come_from_outside(&self, trigger: u32) -> bool {
        let rest = self.triggers.items[trigger as usize].strip_prefix(DONE);
        !(self.chart.runs_to_completion && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    }

    /// Transitions with no trigger, each by itself.
    fn lone_ways(&self, offers: &[(StateId, TransitionId)], now: &Situation) -> Vec<Way<'_>> {
        let of_state =
            |own: &[(StateId, TransitionId)]| self.answers(&Vec::from_iter(own.iter().map(|&(_, id)| id)), now).0;
        offers.chunk_by(|a, b| a.0 == b.0).flat_map(of_state).map(|open| vec![open]).collect()
    }

    fn take<'a>(&'a self, ways: &[Way<'a>], before: &Step<'a>, steps: &mut Vec<Step<'a>>) -> Result<(), Stop> {
        for way in ways.iter().filter(|way| !way.is_empty()) {
            let mut partial = vec![before.clone()];
            for (place, open) in way.iter().enumerate() {
                let source = |open: &Open<'_>| self.chart.transitions[open.transition].source;
                let leaves = |earlier: &Open<'_>| {
                    self.scope(open.transition).is_some_and(|scope| self.tree.branch(source(earlier), scope).is_some())
                };
                if self.chart.runs_to_completion && way[..place].iter().any(leaves) {
                    continue;
                }
                for mut step in std::mem::take(&mut partial) {
                    let unfired = (way.len() > 1).then(|| step.clone());
                    if !step.left.contains(&source(open)) {
                        self.fire(open, &mut step);
                    }
                    // A choice with no open branch holds up only its own region.
                    let settled = self.settle(step)?;
                    partial.extend(unfired.filter(|_| settled.is_empty()).into_iter().chain(settled));
                }
            }
            steps.extend(partial.into_iter().filter(|step| !step.fired.is_empty()));
        }
        Ok(())
    }

    fn target(&self, transition: TransitionId) -> Option<StateId> {
        self.waits.get(&transition).copied().or(self.chart.transitions[transition].target)
    }

    /// The state within which the transition leaves everything. `None` if it leaves nothing.
    fn scope(&self, id: TransitionId) -> Option<StateId> {
        let (transition, target) = (&self.chart.transitions[id], self.target(id)?);
        let mut ends = vec![target, transition.source];
        ends.extend(self.joins.get(&transition.source).into_iter().flatten().flatten().map(|&(ready, _)| ready));
        let around = if transition.is_local { transition.source } else { self.tree.around(&ends) };
        self.tree.lineage(around).find(|&state| self.tree.kinds[state] != Kind::Parallel)
    }

    fn fire<'a>(&'a self, open: &Open<'a>, step: &mut Step<'a>) {
        let id = open.transition;
        for &precondition in &open.preconditions {
            step.preconditions.extend(Some(precondition).filter(|one| !step.preconditions.contains(one)));
        }
        step.is_blurred |= open.is_blurred;
        step.fired.push(id);
        let branches = self.joins.get(&self.chart.transitions[id].source).into_iter().flatten().flatten();
        let standing =
            branches.filter(|(ready, arrow)| step.situation.is_active(*ready) && !self.waits.contains_key(arrow));
        step.fired.extend(standing.map(|&(_, arrow)| arrow));
        if let Some(scope) = self.scope(id) {
            self.leave_within(scope, step);
        }
        self.perform(&self.rule(id).action, step);
        if let Some(target) = self.target(id) {
            self.enter(target, step);
        }
    }

    fn perform<'a>(&'a self, action: &'a Action, step: &mut Step<'a>) {
        step.outputs.extend(Some(action.output.as_str()).filter(|output| !output.is_empty()));
        let now = &mut step.situation;
        for (variable, value) in &action.assignments {
            now.values[*variable] = self.data.variables[*variable].stored(value.value(&now.values, &now.active));
        }
        now.queue.extend(&action.raised);
    }

    fn leave_within<'a>(&'a self, scope: StateId, step: &mut Step<'a>) {
        let (tree, before) = (&self.tree, step.situation.active.clone());
        let mut leaving: Vec<StateId> =
            before.iter().copied().filter(|&state| tree.branch(state, scope).is_some()).collect();
        leaving.sort_by_key(|&state| std::cmp::Reverse((tree.lineage(state).count(), state)));
        for state in leaving {
            for &history in tree.children[state]
                .iter()
                .filter(|&&child| matches!(tree.kinds[child], Kind::History | Kind::DeepHistory))
            {
                let is_kept = |&inner: &StateId| {
                    let is_near = tree.kinds[history] == Kind::DeepHistory || tree.parents[inner] == state;
                    is_near && tree.kinds[inner].is_lasting() && tree.branch(inner, state).is_some()
                };
                let memory = &mut step.situation.memory;
                if before.iter().any(is_kept) {
                    memory.retain(|&(own, _)| own != history);
                }
                memory.extend(before.iter().copied().filter(is_kept).map(|kept| (history, kept)));
                memory.sort_unstable();
            }
            if let Some([_, exit]) = self.doings.get(&state) {
                self.perform(exit, step);
            }
            step.situation.active.retain(|&own| own != state);
            step.left.push(state);
        }
    }

    /// Enters the state and those around it. Their other regions and its own children are left to [`Self::settle`].
    fn enter<'a>(&'a self, target: StateId, step: &mut Step<'a>) {
        let Err(_) = step.situation.active.binary_search(&target) else { return };
        if target != ROOT {
            self.enter(self.tree.parents[target], step);
        }
        let active = &mut step.situation.active;
        active.insert(active.partition_point(|&state| state < target), target);
        if let Some([entry, _]) = self.doings.get(&target) {
            self.perform(entry, step);
        }
        if self.chart.runs_to_completion && self.is_final(target) {
            let outer = self.tree.lineage(target).skip(2);
            let is_complete = |&state: &StateId| {
                self.tree.kinds[state] == Kind::Parallel && self.has_finished(state, &step.situation)
            };
            let done = [self.tree.parents[target]].into_iter().chain(outer.take_while(is_complete));
            let names = done.filter_map(|state| Some(format!("{DONE}.{}", self.chart.states.get(state)?.name)));
            let events: Vec<u32> = names.filter_map(|name| self.triggers.find(&name)).collect();
            step.situation.queue.extend(events);
        }
    }

    fn is_final(&self, state: StateId) -> bool {
        self.chart.states.get(state).is_some_and(|own| own.is_final)
    }

    fn has_finished(&self, state: StateId, now: &Situation) -> bool {
        let mut children =
            self.tree.children[state].iter().copied().filter(|&child| self.tree.kinds[child].is_lasting());
        match self.tree.kinds[state] {
            Kind::Parallel => children.all(|region| self.has_finished(region, now)),
            _ => children.any(|child| self.is_final(child) && now.is_active(child)),
        }
    }

    /// A child that an active state still lacks.
    fn missing_child(&self, now: &Situation) -> Option<StateId> {
        now.active.iter().find_map(|&state| match self.tree.kinds[state] {
            Kind::Parallel => self.tree.children[state]
                .iter()
                .copied()
                .find(|&child| self.tree.kinds[child].is_lasting() && !now.is_active(child)),
            _ => self.tree.defaults[state]
                .filter(|_| !now.active.iter().any(|&child| child != ROOT && self.tree.parents[child] == state)),
        })
    }

    /// Every way in which the step can come to rest. A choice with no open branch leaves none.
    fn settle<'a>(&'a self, step: Step<'a>) -> Result<Vec<Step<'a>>, Stop> {
        let (mut waiting, mut settled, tree) = (vec![step], Vec::new(), &self.tree);
        while let Some(mut step) = waiting.pop() {
            if step.passed.len() > LONGEST_STEP || step.situation.queue.len() > LONGEST_QUEUE {
                return Err(Stop::LongStep);
            } else if settled.len() + waiting.len() > MOST_WAYS {
                return Err(Stop::TooManyChoices);
            }
            let is_passed = |&state: &StateId| {
                let is_history = matches!(tree.kinds[state], Kind::History | Kind::DeepHistory);
                tree.kinds[state].is_passed_through() && (is_history || !tree.leaving[state].is_empty())
            };
            match (step.situation.active.iter().copied().find(is_passed), self.missing_child(&step.situation)) {
                (Some(point), _) => waiting.extend(self.pass(point, step).into_iter().rev()),
                (_, Some(child)) => {
                    self.enter(child, &mut step);
                    waiting.push(step);
                }
                _ => {
                    let Situation { memory, active, .. } = &mut step.situation;
                    memory.retain(|(history, _)| {
                        active.binary_search(&tree.parents[*history]).is_err() || self.inner_histories.contains(history)
                    });
                    step.passed.clear();
                    settled.push(step);
                }
            }
        }
        Ok(settled)
    }

    /// Goes on from a start, a choice, a fork or a history.
    fn pass<'a>(&'a self, point: StateId, mut step: Step<'a>) -> Vec<Step<'a>> {
        let visit = (point, step.situation.values.clone());
        if step.passed.contains(&visit) {
            return Vec::new();
        }
        step.passed.push(visit);
        step.situation.active.retain(|&state| state != point);
        let remembered: Vec<StateId> =
            step.situation.memory.iter().filter(|&&(own, _)| own == point).map(|&(_, kept)| kept).collect();
        let arrows = &self.offers[point];
        match self.tree.kinds[point] {
            Kind::History | Kind::DeepHistory if !remembered.is_empty() || arrows.is_empty() => {
                remembered.into_iter().for_each(|state| self.enter(state, &mut step));
                vec![step]
            }
            Kind::Fork => {
                if let Some(scope) =
                    arrows.iter().filter_map(|&id| self.scope(id)).min_by_key(|&scope| self.tree.lineage(scope).count())
                {
                    self.leave_within(scope, &mut step);
                }
                step.fired.extend(arrows);
                arrows.iter().for_each(|&id| self.perform(&self.rule(id).action, &mut step));
                arrows.iter().filter_map(|&id| self.target(id)).for_each(|target| self.enter(target, &mut step));
                vec![step]
            }
            kind => {
                let rivals = arrows.iter().filter_map(|&id| {
                    let rule = self.rule(id);
                    let guard = rule.branch_guard.as_ref().filter(|_| kind == Kind::Choice).unwrap_or(&rule.guard);
                    Some((usize::from(guard.text.is_empty()), self.test(id, guard, &step.situation)?))
                });
                let follow = |open: &Open<'a>| {
                    let mut next = step.clone();
                    self.fire(open, &mut next);
                    next
                };
                self.contest(rivals).0.iter().map(follow).collect()
            }
        }
    }
}
