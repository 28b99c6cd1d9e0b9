//! Puts assignments and constraints in an order that can be run: each as soon as all that it reads is known.

use std::collections::BTreeSet;

use kripke_model::{Assignment, Effect, Expr, ExprId, Instruction, Model, Operator, Range, Role, VariableId};
use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sets::within;

/// Gives one element of a variable its value.
pub struct Job {
    pub variable: VariableId,
    pub index: ExprId,
    pub source: Source,
    pub span: Option<Span>,
    /// What its assignments read, as far as a circle among them is an error.
    pub reads: Vec<Read>,
}

#[derive(Clone, Copy)]
pub struct Read {
    pub process: usize,
    pub assignment: Span,
    pub expression: ExprId,
}

#[derive(Clone, Copy)]
pub enum Source {
    Any(Range),
    /// Any value from zero to this.
    UpTo(ExprId),
    Value(ExprId),
}

impl Source {
    fn operand(self) -> Option<ExprId> {
        if let Self::UpTo(operand) | Self::Value(operand) = self { Some(operand) } else { None }
    }
}

#[derive(Default)]
pub struct Schedule {
    pub jobs: Vec<Job>,
    pub constraints: Vec<ExprId>,
}

/// How many choices come before it, and how many rounds of assignments since the last.
type Time = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Task {
    Job(usize),
    Expression(ExprId),
}

/// A constraint that says outright what a free variable is.
struct Equation {
    constraint: ExprId,
    values: Range,
    /// What is left of the constraint: that the value is one of those.
    residue: ExprId,
}

impl Schedule {
    pub fn leave_free(&mut self, variable: VariableId, values: Range) {
        self.jobs.push(Job {
            variable,
            index: ExprId::ZERO,
            source: Source::Any(values),
            span: None,
            reads: Vec::new(),
        });
    }

    pub fn effect(mut self, model: &mut Model) -> Result<Effect> {
        let job_of: FxHashMap<(VariableId, ExprId), usize> =
            self.jobs.iter().enumerate().map(|(number, job)| ((job.variable, job.index), number)).collect();
        self.constraints = model.conjuncts(&self.constraints);
        let mut is_checked = false;
        let mut equations = self.solve_equations(model, &job_of);
        loop {
            let mut solved: Vec<(&usize, &Equation)> = equations.iter().collect();
            solved.sort_by_key(|&(job, _)| job);
            let constraints: Vec<ExprId> =
                self.constraints.iter().copied().chain(solved.iter().map(|(_, one)| one.residue)).collect();
            let cycle = match self.times(model, &job_of, &constraints, |job| Vec::from_iter(job.source.operand())) {
                Ok(times) => return Ok(self.instructions(model, &times, constraints)),
                Err(cycle) => cycle,
            };
            let mut solved = cycle.iter().find_map(|&job| Some((job, equations.remove(&job)?)));
            if solved.is_none() {
                if !std::mem::replace(&mut is_checked, true) {
                    self.check_circles(model, &job_of)?;
                }
                solved = self.harmless_link(model, &cycle);
            }
            let Some((job, equation)) = solved else { return Err(self.circular(model, &cycle)) };
            self.jobs[job].source = Source::Any(equation.values);
            self.constraints.push(equation.constraint);
        }
    }

    /// Refuses a circle among the assignments of any one process.
    fn check_circles(&self, model: &Model, job_of: &FxHashMap<(VariableId, ExprId), usize>) -> Result<()> {
        let processes: BTreeSet<usize> = self.jobs.iter().flat_map(|job| &job.reads).map(|read| read.process).collect();
        for process in processes {
            let is_own = |read: &&Read| read.process == process;
            let reads = |job: &Job| job.reads.iter().filter(is_own).map(|read| read.expression).collect();
            if let Err(cycle) = self.times(model, job_of, &[], reads) {
                let span = self.jobs[cycle[0]].reads.iter().find(is_own).map(|read| read.assignment);
                return Err(Diagnostic { span, ..self.circular(model, &cycle) });
            }
        }
        Ok(())
    }

    /// Breaks a circle that is no error: one of its assignments becomes a constraint.
    fn harmless_link(&self, model: &mut Model, cycle: &[usize]) -> Option<(usize, Equation)> {
        cycle.iter().find_map(|&job| {
            let Job { variable, index, source: Source::Value(value), .. } = self.jobs[job] else { return None };
            let (own, definition) = (model.add_expression(Expr::Read(variable, index)), &model[variable]);
            let values = definition.range_of(model.as_constant(index)? as usize);
            Some((
                job,
                Equation { constraint: model.binary(Operator::Equal, own, value), values, residue: ExprId::TRUE },
            ))
        })
    }

    fn circular(&self, model: &Model, cycle: &[usize]) -> Diagnostic {
        let names = cycle.iter().map(|&job| &*model[self.jobs[job].variable].name);
        let names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
        let span = cycle.iter().find_map(|&job| self.jobs[job].span).unwrap_or_default();
        Diagnostic::at(span, format!("`{}` depends on itself", names[0])).hint(format!(
            "the circle is {} -> {}",
            names.join(" -> "),
            names[0]
        ))
    }

