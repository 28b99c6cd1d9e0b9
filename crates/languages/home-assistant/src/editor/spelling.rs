//! Triggers, conditions and actions in Home Assistant's words, old or new as the user's own are.

use kripke_home::edit::{Action, NewRule, Unfit, When};
use kripke_home::time::{Millis, Moment, SECOND};
use kripke_home::{Condition, Kind, Mode, Test, Text, Value};

use super::Editor;
use super::layout::{Layout, Yaml};
use crate::entities::domain_of;

const NO_WORDS: Unfit = Unfit("Home Assistant has no plain way to say it");

/// The domain, the state, and the service that brings it about. An empty domain is any other.
const SERVICES: [(&str, &str, &str); 20] = [
    ("cover", "open", "open_cover"),
    ("cover", "closed", "close_cover"),
    ("valve", "open", "open_valve"),
    ("valve", "closed", "close_valve"),
    ("lock", "locked", "lock"),
    ("lock", "unlocked", "unlock"),
    ("media_player", "playing", "media_play"),
    ("media_player", "paused", "media_pause"),
    ("vacuum", "cleaning", "start"),
    ("vacuum", "returning", "return_to_base"),
    ("timer", "idle", "cancel"),
    ("alarm_control_panel", "disarmed", "alarm_disarm"),
    ("alarm_control_panel", "armed_home", "alarm_arm_home"),
    ("alarm_control_panel", "armed_away", "alarm_arm_away"),
    ("alarm_control_panel", "armed_night", "alarm_arm_night"),
    ("alarm_control_panel", "triggered", "alarm_trigger"),
    ("group", "on", "homeassistant.turn_on"),
    ("group", "off", "homeassistant.turn_off"),
    ("", "on", "turn_on"),
    ("", "off", "turn_off"),
];

/// The domain, its service that takes any state, and that service's field.
const SETTERS: [(&str, &str, &str); 7] = [
    ("input_select", "select_option", "option"),
    ("select", "select_option", "option"),
    ("input_number", "set_value", "value"),
    ("input_text", "set_value", "value"),
    ("number", "set_value", "value"),
    ("counter", "set_value", "value"),
    ("climate", "set_hvac_mode", "hvac_mode"),
];

pub const fn mode_word(mode: Mode) -> &'static str {
    ["single", "restart", "queued", "parallel"][mode as usize]
}

pub struct Speller<'a> {
    pub editor: &'a Editor<'a>,
    pub layout: Layout<'a>,
    /// Whether it says `triggers:` and not `trigger:`, `trigger:` and not `platform:`, `action:` and not `service:`.
    pub is_new: [bool; 3],
    /// The entities that the same repair declares.
    pub declared: &'a [Text],
}

