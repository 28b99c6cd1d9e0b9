//! The C preprocessor, on tokens, so that everything keeps its place in the user's files.

mod condition;
mod macros;

use std::path::PathBuf;

use kripke_source::{Diagnostic, FileId, Result, Sources, Span, Token, TokenKind};
use rustc_hash::FxHashSet;

use crate::lexer;
use macros::Macros;

const MAX_INCLUDE_DEPTH: usize = 100;

/// A file's tokens after preprocessing, and where the file ends.
pub struct Expanded {
    pub tokens: Vec<Token>,
    pub end: Span,
}

pub struct Preprocessor<'a> {
    sources: &'a mut Sources,
    macros: Macros,
    /// Files that said `#pragma once`.
    finished: FxHashSet<FileId>,
}

struct Conditional {
    opening: Span,
    is_active: bool,
    /// Whether no later branch may be taken.
    is_settled: bool,
}

impl<'a> Preprocessor<'a> {
    pub fn new(sources: &'a mut Sources, defines: &[String]) -> Result<Self> {
        let mut macros = Macros::default();
        for define in defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let file = sources.add("-D", &format!("{name} {value}"));
            macros.define(&lexer::lines(file, sources.text(file))?.concat(), Span { file, start: 0, end: 0 })?;
        }
        Ok(Self { sources, macros, finished: FxHashSet::default() })
    }

    /// Macros carry over from one call to the next.
    pub fn run(&mut self, file: FileId) -> Result<Expanded> {
        let mut tokens = Vec::new();
        self.include(file, 0, &mut tokens)?;
        let end = self.sources.text(file).trim_end().len() as u32;
        Ok(Expanded { tokens, end: Span { file, start: end, end } })
    }

    /// The spans at which macros were called.
    pub fn into_calls(self) -> FxHashSet<Span> {
        self.macros.calls
    }

    fn include(&mut self, file: FileId, depth: usize, output: &mut Vec<Token>) -> Result<()> {
        let mut open: Vec<Conditional> = Vec::new();
        let mut text = Vec::new();
        for line in lexer::lines(file, self.sources.text(file))? {
            self.macros.spend(line.len(), line.first().map_or(Span::default(), |first| first.span))?;
            let is_active = open.last().is_none_or(|innermost| innermost.is_active);
            match line.as_slice() {
                [hash] if hash.is("#") => {}
                [hash, name, rest @ ..] if hash.is("#") => {
                    // A macro's arguments may have conditional lines among them.
                    if !name.text.starts_with("if") && !matches!(&*name.text, "elif" | "else" | "endif") {
                        output.extend(self.macros.expand(std::mem::take(&mut text), self.sources)?);
                        if is_active {
                            self.directive(name, rest, depth, output)?;
                        }
                    } else {
                        self.conditional(name, rest, is_active, &mut open)?;
                    }
                }
                _ if is_active => text.extend(line),
                _ => {}
            }
        }
        if let Some(unclosed) = open.last() {
            return Err(Diagnostic::at(unclosed.opening, "this conditional is never closed").hint("add `#endif`"));
        }
        output.extend(self.macros.expand(text, self.sources)?);
        Ok(())
    }

    fn conditional(
        &mut self,
        name: &Token,
        rest: &[Token],
        is_active: bool,
        open: &mut Vec<Conditional>,
    ) -> Result<()> {
        if name.text.starts_with("if") {
            open.push(Conditional { opening: name.span, is_active: false, is_settled: !is_active });
        }
        let Some(innermost) = open.last_mut() else {
            return Err(
                Diagnostic::at(name.span, format!("`#{}` has no `#if`", name.text)).hint("remove it, or add the `#if`")
            );
        };
        innermost.is_active = match &*name.text {
            "endif" => {
                open.pop();
                return Ok(());
            }
            _ if innermost.is_settled => false,
            "else" => true,
            "ifdef" | "ifndef" => self.macros.is_defined(&macro_name(rest, name.span)?.text) == name.is("ifdef"),
            "if" | "elif" => condition::evaluate(&mut self.macros, self.sources, rest, name.span)?,
            _ => return Err(unknown_directive(name)),
        };
        innermost.is_settled |= innermost.is_active;
        Ok(())
    }

    fn directive(&mut self, name: &Token, rest: &[Token], depth: usize, output: &mut Vec<Token>) -> Result<()> {
        match &*name.text {
            "define" => self.macros.define(rest, name.span)?,
            "undef" => self.macros.undefine(&macro_name(rest, name.span)?.text),
            "include" => {
                let file = self.included_file(name, rest)?;
                if depth >= MAX_INCLUDE_DEPTH {
                    let message = format!("includes are nested more than {MAX_INCLUDE_DEPTH} deep");
                    return Err(Diagnostic::at(name.span, message).hint("does a file include itself?"));
                }
                if !self.finished.contains(&file) {
                    self.include(file, depth + 1, output)?;
                }
            }
            "error" => return Err(Diagnostic::at(name.span, format!("#error {}", kripke_source::spelled(rest)))),
            "pragma" => self.finished.extend(rest.first().filter(|what| what.is("once")).map(|once| once.span.file)),
            "line" | "warning" | "ident" => {}
            _ if name.kind == TokenKind::Number => {}
            _ => return Err(unknown_directive(name)),
        }
        Ok(())
    }

    fn included_file(&mut self, directive: &Token, rest: &[Token]) -> Result<FileId> {
        let is_literal = rest.first().is_some_and(|first| first.is("<"));
        let rest = if is_literal { rest.to_vec() } else { self.macros.expand(rest.to_vec(), self.sources)? };
        let (name, span) = match rest.as_slice() {
            [quoted, ..] if quoted.kind == TokenKind::Text => (quoted.text.trim_matches('"').to_owned(), quoted.span),
            [open, name @ .., close] if open.is("<") && close.is(">") => {
                (kripke_source::spelled(name), open.span.to(close.span))
            }
            _ => {
                return Err(Diagnostic::at(directive.span, "`#include` needs a file name")
                    .hint("write `#include \"file.pml\"`"));
            }
        };
        let path = self.sources.path(directive.span.file).with_file_name("").join(name.replace('\\', "/"));
        // Models that lie side by side often share a folder of parts.
        let is_promela = |path: PathBuf| path.is_file() && path.extension().is_some_and(|ending| ending == "pml");
        let is_shared = !self.sources.is_allowed(&path) && path.canonicalize().is_ok_and(is_promela);
        if is_shared { self.sources.borrow(&path) } else { self.sources.include(&path) }.map_err(|error| {
            Diagnostic::at(span, format!("cannot read `{}`: {error}", path.display()))
                .hint("the name is relative to the file that includes it")
        })
    }
}

fn macro_name(tokens: &[Token], directive: Span) -> Result<&Token> {
    tokens.first().filter(|name| name.kind == TokenKind::Word).ok_or_else(|| {
        Diagnostic::at(tokens.first().map_or(directive, |found| found.span), "expected the name of a macro")
            .hint("a name starts with a letter or `_`")
    })
}

fn unknown_directive(name: &Token) -> Diagnostic {
    let known = ["define", "undef", "include", "if", "ifdef", "ifndef", "elif", "else", "endif", "error"];
    Diagnostic::at(name.span, format!("unknown directive `#{}`", name.text)).suggest(
        &name.text,
        known,
        "a comment starts with `//`",
    )
}
