//! Inlines. A call is replaced by the body's tokens, with each argument's tokens in place of its parameter.

use std::rc::Rc;

use kripke_source::{Diagnostic, Grammar, Result, Token};

use super::Parser;
use crate::syntax::{Block, Place, StatementKind};

const MAX_TOKENS_READ: usize = 10_000_000;

pub struct Inline {
    parameters: Vec<Rc<str>>,
    /// With its braces.
    body: Vec<Token>,
}

impl Parser<'_> {
    pub(super) fn inline_definition(&mut self) -> Result<()> {
        self.cursor.advance();
        let name = self.name("a name for the inline")?;
        let parameter = |parser: &mut Self| {
            if parser.at_declaration() {
                return Err(parser
                    .cursor
                    .expected("a parameter's name")
                    .hint("the parameters of an inline have no types"));
            }
            Ok(parser.name("a parameter's name")?.text)
        };
        let parameters =
            self.bracketed(
                |parser| if parser.cursor.at(")") { Ok(Vec::new()) } else { parser.separated(",", parameter) },
            )?;
        let body = self.braced_tokens()?;
        if self.inlines.insert(name.text.clone(), Rc::new(Inline { parameters, body })).is_some() {
            return Err(
                Diagnostic::at(name.span, format!("`{}` is defined twice", name.text)).hint("rename one of them")
            );
        }
        Ok(())
    }

    pub(super) fn at_inline_call(&self) -> bool {
        self.inlines.contains_key(&self.cursor.peek().text) && self.cursor.peek_at(1).is("(")
    }

    /// `result` is the place that a `return` in the body assigns.
    pub(super) fn inline_call(&mut self, result: Option<Place>) -> Result<StatementKind> {
        let name = self.cursor.advance();
        let inline = self.inlines[&name.text].clone();
        let arguments = self.bracketed(Self::inline_arguments)?;
        let refuse = |message: String, hint: String| Err(Diagnostic::at(name.span, message).hint(hint));
        if arguments.len() != inline.parameters.len() {
            let message = format!(
                "`{}` takes {} arguments, but has {} here",
                name.text,
                inline.parameters.len(),
                arguments.len()
            );
            return refuse(message, format!("it is defined as `{}({})`", name.text, inline.parameters.join(", ")));
        }
        if self.inline_calls.iter().any(|(caller, _)| *caller == name.text) {
            return refuse(
                format!("`{}` calls itself", name.text),
                "an inline cannot be recursive: use a loop".to_owned(),
            );
        }
        let mut body = Vec::new();
        for token in &inline.body {
            match inline.parameters.iter().position(|parameter| *parameter == token.text) {
                None => body.push(token.clone()),
                Some(parameter) => body.extend(arguments[parameter].iter().enumerate().map(|(at, given)| Token {
                    span: token.span,
                    starts_line: at == 0 && token.starts_line,
                    follows_space: if at == 0 { token.follows_space } else { given.follows_space },
                    ..given.clone()
                })),
            }
            if self.position() + body.len() > MAX_TOKENS_READ {
                let message = format!("the inlines expand to more than {MAX_TOKENS_READ} tokens");
                return refuse(message, "look for inlines that multiply each other".to_owned());
            }
        }
        self.cursor.splice(body);
        self.inline_calls.push((name.text, result));
        let block = self.block(Block::Plain);
        self.inline_calls.pop();
        block
    }

    fn inline_arguments(&mut self) -> Result<Vec<Vec<Token>>> {
        if self.cursor.at(")") {
            return Ok(Vec::new());
        }
        self.separated(",", |parser| {
            let (mut tokens, mut depth) = (Vec::new(), 0);
            while !parser.cursor.at_end() && (depth > 0 || !matches!(&*parser.cursor.peek().text, "," | ")" | ";")) {
                let token = parser.cursor.advance();
                depth += i32::from(token.is("(") || token.is("[")) - i32::from(token.is(")") || token.is("]"));
                tokens.push(token);
            }
            if tokens.is_empty() {
                Err(parser.cursor.expected("an argument").hint("remove the extra comma"))
            } else {
                Ok(tokens)
            }
        })
    }
}
