//! Test suites: made from a model, written for people and programs, and read back.

mod checklist;
mod code;
mod saved;
mod text;

use std::path::Path;

use kripke_machines::Target;
use kripke_model::threads::with_deep_stack;
use kripke_source::Diagnostic;
use kripke_suites::Refusal;
pub use kripke_suites::{
    Costs, Cover, Coverage, Detail, Mark, Method, Request, Specification, Suite, Tally, Test, Untestable,
};

use crate::{Error, Search, System, Trace};
pub use checklist::has_results;
pub(crate) use checklist::{NAMING, naming};
pub(crate) use text::tally_text;
pub use text::{coverage_json, coverage_text, summary};

/// Of a model that is no diagram or table, which the interpreter lists.
const MOST_STATES: usize = 200_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum SuiteForm {
    Text,
    /// What `kripke run --suite` reads
    Json,
    /// A checklist
    #[value(alias = "md")]
    Markdown,
    /// A checklist
    Xlsx,
    /// A checklist
    Csv,
    Gherkin,
    Pytest,
}

impl SuiteForm {
    /// By the extension.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_ascii_lowercase().to_str()? {
            "txt" => Self::Text,
            "json" => Self::Json,
            "md" => Self::Markdown,
            "xlsx" => Self::Xlsx,
            "csv" => Self::Csv,
            "feature" => Self::Gherkin,
            "py" => Self::Pytest,
            _ => return None,
        })
    }
}

impl System {
    /// Every state and step of the model, with what a tester needs to know of them.
    pub fn specification(&mut self, search: &Search) -> Result<Specification, Error> {
        match self.state_machine() {
            Some(machine) => with_deep_stack(|| machine.behaviour(&search.budget()).map(Specification::from))
                .map_err(crate::machines::stopped),
            None => self.state_graph(MOST_STATES, search).map(Specification::from),
        }
    }

    pub fn tests(&mut self, request: Request, search: &Search) -> Result<Suite, Error> {
        let (specification, budget) = (self.specification(search)?, search.budget());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(search.settings().threads).build();
        let pool = pool.map_err(|error| Diagnostic::general(format!("cannot start threads: {error}")))?;
        pool.install(|| kripke_suites::generate(specification, request, &budget)).map_err(|refusal| {
            let problem = Diagnostic::general(refusal.to_string());
            match refusal {
                Refusal::Limit(_) => Error::from(problem).at_limit(),
                Refusal::NoStart => problem.into(),
                _ => problem.hint("ask for less, as with `--cover transitions` or fewer extra states").into(),
            }
        })
    }

    /// The run of a counterexample or a simulation, as one test.
    pub fn test_of(&mut self, trace: &Trace, search: &Search) -> Result<Suite, Error> {
        let (specification, arcs) = match self.state_machine() {
            Some(machine) => {
                let behaviour =
                    with_deep_stack(|| machine.behaviour(&search.budget())).map_err(crate::machines::stopped)?;
                let arcs = behaviour.arcs_of(trace);
                (Specification::from(behaviour), arcs)
            }
            None => self.listed(MOST_STATES, Some(trace), search).map(|(graph, arcs)| (graph.into(), arcs))?,
        };
        let is_first =
            |start: &kripke_model::Arc| arcs.first().is_some_and(|&arc| specification.source(arc) == start.target);
        let start = specification
            .graph
            .starts
            .iter()
            .position(is_first)
            .ok_or(Diagnostic::general("the trace has no step that a test could take"))?;
        let ending = if trace.conclusion.is_empty() {
            String::new()
        } else {
            format!(", at whose end {}", trace.conclusion.trim_start_matches("as saved: "))
        };
        let test = Test { start: start as u32, arcs: arcs.into_iter().map(|arc| arc as u32).collect() };
        Ok(Suite {
            specification,
            tests: vec![test],
            may_be_cut: false,
            guarantee: format!("A device that passes it has made the model's run{ending}."),
        })
    }

    /// A suite that was written as JSON, if the model still has all its steps.
    pub fn saved_suite(&mut self, path: &Path, search: &Search) -> Result<Suite, Error> {
        saved::read(path, self.specification(search)?)
    }

    /// What the marks in a filled-in checklist cover.
    pub fn coverage(&mut self, checklist: &Path, search: &Search) -> Result<Coverage, Error> {
        self.marks(checklist, search).map(|(specification, marks)| specification.coverage(&marks))
    }

    /// The mark of each row of a filled-in checklist, with its arc of the specification.
    pub fn marks(&mut self, checklist: &Path, search: &Search) -> Result<(Specification, Vec<(usize, Mark)>), Error> {
        let specification = self.specification(search)?.with_refusals();
        checklist::marks(checklist, &specification).map(|marks| (specification, marks))
    }

    /// Text has ANSI colours.
    pub fn write_suite(&self, suite: &Suite, form: SuiteForm, out: &mut dyn std::io::Write) -> Result<(), Error> {
        let name = self.sources().paths().next().and_then(Path::file_stem).unwrap_or_default().to_string_lossy();
        let written = match form {
            SuiteForm::Text => text::write(suite, self.sources(), out),
            SuiteForm::Json => saved::write(suite, self.sources(), out),
            SuiteForm::Gherkin => code::gherkin(suite, &name, out),
            SuiteForm::Pytest => code::pytest(suite, out),
            SuiteForm::Markdown => out.write_all(&checklist::write(suite, Target::Markdown)?),
            SuiteForm::Xlsx => out.write_all(&checklist::write(suite, Target::Xlsx)?),
            SuiteForm::Csv => out.write_all(&checklist::write(suite, Target::Table)?),
        };
        match written.and_then(|()| out.flush()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                Err(Diagnostic::general(format!("cannot write the suite: {error}")).into())
            }
            _ => Ok(()),
        }
    }
}

/// Each arc as `describe` gives it, worked out once for the arcs that the suite takes.
fn described<T>(suite: &Suite, describe: impl Fn(usize) -> T) -> impl Fn(u32) -> std::rc::Rc<T> {
    let known = std::cell::RefCell::new(vec![None; suite.specification.graph.arcs.len()]);
    move |arc| known.borrow_mut()[arc as usize].get_or_insert_with(|| std::rc::Rc::new(describe(arc as usize))).clone()
}

/// The state in which a test begins, with what must be so for that.
pub(crate) fn opening(suite: &Suite, test: &Test) -> (String, String) {
    let (graph, start) = (&suite.specification.graph, suite.specification.graph.starts[test.start as usize]);
    (graph.states[start.target as usize].to_string(), graph.inputs[start.input as usize].precondition.clone())
}

fn target(specification: &Specification, arc: usize) -> String {
    specification.graph.states[specification.graph.arcs[arc].target as usize].to_string()
}
