//! Writes a picture that has been laid out. All of the user's text goes through [`escaped`].

use std::fmt::Write;

use kripke_chart::{Class, Nature};

use crate::layout::{self, Area, LIFELINE_STEP, LOOP_REACH, Layout, Point, Route};
use crate::picture::{Edge, Node, Picture, Shape, Tone};
use crate::text::{self, FONT_SIZE, LINE_HEIGHT, SMALL_FONT_SIZE};

pub const INK: &str = "#2f3a48";
const MARGIN: f64 = 14.0;
const ROW: f64 = 19.0;

fn escaped(text: &str) -> String {
    html_escape::encode_text(&text.replace(|one: char| one.is_control() || matches!(one, '\u{fffe}' | '\u{ffff}'), " "))
        .into_owned()
}

/// Its name as a class of the SVG, its ink and its fill.
fn tone(tone: Tone) -> (&'static str, &'static str, &'static str) {
    match tone {
        Tone::Plain => ("", INK, "#f3f6fa"),
        Tone::Faded => (" faded", "#858d97", "#ffffff"),
        Tone::Defect => (" defect", "#c62828", "#fdecea"),
        Tone::Run => (" run", "#7b1fa2", "#f3e5f5"),
    }
}

fn class_ink(class: Class) -> &'static str {
    match class {
        Class::Sequential => INK,
        Class::Concurrent => "#1565c0",
        Class::Conflicting => "#c62828",
        Class::Merging => "#2e7d32",
    }
}

#[derive(Default)]
pub struct Canvas(String);

