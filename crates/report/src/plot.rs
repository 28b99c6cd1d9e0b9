//! Curves over a number, as SVG.

use std::fmt::Write;

use kripke_model::Number;

use crate::text::shortened;

/// Readable on white, and told apart with any kind of colour vision (Okabe and Ito).
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000"];

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 280.0;
const LEFT: f64 = 80.0;
const RIGHT: f64 = 690.0;
const LINE: f64 = 20.0;
/// In characters, so that it fits the panel.
const LONGEST_CAPTION: usize = 84;

/// With its name.
pub type Curve = (String, Vec<[f64; 2]>);

/// An SVG of panels with their titles, over the same quantity. `None` if no curve has a point.
pub fn plot(across: &str, panels: impl IntoIterator<Item = (String, Vec<Curve>)>) -> Option<String> {
    let (mut drawn, mut height) = (String::new(), 0.0);
    for (title, curves) in panels {
        if let Some(panel) = panel(&title, across, &curves) {
            let _ = write!(drawn, "<g transform=\"translate(0 {height})\">\n{panel}</g>\n");
            height += HEIGHT + LINE * curves.iter().filter(|(name, _)| !name.is_empty()).count() as f64;
        }
    }
    let frame = format!("viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"13\"");
    let paper = "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>";
    (height > 0.0).then(|| format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {frame}>\n{paper}\n{drawn}</svg>\n"))
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    let words = quick_xml::escape::escape(shortened(words, LONGEST_CAPTION));
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{words}</text>\n")
}

fn panel(title: &str, constant: &str, curves: &[Curve]) -> Option<String> {
    let [across, up] = [0, 1].map(|axis| ticks(curves.iter().flat_map(|(_, points)| points).map(|point| point[axis])));
    let (across, up, top, bottom) = (across?, up?, 2.0 * LINE, HEIGHT - 2.5 * LINE);
    let share = |ticks: &[f64], value: f64| (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
    let x = |value| LEFT + share(&across, value) * (RIGHT - LEFT);
    let y = |value| bottom - share(&up, value) * (bottom - top);
    let mut out = text(LEFT, LINE, "start", title);
    for &tick in &up {
        let _ = writeln!(out, "<path d=\"M{LEFT} {:.1}H{RIGHT}\" stroke=\"#ddd\"/>", y(tick));
        out += &text(LEFT - 8.0, y(tick) + 4.0, "end", &Number::rounded(tick).to_string());
    }
    out.extend(across.iter().map(|&tick| text(x(tick), bottom + LINE, "middle", &Number::rounded(tick).to_string())));
    out += &text(f64::midpoint(LEFT, RIGHT), bottom + 2.0 * LINE, "middle", constant);
    for (number, (name, points)) in curves.iter().enumerate() {
        let (colour, gap) = (COLOURS[number % COLOURS.len()], 4 * (number / COLOURS.len()));
        let stroke = format!("stroke=\"{colour}\" stroke-width=\"2\" stroke-dasharray=\"8 {gap}\" fill=\"none\"");
        let corners: Vec<String> = points.iter().map(|&[a, b]| format!("{:.1},{:.1}", x(a), y(b))).collect();
        let _ = writeln!(out, "<polyline points=\"{}\" {stroke}/>", corners.join(" "));
        for &[a, b] in points {
            let _ = writeln!(out, "<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"3\" fill=\"{colour}\"/>", x(a), y(b));
        }
        if !name.is_empty() {
            let line = HEIGHT + LINE * (number as f64 + 0.5);
            let _ = writeln!(out, "<path d=\"M{LEFT} {}h24\" {stroke}/>", line - 4.0);
            out += &text(LEFT + 32.0, line, "start", name);
        }
    }
    Some(out)
}

/// At least two round numbers, evenly spaced, that enclose the values.
fn ticks(values: impl Iterator<Item = f64> + Clone) -> Option<Vec<f64>> {
    let (low, high) = (values.clone().reduce(f64::min)?, values.reduce(f64::max)?);
    let rough = (high - low).max(high.abs() * 1e-6).max(if low == 0.0 && high == 0.0 { 1.0 } else { 1e-290 }) / 6.0;
    let power = rough.log10().floor();
    let factor = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * 10f64.powf(power) >= rough).unwrap_or(10.0);
    let [first, last] = [(low / factor / 10f64.powf(power)).floor(), (high / factor / 10f64.powf(power)).ceil()]
        .map(|count| count as i64);
    (first..=last.max(first + 1)).map(|count| format!("{}e{power}", count as f64 * factor).parse().ok()).collect()
}
