//! One random step of a chain. Each participant of an action draws for itself, so their outcomes are never multiplied.

use super::{Joiner, Offer};
use crate::protocol::HEADER_WORDS;
use crate::weights::ZERO;

/// What a random step came to.
pub struct Drawn {
    /// Of all the state's moves. In a continuous chain it is the rate of leaving.
    pub total: f64,
    /// The number of the step's first command, unless no step is possible.
    pub command: Option<usize>,
    /// Whether every step leads back to the state.
    pub is_absorbing: bool,
}

/// The first item at which the weights add up to more than the share of their sum.
fn pick<T>(items: impl Iterator<Item = (T, f64)> + Clone, share: f64) -> Option<T> {
    let (mut rest, mut picked) = (share * items.clone().map(|(_, weight)| weight).sum::<f64>(), None);
    for (item, weight) in items.filter(|&(_, weight)| weight > 0.0) {
        (picked, rest) = (Some(item), rest - weight);
        if rest < 0.0 {
            break;
        }
    }
    picked
}

impl Joiner<'_> {
    /// Changes `next` from a copy of the state to a successor. `None` if some step is an error.
    pub fn draw(&mut self, state: &[u64], next: &mut [u64], mut random: impl FnMut() -> f64) -> Option<Drawn> {
        let is_sound = self.list_offers(state);
        let drawn = is_sound.then(|| self.draw_among_offers(state, next, &mut random)).flatten();
        self.clear_offers();
        drawn
    }

    fn draw_among_offers(
        &mut self,
        state: &[u64],
        next: &mut [u64],
        random: &mut impl FnMut() -> f64,
    ) -> Option<Drawn> {
        // A lone command has one list of offers, and an action has one for each participant.
        let (lone, offers) = (std::mem::take(&mut self.parts), std::mem::take(&mut self.offers));
        let mut tally = std::mem::take(&mut self.tally);
        tally.outcomes.clear();
        tally.lists.clear();
        tally.moves.clear();
        let mut is_sound =
            lone.iter().all(|offer| self.weigh([std::slice::from_ref(offer)], state, &mut tally).is_some());
        for at in 0..self.touched.len() {
            let (action, place) = self.touched[at];
            if place == 0 && offers[action].iter().all(|own| !own.is_empty()) {
                is_sound &= self.weigh(offers[action].iter().map(Vec::as_slice), state, &mut tally).is_some();
            }
        }
        (self.parts, self.offers, self.tally) = (lone, offers, tally);
        is_sound.then_some(())?;
        let Tally { outcomes, lists, moves, .. } = &self.tally;
        let entry = |position: usize| &self.entries.words[position..][..self.entries.stride];
        let mut drawn = Drawn { total: 0.0, command: None, is_absorbing: true };
        for (own, weight) in moves.iter().filter(|&&(_, weight)| weight > 0.0) {
            drawn.total += weight;
            for &((_, position), _) in &outcomes[lists[own.start].start..lists[own.end - 1].end] {
                (entry(position)[1] == 0).then_some(())?;
                drawn.is_absorbing = drawn.is_absorbing && entry(position)[HEADER_WORDS..] == *state;
            }
        }
        for list in &lists[pick(moves.iter().cloned(), random()).unwrap_or_default()] {
            let (command, position) = pick(outcomes[list.clone()].iter().copied(), random())?;
            drawn.command.get_or_insert(command);
            let changes = entry(position)[HEADER_WORDS..].iter().zip(state).map(|(after, before)| after ^ before);
            next.iter_mut().zip(changes).for_each(|(word, change)| *word ^= change);
        }
        Some(drawn)
    }

    fn weigh<'o>(
        &mut self,
        lists: impl IntoIterator<Item = &'o [Offer]>,
        state: &[u64],
        tally: &mut Tally,
    ) -> Option<()> {
        let (first, mut product) = (tally.lists.len(), 1.0);
        for list in lists {
            let start = tally.outcomes.len();
            for &(command, position) in list {
                let weights = self.weights_of(command, state)?;
                for (outcome, &weight) in self.weights[weights..][..self.commands[command].outcomes].iter().enumerate()
                {
                    let unknown = tally.floats.len() as u32..=weight;
                    tally.floats.extend(unknown.map(|id| self.machine.weights.number(id).to_f64()));
                    let offer = (command, position + outcome * self.entries.stride);
                    tally.outcomes.extend((weight != ZERO).then_some((offer, tally.floats[weight as usize])));
                }
            }
            product *= tally.outcomes[start..].iter().map(|(_, weight)| weight).sum::<f64>();
            tally.lists.push(start..tally.outcomes.len());
        }
        tally.moves.push((first..tally.lists.len(), product));
        Some(())
    }
}

/// What can be drawn in the state in hand.
#[derive(Default)]
pub(super) struct Tally {
    /// Each with its command, its entry and its weight.
    outcomes: Vec<(Offer, f64)>,
    /// Of outcomes, among which one participant draws.
    lists: Vec<std::ops::Range<usize>>,
    /// The lists of a lone command or of an action, with the weight of all its moves.
    moves: Vec<(std::ops::Range<usize>, f64)>,
    /// By weight, for any state.
    floats: Vec<f64>,
}
