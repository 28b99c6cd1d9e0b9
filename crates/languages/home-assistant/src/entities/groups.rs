//! The members and the states of groups.

use kripke_home::Expr;

use super::{Definition, UNAVAILABLE_STATES, domain_of};
use crate::Lowering;
use crate::services::fields::test_membership;

/// The off and the on state of a group whose members all have one type.
type StatePair = [&'static str; 2];
const OFF_ON: StatePair = ["off", "on"];

/// The states that count as on in a `group` entity, and the group's own states. `None` if that is not modelled.
fn get_on_states(domain: &str) -> Option<(&'static [&'static str], StatePair)> {
    Some(match domain {
        "person" | "device_tracker" => (&["home"], ["not_home", "home"]),
        "cover" => (&["open"], ["closed", "open"]),
        "lock" => (&["unlocked", "unlocking", "locking", "open", "opening"], ["locked", "unlocked"]),
        "plant" => (&["problem"], ["ok", "problem"]),
        "climate" => (&["heat", "cool", "heat_cool", "auto", "fan_only"], OFF_ON),
        "media_player" => (&["on", "paused", "playing", "idle"], OFF_ON),
        "vacuum" => (&["on", "cleaning", "returning", "error"], OFF_ON),
        "water_heater" => (&["on", "eco", "electric", "performance", "high_demand", "heat_pump", "gas"], OFF_ON),
        "alarm_control_panel" => {
            (&["armed_away", "armed_home", "armed_night", "armed_vacation", "armed_custom_bypass", "triggered"], OFF_ON)
        }
        "binary_sensor" | "light" | "switch" | "fan" | "siren" | "humidifier" | "remote" | "input_boolean"
        | "automation" | "script" | "schedule" | "calendar" | "update" => (&["on"], OFF_ON),
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    pub fn is_group(&self, name: &str) -> bool {
        matches!(self.definitions.get(name), Some(Definition::Group { .. }))
    }

    /// The entities that a command to `name` reaches.
    pub fn expanded(&self, name: &str) -> Vec<String> {
        self.expand_groups_where(name, |_| true)
    }

    /// Replaces the groups that pass `is_expanded` by their members, recursively.
    pub fn expand_groups_where(&self, name: &str, is_expanded: impl Fn(&str) -> bool) -> Vec<String> {
        let (mut pending, mut visited, mut leaves) = (vec![name.to_owned()], Vec::new(), Vec::new());
        while let Some(name) = pending.pop() {
            if !visited.contains(&name) {
                visited.push(name.clone());
                match self.definitions.get(&name).filter(|_| is_expanded(&name)) {
                    Some(Definition::Group { members, .. }) => pending.extend(members.iter().rev().cloned()),
                    _ => leaves.push(name),
                }
            }
        }
        leaves
    }

    /// The states of an entity of the `group` domain, if all its members, however nested, have the same.
    fn get_common_states(&self, name: &str) -> Option<StatePair> {
        let leaves = self.expand_groups_where(name, |group| domain_of(group) == "group");
        let pairs: Vec<StatePair> =
            leaves.iter().map(|leaf| Some(get_on_states(domain_of(leaf))?.1)).collect::<Option<_>>()?;
        pairs.first().copied().filter(|first| pairs.iter().all(|pair| pair == first))
    }

    fn lower_generic_group_state(&mut self, name: &str, members: &[String], needs_all: bool) -> Option<Expr> {
        let has_nested_group = members.iter().any(|member| domain_of(member) == "group");
        // With mixed nested groups, the states depend on the order in which Home Assistant makes the groups.
        let [off_state, on_state] = self.get_common_states(name).or((!has_nested_group).then_some(OFF_ON))?;
        let mut tests = Vec::new();
        for member in members.iter().filter(|member| !["sensor", "weather", "air_quality"].contains(&domain_of(member)))
        {
            let on_states =
                if domain_of(member) == "group" { &[on_state] } else { get_on_states(domain_of(member))?.0 };
            tests.push(test_membership(Expr::Entity(self.entity(member)), on_states.iter().copied()));
        }
        let is_on = (!tests.is_empty()).then(|| if needs_all { Expr::all(tests) } else { Expr::any(tests) })?;
        Some(Expr::either(is_on, on_state.into(), off_state.into()))
    }

    pub(super) fn lower_group_state(&mut self, name: &str, members: &[String], needs_all: bool) -> Option<Expr> {
        let domain = domain_of(name);
        if domain == "group" {
            return self.lower_generic_group_state(name, members, needs_all);
        }
        let states: Vec<Expr> = members.iter().map(|member| Expr::Entity(self.entity(member))).collect();
        let test_each = |values: &[&str]| {
            Vec::from_iter(states.iter().map(|state| test_membership(state.clone(), values.iter().copied())))
        };
        let choose_first = |candidates: &[&str], otherwise: Expr| {
            candidates.iter().rfold(otherwise, |otherwise, &state| {
                Expr::either(Expr::any(test_each(&[state])), state.into(), otherwise)
            })
        };
        let needs_all = needs_all && ["light", "switch", "binary_sensor"].contains(&domain);
        let state = match domain {
            _ if members.is_empty() => return None,
            _ if needs_all => Expr::either(Expr::all(test_each(&["on"])), "on".into(), "off".into()),
            "light" | "switch" | "binary_sensor" | "fan" | "siren" => choose_first(&["on"], "off".into()),
            "cover" | "valve" => choose_first(&["opening", "closing", "open"], "closed".into()),
            "lock" => choose_first(
                &["jammed", "opening", "locking", "open", "unlocking"],
                Expr::either(Expr::all(test_each(&["locked"])), "locked".into(), "unlocked".into()),
            ),
            _ => return None,
        };
        let are_absent = test_each(&UNAVAILABLE_STATES);
        let is_unknown = if needs_all { Expr::any(are_absent) } else { Expr::all(are_absent) };
        let absent_state = Expr::either(Expr::all(test_each(&["unavailable"])), "unavailable".into(), "unknown".into());
        Some(Expr::either(is_unknown, absent_state, state))
    }
}
