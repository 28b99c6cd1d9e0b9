//! `ltl` blocks and never claims.

use super::features::Feature::*;
use super::variables::Access;
use super::{Generator, braces, options};

impl Generator {
    pub(super) fn properties(&mut self) -> Vec<String> {
        // A property may watch what no other process does, and a reduction has to notice.
        for variable in &mut self.variables {
            if variable.access != Access::Shared && self.rng.bool() {
                variable.access = Access::Shared;
            }
        }
        if self.has(Never) {
            return vec![String::new(), braces("never", &self.never_claim())];
        }
        let count = if self.has(Ltl) { self.rng.u32(1..4) } else { 0 };
        let blocks = (0..count).map(|index| {
            let name = if self.chance(80) { format!("claim{index} ") } else { String::new() };
            format!("\nltl {name}{{ {} }}", self.formula())
        });
        blocks.collect()
    }

    fn formula(&mut self) -> String {
        match self.rng.u32(..10) {
            0..2 => {
                let invariant = self.likely_condition();
                self.always(&invariant)
            }
            2 => {
                let (request, response) = (self.atom(), self.goal());
                let (response, implies) = (self.eventually(&response), self.pick(&["->", "implies"]));
                self.always(&format!("({request} {implies} {response})"))
            }
            3..5 => {
                let goal = self.goal();
                let recurring = self.eventually(&goal);
                if self.chance(50) { self.always(&recurring) } else { recurring }
            }
            5 => {
                let condition = self.condition();
                let stable = self.always(&condition);
                self.eventually(&stable)
            }
            _ => self.temporal(2),
        }
    }

    fn goal(&mut self) -> String {
        self.rng.choice(&self.goals).cloned().filter(|_| self.chance(75)).unwrap_or_else(|| self.atom())
    }

    /// Every operand is in brackets, for SPIN garbles some that are not.
    fn temporal(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.atom();
        }
        let left = self.temporal(depth - 1);
        match self.rng.u32(..10) {
            0..2 => self.always(&left),
            2..4 => self.eventually(&left),
            4 => format!("(!{left})"),
            shape => {
                // One plain operand keeps the formula's automaton small.
                let right = self.temporal(if shape == 5 { depth - 1 } else { 0 });
                let operators: &[_] = match shape {
                    5 => &["&&", "||", "->", "implies"],
                    6 => &["<->", "equivalent", "||"],
                    _ => &["U", "until", "stronguntil", "W", "weakuntil", "V", "release"],
                };
                let operator = self.pick(operators);
                if self.chance(50) {
                    format!("({left} {operator} {right})")
                } else {
                    format!("({right} {operator} {left})")
                }
            }
        }
    }

    fn always(&mut self, operand: &str) -> String {
        format!("({} {operand})", self.pick(&["[]", "always"]))
    }

    fn eventually(&mut self, operand: &str) -> String {
        format!("({} {operand})", self.pick(&["<>", "eventually"]))
    }

    fn never_claim(&mut self) -> String {
        let (first, second, likely) = (self.atom(), self.condition(), self.likely_condition());
        let repeat = |alternatives: &[String]| options("do", alternatives, "od");
        let wait_for = |condition: &str| repeat(&["true".into(), format!("{condition} -> break")]);
        match self.rng.u32(..6) {
            0 => repeat(&[format!("!{likely} -> break"), "else".into()]),
            1 => repeat(&[format!("assert{likely}")]),
            2 => format!("accept: {}", repeat(&[second])),
            3 => format!("{};\naccept: {}", wait_for(&first), repeat(&[second])),
            4 => format!("{};\n{}", wait_for(&first), wait_for(&format!("!{likely}"))),
            // This one counts steps, so it tells whether a reduction has hidden any.
            _ => format!("true;\ntrue;\n{second};\n{first}"),
        }
    }
}
