//! Conversions between symbols and expressions, their static types, and the merging of alternatives.

use std::rc::Rc;
use std::sync::Arc;

use kripke_home::{Expr, Function, Kind, Op, Operand, Slot, Types, Value};
use kripke_source::Span;

use super::symbol::set_entry;
use super::{MAX_EXPRESSION, MAX_POSSIBLE, Symbol};
use crate::Lowering;

const MAX_ALTERNATIVES: usize = 16;
const TOO_LARGE: &str = "too large an expression";

/// Applies `function` to each outcome of a choice, so that constant outcomes stay constant.
pub fn mapped(function: Function, expr: Expr) -> Expr {
    match expr {
        _ if expr.is_boolean() && matches!(function, Function::Native | Function::Affirms) => expr,
        Expr::If(parts) => {
            let [then, otherwise] = [1, 2].map(|index| mapped(function, parts[index].clone()));
            Expr::If(Arc::new([parts[0].clone(), then, otherwise]))
        }
        _ => Expr::apply(function, [expr]),
    }
}

impl Lowering<'_, '_> {
    pub fn infer_expr_types(&self, expr: &Expr) -> Types {
        expr.infer_types(&|leaf| match *leaf {
            Expr::Entity(id) | Expr::Before(id) => match &self.home[id] {
                entity if entity.is_textual => Types::TEXT,
                entity if matches!(entity.kind, Kind::Calendar(_)) => Types::INT,
                entity if matches!(entity.kind, Kind::Field(_)) => Types::JSON | Types::UNDEFINED,
                // An attribute may also be a datetime, or a tuple such as a colour.
                _ => Types::JSON | Types::DATETIME | Types::OTHER,
            },
            Expr::Local(slot) => self.templates.slot_types.get(&slot).copied().unwrap_or_else(|| {
                let is_local = |part: &Expr| matches!(part, Expr::Local(_));
                let stored = self.home.slots[slot.0 as usize].iter();
                let types = stored.map(|one| if one.has(is_local) { Types::ANY } else { self.infer_expr_types(one) });
                types.fold(Types::EMPTY, Types::union)
            }),
            _ => Types::ANY,
        })
    }

    pub fn infer_types(&mut self, symbol: &Symbol) -> Types {
        match symbol {
            Symbol::Expr(expr) => self.infer_expr_types(expr),
            Symbol::Opaque(types, _) => *types,
            Symbol::List(_) | Symbol::Repeated(_) => Types::LIST,
            Symbol::Generator(..) => Types::GENERATOR,
            Symbol::Map(_) | Symbol::Attributes(_) | Symbol::Wait | Symbol::This(..) => Types::MAP,
            Symbol::Choice(_, alternatives) => self.infer_types(&alternatives[0]) | self.infer_types(&alternatives[1]),
            Symbol::State(_) => Types::STATE,
            Symbol::Attribute(value) => self.infer_expr_types(value) | Types::UNDEFINED,
            Symbol::Trigger(..) => {
                let resolved = self.resolve_trigger(symbol);
                self.infer_types(&resolved)
            }
            Symbol::Time(time) => time.get_types(),
            Symbol::Sequence(..) | Symbol::Namespace(_) | Symbol::States | Symbol::Domain(_) | Symbol::Macro(..) => {
                Types::OTHER
            }
        }
    }

    /// The symbol as an expression, which is unknown if no [`Value`] represents it.
    pub fn expr(&mut self, symbol: &Symbol) -> Expr {
        if symbol.exceeds(&mut { MAX_EXPRESSION }) { Expr::unknown(TOO_LARGE) } else { self.convert_symbol(symbol) }
    }

