//! Every command on every language, at one size and at ten times that.

mod families;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use kripke::{Input, Search, System};
use kripke_testing::child::{self, Cost};
use kripke_testing::kripke::Kripke;

fn through_the_command(kripke: &Kripke, file: &Path, job: &str) -> Result<Cost> {
    let adapter = file.with_extension("toml");
    let device = serde_json::json!([kripke.binary.canonicalize()?, "emulate", file]);
    std::fs::write(&adapter, format!("reset = \"!\"\n[process]\ncommand = {device}\n"))?;
    let filled = |word: &str| match word {
        "SELF" => file.to_owned(),
        "ADAPTER" => adapter.clone(),
        _ if word.starts_with("OUT") => file.with_file_name(word),
        _ => word.into(),
    };
    let mut words = job.split(' ').map(filled);
    let finished = child::run(child::command(&kripke.binary, kripke.limit).args(words.next()).arg(file).args(words))?;
    ensure!(finished.code < 2, "exit code {}: {}", finished.code, finished.stderr.lines().next().unwrap_or_default());
    Ok(finished.cost)
}

/// The seconds, for the jobs that take no options.
fn through_the_library(file: &Path, job: &str) -> Result<Option<f64>> {
    let (start, load) = (Instant::now(), || System::load(file, &Input::default()));
    match job {
        "check" => drop(load()?.check(&Search::default())?),
        "stats" => drop(load()?.stats(&Search::default())?),
        _ => return Ok(None),
    }
    Ok(Some(start.elapsed().as_secs_f64()))
}

pub fn run(kripke: &Kripke, only: &str) -> Result<()> {
    let (folder, mut rows) = (tempfile::tempdir()?, Vec::new());
    for (family, &job) in families::ALL.iter().flat_map(|family| family.jobs.iter().map(move |job| (family, job))) {
        let words = job.split(' ').take_while(|word| !["-o", "--property", "--restart", "SELF"].contains(word));
        let command = words.filter(|word| !word.starts_with("OUT")).collect::<Vec<_>>().join(" ");
        let name =
            format!("`.{}`, {} | `{command}`", family.ending, family.shape.replace('#', &family.size.to_string()));
        let file = folder.path().join(format!("model{}.{}", rows.len(), family.ending));
        let measure = |size: usize| {
            std::fs::write(&file, (family.text)(size))?;
            let cost = through_the_command(kripke, &file, job)?;
            anyhow::Ok(format!("{:.2} | {}", cost.time.as_secs_f64(), cost.peak_bytes >> 20))
        };
        if name.contains(only) {
            let costs = measure(family.size).and_then(|small| Ok(format!("{small} | {}", measure(10 * family.size)?)));
            rows.push((name, costs, file, job));
        }
    }
    // The library comes last, since a child's peak memory is never reported as less than its parent's.
    println!("| input | command | s | MB | tenfold, s | MB | in the library, s |\n| --- | --- |{}", " --: |".repeat(5));
    let mut failures = 0;
    for (name, costs, file, job) in rows {
        let cells = costs.and_then(|costs| {
            let seconds = through_the_library(&file, job)?.map(|seconds| format!("{seconds:.2}"));
            Ok(format!("{costs} | {}", seconds.unwrap_or_default()))
        });
        println!("| {name} | {} |", cells.inspect_err(|_| failures += 1).unwrap_or_else(|error| error.to_string()));
    }
    ensure!(failures == 0, "{failures} commands gave no answer");
    Ok(())
}
