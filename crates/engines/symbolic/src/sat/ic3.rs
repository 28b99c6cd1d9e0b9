//! IC3 (Bradley; Eén, Mishchenko and Brayton): learns which sets of states cannot be reached within so many steps, until
//! what it has learnt is inductive or a run to a bad state turns up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kripke_model::{Budget, Stop};

use super::Solver;
use super::safety::{Inputs, Safety};
use crate::circuit::{Gates, Wire};

/// Generalising gives up after this many literals in a row that cannot be dropped.
const PATIENCE: usize = 8;
/// How many states that stand in a generalisation's way are themselves ruled out.
const MOST_OBSTACLES: usize = 3;

/// A set of states: registers or their negations, in rising order, all of which are true.
type Cube = Vec<Wire>;

pub enum Outcome {
    /// The states in none of these include the initial one and no bad one, and no step leaves them.
    Invariant(Vec<Cube>),
    Run(Inputs),
}

/// From every state of the cube, the inputs lead into the successor's cube, or with none make the state bad.
struct Threat {
    cube: Cube,
    inputs: Vec<bool>,
    successor: Option<usize>,
}

struct Frame {
    /// Turns on the lemmas of this frame and of the later ones.
    switch: Wire,
    /// What is known to be out of reach up to this frame, and no further.
    lemmas: Vec<Cube>,
}

struct Search<'a> {
    safety: &'a Safety,
    gates: Gates,
    solver: Solver,
    /// Has no lemmas. It finds the registers that a step depends on.
    lifter: Solver,
    frames: Vec<Frame>,
    /// By gate: a register's next value, whether it starts true, and how often it has been in a lemma of late.
    next: Vec<Wire>,
    initial: Vec<bool>,
    activity: Vec<f64>,
    bump: f64,
    budget: Budget<'a>,
}

fn is_subset(small: &[Wire], large: &[Wire]) -> bool {
    let mut rest = large.iter();
    small.iter().all(|literal| rest.any(|other| other == literal))
}

fn negated(cube: &[Wire]) -> Vec<Wire> {
    cube.iter().map(|&literal| !literal).collect()
}

pub fn decide(safety: &Safety, budget: Budget<'_>) -> Result<Outcome, Stop> {
    let mut search = Search::new(safety, budget);
    let start: Cube = safety.registers.iter().map(|register| register.now.is(register.initial)).collect();
    search.add_frame();
    start.iter().for_each(|&literal| search.solver.add_clause(&search.gates, &[!search.frames[0].switch, literal]));
    loop {
        let last = search.frames.len() - 1;
        while search.solver.solve(&search.gates, &[search.frames[last].switch, safety.bad], budget)? {
            let threat = search.lift(vec![safety.bad], None)?;
            if let Some(inputs) = search.ward_off(threat, last)? {
                return Ok(Outcome::Run(inputs));
            }
        }
        search.add_frame();
        if let Some(invariant) = search.push_lemmas()? {
            return Ok(Outcome::Invariant(invariant));
        }
    }
}

/// Checks an invariant with a solver that has no part in the search.
pub fn confirms(safety: &Safety, invariant: &[Cube], budget: Budget<'_>) -> Result<bool, Stop> {
    let mut fresh = Search::new(safety, budget);
    invariant.iter().for_each(|cube| fresh.solver.add_clause(&fresh.gates, &negated(cube)));
    for cube in invariant {
        let step = [fresh.afterwards(cube), vec![safety.constraint]].concat();
        if fresh.holds_the_start(cube) || fresh.solver.solve(&fresh.gates, &step, budget)? {
            return Ok(false);
        }
    }
    Ok(!fresh.solver.solve(&fresh.gates, &[safety.bad], budget)?)
}

