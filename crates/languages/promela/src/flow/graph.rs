//! A body as a graph with a node for each statement and for each point where control comes together.

use std::sync::Arc;

use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::syntax::{Basic, Block, ExprKind, Label, Proctype, Statement, StatementKind};

/// Nodes are numbered as SPIN numbers its states, from 0 where SPIN starts at 1.
pub type NodeId = usize;

pub enum NodeKind {
    Basic(Basic),
    /// A `goto` or `break`. The node's `next` is where it goes.
    Jump,
    /// The end of an `if` or an `unless`, or the top of a `do`.
    Join,
    LoopExit,
    /// An `if`, a `do` or a block, with the first node of each way in.
    Choice(Vec<NodeId>),
    DStep(NodeId),
    /// Stands for its body's first node.
    Unless(NodeId),
    End,
}

#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub end: bool,
    pub accept: bool,
    pub progress: bool,
}

impl Marks {
    fn of(label: &str) -> Self {
        Self {
            end: label.starts_with("end"),
            accept: label.starts_with("accept"),
            progress: label.starts_with("progress"),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            end: self.end || other.end,
            accept: self.accept || other.accept,
            progress: self.progress || other.progress,
        }
    }
}

pub struct Node {
    pub kind: NodeKind,
    pub next: NodeId,
    pub span: Span,
    pub text: Arc<str>,
    pub marks: Marks,
    pub in_atomic: bool,
    /// In an atomic sequence, and not its last node.
    pub keeps_control: bool,
    /// The number of the `d_step` that it is inside.
    pub d_step: Option<usize>,
    /// Entries of [`Graph::escapes`], outermost first.
    pub escapes: Vec<usize>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub first: NodeId,
    /// The first node of each escape.
    pub escapes: Vec<NodeId>,
    pub labels: FxHashMap<String, Vec<(Label, NodeId)>>,
}

/// Part of the graph: where it begins, and the nodes that go on to whatever follows it. The last is innermost.
struct Fragment {
    first: NodeId,
    exits: Vec<NodeId>,
}

struct Builder<'a> {
    graph: Graph,
    proctype: &'a str,
    remote_labels: &'a FxHashSet<(String, String)>,
    drops_repeated_skips: bool,
    in_atomic: bool,
    d_step: Option<usize>,
    escapes: Vec<usize>,
    /// For each open loop, its `break`s.
    breaks: Vec<Vec<NodeId>>,
    gotos: Vec<(NodeId, Label)>,
}

impl Graph {
    /// Takes the body out of `proctype`.
    pub fn of(proctype: &mut Proctype, remote_labels: &FxHashSet<(String, String)>) -> Result<Self> {
        let body = std::mem::take(&mut proctype.body);
        let mut builder = Builder {
            graph: Self::default(),
            proctype: &proctype.name,
            remote_labels,
            drops_repeated_skips: !proctype.is_claim,
            in_atomic: false,
            d_step: None,
            escapes: Vec::new(),
            breaks: Vec::new(),
            gotos: Vec::new(),
        };
        let body = (!body.is_empty()).then(|| builder.sequence(body)).transpose()?;
        let end = builder.add(NodeKind::End, proctype.closing_brace, "}".into());
        builder.graph.nodes[end].marks.end = true;
        builder.graph.first = body.map_or(end, |body| builder.link(body, end));
        builder.resolve_jumps()?;
        Ok(builder.graph)
    }
}

fn is_skip(statement: &Statement) -> bool {
    matches!(&statement.kind, StatementKind::Basic(Basic::Condition(test)) if matches!(test.kind, ExprKind::Number(1)))
}

