//! What each name means where, and references to variables.

use std::rc::Rc;

use kripke_source::{Diagnostic, Result, Span, Token, TokenKind};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::syntax::{Expr, ExprKind, Initial, Place, Scope, Type};

pub fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "active"
            | "assert"
            | "atomic"
            | "bit"
            | "bool"
            | "break"
            | "byte"
            | "chan"
            | "d_step"
            | "D_proctype"
            | "do"
            | "else"
            | "empty"
            | "enabled"
            | "eval"
            | "false"
            | "fi"
            | "for"
            | "full"
            | "get_priority"
            | "goto"
            | "hidden"
            | "if"
            | "init"
            | "inline"
            | "int"
            | "len"
            | "local"
            | "ltl"
            | "mtype"
            | "nempty"
            | "never"
            | "nfull"
            | "notrace"
            | "np_"
            | "od"
            | "of"
            | "pc_value"
            | "pid"
            | "printf"
            | "printm"
            | "priority"
            | "proctype"
            | "provided"
            | "return"
            | "run"
            | "select"
            | "set_priority"
            | "short"
            | "show"
            | "skip"
            | "timeout"
            | "trace"
            | "true"
            | "typedef"
            | "unless"
            | "unsigned"
            | "xr"
            | "xs"
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Scalar(Type),
    Structure(usize),
}

/// A declared variable, or a field of a structure.
#[derive(Clone)]
pub struct Member {
    pub name: Token,
    pub kind: Kind,
    pub length: Option<u32>,
    pub initial: Initial,
    /// The number of its first scalar field: among the program's variables, or within its structure.
    pub offset: usize,
}

pub struct Structure {
    pub members: Vec<Member>,
    pub scalar_fields: usize,
    pub elements: u64,
}

#[derive(Clone)]
pub enum Meaning {
    Variable(Rc<Member>),
    Symbol { value: i64, set: usize },
    Structure(usize),
}

#[derive(Default)]
pub struct Names {
    meanings: FxHashMap<Rc<str>, (Meaning, Span)>,
    /// For each open scope, the names declared in it. No name may hide another.
    declared: Vec<Vec<Rc<str>>>,
    pub scope: Scope,
    scopes_opened: u32,
}

impl Names {
    pub fn open_scope(&mut self) {
        self.scopes_opened += 1;
        self.scope.push(self.scopes_opened);
        self.declared.push(Vec::new());
    }

    pub fn close_scope(&mut self) {
        self.scope.pop();
        self.declared.pop().into_iter().flatten().for_each(|name| drop(self.meanings.remove(&name)));
    }

    pub fn get(&self, name: &str) -> Option<&Meaning> {
        self.meanings.get(name).map(|(meaning, _)| meaning)
    }
}

/// A variable with some of its indices and fields given. It may still be an array or a structure.
#[derive(Clone)]
pub struct Reference {
    pub place: Place,
    pub kind: Kind,
    /// The length of the array, if its index is missing.
    pub unindexed: Option<u32>,
}

