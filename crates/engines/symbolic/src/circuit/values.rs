//! The model's expressions as numbers, in a state whose cells are numbers.

use kripke_model::{Budget, Expr, ExprId, Model, Range, Stop, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::gates::{Gates, Wire};
use super::numbers::Number;

const KNOWN_BYTES: usize = 160;

pub struct Values<'a> {
    model: &'a Model,
    base: &'a [Number],
    budget: Budget<'a>,
    /// The cells that differ from the base.
    pub written: FxHashMap<usize, Number>,
    known: FxHashMap<ExprId, Number>,
    /// The variables that the known values depend on.
    read: FxHashSet<VariableId>,
}

impl<'a> Values<'a> {
    pub fn new(model: &'a Model, base: &'a [Number], budget: Budget<'a>) -> Self {
        Self {
            model,
            base,
            budget,
            written: FxHashMap::default(),
            known: FxHashMap::default(),
            read: FxHashSet::default(),
        }
    }

    pub fn cell(&self, cell: usize) -> &Number {
        self.written.get(&cell).unwrap_or(&self.base[cell])
    }

    pub fn write(&mut self, variable: VariableId, cell: usize, value: Number) {
        if self.read.contains(&variable) {
            (self.known, self.read) = Default::default();
        }
        self.written.insert(cell, value);
    }

    pub fn truth(&mut self, gates: &mut Gates, condition: ExprId) -> Result<Wire, Stop> {
        Ok(self.number(gates, condition)?.truth(gates))
    }

    pub fn number(&mut self, gates: &mut Gates, expression: ExprId) -> Result<Number, Stop> {
        for part in self.model.parts([expression], |part| !self.known.contains_key(&part)) {
            self.budget.afford(gates.bytes() + KNOWN_BYTES * self.known.len())?;
            self.read.extend(self.model.variable_in(self.model[part]));
            let number = self.compute(gates, part);
            self.known.insert(part, number);
        }
        Ok(self.known[&expression].clone())
    }

    fn compute(&self, gates: &mut Gates, expression: ExprId) -> Number {
        let (model, range, of) = (self.model, self.model.range(expression), |operand: ExprId| &self.known[&operand]);
        match model[expression] {
            Expr::Constant(value) => Number::constant(value),
            Expr::Read(variable, index) => {
                let indices = model
                    .range(index)
                    .meet(Range::new(0, model[variable].elements() as i64 - 1))
                    .unwrap_or(Range::only(0));
                let element = |at: i64| self.cell(model[variable].cells().start + at as usize);
                (indices.low..indices.high).fold(element(indices.high).clone(), |rest, at| {
                    let is_meant = of(index).equal(gates, &Number::constant(at));
                    Number::choice(gates, is_meant, element(at), &rest)
                })
            }
            Expr::At(process, Range { low, high }) => {
                let location = self.cell(model[model[process].location].cells().start);
                Number::boolean(location.is_between(gates, &Number::constant(low), &Number::constant(high)))
            }
            Expr::Binary(operator, a, b) => Number::apply(gates, operator, of(a), of(b), range),
            Expr::Not(a) => Number::boolean(!of(a).truth(gates)),
            node @ (Expr::And(a, b) | Expr::Or(a, b)) => {
                let (a, b) = (of(a).truth(gates), of(b).truth(gates));
                Number::boolean(if matches!(node, Expr::And(..)) { gates.and(a, b) } else { gates.or(a, b) })
            }
            Expr::If(test, a, b) => {
                let test = of(test).truth(gates);
                Number::choice(gates, test, of(a), of(b))
            }
            Expr::Wrap { value, bits, signed } => {
                Number::from_fn(Range::of_word(bits, signed), |bit| of(value).bit(bit))
            }
            other => unreachable!("a model with {other:?} is not accepted"),
        }
    }
}
