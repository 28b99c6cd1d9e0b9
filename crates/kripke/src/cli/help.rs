//! `kripke manual`, `explain`, `completions` and `man`.

use std::path::PathBuf;

use clap::{Args, CommandFactory};
use kripke::{Diagnostic, Error, Kind, Sources, numbers};
use kripke_manual::PAGES;
use serde_json::json;

use super::arguments::{Arguments, Format};
use super::{Status, output};

#[derive(Args)]
pub struct Manual {
    /// A page, such as `promela` [default: list them]
    page: Option<String>,
}

#[derive(Args)]
pub struct Explain {
    /// A kind of finding, such as `trap` [default: list them]
    kind: Option<String>,
}

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    #[arg(value_enum)]
    shell: clap_complete::Shell,
}

#[derive(Args)]
pub struct Man {
    /// Where the pages go, such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub fn manual(options: &Manual, format: Format) -> Result<Status, Error> {
    let title = |text: &str| text.lines().next().unwrap_or_default().trim_start_matches("# ").to_owned();
    let (text, object) = match &options.page {
        None => {
            let rows: Vec<_> = PAGES.iter().map(|&(name, text)| vec![name.to_owned(), title(text)]).collect();
            let pages: Vec<_> = rows.iter().map(|row| json!({ "name": row[0], "title": row[1] })).collect();
            (numbers::aligned("", &rows), json!({ "pages": pages }))
        }
        Some(wanted) => {
            let (name, text) = PAGES.iter().find(|page| page.0 == wanted.trim_end_matches(".md")).ok_or_else(|| {
                let unknown = Diagnostic::general(format!("there is no page `{wanted}`"));
                unknown.suggest(wanted, PAGES.iter().map(|page| page.0), "`kripke manual` lists them")
            })?;
            (text.to_string(), json!({ "name": name, "title": title(text), "markdown": text }))
        }
    };
    match format {
        Format::Text => output::print_bytes(text.as_bytes())?,
        Format::Json => output::print_json(&object)?,
    }
    Ok(Status::Fine)
}

pub fn explain(options: &Explain, format: Format) -> Result<Status, Error> {
    let find = |name: &String| {
        let names = Kind::all().iter().map(|kind| kind.name.as_str());
        let unknown = Diagnostic::general(format!("there is no finding `{name}`")).suggest(
            name,
            names,
            "`kripke explain` lists them",
        );
        Kind::named(&name.to_lowercase().replace([' ', '_'], "-")).ok_or(unknown)
    };
    match (options.kind.as_ref().map(find).transpose()?, format) {
        (Some(kind), Format::Text) => drop(output::print(&kind.text())?),
        (Some(kind), Format::Json) => output::print_json(kind)?,
        (None, Format::Text) => {
            let rows: Vec<_> = Kind::all().iter().map(|kind| vec![kind.name.clone(), kind.meaning.clone()]).collect();
            output::print(&numbers::aligned("", &rows))?;
        }
        (None, Format::Json) => output::print_json(&json!({ "kinds": Kind::all() }))?,
    }
    Ok(Status::Fine)
}

pub fn completions(options: &Completions) -> Result<Status, Error> {
    let kinds = clap::builder::PossibleValuesParser::new(Kind::all().iter().map(|kind| kind.name.as_str()));
    let mut command = Arguments::command()
        .mut_subcommand("explain", |explain| explain.mut_arg("kind", |kind| kind.value_parser(kinds)));
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut command, "kripke", &mut script);
    output::print_bytes(&script).map(|()| Status::Fine)
}

pub fn man(Man { folder }: &Man) -> Result<Status, Error> {
    let mut root = Arguments::command().disable_help_subcommand(true);
    root.build();
    for command in root.get_subcommands().chain([&root]) {
        let (page, mut roff) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render(&mut roff).expect("it is written to memory");
        output::save(&Sources::default(), &folder.join(page.get_filename()), &roff)?;
    }
    Ok(Status::Fine)
}
