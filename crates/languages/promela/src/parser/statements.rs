//! Statements and sequences of them.

use kripke_model::Operator;
use kripke_source::{Diagnostic, Grammar, Result, Span, TokenKind};

use super::Parser;
use super::names::is_keyword;
use crate::lexer;
use crate::syntax::{Basic, Binary, Block, Expr, ExprKind, Label, Query, Statement, StatementKind};

const SEQUENCE_ENDS: &[&str] = &["}", "::", "fi", "od", ""];

impl Parser<'_> {
    pub(super) fn sequence(&mut self) -> Result<Vec<Statement>> {
        self.cursor.enter()?;
        let mut statements = Vec::new();
        if self.at_any(SEQUENCE_ENDS) {
            return Err(self.cursor.expected("a statement").hint("to do nothing, write `skip`"));
        }
        while !self.at_any(SEQUENCE_ENDS) {
            self.step(&mut statements)?;
            self.end_of_step(SEQUENCE_ENDS)?;
        }
        self.cursor.leave();
        Ok(statements)
    }

    fn at_any(&self, texts: &[&str]) -> bool {
        texts.contains(&&*self.cursor.peek().text)
    }

    /// Reads the separator, which may be left out at a line break, before an end, and after `}` or `else`.
    pub(super) fn end_of_step(&mut self, ends: &[&str]) -> Result<()> {
        let previous = self.cursor.previous();
        if !(self.at_any(&[";", "->"])
            || self.at_any(ends)
            || self.at_line_break()
            || previous.is("}")
            || previous.is("else"))
        {
            let next = self.cursor.peek();
            return Err(self.cursor.expected("`;` or `->`").hint(match &*next.text {
                "=" => "only a variable can be assigned; to compare, write `==`",
                "?" | "!" => "a send or receive is a statement, not part of an expression; `c?[x]` tests for a message",
                "{" => "a block after a condition needs `->` before it",
                _ if next.kind == TokenKind::Stray => "this character can stand only in a comment or a string",
                _ => "two statements on one line need a separator",
            }));
        }
        while self.cursor.eat(";") || self.cursor.eat("->") {}
        Ok(())
    }

    fn step(&mut self, statements: &mut Vec<Statement>) -> Result<()> {
        if self.at_declaration() {
            return self.declaration(statements);
        }
        // Exclusive use of a channel is inferred, so these promises are not needed.
        if self.cursor.eat("xr") || self.cursor.eat("xs") {
            return self.separated(",", Self::channel).map(drop);
        }
        let mut statement = self.labelled(statements)?;
        if self.cursor.eat("unless") {
            let mut escape = Vec::new();
            let last = self.labelled(&mut escape)?;
            escape.push(last);
            statement = with_escape(statement, escape)?;
        }
        statements.push(statement);
        Ok(())
    }

    fn labelled(&mut self, before: &mut Vec<Statement>) -> Result<Statement> {
        self.in_prologue = false;
        let mut labels = Vec::new();
        while self.at_label() {
            labels.push(self.label()?);
            self.cursor.advance();
        }
        if let Some(label) = labels.last().filter(|_| self.at_declaration()) {
            return Err(
                Diagnostic::at(label.span, "a declaration cannot have a label").hint("put `skip;` after the label")
            );
        }
        if let Some(label) = labels.last().filter(|_| self.at_any(SEQUENCE_ENDS) || self.at_any(&[";", "->"])) {
            let kind = StatementKind::Basic(Basic::Condition(Expr::number(1, label.span)));
            return Ok(Statement { kind, span: label.span, text: format!("{}:", label.name).into(), labels });
        }
        let (start, first) = (self.position(), self.cursor.peek().clone());
        let kind = self.statement(before)?;
        let is_compound =
            !matches!(kind, StatementKind::Basic(_) | StatementKind::Goto(_) | StatementKind::Block(Block::DStep, _));
        let (span, text) = if is_compound {
            (first.span, first.text.to_string())
        } else {
            (self.span_since(start), self.text_since(start))
        };
        Ok(Statement { kind, labels, span, text: text.into() })
    }

    fn at_label(&self) -> bool {
        let name = self.cursor.peek();
        name.kind == TokenKind::Word
            && !is_keyword(&name.text)
            && self.cursor.peek_at(1).is(":")
            && !self.proctype_names.contains(&name.text)
    }

    fn label(&mut self) -> Result<Label> {
        let name = self.name("a label")?;
        if self.names.get(&name.text).is_some() {
            return Err(Diagnostic::at(
                name.span,
                format!("`{}` is already declared, so it cannot be a label", name.text),
            )
            .hint("rename the label"));
        }
        Ok(Label { name: name.text.to_string(), scope: self.names.scope.clone(), span: name.span })
    }

    pub(super) fn basic_since(&self, start: usize, basic: Basic) -> Statement {
        Statement {
            kind: StatementKind::Basic(basic),
            labels: Vec::new(),
            span: self.span_since(start),
            text: self.text_since(start).into(),
        }
    }

    fn statement(&mut self, before: &mut Vec<Statement>) -> Result<StatementKind> {
        let first = self.cursor.peek().clone();
        match &*first.text {
            "{" => return self.block(Block::Plain),
            "for" => return self.for_loop(before),
            "select" => return self.select(before),
            _ if self.at_inline_call() => return self.inline_call(None),
            "if" | "do" | "atomic" | "d_step" | "break" | "goto" | "else" | "assert" | "printf" | "printm"
            | "set_priority" | "return" | "_" => drop(self.cursor.advance()),
            _ => return self.statement_from_expression(),
        }
        Ok(StatementKind::Basic(match &*first.text {
            "if" => return Ok(StatementKind::If(self.options("fi", first.span)?)),
            "do" => return Ok(StatementKind::Do(self.options("od", first.span)?)),
            "atomic" => return self.block(Block::Atomic),
            "d_step" => return self.block(Block::DStep),
            "break" => return Ok(StatementKind::Break),
            "goto" => return Ok(StatementKind::Goto(self.label()?)),
            "else" => Basic::Else,
            "assert" => Basic::Assert(self.condition()?),
            "printf" => self.bracketed(Self::print)?,
            "printm" => Basic::Print("%e".to_owned(), vec![self.bracketed(Self::expression)?]),
            "set_priority" => {
                self.program.first_use_of_priority.get_or_insert(first.span);
                let (pid, _, priority) = self
                    .bracketed(|parser| Ok((parser.expression()?, parser.cursor.expect(",")?, parser.expression()?)))?;
                Basic::SetPriority(pid, priority)
            }
            "return" => match self.inline_calls.last().and_then(|(_, result)| result.clone()) {
                Some(result) => Basic::Assign(result, self.condition()?),
                None => {
                    let error = Diagnostic::at(first.span, "nothing takes the value of this `return`");
                    return Err(error.hint("it belongs in an inline that is called as `x = name(...)`"));
                }
            },
            _ => match (self.cursor.expect("=")?, self.condition()?).1 {
                Expr { kind: ExprKind::Run(run), .. } => Basic::Run(run, None),
                value => Basic::Evaluate(Some(value)),
            },
        }))
    }

    fn statement_from_expression(&mut self) -> Result<StatementKind> {
        let expression = self.condition()?;
        let operator = if self.at_line_break() { "".into() } else { self.cursor.peek().text.clone() };
        Ok(StatementKind::Basic(match (expression.kind.clone(), &*operator) {
            (ExprKind::Variable(channel), "!" | "?") if self.in_trace => {
                Basic::Event { is_send: &*operator == "!", pattern: self.receive(channel)? }
            }
            (ExprKind::Variable(channel), "!" | "!!") => self.send(channel)?,
            (ExprKind::Variable(channel), "?" | "??") => Basic::Receive(self.receive(channel)?),
            (ExprKind::Variable(place), "=" | "++" | "--") => {
                self.program.variables[place.variable].is_assigned = true;
                if &*operator == "=" && self.cursor.eat("=") && self.at_inline_call() {
                    return self.inline_call(Some(place));
                }
                let value = self.new_value(expression, &operator)?;
                self.check_assignable(self.program.variables[place.variable].kind, &value)?;
                if let ExprKind::Run(run) = value.kind {
                    Basic::Run(run, Some(place))
                } else {
                    Basic::Assign(place, value)
                }
            }
            (ExprKind::Query(Query::Priority, pid), "=" | "++" | "--") => {
                self.cursor.eat("=");
                Basic::SetPriority(*pid, self.new_value(expression, &operator)?)
            }
            (ExprKind::Run(run), _) => Basic::Run(run, None),
            _ => Basic::Condition(expression),
        }))
    }

    /// What follows `=`, or what `++` or `--` makes of `old`.
    fn new_value(&mut self, old: Expr, operator: &str) -> Result<Expr> {
        if operator == "=" {
            return self.condition();
        }
        let one = Expr::number(1, self.cursor.advance().span);
        Ok(Expr::binary(Binary::Plain(if operator == "++" { Operator::Add } else { Operator::Subtract }), old, one))
    }

    fn print(&mut self) -> Result<Basic> {
        if self.cursor.peek().kind != TokenKind::Text {
            return Err(self.cursor.expected("a format string").hint("write `printf(\"x is %d\\n\", x)`"));
        }
        let format = lexer::unquoted(&self.cursor.advance());
        Ok(Basic::Print(format, if self.cursor.eat(",") { self.separated(",", Self::expression)? } else { Vec::new() }))
    }

    fn options(&mut self, closing: &str, opening: Span) -> Result<Vec<Vec<Statement>>> {
        let mut options = Vec::new();
        while options.is_empty() || self.cursor.at("::") {
            let colons = self
                .cursor
                .expect("::")
                .map_err(|error| error.hint("each option begins with `::`, as in `if :: a -> b :: else fi`"))?;
            options.push(nonempty(self.sequence()?, colons.span)?);
        }
        self.closing(closing, opening)?;
        Ok(options)
    }

    pub(super) fn braced_sequence(&mut self) -> Result<Vec<Statement>> {
        let opening = self.cursor.expect("{")?.span;
        self.names.open_scope();
        let statements = self.sequence()?;
        self.names.close_scope();
        self.closing("}", opening)?;
        nonempty(statements, opening)
    }

    pub(super) fn block(&mut self, block: Block) -> Result<StatementKind> {
        let statements = self.braced_sequence()?;
        refuse_label(&statements[0], "put the label before the block, or `skip;` before the label")?;
        Ok(StatementKind::Block(block, statements))
    }
}

