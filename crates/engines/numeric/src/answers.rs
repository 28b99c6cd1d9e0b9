//! The verdict on a whole property, over the initial states.

use kripke_model::{Estimate, Fold, Function, Query, Relation, Table, Verdict};

use crate::judge::Judge;
use crate::scalar::NEGLIGIBLE;
use crate::value::Value;
use crate::{Outcome, Trouble, witness};

impl Judge<'_> {
    pub fn answer(&self, query: &Query, wants_strategy: bool) -> Outcome<(Verdict, Option<Table>)> {
        let verdict = if query.is_boolean() { self.decide(query) } else { self.compute(query) }?;
        let strategy = |query: &Query| {
            self.strategy(query).or_else(|trouble| {
                let title = format!("no strategy was found, since {}", trouble.reason().map_err(Trouble::Flaw)?);
                Outcome::Ok(Some(Table { title, ..Table::default() }))
            })
        };
        let table = match query {
            Query::Filter(Fold::Print, parts) => Some(self.printed(&parts[0], &parts[1])?),
            _ if !wants_strategy || !self.space.graph.has_decisions() => None,
            Query::Compare(_, sides) if matches!(sides[0], Query::Measure(..)) => strategy(&sides[0])?,
            Query::Measure(..) => strategy(query)?,
            _ => None,
        };
        Ok((verdict, table))
    }

    pub fn estimate(&self, value: &Value) -> Estimate {
        value.estimate(self.is_exact, (-self.precision.log10()).round().clamp(1.0, 16.0) as usize)
    }

    fn decide(&self, query: &Query) -> Outcome<Verdict> {
        let truths = self.truths(query, &self.space.initial)?;
        let failing = self.space.initial.difference(&truths).next();
        failing.map_or(Ok(Verdict::Holds), |state| witness::tell(self, query, state).map(Verdict::refuted))
    }

    fn compute(&self, query: &Query) -> Outcome<Verdict> {
        let (query, among) = match query {
            Query::Filter(Fold::Range, parts) => (&parts[0], self.among(Fold::Range, &parts[1])?),
            _ => (query, self.space.initial.clone()),
        };
        let [least, most] = self.insisting(|judge| {
            let numbers = judge.numbers(query, &among)?;
            let end =
                |function| among.ones().map(&numbers).reduce(|a, b| a.apply(function, &b)).expect("there is a state");
            let ends = [Function::Min, Function::Max].map(end);
            let is_precise = |value: &&Value| {
                value.is_within(self.precision)
                    || value.bounds().iter().all(|end| end.abs() < NEGLIGIBLE / self.precision * 4.0)
            };
            match ends.iter().find(|value| !is_precise(value)).map(Value::bounds) {
                Some([low, high]) => Err(Trouble::Unsure(format!(
                    "it lies between {low:e} and {high:e}, and could not be found more precisely"
                ))),
                None => Ok(ends),
            }
        })?;
        let [first, last] = [&least, &most].map(|value| self.estimate(value));
        let hull = Value::Near { value: first.value, low: first.low, high: last.high };
        Ok(match least.stands(Relation::Less, &most) {
            Some(false) => Verdict::Value(first),
            None if among.count_ones(..) == 1 || hull.is_within(self.precision) => Verdict::Value(self.estimate(&hull)),
            _ => Verdict::Between(first, last),
        })
    }
}
