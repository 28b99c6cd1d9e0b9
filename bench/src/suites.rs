//! The size of test suites, and the time from the file to the written suite.

use std::cell::Cell;
use std::path::PathBuf;

use anyhow::{Context, Result};
use kripke_testing::kripke::Kripke;
use kripke_testing::machines::Mealy;
use serde_json::Value;

use crate::machines::read_fsm;
use crate::median;

/// A larger machine's suite for an extra state is past kripke's limit.
const MOST_STATES_FOR_EXTRA: u64 = 200;

const JOBS: [(&str, &[&str]); 3] = [
    ("transitions", &["--cover", "transitions"]),
    ("complete, no extra state", &["--cover", "complete", "--extra-states", "0"]),
    ("complete, one extra state", &["--cover", "complete", "--extra-states", "1"]),
];

/// With no files, it makes two random machines.
pub fn run(kripke: &Kripke, files: &[PathBuf], only: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let as_dot = |name: &str, machine: Mealy| -> Result<PathBuf> {
        let path = folder.path().join(format!("{name}.dot"));
        std::fs::write(&path, machine.dot())?;
        Ok(path)
    };
    let name = |file: &PathBuf| file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let readable = |file: &PathBuf| match file.extension().is_some_and(|extension| extension == "fsm") {
        true => as_dot(&name(file), read_fsm(file)?),
        false => Ok(file.clone()),
    };
    let files = match files {
        [] => vec![as_dot("small", Mealy::random(1, 57, 12, 9))?, as_dot("large", Mealy::random(1, 3410, 78, 151))?],
        _ => files.iter().map(readable).collect::<Result<_>>()?,
    };
    let output = folder.path().join("suite.txt").display().to_string();
    println!("| machine | states | cover | steps | s | MB |\n| --- | --: | --- | --: | --: | --: |");
    for file in &files {
        let states = kripke.states(file)?;
        let jobs = &JOBS[..if states > MOST_STATES_FOR_EXTRA { 2 } else { 3 }];
        for (cover, options) in jobs.iter().filter(|(cover, _)| cover.contains(only)) {
            let size = Cell::new(0);
            let cost = median(|| {
                let (report, cost): (Value, _) =
                    kripke.run("tests", file, &[options, &["-o", &output][..]].concat())?;
                size.set(report["size"].as_u64().with_context(|| format!("no suite: {report}"))?);
                Ok(cost)
            })?;
            let (seconds, megabytes) = (cost.time.as_secs_f64(), cost.peak_bytes >> 20);
            println!("| {} | {states} | {cover} | {} | {seconds:.2} | {megabytes} |", name(file), size.get());
        }
    }
    Ok(())
}
