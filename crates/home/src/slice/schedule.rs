//! The time of day, as the phases within which nothing that a slice reads of it changes.

use super::requirements::Requirements;
use super::{Approximation, Detail, SliceCriterion};
use crate::time::{DAY, HOUR, MINUTE, Millis, Moment, Pattern, SECOND, SunEvent, SunTimes};
use crate::{Expr, Home, State, TriggerKind, Value};

/// The most phases that one time pattern, or one expression over the clock, may add to a proof or a witness search.
const MAX_PRECISE_PHASES: usize = 1440;
/// The same for a search on samples. Beyond it, the clock advances by the hour.
const MAX_SAMPLED_PHASES: usize = 48;

/// Sunrise or sunset, if it may come at any time within a range.
#[derive(Clone, Debug)]
pub struct SunWindow {
    /// The earliest and the latest time of day.
    pub range: [Millis; 2],
    /// The offsets of the moments that the slice tracks, in order. [`State::sun_counts`] says how many have passed.
    pub offsets: Vec<Millis>,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    /// A day, or an hour or a minute if only time patterns matter and they repeat that often.
    pub period: Millis,
    /// The start of each phase, from 0. Empty if the time does not matter.
    pub phases: Vec<Millis>,
    /// The time patterns that fire at the starts of phases.
    pub patterns: Vec<Pattern>,
    /// By [`SunEvent`]. `None` where the event comes at a fixed time, or is not tracked.
    pub sun_windows: [Option<SunWindow>; 2],
    /// Whether every expression over the clock keeps its value within each phase.
    pub(crate) is_clock_exact: bool,
    sun_times: SunTimes,
}

impl SunWindow {
    fn opening(&self) -> Millis {
        self.range[0] + self.offsets[0]
    }

    /// The time of day as the time since the midnight of the day that the window's latest opening belongs to.
    pub fn unwrap_time(&self, time_of_day: Millis) -> Millis {
        self.opening() + (time_of_day - self.opening()).rem_euclid(DAY)
    }

    /// The least and the greatest number of moments that can have passed in the phase that starts at `phase_start`.
    pub fn get_count_range(&self, phase_start: Millis) -> [usize; 2] {
        let now = self.unwrap_time(phase_start);
        [self.range[1], self.range[0]].map(|base| self.offsets.partition_point(|offset| base + offset <= now))
    }
}

/// The times of day at which the expression, which reads only the clock, changes its value. `None` if they are more
/// than `max_count`.
fn find_value_changes(expr: &Expr, min_step: Millis, max_count: usize) -> Option<Vec<Millis>> {
    let mut step = HOUR;
    expr.visit(&mut |part| step = if let Expr::Clock(unit) = part { step.min(*unit).max(min_step) } else { step });
    let (mut changes, mut previous) = (Vec::new(), None);
    for time in (0..DAY).step_by(step as usize) {
        let value = expr.evaluate(&mut |leaf: &Expr| match leaf {
            Expr::Clock(unit) => Value::Int(time / unit),
            _ => Value::Unknown,
        });
        if previous.as_ref() != Some(&value) {
            changes.push(time);
            previous = Some(value);
        }
        if changes.len() > max_count {
            return None;
        }
    }
    Some(changes)
}

impl Schedule {
    pub(super) fn new(home: &Home, criterion: &SliceCriterion, requirements: &Requirements) -> Self {
        let (approximation, sun_times) = (&criterion.approximation, criterion.parameters.sun_times);
        let mut schedule = Self {
            period: DAY,
            phases: Vec::new(),
            patterns: Vec::new(),
            sun_windows: [None, None],
            is_clock_exact: approximation.tracks(Detail::Clock),
            sun_times,
        };
        let moments = requirements.moments.iter().filter(|&&moment| approximation.tracks(Detail::Moment(moment)));
        let mut sun_offsets = [Vec::new(), Vec::new()];
        for &moment in moments {
            match moment.to_sun_offset().filter(|_| criterion.parameters.has_variable_sun) {
                Some((event, offset)) => sun_offsets[event as usize].push(offset),
                None => schedule.phases.push(sun_times.time_of(moment).rem_euclid(DAY)),
            }
        }
        for (event, offsets) in SunEvent::ALL.into_iter().zip(sun_offsets) {
            schedule.add_sun_window(event, home.sun_range.get(event), offsets);
        }
        for expr in requirements.clock_expressions.iter().filter(|_| approximation.tracks(Detail::Clock)) {
            let changes = match approximation {
                Approximation::Sampled => find_value_changes(expr, MINUTE, MAX_SAMPLED_PHASES),
                Approximation::Whole => find_value_changes(expr, MINUTE, usize::MAX),
                Approximation::Witness(_) => find_value_changes(expr, MINUTE, 2 * MAX_SAMPLED_PHASES),
                Approximation::Proof(_) => find_value_changes(expr, SECOND, MAX_PRECISE_PHASES),
            };
            schedule.is_clock_exact &= changes.is_some();
            schedule.phases.extend(changes.unwrap_or_else(|| (0..24).map(|hour| hour * HOUR).collect()));
        }
        if approximation.precision().is_some() {
            let patterns = requirements.triggers.iter().filter_map(|&trigger| match home[trigger].cause {
                TriggerKind::Every(pattern) if approximation.tracks(Detail::Pattern(pattern)) => Some(pattern),
                _ => None,
            });
            schedule.add_patterns(&patterns.collect::<Vec<_>>());
        }
        schedule.phases.extend((!schedule.phases.is_empty()).then_some(0));
        schedule.phases.sort_unstable();
        schedule.phases.dedup();
        schedule
    }

