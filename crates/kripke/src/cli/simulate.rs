//! `kripke simulate`.

use kripke::text::{self, Columns};
use kripke::{Diagnostic, Ending, Error, Sampling, Search, Simulation, System, Trace, json, numbers};

use super::arguments::{Format, Simulate};
use super::progress::watching;
use super::{Status, output};

const USUAL_STEPS: usize = 200;
const MOST_PAGED_STEPS: usize = 100_000;
const STEPS_OF_A_SAMPLE: usize = 10_000;
/// A long run is printed in pieces of this many steps.
const PAGE: usize = 1000;
const HELP: &str = "a number takes that step; Enter takes one at random; u undoes; v shows the state; q quits";

pub fn simulate(options: &Simulate, format: Format) -> Result<Status, Error> {
    if options.interactive && format == Format::Json {
        return Err(Diagnostic::general("an interactive run has no JSON form")
            .hint("use `--save FILE` to keep it")
            .into());
    }
    if options.page.is_wanted() && options.steps > Some(MOST_PAGED_STEPS) {
        return Err(Diagnostic::general(format!("a page holds at most {MOST_PAGED_STEPS} steps"))
            .hint("`--vcd` takes more")
            .into());
    }
    options
        .vcd
        .iter()
        .chain(&options.plot)
        .chain(&options.save)
        .try_for_each(|path| output::spare(options.replay.as_deref(), path))?;
    let seed = options.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    if !options.properties.is_empty() {
        return estimate(options, seed, format);
    }
    if kripke::Language::is_of_home(&options.model.path, options.model.language) {
        let input = kripke::Input { goal: options.from.clone(), ..options.model.input() };
        return super::timeline::simulate(&System::load(&options.model.path, &input)?, options, seed, format);
    }
    let saved = options.replay.as_deref().map(kripke::read_trace).transpose()?;
    let mut input = as_saved(options.limits.bound(options.model.input()), saved.as_ref());
    input.goal.clone_from(&options.from);
    let mut system = System::load(&options.model.path, &input)?;
    if options.plot.is_some() && system.chart().is_none() {
        return Err(Diagnostic::general("`--plot` applies only to a state diagram or table").into());
    }
    let opening = match &options.from {
        Some(condition) => {
            let search = options.limits.search();
            Some(watching(&search.progress, || system.way_to(condition, &search))?)
        }
        None => saved.map(|saved| saved.trace),
    };
    let mut simulation = system.simulation_within(seed, &options.limits.search())?;
    let replayed = opening.map(|opening| simulation.replay(&opening)).transpose()?;
    let mut replayed = replayed.unwrap_or_else(|| Trace {
        start: simulation.start(),
        initial: simulation.initial().into(),
        ..Trace::default()
    });
    if options.replay.is_some() && !replayed.conclusion.is_empty() {
        replayed.conclusion = format!("as saved: {}", replayed.conclusion.trim_start_matches("as saved: "));
    }
    if format == Format::Text {
        output::print(&text::start(&replayed))?;
    }
    let keeps_steps = format == Format::Json
        || options.save.is_some()
        || options.interactive
        || options.plot.is_some()
        || options.vcd.is_some()
        || options.page.is_wanted();
    let mut run = Run {
        simulation,
        trace: replayed,
        printed: 0,
        dropped: 0,
        format,
        keeps_steps,
        random: fastrand::Rng::with_seed(seed),
    };
    let steps = options.steps.unwrap_or(if options.replay.is_some() { 0 } else { USUAL_STEPS });
    if options.interactive || steps > 0 {
        (run.trace.loop_start, run.trace.conclusion) = (None, String::new());
    }
    if options.interactive {
        run.by_hand(&options.limits.search_afresh())?
    } else {
        run.at_random(steps)?
    }

    let status = run.conclude(&format!("stopped after {} steps", run.simulation.steps_taken()));
    let (system, trace) = (run.simulation.system(), &run.trace);
    options.save.as_ref().map_or(Ok(()), |path| output::save_trace(system, trace, path))?;
    if let Some(path) = &options.plot {
        output::save(system.sources(), path, kripke::timeline(&trace.actors().collect::<Vec<_>>()).as_bytes())?;
    }
    let search = options.limits.search_afresh();
    options
        .vcd
        .iter()
        .try_for_each(|path| output::save(system.sources(), path, system.vcd(trace, &search)?.as_bytes()))?;
    options.page.save(system.sources(), || system.illustrated_run(trace, status, &search))?;
    let is_random = steps > 0 && !options.interactive;
    match format {
        Format::Text => {
            let footer = if is_random { format!("  (--seed {seed} repeats this run)\n") } else { String::new() };
            output::print(&(text::ending(system.sources(), trace) + &footer))?;
        }
        Format::Json => output::print_json(
            &serde_json::json!({ "seed": is_random.then_some(seed), "trace": json::Trace::of(system.sources(), trace) }),
        )?,
    }
    Ok(status)
}

fn estimate(options: &Simulate, seed: u64, format: Format) -> Result<Status, Error> {
    let input = kripke::Input { properties: options.properties.clone(), ..options.model.input() };
    let (system, search) = (System::load(&options.model.path, &input)?, options.limits.search());
    let sampling = Sampling { runs: options.runs, steps: options.steps.unwrap_or(STEPS_OF_A_SAMPLE) as u64, seed };
    let samples = watching(&search.progress, || system.sample(sampling, &search))?;
    if format == Format::Json {
        let results: Vec<_> = samples.iter().map(|(id, text, sample)| numbers::sample_json(id, text, sample)).collect();
        output::print_json(&serde_json::json!({ "seed": seed, "results": results }))?;
    } else {
        let lines: String = samples.iter().map(|(id, text, sample)| numbers::sample_text(id, text, sample)).collect();
        output::print(&format!("{lines}  (--seed {seed} repeats these runs)\n"))?;
    }
    Ok(Status::Fine)
}

