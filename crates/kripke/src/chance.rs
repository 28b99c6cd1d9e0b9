//! The questions of a probabilistic model, which go to the numeric engine.

use kripke_model::threads::with_deep_stack;
use kripke_model::{Property, Sample, Trace};
use kripke_numeric::{Checked, Flaw, Sampling};
use kripke_source::Diagnostic;

use crate::{Engine, Error, Search, System};

impl System {
    pub(crate) fn solve(&self, properties: &[Property], search: &Search) -> Result<Checked, Error> {
        if search.fair || !matches!(search.engine, Engine::Automatic | Engine::Explicit) {
            let option = if search.fair { "--fair" } else { "--engine" };
            return Err(Diagnostic::general(format!("`{option}` does not apply to a probabilistic model")).into());
        }
        with_deep_stack(|| {
            kripke_numeric::check(self.model(), properties, &search.numbers, search.settings(), &search.budget())
                .map_err(|flaw| self.error_for(*flaw))
        })
    }

    /// Estimates each property of a chain from random runs, with no need to build the model. Each comes with its id
    /// and its text.
    pub fn sample(&self, sampling: Sampling, search: &Search) -> Result<Vec<(String, String, Sample)>, Error> {
        if self.model().chance.is_none() {
            return Err(Diagnostic::general("only a probabilistic model's properties can be estimated")
                .hint("`kripke check` decides them")
                .into());
        }
        let (settings, budget) = (search.settings(), search.budget());
        let one =
            |property: &Property| match kripke_numeric::sample(self.model(), property, sampling, settings, &budget) {
                Ok(Ok(sample)) => Ok((property.id.clone(), property.text.clone(), sample)),
                Ok(Err(reason)) => Err(Error::from(Diagnostic::general(reason)).at_limit()),
                Err(flaw) => Err(self.error_for(*flaw)),
            };
        with_deep_stack(|| self.model().properties.iter().map(one).collect())
    }

    fn error_for(&self, Flaw { span, message, run }: Flaw) -> Error {
        let told = run.and_then(|run| Trace::tell(self.model(), &run));
        let trace = told.map(|(trace, end)| Trace {
            conclusion: "it happens in this state".to_owned(),
            values: end.values(),
            ..trace
        });
        Error { trace: trace.map(Box::new), ..Error::new(self.sources(), Diagnostic { message, span, hint: None }) }
    }
}
