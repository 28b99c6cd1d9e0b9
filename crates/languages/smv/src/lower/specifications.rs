//! Specifications as the model's properties, with the premises that could make them vacuous.

use kripke_logic::{Formula, Prefix};
use kripke_model::{DeadEnds, Premise, Property, Question};
use kripke_source::{Diagnostic, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::formulas::{MAX_BOUND, MAX_SIZE, Reading};
use super::names::Meaning;
use super::value::Place;
use crate::hierarchy::Scope;
use crate::syntax::{Binary, Demand, Item, Kind, Modality, Node, Specification, Temporal};

impl Lowering<'_> {
    pub(super) fn add_properties(&mut self) -> Result<()> {
        let (mut counts, mut names) = (FxHashMap::<(Scope, &str), usize>::default(), FxHashSet::default());
        for (scope, item) in self.hierarchy.items.clone() {
            let Item::Specification(specification) = item else { continue };
            if let Some(name) = specification.name.as_ref().filter(|name| !names.insert((scope, name.text.clone()))) {
                return Err(Diagnostic::at(name.span, format!("there are two specifications named `{}`", name.text)));
            }
            let kind = match specification.demand {
                Demand::Ctl(_) => "ctl",
                Demand::Ltl(_) => "ltl",
                Demand::Invariant(_) => "invariant",
                Demand::Compute { .. } => "compute",
                Demand::Psl => "psl",
            };
            let count = counts.entry((scope, kind)).and_modify(|count| *count += 1).or_insert(1);
            self.add_property(
                format!("{}{kind}#{count}", self.hierarchy.instances[scope].prefix),
                scope,
                specification,
            )?;
        }
        self.model.properties.sort_by_key(|property| property.span);
        for (specification, number) in self.program.specifications.iter().zip(1..) {
            self.add_property(format!("property#{number}"), 0, specification)?;
        }
        Ok(())
    }

    fn add_property(&mut self, id: String, written_in: Scope, specification: &Specification) -> Result<()> {
        let scope = match specification.context {
            None => written_in,
            Some(node) if let Meaning::Instance(scope) = self.meaning(written_in, node)? => scope,
            Some(node) => return Err(Diagnostic::at(self.program[node].span, "`IN` needs an instance of a module")),
        };
        let is_ctl = matches!(specification.demand, Demand::Ctl(_) | Demand::Compute { .. });
        let mut reading = Reading { scope, is_ctl, ..Reading::default() };
        let (mut question, mut premises) = (self.question(&mut reading, specification.demand)?, Vec::new());
        if reading.is_too_large {
            question = Question::Refused(format!(
                "a bound is over {MAX_BOUND}, or the formula would have over {MAX_SIZE} parts"
            ));
        } else if let Demand::Ctl(node) | Demand::Ltl(node) | Demand::Invariant(node) = specification.demand {
            for (premise, is_everywhere) in self.premises(node) {
                let never = self.never(&mut reading, specification.demand, premise, is_everywhere)?;
                premises.push(Premise { text: self.program.text(self.program[premise].span), never });
            }
        }
        let name = specification
            .name
            .as_ref()
            .map(|name| format!("{}{}", self.hierarchy.instances[written_in].prefix, name.text));
        let property = Property::new(id, self.program.text(specification.span), Some(specification.span), question);
        let Reading { phrases, is_about_steps, .. } = reading;
        self.model.properties.push(Property { name, is_about_steps, phrases, premises, ..property });
        Ok(())
    }

    fn question(&mut self, reading: &mut Reading, demand: Demand) -> Result<Question> {
        Ok(match demand {
            Demand::Ctl(node) => Question::Branching(self.formula(reading, node)?, DeadEnds::Discard),
            Demand::Ltl(node) => Question::Linear(self.formula(reading, node)?, DeadEnds::Discard),
            Demand::Invariant(node) => {
                let (condition, is_on_steps) = self.condition(reading.scope, node, Place::STEP)?;
                reading.is_about_steps = is_on_steps;
                let breach = self.model.not(condition);
                self.unreachable(breach, is_on_steps)
            }
            Demand::Compute { from, to, longest } => {
                Question::Distance { from: self.formula(reading, from)?, to: self.formula(reading, to)?, longest }
            }
            Demand::Psl => Question::Refused("PSL is not supported; write it as an LTLSPEC or a SPEC".to_owned()),
        })
    }

    /// That no reachable state, or no step from one, meets the condition.
    fn unreachable(&mut self, condition: kripke_model::ExprId, is_on_steps: bool) -> Question {
        let condition = if is_on_steps { self.record(condition) } else { condition };
        Question::Invariant(self.model.not(condition))
    }

    /// The left sides of the implications that the whole demands, each with whether it does so in every state.
    fn premises(&self, whole: Node) -> Vec<(Node, bool)> {
        let (mut found, mut waiting) = (Vec::new(), vec![(whole, false)]);
        while let Some((node, is_everywhere)) = waiting.pop() {
            match self.program[self.program.bare(node)].kind {
                Kind::Binary(Binary::Implies, premise, _) => found.push((self.program.bare(premise), is_everywhere)),
                Kind::Binary(Binary::And, a, b) => waiting.extend([(b, is_everywhere), (a, is_everywhere)]),
                Kind::Temporal(Temporal {
                    quantifier: None | Some(Prefix::OnAllPaths),
                    operator: Modality::Prefix(Prefix::Always, operand),
                    window: None,
                }) => waiting.push((operand, true)),
                _ => {}
            }
        }
        found
    }

    fn never(&mut self, reading: &mut Reading, demand: Demand, premise: Node, is_everywhere: bool) -> Result<Question> {
        let obligations = self.obligations.len();
        let question = if let Demand::Invariant(_) = demand {
            let (condition, is_on_steps) = self.condition(reading.scope, premise, Place::STEP)?;
            self.unreachable(condition, is_on_steps)
        } else {
            let mut formula = Formula::prefix(Prefix::Not, self.formula(reading, premise)?);
            let always = [Prefix::Always].into_iter().chain(reading.is_ctl.then_some(Prefix::OnAllPaths));
            formula =
                always.filter(|_| is_everywhere).fold(formula, |formula, operator| Formula::prefix(operator, formula));
            if reading.is_ctl {
                Question::Branching(formula, DeadEnds::Discard)
            } else {
                Question::Linear(formula, DeadEnds::Discard)
            }
        };
        // By itself the premise may be undefined, as in `x / y > 0 -> y >= 0`. That is no error of the user's.
        self.obligations.truncate(obligations);
        Ok(question)
    }
}
