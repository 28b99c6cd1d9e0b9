//! `trace` and `notrace`: a deterministic automaton over sends and receives. It is a process with no edges of its own,
//! which each operation that it watches moves along.

use kripke_model::{Effect, ExprId, Instruction, Location, LocationId, ProcessId, Property, Question};
use kripke_source::{Diagnostic, Result};

use super::{Channel, Lowering};
use crate::flow::{Marks, NodeKind};
use crate::syntax::{Basic, Events, Field};

/// Its locations are the points of its body, and then one for when an event did not match.
pub struct TraceAssertion {
    process: ProcessId,
    proctype: usize,
    pub property: Property,
}

impl Lowering<'_> {
    pub(super) fn add_trace_assertion(&mut self) -> Result<()> {
        let mut proctypes = self.program.proctypes.iter().enumerate();
        let Some((proctype, definition)) = proctypes.find(|(_, one)| one.events.is_some()) else { return Ok(()) };
        let (flow, is_required) = (&self.flows[proctype], definition.events == Some(Events::Required));
        for node in flow.points.iter().flat_map(|point| &point.transitions).map(|transition| flow.node(transition.node))
        {
            let is_plain = |fields: &[Field]| !fields.iter().any(|field| matches!(field, Field::Store(_)));
            if !matches!(&node.kind, NodeKind::Basic(Basic::Event { pattern, .. }) if is_plain(&pattern.fields)) {
                let error = Diagnostic::at(node.span, "a trace assertion holds only plain sends and receives");
                return Err(error.hint("their fields are constants, or `_` for any value"));
            }
        }
        let process = self.model.add_process(flow.points.len() + 1, false);
        let locations = &mut self.model.processes[process.index()].locations;
        for (location, point) in locations.iter_mut().zip(&flow.points) {
            let (owner, span) = (definition.name.as_str().into(), Some(flow.node(point.node).span));
            *location = Location { owner, span, valid_end: point.marks.end || !is_required, ..Location::default() };
        }
        locations[flow.points.len()].valid_end = true;
        let matched = (0..).zip(&flow.points).filter(|(_, point)| point.marks.end).map(|(at, _)| at);
        let (violating, text): (Vec<LocationId>, _) = match is_required {
            true => (vec![flow.points.len() as LocationId], "the messages follow the trace assertion"),
            false => (matched.collect(), "the messages never complete the notrace assertion"),
        };
        let is_violated = self.model.at_any(process, &violating);
        let question = Question::Invariant(self.model.not(is_violated));
        let property = Property::new(&definition.name, text, Some(definition.span), question);
        self.trace_assertion = Some(TraceAssertion { process, proctype, property });
        Ok(())
    }

    pub(super) fn trace_assertion_at(&mut self, is_marked: impl Fn(Marks) -> bool) -> Option<ExprId> {
        let &TraceAssertion { process, proctype, .. } = self.trace_assertion.as_ref()?;
        let marked = (0..).zip(&self.flows[proctype].points).filter(|(_, point)| is_marked(point.marks));
        Some(self.model.at_any(process, &marked.map(|(at, _)| at).collect::<Vec<_>>()))
    }

    /// What moves the assertion along when `message` is sent or received, if it watches that.
    pub(super) fn event(&mut self, channel: &Channel, sending: bool, message: &[ExprId]) -> Result<Effect> {
        let Some(&TraceAssertion { process, proctype, .. }) = self.trace_assertion.as_ref() else {
            return Ok(Vec::new());
        };
        let (flow, mut cases) = (&self.flows[proctype], Vec::new());
        for (at, point) in (0..).zip(&flow.points) {
            for transition in &point.transitions {
                let NodeKind::Basic(Basic::Event { is_send, pattern }) = &flow.node(transition.node).kind else {
                    continue;
                };
                let watched = self.as_resident(None, |lowering| lowering.read(&pattern.channel))?;
                let watched = self.model.as_constant(watched).ok_or_else(|| {
                    Diagnostic::at(pattern.channel.span, "a trace assertion needs a fixed channel")
                        .hint("name a global channel that is never assigned")
                })?;
                if *is_send == sending && watched == channel.number {
                    let (is_there, matches) = (self.model.at_any(process, &[at]), self.matches(message, pattern)?);
                    let target = flow.point_at(transition.target).expect("targets are points");
                    cases.push((self.model.and(is_there, matches), self.model.constant(target as i64)));
                }
            }
        }
        let mismatch = self.model.constant(flow.points.len() as i64);
        let next = self.model.first_of(&cases, mismatch);
        Ok(Vec::from_iter((!cases.is_empty()).then(|| Instruction::set(self.model[process].location, next))))
    }
}
