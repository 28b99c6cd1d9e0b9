//! Well-typed expressions.

use super::{TYPES, Type, Writer};

impl Writer {
    fn variable(&mut self, wanted: impl Fn(Type) -> bool) -> Option<(String, Type)> {
        let fitting: Vec<(String, Type)> = self.readable.iter().filter(|(_, kind)| wanted(*kind)).cloned().collect();
        self.random.choice(fitting)
    }

    fn slips(&mut self) -> bool {
        self.is_careless && self.chance(15)
    }

    fn constant(&mut self, kind: Type) -> String {
        match kind {
            Type::Boolean => self.any(&["TRUE", "FALSE"]).to_owned(),
            Type::Range(low, high) => self.random.i32(low..=high).to_string(),
            Type::Integers(values) | Type::Symbols(values) | Type::Mixed(values) => self.any(values).to_owned(),
            Type::Word(bits, signed) => {
                format!("0{}b{bits}_{:b}", if signed { 's' } else { 'u' }, self.random.u32(..1 << bits))
            }
        }
    }

    pub(super) fn compared(&mut self, (name, kind): &(String, Type)) -> String {
        match kind {
            Type::Boolean => name.clone(),
            Type::Word(..) => format!("{name} {} {}", self.any(&["=", "!=", "<", ">="]), self.constant(*kind)),
            _ if self.chance(20) => format!("{name} in {{{}, {}}}", self.constant(*kind), self.constant(*kind)),
            _ => format!("{name} {} {}", self.any(&["=", "=", "!="]), self.constant(*kind)),
        }
    }

    /// A variable is equal to something, which need not be of its range.
    pub(super) fn equation(&mut self) -> String {
        let (name, kind) = self.readable[self.random.usize(self.readable.len() / 2..self.readable.len())].clone();
        format!("({name} = {})", self.alike(kind, 2))
    }

    pub(super) fn condition(&mut self, depth: u32) -> String {
        match self.random.u32(..if depth == 0 { 4 } else { 12 }) {
            0..4 => {
                self.variable(|_| true).map_or("TRUE".to_owned(), |variable| format!("({})", self.compared(&variable)))
            }
            4 => format!("!{}", self.condition(depth - 1)),
            5..9 => {
                let operator = self.any(&["&", "&", "|", "|", "->", "<->", "xor", "xnor"]);
                format!("({} {operator} {})", self.condition(depth - 1), self.condition(depth - 1))
            }
            9 => format!(
                "({} {} {})",
                self.integer(depth),
                self.any(&["<", "<=", ">", ">=", "="]),
                self.integer(depth - 1)
            ),
            _ => {
                let kind = self.variable(|_| true).map_or(Type::Boolean, |(_, kind)| kind);
                format!("({} {} {})", self.alike(kind, depth - 1), self.any(&["=", "!="]), self.alike(kind, depth - 1))
            }
        }
    }

    /// A single value that can be compared with one of this type.
    fn alike(&mut self, kind: Type, depth: u32) -> String {
        match kind {
            Type::Boolean => self.condition(depth),
            Type::Range(..) | Type::Integers(_) => self.integer(depth),
            Type::Word(bits, signed) => self.word(bits, signed, depth),
            Type::Mixed(_) => {
                self.variable(|other| other == kind).map_or("(TRUE ? 1 : red)".to_owned(), |(name, _)| name)
            }
            Type::Symbols(_) if depth > 0 && self.chance(30) => {
                format!("({} ? {} : {})", self.condition(0), self.alike(kind, depth - 1), self.alike(kind, depth - 1))
            }
            Type::Symbols(_) => {
                let variable = self.variable(|other| matches!(other, Type::Symbols(_))).filter(|_| self.chance(70));
                variable.map_or_else(|| self.constant(kind), |(name, _)| name)
            }
        }
    }

