//! Unmodelled effects. Their scopes are resolved at the end of a pass, when all entities and rules are known.

use kripke_home::{EffectId, EffectScope, Op, RuleId, RuleKind, UnmodelledEffect};
use kripke_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Lowering;
use crate::entities::{DEVICE_DOMAINS, Definition, domain_of};
use crate::integrations::get_integration_domains;
use crate::templates::Scope;
use crate::yaml::Node;

/// The entities that something may command. Commanding a group, a scene or a rule also writes what that writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum WriteScope {
    Everything,
    /// All that any integration can provide, which excludes helpers and rules.
    Devices,
    Domain(String),
    Entity(String),
    Integration(String),
    /// What automations write when a group or a template entity is recreated.
    DerivedEntityListeners,
}

impl WriteScope {
    /// What an action of `domain` may write if its targets are unknown.
    pub fn from_action_domain(domain: &str) -> Self {
        if domain == "homeassistant" { Self::Everything } else { Self::Domain(domain.to_owned()) }
    }
}

type ExpansionCache = FxHashMap<WriteScope, Vec<WriteScope>>;

impl Lowering<'_, '_> {
    /// Records that the entities in `scopes` may be written at any time.
    pub fn record_effect(&mut self, scopes: Vec<WriteScope>, description: &str, span: Span) -> EffectId {
        let description = format!("{description} ({})", self.loader.sources.place(span));
        self.effect_scopes.push(scopes);
        self.home.add_effect(UnmodelledEffect { scopes: Vec::new(), is_command_result: false, description, span })
    }

    /// Records an effect that the current action causes.
    pub fn emit_havoc(&mut self, scopes: Vec<WriteScope>, description: &str, span: Span) {
        if !scopes.is_empty() {
            let effect = self.record_effect(scopes, description, span);
            self.home.emit(Op::Havoc(effect), span);
        }
    }

    /// Leaves out an action that may write anything, which makes the current automation inexact.
    pub fn skip_action(&mut self, description: String, span: Span) {
        self.emit_havoc(vec![WriteScope::Everything], &description, span);
        self.abstracted(description, span);
    }

    /// Leaves out an automation or a call of a script whose blueprint could not be instantiated.
    pub fn skip_unread_rule(&mut self, rule: RuleId, description: String, span: Span) {
        let scopes = match self.declarations.blueprint_inputs.get(&self.home[rule].span).cloned() {
            Some(inputs) => self.collect_input_scopes(&inputs),
            None => vec![WriteScope::Everything],
        };
        if self.calls.is_empty() {
            self.record_effect(scopes, &description, span);
        } else {
            self.emit_havoc(scopes, &description, span);
            self.emit_unknown_completion(span);
        }
        self.abstracted(description, span);
    }

    fn collect_code_writes(&self, code: std::ops::Range<usize>) -> Vec<WriteScope> {
        let writes = self.home.code[code].iter().flat_map(|instruction| match instruction.op {
            Op::Set { entity, .. } | Op::Countdown(entity, _) => {
                vec![WriteScope::Entity(self.home[self.home[entity].owner.unwrap_or(entity)].name.to_string())]
            }
            Op::Cancel(rule) => vec![WriteScope::Entity(self.bodies[rule.index()].0.clone())],
            Op::Havoc(effect) => self.effect_scopes[effect.index()].clone(),
            Op::Restart => vec![WriteScope::Everything],
            _ => Vec::new(),
        });
        writes.collect()
    }

    /// What `steps` may write with any variables. It lowers them, and discards the code.
    pub fn collect_step_writes(&mut self, steps: &[Node]) -> Vec<WriteScope> {
        let (start, trigger_count) = (self.here(), self.home.triggers.len());
        let (effect_count, abstraction_count) = (self.home.effects.len(), self.home.abstractions.len());
        let outer_scope = std::mem::replace(&mut self.scope, Scope { is_open: true, ..Scope::default() });
        let outer_rule = self.current.take();
        let outer_start = std::mem::replace(&mut self.first_instruction, start);
        self.sequence(steps);
        let writes = self.collect_code_writes(start..self.here());
        (self.scope, self.current, self.first_instruction) = (outer_scope, outer_rule, outer_start);
        self.home.code.truncate(start);
        self.home.triggers.truncate(trigger_count);
        self.home.effects.truncate(effect_count);
        self.effect_scopes.truncate(effect_count);
        self.home.abstractions.truncate(abstraction_count);
        writes
    }

