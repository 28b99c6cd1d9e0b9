//! Expressions and formulas, which share one grammar.

use std::ops::RangeInclusive;

use kripke_logic::{Infix, Prefix};
use kripke_model::Range;
use kripke_source::{Cursor, Diagnostic, Grammar, Grouping, Result, Span, TokenKind, parse_infix};

use super::Parser;
use crate::syntax::{Binary, Expr, Function, Kind, Modality, Node, Temporal};

/// Binding powers that are needed by name.
const COMPARISON: u8 = 7;
const SHIFT: u8 = 10;

pub enum Operator {
    Binary(Binary),
    /// `?`, and once it is parsed the value for true.
    Conditional(Option<Node>),
    Temporal(Infix, Option<RangeInclusive<u32>>),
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
        let kind = match () {
            _ if self.at_range() => {
                self.interval("..").map(|ends| Kind::Range(Range::new(*ends.start(), *ends.end())))?
            }
            _ if self.cursor.eat("!") => Kind::Not(self.operand()?),
            _ if self.cursor.eat("-") => Kind::Negative(self.operand()?),
            _ if self.cursor.at("+") => Kind::Integer(self.integer()?),
            _ if let Some(temporal) = self.temporal()? => Kind::Temporal(temporal),
            _ => self.primary()?,
        };
        let operand = self.add(kind, start);
        self.selections(operand).inspect(|_| self.cursor.leave())
    }

    fn infix(&self) -> Option<(Operator, u8, Grouping)> {
        use Binary::*;
        let temporal = |operator| Some((Operator::Temporal(operator, None), 6, Grouping::Left));
        let (operator, power) = match &*self.cursor.peek().text {
            "->" => return Some((Operator::Binary(Implies), 1, Grouping::Right)),
            "<->" => (Equivalent, 2),
            "?" => return Some((Operator::Conditional(None), 3, Grouping::Right)),
            "|" => (Or, 4),
            "xor" => (Xor, 4),
            "xnor" => (Equivalent, 4),
            "&" => (And, 5),
            "U" if !self.awaits_until => return temporal(Infix::Until),
            "V" => return temporal(Infix::Release),
            "S" => return temporal(Infix::Since),
            "T" => return temporal(Infix::Triggered),
            "=" => (Equal, COMPARISON),
            "!=" => (Unequal, COMPARISON),
            "<" => (Less, COMPARISON),
            "<=" => (AtMost, COMPARISON),
            ">" => (Greater, COMPARISON),
            ">=" => (AtLeast, COMPARISON),
            "in" => (In, 8),
            "union" => (Union, 9),
            "<<" => (ShiftLeft, SHIFT),
            ">>" => (ShiftRight, SHIFT),
            "+" => (Add, 11),
            "-" => (Subtract, 11),
            "*" => (Multiply, 12),
            "/" => (Divide, 12),
            "mod" => (Remainder, 12),
            "::" => (Concatenate, 13),
            _ => return None,
        };
        Some((Operator::Binary(operator), power, Grouping::Left))
    }

    fn rest_of(&mut self, operator: Operator) -> Result<Operator> {
        match operator {
            Operator::Conditional(_) => {
                let then = self.expression()?;
                self.cursor.expect(":").map(|_| Operator::Conditional(Some(then)))
            }
            Operator::Temporal(operator @ (Infix::Until | Infix::Since), _) => {
                Ok(Operator::Temporal(operator, self.bracketed_window()?))
            }
            other => Ok(other),
        }
    }

    fn combine(&mut self, operator: Operator, left: Node, right: Node) -> Result<Node> {
        let start = self.program[left].span;
        let kind = match operator {
            Operator::Binary(operator) => Kind::Binary(operator, left, right),
            Operator::Conditional(then) => Kind::Case(vec![
                (left, then.expect("the middle is parsed")),
                (self.add(Kind::Boolean(true), start), right),
            ]),
            Operator::Temporal(operator, window) => {
                Kind::Temporal(Temporal { quantifier: None, operator: Modality::Infix(operator, left, right), window })
            }
        };
        Ok(self.add(kind, start))
    }
}

impl Parser {
    pub(super) fn expression(&mut self) -> Result<Node> {
        self.delimited(false)
    }

