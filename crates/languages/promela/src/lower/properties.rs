//! The properties that a program states or implies.

use kripke_logic::{Formula, Infix, Prefix};
use kripke_model::{DeadEnds, ExprId, Property, Question};
use kripke_source::{Diagnostic, Result, Span};

use super::Lowering;
use crate::flow::Marks;
use crate::syntax::{Binary, Expr, ExprKind};

impl Lowering<'_> {
    pub(super) fn add_properties(&mut self) -> Result<()> {
        self.add_property("assertions", "no assertion fails and no run-time error happens", None, Question::NoFault);
        self.add_property("deadlock", "the system stops only where every process may end", None, Question::NoDeadlock);
        let again_and_again =
            |atom| Formula::prefix(Prefix::Always, Formula::prefix(Prefix::Eventually, Formula::Atom(atom)));
        if let Some(span) = self.first_label(|marks| marks.accept) {
            let formula = Formula::prefix(Prefix::Not, again_and_again(self.anybody_at(|marks| marks.accept)));
            let question = Question::Linear(formula, DeadEnds::Repeat);
            self.add_property("acceptance", "no run passes an accept label for ever", Some(span), question);
        }
        if let Some(span) = self.first_label(|marks| marks.progress) {
            let question =
                Question::Linear(again_and_again(self.anybody_at(|marks| marks.progress)), DeadEnds::Discard);
            self.add_property("progress", "every cycle passes a progress label", Some(span), question);
        }
        self.model.properties.extend(self.trace_assertion.as_ref().map(|assertion| assertion.property.clone()));
        let claims = self.actors().end..self.residents.len();
        for (number, claim) in claims.clone().enumerate() {
            let definition = &self.program.proctypes[self.residents[claim].instance.proctype];
            let id = match definition.name.as_str() {
                _ if claims.len() == 1 => "never".to_owned(),
                "never" => format!("never_{number}"),
                name => name.to_owned(),
            };
            let question = Question::Never(self.residents[claim].process);
            self.add_property(&id, "no run matches the never claim", Some(definition.span), question);
        }
        for named in &self.program.formulas {
            let formula = self.formula(&named.formula)?;
            if formula.has_path_quantifier() && !formula.is_ctl() {
                return Err(Diagnostic::at(named.formula.span, "this formula mixes CTL and LTL")
                    .hint("in CTL, every temporal operator has its own `A` or `E`, and none looks at the past"));
            }
            let question = self.model.question_for(formula);
            self.add_property(&named.id, &named.text, Some(named.formula.span), question);
        }
        Ok(())
    }

    /// A formula may have the name of an implied property. It keeps it, and the implied one is renamed.
    fn add_property(&mut self, id: &str, text: &str, span: Option<Span>, question: Question) {
        for namesake in self.model.properties.iter_mut().filter(|known| known.id == id) {
            namesake.id += "#implied";
        }
        self.model.properties.push(Property::new(id, text, span, question));
    }

    fn first_label(&self, is_marked: impl Fn(Marks) -> bool) -> Option<Span> {
        let flows = self
            .flows
            .iter()
            .zip(&self.program.proctypes)
            .filter(|(_, proctype)| !proctype.is_claim || proctype.events.is_some());
        flows.flat_map(|(flow, _)| flow.nodes()).find(|node| is_marked(node.marks)).map(|node| node.span)
    }

    /// The largest parts with no temporal operator become atoms.
    fn formula(&mut self, expression: &Expr) -> Result<Formula<ExprId>> {
        let (operator, left, right) = match &expression.kind {
            _ if !expression.is_temporal => return Ok(Formula::Atom(self.value(expression)?)),
            ExprKind::Not(operand) => return Ok(Formula::prefix(Prefix::Not, self.formula(operand)?)),
            ExprKind::Prefix(operator, operand) => return Ok(Formula::prefix(*operator, self.formula(operand)?)),
            ExprKind::Binary(Binary::And, left, right) => (Infix::And, left, right),
            ExprKind::Binary(Binary::Or, left, right) => (Infix::Or, left, right),
            ExprKind::Infix(operator, left, right) => (*operator, left, right),
            _ => return Ok(Formula::Atom(self.value(expression)?)),
        };
        Ok(Formula::infix(operator, self.formula(left)?, self.formula(right)?))
    }
}
