//! On random chains and decision processes, the bounds contain what plain linear algebra over fractions gives.

use dashu_ratio::RBig;
use kripke::{Input, Numbers, Search, System, Verdict};

use crate::seeds;

/// Weighted successors, and the reward for taking them.
type Choice = (Vec<(usize, u32)>, u32);

/// `None` is infinity.
type Value = Option<RBig>;

struct Process {
    kind: &'static str,
    choices: Vec<Vec<Choice>>,
    goal: Vec<bool>,
}

impl Process {
    fn random(seed: u64, kind: &'static str, size: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (heaviest, sinks) = (random.choice([3, 20, 100_000]).unwrap(), random.usize(0..3));
        let mut choice = |state: usize| {
            let mut edge = |first: bool| {
                let target = if first && random.u8(..8) > 0 { (state + 1) % size } else { random.usize(..size) };
                (
                    if state + sinks >= size { state } else { target },
                    if random.bool() { 1 } else { random.u32(1..heaviest) },
                )
            };
            let mut edges = vec![edge(true), edge(false), edge(false)];
            edges.truncate(random.usize(1..4));
            ((edges, random.u32(0..4).saturating_sub(1)), random.bool())
        };
        let choices = (0..size).map(|state| {
            let (first, has_more) = choice(state);
            std::iter::once(first).chain((kind == "mdp" && has_more).then(|| choice(state).0)).collect()
        });
        let choices = choices.collect();
        Self {
            kind,
            choices,
            goal: (0..size).map(|state| state == size - 1 || state > 0 && random.usize(..size) == 0).collect(),
        }
    }

    fn text(&self) -> String {
        let (mut commands, mut rewards) = (String::new(), String::new());
        for (state, choices) in self.choices.iter().enumerate() {
            for (number, (edges, reward)) in choices.iter().enumerate() {
                let total = if self.kind == "ctmc" { 1 } else { edges.iter().map(|edge| edge.1).sum::<u32>() };
                let outcomes: Vec<String> =
                    edges.iter().map(|(target, weight)| format!("{weight}/{total}:(s'={target})")).collect();
                commands += &format!("[a{number}] s={state} -> {};\n", outcomes.join(" + "));
                rewards += &format!("[a{number}] s={state} : {reward};\n");
            }
        }
        let goal: String =
            (0..self.goal.len()).filter(|&state| self.goal[state]).map(|state| format!(" | s={state}")).collect();
        format!(
            "{} module m s : [0..{}];\n{commands}endmodule rewards\n{rewards}endrewards formula goal = false{goal};",
            self.kind,
            self.goal.len() - 1
        )
    }

    /// The least and the most over every way of fixing one choice in each state.
    fn extremes(&self, value: impl Fn(&Chain<'_>) -> Value) -> [Value; 2] {
        let chains = self.choices.iter().fold(vec![Vec::new()], |chains: Vec<Vec<&Choice>>, choices| {
            chains
                .iter()
                .flat_map(|chain| choices.iter().map(|choice| [chain.as_slice(), &[choice]].concat()))
                .collect()
        });
        let mut values: Vec<Value> = chains.into_iter().map(|rows| value(&Chain(rows))).collect();
        values.sort_by_key(|value| (value.is_none(), value.clone()));
        [values[0].clone(), values[values.len() - 1].clone()]
    }

    fn within(&self, steps: usize, pick: fn(RBig, RBig) -> RBig) -> RBig {
        let worth = |choice: &Choice, later: &[RBig]| {
            probabilities(choice).fold(RBig::ZERO, |sum, (target, chance)| sum + chance * &later[target])
        };
        let best = |state: usize, later: &[RBig]| {
            self.choices[state].iter().map(|choice| worth(choice, later)).reduce(pick).unwrap()
        };
        let step = |later: Vec<RBig>, _| {
            (0..later.len()).map(|state| if self.goal[state] { RBig::ONE } else { best(state, &later) }).collect()
        };
        (0..=steps).fold(vec![RBig::ZERO; self.goal.len()], step).remove(0)
    }
}

fn total(choice: &Choice) -> RBig {
    choice.0.iter().map(|edge| edge.1).sum::<u32>().into()
}

fn probabilities(choice: &Choice) -> impl Iterator<Item = (usize, RBig)> {
    choice.0.iter().map(|&(target, weight)| (target, RBig::from(weight) / total(choice)))
}

struct Chain<'a>(Vec<&'a Choice>);

