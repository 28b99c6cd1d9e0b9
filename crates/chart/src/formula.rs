//! Properties in CTL or LTL over a chart's states, triggers, actions and variables.

use kripke_logic::{Formula, Infix, Prefix};
use kripke_model::Operator;
use kripke_source::{Diagnostic, FileId, Result, Sources};

use crate::data::{Expression, Value};
use crate::syntax::{self, Shape, Term};
use crate::{Chart, Machine, StateId, listed};

/// A property, as yet with names in it.
#[derive(Clone, Debug)]
pub struct Claim {
    pub id: String,
    /// With any blank lines that keep it on its own line number.
    pub(crate) text: String,
    pub(crate) term: Term,
}

/// What is true or false after a step.
#[derive(Clone, Debug)]
pub enum Atom {
    Condition(Expression),
    /// The step had this trigger, or used this entry.
    Trigger(String),
    /// The step did this, among other things.
    Action(String),
}

impl Claim {
    /// Reads the formula that is the whole of `file`.
    pub fn read(id: String, sources: &Sources, file: FileId) -> Result<Self> {
        let text = sources.text(file).to_owned();
        Ok(Self { id, term: syntax::formula(&text, file)?, text })
    }

    pub fn text(&self) -> &str {
        self.text.trim()
    }

    pub fn span(&self) -> kripke_source::Span {
        self.term.span
    }
}

pub fn does(output: &str, action: &str) -> bool {
    output == action
        || syntax::statements(output).iter().any(|own| *own == action || own.strip_suffix("()") == Some(action))
}

fn is_trigger(chart: &Chart, name: &str) -> bool {
    chart.labels.iter().any(|label| label.input() == name || label.entries().iter().any(|entry| entry.name == name))
}

fn is_action(chart: &Chart, name: &str) -> bool {
    let of_states = chart.states.iter().flat_map(|state| [&state.entry, &state.exit]);
    chart.labels.iter().map(|label| &label.action).chain(of_states).any(|action| does(action, name))
}

/// A formula's parts, each with the user's words for it.
pub type Phrases<'t> = Vec<(Formula<usize>, &'t Term)>;

