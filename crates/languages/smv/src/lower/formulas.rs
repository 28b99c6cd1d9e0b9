//! CTL and LTL. Bounded operators are written out step by step.

use std::ops::RangeInclusive;

use kripke_logic::{Formula, Infix, Prefix};
use kripke_model::{ExprId, Truth};
use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::errors::Excuse;
use super::operators::Side;
use super::value::{Place, Term};
use crate::hierarchy::Scope;
use crate::syntax::{Binary, Expr, Kind, Modality, Node, Temporal};

pub const MAX_BOUND: u32 = 2000;
pub const MAX_SIZE: usize = 100_000;

/// One specification's formulas.
#[derive(Default)]
pub struct Reading {
    pub scope: Scope,
    pub is_ctl: bool,
    pub phrases: FxHashMap<Formula<ExprId>, String>,
    /// Whether a bounded operator was left out because it is past the limits.
    pub is_too_large: bool,
    /// Whether it is an invariant with inputs or `next`.
    pub is_about_steps: bool,
}

/// A formula, with what its operands outside any temporal operator say of the present instant.
struct Part {
    formula: Formula<ExprId>,
    span: Span,
    failure: ExprId,
    /// Where they are enough to make it false, and true.
    surely: [ExprId; 2],
}

impl Part {
    fn negated(self) -> Self {
        Self { formula: Formula::prefix(Prefix::Not, self.formula), surely: [self.surely[1], self.surely[0]], ..self }
    }
}

