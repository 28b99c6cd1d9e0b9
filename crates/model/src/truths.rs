//! The truth of each part of a formula along its counterexample.

use kripke_logic::ctl::Explanation;
use kripke_logic::{Formula, Prefix, truth_along};

use crate::{ExprId, Interpreter, Model, Property, Question, Run};

const MOST_PARTS: usize = 40;
/// A longer run is not replayed once more for this.
const LONGEST_RUN: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Truth {
    pub text: String,
    /// How many of the listed parts enclose it.
    pub depth: usize,
    /// At the start and after each step. `None` where this run does not settle it.
    pub values: Vec<Option<bool>>,
}

impl Truth {
    /// In atoms and operators. A larger formula is not taken apart.
    pub const LARGEST_FORMULA: usize = 500;
}

impl Property {
    /// The whole first, and each part before its own parts. None if the language has no words for them.
    pub(crate) fn truths(&self, model: &Model, run: &Run, explanation: Option<&Explanation<'_, ExprId>>) -> Vec<Truth> {
        let always;
        let whole = match &self.question {
            _ if self.phrases.is_empty() || run.moves.len() > LONGEST_RUN => return Vec::new(),
            Question::Linear(formula, _) | Question::Branching(formula, _)
                if formula.size() <= Truth::LARGEST_FORMULA =>
            {
                formula
            }
            &Question::Invariant(condition) => {
                always = Formula::prefix(Prefix::Always, Formula::Atom(condition));
                &always
            }
            _ => return Vec::new(),
        };
        let (atoms, interpreter, mut table) = (self.question.atoms(), Interpreter::new(model), Vec::new());
        run.replay(model, |point| {
            table.push(atoms.iter().map(|&atom| interpreter.holds(point.state(), atom) == Ok(true)).collect::<Vec<_>>())
        });
        let truth = |atom: &ExprId, at: usize| atoms.iter().zip(&table[at]).any(|(own, &value)| own == atom && value);
        let mut known = vec![(0, (whole, false))];
        for why in explanation.iter() {
            let facts = why.facts.iter().map(|fact| (fact.steps, fact.claim));
            known.extend(facts.chain(why.followed.iter().chain(&why.enclosing).copied()));
        }
        // A loop's last state is its first again.
        let (positions, turn) = (table.len(), run.loop_start.filter(|&start| start < run.moves.len()));
        let values = |part: &Formula<ExprId>| {
            let mut values = truth_along(part, positions - usize::from(turn.is_some()), run.loop_start, &truth, &known);
            values.extend(turn.map(|start| values[start]));
            values.truncate(positions);
            values
        };
        let (mut truths, mut waiting) = (Vec::<Truth>::new(), vec![(whole, 0)]);
        while let Some((part, depth)) = waiting.pop().filter(|_| truths.len() < MOST_PARTS) {
            let text = if std::ptr::eq(part, whole) { Some(&self.text) } else { self.phrases.get(part) };
            // The inside of a bounded operator repeats its operand.
            if let Some(text) = text.filter(|&text| truths.iter().all(|listed| listed.text != *text)) {
                truths.push(Truth { text: text.clone(), depth, values: values(part) });
            }
            let depth = depth + usize::from(text.is_some());
            match part {
                Formula::Atom(_) => {}
                Formula::Prefix(_, operand) => waiting.push((operand, depth)),
                Formula::Infix(_, left, right) => waiting.extend([(&**right, depth), (&**left, depth)]),
            }
        }
        truths
    }
}
