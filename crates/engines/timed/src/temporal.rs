//! LTL on the whole graph of zones, and CTL where there are no timers. Formulas see the home between moves.

use std::ops::ControlFlow;

use fixedbitset::FixedBitSet;
use kripke_home::{
    Approximation, Coverage, Expr, Monitor, Simulation, Slice, State, TimelineBuilder, TraceEvent, Value, time,
};
use kripke_logic::ctl::Labeller;
use kripke_logic::graph::{self, Arc, Marks, Node};
use kripke_logic::{Automaton, Formula, Prefix};
use kripke_model::{Budget, Stop};

use crate::branching::Branching;
use crate::inputs::Inputs;
use crate::proof::Prover;
use crate::zone_graph::ZoneGraph;
use crate::{Decision, Proof, UndecidedReason, Violation, Witness};

enum GraphVerdict {
    Satisfied,
    /// The edges of a run and, for a lasso, how many come before its loop.
    Counterexample(Vec<usize>, Option<usize>),
    Undecided(UndecidedReason),
}

impl ZoneGraph<'_, '_> {
    /// A run that satisfies the formula: its edges, and how many come before its loop.
    fn run_with(&self, formula: &Formula<Expr>, budget: &Budget) -> Result<Option<(Vec<usize>, usize)>, Stop> {
        let (atoms, formula) = formula.numbered();
        let mut automaton = Automaton::new(&formula);
        let mut product = |node: Node, arcs: &mut Vec<Arc>| {
            budget.check()?;
            let (own, mut letter) = (node as u32 as usize, vec![0; atoms.len() / 64 + 1]);
            atoms
                .iter()
                .enumerate()
                .for_each(|(at, atom)| letter[at / 64] |= u64::from(self.value(own, atom).is_true()) << (at % 64));
            for step in automaton.step((node >> 32) as u32, &letter).map_err(|_| Stop::LargeFormula)? {
                let marks = Marks::from(step.marks) | Marks::MAX << 65;
                arcs.extend(self.arcs[own].iter().map(|&(edge, next)| Arc {
                    target: Node::from(step.target) << 32 | next as Node,
                    marks: marks | self.progress(edge),
                }));
            }
            Ok(())
        };
        let starts = self.first_nodes();
        let may_go_on = |bytes| budget.afford(self.space().bytes + bytes).map(|()| true);
        let Some(inside) = graph::accepting_component(&mut product, &starts, may_go_on)? else { return Ok(None) };
        let (stem, cycle) = graph::lasso(&mut product, &starts, |node| inside.contains(&node).then_some(()))?;
        let steps = |arcs: &[Arc]| arcs.iter().map(|arc| (arc.target as u32 as usize, arc.marks)).collect::<Vec<_>>();
        let before = self.edges(stem.start as usize, steps(&stem.arcs)).len();
        Ok(Some((self.edges(stem.start as usize, [steps(&stem.arcs), steps(&cycle)].concat()), before)))
    }

    /// The violation, if a simulation of the whole home goes through the same values of the atoms.
    fn confirm<M: Monitor>(
        &self,
        prover: &Prover<M>,
        atoms: &[Expr],
        path: &[usize],
        stem_length: Option<usize>,
    ) -> Option<Violation> {
        let space = self.space();
        let witness = Witness::from_path(space, path).filter(|witness| !witness.is_guess)?;
        let whole = prover.build_whole_slice(space.slice, &witness.timeline);
        let get_letter = |slice: &Slice, state: &State| {
            atoms.iter().map(|atom| slice.evaluate(state, atom).is_true()).collect::<Vec<_>>()
        };
        let mut expected: Vec<_> =
            path.iter().map(|&edge| get_letter(space.slice, space.state(space.edges[edge].target))).collect();
        let (mut builder, mut actual) = (TimelineBuilder::new(whole.home, Some(space.slice)), Vec::new());
        Simulation::run(&whole, &witness.timeline, &witness.guesses, |now, state, trace_event| {
            builder.see(now, state, trace_event);
            actual.extend(matches!(trace_event, TraceEvent::Rested).then(|| get_letter(&whole, state)));
            ControlFlow::Continue(())
        });
        expected.dedup();
        actual.dedup();
        let conclusion = match stem_length {
            None => "from here, the runs that are possible are not as the formula asks".to_owned(),
            Some(length) if length == path.len() => "nothing more need ever happen".to_owned(),
            Some(length) => {
                format!("what happens after {} can repeat for ever", time::spoken(witness.times[length - 1]))
            }
        };
        let violation = Violation {
            conclusion,
            timeline: witness.timeline,
            lines: builder.lines,
            rules: builder.actors,
            follows_sun: space.slice.follows_sun(),
        };
        actual.starts_with(&expected).then_some(violation)
    }
}

