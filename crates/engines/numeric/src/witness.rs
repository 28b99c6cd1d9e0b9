//! A run that shows why a query is false.

use std::time::Duration;

use kripke_logic::Infix;
use kripke_model::{Fold, Measure, Number, Path, Query, Relation, Run, Trace};

use crate::graph::{Set, complement, set_of};
use crate::judge::{Judge, is_qualitative};
use crate::{Outcome, Trouble};

/// How long a number is sought just to be shown, when the graph gave the verdict.
const PATIENCE: Duration = Duration::from_secs(2);

/// The run so far, and what has been said of it.
struct Story<'a> {
    judge: &'a Judge<'a>,
    path: Vec<u32>,
    loop_start: Option<usize>,
    remarks: Vec<String>,
}

/// For a query that is false in this initial state.
pub fn tell(judge: &Judge<'_>, query: &Query, start: usize) -> Outcome<Option<Trace>> {
    let mut story = Story { judge, path: vec![start as u32], loop_start: None, remarks: Vec::new() };
    // The verdict stands, even if a limit cuts the story short.
    if let Err(flaw @ Trouble::Flaw(_)) = story.explain(query, false) {
        return Err(flaw);
    }
    let (Story { mut path, loop_start, remarks, .. }, space) = (story, judge.space);
    // The loop of a deadlock is no move of the model.
    let deadlocks = space.deadlocks();
    path.truncate(path.iter().position(|&state| deadlocks[state as usize]).map_or(usize::MAX, |end| end + 1));
    let run = Run { loop_start: loop_start.map(|start| start.min(path.len() - 1)), ..space.states.run_through(&path) };
    let conclusion =
        if remarks.is_empty() { "the property is false in this state".to_owned() } else { remarks.join("; ") };
    Ok(Trace::tell(space.model, &run).map(|(trace, end)| Trace { conclusion, values: end.values(), ..trace }))
}