impl Chain<'_> {
    fn reachable(&self, from: usize) -> Vec<usize> {
        let mut found = vec![from];
        for at in 0..self.0.len() {
            for &(target, _) in found.get(at).map_or(&[][..], |&state| &self.0[state].0) {
                found.extend(Some(target).filter(|target| !found.contains(target)));
            }
        }
        found
    }

    /// Its class, if nothing leaves that.
    fn closed_class(&self, state: usize) -> Option<Vec<usize>> {
        Some(self.reachable(state)).filter(|class| class.iter().all(|&other| self.reachable(other).contains(&state)))
    }

    /// Gauss-Jordan on x = gain + P x, where x is `fixed` if that gives a value.
    fn solve(&self, fixed: impl Fn(usize) -> Value, gain: impl Fn(usize) -> RBig) -> Vec<RBig> {
        let size = self.0.len();
        let mut rows = vec![vec![RBig::ZERO; size + 1]; size];
        for (state, row) in rows.iter_mut().enumerate() {
            let fixed = fixed(state);
            row[state] = RBig::ONE;
            probabilities(self.0[state]).filter(|_| fixed.is_none()).for_each(|(target, chance)| row[target] -= chance);
            row[size] = fixed.unwrap_or_else(|| gain(state));
        }
        for pivot in 0..size {
            let row: Vec<RBig> = rows[pivot].iter().map(|entry| entry / &rows[pivot][pivot]).collect();
            for other in rows.iter_mut().filter(|other| !other[pivot].is_zero()) {
                let factor = other[pivot].clone();
                other.iter_mut().zip(&row).for_each(|(entry, own)| *entry -= &factor * own);
            }
            rows[pivot] = row;
        }
        rows.into_iter().map(|mut row| row.remove(size)).collect()
    }

    /// From the start, where the goal is worth `at_goal` and a class that nothing leaves is worth `at_end`.
    fn expected(
        &self,
        goal: &[bool],
        at_goal: RBig,
        at_end: impl Fn(&[usize]) -> RBig,
        gain: impl Fn(usize) -> RBig,
    ) -> RBig {
        let end = |state| {
            self.closed_class(state)
                .filter(|class| !class.iter().any(|&member| goal[member]))
                .map(|class| at_end(&class))
        };
        self.solve(|state| if goal[state] { Some(at_goal.clone()) } else { end(state) }, gain).remove(0)
    }

    fn reach(&self, goal: &[bool]) -> RBig {
        self.expected(goal, RBig::ONE, |_| RBig::ZERO, |_| RBig::ZERO)
    }

    fn reward(&self, goal: &[bool]) -> Value {
        (self.reach(goal) == RBig::ONE)
            .then(|| self.expected(goal, RBig::ZERO, |_| RBig::ZERO, |state| self.0[state].1.into()))
    }

    fn ending(&self, value: impl Fn(&[usize]) -> RBig) -> RBig {
        self.expected(&vec![false; self.0.len()], RBig::ZERO, value, |_| RBig::ZERO)
    }

    fn total_reward(&self) -> Value {
        let is_free =
            |state| self.closed_class(state).is_some_and(|class| class.iter().all(|&member| self.0[member].1 == 0));
        self.reward(&(0..self.0.len()).map(is_free).collect::<Vec<_>>())
    }

    /// The share of a round trip from one state of the class.
    fn share(&self, class: &[usize], goal: &[bool], is_continuous: bool) -> RBig {
        let home = *class.iter().min().unwrap();
        let round = |counts: &dyn Fn(usize) -> bool| {
            let stay = |state: usize| {
                RBig::from(u8::from(counts(state))) / if is_continuous { total(self.0[state]) } else { RBig::ONE }
            };
            let rest = self.solve(|state| (state == home || !class.contains(&state)).then_some(RBig::ZERO), stay);
            probabilities(self.0[home]).fold(stay(home), |sum, (target, chance)| sum + chance * &rest[target])
        };
        round(&|state| goal[state]) / round(&|_| true)
    }
}

fn answers(model: &str, properties: &[String], is_exact: bool) -> Vec<Verdict> {
    let mut system =
        System::from_text("random.prism", model, &Input { properties: properties.to_vec(), ..Input::default() })
            .unwrap();
    let search = Search {
        threads: Some(1),
        memory: Some(1 << 30),
        numbers: Numbers { is_exact, ..Numbers::default() },
        ..Search::default()
    };
    system.check(&search).unwrap().answers.into_iter().map(|answer| answer.verdict).collect()
}

fn fraction(verdict: &Verdict) -> Value {
    let Verdict::Value(estimate) = verdict else { panic!("{verdict:?}") };
    estimate.value.is_finite().then(|| estimate.exact.as_ref().unwrap().parse().unwrap())
}

/// Gives the number of values that are neither whole nor infinite.
fn assert_bounds(model: &str, cases: Vec<(String, Value)>) -> usize {
    let (properties, values): (Vec<String>, Vec<Value>) = cases.into_iter().unzip();
    for ((verdict, expected), property) in answers(model, &properties, false).iter().zip(&values).zip(&properties) {
        let Verdict::Value(found) = verdict else { panic!("{model}\n{property}: {verdict:?}") };
        let encloses = |value: &RBig| {
            RBig::try_from(found.low).is_ok_and(|low| low <= *value) && *value <= RBig::try_from(found.high).unwrap()
        };
        let is_right = expected
            .as_ref()
            .map_or(found.low.is_infinite(), |value| encloses(value) && found.high - found.low <= 1e-6 * found.low);
        assert!(
            is_right,
            "{model}\n{property}: {found:?} for {:?}",
            expected.as_ref().map(|value| value.to_f64().value())
        );
    }
    values.iter().flatten().filter(|value| !value.is_int()).count()
}

