//! Lays out the processes, variables and channels, and gives variables their first values.

use kripke_model::{
    Assignment, Effect, ExprId, Instruction, Lifetime, Model, NamesId, Queue, Range, Role, Variable, VariableId,
};
use kripke_source::{Diagnostic, Result};

use super::{Binding, Channel, Lowering, Medium, Resident};
use crate::flow::Flow;
use crate::population::{Instance, MAX_PROCESSES, Population};
use crate::syntax::{self, ChannelType, Initial, Program, Type};

impl<'a> Lowering<'a> {
    pub(super) fn with_storage(program: &'a Program, flows: &'a [Flow], population: &Population) -> Result<Self> {
        let mut model = Model::default();
        let slots = population.instances.last().map_or(0, |last| last.pid + 1);
        let mut counter =
            |name: &str, high: i64| model.add_variable(Variable::new(name, &[], Range::new(0, high), Role::Internal));
        let mut lowering = Self {
            program,
            flows,
            residents: Vec::new(),
            current: None,
            globals: Default::default(),
            channels: Vec::new(),
            slots,
            process_count: counter("_nr_pr", i64::from(MAX_PROCESSES) + 1),
            channel_count: counter("channels", u32::MAX.into()),
            last_mover: counter("_last", MAX_PROCESSES.into()),
            priorities: (0..slots)
                .filter(|_| program.first_use_of_priority.is_some())
                .map(|_| counter("_priority", 255))
                .collect(),
            symbol_names: program
                .symbol_sets
                .iter()
                .map(|set| model.add_names([vec![String::new()], set.symbols.clone()].concat()))
                .collect(),
            channel_names: model.add_names(Vec::new()),
            truth_names: model.add_names(vec!["false".to_owned(), "true".to_owned()]),
            trace_assertion: None,
            enabled: Default::default(),
            faults: Default::default(),
            model,
        };
        lowering.add_globals()?;
        for pid in 0..slots {
            lowering.add_slot(
                population.instances.iter().filter(|instance| instance.pid == pid).cloned().collect(),
                false,
            )?;
        }
        lowering.add_trace_assertion()?;
        for (proctype, _) in
            program.proctypes.iter().enumerate().filter(|(_, one)| one.is_claim && one.events.is_none())
        {
            lowering.add_slot(
                vec![Instance { pid: slots, proctype, channels_before: 0, arguments: Vec::new(), is_active: true }],
                true,
            )?;
        }
        lowering.channels.sort_by_key(|channel| channel.number);
        Ok(lowering)
    }

    fn add_globals(&mut self) -> Result<()> {
        let mut channels = 0;
        for (index, declared) in self.program.variables.iter().enumerate().filter(|(_, declared)| !declared.is_local) {
            let role = if declared.is_assigned && !declared.is_used_by_system { Role::Watcher } else { Role::Declared };
            let binding = self.add_variable(declared, role, None, channels)?;
            self.globals.insert(index, binding);
            for instruction in self.initialisation(declared, binding, channels)? {
                self.add_to_setup(instruction);
            }
            channels += declared.channels();
        }
        self.model.set_initial(self.channel_count, 0, channels.into());
        Ok(())
    }

    /// A constant becomes the variable's initial value, so that one that is never assigned folds away.
    fn add_to_setup(&mut self, instruction: Instruction) {
        let Instruction::Assign(group) = &instruction else { return };
        let constant = |one: &Assignment| {
            Some((one.variable, self.model.as_constant(one.index)?, self.model.as_constant(one.value)?))
        };
        match group.iter().map(constant).collect::<Option<Vec<_>>>() {
            Some(values) => values
                .into_iter()
                .for_each(|(variable, element, value)| self.model.set_initial(variable, element as usize, value)),
            None => self.model.setup.push(instruction),
        }
    }

    fn add_slot(&mut self, instances: Vec<Instance>, watches: bool) -> Result<()> {
        let points = |instance: &Instance| self.flows[instance.proctype].points.len();
        let process = self.model.add_process(1 + instances.iter().map(points).sum::<usize>(), watches);
        self.model.processes[process.index()].locations[0].valid_end = true;
        let mut next_location = 1;
        for instance in instances {
            let locations = next_location..next_location + self.flows[instance.proctype].points.len() as u32;
            next_location = locations.end;
            let (resident, first_variable) = (self.residents.len(), self.model.variable_count() as u32);
            self.residents.push(Resident {
                instance: instance.clone(),
                process,
                locations,
                bindings: Vec::new(),
                owned: Vec::new(),
            });
            let mut channels = instance.channels_before;
            for (index, declared) in
                self.program.variables[self.program.proctypes[instance.proctype].locals.clone()].iter().enumerate()
            {
                let binding = match instance.arguments.get(index) {
                    Some(&Some(value)) => Binding::Counting(value),
                    _ => self.add_variable(
                        declared,
                        if watches { Role::Watcher } else { Role::Declared },
                        Some(resident),
                        channels,
                    )?,
                };
                self.residents[resident].bindings.push(binding);
                channels += declared.channels();
            }
            let added = (first_variable..self.model.variable_count() as u32).map(VariableId);
            self.residents[resident].owned =
                added.filter(|&variable| self.model[variable].role != Role::Message).collect();
        }
        Ok(())
    }

