//! The functions that write successors: one for each process's own moves, and one for each channel's receivers.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use kripke_model::{ChannelId, Edge, ExprId, ProcessId, Sync};

use super::fields::Operand;
use super::plan::{initiatives, is_merged};
use super::{Emitter, Job, Recovery};
use crate::protocol::{Control, HEADER_WORDS, context};

/// Up to this many receivers are looked for where the send is, to spare the call when none is ready.
const INLINE_LISTENERS: usize = 4;

const NONE_FIRED: i64 = i64::MAX;

fn mover_bit(process: ProcessId) -> u64 {
    1 << (process.0 % 64)
}

impl Emitter<'_> {
    /// Gives the process's bit if it had a move.
    pub(super) fn step(&mut self, process: ProcessId, chapter: usize) {
        let (locations, arrivals) = (&self.model[process].locations, &self.plan.arrivals[process.index()]);
        let (moved, stuck) = (self.block(), self.block());
        let wanted = self
            .plan
            .locations_in(process, chapter)
            .filter(|&at| arrivals[at].needs_step && initiatives(&locations[at]).next().is_some());
        let wanted: Vec<usize> = wanted.collect();
        self.pass_gate(process, &wanted, moved, stuck);
        for (at, block) in self.dispatch_on_location(process, wanted, stuck) {
            self.enter(block);
            self.by_priority(initiatives(&locations[at]).collect(), moved, stuck, |emitter, edge, blocked| match &edge
                .sync
            {
                Sync::Send(channel, values) => emitter.send(process, at, edge, (*channel, values), blocked),
                _ => emitter.write_successor(process, at, edge, None),
            });
        }
        self.enter(moved);
        self.give(mover_bit(process));
        self.enter(stuck);
        self.give(0);
    }

    /// The gate is evaluated only at the locations that have an edge for it to stop.
    fn pass_gate(&mut self, process: ProcessId, locations: &[usize], failed: Block, closed: Block) {
        let gate = self.model[process].gate;
        if self.model.may_fail(gate) {
            let (relevant, location) = (self.block(), self.location_of(process));
            self.dispatch(location, &locations.iter().map(|&at| (at, relevant)).collect::<Vec<_>>(), closed);
            self.enter(relevant);
        }
        self.on_fault = Recovery::Reporting(failed);
        self.demand(gate, closed);
    }

    /// Fires each enabled edge that need not yield, then goes to `some` or `none`. `fire` may still find it blocked.
    fn by_priority(
        &mut self,
        edges: Vec<(u32, &Edge)>,
        some: Block,
        none: Block,
        mut fire: impl FnMut(&mut Self, &Edge, Block),
    ) {
        let first_fired = self.chosen_edge;
        let nothing = self.number(NONE_FIRED);
        self.builder.def_var(first_fired, nothing);
        let has_priorities = edges.iter().any(|(number, edge)| edge.yields_to > 0 && edge.yields_to < *number);
        for (position, &(number, edge)) in edges.iter().enumerate() {
            // When every later edge yields to this one, firing it ends the matter.
            let is_final = edges[position + 1..].iter().all(|(_, later)| later.yields_to > number);
            let (fired, next) = (if is_final { some } else { self.block() }, self.block());
            if edge.yields_to > edges[0].0 {
                let first = self.builder.use_var(first_fired);
                let is_free =
                    self.builder.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, first, i64::from(edge.yields_to));
                self.require(is_free, next);
            }
            self.on_fault = Recovery::Reporting(fired);
            self.demand(edge.guard, next);
            fire(self, edge, next);
            self.jump(fired);
            if !is_final {
                self.enter(fired);
                let (earlier, own) = (self.builder.use_var(first_fired), self.number(number.into()));
                let first = if has_priorities { self.builder.ins().smin(earlier, own) } else { own };
                self.builder.def_var(first_fired, first);
                self.jump(next);
            }
            self.enter(next);
        }
        let first = self.builder.use_var(first_fired);
        let any_fired = self.builder.ins().icmp_imm_s(IntCC::NotEqual, first, NONE_FIRED);
        self.branch(any_fired, some, none);
    }

    /// For a receive, `after_sender` is the state that the sender's effect left.
    fn write_successor(&mut self, process: ProcessId, source: usize, edge: &Edge, after_sender: Option<Value>) {
        let (original, entry) = (self.state, self.load(self.context, context::OUTPUT));
        self.state = self.address(entry, HEADER_WORDS);
        self.copy_state(after_sender.unwrap_or(original), self.state);
        self.take(process, source, edge);
        self.state = original;
        let goes_on = edge.keeps_control || is_merged(&self.model[process].locations[edge.target as usize]);
        let control = if goes_on { Control::going_on(process, edge.keeps_control) } else { Control::default() };
        for (word, own) in [control.0, mover_bit(process)].into_iter().enumerate() {
            let mut header = self.number(own as i64);
            if after_sender.is_some() {
                let senders = self.load(self.context, context::SENDER_HEADER + word);
                header = self.builder.ins().bor(senders, header);
            }
            self.store(entry, word, header);
        }
        if goes_on {
            self.store(self.context, context::UNFINISHED, entry);
        }
        let next = self.address(entry, HEADER_WORDS + self.plan.layout.words());
        self.store(self.context, context::OUTPUT, next);
    }

    fn sender_state(&mut self) -> Value {
        self.address(self.context, context::MESSAGE + self.plan.layout.message_fields)
    }

    fn send(
        &mut self,
        process: ProcessId,
        source: usize,
        edge: &Edge,
        (channel, values): (ChannelId, &[ExprId]),
        blocked: Block,
    ) {
        let listeners: Vec<_> =
            self.plan.listeners[channel.index()].iter().filter(|(listener, _)| *listener != process).collect();
        if listeners.len() <= INLINE_LISTENERS && !values.iter().any(|&value| self.model.may_fail(value)) {
            let mut is_ready = self.number(0);
            for (listener, locations) in listeners {
                let is_there = self.may_be_at(*listener, locations);
                is_ready = self.builder.ins().bor(is_ready, is_there);
            }
            self.require(is_ready, blocked);
        }
        for (&field, &value) in self.model[channel].fields.iter().zip(values) {
            let value = self.operand(value);
            self.write(field, Operand::Known(0), value);
        }
        let original = self.state;
        self.state = self.sender_state();
        self.copy_state(original, self.state);
        self.take(process, source, edge);
        self.state = original;
        let waits = is_merged(&self.model[process].locations[edge.target as usize]);
        self.store_number(self.context, context::SENDER_HEADER, if waits { Control::waiting(process).0 } else { 0 });
        self.store_number(self.context, context::SENDER_HEADER + 1, mover_bit(process));

        let sender = self.number(process.0.into());
        let is_taken = self.call(Job::Offer(channel), original, sender);
        self.require(is_taken, blocked);
        if waits {
            self.store_number(self.context, context::UNFINISHED, 1);
        }
    }

    /// One if the process is at one of the locations. Beyond 64 locations, also at some others.
    fn may_be_at(&mut self, process: ProcessId, locations: &[usize]) -> Value {
        let (set, location) =
            (self.number(locations.iter().fold(0, |set, at| set | 1 << (at % 64))), self.location_of(process));
        let shifted = self.builder.ins().ushr(set, location);
        self.builder.ins().band_imm_s(shifted, 1)
    }

    /// Gives one if somebody other than `sender` took the message.
    pub(super) fn offer(&mut self, channel: ChannelId, sender: Value) {
        let is_taken = self.builder.declare_var(I64);
        let no = self.number(0);
        self.builder.def_var(is_taken, no);
        for (process, locations) in &self.plan.listeners[channel.index()] {
            let (taken, next) = (self.block(), self.block());
            let is_another = self.builder.ins().icmp_imm_s(IntCC::NotEqual, sender, i64::from(process.0));
            self.require(is_another, next);
            self.pass_gate(*process, locations, taken, next);
            for (at, block) in self.dispatch_on_location(*process, locations.iter().copied(), next) {
                self.enter(block);
                let receives = (0..)
                    .zip(&self.model[*process].locations[at].edges)
                    .filter(|(_, edge)| edge.sync == Sync::Receive(channel));
                self.by_priority(receives.collect(), taken, next, |emitter, edge, _| {
                    let after_sender = emitter.sender_state();
                    emitter.write_successor(*process, at, edge, Some(after_sender));
                });
            }
            self.enter(taken);
            let yes = self.number(1);
            self.builder.def_var(is_taken, yes);
            self.continue_in(next);
        }
        let is_taken = self.builder.use_var(is_taken);
        self.builder.ins().return_(&[is_taken]);
    }
}
