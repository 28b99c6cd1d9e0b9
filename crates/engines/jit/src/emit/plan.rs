//! Which functions a model needs, and which locations each must handle.

use kripke_model::{ChannelId, Edge, ExprId, Instruction, Location, Model, ProcessId, Sync};

use crate::Layout;

/// A process's code is split into functions of this many locations, which keeps compiling linear and interruptible.
pub const CHAPTER: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    /// Lets every receiver on a channel take the message in the context.
    Offer(ChannelId),
    /// Writes a successor for each move that a process can start.
    Step(ProcessId),
    /// Goes on in place while a process has exactly one move.
    Advance(ProcessId),
    /// The same two for one chapter of a long process.
    StepIn(ProcessId, usize),
    AdvanceIn(ProcessId, usize),
    Independence,
    Observe(usize),
}

/// How a process can come to a location within a step.
#[derive(Clone, Copy, Default)]
pub struct Arrival {
    pub in_control: bool,
    pub merging: bool,
    /// From a later location, so perhaps round a loop.
    pub backwards: bool,
    /// The general code may be asked for the moves from here.
    pub needs_step: bool,
}

pub struct Plan<'a> {
    pub model: &'a Model,
    pub layout: &'a Layout,
    pub observations: &'a [Vec<ExprId>],
    /// In rising order. A job's position is its function's number.
    pub jobs: Vec<Job>,
    /// By process and location.
    pub arrivals: Vec<Vec<Arrival>>,
    /// By channel: each process that receives on it, with the locations where.
    pub listeners: Vec<Vec<(ProcessId, Vec<usize>)>>,
}

/// The edges that a process can take of its own accord, with their numbers.
pub fn initiatives(location: &Location) -> impl Iterator<Item = (u32, &Edge)> + Clone {
    (0..).zip(&location.edges).filter(|(_, edge)| edge.is_live() && !edge.is_receive())
}

pub fn is_merged(location: &Location) -> bool {
    location.independence.is_some_and(|known| known.merged)
}

/// Whether a later edge can be taken beside the one with this number.
pub fn has_rival(location: &Location, number: u32) -> bool {
    initiatives(location).any(|(other, edge)| other > number && edge.yields_to <= number)
}

impl<'a> Plan<'a> {
    pub fn of(model: &'a Model, layout: &'a Layout, observations: &'a [Vec<ExprId>]) -> Self {
        let mut plan = Self {
            model,
            layout,
            observations,
            jobs: Vec::new(),
            arrivals: Vec::new(),
            listeners: vec![Vec::new(); model.channels.len()],
        };
        plan.arrivals = model.actors().map(|(process, _)| plan.arrivals_of(process)).collect();
        for instruction in model.instructions() {
            if let Instruction::Start { process, location, .. } = instruction
                && let Some(arrivals) = plan.arrivals.get_mut(process.index())
            {
                arrivals[*location as usize].needs_step = true;
            }
        }
        for (id, process) in model.actors() {
            for (at, edge) in process
                .locations
                .iter()
                .enumerate()
                .flat_map(|(at, location)| location.edges.iter().map(move |edge| (at, edge)))
            {
                let Sync::Receive(channel) = edge.sync else { continue };
                match plan.listeners[channel.index()].last_mut().filter(|(known, _)| *known == id) {
                    Some((_, locations)) => locations.extend((locations.last() != Some(&at)).then_some(at)),
                    None => plan.listeners[channel.index()].push((id, vec![at])),
                }
            }
        }
        plan.jobs = plan.list_jobs();
        plan
    }

