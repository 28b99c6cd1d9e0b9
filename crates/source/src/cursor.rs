//! Tokens, and a cursor over them for recursive-descent parsers.

use std::ops::Range;
use std::rc::Rc;

use crate::{Diagnostic, FileId, Result, Span};

const USUAL_MAX_NESTING: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a keyword.
    Word,
    Number,
    Character,
    /// A quoted string, with its quotes.
    Text,
    Symbol,
    /// Something that no rule of the language matches.
    Stray,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub text: Rc<str>,
    /// Where the user wrote it: for a token out of a macro, the macro's call.
    pub span: Span,
    pub starts_line: bool,
    pub follows_space: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    pub fn describe(&self) -> String {
        match self.kind {
            TokenKind::End => "the end of the input".to_owned(),
            _ => format!("`{}`", self.text.escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'")),
        }
    }
}

/// A token for each lexeme of the text. What lies between them counts as space.
pub fn tokens_of(file: FileId, text: &str, lexemes: impl IntoIterator<Item = (TokenKind, Range<usize>)>) -> Vec<Token> {
    let mut last = None;
    let token = |(kind, range): (TokenKind, Range<usize>)| {
        let gap = last.replace(range.end).map_or("\n", |end| &text[end..range.start]);
        let span = Span { file, start: range.start as u32, end: range.end as u32 };
        Token { kind, text: text[range].into(), span, starts_line: gap.contains('\n'), follows_space: !gap.is_empty() }
    };
    lexemes.into_iter().map(token).collect()
}

/// The tokens as one line of text.
pub fn spelled(tokens: &[Token]) -> String {
    let spaced = tokens
        .iter()
        .enumerate()
        .flat_map(|(at, token)| [if at > 0 && token.follows_space { " " } else { "" }, &token.text]);
    spaced.collect()
}

pub struct Cursor {
    /// In reverse order, so that reading and splicing are cheap.
    ahead: Vec<Token>,
    behind: Vec<Token>,
    end: Token,
    nesting: usize,
    /// A language whose files are often generated may allow more than is usual.
    pub max_nesting: usize,
}

impl Cursor {
    /// `end` is where errors at the end of the input point.
    pub fn new(mut tokens: Vec<Token>, end: Span) -> Self {
        tokens.reverse();
        let end = Token { kind: TokenKind::End, text: "".into(), span: end, starts_line: true, follows_space: true };
        Self { ahead: tokens, behind: Vec::new(), end, nesting: 0, max_nesting: USUAL_MAX_NESTING }
    }

    pub fn peek(&self) -> &Token {
        self.peek_at(0)
    }

    pub fn peek_at(&self, distance: usize) -> &Token {
        self.ahead.iter().rev().nth(distance).unwrap_or(&self.end)
    }

    pub fn previous(&self) -> &Token {
        self.behind.last().unwrap_or(&self.end)
    }

    /// Every token read so far. Its length marks a position.
    pub fn consumed(&self) -> &[Token] {
        &self.behind
    }

    pub fn at(&self, text: &str) -> bool {
        self.peek().is(text)
    }

    pub fn at_end(&self) -> bool {
        self.ahead.is_empty()
    }

    pub fn advance(&mut self) -> Token {
        let Some(token) = self.ahead.pop() else { return self.end.clone() };
        self.behind.push(token.clone());
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<Token> {
        if self.at(text) { Ok(self.advance()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// A word that the language has not reserved.
    pub fn name(&mut self, what: &str, language: &str, is_reserved: impl Fn(&str) -> bool) -> Result<Token> {
        match self.peek() {
            Token { kind: TokenKind::Word, text, .. } if is_reserved(text) => {
                Err(self.expected(what).hint(format!("`{text}` is a reserved word in {language}")))
            }
            Token { kind: TokenKind::Word, .. } => Ok(self.advance()),
            _ => Err(self.expected(what)),
        }
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        Diagnostic::at(self.peek().span, format!("expected {what}, found {}", self.peek().describe()))
    }

    /// Makes `tokens` the next to be read.
    pub fn splice(&mut self, tokens: Vec<Token>) {
        self.ahead.extend(tokens.into_iter().rev());
    }

    /// Guards the parser's recursion. Pair it with [`Cursor::leave`].
    pub fn enter(&mut self) -> Result<()> {
        self.nesting += 1;
        if self.nesting > self.max_nesting {
            let message = format!("this is nested more than {} levels deep", self.max_nesting);
            return Err(Diagnostic::at(self.peek().span, message).hint("split it into smaller parts"));
        }
        Ok(())
    }

    pub fn leave(&mut self) {
        self.nesting -= 1;
    }
}