impl Builder<'_> {
    fn add(&mut self, kind: NodeKind, span: Span, text: Arc<str>) -> NodeId {
        let (id, in_atomic, escapes) = (self.graph.nodes.len(), self.in_atomic, self.escapes.clone());
        let marks = Marks::default();
        self.graph.nodes.push(Node {
            kind,
            next: id,
            span,
            text,
            marks,
            in_atomic,
            keeps_control: in_atomic,
            d_step: self.d_step,
            escapes,
        });
        id
    }

    /// Makes `fragment` go on to `next`, and gives its first node.
    fn link(&mut self, fragment: Fragment, next: NodeId) -> NodeId {
        for exit in fragment.exits {
            let exit = &mut self.graph.nodes[exit];
            if !matches!(exit.kind, NodeKind::Jump) {
                exit.next = next;
            }
        }
        fragment.first
    }

    fn sequence(&mut self, statements: Vec<Statement>) -> Result<Fragment> {
        let mut so_far: Option<Fragment> = None;
        for statement in statements {
            let next = self.statement(statement)?;
            so_far = Some(match so_far {
                Some(before) => Fragment { first: self.link(before, next.first), exits: next.exits },
                None => next,
            });
        }
        Ok(so_far.expect("the parser allows no empty sequence"))
    }

    fn statement(&mut self, Statement { kind, labels, span, text }: Statement) -> Result<Fragment> {
        let single = |node| (node, Fragment { first: node, exits: vec![node] });
        let (labelled, fragment) = match kind {
            StatementKind::Basic(basic) => single(self.add(NodeKind::Basic(basic), span, text)),
            StatementKind::Goto(_) | StatementKind::Break => {
                // A jump takes no time, so a label that matters needs a step to sit on.
                let matters = |label: &Label| {
                    let marks = Marks::of(&label.name);
                    marks.end
                        || marks.accept
                        || marks.progress
                        || self.remote_labels.contains(&(self.proctype.into(), label.name.clone()))
                };
                let skip = Basic::Condition(crate::syntax::Expr::number(1, span));
                let pause = labels
                    .iter()
                    .any(matters)
                    .then_some(skip)
                    .map(|skip| self.add(NodeKind::Basic(skip), span, "skip".into()));
                let jump = self.add(NodeKind::Jump, span, text);
                pause.into_iter().for_each(|pause| self.graph.nodes[pause].next = jump);
                match (kind, self.breaks.last_mut()) {
                    (StatementKind::Goto(label), _) => self.gotos.push((jump, label)),
                    (_, Some(breaks)) => breaks.push(jump),
                    _ => {
                        return Err(Diagnostic::at(span, "this `break` is in no loop")
                            .hint("it leaves the nearest `do`; an `if` needs none"));
                    }
                }
                (pause.unwrap_or(jump), Fragment { first: pause.unwrap_or(jump), exits: vec![jump] })
            }
            StatementKind::If(options) => {
                let (choice, join) = self.options(options, span, text)?;
                (choice, Fragment { first: choice, exits: vec![join] })
            }
            StatementKind::Do(options) => {
                self.breaks.push(Vec::new());
                let (choice, top) = self.options(options, span, text)?;
                self.graph.nodes[top].next = choice;
                let exit = self.add(NodeKind::LoopExit, span, "".into());
                self.breaks.pop().into_iter().flatten().for_each(|jump| self.graph.nodes[jump].next = exit);
                (choice, Fragment { first: top, exits: vec![exit] })
            }
            StatementKind::Block(block, statements) => {
                let fragment = self.block(block, statements, span, text)?;
                (fragment.first, fragment)
            }
            StatementKind::Unless(..) if self.d_step.is_some() => {
                return Err(Diagnostic::at(span, "`unless` cannot be used in a `d_step`").hint("use `atomic` instead"));
            }
            StatementKind::Unless(body, escape) => {
                let number = self.graph.escapes.len();
                self.graph.escapes.push(0);
                self.escapes.push(number);
                let body = self.sequence(body)?;
                self.escapes.pop();
                let escape = self.sequence(escape)?;
                let unless = self.add(NodeKind::Unless(body.first), span, text);
                let join = self.add(NodeKind::Join, span, "".into());
                self.link(body, join);
                self.graph.escapes[number] = self.link(escape, join);
                (unless, Fragment { first: unless, exits: vec![join] })
            }
        };
        labels.into_iter().try_for_each(|label| self.place_label(label, labelled))?;
        Ok(fragment)
    }

    /// The node that chooses, and the node that every option ends in.
    fn options(&mut self, options: Vec<Vec<Statement>>, span: Span, text: Arc<str>) -> Result<(NodeId, NodeId)> {
        let mut fragments = Vec::new();
        for mut option in options {
            // SPIN drops a `skip` that follows a `skip` or a `printf`, unless it ends the option.
            let (mut follows_idle, mut left) = (false, option.len());
            option.retain(|statement| {
                let is_idle = (is_skip(statement) || matches!(statement.kind, StatementKind::Basic(Basic::Print(..))))
                    && statement.labels.is_empty();
                left -= 1;
                !(std::mem::replace(&mut follows_idle, is_idle)
                    && is_idle
                    && is_skip(statement)
                    && left > 0
                    && self.drops_repeated_skips)
            });
            fragments.push(self.sequence(option)?);
        }
        fragments.sort_by_key(|option| matches!(self.graph.nodes[option.first].kind, NodeKind::Basic(Basic::Else)));
        let choice = self.add(NodeKind::Choice(fragments.iter().map(|option| option.first).collect()), span, text);
        let join = self.add(NodeKind::Join, span, "".into());
        for option in fragments {
            self.link(option, join);
        }
        Ok((choice, join))
    }

    fn block(&mut self, block: Block, statements: Vec<Statement>, span: Span, text: Arc<str>) -> Result<Fragment> {
        let outside = (self.in_atomic, self.d_step);
        let block =
            if self.d_step.is_some() || block == Block::Atomic && self.in_atomic { Block::Plain } else { block };
        match block {
            Block::Plain => {}
            Block::Atomic => self.in_atomic = true,
            Block::DStep => (self.in_atomic, self.d_step) = (false, Some(self.graph.nodes.len())),
        }
        let mut inside = self.sequence(statements)?;
        (self.in_atomic, self.d_step) = outside;
        if block == Block::Atomic {
            let last = *inside.exits.last().expect("a fragment has an exit");
            self.graph.nodes[last].keeps_control = false;
        }
        if block == Block::DStep {
            // The body ends by coming back to its own node.
            let d_step = self.add(NodeKind::DStep(inside.first), span, text);
            self.link(inside, d_step);
            return Ok(Fragment { first: d_step, exits: vec![d_step] });
        }
        inside.first = self.add(NodeKind::Choice(vec![inside.first]), span, text);
        Ok(inside)
    }

    fn place_label(&mut self, label: Label, node: NodeId) -> Result<()> {
        let namesakes = self.graph.labels.entry(label.name.clone()).or_default();
        if namesakes.iter().any(|(known, _)| known.scope == label.scope) {
            return Err(Diagnostic::at(label.span, format!("the label `{}` is used twice", label.name))
                .hint("rename one of them"));
        }
        self.graph.nodes[node].marks = self.graph.nodes[node].marks.or(Marks::of(&label.name));
        namesakes.push((label, node));
        Ok(())
    }

    fn resolve_jumps(&mut self) -> Result<()> {
        let Graph { nodes, labels, .. } = &mut self.graph;
        for (jump, wanted) in &self.gotos {
            let namesakes = labels.get(&wanted.name).ok_or_else(|| {
                Diagnostic::at(wanted.span, format!("there is no label `{}`", wanted.name)).suggest(
                    &wanted.name,
                    labels.keys().map(String::as_str),
                    "a `goto` stays within its proctype",
                )
            })?;
            let nearness =
                |(label, _): &&(Label, NodeId)| wanted.scope.starts_with(&label.scope).then_some(label.scope.len());
            nodes[*jump].next = namesakes.iter().max_by_key(nearness).expect("a listed name has a label").1;
        }
        for jump in (0..nodes.len()).filter(|&node| matches!(nodes[node].kind, NodeKind::Jump)).collect::<Vec<_>>() {
            let target = nodes[jump].next;
            if nodes[target].d_step != nodes[jump].d_step {
                return Err(Diagnostic::at(nodes[jump].span, "this jumps into or out of a `d_step`")
                    .hint("use `atomic` instead"));
            }
            nodes[jump].keeps_control = nodes[jump].in_atomic && nodes[target].in_atomic;
        }
        Ok(())
    }
}
