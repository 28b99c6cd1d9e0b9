//! The Promela models, beside SPIN.

mod cases;
mod table;

use anyhow::{Context, Result};
use kripke_testing::kripke::Kripke;
use kripke_testing::spin;

use crate::{LIMIT, median_cost};
use cases::{CASES, Case};
use table::Row;

fn measure(case: &Case, kripke: &Kripke) -> Result<Row> {
    let (file, define) = (case.file(), case.define());
    let spin = spin::time(&file, &define, case.fair, case.tuning, LIMIT).context("SPIN")?;
    let options: Vec<_> = ["-D", &define].into_iter().chain(case.fair.then_some("--fair")).collect();
    Ok(Row { kripke: median_cost(kripke, &file, &options, ("SPIN", &spin.verdicts))?, spin })
}

pub fn run(kripke: &Kripke, only: &str) -> Result<()> {
    println!("{}", table::HEADER);
    for (group, is_large) in [("large", true), ("start-up", false)] {
        let mut rows = Vec::new();
        for case in CASES.iter().filter(|case| case.is_large() == is_large && case.name().contains(only)) {
            let row = measure(case, kripke).with_context(|| case.name())?;
            println!("{}", row.line(&case.name()));
            rows.push(row);
        }
        if !rows.is_empty() {
            println!("{}", table::means(group, &rows));
        }
    }
    Ok(())
}