fn assert_exact_and_bounds(model: &str, cases: Vec<(String, Value)>) -> usize {
    let properties: Vec<String> = cases.iter().map(|case| case.0.clone()).collect();
    for (verdict, (property, expected)) in answers(model, &properties, true).iter().zip(&cases) {
        assert_eq!(&fraction(verdict), expected, "{model}\n{property}");
    }
    assert_bounds(model, cases)
}

#[test]
fn bounds_contain_a_chains_exact_values() {
    let mut fractions = 0;
    for seed in seeds(0..60) {
        let process =
            Process::random(seed, if seed % 2 == 0 { "dtmc" } else { "ctmc" }, if seed % 5 == 0 { 32 } else { 8 });
        let (chain, goal) = (Chain(process.choices.iter().map(|choices| &choices[0]).collect()), &process.goal);
        let all_or_nothing = |is_met: bool| RBig::from(u8::from(is_met));
        let shares: std::cell::RefCell<std::collections::BTreeMap<usize, RBig>> = Default::default();
        let share = |class: &[usize]| {
            shares
                .borrow_mut()
                .entry(*class.iter().min().unwrap())
                .or_insert_with(|| chain.share(class, goal, process.kind == "ctmc"))
                .clone()
        };
        let mut cases = vec![
            ("P=? [F goal]", Some(chain.reach(goal))),
            ("P=? [G !goal]", Some(RBig::ONE - chain.reach(goal))),
            ("R=? [F goal]", chain.reward(goal)),
            ("R=? [F F goal]", chain.reward(goal)),
            ("R=? [C]", chain.total_reward()),
            ("P=? [G F goal]", Some(chain.ending(|class| all_or_nothing(class.iter().any(|&state| goal[state]))))),
            ("P=? [F G goal]", Some(chain.ending(|class| all_or_nothing(class.iter().all(|&state| goal[state]))))),
            ("S=? [goal]", Some(chain.ending(share))),
        ];
        cases.extend((process.kind == "dtmc").then(|| ("P=? [F<=9 goal]", Some(process.within(9, Ord::max)))));
        fractions += assert_exact_and_bounds(
            &process.text(),
            cases.into_iter().map(|(property, value)| (property.to_owned(), value)).collect(),
        );
    }
    assert!(fractions > 100, "{fractions}");
}

/// A property with `#` for `min` and for `max`.
fn both(property: &str, values: [Value; 2]) -> impl Iterator<Item = (String, Value)> {
    ["min", "max"].map(|word| property.replace('#', word)).into_iter().zip(values)
}

#[test]
fn bounds_contain_the_best_and_the_worst_policys_values() {
    let mut fractions = 0;
    for seed in seeds(0..80) {
        let process = Process::random(seed, "mdp", 7);
        let goal = &process.goal;
        let recurs =
            |chain: &Chain<'_>| chain.ending(|class| RBig::from(u8::from(class.iter().any(|&state| goal[state]))));
        let cases = both("P#=? [F goal]", process.extremes(|chain| Some(chain.reach(goal))))
            .chain(both("P#=? [G !goal]", process.extremes(|chain| Some(RBig::ONE - chain.reach(goal)))))
            .chain(both("R#=? [F goal]", process.extremes(|chain| chain.reward(goal))))
            .chain(both("R#=? [C]", process.extremes(|chain| chain.total_reward())))
            .chain(both("P#=? [G F goal]", process.extremes(|chain| Some(recurs(chain)))))
            .chain(both("P#=? [F G !goal]", process.extremes(|chain| Some(RBig::ONE - recurs(chain)))))
            .chain(both("P#=? [F<=6 goal]", [Ord::min, Ord::max].map(|pick| Some(process.within(6, pick)))));
        fractions += assert_exact_and_bounds(&process.text(), cases.collect());
        let shares = process.extremes(|chain| Some(chain.ending(|class| chain.share(class, goal, false))));
        fractions += assert_exact_and_bounds(&process.text(), both("S#=? [goal]", shares).collect());
    }
    assert!(fractions > 200, "{fractions}");
}

/// These have too many policies to try, so the engine's own fractions stand in.
#[test]
fn iteration_agrees_with_fractions_on_larger_models() {
    let mut fractions = 0;
    for seed in seeds(0..40) {
        let model = Process::random(seed, if seed % 4 == 0 { "ctmc" } else { "mdp" }, 70).text();
        let patterns =
            ["P#=? [F goal]", "P#=? [s!=9 U goal]", "P#=? [G !goal]", "R#=? [F goal]", "R#=? [F s>67]", "R#=? [C]"];
        let properties: Vec<String> =
            patterns.iter().flat_map(|pattern| both(pattern, [None, None])).map(|case| case.0).collect();
        let exact: Vec<Value> = answers(&model, &properties, true).iter().map(fraction).collect();
        fractions += assert_bounds(&model, properties.into_iter().zip(exact).collect());
    }
    assert!(fractions > 100, "{fractions}");
}
