//! Commands to devices: their states, and levels such as brightness and position.

use kripke_home::{AssignmentKind, Exit, Expr, Function, Op, Value};
use kripke_source::Span;

use super::Call;
use super::fields::test_outcomes;
use super::table::Command;
use crate::Lowering;
use crate::effects::WriteScope;
use crate::entities::domain_of;
use crate::templates::mapped;

const MAX_BRIGHTNESS: i64 = 255;
/// A smaller `brightness_pct` is rounded to a brightness of 0.
const MIN_BRIGHTNESS_PERCENT: f64 = 50.0 / 255.0;

/// The level that a command asks for.
struct Level {
    value: Expr,
    is_zero: Expr,
}

/// The states that `turn_off` and `turn_on` lead to, and the attribute that holds the level.
fn get_switch_states(domain: &str) -> (&'static str, &'static str, Option<&'static str>) {
    match domain {
        "light" => ("off", "on", Some("brightness")),
        "fan" => ("off", "on", Some("percentage")),
        "cover" | "valve" => ("closed", "open", Some("current_position")),
        "climate" => ("off", "heat", None),
        _ => ("off", "on", None),
    }
}

fn test_below(value: &Expr, limit: f64) -> Expr {
    test_outcomes(value, &|value| {
        Expr::apply(Function::Within, [value, Value::None.into(), Value::number(limit).into()])
    })
}

fn scale_number(value: Expr, numerator: i64, denominator: i64) -> Expr {
    let product = Expr::apply(Function::Multiply, [mapped(Function::Float, value), numerator.into()]);
    mapped(
        Function::Int,
        Expr::apply(Function::Round, [Expr::apply(Function::Divide, [product, denominator.into()]), 0.into()]),
    )
}

fn limit_brightness(value: Expr) -> Expr {
    Expr::either(Expr::apply(Function::Less, [MAX_BRIGHTNESS.into(), value.clone()]), MAX_BRIGHTNESS.into(), value)
}

impl Level {
    fn from_integer(value: Expr) -> Self {
        Self { is_zero: test_below(&value, 1.0), value: mapped(Function::Int, value) }
    }

    fn unknown(is_zero: Expr) -> Self {
        Self { value: Expr::unknown("a level that depends on the device"), is_zero }
    }
}

impl Lowering<'_, '_> {
    pub(super) fn emit_state(&mut self, name: &str, value: Expr, assignment: AssignmentKind, span: Span) {
        let entity = self.entity(name);
        self.home.emit(Op::Set { entity, value, assignment }, span);
    }

    pub(super) fn emit_attribute(
        &mut self,
        name: &str,
        attribute: &str,
        value: Expr,
        assignment: AssignmentKind,
        span: Span,
    ) {
        let entity = self.attribute(name, attribute);
        self.home.emit(Op::Set { entity, value, assignment }, span);
    }

    /// Whether anything uses the attribute. If a later part of the home does, there is another pass.
    fn is_attribute_used(&mut self, name: &str, attribute: &str) -> bool {
        let full_name = format!("{name}[{attribute}]");
        let is_used =
            self.home.entity_named(&full_name).is_some() || self.previous_facts.attribute_names.contains(&full_name);
        self.facts.skipped_attributes.extend((!is_used).then_some(full_name));
        is_used
    }

    pub(super) fn emit_entity_havoc(&mut self, name: &str, call: &Call) {
        let description = format!("what `{}` does to {name} depends on the device", call.format_name());
        self.emit_havoc(vec![WriteScope::Entity(name.to_owned())], &description, call.span);
    }

