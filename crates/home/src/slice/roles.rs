//! How a slice represents each of its entities and triggers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::partition::Partitions;
use super::{Coverage, Detail, Relation, Slice, SliceCriterion};
use crate::{
    AssignmentKind, DependencyIndex, Disturbance, EntityId, Expr, Kind, Match, Op, TriggerId, TriggerKind, Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// No state holds it, and every read of it is unknown.
    Untracked,
    /// No state holds it. It may have any value in each move.
    Stateless,
    /// A state holds it, and it may change from outside.
    Free,
    /// A state holds it. It starts with any value, which only the slice's rules change.
    FreeInitially,
    /// A state holds it. It starts idle, and only the slice's rules change it.
    FixedInitially,
}

impl Slice<'_> {
    /// `None` for an entity that does not matter.
    pub fn role(&self, entity: EntityId) -> Option<Role> {
        if self.is_whole() { Some(Role::Free) } else { self.roles.get(&entity).copied() }
    }

    pub(super) fn assign_sampled_roles(&mut self, dependencies: &DependencyIndex, criterion: &SliceCriterion) {
        let home = self.home;
        let mut primary: Vec<EntityId> = criterion.observed.iter().flat_map(Expr::entities).collect();
        primary.extend(self.handlers.iter().filter_map(|&handler| home.cause(handler).watched().first()));
        // What several triggers depend on comes first, since that is where rules meet.
        let mut use_counts: FxHashMap<EntityId, usize> = FxHashMap::default();
        let mut ranks: FxHashMap<EntityId, usize> = FxHashMap::default();
        for &trigger in &self.triggers {
            let inputs = home.with_inputs(home[trigger].cause.watched().to_vec()).into_iter();
            let is_free =
                |&id: &EntityId| !matches!(home[id].kind, Kind::Derived(_)) && !dependencies.is_controlled(id);
            for (rank, entity) in inputs.filter(is_free).enumerate() {
                *use_counts.entry(entity).or_default() += 1;
                ranks.entry(entity).and_modify(|best| *best = rank.min(*best)).or_insert(rank);
            }
        }
        let mut watched = home.with_inputs(self.requirements.watched.clone());
        watched.sort_by_key(|entity| {
            (ranks.get(entity).map_or(usize::MAX, |&rank| rank), std::cmp::Reverse(use_counts.get(entity).copied()))
        });
        let mut input_count = 0;
        for entity in watched {
            let role = match home[entity].kind {
                Kind::Derived(_) => Role::FixedInitially,
                Kind::Calendar(_) => Role::FreeInitially,
                _ if primary.contains(&entity) || self.written.contains(&entity) => Role::Free,
                _ => {
                    input_count += 1;
                    self.is_truncated |= input_count > criterion.max_free_inputs;
                    match input_count {
                        _ if input_count <= criterion.max_free_inputs => Role::Free,
                        _ if input_count <= 2 * criterion.max_free_inputs => Role::FreeInitially,
                        _ => Role::FixedInitially,
                    }
                }
            };
            self.roles.insert(entity, role);
        }
        for &entity in &self.entities {
            self.roles.entry(entity).or_insert(match self.written.contains(&entity) {
                _ if home[entity].is_rule_controlled && dependencies.writers(entity).is_empty() => Role::FixedInitially,
                true => Role::Free,
                false => Role::Stateless,
            });
        }
    }

    pub(super) fn assign_precise_roles(&mut self, dependencies: &DependencyIndex, criterion: &SliceCriterion) {
        let (home, is_proof) = (self.home, self.is_proof());
        let partitions = self.partition_values(criterion);
        if is_proof {
            let mut relations = Vec::new();
            self.list_expressions(criterion).for_each(|expr| Relation::collect(home, expr, &mut relations));
            relations.retain(|relation| relation.entities.iter().all(|&entity| self.tracks(Detail::Entity(entity))));
            self.relations = relations;
        }
        for &id in &self.entities {
            let is_stored = self.watches(id)
                || self.written.contains(&id)
                || self.relations.iter().any(|relation| relation.entities.contains(&id));
            let role = match home[id].kind {
                Kind::Field(_) => Role::Stateless,
                Kind::Timer(_) | Kind::Running(_) if self.watches(id) || self.tracks(Detail::Entity(id)) => Role::Free,
                Kind::Derived(_) if !is_proof && !is_stored => Role::Stateless,
                Kind::Derived(_) if !is_proof || self.tracks(Detail::Entity(id)) => Role::FixedInitially,
                Kind::Calendar(_) if !is_proof => Role::FreeInitially,
                _ if !self.tracks(Detail::Entity(id)) && is_proof => Role::Untracked,
                _ if !self.tracks(Detail::Entity(id)) => Role::FixedInitially,
                _ if is_stored => Role::Free,
                _ => Role::Stateless,
            };
            self.roles.insert(id, role);
            let values = match role {
                Role::Untracked => vec![Value::Unknown],
                _ if is_proof => partitions.get_classes(id, &home[id]),
                _ => partitions.get_representatives(id, &home[id], self.has_any_change_trigger(id)),
            };
            self.domains.insert(id, values);
        }
        self.find_constant_settings(dependencies);
        if is_proof {
            self.find_partly_open_covers();
            self.find_unread_devices(criterion);
            self.find_contended_rules(dependencies);
            self.stateless_triggers =
                self.triggers.iter().filter_map(|&id| Some((id, self.find_untracked_details(id)?))).collect();
        }
    }

    fn has_any_change_trigger(&self, id: EntityId) -> bool {
        self.triggers.iter().any(|&trigger| {
            matches!(self.home[trigger].cause, TriggerKind::Change { entity, to: Match::Any, .. } if entity == id)
        })
    }

    fn list_expressions<'a>(&'a self, criterion: &'a SliceCriterion) -> impl Iterator<Item = &'a Expr> {
        let own = self.requirements.rule_expressions.iter().chain(&self.requirements.definitions);
        own.copied().chain(&criterion.observed)
    }

    fn partition_values(&self, criterion: &SliceCriterion) -> Partitions {
        let (home, mut partitions, mut assignments) = (self.home, Partitions::default(), Vec::new());
        self.list_expressions(criterion).for_each(|expr| partitions.add_expression(home, expr));
        for &trigger in &self.triggers {
            match &home[trigger].cause {
                TriggerKind::Change { entity, from, to, .. } => {
                    partitions.add_values(home, *entity, &[from.values(), to.values()].concat());
                }
                TriggerKind::Signal(_, filter) => {
                    filter
                        .iter()
                        .for_each(|(field, value)| partitions.add_values(home, *field, std::slice::from_ref(value)));
                }
                _ => {}
            }
        }
        for op in self.instructions() {
            match op {
                Op::Set { entity, value, .. } => assignments.push((*entity, value)),
                Op::Fire { data, .. } => assignments.extend(data.iter().map(|(field, value)| (*field, value))),
                _ => {}
            }
        }
        partitions.add_assignments(home, &assignments);
        partitions
    }

    fn find_constant_settings(&mut self, dependencies: &DependencyIndex) {
        let home = self.home;
        let is_constant_setting = |&id: &EntityId| {
            let entity = &home[id];
            home.has_unknown_latency
                && entity.kind == Kind::Helper
                && !(entity.is_reset_by_restart || entity.is_hidden || entity.idle_value.is("off"))
                && dependencies.writers(id).is_empty()
                && home.is_assumed_possible(Disturbance::ManualChange, &entity.name) == Some(false)
        };
        self.constant_settings = self.entities.iter().copied().filter(is_constant_setting).collect();
    }

    fn find_partly_open_covers(&mut self) {
        let home = self.home;
        if self.written.iter().any(|&id| home[id].has_travel_states) {
            let is_limit =
                |position: &Expr| matches!(position.constant().and_then(Value::as_number), Some(0.0 | 100.0));
            let owners = home.code.iter().filter_map(|instruction| match &instruction.op {
                Op::Set { entity, value, .. } if !is_limit(value) => home[*entity].owner,
                _ => None,
            });
            self.partly_open_covers = owners.filter(|&owner| home[owner].has_travel_states).collect();
        }
    }

    fn find_unread_devices(&mut self, criterion: &SliceCriterion) {
        let home = self.home;
        let mut read: Vec<EntityId> =
            self.triggers.iter().flat_map(|&trigger| home.get_subscriptions(&home[trigger].cause)).collect();
        for expr in &self.requirements.rule_expressions {
            expr.visit(&mut |part| {
                if let Expr::Entity(entity) | Expr::Before(entity) | Expr::Settled(entity, _) = part {
                    read.push(*entity);
                }
            });
        }
        // A scene reads the reported state to decide whether to send a command.
        read.extend(self.instructions().filter_map(|op| match op {
            Op::Set { entity, assignment: AssignmentKind::Scene { .. }, .. } => Some(*entity),
            _ => None,
        }));
        let read: FxHashSet<EntityId> = home.with_inputs(read).into_iter().collect();
        let is_read = |id: EntityId| read.contains(&id) || home[id].owner.is_some_and(|owner| read.contains(&owner));
        let is_unread = |&id: &EntityId| !criterion.sees_reports && !is_read(id) && !home[id].has_travel_states;
        self.unread_devices = self.written.iter().copied().filter(is_unread).collect();
    }

    fn find_contended_rules(&mut self, dependencies: &DependencyIndex) {
        let (home, includes_effects) = (self.home, self.get_coverage() > Coverage::Core);
        for &rule in &self.requirements.lasting_rules {
            let mut starters = dependencies.callers(rule).iter().chain(dependencies.get_handlers(rule));
            let is_in_scope =
                |entity| includes_effects && home.effect_ids().any(|effect| home.may_write(effect, entity));
            if starters.any(|handler| self.handlers.binary_search(handler).is_err())
                || home[rule].entity.is_some_and(is_in_scope)
            {
                self.contended_rules.push(rule);
            }
        }
        self.contended_rules.sort();
    }

    /// The details of the time, and with `includes_entities` the entities, that the expression reads untracked.
    pub fn list_untracked_details(&self, expr: &Expr, includes_entities: bool) -> Vec<Detail> {
        let mut details = Vec::new();
        expr.visit(&mut |part| {
            details.extend(match *part {
                Expr::Entity(id) | Expr::Before(id) if includes_entities && self.role(id) == Some(Role::Untracked) => {
                    Some(Detail::Entity(id))
                }
                Expr::Settled(id, _) => Some(Detail::Entity(id)),
                Expr::Past(moment) => Some(Detail::Moment(moment)),
                Expr::Clock(_) => Some(Detail::Clock),
                _ => None,
            });
        });
        details.retain(|&detail| !self.tracks(detail));
        details
    }

    /// Whether the expression reads an age that Home Assistant looks at only once a minute.
    pub fn polls_age(&self, expr: &Expr) -> bool {
        self.home.has_unknown_latency && expr.has(|part| matches!(part, Expr::Settled(..)))
    }

    /// `None` if the slice follows the trigger exactly. With no details, no precision would.
    fn find_untracked_details(&self, id: TriggerId) -> Option<Vec<Detail>> {
        let trigger = &self.home[id];
        let mut details: Vec<Detail> =
            trigger.cause.get_tests().flat_map(|test| self.list_untracked_details(test, true)).collect();
        let watched = trigger.cause.watched().iter().filter(|&&entity| self.role(entity) == Some(Role::Untracked));
        details.extend(watched.map(|&entity| Detail::Entity(entity)));
        let is_inexact = match &trigger.cause {
            TriggerKind::Change { any_update, .. } => *any_update && trigger.for_duration.is_some(),
            TriggerKind::Becomes { test, .. } => self.polls_age(test),
            TriggerKind::At(moment) => return Some(vec![Detail::Moment(*moment)]).filter(|one| !self.tracks(one[0])),
            TriggerKind::Every(pattern) => {
                return Some(vec![Detail::Pattern(*pattern)]).filter(|one| !self.tracks(one[0]));
            }
            _ => false,
        };
        (is_inexact || !details.is_empty()).then_some(details)
    }
}
