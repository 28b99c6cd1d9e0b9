//! `kripke check` on one model, and `kripke stats`.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use kripke::{Baseline, Diagnostic, Error, Grid, Input, Outcome, Part, Search, System, Trace, Verdict, text};
use serde::{Serialize, Serializer};

use super::arguments::{Check, Format, Stats};
use super::progress::watching;
use super::sweep::Swept;
use super::{Status, output};

/// What a shell or some file system would take amiss.
const NOT_IN_FILE_NAMES: &str = "#/\\:*?\"<>|";

#[derive(Default)]
enum Found {
    #[default]
    Nothing,
    Outcome(Box<System>, Outcome),
    Sweep(Swept),
}

#[derive(Default)]
pub struct Checked {
    found: Found,
    search: Search,
    /// The search may have been long, so what it found is shown even if something failed afterwards.
    pub trouble: Option<Error>,
}

fn save_traces(options: &Check, system: &System, outcome: &Outcome, search: &Search) -> Result<(), Error> {
    let of_answers = outcome.answers.iter().filter_map(|answer| match &answer.verdict {
        Verdict::Violated(trace) => {
            Some((answer.id.replace(|one| NOT_IN_FILE_NAMES.contains(one), "-"), trace, &trace.timeline))
        }
        _ => None,
    });
    let of_findings = (1..).zip(&outcome.findings).filter_map(|(number, finding)| {
        Some((format!("{}-{number}", finding.kind), finding.trace.as_ref()?, &finding.timeline))
    });
    of_answers.chain(of_findings).try_for_each(|(name, trace, timeline)| {
        options
            .save_traces
            .iter()
            .try_for_each(|folder| output::save_trace(system, trace, &folder.join(format!("{name}.trace.json"))))?;
        options.vcd.iter().try_for_each(|folder| {
            let dump = system.vcd(&Trace { timeline: timeline.clone(), ..trace.clone() }, search)?;
            output::save(system.sources(), &folder.join(format!("{name}.vcd")), dump.as_bytes())
        })
    })
}

impl Checked {
    /// The paths are those of one model.
    pub fn of(options: &Check, paths: &[PathBuf]) -> Self {
        let mut checked = Self::default();
        checked.trouble = checked.check(options, paths).err();
        checked
    }

    pub fn skipped() -> Self {
        let error = Error::from(Diagnostic::general("it was not checked, since the search was interrupted"));
        Self { trouble: Some(Error { is_at_limit: true, ..error }), ..Self::default() }
    }

    fn check(&mut self, options: &Check, paths: &[PathBuf]) -> Result<(), Error> {
        let limits = options.limits.restarted();
        let input = Input {
            properties: options.properties.clone(),
            property_files: options.property_files.clone(),
            more_files: paths[1..].to_vec(),
            ..limits.bound(options.model.input())
        };
        self.search = Search {
            numbers: options.numbers.wanted(),
            only: options.only.clone(),
            fair: options.fair,
            notes: options.notes,
            reduce: !options.no_reduction,
            ..limits.search()
        };
        let grid = Grid::of(&input.constants)?;
        if !grid.names.is_empty() {
            let swept = Swept::of(options, &paths[0], grid, &input, (&self.search, &limits))?;
            let saving = swept.save(options);
            self.found = Found::Sweep(swept);
            return saving;
        }
        if options.numbers.csv.is_some() || options.numbers.plot.is_some() {
            return Err(Diagnostic::general("`--csv` and `--plot` need a range of values")
                .hint("give one, as in `--const N=1:2:20`")
                .into());
        }
        let mut system = System::load(&paths[0], &input)?;
        self.search.timeout = limits.search().timeout;
        let mut baseline = options.baseline.as_deref().map(Baseline::read).transpose()?;
        let mut outcome = watching(&self.search.progress, || system.check(&self.search))?;
        let saving = options.write_baseline.iter().try_for_each(|path| {
            let written = serde_json::to_vec_pretty(baseline.insert(Baseline::of(&outcome))).expect("it is plain data");
            output::save(system.sources(), path, &written)
        });
        baseline.iter().for_each(|baseline| baseline.apply(&mut outcome));
        let saving = saving.and(save_traces(options, &system, &outcome, &self.search));
        self.found = Found::Outcome(Box::new(system), outcome);
        saving
    }

    pub fn was_interrupted(&self) -> bool {
        self.search.progress.interrupted.load(Relaxed)
    }

    /// Those of the files that were read.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let sources = match &self.found {
            Found::Nothing => self.trouble.as_ref().map(|error| &error.sources),
            Found::Outcome(system, _) => Some(system.sources()),
            Found::Sweep(swept) => Some(swept.sources()),
        };
        sources.into_iter().flat_map(|sources| sources.paths())
    }

    pub fn status(&self) -> Status {
        match (&self.trouble, &self.found) {
            (None, Found::Outcome(_, outcome)) => outcome.status(),
            (None, Found::Sweep(swept)) => swept.status(),
            (Some(error), Found::Nothing) => error.status(),
            _ => Status::BadInput,
        }
    }

    pub fn text(&self, whole_traces: bool) -> String {
        match &self.found {
            Found::Nothing => String::new(),
            Found::Outcome(system, outcome) => outcome.text(system.sources(), whole_traces),
            Found::Sweep(swept) => swept.text(),
        }
    }

    pub fn part(&self, name: &str, has_views: bool) -> Part {
        let mut part = match &self.found {
            Found::Nothing => Part::named(name),
            Found::Outcome(system, outcome) if has_views => system.illustrated(outcome, &self.search),
            Found::Outcome(system, outcome) => system.results(outcome),
            Found::Sweep(swept) => swept.part(name),
        };
        part.entries.extend(self.trouble.iter().flat_map(|error| error.part(name).entries));
        part
    }
}

impl Serialize for Checked {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let errors = self.trouble.as_ref().map(Error::json);
        match &self.found {
            Found::Nothing => errors.serialize(serializer),
            Found::Outcome(system, outcome) => {
                let mut report = outcome.json(system.sources());
                report.errors = errors;
                report.serialize(serializer)
            }
            Found::Sweep(swept) => swept.json(errors).serialize(serializer),
        }
    }
}

pub fn stats(options: &Stats, format: Format) -> Result<Status, Error> {
    let mut system = System::load(&options.model.path, &options.limits.bound(options.model.input()))?;
    let search = Search { lists_reach: options.reach, ..options.limits.search() };
    let stats = watching(&search.progress, || system.stats(&search))?;
    match format {
        Format::Text => drop(output::print(&text::stats(&stats))?),
        Format::Json => output::print_json(&stats)?,
    }
    Ok(if stats.states.is_some() || stats.automations.is_some() { Status::Fine } else { Status::Undecided })
}
