//! The diagrams and tables of a Markdown page.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::table::Sheet;
use super::{Notation, Text};

/// Whether the text has the rule under a table's header, such as `| --- | --- |`.
pub fn is_table(text: &str) -> bool {
    let is_rule =
        |line: &str| line.contains("--") && line.contains('|') && line.chars().all(|one| "|-: ".contains(one));
    text.lines().take(50).any(is_rule)
}

/// The code blocks with a state diagram in this notation, or in any for [`Notation::Markdown`]. Mermaid's come first.
pub fn diagrams(page: &str, wanted: Notation) -> Vec<(Notation, &str)> {
    let mut found = Vec::new();
    for (event, range) in Parser::new(page).into_offset_iter() {
        let Event::Start(Tag::CodeBlock(kind)) = event else { continue };
        let (language, block) = match kind {
            CodeBlockKind::Fenced(language) => {
                let body = page[range].trim_end().split_once('\n').map_or("", |(_, body)| body);
                (language.to_lowercase(), body.trim_end_matches(['`', '~']))
            }
            CodeBlockKind::Indented => (String::new(), &page[range]),
        };
        let has_line =
            |start: &str| block.lines().any(|line| line.trim_start_matches(['>', ' ', '\t']).starts_with(start));
        let is_uml = language.contains("uml") || has_line("@startuml");
        let notation = match () {
            _ if has_line("stateDiagram")
                && (language.is_empty() || language.contains("mermaid") || language == "mmd") =>
            {
                Notation::Mermaid
            }
            _ if is_uml && (block.contains("[*]") || has_line("state ")) => Notation::PlantUml,
            _ if ["", "dot", "graphviz", "viz"].contains(&&*language)
                && (has_line("digraph") || has_line("strict digraph")) =>
            {
                Notation::Dot
            }
            _ => continue,
        };
        let block = if notation == Notation::PlantUml { super::uml::diagrams(block)[0] } else { block };
        found.extend([notation, Notation::Markdown].contains(&wanted).then_some((notation, block)));
    }
    found.sort_by_key(|&(notation, _)| notation != Notation::Mermaid);
    found
}

/// Each under the heading before it.
pub fn tables(text: Text<'_>) -> Vec<Sheet> {
    let (mut sheets, mut heading, mut words) = (Vec::<Sheet>::new(), String::new(), String::new());
    for (event, range) in Parser::new_ext(text.whole, Options::ENABLE_TABLES).into_offset_iter() {
        let written = &text.whole[range];
        match (event, sheets.last_mut()) {
            (Event::Start(Tag::Table(_)), _) => sheets.push(Sheet::new(&heading)),
            (Event::Start(Tag::Heading { .. } | Tag::TableCell), _) => words.clear(),
            (Event::End(TagEnd::Heading(_)), _) => heading.clone_from(&words),
            (Event::Text(more) | Event::Code(more), _) => words += &more,
            (Event::InlineHtml(tag), _) => {
                words +=
                    &super::labels::without_tags(&tag, |name, _| ["b", "i", "em", "strong", "code"].contains(&name))
            }
            (Event::End(TagEnd::TableCell), Some(sheet)) => sheet.add_cell(&words),
            (Event::End(TagEnd::TableHead | TagEnd::TableRow), Some(sheet)) => {
                sheet.end_row(text.span(written.trim_end()))
            }
            _ => {}
        }
    }
    sheets
}
