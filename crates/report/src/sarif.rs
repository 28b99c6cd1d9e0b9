//! SARIF 2.1.0: a result for all that a person should look at.

use std::path::Path;

use kripke_model::Numbering;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::json::Location;
use crate::{Document, Entry, Grade, Part, Remark};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Relative to the working folder where it can be, since that is how a repository's files are matched.
fn uri(file: &str) -> String {
    let whole = std::path::absolute(file).unwrap_or_else(|_| file.into());
    let within = std::env::current_dir().ok().and_then(|here| whole.strip_prefix(here).ok().map(Path::to_owned));
    let text = within.as_ref().unwrap_or(&whole).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let encoded = utf8_percent_encode(text.trim_start_matches('/'), RESERVED);
    match within {
        None => format!("file:///{encoded}"),
        Some(_) if text.is_empty() => ".".to_owned(),
        Some(_) => encoded.to_string(),
    }
}

/// Braces would be placeholders, and brackets a link.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    json!({ "text": if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text } })
}

fn location(part: &Part, place: Option<&Location>) -> Value {
    let file = place.and_then(|place| place.file.as_ref()).unwrap_or(&part.name);
    let region = json!({ "startLine": place.and_then(|place| place.line).unwrap_or(1) });
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri(file) }, "region": region } })
}

fn result(part: &Part, entry: &Entry, level: &str) -> Value {
    let remark = |remark: &Remark| {
        let mut place = location(part, Some(&remark.place));
        place["message"] = message(&remark.text);
        place
    };
    let text = match entry.name == entry.kind {
        true => entry.message(),
        false => format!("{} ({}): {}", entry.name, entry.verdict, entry.message()),
    };
    let text = entry.hint.iter().fold(text, |text, hint| format!("{text}\nhelp: {hint}"));
    let place = location(part, entry.place.as_ref().or(entry.flow.last().map(|last| &last.place)));
    let mut result = json!({ "ruleId": entry.kind, "level": level, "message": message(&text), "locations": [place] });
    if !entry.places.is_empty() {
        let numbered = |(id, one): (usize, &Remark)| {
            let mut place = remark(one);
            place["id"] = id.into();
            place
        };
        result["relatedLocations"] = entry.places.iter().enumerate().map(numbered).collect();
    }
    if !entry.flow.is_empty() {
        let steps: Value = entry.flow.iter().map(|step| json!({ "location": remark(step) })).collect();
        result["codeFlows"] = json!([{ "threadFlows": [{ "locations": steps }] }]);
    }
    if let Some(reason) = &entry.waiver {
        result["suppressions"] = json!([{ "kind": "external", "justification": reason }]);
    }
    result
}

impl Document {
    pub fn sarif(&self) -> Value {
        let (mut kinds, mut results) = (Numbering::default(), Vec::new());
        let entries = || self.parts.iter().flat_map(|part| part.entries.iter().map(move |entry| (part, entry)));
        for (part, entry) in entries() {
            let level = match entry.grade {
                Grade::Broken | Grade::Failed => "error",
                Grade::Warning | Grade::Undecided => "warning",
                Grade::Note => "note",
                Grade::Computed | Grade::Passed | Grade::Overview => continue,
            };
            let mut result = result(part, entry, level);
            result["ruleIndex"] = kinds.number((entry.kind, entry.meaning.as_deref())).into();
            results.push(result);
        }
        let rule = |&(kind, meaning): &(&str, Option<&str>)| json!({ "id": kind, "shortDescription": message(kind), "fullDescription": message(meaning.unwrap_or(kind)) });
        let rules: Value = kinds.items.iter().map(rule).collect();
        json!({
            "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": { "name": "kripke", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
                "invocations": [{ "executionSuccessful": entries().all(|(_, entry)| entry.grade != Grade::Broken) }],
                "results": results,
            }],
        })
    }
}
