//! Tables and matrices. No cell becomes a formula: a workbook's cells are all text, and in CSV a `'` goes before any
//! that a spreadsheet would evaluate.

use std::error::Error;

use kripke_chart::{Chart, Kind, Label, StateId, Transition, Weighing};
use kripke_model::Numbering;

use super::{Target, directives, escaped, label_text, transitions};

/// In a matrix with this corner, `/` always begins an action.
pub const MATRIX_CORNER: &str = "From \\ To";
/// A matrix has a cell for each two states.
const MOST_IN_MATRIX: usize = 2000;

type Rows<'a> = Box<dyn Iterator<Item = Vec<String>> + 'a>;

/// The transitions that get a row, and the text for each state at the start and at the end of one.
struct Ends<'a> {
    rows: Vec<&'a Transition>,
    sources: Vec<String>,
    targets: Vec<String>,
    /// The states that must be named by themselves, with their marks.
    lone: Vec<(StateId, String)>,
}

impl<'a> Ends<'a> {
    fn of(chart: &'a Chart) -> Self {
        let kind = |state: StateId| chart.states[state].kind;
        let is_row = |one: &&Transition| {
            kind(one.source) != Kind::Fork && one.target.is_none_or(|target| kind(target) != Kind::Join)
        };
        let mut rows: Vec<&Transition> = transitions(chart).filter(is_row).collect();
        rows.sort_by_key(|row| kind(row.source) != Kind::Start);
        let is_plain = |start: &Transition| {
            chart.labels[start.label].to_string().is_empty()
                && start.target.is_some_and(|target| kind(target) == Kind::Plain)
        };
        let initial = rows
            .first()
            .filter(|&&start| chart.starts().count() == 1 && is_plain(start))
            .and_then(|start| start.target);
        if initial.is_some() && rows.get(1).map(|row| row.source) == initial {
            rows.remove(0);
        }
        let mut is_named = vec![false; chart.states.len()];
        rows.iter().flat_map(|row| row.target.into_iter().chain([row.source])).for_each(|state| is_named[state] = true);
        let marked = |(id, state): (StateId, &kripke_chart::State)| match state.is_final {
            true => Some((id, format!("{} (final)", state.name))),
            false => (!is_named[id]).then(|| (id, format!("{} (state)", state.name))),
        };
        let texts = |is_source: bool| (0..chart.states.len()).map(|state| chart.end_text(state, is_source)).collect();
        Self { rows, sources: texts(true), targets: texts(false), lone: chart.named().filter_map(marked).collect() }
    }

    fn target(&self, row: &Transition) -> &str {
        row.target.map_or(&self.sources[row.source], |target| &self.targets[target])
    }
}

