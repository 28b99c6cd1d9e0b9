//! What each state can reach.

use fixedbitset::FixedBitSet;
use kripke_chart::{Behaviour, Machine, ROOT, StateId, Transition};
use kripke_logic::graph::components_of;
use kripke_model::{Budget, Stop};

/// For each named state, the others that some run from it comes to. For one that no run reaches, the machine is
/// started there.
pub fn reach(behaviour: &Behaviour<'_>, budget: &Budget<'_>) -> Result<Vec<(StateId, Vec<StateId>)>, Stop> {
    let chart = behaviour.chart();
    let named: Vec<StateId> = chart.named().filter(|(_, state)| state.kind.is_lasting()).map(|(id, _)| id).collect();
    let mut sets = from_active(behaviour, budget)?;
    if let Some(&start) = chart.starts().next().filter(|_| named.iter().any(|&state| sets[state].is_none())) {
        let mut restarted = chart.clone();
        let lost = named.iter().filter(|&&state| sets[state].is_none());
        restarted.transitions.extend(lost.map(|&state| Transition { target: Some(state), ..start }));
        let more = from_active(&Machine::new(&restarted, &[]).behaviour(budget)?, budget)?;
        sets.iter_mut().zip(more).for_each(|(own, more)| *own = own.take().or(more));
    }
    let others = |&state: &StateId| {
        let is_reached = |&other: &StateId| other != state && sets[state].as_ref().is_some_and(|set| set[other]);
        (state, named.iter().copied().filter(is_reached).collect())
    };
    Ok(named.iter().map(others).collect())
}

/// `None` for a state that is never active.
fn from_active(behaviour: &Behaviour<'_>, budget: &Budget<'_>) -> Result<Vec<Option<FixedBitSet>>, Stop> {
    let (count, successors) = (behaviour.machine.tree.kinds.len(), behaviour.graph.successors());
    let components = components_of(&successors);
    // The answer itself can have a name for each two states.
    if (components.len() / 8 + 40 * count).saturating_mul(count) > budget.memory {
        return Err(Stop::OutOfMemory);
    }
    let (mut component_of, mut ahead, mut sets) =
        (vec![0; successors.len()], Vec::<FixedBitSet>::new(), vec![None; count]);
    for (component, (members, _)) in components.iter().enumerate() {
        budget.check()?;
        members.iter().for_each(|&member| component_of[member] = component);
        let mut own = FixedBitSet::with_capacity(count);
        own.extend(members.iter().flat_map(|&member| behaviour.active(member as u32)).copied());
        let mut all = own.clone();
        let later = members.iter().flat_map(|&member| &successors[member]).map(|&next| component_of[next]);
        later.filter(|&later| later != component).for_each(|later| all.union_with(&ahead[later]));
        for state in own.ones().filter(|&state| state != ROOT) {
            sets[state].get_or_insert_with(|| FixedBitSet::with_capacity(count)).union_with(&all);
        }
        ahead.push(all);
    }
    Ok(sets)
}
