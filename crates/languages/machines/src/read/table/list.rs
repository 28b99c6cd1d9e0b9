//! Tables with a row for each transition.

use kripke_chart::{Label, LabelId, Weighing, canonical_kind};
use kripke_source::{Diagnostic, Result};
use rustc_hash::FxHashMap;

use super::{Column, Header, Link, Marked, Row, Tables, content, one_line};
use crate::read::Builder;
use crate::read::directives::{self, Directive};
use crate::read::labels::{self, Slash};

const NO: [&str; 9] = ["", "no", "n", "false", "0", "нет", "否", "いいえ", "×"];
const NO_GUARD: [&str; 7] = ["none", "(none)", "n/a", "always", "нет", "无", "なし"];
const NOWHERE: [&str; 6] = ["-", "–", "—", "(none)", "(start)", "(initial)"];
const DITTO: [&str; 4] = ["", "\"", "〃", "同上"];

struct Table<'a, 'r> {
    header: Header<'a>,
    mode: &'a str,
    rows: &'r [Row<'a>],
}

fn is_title(row: &Row<'_>) -> bool {
    row.filled().nth(1).is_none()
}

/// A header is the first one, or follows a title, or begins as the one before does.
fn tables<'a, 'r>(name: &'a str, rows: &'r [Row<'a>]) -> Result<Vec<Table<'a, 'r>>> {
    let (mut tables, mut start) = (Vec::<Table<'a, 'r>>::new(), 0);
    for (at, row) in rows.iter().enumerate() {
        let title =
            at.checked_sub(1).map(|before| rows[before]).filter(is_title).and_then(|title| title.filled().next());
        let repeats = |table: &Table<'_, '_>| {
            table
                .header
                .row
                .filled()
                .any(|(_, cell)| row.filled().next().is_some_and(|(_, first)| first.eq_ignore_ascii_case(cell)))
        };
        if (title.is_some() || tables.last().is_none_or(repeats))
            && let Some(header) = Header::of(*row)?
            && !tables.last().is_some_and(|table| table.leads_to(row, &rows[start..at]))
        {
            // A state may stand alone in a table's last row, with its marks.
            let title = title.filter(|(_, title)| !Marked::of(title).has_marks);
            tables.last_mut().into_iter().for_each(|last| last.rows = &rows[start..at - usize::from(title.is_some())]);
            start = at + 1;
            tables.push(Table {
                header,
                mode: title.filter(|_| name.is_empty() || !tables.is_empty()).map_or(name, |(_, title)| title),
                rows: &rows[start..],
            });
        }
    }
    if let [only] = &mut tables[..] {
        only.mode = name;
    }
    Ok(tables)
}

/// Says whether the rows have such a table.
pub fn read(all: &mut Tables, builder: &mut Builder<'_>, name: &str, rows: &[Row<'_>]) -> Result<bool> {
    let tables = tables(name, rows)?;
    tables.iter().try_for_each(|table| table.read(all, builder))?;
    Ok(!tables.is_empty())
}

