//! A chart made ready to run: its guards and actions compiled, and its joins and wildcards given their places.

use std::collections::BTreeMap;

use kripke_model::Numbering;

use crate::data::{Data, Expression};
use crate::syntax::{self, Term};
use crate::{Chart, Claim, Kind, StateId, Transition, TransitionId, Tree, listed};

/// The number of the input of a transition that has no trigger.
pub const NO_TRIGGER: u32 = 0;

#[derive(Clone, Debug, Default)]
pub struct Guard {
    /// Empty where there is none, and for `else`.
    pub text: String,
    pub is_else: bool,
    /// Each with its own text.
    pub conjuncts: Vec<(Expression, String)>,
}

#[derive(Clone, Debug, Default)]
pub struct Action {
    /// Its text, without what only changes the machine's own state.
    pub output: String,
    pub assignments: Vec<(usize, Expression)>,
    /// Inputs that the machine gives itself.
    pub raised: Vec<u32>,
}

/// A label, compiled.
#[derive(Clone, Debug)]
pub struct Rule {
    pub trigger: u32,
    pub guard: Guard,
    /// The guard on a branch of a choice, where all the label before its action is one.
    pub branch_guard: Option<Guard>,
    pub action: Action,
}

pub struct Machine<'a> {
    pub chart: &'a Chart,
    pub tree: Tree,
    pub(crate) data: Data,
    pub(crate) triggers: Numbering<String>,
    pub(crate) rules: Vec<Rule>,
    /// The entry and exit actions of the states that have any.
    pub(crate) doings: BTreeMap<StateId, [Action; 2]>,
    /// For each state, the transitions that may fire while it is active, the wildcards last.
    pub(crate) offers: Vec<Vec<TransitionId>>,
    /// For each join and each of its branches, the states in which that branch is ready, with their arrows.
    pub(crate) joins: BTreeMap<StateId, Vec<Vec<(StateId, TransitionId)>>>,
    /// For a labelled arrow into a join, the state in which its branch then waits.
    pub(crate) waits: BTreeMap<TransitionId, StateId>,
    /// The histories that can be asked while their parent is active, and so must not forget when it is entered.
    pub(crate) inner_histories: Vec<StateId>,
    pub(crate) claims: &'a [Claim],
    /// The variables that took too many values to follow.
    pub(crate) freed: Vec<String>,
}

fn is_else(text: &str) -> bool {
    ["else", "otherwise", "иначе", "否则"].contains(&text.to_lowercase().as_str())
}

impl<'a> Machine<'a> {
    /// It follows the variables that its guards or the claims read.
    pub fn new(chart: &'a Chart, claims: &'a [Claim]) -> Self {
        Self::freeing(chart, claims, Vec::new())
    }

    pub(crate) fn freeing(chart: &'a Chart, claims: &'a [Claim], freed: Vec<String>) -> Self {
        let tree = Tree::of(chart);
        let parsed =
            |text: String| Some(text).filter(|text| !text.is_empty()).map(|text| (syntax::expression(&text), text));
        let guards: Vec<_> = chart.labels.iter().map(|label| parsed(label.condition())).collect();
        let mut branch_guards = vec![None; chart.labels.len()];
        for transition in chart.transitions.iter().filter(|one| chart.states[one.source].kind == Kind::Choice) {
            let label = &chart.labels[transition.label];
            let trigger = label.trigger.strip_prefix("if ").unwrap_or(&label.trigger).to_owned();
            let whole = crate::Label { usage: trigger, guard: label.condition(), ..Default::default() };
            branch_guards[transition.label] = Some(parsed(whole.condition()));
        }
        let conditions = guards.iter().chain(branch_guards.iter().flatten()).flatten().map(|(term, _)| term);
        let conditions: Vec<&Term> = conditions.chain(claims.iter().map(|claim| &claim.term)).collect();
        let (data, (triggers, rules, doings, offers, joins, waits)) =
            (Data::of(chart, &conditions, &freed), Default::default());
        let inner_history = |transition: &Transition| {
            let (source, target) = (transition.source, transition.target?);
            let is_inside = || tree.kinds[source] != Kind::Start && tree.branch(source, tree.parents[target]).is_some();
            (matches!(tree.kinds[target], Kind::History | Kind::DeepHistory) && is_inside()).then_some(target)
        };
        let inner_histories = chart.transitions.iter().filter_map(inner_history).collect();
        let mut machine =
            Self { chart, tree, data, triggers, rules, doings, offers, joins, waits, inner_histories, claims, freed };
        machine.triggers.number(String::new());
        for ((label, guard), branch_guard) in chart.labels.iter().zip(guards).zip(branch_guards) {
            let rule = Rule {
                trigger: machine.triggers.number(label.input()),
                guard: machine.compile_guard(guard),
                branch_guard: branch_guard.map(|guard| machine.compile_guard(guard)),
                action: machine.compile_action(&label.action),
            };
            machine.rules.push(rule);
        }
        for (id, state) in chart.states.iter().enumerate().filter(|(_, one)| one.entry.len() + one.exit.len() > 0) {
            let actions = [&state.entry, &state.exit].map(|action| machine.compile_action(action));
            machine.doings.insert(id, actions);
        }
        machine.place_transitions();
        machine
    }

