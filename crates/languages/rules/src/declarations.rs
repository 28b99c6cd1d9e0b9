//! Entities, events, parts, waivers, and the world's own behaviour.

use kripke_home::{
    AssignmentKind, Entity, EntityId, Expr, Function, Handler, Kind, Match, Mode, Op, Pc, Rule, RuleKind, SignalId,
    TriggerKind, Value, Waiver,
};
use kripke_source::{Diagnostic, Result, Span, Token, TokenKind};

use crate::{Parser, Sensor};

/// Words that would be misread as a name.
const RESERVED: [&str; 22] = [
    "not", "and", "or", "if", "then", "when", "while", "is", "it", "time", "every", "for", "after", "until", "send",
    "notify", "wait", "toggle", "together", "within", "true", "false",
];
/// Before a sensor's name, for what the rules see of it.
pub const REPORT_OF: &str = "the report of ";
const MAX_RANGE: f64 = 1e9;

pub fn any_change(entity: EntityId) -> TriggerKind {
    TriggerKind::Change { entity, from: Match::Any, to: Match::Any, any_update: false }
}

impl Parser<'_> {
    fn new_name(&mut self) -> Result<Token> {
        if self.cursor.peek().kind != TokenKind::Word || RESERVED.contains(&&*self.cursor.peek().text) {
            return Err(self.cursor.expected("a name"));
        }
        let name = self.cursor.advance();
        match self.home.entity_named(&name.text).is_some() || self.home.signal_named(&name.text).is_some() {
            true => Err(Diagnostic::at(name.span, format!("`{}` is declared already", name.text))),
            false => Ok(name),
        }
    }

    pub fn entity_declaration(&mut self) -> Result<()> {
        let (keyword, name) = (self.cursor.advance(), self.new_name()?);
        let kind = if keyword.is("sensor") {
            Kind::Sensor
        } else if keyword.is("device") {
            Kind::Device
        } else {
            Kind::Helper
        };
        let mut entity = Entity { is_rule_controlled: kind != Kind::Sensor, ..Entity::new(&name.text, kind) };
        self.cursor.expect(":")?;
        if self.cursor.peek_at(1).is("..") {
            let (start, low, _, high) =
                (self.cursor.peek().span, self.number()?, self.cursor.advance(), self.number()?);
            if low >= high || high - low > MAX_RANGE {
                return Err(Diagnostic::at(
                    self.since(start),
                    "a range goes from a lower number to a higher one, and spans at most a billion",
                ));
            }
            (entity.bounds, entity.idle_value) = (Some((low, high)), Value::number(low));
        } else {
            while entity.values.is_empty() || self.cursor.eat("|") {
                let value = self.name("a value")?;
                if entity.values.contains(&Value::text(&value.text)) {
                    return Err(Diagnostic::at(value.span, format!("`{}` is listed twice", value.text)));
                }
                entity.values.push(Value::text(&value.text));
            }
            (entity.has_finite_domain, entity.idle_value) = (true, entity.values[0].clone());
        }
        let (id, is_sensor, is_device) = (self.home.add_entity(entity), keyword.is("sensor"), keyword.is("device"));
        let (mut sensor, mut lag) = (Sensor::default(), None);
        while self.cursor.eat(",") {
            if self.phrase("starts at") || self.cursor.eat("starts") {
                self.home[id].idle_value = self.value(id)?;
            } else if is_sensor && self.phrase("reports every") {
                sensor.interval = Some(self.duration()?);
            } else if is_sensor && self.cursor.eat("lags") {
                lag = Some(self.duration()?);
            } else if !is_sensor && self.cursor.eat("manual") {
                (self.home[id].is_rule_controlled, self.home[id].is_externally_controlled) = (false, true);
            } else if is_device && self.phrase("answers after") {
                self.home[id].latency = Some(self.duration()?);
            } else if is_device && self.home[id].has_finite_domain && self.cursor.eat("takes") {
                self.home[id].travel = Some((Value::text("moving"), self.duration()?));
            } else {
                return Err(self.cursor.expected(match () {
                    () if is_sensor => "`starts`, `reports every` or `lags`",
                    () if is_device => "`starts`, `manual`, `answers after` or `takes`",
                    () => "`starts` or `manual`",
                }));
            }
        }
        if let Some(lag) = lag {
            let seen = Entity {
                name: format!("{REPORT_OF}{}", name.text).into(),
                kind: Kind::Helper,
                is_rule_controlled: true,
                ..self.home[id].clone()
            };
            let (seen, slot, span) = (self.home.add_entity(seen), self.home.add_slot(), self.since(keyword.span));
            let code = |_| {
                vec![
                    Op::Let(slot, Expr::Entity(id)),
                    Op::Delay(lag.into()),
                    Op::Set { entity: seen, value: Expr::Local(slot), assignment: AssignmentKind::Plain },
                ]
            };
            self.nature(&name.text, Mode::Parallel, vec![any_change(id)], span, code);
            sensor.reported = Some(seen);
        }
        self.sensors.insert(id, sensor);
        Ok(())
    }

    pub fn event_declaration(&mut self) -> Result<()> {
        self.cursor.advance();
        loop {
            let name = self.new_name()?;
            self.home.signal(&name.text);
            if !self.cursor.eat(",") {
                return Ok(());
            }
        }
    }

    /// Adds a rule of the world. `code` gets the position of its first instruction.
    fn nature(
        &mut self,
        name: &str,
        mode: Mode,
        causes: Vec<TriggerKind>,
        span: Span,
        code: impl FnOnce(Pc) -> Vec<Op>,
    ) {
        let rule = self.home.add_rule(Rule { max_runs: usize::MAX, ..Rule::new(name, RuleKind::Nature, mode, span) });
        let start = self.home.emit(Op::Admit, span);
        for op in code(start + 1).into_iter().chain([Op::End]) {
            self.home.emit(op, span);
        }
        for cause in causes {
            let trigger = self.home.add_trigger(cause, None, span);
            self.home.handlers.push(Handler { rule, trigger, code: start..self.home.code.len() });
        }
    }

    /// An event that the world sends while the test is true: when one of `causes` fires, and then at each interval.
    pub fn pulse(
        &mut self,
        name: &str,
        causes: Vec<TriggerKind>,
        test: Expr,
        interval: Option<i64>,
        span: Span,
    ) -> SignalId {
        self.home.signal_named(name).unwrap_or_else(|| {
            let signal = self.home.signal(name);
            self.home[signal].is_internal = true;
            self.nature(name, Mode::Restart, causes, span, |start| {
                let again = interval.map_or_else(Vec::new, |interval| {
                    vec![Op::Delay(interval.into()), Op::Repeat { start, yields: true }]
                });
                [
                    vec![Op::Gate { test, otherwise: start + 2 + again.len() }, Op::Fire { signal, data: Vec::new() }],
                    again,
                ]
                .concat()
            });
            signal
        })
    }

    /// `effect CONDITION raises NAME by N every DURATION [up to N]`
    pub fn effect(&mut self) -> Result<()> {
        let (start, cause) = (self.cursor.advance().span, self.condition()?);
        let rises = self.cursor.eat("raises");
        if !rises && !self.cursor.eat("lowers") {
            return Err(self.cursor.expected("`raises` or `lowers`"));
        }
        let (at, entity) = (self.cursor.peek().span, self.entity()?);
        let (_, step, _, interval) =
            (self.cursor.expect("by")?, self.number()?, self.cursor.expect("every")?, self.duration()?);
        let stated = if self.phrase(if rises { "up to" } else { "down to" }) { Some(self.number()?) } else { None };
        let Some(limit) = stated
            .or(self.home[entity].bounds.map(|(low, high)| if rises { high } else { low }))
            .filter(|_| !self.home[entity].has_finite_domain && step > 0.0)
        else {
            return Err(Diagnostic::at(at, "an effect needs a number with a range, and a step above 0")
                .hint("for a sensor of Home Assistant, end with `up to N` or `down to N`"));
        };
        let (now, limit) = (Expr::apply(Function::Native, [Expr::Entity(entity)]), Expr::from(Value::number(limit)));
        let next = Expr::apply(
            Function::Round,
            [
                Expr::apply(Function::Add, [now.clone(), Value::number(if rises { step } else { -step }).into()]),
                (if step.fract() == 0.0 { 0 } else { 6 }).into(),
            ],
        );
        let value = Expr::apply(
            if rises { Function::Min } else { Function::Max },
            [Expr::apply(Function::List, [next, limit.clone()])],
        );
        let test = Expr::all([cause, Expr::apply(Function::Less, if rises { [now, limit] } else { [limit, now] })]);
        let causes =
            vec![TriggerKind::Begin, TriggerKind::becomes(test.clone()), TriggerKind::becomes(test.clone().negated())];
        self.nature("an effect", Mode::Restart, causes, self.since(start), |start| {
            vec![
                Op::Gate { test, otherwise: start + 4 },
                Op::Delay(interval.into()),
                Op::Set { entity, value, assignment: AssignmentKind::Relative },
                Op::Repeat { start, yields: true },
            ]
        });
        Ok(())
    }

    /// `urgent NAME, NAME` for rules and devices, and `cannot resume DEVICE, DEVICE`. Repairs keep to them.
    pub fn restriction(&mut self) -> Result<()> {
        let is_urgent = self.cursor.advance().is("urgent");
        if !is_urgent {
            self.cursor.expect("resume")?;
        }
        loop {
            let name = self.cursor.peek().text.trim_matches(['"', '“', '”']).to_owned();
            match self.home.rule_ids().find(|&rule| {
                is_urgent
                    && [&self.home[rule].id, &self.home[rule].name].contains(&&name)
                    && self.home[rule].kind != RuleKind::Nature
            }) {
                Some(rule) => (self.home[rule].is_urgent, _) = (true, self.cursor.advance()),
                None => {
                    let entity = self.entity()?;
                    self.home[entity].is_urgent |= is_urgent;
                    self.home[entity].can_resume &= is_urgent;
                }
            }
            if !self.cursor.eat(",") {
                return Ok(());
            }
        }
    }

    /// `part NAME [by OWNER]`, for the rules that follow.
    pub fn part(&mut self) -> Result<()> {
        self.cursor.advance();
        let name = self.name("the part's name")?;
        self.owner = Some(if self.cursor.eat("by") { self.name("its owner")? } else { name }.text.to_string());
        self.cursor.eat(":");
        Ok(())
    }

    /// `waive KIND in RULE, RULE because "REASON"`
    pub fn waiver(&mut self, kinds: &[&str]) -> Result<()> {
        let (start, kind) = (self.cursor.advance().span, self.name("a kind of finding")?);
        if !kinds.contains(&&*kind.text) {
            let error = Diagnostic::at(kind.span, format!("there is no finding of the kind `{}`", kind.text));
            return Err(error.suggest(
                &kind.text,
                kinds.iter().copied(),
                &format!("the kinds are {}", kinds.join(", ")),
            ));
        }
        self.cursor.expect("in")?;
        let mut names = vec![self.name("a rule")?];
        while self.cursor.eat(",") {
            names.push(self.name("a rule")?);
        }
        self.cursor.expect("because")?;
        let reason = self.name("a reason in quotes")?.text.to_string();
        self.waived.push((self.home.waivers.len(), names));
        self.home.waivers.push(Waiver {
            kind: kind.text.to_string(),
            rules: Vec::new(),
            reason,
            span: self.since(start),
        });
        Ok(())
    }

    pub fn resolve_waivers(&mut self) -> Result<()> {
        for (waiver, names) in std::mem::take(&mut self.waived) {
            for name in names {
                let rules = self.home.rule_ids().filter(|&rule| self.home[rule].kind != RuleKind::Nature);
                let Some(rule) =
                    rules.into_iter().find(|&rule| name.is(&self.home[rule].id) || name.is(&self.home[rule].name))
                else {
                    let known = self.home.rules.iter().flat_map(|rule| [rule.id.as_str(), &rule.name]);
                    return Err(Diagnostic::at(name.span, format!("there is no rule `{}`", name.text)).suggest(
                        &name.text,
                        known,
                        "name it by its id or its alias",
                    ));
                };
                self.home.waivers[waiver].rules.push(rule);
            }
        }
        Ok(())
    }
}