impl Lowering<'_> {
    pub(super) fn formula(&mut self, reading: &mut Reading, node: Node) -> Result<Formula<ExprId>> {
        let Part { formula, failure, .. } = self.part(reading, node)?;
        self.require_defined(failure, node, Excuse::None);
        Ok(formula)
    }

    fn part(&mut self, reading: &mut Reading, whole: Node) -> Result<Part> {
        let node = self.program.bare(whole);
        let Expr { ref kind, span, is_temporal } = self.program[node];
        let part = self.deeper(span, |this| match *kind {
            Kind::Not(operand) if is_temporal => this.part(reading, operand).map(Part::negated),
            Kind::Binary(operator @ (Binary::And | Binary::Or), ..) if is_temporal => {
                let operands = this.row(node, operator, |node| this.program[node].is_temporal);
                this.halved(reading, operator, &operands)
            }
            Kind::Binary(operator, left, right) if is_temporal => {
                let (a, b) = (this.part(reading, left)?, this.part(reading, right)?);
                Ok(this.joined(reading, operator, a, b))
            }
            Kind::Temporal(ref temporal) if temporal.quantifier.is_some() == reading.is_ctl => {
                let formula = this.temporal(reading, temporal)?;
                Ok(Part { formula, span, failure: ExprId::ZERO, surely: [ExprId::FALSE; 2] })
            }
            Kind::Temporal(_) if reading.is_ctl => Err(Diagnostic::at(span, "this is LTL, inside a CTL formula")
                .hint("use `LTLSPEC`, or give each operator an `A` or `E`, as in `AG`, `EF` and `A [p U q]`")),
            Kind::Temporal(_) => Err(Diagnostic::at(span, "this is CTL, inside an LTL formula")
                .hint("use `SPEC`, or leave out the `A` and `E`")),
            _ => this.atom(reading, node),
        })?;
        self.quote(reading, &part.formula, span, |text| text);
        Ok(Part { span: self.program[whole].span, ..part })
    }

    fn atom(&mut self, reading: &Reading, node: Node) -> Result<Part> {
        let (truth, Term { failure, uses, .. }) = self.boolean(reading.scope, node)?;
        uses.check(if reading.is_ctl { Place::state("a CTL formula") } else { Place::STEP })?;
        // What is true of the step that leaves a state is on record in the next one.
        let formula = match uses.is_on_steps() {
            true => Formula::prefix(Prefix::Next, Formula::Atom(self.record(truth))),
            false => Formula::Atom(truth),
        };
        // As in NuSMV, a guard reaches past a temporal operand in LTL only.
        let surely =
            [false, true].map(|value| if reading.is_ctl { ExprId::FALSE } else { self.surely(truth, failure, value) });
        Ok(Part { formula, span: self.program[node].span, failure, surely })
    }

    /// A row of `&` or `|` by halves, which keeps a generated one shallow.
    fn halved(&mut self, reading: &mut Reading, operator: Binary, operands: &[Node]) -> Result<Part> {
        if let &[only] = operands {
            return self.part(reading, only);
        }
        let (left, right) = operands.split_at(operands.len().div_ceil(2));
        let (a, b) = (self.halved(reading, operator, left)?, self.halved(reading, operator, right)?);
        let both = self.joined(reading, operator, a, b);
        self.quote(reading, &both.formula, both.span, |text| text);
        Ok(both)
    }

    fn joined(&mut self, reading: &mut Reading, operator: Binary, a: Part, b: Part) -> Part {
        // The values with which each operand decides the result. The right one's is the result's.
        let (infix, decisive) = match operator {
            Binary::And => (Infix::And, Some([false, false])),
            Binary::Or => (Infix::Or, Some([true, true])),
            Binary::Implies => (Infix::Implies, Some([false, true])),
            _ => (Infix::Equivalent, None),
        };
        let (mut failure, mut surely) = (self.first_failure(a.failure, b.failure), [ExprId::FALSE; 2]);
        if let Some([left, right]) = decisive {
            let when = |part: &Part, value: bool| part.surely[usize::from(value)];
            let sides = [(&a, left), (&b, right)]
                .map(|(part, value)| Side { failure: part.failure, decides: when(part, value) });
            failure = self.unsaved_failure(sides);
            surely[usize::from(right)] = self.model.or(when(&a, left), when(&b, right));
            surely[usize::from(!right)] = self.model.and(when(&a, !left), when(&b, !right));
        }
        let both =
            Part { formula: Formula::infix(infix, a.formula, b.formula), span: a.span.to(b.span), failure, surely };
        if operator != Binary::Xor {
            return both;
        }
        self.quote(reading, &both.formula, both.span, |text| format!("!({text})"));
        both.negated()
    }

    /// Keeps the words for a part of a formula, made from the text at `span`.
    fn quote(&self, reading: &mut Reading, part: &Formula<ExprId>, span: Span, words: fn(String) -> String) {
        // A long row of `->` would be quoted again at each of its operators.
        let is_short = span.end - span.start < 2000;
        if is_short && part.size() <= Truth::LARGEST_FORMULA
            || reading.is_ctl && (is_short || !matches!(part, Formula::Infix(..)))
        {
            reading.phrases.entry(part.clone()).or_insert_with(|| words(self.program.text(span)));
        }
    }

    fn temporal(&mut self, reading: &mut Reading, temporal: &Temporal) -> Result<Formula<ExprId>> {
        let quantified =
            |path| temporal.quantifier.into_iter().fold(path, |path, quantifier| Formula::prefix(quantifier, path));
        let (meanwhile, goal) = match temporal.operator {
            Modality::Prefix(_, operand) => (None, self.formula(reading, operand)?),
            Modality::Infix(_, left, right) => (Some(self.formula(reading, left)?), self.formula(reading, right)?),
        };
        let Some(window) = &temporal.window else {
            return Ok(quantified(match (temporal.operator, meanwhile) {
                (Modality::Infix(operator, ..), Some(meanwhile)) => Formula::infix(operator, meanwhile, goal),
                (Modality::Prefix(operator, _), _) => Formula::prefix(operator, goal),
                _ => unreachable!("an infix operator has two operands"),
            }));
        };
        let size = (goal.size() + meanwhile.as_ref().map_or(0, Formula::size) + 4) * *window.end() as usize;
        if *window.end() > MAX_BOUND || size > MAX_SIZE {
            reading.is_too_large = true;
            return Ok(goal);
        }
        let (direction, join) = match temporal.operator {
            Modality::Prefix(Prefix::Always, _) => (Prefix::Next, Infix::And),
            Modality::Prefix(Prefix::Historically, _) => (Prefix::WeakPrevious, Infix::And),
            Modality::Prefix(Prefix::Once, _) | Modality::Infix(Infix::Since, ..) => (Prefix::Previous, Infix::Or),
            _ => (Prefix::Next, Infix::Or),
        };
        let step = |rest| {
            let later = quantified(Formula::prefix(direction, rest));
            meanwhile.iter().fold(later, |later, now| Formula::infix(Infix::And, now.clone(), later))
        };
        Ok(unrolled(window, &goal, join, step))
    }
}

fn unrolled(
    window: &RangeInclusive<u32>,
    goal: &Formula<ExprId>,
    join: Infix,
    step: impl Fn(Formula<ExprId>) -> Formula<ExprId>,
) -> Formula<ExprId> {
    (0..*window.end()).rev().fold(goal.clone(), |rest, steps| match window.contains(&steps) {
        true => Formula::infix(join, goal.clone(), step(rest)),
        false => step(rest),
    })
}
