//! An adapter's TOML file. Users keep these, so fields may only be added.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kripke_source::{Diagnostic, Result, Sources};
use serde::{Deserialize, Deserializer};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Adapter {
    kripke_adapter: u32,
    /// For an output that is expected.
    #[serde(deserialize_with = "duration")]
    pub(crate) timeout: Duration,
    /// How long nothing must come for a step to be silent.
    #[serde(deserialize_with = "duration")]
    pub(crate) silence: Duration,
    /// How often a failure is tried again, to see whether it is flaky.
    pub(crate) retries: u8,
    pub(crate) ignore: Vec<String>,
    pub(crate) automate_manual: bool,
    pub(crate) allow_plaintext: bool,
    pub(crate) process: Option<Process>,
    pub(crate) serial: Option<Serial>,
    pub(crate) mqtt: Option<Mqtt>,
    pub(crate) http: Option<Web>,
    pub(crate) openhab: Option<Web>,
    pub(crate) home_assistant: Option<Web>,
    pub(crate) reset: Option<Actions>,
    pub(crate) probe: Option<Actions>,
    pub(crate) inputs: BTreeMap<String, Actions>,
    pub(crate) preconditions: BTreeMap<String, Actions>,
    pub(crate) outputs: BTreeMap<String, Several<String>>,
    pub(crate) states: BTreeMap<String, Several<String>>,
    /// Other paths are relative to its folder.
    #[serde(skip)]
    pub(crate) path: PathBuf,
}

