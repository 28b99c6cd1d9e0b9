//! Graphviz's DOT language, into nodes and edges with their attributes.

use std::borrow::Cow;

use kripke_model::Numbering;
use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::FxHashMap;

use crate::read::Text;
use crate::read::builder::MOST_NESTING;

/// The most edges that a file may give, since `{a b} -> {c d}` multiplies.
const MOST_EDGES: usize = 20_000_000;

/// As written, without its quotes or angle brackets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Id<'a> {
    pub text: Cow<'a, str>,
    pub is_html: bool,
}

/// A later one overrides an earlier.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes<'a>(Vec<(Cow<'a, str>, Id<'a>)>);

impl<'a> Attributes<'a> {
    pub fn id(&self, name: &str) -> Option<&Id<'a>> {
        self.0.iter().rev().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    pub fn get(&self, name: &str) -> &str {
        self.id(name).map_or("", |value| &value.text)
    }

    fn set(&mut self, more: &Self) {
        self.0.retain(|(name, _)| more.id(name).is_none());
        self.0.extend(more.0.iter().cloned());
    }
}

pub struct Node<'a> {
    pub name: Cow<'a, str>,
    pub attributes: Attributes<'a>,
    pub span: Span,
    /// The innermost cluster in which it first appears.
    pub cluster: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub tail: usize,
    pub head: usize,
    /// Its number among the graph's sets of attributes.
    pub attributes: usize,
    pub span: Span,
}

#[derive(Default)]
pub struct Graph<'a> {
    pub title: Id<'a>,
    pub nodes: Vec<Node<'a>>,
    pub edges: Vec<Edge>,
    pub attributes: Numbering<Attributes<'a>>,
    /// Each with its name and its nodes.
    pub clusters: Vec<(Cow<'a, str>, Vec<usize>)>,
    /// Edges that a strict graph merged with an earlier one that had another label.
    pub merged: Vec<Edge>,
}

#[derive(Clone, Default)]
struct Scope<'a> {
    node: Attributes<'a>,
    edge: Attributes<'a>,
    cluster: Option<usize>,
    depth: usize,
}

struct Parser<'a> {
    text: Text<'a>,
    rest: &'a str,
    graph: Graph<'a>,
    numbers: FxHashMap<Cow<'a, str>, usize>,
    /// For a strict graph, the edge between each two nodes.
    strict: Option<FxHashMap<(usize, usize), usize>>,
}

pub fn parse<'a>(text: Text<'a>, part: &'a str) -> Result<Graph<'a>> {
    let mut parser = Parser { text, rest: part, graph: Graph::default(), numbers: FxHashMap::default(), strict: None };
    parser.skip()?;
    parser.strict = parser.keyword("strict")?.then(FxHashMap::default);
    if !parser.keyword("digraph")? {
        return Err(parser.expected("`digraph`").hint("a state machine is a directed graph: `digraph { a -> b }`"));
    }
    if !parser.rest.starts_with('{') {
        parser.id()?;
    }
    parser.block(Scope::default())?;
    parser.eat(";")?;
    if parser.rest.is_empty() { Ok(parser.graph) } else { Err(parser.expected("the end of the file after the graph")) }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | 0x80..)
}

