//! Each module is a process with one location, and each command an edge, once for each party that it can be in.

use kripke_model::{Action, ActionId, Assignment, Edge, Expr, ExprId, Origin, ProcessId, Real, Sync};
use kripke_source::{Diagnostic, Result, Token};
use rustc_hash::FxHashMap;

use super::{Entity, Lowering};
use crate::syntax::{Command, ModelType, Node};

impl<'p> Lowering<'p> {
    pub(super) fn add_commands(&mut self) -> Result<()> {
        let mut actions_of: FxHashMap<(usize, &str), Vec<ActionId>> = FxHashMap::default();
        for (name, party) in
            self.parties()?.into_iter().flat_map(|(name, parties)| parties.into_iter().map(move |party| (name, party)))
        {
            party.iter().for_each(|&share| {
                actions_of.entry(share).or_default().push(ActionId(self.model.actions.len() as u32))
            });
            let participants = party.iter().map(|&(instance, _)| ProcessId(instance as u32)).collect();
            self.model.actions.push(Action { name: name.to_owned(), participants });
        }
        for (instance, module) in self.program.modules.iter().enumerate() {
            let mut edges = Vec::new();
            for command in &self.instances[instance].body.commands {
                let edge = self.command(instance, command)?;
                match command.action.as_ref().map(|action| &*self.renamed(Some(instance), action).text) {
                    Some(name) => {
                        let actions = actions_of.get(&(instance, name)).into_iter().flatten();
                        edges.extend(actions.map(|&action| Edge { sync: Sync::Joint(action), ..edge.clone() }));
                    }
                    None => edges.push(edge),
                }
            }
            self.add_process(&module.name.text, edges);
        }
        Ok(())
    }

    pub(super) fn add_process(&mut self, name: &str, edges: Vec<Edge>) {
        let process = self.model.add_process(1, false);
        let location = &mut self.model.processes[process.index()].locations[0];
        (location.owner, location.edges, location.valid_end) = (name.into(), edges, true);
    }

    fn command(&mut self, instance: usize, command: &'p Command) -> Result<Edge> {
        let (guard, mut outcomes) = (self.closed_condition(Some(instance), command.guard)?, Vec::new());
        for outcome in &command.outcomes {
            let mut group: Vec<Assignment> = Vec::new();
            for (name, value) in &outcome.updates {
                let assignment = self.update(instance, command, name, *value)?;
                if group.iter().any(|earlier| earlier.variable == assignment.variable) {
                    return Err(Diagnostic::at(name.span, format!("`{}` is updated twice", name.text)));
                }
                group.push(assignment);
            }
            let weight = outcome.weight.map_or(Ok(Real::ONE), |weight| self.real(Some(instance), weight))?;
            if self.reads_clock(weight.expressions().into_iter().chain(group.iter().map(|update| update.value))) {
                return Err(Diagnostic::at(command.span, "an update or a probability cannot depend on a clock")
                    .hint("write a command for each case, with the clock in its guard"));
            }
            outcomes.push((weight, group));
        }
        let problem = match self.program.kind {
            ModelType::Ctmc => "a rate of this command is negative, infinite or no number",
            _ => "the probabilities of this command do not lie between 0 and 1 and sum to 1",
        };
        let origin = Origin { span: command.span, text: command.text.as_str().into() };
        Ok(Edge { origin, ..Edge::command(guard, outcomes, self.model.add_fault(command.span, problem)) })
    }

    fn update(&mut self, instance: usize, command: &Command, written: &'p Token, node: Node) -> Result<Assignment> {
        let (scope, name) = (Some(instance), &self.renamed(Some(instance), written).text);
        let error = |problem: &str| Err(Diagnostic::at(written.span, format!("`{name}` {problem}")));
        let variable = match self.names.get(&**name) {
            Some(&Entity::Variable(_, None)) if command.action.is_some() => {
                return error("is global, so a command with an action cannot update it");
            }
            Some(&Entity::Variable(variable, owner)) if owner.is_none() || owner == scope => variable,
            Some(Entity::Variable(..)) => return error("belongs to another module, which alone can update it"),
            Some(_) => return error("is not a variable"),
            None => return Err(self.undeclared(name, written.span)),
        };
        let value =
            if self.model[variable].names.is_some() { self.boolean(scope, node) } else { self.integer(scope, node) }?;
        let (range, span) = (self.model[variable].range, written.span.to(self.program[node].span));
        let value = if self.clocks.has(variable) {
            self.clock_setting(variable, value, node)?
        } else {
            let fault = self
                .model
                .add_fault(span, format!("this update takes `{name}` outside its range {}..{}", range.low, range.high));
            self.model.add_expression(Expr::Within(value, range, fault))
        };
        Ok(Assignment { variable, index: ExprId::ZERO, value })
    }
}
