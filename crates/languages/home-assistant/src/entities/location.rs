//! The home's location: its zones, and the range of its sunrises and sunsets.

use std::f64::consts::TAU;

use jiff::civil::date;
use jiff::tz::TimeZone;
use kripke_home::Value;
use kripke_home::time::{DAY, HOUR, MINUTE, Millis, SECOND, SunRange};

use super::slug;
use crate::Lowering;
use crate::configuration::Configuration;
use crate::yaml::Node;

/// Covers the error of the formula, elevation above sea level, and the days between samples.
const SUN_MARGIN: Millis = 30 * MINUTE;
const METRES_PER_DEGREE: f64 = 111_195.0;
const DEFAULT_ZONE_RADIUS: f64 = 100.0;

pub struct Zone {
    /// The state of a tracker that is in it.
    pub name: String,
}

fn get_number(node: &Node, key: &str) -> Option<f64> {
    node.get(key)?.value().and_then(Value::to_number)
}

/// `None` if some day has no sunrise or no sunset on its own side of noon.
fn compute_sun_range(latitude: f64, longitude: f64, time_zone: &TimeZone) -> Option<SunRange> {
    let mut range = SunRange { sunrise: [DAY, 0], sunset: [DAY, 0] };
    for (day_index, day) in date(2026, 1, 1).series(jiff::Span::new().days(1)).take(365).enumerate() {
        let year_angle = TAU * (day_index as f64 - 80.0) / 365.0;
        let declination = (23.44f64.to_radians().sin() * year_angle.sin()).asin();
        let equation_of_time = 9.87 * (2.0 * year_angle).sin() - 7.53 * year_angle.cos() - 1.5 * year_angle.sin();
        let latitude = latitude.to_radians();
        let cosine = ((-0.833f64).to_radians().sin() - latitude.sin() * declination.sin())
            / (latitude.cos() * declination.cos());
        let half_day = (cosine.abs() < 0.97).then(|| (cosine.acos() / TAU * DAY as f64) as Millis)?;
        let utc_offset =
            Millis::from(time_zone.to_zoned_datetime(day.at(12, 0, 0, 0)).ok()?.offset().seconds()) * SECOND;
        let noon =
            (12 * HOUR - ((4.0 * longitude + equation_of_time) * MINUTE as f64) as Millis + utc_offset).rem_euclid(DAY);
        for (limits, time) in [(&mut range.sunrise, noon - half_day), (&mut range.sunset, noon + half_day)] {
            *limits = [limits[0].min(time - SUN_MARGIN), limits[1].max(time + SUN_MARGIN)];
        }
    }
    let [sunrise, sunset] = [range.sunrise, range.sunset].map(|limits| limits.map(|time| time / MINUTE * MINUTE));
    (sunrise[0] > 0 && sunrise[1] < sunset[0] && sunset[1] < DAY).then_some(SunRange { sunrise, sunset })
}

fn are_overlapping(first: &Node, second: &Node) -> Option<bool> {
    let get_difference = |key: &str| Some(get_number(first, key)? - get_number(second, key)?);
    let east_degrees = get_difference("longitude")? * get_number(first, "latitude")?.to_radians().cos();
    let radii = [first, second].map(|zone| get_number(zone, "radius").unwrap_or(DEFAULT_ZONE_RADIUS));
    Some(get_difference("latitude")?.hypot(east_degrees) * METRES_PER_DEGREE < radii[0] + radii[1])
}

impl Lowering<'_, '_> {
    pub(super) fn declare_location(&mut self, configuration: &Configuration) {
        // The files override what was set in the UI.
        let sections =
            configuration.sections.iter().filter(|(section, _)| section == "homeassistant").map(|(_, content)| content);
        let entries = self.registry.location.iter().chain(sections).flat_map(Node::entries);
        let home = Node::merged(entries.cloned(), configuration.root.span);
        let time_zone = home.get("time_zone").and_then(Node::text).and_then(|name| TimeZone::get(name).ok());
        if let (Some(latitude), Some(longitude), Some(time_zone)) =
            (get_number(&home, "latitude"), get_number(&home, "longitude"), time_zone)
        {
            match compute_sun_range(latitude, longitude, &time_zone) {
                Some(range) => self.home.sun_range = range,
                None => self.remark(
                    "the sun is taken to rise before noon and to set before midnight on every day".to_owned(),
                    home.span,
                ),
            }
        }
        self.declarations.temperature_unit =
            match home.first_of(&["unit_system", "unit_system_v2"]).and_then(Node::text) {
                Some("metric") => Some("°C".to_owned()),
                Some("us_customary" | "imperial") => Some("°F".to_owned()),
                _ => None,
            };
        for zone in configuration.items("zone").iter().chain(&self.registry.zones) {
            let Some(name) = zone.get("name").and_then(Node::text).filter(|&name| slug(name) != "home") else {
                continue;
            };
            let registered_id = zone.word("id").and_then(|id| self.registry.find_by_unique_id("zone", "zone", &id));
            let id = registered_id.map_or_else(|| format!("zone.{}", slug(name)), str::to_owned);
            self.declarations.zones.insert(id, Zone { name: name.to_owned() });
            self.declarations.has_zone_at_home |=
                zone.flag("passive") != Some(true) && are_overlapping(&home, zone) == Some(true);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sun_range_encloses_the_solstices_with_summer_time() {
        let range = compute_sun_range(52.37, 4.9, &TimeZone::get("Europe/Amsterdam").unwrap()).unwrap();
        // In Amsterdam the sun rises from 05:18 to 08:50, and sets from 16:27 to 22:07.
        let expected = [5 * 60 + 18 - 30, 8 * 60 + 50 + 30, 16 * 60 + 27 - 30, 22 * 60 + 7 + 30];
        for (actual, expected) in [range.sunrise, range.sunset].concat().into_iter().zip(expected) {
            assert!((actual / MINUTE - expected).abs() <= 6, "{range:?}");
        }
        assert_eq!(compute_sun_range(69.65, 18.96, &TimeZone::get("Europe/Oslo").unwrap()), None);
    }
}
