//! Channel operations. Where the channel is not known beforehand, there is an alternative for each that it may be.

use kripke_model::{Expr as Node, ExprId, Instruction, Operator, QueueId, Range, Sync};
use kripke_source::{Result, Span};

use super::{Alternative, Channel, Lowering, Medium};
use crate::syntax::{Expr, Field, Place, Probe, Receive};

impl Lowering<'_> {
    /// The channels that `place` may name, each with the condition for it.
    fn candidates(&mut self, place: &Place) -> Result<Vec<(ExprId, Channel)>> {
        let number = self.read(place)?;
        let Range { low, high } = self.model.range(number);
        let first = self.channels.partition_point(|channel| channel.number < low);
        let in_range: Vec<Channel> =
            self.channels[first..].iter().take_while(|channel| channel.number <= high).cloned().collect();
        let with_condition = |channel: Channel| {
            let (is_named, exists) = (self.equals(number, channel.number), self.exists(&channel));
            (self.model.and(is_named, exists), channel)
        };
        Ok(in_range.into_iter().map(with_condition).filter(|&(condition, _)| condition != ExprId::FALSE).collect())
    }

    fn no_such_channel(&mut self, span: Span) -> ExprId {
        self.failure(span, "this channel was never created, or its process has ended")
    }

    /// Whether the channel exists whenever the current process runs, or else the condition for that.
    fn exists(&mut self, channel: &Channel) -> ExprId {
        let Some(owner) = channel.owner.filter(|&owner| Some(owner) != self.current) else { return ExprId::TRUE };
        let slot = self.residents[owner].process;
        let user = self.current.filter(|&user| !self.is_claim(user)).map(|user| self.residents[user].process);
        let has_slot_to_itself = self.residents[owner].locations.len() + 1 == self.model[slot].locations.len();
        match user {
            Some(user) if user == slot => ExprId::FALSE,
            // An older process cannot leave first.
            Some(user) if user > slot && has_slot_to_itself => ExprId::TRUE,
            _ => self.is_present(owner),
        }
    }

    fn for_each_candidate(
        &mut self,
        place: &Place,
        fields: usize,
        mut alternative: impl FnMut(&mut Self, &Channel) -> Result<Alternative>,
    ) -> Result<Vec<Alternative>> {
        let (channels, otherwise) = (self.candidates(place)?, self.no_such_channel(place.span));
        let mut alternatives = Vec::new();
        for (condition, channel) in &channels {
            let mut way = alternative(self, channel)?;
            if channel.fields.len() != fields {
                let message =
                    format!("this message has {fields} fields, but the channel carries {}", channel.fields.len());
                way.effect = vec![Instruction::Evaluate(vec![self.failure(place.span, message)])];
                way.sync = if matches!(way.sync, Sync::Send(..)) { Sync::Alone } else { way.sync };
            }
            alternatives.push(Alternative { guard: self.model.and(*condition, way.guard), ..way });
        }
        let is_valid = self.is_one_of(place, &channels)?;
        let failing = self.model.choice(is_valid, ExprId::FALSE, otherwise);
        alternatives.extend((failing != ExprId::FALSE).then(|| Alternative::plain(failing, Vec::new())));
        Ok(alternatives)
    }

    /// Tests runs of channels that surely exist as ranges, which fold away once the variable's own range is known.
    fn is_one_of(&mut self, place: &Place, channels: &[(ExprId, Channel)]) -> Result<ExprId> {
        let number = self.read(place)?;
        let (sure, unsure): (Vec<_>, Vec<_>) =
            channels.iter().partition(|(_, channel)| self.exists(channel) == ExprId::TRUE);
        let mut tests: Vec<ExprId> = unsure.into_iter().map(|&(condition, _)| condition).collect();
        for run in sure.chunk_by(|a, b| a.1.number + 1 == b.1.number) {
            let below = self.model.with_constant(Operator::Less, number, run[0].1.number);
            let (from, to) = (
                self.model.not(below),
                self.model.with_constant(Operator::AtMost, number, run[run.len() - 1].1.number),
            );
            tests.push(self.model.and(from, to));
        }
        Ok(self.model.any(&tests))
    }

    /// The value of `ask` for whichever channel `place` names.
    fn ask_candidates(
        &mut self,
        place: &Place,
        mut ask: impl FnMut(&mut Self, &Channel) -> Result<ExprId>,
    ) -> Result<ExprId> {
        let (channels, otherwise) = (self.candidates(place)?, self.no_such_channel(place.span));
        let cases: Vec<(ExprId, ExprId)> =
            channels.iter().map(|(test, channel)| Ok((*test, ask(self, channel)?))).collect::<Result<_>>()?;
        let Some((&(_, last), others)) = cases.split_last() else { return Ok(otherwise) };
        let (is_valid, value) = (self.is_one_of(place, &channels)?, self.model.first_of(others, last));
        Ok(self.model.choice(is_valid, value, otherwise))
    }

    pub(super) fn probe(&mut self, probe: Probe, place: &Place) -> Result<ExprId> {
        self.ask_candidates(place, |lowering, channel| {
            let model = &mut lowering.model;
            let (length, capacity) = match channel.medium {
                Medium::Queue(queue, _) => (model.read(model[queue].length), model[queue].capacity),
                Medium::Handshake(_) => (ExprId::ZERO, 1),
            };
            Ok(match probe {
                Probe::Length => length,
                Probe::Empty => model.with_constant(Operator::Equal, length, 0),
                Probe::NotEmpty => model.with_constant(Operator::Unequal, length, 0),
                Probe::Full => model.with_constant(Operator::Equal, length, capacity.into()),
                Probe::NotFull => model.with_constant(Operator::Unequal, length, capacity.into()),
            })
        })
    }

    pub(super) fn poll(&mut self, receive: &Receive) -> Result<ExprId> {
        self.ask_candidates(&receive.channel, |lowering, channel| match channel.medium {
            Medium::Queue(queue, _) => {
                let matches = lowering.matches_by_place(queue, receive)?;
                Ok(lowering.model.any(&matches))
            }
            Medium::Handshake(_) => Ok(lowering.no_buffer(receive.channel.span)),
        })
    }

    fn no_buffer(&mut self, span: Span) -> ExprId {
        self.failure(span, "a rendezvous channel holds no message to look at")
    }

    fn message_at(&mut self, queue: QueueId, place: ExprId) -> Vec<ExprId> {
        self.model[queue]
            .fields
            .clone()
            .into_iter()
            .map(|field| self.model.add_expression(Node::Read(field, place)))
            .collect()
    }

    /// For each place that the receive looks at, whether a matching message is there.
    fn matches_by_place(&mut self, queue: QueueId, receive: &Receive) -> Result<Vec<ExprId>> {
        let places = if receive.searches { self.model[queue].capacity } else { 1 };
        let at = |place: u32| {
            let (place, length) = (self.model.constant(place.into()), self.model.read(self.model[queue].length));
            let (is_filled, message) =
                (self.model.binary(Operator::Less, place, length), self.message_at(queue, place));
            let matches = self.matches(&message, receive)?;
            Ok(self.model.and(is_filled, matches))
        };
        (0..places).map(at).collect()
    }

    pub(super) fn matches(&mut self, message: &[ExprId], receive: &Receive) -> Result<ExprId> {
        let mut tests = Vec::new();
        for (&value, field) in message.iter().zip(&receive.fields) {
            if let Field::Match(wanted) = field {
                let wanted = self.value(wanted)?;
                tests.push(self.model.binary(Operator::Equal, value, wanted));
            }
        }
        Ok(self.model.all(&tests))
    }

    fn stores(&mut self, message: &[ExprId], receive: &Receive) -> Result<Vec<Instruction>> {
        let places = message
            .iter()
            .zip(&receive.fields)
            .filter_map(|(&value, field)| if let Field::Store(place) = field { Some((place, value)) } else { None });
        places.map(|(place, value)| self.store(place, value)).collect()
    }

    /// The first place for which `tests` has a true entry, or `otherwise`.
    fn first_place(&mut self, tests: Vec<ExprId>, otherwise: ExprId) -> ExprId {
        let cases: Vec<(ExprId, ExprId)> =
            tests.into_iter().zip(0..).map(|(test, place)| (test, self.model.constant(place))).collect();
        self.model.first_of(&cases, otherwise)
    }

    pub(super) fn receive(&mut self, receive: &Receive) -> Result<Vec<Alternative>> {
        self.for_each_candidate(&receive.channel, receive.fields.len(), |lowering, channel| match channel.medium {
            Medium::Handshake(_) if receive.copies => {
                Ok(Alternative::plain(lowering.no_buffer(receive.channel.span), Vec::new()))
            }
            Medium::Handshake(handshake) => {
                let message: Vec<ExprId> = lowering.model[handshake]
                    .fields
                    .clone()
                    .into_iter()
                    .map(|field| lowering.model.read(field))
                    .collect();
                let (guard, effect) = (lowering.matches(&message, receive)?, lowering.stores(&message, receive)?);
                let effect = [lowering.event(channel, false, &message)?, effect].concat();
                Ok(Alternative { guard, sync: Sync::Receive(handshake), effect })
            }
            Medium::Queue(queue, scratch) if receive.searches => {
                let matches = lowering.matches_by_place(queue, receive)?;
                let (guard, found) = (lowering.model.any(&matches), lowering.first_place(matches, ExprId::ZERO));
                let place = lowering.model.read(scratch);
                let message = lowering.message_at(queue, place);
                let mut effect = [
                    vec![Instruction::set(scratch, found)],
                    lowering.event(channel, false, &message)?,
                    lowering.stores(&message, receive)?,
                ]
                .concat();
                effect.extend((!receive.copies).then_some(Instruction::Remove { queue, place: Some(place) }));
                effect.push(Instruction::Clear(scratch));
                Ok(Alternative::plain(guard, effect))
            }
            Medium::Queue(queue, _) => {
                let message: Vec<ExprId> = (0..channel.fields.len() as u32)
                    .map(|field| lowering.model.add_expression(Node::Head(queue, field)))
                    .collect();
                let (has_message, matches) =
                    (lowering.model.add_expression(Node::HasMessage(queue)), lowering.matches(&message, receive)?);
                let mut effect =
                    [lowering.event(channel, false, &message)?, lowering.stores(&message, receive)?].concat();
                effect.extend((!receive.copies).then_some(Instruction::Remove { queue, place: None }));
                Ok(Alternative::plain(lowering.model.and(has_message, matches), effect))
            }
        })
    }

    pub(super) fn send(&mut self, place: &Place, values: &[Expr], sorts: bool) -> Result<Vec<Alternative>> {
        let whole: Vec<ExprId> = values.iter().map(|value| self.value(value)).collect::<Result<_>>()?;
        self.for_each_candidate(place, whole.len(), |lowering, channel| {
            let values: Vec<ExprId> =
                whole.iter().zip(&channel.fields).map(|(&value, &kind)| lowering.truncated(value, kind)).collect();
            let mut effect = lowering.event(channel, true, &values)?;
            Ok(match channel.medium {
                Medium::Handshake(handshake) => {
                    Alternative { guard: ExprId::TRUE, sync: Sync::Send(handshake, values), effect }
                }
                Medium::Queue(queue, _) => {
                    let place = sorts.then(|| lowering.sorted_place(queue, &whole));
                    effect.push(Instruction::Append { queue, place, values });
                    Alternative::plain(lowering.model.add_expression(Node::HasRoom(queue)), effect)
                }
            })
        })
    }

    /// The place of the first message that is larger than `values`, or the end.
    fn sorted_place(&mut self, queue: QueueId, values: &[ExprId]) -> ExprId {
        let (length, capacity) = (self.model.read(self.model[queue].length), self.model[queue].capacity);
        let goes_before = |place: u32| {
            let place = self.model.constant(place.into());
            let message = self.message_at(queue, place);
            let model = &mut self.model;
            let is_smaller = values.iter().zip(message).rev().fold(ExprId::FALSE, |by_later_fields, (&new, old)| {
                let (same, less) = (model.binary(Operator::Equal, new, old), model.binary(Operator::Less, new, old));
                model.choice(same, by_later_fields, less)
            });
            let is_filled = model.binary(Operator::Less, place, length);
            model.and(is_filled, is_smaller)
        };
        let tests = (0..capacity).map(goes_before).collect();
        self.first_place(tests, length)
    }
}
