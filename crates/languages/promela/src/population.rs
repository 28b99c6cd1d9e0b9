//! Which processes the model has room for.
//!
//! An instance is a proctype at one pid. Where it can, it also fixes the arguments that the body never changes. They
//! then fold into constants, and reduction can see which channels and array elements each process really uses.

use crate::syntax::{Program, Type};

pub const MAX_PROCESSES: u32 = 255;

/// Past these counts, a proctype's instances fix fewer arguments, so that there are fewer of them.
const MAX_VARIANTS_PER_PID: usize = 3;
const MAX_VARIANTS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    pub pid: u32,
    pub proctype: usize,
    /// How many channels exist when it is created. Its own come next.
    pub channels_before: u32,
    /// The value of each parameter that is fixed.
    pub arguments: Vec<Option<i64>>,
    /// It exists from the start.
    pub is_active: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fixing {
    Everything,
    Channels,
    Nothing,
}

pub struct Population {
    /// In order of pid.
    pub instances: Vec<Instance>,
    fixing: Vec<Fixing>,
}

impl Program {
    pub fn global_channels(&self) -> u32 {
        self.variables.iter().filter(|variable| !variable.is_local).map(|variable| variable.channels()).sum()
    }

    pub fn channels_of(&self, proctype: usize) -> u32 {
        self.variables[self.proctypes[proctype].locals.clone()].iter().map(|variable| variable.channels()).sum()
    }
}

impl Population {
    pub fn initial(program: &Program) -> Self {
        let mut population = Self { instances: Vec::new(), fixing: vec![Fixing::Everything; program.proctypes.len()] };
        let mut channels_before = program.global_channels();
        for (proctype, definition) in program.proctypes.iter().enumerate() {
            for _ in 0..definition.active {
                let (pid, arguments) = (population.instances.len() as u32, vec![Some(0); definition.parameter_count]);
                population.instances.push(Instance { pid, proctype, channels_before, arguments, is_active: true });
                channels_before += program.channels_of(proctype);
            }
        }
        population.settle(program);
        population
    }

    /// An instance of every proctype, at made-up pids, for finding mistakes in those that no run has started yet.
    pub fn with_every_proctype(program: &Program) -> Self {
        let mut population = Self::initial(program);
        let (pid, channels_before) = (population.instances.len() as u32, program.global_channels());
        for (proctype, definition) in
            program.proctypes.iter().enumerate().filter(|(_, one)| one.active == 0 && !one.is_claim)
        {
            let arguments = vec![None; definition.parameter_count];
            population.instances.push(Instance { pid, proctype, channels_before, arguments, is_active: false });
        }
        population
    }

    /// Makes room for a `run`. The request lists the proctype, the pid, the number of channels, and the arguments.
    pub fn admit(&mut self, program: &Program, request: &[i64]) {
        let (proctype, pid, channels_before) = (request[0] as usize, request[1] as u32, request[2] as u32);
        let arguments = request[3..].iter().copied().map(Some).collect();
        let wanted = Instance { pid, proctype, channels_before, arguments, is_active: false };
        self.instances.push(wanted.clone());
        self.settle(program);
        let variants = |population: &Self| {
            population.instances.iter().filter(|known| known.proctype == proctype).cloned().collect::<Vec<_>>()
        };
        while self.fixing[proctype] != Fixing::Nothing {
            let variants = variants(self);
            if variants.len() <= MAX_VARIANTS
                && variants.iter().filter(|known| known.pid == pid).count() <= MAX_VARIANTS_PER_PID
            {
                break;
            }
            self.fixing[proctype] =
                if self.fixing[proctype] == Fixing::Everything { Fixing::Channels } else { Fixing::Nothing };
            self.settle(program);
        }
        // So many suggests a `run` in a loop, which would otherwise cost a new start for each pid.
        if variants(self).len() > MAX_VARIANTS {
            let channels_before = |later: u32| channels_before + (later - pid) * program.channels_of(proctype);
            let more = (pid..MAX_PROCESSES.min(2 * pid)).map(|pid| Instance {
                pid,
                channels_before: channels_before(pid),
                ..wanted.clone()
            });
            self.instances.extend(more);
            self.settle(program);
        }
    }

    /// Frees the arguments that are not to be fixed, and merges the instances that are then alike.
    fn settle(&mut self, program: &Program) {
        for instance in &mut self.instances {
            let parameters = &program.variables[program.proctypes[instance.proctype].locals.clone()];
            for (argument, parameter) in instance.arguments.iter_mut().zip(parameters) {
                let is_fixed = match self.fixing[instance.proctype] {
                    Fixing::Everything => true,
                    Fixing::Channels => parameter.kind == Type::Channel,
                    Fixing::Nothing => false,
                };
                *argument = argument.filter(|_| is_fixed && !parameter.is_assigned && parameter.shape.is_empty());
            }
        }
        self.instances.sort();
        self.instances.dedup_by(|later, earlier| {
            let is_alike = Instance { is_active: earlier.is_active, ..later.clone() } == *earlier;
            earlier.is_active |= is_alike && later.is_active;
            is_alike
        });
    }
}
