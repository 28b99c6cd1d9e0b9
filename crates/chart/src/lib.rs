//! Statecharts. Every diagram and table is read into a [`Chart`], which keeps what the user wrote.
//!
//! A [`Machine`] is a chart made ready to run, and its [`Behaviour`] lists every state that it can reach, as a
//! [`kripke_model::StateGraph`] with the transitions behind each arc. That in turn lowers to the common model.

mod behaviour;
mod chance;
mod chart;
mod data;
mod formula;
mod label;
mod lower;
mod machine;
mod step;
mod strategy;
mod syntax;
mod tree;

pub use behaviour::Behaviour;
pub use chance::{Draw, Draws, fraction};
pub use chart::{Chart, Kind, LabelId, ROOT, State, StateId, Transition, TransitionId, Waiver, Weighing, listed};
pub use formula::Claim;
pub use label::{Entry, Label, Nature, canonical_kind};
pub use machine::Machine;
pub use strategy::Class;
pub use tree::Tree;
