//! Guards, assignments and formulas. What has no meaning here, such as a call or a phrase, is kept as opaque.

use kripke_logic::{Infix, Prefix};
use kripke_model::Operator;
use kripke_source::{Cursor, Diagnostic, FileId, Grammar, Grouping, Result, Span, Token, TokenKind, parse_infix};

/// Longer text is no expression of ours, which bounds the depth of every tree.
const MOST_TOKENS: usize = 4000;
/// Each comes before those that it begins with.
const SYMBOLS: [&str; 30] = [
    ">>>=", "<<=", ">>=", "**=", "||=", "&&=", "??=", "===", "!==", "<->", "==", "!=", "<=", ">=", "&&", "||", "->",
    "<>", "[]", ":=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "++", "--",
];
const COMPARISONS: [&str; 6] = ["===", "!==", "==", "!=", "<=", ">="];
const COMPARISON_POWER: u8 = 6;
const UNARY_POWER: u8 = 9;

#[derive(Clone, Debug)]
pub struct Term {
    pub shape: Shape,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Number(i64),
    /// One word or several.
    Name(String),
    Quoted(String),
    /// Whether the state with this name is active.
    In(String),
    Opaque,
    Binary(Operator, Box<[Term; 2]>),
    Prefix(Prefix, Box<Term>),
    Infix(Infix, Box<[Term; 2]>),
}

impl Term {
    /// It and all the terms in it.
    pub fn parts(&self) -> Vec<&Self> {
        let operands = match &self.shape {
            Shape::Binary(_, operands) | Shape::Infix(_, operands) => &operands[..],
            Shape::Prefix(_, operand) => std::slice::from_ref(&**operand),
            _ => &[],
        };
        std::iter::once(self).chain(operands.iter().flat_map(Self::parts)).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parts()
            .into_iter()
            .filter_map(|part| if let Shape::Name(name) = &part.shape { Some(&**name) } else { None })
    }

    pub fn conjuncts(&self) -> Vec<&Self> {
        match &self.shape {
            Shape::Infix(Infix::And, operands) => operands.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    /// The `n` of `0 < n`, if a comparison by `next` continues it as in `0 < n < 5`.
    fn last_compared(&self, next: Operator) -> Option<&Self> {
        let is_order = |operator| matches!(operator, Operator::Less | Operator::AtMost);
        let (Shape::Binary(_, operands) | Shape::Infix(Infix::And, operands)) = &self.shape else { return None };
        // Brackets would end after it.
        let last = operands.iter().find(|operand| operand.span.end == self.span.end)?;
        match self.shape {
            Shape::Binary(own, _) if own == Operator::Equal && next == own || is_order(own) && is_order(next) => {
                Some(last)
            }
            Shape::Binary(..) => None,
            _ => last.last_compared(next),
        }
    }

    /// Its own part of the text that it was read from.
    pub fn within<'a>(&self, text: &'a str) -> &'a str {
        &text[self.span.start as usize..self.span.end as usize]
    }
}

fn tokens(text: &str, file: FileId, is_formula: bool) -> Vec<Token> {
    let is_in_word = |one: char| one.is_alphanumeric() || matches!(one, '_' | '.' | '$');
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let closing = match first {
            '"' | '\'' | '`' => rest[1..].find(first),
            '{' if is_formula => rest[1..].find('}'),
            _ => None,
        };
        let word = rest.find(|one| !is_in_word(one)).unwrap_or(rest.len());
        let (kind, length) = match closing {
            Some(at) => (TokenKind::Text, at + 2),
            None if word > 0 => (TokenKind::Word, word),
            None => {
                let symbol = SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol));
                (TokenKind::Symbol, symbol.map_or(first.len_utf8(), |symbol| symbol.len()))
            }
        };
        let start = text.len() - rest.len();
        let span = Span { file, start: start as u32, end: (start + length) as u32 };
        tokens.push(Token { kind, text: rest[..length].into(), span, starts_line: false, follows_space: true });
        rest = rest[length..].trim_start();
    }
    tokens
}

#[derive(Clone, Copy)]
enum Sign {
    Plain(Operator),
    /// With its operands exchanged.
    Mirrored(Operator),
    Logic(Infix),
}

struct Parser {
    cursor: Cursor,
    is_formula: bool,
}