/// Checks the formula on the graph that over-approximates the home, and then looks for a concrete counterexample.
pub(crate) fn decide<M: Monitor>(prover: &mut Prover<M>, formula: &Formula<Expr>) -> Decision {
    prover.precision.track_everything();
    prover.precision.coverage = Coverage::Complete;
    let slice = prover.build_proof_slice();
    let check = |prover: &mut Prover<M>,
                 slice: &Slice,
                 concludes: &dyn Fn(&Prover<M>, &ZoneGraph, GraphVerdict) -> Decision| {
        let inputs = Inputs::enumerate(prover.dependencies, slice, &prover.environment);
        let decision = ZoneGraph::explore(slice, inputs, prover.budget).and_then(|graph| {
            prover.zone_count += graph.states.len();
            Ok(concludes(prover, &graph, check_graph(&graph, formula, prover.budget)?))
        });
        decision.unwrap_or_else(|stop| Decision::Undecided(UndecidedReason::Stopped(stop)))
    };
    let reason = match check(prover, &slice, &|_, graph, verdict| match verdict {
        GraphVerdict::Satisfied => {
            Proof::from_graph(graph).map_or(Decision::Undecided(UndecidedReason::Diverged), Decision::Holds)
        }
        GraphVerdict::Counterexample(path, _) => {
            let guess = path.iter().find_map(|&edge| graph.space().edges[edge].guess);
            Decision::Undecided(guess.map_or(UndecidedReason::Unconfirmed, UndecidedReason::Guessed))
        }
        GraphVerdict::Undecided(reason) => Decision::Undecided(reason),
    }) {
        Decision::Undecided(reason) if !matches!(reason, UndecidedReason::Branching) => reason,
        decision => return decision,
    };
    // Only an exact graph has a counterexample to CTL that is not LTL.
    let may_be_violated = formula.as_linear().is_some() || matches!(reason, UndecidedReason::Unconfirmed);
    for parameters in prover.list_witness_parameters(&slice).into_iter().filter(|_| may_be_violated) {
        let slice = prover.build_slice(Approximation::Witness(prover.precision.clone()), parameters);
        let decision = check(prover, &slice, &|prover, graph, verdict| match verdict {
            GraphVerdict::Counterexample(path, stem_length) => {
                let violation = graph.confirm(prover, &formula.numbered().0, &path, stem_length);
                violation.map_or(Decision::Undecided(reason), Decision::Violated)
            }
            _ => Decision::Undecided(reason),
        });
        if matches!(decision, Decision::Violated(_)) {
            return decision;
        }
    }
    Decision::Undecided(reason)
}

fn check_graph(zones: &ZoneGraph, formula: &Formula<Expr>, budget: &Budget) -> Result<GraphVerdict, Stop> {
    let atoms = formula.numbered().0;
    let not = |formula: &Formula<Expr>| Formula::prefix(Prefix::Not, formula.clone());
    if (0..zones.states.len()).any(|node| atoms.iter().any(|atom| zones.value(node, atom) == Value::Unknown)) {
        return Ok(GraphVerdict::Undecided(UndecidedReason::Unconfirmed));
    }
    if let Some(linear) = formula.as_linear() {
        return Ok(match zones.run_with(&not(&linear), budget)? {
            Some((path, stem_length)) => GraphVerdict::Counterexample(path, Some(stem_length)),
            None => GraphVerdict::Satisfied,
        });
    }
    let is_inexact = zones.space().edges.iter().any(|edge| edge.guess.is_some() || !edge.untracked.is_empty());
    let is_timed = zones.space().states.iter().any(|state| !state.0.timers.is_empty());
    let is_reachability = zones.starts.len() == 1 && not(formula).as_linear().is_some();
    if is_inexact || is_timed && !is_reachability {
        return Ok(GraphVerdict::Undecided(UndecidedReason::Branching));
    }
    let (body, is_invariant) = match formula {
        Formula::Prefix(Prefix::OnAllPaths, path) if let Formula::Prefix(Prefix::Always, body) = &**path => {
            (&**body, true)
        }
        _ => (formula, false),
    };
    let good = match not(formula).as_linear().filter(|_| is_timed) {
        Some(opposite) if zones.run_with(&not(&opposite), budget)?.is_some() => return Ok(GraphVerdict::Satisfied),
        Some(_) => FixedBitSet::new(),
        None => Labeller::new(&mut Branching::new(zones, budget)).label(body)?,
    };
    let mut graph = |node: Node, arcs: &mut Vec<Arc>| {
        arcs.extend(
            zones.arcs[node as usize]
                .iter()
                .filter(|_| is_invariant)
                .map(|arc| Arc { target: arc.1 as Node, marks: 0 }),
        );
        Ok::<(), Stop>(())
    };
    let Some(path) = graph::path_to(&mut graph, &zones.first_nodes(), |node| !good[node as usize])? else {
        return Ok(GraphVerdict::Satisfied);
    };
    let path = zones.edges(path.start as usize, path.arcs.iter().map(|arc| (arc.target as usize, 0)));
    Ok(GraphVerdict::Counterexample(path, None))
}
