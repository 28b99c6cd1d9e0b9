//! Exports random statecharts to Promela, and compares SPIN's verdicts there with kripke's on the charts themselves.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use kripke_testing::kripke::Kripke;
use kripke_testing::{Verdict, machines, seed_range, spin};
use serde_json::Value;

const LIMIT: Duration = Duration::from_secs(60);
/// gcc takes minutes over the verifier of a much longer model.
const MOST_LINES: usize = 500;
/// Over two states, `p` and `q`.
const FORMULAS: [&str; 5] = ["[] !q", "<> q", "[] (q -> <> p)", "[] <> (p || q)", "p U q"];

/// Needs `spin` and `gcc`.
#[derive(Parser)]
struct Options {
    /// The kripke binary
    #[arg(long, value_name = "PATH")]
    kripke: PathBuf,
    /// The charts to try, as `A..B`
    #[arg(long, value_parser = seed_range)]
    seeds: Range<u64>,
}

/// The verdicts on which they agree, which are none for a chart that is too large.
fn compare(kripke: &Kripke, folder: &Path, seed: u64) -> Result<Vec<Verdict>> {
    let (chart, model) = (folder.join("chart.puml"), folder.join("chart.pml"));
    std::fs::write(&chart, machines::statechart(seed))?;
    let second = if machines::statechart(seed).contains("state s2") { "s2" } else { "s1" };
    let over = |prefix: &str| {
        FORMULAS.map(|formula| formula.replace('p', &format!("{prefix}s0")).replace('q', &format!("{prefix}{second}")))
    };
    let [own, exported] = ["", "in_"].map(over);
    let (converted, _): (Value, _) = kripke.run("convert", &chart, &["--to", "promela"])?;
    let claims: String =
        (1..).zip(exported).map(|(number, formula)| format!("ltl f{number} {{ {formula} }}\n")).collect();
    let text = converted["text"].as_str().context("no model")?;
    if text.lines().count() > MOST_LINES {
        return Ok(Vec::new());
    }
    std::fs::write(&model, text.to_owned() + &claims)?;
    let theirs = spin::answers(&model, LIMIT)?;

    let properties: Vec<&str> = own.iter().flat_map(|formula| ["--property", formula]).collect();
    let (ours, _) = kripke.check(&chart, &properties)?;
    let mut agreed = Vec::new();
    for number in 1..=FORMULAS.len() {
        let (ours, theirs) = (&ours[&format!("property#{number}")], &theirs.verdicts[&format!("f{number}")]);
        ensure!(ours == theirs, "`{}`: kripke says {ours:?}, and SPIN {theirs:?}", own[number - 1]);
        agreed.push(*ours);
    }
    let (again, _) = kripke.check(&model, &["--only", "deadlock"])?;
    ensure!(again["deadlock"] == theirs.verdicts["deadlock"], "they differ on deadlock in the exported model");
    ensure!(Some(kripke.states(&model)?) == theirs.states, "they differ on the exported model's states");
    Ok(agreed)
}

fn main() -> Result<()> {
    let Options { kripke: binary, seeds } = Options::parse();
    let (kripke, folder, mut verdicts) = (Kripke { binary, limit: LIMIT }, tempfile::tempdir()?, Vec::new());
    for seed in seeds.clone() {
        verdicts.extend(
            compare(&kripke, folder.path(), seed)
                .with_context(|| format!("seed {seed}:\n{}", machines::statechart(seed)))?,
        );
    }
    let violated = verdicts.iter().filter(|&&verdict| verdict == Verdict::Violated).count();
    let (compared, all) = (verdicts.len() / FORMULAS.len(), seeds.count());
    ensure!(compared > 0, "every chart is too large");
    println!(
        "{compared} of {all} charts are small enough: SPIN agrees on all {} formulas, of which {violated} are violated",
        verdicts.len()
    );
    Ok(())
}
