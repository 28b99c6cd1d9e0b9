//! SPIN as a peer: a reference for state counts and verdicts, and a rival to time.
//!
//! Needs `spin` 6.5.2 and `gcc` on the path.

mod outline;
mod pan;
mod reference;
mod timing;
mod verifier;

pub use reference::{Answers, answers};
pub use timing::{Timing, Tuning, time};

pub const ASSERTIONS: &str = "assertions";
