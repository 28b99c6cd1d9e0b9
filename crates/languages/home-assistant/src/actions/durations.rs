//! The durations of delays, timeouts, timers and `for`.

use kripke_home::time::UNITS;
use kripke_home::{Expr, Function, Value};

use crate::Lowering;
use crate::templates::{Symbol, mapped};
use crate::yaml::Node;

impl Lowering<'_, '_> {
    /// In milliseconds.
    pub fn duration(&mut self, symbol: &Symbol) -> Expr {
        let Symbol::Map(entries) = symbol else { return mapped(Function::Duration, self.expr(symbol)) };
        let parts = entries.iter().map(|(unit, count)| match UNITS.iter().find(|(name, _)| name == unit) {
            Some(&(_, length)) => {
                Expr::apply(Function::Multiply, [mapped(Function::Float, self.expr(count)), length.into()])
            }
            None => Value::Error.into(),
        });
        parts.reduce(|sum, part| Expr::apply(Function::Add, [sum, part])).unwrap_or(Value::Error.into())
    }

    /// A duration that steers a run. It is an error where one of its templates fails.
    pub fn period(&mut self, node: &Node) -> Expr {
        let duration = self.fold_failures(|this| {
            let symbol = this.render(node);
            this.duration(&symbol)
        });
        self.steering(duration, "a duration", node.span)
    }
}
