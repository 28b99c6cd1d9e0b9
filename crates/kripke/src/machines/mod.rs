//! State diagrams and tables as a [`Subject`].

mod compare;
mod convert;
mod draw;
mod shares;

use std::any::Any;
use std::sync::Arc;

use kripke_chart::{Behaviour, Chart, Claim, Machine};
use kripke_machines::Notation;
use kripke_model::threads::with_deep_stack;
use kripke_model::{Answer, Budget, Model, Property, Question, StateGraph, Stop, Unlisted, Verdict};
use kripke_report::text::counted;
use kripke_report::{Classified, Reach, Stats, json};
use kripke_source::{Diagnostic, FileId, Result, Sources};

use crate::subject::Subject;
use crate::{Error, Input, Language, Outcome, Search, System, engines};
pub use compare::{Comparison, Match, Outcomes, Reaction, Step};
pub use convert::{Converted, Simplified};
pub(crate) use draw::mark_defects;

pub(crate) struct StateMachine {
    chart: Chart,
    claims: Vec<Claim>,
    uniform: bool,
}

/// The notation of a file in this language. `None` if it is no diagram or table.
pub(crate) fn notation(language: Language, sources: &Sources, file: FileId) -> Option<Notation> {
    let (path, text) = (sources.path(file), sources.text(file));
    let is_taken = || {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let others = ["pml", "pm", "prom", "promela", "smv", "prism", "nm", "sm", "yaml", "yml", "rules"];
        others.iter().any(|other| extension == *other) || path.is_dir()
    };
    match language {
        Language::Automatic if !is_taken() => Notation::of(path, text),
        Language::Dot => Some(Notation::Dot),
        Language::Table => Some(Notation::Table),
        Language::Mermaid => Some(Notation::Mermaid),
        Language::Plantuml => Some(Notation::PlantUml),
        Language::Graphwalker => Some(Notation::GraphWalker),
        Language::Scxml => Some(Notation::Scxml),
        _ => None,
    }
}

impl Language {
    /// Whether the path, read in this language, is a state diagram or table.
    pub fn is_of_machine(self, path: &std::path::Path) -> bool {
        let mut sources = Sources::default();
        let file = add_file(&mut sources, path).unwrap_or_else(|_| sources.add(path, ""));
        notation(self, &sources, file).is_some()
    }
}

/// Adds a file to the sources. An empty source stands for a workbook, whose sheets are added as they are read.
pub(crate) fn add_file(sources: &mut Sources, path: &std::path::Path) -> std::io::Result<FileId> {
    if kripke_machines::is_workbook(path) { Ok(sources.add(path, "")) } else { sources.read(path) }
}

impl StateMachine {
    pub fn read(sources: &mut Sources, first: (FileId, Notation), formulas: &[FileId], input: &Input) -> Result<Self> {
        if !input.defines.is_empty() || !input.constants.is_empty() {
            return Err(Diagnostic::general("`-D` and `--const` do not apply to a state diagram or table"));
        }
        let mut files = vec![first];
        for path in &input.more_files {
            let failure = |cause: String| Diagnostic::general(format!("cannot read `{}`: {cause}", path.display()));
            let file = add_file(sources, path).map_err(|error| failure(error.to_string()))?;
            let own = notation(input.language, sources, file)
                .ok_or_else(|| failure("it is no state diagram or table".to_owned()))?;
            files.push((file, own));
        }
        let chart = kripke_machines::read(sources, &files, &input.reading)?;
        let claim = |(number, &file): (usize, &FileId)| Claim::read(format!("property#{number}"), sources, file);
        let claims: Vec<Claim> = (1..).zip(formulas).map(claim).collect::<Result<_>>()?;
        if !claims.is_empty() {
            Machine::new(&chart, &claims).verify_claims()?;
        }
        Ok(Self { chart, claims, uniform: input.uniform })
    }

