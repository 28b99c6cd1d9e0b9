//! `kripke tests`, and the options that say which suite is wanted.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use kripke::suites::{self, Costs, Cover, Method, Request, Suite, SuiteForm};
use kripke::{Diagnostic, Error, Input, Search, System};

use super::arguments::{Format, Limits, Model};
use super::progress::watching;
use super::report::Report;
use super::{Status, output, simulate};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Goal {
    States,
    Transitions,
    /// Each transition after each that can come just before it
    Pairs,
    /// One test for each path
    Paths,
    /// Catch every wrong device with up to `--extra-states` more states
    Complete,
}

#[derive(Clone, Copy, ValueEnum)]
enum Way {
    Smallest,
    Wp,
}

#[derive(Args)]
#[command(next_help_heading = "Suite")]
pub struct Wanted {
    /// What the tests must cover
    #[arg(long, value_enum, default_value = "transitions")]
    cover: Goal,
    /// For `complete`: how many more states than the model a device may have [default: 1]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u8).range(..=32))]
    extra_states: Option<u8>,
    /// For `complete`: `wp` is larger, and catches more beyond that bound [default: smallest]
    #[arg(long, value_enum)]
    method: Option<Way>,
    /// For `paths`: how often a path may come back to a state and still go on [default: 0]
    #[arg(long, value_name = "N")]
    loops: Option<u16>,
    /// Also give each state the inputs that it must refuse
    #[arg(long)]
    negative: bool,
    /// The device shows its state after each step
    #[arg(long)]
    sees_states: bool,
    /// What a reset costs, in steps
    #[arg(long, value_name = "N", default_value_t = 1)]
    reset_cost: u16,
    /// What a step by hand costs, in steps
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    manual_cost: u16,
    /// Take the tests from a suite that was saved as JSON
    #[arg(long, value_name = "FILE", conflicts_with_all = ["cover", "negative", "trace"])]
    suite: Option<PathBuf>,
    /// Make one test of a saved counterexample or simulation
    #[arg(long, value_name = "FILE", conflicts_with_all = ["cover", "negative"])]
    trace: Option<PathBuf>,
}

impl Wanted {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.suite.iter().chain(&self.trace).map(PathBuf::as_path)
    }

    fn request(&self) -> Result<Request, Error> {
        let stray = [
            (self.extra_states.is_some(), "--extra-states", Goal::Complete, "complete"),
            (self.method.is_some(), "--method", Goal::Complete, "complete"),
            (self.loops.is_some(), "--loops", Goal::Paths, "paths"),
        ];
        if let Some((_, option, _, name)) =
            stray.into_iter().find(|&(is_given, _, goal, _)| is_given && goal != self.cover)
        {
            return Err(Diagnostic::general(format!("`{option}` applies only to `--cover {name}`")).into());
        }
        let method = if matches!(self.method, Some(Way::Wp)) { Method::Wp } else { Method::Smallest };
        let cover = match self.cover {
            Goal::States => Cover::States,
            Goal::Transitions => Cover::Transitions,
            Goal::Pairs => Cover::Pairs,
            Goal::Paths => Cover::Paths { loops: self.loops.unwrap_or(0).into() },
            Goal::Complete => Cover::Complete { extra_states: self.extra_states.unwrap_or(1).into(), method },
        };
        let costs = Costs { step: 1, manual: self.manual_cost.into(), reset: self.reset_cost.into() };
        Ok(Request { cover, costs, has_refusals: self.negative, sees_states: self.sees_states })
    }

    /// Reads the model, and makes or reads the suite.
    pub fn suite(&self, model: &Model, limits: &Limits) -> Result<(System, Suite), Error> {
        let (request, saved) = (self.request()?, self.trace.as_deref().map(kripke::read_trace).transpose()?);
        let input: Input = simulate::as_saved(limits.bound(model.input()), saved.as_ref());
        let (mut system, search): (_, Search) = (System::load(&model.path, &input)?, limits.search());
        let suite = watching(&search.progress, || match (&self.suite, saved) {
            (Some(path), _) => system.saved_suite(path, &search),
            (_, Some(saved)) => {
                let trace = system.simulation_within(0, &search)?.replay(&saved.trace)?;
                system.test_of(&trace, &search)
            }
            _ => system.tests(request, &search),
        })?;
        Ok((system, suite))
    }
}

