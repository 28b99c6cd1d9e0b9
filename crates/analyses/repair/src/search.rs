//! Tries single edits from the smallest up, and then follows those that changed the fault with more.

use std::collections::BTreeSet;

use kripke_model::Budget;
use kripke_model::threads::in_parallel;

use crate::draft::{Change, Draft, History, written};
use crate::judge::{Acceptance, Judge, Ruling, SEARCH_BYTES};
use crate::proposals::{preventions, recoveries};
use crate::runs::Stage;
use crate::version::{Fault, Reading, Version};
use crate::{Attempt, Guarantee, Notation, Repair};

const MOST_OFFERED: usize = 3;
const MOST_EDITS: usize = 10;
/// How many proposals are tried for a fault that an edit has left.
const BREADTH: usize = 10;

/// How many first edits are followed and how many homes each may try: while there is no repair, and once there is one.
const EFFORT: [(usize, usize); 2] = [(16, 100), (4, 16)];

/// What a proof that runs out of room counts for.
const FAILED_PROOF: usize = 40;

/// A check of an edited home may take this much more for each zone that the original took.
const ZONE_BYTES: usize = 8 << 10;

struct Mender<'a> {
    notation: &'a dyn Notation,
    judge: Judge<'a>,
}

enum Trial {
    Repair(Box<(Repair, History)>),
    /// The edit has changed the fault, or traded it for another.
    Lead(Box<(Draft, Fault)>),
    /// With the effort that it took beyond the usual.
    Refused(String, usize),
}

impl Mender<'_> {
    fn trial(
        &self,
        change: &Change,
        (from, history, fault): (&Reading, &History, &Fault),
        guarantee: Guarantee,
    ) -> Trial {
        let draft = self
            .judge
            .budget
            .check()
            .map_err(|stop| stop.to_string())
            .and_then(|()| change.applied(self.notation, from, history));
        let draft = match draft {
            Ok(draft) => draft,
            Err(why) => return Trial::Refused(why, 0),
        };
        match self.judge.rule(&draft, guarantee) {
            Ruling::Refused(why) => Trial::Refused(why, 0),
            Ruling::Undecided(why) => Trial::Refused(why, FAILED_PROOF),
            Ruling::Faulty(left) => {
                let told =
                    |fault: &Fault| fault.story().iter().map(|line| (line.at, line.text.clone())).collect::<Vec<_>>();
                let is_same = left.name(&draft.reading.home) == fault.name(&from.home) && told(&left) == told(fault);
                if is_same {
                    Trial::Refused("the fault remains".to_owned(), 0)
                } else {
                    Trial::Lead(Box::new((draft, *left)))
                }
            }
            Ruling::Repair(acceptance) => Trial::Repair(Box::new(self.repair(draft, guarantee, acceptance))),
        }
    }

    fn repair(&self, draft: Draft, guarantee: Guarantee, acceptance: Acceptance) -> (Repair, History) {
        let (story, Draft { reading, history }) = (self.judge.story(&draft), draft);
        let owners: BTreeSet<String> = history.steps.iter().flat_map(|step| step.owners.clone()).collect();
        let (steps, owners) =
            (history.steps.iter().map(|step| step.summary.clone()).collect(), owners.into_iter().collect());
        let Acceptance { proof, remaining_faults: faults, undecided, zone_count: zones } = acceptance;
        let result = Version { reading, faults, undecided, zones };
        (Repair { guarantee, proof, steps, owners, story, result }, history)
    }

    /// Without the edits that later ones have made needless.
    fn pruned(&self, mut found: (Repair, History)) -> (Repair, History) {
        for step in (0..found.1.steps.len() - 1).rev() {
            if let Some(draft) = Draft::without(self.notation, &found.0.result.reading, &found.1, step)
                && let Ruling::Repair(acceptance) = self.judge.rule(&draft, Guarantee::Prevents)
            {
                found = self.repair(draft, Guarantee::Prevents, acceptance);
            }
        }
        found
    }

    /// Depth first. An edit like the last is tried first, so that like faults get like repairs.
    fn follow(&self, draft: &Draft, fault: &Fault, effort: &mut usize) -> Option<(Repair, History)> {
        let mut changes =
            written(self.notation, &draft.reading, preventions(&Stage::new(&draft.reading), fault), &mut Vec::new());
        changes.retain(|change| {
            !change.revises(draft, &self.judge.version.reading)
                && draft.history.steps.iter().all(|step| step.summary != change.proposal.summary)
        });
        changes.sort_by_key(|change| change.proposal.family != draft.history.family());
        let is_deep = draft.history.steps.len() + 1 >= MOST_EDITS;
        let (alike, others) = changes.split_at(
            changes.partition_point(|change| change.proposal.family == draft.history.family()).min(BREADTH / 2),
        );
        for batch in [alike, &others[..others.len().min(BREADTH)]] {
            let mut leads = Vec::new();
            for change in batch {
                *effort = effort.checked_sub(1)?;
                match self.trial(change, (&draft.reading, &draft.history, fault), Guarantee::Prevents) {
                    Trial::Repair(found) => return Some(self.pruned(*found)),
                    Trial::Lead(lead) if !is_deep => leads.push(*lead),
                    Trial::Refused(_, more) => *effort = effort.checked_sub(more)?,
                    _ => {}
                }
            }
            // A longer way to the fault is a sign that the edit has closed the short one.
            leads.sort_by_key(|(_, fault)| {
                std::cmp::Reverse(fault.timeline().map_or(0, |timeline| timeline.inputs.len()))
            });
            if let Some(found) = leads.iter().take(2).find_map(|(draft, fault)| self.follow(draft, fault, effort)) {
                return Some(found);
            }
        }
        None
    }
}

