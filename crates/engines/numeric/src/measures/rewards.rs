//! What each choice earns. The items that apply are added exactly, since some may be negative.

use kripke_jit::{WeightId, Weights, ZERO};
use kripke_model::{Function, Number};
use rustc_hash::FxHashMap;

use super::{Solver, converted};
use crate::Outcome;
use crate::equations::Method;
use crate::graph::Set;

pub struct Earned<S> {
    /// In a continuous chain, per unit of time.
    pub by_choice: Vec<S>,
    pub error: f64,
}

impl<S: Method> Solver<'_, S> {
    pub fn earned(&self, number: usize, with_actions: bool) -> Outcome<Earned<S>> {
        let (space, amounts, mut sums) =
            (self.space, Weights::default(), FxHashMap::<[WeightId; 2], WeightId>::default());
        let mut add = |sum: &mut WeightId, term: WeightId| {
            *sum = if *sum == ZERO {
                term
            } else {
                *sums.entry([*sum, term]).or_insert_with(|| amounts.combined(*sum, Function::Add, term))
            };
        };
        let items = || space.chance.rewards[number].items.iter().filter(|item| with_actions || item.action.is_none());
        let moves = if items().any(|item| item.action.is_some()) { space.moves(space.count() - 1).end } else { 0 };
        let (mut in_states, mut on_moves) = (vec![ZERO; space.count()], vec![ZERO; moves]);
        for item in items() {
            let has_action = item.action.as_deref().map(|name| space.has_action(name));
            let earners = |state: usize| {
                space.moves(state).filter(|&number| has_action.as_ref().is_some_and(|test| test(number)))
            };
            let concerned = space.graph.states_where(|state| has_action.is_none() || earners(state).next().is_some());
            let states: Set = space.truths(item.guard, &concerned)? & &concerned;
            space.tabulate(
                &item.value,
                &states,
                |value| amounts.id(value),
                |state, amount| match has_action {
                    Some(_) => earners(state).for_each(|number| add(&mut on_moves[number], amount)),
                    None => add(&mut in_states[state], amount),
                },
            )?;
        }
        let is_proper = |amount: &Number| (0.0..f64::INFINITY).contains(&amount.to_f64());
        let amounts = amounts.all();
        if !amounts.iter().all(is_proper) {
            let improper = |state: usize| {
                on_moves
                    .get(space.moves(state))
                    .unwrap_or_default()
                    .iter()
                    .chain([&in_states[state]])
                    .map(|&id| &amounts[id as usize])
                    .find(|amount| !is_proper(amount))
            };
            if let Some((state, amount)) = (0..space.count()).find_map(|state| Some((state, improper(state)?))) {
                let span = items()
                    .find(|item| space.truths(item.guard, &Set::new()).is_ok_and(|truths| truths[state]))
                    .map(|item| item.span);
                return Err(space.flaw(
                    state,
                    span,
                    &format!("the reward {amount} is negative, infinite or no number"),
                ));
            }
        }
        let amounts: Vec<S> = converted(
            &amounts
                .into_iter()
                .map(|amount| if is_proper(&amount) { amount } else { Number::ZERO })
                .collect::<Vec<_>>(),
        )?;
        let mut by_choice = Vec::with_capacity(space.graph.choice_count());
        for (state, &present) in in_states.iter().enumerate() {
            by_choice.extend(space.graph.choices(state).map(|_| amounts[present as usize].clone()));
            for number in
                space.moves(state).filter(|&number| on_moves.get(number).is_some_and(|&amount| amount != ZERO))
            {
                let weight = |edges: std::ops::Range<usize>| {
                    space.graph.weights[edges]
                        .iter()
                        .fold(S::ZERO, |sum, &weight| sum.plus(&self.weights[weight as usize]))
                };
                let (choice, weight) =
                    space.merged_edges(number).map_or((number, S::ONE), |edges| (state, weight(edges)));
                by_choice[choice] = by_choice[choice].plus(&weight.times(&amounts[on_moves[number] as usize]));
            }
        }
        Ok(Earned { by_choice, error: (if moves == 0 { 1 } else { space.graph.width() + 4 }) as f64 * S::ROUNDING })
    }
}
