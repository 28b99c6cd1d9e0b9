//! A suite and its coverage for a terminal.

use std::collections::BTreeMap;
use std::io::{self, Write};

use kripke_report::numbers::aligned;
use kripke_report::text::{self, FAINT, STRONG, counted, inert};
use kripke_source::Sources;
use kripke_suites::{Coverage, Mark, Suite, Tally};
use serde_json::{Map, Value, json};

use super::{described, opening, target};

/// A longer input or output does not widen its column.
const WIDEST: usize = 36;

/// Its size, what it shows, and what it leaves out.
pub fn summary(suite: &Suite, sources: &Sources) -> String {
    let arcs = || suite.tests.iter().flat_map(|test| &test.arcs).map(|&arc| suite.specification.detail(arc as usize));
    let kinds = [
        (arcs().filter(|detail| detail.is_manual).count(), "manual"),
        (arcs().filter(|detail| detail.is_destructive).count(), "destructive"),
    ];
    let kinds: String =
        kinds.iter().filter(|(count, _)| *count > 0).map(|(count, kind)| format!(", {count} {kind}")).collect();
    let mut out = text::assumptions(&suite.specification.assumptions);
    for one in &suite.specification.untestable {
        out += &format!(
            "{:9}  {} ({}): {}\n",
            "untested",
            inert(&one.transition),
            text::place(sources, one.span),
            one.reason
        );
    }
    out + &format!(
        "{STRONG}{}, {}{kinds}{STRONG:#}. {}\n",
        counted(suite.tests.len(), "test"),
        counted(arcs().count(), "step"),
        inert(&suite.guarantee)
    )
}

pub fn write(suite: &Suite, sources: &Sources, out: &mut dyn Write) -> io::Result<()> {
    let (specification, graph) = (&suite.specification, &suite.specification.graph);
    let width = |texts: Vec<String>| {
        texts.iter().map(|text| text.chars().count()).filter(|&width| width <= WIDEST).max().unwrap_or(0)
    };
    let (input_width, output_width) =
        (width(graph.inputs.iter().map(ToString::to_string).collect()).max(6), width(graph.outputs.clone()));
    let step = described(suite, |arc| {
        let (input, output, detail) = (specification.input(arc), specification.output(arc), specification.detail(arc));
        let input = if input.trigger.is_empty() { format!("(wait) {input}") } else { input.to_string() };
        let output = if output_width == 0 && output.is_empty() {
            String::new()
        } else {
            format!("{} {:output_width$}  ", if output.is_empty() { ' ' } else { '/' }, inert(output))
        };
        let marks = [
            (detail.is_refusal, "  refused"),
            (detail.is_manual, "  manual"),
            (detail.is_destructive, "  destructive"),
        ];
        let marks: String = marks.iter().filter(|(is_so, _)| *is_so).map(|(_, mark)| *mark).collect();
        format!(
            "{:input_width$}  {output}{FAINT}-> {}{FAINT:#}{marks}",
            inert(input.trim_end()),
            inert(&target(specification, arc))
        )
    });
    for (test, number) in suite.tests.iter().zip(1..) {
        let (state, precondition) = opening(suite, test);
        writeln!(
            out,
            "{STRONG}test {number}{STRONG:#}, from {}{}",
            inert(&state),
            if precondition.is_empty() { precondition } else { format!(" [{}]", inert(&precondition)) }
        )?;
        test.arcs.iter().zip(1..).try_for_each(|(&arc, position)| writeln!(out, "{position:5}  {}", step(arc)))?;
    }
    write!(out, "\n{}", summary(suite, sources))
}

pub fn tally_text(tally: Tally) -> String {
    let more = [(tally.failed, "failed"), (tally.untested, "untested")];
    let more: String =
        more.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}")).collect();
    format!("{} of {} passed{more}", tally.passed, tally.passed + tally.failed + tally.untested)
}

pub fn coverage_text(coverage: &Coverage) -> String {
    let open = [Mark::Failed, Mark::Untested]
        .into_iter()
        .flat_map(|wanted| coverage.transitions.iter().filter(move |(_, mark)| *mark == wanted));
    let open: Vec<_> = open.map(|(text, mark)| vec![mark.name().to_owned(), inert(text)]).collect();
    let group = |title: &str, tallies: &BTreeMap<String, Tally>| {
        let rows: Vec<_> = tallies.iter().map(|(name, &tally)| vec![inert(name), tally_text(tally)]).collect();
        if rows.is_empty() { String::new() } else { format!("{STRONG}{title}{STRONG:#}\n{}", aligned("  ", &rows)) }
    };
    let total = format!("{STRONG}transitions{STRONG:#}: {}\n{}", tally_text(coverage.total), aligned("  ", &open));
    total + &group("entries", &coverage.entries) + &group("requirements", &coverage.requirements)
}

pub fn coverage_json(coverage: &Coverage) -> Value {
    let tally = |tally: &Tally| json!({ "passed": tally.passed, "failed": tally.failed, "untested": tally.untested });
    let group = |tallies: &BTreeMap<String, Tally>| {
        tallies.iter().map(|(name, own)| (name.clone(), tally(own))).collect::<Map<_, _>>()
    };
    let transitions: Vec<_> =
        coverage.transitions.iter().map(|(text, mark)| json!({ "transition": text, "result": mark.name() })).collect();
    json!({ "total": tally(&coverage.total), "transitions": transitions, "entries": group(&coverage.entries), "requirements": group(&coverage.requirements) })
}
