//! A run of part of a circuit, and the run of the whole model that it stands for.

use kripke_logic::ctl::Explanation;
use kripke_model::{Budget, Counterexample, ExprId, Firing, Model, Property, Question, Run, State, Stop, Verdict};

use crate::circuit::{Circuit, Latch, Wire};
use crate::stepper::Solvers;

/// The loop is gone round again, in the hope that the rest of the model repeats too, while the run is this short.
const WORTH_CLOSING: usize = 40;

pub struct Path {
    pub latches: Vec<Latch>,
    pub frames: Vec<Frame>,
    /// The last frame is the same as this one.
    pub loop_start: Option<usize>,
}

#[derive(Clone)]
pub struct Frame {
    /// One for each latch.
    pub values: Vec<bool>,
    /// The conditions of justice that the step to it must meet.
    pub demands: Vec<Wire>,
}

/// Turns paths into verdicts.
pub struct Teller<'a> {
    model: &'a Model,
    circuit: &'a Circuit,
    solvers: Solvers,
    budget: Budget<'a>,
}

impl<'a> Teller<'a> {
    pub fn new(model: &'a Model, circuit: &'a Circuit, budget: Budget<'a>) -> Self {
        Self { model, circuit, solvers: Solvers::default(), budget }
    }

    pub fn refuted(
        &mut self,
        property: &Property,
        path: &Path,
        explanation: Option<Explanation<'_, ExprId>>,
    ) -> Result<Verdict, Stop> {
        let run = self.run(path)?;
        let counterexample = run.map(|run| Counterexample { run, divergence: None, explanation });
        Ok(Verdict::refuted(counterexample.and_then(|found| found.confirmed(self.model, property, false))))
    }

    /// For a CTL property whose failure is shown by that of a linear-time formula. Compassion has no say in it.
    pub fn refuted_as(&mut self, property: &Property, linear: Question, path: &Path) -> Result<Verdict, Stop> {
        let mut model = self.model.clone();
        model.compassion.clear();
        let counterexample = self.run(path)?.map(|run| Counterexample { run, ..Counterexample::default() });
        let stand_in = Property { question: linear, ..property.clone() };
        Ok(Verdict::refuted(counterexample.and_then(|found| found.confirmed(&model, &stand_in, false))))
    }

    /// `None` if the interpreter does not go the path's way.
    fn run(&mut self, path: &Path) -> Result<Option<Run>, Stop> {
        let mut firings: Vec<Firing> = Vec::new();
        if !self.follow(path, &path.frames, &mut firings)? {
            return Ok(None);
        }
        let mut loop_start = path.loop_start;
        if let Some(start) = path.loop_start.filter(|_| self.model.is_synchronous()) {
            let (turn, once) = (&path.frames[start + 1..], firings.len());
            let repetition = |firings: &[Firing]| {
                let is_same =
                    |&at: &usize| self.model.look_alike(&firings[at].state, &firings[firings.len() - 1].state);
                (start..firings.len() - 1).step_by(turn.len()).rev().find(is_same)
            };
            while repetition(&firings).is_none() && firings.len() + turn.len() <= WORTH_CLOSING.max(once + 2) {
                self.follow(path, turn, &mut firings)?;
            }
            loop_start = repetition(&firings).or_else(|| {
                firings.truncate(once);
                Some(start)
            });
        }
        let mut taken = firings.into_iter().map(|firing| firing.taken);
        let initial = taken.next().map(|setup| setup.picks).unwrap_or_default();
        // Where nothing can move, the circuit stays put by a step with no parts.
        let moves: Vec<_> = taken.take_while(|one| !one.parts.is_empty()).collect();
        Ok(Some(Run { initial, loop_start: loop_start.map(|start| start.min(moves.len())), moves }))
    }

    fn follow(&mut self, path: &Path, frames: &[Frame], firings: &mut Vec<Firing>) -> Result<bool, Stop> {
        let mut wanted = vec![None; self.circuit.gates.all.len()];
        for frame in frames {
            self.budget.check()?;
            path.latches.iter().zip(&frame.values).for_each(|(latch, &value)| wanted[latch.now.gate()] = Some(value));
            let fits =
                |state: &State| self.circuit.spell(state).all(|wire| wanted[wire.gate()] != Some(wire.is_negated()));
            let before = firings.last().map(|last| &last.state);
            let preferred = self.steady_picks(firings, &wanted);
            let plain =
                frame.demands.is_empty().then(|| crate::stepper::nearest(self.model, before, &preferred)).flatten();
            let mut firing = plain.filter(|firing| fits(&firing.state));
            if firing.is_none() {
                let leaf = |latch: &Latch| if before.is_some() { latch.next } else { latch.now };
                let spelled = path.latches.iter().zip(&frame.values).map(|(latch, &value)| leaf(latch).is(value));
                let demands: Vec<Wire> = spelled.chain(frame.demands.iter().copied()).collect();
                firing = self.solvers.find(self.model, self.circuit, before, &demands, &preferred, self.budget)?;
            }
            let Some(firing) = firing.filter(|firing| fits(&firing.state)) else { return Ok(false) };
            firings.push(firing);
        }
        Ok(true)
    }

    /// Picks that give the wanted bits, and otherwise change as little as can be.
    fn steady_picks(&self, firings: &[Firing], wanted: &[Option<bool>]) -> Vec<i64> {
        let picks = if firings.is_empty() { &self.circuit.start_picks } else { &self.circuit.step_picks };
        let steady = picks.iter().enumerate().map(|(position, pick)| {
            let Some(cell) = pick.cell else {
                return firings
                    .get(1..)
                    .and_then(|steps| steps.last()?.taken.picks.get(position).copied())
                    .unwrap_or(0);
            };
            match self.circuit.fields[cell].now.iter().map(|leaf| wanted[leaf.gate()]).collect::<Option<Vec<bool>>>() {
                Some(bits) => pick.value(bits.into_iter()),
                None => firings.last().map_or(0, |last| last.state.0[cell]),
            }
        });
        steady.collect()
    }
}
