//! Expressions over one state, with their types checked.

use kripke_logic::Infix;
use kripke_model::{Expr, ExprId, Function, Number, Operator, Range, Real, Relation, VariableId};
use kripke_source::{Diagnostic, Result, Span, Token};

use super::{Entity, Lowering, Scope};
use crate::syntax::{Constant, Kind, Node, Type};

pub const INTEGERS: Range = Range::of_word(32, true);
const MAX_DEPTH: usize = 10_000;
/// Real arithmetic is a tree, which formulas that use each other twice would double again and again.
const MAX_REAL_SIZE: usize = 100_000;

#[derive(Clone)]
pub enum Term {
    Boolean(ExprId),
    Integer(ExprId),
    Real(Real),
    Clock(VariableId),
}

impl<'p> Lowering<'p> {
    pub(super) fn deeper<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Diagnostic::at(
                span,
                format!("this refers to itself, or is more than {MAX_DEPTH} operations deep"),
            ));
        }
        self.depth += 1;
        work(self).inspect(|_| self.depth -= 1)
    }

    pub(super) fn term(&mut self, scope: Scope, node: Node) -> Result<Term> {
        let (expression, span) = (&self.program[node], self.program[node].span);
        self.deeper(span, |this| {
            Ok(match expression.kind {
                Kind::Boolean(truth) => Term::Boolean(this.model.constant(truth.into())),
                Kind::Integer(value) => Term::Integer(this.model.constant(value)),
                Kind::Real(ref number) => Term::Real(Real::Constant(number.clone())),
                Kind::Name(ref name) => this.named(scope, name)?,
                Kind::Not(operand) => this.boolean(scope, operand).map(|truth| Term::Boolean(this.model.not(truth)))?,
                Kind::Negative(operand) => {
                    let operand = (this.term(scope, operand)?, operand);
                    this.apply(Function::Subtract, (Term::Integer(ExprId::ZERO), node), operand, span)?
                }
                Kind::Logic(operator, a, b) => {
                    let (a, b) = (this.boolean(scope, a)?, this.boolean(scope, b)?);
                    Term::Boolean(this.logic(operator, a, b))
                }
                Kind::Compare(relation, a, b) => {
                    let (a, b) = ((this.term(scope, a)?, a), (this.term(scope, b)?, b));
                    Term::Boolean(this.compare(relation, a, b, span)?)
                }
                Kind::Apply(function, a, b) => {
                    let first = (this.term(scope, a)?, a);
                    let second = if a == b { first.clone() } else { (this.term(scope, b)?, b) };
                    this.apply(function, first, second, span)?
                }
                Kind::Pow(a, b) => {
                    let (base, mut exponent) = (this.term(scope, a)?, this.term(scope, b)?);
                    if let (Term::Integer(_), Term::Integer(times)) = (&base, &mut exponent) {
                        let problem = "the exponent of an integer is negative; write the base as a real, as in `2.0`";
                        *times = this.checked(*times, Range::new(0, INTEGERS.high), span, problem);
                    }
                    this.apply(Function::Power, (base, a), (exponent, b), span)?
                }
                Kind::Round(operand) => {
                    let raised = (Term::Real(this.real(scope, operand)?.apply(Function::Add, half())), operand);
                    this.apply(Function::Floor, raised.clone(), raised, span)?
                }
                Kind::If(test, a, b) => {
                    let (test, a, b) =
                        (this.boolean(scope, test)?, (this.term(scope, a)?, a), (this.term(scope, b)?, b));
                    this.choice(test, a, b)?
                }
                Kind::Quoted(ref name) if let Some(value) = this.label(name) => {
                    Term::Boolean(this.boolean(None, value)?)
                }
                _ => {
                    return Err(Diagnostic::at(span, "this cannot be used here")
                        .hint("an expression over the variables is needed"));
                }
            })
        })
    }

    pub(super) fn label(&self, name: &Token) -> Option<Node> {
        self.program.labels.iter().find(|(label, _)| label.text == name.text).map(|&(_, value)| value)
    }

    pub(super) fn mistyped(&self, wanted: &str, (found, node): (Term, Node)) -> Diagnostic {
        let (found, hint) = match found {
            Term::Boolean(_) => ("a boolean", "`b ? 1 : 0` converts"),
            Term::Integer(_) => ("an integer", "compare it, as in `x > 0`"),
            Term::Real(_) => ("a real number", "`/` always gives one; `floor`, `ceil` and `round` convert"),
            Term::Clock(_) => ("a clock", "a clock can only be compared with an integer, as in `x <= 5`"),
        };
        Diagnostic::at(self.program[node].span, format!("expected {wanted}, found {found}")).hint(hint)
    }

    pub(super) fn boolean(&mut self, scope: Scope, node: Node) -> Result<ExprId> {
        match self.term(scope, node)? {
            Term::Boolean(truth) => Ok(truth),
            other => Err(self.mistyped("a boolean", (other, node))),
        }
    }

    pub(super) fn integer(&mut self, scope: Scope, node: Node) -> Result<ExprId> {
        match self.term(scope, node)? {
            Term::Integer(value) => Ok(value),
            other => Err(self.mistyped("an integer", (other, node))),
        }
    }

    pub(super) fn real(&mut self, scope: Scope, node: Node) -> Result<Real> {
        self.term(scope, node).and_then(|term| self.as_real((term, node)))
    }

    pub(super) fn as_real(&self, operand: (Term, Node)) -> Result<Real> {
        match operand.0 {
            Term::Real(real) if real.size() > MAX_REAL_SIZE => Err(Diagnostic::at(
                self.program[operand.1].span,
                format!("written out, this has more than {MAX_REAL_SIZE} operations"),
            )),
            Term::Real(real) => Ok(real),
            Term::Integer(value) => {
                Ok(self.model.as_constant(value).map_or(Real::Integer(value), |value| Real::Constant(value.into())))
            }
            _ => Err(self.mistyped("a number", operand)),
        }
    }

    pub(super) fn as_constant(&self, value: ExprId, node: Node) -> Result<i64> {
        self.model
            .as_constant(value)
            .ok_or_else(|| Diagnostic::at(self.program[node].span, "expected a constant with a proper value"))
    }

    pub(super) fn constant_integer(&mut self, scope: Scope, node: Node) -> Result<i64> {
        self.integer(scope, node).and_then(|value| self.as_constant(value, node))
    }

    pub(super) fn constant_number(&mut self, node: Node) -> Result<Number> {
        match self.real(None, node)? {
            Real::Constant(number) => Ok(number),
            _ => Err(Diagnostic::at(self.program[node].span, "expected a constant")),
        }
    }

    pub(super) fn undeclared(&self, name: &str, span: Span) -> Diagnostic {
        Diagnostic::at(span, format!("`{name}` is not declared")).suggest(
            name,
            self.names.keys().copied(),
            "declare it as a variable, a `const` or a `formula`",
        )
    }

    /// A formula is expanded first, so a renaming reaches the names inside it.
    fn named(&mut self, scope: Scope, written: &'p Token) -> Result<Term> {
        let is_formula = matches!(self.names.get(&*written.text), Some(Entity::Formula(_)));
        let name = &*if is_formula { written } else { self.renamed(scope, written) }.text;
        let entity = *self.names.get(name).ok_or_else(|| self.undeclared(name, written.span))?;
        let scope = scope.filter(|&instance| is_formula && !self.instances[instance].renaming.is_empty());
        let term = match (entity, self.known.get(&(name, scope))) {
            (Entity::Variable(id, _), _) if self.clocks.has(id) => return Ok(Term::Clock(id)),
            (Entity::Variable(id, _), _) if self.model[id].names.is_some() => {
                return Ok(Term::Boolean(self.model.read(id)));
            }
            (Entity::Variable(id, _), _) => return Ok(Term::Integer(self.model.read(id))),
            (_, Some(known)) => {
                return known
                    .clone()
                    .ok_or_else(|| Diagnostic::at(written.span, format!("`{name}` is defined in terms of itself")));
            }
            (entity, None) => {
                self.known.insert((name, scope), None);
                match entity {
                    Entity::Constant(constant) => self.constant(constant, written.span)?,
                    Entity::Formula(value) => self.term(scope, value)?,
                    Entity::Variable(..) => unreachable!("it was handled"),
                }
            }
        };
        self.known.insert((name, scope), Some(term.clone()));
        Ok(term)
    }

    fn constant(&mut self, constant: &Constant, used_at: Span) -> Result<Term> {
        let given = |constant: &Constant| {
            constant.value.or_else(|| {
                self.program.settings.iter().find(|(name, _)| name.text == constant.name.text).map(|&(_, value)| value)
            })
        };
        let Some(node) = given(constant) else {
            let open = self.program.constants.iter().filter(|other| given(other).is_none());
            let example: Vec<String> = open.map(|other| format!("{}=...", other.name.text)).collect();
            return Err(Diagnostic::at(used_at, format!("the constant `{}` has no value", constant.name.text)).hint(
                format!("give it with `--const {}`; parameters that stay open are not supported", example.join(",")),
            ));
        };
        Ok(match constant.kind {
            Type::Boolean => self
                .boolean(None, node)
                .and_then(|truth| self.as_constant(truth, node).map(|_| Term::Boolean(truth)))?,
            Type::Integer => self
                .integer(None, node)
                .and_then(|value| self.as_constant(value, node).map(|_| Term::Integer(value)))?,
            Type::Real => Term::Real(Real::Constant(self.constant_number(node)?)),
        })
    }

    pub(super) fn logic(&mut self, operator: Infix, a: ExprId, b: ExprId) -> ExprId {
        match operator {
            Infix::And => self.model.and(a, b),
            Infix::Equivalent => self.model.binary(Operator::Equal, a, b),
            _ => {
                let a = if operator == Infix::Implies { self.model.not(a) } else { a };
                self.model.or(a, b)
            }
        }
    }

    pub(super) fn compare_integers(&mut self, relation: Relation, a: ExprId, b: ExprId) -> ExprId {
        match relation {
            Relation::Less => self.model.binary(Operator::Less, a, b),
            Relation::AtMost => self.model.binary(Operator::AtMost, a, b),
            Relation::Equal => self.model.binary(Operator::Equal, a, b),
            Relation::Unequal => self.model.binary(Operator::Unequal, a, b),
            Relation::AtLeast => self.model.binary(Operator::AtMost, b, a),
            Relation::Greater => self.model.binary(Operator::Less, b, a),
        }
    }

    fn compare(&mut self, relation: Relation, a: (Term, Node), b: (Term, Node), span: Span) -> Result<ExprId> {
        Ok(match (&a.0, &b.0) {
            (&Term::Integer(a), &Term::Integer(b)) => self.compare_integers(relation, a, b),
            (&Term::Boolean(a), &Term::Boolean(b)) if matches!(relation, Relation::Equal | Relation::Unequal) => {
                self.compare_integers(relation, a, b)
            }
            (Term::Clock(_), Term::Clock(_)) => {
                return Err(Diagnostic::at(
                    span,
                    "this compares two clocks, for which whole units of time can give a wrong answer",
                ));
            }
            (&Term::Clock(clock), &Term::Integer(bound)) => self.clock_constraint(clock, relation, bound),
            (&Term::Integer(bound), &Term::Clock(clock)) => self.clock_constraint(clock, relation.mirrored(), bound),
            _ => self.tabulate(&[self.as_real(a)?, self.as_real(b)?], span, &|a, b| {
                Some(relation.holds(a.compare(b)).into())
            })?,
        })
    }

    fn apply(&mut self, function: Function, a: (Term, Node), b: (Term, Node), span: Span) -> Result<Term> {
        use Function::*;
        let exactly = |a: &Number, b: &Number| a.apply(function, b).apply(Floor, b).as_integer();
        Ok(Term::Integer(match (function, &a.0, &b.0) {
            (Add | Subtract | Multiply, &Term::Integer(a), &Term::Integer(b)) => {
                let operator =
                    [(Add, Operator::Add), (Subtract, Operator::Subtract)].into_iter().find(|pair| pair.0 == function);
                let value = self.model.binary(operator.map_or(Operator::Multiply, |pair| pair.1), a, b);
                self.checked(value, INTEGERS, span, "this integer does not fit in 32 bits")
            }
            (Min | Max, &Term::Integer(a), &Term::Integer(b)) => {
                let is_first =
                    self.compare_integers(if function == Min { Relation::Less } else { Relation::Greater }, a, b);
                self.model.choice(is_first, a, b)
            }
            (Modulo, &Term::Integer(a), &Term::Integer(b)) => {
                let divisor =
                    self.checked(b, Range::new(1, INTEGERS.high), span, "the divisor of `mod` is not positive");
                let remainder = self.model.binary(Operator::Remainder, a, divisor);
                let (is_negative, raised) = (
                    self.model.binary(Operator::Less, remainder, ExprId::ZERO),
                    self.model.binary(Operator::Add, remainder, divisor),
                );
                self.model.choice(is_negative, raised, remainder)
            }
            (Modulo, Term::Integer(_), _) => return Err(self.mistyped("an integer", b)),
            (Modulo, ..) => return Err(self.mistyped("an integer", a)),
            (Floor | Ceil, &Term::Integer(a), _) => a,
            (Floor | Ceil, Term::Real(real), _) if let Some(quotient) = self.whole_quotient(function, real) => quotient,
            (Floor | Ceil, ..) | (Power, Term::Integer(_), Term::Integer(_)) => {
                self.tabulate(&[self.as_real(a)?, self.as_real(b)?], span, &exactly)?
            }
            _ => return Ok(Term::Real(self.as_real(a)?.apply(function, self.as_real(b)?))),
        }))
    }

    /// The floor or the ceiling of an integer over a positive integer, which needs no table.
    fn whole_quotient(&mut self, rounding: Function, real: &Real) -> Option<ExprId> {
        let Real::Apply(Function::Divide, sides) = real else { return None };
        let [a, b] = sides.each_ref().map(|side| match side {
            &Real::Integer(integer) => Some(integer),
            Real::Constant(number) => {
                let whole = number.as_integer().filter(|&whole| INTEGERS.contains(whole) && *number == whole.into());
                whole.map(|whole| self.model.constant(whole))
            }
            _ => None,
        });
        let (a, b) = (a?, b.filter(|&b| self.model.range(b).low > 0)?);
        let [quotient, rest] =
            [Operator::Divide, Operator::Remainder].map(|operator| self.model.binary(operator, a, b));
        let (beyond, step) = if rounding == Function::Floor { (Relation::Less, -1) } else { (Relation::Greater, 1) };
        let is_beyond = self.compare_integers(beyond, rest, ExprId::ZERO);
        let moved = self.model.with_constant(Operator::Add, quotient, step);
        Some(self.model.choice(is_beyond, moved, quotient))
    }

    fn checked(&mut self, value: ExprId, range: Range, span: Span, problem: &str) -> ExprId {
        if range.covers(self.model.range(value)) {
            return value;
        }
        let fault = self.model.add_fault(span, problem);
        self.model.add_expression(Expr::Within(value, range, fault))
    }

    fn choice(&mut self, test: ExprId, a: (Term, Node), b: (Term, Node)) -> Result<Term> {
        Ok(match (&a.0, &b.0) {
            (&Term::Boolean(a), &Term::Boolean(b)) => Term::Boolean(self.model.choice(test, a, b)),
            (&Term::Integer(a), &Term::Integer(b)) => Term::Integer(self.model.choice(test, a, b)),
            (Term::Boolean(_), _) => return Err(self.mistyped("a boolean", b)),
            _ => {
                let sides = [self.as_real(a)?, self.as_real(b)?];
                Term::Real(self.model.as_constant(test).map_or_else(
                    || Real::If(test, Box::new(sides.clone())),
                    |truth| sides[usize::from(truth == 0)].clone(),
                ))
            }
        })
    }
}

pub fn half() -> Real {
    Real::Constant(Number::ONE.apply(Function::Divide, &2.into()))
}
