//! Properties. What needs no more than one state stays an expression.

use kripke_model::{Accrual, Fold, Function, Measure, Number, Optimum, Property, Query, Question, Real, Relation};
use kripke_source::{Diagnostic, Result};

use super::Lowering;
use super::expressions::{Term, half};
use crate::syntax::{self, Kind, ModelType, Node, Operator, Subject};

/// A property that names others has a copy of each, so a few lines can ask for very many.
const MOST_PARTS: usize = 100_000;

impl Lowering<'_> {
    pub(super) fn add_properties(&mut self) -> Result<()> {
        for (position, (name, _)) in self.program.labels.iter().enumerate() {
            if matches!(&*name.text, "\"init\"" | "\"deadlock\"")
                || self.program.labels[..position].iter().any(|(earlier, _)| earlier.text == name.text)
            {
                return Err(Diagnostic::at(name.span, format!("there is already a label {}", name.text)));
            }
        }
        for (property, number) in self.program.properties.iter().zip(1..) {
            self.parts = 0;
            let (query, span) = (self.query(property.value)?, self.program[property.value].span);
            if self.program.kind == ModelType::Pta {
                self.check_timed(&query, span)?;
            }
            let name = property.name.as_ref().map(|name| name.text.trim_matches('"').to_owned());
            let property =
                Property::new(format!("property#{number}"), &property.text, Some(span), Question::Query(query));
            self.model.properties.push(Property { name, ..property });
        }
        Ok(())
    }

    /// Whether it is an expression over one state.
    fn is_plain(&self, node: Node) -> bool {
        let mut waiting = vec![node];
        while let Some(node) = waiting.pop() {
            match self.program[node].kind {
                Kind::Not(a) | Kind::Negative(a) | Kind::Round(a) => waiting.push(a),
                Kind::Apply(_, a, b) if a == b => waiting.push(a),
                Kind::Logic(_, a, b) | Kind::Compare(_, a, b) | Kind::Apply(_, a, b) | Kind::Pow(a, b) => {
                    waiting.extend([a, b])
                }
                Kind::If(test, a, b) => waiting.extend([test, a, b]),
                Kind::Quoted(ref name) if self.label(name).is_some() => {}
                Kind::Boolean(_) | Kind::Integer(_) | Kind::Real(_) | Kind::Name(_) => {}
                _ => return false,
            }
        }
        true
    }

    fn typed(&mut self, node: Node, is_boolean: bool) -> Result<Query> {
        let problem = if is_boolean {
            "expected a truth value, found a number"
        } else {
            "expected a number, found a truth value"
        };
        Some(self.query(node)?)
            .filter(|query| query.is_boolean() == is_boolean)
            .ok_or_else(|| Diagnostic::at(self.program[node].span, problem))
    }

    pub(super) fn truth(&mut self, node: Node) -> Result<Query> {
        self.typed(node, true)
    }

    fn pair(&mut self, a: Node, b: Node, is_boolean: bool) -> Result<Box<[Query; 2]>> {
        let first = self.typed(a, is_boolean)?;
        let second = if a == b { Query::Number(Real::ONE) } else { self.typed(b, is_boolean)? };
        Ok(Box::new([first, second]))
    }

    fn count_parts(&mut self, more: usize, node: Node) -> Result<()> {
        self.parts += more;
        (self.parts <= MOST_PARTS).then_some(()).ok_or_else(|| {
            let problem = format!("written out in full, a property with this has more than {MOST_PARTS} parts");
            Diagnostic::at(self.program[node].span, problem)
        })
    }

    fn query(&mut self, node: Node) -> Result<Query> {
        self.count_parts(1, node)?;
        if self.is_plain(node) {
            return match self.term(None, node)? {
                Term::Boolean(truth) => Ok(Query::Condition(truth)),
                other => self.as_real((other, node)).map(Query::Number),
            };
        }
        let (expression, span) = (&self.program[node], self.program[node].span);
        let apply = |function, a, b| Query::Apply(function, Box::new([a, b]));
        let logic = |operator, a, b| Query::Logic(operator, Box::new([a, b]));
        self.deeper(span, |this| {
            use kripke_logic::Infix::{And, Equivalent, Or};
            Ok(match expression.kind {
                Kind::Quoted(ref name) if name.is("\"init\"") => Query::Initial,
                Kind::Quoted(ref name) if name.is("\"deadlock\"") => Query::Deadlock,
                Kind::Quoted(ref name) => match this
                    .program
                    .properties
                    .iter()
                    .find(|other| other.name.as_ref().is_some_and(|other| other.text == name.text))
                {
                    Some(other) => this.query(other.value)?,
                    None => {
                        let known = this.program.labels.iter().map(|(label, _)| &*label.text);
                        return Err(Diagnostic::at(span, format!("there is no label {}", name.text)).suggest(
                            &name.text,
                            known,
                            "declare it with `label`",
                        ));
                    }
                },
                Kind::Not(operand) => this.truth(operand)?.negated(),
                Kind::Negative(operand) => {
                    apply(Function::Subtract, Query::Number(Real::Constant(Number::ZERO)), this.typed(operand, false)?)
                }
                Kind::Round(operand) => apply(
                    Function::Floor,
                    apply(Function::Add, this.typed(operand, false)?, Query::Number(half())),
                    Query::Number(Real::ONE),
                ),
                Kind::Logic(operator, a, b) => Query::Logic(operator, this.pair(a, b, true)?),
                Kind::Pow(a, b) => Query::Apply(Function::Power, this.pair(a, b, false)?),
                Kind::Apply(function, a, b) => Query::Apply(function, this.pair(a, b, false)?),
                Kind::Compare(relation, a, b) => match (this.query(a)?, relation) {
                    (first, Relation::Equal) if first.is_boolean() => logic(Equivalent, first, this.truth(b)?),
                    (first, Relation::Unequal) if first.is_boolean() => {
                        logic(Equivalent, first, this.truth(b)?).negated()
                    }
                    (first, _) if first.is_boolean() => return Err(Diagnostic::at(span, "truth values have no order")),
                    (first, _) => Query::Compare(relation, Box::new([first, this.typed(b, false)?])),
                },
                Kind::If(test, a, b) => match (this.truth(test)?, this.query(a)?) {
                    (test, then) if then.is_boolean() => {
                        this.count_parts(test.parts().len(), node)?;
                        logic(Or, logic(And, test.clone(), then), logic(And, test.negated(), this.truth(b)?))
                    }
                    (test, then) => Query::If(Box::new([test, then, this.typed(b, false)?])),
                },
                Kind::Operator(ref operator) => this.operator(operator, node)?,
                Kind::Paths { all, path } => {
                    let some = Query::SomePath(Box::new(this.path(path, all, false)?));
                    if all { some.negated() } else { some }
                }
                Kind::Filter(fold, of, among) => {
                    let of = match fold {
                        Fold::First | Fold::Only | Fold::Print => this.query(of)?,
                        _ => this.typed(of, matches!(fold, Fold::Count | Fold::All | Fold::Any))?,
                    };
                    Query::Filter(fold, Box::new([of, among.map_or(Ok(Query::TRUE), |among| this.truth(among))?]))
                }
                _ => {
                    return Err(Diagnostic::at(span, "this is about a run, and not about a state")
                        .hint("put it inside `P=? [ ]`, `A [ ]` or `E [ ]`"));
                }
            })
        })
    }

    fn operator(&mut self, operator: &Operator, node: Node) -> Result<Query> {
        let (span, has_decisions) =
            (self.program[node].span, matches!(self.program.kind, ModelType::Mdp | ModelType::Pta));
        let implied = operator
            .threshold
            .map(|(relation, _)| Optimum::Most.reversed_if(matches!(relation, Relation::AtLeast | Relation::Greater)));
        let optimum = operator.optimum.or(implied).or((!has_decisions).then_some(Optimum::Least)).ok_or_else(|| {
            Diagnostic::at(span, "this depends on how the model's choices are made")
                .hint("ask for the least or the most, as in `Pmin=?` or `Rmax=?`")
        })?;
        let measure = match operator.subject {
            Subject::Probability(path) => Measure::Probability(self.path(path, false, true)?),
            Subject::Share(operand) => Measure::Share(self.truth(operand)?),
            Subject::Reward(which, accrual) => {
                Measure::Reward(self.reward_number(which, node)?, self.accrual(accrual)?)
            }
        };
        let (is_reward, measure) = (matches!(measure, Measure::Reward(..)), Query::Measure(optimum, Box::new(measure)));
        let Some((relation, bound)) = operator.threshold else { return Ok(measure) };
        let threshold = self.constant_number(bound)?;
        if !(0.0..=if is_reward { f64::INFINITY } else { 1.0 }).contains(&threshold.to_f64()) {
            return Err(Diagnostic::at(
                self.program[bound].span,
                format!("{threshold} is no possible {}", if is_reward { "reward" } else { "probability" }),
            ));
        }
        Ok(Query::Compare(relation, Box::new([measure, Query::Number(Real::Constant(threshold))])))
    }

    fn reward_number(&mut self, which: Option<Node>, operator: Node) -> Result<usize> {
        let rewards = &self.program.rewards;
        let number = match which.map(|node| (node, &self.program[node].kind)) {
            None => Some(0),
            Some((_, Kind::Quoted(wanted))) => {
                rewards.iter().position(|(name, _)| name.as_ref().is_some_and(|name| name.text == wanted.text))
            }
            Some((node, _)) => usize::try_from(self.constant_integer(None, node)? - 1).ok(),
        };
        number.filter(|&number| number < rewards.len()).ok_or_else(|| {
            let names: Vec<&str> =
                rewards.iter().map(|(name, _)| name.as_ref().map_or("one with no name", |name| &name.text)).collect();
            let hint = if names.is_empty() {
                "declare them with `rewards ... endrewards`".to_owned()
            } else {
                format!("it has {}", names.join(", "))
            };
            Diagnostic::at(self.program[which.unwrap_or(operator)].span, "the model has no such rewards").hint(hint)
        })
    }

    fn accrual(&mut self, accrual: syntax::Accrual) -> Result<Accrual> {
        Ok(match accrual {
            syntax::Accrual::Within(time) => Accrual::Within(self.time(time)?),
            syntax::Accrual::At(time) => Accrual::At(self.time(time)?),
            syntax::Accrual::Total => Accrual::Total,
            syntax::Accrual::LongRun => Accrual::LongRun,
            syntax::Accrual::Path(path) => self.until_settled(path)?,
        })
    }
}
