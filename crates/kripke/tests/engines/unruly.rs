//! Tiny programs that mix the constructs freely, with the run-time errors and endless loops that SPIN cannot judge.

use fastrand::Rng;

const BASIC: &[&str] = &[
    "skip",
    "skip",
    "l++",
    "l = g",
    "l == 0",
    "l",
    "g = 1",
    "g = 0",
    "g = l",
    "g",
    "!g",
    "h = 1 - h",
    "h",
    "timeout",
    "q!l",
    "q!1",
    "q?l",
    "q?1",
    "q?_",
    "p!g",
    "p?l",
    "r!l",
    "r!1",
    "r?l",
    "r?1",
    "r?g",
    "len(q) == 0",
    "assert(!g || !h)",
    "assert(l || !g)",
    "a[l + g] = 1",
    "l = 1 / (1 - l)",
    "run child(l)",
    "_nr_pr == 3",
    "!first@spot",
    "t = l; l = t",
];

const FORMULAS: &[&str] = &[
    "[] !(g && h)",
    "<> g",
    "[] <> !g",
    "<> [] h",
    "[] (g -> <> h)",
    "!g U h",
    "[] (h -> O g)",
    "[] <> first@spot",
    "<> [] !g",
    "[] (len(q) < 2)",
    "AG EF !g",
    "AF h",
];

fn sequence(random: &mut Rng, vocabulary: &[&str], depth: u32) -> String {
    (0..random.usize(1..4)).map(|_| statement(random, vocabulary, depth)).collect::<Vec<_>>().join("; ")
}

fn statement(random: &mut Rng, vocabulary: &[&str], depth: u32) -> String {
    let shape = if depth == 0 { 0 } else { random.u8(..18) };
    let mut inner = || sequence(random, vocabulary, depth - 1);
    match shape {
        0..9 => random.choice(vocabulary).unwrap().to_string(),
        9..12 => format!("atomic {{ {} }}", inner()),
        12 => format!("if :: {} :: {} fi", inner(), inner()),
        13 => format!("if :: {} :: else -> {} fi", inner(), inner()),
        14 => format!("do :: {} :: break od", inner()),
        15 => format!("{{ {} }} unless {{ {} }}", inner(), inner()),
        16 => format!("d_step {{ {} }}", random.choice(vocabulary).unwrap()),
        _ => format!(
            "skip; {}{}: {}",
            random.choice(["end", "progress", "accept"]).unwrap(),
            random.u32(..),
            sequence(random, vocabulary, 0)
        ),
    }
}

/// Not every one is valid.
pub fn program(seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let mut text =
        "bit g, h, t; byte a[2]; chan q = [2] of { bit }; chan p = [1] of { bit }; chan r = [0] of { bit };\n"
            .to_owned();
    for name in ["first", "second", "third"] {
        // A small vocabulary leaves much of the state private to one process.
        let vocabulary = random.choose_multiple(BASIC.iter().copied(), 5);
        let (before, body) = (statement(random, &vocabulary, 1), sequence(random, &vocabulary, 2));
        let spawns = vocabulary.contains(&"run child(l)");
        let body = if spawns {
            body.replace("do ::", "if ::").replace(":: break od", "fi")
        } else if random.bool() {
            format!("do :: {body} od")
        } else {
            body
        };
        text += &format!("active proctype {name}() {{ bit l; {before}; spot: skip; {body} }}\n");
    }
    text += &format!("proctype child(bit l) {{ {} }}\n", sequence(random, &BASIC[..26], 0));
    text + &random
        .choose_multiple(FORMULAS, 3)
        .iter()
        .map(|formula| format!("ltl {{ {formula} }}\n"))
        .collect::<String>()
}
