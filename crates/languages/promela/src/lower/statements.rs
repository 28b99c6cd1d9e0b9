//! A statement's guard and effect.

use kripke_model::{ExprId, Instruction};
use kripke_source::Result;

use super::{Alternative, Lowering};
use crate::flow::{Flow, Node, NodeId, NodeKind};
use crate::syntax::Basic;

impl Lowering<'_> {
    pub(super) fn alternatives(&mut self, flow: &Flow, node: NodeId) -> Result<Vec<Alternative>> {
        match &flow.node(node).kind {
            NodeKind::Basic(basic) => self.basic(basic, flow.node(node)),
            NodeKind::DStep(first) => self.d_step(flow, node, *first),
            _ => Ok(vec![Alternative::plain(ExprId::TRUE, Vec::new())]),
        }
    }

    fn basic(&mut self, basic: &Basic, node: &Node) -> Result<Vec<Alternative>> {
        let effect = match basic {
            Basic::Condition(condition) => {
                let guard = self.value(condition)?;
                return Ok(vec![Alternative::plain(self.model.truth_of(guard), Vec::new())]);
            }
            Basic::Send { channel, values, sorts } => return self.send(channel, values, *sorts),
            Basic::Receive(receive) => return self.receive(receive),
            Basic::Else | Basic::Evaluate(None) | Basic::Event { .. } => Vec::new(),
            Basic::Evaluate(Some(value)) => vec![Instruction::Evaluate(vec![self.value(value)?])],
            Basic::Assign(place, value) => {
                let value = self.value(value)?;
                vec![self.store(place, value)?]
            }
            Basic::Assert(condition) => {
                let fault = self.fault(node.span, format!("{} fails", node.text));
                vec![Instruction::Assert(self.value(condition)?, fault)]
            }
            Basic::Print(format, values) => self.print(format, values)?,
            Basic::Run(run, result) => self.run(run, result.as_ref(), node.span)?,
            Basic::SetPriority(pid, priority) => self.set_priority(pid, priority)?,
        };
        Ok(vec![Alternative::plain(ExprId::TRUE, effect)])
    }
}

/// Appends `more`, whose jumps count from its own start.
pub fn append(effect: &mut Vec<Instruction>, more: Vec<Instruction>) {
    let offset = effect.len();
    effect.extend(more.into_iter().map(|instruction| match instruction {
        Instruction::JumpUnless(condition, target) => Instruction::JumpUnless(condition, target + offset),
        other => other,
    }));
}
