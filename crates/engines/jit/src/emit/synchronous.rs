//! The step of a synchronous model: a loop for each choice, with no branch in any expression. Earlier code always runs
//! before later code, so each shared expression is computed once.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Type, Value};
use kripke_model::{Assignment, ExprId, Instruction, Model, VariableId, WAY_LIMIT};
use rustc_hash::FxHashMap;

use super::Emitter;
use crate::Troubles;
use crate::protocol::{HEADER_WORDS, context};

#[derive(Default)]
pub struct Known {
    pub expressions: FxHashMap<(ExprId, Type), Value>,
    /// How many of the expressions that are being emitted will be remembered.
    pub open: usize,
    /// How often each large expression has been written out.
    pub copies: FxHashMap<ExprId, u32>,
    pub is_overgrown: bool,
    /// By variable and index.
    transients: FxHashMap<(VariableId, ExprId), Value>,
}

/// How often a step may go back to try another value. It has at most one successor more than that.
pub fn most_turns(model: &Model) -> usize {
    let effect = model.processes[0].edges().flat_map(|edge| &edge.effect);
    let ways = effect.fold(1u64, |ways, instruction| match instruction {
        Instruction::Choose { target, last } => {
            ways.saturating_mul(model.range(*last).high.abs_diff(model.range(target.value).low).saturating_add(1))
        }
        _ => ways,
    });
    (ways - 1).min(WAY_LIMIT) as usize
}

impl Emitter<'_> {
    pub(super) fn transient(&self, variable: VariableId, index: ExprId) -> Value {
        self.known.transients[&(variable, index)]
    }

    /// Gives one if there was a successor, or too many.
    pub(super) fn synchronous_step(&mut self) {
        let (first_output, ways) =
            (self.load(self.context, context::OUTPUT), self.number(most_turns(self.model) as i64));
        self.builder.def_var(self.loops_left, ways);
        let (done, overrun) = (self.block(), self.block());
        // Where to go for the next way.
        let mut retry = done;
        let effect = self.model.processes[0].edges().next().map_or(&[][..], |edge| &edge.effect);
        for (at, instruction) in effect.iter().enumerate() {
            match instruction {
                Instruction::Assign(group) if at + 1 == effect.len() => self.write_result(group),
                Instruction::Assign(group) => {
                    for one in group {
                        let value = self.value(one.value);
                        self.known.transients.insert((one.variable, one.index), value);
                    }
                }
                &Instruction::Assume(condition) => self.demand(condition, retry),
                Instruction::Choose { target, last } => retry = self.choose(target, *last, retry, overrun),
                other => unreachable!("{other:?} has no place in a synchronous step"),
            }
        }
        self.jump(retry);
        self.enter(overrun);
        self.store_number(self.context, context::TROUBLES, Troubles::LIMIT.0);
        self.give(1);
        self.enter(done);
        let output = self.load(self.context, context::OUTPUT);
        let has_moved = self.builder.ins().icmp(IntCC::NotEqual, output, first_output);
        let has_moved = self.builder.ins().uextend(I64, has_moved);
        self.builder.ins().return_(&[has_moved]);
    }

    /// Opens a loop over the values, and gives the block that goes on to the next one.
    fn choose(&mut self, target: &Assignment, last: ExprId, exhausted: Block, overrun: Block) -> Block {
        let (first, last) = (self.value(target.value), self.value(last));
        let (body, retry, again) = (self.block(), self.block(), self.block());
        let value = self.builder.append_block_param(body, I64);
        let is_open = self.builder.ins().icmp(IntCC::SignedLessThanOrEqual, first, last);
        self.builder.ins().brif(is_open, body, &[first.into()], exhausted, &[]);

        self.enter(retry);
        let has_more = self.builder.ins().icmp(IntCC::SignedLessThan, value, last);
        self.branch(has_more, again, exhausted);
        // Every successor but the first takes one of these turns, which bounds the room that they need.
        self.enter(again);
        let left = self.builder.use_var(self.loops_left);
        let (fewer, next) = (self.builder.ins().iadd_imm_s(left, -1), self.builder.ins().iadd_imm_s(value, 1));
        self.builder.def_var(self.loops_left, fewer);
        self.builder.ins().brif(left, body, &[next.into()], overrun, &[]);

        self.enter(body);
        self.known.transients.insert((target.variable, target.index), value);
        retry
    }

    fn write_result(&mut self, group: &[Assignment]) {
        let stores: Vec<_> =
            group.iter().map(|one| (one.variable, self.operand(one.index), self.operand(one.value))).collect();
        let (source, entry) = (self.state, self.load(self.context, context::OUTPUT));
        self.state = self.address(entry, HEADER_WORDS);
        self.copy_state(source, self.state);
        stores.into_iter().for_each(|(variable, index, value)| self.write(variable, index, value));
        self.state = source;
        self.store_number(entry, 0, 0);
        self.store_number(entry, 1, 1);
        let next = self.address(entry, HEADER_WORDS + self.plan.layout.words());
        self.store(self.context, context::OUTPUT, next);
    }
}
