//! A template's statements: assignments, branches and loops.

use kripke_home::{Expr, Function, Types, Value};
use minijinja::machinery::ast::{self, Stmt};

use super::output::Output;
use super::symbol::{Items, set_entry};
use super::{Bindings, Symbol};
use crate::Lowering;

const UNMODELLED_STATEMENT: &str = "a statement that is not modelled";

fn has_break(statements: &[Stmt]) -> bool {
    statements.iter().any(|statement| match statement {
        Stmt::IfCond(branch) => has_break(&branch.true_body) || has_break(&branch.false_body),
        other => matches!(other, Stmt::Break(_)),
    })
}

impl Lowering<'_, '_> {
    pub(super) fn evaluate_statements(&mut self, statements: &[Stmt]) -> Vec<Output> {
        let mut outputs = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            if !self.take_step() {
                break;
            }
            self.evaluate_statement(statement, &mut outputs);
            let Some([is_skipped, _]) = &mut self.templates.renderer.loop_exits else { continue };
            if is_skipped.truth() != Some(false) {
                let is_skipped = std::mem::replace(is_skipped, false.into());
                outputs.extend(self.evaluate_branches(&is_skipped, |this, is_skipped| match is_skipped {
                    true => this.exit_iteration(false),
                    false => this.evaluate_statements(&statements[index + 1..]),
                }));
                break;
            }
        }
        outputs
    }

    fn exit_iteration(&mut self, exits_loop: bool) -> Vec<Output> {
        if let Some(exits) = &mut self.templates.renderer.loop_exits {
            exits[..=usize::from(exits_loop)].fill(true.into());
        }
        Vec::new()
    }

    fn evaluate_statement(&mut self, statement: &Stmt, outputs: &mut Vec<Output>) {
        match statement {
            Stmt::EmitRaw(raw) => outputs.push(Output::Value(raw.raw.into())),
            Stmt::EmitExpr(output) => {
                let value = self.evaluate(&output.expr);
                outputs.push(Output::Value(self.force_trigger_path(value)));
            }
            Stmt::Set(set) => {
                let value = self.evaluate(&set.expr);
                let value = self.force_trigger_path(value);
                self.assign_target(&set.target, value);
            }
            Stmt::SetBlock(set) if set.filter.is_none() => {
                let body = self.with_frame(|this| this.evaluate_statements(&set.body));
                let text = self.join_output(&body);
                self.assign_target(&set.target, text);
            }
            Stmt::IfCond(branch) => {
                let test = self.evaluate_test(&branch.expr);
                outputs.extend(self.evaluate_branches(&test, |this, truth| {
                    this.evaluate_statements(if truth { &branch.true_body } else { &branch.false_body })
                }));
            }
            Stmt::ForLoop(each) if !each.recursive => outputs.extend(self.evaluate_loop(each)),
            Stmt::Continue(_) => _ = self.exit_iteration(false),
            Stmt::Break(_) => _ = self.exit_iteration(true),
            Stmt::Macro(own) => self.define_macro(own.name),
            Stmt::FromImport(import) => self.import_macros(import),
            _ => {
                self.forget_namespaces(UNMODELLED_STATEMENT);
                let target = match statement {
                    Stmt::SetBlock(set) => Some(&set.target),
                    Stmt::Import(import) => Some(&import.name),
                    _ => None,
                };
                target.into_iter().for_each(|target| self.assign_target(target, Symbol::unknown(UNMODELLED_STATEMENT)));
                outputs.push(Output::Value(self.give_up(Types::TEXT, UNMODELLED_STATEMENT)));
            }
        }
    }

    pub(super) fn with_frame<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        self.templates.renderer.frames.push(Vec::new());
        let result = evaluate(self);
        self.templates.renderer.frames.pop();
        result
    }

    fn get_top_frame(&mut self) -> &mut Bindings {
        self.templates.renderer.frames.last_mut().expect("a template has a frame")
    }

    pub(super) fn define_variable(&mut self, name: &str, value: Symbol) {
        set_entry(self.get_top_frame(), name, value);
    }

    pub(super) fn forget_namespaces(&mut self, reason: &str) {
        self.templates.renderer.namespaces.iter_mut().flatten().for_each(|(_, value)| *value = Symbol::unknown(reason));
    }

    pub(super) fn assign_target(&mut self, target: &ast::Expr, value: Symbol) {
        let targets = match target {
            ast::Expr::Var(variable) => return self.define_variable(variable.id, value),
            ast::Expr::GetAttr(field) => {
                match self.evaluate(&field.expr) {
                    Symbol::Namespace(index) => {
                        set_entry(&mut self.templates.renderer.namespaces[index], field.name, value)
                    }
                    _ => {
                        self.forget_namespaces(UNMODELLED_STATEMENT);
                        self.give_up(Types::ANY, UNMODELLED_STATEMENT);
                    }
                }
                return;
            }
            ast::Expr::List(parts) => &parts.items,
            ast::Expr::Tuple(parts) => &parts.items,
            _ => return drop(self.give_up(Types::ANY, UNMODELLED_STATEMENT)),
        };
        let list = self.consume_iterable(&value);
        let length = self
            .call_collection_function("length", std::slice::from_ref(&list))
            .unwrap_or(Symbol::unknown(UNMODELLED_STATEMENT));
        let has_right_length = self.expr(&length).equals(targets.len() as i64);
        self.record_failure(Expr::either(has_right_length, true.into(), Value::Error.into()));
        for (target, index) in targets.iter().zip(0i64..) {
            let part = self.get_item(list.clone(), index.into());
            self.assign_target(target, part);
        }
    }

    /// Evaluates each outcome of `test`, and merges what they assign.
    fn evaluate_branches(
        &mut self,
        test: &Expr,
        mut evaluate: impl FnMut(&mut Self, bool) -> Vec<Output>,
    ) -> Vec<Output> {
        if let Some(truth) = test.truth() {
            return evaluate(self, truth);
        }
        if test.exceeds(&mut { super::MAX_EXPRESSION }) {
            self.templates.renderer.remaining_steps = 0;
            return Vec::new();
        }
        let frame = self.get_top_frame().clone();
        let (mut namespaces, exits) =
            (self.templates.renderer.namespaces.clone(), self.templates.renderer.loop_exits.clone());
        let then = self.under(test, |this| evaluate(this, true));
        let then_frame = std::mem::replace(self.get_top_frame(), frame);
        // A namespace that the first branch has created keeps its index.
        namespaces.extend_from_slice(&self.templates.renderer.namespaces[namespaces.len()..]);
        let then_namespaces = std::mem::replace(&mut self.templates.renderer.namespaces, namespaces);
        let then_exits = std::mem::replace(&mut self.templates.renderer.loop_exits, exits);
        let otherwise = self.under(&test.clone().negated(), |this| evaluate(this, false));

        let otherwise_frame = std::mem::take(self.get_top_frame());
        *self.get_top_frame() = self.merge_bindings(test, then_frame, otherwise_frame, Self::read_variable);
        for (index, then_fields) in then_namespaces.into_iter().enumerate() {
            let otherwise_fields = std::mem::take(&mut self.templates.renderer.namespaces[index]);
            self.templates.renderer.namespaces[index] =
                self.merge_bindings(test, then_fields, otherwise_fields, |_, _| Value::Missing.into());
        }
        for (exit, then_exit) in
            self.templates.renderer.loop_exits.iter_mut().flatten().zip(then_exits.into_iter().flatten())
        {
            *exit = Expr::either(test.clone(), then_exit, exit.clone());
        }
        vec![Output::Branch(test.clone(), [then, otherwise])]
    }

    /// `read_unbound` gives the value of a name that only one side binds.
    fn merge_bindings(
        &mut self,
        test: &Expr,
        mut then: Bindings,
        otherwise: Bindings,
        read_unbound: fn(&mut Self, &str) -> Symbol,
    ) -> Bindings {
        let mut merged = Vec::new();
        for (name, value) in otherwise {
            let index = then.iter().position(|(known, _)| *known == name);
            let then_value = index.map_or_else(|| read_unbound(self, &name), |index| then.remove(index).1);
            merged.push((name, self.either(test, then_value, value)));
        }
        for (name, value) in then {
            let otherwise_value = read_unbound(self, &name);
            merged.push((name, self.either(test, value, otherwise_value)));
        }
        merged
    }

    fn evaluate_loop(&mut self, each: &ast::ForLoop) -> Vec<Output> {
        let iterable = self.evaluate(&each.iter);
        let iterable = self.resolve_trigger(&iterable);
        let outer_exits = self.templates.renderer.loop_exits.take();
        let (items, failures) = self.capture_failures(|this| {
            let list = this.consume_iterable(&iterable);
            this.split_items(&list).map(|items| this.filter_loop_items(each, items))
        });
        // A `break` may end the loop before the item that fails is evaluated.
        let is_reached =
            if has_break(&each.body) { Expr::unknown("an iterator that is partly used") } else { true.into() };
        self.under(&is_reached, |this| this.record_deferred(&failures));
        let (mut outputs, has_items) = match items {
            Ok(items) => (self.unroll_loop(each, &items), Expr::any(items.into_iter().map(|(guard, _)| guard))),
            Err((guard, item)) => (self.approximate_loop(each, &guard, item), guard),
        };
        self.templates.renderer.loop_exits = outer_exits;
        if !each.else_body.is_empty() {
            // Jinja also runs `else` if every iteration has ended early.
            let is_exit = |statement: &Stmt| matches!(statement, Stmt::IfCond(_) | Stmt::Break(_) | Stmt::Continue(_));
            let source = self.templates.renderer.sources.last().cloned().unwrap_or_default();
            let may_exit = each.body.iter().any(is_exit) && (source.contains("break") || source.contains("continue"));
            let has_items = if may_exit { Expr::unknown(UNMODELLED_STATEMENT) } else { has_items };
            outputs.extend(self.evaluate_branches(&has_items, |this, has_items| {
                this.with_frame(|this| this.evaluate_statements(if has_items { &[] } else { &each.else_body }))
            }));
        }
        outputs
    }

    fn filter_loop_items(&mut self, each: &ast::ForLoop, items: Items) -> Items {
        let Some(filter) = &each.filter_expr else { return items };
        // The filter is evaluated between the iterations, which may assign to a namespace that it reads.
        let namespaces = self.templates.renderer.namespaces.clone();
        self.forget_namespaces("a loop whose filter reads a namespace");
        let filtered = items.into_iter().map(|(guard, item)| {
            let passes = self.under(&guard, |this| {
                this.with_frame(|this| {
                    this.assign_target(&each.target, item.clone());
                    this.evaluate_test(filter)
                })
            });
            (Expr::all([guard, passes]), item)
        });
        let filtered = filtered.filter(|(guard, _)| guard.truth() != Some(false)).collect();
        self.templates.renderer.namespaces = namespaces;
        filtered
    }

    fn evaluate_iteration(&mut self, each: &ast::ForLoop, item: Symbol, position: Symbol) -> Vec<Output> {
        self.with_frame(|this| {
            this.assign_target(&each.target, item);
            this.define_variable("loop", position);
            this.evaluate_statements(&each.body)
        })
    }

    fn unroll_loop(&mut self, each: &ast::ForLoop, items: &Items) -> Vec<Output> {
        let add = |a: Expr, b: Expr| Expr::apply(Function::Add, [a, b]);
        let ones: Vec<Expr> = items.iter().map(|(guard, _)| Expr::either(guard.clone(), 1.into(), 0.into())).collect();
        let length = ones.iter().cloned().fold(0.into(), add);
        let (mut outputs, mut index, mut is_broken) = (Vec::new(), Expr::from(0), Expr::from(false));
        for ((guard, item), one) in items.iter().zip(ones) {
            let ordinal = add(index.clone(), 1.into());
            let remaining = Expr::apply(Function::Subtract, [length.clone(), index.clone()]);
            let members = [
                ("index0", index.clone()),
                ("index", ordinal.clone()),
                ("first", index.clone().equals(0)),
                ("last", ordinal.equals(length.clone())),
                ("length", length.clone()),
                ("revindex0", add(remaining.clone(), (-1).into())),
                ("revindex", remaining),
            ];
            let unmodelled =
                ["previtem", "nextitem", "depth", "depth0"].map(|name| (name, Expr::unknown("a loop's position")));
            let position = Symbol::Map(
                members.into_iter().chain(unmodelled).map(|(name, value)| (name.to_owned(), value.into())).collect(),
            );
            self.templates.renderer.loop_exits = Some([false.into(), false.into()]);
            let is_run = Expr::all([is_broken.clone().negated(), guard.clone()]);
            outputs.extend(self.evaluate_branches(&is_run, |this, is_run| {
                if is_run { this.evaluate_iteration(each, item.clone(), position.clone()) } else { Vec::new() }
            }));
            is_broken = Expr::any(
                [is_broken].into_iter().chain(self.templates.renderer.loop_exits.take().map(|[_, exit]| exit)),
            );
            index = add(index, one);
        }
        outputs
    }

    /// Evaluates one arbitrary iteration, with every field of a namespace replaced by an unknown value of its types.
    fn approximate_loop(&mut self, each: &ast::ForLoop, guard: &Expr, item: Symbol) -> Vec<Output> {
        let reason = self.unknown_in(guard).unwrap_or_default();
        let mut invariant = self.templates.renderer.namespaces.clone();
        for (_, value) in invariant.iter_mut().flatten() {
            *value = Symbol::opaque(self.infer_types(value), &reason);
        }
        loop {
            self.templates.renderer.namespaces = invariant.clone();
            self.templates.renderer.loop_exits = Some([false.into(), false.into()]);
            let (outputs, failures) = self.capture_failures(|this| {
                this.with_frame(|this| {
                    this.assign_target(&each.target, item.clone());
                    each.filter_expr.iter().for_each(|filter| drop(this.evaluate_test(filter)));
                    this.evaluate_iteration(each, item.clone(), Symbol::opaque(Types::OTHER, &reason))
                })
            });
            let (results, mut is_stable) = (self.templates.renderer.namespaces.clone(), true);
            for (fields, results) in invariant.iter_mut().zip(&results) {
                for (name, result) in results {
                    let known = fields.iter().find(|(known, _)| known == name);
                    let known_types = known.map_or(Types::UNDEFINED, |(_, value)| self.infer_types(value));
                    let types = known_types | self.infer_types(result);
                    is_stable &= types == known_types;
                    set_entry(fields, name, Symbol::opaque(types, &reason));
                }
            }
            if is_stable || !self.take_step() {
                self.templates.renderer.namespaces = invariant;
                self.under(guard, |this| this.record_deferred(&failures));
                // The number of repetitions is unknown, but whitespace at the ends of a template is still stripped.
                return vec![match outputs.iter().all(Output::is_whitespace) {
                    true => Output::UnknownWhitespace(reason.as_str().into()),
                    false => Output::Value(Symbol::opaque(Types::TEXT, &reason)),
                }];
            }
        }
    }
}
