//! A model as it is written. Expressions are kept in one list, since generated ones can be very deep.

use std::ops::{Index, RangeInclusive};
use std::rc::Rc;

use dashu_int::IBig;
use kripke_logic::{Infix, Prefix};
use kripke_model::{Range, Word};
use kripke_source::{Span, Token, spelled};

pub type Name = Rc<str>;

#[derive(Default)]
pub struct Program {
    pub modules: Vec<Module>,
    /// Those given beside the file.
    pub specifications: Vec<Specification>,
    pub expressions: Vec<Expr>,
    /// Of all the files, in the order of their spans.
    pub tokens: Vec<Token>,
}

impl Program {
    /// The text on one line, without its comments.
    pub fn text(&self, span: Span) -> String {
        let position =
            |at: u32| self.tokens.partition_point(|token| (token.span.file, token.span.start) < (span.file, at));
        spelled(&self.tokens[position(span.start)..position(span.end)])
    }

    /// The expression inside any parentheses.
    pub fn bare(&self, mut expression: Node) -> Node {
        while let Kind::Parenthesised(inner) = self[expression].kind {
            expression = inner;
        }
        expression
    }
}

pub struct Module {
    pub name: Token,
    pub parameters: Vec<Token>,
    pub items: Vec<Item>,
}

pub enum Item {
    Variable(Declaration),
    Instance {
        name: Node,
        module: Token,
        arguments: Vec<Node>,
        is_process: bool,
    },
    Definition {
        name: Node,
        value: Node,
    },
    Constants(Vec<Token>),
    Assignment(Assignment),
    Constraint(Constraint, Node),
    Compassion(Node, Node),
    Specification(Specification),
    /// `ISA`: another module's items, as if written here.
    Inclusion(Token),
}

pub struct Declaration {
    pub name: Node,
    pub section: Section,
    pub kind: Type,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    State,
    Input,
    Frozen,
}

pub enum Type {
    Boolean,
    Range(Node, Node),
    /// Names and integers.
    Enumeration(Vec<Node>),
    Word {
        bits: Node,
        signed: bool,
    },
    Array(Node, Node, Box<Type>),
}

pub struct Assignment {
    pub moment: Moment,
    pub target: Node,
    pub value: Node,
    /// Of the left side.
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Initial,
    Next,
    Always,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constraint {
    Initial,
    Invariant,
    Transition,
    Justice,
}

pub struct Specification {
    pub name: Option<Token>,
    pub demand: Demand,
    /// The instance that `IN` names.
    pub context: Option<Node>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Demand {
    Ctl(Node),
    Ltl(Node),
    Invariant(Node),
    Compute { from: Node, to: Node, longest: bool },
    Psl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(pub u32);

impl Index<Node> for Program {
    type Output = Expr;

    fn index(&self, node: Node) -> &Expr {
        &self.expressions[node.0 as usize]
    }
}

pub struct Expr {
    pub kind: Kind,
    pub span: Span,
    /// Whether a temporal operator stands at the top, or under connectives alone.
    pub is_temporal: bool,
}

pub enum Kind {
    Boolean(bool),
    Integer(i64),
    Word(Word, IBig),
    Range(Range),
    Name(Name),
    /// `self`
    This,
    Field(Node, Name),
    Element(Node, Node),
    Bits(Node, Node, Node),
    Parenthesised(Node),
    Not(Node),
    Negative(Node),
    Next(Node),
    Binary(Binary, Node, Node),
    Call(Function, Vec<Node>),
    /// Conditions and values. `?:` is one too.
    Case(Vec<(Node, Node)>),
    Set(Vec<Node>),
    Array(Vec<Node>),
    Temporal(Temporal),
}

pub struct Temporal {
    pub quantifier: Option<Prefix>,
    pub operator: Modality,
    /// The steps from now that it looks at.
    pub window: Option<RangeInclusive<u32>>,
}

#[derive(Clone, Copy)]
pub enum Modality {
    Prefix(Prefix, Node),
    Infix(Infix, Node, Node),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Implies,
    Equivalent,
    Or,
    Xor,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    Union,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Concatenate,
}

impl Binary {
    pub fn is_connective(self) -> bool {
        matches!(self, Self::Implies | Self::Equivalent | Self::Or | Self::Xor | Self::And)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Abs,
    Max,
    Min,
    Count,
    Bool,
    ToInt,
    Word1,
    Signed,
    Unsigned,
    Extend,
    Resize,
    SizeOf,
    WordConstant { signed: bool },
}
