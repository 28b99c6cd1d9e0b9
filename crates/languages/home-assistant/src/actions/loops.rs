//! The four forms of `repeat`.

use kripke_home::{Exit, Expr, Function, Op, Slot, Types, Value};

use super::variables::{list_assigned_names, visit_steps};
use crate::Lowering;
use crate::templates::{Symbol, mapped};
use crate::yaml::Node;

/// A `count` above this is not unrolled.
const MAX_UNROLLED_COUNT: i64 = 4;
/// A `for_each` with more items than this is not unrolled.
const MAX_UNROLLED_ITEMS: usize = 64;

fn increment(index: Expr, step: impl Into<Expr>) -> Expr {
    Expr::apply(Function::Add, [index, step.into()])
}

impl Lowering<'_, '_> {
    pub(super) fn lower_repeat(&mut self, repeat: &Node) {
        let (span, outer) = (repeat.span, self.scope.variables.get("repeat").cloned());
        if let Some(count) = repeat.get("count") {
            let count = self.render(count);
            self.check(Exit::Aborted, span);
            let count = mapped(Function::Int, self.expr(&count));
            self.record_failure(count.clone());
            self.check(Exit::Aborted, span);
            match count.constant().map(Value::as_integer) {
                Some(None) => {}
                Some(Some(count @ ..=MAX_UNROLLED_COUNT)) => {
                    self.unroll_repeat(repeat, vec![(true.into(), None); count.max(0) as usize])
                }
                _ => self.lower_loop(repeat, Some(count), |_, _| None),
            }
        } else if let Some(list) = repeat.get("for_each") {
            let list = self.render_variable(list);
            self.require_types(&list, Types::LIST);
            self.check(Exit::Aborted, span);
            match self.frozen(list, span) {
                Symbol::List(items) if items.len() <= MAX_UNROLLED_ITEMS => {
                    self.unroll_repeat(
                        repeat,
                        items.iter().map(|(guard, item)| (guard.clone(), Some(item.clone()))).collect(),
                    );
                }
                list => {
                    let count = Expr::apply(Function::Length, [self.expr(&list)]);
                    self.lower_loop(repeat, Some(count), |this, index| {
                        Some(match &list {
                            Symbol::Repeated(item) => (**item).clone(),
                            _ => Expr::apply(Function::Item, [this.expr(&list), increment(index, -1)]).into(),
                        })
                    });
                }
            }
        } else {
            self.lower_loop(repeat, None, |_, _| None);
        }
        self.scope.variables.remove("repeat");
        self.scope.variables.extend(outer.map(|outer| ("repeat".to_owned(), outer)));
    }

    fn define_repeat(&mut self, index: Expr, count: Option<&Expr>, item: Option<Symbol>) {
        let mut entries = vec![("first", index.clone().equals(1).into()), ("index", index.clone().into())];
        entries.extend(count.map(|count| ("last", index.equals(count.clone()).into())));
        entries.extend(item.filter(|item| item.constant() != Some(&Value::None)).map(|item| ("item", item)));
        let entries = entries.into_iter().map(|(key, value)| (key.to_owned(), value));
        self.scope.variables.insert("repeat".to_owned(), Symbol::Map(entries.collect()));
    }

    fn unroll_repeat(&mut self, repeat: &Node, items: Vec<(Expr, Option<Symbol>)>) {
        let ones: Vec<Expr> = items.iter().map(|(guard, _)| Expr::either(guard.clone(), 1.into(), 0.into())).collect();
        let (count, mut previous_count) = (ones.iter().cloned().fold(0.into(), increment), Expr::from(0));
        for ((guard, item), one) in items.into_iter().zip(ones) {
            self.define_repeat(increment(previous_count.clone(), 1), Some(&count), item);
            let guard = self.steering(guard, "a loop", repeat.span);
            self.branch(guard, repeat.span, |this| this.lower_block(repeat.list(&["sequence"])), |_| {});
            previous_count = increment(previous_count, one);
        }
    }

    /// Marks a slot whose value comes from an assignment that is lowered later, so that nothing is inferred about it.
    fn mark_loop_carried(&mut self, slot: Slot, types: Types) {
        self.home.slots[slot.0 as usize].push(Expr::Local(slot));
        self.templates.slot_types.insert(slot, types);
    }

    /// The conjunction of `conditions`, which is an error as soon as one of them is.
    fn lower_loop_test(&mut self, conditions: &[Node]) -> Expr {
        let tests: Vec<Expr> = conditions.iter().map(|one| self.conditions(std::slice::from_ref(one))).collect();
        tests.into_iter().rev().reduce(|rest, test| Expr::If([test, rest, false.into()].into())).unwrap_or(true.into())
    }

    fn lower_loop(
        &mut self,
        repeat: &Node,
        count: Option<Expr>,
        get_item: impl FnOnce(&mut Self, Expr) -> Option<Symbol>,
    ) {
        let span = repeat.span;
        self.unbounded_loop_count += usize::from(count.is_none());
        let count = count.map(|count| {
            let count = self.steering(count, "a loop", span);
            let count = self.frozen(count.into(), span);
            self.expr(&count)
        });
        for name in list_assigned_names(repeat) {
            self.mark_loop_carried(self.scope.shared[&name], Types::ANY);
        }
        let (mut has_trigger_wait, mut has_template_wait) = (false, false);
        visit_steps(repeat, &mut |step| {
            has_trigger_wait |= step.has("wait_for_trigger");
            has_template_wait |= step.has("wait_template");
        });
        let had_unlisted_wait = self.scope.has_unlisted_wait;
        if has_trigger_wait || has_template_wait {
            self.scope.has_unlisted_wait = true;
            self.define_conditional_wait();
        }
        let index = self.home.add_slot();
        self.home.emit(Op::Let(index, 1.into()), span);
        self.mark_loop_carried(index, Types::INT);
        let item = get_item(self, Expr::Local(index));
        self.define_repeat(Expr::Local(index), count.as_ref(), item);

        // Home Assistant yields to other tasks between the test of a `while` or `until` and the next iteration.
        let yields = count.is_none();
        let entry_test = count
            .map(|count| Expr::apply(Function::LessOrEqual, [Expr::Local(index), count]))
            .or_else(|| repeat.has("while").then(|| self.conditions(repeat.list(&["while"]))));
        let mut exits = Vec::from_iter(entry_test.clone().map(|test| (self.reserve(span), test)));
        let start = self.here();
        self.lower_block(repeat.list(&["sequence"]));
        self.scope.has_unlisted_wait = had_unlisted_wait || has_template_wait;
        let until_test = repeat.has("until").then(|| self.lower_loop_test(repeat.list(&["until"])).negated());
        exits.extend(until_test.map(|test| (self.reserve(span), test)));
        self.home.emit(Op::Let(index, increment(Expr::Local(index), 1)), span);
        exits.extend(entry_test.map(|test| (self.reserve(span), test)));
        let end = self.home.emit(Op::Repeat { start, yields }, span) + 1;
        exits.into_iter().for_each(|(pc, test)| self.home.code[pc].op = Op::Branch { test, otherwise: end, end });
    }
}
