//! Linear-time formulas to generalised Büchi automata with acceptance on transitions.
//!
//! The automaton is built on demand, for the letters that a model really produces. With the letter known, most of a
//! tableau's guesses fall away: a conjunction of `[]<>` formulas gives one state, and pure past formulas a
//! deterministic monitor. A state is a set of obligations for the present and a record of what held one step ago.

use rustc_hash::FxHashMap;

use crate::Formula;
use crate::normal::{Node, NodeId, Nodes, negation};

const MAX_ALTERNATIVES: usize = 4096;

/// The formula needs more acceptance sets or more choices than the automaton can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    pub target: u32,
    /// The acceptance sets that this transition is in. A run is accepted if it meets all 64 again and again.
    pub marks: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct State {
    obligations: Vec<NodeId>,
    /// Each remembered formula or its negation, whichever held. Empty at the first instant.
    yesterday: Vec<NodeId>,
}

/// One way to meet some obligations now.
#[derive(Clone, Debug, Default)]
struct Way {
    tomorrow: Vec<NodeId>,
    /// The `until` formulas that this way puts off.
    postponed: u64,
}

impl Way {
    fn asks_no_more_than(&self, other: &Way) -> bool {
        self.postponed & !other.postponed == 0 && self.tomorrow.iter().all(|node| other.tomorrow.contains(node))
    }
}

pub struct Automaton {
    nodes: Nodes,
    /// The formulas whose truth one step ago some past operator asks for.
    remembered: Vec<NodeId>,
    /// Acceptance sets are handed out as `until` formulas are first put off.
    eventualities: Vec<NodeId>,
    states: Vec<State>,
    numbers: FxHashMap<State, u32>,
}

impl Automaton {
    pub const INITIAL: u32 = 0;

    /// An automaton for the runs that satisfy `formula`, whose atoms number the bits of a letter.
    pub fn new(formula: &Formula<usize>) -> Self {
        let mut nodes = Nodes::default();
        let root = nodes.add(formula);
        let asked = nodes.all.iter().zip(0..).filter_map(|(node, id)| match *node {
            Node::Previous(operand) => Some(operand & !1),
            Node::Since(..) => Some(id & !1),
            _ => None,
        });
        let remembered = sorted(asked.collect());
        let initial = State { obligations: vec![root], yesterday: Vec::new() };
        let numbers = FxHashMap::from_iter([(initial.clone(), Self::INITIAL)]);
        Self { nodes, remembered, eventualities: Vec::new(), states: vec![initial], numbers }
    }

    /// Whether every continuation is accepted from `state`.
    pub fn accepts_everything(&self, state: u32) -> bool {
        self.states[state as usize].obligations.is_empty()
    }

    /// The transitions from `state` on a letter, those with the fewest obligations first.
    pub fn step(&mut self, state: u32, letter: &[u64]) -> Result<Vec<Transition>, TooLarge> {
        let State { obligations, yesterday } = &self.states[state as usize];
        let mut now = Instant {
            nodes: &self.nodes.all,
            eventualities: &mut self.eventualities,
            letter,
            yesterday,
            known: FxHashMap::default(),
        };
        let mut ways = vec![Way::default()];
        for &obligation in obligations {
            ways = both(&ways, &now.ways(obligation)?)?;
        }
        let mut records = vec![(Vec::new(), ways)];
        for &formula in &self.remembered {
            let mut extended = Vec::new();
            for (record, ways) in &records {
                for held in [formula, negation(formula)] {
                    let ways = both(ways, &now.ways(held)?)?;
                    if !ways.is_empty() {
                        extended.push(([record.as_slice(), &[held]].concat(), ways));
                    }
                }
            }
            records = Some(extended).filter(|records| records.len() <= MAX_ALTERNATIVES).ok_or(TooLarge)?;
        }
        let mut transitions = Vec::new();
        for (record, mut ways) in records {
            ways.sort_by_key(|way| way.tomorrow.len());
            for way in ways {
                let target = self.number(State { obligations: way.tomorrow, yesterday: record.clone() });
                transitions.push(Transition { target, marks: !way.postponed });
            }
        }
        Ok(transitions)
    }

