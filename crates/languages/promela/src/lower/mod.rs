//! Lowers a program to the common model. Each pid becomes one process, whose locations are "absent" and then the points
//! of every instance that can have that pid.

mod channels;
mod d_step;
mod expressions;
mod print;
mod processes;
mod properties;
mod scheduling;
mod statements;
mod storage;
mod trace_assertion;

use kripke_model::{
    ChannelId, Edge, Effect, ExprId, FaultId, Instruction, Location, LocationId, Model, NamesId, Operator, Origin,
    ProcessId, QueueId, Sync, VariableId,
};
use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::FxHashMap;

use crate::flow::{Flow, NodeKind};
use crate::population::{Instance, Population};
use crate::syntax::{Program, Type};

/// What a Promela variable stands for.
#[derive(Clone, Copy)]
enum Binding {
    Stored(VariableId),
    /// Never changes: its first element is this, and each later one is one more.
    Counting(i64),
}

/// An instance or a never claim, with its place in the model.
struct Resident {
    instance: Instance,
    process: ProcessId,
    locations: std::ops::Range<LocationId>,
    /// One for each of the proctype's locals.
    bindings: Vec<Binding>,
    /// Everything that must be zero again when it leaves.
    owned: Vec<VariableId>,
}

#[derive(Clone, Copy)]
enum Medium {
    /// With a scratch variable for the place of a match.
    Queue(QueueId, VariableId),
    Handshake(ChannelId),
}

#[derive(Clone)]
struct Channel {
    number: i64,
    owner: Option<usize>,
    fields: Vec<Type>,
    medium: Medium,
}

/// One way to carry out a statement. A statement has several when it is not known which channel it uses.
struct Alternative {
    guard: ExprId,
    sync: Sync,
    effect: Effect,
}

impl Alternative {
    fn plain(guard: ExprId, effect: Effect) -> Self {
        Self { guard, sync: Sync::Alone, effect }
    }
}

struct Lowering<'a> {
    program: &'a Program,
    flows: &'a [Flow],
    model: Model,
    /// Instances in order of pid, then claims.
    residents: Vec<Resident>,
    /// The resident whose code is being lowered. `None` for globals and formulas.
    current: Option<usize>,
    globals: FxHashMap<usize, Binding>,
    /// In order of number. Local channels that never exist together may share one.
    channels: Vec<Channel>,
    symbol_names: Vec<NamesId>,
    channel_names: NamesId,
    truth_names: NamesId,
    slots: u32,
    process_count: VariableId,
    channel_count: VariableId,
    last_mover: VariableId,
    /// By pid, if the program uses priorities.
    priorities: Vec<VariableId>,
    trace_assertion: Option<trace_assertion::TraceAssertion>,
    /// By pid: whether the process can move. `None` while that is being worked out.
    enabled: FxHashMap<u32, Option<ExprId>>,
    faults: FxHashMap<(Span, String), FaultId>,
}

pub fn lower(program: &Program, flows: &[Flow], population: &Population) -> Result<Model> {
    let mut lowering = Lowering::with_storage(program, flows, population)?;
    lowering.start_active_processes()?;
    for resident in 0..lowering.residents.len() {
        lowering.as_resident(Some(resident), |lowering| lowering.add_locations(resident))?;
    }
    lowering.add_gates()?;
    lowering.add_properties()?;
    Ok(lowering.model)
}

