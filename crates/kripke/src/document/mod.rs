//! Results as parts of a [`crate::Document`]: for JUnit and SARIF alone, or with the views that a page shows.

mod comparison;
mod diagrams;
mod homes;
mod repairs;
mod suites;

use kripke_model::threads::with_deep_stack;
use kripke_model::{Numbering, Recording};
use kripke_report::views::{Figure, Run, View};
use kripke_report::{Curve, Entry, Grade, Part, text, vcd};

use crate::{Answer, Error, Horizon, Kind, Outcome, Search, Status, System, Trace, Verdict};
use diagrams::Diagram;

/// A plot with more lines cannot be read.
const MOST_CURVES: usize = 6;
const MOST_PLOTTED_STATES: usize = 60;

/// A model's part as it is put together.
struct Draft<'a> {
    system: &'a System,
    part: Part,
    diagram: Option<Diagram<'a>>,
}

impl<'a> Draft<'a> {
    fn new(system: &'a System, part: Part, search: &Search) -> Self {
        let mut part = part;
        let diagram = Diagram::of(system, true, search, &mut part);
        Self { system, part, diagram }
    }

    fn run(&mut self, trace: &Trace) -> View {
        let sources = self.system.sources();
        let recording = match &self.diagram {
            Some(diagram) => diagram.recording(trace),
            None => Recording::of(self.system.model(), trace),
        };
        let mut run = Run::of(|_| sources, trace, recording, |sources, span| self.part.quote(sources, span));
        run.scenes.extend(self.diagram.as_ref().and_then(|diagram| diagram.scene(trace)));
        View::Run(Box::new(run))
    }

    /// Adds the views to an outcome's entries, which are its answers and then its findings.
    fn illustrate(&mut self, outcome: &Outcome) {
        let system = self.system;
        for (number, answer) in outcome.answers.iter().enumerate() {
            let trace = if let Verdict::Violated(trace) = &answer.verdict { Some(trace) } else { None };
            answer
                .span
                .or(trace.and_then(|trace| trace.span))
                .into_iter()
                .for_each(|span| system.quote(span, &mut self.part));
            let view = trace.and_then(|trace| match system.home() {
                Some(_) => system.timeline_view(&trace.timeline, None, &trace.conclusion, &mut self.part),
                None => Some(self.run(trace)),
            });
            let entry = &mut self.part.entries[number];
            entry.views.extend(view.into_iter().chain(answer.table.iter().map(View::of_table)));
            if let Some(trace) = trace.filter(|_| system.home().is_some()) {
                entry.remarks.extend(
                    (!trace.initial.is_empty()).then(|| format!("at the start, {}", text::values(&trace.initial))),
                );
                entry.remarks.extend(trace.timeline.is_empty().then(|| trace.conclusion.clone()));
            }
        }
        for (number, finding) in (outcome.answers.len()..).zip(&outcome.findings) {
            finding.span.into_iter().for_each(|span| system.quote(span, &mut self.part));
            let view = match &finding.trace {
                _ if system.home().is_some() => {
                    system.timeline_view(&finding.timeline, finding.gap, "", &mut self.part)
                }
                Some(trace) => Some(self.run(trace)),
                None => self.diagram.as_ref().and_then(|diagram| diagram.about(&finding.subjects)).map(View::Figure),
            };
            self.part.entries[number].views.extend(view);
        }
        self.part.entries.extend(system.home().map(|home| homes::map(home, system.sources(), &outcome.findings)));
        if let Some(figure) = self.diagram.as_ref().and_then(Diagram::figure) {
            let entry = Entry::new(Grade::Overview, "picture", "diagram", "the whole model");
            self.part.entries.push(entry.with([View::Figure(figure)]));
        }
    }

    /// The likeliest states over the times at which distributions were asked for.
    fn add_transients(&mut self, answers: &[Answer], horizons: &[Horizon]) {
        let tables = answers[answers.len().saturating_sub(horizons.len())..].iter().map(|answer| &answer.table);
        let mut times: Vec<_> = horizons
            .iter()
            .zip(tables)
            .filter_map(|pair| match pair {
                (Horizon::After(time), Some(table)) => Some((time.to_f64(), table)),
                _ => None,
            })
            .collect();
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let chance = |row: &crate::Row| row.value.as_ref().map_or(0.0, |number| number.value);
        let mut rows: Vec<_> = times.iter().flat_map(|(_, table)| table.rows.iter().take(MOST_CURVES)).collect();
        rows.sort_by(|a, b| chance(b).total_cmp(&chance(a)));
        let mut states = Numbering::default();
        rows.iter().for_each(|row| _ = states.number(text::values(&row.state)));
        let curve = |name: &String| -> Curve {
            let points = times.iter().filter_map(|(time, table)| {
                let listed = table.rows.iter().find(|row| text::values(&row.state) == *name).map(chance);
                Some([*time, listed.or((table.left_out == 0).then_some(0.0))?])
            });
            (name.clone(), points.collect())
        };
        let (about, curves) =
            ("the probability of the likeliest states", states.items.iter().take(MOST_CURVES).map(curve));
        if let Some(svg) =
            kripke_report::plot("time", [(about.to_owned(), curves.collect())]).filter(|_| times.len() > 1)
        {
            let figure =
                Figure { title: "Curves".to_owned(), picture: self.part.add_picture(svg), ..Figure::default() };
            self.part
                .entries
                .push(Entry::new(Grade::Overview, "curves", "over time", about).with([View::Figure(figure)]));
        }
    }
}

