//! Proofs, by counterexample-guided abstraction refinement.
//!
//! The first slice tracks only what the monitor observes. Each counterexample names the untracked details that it has
//! depended on, and the next slice tracks some of them. Every slice over-approximates the home, so the first
//! exhaustive search without a counterexample is a proof.

use std::collections::BTreeSet;

use kripke_home::{
    Approximation, Coverage, DependencyIndex, Detail, EffectId, EnvironmentParameters, Expr, Monitor, Move, Op,
    Precision, Slice, SliceCriterion,
};
use kripke_model::{Budget, Stop};

use crate::inputs::{Inputs, UNUSUAL_COST};
use crate::search::{Exhaustion, Exploration, Progress, explore};
use crate::space::{Pruning, Space};
use crate::zone_graph::ZoneGraph;
use crate::{Assumption, Guess, ProofEnvironment, SearchBounds, UndecidedReason};

/// The most details that one counterexample adds.
const MAX_REFINEMENT_STEP: usize = 3;

/// Evidence that no run of the home, within some assumptions, has a fault. Only this module can make one.
#[derive(Clone, Debug)]
pub struct Proof {
    assumptions: BTreeSet<Assumption>,
}

impl Proof {
    /// `None` unless the space over-approximates the home, and nothing of it was left out.
    fn from_space<M: Monitor>(space: &Space<M>) -> Option<Self> {
        let (slice, assumptions) = (space.slice, space.inputs.assumptions.clone()?);
        (slice.get_coverage() == Coverage::Complete && space.pruning().is_none()).then_some(Self { assumptions })
    }

    fn from_exhaustion<M: Monitor>(space: &Space<M>, _: Exhaustion) -> Option<Self> {
        Self::from_space(space)
    }

    /// For a formula that has been checked on the whole graph.
    pub(crate) fn from_graph(graph: &ZoneGraph) -> Option<Self> {
        Self::from_space(graph.space())
    }

    pub(crate) fn assume(&mut self, assumption: Assumption) {
        self.assumptions.insert(assumption);
    }

    pub fn assumptions(&self) -> &BTreeSet<Assumption> {
        &self.assumptions
    }
}

fn get_effect(op: &Op) -> Option<EffectId> {
    if let Op::Havoc(effect) = op { Some(*effect) } else { None }
}

/// What has called for more precision.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refinement {
    OrdinaryCounterexample,
    /// One with an outage, a restart or a guess.
    UnusualCounterexample,
    TooManyChoices,
}

pub(crate) enum Attempt {
    Proved(Proof),
    /// The next attempt tracks more.
    Refined(Refinement),
    Failed(UndecidedReason),
}

pub(crate) struct Prover<'a, 'h, M> {
    pub dependencies: &'a DependencyIndex<'h>,
    pub criterion: SliceCriterion,
    pub environment: ProofEnvironment,
    pub monitor: &'a M,
    pub budget: &'a Budget<'a>,
    pub precision: Precision,
    pub zone_count: usize,
}

impl<'a, 'h, M: Monitor> Prover<'a, 'h, M> {
    pub fn new(
        dependencies: &'a DependencyIndex<'h>,
        criterion: SliceCriterion,
        environment: ProofEnvironment,
        monitor: &'a M,
        budget: &'a Budget<'a>,
    ) -> Self {
        let mut precision = Precision::default();
        for expr in &criterion.observed {
            expr.visit(&mut |part| match *part {
                Expr::Entity(entity) | Expr::Settled(entity, _) => _ = precision.track(Detail::Entity(entity)),
                Expr::Past(moment) => _ = precision.track(Detail::Moment(moment)),
                _ => {}
            });
        }
        let home = dependencies.home;
        precision.coverage = if home.has_unknown_latency { Coverage::Core } else { Coverage::Complete };
        Self { dependencies, criterion, environment, monitor, budget, precision, zone_count: 0 }
    }