impl Canvas {
    pub fn finish(self, width: f64, height: f64) -> String {
        let (width, height) = (width.ceil(), height.ceil());
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n{}</svg>\n",
            self.0
        )
    }

    fn rectangle(&mut self, Area { x, y, width, height }: Area, radius: f64, attributes: &str) {
        let _ = writeln!(
            self.0,
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" rx="{radius}" {attributes}/>"#
        );
    }

    fn circle(&mut self, (x, y): Point, radius: f64, attributes: &str) {
        let _ = writeln!(self.0, r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" {attributes}/>"#);
    }

    pub fn path(&mut self, data: &str, attributes: &str) {
        let _ = writeln!(self.0, r#"<path d="{data}" {attributes}/>"#);
    }

    /// Gives the top of the next line.
    pub fn lines(&mut self, lines: &[String], (x, mut top): Point, size: f64, ink: &str, attributes: &str) -> f64 {
        for line in lines {
            let (y, line) = (top + LINE_HEIGHT / 2.0 + 0.35 * size, escaped(line));
            let _ = writeln!(
                self.0,
                r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}" fill="{ink}" stroke="none" {attributes}>{line}</text>"#
            );
            top += LINE_HEIGHT;
        }
        top
    }

    fn arrowhead(&mut self, from: Point, (x, y): Point, ink: &str) {
        let angle = (y - from.1).atan2(x - from.0);
        let [a, b] = [-0.4, 0.4].map(|turn: f64| (x - 9.0 * (angle + turn).cos(), y - 9.0 * (angle + turn).sin()));
        self.path(
            &format!("M{x:.1} {y:.1}L{:.1} {:.1}L{:.1} {:.1}Z", a.0, a.1, b.0, b.1),
            &format!(r#"fill="{ink}" stroke="none""#),
        );
    }

    /// A physical entry has a heavy border and a warm fill.
    fn entry(&mut self, area: Area, lines: &[String], nature: Nature, ink: &str) {
        self.rectangle(
            area,
            0.0,
            match nature {
                Nature::Physical => r##"class="entry physical" fill="#ffe9bf" stroke-width="2.6""##,
                Nature::Logical => r##"class="entry logical" fill="#dcebfc""##,
                Nature::Unstated => r##"class="entry" fill="#ffffff""##,
            },
        );
        let top = area.y + (area.height - lines.len() as f64 * LINE_HEIGHT) / 2.0;
        self.lines(lines, (area.x + area.width / 2.0, top), SMALL_FONT_SIZE, ink, r#"text-anchor="middle""#);
    }

    /// As a sequence diagram: the outside, on the left, uses each entry in turn.
    fn sequence(&mut self, area: Area, entries: &[(String, Nature)], ink: &str) {
        let ((widths, head), outside) = (layout::columns(entries), area.x + 16.0);
        let (top, bottom, mut left) = (area.y + 7.0, area.y + area.height - 5.0, area.x + 32.0);
        self.rectangle(area, 0.0, r##"fill="#ffffff" stroke-width="0.8""##);
        self.circle((outside, top + head / 2.0), 5.0, r#"fill="none""#);
        self.path(&format!("M{outside:.1} {:.1}V{bottom:.1}", top + head / 2.0 + 5.0), r#"fill="none""#);
        for (number, ((name, nature), width)) in (1..).zip(entries.iter().zip(widths)) {
            let (x, y) = (left + width / 2.0, top + head + f64::from(number) * LIFELINE_STEP);
            self.path(
                &format!("M{x:.1} {:.1}V{bottom:.1}", top + head),
                r#"class="lifeline" fill="none" stroke-dasharray="3 3" stroke-width="1""#,
            );
            self.entry(
                Area { x: left + 3.0, y: top, width: width - 6.0, height: head },
                &text::wrapped(name),
                *nature,
                ink,
            );
            self.path(&format!("M{outside:.1} {y:.1}H{:.1}", x - 4.0), r#"fill="none" stroke-width="1""#);
            self.arrowhead((outside, y), (x, y), ink);
            self.lines(&[number.to_string()], (outside + 5.0, y - 15.0), 10.0, ink, "");
            left += width;
        }
    }

    /// All but the text of a state.
    fn node(&mut self, number: usize, node: &Node, area: Area, is_composite: bool) {
        let ((name, ink, fill), middle) = (tone(node.tone), (area.x + area.width / 2.0, area.y + area.height / 2.0));
        let class = match node.shape {
            Shape::State { .. } => "state",
            Shape::Region => "region",
            Shape::Bar => "bar",
            Shape::Sequence(_) => "sequence",
            _ => "point",
        };
        let dashes =
            if node.tone == Tone::Faded || node.shape == Shape::Region { r#" stroke-dasharray="5 3""# } else { "" };
        let (width, solid) = (if node.tone >= Tone::Defect { 2.0 } else { 1.3 }, format!(r#"fill="{ink}""#));
        let _ = writeln!(
            self.0,
            r#"<g class="{class}{name}" data-node="{number}" stroke="{ink}" stroke-width="{width}" fill="{fill}"{dashes}>"#
        );
        match &node.shape {
            &Shape::State { is_final } => {
                self.rectangle(area, 10.0, if is_composite { r##"fill="#ffffff""## } else { "" });
                if is_final {
                    let inner =
                        Area { x: area.x + 3.5, y: area.y + 3.5, width: area.width - 7.0, height: area.height - 7.0 };
                    self.rectangle(inner, 7.0, r#"fill="none""#);
                }
                if is_composite {
                    self.path(
                        &format!("M{:.1} {:.1}h{:.1}", area.x, area.y + layout::text_size(node).1 + 10.0, area.width),
                        r#"stroke-width="0.7""#,
                    );
                }
            }
            Shape::Region => self.rectangle(area, 4.0, r#"fill="none" stroke-width="0.9""#),
            Shape::Start | Shape::Junction => self.circle(middle, area.width / 2.0, &solid),
            Shape::End => {
                self.circle(middle, area.width / 2.0, r##"fill="#ffffff""##);
                self.circle(middle, area.width / 2.0 - 4.5, &solid);
            }
            Shape::Choice => self
                .path(&format!("M{:.1} {:.1}l{r} {r}l-{r} {r}l-{r} -{r}Z", middle.0, area.y, r = area.width / 2.0), ""),
            Shape::Bar => self.rectangle(area, 1.5, &solid),
            Shape::Sign => {
                self.circle(middle, area.width / 2.0, r##"fill="#ffffff""##);
                let drop = if node.title == ["*"] { 4.0 } else { 0.0 };
                self.lines(
                    &node.title,
                    (middle.0, middle.1 - LINE_HEIGHT / 2.0 + drop),
                    FONT_SIZE + 2.0 * drop,
                    ink,
                    r#"text-anchor="middle""#,
                );
            }
            &Shape::Entry(nature) => self.entry(area, &node.title, nature, ink),
            Shape::Sequence(entries) => self.sequence(area, entries, ink),
        }
        self.0 += "</g>\n";
    }

    fn state_text(&mut self, node: &Node, area: Area, is_composite: bool) {
        let ((_, ink, _), (_, height)) = (tone(node.tone), layout::text_size(node));
        let (x, top, anchor) = match is_composite {
            true => (area.x + 12.0, area.y + 5.0, ""),
            false => (area.x + area.width / 2.0, area.y + (area.height - height) / 2.0, r#"text-anchor="middle""#),
        };
        let top = self.lines(&node.title, (x, top), FONT_SIZE, ink, &format!(r#"font-weight="bold" {anchor}"#));
        let top = self.lines(&node.details, (x, top), SMALL_FONT_SIZE, ink, anchor);
        self.lines(&node.flags, (x, top), SMALL_FONT_SIZE, ink, &format!(r#"font-style="italic" {anchor}"#));
    }

    fn edge(&mut self, edge: &Edge, route: &Route, source: Area) {
        let (data, end) = match route.points[..] {
            [(x, y), .., before, last] => {
                let bend = |pair: &[Point]| {
                    let ((x, y), (to_x, to_y)) = (
                        pair[0],
                        if pair[1] == last { (last.0, last.1 - 4.0 * (last.1 - before.1).signum()) } else { pair[1] },
                    );
                    let middle = f64::midpoint(y, to_y);
                    if (x - to_x).abs() < 0.05 {
                        format!("V{to_y:.1}")
                    } else {
                        format!("C{x:.1} {middle:.1} {to_x:.1} {middle:.1} {to_x:.1} {to_y:.1}")
                    }
                };
                (format!("M{x:.1} {y:.1}") + &route.points.windows(2).map(bend).collect::<String>(), (before, last))
            }
            _ => {
                let (x, y, half) =
                    (source.x + source.width, source.y + source.height / 2.0, (source.height / 4.0).min(8.0));
                let far = x + 1.3 * LOOP_REACH;
                let data = format!(
                    "M{x:.1} {:.1}C{far:.1} {:.1} {far:.1} {:.1} {:.1} {:.1}",
                    y - half,
                    y - half - 12.0,
                    y + half + 12.0,
                    x + 3.0,
                    y + half + 1.0
                );
                (data, ((far, y + half + 10.0), (x, y + half)))
            }
        };
        let class = edge.class.map_or_else(String::new, |class| format!(" {}", class.name()));
        let (ink, width) = (edge_ink(edge), if edge.tone >= Tone::Defect { 2.2 } else { 1.2 });
        let dashes = if edge.tone == Tone::Faded { r#" stroke-dasharray="5 3""# } else { "" };
        let _ = writeln!(self.0, "<g{}>", ids(edge));
        self.path(
            &data,
            &format!(
                r#"class="edge{class}{}" fill="none" stroke="{ink}" stroke-width="{width}"{dashes}"#,
                tone(edge.tone).0
            ),
        );
        self.arrowhead((if route.points.is_empty() { end.0.0 } else { end.1.0 }, end.0.1), end.1, ink);
        self.0 += "</g>\n";
    }

    fn label(&mut self, edge: &Edge, route: &Route) {
        let area = route.label;
        let _ = writeln!(
            self.0,
            "<g{}><title>{}</title>",
            ids(edge),
            edge.labels.iter().map(|label| escaped(label)).collect::<Vec<_>>().join("\n")
        );
        self.rectangle(area, 3.0, r##"fill="#ffffff" opacity="0.92""##);
        let (x, anchor) = if route.points.is_empty() {
            (area.x + 3.0, "")
        } else {
            (area.x + area.width / 2.0, r#"text-anchor="middle""#)
        };
        self.lines(&edge.lines(), (x, area.y), SMALL_FONT_SIZE, edge_ink(edge), anchor);
        self.0 += "</g>\n";
    }

    /// The classes and the natures of entries that the picture has, in a row each. Gives the top of the next.
    fn legend(&mut self, picture: &Picture, mut top: f64) -> f64 {
        let (classes, mut x) = (
            Class::ALL.into_iter().filter(|&class| picture.edges.iter().any(|edge| edge.class == Some(class))),
            MARGIN,
        );
        for class in classes {
            self.path(
                &format!("M{x} {:.1}h18", top + 8.0),
                &format!(r#"stroke="{}" stroke-width="2.4""#, class_ink(class)),
            );
            self.lines(&[class.name().to_owned()], (x + 23.0, top), SMALL_FONT_SIZE, INK, "");
            x += 104.0;
        }
        top += if std::mem::replace(&mut x, MARGIN) > MARGIN { ROW + 4.0 } else { 0.0 };
        for (nature, name) in [(Nature::Logical, "logical entry"), (Nature::Physical, "physical entry")] {
            let has = |node: &Node| {
                matches!(&node.shape, Shape::Sequence(all) if all.iter().any(|one| one.1 == nature))
                    || node.shape == Shape::Entry(nature)
            };
            if picture.nodes.iter().any(has) {
                let _ = writeln!(self.0, r#"<g stroke="{INK}">"#);
                self.entry(Area { x, y: top - 2.0, width: 96.0, height: 20.0 }, &[name.to_owned()], nature, INK);
                self.0 += "</g>\n";
                x += 104.0;
            }
        }
        top + if x > MARGIN { ROW + 8.0 } else { 0.0 }
    }
}

fn ids(edge: &Edge) -> String {
    format!(r#" data-edges="{}""#, edge.ids.iter().map(usize::to_string).collect::<Vec<_>>().join(" "))
}

fn edge_ink(edge: &Edge) -> &'static str {
    edge.class.filter(|_| edge.tone == Tone::Plain).map_or(tone(edge.tone).1, class_ink)
}

pub fn write(picture: &Picture, layout: &Layout) -> String {
    let has_legend = picture.edges.iter().any(|edge| edge.class.is_some());
    let has_text = has_legend || !picture.captions.is_empty() || !picture.title.is_empty();
    let width = layout.size.0.max(if has_text { 460.0 } else { 0.0 });
    let wrapped = |line: &str, size: f64| text::wrapped_at(line, (width - 2.0 * MARGIN) / size);
    let mut canvas = Canvas::default();
    let top = canvas.lines(&wrapped(&picture.title, 17.0), (MARGIN, MARGIN), 15.0, INK, r#"font-weight="bold""#)
        - MARGIN / 2.0;
    let _ = writeln!(canvas.0, r#"<g transform="translate({:.1} {top:.1})">"#, (width - layout.size.0) / 2.0);
    let is_composite = |node: usize| picture.nodes.iter().any(|inner| inner.parent == Some(node));
    let mut nodes: Vec<usize> = (0..picture.nodes.len()).collect();
    nodes.sort_by_key(|&node| std::iter::successors(Some(node), |&node| picture.nodes[node].parent).count());
    nodes.iter().for_each(|&node| canvas.node(node, &picture.nodes[node], layout.nodes[node], is_composite(node)));
    let edges = || picture.edges.iter().zip(&layout.routes);
    edges().for_each(|(edge, route)| canvas.edge(edge, route, layout.nodes[edge.source]));
    edges().filter(|(edge, _)| !edge.labels.is_empty()).for_each(|(edge, route)| canvas.label(edge, route));
    for node in
        nodes.into_iter().filter(|&node| matches!(picture.nodes[node].shape, Shape::State { .. } | Shape::Region))
    {
        canvas.state_text(&picture.nodes[node], layout.nodes[node], is_composite(node));
    }
    canvas.0 += "</g>\n";
    let mut top = canvas.legend(picture, top + layout.size.1 + 6.0);
    for (own, caption) in &picture.captions {
        top = canvas.lines(&wrapped(caption, SMALL_FONT_SIZE), (MARGIN, top), SMALL_FONT_SIZE, tone(*own).1, "") + 3.0;
    }
    canvas.finish(width, top + MARGIN / 2.0)
}
