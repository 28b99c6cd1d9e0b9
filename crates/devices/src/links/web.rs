//! An HTTP server, which may be openHAB's or Home Assistant's. What is watched is polled.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::{Access, Link, MOST_BYTES, patience};
use crate::Lost;
use crate::commands::{Command, Request};
use crate::settings::{Adapter, Web};

const POLLING: Duration = Duration::from_millis(25);

pub struct Server {
    agent: ureq::Agent,
    url: String,
    token: Option<String>,
    is_home_assistant: bool,
    /// Each with its name and its last value.
    watched: Vec<(Request, String, String)>,
    observations: VecDeque<String>,
}

impl Server {
    pub fn connect(adapter: &Adapter, settings: &Web, access: &Access) -> Result<Self, Lost> {
        let authorities = access.authorities.iter().flatten().map(|der| Certificate::from_der(der).to_owned());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::from(authorities))
            .unversioned_rustls_crypto_provider(super::cryptography());
        // The token goes to this server alone: not through a proxy, and not after a redirection.
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(patience(adapter)));
        let mut server = Self {
            agent: config.build().into(),
            url: settings.url.trim_end_matches('/').to_owned(),
            token: access.secret.clone(),
            is_home_assistant: adapter.home_assistant.is_some(),
            watched: settings.watch.iter().map(|name| (adapter.reading(name), name.clone(), String::new())).collect(),
            observations: VecDeque::new(),
        };
        server.poll().map(|()| Self { observations: VecDeque::new(), ..server })
    }

    /// What was to be read. An error of the device's is an observation too.
    fn ask(&self, request: &Request) -> Result<Option<String>, Lost> {
        let Request { method, path, body, read } = request;
        let mut builder = ureq::http::Request::builder().method(method.as_str()).uri(format!("{}{path}", self.url));
        if let Some(token) = &self.token {
            builder = builder.header("Authorization", format!("Bearer {}", token.trim()));
        }
        let mut response = match body {
            Some((kind, text)) => self.agent.run(builder.header("Content-Type", *kind).body(text.as_str())?),
            None => self.agent.run(builder.body(())?),
        }?;
        let (status, text) = (
            response.status(),
            response.body_mut().with_config().limit(MOST_BYTES as u64).lossy_utf8(true).read_to_string()?,
        );
        if matches!(status.as_u16(), 300..=399 | 401 | 403 | 407 | 429 | 502..=504) {
            return Err(Lost(format!("the server answers {method} {path} with {status}")));
        } else if !status.is_success() {
            return Ok(Some(format!("HTTP {}", status.as_u16())));
        }
        let part = |pointer: &String| match serde_json::from_str::<Value>(&text)
            .ok()
            .as_ref()
            .and_then(|json| json.pointer(pointer))
            .filter(|_| !pointer.is_empty())
        {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => text.trim().to_owned(),
        };
        match read.as_ref().map(part) {
            Some(state) if self.is_home_assistant && state == "unavailable" => {
                Err(Lost(format!("Home Assistant has lost the entity at {path}")))
            }
            part => Ok(part),
        }
    }

    fn poll(&mut self) -> Result<(), Lost> {
        for number in 0..self.watched.len() {
            let (value, is_only) = (self.ask(&self.watched[number].0)?.unwrap_or_default(), self.watched.len() == 1);
            let (_, name, last) = &mut self.watched[number];
            if std::mem::replace(last, value.clone()) != value {
                self.observations.push_back(if is_only { value } else { format!("{name} {value}") });
            }
        }
        Ok(())
    }
}

impl Link for Server {
    fn send(&mut self, command: &Command) -> Result<Option<String>, Lost> {
        if let Command::Request(request) = command { self.ask(request) } else { Ok(None) }
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<String>, Lost> {
        let until = Instant::now() + patience;
        while self.observations.is_empty() {
            self.poll()?;
            let left = until.saturating_duration_since(Instant::now());
            if left.is_zero() || !self.observations.is_empty() {
                break;
            }
            std::thread::sleep(left.min(POLLING));
        }
        Ok(self.observations.pop_front())
    }
}
