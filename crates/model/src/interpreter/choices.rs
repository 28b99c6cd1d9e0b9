//! Lists the results of a synchronous effect by backtracking. It may have thousands of choices in a row, so a copy of
//! the state for each would be too dear.

use super::execute::Flow;
use super::{Firing, Halt, Interpreter, WAY_LIMIT};
use crate::{Instruction, Range};

/// A choice that has values left.
struct Junction {
    /// The instruction after it.
    at: usize,
    cell: usize,
    untried: Range,
    /// How many picks and stores came before it.
    picks: usize,
    stores: usize,
}

impl Interpreter<'_> {
    pub(super) fn backtrack(&self, effect: &[Instruction], mut firing: Firing) -> Vec<Firing> {
        let (mut results, mut junctions, mut overwritten) = (Vec::new(), Vec::<Junction>::new(), Vec::new());
        let (mut at, mut ways) = (0, 0u64);
        loop {
            if let Some(Instruction::Assign(group)) = effect.get(at) {
                let cells = group.iter().map(|one| {
                    self.model[one.variable].first_cell
                        + self.model.as_constant(one.index).expect("it is constant") as usize
                });
                overwritten.extend(cells.map(|cell| (cell, firing.state.0[cell])));
            }
            match effect.get(at).map(|instruction| self.perform(instruction, &mut firing)) {
                Some(Ok(Flow::Next)) => {
                    at += 1;
                    continue;
                }
                Some(Ok(Flow::Choice(cell, untried))) if untried.low <= untried.high => {
                    ways = ways.saturating_add(untried.high.abs_diff(untried.low));
                    overwritten.push((cell, firing.state.0[cell]));
                    let (picks, stores) = (firing.taken.picks.len(), overwritten.len());
                    junctions.push(Junction { at: at + 1, cell, untried, picks, stores });
                }
                Some(Ok(Flow::Choice(..) | Flow::Fork(_))) => {}
                Some(_) => unreachable!("a synchronous effect has no jumps or faults"),
                None => {
                    let mut result = firing.clone();
                    self.forget_transients(effect, &mut result);
                    match self.goal {
                        Some(is_goal) if is_goal(&result.state) => return vec![result],
                        Some(_) => {}
                        None => results.push(result),
                    }
                }
            }
            if ways > WAY_LIMIT || results.len() * firing.bytes() > self.room {
                return vec![Firing { halt: Some(Halt::TooLong), ..firing }];
            }
            let Some(junction) = junctions.pop() else { return results };
            let Junction { cell, untried: Range { low, high }, picks, stores, .. } = junction;
            overwritten.drain(stores..).rev().for_each(|(cell, value)| firing.state.0[cell] = value);
            firing.taken.picks.truncate(picks);
            (at, firing) = (junction.at, firing.with_pick(cell, low));
            junctions.extend((low < high).then(|| Junction { untried: Range::new(low + 1, high), ..junction }));
        }
    }
}
