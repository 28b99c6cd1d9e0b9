//! Proves or refutes a home's properties.

use kripke_home::{
    Coverage, DependencyIndex, Disturbance, EntityId, Expr, Home, Kind, Monitor, PropertyKind, Slice, SliceCriterion,
};
use kripke_model::{Budget, Stop};

use crate::proof::{Attempt, Prover, Refinement};
use crate::refutation::WitnessEffort;
use crate::safety_monitor::SafetyMonitor;
use crate::{Assumption, Decision, Proof, ProofEnvironment, UndecidedReason, Violation, temporal};

/// A slice of more zones than this is searched to its end only after a thorough search for a witness.
const QUICK_PROOF_ZONES: usize = 20_000;
/// The most zones of a slice for a question beside the property's own.
const SIDE_QUESTION_ZONES: usize = 2000;

/// The entities that the expression compares with `unavailable` or `unknown`.
fn list_named_outages(expr: &Expr) -> Vec<EntityId> {
    let is_outage =
        |operand: &Expr| operand.constant().is_some_and(|value| value.is("unavailable") || value.is("unknown"));
    let mut entities = Vec::new();
    expr.visit(&mut |part| {
        entities.extend(part.operands().iter().any(is_outage).then(|| part.entities()).into_iter().flatten())
    });
    entities
}

fn create_environment(home: &Home, property: &PropertyKind, base: &ProofEnvironment) -> ProofEnvironment {
    let is_duration = matches!(property, PropertyKind::AtMost { .. } | PropertyKind::Follows { is_wanted: true, .. });
    ProofEnvironment {
        subjects: property.list_subjects(),
        forbidden: if is_duration { Vec::new() } else { home.with_inputs(property.list_subjects()) },
        named_outages: home.with_inputs(property.expressions().iter().flat_map(list_named_outages).collect()),
        ..base.clone()
    }
}

fn create_prover<'a, 'h, M: Monitor>(
    dependencies: &'a DependencyIndex<'h>,
    property: &PropertyKind,
    environment: &ProofEnvironment,
    monitor: &'a M,
    budget: &'a Budget<'a>,
) -> Prover<'a, 'h, M> {
    let home = dependencies.home;
    let mut criterion =
        SliceCriterion { observed: property.expressions(), signals: property.signals(), ..SliceCriterion::default() };
    if let PropertyKind::Temporal(formula) = property {
        criterion.sees_reports = true;
        // Every event is a step, also one that has nothing to do with the formula.
        if formula.counts_steps() {
            let has_state = |&entity: &EntityId| !matches!(home[entity].kind, Kind::Field(_));
            criterion.observed.extend(home.entity_ids().filter(has_state).map(Expr::Entity));
            (criterion.handlers, criterion.signals) = (home.handler_ids().collect(), home.signal_ids().collect());
            criterion.sees_all_actions = true;
        }
    }
    Prover::new(dependencies, criterion, create_environment(home, property, environment), monitor, budget)
}

/// Also returns the number of zones that it stored.
pub fn decide(
    dependencies: &DependencyIndex,
    property: &PropertyKind,
    environment: &ProofEnvironment,
    budget: &Budget,
) -> (Decision, usize) {
    let monitor = SafetyMonitor::new(dependencies, property);
    let mut prover = create_prover(dependencies, property, environment, &monitor, budget);
    let mut decision = match property {
        PropertyKind::Temporal(formula) => temporal::decide(&mut prover, formula),
        _ => decide_safety(&mut prover),
    };
    match &mut decision {
        Decision::Holds(proof) if monitor.has_schedule => proof.assume(Assumption::EstablishedSchedule),
        Decision::Violated(violation) => add_effect_caveat(dependencies, &prover.build_proof_slice(), violation),
        _ => {}
    }
    (decision, prover.zone_count)
}