    fn compile_guard(&mut self, guard: Option<(Term, String)>) -> Guard {
        let Some((term, text)) = guard else { return Guard::default() };
        if is_else(&text) {
            return Guard { is_else: true, ..Guard::default() };
        }
        let compile = |part: &Term| {
            // A guard such as `[false]` names the outcome of a test that is made elsewhere.
            let reads = |one: &Expression| matches!(one, Expression::Variable(_) | Expression::In(_));
            let compiled = Some(self.data.compile(self.chart, part)).filter(|compiled| compiled.any(&reads));
            (compiled.unwrap_or(Expression::Constant(crate::data::Value::UNKNOWN)), part.within(&text).to_owned())
        };
        Guard { conjuncts: term.conjuncts().into_iter().map(compile).collect(), is_else: false, text }
    }

    fn compile_action(&mut self, text: &str) -> Action {
        let mut action = Action { output: text.to_owned(), ..Action::default() };
        if self.data.variables.is_empty() && !self.chart.runs_to_completion {
            return action;
        }
        let mut visible = Vec::new();
        for statement in syntax::statements(text) {
            let assignment =
                syntax::assignment(statement).and_then(|(name, value)| Some((self.data.find(&name)?, value)));
            match (assignment, statement.strip_prefix("raise ").filter(|_| self.chart.runs_to_completion)) {
                (Some((variable, value)), _) => {
                    action.assignments.push((variable, self.data.compile(self.chart, &value)))
                }
                (_, Some(event)) => action.raised.push(self.triggers.number(event.to_owned())),
                _ => visible.push(statement),
            }
        }
        if !action.assignments.is_empty() || !action.raised.is_empty() {
            action.output = visible.join("; ");
        }
        action
    }

