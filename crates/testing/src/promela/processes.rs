//! Which processes there are, who starts them, and the frame of each body.

use super::channels::{Channel, Direction, Operation};
use super::control::Context;
use super::features::Feature::*;
use super::variables::{Access, Type, Variable};
use super::{Generator, braces, label, options, sequence};

/// Statements in a whole program, roughly. The number of states is exponential in it.
const SIZE: std::ops::Range<usize> = 9..19;

#[derive(Default)]
pub struct Process {
    name: String,
    /// The earlier process that runs it; none if it is there from the start.
    parent: Option<usize>,
    pub instances: usize,
    /// Its parent's channel, if it is handed one.
    lent_channel: Option<Channel>,
    pub declarations: Vec<String>,
    pub owed: Vec<Operation>,
    /// Labels at the top level of the body and after every `run`, so no jump enters a block or starts a process again.
    pub targets: Vec<String>,
}

impl Generator {
    pub(super) fn process(&mut self) -> &mut Process {
        &mut self.processes[self.current.expect("a process is being written")]
    }

    pub(super) fn plan_processes(&mut self) {
        let count = self.pick(&[2, 2, 3]);
        for index in 0..count {
            let is_run = index > 0 && self.sometimes(Run, 75);
            let parent = is_run.then(|| self.rng.usize(..index));
            let instances = if count == 2 && index == 1 && self.chance(20) { 2 } else { 1 };
            let name =
                if index == 0 && !self.has(Remote) && self.chance(30) { "init".into() } else { format!("P{index}") };
            self.processes.push(Process { name, parent, instances, ..Process::default() });
        }
    }

    pub(super) fn define_processes(&mut self) -> Vec<String> {
        let (variables, channels) = (self.variables.len(), self.network.channels.len());
        let share = self.rng.usize(SIZE) / self.processes.iter().map(|process| process.instances).sum::<usize>();
        let mut definitions = Vec::new();
        for index in 0..self.processes.len() {
            (self.current, self.budget) = (Some(index), share);
            let head = self.head();
            definitions.push(format!("\n{}", braces(&head, &self.body(index))));
            self.variables.truncate(variables);
            self.network.channels.truncate(channels);
        }
        self.current = None;
        definitions
    }

    fn head(&mut self) -> String {
        let Process { name, parent, instances, lent_channel, .. } = self.process();
        let (name, is_run, instances, lent_channel) =
            (name.clone(), parent.is_some(), *instances, lent_channel.clone());
        if name == "init" {
            return name;
        }
        let provided = self.sometimes(Provided, 60).then(|| self.without_remote_tests(Self::likely_condition));
        let mut head = match (is_run, instances) {
            (false, 1) => format!("active proctype {name}(){}", self.priority()),
            (false, _) => format!("active [{instances}] proctype {name}(){}", self.priority()),
            (true, _) => {
                self.variables.push(Variable { path: "given".into(), kind: Type::Byte, access: Access::Local });
                format!("proctype {name}({}byte given)", if lent_channel.is_some() { "chan lent; " } else { "" })
            }
        };
        if let Some(channel) = lent_channel {
            let channel = Channel { path: "lent".into(), ..channel };
            self.process().owed.push(Operation { channel: channel.clone(), direction: Direction::Send });
            self.network.channels.push(channel);
        }
        head.extend(provided.map(|condition| format!(" provided {condition}")));
        head
    }

    fn priority(&mut self) -> String {
        if self.sometimes(Priorities, 50) { format!(" priority {}", self.rng.u32(1..4)) } else { String::new() }
    }

    fn body(&mut self, index: usize) -> String {
        let observable = self.declare_locals(index);
        let mut statements = self.exchange_channels(index);
        for child in index + 1..self.processes.len() {
            if self.processes[child].parent == Some(index) {
                statements.extend(self.start(child));
            }
        }
        let (again, onward) = (self.fresh("again"), self.fresh("onward"));
        self.process().targets = vec![again.clone(), onward.clone()];
        // A remote reference to a process that has left is undefined, so one that is observed stays.
        let is_observed = self.has(Remote) && index == 0;
        let is_endless = self.has(Perpetual) || self.chance(15);
        let mut main = Vec::new();
        let straight = if is_endless { self.rng.usize(..=self.budget / 2) } else { self.budget };
        let kept_back = self.budget - straight;
        self.budget = straight;
        while self.budget > 0 || main.is_empty() {
            main.push(self.labelled_statement(Context::default()));
            main.extend(self.late_declaration());
        }
        self.budget = kept_back.max(1) + 1;
        let ending = if is_endless { self.endless_ending(&again) } else { self.finite_ending(is_observed) };
        for (name, mut part) in [(&again, main), (&onward, ending)] {
            if self.has(Goto) || is_observed || is_endless {
                part[0] = label(&format!("{name}: "), &part[0]);
            }
            statements.extend(part);
        }
        if is_observed {
            self.remote_tests = vec![format!("P0@{again}"), format!("P0[0]@{onward}")];
            for local in observable {
                let value = self.constant(local.kind);
                self.remote_tests.push(format!("P0[0]:{} == {value}", local.path));
            }
        }
        sequence(&[std::mem::take(&mut self.process().declarations), statements].concat())
    }

