//! A statechart as the user wrote it.

use kripke_model::{Finding, Place};
use kripke_source::{Diagnostic, Result, Span};

use crate::{Label, canonical_kind};

pub type StateId = usize;
pub type TransitionId = usize;
pub type LabelId = usize;

/// The state that holds all the others.
pub const ROOT: StateId = 0;

/// How many names a message lists.
const MOST_LISTED: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// If it has children, one of them is active at a time. One with no name is a region.
    #[default]
    Plain,
    /// All its children are active together.
    Parallel,
    /// `[*]` as a source: the way into its parent.
    Start,
    /// `[*]` as a target.
    End,
    /// `*` as a source: any state of its parent.
    Any,
    Choice,
    Fork,
    Join,
    History,
    DeepHistory,
}

impl Kind {
    /// Whether a step that enters it goes straight on.
    pub fn is_passed_through(self) -> bool {
        matches!(self, Self::Start | Self::Choice | Self::Fork | Self::History | Self::DeepHistory)
    }

    /// Whether it is a state proper, and no mere point on the way between two.
    pub fn is_lasting(self) -> bool {
        matches!(self, Self::Plain | Self::Parallel)
    }
}

#[derive(Clone, Debug, Default)]
pub struct State {
    /// Empty for one that the user did not name, such as `[*]` or a region.
    pub name: String,
    /// The file's own id for it, where that is not its name.
    pub id: Option<String>,
    /// What a picture shows instead of the name.
    pub caption: String,
    /// More lines for a picture, which mean nothing to the machine.
    pub notes: Vec<String>,
    pub kind: Kind,
    pub parent: StateId,
    pub is_final: bool,
    /// Actions, as in a [`Label`].
    pub entry: String,
    pub exit: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Transition {
    pub source: StateId,
    /// `None` if it acts without leaving its state.
    pub target: Option<StateId>,
    pub label: LabelId,
    pub span: Span,
    /// The user did not write it as an arrow or a row of its own.
    pub is_implied: bool,
    /// It leads into its source, which it does not leave.
    pub is_local: bool,
    /// It never fires, because it is blocked in the file or dropped on request.
    pub is_disabled: bool,
}

impl Transition {
    pub fn new(source: StateId, target: Option<StateId>, label: LabelId, span: Span) -> Self {
        Self { source, target, label, span, is_implied: false, is_local: false, is_disabled: false }
    }

    pub fn implied(self) -> Self {
        Self { is_implied: true, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weighing {
    Probabilities,
    Rates,
}

/// The user's acceptance of the findings of one kind that are about these states.
#[derive(Clone, Debug)]
pub struct Waiver {
    pub kind: String,
    /// Empty means any.
    pub states: Vec<String>,
    pub reason: Place,
}

#[derive(Clone, Debug)]
pub struct Chart {
    pub title: String,
    /// The first is the [`ROOT`].
    pub states: Vec<State>,
    pub transitions: Vec<Transition>,
    /// The first is blank.
    pub labels: Vec<Label>,
    /// Its triggers are the entries of a strategy graph.
    pub is_strategy: bool,
    /// SCXML's rules hold: the first enabled transition wins, and eventless ones and raised events come before others.
    pub runs_to_completion: bool,
    pub weighing: Option<Weighing>,
    pub waivers: Vec<Waiver>,
    /// What the reader decided where the file is silent.
    pub assumptions: Vec<String>,
    /// What the reader found wrong.
    pub remarks: Vec<Finding>,
}

impl Default for Chart {
    fn default() -> Self {
        let (title, transitions, weighing, waivers, assumptions, remarks) = Default::default();
        Self {
            title,
            states: vec![State::default()],
            transitions,
            labels: vec![Label::default()],
            is_strategy: false,
            runs_to_completion: false,
            weighing,
            waivers,
            assumptions,
            remarks,
        }
    }
}

/// `a`, `b` and `c`, or the first few of many.
pub fn listed(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut names = names.into_iter();
    let mut shown: Vec<String> = names.by_ref().take(MOST_LISTED).map(|name| format!("`{name}`")).collect();
    let last = match names.count() {
        0 => shown.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) }
}

impl State {
    /// What findings call it by.
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or(&self.name)
    }

    /// Its name, or the sign that stands for it.
    pub fn sign(&self) -> &str {
        match self.kind {
            _ if !self.name.is_empty() => &self.name,
            Kind::Start | Kind::End => "[*]",
            Kind::Any => "*",
            Kind::History => "[H]",
            Kind::DeepHistory => "[H*]",
            Kind::Fork => "(fork)",
            Kind::Join => "(join)",
            Kind::Choice => "(choice)",
            Kind::Plain | Kind::Parallel => "(region)",
        }
    }
}

impl Chart {
    pub const BLANK: LabelId = 0;

    pub fn add_state(&mut self, state: State) -> StateId {
        self.states.push(state);
        self.states.len() - 1
    }

    pub fn add_label(&mut self, label: Label) -> LabelId {
        self.labels.push(label);
        self.labels.len() - 1
    }

    pub fn label(&self, transition: TransitionId) -> &Label {
        &self.labels[self.transitions[transition].label]
    }

