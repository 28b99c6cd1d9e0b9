//! The ways to reach a device.

mod lines;
mod mqtt;
mod web;

use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use kripke_source::Result;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use ureq::http::Uri;

use crate::Lost;
use crate::commands::Command;
use crate::settings::Adapter;

/// A longer message is cut, or refused.
const MOST_BYTES: usize = 1 << 20;

/// So many messages may wait. A device that sends more is held up.
const MOST_WAITING: usize = 10_000;

pub trait Link {
    /// One that is for this kind of link. Gives the reply, if the command is to read something.
    fn send(&mut self, command: &Command) -> std::result::Result<Option<String>, Lost>;

    /// The next observation, if one comes within the time.
    fn receive(&mut self, patience: Duration) -> std::result::Result<Option<String>, Lost>;
}

fn next<T>(
    messages: &Receiver<std::result::Result<T, Lost>>,
    patience: Duration,
) -> std::result::Result<Option<T>, Lost> {
    match messages.recv_timeout(patience) {
        Ok(message) => message.map(Some),
        Err(RecvTimeoutError::Timeout) => Ok(None),
        Err(RecvTimeoutError::Disconnected) => Err(Lost("the connection has ended".to_owned())),
    }
}

/// What a connection needs from outside the adapter's file.
#[derive(Default)]
pub struct Access {
    pub secret: Option<String>,
    address: Uri,
    /// Those that may vouch for the server, if the connection is encrypted.
    authorities: Option<Vec<CertificateDer<'static>>>,
}

impl Adapter {
    pub(crate) fn access(&self) -> Result<Access> {
        match (&self.mqtt, self.web()) {
            (Some(mqtt), _) => {
                self.access_to(&mqtt.url, ["mqtt", "mqtts"], mqtt.password_env.as_deref(), mqtt.ca_file.as_deref())
            }
            (_, Some(web)) => {
                self.access_to(&web.url, ["http", "https"], web.token_env.as_deref(), web.ca_file.as_deref())
            }
            _ => Ok(Access::default()),
        }
    }

    fn access_to(
        &self,
        url: &str,
        [plain, encrypted]: [&str; 2],
        variable: Option<&str>,
        ca_file: Option<&Path>,
    ) -> Result<Access> {
        let address = url.parse::<Uri>().ok().filter(|address| {
            [Some(plain), Some(encrypted)].contains(&address.scheme_str())
                && address.query().is_none()
                && !url.contains('@')
        });
        let address = address.ok_or_else(|| {
            self.error(format!(
                "the `url` must be `{plain}://` or `{encrypted}://` and a host, with no user, password or query"
            ))
        })?;
        let secret = variable.map(|name| {
            // What does not look like a name may be the secret itself.
            let is_name = name.len() < 40
                && name.chars().all(|one| one.is_ascii_uppercase() || one.is_ascii_digit() || one == '_');
            let problem =
                format!("the environment variable {} is not set", if is_name { name } else { "for the secret" });
            std::env::var(name).ok().filter(|secret| !secret.is_empty()).ok_or_else(|| self.error(problem))
        });
        let (secret, host) = (secret.transpose()?, host(&address));
        if address.scheme_str() == Some(plain) {
            let is_local =
                host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
            return match () {
                _ if ca_file.is_some() => Err(self.error(format!("`ca_file` needs `{encrypted}://`"))),
                _ if secret.is_some() && !is_local && !self.allow_plaintext => {
                    Err(self.error("the secret would cross the network unencrypted").hint(format!(
                        "use `{encrypted}://`, or on a network that you trust set `allow_plaintext = true`"
                    )))
                }
                _ => Ok(Access { secret, address, authorities: None }),
            };
        }
        let own = |path: &Path| {
            CertificateDer::pem_file_iter(self.beside(path))
                .and_then(Iterator::collect)
                .map_err(|error| self.error(format!("cannot read `{}`: {error}", path.display())))
        };
        let authorities: Vec<_> = ca_file.map_or_else(|| Ok(rustls_native_certs::load_native_certs().certs), own)?;
        let authorities = Some(authorities)
            .filter(|all| !all.is_empty())
            .ok_or_else(|| self.error("there is no certificate to trust").hint("name one in `ca_file`"))?;
        Ok(Access { secret, address, authorities: Some(authorities) })
    }

    pub(crate) fn connect(&self, access: &Access) -> std::result::Result<Option<Box<dyn Link>>, Lost> {
        Ok(Some(match (&self.process, &self.serial, &self.mqtt, self.web()) {
            (Some(process), ..) => Box::new(lines::Program::start(&process.command, self.beside(Path::new(".")))?),
            (_, Some(serial), ..) => Box::new(lines::open_port(serial, self.timeout)?),
            (_, _, Some(settings), _) => Box::new(mqtt::Broker::connect(self, settings, access)?),
            (.., Some(settings)) => Box::new(web::Server::connect(self, settings, access)?),
            _ => return Ok(None),
        }))
    }
}

#[expect(deprecated, reason = "it has no post-quantum algorithms, but it builds with a C compiler alone")]
fn cryptography() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn host(address: &Uri) -> &str {
    address.host().unwrap_or_default().trim_matches(['[', ']'])
}

/// For the connection itself, which may be slower than the device.
fn patience(adapter: &Adapter) -> Duration {
    adapter.timeout.max(Duration::from_secs(5))
}
