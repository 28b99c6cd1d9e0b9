//! Statements that never block.

use super::features::Feature::*;
use super::variables::{Access, LENGTH, Type, Variable};
use super::{Generator, braces, options, sequence, weight_if};

impl Generator {
    pub(super) fn action(&mut self) -> String {
        let in_process = self.current.is_some();
        self.weighted(&[
            (12, &Self::assignment),
            (weight_if(self.has(LocalWork), 16), &|this| this.with_own_variables(Self::assignment)),
            (2, &Self::assertion),
            (weight_if(self.has(Printf), 4), &|this| format!("printf(\"%d\\n\", {})", this.value(Type::Byte))),
            (weight_if(self.has(Priorities) && in_process, 3), &|this| {
                format!("set_priority({}, {})", this.pick(&["_pid", "_pid", "0"]), this.rng.u32(1..4))
            }),
            (weight_if(self.has_inline, 5), &|this| {
                let argument = this.any_readable(Type::is_number);
                format!("update({})", this.place(&argument.path))
            }),
        ])
    }

    pub(super) fn assertion(&mut self) -> String {
        format!("assert{}", self.likely_condition())
    }

    pub(super) fn assignment(&mut self) -> String {
        let target = self.writable(|_| true).expect("a byte is in scope");
        let place = self.place(&target.path);
        // An element of a bit array is a whole byte, too wide to count through.
        let wraps_soon = target.is_scalar() && matches!(target.kind, Type::Bit | Type::Bool | Type::Unsigned);
        if wraps_soon && target.access != Access::WriteOnly && self.chance(30) {
            return place + self.pick(&["++", "--"]);
        }
        let value = if target.kind.is_number() && self.sometimes(OddWidths, 15) {
            let too_wide: &[_] =
                if target.kind.is_signed() { &["-1", "32768", "65537"] } else { &["-1", "257", "258"] };
            self.pick(too_wide).into()
        } else if target.kind.is_number() && target.access != Access::WriteOnly && self.chance(25) {
            format!("({place} + 1) % {}", self.rng.u32(2..4))
        } else {
            self.value(target.kind)
        };
        if value != place && self.chance(80) {
            return format!("{place} = {value}");
        }
        let constant = self.constant(target.kind);
        if target.access == Access::Shared && !place.contains('%') {
            self.goals.push(format!("({place} == {constant})"));
        }
        format!("{place} = {constant}")
    }

    /// A hidden variable is written before it is read, in one step, so the order of the search cannot show in it.
    pub(super) fn swap_through_hidden(&mut self) -> String {
        let [first, second] = [(); 2].map(|()| self.any_readable(Type::is_number).path.replace('#', "0"));
        format!("d_step {{ scratch = {first}; {first} = {second}; {second} = scratch }}")
    }

    pub(super) fn select(&mut self) -> String {
        let Some(target) = self.readable(|variable| variable.is_scalar() && variable.kind == Type::Byte) else {
            return self.assignment();
        };
        // A bound that is not a literal turns `select` into a counting loop.
        format!("select ({} : {} .. {})", target.path, self.rng.u32(..2), self.pick(&["1", "2", "(1 + 1)"]))
    }

    /// A loop that ends, for its counter is out of the reach of its body. `body` must not jump.
    pub(super) fn counted_loop(&mut self, body: &str) -> String {
        let counter = self.fresh("i");
        self.process().declarations.push(format!("byte {counter}"));
        if !self.has(ForAndSelect) {
            let turn = format!("{counter} < 2 ->\n{body};\n{counter}++");
            let exit = self.pick(&["else".into(), format!("{counter} >= 2")]) + " -> break";
            return format!("{counter} = 0;\n{}", options("do", &[turn, exit], "od"));
        }
        let array = self.writable(|variable| variable.path.ends_with("[#]") && !variable.path.contains('.'));
        let range = match array {
            Some(array) => format!("in {}", array.path.replace("[#]", "")),
            None => format!(": 1 .. {LENGTH}"),
        };
        braces(&format!("for ({counter} {range})"), body)
    }

    /// An inline that can be called wherever an action can stand.
    pub(super) fn declare_inline(&mut self) -> Option<String> {
        if !self.has(Inline) {
            return None;
        }
        let globals = self.variables.len();
        // The argument may be of any numeric type, so it is treated as the widest.
        self.variables.push(Variable { path: "argument".into(), kind: Type::Int, access: Access::Local });
        let mut body = vec![format!("argument = {}", self.value(Type::Byte))];
        if self.has(LateLocals) {
            body.push(self.declare_scalar("t", Type::Byte, Access::Local));
        }
        body.push(self.action());
        self.variables.truncate(globals);
        self.has_inline = true;
        Some(braces("inline update(argument)", &sequence(&body)))
    }
}
