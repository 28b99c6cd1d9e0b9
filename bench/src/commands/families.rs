//! Models of any size, in shapes that are awkward for some part of kripke.

use kripke_testing::machines::Mealy;
use kripke_testing::rules;

pub struct Family {
    pub ending: &'static str,
    /// What it is, with `#` for the size.
    pub shape: &'static str,
    pub size: usize,
    pub text: fn(usize) -> String,
    /// Each is a command and its options. `OUT` is a file to write, and `SELF` the model again.
    pub jobs: &'static [&'static str],
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

/// Three counters that go round, with so many states together.
fn counters(states: usize) -> String {
    let side = (states as f64).cbrt().round();
    format!("short a[3];\nactive [3] proctype p() {{ do :: a[_pid] = (a[_pid] + 1) % {side} od }}\n")
}

fn mealy(states: usize) -> Mealy {
    Mealy::random(1, states, 6, 4)
}

fn arrows(states: usize, arrow: impl Fn(usize, usize, usize) -> String) -> String {
    let moves = mealy(states).moves;
    lines(states, |state| lines(6, |input| arrow(state, input, moves[state][input].1)))
}

const fn family(
    ending: &'static str,
    shape: &'static str,
    size: usize,
    jobs: &'static [&'static str],
    text: fn(usize) -> String,
) -> Family {
    Family { ending, shape, size, text, jobs }
}

const CHECK: &[&str] = &["check"];
const SMALL: &[&str] = &["draw -o OUT.svg", "tests -o OUT.txt"];

