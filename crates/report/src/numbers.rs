//! Numbers with bounds, and tables of them, as text and as JSON.

use std::fmt::Write;

use kripke_model::{Estimate, Sample, Table};
use serde_json::{Value, json};

use crate::text::{FAINT, STRONG, inert, values};

/// A longer table is shown by its first rows, unless all are asked for.
const LONGEST_TABLE: usize = 100;

/// JSON has no infinity.
pub fn float(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().to_lowercase().into() }
}

pub fn estimate(estimate: &Estimate) -> Value {
    let mut fields = json!({ "value": float(estimate.value), "bounds": [float(estimate.low), float(estimate.high)] });
    estimate.exact.iter().for_each(|exact| fields["exact"] = exact.as_str().into());
    fields
}

pub fn table_json(table: &Table) -> Value {
    let row = |row: &kripke_model::Row| {
        let mut fields = row.value.as_ref().map_or_else(|| json!({}), estimate);
        fields["state"] = crate::json::values(&row.state).into();
        Some(&row.remark)
            .filter(|remark| !remark.is_empty())
            .into_iter()
            .for_each(|remark| fields["remark"] = remark.as_str().into());
        fields
    };
    json!({ "title": table.title, "rows": table.rows.iter().map(row).collect::<Vec<_>>(), "left_out": table.left_out })
}

pub fn table_text(id: &str, table: &Table, is_whole: bool) -> String {
    let rows = &table.rows[..if is_whole { table.rows.len() } else { table.rows.len().min(LONGEST_TABLE) }];
    let cells = rows
        .iter()
        .map(|row| vec![values(&row.state), row.value.iter().map(Estimate::to_string).collect(), inert(&row.remark)]);
    let mut out =
        format!("\n{STRONG}{}{STRONG:#}, {}:\n{}", inert(id), table.title, aligned("  ", &cells.collect::<Vec<_>>()));
    match table.left_out + table.rows.len() - rows.len() {
        0 => {}
        more => {
            _ = writeln!(
                out,
                "  {FAINT}... {more} more states{}{FAINT:#}",
                if is_whole { "" } else { "; --full-traces shows more" }
            )
        }
    }
    out
}

/// Rows of cells in columns. A column that is empty takes no room.
pub fn aligned(margin: &str, rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .filter(|&(_, &width)| width > 0)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
    };
    rows.iter().map(|row| format!("{margin}{}\n", line(row).trim_end())).collect()
}

pub fn sample_json(id: &str, property: &str, sample: &Sample) -> Value {
    let Sample { mean, low, high, runs, unfinished } = *sample;
    json!({ "id": id, "property": property, "estimate": float(mean), "interval": [float(low), float(high)], "confidence": 0.99, "runs": runs, "unfinished": unfinished })
}

pub fn sample_text(id: &str, property: &str, sample: &Sample) -> String {
    // Two digits of the interval's width are worth showing.
    let width = Some(sample.high - sample.low).filter(|width| width.is_normal()).unwrap_or(sample.mean.max(1.0) * 1e-3);
    let decimals = (1.0 - width.log10().floor()).clamp(0.0, 15.0) as usize;
    let scale = 10f64.powi(decimals as i32);
    let (low, high) = ((sample.low * scale).floor() / scale, (sample.high * scale).ceil() / scale);
    let mut out = format!("{STRONG}about {:.decimals$}{STRONG:#}  {id}  {}\n", sample.mean, inert(property));
    let _ = writeln!(
        out,
        "  between {low:.decimals$} and {high:.decimals$} with 99% confidence, from {} runs",
        sample.runs
    );
    if sample.unfinished > 0 {
        let _ = writeln!(
            out,
            "  {} of them had no result yet, which widens the interval; `--steps` lets them go on",
            sample.unfinished
        );
    }
    out
}
