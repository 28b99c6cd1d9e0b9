//! `kripke check` over ranges of constants.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use kripke::{Diagnostic, Entry, Error, Grade, Grid, Input, Outcome, Part, Search, Sources, Sweep, System};
use serde_json::{Map, Value, json};

use super::arguments::{Check, Limits};
use super::progress::watching;
use super::{Status, output};

pub struct Swept {
    grid: Grid,
    /// For the first points, and at least one.
    checked: Vec<(Sources, Outcome)>,
}

impl Swept {
    pub fn of(
        options: &Check,
        path: &Path,
        grid: Grid,
        input: &Input,
        (search, limits): (&Search, &Limits),
    ) -> Result<Self, Error> {
        let wants_traces = options.save_traces.is_some() || options.vcd.is_some();
        if wants_traces || !search.numbers.distributions.is_empty() || search.numbers.wants_strategies {
            return Err(
                Diagnostic::general("traces, distributions and strategies need one value for each constant").into()
            );
        }
        let check = |point: &Vec<_>| {
            let settings = grid.settings(point);
            let attempt =
                System::load(path, &Input { constants: settings.clone(), ..input.clone() }).and_then(|mut system| {
                    let outcome = system.check(&Search { timeout: limits.search().timeout, ..search.clone() })?;
                    Ok((system.sources().clone(), outcome))
                });
            attempt.map_err(|mut error| {
                error.diagnostic.message += &format!(" (with {})", settings.join(", "));
                error
            })
        };
        let may_go_on =
            |_: &&Vec<_>| limits.search().timeout != Some(Duration::ZERO) && !search.progress.interrupted.load(Relaxed);
        let (first, others) = grid.points.split_at(1);
        let checked = watching(&search.progress, || {
            first.iter().chain(others.iter().take_while(may_go_on)).map(check).collect::<Result<_, _>>()
        })?;
        Ok(Self { grid, checked })
    }

    pub fn sources(&self) -> &Sources {
        &self.checked[0].0
    }

    fn sweep(&self) -> Sweep<'_> {
        let points = self.grid.points.iter().zip(&self.checked);
        Sweep {
            names: &self.grid.names,
            points: points.map(|(point, (_, outcome))| (point.as_slice(), outcome.answers.as_slice())).collect(),
        }
    }

    fn left_out(&self) -> usize {
        self.grid.points.len() - self.checked.len()
    }

    fn rest(&self) -> Option<String> {
        (self.left_out() > 0).then(|| format!("the search stopped before the other {} combinations", self.left_out()))
    }

    pub fn status(&self) -> Status {
        Status::worst(
            self.checked.iter().map(|(_, outcome)| outcome.status()).chain(self.rest().map(|_| Status::Undecided)),
        )
    }

    pub fn text(&self) -> String {
        self.sweep().text() + &self.rest().map_or_else(String::new, |rest| rest + "\n")
    }

    pub fn json(&self, errors: Option<Value>) -> Value {
        let entries = self.grid.points.iter().zip(&self.checked).map(|(point, (sources, outcome))| {
            let values =
                point.iter().map(|value| value.as_integer().map_or_else(|| value.to_f64().into(), Value::from));
            let mut entry = json!(outcome.json(sources));
            entry["constants"] = self.grid.names.iter().cloned().zip(values).collect::<Map<_, _>>().into();
            entry
        });
        let mut whole = errors.unwrap_or_default();
        (whole["sweep"], whole["left_out"]) = (entries.collect(), self.left_out().into());
        whole
    }

    pub fn part(&self, name: &str) -> Part {
        let mut part = Part::named(name);
        self.sweep().add_to(&mut part, self.sources());
        let rest = |rest| Entry { kind: "undecided", ..Entry::new(Grade::Undecided, "undecided", "the rest", rest) };
        part.entries.extend(self.rest().map(rest));
        part
    }

    pub fn save(&self, options: &Check) -> Result<(), Error> {
        options.numbers.csv.iter().try_for_each(|path| output::save(self.sources(), path, &self.sweep().csv()))?;
        options.numbers.plot.iter().try_for_each(|path| {
            let picture = self
                .sweep()
                .svg()
                .ok_or_else(|| Diagnostic::general("no answer is a finite number, so there is nothing to plot"))?;
            output::save(self.sources(), path, picture.as_bytes())
        })
    }
}
