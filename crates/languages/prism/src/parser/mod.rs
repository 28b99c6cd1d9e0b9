//! Declarations, modules and rewards.

mod expressions;
mod properties;

use kripke_source::{Cursor, Diagnostic, FileId, Grammar, Result, Sources, Span, Token, TokenKind, spelled};

use crate::syntax::{
    Command, Constant, Declaration, Domain, ModelType, Module, Node, Outcome, Program, Reward, System, Type,
};
use crate::{Extras, lexer};

#[rustfmt::skip]
fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "A" | "C" | "E" | "F" | "G" | "I" | "P" | "R" | "S" | "U" | "W" | "X" | "Pmax" | "Pmin" | "Rmax" | "Rmin" | "bool"
            | "clock" | "const" | "ctmc" | "double" | "dtmc" | "endinit" | "endinvariant" | "endmodule" | "endrewards"
            | "endsystem" | "false" | "filter" | "formula" | "func" | "global" | "init" | "int" | "invariant" | "label"
            | "max" | "mdp" | "min" | "module" | "nondeterministic" | "prob" | "probabilistic" | "pta" | "rate"
            | "rewards" | "stochastic" | "system" | "true"
    )
}

struct Parser {
    cursor: Cursor,
    program: Program,
}

pub fn parse(sources: &Sources, file: FileId, extras: Extras<'_>) -> Result<Program> {
    let mut parser = Parser::new(sources, file, Program::default());
    while !parser.cursor.at_end() {
        parser.declaration()?;
    }
    if parser.program.modules.is_empty() {
        return Err(parser.cursor.expected("a module"));
    }
    for &settings in extras.constants {
        parser = Parser::new(sources, settings, parser.program);
        let settings = parser.separated(",", |parser| parser.named_value("a constant's name"))?;
        parser.program.settings.extend(settings);
        if !parser.cursor.at_end() {
            return Err(parser.cursor.expected("`NAME=VALUE`"));
        }
    }
    for &properties in extras.properties {
        parser = Parser::new(sources, properties, parser.program);
        parser.properties()?;
    }
    Ok(parser.program)
}

impl Parser {
    fn new(sources: &Sources, file: FileId, program: Program) -> Self {
        let tokens = lexer::tokens(file, sources.text(file));
        let end = tokens.last().map_or(Span { file, start: 0, end: 0 }, |last| last.span);
        Self { cursor: Cursor::new(tokens, end), program }
    }

    fn name(&mut self, what: &str) -> Result<Token> {
        self.cursor.name(what, "PRISM", is_reserved)
    }

    fn quoted(&mut self) -> Option<Token> {
        (self.cursor.peek().kind == TokenKind::Text).then(|| self.cursor.advance())
    }

    /// What `inner` parses, and then the token.
    fn before<T>(&mut self, close: &str, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let parsed = inner(self)?;
        if close == ";" && !self.cursor.at(";") && self.cursor.peek().starts_line {
            return Err(Diagnostic::at(self.cursor.previous().span, "expected `;` after this"));
        }
        self.cursor.expect(close).map(|_| parsed)
    }

    fn named_value(&mut self, what: &str) -> Result<(Token, Node)> {
        Ok((self.before("=", |parser| parser.name(what))?, self.expression()?))
    }

    fn text_since(&self, position: usize) -> String {
        spelled(&self.cursor.consumed()[position..])
    }

