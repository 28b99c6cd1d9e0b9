//! Conditions on the states of entities, and the tests that they share with triggers.

use kripke_home::{Entity, EntityId, Expr, Function, Kind, Value};

use crate::Lowering;
use crate::device_types::{DeviceType, find_device_type};
use crate::entities::{HELPERS, UNAVAILABLE_STATES, domain_of, is_entity_id, object_of};
use crate::services::fields::test_membership;
use crate::templates::Symbol;
use crate::yaml::Node;

impl Lowering<'_, '_> {
    /// The entity ids under `entity_id`. `None` if one of them is not known.
    pub fn list_entity_ids(&mut self, node: &Node) -> Option<Vec<String>> {
        let texts: Vec<&str> = node.list(&["entity_id"]).iter().map(Node::text).collect::<Option<_>>()?;
        let mut names = Vec::new();
        for id in texts.iter().flat_map(|ids| ids.split(',')).filter(|id| !id.trim().is_empty()) {
            let mut name = self.resolve_entity_id(id);
            if !name.contains('.') {
                self.abstracted(
                    "an entity is known only by its id in a registry that is not there".to_owned(),
                    node.span,
                );
                name = format!("{}.{name}", node.word("domain").as_deref().unwrap_or("sensor"));
            }
            names.push(name);
        }
        Some(names)
    }

    /// The entity `name`, or its `attribute`.
    pub fn get_state_or_attribute(&mut self, name: &str, attribute: Option<&str>) -> EntityId {
        match attribute {
            Some(attribute) => self.attribute(name, attribute),
            None => self.entity(name),
        }
    }

    /// The states that a trigger or a condition lists. `None` if one of them is a secret or is not a scalar.
    pub fn list_states(&mut self, states: &Node, entity: EntityId) -> Option<Vec<Value>> {
        let values = states.items().iter().map(|item| Some(self.home[entity].holding(item.value()?.clone())));
        values.collect()
    }

    /// The test of a `numeric_state` trigger or condition.
    pub fn lower_numeric_test(&mut self, name: &str, attribute: Option<&str>, node: &Node) -> Expr {
        let value = match node.get("value_template") {
            Some(template) => {
                let outer_variables = self.scope.variables.clone();
                self.scope.variables.insert("state".to_owned(), Symbol::State(name.to_owned()));
                let value = self.expression(template);
                self.scope.variables = outer_variables;
                match attribute {
                    Some(attribute) => {
                        let is_missing = Expr::Entity(self.attribute(name, attribute)).equals(Value::None);
                        Expr::either(is_missing, Value::None.into(), value)
                    }
                    None => value,
                }
            }
            None => Expr::Entity(self.get_state_or_attribute(name, attribute)),
        };
        let [above, below] = ["above", "below"].map(|key| match node.get(key) {
            Some(limit) => match (limit.value().and_then(Value::to_number), limit.text()) {
                (Some(number), _) => Value::number(number).into(),
                (None, Some(entity)) if limit.template().is_none() => Expr::Entity(self.entity(entity)),
                _ => self.expression(limit),
            },
            None => Value::None.into(),
        });
        Expr::apply(Function::NumericState, [value, above, below])
    }

    /// The state of a tracker in `zone`. Unless the state alone decides whether the tracker is in the zone, also an
    /// attribute that is true when it is there while its state names another, overlapping zone.
    pub fn get_zone_state(&mut self, tracker: &str, zone: &str) -> (Value, Option<EntityId>) {
        let state = Value::text(self.declarations.zones.get(zone).map_or(object_of(zone), |zone| &zone.name));
        if zone == "zone.home" && !self.declarations.has_zone_at_home {
            return (state, None);
        }
        let (owner, name) = (Some(self.entity(tracker)), format!("{tracker}[{zone}]"));
        let overlap = self.home.entity_named(&name).unwrap_or_else(|| {
            let (values, idle_value) = (vec![Value::Bool(false), Value::Bool(true)], Value::Bool(false));
            self.home.add_entity(Entity {
                owner,
                values,
                idle_value,
                has_finite_domain: true,
                ..Entity::new(&name, Kind::Sensor)
            })
        });
        (state, Some(overlap))
    }

