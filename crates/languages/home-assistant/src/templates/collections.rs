//! The functions and filters that iterate over their argument.

use std::rc::Rc;

use kripke_home::{Expr, Function, Types, Value};
use minijinja::machinery::ast::BinOpKind;

use super::signatures::{Arguments, CallKind};
use super::states::ALL_ENTITIES;
use super::symbol::{Items, SequenceKind};
use super::{MAX_POSSIBLE, Symbol};
use crate::Lowering;

const RUNTIME_LIST: &str = "a list that only the running home knows";
/// The length above which Jinja's sandbox rejects a range.
const MAX_RANGE: i64 = 100_000;

fn fold_case(value: &Value) -> Value {
    value.as_text().map_or(value.clone(), |text| Value::text(&text.to_lowercase()))
}

impl Lowering<'_, '_> {
    /// The items of `iterable` as a [`Symbol::List`] or a [`Symbol::Repeated`], or as an expression for a list.
    pub(super) fn consume_iterable(&mut self, iterable: &Symbol) -> Symbol {
        match iterable {
            Symbol::List(_) | Symbol::Repeated(_) => iterable.clone(),
            Symbol::Sequence(_, list) => (**list).clone(),
            Symbol::Generator(list, failures) => {
                self.record_deferred(failures);
                (**list).clone()
            }
            Symbol::Map(_) => Symbol::List(iterable.items().unwrap_or_default().into()),
            Symbol::States | Symbol::Domain(_) => Symbol::Repeated(Rc::new(Symbol::opaque(Types::STATE, ALL_ENTITIES))),
            Symbol::Choice(..) => self.map_choices(iterable.clone(), &mut |this, one| this.consume_iterable(&one)),
            _ => {
                let list = self.apply(Function::Iterate, std::slice::from_ref(iterable));
                let enumerated = self.map_values(&list, |_, list| Symbol::from_value(list));
                enumerated.ok().filter(|list| matches!(list, Symbol::List(_))).unwrap_or(list)
            }
        }
    }

    pub(super) fn infer_item_types(&mut self, list: &Symbol) -> Types {
        match list {
            Symbol::List(items) => items.iter().fold(Types::EMPTY, |types, (_, item)| types | self.infer_types(item)),
            Symbol::Repeated(item) => self.infer_types(item),
            Symbol::Expr(Expr::Apply(Function::Split, _)) => Types::TEXT,
            Symbol::Expr(Expr::Apply(Function::Iterate, operands)) => {
                self.infer_item_types(&operands[0].clone().into())
            }
            // A list in an attribute or in an event comes from JSON.
            Symbol::Expr(Expr::Entity(_) | Expr::Apply(Function::FromJson | Function::Native, _)) => Types::JSON,
            _ => Types::ANY,
        }
    }

    /// The items of a consumed `list`. If they are not known, this is an error with one item that describes them all.
    pub(super) fn split_items(&mut self, list: &Symbol) -> Result<Items, (Expr, Symbol)> {
        if let Symbol::List(items) = list {
            return Ok(items.to_vec());
        }
        let reason = self.find_unknown_reason(std::slice::from_ref(list), RUNTIME_LIST);
        let item = match list {
            Symbol::Repeated(item) => (**item).clone(),
            _ => Symbol::opaque(self.infer_item_types(list), &reason),
        };
        // An empty list has no item that could fail.
        Err((Expr::all([self.test_truth(list), Expr::unknown(&reason)]), item))
    }

    pub(super) fn for_each_item(&mut self, list: &Symbol, mut visit: impl FnMut(&mut Self, &Symbol)) {
        for (guard, item) in self.split_items(list).unwrap_or_else(|any_item| vec![any_item]) {
            self.under(&guard, |this| visit(this, &item));
        }
    }

