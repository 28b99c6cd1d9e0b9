//! Bad input, with the sources that it points into.

use std::fmt;

use kripke_model::Trace;
use kripke_report::{json, text};
use kripke_source::{Diagnostic, Sources};

#[derive(Clone)]
pub struct Error {
    pub diagnostic: Box<Diagnostic>,
    pub sources: Sources,
    /// The input may be good: the time or the memory ran out before that was known.
    pub is_at_limit: bool,
    /// A run to the state in which it shows.
    pub trace: Option<Box<Trace>>,
}

impl Error {
    pub(crate) fn new(sources: &Sources, diagnostic: Diagnostic) -> Self {
        Self { diagnostic: Box::new(diagnostic), sources: sources.clone(), is_at_limit: false, trace: None }
    }

    pub(crate) fn at_limit(self) -> Self {
        Self { is_at_limit: true, ..self }
    }

    pub fn status(&self) -> crate::Status {
        if self.is_at_limit { crate::Status::Undecided } else { crate::Status::BadInput }
    }

    /// The message with its source line and hint, coloured with ANSI codes.
    pub fn render(&self) -> String {
        let run = self.trace.iter().map(|trace| format!("\n\n{}", text::trace(&self.sources, trace, false).trim_end()));
        self.diagnostic.render(&self.sources) + &run.collect::<String>()
    }

    pub fn json(&self) -> serde_json::Value {
        let mut errors = json::error(&self.sources, &self.diagnostic);
        self.trace
            .iter()
            .for_each(|trace| errors["errors"][0]["trace"] = serde_json::json!(json::Trace::of(&self.sources, trace)));
        errors
    }
}

/// An error that belongs to no line.
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new(&Sources::default(), Diagnostic { span: None, ..diagnostic })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(at) = self.diagnostic.span.map(|span| self.sources.position(span)) {
            write!(out, "{}:{}:{}: ", at.path.display(), at.line, at.column)?;
        }
        out.write_str(&self.diagnostic.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}
