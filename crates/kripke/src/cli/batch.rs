//! `kripke check` over its paths, once or after each change.

use std::path::PathBuf;

use kripke::text::{STRONG, inert};
use kripke::{Diagnostic, Document, Error, Sources};
use serde_json::{Value, json};

use super::arguments::{Check, Form};
use super::check::Checked;
use super::report::complain;
use super::{Status, output, watch};

/// The paths of each model. Diagrams and tables alone form one machine.
fn models(options: &Check) -> Result<Vec<Vec<PathBuf>>, Error> {
    let (model, numbers) = (&options.model, &options.numbers);
    let paths: Vec<PathBuf> = [&model.path].into_iter().chain(&model.more).cloned().collect();
    if paths.len() == 1 || !options.each && paths.iter().all(|path| model.language.is_of_machine(path)) {
        return Ok(vec![paths]);
    } else if [&options.save_traces, &options.vcd, &options.write_baseline, &numbers.csv, &numbers.plot]
        .iter()
        .any(|path| path.is_some())
    {
        return Err(Diagnostic::general("several models would write over each other's files")
            .hint("check one at a time")
            .into());
    }
    Ok(paths.into_iter().map(|path| vec![path]).collect())
}

pub fn check(options: &Check, form: Form) -> Result<Status, Error> {
    let models = models(options)?;
    if !options.watch {
        return round(options, &models, form, &mut Sources::default());
    }
    watch::watch(form == Form::Text, || {
        let mut files = Sources::default();
        round(options, &models, form, &mut files).map(drop).unwrap_or_else(|error| complain(&error));
        let named = models.iter().flatten().chain(&options.property_files).map(PathBuf::as_path);
        named.chain(files.paths().filter(|path| path.exists())).map(PathBuf::from).collect()
    })
}

/// Checks each model, whatever becomes of the others. `files` gets the paths that were read.
fn round(options: &Check, models: &[Vec<PathBuf>], form: Form, files: &mut Sources) -> Result<Status, Error> {
    let (is_alone, is_paged) = (models.len() == 1 && !options.each, options.page.is_wanted());
    let (mut document, mut objects, mut statuses) = (Document::default(), Vec::new(), Vec::new());
    let mut is_interrupted = false;
    for paths in models {
        let name = paths[0].display().to_string();
        let mut checked = if is_interrupted { Checked::skipped() } else { Checked::of(options, paths) };
        is_interrupted |= checked.was_interrupted();
        checked.paths().for_each(|path| _ = files.add(path, ""));
        if is_paged || matches!(form, Form::Junit | Form::Sarif) {
            document.parts.push(checked.part(&name, is_paged));
        }
        if is_alone && let Err(error) = options.page.save(files, || document.clone()) {
            checked.trouble.get_or_insert(error);
        }
        match form {
            Form::Text if is_alone => drop(output::print(&checked.text(options.full_traces))?),
            Form::Text => {
                let gap = if statuses.is_empty() { "" } else { "\n" };
                output::print(&format!(
                    "{gap}{STRONG}== {}{STRONG:#}\n{}",
                    inert(&name),
                    checked.text(options.full_traces)
                ))?;
            }
            Form::Json if is_alone => output::print_json(&checked)?,
            Form::Json => {
                let mut object = json!({ "path": name });
                object
                    .as_object_mut()
                    .into_iter()
                    .zip(json!(checked).as_object_mut())
                    .for_each(|(own, more)| own.append(more));
                objects.push(object);
            }
            Form::Junit | Form::Sarif => {}
        }
        checked.trouble.iter().for_each(complain);
        statuses.push(checked.status());
    }
    let saving = if is_alone { Ok(()) } else { options.page.save(files, || document.clone()) };
    if !is_alone || matches!(form, Form::Junit | Form::Sarif) {
        let json = || {
            let mut whole = saving.as_ref().err().map_or_else(|| json!({}), Error::json);
            whole["models"] = Value::Array(objects);
            whole
        };
        form.print(|| tally(&statuses), json, || document)?;
    }
    statuses.extend(saving.inspect_err(complain).err().map(|_| Status::BadInput));
    Ok(Status::worst(statuses))
}

fn tally(statuses: &[Status]) -> String {
    let words = [
        (Status::BadInput, "bad input"),
        (Status::Violated, "failed"),
        (Status::Undecided, "undecided"),
        (Status::Fine, "passed"),
    ];
    let counts = words.map(|(status, word)| (statuses.iter().filter(|&&own| own == status).count(), word));
    let counts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
    format!("\n{STRONG}{}: {}{STRONG:#}\n", kripke::text::counted(statuses.len(), "model"), counts.join(", "))
}