    /// The brightness after `brightness_step` or `brightness_step_pct`.
    fn get_stepped_brightness(
        &mut self,
        name: &str,
        step: Expr,
        is_percentage: bool,
        is_member: bool,
        span: Span,
    ) -> Level {
        let is_increase = self.test_value(&step, |step| test_below(&step, 1.0).negated()).truth() == Some(true);
        // A group steps from the mean brightness of its members.
        if is_member || !self.is_attribute_used(name, "brightness") {
            return Level::unknown(if is_increase {
                false.into()
            } else {
                Expr::unknown("a brightness that is not followed")
            });
        }
        let current = Expr::apply(Function::Int, [Expr::Entity(self.attribute(name, "brightness")), 0.into()]);
        let value = match is_percentage {
            true => scale_number(
                Expr::apply(Function::Add, [scale_number(current, 100, MAX_BRIGHTNESS), mapped(Function::Float, step)]),
                MAX_BRIGHTNESS,
                100,
            ),
            false => Expr::apply(Function::Add, [current, mapped(Function::Int, step)]),
        };
        let value = self.snapshot_value(limit_brightness(value), span);
        Level { is_zero: if is_increase { false.into() } else { test_below(&value, 1.0) }, value }
    }

    fn get_requested_level(&mut self, name: &str, is_member: bool, call: &Call) -> Option<Level> {
        match domain_of(name) {
            "cover" | "valve" => Some(Level::from_integer(
                call.data.entry("position").map_or(100.into(), |position| self.expr(position)),
            )),
            "fan" if call.data.entry("preset_mode").is_some() => Some(Level::unknown(false.into())),
            "fan" => self.get_field(call, "percentage").map(Level::from_integer),
            "light" => {
                let level = if let Some(brightness) = self.get_field(call, "brightness") {
                    let level = Level::from_integer(brightness);
                    Some(Level { value: limit_brightness(level.value), ..level })
                } else if let Some(percent) = self.get_field(call, "brightness_pct") {
                    Some(Level {
                        is_zero: test_below(&percent, MIN_BRIGHTNESS_PERCENT),
                        value: scale_number(percent, MAX_BRIGHTNESS, 100),
                    })
                } else if let Some(step) = self.get_field(call, "brightness_step") {
                    Some(self.get_stepped_brightness(name, step, false, is_member, call.span))
                } else if let Some(step) = self.get_field(call, "brightness_step_pct") {
                    Some(self.get_stepped_brightness(name, step, true, is_member, call.span))
                } else {
                    call.data.entry("profile").map(|_| Level::unknown(Expr::unknown("a light profile")))
                };
                match call.data.entry("white").map(|white| self.expr(white)) {
                    Some(white) => Some(Level::unknown(Expr::any(
                        level.map(|level| level.is_zero).into_iter().chain([test_below(&white, 1.0)]),
                    ))),
                    None => level,
                }
            }
            _ => None,
        }
    }

