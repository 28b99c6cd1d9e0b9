//! `kripke run` and `kripke emulate`.

use std::io::{BufRead, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use kripke::devices::{self, Adapter, Advance, Journal, Lost, Person, Plan, Results, Runner, Verdict};
use kripke::text::{self, BAD, STRONG, WARNING, counted, inert};
use kripke::{Diagnostic, Document, Error, System};

use super::arguments::{Form, Format, Limits, Model};
use super::progress::interruptible;
use super::report::Report;
use super::suites::Wanted;
use super::{Status, output};

#[derive(Args)]
pub struct Run {
    /// The TOML file that says how to reach the device [default: a person does and judges every step]
    #[arg(long, value_name = "FILE")]
    adapter: Option<PathBuf>,
    /// Show what would be sent, and send nothing
    #[arg(long, conflicts_with = "report")]
    dry_run: bool,
    /// Consent to the steps that are marked destructive
    #[arg(long)]
    allow_destructive: bool,
    /// Keep the results here as they come [default: beside the adapter, or else the model, as `.journal`]
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// Go on with the journal's run
    #[arg(long, conflicts_with = "restart")]
    resume: bool,
    /// Drop the journal's unfinished run
    #[arg(long)]
    restart: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    page: Report,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    model: Model,
    /// More arguments for the adapter's process
    #[arg(last = true)]
    arguments: Vec<String>,
}

#[derive(Args)]
pub struct Emulate {
    /// A free precondition that is true; the others are false
    #[arg(long, value_name = "CONDITION")]
    given: Vec<String>,
    /// Makes the model's choices repeatable
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    model: Model,
}

pub fn emulate(options: &Emulate) -> Result<Status, Error> {
    let (mut system, search) = (System::load(&options.model.path, &options.model.input())?, options.limits.search());
    let graph = system.specification(&search)?.graph;
    let conditions = || {
        graph
            .inputs
            .iter()
            .flat_map(|input| input.precondition.split(" && "))
            .map(|part| part.trim_matches(['!', '(', ')']))
    };
    if let Some(unknown) =
        options.given.iter().find(|&given| !conditions().any(|known| known == given.trim_matches(['!', '(', ')'])))
    {
        return Err(Diagnostic::general(format!("no transition has the precondition `{unknown}`"))
            .suggest(unknown, conditions(), "it is written as in the model")
            .into());
    } else if graph.starts.is_empty() {
        return Err(Diagnostic::general("the model has no initial state").into());
    }
    let seed = options.seed.unwrap_or_else(|| fastrand::u64(..));
    output::finish(devices::emulate(&graph, &options.given, seed, std::io::stdin().lock(), std::io::stdout().lock()))
        .map(|_| Status::Fine)
}

/// Asks on standard error, since standard output is for the results.
struct Terminal<'a>(&'a ProgressBar);

impl Terminal<'_> {
    fn ask(&self, question: &str) -> Result<String, Lost> {
        self.0.suspend(|| {
            output::tell(&format!("{question} "));
            let answer = std::io::stdin().lock().lines().next().transpose()?.map(|line| line.trim().to_owned());
            answer.filter(|answer| answer != "q").ok_or_else(|| Lost("nobody was there to do a manual step".to_owned()))
        })
    }
}

impl Person for Terminal<'_> {
    fn perform(&mut self, instruction: &str) -> Result<(), Lost> {
        self.ask(&format!("{STRONG}{}{STRONG:#}, then press Enter (q stops):", inert(instruction))).map(drop)
    }

    fn observe(&mut self, expected: &[String]) -> Result<Result<usize, String>, Lost> {
        let question = match expected {
            [only] => format!("Do you see {}? (y, n)", inert(only)),
            _ => {
                expected
                    .iter()
                    .zip(1..)
                    .map(|(one, number)| format!("  {number}) {}\n", inert(one)))
                    .collect::<String>()
                    + "Which do you see? (its number, or n)"
            }
        };
        loop {
            match &*self.ask(&question)?.to_lowercase() {
                "y" | "yes" if expected.len() == 1 => return Ok(Ok(0)),
                "n" | "no" => return self.ask("What do you see?").map(|seen| Err(format!("`{seen}`"))),
                other
                    if let Ok(number) = other.parse::<usize>()
                        && (1..=expected.len()).contains(&number) =>
                {
                    return Ok(Ok(number - 1));
                }
                _ => {}
            }
        }
    }
}

