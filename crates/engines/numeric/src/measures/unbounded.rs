//! Measures with no bound on time. The graph says where they are zero, one or infinite, and equations give the rest.

use kripke_model::Optimum;

use super::{Cells, Reach, Solver};
use crate::Outcome;
use crate::equations::{Equations, Method};
use crate::graph::{Graph, Set, complement, without};
use crate::scalar::Cell;

impl<S: Method> Solver<'_, S> {
    pub fn reach(&self, reach: Reach<'_>, wanted: &Set) -> Outcome<Cells<S>> {
        let (graph, aim) = (reach.graph, reach.optimum.reversed_if(reach.is_negated));
        let possible = graph.possibly(reach.goal, reach.meanwhile, aim);
        let sure = graph.surely(reach.goal, &possible, aim);
        let mut cells = vec![Cell::ZERO; graph.state_count()];
        if reach.is_negated { complement(&possible) } else { sure.clone() }
            .ones()
            .for_each(|state| cells[state] = Cell::ONE);
        let equations =
            Equations { may_linger: aim == Optimum::Most, ..Equations::new(graph, &self.weights, &[], reach.optimum) };
        equations.solve(&mut cells, &without(&possible, &sure), wanted, self.precision, self.budget)?;
        Ok(cells)
    }

    /// It is infinite where the goal may be missed.
    pub fn reward_until(
        &self,
        graph: &Graph,
        rewards: &[S],
        goal: &Set,
        optimum: Optimum,
        wanted: &Set,
    ) -> Outcome<Cells<S>> {
        let (all, mut allowed) = (graph.all_states(), graph.all_choices());
        let (paying, is_thrifty) = (
            graph.choices_where(|choice| !rewards[choice].is_zero()),
            optimum == Optimum::Least && graph.has_decisions(),
        );
        let (finite, free) = if is_thrifty {
            (graph.surely_by(goal, &all, &mut allowed), graph.surely_by(goal, &all, &mut complement(&paying)))
        } else {
            let finite = graph.surely(goal, &graph.possibly(goal, &all, Optimum::Least), Optimum::Least);
            (
                finite,
                complement(&graph.possibly(&without(&graph.owners(&paying), goal), &complement(goal), Optimum::Most)),
            )
        };
        let equations = Equations {
            allowed: is_thrifty.then_some(&allowed),
            may_linger: is_thrifty,
            ..Equations::new(graph, &self.weights, rewards, optimum)
        };
        self.solve_finite(&equations, &finite, &free, wanted)
    }

    pub fn total_reward(&self, rewards: &[S], optimum: Optimum, wanted: &Set) -> Outcome<Cells<S>> {
        let graph = &self.space.graph;
        let (all, paying) = (graph.all_states(), graph.choices_where(|choice| !rewards[choice].is_zero()));
        if optimum == Optimum::Least {
            let mut free = complement(&paying);
            graph.end_components(&mut free);
            return self.reward_until(graph, rewards, &graph.owners(&free), optimum, wanted);
        }
        let [finite, free] = [graph.recurring(&paying), graph.owners(&paying)]
            .map(|goal| complement(&graph.possibly(&goal, &all, Optimum::Most)));
        self.solve_finite(
            &Equations { may_linger: true, ..Equations::new(graph, &self.weights, rewards, optimum) },
            &finite,
            &free,
            wanted,
        )
    }

    fn solve_finite(&self, equations: &Equations<'_, S>, finite: &Set, free: &Set, wanted: &Set) -> Outcome<Cells<S>> {
        let mut cells = vec![Cell::ZERO; finite.len()];
        finite.zeroes().for_each(|state| cells[state] = Cell::INFINITE);
        equations.solve(&mut cells, &without(finite, free), wanted, self.precision, self.budget)?;
        Ok(cells)
    }
}
