//! `kripke simulate` on a home.

use kripke::{Diagnostic, Error, Sources, System, text};

use super::arguments::{Format, Simulate};
use super::{Status, output};

const USUAL_EVENTS: usize = 20;
const MOST_EVENTS: usize = 100_000;

pub fn simulate(system: &System, options: &Simulate, seed: u64, format: Format) -> Result<Status, Error> {
    if options.interactive || options.replay.is_some() && options.steps.is_some() || options.steps > Some(MOST_EVENTS) {
        return Err(Diagnostic::general(format!(
            "a home runs either along a timeline or along at most {MOST_EVENTS} random events"
        ))
        .hint("`--save FILE` writes a timeline that you can edit, and `--replay FILE` runs it")
        .into());
    }
    if options.plot.is_some() {
        return Err(Diagnostic::general("`--plot` applies only to a state diagram or table")
            .hint("`--report` draws a home's run")
            .into());
    }
    let mut files = Sources::default();
    let read = |path: &std::path::PathBuf| {
        files.read(path).map_err(|error| Diagnostic::general(format!("cannot read `{}`: {error}", path.display())))
    };
    let saved = options.replay.as_ref().map(read).transpose()?;
    let run = system.run_home(saved.map(|file| files.text(file)), seed, options.steps.unwrap_or(USUAL_EVENTS))?;
    if let Some(path) = &options.save {
        output::save(system.sources(), path, format!("{:#}\n", run.timeline).as_bytes())?;
    }
    options.vcd.iter().try_for_each(|path| output::save(system.sources(), path, run.vcd().as_bytes()))?;
    options.page.save(system.sources(), || system.illustrated_home_run(&run))?;
    match format {
        Format::Json => output::print_json(&run.json())?,
        Format::Text => {
            let start = run.timeline["start"].as_str().unwrap_or_default().replace('T', " ").replace('Z', "");
            let seed = if saved.is_some() { String::new() } else { format!(", seed {seed}") };
            output::print(&format!(
                "from {start}{seed}\n{}{}",
                text::timeline(system.sources(), &run.moments) + &text::lanes(&run.moments, None),
                text::account(&run.notes)
            ))?;
        }
    }
    Ok(Status::Fine)
}
