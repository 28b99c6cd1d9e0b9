//! SMV, with NuSMV 2.7's meaning: parse, instantiate the modules, and lower to one synchronous step.

mod hierarchy;
mod lexer;
mod lower;
mod parser;
mod syntax;

use kripke_model::{ExprId, Model, State, Stop};
use kripke_source::{FileId, Result, Sources};

/// Finds the first of the conditions that some values of the variables make true, and such values; or else the one at
/// which it had to stop.
pub type Solver<'a> = &'a dyn Fn(&Model, &[ExprId]) -> Option<(usize, std::result::Result<State, Stop>)>;

/// Reads the model in `file`. Each of `properties` holds one specification.
///
/// SMV's errors range over all values of the variables, so finding them takes a solver.
pub fn read(sources: &Sources, file: FileId, properties: &[FileId], solver: Solver<'_>) -> Result<Model> {
    let program = parser::parse(sources, file, properties)?;
    lower::lower(&program, hierarchy::instantiate(&program)?, solver)
}

/// Whether the text begins as an SMV model does.
pub fn recognises(text: &str) -> bool {
    lexer::first_word(text) == Some("MODULE")
}
