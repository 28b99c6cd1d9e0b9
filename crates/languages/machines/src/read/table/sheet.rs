//! Cells, and reading them from delimited text.

use csv_nose::{SampleSize, Sniffer};
use kripke_source::{Diagnostic, Result, Span};

use crate::read::Text;
use crate::read::labels::tidy;

pub const SNIFFED_LINES: usize = 60;

/// Its cells lie in one string, so that millions of rows stay cheap.
#[derive(Default)]
pub struct Sheet {
    pub name: String,
    text: String,
    cell_ends: Vec<u32>,
    /// Where each row's cells end, and its place.
    pub(super) rows: Vec<(u32, Span)>,
    /// Only a workbook has a place for each cell.
    pub(super) cell_spans: Vec<Span>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    sheet: &'a Sheet,
    first: usize,
    pub length: usize,
    pub span: Span,
}

impl Sheet {
    pub fn new(name: &str) -> Self {
        Self { name: name.trim().to_owned(), ..Self::default() }
    }

    pub fn add_cell(&mut self, text: &str) {
        self.text += tidy(text).trim();
        self.cell_ends.push(self.text.len() as u32);
    }

    pub fn end_row(&mut self, span: Span) {
        self.rows.push((self.cell_ends.len() as u32, span));
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        let starts = std::iter::once(0).chain(self.rows.iter().map(|&(end, _)| end));
        starts.zip(&self.rows).map(|(first, &(end, span))| Row {
            sheet: self,
            first: first as usize,
            length: (end - first) as usize,
            span,
        })
    }
}

impl<'a> Row<'a> {
    /// Empty past the row's end.
    pub fn cell(&self, column: usize) -> &'a str {
        let (ends, at) = (&self.sheet.cell_ends, self.first + column);
        if column >= self.length {
            return "";
        }
        &self.sheet.text[at.checked_sub(1).map_or(0, |before| ends[before]) as usize..ends[at] as usize]
    }

    pub fn span_of(&self, column: usize) -> Span {
        self.sheet.cell_spans.get(self.first + column).filter(|_| column < self.length).copied().unwrap_or(self.span)
    }

    /// The cells that are not empty, with their columns.
    pub fn filled(self) -> impl Iterator<Item = (usize, &'a str)> {
        (0..self.length).map(move |column| (column, self.cell(column))).filter(|(_, cell)| !cell.is_empty())
    }
}

/// The header shows it best. A title above that, or decimal commas below, would mislead the sniffer.
fn delimiter(text: &str) -> u8 {
    let sniffed = |sample: &str| {
        let found = Sniffer::new().sample_size(SampleSize::All).sniff_bytes(sample.as_bytes());
        found.map_or(b',', |found| found.dialect.delimiter)
    };
    let first_lines = &text[..text.split_inclusive('\n').take(SNIFFED_LINES).map(str::len).sum()];
    super::header_line(text).map(sniffed).or_else(|| super::after_corner(text)).unwrap_or_else(|| sniffed(first_lines))
}

pub fn delimited(text: Text<'_>, name: &str) -> Result<Sheet> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter(text.whole));
    let (mut reader, mut record, mut sheet) =
        (builder.from_reader(text.whole.as_bytes()), csv::StringRecord::new(), Sheet::new(name));
    loop {
        let start = reader.position().byte() as usize;
        if !reader
            .read_record(&mut record)
            .map_err(|error| Diagnostic::at(text.between(start, start), error.to_string()))?
        {
            return Ok(sheet);
        }
        let line = text.whole[start..reader.position().byte() as usize].trim_matches('\n');
        if record.as_slice().contains('\n') && line.matches('"').count() % 2 == 1 {
            return Err(text.error(line.lines().next().unwrap_or(line), "a quotation mark in this row is never closed"));
        }
        record.iter().for_each(|cell| sheet.add_cell(cell));
        sheet.end_row(text.span(line));
    }
}
