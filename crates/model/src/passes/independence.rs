//! Partial-order reduction: finds the locations at which one process's steps may stand for everybody's.
//!
//! A location qualifies when every step from it is invisible to the properties and commutes with all that the others
//! could do first. Exclusive use of a queue is inferred, never taken on trust. Part of the test may be left to run
//! time: that a queue has room or a message, or that another process is past its last rival statement.

use kripke_logic::graph::{components_of, reachable, reversed};
use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses::{self, Access, Touch};
use super::loops::Loops;
use crate::{
    ChannelId, Edge, Expr, ExprId, Independence, Instruction, Location, LocationId, Model, Process, ProcessId, Sync,
};

pub fn mark(model: &mut Model, fair: bool) {
    // Any step that can be taken disables those that wait for a stall, and fairness can tell.
    let waits =
        |process: &Process| reads_stall(model, process.edges().flat_map(Edge::expressions).chain([process.gate]));
    if fair && model.processes.iter().any(waits) {
        return;
    }
    let survey = Survey::of(model, fair);
    let plans: Vec<Vec<Option<Needs>>> = model.actors().map(|(process, _)| survey.plan(model, process)).collect();
    for (needs, process) in plans.into_iter().zip((0..).map(ProcessId)) {
        let conditions: Vec<Option<ExprId>> = needs
            .iter()
            .enumerate()
            .map(|(at, needs)| Some(survey.condition(model, process, at, needs.as_ref()?)))
            .collect();
        let shape = Loops::of(&model[process], |at| conditions[at].is_some());
        for (at, location) in model.processes[process.index()].locations.iter_mut().enumerate() {
            let condition = conditions[at].filter(|&condition| condition != ExprId::FALSE);
            location.independence = condition.map(|condition| Independence {
                condition,
                merged: !shape.cuts_loop[at] && needs[at].as_ref().is_some_and(|needs| !needs.may_fail),
                recurrent: shape.recurrent[at],
            });
        }
    }
}

/// What must be true at run time for steps to be independent.
#[derive(Clone, Default)]
struct Needs {
    transfers: Vec<Touch>,
    /// A step that ends in an error has no result, so merging it would lose the state before it.
    may_fail: bool,
    /// Entries of [`Survey::rivals`] that their process must have left behind for good.
    passed: Vec<usize>,
}

/// One kind of access by one process.
struct Rival {
    process: ProcessId,
    access: Access,
    on_leaving: bool,
    /// The locations from which the process can still come to make it, if ruling those out leaves it anything to do.
    ahead: std::cell::OnceCell<Option<Vec<bool>>>,
    sources: Vec<usize>,
}

struct Survey {
    /// By process, location and edge.
    accesses: Vec<Vec<Vec<Vec<Access>>>>,
    rivals: Vec<Rival>,
    rivals_by_variable: Vec<Vec<usize>>,
    observed: FxHashMap<crate::VariableId, Vec<Touch>>,
    predecessors: Vec<Vec<Vec<usize>>>,
    starts_others: Vec<bool>,
    /// Channels with a sender that behaves differently when no receiver is ready.
    watched_channels: FxHashSet<ChannelId>,
}

fn reads_stall(model: &Model, expressions: impl IntoIterator<Item = ExprId>) -> bool {
    let mut found = false;
    model.walk(expressions, |node| found |= node == Expr::Stalled);
    found
}

fn starts_a_process(edge: &Edge) -> bool {
    edge.effect.iter().any(|instruction| matches!(instruction, Instruction::Start { .. } | Instruction::Outgrow(_)))
}

/// Whether another edge of the location is taken only when this one cannot be.
fn is_yielded_to(location: &Location, edge: usize) -> bool {
    location.edges.iter().any(|other| other.is_live() && other.yields_to as usize > edge)
}

impl Survey {
    fn of(model: &Model, fair: bool) -> Self {
        let mut survey = Self {
            accesses: Vec::new(),
            rivals: Vec::new(),
            rivals_by_variable: vec![Vec::new(); model.variable_count()],
            observed: FxHashMap::default(),
            predecessors: Vec::new(),
            starts_others: model.actors().map(|(_, process)| process.edges().any(starts_a_process)).collect(),
            watched_channels: (0..model.channels.len() as u32).map(ChannelId).collect(),
        };
        for access in
            accesses::reads(model, model.properties.iter().flat_map(|property| property.question.atoms()), None)
        {
            survey.observed.entry(access.variable).or_default().push(access.touch);
        }
        let later_starts = model
            .start_locations(model.processes.iter().flat_map(|process| process.edges()).flat_map(|edge| &edge.effect));
        for ((id, process), starts) in model.actors().zip(later_starts) {
            let mut successors = process.successors(Edge::is_live);
            successors[0].extend(starts);
            survey.predecessors.push(reversed(&successors));
            survey.add_process(model, id, fair);
        }
        if !fair {
            survey.watched_channels = survey.channels_with_watchful_senders(model);
        }
        survey
    }

