//! The command line.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, Parser, Subcommand, ValueEnum};
use kripke::{Engine, Horizon, Input, Language, Number, Numbers, Search};

use super::report::Report;
use super::{help, machines};

/// Finds the bugs in how devices and protocols behave.
///
/// Exit codes: 0 everything holds; 1 something is violated, or there is a warning; 2 bad input; 3 nothing is violated, but something is
/// undecided.
#[derive(Parser)]
#[command(name = "kripke", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// How results are written to standard output
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Form,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Form {
    #[default]
    Text,
    Json,
    /// For `check`, `compare` and `run`
    Junit,
    /// For `check`, `compare` and `run`
    Sarif,
}

/// The forms that every command has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Prove or refute every property of a model
    Check(Check),
    /// Count a model's states, with no reduction
    Stats(Stats),
    /// Run a model at random, step by step, or along a saved trace
    Simulate(Simulate),
    /// Draw a state machine with its defects, or the states of a small model, as SVG
    Draw(machines::Draw),
    /// Write a state machine in another notation
    Convert(machines::Convert),
    /// Join the states of a machine that behave alike
    Simplify(machines::Convert),
    /// Map a design's states onto a requirement's, or find the shortest run that tells them apart
    Compare(machines::Compare),
    /// Turn the faults of a home into small, verified changes of its files
    Repair(super::repair::Repair),
    /// Make the smallest suite of tests that covers a model
    Tests(super::suites::Tests),
    /// Run such a suite on a device
    Run(super::devices::Run),
    /// Let a model play a device that speaks lines on standard input and output
    Emulate(super::devices::Emulate),
    /// Write a tutorial and its files into the current folder
    Example(super::example::Example),
    /// Print a page of the manual
    Manual(help::Manual),
    /// Describe a kind of finding, with an example and its usual repair
    Explain(help::Explain),
    /// Print a script that completes kripke's arguments in a shell
    Completions(help::Completions),
    /// Write the man pages
    Man(help::Man),
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct Model {
    /// The model's file
    pub path: PathBuf,
    /// Further tables or diagrams of the same machine; for `check`, also other models
    pub more: Vec<PathBuf>,
    /// Define a macro for Promela's preprocessor
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// Set a PRISM constant; for `check`, `FIRST:STEP:LAST` tries a range of values
    #[arg(long = "const", value_name = "NAME=VALUE")]
    pub constants: Vec<String>,
    /// The model's language
    #[arg(long, value_enum, default_value_t)]
    pub language: Language,
    /// Let the model include this file, or the files in this folder, though outside its own
    #[arg(long = "allow-path", value_name = "PATH")]
    pub allowed_paths: Vec<PathBuf>,
    #[command(flatten)]
    pub machine: machines::Machine,
}

impl Model {
    pub fn input(&self) -> Input {
        Input {
            language: self.language,
            defines: self.defines.clone(),
            constants: self.constants.clone(),
            more_files: self.more.clone(),
            reading: self.machine.reading(),
            uniform: self.machine.uniform,
            allowed_paths: self.allowed_paths.clone(),
            ..Input::default()
        }
    }
}

#[derive(Args, Clone)]
pub struct Limits {
    /// The engine that does the work; no verdict depends on it
    #[arg(long, value_enum, default_value_t)]
    engine: Engine,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Stop after this long, in seconds or as `90s`, `5m`, `2h`
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Stop at this much memory, as `500M` or `8G` [default: most of what is available]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    #[arg(skip = Instant::now())]
    began: Instant,
}

fn duration(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string()),
    }
}

fn size(text: &str) -> Result<u64, String> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text).map_err(|error| error.to_string())?;
    Some(bytes)
        .filter(|&bytes| bytes >= 1 << 20)
        .ok_or_else(|| "that is less than 1M; give a unit, as in `500M` or `8G`".to_owned())
}

impl Limits {
    pub fn bound(&self, input: Input) -> Input {
        Input { timeout: self.timeout, memory: self.memory, ..input }
    }

    pub fn restarted(&self) -> Self {
        Self { began: Instant::now(), ..self.clone() }
    }

    /// With what is left of the time.
    pub fn search(&self) -> Search {
        let timeout = self.timeout.map(|timeout| timeout.saturating_sub(self.began.elapsed()));
        Search { timeout, ..self.search_afresh() }
    }

    pub fn search_afresh(&self) -> Search {
        Search {
            threads: self.threads.map(usize::from),
            engine: self.engine,
            timeout: self.timeout,
            memory: self.memory,
            ..Search::default()
        }
    }
}

