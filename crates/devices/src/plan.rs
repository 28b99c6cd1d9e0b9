//! The adapter applied to a suite: what each input sends, and what each output and state looks like.

use kripke_model::Stimulus;
use kripke_source::{Diagnostic, Result};
use kripke_suites::Suite;
use wildmatch::WildMatch;

use crate::commands::{Command, Words};
use crate::settings::{Action, Adapter, Several};

const ANY: &str = "*";

#[derive(Clone, Default)]
pub(crate) struct Doing {
    pub commands: Vec<Command>,
    pub is_destructive: bool,
}

impl Doing {
    pub fn is_manual(&self) -> bool {
        self.commands.iter().any(|command| matches!(command, Command::Ask(_)))
    }
}

/// The adapter's patterns have `*` and `?`. The model's texts are themselves.
#[derive(Clone)]
pub(crate) enum Pattern {
    Text(String),
    Wild(WildMatch),
}

impl Pattern {
    pub fn matches(&self, seen: &str) -> bool {
        match self {
            Self::Text(text) => text.trim() == seen,
            Self::Wild(pattern) => pattern.matches(seen),
        }
    }
}

pub struct Plan<'a> {
    pub(crate) adapter: &'a Adapter,
    pub(crate) suite: &'a Suite,
    /// By input. One that the suite does not use may have no way to be sent.
    pub(crate) inputs: Vec<Option<Doing>>,
    pub(crate) reset: Doing,
    pub(crate) probe: Option<Doing>,
    /// By output, its messages in order.
    pub(crate) outputs: Vec<Vec<Pattern>>,
    pub(crate) ignored: Vec<WildMatch>,
}

fn patterns(texts: &Several<String>) -> Vec<Pattern> {
    texts.0.iter().map(|text| Pattern::Wild(WildMatch::new(text))).collect()
}

impl Adapter {
    fn doing(&self, actions: &[Action], words: Words<'_>, about: &str) -> Result<Doing> {
        let commands =
            actions.iter().map(|action| self.commands(action, words)).collect::<std::result::Result<Vec<_>, _>>();
        let commands = commands.map_err(|problem| self.error(format!("for {about}, {problem}")))?.concat();
        Ok(Doing { commands, is_destructive: actions.iter().any(|action| action.destructive) })
    }

    fn arranging(&self, precondition: &str) -> Vec<Action> {
        let by_hand = || vec![Action { manual: Some("make sure that {precondition}".to_owned()), ..Action::default() }];
        if precondition.is_empty() {
            Vec::new()
        } else {
            self.preconditions.get(precondition).map_or_else(by_hand, |actions| actions.0.clone())
        }
    }

    fn input(&self, input: &Stimulus, is_manual: bool) -> Result<Doing> {
        let (words, about) = (Words(&input.trigger, &input.precondition), format!("the input `{input}`"));
        if let Some(actions) = self.inputs.get(&input.to_string()) {
            return self.doing(&actions.0, words, &about);
        }
        let own = match (self.inputs.get(&input.trigger), self.inputs.get(ANY)) {
            (Some(actions), _) => actions.0.clone(),
            _ if input.trigger.is_empty() => Vec::new(),
            _ if is_manual && !self.automate_manual => {
                vec![Action { manual: Some("{input}".to_owned()), ..Action::default() }]
            }
            (_, Some(actions)) => actions.0.clone(),
            _ if self.web().is_some() => return Err(self.error(format!("{about} has no entry under [inputs]"))),
            _ => vec![Action::of("{input}")],
        };
        let is_told = own.iter().any(|action| action.mentions("{precondition}"));
        self.doing(
            &[if is_told { Vec::new() } else { self.arranging(&input.precondition) }, own].concat(),
            words,
            &about,
        )
    }

    /// A slip in a name would otherwise send the wrong thing, or lose a `destructive`.
    fn check_names<'n>(
        &self,
        table: &str,
        names: impl IntoIterator<Item = &'n String>,
        known: &[String],
    ) -> Result<()> {
        match names.into_iter().find(|&name| name != ANY && !known.contains(name)) {
            Some(name) => Err(self.error(format!("the model has nothing like `{name}` under [{table}]")).suggest(
                name,
                known.iter().map(String::as_str),
                "remove it",
            )),
            None => Ok(()),
        }
    }
}

