//! Reads state diagrams and transition tables into a [`kripke_chart::Chart`], and writes charts out again.

mod read;
mod write;

pub use read::{Across, Notation, Reading, Row, Sheet, Slash, is_workbook, read, sheets};
pub use write::{Target, Written, export, write, write_rows};