fn list(chart: &Chart) -> Rows<'_> {
    let ends = Ends::of(chart);
    let mut is_used = vec![false; chart.labels.len()];
    ends.rows.iter().for_each(|row| is_used[row.label] = true);
    let used = || chart.labels.iter().zip(&is_used).filter(|(_, is_used)| **is_used).map(|(label, _)| label);
    let mut notes = Numbering::default();
    used().flat_map(|label| &label.notes).for_each(|(heading, _)| _ = notes.number(heading.as_str()));
    let cells = |label: &Label| {
        let own = [
            &label.trigger,
            &label.usage,
            &label.guard,
            &label.action,
            "",
            &label.weight,
            &label.kinds.join(", "),
            &label.requirement,
            &label.mode,
        ];
        let note =
            |wanted: &&str| label.notes.iter().find(|(heading, _)| heading == wanted).map_or("", |(_, note)| note);
        own.into_iter().chain(notes.items.iter().map(note)).map(str::to_owned).collect::<Vec<String>>()
    };
    let [from, trigger, to] = if chart.is_strategy { ["State", "Entry", "Next"] } else { ["From", "Trigger", "To"] };
    let weight = if chart.weighing == Some(Weighing::Rates) { "Rate" } else { "Probability" };
    let headings = [trigger, "Usage", "Guard", "Action", to, weight, "Kind", "Requirement", "Mode"];
    let labels: Vec<Vec<String>> = chart.labels.iter().map(cells).collect();
    // With both of these columns, a trigger is read as it stands.
    let needs_both = used().any(|label| label.trigger.contains(['/', '[', '&', '.']));
    let is_shown = |&column: &usize| match headings.get(column) {
        Some(&heading) if heading == trigger || heading == to => true,
        Some(&("Guard" | "Action")) if needs_both => true,
        _ => labels.iter().zip(&is_used).any(|(cells, &is_used)| is_used && !cells[column].is_empty()),
    };
    let columns: Vec<usize> = (0..labels[0].len()).filter(is_shown).collect();
    let heading =
        |&column: &usize| headings.get(column).unwrap_or_else(|| &notes.items[column - headings.len()]).to_string();
    let header: Vec<String> = [from.to_owned()].into_iter().chain(columns.iter().map(heading)).collect();
    let lone: Vec<Vec<String>> = ends.lone.iter().map(|(_, text)| vec![text.clone()]).collect();
    let row = move |at: usize| {
        let row = ends.rows.get(at)?;
        let cell = |&column: &usize| {
            if headings.get(column) == Some(&to) { ends.target(row) } else { &labels[row.label][column] }.to_owned()
        };
        Some([ends.sources[row.source].clone()].into_iter().chain(columns.iter().map(cell)).collect())
    };
    Box::new([header].into_iter().chain((0..).map_while(row)).chain(lone))
}

fn matrix(chart: &Chart) -> Result<Rows<'_>, Box<dyn Error>> {
    let (ends, entity) = (Ends::of(chart), |code: u32| format!("&#{code};"));
    let (mut sides, mut tops) = (Numbering::<&str>::default(), Numbering::<&str>::default());
    let names = || chart.named().map(|(_, state)| state.name.as_str());
    ends.rows
        .iter()
        .map(|row| ends.sources[row.source].as_str())
        .chain(names())
        .for_each(|side| _ = sides.number(side));
    let is_state = |side: &&&str| chart.find(side).is_some();
    if sides.items.len() > MOST_IN_MATRIX {
        return Err(format!("a matrix may have at most {MOST_IN_MATRIX} states; write a table instead").into());
    }
    sides
        .items
        .iter()
        .filter(is_state)
        .copied()
        .chain(ends.rows.iter().map(|row| ends.target(row)))
        .for_each(|top| _ = tops.number(top));
    let mut cells = vec![vec![String::new(); tops.items.len()]; sides.items.len()];
    for row in &ends.rows {
        let label = &chart.labels[row.label];
        // What looks like a tick, a number or a dash would be read as one.
        let text = match label_text(label, |one, _| label.action.is_empty() && ",;".contains(one), entity) {
            text if text.is_empty() => "x".to_owned(),
            text if ["x", "X", "✓", "✔", "yes", "+", "●", "○", "-"].contains(&&*text)
                || !text.contains(char::is_alphabetic) && !text.contains('[') && label.action.is_empty() =>
            {
                text + " []"
            }
            text => text,
        };
        let cell = &mut cells[sides.number(&ends.sources[row.source]) as usize][tops.number(ends.target(row)) as usize];
        *cell += &format!("{}{text}", if cell.is_empty() { "" } else { "\n" });
    }
    let name = |text: &&str| escaped(text, |_, _| false, entity);
    let marked = |side: &&str| {
        ends.lone
            .iter()
            .find(|(state, _)| chart.states[*state].is_final && chart.states[*state].name == *side)
            .map_or_else(|| name(side), |(_, text)| name(&&**text))
    };
    let header = [MATRIX_CORNER.to_owned()].into_iter().chain(tops.items.iter().map(name)).collect();
    let rows = sides.items.iter().zip(cells).map(|(side, cells)| [marked(side)].into_iter().chain(cells).collect());
    Ok(Box::new([header].into_iter().chain(rows).collect::<Vec<_>>().into_iter()))
}

