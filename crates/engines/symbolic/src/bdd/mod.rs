//! The BDD engine. Properties that depend on much the same latches share one exploration, and the smallest go first.

mod context;
mod diagrams;
mod nodes;
mod order;
mod relation;
mod sifting;
mod space;
mod system;
mod walk;

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

use dashu_int::UBig;
use kripke_logic::ctl::{Labeller, Runs};
use kripke_model::{Budget, Model, Question, Stop, Trace, Verdict};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::circuit::{Circuit, Latch, Machine, Slicer, Tester, Wire};
use crate::path::Teller;
use crate::{Agenda, bdd_accepts};
use context::Context;
use space::Space;

/// No one way suits every model, so two can be run side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// The variables start out near those that they depend on.
    Usual,
    /// The variables start out as they were declared and are sifted harder, and the last property is taken first.
    Contrary,
}

/// Properties that are explored together.
struct Group {
    members: Vec<usize>,
    latches: FxHashSet<Wire>,
    /// It may grow to this many latches.
    limit: usize,
}

struct Session<'a> {
    agenda: Agenda<'a>,
    context: &'a Context<'a>,
    testers: &'a FxHashMap<usize, Vec<Tester>>,
    teller: Teller<'a>,
    /// The properties that the present work is for. It is dropped when other engines have settled them all.
    focus: &'a RefCell<Vec<usize>>,
}

fn groups(agenda: Agenda<'_>, open: Vec<usize>, circuit: &Circuit, slicer: &Slicer<'_>) -> Vec<Group> {
    let cone = |number: usize| {
        let question = &agenda.properties[number].question;
        (number, slicer.cone(circuit.roots(question), !question.is_safety()).latches)
    };
    let host = |number: usize| agenda.properties[number].probe?.serves.filter(|host| open.binary_search(host).is_ok());
    let mut cones: Vec<(usize, Vec<Latch>)> =
        open.iter().copied().filter(|&number| host(number).is_none()).map(cone).collect();
    cones.sort_by_key(|(_, latches)| std::cmp::Reverse(latches.len()));
    let mut groups: Vec<Group> = Vec::new();
    for (number, latches) in cones {
        let (own, limit) = (latches.iter().map(|latch| latch.now), latches.len() + latches.len() / 4 + 4);
        let fits = |group: &&mut Group| {
            group.latches.len() + own.clone().filter(|leaf| !group.latches.contains(leaf)).count()
                <= group.limit.min(limit + limit / 4)
        };
        match groups.iter_mut().rev().find(fits) {
            Some(group) => {
                group.members.push(number);
                group.latches.extend(own);
            }
            None => groups.push(Group { members: vec![number], latches: own.collect(), limit }),
        }
    }
    for (probe, host) in open.iter().filter_map(|&number| Some((number, host(number)?))) {
        groups.iter_mut().filter(|group| group.members.contains(&host)).for_each(|group| group.members.push(probe));
    }
    groups.reverse();
    groups
}

/// Settles the open properties that [`bdd_accepts`], or says why some are left.
pub fn check(agenda: Agenda<'_>, style: Style, budget: Budget<'_>) -> Result<(), Stop> {
    let (open, question) = (agenda.open(bdd_accepts), |number: usize| &agenda.properties[number].question);
    let mut circuit = Circuit::new(agenda.model, open.iter().flat_map(|&number| question(number).atoms()), budget)?;
    let mut testers = FxHashMap::default();
    for &number in &open {
        if let Question::Linear(formula, _) = question(number) {
            testers.insert(
                number,
                formula.conjuncts().iter().map(|part| Tester::new(&mut circuit, part, true, true)).collect::<Vec<_>>(),
            );
        }
    }
    let extra: Vec<Latch> =
        testers.values().flatten().flat_map(|tester| tester.machine.latches.iter().rev().copied()).collect();
    let (slicer, focus) = (Slicer::new(&circuit.gates, &circuit.whole), RefCell::new(Vec::new()));
    let may_go_on = |bytes: usize| {
        budget.progress.bytes.store(bytes as u64, Relaxed);
        budget.check().and(if focus.borrow().iter().any(|&number| agenda.is_open(number)) {
            Ok(())
        } else {
            Err(Stop::Interrupted)
        })
    };
    let context = Context::new(agenda.model, &circuit, &extra, style, budget.memory, &may_go_on)?;
    let mut session = Session {
        agenda,
        context: &context,
        testers: &testers,
        teller: Teller::new(agenda.model, &circuit, budget),
        focus: &focus,
    };
    let mut outcome = Ok(());
    for Group { mut members, .. } in groups(agenda, open, &circuit, &slicer) {
        members.sort_by_key(|&number| {
            (
                agenda.properties[number].probe.is_some(),
                matches!(question(number), Question::Distance { .. }),
                if style == Style::Usual { number } else { usize::MAX - number },
            )
        });
        let roots = members.iter().flat_map(|&number| circuit.roots(question(number)));
        let machine = slicer.cone(roots, members.iter().any(|&number| !question(number).is_safety()));
        outcome = outcome.and(unless_overtaken(session.check_group(&machine, members)));
        budget.check()?;
    }
    outcome
}

