//! Homes: Home Assistant configurations and files of rules.

mod account;
mod patch;
mod properties;
mod repair;
mod simulation;

use std::any::Any;
use std::path::Path;
use std::time::Duration;

use kripke_home::{DependencyIndex, EntityId, Home, Line, RuleId, Timeline, Waiver};
use kripke_interactions::{Interaction, KINDS};
use kripke_model::threads::in_parallel;
use kripke_model::{Answer, Finding, Model, Moment, Place, Severity, Shift, Trace, Verdict};
use kripke_report::Stats;
use kripke_source::{Diagnostic, FileId, Result, Sources};
use kripke_timed::Proof;

pub use patch::Patch;
pub use simulation::HomeRun;

use crate::subject::Subject;
use crate::{Language, Outcome, Search, System};

pub(crate) struct Household {
    home: Home,
    origin: Origin,
}

/// What a home is read from.
struct Origin {
    file: FileId,
    language: Language,
    formulas: Vec<FileId>,
}

/// The files of rules that lie beside a configuration.
fn companions(sources: &mut Sources, folder: &Path) -> Result<Vec<FileId>> {
    let listed = std::fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })
        .into_iter()
        .flatten()
        .flatten();
    let mut paths: Vec<_> = listed
        .map(|entry| folder.join(entry.file_name()))
        .filter(|path| path.to_string_lossy().ends_with(".rules") && path.is_file())
        .collect();
    paths.sort();
    paths
        .iter()
        .map(|path| {
            sources
                .include(path)
                .map_err(|error| Diagnostic::general(format!("cannot read `{}`: {error}", path.display())))
        })
        .collect()
}

impl Origin {
    fn read(&self, sources: &mut Sources) -> Result<Home> {
        let (file, language, formulas) = (self.file, self.language, &self.formulas);
        let mut files = vec![file];
        let mut home = match language {
            Language::Rules => Home::default(),
            _ => kripke_home_assistant::read(sources, file, |sources, folder| {
                files = companions(sources, folder)?;
                // The configuration may be in a subdirectory of the one that was given.
                let root_directory = sources.path(file).to_owned();
                if root_directory.is_dir() && root_directory != folder {
                    files.extend(companions(sources, &root_directory)?);
                }
                // One that declares devices and names no entity is a home of its own.
                files.retain(|&file| {
                    !kripke_rules::entity_names(sources, file).is_empty() || !kripke_rules::declares(sources, file)
                });
                Ok(files.iter().chain(formulas).flat_map(|&file| kripke_rules::entity_names(sources, file)).collect())
            })?,
        };
        files.iter().try_for_each(|&file| kripke_rules::read(&mut home, sources, file, &KINDS))?;
        for (number, &formula) in (1..).zip(formulas) {
            kripke_rules::read_property(&mut home, sources, formula, format!("property#{number}"))?;
        }
        home.settle();
        Ok(home)
    }
}

fn actor(home: &Home, rule: RuleId) -> String {
    home[rule].owner.as_ref().map_or_else(|| home[rule].name.clone(), |owner| format!("{} ({owner})", home[rule].name))
}

fn moments(home: &Home, lines: &[Line]) -> Vec<Moment> {
    let shift = |(at, entity, [before, after]): &(i64, EntityId, [kripke_home::Value; 2])| Shift {
        time: Duration::from_millis(*at as u64),
        entity: home[*entity].name.to_string(),
        before: before.to_string(),
        after: after.to_string(),
    };
    let moment = |line: &Line| Moment {
        time: Duration::from_millis(line.at as u64),
        actor: line.rule.map(|rule| actor(home, rule)).unwrap_or_default(),
        text: line.text.clone(),
        span: line.span,
        shifts: line.shifts.iter().map(shift).collect(),
        until: line.until.map(|until| Duration::from_millis(until as u64)),
    };
    lines.iter().map(moment).collect()
}

/// A trace that can be run again, with the entities to watch as it does.
fn create_replayable_trace(home: &Home, timeline: &Timeline, shown: &[EntityId], conclusion: String) -> Trace {
    let mut json = timeline.to_json(home, shown);
    json["watch"] = shown.iter().map(|&entity| &*home[entity].name).collect();
    Trace { replay: Some(json.to_string()), conclusion, ..Trace::default() }
}

fn gap(found: &Interaction) -> Option<[Duration; 2]> {
    found.gap.map(|(from, to)| [from, to].map(|time| Duration::from_millis(time as u64)))
}

impl Household {
    pub(crate) fn read(sources: &mut Sources, file: FileId, language: Language, formulas: &[FileId]) -> Result<Self> {
        let origin = Origin { file, language, formulas: formulas.to_vec() };
        Ok(Self { home: origin.read(sources)?, origin })
    }

