//! The errors that some values of the variables would cause, whether or not a run can reach them.

use kripke_model::{ExprId, Interpreter, Range, State};
use kripke_source::{Diagnostic, Result, Span};

use super::Lowering;
use super::sets::Set;
use super::value::{Term, Value};
use super::variables::Domain;
use crate::Solver;
use crate::hierarchy::Scope;
use crate::syntax::{Binary, Kind, Node};

const MOST_VALUES_SHOWN: usize = 12;

#[derive(Clone, Copy)]
pub enum Problem {
    NoBranch,
    Division,
    Index(Range),
    Shift(u32),
}

/// A place at which an expression can be undefined.
pub struct Hazard {
    span: Span,
    problem: Problem,
}

pub struct Obligation {
    /// True where it is broken.
    breach: ExprId,
    /// The whole expression.
    node: Node,
    /// The scope and slot, for a value that must be in its variable's type. Otherwise the breach is a term's failure.
    assignment: Option<(Scope, usize)>,
    excuse: Excuse,
}

/// The values that cannot break an obligation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Excuse {
    None,
    /// Those for which this is false.
    Unless(ExprId),
    /// Those that `INIT` or an `init` rules out.
    NotInitial,
    /// Those that `INVAR` or an assignment for every state rules out.
    NotInvariant,
}

