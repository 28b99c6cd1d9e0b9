//! Turns what a search found into a counterexample for the user's own model.

mod witness;

use kripke_jit::{Goal, Machine, Troubles};
use kripke_logic::ctl::Explanation;
use kripke_logic::graph::{Arc, Marks, Node};
use kripke_model::{
    Counterexample, DeadEnds, ExprId, FaultId, Halt, Interpreter, Lasso, Model, ProcessId, Property, Question, Replay,
    Run, Trace,
};

use crate::Stop;
use crate::monitor::Reaction;
use crate::product::{self, REFUTED};
use crate::space::Stored;
use crate::watcher::Watcher;
use witness::Retraced;
pub use witness::Witness;

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub original: &'a Model,
    pub machine: &'a Machine,
    pub fair: bool,
}

impl Judge<'_> {
    /// The witness ends at a state from which a step runs into `trouble`.
    pub fn fault(&self, witness: &Witness, paths: &impl Stored, trouble: Troubles) -> Option<Trace> {
        let Retraced { mut run, last_state, .. } = witness.retrace(self.machine, paths, false)?;
        let steps = self.machine.steps_toward(&last_state, Goal::Trouble(trouble)).into_iter();
        let step =
            steps.filter(|step| Troubles::of_step(step).contains(trouble)).min_by_key(|step| step.moves.len())?;
        run.moves.extend(step.moves);
        if trouble == Troubles::ERROR && step.halt == Some(Halt::Endless) {
            let (trace, end) = Trace::tell(self.original, &run.with_inner_loop(self.original)?)?;
            let span =
                end.holder().and_then(|holder| Interpreter::new(self.original).location(end.state(), holder).span);
            return Some(Trace { conclusion: "this atomic sequence can never end".to_owned(), span, ..trace });
        }
        self.run_to_fault(run, trouble)
    }

    pub fn run_to_fault(&self, run: Run, trouble: Troubles) -> Option<Trace> {
        let fault_at = |point: &Replay<'_>| match point.last.halt {
            Some(Halt::Fault(fault)) if trouble == Troubles::ERROR => Some(fault),
            _ => point.last.failed_assertion().filter(|_| trouble == Troubles::ASSERTION),
        };
        let mut run = run.shortened(self.original, |point| fault_at(point).is_some())?;
        let (trace, end) = Trace::tell(self.original, &run)?;
        let fault = fault_at(&end)?;
        let mut conditions = Vec::new();
        if let Some(last) = run.moves.pop() {
            let before = run.replay(self.original, |_| {})?;
            let edges = last.parts.iter().map(|part| {
                &Interpreter::new(self.original).location(before.state(), part.process).edges[part.edge as usize]
            });
            conditions = edges
                .flat_map(|edge| edge.expressions())
                .filter(|&part| self.original.may_fail(part) || trouble == Troubles::ASSERTION)
                .collect();
        }
        Some(Trace { values: end.values_in(&conditions), ..self.concluded_by(fault, trace) })
    }

    fn concluded_by(&self, fault: FaultId, trace: Trace) -> Trace {
        Trace { conclusion: self.original[fault].message.clone(), span: Some(self.original[fault].span), ..trace }
    }

    pub fn deadlock(&self, witness: &Witness, paths: &impl Stored) -> Option<Trace> {
        let interpreter = Interpreter::new(self.original);
        let is_deadlock = |point: &Replay<'_>| {
            point.last.halt.is_none() && !interpreter.at_valid_end(point.state()) && point.is_stuck()
        };
        let run = witness.retrace(self.machine, paths, false)?.run.shortened(self.original, is_deadlock)?;
        let (trace, end) = Trace::tell(self.original, &run)?;
        let standing = end.standing().into_iter().filter(|process| !process.valid_end).collect();
        let locations = self
            .original
            .actors()
            .map(|(process, _)| interpreter.location(end.state(), process))
            .filter(|at| !at.valid_end);
        let values = end.values_in(&locations.flat_map(|at| &at.edges).map(|edge| edge.guard).collect::<Vec<_>>());
        Some(Trace {
            conclusion: "nothing can move, and not every process is at a valid end".to_owned(),
            standing,
            values,
            ..trace
        })
    }

    /// A counterexample to a property that is stated as a formula or a claim.
    pub fn violation(
        &self,
        property: &Property,
        witness: &Witness,
        paths: &impl Stored,
        explanation: Option<Explanation<'_, ExprId>>,
    ) -> Option<Trace> {
        if property.probe.is_some() {
            return Some(Trace::default());
        }
        let Retraced { run, divergence, .. } = witness.retrace(self.machine, paths, explanation.is_some())?;
        let (counterexample, mut fault) = (Counterexample { run, divergence, explanation }, None);
        if let Question::Never(process) = property.question {
            fault = self.confirm_claim(process, &counterexample.lasso(self.original, DeadEnds::Repeat, self.fair)?)?;
        }
        let trace = counterexample.confirmed(self.original, property, self.fair)?;
        Some(fault.into_iter().fold(trace, |trace, fault| self.concluded_by(fault, trace)))
    }

    /// Whether the claim accepts the run, and the fault if that is how.
    fn confirm_claim(&self, process: ProcessId, lasso: &Lasso) -> Option<Option<FaultId>> {
        let mut watcher = Watcher::new(self.original, process, &lasso.states[0]);
        let mut graph = |from: Node, arcs: &mut Vec<Arc>| {
            let Some(at) = (from as u32 as usize).checked_sub(1) else {
                arcs.push(Arc { target: REFUTED, marks: Marks::MAX });
                return Ok(());
            };
            let next = 1 + if at + 1 == lasso.states.len() { lasso.loop_start } else { at + 1 };
            arcs.extend(watcher.react((from >> 32) as u32, lasso.states[at].clone())?.into_iter().map(|reaction| {
                match reaction {
                    Reaction::Follow(own, accepting) => {
                        Arc { target: product::node(own, next as u32), marks: product::marks(accepting, u64::MAX) }
                    }
                    Reaction::Refute => Arc { target: REFUTED, marks: Marks::MAX },
                }
            }));
            Ok::<(), Stop>(())
        };
        let component =
            kripke_logic::graph::accepting_component(&mut graph, &[product::node(0, 1)], |_| Ok(true)).ok()??;
        Some(watcher.fault.filter(|_| component.contains(&REFUTED)))
    }
}