/// With the options that a trace was saved with.
pub fn as_saved(mut input: kripke::Input, saved: Option<&json::SavedTrace>) -> kripke::Input {
    if let Some(saved) = saved {
        input.properties.clone_from(&saved.properties);
        input.defines = [saved.defines.clone(), input.defines].concat();
        if input.constants.is_empty() {
            input.constants.clone_from(&saved.constants);
        }
    }
    input
}

struct Run<'a> {
    simulation: Simulation<'a>,
    trace: Trace,
    /// How many of the trace's steps are printed, and how many earlier ones are no longer kept.
    printed: usize,
    dropped: usize,
    format: Format,
    keeps_steps: bool,
    random: fastrand::Rng,
}

impl Run<'_> {
    /// Prints the new steps. Says whether anybody is still reading.
    fn flush(&mut self) -> Result<bool, Error> {
        let text = text::steps(self.simulation.system().sources(), &self.trace, self.printed, self.dropped);
        if !self.keeps_steps {
            self.dropped += std::mem::take(&mut self.trace.steps).len();
        }
        self.printed = self.trace.steps.len();
        if self.format == Format::Text { output::print(&text) } else { Ok(true) }
    }

    fn take(&mut self, option: Option<usize>) -> Result<(), Error> {
        let option = option.unwrap_or_else(|| self.simulation.random_option(&mut self.random));
        self.trace.steps.push(self.simulation.take(option)?);
        Ok(())
    }

    fn at_random(&mut self, steps: usize) -> Result<(), Error> {
        for taken in 1..=steps {
            if self.simulation.ending().is_some() || taken % PAGE == 0 && !self.flush()? {
                break;
            }
            self.take(None)?;
        }
        self.flush().map(drop)
    }

    /// The limits are for each step, since the time between steps is the user's.
    fn by_hand(&mut self, limits: &Search) -> Result<(), Error> {
        output::print(&format!("{HELP}\n"))?;
        let mut lines = std::io::stdin().lines().map_while(Result::ok);
        while self.flush()? {
            let options = self.simulation.options();
            let mut menu = String::from("\n");
            if self.simulation.ending().is_some() {
                self.conclude("");
                menu += &text::ending(self.simulation.system().sources(), &self.trace);
                self.trace.conclusion.clear();
            }
            let columns = Columns::fitting(self.simulation.system().sources(), &options);
            menu.extend(options.iter().zip(1..).map(|(option, number)| columns.step(&format!("{number})"), option)));
            if !self.simulation.has_all_options() {
                menu += "       (there may be more steps; these were drawn at random)\n";
            }
            output::print(&(menu + "> "))?;
            let Some(line) = lines.next() else { break };
            self.simulation.limit(limits);
            let reply = match (line.trim(), line.trim().parse::<usize>()) {
                ("q" | "quit", _) => break,
                ("", _) if !options.is_empty() => self.take(None).map(|()| String::new())?,
                (_, Ok(number)) if (1..=options.len()).contains(&number) => {
                    self.take(Some(number - 1)).map(|()| String::new())?
                }
                ("u" | "undo", _) if self.simulation.undo()? => {
                    self.trace.steps.pop();
                    self.printed = self.trace.steps.len();
                    format!("took back step {}\n", self.printed + 1)
                }
                ("u" | "undo", _) => "this is the initial state\n".to_owned(),
                ("v" | "values", _) => {
                    let standing = text::standing(self.simulation.system().sources(), &self.simulation.standing());
                    format!("     {}\n{standing}", text::values(&self.simulation.values()))
                }
                _ => format!("{HELP}\n"),
            };
            output::print(&reply)?;
        }
        output::print("\n").map(drop)
    }

    /// Writes the trace's ending. A replayed trace keeps its own conclusion unless the run shows a fault by itself.
    fn conclude(&mut self, otherwise: &str) -> Status {
        let is_chart = self.simulation.system().chart().is_some();
        let (ending, trace) = (self.simulation.ending(), &mut self.trace);
        (trace.values, trace.standing) = (self.simulation.values(), self.simulation.standing());
        (trace.conclusion, trace.span) = match &ending {
            Some(Ending::Fault(message, span)) => (message.clone(), *span),
            Some(Ending::Deadlock) if is_chart => {
                ("nothing leads out of this state, and it is not final".to_owned(), None)
            }
            Some(Ending::Finished) if is_chart => ("the run has come to its end".to_owned(), None),
            Some(Ending::Deadlock) => ("nothing can move, and not every process is at a valid end".to_owned(), None),
            _ if !trace.conclusion.is_empty() => (trace.conclusion.clone(), None),
            Some(Ending::Limit(reason) | Ending::Settled(reason)) => (reason.clone(), None),
            Some(Ending::Finished) => ("the run is over, with every process at a valid end".to_owned(), None),
            Some(Ending::DeadEnd) => ("the model has no step from this state".to_owned(), None),
            None => (otherwise.to_owned(), None),
        };
        match ending {
            Some(Ending::Fault(..) | Ending::Deadlock | Ending::DeadEnd) => Status::Violated,
            Some(Ending::Limit(_)) => Status::Undecided,
            Some(Ending::Finished | Ending::Settled(_)) | None => Status::Fine,
        }
    }
}
