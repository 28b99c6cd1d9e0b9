//! Variables, channels, typedefs and mtypes.

use std::rc::Rc;

use kripke_source::{Diagnostic, Grammar, Result, TokenKind};

use super::Parser;
use super::names::{Kind, Meaning, Member, Structure};
use crate::syntax::{Basic, ChannelType, Expr, Initial, Place, Statement, SymbolSet, Type, Variable};

const MAX_ELEMENTS: u32 = 1 << 22;
const MAX_CAPACITY: u32 = i16::MAX as u32;

impl Parser<'_> {
    pub(super) fn at_declaration(&self) -> bool {
        let word = &*self.cursor.peek().text;
        matches!(
            word,
            "hidden"
                | "show"
                | "local"
                | "bit"
                | "bool"
                | "byte"
                | "pid"
                | "short"
                | "int"
                | "unsigned"
                | "mtype"
                | "chan"
        ) || matches!(self.names.get(word), Some(Meaning::Structure(_)))
    }

    /// A declaration after the prologue is a step, which goes to `steps`.
    pub(super) fn declaration(&mut self, steps: &mut Vec<Statement>) -> Result<()> {
        let hidden = self.cursor.at("hidden").then(|| self.cursor.advance().span);
        let _ = self.cursor.eat("show") || self.cursor.eat("local");
        let ahead = |distance: usize| &*self.cursor.peek_at(distance).text;
        if self.cursor.at("mtype") && matches!(ahead(if ahead(1) == ":" { 3 } else { 1 }), "=" | "{") {
            return self.symbols();
        }
        let kind = self.kind()?;
        self.separated(",", |parser| {
            let start = parser.position();
            let mut member = parser.member(kind)?;
            if let Some(span) = hidden.filter(|_| {
                parser.in_body || matches!(kind, Kind::Scalar(Type::BIT | Type::Boolean(_))) && member.length.is_none()
            }) {
                return Err(Diagnostic::at(span, "only a global that is wider than a bit can be hidden")
                    .hint("remove `hidden`"));
            }
            if !parser.in_prologue {
                steps.push(parser.late_initialisation(&mut member, start)?);
            }
            parser.add_variable(member, hidden.is_some())
        })?;
        Ok(())
    }

    fn kind(&mut self) -> Result<Kind> {
        let unexpected = self.cursor.expected("a type");
        Ok(Kind::Scalar(match &*self.cursor.advance().text {
            "bit" => Type::BIT,
            "bool" => Type::Boolean(1),
            "byte" | "pid" => Type::BYTE,
            "short" => Type::Signed(16),
            "int" => Type::INT,
            "unsigned" => Type::Unsigned(0),
            "chan" => Type::Channel,
            "mtype" => Type::Mtype(self.symbol_set()?),
            other => match self.names.get(other) {
                Some(Meaning::Structure(structure)) => return Ok(Kind::Structure(*structure)),
                _ => {
                    return Err(unexpected
                        .hint("the types are bit, bool, byte, short, int, unsigned, mtype, chan and typedefs"));
                }
            },
        }))
    }

    /// The set that an optional `: name` after `mtype` picks.
    fn symbol_set(&mut self) -> Result<usize> {
        if !self.cursor.eat(":") {
            return Ok(0);
        }
        let name = self.name("the name of an mtype")?.text.to_string();
        let sets = &mut self.program.symbol_sets;
        Ok(sets.iter().position(|set| set.name == name).unwrap_or_else(|| {
            sets.push(SymbolSet { name, symbols: Vec::new() });
            sets.len() - 1
        }))
    }

    fn symbols(&mut self) -> Result<()> {
        let keyword = self.cursor.advance();
        if self.in_body {
            return Err(Diagnostic::at(keyword.span, "mtype names must be declared globally")
                .hint("move this out of the proctype"));
        }
        let set = self.symbol_set()?;
        self.cursor.eat("=");
        self.cursor.expect("{")?;
        let mut names = Vec::new();
        while names.is_empty() || !self.cursor.eat("}") {
            names.push(self.name("an mtype name")?);
            while self.cursor.eat(",") {}
        }
        for name in names.iter().rev() {
            let symbols = &mut self.program.symbol_sets[set].symbols;
            symbols.push(name.text.to_string());
            let value = symbols.len() as i64;
            if value > 255 {
                return Err(Diagnostic::at(name.span, "an mtype has at most 255 names").hint("move some to a subtype"));
            }
            self.declare(name, Meaning::Symbol { value, set })?;
        }
        Ok(())
    }

    /// One name of a declaration, with its width, length and initial value.
    fn member(&mut self, mut kind: Kind) -> Result<Member> {
        let name = self.name("a name")?;
        if kind == Kind::Scalar(Type::Unsigned(0)) {
            self.cursor
                .expect(":")
                .map_err(|error| error.hint("an `unsigned` needs a width in bits, as in `unsigned x : 3`"))?;
            kind = Kind::Scalar(Type::Unsigned(self.operand_size(1, 32)? as u8));
        }
        let mut length = None;
        if self.eat_continuation("[") {
            length = Some(self.size(1, MAX_ELEMENTS)?);
            self.cursor.expect("]")?;
            if self.continues_with("[") {
                let error = Diagnostic::at(self.cursor.peek().span, "an array has only one dimension");
                return Err(error.hint("make an array of a typedef that holds an array"));
            }
        }
        let initial = if self.eat_continuation("=") { self.initial(kind, length)? } else { Initial::Zero };
        Ok(Member { name, kind, length, initial, offset: 0 })
    }

    fn initial(&mut self, kind: Kind, length: Option<u32>) -> Result<Initial> {
        let first = self.cursor.peek().span;
        if self.cursor.at("[") {
            if kind != Kind::Scalar(Type::Channel) {
                return Err(
                    Diagnostic::at(first, "only a channel has a capacity").hint("list an array's values as `{ 1, 2 }`")
                );
            }
            return Ok(Initial::Channel(self.channel_type()?));
        }
        if !self.cursor.eat("{") {
            let value = self.expression()?;
            if let Kind::Scalar(kind) = kind {
                self.check_assignable(kind, &value)?;
            }
            return Ok(Initial::Values(vec![value]));
        }
        let Some(length) = length else {
            return Err(Diagnostic::at(first, "only an array takes a list of values").hint("remove the braces"));
        };
        self.open_brackets += 1;
        let mut values = self.separated(",", Self::expression)?;
        self.open_brackets -= 1;
        self.closing("}", first)?;
        // A short list's last value fills the rest.
        values.resize(length as usize, values[values.len() - 1].clone());
        Ok(Initial::Values(values))
    }

    fn channel_type(&mut self) -> Result<ChannelType> {
        self.cursor.expect("[")?;
        let capacity = self.size(0, MAX_CAPACITY)?;
        for text in ["]", "of", "{"] {
            self.cursor.expect(text).map_err(|error| error.hint("write `chan c = [2] of { byte, bit }`"))?;
        }
        let mut fields = Vec::new();
        for kind in self.separated(",", Self::kind)? {
            if kind == Kind::Scalar(Type::Unsigned(0)) {
                let error = Diagnostic::at(self.cursor.previous().span, "a message's field cannot be `unsigned`");
                return Err(error.hint("use byte, short or int"));
            }
            self.count_elements(self.elements_of(kind) * u64::from(capacity.max(1)))?;
            self.message_fields(kind, &mut fields);
        }
        self.cursor.expect("}")?;
        if let [only] = fields.as_mut_slice() {
            *only = only.in_whole_bytes();
        }
        Ok(ChannelType { capacity, fields })
    }

    fn message_fields(&self, kind: Kind, fields: &mut Vec<Type>) {
        match kind {
            Kind::Scalar(scalar) => fields.push(scalar),
            Kind::Structure(structure) => {
                for member in &self.structures[structure].members {
                    (0..member.length.unwrap_or(1)).for_each(|_| self.message_fields(member.kind, fields));
                }
            }
        }
    }

    fn elements_of(&self, kind: Kind) -> u64 {
        if let Kind::Structure(structure) = kind { self.structures[structure].elements } else { 1 }
    }

    fn count_elements(&mut self, more: u64) -> Result<()> {
        self.elements_declared += more;
        if self.elements_declared > MAX_ELEMENTS.into() {
            let message = format!("the declarations hold more than {MAX_ELEMENTS} values");
            return Err(
                Diagnostic::at(self.cursor.previous().span, message).hint("make the arrays and channels smaller")
            );
        }
        Ok(())
    }

    /// The step that a declaration after the prologue is. As in SPIN, it sets only an array's first element.
    fn late_initialisation(&mut self, member: &mut Member, start: usize) -> Result<Statement> {
        let span = member.name.span;
        let value = match &member.initial {
            Initial::Channel(_) => {
                let error = Diagnostic::at(span, "a channel must be created before the first statement");
                return Err(error.hint("move this declaration to the top of the proctype"));
            }
            Initial::Values(values) if values.len() > 1 => {
                let error = Diagnostic::at(span, "a list of values can be given only before the first statement");
                return Err(error.hint("move this declaration to the top of the proctype"));
            }
            Initial::Values(values) => values[0].clone(),
            Initial::Zero => Expr::number(0, span),
        };
        member.initial = Initial::Zero;
        let place = Place {
            variable: self.program.variables.len(),
            indices: member.length.iter().map(|_| Expr::number(0, span)).collect(),
            span,
        };
        let is_scalar = matches!(member.kind, Kind::Scalar(_));
        Ok(self.basic_since(start, if is_scalar { Basic::Assign(place, value) } else { Basic::Evaluate(None) }))
    }

    fn add_variable(&mut self, member: Member, is_hidden: bool) -> Result<()> {
        self.count_elements(self.elements_of(member.kind) * u64::from(member.length.unwrap_or(1)))?;
        let member = Member { offset: self.program.variables.len(), ..member };
        let whole = Variable {
            name: String::new(),
            shape: Vec::new(),
            kind: Type::BIT,
            initial: Initial::Zero,
            is_local: !self.names.scope.is_empty(),
            is_hidden,
            is_assigned: !self.in_prologue,
            is_used_by_system: false,
            span: member.name.span,
        };
        let flattened = self.flattened(&member, whole);
        self.program.variables.extend(flattened);
        self.declare(&member.name.clone(), Meaning::Variable(Rc::new(member)))
    }

    fn flattened(&self, member: &Member, mut outer: Variable) -> Vec<Variable> {
        outer.name += &member.name.text;
        outer.name += if member.length.is_some() { "[]" } else { "" };
        outer.shape.extend(member.length);
        match member.kind {
            Kind::Scalar(kind) => {
                let kind = if member.length.is_some() { kind.in_whole_bytes() } else { kind };
                vec![Variable { kind, initial: member.initial.clone(), ..outer }]
            }
            Kind::Structure(structure) => {
                outer.name.push('.');
                self.structures[structure]
                    .members
                    .iter()
                    .flat_map(|inner| self.flattened(inner, outer.clone()))
                    .collect()
            }
        }
    }

    pub(super) fn typedef(&mut self) -> Result<()> {
        self.cursor.advance();
        let name = self.name("a name for the type")?;
        self.cursor.expect("{")?;
        self.in_body = true;
        let mut structure = Structure { members: Vec::new(), scalar_fields: 0, elements: 0 };
        while structure.members.is_empty() || !self.cursor.eat("}") {
            let _ = self.cursor.eat("show") || self.cursor.eat("local") || self.cursor.eat("hidden");
            let kind = self.kind()?;
            for member in self.separated(",", |parser| parser.member(kind))? {
                if structure.members.iter().any(|known| known.name.text == member.name.text) {
                    let message = format!("the field `{}` is declared twice", member.name.text);
                    return Err(Diagnostic::at(member.name.span, message).hint("rename one of them"));
                }
                let elements = structure.elements + self.elements_of(kind) * u64::from(member.length.unwrap_or(1));
                structure.elements = elements.min(u64::from(MAX_ELEMENTS) + 1);
                structure.members.push(Member { offset: structure.scalar_fields, ..member });
                let scalar_fields =
                    if let Kind::Structure(inner) = kind { self.structures[inner].scalar_fields } else { 1 };
                structure.scalar_fields = structure.scalar_fields.saturating_add(scalar_fields);
            }
            self.end_of_step(&["}"])?;
        }
        self.in_body = false;
        self.structures.push(structure);
        self.declare(&name, Meaning::Structure(self.structures.len() - 1))
    }

    pub(super) fn parameters(&mut self) -> Result<()> {
        self.bracketed(|parser| {
            while !parser.cursor.at(")") {
                let kind = parser.kind()?;
                parser.separated(",", |parser| {
                    if parser.at_declaration() && parser.cursor.peek_at(1).kind == TokenKind::Word {
                        return Err(parser
                            .cursor
                            .expected("a name")
                            .hint("parameters of different types are separated by `;`"));
                    }
                    let member = parser.member(kind)?;
                    if member.length.is_some() || !matches!(member.initial, Initial::Zero) {
                        let error =
                            Diagnostic::at(member.name.span, "a parameter cannot be an array or have an initial value");
                        return Err(error.hint("an array can be passed inside a typedef"));
                    }
                    parser.add_variable(member, false)
                })?;
                if !parser.cursor.eat(";") {
                    break;
                }
            }
            Ok(())
        })
    }
}
