//! The handlers that a slice with a precision must include.
//!
//! A proof lets an untracked entity have any value at every read, so its writers can be left out. The changes of an
//! entity that a trigger watches have a place in the order of the event loop, so its writers cannot. Before
//! [`Coverage::Complete`], such a change is an outside event instead, which keeps the slice small while it is refined.

use rustc_hash::FxHashSet;

use super::requirements::Requirements;
use super::{Coverage, Detail, Precision, SliceCriterion};
use crate::{DependencyIndex, EntityId, HandlerId, Kind, RuleKind};

/// The handlers, in or outside the criterion, that its requirements call for.
fn list_required_handlers(
    dependencies: &DependencyIndex,
    criterion: &SliceCriterion,
    precision: &Precision,
    requirements: &Requirements,
) -> Vec<HandlerId> {
    let home = dependencies.home;
    let is_complete = precision.coverage == Coverage::Complete || !home.has_unknown_latency;
    let observed = home.with_inputs(criterion.observed.iter().flat_map(crate::Expr::entities).collect());
    let is_modelled = |&handler: &HandlerId| home[home[handler].rule].kind == RuleKind::Nature;
    let is_input = |id: EntityId| {
        matches!(home[id].kind, Kind::Helper | Kind::Sensor)
            && !(home[id].is_integer || home[id].is_hidden || observed.contains(&id))
            && !dependencies.writers(id).iter().any(is_modelled)
    };
    let mut required: Vec<HandlerId> = Vec::new();
    for &entity in &requirements.read {
        let (is_tracked, is_watched) =
            (precision.tracks(Detail::Entity(entity)), requirements.watched_inputs.contains(&entity));
        let needs_writers = match home[entity].kind {
            Kind::Timer(_) | Kind::Running(_) => is_tracked || is_watched,
            _ if is_complete => is_tracked || is_watched,
            _ => is_tracked && !is_input(entity),
        };
        if needs_writers {
            required.extend(dependencies.writers(entity));
            if let Kind::Running(rule) = home[entity].kind {
                required.extend(dependencies.get_handlers(rule));
            }
        }
    }
    if is_complete {
        let is_watched =
            |id: &EntityId| home[*id].owner.is_some_and(|owner| requirements.watched_inputs.contains(&owner));
        required.extend(home.entity_ids().filter(is_watched).flat_map(|attribute| dependencies.writers(attribute)));
    }
    let signals = requirements.signals.iter().filter(|signal| is_complete || criterion.signals.contains(signal));
    required.extend(signals.flat_map(|&signal| dependencies.senders(signal)));
    required.extend(criterion.handlers.iter().flat_map(|&handler| dependencies.get_handlers(home[handler].rule)));
    for &rule in requirements.lasting_rules.iter().filter(|&&rule| precision.tracks(Detail::Callers(rule))) {
        required.extend(dependencies.callers(rule).iter().chain(dependencies.get_handlers(rule)));
    }
    if requirements.depends_on_restarts(home) {
        required.extend(home.handler_ids().filter(|&handler| dependencies.get_access_set(handler).restarts));
    }
    required
}

/// Adds handlers to the criterion until it calls for no more.
pub(super) fn close_criterion<'h>(
    dependencies: &DependencyIndex<'h>,
    mut criterion: SliceCriterion,
) -> (SliceCriterion, Requirements<'h>) {
    let mut included: FxHashSet<HandlerId> = criterion.handlers.iter().copied().collect();
    loop {
        let requirements = Requirements::new(dependencies.home, Some(dependencies), &criterion);
        let precision = criterion.approximation.precision().expect("only a slice with a precision is closed");
        let mut required = list_required_handlers(dependencies, &criterion, precision, &requirements);
        required.retain(|&handler| included.insert(handler));
        if required.is_empty() {
            return (criterion, requirements);
        }
        criterion.handlers.extend(required);
        criterion.handlers.sort();
    }
}
