//! Single steps of a model whose steps may be too many to list, or hard to hit upon.

use std::cell::RefCell;

use kripke_model::{Budget, Firing, Interpreter, Model, Move, Range, Replay, State, Stop, VariableId};

use crate::circuit::{Circuit, Rule, Wire, spelling};
use crate::sat::Solver;

/// The setup's result if there is no state `before`, and otherwise the step's, with the picks that `pick` gives.
fn picked(model: &Model, before: Option<&State>, pick: &dyn Fn(usize, Range) -> Option<i64>) -> Option<Firing> {
    let interpreter = Interpreter::new(model).picking(pick);
    before.map_or_else(|| interpreter.initial(), |state| interpreter.moves_of(state, kripke_model::ProcessId(0))).pop()
}

/// In a synchronous model, the result of the picks that are nearest to these, unless it breaks a constraint.
pub(crate) fn nearest(model: &Model, before: Option<&State>, picks: &[i64]) -> Option<Firing> {
    model.is_synchronous().then(|| picked(model, before, &|at, open| Some(picks[at].clamp(open.low, open.high))))?
}

/// One for the setup and one for the step, each made when it is first needed.
#[derive(Default)]
pub(crate) struct Solvers([Option<Solver>; 2]);

impl Solvers {
    /// A result of the setup or of a step that meets the demands, with as many of the preferred picks as is easy.
    pub fn find(
        &mut self,
        model: &Model,
        circuit: &Circuit,
        before: Option<&State>,
        demands: &[Wire],
        preferred: &[i64],
        budget: Budget<'_>,
    ) -> Result<Option<Firing>, Stop> {
        let (gates, whole) = (&circuit.gates, &circuit.whole);
        let (rules, picks) =
            if before.is_some() { (&whole.step, &circuit.step_picks) } else { (&whole.start, &circuit.start_picks) };
        let solver = match &mut self.0[usize::from(before.is_some())] {
            Some(solver) => solver,
            place => {
                let mut solver = Solver::for_many_calls();
                solver.load(gates, rules.iter().map(Rule::wire), budget)?;
                rules.iter().for_each(|rule| solver.add_rule(gates, rule));
                place.insert(solver)
            }
        };
        let fixed: Vec<Wire> =
            before.into_iter().flat_map(|state| circuit.spell(state)).chain(demands.iter().copied()).collect();
        let mut wishes: Vec<Wire> =
            picks.iter().zip(preferred).flat_map(|(pick, &value)| spelling(&pick.leaves, value)).collect();
        while !solver.solve(gates, &[&*fixed, &wishes].concat(), budget)? {
            let count = wishes.len();
            wishes.retain(|&wish| !solver.is_in_core(wish));
            if wishes.len() == count {
                return Ok(None);
            }
        }
        let picks: Vec<i64> =
            picks.iter().map(|pick| pick.value(pick.leaves.iter().map(|&leaf| solver.value(leaf)))).collect();
        Ok(match before.filter(|_| !model.is_synchronous()) {
            Some(state) => {
                let here = Replay::at(model, Firing::from(state.clone()));
                let Some(&part) = circuit.edges.get(picks[0] as usize) else { return Ok(Some(here.last)) };
                here.after_move(&Move { parts: vec![part], picks: Vec::new() }).map(|point| point.last)
            }
            None => picked(model, before, &|at, _| picks.get(at).copied()),
        })
    }
}

/// For a synchronous model. With no state `before`, each method gives an initial state.
#[derive(Default)]
pub struct Stepper {
    /// Made when the interpreter first needs help.
    circuit: Option<Circuit>,
    solvers: Solvers,
}

impl Stepper {
    fn parts(&mut self, model: &Model, budget: Budget<'_>) -> Result<(&Circuit, &mut Solvers), Stop> {
        let circuit = self.circuit.take().map_or_else(|| Circuit::new(model, [], budget), Ok)?;
        Ok((self.circuit.insert(circuit), &mut self.solvers))
    }

    /// Every step from the state, if trying `most` ways finds them all.
    pub fn all(model: &Model, before: &State, most: usize) -> Option<Vec<Firing>> {
        // For each choice on the present way, the values that are still to try.
        let (untried, mut steps) = (RefCell::new(Vec::<Range>::new()), Vec::new());
        for _ in 0..most {
            steps.extend(picked(model, Some(before), &|at, open| {
                let mut untried = untried.borrow_mut();
                let is_new = at == untried.len();
                untried.extend(is_new.then_some(open));
                Some(untried[at].low)
            }));
            let mut untried = untried.borrow_mut();
            while untried.pop_if(|values| values.low == values.high).is_some() {}
            let Some(last) = untried.last_mut() else { return Some(steps) };
            last.low += 1;
        }
        None
    }

    /// `None` only if there is no step at all.
    pub fn at_random(
        &mut self,
        model: &Model,
        before: Option<&State>,
        random: &mut fastrand::Rng,
        budget: Budget<'_>,
    ) -> Result<Option<Firing>, Stop> {
        let drawn = RefCell::new((random, Vec::new()));
        let lucky = picked(model, before, &|_, open| {
            let (random, picks) = &mut *drawn.borrow_mut();
            picks.push(random.i64(open.low..=open.high));
            picks.last().copied()
        });
        let (random, mut picks) = drawn.into_inner();
        if lucky.is_some() {
            return Ok(lucky);
        }
        let (circuit, solvers) = self.parts(model, budget)?;
        picks.resize_with(circuit.start_picks.len().max(circuit.step_picks.len()), || random.i64(..));
        solvers.find(model, circuit, before, &[], &picks, budget)
    }

    /// A step with these inputs, after which the state has these values.
    pub fn toward(
        &mut self,
        model: &Model,
        before: Option<&State>,
        values: &[(VariableId, Vec<i64>)],
        budget: Budget<'_>,
    ) -> Result<Option<Firing>, Stop> {
        let (circuit, solvers) = self.parts(model, budget)?;
        let cells = values.iter().flat_map(|(variable, elements)| model[*variable].cells().zip(elements));
        let spelled = cells.flat_map(|(cell, &value)| {
            let field = &circuit.fields[cell];
            spelling(if before.is_some() { &field.next } else { &field.now }, value)
        });
        solvers.find(model, circuit, before, &spelled.collect::<Vec<_>>(), &[], budget)
    }
}
