//! Properties: the seven templates of AutoTap (Zhang et al., ICSE 2019) in plain words, LTL and CTL.

use kripke_home::{Event, Expr, Property, PropertyKind};
use kripke_source::{Diagnostic, Result, parse_infix, spelled};

use crate::Parser;

impl Parser<'_> {
    pub fn property(&mut self, mut id: Option<String>) -> Result<()> {
        let start = self.cursor.peek().span;
        if self.cursor.eat("property") {
            let name = self.name("the property's name")?;
            if self.home.properties.iter().any(|known| name.is(&known.id)) {
                return Err(Diagnostic::at(name.span, format!("there is a property `{}` already", name.text)));
            }
            id = id.or(Some(name.text.to_string()));
            self.cursor.expect(":")?;
        }
        let (first, word) = (self.cursor.consumed().len(), self.cursor.peek().text.clone());
        let (kind, claim) = match &*word {
            "always" | "never" => (&*word, self.template()?),
            "only" => {
                let (_, event, _) = (self.cursor.advance(), self.event()?, self.cursor.expect("while")?);
                ("only", PropertyKind::NeverHappens { event, during: self.condition()?.negated() })
            }
            _ => {
                if self.cursor.eat("ltl") || self.cursor.eat("ctl") {
                    self.cursor.eat(":");
                }
                self.is_temporal = true;
                let formula = parse_infix(self, 0)?;
                self.is_temporal = false;
                if formula.has_path_quantifier() && !formula.is_ctl() {
                    return Err(Diagnostic::at(self.since(start), "this is neither LTL nor CTL")
                        .hint("in CTL, each of `G`, `F`, `X` and `U` stands directly under `A` or `E`"));
                }
                (if formula.has_path_quantifier() { "ctl" } else { "ltl" }, PropertyKind::Temporal(formula))
            }
        };
        let number = self.home.properties.iter().filter(|known| known.id.starts_with(&format!("{kind}#"))).count() + 1;
        let (id, text) = (id.unwrap_or_else(|| format!("{kind}#{number}")), spelled(&self.cursor.consumed()[first..]));
        self.home.properties.push(Property { id, text, span: self.since(start), claim });
        Ok(())
    }

    fn is_at_event(&self) -> bool {
        self.home.signal_named(&self.cursor.peek().text).is_some()
            || self.cursor.peek_at(1).is("becomes")
            || self.cursor.peek_at(1).is("changes")
    }

    fn event(&mut self) -> Result<Event> {
        if let Some(signal) = self.home.signal_named(&self.cursor.peek().text) {
            self.cursor.advance();
            return Ok(Event::Signal(signal));
        }
        let entity = self.entity()?;
        if self.cursor.eat("changes") {
            return Ok(Event::Changes(entity));
        }
        self.cursor.expect("becomes")?;
        self.test_of(entity).map(Event::Becomes)
    }

    fn during(&mut self) -> Result<Expr> {
        if self.cursor.eat("while") { self.condition() } else { Ok(true.into()) }
    }

    fn template(&mut self) -> Result<PropertyKind> {
        let is_wanted = self.cursor.advance().is("always");
        if self.cursor.eat("together") {
            self.cursor.eat(":");
            let mut states = vec![self.condition()?];
            while self.cursor.eat(",") {
                states.push(self.condition()?);
            }
            let (all, none) = (Expr::all(states.clone()), Expr::any(states).negated());
            return Ok(if is_wanted {
                PropertyKind::Settles(Expr::any([all, none]))
            } else {
                PropertyKind::Never { state: all, during: true.into() }
            });
        }
        if self.is_at_event() {
            let event = self.event()?;
            if self.cursor.eat("within") {
                let (within, _) = (self.duration()?, self.cursor.expect("after")?);
                return Ok(PropertyKind::Follows { cause: self.event()?, effect: event, within, is_wanted });
            }
            return match event {
                Event::Becomes(test) if is_wanted && !self.cursor.at("while") => {
                    Ok(PropertyKind::NeverHappens { event: Event::Changes(test.entities()[0]), during: test.negated() })
                }
                _ if is_wanted => Err(self
                    .cursor
                    .expected("`within`")
                    .hint("for an event that needs a state, write `only EVENT while CONDITION`")),
                event => Ok(PropertyKind::NeverHappens { event, during: self.during()? }),
            };
        }
        let state = self.condition()?;
        if self.cursor.eat("for") {
            let words = if is_wanted { "at least" } else { "more than" };
            if !self.phrase(words) {
                return Err(self.cursor.expected(&format!("`{words}`")));
            }
            let length = self.duration()?;
            return Ok(if is_wanted {
                PropertyKind::AtLeast(state, length)
            } else {
                PropertyKind::AtMost { state, during: self.during()?, limit: length }
            });
        }
        Ok(PropertyKind::Never { state: if is_wanted { state.negated() } else { state }, during: self.during()? })
    }
}
