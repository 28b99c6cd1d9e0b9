//! Strongly connected components, and the end components among them. The search walks the graph's own arrays, since
//! one that lists the edges on its path would need more memory than the graph.

use super::{Graph, Set, complement};

const UNSEEN: u32 = 0;
const FINISHED: u32 = u32::MAX;

/// Each comes after those that it leads to, and within it a state mostly comes after its successors.
pub struct Components {
    states: Vec<u32>,
    starts: Vec<u32>,
}

impl Components {
    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.starts.windows(2).map(|pair| &self.states[pair[0] as usize..pair[1] as usize])
    }

    /// For each of so many states its component's number, or `u32::MAX`.
    pub fn numbers(&self, states: usize) -> Vec<u32> {
        let mut numbers = vec![u32::MAX; states];
        self.iter()
            .zip(0..)
            .for_each(|(members, number)| members.iter().for_each(|&state| numbers[state as usize] = number));
        numbers
    }
}

struct Visit {
    state: u32,
    choice: u32,
    edge: u32,
    rank: u32,
    /// How many states were waiting for their root when it began.
    height: u32,
}

impl Graph {
    /// Of the states `within` that the roots reach by the choices that it `follows` (Tarjan; Pearce).
    pub fn components(
        &self,
        roots: impl IntoIterator<Item = usize>,
        within: &Set,
        follows: impl Fn(usize) -> bool,
    ) -> Components {
        let mut ranks = vec![FINISHED; self.state_count()];
        within.ones().for_each(|state| ranks[state] = UNSEEN);
        let mut found = Components { states: Vec::new(), starts: vec![0] };
        let (mut path, mut waiting, mut count): (Vec<Visit>, Vec<u32>, u32) = Default::default();
        let mut enter = |state: usize, ranks: &mut [u32], height: usize| {
            count += 1;
            ranks[state] = count;
            let choice = self.starts[state];
            Visit {
                state: state as u32,
                choice,
                edge: self.edge_starts[choice as usize],
                rank: count,
                height: height as u32,
            }
        };
        for root in roots {
            path.extend((ranks[root] == UNSEEN).then(|| enter(root, &mut ranks, 0)));
            'path: while let Some(mut visit) = path.pop() {
                let (state, mut least) = (visit.state as usize, ranks[visit.state as usize]);
                while visit.choice < self.starts[state + 1] {
                    let end = self.edge_starts[visit.choice as usize + 1];
                    while visit.edge < end && follows(visit.choice as usize) {
                        let target = self.targets[visit.edge as usize] as usize;
                        if ranks[target] == UNSEEN {
                            ranks[state] = least;
                            path.push(visit);
                            path.push(enter(target, &mut ranks, waiting.len()));
                            continue 'path;
                        }
                        least = least.min(ranks[target]);
                        visit.edge += 1;
                    }
                    (visit.choice, visit.edge) = (visit.choice + 1, end);
                }
                ranks[state] = least;
                waiting.push(visit.state);
                if least == visit.rank {
                    for member in waiting.drain(visit.height as usize..) {
                        ranks[member as usize] = FINISHED;
                        found.states.push(member);
                    }
                    found.starts.push(found.states.len() as u32);
                }
            }
        }
        found
    }

    /// The largest sets in which a run can stay, and visit every state, by `staying` choices. Only the choices that
    /// stay in their set are left.
    pub fn end_components(&self, staying: &mut Set) -> Components {
        let loops = self.take_loops(staying);
        let components = self.moving_end_components(staying);
        if loops.is_clear() {
            return components;
        }
        staying.union_with(&loops);
        let within = self.owners(staying);
        self.components(within.ones(), &within, |choice| staying[choice])
    }

    /// Takes out the choices that only stay put. Left in, they would let a line of states be peeled off only one by one.
    pub(super) fn take_loops(&self, choices: &mut Set) -> Set {
        let loops = (0..self.state_count()).flat_map(|state| {
            self.choices(state).filter(move |&choice| self.successors(choice).all(|target| target == state))
        });
        let loops = super::set_of(choices.len(), loops.filter(|&choice| choices[choice]));
        choices.difference_with(&loops);
        loops
    }

    fn moving_end_components(&self, staying: &mut Set) -> Components {
        loop {
            let mut within = self.owners(staying);
            if !within.is_clear() {
                within = complement(&self.attract(complement(&within), &within, staying, true, |_, _| {}));
            }
            let components = self.components(within.ones(), &within, |choice| staying[choice]);
            let (numbers, before) = (components.numbers(self.state_count()), staying.count_ones(..));
            for state in within.ones() {
                let leaving = self
                    .choices(state)
                    .filter(|&choice| self.successors(choice).any(|target| numbers[target] != numbers[state]));
                leaving.for_each(|choice| staying.remove(choice));
            }
            if staying.count_ones(..) == before {
                return components;
            }
        }
    }

    /// The states of the end components that have a `marked` choice.
    pub fn recurring(&self, marked: &Set) -> Set {
        let mut staying = self.all_choices();
        let components = self.end_components(&mut staying);
        let is_marked = |&state: &u32| self.choices(state as usize).any(|choice| staying[choice] && marked[choice]);
        let states = components.iter().filter(|members| members.iter().any(is_marked)).flatten();
        super::set_of(self.state_count(), states.map(|&state| state as usize))
    }
}
