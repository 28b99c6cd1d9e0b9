//! The PRISM language and its properties: parse, and lower to processes of probabilistic commands.

mod lexer;
mod lower;
mod parser;
mod syntax;

use kripke_model::Model;
use kripke_source::{FileId, Result, Sources};

/// What comes with a model's file.
#[derive(Clone, Copy)]
pub struct Extras<'a> {
    /// Each `NAME=VALUE`.
    pub constants: &'a [FileId],
    /// Each with properties, and perhaps constants and labels.
    pub properties: &'a [FileId],
}

pub fn read(sources: &Sources, file: FileId, extras: Extras<'_>) -> Result<Model> {
    lower::lower(&parser::parse(sources, file, extras)?)
}

/// Whether the text has a word that only this language does.
pub fn recognises(text: &str) -> bool {
    lexer::words(text).any(|word| word == "endmodule")
}
