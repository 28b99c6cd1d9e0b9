//! One text of a home, with its faults.

use std::path::Path;

use kripke_home::{DependencyIndex, Home, Line, PropertyKind, RuleId, RuleKind, Text, Timeline};
use kripke_interactions::Interaction;
use kripke_model::Budget;
use kripke_source::{Sources, Span};
use kripke_timed::{Decision, ProofEnvironment, Violation};
use rustc_hash::FxHashMap;

/// A home as it was read from some text.
pub struct Reading {
    pub sources: Sources,
    pub home: Home,
    /// By rule, a name that it keeps when the text is edited.
    pub(crate) keys: Vec<String>,
}

pub struct Version {
    pub reading: Reading,
    /// Violated properties, and then warnings.
    pub faults: Vec<Fault>,
    /// The properties and the suspicions that could not be decided.
    pub(crate) undecided: Vec<Identity>,
    pub(crate) zones: usize,
}

pub enum Fault {
    /// With the property's position.
    Violation(usize, Violation),
    Finding(Interaction),
}

/// What a fault is known by in another version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// A kind of finding, or a property's id.
    pub(crate) kind: String,
    pub(crate) rules: Vec<String>,
    entity: Option<Text>,
}

impl Identity {
    /// 0 if the other cannot be this fault.
    fn likeness(&self, other: &Self) -> usize {
        let shared = other.rules.iter().filter(|rule| self.rules.contains(rule)).count();
        let (is_within, has_same_entity) = (shared == other.rules.len(), self.entity == other.entity);
        match self.kind == other.kind && (is_within || has_same_entity && shared > 0) {
            true => {
                1 + 4 * usize::from(has_same_entity)
                    + 2 * usize::from(is_within)
                    + usize::from(self.rules.first() == other.rules.first())
            }
            false => 0,
        }
    }

    /// Which of the known faults this is. Of equals, the first.
    pub fn among(&self, known: &[Self]) -> Option<usize> {
        (0..known.len()).rev().filter(|&at| known[at].likeness(self) > 0).max_by_key(|&at| known[at].likeness(self))
    }
}

impl Fault {
    pub fn timeline(&self) -> Option<&Timeline> {
        match self {
            Self::Violation(_, violation) => Some(&violation.timeline),
            Self::Finding(found) => found.timeline.as_ref(),
        }
    }

    pub fn story(&self) -> &[Line] {
        match self {
            Self::Violation(_, Violation { lines, .. }) | Self::Finding(Interaction { lines, .. }) => lines,
        }
    }

    pub fn rules(&self) -> &[RuleId] {
        match self {
            Self::Violation(_, Violation { rules, .. }) | Self::Finding(Interaction { rules, .. }) => rules,
        }
    }

    /// Its kind, or its property's id.
    pub fn name<'a>(&self, home: &'a Home) -> &'a str {
        match self {
            Self::Violation(property, _) => &home.properties[*property].id,
            Self::Finding(found) => found.kind,
        }
    }

    pub fn message<'a>(&'a self, home: &'a Home) -> &'a str {
        match self {
            Self::Violation(property, _) => &home.properties[*property].text,
            Self::Finding(found) => &found.message,
        }
    }

    pub fn span(&self, home: &Home) -> Span {
        match self {
            Self::Violation(property, _) => home.properties[*property].span,
            Self::Finding(found) => found.places[0].1,
        }
    }
}

impl Reading {
    pub(crate) fn new(sources: Sources, home: Home) -> Self {
        let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
        let key = |rule: RuleId| {
            // A rule with no name is called after its line, which an edit may move.
            let file = sources.path(home[rule].span.file).file_name().map(Path::new);
            let name =
                home[rule].id.rsplit_once(':').map(|(head, _)| head).filter(|head| file == Some(Path::new(head)));
            let name = name.unwrap_or(&home[rule].id);
            format!("{name}#{}", counts.entry(name).and_modify(|count| *count += 1).or_default())
        };
        let keys = home.rule_ids().map(key).collect();
        Self { sources, home, keys }
    }

