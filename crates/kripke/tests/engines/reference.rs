//! CTL on small graphs by plain fixed points, sharing nothing with the engine.

use std::fmt;

use fastrand::Rng;

/// State 0 is initial. A state with no successors repeats.
pub struct Graph(Vec<Vec<usize>>);

impl Graph {
    pub fn random(random: &mut Rng) -> Self {
        let size = random.usize(2..9);
        Self(
            (0..size)
                .map(|_| (0..random.choice([0, 1, 1, 1, 2, 2, 2, 3]).unwrap()).map(|_| random.usize(..size)).collect())
                .collect(),
        )
    }

    pub fn promela(&self) -> String {
        let edges = self.0.iter().enumerate().flat_map(|(from, targets)| {
            targets.iter().map(move |to| format!(":: d_step {{ s == {from} -> s = {to} }}\n"))
        });
        format!("byte s; active proctype walk() {{ end: do :: false\n{} od }}", edges.collect::<String>())
    }

    fn next(&self, universal: bool, set: &[bool]) -> Vec<bool> {
        let at = |(state, targets): (usize, &Vec<usize>)| match (targets.is_empty(), universal) {
            (true, _) => set[state],
            (_, true) => targets.iter().all(|&target| set[target]),
            (_, false) => targets.iter().any(|&target| set[target]),
        };
        self.0.iter().enumerate().map(at).collect()
    }
}

#[derive(Clone)]
pub enum Ctl {
    /// A bit for each state in which it is true.
    Atom(u8),
    Not(Box<Ctl>),
    And(Box<Ctl>, Box<Ctl>),
    /// Whether it is universal, the operator, and the operands. A prefix operator ignores the first.
    Path(bool, char, Box<Ctl>, Box<Ctl>),
}

impl Ctl {
    pub fn random(random: &mut Rng, depth: u32) -> Self {
        let operand = |random: &mut Rng| Box::new(Self::random(random, depth - 1));
        match if depth == 0 { 0 } else { random.u8(..8) } {
            0 => Self::Atom(random.u8(..)),
            1 => Self::Not(operand(random)),
            2 => Self::And(operand(random), operand(random)),
            _ => Self::Path(
                random.bool(),
                random.choice("XFGUWV".as_bytes()).map(|&one| one.into()).unwrap(),
                operand(random),
                operand(random),
            ),
        }
    }

    pub fn states(&self, graph: &Graph) -> Vec<bool> {
        let each = |value: &dyn Fn(usize) -> bool| (0..graph.0.len()).map(value).collect::<Vec<bool>>();
        match self {
            Self::Atom(bits) => each(&|state| bits >> state & 1 == 1),
            Self::Not(a) => a.states(graph).iter().map(|holds| !holds).collect(),
            Self::And(a, b) => a.states(graph).iter().zip(b.states(graph)).map(|(a, b)| a & b).collect(),
            Self::Path(universal, 'X', _, b) => graph.next(*universal, &b.states(graph)),
            Self::Path(universal, operator, a, b) => {
                let (a, b) = (a.states(graph), b.states(graph));
                (0..=graph.0.len()).fold(each(&|_| "GWV".contains(*operator)), |so_far, _| {
                    let later = graph.next(*universal, &so_far);
                    each(&|state| match operator {
                        'F' => b[state] || later[state],
                        'G' => b[state] && later[state],
                        'V' => b[state] && (a[state] || later[state]),
                        _ => b[state] || a[state] && later[state],
                    })
                })
            }
        }
    }
}

impl fmt::Display for Ctl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Atom(bits) => write!(out, "({bits} >> s & 1)"),
            Self::Not(a) => write!(out, "!({a})"),
            Self::And(a, b) => write!(out, "({a} && {b})"),
            Self::Path(universal, operator, a, b) => {
                let quantifier = if *universal { 'A' } else { 'E' };
                if "XFG".contains(*operator) {
                    write!(out, "({quantifier}{operator} {b})")
                } else {
                    write!(out, "({quantifier}[{a} {operator} {b}])")
                }
            }
        }
    }
}

/// LTL formulas, with past operators too, each with a CTL formula that means the same.
pub fn same_in_ltl_and_ctl(random: &mut Rng) -> Vec<(String, Ctl)> {
    let (p, q) = (Ctl::Atom(random.u8(..)), Ctl::Atom(random.u8(..) | random.u8(..)));
    let all = |operator, a: &Ctl, b: &Ctl| Ctl::Path(true, operator, a.clone().into(), b.clone().into());
    let not = |a: &Ctl| Ctl::Not(a.clone().into());
    let implies = |a: &Ctl, b: &Ctl| not(&Ctl::And(a.clone().into(), not(b).into()));
    let always = |a: &Ctl| all('G', a, a);
    vec![
        (format!("{p} U {q}"), all('U', &p, &q)),
        (format!("{p} V {q}"), all('V', &p, &q)),
        (format!("[] <> {q}"), always(&all('F', &q, &q))),
        (format!("[] ({p} -> <> {q})"), always(&implies(&p, &all('F', &q, &q)))),
        (format!("[] ({p} -> X {q})"), always(&implies(&p, &all('X', &q, &q)))),
        (format!("[] (Y {p} -> {q})"), always(&implies(&p, &all('X', &q, &q)))),
        (format!("[] ({p} -> O {q})"), all('W', &not(&p), &q)),
        (format!("[] (O {p} -> {q})"), always(&implies(&p, &always(&q)))),
    ]
}
