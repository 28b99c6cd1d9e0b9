//! The lines of a Mermaid or PlantUML diagram that say something about the machine.

use kripke_source::Result;

use crate::read::{Builder, Text};

/// Mermaid refuses a composite's entry actions and the like, so they stand in a comment that begins with this.
pub const COMPOSITE_DESCRIPTION: &str = "%% kripke: within ";

/// Lines that begin with one of these words only dress the picture.
const MERMAID_DRESS: [&str; 9] =
    ["direction", "classDef", "class", "style", "linkStyle", "click", "hide", "scale", "title"];
const PLANTUML_DRESS: [&str; 17] = [
    "skinparam",
    "skin",
    "hide",
    "show",
    "remove",
    "restore",
    "scale",
    "caption",
    "left",
    "top",
    "right",
    "center",
    "set",
    "allowmixing",
    "mainframe",
    "url",
    "newpage",
];

fn first_word(line: &str) -> &str {
    line.split(|one: char| !one.is_alphanumeric() && !"_!@".contains(one)).next().unwrap_or_default()
}

/// Whether the line's first word is a state's name, though it may look like a keyword.
fn begins_with_state(line: &str) -> bool {
    let rest = &line[first_word(line).len()..];
    let goes_on = rest.starts_with(['.', '[']) || rest.trim_start().starts_with('-');
    rest.trim_start().starts_with(':') || rest.trim_start().starts_with("<-") || goes_on && super::arrow(line).is_some()
}

/// The text of each `@startuml` block, or the whole if there is none.
pub fn diagrams(text: &str) -> Vec<&str> {
    let is_at_line_start = |at: usize| text[..at].rsplit('\n').next().is_none_or(|before| before.trim().is_empty());
    let starts = text.match_indices("@startuml").filter(|&(at, _)| is_at_line_start(at));
    let blocks: Vec<&str> = starts.map(|(at, _)| text[at..].split("@enduml").next().unwrap_or_default()).collect();
    if blocks.is_empty() { vec![text] } else { blocks }
}

struct Lines<'a> {
    text: Text<'a>,
    rest: std::iter::Map<std::str::Lines<'a>, fn(&str) -> &str>,
}

impl<'a> Lines<'a> {
    fn of(text: Text<'a>, part: &'a str) -> Self {
        // A diagram in a Markdown quotation has `>` before each line.
        Self { text, rest: part.lines().map(|line| line.trim().trim_start_matches(['>', ' '])) }
    }

    /// Skips past the line that closes what `opening` began, and gives that line.
    fn skip_past(&mut self, opening: &'a str, closing: &str, mut closes: impl FnMut(&str) -> bool) -> Result<&'a str> {
        self.rest.find(|line| closes(line)).ok_or_else(|| self.text.error(opening, format!("this has no `{closing}`")))
    }

    /// As far as `end note` or `endnote`, for the word `note`.
    fn skip_block(&mut self, opening: &'a str, word: &str) -> Result<()> {
        let closes = |line: &str| line.to_lowercase().replace(' ', "").starts_with(&format!("end{word}"));
        self.skip_past(opening, &format!("end {word}"), closes).map(drop)
    }

    fn skip_braces(&mut self, opening: &'a str) -> Result<()> {
        let gain = |line: &str| line.matches('{').count() as isize - line.matches('}').count() as isize;
        let mut depth = gain(opening);
        let closes = |line: &str| {
            depth += gain(line);
            depth <= 0
        };
        if gain(opening) > 0 { self.skip_past(opening, "}", closes).map(drop) } else { Ok(()) }
    }

    fn skip_note(&mut self, line: &'a str) -> Result<()> {
        let is_one_line = line.contains('"')
            || line
                .match_indices(':')
                .any(|(at, _)| !line[..at].rsplit(' ').next().unwrap_or_default().starts_with('#'));
        match line.ends_with('{') && !is_one_line {
            true => self.skip_braces(line),
            false if is_one_line => Ok(()),
            false => self.skip_block(line, "note"),
        }
    }
}

pub fn mermaid<'a>(builder: &mut Builder<'_>, text: Text<'a>, part: &'a str) -> Result<Vec<&'a str>> {
    let (mut lines, mut kept, mut has_begun) = (Lines::of(text, part), Vec::new(), false);
    while let Some(whole) = lines.rest.next() {
        let line = whole.split("%%").next().unwrap_or_default().trim_end();
        match first_word(line) {
            _ if whole.starts_with("%%{") && !whole.contains("}%%") => {
                _ = lines.skip_past(whole, "}%%", |line| line.contains("%%"))?
            }
            _ if let Some(description) = whole.strip_prefix(COMPOSITE_DESCRIPTION) => kept.push(description),
            _ if line.is_empty() || line.starts_with('#') || line.starts_with("//") || line.starts_with("```") => {}
            _ if line == "---" && !has_begun => {
                let title =
                    lines.rest.clone().take_while(|&line| line != "---").find_map(|line| line.strip_prefix("title:"));
                builder.chart.title = title.unwrap_or_default().trim().trim_matches(['"', '\'']).to_owned();
                lines.skip_past(line, "---", |line| line == "---")?;
            }
            "stateDiagram" => has_begun = true,
            _ if !has_begun => {
                return Err(text
                    .error(line, "this is no Mermaid state diagram")
                    .hint("one begins with `stateDiagram-v2`"));
            }
            "accTitle" | "accDescr" => lines.skip_braces(line)?,
            _ if begins_with_state(line) => kept.push(line),
            word if word.eq_ignore_ascii_case("note") => lines.skip_note(line)?,
            word if MERMAID_DRESS.contains(&word) && line.len() > word.len() => {}
            _ => kept.push(line),
        }
    }
    Ok(kept)
}

