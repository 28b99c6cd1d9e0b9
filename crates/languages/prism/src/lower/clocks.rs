//! Timed automata by digital clocks: time passes in whole units, which is exact while every constraint on a clock is
//! closed and compares it with no other.

use kripke_model::{
    Action, ActionId, Assignment, Edge, Expr, ExprId, Function, Operator, Origin, ProcessId, Range, Real, Relation,
    Reward, Sync, VariableId,
};
use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::FxHashMap;

use super::expressions::INTEGERS;
use super::{Lowering, Scope};
use crate::syntax::Node;

/// No action of the user's can have this name.
const TICK: &str = "time passes";

#[derive(Default)]
pub struct Clocks {
    /// By variable: the most that it is compared with.
    limits: FxHashMap<usize, i64>,
    /// Of all those constants.
    divisor: i64,
    /// In the second pass, the length of a tick.
    unit: Option<i64>,
}

impl Clocks {
    pub fn settled(self) -> Self {
        Self { unit: Some(self.divisor.max(1)), ..self }
    }

    pub fn add(&mut self, clock: VariableId) {
        self.limits.entry(clock.index()).or_insert(0);
    }

    pub fn has(&self, variable: VariableId) -> bool {
        self.limits.contains_key(&variable.index())
    }

    /// A clock stops one tick above its limit, since nothing can tell later times apart.
    pub fn range_of(&self, variable: usize) -> Range {
        Range::new(0, self.unit.map_or(INTEGERS.high, |unit| self.limits[&variable] + unit))
    }

    /// Makes the unit divide this length of time.
    fn note(&mut self, time: i64) {
        let (mut a, mut b) = (self.divisor, time.abs());
        while b != 0 {
            (a, b) = (b, a % b);
        }
        self.divisor = a;
    }

    /// Notes a length of time, and gives it in ticks.
    pub fn ticks(&mut self, time: i64) -> i64 {
        self.note(time);
        time / self.unit.unwrap_or(1)
    }
}

