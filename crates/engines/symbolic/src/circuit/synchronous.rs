//! The rules of a synchronous model: its setup and its one step, instruction by instruction.

use kripke_model::{Assignment, Budget, Expr, Instruction, Model, Stop};
use rustc_hash::FxHashMap;

use super::{Circuit, Number, Pick, Rule, Values, definitions, fresh_cell};

fn cell_of(model: &Model, assignment: &Assignment) -> usize {
    model[assignment.variable].cells().start
        + model.as_constant(assignment.index).expect("the index is constant") as usize
}

impl Circuit {
    /// Afterwards, `values` still reads the state before the step.
    pub(super) fn add_synchronous(
        &mut self,
        model: &Model,
        values: &mut Values<'_>,
        budget: Budget<'_>,
    ) -> Result<(), Stop> {
        let effect = &model.processes[0].locations[0].edges[0].effect;
        let Some((Instruction::Assign(results), body)) = effect.split_last() else { unreachable!("a step ends so") };
        let stored = |&cell: &usize| !self.fields[cell].now.is_empty();
        let (state, own): (Vec<usize>, FxHashMap<usize, usize>) = (
            (0..self.fields.len()).filter(stored).collect(),
            (0..self.fields.len()).filter(stored).map(|cell| (cell, cell)).collect(),
        );

        let initial: Vec<Number> = model
            .variables()
            .flat_map(|(_, variable)| &variable.initial)
            .map(|&value| Number::constant(value))
            .collect();
        let mut first = Values::new(model, &initial, budget);
        (self.whole.start, self.start_picks) = self.run(model, &model.setup, &mut first, &own, true)?;
        for &cell in state.iter().filter(|cell| !first.written.contains_key(cell)) {
            self.whole.start.extend(definitions(&self.fields[cell].now, &initial[cell]));
        }

        // A transient that is only copied to the state is that cell's next value, and needs no wires of its own.
        let (mut twins, mut computed) = (FxHashMap::default(), FxHashMap::default());
        for result in results {
            let cell = cell_of(model, result);
            if let Expr::Read(variable, index) = model[result.value]
                && model[variable].role == kripke_model::Role::Scratch
                && model[variable].range == model[result.variable].range
                && *twins.entry(cell_of(model, &Assignment { variable, index, ..*result })).or_insert(cell) == cell
            {
                computed.insert(cell, None);
            } else {
                computed.insert(cell, Some(result.value));
            }
        }
        (self.whole.step, self.step_picks) = self.run(model, body, values, &twins, false)?;
        for &cell in &state {
            let next = match computed.get(&cell) {
                Some(None) => continue,
                Some(&Some(value)) => values.number(&mut self.gates, value)?,
                None => values.cell(cell).clone(),
            };
            self.whole.step.extend(definitions(&self.fields[cell].next, &next));
        }
        // A record of the last step is true again and again just when what it records is.
        for &condition in &model.justice {
            let record = results.iter().find(|result| {
                model[result.variable].uncounted && model[condition] == Expr::Read(result.variable, result.index)
            });
            self.whole.justice.push(values.truth(&mut self.gates, record.map_or(condition, |record| record.value))?);
        }
        Ok(())
    }

    /// `homes` says for a cell that is written which cell of the state it stands for.
    fn run(
        &mut self,
        model: &Model,
        effect: &[Instruction],
        values: &mut Values<'_>,
        homes: &FxHashMap<usize, usize>,
        is_setup: bool,
    ) -> Result<(Vec<Rule>, Vec<Pick>), Stop> {
        let (mut rules, mut picks) = (Vec::new(), Vec::new());
        for instruction in effect {
            let (group, last) = match instruction {
                Instruction::Assign(group) => (group.as_slice(), None),
                Instruction::Choose { target, last } => (std::slice::from_ref(target), Some(*last)),
                &Instruction::Assume(condition) => {
                    let truth = values.truth(&mut self.gates, condition)?;
                    rules.extend(self.gates.conjuncts(truth).into_iter().map(Rule::Require));
                    continue;
                }
                other => unreachable!("{other:?} has no place in a synchronous model"),
            };
            for assignment in group {
                let (variable, cell) = (&model[assignment.variable], cell_of(model, assignment));
                let (element, home) = (cell - variable.cells().start, homes.get(&cell).copied());
                let value = values.number(&mut self.gates, assignment.value)?;
                let (wires, stored) = match home.map(|home| &self.fields[home]) {
                    Some(field) => {
                        let wires = if is_setup { field.now.clone() } else { field.next.clone() };
                        let stored = Number::stored(&mut self.gates, variable.range_of(element), &wires);
                        (wires, stored)
                    }
                    None if last.is_some() => fresh_cell(&mut self.gates, variable, element),
                    None => (Vec::new(), value.clone()),
                };
                if let Some(last_value) = last {
                    let last = values.number(&mut self.gates, last_value)?;
                    if model.range(assignment.value).high > model.range(last_value).low {
                        rules.push(Rule::Require(!last.less(&mut self.gates, &value)));
                    }
                    rules.push(Rule::Choose(wires.clone(), stored.is_between(&mut self.gates, &value, &last)));
                    picks.push(Pick { leaves: wires.clone(), range: variable.range_of(element), cell: home });
                    if home.is_none() {
                        self.fields[cell].next = wires;
                    }
                } else {
                    rules.extend(definitions(&wires, &value));
                }
                values.write(assignment.variable, cell, stored);
            }
        }
        Ok((rules, picks))
    }
}
