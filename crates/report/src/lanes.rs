//! A timeline laid out in lanes, one for each entity and each rule, for a terminal and for a page.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::time::Duration;

use kripke_model::{Moment, Numbering};
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::findings::clock;
use crate::text::{BAD, FAINT, inert, shortened};

/// The share of the width before the first event and after the last, and the least between two.
const MARGIN: f64 = 0.1;
const MOST_POINTS: usize = 2000;
const COLUMNS: usize = 80;
const WIDEST_NAME: usize = 26;
/// More than this cannot be told apart in a terminal.
const MOST_POINTS_IN_TEXT: usize = 12;

/// A time, and a count that keeps apart the changes of one entity at that time.
type Point = (Duration, usize);

/// Places run from 0 to 1.
#[derive(Clone, Debug, Serialize)]
pub struct Lanes {
    ticks: Vec<(f64, String)>,
    lanes: Vec<Lane>,
    /// The place of each moment.
    places: Vec<f64>,
    gap: Option<[f64; 2]>,
    is_to_scale: bool,
    points: usize,
}

#[derive(Clone, Debug, Serialize)]
struct Lane {
    name: String,
    is_rule: bool,
    /// An entity's values, or a rule's waits.
    stretches: Vec<Stretch>,
    /// The numbers of a rule's moments.
    moments: Vec<usize>,
}

#[derive(Clone, Debug, Serialize)]
struct Stretch {
    from: f64,
    to: f64,
    text: String,
    is_active: bool,
}

/// The place of each point. A short interval gets more than its share, and then the scale is not even.
fn axis(points: &BTreeSet<Point>) -> (BTreeMap<Point, f64>, bool) {
    let times: Vec<f64> = points.iter().map(|(time, _)| time.as_secs_f64()).collect();
    let whole = (times[times.len() - 1] - times[0]).max(f64::MIN_POSITIVE);
    let shares: Vec<f64> = times.windows(2).map(|pair| (pair[1] - pair[0]) / whole).collect();
    let widths = shares.iter().map(|share| share.max(1.5 * MARGIN));
    let (total, mut place) = (widths.clone().sum::<f64>(), MARGIN);
    let later = widths.map(|width| {
        place += (1.0 - 2.0 * MARGIN) * width / total;
        place
    });
    (
        points.iter().copied().zip([MARGIN].into_iter().chain(later)).collect(),
        shares.iter().all(|&share| share >= 1.5 * MARGIN),
    )
}

impl Lanes {
    /// `None` if nothing changes in it, or if it is too long to draw.
    pub fn of(moments: &[Moment], gap: Option<[Duration; 2]>) -> Option<Self> {
        let (mut entities, mut histories) = (Numbering::default(), Vec::<(&str, Vec<(Point, &str)>)>::new());
        let (mut now, mut moment_points): (Point, Vec<Point>) = Default::default();
        for moment in moments {
            now = now.max((moment.time, 0));
            moment_points.push(now);
            for (index, shift) in moment.shifts.iter().enumerate() {
                let number = entities.number(shift.entity.as_str()) as usize;
                histories.extend((number == histories.len()).then(|| (shift.before.as_str(), Vec::new())));
                now = now.max((shift.time, 0));
                now.1 += usize::from(histories[number].1.last().is_some_and(|&(last, _)| last == now));
                histories[number].1.push((now, &shift.after));
                if index == 0 && shift.time == moment.time {
                    moment_points.last_mut().into_iter().for_each(|own| *own = now);
                }
            }
        }
        histories.first()?;
        let mut points: BTreeSet<Point> =
            moment_points.iter().copied().chain(gap.into_iter().flatten().map(|end| (end, 0))).collect();
        points.extend(histories.iter().flat_map(|(_, changes)| changes).map(|&(point, _)| point));
        let last = *points.last()?;
        points.extend(moments.iter().filter_map(|moment| Some((moment.until?, 0))).filter(|&point| point < last));
        (points.len() <= MOST_POINTS).then_some(())?;
        let (places, is_to_scale) = axis(&points);
        let mut lanes = Vec::new();
        for (name, (first, changes)) in entities.items.iter().zip(&histories) {
            let starts: Vec<(f64, &str)> = [(0.0, *first)]
                .into_iter()
                .chain(changes.iter().map(|(point, value)| (places[point], *value)))
                .collect();
            let stretch = |(index, &(from, value)): (usize, &(f64, &str))| Stretch {
                from,
                to: starts.get(index + 1).map_or(1.0, |next| next.0),
                text: value.to_owned(),
                is_active: value == "on" || value != "off" && value != *first,
            };
            lanes.push(Lane {
                name: (*name).to_owned(),
                is_rule: false,
                stretches: starts.iter().enumerate().map(stretch).collect(),
                moments: Vec::new(),
            });
        }
        let (mut rules, first_rule) = (Numbering::default(), lanes.len());
        for (index, moment) in moments.iter().enumerate().filter(|(_, moment)| !moment.actor.is_empty()) {
            let number = first_rule + rules.number(&moment.actor) as usize;
            lanes.extend((number == lanes.len()).then(|| Lane {
                name: moment.actor.clone(),
                is_rule: true,
                stretches: Vec::new(),
                moments: Vec::new(),
            }));
            let from = places[&moment_points[index]];
            let end = |until: Duration| places.range((until, 0)..).next().map_or(1.0, |(_, &place)| place.max(from));
            lanes[number].stretches.extend(moment.until.map(|until| Stretch {
                from,
                to: end(until),
                text: moment.text.clone(),
                is_active: true,
            }));
            lanes[number].moments.push(index);
        }
        Some(Self {
            ticks: places
                .iter()
                .filter(|((_, count), _)| *count == 0)
                .map(|(&(time, _), &place)| (place, clock(time)))
                .collect(),
            lanes,
            places: moment_points.iter().map(|point| places[point]).collect(),
            gap: gap.map(|ends| ends.map(|end| places[&(end, 0)])),
            is_to_scale,
            points: points.len(),
        })
    }