fn decide_safety(prover: &mut Prover<SafetyMonitor>) -> Decision {
    let mut max_zones = QUICK_PROOF_ZONES;
    loop {
        let (effort, reason) = match prover.attempt(max_zones) {
            Attempt::Proved(proof) => return Decision::Holds(proof),
            Attempt::Refined(Refinement::TooManyChoices) => continue,
            Attempt::Refined(cause) => {
                (WitnessEffort::Quick { includes_unusual: cause == Refinement::UnusualCounterexample }, None)
            }
            Attempt::Failed(UndecidedReason::Stopped(Stop::TooManyStates)) => {
                max_zones = usize::MAX;
                (WitnessEffort::Thorough, None)
            }
            Attempt::Failed(reason) => (WitnessEffort::Thorough, Some(reason)),
        };
        // The stage before has had no counterexample, and this one adds only what is not modelled.
        let may_have_witness = prover.precision.coverage != Coverage::Effects;
        if let Some(violation) = may_have_witness.then(|| prover.refute(effort)).flatten() {
            return Decision::Violated(violation);
        }
        if let Some(reason) = reason {
            return Decision::Undecided(prover.budget.check().map_or_else(UndecidedReason::Stopped, |()| reason));
        }
    }
}

/// Says so if something that is not modelled may write a device that the violation depends on.
fn add_effect_caveat(dependencies: &DependencyIndex, slice: &Slice, violation: &mut Violation) {
    let home = dependencies.home;
    let is_relevant =
        |&entity: &EntityId| slice.tracks(kripke_home::Detail::Entity(entity)) && dependencies.is_controlled(entity);
    let relevant: Vec<EntityId> = slice.entities.iter().copied().filter(is_relevant).collect();
    if let Some(effect) =
        home.effect_ids().find(|&effect| relevant.iter().any(|&entity| home.may_write(effect, entity)))
    {
        violation.conclusion += &format!("; but {}, which might prevent it", home[effect].description);
    }
}

/// For a property that holds, a violation that a restart of Home Assistant brings about.
pub fn find_restart_violation(
    dependencies: &DependencyIndex,
    property: &PropertyKind,
    proof: &Proof,
    budget: &Budget,
) -> Option<Violation> {
    if !proof.assumptions().contains(&Assumption::Excluded(Disturbance::Restart, "".into())) {
        return None;
    }
    let monitor = SafetyMonitor::new(dependencies, property);
    let environment = ProofEnvironment { allows_restarts: true, ..ProofEnvironment::default() };
    let mut prover = create_prover(dependencies, property, &environment, &monitor, budget);
    loop {
        match prover.attempt(SIDE_QUESTION_ZONES) {
            Attempt::Refined(_) if prover.precision.coverage == Coverage::Core => {}
            Attempt::Failed(_) => return prover.refute(WitnessEffort::Quick { includes_unusual: true }),
            Attempt::Refined(_) | Attempt::Proved(_) => return None,
        }
    }
}

/// The entity of a test that the property needs in order to apply, if the assumptions rule that test out.
pub fn find_impossible_premise(
    dependencies: &DependencyIndex,
    property: &PropertyKind,
    budget: &Budget,
) -> Option<EntityId> {
    let is_never_activated = |test: &Expr| {
        dependencies.home.with_inputs(test.entities()).iter().all(|&entity| !dependencies.is_activated(entity))
    };
    // That rules never make a test true may be just what the owner wants. That nothing else does is an assumption.
    let tests = property.list_required_tests().into_iter();
    tests.filter(|test| is_never_activated(test) || !list_named_outages(test).is_empty()).find_map(|test| {
        let entity = *test.entities().first()?;
        let never = PropertyKind::Never { state: true.into(), during: test };
        let monitor = SafetyMonitor::new(dependencies, &never);
        let mut prover = create_prover(dependencies, &never, &ProofEnvironment::default(), &monitor, budget);
        prover.environment = create_environment(dependencies.home, property, &ProofEnvironment::default());
        let is_exclusion = |assumption: &Assumption| matches!(assumption, Assumption::Excluded(..));
        prover.prove(SIDE_QUESTION_ZONES).ok()?.assumptions().iter().any(is_exclusion).then_some(entity)
    })
}
