//! Each fault as one plain sentence and a short story.

use std::ops::ControlFlow;

use kripke_home::time::{self, DAY, Millis, SECOND};
use kripke_home::{
    Command, DependencyIndex, EnvironmentParameters, HandlerId, Home, Line, Op, RuleId, RuleKind, Simulation, Slice,
    Timeline, TimelineBuilder, TraceEvent, TriggerKind,
};

use kripke_timed::Proof;

use crate::Interaction;
use crate::kinds::Suspicion;
use crate::periods::End;
use crate::pursuit::Evidence;
use crate::relations::is_active;

/// A loop's story is cut off after so many lines.
const MAX_LOOP_LINES: usize = 10;

pub fn rule_name(home: &Home, rule: RuleId) -> String {
    let owner = home[rule].owner.as_ref().map_or_else(String::new, |owner| format!(" of {owner}"));
    format!("`{}`{owner}", home[rule].name)
}

/// As in `turns fan off`.
fn deed(home: &Home, command: &Command) -> String {
    match (&home.code[command.pc].op, command.entity) {
        (Op::Set { assignment: kripke_home::AssignmentKind::Relative, entity, .. }, _)
            if home[*entity].has_finite_domain =>
        {
            format!("toggles {}", home[*entity].name)
        }
        (Op::Set { .. }, Some(entity)) => home.describe_command(entity, &command.value),
        (Op::Emit { name, .. }, _) => format!("calls {name}"),
        (Op::Countdown(timer, _), _) => format!("works {}", home[*timer].name),
        _ => "acts".to_owned(),
    }
}

impl Interaction {
    fn plain(kind: &'static str, rule: RuleId, span: kripke_source::Span, message: String, hint: &str) -> Self {
        let (entity, assumptions, timeline, lines, gap, shown, commands, handlers) = Default::default();
        Self {
            kind,
            is_warning: true,
            rules: vec![rule],
            entity,
            message,
            places: vec![(rule, span)],
            assumptions,
            hint: hint.to_owned(),
            timeline,
            lines,
            gap,
            shown,
            commands,
            handlers,
        }
    }

    /// The rules whose text alone shows that they can never run.
    pub(crate) fn flaws(home: &Home) -> impl Iterator<Item = Self> {
        (0..home.rules.len() as u32).map(RuleId).filter_map(|rule| {
            let kripke_home::Flaw { why, span, .. } = home[rule].flaw.as_ref()?;
            Some(Self::plain(
                "dead-rule",
                rule,
                *span,
                format!("{} can never run: {why}", rule_name(home, rule)),
                "correct the value at that place",
            ))
        })
    }
}

pub fn dead(dependencies: &DependencyIndex, handler: HandlerId, _: &Proof, refusal: Option<Evidence>) -> Interaction {
    let (home, rule) = (dependencies.home, dependencies.home[handler].rule);
    if let Some(refusal) = refusal {
        return refusal.told(dependencies);
    }
    let is_impossible = |entity: kripke_home::EntityId, value: &kripke_home::Value| {
        home[entity].has_finite_domain
            && !home[entity].values.contains(value)
            && !value.is("unavailable")
            && !value.is("unknown")
    };
    let why = match home.cause(handler) {
        TriggerKind::Change { entity, from, to, .. }
            if let Some(value) =
                to.values().iter().chain(from.values()).find(|value| is_impossible(*entity, value)) =>
        {
            format!("{} is never `{value}`", home[*entity].name)
        }
        _ => "no trigger of it can fire while its conditions hold".to_owned(),
    };
    Interaction::plain(
        "dead-rule",
        rule,
        home[home[handler].trigger].span,
        format!("{} can never run: {why}", rule_name(home, rule)),
        "correct the trigger",
    )
}

