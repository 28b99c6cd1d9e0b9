use super::*;

/// A model whose second line is wrong, words from the message, and words from the hint.
const MISTAKES: &[(&str, &str, &str)] = &[
    ("byte count;\ninit { cuont++ }", "`cuont` is not declared", "did you mean `count`"),
    ("\ndigraph g", "found `digraph`", "not look like Promela"),
    ("byte x;\ninit { byte x }", "declared twice", "test.pml:1"),
    ("init { { byte x; x++ }\n x++ }", "not declared", "declare it"),
    ("byte x; init {\n x = 1 x = 2 }", "expected `;`", "separator"),
    ("byte x; init { x = x\n + 1 }", "expected an expression", "line break"),
    ("byte x; init {\n x += 1 }", "expected an expression", "x = x + 1"),
    ("byte x; init {\n if :: (x = 1) fi }", "expected an operator", "=="),
    ("init { if :: skip\n od }", "expected `fi`", "line 1"),
    ("init {\n if (1) skip fi }", "expected `::`", "each option"),
    ("init {\n c_code { x++; } }", "embedded C", "Promela"),
    ("init { skip }\n/* open", "never ends", "*/"),
    ("byte a[2];\ninit { a = 1 }", "needs an index", "a[0]"),
    ("typedef T { byte left }; T t;\ninit { t.lfet = 1 }", "no field `lfet`", "did you mean `left`"),
    ("init { done: skip;\n goto dnoe }", "no label `dnoe`", "did you mean `done`"),
    ("inline f() { skip; cs: skip } active proctype p() { f(); f() }\nltl { [] !p@cs }", "several labels", "the calls"),
    ("init {\n self: goto self }", "go round", "false"),
    ("active proctype p() { do :: cs: skip od }\nltl { [] !p@cs }", "never rests at `cs`", "before the `if`"),
    ("active proctype p() { d_step { skip; cs: skip } }\nltl { [] !p@cs }", "never rests at `cs`", "d_step"),
    ("byte x; init { d_step {\n { x++; x++ } unless { x == 1 } } }", "`unless` cannot be used", "atomic"),
    ("init {\n break }", "in no loop", "do"),
    ("init { do :: d_step { skip;\n break } od }", "d_step", "atomic"),
    ("init { if :: if :: else fi\n :: else fi }", "`else` competes", "one `else`"),
    ("init { skip }\nproctype unused() { run nobody() }", "no proctype `nobody`", "inline"),
    ("proctype p(byte a) { skip }\ninit { run p() }", "takes 1 arguments, but has 0", "p(a)"),
    ("init { skip }\nproctype p(byte a, byte b) { skip }", "expected a name", "`;`"),
    ("\nproctype p() { skip }", "no process ever runs", "active"),
    ("chan c = [1] of { byte };\ninit { c!1, 2 }", "2 fields", "line 1"),
    ("chan c = [1] of { byte };\ninit { !empty(c) }", "only by `&&`", "nempty"),
    ("init { skip;\n chan c = [1] of { byte } }", "before the first statement", "top"),
    ("mtype:a = { one }; mtype:b = { two };\ninit { mtype:a x = two }", "`mtype:a`", "subtype"),
    ("inline f() {\n f() } init { f() }", "calls itself", "loop"),
    ("#define N 3\ninit { byte i; select (i : 1..N) }", "`N` is not declared", ".. N"),
    ("init { skip }\n#if 1", "never closed", "#endif"),
    ("init { skip }\n#include \"absent.h\"", "cannot read", "relative"),
    ("byte x; init { x++ }\nnever { x = 1 }", "not change it", "no process uses"),
    ("byte x; init { x++ }\nltl f { AG <> x }", "mixes CTL and LTL", "`A` or `E`"),
    ("init { skip }\nbyte huge[9999999];", "out of range", "from 1 to"),
    ("chan c = [0] of { bit };\nactive proctype p() priority 2 { c!1 } init { c?1 }", "rendezvous", "capacity"),
];

#[test]
fn each_mistake_is_named_on_its_line_with_a_hint() {
    for (model, message, hint) in MISTAKES {
        let error = System::from_text("test.pml", model, &Input::default())
            .err()
            .unwrap_or_else(|| panic!("accepted: {model}"));
        assert!(
            error.to_string().starts_with("test.pml:2:") && error.diagnostic.message.contains(message),
            "{model}\n{error}"
        );
        assert!(
            error.diagnostic.hint.as_ref().is_some_and(|found| found.contains(hint)),
            "{model}\n{:?}",
            error.diagnostic.hint
        );
    }
}

#[test]
fn input_that_multiplies_or_nests_without_end_is_refused() {
    let doubling = |open: &str, close: &str| {
        (1..40)
            .map(|n| format!("{open}{n}() {close}", close = close.replace('@', &(n - 1).to_string())))
            .collect::<String>()
    };
    let models = [
        format!("#define m0() skip;\n{}init {{ m39() }}", doubling("#define m", "m@() m@()\n")),
        format!("init {{ {}1{} }}", "(".repeat(5000), ")".repeat(5000)),
        format!("init {{ {}skip{} }}", "{".repeat(5000), "}".repeat(5000)),
        format!("init {{ 1{} }}", "+1".repeat(50_000)),
        format!(
            "typedef t0 {{ byte a }}\n{} t39 x; init {{ skip }}",
            doubling("typedef t", "{ t@ a; t@ b }\n").replace("()", "")
        ),
    ];
    for model in models {
        let error = System::from_text("test.pml", &model, &Input::default()).err().expect("a refusal");
        assert!(error.diagnostic.message.contains("more than"), "{error}");
    }
}

#[test]
fn damaged_programs_never_panic() {
    let mut refused = 0;
    for seed in 0..1500 {
        let (mut random, program) =
            (fastrand::Rng::with_seed(seed), kripke_testing::promela::random_program(seed % 300));
        let mut words: Vec<&str> = program.split_inclusive(|one: char| !one.is_alphanumeric()).collect();
        for _ in 0..random.usize(1..3) {
            let (at, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
            words[at] = random.choice(["", other, other, "é", "#", "\""]).unwrap();
        }
        match System::from_text("test.pml", &words.concat(), &Input::default()) {
            Ok(mut system) => assert!(
                system.check(&Search { memory: Some(1 << 20), threads: Some(1), ..Search::default() }).is_ok(),
                "seed {seed}"
            ),
            Err(error) => refused += usize::from(error.render().contains("test.pml")),
        }
    }
    assert!((700..1450).contains(&refused), "{refused}");
}