    pub fn build_slice(&self, approximation: Approximation, parameters: EnvironmentParameters) -> Slice<'h> {
        Slice::new(self.dependencies, &SliceCriterion { approximation, parameters, ..self.criterion.clone() })
    }

    /// The slice that over-approximates the home at the present precision.
    pub fn build_proof_slice(&self) -> Slice<'h> {
        let home = self.dependencies.home;
        let parameters = EnvironmentParameters {
            latency: if home.has_unknown_latency { home.assume_statements.max_latency } else { 0 },
            travel: home.assume_statements.max_travel,
            has_variable_sun: true,
            ..EnvironmentParameters::default()
        };
        self.build_slice(Approximation::Proof(self.precision.clone()), parameters)
    }

    /// Searches the slice of the present precision, and refines that if it can.
    pub fn attempt(&mut self, max_zones: usize) -> Attempt {
        let slice = self.build_proof_slice();
        let inputs = Inputs::enumerate(self.dependencies, &slice, &self.environment);
        let mut space = Space::new(&slice, self.monitor, inputs, SearchBounds::with_max_zones(max_zones), self.budget);
        let mut progress = Progress::default();
        let exploration = explore(&mut space, &mut progress);
        self.zone_count += progress.zone_count;
        let cause = if progress.cost < UNUSUAL_COST {
            Refinement::OrdinaryCounterexample
        } else {
            Refinement::UnusualCounterexample
        };
        match exploration {
            Ok(Exploration::Exhausted(exhaustion)) => match Proof::from_exhaustion(&space, exhaustion) {
                Some(proof) => Attempt::Proved(proof),
                None if self.precision.coverage < Coverage::Complete => {
                    let is_first = self.precision.coverage == Coverage::Core && !slice.home.effects.is_empty();
                    self.precision.coverage = if is_first { Coverage::Effects } else { Coverage::Complete };
                    self.attempt(max_zones)
                }
                None => Attempt::Failed(UndecidedReason::Stopped(Stop::TooManyChoices)),
            },
            Ok(Exploration::Counterexample(_, path)) => {
                let edges = path.iter().rev().map(|&edge| &space.edges[edge]);
                let guess = edges.clone().find_map(|edge| edge.guess);
                // A time trigger that is not tracked need never fire, which no edge shows.
                let times = slice.triggers.iter().filter_map(|&trigger| slice.get_stateless_details(trigger)).flatten();
                let times = times.filter(|detail| !matches!(detail, Detail::Entity(_)));
                let changed = edges.clone().filter_map(|edge| match edge.what {
                    Move::Change(entity, _) => Some(Detail::Entity(entity)),
                    _ => None,
                });
                match self.refine(&changed.collect::<Vec<_>>())
                    || self.refine(edges.flat_map(|edge| &edge.untracked))
                    || self.refine(times)
                {
                    true => Attempt::Refined(cause),
                    false => Attempt::Failed(guess.map_or(UndecidedReason::Unconfirmed, UndecidedReason::Guessed)),
                }
            }
            Err(Stop::TooManyChoices) if self.refine(&space.last_untracked) => {
                Attempt::Refined(Refinement::TooManyChoices)
            }
            Err(_) if space.pruning() == Some(Pruning::Divergence) => Attempt::Failed(UndecidedReason::Diverged),
            Err(Stop::TooManyChoices) if let Some(effect) = slice.instructions().find_map(get_effect) => {
                Attempt::Failed(UndecidedReason::Guessed(Guess::Effect(effect)))
            }
            Err(stop) => Attempt::Failed(UndecidedReason::Stopped(stop)),
        }
    }

    /// Tracks the first few of the details that are new. Returns whether there were any.
    fn refine<'d>(&mut self, details: impl IntoIterator<Item = &'d Detail>) -> bool {
        details.into_iter().filter(|&&detail| self.precision.track(detail)).take(MAX_REFINEMENT_STEP).count() > 0
    }

    pub fn prove(&mut self, max_zones: usize) -> Result<Proof, UndecidedReason> {
        loop {
            match self.attempt(max_zones) {
                Attempt::Proved(proof) => return Ok(proof),
                Attempt::Refined(_) => {}
                Attempt::Failed(reason) => return Err(reason),
            }
        }
    }
}

/// Proves that the monitor sees no fault in any run. Each slice may take `max_zones`. Also returns the zones stored.
pub fn prove<M: Monitor>(
    dependencies: &DependencyIndex,
    criterion: SliceCriterion,
    environment: ProofEnvironment,
    monitor: &M,
    (max_zones, budget): (usize, &Budget),
) -> (Result<Proof, UndecidedReason>, usize) {
    let mut prover = Prover::new(dependencies, criterion, environment, monitor, budget);
    (prover.prove(max_zones), prover.zone_count)
}
