//! The sheets of a workbook.

use std::io::Read;
use std::path::Path;

use calamine::{Reader, Sheets};
use kripke_source::{Diagnostic, FileId, Result, Sources, Span};

use super::Sheet;

const MOST_UNPACKED: u64 = 512 << 20;
/// Of a sheet, with the empty ones between the others.
const MOST_CELLS: u64 = 50_000_000;

/// Whether the file is no text, so that it is for `workbook` to read.
pub fn is_workbook(path: &Path) -> bool {
    matches!(&*crate::read::extension(path), "xlsx" | "xlsm" | "xls" | "ods")
}

/// The sizes that an archive states may be false, so its parts are unpacked and counted.
fn is_too_large(path: &Path) -> std::io::Result<bool> {
    let file = std::fs::File::open(path)?;
    let mut bytes = file.metadata()?.len();
    if let Ok(mut archive) = zip::ZipArchive::new(std::io::BufReader::new(file)) {
        for index in 0..archive.len() {
            let mut part = archive.by_index(index)?.take((MOST_UNPACKED + 1).saturating_sub(bytes));
            bytes += std::io::copy(&mut part, &mut std::io::sink())?;
        }
    }
    Ok(bytes > MOST_UNPACKED)
}

/// Adds each visible sheet to the sources. A formula gives the value that was saved with it.
pub fn workbook(sources: &mut Sources, file: FileId) -> Result<Vec<Sheet>> {
    let path = sources.path(file).to_owned();
    let failure =
        |cause: &dyn std::fmt::Display| Diagnostic::general(format!("cannot read `{}`: {cause}", path.display()));
    if is_too_large(&path).map_err(|error| failure(&error))? {
        return Err(failure(&format!("unpacked, it is larger than the limit of {} MiB", MOST_UNPACKED >> 20)));
    }
    let (mut book, mut sheets) = (calamine::open_workbook_auto(&path).map_err(|error| failure(&error))?, Vec::new());
    let is_shown = |sheet: &&calamine::Sheet| {
        sheet.visible == calamine::SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet
    };
    let names: Vec<String> = book.sheets_metadata().iter().filter(is_shown).map(|sheet| sheet.name.clone()).collect();
    for name in &names {
        let range = book.worksheet_range(name).map_err(|error| failure(&error))?;
        let merged = match &mut book {
            Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(name).map_err(|error| failure(&error))?,
            Sheets::Xls(book) => book.merge_cells_by_sheet_name(name).map_err(|error| failure(&error))?,
            _ => Vec::new(),
        };
        let Some((last_row, last_column)) = range.end() else { continue };
        if u64::from(last_row + 1) * u64::from(last_column + 1) > MOST_CELLS {
            return Err(failure(&format!("the sheet `{name}` spans more than {MOST_CELLS} cells")));
        }
        let mut tops = rustc_hash::FxHashMap::default();
        for area in merged.iter().filter(|area| area.start.1 == area.end.1) {
            tops.extend((area.start.0..=area.end.0.min(last_row)).map(|row| ((row, area.start.1), area.start)));
        }
        let (mut sheet, mut shown) = (Sheet::new(if names.len() > 1 { name } else { "" }), String::new());
        for row in 0..=last_row {
            let row_start = shown.len() as u32;
            for at in (0..=last_column).map(|column| (row, column)) {
                let cell = range.get_value(*tops.get(&at).unwrap_or(&at)).map(ToString::to_string).unwrap_or_default();
                let start = shown.len() as u32;
                shown += &cell.replace(['\t', '\n', '\r'], " ");
                sheet.add_cell(&cell);
                sheet.cell_spans.push(Span { file, start, end: shown.len() as u32 });
                shown.push(if at.1 == last_column { '\n' } else { '\t' });
            }
            sheet.end_row(Span { file, start: row_start, end: shown.len() as u32 - 1 });
        }
        let own = sources.add_sheet(&path, name, &shown);
        sheet.cell_spans.iter_mut().chain(sheet.rows.iter_mut().map(|(_, span)| span)).for_each(|span| span.file = own);
        sheets.push(sheet);
    }
    Ok(sheets)
}
