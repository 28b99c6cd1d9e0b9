//! Times `kripke check` beside a peer, from the file to the last answer, in one run on one machine.

mod commands;
mod homes;
mod machines;
mod prism;
mod promela;
mod repair;
mod scaling;
mod smv;
mod suites;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use kripke_testing::child::Cost;
use kripke_testing::kripke::Kripke;
use kripke_testing::nusmv::NuSmv;
use kripke_testing::{Verdicts, differences};

const LIMIT: Duration = Duration::from_secs(300);
const RUNS: usize = 3;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Suite {
    /// Beside SPIN; needs `spin` and `gcc`
    #[default]
    Promela,
    /// Beside NuSMV
    Smv,
    /// Beside Storm; needs a Python with `stormpy`
    Prism,
    /// Large state machines, in DOT and CSV, by themselves
    Machines,
    /// Test suites for Mealy machines, by themselves
    Suites,
    /// Large Home Assistant configurations, by themselves
    Homes,
    /// Repairs of known situations, of random rules, and of the homes that are given
    Repair,
    /// Every command on every language, at two sizes
    Commands,
    /// One thread beside all, and a search that must be compressed
    Scaling,
}

/// Times kripke beside a peer and prints a Markdown table.
#[derive(Parser)]
struct Options {
    #[arg(value_enum, default_value_t)]
    suite: Suite,
    /// The kripke binary
    #[arg(long, value_name = "PATH", default_value = "target/release/kripke")]
    kripke: PathBuf,
    /// The NuSMV binary
    #[arg(long, value_name = "PATH", default_value = "NuSMV")]
    nusmv: PathBuf,
    /// The Python that has stormpy
    #[arg(long, value_name = "PATH", default_value = "python3")]
    python: PathBuf,
    /// A Mealy machine in FSMlib's format, in place of a random one of 3,410 states
    #[arg(long, value_name = "FILE")]
    fsm: Option<PathBuf>,
    /// For `suites`: a machine in place of the random ones, in FSMlib's format or any that kripke reads; repeatable
    #[arg(long = "machine", value_name = "FILE")]
    machines: Vec<PathBuf>,
    /// For `repair`: a Home Assistant folder; repeatable
    #[arg(long = "home", value_name = "FOLDER")]
    homes: Vec<PathBuf>,
    /// The seconds that one run of kripke may take
    #[arg(long, value_name = "SECONDS", default_value_t = LIMIT.as_secs())]
    limit: u64,
    /// Run only the cases whose name contains this
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
}

/// It is an error if kripke's answers are not the peer's.
fn median_cost(kripke: &Kripke, file: &Path, options: &[&str], (peer, expected): (&str, &Verdicts)) -> Result<Cost> {
    median(|| {
        let (verdicts, cost) = kripke.check(file, options).context("kripke")?;
        let differences = differences(peer, expected, &verdicts);
        ensure!(differences.is_empty(), differences.join("; "));
        Ok(cost)
    })
}

fn median(run: impl Fn() -> Result<Cost>) -> Result<Cost> {
    let mut costs = (0..RUNS).map(|_| run()).collect::<Result<Vec<_>>>()?;
    costs.sort_by_key(|cost| cost.time);
    Ok(costs[RUNS / 2])
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn main() -> Result<()> {
    let Options { suite, kripke: binary, nusmv, python, fsm, machines, homes, limit, only } = Options::parse();
    ensure!(binary.is_file(), "no binary at {}: run `cargo build --release`", binary.display());
    let kripke = Kripke { binary, limit: Duration::from_secs(limit) };
    match suite {
        Suite::Commands => commands::run(&kripke, &only),
        Suite::Scaling => scaling::run(&kripke, &only),
        Suite::Homes => homes::run(&kripke, &only),
        Suite::Machines => machines::run(&kripke, fsm.as_deref(), &only),
        Suite::Prism => prism::run(&kripke, &python, &only),
        Suite::Promela => promela::run(&kripke, &only),
        Suite::Suites => suites::run(&kripke, &machines, &only),
        Suite::Repair => repair::run(&kripke, &homes, &only),
        Suite::Smv => smv::run(&kripke, &NuSmv { binary: nusmv, limit: LIMIT }, &only),
    }
}

#[test]
fn a_gain_and_an_equal_loss_cancel() {
    assert!((geometric_mean(&[4.0, 0.25, 8.0]) - 2.0).abs() < 1e-9);
}
