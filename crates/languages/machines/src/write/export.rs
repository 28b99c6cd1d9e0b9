//! A chart's behaviour in Promela, SMV and PRISM. One variable, `state`, numbers the states of its graph, and
//! `in_NAME` is true while the state `NAME` is active.

use std::fmt::Write;

use kripke_chart::Behaviour;
use kripke_model::{Dynamics, Number, StateGraph};
use kripke_source::Result;
use rustc_hash::FxHashSet;

use super::{Target, Written, one_line};

/// Different ASCII identifiers for the names.
fn identifiers<'a>(prefix: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let identifier = |(number, name): (usize, &str)| {
        let words: Vec<&str> = name
            .split(|one: char| !one.is_ascii_alphanumeric() && one != '_')
            .filter(|word| !word.is_empty())
            .collect();
        let stem = if words.is_empty() { format!("{prefix}{number}") } else { format!("{prefix}{}", words.join("_")) };
        kripke_source::free_name(&stem, "_", |id| taken.insert(id.clone()))
    };
    names.enumerate().map(identifier).collect()
}

/// Text that cannot end its comment or carry it on to the next line.
fn remark(text: &str) -> String {
    one_line(text).replace("*/", "* /").replace("/*", "/ *").replace('\\', "/")
}

struct Exporter<'a> {
    behaviour: &'a Behaviour<'a>,
    graph: &'a StateGraph,
    out: String,
}

/// The target must be [a language for model checkers](Target::is_export). `uniform` makes each choice a fair draw.
pub fn export(behaviour: &Behaviour<'_>, target: Target, uniform: bool) -> Result<Written> {
    let (graph, chart) = (&behaviour.graph, behaviour.chart());
    let mut exporter = Exporter { behaviour, graph, out: String::new() };
    match target {
        Target::Promela => exporter.promela(),
        Target::Smv => exporter.smv(),
        _ => exporter.prism(uniform)?,
    }
    let losses = [
        (behaviour.machine.variable_count() > 0, "variables, whose values become part of `state`"),
        (graph.inputs.iter().any(|input| !input.precondition.is_empty()), "preconditions, which become free choices"),
        (graph.outputs.iter().any(|output| !output.is_empty()), "actions, which are only comments"),
        (chart.weighing.is_some() && target != Target::Prism, "probabilities and rates"),
        (behaviour.taken().contains(&false), "transitions that never fire"),
    ];
    let losses = losses.into_iter().filter(|&(is_lost, _)| is_lost).map(|(_, what)| what.to_owned()).collect();
    Ok(Written { bytes: exporter.out.into_bytes(), losses })
}

