//! Expressions and path formulas, which share one grammar.

use kripke_logic::{Infix, Prefix};
use kripke_model::{Function, Number, Relation};
use kripke_source::{Cursor, Diagnostic, Grammar, Grouping, Result, Span, TokenKind, parse_infix};

use super::Parser;
use crate::syntax::{Expr, Kind, Node, Window};

/// Binding powers that are needed by name.
const CONDITIONAL: u8 = 2;
const EQUALITY: u8 = 7;
const SUM: u8 = 9;

pub enum Operator {
    Logic(Infix),
    Compare(Relation),
    Apply(Function),
    /// `?`, and once it is parsed the value for true.
    Conditional(Option<Node>),
    Temporal(Infix, Window),
}

pub fn relation(text: &str) -> Option<Relation> {
    Some(match text {
        "<" => Relation::Less,
        "<=" => Relation::AtMost,
        "=" => Relation::Equal,
        "!=" => Relation::Unequal,
        ">=" => Relation::AtLeast,
        ">" => Relation::Greater,
        _ => return None,
    })
}

impl Grammar for Parser {
    type Node = Node;
    type Operator = Operator;

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn operand(&mut self) -> Result<Node> {
        self.cursor.enter()?;
        let start = self.cursor.peek().span;
        let temporal = [("X", Prefix::Next), ("F", Prefix::Eventually), ("G", Prefix::Always)];
        let kind = match () {
            _ if self.cursor.eat("!") => Kind::Not(parse_infix(self, EQUALITY)?),
            _ if self.cursor.eat("-") => Kind::Negative(self.operand()?),
            _ if let Some((_, operator)) = temporal.into_iter().find(|(word, _)| self.cursor.eat(word)) => {
                Kind::Prefix(operator, self.window()?, parse_infix(self, CONDITIONAL)?)
            }
            _ => return self.primary().inspect(|_| self.cursor.leave()),
        };
        self.cursor.leave();
        Ok(self.add(kind, start))
    }

    fn infix(&self) -> Option<(Operator, u8, Grouping)> {
        let temporal = |operator| (Operator::Temporal(operator, Window::default()), 1, Grouping::Left);
        let apply = |function, power| (Operator::Apply(function), power, Grouping::Left);
        Some(match &*self.cursor.peek().text {
            "U" => temporal(Infix::Until),
            "W" => temporal(Infix::WeakUntil),
            // At the start of a line, it begins the next property.
            "R" if !self.cursor.peek().starts_line => temporal(Infix::Release),
            "?" => (Operator::Conditional(None), CONDITIONAL, Grouping::Right),
            "=>" => (Operator::Logic(Infix::Implies), 3, Grouping::Right),
            "<=>" => (Operator::Logic(Infix::Equivalent), 4, Grouping::Left),
            "|" => (Operator::Logic(Infix::Or), 5, Grouping::Left),
            "&" => (Operator::Logic(Infix::And), 6, Grouping::Left),
            "+" => apply(Function::Add, SUM),
            "-" => apply(Function::Subtract, SUM),
            "*" => apply(Function::Multiply, 10),
            "/" => apply(Function::Divide, 10),
            "^" => (Operator::Apply(Function::Power), 11, Grouping::Right),
            other => {
                (Operator::Compare(relation(other)?), EQUALITY + u8::from(!matches!(other, "=" | "!=")), Grouping::Left)
            }
        })
    }

    fn rest_of(&mut self, operator: Operator) -> Result<Operator> {
        Ok(match operator {
            Operator::Conditional(_) => Operator::Conditional(Some(self.before(":", Self::expression)?)),
            Operator::Temporal(operator, _) => Operator::Temporal(operator, self.window()?),
            other => other,
        })
    }

    fn combine(&mut self, operator: Operator, left: Node, right: Node) -> Result<Node> {
        let kind = match operator {
            Operator::Logic(operator) => Kind::Logic(operator, left, right),
            Operator::Compare(relation) => Kind::Compare(relation, left, right),
            Operator::Apply(function) => Kind::Apply(function, left, right),
            Operator::Conditional(then) => Kind::If(left, then.expect("the middle is parsed"), right),
            Operator::Temporal(operator, window) => Kind::Infix(operator, window, left, right),
        };
        Ok(self.add(kind, self.program[left].span))
    }
}

impl Parser {
    pub(super) fn expression(&mut self) -> Result<Node> {
        parse_infix(self, 0)
    }