impl Speller<'_> {
    /// A name that the reader made up, as for a `device_id`, must not reach a file.
    fn name(&self, name: &Text) -> Result<Yaml, Unfit> {
        let is_real = self.declared.contains(name) || self.editor.sources.texts().any(|text| text.contains(&**name));
        let is_plain = name.chars().all(|one| one.is_ascii_alphanumeric() || "._".contains(one));
        (is_real && is_plain).then(|| Yaml::word(name)).ok_or(Unfit("an entity's id is not in the files"))
    }

    pub fn section(&self, singular: &str) -> String {
        format!("{singular}{}", if self.is_new[0] { "s" } else { "" })
    }

    pub fn time(&self, length: Millis) -> Yaml {
        let (seconds, rest) = (length / SECOND, length % SECOND);
        let fraction = if rest == 0 { String::new() } else { format!(".{rest:03}") };
        self.layout.quoted(&format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60))
    }

    /// Home Assistant would take some text for a template.
    fn text(&self, text: &str) -> Result<Yaml, Unfit> {
        if text.contains('{') { Err(NO_WORDS) } else { Ok(self.layout.quoted(text)) }
    }

    fn template(&self, condition: &Condition) -> Result<Yaml, Unfit> {
        Ok(self.layout.quoted(&format!("{{{{ {} }}}}", self.expression(condition)?)))
    }

    fn expression(&self, condition: &Condition) -> Result<String, Unfit> {
        let listed = |parts: &[Condition], word: &str| {
            let part = |part: &Condition| {
                self.expression(part)
                    .map(|text| if matches!(part, Condition::Literal(..)) { text } else { format!("({text})") })
            };
            parts.iter().map(part).collect::<Result<Vec<_>, _>>().map(|parts| parts.join(word))
        };
        let (test, holds) = match condition {
            _ if let Some(truth) = condition.truth() => return Ok(truth.to_string()),
            Condition::All(parts) => return listed(parts, " and "),
            Condition::Any(parts) => return listed(parts, " or "),
            Condition::Literal(test, holds) => (test, *holds),
        };
        test.entity().map(|name| self.name(name)).transpose()?;
        let sign = |own: &'static str, opposite: &'static str| if holds { own } else { opposite };
        Ok(match test {
            Test::Is(name, value) if !value.to_string().contains(['\'', '\\', '{', '}']) => {
                format!("{}is_state('{name}', '{value}')", sign("", "not "))
            }
            Test::Above(name, limit) => format!("states('{name}') | float({limit}) {} {limit}", sign(">", "<=")),
            Test::Below(name, limit) => format!("states('{name}') | float({limit}) {} {limit}", sign("<", ">=")),
            _ => return Err(NO_WORDS),
        })
    }

    /// Its conjuncts.
    pub fn conditions(&self, condition: &Condition) -> Result<Vec<Yaml>, Unfit> {
        condition.clone().conjuncts().iter().map(|part| self.condition(part)).collect()
    }

    fn condition(&self, condition: &Condition) -> Result<Yaml, Unfit> {
        let of_kind = |kind: &str, more: Vec<(&str, Yaml)>| {
            Yaml::Map(
                [("condition", Yaml::word(kind))]
                    .into_iter()
                    .chain(more)
                    .map(|(key, value)| (key.to_owned(), value))
                    .collect(),
            )
        };
        let group = |kind: &str, parts: &[Condition]| {
            let parts = parts.iter().map(|part| self.condition(part)).collect::<Result<_, _>>()?;
            Ok(of_kind(kind, vec![("conditions", Yaml::List(parts))]))
        };
        let state =
            |name, value: &Value| Ok(vec![("entity_id", self.name(name)?), ("state", self.text(&value.to_string())?)]);
        let number = |name, side, limit: &Value| {
            Ok(of_kind("numeric_state", vec![("entity_id", self.name(name)?), (side, Yaml::Scalar(limit.to_string()))]))
        };
        Ok(match condition {
            Condition::All(parts) => group("and", parts)?,
            Condition::Any(parts) => group("or", parts)?,
            Condition::Literal(Test::Past(moment), holds) => {
                let side = if *holds { "after" } else { "before" };
                match *moment {
                    Moment::Clock(time) => of_kind("time", vec![(side, self.time(time))]),
                    Moment::Sunrise(0) | Moment::Sunset(0) => {
                        of_kind("sun", vec![(side, Yaml::Scalar(moment.to_string()))])
                    }
                    _ => return Err(NO_WORDS),
                }
            }
            Condition::Literal(test, false) => group("not", &[test.clone().into()])?,
            Condition::Literal(Test::Is(name, value), _) => of_kind("state", state(name, value)?),
            Condition::Literal(Test::Lasted(name, value, time), _) => {
                of_kind("state", [state(name, value)?, vec![("for", self.time(*time))]].concat())
            }
            Condition::Literal(Test::Above(name, limit), _) => number(name, "above", limit)?,
            Condition::Literal(Test::Below(name, limit), _) => number(name, "below", limit)?,
            Condition::Literal(Test::Written(span), _) => self.editor.copy(*span)?,
        })
    }

    pub fn trigger(&self, when: &When) -> Result<Yaml, Unfit> {
        let (kind, mut entries) = match when {
            When::Copy(trigger) => return self.editor.copy(self.editor.home[*trigger].span),
            When::While(_) => return Err(NO_WORDS),
            When::Changes(name) => ("state", vec![("entity_id", self.name(name)?), ("to", Yaml::word("null"))]),
            When::Event(name) => ("event", vec![("event_type", self.text(name)?)]),
            When::Becomes(test, holds, _) => match (test, holds) {
                // A timer also becomes idle when the hub reloads it.
                (Test::Is(name, value), true) if domain_of(name) == "timer" && value.is("idle") => (
                    "state",
                    vec![("entity_id", self.name(name)?), ("from", self.text("active")?), ("to", self.text("idle")?)],
                ),
                (Test::Is(name, value), _) => (
                    "state",
                    vec![
                        ("entity_id", self.name(name)?),
                        (if *holds { "to" } else { "from" }, self.text(&value.to_string())?),
                    ],
                ),
                (Test::Lasted(name, value, time), true) => {
                    return self.trigger(&When::Becomes(Test::Is(name.clone(), value.clone()), true, Some(*time)));
                }
                (Test::Above(name, limit) | Test::Below(name, limit), true) => {
                    let side = if matches!(test, Test::Above(..)) { "above" } else { "below" };
                    ("numeric_state", vec![("entity_id", self.name(name)?), (side, Yaml::Scalar(limit.to_string()))])
                }
                (Test::Past(Moment::Clock(time)), true) => ("time", vec![("at", self.time(*time))]),
                (Test::Past(moment @ (Moment::Sunrise(0) | Moment::Sunset(0))), true) => {
                    ("sun", vec![("event", Yaml::Scalar(moment.to_string()))])
                }
                (Test::Past(_), false) => ("time", vec![("at", self.time(0))]),
                _ => ("template", vec![("value_template", self.template(&Condition::Literal(test.clone(), *holds))?)]),
            },
        };
        match when {
            When::Becomes(Test::Past(_), _, Some(_)) => return Err(NO_WORDS),
            When::Becomes(_, _, Some(length)) => entries.push(("for", self.time(*length))),
            _ => {}
        }
        entries.insert(0, (if self.is_new[1] { "trigger" } else { "platform" }, Yaml::word(kind)));
        Ok(Yaml::Map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()))
    }

    fn call(&self, service: &str, entity: Option<&Text>, data: Option<(&str, Yaml)>) -> Result<Yaml, Unfit> {
        let service = match entity {
            Some(name) if !service.contains('.') => format!("{}.{service}", domain_of(name)),
            _ => service.to_owned(),
        };
        let mut entries = vec![(if self.is_new[2] { "action" } else { "service" }.to_owned(), Yaml::Scalar(service))];
        if let Some(name) = entity {
            entries.push(("target".to_owned(), Yaml::map([("entity_id", self.name(name)?)])));
        }
        entries.extend(data.map(|entry| ("data".to_owned(), Yaml::map([entry]))));
        Ok(Yaml::Map(entries))
    }

    fn setting(&self, name: &Text, value: &Value) -> Result<Yaml, Unfit> {
        let (domain, home) = (domain_of(name), self.editor.home);
        if let Some((_, service, field)) = SETTERS.iter().find(|(own, ..)| *own == domain) {
            return self.call(service, Some(name), Some((field, self.text(&value.to_string())?)));
        }
        let is_switched =
            home.entity_named(name).is_some_and(|id| !matches!(home[id].kind, Kind::Sensor | Kind::Derived(_)));
        let fits = |(own, state, _): &&(&str, &str, &str)| {
            value.is(state) && (*own == domain || own.is_empty() && is_switched)
        };
        self.call(SERVICES.iter().find(fits).ok_or(NO_WORDS)?.2, Some(name), None)
    }

    pub fn guarded(&self, condition: &Condition, steps: Vec<Yaml>) -> Result<Yaml, Unfit> {
        Ok(Yaml::map([("if", Yaml::List(self.conditions(condition)?)), ("then", Yaml::List(steps))]))
    }

    pub fn actions(&self, actions: &[Action]) -> Result<Vec<Yaml>, Unfit> {
        let steps = |action: &Action| {
            Ok(vec![match action {
                Action::Set(name, value) => self.setting(name, value)?,
                Action::SetUntil(name, [first, second], end) => {
                    let [first, second] = [first, second].map(|value| Action::Set(name.clone(), value.clone()));
                    return self.actions(&[first, Action::WaitUntil(end.clone()), second]);
                }
                Action::Toggle(name)
                    if SETTERS.iter().all(|(own, ..)| *own != domain_of(name)) && domain_of(name) != "lock" =>
                {
                    self.call("toggle", Some(name), None)?
                }
                Action::Toggle(_) => return Err(NO_WORDS),
                Action::Delay(length) => Yaml::map([("delay", self.time(*length))]),
                Action::WaitUntil(condition) => Yaml::map([("wait_template", self.template(condition)?)]),
                Action::Notify(text) => {
                    self.call("persistent_notification.create", None, Some(("message", self.text(text)?)))?
                }
                Action::StartTimer(name, length) => {
                    self.call("start", Some(name), Some(("duration", self.time(*length))))?
                }
                Action::Copy(pc) => self.editor.copy(self.editor.home.code[*pc].span)?,
                Action::Only(condition, action) => {
                    self.guarded(condition, self.actions(std::slice::from_ref(action))?)?
                }
            }])
        };
        actions.iter().map(steps).collect::<Result<Vec<_>, _>>().map(|steps| steps.concat())
    }

    pub fn automation(&self, rule: &NewRule) -> Result<Yaml, Unfit> {
        let triggers = rule.triggers.iter().map(|when| self.trigger(when)).collect::<Result<_, _>>()?;
        let mut entries = vec![
            ("id".to_owned(), Yaml::word(&rule.name)),
            ("alias".to_owned(), Yaml::word(&rule.name.replace('_', " "))),
        ];
        entries.extend(rule.mode.map(|mode| ("mode".to_owned(), Yaml::word(mode_word(mode)))));
        let sections = [
            ("trigger", triggers),
            ("condition", self.conditions(&rule.condition)?),
            ("action", self.actions(&rule.actions)?),
        ];
        entries.extend(
            sections
                .into_iter()
                .filter(|(_, items)| !items.is_empty())
                .map(|(key, items)| (self.section(key), Yaml::List(items))),
        );
        Ok(Yaml::Map(entries))
    }
}
