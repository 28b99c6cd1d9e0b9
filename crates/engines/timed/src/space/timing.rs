//! When each move can come, and the zones that it leads to.

use kripke_home::time::{Millis, SunEvent};
use kripke_home::{Monitor, Move, RuleId, RuleKind, State, Timer, TimerKind};
use kripke_model::Stop;

use super::{Edge, MoveSource, Space};
use crate::inputs::MAX_LAGGING_REPORTS;
use crate::zone::Zone;

fn is_same_report_queue(a: &Timer, b: &Timer) -> bool {
    matches!(
        (&a.kind, &b.kind),
        (TimerKind::Report { entity, is_brief: true, .. }, TimerKind::Report { entity: other, is_brief: true, .. }) if entity == other
    )
}

impl<M: Monitor> Space<'_, '_, M> {
    pub fn get_min_event_interval(&self) -> Millis {
        self.bounds.min_event_interval.max(self.inputs.min_event_interval)
    }

    /// How long before the next timer is due an outside event comes at the latest.
    pub fn get_event_margin(&self) -> Millis {
        (self.get_min_event_interval() / 2).max(1)
    }

    /// The edges that start the home, each with its zone.
    pub fn list_initial_zones(&mut self) -> Result<Vec<(usize, Zone)>, Stop> {
        let (first, schedule) = (self.edges.len(), &self.slice.schedule);
        for phase in 0..schedule.phases.len().max(1) {
            let [sunrise_counts, sunset_counts] = SunEvent::ALL.map(|event| {
                let range = schedule.get_sun_window(event).map(|window| window.get_count_range(schedule.phases[phase]));
                range.map_or(0..=0, |[least, greatest]| least as u8..=greatest as u8)
            });
            for sun_counts in
                sunrise_counts.flat_map(|sunrise| sunset_counts.clone().map(move |sunset| [sunrise, sunset]))
            {
                let mut state = State::default();
                (state.phase, state.sun_counts) = (phase, sun_counts);
                self.execute(&(state, M::State::default()), (&Move::Begin, 0, None))?;
            }
        }
        let zones = (first..self.edges.len()).filter_map(|edge| {
            let timers = &self.state(self.edges[edge].target).timers;
            let mut zone = Zone::free(timers.len());
            for (clock, timer) in (1..).zip(timers) {
                zone.limit(clock, 0, if timer.kind == TimerKind::Phase { timer.duration - 1 } else { 0 })?;
            }
            Some((edge, self.pass_time(self.edges[edge].target, zone)?))
        });
        Ok(zones.collect())
    }

    fn pass_time(&self, state: usize, mut zone: Zone) -> Option<Zone> {
        zone.wait(0);
        for (clock, timer) in (1..).zip(&self.state(state).timers) {
            match timer.is_unbounded() {
                true => zone.forget(clock),
                false => zone.limit(clock, 0, timer.duration)?,
            }
        }
        // More zones then include each other, and the added runs have no fault that the others lack.
        if self.slice.is_proof()
            && self.monitor.is_alarm_monotonic()
            && let Some(alarm) = self.state(state).timers.iter().position(|timer| timer.kind == TimerKind::Monitor)
        {
            zone.drop_lower_bounds(alarm + 1);
        }
        Some(zone)
    }

    /// Whether the `older` timer expires first if both are due at one instant. A proof leaves that open, except between
    /// delays, whose overheads add up in that order.
    fn has_precedence(&self, older: &Timer, younger: &Timer) -> bool {
        let is_delay = |timer: &Timer| {
            timer.min_duration == timer.duration
                && !(self.slice.home.has_unknown_latency && matches!(timer.kind, TimerKind::Phase | TimerKind::Sun(_)))
        };
        !self.slice.is_proof() || older.kind == TimerKind::Monitor || is_delay(older) && is_delay(younger)
    }

    /// The part of the zone in which the moves of the source can come.
    fn restrict_zone(&self, state: usize, zone: &Zone, source: MoveSource) -> Option<Zone> {
        let (state, home, mut zone) = (self.state(state), self.slice.home, zone.clone());
        let mut timers = (1..).zip(&state.timers).filter(|(_, timer)| !timer.is_unbounded());
        match source {
            MoveSource::Timer(index) => {
                let own = &state.timers[index];
                if state.timers[..index].iter().any(|older| is_same_report_queue(older, own))
                    || own.kind == TimerKind::Phase && !self.slice.schedule.can_advance(state)
                {
                    return None;
                }
                zone.limit(0, index + 1, -own.min_duration)?;
                for (clock, older) in timers.filter(|&(clock, older)| clock <= index && self.has_precedence(older, own))
                {
                    zone.limit(clock, 0, older.duration - 1)?;
                }
            }
            MoveSource::Spontaneous if self.slice.is_proof() => {
                for (clock, alarm) in timers.filter(|(_, timer)| timer.kind == TimerKind::Monitor) {
                    zone.limit(clock, 0, alarm.duration - 1)?;
                }
            }
            MoveSource::Outside | MoveSource::Spontaneous => {
                let lags = |rule: RuleId| {
                    home[rule].kind == RuleKind::Nature && state.runs_of(rule).count() >= MAX_LAGGING_REPORTS
                };
                if state.get_longest_backlog() >= self.inputs.max_backlog || state.runs.iter().any(|run| lags(run.rule))
                {
                    return None;
                }
                zone.wait(self.get_min_event_interval());
                timers.try_for_each(|(clock, timer)| zone.limit(clock, 0, timer.duration - self.get_event_margin()))?;
            }
        }
        Some(zone)
    }

    pub fn list_successors(&mut self, state: usize, zone: &Zone) -> Result<Vec<(usize, Zone)>, Stop> {
        let (mut successors, timers) = (Vec::new(), (0..self.state(state).timers.len()).map(MoveSource::Timer));
        let has_spontaneous_moves = self.inputs.moves.iter().any(|input| input.is_spontaneous);
        for source in
            timers.chain([MoveSource::Outside]).chain(has_spontaneous_moves.then_some(MoveSource::Spontaneous))
        {
            if let Some(zone) = self.restrict_zone(state, zone, source) {
                for edge in self.get_edges(state, source)? {
                    let Edge { target, origins, .. } = &self.edges[edge];
                    successors.extend(self.pass_time(*target, zone.renamed(origins)).map(|zone| (edge, zone)));
                }
            }
        }
        Ok(successors)
    }
}
