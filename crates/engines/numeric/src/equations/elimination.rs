//! The direct method: states are taken out one by one, those with the fewest neighbours first (Grassmann, Taksar and
//! Heyman). It is as accurate on stiff equations as on any.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kripke_model::{Budget, Stop};
use rustc_hash::FxHashMap;

use super::{Block, Method};
use crate::scalar::{Scalar, sum_depth};

/// With its share of a hash table and of a list of sources.
const ENTRY_BYTES: usize = 56;

struct Row<W> {
    edges: FxHashMap<u32, W>,
    exit: W,
    constant: W,
    /// Some may have been taken out.
    sources: Vec<u32>,
    live_sources: usize,
}

/// A state's equation in terms of the states that were taken out after it.
struct Pivot<W> {
    state: usize,
    constant: W,
    outgoing: Vec<(u32, W)>,
    /// `None` for the last state of a class that nothing leaves.
    incoming: Option<Vec<(u32, W)>>,
}

pub struct Eliminated<W> {
    pivots: Vec<Pivot<W>>,
    /// Of the solutions, beyond what the block's own numbers cause.
    pub error: f64,
}

impl<W: Scalar> Eliminated<W> {
    /// Under a policy. `None` if the `work` runs out, or the memory does.
    pub fn new<S: Method>(
        block: &Block<S>,
        policy: &[u32],
        convert: impl Fn(&S) -> W,
        work: &mut usize,
        budget: &Budget,
    ) -> Result<Option<Self>, Stop> {
        let mut entries = block.entries();
        if entries.saturating_mul(ENTRY_BYTES) > budget.memory {
            return Ok(None);
        }
        let row = |choice: usize| {
            let (exit, constant) = (convert(&block.exits[choice]), convert(&block.matrix.constants[choice]));
            Some(Row { edges: FxHashMap::default(), exit, constant, sources: Vec::new(), live_sources: 0 })
        };
        let mut rows: Vec<Option<Row<W>>> = policy.iter().map(|&choice| row(choice as usize)).collect();
        for (state, &choice) in policy.iter().enumerate() {
            block
                .matrix
                .row(choice as usize)
                .for_each(|(target, probability)| _ = link(&mut rows, state, target, convert(probability)));
        }
        let fill = |row: &Row<W>| row.edges.len() * row.live_sources;
        let mut queue: BinaryHeap<_> =
            rows.iter().flatten().zip(0u32..).map(|(row, state)| Reverse((fill(row), state))).collect();
        let (mut done, mut unchecked) = (Self { pivots: Vec::with_capacity(rows.len()), error: 0.0 }, 0);
        while let Some(Reverse((expected, state))) = queue.pop() {
            let Some(row) = rows[state as usize].take_if(|row| fill(row) == expected) else { continue };
            let cost = (row.edges.len() + 2)
                * (row.live_sources + 1)
                * row.edges.values().chain([&row.constant]).map(W::cost).max().unwrap_or(1);
            unchecked += cost;
            if unchecked > 1 << 16 {
                unchecked = 0;
                budget.check()?;
            }
            match work.checked_sub(cost) {
                Some(rest) if entries * ENTRY_BYTES <= budget.memory => *work = rest,
                _ => return Ok(None),
            }
            let pivot = done.take_out(state as usize, row, &mut rows, &mut entries);
            let neighbours = pivot.outgoing.iter().chain(pivot.incoming.iter().flatten());
            queue.extend(neighbours.map(|&(other, _)| Reverse((fill(live(&mut rows, other as usize)), other))));
            done.pivots.push(pivot);
        }
        Ok(Some(done))
    }

    fn take_out(&mut self, state: usize, row: Row<W>, rows: &mut [Option<Row<W>>], entries: &mut usize) -> Pivot<W> {
        let total = W::sum(&row.edges.values().chain([&row.exit]).cloned().collect::<Vec<W>>());
        if total.is_zero() {
            for &source in &row.sources {
                if let Some(source) = &mut rows[source as usize] {
                    source.exit =
                        source.exit.plus(&source.edges.remove(&(state as u32)).expect("a source has the edge"));
                }
            }
            return Pivot { state, constant: row.constant, outgoing: Vec::new(), incoming: None };
        }
        let outgoing: Vec<(u32, W)> =
            row.edges.into_iter().map(|(target, weight)| (target, weight.over(&total))).collect();
        outgoing.iter().for_each(|&(target, _)| live(rows, target as usize).live_sources -= 1);
        let (exit, constant, mut incoming) = (row.exit.over(&total), row.constant.over(&total), Vec::new());
        for source in row.sources {
            let Some(from) = &mut rows[source as usize] else { continue };
            let weight = from.edges.remove(&(state as u32)).expect("a source has the edge");
            (from.exit, from.constant) =
                (from.exit.plus(&weight.times(&exit)), from.constant.plus(&weight.times(&constant)));
            for (target, onward) in outgoing.iter().filter(|&&(target, _)| target != source) {
                *entries +=
                    link(rows, source as usize, *target as usize, weight.times(onward)) * onward.cost().div_ceil(16);
            }
            incoming.push((source, weight.over(&total)));
        }
        // The sources' rows were rounded, which moves the solution as in `Block::sensitivity`; so is the way back.
        let roundings = sum_depth(outgoing.len() + 1) + 3.0;
        self.error +=
            ((2 * incoming.len() + 2) as f64 * roundings + (outgoing.len() + incoming.len()) as f64) * W::ROUNDING;
        Pivot { state, constant, outgoing, incoming: Some(incoming) }
    }

    fn backward(&self, value: impl Fn(&Pivot<W>) -> (W, &[(u32, W)])) -> Vec<W> {
        let mut values = vec![W::ZERO; self.pivots.len()];
        for pivot in self.pivots.iter().rev() {
            let (start, terms) = value(pivot);
            values[pivot.state] =
                terms.iter().fold(start, |sum, (other, factor)| sum.plus(&factor.times(&values[*other as usize])));
        }
        values
    }

    pub fn solution(&self) -> Vec<W> {
        self.backward(|pivot| (pivot.constant.clone(), &pivot.outgoing))
    }

    /// For a block that nothing leaves: how often each state is entered, in proportion.
    pub fn visits(&self) -> Vec<W> {
        self.backward(|pivot| pivot.incoming.as_ref().map_or((W::ONE, &[]), |incoming| (W::ZERO, incoming)))
    }
}

fn live<W>(rows: &mut [Option<Row<W>>], state: usize) -> &mut Row<W> {
    rows[state].as_mut().expect("no edge is left to a state that was taken out")
}

/// Gives the number of entries that it added.
#[inline]
fn link<W: Scalar>(rows: &mut [Option<Row<W>>], source: usize, target: usize, weight: W) -> usize {
    let edges = &mut live(rows, source).edges;
    if let Some(known) = edges.get_mut(&(target as u32)) {
        *known = known.plus(&weight);
        return 0;
    }
    edges.insert(target as u32, weight);
    let target = live(rows, target);
    target.sources.push(source as u32);
    target.live_sources += 1;
    1
}