impl Lowering<'_> {
    fn note_limit(&mut self, clock: VariableId, bound: ExprId) {
        self.clocks.note(self.model.as_constant(bound).unwrap_or(1));
        self.clocks.limits.entry(clock.index()).and_modify(|limit| *limit = self.model.range(bound).high.max(*limit));
    }

    pub(super) fn clock_constraint(&mut self, clock: VariableId, relation: Relation, bound: ExprId) -> ExprId {
        self.note_limit(clock, bound);
        let time = self.model.read(clock);
        self.compare_integers(relation, time, bound)
    }

    pub(super) fn clock_setting(&mut self, clock: VariableId, value: ExprId, node: Node) -> Result<ExprId> {
        self.note_limit(clock, value);
        let is_proper = self.model.as_constant(value).is_some_and(|time| time >= 0);
        is_proper.then_some(value).ok_or_else(|| {
            Diagnostic::at(self.program[node].span, "a clock can be set only to a constant that is not negative")
        })
    }

    /// A condition in which no constraint on a clock is strict, once the negations are taken into account.
    pub(super) fn closed_condition(&mut self, scope: Scope, node: Node) -> Result<ExprId> {
        let condition = self.boolean(scope, node)?;
        self.check_closed(condition, true, self.program[node].span).map(|()| condition)
    }

    /// If it is a constraint on a clock.
    fn clock_operator(&self, part: ExprId) -> Option<Operator> {
        let is_clock = |side| matches!(self.model[side], Expr::Read(variable, _) if self.clocks.has(variable));
        let Expr::Binary(operator, a, b) = self.model[part] else { return None };
        (is_clock(a) || is_clock(b)).then_some(operator)
    }

    pub(super) fn reads_clock(&self, expressions: impl IntoIterator<Item = ExprId>) -> bool {
        !self.clocks.limits.is_empty()
            && self.model.variables_in(expressions).into_iter().any(|read| self.clocks.has(read))
    }

    /// Every clock starts at 0, so `init` may say no more of one than that.
    pub(super) fn check_start(&self, conjuncts: &[ExprId], span: Span) -> Result<()> {
        let is_at_zero = |part: ExprId| {
            let has_zero = matches!(self.model[part], Expr::Binary(_, a, b) if [a, b].contains(&ExprId::ZERO));
            has_zero && self.clock_operator(part) == Some(Operator::Equal)
        };
        if self.reads_clock(conjuncts.iter().copied().filter(|&part| !is_at_zero(part))) {
            return Err(Diagnostic::at(span, "a clock can start only at 0"));
        }
        Ok(())
    }

    pub(super) fn check_closed(&self, condition: ExprId, value: bool, span: Span) -> Result<()> {
        let (mut waiting, mut seen) = (vec![(condition, value)], rustc_hash::FxHashSet::default());
        while let Some((part, value)) = waiting.pop().filter(|_| !self.clocks.limits.is_empty()) {
            match self.model[part] {
                _ if !seen.insert((part, value)) => {}
                _ if let Some(operator) = self.clock_operator(part) => {
                    if matches!(operator, Operator::Equal | Operator::AtMost) != value {
                        return Err(Diagnostic::at(
                            span,
                            "this compares a clock strictly, for which whole units of time can give a wrong answer",
                        )
                        .hint("only `<=`, `=` and `>=` are supported, and not under a negation"));
                    }
                }
                Expr::Not(inner) => waiting.push((inner, !value)),
                Expr::And(a, b) | Expr::Or(a, b) => waiting.extend([(a, value), (b, value)]),
                Expr::If(test, a, b) => waiting.extend([(test, true), (test, false), (a, value), (b, value)]),
                other => other.for_each_operand(|operand| waiting.extend([(operand, true), (operand, false)])),
            }
        }
        Ok(())
    }

    /// A process that advances all the clocks, while every invariant stays true.
    pub(super) fn add_time(&mut self) -> Result<ActionId> {
        let (unit, mut later, mut group) = (self.clocks.unit.unwrap_or(1), FxHashMap::default(), Vec::new());
        for variable in (0..self.model.variable_count() as u32).map(VariableId).filter(|&id| self.clocks.has(id)) {
            let (now, top) = (self.model.read(variable), self.model[variable].range.high);
            let (has_room, advanced) = (
                self.model.with_constant(Operator::Less, now, top),
                self.model.with_constant(Operator::Add, now, unit),
            );
            group.push(Assignment { variable, index: ExprId::ZERO, value: self.model.choice(has_room, advanced, now) });
            later.insert(now, advanced);
        }
        let mut invariants = Vec::new();
        for instance in 0..self.instances.len() {
            invariants.extend(
                self.instances[instance]
                    .body
                    .invariant
                    .map(|node| self.closed_condition(Some(instance), node))
                    .transpose()?,
            );
        }
        let invariant = self.model.all(&invariants);
        // In place of each constraint, whether it is true all through the tick. Else a tick could jump a gap, as in
        // `x<=2 | x>=3`. A strict one stands under a negation.
        for part in self.model.parts([invariant], |part| !later.contains_key(&part)) {
            let after = self.model.add_expression(self.model[part].map(|operand| later[&operand]));
            let during = match self.clock_operator(part) {
                Some(Operator::Equal | Operator::AtMost) => self.model.and(part, after),
                Some(_) => self.model.or(part, after),
                None => after,
            };
            later.insert(part, during);
        }
        let (action, span) = (ActionId(self.model.actions.len() as u32), self.program.modules[0].name.span);
        self.model
            .actions
            .push(Action { name: TICK.to_owned(), participants: vec![ProcessId(self.instances.len() as u32)] });
        let (guard, fault) = (self.model.and(invariant, later[&invariant]), self.model.add_fault(span, ""));
        let origin = Origin { span, text: format!("{unit} passes").into() };
        self.add_process(
            "time",
            vec![Edge { sync: Sync::Joint(action), origin, ..Edge::command(guard, vec![(Real::ONE, group)], fault) }],
        );
        Ok(action)
    }

    /// A state's reward is earned per unit of time.
    pub(super) fn timed_reward(&self, reward: Reward) -> Result<Reward> {
        if self.reads_clock([reward.guard].into_iter().chain(reward.value.expressions())) {
            return Err(Diagnostic::at(reward.span, "a reward cannot depend on a clock"));
        }
        let per_tick =
            |value: Real| value.apply(Function::Multiply, Real::Constant(self.clocks.unit.unwrap_or(1).into()));
        Ok(if reward.action.is_some() {
            reward
        } else {
            Reward { action: Some(TICK.to_owned()), value: per_tick(reward.value), ..reward }
        })
    }
}
