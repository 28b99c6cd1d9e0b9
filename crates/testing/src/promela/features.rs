//! The parts of the language that one program may use.

use fastrand::Rng;

use self::Feature::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    OddWidths,
    Arrays,
    Typedefs,
    Mtypes,
    Subtypes,
    Hidden,
    LateLocals,
    /// Most steps touch only what no other process can see.
    LocalWork,
    PrivateGlobals,
    WriteOnly,
    Inline,
    Goto,
    Atomic,
    DStep,
    Unless,
    Timeout,
    Provided,
    Priorities,
    Buffered,
    Rendezvous,
    /// Sorted sends, random receives, receives that keep the message, and `eval`.
    RareChannelOperations,
    ChannelProbes,
    ChannelArrays,
    LocalChannels,
    MobileChannels,
    Run,
    ProcessCount,
    ForAndSelect,
    Printf,
    /// Every process loops for ever, as SPIN needs in order to judge fairness.
    Perpetual,
    EndLabels,
    ProgressLabels,
    AcceptLabels,
    Remote,
    Ltl,
    Never,
}

const PERCENT_OF_PROGRAMS: [(Feature, u32); 36] = [
    (OddWidths, 40),
    (Arrays, 25),
    (Typedefs, 20),
    (Mtypes, 20),
    (Subtypes, 20),
    (Hidden, 8),
    (LateLocals, 25),
    (LocalWork, 45),
    (PrivateGlobals, 30),
    (WriteOnly, 25),
    (Inline, 20),
    (Goto, 30),
    (Atomic, 50),
    (DStep, 25),
    (Unless, 30),
    (Timeout, 20),
    (Provided, 20),
    (Priorities, 20),
    (Buffered, 50),
    (Rendezvous, 30),
    (RareChannelOperations, 45),
    (ChannelProbes, 50),
    (ChannelArrays, 20),
    (LocalChannels, 30),
    (MobileChannels, 20),
    (Run, 35),
    (ProcessCount, 15),
    (ForAndSelect, 25),
    (Printf, 15),
    (Perpetual, 35),
    (EndLabels, 50),
    (ProgressLabels, 30),
    (AcceptLabels, 25),
    (Remote, 30),
    (Ltl, 65),
    (Never, 45),
];

/// A program with the first feature goes without the second.
const CONFLICTS: [(Feature, Feature); 5] = [
    // SPIN refuses the pair.
    (Rendezvous, Priorities),
    // pan counts a claim in `_nr_pr`, so the program would behave differently under each property.
    (ProcessCount, Ltl),
    (ProcessCount, Never),
    (ProcessCount, ProgressLabels),
    // A model states its claims in one way or the other.
    (Ltl, Never),
];

#[derive(Default)]
pub struct Features(Vec<Feature>);

impl Features {
    pub fn random(rng: &mut Rng) -> Self {
        let drawn = PERCENT_OF_PROGRAMS.iter().filter(|(_, percent)| rng.u32(..100) < *percent);
        let mut features: Vec<_> = drawn.map(|(feature, _)| *feature).collect();
        for (kept, dropped) in CONFLICTS {
            if features.contains(&kept) {
                features.retain(|feature| *feature != dropped);
            }
        }
        Self(features)
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.0.contains(&feature)
    }
}
