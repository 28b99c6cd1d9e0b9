//! Text to tokens.

use kripke_source::{Diagnostic, FileId, Result, Token, TokenKind, tokens_of};
use logos::Logos;

#[derive(Clone, Copy, Debug, PartialEq, Logos)]
enum Lexeme {
    #[regex(r"[ \t\n\x0b\x0c\x1a\u{a0}\u{3000}\u{feff}]+")]
    #[regex(r"--[^\n]*", allow_greedy = true)]
    #[token("/--", |lexer| lexer.remainder().find("--/").map(|length| lexer.bump(length + 3)).is_some())]
    Space,
    #[regex("[A-Za-z_][A-Za-z0-9_$#-]*")]
    #[regex(r#""[^"\n]*""#)]
    Word,
    #[regex(r"[0-9][A-Za-z0-9_]*|[0-9]+\.[0-9]+")]
    Number,
    #[regex(r":=|::|\.\.|->|<->|<<|>>|<=|>=|!=")]
    #[regex(r"[-+*/&|!?<>=:;,.(){}\[\]]")]
    Symbol,
}

pub fn tokens(file: FileId, text: &str) -> Result<Vec<Token>> {
    let lexemes = Lexeme::lexer(text).spanned().filter_map(|(lexeme, range)| {
        let kind = match lexeme {
            Ok(Lexeme::Space) => return None,
            Ok(Lexeme::Word) => TokenKind::Word,
            Ok(Lexeme::Number) => TokenKind::Number,
            Ok(Lexeme::Symbol) => TokenKind::Symbol,
            Err(()) => TokenKind::Stray,
        };
        Some((kind, range))
    });
    let tokens = tokens_of(file, text, lexemes);
    match tokens.iter().find(|token| token.is("/--")) {
        Some(open) => Err(Diagnostic::at(open.span, "this comment never ends").hint("close it with `--/`")),
        None => Ok(tokens),
    }
}

pub fn first_word(text: &str) -> Option<&str> {
    Lexeme::lexer(text).spanned().find(|(lexeme, _)| *lexeme != Ok(Lexeme::Space)).map(|(_, range)| &text[range])
}