impl<'a> Search<'a> {
    fn new(safety: &'a Safety, budget: Budget<'a>) -> Self {
        let count = safety.gates.all.len();
        let (mut next, mut initial) = (vec![Wire::FALSE; count], vec![false; count]);
        for register in &safety.registers {
            (next[register.now.gate()], initial[register.now.gate()]) = (register.next, register.initial);
        }
        let (gates, solver, lifter) = (safety.gates.clone(), Solver::for_many_calls(), Solver::for_many_calls());
        Self {
            safety,
            gates,
            solver,
            lifter,
            frames: Vec::new(),
            next,
            initial,
            activity: vec![0.0; count],
            bump: 1.0,
            budget,
        }
    }

    fn add_frame(&mut self) {
        let switch = self.gates.leaf();
        self.frames
            .last()
            .into_iter()
            .for_each(|earlier| self.solver.add_clause(&self.gates, &[!earlier.switch, switch]));
        self.frames.push(Frame { switch, lemmas: Vec::new() });
    }

    fn after(&self, literal: Wire) -> Wire {
        self.next[literal.gate()].is(!literal.is_negated())
    }

    fn afterwards(&self, cube: &[Wire]) -> Vec<Wire> {
        cube.iter().map(|&literal| self.after(literal)).collect()
    }

    fn holds_the_start(&self, cube: &[Wire]) -> bool {
        cube.iter().all(|literal| self.initial[literal.gate()] != literal.is_negated())
    }

    /// The solver's last answer, widened to all the states in which its inputs make the `effects` true.
    fn lift(&mut self, effects: Vec<Wire>, successor: Option<usize>) -> Result<Threat, Stop> {
        let inputs: Vec<bool> = self.safety.inputs.iter().map(|&input| self.solver.value(input)).collect();
        let mut cube: Cube = self.safety.registers.iter().map(|one| one.now.is(self.solver.value(one.now))).collect();
        cube.sort_by(|a, b| self.activity[b.gate()].total_cmp(&self.activity[a.gate()]));
        let given: Vec<Wire> = self
            .safety
            .inputs
            .iter()
            .zip(&inputs)
            .map(|(input, &value)| input.is(value))
            .chain(cube.iter().copied())
            .collect();
        let escapes = self.lifter.solve_with(&self.gates, &given, Some(&negated(&effects)), self.budget)?;
        assert!(!escapes, "the state and the inputs decide every wire");
        cube.retain(|&literal| self.lifter.is_in_core(literal));
        cube.sort_unstable();
        Ok(Threat { cube, inputs, successor })
    }

    fn predecessor(&mut self, cube: &[Wire], successor: Option<usize>) -> Result<Threat, Stop> {
        self.lift([self.afterwards(cube), vec![self.safety.constraint]].concat(), successor)
    }

    /// If no step enters the cube from the frame before `level`: the part of it that shows this. It must lack the start.
    fn unreachable_part(&mut self, cube: &[Wire], level: usize) -> Result<Option<Cube>, Stop> {
        let mut ordered = cube.to_vec();
        ordered.sort_by(|a, b| self.activity[b.gate()].total_cmp(&self.activity[a.gate()]));
        let question =
            [vec![self.safety.constraint, self.frames[level - 1].switch], self.afterwards(&ordered)].concat();
        if self.solver.solve_with(&self.gates, &question, Some(&negated(cube)), self.budget)? {
            return Ok(None);
        }
        let mut core = cube.to_vec();
        core.retain(|&literal| self.solver.is_in_core(self.next[literal.gate()].is(!literal.is_negated())));
        if self.holds_the_start(&core) {
            core.extend(ordered.into_iter().find(|&literal| !self.holds_the_start(&[literal])));
            core.sort_unstable();
        }
        Ok(Some(core))
    }

