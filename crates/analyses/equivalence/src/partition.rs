//! The coarsest partition in which the states of a class have the same letters, leading to the same classes.

use rustc_hash::FxHashMap;

/// For each state its arcs, each a letter and a target.
#[derive(Clone, Debug, Default)]
pub struct Lettered(pub Vec<Vec<(u32, u32)>>);

impl Lettered {
    /// Refines `classes`, which are numbered from 0. A round looks only at the states with a successor that has just
    /// changed class, so a long chain costs no more than a shallow graph.
    pub fn refine(&self, mut classes: Vec<u32>) -> Vec<u32> {
        let mut predecessors = vec![Vec::new(); self.0.len()];
        for (source, &(_, target)) in
            (0..).zip(&self.0).flat_map(|(source, arcs)| arcs.iter().map(move |arc| (source, arc)))
        {
            let own: &mut Vec<u32> = &mut predecessors[target as usize];
            own.extend((own.last() != Some(&source)).then_some(source));
        }
        let mut sizes = vec![0; classes.iter().max().map_or(0, |&last| last as usize + 1)];
        classes.iter().for_each(|&class| sizes[class as usize] += 1);
        let mut touched: Vec<u32> = (0..self.0.len() as u32).collect();
        while !touched.is_empty() {
            touched.retain(|&state| sizes[classes[state as usize] as usize] > 1);
            touched.sort_unstable_by_key(|&state| (classes[state as usize], state));
            touched.dedup();
            let mut departures = Vec::new();
            for members in touched.chunk_by(|&a, &b| classes[a as usize] == classes[b as usize]) {
                let mut groups = FxHashMap::<_, Vec<u32>>::default();
                members
                    .iter()
                    .for_each(|&state| groups.entry(self.signature(state, &classes)).or_default().push(state));
                let mut groups: Vec<Vec<u32>> = groups.into_values().collect();
                groups.sort_unstable_by_key(|group| (group.len(), group[0]));
                // The untouched members differ from all of these, and keep the number. With none, the largest group does.
                if members.len() == sizes[classes[members[0] as usize] as usize] {
                    groups.pop();
                }
                departures.extend(groups);
            }
            touched.clear();
            for group in departures {
                sizes[classes[group[0] as usize] as usize] -= group.len();
                group.iter().for_each(|&state| classes[state as usize] = sizes.len() as u32);
                sizes.push(group.len());
                touched.extend(group.iter().flat_map(|&state| &predecessors[state as usize]));
            }
        }
        classes
    }

    fn signature(&self, state: u32, classes: &[u32]) -> Vec<(u32, u32)> {
        let mut signature: Vec<_> =
            self.0[state as usize].iter().map(|&(letter, target)| (letter, classes[target as usize])).collect();
        signature.sort_unstable();
        signature.dedup();
        signature
    }
}