    /// Turns a device on or off, as `state` says, and sets its level.
    fn lower_switching(&mut self, name: &str, state: Expr, is_member: bool, call: &Call) {
        let (domain, span) = (domain_of(name), call.span);
        let (off_state, on_state, attribute) = get_switch_states(domain);
        let may_turn_on = state != off_state.into();
        let level = may_turn_on.then(|| self.get_requested_level(name, is_member, call)).flatten();
        let is_zero = level.as_ref().map_or(false.into(), |level| level.is_zero.clone());
        let is_zero = match self.test_value(&is_zero, Expr::negated).truth() {
            Some(is_positive) => (!is_positive).into(),
            None => is_zero,
        };
        let is_device_dependent = may_turn_on && ["climate", "media_player", "water_heater"].contains(&domain)
            || call.data.entry("flash").is_some()
            || domain == "siren" && call.data.entry("duration").is_some()
            || self.unknown_in(&is_zero).is_some();
        let is_zero = if self.unknown_in(&is_zero).is_some() { false.into() } else { is_zero };
        self.prefer_positive_idle_values(&is_zero);
        let is_explicit = call.verb.starts_with("set_");
        let attribute = attribute.filter(|attribute| is_explicit || self.is_attribute_used(name, attribute));
        let off_level = Expr::from(if domain == "light" { Value::None } else { Value::Int(0) });
        let on_level = attribute.map(|attribute| match level {
            Some(level) => level.value,
            None => {
                let (is_on, current) =
                    (Expr::Entity(self.entity(name)).equals(on_state), Expr::Entity(self.attribute(name, attribute)));
                Expr::either(is_on, current, Level::unknown(false.into()).value)
            }
        });
        let lower_outcome = |this: &mut Self, state: Expr| {
            let turns_on = test_outcomes(&state, &|state| state.equals(on_state));
            this.lower_template_actions(name, turns_on.clone(), call);
            let assignment = if turns_on.truth().is_some() { AssignmentKind::Plain } else { AssignmentKind::Relative };
            if let Some((attribute, on_level)) = attribute.zip(on_level.clone()) {
                this.emit_attribute(
                    name,
                    attribute,
                    Expr::either(turns_on.clone(), on_level, off_level.clone()),
                    AssignmentKind::Aside,
                    span,
                );
            }
            this.emit_state(name, state, assignment, span);
        };
        self.branch(
            is_zero,
            span,
            |this| lower_outcome(this, off_state.into()),
            |this| lower_outcome(this, state.clone()),
        );
        if is_device_dependent {
            let last_pc = self.here() - 1;
            self.emit_entity_havoc(name, call);
            if let [last, havoc] = &self.home.code[last_pc..]
                && let (Op::Set { entity, .. }, Op::Havoc(effect)) = (&last.op, &havoc.op)
                && ["climate", "water_heater"].contains(&domain)
                && *self.home[*entity].name == *name
            {
                self.home.effects[effect.index()].is_command_result = true;
            }
        }
    }

    /// A slider that gives a level has no initial value of its own, and a home at rest does not keep it at zero.
    fn prefer_positive_idle_values(&mut self, is_zero: &Expr) {
        let mut entities = Vec::new();
        self.home.trace(is_zero, &mut |part| {
            entities.extend(if let Expr::Entity(entity) = part { Some(*entity) } else { None })
        });
        for id in entities {
            let entity = &mut self.home[id];
            if let (Some((_, maximum)), Value::Missing, "input_number") =
                (entity.bounds, &entity.idle_value, domain_of(&entity.name))
            {
                entity.idle_value = entity.holding(Value::float(maximum));
            }
        }
    }

    pub(super) fn lower_device_command(&mut self, name: &str, command: Command, call: &Call) {
        let (off_state, on_state, _) = get_switch_states(domain_of(name));
        let next_state = match command {
            Command::Toggle => {
                let state = Expr::Entity(self.entity(name));
                if off_state == "closed" {
                    self.declarations
                        .toggled_covers
                        .extend(self.expanded(name).into_iter().map(|member| (member, call.span)));
                }
                let is_binary = on_state == "on" && domain_of(name) != "media_player" && self.is_group(name);
                let turns_on = if is_binary { state.equals(on_state).negated() } else { state.equals(off_state) };
                let next_state = Expr::either(turns_on, on_state.into(), off_state.into());
                // A group is toggled as a whole.
                if self.is_group(name) { self.snapshot_value(next_state, call.span) } else { next_state }
            }
            Command::TurnOff => off_state.into(),
            _ => on_state.into(),
        };
        let members = self.expanded(name);
        let is_concurrent = members.len() > 1;
        self.emit_yield_if(is_concurrent, call.span);
        for member in members {
            if member != name {
                let scopes = self.get_indirect_scopes(&member, call.domain);
                self.emit_havoc(scopes, &format!("what {member} commands is not in the files"), call.span);
            }
            match command {
                Command::TurnOn
                | Command::TurnOff
                | Command::Toggle
                | Command::SetPercentage
                | Command::SetPosition => {
                    self.lower_switching(&member, next_state.clone(), member != name, call);
                }
                _ => self.lower_setting(&member, command, call),
            }
            if command == Command::SetPosition {
                self.declarations.positioned_covers.insert(member);
            }
        }
        self.emit_yield_if(is_concurrent, call.span);
    }

