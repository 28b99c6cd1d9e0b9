//! A model and its properties as they are written.

use std::ops::Index;

use kripke_logic::{Infix, Prefix};
use kripke_model::{Fold, Function, Number, Optimum, Relation};
use kripke_source::{Span, Token};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ModelType {
    Dtmc,
    Ctmc,
    #[default]
    Mdp,
    Pta,
}

#[derive(Default)]
pub struct Program {
    pub kind: ModelType,
    pub constants: Vec<Constant>,
    /// The values given beside the file.
    pub settings: Vec<(Token, Node)>,
    pub formulas: Vec<(Token, Node)>,
    /// By their names in quotes.
    pub labels: Vec<(Token, Node)>,
    pub globals: Vec<Declaration>,
    pub modules: Vec<Module>,
    pub initial: Option<Node>,
    pub system: Option<System>,
    pub rewards: Vec<(Option<Token>, Vec<Reward>)>,
    pub properties: Vec<Property>,
    pub expressions: Vec<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Boolean,
    Integer,
    Real,
}

pub struct Constant {
    pub name: Token,
    pub kind: Type,
    pub value: Option<Node>,
}

pub struct Declaration {
    pub name: Token,
    pub domain: Domain,
    pub initial: Option<Node>,
}

#[derive(Clone, Copy)]
pub enum Domain {
    Boolean,
    Range(Node, Node),
    Integer,
    Clock,
}

pub struct Module {
    pub name: Token,
    /// For a copy: the original, and each old name with its new one.
    pub copy_of: Option<(Token, Vec<(Token, Token)>)>,
    pub variables: Vec<Declaration>,
    pub invariant: Option<Node>,
    pub commands: Vec<Command>,
}

pub struct Command {
    pub action: Option<Token>,
    pub guard: Node,
    pub outcomes: Vec<Outcome>,
    pub span: Span,
    /// The action and the guard.
    pub text: String,
}

pub struct Outcome {
    pub weight: Option<Node>,
    pub updates: Vec<(Token, Node)>,
}

pub enum System {
    Module(Token),
    /// They share the actions listed, or with no list all that both have.
    Parallel(Box<[System; 2]>, Option<Vec<Token>>),
    /// An action with no new name is hidden.
    Renamed(Box<System>, Vec<(Token, Option<Token>)>),
}

pub struct Reward {
    /// `Some(None)` is `[]`.
    pub action: Option<Option<Token>>,
    pub guard: Node,
    pub value: Node,
    pub span: Span,
}

pub struct Property {
    pub name: Option<Token>,
    pub value: Node,
    pub text: String,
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
    Real(Number),
    Name(Token),
    /// A label, or the name of a property.
    Quoted(Token),
    Not(Node),
    Negative(Node),
    Logic(Infix, Node, Node),
    Compare(Relation, Node, Node),
    Apply(Function, Node, Node),
    Round(Node),
    /// Unlike `^`, it refuses to raise an integer to a negative one.
    Pow(Node, Node),
    If(Node, Node, Node),
    Prefix(Prefix, Window, Node),
    Infix(Infix, Window, Node, Node),
    Operator(Operator),
    /// `A` or `E`.
    Paths {
        all: bool,
        path: Node,
    },
    Filter(Fold, Node, Option<Node>),
}

/// Each end with whether it is strict.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Window {
    pub first: Option<(Node, bool)>,
    pub last: Option<(Node, bool)>,
}

/// `P`, `R` or `S`.
pub struct Operator {
    pub subject: Subject,
    pub optimum: Option<Optimum>,
    pub threshold: Option<(Relation, Node)>,
}

pub enum Subject {
    Probability(Node),
    Share(Node),
    /// With the name or number of the rewards, if given.
    Reward(Option<Node>, Accrual),
}

#[derive(Clone, Copy)]
pub enum Accrual {
    Path(Node),
    Within(Node),
    At(Node),
    Total,
    LongRun,
}
