//! Works out a query in the states where it is wanted. Where the bounds of a number leave an answer open, it tries
//! harder: with a finer precision, and then with fractions.

use std::time::Duration;

use dashu_ratio::RBig;
use kripke_logic::Infix;
use kripke_model::{Accrual, Budget, Fold, Function, Measure, Number, Optimum, Path, Query, Real, Relation, Stop};

use crate::equations::Method;
use crate::graph::{Set, complement, set_of, without};
use crate::measures::{Product, Solver};
use crate::space::Space;
use crate::value::Value;
use crate::{Flaw, Outcome, Trouble};

/// Floats can prove no finer a precision than this.
const FINEST: f64 = 1e-13;

/// How long fractions are tried when they were not asked for.
const PATIENCE: Duration = Duration::from_secs(10);

/// The number in each of the wanted states.
pub type Column<'a> = Box<dyn Fn(usize) -> Value + 'a>;

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub space: &'a Space<'a>,
    pub budget: Budget<'a>,
    pub precision: f64,
    pub is_exact: bool,
}

/// Whether the graph alone can compare these.
pub fn is_qualitative(sides: &[Query; 2]) -> bool {
    matches!(sides, [Query::Measure(_, measure), Query::Number(Real::Constant(bound))]
        if bound.is_zero() || *bound == Number::ONE && !matches!(**measure, Measure::Reward(..)))
}

impl<'a> Judge<'a> {
    /// Repeats the attempt with more effort while it is unsure.
    pub fn insisting<T>(&self, attempt: impl Fn(&Self) -> Outcome<T>) -> Outcome<T> {
        let mut judge = *self;
        let doubt = loop {
            match attempt(&judge) {
                Err(Trouble::Unsure(_)) if judge.precision > FINEST && !judge.is_exact => {
                    judge.precision = (judge.precision * 1e-3).max(FINEST)
                }
                Err(Trouble::Unsure(doubt)) if !judge.is_exact => break doubt,
                outcome => return outcome,
            }
        };
        match attempt(&Self { is_exact: true, budget: self.budget.for_at_most(PATIENCE), ..judge }) {
            Err(Trouble::Unsure(_) | Trouble::Limit(Stop::OutOfTime | Stop::OutOfMemory)) => {
                Err(Trouble::Unsure(doubt))
            }
            outcome => outcome,
        }
    }

    pub fn everywhere(&self, queries: Vec<&Query>) -> Outcome<Vec<Set>> {
        queries.into_iter().map(|query| self.truths(query, &self.space.graph.all_states())).collect()
    }

    /// What it says of states that are not wanted means nothing.
    pub fn truths(&self, query: &Query, wanted: &Set) -> Outcome<Set> {
        let (graph, uniform) = (&self.space.graph, |truth: bool| set_of(wanted.len(), wanted.ones().filter(|_| truth)));
        Ok(match query {
            &Query::Condition(condition) => self.space.truths(condition, wanted)?.clone(),
            Query::Initial => self.space.initial.clone(),
            Query::Deadlock => self.space.deadlocks(),
            Query::Not(operand) => complement(&self.truths(operand, wanted)?),
            Query::Logic(operator, parts) => {
                let first = self.truths(&parts[0], wanted)?;
                let second = |wanted: Set| if wanted.is_clear() { Ok(wanted) } else { self.truths(&parts[1], &wanted) };
                match operator {
                    Infix::And => &first & &second(wanted & &first)?,
                    Infix::Or => &first | &second(without(wanted, &first))?,
                    Infix::Implies => &complement(&first) | &second(wanted & &first)?,
                    _ => complement(&(&first ^ &second(wanted.clone())?)),
                }
            }
            Query::Compare(relation, parts) => self.compare(*relation, parts, wanted)?,
            Query::SomePath(path) => match (&**path, &*self.everywhere(path.operands())?) {
                (Path::Next(_), [goal]) => graph.states_where(|state| graph.next_states(state).any(|next| goal[next])),
                (Path::Until { is_negated: false, .. }, [meanwhile, goal]) => {
                    graph.possibly(goal, meanwhile, Optimum::Most)
                }
                (Path::Until { .. }, [meanwhile, goal]) => {
                    &graph.possibly(&complement(&(meanwhile | goal)), &complement(goal), Optimum::Most)
                        | &graph.endlessly(&complement(goal))
                }
                (Path::Formula(formula, _), atoms) => {
                    Product::with_runs(graph, formula, atoms, wanted, &self.budget)?.accepted()
                }
                _ => unreachable!("a path has its operands"),
            },
            Query::Filter(Fold::Print, parts) => self.truths(&parts[0], wanted)?,
            Query::Filter(fold, parts) => {
                let among = self.among(*fold, &parts[1])?;
                let truths = self.truths(&parts[0], &among)?;
                uniform(if *fold == Fold::Any { !among.is_disjoint(&truths) } else { among.is_subset(&truths) })
            }
            Query::Number(_) | Query::Apply(..) | Query::If(_) | Query::Measure(..) => unreachable!("it is a number"),
        })
    }

