//! Macros, of the template itself or from the directory `custom_templates`. Each call is inlined.

use std::rc::Rc;

use kripke_home::{Types, Value};
use minijinja::machinery::ast::{self, Stmt};

use super::Symbol;
use super::signatures::Arguments;
use crate::Lowering;

const MAX_MACRO_DEPTH: usize = 4;

impl Lowering<'_, '_> {
    pub(super) fn define_macro(&mut self, name: &str) {
        let source = self.templates.renderer.sources.last().cloned().unwrap_or_default();
        self.define_variable(name, Symbol::Macro(source, name.to_owned()));
    }

    pub(super) fn import_macros(&mut self, import: &ast::FromImport) {
        let file = self.evaluate(&import.expr).text().unwrap_or_default().to_owned();
        let source = self.custom_templates.entry(file.clone()).or_insert_with(|| {
            let read = file
                .ends_with(".jinja")
                .then(|| self.loader.sources.include(&self.folder.join("custom_templates").join(&file)));
            read.and_then(Result::ok).map(|read| Rc::from(self.loader.sources.text(read)))
        });
        let source = source.clone();
        for (name, alias) in &import.names {
            if let (ast::Expr::Var(name), ast::Expr::Var(alias)) = (name, alias.as_ref().unwrap_or(name)) {
                let value = match &source {
                    Some(source) => self.read_module_member(source, name.id),
                    None => self.give_up(Types::ANY, &format!("custom_templates/{file}, which is missing")),
                };
                self.define_variable(alias.id, value);
            }
        }
    }

    /// Evaluates `evaluate` at the top level of the template `source`. Returns `None` if that cannot be entered.
    fn enter_module(
        &mut self,
        source: &Rc<str>,
        evaluate: impl FnOnce(&mut Self, &[Stmt]) -> Option<Symbol>,
    ) -> Option<Symbol> {
        let template =
            super::parse(source).ok().filter(|_| self.templates.renderer.sources.len() <= MAX_MACRO_DEPTH)?;
        let renderer = &mut self.templates.renderer;
        let is_imported = renderer.sources.last() != Some(source);
        let top_level = if is_imported { Vec::new() } else { renderer.frames[0].clone() };
        let (frames, loop_exits) =
            (std::mem::replace(&mut renderer.frames, vec![top_level]), renderer.loop_exits.take());
        renderer.sources.push(source.clone());
        if is_imported {
            self.evaluate_statements(&template.children);
        }
        let result = evaluate(self, &template.children);
        let renderer = &mut self.templates.renderer;
        renderer.sources.pop();
        (renderer.frames, renderer.loop_exits) = (frames, loop_exits);
        result
    }

    fn read_module_member(&mut self, source: &Rc<str>, name: &str) -> Symbol {
        // A module's variables are evaluated once and then cached, so only constants are known.
        let is_stable = |value: &Symbol| {
            matches!(value, Symbol::Macro(..)) || value.leaves().iter().all(|leaf| leaf.constant().is_some())
        };
        let member = self.enter_module(source, |this, _| this.look_up_variable(name).filter(is_stable));
        member.unwrap_or_else(|| self.give_up(Types::ANY, &format!("the macro `{name}`")))
    }

    /// The text that the macro outputs.
    pub(super) fn expand_macro(&mut self, source: &Rc<str>, name: &str, arguments: &Arguments) -> Symbol {
        let text = self.enter_module(source, |this, statements| {
            let mut definitions = statements.iter().filter_map(|statement| match statement {
                Stmt::Macro(own) if own.name == name => Some(own),
                _ => None,
            });
            let definition = definitions.next().filter(|_| definitions.next().is_none())?;
            this.with_frame(|this| {
                this.bind_parameters(definition, arguments)?;
                let outputs = this.evaluate_statements(&definition.body);
                Some(this.join_output(&outputs))
            })
        });
        text.unwrap_or_else(|| {
            let reason = format!("the macro `{name}`");
            self.forget_namespaces(&reason);
            self.give_up(Types::TEXT, &reason)
        })
    }

    /// Returns `None` if an argument matches no parameter.
    fn bind_parameters(&mut self, definition: &ast::Macro, arguments: &Arguments) -> Option<()> {
        let (first_default_index, mut bound_count) = (definition.args.len() - definition.defaults.len(), 0);
        for name in ["varargs", "kwargs", "caller"] {
            self.define_variable(name, Symbol::unknown(&format!("a macro's `{name}`")));
        }
        for (index, parameter) in definition.args.iter().enumerate() {
            let ast::Expr::Var(variable) = parameter else { return None };
            let named = arguments.named.iter().find(|(name, _)| name == variable.id).map(|(_, value)| value);
            let given = arguments.positional.get(index).or(named).cloned();
            bound_count += usize::from(given.is_some());
            let value =
                given.or_else(|| Some(self.evaluate(&definition.defaults[index.checked_sub(first_default_index)?])));
            self.define_variable(variable.id, value.unwrap_or(Value::Missing.into()));
        }
        (bound_count == arguments.positional.len() + arguments.named.len()).then_some(())
    }
}