    /// Adds an expression that runs from `start` to the last token read.
    pub(super) fn add(&mut self, kind: Kind, start: Span) -> Node {
        let is_temporal = match kind {
            Kind::Prefix(..) | Kind::Infix(..) => true,
            Kind::Not(operand) => self.program[operand].is_temporal,
            Kind::Logic(_, a, b) => self.program[a].is_temporal || self.program[b].is_temporal,
            _ => false,
        };
        self.program.expressions.push(Expr { kind, span: start.to(self.cursor.previous().span), is_temporal });
        Node(self.program.expressions.len() as u32 - 1)
    }

    fn window(&mut self) -> Result<Window> {
        if self.cursor.eat("[") {
            let (first, last) = (self.before(",", Self::expression)?, self.before("]", Self::expression)?);
            return Ok(Window { first: Some((first, false)), last: Some((last, false)) });
        }
        let Some(relation) = relation(&self.cursor.peek().text).filter(|&found| found != Relation::Unequal) else {
            return Ok(Window::default());
        };
        self.cursor.advance();
        let end = Some((parse_infix(self, SUM)?, matches!(relation, Relation::Less | Relation::Greater)));
        let (is_first, is_last) =
            (relation.holds(Some(std::cmp::Ordering::Greater)), relation.holds(Some(std::cmp::Ordering::Less)));
        Ok(Window { first: end.filter(|_| !is_last), last: end.filter(|_| !is_first) })
    }

    fn primary(&mut self) -> Result<Node> {
        let token = self.cursor.peek().clone();
        let kind = match (token.kind, &*token.text) {
            (TokenKind::Number, text) => {
                self.cursor.advance();
                let is_integer = text.bytes().all(|byte| byte.is_ascii_digit());
                let kind = if is_integer {
                    text.parse::<i32>().ok().map(|value| Kind::Integer(value.into()))
                } else {
                    Number::from_decimal(text).map(Kind::Real)
                };
                kind.ok_or_else(|| {
                    Diagnostic::at(token.span, "this number is too large")
                        .hint("an integer has 32 bits; a real has a point")
                })?
            }
            (TokenKind::Text, _) => Kind::Quoted(self.cursor.advance()),
            (_, "true" | "false") => Kind::Boolean(self.cursor.advance().is("true")),
            _ if self.cursor.eat("(") => return self.before(")", Self::expression),
            (_, "P" | "Pmin" | "Pmax" | "R" | "Rmin" | "Rmax" | "S") => return self.operator(),
            // PRISM does not reserve these.
            (_, "Smin" | "Smax") if self.cursor.peek_at(2).is("?") => return self.operator(),
            (_, "A" | "E") if self.cursor.peek_at(1).is("[") => {
                let all = [self.cursor.advance(), self.cursor.advance()][0].is("A");
                Kind::Paths { all, path: self.before("]", Self::expression)? }
            }
            _ if self.cursor.eat("filter") => self.filter()?,
            (_, "func" | "min" | "max" | "floor" | "ceil" | "round" | "pow" | "mod" | "log" | "multi")
                if self.cursor.peek_at(1).is("(") =>
            {
                return self.call();
            }
            (_, "<") if self.cursor.peek_at(1).is("<") => {
                return Err(Diagnostic::at(token.span, "coalitions and games are not supported"));
            }
            _ => Kind::Name(self.name("an expression")?),
        };
        Ok(self.add(kind, token.span))
    }

    fn call(&mut self) -> Result<Node> {
        let [mut name, _] = [self.cursor.advance(), self.cursor.advance()];
        if name.is("func") {
            name = self.before(",", |parser| Ok(parser.cursor.advance()))?;
        }
        if name.is("multi") {
            return Err(Diagnostic::at(name.span, "multi-objective properties are not supported"));
        }
        let arguments = self.before(")", |parser| parser.separated(",", Self::expression))?;
        let kind = match (&*name.text, arguments.as_slice()) {
            ("min" | "max", [first, rest @ ..]) => {
                let function = if name.is("min") { Function::Min } else { Function::Max };
                return Ok(rest
                    .iter()
                    .fold(*first, |so_far, &next| self.add(Kind::Apply(function, so_far, next), name.span)));
            }
            ("floor", &[only]) => Kind::Apply(Function::Floor, only, only),
            ("ceil", &[only]) => Kind::Apply(Function::Ceil, only, only),
            ("round", &[only]) => Kind::Round(only),
            ("pow", &[a, b]) => Kind::Pow(a, b),
            ("mod", &[a, b]) => Kind::Apply(Function::Modulo, a, b),
            ("log", &[a, b]) => Kind::Apply(Function::Log, a, b),
            (text, _) => {
                return Err(Diagnostic::at(
                    name.span,
                    format!("there is no function `{text}` of {} arguments", arguments.len()),
                ));
            }
        };
        Ok(self.add(kind, name.span))
    }
}