    fn arrivals_of(&self, id: ProcessId) -> Vec<Arrival> {
        let locations = &self.model[id].locations;
        let mut arrivals = vec![Arrival::default(); locations.len()];
        arrivals[0].needs_step = true;
        for (source, location) in locations.iter().enumerate() {
            for edge in location.edges.iter().filter(|edge| edge.is_live()) {
                let (target, arrival) = (&locations[edge.target as usize], &mut arrivals[edge.target as usize]);
                let sends = matches!(edge.sync, Sync::Send(..));
                let in_control = edge.keeps_control && !sends;
                let surely_merges = !sends
                    && is_merged(target)
                    && target.independence.is_some_and(|known| known.condition == ExprId::TRUE);
                arrival.in_control |= in_control;
                arrival.merging |= !in_control && is_merged(target);
                arrival.backwards |= edge.target as usize <= source;
                arrival.needs_step |=
                    !in_control && !surely_merges || edge.target as usize / CHAPTER != source / CHAPTER;
            }
        }
        for (location, arrival) in locations.iter().zip(&mut arrivals) {
            let is_uncertain =
                |(number, edge): (u32, &Edge)| self.model.may_fail(edge.guard) || has_rival(location, number);
            arrival.needs_step |= arrival.backwards
                || !self.can_advance(id, location)
                || !location.never_blocks()
                || initiatives(location).any(is_uncertain);
        }
        arrivals
    }

    /// Gates and handshakes are left to the general code.
    pub fn can_advance(&self, process: ProcessId, location: &Location) -> bool {
        self.model[process].gate == ExprId::TRUE && initiatives(location).all(|(_, edge)| edge.sync == Sync::Alone)
    }

    /// The locations at which a stored state may have the process independent.
    pub fn independent_locations(&self, process: ProcessId) -> impl Iterator<Item = usize> {
        let locations = self.model[process].locations.iter().zip(&self.arrivals[process.index()]).enumerate();
        locations
            .filter(|(_, (location, arrival))| location.independence.is_some() && arrival.needs_step)
            .map(|(at, _)| at)
    }

    pub fn chapters(&self, process: ProcessId) -> usize {
        self.model[process].locations.len().div_ceil(CHAPTER)
    }

    pub fn locations_in(&self, process: ProcessId, chapter: usize) -> std::ops::Range<usize> {
        chapter * CHAPTER..self.model[process].locations.len().min((chapter + 1) * CHAPTER)
    }

    fn list_jobs(&self) -> Vec<Job> {
        let processes = || self.model.actors().map(|(process, _)| process);
        let mut jobs: Vec<Job> =
            (0..self.listeners.len() as u32).map(|channel| Job::Offer(ChannelId(channel))).collect();
        jobs.extend(processes().flat_map(|process| [Job::Step(process), Job::Advance(process)]));
        jobs.extend(
            processes()
                .any(|process| self.independent_locations(process).next().is_some())
                .then_some(Job::Independence),
        );
        jobs.extend((0..self.observations.len()).map(Job::Observe));
        for process in processes().filter(|&process| self.chapters(process) > 1) {
            jobs.extend(
                (0..self.chapters(process))
                    .flat_map(|chapter| [Job::StepIn(process, chapter), Job::AdvanceIn(process, chapter)]),
            );
        }
        jobs.sort_unstable();
        jobs
    }

    /// A bound on the successors that all the step functions together write for one state.
    pub fn most_successors(&self) -> usize {
        let most_takers = |(process, locations): &(ProcessId, Vec<usize>)| {
            locations.iter().map(|&at| self.model[*process].locations[at].edges.len()).max()
        };
        let takers: Vec<usize> =
            self.listeners.iter().map(|listeners| listeners.iter().filter_map(most_takers).sum()).collect();
        let results =
            |(_, edge): (u32, &Edge)| if let Sync::Send(channel, _) = edge.sync { takers[channel.index()] } else { 1 };
        let most = |process: &kripke_model::Process| {
            process.locations.iter().map(|at| initiatives(at).map(results).sum::<usize>()).max()
        };
        if self.model.is_synchronous() {
            return 1 + super::most_turns(self.model);
        }
        if self.model.chance.is_some() {
            return self.model.processes.iter().flat_map(|process| process.edges()).flat_map(Edge::outcomes).count();
        }
        // A move that fails has begun to write its successor.
        1 + self.model.actors().filter_map(|(_, process)| most(process)).sum::<usize>()
    }
}
