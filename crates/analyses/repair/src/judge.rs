//! Says whether an edited home is a repair.

use std::collections::BTreeSet;

use kripke_home::{Entity, Expr, Line, PropertyKind, RuleId, Value};
use kripke_interactions::Interaction;
use kripke_model::Budget;
use kripke_timed::{Decision, Proof, UndecidedReason};

use crate::Guarantee;
use crate::draft::Draft;
use crate::jobs::Jobs;
use crate::proposals::{demands_at_rest, recovery_claim, timed_period};
use crate::runs::{Deed, Stage};
use crate::version::{Fault, Identity, Version, decide, decide_paced};

/// What any search of an edited home may take.
pub const SEARCH_BYTES: usize = 48 << 20;

/// The result of checking an edited home that is a repair.
pub struct Acceptance {
    /// See [`crate::Repair::proof`].
    pub proof: Option<Proof>,
    pub remaining_faults: Vec<Fault>,
    pub undecided: Vec<Identity>,
    pub zone_count: usize,
}

pub enum Ruling {
    Repair(Acceptance),
    /// The fault in another shape, or a new one, which a further edit may mend.
    Faulty(Box<Fault>),
    Refused(String),
    /// A proof ran out of room.
    Undecided(String),
}

pub struct Judge<'a> {
    pub version: &'a Version,
    pub fault: &'a Fault,
    jobs: Jobs<'a>,
    /// The fault's identity, and then those of the others.
    known: Vec<Identity>,
    pub budget: Budget<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(version: &'a Version, number: usize, budget: Budget<'a>) -> Self {
        let mut known = version.identities();
        known[..=number].rotate_right(1);
        Self { version, fault: &version.faults[number], jobs: Jobs::new(Stage::new(&version.reading)), known, budget }
    }

    /// The keys of the rules that are changed or have a part in the fault.
    fn involved(&self, draft: &Draft) -> BTreeSet<String> {
        let before = &self.version.reading;
        let handlers = if let Fault::Finding(found) = self.fault { &found.handlers[..] } else { &[] };
        let rules = self.fault.rules().iter().copied().chain(handlers.iter().map(|&handler| before.home[handler].rule));
        rules.map(|rule| before.key(rule).clone()).chain(draft.history.touched.iter().cloned()).collect()
    }

    /// The budget for a proof about one device's recovery, which a larger home does not make worth more.
    pub fn for_recovery(&self) -> Budget<'a> {
        Budget { memory: self.budget.memory.min(SEARCH_BYTES), ..self.budget }
    }

    /// The cheap checks come first.
    pub fn rule(&self, draft: &Draft, guarantee: Guarantee) -> Ruling {
        self.check(draft, guarantee).unwrap_or_else(|ruling| ruling)
    }

    fn check(&self, draft: &Draft, guarantee: Guarantee) -> Result<Ruling, Ruling> {
        let (before, after, budget) = (&self.jobs.before, Stage::new(&draft.reading), &self.budget);
        let (touched, involved) = (&draft.history.touched, self.involved(draft));
        let refuse = |why: Option<String>| why.map_or(Ok(()), |why| Err(Ruling::Refused(why)));
        let inexact = |stage: &Stage| stage.home.automations().count() - stage.home.exact_automations();
        let has_new_rule = after.home.automations().count() > before.home.automations().count();
        refuse(
            (inexact(&after) > inexact(before) + usize::from(has_new_rule && inexact(before) > 0))
                .then(|| "the result is not modelled exactly".to_owned()),
        )?;
        refuse(self.jobs.lost(&after, touched, &involved, budget))?;
        if !demands_at_rest(before.home, self.fault) {
            refuse(self.jobs.left_on(&after, touched, self.fault.timeline()))?;
        }
        let describe = |reason: UndecidedReason| reason.describe(after.home, |span| draft.reading.sources.place(span));
        let mut proof = None;
        if guarantee == Guarantee::Recovers {
            let claim = recovery_claim(before, self.fault, after.home);
            let room = &self.for_recovery();
            refuse(match claim.map(|claim| decide_paced(&after.dependencies, &claim, room)) {
                Some(Decision::Holds(recovery_proof)) => {
                    proof = Some(recovery_proof);
                    None
                }
                Some(Decision::Undecided(why)) => {
                    Some(format!("whether it comes straight back could not be decided: {}", describe(why)))
                }
                _ => Some("it does not always come straight back".to_owned()),
            })?;
            let is_idle = self.deeds(&after, &involved).is_none_or(|[did, does]| does.is_subset(&did));
            refuse(is_idle.then(|| "it does nothing on the fault's timeline".to_owned()))?;
        }
        let (mut faults, mut undecided, mut zones) = (Vec::new(), Vec::new(), 0);
        let mut admit = |fault: Fault| {
            let is_resuming = |found: &Interaction| {
                found.kind == "action-revert" && !before.reading.keys.contains(draft.reading.key(found.rules[0]))
            };
            match (draft.reading.identity(&fault).among(&self.known), guarantee, &fault) {
                (Some(1..), ..) | (Some(0), Guarantee::Recovers, _) => {}
                (None, Guarantee::Recovers, Fault::Finding(found)) if is_resuming(found) => {}
                _ => return Err(Ruling::Faulty(Box::new(fault))),
            }
            Ok(fault)
        };
        let mut properties: Vec<usize> = (0..after.home.properties.len()).collect();
        properties.sort_by_key(|&number| draft.reading.property(number) != self.known[0]);
        let (own, others) = properties.split_at(usize::from(matches!(self.fault, Fault::Violation(..))));
        let mut decide_all = |numbers: &[usize], admit: &mut dyn FnMut(Fault) -> Result<Fault, Ruling>| {
            for &number in numbers {
                let identity = draft.reading.property(number);
                if !self.known.contains(&identity) && self.is_out_of_reach(number, &after, touched) {
                    undecided.extend(self.version.undecided.contains(&identity).then_some(identity));
                    continue;
                }
                let (decision, stored) = decide(&after.dependencies, &after.home.properties[number].claim, budget);
                zones += stored;
                match decision {
                    Decision::Holds(property_proof) if own.contains(&number) => _ = proof.get_or_insert(property_proof),
                    Decision::Holds(_) => {}
                    Decision::Violated(violation) => faults.push(admit(Fault::Violation(number, violation))?),
                    Decision::Undecided(why) => {
                        if !self.version.undecided.contains(&identity) {
                            return Err(Ruling::Undecided(format!(
                                "`{}` could not be decided: {}",
                                identity.kind,
                                describe(why)
                            )));
                        }
                        undecided.push(identity);
                    }
                }
            }
            Ok::<_, Ruling>(())
        };
        decide_all(own, &mut admit)?;
        let is_near = |rule: RuleId| involved.contains(draft.reading.key(rule));
        let mut found = draft.reading.warnings(&after.dependencies, &is_near, 1, budget);
        found.0 = found.0.into_iter().map(&mut admit).collect::<Result<_, _>>()?;
        if let (Fault::Finding(found), Guarantee::Prevents) = (self.fault, guarantee) {
            refuse(self.symptom(found, &after, touched, &involved))?;
        }
        decide_all(others, &mut admit)?;
        if !after.home.automations().all(is_near) {
            found = draft.reading.warnings(&after.dependencies, &|_| true, 1, budget);
            found.0 = found.0.into_iter().map(&mut admit).collect::<Result<_, _>>()?;
        }
        let new = found.1.iter().find(|one| one.among(&self.version.undecided).is_none());
        refuse(new.map(|one| format!("whether it brings a new {} could not be decided", one.kind)))?;
        refuse(budget.check().err().map(|stop| stop.to_string()))?;
        faults.sort_by_key(|fault| if let Fault::Violation(number, _) = fault { *number } else { 0 });
        faults.extend(found.0);
        undecided.extend(found.1);
        Ok(Ruling::Repair(Acceptance { proof, remaining_faults: faults, undecided, zone_count: zones + found.2 }))
    }

    /// Whether the edits have changed nothing that the property depends on.
    fn is_out_of_reach(&self, property: usize, after: &Stage, touched: &BTreeSet<String>) -> bool {
        let before = &self.jobs.before;
        let is_apart = |stage: &Stage| {
            let handlers = stage.dependencies.influences(&stage.home.properties[property].claim);
            !handlers.iter().any(|&handler| touched.contains(stage.reading.key(stage.home[handler].rule)))
        };
        let rests_alike = |old: &Entity| {
            after
                .home
                .entity_named(&old.name)
                .is_none_or(|own| after.home[own].idle_value == old.idle_value && after.home[own].kind == old.kind)
        };
        is_apart(before) && is_apart(after) && before.home.entities.iter().all(rests_alike)
    }

    /// What is done on the fault's timeline, before the edit and after it.
    fn deeds(&self, after: &Stage, involved: &BTreeSet<String>) -> Option<[BTreeSet<Deed>; 2]> {
        let (before, timeline) = (&self.jobs.before, self.fault.timeline()?);
        let runs = [(before, timeline), (after, &before.carried(timeline, after)?)];
        Some(runs.map(|(stage, timeline)| stage.deeds(&stage.handlers(involved), timeline, false)))
    }

    /// What still shows of a finding that is no longer reported.
    fn symptom(
        &self,
        found: &Interaction,
        after: &Stage,
        touched: &BTreeSet<String>,
        involved: &BTreeSet<String>,
    ) -> Option<String> {
        let (before, handlers) = (&self.jobs.before, after.handlers(involved));
        let why = match (found.kind, found.entity, &found.commands[..]) {
            ("dead-rule", ..) => after
                .abilities(&after.handlers(touched), &self.budget)
                .is_empty()
                .then_some("it would still do nothing"),
            ("action-breaking", Some(entity), [off, on]) => {
                let period = (entity, timed_period(before.home, on.pc, entity)?.length);
                self.jobs
                    .is_cut_short(after, involved, [off.handler, on.handler], period, &self.budget)
                    .then_some("a gap would remain")
            }
            ("stuck-on", Some(entity), _) => {
                let (own, timeline) = (
                    after.home.entity_named(&before.home[entity].name)?,
                    before.carried(found.timeline.as_ref()?, after)?,
                );
                let slice = after.whole(
                    &[after.commanders(own, touched), handlers].concat(),
                    &[Expr::Entity(own)],
                    timeline.latency,
                );
                after.leaves_on(&slice, own, &timeline).then_some("it would still stay on")
            }
            ("dropped-trigger" | "condition-block", ..) => {
                let [did, does] = self.deeds(after, involved)?;
                let is_still_blocked = found.kind == "condition-block" && did == does;
                (!does.is_superset(&did) || is_still_blocked).then_some("some work would still be lost")
            }
            ("action-revert", Some(entity), [_, cause]) => {
                let ([_, does], name) = (self.deeds(after, involved)?, &before.home[entity].name);
                let is_done = [&cause.value, &Value::Missing]
                    .iter()
                    .any(|&value| does.contains(&Deed::Set(name.clone(), value.clone())));
                (!is_done).then_some("the first command would still have no effect")
            }
            _ => None,
        };
        why.map(str::to_owned)
    }

    /// The fault's timeline in the edited home.
    pub fn story(&self, draft: &Draft) -> Vec<Line> {
        let (before, after) = (&self.jobs.before, Stage::new(&draft.reading));
        let observed = match self.fault {
            Fault::Violation(number, _) => PropertyKind::expressions(&after.home.properties[*number].claim),
            Fault::Finding(found) => found
                .shown
                .iter()
                .filter_map(|&id| after.home.entity_named(&before.home[id].name))
                .map(Expr::Entity)
                .collect(),
        };
        let timeline = self.fault.timeline().and_then(|timeline| before.carried(timeline, &after));
        timeline
            .map(|timeline| after.story(&after.handlers(&self.involved(draft)), &observed, &timeline))
            .unwrap_or_default()
    }
}
