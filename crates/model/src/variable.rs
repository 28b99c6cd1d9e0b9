//! What a state is made of.

use crate::{LocationId, ProcessId, Range, Word, index_type};

index_type!(VariableId, Variable, variables);
index_type!(QueueId, Queue, queues);
index_type!(ChannelId, Channel, channels);
index_type!(NamesId, Vec<String>, names);

/// An array of bounded integers. A scalar is an array of one.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The user's name for it, with `[]` where each index goes: `task[].stack[]`.
    pub name: String,
    /// The length of each dimension, outermost first.
    pub shape: Vec<u32>,
    pub range: Range,
    /// One value per element.
    pub initial: Vec<i64>,
    pub role: Role,
    /// Names for its values, where it is an enumeration.
    pub names: Option<NamesId>,
    pub word: Option<Word>,
    pub lifetime: Option<Lifetime>,
    /// Whether the language leaves it out when it counts states. Properties are checked with it all the same.
    pub uncounted: bool,
    /// Where its elements begin in a [`crate::State`]. Set when it is added to a model.
    pub(crate) first_cell: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Declared by the user, and shown in traces.
    Declared,
    /// Bookkeeping: a location, a queue's contents, a counter that the language implies.
    Internal,
    /// A field of a handshake's message. It is zero in every state.
    Message,
    /// Belongs to a watcher, and so to no state of the system.
    Watcher,
    /// Chosen afresh in each step of a synchronous model, and shown with it. No state keeps it.
    Input,
    /// As an input, but only the lowering knows of it.
    Scratch,
}

impl Role {
    /// Whether its value lasts only for one effect, which writes it once and before it is read.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Input | Self::Scratch)
    }
}

/// The variable is zero whenever `process` is outside these locations, so others may share its storage.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lifetime {
    pub process: ProcessId,
    pub locations: std::ops::Range<LocationId>,
}

impl Variable {
    /// A variable whose elements start at zero, or at the bottom of a range that lacks zero.
    pub fn new(name: impl Into<String>, shape: &[u32], range: Range, role: Role) -> Self {
        let initial = vec![if range.contains(0) { 0 } else { range.low }; shape.iter().product::<u32>() as usize];
        let (name, shape) = (name.into(), shape.to_vec());
        Self {
            name,
            shape,
            range,
            initial,
            role,
            names: None,
            word: None,
            lifetime: None,
            uncounted: false,
            first_cell: 0,
        }
    }

    pub fn elements(&self) -> usize {
        self.initial.len()
    }

    /// The values that one element can hold.
    pub fn range_of(&self, element: usize) -> Range {
        self.word.map_or(self.range, |word| word.range_of(element))
    }

    pub fn cells(&self) -> std::ops::Range<usize> {
        self.first_cell..self.first_cell + self.elements()
    }

    pub fn element_name(&self, mut element: usize) -> String {
        let (mut name, mut stride) = (self.name.clone(), self.elements());
        for &length in &self.shape {
            stride /= length as usize;
            name = name.replacen("[]", &format!("[{}]", element / stride), 1);
            element %= stride;
        }
        name
    }
}

/// A bounded sequence of messages. Places past its length hold zero.
#[derive(Clone, Debug)]
pub struct Queue {
    pub name: String,
    pub capacity: u32,
    pub length: VariableId,
    /// One array per field, indexed by place.
    pub fields: Vec<VariableId>,
}

/// A meeting point for one sender and one receiver.
#[derive(Clone, Debug)]
pub struct Channel {
    pub name: String,
    /// Variables with [`Role::Message`], from which the receiver reads what is offered.
    pub fields: Vec<VariableId>,
}
