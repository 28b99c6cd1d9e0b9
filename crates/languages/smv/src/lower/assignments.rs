//! `ASSIGN`: which values each variable may take at the start, and in a step.

use std::rc::Rc;

use kripke_model::{Expr, ExprId, Operator, Range, Role, Variable, VariableId};
use kripke_source::{Diagnostic, Result, Span};

use super::Lowering;
use super::errors::Excuse;
use super::names::Meaning;
use super::schedule::{Job, Read, Source};
use super::sets::Set;
use super::value::{Place, Value};
use super::variables::Storage;
use crate::hierarchy::Scope;
use crate::syntax::{Assignment, Kind, Moment, Section};

#[derive(Clone)]
pub struct Rule<'p> {
    assignment: &'p Assignment,
    process: usize,
    value: Value,
}

impl<'p> Lowering<'p> {
    pub(super) fn assignment(&mut self, scope: Scope, assignment: &'p Assignment) -> Result<()> {
        let target = &self.program[assignment.target];
        let storage = match self.meaning(scope, assignment.target)? {
            Meaning::Variable(storage) => storage,
            Meaning::Unknown(owner, name) if !self.hierarchy.symbols.contains_key(&name) => {
                return Err(self.undefined(owner, &name, target.span));
            }
            _ => {
                let error =
                    Diagnostic::at(target.span, format!("`{}` is not a variable", self.program.text(target.span)));
                let is_element = matches!(target.kind, Kind::Element(..));
                return Err(if is_element {
                    error.hint("an element is assigned at a constant index, within the bounds")
                } else {
                    error
                });
            }
        };
        let term = self.term(scope, assignment.value)?;
        term.uses.check(match assignment.moment {
            Moment::Initial => Place::state("an initial value"),
            Moment::Always => Place::state("an assignment that holds in every state"),
            Moment::Next => Place::STEP,
        })?;
        let excuse = match assignment.moment {
            Moment::Initial => Excuse::NotInitial,
            Moment::Always => Excuse::NotInvariant,
            Moment::Next => Excuse::Unless(self.is_running(self.hierarchy.instances[scope].process)),
        };
        self.require_defined(term.failure, assignment.value, excuse);
        self.assign(scope, assignment, &storage, &term.value, (term.failure, excuse))
    }

    pub(super) fn is_running(&mut self, process: usize) -> ExprId {
        self.model.with_constant(Operator::Equal, self.running, process as i64)
    }

