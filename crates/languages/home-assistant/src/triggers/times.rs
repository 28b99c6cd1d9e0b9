//! The `time`, `time_pattern` and `sun` triggers.

use kripke_home::TriggerKind;
use kripke_home::time::{self, Moment, Pattern};

use super::Cause;
use crate::Lowering;
use crate::entities::{domain_of, is_entity_id};
use crate::templates::Symbol;
use crate::yaml::Node;

/// The numbers below `limit` that a part of a time pattern matches, as bits.
fn parse_pattern_part(part: &str, limit: u32) -> Option<u64> {
    match part.strip_prefix('/') {
        _ if part == "*" => Some((1 << limit) - 1),
        Some(step) => Some(
            (0..limit).step_by(step.parse().ok().filter(|&step| step > 0)?).fold(0, |bits, number| bits | 1 << number),
        ),
        None => Some(1 << part.parse().ok().filter(|&number: &u32| number < limit)?),
    }
}

pub fn parse_time_pattern(node: &Node) -> Option<TriggerKind> {
    let [hours, minutes, seconds] = ["hours", "minutes", "seconds"].map(|key| node.word(key));
    let minutes = minutes.or(hours.as_ref().map(|_| "0".to_owned()));
    let seconds = seconds.or(minutes.as_ref().map(|_| "0".to_owned()));
    let parse_part = |part: Option<String>, limit| parse_pattern_part(part.as_deref().unwrap_or("*"), limit);
    Some(TriggerKind::Every(Pattern {
        hours: parse_part(hours, 24)?,
        minutes: parse_part(minutes, 60)?,
        seconds: parse_part(seconds, 60)?,
    }))
}

impl Lowering<'_, '_> {
    /// One item of the `at` of `node`.
    pub(super) fn lower_time_cause(&mut self, item: &Node, node: &Node) -> Option<Cause> {
        let time = self.render(item.get("entity_id").unwrap_or(item));
        let (text, offset) = (time.text()?, self.get_constant_duration(item.get("offset"))?);
        if !is_entity_id(text) {
            return Some(TriggerKind::At(Moment::Clock(time::parse(text)?)).into());
        }
        if self.holds_time_of_day(text) {
            return Some(Cause::for_entity(TriggerKind::AtEntity { entity: self.entity(text), offset }, text));
        }
        // A sensor can hold any timestamp, so its trigger is an event from outside, as a calendar's is.
        if domain_of(text) != "sensor" {
            self.abstracted(
                "a date, or the time of a helper that is not in the files, is taken to be any time".to_owned(),
                item.span,
            );
        }
        let data = Symbol::Map([("at".to_owned(), Self::convert_literal(item))].into());
        Some(Cause::for_entity(self.lower_signal("time", &data, node), text))
    }

    pub(super) fn lower_sun_cause(&mut self, event: &str, node: &Node) -> Option<TriggerKind> {
        let sign = if node.word("offset_type").is_some_and(|offset_type| offset_type == "before") { -1 } else { 1 };
        let offset = sign * self.get_constant_duration(node.get("offset"))?;
        match event {
            "sunrise" => Some(TriggerKind::At(Moment::Sunrise(offset))),
            "sunset" => Some(TriggerKind::At(Moment::Sunset(offset))),
            _ => None,
        }
    }
}