    /// A constant, a formula or a label, which a file of properties can have too. Says whether one came.
    fn definition(&mut self) -> Result<bool> {
        match &*self.cursor.peek().text.clone() {
            "const" | "prob" | "rate" => {
                self.cursor.eat("const");
                let kinds = [
                    ("int", Type::Integer),
                    ("bool", Type::Boolean),
                    ("double", Type::Real),
                    ("prob", Type::Real),
                    ("rate", Type::Real),
                ];
                let kind =
                    kinds.into_iter().find(|(word, _)| self.cursor.eat(word)).map_or(Type::Integer, |(_, kind)| kind);
                let name = self.name("a constant's name")?;
                let value =
                    self.before(";", |parser| parser.cursor.eat("=").then(|| parser.expression()).transpose())?;
                self.program.constants.push(Constant { name, kind, value });
            }
            _ if self.cursor.eat("formula") => {
                let formula = self.before(";", |parser| parser.named_value("a formula's name"))?;
                self.program.formulas.push(formula);
            }
            _ if self.cursor.eat("label") => {
                let name = self
                    .before("=", |parser| parser.quoted().ok_or_else(|| parser.cursor.expected("a name in quotes")))?;
                let value = self.before(";", Self::expression)?;
                self.program.labels.push((name, value));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn declaration(&mut self) -> Result<()> {
        if self.definition()? {
            return Ok(());
        }
        let keyword = self.cursor.advance();
        match &*keyword.text {
            "dtmc" | "probabilistic" => self.program.kind = ModelType::Dtmc,
            "ctmc" | "stochastic" => self.program.kind = ModelType::Ctmc,
            "mdp" | "nondeterministic" => self.program.kind = ModelType::Mdp,
            "pta" => self.program.kind = ModelType::Pta,
            "pomdp" | "popta" | "smg" | "csg" | "stpg" | "tptg" | "ma" | "ctmdp" | "lts" | "idtmc" | "imdp"
            | "ipomdp" | "player" | "observables" | "observable" => {
                return Err(Diagnostic::at(keyword.span, format!("models with `{}` are not supported", keyword.text))
                    .hint("kripke reads dtmc, ctmc, mdp and pta models"));
            }
            "global" => self.variable().map(|variable| self.program.globals.push(variable))?,
            "module" => self.module().map(|module| self.program.modules.push(module))?,
            "init" if self.program.initial.is_none() => {
                self.program.initial = Some(self.before("endinit", Self::expression)?)
            }
            "system" if self.program.system.is_none() => {
                self.program.system = Some(self.before("endsystem", Self::system)?)
            }
            "init" | "system" => {
                return Err(Diagnostic::at(keyword.span, format!("there is a second `{}`", keyword.text)));
            }
            "rewards" => {
                let (name, mut items) = (self.quoted(), Vec::new());
                while !self.cursor.eat("endrewards") {
                    items.push(self.reward()?);
                }
                self.program.rewards.push((name, items));
            }
            _ => {
                self.cursor.splice(vec![keyword]);
                return Err(self
                    .cursor
                    .expected("`module`, `const`, `formula`, `label`, `rewards` or the model's type"));
            }
        }
        Ok(())
    }

    fn variable(&mut self) -> Result<Declaration> {
        let name = self.before(":", |parser| parser.name("a variable or a command"))?;
        let domain = match () {
            _ if self.cursor.eat("bool") => Domain::Boolean,
            _ if self.cursor.eat("int") => Domain::Integer,
            _ if self.cursor.eat("clock") => Domain::Clock,
            _ if self.cursor.eat("[") => {
                Domain::Range(self.before("..", Self::expression)?, self.before("]", Self::expression)?)
            }
            _ => return Err(self.cursor.expected("`[low..high]`, `bool`, `int` or `clock`")),
        };
        let initial = self.before(";", |parser| parser.cursor.eat("init").then(|| parser.expression()).transpose())?;
        Ok(Declaration { name, domain, initial })
    }

    fn module(&mut self) -> Result<Module> {
        let name = self.name("the module's name")?;
        let mut module = Module { name, copy_of: None, variables: Vec::new(), invariant: None, commands: Vec::new() };
        if self.cursor.eat("=") {
            let original = self.before("[", |parser| parser.name("a module"))?;
            let pair =
                |parser: &mut Self| Ok((parser.before("=", |parser| parser.name("a name"))?, parser.name("a name")?));
            module.copy_of = Some((original, self.before("]", |parser| parser.separated(",", pair))?));
            return self.cursor.expect("endmodule").map(|_| module);
        }
        while !self.cursor.eat("endmodule") {
            match () {
                _ if self.cursor.at("[") => module.commands.push(self.command()?),
                _ if self.cursor.at("invariant") && module.invariant.is_some() => {
                    return Err(Diagnostic::at(self.cursor.peek().span, "this module has an invariant already")
                        .hint("join the two with `&`"));
                }
                _ if self.cursor.eat("invariant") => {
                    module.invariant = Some(self.before("endinvariant", Self::expression)?)
                }
                _ if self.cursor.at_end() || self.cursor.at("module") => {
                    return Err(self.cursor.expected("`endmodule`"));
                }
                _ => module.variables.push(self.variable()?),
            }
        }
        Ok(module)
    }

    /// After its opening bracket.
    fn action(&mut self) -> Result<Option<Token>> {
        self.before("]", |parser| (!parser.cursor.at("]")).then(|| parser.name("an action")).transpose())
    }

    fn command(&mut self) -> Result<Command> {
        let (position, start) = (self.cursor.consumed().len(), self.cursor.advance().span);
        let (action, guard, text) = (self.action()?, self.expression()?, self.text_since(position));
        self.cursor.expect("->")?;
        let outcomes = self.before(";", |parser| parser.separated("+", Self::outcome))?;
        let span = start.to(self.cursor.previous().span);
        if outcomes.len() > 1 && outcomes.iter().any(|outcome| outcome.weight.is_none()) {
            return Err(Diagnostic::at(span, "each outcome of this command needs its weight, as in `0.5 : (x'=1)`"));
        }
        Ok(Command { action, guard, outcomes, span, text })
    }

    fn outcome(&mut self) -> Result<Outcome> {
        if self.cursor.at("[") {
            return Err(Diagnostic::at(self.cursor.peek().span, "intervals of probabilities are not supported"));
        }
        let is_bare = self.cursor.at("(") && self.cursor.peek_at(2).is("'")
            || self.cursor.at("true") && !self.cursor.peek_at(1).is("?");
        let weight = (!is_bare).then(|| self.before(":", Self::expression)).transpose();
        let weight = weight.map_err(|error| {
            if self.cursor.at("'") { error.hint("an update is in parentheses, as in `(x'=1)`") } else { error }
        })?;
        let update = |parser: &mut Self| {
            parser.cursor.expect("(")?;
            let name = parser.before("'", |parser| parser.name("a variable"))?;
            parser.cursor.expect("=")?;
            Ok((name, parser.before(")", Self::expression)?))
        };
        Ok(Outcome { weight, updates: if self.cursor.eat("true") { Vec::new() } else { self.separated("&", update)? } })
    }

    fn reward(&mut self) -> Result<Reward> {
        let start = self.cursor.peek().span;
        let action = self.cursor.eat("[").then(|| self.action()).transpose()?;
        let (guard, value) = (self.before(":", Self::expression)?, self.before(";", Self::expression)?);
        Ok(Reward { action, guard, value, span: start.to(self.cursor.previous().span) })
    }

    fn system(&mut self) -> Result<System> {
        self.composition(0)
    }

    /// From the weakest: `||`, then `|||`, then `|[a, b]|`.
    fn composition(&mut self, level: usize) -> Result<System> {
        if level == 3 {
            return self.component();
        }
        let mut system = self.composition(level + 1)?;
        while [2, 3, 1][level] == (0..).take_while(|&at| self.cursor.peek_at(at).is("|")).count() {
            while self.cursor.eat("|") {}
            let shared = match level {
                2 => {
                    self.cursor.expect("[")?;
                    Some(self.before("|", |parser| {
                        parser.before("]", |parser| parser.separated(",", |parser| parser.name("an action")))
                    })?)
                }
                _ => (level == 1).then(Vec::new),
            };
            system = System::Parallel(Box::new([system, self.composition(level + 1)?]), shared);
        }
        Ok(system)
    }

    fn component(&mut self) -> Result<System> {
        self.cursor.enter()?;
        let mut system =
            if self.cursor.eat("(") { self.before(")", Self::system)? } else { System::Module(self.name("a module")?) };
        while self.cursor.at("/") || self.cursor.at("{") {
            let hides = self.cursor.eat("/");
            self.cursor.expect("{")?;
            let change = |parser: &mut Self| {
                let old = parser.name("an action")?;
                let new = (!hides).then(|| {
                    parser
                        .cursor
                        .expect("<")
                        .and_then(|_| parser.cursor.expect("-"))
                        .and_then(|_| parser.name("an action"))
                });
                Ok((old, new.transpose()?))
            };
            system = System::Renamed(Box::new(system), self.before("}", |parser| parser.separated(",", change))?);
        }
        self.cursor.leave();
        Ok(system)
    }
}