    fn finding(&self, found: Interaction) -> Finding {
        let home = &self.home;
        let severity = if found.is_warning { Severity::Warning } else { Severity::Note };
        let mut finding = Finding {
            span: Some(found.places[0].1),
            places: found
                .rules
                .iter()
                .map(|&rule| Place { span: home[rule].span, text: actor(&self.home, rule) })
                .collect(),
            trace: found
                .timeline
                .as_ref()
                .map(|timeline| create_replayable_trace(home, timeline, &found.shown, found.message.clone())),
            timeline: moments(&self.home, &found.lines),
            gap: gap(&found),
            assumptions: found.assumptions,
            hint: Some(found.hint),
            ..Finding::new(
                found.kind,
                severity,
                found.rules.iter().map(|&rule| home[rule].id.clone()).collect(),
                found.message,
            )
        };
        if let Some(waiver) = home.waiver(found.kind, &found.rules) {
            finding.waive(Place { span: waiver.span, text: waiver.reason.clone() });
        }
        finding
    }
}

impl Subject for Household {
    fn examine(&self, sources: &Sources, search: &Search, outcome: &mut Outcome) -> Result<()> {
        let (home, budget, threads) = (&self.home, search.budget(), search.settings().threads);
        let ids = || home.properties.iter().map(|property| property.id.as_str());
        if let Some(unknown) = search.only.iter().find(|&wanted| !ids().any(|id| id == wanted)) {
            return Err(Diagnostic::general(format!("there is no property `{unknown}`")).suggest(
                unknown,
                ids(),
                "`kripke check` lists them",
            ));
        }
        if home.rules.is_empty() && home.properties.is_empty() {
            let left_out = account::account(home, sources, true).into_iter().next();
            let hint = left_out.unwrap_or("give the configuration's folder, or its list of automations".to_owned());
            return Err(Diagnostic::general("there is no automation, rule or property to check").hint(hint));
        }
        let dependencies = DependencyIndex::new(home);
        if search.only.is_empty() {
            let examination = kripke_interactions::examine(&dependencies, search.notes, threads, &budget);
            outcome.states_stored += examination.zones as u64;
            outcome.account =
                [account::account(home, sources, search.notes), account::bounds(home, &examination, search.notes)]
                    .concat();
            outcome.summary = Some(account::summary(home));
            outcome.hides_notes = !search.notes;
            let is_used =
                |waiver: &&Waiver| examination.interactions.iter().any(|found| waiver.covers(found.kind, &found.rules));
            let unused = home.waivers.iter().filter(|waiver| examination.undecided.is_empty() && !is_used(waiver)).map(
                |waiver| {
                    let (subjects, message) = (
                        waiver.rules.iter().map(|&rule| home[rule].id.clone()).collect(),
                        format!("there is no such `{}` to waive", waiver.kind),
                    );
                    Finding {
                        span: Some(waiver.span),
                        ..Finding::new("unused-waiver", Severity::Note, subjects, message)
                    }
                },
            );
            let unused: Vec<Finding> = unused.collect();
            outcome
                .findings
                .extend(examination.interactions.into_iter().map(|found| self.finding(found)).chain(unused));
            outcome.answers.extend(examination.undecided.into_iter().map(|(kind, rules, why)| {
                let id = format!(
                    "{kind} in {}",
                    rules.iter().map(|&rule| home[rule].id.as_str()).collect::<Vec<_>>().join(", ")
                );
                Answer {
                    text: format!("no {id}"),
                    id,
                    name: None,
                    table: None,
                    assumptions: Vec::new(),
                    span: Some(home[rules[0]].span),
                    verdict: Verdict::Undecided(why),
                }
            }));
        }
        let asked: Vec<_> = home
            .properties
            .iter()
            .filter(|property| search.only.is_empty() || search.only.contains(&property.id))
            .collect();
        let share = budget.share(0, threads.min(asked.len()));
        let results = in_parallel(threads, asked, |property| {
            properties::check_property(&dependencies, property, sources, &share)
        });
        let proofs = results.iter().filter_map(|result| result.proof.as_ref());
        outcome.assumptions =
            kripke_timed::describe_assumptions(&proofs.flat_map(Proof::assumptions).cloned().collect());
        for (index, result) in results.into_iter().enumerate() {
            outcome.states_stored += result.zone_count as u64;
            outcome.answers.insert(index, result.answer);
            outcome.findings.extend(result.findings);
        }
        Ok(())
    }

    fn stats(&self, sources: &Sources, _: &Search) -> Result<Stats> {
        let home = &self.home;
        Ok(Stats {
            automations: Some(home.automations().count()),
            automations_exact: Some(home.exact_automations()),
            variables: home
                .entities
                .iter()
                .filter(|entity| !matches!(entity.kind, kripke_home::Kind::Field(_)))
                .count(),
            properties: home.properties.len(),
            notes: account::account(home, sources, true),
            ..Stats::default()
        })
    }

    fn property_ids(&self) -> Vec<&str> {
        self.home.properties.iter().map(|property| property.id.as_str()).collect()
    }

    fn lower(&self) -> Result<Model> {
        Err(Diagnostic::general("a home runs on timelines, and not step by step")
            .hint("`kripke simulate` runs it, and `--report` draws that run"))
    }
}

impl System {
    fn household(&self) -> Option<&Household> {
        (self.subject()? as &dyn Any).downcast_ref()
    }

    /// The rules and entities, if the input is a home.
    pub fn home(&self) -> Option<&Home> {
        self.household().map(|household| &household.home)
    }
}