    /// Whether `tracker` is in `zone`. `read` gives an entity's current value, or its previous one.
    pub fn test_zone(&mut self, tracker: &str, zone: &str, read: fn(EntityId) -> Expr) -> Expr {
        let ((zone_state, overlap), state) = (self.get_zone_state(tracker, zone), read(self.entity(tracker)));
        let is_available = test_membership(state.clone(), UNAVAILABLE_STATES).negated();
        Expr::any(
            [state.equals(zone_state)]
                .into_iter()
                .chain(overlap.map(|overlap| Expr::all([is_available, read(overlap).equals(true)]))),
        )
    }

    /// Whether the state of `entity` has not changed for the duration `for_duration`.
    pub fn test_unchanged(&mut self, entity: EntityId, for_duration: Option<&Node>) -> Expr {
        match self.get_constant_duration(for_duration) {
            Some(duration @ 1..) => Expr::Settled(entity, duration),
            Some(_) => true.into(),
            None => Expr::unknown("a `for` that changes"),
        }
    }

    fn lower_state_test(&mut self, name: &str, node: &Node) -> Option<Expr> {
        let entity = self.get_state_or_attribute(name, node.word("attribute").as_deref());
        let states = match node.get("state") {
            Some(states) => self.list_states(states, entity)?,
            None => node.has("state").then(|| vec![Value::None])?,
        };
        let tests = states.into_iter().map(|state| {
            let is_helper =
                |text: &&str| is_entity_id(text) && text.starts_with("input_") && HELPERS.contains(&domain_of(text));
            let expected = state.as_text().filter(is_helper).map(|helper| Expr::Entity(self.entity(helper)));
            Expr::Entity(entity).equals(expected.unwrap_or(state.into()))
        });
        Some(Expr::any(tests.collect::<Vec<_>>()))
    }

    fn lower_device_test(&mut self, name: &str, node: &Node) -> Option<Expr> {
        let (domain, device_type) = (node.word("domain")?, node.word("type")?);
        let state = Expr::Entity(self.entity(name));
        let get_option = |key: &str| node.get(key).and_then(Node::value).map(|value| Value::text(&value.to_string()));
        Some(match (domain.as_str(), device_type.as_str()) {
            ("device_tracker", "is_home") => state.equals("home"),
            ("device_tracker", "is_not_home") => state.equals("home").negated(),
            ("vacuum", "is_cleaning") => test_membership(state, ["cleaning", "returning"]),
            ("select", "selected_option") => state.equals(get_option("option")?),
            ("climate", "is_hvac_mode") => state.equals(get_option("hvac_mode")?),
            ("climate", "is_preset_mode") => {
                Expr::Entity(self.attribute(name, "preset_mode")).equals(get_option("preset_mode")?)
            }
            ("humidifier", "is_mode") => Expr::Entity(self.attribute(name, "mode")).equals(get_option("mode")?),
            (domain, device_type) => match find_device_type(domain, device_type.strip_prefix("is_")?)? {
                DeviceType::State(expected) => state.equals(expected),
                DeviceType::Numeric(attribute) => self.lower_numeric_test(name, attribute, node),
            },
        })
    }

    /// A `state`, `numeric_state`, `zone` or `device` condition.
    pub(super) fn lower_entity_condition(&mut self, kind: &str, node: &Node) -> Option<Expr> {
        let mut tests = Vec::new();
        for name in self.list_entity_ids(node).filter(|_| node.has("entity_id"))? {
            let test = match kind {
                "state" => self.lower_state_test(&name, node)?,
                "numeric_state" => self.lower_numeric_test(&name, node.word("attribute").as_deref(), node),
                "zone" => {
                    let zones: Vec<&str> = node.list(&["zone"]).iter().map(Node::text).collect::<Option<_>>()?;
                    Expr::any(zones.iter().map(|zone| self.test_zone(&name, zone, Expr::Entity)).collect::<Vec<_>>())
                }
                _ => self.lower_device_test(&name, node)?,
            };
            // The device conditions of these domains accept `for` and do not use it.
            let ignores_duration =
                kind == "device" && ["cover", "lock", "fan", "media_player"].contains(&domain_of(&name));
            let entity = self.entity(&name);
            tests.push(Expr::all([test, self.test_unchanged(entity, node.get("for").filter(|_| !ignores_duration))]));
        }
        Some(if node.word("match").is_some_and(|mode| mode.eq_ignore_ascii_case("any")) {
            Expr::any(tests)
        } else {
            Expr::all(tests)
        })
    }
}
