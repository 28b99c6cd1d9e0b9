//! Recursive descent over the preprocessed tokens. This file reads the top level.

mod declarations;
mod expressions;
mod formulas;
mod inlines;
mod loops;
mod messages;
mod names;
mod statements;

use std::rc::Rc;

use kripke_source::{Cursor, Diagnostic, Result, Sources, Span, Token, TokenKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::population::MAX_PROCESSES;
use crate::preprocess::Expanded;
use crate::syntax::{Events, Expr, Place, Proctype, Program, SymbolSet};
use inlines::Inline;
use names::{Names, Structure};

struct Parser<'a> {
    cursor: Cursor,
    sources: &'a Sources,
    macro_calls: &'a FxHashSet<Span>,
    program: Program,
    names: Names,
    structures: Vec<Structure>,
    inlines: FxHashMap<Rc<str>, Rc<Inline>>,
    /// Known before their definitions, for remote references.
    proctype_names: FxHashSet<Rc<str>>,
    /// The inlines being read, each with the place that takes its `return`.
    inline_calls: Vec<(Rc<str>, Option<Place>)>,
    /// A line break may separate statements only in a body, outside brackets.
    in_body: bool,
    open_brackets: usize,
    in_formula: bool,
    in_claim: bool,
    in_trace: bool,
    /// No statement has been read yet in this body, so declarations take effect when the process is created.
    in_prologue: bool,
    elements_declared: u64,
}

pub fn parse(
    sources: &Sources,
    macro_calls: &FxHashSet<Span>,
    model: Expanded,
    properties: Vec<Expanded>,
) -> Result<Program> {
    let introduces = |pair: &&[Token]| pair[0].is("proctype") || pair[0].is("D_proctype");
    let mut parser = Parser {
        proctype_names: model.tokens.windows(2).filter(introduces).map(|pair| pair[1].text.clone()).collect(),
        cursor: Cursor::new(model.tokens, model.end),
        sources,
        macro_calls,
        program: Program { symbol_sets: vec![SymbolSet::default()], ..Program::default() },
        names: Names::default(),
        structures: Vec::new(),
        inlines: FxHashMap::default(),
        inline_calls: Vec::new(),
        in_body: false,
        open_brackets: 0,
        in_formula: false,
        in_claim: false,
        in_trace: false,
        in_prologue: true,
        elements_declared: 0,
    };
    // Formulas are read last, as they may name what is declared after them.
    let mut formulas = Vec::new();
    while !parser.cursor.at_end() {
        parser.unit(&mut formulas)?;
    }
    if parser.program.proctypes.iter().all(|proctype| proctype.active == 0) {
        let span = parser.program.proctypes.first().map_or(model.end, |first| first.span);
        return Err(Diagnostic::at(span, "no process ever runs").hint("add an `init`, or write `active proctype`"));
    }
    formulas.extend(properties.into_iter().zip(1..).map(|(tokens, number)| (format!("property#{number}"), tokens)));
    for (id, formula) in formulas {
        parser.named_formula(id, formula)?;
    }
    Ok(parser.program)
}