    fn delimited(&mut self, awaits_until: bool) -> Result<Node> {
        let outer = std::mem::replace(&mut self.awaits_until, awaits_until);
        parse_infix(self, 0).inspect(|_| self.awaits_until = outer)
    }

    /// One end of a range in a type. Here `1..2` is no constant, so the dots are hidden from the operands.
    pub(super) fn bound(&mut self) -> Result<Node> {
        let dots = (0..).find(|&at| ["..", ";", "of", ""].contains(&&*self.cursor.peek_at(at).text)).unwrap_or(0);
        let mut tokens: Vec<_> = (0..=dots).map(|_| self.cursor.advance()).collect();
        tokens.insert(dots, kripke_source::Token { kind: TokenKind::End, text: "".into(), ..tokens[dots].clone() });
        self.cursor.splice(tokens);
        let bound = parse_infix(self, SHIFT)?;
        self.cursor.eat("");
        Ok(bound)
    }

    /// Adds an expression that runs from `start` to the last token read.
    pub(super) fn add(&mut self, kind: Kind, start: Span) -> Node {
        let is_temporal = match kind {
            Kind::Temporal(_) => true,
            Kind::Not(operand) | Kind::Parenthesised(operand) => self.program[operand].is_temporal,
            Kind::Binary(operator, a, b) if operator.is_connective() => {
                self.program[a].is_temporal || self.program[b].is_temporal
            }
            _ => false,
        };
        self.program.expressions.push(Expr { kind, span: start.to(self.cursor.previous().span), is_temporal });
        Node(self.program.expressions.len() as u32 - 1)
    }

    /// A name with any fields and indices.
    pub(super) fn path(&mut self, what: &str) -> Result<Node> {
        let start = self.cursor.peek().span;
        let kind = if self.cursor.eat("self") { Kind::This } else { Kind::Name(self.name(what)?.text) };
        let first = self.add(kind, start);
        self.selections(first)
    }

    fn selections(&mut self, mut whole: Node) -> Result<Node> {
        let mut depth = 0;
        loop {
            let kind = if self.cursor.eat(".") {
                let is_number = self.cursor.peek().text.parse::<u32>().is_ok();
                Kind::Field(whole, if is_number { self.cursor.advance() } else { self.name("a name")? }.text)
            } else if self.cursor.eat("[") {
                let first = self.expression()?;
                let kind = if self.cursor.eat(":") {
                    Kind::Bits(whole, first, self.expression()?)
                } else {
                    Kind::Element(whole, first)
                };
                self.cursor.expect("]").map(|_| kind)?
            } else {
                (0..depth).for_each(|_| self.cursor.leave());
                return Ok(whole);
            };
            self.cursor.enter()?;
            depth += 1;
            whole = self.add(kind, self.program[whole].span);
        }
    }

    fn bracketed_window(&mut self) -> Result<Option<RangeInclusive<u32>>> {
        let window = self.cursor.eat("[").then(|| self.window(",")).transpose()?;
        window.is_some().then(|| self.cursor.expect("]")).transpose().map(|_| window)
    }

    /// A temporal operator that comes before its operands, with them.
    fn temporal(&mut self) -> Result<Option<Temporal>> {
        let text = self.cursor.peek().text.clone();
        let (quantifier, rest) = match text.split_at_checked(1) {
            Some(("A", rest)) => (Some(Prefix::OnAllPaths), rest),
            Some(("E", rest)) => (Some(Prefix::OnSomePath), rest),
            _ => (None, &*text),
        };
        let operator = match (quantifier, rest) {
            (Some(_), "") => return self.quantified_until(quantifier).map(Some),
            (_, "X") => Prefix::Next,
            (_, "F") | (Some(_), "BF") => Prefix::Eventually,
            (_, "G") | (Some(_), "BG") => Prefix::Always,
            (None, "Y") => Prefix::Previous,
            (None, "Z") => Prefix::WeakPrevious,
            (None, "O") => Prefix::Once,
            (None, "H") => Prefix::Historically,
            _ => return Ok(None),
        };
        self.cursor.advance();
        let window = match &*text {
            "F" | "G" | "O" | "H" => self.bracketed_window()?,
            _ => rest.starts_with('B').then(|| self.window("..")).transpose()?,
        };
        Ok(Some(Temporal { quantifier, operator: Modality::Prefix(operator, parse_infix(self, COMPARISON)?), window }))
    }

