//! `kripke repair`.

use clap::Args;
use kripke::text::inert;
use kripke::{Error, Input, Search, System, repairs};

use super::arguments::{Format, Limits, Model};
use super::progress::watching;
use super::report::Report;
use super::{Status, output};

#[derive(Args)]
pub struct Repair {
    /// Also repair this property; repeatable
    #[arg(long = "property", value_name = "TEXT")]
    properties: Vec<String>,
    /// Repair just the faults with this number, kind or property's id; repeatable
    #[arg(long, value_name = "FAULT")]
    only: Vec<String>,
    /// Take this repair of its fault, as in `2b`, and not the first; repeatable
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    choose: Vec<String>,
    /// Change the files, in place of printing the diff
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    page: Report,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    model: Model,
}

pub fn repair(options: &Repair, format: Format) -> Result<Status, Error> {
    let system =
        System::load(&options.model.path, &Input { properties: options.properties.clone(), ..options.model.input() })?;
    let search = Search { only: options.only.clone(), ..options.limits.search() };
    let (found, patch) = watching(&search.progress, || system.repair(&options.choose, &search))?;
    options.page.save(system.sources(), || system.illustrated_repairs(&found))?;
    // After Ctrl-C or a limit, the repairs may not be those that the user has seen and chosen.
    let writes = options.write && found.stop.is_none();
    if writes {
        patch.write()?;
    }
    match format {
        Format::Json => {
            let mut json = repairs::json(system.sources(), &found);
            json["written"] = patch.paths().filter(|_| writes).map(|path| path.display().to_string()).collect();
            output::print_json(&json)?;
        }
        Format::Text => {
            let paths = patch.paths().map(|path| inert(&path.display().to_string())).collect::<Vec<_>>().join(", ");
            let next = match () {
                () if paths.is_empty() => String::new(),
                () if writes => format!("This was written to {paths}:\n\n"),
                () if options.write => "Nothing was written, since the search ended early.\n\n".to_owned(),
                () => "`--write` or `git apply` makes this change, and `--choose` picks other repairs.\n\n".to_owned(),
            };
            output::print(&(repairs::text(system.sources(), &found) + &next))?;
            output::print_bytes(patch.diff())?;
        }
    }
    Ok(match () {
        () if found.stop.is_some() => Status::Undecided,
        () if !found.cases.iter().all(repairs::Case::is_repaired) => Status::Violated,
        () if found.undecided.is_empty() => Status::Fine,
        () => Status::Undecided,
    })
}