    /// Empty if all happens at one time, or if too much does.
    fn text(&self) -> String {
        if self.ticks.len() < 2 || self.points.max(self.lanes.len()) > MOST_POINTS_IN_TEXT {
            return String::new();
        }
        let margin = self.lanes.iter().map(|lane| inert(&lane.name).width()).fold(3, usize::max).min(WIDEST_NAME);
        let width = COLUMNS - margin - 5;
        let column = |place: f64| (place * width as f64).round() as usize;
        let line = |name: &str, row: &Row| {
            let mut label = Row::blank(margin);
            label.write(0, margin, name);
            format!("  {}  {}", label.0.concat(), row.0.concat().trim_end())
        };
        let (mut ruler, mut free) = (Row::blank(width + 1), 0);
        for (place, time) in &self.ticks {
            let at = column(*place).min((width + 1).saturating_sub(time.len()));
            if at >= free {
                ruler.write(at, width + 1, time);
                free = at + time.len() + 1;
            }
        }
        let mut out = format!("{FAINT}{}{FAINT:#}\n", line("", &ruler));
        for lane in &self.lanes {
            let mut row = Row::blank(width);
            for Stretch { from, to, text, is_active } in &lane.stretches {
                let (from, to) = (column(*from), column(*to));
                row.fill(
                    from,
                    to,
                    if lane.is_rule {
                        "-"
                    } else if *is_active {
                        "="
                    } else {
                        "."
                    },
                );
                if !lane.is_rule {
                    row.write(from, to, &format!("{}{}", if from == 0 { "" } else { "|" }, inert(text)));
                }
            }
            lane.moments.iter().for_each(|&moment| row.write(column(self.places[moment]), width, "*"));
            out += &(line(
                &if lane.is_rule { shortened(&lane.name, margin) } else { tail(&inert(&lane.name), margin) },
                &row,
            ) + "\n");
        }
        if let Some([from, to]) = self.gap {
            let mut row = Row::blank(width);
            row.fill(column(from), column(to), "^");
            let _ = writeln!(out, "{BAD}{}{BAD:#}", line("gap", &row));
        }
        out
    }
}

/// The lanes of a story, after a blank line, if they add to it.
pub fn lanes(moments: &[Moment], gap: Option<[Duration; 2]>) -> String {
    let drawn = Lanes::of(moments, gap).map(|lanes| lanes.text()).filter(|text| !text.is_empty());
    drawn.map_or_else(String::new, |text| format!("\n{text}"))
}

/// The end of an entity's name says more than its beginning.
fn tail(name: &str, width: usize) -> String {
    let end = name.char_indices().map(|(at, _)| &name[at..]).find(|end| end.width() + 2 <= width);
    if name.width() <= width { name.to_owned() } else { format!("..{}", end.unwrap_or_default()) }
}

/// A terminal's cells. The one after a wide character is empty.
struct Row(Vec<String>);

impl Row {
    fn blank(width: usize) -> Self {
        Self(vec![" ".to_owned(); width])
    }

    fn fill(&mut self, from: usize, to: usize, sign: &str) {
        self.0[from..to].fill(sign.to_owned());
    }

    /// As much as fits before `end`, with a `~` if that is not all.
    fn write(&mut self, mut at: usize, end: usize, text: &str) {
        let is_cut = at + text.width() > end;
        for (letter, width) in
            text.chars().filter_map(|letter| Some((letter, letter.width().filter(|&width| width > 0)?)))
        {
            if at + width + usize::from(is_cut) > end {
                return self.fill(at.min(end), end, "~");
            }
            self.fill(at, at + width, "");
            self.0[at] = letter.to_string();
            at += width;
        }
    }
}
