//! How many faults get a repair, and how soon.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kripke_testing::child::Cost;
use kripke_testing::kripke::Kripke;
use kripke_testing::rules;
use serde_json::Value;

use crate::median;

const PADDED_RULES: usize = 21;
const RANDOM_SETS: u64 = 200;

/// The faults, and those of them that a repair prevents.
fn tally(kripke: &Kripke, path: &Path) -> Result<([usize; 2], Cost)> {
    let (report, cost): (Value, _) = kripke.run("repair", path, &[])?;
    let list = |value: &Value| value.as_array().cloned().context("a list is missing");
    let mut counts = [list(&report["unrepaired"])?.len(), 0];
    for repair in list(&report["repairs"])?.iter().filter(|repair| repair["chosen"] == true) {
        let mended = 1 + list(&repair["also_mends"])?.len();
        counts = [counts[0] + mended, counts[1] + if repair["guarantee"] == "prevents" { mended } else { 0 }];
    }
    Ok((counts, cost))
}

pub fn run(kripke: &Kripke, homes: &[PathBuf], only: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (file, name) =
        (folder.path().join("home.rules"), |path: &Path| path.file_stem().unwrap_or_default().display().to_string());
    let row = |name: &str, [faults, prevented]: [usize; 2], seconds: f64| {
        println!("| {name} | {faults} | {prevented} | {seconds:.2} |")
    };
    println!("| input | faults | prevented | s |\n| --- | --: | --: | --: |");
    let listed = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("repair"))?;
    let mut situations = listed.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    situations.sort();
    for path in situations.iter().filter(|path| name(path).contains(only)) {
        std::fs::write(&file, rules::padded(&std::fs::read_to_string(path)?, PADDED_RULES))?;
        let counts = Cell::new([0; 2]);
        let cost = median(|| tally(kripke, &file).map(|(own, cost)| (counts.set(own), cost).1))?;
        ensure!(counts.get()[0] > 0, "{} has no fault", name(path));
        row(&name(path), counts.get(), cost.time.as_secs_f64());
    }
    let random = (0..RANDOM_SETS).map(|seed| {
        std::fs::write(&file, rules::random(seed, 3 + seed as usize % 6))?;
        tally(kripke, &file).with_context(|| format!("seed {seed}"))
    });
    let real = homes.iter().map(|home| tally(kripke, home));
    let groups: [(String, Box<dyn Iterator<Item = _>>); 2] = [
        (format!("{RANDOM_SETS} random sets of 3 to 8 rules"), Box::new(random)),
        (format!("{} homes", homes.len()), Box::new(real)),
    ];
    for (name, runs) in groups.into_iter().filter(|(name, _)| name.contains(only) && !name.starts_with('0')) {
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let sum = |column: usize| runs.iter().map(|(counts, _)| counts[column]).sum();
        row(&name, [0, 1].map(sum), runs.iter().map(|(_, cost)| cost.time.as_secs_f64()).sum());
    }
    Ok(())
}
