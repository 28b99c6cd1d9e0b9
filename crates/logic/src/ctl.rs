//! Fair CTL over any representation of sets of states: labelling, explaining a failure, and distances.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::{Formula, Infix, Prefix};

/// The reachable states of a system. Only [`Sets::some_always`] knows about fairness.
pub trait Sets {
    type Atom: Clone + Eq + Hash;
    type Set: Clone + PartialEq;
    /// Why the work may have to be given up.
    type Stop;

    fn all(&self) -> Self::Set;
    fn initial(&self) -> Self::Set;
    /// The states from which a fair run starts.
    fn fair(&mut self) -> Result<Self::Set, Self::Stop>;
    fn atom(&mut self, atom: &Self::Atom) -> Result<Self::Set, Self::Stop>;
    fn is_empty(&self, set: &Self::Set) -> bool;
    fn not(&mut self, set: &Self::Set) -> Result<Self::Set, Self::Stop>;
    fn and(&mut self, a: &Self::Set, b: &Self::Set) -> Result<Self::Set, Self::Stop>;
    fn or(&mut self, a: &Self::Set, b: &Self::Set) -> Result<Self::Set, Self::Stop>;
    fn some_next(&mut self, goal: &Self::Set) -> Result<Self::Set, Self::Stop>;
    fn some_until(&mut self, meanwhile: &Self::Set, goal: &Self::Set) -> Result<Self::Set, Self::Stop>;
    /// The states from which a fair run stays within the set.
    fn some_always(&mut self, within: &Self::Set) -> Result<Self::Set, Self::Stop>;
}

/// Builds one run. Each request is one that the sets have shown to be possible.
pub trait Runs: Sets {
    type Run;

    /// A shortest run from an initial state to the goal.
    fn reach(&mut self, goal: &Self::Set) -> Result<Self::Run, Self::Stop>;
    fn steps(&self, run: &Self::Run) -> usize;
    fn ends_in(&self, run: &Self::Run, set: &Self::Set) -> bool;
    fn step(&mut self, run: &mut Self::Run, goal: &Self::Set) -> Result<(), Self::Stop>;
    fn go(&mut self, run: &mut Self::Run, meanwhile: &Self::Set, goal: &Self::Set) -> Result<(), Self::Stop>;
    /// Closes the run with a fair loop, within a result of [`Sets::some_always`].
    fn circle(&mut self, run: &mut Self::Run, within: &Self::Set) -> Result<(), Self::Stop>;
}

/// A formula, and the truth value that it has or should have.
pub type Claim<'f, A> = (&'f Formula<A>, bool);

/// What a run must do to satisfy a path formula.
#[derive(Clone, Debug)]
pub struct Way<'f, A> {
    pub meanwhile: Option<Claim<'f, A>>,
    /// All true where the waiting ends. Empty if it cannot end.
    pub goal: Vec<Claim<'f, A>>,
    pub pace: Pace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    OneStep,
    Sometime,
    /// Waiting for ever will do too.
    PerhapsNever,
}

impl<'f, A> Way<'f, A> {
    fn of(path: &'f Formula<A>, value: bool) -> Self {
        let (meanwhile, goal, pace) = match (path, value) {
            (Formula::Prefix(Prefix::Next, a), _) => (None, vec![a], Pace::OneStep),
            (Formula::Prefix(Prefix::Eventually, a), true) | (Formula::Prefix(Prefix::Always, a), false) => {
                (None, vec![a], Pace::Sometime)
            }
            (Formula::Prefix(_, a), _) => (Some(a), vec![], Pace::PerhapsNever),
            (Formula::Infix(Infix::Until, a, b), true) | (Formula::Infix(Infix::Release, a, b), false) => {
                (Some(a), vec![b], Pace::Sometime)
            }
            (Formula::Infix(Infix::WeakUntil, a, b), true) => (Some(a), vec![b], Pace::PerhapsNever),
            (Formula::Infix(Infix::WeakUntil, a, b), false) => (Some(b), vec![a, b], Pace::Sometime),
            (Formula::Infix(_, a, b), _) => (Some(b), vec![a, b], Pace::PerhapsNever),
            (Formula::Atom(_), _) => unreachable!("in CTL a quantifier has a temporal operator"),
        };
        let claim = |operand: &'f Formula<A>| (operand, value);
        Self {
            meanwhile: meanwhile.map(|one| claim(one)),
            goal: goal.into_iter().map(|one| claim(one)).collect(),
            pace,
        }
    }
}

