//! The equations of one component, with what lies beyond it folded into constants.

use super::{Equations, Matrix, Method, row_error};
use crate::graph::set_of;
use crate::scalar::Cell;

/// The place of a state that is not in the block.
pub const OUTSIDE: u32 = u32::MAX;

/// More states than this do not fit in the nearer caches.
const SCATTERED: usize = 1 << 14;

pub struct Block<S> {
    pub matrix: Matrix<S>,
    /// By choice: the probability of leaving the block.
    pub exits: Vec<S>,
    /// By choice: the weight that was divided out.
    pub totals: Vec<S>,
    /// Whether some policy never leaves. It then pays for ever, and is the worst.
    pub may_linger: bool,
    /// The error of the values beyond.
    pub inherited: f64,
    /// The error of the block's own numbers.
    pub rounding: f64,
}

impl<S: Method> Equations<'_, S> {
    /// Notes each member's place in it. Members among which a run can move freely and for nothing share a place.
    pub fn block(&self, members: &[u32], cells: &[Cell<S>], places: &mut [u32]) -> Block<S> {
        // A chain is swept fastest in the order of its memory. Choices need the search's order, to hear of the best soon.
        let mut sorted = Vec::new();
        if !self.graph.has_decisions() && members.len() > SCATTERED {
            sorted.extend(members);
            sorted.sort_unstable_by_key(|&state: &u32| !state);
        }
        let members = if sorted.is_empty() { members } else { &sorted };
        members.iter().zip(0..).for_each(|(&state, place)| places[state as usize] = place);
        let block = self.grouped(members.chunks(1), cells, places);
        if !self.may_linger || !block.matrix.shape.has_decisions() {
            return block;
        }
        let shape = &block.matrix.shape;
        let mut staying = shape.choices_where(|choice| block.exits[choice].is_zero());
        if shape.end_components(&mut staying).iter().next().is_none() {
            return block;
        }
        let mut free = shape.choices_where(|choice| staying[choice] && block.matrix.constants[choice].is_zero());
        let (may_linger, ends) = (free != staying, shape.end_components(&mut free));
        let (numbers, ends) = (ends.numbers(members.len()), ends.iter().collect::<Vec<_>>());
        let mut groups: Vec<Vec<u32>> = Vec::new();
        for (&state, &number) in members.iter().zip(&numbers) {
            match ends.get(number as usize) {
                Some(end) if members[end[0] as usize] != state => {}
                Some(end) => groups.push(end.iter().map(|&place| members[place as usize]).collect()),
                None => groups.push(vec![state]),
            }
        }
        groups
            .iter()
            .zip(0..)
            .for_each(|(group, place)| group.iter().for_each(|&state| places[state as usize] = place));
        drop(block);
        Block { may_linger, ..self.grouped(groups.iter().map(Vec::as_slice), cells, places) }
    }

    fn grouped<'g>(&self, groups: impl Iterator<Item = &'g [u32]>, cells: &[Cell<S>], places: &[u32]) -> Block<S> {
        let (mut matrix, mut exits, mut totals) = (Matrix::new(self.optimum), Vec::new(), Vec::new());
        let (mut inherited, mut width) = (0f64, 0);
        for (group, place) in groups.zip(0..) {
            for choice in
                group.iter().flat_map(|&state| self.graph.choices(state as usize)).filter(|&choice| self.allows(choice))
            {
                let (start, mut constant, mut exit, mut total) =
                    (matrix.probabilities.len(), self.reward(choice), S::ZERO, S::ZERO);
                for (target, weight) in self.graph.weighted(choice, self.weights) {
                    match places[target] {
                        own if own == place => continue,
                        OUTSIDE => {
                            (constant, exit) = (constant.plus(&weight.times(&cells[target].value)), exit.plus(weight));
                            inherited = inherited.max(cells[target].error);
                        }
                        other => matrix.add_edge(other, weight.clone()),
                    }
                    total = total.plus(weight);
                }
                if !total.is_zero() {
                    matrix.probabilities[start..].iter_mut().for_each(|weight| *weight = weight.over(&total));
                    matrix.end_choice(constant.over(&total));
                    exits.push(exit.over(&total));
                    totals.push(total);
                    width = width.max(self.graph.edges(choice).len());
                }
            }
            matrix.shape.end_state();
        }
        Block { matrix, exits, totals, may_linger: false, inherited, rounding: row_error::<S>(width) }
    }
}

impl<S: Method> Block<S> {
    pub fn size(&self) -> usize {
        self.matrix.size()
    }

    /// What a pass over it costs.
    pub fn entries(&self) -> usize {
        self.matrix.probabilities.len() + self.matrix.constants.len()
    }

    /// How far its rounded numbers can move the solution. That is a ratio of sums of products with a factor from each
    /// state (the Markov chain tree theorem), so it does not matter how stiff the equations are.
    pub fn sensitivity(&self) -> f64 {
        (2 * self.size() + 1) as f64 * self.rounding
    }

    /// Changes the choices of the states that would never leave.
    pub fn make_leaving(&self, policy: &mut [u32]) {
        if !self.may_linger {
            return;
        }
        let (shape, all) = (&self.matrix.shape, self.matrix.shape.all_states());
        let leaves = |choice: &usize| !self.exits[*choice].is_zero();
        let mut chosen = set_of(shape.choice_count(), policy.iter().map(|&choice| choice as usize));
        let at_exit = shape.states_where(|state| leaves(&(policy[state] as usize)));
        let mut leaving = shape.attract(at_exit, &all, &mut chosen, false, |_, _| {});
        for (state, chosen) in policy.iter_mut().enumerate() {
            if let Some(choice) = shape.choices(state).find(leaves).filter(|_| !leaving[state]) {
                *chosen = choice as u32;
                leaving.insert(state);
            }
        }
        if !leaving.is_full() {
            shape
                .attract(leaving, &all, &mut shape.all_choices(), false, |state, choice| policy[state] = choice as u32);
        }
    }
}
