//! Channels and the operations on them.
//!
//! All of a program's channels carry the same fields, so that any of them may be passed in place of another.

use super::features::Feature::*;
use super::variables::{LENGTH, Type};
use super::{Generator, options};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Send,
    Receive,
}

#[derive(Clone, Debug)]
pub struct Channel {
    /// How it is written, with `#` for an index.
    pub path: String,
    pub is_rendezvous: bool,
    /// The only sender and the only receiver, if it is not open to all.
    pub ends: Option<(usize, usize)>,
}

#[derive(Clone)]
pub struct Operation {
    pub channel: Channel,
    pub direction: Direction,
}

#[derive(Default)]
pub struct Network {
    fields: Vec<Type>,
    /// The global channels, then the local ones in scope.
    pub channels: Vec<Channel>,
}

impl Generator {
    pub(super) fn declare_channels(&mut self) -> Vec<String> {
        for _ in 0..self.pick(&[1, 1, 2]) {
            let kind = self.random_type();
            self.network.fields.push(if kind == Type::Unsigned { Type::Byte } else { kind });
        }
        let mut kinds = Vec::new();
        kinds.extend(self.has(Buffered).then_some(false));
        kinds.extend(self.has(Rendezvous).then_some(true));
        if kinds.len() == 1 && self.chance(25) {
            kinds.push(kinds[0]);
        }
        let mut lines = Vec::new();
        for is_rendezvous in kinds {
            let count = self.processes.len();
            let sender = self.rng.usize(..count);
            let receiver = (sender + self.rng.usize(1..count)) % count;
            let ends = self.chance(60).then_some((sender, receiver));
            let (declaration, channel) = self.declare_channel(is_rendezvous, ends);
            self.owe(sender, &channel, Direction::Send);
            self.owe(receiver, &channel, Direction::Receive);
            lines.push(declaration + ";");
        }
        if self.has_mobile_channels() {
            lines.push("chan post = [1] of { chan };".into());
        }
        lines
    }

    pub(super) fn declare_channel(&mut self, is_rendezvous: bool, ends: Option<(usize, usize)>) -> (String, Channel) {
        let path = self.fresh("c") + if self.sometimes(ChannelArrays, 70) { "[#]" } else { "" };
        let capacity = if is_rendezvous { 0 } else { self.rng.u32(1..3) };
        let fields: Vec<_> = self.network.fields.iter().map(|kind| kind.keyword()).collect();
        let name = path.replace('#', &LENGTH.to_string());
        let channel = Channel { path, is_rendezvous, ends };
        self.network.channels.push(channel.clone());
        (format!("chan {name} = [{capacity}] of {{ {} }}", fields.join(", ")), channel)
    }

    /// Makes sure that a process not yet finished gets this operation, so that its partner does not wait in vain.
    pub(super) fn owe(&mut self, process: usize, channel: &Channel, direction: Direction) {
        self.processes[process].owed.push(Operation { channel: channel.clone(), direction });
    }

    /// An operation that the current process may do; first those that it owes.
    pub(super) fn next_operation(&mut self, allowed: impl Fn(&Operation) -> bool) -> Option<Operation> {
        if let Some(index) = self.process().owed.iter().position(&allowed) {
            return Some(self.process().owed.remove(index));
        }
        let channel = self.rng.choice(&self.network.channels)?.clone();
        let direction = match channel.ends {
            None => self.pick(&[Direction::Send, Direction::Receive]),
            Some((sender, _)) if self.current == Some(sender) => Direction::Send,
            Some((_, receiver)) if self.current == Some(receiver) => Direction::Receive,
            Some(_) => return None,
        };
        Some(Operation { channel, direction }).filter(allowed)
    }

