//! A machine's steps on sets of states, forward and back, and the fixed points made of them.

use std::cell::OnceCell;

use kripke_model::Stop;
use rustc_hash::FxHashSet;

use super::Context;
use super::diagrams::{Bdd, Var};
use super::relation::{Part, Schedule};
use crate::circuit::{Machine, Rule, Wire};

/// Parts are joined while the result has no more nodes than this. The many backward steps that come after the
/// exploration are worth larger clusters.
const CLUSTER: usize = 2000;
const LARGE_CLUSTER: usize = 8000;

pub struct System<'a> {
    pub context: &'a Context<'a>,
    /// The latches' present values.
    pub state: Vec<Var>,
    inputs: Vec<Var>,
    clusters: Vec<Part>,
    /// The states that matter, once they are known. No step leaves them.
    care: Option<Bdd>,
    /// As conditions on a step.
    pub justice: Vec<(Wire, Bdd)>,
    forward: OnceCell<Schedule>,
    backward: OnceCell<Schedule>,
}

fn next_of(state: &[Var]) -> Vec<Var> {
    state.iter().map(|&variable| Var { is_next: true, ..variable }).collect()
}

impl<'a> System<'a> {
    pub fn new(context: &'a Context<'a>, machine: &Machine) -> Result<Self, Stop> {
        let (state, inputs, clusters, justice, forward, backward) = Default::default();
        Self { context, state, inputs, clusters, justice, forward, backward, care: None }.with(machine)
    }

    /// This system and the machine in step.
    pub fn with(&self, machine: &Machine) -> Result<Self, Stop> {
        let context = self.context;
        let state: Vec<Var> =
            self.state.iter().copied().chain(machine.latches.iter().map(|latch| context.variable(latch.now))).collect();
        let justice = machine.justice.iter().copied().zip(context.wires(&machine.justice)?);
        let justice: Vec<(Wire, Bdd)> = self.justice.iter().cloned().chain(justice).collect();
        let watched: FxHashSet<Var> =
            justice.iter().flat_map(|(_, condition)| context.diagrams.support(condition)).collect();
        let chosen = |rule: &Rule| {
            rule.leaves().iter().map(|&leaf| context.variable(leaf)).filter(|variable| !variable.is_next).collect()
        };
        let mut choices: Vec<Vec<Var>> =
            machine.step.iter().map(chosen).filter(|inputs: &Vec<Var>| !inputs.is_empty()).collect();
        let inputs: Vec<Var> = self.inputs.iter().chain(choices.iter().flatten()).copied().collect();
        choices.retain(|inputs| !inputs.iter().any(|input| watched.contains(input)));
        choices.reverse();
        let quantified = state.iter().chain(&inputs).copied().collect();
        let parts = context.without_inputs(context.rules(&machine.step)?, choices, CLUSTER)?;
        let mut clusters = context.clusters(parts, &state, &quantified, CLUSTER)?;
        clusters.extend_from_slice(&self.clusters);
        Ok(Self {
            context,
            state,
            inputs,
            clusters,
            justice,
            forward: OnceCell::new(),
            backward: OnceCell::new(),
            care: self.care.clone(),
        })
    }

    /// From now on, only the steps from these states need to be right.
    pub fn confine(&mut self, states: &Bdd) -> Result<(), Stop> {
        let smaller = self.context.within(&self.clusters, states)?;
        let quantified = self.state.iter().chain(&self.inputs).copied().collect();
        self.clusters = self.context.clusters(smaller, &self.state, &quantified, LARGE_CLUSTER)?;
        self.care = Some(states.clone());
        (self.forward, self.backward) = Default::default();
        Ok(())
    }

    fn schedule<'s>(
        &self,
        known: &'s OnceCell<Schedule>,
        from: impl FnOnce() -> Vec<Var>,
    ) -> Result<&'s Schedule, Stop> {
        if let Some(schedule) = known.get() {
            return Ok(schedule);
        }
        let from = from();
        let schedule = Schedule::new(
            &self.context.diagrams,
            &self.clusters,
            &from,
            &from.iter().chain(&self.inputs).copied().collect(),
        )?;
        Ok(known.get_or_init(|| schedule))
    }

    /// The set may also hold a condition on the step.
    pub fn after(&self, set: &Bdd) -> Result<Bdd, Stop> {
        let diagrams = &self.context.diagrams;
        diagrams.swap_moments(&self.schedule(&self.forward, || self.state.clone())?.apply(diagrams, set.clone())?)
    }

    /// The states `within` that have a step into the goal, and one that meets the condition if there is one.
    pub fn before(&self, goal: &Bdd, condition: Option<&Bdd>, within: &Bdd) -> Result<Bdd, Stop> {
        let diagrams = &self.context.diagrams;
        let goal = self.care.as_ref().map_or(Ok(goal.clone()), |care| diagrams.simplified(goal, care))?;
        let later = diagrams.swap_moments(&goal)?;
        let later = condition.map_or(Ok(later.clone()), |condition| diagrams.and(&later, condition))?;
        diagrams.and(&self.schedule(&self.backward, || next_of(&self.state))?.apply(diagrams, later)?, within)
    }

    pub fn some_until(&self, meanwhile: &Bdd, goal: &Bdd) -> Result<Bdd, Stop> {
        let diagrams = &self.context.diagrams;
        let (mut all, mut fresh) = (goal.clone(), goal.clone());
        loop {
            let left = diagrams.without(meanwhile, &all)?;
            if fresh.is_false() || left.is_false() {
                return Ok(all);
            }
            fresh = self.before(&fresh, None, &left)?;
            all = diagrams.or(&all, &fresh)?;
        }
    }

    /// The states from which a fair run stays within the set (Emerson and Lei).
    pub fn some_always(&self, within: &Bdd) -> Result<Bdd, Stop> {
        let (mut set, mut unchanged) = (within.clone(), 0);
        for turn in (0..=self.justice.len()).cycle() {
            if unchanged > self.justice.len() || set.is_false() {
                break;
            }
            let smaller = match self.justice.get(turn) {
                Some((_, condition)) => self.some_until(&set, &self.before(&set, Some(condition), &set)?)?,
                None => self.before(&set, None, &set)?,
            };
            unchanged = if smaller == set { unchanged + 1 } else { 0 };
            set = smaller;
        }
        Ok(set)
    }
}

/// The states reached so far, by their distance from the first.
pub struct Rings {
    pub rings: Vec<Bdd>,
    pub all: Bdd,
}

impl Rings {
    pub fn new(first: Bdd) -> Self {
        Self { rings: vec![first.clone()], all: first }
    }

    pub fn last(&self) -> &Bdd {
        &self.rings[self.rings.len() - 1]
    }

    /// Takes a step from those of the last ring that are `within`. Says whether it led anywhere new.
    pub fn grow(&mut self, system: &System<'_>, within: &Bdd) -> Result<bool, Stop> {
        let diagrams = &system.context.diagrams;
        let fresh = diagrams.without(&system.after(&diagrams.and(self.last(), within)?)?, &self.all)?;
        let has_grown = !fresh.is_false();
        if has_grown {
            self.all = diagrams.or(&self.all, &fresh)?;
            self.rings.push(fresh);
        }
        Ok(has_grown)
    }
}
