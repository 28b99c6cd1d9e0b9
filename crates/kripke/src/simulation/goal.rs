//! The way to a state that the user has described.

use kripke_model::Verdict;
use kripke_report::json;
use kripke_source::{Diagnostic, FileId, Sources, Span};

use crate::{Error, Language, Search, System};

/// A condition, inside the property that it is true in no reachable state.
pub(crate) struct Goal {
    pub property: FileId,
    /// The condition as the user wrote it, and where it starts in the property.
    written: Span,
    offset: u32,
}

impl Goal {
    pub fn new(sources: &mut Sources, language: Language, condition: &str) -> Result<Self, Error> {
        let (opening, closing) = match language {
            Language::Smv => ("INVARSPEC !(", ")"),
            Language::Prism => ("!E [ F (", ") ]"),
            _ => ("[] !(", ")"),
        };
        let written = Span { file: sources.add("--from", condition), start: 0, end: condition.len() as u32 };
        let mut depth = 0;
        for (at, bracket) in condition.match_indices(['(', ')']) {
            depth += if bracket == "(" { 1 } else { -1 };
            if depth < 0 {
                let span = Span { start: at as u32, end: at as u32 + 1, ..written };
                return Err(Error::new(sources, Diagnostic::at(span, "this `)` closes nothing")));
            }
        }
        // The line break ends a comment.
        let property = sources.add("--from", &format!("{opening}{condition}\n{closing}"));
        Ok(Self { property, written, offset: opening.len() as u32 })
    }

    /// The error, pointing at the user's own words if it is in the property.
    pub fn unwrapped(&self, error: Diagnostic) -> Diagnostic {
        let Some(span) = error.span.filter(|span| span.file == self.property) else { return error };
        let [start, end] = [span.start, span.end].map(|at| at.saturating_sub(self.offset).min(self.written.end));
        let inner = Span { start, end, ..self.written };
        if start == self.written.end {
            return Diagnostic::at(inner, "the condition is unfinished");
        }
        Diagnostic {
            span: Some(inner),
            message: error.message.replace("expected `)`", "expected an operator"),
            ..error
        }
    }
}

impl System {
    /// A short run to a state where `condition`, the [goal](crate::Input::goal), is true, for
    /// [`crate::Simulation::replay`]. If it is about a step, the run ends where that step can be taken.
    ///
    /// # Panics
    /// If the system was loaded with no goal and has no property.
    pub fn way_to(&mut self, condition: &str, search: &Search) -> Result<json::Trace, Error> {
        self.provide_model()?;
        let goal = self.model().properties.last().expect("the goal is the last property");
        let (search, is_about_steps) = (Search { only: vec![goal.id.clone()], ..search.clone() }, goal.is_about_steps);
        let mut trace = match self.check(&search)?.answers.swap_remove(0).verdict {
            Verdict::Violated(trace) => trace,
            Verdict::Undecided(reason) => {
                let problem = Diagnostic::general(format!("no state with `{condition}` was found: {reason}"));
                return Err(Error::from(problem).at_limit());
            }
            _ => return Err(Diagnostic::general(format!("`{condition}` is true in no reachable state")).into()),
        };
        trace.steps.pop_if(|_| is_about_steps);
        let place = if is_about_steps { "on a step from this state" } else { "in this state" };
        trace.conclusion = format!("`{condition}` is true {place}");
        Ok(json::Trace::of(self.sources(), &trace))
    }
}
