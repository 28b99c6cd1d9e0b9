//! Suites, their runs and filled-in checklists as parts of a document.

use kripke_devices::{Failure, Results, TestResult, Verdict};
use kripke_model::Numbering;
use kripke_model::threads::with_deep_stack;
use kripke_report::json::Location;
use kripke_report::text::counted;
use kripke_report::views::{Checklist, Figure, Test, View};
use kripke_report::{Entry, Grade, Part};
use kripke_suites::{Coverage, Mark, Specification, Suite, Tally};

use super::diagrams::Diagram;
use crate::suites::{NAMING, naming, opening};
use crate::{Search, System};

/// Nobody ticks off more on paper.
const MOST_STEPS: usize = 20_000;

fn checklist(suite: &Suite, results: Option<&Results>) -> View {
    let (mut arcs, mut room, mut tests) = (Numbering::default(), MOST_STEPS, Vec::new());
    for (index, test) in suite.tests.iter().enumerate().take(MOST_STEPS) {
        let ((state, precondition), result) = (opening(suite, test), results.map(|results| &results.tests[index]));
        let steps: Vec<u32> = test.arcs.iter().take(room).map(|&arc| arcs.number(arc as usize)).collect();
        let precondition = if precondition.is_empty() { precondition } else { format!(" [{precondition}]") };
        room -= steps.len();
        tests.push(Test {
            title: format!("Test {}: reset to {state}{precondition}", index + 1),
            steps,
            passed: result.map_or(0, |result| result.passed),
            has_failed: result.is_some_and(|result| result.failure.is_some()),
        });
        if room == 0 {
            break;
        }
    }
    let row = |&arc: &usize| {
        let detail = suite.specification.detail(arc);
        naming(&suite.specification, arc).into_iter().chain([detail.way(), detail.requirements.join(", ")]).collect()
    };
    let (heading, all) =
        (NAMING.into_iter().chain(["How", "Requirement"]).collect(), suite.tests.iter().map(|test| test.arcs.len()));
    let left_out = all.sum::<usize>() - (MOST_STEPS - room);
    View::Checklist(Checklist { heading, rows: arcs.items.iter().map(row).collect(), tests, left_out })
}

fn tables(coverage: &Coverage, word: impl Fn(Mark) -> &'static str) -> Vec<View> {
    let table = |title: &str, heading: &[&str], rows: Vec<Vec<String>>| {
        let heading = heading.iter().map(|&word| word.to_owned()).collect();
        (!rows.is_empty()).then(|| View::Table {
            title: title.to_owned(),
            rows: [vec![heading], rows].concat(),
            left_out: 0,
        })
    };
    let open = [Mark::Failed, Mark::Untested]
        .into_iter()
        .flat_map(|mark| coverage.transitions.iter().filter(move |one| one.1 == mark));
    let counts = |(name, tally): (&String, &Tally)| {
        [name.clone()]
            .into_iter()
            .chain([tally.passed, tally.failed, tally.untested].map(|count| count.to_string()))
            .collect()
    };
    let heading = ["requirement", word(Mark::Passed), "failed", "untested"];
    let tables = [
        table(
            "Transitions that failed or are untested",
            &["transition", "result"],
            open.map(|(text, mark)| vec![text.clone(), word(*mark).to_owned()]).collect(),
        ),
        table("Transitions by requirement", &heading, coverage.requirements.iter().map(counts).collect()),
    ];
    tables.into_iter().flatten().collect()
}

fn test_entry(result: &TestResult) -> Entry {
    let grade = match result.verdict {
        Verdict::Passed => Grade::Passed,
        Verdict::Failed | Verdict::Flaky => Grade::Failed,
        Verdict::ConnectionLost => Grade::Broken,
        Verdict::Withheld | Verdict::Diverted | Verdict::Unfinished => Grade::Undecided,
    };
    let text = result
        .reason
        .clone()
        .unwrap_or_else(|| format!("{} of {} passed", result.passed, counted(result.steps, "step")));
    let mut entry = Entry::new(grade, result.verdict.name(), format!("test {}", result.test), text);
    (entry.kind, entry.seconds) = ("device-test", Some(result.seconds));
    if let Some(Failure { transition, steps, expected, observed, .. }) = &result.failure {
        (entry.text, entry.details) =
            (format!("{transition}: expected {expected}, but got {observed}"), steps.join("\n"));
        let rows = (1..).zip(steps).map(|(number, step): (usize, _)| vec![number.to_string(), step.clone()]);
        let rows = [vec!["step".to_owned(), "transition".to_owned()]].into_iter().chain(rows).collect();
        entry.views.push(View::Table { title: "A short run that shows it".to_owned(), rows, left_out: 0 });
    }
    entry
}

