//! The results as a Markdown table.

use kripke_testing::child::Cost;
use kripke_testing::spin::Timing;

use crate::geometric_mean;

pub const HEADER: &str = "\
| model | SPIN's states | SPIN, s | pan alone, s | kripke, s | speed-up | over pan alone | pan, MB | kripke, MB | memory ratio |
| --- | --: | --: | --: | --: | --: | --: | --: | --: | --: |";

pub struct Row {
    pub spin: Timing,
    pub kripke: Cost,
}

impl Row {
    fn speed_up(&self) -> f64 {
        self.spin.total.div_duration_f64(self.kripke.time)
    }

    fn search_speed_up(&self) -> f64 {
        self.spin.search.time.div_duration_f64(self.kripke.time)
    }

    fn memory_ratio(&self) -> f64 {
        self.kripke.peak_bytes as f64 / self.spin.search.peak_bytes as f64
    }

    pub fn line(&self, name: &str) -> String {
        format!(
            "| {name} | {} | {:.3} | {:.3} | {:.3} | {:.1}x | {:.1}x | {} | {} | {:.2} |",
            self.spin.states,
            self.spin.total.as_secs_f64(),
            self.spin.search.time.as_secs_f64(),
            self.kripke.time.as_secs_f64(),
            self.speed_up(),
            self.search_speed_up(),
            self.spin.search.peak_bytes >> 20,
            self.kripke.peak_bytes >> 20,
            self.memory_ratio(),
        )
    }
}

pub fn means(group: &str, rows: &[Row]) -> String {
    let [total, search, memory] = [Row::speed_up, Row::search_speed_up, Row::memory_ratio]
        .map(|ratio| geometric_mean(&rows.iter().map(ratio).collect::<Vec<_>>()));
    format!("| **geometric mean, {group}** | | | | | **{total:.1}x** | **{search:.1}x** | | | **{memory:.2}** |")
}
