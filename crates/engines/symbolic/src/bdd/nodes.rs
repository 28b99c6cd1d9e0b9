//! The operations that look at OxiDD's nodes themselves. A level is twice a slot's position, plus one for its next value.

use dashu_int::UBig;
use oxidd::bcdd::{BCDDFunction, BCDDManagerRef};
use oxidd::util::AllocResult;
use oxidd::{BooleanFunction, Function, Manager as _, ManagerRef};
use oxidd_core::function::{EdgeOfFunc, OwnEdgeOfFunc};
use oxidd_core::util::{EdgeDropGuard, Ref};
use oxidd_core::{ApplyCache, DiagramRules, HasApplyCache, NodeID};
use oxidd_rules_bdd::complement_edge::{BCDDOp, BCDDRules, EdgeTag};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sifting::{self, Forest};

type Manager<'id> = <BCDDFunction as Function>::Manager<'id>;
type Edge<'a, 'id> = Ref<'a, EdgeOfFunc<'id, BCDDFunction>>;
type Owned<'id> = OwnEdgeOfFunc<'id, BCDDFunction>;

/// Our own operations are remembered in OxiDD's cache as substitutions, which nothing else here uses.
const SWAP: u32 = 0;
const SIMPLIFY: u32 = 1;

fn is_negated(edge: Edge<'_, '_>) -> bool {
    edge.tag() == EdgeTag::Complemented
}

fn is_false<'id>(manager: &Manager<'id>, edge: Edge<'_, 'id>) -> bool {
    is_negated(edge) && manager.get_node(edge).is_any_terminal()
}

/// What is left of the function when the variable at `level`, which is not below its own, is false and true.
fn branches<'a, 'id>(manager: &'a Manager<'id>, edge: Edge<'a, 'id>, level: u32) -> [Edge<'a, 'id>; 2] {
    let own = (manager.get_node(edge).level() == level).then(|| BCDDFunction::cofactors_edge(manager, edge)).flatten();
    own.map_or([edge; 2], |(high, low)| [low, high])
}

fn node<'id>(manager: &Manager<'id>, level: u32, low: Owned<'id>, high: Owned<'id>) -> AllocResult<Owned<'id>> {
    BCDDRules::reduce(manager, level, [high, low]).then_insert(manager, level)
}

fn node_from<'id>(
    manager: &Manager<'id>,
    level: u32,
    mut branch: impl FnMut(usize) -> AllocResult<Owned<'id>>,
) -> AllocResult<Owned<'id>> {
    let low = EdgeDropGuard::new(manager, branch(0)?);
    let high = branch(1)?;
    node(manager, level, low.into_edge(), high)
}

fn remembered<'id>(
    manager: &Manager<'id>,
    operation: u32,
    operands: &[Edge<'_, 'id>],
    compute: impl FnOnce() -> AllocResult<Owned<'id>>,
) -> AllocResult<Owned<'id>> {
    let (cache, key) = (manager.apply_cache(), (operands, &[operation][..]));
    if let Some(([known], [])) = cache.get_extended(manager, BCDDOp::Substitute, key) {
        return Ok(known);
    }
    compute().inspect(|result| cache.add_extended(manager, BCDDOp::Substitute, key, (&[result.borrowed()], &[])))
}

pub fn cube(manager: &BCDDManagerRef, mut literals: Vec<(u32, bool)>) -> AllocResult<BCDDFunction> {
    literals.sort_unstable();
    manager.with_manager_shared(|manager| {
        let edge = literals.iter().rev().try_fold(BCDDFunction::t_edge(manager), |rest, &(level, value)| {
            let never = BCDDFunction::f_edge(manager);
            if value { node(manager, level, never, rest) } else { node(manager, level, rest, never) }
        });
        Ok(BCDDFunction::from_edge(manager, edge?))
    })
}

pub fn swap_moments(function: &BCDDFunction) -> AllocResult<BCDDFunction> {
    fn swap<'id>(manager: &Manager<'id>, edge: Edge<'_, 'id>) -> AllocResult<Owned<'id>> {
        let (top, plain) = (manager.get_node(edge), edge.with_tag(EdgeTag::None));
        if top.is_any_terminal() {
            return Ok(manager.clone_edge(edge));
        }
        let halves = branches(manager, plain, top.level());
        let swapped = remembered(manager, SWAP, &[plain], || {
            node_from(manager, top.level() ^ 1, |side| swap(manager, halves[side]))
        })?;
        Ok(swapped.with_tag(edge.tag()))
    }
    function.with_manager_shared(|manager, edge| Ok(BCDDFunction::from_edge(manager, swap(manager, edge)?)))
}

/// Coudert and Madre's restriction.
pub fn simplified(function: &BCDDFunction, care: &BCDDFunction) -> AllocResult<BCDDFunction> {
    fn restrict<'id>(manager: &Manager<'id>, edge: Edge<'_, 'id>, care: Edge<'_, 'id>) -> AllocResult<Owned<'id>> {
        let (top, care_top) = (manager.get_node(edge), manager.get_node(care));
        if top.is_any_terminal() || care_top.is_any_terminal() {
            return Ok(manager.clone_edge(edge));
        }
        let level = top.level().min(care_top.level());
        let (halves, cares) = (branches(manager, edge, level), branches(manager, care, level));
        remembered(manager, SIMPLIFY, &[edge, care], || match cares.iter().position(|&side| is_false(manager, side)) {
            Some(unwanted) => restrict(manager, halves[1 - unwanted], cares[1 - unwanted]),
            None if top.level() > level => {
                let either = EdgeDropGuard::new(manager, BCDDFunction::or_edge(manager, cares[0], cares[1])?);
                restrict(manager, edge, either.borrowed())
            }
            None => node_from(manager, level, |side| restrict(manager, halves[side], cares[side])),
        })
    }
    function.with_manager_shared(|manager, edge| {
        Ok(BCDDFunction::from_edge(manager, restrict(manager, edge, care.as_edge(manager))?))
    })
}

