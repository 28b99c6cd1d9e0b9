//! The monitor of a property that is not a temporal formula.
//!
//! It sees a command at once, so that no property depends on how soon a device reports.

use std::cell::Cell;

use kripke_home::time::{self, Millis};
use kripke_home::{
    DependencyIndex, EntityId, Event, Expr, HandlerId, Home, Kind, Monitor, Move, PropertyKind, RuleKind, Slice, State,
    TimerKind, TraceEvent, TriggerKind, Value, View,
};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct MonitorState {
    /// The last truth of the property's state, or of the tests of its events.
    truths: [bool; 2],
    has_begun: bool,
    /// Whether the property has been false since before Home Assistant's start, with no command to its subjects.
    is_excused: bool,
    /// Whether the property waits for the first command to a subject, or for a day to pass.
    awaits_schedule: bool,
    /// The device whose report this move is, until that has changed it.
    reporting_device: Option<EntityId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breach {
    Plain,
    /// A rule's command brings it about, perhaps only for an instant.
    Commanded,
    /// The property's truth is unknown.
    Unknown,
}

pub struct SafetyMonitor<'a> {
    property: &'a PropertyKind,
    /// The entities that the property constrains, and those that they are derived from.
    subjects: Vec<EntityId>,
    /// Whether the property reads the time of day, and the clock or the sun triggers a command to a subject. The home
    /// is idle at its start, which it would not be had that trigger fired the day before.
    pub has_schedule: bool,
    has_start_trigger: bool,
    /// Whether the property names `opening` or `closing`.
    names_travel: bool,
}

fn set_alarm(state: &mut State, delay: Option<Millis>) {
    state.timers.retain(|timer| timer.kind != TimerKind::Monitor);
    if let Some(delay) = delay {
        state.start_timer(TimerKind::Monitor, delay.max(1));
        // It goes off before whatever else is due at that instant.
        state.timers.rotate_right(1);
    }
}

/// Whether the expression, or a derived entity in it, reads the time of day.
fn reads_time_of_day(home: &Home, expr: &Expr) -> bool {
    expr.has(|part| match *part {
        Expr::Entity(entity) => {
            matches!(&home[entity].kind, Kind::Derived(definition) if reads_time_of_day(home, definition))
        }
        _ => matches!(part, Expr::Past(_) | Expr::Clock(_)),
    })
}

impl<'a> SafetyMonitor<'a> {
    pub fn new(dependencies: &DependencyIndex, property: &'a PropertyKind) -> Self {
        let (home, expressions) = (dependencies.home, property.expressions());
        let subjects = home.with_inputs(property.list_subjects());
        let is_scheduled = |&handler: &HandlerId| match home.cause(handler) {
            TriggerKind::At(_) | TriggerKind::Every(_) => true,
            kind => {
                kind.watched().iter().any(|&entity| reads_time_of_day(home, &Expr::Entity(entity)))
                    || kind.get_tests().any(|test| reads_time_of_day(home, test))
            }
        };
        let has_schedule = matches!(property, PropertyKind::Never { .. } | PropertyKind::Settles(_))
            && expressions.iter().any(|expr| reads_time_of_day(home, expr))
            && subjects.iter().flat_map(|&entity| dependencies.writers(entity)).any(is_scheduled);
        let is_travel = |part: &Expr| part.constant().is_some_and(|value| value.is("opening") || value.is("closing"));
        Self {
            property,
            subjects,
            has_schedule,
            has_start_trigger: home.handler_ids().any(|handler| *home.cause(handler) == TriggerKind::Restart),
            names_travel: expressions.iter().any(|expr| expr.has(is_travel)),
        }
    }

    /// Whether every commanded device has reported, and every cover has arrived.
    fn is_quiescent(&self, home: &Home, state: &State) -> bool {
        !state.timers.iter().any(|timer| match timer.kind {
            TimerKind::Report { entity, is_brief, .. } => {
                is_brief || home[entity].has_travel_states && !self.names_travel
            }
            _ => false,
        })
    }

    pub fn describe(&self, breach: Breach) -> String {
        match self.property {
            _ if breach == Breach::Commanded => "a command makes the property false".to_owned(),
            PropertyKind::AtMost { limit, .. } => format!("it has now lasted longer than {}", time::spoken(*limit)),
            PropertyKind::AtLeast(_, shortest) => format!("it has ended before {} were over", time::spoken(*shortest)),
            PropertyKind::NeverHappens { .. } => "it has happened when it must not".to_owned(),
            PropertyKind::Follows { within, is_wanted: true, .. } => {
                format!("{} have passed, and it has not followed", time::spoken(*within))
            }
            PropertyKind::Follows { within, .. } => format!("it has followed within {}", time::spoken(*within)),
            _ => "the property is false".to_owned(),
        }
    }

    /// Follows the events that only update the monitor's state. Returns whether the property has to be evaluated.
    fn record(&self, monitor_state: &mut MonitorState, state: &mut State, trace_event: &TraceEvent) -> bool {
        match *trace_event {
            TraceEvent::Commanded { command, .. } if command.entity.is_some_and(|one| self.subjects.contains(&one)) => {
                monitor_state.is_excused = false;
                if std::mem::take(&mut monitor_state.awaits_schedule) {
                    set_alarm(state, None);
                }
            }
            TraceEvent::Moved { what: Move::Begin, .. } if self.has_schedule => {
                monitor_state.awaits_schedule = true;
                set_alarm(state, Some(time::DAY));
            }
            TraceEvent::Alarm if std::mem::take(&mut monitor_state.awaits_schedule) => return false,
            TraceEvent::Moved { what: Move::Expire(timer), .. } => {
                if let TimerKind::Report { entity, is_brief: true, .. } = state.timers[*timer].kind {
                    monitor_state.reporting_device = Some(entity);
                }
            }
            TraceEvent::Rested => monitor_state.reporting_device = None,
            _ => {}
        }
        matches!(
            trace_event,
            TraceEvent::Moved { what: Move::Begin, .. }
                | TraceEvent::Changed { .. }
                | TraceEvent::Accepted(_)
                | TraceEvent::Signalled(_)
                | TraceEvent::Alarm
                | TraceEvent::Rested
        )
    }
}