    fn compare(&self, relation: Relation, sides: &[Query; 2], wanted: &Set) -> Outcome<Set> {
        if let [measured @ Query::Measure(optimum, measure), Query::Number(Real::Constant(bound))] = sides
            && is_qualitative(sides)
        {
            // A probability is one just if that of the opposite is zero, and the graph tells which are zero.
            let is_one = !bound.is_zero();
            let rough = Solver {
                space: self.space,
                weights: vec![1.0; self.space.weights.len()],
                precision: f64::INFINITY,
                budget: &self.budget,
            };
            let (operands, relation) =
                (self.everywhere(measured.operands())?, if is_one { relation.mirrored() } else { relation });
            let cells = rough.measure(measure, optimum.reversed_if(is_one), is_one, &operands, wanted);
            if !matches!(cells, Err(Trouble::Unsure(_))) {
                let cells = cells?;
                return Ok(set_of(
                    wanted.len(),
                    wanted.ones().filter(|&state| relation.holds(f64::partial_cmp(&cells[state].value, &0.0))),
                ));
            }
        }
        self.insisting(|judge| {
            let (left, right) = (judge.numbers(&sides[0], wanted)?, judge.numbers(&sides[1], wanted)?);
            let mut truths = Set::with_capacity(wanted.len());
            for state in wanted.ones() {
                let (left, right) = (left(state), right(state));
                let doubt = || Trouble::Unsure(format!("{left} and {right} are too close to compare"));
                truths.set(state, left.stands(relation, &right).ok_or_else(doubt)?);
            }
            Ok(truths)
        })
    }

    /// The states that a filter looks at.
    pub fn among(&self, fold: Fold, filter: &Query) -> Outcome<Set> {
        let states = self.truths(filter, &self.space.graph.all_states())?;
        match (fold, states.count_ones(..)) {
            (Fold::Count | Fold::Sum | Fold::All | Fold::Any | Fold::Print, _) | (Fold::Only, 1) => Ok(states),
            (Fold::Only, count) => {
                Err(Flaw::general(format!("the filter needs exactly one state, and {count} satisfy it")).into())
            }
            (_, 0) => Err(Flaw::general("no reachable state satisfies the filter").into()),
            (Fold::First, _) => {
                Ok(set_of(states.len(), states.ones().min_by_key(|&state| self.space.states.state(state).0)))
            }
            _ => Ok(states),
        }
    }

    pub fn numbers(&self, query: &Query, wanted: &Set) -> Outcome<Column<'a>> {
        let uniform = |value: Value| -> Column<'a> { Box::new(move |_| value.clone()) };
        Ok(match query {
            Query::Number(Real::Constant(number)) => uniform(Value::Known(number.clone())),
            Query::Number(real) => {
                let (mut numbers, mut places) = (Vec::new(), vec![0; wanted.len()]);
                let keep = |number| {
                    numbers.push(number);
                    numbers.len() as u32 - 1
                };
                self.space.tabulate(real, wanted, keep, |state, place| places[state] = place)?;
                Box::new(move |state| Value::Known(numbers[places[state] as usize].clone()))
            }
            &Query::Apply(function, ref parts) => {
                let (a, b) = (self.numbers(&parts[0], wanted)?, self.numbers(&parts[1], wanted)?);
                Box::new(move |state| a(state).apply(function, &b(state)))
            }
            Query::If(parts) => {
                let test = self.truths(&parts[0], wanted)?;
                let (then, otherwise) =
                    (self.numbers(&parts[1], &(wanted & &test))?, self.numbers(&parts[2], &without(wanted, &test))?);
                Box::new(move |state| if test[state] { then(state) } else { otherwise(state) })
            }
            Query::Measure(optimum, measure) => {
                let operands = self.everywhere(query.operands())?;
                let solve = if self.has_fractions(measure) { Self::measure::<RBig> } else { Self::measure::<f64> };
                solve(self, measure, *optimum, &operands, wanted)?
            }
            Query::Filter(Fold::Print, parts) => self.numbers(&parts[0], wanted)?,
            Query::Filter(Fold::Range, _) => {
                return Err(Flaw::general("a range is not a number, so it must be the whole property").into());
            }
            Query::Filter(fold, parts) => uniform(self.fold(*fold, &parts[0], &self.among(*fold, &parts[1])?)?),
            _ => unreachable!("it is a truth value"),
        })
    }

    fn fold(&self, fold: Fold, query: &Query, among: &Set) -> Outcome<Value> {
        let count = |states: &Set| Value::Known((states.count_ones(..) as i64).into());
        if fold == Fold::Count {
            return Ok(count(&(&self.truths(query, among)? & among)));
        }
        let function = match fold {
            Fold::Min => Function::Min,
            Fold::Max => Function::Max,
            _ => Function::Add,
        };
        let folded =
            among.ones().map(self.numbers(query, among)?).reduce(|a, b| a.apply(function, &b)).unwrap_or(Value::ZERO);
        Ok(if fold == Fold::Mean { folded.apply(Function::Divide, &count(among)) } else { folded })
    }

    /// What depends on continuous time is no fraction, and neither is what depends on a root or a logarithm.
    fn has_fractions(&self, measure: &Measure) -> bool {
        let is_timed = match measure {
            Measure::Probability(Path::Until { first, last, .. }) => !first.is_zero() || last.is_some(),
            _ => matches!(measure, Measure::Reward(_, Accrual::At(_) | Accrual::Within(_))),
        };
        self.can_be_exact(is_timed)
    }

    pub fn can_be_exact(&self, is_timed: bool) -> bool {
        self.is_exact
            && !(is_timed && self.space.is_continuous())
            && self.space.weights.iter().all(|weight| weight.as_exact().is_some())
    }

    pub fn solver<S: Method>(&self) -> Outcome<Solver<'_, S>> {
        // A cell's error counts on both sides, and the solvers may overshoot a little.
        Solver::new(self.space, self.precision / 3.0, &self.budget)
    }

    fn measure<S: Method>(
        &self,
        measure: &Measure,
        optimum: Optimum,
        operands: &[Set],
        wanted: &Set,
    ) -> Outcome<Column<'a>> {
        let cells = self.solver::<S>()?.measure(measure, optimum, false, operands, wanted)?;
        let limit = if matches!(measure, Measure::Reward(..)) { f64::INFINITY } else { 1.0 };
        Ok(Box::new(move |state| Value::of(&cells[state], limit)))
    }
}
