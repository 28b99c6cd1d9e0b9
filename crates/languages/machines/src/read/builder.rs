//! What every reader does: name states, decide where the machine starts, and apply the user's options.

use kripke_chart::{Chart, Kind, LabelId, ROOT, State, StateId, Transition, Weighing, canonical_kind, listed};
use kripke_model::{Finding, Place, Severity};
use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::directives::Directive;
use super::{Reading, Slash, Text};

/// States and subgraphs may lie this deep in each other.
pub const MOST_NESTING: usize = 100;

pub struct Builder<'a> {
    pub chart: Chart,
    pub reading: &'a Reading,
    pub directives: Vec<(Directive, Span)>,
    /// As the option or a directive says.
    pub slash: Option<Slash>,
    /// Where to start if nothing is marked, and how that is said.
    pub first: Option<(StateId, &'static str)>,
    names: FxHashMap<String, StateId>,
    points: FxHashMap<(StateId, Kind), StateId>,
}

impl<'a> Builder<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        let (chart, directives, names, points) = Default::default();
        Self { chart, reading, directives, slash: reading.slash, first: None, names, points }
    }

    pub fn assume(&mut self, assumption: impl Into<String>) {
        let assumption = assumption.into();
        if !self.chart.assumptions.contains(&assumption) {
            self.chart.assumptions.push(assumption);
        }
    }

    /// The diagram that the user asked for, of those in a file.
    pub fn pick<T: Copy>(&mut self, diagrams: &[T], text: Text<'_>) -> Result<T> {
        let (count, number) = (diagrams.len(), self.reading.diagram.unwrap_or(1));
        if self.reading.diagram.is_none() && count > 1 {
            self.assume(format!("the first of {count} diagrams is meant (--diagram)"));
        }
        let missing =
            || Diagnostic::at(text.between(0, 0), format!("there is no diagram {number}: the file has {count}"));
        diagrams.get(number.wrapping_sub(1)).copied().ok_or_else(missing)
    }

    /// The state, its parent, and so on to the root.
    pub fn lineage(&self, state: StateId) -> impl Iterator<Item = StateId> {
        std::iter::successors(Some(state), |&state| (state != ROOT).then(|| self.chart.states[state].parent))
    }

    pub fn check_depth(&self, state: StateId) -> Result<()> {
        let message = || format!("states are nested more than {MOST_NESTING} deep");
        let span = self.chart.states[state].span;
        self.lineage(state).nth(MOST_NESTING + 1).map_or(Ok(()), |_| Err(Diagnostic::at(span, message())))
    }

    pub fn known(&self, name: &str) -> Option<StateId> {
        self.names.get(name).copied()
    }

    /// The state with this name, which is added to `parent` if it is new.
    pub fn state(&mut self, name: &str, parent: StateId, span: Span) -> StateId {
        self.known(name).unwrap_or_else(|| {
            let state = self.chart.add_state(State { name: name.to_owned(), parent, span, ..State::default() });
            self.names.insert(name.to_owned(), state);
            state
        })
    }

    pub fn unnamed(&mut self, kind: Kind, parent: StateId, span: Span) -> StateId {
        self.chart.add_state(State { kind, parent, span, ..State::default() })
    }

    /// The one `[*]`, `*` or history of this kind in `parent`.
    pub fn point(&mut self, kind: Kind, parent: StateId, span: Span) -> StateId {
        let known =
            self.points.get(&(parent, kind)).copied().filter(|&point| self.chart.states[point].parent == parent);
        let point = known.unwrap_or_else(|| self.unnamed(kind, parent, span));
        self.points.insert((parent, kind), point);
        point
    }

    /// One end of a transition that has these states there. Several get a bar of their own: a fork or a join.
    pub fn together(&mut self, states: &[StateId], bar: Kind, parent: StateId, span: Span) -> StateId {
        let &[only] = states else {
            let point = self.unnamed(bar, parent, span);
            let ends = states.iter().map(|&state| if bar == Kind::Fork { (point, state) } else { (state, point) });
            let arrows =
                ends.map(|(source, target)| Transition::new(source, Some(target), Chart::BLANK, span).implied());
            self.chart.transitions.extend(arrows);
            return point;
        };
        only
    }

    pub fn start(&mut self, parent: StateId, target: StateId, label: LabelId, span: Span) {
        let start = self.point(Kind::Start, parent, span);
        let is_same = |known: &Transition| (known.source, known.target, known.label) == (start, Some(target), label);
        if parent != ROOT || !self.chart.transitions.iter().any(is_same) {
            self.chart.transitions.push(Transition::new(start, Some(target), label, span));
        }
    }

    pub fn weigh(&mut self, weighing: Weighing, span: Span) -> Result<()> {
        match self.chart.weighing.replace(weighing) {
            Some(other) if other != weighing => {
                Err(Diagnostic::at(span, "the machine has both probabilities and rates"))
            }
            _ => Ok(()),
        }
    }

    pub fn finish(mut self, file_start: Span) -> Result<Chart> {
        let Some((fallback, _)) = self.chart.named().find(|(_, state)| state.kind.is_lasting()) else {
            return Err(Diagnostic::at(file_start, "the machine has no state"));
        };
        for (directive, span) in std::mem::take(&mut self.directives) {
            self.obey(directive, Some(span))?;
        }
        self.obey(Directive::Final(self.reading.finals.clone()), None)?;
        if let Some(name) = &self.reading.initial {
            self.obey(Directive::Initial(name.clone()), None)?;
        } else if self.chart.starts().next().is_none() {
            let (first, why) = self.first.unwrap_or((fallback, "the first state"));
            self.chart.start_at(first);
            self.chart
                .assumptions
                .insert(0, format!("it starts in `{}`, {why} (--initial)", self.chart.end_text(first, false)));
        }
        for word in &self.reading.without {
            let count = self.chart.drop_transitions(word)?;
            self.assume(format!(
                "without `{word}`, {count} {} never taken",
                if count == 1 { "transition is" } else { "transitions are" }
            ));
        }
        self.point_out_lookalikes();
        Ok(self.chart)
    }

    fn obey(&mut self, directive: Directive, span: Option<Span>) -> Result<()> {
        match directive {
            Directive::Initial(name) => {
                let state = self.chart.require(&name, span)?;
                self.chart.start_at(state);
            }
            Directive::Final(names) => {
                for name in self.unsplit(names) {
                    let state = self.chart.require(&name, span)?;
                    self.chart.states[state].is_final = true;
                }
            }
            Directive::Kind(kind, triggers) => {
                for trigger in triggers {
                    let labels = self.chart.labels.iter_mut().filter(|label| label.input() == trigger);
                    if labels.map(|label| label.kinds.push(canonical_kind(&kind))).count() == 0 {
                        return Err(Diagnostic {
                            span,
                            ..Diagnostic::general(format!("there is no trigger `{trigger}`"))
                        });
                    }
                }
            }
            Directive::Waive(mut waiver) => {
                let id = |name: String| Ok(self.chart.states[self.chart.require(&name, span)?].id().to_owned());
                waiver.states = self.unsplit(waiver.states).into_iter().map(id).collect::<Result<_>>()?;
                self.chart.waivers.push(waiver);
            }
        }
        Ok(())
    }

    /// A list of names may be one name with commas in it.
    fn unsplit(&self, names: Vec<String>) -> Vec<String> {
        Some(names.join(", "))
            .filter(|whole| names.len() > 1 && self.chart.find(whole).is_some())
            .map_or(names, |whole| vec![whole])
    }

    fn point_out_lookalikes(&mut self) {
        let chart = &self.chart;
        let mut first_uses = vec![None; chart.labels.len()];
        chart.transitions.iter().for_each(|transition| _ = first_uses[transition.label].get_or_insert(transition.span));
        let triggers = chart.labels.iter().zip(first_uses).filter_map(|(label, span)| Some((label.input(), span?)));
        let states = chart.named().map(|(_, state)| (state.name.clone(), state.span));
        let remarks = [lookalikes("states", states), lookalikes("triggers", triggers)].concat();
        self.chart.remarks.extend(remarks);
    }
}

fn lookalikes(what: &str, names: impl Iterator<Item = (String, Span)>) -> Vec<Finding> {
    let mut groups = FxHashMap::<String, Vec<Place>>::default();
    for (text, span) in names {
        let group = groups
            .entry(
                text.trim_end_matches('.').nfkc().filter(|one| !one.is_whitespace()).collect::<String>().to_lowercase(),
            )
            .or_default();
        if group.iter().all(|known| known.text != text) {
            group.push(Place { span, text });
        }
    }
    let mut groups: Vec<Vec<Place>> = groups.into_values().filter(|group| group.len() > 1).collect();
    groups.sort_by_key(|group| (group[1].span, group[1].text.clone()));
    let finding = |places: Vec<Place>| {
        let names: Vec<String> = places.iter().map(|place| place.text.clone()).collect();
        let message = format!(
            "the {what} {} differ only by case, spacing or the like, and are taken as different",
            listed(&names)
        );
        Finding { span: Some(places[1].span), places, ..Finding::new("similar-names", Severity::Note, names, message) }
    };
    groups.into_iter().map(finding).collect()
}