/// Visits the level of each node, and gives their number.
pub fn survey(function: &BCDDFunction, mut visit: impl FnMut(u32)) -> usize {
    function.with_manager_shared(|manager, edge| {
        let (mut seen, mut waiting) = (FxHashSet::default(), vec![edge]);
        while let Some(edge) = waiting.pop() {
            if let Some((high, low)) =
                BCDDFunction::cofactors_edge(manager, edge).filter(|_| seen.insert(edge.node_id()))
            {
                visit(manager.get_node(edge).level());
                waiting.extend([high, low]);
            }
        }
        seen.len()
    })
}

/// Follows one path. `choose` is told the level, and for false and true whether that way can still end well.
pub fn descend(function: &BCDDFunction, mut choose: impl FnMut(u32, [bool; 2]) -> bool) {
    function.with_manager_shared(|manager, root| {
        let mut edge = root;
        while let Some((high, low)) = BCDDFunction::cofactors_edge(manager, edge) {
            let is_open = [low, high].map(|side| !is_false(manager, side));
            edge = if choose(manager.get_node(edge).level(), is_open) { high } else { low };
        }
    });
}

pub fn count(function: &BCDDFunction, variables: usize) -> UBig {
    fn members<'id>(
        manager: &Manager<'id>,
        edge: Edge<'_, 'id>,
        all: &UBig,
        known: &mut FxHashMap<NodeID, UBig>,
    ) -> UBig {
        let plain =
            match (known.get(&edge.node_id()), BCDDFunction::cofactors_edge(manager, edge.with_tag(EdgeTag::None))) {
                (Some(known), _) => known.clone(),
                (None, None) => all.clone(),
                (None, Some((high, low))) => {
                    let mean = (members(manager, high, all, known) + members(manager, low, all, known)) >> 1;
                    known.entry(edge.node_id()).or_insert(mean).clone()
                }
            };
        if is_negated(edge) { all - plain } else { plain }
    }
    function.with_manager_shared(|manager, edge| {
        members(manager, edge, &(UBig::ONE << variables), &mut FxHashMap::default())
    })
}

pub fn copy_out(
    manager: &BCDDManagerRef,
    roots: impl Iterator<Item = BCDDFunction>,
    forest: &mut Forest,
) -> Vec<sifting::Edge> {
    fn copy<'id>(
        manager: &Manager<'id>,
        edge: Edge<'_, 'id>,
        forest: &mut Forest,
        known: &mut FxHashMap<u32, sifting::Edge>,
    ) -> sifting::Edge {
        let (top, id) = (manager.get_node(edge), edge.node_id() as u32);
        let plain = match known.get(&id) {
            _ if top.is_any_terminal() => sifting::Edge::TRUE,
            Some(&copied) => copied,
            None => {
                let now = top.level() & !1;
                let quarters =
                    branches(manager, edge.with_tag(EdgeTag::None), now).map(|half| branches(manager, half, now + 1));
                let children = [0, 1, 2, 3].map(|at| copy(manager, quarters[at / 2][at % 2], forest, known));
                *known.entry(id).or_insert(forest.node(forest.order()[now as usize / 2], children))
            }
        };
        plain.negated_if(is_negated(edge))
    }
    let mut known = FxHashMap::default();
    manager.with_manager_shared(|manager| {
        roots.map(|root| copy(manager, root.as_edge(manager), forest, &mut known)).collect()
    })
}

/// The manager must have the forest's order.
pub fn copy_in(manager: &BCDDManagerRef, forest: &Forest, roots: &[sifting::Edge]) -> AllocResult<Vec<BCDDFunction>> {
    manager.with_manager_shared(|manager| {
        let mut copies: Vec<Option<EdgeDropGuard<'_, Manager<'_>>>> = (0..forest.bound()).map(|_| None).collect();
        copies[sifting::Edge::TRUE.node()] = Some(EdgeDropGuard::new(manager, BCDDFunction::t_edge(manager)));
        let copied = |copies: &[Option<EdgeDropGuard<'_, _>>], edge: sifting::Edge| {
            let plain = manager.clone_edge(copies[edge.node()].as_ref().expect("lower nodes come first").borrowed());
            if edge.is_negated() { BCDDFunction::not_edge_owned(manager, plain) } else { Ok(plain) }
        };
        for (position, number, children) in forest.bottom_up() {
            let half =
                |now: usize| node_from(manager, 2 * position + 1, |next| copied(&copies, children[2 * now + next]));
            copies[number] = Some(EdgeDropGuard::new(manager, node_from(manager, 2 * position, half)?));
        }
        roots.iter().map(|&root| Ok(BCDDFunction::from_edge(manager, copied(&copies, root)?))).collect()
    })
}
