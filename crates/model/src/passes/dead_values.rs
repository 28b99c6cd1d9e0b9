//! Sets a variable to zero as soon as its value will not be read again, so that states that differ only there merge.
//!
//! That is safe for a variable of one process. It is also safe for a shared one that is dead wherever any process
//! can be interrupted: scratch space for indivisible steps.

use kripke_logic::graph::{reachable, reversed};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Edge, ExprId, Instruction, Model, Process, ProcessId, Role, VariableId};

pub fn reset(model: &mut Model) {
    let starts = model.start_locations(model.instructions());
    let liveness: Vec<Liveness> =
        (0..).zip(&starts).map(|(id, starts)| Liveness::of(model, ProcessId(id), starts)).collect();
    let resettable = resettable(model, &liveness, &starts);
    let is_scratch = |variable: &VariableId| resettable[variable.index()];
    for (process, liveness) in model.processes.iter_mut().zip(&liveness).filter(|(process, _)| !process.watches) {
        let candidates: Vec<_> = liveness.live.iter().filter(|(variable, _)| is_scratch(variable)).collect();
        for (source, location) in process.locations.iter_mut().enumerate() {
            for edge in location.edges.iter_mut().filter(|edge| edge.is_live() && !edge.leaves) {
                let written = Usage::written_by(&edge.effect);
                let dying = candidates.iter().filter(|(variable, live)| {
                    !live[edge.target as usize] && (live[source] || written.contains(variable))
                });
                let mut dying: Vec<VariableId> = dying.map(|(variable, _)| **variable).collect();
                dying.sort_unstable();
                dying.into_iter().for_each(|variable| forget(&mut edge.effect, variable, &model.expressions));
            }
        }
    }
    let mut effects: Vec<_> = model.effects_mut().map(std::mem::take).collect();
    for instruction in effects.iter_mut().flatten() {
        if let Instruction::Start { process, location, setup } = instruction {
            let mut written: Vec<VariableId> = Usage::written_by(setup).into_iter().filter(is_scratch).collect();
            written.retain(|variable| {
                liveness[process.index()].live.get(variable).is_none_or(|live| !live[*location as usize])
            });
            written.sort_unstable();
            setup.extend(written.into_iter().map(Instruction::Clear));
        }
    }
    model.effects_mut().zip(effects).for_each(|(place, effect)| *place = effect);
}

/// Makes `variable` zero at the end of the effect, by not storing its last value if that is all it takes.
fn forget(effect: &mut Vec<Instruction>, variable: VariableId, expressions: &crate::expression::Expressions) {
    let is_straight = !effect.iter().any(Instruction::branches);
    let last = effect.iter_mut().rfind(|instruction| !matches!(instruction, Instruction::Clear(_)));
    if let Some(Instruction::Assign(group)) = last.filter(|_| is_straight)
        && let [only] = group.as_mut_slice()
        && only.variable == variable
        && !expressions.may_fail[only.value.index()]
    {
        only.value = ExprId::ZERO;
    }
    effect.push(Instruction::Clear(variable));
}

fn resettable(model: &Model, liveness: &[Liveness], starts: &[Vec<usize>]) -> Vec<bool> {
    let mut users = vec![0; model.variables.len()];
    let mut survives_interruption = vec![false; model.variables.len()];
    for ((process, liveness), starts) in model.processes.iter().zip(liveness).zip(starts) {
        let rests = resting_places(process, starts);
        for (variable, live) in &liveness.live {
            users[variable.index()] += 1;
            survives_interruption[variable.index()] |= live.iter().zip(&rests).any(|(&live, &rests)| live && rests);
        }
    }
    let mut resettable: Vec<bool> = model
        .variables()
        .map(|(id, variable)| {
            let is_private = users[id.index()] <= 1 || !survives_interruption[id.index()];
            is_private && variable.role == Role::Declared && variable.range.contains(0)
        })
        .collect();
    let atoms = model.properties.iter().flat_map(|property| property.question.atoms());
    let gates = model.processes.iter().map(|process| process.gate);
    model.variables_in(atoms.chain(gates)).into_iter().for_each(|observed| resettable[observed.index()] = false);
    resettable
}

