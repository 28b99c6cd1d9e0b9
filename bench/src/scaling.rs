//! What a second thread gives, and how many states fit in a given memory.

use std::path::Path;

use anyhow::{Result, ensure};
use kripke_testing::child::Cost;
use kripke_testing::kripke::Kripke;
use serde_json::Value;

/// On a shared machine a second core is not always there to be had, so the fastest run counts.
const ROUNDS: usize = 4;

/// The kind of work, the model, and the command with its options.
const THREADED: [(&str, &str, &str); 8] = [
    ("safety", "promela/window.pml", "check -DN=10"),
    ("safety", "promela/philosophers.pml", "check -DN=13"),
    ("liveness", "promela/stabilise.pml", "check -DN=7"),
    ("liveness", "promela/tickets.pml", "check -DN=8 --fair"),
    ("liveness", "promela/wheels.pml", "check -DN=150 --fair"),
    ("building", "prism/fleet.prism", "stats --const N=24"),
    ("building", "prism/mesh.prism", "stats --const N=5"),
    ("counting", "promela/counters.pml", "stats -DN=12"),
];

const CROWDED: (&str, &str) = ("promela/relay.pml", "stats -DDEPTH=3 -DNUMBERS=6 --memory 8G");

/// Also gives the report.
fn measure(kripke: &Kripke, model: &str, job: &str) -> Result<(Value, Cost)> {
    let (file, words) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(model), Vec::from_iter(job.split(' ')));
    let (report, cost): (Value, _) = kripke.run(words[0], &file, &words[1..])?;
    let holds = |results: &Vec<Value>| results.iter().all(|result| result["verdict"] == "holds");
    ensure!(report["states"].is_u64() || report["results"].as_array().is_some_and(holds), "{model}: {report}");
    Ok((report, cost))
}

pub fn run(kripke: &Kripke, only: &str) -> Result<()> {
    println!("| work | model | states | one thread, s | two, s | ratio |\n| --- | --- | --: | --: | --: | --: |");
    for (work, model, job) in THREADED.into_iter().filter(|(work, ..)| work.contains(only)) {
        let (mut states, mut fastest) = (0, [f64::INFINITY; 2]);
        for threads in [1, 2].repeat(ROUNDS) {
            let (report, cost) = measure(kripke, model, &format!("{job} --threads {threads}"))?;
            states = report["states"].as_u64().or(report["states_stored"].as_u64()).unwrap_or_default();
            fastest[threads - 1] = fastest[threads - 1].min(cost.time.as_secs_f64());
        }
        let [one, two] = fastest;
        println!("| {work} | `{model}`, `{job}` | {states} | {one:.2} | {two:.2} | {:.2} |", one / two);
    }
    if "compression".contains(only) {
        let ((model, job), (report, cost)) = (CROWDED, measure(kripke, CROWDED.0, CROWDED.1)?);
        let (seconds, gigabytes) = (cost.time.as_secs_f64(), cost.peak_bytes as f64 / 1e9);
        println!("\n`{model}`, `{job}`: {} states in {seconds:.0} s and {gigabytes:.2} GB", report["states"]);
    }
    Ok(())
}
