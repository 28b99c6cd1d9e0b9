//! Types, declarations, and the choice of a variable to read or write.

use super::Generator;
use super::features::Feature::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Bit,
    Bool,
    Byte,
    Short,
    Int,
    Unsigned,
    Mtype,
    Fruit,
    Tool,
}

impl Type {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Bit => "bit",
            Self::Bool => "bool",
            Self::Byte => "byte",
            Self::Short => "short",
            Self::Int => "int",
            Self::Unsigned => "unsigned",
            Self::Mtype => "mtype",
            Self::Fruit => "mtype:fruit",
            Self::Tool => "mtype:tool",
        }
    }

    /// The symbolic values of the type; none for a number.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Mtype => &["red", "green", "blue"],
            Self::Fruit => &["apple", "pear"],
            Self::Tool => &["saw", "drill", "file"],
            _ => &[],
        }
    }

    pub fn is_number(self) -> bool {
        self.names().is_empty()
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Short | Self::Int)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Shared,
    /// A global that only this process uses.
    Private(usize),
    Local,
    WriteOnly,
}

/// Every array has this length.
pub const LENGTH: u32 = 2;

#[derive(Clone, Debug)]
pub struct Variable {
    /// How it is written, with `#` for each index.
    pub path: String,
    pub kind: Type,
    pub access: Access,
}

impl Variable {
    pub fn is_scalar(&self) -> bool {
        !self.path.contains(['#', '.'])
    }
}

impl Generator {
    pub(super) fn declare_globals(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.has(Mtypes) {
            lines.push("mtype = { red, green };\nmtype = { blue };".into());
        }
        if self.has(Subtypes) {
            lines.push("mtype:fruit = { apple, pear };\nmtype:tool = { saw, drill, file };".into());
        }
        if self.has(Hidden) {
            lines.push("hidden byte scratch;".into());
        }
        lines.push(self.declare_scalar("g", Type::Byte, Access::Shared) + ";");
        if self.has(Typedefs) {
            lines.push(self.declare_record());
        }
        let mut accesses = vec![Access::Shared; usize::from(!self.has(Typedefs))];
        if self.has(PrivateGlobals) {
            accesses.extend((0..2).map(Access::Private));
        }
        accesses.extend(self.has(WriteOnly).then_some(Access::WriteOnly));
        lines.extend(accesses.into_iter().map(|access| self.declare("g", access) + ";"));
        lines
    }

    fn declare_record(&mut self) -> String {
        let first_field = self.variables.len();
        let fields = [self.declare("f", Access::Shared), self.declare("f", Access::Shared)];
        let mut text = format!("typedef Inner {{ {} }};\n", fields.join("; "));
        let (declaration, prefix) = self.pick(&[
            ("Inner record;", "record."),
            ("Inner record[2];", "record[#]."),
            ("typedef Outer { bit unused = 1; Inner inner };\nOuter record;", "record.inner."),
        ]);
        text += declaration;
        for field in &mut self.variables[first_field..] {
            field.path.insert_str(0, prefix);
        }
        text
    }

    pub(super) fn random_type(&mut self) -> Type {
        if self.sometimes(Subtypes, 40) {
            self.pick(&[Type::Fruit, Type::Tool])
        } else if self.sometimes(Mtypes, 40) {
            Type::Mtype
        } else if self.sometimes(OddWidths, 70) {
            self.pick(&[Type::Short, Type::Int, Type::Unsigned, Type::Bool])
        } else {
            self.pick(&[Type::Bit, Type::Byte])
        }
    }

    /// Declares a variable of any type and brings it into scope.
    pub(super) fn declare(&mut self, stem: &str, access: Access) -> String {
        let kind = self.random_type();
        if kind == Type::Unsigned || !self.sometimes(Arrays, 50) {
            return self.declare_scalar(stem, kind, access);
        }
        let name = self.fresh(stem);
        let initial = if self.chance(40) { format!(" = {}", self.constant(kind)) } else { String::new() };
        self.variables.push(Variable { path: format!("{name}[#]"), kind, access });
        format!("{} {name}[{LENGTH}]{initial}", kind.keyword())
    }

    pub(super) fn declare_scalar(&mut self, stem: &str, kind: Type, access: Access) -> String {
        let name = self.fresh(stem);
        let width = if kind == Type::Unsigned { " : 2" } else { "" };
        let initial = match self.rng.u32(..10) {
            0..2 if access == Access::Local => format!(" = {}", self.value(kind)),
            0..4 => format!(" = {}", self.constant(kind)),
            _ => String::new(),
        };
        self.variables.push(Variable { path: name.clone(), kind, access });
        format!("{} {name}{width}{initial}", kind.keyword())
    }

    /// Runs `write` with only the variables that no other process uses, if there are any to compute with.
    pub(super) fn with_own_variables(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let own: Vec<_> = self.variables.iter().filter(|variable| variable.access != Access::Shared).cloned().collect();
        if !own.iter().any(|variable| variable.access == Access::Local && variable.kind == Type::Byte) {
            return write(self);
        }
        let all = std::mem::replace(&mut self.variables, own);
        let text = write(self);
        self.variables = all;
        text
    }

    /// Any variable in scope that may be written and that `wanted` accepts.
    pub(super) fn writable(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let is_ours = |variable: &Variable| match variable.access {
            Access::Private(owner) => self.current == Some(owner),
            _ => true,
        };
        let candidates: Vec<_> =
            self.variables.iter().filter(|variable| is_ours(variable) && wanted(variable)).collect();
        self.rng.choice(candidates).cloned()
    }

    pub(super) fn readable(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        self.writable(|variable| variable.access != Access::WriteOnly && wanted(variable))
    }

    /// A readable byte is always in scope.
    pub(super) fn any_readable(&mut self, wanted: fn(Type) -> bool) -> Variable {
        self.readable(|variable| variable.kind == Type::Byte || wanted(variable.kind)).expect("a byte is in scope")
    }

    /// `path` with its indices filled in.
    pub(super) fn place(&mut self, path: &str) -> String {
        let mut place = path.to_owned();
        while place.contains('#') {
            let index =
                self.readable(|variable| variable.is_scalar() && matches!(variable.kind, Type::Byte | Type::Bit));
            let index = match index.filter(|_| self.chance(40)) {
                Some(variable) => format!("{} % {LENGTH}", variable.path),
                None => self.rng.u32(..LENGTH).to_string(),
            };
            place = place.replacen('#', &index, 1);
        }
        place
    }
}
