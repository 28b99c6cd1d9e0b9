//! Starting and ending processes, and references to other processes.

use kripke_model::{Assignment, Edge, Effect, Expr as Node, ExprId, Instruction, LocationId, Operator, Range};
use kripke_source::{Diagnostic, Result, Span};

use super::{Binding, Lowering};
use crate::flow::Marks;
use crate::population::MAX_PROCESSES;
use crate::syntax::{Expr, Place, Remote, Run, Type};

impl Lowering<'_> {
    pub(super) fn is_present(&mut self, resident: usize) -> ExprId {
        let resident = &self.residents[resident];
        self.model.add_expression(Node::At(
            resident.process,
            Range::new(resident.locations.start.into(), (resident.locations.end - 1).into()),
        ))
    }

    fn proctype_named(&self, name: &str, span: Span) -> Result<usize> {
        let proctypes = &self.program.proctypes;
        proctypes.iter().position(|proctype| proctype.name == name && !proctype.is_claim).ok_or_else(|| {
            let known = proctypes.iter().map(|proctype| proctype.name.as_str());
            Diagnostic::at(span, format!("there is no proctype `{name}`")).suggest(
                name,
                known,
                "an inline is called without `run`",
            )
        })
    }

    fn residents_of(&self, proctype: usize) -> Vec<usize> {
        self.actors().filter(|&resident| self.residents[resident].instance.proctype == proctype).collect()
    }

    pub(super) fn start_active_processes(&mut self) -> Result<()> {
        for resident in 0..self.residents.len() {
            let instance = &self.residents[resident].instance;
            if instance.is_active {
                let start = self.start(resident, &[], self.program.proctypes[instance.proctype].priority)?;
                self.model.setup.push(start);
            }
        }
        Ok(())
    }

    /// `arguments` has a value for each element of each parameter, or none at all.
    fn start(&mut self, resident: usize, arguments: &[ExprId], priority: Option<i64>) -> Result<Instruction> {
        let (instance, bindings) =
            (self.residents[resident].instance.clone(), self.residents[resident].bindings.clone());
        let proctype = &self.program.proctypes[instance.proctype];
        let locals = self.program.variables[proctype.locals.clone()].iter().zip(bindings);
        let (mut setup, mut arguments) = (Vec::new(), arguments.iter());
        for (declared, binding) in locals.clone().take(proctype.parameter_count) {
            for (element, &value) in (0..declared.elements()).zip(arguments.by_ref()) {
                if let Binding::Stored(variable) = binding {
                    setup.push(Instruction::Assign(vec![Assignment {
                        variable,
                        index: self.model.constant(element.into()),
                        value,
                    }]));
                }
            }
        }
        if !self.is_claim(resident) {
            setup.push(Instruction::set(self.process_count, self.model.constant(i64::from(instance.pid) + 1)));
            setup.extend(self.count_channels(resident, true));
            let priority = self.model.constant(priority.unwrap_or(1));
            setup.extend(
                self.priorities.get(instance.pid as usize).map(|&variable| Instruction::set(variable, priority)),
            );
        }
        let mut channels = instance.channels_before;
        for (declared, binding) in locals.skip(proctype.parameter_count) {
            setup.extend(
                self.as_resident(Some(resident), |lowering| lowering.initialisation(declared, binding, channels))?,
            );
            channels += declared.channels();
        }
        Ok(Instruction::Start {
            process: self.residents[resident].process,
            location: self.residents[resident].locations.start,
            setup,
        })
    }

    fn count_channels(&mut self, resident: usize, is_present: bool) -> Option<Instruction> {
        let instance = &self.residents[resident].instance;
        let own = self.program.channels_of(instance.proctype);
        let count = instance.channels_before + if is_present { own } else { 0 };
        (own > 0).then(|| Instruction::set(self.channel_count, self.model.constant(count.into())))
    }

    /// Only the youngest process can leave.
    pub(super) fn leaving_edge(&mut self, resident: usize) -> Edge {
        let pid = self.residents[resident].instance.pid;
        let cleared = self.residents[resident].owned.iter().chain(self.priorities.get(pid as usize));
        let mut effect: Effect = cleared.copied().map(Instruction::Clear).collect();
        effect.push(Instruction::set(self.process_count, self.model.constant(pid.into())));
        effect.extend(self.count_channels(resident, false));
        let count = self.model.read(self.process_count);
        Edge { leaves: true, ..Edge::new(self.equals(count, i64::from(pid) + 1), effect, 0) }
    }

    pub(super) fn run(&mut self, run: &Run, result: Option<&Place>, span: Span) -> Result<Effect> {
        let proctype = self.proctype_named(&run.proctype, span)?;
        let definition = &self.program.proctypes[proctype];
        let parameters = &self.program.variables[definition.locals.clone()][..definition.parameter_count];
        let kinds: Vec<Type> =
            parameters.iter().flat_map(|parameter| (0..parameter.elements()).map(|_| parameter.kind)).collect();
        if parameters.iter().any(|parameter| !parameter.shape.is_empty()) {
            return Err(Diagnostic::at(span, "a structure that holds an array cannot be a parameter")
                .hint("make it global, and pass an index"));
        }
        if kinds.len() != run.arguments.len() {
            let names: Vec<&str> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            let message =
                format!("`{}` takes {} arguments, but has {} here", run.proctype, kinds.len(), run.arguments.len());
            return Err(Diagnostic::at(span, message).hint(format!(
                "it is defined as `{}({})`",
                run.proctype,
                names.join(", ")
            )));
        }
        let arguments: Vec<ExprId> =
            run.arguments.iter().zip(kinds).map(|(value, kind)| self.value_as(value, kind)).collect::<Result<_>>()?;
        let (pid, channels) = (self.model.read(self.process_count), self.model.read(self.channel_count));
        let parent = self.current.map_or(0, |parent| self.residents[parent].instance.pid);
        let (mut effect, mut started) = (Vec::new(), Vec::new());
        for child in self.residents_of(proctype) {
            let instance = self.residents[child].instance.clone();
            let wanted = [(pid, Some(instance.pid.into())), (channels, Some(instance.channels_before.into()))];
            let fixed = wanted.into_iter().chain(arguments.iter().copied().zip(instance.arguments));
            let tests: Vec<ExprId> = fixed.filter_map(|(value, fixed)| Some(self.equals(value, fixed?))).collect();
            let fits = self.model.all(&tests);
            if instance.pid > parent && fits != ExprId::FALSE {
                effect.extend([
                    Instruction::JumpUnless(fits, effect.len() + 3),
                    self.start(child, &arguments, run.priority)?,
                ]);
                started.push(effect.len());
                effect.push(Instruction::NOTHING);
            }
        }
        let is_full = self.equals(pid, MAX_PROCESSES.into());
        let too_many = self.failure(span, format!("there are more than {MAX_PROCESSES} processes"));
        let request = [self.model.constant(proctype as i64), self.model.choice(is_full, too_many, pid), channels];
        effect.push(Instruction::Outgrow([&request[..], &arguments].concat()));
        let end = effect.len();
        started.into_iter().for_each(|at| effect[at] = Instruction::jump(end));
        let child = self.model.with_constant(Operator::Subtract, pid, 1);
        effect.extend(result.map(|place| self.store(place, child)).transpose()?);
        Ok(effect)
    }

    pub(super) fn anybody_at(&mut self, is_marked: impl Fn(Marks) -> bool) -> ExprId {
        let mut tests = Vec::from_iter(self.trace_assertion_at(&is_marked));
        for resident in self.actors() {
            let points = self.flow_of(resident).points.iter().zip(self.residents[resident].locations.clone());
            let marked: Vec<LocationId> =
                points.filter(|(point, _)| is_marked(point.marks)).map(|(_, location)| location).collect();
            tests.push(self.model.at_any(self.residents[resident].process, &marked));
        }
        self.model.any(&tests)
    }

    /// What `ask` says of the instance that the reference picks, or 0 if there is none.
    fn ask_remote(
        &mut self,
        remote: &Remote,
        proctype: usize,
        mut ask: impl FnMut(&mut Self, usize) -> ExprId,
    ) -> Result<ExprId> {
        let pid = remote.pid.as_ref().map(|pid| self.value(pid)).transpose()?;
        let mut cases = Vec::new();
        for resident in self.residents_of(proctype) {
            let is_named =
                pid.map_or(ExprId::TRUE, |pid| self.equals(pid, self.residents[resident].instance.pid.into()));
            let is_present = self.is_present(resident);
            cases.push((self.model.and(is_named, is_present), ask(self, resident)));
        }
        Ok(self.model.first_of(&cases, ExprId::ZERO))
    }

    pub(super) fn remote_label(&mut self, remote: &Remote, span: Span) -> Result<ExprId> {
        let proctype = self.proctype_named(&remote.proctype, span)?;
        let flow = &self.flows[proctype];
        let node = match flow.labelled(&remote.name)[..] {
            [node] => node,
            [] => {
                let error = Diagnostic::at(span, format!("`{}` has no label `{}`", remote.proctype, remote.name));
                return Err(error.suggest(&remote.name, flow.label_names(), "put the label in front of a statement"));
            }
            _ => {
                let message = format!("`{}` has several labels `{}`", remote.proctype, remote.name);
                return Err(
                    Diagnostic::at(span, message).hint("each call of an inline copies its labels; label the calls")
                );
            }
        };
        if flow.is_passed_over(node) {
            let message =
                format!("`{}` never rests at `{}`, so this would always be false", remote.proctype, remote.name);
            return Err(Diagnostic::at(span, message).hint("put the label before the `if`, the `do` or the `d_step`"));
        }
        self.ask_remote(remote, proctype, |lowering, resident| {
            let location =
                flow.point_at(node).map(|point| lowering.residents[resident].locations.start + point as LocationId);
            lowering.model.at_any(lowering.residents[resident].process, location.as_slice())
        })
    }

    pub(super) fn remote_variable(&mut self, remote: &Remote, indices: &[Expr], span: Span) -> Result<ExprId> {
        let proctype = self.proctype_named(&remote.proctype, span)?;
        let range = self.program.proctypes[proctype].locals.clone();
        let locals = &self.program.variables[range.clone()];
        let local = locals.iter().position(|local| local.name == remote.name).ok_or_else(|| {
            Diagnostic::at(span, format!("`{}` has no variable `{}`", remote.proctype, remote.name)).suggest(
                &remote.name,
                locals.iter().map(|local| local.name.as_str()),
                "a global is named without a process",
            )
        })?;
        let element = self.element(range.start + local, indices)?;
        self.ask_remote(remote, proctype, |lowering, resident| {
            lowering.read_element(lowering.residents[resident].bindings[local], element)
        })
    }
}
