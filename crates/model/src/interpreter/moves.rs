//! Which moves a state allows.

use super::{Event, Firing, Halt, Interpreter, Part, State};
use crate::{ActionId, ChannelId, Edge, ExprId, FaultId, ProcessId, Sync};

impl Interpreter<'_> {
    /// The moves open in `state`: those of `holder` if it has any, or else everybody's.
    pub fn moves(&self, state: &State, holder: Option<ProcessId>) -> Vec<Firing> {
        let own = holder.map_or_else(Vec::new, |holder| self.moves_of(state, holder));
        if !own.is_empty() {
            return own;
        }
        let everybody = |interpreter: Self| -> Vec<Firing> {
            self.model.actors().flat_map(|(process, _)| interpreter.moves_of(state, process)).collect()
        };
        let moves = everybody(*self);
        if moves.is_empty() { everybody(Self { stalled: true, ..*self }) } else { moves }
    }

    /// The moves that `process` initiates.
    pub fn moves_of(&self, state: &State, process: ProcessId) -> Vec<Firing> {
        self.by_priority(
            state,
            process,
            |edge| !edge.is_receive(),
            |part, edge| match &edge.sync {
                Sync::Send(channel, values) => self.send(state, part, *channel, values),
                Sync::Joint(action) if self.model[*action].participants[0] == process => {
                    self.join(state, part, *action)
                }
                Sync::Joint(_) | Sync::Receive(_) => Vec::new(),
                Sync::Alone => self.take(part, edge, Firing::from(state.clone())),
            },
        )
    }

    /// Fires each enabled edge among the `eligible` that need not yield. A guard that fails counts as enabled.
    fn by_priority(
        &self,
        state: &State,
        process: ProcessId,
        eligible: impl Fn(&Edge) -> bool,
        mut fire: impl FnMut(Part, &Edge) -> Vec<Firing>,
    ) -> Vec<Firing> {
        let mut firings = Vec::new();
        let mut first_fired = u32::MAX;
        let mut gate = None;
        for (edge, index) in self.location(state, process).edges.iter().zip(0..) {
            if !eligible(edge) || first_fired < edge.yields_to {
                continue;
            }
            let part = Part { process, edge: index };
            let open = *gate.get_or_insert_with(|| self.holds(state, self.model[process].gate));
            match open.and_then(|open| Ok(open && self.holds(state, edge.guard)?)) {
                Ok(true) => firings.extend(fire(part, edge)),
                Ok(false) => {}
                Err(fault) => firings.push(halted(state, part, fault)),
            }
            if !firings.is_empty() {
                first_fired = first_fired.min(index);
            }
        }
        firings
    }

    fn take(&self, part: Part, edge: &Edge, mut firing: Firing) -> Vec<Firing> {
        firing.taken.parts.push(part);
        let mut results = self.execute(&edge.effect, firing);
        for result in results.iter_mut().filter(|result| result.halt.is_none()) {
            result.state.0[self.model[self.model[part.process].location].first_cell] = edge.target.into();
            result.holder = edge.keeps_control.then_some(part.process);
        }
        results
    }

    fn send(&self, state: &State, sender: Part, channel: ChannelId, values: &[ExprId]) -> Vec<Firing> {
        let values = match self.evaluate_all(state, values) {
            Ok(values) => values,
            Err(fault) => return vec![halted(state, sender, fault)],
        };
        let cells = || self.model[channel].fields.iter().map(|&field| self.model[field].first_cell);
        let listens = |edge: &Edge| edge.sync == Sync::Receive(channel);
        let mut firings = Vec::new();
        for (receiver, _) in self.model.actors() {
            if receiver == sender.process || !self.location(state, receiver).edges.iter().any(listens) {
                continue;
            }
            let mut offer = Firing::from(state.clone());
            cells().zip(&values).for_each(|(cell, &value)| offer.state.0[cell] = value);
            offer.events.push(Event::Passed(channel, values.clone()));
            let sending = &self.location(state, sender.process).edges[sender.edge as usize];
            firings.extend(self.by_priority(&offer.state, receiver, listens, |part, edge| {
                let sent = self.take(sender, sending, offer.clone());
                sent.into_iter().flat_map(|sent| self.take(part, edge, sent)).collect()
            }));
        }
        for firing in &mut firings {
            cells().for_each(|cell| firing.state.0[cell] = 0);
            if firing.taken.parts[0] != sender {
                firing.taken.parts.insert(0, sender);
            }
        }
        firings
    }

    fn join(&self, state: &State, first: Part, action: ActionId) -> Vec<Firing> {
        // Each share numbers its picks from zero, which would mislead a picker.
        let unguided = Self { picker: None, ..*self };
        let alone = |part: Part, edge: &Edge| unguided.take(part, edge, Firing::from(state.clone()));
        let mut joined = alone(first, &self.location(state, first.process).edges[first.edge as usize]);
        let shares_of = |&other: &ProcessId| {
            Some(self.by_priority(state, other, |edge| edge.sync == Sync::Joint(action), alone))
                .filter(|shares| !shares.is_empty())
        };
        let others: Option<Vec<_>> = self.model[action].participants[1..].iter().map(shares_of).collect();
        let Some(others) = others else { return Vec::new() };
        for shares in others {
            let bytes = joined.first().map_or(0, Firing::bytes);
            if bytes.saturating_mul(joined.len()).saturating_mul(shares.len()) > self.room {
                return vec![Firing { halt: Some(Halt::TooLong), ..joined.swap_remove(0) }];
            }
            let pairs = joined.iter().flat_map(|so_far| shares.iter().map(move |share| (so_far, share)));
            joined = pairs.map(|(so_far, share)| merged(state, so_far, share)).collect();
        }
        joined
    }
}

fn halted(state: &State, part: Part, fault: FaultId) -> Firing {
    let mut firing = Firing { halt: Some(Halt::Fault(fault)), ..Firing::from(state.clone()) };
    firing.taken.parts.push(part);
    firing
}

/// Both firings' changes to `before`.
fn merged(before: &State, so_far: &Firing, share: &Firing) -> Firing {
    let mut both = so_far.clone();
    for ((cell, &old), &new) in both.state.0.iter_mut().zip(&before.0).zip(&share.state.0) {
        if new != old {
            *cell = new;
        }
    }
    both.taken.parts.extend(&share.taken.parts);
    both.taken.picks.extend(&share.taken.picks);
    both.events.extend(share.events.iter().cloned());
    both.halt = both.halt.or_else(|| share.halt.clone());
    both.weight = both.weight.apply(crate::Function::Multiply, &share.weight);
    both
}