    fn number(&mut self, mut state: State) -> u32 {
        // `a release b` demands b at once, so b need not be listed beside it.
        let implied = |node: NodeId| {
            let releases = |&other: &NodeId| matches!(self.nodes.all[other as usize], Node::Release(_, b) if b == node);
            state.obligations.iter().any(releases)
        };
        state.obligations = state.obligations.iter().copied().filter(|&node| !implied(node)).collect();
        *self.numbers.entry(state).or_insert_with_key(|state| {
            self.states.push(state.clone());
            self.states.len() as u32 - 1
        })
    }
}

/// Unrolls formulas by one step, at a known letter and a known past.
struct Instant<'a> {
    nodes: &'a [Node],
    eventualities: &'a mut Vec<NodeId>,
    letter: &'a [u64],
    yesterday: &'a [NodeId],
    known: FxHashMap<NodeId, Vec<Way>>,
}

impl Instant<'_> {
    fn ways(&mut self, node: NodeId) -> Result<Vec<Way>, TooLarge> {
        if let Some(known) = self.known.get(&node) {
            return Ok(known.clone());
        }
        let provided = |condition: bool| if condition { vec![Way::default()] } else { Vec::new() };
        let later = |node: NodeId, postponed: u64| vec![Way { tomorrow: vec![node], postponed }];
        let yesterday = self.yesterday;
        let held = |node: NodeId| provided(yesterday.contains(&node));
        let did_not_fail = |node: NodeId| provided(!yesterday.contains(&negation(node)));
        let ways = match self.nodes[node as usize] {
            Node::Constant(value) => provided(value),
            Node::Atom(atom, value) => provided((self.letter[atom / 64] >> (atom % 64) & 1 == 1) == value),
            Node::And(a, b) => both(&self.ways(a)?, &self.ways(b)?)?,
            Node::Or(a, b) => either(self.ways(a)?, self.ways(b)?)?,
            Node::Next(a) => later(a, 0),
            Node::Until(a, b) => either(self.ways(b)?, both(&self.ways(a)?, &later(node, self.mark(node)?))?)?,
            Node::Release(a, b) => both(&self.ways(b)?, &either(self.ways(a)?, later(node, 0))?)?,
            Node::Previous(a) => held(a),
            Node::WeakPrevious(a) => did_not_fail(a),
            Node::Since(a, b) => either(self.ways(b)?, both(&self.ways(a)?, &held(node))?)?,
            Node::Triggered(a, b) => both(&self.ways(b)?, &either(self.ways(a)?, did_not_fail(node))?)?,
        };
        self.known.insert(node, ways.clone());
        Ok(ways)
    }

    fn mark(&mut self, until: NodeId) -> Result<u64, TooLarge> {
        let index = self.eventualities.iter().position(|&known| known == until).unwrap_or_else(|| {
            self.eventualities.push(until);
            self.eventualities.len() - 1
        });
        1u64.checked_shl(index as u32).ok_or(TooLarge)
    }
}

fn sorted(mut nodes: Vec<NodeId>) -> Vec<NodeId> {
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}

fn either(mut ways: Vec<Way>, more: impl IntoIterator<Item = Way>) -> Result<Vec<Way>, TooLarge> {
    for way in more {
        if !ways.iter().any(|known| known.asks_no_more_than(&way)) {
            ways.retain(|known| !way.asks_no_more_than(known));
            ways.push(way);
        }
        if ways.len() > MAX_ALTERNATIVES {
            return Err(TooLarge);
        }
    }
    Ok(ways)
}

fn both(left: &[Way], right: &[Way]) -> Result<Vec<Way>, TooLarge> {
    let joined = left.iter().flat_map(|a| right.iter().map(move |b| (a, b))).map(|(a, b)| Way {
        tomorrow: sorted([a.tomorrow.as_slice(), &b.tomorrow].concat()),
        postponed: a.postponed | b.postponed,
    });
    either(Vec::new(), joined.filter(|way| !way.tomorrow.windows(2).any(|pair| pair[1] == negation(pair[0]))))
}
