//! How a process's independent locations lie on loops.

use kripke_logic::graph::components_of;

use crate::{Edge, Process};

pub struct Loops {
    /// Independent steps can lead back here.
    pub recurrent: Vec<bool>,
    /// Every loop of independent steps has one of these, where the state is stored.
    pub cuts_loop: Vec<bool>,
}

impl Loops {
    /// No loop among the independent locations may keep control all the way round.
    pub fn of(process: &Process, is_independent: impl Fn(usize) -> bool) -> Self {
        let count = process.locations.len();
        let edges_at =
            |at: usize| process.locations[at].edges.iter().filter(|edge| edge.is_live()).map(move |edge| (at, edge));
        let edges: Vec<(usize, &Edge)> = (0..count).filter(|&at| is_independent(at)).flat_map(edges_at).collect();
        let mut loops = Self { recurrent: Vec::new(), cuts_loop: vec![false; count] };
        // Cut where control is given up on the way back to an earlier location, or failing that, wherever it is given
        // up.
        for is_last_resort in [false, true] {
            let mut open = vec![Vec::new(); count];
            for &(at, edge) in
                edges.iter().filter(|(_, edge)| edge.keeps_control || !loops.cuts_loop[edge.target as usize])
            {
                open[at].push(edge.target as usize);
            }
            let mut loop_of = vec![None; count];
            for (members, _) in components_of(&open).into_iter().filter(|&(_, is_loop)| is_loop) {
                members.iter().for_each(|&at| loop_of[at] = Some(members[0]));
            }
            for &(at, edge) in edges.iter().filter(|&&(at, edge)| !edge.keeps_control && loop_of[at].is_some()) {
                let target = edge.target as usize;
                loops.cuts_loop[target] |= loop_of[at] == loop_of[target] && (is_last_resort || target <= at);
            }
            if !is_last_resort {
                loops.recurrent = loop_of.iter().map(Option::is_some).collect();
            }
        }
        loops
    }
}
