//! Variables, and the initial states.

use kripke_model::{Assignment, Expr, ExprId, Instruction, Operator, Range, Role, Variable};
use kripke_source::{Diagnostic, Result};

use super::expressions::INTEGERS;
use super::{Entity, Lowering, Scope};
use crate::syntax::{Declaration, Domain, ModelType, Node};

impl<'p> Lowering<'p> {
    pub(super) fn add_variables(&mut self) -> Result<()> {
        self.program.globals.iter().try_for_each(|declaration| self.add_variable(None, declaration))?;
        for instance in 0..self.instances.len() {
            self.instances[instance]
                .body
                .variables
                .iter()
                .try_for_each(|declaration| self.add_variable(Some(instance), declaration))?;
        }
        self.program.initial.map_or(Ok(()), |condition| self.add_initial_states(condition))
    }

    fn add_variable(&mut self, scope: Scope, declaration: &'p Declaration) -> Result<()> {
        let name = self.renamed(scope, &declaration.name);
        let error = |problem: String| Err(Diagnostic::at(name.span, format!("`{}` {problem}", name.text)));
        let range = match declaration.domain {
            Domain::Boolean => Range::BOOLEAN,
            Domain::Integer if self.program.initial.is_some() => {
                return error("needs a range, since the model has `init ... endinit`".to_owned());
            }
            Domain::Integer => INTEGERS,
            Domain::Range(low, high) => {
                Range::new(self.constant_integer(scope, low)?, self.constant_integer(scope, high)?)
            }
            Domain::Clock if self.program.kind != ModelType::Pta => {
                return error("is a clock, but the model is no `pta`".to_owned());
            }
            Domain::Clock => self.clocks.range_of(self.model.variable_count()),
        };
        let is_boolean = matches!(declaration.domain, Domain::Boolean);
        let initial = match declaration.initial {
            _ if range.low > range.high => return error(format!("has the empty range {}..{}", range.low, range.high)),
            Some(_) if self.program.initial.is_some() => {
                return error("has an initial value, though the model has `init ... endinit`".to_owned());
            }
            Some(value) if is_boolean => self.boolean(scope, value).and_then(|truth| self.as_constant(truth, value))?,
            Some(value) => self.constant_integer(scope, value)?,
            None => {
                if range == INTEGERS {
                    0
                } else {
                    range.low
                }
            }
        };
        if !range.contains(initial) || initial != 0 && matches!(declaration.domain, Domain::Clock) {
            return error(format!("cannot start at {initial}"));
        }
        let mut variable = Variable::new(&*name.text, &[], range, Role::Declared);
        variable.initial[0] = initial;
        variable.names = is_boolean.then(|| self.model.add_names(vec!["false".to_owned(), "true".to_owned()]));
        let id = self.model.add_variable(variable);
        if let Domain::Clock = declaration.domain {
            self.clocks.add(id);
        }
        self.declare(name, Entity::Variable(id, scope))
    }

    /// Chooses the variables in turn, and tests each conjunct as soon as it can. One that sets a variable saves the choice.
    fn add_initial_states(&mut self, node: Node) -> Result<()> {
        let condition = self.boolean(None, node)?;
        let conjuncts = self.model.conjuncts(&[condition]);
        self.check_start(&conjuncts, self.program[node].span)?;
        let last_read = |&conjunct: &ExprId| self.model.variables_in([conjunct]).into_iter().max();
        let due: Vec<_> = conjuncts.iter().map(last_read).collect();
        let variables: Vec<_> = self.model.variables().map(|(id, variable)| (id, variable.range)).collect();
        for variable in std::iter::once(None).chain(variables.into_iter().map(Some)) {
            let ready = conjuncts
                .iter()
                .zip(&due)
                .filter(|&(_, &due)| due == variable.map(|(id, _)| id))
                .map(|(&conjunct, _)| conjunct);
            let ready: Vec<ExprId> = ready.collect();
            if let Some((id, mut range)) = variable.filter(|&(id, _)| !self.clocks.has(id)) {
                for &conjunct in &ready {
                    if let Expr::Binary(Operator::Equal, read, value) = self.model[conjunct]
                        && matches!(self.model[read], Expr::Read(..))
                        && let Some(value) = self.model.as_constant(value)
                    {
                        range = range.meet(Range::only(value)).unwrap_or(range);
                    }
                }
                let target = Assignment { variable: id, index: ExprId::ZERO, value: self.model.constant(range.low) };
                let last = self.model.constant(range.high);
                self.model.setup.push(Instruction::Choose { target, last });
            }
            self.model.setup.extend(ready.into_iter().map(Instruction::Assume));
        }
        Ok(())
    }
}