impl Parser {
    fn sign(&self, token: &Token) -> Option<(Sign, u8, Grouping)> {
        use {Operator::*, Sign::*};
        let (sign, power) = match (&*token.text, self.is_formula) {
            ("->" | "→" | "implies", true) => return Some((Logic(Infix::Implies), 1, Grouping::Right)),
            ("<->" | "equivalent", true) => (Logic(Infix::Equivalent), 1),
            ("||" | "or" | "OR" | "∨" | "или", _) | ("|", true) => (Logic(Infix::Or), 2),
            ("&&" | "and" | "AND" | "∧" | "и", _) | ("&", true) => (Logic(Infix::And), 3),
            ("U" | "until", true) => (Logic(Infix::Until), 4),
            ("W" | "weakuntil", true) => (Logic(Infix::WeakUntil), 4),
            ("V" | "R", true) => (Logic(Infix::Release), 4),
            ("S" | "since", true) => (Logic(Infix::Since), 4),
            ("T", true) => (Logic(Infix::Triggered), 4),
            ("|", false) => (Plain(BitOr), 4),
            ("&", false) => (Plain(BitAnd), 5),
            ("==" | "===" | "=" | "eq", _) => (Plain(Equal), COMPARISON_POWER),
            ("!=" | "!==" | "≠" | "ne", _) | ("<>", false) => (Plain(Unequal), COMPARISON_POWER),
            ("<" | "lt", _) => (Plain(Less), COMPARISON_POWER),
            ("<=" | "≤" | "le", _) => (Plain(AtMost), COMPARISON_POWER),
            (">" | "gt", _) => (Mirrored(Less), COMPARISON_POWER),
            (">=" | "≥" | "ge", _) => (Mirrored(AtMost), COMPARISON_POWER),
            ("+", _) => (Plain(Add), 7),
            ("-", _) => (Plain(Subtract), 7),
            ("*", _) => (Plain(Multiply), 8),
            ("/", _) => (Plain(Divide), 8),
            ("%" | "mod", _) => (Plain(Remainder), 8),
            _ => return None,
        };
        Some((sign, power, Grouping::Left))
    }

    /// The temporal operators that the next token stands for. A word is a name unless an operand follows it.
    fn temporal(&self) -> Option<&'static [Prefix]> {
        let (next, after) = (self.cursor.peek_at(1), self.cursor.peek_at(2));
        let begins_operand = |token: &Token| {
            matches!(token.kind, TokenKind::Word | TokenKind::Text)
                || ["(", "[", "!", "¬", "[]", "<>"].contains(&&*token.text)
        };
        let is_operator =
            self.is_formula && begins_operand(next) && (self.sign(next).is_none() || !begins_operand(after));
        Prefix::named(&self.cursor.peek().text).filter(|_| is_operator)
    }

    /// A number, a name of one or more words, or a call.
    fn phrase(&mut self) -> Result<Shape> {
        let mut name = self.cursor.advance().text.to_string();
        while self.cursor.peek().kind == TokenKind::Word && self.sign(self.cursor.peek()).is_none() {
            name = format!("{name} {}", self.cursor.advance().text);
        }
        if !self.cursor.at("(") && (self.is_formula || !self.cursor.at("[")) {
            return Ok(match name.to_lowercase().as_str() {
                "true" => Shape::Number(1),
                "false" => Shape::Number(0),
                _ => name.parse().map_or(Shape::Name(name), Shape::Number),
            });
        }
        let (first, mut depth) = (self.cursor.consumed().len(), 0);
        loop {
            match &*self.cursor.peek().text {
                "" => return Err(self.cursor.expected("`)`")),
                "(" | "[" => depth += 1,
                ")" | "]" => depth -= 1,
                _ => {}
            }
            self.cursor.advance();
            if depth == 0 {
                break;
            }
        }
        Ok(match &self.cursor.consumed()[first..] {
            [_, state, _] if name.eq_ignore_ascii_case("in") => Shape::In(state.text.trim_matches(['"', '\'']).into()),
            _ => Shape::Opaque,
        })
    }
}

impl Grammar for Parser {
    type Node = Term;
    type Operator = Sign;

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn operand(&mut self) -> Result<Term> {
        let first = self.cursor.peek().clone();
        let shape = if let Some(operators) = self.temporal() {
            self.cursor.advance();
            let operand = parse_infix(self, COMPARISON_POWER)?;
            let span = first.span.to(operand.span);
            let apply = |operand, &operator| Term { shape: Shape::Prefix(operator, Box::new(operand)), span };
            operators.iter().rev().fold(operand, apply).shape
        } else if ["!", "¬", "not", "NOT", "не"].iter().any(|word| self.cursor.eat(word)) {
            let is_tight = first.kind == TokenKind::Symbol && !self.is_formula;
            let operand = parse_infix(self, if is_tight { UNARY_POWER } else { COMPARISON_POWER })?;
            Shape::Prefix(Prefix::Not, Box::new(operand))
        } else if self.cursor.eat("-") {
            match parse_infix(self, UNARY_POWER)? {
                Term { shape: Shape::Number(number), .. } => Shape::Number(-number),
                term => {
                    let zero = Term { shape: Shape::Number(0), span: first.span };
                    Shape::Binary(Operator::Subtract, Box::new([zero, term]))
                }
            }
        } else if self.cursor.eat("(") || self.cursor.eat("[") {
            let inner = parse_infix(self, 0)?;
            self.cursor.expect(if first.is("(") { ")" } else { "]" })?;
            inner.shape
        } else if first.kind == TokenKind::Text {
            self.cursor.advance();
            Shape::Quoted(first.text[1..first.text.len() - 1].to_owned())
        } else if first.kind == TokenKind::Word {
            self.phrase()?
        } else {
            return Err(self.cursor.expected("a state, a trigger or a variable"));
        };
        Ok(Term { shape, span: first.span.to(self.cursor.previous().span) })
    }

