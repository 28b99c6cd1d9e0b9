//! Who can move: `provided`, priorities, and the questions that depend on them.

use kripke_model::{Assignment, Effect, Expr as Node, ExprId, Instruction, Operator, ProcessId, Range, Sync};
use kripke_source::{Diagnostic, Result, Span};

use super::Lowering;
use crate::flow::NodeKind;
use crate::syntax::{Basic, Expr, Query, Type};

impl Lowering<'_> {
    pub(super) fn set_priority(&mut self, pid: &Expr, priority: &Expr) -> Result<Effect> {
        let (pid, priority) = (self.value(pid)?, self.value_as(priority, Type::BYTE)?);
        let mut group = Vec::new();
        for (variable, slot) in self.priorities.clone().into_iter().zip(0..) {
            let (is_named, old) = (self.equals(pid, slot.into()), self.model.read(variable));
            let is_absent = self.model.at_any(ProcessId(slot), &[0]);
            let new = self.model.choice(is_absent, old, priority);
            let value = self.model.choice(is_named, new, old);
            group.extend((value != old).then_some(Assignment { variable, index: ExprId::ZERO, value }));
        }
        Ok(vec![Instruction::Assign(group)])
    }

    /// By pid.
    fn provided_clauses(&mut self) -> Result<Vec<ExprId>> {
        let mut provided = Vec::new();
        for slot in 0..self.slots {
            let mut cases = Vec::new();
            for resident in self.residents_at(slot) {
                if let Some(clause) = &self.program.proctypes[self.residents[resident].instance.proctype].provided {
                    cases.push((
                        self.is_present(resident),
                        self.as_resident(Some(resident), |lowering| lowering.value(clause))?,
                    ));
                }
            }
            provided.push(self.model.first_of(&cases, ExprId::TRUE));
        }
        Ok(provided)
    }

    /// What `timeout` means to a formula or a claim.
    pub(super) fn nobody_can_move(&mut self, span: Span) -> Result<ExprId> {
        let mut can_move = Vec::new();
        for (slot, provided) in (0..).zip(self.provided_clauses()?) {
            let is_enabled = self.is_enabled(slot, span)?;
            can_move.push(self.model.and(provided, is_enabled));
        }
        let somebody = self.model.any(&can_move);
        Ok(self.model.not(somebody))
    }

    /// Makes each process wait for its `provided` clause, and for every process of higher priority.
    pub(super) fn add_gates(&mut self) -> Result<()> {
        let provided = self.provided_clauses()?;
        for slot in 0..self.slots as usize {
            let mut conditions = vec![provided[slot]];
            if let Some(span) = self.program.first_use_of_priority {
                for other in (0..self.slots as usize).filter(|&other| other != slot) {
                    let (own, theirs) =
                        (self.model.read(self.priorities[slot]), self.model.read(self.priorities[other]));
                    let parts = [
                        self.model.binary(Operator::Less, own, theirs),
                        provided[other],
                        self.is_enabled(other as u32, span)?,
                    ];
                    let comes_first = self.model.all(&parts);
                    conditions.push(self.model.not(comes_first));
                }
            }
            self.model.processes[slot].gate = self.model.all(&conditions);
        }
        Ok(())
    }

    fn residents_at(&self, slot: u32) -> std::ops::Range<usize> {
        let boundary = |slot: u32| self.residents.partition_point(|resident| resident.process.0 < slot);
        boundary(slot)..boundary(slot + 1)
    }

    /// Whether the process with this pid has a statement that it can take.
    fn is_enabled(&mut self, slot: u32, span: Span) -> Result<ExprId> {
        match self.enabled.get(&slot) {
            Some(&Some(known)) => return Ok(known),
            Some(None) => {
                return Err(Diagnostic::at(span, "whether this process is enabled depends on itself")
                    .hint("use `enabled` in a formula or a claim"));
            }
            None => self.enabled.insert(slot, None),
        };
        let mut by_location = vec![ExprId::FALSE];
        for resident in self.residents_at(slot) {
            for point in 0..self.flow_of(resident).points.len() {
                let guards = self.as_resident(Some(resident), |lowering| lowering.guards_at(resident, point))?;
                if guards.iter().any(|(_, sync)| *sync != Sync::Alone) {
                    let error = Diagnostic::at(
                        span,
                        "this depends on who can move, which cannot be asked beside rendezvous channels",
                    );
                    return Err(error.hint("give the channels a capacity of at least 1"));
                }
                by_location.push(self.model.any(&guards.into_iter().map(|(guard, _)| guard).collect::<Vec<_>>()));
            }
        }
        let enabled = self.by_location(ProcessId(slot), 0, &by_location);
        self.enabled.insert(slot, Some(enabled));
        Ok(enabled)
    }

    fn guards_at(&mut self, resident: usize, point: usize) -> Result<Vec<(ExprId, Sync)>> {
        let flow = self.flow_of(resident);
        let statements = flow.points[point].transitions.iter().map(|transition| &flow.node(transition.node).kind);
        let never_blocks = |kind: &NodeKind| {
            !matches!(
                kind,
                NodeKind::DStep(_) | NodeKind::Basic(Basic::Condition(_) | Basic::Send { .. } | Basic::Receive(_))
            )
        };
        if statements.into_iter().any(never_blocks) {
            return Ok(vec![(ExprId::TRUE, Sync::Alone)]);
        }
        Ok(self.edges_at(resident, point)?.into_iter().map(|edge| (edge.guard, edge.sync)).collect())
    }

    /// Picks the value for the process's location by halving. `values` begins at location `first`.
    fn by_location(&mut self, process: ProcessId, first: usize, values: &[ExprId]) -> ExprId {
        let (left, right) = values.split_at(values.len() / 2);
        if left.is_empty() {
            return right[0];
        }
        let is_left = self.model.add_expression(Node::At(process, Range::new(0, (first + left.len()) as i64 - 1)));
        let (left, right) =
            (self.by_location(process, first, left), self.by_location(process, first + left.len(), right));
        self.model.choice(is_left, left, right)
    }

    /// Of a pid that no process has, the answer is 0.
    pub(super) fn query(&mut self, query: Query, pid: &Expr) -> Result<ExprId> {
        let (number, mut cases) = (self.value(pid)?, Vec::new());
        let possible = self.model.range(number);
        let asker = self.current.map(|resident| self.residents[resident].process.0);
        for slot in (0..self.slots).filter(|&slot| possible.contains(slot.into())) {
            let answer = match query {
                Query::Enabled if asker == Some(slot) => {
                    self.failure(pid.span, "a process asks whether it is enabled itself")
                }
                Query::Enabled => self.is_enabled(slot, pid.span)?,
                Query::Priority => self.model.read(self.priorities[slot as usize]),
                Query::ProgramCounter => {
                    let points = self.residents_at(slot).flat_map(|resident| &self.flow_of(resident).points);
                    let numbers: Vec<usize> = [0].into_iter().chain(points.map(|point| point.node + 1)).collect();
                    let numbers: Vec<ExprId> =
                        numbers.into_iter().map(|number| self.model.constant(number as i64)).collect();
                    self.by_location(ProcessId(slot), 0, &numbers)
                }
            };
            cases.push((self.equals(number, slot.into()), answer));
        }
        Ok(self.model.first_of(&cases, ExprId::ZERO))
    }
}