impl<'a> Table<'a, '_> {
    fn cell(&self, row: Row<'a>, column: Column) -> &'a str {
        self.header.place(column).map_or("", |at| content(row.cell(at)))
    }

    /// Whether one of the rows above has the row's From as its To. Then that is a state, though it may be called `Source`.
    fn leads_to(&self, row: &Row<'a>, above: &[Row<'a>]) -> bool {
        let from = self.cell(*row, Column::From);
        !from.is_empty() && above.iter().any(|&earlier| self.cell(earlier, Column::To) == from)
    }

    fn read(&self, all: &mut Tables, builder: &mut Builder<'_>) -> Result<()> {
        let [from_at, to_at] =
            [Column::From, Column::To].map(|column| self.header.place(column).expect("a header has both"));
        builder.chart.is_strategy |= self.header.is_strategy();
        let slash = match self.header.place(Column::Action) {
            Some(_) => Slash::Or,
            None => labels::slash(builder, self.rows.iter().map(|&row| (self.cell(row, Column::Trigger), 1)), false),
        };
        let (mut known, mut key, mut above) = (FxHashMap::<String, LabelId>::default(), String::new(), None);
        for &row in self.rows {
            let span = row.span_of(from_at);
            if let Some((at, cell)) = row.filled().last().filter(|&(at, _)| at >= self.header.row.length) {
                let hint = "put a cell that has the delimiter in it, such as `0,5`, in quotes";
                return Err(Diagnostic::at(
                    row.span_of(at),
                    format!("this row has more cells than the header: `{cell}` is in none of its columns"),
                )
                .hint(hint));
            }
            let causes = [Column::Trigger, Column::Usage, Column::Guard, Column::Action];
            if content(row.cell(to_at)).is_empty() && causes.iter().all(|&column| self.cell(row, column).is_empty()) {
                let name = content(row.cell(from_at));
                all.lone.extend((!name.is_empty()).then(|| (name.to_owned(), span)));
                self.read_marks(all, row, [(from_at, name), (to_at, "")]);
                continue;
            }
            let from = match content(row.cell(from_at)) {
                // A row that comes from nowhere says how the machine starts.
                _ if NOWHERE.contains(&row.cell(from_at)) => all.cell("[*]", span),
                text if DITTO.contains(&text) => {
                    above.ok_or_else(|| Diagnostic::at(span, "this row has no From, and no row above it has"))?
                }
                text => all.cell(text, span),
            };
            above = Some(from);
            if all.first.is_none() && !matches!(&*all.cells.items[from as usize], "*" | "[*]") {
                all.first = Some(from);
            }
            all.unfinished.extend(row.cell(to_at).is_empty().then_some((from, span)));
            let to = all.target(row.cell(to_at), row.span_of(to_at));
            key.clear();
            key.extend((0..row.length).filter(|&at| at != from_at && at != to_at).flat_map(|at| [row.cell(at), "\0"]));
            let label = match known.get(&key) {
                Some(&label) => label,
                None => *known.entry(key.clone()).or_insert(self.label(builder, row, slash)?),
            };
            all.links.push(Link { from, to, label, span });
            if [Column::Initial, Column::Final, Column::Waive].iter().any(|&column| !self.cell(row, column).is_empty())
            {
                let [from, to] = [Some(from), to]
                    .map(|cell| cell.map_or_else(String::new, |cell| all.cells.items[cell as usize].clone()));
                self.read_marks(all, row, [(from_at, &from), (to_at, &to)]);
                self.read_waiver(builder, row, [&from, &to])?;
            }
        }
        Ok(())
    }

    /// An Initial column is about the From state, and a Final column about the nearest state to its left.
    fn read_marks(&self, all: &mut Tables, row: Row<'a>, ends: [(usize, &str); 2]) {
        for (column, mark) in [(Column::Initial, "initial"), (Column::Final, "final")] {
            let Some(at) =
                self.header.place(column).filter(|_| !NO.contains(&self.cell(row, column).to_lowercase().as_str()))
            else {
                continue;
            };
            let nearest =
                ends.iter().filter(|(own, name)| *own < at && !name.is_empty() && column == Column::Final).max();
            all.lone.push((format!("{} ({mark})", nearest.unwrap_or(&ends[0]).1), row.span_of(at)));
        }
    }

    fn read_waiver(&self, builder: &mut Builder<'_>, row: Row<'a>, ends: [&str; 2]) -> Result<()> {
        let Some(at) = self.header.place(Column::Waive).filter(|_| !self.cell(row, Column::Waive).is_empty()) else {
            return Ok(());
        };
        let mut waiver = directives::waiver(self.cell(row, Column::Waive), row.span_of(at))?;
        if waiver.states.is_empty() {
            let names = ends.iter().flat_map(|end| end.split(" & ")).filter(|name| !matches!(*name, "" | "*" | "[*]"));
            waiver.states = names.map(|name| Marked::of(name).name).collect();
        }
        builder.directives.push((Directive::Waive(waiver), row.span_of(at)));
        Ok(())
    }

    fn label(&self, builder: &mut Builder<'_>, row: Row<'a>, slash: Slash) -> Result<LabelId> {
        let text = |column: Column| one_line(self.cell(row, column));
        let (trigger, guard) = (self.cell(row, Column::Trigger), text(Column::Guard));
        let guard = if NO_GUARD.contains(&guard.to_lowercase().as_str()) { String::new() } else { guard };
        let has_own_columns = self.header.place(Column::Action).is_some()
            && (self.header.place(Column::Guard).is_some() || !trigger.ends_with(']'));
        let mut label = match has_own_columns {
            true => Label { trigger: one_line(trigger), ..Label::default() },
            false => labels::parse(trigger, slash),
        };
        if !guard.is_empty() {
            let bare = labels::at_guard(&guard).filter(|(before, _, after)| before.is_empty() && after.is_empty());
            label = Label {
                usage: label.guard.clone(),
                guard: bare.map_or(&*guard, |(_, inner, _)| inner).trim().to_owned(),
                ..label
            };
            label.guard = label.condition();
        }
        label.usage = text(Column::Usage);
        match self.cell(row, Column::Action) {
            "" => {}
            action if action.contains('\n') => label.action = labels::statements(action),
            action => action.clone_into(&mut label.action),
        }
        label.kinds = text(Column::Kind)
            .split([',', ';', '/', '+', '、'])
            .map(canonical_kind)
            .filter(|kind| !kind.is_empty())
            .collect();
        label.requirement = text(Column::Requirement);
        label.mode = Some(text(Column::Mode)).filter(|mode| !mode.is_empty()).unwrap_or_else(|| one_line(self.mode));
        for (column, weighing) in [(Column::Probability, Weighing::Probabilities), (Column::Rate, Weighing::Rates)] {
            let Some(at) = self.header.place(column).filter(|_| !text(column).is_empty()) else { continue };
            let unit = if self.header.row.cell(at).contains('%') && !text(column).contains('%') { "%" } else { "" };
            label.weight = labels::weight(&(text(column) + unit), column == Column::Rate, row.span_of(at))?;
            builder.weigh(weighing, row.span_of(at))?;
        }
        let notes = row.filled().filter(|&(at, _)| !self.header.has(at));
        label.notes = notes.map(|(at, note)| (self.header.row.cell(at).to_owned(), content(note).to_owned())).collect();
        Ok(builder.chart.add_label(label))
    }
}