impl Parser<'_> {
    fn unit(&mut self, formulas: &mut Vec<(String, Expanded)>) -> Result<()> {
        self.refuse_embedded_c()?;
        match &*self.cursor.peek().text.clone() {
            ";" | "->" => drop(self.cursor.advance()),
            "active" | "proctype" | "D_proctype" => self.proctype()?,
            "init" | "never" | "trace" | "notrace" => self.unnamed_process()?,
            "typedef" => self.typedef()?,
            "inline" => self.inline_definition()?,
            "ltl" => {
                self.cursor.advance();
                let unnamed = formulas.iter().filter(|(id, _)| id.starts_with("ltl_")).count();
                let name = (!self.cursor.at("{")).then(|| self.name("a name for the formula")).transpose()?;
                let id = name.as_ref().map_or(format!("ltl_{unnamed}"), |name| name.text.to_string());
                let mut tokens = self.braced_tokens()?;
                let end = tokens.pop().expect("the closing brace").span;
                formulas.push((id, Expanded { tokens: tokens.split_off(1), end }));
            }
            _ if self.at_declaration() => self.declaration(&mut Vec::new())?,
            found => {
                let known =
                    ["proctype", "active", "init", "inline", "typedef", "mtype", "byte", "bool", "chan", "never"];
                let error = self.cursor.expected("a declaration, a proctype or a formula");
                let otherwise = match self.position() {
                    0 => "this does not look like Promela; `--language` names another",
                    _ => "statements belong inside a proctype or `init`",
                };
                return Err(error.suggest(found, known, otherwise));
            }
        }
        Ok(())
    }

    fn refuse_embedded_c(&self) -> Result<()> {
        let token = self.cursor.peek();
        if matches!(&*token.text, "c_code" | "c_decl" | "c_expr" | "c_state" | "c_track") {
            return Err(Diagnostic::at(token.span, format!("embedded C (`{}`) is not supported", token.text))
                .hint("write this part in Promela; a `d_step` can hold a computation"));
        }
        Ok(())
    }

    fn proctype(&mut self) -> Result<()> {
        let mut active = 0;
        if self.cursor.eat("active") {
            active = if self.cursor.eat("[") { (self.size(0, MAX_PROCESSES)?, self.cursor.expect("]")?).0 } else { 1 };
        }
        if !self.cursor.eat("D_proctype") {
            self.cursor.expect("proctype")?;
        }
        let name = self.name("a name for the proctype")?;
        self.claim_process_name(&name)?;
        let first_local = self.program.variables.len();
        self.names.open_scope();
        self.parameters()?;
        let parameter_count = self.program.variables.len() - first_local;
        let priority = self.priority()?;
        let provided = if self.cursor.eat("provided") { Some(self.bracketed(Self::condition)?) } else { None };
        let (name, span) = (name.text.to_string(), name.span);
        self.finish_process(
            Proctype { name, span, active, priority, provided, parameter_count, ..Proctype::default() },
            first_local,
        )
    }

    fn unnamed_process(&mut self) -> Result<()> {
        let keyword = self.cursor.advance();
        let is_claim = !keyword.is("init");
        let events = [("trace", Events::Required), ("notrace", Events::Forbidden)]
            .into_iter()
            .find(|(word, _)| keyword.is(word));
        let events = events.map(|(_, events)| events);
        if events.is_some() && self.program.proctypes.iter().any(|known| known.events.is_some()) {
            return Err(
                Diagnostic::at(keyword.span, "this is a second trace assertion").hint("a model can have only one")
            );
        }
        let mut name = keyword.text.to_string();
        if keyword.is("never") && !self.cursor.at("{") {
            let given = self.name("a name for the claim")?;
            self.claim_process_name(&given)?;
            name = given.text.to_string();
        }
        let priority = self.priority()?;
        self.names.open_scope();
        let process = Proctype {
            name,
            span: keyword.span,
            is_claim,
            events,
            active: (!is_claim).into(),
            priority,
            ..Proctype::default()
        };
        self.finish_process(process, self.program.variables.len())
    }

    fn claim_process_name(&self, name: &Token) -> Result<()> {
        if self.program.proctypes.iter().any(|known| known.name == *name.text) {
            return Err(
                Diagnostic::at(name.span, format!("`{}` is defined twice", name.text)).hint("rename one of them")
            );
        }
        Ok(())
    }

    fn finish_process(&mut self, process: Proctype, first_local: usize) -> Result<()> {
        if self.program.proctypes.iter().map(|known| known.active).sum::<u32>() + process.active > MAX_PROCESSES {
            let message = format!("more than {MAX_PROCESSES} processes are active");
            return Err(Diagnostic::at(process.span, message).hint("that is Promela's limit"));
        }
        self.cursor.expect("{")?;
        (self.in_body, self.in_claim, self.in_trace) = (true, process.is_claim, process.events.is_some());
        let body = self.sequence()?;
        let closing_brace = self.closing("}", process.span)?;
        (self.in_body, self.in_claim, self.in_trace, self.in_prologue) = (false, false, false, true);
        self.names.close_scope();
        let locals = first_local..self.program.variables.len();
        self.program.proctypes.push(Proctype { locals, body, closing_brace, ..process });
        Ok(())
    }

    fn priority(&mut self) -> Result<Option<i64>> {
        if !self.cursor.at("priority") {
            return Ok(None);
        }
        self.program.first_use_of_priority.get_or_insert(self.cursor.advance().span);
        Ok(Some(self.operand_size(0, 255)?.into()))
    }

    /// Expects the token that closes what began at `opening`.
    fn closing(&mut self, text: &str, opening: Span) -> Result<Span> {
        let line = self.sources.position(opening).line;
        self.cursor
            .expect(text)
            .map(|token| token.span)
            .map_err(|error| error.hint(format!("to close what begins on line {line}")))
    }

    fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let opening = self.cursor.expect("(")?;
        self.open_brackets += 1;
        let parsed = inside(self)?;
        self.open_brackets -= 1;
        self.closing(")", opening.span)?;
        Ok(parsed)
    }

    /// The tokens from `{` to its `}`, both included.
    fn braced_tokens(&mut self) -> Result<Vec<Token>> {
        let mut tokens = vec![self.cursor.expect("{")?];
        let mut depth = 1;
        while depth > 0 {
            if self.cursor.at_end() {
                return Err(Diagnostic::at(tokens[0].span, "this `{` is never closed").hint("add `}`"));
            }
            depth += i32::from(self.cursor.at("{")) - i32::from(self.cursor.at("}"));
            tokens.push(self.cursor.advance());
        }
        Ok(tokens)
    }

    /// Whether a line break ends the statement here, as it does after anything that could be complete.
    fn at_line_break(&self) -> bool {
        let previous = self.cursor.previous();
        let could_be_complete = match previous.kind {
            TokenKind::Word => {
                !names::is_keyword(&previous.text)
                    || matches!(&*previous.text, "od" | "fi" | "else" | "break" | "skip" | "true" | "false" | "timeout")
            }
            TokenKind::Number | TokenKind::Character => true,
            _ => matches!(&*previous.text, "}" | ")" | "]" | "++" | "--"),
        };
        self.in_body && self.open_brackets == 0 && self.cursor.peek().starts_line && could_be_complete
    }

    /// Whether `text` comes next, within the same statement.
    fn continues_with(&self, text: &str) -> bool {
        self.cursor.at(text) && !self.at_line_break()
    }

    fn eat_continuation(&mut self, text: &str) -> bool {
        self.continues_with(text) && self.cursor.eat(text)
    }

    fn position(&self) -> usize {
        self.cursor.consumed().len()
    }

    fn span_since(&self, start: usize) -> Span {
        self.cursor
            .consumed()
            .get(start)
            .map_or(self.cursor.peek().span, |first| first.span.to(self.cursor.previous().span))
    }

    /// What was read since `start`, on one line. A macro call that lies wholly inside is shown as it was written.
    fn text_since(&self, start: usize) -> String {
        let tokens = self.cursor.consumed();
        let neighbours = [start.checked_sub(1).map(|before| tokens[before].span), Some(self.cursor.peek().span)];
        let mut text = String::new();
        for run in tokens[start..].chunk_by(|a, b| a.span == b.span) {
            text.extend((run[0].follows_space && !text.is_empty()).then_some(' '));
            if self.macro_calls.contains(&run[0].span) && !neighbours.contains(&Some(run[0].span)) {
                text += &self.sources.slice(run[0].span).split_whitespace().collect::<Vec<_>>().join(" ");
            } else {
                text += &kripke_source::spelled(run);
            }
        }
        text
    }

    /// A constant from `least` to `most`.
    fn size(&mut self, least: u32, most: u32) -> Result<u32> {
        let expression = self.expression()?;
        self.checked_size(&expression, least, most)
    }

    fn operand_size(&mut self, least: u32, most: u32) -> Result<u32> {
        let expression = kripke_source::parse_infix(self, u8::MAX)?;
        self.checked_size(&expression, least, most)
    }

    fn checked_size(&self, expression: &Expr, least: u32, most: u32) -> Result<u32> {
        let Some(value) = expression.constant().or_else(|| self.initial_value_of(expression)) else {
            return Err(Diagnostic::at(expression.span, "expected a constant")
                .hint("use a number, or a name given by `#define`"));
        };
        u32::try_from(value).ok().filter(|value| (least..=most).contains(value)).ok_or_else(|| {
            Diagnostic::at(expression.span, format!("{value} is out of range"))
                .hint(format!("it must be from {least} to {most}"))
        })
    }
}
