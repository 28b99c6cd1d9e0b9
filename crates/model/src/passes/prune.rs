//! Empties the edges and instructions that can never run.

use kripke_logic::graph::reachable;

use crate::{Edge, Effect, ExprId, Instruction, Model, Sync};

pub fn prune(model: &mut Model) {
    let mut processes = std::mem::take(&mut model.processes);
    for location in processes.iter_mut().flat_map(|process| &mut process.locations) {
        let always = |edge: &Edge| {
            edge.guard == ExprId::TRUE && edge.sync == Sync::Alone && !edge.effect.iter().any(Instruction::forks)
        };
        let first_certain = location.edges.iter().position(always).map_or(u32::MAX, |first| first as u32);
        for edge in &mut location.edges {
            if edge.guard == ExprId::FALSE || first_certain < edge.yields_to && !edge.is_receive() {
                *edge = Edge { origin: edge.origin.clone(), ..Edge::new(ExprId::FALSE, Vec::new(), 0) };
            }
            prune_effect(model, &mut edge.effect);
        }
    }
    model.processes = processes;
    let starts = model.start_locations(model.instructions());
    for (process, starts) in model.processes.iter_mut().zip(starts) {
        let successors = process.successors(Edge::is_live);
        let reached = reachable(&successors, starts.into_iter().chain([0]));
        process.locations.iter_mut().zip(reached).filter(|(_, reached)| !reached).for_each(|(at, _)| at.edges.clear());
    }
}

fn prune_effect(model: &Model, effect: &mut Effect) {
    let truth = |condition| model.as_constant(condition).map(|value| value != 0);
    let mut reached = vec![true; effect.len()];
    if effect.iter().any(Instruction::branches) {
        let next = effect.iter().enumerate().map(|(at, instruction)| match instruction {
            Instruction::JumpUnless(condition, target) => match truth(*condition) {
                Some(true) => vec![at + 1],
                Some(false) => vec![*target],
                None => vec![at + 1, *target],
            },
            Instruction::Draw(branches, _) => branches.iter().map(|&(_, target)| target).collect(),
            _ => vec![at + 1],
        });
        reached = reachable(&next.chain([Vec::new()]).collect::<Vec<_>>(), [0]);
    }
    for (instruction, reached) in effect.iter_mut().zip(reached) {
        let is_idle = match instruction {
            Instruction::Assert(condition, _) | Instruction::JumpUnless(condition, _) => {
                truth(*condition) == Some(true)
            }
            _ => false,
        };
        if is_idle || !reached {
            *instruction = Instruction::NOTHING;
        }
    }
}
