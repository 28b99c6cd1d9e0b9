//! Runs an effect.

use super::evaluate::Known;
use super::{Event, Firing, GENEROUS_WAY_LIMIT, Halt, Interpreter, LOOP_LIMIT, State, WAY_LIMIT};
use crate::{Assignment, FaultId, Function, Instruction, Piece, Range, Role, Style};

impl From<FaultId> for Halt {
    fn from(fault: FaultId) -> Self {
        Self::Fault(fault)
    }
}

impl Firing {
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + 8 * (self.state.0.len() + self.taken.picks.len())
    }

    pub(super) fn with_pick(mut self, cell: usize, value: i64) -> Self {
        self.state.0[cell] = value;
        self.taken.picks.push(value);
        self
    }
}

pub(super) enum Flow {
    Next,
    Jump(usize),
    /// This way ends, and these take its place, each at its own instruction.
    Fork(Vec<(usize, Firing)>),
    /// The next instruction follows once for each of these values in the cell.
    Choice(usize, Range),
}

impl Interpreter<'_> {
    /// Every result of running `effect` on from `firing`.
    pub(super) fn execute(&self, effect: &[Instruction], firing: Firing) -> Vec<Firing> {
        if self.model.is_synchronous() && self.picker.is_none() {
            return self.backtrack(effect, firing);
        }
        let (mut results, mut forks) = (Vec::new(), Vec::new());
        let mut current = Some((0, firing));
        let (mut loops, mut ways) = (0, 0u64);
        'ways: while let Some((mut at, mut firing)) = current.take().or_else(|| forks.pop()) {
            while at < effect.len() && firing.halt.is_none() {
                match self.perform(&effect[at], &mut firing) {
                    Ok(Flow::Next) => at += 1,
                    Ok(Flow::Jump(target)) => {
                        loops += u64::from(target <= at);
                        firing.halt = (loops > LOOP_LIMIT).then_some(Halt::TooLong);
                        at = target;
                    }
                    Ok(Flow::Fork(ways)) => {
                        forks.extend(ways.into_iter().rev());
                        continue 'ways;
                    }
                    Ok(Flow::Choice(_, values)) if values.low > values.high => continue 'ways,
                    Ok(Flow::Choice(cell, values)) => {
                        ways = ways.saturating_add(values.high.abs_diff(values.low));
                        let held = (results.len() + forks.len()) as u64 + values.high.abs_diff(values.low);
                        if ways > if self.model.is_synchronous() { WAY_LIMIT } else { GENEROUS_WAY_LIMIT }
                            || held.saturating_mul(firing.bytes() as u64) > self.room as u64
                        {
                            return vec![Firing { halt: Some(Halt::TooLong), ..firing }];
                        }
                        at += 1;
                        let others = (values.low + 1..=values.high).rev();
                        forks.extend(others.map(|value| (at, firing.clone().with_pick(cell, value))));
                        firing = firing.with_pick(cell, values.low);
                    }
                    Err(halt) => firing.halt = Some(halt),
                }
            }
            if self.model.is_synchronous() {
                self.forget_transients(effect, &mut firing);
            }
            results.push(firing);
        }
        results
    }

    pub(super) fn forget_transients(&self, effect: &[Instruction], firing: &mut Firing) {
        let is_setup = std::ptr::eq(effect, self.model.setup.as_slice());
        for (id, variable) in self.model.variables().filter(|(_, variable)| variable.role.is_transient()) {
            let cells = &mut firing.state.0[variable.cells()];
            firing.events.extend((variable.role == Role::Input && !is_setup).then(|| Event::Input(id, cells.to_vec())));
            cells.copy_from_slice(&variable.initial);
        }
    }

    pub(super) fn perform(&self, instruction: &Instruction, firing: &mut Firing) -> Result<Flow, Halt> {
        let model = self.model;
        let Firing { state, events, .. } = firing;
        match instruction {
            Instruction::Assign(group) => match group.as_slice() {
                [only] => {
                    let (cell, value) = self.prepare(state, only, &mut Known::default())?;
                    state.0[cell] = value;
                }
                _ => {
                    let known = &mut Known::default();
                    let stores: Result<Vec<_>, _> = group.iter().map(|one| self.prepare(state, one, known)).collect();
                    stores?.into_iter().for_each(|(cell, value)| state.0[cell] = value);
                }
            },
            Instruction::Clear(variable) => state.0[model[*variable].cells()].fill(0),
            Instruction::Append { queue, place, values } => {
                let length = self.scalar(state, model[*queue].length);
                let place = place.map_or(Ok(length), |place| self.evaluate(state, place))? as usize;
                let values = self.evaluate_all(state, values)?;
                for (&field, &value) in model[*queue].fields.iter().zip(&values) {
                    let later = &mut state.0[model[field].cells()][place..];
                    later.rotate_right(1);
                    later[0] = value;
                }
                state.0[model[model[*queue].length].first_cell] += 1;
                events.push(Event::Appended(*queue, values));
            }
            Instruction::Remove { queue, place } => {
                let place = place.map_or(Ok(0), |place| self.evaluate(state, place))? as usize;
                let mut values = Vec::new();
                for &field in &model[*queue].fields {
                    let later = &mut state.0[model[field].cells()][place..];
                    values.push(std::mem::take(&mut later[0]));
                    later.rotate_left(1);
                }
                state.0[model[model[*queue].length].first_cell] -= 1;
                events.push(Event::Removed(*queue, values));
            }
            Instruction::Assert(condition, fault) => {
                events.extend((!self.holds(state, *condition)?).then_some(Event::AssertionFailed(*fault)));
            }
            Instruction::Evaluate(values) => drop(self.evaluate_all(state, values)?),
            Instruction::Print(pieces) => {
                let text: Result<String, _> = pieces.iter().map(|piece| self.print(state, piece)).collect();
                events.push(Event::Printed(text?));
            }
            Instruction::JumpUnless(condition, target) => {
                return Ok(if self.holds(state, *condition)? { Flow::Next } else { Flow::Jump(*target) });
            }
            Instruction::Start { process, location, setup } => {
                state.0[model[model[*process].location].first_cell] = (*location).into();
                events.push(Event::Started(*process));
                for instruction in setup {
                    self.perform(instruction, firing)?;
                }
            }
            Instruction::Outgrow(values) => return Err(Halt::Outgrown(self.evaluate_all(state, values)?)),
            Instruction::Choose { target, last } => {
                let known = &mut Known::default();
                let ((cell, first), last) = (self.prepare(state, target, known)?, self.recall(state, *last, known)?);
                let open = Range::new(first, last);
                let Some(picker) = self.picker.filter(|_| first <= last) else { return Ok(Flow::Choice(cell, open)) };
                let picked = picker(firing.taken.picks.len(), open).filter(|&value| open.contains(value));
                return Ok(picked.map_or(Flow::Fork(Vec::new()), |value| Flow::Choice(cell, Range::only(value))));
            }
            Instruction::Assume(condition) => {
                return Ok(if self.holds(state, *condition)? { Flow::Next } else { Flow::Fork(Vec::new()) });
            }
            Instruction::Draw(branches, fault) => {
                let mut ways = Vec::new();
                for ((weight, (_, target)), number) in
                    self.weights(state, branches, *fault)?.into_iter().zip(branches).zip(0..)
                {
                    let mut way = Firing { weight: firing.weight.apply(Function::Multiply, &weight), ..firing.clone() };
                    way.taken.picks.push(number);
                    ways.extend((!weight.is_zero()).then_some((*target, way)));
                }
                return Ok(Flow::Fork(ways));
            }
        }
        Ok(Flow::Next)
    }

    fn prepare(&self, state: &State, assignment: &Assignment, known: &mut Known) -> Result<(usize, i64), FaultId> {
        let variable = &self.model[assignment.variable];
        let (element, value) =
            (self.recall(state, assignment.index, known)?, self.recall(state, assignment.value, known)?);
        debug_assert!(variable.range.contains(value) && (element as usize) < variable.elements(), "{variable:?}");
        Ok((variable.first_cell + element as usize, value))
    }

    fn print(&self, state: &State, piece: &Piece) -> Result<String, FaultId> {
        let &Piece::Value { value, style, width, zero_padded } = piece else {
            return Ok(if let Piece::Text(text) = piece { text.clone() } else { String::new() });
        };
        let value = self.evaluate(state, value)?;
        let text = match style {
            Style::Decimal => value.to_string(),
            Style::Unsigned => (value as u32).to_string(),
            Style::Hexadecimal => format!("{:x}", value as u32),
            Style::Octal => format!("{:o}", value as u32),
            Style::Character => char::from(value as u8).to_string(),
            Style::Named(names) => self.model.value_name(Some(names), value),
        };
        let columns = usize::from(width.unsigned_abs());
        Ok(match (width < 0, zero_padded) {
            (true, _) => format!("{text:<columns$}"),
            (false, true) if style == Style::Decimal => format!("{value:0columns$}"),
            (false, true) => format!("{text:0>columns$}"),
            (false, false) => format!("{text:>columns$}"),
        })
    }
}
