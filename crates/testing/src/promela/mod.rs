//! Small random Promela programs that SPIN accepts and that have finitely many states.
//!
//! A seed first picks a subset of the features, so that rare ones meet. Values stay within a few of zero, which keeps
//! programs small and makes a random comparison about as often true as false. The programs avoid run-time errors and
//! the places where SPIN is at fault; each such rule is explained where it is applied.

mod actions;
mod channels;
mod control;
mod expressions;
mod features;
mod processes;
mod properties;
mod variables;

use fastrand::Rng;

use self::channels::Network;
use self::features::{Feature, Features};
use self::processes::Process;
use self::variables::Variable;

/// The same seed always gives the same program.
pub fn random_program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut generator = Generator { features: Features::random(&mut rng), rng, ..Generator::default() };
    generator.plan_processes();
    let mut parts = generator.declare_globals();
    parts.extend(generator.declare_channels());
    parts.extend(generator.declare_inline());
    parts.extend(generator.define_processes());
    parts.extend(generator.properties());
    parts.join("\n") + "\n"
}

#[derive(Default)]
struct Generator {
    rng: Rng,
    features: Features,
    /// The globals, then the locals in scope.
    variables: Vec<Variable>,
    network: Network,
    processes: Vec<Process>,
    /// The process being written; none in an inline or a property.
    current: Option<usize>,
    /// Tests of the labels and locals of the processes written so far.
    remote_tests: Vec<String>,
    /// Conditions that some assignment makes true, and so are worth waiting for.
    goals: Vec<String>,
    has_inline: bool,
    /// How many more statements the current process should get.
    budget: usize,
    names_made: usize,
}

impl Generator {
    fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    /// A chance that only programs with `feature` get.
    fn sometimes(&mut self, feature: Feature, percent: u32) -> bool {
        self.has(feature) && self.chance(percent)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names_made += 1;
        format!("{stem}{}", self.names_made)
    }

    /// Calls one of `makers`, each as often as its weight.
    fn weighted(&mut self, makers: &[(u32, Maker)]) -> String {
        let mut ticket = self.rng.u32(..makers.iter().map(|(weight, _)| weight).sum::<u32>());
        for (weight, make) in makers {
            match ticket.checked_sub(*weight) {
                Some(rest) => ticket = rest,
                None => return make(self),
            }
        }
        unreachable!("the ticket is below the sum of the weights")
    }
}

type Maker<'a> = &'a dyn Fn(&mut Generator) -> String;

fn weight_if(allowed: bool, weight: u32) -> u32 {
    if allowed { weight } else { 0 }
}

fn indent(text: &str) -> String {
    text.replace('\n', "\n   ")
}

fn braces(head: &str, body: &str) -> String {
    format!("{head} {{\n   {}\n}}", indent(body)).trim_start().into()
}

/// SPIN refuses a label right on an `unless`, the only statement here to open with a brace.
fn label(labels: &str, statement: &str) -> String {
    if statement.starts_with('{') && !labels.is_empty() {
        braces(labels.trim_end(), statement)
    } else {
        format!("{labels}{statement}")
    }
}

fn sequence(statements: &[String]) -> String {
    statements.join(";\n")
}

fn options(open: &str, options: &[String], close: &str) -> String {
    let options: String = options.iter().map(|option| format!(":: {}\n", indent(option))).collect();
    format!("{open}\n{options}{close}")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::random_program;

    #[test]
    fn a_seed_names_one_program() {
        assert_eq!(random_program(7), random_program(7));
        assert_eq!((0..200).map(random_program).collect::<HashSet<_>>().len(), 200);
    }

    #[test]
    fn every_construct_occurs_but_none_everywhere() {
        let programs: Vec<_> = (0..1000).map(random_program).collect();
        let constructs = "unsigned|short|typedef|mtype =|mtype:|hidden|inline|else|break|goto|atomic|d_step|unless|\
            timeout|provided|priority|set_priority|[0] of|!!|??|?<|?[|eval(|len(|nempty(|nfull(|of { chan }|(chan |\
            run |_nr_pr|_pid|for (| in |select (|printf|end|progress|accept|@|]:|ltl|until|<>|never|init";
        for construct in constructs.split('|') {
            let count = programs.iter().filter(|program| program.contains(construct)).count();
            assert!((10..950).contains(&count), "`{construct}` is in {count} programs");
        }
    }
}
