//! A behaviour with probabilities or rates on its arcs.

use kripke_model::{
    Assignment, Chance, Dynamics, Edge, ExprId, Function, Model, Number, Operator, Range, Real, Role, Variable,
};
use kripke_source::{Diagnostic, Result, Span};

use crate::{Behaviour, Weighing};

/// Probabilities whose sum is this near to 1 are taken for rounded, as three times 0.33 are, and scaled.
const ROUNDING: f64 = 0.0101;

/// Arcs, each with its probability or rate.
pub type Draw = Vec<(usize, Number)>;

/// For each state of the graph its draws: one, or one for each input where the probabilities of each add up to 1.
pub struct Draws {
    pub dynamics: Dynamics,
    pub states: Vec<Vec<Draw>>,
}

/// The value of a decimal number, or of one divided by another.
pub fn fraction(text: &str) -> Option<Number> {
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    let below = Number::from_decimal(below).filter(|below| !below.is_zero())?;
    Some(Number::from_decimal(above)?.apply(Function::Divide, &below))
}

fn sum<'a>(numbers: impl Iterator<Item = &'a Number>) -> Number {
    numbers.fold(Number::ZERO, |sum, number| sum.apply(Function::Add, number))
}

/// Arcs with no probability share what the others leave. `None` if the probabilities cannot add up to 1.
fn completed(arcs: &[(usize, Option<Number>)]) -> Option<Draw> {
    let (total, bare) =
        (sum(arcs.iter().flat_map(|(_, given)| given)), arcs.iter().filter(|(_, given)| given.is_none()).count());
    let rest = Number::ONE.apply(Function::Subtract, &total);
    let share = |given: &Option<Number>| match given {
        Some(given) if bare == 0 => given.apply(Function::Divide, &total),
        Some(given) => given.clone(),
        None => rest.apply(Function::Divide, &(bare as i64).into()),
    };
    let is_proper = if bare == 0 { rest.to_f64().abs() <= ROUNDING } else { rest.to_f64() > 0.0 };
    is_proper.then(|| arcs.iter().map(|(arc, given)| (*arc, share(given))).collect())
}

impl Behaviour<'_> {
    /// With `uniform`, the arcs of a state are equally likely, whatever the chart says.
    pub fn draws(&self, uniform: bool) -> Result<Draws> {
        let weighing = self.chart().weighing.filter(|_| !uniform);
        let weights: Vec<Option<Number>> =
            self.chart().labels.iter().map(|label| weighing.and_then(|_| fraction(&label.weight))).collect();
        let weight = |arc: usize| {
            let factors = self.fired(arc).filter_map(|id| weights[self.chart().transitions[id].label].clone());
            (arc, factors.reduce(|product, factor| product.apply(Function::Multiply, &factor)))
        };
        let of_state = |vertex: &kripke_model::Vertex| {
            let mut arcs: Vec<(usize, Option<Number>)> = vertex.arcs.clone().map(weight).collect();
            if arcs.is_empty() {
                return Ok(Vec::new());
            } else if weighing == Some(Weighing::Rates) {
                let missing =
                    |arc: usize| Diagnostic::at(self.told(arc).1, "this transition has no rate, and others have");
                return Ok(vec![
                    arcs.into_iter()
                        .map(|(arc, rate)| Ok((arc, rate.ok_or_else(|| missing(arc))?)))
                        .collect::<Result<_>>()?,
                ]);
            }
            let input = |(arc, _): &(usize, Option<Number>)| self.graph.arcs[*arc].input;
            arcs.sort_by_key(input);
            let by_input = || arcs.chunk_by(|a, b| input(a) == input(b)).map(completed).collect();
            completed(&arcs).map(|only| vec![only]).or_else(by_input).ok_or_else(|| {
                let total = sum(arcs.iter().flat_map(|(_, given)| given));
                Diagnostic::at(
                    self.told(arcs[0].0).1,
                    format!("the probabilities out of `{vertex}` add up to {total}, not to 1"),
                )
                .hint("those of a state, or of each of its triggers, must; transitions that have none share the rest")
            })
        };
        let states: Vec<Vec<Draw>> = self.graph.states.iter().map(of_state).collect::<Result<_>>()?;
        let dynamics = match weighing {
            Some(Weighing::Rates) => Dynamics::ContinuousChain,
            _ if states.iter().any(|draws| draws.len() > 1) => Dynamics::Decisions,
            _ => Dynamics::DiscreteChain,
        };
        Ok(Draws { dynamics, states })
    }

    /// A Markov chain whose one variable is the number of the graph's state. It starts in a state of its own, from
    /// which the graph's starts are equally likely. So are the draws of a state that has several.
    pub fn chain(&self, draws: &Draws) -> Model {
        let (graph, mut model) = (&self.graph, Model::default());
        let count = graph.states.len();
        let variable = model.add_variable(Variable::new("state", &[], Range::new(0, count as i64), Role::Declared));
        model.set_initial(variable, 0, count as i64);
        let (process, fault) =
            (model.add_process(1, false), model.add_fault(Span::default(), "these weights are not proper"));
        let share = Number::ONE.apply(Function::Divide, &(graph.starts.len() as i64).into());
        let starts = graph.starts.iter().map(|start| (start.target, share.clone())).collect();
        let outcomes = |draw: &Draw| {
            draw.iter().map(|(arc, weight)| (graph.arcs[*arc].target, weight.clone())).collect::<Vec<_>>()
        };
        let commands = draws
            .states
            .iter()
            .enumerate()
            .flat_map(|(state, own)| own.iter().map(move |draw| (state, outcomes(draw))));
        for (state, outcomes) in commands.chain([(count, starts)]) {
            let now = model.read(variable);
            let guard = model.with_constant(Operator::Equal, now, state as i64);
            let outcome = |(target, weight): (u32, Number)| {
                (
                    Real::Constant(weight),
                    vec![Assignment { variable, index: ExprId::ZERO, value: model.constant(target.into()) }],
                )
            };
            let command = Edge::command(guard, outcomes.into_iter().map(outcome).collect(), fault);
            model.processes[process.index()].locations[0].edges.push(command);
        }
        let dynamics = if draws.dynamics == Dynamics::Decisions { Dynamics::DiscreteChain } else { draws.dynamics };
        model.chance = Some(Chance { dynamics, rewards: Vec::new(), tick: None });
        model
    }
}
