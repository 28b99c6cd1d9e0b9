//! One test on the device, which is followed through whichever of the model's arcs fit what it did.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use kripke_suites::Test;

use crate::commands::Command;
use crate::links::Link;
use crate::plan::Plan;
use crate::{Lost, Person};

/// How often a test tries to get back to its plan, when the device has chosen otherwise.
const DETOURS: usize = 20;
const BETWEEN_PROBES: Duration = Duration::from_millis(25);
const MOST_QUOTED: usize = 200;

/// The device did something that the model does not allow.
pub struct Deviation {
    /// The run that it was making. The last arc failed; with none, the reset did.
    pub test: Test,
    pub expected: String,
    pub observed: String,
}

pub enum Ending {
    Passed,
    Failed(Deviation),
    /// The next step is destructive.
    Withheld,
    /// The device made a choice, as it may, after which the rest could not be carried out.
    Diverted,
}

pub struct Session<'a> {
    pub plan: &'a Plan<'a>,
    pub link: Option<Box<dyn Link>>,
    pub person: &'a mut dyn Person,
    pub secret: Option<String>,
    pub may_destroy: bool,
    /// Replies to commands, which come before anything else.
    pub replies: VecDeque<String>,
}

impl Session<'_> {
    pub fn without_secret(&self, text: &str) -> String {
        self.secret.as_ref().map_or_else(|| text.to_owned(), |secret| text.replace(secret.trim(), "***"))
    }

    fn quoted(&self, messages: &[String]) -> String {
        let one = |message: &String| {
            format!("`{}`", self.without_secret(message).chars().take(MOST_QUOTED).collect::<String>())
        };
        if messages.is_empty() { "silence".to_owned() } else { messages.iter().map(one).collect::<Vec<_>>().join(", ") }
    }

    fn perform(&mut self, commands: &[Command]) -> Result<(), Lost> {
        for command in commands {
            match (command, &mut self.link) {
                (Command::Ask(instruction), _) => self.person.perform(instruction)?,
                (Command::Wait(time), _) => std::thread::sleep(*time),
                (_, Some(link)) => self.replies.extend(
                    link.send(command)?.filter(|reply| !reply.is_empty() || matches!(command, Command::Recall(_))),
                ),
                (_, None) => {}
            }
        }
        Ok(())
    }

    /// The next message that is not to be ignored.
    fn receive(&mut self, patience: Duration) -> Result<Option<String>, Lost> {
        let (until, link) = (Instant::now() + patience, self.link.as_mut().expect("only a link is listened to"));
        loop {
            let reply = self.replies.pop_front();
            match reply.map_or_else(
                || link.receive(until.saturating_duration_since(Instant::now())),
                |reply| Ok(Some(reply)),
            )? {
                Some(message) if !self.plan.ignored.iter().any(|pattern| pattern.matches(&message)) => {
                    return Ok(Some(message));
                }
                Some(_) if Instant::now() < until + self.plan.adapter.silence => {}
                _ => return Ok(None),
            }
        }
    }

    /// Those of the arcs whose output it gives, or else what it gave. With `is_careful`, nothing more may follow.
    fn listen(&mut self, arcs: &[usize], is_careful: bool) -> Result<Result<Vec<usize>, String>, Lost> {
        let (plan, mut seen, mut fitting) = (self.plan, Vec::new(), arcs.to_vec());
        let expected = |arc: usize| &plan.outputs[plan.suite.specification.graph.arcs[arc].output as usize];
        while !fitting.is_empty() {
            let patience = match fitting.iter().any(|&arc| expected(arc).len() > seen.len()) {
                true => plan.adapter.timeout,
                false if is_careful || seen.is_empty() => plan.adapter.silence,
                false => Duration::ZERO,
            };
            let Some(message) = self.receive(patience)? else { break };
            fitting.retain(|&arc| expected(arc).get(seen.len()).is_some_and(|pattern| pattern.matches(&message)));
            seen.push(message);
        }
        fitting.retain(|&arc| expected(arc).len() == seen.len());
        Ok(if fitting.is_empty() { Err(self.quoted(&seen)) } else { Ok(fitting) })
    }

    /// Those of the states that the probe shows, or else what it showed. A state may take until the timeout to show.
    fn probe(&mut self, states: Vec<u32>) -> Result<Result<Vec<u32>, String>, Lost> {
        let (plan, until) = (self.plan, Instant::now() + self.plan.adapter.timeout);
        let Some(probe) = &plan.probe else { return Ok(Ok(states)) };
        loop {
            self.perform(&probe.commands)?;
            let reply = self.receive(plan.adapter.timeout)?;
            let fitting: Vec<u32> = states
                .iter()
                .copied()
                .filter(|&state| reply.as_ref().is_some_and(|reply| plan.shows(state, reply)))
                .collect();
            match reply {
                _ if !fitting.is_empty() => return Ok(Ok(fitting)),
                None => return Ok(Err("no answer to the probe".to_owned())),
                // A reply on the way of the outputs may be a stray output, which asking again would hide.
                Some(reply)
                    if Instant::now() >= until
                        || probe
                            .commands
                            .iter()
                            .any(|command| matches!(command, Command::Line(_) | Command::Publish { .. })) =>
                {
                    return Ok(Err(format!("the state {}", self.quoted(&[reply]))));
                }
                Some(_) => std::thread::sleep(BETWEEN_PROBES),
            }
        }
    }

    fn in_state(&self, states: impl IntoIterator<Item = u32>) -> String {
        let names = states
            .into_iter()
            .map(|state| format!("the state `{}`", self.plan.suite.specification.graph.states[state as usize]));
        distinct(names).join(" or ")
    }

    /// Sends the input of these arcs. Gives those that the device may have taken, or what was expected and observed.
    fn step(&mut self, arcs: &[usize], is_careful: bool) -> Result<Result<Vec<usize>, [String; 2]>, Lost> {
        let specification = &self.plan.suite.specification;
        let (target, output) = (
            |arc: usize| specification.graph.arcs[arc].target,
            |arc: usize| Vec::from_iter(Some(specification.output(arc).to_owned()).filter(|text| !text.is_empty())),
        );
        self.perform(&self.plan.doing(arcs[0]).expect("it was checked").commands)?;
        if self.link.is_none() {
            let told = |session: &Self, arc: usize| {
                format!(
                    "{}{}",
                    output(arc).iter().map(|text| format!("`{text}`, and ")).collect::<String>(),
                    session.in_state([target(arc)])
                )
            };
            let expected = distinct(arcs.iter().map(|&arc| told(self, arc)));
            let answer = self.person.observe(&expected)?;
            return Ok(answer
                .map(|chosen| arcs.iter().copied().filter(|&arc| told(self, arc) == expected[chosen]).collect())
                .map_err(|seen| [expected.join(" or "), seen]));
        }
        let fitting = match self.listen(arcs, is_careful)? {
            Ok(fitting) => fitting,
            Err(seen) => {
                return Ok(Err([distinct(arcs.iter().map(|&arc| self.quoted(&output(arc)))).join(" or "), seen]));
            }
        };
        let shown = self.probe(fitting.iter().map(|&arc| target(arc)).collect())?;
        let expected = self.in_state(fitting.iter().map(|&arc| target(arc)));
        Ok(shown
            .map(|states| fitting.into_iter().filter(|&arc| states.contains(&target(arc))).collect())
            .map_err(|seen| [expected, seen]))
    }

    /// Resets the device, and lets pass whatever it says then. Gives the states that it may be in.
    fn reset(&mut self, start: u32) -> Result<Result<Vec<u32>, [String; 2]>, Lost> {
        let (plan, graph) = (self.plan, &self.plan.suite.specification.graph);
        self.perform(&plan.opening(start).map_err(|problem| Lost(problem.message))?.commands)?;
        let states: Vec<u32> = graph
            .starts
            .iter()
            .filter(|other| other.input == graph.starts[start as usize].input)
            .map(|start| start.target)
            .collect();
        if self.link.is_none() {
            return Ok(Ok(states));
        }
        let (until, expected) = (Instant::now() + plan.adapter.timeout, self.in_state(states.clone()));
        while self.receive(plan.adapter.silence)?.is_some() && Instant::now() < until {}
        Ok(self.probe(states)?.map_err(|seen| [expected, seen]))
    }

    /// Whether the arc may be taken where the suite does not ask for it.
    pub fn is_harmless(&self, arc: usize) -> bool {
        self.plan.doing(arc).is_some_and(|doing| !doing.is_destructive)
    }

    /// `done` hears of each planned step that has passed, and may end the run.
    pub fn run(
        &mut self,
        test: &Test,
        is_careful: bool,
        done: &mut dyn FnMut() -> Result<(), Lost>,
    ) -> Result<Ending, Lost> {
        let (specification, graph) = (&self.plan.suite.specification, &self.plan.suite.specification.graph);
        let mut taken = Test { start: test.start, arcs: Vec::new() };
        let mut states = match self.reset(test.start)? {
            Ok(states) => states,
            Err([expected, observed]) => return Ok(Ending::Failed(Deviation { test: taken, expected, observed })),
        };
        for (position, planned) in test.arcs.iter().map(|&arc| arc as usize).enumerate() {
            for detour in 0.. {
                let source = specification.source(planned);
                let way = if states.contains(&source) {
                    Some(Vec::new())
                } else {
                    specification.way(states[0], source, |arc| self.is_harmless(arc))
                };
                let Some(way) = way.filter(|way| detour < DETOURS * (1 + way.len()) || way.is_empty()) else {
                    return Ok(Ending::Diverted);
                };
                let arc = way.first().map_or(planned, |&arc| arc as usize);
                if !self.is_harmless(arc) && !self.may_destroy {
                    return Ok(Ending::Withheld);
                }
                let alike = |state: u32| {
                    graph.states[state as usize]
                        .arcs
                        .clone()
                        .filter(move |&other| graph.arcs[other].input == graph.arcs[arc].input)
                };
                let (arcs, is_last) = (
                    states.iter().flat_map(|&state| alike(state)).collect::<Vec<_>>(),
                    position + 1 == test.arcs.len(),
                );
                match self.step(&arcs, is_careful || is_last)? {
                    Ok(fitting) => {
                        taken.arcs.push(if fitting.contains(&arc) { arc } else { fitting[0] } as u32);
                        states = distinct(fitting.iter().map(|&arc| graph.arcs[arc].target));
                    }
                    // It may have been in a state of which the model does not say what this input does.
                    Err(_) if states.iter().any(|&state| alike(state).next().is_none()) => return Ok(Ending::Diverted),
                    Err([expected, observed]) => {
                        taken.arcs.push(arc as u32);
                        return Ok(Ending::Failed(Deviation { test: taken, expected, observed }));
                    }
                }
                if way.is_empty() {
                    break;
                }
            }
            done()?;
        }
        Ok(Ending::Passed)
    }
}

fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    std::collections::BTreeSet::from_iter(items).into_iter().collect()
}
