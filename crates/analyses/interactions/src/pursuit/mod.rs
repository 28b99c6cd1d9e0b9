//! From a suspicion to a confirmed witness: search a slice, replay on the whole home, and widen the slice if need be.

mod confirmation;

use kripke_home::time::{Millis, SECOND};
use kripke_home::{
    DependencyIndex, EntityId, EnvironmentParameters, Guesses, HandlerId, Kind, Slice, SliceCriterion, Timeline,
};
use kripke_model::{Budget, Stop};
use kripke_timed::{Depth, Found, ProofEnvironment, SearchBounds, UndecidedReason, prove, search};

use crate::kinds::{Fault, Question, Suspicion};
use crate::{Examination, LATENCY};

pub const ORDINARY: SearchBounds = SearchBounds {
    min_event_interval: SECOND,
    allows_manual_control: true,
    allows_unavailability: false,
    allows_any_input: false,
    max_runs: 2,
    max_zones: 2000,
    max_moves: 6000,
    max_non_idle_reads: 4,
    max_repeated_guesses: 1,
    max_zones_per_state: 12,
};
/// For a slice that is too large for that.
const FRUGAL: SearchBounds = SearchBounds {
    allows_manual_control: false,
    max_runs: 1,
    max_non_idle_reads: 1,
    max_zones_per_state: 3,
    ..ORDINARY
};
const UNUSUAL: [SearchBounds; 2] = [
    SearchBounds { allows_unavailability: true, ..ORDINARY },
    SearchBounds { min_event_interval: 0, allows_manual_control: false, max_zones: 1000, max_moves: 3000, ..ORDINARY },
];
/// The quick search for a run in which a rule acts, which spares most rules the attempt to prove them dead.
const LIVENESS: SearchBounds =
    SearchBounds { min_event_interval: 0, allows_any_input: true, max_zones: 200, max_moves: 500, ..ORDINARY };
/// The most zones of one slice in the proof that a rule is dead.
const MAX_DEAD_RULE_ZONES: usize = 2000;

/// No further question of a group is begun after so many moves.
const GROUP_MOVES: usize = 10_000;
/// See [`SliceCriterion::max_free_inputs`].
const EXTRAS: usize = 3;
/// The searches that one question gets as its slice is widened.
const MAX_ATTEMPTS: usize = 6;

/// A witness that has shown its fault.
pub struct Evidence {
    pub question: Question,
    pub parameters: EnvironmentParameters,
    /// The handlers of the simulation.
    pub cone: Vec<HandlerId>,
    pub timeline: Timeline,
    pub guesses: Guesses,
    pub at: Millis,
    pub fault: Fault,
    /// What it rests on beyond ordinary use.
    pub doubts: Vec<String>,
    pub needs_latency: bool,
}

pub struct Pursuit<'a, 'h> {
    dependencies: &'a DependencyIndex<'h>,
    budget: &'a Budget<'a>,
    all_notes: bool,
    note: Option<Evidence>,
    /// Whether a slice of this group has been too large, as its like will be.
    is_frugal: bool,
    moves: usize,
    pub outcome: Examination,
}

impl Question {
    pub fn criterion(&self, parameters: EnvironmentParameters) -> SliceCriterion {
        use Suspicion::*;
        SliceCriterion {
            handlers: self.handlers.clone(),
            observed: self.observed(),
            sees_all_actions: matches!(self.suspicion, Dead | Refused),
            targets: self.targets.clone(),
            omits_idle_waits: matches!(self.suspicion, Conflict | Duplicate | Revert | Block | Breaking(_)),
            max_free_inputs: EXTRAS,
            parameters,
            ..SliceCriterion::default()
        }
    }
}

impl<'a, 'h> Pursuit<'a, 'h> {
    pub fn new(dependencies: &'a DependencyIndex<'h>, budget: &'a Budget<'a>, all_notes: bool) -> Self {
        Self {
            dependencies,
            budget,
            all_notes,
            note: None,
            is_frugal: false,
            moves: 0,
            outcome: Examination::default(),
        }
    }

    /// Follows questions of one group until one gives a warning.
    pub fn follow(&mut self, questions: &[Question], most: usize) {
        if matches!(questions[0].suspicion, Suspicion::Dead) {
            return self.prove_dead(questions);
        }
        let (mut warning, mut asked) = (None, 0);
        while warning.is_none()
            && asked < questions.len().min(most)
            && self.moves < GROUP_MOVES
            && self.outcome.undecided.is_empty()
        {
            warning = self.pursue(&questions[asked], ORDINARY);
            asked += 1;
        }
        if warning.is_none() && (self.is_frugal || asked < questions.len()) {
            self.outcome.shortened.push(questions[0].group(self.dependencies.home));
        }
        for bounds in UNUSUAL {
            if self.all_notes && warning.is_none() && self.note.is_none() {
                warning = questions[..asked].iter().find_map(|question| self.pursue(question, bounds));
            }
        }
        if warning.is_some() {
            self.outcome.undecided.clear();
        }
        self.outcome.undecided.truncate(1);
        self.outcome.interactions.extend(warning.or(self.note.take()).map(|evidence| evidence.told(self.dependencies)));
    }

    fn search(&mut self, question: &Question, slice: &Slice, bounds: SearchBounds) -> Found<Fault> {
        let (found, effort) = search(self.dependencies, slice, question, bounds, self.budget);
        self.outcome.slices += 1;
        self.outcome.zones += effort.zones;
        self.moves += effort.moves;
        self.outcome.trimmed += usize::from(slice.is_truncated || effort.is_truncated);
        found
    }

