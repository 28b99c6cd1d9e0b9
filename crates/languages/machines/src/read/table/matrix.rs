//! Matrices: sources down the side, and targets or triggers along the top.

use kripke_chart::{Chart, Label, LabelId, Weighing, listed};
use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Column, Link, Marked, Row, Tables, content, named_by, one_line};
use crate::read::Builder;
use crate::read::labels::{self, Slash};

/// What a matrix has along its top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Across {
    /// A cell has the triggers that lead there
    Targets,
    /// A cell has the next state, and perhaps `/ action`
    Triggers,
    /// As `triggers`, turned on its side
    Sources,
}

/// An arrow with no label, among targets.
const TICKS: [&str; 8] = ["x", "X", "✓", "✔", "yes", "+", "●", "○"];
/// No transition, among triggers.
const NOTHING: [&str; 8] = ["", "/", "x", "×", "n/a", "∅", "ignore", "ignored"];
const REMARKS: [&str; 11] = [
    "note",
    "notes",
    "remark",
    "remarks",
    "comment",
    "comments",
    "description",
    "примечание",
    "комментарий",
    "备注",
    "備考",
];

struct Matrix<'a, 'r> {
    header: Row<'a>,
    /// The columns' headings, without those of remarks.
    tops: Vec<(usize, &'a str)>,
    rows: &'r [Row<'a>],
    /// The column of the rows' names.
    side: usize,
    mode: &'a str,
}

/// Says whether the rows have a matrix. Each further one has a title, and the same corner cell.
pub fn read(all: &mut Tables, builder: &mut Builder<'_>, name: &str, rows: &[Row<'_>]) -> Result<bool> {
    let width = |row: &Row<'_>| row.filled().last().map_or(0, |(at, _)| at);
    let side = rows
        .iter()
        .filter(|row| row.filled().nth(1).is_some())
        .filter_map(|row| Some(row.filled().next()?.0))
        .min()
        .unwrap_or(0);
    let is_full = |row: &Row<'_>| width(row) > side && (side + 1..=width(row)).all(|at| !row.cell(at).is_empty());
    let is_widest = |at: usize| rows.get(at + 1).is_some_and(|below| width(below) <= width(&rows[at]));
    let Some(first) = (0..rows.len()).find(|&at| is_full(&rows[at]) && is_widest(at)) else { return Ok(false) };
    let is_header = |&at: &usize| at == first || is_full(&rows[at]) && rows[at].cell(side) == rows[first].cell(side);
    let starts: Vec<usize> = (first..rows.len()).filter(is_header).collect();
    let title =
        |at: usize| rows[..at].last().filter(|row| row.filled().nth(1).is_none()).and_then(|row| row.filled().next());
    let matrix = |(number, &start): (usize, &usize)| {
        let end = starts.get(number + 1).map_or(rows.len(), |&next| next - usize::from(title(next).is_some()));
        let mode = title(start).filter(|_| starts.len() > 1).map_or(name, |(_, title)| title);
        let (header, rows) = (rows[start], &rows[start + 1..end.max(start + 1)]);
        let is_remark = |top: &str| {
            REMARKS.contains(&top.to_lowercase().as_str())
                && rows.iter().all(|row| Marked::of(row.cell(side)).name != top)
        };
        Matrix {
            header,
            tops: header.filled().filter(|&(at, top)| at > side && !is_remark(top)).collect(),
            rows,
            side,
            mode,
        }
    };
    let matrices: Vec<Matrix<'_, '_>> = starts.iter().enumerate().map(matrix).collect();
    let Some(across) = matrices[0].across(builder)? else { return Ok(false) };
    matrices.iter().try_for_each(|matrix| matrix.read(all, builder, across)).map(|()| true)
}

/// The several things in one cell: one to a line, or with commas between them where none has an action.
fn items(cell: &str) -> Vec<&str> {
    let has_commas = !cell.contains('\n') && labels::at_slash(cell).is_none();
    let is_entity_end = |at: usize| cell[..at].rsplit_once("&#").is_some_and(|(_, code)| code.parse::<u32>().is_ok());
    let cuts = labels::outside_brackets(cell, |one| one == '\n' || has_commas && matches!(one, ',' | ';'))
        .filter(|&at| !is_entity_end(at));
    let mut start = 0;
    let parts = cuts.chain([cell.len()]).map(|end| cell[std::mem::replace(&mut start, end + 1)..end].trim());
    parts.filter(|part| !part.is_empty()).collect()
}

