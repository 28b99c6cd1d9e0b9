//! A simulation in words.

use kripke_source::Span;

use crate::time::{self, Millis};
use crate::{
    Countdown, EntityId, Home, Kind, Move, Op, RuleId, RuleKind, RunId, SignalId, Slice, State, Status, TimerKind,
    TraceEvent, Value,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// Since the timeline's start.
    pub at: Millis,
    /// Who acts. `None` for the world.
    pub rule: Option<RuleId>,
    pub text: String,
    pub span: Option<Span>,
    pub is_command: bool,
    /// What changes from here to the next line: when, which entity, and its values before and after.
    pub shifts: Vec<(Millis, EntityId, [Value; 2])>,
    /// If the rule begins to wait: when that ends, or else the latest time there is.
    pub until: Option<Millis>,
}

/// Every change of an entity, in order.
pub type History = Vec<(Millis, EntityId, Value)>;

/// Collects the lines of a story. With a focus, it tells only of that slice's rules and entities.
pub struct TimelineBuilder<'a, 'h> {
    home: &'h Home,
    focus: Option<&'a Slice<'h>>,
    pub lines: Vec<Line>,
    pub history: History,
    /// The rules that have told something.
    pub actors: Vec<RuleId>,
    is_outside: Option<EntityId>,
    /// The waits that go on, oldest first, each with its line.
    waits: Vec<((RuleId, usize), usize)>,
}

impl Home {
    pub fn describe_event(&self, signal: SignalId, data: &[(EntityId, Value)]) -> String {
        let told = |datum: &(EntityId, Value)| format!("{}: {}", self.key_of(datum.0), self.told(datum));
        let data = data.iter().map(told).collect::<Vec<_>>();
        let data = if data.is_empty() { String::new() } else { format!(" ({})", data.join(", ")) };
        format!("{}{data}", self[signal].name)
    }

    /// As in `turns fan on` or `sets mode to away`.
    pub fn describe_command(&self, entity: EntityId, value: &Value) -> String {
        let name = &self[entity].name;
        if value.is("on") || value.is("off") {
            format!("turns {name} {value}")
        } else {
            format!("sets {name} to {value}")
        }
    }
}

impl<'a, 'h> TimelineBuilder<'a, 'h> {
    pub fn new(home: &'h Home, focus: Option<&'a Slice<'h>>) -> Self {
        Self {
            home,
            focus,
            lines: Vec::new(),
            history: Vec::new(),
            actors: Vec::new(),
            is_outside: None,
            waits: Vec::new(),
        }
    }

    fn follows(&self, entity: EntityId) -> bool {
        self.focus.is_none_or(|slice| slice.reads(entity))
    }

    fn say(&mut self, at: Millis, rule: Option<RuleId>, span: Option<Span>, text: String) {
        self.actors.extend(rule.filter(|rule| !self.actors.contains(rule)));
        self.lines.push(Line { at, rule, text, span, ..Line::default() });
    }