fn unless_overtaken(outcome: Result<(), Stop>) -> Result<(), Stop> {
    if outcome == Err(Stop::Interrupted) { Ok(()) } else { outcome }
}

impl Session<'_> {
    fn check_group(&mut self, machine: &Machine, members: Vec<usize>) -> Result<(), Stop> {
        let (agenda, context) = (self.agenda, self.context);
        self.focus.replace(members.clone());
        let (mut space, mut invariants) = (Space::new(context, machine)?, Vec::new());
        for &number in &members {
            if let Question::Invariant(condition) = agenda.properties[number].question {
                invariants.push((number, context.wire(!context.circuit.atoms[&condition])?));
            }
        }
        loop {
            for (number, bad) in invariants.iter().filter(|(number, _)| agenda.is_open(*number)) {
                if !context.diagrams.and(space.reached.last(), bad)?.is_false() {
                    let walk = (agenda.properties[*number].probe.is_none()).then(|| space.reach(bad)).transpose()?;
                    agenda.settle(*number, self.refuted(*number, &space, machine, walk, None)?);
                }
            }
            if !space.explore_a_step()? {
                break;
            }
        }
        invariants.retain(|&(number, _)| agenda.is_open(number));
        invariants.iter().for_each(|&(number, _)| agenda.settle(number, Verdict::Holds));
        // A property that runs into a limit does not keep the others from their turn.
        let mut outcome = Ok(());
        for number in members.into_iter().filter(|&number| agenda.is_open(number)) {
            self.focus.replace(vec![number]);
            let decided = self.decide(number, &mut space, machine).map(|verdict| agenda.settle(number, verdict));
            outcome = outcome.and(unless_overtaken(decided));
        }
        outcome
    }

    fn decide(&mut self, number: usize, space: &mut Space<'_>, machine: &Machine) -> Result<Verdict, Stop> {
        let property = &self.agenda.properties[number];
        let (walk, explanation) = match &property.question {
            Question::Distance { from, to, longest } => {
                return Labeller::new(space).distance(from, to, *longest).map(Verdict::Distance);
            }
            Question::Branching(formula, _) if property.probe.is_some() => match Labeller::new(space).holds(formula)? {
                true => return Ok(Verdict::Holds),
                false => (None, None),
            },
            Question::Branching(formula, _) => match Labeller::new(space).refute(formula)? {
                None => return Ok(Verdict::Holds),
                Some((walk, explanation)) => (Some(walk), Some(explanation)),
            },
            _ => match self.testers[&number]
                .iter()
                .find_map(|tester| space.refute(tester, property.probe.is_none()).transpose())
            {
                None => return Ok(Verdict::Holds),
                Some(walk) => (walk?, None),
            },
        };
        self.refuted(number, space, machine, walk, explanation)
    }

    /// A probe has no walk.
    fn refuted(
        &mut self,
        number: usize,
        space: &Space<'_>,
        machine: &Machine,
        walk: Option<walk::Walk>,
        explanation: Option<kripke_logic::ctl::Explanation<'_, kripke_model::ExprId>>,
    ) -> Result<Verdict, Stop> {
        let Some(walk) = walk else { return Ok(Verdict::Violated(Trace::default())) };
        self.teller.refuted(&self.agenda.properties[number], &space.system.path(&walk, machine), explanation)
    }
}

/// The reachable states, told apart by the variables that the language counts. The model must be one that [`crate::can_count`].
pub fn count(model: &Model, style: Style, budget: Budget<'_>) -> Result<UBig, Stop> {
    let circuit = Circuit::new(model, [], budget)?;
    let counted =
        model.variables().filter(|(_, variable)| !variable.uncounted).flat_map(|(_, variable)| variable.cells());
    let counted: FxHashSet<Wire> = counted.flat_map(|cell| circuit.fields[cell].now.iter().copied()).collect();
    let machine = Slicer::new(&circuit.gates, &circuit.whole).cone(counted.iter().copied(), false);
    let may_go_on = |bytes: usize| {
        budget.progress.bytes.store(bytes as u64, Relaxed);
        budget.check()
    };
    let context = Context::new(model, &circuit, &[], style, budget.memory, &may_go_on)?;
    let mut space = Space::new(&context, &machine)?;
    while space.explore_a_step()? {
        space.reached.rings.drain(..space.reached.rings.len() - 1);
    }
    let others =
        machine.latches.iter().filter(|latch| !counted.contains(&latch.now)).map(|latch| context.variable(latch.now));
    let diagrams = &context.diagrams;
    Ok(diagrams.count(&diagrams.exists(&space.reached.all, &diagrams.set_of(others.collect())?)?, counted.len()))
}
