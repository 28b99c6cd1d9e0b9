//! What the world does to a home, and when: enough to run it again, here or in Home Assistant.

use jiff::civil::{Date, DateTime, date};
use jiff::{SignedDuration, Timestamp};
use kripke_source::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use sha2::{Digest, Sha256};

use crate::time::{self, DAY, HOUR, MINUTE, Millis, SECOND, SunTimes};
use crate::{
    Calendar, DependencyIndex, EntityId, EnvironmentParameters, Function, Home, Kind, Move, Slice, TriggerId,
    TriggerKind, Value,
};

pub const TIMELINE_FORMAT: u32 = 1;

/// A step with this event fires the trigger on a time that an entity holds, whatever that time is.
const TIME_EVENT: &str = "time";

/// A Monday, from whose start all times are counted.
const FIRST_DAY: Date = date(2026, 3, 2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timeline {
    /// Since the first day began.
    pub start: Millis,
    /// How long a device takes to report, where the home does not say.
    pub latency: Millis,
    /// How long a cover is `opening` or `closing`.
    pub travel: Millis,
    pub sun_times: SunTimes,
    /// Every other entity starts at rest.
    pub initial: Vec<(EntityId, Value)>,
    /// In order of time.
    pub inputs: Vec<Input>,
    /// Since the start.
    pub until: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// Since the start.
    pub at: Millis,
    /// A change, a signal or a restart.
    pub what: Move,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    #[serde(default)]
    kripke_timeline: u32,
    start: Option<String>,
    #[serde(default)]
    latency: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    travel: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sunrise: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sunset: Option<String>,
    #[serde(default)]
    initial: Map<String, Json>,
    steps: Vec<SavedInput>,
    until: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedInput {
    t: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    entity: Option<String>,
    #[serde(default, skip_serializing_if = "Json::is_null")]
    state: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<String>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    data: Map<String, Json>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    restart: bool,
}

fn civil(time: Millis) -> DateTime {
    DateTime::from(FIRST_DAY).saturating_add(SignedDuration::from_millis(time))
}

impl Calendar {
    pub fn at(self, time: Millis) -> Value {
        let now = civil(time);
        Value::Int(i64::from(match self {
            Self::Weekday => now.weekday().to_monday_zero_offset(),
            Self::Day => now.day(),
            Self::Month => now.month(),
        }))
    }
}

impl Home {
    /// An event's datum as it may be passed on. Whoever knows a webhook's id can work the home.
    pub(crate) fn told(&self, (field, value): &(EntityId, Value)) -> Value {
        if self.key_of(*field) != "webhook_id" {
            return value.clone();
        }
        let [a, b, c, d, ..]: [u8; 32] = Sha256::digest(value.to_string()).into();
        Value::text(&format!("hidden-{:08x}", u32::from_be_bytes([a, b, c, d])))
    }

    /// Undoes [`Self::told`], for the data that some trigger waits for.
    fn meant(&self, told: (EntityId, Value)) -> (EntityId, Value) {
        let mut awaited = self.triggers.iter().flat_map(|trigger| match &trigger.cause {
            TriggerKind::Signal(_, data) => data.as_slice(),
            _ => &[],
        });
        let is_hidden =
            |datum: &&(EntityId, Value)| datum.0 == told.0 && datum.1 != told.1 && self.told(datum) == told.1;
        awaited.find(is_hidden).cloned().unwrap_or(told)
    }
}

/// The trigger on the time that the entity in a step's `data` holds.
fn find_time_trigger(home: &Home, data: &Map<String, Json>) -> Option<TriggerId> {
    let held = home.entity_named(data.get("at").or(data.get("at.entity_id"))?.as_str()?)?;
    home.trigger_ids().find(|&id| matches!(home[id].cause, TriggerKind::AtEntity { entity, .. } if entity == held))
}

impl Timeline {
    /// Seven minutes past noon, when few schedules do anything.
    pub const DEFAULT_START: Millis = 12 * HOUR + 7 * MINUTE + 11 * SECOND;

    /// A timeline in which nothing happens.
    pub fn new(start: Millis, parameters: EnvironmentParameters) -> Self {
        let EnvironmentParameters { latency, travel, sun_times, .. } = parameters;
        Self { start, latency, travel, sun_times, initial: Vec::new(), inputs: Vec::new(), until: 0 }
    }

    pub fn get_parameters(&self) -> EnvironmentParameters {
        let &Self { latency, travel, sun_times, .. } = self;
        EnvironmentParameters { latency, travel, sun_times, ..EnvironmentParameters::default() }
    }

    /// As in `Monday 2 March`.
    pub fn day(&self) -> String {
        civil(self.start).strftime("%A %-d %B").to_string()
    }

    /// With `shown`, the starting values of these entities are spelled out too.
    pub fn to_json(&self, home: &Home, shown: &[EntityId]) -> Json {
        let is_given =
            |id: &&EntityId| matches!(home[**id].kind, Kind::Sensor | Kind::Device | Kind::Helper | Kind::Enabled(_));
        let rests = shown.iter().filter(is_given).map(|&id| (id, &home[id].idle_value));
        let initial = rests.chain(self.initial.iter().map(|(id, value)| (*id, value)));
        let steps = self.inputs.iter().map(|input| {
            let step = SavedInput { t: time::in_seconds(input.at), ..SavedInput::default() };
            match &input.what {
                Move::Change(entity, value) => {
                    SavedInput { entity: Some(home[*entity].name.to_string()), state: value.to_json(), ..step }
                }
                Move::Signal(signal, data) => SavedInput {
                    event: Some(home[*signal].name.to_string()),
                    data: data
                        .iter()
                        .map(|datum| (home.key_of(datum.0).to_owned(), home.told(datum).to_json()))
                        .collect(),
                    ..step
                },
                &Move::Fire(trigger) if let TriggerKind::AtEntity { entity, .. } = home[trigger].cause => SavedInput {
                    event: Some(TIME_EVENT.to_owned()),
                    data: Map::from_iter([("at".to_owned(), (*home[entity].name).into())]),
                    ..step
                },
                _ => SavedInput { restart: true, ..step },
            }
        });
        let format_sun = |time| (self.sun_times != SunTimes::DEFAULT).then(|| time::on_the_clock(time));
        let saved = Saved {
            kripke_timeline: TIMELINE_FORMAT,
            start: Some(format!("{}Z", civil(self.start))),
            latency: time::in_seconds(self.latency),
            travel: (self.travel > 0).then(|| time::in_seconds(self.travel)),
            sunrise: format_sun(self.sun_times.sunrise),
            sunset: format_sun(self.sun_times.sunset),
            initial: initial.map(|(id, value)| (home[id].name.to_string(), value.to_json())).collect(),
            steps: steps.collect(),
            until: Some(time::in_seconds(self.until)),
        };
        serde_json::to_value(saved).expect("it is plain data")
    }

    /// Also returns the names in it that nothing in the home uses.
    pub fn from_json(home: &Home, text: &str) -> Result<(Self, Vec<String>), Diagnostic> {
        let bad = |cause: String| Diagnostic::general(format!("this is not a timeline: {cause}"));
        let saved: Saved = serde_json::from_str(text).map_err(|error| bad(error.to_string()))?;
        if saved.kripke_timeline > TIMELINE_FORMAT {
            return Err(Diagnostic::general("this timeline is from a later version of kripke"));
        }
        let start = match &saved.start {
            Some(start) => {
                let start: Timestamp = start.parse().map_err(|error| bad(format!("its start: {error}")))?;
                jiff::tz::Offset::UTC.to_datetime(start).duration_since(FIRST_DAY.into()).as_millis() as Millis
            }
            None => Self::DEFAULT_START,
        };
        let mut unused = Vec::new();
        let mut setting = |name: &str, value: &Json| {
            let Some(id) = home.entity_named(name) else {
                unused.push(name.to_owned());
                return Ok(None);
            };
            let value = home[id].holding(Value::from_json(value));
            let is_possible = home[id].values.iter().any(|known| known.equals(&value))
                || value.is("unavailable")
                || value.is("unknown");
            match home[id].has_finite_domain && !is_possible {
                true => Err(bad(format!("`{name}` cannot be `{value}`"))),
                false => Ok(Some((id, value))),
            }
        };
        let parse_sun = |text: &Option<String>, default| match text {
            None => Ok(default),
            Some(text) => match Function::TimeOfDay.apply(&[Value::text(text)]) {
                Value::Int(time) => Ok(time),
                _ => Err(bad(format!("`{text}` is no time of day, such as `06:30:00`"))),
            },
        };
        let mut timeline = Self {
            start,
            travel: time::from_seconds(saved.travel.unwrap_or_default()).max(0),
            sun_times: SunTimes {
                sunrise: parse_sun(&saved.sunrise, SunTimes::DEFAULT.sunrise)?,
                sunset: parse_sun(&saved.sunset, SunTimes::DEFAULT.sunset)?,
            },
            latency: time::from_seconds(saved.latency).max(0),
            initial: Vec::new(),
            inputs: Vec::new(),
            until: 0,
        };
        for (name, value) in &saved.initial {
            timeline.initial.extend(setting(name, value)?);
        }
        let mut unheard = Vec::new();
        for step in &saved.steps {
            let what = match (&step.entity, &step.event) {
                _ if step.t < 0.0 => return Err(bad(format!("a step is at {} s, before the start", step.t))),
                (Some(name), None) => setting(name, &step.state)?.map(|(id, value)| Move::Change(id, value)),
                (None, Some(name))
                    if name == TIME_EVENT
                        && let Some(trigger) = find_time_trigger(home, &step.data) =>
                {
                    Some(Move::Fire(trigger))
                }
                (None, Some(name)) => {
                    unheard.extend(home.signal_named(name).is_none().then(|| name.clone()));
                    home.signal_named(name).map(|signal| {
                        let data = step
                            .data
                            .iter()
                            .filter_map(|(key, value)| Some((home.field_named(signal, key)?, Value::from_json(value))));
                        Move::Signal(signal, data.map(|datum| home.meant(datum)).collect())
                    })
                }
                _ if step.restart => Some(if step.t == 0.0 { Move::Start } else { Move::Restart }),
                _ => return Err(bad(format!("the step at {} s needs either `entity` or `event`", step.t))),
            };
            timeline.inputs.extend(what.map(|what| Input { at: time::from_seconds(step.t), what }));
        }
        timeline.inputs.sort_by_key(|input| input.at);
        let last = timeline.inputs.last().map_or(0, |input| input.at);
        timeline.until = saved.until.map_or(last + HOUR, time::from_seconds).max(last);
        unused.extend(unheard);
        unused.sort();
        unused.dedup();
        Ok((timeline, unused))
    }

    /// Ordinary use at random, with pauses about as long as the home's own delays.
    pub fn random(dependencies: &DependencyIndex, slice: &Slice, seed: u64, steps: usize) -> Self {
        let (home, mut random) = (dependencies.home, fastrand::Rng::with_seed(seed));
        let is_input = |id: &EntityId| {
            matches!(home[*id].kind, Kind::Sensor | Kind::Device | Kind::Helper)
                && !dependencies.is_controlled(*id)
                && !home[*id].is_rule_controlled
        };
        let mut entities: Vec<(EntityId, Vec<Value>)> =
            slice.entities.iter().copied().filter(is_input).map(|id| (id, slice.get_values(id))).collect();
        entities.retain(|(_, samples)| samples.len() > 1);
        let signals = slice.triggers.iter().filter_map(|&trigger| match &home[trigger].cause {
            TriggerKind::Signal(signal, data) if !home[*signal].is_internal && !home[*signal].is_guess => {
                Some((*signal, data))
            }
            _ => None,
        });
        let signals: Vec<_> = signals.collect();
        let start = random.i64(0..7 * DAY / SECOND) * SECOND;
        let latency = if home.has_unknown_latency && random.bool() { 200 } else { 0 };
        let mut timeline = Self::new(start, EnvironmentParameters { latency, ..EnvironmentParameters::default() });
        for _ in 0..if entities.is_empty() && signals.is_empty() { 0 } else { steps } {
            // Off the whole second, where schedules fire.
            let scale = random.choice([5, 5, 30, 30, 300, 2000]).unwrap_or(5);
            timeline.until = (timeline.until / SECOND + random.i64(2..=scale)) * SECOND + random.i64(550..950);
            let choice = random.usize(..entities.len() + signals.len());
            let what = match entities.get_mut(choice) {
                Some((entity, samples)) => {
                    let next = random.usize(1..samples.len());
                    samples.swap(0, next);
                    Move::Change(*entity, samples[0].clone())
                }
                None => {
                    let (signal, filter) = signals[choice - entities.len()];
                    let mut data = filter.clone();
                    for &field in slice.entities.iter().filter(|&&id| home[id].kind == Kind::Field(signal)) {
                        if data.iter().all(|(given, _)| *given != field) {
                            data.extend(random.choice(slice.get_values(field)).map(|value| (field, value)));
                        }
                    }
                    Move::Signal(signal, data)
                }
            };
            timeline.inputs.push(Input { at: timeline.until, what });
        }
        timeline.until += if timeline.inputs.is_empty() { DAY } else { HOUR };
        timeline
    }
}
