//! Entities by id: what their domain and their declaration say about them.

mod declarations;
mod groups;
mod location;
mod requested;
mod template_entities;

use kripke_home::time::{self, DAY, MINUTE, Moment};
use kripke_home::{Calendar, Entity, EntityId, Expr, Function, Kind, Value};

use crate::Lowering;
use crate::yaml::Node;
pub use declarations::Declarations;

pub const HELPERS: [&str; 7] =
    ["input_boolean", "input_select", "input_number", "input_text", "input_datetime", "counter", "timer"];
/// The domains of the entities that integrations provide and actions command.
pub const DEVICE_DOMAINS: [&str; 20] = [
    "alarm_control_panel",
    "button",
    "camera",
    "climate",
    "cover",
    "fan",
    "humidifier",
    "lawn_mower",
    "light",
    "lock",
    "media_player",
    "number",
    "remote",
    "select",
    "siren",
    "switch",
    "text",
    "vacuum",
    "valve",
    "water_heater",
];
pub const HVAC_MODES: [&str; 7] = ["off", "heat", "cool", "heat_cool", "auto", "dry", "fan_only"];
pub const UNAVAILABLE_STATES: [&str; 2] = ["unavailable", "unknown"];

/// How an entity's state is computed.
#[derive(Clone)]
pub enum Definition {
    Group { members: Vec<String>, needs_all: bool },
    Template(Node),
    TimeOfDay(Node),
}

pub fn domain_of(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
}

pub fn object_of(name: &str) -> &str {
    name.split_once('.').map_or(name, |(_, object)| object)
}

/// Whether `text` has the form `domain.object_id`, as the name of an action does too.
pub fn is_entity_id(text: &str) -> bool {
    let is_slug =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    text.split_once('.').is_some_and(|(domain, object_id)| is_slug(domain) && is_slug(object_id))
}

pub fn slug(name: &str) -> String {
    let plain = deunicode::deunicode_with_tofu(
        &name.chars().filter(|&character| character.is_alphanumeric() || character.is_ascii()).collect::<String>(),
        "",
    );
    let words = plain.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// The kind, the known states with the idle one first, and whether there are no other states.
fn describe_domain(domain: &str) -> (Kind, &'static [&'static str], bool) {
    const SWITCH: &[&str] = &["off", "on"];
    match domain {
        "binary_sensor" | "calendar" | "schedule" | "update" | "script" => (Kind::Sensor, SWITCH, true),
        "light" | "switch" | "fan" | "siren" | "humidifier" | "remote" => (Kind::Device, SWITCH, true),
        "input_boolean" => (Kind::Helper, SWITCH, true),
        "automation" => (Kind::Helper, &["on", "off"], true),
        "timer" => (Kind::Timer(0), &["idle", "active", "paused"], true),
        "person" | "device_tracker" => (Kind::Sensor, &["home", "not_home"], false),
        "cover" | "valve" => (Kind::Device, &["closed", "open"], false),
        "lock" => (Kind::Device, &["locked", "unlocked"], false),
        "media_player" => (Kind::Device, &["off", "playing"], false),
        "climate" => (Kind::Device, &["off", "heat"], false),
        "water_heater" | "group" => (Kind::Device, SWITCH, false),
        "vacuum" => (Kind::Device, &["docked", "cleaning"], false),
        "lawn_mower" => (Kind::Device, &["docked", "mowing"], false),
        "alarm_control_panel" => (Kind::Device, &["disarmed", "armed_away"], false),
        "select" | "number" | "text" => (Kind::Device, &[], false),
        _ if HELPERS.contains(&domain) => (Kind::Helper, &[], false),
        _ => (Kind::Sensor, &[], false),
    }
}

/// `sun.sun` follows the elevation, with refraction and every two minutes, so its day is longer than the triggers' day.
fn test_above_horizon() -> Expr {
    Expr::all([Expr::Past(Moment::Sunrise(-MINUTE)), Expr::Past(Moment::Sunset(3 * MINUTE)).negated()])
}

/// Whether only commands change this attribute.
fn is_level(domain: &str, attribute: &str) -> bool {
    matches!(
        (domain, attribute),
        ("light", "brightness")
            | ("fan", "percentage")
            | ("cover" | "valve", "current_position")
            | ("climate" | "water_heater", "temperature" | "target_temp_low" | "target_temp_high")
            | ("climate" | "humidifier", "humidity")
    )
}

