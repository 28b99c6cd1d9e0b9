//! An MQTT broker. A retained message is old news: it can answer a probe, but is never an output.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use rumqttc::{
    Client, Event, MqttOptions, Packet, PublishOptions, QoS, SubscribeReasonCode, TlsConfiguration, Transport,
};

use super::{Access, Link, MOST_BYTES, MOST_WAITING, host, next, patience};
use crate::Lost;
use crate::commands::Command;
use crate::settings::{Adapter, Mqtt};

const KEEP_ALIVE_SECONDS: u16 = 10;

pub struct Broker {
    client: Client,
    packets: Receiver<Result<Packet, Lost>>,
    watched: Vec<String>,
    patience: Duration,
    observations: VecDeque<String>,
    /// Of the topics that a probe reads.
    latest: BTreeMap<String, String>,
    /// Messages of ours that a wide filter will bring back.
    echoes: VecDeque<(String, String)>,
}

impl Broker {
    pub fn connect(adapter: &Adapter, settings: &Mqtt, access: &Access) -> Result<Self, Lost> {
        let port = access.address.port_u16().unwrap_or(if access.authorities.is_some() { 8883 } else { 1883 });
        let mut options = MqttOptions::new(
            format!("kripke{:08x}", fastrand::u32(..)),
            rumqttc::Broker::tcp(host(&access.address), port),
        );
        options.set_keep_alive(KEEP_ALIVE_SECONDS).set_max_packet_size(MOST_BYTES, MOST_BYTES);
        match (settings.username.clone(), access.secret.clone()) {
            (name, Some(password)) => _ = options.set_credentials(name.unwrap_or_default(), password),
            (Some(name), None) => _ = options.set_username(name),
            (None, None) => {}
        }
        if let Some(authorities) = &access.authorities {
            let mut roots = rustls::RootCertStore::empty();
            roots.add_parsable_certificates(authorities.iter().cloned());
            let builder = rustls::ClientConfig::builder_with_provider(super::cryptography());
            let config =
                builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth();
            options.set_transport(Transport::tls_with_config(TlsConfiguration::Rustls(Arc::new(config))));
        }
        let mut network = rumqttc::NetworkOptions::new();
        network.set_tcp_nodelay(true);
        let ((client, mut connection), (sender, packets)) =
            (Client::builder(options).capacity(16).try_build()?, sync_channel(MOST_WAITING));
        connection.eventloop.set_network_options(network);
        // It does not reconnect, since messages may have been missed.
        std::thread::Builder::new().spawn(move || {
            for event in connection.iter() {
                match event {
                    Ok(Event::Incoming(packet)) if sender.send(Ok(packet.clone())).is_err() => break,
                    Ok(_) => {}
                    Err(error) => return drop(sender.send(Err(Lost(format!("the broker: {error}"))))),
                }
            }
        })?;
        let probed = adapter
            .probe
            .iter()
            .flat_map(|actions| &actions.0)
            .filter(|action| action.text.is_none() && action.json.is_none());
        let latest: BTreeMap<String, String> =
            probed.filter_map(|action| Some((action.topic.clone()?, String::new()))).collect();
        let unwatched =
            latest.keys().filter(|topic| !settings.watch.iter().any(|filter| rumqttc::matches(topic, filter)));
        let filters: Vec<String> = settings.watch.iter().chain(unwatched).cloned().collect();
        let (observations, echoes) = Default::default();
        let mut broker = Self {
            client,
            packets,
            watched: settings.watch.clone(),
            patience: patience(adapter),
            observations,
            latest,
            echoes,
        };
        broker.answer(|packet| matches!(packet, Packet::ConnAck(_)))?;
        for filter in filters {
            broker
                .client
                .subscribe(filter.clone(), QoS::AtMostOnce)
                .map_err(|_| Lost(format!("cannot subscribe to `{filter}`")))?;
            if matches!(broker.answer(|packet| matches!(packet, Packet::SubAck(_)))?, Packet::SubAck(answer) if answer.return_codes.contains(&SubscribeReasonCode::Failure))
            {
                return Err(Lost(format!("the broker does not allow a subscription to `{filter}`")));
            }
        }
        Ok(broker)
    }

    /// The next packet within the time, after taking note of any message in it.
    fn listen(&mut self, until: Instant) -> Result<Option<Packet>, Lost> {
        let packet = next(&self.packets, until.saturating_duration_since(Instant::now()))?;
        if let Some(Packet::Publish(message)) = &packet {
            let [topic, payload] =
                [&message.topic, &message.payload].map(|bytes| String::from_utf8_lossy(bytes).trim().to_owned());
            let is_echo = self.echoes.pop_front_if(|echo| echo.0 == topic && echo.1.trim() == payload).is_some();
            if let Some(latest) = self.latest.get_mut(&topic) {
                *latest = payload;
            } else if !message.retain && !is_echo {
                let is_only = matches!(&self.watched[..], [only] if *only == topic);
                self.observations.push_back(if is_only { payload } else { format!("{topic} {payload}") });
            }
        }
        Ok(packet)
    }

    fn answer(&mut self, is_it: impl Fn(&Packet) -> bool) -> Result<Packet, Lost> {
        let until = Instant::now() + self.patience;
        loop {
            match self.listen(until)? {
                Some(packet) if is_it(&packet) => return Ok(packet),
                Some(_) if Instant::now() < until => {}
                _ => return Err(Lost("the broker does not answer".to_owned())),
            }
        }
    }
}

impl Link for Broker {
    fn send(&mut self, command: &Command) -> Result<Option<String>, Lost> {
        match command {
            Command::Publish { topic, payload } => {
                let comes_back = self.watched.iter().any(|filter| rumqttc::matches(topic, filter));
                self.echoes.extend(comes_back.then(|| (topic.clone(), payload.clone())));
                // If the connection has ended, the packets say why.
                let _ = self.client.publish(
                    topic.clone(),
                    payload.clone().into_bytes(),
                    PublishOptions::new(QoS::AtLeastOnce),
                );
                self.answer(|packet| matches!(packet, Packet::PubAck(_))).map(|_| None)
            }
            Command::Recall(topic) => {
                let until = Instant::now();
                (0..MOST_WAITING)
                    .map_while(|_| self.listen(until).transpose())
                    .try_for_each(|packet| packet.map(drop))?;
                Ok(Some(self.latest.get(topic).cloned().unwrap_or_default()))
            }
            _ => Ok(None),
        }
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<String>, Lost> {
        let until = Instant::now() + patience;
        while self.observations.is_empty() && self.listen(until)?.is_some() && Instant::now() < until + self.patience {}
        Ok(self.observations.pop_front())
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        let _ = self.client.try_disconnect();
    }
}
