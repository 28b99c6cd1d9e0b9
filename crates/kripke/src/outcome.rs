//! What a check comes to.

use kripke_model::{Answer, Finding, Verdict};
use kripke_report::{json, text};
use kripke_source::Sources;

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub answers: Vec<Answer>,
    pub findings: Vec<Finding>,
    /// What was taken for granted where the input is silent.
    pub assumptions: Vec<String>,
    /// What was searched for defects, as in `6 states, 8 transitions`. `None` where only properties were answered.
    pub summary: Option<String>,
    /// What was abstracted or skipped, and why.
    pub account: Vec<String>,
    /// Whether the text only counts the notes.
    pub hides_notes: bool,
    /// By the explicit engine, after reduction, and only as far as the answers needed.
    pub states_stored: u64,
}

/// The exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Fine = 0,
    Violated = 1,
    BadInput = 2,
    Undecided = 3,
}

impl Status {
    pub fn worst(statuses: impl IntoIterator<Item = Self>) -> Self {
        let rank = |status: &Self| {
            [Self::Fine, Self::Undecided, Self::Violated, Self::BadInput].iter().position(|own| own == status)
        };
        statuses.into_iter().max_by_key(rank).unwrap_or(Self::Fine)
    }
}

impl From<Status> for std::process::ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

impl Outcome {
    pub fn verdict(&self, id: &str) -> Option<&Verdict> {
        self.answers.iter().find(|answer| answer.id == id).map(|answer| &answer.verdict)
    }

    pub fn status(&self) -> Status {
        let any = |verdict: &str| self.answers.iter().any(|answer| answer.verdict.name() == verdict);
        if any("violated") || self.findings.iter().any(Finding::is_raised) {
            Status::Violated
        } else if any("undecided") {
            Status::Undecided
        } else {
            Status::Fine
        }
    }

    /// For a terminal, coloured with ANSI codes.
    pub fn text(&self, sources: &Sources, whole_traces: bool) -> String {
        let is_shown = |finding: &&Finding| !self.hides_notes || finding.is_raised() || finding.waiver.is_some();
        let shown: Vec<Finding> = self.findings.iter().filter(is_shown).cloned().collect();
        let mut body = text::answers(sources, &self.answers, &shown, whole_traces);
        if self.summary.is_none() && self.answers.is_empty() {
            body += "the model states no property; give one with `--property`\n";
        }
        let gap = if body.contains("\n\n") { "\n" } else { "" };
        let tally = self
            .summary
            .iter()
            .map(|summary| gap.to_owned() + &text::account(&self.account) + &text::tally(summary, &self.findings));
        let hidden = (shown.len() < self.findings.len()).then(|| "`--notes` shows the notes\n".to_owned());
        text::assumptions(&self.assumptions) + &body + &tally.chain(hidden).collect::<String>()
    }

    pub fn json(&self, sources: &Sources) -> json::Report<'_> {
        let mut report = json::answers(sources, &self.answers, &self.findings, self.states_stored);
        report.assumptions = &self.assumptions;
        report.account = &self.account;
        report
    }
}
