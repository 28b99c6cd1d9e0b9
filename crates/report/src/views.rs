//! What a page shows of a result, as plain data. `page/types.d.ts` describes the same for the script.

use std::time::Duration;

use kripke_model::{Moment, Numbering, Recording, Trace};
use kripke_source::{Sources, Span};
use serde::Serialize;

use crate::document::located;
use crate::findings::clock;
use crate::json::{LeftOut, Location};
use crate::lanes::Lanes;
use crate::{Remark, text};

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum View {
    Run(Box<Run>),
    Bars {
        title: String,
        bars: Vec<Bar>,
        left_out: usize,
    },
    /// The first row is the heading.
    Table {
        title: String,
        rows: Vec<Vec<String>>,
        left_out: usize,
    },
    Figure(Figure),
    Checklist(Checklist),
    Timeline {
        title: String,
        moments: Vec<Told>,
        layout: Option<Lanes>,
        conclusion: String,
    },
    /// A unified diff.
    Diff {
        title: String,
        text: String,
    },
    Map {
        entities: Vec<String>,
        rules: Vec<MappedRule>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Told {
    time: String,
    actor: String,
    text: String,
    place: Option<Location>,
}

/// The numbers are those of the map's entities.
#[derive(Clone, Debug, Serialize)]
pub struct MappedRule {
    pub name: String,
    pub place: Location,
    pub has_finding: bool,
    pub triggers: Vec<u32>,
    pub reads: Vec<u32>,
    pub writes: Vec<u32>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Bar {
    pub name: String,
    pub value: f64,
    pub text: String,
    pub remark: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Figure {
    pub title: String,
    pub picture: usize,
    /// The nodes that it is about.
    pub nodes: Vec<usize>,
    /// Edges, each with `covered`, `passed`, `failed` or `untested`.
    pub marks: Vec<(usize, &'static str)>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Checklist {
    pub heading: Vec<&'static str>,
    /// Each once, though many steps may have it.
    pub rows: Vec<Vec<String>>,
    pub tests: Vec<Test>,
    /// How many more steps there are.
    pub left_out: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Test {
    pub title: String,
    /// The numbers of its rows.
    pub steps: Vec<u32>,
    /// In a run: how many of them passed, and whether the next one failed.
    pub passed: usize,
    pub has_failed: bool,
}

#[derive(Clone, Debug, Serialize)]
struct Statement {
    process: String,
    text: String,
    place: Option<Location>,
}

#[derive(Clone, Debug, Serialize)]
struct Step {
    statements: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    output: String,
}

#[derive(Clone, Debug, Serialize)]
struct Signal {
    name: String,
    is_input: bool,
    /// Whether the conclusion names it.
    matters: bool,
    /// For a part of the formula.
    #[serde(skip_serializing_if = "Option::is_none")]
    depth: Option<usize>,
    at: Vec<usize>,
    values: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
struct Message {
    channel: String,
    text: String,
    sent: (usize, String),
    received: Option<(usize, String)>,
}

/// A picture that moves with a run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Scene {
    pub title: String,
    pub picture: usize,
    /// For each position: the nodes that are active, and the edges that led there.
    pub frames: Vec<(Vec<usize>, Vec<usize>)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Run {
    statements: Vec<Statement>,
    steps: Vec<Step>,
    loop_start: Option<usize>,
    left_out: Option<LeftOut>,
    conclusion: String,
    standing: Vec<Remark>,
    signals: Vec<Signal>,
    truths: Vec<Signal>,
    messages: Vec<Message>,
    pub scenes: Vec<Scene>,
}

impl Run {
    /// `sources` gives those of the process with a name, and `quote` hears of each place once.
    pub fn of<'s>(
        sources: impl Fn(&str) -> &'s Sources,
        trace: &Trace,
        recording: Recording,
        mut quote: impl FnMut(&Sources, Span),
    ) -> Self {
        let mut statements = Numbering::default();
        let steps = trace.steps.iter().map(|step| Step {
            statements: step
                .statements
                .iter()
                .map(|one| statements.number((&one.process, &one.text, one.span)))
                .collect(),
            events: step.events.clone(),
            output: step.output.clone(),
        });
        let steps = steps.collect();
        let statement = |(process, text, span): (&String, &String, Span)| {
            quote(sources(process), span);
            Statement { process: process.clone(), text: text.clone(), place: located(sources(process), Some(span)) }
        };
        let standing = trace.standing.iter().filter_map(|one| {
            let next = text::shortened(&one.next.join(" :: "), 200);
            Some(Remark { text: format!("{}: {next}", one.process), place: located(sources(&one.process), one.span)? })
        });
        let named: std::collections::HashSet<&str> = trace.values.iter().map(|one| one.name.as_str()).collect();
        let signal = |kripke_model::Signal { name, is_input, changes }| {
            let (at, values) = changes.into_iter().unzip();
            Signal { matters: named.contains(name.as_str()), name, is_input, depth: None, at, values }
        };
        let truth = |truth: &kripke_model::Truth| {
            let turns = (0..truth.values.len()).filter(|&at| at == 0 || truth.values[at] != truth.values[at - 1]);
            let (at, values) =
                turns.map(|at| (at, truth.values[at].iter().map(bool::to_string).collect::<String>())).unzip();
            Signal { name: truth.text.clone(), is_input: false, matters: true, depth: Some(truth.depth), at, values }
        };
        let message =
            |kripke_model::Message { channel, text, sent, received }| Message { channel, text, sent, received };
        Self {
            steps,
            statements: statements.items.into_iter().map(statement).collect(),
            loop_start: trace.loop_start,
            left_out: trace.left_out.map(|(steps, before)| LeftOut { steps, before }),
            conclusion: trace.conclusion.clone(),
            standing: standing.collect(),
            signals: recording.signals.into_iter().map(signal).collect(),
            truths: trace.truths.iter().map(truth).collect(),
            messages: recording.messages.into_iter().map(message).collect(),
            scenes: Vec::new(),
        }
    }
}

impl View {
    /// `None` if nothing happens.
    pub fn of_timeline(
        sources: &Sources,
        title: &str,
        moments: &[Moment],
        gap: Option<[Duration; 2]>,
        conclusion: &str,
    ) -> Option<Self> {
        let told = |moment: &Moment| Told {
            time: clock(moment.time),
            actor: moment.actor.clone(),
            text: moment.text.clone(),
            place: located(sources, moment.span),
        };
        let (title, layout, conclusion) = (title.to_owned(), Lanes::of(moments, gap), conclusion.to_owned());
        (!moments.is_empty()).then(|| Self::Timeline {
            title,
            moments: moments.iter().map(told).collect(),
            layout,
            conclusion,
        })
    }

    /// Bars if each row has a number.
    pub fn of_table(table: &kripke_model::Table) -> Self {
        let (title, left_out) = (table.title.clone(), table.left_out);
        let name = |row: &kripke_model::Row| match &row.state[..] {
            [only] if only.name == "state" => only.value.clone(),
            state => text::values(state),
        };
        let bar = |row: &kripke_model::Row| {
            let number = row.value.as_ref().filter(|number| (0.0..f64::INFINITY).contains(&number.value))?;
            Some(Bar { name: name(row), value: number.value, text: number.to_string(), remark: row.remark.clone() })
        };
        let cells = |row: &kripke_model::Row| {
            vec![name(row), row.value.iter().map(ToString::to_string).collect(), row.remark.clone()]
        };
        let heading = ["state", "value", "remark"].map(str::to_owned).into();
        match table.rows.iter().map(bar).collect() {
            Some(bars) => Self::Bars { title, bars, left_out },
            None => Self::Table {
                title,
                rows: [heading].into_iter().chain(table.rows.iter().map(cells)).collect(),
                left_out,
            },
        }
    }
}
