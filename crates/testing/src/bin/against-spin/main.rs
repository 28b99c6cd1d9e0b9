//! Compares kripke with SPIN on random Promela programs and on given files.

mod cache;
mod compare;
mod tally;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{fmt, fs, thread};

use anyhow::{Context, Result};
use clap::{ArgGroup, Parser};
use kripke_testing::kripke::Kripke;
use kripke_testing::promela::random_program;
use kripke_testing::spin::{self, Answers};
use kripke_testing::{Failure, seed_range};

use crate::tally::Tally;

/// Compares kripke's state counts and verdicts with SPIN's.
#[derive(Parser)]
#[command(group(ArgGroup::new("job").required(true).args(["kripke", "spin_only", "print"])))]
#[command(group(ArgGroup::new("input").required(true).multiple(true).args(["seeds", "files", "print"])))]
struct Options {
    /// Promela files to compare on
    files: Vec<PathBuf>,
    /// The kripke binary
    #[arg(long, value_name = "PATH")]
    kripke: Option<PathBuf>,
    /// Random programs to compare on, from A up to but not including B
    #[arg(long, value_name = "A..B", value_parser = seed_range)]
    seeds: Option<Range<u64>>,
    /// How many models to work on at once
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Keep SPIN's answers in this folder
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// The time limit of each child process
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    limit: u64,
    /// Only ask SPIN, and show how its answers are distributed
    #[arg(long)]
    spin_only: bool,
    /// Print the program of this seed
    #[arg(long, value_name = "SEED")]
    print: Option<u64>,
}

enum Model {
    Seed(u64),
    File(PathBuf),
}

impl fmt::Display for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Seed(seed) => write!(formatter, "seed {seed}"),
            Self::File(path) => write!(formatter, "{}", path.display()),
        }
    }
}

struct Outcome {
    spin: Result<Answers, Failure>,
    disagreements: Vec<String>,
}

fn examine(model: &Model, options: &Options) -> Result<Outcome> {
    let scratch = tempfile::tempdir()?;
    let file = match model {
        Model::File(path) => path.clone(),
        Model::Seed(seed) => {
            let path = scratch.path().join("random.pml");
            fs::write(&path, random_program(*seed))?;
            path
        }
    };
    let limit = Duration::from_secs(options.limit);
    let spin = cache::recall_or(options.cache.as_deref(), &fs::read(&file)?, || spin::answers(&file, limit))?;
    let kripke = options.kripke.clone().map(|binary| Kripke { binary, limit });
    let disagreements = kripke.map(|kripke| compare::disagreements(&kripke, &file, &spin)).unwrap_or_default();
    Ok(Outcome { spin, disagreements })
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let Some(seed) = options.print {
        print!("{}", random_program(seed));
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(binary) = &options.kripke {
        anyhow::ensure!(binary.is_file(), "no binary at {}", binary.display());
    }
    let seeds = options.seeds.clone().unwrap_or_default().map(Model::Seed);
    let models = Mutex::new(options.files.iter().cloned().map(Model::File).chain(seeds));
    let next_model = || models.lock().expect("no worker panics while it holds the queue").next();
    let mut tally = Tally::default();
    thread::scope(|scope| {
        let (sender, outcomes) = mpsc::channel();
        for sender in vec![sender; options.jobs.get()] {
            let (options, next_model) = (&options, &next_model);
            scope.spawn(move || {
                while let Some(model) = next_model()
                    && sender.send((examine(&model, options), model)).is_ok()
                {}
            });
        }
        for (outcome, model) in outcomes {
            let outcome = outcome.with_context(|| model.to_string())?;
            if let Err(failure) = &outcome.spin {
                eprintln!("{model}: SPIN {failure}");
            }
            for disagreement in &outcome.disagreements {
                println!("{model}: {disagreement}");
            }
            tally.add(&model, &outcome);
        }
        anyhow::Ok(())
    })?;
    print!("{tally}");
    if options.kripke.is_some() {
        println!("kripke disagreed on {}", tally.disagreeing);
    }
    Ok(if tally.passes() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
