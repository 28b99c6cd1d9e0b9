//! Compares kripke with NuSMV on random SMV models.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use kripke_testing::kripke::Kripke;
use kripke_testing::nusmv::NuSmv;
use kripke_testing::{Failure, Verdict, differences, seed_range, smv};

const LIMIT: Duration = Duration::from_secs(30);

/// Compares kripke's errors, state counts and verdicts with NuSMV's.
#[derive(Parser)]
struct Options {
    /// The kripke binary
    #[arg(long, value_name = "PATH", default_value = "target/release/kripke")]
    kripke: PathBuf,
    /// The NuSMV binary
    #[arg(long, value_name = "PATH", default_value = "NuSMV")]
    nusmv: PathBuf,
    /// Random models to compare on, from A up to but not including B
    #[arg(long, value_name = "A..B", value_parser = seed_range, required_unless_present = "print")]
    seeds: Option<Range<u64>>,
    /// Print the model of this seed
    #[arg(long, value_name = "SEED")]
    print: Option<u64>,
}

/// `None` if both refuse the model.
fn disagreements(nusmv: &NuSmv, kripke: &Kripke, file: &Path) -> Option<Vec<String>> {
    Some(match (nusmv.answers(file), kripke.check(file, &[])) {
        (Err(Failure::Refused(_)), Err(Failure::Refused(_))) => return None,
        (Err(failure), _) => vec![format!("NuSMV {failure}")],
        (_, Err(failure)) => vec![format!("kripke {failure}")],
        (Ok(mut answers), Ok((verdicts, _))) => {
            let maxima = answers
                .verdicts
                .values_mut()
                .filter(|verdict| answers.lacks_fair_states && **verdict == Verdict::Steps(0));
            maxima.for_each(|verdict| *verdict = Verdict::Undefined);
            let states = kripke.states(file).map(|states| states as f64);
            let count =
                (states != Ok(answers.states)).then(|| format!("states: NuSMV {}, kripke {states:?}", answers.states));
            differences("NuSMV", &answers.verdicts, &verdicts).into_iter().chain(count).collect()
        }
    })
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let Some(seed) = options.print {
        print!("{}", smv::random_model(seed));
        return Ok(ExitCode::SUCCESS);
    }
    let (nusmv, kripke) =
        (NuSmv { binary: options.nusmv, limit: LIMIT }, Kripke { binary: options.kripke, limit: LIMIT });
    let (folder, mut refused, mut agreed, mut disagreed) = (tempfile::tempdir()?, 0, 0, 0);
    let file = folder.path().join("random.smv");
    for seed in options.seeds.unwrap_or_default() {
        std::fs::write(&file, smv::random_model(seed))?;
        match disagreements(&nusmv, &kripke, &file) {
            None => refused += 1,
            Some(found) if found.is_empty() => agreed += 1,
            Some(found) => {
                println!("seed {seed}: {}", found.join("; "));
                disagreed += 1;
            }
        }
    }
    println!("both refused {refused}, agreed on {agreed}, and disagreed on {disagreed}");
    Ok(if disagreed == 0 && agreed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
