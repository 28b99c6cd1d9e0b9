//! A trace as signals over its positions. Position 0 is the start, and position k is after step k.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::trace::{is_shown, values};
use crate::{Change, Event, Interpreter, Model, Part, Replay, Trace};

#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub signals: Vec<Signal>,
    pub messages: Vec<Message>,
    numbers: FxHashMap<String, usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Signal {
    pub name: String,
    /// Its value at a position is what the step from there is given.
    pub is_input: bool,
    /// Each value from its position on. It is empty while the variable does not exist, or is not known.
    pub changes: Vec<(usize, String)>,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub channel: String,
    pub text: String,
    /// The position after the step, and the process.
    pub sent: (usize, String),
    pub received: Option<(usize, String)>,
}

impl Recording {
    /// Positions must not go back.
    pub fn set(&mut self, position: usize, name: &str, value: &str) -> &mut Signal {
        let number = self.numbers.get(name).copied().unwrap_or_else(|| {
            self.signals.push(Signal { name: name.to_owned(), ..Signal::default() });
            *self.numbers.entry(name.to_owned()).or_insert(self.signals.len() - 1)
        });
        let signal = &mut self.signals[number];
        signal.changes.pop_if(|(at, _)| *at == position);
        if signal.changes.last().map_or("", |(_, last)| last) != value {
            signal.changes.push((position, value.to_owned()));
        }
        signal
    }

    pub fn set_all(&mut self, position: usize, changes: &[Change]) {
        changes.iter().for_each(|Change { name, value }| _ = self.set(position, name, value));
    }

    /// The trace must be one of this model.
    pub fn of(model: &Model, trace: &Trace) -> Self {
        let mut recording = Self::default();
        recording.set_all(0, &trace.initial);
        // Processes come and go with their variables, and the steps do not tell that.
        let has_processes = !model.is_synchronous() && model.chance.is_none();
        let replayed = if has_processes { recording.replay(model, trace) } else { 0 };
        recording.go_on(trace, replayed);
        recording
    }

    /// Adds what the steps from this one on tell by themselves.
    pub fn go_on(&mut self, trace: &Trace, first: usize) {
        for (index, step) in trace.steps.iter().enumerate().skip(first) {
            if trace.left_out.is_some_and(|(_, before)| before == index) {
                self.forget(index + 1, |_| true);
            }
            step.inputs.iter().for_each(|input| self.set(index, &input.name, &input.value).is_input = true);
            self.set_all(index + 1, &step.changes);
        }
        self.forget(trace.steps.len(), |signal| signal.is_input);
    }

    fn forget(&mut self, position: usize, is_lost: impl Fn(&Signal) -> bool) {
        let lost: Vec<String> = self.signals.iter().filter(|one| is_lost(one)).map(|one| one.name.clone()).collect();
        lost.iter().for_each(|name| _ = self.set(position, name, ""));
    }

    /// Gives the number of steps that it could follow.
    fn replay(&mut self, model: &Model, trace: &Trace) -> usize {
        let Some(setup) = Interpreter::new(model).initial().into_iter().nth(trace.start as usize) else { return 0 };
        let (mut point, mut under_way) = (Replay::at(model, setup), vec![VecDeque::new(); model.queues.len()]);
        self.set_all(0, &point.values());
        let kept = trace.left_out.map_or(trace.steps.len(), |(_, before)| before);
        for (position, step) in (1..).zip(&trace.steps[..kept]) {
            for &choice in &step.choices {
                let Some(firing) = point.options().into_iter().nth(choice as usize) else { return position - 1 };
                let next = point.after(firing);
                self.add_values(position, &point, &next);
                self.add_messages(position, &point, &next, &mut under_way);
                point = next;
            }
        }
        kept
    }

    fn add_values(&mut self, position: usize, before: &Replay<'_>, after: &Replay<'_>) {
        let (model, old, new) = (before.model, before.state(), after.state());
        let mut changes = Vec::new();
        for (_, variable) in model.variables() {
            let (was_shown, is_shown) = (is_shown(model, old, variable), is_shown(model, new, variable));
            if is_shown {
                changes.extend(values(model, new, variable, None, |cell| !was_shown || old.0[cell] != new.0[cell]));
            } else if was_shown {
                values(model, old, variable, None, |_| true)
                    .iter()
                    .for_each(|gone| _ = self.set(position, &gone.name, ""));
            }
        }
        self.set_all(position, &changes);
    }

    /// `under_way` has the numbers of the messages in each queue.
    fn add_messages(
        &mut self,
        position: usize,
        before: &Replay<'_>,
        after: &Replay<'_>,
        under_way: &mut [VecDeque<usize>],
    ) {
        let (model, parts) = (before.model, &after.last.taken.parts);
        let end =
            |part: &Part| (position, Interpreter::new(model).location(before.state(), part.process).owner.to_string());
        for event in &after.last.events {
            let (channel, text, received) = match event {
                Event::Passed(id, fields) => {
                    (&model[*id].name, model.message(&model[*id].fields, fields), parts.last().map(end))
                }
                Event::Appended(id, fields) | Event::Removed(id, fields) => {
                    let (queue, waiting) = (&model[*id], &mut under_way[id.index()]);
                    let text = model.message(&queue.fields, fields);
                    if !self.numbers.contains_key(&queue.name) {
                        self.set(0, &queue.name, "empty");
                    }
                    self.set(position, &queue.name, &after.contents(queue).value);
                    if matches!(event, Event::Removed(..)) {
                        let place = waiting.iter().position(|&number| self.messages[number].text == text);
                        let number = place.and_then(|place| waiting.remove(place));
                        number.into_iter().for_each(|number| self.messages[number].received = parts.first().map(end));
                        continue;
                    }
                    waiting.push_back(self.messages.len());
                    (&queue.name, text, None)
                }
                _ => continue,
            };
            self.messages.push(Message { channel: channel.clone(), text, sent: end(&parts[0]), received });
        }
    }
}
