//! Test suites from a machine whose states are all listed. Every test is a run of it, so every test can be carried out.

mod complete;
mod cover;
mod coverage;
mod specification;
mod tour;

use std::fmt;

use kripke_model::{Budget, Numbering, Stop};

use cover::Covered;
pub use coverage::{Coverage, Mark, Tally};
pub use specification::{Detail, Specification, Untestable};

/// A run from a reset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// Indices into the graph's starts and arcs.
    pub start: u32,
    pub arcs: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct Suite {
    pub specification: Specification,
    pub tests: Vec<Test>,
    /// What passing it shows, in one sentence.
    pub guarantee: String,
    /// Whether that stays true if a test is broken off, and taken up again after a reset and any way to where it was.
    pub may_be_cut: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cover {
    States,
    #[default]
    Transitions,
    /// Every transition after every other that can come just before it.
    Pairs,
    /// One test for each path, which may come back to a state so many times and still go on.
    Paths {
        loops: usize,
    },
    /// Every wrong device with up to so many more states than the machine needs fails.
    Complete {
        extra_states: usize,
        method: Method,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    #[default]
    Smallest,
    /// Larger, but it also catches every device whose states all lie within that many steps of the machine's own.
    Wp,
}

/// What the cheapest suite is judged by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Costs {
    pub step: u32,
    pub manual: u32,
    pub reset: u32,
}

impl Default for Costs {
    fn default() -> Self {
        Self { step: 1, manual: 1, reset: 1 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub cover: Cover,
    pub costs: Costs,
    /// Also give each state the inputs that it has no transition for.
    pub has_refusals: bool,
    /// The device tells its state after each step.
    pub sees_states: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    Limit(Stop),
    /// With about so many steps.
    TooLong(f64),
    TooManyPaths,
    NoStart,
}

impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Self {
        Self::Limit(stop)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Limit(stop) => write!(out, "no suite was found: {stop}"),
            Self::TooLong(steps) => write!(out, "the suite would have some {steps:.0e} steps, which is too many"),
            Self::TooManyPaths => write!(out, "there are more than {} paths, or they are too long", cover::MOST_PATHS),
            Self::NoStart => out.write_str("the model has no initial state"),
        }
    }
}

impl Suite {
    /// Its inputs, and a reset between each two tests.
    pub fn size(&self) -> usize {
        self.tests.iter().map(|test| test.arcs.len() + 1).sum::<usize>().saturating_sub(1)
    }
}

/// It works on rayon's current threads, whose number does not change the suite.
pub fn generate(specification: Specification, request: Request, budget: &Budget<'_>) -> Result<Suite, Refusal> {
    let specification = if request.has_refusals { specification.with_refusals() } else { specification };
    let (own, costs) = (&specification, request.costs);
    own.graph.starts.first().ok_or(Refusal::NoStart)?;
    let told = |Covered { tests, goals, is_cheapest }: Covered, what: &str| {
        let adjective = if costs == Costs::default() { "shorter" } else { "cheaper" };
        (
            tests,
            format!(
                "It {what} ({goals}), and {}",
                if is_cheapest {
                    format!("no {adjective} suite does")
                } else {
                    format!("a {adjective} suite may exist")
                }
            ),
        )
    };
    let transitions = || {
        own.cover(|arc, _| arc.map(|arc| own.transition(arc)), costs, budget)
            .map(|covered| told(covered, "takes every transition"))
    };
    let name = |state: u32| Some(&own.graph.states[state as usize].name).filter(|name| !name.is_empty()).ok_or(state);
    let (tests, mut guarantee) = match request.cover {
        Cover::States => told(own.cover(|_, state| Some(name(state)), costs, budget)?, "visits every state"),
        Cover::Transitions => transitions()?,
        Cover::Pairs => told(own.cover_pairs(costs, budget)?, "takes every pair of successive transitions"),
        Cover::Paths { loops } => {
            let end = if loops == 0 {
                "it comes back to a state".to_owned()
            } else {
                format!("it has come back to a state {} times", loops + 1)
            };
            (
                own.paths(loops, budget)?,
                format!("It has one test for each path, which ends where nothing can follow or {end}"),
            )
        }
        Cover::Complete { extra_states, method } => match obstacle(own, request.sees_states) {
            Some(reason) => transitions()
                .map(|(tests, done)| (tests, format!("{done}, but no suite can be complete, since {reason}")))?,
            None => fault_complete(own, extra_states, method, request, budget)?,
        },
    };
    if let Some(arc) = own.ambiguity().filter(|_| !matches!(request.cover, Cover::Complete { .. })) {
        guarantee += &format!(", if the device chooses as planned where {}", choice(own, arc));
    }
    Ok(Suite {
        tests,
        guarantee: guarantee + ".",
        specification,
        may_be_cut: matches!(request.cover, Cover::States | Cover::Transitions),
    })
}

fn choice(specification: &Specification, arc: usize) -> String {
    let (state, input) =
        (&specification.graph.states[specification.source(arc) as usize], specification.input(arc).to_string());
    format!(
        "the model lets `{state}` {} in several ways",
        if input.is_empty() { "go on".to_owned() } else { format!("answer `{input}`") }
    )
}

fn obstacle(specification: &Specification, sees_states: bool) -> Option<String> {
    let graph = &specification.graph;
    match specification.ambiguity() {
        Some(arc) => Some(choice(specification, arc)),
        None if graph.starts.len() > 1 => Some("the model has several initial states".to_owned()),
        None if sees_states || (0..graph.arcs.len()).any(|arc| !specification.output(arc).is_empty()) => None,
        None => Some("the model has no outputs and the device is not said to show its state".to_owned()),
    }
}

fn fault_complete(
    specification: &Specification,
    extra: usize,
    method: Method,
    request: Request,
    budget: &Budget<'_>,
) -> Result<(Vec<Test>, String), Refusal> {
    let (graph, mut sights) = (&specification.graph, Numbering::default());
    let shown = |state: u32| &graph.states[state as usize];
    let sight = |arc: &kripke_model::Arc| {
        (
            arc.output,
            request
                .sees_states
                .then(|| Some(&shown(arc.target).name).filter(|name| !name.is_empty()).ok_or(arc.target)),
        )
    };
    let outputs: Vec<u32> = graph.arcs.iter().map(|arc| sights.number(sight(arc))).collect();
    let complete::Complete { mut tests, states, alike } = complete::complete(graph, &outputs, extra, method, budget)?;
    // Of states that behave alike only one is needed, but the user expects to see the transitions of all.
    let mut is_taken = vec![false; specification.transitions];
    tests.iter().flat_map(|test| &test.arcs).for_each(|&arc| is_taken[specification.transition(arc as usize)] = true);
    if is_taken.contains(&false) {
        let untaken = |arc: Option<usize>, _| {
            arc.map(|arc| specification.transition(arc)).filter(|&transition| !is_taken[transition])
        };
        tests.extend(specification.cover(untaken, request.costs, budget)?.tests);
    }
    let guarantee = match alike {
        Some((a, b)) => format!(
            "It checks every transition, but is not complete, since no inputs that both take tell `{}` from `{}`",
            shown(a),
            shown(b)
        ),
        None => format!(
            "Every deterministic device with up to {} states that ever answers the model's inputs wrongly fails it, if a reset works",
            states + extra
        ),
    };
    Ok((tests, guarantee))
}