    /// The generator of `select` or `map`. `transform` returns whether an item is kept, and its replacement.
    fn build_generator(
        &mut self,
        iterable: &Symbol,
        mut transform: impl FnMut(&mut Self, Symbol) -> (Expr, Symbol),
    ) -> Symbol {
        let (list, failures) = self.capture_failures(|this| {
            // These filters skip a false argument, such as `None`, without iterating over it.
            let is_iterable = matches!(iterable, Symbol::States | Symbol::Domain(_))
                || Types::ITERABLE.contains(this.infer_types(iterable));
            let is_iterated = if is_iterable { true.into() } else { this.test_truth(iterable) };
            let list = this.choose_lazily(&is_iterated, |this, is_iterated| {
                if is_iterated { this.consume_iterable(iterable) } else { Symbol::list([]) }
            });
            match this.split_items(&list) {
                Ok(items) => {
                    let items = items.into_iter().map(|(guard, item)| {
                        let (is_kept, item) = this.under(&guard, |this| transform(this, item));
                        (Expr::all([guard, is_kept]), item)
                    });
                    Symbol::List(items.filter(|(guard, _)| guard.truth() != Some(false)).collect())
                }
                Err((guard, item)) => Symbol::Repeated(Rc::new(this.under(&guard, |this| transform(this, item)).1)),
            }
        });
        Symbol::Generator(Rc::new(list), failures.into())
    }

    /// Follows a dotted `path`. `default` replaces an undefined value at each step.
    fn get_path(&mut self, item: Symbol, path: &str, default: Option<&Symbol>) -> Symbol {
        path.split('.').fold(item, |item, step| {
            let key = step.parse::<u32>().map_or(step.into(), |index| i64::from(index).into());
            let value = self.get_item(item, key);
            match default {
                Some(default) => {
                    self.call_builtin(CallKind::Filter, "default", Arguments::from_iter([value, default.clone()]))
                }
                None => value,
            }
        })
    }

    pub(super) fn map_items(&mut self, arguments: &Arguments) -> Option<Symbol> {
        let find_named = |name: &str| arguments.named.iter().find(|(key, _)| key == name).map(|(_, value)| value);
        let (iterable, rest) = arguments.positional.split_first()?;
        let default = find_named("default");
        let (path, filter) = match rest.first() {
            Some(filter) => (None, filter.text()?),
            None if arguments.named.len() == 1 + usize::from(default.is_some()) => {
                (Some(find_named("attribute")?.text()?), "")
            }
            None => return None,
        };
        let default = default.filter(|default| default.constant() != Some(&Value::None));
        let iterable = self.resolve_trigger(iterable);
        Some(self.map_choices(iterable, &mut |this, iterable| {
            this.build_generator(&iterable, |this, item| match path {
                Some(path) => (true.into(), this.get_path(item, path, default)),
                None => {
                    let positional = [item].into_iter().chain(rest[1..].iter().cloned()).collect();
                    let arguments = Arguments { positional, named: arguments.named.clone() };
                    (true.into(), this.call_builtin(CallKind::Filter, filter, arguments))
                }
            })
        }))
    }

    fn select_items(&mut self, name: &str, iterable: &Symbol, rest: &[Symbol]) -> Option<Symbol> {
        let (path, rest) = if name.ends_with("attr") { (Some(rest[0].text()?), &rest[1..]) } else { (None, rest) };
        let test_name = if let Some(test) = rest.first() { Some(test.text()?) } else { None };
        // A generator among the test's arguments would be consumed by the first items.
        rest.iter().all(|argument| !matches!(argument, Symbol::Generator(..))).then_some(())?;
        Some(self.build_generator(iterable, |this, item| {
            let mut result = path.map_or(item.clone(), |path| this.get_path(item.clone(), path, None));
            if let Some(test_name) = test_name {
                let arguments = [result].into_iter().chain(rest[1..].iter().cloned()).collect();
                result = this.call_builtin(CallKind::Test, test_name, arguments);
            }
            let passes = this.test_truth(&result);
            (if name.starts_with("reject") { passes.negated() } else { passes }, item)
        }))
    }

