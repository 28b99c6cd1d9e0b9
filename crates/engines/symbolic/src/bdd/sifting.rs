//! Rudell's sifting, on a copy of the diagrams in which a slot's two variables are one with four values. So a slot moves
//! past another in one swap and not four, with no locks and no atomic counts.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use kripke_model::Stop;
use rustc_hash::FxBuildHasher;

use super::diagrams::Slot;

/// A slot stops moving in one direction when the diagrams have grown by this part of their least size.
const TOLERANCE: usize = 8;

/// A node's number, doubled, plus one for its negation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Edge(u32);

impl Edge {
    pub const TRUE: Self = Self(0);

    pub fn node(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn negated_if(self, test: bool) -> Self {
        Self(self.0 ^ u32::from(test))
    }
}

/// By twice the present value plus the next. The first is never negated.
type Children = [Edge; 4];

#[derive(Clone, Copy)]
struct Node {
    children: Children,
    slot: Slot,
    references: u32,
}

pub struct Forest {
    nodes: Vec<Node>,
    free: Vec<u32>,
    /// By slot.
    tables: Vec<HashTable<u32>>,
    order: Vec<Slot>,
    /// For each slot, a bit for each slot that shares a diagram with it. Others pass each other for nothing.
    meets: Vec<Vec<u64>>,
    moving: Vec<u32>,
}

fn hash(children: Children) -> u64 {
    let [a, b, c, d] = children.map(|child| u64::from(child.0));
    FxBuildHasher.hash_one((a << 32 | b, c << 32 | d))
}

impl Forest {
    pub fn new(order: Vec<Slot>) -> Self {
        let nodes = vec![Node { children: [Edge::TRUE; 4], slot: Slot::MAX, references: u32::MAX / 2 }];
        Self {
            nodes,
            free: Vec::new(),
            tables: vec![HashTable::new(); order.len()],
            order,
            meets: Vec::new(),
            moving: Vec::new(),
        }
    }

    pub fn order(&self) -> &[Slot] {
        &self.order
    }

    pub fn size(&self) -> usize {
        self.nodes.len() - self.free.len()
    }

    /// Every node's number is below this.
    pub fn bound(&self) -> usize {
        self.nodes.len()
    }

    /// Each node's position, number and children.
    pub fn bottom_up(&self) -> impl Iterator<Item = (u32, usize, Children)> {
        self.order.iter().enumerate().rev().flat_map(move |(position, &slot)| {
            self.tables[slot as usize]
                .iter()
                .map(move |&node| (position as u32, node as usize, self.nodes[node as usize].children))
        })
    }

    #[inline]
    pub fn node(&mut self, slot: Slot, children: Children) -> Edge {
        if children == [children[0]; 4] {
            return children[0];
        }
        let is_negated = children[0].is_negated();
        let children = children.map(|child| child.negated_if(is_negated));
        let (nodes, table, key) = (&mut self.nodes, &mut self.tables[slot as usize], hash(children));
        let number =
            table.find(key, |&known| nodes[known as usize].children == children).copied().unwrap_or_else(|| {
                children.iter().for_each(|child| nodes[child.node()].references += 1);
                let node = Node { children, slot, references: 0 };
                let number = self.free.pop().inspect(|&number| nodes[number as usize] = node).unwrap_or_else(|| {
                    nodes.push(node);
                    nodes.len() as u32 - 1
                });
                *table.insert_unique(key, number, |&known| hash(nodes[known as usize].children)).get()
            });
        Edge(2 * number).negated_if(is_negated)
    }

    #[inline]
    fn release(&mut self, edge: Edge) {
        let node = &mut self.nodes[edge.node()];
        node.references -= 1;
        if node.references == 0 {
            let (Node { children, slot, .. }, number) = (*node, edge.node() as u32);
            self.tables[slot as usize]
                .find_entry(hash(children), |&known| known == number)
                .expect("it is live")
                .remove();
            self.free.push(number);
            // The nodes that took its place hold its children.
            children.iter().for_each(|child| self.nodes[child.node()].references -= 1);
        }
    }

