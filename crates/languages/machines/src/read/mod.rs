//! From files to one chart.

mod builder;
mod directives;
mod dot;
mod graphwalker;
mod labels;
mod markdown;
mod scxml;
mod table;
mod uml;

use std::path::Path;

use kripke_chart::Chart;
use kripke_source::{Diagnostic, FileId, Result, Sources, Span};

use builder::Builder;
pub use labels::Slash;
pub use table::{Across, Row, Sheet, is_workbook};
pub(crate) use uml::{COMPOSITE_DESCRIPTION, identifier};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Dot,
    /// Rows or a matrix: in a workbook, in Markdown, or with a delimiter between the cells.
    Table,
    Mermaid,
    PlantUml,
    GraphWalker,
    Scxml,
    /// Whichever diagram or tables the page has.
    Markdown,
}

/// What the user says where a file is silent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// Which of a file's diagrams, from 1.
    pub diagram: Option<usize>,
    pub initial: Option<String>,
    /// States in which a run may end.
    pub finals: Vec<String>,
    pub slash: Option<Slash>,
    pub across: Option<Across>,
    /// Triggers, kinds and modes whose transitions never fire.
    pub without: Vec<String>,
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_markdown(path: &Path) -> bool {
    matches!(&*extension(path), "md" | "markdown" | "mdx")
}

impl Notation {
    pub fn by_extension(path: &Path) -> Option<Self> {
        Some(match &*extension(path) {
            "dot" | "gv" => Self::Dot,
            "csv" | "tsv" => Self::Table,
            "mmd" | "mermaid" => Self::Mermaid,
            "puml" | "plantuml" | "wsd" | "pu" | "iuml" => Self::PlantUml,
            "scxml" => Self::Scxml,
            _ if is_workbook(path) => Self::Table,
            _ if is_markdown(path) => Self::Markdown,
            _ => return None,
        })
    }

    /// By the extension, or else by the content. `None` if it is no diagram or table.
    pub fn of(path: &Path, text: &str) -> Option<Self> {
        let has_line = |start: &str| text.lines().take(200).any(|line| line.trim_start().starts_with(start));
        let first = text.trim_start().chars().next();
        Self::by_extension(path).or_else(|| {
            Some(match () {
                _ if first == Some('<') && text.contains("scxml") => Self::Scxml,
                _ if first == Some('{') && text.contains("\"models\"") => Self::GraphWalker,
                _ if has_line("```") => Self::Markdown,
                _ if has_line("@startuml") => Self::PlantUml,
                _ if has_line("stateDiagram") => Self::Mermaid,
                _ if has_line("digraph") || has_line("strict digraph") => Self::Dot,
                _ if extension(path) == "json" => Self::GraphWalker,
                _ if extension(path) == "xml" => Self::Scxml,
                _ if table::header_line(text).is_some() => Self::Table,
                _ => return None,
            })
        })
    }
}

/// A piece of a source's text, which knows its place.
#[derive(Clone, Copy)]
struct Text<'a> {
    file: FileId,
    whole: &'a str,
}

impl<'a> Text<'a> {
    fn of(sources: &'a Sources, file: FileId) -> Self {
        Self { file, whole: sources.text(file) }
    }

    /// `part` must be a slice of the whole.
    fn span(&self, part: &str) -> Span {
        let start = part.as_ptr() as usize - self.whole.as_ptr() as usize;
        self.between(start, start + part.len())
    }

    fn between(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    fn error(&self, part: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.span(part), message)
    }
}

/// The cells of a workbook, of a page's tables, or of delimited text.
pub fn sheets(sources: &mut Sources, file: FileId) -> Result<Vec<Sheet>> {
    if is_workbook(sources.path(file)) {
        return table::workbook(sources, file);
    }
    let text = Text::of(sources, file);
    if is_markdown(sources.path(file)) || markdown::is_table(text.whole) {
        Ok(markdown::tables(text))
    } else {
        Ok(vec![table::delimited(text, "")?])
    }
}

/// States of the same name in several files are one state. A workbook's source is empty, and its sheets are added.
pub fn read(sources: &mut Sources, files: &[(FileId, Notation)], reading: &Reading) -> Result<Chart> {
    let mut builder = Builder::new(reading);
    let mut tables = table::Tables::default();
    for &(file, notation) in files {
        if is_workbook(sources.path(file)) {
            let sheets = table::workbook(sources, file)?;
            tables.add(&mut builder, sheets, Span { file, start: 0, end: 0 })?;
            continue;
        }
        let (text, path) = (Text::of(sources, file), sources.path(file));
        let is_page = notation == Notation::Markdown || is_markdown(path);
        let parts = match notation {
            Notation::Table => Vec::new(),
            _ if is_page => markdown::diagrams(text.whole, notation),
            Notation::PlantUml => uml::diagrams(text.whole).into_iter().map(|part| (notation, part)).collect(),
            _ => vec![(notation, text.whole)],
        };
        if parts.is_empty() {
            let mode = if files.len() > 1 { path.file_stem().unwrap_or_default().to_string_lossy() } else { "".into() };
            let sheets = match is_page || markdown::is_table(text.whole) {
                true => directives::scan(&mut builder, text, text.whole).map(|()| markdown::tables(text))?,
                false => vec![table::delimited(text, &mode)?],
            };
            tables.add(&mut builder, sheets, text.between(0, 0))?;
            continue;
        }
        let (notation, part) = builder.pick(&parts, text)?;
        directives::scan(&mut builder, text, if parts.len() == 1 { text.whole } else { part })?;
        match notation {
            Notation::Dot => dot::read(&mut builder, text, part)?,
            Notation::GraphWalker => graphwalker::read(&mut builder, text)?,
            Notation::Scxml => scxml::read(&mut builder, text)?,
            _ => uml::read(&mut builder, text, part, notation == Notation::Mermaid)?,
        }
    }
    tables.finish(&mut builder)?;
    builder.finish(Span { file: files[0].0, start: 0, end: 0 })
}
