//! Text to tokens.

use kripke_source::{FileId, Token, TokenKind, tokens_of};
use logos::Logos;

#[derive(Clone, Copy, Debug, PartialEq, Logos)]
enum Lexeme {
    #[regex(r"[ \t\n\x0b\x0c\x1a\u{a0}\u{3000}\u{feff}]+")]
    #[regex(r"//[^\n]*", allow_greedy = true)]
    Space,
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex(r"([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")]
    Number,
    #[regex(r#""[^"\n]*""#)]
    Text,
    #[regex(r"\.\.|->|<-|<=>|=>|<=|>=|!=")]
    #[regex(r"[-+*/^&|!?<>=:;,'(){}\[\]]")]
    Symbol,
}

pub fn tokens(file: FileId, text: &str) -> Vec<Token> {
    let lexemes = Lexeme::lexer(text).spanned().filter_map(|(lexeme, range)| {
        let kind = match lexeme {
            Ok(Lexeme::Space) => return None,
            Ok(Lexeme::Word) => TokenKind::Word,
            Ok(Lexeme::Number) => TokenKind::Number,
            Ok(Lexeme::Text) => TokenKind::Text,
            Ok(Lexeme::Symbol) => TokenKind::Symbol,
            Err(()) => TokenKind::Stray,
        };
        // In `x<-1` the two characters are no arrow.
        let cut = if &text[range.clone()] == "<-" { range.start + 1 } else { range.end };
        Some([(kind, range.start..cut), (kind, cut..range.end)])
    });
    tokens_of(file, text, lexemes.flatten().filter(|(_, part)| !part.is_empty()))
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    Lexeme::lexer(text).spanned().filter(|(lexeme, _)| *lexeme == Ok(Lexeme::Word)).map(|(_, range)| &text[range])
}
