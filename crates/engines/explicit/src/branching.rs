//! The finished graph as sets of states, for CTL.

use std::ops::ControlFlow;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use kripke_jit::Machine;
use kripke_logic::ctl::{Runs, Sets};
use kripke_logic::graph::{self, Arc, Event, Graph as _, Marks, Node};
use kripke_model::{DeadEnds, ExprId, Question};
use rustc_hash::FxHashMap;

use crate::evidence::Witness;
use crate::product::System;
use crate::space::{Explorer, StateId, Stored};
use crate::{Budget, Stop, observations};

/// By number. A number that has no state is in no set.
type Set = Rc<FixedBitSet>;

pub struct Graph<'a> {
    machine: &'a Machine,
    system: System<'a>,
    budget: Budget<'a>,
    initial: &'a [StateId],
    /// Each state's predecessors begin at its entry here, and end at the next state's.
    starts: Vec<usize>,
    predecessors: Vec<StateId>,
    all: Set,
    fair: Option<Set>,
    atoms: FxHashMap<ExprId, Set>,
}

impl<'a> Graph<'a> {
    pub fn new(explorer: &'a Explorer<'_>, dead_ends: DeadEnds, budget: Budget<'a>) -> Result<Self, Stop> {
        let (machine, space) = (&explorer.machine, &explorer.space);
        let mut system = System::new(space.view(), machine.layout(), dead_ends);
        let bound = system.view.bound() as usize;
        if 32 * bound + 4 * space.transitions() as usize > budget.memory {
            return Err(Stop::OutOfMemory);
        }
        let all: Set = set_of(bound, (1..bound).filter(|&id| system.is_node(id as StateId)));
        let mut for_each_edge = |visit: &mut dyn FnMut(StateId, usize)| {
            let mut arcs = Vec::new();
            for source in 1..bound as StateId {
                system.arcs(source.into(), &mut arcs)?;
                arcs.drain(..).for_each(|arc| visit(source, arc.target as usize));
            }
            budget.check()
        };
        let mut starts = vec![0; bound + 1];
        for_each_edge(&mut |_, target| starts[target] += 1)?;
        (1..=bound).for_each(|state| starts[state] += starts[state - 1]);
        let mut predecessors = vec![0; starts[bound]];
        for_each_edge(&mut |source, target| {
            starts[target] -= 1;
            predecessors[starts[target]] = source;
        })?;
        // Where dead ends repeat, every state has a weakly fair run.
        let fair = (dead_ends == DeadEnds::Repeat).then(|| all.clone());
        let (initial, atoms) = (space.initial.as_slice(), FxHashMap::default());
        Ok(Self { machine, system, budget, initial, starts, predecessors, all, fair, atoms })
    }

    /// Evaluates the atoms of the machine's property with this number. Before the passes, it asked `question`.
    pub fn observe(&mut self, property: usize, question: &Question) -> Result<(), Stop> {
        let (observation, view) = (observations::atoms_of(property), &self.system.view);
        let observed = self.machine.observation(observation);
        let mut truths = vec![FixedBitSet::with_capacity(self.all.len()); observed.len()];
        let (mut generator, mut state) = (self.machine.generator(), vec![0; self.machine.layout().words()]);
        for id in self.all.ones() {
            view.load(id as StateId, &mut state);
            let (letter, failed) = generator.observe(observation, &state);
            if failed.iter().any(|&word| word != 0) {
                return Err(Stop::UnevaluableFormula);
            }
            truths
                .iter_mut()
                .enumerate()
                .for_each(|(atom, holds)| holds.set(id, letter[atom / 64] >> (atom % 64) & 1 == 1));
        }
        let truths: FxHashMap<ExprId, Set> = observed.iter().copied().zip(truths.into_iter().map(Rc::new)).collect();
        let leaves = question.leaves().into_iter().zip(self.machine.model().properties[property].question.leaves());
        self.atoms = leaves.map(|(asked, prepared)| (asked, truths[&prepared].clone())).collect();
        Ok(())
    }

    fn combine(&self, a: &Set, b: &Set, rule: fn(&mut FixedBitSet, &FixedBitSet)) -> Result<Set, Stop> {
        let mut result = FixedBitSet::clone(a);
        rule(&mut result, b);
        self.budget.check().map(|()| Rc::new(result))
    }

    fn predecessors_of(&self, state: usize) -> impl Iterator<Item = usize> {
        self.predecessors[self.starts[state]..self.starts[state + 1]].iter().map(|&source| source as usize)
    }

    /// For each state, the number of its component within the set if that has a fair cycle, and otherwise 0.
    fn fair_components(&mut self, inside: &FixedBitSet) -> Result<Vec<u32>, Stop> {
        let (mut component_of, budget) = (vec![0; inside.len()], self.budget);
        let mut within =
            |from: Node, arcs: &mut Vec<Arc>| if inside[from as usize] { self.system.arcs(from, arcs) } else { Ok(()) };
        let stop = graph::components(&mut within, inside.ones().map(|state| state as Node), |event| {
            match event {
                Event::Component(found) if found.finished && found.marks == Some(Marks::MAX) => {
                    found.nodes.iter().for_each(|&state| component_of[state as usize] = found.nodes[0] as u32);
                }
                Event::Component(_) => {}
                Event::Progress(bytes) => {
                    return budget.afford(2 * bytes).map_or_else(ControlFlow::Break, ControlFlow::Continue);
                }
            }
            ControlFlow::Continue(())
        })?;
        stop.map_or(Ok(component_of), Err)
    }

