//! The first order of the variables, from the model's structure.
//!
//! Wide variables that are compared, added or copied to each other form a block with their bits interleaved, without
//! which such an operation is exponential. Every other variable is a block by itself.

use std::cmp::Reverse;

use kripke_model::{Assignment, Expr, Instruction, Model, Operator, Role, VariableId};
use rustc_hash::FxHashMap;

use super::Style;
use crate::circuit::{Circuit, Rule, Wire};

/// Narrower variables stay whole.
const WIDE: u32 = 4;
const ROUNDS: usize = 60;
/// How many gates are looked at to learn which blocks belong together.
const EFFORT: usize = 1 << 22;

/// Each variable's block, which is known by its last member, so that data comes below what controls it.
struct Blocks(Vec<usize>);

impl Blocks {
    fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    fn unite(&mut self, a: Option<usize>, b: Option<usize>) -> Option<usize> {
        if let Some((a, b)) = a.zip(b) {
            let (a, b) = (self.find(a), self.find(b));
            self.0[a.min(b)] = a.max(b);
        }
        a.or(b)
    }

    fn of(model: &Model, circuit: &Circuit) -> Self {
        let mut blocks = Self((0..model.variable_count()).collect());
        let wide = |id: VariableId| {
            let variable = &model[id];
            (variable.names.is_none() && variable.range.high.abs_diff(variable.range.low) >> (WIDE - 1) > 0)
                .then_some(id.index())
        };
        let roots = model.instructions().flat_map(Instruction::expressions).chain(circuit.atoms.keys().copied());
        let guards = model.actors().flat_map(|(_, process)| process.edges().map(|edge| edge.guard));
        let mut sources = FxHashMap::default();
        for part in model.parts(roots.chain(guards), |_| true) {
            let of = |operand| sources.get(&operand).copied();
            let source = match model[part] {
                Expr::Read(variable, _) => wide(variable),
                Expr::Binary(Operator::Equal | Operator::Unequal | Operator::Less | Operator::AtMost, a, b) => {
                    blocks.unite(of(a), of(b)).and(None)
                }
                Expr::Binary(Operator::ShiftLeft | Operator::ShiftRight, value, _) | Expr::Wrap { value, .. } => {
                    of(value)
                }
                Expr::Binary(_, a, b) | Expr::If(_, a, b) => blocks.unite(of(a), of(b)),
                _ => None,
            };
            sources.extend(source.map(|source| (part, source)));
        }
        assignments(model).for_each(|one| _ = blocks.unite(wide(one.variable), sources.get(&one.value).copied()));
        blocks
    }
}

fn assignments(model: &Model) -> impl Iterator<Item = &Assignment> {
    model
        .instructions()
        .flat_map(|instruction| if let Instruction::Assign(group) = instruction { group.as_slice() } else { &[] })
}

/// The blocks as they were declared, after the narrow inputs. A latch is listed by its present value.
fn declared(model: &Model, circuit: &Circuit) -> Vec<Vec<Wire>> {
    let mut blocks = Blocks::of(model, circuit);
    // The choice within an assignment was added last, but belongs beside the variable.
    let (mut homes, mut seen): (Vec<usize>, _) =
        ((0..model.variable_count()).collect(), rustc_hash::FxHashSet::default());
    for one in assignments(model) {
        let parts = model.parts([one.value], |part| !seen.contains(&part));
        let read = parts.iter().filter_map(|&part| model.variable_in(model[part]));
        read.filter(|&id| model[id].role == Role::Scratch && model[id].name.is_empty())
            .for_each(|pick| homes[pick.index()] = one.variable.index());
        seen.extend(parts);
    }
    let (mut places, mut sizes) = (vec![0; homes.len()], vec![0; homes.len()]);
    for (variable, &home) in homes.iter().enumerate() {
        let block = blocks.find(variable);
        (places[block], sizes[block]) = (places[block].max(home), sizes[block] + 1);
    }
    let mut leaves = Vec::new();
    for (id, variable) in model.variables() {
        let block = blocks.find(id.index());
        let place = (variable.role != Role::Input || sizes[block] > 1, places[block]);
        for (element, cell) in variable.cells().enumerate() {
            let (field, lowest) = (&circuit.fields[cell], if variable.word.is_some() { 32 * element } else { 0 });
            let bits = if field.now.is_empty() { &field.next } else { &field.now }.iter().zip(lowest..);
            leaves.extend(
                bits.map(|(&leaf, significance)| (place, Reverse(significance), variable.role != Role::Scratch, leaf)),
            );
        }
    }
    leaves.sort_unstable();
    let selector = circuit.step_picks.iter().filter(|_| !model.is_synchronous()).map(|pick| pick.leaves.clone());
    selector.chain(leaves.chunk_by(|a, b| a.0 == b.0).map(|block| block.iter().map(|leaf| leaf.3).collect())).collect()
}

