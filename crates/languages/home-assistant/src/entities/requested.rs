//! The entities that properties name.

use kripke_home::EffectScope;

use super::{DEVICE_DOMAINS, domain_of, is_entity_id, object_of};
use crate::Lowering;
use crate::automations::mentions_name;

/// The domains, besides those of devices, whose entities need no declaration in the files.
const SENSOR_DOMAINS: [&str; 4] = ["binary_sensor", "sensor", "person", "device_tracker"];

impl Lowering<'_, '_> {
    fn is_entity_known(&self, name: &str) -> bool {
        let is_named =
            |scope: &EffectScope| matches!(scope, EffectScope::Entity(scoped_name) if **scoped_name == *name);
        self.home.entity_named(name).is_some()
            || name == "sun.sun"
            || self.helpers.contains_key(name)
            || self.rules.contains_key(name)
            || self.definitions.contains_key(name)
            || self.declarations.platforms.contains_key(name)
            || self.bodies.iter().flat_map(|(_, body)| body).any(|body| mentions_name(body, name))
            || self.declarations.scenes.values().any(|entities| entities.has(name))
            || self.registry.find_entity(name).is_some()
            || self.home.effects.iter().flat_map(|effect| &effect.scopes).any(is_named)
    }

    /// Whether `name`, which no file has, may be an entity of an integration and is no likely misspelling.
    fn is_entity_plausible(&self, name: &str) -> bool {
        let domain = domain_of(name);
        let known_names = self.home.entities.iter().map(|entity| &*entity.name).filter(|known| is_entity_id(known));
        let object_ids = known_names.filter(|known| domain_of(known) == domain).map(object_of);
        (DEVICE_DOMAINS.contains(&domain) || SENSOR_DOMAINS.contains(&domain))
            && !self.registry.has_entities()
            && kripke_source::closest_name(object_of(name), object_ids).is_none()
    }

    /// Makes the entity, or the attribute `entity[attribute]`, that a property names. A name that it leaves out is an
    /// error in the property.
    pub fn add_requested_entity(&mut self, name: &str) {
        let parts = name.strip_suffix(']').and_then(|name| name.split_once('['));
        let (owner, attribute) = parts.map_or((name, None), |(owner, attribute)| (owner, Some(attribute)));
        if !is_entity_id(owner) || self.home.signal_named(owner).is_some() && self.home.entity_named(owner).is_none() {
            return;
        }
        if !self.is_entity_known(owner) {
            if !self.is_entity_plausible(owner) {
                return;
            }
            self.remark(format!("only a property names {owner}"), self.declarations.root_span);
        }
        self.get_state_or_attribute(owner, attribute);
    }
}
