//! Values of enumerations, as positions in a list of symbols.

use std::rc::Rc;

use kripke_model::{Expr, ExprId, Model, Operator};
use rustc_hash::FxHashMap;

use crate::hierarchy::Symbol;

#[derive(Clone)]
pub struct Symbolic {
    pub index: ExprId,
    pub symbols: Rc<[Symbol]>,
}

impl Symbolic {
    pub fn constant(symbol: Symbol) -> Self {
        Self { index: ExprId::ZERO, symbols: Rc::new([symbol]) }
    }

    pub fn at(&self, index: ExprId) -> Self {
        Self { index, symbols: self.symbols.clone() }
    }

    /// For each of its symbols, the position in another list.
    fn positions(&self, other: &[Symbol]) -> Vec<Option<usize>> {
        if let [only] = *self.symbols {
            return vec![other.iter().position(|&symbol| symbol == only)];
        }
        let places: FxHashMap<Symbol, usize> = other.iter().copied().zip(0..).collect();
        self.symbols.iter().map(|symbol| places.get(symbol).copied()).collect()
    }

    /// Its position in another list, or `otherwise` where that lacks it.
    pub fn index_in(&self, model: &mut Model, other: &[Symbol], otherwise: i64) -> ExprId {
        if other.starts_with(&self.symbols) {
            return self.index;
        }
        let table: Vec<i64> = self.positions(other).iter().map(|at| at.map_or(otherwise, |at| at as i64)).collect();
        look_up(model, &table, self.index, &mut FxHashMap::default())
    }

    pub fn is_among(&self, model: &mut Model, other: &[Symbol]) -> ExprId {
        let missing = (0..).zip(self.positions(other)).filter(|(_, place)| place.is_none());
        let avoided: Vec<ExprId> =
            missing.map(|(at, _)| model.with_constant(Operator::Unequal, self.index, at)).collect();
        model.all(&avoided)
    }

    pub fn equal(&self, model: &mut Model, other: &Self) -> ExprId {
        let (wide, narrow) = if self.symbols.len() >= other.symbols.len() { (self, other) } else { (other, self) };
        let index = narrow.index_in(model, &wide.symbols, -1);
        model.binary(Operator::Equal, wide.index, index)
    }

    pub fn choice(model: &mut Model, test: ExprId, then: &Self, otherwise: &Self) -> Self {
        let (wide, narrow) =
            if then.symbols.len() > otherwise.symbols.len() { (then, otherwise) } else { (otherwise, then) };
        let missing = narrow.symbols.iter().zip(narrow.positions(&wide.symbols)).filter(|(_, place)| place.is_none());
        let symbols: Rc<[Symbol]> = wide.symbols.iter().chain(missing.map(|(symbol, _)| symbol)).copied().collect();
        let (a, b) = (then.index_in(model, &symbols, 0), otherwise.index_in(model, &symbols, 0));
        Self { index: model.choice(test, a, b), symbols }
    }
}

/// `table[index]`. An index outside the table gives any of its entries.
pub fn look_up(model: &mut Model, table: &[i64], index: ExprId, known: &mut FxHashMap<ExprId, ExprId>) -> ExprId {
    if let Some(&entry) = known.get(&index) {
        return entry;
    }
    let entry = match model[index] {
        Expr::If(test, a, b) => {
            let (a, b) = (look_up(model, table, a, known), look_up(model, table, b, known));
            model.choice(test, a, b)
        }
        _ => search(model, table, 0, index),
    };
    known.insert(index, entry);
    entry
}

/// By halves, for the part of a table that begins at `first`.
fn search(model: &mut Model, table: &[i64], first: i64, index: ExprId) -> ExprId {
    if table.iter().all(|&entry| entry == table[0]) {
        return model.constant(table[0]);
    }
    let middle = table.len() / 2;
    let is_low = model.with_constant(Operator::Less, index, first + middle as i64);
    let half = |model: &mut Model, is_low: bool| match is_low {
        true => search(model, &table[..middle], first, index),
        false => search(model, &table[middle..], first + middle as i64, index),
    };
    if let Some(truth) = model.as_constant(is_low) {
        return half(model, truth != 0);
    }
    let (low, high) = (half(model, true), half(model, false));
    model.choice(is_low, low, high)
}
