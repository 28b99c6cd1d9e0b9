//! A `d_step` as one edge, whose effect is its whole body.

use kripke_model::{ExprId, Instruction, Sync};
use kripke_source::{Diagnostic, Result};
use rustc_hash::FxHashMap;

use super::statements::append;
use super::{Alternative, Lowering};
use crate::flow::{Flow, NodeId, NodeKind};
use crate::syntax::Basic;

/// The ways to take one statement, each with the node that comes after it.
type Ways = Vec<(Alternative, NodeId)>;

impl Lowering<'_> {
    /// The body begins at `first`, and ends by coming back to `d_step`.
    pub(super) fn d_step(&mut self, flow: &Flow, d_step: NodeId, first: NodeId) -> Result<Vec<Alternative>> {
        let first = flow.landing(first, false)?;
        if first == d_step {
            return Ok(vec![Alternative::plain(ExprId::TRUE, Vec::new())]);
        }
        let (listening, mut others): (Ways, Ways) =
            self.ways(flow, first)?.into_iter().partition(|(way, _)| matches!(way.sync, Sync::Receive(_)));
        let mut alternatives = Vec::new();
        if !others.is_empty() {
            let guards: Vec<ExprId> = others.iter().map(|(way, _)| way.guard).collect();
            let last = others.len() - 1;
            others[last].0.guard = ExprId::TRUE;
            alternatives.push(Alternative::plain(self.model.any(&guards), self.body(flow, d_step, others)?));
        }
        // A handshake may open the sequence, since the sender starts it from outside.
        let mut earlier: Vec<(Sync, ExprId)> = Vec::new();
        for (Alternative { guard, sync, effect }, next) in listening {
            let rivals: Vec<ExprId> =
                earlier.iter().filter(|(other, _)| *other == sync).map(|&(_, guard)| guard).collect();
            earlier.push((sync.clone(), guard));
            let taken = self.model.any(&rivals);
            let free = self.model.not(taken);
            let effect = self.body(flow, d_step, vec![(Alternative::plain(ExprId::TRUE, effect), next)])?;
            alternatives.push(Alternative { guard: self.model.and(free, guard), sync, effect });
        }
        Ok(alternatives)
    }

    fn ways(&mut self, flow: &Flow, node: NodeId) -> Result<Ways> {
        let mut ways = Vec::new();
        for transition in flow.first_steps(node)? {
            let statement = flow.node(transition.node);
            if matches!(statement.kind, NodeKind::Basic(Basic::Run(..))) {
                return Err(
                    Diagnostic::at(statement.span, "`run` cannot be used in a `d_step`").hint("use `atomic` instead")
                );
            }
            ways.extend(self.alternatives(flow, transition.node)?.into_iter().map(|way| (way, transition.target)));
        }
        Ok(ways)
    }

    /// Code that takes the first possible of `opening`, and so on to the end.
    fn body(&mut self, flow: &Flow, d_step: NodeId, opening: Ways) -> Result<Vec<Instruction>> {
        let mut code = Vec::new();
        let mut addresses: FxHashMap<NodeId, usize> = FxHashMap::default();
        // Jumps to patch, and the nodes that they lead to. The nodes are laid out in source order, so only loops jump
        // back.
        let mut jumps: Vec<(usize, NodeId)> = Vec::new();
        let mut waiting = std::collections::BTreeSet::new();
        let mut next = Some((opening, flow.node(d_step).span));
        while let Some((ways, span)) = next {
            let mut may_block = true;
            for (way, target) in ways {
                let test = code.len();
                code.push(Instruction::NOTHING);
                if way.sync == Sync::Alone {
                    append(&mut code, way.effect);
                } else {
                    code.push(Instruction::Evaluate(vec![
                        self.failure(span, "a rendezvous is attempted inside a d_step"),
                    ]));
                }
                jumps.push((code.len(), target));
                code.push(Instruction::NOTHING);
                waiting.extend(
                    Some(target)
                        .filter(|target| *target != d_step && !addresses.contains_key(target))
                        .map(|target| (flow.rank(target), target)),
                );
                may_block = way.guard != ExprId::TRUE;
                if !may_block {
                    break;
                }
                code[test] = Instruction::JumpUnless(way.guard, code.len());
            }
            if may_block {
                code.push(Instruction::Evaluate(vec![self.failure(span, "this statement blocks inside a d_step")]));
            }
            next = match waiting.pop_first() {
                Some((_, node)) => {
                    addresses.insert(node, code.len());
                    Some((self.ways(flow, node)?, flow.node(node).span))
                }
                None => None,
            };
        }
        for (at, target) in jumps {
            let address = addresses.get(&target).copied().unwrap_or(code.len());
            code[at] = if address == at + 1 { Instruction::NOTHING } else { Instruction::jump(address) };
        }
        Ok(code)
    }
}
