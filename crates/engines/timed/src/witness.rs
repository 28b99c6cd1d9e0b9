//! Gives the moves of a run definite times, as a person might have made them.

use std::ops::ControlFlow;

use kripke_home::time::{self, DAY, MINUTE, Millis, SECOND, SunEvent, SunTimes};
use kripke_home::{
    EntityId, Guesses, Input, Kind, Monitor, Move, Simulation, Slice, State, Timeline, TimerKind, TraceEvent,
    TriggerKind, Value,
};

use crate::space::{Edge, Space};
use crate::zone::Zone;

const MAX_MOVES: usize = 1000;
/// The longest pause that is made where any would do.
const MAX_PAUSE: Millis = 30 * SECOND;
/// Enough for every weekday to meet every date.
const CALENDAR_DAYS: Millis = 28 * 366;

#[derive(Clone, Debug)]
pub struct Witness {
    pub timeline: Timeline,
    pub guesses: Guesses,
    /// Whether something that is not modelled has steered it.
    pub is_guess: bool,
    /// When each move is made, since the timeline's start.
    pub times: Vec<Millis>,
}

fn rounded(time: Millis, low: Millis, high: Millis, units: &[Millis]) -> Millis {
    units
        .iter()
        .map(|unit| time / unit * unit)
        .find(|time| (low..=high).contains(time))
        .unwrap_or(time.clamp(low, high))
}

/// The constraints on the times of the moves, numbered from 1, with 0 for the first midnight.
fn collect_constraints<M: Monitor>(space: &Space<M>, edges: &[&Edge<M::Fault>]) -> Option<Zone> {
    let (slice, mut times) = (space.slice, Zone::free(edges.len()));
    // For each timer, the move that it counts from and the earliest and the latest that it expires after that.
    let mut timers: Vec<(usize, [Millis; 2])> = Vec::new();
    for (now, edge) in (1..).zip(edges) {
        let is_first_event = now == 2 && timers.iter().all(|&(since, _)| since == 0);
        let is_outside = !matches!(edge.what, Move::Begin | Move::Expire(_));
        times.limit(now - 1, now, if is_outside && !is_first_event { -space.get_min_event_interval() } else { 0 })?;
        for (at, &(since, [earliest, due])) in timers.iter().enumerate() {
            match edge.what {
                Move::Expire(expiring) if at == expiring => {
                    times.limit(now, since, due).and_then(|()| times.limit(since, now, -earliest))?
                }
                Move::Expire(expiring) => times.limit(now, since, due - Millis::from(at < expiring))?,
                _ => times.limit(now, since, due - space.get_event_margin())?,
            }
        }
        let state = space.state(edge.target);
        timers = state
            .timers
            .iter()
            .zip(&edge.origins)
            .map(|(timer, origin)| match origin {
                Some(origin) => timers[*origin],
                None if now == 1 && timer.kind == TimerKind::Phase => {
                    (0, [slice.schedule.phases[state.phase] + timer.duration; 2])
                }
                None => (now, [timer.min_duration, timer.duration]),
            })
            .collect();
        if now == 1 {
            match slice.schedule.phases.get(state.phase) {
                Some(&phase) => times
                    .limit(0, 1, -phase)
                    .and_then(|()| times.limit(1, 0, phase + slice.schedule.get_phase_length(state.phase) - 1))?,
                None => times.limit(0, 1, -Timeline::DEFAULT_START)?,
            }
        }
    }
    Some(times)
}

fn choose_times<M: Monitor>(space: &Space<M>, edges: &[&Edge<M::Fault>]) -> Option<Vec<Millis>> {
    let (slice, mut times) = (space.slice, collect_constraints(space, edges)?);
    let ends_phase = |pair: &[&Edge<M::Fault>]| space.state(pair[0].target).phase != space.state(pair[1].target).phase;
    let lead = edges.windows(2).position(ends_phase);
    // The first event is placed first, and the start just before it.
    let order = [2, 1].into_iter().chain(3..=edges.len()).filter(|&now| now <= edges.len());
    for now in order {
        let (low, high) = (-times.bound(0, now), times.bound(now, 0));
        let mut time = match (now, lead) {
            (1, _) if edges.len() == 1 => low,
            (1, _) => {
                if matches!(edges[1].what, Move::Change(..) | Move::Signal(..) | Move::Restart) {
                    high
                } else {
                    rounded(high + 1 - MINUTE, low, high, &[SECOND])
                }
            }
            (2, _) if low == high => low,
            (2, _) if slice.schedule.phases.is_empty() => rounded(low + SECOND - 1, low, high, &[SECOND]),
            (2, Some(moves)) => rounded(high - ((high - low) / 2).min(moves as Millis * MINUTE), low, high, &[SECOND]),
            (2, None) => {
                rounded(low.midpoint(high), low, high, &[10 * MINUTE, SECOND])
                    + (71 * SECOND).min((high - low) / 4 / SECOND * SECOND)
            }
            _ => {
                let (before, margin) = (times.bound(now - 1, 0), space.get_event_margin());
                let after = |from: Millis| from + ((high + margin - from) / 2).min(MAX_PAUSE);
                let is_free = low <= before + space.get_min_event_interval() || after(before) >= low + margin;
                rounded(after(if is_free { before } else { low }), low, high, &[SECOND, 100])
            }
        };
        if let Move::Tick(tick) = edges[now - 1].what {
            let patterns = slice.triggers.iter().filter_map(|&trigger| match slice.home[trigger].cause {
                TriggerKind::Every(pattern) if pattern.matches(tick) => Some(pattern),
                _ => None,
            });
            let aligned = |from: Millis| {
                patterns.clone().filter_map(|pattern| pattern.next(from)).max().filter(|&time| time <= high)
            };
            time = aligned(time).or_else(|| aligned(low)).unwrap_or(time);
        }
        times.fix(now, 0, time.clamp(low, high))?;
    }
    Some((1..=edges.len()).map(|now| times.bound(now, 0)).collect())
}

