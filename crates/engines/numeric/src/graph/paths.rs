//! Single runs, to show to the user.

use std::convert::Infallible;

use kripke_logic::graph::{Arc, Node, path_to};

use super::{Graph, Set};

impl Graph {
    pub fn next_states(&self, state: usize) -> impl Iterator<Item = usize> {
        self.choices(state).flat_map(|choice| self.successors(choice))
    }

    /// From one of the `starts` to a `goal`, leaving only states that it may pass `through`.
    pub fn shortest_path(&self, starts: &Set, goal: &Set, through: &Set) -> Option<Vec<u32>> {
        let mut arcs = |node: Node, arcs: &mut Vec<Arc>| {
            arcs.extend(
                self.next_states(node as usize)
                    .filter(|_| through[node as usize])
                    .map(|target| Arc { target: target as Node, marks: 0 }),
            );
            Ok::<(), Infallible>(())
        };
        let Ok(path) = path_to(&mut arcs, &starts.ones().map(|state| state as Node).collect::<Vec<_>>(), |node| {
            goal[node as usize]
        });
        path.map(|path| {
            std::iter::once(path.start).chain(path.arcs.iter().map(|arc| arc.target)).map(|node| node as u32).collect()
        })
    }

    /// The same, but the one whose weights make it likeliest (Dijkstra).
    pub fn likeliest_path(&self, start: usize, goal: &Set, through: &Set, weights: &[f64]) -> Option<Vec<u32>> {
        let mut best = vec![(f64::INFINITY, u32::MAX); self.state_count()];
        best[start].0 = 0.0;
        // Floats that are not negative are ordered as their bits are. Of equally likely runs the shorter comes first.
        let mut queue = std::collections::BinaryHeap::from([std::cmp::Reverse((0u64, 0u32, start as u32))]);
        while let Some(std::cmp::Reverse((bits, steps, state))) = queue.pop() {
            let (surprise, state) = (f64::from_bits(bits), state as usize);
            if goal[state] {
                let mut path: Vec<u32> = std::iter::successors(Some(state as u32), |&state| {
                    Some(best[state as usize].1).filter(|&before| before != u32::MAX)
                })
                .collect();
                path.reverse();
                return Some(path);
            }
            for choice in
                self.choices(state).filter(|_| through[state] && surprise == best[state].0).collect::<Vec<_>>()
            {
                let total: f64 = self.weighted(choice, weights).map(|(_, weight)| weight).sum();
                for (target, weight) in self.weighted(choice, weights) {
                    let further = surprise + (total / weight).ln().min(1e6).abs();
                    if further < best[target].0 {
                        best[target] = (further, state as u32);
                        queue.push(std::cmp::Reverse((further.to_bits(), steps + 1, target as u32)));
                    }
                }
            }
        }
        None
    }

    /// A run from `start` that stays in `kept`, every state of which has a successor there. It ends where its loop
    /// begins, which is at the position given.
    pub fn lasso(&self, start: usize, kept: &Set) -> (Vec<u32>, usize) {
        let (mut path, mut seen) = (vec![start as u32], Set::with_capacity(self.state_count()));
        while let Some(state) = path.last().map(|&state| state as usize).filter(|&state| !seen.put(state)) {
            path.extend(
                self.next_states(state)
                    .filter(|&next| kept[next])
                    .min_by_key(|&next| !seen[next])
                    .map(|next| next as u32),
            );
        }
        let loop_start = path.iter().position(|state| Some(state) == path.last()).expect("the last is among them");
        (path, loop_start)
    }
}