    pub fn behaviour(&self, budget: &Budget<'_>) -> std::result::Result<Behaviour<'_>, Stop> {
        Machine::new(&self.chart, &self.claims).behaviour(budget)
    }

    fn has_chance(&self) -> bool {
        self.uniform || self.chart.weighing.is_some()
    }

    /// Answers the claims that are asked for, and warns of those that hold only vacuously.
    fn answer(
        &self,
        behaviour: &mut Behaviour<'_>,
        search: &Search,
        budget: Budget<'_>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let (model, warnings) = behaviour.lower()?;
        let asked: Vec<Property> =
            model.properties.iter().filter(|property| search.asks_for(property)).cloned().collect();
        // The states are listed already, so compiling or reducing would only cost time.
        let settings = kripke_explicit::Settings {
            reduce: false,
            fair: false,
            backend: crate::Backend::Interpreter,
            ..search.settings()
        };
        let is_put = |property: &&Property| !matches!(property.question, Question::Refused(_));
        let (verdicts, _) = engines::check(
            &Arc::new(model),
            asked.iter().filter(is_put).cloned().collect(),
            search.engine,
            settings,
            budget,
        )
        .expect("it has no processes to add");
        let mut verdicts = verdicts.into_iter();
        for property in &asked {
            let mut verdict = match &property.question {
                Question::Refused(reason) => Verdict::Undecided(reason.clone()),
                _ => verdicts.next().expect("each question has a verdict"),
            };
            let is_about_all_runs = matches!(property.question, Question::Invariant(_) | Question::Linear(..));
            let is_sure = match &mut verdict {
                Verdict::Violated(trace) => {
                    let arcs = behaviour.arcs_of(trace);
                    let end = arcs
                        .last()
                        .map_or(&behaviour.graph.starts[trace.start as usize], |&arc| &behaviour.graph.arcs[arc]);
                    (trace.standing, trace.values) =
                        (Vec::new(), behaviour.graph.states[end.target as usize].values.clone());
                    is_about_all_runs && trace.left_out.is_none() && arcs.iter().all(|&arc| behaviour.is_exact(arc))
                }
                Verdict::Holds => is_about_all_runs,
                _ => true,
            };
            if behaviour.is_blurred() && !is_sure {
                verdict =
                    Verdict::Undecided("the answer may depend on values that are not followed exactly".to_owned());
            }
            outcome.answers.push(Answer::to(property, verdict));
        }
        let holds = |id: &String| matches!(outcome.verdict(id), Some(Verdict::Holds));
        let vacuous: Vec<_> = warnings.into_iter().filter(|warning| warning.subjects.iter().all(holds)).collect();
        outcome.findings.extend(vacuous);
        Ok(())
    }
}

/// For a command that has no answer without the whole behaviour.
pub(crate) fn stopped(stop: Stop) -> Error {
    Error::from(Diagnostic::general(format!("the machine's states could not be listed: {stop}"))).at_limit()
}

fn undecided(id: &str, text: &str, reason: String) -> Answer {
    Answer::to(&Property::new(id, text, None, Question::NoFault), Verdict::Undecided(reason))
}

impl Subject for StateMachine {
    fn examine(&self, _: &Sources, search: &Search, outcome: &mut Outcome) -> Result<()> {
        let (chart, budget, ids) = (&self.chart, search.budget(), self.property_ids());
        if let Some(unknown) = search.only.iter().find(|wanted| !ids.contains(&wanted.as_str())) {
            return Err(Diagnostic::general(format!("there is no property `{unknown}`")).suggest(
                unknown,
                ids,
                "the k-th `--property` is `property#k`",
            ));
        } else if search.fair {
            return Err(Diagnostic::general("`--fair` does not apply to a state diagram or table")
                .hint("state fairness in the property, as in `G F timer -> G F idle`"));
        }
        let wants_all = search.only.is_empty();
        let mut behaviour = match self.behaviour(&budget) {
            Ok(behaviour) => behaviour,
            Err(stop) => {
                let asked = self.claims.iter().filter(|claim| wants_all || search.only.contains(&claim.id));
                let open = asked
                    .map(|claim| (claim.id.as_str(), claim.text()))
                    .chain(wants_all.then_some(("defects", "the machine has no defect")));
                outcome.answers.extend(open.map(|(id, text)| undecided(id, text, stop.to_string())));
                outcome.assumptions.clone_from(&chart.assumptions);
                return Ok(());
            }
        };
        (outcome.assumptions, outcome.states_stored) = (behaviour.assumptions(), behaviour.graph.states.len() as u64);
        if !self.claims.is_empty() {
            self.answer(&mut behaviour, search, budget, outcome)?;
        }
        if wants_all {
            outcome.findings.extend(kripke_defects::defects(&behaviour).into_iter().map(|defect| defect.finding));
            let sizes = [counted(chart.named().count(), "state"), counted(chart.declared_transitions(), "transition")];
            outcome.summary = Some(sizes.join(", "));
            if self.has_chance() {
                shares::add(&behaviour, self.uniform, search, &budget, outcome)?;
            } else if !search.numbers.distributions.is_empty() {
                return Err(Diagnostic::general("the machine has no probabilities or rates")
                    .hint("`--uniform` makes each choice equally likely"));
            }
        }
        Ok(())
    }

