//! Strongly connected components and shortest paths, over graphs that may be generated as they are searched.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ops::ControlFlow;

use rustc_hash::{FxHashMap, FxHashSet};

pub type Node = u64;

/// The acceptance sets that an arc is in.
pub type Marks = u128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arc {
    pub target: Node,
    pub marks: Marks,
}

pub trait Graph {
    /// Why a search may have to give up.
    type Stop;

    /// Appends the arcs that leave `node`.
    fn arcs(&mut self, node: Node, arcs: &mut Vec<Arc>) -> Result<(), Self::Stop>;
}

impl<Stop, F: FnMut(Node, &mut Vec<Arc>) -> Result<(), Stop>> Graph for F {
    type Stop = Stop;

    fn arcs(&mut self, node: Node, arcs: &mut Vec<Arc>) -> Result<(), Stop> {
        self(node, arcs)
    }
}

/// How many nodes a search visits between two [`Event::Progress`].
pub const PROGRESS_INTERVAL: usize = 1024;

const PAGE: usize = 1 << 10;
const UNSEEN: u32 = 0;
const FINISHED: u32 = u32::MAX;

/// A number per node, indexed directly by the node's two halves, so that a product's nodes need no hashing.
#[derive(Default)]
struct Numbers {
    layers: Vec<Vec<Option<Box<[u32; PAGE]>>>>,
    bytes: usize,
}

impl Numbers {
    #[inline]
    fn of(&mut self, node: Node) -> &mut u32 {
        let (layer, index) = ((node >> 32) as usize, node as u32 as usize);
        if layer >= self.layers.len() {
            self.layers.resize_with(layer + 1, Vec::new);
        }
        let pages = &mut self.layers[layer];
        if index / PAGE >= pages.len() {
            self.bytes += 8 * (index / PAGE + 1 - pages.len());
            pages.resize(index / PAGE + 1, None);
        }
        let page = pages[index / PAGE].get_or_insert_with(|| {
            self.bytes += 4 * PAGE;
            Box::new([UNSEEN; PAGE])
        });
        &mut page[index % PAGE]
    }
}

/// A set of nodes that all reach each other.
pub struct Component<'a> {
    pub nodes: &'a [Node],
    /// The marks of the arcs found within it; `None` for a lone node with no loop.
    pub marks: Option<Marks>,
    /// Whether the search has left it for good. Until then it may still grow.
    pub finished: bool,
}

/// What a search tells its caller as it goes.
pub enum Event<'a> {
    /// A component has gained a cycle, or is finished. Components finish in reverse topological order.
    Component(Component<'a>),
    /// Sent now and then, with the bytes that the search holds.
    Progress(usize),
}

struct Root {
    /// Its position on the stack of unfinished nodes, from 1.
    number: u32,
    entry: Marks,
    inner: Option<Marks>,
}

