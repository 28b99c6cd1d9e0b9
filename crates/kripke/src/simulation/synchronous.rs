//! The steps of a synchronous model, which may be too many to list. A saved run is followed by its values.

use kripke_model::{Budget, Firing, Model, Role, Run, State, Stop, VariableId};
use kripke_report::json;
use kripke_symbolic::Stepper;

use super::Obstacle;

/// Where there are more steps than this, so many are drawn at random.
const MOST_OPTIONS: usize = 16;

pub struct Sampler {
    stepper: Stepper,
    random: fastrand::Rng,
    pub run: Run,
    /// Whether the last options were all that there are.
    pub is_complete: bool,
}

impl Sampler {
    /// With an initial state that the seed picks, if the model has one.
    pub fn start(model: &Model, seed: u64, budget: Budget<'_>) -> Result<Option<(Self, Firing)>, Stop> {
        let (mut stepper, mut random) = (Stepper::default(), fastrand::Rng::with_seed(!seed));
        Ok(stepper.at_random(model, None, &mut random, budget)?.map(|first| {
            let run = Run { initial: first.taken.picks.clone(), ..Run::default() };
            (Self { stepper, random, run, is_complete: true }, first)
        }))
    }

    pub fn options(&mut self, model: &Model, state: &State, budget: Budget<'_>) -> Result<Vec<Firing>, Stop> {
        let all = Stepper::all(model, state, MOST_OPTIONS);
        self.is_complete = all.is_some();
        let draw = |_| self.stepper.at_random(model, Some(state), &mut self.random, budget).transpose();
        let steps = all.map_or_else(|| (0..MOST_OPTIONS).map_while(draw).collect(), Ok)?;
        Ok(steps.into_iter().fold(Vec::new(), |mut distinct: Vec<Firing>, firing| {
            let is_new = distinct.iter().all(|known| known.state != firing.state || known.events != firing.events);
            distinct.extend(is_new.then_some(firing));
            distinct
        }))
    }

    /// The step with these inputs and changes, or with no state `before` the initial state with these values.
    pub fn follow(
        &mut self,
        model: &Model,
        before: Option<&State>,
        saved: &[&json::Values],
        known: &[String],
        budget: Budget<'_>,
    ) -> Result<Firing, Obstacle> {
        let mut values: Vec<(VariableId, Vec<i64>)> = Vec::new();
        for (id, variable) in
            model.variables().filter(|(_, variable)| matches!(variable.role, Role::Declared | Role::Input))
        {
            match (saved.iter().find_map(|values| values.get(&variable.name)), before) {
                (Some(value), _) => {
                    let elements = json::spellings(value).iter().find_map(|text| model.read_back(variable, text));
                    let misfit = || Obstacle::Changed(format!(": `{}` cannot be {value}", variable.name));
                    values.push((id, elements.ok_or_else(misfit)?));
                }
                // A variable that the model has gained since may do as it likes.
                (None, Some(state))
                    if variable.role == Role::Declared && known.binary_search(&variable.name).is_ok() =>
                {
                    values.push((id, state.0[variable.cells()].to_vec()));
                }
                (None, _) => {}
            }
        }
        self.stepper
            .toward(model, before, &values, budget)
            .map_err(Obstacle::Limit)?
            .ok_or(Obstacle::Changed(String::new()))
    }
}
