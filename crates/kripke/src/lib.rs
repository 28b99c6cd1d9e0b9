//! kripke finds the bugs in how devices and protocols behave: it proves or refutes the properties of a model.
//!
//! ```
//! use kripke::{Input, Search, System, Verdict};
//!
//! let model = "
//!     byte count;
//!     active [2] proctype add() { byte seen = 0; seen = count; count = seen + 1 }
//!     ltl both_count { <> (count == 2) }
//! ";
//! let mut system = System::from_text("race.pml", model, &Input::default())?;
//! let outcome = system.check(&Search::default())?;
//!
//! let Some(Verdict::Violated(trace)) = outcome.verdict("both_count") else { panic!("an update can be lost") };
//! assert_eq!(trace.values[0].value, "1");
//! # Ok::<(), kripke::Error>(())
//! ```
//!
//! Everything starts from a [`System`], which is read from a file or a text. The name's extension gives the language.
//! An [`Input`] has what goes with the file, such as more properties, and a [`Search`] has the limits.
//!
//! | method of [`System`] | gives |
//! | --- | --- |
//! | [`check`](System::check) | an [`Outcome`]: a [`Verdict`] for each property, and the [`Finding`]s |
//! | [`stats`](System::stats) | the number of states |
//! | [`simulation`](System::simulation) | one run, chosen step by step |
//! | [`compare`](System::compare) | how two machines match, or a run that tells them apart |
//! | [`tests`](System::tests) | a [`suites::Suite`], which a [`devices::Runner`] carries out |
//! | [`repair`](System::repair) | verified changes to a home, and the [`Patch`] that makes them |
//!
//! # A probability, with proved bounds
//!
//! ```
//! use kripke::{Input, Search, System, Verdict};
//!
//! let model = "dtmc module lamp broken: bool; [] !broken -> 0.1: (broken'=true) + 0.9: true; endmodule";
//! let input = Input { properties: vec!["P=? [ F<=2 broken ]".into()], ..Input::default() };
//! let outcome = System::from_text("lamp.prism", model, &input)?.check(&Search::default())?;
//!
//! let Some(Verdict::Value(chance)) = outcome.verdict("property#1") else { panic!("it is a number") };
//! assert!(chance.low <= 0.19 && 0.19 <= chance.high);
//! # Ok::<(), kripke::Error>(())
//! ```
//!
//! # The shortest suite that takes every transition
//!
//! ```
//! use kripke::suites::Request;
//! use kripke::{Input, Search, System};
//!
//! let table = "From,Trigger,To\noff,press,on\non,press,off\non,hold,on\n";
//! let suite = System::from_text("lamp.csv", table, &Input::default())?.tests(Request::default(), &Search::default())?;
//! assert_eq!((suite.tests.len(), suite.tests[0].arcs.len()), (1, 3));
//! # Ok::<(), kripke::Error>(())
//! ```
//!
//! # Two rules that get in each other's way
//!
//! ```
//! use kripke::{Input, Search, System};
//!
//! let rules = "
//!     sensor air: dry | damp
//!     sensor smoke: clear | detected
//!     device fan: off | on
//!     rule airing: when air becomes damp then fan = on for 10s
//!     rule clearing: when smoke becomes detected then fan = on for 10s
//! ";
//! let mut home = System::from_text("fan.rules", rules, &Input::default())?;
//! assert_eq!(home.check(&Search::default())?.findings[0].kind, "action-breaking");
//!
//! let (_, patch) = home.repair(&[], &Search::default())?;
//! assert!(String::from_utf8_lossy(patch.diff()).contains("--- a/fan.rules"));
//! # Ok::<(), kripke::Error>(())
//! ```

mod baseline;
mod chance;
mod discovery;
mod document;
mod engines;
mod error;
mod homes;
mod kinds;
mod machines;
mod outcome;
mod race;
mod search;
mod simulation;
mod stored;
mod subject;
pub mod suites;
mod sweep;
mod system;
mod vacuity;

pub use baseline::Baseline;
pub use engines::Engine;
pub use error::Error;
pub use homes::{HomeRun, Patch};
pub use kinds::Kind;
pub use kripke_chart::Chart;
pub use kripke_devices as devices;
pub use kripke_drawing::timeline;
pub use kripke_explicit::Backend;
pub use kripke_logic::ctl::Distance;
pub use kripke_machines::{Across, Reading, Slash, Target};
pub use kripke_model::{
    Answer, Change, Estimate, Finding, Moment, Number, Place, Progress, Row, Sample, Severity, Shift, Standing,
    StateGraph, Statement, Table, Trace, TraceStep, Verdict,
};
pub use kripke_numeric::{Horizon, Numbers, Sampling};
pub use kripke_report::{
    Classified, Count, Document, Entry, Grade, Part, Reach, Stats, Sweep, json, numbers, repairs, text,
};
pub use kripke_source::{Diagnostic, Sources, Span};
pub use machines::{Comparison, Converted, Match, Outcomes, Reaction, Simplified, Step};
pub use outcome::{Outcome, Status};
pub use search::Search;
pub use simulation::{Ending, Simulation};
pub use stored::read_trace;
pub use sweep::Grid;
pub use system::{Input, Language, System};