impl Exporter<'_> {
    /// For each named state: its identifier, its name, and the numbers at which it is active.
    fn conditions(&self) -> Vec<(String, String, Vec<u32>)> {
        let chart = self.behaviour.chart();
        let mut numbers = vec![Vec::new(); self.behaviour.machine.tree.kinds.len()];
        for number in 0..self.graph.states.len() as u32 {
            self.behaviour.active(number).iter().for_each(|&state| numbers[state].push(number));
        }
        let named = || chart.named().filter(|(_, state)| state.kind.is_lasting());
        let ids = identifiers("in_", named().map(|(_, state)| state.name.as_str()));
        ids.into_iter()
            .zip(named())
            .map(|(id, (at, state))| (id, remark(&state.name), std::mem::take(&mut numbers[at])))
            .collect()
    }

    fn any_of(numbers: impl IntoIterator<Item = u32>, [equals, or, never]: [&str; 3]) -> String {
        let tests: Vec<String> = numbers.into_iter().map(|number| format!("state {equals} {number}")).collect();
        if tests.is_empty() { never.to_owned() } else { tests.join(or) }
    }

    /// Each arc with its source's number, its own, and words for it.
    fn arcs(&self) -> Vec<(usize, usize, String)> {
        let graph = self.graph;
        let told = |source: usize, arc: usize| {
            let (label, target) = (graph.label(&graph.arcs[arc]), &graph.states[graph.arcs[arc].target as usize]);
            remark(format!("{} -> {target}: {label}", graph.states[source]).trim_end_matches(": "))
        };
        let arcs = graph
            .states
            .iter()
            .enumerate()
            .flat_map(|(source, vertex)| vertex.arcs.clone().map(move |arc| (source, arc)));
        arcs.map(|(source, arc)| (source, arc, told(source, arc))).collect()
    }

    fn triggers(&self) -> Vec<String> {
        let texts: Vec<String> = self.graph.inputs.iter().map(ToString::to_string).collect();
        identifiers("on_", texts.iter().map(String::as_str))
    }

    fn promela(&mut self) {
        let (graph, signs) = (self.graph, ["==", " || ", "false"]);
        let has_one_start = graph.starts.iter().all(|start| start.target == 0);
        // SPIN reads no formula with a long condition in it, so a state that is active at many numbers gets a flag.
        let (conditions, mut flags) = (self.conditions(), vec![Vec::new(); graph.states.len()]);
        for (id, name, numbers) in &conditions {
            let _ = if numbers.len() > 1 {
                numbers.iter().for_each(|&number| flags[number as usize].push(id));
                writeln!(self.out, "bool {id} = {}; /* {name} */", has_one_start && numbers[0] == 0)
            } else {
                writeln!(self.out, "#define {id} ({}) /* {name} */", Self::any_of(numbers.iter().copied(), signs))
            };
        }
        let step = |before: &[&String], target: u32| {
            let after = &flags[target as usize];
            let left = before.iter().filter(|id| !after.contains(id)).map(|id| format!("; {id} = false"));
            let entered = after.iter().filter(|id| !before.contains(id)).map(|id| format!("; {id} = true"));
            format!("state = {target}{}", left.chain(entered).collect::<String>())
        };
        let _ = writeln!(
            self.out,
            "\nint state = {};\n\nactive proctype machine() {{\n  do",
            if has_one_start { "0" } else { "-1" }
        );
        for start in graph.starts.iter().filter(|_| !has_one_start) {
            let _ = writeln!(self.out, "  :: atomic {{ state == -1 -> {} }} /* a start */", step(&[], start.target));
        }
        for (source, arc, told) in self.arcs() {
            let step = step(&flags[source], graph.arcs[arc].target);
            let _ = writeln!(self.out, "  :: atomic {{ state == {source} -> {step} }} /* {told} */");
        }
        let ends = (0..)
            .zip(&graph.states)
            .filter(|(_, vertex)| vertex.is_final && vertex.arcs.is_empty())
            .map(|(number, _)| number);
        let _ = writeln!(self.out, "  :: {} -> break /* the run may end */\n  od\n}}", Self::any_of(ends, signs));
    }

    fn smv(&mut self) {
        let (graph, signs, triggers) = (self.graph, ["=", " | ", "FALSE"], self.triggers());
        let _ = writeln!(
            self.out,
            "MODULE main\nIVAR trigger : {{{}}};\nVAR state : 0..{};\nDEFINE",
            triggers.join(", "),
            (graph.states.len() - 1).max(1)
        );
        for (id, name, numbers) in self.conditions() {
            let _ = writeln!(self.out, "  {id} := {}; -- {name}", Self::any_of(numbers, signs));
        }
        let _ =
            writeln!(self.out, "INIT {}\nTRANS", Self::any_of(graph.starts.iter().map(|start| start.target), signs));
        let stuck = (0..).zip(&graph.states).filter(|(_, vertex)| vertex.arcs.is_empty()).map(|(number, _)| number);
        let _ = writeln!(
            self.out,
            "  ({}) & next(state) = state -- a state with no step lasts for ever",
            Self::any_of(stuck, signs)
        );
        for (source, arc, told) in self.arcs() {
            let (trigger, target) = (&triggers[graph.arcs[arc].input as usize], graph.arcs[arc].target);
            let _ = writeln!(self.out, "  | state = {source} & trigger = {trigger} & next(state) = {target} -- {told}");
        }
    }

    fn prism(&mut self, uniform: bool) -> Result<()> {
        let (graph, signs, triggers) = (self.graph, ["=", " | ", "false"], self.triggers());
        let draws = (self.behaviour.chart().weighing.is_some() || uniform)
            .then(|| self.behaviour.draws(uniform))
            .transpose()?;
        let kind = match draws.as_ref().map(|draws| draws.dynamics) {
            Some(Dynamics::ContinuousChain) => "ctmc",
            Some(Dynamics::DiscreteChain) => "dtmc",
            _ => "mdp",
        };
        let has_one_start = graph.starts.iter().all(|start| start.target == 0);
        let initial = if has_one_start { " init 0" } else { "" };
        let _ = writeln!(
            self.out,
            "{kind}\n\nmodule machine\n  state : [0..{}]{initial};\n",
            (graph.states.len() - 1).max(1)
        );
        match draws {
            Some(draws) => {
                for (source, draw) in
                    draws.states.iter().enumerate().flat_map(|(source, own)| own.iter().map(move |draw| (source, draw)))
                {
                    let exact =
                        |weight: &Number| weight.as_exact().map_or_else(|| weight.to_string(), ToString::to_string);
                    let outcome = |(arc, weight): &(usize, Number)| {
                        format!("{} : (state' = {})", exact(weight), graph.arcs[*arc].target)
                    };
                    let outcomes: Vec<String> = draw.iter().map(outcome).collect();
                    let _ = writeln!(
                        self.out,
                        "  [] state = {source} -> {}; // {}",
                        outcomes.join(" + "),
                        remark(&graph.states[source].to_string())
                    );
                }
            }
            None => {
                for (source, arc, told) in self.arcs() {
                    let (trigger, target) = (&triggers[graph.arcs[arc].input as usize], graph.arcs[arc].target);
                    let _ = writeln!(self.out, "  [{trigger}] state = {source} -> (state' = {target}); // {told}");
                }
            }
        }
        self.out += "endmodule\n\n";
        if !has_one_start {
            let _ = writeln!(
                self.out,
                "init {} endinit\n",
                Self::any_of(graph.starts.iter().map(|start| start.target), signs)
            );
        }
        for (id, name, numbers) in self.conditions() {
            let _ = writeln!(self.out, "label \"{id}\" = {}; // {name}", Self::any_of(numbers, signs));
        }
        Ok(())
    }
}