    pub(super) fn operate(&mut self, Operation { channel, direction }: &Operation) -> String {
        let name = self.place(&channel.path);
        let is_rare = !channel.is_rendezvous && self.sometimes(RareChannelOperations, 60);
        match direction {
            Direction::Send => format!("{name}{}{}", if is_rare { "!!" } else { "!" }, self.fields(Self::value)),
            Direction::Receive if is_rare && self.chance(40) => {
                format!("{name}{}<{}>", self.pick(&["?", "??"]), self.received_fields(&name, Self::pattern))
            }
            Direction::Receive => {
                format!("{name}{}{}", if is_rare { "??" } else { "?" }, self.received_fields(&name, Self::pattern))
            }
        }
    }

    /// An operation on a buffered channel that is skipped where it would block.
    pub(super) fn operate_if_possible(&mut self, Operation { channel, direction }: &Operation) -> String {
        let name = self.place(&channel.path);
        let (ready, unready, operation) = match direction {
            Direction::Send => ("nfull", "full", format!("!{}", self.fields(Self::value))),
            Direction::Receive => ("nempty", "empty", format!("?{}", self.received_fields(&name, Self::destination))),
        };
        options("if", &[format!("{ready}({name}) -> {name}{operation}"), format!("{unready}({name})")], "fi")
    }

    fn fields(&mut self, write: fn(&mut Self, Type) -> String) -> String {
        self.network.fields.clone().into_iter().map(|kind| write(self, kind)).collect::<Vec<_>>().join(", ")
    }

    /// A field sees no variable that the channel or an earlier field names. SPIN refuses to store into one twice,
    /// and when pan backtracks over a receive that changed an index, it restores the wrong element.
    fn received_fields(&mut self, channel: &str, write: fn(&mut Self, Type) -> String) -> String {
        let in_scope = self.variables.clone();
        let mut parts = vec![channel.to_owned()];
        for kind in self.network.fields.clone() {
            let named: Vec<_> = parts.iter().flat_map(|part| words(part)).collect();
            self.variables.retain(|variable| !words(&variable.path).any(|word| named.contains(&word)));
            parts.push(write(self, kind));
        }
        self.variables = in_scope;
        parts[1..].join(", ")
    }

    fn pattern(&mut self, kind: Type) -> String {
        match self.readable(|variable| variable.kind == kind) {
            Some(variable) if self.sometimes(RareChannelOperations, 20) => {
                format!("eval({})", self.place(&variable.path))
            }
            _ if self.chance(15) => self.constant(kind),
            _ => self.destination(kind),
        }
    }

    /// Never narrower than the field: when pan backtracks, it refills the channel from the variable.
    fn destination(&mut self, kind: Type) -> String {
        let is_lone_bit = matches!(self.network.fields[..], [Type::Bit | Type::Bool]);
        let exact = if is_lone_bit { Type::Byte } else { kind };
        let target = self.writable(|variable| variable.kind == exact || variable.kind == Type::Int && kind.is_number());
        match target.filter(|_| self.chance(90)) {
            Some(variable) => self.place(&variable.path),
            None => "_".into(),
        }
    }

    pub(super) fn can_probe(&self) -> bool {
        self.has(ChannelProbes) && self.has(Buffered)
    }

    /// Polling a rendezvous channel is a run-time error, so probes keep to the others.
    pub(super) fn buffered_channel(&mut self) -> String {
        let buffered: Vec<_> = self.network.channels.iter().filter(|channel| !channel.is_rendezvous).cloned().collect();
        let channel = self.pick(&buffered);
        self.place(&channel.path)
    }

    pub(super) fn channel_length(&mut self) -> String {
        format!("len({})", self.buffered_channel())
    }

    pub(super) fn poll(&mut self) -> String {
        let fields = self.fields(|this, kind| if this.chance(60) { this.constant(kind) } else { "_".into() });
        format!("{}{}[{fields}]", self.buffered_channel(), self.pick(&["?", "??"]))
    }

    /// These four cannot be negated, so they only stand as guards.
    pub(super) fn fullness_guard(&mut self) -> String {
        let channel = self.pick(&self.network.channels.clone());
        format!("{}({})", self.pick(&["empty", "nempty", "full", "nfull"]), self.place(&channel.path))
    }

    pub(super) fn has_mobile_channels(&self) -> bool {
        self.has(MobileChannels) && self.has(Buffered)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}
