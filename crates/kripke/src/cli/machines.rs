//! `kripke draw`, `convert`, `simplify` and `compare`, and the options for state diagrams and tables.

use std::path::{Path, PathBuf};

use clap::Args;
use kripke::{Across, Converted, Diagnostic, Error, Input, Reading, Slash, System, Target, text};
use serde_json::{Value, json};

use super::arguments::{Form, Format, Limits, Model};
use super::progress::watching;
use super::report::Report;
use super::{Status, output};

#[derive(Args)]
#[command(next_help_heading = "State diagrams and tables")]
pub struct Machine {
    /// Which of the file's diagrams, from 1
    #[arg(long, value_name = "K")]
    diagram: Option<usize>,
    /// The state in which the machine starts
    #[arg(long, value_name = "STATE")]
    initial: Option<String>,
    /// A state in which a run may end
    #[arg(long = "final", value_name = "STATE")]
    finals: Vec<String>,
    /// What `/` means in a label
    #[arg(long, value_enum, value_name = "MEANING")]
    slash: Option<Slash>,
    /// What a matrix has along its top
    #[arg(long, value_enum, value_name = "WHAT")]
    matrix: Option<Across>,
    /// Never take the transitions with this trigger, mode, or kind such as `command` or `sensor`
    #[arg(long, value_name = "TRIGGER")]
    without: Vec<String>,
    /// Make the transitions of a state equally likely, and give each state's long-run share
    #[arg(long)]
    pub uniform: bool,
}

impl Machine {
    pub fn reading(&self) -> Reading {
        let Self { diagram, initial, finals, slash, matrix, without, .. } = self;
        let (initial, finals, without) = (initial.clone(), finals.clone(), without.clone());
        Reading { diagram: *diagram, initial, finals, slash: *slash, across: *matrix, without }
    }
}

#[derive(Args)]
pub struct Draw {
    /// Write the SVG to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Number the steps of a counterexample to this formula
    #[arg(long = "property", value_name = "FORMULA", allow_hyphen_values = true)]
    properties: Vec<String>,
    /// Mark no defect and no counterexample
    #[arg(long, conflicts_with = "properties")]
    plain: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    model: Model,
}

#[derive(Args)]
pub struct Convert {
    /// Write the machine to this file, whose extension names the notation
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The notation; with no `--output`, the machine goes to standard output
    #[arg(long, value_enum, value_name = "NOTATION")]
    to: Option<Target>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    model: Model,
}

#[derive(Args)]
pub struct Compare {
    /// The machine that says what is allowed; `--diagram`, `--initial` and `--final` are about it
    requirement: PathBuf,
    /// The machine that should do the same
    design: PathBuf,
    /// Let the design do less than the requirement allows
    #[arg(long)]
    refines: bool,
    /// The language of both
    #[arg(long, value_enum, default_value_t)]
    language: kripke::Language,
    /// As `--diagram`, for the design
    #[arg(long, value_name = "K")]
    design_diagram: Option<usize>,
    /// As `--initial`, for the design
    #[arg(long, value_name = "STATE")]
    design_initial: Option<String>,
    #[command(flatten)]
    page: Report,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    machine: Machine,
}

/// Writes a file, or else standard output. In JSON it is then the field `text` of the report.
fn deliver(
    system: &System,
    path: Option<&Path>,
    bytes: &[u8],
    mut report: Value,
    format: Format,
) -> Result<Status, Error> {
    path.map_or(Ok(()), |path| output::save(system.sources(), path, bytes))?;
    match (path, format) {
        (Some(path), Format::Json) => report["file"] = path.display().to_string().into(),
        (None, Format::Json) => report["text"] = String::from_utf8_lossy(bytes).into(),
        (None, Format::Text) => output::print_bytes(bytes)?,
        (Some(_), Format::Text) => {}
    }
    if format == Format::Json { output::print_json(&report) } else { Ok(()) }.map(|()| Status::Fine)
}