    /// Rules out the threat and all that leads to it, or gives the inputs of a run that it is part of.
    fn ward_off(&mut self, first: Threat, last: usize) -> Result<Option<Inputs>, Stop> {
        let (mut threats, mut queue) = (vec![first], BinaryHeap::from([(Reverse(last), 0)]));
        while let Some((Reverse(level), number)) = queue.pop() {
            let cube = threats[number].cube.clone();
            if self.holds_the_start(&cube) {
                let chain = std::iter::successors(Some(number), |&number| threats[number].successor);
                return Ok(Some(chain.map(|number| threats[number].inputs.clone()).collect()));
            }
            let known =
                (level..=last).rev().find(|&at| self.frames[at].lemmas.iter().any(|lemma| is_subset(lemma, &cube)));
            let safe_until = match known {
                Some(level) => level,
                None if let Some(core) = self.unreachable_part(&cube, level)? => self.learn(core, level, true)?,
                None => {
                    threats.push(self.predecessor(&cube, Some(number))?);
                    queue.extend([(Reverse(level - 1), threats.len() - 1), (Reverse(level), number)]);
                    continue;
                }
            };
            queue.extend((safe_until < last).then_some((Reverse(safe_until + 1), number)));
            if threats.len() * (4 * cube.len() + self.safety.inputs.len() + 64) > self.budget.memory {
                return Err(Stop::OutOfMemory);
            }
        }
        Ok(None)
    }

    /// Makes a lemma of as large a set as it can, for as late a frame as it can, and gives that frame.
    fn learn(&mut self, mut cube: Cube, mut level: usize, clears_obstacles: bool) -> Result<usize, Stop> {
        let (mut candidates, mut failures) = (cube.clone(), 0);
        candidates.sort_by(|a, b| self.activity[a.gate()].total_cmp(&self.activity[b.gate()]));
        for literal in candidates {
            let smaller: Cube = cube.iter().copied().filter(|&other| other != literal).collect();
            if smaller.len() < cube.len() && failures < PATIENCE && !self.holds_the_start(&smaller) {
                match self.try_hard(&smaller, level, if clears_obstacles { MOST_OBSTACLES } else { 0 })? {
                    Some(core) => (cube, failures) = (core, 0),
                    None => failures += 1,
                }
            }
        }
        while level + 1 < self.frames.len()
            && let Some(core) = self.unreachable_part(&cube, level + 1)?
        {
            (cube, level) = (core, level + 1);
        }
        self.bump *= 1.01;
        if self.bump > 1e100 {
            self.activity.iter_mut().chain([&mut self.bump]).for_each(|activity| *activity /= 1e100);
        }
        cube.iter().for_each(|literal| self.activity[literal.gate()] += self.bump);
        self.add_lemma(cube, level);
        Ok(level)
    }

    /// As [`Search::unreachable_part`], but first rules out the states in the way if that is easy (Hassan, Bradley and Somenzi).
    fn try_hard(&mut self, cube: &[Wire], level: usize, obstacles: usize) -> Result<Option<Cube>, Stop> {
        let part = self.unreachable_part(cube, level)?;
        if part.is_some() || obstacles == 0 || level == 1 {
            return Ok(part);
        }
        let obstacle = self.predecessor(cube, None)?.cube;
        if !self.holds_the_start(&obstacle)
            && let Some(core) = self.unreachable_part(&obstacle, level - 1)?
        {
            self.learn(core, level - 1, false)?;
            return self.try_hard(cube, level, obstacles - 1);
        }
        Ok(None)
    }

    fn add_lemma(&mut self, cube: Cube, level: usize) {
        self.frames[..=level].iter_mut().for_each(|frame| frame.lemmas.retain(|lemma| !is_subset(&cube, lemma)));
        self.solver.add_clause(&self.gates, &[negated(&cube), vec![!self.frames[level].switch]].concat());
        self.frames[level].lemmas.push(cube);
    }

    /// Moves lemmas to later frames. When that empties a frame, the later lemmas are inductive.
    fn push_lemmas(&mut self) -> Result<Option<Vec<Cube>>, Stop> {
        for level in 1..self.frames.len() - 1 {
            for lemma in self.frames[level].lemmas.clone() {
                if self.frames[level].lemmas.contains(&lemma)
                    && let Some(core) = self.unreachable_part(&lemma, level + 1)?
                {
                    self.add_lemma(core, level + 1);
                }
            }
            if self.frames[level].lemmas.is_empty() {
                return Ok(Some(self.frames.drain(level..).flat_map(|frame| frame.lemmas).collect()));
            }
        }
        Ok(None)
    }
}
