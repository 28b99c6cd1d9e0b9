//! The PRISM models, beside Storm.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kripke_testing::child::{self, Cost};
use kripke_testing::kripke::Kripke;
use serde::Deserialize;
use serde_json::Value;

use crate::{LIMIT, geometric_mean, median};

const LARGE: [(&str, u32); 5] = [("mesh", 4), ("backoff", 10), ("thermostat", 150), ("fleet", 18), ("pipeline", 40)];
const START_UP: [(&str, u32); 1] = [("pipeline", 3)];

/// Each tool is within a millionth.
const TOLERANCE: f64 = 2e-6;

#[derive(Deserialize)]
struct Storm {
    seconds: f64,
    states: u64,
    /// A truth value is 0 or 1.
    values: Vec<f64>,
}

fn own_cost(kripke: &Kripke, model: &Path, options: &[&str], expected: &[f64]) -> Result<Cost> {
    let (report, cost): (Value, _) = kripke.run("check", model, options)?;
    for (result, expected) in (0..).map(|number| &report["results"][number]).zip(expected) {
        let found = result["value"].as_f64().or((result["verdict"] == "holds").then_some(1.0));
        ensure!(
            found.is_some_and(|found| (found - expected).abs() <= TOLERANCE * expected),
            "Storm has {expected} for {result}"
        );
    }
    Ok(cost)
}

pub fn run(kripke: &Kripke, python: &Path, only: &str) -> Result<()> {
    println!("| model | states | Storm, s | kripke, s | speed-up | Storm, MB | kripke, MB |");
    println!("| --- | --: | --: | --: | --: | --: | --: |");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("prism");
    for cases in [&LARGE[..], &START_UP] {
        let mut ratios = Vec::new();
        for &(name, size) in cases.iter().filter(|(name, _)| name.contains(only)) {
            let [model, properties] = ["prism", "props"].map(|extension| folder.join(name).with_extension(extension));
            let constant = format!("N={size}");
            let finished = child::run(
                child::command(python, LIMIT).args([&folder.join("storm.py"), &model, &properties]).arg(&constant),
            )?;
            let storm: Storm =
                serde_json::from_str(finished.stdout.lines().last().unwrap_or_default()).context(finished.stderr)?;
            let options = ["--const", &constant, "--properties", &properties.to_string_lossy()];
            let own = median(|| own_cost(kripke, &model, &options, &storm.values)).context(name)?;
            let ratio = Duration::from_secs_f64(storm.seconds).div_duration_f64(own.time);
            let memory = format!("{} | {}", finished.cost.peak_bytes >> 20, own.peak_bytes >> 20);
            println!(
                "| {name} {constant} | {} | {:.3} | {:.3} | {ratio:.1}x | {memory} |",
                storm.states,
                storm.seconds,
                own.time.as_secs_f64()
            );
            ratios.push(ratio);
        }
        if ratios.len() > 1 {
            println!("| **geometric mean** | | | | **{:.1}x** | | |", geometric_mean(&ratios));
        }
    }
    Ok(())
}