impl Monitor for SafetyMonitor<'_> {
    type State = MonitorState;
    type Fault = Breach;

    fn is_alarm_monotonic(&self) -> bool {
        !matches!(self.property, PropertyKind::AtLeast(..) | PropertyKind::Follows { is_wanted: false, .. })
    }

    fn observe(
        &self,
        slice: &Slice,
        monitor_state: &mut MonitorState,
        state: &mut State,
        trace_event: &TraceEvent,
    ) -> Option<Breach> {
        if !self.record(monitor_state, state, trace_event) {
            return None;
        }
        let (home, is_unknown) = (slice.home, Cell::new(false));
        let holds_in = |state: &State, expr: &Expr, view: View| {
            let value = slice.evaluate_in_view(state, expr, view);
            is_unknown.set(is_unknown.get() || !value.is_definite() && value != Value::Error);
            value.is_true()
        };
        let holds = |state: &State, expr: &Expr| holds_in(state, expr, View::Commanded);
        let holds_since_report =
            |state: &State, expr: &Expr| holds(state, expr) && holds_in(state, expr, View::Reported);
        let (changed_entity, command) = match *trace_event {
            TraceEvent::Changed { entity, .. }
                if monitor_state.reporting_device.take_if(|one| *one == entity).is_some() =>
            {
                (None, None)
            }
            TraceEvent::Changed { entity, by, .. } => (Some(entity), by),
            TraceEvent::Accepted(command) => (command.entity, Some(command)),
            _ => (None, None),
        };
        let has_begun = std::mem::replace(&mut monitor_state.has_begun, true);
        let truths = &mut monitor_state.truths;
        let mut rises = |index: usize, truth: bool| !std::mem::replace(&mut truths[index], truth) && truth && has_begun;
        let mut happens = |index: usize, event: &Event, test: &dyn Fn(&Expr) -> bool| match event {
            Event::Becomes(expr) => rises(index, test(expr)),
            Event::Changes(entity) => changed_entity == Some(*entity),
            Event::Signal(expected) => matches!(trace_event, TraceEvent::Signalled(signal) if signal == expected),
        };
        let is_alarm = matches!(trace_event, TraceEvent::Alarm);
        let is_alarm_set = state.timers.iter().any(|timer| timer.kind == TimerKind::Monitor);
        // For a property about a state: whether that is false now, and for how long it may be.
        let (is_false, tolerance) = match self.property {
            PropertyKind::Never { state: bad, during } => {
                let is_command = command.is_some_and(|by| home[home[by.handler].rule].kind != RuleKind::Nature);
                if rises(0, holds(state, bad)) && is_command && holds(state, during) {
                    return Some(Breach::Commanded);
                }
                (holds(state, &Expr::all([bad.clone(), during.clone()])), None)
            }
            PropertyKind::Settles(good) => (!holds(state, good), None),
            PropertyKind::AtMost { state: lasting, during, limit } => {
                (holds_since_report(state, lasting) && holds_since_report(state, during), Some(*limit))
            }
            PropertyKind::AtLeast(lasting, shortest) => {
                let is_lasting = holds(state, lasting);
                if rises(0, is_lasting) {
                    set_alarm(state, Some(*shortest));
                }
                return to_breach(is_unknown.get(), is_alarm_set && !is_lasting);
            }
            PropertyKind::NeverHappens { event, during } => {
                let is_breached = happens(0, event, &|test| holds(state, test)) && holds(state, during);
                return to_breach(is_unknown.get(), is_breached);
            }
            PropertyKind::Follows { cause, effect, within, is_wanted } => {
                let is_cause = happens(0, cause, &|test| {
                    if *is_wanted { holds_since_report(state, test) } else { holds(state, test) }
                });
                let is_effect = happens(1, effect, &|test| holds(state, test));
                if *is_wanted && (is_effect || matches!(effect, Event::Becomes(test) if holds(state, test))) {
                    set_alarm(state, None);
                } else if is_cause && !(*is_wanted && is_alarm_set) {
                    set_alarm(state, Some(within + 1));
                }
                return to_breach(is_unknown.get(), if *is_wanted { is_alarm } else { is_alarm_set && is_effect });
            }
            PropertyKind::Temporal(_) => return None,
        };
        if !has_begun && self.has_start_trigger {
            let is_idle = |entity: &EntityId| slice.value(state, *entity) == home[*entity].idle_value;
            monitor_state.is_excused =
                !self.property.expressions().iter().flat_map(Expr::entities).all(|entity| is_idle(&entity));
        }
        monitor_state.is_excused &= is_false;
        if monitor_state.awaits_schedule {
            return to_breach(is_unknown.get(), false);
        }
        // With no tolerance, a state is judged after all that is due at the same instant.
        let is_due = is_false && !monitor_state.is_excused && (tolerance.is_some() || self.is_quiescent(home, state));
        if is_due != is_alarm_set && (tolerance.is_some() || matches!(trace_event, TraceEvent::Rested)) {
            set_alarm(state, is_due.then_some(tolerance.unwrap_or_default() + 1));
        }
        to_breach(is_unknown.get(), is_alarm)
    }
}

fn to_breach(is_unknown: bool, is_breached: bool) -> Option<Breach> {
    if is_unknown { Some(Breach::Unknown) } else { is_breached.then_some(Breach::Plain) }
}
