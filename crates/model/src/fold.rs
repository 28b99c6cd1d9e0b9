//! Builds expressions, folding away what the ranges already decide. Folding never hides a fault.

use crate::{Expr, ExprId, Model, Operator, Range, VariableId};

impl Model {
    pub fn add_expression(&mut self, node: Expr) -> ExprId {
        if let Some(simpler) = self.simplified(node) {
            return simpler;
        }
        let range = node.range(self, |operand| self.range(operand), |variable| self[variable].range);
        let mut may_fail = matches!(node, Expr::Within(..) | Expr::Fail(_));
        node.for_each_operand(|operand| may_fail |= self.may_fail(operand));
        let node = range.single().filter(|_| !may_fail).map_or(node, Expr::Constant);
        self.expressions.intern(node, range, may_fail)
    }

    fn simplified(&mut self, node: Expr) -> Option<ExprId> {
        use Operator::*;
        let truth = |model: &Self, id: ExprId| model.as_constant(id).map(|value| value != 0);
        Some(match node {
            Expr::And(a, b) | Expr::Or(a, b) => {
                let decisive = matches!(node, Expr::Or(..));
                match (truth(self, a), truth(self, b)) {
                    (Some(left), _) if left == decisive => self.constant(decisive.into()),
                    (Some(_), _) => self.truth_of(b),
                    (_, Some(right)) if right != decisive => self.truth_of(a),
                    _ if a == b => self.truth_of(a),
                    _ => return None,
                }
            }
            Expr::If(test, a, b) => match truth(self, test) {
                Some(truth) => [b, a][usize::from(truth)],
                None if a == b && !self.may_fail(test) => a,
                None => return None,
            },
            Expr::Not(a) => match self[a] {
                Expr::Not(inner) => self.truth_of(inner),
                Expr::Binary(Equal, a, b) => self.binary(Unequal, a, b),
                Expr::Binary(Unequal, a, b) => self.binary(Equal, a, b),
                Expr::Binary(Less, a, b) => self.binary(AtMost, b, a),
                Expr::Binary(AtMost, a, b) => self.binary(Less, b, a),
                _ => return None,
            },
            Expr::Binary(Add | Subtract | BitOr | BitXor | ShiftLeft | ShiftRight, a, ExprId::ZERO)
            | Expr::Binary(Add | BitOr, ExprId::ZERO, a)
            | Expr::Binary(Multiply | Divide, a, ExprId::ONE)
            | Expr::Binary(Multiply, ExprId::ONE, a) => a,
            Expr::Wrap { value, bits, signed } if Range::of_word(bits, signed).covers(self.range(value)) => value,
            Expr::Wrap { value, bits, signed } => match self[value] {
                Expr::Wrap { value, bits: wider, .. } if wider >= bits => {
                    self.add_expression(Expr::Wrap { value, bits, signed })
                }
                _ => return None,
            },
            Expr::Within(value, range, _) if range.covers(self.range(value)) => value,
            _ => return None,
        })
    }

    pub fn constant(&mut self, value: i64) -> ExprId {
        self.add_expression(Expr::Constant(value))
    }

    /// The value of a scalar.
    pub fn read(&mut self, variable: VariableId) -> ExprId {
        self.add_expression(Expr::Read(variable, ExprId::ZERO))
    }

    pub fn binary(&mut self, operator: Operator, a: ExprId, b: ExprId) -> ExprId {
        self.add_expression(Expr::Binary(operator, a, b))
    }

    /// `a operator b` for a constant `b`.
    pub fn with_constant(&mut self, operator: Operator, a: ExprId, b: i64) -> ExprId {
        let b = self.constant(b);
        self.binary(operator, a, b)
    }

    pub fn not(&mut self, a: ExprId) -> ExprId {
        self.add_expression(Expr::Not(a))
    }

    pub fn and(&mut self, a: ExprId, b: ExprId) -> ExprId {
        self.add_expression(Expr::And(a, b))
    }

    pub fn or(&mut self, a: ExprId, b: ExprId) -> ExprId {
        self.add_expression(Expr::Or(a, b))
    }

    pub fn choice(&mut self, test: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        self.add_expression(Expr::If(test, then, otherwise))
    }

    /// The value as 0 or 1.
    pub fn truth_of(&mut self, a: ExprId) -> ExprId {
        if Range::BOOLEAN.covers(self.range(a)) { a } else { self.binary(Operator::Unequal, a, ExprId::ZERO) }
    }

    /// How many of the conditions are true.
    pub fn count(&mut self, conditions: &[ExprId]) -> ExprId {
        self.balanced(conditions, ExprId::ZERO, |model, a, b| model.binary(Operator::Add, a, b))
    }

    pub fn all(&mut self, conditions: &[ExprId]) -> ExprId {
        self.balanced(conditions, ExprId::TRUE, Self::and)
    }

    pub fn any(&mut self, conditions: &[ExprId]) -> ExprId {
        self.balanced(conditions, ExprId::FALSE, Self::or)
    }

    /// Conditions that are all true just when these are, each once and from left to right.
    pub fn conjuncts(&mut self, conditions: &[ExprId]) -> Vec<ExprId> {
        let (mut waiting, mut found) = (Vec::from_iter(conditions.iter().rev().copied()), Vec::new());
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(condition) = waiting.pop() {
            match self[condition] {
                _ if !seen.insert(condition) => {}
                Expr::And(a, b) => waiting.extend([b, a]),
                Expr::Not(inner) if let Expr::Or(a, b) = self[inner] => waiting.extend([self.not(b), self.not(a)]),
                _ => found.push(condition),
            }
        }
        found
    }

    /// A balanced tree keeps recursion shallow however long the list.
    fn balanced(&mut self, items: &[ExprId], empty: ExprId, join: fn(&mut Self, ExprId, ExprId) -> ExprId) -> ExprId {
        match items {
            [] => empty,
            &[only] => self.truth_of(only),
            _ => {
                let (left, right) = items.split_at(items.len() / 2);
                let (left, right) = (self.balanced(left, empty, join), self.balanced(right, empty, join));
                join(self, left, right)
            }
        }
    }

    /// The value of the first case whose condition is true, or `otherwise`.
    pub fn first_of(&mut self, cases: &[(ExprId, ExprId)], otherwise: ExprId) -> ExprId {
        cases.iter().rev().fold(otherwise, |rest, &(test, value)| self.choice(test, value, rest))
    }
}