    fn place_transitions(&mut self) {
        let (chart, tree) = (self.chart, &mut self.tree);
        let mut arrivals = BTreeMap::<StateId, Vec<TransitionId>>::new();
        for (id, transition) in chart.transitions.iter().enumerate() {
            if let Some(join) = transition.target.filter(|&target| chart.states[target].kind == Kind::Join) {
                arrivals.entry(join).or_default().push(id);
            }
        }
        let mut homes: Vec<StateId> = (0..chart.states.len()).collect();
        for (join, arrows) in arrivals {
            let sources: Vec<StateId> = arrows.iter().map(|&arrow| chart.transitions[arrow].source).collect();
            let scope = tree.around(&sources);
            // A table's `a & b` needs all its states. A drawn join needs one from each branch.
            let is_row = chart.states[join].name.is_empty();
            let mut branches = BTreeMap::<_, Vec<_>>::new();
            for (&arrow, &source) in arrows.iter().zip(&sources) {
                branches
                    .entry(if is_row { Some(source) } else { tree.branch(source, scope) })
                    .or_default()
                    .push((source, arrow));
            }
            // Where no two branches run side by side, a join is only a point at which arrows meet.
            if !is_row && tree.kinds[scope] != Kind::Parallel || branches.len() < 2 || tree.leaving[join].is_empty() {
                tree.kinds[join] = if tree.leaving[join].is_empty() { Kind::Plain } else { Kind::Choice };
                continue;
            }
            for (ready, arrow) in branches.values_mut().flatten() {
                let label = chart.label(*arrow);
                let is_bare = label.is_unconditional() && label.action.is_empty() && tree.kinds[*ready].is_lasting();
                if !is_bare && tree.kinds[tree.parents[*ready]] != Kind::Parallel {
                    *ready = tree.add(Kind::Plain, tree.parents[*ready]);
                    self.waits.insert(*arrow, *ready);
                }
            }
            self.joins.insert(join, branches.into_values().collect());
            homes[join] = scope;
        }
        self.offers = vec![Vec::new(); tree.kinds.len()];
        let (wildcards, others): (Vec<StateId>, _) =
            (0..homes.len()).partition(|&state| tree.kinds[state] == Kind::Any);
        wildcards.iter().for_each(|&any| homes[any] = chart.states[any].parent);
        for state in others.into_iter().chain(wildcards) {
            let is_offered = |&id: &TransitionId| {
                let transition = &chart.transitions[id];
                let only_stands = transition.target.is_some_and(|target| self.joins.contains_key(&target));
                !transition.is_disabled && (!only_stands || self.waits.contains_key(&id))
            };
            self.offers[homes[state]].extend(tree.leaving[state].iter().copied().filter(is_offered));
        }
    }

    pub(crate) fn rule(&self, transition: TransitionId) -> &Rule {
        &self.rules[self.chart.transitions[transition].label]
    }

    /// Transitions with the same number answer the same event. It is 0 for those with no trigger.
    pub fn trigger_of(&self, transition: TransitionId) -> u32 {
        self.rule(transition).trigger
    }

    /// How many variables are followed.
    pub fn variable_count(&self) -> usize {
        self.data.variables.len()
    }

    pub(crate) fn assumptions(&self) -> Vec<String> {
        let (chart, mut assumptions) = (self.chart, self.chart.assumptions.clone());
        let mut say = |names: Vec<&str>, one: &str, many: &str| {
            let rest = if names.len() == 1 { one } else { many };
            assumptions.extend((!names.is_empty()).then(|| format!("{} {rest}", listed(names))));
        };
        let named = |test: &dyn Fn(StateId) -> bool| {
            chart.named().filter(|&(id, _)| test(id)).map(|(_, one)| &*one.name).collect()
        };
        let starts_as = |state: StateId, kind: Kind| {
            self.tree.kinds[state] == Kind::Plain
                && self.tree.defaults[state].is_some_and(|child| self.tree.kinds[child] == kind)
        };
        if !chart.runs_to_completion {
            let lacks_start = named(&|state| starts_as(state, Kind::Plain));
            say(lacks_start, "starts at its first state", "start at their first states");
            let forks = named(&|state| starts_as(state, Kind::Fork));
            say(forks, "runs its several starts side by side", "run their several starts side by side");
        }
        let meetings = named(&|state| chart.states[state].kind == Kind::Join && self.tree.kinds[state] == Kind::Choice);
        say(
            meetings,
            "waits for nothing, since no fork comes before it",
            "wait for nothing, since no fork comes before them",
        );
        let unset = self.data.variables.iter().filter(|variable| !variable.is_initialised);
        let (flags, numbers): (Vec<_>, Vec<_>) = unset.partition(|variable| variable.is_boolean);
        say(flags.iter().map(|one| &*one.name).collect(), "starts false", "start false");
        say(numbers.iter().map(|one| &*one.name).collect(), "starts at 0", "start at 0");
        let driven = self.data.driven.iter().filter(|name| !self.freed.contains(name));
        say(driven.map(|name| &**name).collect(), "is also driven from outside", "are also driven from outside");
        let freed = self.freed.iter().map(|name| &**name).collect();
        say(
            freed,
            "takes too many values to follow, and may be anything",
            "take too many values to follow, and may be anything",
        );
        assumptions
    }
}
