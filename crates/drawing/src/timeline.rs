//! A plot of the state over the steps of a run.

use kripke_model::Numbering;

use crate::svg::{Canvas, INK};
use crate::text::{self, LINE_HEIGHT, SMALL_FONT_SIZE};

const ROW: f64 = 26.0;
const WIDTH: f64 = 720.0;
const MARGIN: f64 = 16.0;

/// A line that steps between rows, one for each state. `states` has the first, and then the one after each step.
pub fn timeline(states: &[&str]) -> String {
    let mut rows = Numbering::default();
    let places: Vec<u32> = states.iter().map(|&state| rows.number(state)).collect();
    let names: Vec<String> =
        rows.items.iter().map(|name| text::wrapped_at(name, 40.0).into_iter().next().unwrap_or_default()).collect();
    let (left, bottom) = (text::width(&names, SMALL_FONT_SIZE) + 2.0 * MARGIN, MARGIN + ROW * names.len() as f64);
    let (x, y) = (
        |step: usize| left + WIDTH * step as f64 / states.len() as f64,
        |row: u32| MARGIN + ROW * (f64::from(row) + 0.5),
    );
    let mut canvas = Canvas::default();
    for (row, name) in (0..).zip(names) {
        canvas.path(&format!("M{left:.1} {:.1}h{WIDTH}", y(row)), r##"stroke="#dde2e8""##);
        canvas.lines(&[name], (left - 8.0, y(row) - LINE_HEIGHT / 2.0), SMALL_FONT_SIZE, INK, r#"text-anchor="end""#);
    }
    let gaps = (0..).flat_map(|power| [1, 2, 5].map(|factor| factor * 10usize.pow(power)));
    for step in (0..states.len()).step_by(gaps.into_iter().find(|gap| states.len() <= 12 * gap).unwrap_or(1)) {
        canvas.path(&format!("M{:.1} {bottom:.1}v5", x(step)), &format!(r#"stroke="{INK}""#));
        canvas.lines(&[step.to_string()], (x(step), bottom + 6.0), SMALL_FONT_SIZE, INK, r#"text-anchor="middle""#);
    }
    canvas.lines(
        &["step".to_owned()],
        (left + WIDTH / 2.0, bottom + 24.0),
        SMALL_FONT_SIZE,
        INK,
        r#"text-anchor="middle""#,
    );
    let line: String =
        places.iter().enumerate().map(|(step, &row)| format!("V{:.1}H{:.1}", y(row), x(step + 1))).collect();
    canvas.path(
        &format!("M{left:.1} {:.1}{line}", y(0)),
        r##"class="run" fill="none" stroke="#1565c0" stroke-width="1.8""##,
    );
    canvas.finish(left + WIDTH + MARGIN, bottom + 48.0)
}
