//! Edits for a violated property, from the situation that it forbids and the commands of its counterexample.

use std::ops::ControlFlow;

use kripke_home::edit::{Action, Edit, NewRule, When};
use kripke_home::time::{self, Millis, SECOND};
use kripke_home::{
    Condition, Event, Expr, Guesses, HandlerId, Home, Kind, Mode, Op, Pc, PropertyKind, RuleId, Simulation, Test, Text,
    Timeline, TraceEvent, Value,
};
use kripke_interactions::is_automation;

use super::Proposer;
use crate::version::Fault;

const MOST_CASES: usize = 12;
const MOST_COMMANDS: usize = 4;

/// An entity, and a value for it.
type EnvironmentParameters = (Text, Value);

/// What a counterexample does, the latest first.
#[derive(Default)]
pub(super) struct Course {
    /// The commands and events of automations.
    pub deeds: Vec<(HandlerId, Pc, Option<EnvironmentParameters>)>,
    pub changes: Vec<EnvironmentParameters>,
    /// The automations that were triggered.
    pub started: Vec<HandlerId>,
    dropped: Vec<RuleId>,
    refusals: Vec<(HandlerId, Pc)>,
}

/// The situations that the claim forbids, or for a formula those that it may.
pub(super) fn forbidden(home: &Home, claim: &PropertyKind) -> Vec<Condition> {
    let of = |expr: &Expr| Condition::of(home, expr);
    match claim {
        PropertyKind::Never { state, during } => {
            Vec::from_iter(of(state).zip(of(during)).map(|(state, during)| Condition::all([state, during])))
        }
        PropertyKind::Settles(good) => Vec::from_iter(of(good).map(|good| good.negated())),
        PropertyKind::AtMost { state, during, .. } => Vec::from_iter(of(&Expr::all([state.clone(), during.clone()]))),
        PropertyKind::NeverHappens { event: Event::Becomes(test), during } => {
            forbidden(home, &PropertyKind::Never { state: test.clone(), during: during.clone() })
        }
        PropertyKind::Temporal(formula) => {
            let atoms: Vec<Condition> = formula.numbered().0.iter().filter_map(of).take(3).collect();
            let pairs = atoms.iter().enumerate().flat_map(|(at, a)| {
                atoms[at + 1..].iter().flat_map(|b| [b.negated(), b.clone()]).map(|b| Condition::all([a.clone(), b]))
            });
            pairs.chain(atoms.iter().flat_map(|atom| [atom.negated(), atom.clone()])).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether the fault is of a property that the home breaks at rest, so that its repair must leave something on.
pub fn demands_at_rest(home: &Home, fault: &Fault) -> bool {
    let Fault::Violation(number, _) = fault else { return false };
    forbidden(home, &home.properties[*number].claim).iter().any(|bad| at_rest(home, bad))
}

fn at_rest(home: &Home, condition: &Condition) -> bool {
    let entities = condition.literals().into_iter().filter_map(|(test, _)| home.entity_named(test.entity()?));
    entities.fold(condition.clone(), |rest, id| rest.given(&home[id].name, &home[id].idle_value)).truth() != Some(false)
}

/// The conjunctions of which the condition is the disjunction, or the first few.
fn cases(condition: &Condition) -> Vec<Condition> {
    let mut all: Vec<Condition> = match condition {
        Condition::Literal(..) => vec![condition.clone()],
        Condition::Any(parts) => parts.iter().flat_map(cases).collect(),
        Condition::All(parts) => parts.iter().map(cases).fold(vec![true.into()], |known, more| {
            let both =
                known.iter().flat_map(|a: &Condition| more.iter().map(|b| Condition::all([a.clone(), b.clone()])));
            both.filter(|case| case.truth() != Some(false)).take(MOST_CASES).collect()
        }),
    };
    all.truncate(MOST_CASES);
    all
}

impl Proposer<'_> {
    pub(super) fn course(&self, observed: &[Expr], timeline: &Timeline) -> Course {
        let (home, entities) = (self.home, observed.iter().flat_map(Expr::entities).collect::<Vec<_>>());
        let (signals, mut course) = (home.signal_ids().collect::<Vec<_>>(), Course::default());
        let (cone, all) =
            (self.stage.dependencies.cone(&[], &entities, &signals), home.handler_ids().collect::<Vec<_>>());
        Simulation::run(
            &self.stage.whole(&all, observed, timeline.latency),
            timeline,
            &Guesses::default(),
            |_, state, trace_event| {
                let handler =
                    |run| state.run(run).map(|run| run.handler).filter(|&handler| is_automation(home, handler));
                match *trace_event {
                    TraceEvent::Commanded { run, command, .. } => {
                        let set = command.entity.map(|entity| (home[entity].name.clone(), command.value.clone()));
                        course.deeds.extend(handler(run).map(|handler| (handler, command.pc, set)));
                    }
                    TraceEvent::Acted { run, pc } if matches!(home.code[pc].op, Op::Fire { .. }) => {
                        course.deeds.extend(handler(run).map(|handler| (handler, pc, None)))
                    }
                    TraceEvent::Changed { entity, after, .. } => {
                        course.changes.push((home[entity].name.clone(), after.clone()))
                    }
                    TraceEvent::Admitted(run) => course.started.extend(handler(run)),
                    TraceEvent::Dropped { run, .. } => course.dropped.extend(state.run(run).map(|run| run.rule)),
                    _ => {}
                }
                ControlFlow::Continue(())
            },
        );
        course.deeds.reverse();
        course.changes.reverse();
        course.started.reverse();
        Course { refusals: self.refusals(&cone, timeline), ..course }
    }

    /// The commands that each make the condition false.
    pub(super) fn remedies(&self, condition: &Condition) -> Vec<EnvironmentParameters> {
        let mut remedies = Vec::new();
        for (test, _) in condition.literals() {
            let Some(entity) = test.entity().and_then(|name| self.home.entity_named(name)).map(|id| &self.home[id])
            else {
                continue;
            };
            let limit = if let Test::Above(_, limit) | Test::Below(_, limit) = test { Some(limit) } else { None };
            let is_commanded =
                entity.kind == Kind::Device || entity.kind == Kind::Helper && self.effects(&entity.name).is_empty();
            let values = [&entity.idle_value].into_iter().chain(&entity.values).chain(limit).filter(|_| is_commanded);
            let remedy = values.into_iter().find(|value| condition.given(&entity.name, value).truth() == Some(false));
            remedies.extend(
                remedy.map(|value| (entity.name.clone(), value.clone())).filter(|remedy| !remedies.contains(remedy)),
            );
        }
        remedies
    }

    /// The conditions under which the world changes the entity.
    fn effects(&self, name: &str) -> Vec<Condition> {
        let writers = self.home.entity_named(name).map_or(&[][..], |id| self.stage.dependencies.writers(id));
        let tests = writers.iter().filter(|&&handler| !is_automation(self.home, handler)).filter_map(|&handler| {
            match &self.home.code[self.admission(handler) + 1].op {
                Op::Gate { test: Expr::And(parts), .. } => Condition::of(self.home, &parts[0]),
                _ => None,
            }
        });
        let mut tests: Vec<Condition> = tests.collect();
        tests.dedup();
        tests
    }

    pub(super) fn for_claim(&mut self, claim: &PropertyKind, timeline: &Timeline) {
        let (home, course) = (self.home, self.course(&claim.expressions(), timeline));
        course.dropped.iter().for_each(|&rule| self.modes(rule, &[Mode::Restart, Mode::Queued, Mode::Parallel]));
        course.refusals.iter().for_each(|&(handler, pc)| _ = self.open_gate(handler, pc, true));
        let of = |expr: &Expr| Condition::of(home, expr);
        match claim {
            PropertyKind::AtMost { state, during, limit: longest } => {
                let state = &Expr::all([state.clone(), during.clone()]);
                of(state).iter().for_each(|state| self.limit(state, *longest, &course))
            }
            PropertyKind::AtLeast(state, shortest) => {
                of(state).iter().for_each(|state| self.prolong(state, *shortest, &course))
            }
            PropertyKind::Follows { cause, effect, is_wanted: true, .. } => {
                _ = self.bring_about(cause, effect, &course)
            }
            PropertyKind::Follows { cause, effect, within, .. } => {
                for (handler, pc) in self.causes(effect, &course) {
                    self.put_off("put off", handler, pc, within + SECOND);
                    let Event::Becomes(test) = cause else { continue };
                    let Some(Condition::Literal(Test::Is(name, value), true)) = of(test) else { continue };
                    let others = home.entity_named(&name).map_or(&[][..], |id| &home[id].values).iter().chain([&value]);
                    let calm = Condition::any(
                        others.map(|value| Test::Lasted(name.clone(), value.clone(), within + SECOND).into()),
                    );
                    self.guard(handler, pc, &calm);
                }
            }
            PropertyKind::NeverHappens { event, during } if !matches!(event, Event::Becomes(_)) => {
                for ((handler, pc), during) in
                    self.causes(event, &course).into_iter().filter_map(|cause| Some((cause, of(during)?)))
                {
                    self.hold_back(handler, pc, &during);
                }
            }
            _ => {}
        }
        for bad in forbidden(home, claim) {
            self.avoid(&bad, &course);
            // A slow quantity is kept from its limit by ending what drives it.
            for (test, holds) in bad.literals() {
                let (Test::Above(name, limit) | Test::Below(name, limit)) = test else { continue };
                let near = if matches!(test, Test::Above(..)) { Test::Below } else { Test::Above }(
                    name.clone(),
                    limit.clone(),
                );
                for effect in self.effects(name).into_iter().filter(|_| holds) {
                    self.avoid(&Condition::all([effect, Condition::Literal(near.clone(), false)]), &course);
                }
            }
        }
    }

    /// The steps of the counterexample that are the event.
    fn causes(&self, event: &Event, course: &Course) -> Vec<(HandlerId, Pc)> {
        let home = self.home;
        let is_it = |pc: Pc, set: &Option<EnvironmentParameters>| match (event, set, &home.code[pc].op) {
            (Event::Becomes(test), Some((name, value)), _) => {
                Condition::of(home, test).is_some_and(|test| test.given(name, value).truth() == Some(true))
            }
            (Event::Changes(entity), Some((name, _)), _) => home[*entity].name == *name,
            (Event::Signal(wanted), _, Op::Fire { signal, .. }) => wanted == signal,
            _ => false,
        };
        course
            .deeds
            .iter()
            .filter(|(_, pc, set)| is_it(*pc, set))
            .map(|&(handler, pc, _)| (handler, pc))
            .take(MOST_COMMANDS)
            .collect()
    }

    /// Keeps a step from being taken while the danger is there.
    fn hold_back(&mut self, handler: HandlerId, pc: Pc, danger: &Condition) {
        let (home, safety) = (self.home, danger.negated());
        self.guard(handler, pc, &safety);
        self.wait_before(handler, pc, &safety);
        let is_own = |name: &Text| {
            (home[handler].code.start..=pc)
                .any(|own| matches!(home.code[own].op, Op::Set { entity, .. } if home[entity].name == *name))
        };
        let each: Option<Vec<EnvironmentParameters>> =
            cases(danger).iter().map(|case| self.remedies(case).into_iter().next()).collect();
        for mut remedies in self.remedies(danger).into_iter().map(|remedy| vec![remedy]).chain(each) {
            remedies.dedup();
            if remedies.is_empty() || remedies.iter().any(|(name, _)| is_own(name)) {
                continue;
            }
            let deeds: Vec<String> = remedies.iter().map(|(name, value)| format!("{name} to {value}")).collect();
            let summary = format!(
                "let {} set {} before it goes on to {}",
                self.name(home[handler].rule),
                deeds.join(" and "),
                self.deed(pc)
            );
            let done = Condition::all(remedies.iter().map(|(name, value)| Condition::is(name, value.clone())));
            let is_slow = |(name, _): &EnvironmentParameters| {
                home.entity_named(name).is_some_and(|id| {
                    home[id].travel.is_some()
                        || home[id].latency.is_some()
                        || home.has_unknown_latency && home[id].kind == Kind::Device
                })
            };
            let (wait, sets) =
                (remedies.iter().any(is_slow), remedies.into_iter().map(|(name, value)| Action::Set(name, value)));
            let sets: Vec<Action> = sets.collect();
            self.offer("clear the way", summary.clone(), vec![Edit::InsertBefore(pc, sets.clone())]);
            if wait {
                let actions = [sets, vec![Action::WaitUntil(done)]].concat();
                self.offer(
                    "clear the way",
                    format!("{summary}, and wait for that"),
                    vec![Edit::InsertBefore(pc, actions)],
                );
            }
        }
    }

    fn avoid(&mut self, bad: &Condition, course: &Course) {
        let home = self.home;
        let mentions = |name: &Text| bad.literals().iter().any(|(test, _)| test.entity() == Some(name));
        let commands = course
            .deeds
            .iter()
            .filter_map(|(handler, pc, set)| set.as_ref().map(|(name, value)| (*handler, *pc, name, value)));
        for (handler, pc, name, value) in commands.filter(|(_, _, name, _)| mentions(name)).take(MOST_COMMANDS) {
            let moving = home
                .entity_named(name)
                .and_then(|id| home[id].travel.as_ref())
                .map(|(moving, _)| bad.given(name, moving));
            let danger = Condition::any([bad.given(name, value)].into_iter().chain(moving));
            self.hold_back(handler, pc, &danger);
            self.delay_to_hold(handler);
            if self.is_ending(handler, pc) {
                self.modes(home[handler].rule, &[Mode::Restart]);
                let (delay, safety) = (
                    (home[handler].code.start..pc).rfind(|&at| self.constant_delay(at).is_some()),
                    danger.negated().affirmed(home),
                );
                let summary = format!(
                    "let {} run until {}, in place of a fixed time",
                    self.name(home[handler].rule),
                    self.words(&safety)
                );
                if let Some(delay) = delay.filter(|_| {
                    self.standing(handler).is_some_and(|standing| standing.affirmed(home) == danger.affirmed(home))
                }) {
                    self.offer("wait", summary, vec![Edit::Replace(delay, vec![Action::WaitUntil(safety)])]);
                }
            }
        }
        let last = course.changes.iter().find(|(name, _)| mentions(name));
        for case in cases(bad)
            .iter()
            .filter(|case| last.is_none_or(|(name, value)| case.given(name, value).truth() != Some(false)))
        {
            for (name, value) in self.remedies(case) {
                self.react(case, (&name, &value), last.map(|(name, _)| name), course);
            }
        }
    }

    /// The parts of a conjunction that are, and are not, about the entity.
    pub(super) fn split(case: &Condition, name: &Text) -> [Condition; 2] {
        let is_about = |part: &Condition| part.literals().iter().any(|(test, _)| test.entity() == Some(name));
        let (own, others): (Vec<_>, Vec<_>) = case.clone().conjuncts().into_iter().partition(is_about);
        [own, others].map(Condition::all)
    }

    /// A rule, or one more action, that ends the situation as soon as it comes about.
    fn react(&mut self, case: &Condition, (name, value): (&Text, &Value), last: Option<&Text>, course: &Course) {
        let (home, [_, occasion]) = (self.home, Self::split(case, name));
        let (entity, after) = (
            &home[home.entity_named(name).expect("it is commanded")],
            course.started.first().map(|&handler| home[handler].rule),
        );
        let (triggers, purpose) =
            (self.rises(&occasion), format!("sets {name} to {value} when {}", self.words(&occasion)));
        let condition = if triggers.len() > 1 { occasion.clone() } else { true.into() };
        // To undo what a person has just done is the last resort.
        let is_undoing = last == Some(name) && self.remedies(case).len() > 1;
        if !triggers.is_empty() && last != Some(name) {
            let rule = self.new_rule(triggers, condition, (name, value), after);
            if entity.idle_value != *value && entity.values.len() == 2 {
                let until = Action::SetUntil(
                    name.clone(),
                    [value.clone(), entity.idle_value.clone()],
                    occasion.negated().affirmed(home),
                );
                let mode = home.has_unknown_latency.then_some(Mode::Restart);
                self.add(
                    "new rule",
                    format!("{purpose}, and back when that is over"),
                    NewRule { actions: vec![until], mode, ..rule.clone() },
                );
            }
            self.add("new rule", purpose.clone(), rule);
            for &handler in course.started.iter().take(2) {
                let is_occasion =
                    self.standing(handler).is_some_and(|standing| standing.affirmed(home) == occasion.affirmed(home));
                let is_at_once = !self.stage.dependencies.get_access_set(handler).waits
                    && self.stage.dependencies.get_handlers(home[handler].rule).len() == 1;
                if is_occasion
                    && is_at_once
                    && self
                        .stage
                        .dependencies
                        .get_access_set(handler)
                        .writes
                        .iter()
                        .all(|&(own, _)| home[own].name != *name)
                {
                    let summary = format!("let {} also set {name} to {value}", self.name(home[handler].rule));
                    self.offer(
                        "new rule",
                        summary,
                        vec![Edit::Append(home[handler].rule, Action::Set(name.clone(), value.clone()))],
                    );
                }
            }
        }
        if (last.is_none() || last == Some(name))
            && !is_undoing
            && (occasion.truth().is_none() || entity.is_externally_controlled)
            && (entity.can_resume || entity.idle_value == *value)
        {
            let purpose = format!("keeps {name} at {value} while {}", self.words(&occasion));
            self.add(
                "new rule",
                purpose.clone(),
                self.new_rule(vec![When::While(occasion.affirmed(home))], true.into(), (name, value), after),
            );
            self.add("new rule", purpose, self.new_rule(self.rises(case), case.clone(), (name, value), after));
        }
    }

    fn limit(&mut self, state: &Condition, longest: Millis, course: &Course) {
        let home = self.home;
        for (name, value) in self.remedies(state) {
            let id = home.entity_named(&name).expect("it is commanded");
            let lag = home[id].latency.unwrap_or(if home.has_unknown_latency { SECOND } else { 0 })
                + home[id].travel.as_ref().map_or(0, |(_, time)| *time);
            let (length, after) = ((longest - lag).max(1), course.started.first().map(|&handler| home[handler].rule));
            let rule = match &self.rises(state)[..] {
                [When::Becomes(test, holds, _)] => self.new_rule(
                    vec![When::Becomes(test.clone(), *holds, Some(length))],
                    true.into(),
                    (&name, &value),
                    after,
                ),
                triggers => {
                    let set = Action::Only(state.affirmed(home), Box::new(Action::Set(name.clone(), value.clone())));
                    let rule = self.new_rule(triggers.to_vec(), state.clone(), (&name, &value), after);
                    NewRule { mode: Some(Mode::Restart), actions: vec![Action::Delay(length), set], ..rule }
                }
            };
            self.add(
                "new rule",
                format!("sets {name} to {value} {} after {}", time::spoken(length), self.words(state)),
                rule,
            );
        }
        // An end that came before its beginning waits for it.
        for (handler, pc, _) in course
            .deeds
            .iter()
            .filter(|(.., set)| {
                set.as_ref().is_some_and(|(name, value)| state.given(name, value).truth() == Some(false))
            })
            .take(2)
        {
            self.wait_before(*handler, *pc, state);
        }
    }

    fn prolong(&mut self, state: &Condition, shortest: Millis, course: &Course) {
        let ends = course.deeds.iter().filter(|(.., set)| {
            set.as_ref().is_some_and(|(name, value)| state.given(name, value).truth() == Some(false))
        });
        for &(handler, pc, _) in ends.take(1) {
            self.modes(self.home[handler].rule, &[Mode::Restart]);
            self.put_off("put off", handler, pc, shortest);
            if let Condition::Literal(Test::Is(name, value), true) = state.affirmed(self.home) {
                let lasted = Condition::from(Test::Lasted(name, value, shortest));
                self.guard(handler, pc, &lasted);
                let summary = format!(
                    "let {} wait {} and then {} only if {}",
                    self.name(self.home[handler].rule),
                    time::spoken(shortest),
                    self.deed(pc),
                    self.words(&lasted)
                );
                self.offer(
                    "put off",
                    summary,
                    vec![Edit::Replace(
                        pc,
                        vec![Action::Delay(shortest), Action::Only(lasted, Box::new(Action::Copy(pc)))],
                    )],
                );
            }
        }
    }

    fn bring_about(&mut self, cause: &Event, effect: &Event, course: &Course) -> Option<()> {
        let (home, Event::Becomes(wanted)) = (self.home, effect) else { return None };
        let (triggers, condition) = match cause {
            Event::Becomes(test) => Condition::of(home, test).map(|test| (self.rises(&test), test))?,
            Event::Changes(entity) => (vec![When::Changes(home[*entity].name.clone())], true.into()),
            Event::Signal(signal) => (vec![When::Event(home[*signal].name.clone())], true.into()),
        };
        let condition = if triggers.len() > 1 { condition } else { true.into() };
        for (name, value) in self.remedies(&Condition::of(home, wanted)?.negated()) {
            let rule = self.new_rule(
                triggers.clone(),
                condition.clone(),
                (&name, &value),
                course.started.first().map(|&handler| home[handler].rule),
            );
            let entity = &home[home.entity_named(&name)?];
            if let Event::Becomes(test) = cause
                && let Some(over) = Condition::of(home, test).map(|test| test.negated().affirmed(home))
                && entity.idle_value != value
            {
                let purpose = format!("sets {name} to {value} at once, and back when {}", self.words(&over));
                let actions = vec![Action::SetUntil(name.clone(), [value.clone(), entity.idle_value.clone()], over)];
                self.add(
                    "new rule",
                    purpose,
                    NewRule { actions, mode: home.has_unknown_latency.then_some(Mode::Restart), ..rule.clone() },
                );
            }
            self.add("new rule", format!("sets {name} to {value} at once"), rule);
        }
        Some(())
    }
}