/// Why a formula fails on a run.
#[derive(Clone, Debug)]
pub struct Explanation<'f, A> {
    pub facts: Vec<Fact<'f, A>>,
    /// The parts that fail because the first followed one does, from the inside out, each with the steps before it.
    pub enclosing: Vec<(usize, Claim<'f, A>)>,
    /// The parts that were followed, from the outermost to the one where the run stops, each with the steps before it.
    pub followed: Vec<(usize, Claim<'f, A>)>,
    pub ending: Ending<'f, A>,
}

/// Something that the failure needs, beside the part that was followed.
#[derive(Clone, Debug)]
pub struct Fact<'f, A> {
    /// How many parts had been followed when it came up, and how many steps taken.
    pub depth: usize,
    pub steps: usize,
    pub claim: Claim<'f, A>,
}

#[derive(Clone, Debug)]
pub enum Ending<'f, A> {
    /// The last part is about the present state alone.
    Present,
    /// No run from the last state goes this way.
    NoRun(Way<'f, A>),
    /// The run ends in a loop, and this is so all along.
    Loop(Claim<'f, A>),
}

pub struct Labeller<'s, 'f, S: Sets> {
    sets: &'s mut S,
    labels: FxHashMap<&'f Formula<S::Atom>, S::Set>,
}

/// A run, and why the formula fails on it.
pub type Refutation<'f, S> = (<S as Runs>::Run, Explanation<'f, <S as Sets>::Atom>);

struct Failure<'f, S: Sets> {
    claim: Claim<'f, S::Atom>,
    states: S::Set,
    /// The parts around it, from the inside out, each with whether it is seen to fail in those states or at the start.
    enclosing: Vec<(bool, Claim<'f, S::Atom>)>,
}

/// The number of steps between two sets of states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    Steps(u64),
    Infinite,
    /// One of the sets is empty, so there is no longest way.
    Undefined,
}

impl<'s, 'f, S: Sets> Labeller<'s, 'f, S> {
    pub fn new(sets: &'s mut S) -> Self {
        Self { sets, labels: FxHashMap::default() }
    }

    /// The states in which the formula holds.
    pub fn label(&mut self, formula: &'f Formula<S::Atom>) -> Result<S::Set, S::Stop> {
        if let Some(known) = self.labels.get(formula) {
            return Ok(known.clone());
        }
        let set = match formula {
            Formula::Atom(atom) => self.sets.atom(atom)?,
            Formula::Prefix(Prefix::Not, operand) => self.states((operand, false))?,
            Formula::Prefix(Prefix::OnSomePath, path) => self.some_path(&Way::of(path, true))?,
            Formula::Prefix(_, path) => {
                let failing = self.some_path(&Way::of(path, false))?;
                self.sets.not(&failing)?
            }
            Formula::Infix(operator, left, right) => {
                let (a, b) = (self.states((left, *operator != Infix::Implies))?, self.label(right)?);
                match operator {
                    Infix::And => self.sets.and(&a, &b)?,
                    Infix::Or | Infix::Implies => self.sets.or(&a, &b)?,
                    _ => {
                        let (both, either) = (self.sets.and(&a, &b)?, self.sets.or(&a, &b)?);
                        let neither = self.sets.not(&either)?;
                        self.sets.or(&both, &neither)?
                    }
                }
            }
        };
        self.labels.insert(formula, set.clone());
        Ok(set)
    }

    fn states(&mut self, (formula, value): Claim<'f, S::Atom>) -> Result<S::Set, S::Stop> {
        let set = self.label(formula)?;
        if value { Ok(set) } else { self.sets.not(&set) }
    }