    fn add_variable(
        &mut self,
        declared: &syntax::Variable,
        role: Role,
        owner: Option<usize>,
        channels_before: u32,
    ) -> Result<Binding> {
        let mut variable = self.variable(&declared.name, &declared.shape, declared.kind, role, owner);
        variable.uncounted = declared.is_hidden;
        if let Initial::Channel(kind) = &declared.initial {
            if !Type::Channel.range().contains((channels_before + declared.channels()).into()) {
                let message = format!("there are more than {} channels", Type::Channel.range().high);
                return Err(Diagnostic::at(declared.span, message).hint("make the arrays of channels smaller"));
            }
            for (element, number) in (0..variable.elements()).zip(channels_before as usize + 1..) {
                self.add_channel(variable.element_name(element), number, kind, owner);
            }
            if !declared.is_assigned {
                return Ok(Binding::Counting(i64::from(channels_before) + 1));
            }
        }
        Ok(Binding::Stored(self.model.add_variable(variable)))
    }

    fn variable(&self, name: &str, shape: &[u32], kind: Type, role: Role, owner: Option<usize>) -> Variable {
        let lifetime = |owner: usize| Lifetime {
            process: self.residents[owner].process,
            locations: self.residents[owner].locations.clone(),
        };
        let mut variable = Variable::new(name, shape, kind.range(), role);
        (variable.names, variable.lifetime) = (self.names_of(kind), owner.map(lifetime));
        variable
    }

    pub(super) fn names_of(&self, kind: Type) -> Option<NamesId> {
        match kind {
            Type::Mtype(set) => Some(self.symbol_names[set]),
            Type::Channel => Some(self.channel_names),
            Type::Boolean(_) => Some(self.truth_names),
            Type::Unsigned(_) | Type::Signed(_) => None,
        }
    }

    fn add_channel(&mut self, name: String, number: usize, kind: &ChannelType, owner: Option<usize>) {
        let names = &mut self.model.names[self.channel_names.index()];
        names.resize(names.len().max(number + 1), String::new());
        names[number] =
            if names[number].is_empty() || names[number] == name { name.clone() } else { format!("channel {number}") };
        let mut add = |shape: &[u32], kind: Type, role: Role, high: Option<u32>| {
            let mut variable = self.variable(&name, shape, kind, role, owner.filter(|_| role != Role::Message));
            variable.range.high = high.map_or(variable.range.high, i64::from);
            self.model.add_variable(variable)
        };
        let capacity = kind.capacity;
        let medium = if capacity == 0 {
            let fields = kind.fields.iter().map(|&field| add(&[], field, Role::Message, None)).collect();
            self.model.channels.push(kripke_model::Channel { name, fields });
            Medium::Handshake(kripke_model::ChannelId(self.model.channels.len() as u32 - 1))
        } else {
            let [length, place] = [capacity, capacity - 1].map(|high| add(&[], Type::BYTE, Role::Internal, Some(high)));
            let fields = kind.fields.iter().map(|&field| add(&[capacity], field, Role::Internal, None)).collect();
            self.model.queues.push(Queue { name, capacity, length, fields });
            Medium::Queue(kripke_model::QueueId(self.model.queues.len() as u32 - 1), place)
        };
        self.channels.push(Channel { number: number as i64, owner, fields: kind.fields.clone(), medium });
    }

    /// What sets a variable that is all zero to its declared value.
    pub(super) fn initialisation(
        &mut self,
        declared: &syntax::Variable,
        binding: Binding,
        channels_before: u32,
    ) -> Result<Effect> {
        let Binding::Stored(variable) = binding else { return Ok(Vec::new()) };
        let values: Vec<ExprId> = match &declared.initial {
            Initial::Zero => return Ok(Vec::new()),
            Initial::Values(values) => {
                values.iter().map(|value| self.value_as(value, declared.kind)).collect::<Result<_>>()?
            }
            Initial::Channel(_) => {
                (1..=declared.channels()).map(|number| self.model.constant((channels_before + number).into())).collect()
            }
        };
        let elements =
            (0..declared.elements()).zip(values.into_iter().cycle()).filter(|&(_, value)| value != ExprId::ZERO);
        let store = |(element, value): (u32, ExprId)| {
            Instruction::Assign(vec![Assignment { variable, index: self.model.constant(element.into()), value }])
        };
        Ok(elements.map(store).collect())
    }
}
