//! Comments that speak to kripke, such as `kripke: waive dead-end broken: it must be replaced`.

use clap::ValueEnum;
use kripke_chart::Waiver;
use kripke_model::Place;
use kripke_source::{Diagnostic, Result, Span};

use super::{Builder, Slash, Text};

const MARK: &str = "kripke:";
const WAIVABLE: [&str; 9] = [
    "unreachable",
    "dead-end",
    "trap",
    "conflict",
    "dead-transition",
    "wildcard-escape",
    "unhandled",
    "similar-names",
    "merged-arrows",
];

/// Those that wait until every state is known.
pub enum Directive {
    Initial(String),
    Final(Vec<String>),
    Kind(String, Vec<String>),
    Waive(Waiver),
}

/// Finds them in a part of the text: on a line of their own, after a sign that opens a comment, or as a JSON string.
pub fn scan(builder: &mut Builder<'_>, text: Text<'_>, part: &str) -> Result<()> {
    for (at, _) in part.match_indices(MARK) {
        let before = part[..at].rsplit('\n').next().unwrap_or_default().trim();
        let line = part[at..].lines().next().unwrap_or_default();
        let line = match before.ends_with('"') {
            true if text.whole.trim_start().starts_with('{') => line.split('"').next().unwrap_or_default(),
            _ if before.is_empty() || ["//", "%%", "'", "*", "<!--"].iter().any(|sign| before.ends_with(sign)) => {
                ["-->", "*/", "'/"].iter().fold(line, |line, close| line.split(close).next().unwrap_or_default())
            }
            _ => continue,
        };
        read(builder, line, text.span(line))?;
    }
    Ok(())
}

/// Says whether the text is a directive, perhaps after a `#`.
pub fn read(builder: &mut Builder<'_>, text: &str, span: Span) -> Result<bool> {
    let text = super::labels::tidy(text);
    let Some(text) = text.trim_start_matches(['#', ' ']).strip_prefix(MARK) else { return Ok(false) };
    let (word, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
    let directive = match (word, rest.trim()) {
        ("initial", name) => Directive::Initial(name.to_owned()),
        // Mermaid's reader takes these, as lines of the diagram.
        ("within", _) => return Ok(true),
        ("final", names) => Directive::Final(list(names)),
        ("waive", rest) => Directive::Waive(waiver(rest, span)?),
        ("kind", rest) if let Some((kind, triggers)) = rest.split_once(':') => {
            Directive::Kind(kind.to_owned(), list(triggers))
        }
        ("slash", meaning) if let Ok(slash) = Slash::from_str(meaning, true) => {
            builder.slash = builder.reading.slash.or(Some(slash));
            return Ok(true);
        }
        _ => {
            let hint = "it takes `initial STATE`, `final STATES`, `slash output|action|or`, `kind KIND: TRIGGERS` and \
                        `waive FINDING STATES: REASON`";
            return Err(Diagnostic::at(span, "kripke does not know this directive").hint(hint));
        }
    };
    builder.directives.push((directive, span));
    Ok(true)
}

fn list(names: &str) -> Vec<String> {
    names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// `dead-end broken, retired: the reason`.
pub fn waiver(text: &str, span: Span) -> Result<Waiver> {
    let Some((what, reason)) = text.split_once(':').filter(|(_, reason)| !reason.trim().is_empty()) else {
        return Err(
            Diagnostic::at(span, "a waiver needs a reason").hint("as in `dead-end broken: it must be replaced`")
        );
    };
    let (kind, states) = what.trim().split_once(' ').unwrap_or((what.trim(), ""));
    if !WAIVABLE.contains(&kind) {
        let known = format!("the kinds are {}", WAIVABLE.join(", "));
        return Err(Diagnostic::at(span, format!("`{kind}` is no kind of finding")).suggest(kind, WAIVABLE, &known));
    }
    Ok(Waiver { kind: kind.to_owned(), states: list(states), reason: Place { span, text: reason.trim().to_owned() } })
}