pub const ALL: &[Family] = &[
    family("pml", "one component of # states", 1_000_000, &["check", "stats"], |n| {
        counters(n) + "ltl { <> [] (a[0] * a[1] + a[2] * a[2] >= 2 * a[2] - 1) }"
    }),
    family("pml", "liveness over # states", 1_000_000, &["check --fair"], |n| {
        counters(n) + "ltl { [] (a[0] + a[1] + a[2] > 9 -> <> (a[0] == 0)) }"
    }),
    family("pml", "40 properties of # states", 100_000, CHECK, |n| {
        counters(n) + &lines(40, |k| format!("ltl {{ [] (a[0] + a[1] == {k} -> (a[0] + a[1] == {k}) W (a[2] >= 0)) }}"))
    }),
    family("pml", "a line of # states", 1_000_000, CHECK, |n| {
        format!("int n; active proctype p() {{ do :: n < {n} -> n++ :: else -> break od }} ltl {{ <> (n == {n}) }}")
    }),
    family("pml", "# tiny components", 300_000, CHECK, |n| {
        let climb =
            format!("active [2] proctype p() {{ end: do :: atomic {{ a[_pid] < {} -> a[_pid]++ }} od }}", n.isqrt());
        format!(
            "short a[2]; bit b; {climb} active proctype q() {{ do :: b = !b od }} ltl {{ [] <> (b || a[0] + a[1] < 0 || !b) }}"
        )
    }),
    family("pml", "a violation # steps deep", 10_000, &["check", "check --report OUT.html"], |n| {
        format!(
            "int n; byte b; active proctype p() {{ do :: n = n % {n} + 1; assert(n + b < {n} + b) od }} active proctype q() {{ do :: b = (b + 1) % 9 od }}"
        )
    }),
    family("pml", "states of # integers", 100, CHECK, |n| {
        let step =
            format!("a[_pid * {}] = (a[_pid * {0}] + 70000) % 4200000; assert(a[_pid * {0}] + a[0] != 7)", n / 3);
        format!("int a[{n}]; active [3] proctype p() {{ do :: d_step {{ {step} }} od }}")
    }),
    family("pml", "# lines", 5_000, &["check", "simulate --steps 10000"], |n| {
        let body = lines(n / 2, |k| format!("if :: x < {} -> x++\n:: else -> y = (y + x) % 7; x = 0 fi;", k % 5 + 1));
        format!("byte x, y; active proctype p() {{ again: {body} assert(y < 7 + x); goto again }}")
    }),
    family("pml", "# states", 27, SMALL, counters),
    family("smv", "a violation # steps deep", 1_000, &["check", "check --report OUT.html"], |n| {
        format!("MODULE main VAR n: 0..{n}; ASSIGN init(n) := 0; next(n) := n < {n} ? n + 1 : 0; INVARSPEC n < {n}")
    }),
    family("smv", "# stages with any initial values, 40 properties", 40, &["check", "stats"], |n| {
        let stages = lines(n, |k| format!("VAR v{k}: 0..3; ASSIGN next(v{k}) := go ? v{} : v{k};", (k + 1) % n));
        let properties = lines(40, |k| format!("LTLSPEC G (v{} = 2 -> F v{} = 2)", (k + 1) % n, k % n));
        format!("MODULE main VAR go: boolean; FAIRNESS go\n{stages}{properties}")
    }),
    family("smv", "# lines", 5_000, &["check", "simulate --steps 100"], |n| {
        let cases = lines(n, |k| format!("at = {k}: go ? {} : {};", (k + 1) % n, k * 7 % n));
        format!(
            "MODULE main VAR go: boolean; at: 0..{n}; ASSIGN init(at) := 0; next(at) := case\n{cases}TRUE: 0; esac;\nCTLSPEC AG EF at = 0"
        )
    }),
    family("smv", "# states", 10, SMALL, |n| {
        format!(
            "MODULE main IVAR go: boolean; VAR n: 0..{n}; ASSIGN init(n) := 0; next(n) := go & n < {n} ? n + 1 : 0;"
        )
    }),
    family("prism", "a line of # states", 100_000, &["check --property R=?[F(n=0)]", "stats"], |n| {
        format!(
            "dtmc module m n: [0..{n}] init {n}; [] n > 0 -> 0.7: (n'=n-1) + 0.3: (n'=min(n+1, {n})); endmodule rewards true: 1; endrewards"
        )
    }),
    family(
        "prism",
        "one component of # states",
        100_000,
        &["check --property S=?[a=0] --property P=?[F<=5(a=3)]", "simulate --steps 10000"],
        |n| {
            let side = (n as f64).cbrt().round();
            let queue =
                format!("module p a: [0..{side}]; [] a < {side} -> 1: (a'=a+1); [] a > 0 -> 2: (a'=a-1); endmodule");
            format!("ctmc {queue} module q = p [a=b] endmodule module r = p [a=c] endmodule")
        },
    ),
    family("prism", "# initial states", 100_000, &["check --property filter(max,Pmax=?[F(a=0&b=1)],b=0)"], |n| {
        format!(
            "mdp module m a: [0..{n}]; b: [0..2]; [] b = 0 -> 0.5: (a'=floor(a/2)) + 0.5: (b'=1); [] b = 0 -> (b'=2); endmodule init b = 0 endinit"
        )
    }),
    family("prism", "# lines", 5_000, &["check --property P=?[F(s=1)]"], |n| {
        let commands = lines(n - 2, |k| format!("[] s = {} -> 0.5: (s'={}) + 0.5: (s'={});", k + 2, k + 1, k / 2));
        format!("dtmc module m s: [0..{n}] init {};\n{commands}endmodule", n - 1)
    }),
    family("prism", "# states", 10, SMALL, |n| {
        format!("mdp module m n: [0..{n}]; [up] n < {n} -> (n'=n+1); [down] n > 0 -> (n'=n-1); endmodule")
    }),
    family(
        "csv",
        "# states",
        5_000,
        &[
            "check",
            "stats",
            "simulate --steps 10000",
            "convert -o OUT.xlsx",
            "simplify -o OUT.dot",
            "compare SELF",
            "tests -o OUT.txt",
            "tests --cover complete --extra-states 0 -o OUT.txt",
        ],
        |n| mealy(n).csv(),
    ),
    family(
        "csv",
        "# states",
        12,
        &["draw -o OUT.svg", "check --report OUT.html", "run --restart --adapter ADAPTER"],
        |n| mealy(n).csv(),
    ),
    family("dot", "# states", 5_000, CHECK, |n| mealy(n).dot()),
    family("mmd", "# states", 5_000, CHECK, |n| {
        format!("stateDiagram-v2\n[*] --> s0\n{}", arrows(n, |from, input, to| format!("s{from} --> s{to} : i{input}")))
    }),
    family("puml", "# states", 5_000, CHECK, |n| {
        format!(
            "@startuml\n[*] --> s0\n{}@enduml",
            arrows(n, |from, input, to| format!("s{from} --> s{to} : i{input}"))
        )
    }),
    family("scxml", "# states", 5_000, CHECK, |n| {
        let states = arrows(n, |from, input, to| {
            let open = if input == 0 { format!("<state id='s{from}'>") } else { String::new() };
            format!("{open}<transition event='i{input}' target='s{to}'/>{}", if input == 5 { "</state>" } else { "" })
        });
        format!("<scxml xmlns='http://www.w3.org/2005/07/scxml' initial='s0'>{states}</scxml>")
    }),
    family("json", "# states", 5_000, CHECK, |n| {
        let vertices = lines(n, |k| format!(r#"{{"id": "s{k}", "name": "s{k}"}},"#));
        let edges = arrows(n, |from, input, to| {
            format!(
                r#"{{"id": "e{from}-{input}", "name": "i{input}", "sourceVertexId": "s{from}", "targetVertexId": "s{to}"}},"#
            )
        });
        let [vertices, edges] = [&vertices, &edges].map(|list| list.trim_end().trim_end_matches(','));
        format!(
            r#"{{"models": [{{"name": "m", "startElementId": "s0", "vertices": [{vertices}], "edges": [{edges}]}}]}}"#
        )
    }),
    family("rules", "# rules", 200, &["check", "simulate --steps 1000", "repair"], |n| {
        rules::padded(include_str!("../../repair/3-blanket-for-nobody.rules"), n)
    }),
    family("yaml", "# automations", 50, &["check --report OUT.html", "simulate --steps 1000", "repair"], |n| {
        format!("{:#}", crate::homes::home(n / 10, 10))
    }),
];
