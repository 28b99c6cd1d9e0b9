//! Small random SMV models, with every specification named. A few have one of SMV's static errors.

mod expressions;
mod formulas;

use std::fmt::Write;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Type {
    Boolean,
    Range(i32, i32),
    /// The values that it lists.
    Integers(&'static [&'static str]),
    Symbols(&'static [&'static str]),
    Mixed(&'static [&'static str]),
    Word(u32, bool),
}

const TYPES: [Type; 14] = [
    Type::Boolean,
    Type::Boolean,
    Type::Boolean,
    Type::Range(0, 3),
    Type::Range(0, 5),
    Type::Range(-2, 2),
    Type::Range(7, 9),
    Type::Integers(&["4", "-1", "2"]),
    Type::Symbols(&["red", "green", "blue"]),
    Type::Symbols(&["blue", "red"]),
    Type::Symbols(&["grey", "green", "red", "pink", "blue"]),
    Type::Mixed(&["1", "red", "3"]),
    Type::Word(2, false),
    Type::Word(3, true),
];

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Boolean => write!(out, "boolean"),
            Self::Range(low, high) => write!(out, "{low}..{high}"),
            Self::Integers(values) | Self::Symbols(values) | Self::Mixed(values) => {
                write!(out, "{{{}}}", values.join(", "))
            }
            Self::Word(bits, signed) => write!(out, "{} word[{bits}]", if *signed { "signed" } else { "unsigned" }),
        }
    }
}

struct Writer {
    random: Rng,
    /// What an expression may read at present.
    readable: Vec<(String, Type)>,
    /// Whether it may leave out a guard that SMV demands.
    is_careless: bool,
    text: String,
}

pub fn random_model(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let is_careless = random.u32(..100) < 12;
    let mut writer = Writer {
        random,
        readable: Vec::new(),
        is_careless,
        text: "MODULE main\nCONSTANTS red, green, blue, grey, pink;\n".to_owned(),
    };
    writer.model();
    writer.text
}

impl Writer {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn any<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    fn line(&mut self, line: String) {
        let _ = writeln!(self.text, "{line}");
    }

    fn declare(&mut self, section: &str, prefix: &str, count: usize) -> Vec<(String, Type)> {
        let variables: Vec<(String, Type)> =
            (0..count).map(|number| (format!("{prefix}{number}"), self.any(&TYPES))).collect();
        variables.iter().for_each(|(name, kind)| self.line(format!("{section} {name} : {kind};")));
        variables
    }

    fn model(&mut self) {
        let counts = [self.random.usize(2..=4), usize::from(self.chance(40)), usize::from(self.chance(15))];
        let (mut variables, mut inputs) = (self.declare("VAR", "v", counts[0]), self.declare("IVAR", "i", counts[1]));
        let frozen = self.declare("FROZENVAR", "f", counts[2]);
        let has_array = self.chance(20);
        if has_array {
            self.line("VAR a : array 1..2 of boolean;".to_owned());
            variables.extend([1, 2].map(|index| (format!("a[{index}]"), Type::Boolean)));
        }
        let mut state = [variables.clone(), frozen.clone()].concat();
        state.extend(has_array.then(|| (format!("a[{} ? 1 : 2]", self.compared(&variables[0])), Type::Boolean)));
        for number in 0..self.random.usize(0..3) {
            self.readable = state.clone();
            let condition = self.condition(2);
            self.line(format!("DEFINE d{number} := {condition};"));
            state.push((format!("d{number}"), Type::Boolean));
        }
        let processes = if self.chance(25) { self.random.usize(1..=2) } else { 0 };
        let mut bodies = vec![String::new(); processes];
        inputs.extend((0..processes).map(|number| (format!("p{number}.running"), Type::Boolean)));
        let after = |variables: &[(String, Type)]| {
            variables.iter().map(|(name, kind)| (format!("next({name})"), *kind)).collect::<Vec<_>>()
        };
        for (number, (name, kind)) in variables.iter().enumerate() {
            self.readable = [&variables[..number], &frozen].concat();
            if number > 0 && self.chance(12) {
                let value = self.assigned(*kind, 2);
                self.line(format!("ASSIGN {name} := {value};"));
                continue;
            }
            if self.chance(80) {
                let value = self.assigned(*kind, 1);
                self.line(format!("ASSIGN init({name}) := {value};"));
            }
            self.readable =
                [state.clone(), inputs.clone(), if self.chance(20) { after(&variables[..number]) } else { Vec::new() }]
                    .concat();
            if self.chance(if processes > 0 { 30 } else { 85 }) {
                let value = self.assigned(*kind, 2);
                self.line(format!("ASSIGN next({name}) := {value};"));
            }
            // A process sees the rest through its parameter.
            self.readable = variables.iter().map(|(name, kind)| (format!("up.{name}"), *kind)).collect();
            for body in &mut bodies {
                if self.chance(60) {
                    let _ = writeln!(body, "ASSIGN next(up.{name}) := {};", self.assigned(*kind, 2));
                }
            }
        }
        let step = [state.clone(), inputs.clone(), after(&variables)].concat();
        let sections = [("INIT", 15, &state), ("INVAR", 12, &state), ("TRANS", 25, &step), ("TRANS", 10, &step)];
        let fair = [state.clone(), inputs].concat();
        for (section, percent, readable) in
            sections.into_iter().chain([("FAIRNESS", 30, &fair), ("JUSTICE", 12, &fair)])
        {
            self.readable.clone_from(readable);
            if self.chance(percent) {
                let condition = if self.chance(50) { self.condition(2) } else { self.equation() };
                self.line(format!("{section} {condition}"));
            }
        }
        // NuSMV is wrong about compassion in a model with inputs, which processes have too.
        for _ in 0..2 {
            if fair.len() == state.len() && self.chance(20) {
                let (wish, grant) = (self.condition(1), self.condition(1));
                self.line(format!("COMPASSION ({wish}, {grant})"));
            }
        }
        // It has rules of its own for errors in LTL.
        self.is_careless = false;
        self.specifications(&state, &step);
        (0..processes).for_each(|number| self.line(format!("VAR p{number} : process part{number}(self);")));
        for (number, body) in bodies.iter().enumerate() {
            let fairness = if self.chance(50) { "FAIRNESS running" } else { "" };
            self.line(format!("MODULE part{number}(up)\n{body}{fairness}"));
        }
    }
}
