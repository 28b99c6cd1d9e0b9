//! From a behaviour to the common model: one process, with a location for each state of the graph.
//!
//! Where a property names triggers or actions, a state has a location for each answer to "did the last step have
//! these?", so that every atom is a set of locations.

use kripke_logic::{Formula, Infix, Prefix};
use kripke_model::{
    Assignment, Edge, ExprId, Finding, Instruction, Location, Model, Numbering, Operator, Origin, ProcessId, Property,
    Question, Range, Role, Severity, Variable, VariableId,
};
use kripke_source::Result;

use crate::formula::{Atom, does};
use crate::syntax::Shape;
use crate::{Behaviour, Draws, Label};

/// A state of the graph, and which of the atoms the step into it made true.
type Place = (u32, u32);

impl Behaviour<'_> {
    /// The model with the machine's claims as its properties, and a `vacuous` warning for each premise of theirs that
    /// is never true.
    pub fn lower(&mut self) -> Result<(Model, Vec<Finding>)> {
        self.lower_with(None)
    }

    /// The draws tell a random run how likely each step is.
    pub fn lower_with(&mut self, draws: Option<&Draws>) -> Result<(Model, Vec<Finding>)> {
        let (mut atoms, mut formulas) = (Vec::new(), Vec::new());
        for claim in self.machine.claims {
            let mut phrases = Vec::new();
            formulas.push((claim, self.machine.resolve(claim, &mut atoms, &mut phrases)?, phrases));
        }
        let mut model = Model::default();
        let (process, places, marks) = self.process(&mut model, &atoms);
        for (location, &(state, _)) in model.processes[process.index()].locations.iter_mut().zip(&places) {
            let mut weights: Vec<_> = draws.iter().flat_map(|draws| &draws.states[state as usize]).flatten().collect();
            weights.sort_by_key(|&(arc, _)| arc);
            let total: f64 = weights.iter().map(|(_, weight)| weight.to_f64()).sum();
            location.odds = weights.iter().filter(|_| total > 0.0).map(|(_, weight)| weight.to_f64() / total).collect();
        }
        let truth = |atom: usize, &(state, mark): &Place| match &atoms[atom] {
            Atom::Condition(condition) => {
                let now = &self.situations[state as usize];
                condition.value(&now.values, &now.active).truth()
            }
            _ => Some(marks[mark as usize][atom]),
        };
        let truths: Vec<Vec<_>> =
            (0..atoms.len()).map(|atom| places.iter().map(|place| truth(atom, place)).collect()).collect();
        let mut warnings = Vec::new();
        for (claim, formula, phrases) in formulas {
            let mut unknown = None;
            let mut lower = |formula: &Formula<usize>| {
                grouped(formula, &truths, &mut |truths| {
                    unknown = unknown.or(truths.iter().position(Option::is_none));
                    let locations: Vec<u32> =
                        (0..).zip(truths).filter(|(_, truth)| **truth == Some(true)).map(|(at, _)| at).collect();
                    model.at_any(process, &locations)
                })
            };
            let (whole, mut property) =
                (lower(&formula), Property::new(&claim.id, claim.text(), Some(claim.term.span), Question::NoFault));
            let is_temporal = |formula: &Formula<usize>| present(formula, &truths).is_none();
            for (part, term) in &phrases {
                if let (Formula::Infix(Infix::Implies, premise, _), Shape::Infix(_, sides)) = (part, &term.shape)
                    && present(premise, &truths).is_some_and(|truths| truths.iter().all(|truth| *truth == Some(false)))
                {
                    let message =
                        format!("{} has a premise that is never true: `{}`", claim.id, sides[0].within(&claim.text));
                    warnings.push(Finding::new("vacuous", Severity::Warning, vec![claim.id.clone()], message));
                }
                // A part of a condition may be unknown where the whole is not.
                if is_temporal(part) || present(part, &truths).is_some_and(|truths| truths.iter().all(Option::is_some))
                {
                    property.phrases.entry(lower(part)).or_insert_with(|| term.within(&claim.text).to_owned());
                }
            }
            property.question = match unknown {
                Some(at) => Question::Refused(format!(
                    "it reads a value that is not known in `{}`",
                    self.graph.states[places[at].0 as usize]
                )),
                None => model.question_for(whole),
            };
            model.properties.push(property);
        }
        Ok((model, warnings))
    }

    /// The process, the place of each of its locations, and for each mark which atoms it makes true.
    fn process(&self, model: &mut Model, atoms: &[Atom]) -> (ProcessId, Vec<Place>, Vec<Vec<bool>>) {
        let graph = &self.graph;
        let (mut places, mut marks) = (Numbering::<Place>::default(), Numbering::<Vec<bool>>::default());
        let mut known = rustc_hash::FxHashMap::default();
        let mut place_after = |arc: &kripke_model::Arc, places: &mut Numbering<Place>| {
            let mark = *known.entry((arc.input, arc.output)).or_insert_with(|| {
                let label = Label { trigger: graph.inputs[arc.input as usize].trigger.clone(), ..Label::default() };
                let is_true = |atom: &Atom| match atom {
                    Atom::Trigger(name) => {
                        label.trigger == *name || label.entries().iter().any(|entry| entry.name == name)
                    }
                    Atom::Action(name) => does(&graph.outputs[arc.output as usize], name),
                    Atom::Condition(_) => false,
                };
                marks.number(atoms.iter().map(is_true).collect())
            });
            places.number((arc.target, mark))
        };
        let starts: Vec<u32> = graph.starts.iter().map(|start| place_after(start, &mut places)).collect();
        let (variables, values) = self.variables(model);
        let assignments = |model: &mut Model, from: Option<u32>, to: u32| {
            let changed = (0..variables.len())
                .filter(|&at| from.is_none_or(|from| values[from as usize][at] != values[to as usize][at]));
            let set = |at: usize| Assignment {
                variable: variables[at],
                index: ExprId::ZERO,
                value: model.constant(values[to as usize][at]),
            };
            let group: Vec<Assignment> = changed.map(set).collect();
            Vec::from_iter((!group.is_empty()).then_some(Instruction::Assign(group)))
        };
        let mut locations = Vec::new();
        while let Some(&(state, _)) = places.items.get(locations.len()) {
            let vertex = &graph.states[state as usize];
            let edge = |arc: usize| {
                let ((text, span), effect) = (self.told(arc), assignments(model, Some(state), graph.arcs[arc].target));
                Edge {
                    origin: Origin { span, text: text.into() },
                    ..Edge::new(ExprId::TRUE, effect, place_after(&graph.arcs[arc], &mut places))
                }
            };
            let (owner, edges) = (vertex.name.as_str().into(), vertex.arcs.clone().map(edge).collect());
            locations.push(Location {
                owner,
                span: vertex.span,
                edges,
                valid_end: vertex.is_final,
                ..Location::default()
            });
        }
        let process = model.add_process(locations.len(), false);
        model.processes[process.index()].locations = locations;
        if starts.len() > 1 {
            let pick =
                model.add_variable(Variable::new("", &[], Range::new(0, starts.len() as i64 - 1), Role::Internal));
            let (target, last) = (
                Assignment { variable: pick, index: ExprId::ZERO, value: ExprId::ZERO },
                model.constant(starts.len() as i64 - 1),
            );
            model.setup.push(Instruction::Choose { target, last });
            for (number, (start, &location)) in (0..).zip(graph.starts.iter().zip(&starts)) {
                let picked = model.read(pick);
                let (is_picked, setup) =
                    (model.with_constant(Operator::Equal, picked, number), assignments(model, None, start.target));
                model.setup.extend([
                    Instruction::JumpUnless(is_picked, model.setup.len() + 2),
                    Instruction::Start { process, location, setup },
                ]);
            }
            model.setup.push(Instruction::Clear(pick));
        }
        (process, places.items, marks.items)
    }

    /// Variables that only show the values in a trace, and their values in each state. All start at 0.
    fn variables(&self, model: &mut Model) -> (Vec<VariableId>, Vec<Vec<i64>>) {
        let mut names = vec![Numbering::<&str>::default(); self.machine.data.variables.len()];
        let mut values = Vec::new();
        for vertex in &self.graph.states {
            values.push(
                vertex.values.iter().zip(&mut names).map(|(one, names)| names.number(&one.value).into()).collect(),
            );
        }
        let declare = |(variable, names): (&crate::data::Variable, Numbering<&str>)| {
            let mut declared =
                Variable::new(&variable.name, &[], Range::new(0, names.items.len() as i64 - 1), Role::Declared);
            declared.names = Some(model.add_names(names.items.into_iter().map(str::to_owned).collect()));
            model.add_variable(declared)
        };
        (self.machine.data.variables.iter().zip(names).map(declare).collect(), values)
    }
}

