//! The actions whose meaning is known. Any other action is an unmodelled effect.

use super::fields::{Field, FieldType::*};
use crate::entities::{HELPERS, HVAC_MODES};

/// What an action does to each of its target entities.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Command {
    TurnOn,
    TurnOff,
    Toggle,
    SetState(&'static str),
    /// The resulting state depends on the device. This one is the most common.
    SetTypicalState(&'static str),
    /// Sets the state to the value of this field.
    SetStateFrom(&'static str),
    /// Sets the attribute that has this field's name.
    SetAttribute(&'static str),
    SetPreset,
    SetPercentage,
    SetPosition,
    SetTemperature,
    PlayOrPause,
    SetValue,
    /// Adds this many steps to a number.
    Increment(i64),
    Reset,
    SelectOption,
    SelectFirst,
    SelectLast,
    /// Moves this many options forward.
    SelectRelative(i64),
    SetOptions,
    SetDateTime,
    StartTimer,
    PauseTimer,
    CancelTimer,
    FinishTimer,
    ChangeTimer,
    TriggerAutomation,
    ActivateScene,
    /// Changes at most attributes that are not followed.
    Ignore,
    /// May write any value to the entity.
    Havoc,
}

/// What an action without target entities does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GlobalAction {
    /// Commands no entity.
    Pure,
    /// Runs a program outside Home Assistant.
    ExternalProgram,
    /// Runs code inside Home Assistant, which may command anything.
    Arbitrary,
    Restart,
    ReloadDerivedEntities,
    ReloadIntegration,
    ApplyScene,
    CreateScene,
    RedefineGroup,
    PublishMqtt,
}

const fn optional(key: &'static str, field_type: super::fields::FieldType) -> Field {
    Field { key, field_type, is_required: false, exclusion_group: None }
}

const fn required(key: &'static str, field_type: super::fields::FieldType) -> Field {
    Field { is_required: true, ..optional(key, field_type) }
}

const fn exclusive(group: &'static str, key: &'static str, field_type: super::fields::FieldType) -> Field {
    Field { exclusion_group: Some(group), ..optional(key, field_type) }
}

const LIGHT_ON_FIELDS: &[Field] = &[
    optional("transition", Number),
    optional("flash", Choice(&["short", "long"])),
    optional("effect", Text),
    exclusive("brightness", "brightness", Number),
    exclusive("brightness", "brightness_pct", Range(0, 100)),
    exclusive("brightness", "brightness_step", Number),
    exclusive("brightness", "brightness_step_pct", Number),
    exclusive("color", "profile", Text),
    exclusive("color", "color_name", Text),
    exclusive("color", "color_temp_kelvin", IntegerRange(0, i64::MAX)),
    exclusive("color", "hs_color", Tuple(&[360, 100])),
    exclusive("color", "rgb_color", Tuple(&[255; 3])),
    exclusive("color", "rgbw_color", Tuple(&[255; 4])),
    exclusive("color", "rgbww_color", Tuple(&[255; 5])),
    exclusive("color", "xy_color", Tuple(&[1; 2])),
    exclusive("color", "white", Number),
];
const PERCENTAGE: super::fields::FieldType = IntegerRange(0, 100);

/// The command of `domain.verb`, with its fields. With `None` for those, the data is not validated.
pub fn find_command(domain: &str, verb: &str) -> Option<(Command, Option<&'static [Field]>)> {
    use Command::*;
    macro_rules! fields {
        ($($field:expr),*) => { const { &[$($field),*] } };
    }
    let (command, fields): (Command, &'static [Field]) = match (domain, verb) {
        ("light", "turn_on") => (TurnOn, LIGHT_ON_FIELDS),
        ("light", "toggle") => (Toggle, LIGHT_ON_FIELDS),
        ("light", "turn_off") => (TurnOff, &LIGHT_ON_FIELDS[..2]),
        ("fan", "turn_on") => (TurnOn, fields![optional("percentage", PERCENTAGE), optional("preset_mode", Text)]),
        ("siren", "turn_on") => (
            TurnOn,
            fields![optional("tone", Text), optional("duration", Number), optional("volume_level", Range(0, 1))],
        ),
        ("remote", "turn_on") => (TurnOn, fields![optional("activity", Text)]),
        ("remote", "turn_off") => (TurnOff, fields![optional("activity", Text)]),
        ("remote", "toggle") => (Toggle, fields![optional("activity", Text)]),
        ("script", "turn_on") => (TurnOn, fields![optional("variables", Any)]),
        ("script", "turn_off") => (TurnOff, fields![optional("variables", Any)]),
        ("script", "toggle") => (Toggle, fields![optional("variables", Any)]),
        ("automation", "turn_off") => (TurnOff, fields![optional("stop_actions", Boolean)]),
        ("automation", "trigger") => {
            (TriggerAutomation, fields![optional("variables", Any), optional("skip_condition", Boolean)])
        }
        ("scene", "turn_on") => (ActivateScene, fields![optional("transition", Number)]),
        ("switch" | "input_boolean" | "humidifier" | "automation", "turn_on") => (TurnOn, &[]),
        ("switch" | "input_boolean" | "humidifier" | "fan" | "siren", "turn_off") => (TurnOff, &[]),
        ("switch" | "input_boolean" | "humidifier" | "fan" | "siren" | "automation", "toggle") => (Toggle, &[]),
        ("cover" | "valve" | "climate" | "media_player", "toggle") => (Toggle, &[]),
        ("climate" | "media_player" | "water_heater", "turn_on") => (TurnOn, &[]),
        ("climate" | "media_player" | "water_heater", "turn_off") => (TurnOff, &[]),

        ("fan", "set_percentage") => (SetPercentage, fields![required("percentage", PERCENTAGE)]),
        ("fan" | "climate", "set_preset_mode") => (SetPreset, fields![required("preset_mode", Text)]),
        ("fan", "oscillate") => (SetAttribute("oscillating"), fields![required("oscillating", Boolean)]),
        ("fan", "set_direction") => (SetAttribute("direction"), fields![optional("direction", Text)]),
        ("cover", "open_cover") => (TurnOn, fields![optional("speed", Text)]),
        ("cover", "close_cover") => (TurnOff, fields![optional("speed", Text)]),
        ("cover", "set_cover_position") => {
            (SetPosition, fields![required("position", PERCENTAGE), optional("speed", Text)])
        }
        ("valve", "open_valve") => (TurnOn, &[]),
        ("valve", "close_valve") => (TurnOff, &[]),
        ("valve", "set_valve_position") => (SetPosition, fields![required("position", PERCENTAGE)]),
        ("lock", "lock") => (SetState("locked"), fields![optional("code", Any)]),
        ("lock", "unlock") => (SetState("unlocked"), fields![optional("code", Any)]),
        ("lock", "open") => (SetTypicalState("unlocked"), fields![optional("code", Any)]),
        ("alarm_control_panel", _) => {
            let state = match verb {
                "alarm_disarm" => "disarmed",
                "alarm_trigger" => "triggered",
                "alarm_arm_away" => "armed_away",
                "alarm_arm_home" => "armed_home",
                "alarm_arm_night" => "armed_night",
                "alarm_arm_vacation" => "armed_vacation",
                "alarm_arm_custom_bypass" => "armed_custom_bypass",
                _ => return None,
            };
            (SetState(state), fields![optional("code", Any)])
        }

        ("climate", "set_hvac_mode") => {
            (SetStateFrom("hvac_mode"), fields![required("hvac_mode", Choice(&HVAC_MODES))])
        }
        ("climate", "set_temperature") => (
            SetTemperature,
            fields![
                optional("temperature", Number),
                optional("target_temp_low", Number),
                optional("target_temp_high", Number),
                optional("hvac_mode", Choice(&HVAC_MODES))
            ],
        ),
        ("climate", "set_fan_mode") => (SetAttribute("fan_mode"), fields![required("fan_mode", Text)]),
        ("climate", "set_swing_mode") => (SetAttribute("swing_mode"), fields![required("swing_mode", Text)]),
        ("climate" | "humidifier", "set_humidity") => {
            (SetAttribute("humidity"), fields![required("humidity", PERCENTAGE)])
        }
        ("humidifier", "set_mode") => (SetPreset, fields![required("mode", Text)]),
        ("water_heater", "set_temperature") => {
            (SetTemperature, fields![required("temperature", Number), optional("operation_mode", Text)])
        }
        ("water_heater", "set_operation_mode") => {
            (SetStateFrom("operation_mode"), fields![required("operation_mode", Text)])
        }

        ("media_player", "media_play") => (SetState("playing"), &[]),
        ("media_player", "media_pause") | ("vacuum" | "lawn_mower", "pause") => (SetState("paused"), &[]),
        ("media_player", "media_stop") | ("vacuum", "stop") => (SetTypicalState("idle"), &[]),
        ("media_player", "media_play_pause") => (PlayOrPause, &[]),
        ("media_player", "play_media") => return Some((SetTypicalState("playing"), None)),
        ("media_player", "volume_set") => {
            (SetAttribute("volume_level"), fields![required("volume_level", Range(0, 1))])
        }
        ("media_player", "volume_mute") => {
            (SetAttribute("is_volume_muted"), fields![required("is_volume_muted", Boolean)])
        }
        ("media_player", "select_source") => (SetAttribute("source"), fields![required("source", Text)]),
        ("vacuum", "start") => (SetState("cleaning"), &[]),
        ("vacuum", "return_to_base") | ("lawn_mower", "dock") => (SetState("returning"), &[]),
        ("lawn_mower", "start_mowing") => (SetState("mowing"), &[]),

        ("input_number" | "number" | "counter", "set_value") => (SetValue, fields![required("value", Number)]),
        ("input_text" | "text", "set_value") => (SetValue, fields![required("value", Text)]),
        ("input_number" | "counter", "increment") => (Increment(1), &[]),
        ("input_number" | "counter", "decrement") => (Increment(-1), &[]),
        ("counter", "reset") => (Reset, &[]),
        ("input_select" | "select", "select_option") => (SelectOption, fields![required("option", Text)]),
        ("input_select" | "select", "select_first") => (SelectFirst, &[]),
        ("input_select" | "select", "select_last") => (SelectLast, &[]),
        ("input_select" | "select", "select_next") => (SelectRelative(1), fields![optional("cycle", Boolean)]),
        ("input_select" | "select", "select_previous") => (SelectRelative(-1), fields![optional("cycle", Boolean)]),
        ("input_select", "set_options") => (SetOptions, fields![required("options", Any)]),
        ("input_datetime", "set_datetime") => (
            SetDateTime,
            fields![
                optional("date", Text),
                exclusive("time", "time", Text),
                exclusive("time", "datetime", Text),
                exclusive("time", "timestamp", Number)
            ],
        ),
        ("timer", "start") => (StartTimer, fields![optional("duration", Any)]),
        ("timer", "change") => (ChangeTimer, fields![optional("duration", Any)]),
        ("timer", "pause") => (PauseTimer, &[]),
        ("timer", "cancel") => (CancelTimer, &[]),
        ("timer", "finish") => (FinishTimer, &[]),

        ("media_player", "volume_up" | "volume_down" | "shuffle_set" | "repeat_set" | "select_sound_mode")
        | ("media_player", "browse_media" | "search_media")
        | ("climate", "set_swing_horizontal_mode")
        | ("vacuum", "locate" | "set_fan_speed")
        | ("camera", "snapshot")
        | ("remote", "learn_command" | "delete_command") => return Some((Ignore, None)),
        ("cover", "stop_cover" | "set_cover_tilt_position" | "toggle_cover_tilt")
        | ("cover", "open_cover_tilt" | "close_cover_tilt" | "stop_cover_tilt")
        | ("valve", "stop_valve")
        | ("fan", "increase_speed" | "decrease_speed")
        | (
            "media_player",
            "media_next_track" | "media_previous_track" | "media_seek" | "clear_playlist" | "join" | "unjoin",
        )
        | ("vacuum", "clean_spot" | "clean_area" | "send_command")
        | ("lawn_mower", "stop")
        | ("water_heater", "set_away_mode")
        | ("remote", "send_command")
        | (
            "camera",
            "turn_on" | "turn_off" | "record" | "play_stream" | "enable_motion_detection" | "disable_motion_detection",
        )
        | ("button" | "input_button", "press") => return Some((Havoc, None)),
        _ => return None,
    };
    Some((command, Some(fields)))
}

pub fn find_global_action(domain: &str, verb: &str) -> Option<GlobalAction> {
    use GlobalAction::*;
    Some(match (domain, verb) {
        ("homeassistant", "restart" | "stop") | ("hassio", "host_reboot" | "host_shutdown") => Restart,
        ("homeassistant", "reload_all") | ("template" | "group", "reload") => ReloadDerivedEntities,
        ("homeassistant", "reload_config_entry") => ReloadIntegration,
        ("scene", "apply") => ApplyScene,
        ("scene", "create") => CreateScene,
        ("group", "set" | "remove") => RedefineGroup,
        ("mqtt", "publish") => PublishMqtt,
        // A reload of unchanged files keeps the states and the runs.
        ("automation" | "script" | "scene" | "zone" | "person" | "schedule" | "input_button", "reload") => Pure,
        (_, "reload") if HELPERS.contains(&domain) => Pure,
        ("homeassistant", "update_entity" | "check_config" | "save_persistent_states")
        | ("homeassistant", "reload_core_config" | "reload_custom_templates")
        | ("hassio", "backup_full" | "backup_partial")
        | ("assist_satellite", "announce" | "ask_question")
        | ("browser_mod", "notification" | "popup" | "close_popup" | "more_info" | "navigate" | "refresh")
        | ("hassio", "addon_start" | "addon_stop" | "addon_restart")
        | ("zwave_js", "set_config_parameter" | "bulk_set_partial_config_parameters" | "refresh_value")
        | ("scene", "delete")
        | ("device_tracker", "see") => Pure,
        ("notify" | "persistent_notification" | "mobile_app" | "telegram_bot" | "tts", _)
        | ("logbook" | "logger" | "system_log" | "recorder" | "backup" | "frontend" | "lovelace" | "downloader", _)
        | ("weather" | "calendar" | "todo" | "shopping_list" | "utility_meter" | "homekit" | "cloud", _) => Pure,
        ("shell_command" | "rest_command", _) => ExternalProgram,
        ("python_script" | "pyscript", _) | ("conversation", "process") => Arbitrary,
        _ => return None,
    })
}

/// Whether doing the action twice has an observable result that differs from doing it once.
pub fn is_non_idempotent(domain: &str, verb: &str) -> bool {
    matches!(
        (domain, verb),
        ("notify" | "tts" | "telegram_bot" | "assist_satellite" | "mobile_app", _)
            | ("button", "press")
            | ("remote", "send_command")
            | ("media_player", "media_next_track" | "volume_up" | "volume_down")
    )
}

/// The action that a device action's `type` calls, with the fields that it adds.
pub fn find_device_action<'t>(domain: &str, action_type: &'t str) -> Option<(String, Option<(&'t str, i64)>)> {
    let verb = match (domain, action_type) {
        ("light", "brightness_increase") => return Some(("turn_on".into(), Some(("brightness_step_pct", 10)))),
        ("light", "brightness_decrease") => return Some(("turn_on".into(), Some(("brightness_step_pct", -10)))),
        ("cover" | "valve", "open" | "close" | "stop") => format!("{action_type}_{domain}"),
        ("cover" | "valve", "set_position") => format!("set_{domain}_position"),
        ("vacuum", "clean") => "start".into(),
        ("vacuum", "dock") => "return_to_base".into(),
        ("alarm_control_panel", _) => format!("alarm_{action_type}"),
        ("mobile_app", "notify") => "notify".into(),
        ("light" | "switch" | "fan" | "remote" | "humidifier" | "water_heater" | "climate" | "lock", _)
        | ("select" | "number" | "text" | "button", _) => action_type.into(),
        _ => return None,
    };
    (domain == "mobile_app" || find_command(domain, &verb).is_some()).then_some((verb, None))
}
