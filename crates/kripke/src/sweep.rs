//! The values that `NAME=FIRST:STEP:LAST` gives to a model's constants.

use kripke_model::{Function, Number};
use kripke_source::Diagnostic;

use crate::Error;

const MOST_POINTS: i64 = 100_000;

/// Every combination of the values of the constants that vary.
#[derive(Clone, Debug)]
pub struct Grid {
    fixed: Vec<String>,
    /// Of the constants that vary. With none there is one point.
    pub names: Vec<String>,
    /// The last constant varies fastest.
    pub points: Vec<Vec<Number>>,
}

impl Grid {
    /// From settings as in [`crate::Input::constants`], whose values may also be `FIRST:LAST` or `FIRST:STEP:LAST`.
    pub fn of(settings: &[String]) -> Result<Self, Error> {
        let mut grid = Self { fixed: Vec::new(), names: Vec::new(), points: vec![Vec::new()] };
        for setting in settings {
            let mut others = Vec::new();
            for part in setting.split(',') {
                let (name, range) = part.split_once('=').unwrap_or_default();
                match range
                    .split(':')
                    .map(|number| Number::from_decimal(number.trim()))
                    .collect::<Option<Vec<_>>>()
                    .as_deref()
                {
                    Some([first, last]) => grid.vary(name.trim(), first, &Number::ONE, last)?,
                    Some([first, step, last]) => grid.vary(name.trim(), first, step, last)?,
                    _ => others.push(part),
                }
            }
            grid.fixed.extend((!others.is_empty()).then(|| others.join(",")));
        }
        Ok(grid)
    }

    fn vary(&mut self, name: &str, first: &Number, step: &Number, last: &Number) -> Result<(), Error> {
        let steps =
            last.apply(Function::Subtract, first).apply(Function::Divide, step).apply(Function::Floor, step).to_f64();
        if step.is_zero() || steps < 0.0 {
            let problem = format!("steps of {step} do not lead `{name}` from {first} to {last}");
            return Err(Diagnostic::general(problem).hint("a range is `FIRST:LAST` or `FIRST:STEP:LAST`").into());
        }
        if (steps + 1.0) * self.points.len() as f64 > MOST_POINTS as f64 {
            return Err(Diagnostic::general(format!("the ranges have more than {MOST_POINTS} combinations")).into());
        }
        let values = || {
            (0..=steps as i64).map(|count| first.apply(Function::Add, &step.apply(Function::Multiply, &count.into())))
        };
        self.points =
            self.points.iter().flat_map(|point| values().map(|value| [point.as_slice(), &[value]].concat())).collect();
        self.names.push(name.to_owned());
        Ok(())
    }

    /// The settings for one of the points.
    pub fn settings(&self, point: &[Number]) -> Vec<String> {
        let written = |value: &Number| value.as_exact().map_or_else(|| value.to_string(), ToString::to_string);
        self.fixed
            .iter()
            .cloned()
            .chain(self.names.iter().zip(point).map(|(name, value)| format!("{name}={}", written(value))))
            .collect()
    }
}
