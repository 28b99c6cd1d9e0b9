//! Declared variables, and how their values are stored.

use std::rc::Rc;

use kripke_model::{Expr, ExprId, Model, Operator, Range, Role, Variable, VariableId, Word};
use kripke_source::{Diagnostic, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::assignments::Rule;
use super::sets::within;
use super::symbols::{Symbolic, look_up};
use super::value::Value;
use super::words::Bits;
use super::{Lazy, Lowering, MAX_WORD_BITS};
use crate::hierarchy::{Scope, Symbol};
use crate::syntax::{Kind, Node, Section, Type};

const MAX_VARIABLES: usize = 1 << 20;

#[derive(Clone)]
pub enum Domain {
    Boolean,
    Range(Range),
    /// A value's code is its position: first among the symbols, then among the integers, which rise.
    Enumeration(Rc<[Symbol]>, Rc<[i64]>),
    Word(Word),
}

/// One variable that is no array.
pub struct Slot<'p> {
    pub variable: VariableId,
    pub section: Section,
    pub domain: Domain,
    pub value: Value,
    pub rules: Vec<Rule<'p>>,
}

#[derive(Clone)]
pub enum Storage {
    Slot(usize),
    /// With the first index.
    Array(i64, Rc<[Storage]>),
}

enum Shape {
    Single(Domain, Variable),
    Array(Range, Box<Shape>),
}

impl Domain {
    /// The codes of each element of the model's variable.
    pub fn codes(&self) -> Vec<Range> {
        vec![match self {
            Self::Boolean => Range::BOOLEAN,
            Self::Range(range) => *range,
            Self::Enumeration(symbols, numbers) => Range::new(0, (symbols.len() + numbers.len()) as i64 - 1),
            Self::Word(word) => {
                return (0..word.pieces()).map(|at| word.range_of(at)).collect();
            }
        }]
    }

    fn decode(&self, model: &mut Model, variable: VariableId) -> Value {
        let index = model.read(variable);
        match self {
            Self::Boolean => Value::Boolean(index),
            Self::Range(_) => Value::Integer(index),
            Self::Enumeration(symbols, numbers) if numbers.is_empty() => {
                Value::Symbol(Symbolic { index, symbols: symbols.clone() })
            }
            Self::Enumeration(symbols, numbers) => {
                let table = [&vec![numbers[0]; symbols.len()], &**numbers].concat();
                let number = look_up(model, &table, index, &mut FxHashMap::default());
                if symbols.is_empty() {
                    return Value::Integer(number);
                }
                let is_symbol = model.with_constant(Operator::Less, index, symbols.len() as i64);
                Value::Mixed(is_symbol, Symbolic { index, symbols: symbols.clone() }, number)
            }
            Self::Word(word) => Value::Word(Bits::new(model, *word, |model, at| {
                let at = model.constant(at as i64);
                model.add_expression(Expr::Read(variable, at))
            })),
        }
    }

    /// The code of a value that it [has](Self::has) and that is no word.
    pub fn encode(&self, model: &mut Model, value: &Value) -> ExprId {
        match (self, value, value.parts()) {
            (Self::Enumeration(symbols, numbers), _, Some((is_symbol, symbol, number))) => {
                let symbol = symbol.map_or(ExprId::ZERO, |symbol| symbol.index_in(model, symbols, 0));
                let number =
                    number.map_or(ExprId::ZERO, |number| position(model, numbers, symbols.len() as i64, number));
                model.choice(is_symbol, symbol, number)
            }
            (_, &Value::Boolean(code) | &Value::Integer(code), _) => code,
            _ => unreachable!("the types were checked"),
        }
    }