    /// The states that have names.
    pub fn named(&self) -> impl Iterator<Item = (StateId, &State)> {
        self.states.iter().enumerate().filter(|(_, state)| !state.name.is_empty())
    }

    /// By its name, or else by its id or caption.
    pub fn find(&self, name: &str) -> Option<StateId> {
        let by = |test: &dyn Fn(&State) -> bool| self.named().find(|(_, state)| test(state)).map(|(id, _)| id);
        by(&|state| state.name == name).or_else(|| by(&|state| state.id() == name || state.caption == name))
    }

    /// As [`Chart::find`], with an error that suggests a name.
    pub fn require(&self, name: &str, span: Option<Span>) -> Result<StateId> {
        self.find(name).ok_or_else(|| {
            let names = || self.named().map(|(_, state)| state.name.as_str());
            let error = Diagnostic { span, ..Diagnostic::general(format!("there is no state `{name}`")) };
            error.suggest(name, names(), &format!("the states are {}", listed(names())))
        })
    }

    /// The arrows or rows that the user wrote between states.
    pub fn declared_transitions(&self) -> usize {
        let is_counted = |transition: &&Transition| {
            let is_dot =
                |state: StateId, kind: Kind| self.states[state].kind == kind && self.states[state].name.is_empty();
            let ends_the_run = transition.target.is_some_and(|target| is_dot(target, Kind::End));
            !transition.is_implied && !is_dot(transition.source, Kind::Start) && !ends_the_run
        };
        self.transitions.iter().filter(is_counted).count()
    }

    /// Whether no state lies within another.
    pub fn is_flat(&self) -> bool {
        self.states.iter().all(|state| state.parent == ROOT && state.kind != Kind::Parallel)
    }

    /// The arrows by which the machine starts.
    pub fn starts(&self) -> impl Iterator<Item = &Transition> {
        self.transitions.iter().filter(|transition| {
            matches!(self.states[transition.source], State { kind: Kind::Start, parent: ROOT, .. })
        })
    }

    /// Makes the machine start in this state and no other. What it did at the start, it still does.
    pub fn start_at(&mut self, state: StateId) {
        let span = self.states[state].span;
        let known = self.states.iter().position(|state| state.kind == Kind::Start && state.parent == ROOT);
        let start = known.unwrap_or_else(|| self.add_state(State { kind: Kind::Start, span, ..State::default() }));
        let label = self.starts().next().map_or(Self::BLANK, |transition| transition.label);
        self.transitions.retain(|transition| transition.source != start);
        self.transitions.push(Transition::new(start, Some(state), label, span));
    }

    /// Disables the transitions with this trigger, entry, kind or mode, and says how many there were.
    pub fn drop_transitions(&mut self, word: &str) -> Result<usize> {
        let kind = canonical_kind(word);
        let words = |label: &Label| -> Vec<String> {
            let entries = label.entries().into_iter().map(|entry| entry.name.to_owned());
            entries.chain([label.input(), label.trigger.clone(), label.mode.clone()]).chain(label.all_kinds()).collect()
        };
        let is_meant = |own: &String| own.to_lowercase() == word.to_lowercase() || *own == kind;
        let meant: Vec<bool> = self.labels.iter().map(|label| words(label).iter().any(is_meant)).collect();
        let dropped = self.transitions.iter_mut().filter(|transition| meant[transition.label] && !word.is_empty());
        let dropped = dropped.filter(|transition| self.states[transition.source].kind != Kind::Start);
        match dropped.map(|transition| transition.is_disabled = true).count() {
            0 => {
                let known: Vec<String> = self.labels.iter().flat_map(words).collect();
                let hint = "`--without` takes a trigger, a mode, or a kind such as `command` or `sensor`";
                Err(Diagnostic::general(format!("no transition has the trigger, kind or mode `{word}`")).suggest(
                    word,
                    known.iter().map(String::as_str),
                    hint,
                ))
            }
            count => Ok(count),
        }
    }

    /// The states at one end of a transition, with those behind a fork or join that has no name.
    pub fn ends(&self, state: StateId, is_source: bool) -> Vec<StateId> {
        let ends = self.transitions.iter().filter_map(|one| match is_source {
            true => (one.target == Some(state)).then_some(one.source),
            false => one.target.filter(|_| one.source == state),
        });
        let (own, bar) = (&self.states[state], if is_source { Kind::Join } else { Kind::Fork });
        if own.name.is_empty() && own.kind == bar { ends.collect() } else { vec![state] }
    }

    /// Those states as a table writes them: `a & b`.
    pub fn end_text(&self, state: StateId, is_source: bool) -> String {
        self.ends(state, is_source).iter().map(|&end| self.states[end].sign()).collect::<Vec<_>>().join(" & ")
    }

    /// The transition in one line: `off -> lit: power on [paired]`.
    pub fn describe(&self, transition: TransitionId) -> String {
        let Transition { source, target, .. } = self.transitions[transition];
        let arrow = target.map_or_else(String::new, |target| format!(" -> {}", self.end_text(target, false)));
        let label = Some(self.label(transition).to_string()).filter(|label| !label.is_empty());
        label
            .into_iter()
            .fold(format!("{}{arrow}", self.end_text(source, true)), |ends, label| format!("{ends}: {label}"))
    }
}