    fn path(
        &mut self,
        starts: &[Node],
        meanwhile: &FixedBitSet,
        goal: impl Fn(usize) -> bool,
    ) -> Result<graph::Path, Stop> {
        let mut within = |from: Node, arcs: &mut Vec<Arc>| {
            if meanwhile[from as usize] { self.system.arcs(from, arcs) } else { Ok(()) }
        };
        Ok(graph::path_to(&mut within, starts, |state| goal(state as usize))?.expect("the sets promise a path"))
    }
}

fn set_of(bound: usize, members: impl Iterator<Item = usize>) -> Set {
    let mut set = FixedBitSet::with_capacity(bound);
    members.for_each(|member| set.insert(member));
    Rc::new(set)
}

impl Sets for Graph<'_> {
    type Atom = ExprId;
    type Set = Set;
    type Stop = Stop;

    fn all(&self) -> Set {
        self.all.clone()
    }

    fn initial(&self) -> Set {
        set_of(self.all.len(), self.initial.iter().map(|&state| state as usize))
    }

    fn fair(&mut self) -> Result<Set, Stop> {
        let fair = self.fair.clone().map_or_else(|| self.some_always(&self.all()), Ok)?;
        Ok(self.fair.insert(fair).clone())
    }

    fn atom(&mut self, atom: &ExprId) -> Result<Set, Stop> {
        Ok(self.atoms[atom].clone())
    }

    fn is_empty(&self, set: &Set) -> bool {
        set.is_clear()
    }

    fn not(&mut self, set: &Set) -> Result<Set, Stop> {
        self.combine(&self.all, set, FixedBitSet::difference_with)
    }

    fn and(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.combine(a, b, FixedBitSet::intersect_with)
    }

    fn or(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.combine(a, b, FixedBitSet::union_with)
    }

    fn some_next(&mut self, goal: &Set) -> Result<Set, Stop> {
        self.budget.check().map(|()| set_of(goal.len(), goal.ones().flat_map(|state| self.predecessors_of(state))))
    }

    fn some_until(&mut self, meanwhile: &Set, goal: &Set) -> Result<Set, Stop> {
        let (mut holds, mut waiting) =
            (FixedBitSet::clone(goal), goal.ones().map(|state| state as StateId).collect::<Vec<_>>());
        while let Some(state) = waiting.pop() {
            let new = self.predecessors_of(state as usize).filter(|&source| meanwhile[source] && !holds.put(source));
            waiting.extend(new.map(|source| source as StateId));
        }
        self.budget.check().map(|()| Rc::new(holds))
    }

    fn some_always(&mut self, within: &Set) -> Result<Set, Stop> {
        let component_of = self.fair_components(within)?;
        self.some_until(within, &set_of(within.len(), within.ones().filter(|&state| component_of[state] != 0)))
    }
}

impl Runs for Graph<'_> {
    type Run = Witness;

    fn reach(&mut self, goal: &Set) -> Result<Witness, Stop> {
        let starts: Vec<Node> = self.initial.iter().map(|&state| state.into()).collect();
        let path = self.path(&starts, &self.all(), |state| goal[state])?;
        let mut witness = Witness::starting_at(path.start as StateId);
        witness.follow(&path.arcs);
        Ok(witness)
    }

    fn steps(&self, run: &Witness) -> usize {
        run.steps()
    }

    fn ends_in(&self, run: &Witness, set: &Set) -> bool {
        set[run.end() as usize]
    }

    fn step(&mut self, run: &mut Witness, goal: &Set) -> Result<(), Stop> {
        let step =
            graph::shortest_path(&mut self.system, &[run.end().into()], |_| true, |arc| goal[arc.target as usize])?;
        run.follow(&step.expect("the sets promise a step").arcs);
        Ok(())
    }

    fn go(&mut self, run: &mut Witness, meanwhile: &Set, goal: &Set) -> Result<(), Stop> {
        self.path(&[run.end().into()], meanwhile, |state| goal[state]).map(|path| run.follow(&path.arcs))
    }

    fn circle(&mut self, run: &mut Witness, within: &Set) -> Result<(), Stop> {
        let component_of = self.fair_components(within)?;
        run.follow(&self.path(&[run.end().into()], within, |state| component_of[state] != 0)?.arcs);
        let component = component_of[run.end() as usize];
        let cycle = graph::accepting_cycle(&mut self.system, run.end().into(), |state| {
            component_of[state as usize] == component
        })?;
        run.begin_loop();
        run.follow(&cycle.expect("the component is fair"));
        Ok(())
    }
}