impl Lowering<'_, '_> {
    pub fn entity(&mut self, name: &str) -> EntityId {
        let name = name.trim().to_lowercase();
        if let Some(known) = self.home.entity_named(&name) {
            return known;
        }
        let domain = domain_of(&name);
        let (kind, values, has_finite_domain) = describe_domain(domain);
        let mut entity = Entity { has_finite_domain, is_textual: true, ..Entity::new(&name, kind) };
        entity.values = values.iter().map(|value| Value::text(value)).collect();
        entity.is_externally_controlled = !has_finite_domain
            && !["cover", "valve", "counter", "climate", "water_heater", "lock", "select", "number", "text"]
                .contains(&domain);
        entity.has_travel_states = ["cover", "valve"].contains(&domain);
        entity.is_reset_by_restart = domain == "timer";
        entity.is_slow = ["schedule", "calendar"].contains(&domain);
        let is_declared = self.helpers.contains_key(&name) || self.definitions.contains_key(&name);
        // Home Assistant does not create it. An input covers its missing state, and follows no definition.
        if is_declared && self.registry.is_disabled(&name) {
            return self.home.add_entity(Entity { kind: Kind::Sensor, idle_value: Value::text("unknown"), ..entity });
        }
        if let Some(helper) = self.helpers.get(&name).cloned() {
            self.apply_helper_options(&mut entity, &helper);
        }
        if entity.idle_value == Value::Missing {
            entity.idle_value = entity.values.first().cloned().unwrap_or_default();
        }
        if let Some(&rule) = self.rules.get(&name) {
            entity.kind = if domain == "script" { Kind::Running(rule) } else { Kind::Enabled(rule) };
        }
        let id = self.home.add_entity(entity);
        self.rules.get(&name).into_iter().for_each(|&rule| self.home[rule].entity = Some(id));
        if let Some(definition) = self.lower_definition(id, &name) {
            self.derive_entity(id, definition);
        }
        id
    }

    fn apply_helper_options(&mut self, entity: &mut Entity, helper: &Node) {
        let name = entity.name.clone();
        let get_number = |key: &str| helper.get(key).and_then(Node::value).and_then(Value::to_number);
        let initial = helper.get("initial").and_then(Node::value).cloned();
        entity.is_reset_by_restart = initial.is_some();
        let initial = match domain_of(&name) {
            "timer" => {
                entity.kind = Kind::Timer(self.get_constant_duration(helper.get("duration")).unwrap_or_default());
                entity.is_reset_by_restart = helper.flag("restore") != Some(true);
                None
            }
            "input_select" => {
                let options = helper.list(&["options"]);
                for option in options.iter().filter_map(Node::value).map(|option| Value::text(&option.to_string())) {
                    entity.values.extend((!entity.values.contains(&option)).then_some(option));
                }
                entity.has_finite_domain = !options.is_empty()
                    && options.iter().all(|option| option.value().is_some())
                    && !self.previous_facts.changing_options.contains(&*name);
                initial
            }
            "input_number" => {
                entity.bounds =
                    get_number("min").zip(get_number("max")).filter(|(minimum, maximum)| minimum <= maximum);
                initial.map(|initial| Function::Float.apply(&[initial, Value::Int(0)]))
            }
            "counter" => {
                entity.is_integer = true;
                let (minimum, maximum) = (get_number("minimum").unwrap_or(-1e9), get_number("maximum").unwrap_or(1e9));
                entity.bounds = (minimum <= maximum).then_some((minimum, maximum));
                entity.is_reset_by_restart = helper.flag("restore") == Some(false);
                Some(Value::number(get_number("initial").unwrap_or_default().max(minimum).min(maximum)))
            }
            "input_boolean" => helper.flag("initial").map(|is_on| Value::text(if is_on { "on" } else { "off" })),
            "input_datetime" if self.holds_time_of_day(&name) => initial
                .and_then(|initial| time::parse(initial.as_text()?))
                .map(|time| Value::text(&time::on_the_clock(time))),
            _ => initial,
        };
        entity.idle_value = initial.map(|initial| entity.holding(initial)).unwrap_or_default();
    }

    /// Whether the entity's state is a time of day without a date.
    pub fn holds_time_of_day(&self, name: &str) -> bool {
        match self.helpers.get(name) {
            Some(helper) => helper.flag("has_time") == Some(true) && helper.flag("has_date") != Some(true),
            None => domain_of(name) == "time",
        }
    }

    /// The entity's state as a function of other entities, if that is known in full.
    fn lower_definition(&mut self, id: EntityId, name: &str) -> Option<Expr> {
        match self.definitions.get(name).cloned() {
            None if name == "sun.sun" => {
                Some(Expr::either(test_above_horizon(), "above_horizon".into(), "below_horizon".into()))
            }
            None => None,
            Some(Definition::Group { members, needs_all }) => self.lower_group_state(name, &members, needs_all),
            Some(Definition::TimeOfDay(node)) => {
                Some(Expr::either(self.lower_time_window(&node)?, "on".into(), "off".into()))
            }
            Some(Definition::Template(node)) => self.lower_template_state(id, name, &node),
        }
    }

