//! Values state by state, and strategies.

use dashu_ratio::RBig;
use kripke_model::{Accrual, Fold, Measure, Number, Optimum, Path, Query, Row, Sync, Table};

use crate::equations::{Method, is_better};
use crate::graph::{Set, complement, set_of, without};
use crate::judge::Judge;
use crate::measures::Reach;
use crate::value::Value;
use crate::{Flaw, Outcome};

const MOST_ROWS: usize = 100_000;

/// The heaviest states are those that make up this much of a distribution.
const HEAVY: f64 = 0.5;

/// When the chance of being in each state is asked for.
#[derive(Clone, Debug, PartialEq)]
pub enum Horizon {
    LongRun,
    After(Number),
}

impl Horizon {
    pub(crate) fn title(&self) -> String {
        if let Self::After(time) = self {
            format!("the distribution at time {time}")
        } else {
            "the long-run distribution".to_owned()
        }
    }
}

impl Judge<'_> {
    /// The first rows of so many.
    fn table(&self, title: String, count: usize, rows: impl Iterator<Item = (usize, Option<Value>, String)>) -> Table {
        let row = |(state, value, remark): (usize, Option<Value>, String)| Row {
            state: self.space.values(state),
            value: value.map(|value| self.estimate(&value)),
            remark,
        };
        Table { title, rows: rows.take(MOST_ROWS).map(row).collect(), left_out: count.saturating_sub(MOST_ROWS) }
    }

    pub fn printed(&self, query: &Query, filter: &Query) -> Outcome<Table> {
        let among = self.among(Fold::Print, filter)?;
        let mut states: Vec<usize> = among.ones().take(MOST_ROWS).collect();
        states.sort_by_cached_key(|&state| self.space.states.state(state).0);
        let (title, count) = ("state by state".to_owned(), among.count_ones(..));
        if query.is_boolean() {
            let truths = self.truths(query, &among)?;
            return Ok(self.table(
                title,
                count,
                states.into_iter().map(|state| (state, None, truths[state].to_string())),
            ));
        }
        let numbers = self.insisting(|judge| judge.numbers(query, &among))?;
        Ok(self.table(title, count, states.into_iter().map(|state| (state, Some(numbers(state)), String::new()))))
    }

    /// The likeliest states first.
    pub fn distribution(&self, horizon: &Horizon) -> Outcome<Table> {
        let start = match (self.space.graph.has_decisions(), &*self.space.states.initial) {
            _ if self.space.chance.tick.is_some() => {
                return Err(Flaw::general("whole units of time do not give a pta's distribution").into());
            }
            (false, &[start]) => start as usize,
            (true, _) => {
                return Err(Flaw::general("the distribution depends on how the model's choices are made").into());
            }
            _ => return Err(Flaw::general("the distribution needs exactly one initial state").into()),
        };
        if matches!(horizon, Horizon::After(time) if time.as_integer().is_none() && !self.space.is_continuous()) {
            return Err(Flaw::general("the time of a dtmc is a whole number of steps").into());
        }
        let values = self.insisting(|judge| {
            if judge.can_be_exact(matches!(horizon, Horizon::After(_))) {
                judge.chances::<RBig>(start, horizon)
            } else {
                judge.chances::<f64>(start, horizon)
            }
        })?;
        let mut states: Vec<(usize, f64)> = values
            .iter()
            .map(Value::middle)
            .enumerate()
            .filter(|&(state, _)| values[state].bounds() != [0.0; 2])
            .collect();
        states.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut covered = 0.0;
        let lightest = states.iter().find(|(_, chance)| {
            covered += chance;
            covered >= HEAVY * (1.0 - self.precision)
        });
        let threshold = lightest.map_or(0.0, |(_, chance)| chance * (1.0 - self.precision));
        let row = |&(state, chance): &(usize, f64)| {
            (state, Some(values[state].clone()), if chance >= threshold { "heaviest" } else { "" }.to_owned())
        };
        Ok(self.table(horizon.title(), states.len(), states.iter().map(row)))
    }

    fn chances<S: Method>(&self, start: usize, horizon: &Horizon) -> Outcome<Vec<Value>> {
        let solver = self.solver::<S>()?;
        let cells = if let Horizon::After(time) = horizon {
            solver.transient(start, time)
        } else {
            solver.steady_state(start)
        }?;
        Ok(cells.iter().map(|cell| Value::of(cell, 1.0)).collect())
    }

    /// What to do in each state with a choice that a run meets under it, if one choice per state is enough.
    pub fn strategy(&self, query: &Query) -> Outcome<Option<Table>> {
        let (graph, all, solver) = (&self.space.graph, self.space.graph.all_states(), self.solver::<f64>()?);
        let (operands, &Query::Measure(optimum, ref measure)) = (self.everywhere(query.operands())?, query) else {
            return Ok(None);
        };
        let (meanwhile, is_negated, rewards) = match &**measure {
            Measure::Probability(Path::Until { first, last: None, is_negated, .. }) if first.is_zero() => {
                (&operands[0], *is_negated, Vec::new())
            }
            &Measure::Reward(number, Accrual::Until(_)) => (&all, false, solver.earned(number, true)?.by_choice),
            _ => return Ok(None),
        };
        let (goal, numbers) = (&operands[operands.len() - 1], self.numbers(query, &all)?);
        let values: Vec<f64> = (0..graph.state_count()).map(|state| numbers(state).middle()).collect();
        let worth = |choice: usize| {
            graph.weighted(choice, &solver.weights).map(|(target, weight)| weight * values[target]).sum::<f64>()
                + rewards.get(choice).unwrap_or(&0.0)
        };
        let best = |state: usize| {
            graph
                .choices(state)
                .reduce(|best, choice| if is_better(optimum, &worth(choice), &worth(best)) { choice } else { best })
                .expect("a state has a choice")
        };
        let mut policy: Vec<u32> = (0..graph.state_count()).map(|state| best(state) as u32).collect();
        let (going, seeks_goal) =
            (without(meanwhile, goal), (optimum == Optimum::Most) != (is_negated || !rewards.is_empty()));
        // Among equally good choices, some only go round in circles.
        let mut aim =
            if seeks_goal { goal.clone() } else { complement(&graph.possibly(goal, meanwhile, Optimum::Least)) };
        for state in aim.intersection(&going) {
            policy[state] = graph
                .choices(state)
                .find(|&choice| graph.successors(choice).all(|target| aim[target]))
                .expect("it can stay away") as u32;
        }
        for tolerance in [1e-15, self.precision * 1e-3, self.precision] {
            let is_near =
                |worth: f64, best: f64| worth == best || best.is_finite() && (worth - best).abs() <= tolerance * best;
            let near =
                |(state, best): (usize, f64)| graph.choices(state).filter(move |&choice| is_near(worth(choice), best));
            let mut good =
                set_of(graph.choice_count(), going.ones().map(|state| (state, worth(best(state)))).flat_map(near));
            aim = graph.attract(aim, &going, &mut good, false, |state, choice| policy[state] = choice as u32);
        }
        let (chain, start) = (graph.under(&policy), &self.space.initial);
        let cells = if rewards.is_empty() {
            solver.reach(Reach { graph: &chain, meanwhile, goal, is_negated, optimum }, start)?
        } else {
            solver.reward_until(
                &chain,
                &policy.iter().map(|&choice| rewards[choice as usize]).collect::<Vec<_>>(),
                goal,
                optimum,
                start,
            )?
        };
        let met: Set = set_of(
            all.len(),
            chain
                .components(start.ones(), &going, |_| true)
                .iter()
                .flatten()
                .map(|&state| state as usize)
                .filter(|&state| graph.choices(state).len() > 1),
        );
        let achieved = start.minimum().map_or(Value::ZERO, |state| Value::of(&cells[state], f64::INFINITY));
        let row = |state: usize| (state, Some(numbers(state)), self.describe_move(policy[state] as usize));
        Ok(Some(self.table(format!("a strategy that achieves {achieved}"), met.count_ones(..), met.ones().map(row))))
    }

    fn describe_move(&self, number: usize) -> String {
        let (model, (process, edge)) =
            (self.space.model, self.space.command(number).expect("a state with a choice is no deadlock"));
        let is_shared =
            matches!(edge.sync, Sync::Joint(action) if model.actions[action.index()].participants.len() > 1);
        let target =
            self.space.graph.successors(number).next().filter(|_| is_shared).map(|target| self.space.values(target));
        let example = target.map(|values| {
            format!(
                " (for example to {})",
                values.iter().map(|change| format!("{}={}", change.name, change.value)).collect::<Vec<_>>().join(" ")
            )
        });
        format!("{}: {}{}", model[process].locations[0].owner, edge.origin.text, example.unwrap_or_default())
    }
}