#[derive(Args)]
pub struct Check {
    /// Also check this formula: LTL or CTL, or a PRISM property
    #[arg(long = "property", value_name = "FORMULA", allow_hyphen_values = true)]
    pub properties: Vec<String>,
    /// Also check the formulas in this file, one to a line
    #[arg(long = "properties", value_name = "FILE")]
    pub property_files: Vec<PathBuf>,
    /// Check only the property with this id or name
    #[arg(long, value_name = "ID")]
    pub only: Vec<String>,
    /// Consider only runs on which every process that stays executable moves
    #[arg(long)]
    pub fair: bool,
    /// Write each counterexample to DIR/ID.trace.json, for `simulate --replay`
    #[arg(long, value_name = "DIR")]
    pub save_traces: Option<PathBuf>,
    /// Write each counterexample to DIR/ID.vcd, for a waveform viewer
    #[arg(long, value_name = "DIR")]
    pub vcd: Option<PathBuf>,
    /// Check each path by itself, even if all are diagrams or tables
    #[arg(long)]
    pub each: bool,
    /// Check again whenever one of the files is saved
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub page: Report,
    /// In a home, also show what takes more than ordinary use, such as a restart or a device worked by hand
    #[arg(long)]
    pub notes: bool,
    /// Fail only on findings that this file does not list
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// List the present findings in this file, and accept them
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    pub write_baseline: Option<PathBuf>,
    /// Show every step of a long counterexample, and every row of a long table
    #[arg(long)]
    pub full_traces: bool,
    /// Search every interleaving; slower, with the same verdicts
    #[arg(long)]
    pub no_reduction: bool,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    pub numbers: Probabilities,
    #[command(flatten)]
    pub model: Model,
}

#[derive(Args)]
#[command(next_help_heading = "Probabilities")]
pub struct Probabilities {
    /// The widest that a number's bounds may be, relative to it
    #[arg(long, value_name = "SHARE", default_value = "1e-6", value_parser = precision)]
    precision: f64,
    /// Give fractions, wherever the answer is one
    #[arg(long)]
    exact: bool,
    /// Show each state's probability: `steady` for the long run, or at a time
    #[arg(long = "distribution", value_name = "WHEN", value_parser = horizon)]
    distributions: Vec<Horizon>,
    /// Show the choices that achieve each least or greatest value
    #[arg(long)]
    strategy: bool,
    /// Write the answers for a range of constants as CSV
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Draw the answers for a range of constants as SVG
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
}

fn precision(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (1e-15..=0.1).contains(share)).ok_or("give a number from 1e-15 to 0.1")
}

fn horizon(text: &str) -> Result<Horizon, &'static str> {
    let time = Number::from_decimal(text).filter(|time| (0.0..f64::INFINITY).contains(&time.to_f64()));
    time.map(Horizon::After).or((text == "steady").then_some(Horizon::LongRun)).ok_or("give `steady`, or a time")
}

impl Probabilities {
    pub fn wanted(&self) -> Numbers {
        Numbers {
            precision: self.precision,
            is_exact: self.exact,
            wants_strategies: self.strategy,
            distributions: self.distributions.clone(),
        }
    }
}

#[derive(Args)]
pub struct Stats {
    /// List what each state of a diagram or table can reach
    #[arg(long)]
    pub reach: bool,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    pub model: Model,
}

#[derive(Args)]
pub struct Simulate {
    /// Makes the random choices repeatable [default: a new one, which is shown]
    #[arg(long)]
    pub seed: Option<u64>,
    /// Take at most this many random steps [default: 200; none after --replay; 10000 in each run of an estimate]
    #[arg(long, value_name = "N")]
    pub steps: Option<usize>,
    /// Choose each step yourself, with undo
    #[arg(short, long, conflicts_with = "steps")]
    pub interactive: bool,
    /// Start at a nearest state in which this condition is true
    #[arg(long, value_name = "CONDITION", conflicts_with = "replay")]
    pub from: Option<String>,
    /// Follow a saved trace first
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
    /// Estimate this probability or reward from many runs
    #[arg(long = "property", value_name = "FORMULA", conflicts_with_all = ["interactive", "from", "replay", "save", "report"])]
    pub properties: Vec<String>,
    /// How many runs an estimate takes
    #[arg(long, value_name = "N", default_value_t = 100_000, requires = "properties", value_parser = clap::value_parser!(u64).range(1..))]
    pub runs: u64,
    /// Plot the states of a diagram or table over the run, as SVG
    #[arg(long, value_name = "FILE", conflicts_with = "properties")]
    pub plot: Option<PathBuf>,
    /// Save the run as a trace
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Write the run for a waveform viewer
    #[arg(long, value_name = "FILE", conflicts_with = "properties")]
    pub vcd: Option<PathBuf>,
    #[command(flatten)]
    pub page: Report,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    pub model: Model,
}
