//! Dead ends and traps: the bottom components of the graph, as each region of the chart sees them.

use std::collections::{BTreeMap, BTreeSet};

use kripke_chart::{Kind, ROOT, StateId};
use kripke_logic::graph::components_of;
use kripke_model::Severity;

use crate::Inspection;

/// What is known of one region. A *place* is its innermost active state, or a parallel state within it.
#[derive(Default)]
struct Region {
    places: BTreeSet<StateId>,
    /// Those at which it is first seen.
    homes: BTreeSet<StateId>,
    /// The sets of places that it can be confined to for ever, each with the nearest state of the graph at which it
    /// is, and whether anything still happens there.
    fates: BTreeMap<Vec<StateId>, (u32, bool)>,
}

impl Inspection<'_> {
    /// The place of each active region.
    fn places(&self, number: u32) -> impl Iterator<Item = (StateId, StateId)> {
        let (behaviour, tree) = (self.behaviour, &self.behaviour.machine.tree);
        let parallel = behaviour.active(number).iter().copied().filter(|&state| tree.kinds[state] == Kind::Parallel);
        behaviour.leaves(number).chain(parallel).map(|state| (tree.region(state), state))
    }

    pub(crate) fn sinks(&mut self) {
        let (graph, mut regions) = (&self.behaviour.graph, BTreeMap::<StateId, Region>::new());
        for number in 0..graph.states.len() as u32 {
            for (region, place) in self.places(number) {
                let region = regions.entry(region).or_default();
                let is_start = graph.starts.iter().any(|start| start.target == number);
                region.homes.extend((region.places.is_empty() || is_start).then_some(place));
                region.places.insert(place);
            }
        }
        let successors = graph.successors();
        let (components, mut component_of) = (components_of(&successors), vec![0; graph.states.len()]);
        for (component, (members, _)) in components.iter().enumerate() {
            members.iter().for_each(|&member| component_of[member] = component);
            if members.iter().flat_map(|&member| &successors[member]).any(|&next| component_of[next] != component) {
                continue;
            }
            let mut seen = BTreeMap::<StateId, Vec<StateId>>::new();
            members
                .iter()
                .flat_map(|&member| self.places(member as u32))
                .for_each(|(region, place)| seen.entry(region).or_default().push(place));
            let nearest = *members.iter().min().expect("a component has members");
            for (region, mut places) in seen.into_iter().filter(|(_, places)| places.len() >= members.len()) {
                places.sort_unstable();
                places.dedup();
                let own = (nearest as u32, !graph.states[nearest].arcs.is_empty());
                regions
                    .entry(region)
                    .or_default()
                    .fates
                    .entry(places)
                    .and_modify(|known| *known = own.min(*known))
                    .or_insert(own);
            }
        }
        for (&id, region) in &regions {
            let mut fates: Vec<_> = region.fates.iter().collect();
            fates.sort_by_key(|(places, (nearest, _))| (places.len() > 1, *nearest));
            for (places, &(nearest, is_lively)) in fates {
                let machine = &self.behaviour.machine;
                match places[..] {
                    _ if places.iter().any(|&place| machine.may_end_in(place)) => {}
                    [only] if machine.tree.kinds[only] == Kind::Parallel || is_lively && region.places.len() == 1 => {}
                    [only] => self.dead_end(machine.written_state(only), nearest),
                    _ if places.iter().any(|place| region.homes.contains(place)) => {}
                    _ => self.trap(places, nearest, self.is_main_loop(id, region, places, &successors)),
                }
            }
        }
    }

    fn dead_end(&mut self, state: StateId, nearest: u32) {
        let (name, tree) = (self.name(state), &self.behaviour.machine.tree);
        let is_exit = |&id: &usize| self.chart.transitions[id].target.is_some_and(|target| target != state);
        let exits: Vec<usize> = tree.leaving[state].iter().copied().filter(is_exit).collect();
        let (message, conclusion) = match exits.iter().any(|&id| self.taken[id]) {
            true => (format!("the machine can get stuck in `{name}`"), "no way out is open any more"),
            false => (
                format!("`{name}` cannot be left"),
                if exits.is_empty() { "nothing leads out of this state" } else { "no way out is open" },
            ),
        };
        let (span, is_closed) = (self.chart.states[state].span, exits.is_empty());
        let defect = self.report(("dead-end", Severity::Warning), message, vec![state], exits);
        (defect.finding.span, defect.witness) = (Some(span), Some((nearest, conclusion.to_owned())));
        defect.finding.hint = is_closed.then(|| "if a run may end here, mark the state as final".to_owned());
        defect.transitions.clear();
    }

    /// Whether the places are where every run ends up, and what comes before them is only a start-up: it is shorter
    /// and has no cycle, or it is far shorter.
    fn is_main_loop(&self, id: StateId, region: &Region, places: &[StateId], successors: &[Vec<usize>]) -> bool {
        let (inside, before) = (places.len(), region.places.len() - places.len());
        if region.fates.len() > 1 || before > inside || 3 * before <= inside {
            return region.fates.len() == 1 && before <= inside;
        }
        let place = |number: usize| {
            self.places(number as u32).find(|&(own, place)| own == id && places.binary_search(&place).is_err())
        };
        let mut moves = vec![Vec::new(); self.nearest.len()];
        for (source, (_, from)) in (0..successors.len()).filter_map(|source| Some((source, place(source)?))) {
            moves[from].extend(successors[source].iter().filter_map(|&target| place(target)).map(|(_, to)| to));
        }
        components_of(&moves).iter().all(|(members, _)| members.len() == 1)
    }

    fn trap(&mut self, places: &[StateId], nearest: u32, is_main_loop: bool) {
        let tree = &self.behaviour.machine.tree;
        let is_named = |state: &StateId| self.chart.states.get(*state).is_some_and(|state| !state.name.is_empty());
        // A fork's regions have no name, so they go by the states at which they begin.
        let begins = |place: StateId| tree.children[place].iter().filter_map(|&region| tree.defaults[region]).collect();
        let named = places.iter().flat_map(|&place| {
            if tree.kinds[place] == Kind::Parallel && !is_named(&place) { begins(place) } else { vec![place] }
        });
        let states: Vec<StateId> = named.filter(|state| is_named(state) && *state != ROOT).collect();
        let names = self.names(&states);
        if is_main_loop {
            self.report(
                ("trap", Severity::Note),
                format!("after its start-up, the machine stays among {names}"),
                states,
                Vec::new(),
            );
        } else {
            let defect = self.report(
                ("trap", Severity::Warning),
                format!("{names} lead only to each other"),
                states,
                Vec::new(),
            );
            defect.witness = Some((nearest, "from here the machine never gets out of these states".to_owned()));
        }
    }
}
