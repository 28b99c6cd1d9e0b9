//! Effects, carried out in place.

use cranelift_codegen::ir::{Block, InstBuilder};
use kripke_model::{Edge, ExprId, Instruction, LOOP_LIMIT, ProcessId, QueueId};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::fields::Operand;
use crate::Troubles;

impl Emitter<'_> {
    /// The edge's effect, and the move to its target.
    pub(super) fn take(&mut self, process: ProcessId, source: usize, edge: &Edge) {
        self.effect(&edge.effect);
        if edge.target as usize != source {
            self.write(self.model[process].location, Operand::Known(0), Operand::Known(edge.target.into()));
        }
    }

    fn effect(&mut self, effect: &[Instruction]) {
        let jumps = || {
            effect.iter().enumerate().filter_map(|(at, one)| {
                if let Instruction::JumpUnless(_, target) = one { Some((at, *target)) } else { None }
            })
        };
        let blocks: FxHashMap<usize, Block> = jumps().map(|(_, target)| (target, self.block())).collect();
        if jumps().any(|(at, target)| target <= at) {
            let limit = self.number(LOOP_LIMIT as i64 + 1);
            self.builder.def_var(self.loops_left, limit);
        }
        let cleared = |one: &Instruction| if let Instruction::Clear(variable) = one { Some(*variable) } else { None };
        let mut at = 0;
        loop {
            blocks.get(&at).into_iter().for_each(|&block| self.continue_in(block));
            match effect.get(at) {
                None => return,
                Some(&Instruction::JumpUnless(condition, target)) if target > at => {
                    self.demand(condition, blocks[&target])
                }
                Some(&Instruction::JumpUnless(condition, target)) => {
                    let (back, on, counter) = (self.block(), self.block(), self.loops_left);
                    self.test(condition, on, back);
                    self.enter(back);
                    let left = self.builder.use_var(counter);
                    let (left, exhausted) =
                        (self.builder.ins().iadd_imm_s(left, -1), self.fault_target(Troubles::LIMIT));
                    self.builder.def_var(counter, left);
                    self.branch(left, blocks[&target], exhausted);
                    self.enter(on);
                }
                Some(Instruction::Clear(_)) => {
                    let more = (at + 1..effect.len())
                        .take_while(|next| !blocks.contains_key(next) && cleared(&effect[*next]).is_some())
                        .count();
                    self.clear(effect[at..=at + more].iter().filter_map(cleared));
                    at += more;
                }
                Some(instruction) => self.instruction(instruction),
            }
            at += 1;
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        match instruction {
            Instruction::Assign(group) => {
                let stores: Vec<_> =
                    group.iter().map(|one| (one.variable, self.operand(one.index), self.operand(one.value))).collect();
                stores.into_iter().for_each(|(variable, index, value)| self.write(variable, index, value));
            }
            Instruction::Append { queue, place, values } => self.append(*queue, *place, values),
            Instruction::Remove { queue, place } => {
                let place = place.map_or(Operand::Known(0), |place| self.operand(place));
                self.model[*queue].fields.iter().for_each(|&field| self.close_gap(field, place));
                self.change_length(*queue, -1);
            }
            Instruction::Assert(condition, _) => {
                let on = self.block();
                let failed = self.landing(Troubles::ASSERTION, on);
                self.test(*condition, on, failed);
                self.enter(on);
            }
            Instruction::Start { process, location, setup } => {
                self.write(self.model[*process].location, Operand::Known(0), Operand::Known((*location).into()));
                self.effect(setup);
            }
            Instruction::Evaluate(_) | Instruction::Print(_) | Instruction::Outgrow(_) => {
                for value in instruction.expressions().into_iter().filter(|&value| self.model.may_fail(value)) {
                    self.value(value);
                }
                if matches!(instruction, Instruction::Outgrow(_)) {
                    self.fail(Troubles::OUTGROWN);
                }
            }
            other => unreachable!("{other:?} is handled by the caller, or keeps a model from being compiled"),
        }
    }

    fn append(&mut self, queue: QueueId, place: Option<ExprId>, values: &[ExprId]) {
        let definition = &self.model[queue];
        let index = match place {
            Some(place) => self.value(place),
            None => self.read(definition.length, Operand::Known(0)),
        };
        let values: Vec<Operand> = values.iter().map(|&value| self.operand(value)).collect();
        for (&field, value) in definition.fields.iter().zip(values) {
            if place.is_some() {
                self.open_gap(field, index);
            }
            self.write(field, Operand::Computed(index), value);
        }
        self.change_length(queue, 1);
    }

    fn change_length(&mut self, queue: QueueId, by: i64) {
        let old = self.read(self.model[queue].length, Operand::Known(0));
        let new = self.builder.ins().iadd_imm_s(old, by);
        self.write(self.model[queue].length, Operand::Known(0), Operand::Computed(new));
    }
}
