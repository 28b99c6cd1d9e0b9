//! The points at which a process can be, and the statements that it can take from each.
//!
//! Which jumps are steps, and which points count as different, follows SPIN: that decides the number of states.

mod graph;

use kripke_source::{Diagnostic, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::syntax::{Basic, Proctype};
use graph::Graph;
pub use graph::{Marks, Node, NodeId, NodeKind};

pub struct Flow {
    graph: Graph,
    /// The nodes at which the process can be, with the start first. Only a loop leads to an earlier one.
    pub points: Vec<Point>,
    point_at: FxHashMap<NodeId, usize>,
}

pub struct Point {
    pub node: NodeId,
    pub marks: Marks,
    pub transitions: Vec<Transition>,
}

#[derive(Clone, Copy)]
pub struct Transition {
    /// The statement that is carried out.
    pub node: NodeId,
    pub target: NodeId,
    /// It cannot be taken if one of this many first transitions can.
    pub yields_to: usize,
    /// The marks of labels that open its option. SPIN moves them to the target.
    marks: Marks,
}

impl Flow {
    pub fn of(proctype: &mut Proctype, remote_labels: &FxHashSet<(String, String)>) -> Result<Self> {
        let mut flow =
            Self { graph: Graph::of(proctype, remote_labels)?, points: Vec::new(), point_at: FxHashMap::default() };
        let start = flow.landing(flow.graph.first, false)?;
        let mut seen = FxHashSet::from_iter([start]);
        let mut path = vec![(flow.point(start)?, 0)];
        while let Some((point, followed)) = path.last_mut() {
            let Some(&Transition { target, .. }) = point.transitions.iter().rev().nth(*followed) else {
                flow.points.extend(path.pop().map(|(point, _)| point));
                continue;
            };
            *followed += 1;
            if seen.insert(target) {
                path.push((flow.point(target)?, 0));
            }
        }
        flow.points.reverse();
        flow.point_at = flow.points.iter().enumerate().map(|(index, point)| (point.node, index)).collect();
        for Transition { target, marks, .. } in
            flow.points.iter().flat_map(|point| point.transitions.clone()).collect::<Vec<_>>()
        {
            let target = &mut flow.points[flow.point_at[&target]];
            target.marks = target.marks.or(marks);
        }
        Ok(flow)
    }

    pub fn node(&self, node: NodeId) -> &Node {
        &self.graph.nodes[node]
    }

    pub fn nodes(&self) -> &[Node] {
        &self.graph.nodes
    }

    /// Orders nodes as the text does: a choice comes just before its first option.
    pub fn rank(&self, node: NodeId) -> (NodeId, usize) {
        match &self.node(node).kind {
            NodeKind::Choice(options) => {
                (options.iter().map(|&option| self.rank(option).0).min().unwrap_or(node), !node)
            }
            NodeKind::Unless(first) => (self.rank(*first).0, !node),
            _ => (node, !node),
        }
    }

    /// `None` if the process is never at the node.
    pub fn point_at(&self, node: NodeId) -> Option<usize> {
        self.point_at.get(&node).copied()
    }

    /// Whether it opens an option or lies in a `d_step`, so that a process is not there even when it executes it.
    pub fn is_passed_over(&self, node: NodeId) -> bool {
        let offers = |choice: &Node| matches!(&choice.kind, NodeKind::Choice(options) if options.contains(&node));
        self.point_at(node).is_none() && (self.node(node).d_step.is_some() || self.nodes().iter().any(offers))
    }

    /// The nodes of the outermost labels with this name. An inline that is called twice makes two.
    pub fn labelled(&self, name: &str) -> Vec<NodeId> {
        let namesakes = self.graph.labels.get(name).into_iter().flatten();
        let depth = namesakes.clone().map(|(label, _)| label.scope.len()).min();
        namesakes.filter(|(label, _)| Some(label.scope.len()) == depth).map(|&(_, node)| node).collect()
    }

    pub fn label_names(&self) -> impl Iterator<Item = &str> {
        self.graph.labels.keys().map(String::as_str)
    }

    /// Where control comes to rest on its way to `node`. Coming `in_control`, it stops at a jump that may end that.
    pub fn landing(&self, mut node: NodeId, in_control: bool) -> Result<NodeId> {
        for _ in 0..=self.graph.nodes.len() {
            let next = match self.node(node).kind {
                NodeKind::Jump | NodeKind::Join | NodeKind::LoopExit => self.node(node).next,
                NodeKind::Unless(first) => return self.landing(first, in_control),
                _ => return Ok(node),
            };
            if in_control && !self.node(next).keeps_control {
                return Ok(node);
            }
            node = next;
        }
        Err(Diagnostic::at(self.node(node).span, "these jumps go round without any statement")
            .hint("to wait for ever, write `false`"))
    }

    /// The statements that can come first at `node`, with each `else` after the options that it answers to.
    pub fn first_steps(&self, node: NodeId) -> Result<Vec<Transition>> {
        let mut transitions = Vec::new();
        self.gather(node, None, &mut transitions)?;
        Ok(transitions)
    }

    /// `inherited` is `None` at the node that the search began from.
    fn gather(&self, id: NodeId, inherited: Option<Marks>, transitions: &mut Vec<Transition>) -> Result<()> {
        let node = self.node(id);
        let marks = inherited.map_or_else(Marks::default, |marks| marks.or(node.marks));
        match &node.kind {
            NodeKind::Choice(options) => {
                options.iter().try_for_each(|&option| self.gather(option, Some(marks), transitions))?
            }
            NodeKind::Unless(first) => self.gather(*first, Some(marks), transitions)?,
            NodeKind::Join if inherited.is_some() => self.gather(node.next, inherited, transitions)?,
            NodeKind::End => {}
            _ => transitions.push(Transition {
                node: id,
                target: self.landing(node.next, node.keeps_control)?,
                yields_to: 0,
                marks,
            }),
        }
        Ok(())
    }

    fn point(&self, node: NodeId) -> Result<Point> {
        let own = self.first_steps(node)?;
        let guarded =
            own.iter().map(|transition| self.node(transition.node)).filter(|node| !matches!(node.kind, NodeKind::Join));
        let mut escapes: Vec<usize> = guarded.flat_map(|node| node.escapes.iter().copied()).collect();
        escapes.sort_unstable();
        escapes.dedup();
        let mut groups: Vec<Vec<Transition>> = Vec::new();
        for escape in escapes {
            let in_control = self.node(own[0].node).keeps_control;
            let first = self.landing(self.graph.escapes[escape], in_control)?;
            groups.push(self.first_steps(first)?);
            // On entering a block that opens with an `unless`, SPIN ranks its escape level with the outer ones.
            if self.graph.escapes[escape] < node {
                groups = vec![groups.concat()];
            }
        }
        let mut transitions: Vec<Transition> = Vec::new();
        for group in groups.into_iter().chain([own]) {
            let (ahead, mut has_else) = (transitions.len(), false);
            for transition in group {
                let statement = self.node(transition.node);
                let is_else = matches!(statement.kind, NodeKind::Basic(Basic::Else));
                if is_else && std::mem::replace(&mut has_else, true) {
                    let error = Diagnostic::at(statement.span, "this `else` competes with another");
                    return Err(
                        error.hint("an `if` that opens an option joins the outer choice, which can have one `else`")
                    );
                }
                transitions
                    .push(Transition { yields_to: if is_else { transitions.len() } else { ahead }, ..transition });
            }
        }
        Ok(Point { node, marks: self.node(node).marks, transitions })
    }
}