impl<'a> Lowering<'a> {
    fn as_resident<T>(&mut self, resident: Option<usize>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.current, resident);
        let result = work(self);
        self.current = outer;
        result
    }

    fn flow_of(&self, resident: usize) -> &'a Flow {
        &self.flows[self.residents[resident].instance.proctype]
    }

    fn is_claim(&self, resident: usize) -> bool {
        self.model[self.residents[resident].process].watches
    }

    /// The residents that are processes of the system.
    fn actors(&self) -> std::ops::Range<usize> {
        0..self.residents.partition_point(|resident| resident.process.0 < self.slots)
    }

    fn fault(&mut self, span: Span, message: impl Into<String>) -> FaultId {
        *self
            .faults
            .entry((span, message.into()))
            .or_insert_with_key(|(_, message)| self.model.add_fault(span, message))
    }

    /// An expression that is a run-time error.
    fn failure(&mut self, span: Span, message: impl Into<String>) -> ExprId {
        let fault = self.fault(span, message);
        self.model.add_expression(kripke_model::Expr::Fail(fault))
    }

    fn add_locations(&mut self, resident: usize) -> Result<()> {
        let flow = self.flow_of(resident);
        let Resident { instance, process, locations, .. } = &self.residents[resident];
        let (process, first) = (*process, locations.start);
        let name = &self.program.proctypes[instance.proctype].name;
        let owner: std::sync::Arc<str> =
            if self.is_claim(resident) { name.as_str().into() } else { format!("{name}[{}]", instance.pid).into() };
        for (point, location) in flow.points.iter().zip(first as usize..) {
            let edges = self.edges_at(resident, location - first as usize)?;
            let (span, marks) = (Some(flow.node(point.node).span), point.marks);
            self.model.processes[process.index()].locations[location] = Location {
                owner: owner.clone(),
                span,
                edges,
                valid_end: marks.end,
                accepting: marks.accept,
                ..Location::default()
            };
        }
        Ok(())
    }

    fn edges_at(&mut self, resident: usize, point: usize) -> Result<Vec<Edge>> {
        let flow = self.flow_of(resident);
        let point = &flow.points[point];
        let (mut edges, mut first_edges) = (Vec::new(), Vec::new());
        if matches!(flow.node(point.node).kind, NodeKind::End) && !self.is_claim(resident) {
            let origin = Origin { span: flow.node(point.node).span, text: "(exits)".into() };
            edges.push(Edge { origin, ..self.leaving_edge(resident) });
        }
        for transition in &point.transitions {
            first_edges.push(edges.len() as u32);
            let node = flow.node(transition.node);
            let target = self.residents[resident].locations.start
                + flow.point_at(transition.target).expect("targets are points") as u32;
            for Alternative { guard, sync, mut effect } in self.alternatives(flow, transition.node)? {
                if self.is_claim(resident) {
                    self.check_claim_statement(&sync, &effect, node.span)?;
                    if matches!(flow.node(transition.target).kind, NodeKind::End) {
                        let span = flow.node(transition.target).span;
                        effect.push(Instruction::Assert(
                            ExprId::FALSE,
                            self.fault(span, "the never claim reaches its end"),
                        ));
                    }
                }
                let (yields_to, origin) =
                    (first_edges[transition.yields_to], Origin { span: node.span, text: node.text.clone() });
                edges.push(Edge {
                    yields_to,
                    sync,
                    keeps_control: node.keeps_control,
                    origin,
                    ..Edge::new(guard, effect, target)
                });
            }
        }
        if self.program.uses_last && !self.is_claim(resident) {
            let pid = self.model.constant(self.residents[resident].instance.pid.into());
            edges.iter_mut().for_each(|edge| edge.effect.push(Instruction::set(self.last_mover, pid)));
        }
        Ok(edges)
    }

    fn check_claim_statement(&self, sync: &Sync, effect: &[Instruction], span: Span) -> Result<()> {
        let changes_system = |instruction: &Instruction| match instruction {
            Instruction::Assign(group) => {
                group.iter().any(|one| self.model[one.variable].role != kripke_model::Role::Watcher)
            }
            Instruction::Append { .. } | Instruction::Remove { .. } | Instruction::Outgrow(_) => true,
            _ => false,
        };
        if *sync != Sync::Alone || effect.iter().any(changes_system) {
            let error = Diagnostic::at(span, "a never claim may watch the system but not change it");
            return Err(error.hint("a claim can assign only variables that no process uses"));
        }
        Ok(())
    }

    fn equals(&mut self, value: ExprId, constant: i64) -> ExprId {
        self.model.with_constant(Operator::Equal, value, constant)
    }
}