    /// The states that bear out all the claims and start a fair run.
    fn fair_states(&mut self, claims: &[Claim<'f, S::Atom>]) -> Result<S::Set, S::Stop> {
        let fair = self.sets.fair()?;
        claims.iter().try_fold(fair, |set, &claim| self.states(claim).and_then(|more| self.sets.and(&set, &more)))
    }

    fn meanwhile(&mut self, way: &Way<'f, S::Atom>) -> Result<S::Set, S::Stop> {
        way.meanwhile.map_or(Ok(self.sets.all()), |claim| self.states(claim))
    }

    /// The states from which some run gets to the way's goal, if it has one.
    fn arriving(&mut self, way: &Way<'f, S::Atom>) -> Result<Option<S::Set>, S::Stop> {
        if way.goal.is_empty() {
            return Ok(None);
        }
        let (meanwhile, goal) = (self.meanwhile(way)?, self.fair_states(&way.goal)?);
        if way.pace == Pace::OneStep { self.sets.some_next(&goal) } else { self.sets.some_until(&meanwhile, &goal) }
            .map(Some)
    }

    fn waiting(&mut self, way: &Way<'f, S::Atom>) -> Result<S::Set, S::Stop> {
        let meanwhile = self.meanwhile(way)?;
        self.sets.some_always(&meanwhile)
    }

    fn some_path(&mut self, way: &Way<'f, S::Atom>) -> Result<S::Set, S::Stop> {
        match self.arriving(way)? {
            Some(arriving) if way.pace != Pace::PerhapsNever => Ok(arriving),
            Some(arriving) => self.waiting(way).and_then(|waiting| self.sets.or(&arriving, &waiting)),
            None => self.waiting(way),
        }
    }

    /// A part of the claim that fails in some of the states `among`, and those states. What must hold on all runs
    /// from the initial states must hold in all states, which saves a search.
    fn failure(&mut self, claim: Claim<'f, S::Atom>, among: &S::Set) -> Result<Option<Failure<'f, S>>, S::Stop> {
        let (formula, value) = claim;
        let (mut found, is_later) = match claim {
            (Formula::Prefix(Prefix::Not, operand), _) => (self.failure((operand, !value), among)?, false),
            (Formula::Infix(Infix::And, a, b), true) | (Formula::Infix(Infix::Or, a, b), false) => {
                let first = self.failure((a, value), among)?;
                (if first.is_some() { first } else { self.failure((b, value), among)? }, false)
            }
            (Formula::Prefix(Prefix::OnAllPaths, path), true) | (Formula::Prefix(Prefix::OnSomePath, path), false)
                if let Way { meanwhile: None, goal, pace: Pace::Sometime } = Way::of(path, !value) =>
            {
                (self.failure((goal[0].0, value), &self.sets.all())?, true)
            }
            _ => return self.whole_failure(claim, among),
        };
        if let Some(Failure { enclosing, .. }) = &mut found {
            enclosing.iter_mut().for_each(|(is_there, _)| *is_there |= is_later);
            enclosing.push((false, (formula, !value)));
        }
        Ok(found)
    }

    fn whole_failure(
        &mut self,
        (formula, value): Claim<'f, S::Atom>,
        among: &S::Set,
    ) -> Result<Option<Failure<'f, S>>, S::Stop> {
        let failing = self.states((formula, !value))?;
        let mut failing = self.sets.and(&failing, among)?;
        if !self.sets.is_empty(&failing) {
            let fair = self.sets.fair()?;
            failing = self.sets.and(&failing, &fair)?;
        }
        let is_failure = !self.sets.is_empty(&failing);
        Ok(is_failure.then_some(Failure { claim: (formula, !value), states: failing, enclosing: Vec::new() }))
    }

    /// The fewest steps, or with `longest` the most, that a run needs from a `from` state to its first `to` state.
    /// Only the states from which a fair run starts count.
    pub fn distance(
        &mut self,
        from: &'f Formula<S::Atom>,
        to: &'f Formula<S::Atom>,
        longest: bool,
    ) -> Result<Distance, S::Stop> {
        let (from, goal) = (self.fair_states(&[(from, true)])?, self.fair_states(&[(to, true)])?);
        if self.sets.is_empty(&from) || self.sets.is_empty(&goal) {
            return Ok(if longest { Distance::Undefined } else { Distance::Infinite });
        }
        // After so many steps: the states that can avoid the goal for that long, or reach it within that many.
        let (mut set, mut steps) = (if longest { self.fair_states(&[(to, false)])? } else { goal }, 0);
        loop {
            let starts = self.sets.and(&set, &from)?;
            if self.sets.is_empty(&starts) == longest {
                return Ok(Distance::Steps(steps));
            }
            let earlier = self.sets.some_next(&set)?;
            let next = if longest { self.sets.and(&set, &earlier) } else { self.sets.or(&set, &earlier) }?;
            if next == set {
                return Ok(Distance::Infinite);
            }
            (set, steps) = (next, steps + 1);
        }
    }

    /// Whether every initial state from which a fair run starts satisfies the formula.
    pub fn holds(&mut self, formula: &'f Formula<S::Atom>) -> Result<bool, S::Stop> {
        Ok(self.failure((formula, true), &self.sets.initial())?.is_none())
    }
}

impl<'f, S: Runs> Labeller<'_, 'f, S> {
    /// Unless the formula [holds](Self::holds): a run that goes as far as one run can show why.
    pub fn refute(&mut self, formula: &'f Formula<S::Atom>) -> Result<Option<Refutation<'f, S>>, S::Stop> {
        let Some(Failure { mut claim, states, enclosing }) = self.failure((formula, true), &self.sets.initial())?
        else {
            return Ok(None);
        };
        let (mut run, mut facts, mut followed) = (self.sets.reach(&states)?, Vec::new(), Vec::new());
        let steps = self.sets.steps(&run);
        let enclosing =
            enclosing.into_iter().map(|(is_there, claim)| (if is_there { steps } else { 0 }, claim)).collect();
        let ending = loop {
            followed.push((self.sets.steps(&run), claim));
            let mut reasons = match claim {
                (Formula::Atom(_), _) => break Ending::Present,
                (Formula::Prefix(Prefix::Not, operand), value) => vec![(&**operand, !value)],
                (Formula::Infix(operator, a, b), value) => self.reasons(&run, *operator, [a, b], value)?,
                (Formula::Prefix(quantifier, path), value) => {
                    let way = Way::of(path, *quantifier == Prefix::OnSomePath);
                    if value != (*quantifier == Prefix::OnSomePath) {
                        break Ending::NoRun(way);
                    }
                    if let Some(lasting) = self.follow(&mut run, &way)? {
                        break Ending::Loop(lasting);
                    }
                    way.goal
                }
            };
            // Of several reasons, a temporal one has the most to show.
            reasons.sort_by_key(|(formula, _)| formula.has_path_quantifier());
            claim = reasons.pop().expect("every claim has a reason");
            facts.extend(reasons.into_iter().map(|claim| Fact {
                depth: followed.len(),
                steps: self.sets.steps(&run),
                claim,
            }));
        };
        Ok(Some((run, Explanation { facts, enclosing, followed, ending })))
    }

    /// The operands that give a connective its value at the end of the run.
    fn reasons(
        &mut self,
        run: &S::Run,
        operator: Infix,
        [a, b]: [&'f Formula<S::Atom>; 2],
        value: bool,
    ) -> Result<Vec<Claim<'f, S::Atom>>, S::Stop> {
        let mut claims = Vec::new();
        for operand in [a, b] {
            let set = self.label(operand)?;
            claims.push((operand, self.sets.ends_in(run, &set)));
        }
        let decisive = match (operator, value) {
            (Infix::And, false) | (Infix::Or, true) => [value, value],
            (Infix::Implies, true) => [false, true],
            _ => return Ok(claims),
        };
        // One side is reason enough, and the simpler the better.
        let enough = claims.into_iter().zip(decisive).filter(|(claim, decisive)| claim.1 == *decisive);
        Ok(Vec::from_iter(enough.map(|(claim, _)| claim).min_by_key(|(formula, _)| formula.has_path_quantifier())))
    }

    /// Extends the run to the way's goal, or else to a loop, and then says what lasts.
    fn follow(&mut self, run: &mut S::Run, way: &Way<'f, S::Atom>) -> Result<Option<Claim<'f, S::Atom>>, S::Stop> {
        if way.pace == Pace::PerhapsNever && !self.arriving(way)?.is_some_and(|set| self.sets.ends_in(run, &set)) {
            let waiting = self.waiting(way)?;
            return self.sets.circle(run, &waiting).map(|()| way.meanwhile);
        }
        let (meanwhile, goal) = (self.meanwhile(way)?, self.fair_states(&way.goal)?);
        if way.pace == Pace::OneStep { self.sets.step(run, &goal) } else { self.sets.go(run, &meanwhile, &goal) }
            .map(|()| None)
    }
}
