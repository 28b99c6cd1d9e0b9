//! Expressions.

use kripke_logic::Infix;
use kripke_model::Operator;
use kripke_source::{Cursor, Diagnostic, Grammar, Grouping, Result, Token, TokenKind, parse_infix};

use super::Parser;
use super::names::{Meaning, is_keyword};
use crate::lexer;
use crate::syntax::{Binary, Expr, ExprKind, Probe, Query, Remote, Run, Type};

const MAX_DEPTH: u32 = 10_000;

pub enum InfixOperator {
    Value(Binary),
    Formula(Infix),
}

impl Grammar for Parser<'_> {
    type Node = Expr;
    type Operator = InfixOperator;

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn operand(&mut self) -> Result<Expr> {
        self.refuse_embedded_c()?;
        if let Some(formula) = self.temporal_operand()? {
            return Ok(formula);
        }
        let start = self.position();
        let token = self.cursor.peek().clone();
        let kind = match (token.kind, &*token.text) {
            (TokenKind::Symbol, "(") => self.bracketed(Self::conditional)?.kind,
            (TokenKind::Symbol, "!" | "!!" | "-" | "~") => self.prefixed()?,
            (TokenKind::Number, _) => self.number()?,
            (TokenKind::Character, _) => ExprKind::Number(
                lexer::unquoted(&self.cursor.advance()).chars().next().map_or(0, |only| u32::from(only).into()),
            ),
            (TokenKind::Word, _) => self.word(&token)?,
            _ => return Err(self.not_an_expression()),
        };
        Ok(Expr::new(kind, self.span_since(start)))
    }

    fn infix(&self) -> Option<(InfixOperator, u8, Grouping)> {
        let of_values =
            Binary::spelled(&self.cursor.peek().text).map(|(operator, power)| (InfixOperator::Value(operator), power));
        let (operator, power) = of_values.or_else(|| self.temporal_infix()).filter(|_| !self.at_line_break())?;
        Some((operator, power, Grouping::Left))
    }

    fn combine(&mut self, operator: InfixOperator, left: Expr, right: Expr) -> Result<Expr> {
        let span = left.span.to(right.span);
        if !matches!(operator, InfixOperator::Value(Binary::And | Binary::Or)) {
            [&left, &right].into_iter().try_for_each(|operand| self.refuse_fullness_test(operand))?;
        }
        if left.depth > MAX_DEPTH {
            let message = format!("this expression has more than {MAX_DEPTH} operators in a row");
            return Err(Diagnostic::at(right.span, message).hint("split it into smaller parts"));
        }
        Ok(match operator {
            InfixOperator::Value(operator) => Expr::binary(operator, left, right),
            InfixOperator::Formula(operator) => {
                Expr::new(ExprKind::Infix(operator, Box::new(left), Box::new(right)), span)
            }
        })
    }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        let expression = self.condition()?;
        self.refuse_fullness_test(&expression).map(|()| expression)
    }

    /// An expression in one of the places where `empty`, `full` and their opposites may stand.
    pub(super) fn condition(&mut self) -> Result<Expr> {
        parse_infix(self, 0)
    }

    fn refuse_fullness_test(&self, operand: &Expr) -> Result<()> {
        if operand.tests_fullness && !self.in_formula {
            return Err(Diagnostic::at(operand.span, "this test of a channel can be combined only by `&&` and `||`")
                .hint("`nempty` and `nfull` are the negations of `empty` and `full`; `len` can stand anywhere"));
        }
        Ok(())
    }

    fn not_an_expression(&self) -> Diagnostic {
        let token = self.cursor.peek();
        self.cursor.expected("an expression").hint(match token.kind {
            TokenKind::Stray if token.text.starts_with('"') => "this string does not end on its line",
            TokenKind::Stray => "this character can stand only in a comment or a string",
            TokenKind::Text => "a string can stand only in `printf`",
            _ if token.starts_line && Binary::spelled(&token.text).is_some() => {
                "a line break ends a statement: put the operator before it, or use brackets"
            }
            _ if token.is("=") => "Promela has no `+=` or the like: write `x = x + 1`",
            _ if matches!(&*token.text, "[]" | "<>") => "temporal operators belong in an `ltl` block",
            _ => "a number, a variable or `(` can stand here",
        })
    }

    fn conditional(&mut self) -> Result<Expr> {
        let test = self.condition()?;
        if self.cursor.at("=") {
            return Err(self.cursor.expected("an operator or `)`").hint("to compare, write `==`"));
        }
        if !self.cursor.eat("->") {
            return Ok(test);
        }
        self.refuse_fullness_test(&test)?;
        let then = self.expression()?;
        self.cursor
            .expect(":")
            .map_err(|error| error.hint("a conditional expression is `(test -> then : otherwise)`"))?;
        let (span, otherwise) = (test.span, self.expression()?);
        Ok(Expr::new(ExprKind::Conditional(Box::new([test, then, otherwise])), span))
    }

    fn prefixed(&mut self) -> Result<ExprKind> {
        let operator = self.cursor.advance();
        let operand = parse_infix(self, u8::MAX)?;
        self.refuse_fullness_test(&operand)?;
        let (span, number) = (operand.span, |value| Expr::number(value, operator.span));
        Ok(match &*operator.text {
            "!" => ExprKind::Not(Box::new(operand)),
            "!!" => ExprKind::Not(Box::new(Expr::new(ExprKind::Not(Box::new(operand)), span))),
            "-" => Expr::binary(Binary::Plain(Operator::Subtract), number(0), operand).kind,
            _ => Expr::binary(Binary::Plain(Operator::BitXor), number(-1), operand).kind,
        })
    }

    fn number(&mut self) -> Result<ExprKind> {
        let token = self.cursor.advance();
        let value: u32 = token.text.parse().map_err(|_| {
            Diagnostic::at(token.span, format!("`{}` is not a valid number", token.text))
                .hint("numbers are decimal, of at most 32 bits")
        })?;
        Ok(ExprKind::Number((value as i32).into()))
    }

    fn word(&mut self, token: &Token) -> Result<ExprKind> {
        let probe = |parser: &mut Self, probe| Ok(ExprKind::Probe(probe, parser.bracketed(Self::channel)?));
        let query =
            |parser: &mut Self, query| Ok(ExprKind::Query(query, Box::new(parser.bracketed(Self::expression)?)));
        match self.names.get(&token.text) {
            Some(&Meaning::Symbol { value, set }) => {
                self.cursor.advance();
                return Ok(ExprKind::Symbol(value, set));
            }
            Some(_) => return self.variable_or_poll(),
            None if self.proctype_names.contains(&token.text)
                && matches!(&*self.cursor.peek_at(1).text, "[" | "@" | ":") =>
            {
                return self.remote();
            }
            None if !is_keyword(&token.text) && !matches!(&*token.text, "_pid" | "_nr_pr" | "_last" | "_priority") => {
                return self.variable_or_poll();
            }
            None => {}
        }
        let unexpected = self.cursor.expected("an expression");
        self.cursor.advance();
        if matches!(&*token.text, "_priority" | "get_priority") {
            self.program.first_use_of_priority.get_or_insert(token.span);
        }
        self.program.uses_last |= token.is("_last");
        match &*token.text {
            "true" | "skip" => Ok(ExprKind::Number(1)),
            "false" => Ok(ExprKind::Number(0)),
            "timeout" => Ok(ExprKind::Timeout),
            "np_" => Ok(ExprKind::NonProgress),
            "_pid" => Ok(ExprKind::Pid),
            "_nr_pr" => Ok(ExprKind::ProcessCount),
            "_last" => Ok(ExprKind::LastMover),
            "_priority" => Ok(ExprKind::Query(Query::Priority, Box::new(Expr::new(ExprKind::Pid, token.span)))),
            "len" => probe(self, Probe::Length),
            "empty" => probe(self, Probe::Empty),
            "nempty" => probe(self, Probe::NotEmpty),
            "full" => probe(self, Probe::Full),
            "nfull" => probe(self, Probe::NotFull),
            "enabled" => query(self, Query::Enabled),
            "get_priority" => query(self, Query::Priority),
            "pc_value" => query(self, Query::ProgramCounter),
            "run" => {
                let proctype = self.name("the name of a proctype")?.text.to_string();
                let arguments =
                    self.bracketed(|parser| if parser.cursor.at(")") { Ok(Vec::new()) } else { parser.values() })?;
                Ok(ExprKind::Run(Run { proctype, arguments, priority: self.priority()? }))
            }
            _ => Err(unexpected.hint("that word is reserved in Promela")),
        }
    }

    fn variable_or_poll(&mut self) -> Result<ExprKind> {
        let place = self.place()?;
        if (self.continues_with("?") || self.continues_with("??")) && self.cursor.peek_at(1).is("[") {
            return Ok(ExprKind::Poll(self.receive(place)?));
        }
        Ok(ExprKind::Variable(place))
    }

    fn remote(&mut self) -> Result<ExprKind> {
        let proctype = self.cursor.advance().text.to_string();
        let index = |parser: &mut Self| -> Result<Option<Expr>> {
            if parser.eat_continuation("[") {
                Ok(Some((parser.expression()?, parser.cursor.expect("]")?).0))
            } else {
                Ok(None)
            }
        };
        let pid = index(self)?.map(Box::new);
        if self.cursor.eat("@") {
            let name = self.name("a label")?.text.to_string();
            self.program.remote_labels.insert((proctype.clone(), name.clone()));
            return Ok(ExprKind::RemoteLabel(Remote { proctype, pid, name }));
        }
        self.cursor.expect(":").map_err(|error| error.hint("write `P[pid]@label` or `P[pid]:variable`"))?;
        let (mut path, mut indices) = (Vec::new(), Vec::new());
        while path.is_empty() || self.eat_continuation(".") {
            let (name, index) = (self.name("a variable")?, index(self)?);
            path.push(format!("{}{}", name.text, if index.is_some() { "[]" } else { "" }));
            indices.extend(index);
        }
        Ok(ExprKind::RemoteVariable(Remote { proctype, pid, name: path.join(".") }, indices))
    }

    /// Expressions separated by commas. A structure stands for all its scalars.
    pub(super) fn values(&mut self) -> Result<Vec<Expr>> {
        let lists = self.separated(",", |parser| {
            if !parser.at_structure() {
                return Ok(vec![parser.expression()?]);
            }
            let structure = parser.reference()?;
            Ok(parser.scalars_of(structure)?.into_iter().map(Expr::of).collect())
        })?;
        Ok(lists.concat())
    }

    pub(super) fn check_assignable(&self, kind: Type, value: &Expr) -> Result<()> {
        let given = match &value.kind {
            ExprKind::Symbol(_, set) => Some(Type::Mtype(*set)),
            ExprKind::Variable(place) => Some(self.program.variables[place.variable].kind),
            ExprKind::Number(number) if *number != 0 => Some(Type::INT),
            _ => None,
        };
        let set_name =
            |set: usize| format!("mtype:{}", self.program.symbol_sets[set].name).trim_end_matches(':').to_owned();
        match (kind, given) {
            (Type::Mtype(wanted), Some(Type::Mtype(found))) if wanted != found => {
                let message = format!("expected a value of `{}`, found one of `{}`", set_name(wanted), set_name(found));
                Err(Diagnostic::at(value.span, message).hint("each subtype has its own names"))
            }
            (Type::Channel, Some(found)) if found != Type::Channel => {
                Err(Diagnostic::at(value.span, "expected a channel")
                    .hint("only another channel can be assigned to a `chan`"))
            }
            _ => Ok(()),
        }
    }
}