pub fn draw(options: &Draw, format: Format) -> Result<Status, Error> {
    let output = options.output.as_deref();
    if output.and_then(Path::extension).is_some_and(|extension| !extension.eq_ignore_ascii_case("svg")) {
        return Err(Diagnostic::general("a picture is written as SVG")
            .hint("give the file the extension `.svg`")
            .into());
    }
    let input = Input { properties: options.properties.clone(), ..options.limits.bound(options.model.input()) };
    let mut system = System::load(&options.model.path, &input)?;
    let only = (1..=options.properties.len()).map(|number| format!("property#{number}")).collect();
    let search = kripke::Search { only, ..options.limits.search() };
    let picture = watching(&search.progress, || system.draw(!options.plain, &search))?;
    deliver(&system, output, picture.as_bytes(), json!({}), format)
}

impl Convert {
    /// `None` if nothing is to be written.
    fn target(&self) -> Result<Option<Target>, Error> {
        let unknown = |path: &Path| {
            Diagnostic::general(format!("the extension of `{}` names no notation", path.display()))
                .hint("name one with `--to`")
        };
        match (self.to, &self.output) {
            (Some(Target::Xlsx), None) => {
                Err(Diagnostic::general("a workbook needs a file").hint("name one with `-o`").into())
            }
            (None, Some(path)) => Ok(Some(Target::of(path).ok_or_else(|| unknown(path))?)),
            (target, _) => Ok(target),
        }
    }
}

fn remark(converted: &Converted, assumptions: &[String]) {
    let notes = converted.notes.iter().map(|note| format!("{:9}  {}\n", "note", text::inert(note)));
    output::tell(&(text::assumptions(assumptions) + &notes.collect::<String>()));
}

pub fn convert(options: &Convert, format: Format) -> Result<Status, Error> {
    let missing =
        || Diagnostic::general("no notation is named").hint("give `--to mermaid`, or a file as in `-o lamp.csv`");
    let target = options.target()?.ok_or_else(missing)?;
    let (system, search) = (System::load(&options.model.path, &options.model.input())?, options.limits.search());
    let converted = watching(&search.progress, || system.convert(target, &search))?;
    if format == Format::Text {
        remark(&converted, &converted.assumptions);
    }
    deliver(&system, options.output.as_deref(), &converted.bytes, json!(converted), format)
}

pub fn simplify(options: &Convert, format: Format) -> Result<Status, Error> {
    let target = options.target()?;
    let (system, search) = (System::load(&options.model.path, &options.model.input())?, options.limits.search());
    let (simplified, converted) = watching(&search.progress, || {
        let simplified = system.simplify(&search)?;
        target
            .map(|target| system.write(&simplified, target, &search))
            .transpose()
            .map(|converted| (simplified, converted))
    })?;
    let mut report = json!(simplified);
    match (format, &converted) {
        (Format::Json, None) => output::print_json(&report)?,
        (Format::Json, Some(converted)) => report["notes"] = json!(converted.notes),
        // Standard output is then for the machine.
        (Format::Text, Some(_)) if options.output.is_none() => output::tell(&simplified.text()),
        (Format::Text, _) => drop(output::print(&simplified.text())?),
    }
    let Some(converted) = converted else { return Ok(Status::Fine) };
    if format == Format::Text {
        remark(&converted, &[]);
    }
    deliver(&system, options.output.as_deref(), &converted.bytes, report, format)
}

pub fn compare(options: &Compare, form: Form) -> Result<Status, Error> {
    let input = options.limits.bound(Input {
        language: options.language,
        reading: options.machine.reading(),
        ..Input::default()
    });
    let (diagram, initial) = (options.design_diagram, options.design_initial.clone());
    let own =
        Input { reading: Reading { diagram, initial, finals: Vec::new(), ..input.reading.clone() }, ..input.clone() };
    let (mut requirement, mut design) =
        (System::load(&options.requirement, &input)?, System::load(&options.design, &own)?);
    let search = options.limits.search();
    let comparison = watching(&search.progress, || requirement.compare(&mut design, options.refines, &search))?;
    options.page.save(design.sources(), || comparison.illustrated(&requirement, &design, &search))?;
    form.print(|| comparison.text(), || &comparison, || comparison.results(&requirement, &design))?;
    Ok(comparison.status())
}