    fn quantified_until(&mut self, quantifier: Option<Prefix>) -> Result<Temporal> {
        let letter = self.cursor.advance().text;
        let usage = format!(
            "`{letter}` is reserved for `{letter} [p U q]`; the others are `{letter}X`, `{letter}F` and `{letter}G`"
        );
        self.cursor.expect("[").map_err(|error| error.hint(usage))?;
        let left = self.delimited(true)?;
        let window =
            if self.cursor.eat("BU") { Some(self.window("..")?) } else { self.cursor.expect("U").map(|_| None)? };
        let operator = Modality::Infix(Infix::Until, left, self.expression()?);
        self.cursor.expect("]").map(|_| Temporal { quantifier, operator, window })
    }

    fn primary(&mut self) -> Result<Kind> {
        let token = self.cursor.peek().clone();
        if let Some((function, arity)) = function(&token.text) {
            self.cursor.advance();
            self.cursor
                .expect("(")
                .map_err(|error| error.hint(format!("`{}` is a reserved word in SMV", token.text)))?;
            let arguments = self.list(")", Self::expression)?;
            return match arity.filter(|&arity| arity != arguments.len()) {
                Some(1) => Err(Diagnostic::at(token.span, format!("`{}` takes one argument", token.text))),
                Some(_) => Err(Diagnostic::at(token.span, format!("`{}` takes two arguments", token.text))),
                None => Ok(Kind::Call(function, arguments)),
            };
        }
        Ok(match &*token.text {
            _ if token.kind == TokenKind::Number => self.number()?,
            "TRUE" | "FALSE" => Kind::Boolean(self.cursor.advance().is("TRUE")),
            _ if self.cursor.eat("self") => Kind::This,
            "(" => Kind::Parenthesised(self.parenthesised()?),
            _ if self.cursor.eat("next") => Kind::Next(self.parenthesised()?),
            _ if self.cursor.eat("{") => Kind::Set(self.list("}", Self::expression)?),
            _ if self.cursor.eat("case") => self.case()?,
            _ if self.at_section_end() => return Err(self.cursor.expected("an expression")),
            _ => {
                let name = self.name("an expression")?;
                if self.cursor.at("(") && !self.cursor.peek().starts_line {
                    return Err(Diagnostic::at(name.span, format!("there is no function `{}`", name.text)));
                }
                Kind::Name(name.text)
            }
        })
    }

    fn parenthesised(&mut self) -> Result<Node> {
        self.cursor.expect("(")?;
        let inner = self.expression()?;
        self.cursor.expect(")").map(|_| inner)
    }

    fn case(&mut self) -> Result<Kind> {
        let mut branches = Vec::new();
        while branches.is_empty() || !self.cursor.eat("esac") {
            if self.at_section_end() || !branches.is_empty() && (self.cursor.at("init") || self.cursor.at(";")) {
                return Err(self.cursor.expected("`esac`"));
            }
            let condition = self.expression()?;
            self.cursor.expect(":")?;
            branches.push((condition, self.expression()?));
            self.cursor.expect(";")?;
        }
        Ok(Kind::Case(branches))
    }
}

/// With the number of its arguments, if that is fixed.
fn function(name: &str) -> Option<(Function, Option<usize>)> {
    let (function, arity) = match name {
        "count" => return Some((Function::Count, None)),
        "abs" => (Function::Abs, 1),
        "max" => (Function::Max, 2),
        "min" => (Function::Min, 2),
        "bool" => (Function::Bool, 1),
        "toint" => (Function::ToInt, 1),
        "word1" => (Function::Word1, 1),
        "signed" => (Function::Signed, 1),
        "unsigned" => (Function::Unsigned, 1),
        "extend" => (Function::Extend, 2),
        "resize" => (Function::Resize, 2),
        "sizeof" => (Function::SizeOf, 1),
        "uwconst" => (Function::WordConstant { signed: false }, 2),
        "swconst" => (Function::WordConstant { signed: true }, 2),
        _ => return None,
    };
    Some((function, Some(arity)))
}
