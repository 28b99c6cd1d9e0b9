//! Estimates from random runs, for a chain that is too large to build. They come with a confidence, and no proof.

use kripke_explicit::Settings;
use kripke_jit::{Drawn, Generator, Machine, Purpose};
use kripke_logic::Infix;
use kripke_model::threads::in_parallel;
use kripke_model::{
    Accrual, Budget, Dynamics, ExprId, Interpreter, Measure, Model, Number, Path, Property, Query, Reward, Sample, Stop,
};

use crate::{Flaw, Outcome, Trouble};

/// Runs are seeded in groups of so many, so that the threads make no difference.
const GROUP: u64 = 500;

/// The normal distribution has a two-hundredth of its weight above this.
const QUANTILE: f64 = 2.575_829_303_549;
const RISK_ON_EACH_SIDE: f64 = 0.005;

#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub runs: u64,
    /// A run that has no result after so many steps counts both ways.
    pub steps: u64,
    pub seed: u64,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    runs: u64,
    unfinished: u64,
    sum: f64,
    squares: f64,
}

struct Walker<'a> {
    machine: &'a Machine,
    generator: Generator<'a>,
    /// By command.
    actions: Vec<&'a str>,
    random: fastrand::Rng,
    state: Vec<u64>,
    next: Vec<u64>,
    is_deadlock: bool,
}

pub fn sample(
    model: &Model,
    property: &Property,
    sampling: Sampling,
    settings: Settings,
    budget: &Budget,
) -> Result<Result<Sample, String>, Box<Flaw>> {
    let placed = |flaw: Box<Flaw>| Box::new(Flaw { span: flaw.span.or(property.span), ..*flaw });
    estimate(model, crate::query_of(property), sampling, settings, budget)
        .map_or_else(|trouble| trouble.reason().map(Err).map_err(placed), |sample| Ok(Ok(sample)))
}

fn estimate(model: &Model, query: &Query, sampling: Sampling, settings: Settings, budget: &Budget) -> Outcome<Sample> {
    let is_plain =
        |part: &&Query| matches!(part, Query::Condition(_) | Query::Not(_) | Query::Logic(..) | Query::Deadlock);
    let (Query::Measure(_, measure), true) = (query, query.parts()[1..].iter().all(is_plain)) else {
        return Err(Flaw::general("only one `P=?` or `R=?`, with no other inside, can be estimated from runs").into());
    };
    let initial = Interpreter::new(model).initial();
    match (model.dynamics(), &*initial) {
        (Some(Dynamics::Decisions), _) => {
            return Err(Flaw::general("random runs cannot find the best or the worst choices").into());
        }
        (_, [only]) if only.halt.is_none() => {}
        _ => return Err(Flaw::general("an estimate needs exactly one initial state").into()),
    }
    let mut machine = Machine::new(model.clone(), Purpose::Checking, vec![query.conditions()]);
    machine.compile(settings.threads, || budget.check().is_ok());
    let start = machine.layout().packed(model, &initial[0].state);
    let group = |number: u64| {
        let actions =
            model.actors().flat_map(|(_, process)| process.edges()).map(|edge| model.action_name(edge)).collect();
        let random = fastrand::Rng::with_seed(
            fastrand::Rng::with_seed(sampling.seed).u64(..) ^ fastrand::Rng::with_seed(!number).u64(..),
        );
        let mut walker = Walker {
            machine: &machine,
            generator: machine.generator(),
            actions,
            random,
            state: Vec::new(),
            next: Vec::new(),
            is_deadlock: false,
        };
        (number * GROUP..sampling.runs.min((number + 1) * GROUP)).try_fold(Tally::default(), |tally, _| {
            walker.state.clone_from(&start);
            let (result, is_finished) = walker.run(measure, sampling.steps, budget)?;
            Outcome::Ok(tally.plus(Tally {
                runs: 1,
                unfinished: (!is_finished).into(),
                sum: result,
                squares: result * result,
            }))
        })
    };
    let (mut tally, groups) = (Tally::default(), sampling.runs.div_ceil(GROUP));
    for first in (0..groups).step_by(1024) {
        for outcome in in_parallel(settings.threads, (first..groups.min(first + 1024)).collect(), group) {
            match outcome {
                Err(Trouble::Limit(Stop::OutOfTime | Stop::Interrupted)) if tally.runs > 0 => {
                    return Ok(tally.sample(measure));
                }
                outcome => tally = tally.plus(outcome?),
            }
        }
    }
    Ok(tally.sample(measure))
}

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self {
            runs: self.runs + other.runs,
            unfinished: self.unfinished + other.unfinished,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
        }
    }

    fn sample(self, measure: &Measure) -> Sample {
        let (runs, unfinished) = (self.runs as f64, self.unfinished as f64);
        let mean = self.sum / runs;
        let [low, high] = match measure {
            Measure::Probability(_) => [chernoff(mean, runs, 0.0), chernoff((self.sum + unfinished) / runs, runs, 1.0)],
            _ if mean.is_infinite() => [mean; 2],
            _ => {
                let margin = QUANTILE * ((self.squares / runs - mean * mean).max(0.0) / (runs - 1.0)).sqrt();
                [
                    (mean - margin).max(0.0),
                    if self.unfinished > 0 || self.runs < 2 { f64::INFINITY } else { mean + margin },
                ]
            }
        };
        // A run that was cut off has not met its goal, and so has kept to a `G`.
        let is_kept = matches!(measure, Measure::Probability(Path::Until { is_negated: true, .. }));
        Sample {
            mean: if is_kept { (self.sum + unfinished) / runs } else { mean },
            low,
            high,
            runs: self.runs,
            unfinished: self.unfinished,
        }
    }
}

