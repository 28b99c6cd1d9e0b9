//! Conditions on the home's state, and the temporal formulas over them.

use kripke_home::time::{self, DAY, Moment};
use kripke_home::{Entity, EntityId, Expr, Function, Kind, Value};
use kripke_logic::{Formula, Infix, Prefix};
use kripke_source::{Cursor, Diagnostic, Grammar, Grouping, Result, TokenKind, parse_infix, spelled};

use crate::Parser;

const MAX_ROW: usize = 1000;

const TIGHTEST: u8 = 5;

/// The formula as one expression, unless it has a temporal operator.
fn plain(formula: &Formula<Expr>) -> Option<Expr> {
    match formula {
        Formula::Atom(atom) => Some(atom.clone()),
        _ => None,
    }
}

impl Grammar for Parser<'_> {
    type Node = Formula<Expr>;
    type Operator = Infix;

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn operand(&mut self) -> Result<Formula<Expr>> {
        use Prefix::*;
        let word = self.cursor.peek().text.clone();
        let prefixes: Option<Vec<Prefix>> = match &*word {
            "not" | "!" => Some(vec![Not]),
            _ if !self.is_temporal || self.home.entity_named(&word).is_some() => None,
            "[]" => Some(vec![Always]),
            "<>" => Some(vec![Eventually]),
            _ => {
                let letters = [
                    ('A', OnAllPaths),
                    ('E', OnSomePath),
                    ('G', Always),
                    ('F', Eventually),
                    ('X', Next),
                    ('O', Once),
                    ('H', Historically),
                    ('Y', Previous),
                ];
                word.chars().map(|letter| letters.iter().find(|known| known.0 == letter).map(|known| known.1)).collect()
            }
        };
        if let Some(prefixes) = prefixes.filter(|prefixes| (1..=2).contains(&prefixes.len())) {
            self.cursor.advance();
            let operand = parse_infix(self, TIGHTEST)?;
            return Ok(prefixes.into_iter().rev().fold(operand, |operand, prefix| match plain(&operand) {
                Some(atom) if prefix == Not => Formula::Atom(atom.negated()),
                _ => Formula::prefix(prefix, operand),
            }));
        }
        for [open, close] in [["(", ")"], ["[", "]"]] {
            if self.cursor.eat(open) {
                let inner = parse_infix(self, 0)?;
                return self.cursor.expect(close).map(|_| inner);
            }
        }
        self.atom().map(Formula::Atom)
    }

    fn infix(&self) -> Option<(Infix, u8, Grouping)> {
        Some(match &*self.cursor.peek().text {
            "->" | "implies" => (Infix::Implies, 1, Grouping::Right),
            "or" | "||" => (Infix::Or, 2, Grouping::Left),
            "and" | "&&" => (Infix::And, 3, Grouping::Left),
            "U" if self.is_temporal => (Infix::Until, 4, Grouping::Right),
            "W" if self.is_temporal => (Infix::WeakUntil, 4, Grouping::Right),
            "S" if self.is_temporal => (Infix::Since, 4, Grouping::Right),
            _ => return None,
        })
    }

    fn combine(&mut self, operator: Infix, left: Formula<Expr>, right: Formula<Expr>) -> Result<Formula<Expr>> {
        if matches!(&left, Formula::Atom(row @ (Expr::And(_) | Expr::Or(_))) if row.operands().len() >= MAX_ROW) {
            let message = format!("more than {MAX_ROW} tests stand in a row");
            return Err(Diagnostic::at(self.cursor.previous().span, message));
        }
        // A long chain stays flat.
        let parts = |expr: Expr| match (operator, &expr) {
            (Infix::And, Expr::And(parts)) | (Infix::Or, Expr::Or(parts)) => parts.to_vec(),
            _ => vec![expr],
        };
        Ok(match (operator, plain(&left), plain(&right)) {
            (Infix::And, Some(a), Some(b)) => Formula::Atom(Expr::all([parts(a), vec![b]].concat())),
            (Infix::Or, Some(a), Some(b)) => Formula::Atom(Expr::any([parts(a), vec![b]].concat())),
            (Infix::Implies, Some(a), Some(b)) => Formula::Atom(Expr::any([a.negated(), b])),
            _ => Formula::infix(operator, left, right),
        })
    }
}

