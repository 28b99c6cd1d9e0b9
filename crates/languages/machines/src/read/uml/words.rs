//! The parts of one line: names, arrows, stereotypes and markup.

use kripke_chart::Kind;

use crate::read::labels;

const STYLE_TAGS: [&str; 18] = [
    "b", "i", "u", "s", "em", "strong", "small", "font", "color", "size", "back", "sub", "sup", "span", "code", "p",
    "div", "center",
];

/// The name with `_` for each character that an identifier cannot have.
pub fn identifier(name: &str) -> String {
    name.chars().map(|one| if one.is_alphanumeric() { one } else { '_' }).collect()
}

/// What follows the name tells a tag from a comparison such as `n<size && m>0`.
fn is_style(name: &str, rest: &str) -> bool {
    let is_setting = rest.starts_with([':', '=']) && !rest.starts_with("==") && !rest.contains(['&', ' ', ']']);
    let has_value = ["color", "size", "back", "font"].contains(&name)
        && rest.trim_start_matches([' ', ':']).chars().all(|one| one.is_ascii_alphanumeric() || "# ".contains(one));
    let is_word = |text: &str| !text.is_empty() && text.chars().all(|one| one.is_ascii_alphabetic() || one == '-');
    let has_attribute = rest.split_once('=').is_some_and(|(key, value)| is_word(key.trim()) && !value.starts_with('='));
    STYLE_TAGS.contains(&name) && (rest.trim_matches([' ', '/']).is_empty() || is_setting || has_value || has_attribute)
}

/// Without markup, and with line breaks and escapes as [`labels`] takes them.
pub fn unmarked(text: &str, is_mermaid: bool) -> String {
    let text = labels::without_tags(&text.replace("\\\n", "").replace("**", ""), is_style);
    let text = ["\\n", "\\l", "\\r"].iter().fold(text, |text, sign| text.replace(sign, "\n")).replace("\\t", " ");
    let (opening, closing) = if is_mermaid { ("#", ';') } else { ("<U+", '>') };
    let mut parts = text.split(opening);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |out, part| {
        let is_code =
            |(code, _): &(&str, &str)| !code.is_empty() && code.chars().all(|one| one.is_ascii_alphanumeric());
        match part.split_once(closing).filter(is_code).filter(|_| !out.ends_with('&') || !is_mermaid) {
            Some((code, rest)) if !is_mermaid => format!("{out}&#x{code};{rest}"),
            Some((code, rest)) if code.parse::<u32>().is_ok() => format!("{out}&#{code};{rest}"),
            Some((code, rest)) => format!("{out}&{code};{rest}"),
            None => out + opening + part,
        }
    })
}

/// The first place outside quotes and stereotypes at which `found` has something, and that.
pub fn first<T>(line: &str, found: impl Fn(usize) -> Option<T>) -> Option<T> {
    let (mut is_quoted, mut is_stereotype) = (false, false);
    line.char_indices().find_map(|(at, one)| {
        is_quoted ^= one == '"';
        is_stereotype = line[at..].starts_with("<<") || is_stereotype && !line[..at].ends_with(">>");
        if is_quoted || is_stereotype { None } else { found(at) }
    })
}

/// What is before and after the colon that begins a label. `:::` and the colon of a colour begin none.
pub fn at_colon(line: &str) -> (&str, Option<&str>) {
    let is_class = |at: usize| (at.saturating_sub(2)..=at).any(|start| line.get(start..start + 3) == Some(":::"));
    let is_colour =
        |at: usize| ["line", "text", "back"].iter().any(|word| line[..at].ends_with(word)) && line[..at].contains('#');
    let colon = first(line, |at| (line[at..].starts_with(':') && !is_class(at) && !is_colour(at)).then_some(at));
    colon.map_or((line, None), |at| (&line[..at], Some(&line[at + 1..])))
}

pub struct Arrow<'a> {
    pub source: &'a str,
    pub target: &'a str,
    pub is_hidden: bool,
}

fn past_style(rest: &str) -> &str {
    let is_state = rest.starts_with("[*]") || rest.starts_with("[H");
    rest.strip_prefix('[')
        .filter(|_| !is_state)
        .and_then(|style| style.split_once(']'))
        .map_or(rest, |(_, after)| after)
}

/// The length of the dashes at the start, with any style and direction among them.
fn shaft_length(text: &str) -> usize {
    let directed = past_style(text.trim_start_matches('-'));
    let word = directed.split(|one: char| !one.is_ascii_alphabetic()).next().unwrap_or_default();
    let is_direction = ["left", "right", "up", "down"].iter().any(|whole| whole.starts_with(&word.to_lowercase()));
    let after = &directed[word.len()..];
    let tail = if is_direction && after.starts_with(['-', '>', '[']) { past_style(after) } else { directed };
    text.len() - tail.trim_start_matches('-').len()
}

/// `a --> b`, `a -left[#red]-> b` or `b <-- a`, before any label.
pub fn arrow(line: &str) -> Option<Arrow<'_>> {
    let line = at_colon(line).0;
    first(line, |at| {
        let (before, is_reversed) = (&line[..at], line[at..].starts_with("<-"));
        let shaft = &line[at + usize::from(is_reversed)..];
        let (shaft, after) = shaft.split_at(shaft.starts_with('-').then(|| shaft_length(shaft))?);
        let (source, target) = if is_reversed { (after, before) } else { (before, after.strip_prefix('>')?) };
        let target = target.strip_prefix("o ").unwrap_or(target);
        Some(Arrow { source: source.trim(), target: target.trim(), is_hidden: shaft.contains("hidden") })
    })
}

pub fn kind_of(stereotype: &str) -> Option<Kind> {
    Some(match stereotype.trim().to_lowercase().as_str() {
        "choice" | "junction" | "entrypoint" | "exitpoint" | "inputpin" | "outputpin" | "expansioninput"
        | "expansionoutput" => Kind::Choice,
        "fork" => Kind::Fork,
        "join" => Kind::Join,
        "start" => Kind::Start,
        "end" => Kind::End,
        "history" => Kind::History,
        "history*" => Kind::DeepHistory,
        _ => return None,
    })
}

/// The name without its class, stereotype and colour, and the kind that the stereotype gives.
pub fn undressed(text: &str) -> (&str, Option<Kind>) {
    let dress = first(text, |at| [":::", "#", "[["].iter().any(|sign| text[at..].starts_with(sign)).then_some(at));
    let unquoted = text.rfind('"').unwrap_or(0);
    let end = dress.into_iter().chain(text[unquoted..].find("<<").map(|at| at + unquoted)).min().unwrap_or(text.len());
    let stereotypes = text[end..].split(['<', '>', '[', ']']);
    (text[..end].trim().trim_end_matches(';'), stereotypes.filter_map(kind_of).next())
}
