//! A machine's reachable states, and CTL and LTL on them.

use kripke_logic::ctl::{Runs, Sets};
use kripke_model::{ExprId, Stop};

use super::Context;
use super::diagrams::{Bdd, Diagrams};
use super::system::{Rings, System};
use super::walk::Walk;
use crate::circuit::{Machine, Tester};

pub struct Space<'a> {
    pub system: System<'a>,
    pub reached: Rings,
    diagrams: &'a Diagrams<'a>,
    always_goes_on: bool,
    fair: Option<Bdd>,
    /// Whether the steps have been simplified with the reachable states.
    is_confined: bool,
}

impl<'a> Space<'a> {
    /// With only the initial states reached. Temporal formulas need them all.
    pub fn new(context: &'a Context<'a>, machine: &Machine) -> Result<Self, Stop> {
        let system = System::new(context, machine)?;
        let reached = Rings::new(context.initial(&machine.start, &system.state)?);
        Ok(Self {
            system,
            reached,
            diagrams: &context.diagrams,
            always_goes_on: machine.always_goes_on(),
            fair: None,
            is_confined: false,
        })
    }

    /// Says whether there was anything new.
    pub fn explore_a_step(&mut self) -> Result<bool, Stop> {
        self.reached.grow(&self.system, &self.diagrams.constant(true))
    }

    fn confined(&mut self) -> Result<&System<'a>, Stop> {
        if !self.is_confined {
            self.system.confine(&self.reached.all)?;
            self.is_confined = true;
        }
        Ok(&self.system)
    }

    /// `None` if the tester has no fair run. Otherwise one such run, if it is wanted.
    pub fn refute(&mut self, tester: &Tester, wants_walk: bool) -> Result<Option<Option<Walk>>, Stop> {
        let (context, diagrams) = (self.system.context, self.diagrams);
        if let Some(bad) = tester.fails_at_once {
            let mut bad =
                diagrams.and(&context.wire(bad)?, &if tester.starts_anywhere { self.all() } else { self.initial() })?;
            if !bad.is_false() {
                bad = diagrams.and(&bad, &self.fair()?)?;
            }
            return (!bad.is_false()).then(|| wants_walk.then(|| self.reach(&bad)).transpose()).transpose();
        }
        let product = self.confined()?.with(&tester.machine)?;
        let own = &product.state[self.system.state.len()..];
        let from = if tester.starts_anywhere { self.all() } else { self.initial() };
        let mut rings = Rings::new(diagrams.and(&from, &context.initial(&tester.machine.start, own)?)?);
        let is_done = context.wire(tester.is_done)?;
        let is_owing = diagrams.not(&is_done);
        let (mut starts, goal) = loop {
            let mut done = diagrams.and(rings.last(), &is_done)?;
            if !done.is_false() {
                done = diagrams.and(&done, &self.fair()?)?;
            }
            if !done.is_false() {
                let mut earlier = rings.rings.iter().rev().skip(1).filter(|_| wants_walk);
                break (
                    earlier.try_fold(done.clone(), |later, ring| {
                        product.before(&later, None, &diagrams.and(ring, &is_owing)?)
                    })?,
                    Ok(done),
                );
            }
            if !rings.grow(&product, &is_owing)? {
                if tester.always_ends {
                    return Ok(None);
                }
                let fair = product.some_always(&diagrams.and(&rings.all, &is_owing)?)?;
                break (diagrams.and(&rings.rings[0], &fair)?, Err(fair));
            }
        };
        if starts.is_false() || !wants_walk {
            return Ok((!starts.is_false()).then_some(None));
        }
        let mut walk = self.reach(&diagrams.exists(&starts, &diagrams.set_of(own.to_vec())?)?)?;
        product.enter(&mut walk, &self.system, &starts)?;
        match goal {
            Ok(done) => {
                starts = diagrams.and(&rings.all, &is_owing)?;
                product.go(&mut walk, &starts, &done)?;
                walk.take_back_a_step();
            }
            Err(fair) => product.circle(&mut walk, &fair)?,
        }
        Ok(Some(Some(walk)))
    }
}

impl Sets for Space<'_> {
    type Atom = ExprId;
    type Set = Bdd;
    type Stop = Stop;

    fn all(&self) -> Bdd {
        self.reached.all.clone()
    }

    fn initial(&self) -> Bdd {
        self.reached.rings[0].clone()
    }

    fn fair(&mut self) -> Result<Bdd, Stop> {
        let known = self.fair.clone().or_else(|| self.always_goes_on.then(|| self.all()));
        let fair = known.map_or_else(|| self.some_always(&self.all()), Ok)?;
        Ok(self.fair.insert(fair).clone())
    }

    fn atom(&mut self, atom: &ExprId) -> Result<Bdd, Stop> {
        let context = self.system.context;
        self.diagrams.and(&context.wire(context.circuit.atoms[atom])?, &self.reached.all)
    }

    fn is_empty(&self, set: &Bdd) -> bool {
        set.is_false()
    }

    fn not(&mut self, set: &Bdd) -> Result<Bdd, Stop> {
        self.diagrams.without(&self.reached.all, set)
    }

    fn and(&mut self, a: &Bdd, b: &Bdd) -> Result<Bdd, Stop> {
        self.diagrams.and(a, b)
    }

    fn or(&mut self, a: &Bdd, b: &Bdd) -> Result<Bdd, Stop> {
        self.diagrams.or(a, b)
    }

    fn some_next(&mut self, goal: &Bdd) -> Result<Bdd, Stop> {
        let all = self.all();
        self.confined()?.before(goal, None, &all)
    }

    fn some_until(&mut self, meanwhile: &Bdd, goal: &Bdd) -> Result<Bdd, Stop> {
        self.confined()?.some_until(meanwhile, goal)
    }

    fn some_always(&mut self, within: &Bdd) -> Result<Bdd, Stop> {
        self.confined()?.some_always(within)
    }
}

impl Runs for Space<'_> {
    type Run = Walk;

    fn reach(&mut self, goal: &Bdd) -> Result<Walk, Stop> {
        self.system.reach(&self.reached, goal)
    }

    fn steps(&self, run: &Walk) -> usize {
        run.steps()
    }

    fn ends_in(&self, run: &Walk, set: &Bdd) -> bool {
        self.system.ends_in(run, set)
    }

    fn step(&mut self, run: &mut Walk, goal: &Bdd) -> Result<(), Stop> {
        self.system.step(run, goal, None)
    }

    fn go(&mut self, run: &mut Walk, meanwhile: &Bdd, goal: &Bdd) -> Result<(), Stop> {
        self.system.go(run, meanwhile, goal).map(drop)
    }

    fn circle(&mut self, run: &mut Walk, within: &Bdd) -> Result<(), Stop> {
        self.system.circle(run, within)
    }
}