impl Lowering<'_> {
    pub(super) fn hazard(&mut self, span: Span, problem: Problem) -> ExprId {
        self.hazards.push(Hazard { span, problem });
        self.model.constant(self.hazards.len() as i64)
    }

    pub(super) fn first_failure(&mut self, a: ExprId, b: ExprId) -> ExprId {
        if b == ExprId::ZERO { a } else { self.model.choice(a, a, b) }
    }

    /// The term, undefined also where the condition is false.
    pub(super) fn provided(&mut self, term: Term, condition: ExprId, span: Span, problem: Problem) -> Term {
        let hazard = self.hazard(span, problem);
        let own = self.model.choice(condition, ExprId::ZERO, hazard);
        Term { failure: self.first_failure(term.failure, own), ..term }
    }

    pub(super) fn require_defined(&mut self, failure: ExprId, node: Node, excuse: Excuse) {
        self.obligations.extend((failure != ExprId::ZERO).then_some(Obligation {
            breach: failure,
            node,
            assignment: None,
            excuse,
        }));
    }

    /// Notes a condition that rules values out, where it is defined.
    pub(super) fn add_excuse(&mut self, excuse: Excuse, condition: ExprId, failure: ExprId) {
        let allows = self.model.or(failure, condition);
        self.allowed.entry(excuse).or_default().push(allows);
    }

    /// `node` is the whole right side, of which `values` may be one element.
    pub(super) fn require_fit(&mut self, scope: Scope, node: Node, slot: usize, values: &Set, excuse: Excuse) {
        let fits = values.fits(&mut self.model, &self.slots[slot].domain);
        let obligation = Obligation { breach: self.model.not(fits), node, assignment: Some((scope, slot)), excuse };
        self.obligations.extend((fits != ExprId::TRUE).then_some(obligation));
    }

    pub(super) fn discharge(&mut self, solver: Solver<'_>) -> Result<()> {
        let allowed = [Excuse::NotInitial, Excuse::NotInvariant]
            .map(|excuse| self.model.all(self.allowed.entry(excuse).or_default()));
        let unexcused = |obligation: &Obligation| {
            let counts = match obligation.excuse {
                Excuse::None => ExprId::TRUE,
                Excuse::Unless(condition) => condition,
                other => allowed[usize::from(other == Excuse::NotInvariant)],
            };
            self.model.and(obligation.breach, counts)
        };
        let breaches: Vec<ExprId> = self.obligations.iter().map(unexcused).collect();
        let Some((first, found)) = solver(&self.model, &breaches) else { return Ok(()) };
        let Obligation { breach, node, assignment, .. } = self.obligations[first];
        let state = found.map_err(|stop| {
            let doubt = if assignment.is_some() { "stays within the variable's type" } else { "has a value" };
            Diagnostic::at(self.program[node].span, format!("{stop} before it was known whether this always {doubt}"))
                .hint("SMV demands this even of values that no run reaches, so nothing else was checked")
        })?;
        let when = self.valuation(&state, breach);
        let advice = |advice: &str| match when.as_str() {
            "" => advice.to_owned(),
            _ => format!("{advice}; SMV demands this even of values that no run reaches"),
        };
        if let Some((scope, slot)) = assignment {
            let (span, value) = self.blame(scope, node, slot, &state)?;
            let message = format!("`{}` cannot be given {value}{when}", self.model[self.slots[slot].variable].name);
            return Err(
                Diagnostic::at(span, message).hint(advice("add it to the variable's type, or rule it out with `case`"))
            );
        }
        let Hazard { span, problem } = self.hazards[self.evaluate(&state, breach) as usize - 1];
        let (message, remedy) = match problem {
            Problem::NoBranch => ("no branch of this `case` applies".to_owned(), "add a last branch `TRUE : ...;`"),
            Problem::Division => ("this divisor is zero".to_owned(), "rule that out with `case`"),
            Problem::Index(Range { low, high }) => {
                (format!("this index is outside {low}..{high}"), "rule that out with `case`")
            }
            Problem::Shift(bits) => (format!("this shift is outside 0..{bits}"), "rule that out with `case`"),
        };
        Err(Diagnostic::at(span, message + &when).hint(advice(remedy)))
    }

    fn evaluate(&self, state: &State, expression: ExprId) -> i64 {
        Interpreter::new(&self.model).evaluate(state, expression).expect("no expression of SMV has a fault")
    }

    /// ` when x = 1, y = 2`, for the variables that decide the expression in this state.
    fn valuation(&self, state: &State, expression: ExprId) -> String {
        let variables = Interpreter::new(&self.model).variables_deciding(state, expression);
        let shown = variables.iter().take(MOST_VALUES_SHOWN).map(|&id| {
            let variable = &self.model[id];
            format!("{} = {}", variable.name, self.model.written(variable, &state.0[variable.cells()]))
        });
        let shown: Vec<String> = shown.chain((variables.len() > MOST_VALUES_SHOWN).then(|| "...".to_owned())).collect();
        if shown.is_empty() { String::new() } else { format!(" when {}", shown.join(", ")) }
    }

    /// The branch or member that gives a value outside the variable's type in this state, and the value.
    fn blame(&mut self, scope: Scope, node: Node, slot: usize, state: &State) -> Result<(Span, String)> {
        let (program, domain) = (self.program, self.slots[slot].domain.clone());
        let members = match program[program.bare(node)].kind {
            Kind::Case(ref branches) => {
                for &(condition, value) in branches {
                    let (truth, _) = self.boolean(scope, condition)?;
                    if self.evaluate(state, truth) != 0 {
                        return self.blame(scope, value, slot, state);
                    }
                }
                Vec::new()
            }
            Kind::Set(ref members) => members.clone(),
            Kind::Binary(Binary::Union, left, right) => vec![left, right],
            _ => Vec::new(),
        };
        for member in members {
            let values = Set::of(&self.term(scope, member)?.value);
            if self.stranger(&values, &domain, state).is_some() {
                return self.blame(scope, member, slot, state);
            }
        }
        let values = Set::of(&self.term(scope, node)?.value);
        let stranger = self.stranger(&values, &domain, state).map(|value| format!("the value {value}"));
        Ok((program[node].span, stranger.unwrap_or_else(|| "its element of this array".to_owned())))
    }

    /// A member that the domain lacks.
    fn stranger(&mut self, values: &Set, domain: &Domain, state: &State) -> Option<String> {
        let value: &Value = match values {
            Set::One(value) => value,
            Set::Range(range) => return domain.first_missing(*range).map(|number| number.to_string()),
            Set::Union(parts, _) => return parts.iter().find_map(|part| self.stranger(part, domain, state)),
            Set::Where(test, _) if self.evaluate(state, *test) == 0 => return None,
            Set::Where(_, leaf) => return self.stranger(leaf, domain, state),
            Set::If(test, a, b, _) => {
                return self.stranger(if self.evaluate(state, *test) != 0 { a } else { b }, domain, state);
            }
        };
        let (fits, (is_symbol, symbol, number)) = (domain.has(&mut self.model, value), value.parts()?);
        (self.evaluate(state, fits) == 0).then_some(())?;
        match symbol.filter(|_| self.evaluate(state, is_symbol) != 0) {
            Some(symbol) => {
                let symbol = symbol.symbols[self.evaluate(state, symbol.index) as usize];
                Some(self.hierarchy.symbol_names[symbol as usize].to_string())
            }
            None => number.map(|number| self.evaluate(state, number).to_string()),
        }
    }
}