    fn lower_setting(&mut self, name: &str, command: Command, call: &Call) {
        let span = call.span;
        let emit_state = |this: &mut Self, state: Expr| this.emit_state(name, state, AssignmentKind::Plain, span);
        match command {
            Command::SetState(state) => emit_state(self, state.into()),
            Command::SetTypicalState(state) => {
                emit_state(self, state.into());
                self.emit_entity_havoc(name, call);
            }
            Command::SetStateFrom(key) => {
                self.get_field(call, key).into_iter().for_each(|state| emit_state(self, state))
            }
            Command::PlayOrPause => {
                let is_playing = Expr::Entity(self.entity(name)).equals("playing");
                self.emit_state(
                    name,
                    Expr::either(is_playing, "paused".into(), "playing".into()),
                    AssignmentKind::Relative,
                    span,
                );
            }
            Command::SetAttribute(key) => {
                let Some(value) = self.get_field(call, key) else { return };
                let value = match key {
                    "is_volume_muted" | "oscillating" => mapped(Function::Affirms, value),
                    "volume_level" => mapped(Function::Float, value),
                    "humidity" => mapped(Function::Int, value),
                    _ => mapped(Function::Concat, value),
                };
                self.emit_attribute(name, key, value, AssignmentKind::Plain, span);
            }
            Command::SetPreset => {
                let key = if domain_of(name) == "humidifier" { "mode" } else { "preset_mode" };
                if let Some(preset) = self.get_field(call, key) {
                    self.emit_attribute(name, key, preset, AssignmentKind::Plain, span);
                }
                self.emit_entity_havoc(name, call);
            }
            Command::SetTemperature => {
                let state = ["hvac_mode", "operation_mode"].iter().find_map(|key| self.get_field(call, key));
                let [temperature, low, high] =
                    ["temperature", "target_temp_low", "target_temp_high"].map(|key| self.get_field(call, key));
                if low.is_some() != high.is_some() || temperature.is_none() && low.is_none() {
                    return self.emit_failure(
                        &call.format_name(),
                        "it needs a temperature, or both ends of a range",
                        Exit::Invalid,
                        span,
                    );
                }
                let assignment = if state.is_some() { AssignmentKind::Aside } else { AssignmentKind::Plain };
                for (key, value) in [("temperature", temperature), ("target_temp_low", low), ("target_temp_high", high)]
                {
                    value.into_iter().for_each(|value| {
                        self.emit_attribute(name, key, mapped(Function::Float, value), assignment, span)
                    });
                }
                state.into_iter().for_each(|state| emit_state(self, state));
            }
            Command::Ignore => {}
            _ => {
                let mut scopes = self.collect_call_scopes(call);
                scopes.retain(|scope| matches!(scope, WriteScope::Entity(_)));
                scopes.push(WriteScope::Entity(name.to_owned()));
                // A button or a remote acts on the other entities of its device.
                let device_id = self.registry.find_entity(name).and_then(|entity| entity.device_id.as_ref());
                let siblings = self
                    .registry
                    .enabled_entities()
                    .filter(|entity| device_id.is_some() && entity.device_id.as_ref() == device_id);
                scopes.extend(
                    siblings
                        .filter(|_| ["button", "remote"].contains(&domain_of(name)))
                        .map(|entity| WriteScope::Entity(entity.id.clone())),
                );
                self.emit_havoc(scopes, &format!("what `{}` does is not modelled", call.format_name()), span);
            }
        }
    }

    /// The direction in which `toggle` moves a partly open cover depends on its previous movement.
    pub fn record_cover_toggles(&mut self) {
        for (name, span) in std::mem::take(&mut self.declarations.toggled_covers) {
            if self.declarations.positioned_covers.contains(&name) {
                let description = format!("what `toggle` does to {name} when it is partly open is not modelled");
                self.record_effect(vec![WriteScope::Entity(name)], &description, span);
            }
        }
    }
}
