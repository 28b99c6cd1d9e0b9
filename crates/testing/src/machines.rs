//! Random state machines: Mealy machines as tables, and statecharts as PlantUML.

use std::collections::HashMap;
use std::fmt::Write;

use fastrand::Rng;

/// Complete and deterministic. It starts in state 0, and every state can be reached.
#[derive(Clone, Debug)]
pub struct Mealy {
    /// For each state and input, the output and the next state.
    pub moves: Vec<Vec<(usize, usize)>>,
}

impl Mealy {
    pub fn random(seed: u64, states: usize, inputs: usize, outputs: usize) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut row = |_| (0..inputs).map(|_| (random.usize(..outputs), random.usize(..states))).collect();
        let mut moves: Vec<Vec<(usize, usize)>> = (0..states).map(&mut row).collect();
        // Each state gets an arrow of its own from an earlier one.
        let mut free = Vec::new();
        for state in 1..states {
            free.extend((0..inputs).map(|input| (state - 1, input)));
            let (source, input) = free.swap_remove(random.usize(..free.len()));
            moves[source][input].1 = state;
        }
        Self { moves }
    }

    /// The same behaviour with up to so many states more, each a clone that some arrow leads to in place of the original.
    pub fn padded(&self, seed: u64, clones: usize) -> Self {
        let (mut random, mut moves) = (Rng::with_seed(seed), self.moves.clone());
        for _ in 0..clones {
            let (source, input) = (random.usize(..moves.len()), random.usize(..moves[0].len()));
            moves.push(moves[moves[source][input].1].clone());
            moves[source][input].1 = moves.len() - 1;
        }
        Self { moves }
    }

    /// How many states behave differently, by Moore's rounds.
    pub fn minimal_size(&self) -> usize {
        let (mut classes, mut count) = (vec![0; self.moves.len()], 0);
        loop {
            let mut known = HashMap::new();
            let mut class = |row: &Vec<(usize, usize)>| {
                let (signature, next): (Vec<_>, _) =
                    (row.iter().map(|&(output, to)| (output, classes[to])).collect(), known.len());
                *known.entry(signature).or_insert(next)
            };
            classes = self.moves.iter().map(&mut class).collect();
            if std::mem::replace(&mut count, known.len()) == known.len() {
                return count;
            }
        }
    }

    fn lines(&self, line: impl Fn(&mut String, [usize; 4]) -> std::fmt::Result) -> String {
        let mut out = String::new();
        for (state, row) in self.moves.iter().enumerate() {
            row.iter()
                .enumerate()
                .for_each(|(input, &(output, next))| _ = line(&mut out, [state, input, output, next]));
        }
        out
    }

    pub fn dot(&self) -> String {
        let arrows = self.lines(|out, [from, input, output, to]| {
            writeln!(out, "s{from} -> s{to} [label=\"i{input} / o{output}\"];")
        });
        format!("digraph g {{\n__start0 -> s0;\n{arrows}}}\n")
    }

    pub fn csv(&self) -> String {
        "From,Input,Output,To\n".to_owned()
            + &self.lines(|out, [from, input, output, to]| writeln!(out, "s{from},i{input},o{output},s{to}"))
    }
}

const TRIGGERS: [&str; 7] = ["press", "power on", "{dim}", "таймер", "按钮", "5 s: done", "a, b"];
const GUARDS: [&str; 7] = ["n < 2", "n >= 2", "flag", "!flag", "has water", "n == 1 && lid closed", "else"];
const ACTIONS: [&str; 7] =
    ["beep()", "n++", "n = 0", "flag = true", "flag = false; log(\"a/b\")", "=SUM(1)", "-1 & 50%"];

struct Author {
    random: Rng,
    /// What an arrow may leave, and what it may enter.
    sources: Vec<String>,
    targets: Vec<String>,
    is_flat: bool,
    out: String,
}

