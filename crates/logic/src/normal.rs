//! Linear-time formulas in negation normal form, shared and numbered.

use rustc_hash::FxHashMap;

use crate::{Formula, Infix, Prefix};

/// A formula's number. Its negation always has the neighbouring number.
pub type NodeId = u32;

pub const TRUE: NodeId = 0;
pub const FALSE: NodeId = 1;

pub fn negation(node: NodeId) -> NodeId {
    node ^ 1
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(bool),
    Atom(usize, bool),
    And(NodeId, NodeId),
    Or(NodeId, NodeId),
    Next(NodeId),
    Until(NodeId, NodeId),
    Release(NodeId, NodeId),
    Previous(NodeId),
    WeakPrevious(NodeId),
    Since(NodeId, NodeId),
    Triggered(NodeId, NodeId),
}

impl Node {
    fn dual(self) -> Self {
        let not = negation;
        match self {
            Self::Constant(value) => Self::Constant(!value),
            Self::Atom(atom, value) => Self::Atom(atom, !value),
            Self::And(a, b) => Self::Or(not(a), not(b)),
            Self::Or(a, b) => Self::And(not(a), not(b)),
            Self::Next(a) => Self::Next(not(a)),
            Self::Until(a, b) => Self::Release(not(a), not(b)),
            Self::Release(a, b) => Self::Until(not(a), not(b)),
            Self::Previous(a) => Self::WeakPrevious(not(a)),
            Self::WeakPrevious(a) => Self::Previous(not(a)),
            Self::Since(a, b) => Self::Triggered(not(a), not(b)),
            Self::Triggered(a, b) => Self::Since(not(a), not(b)),
        }
    }
}

pub struct Nodes {
    pub all: Vec<Node>,
    numbers: FxHashMap<Node, NodeId>,
}

impl Default for Nodes {
    fn default() -> Self {
        let mut nodes = Self { all: Vec::new(), numbers: FxHashMap::default() };
        nodes.intern(Node::Constant(true));
        nodes
    }
}

impl Nodes {
    fn intern(&mut self, node: Node) -> NodeId {
        if !self.numbers.contains_key(&node) {
            for node in [node, node.dual()] {
                self.numbers.insert(node, self.all.len() as NodeId);
                self.all.push(node);
            }
        }
        self.numbers[&node]
    }

    /// # Panics
    /// If the formula has a path quantifier.
    pub fn add(&mut self, formula: &Formula<usize>) -> NodeId {
        let node = match formula {
            Formula::Atom(atom) => Node::Atom(*atom, true),
            Formula::Prefix(operator, operand) => {
                let a = self.add(operand);
                match operator {
                    Prefix::Not => return negation(a),
                    Prefix::Next => Node::Next(a),
                    Prefix::Eventually => Node::Until(TRUE, a),
                    Prefix::Always => Node::Release(FALSE, a),
                    Prefix::Previous => Node::Previous(a),
                    Prefix::WeakPrevious => Node::WeakPrevious(a),
                    Prefix::Once => Node::Since(TRUE, a),
                    Prefix::Historically => Node::Triggered(FALSE, a),
                    Prefix::OnAllPaths | Prefix::OnSomePath => panic!("a path quantifier in a linear-time formula"),
                }
            }
            Formula::Infix(operator, left, right) => {
                let (a, b) = (self.add(left), self.add(right));
                match operator {
                    Infix::And => Node::And(a, b),
                    Infix::Or => Node::Or(a, b),
                    Infix::Implies => Node::Or(negation(a), b),
                    Infix::Equivalent => {
                        Node::Or(self.intern(Node::And(a, b)), self.intern(Node::And(negation(a), negation(b))))
                    }
                    Infix::Until => Node::Until(a, b),
                    Infix::WeakUntil => Node::Release(b, self.intern(Node::Or(a, b))),
                    Infix::Release => Node::Release(a, b),
                    Infix::Since => Node::Since(a, b),
                    Infix::Triggered => Node::Triggered(a, b),
                }
            }
        };
        self.intern(node)
    }
}
