//! The commands of a probabilistic model. Each that is enabled writes one entry for each outcome, as if it ran alone.

use cranelift_codegen::ir::InstBuilder;
use kripke_model::{Assignment, Edge, ProcessId};

use super::{Emitter, Recovery};
use crate::protocol::{HEADER_WORDS, context};
use crate::selection::Selection;

impl Emitter<'_> {
    /// An entry's header is the command's number among all, and whether its assignments failed.
    pub(super) fn commands(&mut self, process: ProcessId) {
        let edges: Vec<_> = self.model.actors().flat_map(|(_, process)| process.edges()).collect();
        let Selection { key, by_value, others } = Selection::of(self.model, process);
        if !by_value.is_empty() {
            let cases: Vec<_> = by_value.keys().map(|&value| (value, self.block())).collect();
            let (value, rest) = (self.value(key), self.block());
            self.dispatch(value, &cases, rest);
            for ((_, block), numbers) in cases.into_iter().zip(by_value.into_values()) {
                self.enter(block);
                numbers.into_iter().for_each(|number| self.command(number, edges[number]));
                self.jump(rest);
            }
            self.enter(rest);
        }
        others.into_iter().for_each(|number| self.command(number, edges[number]));
        self.give(0);
    }

    fn command(&mut self, number: usize, edge: &Edge) {
        let next = self.block();
        self.on_fault = Recovery::Reporting(next);
        self.demand(edge.guard, next);
        edge.outcomes().for_each(|group| self.outcome(number, group));
        self.continue_in(next);
    }

    fn outcome(&mut self, command: usize, group: &[Assignment]) {
        let (source, entry, done) = (self.state, self.load(self.context, context::OUTPUT), self.block());
        let (next, target) =
            (self.address(entry, HEADER_WORDS + self.plan.layout.words()), self.address(entry, HEADER_WORDS));
        self.store(self.context, context::OUTPUT, next);
        self.store_number(entry, 0, command as u64);
        self.store_number(entry, 1, 1);
        self.on_fault = Recovery::Quietly(done);
        let stores: Vec<_> =
            group.iter().map(|one| (one.variable, self.operand(one.index), self.operand(one.value))).collect();
        self.copy_state(source, target);
        self.state = target;
        stores.into_iter().for_each(|(variable, index, value)| self.write(variable, index, value));
        self.state = source;
        self.store_number(entry, 1, 0);
        self.builder.ins().jump(done, &[]);
        self.enter(done);
    }
}
