//! What a name stands for. Parameters are passed by reference, so they are looked through.

use kripke_source::{Diagnostic, Result, Span};

use super::symbols::Symbolic;
use super::value::{Term, Uses, Value};
use super::variables::Storage;
use super::{Lazy, Lowering};
use crate::hierarchy::{Definition, Entity, Scope};
use crate::syntax::{Item, Kind, Name, Node, Section};

pub enum Meaning {
    Variable(Storage),
    Instance(Scope),
    Definition(usize),
    Running(usize),
    Selector,
    /// Nothing has this name in the instance, though something may have a name that starts with it.
    Unknown(Scope, Name),
    /// It is no mere name, and has to be computed.
    Computed,
}

impl Lowering<'_> {
    /// Those of the form `DEFINE other.name := ...`, which needs the parameters to be known.
    pub(super) fn add_foreign_definitions(&mut self) -> Result<()> {
        self.terms.resize(self.hierarchy.definitions.len(), Lazy::Waiting);
        for (scope, item) in self.hierarchy.items.clone() {
            let &Item::Definition { name, value } = item else { continue };
            let span = self.program[name].span;
            let Meaning::Unknown(owner, key) = self.meaning(scope, name)? else {
                return Err(Diagnostic::at(span, format!("`{}` is declared twice", self.program.text(span))));
            };
            let entity = self.hierarchy.define(Definition { value, scope, is_parameter: false });
            self.terms.push(Lazy::Waiting);
            self.hierarchy.declare(owner, key, span, entity)?;
        }
        Ok(())
    }

    pub(super) fn meaning(&mut self, scope: Scope, node: Node) -> Result<Meaning> {
        let span = self.program[node].span;
        self.deeper(span, |this| match &this.program[node].kind {
            Kind::This => Ok(Meaning::Instance(scope)),
            Kind::Name(name) => this.look_up(scope, name.clone(), span),
            &Kind::Parenthesised(inner) => this.meaning(scope, inner),
            Kind::Field(whole, field) => match this.followed(scope, *whole)? {
                Meaning::Instance(owner) => this.look_up(owner, field.clone(), span),
                Meaning::Unknown(owner, start) => this.look_up(owner, format!("{start}.{field}").into(), span),
                _ => this.as_a_whole(scope, span),
            },
            &Kind::Element(whole, index) => match (this.followed(scope, whole)?, this.as_constant(scope, index)?) {
                (Meaning::Unknown(owner, start), Some(at)) => {
                    this.look_up(owner, format!("{start}[{at}]").into(), span)
                }
                (Meaning::Variable(Storage::Array(low, elements)), Some(at)) => {
                    let element = usize::try_from(at - low).ok().and_then(|at| elements.get(at));
                    Ok(element.cloned().map_or(Meaning::Computed, Meaning::Variable))
                }
                (Meaning::Variable(Storage::Slot(_)), Some(_)) => this.as_a_whole(scope, span),
                _ => Ok(Meaning::Computed),
            },
            _ => Ok(Meaning::Computed),
        })
    }

    /// A variable's name may also be the start of another's, as with `x` and `x[0]`.
    fn as_a_whole(&mut self, scope: Scope, span: Span) -> Result<Meaning> {
        self.look_up(scope, self.program.text(span).replace(' ', "").into(), span)
    }

    /// The meaning, also through any `DEFINE` that only gives another name to an instance.
    fn followed(&mut self, scope: Scope, node: Node) -> Result<Meaning> {
        let meaning = self.meaning(scope, node)?;
        if let Meaning::Definition(number) = meaning
            && !matches!(self.terms[number], Lazy::Ready(_))
            && let Definition { value, scope, .. } = self.hierarchy.definitions[number]
            && matches!(self.program[value].kind, Kind::Name(_) | Kind::Field(..) | Kind::This)
            && let instance @ Meaning::Instance(_) =
                self.deeper(self.program[node].span, |this| this.followed(scope, value))?
        {
            return Ok(instance);
        }
        Ok(meaning)
    }

    fn look_up(&mut self, scope: Scope, name: Name, span: Span) -> Result<Meaning> {
        let Some(&entity) = self.hierarchy.instances[scope].names.get(&name) else {
            return Ok(Meaning::Unknown(scope, name));
        };
        let meaning = match entity {
            Entity::Variable(number) => Meaning::Variable(self.storage(number)?),
            Entity::Instance(instance) => return Ok(Meaning::Instance(instance)),
            Entity::Running(process) => Meaning::Running(process),
            Entity::Selector => Meaning::Selector,
            Entity::Definition(number) => match self.hierarchy.definitions[number] {
                Definition { value, scope, is_parameter: true } => match self.meaning(scope, value)? {
                    instance @ Meaning::Instance(_) => return Ok(instance),
                    Meaning::Unknown(owner, start) if self.begins_a_name(owner, &start) => {
                        Meaning::Unknown(owner, start)
                    }
                    Meaning::Computed | Meaning::Unknown(..) => Meaning::Definition(number),
                    other => other,
                },
                _ => Meaning::Definition(number),
            },
        };
        if self.hierarchy.symbols.contains_key(&name) {
            return Err(Diagnostic::at(
                span,
                format!("`{name}` is both a name in its module and a value of an enumeration"),
            )
            .hint("rename one of them"));
        }
        Ok(meaning)
    }

    fn begins_a_name(&self, scope: Scope, start: &str) -> bool {
        let mut names = self.hierarchy.instances[scope].names.keys();
        !self.hierarchy.symbols.contains_key(start)
            && names.any(|name| name.strip_prefix(start).is_some_and(|rest| rest.starts_with(['.', '['])))
    }

    /// The value of a name, unless it has to be computed.
    pub(super) fn named(&mut self, scope: Scope, node: Node) -> Result<Option<Term>> {
        let span = self.program[node].span;
        let as_input = Uses { input: Some(span), next: None };
        Ok(Some(match self.meaning(scope, node)? {
            Meaning::Variable(storage) => {
                let mut first = &storage;
                let is_input = loop {
                    match first {
                        Storage::Array(_, elements) => first = &elements[0],
                        Storage::Slot(slot) => break self.slots[*slot].section == Section::Input,
                    }
                };
                Term { uses: if is_input { as_input } else { Uses::default() }, ..self.stored(&storage).into() }
            }
            Meaning::Running(process) => {
                let is_running = self.is_running(process);
                Term { uses: as_input, ..Value::Boolean(is_running).into() }
            }
            Meaning::Selector => {
                let runner = Symbolic { index: self.running, symbols: self.hierarchy.process_symbols.clone() };
                Term { uses: as_input, ..Value::Symbol(runner).into() }
            }
            Meaning::Definition(number) => {
                let term = self.definition(number, span)?;
                Term { uses: term.uses.through(span), ..term }
            }
            Meaning::Unknown(owner, name) => {
                let main = self.hierarchy.process_symbol(0).filter(|_| &*name == "main");
                match self.hierarchy.symbols.get(&name).copied().or(main) {
                    Some(symbol) if matches!(self.program[node].kind, Kind::Name(_)) => {
                        Value::Symbol(Symbolic::constant(symbol)).into()
                    }
                    Some(_) => {
                        let hint = format!("a value belongs to no instance, so write just `{name}`");
                        return Err(self.undefined(owner, &name, span).hint(hint));
                    }
                    None => return Err(self.undefined(owner, &name, span)),
                }
            }
            Meaning::Instance(instance) if let Some(symbol) = self.hierarchy.process_symbol(instance) => {
                Value::Symbol(Symbolic::constant(symbol)).into()
            }
            Meaning::Instance(_) if let Some(&symbol) = self.hierarchy.symbols.get(&*self.program.text(span)) => {
                Value::Symbol(Symbolic::constant(symbol)).into()
            }
            Meaning::Instance(_) => {
                return Err(Diagnostic::at(
                    span,
                    format!("`{}` is an instance, and has no value", self.program.text(span)),
                ));
            }
            Meaning::Computed => return Ok(None),
        }))
    }

    /// Even one that nothing uses must have a type.
    pub(super) fn check_definition(&mut self, number: usize) -> Result<()> {
        let Definition { value, scope, .. } = self.hierarchy.definitions[number];
        let is_name = matches!(self.program[value].kind, Kind::Name(_) | Kind::Field(..) | Kind::This);
        if is_name && matches!(self.followed(scope, value)?, Meaning::Instance(_)) {
            return Ok(());
        }
        self.definition(number, self.program[value].span).map(drop)
    }

    fn definition(&mut self, number: usize, used_at: Span) -> Result<Term> {
        match &self.terms[number] {
            Lazy::Ready(term) => return Ok(term.clone()),
            Lazy::InProgress => {
                return Err(Diagnostic::at(
                    used_at,
                    format!("`{}` is defined in terms of itself", self.program.text(used_at)),
                ));
            }
            Lazy::Waiting => self.terms[number] = Lazy::InProgress,
        }
        let Definition { value, scope, .. } = self.hierarchy.definitions[number];
        let term = self.term(scope, value)?;
        self.terms[number] = Lazy::Ready(term.clone());
        Ok(term)
    }

    pub(super) fn undefined(&self, scope: Scope, name: &str, span: Span) -> Diagnostic {
        let error = Diagnostic::at(span, format!("`{}` is not declared", self.program.text(span)));
        let known =
            self.hierarchy.instances[scope].names.keys().chain(&self.hierarchy.symbol_names).map(|known| &**known);
        match name.split_once('-') {
            Some((first, "")) => {
                error.hint(format!("a name may hold `-`, so put a space after `{first}`, as in `{first} -> ...`"))
            }
            Some((first, rest)) if known.clone().any(|known| known == first) => error.hint(format!(
                "a name may hold `-`, so write `{first} -{}{rest}`",
                if rest.starts_with('-') { "" } else { " " }
            )),
            _ if name == "running" => {
                error.hint("only `main` and a `process` have `running`, in a model with processes")
            }
            _ => error.suggest(name, known.chain(["TRUE", "FALSE"]), "declare it under `VAR` or `DEFINE`"),
        }
    }
}
