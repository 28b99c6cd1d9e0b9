//! Tokens. Line ends mean nothing, so a statement may go on over several lines.

use kripke_source::{FileId, Sources, Token, TokenKind, tokens_of};
use logos::Logos;

#[derive(Logos, Clone, Copy)]
#[logos(skip r"\s+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
enum Lexeme {
    #[regex(r"[\p{L}_][\p{L}\p{N}_]*([.\-][\p{L}\p{N}_]+)*")]
    #[regex(r"[a-z_]+\.[a-z0-9_]+\[[\p{L}\p{N}_]+\]")]
    Word,
    #[regex(r"-?[0-9]+(\.[0-9]+)?|[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?")]
    Number,
    #[regex(r#"["“][^"”\n]*["”]"#)]
    Text,
    #[regex(r"[:|,=()<>\[\]!]|\.\.|<=|>=|->|!=|==|<>|\[\]|&&|\|\|")]
    Symbol,
}

pub fn tokens(sources: &Sources, file: FileId) -> Vec<Token> {
    let text = sources.text(file);
    let lexemes = Lexeme::lexer(text).spanned().map(|(lexeme, range)| {
        let kind = match lexeme {
            Ok(Lexeme::Word) => TokenKind::Word,
            Ok(Lexeme::Number) => TokenKind::Number,
            Ok(Lexeme::Text) => TokenKind::Text,
            Ok(Lexeme::Symbol) => TokenKind::Symbol,
            Err(()) => TokenKind::Stray,
        };
        (kind, range)
    });
    tokens_of(file, text, lexemes)
}
