//! Expressions, with their types checked.

use std::rc::Rc;

use kripke_model::{ExprId, Operator, Range};
use kripke_source::{Diagnostic, Result, Span};

use super::Lowering;
use super::errors::{Excuse, Problem};
use super::sets::{Set, within};
use super::value::{Place, Sort, Term, Uses, Value};
use super::words::{Bits, wrap};
use crate::hierarchy::Scope;
use crate::syntax::{Kind, Node};

/// Of expressions within expressions, through definitions that come later in the file.
const MAX_DEPTH: usize = 10_000;
/// The engines follow expressions by recursion.
const MAX_WRITTEN_DEPTH: u32 = 50_000;
/// So a longer `case` becomes a `case` of shorter ones.
const LONGEST_CHAIN: usize = 1000;

/// A condition's truth and its term, then the value and its place.
type Branch = ((ExprId, Term), Term, Node);

impl Lowering<'_> {
    pub(super) fn deeper<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Diagnostic::at(
                span,
                format!("this refers to itself, or has more than {MAX_DEPTH} levels of operators and definitions"),
            ));
        }
        self.depth += 1;
        let result = work(self)?;
        self.depth -= 1;
        self.check_written_depth(span).map(|()| result)
    }

    /// Blames `span` for the expressions that were made since the last time.
    pub(super) fn check_written_depth(&mut self, span: Span) -> Result<()> {
        if self.model.deepest_new_expression(&mut self.written_depths) <= MAX_WRITTEN_DEPTH {
            return Ok(());
        }
        let message = format!(
            "with its definitions and its arithmetic written out, this is more than {MAX_WRITTEN_DEPTH} levels deep"
        );
        Err(Diagnostic::at(span, message))
    }

    pub(super) fn term(&mut self, scope: Scope, node: Node) -> Result<Term> {
        let (program, span) = (self.program, self.program[node].span);
        self.deeper(span, |this| match program[node].kind {
            Kind::Boolean(truth) => Ok(Value::Boolean(this.model.constant(truth.into())).into()),
            Kind::Integer(number) => Ok(Value::Integer(this.model.constant(number)).into()),
            Kind::Word(word, ref value) => Ok(Value::Word(Bits::constant(&mut this.model, word, value)).into()),
            Kind::Range(range) => Ok(Value::Set(Rc::new(Set::Range(range)), Sort::Integer).into()),
            Kind::Name(_) | Kind::This | Kind::Field(..) => this.named(scope, node).map(|term| term.expect("it is a name")),
            Kind::Element(whole, index) => this.named(scope, node)?.map_or_else(|| this.element(scope, whole, index), Ok),
            Kind::Bits(whole, high, low) => this.bits(scope, whole, high, low),
            Kind::Parenthesised(inner) => this.term(scope, inner),
            Kind::Not(operand) | Kind::Negative(operand) => this.unary(scope, node, operand),
            Kind::Next(operand) => this.next(scope, operand, span),
            Kind::Binary(..) => this.chain(scope, node),
            Kind::Call(function, ref arguments) => this.call(scope, node, function, arguments),
            Kind::Case(ref branches) => this.case(scope, branches, span),
            Kind::Set(ref members) => this.set(scope, members),
            Kind::Array(ref elements) => {
                let terms = this.terms(scope, elements)?;
                Ok(this.derived(Value::Array(0, terms.iter().map(|term| term.value.clone()).collect()), &terms))
            }
            Kind::Temporal(_) => Err(Diagnostic::at(span, "a temporal operator cannot be used here")
                .hint("only `!`, `&`, `|`, `xor`, `->` and `<->` can join formulas, and only in `SPEC`, `LTLSPEC` and `COMPUTE`")),
        })
    }

    pub(super) fn terms(&mut self, scope: Scope, nodes: &[Node]) -> Result<Vec<Term>> {
        nodes.iter().map(|&node| self.term(scope, node)).collect()
    }

    /// A value that is defined where all the operands are.
    pub(super) fn derived<'t>(&mut self, value: Value, operands: impl IntoIterator<Item = &'t Term>) -> Term {
        operands.into_iter().fold(value.into(), |term: Term, operand| Term {
            failure: self.first_failure(term.failure, operand.failure),
            uses: term.uses.and(operand.uses),
            ..term
        })
    }

    pub(super) fn mistyped(&self, node: Node, wanted: &str, found: &Value) -> Diagnostic {
        let error = Diagnostic::at(self.program[node].span, format!("expected {wanted}, found {}", found.describe()));
        match (wanted, found) {
            ("a boolean", Value::Integer(_)) => error.hint("write `TRUE` and `FALSE`, not 1 and 0; `bool(x)` converts"),
            ("an integer", Value::Boolean(_)) => error.hint("`toint(x)` converts"),
            _ => error,
        }
    }

    pub(super) fn boolean(&mut self, scope: Scope, node: Node) -> Result<(ExprId, Term)> {
        let term = self.term(scope, node)?;
        if let Value::Boolean(truth) = term.value {
            Ok((truth, term))
        } else {
            Err(self.mistyped(node, "a boolean", &term.value))
        }
    }

    /// A whole condition, and whether it is about a step.
    pub(super) fn condition(&mut self, scope: Scope, node: Node, place: Place) -> Result<(ExprId, bool)> {
        let (truth, term) = self.boolean(scope, node)?;
        term.uses.check(place)?;
        self.require_defined(term.failure, node, Excuse::None);
        Ok((truth, term.uses.is_on_steps()))
    }

    /// An `INIT` or an `INVAR`.
    pub(super) fn restriction(&mut self, scope: Scope, node: Node, place: Place, excuse: Excuse) -> Result<ExprId> {
        let (truth, term) = self.boolean(scope, node)?;
        term.uses.check(place)?;
        self.require_defined(term.failure, node, excuse);
        self.add_excuse(excuse, truth, term.failure);
        Ok(truth)
    }

    pub(super) fn as_constant(&mut self, scope: Scope, node: Node) -> Result<Option<i64>> {
        let term = self.term(scope, node)?;
        let number = match &term.value {
            Value::Integer(number) => self.model.as_constant(*number),
            Value::Word(bits) => {
                bits.as_constant(&self.model).and_then(|number| i32::try_from(number).ok()).map(i64::from)
            }
            _ => None,
        };
        Ok(number.filter(|_| term.failure == ExprId::ZERO && !term.uses.is_on_steps()))
    }

    pub(super) fn constant(&mut self, scope: Scope, node: Node) -> Result<i64> {
        self.as_constant(scope, node)?
            .ok_or_else(|| Diagnostic::at(self.program[node].span, "expected a constant integer"))
    }

    /// Integers wrap at 32 bits.
    pub(super) fn arithmetic(&mut self, operator: Operator, a: ExprId, b: ExprId) -> Value {
        let exact = self.model.binary(operator, a, b);
        Value::Integer(wrap(&mut self.model, exact, 32, true))
    }

    fn unary(&mut self, scope: Scope, node: Node, operand: Node) -> Result<Term> {
        let (term, is_not) = (self.term(scope, operand)?, matches!(self.program[node].kind, Kind::Not(_)));
        let value = match (&term.value, is_not) {
            (Value::Boolean(truth), true) => Value::Boolean(self.model.not(*truth)),
            (Value::Integer(number), false) => self.arithmetic(Operator::Subtract, ExprId::ZERO, *number),
            (Value::Word(bits), true) => Value::Word(bits.inverted(&mut self.model)),
            (Value::Word(bits), false) => Value::Word(bits.negated(&mut self.model)),
            (other, true) => {
                return Err(self.mistyped(operand, "a boolean", other).hint("`!` binds tightest: write `!(x = y)`"));
            }
            (other, false) => return Err(self.mistyped(operand, "an integer", other)),
        };
        Ok(Term { value, ..term })
    }

    fn next(&mut self, scope: Scope, operand: Node, span: Span) -> Result<Term> {
        let term = self.term(scope, operand)?;
        term.uses.check(Place::state("`next(...)`"))?;
        let (value, failure) = (term.value.map(&mut |part| self.shift(part)), self.shift(term.failure));
        Ok(Term { value, failure, uses: Uses { input: None, next: Some(span) } })
    }

    fn element(&mut self, scope: Scope, whole: Node, index: Node) -> Result<Term> {
        let (array, position) = (self.term(scope, whole)?, self.term(scope, index)?);
        let Value::Array(low, elements) = &array.value else {
            return Err(self.mistyped(whole, "an array", &array.value));
        };
        let at = match &position.value {
            Value::Integer(number) => *number,
            Value::Word(bits) => bits.small_number(&mut self.model),
            other => return Err(self.mistyped(index, "an integer", other)),
        };
        let value = self.select(elements, *low, at);
        let value = value
            .ok_or_else(|| Diagnostic::at(self.program[whole].span, "the elements of this array differ in type"))?;
        let indices = Range::new(*low, low + elements.len() as i64 - 1);
        let (is_inside, term) = (within(&mut self.model, at, indices), self.derived(value, [&array, &position]));
        Ok(self.provided(term, is_inside, self.program[index].span, Problem::Index(indices)))
    }

    /// By halves, which keeps the expression shallow.
    fn select(&mut self, elements: &[Value], first: i64, index: ExprId) -> Option<Value> {
        if let [only] = elements {
            return Some(only.clone());
        }
        let (low, high) = elements.split_at(elements.len() / 2);
        let middle = first + low.len() as i64;
        let is_low = self.model.with_constant(Operator::Less, index, middle);
        match self.model.as_constant(is_low) {
            Some(0) => self.select(high, middle, index),
            Some(_) => self.select(low, first, index),
            None => {
                let (low, high) = (self.select(low, first, index)?, self.select(high, middle, index)?);
                Value::choice(&mut self.model, is_low, &low, &high)
            }
        }
    }

    fn bits(&mut self, scope: Scope, whole: Node, high: Node, low: Node) -> Result<Term> {
        let (term, first, last) = (self.term(scope, whole)?, self.constant(scope, low)?, self.constant(scope, high)?);
        let Value::Word(bits) = &term.value else { return Err(self.mistyped(whole, "a word", &term.value)) };
        if first < 0 || first > last || last >= bits.word.bits.into() {
            let message = format!("{} has no bits {last}:{first}", term.value.describe());
            return Err(Diagnostic::at(self.program[high].span, message)
                .hint("the higher bit comes first, and the lowest is 0"));
        }
        Ok(Term { value: Value::Word(bits.slice(&mut self.model, first as u32, (last - first + 1) as u32)), ..term })
    }

    fn case(&mut self, scope: Scope, branches: &[(Node, Node)], span: Span) -> Result<Term> {
        let mut lowered = Vec::new();
        for &(condition, value) in branches {
            lowered.push((self.boolean(scope, condition)?, self.term(scope, value)?, value));
        }
        if lowered.len() > LONGEST_CHAIN {
            let run = |run: &[Branch]| {
                let is_taken = self.model.any(&Vec::from_iter(run.iter().map(|&((truth, _), ..)| truth)));
                let term = self.first_branch(run, ExprId::ZERO)?;
                Ok(((is_taken, term.clone()), Term { failure: ExprId::ZERO, ..term }, run[0].2))
            };
            lowered = lowered.chunks(lowered.len().isqrt()).map(run).collect::<Result<_>>()?;
        }
        let no_branch = self.hazard(span, Problem::NoBranch);
        self.first_branch(&lowered, no_branch)
    }

    /// `failure` is for when no condition is true.
    fn first_branch(&mut self, branches: &[Branch], mut failure: ExprId) -> Result<Term> {
        let (mut rest, mut uses) = (None, Uses::default());
        for ((truth, condition), term, node) in branches.iter().cloned().rev() {
            let chosen = self.model.choice(truth, term.failure, failure);
            (failure, uses) = (self.first_failure(condition.failure, chosen), condition.uses.and(term.uses).and(uses));
            rest = Some(match rest {
                None => term.value,
                Some(rest) => Value::choice(&mut self.model, truth, &term.value, &rest).ok_or_else(|| {
                    let message =
                        format!("this is {}, but a later branch is {}", term.value.describe(), rest.describe());
                    Diagnostic::at(self.program[node].span, message)
                })?,
            });
        }
        Ok(Term { value: rest.expect("a case has a branch"), failure, uses })
    }

    pub(super) fn set(&mut self, scope: Scope, members: &[Node]) -> Result<Term> {
        let terms = self.terms(scope, members)?;
        if let [only] = terms.as_slice() {
            return Ok(only.clone());
        }
        let mut sort = terms[0].value.sort();
        for (term, &node) in terms.iter().zip(members) {
            sort = sort.zip(term.value.sort()).and_then(|(a, b)| a.join(b));
            if sort.is_none() {
                return Err(Diagnostic::at(
                    self.program[node].span,
                    format!("this set cannot hold {}", term.value.describe()),
                )
                .hint("a set holds booleans, or integers and symbols"));
            }
        }
        let set = Set::union(&mut self.model, terms.iter().map(|term| Set::of(&term.value)).collect());
        Ok(self.derived(Value::Set(set, sort.expect("it was checked")), &terms))
    }
}
