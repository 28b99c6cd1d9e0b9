//! The interpreter, compiled code, BDDs and SAT against each other. Each also has its counterexamples replayed.

use std::collections::BTreeMap;
use std::time::Duration;

use kripke::{Backend, Engine, Input, Outcome, Search, System, Verdict};
use kripke_testing::smv::random_model;

use crate::{search, seeds, small_systems};

const BRIEF: Duration = Duration::from_millis(400);

fn by(engine: Engine, backend: Backend) -> Search {
    // IC3 need not finish in good time on every liveness property. What it leaves is counted.
    Search { engine, timeout: (engine == Engine::Sat).then_some(BRIEF), ..search(backend, 1) }
}

/// Compares the verdicts that were reached with `expected`, and counts them by engine and kind.
fn compare(
    expected: &Outcome,
    found: &Outcome,
    engine: &'static str,
    text: &str,
    tally: &mut BTreeMap<(&'static str, &'static str), usize>,
) {
    for (expected, found) in expected.answers.iter().zip(&found.answers) {
        match (&expected.verdict, &found.verdict) {
            (_, Verdict::Undecided(reason)) => {
                assert!(!reason.contains("bug"), "{engine}, {}: {reason}\n{text}", found.id)
            }
            (Verdict::Distance(a), Verdict::Distance(b)) => assert_eq!(a, b, "{engine}, {}\n{text}", found.id),
            (a, b) => assert_eq!(a.name(), b.name(), "{engine}, {}\n{text}", found.id),
        }
        *tally.entry((engine, found.verdict.name())).or_default() += 1;
    }
}

#[test]
fn all_engines_agree_on_smv() {
    let mut tally = BTreeMap::new();
    for text in seeds(0..150).map(random_model) {
        let Ok(mut system) = System::from_text("random.smv", &text, &Input::default()) else { continue };
        let bdd = by(Engine::Bdd, Backend::Automatic);
        let (expected, states) = (system.check(&bdd).unwrap(), system.stats(&bdd).unwrap().states.unwrap());
        assert!(expected.answers.iter().all(|answer| answer.verdict.name() != "undecided"), "{text}");
        let mut others =
            vec![("SAT", by(Engine::Sat, Backend::Automatic)), ("JIT", by(Engine::Explicit, Backend::Compiled))];
        others.extend((states < 200u64.into()).then(|| ("interpreter", by(Engine::Explicit, Backend::Interpreter))));
        for (name, search) in others {
            let found = system.check(&search).unwrap();
            compare(&expected, &found, name, &text, &mut tally);
            if found.answers.iter().all(|answer| answer.verdict.name() != "undecided") {
                assert_eq!(format!("{:?}", found.findings), format!("{:?}", expected.findings), "{name}\n{text}");
                assert_eq!(system.stats(&search).unwrap().states.as_ref(), Some(&states), "{name}\n{text}");
            }
        }
    }
    for engine in ["SAT", "JIT", "interpreter"] {
        assert!(tally[&(engine, "holds")] > 100 && tally[&(engine, "violated")] > 100, "{tally:?}");
    }
}

/// Two processes over shared variables, with nothing that a circuit cannot hold.
fn plain_program(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let tests = ["a", "!a", "x == 0", "x < y", "y != 2", "f[x & 1]", "x == y"];
    let actions = [
        "a = !a",
        "x = (x + 1) % 3",
        "y = x",
        "f[y & 1] = a",
        "skip",
        "d_step { if :: a -> x = 0 :: else -> y = 2 fi; a = 0 }",
    ];
    let mut any = |options: &[&'static str]| random.choice(options).unwrap().to_owned();
    let mut text = "bool a; unsigned x : 2, y : 2; bool f[2];\n".to_owned();
    for name in ["p", "q"] {
        let [first, second] = [0; 2].map(|_| format!(":: {} -> {}; {}", any(&tests), any(&actions), any(&actions)));
        text += &format!(
            "active proctype {name}() {{ do {first} {second} {} od }}\n",
            any(&["", ":: else -> break", ":: a = 1"])
        );
    }
    for shape in ["[] (P || Q)", "[] (P -> <> Q)", "<> [] P", "P U Q", "AG EF P", "AF (P && EG Q)"] {
        text += &format!(
            "ltl {{ {} }}\n",
            shape.replace('P', &format!("({})", any(&tests))).replace('Q', &format!("({})", any(&tests)))
        );
    }
    text
}

#[test]
fn the_symbolic_engines_agree_with_the_explicit_one_on_promela() {
    let load = |text: String| (System::from_text("plain.pml", &text, &Input::default()).unwrap(), text);
    let plain = seeds(0..25).map(plain_program).map(load).map(|(system, text)| (text, system));
    let mut tally = BTreeMap::new();
    for (text, mut system) in plain.chain(small_systems(3000..3040)) {
        let expected = system.check(&search(Backend::Automatic, 1)).unwrap();
        // Some programs multiply 32-bit integers.
        let briefly = |engine| Search { timeout: Some(BRIEF), ..by(engine, Backend::Automatic) };
        for (name, engine) in [("BDD", Engine::Bdd), ("SAT", Engine::Sat)] {
            compare(&expected, &system.check(&briefly(engine)).unwrap(), name, &text, &mut tally);
        }
        let [counted, listed] =
            [briefly(Engine::Bdd), search(Backend::Automatic, 1)].map(|search| system.stats(&search).unwrap().states);
        assert!(counted.is_none() || counted == listed || text.contains("hidden"), "{counted:?} {listed:?}\n{text}");
    }
    for engine in ["BDD", "SAT"] {
        assert!(tally[&(engine, "holds")] > 20 && tally[&(engine, "violated")] > 20, "{tally:?}");
    }
}
