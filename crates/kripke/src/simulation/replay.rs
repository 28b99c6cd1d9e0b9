//! Follows a saved trace, in a model that may have been edited since.

use kripke_model::{Interpreter, Trace};
use kripke_report::json;
use kripke_source::Diagnostic;

use super::{Obstacle, Simulation};
use crate::Error;

impl Simulation<'_> {
    /// Starts again and follows a saved trace. Lines may have moved since, but each step must still be possible.
    pub fn replay(&mut self, saved: &json::Trace) -> Result<Trace, Error> {
        if saved.left_out.is_some() {
            return Err(Diagnostic::general("this run was too long to keep whole, so it cannot be replayed").into());
        }
        let no_start = |obstacle: Obstacle| obstacle.error("the trace's initial state does not exist");
        let model = self.system.model();
        match &mut self.sampler {
            Some(_) if saved.steps.iter().any(|step| !step.statements.is_empty()) => {
                return Err(no_start(Obstacle::Changed(String::new())));
            }
            Some(sampler) => {
                let first = sampler.follow(model, None, &[&saved.initial], &[], self.allowance.budget());
                sampler.run.initial = first.map_err(no_start)?.taken.picks
            }
            None if saved.start as usize >= Interpreter::new(model).initial().len() => {
                return Err(no_start(Obstacle::Changed(String::new())));
            }
            None => {}
        }
        (self.start, self.history) = (saved.start, Vec::new());
        self.undo()?;
        let mut trace = Trace {
            start: saved.start,
            initial: self.initial().into(),
            loop_start: saved.loop_start,
            conclusion: saved.conclusion.clone(),
            ..Trace::default()
        };
        let mut known: Vec<String> = saved.initial.keys().cloned().collect();
        known.sort_unstable();
        for (step, number) in saved.steps.iter().zip(1..) {
            let option = self.option_for(step, &known);
            trace.steps.push(self.take(
                option.map_err(|obstacle| obstacle.error(&format!("step {number} of the trace is not possible")))?,
            )?);
        }
        Ok(trace)
    }

    /// Among the options, or else why it is not. `known` are the variables that the saved run had, in order.
    fn option_for(&mut self, step: &json::Step, known: &[String]) -> Result<usize, Obstacle> {
        self.allowance.budget().check().map_err(Obstacle::Limit)?;
        if let Some(sampler) = &mut self.sampler {
            self.options = vec![sampler.follow(
                self.system.model(),
                Some(&self.last.state),
                &[&step.changes, &step.inputs],
                known,
                self.allowance.budget(),
            )?];
            return Ok(0);
        }
        let options = self.options();
        let fits = |&option: &usize| {
            let now = options
                .get(option)
                .into_iter()
                .flat_map(|option| &option.statements)
                .map(|one| (&one.process, &one.text));
            option < options.len() && now.eq(step.statements.iter().map(|one| (&one.process, &one.text)))
        };
        step.choices.first().map(|&choice| choice as usize).into_iter().chain(0..options.len()).find(fits).ok_or_else(
            || {
                let cause =
                    step.statements.first().map(|first| format!(": {} cannot take `{}`", first.process, first.text));
                Obstacle::Changed(cause.unwrap_or_default())
            },
        )
    }
}
