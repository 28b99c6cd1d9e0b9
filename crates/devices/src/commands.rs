//! What is sent for an action. The model's text stays text, in whatever it is put into.

use std::fmt;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::settings::{Action, Adapter};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone, Debug)]
pub enum Command {
    Line(String),
    Publish {
        topic: String,
        payload: String,
    },
    /// The last message of a topic.
    Recall(String),
    Request(Request),
    Restart,
    Wait(Duration),
    Ask(String),
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// With its type.
    pub body: Option<(&'static str, String)>,
    pub read: Option<String>,
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(out, "send `{line}`"),
            Self::Publish { topic, payload } => write!(out, "publish `{payload}` to {topic}"),
            Self::Recall(topic) => write!(out, "take the last message of {topic}"),
            Self::Request(Request { method, path, body: Some((_, body)), .. }) => {
                write!(out, "{method} {path} `{body}`")
            }
            Self::Request(Request { method, path, .. }) => write!(out, "{method} {path}"),
            Self::Restart => out.write_str("start the program afresh"),
            Self::Wait(time) => write!(out, "wait {}", humantime::format_duration(*time)),
            Self::Ask(instruction) => write!(out, "by hand: {instruction}"),
        }
    }
}

/// The model's texts for `{input}` and `{precondition}`.
#[derive(Clone, Copy, Default)]
pub struct Words<'a>(pub &'a str, pub &'a str);

impl Words<'_> {
    /// In one pass, so that a word cannot bring a placeholder with it.
    fn filled(self, template: &str, escape: impl Fn(&str) -> Result<String, String>) -> Result<String, String> {
        let joined = |parts: Vec<String>, word: &str| {
            if parts.len() == 1 { Ok(parts.concat()) } else { escape(word).map(|word| parts.join(&word)) }
        };
        let inner = |part: &str| joined(part.split("{precondition}").map(str::to_owned).collect(), self.1);
        joined(template.split("{input}").map(inner).collect::<Result<_, _>>()?, self.0)
    }

    fn plain(self, template: &str) -> String {
        self.filled(template, |word| Ok(word.to_owned())).expect("nothing is refused")
    }

    fn without(self, template: &str, marks: &[char], place: &str) -> Result<String, String> {
        let is_harmless = |word: &&str| !word.contains(|one: char| one.is_control() || marks.contains(&one));
        self.filled(template, |word| {
            Some(word)
                .filter(is_harmless)
                .map(str::to_owned)
                .ok_or_else(|| format!("{word:?} cannot be put into {place}; give that input an entry of its own"))
        })
    }

    fn in_path(self, template: &str) -> Result<String, String> {
        self.filled(template, |word| {
            if matches!(word, "." | "..") {
                Err(format!("`{word}` cannot be put into a path"))
            } else {
                Ok(encoded(word))
            }
        })
    }

    fn in_json(self, template: &Value) -> Value {
        match template {
            Value::String(text) => self.plain(text).into(),
            Value::Array(items) => items.iter().map(|item| self.in_json(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), self.in_json(value))).collect(),
            other => other.clone(),
        }
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Adapter {
    /// The request that reads a path, an item or an entity.
    pub(crate) fn reading(&self, name: &str) -> Request {
        let (path, read) = match (&self.openhab, &self.home_assistant) {
            (Some(_), _) => (format!("/rest/items/{}/state", encoded(name)), ""),
            (_, Some(_)) => (format!("/api/states/{}", encoded(name)), "/state"),
            _ => (name.to_owned(), ""),
        };
        Request { method: "GET".to_owned(), path, body: None, read: Some(read.to_owned()) }
    }

    pub(crate) fn commands(&self, action: &Action, words: Words<'_>) -> Result<Vec<Command>, String> {
        let asking = action.manual.iter().map(|instruction| Command::Ask(words.plain(instruction)));
        let waiting = (!action.wait.is_zero()).then_some(Command::Wait(action.wait));
        Ok(asking.chain(self.sending(action, words)?).chain(waiting).collect())
    }

    fn sending(&self, action: &Action, words: Words<'_>) -> Result<Option<Command>, String> {
        let Action { text, json, topic, method, path, read, item, service, entity, .. } = action;
        let fields = [
            (topic, "topic", self.mqtt.is_some()),
            (item, "item", self.openhab.is_some()),
            (service, "service", self.home_assistant.is_some()),
            (entity, "entity", self.home_assistant.is_some()),
        ];
        let of_web = [(method, "method"), (path, "path"), (read, "read")]
            .map(|(field, name)| (field, name, self.web().is_some()));
        if let Some((_, name, _)) = fields.iter().chain(&of_web).find(|(field, _, applies)| field.is_some() && !applies)
        {
            return Err(format!("`{name}` does not apply to this way of reaching the device"));
        } else if text.as_ref().is_some_and(|text| text.trim_start().starts_with("{\"") && *text != words.plain(text)) {
            return Err("write a JSON message with a placeholder as `json = { ... }`, so that it is escaped".to_owned());
        }
        let body = json
            .as_ref()
            .map(|json| ("application/json", words.in_json(json).to_string()))
            .or(text.as_ref().map(|text| ("text/plain", words.plain(text))));
        let post = |path: String, body| {
            Command::Request(Request { method: "POST".to_owned(), path, body, read: read.clone() })
        };
        let reading = |name: &str| {
            Command::Request(Request {
                read: read.clone().or(self.reading(name).read),
                ..self.reading(&words.plain(name))
            })
        };
        Ok(Some(match (body, path, item.as_ref().or(entity.as_ref())) {
            (body, Some(path), _) if path.starts_with('/') => {
                let method = method.as_deref().unwrap_or(if body.is_some() { "POST" } else { "GET" }).to_uppercase();
                Command::Request(Request { method, path: words.in_path(path)?, body, read: read.clone() })
            }
            (_, Some(path), _) => return Err(format!("the path `{path}` must begin with `/`")),
            (_, _, entity) if let Some(service) = service => {
                let (domain, name) = service.split_once('.').ok_or("a service is written as `domain.name`")?;
                let mut data =
                    words.in_json(json.as_ref().unwrap_or(&Value::Null)).as_object().cloned().unwrap_or_default();
                data.extend(entity.map(|entity| ("entity_id".to_owned(), words.plain(entity).into())));
                post(
                    format!("/api/services/{}/{}", words.in_path(domain)?, words.in_path(name)?),
                    Some(("application/json", Value::from(data).to_string())),
                )
            }
            (body @ Some(_), _, Some(name)) if item.is_some() => {
                post(format!("/rest/items/{}", words.in_path(name)?), body)
            }
            (None, _, Some(name)) => reading(name),
            (None, ..) => return Ok(topic.clone().map(Command::Recall)),
            (Some((_, payload)), ..) if let Some(mqtt) = &self.mqtt => {
                let topic = words.without(
                    topic.as_ref().or(mqtt.topic.as_ref()).ok_or("a message needs a `topic`, here or under [mqtt]")?,
                    &['/', '+', '#', '$'],
                    "a topic",
                )?;
                rumqttc::valid_topic(&topic)
                    .then_some(Command::Publish { topic: topic.clone(), payload })
                    .ok_or(format!("nothing can be published to `{topic}`"))?
            }
            (Some((_, line)), ..) if self.speaks_lines() => Command::Line(if let (Some(text), None) = (text, json) {
                words.without(text, &[], "a line")?
            } else {
                line
            }),
            (Some((_, instruction)), ..) if !self.has_link() => Command::Ask(instruction),
            (Some(_), ..) => return Err("a message needs a `path`, an `item` or a `service`".to_owned()),
        }))
    }
}
