//! The symbolic engines. A model becomes a [circuit](circuit), each property keeps the part that can affect it, and
//! BDDs or a SAT solver decide that part. The interpreter replays every counterexample on the whole model.

mod bdd;
mod circuit;
mod path;
mod sat;
mod stepper;

use std::sync::OnceLock;

use kripke_model::{Model, Property, Question, Verdict};

pub use bdd::{Style, check as check_by_bdd, count};
pub use sat::{check as check_by_sat, satisfy};
pub use stepper::Stepper;

/// Properties, and for each a place for its verdict. Engines that share one skip what another has settled.
#[derive(Clone, Copy)]
pub struct Agenda<'a> {
    pub model: &'a Model,
    pub properties: &'a [Property],
    pub verdicts: &'a [OnceLock<Verdict>],
}

impl Agenda<'_> {
    pub fn is_open(&self, property: usize) -> bool {
        let served = self.properties[property].probe.and_then(|probe| self.verdicts[probe.serves?].get());
        self.verdicts[property].get().is_none() && !matches!(served, Some(Verdict::Violated(_) | Verdict::Undecided(_)))
    }

    /// The numbers of the open properties that an engine accepts.
    pub fn open(&self, accepts: impl Fn(&Model, &Question) -> bool) -> Vec<usize> {
        let is_wanted =
            |&number: &usize| self.is_open(number) && accepts(self.model, &self.properties[number].question);
        (0..self.properties.len()).filter(is_wanted).collect()
    }

    /// The first verdict stands.
    pub fn settle(&self, property: usize, verdict: Verdict) {
        let _ = self.verdicts[property].set(verdict);
    }
}

/// Whether [`check_by_bdd`] can answer the question.
pub fn bdd_accepts(model: &Model, question: &Question) -> bool {
    let is_formula =
        !matches!(question, Question::NoFault | Question::NoDeadlock | Question::Never(_) | Question::Refused(_));
    is_formula
        && question.dead_ends().is_none_or(|dead_ends| dead_ends == circuit::dead_ends(model))
        && circuit::accepts(model, question.atoms())
}

/// Whether [`check_by_sat`] can answer the question.
pub fn sat_accepts(model: &Model, question: &Question) -> bool {
    let is_linear = match question {
        Question::Branching(formula, _) => formula.as_linear().is_some(),
        other => !matches!(other, Question::Distance { .. }),
    };
    is_linear && bdd_accepts(model, question)
}

/// Whether [`count`] can count the model's states.
pub fn can_count(model: &Model) -> bool {
    circuit::accepts(model, Vec::new())
}