    /// Whether a value of the right type is one of its own.
    pub fn has(&self, model: &mut Model, value: &Value) -> ExprId {
        match (self, value.parts()) {
            (Self::Range(range), Some((_, _, Some(number)))) => within(model, number, *range),
            (Self::Enumeration(symbols, numbers), Some((is_symbol, symbol, number))) => {
                let symbol = symbol.map_or(ExprId::TRUE, |symbol| symbol.is_among(model, symbols));
                let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| Range::new(run[0], run[run.len() - 1]));
                let in_runs: Vec<ExprId> = runs.filter_map(|run| Some(within(model, number?, run))).collect();
                let number = model.any(&in_runs);
                model.choice(is_symbol, symbol, number)
            }
            _ => ExprId::TRUE,
        }
    }

    pub fn first_missing(&self, range: Range) -> Option<i64> {
        match self {
            Self::Range(own) => {
                [range.low, own.high + 1].into_iter().find(|&at| range.contains(at) && !own.contains(at))
            }
            Self::Enumeration(_, numbers) => {
                (range.low..=range.high).find(|number| numbers.binary_search(number).is_err())
            }
            _ => Some(range.low),
        }
    }
}

/// `first` plus the position of a number that is in the rising list.
fn position(model: &mut Model, numbers: &[i64], first: i64, number: ExprId) -> ExprId {
    if numbers.len() <= 1 {
        return model.constant(first);
    }
    let (low, high) = numbers.split_at(numbers.len() / 2);
    let is_low = model.with_constant(Operator::Less, number, high[0]);
    let (low, high) = match model.as_constant(is_low) {
        Some(0) => return position(model, high, first + low.len() as i64, number),
        Some(_) => return position(model, low, first, number),
        None => (position(model, low, first, number), position(model, high, first + low.len() as i64, number)),
    };
    model.choice(is_low, low, high)
}