impl System {
    /// A part with no results yet.
    pub(crate) fn blank_part(&self) -> Part {
        Part::named(self.sources().paths().next().map(|path| path.display().to_string()).unwrap_or_default())
    }

    /// A hub's configuration may have a password or a webhook's id on any line, and a page is passed on.
    fn quote(&self, span: crate::Span, part: &mut Part) {
        if self.home().is_none() || self.sources().path(span.file).extension().is_some_and(|own| own == "rules") {
            part.quote(self.sources(), span);
        }
    }

    /// The results of a check, with no views.
    pub fn results(&self, outcome: &Outcome) -> Part {
        let (sources, mut part) = (self.sources(), self.blank_part());
        part.remarks.extend(outcome.assumptions.iter().map(|assumption| format!("assumed: {assumption}")));
        part.remarks.extend(outcome.account.iter().map(|line| format!("left out: {line}")));
        part.entries.extend(outcome.answers.iter().map(|answer| Entry::of_answer(sources, answer)));
        part.entries.extend(outcome.findings.iter().map(|finding| Entry {
            meaning: Kind::named(finding.kind).map(|kind| kind.meaning.clone()),
            ..Entry::of_finding(sources, finding)
        }));
        if let Some(summary) =
            outcome.summary.as_ref().filter(|_| !outcome.findings.iter().any(crate::Finding::is_raised))
        {
            part.entries.push(Entry::new(Grade::Passed, "passed", "defects", format!("{summary}: no defect found")));
        }
        part
    }

    /// The same with the views for a page. `search` is the one that gave the outcome.
    pub fn illustrated(&self, outcome: &Outcome, search: &Search) -> Part {
        with_deep_stack(|| {
            let mut draft = Draft::new(self, self.results(outcome), search);
            draft.illustrate(outcome);
            draft.add_transients(&outcome.answers, &search.numbers.distributions);
            draft.part
        })
    }

    /// A simulation's run, for a page.
    pub fn illustrated_run(&self, trace: &Trace, status: Status, search: &Search) -> Part {
        with_deep_stack(|| {
            let mut draft = Draft::new(self, self.blank_part(), search);
            let grade = match status {
                Status::Fine => Grade::Computed,
                Status::Undecided => Grade::Undecided,
                Status::Violated | Status::BadInput => Grade::Failed,
            };
            let steps = text::counted(trace.steps.len(), "step");
            // A simulation ends with every value, so none stands out.
            let run = draft.run(&Trace { values: Vec::new(), ..trace.clone() });
            let mut entry = Entry::new(grade, &steps, "simulation", &trace.conclusion).with([run]);
            if self.chart().is_some()
                && trace.actors().collect::<rustc_hash::FxHashSet<_>>().len() <= MOST_PLOTTED_STATES
            {
                let picture = draft.part.add_picture(kripke_drawing::timeline(&trace.actors().collect::<Vec<_>>()));
                entry.views.insert(
                    0,
                    View::Figure(Figure { title: "State over time".to_owned(), picture, ..Figure::default() }),
                );
            }
            draft.part.entries.push(entry);
            draft.part
        })
    }

    /// One of this model's traces as a value change dump, in which a step takes a second and a home keeps its time.
    pub fn vcd(&self, trace: &Trace, search: &Search) -> Result<String, Error> {
        if self.home().is_some() {
            return Ok(homes::dump(&trace.timeline));
        }
        let mut recording = with_deep_stack(|| match self.state_machine() {
            Some(machine) => machine
                .behaviour(&diagrams::afresh(search).budget())
                .map(|behaviour| diagrams::recording(&behaviour, trace)),
            None => Ok(Recording::of(self.model(), trace)),
        })
        .map_err(crate::machines::stopped)?;
        if let Some(start) = trace.loop_start {
            recording.set(0, "(loop)", "false");
            recording.set(start, "(loop)", "true");
        }
        Ok(vcd::write(&recording, "1 s", trace.steps.len() + 1))
    }
}

impl Error {
    /// As the one result for the model with this name.
    pub fn part(&self, name: &str) -> Part {
        let mut part = Part::named(name);
        part.entries.push(Entry::of_error(&self.sources, &self.diagnostic, self.is_at_limit));
        part
    }
}
