//! Text for a terminal, coloured with ANSI codes that the caller strips where they are not wanted.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use kripke_logic::ctl::Distance;
use kripke_model::{Answer, Change, Finding, Severity, Standing, Trace, TraceStep, Verdict};
use kripke_source::{Sources, Span};

pub use crate::findings::timeline;
pub use crate::lanes::lanes;
pub use crate::wrap::wrapped;
use crate::{Stats, findings, numbers};

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
const VALUES: Style = AnsiColor::Cyan.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

const LINE_WIDTH: usize = 80;
/// A longer property is cut short in the table of verdicts.
const LONGEST_ROW: usize = 100;
/// A longer trace is shown by its first and last steps, unless all are asked for.
const LONGEST_TRACE: usize = 200;

/// A model's text with anything that could steer a terminal made visible.
pub fn inert(text: &str) -> String {
    if !text.contains(char::is_control) {
        return text.to_owned();
    }
    text.chars()
        .map(|one| if one.is_control() && one != '\t' { one.escape_default().to_string() } else { one.to_string() })
        .collect()
}

pub(crate) fn shortened(text: &str, width: usize) -> String {
    let text = inert(text);
    if text.chars().count() <= width {
        text
    } else {
        text.chars().take(width.saturating_sub(3)).chain("...".chars()).collect()
    }
}

pub fn place(sources: &Sources, span: Span) -> String {
    inert(&sources.place(span))
}

pub fn values(changes: &[Change]) -> String {
    inert(&changes.iter().map(|change| format!("{} = {}", change.name, change.value)).collect::<Vec<_>>().join(", "))
}

/// The values on as many lines as they need, the first after `margin` and the others below it.
fn value_lines(margin: &str, changes: &[Change], style: Style) -> String {
    let (mut out, mut width) = (format!("{margin}{style}"), None);
    for Change { name, value } in changes {
        let (name, value) = (inert(name), inert(value));
        let length = name.len() + value.len() + 3;
        width = Some(match width {
            Some(width) if width + length + 10 <= LINE_WIDTH => {
                out += ", ";
                width + 2 + length
            }
            Some(_) => {
                let _ = write!(out, ",\n{:1$}", "", margin.len());
                length
            }
            None => length,
        });
        out.extend([&name, " = ", &value]);
    }
    out + &format!("{style:#}\n")
}

/// Where in a file it is. A formula from the command line has no line to point at.
pub(crate) fn place_in_file(sources: &Sources, span: Option<Span>) -> Option<String> {
    span.map(|span| place(sources, span)).filter(|at| !at.starts_with("--"))
}

/// In a word or a number.
pub fn verdict(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Distance(Distance::Steps(steps)) => steps.to_string(),
        Verdict::Distance(Distance::Infinite) => "infinity".to_owned(),
        Verdict::Distance(Distance::Undefined) => "undefined".to_owned(),
        Verdict::Value(estimate) => estimate.to_string(),
        Verdict::Between(least, most) => format!("{least} to {most}"),
        _ => verdict.name().to_owned(),
    }
}

/// One line for each property.
fn table(sources: &Sources, answers: &[Answer]) -> String {
    let label = |answer: &Answer| inert(&answer.name.iter().fold(answer.id.clone(), |id, name| format!("{id} {name}")));
    // Lines are a column only where every property was written down.
    let has_lines = answers.iter().all(|answer| answer.span.is_some());
    let line = |answer: &Answer| {
        let span = answer.span.filter(|&span| has_lines && place_in_file(sources, Some(span)).is_some());
        span.map_or_else(String::new, |span| format!("line {}  ", sources.position(span).line))
    };
    let widest = |column: &dyn Fn(&Answer) -> String| {
        answers.iter().map(|answer| column(answer).chars().count()).max().unwrap_or(0)
    };
    let (label_width, line_width, mut out) = (widest(&label), widest(&line), String::new());
    let verdict_width =
        answers.iter().map(|answer| verdict(&answer.verdict).len()).filter(|&width| width <= 30).fold(9, usize::max);
    for answer in answers {
        let brief = || shortened(&answer.text, LONGEST_ROW.saturating_sub(label_width + line_width + 13).max(40));
        let (colour, text) = match &answer.verdict {
            Verdict::Holds => (AnsiColor::Green, brief()),
            Verdict::Violated(_) => (AnsiColor::Red, brief()),
            Verdict::Undecided(reason) => (AnsiColor::Yellow, inert(reason)),
            _ => (AnsiColor::Blue, brief()),
        };
        let style = colour.on_default().bold();
        let _ = writeln!(
            out,
            "{style}{:verdict_width$}{style:#}  {:label_width$}  {:line_width$}{text}",
            verdict(&answer.verdict),
            label(answer),
            line(answer)
        );
    }
    out
}