    /// The test of a `tod` sensor, unless the order of its two ends changes over the year.
    fn lower_time_window(&mut self, node: &Node) -> Option<Expr> {
        let [after, before] = ["after", "before"].map(|key| {
            let offset = self.get_constant_duration(node.get(&format!("{key}_offset")))?;
            let range = self.home.sun_range;
            let (moment, limits) = match node.first_of(&[key, &format!("{key}_time")])?.text()? {
                "sunrise" => (Moment::Sunrise(offset), range.sunrise.map(|time| time + offset)),
                "sunset" => (Moment::Sunset(offset), range.sunset.map(|time| time + offset)),
                clock => {
                    let time = (time::parse(clock)? + offset).rem_euclid(DAY);
                    (Moment::Clock(time), [time; 2])
                }
            };
            Some((moment, limits))
        });
        let ((after, after_limits), (before, before_limits)) = (after?, before?);
        let ends = [Expr::Past(after), Expr::Past(before).negated()];
        match (after_limits[1] < before_limits[0], before_limits[1] < after_limits[0]) {
            (true, _) => Some(Expr::all(ends)),
            (_, true) => Some(Expr::any(ends)),
            _ => None,
        }
    }

    /// Makes the entity a derived one, unless `definition` depends on it.
    fn derive_entity(&mut self, id: EntityId, definition: Expr) {
        if self.home.with_inputs(definition.entities()).contains(&id) {
            return;
        }
        let values = self.possible(&definition);
        let entity = &mut self.home[id];
        entity.has_finite_domain = values.is_some();
        entity.values = values.unwrap_or_default().into_iter().map(|value| entity.holding(value)).collect();
        entity.values.retain(|value| !UNAVAILABLE_STATES.iter().any(|state| value.is(state)));
        entity.values.sort();
        entity.values.dedup();
        if entity.owner.is_none() && describe_domain(domain_of(&entity.name)).2 {
            (entity.values, entity.has_finite_domain) = (vec![Value::text("off"), Value::text("on")], true);
        }
        entity.has_finite_domain &= !entity.values.is_empty();
        (entity.kind, entity.idle_value, entity.has_travel_states) = (Kind::Derived(definition), Value::Missing, false);
    }

    pub fn attribute(&mut self, name: &str, attribute: &str) -> EntityId {
        let owner = self.entity(name);
        let name = &*self.home[owner].name.clone();
        let full_name = format!("{name}[{attribute}]");
        if let Some(known) = self.home.entity_named(&full_name) {
            return known;
        }
        let has_part = |part: &str| self.helpers.get(name).is_some_and(|helper| helper.flag(part) == Some(true));
        // An attribute with bounds is never `None`.
        let bounds = match (domain_of(name), attribute) {
            ("input_datetime", "hour") if has_part("has_time") => Some((0.0, 23.0)),
            ("input_datetime", "minute" | "second") if has_part("has_time") => Some((0.0, 59.0)),
            ("input_datetime", "day") if has_part("has_date") => Some((1.0, 31.0)),
            ("input_datetime", "month") if has_part("has_date") => Some((1.0, 12.0)),
            ("input_datetime", "year") if has_part("has_date") => Some((1.0, 9999.0)),
            ("input_datetime", "timestamp") => Some((-1e11, 1e11)),
            ("sun", "elevation") => Some((-90.0, 90.0)),
            ("sun", "azimuth") => Some((0.0, 360.0)),
            _ => None,
        };
        let is_device = self.home[owner].kind == Kind::Device;
        let is_level = is_device && is_level(domain_of(name), attribute);
        let idle_value = match attribute {
            "brightness" if is_level => Value::None,
            "percentage" | "current_position" if is_level => Value::Int(0),
            _ => Value::Missing,
        };
        let id = self.home.add_entity(Entity {
            owner: Some(owner),
            bounds,
            idle_value,
            is_integer: is_device && ["brightness", "percentage", "current_position"].contains(&attribute),
            is_externally_controlled: !is_level || self.is_adjusted_externally(name),
            ..Entity::new(&full_name, if is_device { Kind::Device } else { Kind::Sensor })
        });
        if let Some(definition) = self.lower_template_attribute(name, attribute) {
            self.derive_entity(id, definition);
        }
        id
    }

    /// Whether Adaptive Lighting or Flux may change the light's brightness.
    fn is_adjusted_externally(&self, name: &str) -> bool {
        let is_adjuster = |entity: &crate::registry::Entry| entity.platform == "adaptive_lighting";
        domain_of(name) == "light"
            && (self.declarations.adjusts_brightness || self.registry.enabled_entities().any(is_adjuster))
    }

    pub fn calendar(&mut self, part: Calendar) -> Expr {
        let (name, values) = match part {
            Calendar::Weekday => ("the weekday", 0..=6),
            Calendar::Day => ("the day of the month", 1..=31),
            Calendar::Month => ("the month", 1..=12),
        };
        Expr::Entity(self.home.entity_named(name).unwrap_or_else(|| {
            let bounds = Some((*values.start() as f64, *values.end() as f64));
            self.home.add_entity(Entity {
                bounds,
                is_integer: true,
                idle_value: part.at(0),
                ..Entity::new(name, Kind::Calendar(part))
            })
        }))
    }
}