    /// Returns the locals that a remote reference can name.
    fn declare_locals(&mut self, index: usize) -> Vec<Variable> {
        let first = self.variables.len();
        let mut declarations = Vec::new();
        if self.processes[index].parent.is_none() && (self.has(LocalWork) || self.has(Remote)) {
            declarations.push(self.declare_scalar("v", Type::Byte, Access::Local));
        }
        if self.chance(40) {
            let access = if self.sometimes(WriteOnly, 50) { Access::WriteOnly } else { Access::Local };
            declarations.push(self.declare("v", access));
        }
        self.process().declarations = declarations;
        self.variables[first..].iter().filter(|local| local.is_scalar()).cloned().collect()
    }

    /// The first process posts a channel, which the second takes if it has come. The first leaves last, so even a
    /// channel of its own outlives every use.
    fn exchange_channels(&mut self, index: usize) -> Vec<String> {
        if !self.has_mobile_channels() || index > 1 {
            return Vec::new();
        }
        if index == 0 {
            let posted = if self.has(LocalChannels) { self.own_channel(false).path } else { self.buffered_channel() };
            return vec![format!("post!{}", self.place(&posted))];
        }
        let fallback = format!("link = {}", self.buffered_channel());
        let channel = Channel { path: "link".into(), is_rendezvous: false, ends: None };
        self.process().declarations.push("chan link".into());
        self.owe(index, &channel, Direction::Send);
        vec![options("if", &["post?link".into(), fallback], "fi")]
    }

    fn own_channel(&mut self, is_rendezvous: bool) -> Channel {
        let (declaration, channel) = self.declare_channel(is_rendezvous, None);
        self.process().declarations.push(declaration);
        self.process().owed.push(Operation { channel: channel.clone(), direction: Direction::Receive });
        channel
    }

    /// A parent outlives its children, so it may lend them a channel of its own.
    fn start(&mut self, child: usize) -> Vec<String> {
        let lent = if self.sometimes(LocalChannels, 80) {
            let is_rendezvous = self.has(Rendezvous);
            Some(self.own_channel(is_rendezvous))
        } else {
            let open: Vec<_> = self.network.channels.iter().filter(|channel| channel.ends.is_none()).cloned().collect();
            self.rng.choice(open)
        };
        let mut statements = Vec::new();
        for instance in 0..self.processes[child].instances {
            let channel = lent.as_ref().map(|channel| self.place(&channel.path) + ", ").unwrap_or_default();
            let mut run = format!("run P{child}({channel}{}){}", self.value(Type::Byte), self.priority());
            if let Some(pid) = self.writable(|variable| variable.kind == Type::Byte).filter(|_| self.chance(25)) {
                run = format!("{} = {run}", self.place(&pid.path));
            }
            if instance > 0 && self.sometimes(ProcessCount, 50) {
                statements.push("_nr_pr == 1".into());
            }
            statements.push(run);
        }
        self.processes[child].lent_channel = lent;
        if self.sometimes(Atomic, 40) { vec![braces("atomic", &sequence(&statements))] } else { statements }
    }

    fn owed_operations(&mut self) -> Vec<String> {
        std::mem::take(&mut self.process().owed).iter().map(|operation| self.operate(operation)).collect()
    }

    fn endless_ending(&mut self, again: &str) -> Vec<String> {
        if self.chance(50) {
            return vec![self.repetition(Context::default(), false)];
        }
        let mut statements = vec![self.labelled_statement(Context::default())];
        statements.extend(self.owed_operations());
        statements.extend([self.assignment(), format!("goto {again}")]);
        statements
    }

    fn finite_ending(&mut self, stays: bool) -> Vec<String> {
        let mut statements = self.owed_operations();
        statements.push(if self.chance(50) { self.assertion() } else { self.action() });
        statements.extend(stays.then(|| "end_parked: false".into()));
        statements
    }
}
