//! A model that plays a device which speaks lines.

use std::io::{self, BufRead, Write};

use kripke_model::{Arc, StateGraph};

const RESET: &str = "!";
const PROBE: &str = "?";

/// Whether each part of a precondition is among the given ones, or is the negation of one that is not.
fn is_met(precondition: &str, given: &[String]) -> bool {
    let is_given = |part: &str| given.iter().any(|own| own == part.trim_matches(['(', ')']));
    precondition
        .split(" && ")
        .all(|part| part.is_empty() || is_given(part) || part.strip_prefix('!').is_some_and(|inner| !is_given(inner)))
}

/// Answers each line until they end. A line is a trigger, perhaps with `[its precondition]`, or else asks for the
/// state or a reset. An input that the state does not take is ignored.
pub fn emulate(
    graph: &StateGraph,
    given: &[String],
    seed: u64,
    lines: impl BufRead,
    mut out: impl Write,
) -> io::Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut pick = |arcs: &[Arc], line: &str| {
        let input = |arc: &Arc| &graph.inputs[arc.input as usize];
        let fits = |arc: &&Arc| {
            if input(arc).trigger == line {
                is_met(&input(arc).precondition, given)
            } else {
                input(arc).to_string() == line
            }
        };
        random.choice(arcs.iter().filter(fits).copied().collect::<Vec<_>>())
    };
    let mut state = pick(&graph.starts, "").map_or(0, |start| start.target);
    for line in lines.split(b'\n') {
        match String::from_utf8_lossy(&line?).trim().trim_end_matches(" []") {
            RESET => state = pick(&graph.starts, "").map_or(0, |start| start.target),
            PROBE => writeln!(out, "{}", graph.states[state as usize])?,
            line => {
                let Some(arc) = pick(graph.arcs_from(state), line) else { continue };
                state = arc.target;
                Some(&graph.outputs[arc.output as usize])
                    .filter(|output| !output.is_empty())
                    .map_or(Ok(()), |output| writeln!(out, "{output}"))?;
            }
        }
        out.flush()?;
    }
    Ok(())
}
