//! The purpose-specific triggers and conditions, named `domain.name`, that are about the states of target entities.

use Predicate::*;

/// What a target entity has to satisfy. A trigger fires when the entity starts to satisfy it, unless stated otherwise.
#[derive(Clone, Copy, PartialEq)]
pub enum Predicate {
    OneOf(&'static [&'static str]),
    NoneOf(&'static [&'static str]),
    /// A change from one of the first states to one of the second.
    Between(&'static [&'static str], &'static [&'static str]),
    /// The value is one of those under this option.
    ListedIn(&'static str),
    /// A binary sensor is on, or a cover or a valve is not closed; or with `false`, the opposite.
    Open(bool),
    /// The option `threshold` holds, in this unit.
    Threshold(Unit),
    /// Any change to a value for which `threshold` holds.
    ChangedWithin(Unit),
    Changed,
    /// A change of an entity whose state is the time of its last use, which may have been `unknown`.
    Activated,
    /// As `Activated`, for an event entity with this event type, or else with one under the option `event_type`.
    EventReceived(Option<&'static str>),
    /// A change of a counter: upwards, or with `false` downwards.
    Counted(bool),
    /// A counter has the value of this option of its own.
    CounterAt(&'static str),
    Muted(bool),
    InZone(bool),
    Occupied(bool),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Any,
    /// An entity in another unit does not count.
    Fixed(&'static str),
    /// The threshold has a unit of its own.
    Convertible,
    /// An attribute from 0 to this number, as a percentage.
    PercentOf(i64),
}

pub struct Purpose {
    /// Each as `domain`, `domain:device_class` or `domain[attribute]`.
    pub selectors: Vec<String>,
    pub predicate: Predicate,
}

const ON: Predicate = OneOf(&["on"]);
const OFF: Predicate = OneOf(&["off"]);
const PERCENT: Unit = Unit::Fixed("%");
const DENSITY: Unit = Unit::Fixed("μg/m³");
const ARMED: &[&str] = &["armed_away", "armed_custom_bypass", "armed_home", "armed_night", "armed_vacation"];
const HVAC_ON: &[&str] = &["auto", "cool", "dry", "fan_only", "heat", "heat_cool"];
const PLAYER_ON: &[&str] = &["buffering", "idle", "on", "paused", "playing"];
const SWITCHES: &str = "switch input_boolean";

/// The domain, the trigger's name, the condition's name, the selectors (by default the domain) and the predicate.
/// An empty name means that there is no such trigger or condition.
#[rustfmt::skip]
const STATE_PURPOSES: &[(&str, &str, &str, &str, Predicate)] = &[
    ("air_quality", "gas_detected", "is_gas_detected", "binary_sensor:gas", ON),
    ("air_quality", "gas_cleared", "is_gas_cleared", "binary_sensor:gas", OFF),
    ("air_quality", "co_detected", "is_co_detected", "binary_sensor:carbon_monoxide", ON),
    ("air_quality", "co_cleared", "is_co_cleared", "binary_sensor:carbon_monoxide", OFF),
    ("air_quality", "smoke_detected", "is_smoke_detected", "binary_sensor:smoke", ON),
    ("air_quality", "smoke_cleared", "is_smoke_cleared", "binary_sensor:smoke", OFF),
    ("alarm_control_panel", "armed", "", "", Between(&["arming", "disarmed", "disarming", "pending", "triggered"], ARMED)),
    ("alarm_control_panel", "", "is_armed", "", OneOf(ARMED)),
    ("alarm_control_panel", "armed_away", "is_armed_away", "", OneOf(&["armed_away"])),
    ("alarm_control_panel", "armed_home", "is_armed_home", "", OneOf(&["armed_home"])),
    ("alarm_control_panel", "armed_night", "is_armed_night", "", OneOf(&["armed_night"])),
    ("alarm_control_panel", "armed_vacation", "is_armed_vacation", "", OneOf(&["armed_vacation"])),
    ("alarm_control_panel", "disarmed", "is_disarmed", "", OneOf(&["disarmed"])),
    ("alarm_control_panel", "triggered", "is_triggered", "", OneOf(&["triggered"])),
    ("assist_satellite", "idle", "is_idle", "", OneOf(&["idle"])),
    ("assist_satellite", "listening", "is_listening", "", OneOf(&["listening"])),
    ("assist_satellite", "processing", "is_processing", "", OneOf(&["processing"])),
    ("assist_satellite", "responding", "is_responding", "", OneOf(&["responding"])),
    ("battery", "became_low", "is_low", "binary_sensor:battery", ON),
    ("battery", "no_longer_low", "is_not_low", "binary_sensor:battery", OFF),
    ("battery", "started_charging", "is_charging", "binary_sensor:battery_charging", ON),
    ("battery", "stopped_charging", "is_not_charging", "binary_sensor:battery_charging", OFF),
    ("button", "pressed", "", "button input_button event:button", Activated),
    ("calendar", "", "is_event_active", "", ON),
    ("climate", "hvac_mode_changed", "is_hvac_mode", "", ListedIn("hvac_mode")),
    ("climate", "started_cooling", "is_cooling", "climate[hvac_action]", OneOf(&["cooling"])),
    ("climate", "started_drying", "is_drying", "climate[hvac_action]", OneOf(&["drying"])),
    ("climate", "started_heating", "is_heating", "climate[hvac_action]", OneOf(&["heating"])),
    ("climate", "turned_off", "is_off", "", OFF),
    ("climate", "turned_on", "", "", Between(&["off"], HVAC_ON)),
    ("climate", "", "is_on", "", OneOf(HVAC_ON)),
    ("counter", "incremented", "", "", Counted(true)),
    ("counter", "decremented", "", "", Counted(false)),
    ("counter", "maximum_reached", "", "", CounterAt("maximum")),
    ("counter", "minimum_reached", "", "", CounterAt("minimum")),
    ("counter", "reset", "", "", CounterAt("initial")),
    ("counter", "", "is_value", "", Threshold(Unit::Any)),
    ("cover", "awning_opened", "awning_is_open", "cover:awning", Open(true)),
    ("cover", "awning_closed", "awning_is_closed", "cover:awning", Open(false)),
    ("cover", "blind_opened", "blind_is_open", "cover:blind", Open(true)),
    ("cover", "blind_closed", "blind_is_closed", "cover:blind", Open(false)),
    ("cover", "curtain_opened", "curtain_is_open", "cover:curtain", Open(true)),
    ("cover", "curtain_closed", "curtain_is_closed", "cover:curtain", Open(false)),
    ("cover", "shade_opened", "shade_is_open", "cover:shade", Open(true)),
    ("cover", "shade_closed", "shade_is_closed", "cover:shade", Open(false)),
    ("cover", "shutter_opened", "shutter_is_open", "cover:shutter", Open(true)),
    ("cover", "shutter_closed", "shutter_is_closed", "cover:shutter", Open(false)),
    ("door", "opened", "is_open", "binary_sensor:door cover:door", Open(true)),
    ("door", "closed", "is_closed", "binary_sensor:door cover:door", Open(false)),
    ("doorbell", "rang", "", "event:doorbell", EventReceived(Some("ring"))),
    ("event", "received", "", "", EventReceived(None)),
    ("fan", "turned_on", "is_on", "", ON),
    ("fan", "turned_off", "is_off", "", OFF),
    ("garage_door", "opened", "is_open", "binary_sensor:garage_door cover:garage", Open(true)),
    ("garage_door", "closed", "is_closed", "binary_sensor:garage_door cover:garage", Open(false)),
    ("gate", "opened", "is_open", "cover:gate", Open(true)),
    ("gate", "closed", "is_closed", "cover:gate", Open(false)),
    ("humidifier", "mode_changed", "is_mode", "humidifier[mode]", ListedIn("mode")),
    ("humidifier", "started_drying", "is_drying", "humidifier[action]", OneOf(&["drying"])),
    ("humidifier", "started_humidifying", "is_humidifying", "humidifier[action]", OneOf(&["humidifying"])),
    ("humidifier", "turned_on", "is_on", "", ON),
    ("humidifier", "turned_off", "is_off", "", OFF),
    ("humidifier", "", "is_target_humidity", "humidifier[humidity]", Threshold(PERCENT)),
    ("illuminance", "detected", "is_detected", "binary_sensor:light", ON),
    ("illuminance", "cleared", "is_not_detected", "binary_sensor:light", OFF),
    ("lawn_mower", "returned_to_dock", "is_docked", "", OneOf(&["docked"])),
    ("lawn_mower", "errored", "is_encountering_an_error", "", OneOf(&["error"])),
    ("lawn_mower", "paused_mowing", "is_paused", "", OneOf(&["paused"])),
    ("lawn_mower", "started_mowing", "is_mowing", "", OneOf(&["mowing"])),
    ("lawn_mower", "started_returning", "is_returning", "", OneOf(&["returning"])),
    ("lawn_mower", "became_idle", "is_idle", "", OneOf(&["idle"])),
    ("light", "turned_on", "is_on", "", ON),
    ("light", "turned_off", "is_off", "", OFF),
    ("lock", "jammed", "is_jammed", "", OneOf(&["jammed"])),
    ("lock", "locked", "is_locked", "", OneOf(&["locked"])),
    ("lock", "opened", "is_open", "", OneOf(&["open"])),
    ("lock", "unlocked", "is_unlocked", "", OneOf(&["unlocked"])),
    ("media_player", "muted", "is_muted", "", Muted(true)),
    ("media_player", "unmuted", "is_unmuted", "", Muted(false)),
    ("media_player", "paused_playing", "", "", Between(&["buffering", "playing"], &["paused"])),
    ("media_player", "started_playing", "", "", Between(&["idle", "off", "on", "paused"], &["buffering", "playing"])),
    ("media_player", "stopped_playing", "", "", Between(&["buffering", "paused", "playing"], &["idle", "off", "on"])),
    ("media_player", "turned_off", "", "", Between(PLAYER_ON, &["off"])),
    ("media_player", "turned_on", "", "", Between(&["off"], PLAYER_ON)),
    ("media_player", "", "is_current_source", "media_player[source]", ListedIn("source")),
    ("media_player", "", "is_not_playing", "", OneOf(&["buffering", "idle", "off", "on", "paused"])),
    ("media_player", "", "is_off", "", OFF),
    ("media_player", "", "is_on", "", OneOf(PLAYER_ON)),
    ("media_player", "", "is_paused", "", OneOf(&["paused"])),
    ("media_player", "", "is_playing", "", OneOf(&["playing"])),
    ("moisture", "detected", "is_detected", "binary_sensor:moisture", ON),
    ("moisture", "cleared", "is_not_detected", "binary_sensor:moisture", OFF),
    ("motion", "detected", "is_detected", "binary_sensor:motion", ON),
    ("motion", "cleared", "is_not_detected", "binary_sensor:motion", OFF),
    ("occupancy", "detected", "is_detected", "binary_sensor:occupancy", ON),
    ("occupancy", "cleared", "is_not_detected", "binary_sensor:occupancy", OFF),
    ("remote", "turned_on", "is_on", "", ON),
    ("remote", "turned_off", "is_off", "", OFF),
    ("scene", "activated", "", "", Activated),
    ("schedule", "block_started", "is_on", "", ON),
    ("schedule", "block_ended", "is_off", "", OFF),
    ("select", "selection_changed", "", "select input_select", Changed),
    ("select", "", "is_option_selected", "select input_select", ListedIn("option")),
    ("siren", "turned_on", "is_on", "", ON),
    ("siren", "turned_off", "is_off", "", OFF),
    ("switch", "turned_on", "is_on", SWITCHES, ON),
    ("switch", "turned_off", "is_off", SWITCHES, OFF),
    ("text", "changed", "", "text input_text", Changed),
    ("text", "", "is_equal_to", "text input_text", ListedIn("value")),
    ("timer", "", "is_active", "", OneOf(&["active"])),
    ("timer", "", "is_idle", "", OneOf(&["idle"])),
    ("timer", "paused", "is_paused", "", OneOf(&["paused"])),
    ("todo", "", "all_completed", "", OneOf(&["0"])),
    ("todo", "", "incomplete", "", Threshold(Unit::Any)),
    ("update", "became_available", "is_available", "", ON),
    ("update", "", "is_not_available", "", OFF),
    ("vacuum", "returned_to_dock", "is_docked", "", OneOf(&["docked"])),
    ("vacuum", "errored", "is_encountering_an_error", "", OneOf(&["error"])),
    ("vacuum", "paused_cleaning", "is_paused", "", OneOf(&["paused"])),
    ("vacuum", "started_cleaning", "is_cleaning", "", OneOf(&["cleaning"])),
    ("vacuum", "started_returning", "is_returning", "", OneOf(&["returning"])),
    ("valve", "opened", "is_open", "", Open(true)),
    ("valve", "closed", "is_closed", "", Open(false)),
    ("vibration", "detected", "is_detected", "binary_sensor:vibration", ON),
    ("vibration", "cleared", "is_not_detected", "binary_sensor:vibration", OFF),
    ("water_heater", "operation_mode_changed", "is_operation_mode", "", ListedIn("operation_mode")),
    ("water_heater", "turned_off", "is_off", "", OFF),
    ("water_heater", "turned_on", "is_on", "", NoneOf(&["off"])),
    ("window", "opened", "is_open", "binary_sensor:window cover:window", Open(true)),
    ("window", "closed", "is_closed", "binary_sensor:window cover:window", Open(false)),
    ("zone", "entered", "in_zone", "person device_tracker", InZone(true)),
    ("zone", "left", "not_in_zone", "person device_tracker", InZone(false)),
    ("zone", "occupancy_detected", "occupancy_is_detected", "", Occupied(true)),
    ("zone", "occupancy_cleared", "occupancy_is_not_detected", "", Occupied(false)),
];

/// The domain, the prefix of the triggers `changed` and `crossed_threshold`, the condition's name, the selectors and
/// the unit.
#[rustfmt::skip]
const NUMERIC_PURPOSES: &[(&str, &str, &str, &str, Unit)] = &[
    ("air_quality", "co_", "is_co_value", "sensor:carbon_monoxide", Unit::Convertible),
    ("air_quality", "ozone_", "is_ozone_value", "sensor:ozone", Unit::Convertible),
    ("air_quality", "voc_", "is_voc_value", "sensor:volatile_organic_compounds", Unit::Convertible),
    ("air_quality", "voc_ratio_", "is_voc_ratio_value", "sensor:volatile_organic_compounds_parts", Unit::Convertible),
    ("air_quality", "no_", "is_no_value", "sensor:nitrogen_monoxide", Unit::Convertible),
    ("air_quality", "no2_", "is_no2_value", "sensor:nitrogen_dioxide", Unit::Convertible),
    ("air_quality", "so2_", "is_so2_value", "sensor:sulphur_dioxide", Unit::Convertible),
    ("air_quality", "radon_", "is_radon_value", "sensor:radon", Unit::Convertible),
    ("air_quality", "co2_", "is_co2_value", "sensor:carbon_dioxide", Unit::Fixed("ppm")),
    ("air_quality", "pm1_", "is_pm1_value", "sensor:pm1", DENSITY),
    ("air_quality", "pm25_", "is_pm25_value", "sensor:pm25", DENSITY),
    ("air_quality", "pm4_", "is_pm4_value", "sensor:pm4", DENSITY),
    ("air_quality", "pm10_", "is_pm10_value", "sensor:pm10", DENSITY),
    ("air_quality", "n2o_", "is_n2o_value", "sensor:nitrous_oxide", DENSITY),
    ("battery", "level_", "is_level", "sensor:battery", PERCENT),
    ("climate", "target_humidity_", "is_target_humidity", "climate[humidity]", PERCENT),
    ("climate", "target_temperature_", "is_target_temperature", "climate[temperature]", Unit::Convertible),
    ("humidity", "", "is_value", "sensor:humidity climate[current_humidity] humidifier[current_humidity] weather[humidity]", PERCENT),
    ("illuminance", "", "is_value", "sensor:illuminance", Unit::Fixed("lx")),
    ("light", "brightness_", "is_brightness", "light[brightness]", Unit::PercentOf(255)),
    ("media_player", "volume_", "is_volume", "media_player[volume_level]", Unit::PercentOf(1)),
    ("moisture", "", "is_value", "sensor:moisture", PERCENT),
    ("power", "", "is_value", "sensor:power", Unit::Convertible),
    ("sun", "elevation_", "elevation", "sun[elevation]", Unit::Fixed("°")),
    ("temperature", "", "is_value", "sensor:temperature climate[current_temperature] water_heater[current_temperature] weather[temperature]", Unit::Convertible),
    ("water_heater", "target_temperature_", "is_target_temperature", "water_heater[temperature]", Unit::Convertible),
];

/// `kind` is the `domain.name` of a trigger, or else of a condition.
pub fn find_purpose(kind: &str, is_trigger: bool) -> Option<Purpose> {
    let (domain, name) = kind.split_once('.').filter(|(_, name)| !name.is_empty())?;
    let mut state_rows = STATE_PURPOSES.iter().filter(|row| row.0 == domain);
    let state_row = state_rows.find(|row| name == if is_trigger { row.1 } else { row.2 }).map(|row| (row.3, row.4));
    let (selectors, predicate) = state_row.or_else(|| {
        NUMERIC_PURPOSES.iter().filter(|row| row.0 == domain).find_map(|&(_, prefix, condition, selectors, unit)| {
            match name.strip_prefix(prefix).filter(|_| is_trigger) {
                Some("changed") => Some((selectors, ChangedWithin(unit))),
                Some("crossed_threshold") => Some((selectors, Threshold(unit))),
                _ => (!is_trigger && name == condition).then_some((selectors, Threshold(unit))),
            }
        })
    })?;
    let selectors = if selectors.is_empty() { domain } else { selectors };
    Some(Purpose { selectors: selectors.split(' ').map(str::to_owned).collect(), predicate })
}