impl<'a> Plan<'a> {
    pub fn new(adapter: &'a Adapter, suite: &'a Suite) -> Result<Self> {
        let (specification, graph) = (&suite.specification, &suite.specification.graph);
        let untestable = specification.untestable.iter().flat_map(|one| one.entries.clone());
        adapter.check_names(
            "inputs",
            adapter.inputs.keys(),
            &graph
                .inputs
                .iter()
                .flat_map(|input| [input.to_string(), input.trigger.clone()])
                .chain(untestable)
                .collect::<Vec<_>>(),
        )?;
        if specification.untestable.is_empty() {
            adapter.check_names(
                "preconditions",
                adapter.preconditions.keys(),
                &graph.inputs.iter().map(|input| input.precondition.clone()).collect::<Vec<_>>(),
            )?;
            adapter.check_names("outputs", adapter.outputs.keys(), &graph.outputs)?;
            adapter.check_names(
                "states",
                adapter.states.keys(),
                &graph.states.iter().flat_map(|state| [state.to_string(), state.name.clone()]).collect::<Vec<_>>(),
            )?;
        }
        // What is manual or destructive in one state may be so in any, on a device that is not where it should be.
        let [mut is_manual, mut is_destructive, mut is_used] = [0; 3].map(|_| vec![false; graph.inputs.len()]);
        for (number, arc) in graph.arcs.iter().enumerate() {
            is_manual[arc.input as usize] |= specification.detail(number).is_manual;
            is_destructive[arc.input as usize] |= specification.detail(number).is_destructive;
        }
        suite
            .tests
            .iter()
            .flat_map(|test| &test.arcs)
            .for_each(|&arc| is_used[graph.arcs[arc as usize].input as usize] = true);
        let input = |(number, input): (usize, _)| match adapter.input(input, is_manual[number]) {
            Ok(doing) => Ok(Some(Doing { is_destructive: doing.is_destructive || is_destructive[number], ..doing })),
            Err(problem) => {
                if is_used[number] {
                    Err(problem)
                } else {
                    Ok(None)
                }
            }
        };
        let output = |output: &String| match (adapter.outputs.get(output), adapter.outputs.get(ANY)) {
            (Some(own), _) => patterns(own),
            _ if output.is_empty() => Vec::new(),
            (_, Some(any)) => any.0.iter().map(|text| Pattern::Text(text.replace("{output}", output))).collect(),
            _ => vec![Pattern::Text(output.clone())],
        };
        let reset = match &adapter.reset {
            Some(actions) => adapter.doing(&actions.0, Words::default(), "the reset")?,
            None if adapter.process.is_some() => Doing { commands: vec![Command::Restart], ..Doing::default() },
            None => Doing { commands: vec![Command::Ask("reset the device".to_owned())], ..Doing::default() },
        };
        let plan = Self {
            inputs: graph.inputs.iter().enumerate().map(input).collect::<Result<_>>()?,
            probe: adapter
                .probe
                .as_ref()
                .map(|actions| adapter.doing(&actions.0, Words::default(), "the probe"))
                .transpose()?,
            outputs: graph.outputs.iter().map(output).collect(),
            ignored: adapter.ignore.iter().map(|pattern| WildMatch::new(pattern)).collect(),
            adapter,
            suite,
            reset,
        };
        if adapter.has_link()
            && plan.probe.is_none()
            && graph.arcs.iter().all(|arc| plan.outputs[arc.output as usize].is_empty())
        {
            return Err(Diagnostic::general("no step has an output, so a device that does nothing would pass")
                .hint("give the adapter a `probe` that reads the device's state"));
        }
        Ok(plan)
    }

    pub(crate) fn doing(&self, arc: usize) -> Option<&Doing> {
        self.inputs[self.suite.specification.graph.arcs[arc].input as usize].as_ref()
    }

    /// What brings the device to the start with this number.
    pub(crate) fn opening(&self, start: u32) -> Result<Doing> {
        let graph = &self.suite.specification.graph;
        let precondition = &graph.inputs[graph.starts[start as usize].input as usize].precondition;
        let arranging =
            self.adapter.doing(&self.adapter.arranging(precondition), Words("", precondition), "the start")?;
        Ok(Doing {
            commands: [arranging.commands, self.reset.commands.clone()].concat(),
            is_destructive: arranging.is_destructive || self.reset.is_destructive,
        })
    }

    /// Whether the probe's reply fits the state.
    pub(crate) fn shows(&self, state: u32, seen: &str) -> bool {
        let vertex = &self.suite.specification.graph.states[state as usize];
        let names = [vertex.to_string(), vertex.name.clone()];
        match names.iter().find_map(|name| self.adapter.states.get(name)) {
            Some(own) => patterns(own).iter().any(|pattern| pattern.matches(seen)),
            None => !seen.is_empty() && names.iter().any(|name| name == seen),
        }
    }

    /// Each line of what a run would do. Nothing is sent.
    pub fn rehearsal(&self, may_destroy: bool) -> Result<Vec<String>> {
        let (specification, mut lines) = (&self.suite.specification, Vec::new());
        let listed = |commands: &[Command]| commands.iter().map(Command::to_string).collect::<Vec<_>>().join(", ");
        let warning = |is_destructive: bool| if is_destructive { " (destructive)" } else { "" };
        lines.extend(self.probe.iter().map(|probe| format!("after each step: {}", listed(&probe.commands))));
        for (test, number) in self.suite.tests.iter().zip(1..) {
            let opening = self.opening(test.start)?;
            lines.push(format!("test {number}: {}{}", listed(&opening.commands), warning(opening.is_destructive)));
            for (arc, step) in test.arcs.iter().map(|&arc| arc as usize).zip(1..) {
                let Doing { commands, is_destructive } = self.doing(arc).expect("the suite's inputs can be sent");
                if *is_destructive && !may_destroy {
                    lines.push(format!("{step:5}  stop, since `{}` is destructive", specification.input(arc)));
                    break;
                }
                let action = if commands.is_empty() { "wait".to_owned() } else { listed(commands) };
                let expected = if specification.output(arc).is_empty() {
                    "silence".to_owned()
                } else {
                    format!("`{}`", specification.output(arc))
                };
                lines.push(format!("{step:5}  {action}; expect {expected}{}", warning(*is_destructive)));
            }
        }
        Ok(lines)
    }
}
