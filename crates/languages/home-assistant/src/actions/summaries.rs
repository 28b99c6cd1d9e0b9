//! Summaries of code that only sends messages.
//!
//! If no instruction of a region can write an entity, wait or stop the run, then it does not matter which way its
//! unknown tests go. The region is replaced by what remains observable: a possible failure, a message, and unknown
//! values in the variables that it assigns.

use std::collections::BTreeSet;

use kripke_home::{Exit, Expr, Mode, Op, Pc};
use kripke_source::Span;

use crate::Lowering;
use crate::templates::Symbol;

const SUMMARY_REASON: &str = "the result of steps that only send messages";

/// The start of a region of code.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    pub pc: Pc,
    abstraction_count: usize,
    effect_count: usize,
    unbounded_loop_count: usize,
}

impl Checkpoint {
    pub(super) fn starting_at(self, pc: Pc) -> Self {
        Self { pc, ..self }
    }
}

impl Lowering<'_, '_> {
    pub fn create_checkpoint(&self) -> Checkpoint {
        Checkpoint {
            pc: self.here(),
            abstraction_count: self.home.abstractions.len(),
            effect_count: self.home.effects.len(),
            unbounded_loop_count: self.unbounded_loop_count,
        }
    }

    /// Whether the code from `start` on neither writes an entity nor waits. `allows_stop` is for a whole script.
    fn is_effect_free(&self, start: Pc, allows_stop: bool) -> bool {
        // A `stop` before this position ends only a called script.
        let mut callee_end = start;
        (start..self.here()).all(|pc| match &self.home.code[pc].op {
            Op::Let(..) | Op::Check(..) | Op::Emit { .. } | Op::Admit | Op::End => true,
            Op::Branch { .. } | Op::Gate { .. } | Op::Jump(_) | Op::Repeat { .. } | Op::Fork { .. } => true,
            Op::Stop => allows_stop || pc < callee_end,
            Op::Set { entity, .. } => self.is_start_marker(*entity),
            // In the other modes a call cancels another run, or waits for it.
            Op::Call { rule, entry, next, .. } => {
                callee_end = callee_end.max(*next);
                *entry > pc
                    && (matches!(self.home[*rule].mode, Mode::Single | Mode::Parallel) || self.is_instantaneous(*rule))
            }
            _ => false,
        })
    }

    /// Whether the script has no step that can wait, whatever its variables are.
    fn is_instantaneous(&self, rule: kripke_home::RuleId) -> bool {
        let Ok(body) = &self.bodies[rule.index()].1 else { return false };
        let mut can_wait = false;
        super::variables::visit_steps(body, &mut |step| {
            let action = step.first_of(&["action", "service", "service_template"]).and_then(|name| name.text());
            can_wait |= ["delay", "wait_template", "wait_for_trigger"].iter().any(|key| step.has(key))
                || action.is_some_and(|name| {
                    !name.trim_start().starts_with("notify.")
                        && (name.contains('{') || name.starts_with("script.") || name.starts_with("automation."))
                });
        });
        !can_wait
    }

    /// Summarizes the code since `checkpoint`, if it has an unknown test and no effect. Returns whether it did.
    pub fn summarize_since(&mut self, checkpoint: Checkpoint, allows_stop: bool, span: Span) -> bool {
        if self.home.abstractions.len() <= checkpoint.abstraction_count
            || self.home.effects.len() > checkpoint.effect_count
            || !self.is_effect_free(checkpoint.pc, allows_stop)
        {
            return false;
        }
        for abstraction in self.home.abstractions.split_off(checkpoint.abstraction_count) {
            self.remarked.remove(&(abstraction.rule, abstraction.what, abstraction.span));
        }
        let region = &self.home.code[checkpoint.pc..];
        let mut assigned_slots: Vec<_> = self.scope.shared.values().copied().collect();
        assigned_slots.retain(|slot| region.iter().any(|one| matches!(one.op, Op::Let(own, _) if own == *slot)));
        assigned_slots.sort();
        // The state and `last_triggered` of a called script are observable, so calls are kept.
        if !region.iter().any(|instruction| matches!(instruction.op, Op::Call { .. })) {
            let region = self.home.code.split_off(checkpoint.pc);
            let exits = region.iter().filter_map(|instruction| match instruction.op {
                Op::Check(_, Exit::Failed) if instruction.error_handler.is_some() => None,
                Op::Check(_, exit) => Some(exit),
                _ => None,
            });
            if region.iter().any(|instruction| instruction.op.yields()) {
                self.home.emit(Op::Yield, span);
            }
            // Home Assistant aborts a run whose loop does not end.
            let may_abort = self.unbounded_loop_count > checkpoint.unbounded_loop_count;
            for exit in BTreeSet::from_iter(exits.chain(may_abort.then_some(Exit::Aborted))) {
                self.home.emit(Op::Check(Expr::unknown(SUMMARY_REASON), exit), span);
            }
            if let Some(Op::Emit { name, .. }) = region.iter().map(|one| &one.op).find(|op| op.acts()) {
                self.home.emit(Op::Emit { name: name.clone(), key: None, is_noticed: false }, span);
            }
        }
        for slot in assigned_slots {
            self.assign_slot(slot, &Symbol::unknown(SUMMARY_REASON), span);
        }
        true
    }
}
