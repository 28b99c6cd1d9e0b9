//! How much of a home was modelled, and what was not.

use kripke_home::{Abstraction, Home, RuleId};
use kripke_interactions::Examination;
use kripke_report::text::counted;
use kripke_source::Sources;

/// Unless all are asked for, only so many reasons are given.
const USUAL_REASONS: usize = 8;

pub fn summary(home: &Home) -> String {
    let count = home.automations().count();
    match home.has_unknown_latency {
        true => format!("{}, {} modelled exactly", counted(count, "automation"), home.exact_automations()),
        false => counted(count, "rule"),
    }
}

/// Where the search for findings did not try every run.
pub fn bounds(home: &Home, examination: &Examination, in_full: bool) -> Vec<String> {
    let Examination { slices, trimmed, shortened, .. } = examination;
    let mut lines = Vec::from_iter(
        (*trimmed > 0)
            .then(|| format!("in {trimmed} of {slices} searches, some inputs were held still or some runs cut short")),
    );
    if in_full {
        let names = |rules: &[RuleId]| {
            rules.iter().map(|&rule| format!("`{}`", home[rule].name)).collect::<Vec<_>>().join(", ")
        };
        lines.extend(shortened.iter().map(|(kind, rules)| {
            format!("for {kind} in {}, only short runs or some triggers were tried", names(rules))
        }));
    } else if !shortened.is_empty() {
        lines.push(format!(
            "for {}, only short runs or some triggers were tried; `--notes` lists them",
            counted(shortened.len(), "suspicion")
        ));
    }
    lines
}

/// One line for each thing left out or, unless `in_full`, for each of the commonest reasons.
pub fn account(home: &Home, sources: &Sources, in_full: bool) -> Vec<String> {
    let place = |one: &Abstraction| sources.place(one.span);
    if in_full {
        let whose = |one: &Abstraction| one.rule.map_or_else(String::new, |rule| format!("`{}`: ", home[rule].name));
        return home.abstractions.iter().map(|one| format!("{}{} ({})", whose(one), one.what, place(one))).collect();
    }
    let mut sorted: Vec<&Abstraction> = home.abstractions.iter().collect();
    sorted.sort_by_key(|one| (&one.what, one.rule));
    let reasons = sorted
        .chunk_by(|a, b| a.what == b.what)
        .map(|alike| (alike.chunk_by(|a, b| a.rule == b.rule).filter(|same| same[0].rule.is_some()).count(), alike[0]));
    let mut reasons: Vec<_> = reasons.collect();
    reasons.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    let mut lines: Vec<String> = reasons
        .iter()
        .take(USUAL_REASONS)
        .map(|&(count, first)| match count {
            0 => format!("{} ({})", first.what, place(first)),
            _ => format!("in {}, {} ({})", counted(count, "automation"), first.what, place(first)),
        })
        .collect();
    lines.extend(
        (reasons.len() > USUAL_REASONS)
            .then(|| format!("{} more; `kripke stats` lists all", reasons.len() - USUAL_REASONS)),
    );
    lines
}