/// With a `'` before a dash that would mean nothing, and where `may_run` before whatever could start a formula.
fn protected(cell: String, may_run: bool) -> String {
    let is_escape = cell.strip_prefix('\'').is_some_and(|rest| rest.starts_with(['=', '+', '-', '@', '\'']));
    if is_escape || matches!(&*cell, "-" | "--") || may_run && cell.starts_with(['=', '+', '-', '@']) {
        format!("'{cell}")
    } else {
        cell
    }
}

pub fn write(chart: &Chart, target: Target) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut rows = if target == Target::Matrix { matrix(chart)? } else { list(chart) }.peekable();
    let (width, lines) = (
        rows.peek().map_or(0, Vec::len),
        directives(chart, target == Target::Matrix, |state| chart.states[state].name.clone()),
    );
    let comments = lines.iter().filter(|_| target != Target::Markdown).map(|line| vec![format!("# {line}")]);
    let rows = rows.chain(comments).map(|mut row| {
        row.resize(width, String::new());
        row
    });
    let remarks = lines
        .iter()
        .filter(|_| target == Target::Markdown)
        .map(|line| format!("\n<!-- {} -->\n", line.replace("-->", "->")));
    Ok([write_rows(rows, target)?, remarks.collect::<String>().into_bytes()].concat())
}

/// A header and rows as long as it, in a workbook, in Markdown, or else delimited.
pub fn write_rows(rows: impl Iterator<Item = Vec<String>>, target: Target) -> Result<Vec<u8>, Box<dyn Error>> {
    let may_run = !matches!(target, Target::Xlsx | Target::Markdown);
    let mut rows = rows.map(|row| row.into_iter().map(|cell| protected(cell, may_run)).collect::<Vec<_>>()).peekable();
    let width = rows.peek().map_or(0, Vec::len);
    match target {
        Target::Xlsx => {
            let (mut book, bold) = (rust_xlsxwriter::Workbook::new(), rust_xlsxwriter::Format::new().set_bold());
            let sheet = book.add_worksheet();
            sheet.set_row_format(0, &bold)?.set_freeze_panes(1, 0)?;
            for (number, row) in (0..).zip(rows) {
                (0..).zip(row).try_for_each(|(column, cell)| sheet.write_string(number, column, cell).map(drop))?;
            }
            sheet.autofit();
            Ok(book.save_to_buffer()?)
        }
        Target::Markdown => {
            let is_markup = |one: char, rest: &str| {
                "\\`*[]<|~&".contains(one) || one == '_' && !rest.starts_with(char::is_alphanumeric)
            };
            let cell = |text: &String| match text.as_str() {
                "*" => text.clone(),
                _ => escaped(text, is_markup, |code| {
                    char::from_u32(code)
                        .filter(|one| !one.is_control())
                        .map_or("<br>".to_owned(), |one| format!("\\{one}"))
                }),
            };
            let mut page: Vec<String> =
                rows.map(|row| format!("| {} |\n", row.iter().map(cell).collect::<Vec<_>>().join(" | "))).collect();
            page.insert(1, format!("|{}\n", " --- |".repeat(width)));
            Ok(page.concat().into_bytes())
        }
        _ => {
            let mut writer = csv::WriterBuilder::new()
                .delimiter(if target == Target::Tsv { b'\t' } else { b',' })
                .from_writer(Vec::new());
            rows.into_iter().try_for_each(|row| writer.write_record(row))?;
            let text = writer.into_inner()?;
            // Excel takes a file for UTF-8 only if it says so.
            Ok(if text.is_ascii() { text } else { ["\u{feff}".as_bytes(), &text].concat() })
        }
    }
}
