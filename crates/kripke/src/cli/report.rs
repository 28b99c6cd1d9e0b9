//! `--report`, and the formats that only commands with verdicts have.

use std::path::{Path, PathBuf};

use clap::Args;
use kripke::{Diagnostic, Document, Error, Part, Sources};

use super::arguments::Form;
use super::output;

#[derive(Args)]
pub struct Report {
    /// Also write the results as one page that works offline
    #[arg(long, value_name = "FILE.html", value_parser = page)]
    pub report: Option<PathBuf>,
}

/// In `--report *.csv`, the shell would name a model to be overwritten.
fn page(text: &str) -> Result<PathBuf, &'static str> {
    let is_html =
        Path::new(text).extension().is_some_and(|own| ["html", "htm"].iter().any(|one| own.eq_ignore_ascii_case(one)));
    is_html.then(|| text.into()).ok_or("give the file the extension `.html`")
}

impl Report {
    pub fn is_wanted(&self) -> bool {
        self.report.is_some()
    }

    /// `document` is called only if a page is wanted.
    pub fn save<D: Into<Document>>(&self, sources: &Sources, document: impl FnOnce() -> D) -> Result<(), Error> {
        self.report.as_ref().map_or(Ok(()), |path| output::save(sources, path, document().into().html().as_bytes()))
    }
}

impl Form {
    /// Prints the results in this form, from whichever of the three it needs.
    pub fn print<J: serde::Serialize, D: Into<Document>>(
        self,
        text: impl FnOnce() -> String,
        json: impl FnOnce() -> J,
        document: impl FnOnce() -> D,
    ) -> Result<(), Error> {
        match self {
            Self::Text => output::print(&text()).map(drop),
            Self::Json => output::print_json(&json()),
            Self::Junit => output::print_bytes(document().into().junit().as_bytes()),
            Self::Sarif => output::print_json(&document().into().sarif()),
        }
    }

    /// On standard error, and for a program on standard output too.
    pub fn print_error(self, name: &str, error: &Error) {
        complain(error);
        let _ = self.print(String::new, || error.json(), || -> Part { error.part(name) });
    }

    /// For a command that has no verdicts.
    pub fn plain(self) -> Result<super::Format, Error> {
        match self {
            Self::Text => Ok(super::Format::Text),
            Self::Json => Ok(super::Format::Json),
            _ => {
                Err(Diagnostic::general("JUnit and SARIF are for the verdicts of `check`, `compare` and `run`").into())
            }
        }
    }
}

pub fn complain(error: &Error) {
    output::tell(&format!("{}\n", error.render()));
}
