//! The rules of processes that take turns: an input names the edge, and each cell takes that edge's value for it.

use kripke_model::{Budget, Instruction, Interpreter, Model, Part, Range, Stop, VariableId};

use super::numbers::width_of;
use super::{Circuit, Gates, Number, Pick, Rule, Values, Wire, definitions};

impl Circuit {
    pub(super) fn add_interleaving(
        &mut self,
        model: &Model,
        present: &[Number],
        budget: Budget<'_>,
    ) -> Result<(), Stop> {
        let initial = Interpreter::new(model).initial().swap_remove(0).state;
        for (field, &value) in self.fields.iter().zip(&initial.0) {
            self.whole.start.extend(definitions(&field.now, &Number::constant(value)));
        }
        let count = model.actors().map(|(_, process)| process.edges().count()).sum::<usize>() as i64;
        let selector: Vec<Wire> = (0..width_of(Range::new(0, count))).map(|_| self.gates.leaf()).collect();
        let (chosen, gates) = (Number::unsigned(selector.clone()), &mut self.gates);
        let (mut next, mut is_legal, mut is_stuck) = (present.to_vec(), Wire::FALSE, Wire::TRUE);
        let mut before = Values::new(model, present, budget);
        for (id, process) in model.actors() {
            let (gate, own_cell) = (before.truth(gates, process.gate)?, model[process.location].cells().start);
            for (location, at) in process.locations.iter().zip(0..) {
                let (is_here, mut guards) = (present[own_cell].equal(gates, &Number::constant(at)), Vec::new());
                for (edge, number) in location.edges.iter().zip(0..) {
                    let must_yield = gates.any_of(guards.iter().copied().take(edge.yields_to as usize));
                    let guard = before.truth(gates, edge.guard)?;
                    guards.push(gates.and(guard, !must_yield));
                    let is_enabled = gates.all_of([gate, is_here, guard, !must_yield]);
                    let is_chosen = chosen.equal(gates, &Number::constant(self.edges.len() as i64));
                    (is_legal, is_stuck) =
                        (gates.choice(is_chosen, is_enabled, is_legal), gates.and(is_stuck, !is_enabled));
                    self.edges.push(Part { process: id, edge: number });
                    let mut after = Values::new(model, present, budget);
                    execute(gates, model, &edge.effect, &mut after, Wire::TRUE)?;
                    budget.afford(gates.bytes())?;
                    after.write(process.location, own_cell, Number::constant(edge.target.into()));
                    for (cell, value) in after.written {
                        next[cell] = Number::choice(gates, is_chosen, &value, &next[cell]);
                    }
                }
            }
        }
        let stays = chosen.equal(gates, &Number::constant(count));
        self.whole.step.push(Rule::Choose(selector.clone(), gates.choice(stays, is_stuck, is_legal)));
        self.step_picks.push(Pick { leaves: selector, range: Range::new(0, count), cell: None });
        self.whole
            .step
            .extend(self.fields.iter().zip(&next).flat_map(|(field, value)| definitions(&field.next, value)));
        Ok(())
    }
}

/// Runs an effect whose jumps all go forward, in those states in which `reached` is true.
fn execute(
    gates: &mut Gates,
    model: &Model,
    effect: &[Instruction],
    values: &mut Values<'_>,
    mut reached: Wire,
) -> Result<(), Stop> {
    let mut jumps_to = vec![Wire::FALSE; effect.len() + 1];
    for (at, instruction) in effect.iter().enumerate() {
        reached = gates.or(reached, jumps_to[at]);
        let whole = |variable: VariableId, value: i64| {
            (0..model[variable].elements() as i64)
                .map(move |index| (variable, Number::constant(index), Number::constant(value)))
        };
        let stores: Vec<(VariableId, Number, Number)> = match instruction {
            Instruction::Assign(group) => group
                .iter()
                .map(|one| Ok((one.variable, values.number(gates, one.index)?, values.number(gates, one.value)?)))
                .collect::<Result<_, Stop>>()?,
            Instruction::Clear(variable) => whole(*variable, 0).collect(),
            Instruction::Start { process, location, setup } => {
                execute(gates, model, setup, values, reached)?;
                whole(model[*process].location, (*location).into()).collect()
            }
            &Instruction::JumpUnless(condition, target) => {
                let goes_on = values.truth(gates, condition)?;
                let jumps = gates.and(reached, !goes_on);
                (jumps_to[target], reached) = (gates.or(jumps_to[target], jumps), gates.and(reached, goes_on));
                continue;
            }
            _ => continue,
        };
        for (variable, index, value) in stores {
            for (cell, element) in model[variable].cells().zip(0..) {
                let is_meant = index.equal(gates, &Number::constant(element));
                let is_stored = gates.and(reached, is_meant);
                if is_stored != Wire::FALSE {
                    values.write(variable, cell, Number::choice(gates, is_stored, &value, values.cell(cell)));
                }
            }
        }
    }
    Ok(())
}