    fn assign(
        &mut self,
        scope: Scope,
        assignment: &'p Assignment,
        storage: &Storage,
        value: &Value,
        (failure, excuse): (ExprId, Excuse),
    ) -> Result<()> {
        let number = match (storage, value) {
            (Storage::Array(low, elements), Value::Array(first, values))
                if low == first && elements.len() == values.len() =>
            {
                let mut pairs = elements.iter().zip(values.iter());
                return pairs.try_for_each(|(element, value)| {
                    self.assign(scope, assignment, element, value, (failure, excuse))
                });
            }
            (&Storage::Slot(number), _) if accepts(&self.slots[number].value, value) => number,
            _ => return Err(self.mistyped(assignment.value, &self.stored(storage).describe(), value)),
        };
        let (slot, process) = (&self.slots[number], self.hierarchy.instances[scope].process);
        let clashes = |rule: &&Rule<'_>| match (rule.assignment.moment, assignment.moment) {
            (Moment::Next, Moment::Next) => rule.process == process,
            (earlier, own) => earlier == own || earlier == Moment::Always || own == Moment::Always,
        };
        let problem = match (slot.section, slot.rules.iter().find(clashes)) {
            (Section::Input, _) => "is an input, and cannot be assigned",
            (Section::Frozen, _) if assignment.moment != Moment::Initial => "is frozen, and takes only `init`",
            (_, Some(rule)) if rule.assignment.moment == assignment.moment => "is assigned twice",
            (_, Some(_)) => "is assigned for every state, which rules out `init` and `next`",
            _ => {
                let values = Set::of(value);
                if assignment.moment == Moment::Next {
                    self.require_fit(scope, assignment.value, number, &values, excuse);
                } else {
                    let is_met = values.contains(&mut self.model, &slot.value).expect("the types were checked");
                    self.add_excuse(excuse, is_met, failure);
                    self.require_fit(scope, assignment.value, number, &values, Excuse::None);
                }
                self.slots[number].rules.push(Rule { assignment, process, value: value.clone() });
                return Ok(());
            }
        };
        Err(Diagnostic::at(assignment.span, format!("`{}` {problem}", self.model[slot.variable].name)))
    }

    /// Gives every variable its jobs, once all the assignments are known.
    pub(super) fn add_rules(&mut self) -> Result<()> {
        for number in 0..self.slots.len() {
            let (variable, rules) = (self.slots[number].variable, std::mem::take(&mut self.slots[number].rules));
            let of = |moment: Moment| rules.iter().filter(move |rule| rule.assignment.moment == moment);
            let stated = |rule: &Rule<'_>| (rule.value.clone(), rule.assignment.span);
            if self.slots[number].section == Section::Input {
                let jobs = self.jobs(number, variable, None);
                self.step.jobs.extend(jobs);
                continue;
            }
            let first = of(Moment::Initial).chain(of(Moment::Always)).next();
            let mut jobs = self.jobs(number, variable, first.map(stated));
            note_reads(&mut jobs, variable, first.into_iter());
            self.setup.jobs.extend(jobs);
            let Some(&twin) = self.twins.get(&variable) else { continue };
            let mut next = of(Moment::Always)
                .next()
                .map(|rule| (rule.value.map(&mut |part| self.shift(part)), rule.assignment.span));
            // A variable keeps its value while a process runs that does not assign it.
            for rule in of(Moment::Next) {
                let is_running = self.is_running(rule.process);
                let otherwise = next.map_or_else(|| self.slots[number].value.clone(), |(value, _)| value);
                let value = match self.hierarchy.processes.len() {
                    1 => rule.value.clone(),
                    _ => Value::choice(&mut self.model, is_running, &rule.value, &otherwise)
                        .expect("the types were checked"),
                };
                next = Some((value, rule.assignment.span));
            }
            let mut jobs = self.jobs(number, twin, next);
            // As in NuSMV, a circle of next values may pass through an assignment for every state.
            note_reads(&mut jobs, twin, of(Moment::Next));
            for job in jobs.iter().filter(|job| job.variable == twin) {
                let value = self.model.add_expression(Expr::Read(twin, job.index));
                self.results.push(kripke_model::Assignment { variable, index: job.index, value });
            }
            self.step.jobs.extend(jobs);
            rules.last().map_or(Ok(()), |rule| self.check_written_depth(rule.assignment.span))?;
        }
        Ok(())
    }

    /// The jobs that give the slot's variable, or its twin, one of the values.
    fn jobs(&mut self, slot: usize, variable: VariableId, stated: Option<(Value, Span)>) -> Vec<Job> {
        let (model, domain) = (&mut self.model, &self.slots[slot].domain);
        let (span, mut jobs) = (stated.as_ref().map(|&(_, span)| span), Vec::new());
        let sources: Vec<Source> = match stated.map(|(value, _)| value) {
            None => domain.codes().into_iter().map(Source::Any).collect(),
            Some(Value::Word(bits)) => bits.pieces.into_iter().map(Source::Value).collect(),
            Some(value) => {
                let set: Rc<Set> = Set::of(&value);
                let size = set.size(model);
                let last = model.with_constant(Operator::Subtract, size, 1);
                vec![match set.as_range(model, domain) {
                    _ if last == ExprId::ZERO => Source::Value(set.member(model, domain, last)),
                    Some(codes) => Source::Any(codes),
                    None => {
                        let positions = Range::new(0, model.range(last).high);
                        let pick = model.add_variable(Variable::new("", &[], positions, Role::Scratch));
                        jobs.push(Job {
                            variable: pick,
                            index: ExprId::ZERO,
                            source: Source::UpTo(last),
                            span,
                            reads: Vec::new(),
                        });
                        let position = model.read(pick);
                        Source::Value(set.member(model, domain, position))
                    }
                }]
            }
        };
        jobs.extend(sources.into_iter().zip(0..).map(|(source, at)| Job {
            variable,
            index: model.constant(at),
            source,
            span,
            reads: Vec::new(),
        }));
        jobs
    }
}

fn note_reads<'r>(jobs: &mut [Job], variable: VariableId, rules: impl Iterator<Item = &'r Rule<'r>>) {
    let mut reads = Vec::new();
    for rule in rules {
        rule.value.map(&mut |expression| {
            reads.push(Read { process: rule.process, assignment: rule.assignment.span, expression });
            expression
        });
    }
    jobs.iter_mut().filter(|job| job.variable == variable).for_each(|job| job.reads.clone_from(&reads));
}

/// Whether the types allow the assignment. Which values do is checked later.
fn accepts(variable: &Value, value: &Value) -> bool {
    match (variable, value) {
        (Value::Word(own), Value::Word(other)) => own.word == other.word,
        _ => variable.sort().zip(value.sort()).is_some_and(|(own, other)| own.join(other) == Some(own)),
    }
}
