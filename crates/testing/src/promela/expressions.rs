//! Values and conditions. Arithmetic ends in a remainder, so no variable can grow.

use super::features::Feature::*;
use super::variables::Type;
use super::{Generator, weight_if};

impl Generator {
    pub(super) fn constant(&mut self, kind: Type) -> String {
        match kind {
            Type::Bool => self.pick(&["true", "false"]).into(),
            Type::Bit => self.rng.u32(..2).to_string(),
            _ if kind.is_number() => self.rng.u32(..3).to_string(),
            _ => self.pick(kind.names()).into(),
        }
    }

    /// Something to store in a variable or message field of type `kind`.
    pub(super) fn value(&mut self, kind: Type) -> String {
        self.weighted(&[
            (8, &|this| this.constant(kind)),
            (4, &|this| match this.readable(|variable| variable.kind == kind) {
                Some(variable) => this.place(&variable.path),
                None => this.constant(kind),
            }),
            (weight_if(kind.is_number(), 5), &Self::arithmetic),
            (weight_if(kind.is_number(), 1), &|this| {
                format!("({} -> {} : {})", this.comparison(), this.constant(kind), this.constant(kind))
            }),
        ])
    }

    fn arithmetic(&mut self) -> String {
        let left = self.operand();
        let (operator, right) = match self.rng.u32(..10) {
            0..7 => (self.pick(&["+", "+", "+", "*", "^", "|", "&"]), self.operand()),
            7 if self.has(OddWidths) => ("-", self.operand()),
            _ => (self.pick(&["+", "/", "<<", ">>"]), self.rng.u32(1..3).to_string()),
        };
        format!("({left} {operator} {right}) % {}", self.rng.u32(2..4))
    }

    fn operand(&mut self) -> String {
        let in_process = self.current.is_some();
        self.weighted(&[
            (12, &|this| {
                let variable = this.any_readable(|_| true);
                this.place(&variable.path)
            }),
            (3, &|this| this.rng.u32(1..3).to_string()),
            (weight_if(in_process, 1), &|_| "_pid".into()),
            (weight_if(in_process && self.has(ProcessCount), 4), &|_| "_nr_pr".into()),
            (weight_if(in_process && self.has(Priorities), 1), &|_| "get_priority(_pid)".into()),
            (weight_if(self.can_probe(), 2), &Self::channel_length),
        ])
    }

    pub(super) fn comparison(&mut self) -> String {
        let variable = self.any_readable(|_| true);
        let left = self.place(&variable.path);
        if variable.kind.is_number() && self.chance(25) {
            let right = self.operand();
            if right != left {
                return format!("{left} {} {right}", self.pick(&["==", "!=", "<", "<=", ">="]));
            }
        }
        format!("{left} {} {}", self.pick(&["==", "!="]), self.constant(variable.kind))
    }

    /// A condition without a connective, in brackets.
    pub(super) fn atom(&mut self) -> String {
        let has_remote_tests = !self.remote_tests.is_empty();
        let atom = self.weighted(&[
            (10, &Self::comparison),
            (weight_if(has_remote_tests, 6), &|this| this.pick(&this.remote_tests.clone())),
            (weight_if(self.can_probe(), 2), &|this| {
                format!("{} {} {}", this.channel_length(), this.pick(&["==", ">"]), this.rng.u32(..2))
            }),
            (weight_if(self.can_probe() && self.current.is_some(), 2), &Self::poll),
            (weight_if(self.has(ProcessCount), 4), &|this| {
                format!("_nr_pr {} {}", this.pick(&["==", "<=", ">"]), this.rng.u32(1..4))
            }),
        ]);
        format!("({atom})")
    }

    pub(super) fn condition(&mut self) -> String {
        match self.rng.u32(..10) {
            0 => format!("({} && {})", self.atom(), self.atom()),
            1..4 => format!("({} || {})", self.atom(), self.atom()),
            4 => format!("(!{})", self.atom()),
            _ => self.atom(),
        }
    }

    /// A condition that is false in few states, so that its failure hangs on the interleaving.
    pub(super) fn likely_condition(&mut self) -> String {
        let variable = self.any_readable(|_| true);
        let (place, value) = (self.place(&variable.path), self.constant(variable.kind));
        // A second clause about the same variable would too often make it true outright.
        let others = (0..4).map(|_| self.atom()).filter(|atom| !atom.contains(&place));
        let mut clauses: Vec<_> = others.take(2).collect();
        clauses.truncate(self.rng.usize(1..3));
        clauses.insert(0, format!("({place} != {value})"));
        format!("({})", clauses.join(" || "))
    }

    /// SPIN refuses remote references in `d_step` and `provided`.
    pub(super) fn without_remote_tests(&mut self, write: fn(&mut Self) -> String) -> String {
        let tests = std::mem::take(&mut self.remote_tests);
        let text = write(self);
        self.remote_tests = tests;
        text
    }
}