impl Default for Adapter {
    fn default() -> Self {
        let (process, serial, mqtt, http, openhab, home_assistant, reset, probe) = Default::default();
        let (ignore, automate_manual, allow_plaintext, inputs, preconditions, outputs, states, path) =
            Default::default();
        let (timeout, silence) = (Duration::from_secs(2), Duration::from_millis(200));
        Self {
            kripke_adapter: FORMAT,
            timeout,
            silence,
            retries: 2,
            ignore,
            automate_manual,
            allow_plaintext,
            process,
            serial,
            mqtt,
            http,
            openhab,
            home_assistant,
            reset,
            probe,
            inputs,
            preconditions,
            outputs,
            states,
            path,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Process {
    pub command: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Serial {
    pub port: String,
    pub baud: Option<u32>,
    pub line_end: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mqtt {
    pub url: String,
    pub ca_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password_env: Option<String>,
    /// Where a text goes that names no other.
    pub topic: Option<String>,
    #[serde(default)]
    pub watch: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Web {
    pub url: String,
    pub ca_file: Option<PathBuf>,
    pub token_env: Option<String>,
    /// Paths, items or entities, each change of which is an observation.
    #[serde(default)]
    pub watch: Vec<String>,
}

/// One thing, or a list of them.
#[derive(Clone, Debug)]
pub struct Several<T>(pub Vec<T>);

pub type Actions = Several<Action>;

/// A bare string is its `text`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, remote = "Self")]
pub struct Action {
    pub text: Option<String>,
    pub json: Option<serde_json::Value>,
    pub topic: Option<String>,
    pub method: Option<String>,
    pub path: Option<String>,
    /// Makes the reply an observation: all of it, or the part at this JSON pointer.
    pub read: Option<String>,
    pub item: Option<String>,
    pub service: Option<String>,
    pub entity: Option<String>,
    #[serde(deserialize_with = "duration")]
    pub wait: Duration,
    pub manual: Option<String>,
    pub destructive: bool,
}

impl Action {
    pub fn of(text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..Self::default() }
    }

    pub(crate) fn mentions(&self, placeholder: &str) -> bool {
        let json = self.json.as_ref().map(ToString::to_string);
        let texts = [&self.text, &json, &self.topic, &self.path, &self.item, &self.service, &self.entity, &self.manual];
        texts.into_iter().flatten().any(|text| text.contains(placeholder))
    }
}

impl<'de> Deserialize<'de> for Action {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        match serde_json::Value::deserialize(from)? {
            serde_json::Value::String(text) => Ok(Self::of(&text)),
            table => Self::deserialize(table).map_err(serde::de::Error::custom),
        }
    }
}

impl<'de, T: serde::de::DeserializeOwned> Deserialize<'de> for Several<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        let items = match serde_json::Value::deserialize(from)? {
            serde_json::Value::Array(items) => items,
            only => vec![only],
        };
        items
            .into_iter()
            .map(serde_json::from_value)
            .collect::<std::result::Result<_, _>>()
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

fn duration<'de, D: Deserializer<'de>>(from: D) -> std::result::Result<Duration, D::Error> {
    let parsed = String::deserialize(from).ok().and_then(|text| humantime::parse_duration(&text).ok());
    let problem = "expected a time of at most a week, with its unit and in quotes, as in \"500ms\" or \"2s\"";
    parsed.filter(|time| time.as_secs() <= 7 * 86_400).ok_or_else(|| serde::de::Error::custom(problem))
}

impl Adapter {
    /// An error names its line but does not show it, since a secret may have been written there by mistake.
    pub fn read(path: &Path) -> Result<Self> {
        let mut sources = Sources::default();
        let file = sources
            .read(path)
            .map_err(|error| Diagnostic::general(format!("cannot read `{}`: {error}", path.display())))?;
        let text = sources.text(file);
        let adapter: Self = toml::from_str(text).map_err(|error: toml::de::Error| {
            let line =
                error.span().map_or(1, |span| 1 + text[..text.floor_char_boundary(span.start)].matches('\n').count());
            let problem = Diagnostic::general(format!("{}:{line}: {}", path.display(), error.message()));
            let is_secret = ["`password`", "`token`"].iter().any(|field| error.message().contains(field));
            if is_secret {
                problem.hint("a secret comes from the environment: name its variable in `password_env` or `token_env`")
            } else {
                problem
            }
        })?;
        let adapter = Self { path: path.to_owned(), ..adapter };
        let links = [
            adapter.process.is_some(),
            adapter.serial.is_some(),
            adapter.mqtt.is_some(),
            adapter.http.is_some(),
            adapter.openhab.is_some(),
            adapter.home_assistant.is_some(),
        ];
        match () {
            _ if adapter.kripke_adapter > FORMAT => {
                Err(adapter.error(format!("it has format {}", adapter.kripke_adapter)).hint("it is for a newer kripke"))
            }
            _ if links.into_iter().filter(|&is_set| is_set).count() > 1 => {
                Err(adapter.error("it has more than one way to reach the device"))
            }
            _ if adapter.process.as_ref().is_some_and(|process| process.command.is_empty()) => {
                Err(adapter.error("the process has no command"))
            }
            _ => Ok(adapter),
        }
    }

    /// Adds to the command of a process. If that is `kripke`, it becomes `own`.
    pub fn extend_command(&mut self, own: Option<&Path>, arguments: &[String]) -> Result<()> {
        let Some(Process { command }) = &mut self.process else {
            return if arguments.is_empty() {
                Ok(())
            } else {
                Err(self.error("it starts no process, so there can be no arguments after `--`"))
            };
        };
        if let Some(own) = own.filter(|_| command[0] == "kripke") {
            command[0] = own.display().to_string();
        }
        command.extend_from_slice(arguments);
        Ok(())
    }

    pub(crate) fn error(&self, problem: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::general(format!("{}: {problem}", self.path.display()))
    }

    pub(crate) fn beside(&self, path: &Path) -> PathBuf {
        std::path::absolute(self.path.with_file_name("-")).unwrap_or_default().with_file_name(path)
    }

    pub(crate) fn web(&self) -> Option<&Web> {
        self.http.as_ref().or(self.openhab.as_ref()).or(self.home_assistant.as_ref())
    }

    pub(crate) fn speaks_lines(&self) -> bool {
        self.process.is_some() || self.serial.is_some()
    }

    /// Without one, a person does and sees everything.
    pub(crate) fn has_link(&self) -> bool {
        self.speaks_lines() || self.mqtt.is_some() || self.web().is_some()
    }
}
