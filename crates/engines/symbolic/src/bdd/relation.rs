//! A machine's step as a conjunction of clusters, with each variable quantified as early as it can be.

use kripke_model::Stop;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::diagrams::{Bdd, Diagrams, Var};

/// More parts than this keep their order, since choosing one takes quadratic time.
const MOST_ORDERED: usize = 2000;

#[derive(Clone)]
pub struct Part {
    bdd: Bdd,
    support: Vec<Var>,
}

impl Part {
    pub fn new(diagrams: &Diagrams<'_>, bdd: Bdd) -> Self {
        Self { support: diagrams.support(&bdd), bdd }
    }
}

/// Each cluster, with the variables that no later one has.
pub struct Schedule(Vec<(Bdd, Bdd)>);

impl Schedule {
    /// The variables `present` are in the set that it is applied to, and the `quantified` ones are not in the result.
    pub fn new(
        diagrams: &Diagrams<'_>,
        parts: &[Part],
        present: &[Var],
        quantified: &FxHashSet<Var>,
    ) -> Result<Self, Stop> {
        let mut parts = ordered(parts.to_vec(), present, quantified);
        parts.extend(parts.is_empty().then(|| Part::new(diagrams, diagrams.constant(true))));
        let mut last_use: FxHashMap<Var, usize> = quantified.iter().map(|&variable| (variable, 0)).collect();
        for (position, part) in parts.iter().enumerate() {
            part.support
                .iter()
                .for_each(|variable| last_use.get_mut(variable).into_iter().for_each(|last| *last = position));
        }
        let mut sets = vec![Vec::new(); parts.len()];
        last_use.into_iter().for_each(|(variable, position)| sets[position].push(variable));
        parts
            .into_iter()
            .zip(sets)
            .map(|(part, set)| Ok((part.bdd, diagrams.set_of(set)?)))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn apply(&self, diagrams: &Diagrams<'_>, set: Bdd) -> Result<Bdd, Stop> {
        self.0.iter().try_fold(set, |set, (cluster, variables)| diagrams.and_exists(&set, cluster, variables))
    }
}

/// Greedily: the part that brings its variables nearest to their last use, and brings in the fewest new ones.
fn ordered(mut parts: Vec<Part>, present: &[Var], quantified: &FxHashSet<Var>) -> Vec<Part> {
    if parts.len() > MOST_ORDERED {
        return parts;
    }
    let index = |variable: &Var| 2 * variable.slot as usize + usize::from(variable.is_next);
    let bound = parts.iter().flat_map(|part| &part.support).chain(present).map(index).max().map_or(0, |most| most + 1);
    let (mut uses, mut is_present, mut ordered) = (vec![0u32; bound], vec![false; bound], Vec::new());
    present.iter().for_each(|variable| is_present[index(variable)] = true);
    parts
        .iter()
        .flat_map(|part| &part.support)
        .filter(|variable| quantified.contains(variable))
        .for_each(|variable| uses[index(variable)] += 1);
    while !parts.is_empty() {
        let merit = |variable: &Var| match uses[index(variable)] {
            0 => 0.0,
            left => 1.0 / left as f32,
        } - if is_present[index(variable)] { 0.0 } else { 0.5 };
        let merits = parts.iter().map(|part| part.support.iter().map(merit).sum::<f32>());
        let (best, _) = merits.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)).expect("a part is left");
        let part = parts.remove(best);
        for variable in part.support.iter().map(index) {
            (uses[variable], is_present[variable]) = (uses[variable].saturating_sub(1), true);
        }
        ordered.push(part);
    }
    ordered
}

/// The conjunction, if it is small enough to be one cluster.
fn joined<'p>(
    diagrams: &Diagrams<'_>,
    parts: impl IntoIterator<Item = &'p Part>,
    limit: usize,
) -> Result<Option<Bdd>, Stop> {
    let mut all = diagrams.constant(true);
    for part in parts {
        all = diagrams.and(&all, &part.bdd)?;
        if all.size() > limit {
            return Ok(None);
        }
    }
    Ok(Some(all))
}

impl Context<'_> {
    /// Quantifies each set of inputs at once, if the parts that read it can be joined within the limit.
    pub fn without_inputs(&self, parts: Vec<Bdd>, private: Vec<Vec<Var>>, limit: usize) -> Result<Vec<Part>, Stop> {
        let diagrams = &self.diagrams;
        let mut parts: Vec<Part> =
            parts.into_iter().filter(|part| !part.is_true()).map(|part| Part::new(diagrams, part)).collect();
        for inputs in private {
            let reads = |part: &Part| inputs.iter().any(|input| part.support.binary_search(input).is_ok());
            if let Some(all) = joined(diagrams, parts.iter().filter(|part| reads(part)), limit)? {
                let place = parts.iter().position(reads);
                parts.retain(|part| !reads(part));
                let rest = diagrams.exists(&all, &diagrams.set_of(inputs)?)?;
                place
                    .filter(|_| !rest.is_true())
                    .into_iter()
                    .for_each(|place| parts.insert(place, Part::new(diagrams, rest.clone())));
            }
        }
        Ok(parts)
    }

    /// Joins parts that are applied one after another, while that stays within the limit.
    pub fn clusters(
        &self,
        parts: Vec<Part>,
        state: &[Var],
        quantified: &FxHashSet<Var>,
        limit: usize,
    ) -> Result<Vec<Part>, Stop> {
        let (diagrams, mut clusters) = (&self.diagrams, Vec::<Bdd>::new());
        for part in ordered(parts, state, quantified) {
            let is_open = |last: &&mut Bdd| last.size() < limit && part.bdd.size() < limit;
            if let Some(last) = clusters.last_mut().filter(is_open)
                && let Some(both) = Some(diagrams.and(last, &part.bdd)?).filter(|both| both.size() <= limit)
            {
                *last = both;
            } else {
                clusters.push(part.bdd);
            }
        }
        Ok(clusters.into_iter().map(|cluster| Part::new(diagrams, cluster)).collect())
    }

    /// The parts, made smaller by what they need not say of the states outside `care`.
    pub fn within(&self, parts: &[Part], care: &Bdd) -> Result<Vec<Part>, Stop> {
        let smaller = |part: &Part| {
            let simplified = self.diagrams.simplified(&part.bdd, care)?;
            Ok(if simplified.size() < part.bdd.size() { Part::new(&self.diagrams, simplified) } else { part.clone() })
        };
        parts.iter().map(smaller).collect()
    }
}
