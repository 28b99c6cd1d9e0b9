//! What makes a model probabilistic.
//!
//! Each process has one location, and its edges are commands: a guard, then a draw among groups of assignments.

use kripke_source::Span;

use crate::{
    ActionId, Assignment, Edge, Estimate, ExprId, FaultId, Firing, Function, Instruction, Interpreter, Model, Number,
    Real, State, Sync,
};

/// Probabilities whose sum is this near to 1 are taken for rounded, and scaled.
const SUM_TOLERANCE: f64 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dynamics {
    /// The moves that are open in a state are equally likely.
    DiscreteChain,
    /// The weights are rates, and the moves race.
    ContinuousChain,
    /// Something else chooses among the moves.
    Decisions,
}

#[derive(Clone, Debug)]
pub struct Chance {
    pub dynamics: Dynamics,
    pub rewards: Vec<Rewards>,
    /// For timed automata, the action by which time passes. Then no state may be without a move.
    pub tick: Option<ActionId>,
}

/// Those that apply add up.
#[derive(Clone, Debug, Default)]
pub struct Rewards {
    pub name: String,
    pub items: Vec<Reward>,
}

#[derive(Clone, Debug)]
pub struct Reward {
    /// The name of the action that earns it, which may be empty. With none, the state does.
    pub action: Option<String>,
    pub guard: ExprId,
    pub value: Real,
    pub span: Span,
}

impl Edge {
    /// A command with these outcomes. The fault is for weights that are not proper.
    pub fn command(guard: ExprId, outcomes: Vec<(Real, Vec<Assignment>)>, fault: FaultId) -> Self {
        let end = 1 + 2 * outcomes.len();
        let (weights, groups): (Vec<Real>, Vec<_>) = outcomes.into_iter().unzip();
        let draw = Instruction::Draw(weights.into_iter().zip((1..).step_by(2)).collect(), fault);
        let bodies = groups.into_iter().flat_map(|group| [Instruction::Assign(group), Instruction::jump(end)]);
        Self::new(guard, std::iter::once(draw).chain(bodies).collect(), 0)
    }

    /// For a [command](Self::command): its weights, and the fault for improper ones.
    pub fn draw(&self) -> (&[(Real, usize)], FaultId) {
        let Instruction::Draw(branches, fault) = &self.effect[0] else { unreachable!("a command begins with a draw") };
        (branches, *fault)
    }

    /// For a [command](Self::command): what each outcome assigns.
    pub fn outcomes(&self) -> impl Iterator<Item = &[Assignment]> {
        self.effect
            .iter()
            .filter_map(|instruction| if let Instruction::Assign(group) = instruction { Some(&**group) } else { None })
    }
}

impl Model {
    /// Empty for a command that has no action.
    pub fn action_name(&self, edge: &Edge) -> &str {
        if let Sync::Joint(action) = edge.sync { &self.actions[action.index()].name } else { "" }
    }

    /// Tells how likely one of these options is, unless that goes without saying.
    pub fn odds(&self, options: &[Firing]) -> impl Fn(&Firing) -> Option<String> + use<> {
        let (dynamics, total) = (self.dynamics(), options.iter().map(|option| option.weight.to_f64()).sum::<f64>());
        let short = |value: f64| Estimate { value, low: value, high: value, exact: None, digits: 6 };
        move |firing| match (dynamics?, firing.weight.to_f64()) {
            _ if firing.halt.is_some() => None,
            (Dynamics::ContinuousChain, rate) => {
                Some(format!("rate {}, probability {}", short(rate), short(rate / total)))
            }
            (dynamics, weight) => {
                let probability = if dynamics == Dynamics::Decisions { weight } else { weight / total };
                (probability < 1.0).then(|| format!("probability {}", short(probability)))
            }
        }
    }
}

impl Interpreter<'_> {
    /// The weights of a draw. They must be finite and not negative, and unless they are rates sum to 1.
    pub fn weights(&self, state: &State, branches: &[(Real, usize)], fault: FaultId) -> Result<Vec<Number>, FaultId> {
        let weights: Vec<Number> =
            branches.iter().map(|(weight, _)| self.real(state, weight)).collect::<Result<_, _>>()?;
        if !weights.iter().all(|weight| (0.0..f64::INFINITY).contains(&weight.to_f64())) {
            return Err(fault);
        }
        match weights.iter().fold(Number::ZERO, |sum, weight| sum.apply(Function::Add, weight)) {
            sum if sum == Number::ONE || self.model().dynamics() == Some(Dynamics::ContinuousChain) => Ok(weights),
            sum if (sum.to_f64() - 1.0).abs() > SUM_TOLERANCE => Err(fault),
            sum => Ok(weights.iter().map(|weight| weight.apply(Function::Divide, &sum)).collect()),
        }
    }
}