    fn integer(&mut self, depth: u32) -> String {
        let operand = |writer: &mut Self| writer.integer(depth - 1);
        match self.random.u32(..if depth == 0 { 4 } else { 12 }) {
            0 => self.random.i32(-3..9).to_string(),
            1..4 => self
                .variable(|kind| matches!(kind, Type::Range(..) | Type::Integers(_)))
                .map_or("2".to_owned(), |(name, _)| name),
            4..7 => format!("({} {} {})", operand(self), self.any(&["+", "-", "*"]), operand(self)),
            7 | 8 => {
                let (dividend, operator, divisor) = (operand(self), self.any(&["/", "mod"]), operand(self));
                let divisor = if self.slips() { divisor } else { format!("(2 * {divisor} + 1)") };
                format!("({dividend} {operator} {divisor})")
            }
            9 => format!("{}({}, {})", self.any(&["min", "max"]), operand(self), operand(self)),
            10 => format!("count({}, {})", self.condition(0), self.condition(0)),
            _ if self.chance(50) => format!("abs({})", operand(self)),
            _ => {
                let signed = self.random.bool();
                format!("toint({})", self.word(2 + u32::from(signed), signed, depth - 1))
            }
        }
    }

    fn word(&mut self, bits: u32, signed: bool, depth: u32) -> String {
        let (kind, cast) = (Type::Word(bits, signed), if signed { "signed" } else { "" });
        let operand = |writer: &mut Self| writer.word(bits, signed, depth - 1);
        match self.random.u32(..if depth == 0 { 3 } else { 12 }) {
            0 => self.constant(kind),
            1 | 2 => self.variable(|other| other == kind).map_or_else(|| self.constant(kind), |(name, _)| name),
            3..6 => format!("({} {} {})", operand(self), self.any(&["+", "-", "*", "&", "|", "xor"]), operand(self)),
            6 => format!("({}{})", self.any(&["!", "- "]), operand(self)),
            7 => format!("({} {} {})", operand(self), self.any(&["<<", ">>"]), self.random.u32(..=bits)),
            8 => format!("({} {} word1({}))", operand(self), self.any(&["<<", ">>"]), self.condition(0)),
            9 => {
                let (dividend, operator, divisor) = (operand(self), self.any(&["/", "mod"]), operand(self));
                format!("({dividend} {operator} ({divisor} | {cast}(0ub{bits}_10)))")
            }
            10 => format!("{cast}(({} :: {})[{bits}:1])", operand(self), self.word(2, false, depth - 1)),
            _ => format!(
                "{}(resize({}, {bits}))",
                if signed { cast } else { "unsigned" },
                self.word(5 - bits, !signed, depth - 1)
            ),
        }
    }

    /// One value or a set, within the type.
    pub(super) fn assigned(&mut self, kind: Type, depth: u32) -> String {
        match (self.random.u32(..if depth == 0 { 7 } else { 14 }), kind) {
            (0, _) => self.constant(kind),
            (1 | 2, _) => self.variable(|other| other == kind).map_or_else(|| self.constant(kind), |(name, _)| name),
            (3..7, Type::Word(bits, signed)) => self.word(bits, signed, 2),
            (3, Type::Range(low, high)) => format!("{}..{high}", self.random.i32(low..=high)),
            (3 | 4, _) => format!("{{{}, {}}}", self.constant(kind), self.assigned(kind, 0)),
            (5 | 6, Type::Boolean) => self.condition(2),
            (5 | 6, _) => {
                let source = if matches!(kind, Type::Mixed(_)) { self.any(&TYPES[3..12]) } else { kind };
                let (value, own) = (self.alike(source, 1), self.constant(kind));
                match kind {
                    _ if self.slips() => value,
                    Type::Mixed(_) => format!("({value} in {kind} ? {value} : {own})"),
                    _ => format!("case {value} in {kind} : {value}; TRUE : {own}; esac"),
                }
            }
            _ => {
                let branches = (0..self.random.u32(1..4))
                    .map(|_| format!("{} : {}; ", self.condition(1), self.assigned(kind, depth - 1)));
                let branches: String = branches.collect();
                if self.slips() {
                    format!("case {branches}esac")
                } else {
                    format!("case {branches}TRUE : {}; esac", self.assigned(kind, 0))
                }
            }
        }
    }
}
