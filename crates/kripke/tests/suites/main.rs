//! Suites for seeded random machines, against searches that try everything.

mod complete;
mod covers;
mod tours;

use kripke::suites::{Request, Suite};
use kripke::{Input, Search, System};

/// By state and input: the output and the target.
type Machine = Vec<Vec<Option<(usize, usize)>>>;

/// Every state can be reached. One transition in `gaps` is missing, if that is not 0.
fn random_machine(random: &mut fastrand::Rng, states: usize, inputs: usize, gaps: u8) -> Machine {
    let mut entry =
        |_| (gaps == 0 || random.u8(..gaps) > 0).then(|| (usize::from(random.u8(..3) == 0), random.usize(..states)));
    let mut machine: Machine = (0..states).map(|_| (0..inputs).map(&mut entry).collect()).collect();
    for state in 1..states {
        machine[state - 1][random.usize(..inputs)] = Some((random.usize(..2), state));
    }
    machine
}

fn table(machine: &Machine) -> String {
    let rows = machine.iter().enumerate().flat_map(|(state, row)| {
        row.iter().enumerate().filter_map(move |(input, entry)| {
            entry.map(|(output, target)| format!("s{state},{input}i,o{output},s{target}\n"))
        })
    });
    format!("From,Trigger,Output,To\n{}", rows.collect::<String>())
}

fn suite(table: &str, request: Request) -> Suite {
    let search = Search { threads: Some(1), memory: Some(1 << 30), ..Search::default() };
    System::from_text("m.csv", table, &Input::default())
        .and_then(|mut system| system.tests(request, &search))
        .unwrap_or_else(|error| panic!("{error}\n{table}"))
}

/// Each test's inputs, after checking that the machine gives the outputs that it expects.
fn words(machine: &Machine, suite: &Suite) -> Vec<Vec<usize>> {
    let step = |state: &mut usize, &arc: &u32| {
        let input: usize = suite.specification.input(arc as usize).trigger.trim_end_matches('i').parse().unwrap();
        let (output, target) = machine[*state][input].unwrap();
        assert_eq!(suite.specification.output(arc as usize), format!("o{output}"));
        *state = target;
        Some(input)
    };
    suite.tests.iter().map(|test| test.arcs.iter().scan(0, step).collect()).collect()
}

#[test]
fn a_suite_is_the_same_on_every_run_and_any_threads() {
    use kripke::suites::{Cover, Method};
    let table = table(&random_machine(&mut fastrand::Rng::with_seed(5), 14, 3, 0));
    let complete = |extra_states| Cover::Complete { extra_states, method: Method::Smallest };
    for cover in [Cover::Transitions, Cover::Pairs, complete(0), complete(1)] {
        let [first, others @ ..] = [1, 2, 2, 5].map(|threads| {
            let (request, search) =
                (Request { cover, ..Request::default() }, Search { threads: Some(threads), ..Search::default() });
            let suite = System::from_text("m.csv", &table, &Input::default()).unwrap().tests(request, &search).unwrap();
            Vec::from_iter(suite.tests.into_iter().map(|test| test.arcs))
        });
        assert!(others.iter().all(|other| *other == first), "{cover:?}");
    }
}
