//! Single runs through sets of states.

use kripke_model::Stop;

use super::diagrams::Bdd;
use super::system::{Rings, System};
use crate::circuit::{Machine, Wire};
use crate::path::{Frame, Path};

/// A value for each slot.
type Point = Vec<bool>;

#[derive(Clone)]
pub struct Walk {
    /// Each with the condition of justice that the step to it is for.
    points: Vec<(Point, Option<Wire>)>,
    loop_start: Option<usize>,
}

impl Walk {
    pub fn steps(&self) -> usize {
        self.points.len() - 1
    }

    fn end(&self) -> &Point {
        &self.points[self.steps()].0
    }

    pub fn take_back_a_step(&mut self) {
        self.points.pop();
    }
}

impl System<'_> {
    fn only(&self, point: &Point) -> Result<Bdd, Stop> {
        self.context.diagrams.cube(self.state.iter().map(|&variable| (variable, point[variable.slot as usize])))
    }

    fn nearest(&self, set: &Bdd, point: &Point) -> Point {
        let mut point = point.clone();
        self.context.diagrams.move_into(set, &mut point);
        point
    }

    pub fn ends_in(&self, walk: &Walk, set: &Bdd) -> bool {
        !set.is_false() && self.context.diagrams.move_into(set, &mut walk.end().clone())
    }

    /// Gives the walk's last state values that it had none for, such as a tester's, to bring it into the set.
    pub fn enter(&self, walk: &mut Walk, known: &Self, set: &Bdd) -> Result<(), Stop> {
        let (fitting, last) = (self.context.diagrams.and(set, &known.only(walk.end())?)?, walk.steps());
        walk.points[last].0 = self.nearest(&fitting, walk.end());
        Ok(())
    }

    /// A state of each ring up to the first that meets the goal, joined by steps from states `within`.
    fn retrace(
        &self,
        rings: &[Bdd],
        within: &Bdd,
        goal: &Bdd,
        like: &Point,
    ) -> Result<Vec<(Point, Option<Wire>)>, Stop> {
        let diagrams = &self.context.diagrams;
        let mut points: Vec<(Point, Option<Wire>)> = Vec::new();
        for (distance, ring) in rings.iter().enumerate() {
            let met = diagrams.and(ring, goal)?;
            if !met.is_false() {
                points.push((self.nearest(&met, like), None));
                for ring in rings[..distance].iter().rev() {
                    let later = &points[points.len() - 1].0;
                    let earlier = diagrams.and(&self.before(&self.only(later)?, None, ring)?, within)?;
                    points.push((self.nearest(&earlier, later), None));
                }
                break;
            }
        }
        points.reverse();
        Ok(points)
    }

    /// A shortest walk from the first ring to the goal, which the rings must meet.
    pub fn reach(&self, rings: &Rings, goal: &Bdd) -> Result<Walk, Stop> {
        let points =
            self.retrace(&rings.rings, &self.context.diagrams.constant(true), goal, &vec![false; self.context.slots])?;
        Ok(Walk { points, loop_start: None })
    }

    pub fn step(&self, walk: &mut Walk, goal: &Bdd, condition: Option<&(Wire, Bdd)>) -> Result<(), Stop> {
        let (diagrams, here) = (&self.context.diagrams, self.only(walk.end())?);
        let leaving = condition.map_or(Ok(here.clone()), |(_, condition)| diagrams.and(&here, condition))?;
        let next = self.nearest(&diagrams.and(&self.after(&leaving)?, goal)?, walk.end());
        walk.points.push((next, condition.map(|&(wire, _)| wire)));
        Ok(())
    }

    /// Walks on to the goal, and says whether it could. If not, it walks as far as can be gone within the set.
    pub fn go(&self, walk: &mut Walk, within: &Bdd, goal: &Bdd) -> Result<bool, Stop> {
        let (diagrams, mut rings) = (&self.context.diagrams, Rings::new(self.only(walk.end())?));
        let mut farthest = rings.last().clone();
        let arrives = loop {
            if !diagrams.and(rings.last(), goal)?.is_false() {
                break true;
            }
            farthest =
                Some(diagrams.and(rings.last(), within)?).filter(|inside| !inside.is_false()).unwrap_or(farthest);
            if !rings.grow(self, within)? {
                break false;
            }
        };
        let points = self.retrace(&rings.rings, within, if arrives { goal } else { &farthest }, walk.end())?;
        walk.points.extend(points.into_iter().skip(1));
        Ok(arrives)
    }

    /// Closes the walk with a fair loop. From every state of the set, a fair run must stay in it.
    pub fn circle(&self, walk: &mut Walk, within: &Bdd) -> Result<(), Stop> {
        let sources = self.justice.iter().map(|(_, condition)| self.before(within, Some(condition), within));
        let sources: Vec<Bdd> = sources.collect::<Result<_, _>>()?;
        let mut scout = walk.clone();
        // Each try that cannot get back to its start ends in a later component, and the last ones are fair.
        let turn = loop {
            let start = scout.steps();
            let home = self.only(scout.end())?;
            for (condition, source) in self.justice.iter().zip(&sources) {
                self.go(&mut scout, within, source)?;
                self.step(&mut scout, within, Some(condition))?;
            }
            if scout.steps() == start {
                self.step(&mut scout, within, None)?;
            }
            if self.go(&mut scout, within, &home)? {
                break scout.points.split_off(start);
            }
        };
        // The way to the loop is found anew, and may join it anywhere.
        let diagrams = &self.context.diagrams;
        let on_loop =
            turn.iter().try_fold(diagrams.constant(false), |all, (point, _)| diagrams.or(&all, &self.only(point)?))?;
        self.go(walk, within, &on_loop)?;
        let is_here = |(point, _): &(Point, _)| {
            self.state.iter().all(|bit| point[bit.slot as usize] == walk.end()[bit.slot as usize])
        };
        let joins = turn.iter().position(is_here).expect("the walk is on the loop");
        walk.loop_start = Some(walk.steps());
        walk.points.extend(turn[joins + 1..].iter().chain(&turn[1..=joins]).cloned());
        Ok(())
    }

    /// What the walk does in the machine, which is this system or its first part.
    pub fn path(&self, walk: &Walk, machine: &Machine) -> Path {
        let frame = |(point, condition): &(Point, Option<Wire>)| Frame {
            values: self.state[..machine.latches.len()].iter().map(|bit| point[bit.slot as usize]).collect(),
            demands: Vec::from_iter(condition.filter(|condition| machine.justice.contains(condition))),
        };
        Path {
            latches: machine.latches.clone(),
            frames: walk.points.iter().map(frame).collect(),
            loop_start: walk.loop_start,
        }
    }
}
