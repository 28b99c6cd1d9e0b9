//! Repairs as a part of a page: each with its diff, and the timelines before and after.

use kripke_report::json::Location;
use kripke_report::repairs::{Case, Repair, Repairs};
use kripke_report::views::View;
use kripke_report::{Entry, Grade, Part};

use crate::{Kind, Sources, System};

fn fault(sources: &Sources, case: &Case, grade: Grade, verdict: &str, label: &str) -> Entry {
    Entry {
        place: Some(Location::of(sources, Some(case.span))),
        meaning: Kind::named(&case.name).map(|kind| kind.meaning.clone()),
        ..Entry::new(grade, verdict, format!("{label} {}", case.name), &case.message)
    }
}

fn before(sources: &Sources, case: &Case) -> Option<View> {
    View::of_timeline(sources, "Before", &case.before, case.gap, "")
}

fn offered(sources: &Sources, case: &Case, repair: &Repair, is_chosen: bool) -> Entry {
    let (grade, guarantee) = match repair.prevents {
        true => (Grade::Passed, "The fault is no longer found."),
        false => (Grade::Warning, "The fault still happens, and is undone at once."),
    };
    let mut entry =
        fault(sources, case, if is_chosen { grade } else { Grade::Overview }, repair.guarantee(), &repair.label);
    let choice = if is_chosen {
        "This repair is chosen.".to_owned()
    } else {
        format!("`--choose {}` takes this repair.", repair.label)
    };
    entry.remarks =
        vec![format!("The fault: {}", case.message), format!("{guarantee} {choice}"), repair.describe_evidence()];
    entry.text = repair.steps.join(", ");
    let diff = View::Diff { title: "The change".to_owned(), text: repair.diff.clone() };
    entry.with([diff]).with(before(sources, case)).with(View::of_timeline(sources, "After", &repair.after, None, ""))
}

fn unrepaired(sources: &Sources, case: &Case) -> Entry {
    let entry =
        |grade, verdict| fault(sources, case, grade, verdict, &case.number.to_string()).with(before(sources, case));
    if let Some(label) = &case.mended_by {
        return Entry { remarks: vec![format!("{label} mends this too.")], ..entry(Grade::Note, "mended") };
    }
    let tried = case.refused.iter().map(|(edit, why)| vec![edit.clone(), why.clone()]);
    let rows = [vec!["edit".to_owned(), "why it is no repair".to_owned()]].into_iter().chain(tried).collect();
    let table = View::Table { title: "What was tried".to_owned(), rows, left_out: 0 };
    entry(Grade::Failed, "no repair").with((!case.refused.is_empty()).then_some(table))
}

impl System {
    /// What [`System::repair`] found, for a page.
    pub fn illustrated_repairs(&self, repairs: &Repairs) -> Part {
        let (sources, mut part) = (self.sources(), self.blank_part());
        for case in &repairs.cases {
            let offers = case.repairs.iter().enumerate();
            part.entries.extend(offers.map(|(number, repair)| offered(sources, case, repair, number == case.chosen)));
            part.entries.extend(case.repairs.is_empty().then(|| unrepaired(sources, case)));
        }
        let undecided = |name: &str, text: &str| Entry::new(Grade::Undecided, "undecided", name, text);
        part.entries.extend(repairs.undecided.iter().map(|id| undecided(id, "it was not repaired; `check` says why")));
        part.entries.extend(repairs.stop.iter().map(|stop| undecided("the rest", stop)));
        if part.entries.is_empty() {
            part.entries.push(Entry::new(Grade::Passed, "passed", "faults", "no fault was found"));
        } else if repairs.cases.iter().filter(|case| !case.repairs.is_empty()).count() > 1 {
            let diff = View::Diff { title: "The change".to_owned(), text: repairs.diff.clone() };
            part.entries.push(Entry::new(Grade::Overview, "diff", "all", "the chosen repairs together").with([diff]));
        }
        part
    }
}