#[derive(Args)]
pub struct Tests {
    /// Write the suite to this file: .md, .xlsx or .csv for a checklist, .json, .feature, .py or .txt
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The form of the suite, whatever the extension
    #[arg(long, value_enum, value_name = "FORM")]
    to: Option<SuiteForm>,
    /// Read a filled-in checklist, and say what it has covered
    #[arg(long, value_name = "FILE", conflicts_with_all = ["output", "to", "cover", "suite", "trace"])]
    results: Option<PathBuf>,
    #[command(flatten)]
    page: Report,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    model: Model,
}

impl Tests {
    fn form(&self, format: Format) -> Result<SuiteForm, Diagnostic> {
        match (&self.output, self.to, format) {
            (Some(path), ..) if path.is_file() && suites::has_results(path) => {
                Err(Diagnostic::general(format!("`{}` is a checklist with results in it", path.display()))
                    .hint("write the new one under another name"))
            }
            (Some(path), to, _) => to.or(SuiteForm::of(path)).ok_or_else(|| {
                Diagnostic::general(format!("the extension of `{}` names no form of suite", path.display()))
                    .hint("name one with `--to`")
            }),
            (None, None | Some(SuiteForm::Json), Format::Json) => Ok(SuiteForm::Json),
            (None, Some(SuiteForm::Xlsx), _) | (None, Some(_), Format::Json) => {
                Err(Diagnostic::general("that form needs a file").hint("name one with `-o`"))
            }
            (None, to, Format::Text) => Ok(to.unwrap_or(SuiteForm::Text)),
        }
    }
}

pub fn tests(options: &Tests, format: Format) -> Result<Status, Error> {
    if let Some(checklist) = &options.results {
        let (mut system, search) =
            (System::load(&options.model.path, &options.limits.bound(options.model.input()))?, options.limits.search());
        let (specification, marks) = watching(&search.progress, || system.marks(checklist, &search))?;
        options.page.save(system.sources(), || system.illustrated_marks(&specification, &marks, &search))?;
        let coverage = specification.coverage(&marks);
        match format {
            Format::Text => drop(output::print(&suites::coverage_text(&coverage))?),
            Format::Json => output::print_json(&suites::coverage_json(&coverage))?,
        }
        return Ok(match (coverage.total.failed, coverage.total.untested) {
            (0, 0) => Status::Fine,
            (0, _) => Status::Undecided,
            _ => Status::Violated,
        });
    }
    let form = options.form(format)?;
    options.output.iter().try_for_each(|path| output::spare(options.wanted.files(), path))?;
    let (system, suite) = options.wanted.suite(&options.model, &options.limits)?;
    options.page.save(system.sources(), || system.illustrated_suite(&suite, &options.limits.search_afresh()))?;
    let Some(path) = &options.output else {
        if form == SuiteForm::Text && std::io::IsTerminal::is_terminal(&std::io::stdout()) {
            let mut text = Vec::new();
            system.write_suite(&suite, form, &mut text)?;
            return output::print(&String::from_utf8_lossy(&text)).map(|_| Status::Fine);
        }
        let colours = if form == SuiteForm::Text {
            anstream::AutoStream::choice(&std::io::stdout())
        } else {
            anstream::ColorChoice::Always
        };
        let out: Box<dyn std::io::Write> = Box::new(std::io::BufWriter::with_capacity(1 << 16, std::io::stdout()));
        system.write_suite(&suite, form, &mut anstream::AutoStream::new(out, colours))?;
        if !matches!(form, SuiteForm::Text | SuiteForm::Json) {
            output::tell(&suites::summary(&suite, system.sources()));
        }
        return Ok(Status::Fine);
    };
    let mut bytes = Vec::new();
    system.write_suite(&suite, form, &mut bytes)?;
    output::save(
        system.sources(),
        path,
        &if form == SuiteForm::Text { anstream::adapter::strip_bytes(&bytes).into_vec() } else { bytes },
    )?;
    match format {
        Format::Text => drop(output::print(&suites::summary(&suite, system.sources()))?),
        Format::Json => output::print_json(
            &serde_json::json!({ "file": path, "size": suite.size(), "guarantee": suite.guarantee }),
        )?,
    }
    Ok(Status::Fine)
}
