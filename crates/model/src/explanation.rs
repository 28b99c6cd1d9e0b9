//! Why a CTL formula fails, in a sentence.

use kripke_logic::ctl::{Claim, Ending, Explanation, Pace, Way};

use crate::{DeadEnds, ExprId, Instruction, Model, Property};

/// A longer part of a formula is cut short.
const LONGEST_QUOTE: usize = 60;

/// The runs that a formula is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Runs {
    All,
    Endless,
    Fair,
}

impl Runs {
    pub(crate) fn that_count(model: &Model, property: &Property, fair: bool) -> Self {
        let mut effects = model.actors().flat_map(|(_, process)| process.edges()).flat_map(|edge| &edge.effect);
        let may_end = !model.is_synchronous() || effects.any(|one| matches!(one, Instruction::Assume(_)));
        match property.question.dead_ends() {
            _ if fair || !model.justice.is_empty() => Self::Fair,
            Some(DeadEnds::Discard) if may_end => Self::Endless,
            _ => Self::All,
        }
    }

    fn none(self) -> &'static str {
        match self {
            Self::All => "no run",
            Self::Endless => "no endless run",
            Self::Fair => "no fair run",
        }
    }
}

impl Property {
    /// `p is true`, if the language has words for `p`.
    fn said(&self, (formula, value): Claim<'_, ExprId>) -> Option<String> {
        let phrase = self.phrases.get(formula)?;
        let cut = if phrase.chars().count() > LONGEST_QUOTE { "..." } else { "" };
        Some(format!("`{phrase:.LONGEST_QUOTE$}{cut}` is {value}"))
    }

    /// For a run of so many steps.
    pub(crate) fn explain(&self, explanation: &Explanation<'_, ExprId>, steps: usize, runs: Runs) -> String {
        let is_here = |at: usize| at == steps && !matches!(explanation.ending, Ending::Loop(_));
        let place = |at: usize| match at {
            _ if is_here(at) => "in this state".to_owned(),
            0 => "at the start".to_owned(),
            _ => format!("after step {at}"),
        };
        // The inside of a bounded operator is not the user's own, so the sentence stops at it.
        let worded = explanation.followed.iter().map_while(|&(at, claim)| Some((at, self.said(claim)?)));
        let around = || explanation.enclosing.iter().find_map(|&(at, claim)| Some((0, (at, self.said(claim)?))));
        let Some((count, (at, culprit))) = (1..).zip(worded).last().or_else(around) else {
            return unworded(&explanation.ending, runs);
        };
        let is_innermost = count == explanation.followed.len();
        let facts = explanation.facts.iter().filter(|fact| fact.depth < count);
        let facts = facts.filter_map(|fact| Some((fact.steps, self.said(fact.claim)?)));
        let (mut sentence, mut told) = (String::new(), None);
        for (at, fact) in facts.chain([(at, culprit)]) {
            sentence += &match told.replace(at) {
                Some(before) if before == at => format!(" and {fact}"),
                Some(_) => format!("; {}, {fact}", place(at)),
                None => format!("{}, {fact}", place(at)),
            };
        }
        let reason = match &explanation.ending {
            _ if !is_innermost && at < steps => Some("this run shows it".to_owned()),
            _ if !is_innermost => (!matches!(explanation.ending, Ending::Present))
                .then(|| format!("{} from here says otherwise", runs.none())),
            Ending::NoRun(way) => self.missing(way, runs),
            Ending::Loop(claim) => self.said(*claim).map(|said| format!("the run can go on for ever while {said}")),
            Ending::Present => None,
        };
        reason.into_iter().fold(sentence, |sentence, reason| format!("{sentence}: {reason}"))
    }

    fn missing(&self, way: &Way<'_, ExprId>, runs: Runs) -> Option<String> {
        let goal = way.goal.iter().map(|&claim| self.said(claim)).collect::<Option<Vec<_>>>()?.join(" and ");
        let meanwhile =
            way.meanwhile.map_or(Some(String::new()), |claim| Some(format!(" while {}", self.said(claim)?)))?;
        // Where the run is said to go on for ever, it need not be called endless.
        let none = if runs == Runs::Endless && goal.is_empty() { Runs::All } else { runs }.none();
        Some(match way.pace {
            Pace::OneStep => format!("{none} from here is next in a state where {goal}"),
            Pace::Sometime => format!("{none} from here{meanwhile} reaches a state where {goal}"),
            Pace::PerhapsNever if goal.is_empty() => format!("{none} from here goes on for ever{meanwhile}"),
            Pace::PerhapsNever => {
                format!("{none} from here{meanwhile} goes on for ever or reaches a state where {goal}")
            }
        })
    }
}

fn unworded(ending: &Ending<'_, ExprId>, runs: Runs) -> String {
    let deed = match ending {
        Ending::Present => return "the formula fails because of this state".to_owned(),
        Ending::Loop(_) => return "the run can go on like this for ever, which the formula forbids".to_owned(),
        Ending::NoRun(Way { pace: Pace::OneStep, .. }) => "steps",
        Ending::NoRun(way) if way.goal.is_empty() => "stays for ever",
        Ending::NoRun(_) => "gets",
    };
    format!("{} from this state {deed} where the formula needs one to", runs.none())
}
