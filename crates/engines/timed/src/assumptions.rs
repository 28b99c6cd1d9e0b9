//! What the environment of a proof may do, and the assumptions that a proof has used.

use std::collections::BTreeSet;

use kripke_home::time::{self, Millis, SunEvent};
use kripke_home::{Disturbance, EntityId, Text};

/// The parts of a proof's environment that its caller decides. `assume` statements decide the rest.
#[derive(Clone, Debug, Default)]
pub struct ProofEnvironment {
    /// Whether every entity may be changed by hand and be unavailable, and the hub may restart, whatever is assumed.
    pub(crate) is_unrestricted: bool,
    pub(crate) allows_restarts: bool,
    /// An outside event comes at least this long after the move before it, and half as long before the next timer.
    pub(crate) min_event_interval: Millis,
    /// The entities that the property is about. If automations set a helper among them, no person does.
    pub(crate) subjects: Vec<EntityId>,
    /// The subjects that the property forbids to be in some state, as opposed to being in it for too long.
    pub(crate) forbidden: Vec<EntityId>,
    /// The entities that the property compares with `unavailable` or `unknown`.
    pub(crate) named_outages: Vec<EntityId>,
}

impl ProofEnvironment {
    pub fn unrestricted() -> Self {
        Self { is_unrestricted: true, ..Self::default() }
    }

    pub fn with_min_event_interval(min_event_interval: Millis) -> Self {
        Self { min_event_interval, ..Self::default() }
    }
}

/// A restriction of the environment that has kept something out of a proof.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumption {
    /// With the name of the entity or event, if it is about one.
    Excluded(Disturbance, Text),
    ValidDeclarations,
    IdleStart,
    /// With the entity's name and its value.
    InitialValue(Text),
    PlainStates,
    EstablishedSchedule,
    ActionsSucceed,
    AsynchronousEffects,
    InstantRestart,
    Latency(Millis),
    Travel(Millis),
    SensorLag(usize),
    EventInterval(Millis),
    PunctualTimers,
    Sun(SunEvent, [Millis; 2]),
}

fn describe_exclusion(disturbance: Disturbance, names: &str) -> String {
    match disturbance {
        Disturbance::Restart => "Home Assistant restarts only when the files call that".to_owned(),
        Disturbance::Outage => format!("no outage of {names}"),
        Disturbance::ManualChange => format!("only automations change {names}"),
        Disturbance::ManualRun => format!("nobody runs {names} by hand"),
        Disturbance::OutsideEvent => format!("no outside event {names}"),
        Disturbance::LostCommand => format!("no command to {names} is lost"),
        Disturbance::UnmodelledWrite => format!("nothing that is not modelled writes {names}"),
        Disturbance::UnmodelledError => "what is not modelled does not fail".to_owned(),
    }
}

/// One clause for each kind of assumption.
pub fn describe_assumptions(assumptions: &BTreeSet<Assumption>) -> Vec<String> {
    let assumptions: Vec<&Assumption> = assumptions.iter().collect();
    let is_alike = |a: &&Assumption, b: &&Assumption| matches!((a, b), (Assumption::Excluded(a, _), Assumption::Excluded(b, _)) if a == b);
    let describe = |alike: &[&Assumption]| {
        match *alike[0] {
        Assumption::Excluded(disturbance, _) => {
            let names = alike
                .iter()
                .filter_map(|one| if let Assumption::Excluded(_, name) = one { Some(&**name) } else { None });
            describe_exclusion(disturbance, &names.collect::<Vec<_>>().join(", "))
        }
        Assumption::ValidDeclarations => {
            "Home Assistant accepts the scenes, groups, helpers, template entities and blueprint selectors".to_owned()
        }
        Assumption::IdleStart => "the home starts idle, with its devices off".to_owned(),
        Assumption::InitialValue(ref start) => format!("the home starts with {start}"),
        Assumption::PlainStates => {
            "no state is padded with spaces or zeros, and a numeric sensor shows only numbers, outages and states that the files name".to_owned()
        }
        Assumption::EstablishedSchedule => "the time triggers have already run once".to_owned(),
        Assumption::ActionsSucceed => "an action with valid data succeeds, and returns at once".to_owned(),
        Assumption::AsynchronousEffects => "what is not modelled changes entities one at a time".to_owned(),
        Assumption::InstantRestart => "a restart takes no time".to_owned(),
        Assumption::Latency(latency) => {
            format!(
                "devices report within {}, and no event comes while one has two commands to report",
                time::spoken(latency)
            )
        }
        Assumption::Travel(travel) => format!("covers and valves open or close within {}", time::spoken(travel)),
        Assumption::SensorLag(count) => format!("no event comes while a lagging sensor has {count} changes to report"),
        Assumption::EventInterval(interval) => format!("events come at least {} apart", time::spoken(interval)),
        Assumption::PunctualTimers => "delays and time triggers are punctual, and the clocks do not change".to_owned(),
        Assumption::Sun(event, range) => {
            let [earliest, latest] = range.map(|time| time::on_the_clock(time)[..5].to_owned());
            format!("the sun {} between {earliest} and {latest}", ["rises", "sets"][event as usize])
        }
    }
    };
    assumptions.chunk_by(is_alike).map(describe).collect()
}
