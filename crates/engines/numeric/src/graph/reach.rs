//! Where a goal is reached with some probability, or with probability one. The weights make no difference to that.

use kripke_model::Optimum;

use super::{Graph, Set, complement, without};

impl Graph {
    /// Grows `set` backward through states that have an `open` choice with an edge into it, or with `needs_all` only
    /// such choices. Those choices are closed. `joined` hears of each new state, nearest first, with its last choice.
    pub fn attract(
        &self,
        mut set: Set,
        through: &Set,
        open: &mut Set,
        needs_all: bool,
        mut joined: impl FnMut(usize, usize),
    ) -> Set {
        let (mut queue, mut done): (Vec<u32>, usize) = (set.ones().map(|state| state as u32).collect(), 0);
        while let Some(&target) = queue.get(done) {
            let reverse = self.reverse();
            let arrivals = reverse.starts[target as usize] as usize..reverse.starts[target as usize + 1] as usize;
            for choice in reverse.choices[arrivals].iter().map(|&choice| choice as usize) {
                if !open[choice] {
                    continue;
                }
                open.remove(choice);
                let state = reverse.owners[choice] as usize;
                if through[state] && !(needs_all && self.choices(state).any(|other| open[other])) && !set.put(state) {
                    joined(state, choice);
                    queue.push(state as u32);
                }
            }
            done += 1;
        }
        set
    }

    /// Where the best or the worst probability of the goal is above zero.
    pub fn possibly(&self, goal: &Set, through: &Set, optimum: Optimum) -> Set {
        let needs_all = optimum == Optimum::Least && self.has_decisions();
        self.attract(goal.clone(), through, &mut self.all_choices(), needs_all, |_, _| {})
    }

    /// Where it is one, given where it is above zero.
    pub fn surely(&self, goal: &Set, possible: &Set, optimum: Optimum) -> Set {
        if optimum == Optimum::Most && self.has_decisions() {
            return self.surely_by(goal, possible, &mut self.all_choices());
        }
        complement(&self.possibly(&complement(possible), &without(possible, goal), Optimum::Most))
    }

    /// Where some way of taking `safe` choices makes the goal sure. Those that risk it or stay put are taken out.
    pub fn surely_by(&self, goal: &Set, through: &Set, safe: &mut Set) -> Set {
        self.take_loops(safe);
        let (on_the_way, mut lost) = (without(through, goal), Set::with_capacity(self.state_count()));
        loop {
            let possible = self.attract(goal.clone(), &on_the_way, &mut safe.clone(), false, |_, _| {});
            if complement(&possible) == lost {
                return possible;
            }
            lost = self.attract(complement(&possible), &on_the_way, safe, true, |_, _| {});
        }
    }

    /// Where some endless run stays within `kept`.
    pub fn endlessly(&self, kept: &Set) -> Set {
        let components = self.components(kept.ones(), kept, |_| true);
        let has_loop =
            |state: usize| self.choices(state).any(|choice| self.successors(choice).any(|target| target == state));
        let cyclic = components.iter().filter(|members| members.len() > 1 || has_loop(members[0] as usize));
        self.possibly(
            &super::set_of(self.state_count(), cyclic.flatten().map(|&state| state as usize)),
            kept,
            Optimum::Most,
        )
    }
}
