//! One formula type for LTL, past-time LTL and CTL.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prefix {
    Not,
    Next,
    Eventually,
    Always,
    /// False at the first instant.
    Previous,
    /// True at the first instant.
    WeakPrevious,
    Once,
    Historically,
    OnAllPaths,
    OnSomePath,
}

impl Prefix {
    /// The operators that a usual symbol, letter or word stands for, the outermost first.
    pub fn named(word: &str) -> Option<&'static [Self]> {
        use Prefix::*;
        Some(match word {
            "[]" | "G" | "always" => &[Always],
            "<>" | "F" | "eventually" => &[Eventually],
            "X" => &[Next],
            "Y" | "previously" => &[Previous],
            "Z" => &[WeakPrevious],
            "O" | "once" => &[Once],
            "H" | "historically" => &[Historically],
            "A" => &[OnAllPaths],
            "E" => &[OnSomePath],
            "AG" => &[OnAllPaths, Always],
            "AF" => &[OnAllPaths, Eventually],
            "AX" => &[OnAllPaths, Next],
            "EG" => &[OnSomePath, Always],
            "EF" => &[OnSomePath, Eventually],
            "EX" => &[OnSomePath, Next],
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Infix {
    And,
    Or,
    Implies,
    Equivalent,
    Until,
    WeakUntil,
    Release,
    Since,
    Triggered,
}

impl Infix {
    pub fn is_boolean(self) -> bool {
        matches!(self, Self::And | Self::Or | Self::Implies | Self::Equivalent)
    }
}

/// A formula over atoms of type `A`, each of which is true or false in a state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula<A> {
    Atom(A),
    Prefix(Prefix, Box<Self>),
    Infix(Infix, Box<Self>, Box<Self>),
}

impl<A> Formula<A> {
    pub fn prefix(operator: Prefix, operand: Self) -> Self {
        Self::Prefix(operator, Box::new(operand))
    }

    pub fn infix(operator: Infix, left: Self, right: Self) -> Self {
        Self::Infix(operator, Box::new(left), Box::new(right))
    }

    pub fn map<B>(&self, convert: &mut impl FnMut(&A) -> B) -> Formula<B> {
        match self {
            Self::Atom(atom) => Formula::Atom(convert(atom)),
            Self::Prefix(operator, operand) => Formula::prefix(*operator, operand.map(convert)),
            Self::Infix(operator, left, right) => Formula::infix(*operator, left.map(convert), right.map(convert)),
        }
    }

    /// The distinct atoms, from left to right, and the formula over their positions in that list.
    pub fn numbered(&self) -> (Vec<A>, Formula<usize>)
    where
        A: PartialEq + Clone,
    {
        let mut atoms: Vec<A> = Vec::new();
        let formula = self.map(&mut |atom| {
            atoms.iter().position(|known| known == atom).unwrap_or_else(|| {
                atoms.push(atom.clone());
                atoms.len() - 1
            })
        });
        (atoms, formula)
    }

    fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Atom(_) => false,
                Self::Prefix(_, operand) => operand.any(test),
                Self::Infix(_, left, right) => left.any(test) || right.any(test),
            }
    }

    pub fn has_path_quantifier(&self) -> bool {
        self.any(&|part| matches!(part, Self::Prefix(Prefix::OnAllPaths | Prefix::OnSomePath, _)))
    }

    pub fn looks_back(&self) -> bool {
        use {Infix::*, Prefix::*};
        self.any(&|part| {
            matches!(
                part,
                Self::Prefix(Previous | WeakPrevious | Once | Historically, _) | Self::Infix(Since | Triggered, ..)
            )
        })
    }

    /// Whether every run that satisfies this formula about the future has a beginning that shows it, as its form says.
    pub fn is_settled_in_finite_time(&self) -> bool {
        self.is_settled(true)
    }

    fn is_settled(&self, value: bool) -> bool {
        match self {
            Self::Atom(_) => true,
            Self::Prefix(Prefix::Not, a) => a.is_settled(!value),
            Self::Prefix(operator, a) => {
                (*operator == Prefix::Next || value == (*operator == Prefix::Eventually)) && a.is_settled(value)
            }
            Self::Infix(Infix::Equivalent, a, b) => {
                [a, b].iter().all(|side| side.is_settled(true) && side.is_settled(false))
            }
            Self::Infix(operator, a, b) => {
                let ends = operator.is_boolean() || value == (*operator == Infix::Until);
                ends && a.is_settled(value != (*operator == Infix::Implies)) && b.is_settled(value)
            }
        }
    }

    /// The number of atoms and operators.
    pub fn size(&self) -> usize {
        match self {
            Self::Atom(_) => 1,
            Self::Prefix(_, operand) => 1 + operand.size(),
            Self::Infix(_, left, right) => 1 + left.size() + right.size(),
        }
    }

    /// Whether repeating a state of a run can change the formula's truth.
    pub fn counts_steps(&self) -> bool {
        self.any(&|part| matches!(part, Self::Prefix(Prefix::Next | Prefix::Previous | Prefix::WeakPrevious, _)))
    }

    /// LTL formulas that all hold just when this one does, each as simple as `and` and `always` allow.
    pub fn conjuncts(&self) -> Vec<Self>
    where
        A: Clone,
    {
        match self {
            Self::Infix(Infix::And, a, b) => [a.conjuncts(), b.conjuncts()].concat(),
            Self::Prefix(Prefix::Always, operand) => {
                operand.conjuncts().into_iter().map(|part| Self::prefix(Prefix::Always, part)).collect()
            }
            _ => vec![self.clone()],
        }
    }

    /// For a CTL formula that one run can always refute, as its form shows: the LTL formula that says the same.
    pub fn as_linear(&self) -> Option<Self>
    where
        A: Clone,
    {
        let is_present = |formula: &Self| !formula.has_path_quantifier();
        Some(match self {
            _ if is_present(self) => self.clone(),
            Self::Prefix(Prefix::OnAllPaths, path) => match &**path {
                Self::Prefix(operator @ (Prefix::Always | Prefix::Next), operand) => {
                    Self::prefix(*operator, operand.as_linear()?)
                }
                path => is_present(path).then(|| path.clone())?,
            },
            Self::Prefix(Prefix::Not, operand) => match &**operand {
                Self::Prefix(Prefix::OnSomePath, path) if is_present(path) => Self::Prefix(Prefix::Not, path.clone()),
                _ => return None,
            },
            Self::Infix(operator, a, b) => {
                let is_one_sided =
                    *operator == Infix::Or && is_present(b) || *operator != Infix::Equivalent && is_present(a);
                (is_one_sided || *operator == Infix::And).then_some(Self::infix(
                    *operator,
                    a.as_linear()?,
                    b.as_linear()?,
                ))?
            }
            _ => return None,
        })
    }

    /// Whether every temporal operator looks forward and stands directly under a path quantifier.
    pub fn is_ctl(&self) -> bool {
        match self {
            Self::Atom(_) => true,
            Self::Prefix(Prefix::Not, operand) => operand.is_ctl(),
            Self::Prefix(Prefix::OnAllPaths | Prefix::OnSomePath, path) => match &**path {
                Self::Prefix(Prefix::Next | Prefix::Eventually | Prefix::Always, operand) => operand.is_ctl(),
                Self::Infix(Infix::Until | Infix::WeakUntil | Infix::Release, left, right) => {
                    left.is_ctl() && right.is_ctl()
                }
                _ => false,
            },
            Self::Prefix(..) => false,
            Self::Infix(operator, left, right) => operator.is_boolean() && left.is_ctl() && right.is_ctl(),
        }
    }
}
