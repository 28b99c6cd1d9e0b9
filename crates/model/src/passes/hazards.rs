//! What a model's text alone shows about faults and endless steps.

use crate::{Instruction, Model};

impl Model {
    /// Whether a process might keep control round a loop.
    pub fn may_diverge(&self) -> bool {
        let hands_on = |edge: &crate::Edge| edge.is_receive() && edge.keeps_control;
        let sends_in_control = |process: &crate::Process| {
            let mut inside = process.locations.iter().zip(process.entered_in_control()).filter(|&(_, inside)| inside);
            inside.any(|(at, _)| at.edges.iter().any(|edge| matches!(edge.sync, crate::Sync::Send(..))))
        };
        let relays = self.actors().filter(|(_, process)| process.edges().any(hands_on) && sends_in_control(process));
        relays.count() > 1
            || self.actors().any(|(_, process)| {
                let kept = process.successors(|edge| edge.keeps_control && edge.sync == crate::Sync::Alone);
                kripke_logic::graph::components_of(&kept).iter().any(|&(_, cyclic)| cyclic)
            })
    }

    /// Whether the model's text alone shows that no run can meet a fault or a limit.
    pub fn is_free_of_faults(&self) -> bool {
        let risky = |(at, instruction): (usize, &Instruction)| match instruction {
            Instruction::Assert(..) | Instruction::Outgrow(_) => true,
            Instruction::JumpUnless(_, target) => *target <= at,
            _ => false,
        };
        let sets_up_safely = self.setup.iter().flat_map(Instruction::expressions).all(|part| !self.may_fail(part));
        sets_up_safely
            && !self.may_diverge()
            && self.actors().all(|(_, process)| {
                let is_safe = |edge: &crate::Edge| {
                    !edge.effect.iter().enumerate().any(risky) && !edge.expressions().any(|part| self.may_fail(part))
                };
                !self.may_fail(process.gate) && process.edges().all(is_safe)
            })
    }
}
