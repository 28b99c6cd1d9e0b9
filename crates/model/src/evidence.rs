//! Checks a counterexample against the user's own model, and tells it.
//!
//! An engine may have searched a reduced, compiled or symbolic form. Nothing is shown until the interpreter has
//! replayed the run on the original, and the property has been seen to fail there.

use kripke_logic::ctl::Explanation;
use kripke_logic::holds_on_lasso;

use crate::explanation::Runs;
use crate::{DeadEnds, ExprId, Interpreter, Model, Property, Question, Replay, Run, State, Trace, Verdict};

#[derive(Clone, Debug, Default)]
pub struct Counterexample<'f> {
    pub run: Run,
    /// Where the moves of a step that never ends begin.
    pub divergence: Option<usize>,
    /// For a CTL formula.
    pub explanation: Option<Explanation<'f, ExprId>>,
}

/// The states that properties see on a run. After the last comes the one at `loop_start`.
pub struct Lasso {
    pub states: Vec<State>,
    pub loop_start: usize,
    /// Whether every variable that the user sees is as it was after one turn of the loop.
    is_closed: bool,
}

impl Verdict {
    /// The verdict for a violation, given its trace if the interpreter bore it out.
    pub fn refuted(trace: Option<Trace>) -> Self {
        debug_assert!(trace.is_some(), "a counterexample did not replay");
        let doubt = || Self::Undecided("a violation was found but did not replay, which is a bug in kripke".to_owned());
        trace.map_or_else(doubt, Self::Violated)
    }
}

impl Counterexample<'_> {
    /// The trace, or `None` if the run does not refute the property. `fair` asks for weak process fairness. A claim's
    /// verdict on the [`Counterexample::lasso`] is the caller's to check.
    pub fn confirmed(mut self, model: &Model, property: &Property, fair: bool) -> Option<Trace> {
        let interpreter = Interpreter::new(model);
        let (mut conclusion, mut read, mut is_closed) = (None, property.question.atoms(), true);
        match &property.question {
            &Question::Invariant(condition) => {
                let is_violation = |point: &Replay<'_>| {
                    point.last.halt.is_none()
                        && interpreter.holds(point.state(), condition) == Ok(false)
                        && point.holder().is_none()
                };
                self.run = self.run.shortened(model, is_violation)?;
                let place = if property.is_about_steps { "on this last step" } else { "in this state" };
                conclusion = Some(format!("the property is false {place}"));
            }
            Question::Linear(formula, dead_ends) => {
                let lasso = self.lasso(model, *dead_ends, fair)?;
                let truth = |&atom: &_, at: usize| interpreter.holds(&lasso.states[at], atom) == Ok(true);
                let is_refuted = !holds_on_lasso(formula, lasso.states.len(), lasso.loop_start, &truth);
                (is_refuted && (self.run.loop_start.is_none() || lasso.is_compassionate(model))).then_some(())?;
                is_closed = lasso.is_closed;
            }
            Question::Branching(_, dead_ends) if model.is_synchronous() => {
                let lasso = self.lasso(model, *dead_ends, fair)?;
                lasso.bears_out(model, self.explanation.as_ref()?).then_some(())?;
                is_closed = lasso.is_closed;
            }
            &Question::Never(process) => read = model[process].edges().map(|edge| edge.guard).collect(),
            _ => {}
        }
        let stays = self.run.loop_start == Some(self.run.moves.len());
        let ending = match self.run.loop_start {
            _ if self.divergence.is_some() => {
                "the run stays in this atomic sequence for ever, and the property fails on it"
            }
            Some(_) if stays => "the run ends here, so this state lasts for ever, and the property fails on it",
            Some(_) => "the loop repeats for ever, and the property fails on this run",
            None => "the property has failed, whatever happens next",
        };
        let runs = Runs::that_count(model, property, fair);
        let explained = self.explanation.as_ref().map(|why| property.explain(why, self.run.moves.len(), runs));
        let mut conclusion = conclusion.or(explained).unwrap_or(ending.to_owned());
        if !is_closed {
            conclusion += " (variables that do not bear on it may differ from turn to turn)";
        }
        let run = if self.divergence.is_some() { self.run.with_inner_loop(model)? } else { self.run };
        let (trace, end) = Trace::tell(model, &run)?;
        let truths = property.truths(model, &run, self.explanation.as_ref());
        Some(Trace {
            conclusion,
            truths,
            values: end.values_in(&read),
            standing: end.standing_in(&read, stays),
            ..trace
        })
    }

    /// `None` if it is not a run that counts. A run with no loop is given one at its last state.
    pub fn lasso(&self, model: &Model, dead_ends: DeadEnds, fair: bool) -> Option<Lasso> {
        let (run, divergence) = (&self.run, self.divergence);
        let (mut states, mut position, mut loop_start, mut served) = (Vec::new(), 0, None, 0u64);
        let end = run.replay(model, |point| {
            if loop_start.is_some() {
                served = point.last.taken.parts.iter().fold(served, |served, part| served | 1 << (part.process.0 % 64));
            }
            if divergence.is_none_or(|start| position <= start) && point.holder().is_none() {
                loop_start = loop_start.or((run.loop_start == Some(position)).then_some(states.len()));
                states.push(point.state().clone());
                if fair && loop_start.is_some() {
                    served |= !point
                        .options()
                        .iter()
                        .filter_map(|option| option.taken.parts.first())
                        .fold(0, |all, first| all | 1 << (first.process.0 % 64));
                }
            }
            position += 1;
        })?;
        let last = states.len() - 1;
        let Some(loop_start) = loop_start.filter(|_| divergence.is_none()) else {
            return Some(Lasso { states, loop_start: last, is_closed: true });
        };
        let is_just = model.justice.iter().all(|&condition| is_met(model, &states[loop_start + 1..], condition));
        let is_closed = !model.is_synchronous() || model.look_alike(&states[loop_start], &states[last]);
        let is_a_run =
            if loop_start == last { dead_ends == DeadEnds::Repeat && end.is_stuck() } else { states.pop().is_some() };
        (is_a_run && is_just && (!fair || served == u64::MAX)).then_some(Lasso { states, loop_start, is_closed })
    }
}

fn is_met(model: &Model, states: &[State], condition: ExprId) -> bool {
    states.iter().any(|state| Interpreter::new(model).holds(state, condition) == Ok(true))
}

impl Lasso {
    fn is_compassionate(&self, model: &Model) -> bool {
        let is_met = |condition| is_met(model, &self.states[self.loop_start..], condition);
        model.compassion.iter().all(|&(wish, grant)| !is_met(wish) || is_met(grant))
    }

    /// Whether the atoms have the values that the explanation says.
    fn bears_out(&self, model: &Model, explanation: &Explanation<'_, ExprId>) -> bool {
        let facts = explanation.facts.iter().map(|fact| (fact.steps, fact.claim));
        facts.chain(explanation.followed.iter().copied()).all(|(at, (formula, value))| match formula {
            &kripke_logic::Formula::Atom(atom) => {
                self.states.get(at).is_some_and(|state| Interpreter::new(model).holds(state, atom) == Ok(value))
            }
            _ => true,
        })
    }
}