impl<'a> Parser<'a> {
    fn word(&self) -> &'a str {
        let sign = usize::from(matches!(self.rest.as_bytes(), [b'-', b'0'..=b'9' | b'.', ..]));
        let word = &self.rest[..sign + self.rest[sign..].bytes().take_while(|&byte| is_in_word(byte)).count()];
        if word.is_ascii() { word } else { word.split(char::is_whitespace).next().unwrap_or_default() }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let next = &self.rest[..self.word().len().max(self.rest.chars().next().map_or(0, char::len_utf8))];
        let found =
            if next.is_empty() { "the end of the file".to_owned() } else { format!("`{}`", next.escape_debug()) };
        self.text.error(next, format!("expected {what}, found {found}"))
    }

    fn skip(&mut self) -> Result<()> {
        loop {
            self.rest = self.rest.trim_start();
            let length = match self.rest.as_bytes() {
                [b'/', b'/', ..] | [b'#', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => {
                    4 + self.rest[2..]
                        .find("*/")
                        .ok_or_else(|| self.text.error(&self.rest[..2], "this comment never ends"))?
                }
                _ => return Ok(()),
            };
            self.rest = &self.rest[length..];
        }
    }

    fn advance(&mut self, length: usize) -> Result<()> {
        self.rest = &self.rest[length..];
        self.skip()
    }

    fn eat(&mut self, sign: &str) -> Result<bool> {
        if self.rest.starts_with(sign) { self.advance(sign.len()).map(|()| true) } else { Ok(false) }
    }

    fn keyword(&mut self, word: &str) -> Result<bool> {
        let is_next = self.rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
            && self.word().len() == word.len();
        if is_next { self.advance(word.len()).map(|()| true) } else { Ok(false) }
    }

    fn id(&mut self) -> Result<Id<'a>> {
        let (is_quoted, mut id) = (self.rest.starts_with('"'), self.piece()?);
        while is_quoted && self.eat("+")? {
            id.text += self.piece()?.text;
        }
        Ok(id)
    }

    fn piece(&mut self) -> Result<Id<'a>> {
        let (rest, bytes) = (self.rest, self.rest.as_bytes());
        let unclosed = |what: &str| self.text.error(&rest[..1], format!("this {what} is never closed"));
        match bytes.first() {
            Some(b'"') => {
                let mut end = 1;
                while *bytes.get(end).ok_or_else(|| unclosed("quotation mark"))? != b'"' {
                    end += if bytes[end] == b'\\' { 2 } else { 1 };
                }
                let mut text = Cow::Borrowed(&rest[1..end]);
                if text.contains('\\') {
                    text = text.replace("\\\"", "\"").replace("\\\n", "").into();
                }
                self.advance(end + 1)?;
                Ok(Id { text, is_html: false })
            }
            Some(b'<') => {
                let depths = bytes.iter().scan(0, |depth, &byte| {
                    *depth += i32::from(byte == b'<') - i32::from(byte == b'>');
                    Some(*depth)
                });
                let end = depths.into_iter().position(|depth| depth == 0).ok_or_else(|| unclosed("`<`"))?;
                self.advance(end + 1).map(|()| Id { text: rest[1..end].into(), is_html: true })
            }
            _ => match self.word() {
                "" => Err(self.expected("a name")),
                word => self.advance(word.len()).map(|()| Id { text: word.into(), is_html: false }),
            },
        }
    }

    fn attributes(&mut self) -> Result<Attributes<'a>> {
        let mut attributes = Vec::new();
        while self.eat("[")? {
            while !self.eat("]")? {
                let name = self.id()?.text;
                if !self.eat("=")? {
                    return Err(self
                        .expected(&format!("`=` after `{name}`"))
                        .hint("put a value of several words in quotes"));
                }
                attributes.push((name, self.id()?));
                let _ = self.eat(",")? || self.eat(";")?;
            }
        }
        Ok(Attributes(attributes))
    }

    /// The nodes that appear in it, unless it is the whole graph.
    fn block(&mut self, mut scope: Scope<'a>) -> Result<Vec<usize>> {
        if scope.depth > MOST_NESTING {
            return Err(self
                .text
                .error(&self.rest[..0], format!("subgraphs are nested more than {MOST_NESTING} deep")));
        } else if !self.eat("{")? {
            return Err(self.expected("`{`"));
        }
        let (mut members, mut nodes, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        while !self.eat("}")? {
            if self.rest.is_empty() {
                return Err(self.expected("`}`"));
            } else if self.eat(";")? {
            } else if self.keyword("node")? {
                scope.node.set(&self.attributes()?);
            } else if self.keyword("edge")? {
                scope.edge.set(&self.attributes()?);
            } else if self.keyword("graph")? {
                let title = self.attributes()?.id("label").filter(|_| scope.depth == 0).cloned();
                title.into_iter().for_each(|title| self.graph.title = title);
            } else {
                self.statement(&scope, &mut nodes, &mut groups)?;
                members.extend(nodes.drain(..).filter(|_| scope.depth > 0));
            }
        }
        members.sort_unstable();
        members.dedup();
        Ok(members)
    }

    /// Nodes with their attributes, or a chain of edges. `groups` is for where each link's nodes end.
    fn statement(&mut self, scope: &Scope<'a>, nodes: &mut Vec<usize>, groups: &mut Vec<usize>) -> Result<()> {
        let start = self.rest;
        groups.clear();
        groups.push(0);
        loop {
            if !self.ends(scope, nodes)? {
                return Ok(());
            }
            groups.push(nodes.len());
            if self.rest.starts_with("--") {
                return Err(self.expected("`->`").hint("an edge of a `digraph` is written `a -> b`"));
            } else if !self.eat("->")? {
                break;
            }
        }
        let own = self.attributes()?;
        if groups.len() == 2 {
            nodes.iter().for_each(|&node| self.graph.nodes[node].attributes.set(&own));
            return Ok(());
        }
        let span = self.text.span(start[..start.len() - self.rest.len()].lines().next().unwrap_or(start).trim_end());
        let all = if scope.edge.0.is_empty() { own } else { Attributes([&scope.edge.0[..], &own.0].concat()) };
        let attributes = self.graph.attributes.number(all) as usize;
        for link in groups.windows(3) {
            if self.graph.edges.len() + (link[1] - link[0]) * (link[2] - link[1]) > MOST_EDGES {
                return Err(Diagnostic::at(span, format!("the graph has more than {MOST_EDGES} edges")));
            }
            for &tail in &nodes[link[0]..link[1]] {
                nodes[link[1]..link[2]].iter().for_each(|&head| self.add_edge(Edge { tail, head, attributes, span }));
            }
        }
        Ok(())
    }

    fn add_edge(&mut self, edge: Edge) {
        let (next, graph) = (self.graph.edges.len(), &mut self.graph);
        match self.strict.as_mut().map_or(next, |known| *known.entry((edge.tail, edge.head)).or_insert(next)) {
            new if new == next => graph.edges.push(edge),
            earlier => {
                let mut all = graph.attributes.items[graph.edges[earlier].attributes].clone();
                let before = all.get("label").to_owned();
                all.set(&graph.attributes.items[edge.attributes]);
                graph.merged.extend((all.get("label") != before).then_some(graph.edges[earlier]));
                graph.edges[earlier] = Edge { attributes: graph.attributes.number(all) as usize, ..edge };
            }
        }
    }

    /// Adds the nodes of a subgraph or a list. False if it was an attribute of the graph instead.
    fn ends(&mut self, scope: &Scope<'a>, nodes: &mut Vec<usize>) -> Result<bool> {
        if self.keyword("subgraph")? || self.rest.starts_with('{') {
            let name = if self.rest.starts_with('{') { "".into() } else { self.id()?.text };
            let own = name.starts_with("cluster").then_some(self.graph.clusters.len());
            self.graph.clusters.extend(own.map(|_| (name, Vec::new())));
            let members =
                self.block(Scope { cluster: own.or(scope.cluster), depth: scope.depth + 1, ..scope.clone() })?;
            own.into_iter().for_each(|own| self.graph.clusters[own].1.clone_from(&members));
            nodes.extend(members);
            return Ok(true);
        }
        loop {
            let (start, name) = (self.rest, self.id()?.text);
            if nodes.is_empty() && self.eat("=")? {
                let value = self.id()?;
                if name == "label" && scope.depth == 0 {
                    self.graph.title = value;
                }
                return self.eat(",").map(|_| false);
            }
            while self.eat(":")? {
                self.id()?;
            }
            nodes.push(self.numbers.get(&name).copied().unwrap_or_else(|| {
                let span =
                    self.text.span(start[..start.len() - self.rest.len()].lines().next().unwrap_or(start).trim_end());
                self.numbers.insert(name.clone(), self.graph.nodes.len());
                self.graph.nodes.push(Node { name, attributes: scope.node.clone(), span, cluster: scope.cluster });
                self.graph.nodes.len() - 1
            }));
            if !self.eat(",")? {
                return Ok(true);
            }
        }
    }
}