/// A statechart with states `s0` and so on. Half of them have composites, regions, histories, choices and forks.
pub fn statechart(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let (is_flat, out) = (random.bool(), "@startuml\n' kripke: slash action\n".to_owned());
    let mut author = Author { random, sources: Vec::new(), targets: Vec::new(), is_flat, out };
    author.block(0);
    for _ in 0..author.random.usize(1..=2 * author.sources.len()) {
        let (source, target) = (author.pick(|own| &own.sources), author.pick(|own| &own.targets));
        author.arrow(&source, &target);
    }
    author.out + "@enduml\n"
}

impl Author {
    fn pick(&mut self, list: impl Fn(&Self) -> &Vec<String>) -> String {
        let length = list(self).len();
        let at = self.random.usize(..length);
        list(self)[at].clone()
    }

    /// One of the texts between these signs, in one case of so many.
    fn perhaps(&mut self, cases: u8, texts: &[&str], (open, close): (&str, &str)) -> String {
        let text = texts[self.random.usize(..texts.len())];
        if self.random.u8(..cases) == 0 { format!("{open}{text}{close}") } else { String::new() }
    }

    fn arrow(&mut self, source: &str, target: &str) {
        let trigger = if self.random.u8(..8) == 0 { String::new() } else { self.perhaps(1, &TRIGGERS, ("", "")) };
        let action = self.perhaps(2, &ACTIONS, (" / ", ""));
        // An unbounded counter would leave the comparison undecided.
        let guard = if action.ends_with("++") { " [n < 2]".to_owned() } else { self.perhaps(3, &GUARDS, (" [", "]")) };
        let _ = writeln!(self.out, "{source} --> {target} : {trigger}{guard}{action}");
    }

    fn state(&mut self, depth: usize) -> String {
        let name = format!("s{}", self.sources.len());
        self.sources.push(name.clone());
        self.targets.push(name.clone());
        if self.is_flat || depth > 1 || self.random.u8(..4) > 0 {
            let entry = if self.is_flat {
                String::new()
            } else {
                self.perhaps(5, &["on()", "n = 1"], (&format!("{name} : entry / "), "\n"))
            };
            let _ = write!(self.out, "state {name}\n{entry}");
            return name;
        }
        let _ = writeln!(self.out, "state {name} {{");
        self.block(depth + 1);
        if self.random.bool() {
            self.out += "--\n";
            self.block(depth + 1);
        } else {
            self.targets.push(format!("{name}{}", if self.random.bool() { "[H]" } else { "[H*]" }));
        }
        let exit = self.perhaps(3, &["off()"], (&format!("{name} : exit / "), "\n"));
        let _ = write!(self.out, "}}\n{exit}");
        name
    }

    fn block(&mut self, depth: usize) {
        let count = self.random.usize(2..if depth == 0 { 7 } else { 4 });
        let states: Vec<String> = (0..count).map(|_| self.state(depth)).collect();
        let _ = writeln!(self.out, "[*] --> {}", states[0]);
        states.windows(2).for_each(|pair| self.arrow(&pair[0], &pair[1]));
        let (first, last) = (&states[0], &states[count - 1]);
        match self.random.u8(..6) {
            0 => self.arrow(last, "[*]"),
            1 if !self.is_flat => {
                let _ = writeln!(
                    self.out,
                    "state c{first} <<choice>>\nc{first} --> {first} : [flag]\nc{first} --> {last} : [else]"
                );
                self.arrow(last, &format!("c{first}"));
            }
            2 if !self.is_flat => {
                let _ = writeln!(
                    self.out,
                    "state f{first} <<fork>>\nstate j{first} <<join>>\nj{first} --> {first} : joined"
                );
                self.arrow(last, &format!("f{first}"));
                for branch in ["a", "b"] {
                    let _ = writeln!(self.out, "f{first} --> {branch}{first}\n{branch}{branch}{first} --> j{first}");
                    self.arrow(&format!("{branch}{first}"), &format!("{branch}{branch}{first}"));
                }
            }
            _ => {}
        }
    }
}
