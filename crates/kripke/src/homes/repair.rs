//! The repairs of a home's faults, one fault after another.

use kripke_home::edit::{Edit, Splice, Unfit};
use kripke_home::{Home, Line};
use kripke_model::Moment;
use kripke_repair::{Notation, Version};
use kripke_report::repairs::{Case, Repair, Repairs};
use kripke_source::{Diagnostic, FileId, Result, Sources};

use super::patch::{Originals, Patch};
use super::{Origin, moments};
use crate::{Error, Language, Search, System};

impl Notation for Origin {
    fn read(&self, sources: &mut Sources) -> Result<Home> {
        Origin::read(self, sources)
    }

    fn write(&self, sources: &Sources, home: &Home, lists: &[&[Edit]]) -> Vec<std::result::Result<Vec<Splice>, Unfit>> {
        let is_rules = |file: FileId| {
            self.language == Language::Rules || sources.path(file).extension().is_some_and(|own| own == "rules")
        };
        let yaml =
            (!is_rules(self.file)).then(|| kripke_home_assistant::Editor::new(home, sources, self.file).ok()).flatten();
        let write = |edits: &&[Edit]| {
            let files = edits.iter().map(|edit| edit.place(home).map_or(self.file, |span| span.file));
            let (edits, files): (Vec<&Edit>, Vec<FileId>) = (edits.iter().collect(), files.collect());
            match (&yaml, files.iter().find(|&&file| is_rules(file))) {
                (Some(editor), None) => editor.splices(&edits),
                (_, Some(&file)) if files.iter().all(|&own| own == file) => {
                    kripke_rules::Editor::new(home, sources, file).splices(&edits)
                }
                _ => Err(Unfit("the rules are in different notations")),
            }
        };
        lists.iter().map(write).collect()
    }
}

/// The places in an edited text would mislead.
fn story(home: &Home, lines: &[Line]) -> Vec<Moment> {
    moments(home, lines).into_iter().map(|moment| Moment { span: None, ..moment }).collect()
}

fn gap(fault: &kripke_repair::Fault) -> Option<[std::time::Duration; 2]> {
    if let kripke_repair::Fault::Finding(found) = fault { super::gap(found) } else { None }
}

impl System {
    /// Looks for repairs of each fault in turn, on top of the repairs that were chosen for those before it. The first
    /// is chosen unless `choices` has another's label, such as `2b`. [`Search::only`] picks faults by number or name.
    pub fn repair(&self, choices: &[String], search: &Search) -> std::result::Result<(Repairs, Patch), Error> {
        let household = self.household().ok_or_else(|| {
            Diagnostic::general("only a home can be repaired")
                .hint("give a file of rules, or Home Assistant's YAML or folder")
        })?;
        let (budget, threads, originals) = (search.budget(), search.settings().threads, Originals::of(self.sources())?);
        let mut version = Version::checked(self.sources().clone(), household.home.clone(), threads, &budget);
        let (identities, home) = (version.identities(), &household.home);
        let case = |(fault, number): (&kripke_repair::Fault, usize)| Case {
            number,
            name: fault.name(home).to_owned(),
            message: fault.message(home).to_owned(),
            span: fault.span(home),
            before: moments(home, fault.story()),
            gap: gap(fault),
            ..Case::default()
        };
        let mut cases: Vec<Case> = version.faults.iter().zip(1..).map(case).collect();
        let is_named = |case: &Case, name: &String| case.name == *name || case.number.to_string() == *name;
        if let Some(unknown) = search.only.iter().find(|name| !cases.iter().any(|case| is_named(case, name))) {
            let names = cases.iter().map(|case| case.name.as_str());
            return Err(Diagnostic::general(format!("there is no fault `{unknown}`"))
                .suggest(unknown, names, "`kripke repair` numbers them")
                .into());
        }
        cases.retain(|case| search.only.is_empty() || search.only.iter().any(|name| is_named(case, name)));
        let position = |version: &Version, case: &Case| {
            version.identities().iter().position(|own| own.among(&identities) == Some(case.number - 1))
        };
        for at in 0..cases.len() {
            let Some(fault) = position(&version, &cases[at]).filter(|_| cases[at].mended_by.is_none()) else {
                continue;
            };
            let (attempt, case) =
                (kripke_repair::mend(&household.origin, &version, fault, threads, &budget), &mut cases[at]);
            if version.reading.sources.texts().ne(self.sources().texts()) {
                case.before = story(&version.reading.home, version.faults[fault].story());
                case.gap = gap(&version.faults[fault]);
            }
            for (repair, letter) in attempt.repairs.iter().zip('a'..) {
                let edited = &repair.result.reading;
                case.repairs.push(Repair {
                    label: format!("{}{letter}", case.number),
                    prevents: repair.guarantee == kripke_repair::Guarantee::Prevents,
                    proof_assumptions: repair
                        .proof
                        .as_ref()
                        .map(|proof| kripke_timed::describe_assumptions(proof.assumptions())),
                    steps: repair.steps.clone(),
                    owners: repair.owners.clone(),
                    diff: String::from_utf8_lossy(
                        originals.patch(self.sources(), [&version.reading.sources, &edited.sources])?.diff(),
                    )
                    .into_owned(),
                    after: story(&edited.home, &repair.story),
                });
            }
            (case.refused, case.chosen) =
                (attempt.refused, case.repairs.iter().position(|repair| choices.contains(&repair.label)).unwrap_or(0));
            let Some(chosen) = attempt.repairs.into_iter().nth(case.chosen) else { continue };
            let label = case.repairs[case.chosen].label.clone();
            version = chosen.result;
            for other in cases.iter_mut().filter(|other| other.repairs.is_empty() && other.mended_by.is_none()) {
                other.mended_by = position(&version, other).is_none().then(|| label.clone());
            }
        }
        let is_taken = |label: &&String| {
            cases.iter().any(|case| case.repairs.get(case.chosen).is_some_and(|repair| repair.label == **label))
        };
        if let Some(label) = choices.iter().find(|label| !is_taken(label)) {
            return Err(Diagnostic::general(format!("the repair `{label}` cannot be chosen"))
                .hint("choose at most one of those that are listed for each fault")
                .into());
        }
        let patch = originals.patch(self.sources(), [self.sources(), &version.reading.sources])?;
        let (undecided, stop) =
            (version.undecided().map(str::to_owned).collect(), budget.check().err().map(|stop| stop.to_string()));
        Ok((Repairs { cases, undecided, stop, diff: String::from_utf8_lossy(patch.diff()).into_owned() }, patch))
    }
}
