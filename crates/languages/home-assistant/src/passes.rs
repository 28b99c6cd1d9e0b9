//! Facts about the whole home that an early step of lowering needs. A pass collects them for the next one.

use kripke_home::Home;
use rustc_hash::FxHashSet;

/// The facts only grow, and two passes nearly always reach the fixed point.
pub const MAX_PASSES: usize = 8;

#[derive(Clone, Default)]
pub struct PassFacts {
    /// The selects whose options an action replaces.
    pub changing_options: FxHashSet<String>,
    /// The groups that `group.set` or `group.remove` changes. `None` stands for a computed name.
    pub redefined_groups: FxHashSet<Option<String>>,
    /// The automations and scripts whose `last_triggered` a template reads.
    pub timed_rules: FxHashSet<String>,
    pub uses_all_entities: bool,
    /// What the target `all` stands for.
    pub entity_names: Vec<String>,
    /// The levels that commands did not set, because nothing had used them yet.
    pub skipped_attributes: FxHashSet<String>,
    /// The levels that commands have to set.
    pub attribute_names: FxHashSet<String>,
}

impl PassFacts {
    /// Adds what a pass has collected while it made `home`. Returns whether that pass lacked any of it.
    pub fn merge(&mut self, collected: &Self, home: &Home) -> bool {
        let count_facts = |facts: &Self| {
            facts.timed_rules.len()
                + facts.changing_options.len()
                + facts.redefined_groups.len()
                + facts.entity_names.len()
                + facts.attribute_names.len()
        };
        let previous_count = count_facts(self);
        self.changing_options.extend(collected.changing_options.iter().cloned());
        self.timed_rules.extend(collected.timed_rules.iter().cloned());
        self.redefined_groups.extend(collected.redefined_groups.iter().cloned());
        self.attribute_names
            .extend(collected.skipped_attributes.iter().filter(|name| home.entity_named(name).is_some()).cloned());
        if collected.uses_all_entities {
            let known_names: FxHashSet<String> = self.entity_names.iter().cloned().collect();
            let states = home.entities.iter().filter(|entity| entity.owner.is_none() && entity.is_textual);
            self.entity_names
                .extend(states.map(|entity| entity.name.to_string()).filter(|name| !known_names.contains(name)));
        }
        count_facts(self) > previous_count
    }
}
