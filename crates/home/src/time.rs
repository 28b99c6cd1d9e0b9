//! Durations and times of day, in whole milliseconds.

pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
/// The keys of a duration that is written as a mapping.
pub const UNITS: [(&str, Millis); 5] =
    [("days", DAY), ("hours", HOUR), ("minutes", MINUTE), ("seconds", SECOND), ("milliseconds", 1)];
/// No duration is taken to be longer.
pub const MAX_DURATION: Millis = 3650 * DAY;

/// Stands for a duration that has no upper bound.
pub const UNBOUNDED_DURATION: Millis = MAX_DURATION + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SunEvent {
    Sunrise,
    Sunset,
}

impl SunEvent {
    pub const ALL: [Self; 2] = [Self::Sunrise, Self::Sunset];
}

/// A time of day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Moment {
    /// Since midnight, up to a whole day.
    Clock(Millis),
    Sunrise(Millis),
    Sunset(Millis),
}

impl Moment {
    pub fn from_sun_offset(event: SunEvent, offset: Millis) -> Self {
        match event {
            SunEvent::Sunrise => Self::Sunrise(offset),
            SunEvent::Sunset => Self::Sunset(offset),
        }
    }

    pub fn to_sun_offset(self) -> Option<(SunEvent, Millis)> {
        match self {
            Self::Clock(_) => None,
            Self::Sunrise(offset) => Some((SunEvent::Sunrise, offset)),
            Self::Sunset(offset) => Some((SunEvent::Sunset, offset)),
        }
    }
}

/// Whether the expression's value can change as time passes.
pub fn is_read_by(expr: &crate::Expr) -> bool {
    expr.has(|part| matches!(part, crate::Expr::Past(_) | crate::Expr::Clock(_) | crate::Expr::Settled(..)))
}

/// When the sun rises and sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SunTimes {
    pub sunrise: Millis,
    pub sunset: Millis,
}

impl SunTimes {
    /// Off the hour, so that the sun does not coincide with a schedule by accident.
    pub const DEFAULT: Self = Self { sunrise: 6 * HOUR + 37 * MINUTE, sunset: 18 * HOUR + 23 * MINUTE };

    /// It may lie outside the day, by a large offset.
    pub fn time_of(self, moment: Moment) -> Millis {
        match moment {
            Moment::Clock(time) => time,
            Moment::Sunrise(offset) => self.sunrise + offset,
            Moment::Sunset(offset) => self.sunset + offset,
        }
    }
}

/// The earliest and the latest sunrise and sunset of the year, as local times of day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SunRange {
    pub sunrise: [Millis; 2],
    pub sunset: [Millis; 2],
}

impl SunRange {
    pub fn get(self, event: SunEvent) -> [Millis; 2] {
        [self.sunrise, self.sunset][event as usize]
    }
}

/// For an unknown location.
impl Default for SunRange {
    fn default() -> Self {
        Self { sunrise: [MINUTE, 12 * HOUR - MINUTE], sunset: [12 * HOUR + MINUTE, DAY - MINUTE] }
    }
}

/// The seconds of a day whose hour, minute and second are each in a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub hours: u64,
    pub minutes: u64,
    pub seconds: u64,
}

impl Pattern {
    /// A minute, an hour or a day: the shortest of them after which the matches repeat.
    pub fn get_period(self) -> Millis {
        match (self.hours.count_ones(), self.minutes.count_ones()) {
            (24, 60) => MINUTE,
            (24, _) => HOUR,
            _ => DAY,
        }
    }

    pub fn matches(self, time: Millis) -> bool {
        self.next(time) == Some(time)
    }

    /// The first match from `time` on, counted from the same midnight.
    pub fn next(self, time: Millis) -> Option<Millis> {
        let mut at = (time + SECOND - 1).div_euclid(SECOND) * SECOND;
        let has = |set: u64, number: Millis| set >> number & 1 == 1;
        while at <= time + DAY {
            let of_day = at.rem_euclid(DAY);
            at += match () {
                () if !has(self.hours, of_day / HOUR) => HOUR - of_day % HOUR,
                () if !has(self.minutes, of_day % HOUR / MINUTE) => MINUTE - of_day % MINUTE,
                () if !has(self.seconds, of_day % MINUTE / SECOND) => SECOND,
                () => return Some(at),
            };
        }
        None
    }
}

pub fn from_seconds(seconds: f64) -> Millis {
    ((seconds * 1000.0).round() as Millis).clamp(-MAX_DURATION, MAX_DURATION)
}

pub fn in_seconds(time: Millis) -> f64 {
    time as f64 / 1000.0
}

/// Reads `HH:MM`, `HH:MM:SS` or a number of seconds, with an optional sign.
pub fn parse(text: &str) -> Option<Millis> {
    let text = text.trim();
    let (sign, rest) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let parts: Option<Vec<f64>> = rest.split(':').map(|part| part.trim().parse().ok()).collect();
    let seconds = match parts?[..] {
        [seconds] => seconds,
        [hours, minutes] => hours * 3600.0 + minutes * 60.0,
        [hours, minutes, seconds] => hours * 3600.0 + minutes * 60.0 + seconds,
        _ => return None,
    };
    seconds.is_finite().then(|| from_seconds(sign * seconds))
}

/// As in `10 s` or `2 h 5 min`.
pub fn spoken(duration: Millis) -> String {
    if duration < 2 * MINUTE {
        return format!("{} s", in_seconds(duration));
    }
    let parts = [
        ((duration / HOUR) as f64, "h"),
        ((duration % HOUR / MINUTE) as f64, "min"),
        (in_seconds(duration % MINUTE), "s"),
    ];
    let parts = parts.iter().filter(|(count, _)| *count > 0.0).map(|(count, unit)| format!("{count} {unit}"));
    parts.collect::<Vec<_>>().join(" ")
}

/// As in `19:00:05`.
pub fn on_the_clock(time: Millis) -> String {
    let time = time.rem_euclid(DAY);
    let fraction = format!(".{:03}", time % SECOND);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{:02}:{:02}:{:02}{fraction}", time / HOUR, time % HOUR / MINUTE, time % MINUTE / SECOND)
}