    fn convert_symbol(&mut self, symbol: &Symbol) -> Expr {
        match symbol {
            Symbol::Expr(expr) => expr.clone(),
            Symbol::Opaque(_, reason) => Expr::Unknown(reason.clone()),
            Symbol::List(items) => {
                let runs = items.chunk_by(|a, b| a.0 == b.0).map(|run| {
                    let run_items: Vec<Expr> = run.iter().map(|(_, item)| self.convert_symbol(item)).collect();
                    Expr::either(
                        run[0].0.clone(),
                        Expr::apply(Function::List, run_items),
                        Value::List([].into()).into(),
                    )
                });
                runs.reduce(|list, run| Expr::apply(Function::Add, [list, run]))
                    .unwrap_or(Value::List([].into()).into())
            }
            Symbol::Map(entries) => {
                let parts = entries.iter().flat_map(|(key, value)| [key.as_str().into(), self.convert_symbol(value)]);
                Expr::apply(Function::Map, parts.collect::<Vec<_>>())
            }
            Symbol::Choice(test, both) => {
                Expr::either(test.clone(), self.convert_symbol(&both[0]), self.convert_symbol(&both[1]))
            }
            Symbol::Repeated(inner) | Symbol::Sequence(_, inner) | Symbol::Generator(inner, _) => {
                let inner = self.convert_symbol(inner);
                Expr::unknown(self.unknown_in(&inner).as_deref().unwrap_or("a tuple or an iterator as a whole"))
            }
            Symbol::Attribute(value) => {
                Expr::either(self.is_attribute_defined(value), value.clone(), Value::Missing.into())
            }
            Symbol::Trigger(..) => {
                let resolved = self.resolve_trigger(symbol);
                self.convert_symbol(&resolved)
            }
            Symbol::Time(time) => time.to_expr(),
            Symbol::States | Symbol::Domain(_) => Expr::unknown("all the home's entities"),
            Symbol::State(_)
            | Symbol::This(..)
            | Symbol::Attributes(_)
            | Symbol::Wait
            | Symbol::Namespace(_)
            | Symbol::Macro(..) => Expr::unknown("a whole object"),
        }
    }

    /// An expression that is true where Python's `bool` of the symbol is.
    pub fn test_truth(&mut self, symbol: &Symbol) -> Expr {
        match symbol {
            _ if symbol.exceeds(&mut { MAX_EXPRESSION }) => Expr::unknown(TOO_LARGE),
            Symbol::List(items) => Expr::any(items.iter().map(|(guard, _)| guard.clone())),
            Symbol::Sequence(_, list) => self.test_truth(list),
            Symbol::Map(entries) => (!entries.is_empty()).into(),
            Symbol::Choice(test, both) => {
                Expr::either(test.clone(), self.test_truth(&both[0]), self.test_truth(&both[1]))
            }
            Symbol::Attribute(value) => value.clone(),
            Symbol::Trigger(..) => {
                let resolved = self.resolve_trigger(symbol);
                self.test_truth(&resolved)
            }
            Symbol::Wait | Symbol::This(..) | Symbol::Namespace(_) => true.into(),
            _ if (Types::STATE | Types::DATETIME | Types::GENERATOR).contains(self.infer_types(symbol))
                && !matches!(symbol, Symbol::Expr(_)) =>
            {
                true.into()
            }
            _ => self.expr(symbol),
        }
    }

    /// The reason why `symbols` are unknown, or else `default`.
    pub fn find_unknown_reason(&mut self, symbols: &[Symbol], default: &str) -> String {
        let is_candidate = |symbol: &&Symbol| !matches!(symbol, Symbol::Trigger(..) | Symbol::Attribute(_));
        let exprs: Vec<Expr> = symbols.iter().filter(is_candidate).map(|symbol| self.expr(symbol)).collect();
        exprs.iter().find_map(|expr| self.unknown_in(expr)).unwrap_or_else(|| default.to_owned())
    }

    /// Applies `function`, and records the failure that the types of `operands` do not rule out.
    pub fn apply(&mut self, function: Function, operands: &[Symbol]) -> Symbol {
        let exprs: Vec<Expr> = operands.iter().map(|operand| self.expr(operand)).collect();
        let types: Vec<Types> = operands.iter().map(|operand| self.infer_types(operand)).collect();
        let typed = exprs.iter().zip(&types).map(|(expr, &types)| Operand { types, constant: expr.constant() });
        let can_fail = function.can_fail(&typed.collect::<Vec<_>>());
        let result = Expr::apply(function, exprs);
        if can_fail {
            self.record_failure(result.clone());
        }
        match result {
            Expr::Constant(value) => Symbol::from_value(&value),
            Expr::Unknown(reason) => Symbol::Opaque(
                function.infer_result_types(|index| types.get(index).copied().unwrap_or(Types::EMPTY)),
                reason,
            ),
            result => result.into(),
        }
    }