/// The truth at each location, if the formula says nothing of other times.
fn present(formula: &Formula<usize>, atoms: &[Vec<Option<bool>>]) -> Option<Vec<Option<bool>>> {
    Some(match formula {
        Formula::Atom(atom) => atoms[*atom].clone(),
        Formula::Prefix(Prefix::Not, operand) => {
            present(operand, atoms)?.iter().map(|truth| truth.map(|truth| !truth)).collect()
        }
        Formula::Infix(operator, left, right) if operator.is_boolean() => {
            let join = |(a, b): (Option<bool>, Option<bool>)| match (operator, a, b) {
                (Infix::And, Some(false), _) | (Infix::And, _, Some(false)) => Some(false),
                (Infix::Or, Some(true), _)
                | (Infix::Implies, Some(false), _)
                | (Infix::Or | Infix::Implies, _, Some(true)) => Some(true),
                (Infix::Equivalent, ..) => Some(a? == b?),
                _ => a.and(b),
            };
            present(left, atoms)?.into_iter().zip(present(right, atoms)?).map(join).collect()
        }
        _ => return None,
    })
}

/// The formula with each largest part that says nothing of other times as one atom.
fn grouped(
    formula: &Formula<usize>,
    atoms: &[Vec<Option<bool>>],
    atom: &mut impl FnMut(&[Option<bool>]) -> ExprId,
) -> Formula<ExprId> {
    match (present(formula, atoms), formula) {
        (Some(truths), _) => Formula::Atom(atom(&truths)),
        (_, Formula::Prefix(operator, operand)) => Formula::prefix(*operator, grouped(operand, atoms, atom)),
        (_, Formula::Infix(operator, left, right)) => {
            Formula::infix(*operator, grouped(left, atoms, atom), grouped(right, atoms, atom))
        }
        (_, Formula::Atom(_)) => unreachable!("an atom is about the present"),
    }
}
