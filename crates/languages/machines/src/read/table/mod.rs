//! Transition tables and matrices. All the tables of all the files form one machine.

mod columns;
mod list;
mod matrix;
mod sheet;
mod workbook;

use kripke_chart::{Chart, Kind, LabelId, ROOT, StateId, Transition, listed};
use kripke_model::Numbering;
use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::FxHashSet;

use super::{Builder, directives};
use columns::{Column, Header, named_by};
pub use matrix::Across;
pub use sheet::{Row, Sheet, delimited};
pub use workbook::{is_workbook, workbook};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
const ANY: [&str; 10] =
    ["*", "any", "any state", "(any)", "любое", "любое состояние", "任意", "任意状态", "任意の状態", "＊"];
const SAME: [&str; 10] =
    ["", "*", "=", "(same)", "same state", "no change", "unchanged", "без изменений", "不变", "変化なし"];
const INITIAL: [&str; 6] = ["initial", "start", "начальное", "初始", "初期", "開始"];
const FINAL: [&str; 6] = ["final", "end", "конечное", "终止", "終了", "終端"];

/// The first of the first lines that names a From and a To column, whatever is between its cells.
pub fn header_line(text: &str) -> Option<&str> {
    text.lines().take(20).filter(|line| line.len() < 1000 && !line.contains(['=', '{', '>'])).find(|line| {
        let columns: Vec<Column> = line.split(DELIMITERS).filter_map(named_by).map(|(column, _)| column).collect();
        columns.contains(&Column::From) && columns.contains(&Column::To)
    })
}

/// What follows a matrix's corner cell, if that is empty or has a word for the rows.
fn after_corner(text: &str) -> Option<u8> {
    text.lines().take(20).find_map(|line| {
        let (corner, rest) = line.split_at(line.find(DELIMITERS)?);
        let is_corner = corner.trim().is_empty() || corner.split('\\').next().and_then(named_by).is_some();
        (is_corner && !rest.trim_matches(DELIMITERS).is_empty()).then(|| rest.as_bytes()[0])
    })
}

/// A cell's meaning: nothing for a dash, and the text itself behind a `'` that keeps it from being a formula.
fn content(cell: &str) -> &str {
    match cell.strip_prefix('\'') {
        Some(text) if text.starts_with(['=', '+', '-', '@', '\'']) => text,
        _ if matches!(cell, "-" | "–" | "—" | "--" | "－") => "",
        _ => cell,
    }
}

fn one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// A state's name, and what the marks on it say.
#[derive(Default)]
struct Marked {
    name: String,
    is_initial: bool,
    is_final: bool,
    has_marks: bool,
}

impl Marked {
    fn of(text: &str) -> Self {
        let (mut marked, mut name) = (Self::default(), text);
        loop {
            let in_brackets = name.strip_suffix([')', '）']).and_then(|rest| rest.rsplit_once(['(', '（']));
            let mark = in_brackets.map(|(_, mark)| mark.to_lowercase()).unwrap_or_default();
            let (is_initial, is_final) = (INITIAL.contains(&&*mark), FINAL.contains(&&*mark));
            name = match in_brackets
                .filter(|(before, _)| !before.is_empty() && (is_initial || is_final || mark == "state"))
            {
                Some((before, _)) => {
                    (marked.is_initial, marked.is_final) =
                        (marked.is_initial || is_initial, marked.is_final || is_final);
                    before.trim_end()
                }
                None if let Some(rest) =
                    name.strip_prefix("->").or(name.strip_prefix('→')).filter(|rest| !rest.is_empty()) =>
                {
                    marked.is_initial = true;
                    rest.trim_start()
                }
                None if let Some(rest) =
                    name.strip_prefix('*').filter(|rest| rest.starts_with(char::is_alphanumeric)) =>
                {
                    marked.is_final = true;
                    rest
                }
                None => return Self { name: one_line(name), has_marks: name.len() < text.len(), ..marked },
            };
        }
    }
}

/// What a From or To cell stands for.
#[derive(Clone)]
enum Ends {
    /// `[*]`.
    Dot,
    /// `*`, which as a target means "stay".
    Any,
    /// Each has a transition of its own.
    Each(Vec<StateId>),
    /// `a & b`.
    Together(Vec<StateId>),
}

/// A transition between cells, by their numbers.
struct Link {
    from: u32,
    /// `None` if it stays.
    to: Option<u32>,
    label: LabelId,
    span: Span,
}

