//! Pictures of state machines, as SVG that needs no other program.

mod chart;
mod layout;
mod picture;
mod svg;
mod text;
mod timeline;

pub use chart::{Marks, node_of};
pub use picture::{MOST_NODES, Picture, Tone};
pub use timeline::timeline;
