//! A parsed program. Names are resolved, inlines expanded, and structures flattened into their scalar fields.

use std::sync::Arc;

use kripke_logic::{Infix, Prefix};
use kripke_model::{Operator, Range};
use kripke_source::Span;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Program {
    pub variables: Vec<Variable>,
    /// Proctypes, `init`, never claims and trace assertions, in source order.
    pub proctypes: Vec<Proctype>,
    /// For each `mtype` and subtype, its names by value. The first is plain `mtype`.
    pub symbol_sets: Vec<SymbolSet>,
    pub formulas: Vec<NamedFormula>,
    /// The labels that some `P@label` names, with their proctype.
    pub remote_labels: FxHashSet<(String, String)>,
    pub first_use_of_priority: Option<Span>,
    pub uses_last: bool,
}

#[derive(Default)]
pub struct SymbolSet {
    pub name: String,
    pub symbols: Vec<String>,
}

pub struct NamedFormula {
    pub id: String,
    pub text: String,
    pub formula: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Unsigned(u8),
    Signed(u8),
    /// Unsigned, and shown as `true` and `false`.
    Boolean(u8),
    Mtype(usize),
    Channel,
}

impl Type {
    pub const BIT: Self = Self::Unsigned(1);
    pub const BYTE: Self = Self::Unsigned(8);
    pub const INT: Self = Self::Signed(32);

    /// Its width, and whether it is signed.
    pub fn word(self) -> (u8, bool) {
        match self {
            Self::Unsigned(bits) | Self::Boolean(bits) => (bits, false),
            Self::Signed(bits) => (bits, true),
            Self::Mtype(_) => (8, false),
            Self::Channel => (16, false),
        }
    }

    /// The type that SPIN uses for it in an array, or as a message's only field: never less than a byte.
    pub fn in_whole_bytes(self) -> Self {
        match self {
            Self::BIT => Self::BYTE,
            Self::Boolean(_) => Self::Boolean(8),
            other => other,
        }
    }

    pub fn range(self) -> Range {
        Range::of_word(self.word().0, self.word().1)
    }
}

/// A scalar or array, or one scalar field of a structure or of an array of structures.
#[derive(Clone)]
pub struct Variable {
    /// With `[]` for each index.
    pub name: String,
    pub shape: Vec<u32>,
    pub kind: Type,
    pub initial: Initial,
    pub is_local: bool,
    pub is_hidden: bool,
    pub is_assigned: bool,
    /// Whether anything but a never claim names it.
    pub is_used_by_system: bool,
    pub span: Span,
}

impl Variable {
    pub fn elements(&self) -> u32 {
        self.shape.iter().product()
    }

    pub fn channels(&self) -> u32 {
        if matches!(self.initial, Initial::Channel(_)) { self.elements() } else { 0 }
    }
}

#[derive(Clone)]
pub enum Initial {
    Zero,
    /// One value for every element, or one for each position in the innermost dimension.
    Values(Vec<Expr>),
    Channel(ChannelType),
}

#[derive(Clone)]
pub struct ChannelType {
    pub capacity: u32,
    pub fields: Vec<Type>,
}

/// What a trace assertion says of the sequences of messages that it describes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Events {
    Required,
    Forbidden,
}

#[derive(Default)]
pub struct Proctype {
    pub name: String,
    pub span: Span,
    /// A never claim or a trace assertion, and so no process.
    pub is_claim: bool,
    pub events: Option<Events>,
    /// How many instances exist from the start.
    pub active: u32,
    pub priority: Option<i64>,
    pub provided: Option<Expr>,
    /// Its part of [`Program::variables`], parameters first.
    pub locals: std::ops::Range<usize>,
    pub parameter_count: usize,
    pub body: Vec<Statement>,
    pub closing_brace: Span,
}

#[derive(Clone)]
pub struct Place {
    pub variable: usize,
    pub indices: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    pub depth: u32,
    pub is_temporal: bool,
    /// It is `empty`, `full` or one of their opposites, perhaps within `&&` and `||`.
    pub tests_fullness: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    And,
    Or,
    Plain(Operator),
    /// With its operands exchanged.
    Mirrored(Operator),
}

impl Binary {
    pub const OR_POWER: u8 = 2;
    pub const AND_POWER: u8 = 3;
    /// Everything from here up binds tighter than the temporal operators.
    pub const BIT_OR_POWER: u8 = 5;