/// A cell's meaning may depend on the names in other tables, so the cells wait here until all are read.
#[derive(Default)]
pub struct Tables {
    cells: Numbering<String>,
    spans: Vec<Span>,
    links: Vec<Link>,
    /// Cells that stand alone in a row, and those whose row has an empty To.
    lone: Vec<(String, Span)>,
    unfinished: Vec<(u32, Span)>,
    first: Option<u32>,
}

impl Tables {
    fn cell(&mut self, text: &str, span: Span) -> u32 {
        self.cells.find(text).unwrap_or_else(|| {
            self.spans.push(span);
            self.cells.number(text.to_owned())
        })
    }

    /// A To cell. `None` if it says "stay".
    fn target(&mut self, text: &str, span: Span) -> Option<u32> {
        let text = content(text);
        (!SAME.iter().any(|same| text.eq_ignore_ascii_case(same))).then(|| self.cell(text, span))
    }

    /// Reads the sheets of one file. Those that hold no machine are passed over, unless all are.
    pub fn add(&mut self, builder: &mut Builder<'_>, sheets: Vec<Sheet>, file_start: Span) -> Result<()> {
        let (mut others, mut doubt) = (Vec::new(), None);
        for sheet in &sheets {
            let header = sheet.rows().take(sheet::SNIFFED_LINES).find_map(|row| Header::of(row).ok()?);
            let places = header.and_then(|header| header.place(Column::From).zip(header.place(Column::Trigger)));
            let (mut rows, inner_trigger) =
                (Vec::new(), places.filter(|(from, trigger)| from < trigger).map(|(_, at)| at));
            for row in sheet.rows() {
                let Some((at, first)) = row.filled().next() else { continue };
                // An unquoted directive is split where it has the delimiter.
                let whole = || row.filled().map(|(_, cell)| cell).collect::<Vec<_>>().join(", ");
                // A trigger such as `# key` may follow an empty From.
                let may_be_comment = Some(at) != inner_trigger || row.filled().nth(1).is_none();
                let is_comment = may_be_comment && (first.starts_with("# ") || first.starts_with("//"));
                if !(first.contains("kripke:") && directives::read(builder, &whole(), row.span_of(at))? || is_comment) {
                    rows.push(row);
                }
            }
            let is_read =
                list::read(self, builder, &sheet.name, &rows)? || matrix::read(self, builder, &sheet.name, &rows)?;
            if !is_read && !rows.is_empty() {
                others.push(&sheet.name);
                doubt = doubt.or(rows.iter().copied().find(|row| row.filled().count() > 1)).or(Some(rows[0]));
            }
        }
        if others.len() == sheets.iter().filter(|sheet| sheet.rows().any(|row| row.filled().next().is_some())).count() {
            return Err(no_table(doubt, file_start));
        } else if !others.is_empty() {
            builder.assume(format!(
                "{} {} no transitions",
                listed(&others),
                if others.len() == 1 { "holds" } else { "hold" }
            ));
        }
        Ok(())
    }

    pub fn finish(mut self, builder: &mut Builder<'_>) -> Result<()> {
        let mut names: FxHashSet<String> = self.cells.items.iter().map(|cell| Marked::of(cell).name).collect();
        let mut headings = Vec::new();
        for (text, span) in std::mem::take(&mut self.lone) {
            match Marked::of(&text) {
                Marked { name, has_marks, .. } if has_marks || names.contains(&name) => {
                    _ = (names.insert(name), self.cell(&text, span))
                }
                _ => headings.push(text),
            }
        }
        if !headings.is_empty() {
            builder.assume(format!(
                "{}, alone in a row, {} no state",
                listed(&headings),
                if headings.len() == 1 { "is" } else { "are" }
            ));
        }
        self.review_unfinished(builder)?;
        let mut initial = Vec::new();
        let cells = self.cells.items.iter().zip(&self.spans);
        let ends: Vec<Ends> = cells.map(|(cell, &span)| resolve(builder, cell, span, &names, &mut initial)).collect();
        for Link { from, to, label, span } in self.links {
            let mut points = |ends: &Ends, dot: Kind, bar: Kind| match ends {
                Ends::Dot => vec![builder.point(dot, ROOT, span)],
                Ends::Any => vec![builder.point(Kind::Any, ROOT, span)],
                Ends::Each(states) => states.clone(),
                Ends::Together(states) => vec![builder.together(states, bar, ROOT, span)],
            };
            let (from, to) =
                (&ends[from as usize], to.map(|to| &ends[to as usize]).filter(|to| !matches!(to, Ends::Any)));
            if let (Ends::Each(sources), Some(Ends::Each(targets))) = (from, to)
                && let (&[source], &[target]) = (&sources[..], &targets[..])
            {
                builder.chart.transitions.push(Transition::new(source, Some(target), label, span));
                continue;
            }
            let sources = points(from, Kind::Start, Kind::Join);
            let targets =
                to.map_or_else(|| vec![None], |to| points(to, Kind::End, Kind::Fork).into_iter().map(Some).collect());
            let pairs = sources.iter().flat_map(|&source| targets.iter().map(move |&target| (source, target)));
            builder
                .chart
                .transitions
                .extend(pairs.map(|(source, target)| Transition::new(source, target, label, span)));
        }
        if builder.chart.starts().next().is_none() {
            initial
                .into_iter()
                .for_each(|state| builder.start(ROOT, state, Chart::BLANK, builder.chart.states[state].span));
        }
        let is_state = |ends: &&Ends| matches!(ends, Ends::Each(_) | Ends::Together(_));
        if let Some(Ends::Each(states) | Ends::Together(states)) =
            self.first.map(|first| &ends[first as usize]).filter(is_state)
        {
            builder.first = builder.first.or(Some((states[0], "the first row's state")));
        }
        Ok(())
    }

