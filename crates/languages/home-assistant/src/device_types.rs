//! The types of device triggers and device conditions that are about an entity's state.

/// The types of a binary sensor that mean `on`, each with the one that means `off`. Conditions put `is_` before them.
const BINARY_SENSOR_TYPES: [(&str, &str); 29] = [
    ("turned_on", "turned_off"),
    ("on", "off"),
    ("opened", "not_opened"),
    ("open", "not_open"),
    ("not_locked", "locked"),
    ("bat_low", "not_bat_low"),
    ("charging", "not_charging"),
    ("co", "no_co"),
    ("cold", "not_cold"),
    ("connected", "not_connected"),
    ("gas", "no_gas"),
    ("glass_break", "no_glass_break"),
    ("hot", "not_hot"),
    ("light", "no_light"),
    ("moist", "not_moist"),
    ("motion", "no_motion"),
    ("moving", "not_moving"),
    ("occupied", "not_occupied"),
    ("plugged_in", "not_plugged_in"),
    ("powered", "not_powered"),
    ("present", "not_present"),
    ("problem", "no_problem"),
    ("running", "not_running"),
    ("unsafe", "not_unsafe"),
    ("smoke", "no_smoke"),
    ("sound", "no_sound"),
    ("tampered", "not_tampered"),
    ("update", "no_update"),
    ("vibration", "no_vibration"),
];

pub enum DeviceType<'t> {
    /// The entity has, or changes to, this state.
    State(&'t str),
    /// As `numeric_state`, on this attribute or else on the state.
    Numeric(Option<&'t str>),
}

/// `device_type` is that of a trigger, or that of a condition without its `is_`.
pub fn find_device_type<'t>(domain: &str, device_type: &'t str) -> Option<DeviceType<'t>> {
    use DeviceType::*;
    let is_switch = ["light", "switch", "fan", "remote", "humidifier", "update", "media_player"].contains(&domain);
    Some(match (domain, device_type) {
        ("binary_sensor", _) => {
            let (on_type, _) = BINARY_SENSOR_TYPES.iter().find(|types| [types.0, types.1].contains(&device_type))?;
            State(if *on_type == device_type { "on" } else { "off" })
        }
        (_, "on" | "turned_on") if is_switch => State("on"),
        (_, "off" | "turned_off") if is_switch => State("off"),
        ("cover", "opened") => State("open"),
        ("cover", "open" | "closed" | "opening" | "closing")
        | ("lock", "locked" | "unlocked" | "jammed" | "locking" | "unlocking" | "open" | "opening")
        | ("media_player", "playing" | "paused" | "idle" | "buffering")
        | ("vacuum", "cleaning" | "docked")
        | ("alarm_control_panel", "disarmed" | "triggered" | "arming" | "armed_custom_bypass")
        | ("alarm_control_panel", "armed_home" | "armed_away" | "armed_night" | "armed_vacation") => State(device_type),
        ("sensor", _) => Numeric(None),
        ("cover", "position") => Numeric(Some("current_position")),
        ("cover", "tilt_position") => Numeric(Some("current_tilt_position")),
        ("climate", "current_temperature_changed") => Numeric(Some("current_temperature")),
        ("climate" | "humidifier", "current_humidity_changed") => Numeric(Some("current_humidity")),
        ("humidifier", "target_humidity_changed") => Numeric(Some("humidity")),
        _ => return None,
    })
}
