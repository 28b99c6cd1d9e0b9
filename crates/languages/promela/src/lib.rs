//! Promela, with SPIN's meaning: preprocess, parse, build each body's control flow, and lower to the common model.
//!
//! The model has a fixed set of processes, so `run` fills slots that were prepared for it. A search that needs a slot
//! that is missing reports [`Outgrown`]; [`Program::grow`] adds it, and the search starts again.

mod flow;
mod lexer;
mod lower;
mod parser;
mod population;
mod preprocess;
mod syntax;

use kripke_model::{Model, Outgrown};
use kripke_source::{FileId, Result, Sources};

use flow::Flow;
use population::Population;

pub struct Program {
    syntax: syntax::Program,
    /// One for each of the syntax's proctypes.
    flows: Vec<Flow>,
    population: Population,
}

impl Program {
    /// Reads the model in `file`. Each of `defines` is `NAME` or `NAME=VALUE`; each of `properties` holds one formula.
    pub fn read(sources: &mut Sources, file: FileId, defines: &[String], properties: &[FileId]) -> Result<Self> {
        let mut preprocessor = preprocess::Preprocessor::new(sources, defines)?;
        let tokens = preprocessor.run(file)?;
        let formulas = properties.iter().map(|&property| preprocessor.run(property)).collect::<Result<_>>()?;
        let macro_calls = preprocessor.into_calls();
        let mut syntax = parser::parse(sources, &macro_calls, tokens, formulas)?;
        let flows = syntax.proctypes.iter_mut().map(|proctype| Flow::of(proctype, &syntax.remote_labels));
        let flows: Vec<Flow> = flows.collect::<Result<_>>()?;
        if syntax.proctypes.iter().any(|proctype| proctype.active == 0 && !proctype.is_claim) {
            lower::lower(&syntax, &flows, &Population::with_every_proctype(&syntax))?;
        }
        Ok(Self { population: Population::initial(&syntax), syntax, flows })
    }

    /// The model, with room for the processes known so far.
    pub fn lower(&self) -> Result<Model> {
        lower::lower(&self.syntax, &self.flows, &self.population)
    }

    pub fn grow(&mut self, outgrown: &Outgrown) {
        outgrown.0.iter().for_each(|request| self.population.admit(&self.syntax, request));
    }
}