    fn build_range(&mut self, arguments: &[Symbol]) -> Option<Symbol> {
        let bounds: Option<Vec<i64>> = arguments.iter().map(|bound| bound.constant()?.as_integer()).collect();
        let (start, end, step) = match bounds?[..] {
            [end] => (0, end, 1),
            [start, end] => (start, end, 1),
            [start, end, step] if step > 0 => (start, end, step),
            _ => return None,
        };
        let list = match end.checked_sub(start)? / step {
            length if length <= 4 * MAX_POSSIBLE as i64 => {
                Symbol::list((start..end).step_by(step as usize).map(Symbol::from))
            }
            length if length < MAX_RANGE => {
                return Some(Symbol::Sequence(
                    SequenceKind::Range,
                    Rc::new(Symbol::Repeated(Rc::new(Symbol::opaque(Types::INT, "`range`")))),
                ));
            }
            _ => return None,
        };
        Some(Symbol::Sequence(SequenceKind::Range, Rc::new(list)))
    }

    pub(super) fn call_collection_function(&mut self, name: &str, arguments: &[Symbol]) -> Option<Symbol> {
        let (iterable, rest) = arguments.split_first()?;
        let is_generator = matches!(iterable, Symbol::Generator(..));
        Some(match name {
            "range" => self.build_range(arguments)?,
            "select" | "reject" | "selectattr" | "rejectattr" => self.select_items(name, iterable, rest)?,
            "length" | "count" | "last" | "random" if is_generator => self.fail(),
            "length" | "count" => self.count_items(iterable),
            "dict.fromkeys" => {
                let keys = self.consume_iterable(iterable);
                self.apply(Function::MapFromKeys, &[keys])
            }
            "list" => self.consume_iterable(iterable),
            "first" if let Symbol::Generator(list, failures) = iterable => {
                // Only the items up to the first result are evaluated.
                self.under(&Expr::unknown("an iterator that is partly used"), |this| this.record_deferred(failures));
                self.get_item((**list).clone(), 0.into())
            }
            "first" | "last" => {
                let list = self.consume_iterable(iterable);
                self.get_item(list, if name == "first" { 0 } else { -1 }.into())
            }
            "join" => {
                let list = self.consume_iterable(iterable);
                self.apply(Function::Join, &[list, rest[0].clone()])
            }
            "random"
                if matches!(
                    iterable,
                    Symbol::List(_) | Symbol::Sequence(SequenceKind::Range | SequenceKind::Tuple, _)
                ) =>
            {
                let list = self.consume_iterable(iterable);
                match list.get_fixed_items().filter(|items| items.len() <= MAX_POSSIBLE) {
                    Some(items) => {
                        let chosen = items.into_iter().reduce(|a, b| self.either(&Expr::unknown("`random`"), a, b));
                        chosen.unwrap_or_else(|| self.fail())
                    }
                    None if matches!(iterable, Symbol::Sequence(SequenceKind::Range, _)) => {
                        Symbol::opaque(Types::INT, "`random`")
                    }
                    None => return None,
                }
            }
            "min" | "max" | "sum" => {
                let list = self.consume_iterable(iterable);
                self.reduce_items(name, list)
            }
            "unique" | "sort" | "reverse" => self.reorder_items(name, iterable, rest)?,
            _ => return None,
        })
    }

    fn count_items(&mut self, iterable: &Symbol) -> Symbol {
        match iterable {
            Symbol::Sequence(_, list) => self.count_items(list),
            Symbol::States | Symbol::Domain(_) => Symbol::opaque(Types::INT, ALL_ENTITIES),
            Symbol::List(_) | Symbol::Map(_) => {
                let ones =
                    iterable.items().into_iter().flatten().map(|(guard, _)| Expr::either(guard, 1.into(), 0.into()));
                match ones.reduce(|sum, one| Expr::apply(Function::Add, [sum, one])) {
                    Some(count) => count.into(),
                    None => 0.into(),
                }
            }
            _ => self.apply(Function::Length, std::slice::from_ref(iterable)),
        }
    }