    fn collect_rule_writes(&mut self, rule: RuleId) -> Vec<WriteScope> {
        match self.bodies[rule.index()].1.clone() {
            Ok(body) => self.collect_step_writes(body.list(&["actions", "action", "sequence"])),
            Err(_) => match self.declarations.blueprint_inputs.get(&self.home[rule].span).cloned() {
                Some(inputs) => self.collect_input_scopes(&inputs),
                None => vec![WriteScope::Everything],
            },
        }
    }

    /// The scopes that a command to the entity `name` also writes.
    fn expand_entity_scope(&mut self, name: &str) -> Vec<WriteScope> {
        match (self.definitions.get(name), self.rules.get(name)) {
            (Some(Definition::Group { members, .. }), _) => members.iter().cloned().map(WriteScope::Entity).collect(),
            (_, Some(&rule)) => self.collect_rule_writes(rule),
            _ if domain_of(name) == "scene" => self.collect_scene_writes(name),
            _ => self.get_indirect_scopes(name, "homeassistant"),
        }
    }

    fn expand_scope(&mut self, scope: &WriteScope) -> Vec<WriteScope> {
        let list_domains = |domains: &[&str]| domains.iter().map(|&domain| WriteScope::Domain(domain.into())).collect();
        match scope {
            WriteScope::Everything => Vec::new(),
            WriteScope::Devices => list_domains(&DEVICE_DOMAINS),
            WriteScope::Entity(name) => self.expand_entity_scope(name),
            WriteScope::Domain(domain) => {
                let names = self.definitions.keys().chain(self.rules.keys()).chain(self.declarations.scenes.keys());
                let mut names: Vec<String> = names.filter(|name| domain_of(name) == domain).cloned().collect();
                names.extend(self.declarations.created_scenes.keys().filter(|_| domain == "scene").cloned());
                names.sort();
                // No entity has an empty object id, so this one stands for those that are not declared.
                names.push(format!("{domain}."));
                names.into_iter().map(WriteScope::Entity).collect()
            }
            WriteScope::Integration(integration) => {
                let mut scopes = self.declarations.list_platform_scopes(integration);
                if self.registry.has_entities() {
                    let entities = self.registry.enabled_entities().filter(|entity| entity.platform == *integration);
                    let devices = entities.filter(|entity| DEVICE_DOMAINS.contains(&domain_of(&entity.id)));
                    scopes.extend(devices.map(|entity| WriteScope::Entity(entity.id.clone())));
                } else {
                    let domains = get_integration_domains(integration);
                    if domains.is_empty() {
                        let assumption = "without the entity registry, it is taken to command only the entities that the files give it";
                        self.remark(
                            format!("`{integration}` is not modelled: {assumption}"),
                            self.declarations.root_span,
                        );
                    }
                    scopes.extend::<Vec<_>>(list_domains(domains));
                }
                scopes
            }
            WriteScope::DerivedEntityListeners => {
                let is_derived =
                    |entity: &kripke_home::EntityId| self.definitions.contains_key(&*self.home[*entity].name);
                let listeners = self.home.handlers.iter().filter(|handler| {
                    self.home[handler.rule].kind == RuleKind::Automation
                        && self.home[handler.trigger].cause.watched().iter().any(is_derived)
                });
                listeners.flat_map(|handler| self.collect_code_writes(handler.code.clone())).collect()
            }
        }
    }

    fn resolve_scopes(&mut self, mut pending: Vec<WriteScope>, cache: &mut ExpansionCache) -> Vec<EffectScope> {
        let (mut visited, mut resolved) = (FxHashSet::default(), Vec::new());
        while let Some(scope) = pending.pop() {
            if !visited.insert(scope.clone()) {
                continue;
            }
            match &scope {
                WriteScope::Everything => return vec![EffectScope::Everything],
                WriteScope::Domain(domain) => resolved.push(EffectScope::Domain(domain.as_str().into())),
                WriteScope::Entity(name) if !name.ends_with('.') => {
                    resolved.push(EffectScope::Entity(name.as_str().into()))
                }
                _ => {}
            }
            if let WriteScope::Entity(name) = &scope
                && self.rules.contains_key(name)
            {
                self.entity(name);
            }
            if !cache.contains_key(&scope) {
                let expansion = self.expand_scope(&scope);
                cache.insert(scope.clone(), expansion);
            }
            pending.extend(cache[&scope].iter().cloned());
        }
        resolved
    }

    /// Gives every effect its transitive scopes.
    pub fn resolve_effects(&mut self) {
        let mut cache = ExpansionCache::default();
        for effect in self.home.effect_ids() {
            self.home[effect].scopes = self.resolve_scopes(self.effect_scopes[effect.index()].clone(), &mut cache);
        }
    }
}