/// One line for each property, then the findings, then each counterexample.
pub fn answers(sources: &Sources, answers: &[Answer], findings: &[Finding], whole_traces: bool) -> String {
    let (mut out, mut follows_details) = (table(sources, answers), false);
    let at = |span| place_in_file(sources, span).map_or_else(String::new, |at| format!(" ({at})"));
    for finding in findings {
        let details = findings::details(sources, finding, whole_traces);
        let stands_apart = std::mem::replace(&mut follows_details, !details.is_empty()) || follows_details;
        out += if stands_apart && !out.is_empty() { "\n" } else { "" };
        out += &(findings::headline(sources, finding) + &details);
    }
    for answer in answers {
        if let Verdict::Violated(counterexample) = &answer.verdict {
            let at = at(answer.span);
            let _ = write!(
                out,
                "\n{STRONG}{}{STRONG:#}{at} is violated:\n{}",
                inert(&answer.id),
                trace(sources, counterexample, whole_traces)
            );
        }
        out.extend(answer.table.iter().map(|table| numbers::table_text(&answer.id, table, whole_traces)));
    }
    out
}

/// What was taken for granted, in one line.
pub fn assumptions(assumptions: &[String]) -> String {
    let line = format!("{FAINT}{:9}  {}{FAINT:#}\n", "assumed", inert(&assumptions.join("; ")));
    if assumptions.is_empty() { String::new() } else { line }
}