impl Evidence {
    /// When the broken period would have ended, or the entity comes on again.
    fn end_of_gap(&self, whole: &Slice) -> Option<Millis> {
        let Suspicion::Breaking(period) = &self.question.suspicion else { return None };
        let (mut end, timeline) = (None, Timeline { until: self.at + DAY, ..self.timeline.clone() });
        Simulation::run(whole, &timeline, &self.guesses, |now, _, trace_event| {
            if let TraceEvent::Commanded { command, .. } = trace_event
                && now > self.at
                && command.entity == self.question.entity
                && (command.handler == period.off || is_active(&command.value))
            {
                end = end.or(Some(now));
            }
            if end.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        end.filter(|_| !matches!(period.end, End::Sensor(_)))
    }

    pub fn told(mut self, dependencies: &DependencyIndex) -> Interaction {
        let (home, question) = (dependencies.home, self.question.clone());
        let parameters = EnvironmentParameters { mode_override: None, ..self.parameters };
        let (focus, whole) = (
            Slice::new(dependencies, &question.criterion(parameters)),
            Slice::whole(home, &self.cone, &question.observed(), parameters),
        );
        let gap = self.end_of_gap(&whole).map(|end| (self.at, end));
        self.timeline.until = gap.map_or(
            self.at + if matches!(question.suspicion, Suspicion::Loop) { 5 * SECOND } else { self.parameters.latency },
            |(_, end)| end,
        );
        let mut timeline_builder = TimelineBuilder::new(home, Some(&focus));
        Simulation::run(&whole, &self.timeline, &self.guesses, |now, state, trace_event| {
            if timeline_builder.lines.len() < 200 {
                timeline_builder.see(now, state, trace_event);
            }
            ControlFlow::Continue(())
        });
        let mut lines = timeline_builder.lines;
        lines.dedup_by(|later, earlier| {
            let is_same = (later.at, later.rule, &later.text, later.span)
                == (earlier.at, earlier.rule, &earlier.text, earlier.span);
            is_same.then(|| earlier.shifts.append(&mut later.shifts)).is_some()
        });
        let mut remark = |at: Millis, text: String| {
            lines.insert(lines.partition_point(|line| line.at <= at), Line { at, text, ..Line::default() })
        };
        let mut places: Vec<_> =
            self.fault.iter().map(|command| (home[command.handler].rule, home.code[command.pc].span)).collect();
        let (first, second) = (&self.fault[0], self.fault.get(1).unwrap_or(&self.fault[0]));
        let [culprit, other] = [first, second].map(|command| rule_name(home, home[command.handler].rule));
        let entity = question.entity.map_or("", |entity| &home[entity].name);
        let (message, hint) = match &question.suspicion {
            Suspicion::Breaking(_) => {
                let whose = if culprit == other { "a later trigger of it".to_owned() } else { other };
                let span = gap.map_or_else(String::new, |(from, to)| match to < 120 * SECOND {
                    true => format!(": the gap is {}-{}", time::in_seconds(from), time::spoken(to)),
                    false => format!(": the gap lasts {}", time::spoken(to - from)),
                });
                remark(self.at, format!("{entity} is {}, and should be {}", first.value, second.value));
                (
                    format!("{culprit} {} while {whose} means it to stay {}{span}", deed(home, first), second.value),
                    "let one timer or one rule decide when it ends, or test the other cause first",
                )
            }
            Suspicion::Conflict => (
                format!("on one event, {other} {} and {culprit} {}", deed(home, second), deed(home, first)),
                "make their conditions exclude each other, or merge them into one rule with a choice",
            ),
            Suspicion::Duplicate => (
                format!("on one event, each of {other} and {culprit} {}", deed(home, first)),
                "narrow one trigger, or keep the action in only one of them",
            ),
            Suspicion::Revert => (
                format!(
                    "when {other} {}, that fires {culprit}, which {} at once",
                    deed(home, second),
                    deed(home, first)
                ),
                "give the second rule a condition that respects the first",
            ),
            Suspicion::Loop => {
                let commanders = lines.iter().filter(|line| line.is_command).rev().take(6);
                places.extend(
                    commanders
                        .filter_map(|line| line.rule.zip(line.span))
                        .filter(|(rule, _)| home[*rule].kind == RuleKind::Automation),
                );
                let mut names: Vec<String> = places
                    .iter()
                    .filter(|(rule, _)| home[*rule].kind != RuleKind::Nature)
                    .map(|(rule, _)| rule_name(home, *rule))
                    .collect();
                names.sort();
                names.dedup();
                lines.truncate(MAX_LOOP_LINES);
                lines.push(Line {
                    at: lines.last().map_or(0, |line| line.at),

                    text: "and so on".to_owned(),
                    ..Line::default()
                });
                self.timeline.until += 10 * SECOND;
                let who = if names.len() == 1 {
                    format!("{} keeps firing itself", names[0])
                } else {
                    format!("{} keep firing each other", names.join(" and "))
                };
                (
                    format!("{who}, with no outside event"),
                    "set a definite state instead of reversing it, or add a condition that ends the round",
                )
            }
            Suspicion::Block => (
                format!("{culprit} {} before {other}, started by the same event, tests it", deed(home, first)),
                "move that action behind the test",
            ),
            Suspicion::Dropped(rule) => {
                places.insert(0, (*rule, home[*rule].mode_span.unwrap_or(home[*rule].span)));
                let start = if home[*rule].kind == RuleKind::Script {
                    format!("a call from {culprit}")
                } else {
                    "a trigger".to_owned()
                };
                (
                    format!(
                        "{} is still running, so it drops {start} on which it {}",
                        rule_name(home, *rule),
                        deed(home, first)
                    ),
                    "use the mode `queued` or `restart`",
                )
            }
            Suspicion::Stuck(periods) => {
                let off = home[periods[0].off].rule;
                places.extend((off != places[0].0).then(|| (off, home[off].span)));
                remark(self.at, format!("{entity} stays {}, and nothing is pending", first.value));
                self.timeline.until += time::HOUR;
                (
                    format!("{culprit} {}, and its shut-off never comes", deed(home, first)),
                    "wait until the shut-off is due instead of giving it up",
                )
            }
            Suspicion::Dead | Suspicion::Refused => (
                format!("{culprit} can never run: its conditions never hold when it is triggered"),
                "look for conditions that exclude each other or the trigger",
            ),
        };
        places.retain(|(rule, _)| home[*rule].kind != RuleKind::Nature);
        let mut seen = Vec::new();
        places.retain(|(rule, _)| {
            !seen.contains(rule) && {
                seen.push(*rule);
                true
            }
        });
        let is_warning = self.doubts.is_empty();
        let mut assumptions = self.doubts;
        let given = self
            .timeline
            .initial
            .iter()
            .map(|(entity, value)| format!("{} is {value}", home[*entity].name))
            .collect::<Vec<_>>();
        assumptions.extend((!given.is_empty()).then(|| format!("at the start, {}", given.join(", "))));
        assumptions.extend(self.needs_latency.then(|| {
            if self.parameters.latency == 0 {
                "devices report before their command returns"
            } else {
                "devices report a moment after their command"
            }
            .to_owned()
        }));
        let is_dated = focus.entities.iter().any(|&entity| matches!(home[entity].kind, kripke_home::Kind::Calendar(_)));
        if !focus.schedule.phases.is_empty() || is_dated || self.timeline.start % DAY != Timeline::DEFAULT_START {
            assumptions.push(format!(
                "the timeline starts at {}{}",
                time::on_the_clock(self.timeline.start),
                if is_dated { format!(" on {}", self.timeline.day()) } else { String::new() }
            ));
        }
        let shown = question.entity.into_iter().chain(self.fault.iter().filter_map(|command| command.entity)).collect();
        Interaction {
            kind: question.kind(),
            is_warning,
            rules: seen,
            entity: question.entity,
            message,
            places,
            assumptions,
            hint: hint.to_owned(),
            timeline: Some(self.timeline),
            lines,
            gap,
            shown,
            commands: self.fault,
            handlers: question.handlers,
        }
    }
}