    fn add_sun_window(&mut self, event: SunEvent, range: [Millis; 2], mut offsets: Vec<Millis>) {
        let range = [range[0], range[1].max(range[0] + 1)];
        offsets.sort_unstable();
        let (Some(first), Some(last)) = (offsets.first(), offsets.last()) else { return };
        // One day's last moment must come before the next day's first.
        if range[1] + last < range[0] + first + DAY && offsets.len() <= usize::from(u8::MAX) {
            let bounds = offsets.iter().flat_map(|offset| [range[0] + offset, range[1] + offset]);
            self.phases.extend(bounds.map(|time| time.rem_euclid(DAY)));
            self.sun_windows[event as usize] = Some(SunWindow { range, offsets });
        }
    }

    fn add_patterns(&mut self, patterns: &[Pattern]) {
        if self.phases.is_empty() {
            self.period = patterns.iter().map(|pattern| pattern.get_period()).max().unwrap_or(DAY);
        }
        for &pattern in patterns {
            let times = std::iter::successors(pattern.next(0), |time| pattern.next(time + 1));
            let times: Vec<_> = times.take_while(|&time| time < self.period).take(MAX_PRECISE_PHASES + 1).collect();
            if times.len() <= MAX_PRECISE_PHASES && !self.patterns.contains(&pattern) {
                self.patterns.push(pattern);
                self.phases.extend(times);
            }
        }
    }

    pub fn get_phase_length(&self, phase: usize) -> Millis {
        self.phases.get(phase + 1).unwrap_or(&self.period) - self.phases[phase]
    }

    pub fn get_phase_start(&self, state: &State) -> Millis {
        self.phases.get(state.phase).copied().unwrap_or_default()
    }

    pub fn get_sun_window(&self, event: SunEvent) -> Option<&SunWindow> {
        self.sun_windows[event as usize].as_ref()
    }

    /// Whether the next phase can start, which it cannot before the sun's moments that are due by then.
    pub fn can_advance(&self, state: &State) -> bool {
        let next_start = self.phases[(state.phase + 1) % self.phases.len()];
        SunEvent::ALL.into_iter().all(|event| {
            let count = usize::from(state.sun_counts[event as usize]);
            self.get_sun_window(event).is_none_or(|window| count >= window.get_count_range(next_start)[0])
        })
    }

    pub(crate) fn advance(&self, state: &mut State) {
        state.phase = (state.phase + 1) % self.phases.len();
        for (window, count) in self.sun_windows.iter().zip(&mut state.sun_counts) {
            if window.as_ref().is_some_and(|window| window.opening().rem_euclid(DAY) == self.phases[state.phase]) {
                *count = 0;
            }
        }
    }

    pub(crate) fn is_past(&self, state: &State, moment: Moment) -> bool {
        let now = self.get_phase_start(state);
        let Some((window, event, offset)) =
            moment.to_sun_offset().and_then(|(event, offset)| Some((self.get_sun_window(event)?, event, offset)))
        else {
            return now >= self.sun_times.time_of(moment);
        };
        match window.unwrap_time(now).cmp(&now) {
            std::cmp::Ordering::Equal => {
                window.offsets[..usize::from(state.sun_counts[event as usize])].contains(&offset)
            }
            day_order => day_order.is_lt(),
        }
    }

    /// Whether a trigger of this kind fires at the start of the state's phase.
    pub(crate) fn is_due(&self, state: &State, kind: &TriggerKind) -> bool {
        let now = self.get_phase_start(state);
        match *kind {
            TriggerKind::At(moment) => {
                moment.to_sun_offset().is_none_or(|(event, _)| self.get_sun_window(event).is_none())
                    && self.sun_times.time_of(moment).rem_euclid(DAY) == now
            }
            TriggerKind::Every(pattern) => self.patterns.contains(&pattern) && pattern.matches(now),
            _ => false,
        }
    }
}