impl Parser<'_> {
    pub(super) fn name(&mut self, what: &str) -> Result<Token> {
        let token = self.cursor.peek();
        match token.kind {
            TokenKind::Word => self.cursor.name(what, "Promela", is_keyword),
            _ if self.macro_calls.contains(&token.span) => {
                Err(self.cursor.expected(what).hint("this name is taken by a macro"))
            }
            _ => Err(self
                .cursor
                .expected(what)
                .hint("a name has Latin letters, digits and `_`, and starts with no digit")),
        }
    }

    pub(super) fn declare(&mut self, name: &Token, meaning: Meaning) -> Result<()> {
        if let Some((_, earlier)) = self.names.meanings.insert(name.text.clone(), (meaning, name.span)) {
            let earlier = self.sources.position(earlier);
            return Err(Diagnostic::at(name.span, format!("`{}` is declared twice", name.text)).hint(format!(
                "the first is at {}:{}; no name may hide another",
                earlier.path.display(),
                earlier.line
            )));
        }
        self.names.declared.last_mut().into_iter().for_each(|scope| scope.push(name.text.clone()));
        Ok(())
    }

    pub(super) fn reference(&mut self) -> Result<Reference> {
        let name = self.name("a variable")?;
        let Some(Meaning::Variable(declared)) = self.names.get(&name.text).cloned() else {
            return Err(self.not_a_variable(&name));
        };
        let mut place = Place { variable: 0, indices: Vec::new(), span: name.span };
        let (mut offset, mut kind, mut length) = (declared.offset, declared.kind, declared.length);
        loop {
            place.variable += offset;
            if self.eat_continuation("[") {
                let index = self.expression()?;
                self.cursor.expect("]")?;
                if length.take().is_some() {
                    place.indices.push(index);
                } else if index.constant() != Some(0) {
                    return Err(Diagnostic::at(place.span, "this is not an array").hint("remove the index"));
                }
            }
            place.span = name.span.to(self.cursor.previous().span);
            if length.is_some() || !self.eat_continuation(".") {
                let scalars =
                    if let Kind::Structure(structure) = kind { self.structures[structure].scalar_fields } else { 1 };
                let named = &mut self.program.variables[place.variable..][..scalars];
                named.iter_mut().for_each(|variable| variable.is_used_by_system |= !self.in_claim);
                return Ok(Reference { place, kind, unindexed: length });
            }
            let field = self.name("the name of a field")?;
            let members =
                if let Kind::Structure(structure) = kind { &self.structures[structure].members[..] } else { &[] };
            let member = members.iter().find(|member| member.name.text == field.text).ok_or_else(|| {
                let names: Vec<&str> = members.iter().map(|member| &*member.name.text).collect();
                let otherwise = if names.is_empty() {
                    "it is not a structure".to_owned()
                } else {
                    format!("it has {}", names.join(", "))
                };
                Diagnostic::at(field.span, format!("there is no field `{}`", field.text)).suggest(
                    &field.text,
                    names,
                    &otherwise,
                )
            })?;
            (offset, kind, length) = (member.offset, member.kind, member.length);
        }
    }

    fn not_a_variable(&self, name: &Token) -> Diagnostic {
        let error = |problem: &str| Diagnostic::at(name.span, format!("`{}` {problem}", name.text));
        match self.names.get(&name.text) {
            Some(Meaning::Symbol { .. }) => error("is an mtype name, not a variable").hint("it is a constant"),
            Some(_) => error("is a type, not a variable").hint("declare a variable of that type"),
            None if name.is("_") => error("cannot be read").hint("it only takes values that are not wanted"),
            None if self.proctype_names.contains(&name.text) => {
                error("is a proctype, not a variable").hint(format!("start it with `run {}()`", name.text))
            }
            None if !name.follows_space
                && self.cursor.consumed().iter().nth_back(1).is_some_and(|before| before.is("..")) =>
            {
                error("is not declared")
                    .hint(format!("a macro is not expanded straight after `..`: write `.. {}`", name.text))
            }
            None if self.cursor.at("(") => {
                let known = self.inlines.keys().map(|name| &**name).chain(["assert", "printf"]);
                error("is not defined").suggest(
                    &name.text,
                    known,
                    "an inline or macro must be defined before it is used",
                )
            }
            None => {
                let known = self
                    .names
                    .meanings
                    .keys()
                    .map(|name| &**name)
                    .chain(["true", "false", "skip", "byte", "bool", "atomic"]);
                error("is not declared").suggest(&name.text, known, "declare it first, or define it with `-D`")
            }
        }
    }

    pub(super) fn scalar(&self, reference: Reference) -> Result<Place> {
        let span = reference.place.span;
        match (reference.unindexed, reference.kind) {
            (Some(_), _) => {
                Err(Diagnostic::at(span, "this array needs an index").hint("name one element, as in `a[0]`"))
            }
            (_, Kind::Structure(_)) => {
                Err(Diagnostic::at(span, "this is a whole structure").hint("name one field, as in `s.field`"))
            }
            _ => Ok(reference.place),
        }
    }

    pub(super) fn place(&mut self) -> Result<Place> {
        let reference = self.reference()?;
        self.scalar(reference)
    }

    /// The scalars of a structure, in the order in which a message or a `run` carries them.
    pub(super) fn scalars_of(&self, reference: Reference) -> Result<Vec<Place>> {
        let (Kind::Structure(structure), None) = (reference.kind, reference.unindexed) else {
            return Ok(vec![self.scalar(reference)?]);
        };
        let mut places = Vec::new();
        for member in &self.structures[structure].members {
            for element in 0..member.length.unwrap_or(1) {
                let mut place = Place { variable: reference.place.variable + member.offset, ..reference.place.clone() };
                place.indices.extend(member.length.map(|_| Expr::number(element.into(), place.span)));
                places.extend(self.scalars_of(Reference { place, kind: member.kind, unindexed: None })?);
            }
        }
        Ok(places)
    }

    /// Whether a whole structure is named next.
    pub(super) fn at_structure(&self) -> bool {
        let Some(Meaning::Variable(declared)) = self.names.get(&self.cursor.peek().text) else { return false };
        let (mut kind, mut ahead, mut depth) = (declared.kind, 1, 0);
        while let Kind::Structure(structure) = kind {
            let token = self.cursor.peek_at(ahead);
            ahead += 1;
            match &*token.text {
                "[" => depth += 1,
                "]" if depth > 0 => depth -= 1,
                _ if depth > 0 && token.kind != TokenKind::End => {}
                "." => {
                    let mut members = self.structures[structure].members.iter();
                    let Some(member) = members.find(|member| member.name.text == self.cursor.peek_at(ahead).text)
                    else {
                        break;
                    };
                    (kind, ahead) = (member.kind, ahead + 1);
                }
                _ => return true,
            }
        }
        false
    }

    /// The constant that a scalar is declared with, which Promela accepts as a size.
    pub(super) fn initial_value_of(&self, expression: &Expr) -> Option<i64> {
        let ExprKind::Variable(place) = &expression.kind else { return None };
        let Initial::Values(values) = &self.program.variables[place.variable].initial else { return None };
        values[0].constant().filter(|_| place.indices.is_empty())
    }
}