    /// Records a failure where `symbol` does not have one of `required_types`.
    pub fn require_types(&mut self, symbol: &Symbol, required_types: Types) {
        let test = self.test_types(symbol, required_types);
        self.record_failure(Expr::either(test, true.into(), Value::Error.into()));
    }

    /// Whether `symbol` has one of `tested_types`.
    pub fn test_types(&mut self, symbol: &Symbol, tested_types: Types) -> Expr {
        match (symbol, self.infer_types(symbol)) {
            (_, types) if tested_types.contains(types) => true.into(),
            (_, types) if !tested_types.intersects(types) => false.into(),
            (Symbol::Choice(test, both), _) => {
                let [then, otherwise] = [0, 1].map(|index| self.test_types(&both[index], tested_types));
                Expr::either(test.clone(), then, otherwise)
            }
            (Symbol::Trigger(..), _) => {
                let resolved = self.resolve_trigger(symbol);
                self.test_types(&resolved, tested_types)
            }
            (Symbol::Attribute(value), _) if tested_types == Types::DEFINED => self.is_attribute_defined(value),
            (Symbol::Attribute(value), _) if !tested_types.intersects(Types::NONE | Types::UNDEFINED) => {
                self.test_types(&value.clone().into(), tested_types)
            }
            _ => match tested_types {
                Types::DEFINED => self.expr(symbol).equals(Value::Missing).negated(),
                Types::NONE => self.expr(symbol).equals(Value::None),
                Types::TEXT => Expr::apply(Function::IsText, [self.expr(symbol)]),
                _ => Expr::apply(Function::HasType(tested_types), [self.expr(symbol)]),
            },
        }
    }

    pub fn build_map(&mut self, pairs: Vec<(Symbol, Symbol)>) -> Symbol {
        if pairs.iter().any(|(key, _)| key.text().is_none()) {
            return self.apply(Function::Map, &Vec::from_iter(pairs.into_iter().flat_map(<[Symbol; 2]>::from)));
        }
        let mut entries = Vec::new();
        pairs.into_iter().for_each(|(key, value)| set_entry(&mut entries, key.text().unwrap_or_default(), value));
        Symbol::Map(entries.into())
    }

    /// `then` where `test` is true, and else `otherwise`.
    pub fn either(&mut self, test: &Expr, then: Symbol, otherwise: Symbol) -> Symbol {
        let is_scalar = |expr: &Expr| !matches!(expr, Expr::Unknown(_) | Expr::Constant(Value::Error));
        match (test.truth(), &then, &otherwise) {
            (Some(false), ..) => otherwise,
            (Some(true), ..) => then,
            _ if then == otherwise => then,
            // The failure of an alternative has been recorded, so its value is never used.
            _ if then.constant() == Some(&Value::Error) => otherwise,
            _ if otherwise.constant() == Some(&Value::Error) => then,
            _ if then.exceeds(&mut { MAX_EXPRESSION }) || otherwise.exceeds(&mut { MAX_EXPRESSION }) => {
                Symbol::opaque(self.infer_types(&then) | self.infer_types(&otherwise), TOO_LARGE)
            }
            (_, Symbol::Opaque(a, reason), Symbol::Opaque(b, _)) => Symbol::Opaque(*a | *b, reason.clone()),
            (_, Symbol::List(a), Symbol::List(b)) if a.len() + b.len() <= 4 * MAX_POSSIBLE => {
                let common_count = a.iter().zip(b.iter()).take_while(|(a, b)| a == b).count();
                let mut items = a[..common_count].to_vec();
                for (own_items, test) in [(a, test.clone()), (b, test.clone().negated())] {
                    let guarded = own_items[common_count..].iter().cloned();
                    items.extend(guarded.map(|(guard, item)| (Expr::all([test.clone(), guard]), item)));
                }
                Symbol::List(items.into())
            }
            (_, Symbol::Map(a), Symbol::Map(b)) if a.iter().map(|(key, _)| key).eq(b.iter().map(|(key, _)| key)) => {
                let merged = a
                    .iter()
                    .zip(b.iter())
                    .map(|((key, a), (_, b))| (key.clone(), self.either(test, a.clone(), b.clone())));
                Symbol::Map(merged.collect())
            }
            // A conditional increment keeps the size of a counter linear in the number of iterations.
            (_, Symbol::Expr(Expr::Apply(Function::Add, terms)), Symbol::Expr(base))
                if terms[0] == *base
                    && matches!(terms[1], Expr::Constant(Value::Int(_)))
                    && !self.infer_expr_types(base).intersects(Types::ANY.without(Types::INT)) =>
            {
                Expr::apply(Function::Add, [base.clone(), Expr::either(test.clone(), terms[1].clone(), 0.into())])
                    .into()
            }
            (_, Symbol::Expr(a), Symbol::Expr(b)) if is_scalar(a) && is_scalar(b) => {
                Expr::either(test.clone(), a.clone(), b.clone()).into()
            }
            _ if then.count_alternatives() + otherwise.count_alternatives() <= MAX_ALTERNATIVES => {
                Symbol::Choice(test.clone(), Rc::new([then, otherwise]))
            }
            _ => Expr::either(test.clone(), self.expr(&then), self.expr(&otherwise)).into(),
        }
    }