    /// Turns constraints such as `next(x) = y + 1` into assignments, which need no search.
    fn solve_equations(
        &mut self,
        model: &mut Model,
        job_of: &FxHashMap<(VariableId, ExprId), usize>,
    ) -> FxHashMap<usize, Equation> {
        let mut equations = FxHashMap::default();
        self.constraints.retain(|&constraint| {
            let is_boolean = |side| Range::BOOLEAN.covers(model.range(side));
            let sides = match model[constraint] {
                Expr::Binary(Operator::Equal, a, b) => [(a, b), (b, a)],
                Expr::Binary(Operator::Unequal, a, b) if is_boolean(a) && is_boolean(b) => {
                    [(a, model.not(b)), (b, model.not(a))]
                }
                Expr::Not(a) => [(a, ExprId::FALSE); 2],
                _ => [(constraint, ExprId::TRUE); 2],
            };
            let solved = sides.into_iter().find_map(|(unknown, value)| {
                // The top piece of a wide word is read through a mask.
                let read = if let Expr::Wrap { value, signed: false, .. } = model[unknown] { value } else { unknown };
                let Expr::Read(variable, index) = model[read] else { return None };
                let job = *job_of.get(&(variable, index)).filter(|_| model[variable].role != Role::Input)?;
                let Source::Any(values) = self.jobs[job].source else { return None };
                model.range(unknown).covers(values).then_some((job, values, value))
            });
            let Some((job, values, value)) = solved else { return true };
            let (residue, fallback) = (within(model, value, values), model.constant(values.low));
            self.jobs[job].source = Source::Value(model.choice(residue, value, fallback));
            equations.insert(job, Equation { constraint, values, residue });
            false
        });
        equations
    }

    /// When each task can be done, or else some jobs that wait for each other. The choices that the constraints need
    /// come first, so that they cut the search early.
    fn times(
        &self,
        model: &Model,
        job_of: &FxHashMap<(VariableId, ExprId), usize>,
        constraints: &[ExprId],
        reads: impl Fn(&Job) -> Vec<ExprId>,
    ) -> std::result::Result<FxHashMap<Task, Time>, Vec<usize>> {
        let needs = |task: Task| {
            let mut needs = Vec::new();
            match task {
                Task::Job(job) => needs.extend(reads(&self.jobs[job]).into_iter().map(Task::Expression)),
                Task::Expression(id) => match model[id] {
                    Expr::Read(variable, index) => {
                        needs.extend(job_of.get(&(variable, index)).map(|&job| Task::Job(job)))
                    }
                    other => other.for_each_operand(|operand| needs.push(Task::Expression(operand))),
                },
            }
            needs
        };
        let (mut times, mut begun, mut choices) = (FxHashMap::<Task, Time>::default(), FxHashSet::default(), 0);
        for root in constraints.iter().map(|&id| Task::Expression(id)).chain((0..self.jobs.len()).map(Task::Job)) {
            let mut path = Vec::from_iter(begun.insert(root).then_some(root));
            while let Some(&task) = path.last() {
                let needs = needs(task);
                match needs.iter().find(|need| !times.contains_key(need)) {
                    Some(&need) if begun.insert(need) => path.push(need),
                    Some(need) => {
                        let cycle = path.iter().skip_while(|earlier| *earlier != need);
                        return Err(cycle
                            .filter_map(|task| if let Task::Job(job) = task { Some(*job) } else { None })
                            .collect());
                    }
                    None => {
                        let ready = needs.iter().map(|need| times[need]).max().unwrap_or_default();
                        let time = match task {
                            Task::Expression(_) => ready,
                            Task::Job(job) if matches!(self.jobs[job].source, Source::Value(_)) => {
                                (ready.0, ready.1 + 1)
                            }
                            Task::Job(_) => {
                                choices += 1;
                                (choices, 0)
                            }
                        };
                        times.insert(task, time);
                        path.pop();
                    }
                }
            }
        }
        Ok(times)
    }

    fn instructions(&self, model: &mut Model, times: &FxHashMap<Task, Time>, constraints: Vec<ExprId>) -> Effect {
        let constraints = constraints.into_iter().filter(|&constraint| constraint != ExprId::TRUE);
        let mut tasks: Vec<Task> =
            (0..self.jobs.len()).map(Task::Job).chain(constraints.map(Task::Expression)).collect();
        tasks.sort_by_key(|task| times[task]);
        let mut effect = Vec::new();
        for round in tasks.chunk_by(|a, b| times[a] == times[b]) {
            let (mut group, mut conditions) = (Vec::new(), Vec::new());
            for &task in round {
                let &Job { variable, index, source, .. } = match task {
                    Task::Job(job) => &self.jobs[job],
                    Task::Expression(condition) => {
                        conditions.push(condition);
                        continue;
                    }
                };
                let from = |value| Assignment { variable, index, value };
                match source {
                    Source::Value(value) => group.push(from(value)),
                    Source::UpTo(last) => effect.push(Instruction::Choose { target: from(ExprId::ZERO), last }),
                    Source::Any(values) => {
                        effect.push(Instruction::Choose {
                            target: from(model.constant(values.low)),
                            last: model.constant(values.high),
                        });
                    }
                }
            }
            effect.extend((!group.is_empty()).then_some(Instruction::Assign(group)));
            effect.extend((!conditions.is_empty()).then(|| Instruction::Assume(model.all(&conditions))));
        }
        effect
    }
}
