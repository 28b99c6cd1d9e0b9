//! The functions that only look at a state.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::{Emitter, Recovery};

impl Emitter<'_> {
    /// Gives the first independent process whose location is not recurrent, or else the first at all.
    pub(super) fn independence(&mut self) {
        let (fallback, none) = (self.builder.declare_var(I64), self.number(0));
        self.builder.def_var(fallback, none);
        for (process, definition) in self.model.actors() {
            let (next, answer) = (self.block(), 2 * (i64::from(process.0) + 1));
            self.on_fault = Recovery::Quietly(next);
            for (at, block) in self.dispatch_on_location(process, self.plan.independent_locations(process), next) {
                let independence = definition.locations[at].independence.expect("the location was listed for it");
                self.enter(block);
                self.demand(independence.condition, next);
                if independence.recurrent {
                    let (earlier, own) = (self.builder.use_var(fallback), self.number(answer + 1));
                    let first = self.builder.ins().select(earlier, earlier, own);
                    self.builder.def_var(fallback, first);
                    self.jump(next);
                } else {
                    self.give(answer as u64);
                }
            }
            self.enter(next);
        }
        let answer = self.builder.use_var(fallback);
        self.builder.ins().return_(&[answer]);
    }

    /// Writes a bit for each condition that is true, then a bit for each that failed.
    pub(super) fn observe(&mut self, observation: usize, letter: Value) {
        let conditions = &self.plan.observations[observation];
        let words = conditions.len().div_ceil(64);
        for (word, conditions) in conditions.chunks(64).enumerate() {
            let (sets, zero) = ([self.builder.declare_var(I64), self.builder.declare_var(I64)], self.number(0));
            sets.iter().for_each(|&set| self.builder.def_var(set, zero));
            for (bit, &condition) in (0..).zip(conditions) {
                let add = |emitter: &mut Self, set, truth: Value| {
                    let (earlier, shifted) =
                        (emitter.builder.use_var(set), emitter.builder.ins().ishl_imm_s(truth, bit));
                    let bits = emitter.builder.ins().bor(earlier, shifted);
                    emitter.builder.def_var(set, bits);
                };
                if self.model.is_synchronous() {
                    let truth = self.flag(condition);
                    let truth = self.builder.ins().uextend(I64, truth);
                    add(self, sets[0], truth);
                    continue;
                }
                let (failed, next) = (self.block(), self.block());
                self.on_fault = Recovery::Quietly(failed);
                let truth = self.flag(condition);
                let truth = self.builder.ins().uextend(I64, truth);
                add(self, sets[0], truth);
                self.jump(next);
                self.enter(failed);
                let one = self.number(1);
                add(self, sets[1], one);
                self.continue_in(next);
            }
            for (set, word) in sets.into_iter().zip([word, words + word]) {
                let bits = self.builder.use_var(set);
                self.store(letter, word, bits);
            }
        }
        self.give(0);
    }
}