impl System {
    /// The diagram with each arc's mark painted on it, and the tables of what is left.
    fn painted(
        &self,
        specification: &Specification,
        marks: &[(usize, Mark)],
        passed: &'static str,
        search: &Search,
        part: &mut Part,
    ) -> (Option<Figure>, Vec<View>) {
        let word = |mark: Mark| if mark == Mark::Passed { passed } else { mark.name() };
        let figure = with_deep_stack(|| Diagram::of(self, false, search, part)?.figure());
        let mut best = vec![Mark::Untested; specification.transitions];
        marks.iter().for_each(|&(arc, mark)| {
            best[specification.transition(arc)] = mark.max(best[specification.transition(arc)])
        });
        // An arrow such as `*` is taken from several states, and has passed only if it has from all.
        let mut edges = vec![None; self.chart().map_or(best.len(), |chart| chart.transitions.len())];
        for arc in 0..specification.graph.arcs.len() {
            let own = [specification.transition(arc)];
            for &id in if self.chart().is_some() { specification.fired(arc) } else { &own } {
                edges[id] = edges[id]
                    .into_iter()
                    .chain([best[own[0]]])
                    .max_by_key(|&mark| (mark == Mark::Failed, mark == Mark::Untested));
            }
        }
        // No test can name an arrow that only comes with another.
        let is_own = |&(id, mark): &(usize, Mark)| {
            let is_implied = |chart: &crate::Chart| {
                chart.transitions[id].is_implied
                    || chart.states[chart.transitions[id].source].kind == kripke_chart::Kind::Start
            };
            mark != Mark::Untested || !self.chart().is_some_and(is_implied)
        };
        let marked = edges
            .into_iter()
            .map(Option::unwrap_or_default)
            .enumerate()
            .filter(is_own)
            .map(|(id, mark)| (id, word(mark)))
            .collect();
        part.remarks.extend(specification.assumptions.iter().map(|assumption| format!("assumed: {assumption}")));
        (
            figure.map(|figure| Figure { title: "Coverage".to_owned(), marks: marked, ..figure }),
            tables(&specification.coverage(marks), word),
        )
    }

    /// A suite with its coverage and its checklist, for a page.
    pub fn illustrated_suite(&self, suite: &Suite, search: &Search) -> Part {
        let (sources, specification, mut part) = (self.sources(), &suite.specification, self.blank_part());
        let mut is_taken = vec![false; specification.graph.arcs.len()];
        suite.tests.iter().flat_map(|test| &test.arcs).for_each(|&arc| is_taken[arc as usize] = true);
        let marks: Vec<_> = (0..is_taken.len()).filter(|&arc| is_taken[arc]).map(|arc| (arc, Mark::Passed)).collect();
        let (figure, tables) = self.painted(specification, &marks, "covered", search, &mut part);
        let steps = counted(suite.tests.iter().map(|test| test.arcs.len()).sum(), "step");
        let entry = Entry::new(Grade::Computed, &counted(suite.tests.len(), "test"), steps, &suite.guarantee);
        part.entries.push(entry.with(figure.map(View::Figure)).with(tables).with([checklist(suite, None)]));
        for one in &specification.untestable {
            part.quote(sources, one.span);
            let place = Some(Location::of(sources, Some(one.span)));
            part.entries.push(Entry { place, ..Entry::new(Grade::Note, "untested", &one.transition, one.reason) });
        }
        part
    }

    /// The results of a run on a device, with no diagram or checklist.
    pub fn run_results(&self, suite: &Suite, results: &Results) -> Part {
        let entry = |(result, test): (&TestResult, &kripke_suites::Test)| {
            let span = failed_arc(suite, result, test).and_then(|arc| suite.specification.span(arc));
            Entry { place: span.map(|span| Location::of(self.sources(), Some(span))), ..test_entry(result) }
        };
        let mut part = self.blank_part();
        part.entries.extend(results.tests.iter().zip(&suite.tests).map(entry));
        part
    }

    /// The same with the views for a page.
    pub fn illustrated_results(&self, suite: &Suite, results: &Results, search: &Search) -> Part {
        let (mut part, mut marks) = (self.run_results(suite, results), Vec::new());
        for (result, test) in results.tests.iter().zip(&suite.tests) {
            marks.extend(test.arcs.iter().take(result.passed).map(|&arc| (arc as usize, Mark::Passed)));
            let failed = failed_arc(suite, result, test);
            failed
                .and_then(|arc| suite.specification.span(arc))
                .into_iter()
                .for_each(|span| part.quote(self.sources(), span));
            marks.extend(failed.map(|arc| (arc, Mark::Failed)));
        }
        let (figure, tables) = self.painted(&suite.specification, &marks, "passed", search, &mut part);
        let passed = results.count(Verdict::Passed);
        let text = format!("{passed} of {} passed", counted(results.tests.len(), "test"));
        let mut entry = Entry::new(Grade::Overview, "coverage", "the whole run", text);
        entry.remarks.extend((passed == results.tests.len()).then(|| results.guarantee.clone()));
        let first_failure = part.entries.iter_mut().find(|entry| entry.grade == Grade::Failed);
        first_failure.into_iter().for_each(|entry| entry.views.extend(figure.clone().map(View::Figure)));
        part.entries.push(entry.with(figure.map(View::Figure)).with(tables).with([checklist(suite, Some(results))]));
        part
    }

    /// What the marks in a filled-in checklist cover, for a page.
    pub fn illustrated_marks(&self, specification: &Specification, marks: &[(usize, Mark)], search: &Search) -> Part {
        let mut part = self.blank_part();
        let (figure, tables) = self.painted(specification, marks, "passed", search, &mut part);
        let total = specification.coverage(marks).total;
        let (grade, verdict) = match total {
            Tally { failed: 1.., .. } => (Grade::Failed, "failed"),
            Tally { untested: 1.., .. } => (Grade::Undecided, "unfinished"),
            _ => (Grade::Passed, "passed"),
        };
        let entry = Entry::new(grade, verdict, "transitions", crate::suites::tally_text(total));
        part.entries.push(entry.with(figure.map(View::Figure)).with(tables));
        part
    }
}

/// The arc that a test's failure names. Shortening may have found another than the one at which the test stopped.
fn failed_arc(suite: &Suite, result: &TestResult, test: &kripke_suites::Test) -> Option<usize> {
    let (failure, specification) = (result.failure.as_ref()?, &suite.specification);
    let stop = test.arcs.get(result.passed).map(|&arc| arc as usize);
    stop.into_iter()
        .chain(0..specification.graph.arcs.len())
        .find(|&arc| specification.describe(arc) == failure.transition)
}
