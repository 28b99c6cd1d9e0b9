//! Specifications.

use super::{Type, Writer};

impl Writer {
    pub(super) fn specifications(&mut self, state: &[(String, Type)], step: &[(String, Type)]) {
        for number in 0..10 {
            let is_on_steps = number % 5 < 3 && self.chance(30);
            self.readable = if is_on_steps { step } else { state }.to_vec();
            let (kind, text) = match number {
                0 | 5 => ("INVARSPEC", format!("{} | {}", self.condition(1), self.condition(2))),
                1 | 6 => ("LTLSPEC", self.ltl(3)),
                2 | 7 => ("LTLSPEC", format!("G ({} -> {})", self.condition(1), self.ltl(2))),
                3 | 8 => ("SPEC", self.ctl(3)),
                4 => ("SPEC", format!("AG ({} -> {})", self.condition(1), self.ctl(2))),
                _ => ("COMPUTE", format!("{} [{}, {}]", self.any(&["MIN", "MAX"]), self.condition(1), self.ctl(1))),
            };
            self.line(format!("{kind} NAME s{number} := {text}"));
        }
    }

    fn window(&mut self, separator: &str) -> String {
        let first = self.random.u32(..3);
        format!("{first}{separator}{}", first + self.random.u32(..3))
    }

    fn connective(&mut self) -> &'static str {
        self.any(&["&", "|", "|", "->", "->", "<->", "xor"])
    }

    fn ltl(&mut self, depth: u32) -> String {
        let operand = |writer: &mut Self| writer.ltl(depth - 1);
        match self.random.u32(..if depth == 0 { 1 } else { 14 }) {
            0 => self.condition(1),
            1..7 => format!(
                "({} {})",
                self.any(&["!", "X", "X", "F", "F", "F", "G", "G", "Y", "Z", "O", "H"]),
                operand(self)
            ),
            7..10 => format!("({} {} {})", operand(self), self.connective(), operand(self)),
            10 | 11 => format!("({} {} {})", operand(self), self.any(&["U", "U", "V", "S", "T"]), operand(self)),
            12 => format!("({} [{}] {})", self.any(&["F", "G", "O", "H"]), self.window(","), operand(self)),
            _ => format!("({} {} [{}] {})", self.condition(0), self.any(&["U", "S"]), self.window(","), operand(self)),
        }
    }

    fn ctl(&mut self, depth: u32) -> String {
        let (operand, quantifier) = (|writer: &mut Self| writer.ctl(depth - 1), self.any(&["A", "E"]));
        match self.random.u32(..if depth == 0 { 1 } else { 14 }) {
            0 => self.condition(1),
            1 => format!("!{}", operand(self)),
            2..8 => format!("({quantifier}{} {})", self.any(&["X", "F", "G"]), operand(self)),
            8..10 => format!("({} {} {})", operand(self), self.connective(), operand(self)),
            10 | 11 => format!("{quantifier} [{} U {}]", operand(self), operand(self)),
            12 => format!("({quantifier}B{} {} {})", self.any(&["F", "G"]), self.window(".."), operand(self)),
            _ => format!("{quantifier} [{} BU {} {}]", operand(self), self.window(".."), operand(self)),
        }
    }
}
