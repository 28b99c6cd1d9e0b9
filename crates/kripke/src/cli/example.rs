//! `kripke example`.

use std::path::Path;

use clap::Args;
use kripke::{Diagnostic, Error, Sources, numbers};
use kripke_examples::ALL;
use serde_json::json;

use super::arguments::Format;
use super::{Status, output};

#[derive(Args)]
pub struct Example {
    /// Its files go to examples/NAME [default: list the examples]
    name: Option<String>,
}

pub fn example(options: &Example, format: Format) -> Result<Status, Error> {
    let (text, object) = options.name.as_deref().map_or_else(|| Ok(list()), write)?;
    match format {
        Format::Text => drop(output::print(&text)?),
        Format::Json => output::print_json(&object)?,
    }
    Ok(Status::Fine)
}

fn list() -> (String, serde_json::Value) {
    let rows: Vec<_> = ALL.iter().map(|example| vec![example.name.to_owned(), example.summary.to_owned()]).collect();
    let objects: Vec<_> =
        ALL.iter().map(|example| json!({ "name": example.name, "summary": example.summary })).collect();
    (numbers::aligned("", &rows), json!({ "examples": objects }))
}

fn write(name: &str) -> Result<(String, serde_json::Value), Error> {
    let example = ALL.iter().find(|example| example.name == name).ok_or_else(|| {
        let names = ALL.iter().map(|example| example.name);
        Diagnostic::general(format!("there is no example `{name}`")).suggest(name, names, "`kripke example` lists them")
    })?;
    let files: Vec<_> = example.files.iter().map(|(file, text)| (format!("examples/{name}/{file}"), text)).collect();
    let is_changed = |path: &str, text: &str| {
        Path::new(path).exists() && !std::fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes())
    };
    if let Some((path, _)) = files.iter().find(|(path, text)| is_changed(path, text)) {
        let refusal = Diagnostic::general(format!("`{path}` is there already, and differs from the example's"));
        return Err(refusal.hint("move it away, or run this in another folder").into());
    }
    files.iter().try_for_each(|(path, text)| output::save(&Sources::default(), Path::new(path), text.as_bytes()))?;
    let paths: Vec<_> = files.iter().map(|(path, _)| path).collect();
    Ok((
        format!("wrote {} files; the tutorial is examples/{name}/README.md\n", paths.len()),
        json!({ "written": paths }),
    ))
}