pub fn run(options: &Run, form: Form) -> Result<Status, Error> {
    let mut adapter = options.adapter.as_deref().map(Adapter::read).transpose()?.unwrap_or_default();
    adapter.extend_command(std::env::current_exe().ok().as_deref(), &options.arguments)?;
    let (system, suite) = options.wanted.suite(&options.model, &options.limits)?;
    let plan = Plan::new(&adapter, &suite)?;
    if options.dry_run {
        let lines = plan.rehearsal(options.allow_destructive)?;
        return match form.plain()? {
            Format::Text => output::print(&lines.iter().map(|line| inert(line) + "\n").collect::<String>()).map(drop),
            Format::Json => output::print_json(&serde_json::json!({ "lines": lines })),
        }
        .map(|()| Status::Fine);
    }
    let journal_path = options
        .journal
        .clone()
        .unwrap_or_else(|| options.adapter.as_ref().unwrap_or(&options.model.path).with_extension("journal"));
    let mut journal = Journal::open(&journal_path, &suite, options.resume, options.restart)?;
    let inputs = options.wanted.files().chain(options.adapter.as_deref()).chain([&*journal_path]);
    options.junit.as_deref().map_or(Ok(()), |path| output::spare(inputs, path))?;
    if options.resume && journal.has_ended(&suite) {
        output::tell("that run has ended, so nothing is sent and these are its results; `--restart` begins again\n");
    }
    let bar = if std::io::stderr().is_terminal() { ProgressBar::no_length() } else { ProgressBar::hidden() };
    bar.set_style(
        ProgressStyle::with_template("{bar:30} step {pos} of {len}, about {eta} left").expect("the template is right"),
    );
    let watcher = |Advance { done, all }| {
        let is_first = bar.length().is_none();
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        is_first.then(|| bar.reset_eta());
    };
    let (place, search) = (|span| text::place(system.sources(), span), options.limits.search());
    let runner = Runner {
        plan: &plan,
        may_destroy: options.allow_destructive,
        budget: search.budget(),
        place: &place,
        watcher: &watcher,
    };
    let results = interruptible(&search.progress, || runner.run(&mut journal, &mut Terminal(&bar)));
    bar.finish_and_clear();
    let (results, sources) = (results?, system.sources());
    let document = || Document::from(system.run_results(&suite, &results));
    let saving = options.junit.iter().try_for_each(|path| output::save(sources, path, document().junit().as_bytes()));
    let saving =
        saving.and_then(|()| options.page.save(sources, || system.illustrated_results(&suite, &results, &search)));
    if form == Form::Text || saving.is_ok() {
        form.print(|| told(&results), || &results, document)?;
    }
    saving.map(|()| match results.count(Verdict::Failed) + results.count(Verdict::Flaky) {
        0 if results.count(Verdict::Passed) == results.tests.len() => Status::Fine,
        0 => Status::Undecided,
        _ => Status::Violated,
    })
}

/// Each failure once, then the other tests that have something to say, then the count.
fn told(results: &Results) -> String {
    let (mut out, mut shown) = (String::new(), Vec::new());
    for result in &results.tests {
        let (name, number) = (result.verdict.name(), result.test);
        match (&result.failure, &result.reason) {
            (Some(failure), None) if !shown.contains(&failure) => {
                let others = results.tests.iter().filter(|other| other.failure == result.failure).count() - 1;
                let (others, place) = (
                    if others == 0 { String::new() } else { format!(" and {others} more") },
                    failure.place.iter().map(|place| format!(" ({place})")).collect::<String>(),
                );
                out += &format!("{BAD}{name:9}{BAD:#}  test {number}{others}: {}{place}\n", inert(&failure.transition));
                out.extend(
                    failure.steps.iter().zip(1..).map(|(step, position)| format!("{position:5}  {}\n", inert(step))),
                );
                out += &format!(
                    "  {BAD}=>{BAD:#} expected {}, but got {}\n\n",
                    inert(&failure.expected),
                    inert(&failure.observed)
                );
                shown.push(failure);
            }
            (_, Some(reason)) => out += &format!("{WARNING}{name:9}{WARNING:#}  test {number}: {}\n", inert(reason)),
            _ => {}
        }
    }
    let counts = Verdict::ALL
        .into_iter()
        .filter(|&verdict| results.count(verdict) > 0)
        .map(|verdict| format!("{} {}", results.count(verdict), verdict.name()));
    let [passed, steps] =
        results.tests.iter().fold([0; 2], |[passed, steps], result| [passed + result.passed, steps + result.steps]);
    out += &format!(
        "{STRONG}{}: {}{STRONG:#}; {passed} of {} passed.",
        counted(results.tests.len(), "test"),
        counts.collect::<Vec<_>>().join(", "),
        counted(steps, "step")
    );
    out + &match () {
        _ if results.count(Verdict::ConnectionLost) + results.count(Verdict::Unfinished) > 0 => {
            " `--resume` goes on from here.\n".to_owned()
        }
        _ if results.count(Verdict::Withheld) > 0 => " `--resume --allow-destructive` does the rest.\n".to_owned(),
        _ if results.count(Verdict::Passed) == results.tests.len() => format!("\n{}\n", inert(&results.guarantee)),
        _ => "\n".to_owned(),
    }
}