fn nonempty(statements: Vec<Statement>, opening: Span) -> Result<Vec<Statement>> {
    if statements.is_empty() {
        Err(Diagnostic::at(opening, "no statement follows").hint("to do nothing, write `skip`"))
    } else {
        Ok(statements)
    }
}

fn refuse_label(statement: &Statement, hint: &str) -> Result<()> {
    statement
        .labels
        .first()
        .map_or(Ok(()), |label| Err(Diagnostic::at(label.span, "a label cannot stand here").hint(hint)))
}

fn with_escape(body: Statement, mut escape: Vec<Statement>) -> Result<Statement> {
    refuse_label(&escape[0], "an escape's first statement cannot be jumped to")?;
    if let [Statement { kind: StatementKind::Block(Block::Plain, inside), .. }] = escape.as_mut_slice() {
        escape = std::mem::take(inside);
    }
    let (span, text) = (body.span, body.text.clone());
    let unless = |body| Statement { kind: StatementKind::Unless(body, escape), labels: Vec::new(), span, text };
    Ok(match body.kind {
        // As in SPIN, a label on the block pulls the escape inside it.
        StatementKind::Block(block, inside) if !body.labels.is_empty() => {
            Statement { kind: StatementKind::Block(block, vec![unless(inside)]), ..body }
        }
        StatementKind::Block(Block::Plain, inside) => unless(inside),
        StatementKind::Do(_) => unless(vec![body]),
        _ => {
            refuse_label(&body, "write `label: { statement unless escape }`")?;
            unless(vec![body])
        }
    })
}