pub fn plantuml<'a>(builder: &mut Builder<'_>, text: Text<'a>, part: &'a str) -> Result<Vec<&'a str>> {
    let (mut lines, mut kept) = (Lines::of(text, part), Vec::new());
    while let Some(mut line) = lines.rest.next() {
        while let Some(comment) = line.strip_prefix("/'") {
            let last = if comment.contains("'/") {
                comment
            } else {
                lines.skip_past(line, "'/", |line| line.contains("'/"))?
            };
            line = last.split_once("'/").map_or("", |(_, after)| after.trim());
        }
        if line.ends_with("'/") {
            line = line.split("/'").next().unwrap_or_default().trim_end();
        }
        while line.ends_with('\\') && !line.ends_with("\\\\") {
            let Some(next) = lines.rest.next() else { break };
            line = &text.whole[text.span(line).start as usize..text.span(next).end as usize];
        }
        let word = first_word(line).to_lowercase();
        let is_alone = line.len() == word.len();
        match word.as_str() {
            _ if line.is_empty() || line.starts_with(['\'', '@']) => {}
            _ if line.starts_with("<style>") => {
                if !line.contains("</style>") {
                    lines.skip_past(line, "</style>", |line| line.contains("</style>"))?;
                }
            }
            "!theme" | "!pragma" => {}
            _ if line.starts_with('!') => {
                builder.assume("PlantUML's preprocessor lines, which begin with `!`, change nothing");
                let block = ["procedure", "function", "definelong"]
                    .into_iter()
                    .find(|block| line.split('(').next().is_some_and(|head| head.contains(block)));
                if let Some(block) = block.filter(|_| !line.contains("!return")) {
                    lines.skip_past(line, &format!("!end{block}"), |line| {
                        line.replace(' ', "") == format!("!end{block}")
                    })?;
                }
            }
            "title" if !is_alone && !line.contains("->") => {
                builder.chart.title = super::plain(&super::unmarked(line[5..].trim_start_matches(':'), false))
            }
            _ if begins_with_state(line) => kept.push(line),
            "note" | "rnote" | "hnote" | "floating" => lines.skip_note(line)?,
            "legend"
                if line
                    .split_whitespace()
                    .skip(1)
                    .all(|word| ["left", "right", "top", "bottom", "center"].contains(&word)) =>
            {
                lines.skip_block(line, "legend")?;
            }
            "title" | "header" | "footer" if is_alone => lines.skip_block(line, &word)?,
            "left" | "right" | "center" if line.ends_with("header") || line.ends_with("footer") => {
                lines.skip_block(line, &line[line.len() - 6..])?
            }
            "title" | "header" | "footer" | "legend" => {}
            "skinparam" if !line.contains('{') && lines.rest.clone().next() == Some("{") => {
                let opening = lines.rest.next().unwrap_or(line);
                lines.skip_braces(opening)?;
            }
            "json" | "sprite" => lines.skip_braces(line)?,
            word if PLANTUML_DRESS.contains(&word) => lines.skip_braces(line)?,
            _ => kept.push(line),
        }
    }
    Ok(kept)
}