impl Story<'_> {
    fn state(&self) -> usize {
        self.path[self.path.len() - 1] as usize
    }

    fn here(&self) -> Set {
        set_of(self.judge.space.count(), [self.state()])
    }

    fn holds(&self, query: &Query) -> Outcome<bool> {
        Ok(self.judge.truths(query, &self.here())?[self.state()])
    }

    fn say(&mut self, remark: String) {
        let place = if self.path.len() == 1 {
            "at the start".to_owned()
        } else {
            format!("after step {}", self.path.len() - 1)
        };
        self.remarks.push(format!("{place}, {remark}"));
    }

    fn go(&mut self, path: Option<Vec<u32>>) -> bool {
        path.map(|path| self.path.extend(&path[1..])).is_some()
    }

    /// Goes on to show that the query has this value at the end of the run.
    fn explain(&mut self, query: &Query, value: bool) -> Outcome<()> {
        let (judge, graph) = (self.judge, &self.judge.space.graph);
        match query {
            Query::Not(operand) => self.explain(operand, !value),
            Query::Logic(operator, parts) => {
                let first = self.holds(&parts[0])?;
                let decides = *operator != Infix::Equivalent && first == (*operator == Infix::Or);
                let both_matter = *operator == Infix::Equivalent || value == (*operator == Infix::And);
                if decides || both_matter && matches!(parts[1], Query::Condition(_)) {
                    self.explain(&parts[0], first)
                } else {
                    self.explain(&parts[1], self.holds(&parts[1])?)
                }
            }
            Query::Filter(Fold::Print, parts) => self.explain(&parts[0], value),
            Query::Filter(fold, parts) if self.path.len() == 1 => {
                let among = judge.among(*fold, &parts[1])?;
                if *fold == if value { Fold::All } else { Fold::Any } {
                    self.remarks.push(format!(
                        "that is so in {} of the {} states that the filter looks at",
                        if value { "all" } else { "none" },
                        among.count_ones(..)
                    ));
                    return Ok(());
                }
                let truths = judge.truths(&parts[0], &among)?;
                let telling = set_of(among.len(), among.ones().filter(|&state| truths[state] == value));
                self.path = graph
                    .shortest_path(&judge.space.initial, &telling, &graph.all_states())
                    .expect("every state is reachable");
                self.explain(&parts[0], value)
            }
            Query::SomePath(path) if value => self.follow(path, false, None).map(drop),
            Query::SomePath(_) => {
                self.say("no run does what the property asks".to_owned());
                Ok(())
            }
            Query::Compare(relation, sides) => self.explain_comparison(*relation, sides, value),
            _ => Ok(()),
        }
    }

    fn explain_comparison(&mut self, relation: Relation, sides: &[Query; 2], value: bool) -> Outcome<()> {
        let here = self.here();
        let budget = if is_qualitative(sides) { self.judge.budget.for_at_most(PATIENCE) } else { self.judge.budget };
        let (judge, state) = (Judge { budget, ..*self.judge }, self.state());
        let number = |side: &Query| judge.insisting(|judge| judge.numbers(side, &here)).map(|column| column(state));
        let (left, right) = (number(&sides[0]), number(&sides[1])?);
        let Query::Measure(_, measure) = &sides[0] else {
            self.say(format!("the two sides are {} and {right}", left?));
            return Ok(());
        };
        let name = match **measure {
            Measure::Probability(_) => "the probability",
            Measure::Share(_) => "the long-run share",
            Measure::Reward(..) => "the expected reward",
        };
        self.say(match left {
            Ok(left) => format!("{name} is {left}, against a bound of {right}"),
            Err(_) => format!("{name} {} the bound of {right}", if value { "meets" } else { "does not meet" }),
        });
        if let (Measure::Probability(path), false) =
            (&**measure, matches!(relation, Relation::Equal | Relation::Unequal))
        {
            let is_too_low = matches!(relation, Relation::AtLeast | Relation::Greater) != value;
            let weights: Vec<f64> = self.judge.space.weights.iter().map(Number::to_f64).collect();
            let position = self.remarks.len();
            if self.follow(path, is_too_low, Some(&weights))? {
                self.remarks.insert(
                    position,
                    format!("this is one of the runs that {}", if is_too_low { "fail" } else { "count" }),
                );
            }
        }
        Ok(())
    }

    /// Goes on by a run that satisfies the path or its negation: with `weights` a likely one, and else a short one.
    /// Says whether it did.
    fn follow(&mut self, path: &Path, is_opposite: bool, weights: Option<&[f64]>) -> Outcome<bool> {
        let (graph, start, operands) = (&self.judge.space.graph, self.state(), self.judge.everywhere(path.operands())?);
        let (goal_query, is_negated, last) = match path {
            Path::Next(operand) => {
                self.path.extend(
                    graph.next_states(start).find(|&next| operands[0][next] != is_opposite).map(|next| next as u32),
                );
                return Ok(self.state() != start && self.explain(operand, !is_opposite).map(|()| true)?);
            }
            Path::Until { goal, first, last, is_negated, .. } if first.is_zero() => {
                (goal, *is_negated != is_opposite, last)
            }
            _ => {
                self.remarks.extend(weights.is_none().then(|| "some run from here decides the property".to_owned()));
                return Ok(false);
            }
        };
        let (meanwhile, goal, here) = (&operands[0], &operands[1], self.here());
        let counts_steps = last.is_some() && !self.judge.space.is_continuous();
        let way = |goal: &Set, through: &Set| match weights.filter(|_| !counts_steps) {
            Some(weights) => graph.likeliest_path(start, goal, through, weights),
            None => graph.shortest_path(&here, goal, through),
        };
        if !is_negated {
            let is_in_time = |path: &Vec<u32>| {
                !counts_steps
                    || self.judge.space.chance.tick.is_none()
                        && last.as_ref().is_some_and(|last| (path.len() - 1) as f64 <= last.to_f64())
            };
            let found = way(goal, meanwhile).filter(is_in_time);
            return Ok(self.go(found) && self.explain(goal_query, true).map(|()| true)?);
        }
        // A run that merely might stay away for ever may have no probability, so it should lose all hope instead.
        let (hopeless, away) =
            (complement(&graph.possibly(goal, meanwhile, kripke_model::Optimum::Most)), complement(goal));
        if self.go(way(&hopeless, &away)) {
            self.say("no run can meet the goal any more".to_owned());
            return Ok(true);
        }
        let kept = if weights.is_some() {
            complement(&graph.possibly(goal, meanwhile, kripke_model::Optimum::Least))
        } else {
            graph.endlessly(&away)
        };
        if !self.go(way(&kept, &away)) {
            return Ok(false);
        }
        let (lasso, loop_start) = graph.lasso(self.state(), &kept);
        self.loop_start = Some(self.path.len() - 1 + loop_start);
        self.remarks.push("the loop can repeat for ever, and never meets the goal".to_owned());
        Ok(self.go(Some(lasso)))
    }
}
