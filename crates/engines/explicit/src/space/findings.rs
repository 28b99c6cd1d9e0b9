//! The earliest state at which each kind of trouble was seen.

use kripke_jit::Troubles;

use super::StateId;

/// How many states that outgrow the model are kept, to learn what it lacks.
const OUTGROWN_SAMPLE: usize = 256;

#[derive(Clone, Default)]
pub struct Findings {
    pub assertion: Option<StateId>,
    pub error: Option<StateId>,
    pub limit: Option<StateId>,
    pub deadlock: Option<StateId>,
    /// By invariant.
    pub violated: Vec<Option<StateId>>,
    pub unevaluable: Vec<Option<StateId>>,
    pub outgrown: Vec<StateId>,
    /// Set when a kind is seen for the first time.
    pub has_news: bool,
}

impl Findings {
    pub fn new(invariants: usize) -> Self {
        Self { violated: vec![None; invariants], unevaluable: vec![None; invariants], ..Self::default() }
    }

    fn note(&mut self, kind: impl FnOnce(&mut Self) -> &mut Option<StateId>, id: StateId) {
        let earliest = kind(self);
        self.has_news |= earliest.replace(earliest.map_or(id, |earliest| earliest.min(id))).is_none();
    }

    pub fn note_troubles(&mut self, troubles: Troubles, id: StateId) {
        if troubles.contains(Troubles::ASSERTION) {
            self.note(|findings| &mut findings.assertion, id);
        }
        if troubles.contains(Troubles::ERROR) {
            self.note(|findings| &mut findings.error, id);
        }
        if troubles.contains(Troubles::LIMIT) {
            self.note(|findings| &mut findings.limit, id);
        }
        if troubles.contains(Troubles::OUTGROWN) {
            self.has_news |= self.outgrown.is_empty();
            // Past the sample's size, later states take the places of earlier ones.
            match self.outgrown.get_mut(id as usize % OUTGROWN_SAMPLE) {
                Some(place) if id.is_multiple_of(4) => *place = id,
                _ => self.outgrown.extend((self.outgrown.len() < OUTGROWN_SAMPLE).then_some(id)),
            }
        }
    }

    pub fn note_deadlock(&mut self, id: StateId) {
        self.note(|findings| &mut findings.deadlock, id);
    }

    pub fn note_invariants(&mut self, violated: &[u64], unevaluable: &[u64], id: StateId) {
        for (word, (&violated, &unevaluable)) in violated.iter().zip(unevaluable).enumerate() {
            let mut bits = violated | unevaluable;
            while bits != 0 {
                let (bit, index) = (bits.isolate_lowest_one(), 64 * word + bits.trailing_zeros() as usize);
                self.note(
                    |all| if violated & bit != 0 { &mut all.violated[index] } else { &mut all.unevaluable[index] },
                    id,
                );
                bits ^= bit;
            }
        }
    }

    /// Adds what another thread found.
    pub fn merge(&mut self, other: Self) {
        let own = [&mut self.assertion, &mut self.error, &mut self.limit, &mut self.deadlock];
        let own = own.into_iter().chain(&mut self.violated).chain(&mut self.unevaluable);
        let theirs = [other.assertion, other.error, other.limit, other.deadlock]
            .into_iter()
            .chain(other.violated)
            .chain(other.unevaluable);
        own.zip(theirs).for_each(|(own, theirs)| *own = own.iter().copied().chain(theirs).min());
        self.outgrown.extend(other.outgrown);
    }
}
