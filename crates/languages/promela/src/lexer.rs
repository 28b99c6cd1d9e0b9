//! Text to lines of tokens.

use kripke_source::{Diagnostic, FileId, Result, Span, Token, TokenKind};
use logos::Logos;

#[derive(Clone, Copy, Debug, PartialEq, Logos)]
enum Lexeme {
    #[token("\n")]
    Newline,
    #[regex(r"[ \t\x0b\x0c\x1a\u{a0}\u{3000}\u{feff}]+")]
    #[regex(r"\\[ \t]*\n")]
    #[regex(r"//([^\n\\]|\\[^\n]|\\+\n)*\\?", allow_greedy = true)]
    Space,
    #[token("/*", |lexer| lexer.remainder().find("*/").map(|length| lexer.bump(length + 2)).is_some())]
    Comment,
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex("[0-9][A-Za-z0-9_]*")]
    Number,
    #[regex(r"'([^'\\\n]|\\[^\n])'")]
    Character,
    #[regex(r#""([^"\\\n]|\\[^\n]|\\\n)*""#)]
    Text,
    #[regex(r"::|->|--|\+\+|<<|>>|<=|>=|==|!=|!!|\?\?|&&|\|\||\.\.\.?|##|\[\]|<>|<->|/\\|\\/")]
    #[regex(r"[-+*/%&|^~!?<>=:;,.(){}\[\]@#]")]
    Symbol,
}

/// The file's tokens, one list for each line. A backslash or a comment can carry a line on.
pub fn lines(file: FileId, text: &str) -> Result<Vec<Vec<Token>>> {
    let mut lines = vec![Vec::new()];
    let (mut starts_line, mut follows_space) = (true, true);
    for (lexeme, range) in Lexeme::lexer(text).spanned() {
        let span = Span { file, start: range.start as u32, end: range.end as u32 };
        let slice = &text[range];
        let kind = match lexeme {
            // In Shift-JIS and Big5, the second byte of a character can be that of `\`.
            Ok(Lexeme::Space)
                if slice.rsplit("\\\n").skip(1).any(|line| line.ends_with(|last: char| !last.is_ascii())) =>
            {
                return Err(Diagnostic::at(span, "this comment ends in `\\`, which would hide the next line")
                    .hint("if that is half of a character, save the file as UTF-8; otherwise put a space before it"));
            }
            Ok(Lexeme::Newline | Lexeme::Space | Lexeme::Comment) => {
                lines.extend((lexeme == Ok(Lexeme::Newline)).then(Vec::new));
                (starts_line, follows_space) = (starts_line || slice.contains('\n'), true);
                continue;
            }
            Ok(Lexeme::Word) => TokenKind::Word,
            Ok(Lexeme::Number) => TokenKind::Number,
            Ok(Lexeme::Character) => TokenKind::Character,
            Ok(Lexeme::Text) => TokenKind::Text,
            Ok(Lexeme::Symbol) => TokenKind::Symbol,
            Err(()) if slice == "/*" => {
                return Err(Diagnostic::at(span, "this comment never ends").hint("close it with `*/`"));
            }
            Err(()) => TokenKind::Stray,
        };
        let line = lines.last_mut().expect("there is always a line");
        line.push(Token { kind, text: slice.into(), span, starts_line, follows_space });
        (starts_line, follows_space) = (false, false);
    }
    Ok(lines)
}

/// The characters of a string or character token, with its escapes resolved.
pub fn unquoted(token: &Token) -> String {
    let mut characters = token.text[1..token.text.len() - 1].chars();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        text.extend(match (character == '\\').then(|| characters.next()).flatten() {
            None => Some(character),
            Some('n') => Some('\n'),
            Some('t') => Some('\t'),
            Some('r') => Some('\r'),
            Some('f') => Some('\x0c'),
            Some('\n') => None,
            other => other,
        });
    }
    text
}