    /// Exchanges the slot at this position with the one below.
    fn swap(&mut self, position: usize) {
        let (upper, lower) = (self.order[position], self.order[position + 1]);
        self.order.swap(position, position + 1);
        if self.meets[upper as usize][lower as usize / 64] >> (lower % 64) & 1 == 0 {
            return;
        }
        let (mut moving, nodes, table) =
            (std::mem::take(&mut self.moving), &self.nodes, &mut self.tables[upper as usize]);
        moving.extend(
            table.extract_if(|node| {
                nodes[*node as usize].children.iter().any(|child| nodes[child.node()].slot == lower)
            }),
        );
        for number in moving.drain(..) {
            let old = self.nodes[number as usize].children;
            let rows = old.map(|child| match &self.nodes[child.node()] {
                node if node.slot == lower => node.children.map(|grandchild| grandchild.negated_if(child.is_negated())),
                _ => [child; 4],
            });
            let (mut children, mut previous) = (old, None);
            for (value, child) in children.iter_mut().enumerate() {
                let column = rows.map(|row| row[value]);
                *child = previous
                    .filter(|&(known, _)| known == column)
                    .map_or_else(|| self.node(upper, column), |(_, edge)| edge);
                previous = Some((column, *child));
                self.nodes[child.node()].references += 1;
            }
            old.into_iter().for_each(|child| self.release(child));
            let nodes = &mut self.nodes;
            (nodes[number as usize].children, nodes[number as usize].slot) = (children, lower);
            self.tables[lower as usize]
                .insert_unique(hash(children), number, |&known| hash(nodes[known as usize].children));
        }
        self.moving = moving;
        for slot in [upper, lower] {
            let table = &mut self.tables[slot as usize];
            if table.capacity() > 8 * table.len() + 32 {
                table.shrink_to(2 * table.len(), |&known| hash(self.nodes[known as usize].children));
            }
        }
    }

    fn note_meetings(&mut self, roots: &[Edge]) {
        let words = self.order.len().div_ceil(64);
        self.meets = vec![vec![0; words]; self.order.len()];
        let (mut visitor, mut effort) = (vec![usize::MAX; self.nodes.len()], 0);
        for (number, root) in roots.iter().enumerate() {
            let (mut support, mut waiting) = (vec![0u64; words], vec![root.node()]);
            while let Some(node) = waiting.pop() {
                if node != Edge::TRUE.node() && std::mem::replace(&mut visitor[node], number) != number {
                    let Node { children, slot, .. } = self.nodes[node];
                    support[slot as usize / 64] |= 1 << (slot % 64);
                    waiting.extend(children.map(Edge::node));
                    effort += 1;
                }
            }
            // Very many roots with much in common are not worth telling apart.
            if effort > 16 * self.nodes.len() {
                let used: Vec<usize> = (0..self.order.len()).filter(|&slot| !self.tables[slot].is_empty()).collect();
                used.iter().for_each(|&slot| support[slot / 64] |= 1 << (slot % 64));
                return used.iter().for_each(|&slot| self.meets[slot].clone_from(&support));
            }
            for slot in (0..self.order.len()).filter(|slot| support[slot / 64] >> (slot % 64) & 1 == 1) {
                self.meets[slot].iter_mut().zip(&support).for_each(|(meets, more)| *meets |= more);
            }
        }
    }

    /// Moves each slot to its best place, the most crowded first, while `may_go_on` says so of the size.
    pub fn sift(&mut self, roots: &[Edge], mut may_go_on: impl FnMut(usize) -> Result<bool, Stop>) -> Result<(), Stop> {
        roots.iter().for_each(|root| self.nodes[root.node()].references += 1);
        self.note_meetings(roots);
        let mut slots: Vec<Slot> =
            self.order.iter().copied().filter(|&slot| !self.tables[slot as usize].is_empty()).collect();
        slots.sort_by_key(|&slot| Reverse(self.tables[slot as usize].len()));
        for slot in slots {
            let start = self.order.iter().position(|&other| other == slot).expect("every slot has a place");
            let (mut position, mut best, last) = (start, (self.size(), start), self.order.len() - 1);
            let mut is_over = false;
            for end in if start > last / 2 { [last, 0] } else { [0, last] } {
                self.shift(&mut position, start);
                while position != end && self.size() <= best.0 + best.0 / TOLERANCE && !is_over {
                    let target = if end > position { position + 1 } else { position - 1 };
                    self.shift(&mut position, target);
                    if self.size() < best.0 {
                        best = (self.size(), position);
                    }
                    is_over = position % 16 == 0 && !may_go_on(best.0)?;
                }
            }
            self.shift(&mut position, best.1);
            if is_over || !may_go_on(best.0)? {
                break;
            }
        }
        Ok(())
    }

    fn shift(&mut self, position: &mut usize, target: usize) {
        (*position..target).chain((target..*position).rev()).for_each(|upper| self.swap(upper));
        *position = target;
    }
}
