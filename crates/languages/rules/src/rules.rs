//! Rules: their triggers and their actions.

use kripke_home::time;
use kripke_home::{
    AssignmentKind, EntityId, Expr, Function, Handler, Kind, Match, Mode, Op, Rule, RuleKind, TriggerId, TriggerKind,
    Value, Wait,
};
use kripke_source::{Diagnostic, Result, Span};

use crate::Parser;
use crate::declarations::any_change;

/// How many runs of a rule may overlap or queue, unless it says.
const USUAL_RUNS: usize = 4;

pub const MODES: [(&str, Mode); 4] = [
    ("restarts", Mode::Restart),
    ("queues", Mode::Queued),
    ("overlaps", Mode::Parallel),
    ("one at a time", Mode::Single),
];

impl Parser<'_> {
    pub fn rule(&mut self) -> Result<()> {
        let (start, name) = (self.cursor.advance().span, self.name("the rule's name")?);
        if self.home.automations().any(|rule| name.is(&self.home[rule].id)) {
            return Err(Diagnostic::at(name.span, format!("there is a rule `{}` already", name.text)));
        }
        let mut rule = Rule {
            owner: self.owner.clone(),
            max_runs: USUAL_RUNS,
            ..Rule::new(&name.text, RuleKind::Automation, Mode::Parallel, start)
        };
        if self.cursor.eat(",") {
            let word = self.cursor.peek().span;
            let mode = MODES.into_iter().find(|(words, _)| self.phrase(words));
            rule.mode =
                mode.ok_or_else(|| self.cursor.expected("`restarts`, `queues`, `overlaps` or `one at a time`"))?.1;
            rule.max_runs = if self.phrase("up to") { self.number()? as usize } else { USUAL_RUNS };
            rule.mode_span = Some(self.since(word));
        }
        self.cursor.expect(":")?;
        self.is_in_rule = true;
        let (mut triggers, mut gates) = (Vec::new(), Vec::new());
        let head = self.cursor.peek().span;
        let standing = if self.cursor.eat("while") { Some(self.condition()?) } else { None };
        gates.extend(standing.clone().map(|test| (test, self.since(head))));
        while standing.is_none()
            && if triggers.is_empty() {
                self.cursor
                    .expect("when")
                    .map_err(|error| {
                        error.hint("a rule is `when TRIGGER then ACTION` or `while CONDITION then ACTION`")
                    })?
                    .is("when")
            } else {
                self.cursor.eat("or")
            }
        {
            self.cursor.eat("when");
            triggers.push(self.trigger()?);
        }
        if self.cursor.eat("if") || self.phrase("and if") {
            let at = self.cursor.peek().span;
            gates.push((self.condition()?, self.since(at)));
        }
        self.cursor.expect("then")?;
        let first = self.home.code.len();
        gates.iter().for_each(|(_, span)| _ = self.home.emit(Op::End, *span));
        self.home.emit(Op::Admit, start);
        self.actions()?;
        let otherwise = self.home.emit(Op::End, start);
        if standing.is_some() {
            // It also acts again whenever something undoes its work.
            let written = self.home.code[first..].iter().filter_map(|one| {
                if let Op::Set { entity, value, .. } = &one.op {
                    Some(Expr::Entity(*entity).equals(value.clone()).negated())
                } else {
                    None
                }
            });
            let all = Expr::all(gates.iter().map(|(test, _)| test.clone()));
            let undone: Vec<TriggerKind> = written.map(TriggerKind::becomes).collect();
            triggers.extend(
                [TriggerKind::Begin, TriggerKind::becomes(all)]
                    .into_iter()
                    .chain(undone)
                    .map(|cause| self.home.add_trigger(cause, None, gates[0].1)),
            );
        }
        (first..).zip(gates).for_each(|(pc, (test, _))| self.home.code[pc].op = Op::Gate { test, otherwise });
        let rule = self.home.add_rule(Rule { span: self.since(start), ..rule });
        self.home.handlers.extend(triggers.into_iter().map(|trigger| Handler {
            rule,
            trigger,
            code: first..otherwise + 1,
        }));
        self.is_in_rule = false;
        Ok(())
    }

    fn trigger(&mut self) -> Result<TriggerId> {
        let start = self.cursor.peek().span;
        let cause = if self.phrase("it is") {
            TriggerKind::At(self.time_of_day()?)
        } else if self.cursor.eat("every") {
            let interval = self.duration()?;
            TriggerKind::Signal(
                self.pulse(
                    &format!("a tick of {}", time::spoken(interval)),
                    vec![TriggerKind::Begin],
                    true.into(),
                    Some(interval),
                    start,
                ),
                Vec::new(),
            )
        } else if let Some(signal) = self.home.signal_named(&self.cursor.peek().text) {
            self.cursor.advance();
            TriggerKind::Signal(signal, Vec::new())
        } else {
            let truth = self.home.entity_named(&self.cursor.peek().text);
            let entity = self.known_entity()?;
            if self.cursor.eat("changes") {
                any_change(entity)
            } else if self.cursor.eat("reports") {
                let test = self.test_of(entity)?;
                let interval = truth.and_then(|truth| self.sensors.get(&truth)?.interval);
                let name = self.sources.slice(self.since(start)).split_whitespace().collect::<Vec<_>>().join(" ");
                TriggerKind::Signal(
                    self.pulse(&name, vec![TriggerKind::Begin, any_change(entity)], test, interval, start),
                    Vec::new(),
                )
            } else if self.cursor.eat("becomes") || self.cursor.eat("is") {
                match self.test_of(entity)? {
                    Expr::Apply(Function::Equal, ref sides) if let Some(value) = sides[1].constant() => {
                        TriggerKind::Change {
                            entity,
                            from: Match::Any,
                            to: Match::OneOf(vec![value.clone()]),
                            any_update: false,
                        }
                    }
                    test => TriggerKind::becomes(test),
                }
            } else {
                return Err(self.cursor.expected("`becomes`, `changes` or `reports`"));
            }
        };
        let hold =
            if !cause.watched().is_empty() && self.cursor.eat("for") { Some(self.duration()?.into()) } else { None };
        Ok(self.home.add_trigger(cause, hold, self.since(start)))
    }

    fn wait_until(&mut self, test: Expr, span: Span) -> Op {
        let triggers = vec![self.home.add_trigger(TriggerKind::becomes(test.clone()), None, span)];
        Op::Wait(Box::new(Wait {
            triggers,
            already: Some(test),
            timeout: None,
            stops_on_timeout: false,
            completed: self.home.add_slot(),
        }))
    }

    /// What an action does at once, and what it leaves for later while the next ones go ahead.
    fn action(&mut self) -> Result<(Vec<Op>, Vec<Op>)> {
        let start = self.cursor.peek().span;
        if self.phrase("wait until") {
            let test = self.condition()?;
            return Ok((vec![self.wait_until(test, self.since(start))], Vec::new()));
        } else if self.cursor.eat("wait") {
            return Ok((vec![Op::Delay(self.duration()?.into())], Vec::new()));
        }
        let op = if self.cursor.eat("notify") {
            let text = self.name("a message in quotes")?.text;
            Op::Emit {
                name: format!("notify \"{text}\"").into(),
                key: Some(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, &text)),
                is_noticed: true,
            }
        } else if self.cursor.eat("send") {
            let name = self.name("an event")?;
            let signal = self.home.signal_named(&name.text).ok_or_else(|| {
                Diagnostic::at(name.span, format!("the event `{}` is not declared", name.text))
                    .hint(format!("write `event {}` above", name.text))
            })?;
            self.home[signal].is_internal |= !self.home.has_unknown_latency;
            Op::Fire { signal, data: Vec::new() }
        } else if self.cursor.eat("toggle") {
            let entity = self.commanded()?;
            let [off, on] = &self.home[entity].values[..] else {
                return Err(Diagnostic::at(self.since(start), "only what has two values can be toggled"));
            };
            Op::Set {
                entity,
                value: Expr::either(Expr::Entity(entity).equals(off.clone()), on.clone().into(), off.clone().into()),
                assignment: AssignmentKind::Relative,
            }
        } else {
            let entity = self.commanded()?;
            self.cursor.expect("=")?;
            Op::Set { entity, value: self.value(entity)?.into(), assignment: AssignmentKind::Plain }
        };
        let (mut delay, mut awaited, mut guard, mut ending) = (None, None, None, Vec::new());
        loop {
            if delay.is_none() && self.cursor.eat("after") {
                delay = Some(Op::Delay(self.duration()?.into()));
            } else if awaited.is_none() && self.cursor.eat("once") {
                let at = self.cursor.peek().span;
                awaited = Some(self.condition().map(|test| self.wait_until(test, at))?);
            } else if guard.is_none() && self.cursor.eat("if") {
                guard = Some(self.condition()?);
            } else if let Op::Set { entity, value: Expr::Constant(value), .. } = &op
                && ending.is_empty()
                && (self.cursor.at("for") || self.cursor.at("until"))
            {
                let (device, at) = (&self.home[*entity], self.cursor.peek().span);
                let back: Value = [&device.idle_value]
                    .into_iter()
                    .chain(&device.values)
                    .find(|other| *other != value)
                    .cloned()
                    .ok_or_else(|| Diagnostic::at(at, "it has no other value to go back to"))?;
                let wait = if self.cursor.advance().is("for") {
                    Op::Delay(self.duration()?.into())
                } else {
                    self.condition().map(|test| self.wait_until(test, at))?
                };
                ending = vec![wait, Op::Set { entity: *entity, value: back.into(), assignment: AssignmentKind::Plain }];
            } else {
                let waits: Vec<Op> = delay.into_iter().chain(awaited).collect();
                let is_now = waits.is_empty() && (guard.is_none() || ending.is_empty());
                let deed =
                    guard.map(|test| Op::Branch { test, otherwise: 0, end: 0 }).into_iter().chain([op]).collect();
                return Ok(if is_now { (deed, ending) } else { (Vec::new(), [waits, deed, ending].concat()) });
            }
        }
    }

    fn commanded(&mut self) -> Result<EntityId> {
        let (at, entity) = (self.cursor.peek().span, self.entity()?);
        match self.home[entity].kind {
            Kind::Device | Kind::Helper => Ok(entity),
            _ => Err(Diagnostic::at(at, format!("`{}` cannot be commanded", self.home[entity].name))
                .hint("only a `device` or a `variable` can")),
        }
    }

    /// A test among the instructions skips the rest of them.
    fn place(&mut self, ops: Vec<Op>, span: Span) {
        let last = self.home.code.len() + ops.len();
        for mut op in ops {
            if let Op::Branch { otherwise, end, .. } = &mut op {
                (*otherwise, *end) = (last, last);
            }
            self.home.emit(op, span);
        }
    }

    fn actions(&mut self) -> Result<()> {
        let mut forks = Vec::new();
        loop {
            let start = self.cursor.peek().span;
            let (now, later) = self.action()?;
            let (span, has_more) = (self.since(start), self.cursor.eat(",") | self.cursor.eat("and"));
            self.place(now, span);
            let fork = (has_more && !later.is_empty()).then(|| self.home.emit(Op::End, span));
            self.place(later, span);
            forks.extend(fork.map(|fork| (fork, self.home.emit(Op::End, span) + 1)));
            if !has_more {
                for (fork, rest) in forks.into_iter().rev() {
                    self.home.code[fork].op =
                        Op::Fork { branches: vec![fork + 1, rest], next: self.home.emit(Op::End, span) + 1 };
                }
                return Ok(());
            }
        }
    }
}