/// Path-based component search that gathers marks as cycles close (Gabow; Couvreur), with no recursion.
pub fn components<G: Graph, B>(
    graph: &mut G,
    starts: impl IntoIterator<Item = Node>,
    mut observe: impl FnMut(Event<'_>) -> ControlFlow<B>,
) -> Result<Option<B>, G::Stop> {
    let mut numbers = Numbers::default();
    let mut unfinished: Vec<Node> = Vec::new();
    let mut roots: Vec<Root> = Vec::new();
    let mut waiting: Vec<Arc> = Vec::new();
    // For each node on the current path: its number, and where its arcs begin in `waiting`.
    let mut path: Vec<(u32, usize)> = Vec::new();
    let mut visits = 0usize;
    macro_rules! tell {
        ($event:expr) => {
            if let ControlFlow::Break(found) = observe($event) {
                return Ok(Some(found));
            }
        };
    }
    for start in starts {
        waiting.push(Arc { target: start, marks: 0 });
        loop {
            let floor = path.last().map_or(0, |&(_, floor)| floor);
            if waiting.len() == floor {
                let Some((number, _)) = path.pop() else { break };
                if let Some(root) = roots.pop_if(|root| root.number == number) {
                    let nodes = &unfinished[number as usize - 1..];
                    tell!(Event::Component(Component { nodes, marks: root.inner, finished: true }));
                    unfinished.drain(number as usize - 1..).for_each(|node| *numbers.of(node) = FINISHED);
                }
                continue;
            }
            let arc = waiting.pop().expect("the floor is below it");
            let number = numbers.of(arc.target);
            match *number {
                FINISHED => {}
                UNSEEN => {
                    unfinished.push(arc.target);
                    *number = unfinished.len() as u32;
                    roots.push(Root { number: *number, entry: arc.marks, inner: None });
                    let floor = waiting.len();
                    path.push((*number, floor));
                    graph.arcs(arc.target, &mut waiting)?;
                    waiting[floor..].reverse();
                    visits += 1;
                    if visits.is_multiple_of(PROGRESS_INTERVAL) {
                        let stacks = size_of_val(&*unfinished) + size_of_val(&*roots) + size_of_val(&*path);
                        tell!(Event::Progress(numbers.bytes + stacks + size_of_val(&*waiting)));
                    }
                }
                earlier => {
                    let mut marks = arc.marks;
                    while let Some(root) = roots.pop_if(|root| root.number > earlier) {
                        marks |= root.entry | root.inner.unwrap_or(0);
                    }
                    let root = roots.last_mut().expect("an unfinished node has a root");
                    let merged = Some(marks | root.inner.unwrap_or(0));
                    if std::mem::replace(&mut root.inner, merged) != merged {
                        let nodes = &unfinished[root.number as usize - 1..];
                        tell!(Event::Component(Component { nodes, marks: merged, finished: false }));
                    }
                }
            }
        }
    }
    Ok(None)
}

/// The nodes of a component, reachable from `starts`, that has a cycle through every mark. `may_go_on` is asked now and
/// then, with the bytes that the search holds.
pub fn accepting_component<G: Graph>(
    graph: &mut G,
    starts: &[Node],
    mut may_go_on: impl FnMut(usize) -> Result<bool, G::Stop>,
) -> Result<Option<FxHashSet<Node>>, G::Stop> {
    let found = components(graph, starts.iter().copied(), |event| match event {
        Event::Component(Component { nodes, marks: Some(Marks::MAX), .. }) => {
            ControlFlow::Break(Ok(Some(nodes.iter().copied().collect())))
        }
        Event::Component(_) => ControlFlow::Continue(()),
        Event::Progress(bytes) => match may_go_on(bytes) {
            Ok(true) => ControlFlow::Continue(()),
            ended => ControlFlow::Break(ended.map(|_| None)),
        },
    });
    found?.unwrap_or(Ok(None))
}

/// The components of a graph given as lists of successors, in reverse topological order, each with whether it has a
/// cycle.
pub fn components_of(successors: &[Vec<usize>]) -> Vec<(Vec<usize>, bool)> {
    let mut graph = |node: Node, arcs: &mut Vec<Arc>| {
        arcs.extend(successors[node as usize].iter().map(|&target| Arc { target: target as Node, marks: 0 }));
        Ok::<(), std::convert::Infallible>(())
    };
    let mut found = Vec::new();
    let Ok(_) = components::<_, ()>(&mut graph, 0..successors.len() as Node, |event| {
        if let Event::Component(Component { nodes, marks, finished: true }) = event {
            found.push((nodes.iter().map(|&node| node as usize).collect(), marks.is_some()));
        }
        ControlFlow::Continue(())
    });
    found
}

/// A node and the arcs that lead on from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    pub start: Node,
    pub arcs: Vec<Arc>,
}

impl Path {
    pub fn end(&self) -> Node {
        self.arcs.last().map_or(self.start, |arc| arc.target)
    }
}

