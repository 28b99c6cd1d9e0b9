//! A suite as a table with a column for the results. A row names its transition in full, so the table may be sorted,
//! cut down or given more columns before it is read back.

use std::path::Path;

use kripke_machines::{Row, Sheet, Target};
use kripke_source::{Diagnostic, Sources};
use kripke_suites::{Mark, Specification, Suite};
use rustc_hash::FxHashMap;

use super::{opening, target};
use crate::Error;

/// Nobody ticks off more, and a sheet can hold no more.
const MOST_ROWS: usize = 1_000_000;

pub const NAMING: [&str; 5] = ["State", "Precondition", "Action", "Expected result", "Next state"];
const RESULT: &str = "Result";
const RESET: &str = "(reset)";

const MARKS: [(Mark, &[&str]); 3] = [
    (
        Mark::Passed,
        &[
            "pass",
            "passed",
            "p",
            "ok",
            "yes",
            "y",
            "true",
            "+",
            "✓",
            "✔",
            "✅",
            "да",
            "ок",
            "пройден",
            "通过",
            "合格",
            "○",
        ],
    ),
    (
        Mark::Failed,
        &[
            "fail",
            "failed",
            "f",
            "nok",
            "ng",
            "no",
            "n",
            "false",
            "✗",
            "✘",
            "❌",
            "×",
            "нет",
            "провален",
            "失败",
            "不通过",
            "不合格",
        ],
    ),
    (Mark::Untested, &["", "skip", "skipped", "blocked", "untested", "n/a", "na", "not run"]),
];

/// The cells under [`NAMING`].
pub fn naming(specification: &Specification, arc: usize) -> [String; 5] {
    let (input, output) = (specification.input(arc), specification.output(arc));
    let or = |text: &str, blank: &str| if text.is_empty() { blank } else { text }.to_owned();
    let silence = if specification.detail(arc).is_refusal { "(refused)" } else { "" };
    let state = specification.graph.states[specification.source(arc) as usize].to_string();
    [state, input.precondition.clone(), or(&input.trigger, "(wait)"), or(output, silence), target(specification, arc)]
}

pub fn write(suite: &Suite, form: Target) -> Result<Vec<u8>, Error> {
    if suite.size() > MOST_ROWS {
        return Err(Diagnostic::general(format!(
            "a checklist has at most {MOST_ROWS} rows, and this suite needs {}",
            suite.size() + 1
        ))
        .into());
    }
    let row = |place: [usize; 2], naming: [String; 5], way: &str, requirements: String| {
        place.iter().map(usize::to_string).chain(naming).chain([way.to_owned(), requirements, String::new()]).collect()
    };
    let rows = suite.tests.iter().zip(1..).flat_map(|(test, number)| {
        let (state, precondition) = opening(suite, test);
        let reset =
            row([number, 0], [String::new(), precondition, RESET.to_owned(), String::new(), state], "", String::new());
        std::iter::once(reset).chain(test.arcs.iter().zip(1..).map(move |(&arc, step)| {
            let detail = suite.specification.detail(arc as usize);
            row(
                [number, step],
                naming(&suite.specification, arc as usize),
                &detail.way(),
                detail.requirements.join(", "),
            )
        }))
    });
    let header =
        ["Test", "Step"].into_iter().chain(NAMING).chain(["How", "Requirement", RESULT]).map(str::to_owned).collect();
    Ok(kripke_machines::write_rows(std::iter::once(header).chain(rows), form)
        .map_err(|error| Diagnostic::general(format!("cannot write the checklist: {error}")))?)
}

/// Without what a spreadsheet or a page may have added or dropped.
fn plain(cell: &str) -> String {
    cell.trim_start_matches('\'').split_whitespace().collect()
}

/// The rows below each header, with the columns of [`NAMING`] and then of the result.
fn filled<'a>(sheets: &'a [Sheet]) -> impl Iterator<Item = (Row<'a>, [usize; 6])> {
    let header = |row: &Row<'_>| {
        let find = |name: &str| {
            row.filled().find(|(_, cell)| plain(cell).eq_ignore_ascii_case(&plain(name))).map(|(column, _)| column)
        };
        NAMING.into_iter().chain([RESULT]).map(find).collect::<Option<Vec<_>>>()?.try_into().ok()
    };
    sheets
        .iter()
        .flat_map(Sheet::rows)
        .scan(None, move |columns, row| {
            let is_header = header(&row).map(|found| *columns = Some(found)).is_some();
            Some(columns.filter(|_| !is_header).map(|columns| (row, columns)))
        })
        .flatten()
}

fn read(path: &Path, sources: &mut Sources) -> kripke_source::Result<Vec<Sheet>> {
    let file = crate::machines::add_file(sources, path)
        .map_err(|error| Diagnostic::general(format!("cannot read `{}`: {error}", path.display())))?;
    kripke_machines::sheets(sources, file)
}

/// Whether the file is a checklist in which somebody has written a result.
pub fn has_results(path: &Path) -> bool {
    read(path, &mut Sources::default())
        .is_ok_and(|sheets| filled(&sheets).any(|(row, columns)| !row.cell(columns[5]).is_empty()))
}

/// The arc of each row, with its mark.
pub fn marks(path: &Path, specification: &Specification) -> Result<Vec<(usize, Mark)>, Error> {
    let mut sources = Sources::default();
    let sheets = read(path, &mut sources).map_err(|error| Error::new(&sources, error))?;
    let arcs: FxHashMap<[String; 5], usize> = (0..specification.graph.arcs.len())
        .map(|arc| (naming(specification, arc).map(|cell| plain(&cell)), arc))
        .collect();
    let mut marks = Vec::new();
    for (row, columns) in filled(&sheets).filter(|(row, columns)| !["", RESET].contains(&row.cell(columns[2]))) {
        let written = row.cell(columns[5]).trim_start_matches('\'').replace('\u{fe0f}', "").to_lowercase();
        // A remark may follow the mark.
        let word = written.split([':', ',', ';', '(', '.', '!']).next().unwrap_or_default().trim();
        let &(mark, _) = MARKS
            .iter()
            .find(|(_, words)| words.contains(&word) && word.is_empty() == written.is_empty())
            .ok_or_else(|| {
                let problem = Diagnostic::at(row.span_of(columns[5]), format!("`{written}` is not a result"));
                Error::new(
                    &sources,
                    problem.hint("write `pass`, `fail`, `skip` or nothing; a remark may follow after a colon"),
                )
            })?;
        let &arc = arcs.get(&std::array::from_fn(|column| plain(row.cell(columns[column])))).ok_or_else(|| {
            let problem = Diagnostic::at(row.span, "the model has no such step");
            Error::new(&sources, problem.hint("the model or the row has changed since the checklist was made"))
        })?;
        marks.push((arc, mark));
    }
    let hint = || {
        format!("it needs the columns {} and {RESULT}, as `kripke tests -o FILE.xlsx` writes them", NAMING.join(", "))
    };
    Some(marks).filter(|marks| !marks.is_empty()).ok_or_else(|| {
        Diagnostic::general(format!("`{}` has no rows of a checklist", path.display())).hint(hint()).into()
    })
}
