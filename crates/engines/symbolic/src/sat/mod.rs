//! The SAT engine. Bounded model checking and IC3 take turns on each property, for longer in each round.

mod bounded;
mod ic3;
mod safety;
mod satisfy;
mod solver;

use std::time::Duration;

use kripke_logic::ctl::{Ending, Explanation};
use kripke_logic::{Formula, Prefix};
use kripke_model::{Budget, ExprId, Property, Question, Stop, Trace, Verdict};

use crate::circuit::{Circuit, Machine, Slicer, Tester, Wire};
use crate::path::{Path, Teller};
use crate::{Agenda, sat_accepts};
use ic3::Outcome;
use safety::{Inputs, Safety};
pub use satisfy::satisfy;
use solver::GATE_BYTES;
pub use solver::Solver;

const FIRST_TURN: Duration = Duration::from_millis(8);
const GROWTH: u32 = 4;

struct Task {
    number: usize,
    /// For CTL, the LTL formula that says the same.
    linear: Option<Formula<ExprId>>,
    tester: Option<Tester>,
    /// A finite run fails the formula, so it now matters whether that run can go on fairly.
    needs_loop: bool,
    /// It ran out of memory, which does not keep the others from their turns.
    is_too_large: bool,
}

/// Settles the open properties that [`sat_accepts`], or says why it stopped.
pub fn check(agenda: Agenda<'_>, budget: Budget<'_>) -> Result<(), Stop> {
    let open = agenda.open(sat_accepts);
    let mut circuit =
        Circuit::new(agenda.model, open.iter().flat_map(|&number| agenda.properties[number].question.atoms()), budget)?;
    let task = |number: usize| {
        let (linear, is_compassionate) = match &agenda.properties[number].question {
            Question::Linear(formula, _) => (Some(formula.clone()), true),
            Question::Branching(formula, _) => (formula.as_linear(), false),
            _ => (None, false),
        };
        let tester = linear.as_ref().map(|formula| Tester::new(&mut circuit, formula, is_compassionate, false));
        Task {
            number,
            linear,
            needs_loop: tester.as_ref().is_some_and(|tester| !tester.always_ends),
            tester,
            is_too_large: false,
        }
    };
    let mut tasks: Vec<Task> = open.into_iter().map(task).collect();
    let (budget, mut outcome) = (budget.share(circuit.gates.bytes(), 1), Ok(()));
    let (slicer, mut teller, mut turn) =
        (Slicer::new(&circuit.gates, &circuit.whole), Teller::new(agenda.model, &circuit, budget), FIRST_TURN);
    while !tasks.is_empty() {
        for task in tasks.iter_mut().filter(|task| agenda.is_open(task.number)) {
            let property = &agenda.properties[task.number];
            let (system, safety) = task.pose(&circuit, &slicer, &property.question);
            let attempted = attempt(&safety, turn, budget);
            if let Err(Stop::OutOfMemory) = attempted {
                (task.is_too_large, outcome) = (true, Err(Stop::OutOfMemory));
                continue;
            }
            let verdict = match attempted? {
                None => continue,
                Some(Outcome::Invariant(lemmas)) if ic3::confirms(&safety, &lemmas, budget)? => Verdict::Holds,
                Some(Outcome::Invariant(_)) => {
                    Verdict::Undecided("a proof did not pass its check, which is a bug in kripke".to_owned())
                }
                Some(Outcome::Run(_)) if task.tester.is_some() && !task.needs_loop && !system.always_goes_on() => {
                    task.needs_loop = true;
                    continue;
                }
                Some(Outcome::Run(_)) if property.probe.is_some() => Verdict::Violated(Trace::default()),
                Some(Outcome::Run(inputs)) => task.tell(&mut teller, property, safety.path(&system, &inputs))?,
            };
            agenda.settle(task.number, verdict);
        }
        tasks.retain(|task| !task.is_too_large && agenda.is_open(task.number));
        turn = turn.saturating_mul(GROWTH);
    }
    outcome
}

/// `None` if the turn was too short.
fn attempt(safety: &Safety, turn: Duration, budget: Budget<'_>) -> Result<Option<Outcome>, Stop> {
    // IC3 has two solvers.
    budget.afford(2 * GATE_BYTES * safety.gates.all.len())?;
    let refuted: Result<Inputs, Stop> = bounded::refute(safety, budget.for_at_most(turn / 3));
    match refuted.map(Outcome::Run).or_else(|_| ic3::decide(safety, budget.for_at_most(turn))) {
        Err(Stop::OutOfTime) => budget.check().map(|()| None),
        other => other.map(Some),
    }
}

impl Task {
    /// The part of the system that matters, and the question about it.
    fn pose(&self, circuit: &Circuit, slicer: &Slicer<'_>, question: &Question) -> (Machine, Safety) {
        let system = slicer.cone(circuit.roots(question), self.tester.is_some());
        let safety = match &self.tester {
            None => Safety::new(&circuit.gates, &system, !circuit.atoms[&question.atoms()[0]], false),
            Some(tester) => {
                let target = if self.needs_loop && !system.always_goes_on() { Wire::FALSE } else { tester.is_done };
                Safety::new(&circuit.gates, &system.with(&tester.machine), target, self.needs_loop)
            }
        };
        (system, safety)
    }

    fn tell(&self, teller: &mut Teller<'_>, property: &Property, mut path: Path) -> Result<Verdict, Stop> {
        let (Some(linear), Some(dead_ends)) = (&self.linear, property.question.dead_ends()) else {
            return teller.refuted(property, &path, None);
        };
        if path.loop_start.is_none() {
            path.frames.pop();
            if let (Question::Branching(..), Formula::Prefix(Prefix::Always, atom)) = (&property.question, linear)
                && matches!(**atom, Formula::Atom(_))
            {
                let followed = vec![(path.frames.len() - 1, (&**atom, false))];
                return teller.refuted(
                    property,
                    &path,
                    Some(Explanation { facts: Vec::new(), enclosing: Vec::new(), followed, ending: Ending::Present }),
                );
            }
        }
        match property.question {
            Question::Branching(..) => teller.refuted_as(property, Question::Linear(linear.clone(), dead_ends), &path),
            _ => teller.refuted(property, &path, None),
        }
    }
}