    fn reduce_items(&mut self, name: &str, list: Symbol) -> Symbol {
        let item_types = self.infer_item_types(&list);
        let is_numeric = Types::NUMBER.contains(item_types);
        match (name, list.get_fixed_items().as_deref()) {
            // As a comparison, the choice between two numbers can be decided on intervals.
            ("min" | "max", Some([a, b])) if is_numeric => {
                let operator = if name == "min" { BinOpKind::Lt } else { BinOpKind::Gt };
                let is_second = self.apply_operator(operator, b.clone(), a.clone());
                let is_second = self.test_truth(&is_second);
                self.either(&is_second, b.clone(), a.clone())
            }
            (_, fixed_items) => {
                let function = match name {
                    "min" => Function::Min,
                    "max" => Function::Max,
                    _ => Function::Sum,
                };
                let failure_count = self.templates.failures.len();
                let result = self.apply(function, std::slice::from_ref(&list));
                if is_numeric {
                    self.templates.failures.truncate(failure_count);
                }
                match result {
                    Symbol::Opaque(_, reason) if function != Function::Sum => {
                        let is_empty_possible = fixed_items.is_none_or(<[Symbol]>::is_empty);
                        Symbol::Opaque(
                            if is_empty_possible { item_types | Types::UNDEFINED } else { item_types },
                            reason,
                        )
                    }
                    result => result,
                }
            }
        }
    }

    fn reorder_items(&mut self, name: &str, iterable: &Symbol, rest: &[Symbol]) -> Option<Symbol> {
        if name == "reverse" && self.infer_types(iterable).intersects(Types::TEXT.union(Types::GENERATOR)) {
            return None;
        }
        let path =
            if let Some(path) = rest.get(1) { Some(path.text().filter(|path| !path.contains(','))?) } else { None };
        let is_descending = if let Some(flag) = rest.first() { flag.constant()?.as_integer()? != 0 } else { false };
        let (list, failures) = self.capture_failures(|this| {
            let list = this.consume_iterable(iterable);
            let mut keys = Vec::new();
            this.for_each_item(&list, |this, item| {
                keys.push(path.map_or(item.clone(), |path| this.get_path(item.clone(), path, None)))
            });
            let key_types = keys.iter().fold(Types::EMPTY, |types, key| types | this.infer_types(key));
            let is_ordered =
                [Types::NUMBER, Types::TEXT, Types::DATETIME].iter().any(|types| types.contains(key_types));
            let constant_keys: Option<Vec<Value>> = keys.iter().map(|key| key.constant().map(fold_case)).collect();
            match (name, &list, constant_keys.filter(|_| is_ordered)) {
                ("reverse", Symbol::List(items), _) => Symbol::List(items.iter().rev().cloned().collect()),
                ("unique", Symbol::List(items), Some(keys)) => {
                    let unique = items.iter().zip(&keys).map(|((guard, item), key)| {
                        let earlier = items.iter().zip(&keys).take_while(|(_, other)| !std::ptr::eq(*other, key));
                        let duplicates =
                            earlier.filter(|(_, other)| other.equals(key)).map(|((guard, _), _)| guard.clone());
                        (Expr::all([guard.clone(), Expr::any(duplicates).negated()]), item.clone())
                    });
                    Symbol::List(unique.filter(|(guard, _)| guard.truth() != Some(false)).collect())
                }
                ("sort", Symbol::List(items), Some(keys)) => {
                    let mut keyed: Vec<_> = keys.into_iter().zip(items.iter().cloned()).collect();
                    let is_less = |a: &Value, b: &Value| Function::Less.apply(&[a.clone(), b.clone()]).is_true();
                    keyed.sort_by(|(a, _), (b, _)| {
                        let order = is_less(b, a).cmp(&is_less(a, b));
                        if is_descending { order.reverse() } else { order }
                    });
                    Symbol::List(keyed.into_iter().map(|(_, item)| item).collect())
                }
                _ => {
                    let reason = this.find_unknown_reason(std::slice::from_ref(&list), &format!("`{name}`"));
                    if !is_ordered && name != "reverse" {
                        this.record_failure(Expr::unknown(&reason));
                    }
                    Symbol::Repeated(Rc::new(Symbol::opaque(this.infer_item_types(&list), &reason)))
                }
            }
        });
        if name == "unique" {
            return Some(Symbol::Generator(Rc::new(list), failures.into()));
        }
        self.record_deferred(&failures);
        Some(if name == "sort" { list } else { Symbol::Generator(Rc::new(list), [].into()) })
    }
}
