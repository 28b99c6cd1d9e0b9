//! Sorts a module's commands by the value that they ask of one variable, so that a state need not try them all.

use std::collections::BTreeMap;

use kripke_model::{Expr, ExprId, Model, Operator, ProcessId};

/// Fewer guards are tested as quickly as a jump is taken.
const WORTH_SORTING: usize = 16;
/// A table of jumps is no longer than this.
const LARGEST_VALUE: usize = 1 << 20;

/// Commands go by their numbers among all.
pub struct Selection {
    pub key: ExprId,
    pub by_value: BTreeMap<usize, Vec<usize>>,
    /// Those that must be tried whatever its value.
    pub others: Vec<usize>,
}

/// Each variable that the guard needs to have one value, with that value.
fn demands(model: &Model, guard: ExprId) -> Vec<(ExprId, usize)> {
    let (mut waiting, mut found) = (Vec::from_iter((!model.may_fail(guard)).then_some(guard)), Vec::new());
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(condition) = waiting.pop() {
        match model[condition] {
            Expr::And(a, b) if seen.insert(condition) => waiting.extend([a, b]),
            Expr::Binary(Operator::Equal, key, value) if matches!(model[key], Expr::Read(..)) => {
                let value = model.as_constant(value).and_then(|value| usize::try_from(value).ok());
                found.extend(value.filter(|&value| value <= LARGEST_VALUE).map(|value| (key, value)));
            }
            _ => {}
        }
    }
    found
}

impl Selection {
    pub fn of(model: &Model, process: ProcessId) -> Self {
        let earlier: usize = model.processes[..process.index()].iter().map(|other| other.edges().count()).sum();
        let live = model[process].edges().zip(earlier..).filter(|(edge, _)| edge.is_live());
        let commands: Vec<_> = live.map(|(edge, number)| (number, demands(model, edge.guard))).collect();
        let mut counts = BTreeMap::<ExprId, usize>::new();
        commands.iter().flat_map(|(_, own)| own).for_each(|&(key, _)| *counts.entry(key).or_default() += 1);
        let best = counts.into_iter().filter(|&(_, count)| count >= WORTH_SORTING).max_by_key(|&(_, count)| count);
        let key = best.map_or(ExprId::ZERO, |(key, _)| key);
        let mut selection = Self { key, by_value: BTreeMap::new(), others: Vec::new() };
        for (number, own) in commands {
            match own.iter().find(|&&(tested, _)| tested == key) {
                Some(&(_, value)) => selection.by_value.entry(value).or_default().push(number),
                None => selection.others.push(number),
            }
        }
        selection
    }

    /// The commands that may be enabled when the key has this value.
    pub fn candidates(&self, value: i64) -> impl Iterator<Item = usize> {
        self.by_value.get(&(value as usize)).into_iter().flatten().chain(&self.others).copied()
    }
}