/// A shortest path of at least one arc from one of `starts`, over `allowed` arcs, whose last arc is a `goal`.
pub fn shortest_path<G: Graph>(
    graph: &mut G,
    starts: &[Node],
    mut allowed: impl FnMut(&Arc) -> bool,
    mut goal: impl FnMut(&Arc) -> bool,
) -> Result<Option<Path>, G::Stop> {
    let mut reached_by: FxHashMap<Node, Option<(Node, Marks)>> = starts.iter().map(|&start| (start, None)).collect();
    let mut queue: VecDeque<Node> = starts.iter().copied().collect();
    let mut leaving = Vec::new();
    while let Some(node) = queue.pop_front() {
        graph.arcs(node, &mut leaving)?;
        for arc in leaving.drain(..).filter(&mut allowed) {
            if goal(&arc) {
                let mut path = Path { start: node, arcs: vec![arc] };
                while let Some((source, marks)) = reached_by[&path.start] {
                    path.arcs.push(Arc { target: path.start, marks });
                    path.start = source;
                }
                path.arcs.reverse();
                return Ok(Some(path));
            }
            if let Entry::Vacant(unseen) = reached_by.entry(arc.target) {
                unseen.insert(Some((node, arc.marks)));
                queue.push_back(arc.target);
            }
        }
    }
    Ok(None)
}

/// A shortest path from one of `starts` to a `goal` node, with no arcs if a start is one.
pub fn path_to<G: Graph>(graph: &mut G, starts: &[Node], goal: impl Fn(Node) -> bool) -> Result<Option<Path>, G::Stop> {
    match starts.iter().find(|&&start| goal(start)) {
        Some(&start) => Ok(Some(Path { start, arcs: Vec::new() })),
        None => shortest_path(graph, starts, |_| true, |arc| goal(arc.target)),
    }
}

/// A short cycle from `start` that stays `inside` and meets every mark, if the nodes inside have one.
pub fn accepting_cycle<G: Graph>(
    graph: &mut G,
    start: Node,
    inside: impl Fn(Node) -> bool,
) -> Result<Option<Vec<Arc>>, G::Stop> {
    let mut cycle = Path { start, arcs: Vec::new() };
    let mut missing = Marks::MAX;
    while missing != 0 || cycle.end() != start {
        let goal = |arc: &Arc| if missing == 0 { arc.target == start } else { arc.marks & missing != 0 };
        let Some(leg) = shortest_path(graph, &[cycle.end()], |arc| inside(arc.target), goal)? else { return Ok(None) };
        missing = leg.arcs.iter().fold(missing, |missing, arc| missing & !arc.marks);
        cycle.arcs.extend(leg.arcs);
    }
    Ok(Some(cycle.arcs))
}

/// A shortest path into an accepting component, and a cycle through every mark within it. `component_of` tells such
/// components apart, and one of them must be reachable.
pub fn lasso<G: Graph, C: PartialEq>(
    graph: &mut G,
    starts: &[Node],
    component_of: impl Fn(Node) -> Option<C>,
) -> Result<(Path, Vec<Arc>), G::Stop> {
    let stem = path_to(graph, starts, |node| component_of(node).is_some())?.expect("a component is reachable");
    let component = component_of(stem.end());
    let cycle = accepting_cycle(graph, stem.end(), |node| component_of(node) == component)?;
    Ok((stem, cycle.expect("the component is accepting")))
}

/// The nodes that can be reached from `starts`.
pub fn reachable(successors: &[Vec<usize>], starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut reached = vec![false; successors.len()];
    let mut waiting: Vec<usize> = starts.into_iter().collect();
    while let Some(node) = waiting.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            waiting.extend(&successors[node]);
        }
    }
    reached
}

/// Each node's predecessors.
pub fn reversed(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (source, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|&target| predecessors[target].push(source));
    }
    predecessors
}