    fn add_process(&mut self, model: &Model, process: ProcessId, fair: bool) {
        let in_control = model[process].entered_in_control();
        let mut known: FxHashMap<(Access, bool), usize> = FxHashMap::default();
        let mut by_location = Vec::new();
        for (source, location) in model[process].locations.iter().enumerate() {
            let of_edge = |(index, edge): (usize, &Edge)| {
                // Being blocked tells something to an `else`, to an atomic sequence, and to fairness.
                let is_patient = !fair && !in_control[source] && !is_yielded_to(location, index);
                let transfer = accesses::transfer(edge).filter(|_| is_patient);
                if edge.is_live() {
                    accesses::of_edge(model, process, source as LocationId, edge, transfer)
                } else {
                    Vec::new()
                }
            };
            let by_edge: Vec<Vec<Access>> = location.edges.iter().enumerate().map(of_edge).collect();
            for (edge, accesses) in location.edges.iter().zip(&by_edge) {
                for &access in accesses {
                    let index = *known.entry((access, edge.leaves)).or_insert_with(|| {
                        self.rivals_by_variable[access.variable.index()].push(self.rivals.len());
                        let (ahead, sources) = Default::default();
                        self.rivals.push(Rival { process, access, on_leaving: edge.leaves, ahead, sources });
                        self.rivals.len() - 1
                    });
                    self.rivals[index].sources.push(source);
                }
            }
            by_location.push(by_edge);
        }
        self.accesses.push(by_location);
    }

    /// A send midway through an atomic sequence is watchful, unless all before it is private and can as well wait.
    fn channels_with_watchful_senders(&self, model: &Model) -> FxHashSet<ChannelId> {
        let sent_on = |edge: &Edge| if let Sync::Send(channel, _) = edge.sync { Some(channel) } else { None };
        let (mut watched, mut midway) = (FxHashSet::default(), FxHashSet::default());
        for (_, process) in model.actors() {
            for (location, in_control) in process.locations.iter().zip(process.entered_in_control()) {
                let sends = location.edges.iter().enumerate().filter_map(|(index, edge)| Some((index, sent_on(edge)?)));
                for (index, channel) in sends {
                    watched.extend(is_yielded_to(location, index).then_some(channel));
                    midway.extend(in_control.then_some(channel));
                }
            }
        }
        midway.extend(&watched);
        for (id, process) in model.actors() {
            let in_control = process.entered_in_control();
            for (source, location) in process.locations.iter().enumerate() {
                let is_listening =
                    |edge: &Edge| matches!(edge.sync, Sync::Receive(channel) if midway.contains(&channel));
                for (index, edge) in
                    location.edges.iter().enumerate().filter(|(_, edge)| edge.keeps_control && sent_on(edge).is_none())
                {
                    let next = &process.locations[edge.target as usize].edges;
                    let can_wait = || {
                        !in_control[source]
                            && !location.edges.iter().any(is_listening)
                            && location.edges.iter().all(|edge| edge.yields_to == 0)
                            && next.iter().all(|edge| sent_on(edge).is_some())
                            && self
                                .edge_needs(model, id, source, index)
                                .is_some_and(|needs| needs.transfers.is_empty() && needs.passed.is_empty())
                    };
                    if next.iter().any(|edge| sent_on(edge).is_some()) && !can_wait() {
                        watched.extend(next.iter().filter_map(sent_on));
                    }
                }
            }
        }
        watched
    }

    /// What it takes for one edge to be independent and invisible, if it can be.
    fn edge_needs(&self, model: &Model, process: ProcessId, source: usize, index: usize) -> Option<Needs> {
        let edge = &model[process].locations[source].edges[index];
        let mut needs = Needs::default();
        if !edge.is_live() {
            return Some(needs);
        }
        let waits_for_stall = reads_stall(model, edge.expressions().chain([model[process].gate]));
        let is_watched =
            |edge: &Edge| matches!(edge.sync, Sync::Receive(channel) if self.watched_channels.contains(&channel));
        let becomes_ready = model[process].locations[edge.target as usize].edges.iter().any(is_watched);
        if edge.sync != Sync::Alone || edge.leaves || starts_a_process(edge) || waits_for_stall || becomes_ready {
            return None;
        }
        needs.may_fail = edge.expressions().any(|part| model.may_fail(part));
        for access in &self.accesses[process.index()][source][index] {
            if self
                .observed
                .get(&access.variable)
                .is_some_and(|seen| seen.iter().any(|seen| seen.interferes_with(access.touch)))
            {
                return None;
            }
            if let Touch::Put(_) | Touch::Take(_) = access.touch {
                needs.transfers.push(access.touch);
            }
            for index in self.rivals_of(process, access.variable) {
                let rival = &self.rivals[index];
                let cannot_race = rival.access.starting == Some(process) || rival.on_leaving && rival.process < process;
                if !cannot_race && rival.access.touch.interferes_with(access.touch) {
                    self.ahead(model, rival)?;
                    needs.passed.push(index);
                }
            }
        }
        Some(needs)
    }

