//! Finds the ways in which a home's rules get in each other's way, with no property written.
//!
//! The text of the rules gives suspicions, each about one entity and a few triggers. The timed engine searches that
//! slice for a witness. A witness counts only once it has shown the same fault in a simulation of all that can
//! influence it, and it makes a warning only if it is ordinary use.

mod kinds;
mod periods;
mod pursuit;
mod relations;
mod wording;

use kripke_home::time::Millis;
use kripke_home::{Command, DependencyIndex, EntityId, HandlerId, Line, RuleId, Timeline};
use kripke_model::Budget;
use kripke_model::threads::in_parallel;
use kripke_source::Span;
use rustc_hash::FxHashMap;

use kinds::Question;
pub use periods::{End, periods, standing};
pub use pursuit::ORDINARY;
use pursuit::Pursuit;
pub use relations::{is_active, is_automation, is_inactive, may_set};
pub use wording::rule_name;

pub const KINDS: [&str; 9] = [
    "action-breaking",
    "action-conflict",
    "action-duplicate",
    "action-revert",
    "loop",
    "condition-block",
    "dead-rule",
    "dropped-trigger",
    "stuck-on",
];

/// How long a device takes to report when it does not do so at once.
pub const LATENCY: Millis = 200;

/// The most suspicions of one kind that are followed for the same rules.
const MAX_QUESTIONS: usize = 16;

#[derive(Clone, Debug)]
pub struct Interaction {
    pub kind: &'static str,
    /// Whether its witness is ordinary use.
    pub is_warning: bool,
    /// The one to blame first.
    pub rules: Vec<RuleId>,
    pub entity: Option<EntityId>,
    pub message: String,
    /// The actions or conditions that have a part in it, the one to blame first.
    pub places: Vec<(RuleId, Span)>,
    pub assumptions: Vec<String>,
    pub hint: String,
    pub timeline: Option<Timeline>,
    pub lines: Vec<Line>,
    /// When the entity should have been on and was not.
    pub gap: Option<(Millis, Millis)>,
    /// The entities whose history shows it.
    pub shown: Vec<EntityId>,
    /// The commands and other instructions that make it up, the one to blame first, and the handlers of its slice.
    pub commands: Vec<Command>,
    pub handlers: Vec<HandlerId>,
}

#[derive(Debug, Default)]
pub struct Examination {
    /// Warnings first.
    pub interactions: Vec<Interaction>,
    /// What could not be searched to its end, and why.
    pub undecided: Vec<(&'static str, Vec<RuleId>, String)>,
    pub slices: usize,
    /// The slices in which some inputs were held still, or some rounds of a loop left out.
    pub trimmed: usize,
    /// What was too large for that, so that only short runs were tried, or only some of many like triggers.
    pub shortened: Vec<(&'static str, Vec<RuleId>)>,
    pub zones: usize,
}

/// With `all_notes`, it also tries unavailable sensors, restarts, and events within milliseconds of each other.
pub fn examine(dependencies: &DependencyIndex, all_notes: bool, threads: usize, budget: &Budget) -> Examination {
    examine_near(dependencies, &|_| true, all_notes, threads, budget)
}

/// Follows only the suspicions that involve a rule for which `is_near` is true.
pub fn examine_near(
    dependencies: &DependencyIndex,
    is_near: &dyn Fn(RuleId) -> bool,
    all_notes: bool,
    threads: usize,
    budget: &Budget,
) -> Examination {
    let mut examination = Examination::default();
    let (mut groups, mut numbers): (Vec<Vec<Question>>, FxHashMap<_, usize>) = Default::default();
    for question in kinds::questions(dependencies) {
        let number = *numbers.entry(question.group(dependencies.home)).or_insert(groups.len());
        groups.resize_with(groups.len().max(number + 1), Vec::new);
        groups[number].push(question);
    }
    groups.retain(|questions| {
        questions
            .iter()
            .flat_map(|question| &question.handlers)
            .any(|&handler| is_near(dependencies.home[handler].rule))
    });
    let budget = budget.share(0, threads);
    let pursuits = in_parallel(threads, groups, |questions| {
        let mut pursuit = Pursuit::new(dependencies, &budget, all_notes);
        pursuit.follow(&questions, MAX_QUESTIONS);
        pursuit.outcome
    });
    let mut found: Vec<Interaction> = Interaction::flaws(dependencies.home).collect();
    for pursuit in pursuits {
        found.extend(pursuit.interactions);
        examination.undecided.extend(pursuit.undecided);
        examination.shortened.extend(pursuit.shortened);
        examination.slices += pursuit.slices;
        examination.trimmed += pursuit.trimmed;
        examination.zones += pursuit.zones;
    }
    found.sort_by_key(|one| (!one.is_warning, one.kind != "loop", one.rules.len() == 1));
    for one in found {
        match examination.interactions.iter_mut().find(|known| known.has_same_cause(&one)) {
            Some(known) if known.is_warning == one.is_warning && known.kind == one.kind => {
                let others: Vec<_> = one.places.into_iter().filter(|(rule, _)| !known.rules.contains(rule)).collect();
                known
                    .rules
                    .extend(one.rules.into_iter().filter(|rule| !known.rules.contains(rule)).collect::<Vec<_>>());
                known.places.extend(others);
            }
            Some(_) => {}
            None => examination.interactions.push(one),
        }
    }
    examination.interactions.sort_by_key(|one| (!one.is_warning, one.rules[0]));
    examination
}

impl Interaction {
    fn has_same_cause(&self, other: &Self) -> bool {
        let is_within = other.rules.iter().all(|rule| self.rules.contains(rule));
        match self.kind {
            kind if kind == other.kind => {
                let is_one_blame = self.places[0].1 == other.places[0].1
                    || kind == "dropped-trigger" && self.rules[0] == other.rules[0];
                let shares_place = other.places.iter().any(|place| self.places.contains(place));
                is_one_blame
                    || kind == "action-conflict" && shares_place && self.entity == other.entity
                    || is_within && (self.entity == other.entity || self.rules.len() == other.rules.len())
            }
            "loop" => is_within && ["action-revert", "action-conflict", "action-duplicate"].contains(&other.kind),
            _ => false,
        }
    }
}
