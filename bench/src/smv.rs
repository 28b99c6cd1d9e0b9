//! The SMV models, beside NuSMV.

use std::path::Path;

use anyhow::{Context, Result};
use kripke_testing::kripke::Kripke;
use kripke_testing::nusmv::NuSmv;

use crate::{geometric_mean, median_cost};

const LARGE: [&str; 5] = ["arbiter", "home", "philosophers", "plant", "queues"];
const START_UP: [&str; 2] = ["meter", "meter-wide"];

pub fn run(kripke: &Kripke, nusmv: &NuSmv, only: &str) -> Result<()> {
    println!(
        "| model | states | NuSMV, s | kripke, s | speed-up | NuSMV, MB | kripke, MB |\n| --- | --: | --: | --: | --: | --: | --: |"
    );
    for (group, models) in [("large", &LARGE[..]), ("start-up", &START_UP)] {
        let mut ratios = Vec::new();
        for model in models.iter().filter(|model| model.contains(only)) {
            let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("smv").join(model).with_extension("smv");
            let (answers, peer) = (nusmv.answers(&file).context(*model)?, nusmv.time(&file).context(*model)?);
            let own = median_cost(kripke, &file, &[], ("NuSMV", &answers.verdicts)).context(*model)?;
            ratios.push(peer.time.div_duration_f64(own.time));
            let (peer_time, own_time, ratio) =
                (peer.time.as_secs_f64(), own.time.as_secs_f64(), ratios[ratios.len() - 1]);
            let memory = format!("{} | {}", peer.peak_bytes >> 20, own.peak_bytes >> 20);
            println!("| {model} | {:.1e} | {peer_time:.3} | {own_time:.3} | {ratio:.1}x | {memory} |", answers.states);
        }
        if group == "large" && !ratios.is_empty() {
            println!("| **geometric mean** | | | | **{:.1}x** | | |", geometric_mean(&ratios));
        }
    }
    Ok(())
}