/// The probability toward `end` that is the furthest to be believed, given this share of so many runs.
fn chernoff(share: f64, runs: f64, end: f64) -> f64 {
    let part = |seen: f64, truth: f64| if seen == 0.0 { 0.0 } else { seen * (seen / truth).ln() };
    let narrow = |(near, far): (f64, f64), _| {
        let middle = f64::midpoint(near, far);
        if runs * (part(share, middle) + part(1.0 - share, 1.0 - middle)) < -RISK_ON_EACH_SIDE.ln() {
            (middle, far)
        } else {
            (near, middle)
        }
    };
    (0..64).fold((share, end), narrow).1
}

fn mistake() -> Trouble {
    Flaw::general("a run met an error in the model or in the property, which `kripke check` shows").into()
}

impl<'a> Walker<'a> {
    /// What one run comes to, or has come to when its steps are used up, and whether it is finished.
    fn run(&mut self, measure: &Measure, steps: u64, budget: &Budget) -> Outcome<(f64, bool)> {
        let model = self.machine.model();
        let (is_continuous, mut time, mut earned) = (model.dynamics() == Some(Dynamics::ContinuousChain), 0.0, 0.0);
        let rewards = if let Measure::Reward(number, _) = measure {
            &*model.chance.as_ref().expect("it has rewards").rewards[*number].items
        } else {
            &[]
        };
        for step in 0..=steps {
            if step % 1024 == 0 {
                budget.check()?;
            }
            self.next.clone_from(&self.state);
            let Drawn { total, command, is_absorbing } =
                self.generator.draw(&self.state, &mut self.next, || self.random.f64()).ok_or_else(mistake)?;
            let (action, total) = command.map_or((None, 1.0), |command| (Some(self.actions[command]), total));
            self.is_deadlock = command.is_none();
            let end = time + if is_continuous { -(1.0 - self.random.f64()).ln() / total } else { 1.0 };
            // A state that is never left is there at every later time.
            let lasts_to = |moment: &Number| is_absorbing || end > moment.to_f64();
            match measure {
                Measure::Reward(_, Accrual::Within(limit)) if end > limit.to_f64() || action.is_none() => {
                    return Ok((earned + self.pay(rewards, limit.to_f64() - time, None)?, true));
                }
                Measure::Reward(_, Accrual::Within(_)) => earned += self.pay(rewards, end - time, action)?,
                Measure::Reward(_, Accrual::At(moment)) if lasts_to(moment) => {
                    return Ok((self.reward(rewards, None)?, true));
                }
                Measure::Reward(_, Accrual::At(_)) => {}
                Measure::Reward(_, Accrual::Until(goal)) if self.holds(goal)? => return Ok((earned, true)),
                Measure::Reward(_, Accrual::Until(_)) if is_absorbing => return Ok((f64::INFINITY, true)),
                Measure::Reward(_, Accrual::Until(_)) => earned += self.pay(rewards, end - time, action)?,
                Measure::Probability(Path::Next(goal)) if step == 1 => return Ok((self.holds(goal)?.into(), true)),
                Measure::Probability(Path::Next(_)) => {}
                Measure::Probability(Path::Until { meanwhile, goal, first, last, is_negated }) => {
                    let goes_on = self.holds(meanwhile)?;
                    let is_met = self.holds(goal)? && (time >= first.to_f64() || goes_on && lasts_to(first));
                    if is_met || !goes_on || is_absorbing || last.as_ref().is_some_and(lasts_to) {
                        return Ok(((is_met != *is_negated).into(), true));
                    }
                }
                _ => {
                    return Err(Flaw::general(
                        "runs can estimate one `X`, `F`, `G` or `U`, and the rewards `F`, `C<=` and `I=`",
                    )
                    .into());
                }
            }
            time = end;
            std::mem::swap(&mut self.state, &mut self.next);
        }
        Ok((earned, false))
    }

