//! Remembers the choices within the steps from one state, so that none is taken twice and loops are noticed.

use std::hash::BuildHasher;

use hashbrown::hash_table::{Entry, HashTable};
use kripke_model::Interior;
use rustc_hash::FxBuildHasher;

use crate::Troubles;
use crate::protocol::HEADER_WORDS;

pub struct Watch {
    pub interior: Interior,
    /// The unfinished successors that had a choice, side by side with their headers.
    entries: Vec<u64>,
    stride: usize,
    /// Each with half of its hash, so that the table grows without looking at the entries.
    numbers: HashTable<(u32, u32)>,
    /// The choice from which each was first reached.
    parents: Vec<Option<u32>>,
    /// For each kind of trouble, the choice after which it was first met.
    troubles: Vec<(Troubles, Option<usize>)>,
}

impl Watch {
    pub fn new(stride: usize) -> Self {
        let (interior, entries, numbers, parents, troubles) = Default::default();
        Self { interior, entries, stride, numbers, parents, troubles }
    }

    pub fn bytes(&self) -> usize {
        8 * self.entries.len() + 64 * self.parents.len()
    }

    /// The entry's number, and whether it is new.
    pub fn visit(&mut self, entry: &[u64], parent: Option<usize>) -> (usize, bool) {
        let (hash, spread) =
            (FxBuildHasher.hash_one(entry) as u32, |hash: u32| u64::from(hash) << 32 | u64::from(hash));
        let is_same = |&(number, own): &(u32, u32)| {
            own == hash && self.entries[number as usize * self.stride..][..self.stride] == *entry
        };
        let place = match self.numbers.entry(spread(hash), is_same, |&(_, hash)| spread(hash)) {
            Entry::Occupied(known) => return (known.get().0 as usize, false),
            Entry::Vacant(place) => place,
        };
        let number = self.interior.add();
        place.insert((number as u32, hash));
        self.entries.extend(entry);
        self.parents.push(parent.map(|parent| parent as u32));
        (number, true)
    }

    /// `so_far` is all the trouble met up to now, the latest of it after this choice.
    pub fn note(&mut self, so_far: Troubles, choice: Option<usize>) {
        if self.troubles.last().map_or(Troubles::NONE, |&(known, _)| known) != so_far {
            self.troubles.push((so_far, choice));
        }
    }

    pub fn choice_before(&self, trouble: Troubles) -> Option<Option<usize>> {
        self.troubles.iter().find(|(met, _)| met.contains(trouble)).map(|&(_, choice)| choice)
    }

    /// The states at which the choices up to this one were made.
    pub fn route_to(&self, choice: Option<usize>) -> Vec<Vec<u64>> {
        let choices = std::iter::successors(choice, |&choice| self.parents[choice].map(|parent| parent as usize));
        choices.map(|choice| self.entries[choice * self.stride..][HEADER_WORDS..self.stride].to_vec()).collect()
    }
}
