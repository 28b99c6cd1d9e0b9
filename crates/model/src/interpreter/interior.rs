//! The states inside the steps from one state, and the loops among them.

use kripke_logic::graph::components_of;

#[derive(Default)]
pub struct Interior {
    links: Vec<(u32, u32)>,
    has_exit: Vec<bool>,
}

impl Interior {
    /// The number of a new state.
    pub fn add(&mut self) -> usize {
        self.has_exit.push(false);
        self.has_exit.len() - 1
    }

    /// Notes that `from` leads to another interior state, or with `None` to the end of the step.
    pub fn link(&mut self, from: usize, to: Option<usize>) {
        self.links.extend(to.map(|to| (from as u32, to as u32)));
        self.has_exit[from] |= to.is_none();
    }

    /// The first state of each loop, and whether the step can never end from there.
    pub fn loops(mut self) -> Vec<(usize, bool)> {
        let mut loops = Vec::new();
        if self.links.iter().all(|&(from, to)| to > from) {
            return loops;
        }
        let mut successors = vec![Vec::new(); self.has_exit.len()];
        self.links.iter().for_each(|&(from, to)| successors[from as usize].push(to as usize));
        for (members, cyclic) in components_of(&successors) {
            let leads_out =
                |&member: &usize| self.has_exit[member] || successors[member].iter().any(|&to| self.has_exit[to]);
            let ends = members.iter().any(leads_out);
            members.iter().for_each(|&member| self.has_exit[member] = ends);
            loops.extend(members.iter().min().filter(|_| cyclic).map(|&first| (first, !ends)));
        }
        loops
    }
}