/// For each variable's rules, and for each requirement, the blocks that it mentions.
fn ties(circuit: &Circuit, blocks: &[Vec<Wire>]) -> Vec<Vec<usize>> {
    let mut block_of: FxHashMap<usize, usize> = blocks
        .iter()
        .zip(0..)
        .flat_map(|(block, number)| block.iter().map(move |leaf| (leaf.gate(), number)))
        .collect();
    circuit.whole.latches.iter().for_each(|latch| _ = block_of.insert(latch.next.gate(), block_of[&latch.now.gate()]));
    let own = |rule: &Rule| rule.leaves().first().map(|leaf| block_of[&leaf.gate()]);
    let (mut visitor, mut effort) = (vec![usize::MAX; circuit.gates.all.len()], 0);
    let tie = |(number, rules): (usize, &[Rule])| {
        let roots = rules.iter().flat_map(|rule| rule.leaves().iter().copied().chain([rule.wire()]));
        let gates = circuit.gates.under(roots, |gate| std::mem::replace(&mut visitor[gate], number) != number);
        let mut tied: Vec<usize> = gates.iter().filter_map(|gate| block_of.get(gate).copied()).collect();
        tied.sort_unstable();
        tied.dedup();
        effort += gates.len();
        (effort < EFFORT).then_some(tied)
    };
    let groups = circuit.whole.step.chunk_by(|a, b| own(a).is_some() && own(a) == own(b));
    groups.enumerate().map_while(tie).filter(|tied| tied.len() > 1).collect()
}

/// FORCE (Aloul, Markov and Sakallah): each block moves toward the centres of its ties. One that is in very many ties
/// controls the whole, and goes to the top.
fn drawn_together(mut ties: Vec<Vec<usize>>, count: usize) -> Vec<usize> {
    let mut degrees = vec![0; count];
    ties.iter().flatten().for_each(|&block| degrees[block] += 1);
    let is_global: Vec<bool> = degrees.iter().map(|&degree| degree > 4 && 3 * degree > ties.len()).collect();
    ties.iter_mut().for_each(|tied| tied.retain(|&block| !is_global[block]));
    ties.retain(|tied| tied.len() > 1);
    let (mut order, mut positions): (Vec<usize>, _) = ((0..count).collect(), vec![0; count]);
    let mut best = (usize::MAX, order.clone());
    for _ in 0..ROUNDS {
        order.iter().zip(0..).for_each(|(&block, position)| positions[block] = position);
        // A block with no tie stays where it is.
        let mut pulls: Vec<(f64, f64)> =
            positions.iter().map(|&position: &usize| (position as f64 * 1e-3, 1e-3)).collect();
        let mut span = 0;
        for tied in &ties {
            let places = || tied.iter().map(|&block| positions[block]);
            let centre = places().sum::<usize>() as f64 / tied.len() as f64;
            span += places().max().unwrap_or(0) - places().min().unwrap_or(0);
            tied.iter().for_each(|&block| pulls[block] = (pulls[block].0 + centre, pulls[block].1 + 1.0));
        }
        if span < best.0 {
            best = (span, order.clone());
        }
        order.sort_by(|&a, &b| (pulls[a].0 / pulls[a].1).total_cmp(&(pulls[b].0 / pulls[b].1)));
    }
    best.1.sort_by_key(|&block| !is_global[block]);
    best.1
}

/// The leaves of the state and of the inputs, from the top down.
pub fn first_order(model: &Model, circuit: &Circuit, style: Style) -> Vec<Wire> {
    let blocks = declared(model, circuit);
    match style {
        Style::Usual => drawn_together(ties(circuit, &blocks), blocks.len())
            .into_iter()
            .flat_map(|block| blocks[block].clone())
            .collect(),
        Style::Contrary => blocks.concat(),
    }
}