    pub(crate) fn key(&self, rule: RuleId) -> &String {
        &self.keys[rule.index()]
    }

    fn identity_of(&self, kind: &str, rules: &[RuleId], entity: Option<Text>) -> Identity {
        let rules = rules.iter().filter(|&&rule| self.home[rule].kind != RuleKind::Nature);
        Identity { kind: kind.to_owned(), rules: rules.map(|&rule| self.key(rule).clone()).collect(), entity }
    }

    pub fn identity(&self, fault: &Fault) -> Identity {
        match fault {
            Fault::Violation(..) => self.identity_of(fault.name(&self.home), &[], None),
            Fault::Finding(found) => {
                self.identity_of(found.kind, &found.rules, found.entity.map(|id| self.home[id].name.clone()))
            }
        }
    }

    /// The warnings, and the undecided suspicions, that involve a rule for which `is_near` is true.
    pub(crate) fn warnings(
        &self,
        dependencies: &DependencyIndex,
        is_near: &dyn Fn(RuleId) -> bool,
        threads: usize,
        budget: &Budget,
    ) -> (Vec<Fault>, Vec<Identity>, usize) {
        let found = kripke_interactions::examine_near(dependencies, is_near, false, threads, budget);
        let counts = |one: &Interaction| one.is_warning && self.home.waiver(one.kind, &one.rules).is_none();
        let mut warnings: Vec<Interaction> = found.interactions.into_iter().filter(counts).collect();
        // The repair of another kind often mends a dropped trigger too.
        warnings.sort_by_key(|one| (one.kind != "loop", one.kind == "dropped-trigger"));
        let undecided = found.undecided.iter().map(|(kind, rules, _)| self.identity_of(kind, rules, None));
        (warnings.into_iter().map(Fault::Finding).collect(), undecided.collect(), found.zones)
    }

    pub(crate) fn property(&self, number: usize) -> Identity {
        self.identity_of(&self.home.properties[number].id, &[], None)
    }
}

pub(crate) fn decide(dependencies: &DependencyIndex, claim: &PropertyKind, budget: &Budget) -> (Decision, usize) {
    kripke_timed::decide(dependencies, claim, &ProofEnvironment::default(), budget)
}

/// For a property of the repair's own making, which assumes that outside events come a second apart.
pub(crate) fn decide_paced(dependencies: &DependencyIndex, property: &PropertyKind, budget: &Budget) -> Decision {
    kripke_timed::decide(
        dependencies,
        property,
        &ProofEnvironment::with_min_event_interval(kripke_home::time::SECOND),
        budget,
    )
    .0
}

impl Version {
    pub fn checked(sources: Sources, home: Home, threads: usize, budget: &Budget) -> Self {
        let reading = Reading::new(sources, home);
        let (dependencies, mut faults) = (DependencyIndex::new(&reading.home), Vec::new());
        let (warnings, mut undecided, mut zones) = reading.warnings(&dependencies, &|_| true, threads, budget);
        for (number, property) in reading.home.properties.iter().enumerate() {
            let (decision, stored) = decide(&dependencies, &property.claim, budget);
            zones += stored;
            match decision {
                Decision::Holds(_) => {}
                Decision::Violated(violation) => faults.push(Fault::Violation(number, violation)),
                Decision::Undecided(_) => undecided.push(reading.property(number)),
            }
        }
        faults.extend(warnings);
        Self { reading, faults, undecided, zones }
    }

    pub fn identities(&self) -> Vec<Identity> {
        self.faults.iter().map(|fault| self.reading.identity(fault)).collect()
    }

    /// The properties and suspicions that could not be decided, by their ids and kinds.
    pub fn undecided(&self) -> impl Iterator<Item = &str> {
        self.undecided.iter().map(|one| one.kind.as_str())
    }
}