impl Parser<'_> {
    pub fn condition(&mut self) -> Result<Expr> {
        Ok(plain(&parse_infix(self, 0)?).expect("temporal operators are read only in formulas"))
    }

    pub fn entity(&mut self) -> Result<EntityId> {
        if self.cursor.peek().kind != TokenKind::Word {
            return Err(self.cursor.expected("a sensor or a device"));
        }
        let name = self.cursor.advance();
        self.home.entity_named(&name.text).ok_or_else(|| {
            let known = self
                .home
                .entities
                .iter()
                .map(|entity| &*entity.name)
                .chain(self.home.signals.iter().map(|signal| &*signal.name));
            match self.home.signal_named(&name.text) {
                Some(_) => Diagnostic::at(name.span, format!("`{}` is an event, and has no state", name.text)),
                None => Diagnostic::at(name.span, format!("`{}` is not declared", name.text)).suggest(
                    &name.text,
                    known,
                    "declare it above, as in `device fan: off | on`",
                ),
            }
        })
    }

    /// The entity as whoever is speaking knows it.
    pub fn known_entity(&mut self) -> Result<EntityId> {
        let entity = self.entity()?;
        Ok(self.sensors.get(&entity).and_then(|sensor| sensor.reported).filter(|_| self.is_in_rule).unwrap_or(entity))
    }

    pub fn value(&mut self, id: EntityId) -> Result<Value> {
        let token = self.name("a value")?;
        let entity = &self.home[id];
        let value = match (entity.bounds.filter(|_| !entity.is_textual), token.text.parse::<f64>()) {
            (Some((low, high)), Ok(number)) if (low..=high).contains(&number) => Value::number(number),
            (Some((low, high)), _) => {
                return Err(Diagnostic::at(token.span, format!("`{}` is a number from {low} to {high}", entity.name)));
            }
            (None, Ok(number)) if entity.owner.is_some() && token.kind == TokenKind::Number => Value::number(number),
            (None, _) if entity.owner.is_some() && (token.is("true") || token.is("false")) => {
                Value::Bool(token.is("true"))
            }
            (None, _) => Value::text(&token.text),
        };
        let is_travel = entity.has_travel_states && (value.is("opening") || value.is("closing"));
        let is_outage = entity.is_textual && (value.is("unavailable") || value.is("unknown"));
        if entity.has_finite_domain
            && !is_travel
            && !is_outage
            && !entity.values.contains(&value)
            && entity.travel.as_ref().is_none_or(|(moving, _)| *moving != value)
        {
            let known: Vec<&str> = entity.values.iter().filter_map(Value::as_text).collect();
            let error = Diagnostic::at(token.span, format!("`{}` is never `{value}`", entity.name));
            return Err(error.suggest(&token.text, known.clone(), &format!("it is one of {}", known.join(", "))));
        }
        Ok(value)
    }

    pub fn time_of_day(&mut self) -> Result<Moment> {
        let text = self.cursor.peek().text.clone();
        let moment = match (&*text, time::parse(&text)) {
            ("sunrise", _) => Moment::Sunrise(0),
            ("sunset", _) => Moment::Sunset(0),
            (_, Some(time @ 0..DAY))
                if text.contains(':') && text.split(':').all(|part| part.parse::<u8>().is_ok_and(|part| part < 60)) =>
            {
                Moment::Clock(time)
            }
            _ => return Err(self.cursor.expected("a time of day, such as `07:30` or `sunset`")),
        };
        self.cursor.advance();
        Ok(moment)
    }

    fn atom(&mut self) -> Result<Expr> {
        if self.cursor.at("true") || self.cursor.at("false") {
            return Ok(self.cursor.advance().is("true").into());
        }
        if self.phrase("it is") || self.phrase("time is") {
            if self.cursor.at("after") || self.cursor.at("before") {
                let (is_after, past) = (self.cursor.advance().is("after"), Expr::Past(self.time_of_day()?));
                return Ok(if is_after { past } else { past.negated() });
            }
            let (_, from, _, to) =
                (self.cursor.expect("between")?, self.time_of_day()?, self.cursor.expect("and")?, self.time_of_day()?);
            return Ok(Expr::between(from, to));
        }
        let entity = self.known_entity()?;
        if self.phrase("has been") {
            return self.has_been(entity);
        }
        if self.cursor.eat("!=") {
            return self.test_of(entity).map(Expr::negated);
        }
        if !["is", "=", "=="].iter().any(|word| self.cursor.eat(word))
            && !["<", "<=", ">", ">="].contains(&&*self.cursor.peek().text)
        {
            return Err(self.cursor.expected("`is`"));
        }
        self.test_of(entity)
    }

    fn has_been(&mut self, entity: EntityId) -> Result<Expr> {
        let first = self.cursor.consumed().len();
        let test = self.test_of(entity)?;
        let name = format!("whether {} is {}", self.home[entity].name, spelled(&self.cursor.consumed()[first..]));
        let length = self.cursor.expect("for").and_then(|_| self.duration())?;
        if matches!(test, Expr::Apply(Function::Equal, _)) {
            return Ok(Expr::all([test, Expr::Settled(entity, length)]));
        }
        // The value may change while the test stays true, so the test needs an age of its own.
        let truth = self.home.entity_named(&name).unwrap_or_else(|| {
            let (values, kind) = (vec![Value::Bool(false), Value::Bool(true)], Kind::Derived(test.clone()));
            self.home.add_entity(Entity {
                values,
                has_finite_domain: true,
                is_hidden: true,
                ..Entity::new(&name, kind)
            })
        });
        Ok(Expr::all([test, Expr::Entity(truth).equals(true), Expr::Settled(truth, length)]))
    }

    /// What follows `is` or `becomes`.
    pub fn test_of(&mut self, entity: EntityId) -> Result<Expr> {
        let is_negated = self.cursor.eat("not");
        let comparisons = [
            ("above", ">", true, true),
            ("below", "<", false, true),
            ("at least", ">=", true, false),
            ("at most", "<=", false, false),
        ];
        let (at, now) = (self.cursor.peek().span, Expr::Entity(entity));
        let test = match comparisons.into_iter().find(|(words, sign, ..)| self.phrase(words) || self.cursor.eat(sign)) {
            Some(_) if self.home[entity].has_finite_domain => {
                return Err(Diagnostic::at(at, format!("`{}` is no number", self.home[entity].name)));
            }
            Some((.., is_above, is_strict)) => {
                let (now, limit) = (Expr::apply(Function::Float, [now]), Expr::from(Value::number(self.number()?)));
                Expr::apply(
                    if is_strict { Function::Less } else { Function::LessOrEqual },
                    if is_above { [limit, now] } else { [now, limit] },
                )
            }
            None => match (self.value(entity)?, &self.home[entity]) {
                // Home Assistant writes 20 as `20` or as `20.0`.
                (value, own)
                    if own.is_textual
                        && !own.has_finite_domain
                        && let Some(number) = value.to_number() =>
                {
                    Expr::apply(Function::Float, [now, Value::None.into()]).equals(Value::number(number))
                }
                (value, _) => now.equals(value),
            },
        };
        Ok(if is_negated { test.negated() } else { test })
    }
}