/// Looks for repairs of one of the version's faults. The number of threads does not change them.
pub fn mend(notation: &dyn Notation, version: &Version, number: usize, threads: usize, budget: &Budget) -> Attempt {
    let memory = budget.share(0, threads).memory.min(SEARCH_BYTES + ZONE_BYTES * version.zones);
    let mender = Mender { notation, judge: Judge::new(version, number, Budget { memory, ..*budget }) };
    let (reading, fault, mut refused) = (&version.reading, &version.faults[number], Vec::new());
    let (stage, start) = (Stage::new(reading), (reading, &History::default(), fault));
    let (mut found, mut leads) = (Vec::new(), Vec::new());
    let why_not = |draft: &Draft, left: &Fault| match left.name(&draft.reading.home) {
        name if name == fault.name(&reading.home) => "the fault can still happen in another way".to_owned(),
        name if matches!(left, Fault::Violation(..)) => format!("it breaks `{name}`"),
        name => format!("it brings a new {name}"),
    };
    for batch in written(notation, reading, preventions(&stage, fault), &mut refused).chunks(threads) {
        if found.len() == MOST_OFFERED {
            break;
        }
        for (change, trial) in in_parallel(threads, batch.iter().collect(), |change| {
            (change, mender.trial(change, start, Guarantee::Prevents))
        }) {
            match trial {
                _ if found.len() == MOST_OFFERED => {}
                Trial::Repair(one) => found.push(*one),
                Trial::Refused(why, _) => refused.push((change.proposal.summary.clone(), why)),
                Trial::Lead(lead) => {
                    let (draft, left) = *lead;
                    refused.push((change.proposal.summary.clone(), why_not(&draft, &left)));
                    leads.push((draft, left));
                }
            }
        }
    }
    // One lead of each family comes before a second of any.
    let ranks: Vec<usize> = (0..leads.len())
        .map(|at| {
            leads[..at].iter().filter(|(other, _)| other.history.family() == leads[at].0.history.family()).count()
        })
        .collect();
    let mut order: Vec<usize> = (0..leads.len()).collect();
    order.sort_by_key(|&at| ranks[at]);
    for (round, pair) in order.chunks(2).enumerate() {
        let (most, effort) = EFFORT[usize::from(!found.is_empty())];
        if 2 * round >= most || found.len() >= MOST_OFFERED {
            break;
        }
        for (repair, history) in
            in_parallel(threads, pair.to_vec(), |at| mender.follow(&leads[at].0, &leads[at].1, &mut { effort }))
                .into_iter()
                .flatten()
        {
            if !found.iter().any(|(known, _): &(Repair, _)| known.steps.iter().all(|step| repair.steps.contains(step)))
            {
                found.push((repair, history));
            }
        }
    }
    found.sort_by_key(|(_, history)| history.size());
    let mut repairs: Vec<Repair> = found.into_iter().take(MOST_OFFERED).map(|(repair, _)| repair).collect();
    for change in
        written(notation, reading, recoveries(&stage, fault, &mender.judge.for_recovery(), &mut refused), &mut refused)
    {
        let why = match mender.trial(&change, start, Guarantee::Recovers) {
            Trial::Repair(one) => {
                repairs.push(one.0);
                break;
            }
            Trial::Lead(lead) => why_not(&lead.0, &lead.1),
            Trial::Refused(why, _) => why,
        };
        refused.push((change.proposal.summary, why));
    }
    Attempt { repairs, refused }
}