    /// The other processes' accesses to a variable. The list is in order of process, so one's own are skipped at once.
    fn rivals_of(&self, process: ProcessId, variable: crate::VariableId) -> impl Iterator<Item = usize> {
        let list = &self.rivals_by_variable[variable.index()];
        let boundary = |limit: u32| list.partition_point(|&index| self.rivals[index].process.0 < limit);
        list[..boundary(process.0)].iter().chain(&list[boundary(process.0 + 1)..]).copied()
    }

    fn ahead<'a>(&self, model: &Model, rival: &'a Rival) -> Option<&'a Vec<bool>> {
        let find = || {
            let ahead = reachable(&self.predecessors[rival.process.index()], rival.sources.iter().copied());
            let mut behind = model[rival.process].locations.iter().zip(&ahead).filter(|(_, ahead)| !**ahead);
            let has_work_left =
                behind.any(|(location, _)| location.edges.iter().any(|edge| edge.is_live() && !edge.leaves));
            (has_work_left || self.starts_others[rival.process.index()]).then_some(ahead)
        };
        rival.ahead.get_or_init(find).as_ref()
    }

    /// For each location, the needs of all the edges that a step from it can take.
    fn plan(&self, model: &Model, process: ProcessId) -> Vec<Option<Needs>> {
        let locations = &model[process].locations;
        let join = |mut needs: Needs, more: Option<&Needs>| {
            let more = more?;
            needs.may_fail |= more.may_fail;
            needs.transfers.extend(&more.transfers);
            needs.passed.extend(&more.passed);
            needs.passed.sort_unstable();
            needs.passed.dedup();
            Some(needs)
        };
        let own = |at: usize| {
            (0..locations[at].edges.len()).try_fold(Needs::default(), |needs, edge| {
                join(needs, self.edge_needs(model, process, at, edge).as_ref())
            })
        };
        let mut needs: Vec<Option<Needs>> = (0..locations.len()).map(own).collect();
        let kept = model[process].successors(|edge| edge.keeps_control);
        for (members, is_loop) in components_of(&kept) {
            let mut parts = members.iter().chain(members.iter().flat_map(|&member| &kept[member]));
            let joined = parts.try_fold(Needs::default(), |so_far, &part| join(so_far, needs[part].as_ref()));
            // A process that keeps control round a loop may stop all the others for ever.
            members.iter().for_each(|&member| needs[member] = joined.clone().filter(|_| !is_loop));
        }
        needs
    }

    fn condition(&self, model: &mut Model, process: ProcessId, at: usize, needs: &Needs) -> ExprId {
        let mut parts = vec![model[process].gate];
        let mut ahead: FxHashMap<ProcessId, Vec<bool>> = FxHashMap::default();
        for rival in needs.passed.iter().map(|&index| &self.rivals[index]) {
            let more = self.ahead(model, rival).expect("only such rivals are listed");
            let so_far = ahead.entry(rival.process).or_insert_with(|| more.clone());
            so_far.iter_mut().zip(more).for_each(|(ahead, &more)| *ahead |= more);
        }
        for (rival, ahead) in ahead {
            let behind: Vec<LocationId> = (0..).zip(ahead).filter(|&(_, ahead)| !ahead).map(|(at, _)| at).collect();
            parts.push(model.at_any(rival, &behind));
        }
        for transfer in &needs.transfers {
            parts.extend(match *transfer {
                Touch::Put(queue) => Some(model.add_expression(Expr::HasRoom(queue))),
                Touch::Take(queue) => Some(model.add_expression(Expr::HasMessage(queue))),
                _ => None,
            });
        }
        let location = &model[process].locations[at];
        if !location.never_blocks() {
            let guards: Vec<ExprId> = location.edges.iter().map(|edge| edge.guard).collect();
            parts.push(model.any(&guards));
        }
        parts.sort_unstable();
        parts.dedup();
        model.all(&parts)
    }
}