    fn give_up(&mut self, question: &Question, why: Stop) {
        let (kind, rules) = question.group(self.dependencies.home);
        let why = if why == Stop::TooManyStates {
            "the rules have too many states to search, even with most inputs held still".to_owned()
        } else {
            why.to_string()
        };
        self.outcome.undecided.push((kind, rules, why));
    }

    fn prove_dead(&mut self, questions: &[Question]) {
        let (dependencies, home) = (self.dependencies, self.dependencies.home);
        // A rule with no actions left was switched off on purpose.
        if !questions.iter().any(|question| home[question.pair[0]].code.clone().any(|pc| home.code[pc].op.acts())) {
            return;
        }
        let is_live = |this: &mut Self, question: &Question| {
            let slice = Slice::new(dependencies, &question.criterion(EnvironmentParameters::default()));
            matches!(this.search(question, &slice, LIVENESS), Found::Fault(..))
        };
        if questions.iter().any(|question| is_live(self, question)) {
            return;
        }
        let (question, handlers) = (&questions[0], dependencies.get_handlers(home[questions[0].pair[0]].rule).to_vec());
        let targets =
            handlers.iter().flat_map(|&handler| home[handler].code.clone()).filter(|&pc| home.code[pc].op.acts());
        let criterion = SliceCriterion { targets: targets.collect(), handlers, ..SliceCriterion::default() };
        let (result, zone_count) = prove(
            dependencies,
            criterion,
            ProofEnvironment::unrestricted(),
            question,
            (MAX_DEAD_RULE_ZONES, self.budget),
        );
        self.outcome.zones += zone_count;
        let proof = match result {
            Ok(proof) => proof,
            Err(UndecidedReason::Stopped(why @ (Stop::OutOfTime | Stop::Interrupted | Stop::OutOfMemory))) => {
                return self.give_up(question, why);
            }
            Err(_) => return,
        };
        let refusal = questions.iter().take(3).find_map(|question| {
            self.pursue(&Question { suspicion: Suspicion::Refused, ..question.clone() }, ORDINARY)
        });
        self.outcome.undecided.clear();
        self.outcome.interactions.push(crate::wording::dead(dependencies, questions[0].pair[0], &proof, refusal));
    }

    /// Whether it can matter how soon devices report.
    fn hears_devices(&self, question: &Question) -> bool {
        let (dependencies, home) = (self.dependencies, self.dependencies.home);
        let heard = question
            .handlers
            .iter()
            .flat_map(|&handler| [&dependencies.get_access_set(handler).reads, home.cause(handler).watched()].concat());
        let is_written =
            |entity: &EntityId| dependencies.writers(*entity).iter().any(|handler| question.handlers.contains(handler));
        home.has_unknown_latency
            && home
                .with_inputs(heard.collect())
                .iter()
                .any(|entity| home[*entity].kind == Kind::Device && is_written(entity))
    }

    fn pursue(&mut self, question: &Question, bounds: SearchBounds) -> Option<Evidence> {
        let mode_override = if let Suspicion::Dropped(rule) = question.suspicion { Some(rule) } else { None };
        for latency in [0, LATENCY].into_iter().take(1 + usize::from(self.hears_devices(question))) {
            let (parameters, mut attempts, mut tried) = (
                EnvironmentParameters { latency, mode_override, ..EnvironmentParameters::default() },
                vec![question.clone()],
                0,
            );
            while let Some(question) = attempts.get(tried).filter(|_| tried < MAX_ATTEMPTS).cloned() {
                tried += 1;
                let mut slice = Slice::new(self.dependencies, &question.criterion(parameters));
                let bounds = if tried > 1 {
                    SearchBounds { max_zones: bounds.max_zones / 4, max_moves: bounds.max_moves / 4, ..bounds }
                } else {
                    bounds
                };
                let is_owed = tried == 1 && bounds.min_event_interval > 0 && !bounds.allows_unavailability;
                let found = (!self.is_frugal).then(|| self.search(&question, &slice, bounds));
                let is_too_large = |found: &Found<Fault>| {
                    matches!(
                        found,
                        Found::Stopped {
                            reason: Stop::TooManyStates | Stop::TooManyChoices,
                            depth: Depth::Start | Depth::OneEvent
                        }
                    )
                };
                let found = match found {
                    Some(found) if !is_owed || !is_too_large(&found) => found,
                    _ if bounds.min_event_interval == 0 || bounds.allows_unavailability => return None,
                    _ => {
                        (self.is_frugal, slice) = (
                            true,
                            Slice::new(
                                self.dependencies,
                                &SliceCriterion {
                                    max_free_inputs: 1,
                                    omits_wait_branches: true,
                                    ..question.criterion(parameters)
                                },
                            ),
                        );
                        self.search(&question, &slice, FRUGAL)
                    }
                };
                match found {
                    Found::Fault(_, Some(witness)) => match self.confirm(&question, &slice, witness, bounds) {
                        Ok(warning) => return Some(warning),
                        Err(wider) => attempts.extend(wider.into_iter().map(|more| question.widened(&more))),
                    },
                    Found::Stopped { depth: Depth::OrdinaryUse, .. } => {}
                    Found::Stopped { reason: Stop::TooManyStates, depth: Depth::OneEvent | Depth::FewEvents } => {
                        self.is_frugal |= is_owed
                    }
                    Found::Stopped { reason: why, .. } if is_owed => self.give_up(&question, why),
                    _ => {}
                }
            }
        }
        None
    }
}