    fn stats(&self, sources: &Sources, search: &Search) -> Result<Stats> {
        let (chart, budget) = (&self.chart, search.budget());
        let classes = chart.is_strategy.then(|| chart.classes()).into_iter().flatten().enumerate();
        let is_row = |&(id, _): &(usize, _)| {
            !chart.transitions[id].is_implied
                && chart.starts().all(|start| start.source != chart.transitions[id].source)
        };
        let classified = |(id, class): (usize, kripke_chart::Class)| Classified {
            class: class.name(),
            transition: chart.describe(id),
            location: json::Location::of(sources, Some(chart.transitions[id].span)),
        };
        let mut stats = Stats {
            declared_states: Some(chart.named().count()),
            declared_transitions: Some(chart.declared_transitions()),
            properties: self.claims.len(),
            classes: classes.filter(is_row).map(classified).collect(),
            ..Stats::default()
        };
        let listing = self.behaviour(&budget).and_then(|behaviour| {
            let (count, name) = (behaviour.configurations(), |state: usize| chart.states[state].name.clone());
            (stats.states, stats.states_found, stats.variables) =
                (Some(count.into()), count.into(), behaviour.machine.variable_count());
            (stats.transitions, stats.notes) = (Some(behaviour.graph.arcs.len() as u64), behaviour.assumptions());
            let reach = search.lists_reach.then(|| kripke_defects::reach(&behaviour, &budget)).transpose()?;
            let row = |(state, others): (usize, Vec<usize>)| Reach {
                state: name(state),
                reaches: others.into_iter().map(name).collect(),
            };
            stats.reach = reach.into_iter().flatten().map(row).collect();
            Ok(())
        });
        if let Err(stop) = listing {
            stats.states = None;
            stats.notes.push(stop.to_string());
        }
        Ok(stats)
    }

    fn lower(&self) -> Result<Model> {
        let search = Search::default();
        let mut behaviour = self.behaviour(&search.budget()).map_err(|stop| *stopped(stop).diagnostic)?;
        let draws = self.has_chance().then(|| behaviour.draws(self.uniform)).transpose()?;
        Ok(behaviour.lower_with(draws.as_ref())?.0)
    }

    fn property_ids(&self) -> Vec<&str> {
        self.claims.iter().map(|claim| claim.id.as_str()).collect()
    }
}

impl System {
    pub(crate) fn state_machine(&self) -> Option<&StateMachine> {
        (self.subject()? as &dyn Any).downcast_ref()
    }

    /// The statechart, if the input is a state diagram or table.
    pub fn chart(&self) -> Option<&Chart> {
        self.state_machine().map(|machine| &machine.chart)
    }

    /// Every state of a model in any language, with the inputs and outputs of its steps. It is an error if a model
    /// that is no diagram or table has more than `most_states`.
    pub fn state_graph(&mut self, most_states: usize, search: &Search) -> std::result::Result<StateGraph, Error> {
        match self.state_machine() {
            Some(machine) => with_deep_stack(|| machine.behaviour(&search.budget()).map(|behaviour| behaviour.graph))
                .map_err(stopped),
            None => self.listed(most_states, None, search).map(|(graph, _)| graph),
        }
    }

    /// The graph of the lowered model, and the arcs that the trace takes.
    pub(crate) fn listed(
        &mut self,
        most_states: usize,
        trace: Option<&crate::Trace>,
        search: &Search,
    ) -> std::result::Result<(StateGraph, Vec<usize>), Error> {
        self.provide_model()?;
        let budget = search.budget();
        let listing = self.with_room(|model| match StateGraph::of(model, most_states, trace, &budget) {
            Err(Unlisted::Outgrown(outgrown)) => Err(outgrown),
            other => Ok(other),
        })?;
        listing.map_err(|cause| match cause {
            Unlisted::Stopped(stop) => stopped(stop),
            _ => Diagnostic::general(format!(
                "the model has more than {most_states} states, or a state with too many steps"
            ))
            .into(),
        })
    }
}