/// What was left out of a model, a line for each thing.
pub fn account(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{FAINT}{:9}  {}{FAINT:#}\n", "left out", inert(line))).collect()
}

/// `1 state` or `2 states`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The closing line of a search for defects in what `summary` describes.
pub fn tally(summary: &str, findings: &[Finding]) -> String {
    let grade = |severity: Severity| {
        let count = findings.iter().filter(|one| one.severity == severity && one.waiver.is_none()).count();
        (count > 0).then(|| counted(count, severity.name()))
    };
    let waived = findings.iter().filter(|finding| finding.waiver.is_some()).count();
    let parts = [
        (!findings.iter().any(Finding::is_raised)).then(|| "no defect found".to_owned()),
        grade(Severity::Error),
        grade(Severity::Warning),
        grade(Severity::Note),
        (waived > 0).then(|| format!("{waived} waived")),
    ];
    format!("{}: {}\n", inert(summary), parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

/// Lays steps out in columns.
pub struct Columns<'a> {
    sources: &'a Sources,
    process: usize,
    place: usize,
    statement: usize,
}

impl<'a> Columns<'a> {
    pub fn fitting<'s>(sources: &'a Sources, steps: impl IntoIterator<Item = &'s TraceStep>) -> Self {
        let mut columns = Self { sources, process: 0, place: 0, statement: 0 };
        for statement in steps.into_iter().flat_map(|step| &step.statements) {
            columns.process = columns.process.max(statement.process.chars().count());
            columns.place = columns.place.max(place(sources, statement.span).chars().count());
            columns.statement =
                columns.statement.max(Some(statement.text.chars().count()).filter(|&width| width <= 32).unwrap_or(0));
        }
        columns
    }

    /// The step's lines, with `label` in the margin.
    pub fn step(&self, label: &str, step: &TraceStep) -> String {
        if step.statements.is_empty() {
            return unspoken_step(label, step);
        }
        let Self { process, place: place_width, statement: statement_width, .. } = *self;
        let indent = 10 + process + place_width;
        let mut lines: Vec<String> = step
            .statements
            .iter()
            .enumerate()
            .map(|(index, one)| {
                let (margin, at) = (if index == 0 { label } else { "with" }, place(self.sources, one.span));
                let text = shortened(if one.text.is_empty() { "(goes on)" } else { &one.text }, 2 * LONGEST_ROW);
                format!("{margin:>5}  {:process$}  {FAINT}{at:place_width$}{FAINT:#}  {text}", one.process)
            })
            .collect();
        let written = step.statements.last().map_or("", |last| last.text.as_str());
        let changes = Some(values(&step.changes)).filter(|changes| !changes.is_empty() && changes != written);
        let effects = step.events.iter().cloned().chain(changes).collect::<Vec<_>>().join("; ");
        let (used, last) = (written.chars().count(), lines.len() - 1);
        if !effects.is_empty() && indent + used.max(statement_width) + effects.chars().count() < LINE_WIDTH {
            lines[last] += &format!("{:1$}  {VALUES}{effects}{VALUES:#}", "", statement_width.saturating_sub(used));
        } else if !effects.is_empty() {
            lines.push(format!("{:indent$}   {VALUES}{effects}{VALUES:#}", ""));
        }
        lines.extend(step.output.lines().map(|line| format!("{:indent$} {STRONG}| {}{STRONG:#}", "", inert(line))));
        lines.join("\n") + "\n"
    }
}

/// A step that no statement makes: what it was given, and what changed.
fn unspoken_step(label: &str, step: &TraceStep) -> String {
    let mut margins = std::iter::once(label).chain(std::iter::repeat(""));
    let mut margin = || format!("{:>5}  ", margins.next().unwrap_or_default());
    let mut out: String = step.events.iter().map(|event| format!("{}{}\n", margin(), inert(event))).collect();
    if let Some((first, rest)) = step.inputs.split_first() {
        let given = Change { name: format!("given {}", first.name), value: first.value.clone() };
        out += &value_lines(&margin(), &[&[given], rest].concat(), FAINT);
    }
    match step.changes.is_empty() {
        true if step.events.is_empty() => out + &format!("{}nothing changes\n", margin()),
        true => out,
        false => out + &value_lines(&margin(), &step.changes, VALUES),
    }
}

/// The state that a synchronous model starts from.
pub fn start(trace: &Trace) -> String {
    if trace.initial.is_empty() { String::new() } else { value_lines("start  ", &trace.initial, VALUES) }
}

pub fn trace(sources: &Sources, trace: &Trace, whole: bool) -> String {
    let count = trace.steps.len();
    let near_loop_start =
        |index: usize| trace.loop_start.is_some_and(|start| index.abs_diff(start) < LONGEST_TRACE / 10);
    let is_shown = |index: usize| {
        whole
            || count <= LONGEST_TRACE
            || index < LONGEST_TRACE / 10
            || index + LONGEST_TRACE / 2 >= count
            || near_loop_start(index)
    };
    let steps = if !trace.timeline.is_empty() {
        timeline(sources, &trace.timeline) + &lanes(&trace.timeline, None)
    } else if count == 0 && trace.initial.is_empty() {
        "       (in the initial state)\n".to_owned()
    } else {
        some_steps(sources, trace, 0..count, 0, is_shown)
    };
    start(trace) + &steps + &ending(sources, trace)
}

/// The steps from `first` on, numbered as if `earlier` more came before the trace.
pub fn steps(sources: &Sources, trace: &Trace, first: usize, earlier: usize) -> String {
    some_steps(sources, trace, first..trace.steps.len(), earlier, |_| true)
}

fn some_steps(
    sources: &Sources,
    trace: &Trace,
    range: std::ops::Range<usize>,
    earlier: usize,
    is_shown: impl Fn(usize) -> bool,
) -> String {
    let mut out = String::new();
    let columns =
        Columns::fitting(sources, range.clone().filter(|&index| is_shown(index)).map(|index| &trace.steps[index]));
    let gap_before = |index: usize| trace.left_out.filter(|&(_, before)| before <= index).map_or(0, |(steps, _)| steps);
    let follows_gap = |index: usize| trace.left_out.is_some_and(|(_, before)| before == index);
    for index in range.clone() {
        if trace.loop_start == Some(earlier + index) {
            let _ = writeln!(out, "       {STRONG}--- the loop starts here ---{STRONG:#}");
        }
        if follows_gap(index) && is_shown(index) {
            let _ = writeln!(out, "       {FAINT}... {} steps that are too many to keep{FAINT:#}", gap_before(index));
        }
        if is_shown(index) {
            out += &columns.step(&(earlier + gap_before(index) + index + 1).to_string(), &trace.steps[index]);
        } else if is_shown(index - 1) {
            let hidden = (index..range.end).take_while(|&later| !is_shown(later)).count();
            let hidden = hidden + gap_before(index + hidden) - gap_before(index);
            let _ = writeln!(out, "       {FAINT}... {hidden} steps left out; --full-traces shows more{FAINT:#}");
        }
    }
    out
}

/// The conclusion, with the values and the processes that bear on it.
pub fn ending(sources: &Sources, trace: &Trace) -> String {
    let at = trace.span.map_or_else(String::new, |span| format!(" ({})", place(sources, span)));
    let mut out = format!("  {BAD}=>{BAD:#} {}{at}\n", inert(&trace.conclusion));
    if !trace.values.is_empty() {
        out += &value_lines("     ", &trace.values, VALUES);
    }
    out + &standing(sources, &trace.standing)
}

pub fn standing(sources: &Sources, processes: &[Standing]) -> String {
    let line = |one: &Standing| {
        let at = one.span.map_or_else(String::new, |span| place(sources, span));
        format!("     {} is at {at}: {}\n", one.process, shortened(&one.next.join(" :: "), LONGEST_ROW - 30))
    };
    processes.iter().map(line).collect()
}

pub fn stats(stats: &Stats) -> String {
    let bound = if stats.states.is_some() { "" } else { "at least " };
    let rows = [
        ("states", stats.automations.is_none().then(|| format!("{bound}{}", stats.states_found))),
        (
            "automations",
            stats
                .automations
                .zip(stats.automations_exact)
                .map(|(all, exact)| format!("{all}, {exact} modelled exactly")),
        ),
        ("transitions", stats.transitions.map(|transitions| format!("{bound}{transitions}"))),
        (
            "declared",
            stats.declared_states.zip(stats.declared_transitions).map(|(states, transitions)| {
                format!("{}, {}", counted(states, "state"), counted(transitions, "transition"))
            }),
        ),
        ("processes", stats.processes.map(|processes| processes.to_string())),
        ("state size", stats.state_bytes.map(|bytes| format!("{bytes} bytes"))),
        ("variables", Some(stats.variables.to_string())),
        ("properties", Some(stats.properties.to_string())),
    ];
    let rows = rows.into_iter().filter_map(|(name, value)| Some(format!("{name:13}{}\n", value?)));
    let classes = stats.classes.iter().map(|one| format!("{:13}{}\n", one.class, inert(&one.transition)));
    let others = |names: &[String]| if names.is_empty() { "no other state".to_owned() } else { names.join(", ") };
    let reach = stats.reach.iter().map(|one| inert(&format!("{} reaches {}", one.state, others(&one.reaches))) + "\n");
    rows.chain(stats.notes.iter().map(|note| format!("note: {}\n", inert(note)))).chain(classes).chain(reach).collect()
}