    /// Evaluates each closure under its outcome of `test`, and merges the results.
    pub fn choose_lazily(&mut self, test: &Expr, mut evaluate: impl FnMut(&mut Self, bool) -> Symbol) -> Symbol {
        if let Some(truth) = test.truth() {
            return evaluate(self, truth);
        }
        let then = self.under(test, |this| evaluate(this, true));
        let otherwise = self.under(&test.clone().negated(), |this| evaluate(this, false));
        self.either(test, then, otherwise)
    }

    /// Applies `operation` to each alternative of `symbol`.
    pub fn map_choices(&mut self, symbol: Symbol, operation: &mut dyn FnMut(&mut Self, Symbol) -> Symbol) -> Symbol {
        match symbol {
            Symbol::Choice(test, both) => {
                self.choose_lazily(&test, |this, truth| this.map_choices(both[usize::from(!truth)].clone(), operation))
            }
            Symbol::Expr(Expr::Constant(Value::Error)) => symbol,
            other => operation(self, other),
        }
    }

    /// The symbol as it is now, with all that may change later stored in slots.
    pub fn frozen(&mut self, symbol: Symbol, span: Span) -> Symbol {
        match symbol {
            Symbol::Expr(expr) => self.store_expr(expr, span).into(),
            Symbol::List(items) => Symbol::List(
                items
                    .iter()
                    .map(|(guard, item)| (self.store_expr(guard.clone(), span), self.frozen(item.clone(), span)))
                    .collect(),
            ),
            Symbol::Map(entries) => Symbol::Map(
                entries.iter().map(|(key, value)| (key.clone(), self.frozen(value.clone(), span))).collect(),
            ),
            Symbol::Choice(test, both) => Symbol::Choice(
                self.store_expr(test, span),
                Rc::new([0, 1].map(|index| self.frozen(both[index].clone(), span))),
            ),
            Symbol::Sequence(kind, list) => Symbol::Sequence(kind, Rc::new(self.frozen((*list).clone(), span))),
            Symbol::Repeated(item) => Symbol::Repeated(Rc::new(self.frozen((*item).clone(), span))),
            Symbol::Trigger(true, _) => {
                let value = self.expr(&symbol);
                self.store_expr(value, span).into()
            }
            other => other,
        }
    }

    fn store_expr(&mut self, expr: Expr, span: Span) -> Expr {
        if matches!(expr, Expr::Constant(_) | Expr::Unknown(_)) {
            return expr;
        }
        let slot = self.home.add_slot();
        self.assign_slot(slot, &expr.into(), span);
        Expr::Local(slot)
    }

    pub fn assign_slot(&mut self, slot: Slot, value: &Symbol, span: Span) {
        let (types, value) = (self.infer_types(value), self.expr(value));
        let slot_types = self.templates.slot_types.entry(slot).or_default();
        *slot_types = *slot_types | types;
        self.home.emit(Op::Let(slot, value), span);
    }
}