    /// C's operator with this spelling, and its binding power.
    pub fn spelled(text: &str) -> Option<(Self, u8)> {
        use Operator::*;
        Some(match text {
            "||" => (Self::Or, Self::OR_POWER),
            "&&" => (Self::And, Self::AND_POWER),
            "|" => (Self::Plain(BitOr), Self::BIT_OR_POWER),
            "^" => (Self::Plain(BitXor), 6),
            "&" => (Self::Plain(BitAnd), 7),
            "==" => (Self::Plain(Equal), 8),
            "!=" => (Self::Plain(Unequal), 8),
            "<" => (Self::Plain(Less), 9),
            "<=" => (Self::Plain(AtMost), 9),
            ">" => (Self::Mirrored(Less), 9),
            ">=" => (Self::Mirrored(AtMost), 9),
            "<<" => (Self::Plain(ShiftLeft), 10),
            ">>" => (Self::Plain(ShiftRight), 10),
            "+" => (Self::Plain(Add), 11),
            "-" => (Self::Plain(Subtract), 11),
            "*" => (Self::Plain(Multiply), 12),
            "/" => (Self::Plain(Divide), 12),
            "%" => (Self::Plain(Remainder), 12),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    Length,
    Empty,
    NotEmpty,
    Full,
    NotFull,
}

/// What can be asked about a process, given its pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    Enabled,
    Priority,
    ProgramCounter,
}

#[derive(Clone)]
pub enum ExprKind {
    Number(i64),
    /// An `mtype` name: its value and its set.
    Symbol(i64, usize),
    Variable(Place),
    Not(Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    Conditional(Box<[Expr; 3]>),
    Probe(Probe, Place),
    Poll(Receive),
    Timeout,
    NonProgress,
    Pid,
    ProcessCount,
    LastMover,
    Query(Query, Box<Expr>),
    /// `P[pid]@label`
    RemoteLabel(Remote),
    /// `P[pid]:variable`, with the variable's indices.
    RemoteVariable(Remote, Vec<Expr>),
    Run(Run),
    Prefix(Prefix, Box<Expr>),
    Infix(Infix, Box<Expr>, Box<Expr>),
}

#[derive(Clone)]
pub struct Remote {
    pub proctype: String,
    pub pid: Option<Box<Expr>>,
    pub name: String,
}

#[derive(Clone)]
pub struct Run {
    pub proctype: String,
    pub arguments: Vec<Expr>,
    pub priority: Option<i64>,
}

#[derive(Clone)]
pub struct Receive {
    pub channel: Place,
    pub fields: Vec<Field>,
    /// `??`: the first message that matches, wherever it is.
    pub searches: bool,
    /// `?<..>`: the message stays.
    pub copies: bool,
}

#[derive(Clone)]
pub enum Field {
    Match(Expr),
    Store(Place),
    Ignore,
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        let operands: Vec<&Expr> = match &kind {
            ExprKind::Not(a) | ExprKind::Prefix(_, a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Infix(_, a, b) => vec![a, b],
            ExprKind::Conditional(parts) => parts.iter().collect(),
            ExprKind::Variable(place) => place.indices.iter().collect(),
            _ => Vec::new(),
        };
        let is_temporal = operands.iter().any(|operand| operand.is_temporal)
            || matches!(&kind, ExprKind::Prefix(..))
            || matches!(&kind, ExprKind::Infix(operator, ..) if !operator.is_boolean());
        let tests_fullness = match &kind {
            ExprKind::Probe(probe, _) => *probe != Probe::Length,
            ExprKind::Binary(Binary::And | Binary::Or, a, b) => a.tests_fullness || b.tests_fullness,
            _ => false,
        };
        Self {
            tests_fullness,
            depth: 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0),
            kind,
            span,
            is_temporal,
        }
    }

    pub fn number(value: i64, span: Span) -> Self {
        Self::new(ExprKind::Number(value), span)
    }

    pub fn of(place: Place) -> Self {
        Self::new(ExprKind::Variable(place.clone()), place.span)
    }

    pub fn binary(operator: Binary, left: Self, right: Self) -> Self {
        let span = left.span.to(right.span);
        Self::new(ExprKind::Binary(operator, Box::new(left), Box::new(right)), span)
    }

    /// Its value, if it is arithmetic on numbers alone.
    pub fn constant(&self) -> Option<i64> {
        match &self.kind {
            ExprKind::Number(value) | ExprKind::Symbol(value, _) => Some(*value),
            ExprKind::Binary(Binary::Plain(operator), a, b) => {
                let divides = matches!(operator, Operator::Divide | Operator::Remainder);
                Some(operator.apply(a.constant()?, b.constant().filter(|&b| b != 0 || !divides)?))
            }
            _ => None,
        }
    }
}

/// The braces that a label or a jump is within, outermost first. Each pair has its own number.
pub type Scope = Vec<u32>;

#[derive(Clone)]
pub struct Label {
    pub name: String,
    pub scope: Scope,
    pub span: Span,
}

pub struct Statement {
    pub kind: StatementKind,
    pub labels: Vec<Label>,
    pub span: Span,
    pub text: Arc<str>,
}

pub enum StatementKind {
    Basic(Basic),
    Goto(Label),
    Break,
    If(Vec<Vec<Statement>>),
    Do(Vec<Vec<Statement>>),
    Block(Block, Vec<Statement>),
    Unless(Vec<Statement>, Vec<Statement>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Block {
    Plain,
    Atomic,
    DStep,
}

/// A statement that is one step, and goes on to the next.
pub enum Basic {
    Condition(Expr),
    Else,
    Assign(Place, Expr),
    /// `_ = e`, and with no expression a declaration that sets nothing.
    Evaluate(Option<Expr>),
    Assert(Expr),
    Print(String, Vec<Expr>),
    Send {
        channel: Place,
        values: Vec<Expr>,
        sorts: bool,
    },
    Receive(Receive),
    /// In a trace assertion, a send or a receive that must or must not happen.
    Event {
        is_send: bool,
        pattern: Receive,
    },
    Run(Run, Option<Place>),
    SetPriority(Expr, Expr),
}