    /// A row with no To stays in its state, if other rows show that it is one.
    fn review_unfinished(&self, builder: &mut Builder<'_>) -> Result<()> {
        if self.unfinished.is_empty() {
            return Ok(());
        }
        let linked: FxHashSet<u32> =
            self.links.iter().filter_map(|link| Some([link.from, link.to?])).flatten().collect();
        let is_stray = |&&(cell, _): &&(u32, Span)| !linked.contains(&cell) && self.cells.items[cell as usize] != "*";
        if let Some(&(cell, span)) = self.unfinished.iter().find(is_stray) {
            let message =
                format!("this row has no To, and no other row has the state `{}`", self.cells.items[cell as usize]);
            return Err(
                Diagnostic::at(span, message).hint("give its next state, or begin the row with `# ` if it is a remark")
            );
        }
        builder.assume("a row with an empty To stays in its state");
        Ok(())
    }
}

/// A cell is a list of states only if other cells name them alone: all of them, or for `&` at least one.
fn resolve(
    builder: &mut Builder<'_>,
    cell: &str,
    span: Span,
    names: &FxHashSet<String>,
    initial: &mut Vec<StateId>,
) -> Ends {
    if cell == "[*]" {
        return Ends::Dot;
    } else if ANY.contains(&cell.to_lowercase().as_str()) {
        return Ends::Any;
    }
    let parts = |signs: &[char]| {
        let parts: Vec<Marked> = cell.split(signs).map(|part| Marked::of(part.trim())).collect();
        Some(parts).filter(|parts| parts.len() > 1 && parts.iter().all(|part| !part.name.is_empty()))
    };
    let is_known = |part: &Marked| names.contains(&part.name);
    let mut add = |marked: Marked| {
        let state = builder.state(&marked.name, ROOT, span);
        builder.chart.states[state].is_final |= marked.is_final;
        initial.extend(marked.is_initial.then_some(state));
        state
    };
    match (parts(&['&']).filter(|parts| parts.iter().any(is_known)), parts(&[',', ';', '|', '/', '、', '，', '\n'])) {
        (Some(parts), _) => Ends::Together(parts.into_iter().map(add).collect()),
        (_, Some(parts)) if parts.iter().all(is_known) => Ends::Each(parts.into_iter().map(add).collect()),
        _ => Ends::Each(vec![add(Marked::of(cell))]),
    }
}

fn no_table(row: Option<Row<'_>>, file_start: Span) -> Diagnostic {
    let Some(row) = row else { return Diagnostic::at(file_start, "the file has no state diagram and no table") };
    let has = |wanted: Column| row.filled().filter_map(|(_, cell)| named_by(cell)).any(|(column, _)| column == wanted);
    let lack = match (has(Column::From), has(Column::To)) {
        (true, _) => "no To or Next column",
        (_, true) => "no From or State column",
        _ => "no From and To columns",
    };
    Diagnostic::at(row.span, format!("this table has {lack}, and is no matrix of states"))
        .hint("head the columns From, Trigger and To; a matrix has states down the side, and states or triggers along the top")
}
