//! The function that takes a process through the rest of a step in place, for as long as it has no choice.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use kripke_model::{Edge, Location, ProcessId};

use super::plan::{Arrival, has_rival, initiatives};
use super::{Emitter, Recovery};
use crate::protocol::advanced;

/// After this many turns of loops the caller is handed the state, so that it can notice one that never ends.
const TURNS: i64 = 256;

struct Exits {
    end: Block,
    choice: Block,
    trouble: Block,
}

impl Emitter<'_> {
    pub(super) fn advance(&mut self, process: ProcessId, chapter: usize, in_control: Value) {
        let (locations, arrivals) = (&self.model[process].locations, &self.plan.arrivals[process.index()]);
        let exits = Exits { end: self.block(), choice: self.block(), trouble: self.block() };
        let (turns_left, turns) = (self.builder.declare_var(I64), self.number(TURNS));
        self.builder.def_var(turns_left, turns);
        // For each location, the block that moves on from it, and the block that first asks whether to merge. A
        // location of another chapter is left to the caller.
        let own = self.plan.locations_in(process, chapter);
        let targets =
            locations[own.clone()].iter().flat_map(|location| &location.edges).map(|edge| edge.target as usize);
        let relevant: BTreeSet<usize> = targets.chain(own.clone()).collect();
        let mut blocks_for = |wanted: fn(&Arrival) -> bool| -> BTreeMap<usize, Block> {
            relevant.iter().filter(|&&at| wanted(&arrivals[at])).map(|&at| (at, self.block())).collect()
        };
        let moving = blocks_for(|arrival| arrival.in_control || arrival.merging);
        let merging = blocks_for(|arrival| arrival.merging);
        let (location, entries) = (self.location_of(process), [self.block(), self.block()]);
        self.branch(in_control, entries[0], entries[1]);
        for (entry, blocks) in entries.into_iter().zip([&moving, &merging]) {
            self.enter(entry);
            let cases: Vec<(usize, Block)> = blocks.range(own.clone()).map(|(&at, &block)| (at, block)).collect();
            self.dispatch(location, &cases, exits.end);
        }
        for (&at, &moves_on) in &moving {
            let location = &locations[at];
            if let (Some(&block), Some(independence)) = (merging.get(&at), location.independence) {
                self.enter(block);
                self.on_fault = Recovery::Quietly(exits.end);
                self.test(independence.condition, moves_on, exits.end);
            }
            self.enter(moves_on);
            if !own.contains(&at) || !self.plan.can_advance(process, location) {
                self.jump(exits.choice);
                continue;
            }
            if arrivals[at].backwards {
                let left = self.builder.use_var(turns_left);
                let left = self.builder.ins().iadd_imm_s(left, -1);
                self.builder.def_var(turns_left, left);
                self.require(left, exits.choice);
            }
            for (edge, block) in self.only_move(location, &exits) {
                self.enter(block);
                self.on_fault = Recovery::Reporting(exits.trouble);
                self.take(process, at, edge);
                let onward = if edge.keeps_control { &moving } else { &merging }.get(&(edge.target as usize));
                self.jump(onward.copied().unwrap_or(exits.end));
            }
        }
        for (block, answer) in [
            (exits.end, advanced::TO_THE_END),
            (exits.choice, advanced::TO_A_CHOICE),
            (exits.trouble, advanced::INTO_TROUBLE),
        ] {
            self.enter(block);
            self.give(answer);
        }
    }

    /// Goes to the block of the one edge that can be taken, or else to an exit. Gives those blocks, still empty.
    fn only_move<'e>(&mut self, location: &'e Location, exits: &Exits) -> Vec<(&'e Edge, Block)> {
        self.on_fault = Recovery::Quietly(exits.choice);
        let edges: Vec<(u32, &Edge, Block)> =
            initiatives(location).map(|(number, edge)| (number, edge, self.block())).collect();
        let found = self.chosen_edge;
        // The first chain of tests looks for an edge. The second makes sure that no later edge can be taken too.
        let mut rival_checks: Vec<Option<Block>> = vec![None; edges.len()];
        let mut contested = Vec::new();
        for (position, &(number, edge, block)) in edges.iter().enumerate() {
            let next = self.block();
            self.demand(edge.guard, next);
            if has_rival(location, number) {
                let (value, check) = (self.number(number.into()), self.block());
                self.builder.def_var(found, value);
                self.jump(check);
                rival_checks[position + 1] = Some(check);
                contested.push((number as usize, block));
            } else {
                self.jump(block);
            }
            self.enter(next);
        }
        self.jump(exits.end);
        if let Some(first) = rival_checks.iter().position(Option::is_some) {
            self.enter(rival_checks[first].take().expect("found above"));
            for (&(number, edge, _), check) in edges.iter().zip(rival_checks).skip(first) {
                check.into_iter().for_each(|check| self.continue_in(check));
                if edge.yields_to < number {
                    let (next, earlier) = (self.block(), self.builder.use_var(found));
                    let competes = self.builder.ins().icmp_imm_s(
                        IntCC::SignedGreaterThanOrEqual,
                        earlier,
                        i64::from(edge.yields_to),
                    );
                    self.require(competes, next);
                    self.test(edge.guard, exits.choice, next);
                    self.enter(next);
                }
            }
            let found = self.builder.use_var(found);
            self.dispatch(found, &contested, exits.choice);
        }
        edges.into_iter().map(|(_, edge, block)| (edge, block)).collect()
    }
}