/// A time for the sun's event that agrees with the moments of its window which have passed at each move.
fn choose_sun_time<M: Monitor>(
    space: &Space<M>,
    edges: &[&Edge<M::Fault>],
    times: &[Millis],
    event: SunEvent,
) -> Millis {
    let default = space.slice.parameters.sun_times.time_of(time::Moment::from_sun_offset(event, 0));
    let Some(window) = space.slice.schedule.get_sun_window(event) else { return default };
    let [mut earliest, mut latest] = window.range;
    for (edge, &time) in edges.iter().zip(times) {
        let (now, count) = (window.unwrap_time(time), usize::from(space.state(edge.target).sun_counts[event as usize]));
        if edge.what == Move::Sun(event) {
            return now - window.offsets[count - 1];
        }
        latest = count.checked_sub(1).map_or(latest, |passed| latest.min(now - window.offsets[passed]));
        earliest = window.offsets.get(count).map_or(earliest, |next| earliest.max(now - next + SECOND));
    }
    default.max(earliest).min(latest)
}

impl Witness {
    pub(crate) fn from_path<M: Monitor>(space: &Space<M>, path: &[usize]) -> Option<Self> {
        let edges: Vec<_> = path.iter().map(|&edge| &space.edges[edge]).collect();
        let (home, times) = (space.slice.home, (edges.len() <= MAX_MOVES).then(|| choose_times(space, &edges))??);
        let [sunrise, sunset] = SunEvent::ALL.map(|event| choose_sun_time(space, &edges, &times, event));
        // Where only the minute or the second matters, the run is at noon.
        let start = times[0] + if space.slice.schedule.period < DAY { DAY / 2 } else { 0 };
        let times: Vec<Millis> = times.iter().map(|time| time - times[0]).collect();
        let mut timeline = Timeline {
            until: times[times.len() - 1],
            sun_times: SunTimes { sunrise, sunset },
            ..Timeline::new(start, space.slice.parameters)
        };
        let (mut known, mut dates): (Vec<(EntityId, Value)>, Vec<_>) = Default::default();
        for (step, edge) in edges.iter().enumerate() {
            let (at, mut what) = (times[step], edge.what.clone());
            let mut reads = edge.reads.clone();
            match edge.what {
                Move::Fire(trigger) if let TriggerKind::AtEntity { entity, offset } = home[trigger].cause => {
                    reads.push((entity, Value::text(&time::on_the_clock(start + at - offset)[..8])));
                }
                Move::Update(entity) => {
                    what = Move::Change(entity, space.slice.value(space.state(edges[step - 1].target), entity))
                }
                Move::Expire(timer) if space.state(edges[step - 1].target).timers[timer].kind == TimerKind::Start => {
                    what = Move::Start
                }
                _ => {}
            }
            for (entity, value) in &reads {
                match (&home[*entity].kind, &mut what, known.iter_mut().find(|(own, _)| own == entity)) {
                    (Kind::Field(_), Move::Signal(_, data), _) if *value != Value::Missing => {
                        data.push((*entity, value.clone()))
                    }
                    (Kind::Field(_), ..) => {}
                    (Kind::Calendar(part), ..) => dates.push((*part, start + at, value.clone())),
                    (_, _, Some((_, earlier))) if earlier == value => {}
                    (_, _, Some((_, earlier))) => {
                        *earlier = value.clone();
                        let at = rounded(
                            at - ((at - times[step.max(1) - 1]) / 2).clamp(1, 5 * SECOND),
                            times[step.max(1) - 1],
                            at,
                            &[SECOND],
                        );
                        timeline.inputs.push(Input { at, what: Move::Change(*entity, value.clone()) });
                    }
                    (_, _, None) => {
                        known.push((*entity, value.clone()));
                        timeline.initial.extend((*value != home[*entity].idle_value).then(|| (*entity, value.clone())));
                    }
                }
            }
            timeline.inputs.extend(
                matches!(what, Move::Change(..) | Move::Signal(..) | Move::Start | Move::Restart)
                    .then_some(Input { at, what }),
            );
        }
        timeline.inputs.sort_by_key(|input| input.at);
        let fits = |day: &Millis| dates.iter().all(|(part, time, value)| part.at(time + day * DAY).equals(value));
        timeline.start += (0..CALENDAR_DAYS).find(fits).unwrap_or(0) * DAY;
        let guesses =
            Guesses { given: edges.iter().flat_map(|edge| edge.guesses.iter().copied()).collect(), otherwise: false };
        Some(Self { timeline, guesses, is_guess: edges.iter().any(|edge| edge.guess.is_some()), times })
    }
}

/// Simulates a timeline under a monitor, up to the end of the move in which it sees its first fault.
pub fn replay<M: Monitor>(
    slice: &Slice,
    timeline: &Timeline,
    guesses: &Guesses,
    monitor: &M,
    mut observer: impl FnMut(Millis, &State, &TraceEvent),
) -> Option<(Millis, M::Fault)> {
    let (mut monitor_state, mut found) = (M::State::default(), None);
    Simulation::run(slice, timeline, guesses, |now, state, trace_event| {
        observer(now, state, trace_event);
        if found.is_none() {
            found = monitor.observe(slice, &mut monitor_state, state, trace_event).map(|fault| (now, fault));
        }
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}
