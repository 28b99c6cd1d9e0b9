//! A home's views: the map of its rules, and its timelines.

use kripke_home::{DependencyIndex, Home, Kind, RuleKind, TriggerKind};
use kripke_model::{Moment, Numbering, Recording};
use kripke_report::json::Location;
use kripke_report::views::{MappedRule, View};
use kripke_report::{Entry, Grade, Part, text, vcd};

use crate::{Finding, HomeRun, Sources, System};

/// An event counts as an entity, which triggers the rules that hear it and is commanded by those that fire it.
pub(super) fn map(home: &Home, sources: &Sources, findings: &[Finding]) -> Entry {
    let (dependencies, mut names) = (DependencyIndex::new(home), Numbering::<&str>::default());
    let blamed: rustc_hash::FxHashSet<_> =
        findings.iter().filter(|one| one.is_raised()).flat_map(|one| &one.subjects).collect();
    let mut rules = Vec::new();
    for rule in home.rule_ids().filter(|&rule| home[rule].kind == RuleKind::Automation) {
        let [mut triggers, mut reads, mut writes] = [const { Vec::<&str>::new() }; 3];
        let is_named = |&&entity: &&kripke_home::EntityId| !matches!(home[entity].kind, Kind::Field(_));
        let name = |&entity: &kripke_home::EntityId| &*home[home[entity].owner.unwrap_or(entity)].name;
        for &handler in dependencies.get_handlers(rule) {
            let (cause, print) = (home.cause(handler), dependencies.get_access_set(handler));
            triggers.extend(cause.watched().iter().chain(&home.timer_of(cause)).map(name));
            if let TriggerKind::Signal(signal, _) = cause {
                triggers.push(&home[*signal].name);
            }
            reads.extend(print.reads.iter().filter(is_named).map(name));
            writes.extend(
                print
                    .writes
                    .iter()
                    .map(|(entity, _)| name(entity))
                    .chain(print.fires.iter().map(|&signal| &*home[signal].name)),
            );
        }
        reads.retain(|name| !triggers.contains(name));
        let [triggers, reads, writes] = [triggers, reads, writes].map(|mut own| {
            own.sort_unstable();
            own.dedup();
            own.into_iter().map(|name| names.number(name)).collect()
        });
        let (name, place) = (home[rule].name.clone(), Location::of(sources, Some(home[rule].span)));
        rules.push(MappedRule { name, place, has_finding: blamed.contains(&home[rule].id), triggers, reads, writes });
    }
    let entities = names.items.into_iter().map(str::to_owned).collect();
    Entry::new(Grade::Overview, "map", "rules", "which rules touch which entities")
        .with([View::Map { entities, rules }])
}

/// With a millisecond for its unit.
pub(super) fn dump(moments: &[Moment]) -> String {
    let (mut recording, mut seen, mut end) = (Recording::default(), rustc_hash::FxHashSet::default(), 0);
    for shift in moments.iter().flat_map(|moment| &moment.shifts) {
        if seen.insert(&shift.entity) {
            recording.set(0, &shift.entity, &shift.before);
        }
        end = shift.time.as_millis() as usize;
        recording.set(end, &shift.entity, &shift.after);
    }
    vcd::write(&recording, "1 ms", end + end / 10 + 1)
}

impl HomeRun {
    pub fn vcd(&self) -> String {
        dump(&self.moments)
    }
}

impl System {
    /// A home's simulation, for a page.
    pub fn illustrated_home_run(&self, run: &HomeRun) -> Part {
        let mut part = self.blank_part();
        let (events, start) =
            (text::counted(run.moments.len(), "event"), run.timeline["start"].as_str().unwrap_or_default());
        let view = self.timeline_view(&run.moments, None, "", &mut part);
        part.entries.push(Entry::new(Grade::Computed, &events, "simulation", format!("from {start}")).with(view));
        part.remarks.clone_from(&run.notes);
        part
    }

    /// `None` if nothing happens.
    pub(super) fn timeline_view(
        &self,
        moments: &[Moment],
        gap: Option<[std::time::Duration; 2]>,
        conclusion: &str,
        part: &mut Part,
    ) -> Option<View> {
        moments.iter().filter_map(|moment| moment.span).for_each(|span| self.quote(span, part));
        View::of_timeline(self.sources(), "Timeline", moments, gap, conclusion)
    }
}
