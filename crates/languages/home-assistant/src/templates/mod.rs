//! Symbolic evaluation of templates. What depends on the home's state becomes an expression.
//!
//! A construct is exact only where a rule says so. Any other has an unknown value, and is recorded as a possible
//! failure unless its types rule that out.

mod calls;
mod collections;
mod conversions;
mod enumeration;
mod expressions;
mod macros;
mod members;
mod methods;
mod operators;
mod output;
mod predicates;
mod signatures;
mod statements;
mod states;
mod symbol;
mod time_calls;
mod times;

pub use conversions::mapped;
pub use symbol::{Scope, Symbol, set_entry};

use std::rc::Rc;

use kripke_home::{Expr, Function, Slot, Types, Value};
use minijinja::machinery::ast::{self, Stmt};
use rustc_hash::FxHashMap;

use crate::Lowering;
use crate::failures::Failure;
use crate::yaml::{Content, Node};

pub const MAX_TOKENS: usize = 20_000;
/// The number of values up to which those of an expression are enumerated.
const MAX_POSSIBLE: usize = 64;
/// The number of nodes in an expression.
pub const MAX_EXPRESSION: usize = 4000;
/// The number of evaluation steps of one template, with its loops unrolled.
const MAX_STEPS: usize = 40_000;

type Bindings = Vec<(String, Symbol)>;

/// The state of the template that is being evaluated.
#[derive(Default)]
pub struct Renderer {
    /// The conditions under which the current expression is evaluated.
    pub guards: Vec<Expr>,
    /// The template's own variables: those of its top level, then those of each enclosing loop or macro.
    frames: Vec<Bindings>,
    namespaces: Vec<Bindings>,
    /// The conditions under which the current iteration has ended early, and under which its whole loop has.
    loop_exits: Option<[Expr; 2]>,
    /// The template, and those whose macros are being expanded.
    sources: Vec<Rc<str>>,
    remaining_steps: usize,
}

#[derive(Default)]
pub struct TemplateState {
    pub renderer: Renderer,
    /// The possible failures of what has been rendered since the last check.
    pub failures: Vec<Failure>,
    pub slot_types: FxHashMap<Slot, Types>,
}

/// The parser recurses along a row of operators, so the length is limited.
fn parse(source: &str) -> Result<ast::Spanned<ast::Template<'_>>, &'static str> {
    let tokens = || minijinja::machinery::tokenize(source, false, Default::default()).take_while(Result::is_ok);
    if source.len() > MAX_TOKENS && tokens().nth(MAX_TOKENS).is_some() {
        return Err("too long a template");
    }
    // The parser follows JSON for these escapes, where Jinja follows Python.
    let has_divergent_escape = |rest: &str| rest.starts_with(['/', 'a', 'v', 'N', 'U', '\n']);
    if source.contains('\\') && source.replace(r"\\", "").split('\\').skip(1).any(has_divergent_escape) {
        return Err("an escape sequence that is not modelled");
    }
    match minijinja::machinery::parse(source, "template", Default::default()) {
        Ok(Stmt::Template(template)) => Ok(template),
        _ => Err("syntax that is not understood"),
    }
}

impl Lowering<'_, '_> {
    /// Renders every template in `node`. Their possible failures are pending until the next [`Self::check`].
    pub fn render(&mut self, node: &Node) -> Symbol {
        self.render_node(node, false)
    }

    /// Like [`Self::render`], but the keys of mappings keep their types.
    pub fn render_variable(&mut self, node: &Node) -> Symbol {
        self.render_node(node, true)
    }

    fn render_node(&mut self, node: &Node, keeps_key_types: bool) -> Symbol {
        match &node.content {
            Content::Scalar(_) if let Some(source) = node.template() => self.render_template(source, true),
            Content::Scalar(value) => value.clone().into(),
            Content::List(items) => {
                Symbol::list(items.iter().map(|item| self.render_node(item, keeps_key_types)).collect::<Vec<_>>())
            }
            Content::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| {
                    let key = match key.spelled().filter(|_| !keeps_key_types && key.template().is_none()) {
                        Some(key) => key.as_str().into(),
                        None => self.render_node(key, true),
                    };
                    (key, self.render_node(value, keeps_key_types))
                });
                let entries = entries.collect();
                self.build_map(entries)
            }
            Content::Secret(_) => Symbol::opaque(Types::JSON, "a secret"),
            Content::Input(_) | Content::Absent => Symbol::unknown("a file that is missing"),
        }
    }

    /// The value of `node`, which is an error where one of its templates fails.
    pub fn expression(&mut self, node: &Node) -> Expr {
        self.fold_failures(|this| {
            let symbol = this.render(node);
            this.expr(&symbol)
        })
    }

    /// Whether `node` outputs `true` in any letter case, which is the test of a template condition.
    pub fn lower_template_test(&mut self, node: &Node) -> Expr {
        self.fold_failures(|this| {
            let output = match node.template() {
                Some(source) => this.render_template(source, false),
                None => this.render(node),
            };
            let test = this.map_choices(output, &mut |this, output| this.is_text_true(&output).into());
            this.expr(&test)
        })
    }

    fn is_text_true(&mut self, output: &Symbol) -> Expr {
        let types = self.infer_types(output);
        if !types.intersects(Types::BOOL | Types::TEXT) {
            return false.into();
        }
        fn distribute_test(value: Expr) -> Expr {
            match value {
                _ if value.is_boolean() => value,
                Expr::If(parts) => {
                    Expr::either(parts[0].clone(), distribute_test(parts[1].clone()), distribute_test(parts[2].clone()))
                }
                _ => Expr::apply(Function::Lower, [Expr::apply(Function::Trim, [value])]).equals("true"),
            }
        }
        match self.expr(output) {
            value if types == Types::BOOL => value,
            value if !types.intersects(Types::TEXT | Types::INT | Types::FLOAT) => value.equals(Value::Bool(true)),
            value => distribute_test(value),
        }
    }

    /// Unless `parses_result` is true, the result is a value whose text is the output.
    fn render_template(&mut self, source: &str, parses_result: bool) -> Symbol {
        let template = match parse(source) {
            Ok(template) => template,
            Err(reason) => return self.give_up(Types::DEFINED, reason),
        };
        let renderer = Renderer {
            frames: vec![Vec::new()],
            sources: vec![source.into()],
            remaining_steps: MAX_STEPS,
            ..Renderer::default()
        };
        let outer = std::mem::replace(&mut self.templates.renderer, renderer);
        let failure_count = self.templates.failures.len();
        let output = self.evaluate_statements(&template.children);
        let mut result = self.finish_output(&output, parses_result);
        if self.templates.renderer.remaining_steps == 0 {
            self.templates.failures.truncate(failure_count);
            result = self.give_up(Types::DEFINED, "too long a loop");
        }
        self.templates.renderer = outer;
        result
    }

    /// Counts one evaluation step. Returns false if the template has used up [`MAX_STEPS`].
    fn take_step(&mut self) -> bool {
        let remaining_steps = &mut self.templates.renderer.remaining_steps;
        *remaining_steps = remaining_steps.saturating_sub(1);
        *remaining_steps > 0
    }
}