    fn infix(&self) -> Option<(Sign, u8, Grouping)> {
        self.sign(self.cursor.peek())
    }

    fn combine(&mut self, sign: Sign, left: Term, right: Term) -> Result<Term> {
        let span = left.span.to(right.span);
        if let Sign::Plain(operator) | Sign::Mirrored(operator) = sign
            && let Some(middle) = left.last_compared(operator)
        {
            let second = self.combine(sign, middle.clone(), right)?;
            return self.combine(Sign::Logic(Infix::And), left, second);
        }
        let shape = match sign {
            Sign::Plain(operator) => Shape::Binary(operator, Box::new([left, right])),
            Sign::Mirrored(operator) => Shape::Binary(operator, Box::new([right, left])),
            Sign::Logic(operator) => Shape::Infix(operator, Box::new([left, right])),
        };
        Ok(Term { shape, span })
    }
}

fn parse(text: &str, file: FileId, is_formula: bool) -> Result<Term> {
    let (tokens, end) = (tokens(text, file, is_formula), text.trim_end().len() as u32);
    if let Some(excess) = tokens.get(MOST_TOKENS) {
        return Err(Diagnostic::at(excess.span, format!("this has more than {MOST_TOKENS} words and signs")));
    }
    let mut parser = Parser { cursor: Cursor::new(tokens, Span { file, start: end, end }), is_formula };
    let term = parse_infix(&mut parser, 0)?;
    if !parser.cursor.at_end() {
        let hint = "put a name with unusual characters in quotes";
        return Err(parser.cursor.expected("an operator or the end of the formula").hint(hint));
    }
    Ok(term)
}

pub fn formula(text: &str, file: FileId) -> Result<Term> {
    parse(text, file, true)
}

/// Text that does not parse is prose.
pub fn expression(text: &str) -> Term {
    let span = Span { end: text.len() as u32, ..Span::default() };
    parse(text, span.file, false).unwrap_or(Term { shape: Shape::Opaque, span })
}

/// The statements of an action: its parts between `;` or `,`, outside any brackets or quotes.
pub fn statements(action: &str) -> Vec<&str> {
    let action = action.trim();
    let block = action.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).filter(|inner| !inner.contains('}'));
    let action = block.filter(|inner| inner.contains([';', '=', '+'])).unwrap_or(action);
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for token in tokens(action, FileId::default(), false) {
        match &*token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            ";" | "," if depth <= 0 => {
                parts.push(action[start..token.span.start as usize].trim());
                start = token.span.end as usize;
            }
            _ => {}
        }
    }
    parts.into_iter().chain([action[start..].trim()]).filter(|part| !part.is_empty()).collect()
}

fn is_variable(token: &Token) -> bool {
    token.kind == TokenKind::Word && !token.text.starts_with(|one: char| one.is_ascii_digit())
}

/// The variable and its new value, if the statement is one plain assignment.
pub fn assignment(statement: &str) -> Option<(String, Term)> {
    let tokens = tokens(statement, FileId::default(), false);
    let is_declaration = |first: &Token| ["var", "let", "const", "set"].contains(&&*first.text);
    let tokens = match &tokens[..] {
        [first, rest @ ..] if is_declaration(first) && rest.first().is_some_and(is_variable) => rest,
        all => all,
    };
    let (name, value) = match tokens {
        [name, step] | [step, name] if is_variable(name) && (step.is("++") || step.is("--")) => {
            (name, format!("{} {} 1", name.text, &step.text[..1]))
        }
        [name, sign, rest @ ..] if is_variable(name) && !rest.is_empty() => {
            let value = &statement[sign.span.end as usize..];
            match &*sign.text {
                _ if !changed_by(value).is_empty() => return None,
                "=" | ":=" | "←" => (name, value.to_owned()),
                "+=" | "-=" | "*=" | "/=" | "%=" | "|=" => {
                    (name, format!("{} {} ({value})", name.text, &sign.text[..1]))
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    Some((name.text.to_string(), expression(&value)))
}

/// The names that the text may assign, if it were run as a program.
pub fn changed_by(text: &str) -> Vec<String> {
    if !text.contains(['=', '+', '-', '←']) {
        return Vec::new();
    }
    let assigns = |token: &Token| {
        let is_sign = token.kind == TokenKind::Symbol && !COMPARISONS.contains(&&*token.text);
        is_sign && token.text.ends_with('=') || ["←", "++", "--"].contains(&&*token.text)
    };
    let tokens = tokens(text, FileId::default(), false);
    let names = tokens.windows(2).filter_map(|pair| match pair {
        [name, sign] if is_variable(name) && assigns(sign) => Some(name),
        [step, name] if is_variable(name) && (step.is("++") || step.is("--")) => Some(name),
        _ => None,
    });
    names.map(|name| name.text.to_string()).collect()
}