impl Lowering<'_> {
    pub(super) fn storage(&mut self, number: usize) -> Result<Storage> {
        let (scope, declaration, ref name) = self.hierarchy.declarations[number];
        let span = self.program[declaration.name].span;
        match &self.storage[number] {
            Lazy::Ready(storage) => return Ok(storage.clone()),
            Lazy::InProgress => return Err(Diagnostic::at(span, format!("the type of `{name}` depends on itself"))),
            Lazy::Waiting => self.storage[number] = Lazy::InProgress,
        }
        let (name, shape) = (name.clone(), self.shape(scope, &declaration.kind)?);
        let (mut count, mut inner) = (1usize, &shape);
        while let Shape::Array(indices, element) = inner {
            (count, inner) = (count.saturating_mul((indices.high - indices.low + 1) as usize), element);
        }
        if count > MAX_VARIABLES - self.slots.len() {
            return Err(Diagnostic::at(
                span,
                format!("with `{name}`, the model has more than {MAX_VARIABLES} variables"),
            ));
        }
        let storage = self.allocate(name, &shape, declaration.section);
        self.storage[number] = Lazy::Ready(storage.clone());
        Ok(storage)
    }

    fn shape(&mut self, scope: Scope, kind: &Type) -> Result<Shape> {
        let domain = match *kind {
            Type::Boolean => Domain::Boolean,
            Type::Range(low, high) => Domain::Range(self.range(scope, low, high)?),
            Type::Enumeration(ref values) => self.enumeration(values)?,
            Type::Word { bits, signed } => Domain::Word(Word { bits: self.width(scope, bits)?, signed }),
            Type::Array(low, high, ref element) => {
                return Ok(Shape::Array(self.range(scope, low, high)?, Box::new(self.shape(scope, element)?)));
            }
        };
        let codes = domain.codes();
        let mut variable = Variable::new("", &[codes.len() as u32], codes[0], Role::Declared);
        match &domain {
            Domain::Boolean => variable.names = Some(self.model.add_names(vec!["FALSE".to_owned(), "TRUE".to_owned()])),
            Domain::Enumeration(symbols, numbers) => {
                let symbols = symbols.iter().map(|&symbol| self.hierarchy.symbol_names[symbol as usize].to_string());
                variable.names =
                    Some(self.model.add_names(symbols.chain(numbers.iter().map(i64::to_string)).collect()));
            }
            Domain::Word(word) => variable.word = Some(*word),
            Domain::Range(_) => {}
        }
        Ok(Shape::Single(domain, variable))
    }

    fn range(&mut self, scope: Scope, low: Node, high: Node) -> Result<Range> {
        let range = Range::new(self.constant(scope, low)?, self.constant(scope, high)?);
        if range.low > range.high {
            let span = self.program[low].span.to(self.program[high].span);
            return Err(Diagnostic::at(span, format!("the range {}..{} is empty", range.low, range.high)));
        }
        Ok(range)
    }

    pub(super) fn width(&mut self, scope: Scope, node: Node) -> Result<u32> {
        let bits = self.constant(scope, node)?;
        self.checked_width(bits, node)
    }

    pub(super) fn checked_width(&self, bits: i64, node: Node) -> Result<u32> {
        u32::try_from(bits).ok().filter(|bits| (1..=MAX_WORD_BITS).contains(bits)).ok_or_else(|| {
            Diagnostic::at(self.program[node].span, format!("a word has from 1 to {MAX_WORD_BITS} bits, not {bits}"))
        })
    }

    fn enumeration(&self, values: &[Node]) -> Result<Domain> {
        let (mut symbols, mut numbers, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        for value in values.iter().map(|&value| &self.program[value]) {
            let key = match &value.kind {
                Kind::Name(name) => Ok(self.hierarchy.symbols[name]),
                &Kind::Integer(number) => Err(number),
                _ => unreachable!("only names and integers are parsed here"),
            };
            if !seen.insert(key) {
                return Err(Diagnostic::at(value.span, format!("`{}` is listed twice", self.program.text(value.span))));
            }
            key.map_or_else(|number| numbers.push(number), |symbol| symbols.push(symbol));
        }
        numbers.sort_unstable();
        Ok(match numbers.first().zip(numbers.last()).map(|(&low, &high)| Range::new(low, high)) {
            Some(range) if symbols.is_empty() && range.high - range.low + 1 == numbers.len() as i64 => {
                Domain::Range(range)
            }
            _ => Domain::Enumeration(symbols.into(), numbers.into()),
        })
    }

    fn allocate(&mut self, name: String, shape: &Shape, section: Section) -> Storage {
        let (domain, pattern) = match shape {
            Shape::Single(domain, pattern) => (domain.clone(), pattern),
            Shape::Array(indices, element) => {
                let elements =
                    (indices.low..=indices.high).map(|at| self.allocate(format!("{name}[{at}]"), element, section));
                return Storage::Array(indices.low, elements.collect());
            }
        };
        let mut add = |name: String, role: Role| {
            let mut variable = pattern.clone();
            (variable.name, variable.role) = (name, role);
            self.model.add_variable(variable)
        };
        let twin = (section == Section::State).then(|| add(format!("next({name})"), Role::Scratch));
        let variable = add(name, if section == Section::Input { Role::Input } else { Role::Declared });
        self.twins.extend(twin.map(|twin| (variable, twin)));
        let value = domain.decode(&mut self.model, variable);
        self.slots.push(Slot { variable, section, domain, value, rules: Vec::new() });
        Storage::Slot(self.slots.len() - 1)
    }

    pub(super) fn stored(&self, storage: &Storage) -> Value {
        match storage {
            Storage::Slot(slot) => self.slots[*slot].value.clone(),
            Storage::Array(low, elements) => Value::Array(*low, elements.iter().map(|one| self.stored(one)).collect()),
        }
    }

    /// The expression's value after the step.
    pub(super) fn shift(&mut self, root: ExprId) -> ExprId {
        for id in self.model.parts([root], |id| !self.shifted.contains_key(&id)) {
            let node = match self.model[id].map(|operand| self.shifted[&operand]) {
                Expr::Read(variable, index) => Expr::Read(*self.twins.get(&variable).unwrap_or(&variable), index),
                other => other,
            };
            let shifted = self.model.add_expression(node);
            self.shifted.insert(id, shifted);
        }
        self.shifted[&root]
    }
}
