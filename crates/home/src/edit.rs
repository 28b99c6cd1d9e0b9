//! Changes that a person might make to a home, in terms that each notation can turn into changes of its text.

use kripke_source::{Sources, Span};

use crate::time::Millis;
use crate::{Condition, Home, Mode, Pc, RuleId, Test, Text, TriggerId, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Set(Text, Value),
    /// The first, and the second once the condition is true.
    SetUntil(Text, [Value; 2], Condition),
    Toggle(Text),
    Delay(Millis),
    WaitUntil(Condition),
    Notify(String),
    StartTimer(Text, Millis),
    /// The user's own action.
    Copy(Pc),
    Only(Condition, Box<Action>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum When {
    /// The test takes this truth, and perhaps keeps it for a time.
    Becomes(Test, bool, Option<Millis>),
    Changes(Text),
    Event(Text),
    /// From the start on, and whenever the rule's work is undone.
    While(Condition),
    /// The user's own trigger.
    Copy(TriggerId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRule {
    /// Words with `_` between them, which no other rule has.
    pub name: String,
    /// `None` for the notation's default.
    pub mode: Option<Mode>,
    pub triggers: Vec<When>,
    pub condition: Condition,
    pub actions: Vec<Action>,
    /// It goes after this one, or else at the end.
    pub after: Option<RuleId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    Mode(RuleId, Mode),
    /// Adds a condition to the rule's own.
    Require(RuleId, Condition),
    /// Replaces the condition at this instruction. One that is true is dropped.
    Condition(Pc, Condition),
    AddTrigger(RuleId, When),
    /// Gives a trigger a time for which its cause must last.
    Hold(RuleId, TriggerId, Millis),
    Guard(Pc, Condition),
    InsertBefore(Pc, Vec<Action>),
    Append(RuleId, Action),
    Replace(Pc, Vec<Action>),
    AddRule(NewRule),
    RemoveRule(RuleId),
    /// Puts the first rule after the second.
    Reorder(RuleId, RuleId),
    /// Makes the first rule choose between its own work and the second's, and removes that.
    Choose(RuleId, RuleId),
    /// Each is `idle` or `active`. The rule is one that uses them.
    DeclareTimers(RuleId, Vec<Text>),
    /// Puts a value in the place of another.
    Respell(Span, String),
}

/// A stretch of a file, and its new text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Splice {
    pub span: Span,
    pub text: String,
}

/// Why an edit cannot be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unfit(pub &'static str);

impl Edit {
    /// Where in the user's files it applies, if that is settled.
    pub fn place(&self, home: &Home) -> Option<Span> {
        use Edit::*;
        match self {
            Mode(rule, _) | Require(rule, _) | AddTrigger(rule, _) | Hold(rule, ..) | Append(rule, _) => {
                Some(home[*rule].span)
            }
            RemoveRule(rule) | Reorder(rule, _) | Choose(rule, _) | DeclareTimers(rule, _) => Some(home[*rule].span),
            Condition(pc, _) | Guard(pc, _) | InsertBefore(pc, _) | Replace(pc, _) => Some(home.code[*pc].span),
            AddRule(rule) => rule.after.map(|rule| home[rule].span),
            Respell(span, _) => Some(*span),
        }
    }
}

impl Splice {
    pub fn growth(&self) -> i32 {
        self.text.len() as i32 - (self.span.end - self.span.start) as i32
    }

    /// `file` is any span in the file.
    pub fn new(file: Span, range: std::ops::Range<usize>, text: impl Into<String>) -> Self {
        Self { span: Span { start: range.start as u32, end: range.end as u32, ..file }, text: text.into() }
    }
}

/// Gives the comments that the splices would take out lines of their own, where they stood.
pub fn keep_comments(sources: &Sources, splices: &mut [Splice]) {
    let mut written: String = splices.iter().map(|splice| splice.text.as_str()).collect();
    for splice in splices {
        let (text, span) = (sources.text(splice.span.file), splice.span);
        let comment = |line: &'_ str| {
            let is_unquoted = |at: &usize| line[..*at].matches('"').count().is_multiple_of(2);
            let mut marks =
                line.match_indices('#').map(|(at, _)| at).filter(|&at| at == 0 || line[..at].ends_with([' ', '\t']));
            marks.find(is_unquoted).map(|at| line[at..].to_owned())
        };
        let first =
            sources.slice(span).len() - sources.slice(span).trim_start_matches('\n').len() + span.start as usize;
        let indent: String = text[line_start(text, first)..].chars().take_while(|&one| one == ' ').collect();
        let lost = sources.slice(span).lines().filter_map(comment).filter(|comment| {
            written.find(comment).map(|at| written.replace_range(at..at + comment.len(), "")).is_none()
        });
        let mut kept: String = lost.map(|comment| format!("\n{indent}{comment}")).collect();
        if !kept.is_empty() && line_end(text, span.end as usize) > span.end as usize {
            kept.push('\n');
        }
        splice.text += if span.start == 0 && splice.text.is_empty() { kept.trim_start_matches('\n') } else { &kept };
    }
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// Before its line break.
pub fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |length| at + length)
}

/// The whole lines of a stretch, with the line break before them, so that more can be added where they end.
pub fn whole_lines(text: &str, range: std::ops::Range<usize>) -> std::ops::Range<usize> {
    let (start, end) = (line_start(text, range.start), line_end(text, range.end));
    // Of the blank lines on its two sides, those after it stay.
    let is_spaced = text[end..].starts_with("\n\n") || text[end..].trim().is_empty();
    let above = if is_spaced { text[..start].trim_end_matches('\n').len() } else { start.saturating_sub(1) };
    if start > 0 { above..end } else { 0..(end + 1).min(text.len()) }
}