impl Machine<'_> {
    /// An error if a claim names what the chart does not have, or mixes CTL with LTL.
    pub fn verify_claims(&mut self) -> Result<()> {
        self.claims.iter().try_for_each(|claim| self.resolve(claim, &mut Vec::new(), &mut Vec::new()).map(drop))
    }

    /// The claim over the numbers of its atoms, which are added to `atoms`.
    pub(crate) fn resolve<'t>(
        &mut self,
        claim: &'t Claim,
        atoms: &mut Vec<Atom>,
        phrases: &mut Phrases<'t>,
    ) -> Result<Formula<usize>> {
        let formula = self.formula(&claim.text, &claim.term, atoms, phrases)?;
        if formula.has_path_quantifier() && !formula.is_ctl() {
            let hint = "in CTL each temporal operator has its own `A` or `E`, as in `AG EF p`; in LTL none has";
            return Err(Diagnostic::at(claim.term.span, "this mixes CTL with LTL").hint(hint));
        }
        Ok(formula)
    }

    fn formula<'t>(
        &mut self,
        text: &str,
        term: &'t Term,
        atoms: &mut Vec<Atom>,
        phrases: &mut Phrases<'t>,
    ) -> Result<Formula<usize>> {
        let formula = match &term.shape {
            Shape::Prefix(operator, operand) => {
                Formula::prefix(*operator, self.formula(text, operand, atoms, phrases)?)
            }
            Shape::Infix(operator, operands) => {
                let left = self.formula(text, &operands[0], atoms, phrases)?;
                Formula::infix(*operator, left, self.formula(text, &operands[1], atoms, phrases)?)
            }
            _ => {
                let (atom, is_negated) = self.atom(text, term)?;
                atoms.push(atom);
                let atom = Formula::Atom(atoms.len() - 1);
                if is_negated { Formula::prefix(Prefix::Not, atom) } else { atom }
            }
        };
        phrases.push((formula.clone(), term));
        Ok(formula)
    }

    /// With whether it is denied, as by `trigger != reset`.
    fn atom(&mut self, text: &str, term: &Term) -> Result<(Atom, bool)> {
        let spelling = |term: &Term| match &term.shape {
            Shape::Name(name) | Shape::Quoted(name) | Shape::In(name) => name.clone(),
            _ => term.within(text).trim_start_matches('(').to_owned(),
        };
        let (sort, subject, is_negated) = match &term.shape {
            Shape::Binary(operator @ (Operator::Equal | Operator::Unequal), sides)
                if ["state", "trigger", "action"].contains(&&*spelling(&sides[0]))
                    && self.data.find(&spelling(&sides[0])).is_none() =>
            {
                (spelling(&sides[0]), &sides[1], *operator == Operator::Unequal)
            }
            _ if term.within(text).starts_with('{') => ("trigger".to_owned(), term, false),
            _ => (String::new(), term, false),
        };
        let (chart, name, may_be) = (self.chart, spelling(subject), |wanted: &str| sort.is_empty() || sort == wanted);
        let name =
            if name.matches(')').count() > name.matches('(').count() { name.trim_end_matches(')') } else { &name };
        let state: Option<StateId> = chart.find(name).filter(|_| may_be("state"));
        let atom = match state {
            Some(state) if !chart.states[state].kind.is_lasting() => {
                return Err(Diagnostic::at(subject.span, format!("the machine never rests in `{name}`"))
                    .hint("name a state before or after it"));
            }
            Some(state) => Atom::Condition(Expression::In(state)),
            None if sort.is_empty() && self.data.find(name).is_some() => {
                Atom::Condition(self.data.compile(chart, term))
            }
            None if may_be("trigger") && is_trigger(chart, name) => Atom::Trigger(name.to_owned()),
            None if may_be("action")
                && is_action(chart, name)
                && !matches!(term.shape, Shape::Binary(..) if sort.is_empty()) =>
            {
                Atom::Action(name.to_owned())
            }
            None if sort.is_empty() && matches!(term.shape, Shape::Binary(..) | Shape::Number(_)) => {
                Atom::Condition(self.comparison(term)?)
            }
            None => return Err(self.unknown(name, subject)),
        };
        Ok((atom, is_negated))
    }

    /// Every name in it must be a variable that is followed, or a symbol that one is compared with.
    fn comparison(&mut self, term: &Term) -> Result<Expression> {
        let has_variable = term.names().any(|name| self.data.find(name).is_some());
        for part in term.parts() {
            if let Shape::Name(name) | Shape::Quoted(name) = &part.shape
                && self.data.find(name).or(self.data.symbols.find(name).map(|symbol| symbol as usize)).is_none()
            {
                return Err(self.unknown(name, part));
            }
        }
        for part in term.parts() {
            let is_unknown = matches!(self.data.compile(self.chart, part), Expression::Constant(Value::UNKNOWN));
            match &part.shape {
                Shape::Name(name) if is_unknown || !has_variable => return Err(self.unknown(name, part)),
                Shape::Prefix(Prefix::Not, _) | Shape::Infix(Infix::And | Infix::Or, _) => {}
                Shape::Prefix(..) | Shape::Infix(..) | Shape::Opaque => {
                    return Err(Diagnostic::at(part.span, "this has no value to compare or calculate with"));
                }
                _ => {}
            }
        }
        Ok(self.data.compile(self.chart, term))
    }

    fn unknown(&self, name: &str, term: &Term) -> Diagnostic {
        let is_in_guard = |label: &crate::Label| syntax::expression(&label.condition()).names().any(|own| own == name);
        if self.data.driven.iter().any(|own| own == name) || self.chart.labels.iter().any(is_in_guard) {
            return Diagnostic::at(
                term.span,
                format!("`{name}` is driven from outside, so the machine does not know its value"),
            )
            .hint("ask about the states that it leads to, or assign it in the actions");
        }
        let states = || self.chart.named().map(|(_, state)| state.name.as_str());
        let others = self.triggers.items.iter().chain(self.data.variables.iter().map(|variable| &variable.name));
        Diagnostic::at(term.span, format!("`{name}` is no state, trigger, action or variable of the machine")).suggest(
            name,
            states().chain(others.chain(&self.data.symbols.items).map(String::as_str)),
            &format!("its states are {}", listed(states())),
        )
    }
}