    pub fn see(&mut self, at: Millis, state: &State, trace_event: &TraceEvent) {
        let home = self.home;
        match *trace_event {
            TraceEvent::Moved { what, .. } => {
                self.is_outside = None;
                let text = match what {
                    Move::Change(entity, value)
                        if state.value(*entity) == Some(value)
                            && self.focus.is_some_and(|slice| {
                                slice.precision().is_some() && slice.has_update_trigger(*entity)
                            }) =>
                    {
                        format!("an attribute of {} changes", home[*entity].name)
                    }
                    Move::Change(entity, _) => return self.is_outside = Some(*entity),
                    Move::Signal(signal, data) => format!("event {}", home.describe_event(*signal, data)),
                    Move::Start => "Home Assistant starts".to_owned(),
                    Move::Restart => "the hub restarts".to_owned(),
                    Move::Expire(timer) => match &state.timers[*timer].kind {
                        TimerKind::Countdown(entity, _) if self.follows(*entity) => {
                            format!("{} runs out", home[*entity].name)
                        }
                        TimerKind::Restart => "the hub restarts".to_owned(),
                        TimerKind::Report { entity, .. } => {
                            return self.is_outside = Some(*entity).filter(|&entity| self.follows(entity));
                        }
                        _ => return,
                    },
                    _ => return,
                };
                self.say(at, None, None, text);
            }
            TraceEvent::Changed { entity, before, after, by, .. } if !home[entity].is_hidden => {
                self.history.push((at, entity, after.clone()));
                let by_nature = by.is_some_and(|command| home[home[command.handler].rule].kind == RuleKind::Nature);
                let is_indirect = by_nature || matches!(home[entity].kind, Kind::Derived(_));
                if self.is_outside.take_if(|outside| *outside == entity).is_some()
                    || is_indirect && self.follows(entity)
                {
                    self.say(at, None, None, format!("{} becomes {after}", home[entity].name));
                }
                if self.follows(entity)
                    && let Some(last) = self.lines.last_mut()
                {
                    last.shifts.push((at, entity, [before.clone(), after.clone()]));
                }
            }
            TraceEvent::Failed { run, pc } if self.focus.is_none_or(|slice| !slice.skips(pc)) => {
                let rule = state.run(run).map(|run| run.rule);
                self.say(at, rule, Some(home.code[pc].span), "fails in a template".to_owned());
            }
            TraceEvent::Commanded { run, command, .. } => {
                let entity = command.entity.expect("a command has an entity");
                if self.follows(entity) && home[home[command.handler].rule].kind != RuleKind::Nature {
                    let rule = state.run(run).map(|run| run.rule);
                    self.say(at, rule, Some(home.code[command.pc].span), home.describe_command(entity, &command.value));
                    self.lines.last_mut().expect("it was just told").is_command = true;
                }
            }
            TraceEvent::Acted { run, pc } => {
                let text = match &home.code[pc].op {
                    Op::Emit { name, is_noticed, .. } if *is_noticed || self.focus.is_none() => format!("calls {name}"),
                    Op::Fire { signal, .. }
                        if state.run(run).is_some_and(|run| home[run.rule].kind == RuleKind::Nature) =>
                    {
                        if self.focus.is_none_or(|slice| slice.signals().any(|heard| heard == *signal)) {
                            self.say(at, None, None, home[*signal].name.to_string());
                        }
                        return;
                    }
                    Op::Fire { signal, .. } => format!("fires {}", home[*signal].name),
                    Op::Countdown(entity, action) if self.follows(*entity) => {
                        let verb = match action {
                            Countdown::Start(_) => "starts",
                            Countdown::Pause => "pauses",
                            Countdown::Cancel => "cancels",
                            Countdown::Finish => "finishes",
                        };
                        format!("{verb} {}", home[*entity].name)
                    }
                    Op::Restart => "restarts the hub".to_owned(),
                    Op::Cancel(rule) => format!("stops {}", home[*rule].name),
                    _ => return,
                };
                self.tell_of(at, state, run, Some(pc), text);
            }
            TraceEvent::Tested { run, pc, passed: false } if matches!(home.code[pc].op, Op::Gate { .. }) => {
                let is_applying = state.run(run).is_some_and(|run| run.status == Status::Applying);
                let text = if is_applying {
                    "is triggered, but its condition is false"
                } else {
                    "gives up, since a condition is false"
                };
                self.tell_of(at, state, run, Some(pc), text.to_owned());
            }
            TraceEvent::Dropped { run, .. } => {
                self.tell_of(at, state, run, None, "is still running, so this start is dropped".to_owned())
            }
            TraceEvent::Killed(run) if state.run(run).is_some_and(|run| !run.is_branch) => {
                self.tell_of(at, state, run, None, "abandons its earlier run".to_owned());
            }
            TraceEvent::Suspended { run, at_most } => {
                let Some(waiting) = state.run(run) else { return };
                let text = match (waiting.status, at_most.map(time::spoken)) {
                    (Status::Sleeping, Some(length)) => format!("waits {length}"),
                    (_, Some(length)) => format!("waits for at most {length}"),
                    (_, None) => "waits".to_owned(),
                };
                let number = self.lines.len();
                self.tell_of(at, state, run, Some(waiting.pc), text);
                if let Some(line) = self.lines.get_mut(number) {
                    line.until = Some(Millis::MAX);
                    self.waits.push(((waiting.rule, waiting.pc), number));
                }
            }
            TraceEvent::Rested => self.end_waits(at, state),
            _ => {}
        }
    }

    /// Runs are renumbered after each move, so they are counted. Of those at one place, the oldest leaves first.
    fn end_waits(&mut self, at: Millis, state: &State) {
        let waiting = state.runs.iter().filter(|run| matches!(run.status, Status::Sleeping | Status::Waiting));
        let mut places: Vec<_> = waiting.map(|run| (run.rule, run.pc)).collect();
        for index in (0..self.waits.len()).rev() {
            match places.iter().position(|&place| place == self.waits[index].0) {
                Some(found) => _ = places.swap_remove(found),
                None => self.lines[self.waits.remove(index).1].until = Some(at),
            }
        }
    }

    fn tell_of(&mut self, at: Millis, state: &State, run: RunId, pc: Option<usize>, text: String) {
        let home = self.home;
        let Some(run) = state.run(run).filter(|run| home[run.rule].kind != RuleKind::Nature) else { return };
        if self.focus.is_none_or(|slice| slice.handlers.contains(&run.handler)) {
            self.say(at, Some(run.rule), Some(pc.map_or(home[run.rule].span, |pc| home.code[pc].span)), text);
        }
    }
}