    fn holds(&mut self, query: &Query) -> Outcome<bool> {
        Ok(match query {
            Query::Condition(ExprId::TRUE) => true,
            Query::Condition(condition) => {
                let at =
                    self.machine.observation(0).iter().position(|known| known == condition).expect("it is observed");
                let (truths, errors) = self.generator.observe(0, &self.state);
                (errors[at / 64] >> (at % 64) & 1 == 0)
                    .then_some(truths[at / 64] >> (at % 64) & 1 == 1)
                    .ok_or_else(mistake)?
            }
            Query::Not(operand) => !self.holds(operand)?,
            Query::Logic(Infix::And, parts) => self.holds(&parts[0])? && self.holds(&parts[1])?,
            Query::Logic(Infix::Or, parts) => self.holds(&parts[0])? || self.holds(&parts[1])?,
            Query::Logic(Infix::Implies, parts) => !self.holds(&parts[0])? || self.holds(&parts[1])?,
            Query::Logic(_, parts) => self.holds(&parts[0])? == self.holds(&parts[1])?,
            _ => self.is_deadlock,
        })
    }

    /// For staying so long, and then perhaps taking an action.
    fn pay(&self, items: &[Reward], stay: f64, action: Option<&str>) -> Outcome<f64> {
        Ok(self.reward(items, None)? * stay + if action.is_some() { self.reward(items, action)? } else { 0.0 })
    }

    /// Of the state, or of an action from it.
    fn reward(&self, items: &[Reward], action: Option<&str>) -> Outcome<f64> {
        let (model, mut fitting) =
            (self.machine.model(), items.iter().filter(|item| item.action.as_deref() == action).peekable());
        if fitting.peek().is_none() {
            return Ok(0.0);
        }
        let (interpreter, state) = (Interpreter::new(model), self.machine.layout().unpack(model, &self.state));
        let amount = |item: &Reward| {
            if interpreter.holds(&state, item.guard)? {
                interpreter.real(&state, &item.value).map(|value| value.to_f64())
            } else {
                Ok(0.0)
            }
        };
        fitting
            .map(amount)
            .sum::<Result<f64, _>>()
            .ok()
            .filter(|sum| (0.0..f64::INFINITY).contains(sum))
            .ok_or_else(mistake)
    }
}