/// The locations at which other processes may move.
fn resting_places(process: &Process, starts: &[usize]) -> Vec<bool> {
    let mut rests: Vec<bool> =
        process.locations.iter().map(|at| !at.never_blocks() || process.gate != ExprId::TRUE).collect();
    starts.iter().chain(&[0]).for_each(|&start| rests[start] = true);
    for (source, location) in process.locations.iter().enumerate() {
        for edge in &location.edges {
            // The other side of a handshake runs in the middle of it.
            let shakes_hands = edge.sync != crate::Sync::Alone;
            rests[source] |= shakes_hands;
            rests[edge.target as usize] |= !edge.keeps_control || shakes_hands;
        }
    }
    rests
}

/// What an edge needs from before it, and what it surely overwrites.
#[derive(Default)]
struct Usage {
    read: FxHashSet<VariableId>,
    overwritten: FxHashSet<VariableId>,
}

impl Usage {
    fn of(model: &Model, edge: &Edge) -> Self {
        let mut usage =
            Self { read: model.variables_in(edge.leading_expressions()).into_iter().collect(), ..Self::default() };
        let mut is_certain = true;
        for instruction in &edge.effect {
            let mut read = model.variables_in(instruction.expressions());
            if let Instruction::Start { process, .. } = instruction {
                read.retain(|&variable| !belongs_to(model, variable, *process));
            }
            usage.read.extend(read.into_iter().filter(|variable| !usage.overwritten.contains(variable)));
            is_certain &= !instruction.branches();
            match instruction {
                Instruction::Assign(group) if is_certain => {
                    usage
                        .overwritten
                        .extend(group.iter().map(|one| one.variable).filter(|&id| model[id].elements() == 1));
                }
                Instruction::Clear(variable) if is_certain => drop(usage.overwritten.insert(*variable)),
                _ => {}
            }
        }
        usage
    }

    fn written_by(effect: &[Instruction]) -> FxHashSet<VariableId> {
        let groups =
            effect.iter().filter_map(|part| if let Instruction::Assign(group) = part { Some(group) } else { None });
        groups.flatten().map(|one| one.variable).collect()
    }
}

fn belongs_to(model: &Model, variable: VariableId, process: ProcessId) -> bool {
    model[variable].lifetime.as_ref().is_some_and(|lifetime| lifetime.process == process)
}

/// For each declared variable that a process touches, the locations from which it may read the present value.
struct Liveness {
    live: FxHashMap<VariableId, Vec<bool>>,
}

impl Liveness {
    fn of(model: &Model, id: ProcessId, starts: &[usize]) -> Self {
        let process = &model[id];
        // Edges are nodes too, after the locations, so that an overwrite can cut the way back.
        let mut successors: Vec<Vec<usize>> = vec![Vec::new(); process.locations.len()];
        let mut uses: FxHashMap<VariableId, (Vec<usize>, Vec<usize>)> = FxHashMap::default();
        for (source, location) in process.locations.iter().enumerate() {
            for edge in location.edges.iter().filter(|edge| edge.is_live()) {
                let (node, usage) = (successors.len(), Usage::of(model, edge));
                successors[source].push(node);
                successors.push(vec![edge.target as usize]);
                usage.read.into_iter().for_each(|variable| uses.entry(variable).or_default().0.push(source));
                usage.overwritten.into_iter().for_each(|variable| uses.entry(variable).or_default().1.push(node));
                for variable in Usage::written_by(&edge.effect) {
                    uses.entry(variable).or_default();
                }
            }
        }
        successors[0].extend(starts);
        for (variable, _) in model.variables().filter(|&(variable, _)| belongs_to(model, variable, id)) {
            uses.entry(variable).or_default();
        }
        let mut predecessors = reversed(&successors);
        uses.retain(|&variable, _| model[variable].role == Role::Declared);
        let live = uses.into_iter().map(|(variable, (reads, overwrites))| {
            let cut: Vec<Vec<usize>> = overwrites.iter().map(|&node| std::mem::take(&mut predecessors[node])).collect();
            let mut live = reachable(&predecessors, reads);
            overwrites.into_iter().zip(cut).for_each(|(node, sources)| predecessors[node] = sources);
            live.truncate(process.locations.len());
            (variable, live)
        });
        Self { live: live.collect() }
    }
}
