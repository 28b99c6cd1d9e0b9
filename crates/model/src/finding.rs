//! Defects that no property asked about.

use std::time::Duration;

use kripke_source::Span;

use crate::Trace;

/// Something wrong or worth knowing. It refers to the sources, and no longer to the model.
#[derive(Clone, Debug)]
pub struct Finding {
    /// One word, such as `trap`.
    pub kind: &'static str,
    pub severity: Severity,
    /// The ids of what it is about: properties, states or automations.
    pub subjects: Vec<String>,
    pub message: String,
    pub span: Option<Span>,
    /// The other places that have a part in it.
    pub places: Vec<Place>,
    /// A run that shows it.
    pub trace: Option<Trace>,
    /// The same, where time matters more than steps.
    pub timeline: Vec<Moment>,
    /// The part of the timeline in which something should have run and did not.
    pub gap: Option<[Duration; 2]>,
    /// What must be so for it to happen, beyond what the input says.
    pub assumptions: Vec<String>,
    /// What to do about it.
    pub hint: Option<String>,
    /// The user's reason for accepting it, and where that is written.
    pub waiver: Option<Place>,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub span: Span,
    pub text: String,
}

/// One line of a timeline.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    /// Since the timeline began.
    pub time: Duration,
    /// Who acts, such as an automation. Empty for the world outside.
    pub actor: String,
    pub text: String,
    pub span: Option<Span>,
    /// What changes from here to the next line.
    pub shifts: Vec<Shift>,
    /// If the actor begins to wait: when that ends.
    pub until: Option<Duration>,
}

/// A change of an entity's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shift {
    pub time: Duration,
    pub entity: String,
    pub before: String,
    pub after: String,
}

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

impl Finding {
    pub fn new(kind: &'static str, severity: Severity, subjects: Vec<String>, message: impl Into<String>) -> Self {
        let (span, places, trace, timeline, gap, assumptions, hint, waiver) = Default::default();
        let message = message.into();
        Self { kind, severity, subjects, message, span, places, trace, timeline, gap, assumptions, hint, waiver }
    }

    /// A waived finding is still shown, as a note.
    pub fn waive(&mut self, reason: Place) {
        (self.severity, self.waiver) = (Severity::Note, Some(reason));
    }

    /// Whether it makes a check fail.
    pub fn is_raised(&self) -> bool {
        self.severity != Severity::Note
    }
}