/// `[guard] target / action` as the target, and the rest as a label's end.
fn outcome(item: &str) -> (String, String) {
    let (place, action) = labels::at_slash(item).unwrap_or((item, ""));
    let (before, guard, after) =
        labels::at_guard(place).filter(|(_, guard, _)| *guard != "*").unwrap_or((place, "", ""));
    let target = format!("{before}{after}");
    (labels::plain(target.trim().trim_start_matches("->").trim_start_matches('→')), format!("[{guard}] / {action}"))
}

impl<'a> Matrix<'a, '_> {
    fn tops(&self) -> impl Iterator<Item = (usize, &'a str)> {
        self.tops.iter().copied()
    }

    fn cells(&self) -> impl Iterator<Item = &'a str> {
        self.rows
            .iter()
            .flat_map(|row| self.tops().map(|(at, _)| content(row.cell(at))))
            .filter(|cell| !cell.is_empty())
    }

    /// `None` if it is no matrix of states.
    fn across(&self, builder: &mut Builder<'_>) -> Result<Option<Across>> {
        let corner: Vec<_> =
            self.header.cell(self.side).split(['\\', '/', '＼']).map(|part| Some(named_by(part)?.0)).collect();
        let stated = match corner[..] {
            [Some(Column::From), Some(Column::To)] => Some(Across::Targets),
            [Some(Column::From), Some(Column::Trigger)] => Some(Across::Triggers),
            [Some(Column::Trigger), Some(Column::From)] => Some(Across::Sources),
            _ => None,
        };
        if let Some(across) = builder.reading.across.or(stated) {
            return Ok(Some(across));
        }
        let name = |cell: &str| Marked::of(content(cell)).name.to_lowercase();
        let sides: FxHashSet<String> = self.rows.iter().map(|row| name(row.cell(self.side))).collect();
        let tops: FxHashSet<String> = self.tops().map(|(_, top)| name(top)).collect();
        let targets: Vec<String> = self
            .cells()
            .take(1000)
            .flat_map(items)
            .map(|item| outcome(item).0.to_lowercase())
            .filter(|target| !NOTHING.contains(&target.as_str()))
            .collect();
        let mostly_in = |names: &FxHashSet<String>| {
            !targets.is_empty() && 2 * targets.iter().filter(|target| names.contains(*target)).count() >= targets.len()
        };
        let is_square = 2 * tops.intersection(&sides).count() >= tops.len().min(sides.len()).max(1);
        let (across, along) = match (is_square, mostly_in(&sides), mostly_in(&tops)) {
            (true, true, _) => {
                let hint = "write `From \\ To` or `State \\ Trigger` in the corner, or give `--matrix targets` or `--matrix triggers`";
                return Err(Diagnostic::at(
                    self.header.span,
                    "this matrix may have targets or triggers along its top: both are also names of its rows",
                )
                .hint(hint));
            }
            (true, ..) => (Across::Targets, "targets"),
            (_, true, _) => (Across::Triggers, "triggers"),
            (_, _, true) => (Across::Sources, "sources"),
            _ => return Ok(None),
        };
        builder.assume(format!("the matrix has {along} along its top (--matrix)"));
        Ok(Some(across))
    }

    /// The targets along the top, spelt as down the side where only their case differs.
    fn targets(&self, builder: &mut Builder<'_>) -> Vec<(usize, &'a str)> {
        let sides = || self.rows.iter().map(|row| row.cell(self.side));
        let exact: FxHashSet<String> = sides().map(|side| Marked::of(content(side)).name).collect();
        let loose: FxHashMap<String, &str> = sides().map(|side| (Marked::of(side).name.to_lowercase(), side)).collect();
        let mut strays = Vec::new();
        let target = |(at, top): (usize, &'a str)| {
            let is_known =
                exact.contains(&Marked::of(content(top)).name) || top == "[*]" || top == "*" || top.contains(" & ");
            let side = loose.get(&top.to_lowercase()).filter(|_| !is_known);
            strays.extend((!is_known && side.is_none()).then_some(top));
            (at, side.copied().unwrap_or(top))
        };
        let targets = self.tops().map(target).collect();
        if !strays.is_empty() {
            builder.assume(format!("a column with no row is a state too: {}", listed(strays)));
        }
        targets
    }

    fn read(&self, all: &mut Tables, builder: &mut Builder<'_>, across: Across) -> Result<()> {
        let is_number = |cell: &str| labels::weight(cell, false, Span::default()).is_ok();
        let is_numeric = across == Across::Targets && self.cells().all(is_number);
        let is_chain = is_numeric && self.cells().any(|cell| !matches!(cell, "0" | "1"));
        let is_written_out = self.header.cell(self.side) == crate::write::MATRIX_CORNER;
        let slash = match across == Across::Targets && !is_numeric && !is_written_out {
            true => labels::slash(builder, self.cells().flat_map(items).map(|item| (item, 1)), false),
            false => builder.slash.filter(|&slash| slash == Slash::Or).unwrap_or(Slash::Action),
        };
        let mut known = FxHashMap::<String, LabelId>::default();
        let mut label = |builder: &mut Builder<'_>, text: String| {
            *known.entry(text).or_insert_with_key(|text| {
                builder.chart.add_label(Label { mode: one_line(self.mode), ..labels::parse(text, slash) })
            })
        };
        let state = |all: &mut Tables, text: &str, span: Span| {
            let cell = all.cell(&labels::plain(content(text)), span);
            all.first = all.first.or((text != "*" && text != "[*]").then_some(cell));
            cell
        };
        let columns = if across == Across::Targets { self.targets(builder) } else { self.tops().collect() };
        let mut above = "";
        for row in self.rows {
            above = Some(row.cell(self.side)).filter(|side| !side.is_empty()).unwrap_or(above);
            let is_lone = row.filled().nth(1).is_none() && row.length <= self.side + 1;
            if above.is_empty() {
                return Err(Diagnostic::at(row.span, "this row of the matrix has no name"));
            } else if is_lone {
                all.lone.push((above.to_owned(), row.span));
                continue;
            }
            let own = (across != Across::Sources).then(|| state(all, above, row.span_of(self.side)));
            if let Some((at, cell)) = row.filled().find(|&(at, _)| at > self.side && self.header.cell(at).is_empty()) {
                return Err(Diagnostic::at(row.span_of(at), format!("`{cell}` is in a column that has no heading")));
            }
            for &(at, top) in &columns {
                let from = own.unwrap_or_else(|| state(all, top, self.header.span_of(at)));
                let (cell, span) = (content(row.cell(at)), row.span_of(at));
                for item in
                    if is_numeric { Vec::from_iter(Some(cell).filter(|cell| !cell.is_empty())) } else { items(cell) }
                {
                    let (to, label) = if across == Across::Targets {
                        let label = match item {
                            _ if is_numeric && item.chars().all(|one| "0.,%".contains(one)) => continue,
                            _ if is_chain => {
                                builder.weigh(Weighing::Probabilities, span)?;
                                builder
                                    .chart
                                    .add_label(Label { weight: labels::weight(item, false, span)?, ..Label::default() })
                            }
                            _ if is_numeric || TICKS.contains(&item) => Chart::BLANK,
                            _ => label(builder, item.to_owned()),
                        };
                        (all.target(&labels::plain(top), self.header.span_of(at)), label)
                    } else {
                        let ((target, rest), trigger) =
                            (outcome(item), content(if own.is_some() { top } else { above }));
                        if NOTHING.contains(&&*item.to_lowercase())
                            && self.rows.iter().all(|row| row.cell(self.side) != item)
                        {
                            continue;
                        }
                        let text = match labels::at_guard(trigger) {
                            Some(_) => format!("{trigger}{}", rest.trim_start_matches("[]")),
                            None => format!("{} {rest}", trigger.replace('/', "&#47;")),
                        };
                        (all.target(&target, span), label(builder, text))
                    };
                    all.links.push(Link { from, to, label, span });
                }
            }
        }
        if across == Across::Targets {
            columns.iter().for_each(|&(at, top)| _ = all.target(&labels::plain(top), self.header.span_of(at)));
        }
        Ok(())
    }
}
