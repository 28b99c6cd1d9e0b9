//! A large Mealy machine and one ten times its size, from the file to the answer.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use kripke_testing::kripke::Kripke;
use kripke_testing::machines::Mealy;
use serde_json::Value;

use crate::median;

const COPIES: usize = 10;

/// After three lines of sizes, a row of outputs for each state and then a row of successors, each led by its state.
pub fn read_fsm(path: &Path) -> Result<Mealy> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let numbers = |line: &str| line.split_whitespace().map(str::parse).collect::<Result<Vec<usize>, _>>();
    let states = numbers(text.lines().nth(1).context("no sizes")?)?[0];
    let rows = text.lines().skip(3).take(2 * states).map(numbers).collect::<Result<Vec<_>, _>>()?;
    let row = |state: usize| rows[state].iter().copied().zip(rows[states + state].iter().copied()).skip(1).collect();
    Ok(Mealy { moves: (0..states).map(row).collect() })
}

/// Copies in a ring: the first state of each leads on to the next, by an input that left it where it was.
fn repeated(machine: &Mealy) -> Mealy {
    let (size, input) = (machine.moves.len(), machine.moves[0].iter().position(|&(_, next)| next == 0).unwrap_or(0));
    let shifted = |copy: usize| {
        machine.moves.iter().map(move |row| row.iter().map(|&(output, next)| (output, next + copy * size)).collect())
    };
    let mut moves: Vec<Vec<(usize, usize)>> = (0..COPIES).flat_map(shifted).collect();
    (0..COPIES).for_each(|copy| moves[copy * size][input].1 = (copy + 1) % COPIES * size);
    Mealy { moves }
}

pub fn run(kripke: &Kripke, fsm: Option<&Path>, only: &str) -> Result<()> {
    let small = fsm.map_or_else(|| Ok(Mealy::random(1, 3410, 78, 151)), read_fsm)?;
    let (machines, folder) = ([repeated(&small), small], tempfile::tempdir()?);
    let file = |machine: &Mealy, extension: &str| folder.path().join(format!("{}.{extension}", machine.moves.len()));
    for machine in &machines {
        std::fs::write(file(machine, "dot"), machine.dot())?;
        std::fs::write(file(machine, "csv"), machine.csv())?;
        ensure!(kripke.states(&file(machine, "csv"))? == machine.moves.len() as u64, "not every state is reached");
    }
    let [large, small] = machines.each_ref().map(|machine| machine.moves.len());
    println!(
        "| command | {small} states, s | MB | {large} states, s | MB | time ratio |\n| --- | --: | --: | --: | --: | --: |"
    );
    let jobs = [
        ("check", "dot", ""),
        ("check", "csv", ""),
        ("check", "csv", "AG EF s0"),
        ("compare", "dot", ""),
        ("simplify", "csv", ""),
    ];
    for (verb, extension, property) in jobs {
        let name = format!(
            "`{verb}`, {}{}",
            extension.to_uppercase(),
            if property.is_empty() { "" } else { ", with a CTL property" }
        );
        let cost = |machine: &Mealy| {
            let design = file(machine, "csv").display().to_string();
            let options = match (verb, property) {
                ("compare", _) => vec![design.as_str()],
                (_, "") => Vec::new(),
                _ => vec!["--property", property],
            };
            median(|| {
                let (report, cost): (Value, _) = kripke.run(verb, &file(machine, extension), &options)?;
                ensure!(
                    report["equivalent"] != false && report["results"][0]["verdict"] != "undecided",
                    "{name}: no right answer"
                );
                Ok(cost)
            })
        };
        if name.contains(only) {
            let (large, small) = (cost(&machines[0])?, cost(&machines[1])?);
            let columns =
                [small, large].map(|cost| format!("{:.2} | {}", cost.time.as_secs_f64(), cost.peak_bytes >> 20));
            println!("| {name} | {} | {:.1} |", columns.join(" | "), large.time.div_duration_f64(small.time));
        }
    }
    Ok(())
}
