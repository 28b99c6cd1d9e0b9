//! `trigger [guard] / action`, and what `/` means in a file.
//!
//! A reader hands over its labels with `\n` for a line break and HTML's entities for escaped characters, which are
//! decoded only after the label is split.

use std::borrow::Cow;

use kripke_chart::Label;
use kripke_source::{Diagnostic, Result, Span};
use unicode_normalization::UnicodeNormalization;

use super::Builder;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Slash {
    /// `input / output`, as in a learned Mealy machine; brackets are part of a symbol
    Output,
    /// `trigger [guard] / action`
    Action,
    /// Plain "or", as in `Reset/Recovery`: it is part of the trigger
    Or,
}

/// The text as it looks: with one spelling for each accented letter, plain spaces, and nothing that cannot be seen.
pub fn tidy(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| byte == b'\n' || (b' '..=b'~').contains(&byte)) {
        return text.into();
    }
    let visible = |one: char| match one {
        '\t' | '\u{a0}' | '\u{202f}' => Some(' '),
        '\u{200b}' | '\u{feff}' | '\u{ad}' => None,
        _ => Some(one).filter(|&one| one == '\n' || !one.is_control()),
    };
    text.chars().filter_map(visible).nfc().collect()
}

/// On one line, with its entities decoded.
pub fn plain(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    tidy(&html_escape::decode_html_entities(&lines.join(" "))).trim().to_owned()
}

/// As [`plain`], but a line that looks like a statement ends as one.
pub fn statements(text: &str) -> String {
    let lines: Vec<String> = text.lines().map(plain).filter(|line| !line.is_empty()).collect();
    let ending = |line: &str| {
        if is_code(line) && line.ends_with(|last: char| last.is_alphanumeric() || ")+-".contains(last)) {
            "; "
        } else {
            " "
        }
    };
    let joined: String = lines.iter().rev().skip(1).rev().flat_map(|line| [line, ending(line)]).collect();
    joined + lines.last().map_or("", String::as_str)
}

/// Whether it has a call or an assignment.
pub fn is_code(text: &str) -> bool {
    let has_call = text.match_indices('(').any(|(at, _)| text[..at].ends_with(char::is_alphanumeric));
    has_call || has_assignment(text) || text.trim_end().ends_with(';')
}

fn has_assignment(text: &str) -> bool {
    let is_lone = |at: usize| !text[..at].ends_with(['<', '>', '=', '!']) && !text[at + 1..].starts_with(['=', '>']);
    text.contains("++") || text.contains("--") || text.match_indices('=').any(|(at, _)| is_lone(at))
}

/// The places of a character outside brackets of any shape. An opening bracket is outside itself.
pub fn outside_brackets(text: &str, wanted: impl Fn(char) -> bool) -> impl Iterator<Item = usize> {
    let mut depth = 0usize;
    text.char_indices().filter_map(move |(at, one)| {
        let is_outside = depth == 0;
        match one {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        (is_outside && wanted(one)).then_some(at)
    })
}

pub fn at_slash(text: &str) -> Option<(&str, &str)> {
    outside_brackets(text, |one| one == '/')
        .find(|&at| !text[..at].ends_with('<'))
        .map(|at| (&text[..at], &text[at + 1..]))
}

/// What is before the guard, the guard, and what is after it. An index, as in `button[2]`, is none.
pub fn at_guard(text: &str) -> Option<(&str, &str, &str)> {
    let is_index = |at: usize| {
        let inner = text[at + 1..].split(']').next().unwrap_or_default();
        text[..at].ends_with(char::is_alphanumeric) && inner.chars().all(|one| one.is_ascii_digit())
    };
    let open = outside_brackets(text, |one| one == '[').find(|&at| !is_index(at))?;
    let close = text.rfind(']').filter(|&close| close > open)?;
    let is_one_pair = outside_brackets(&text[open..close], |_| true).count() == 1;
    Some((&text[..open], if is_one_pair { &text[open + 1..close] } else { &text[open..=close] }, &text[close + 1..]))
}

pub fn parse(text: &str, slash: Slash) -> Label {
    if slash == Slash::Output {
        let (input, output) = text.split_once('/').unwrap_or((text, ""));
        return Label { trigger: plain(input), action: plain(output), ..Label::default() };
    }
    let (cause, action) = at_slash(text).filter(|_| slash == Slash::Action).unwrap_or((text, ""));
    let (trigger, guard, rest) = at_guard(cause).unwrap_or((cause, "", ""));
    // Some tools number a state's transitions to give their order.
    let unnumbered = trigger.trim_start().split_once(". ").filter(|(number, _)| number.parse::<u8>().is_ok());
    let action = statements(&format!("{}\n{action}", rest.trim_start().trim_start_matches('/')));
    Label {
        trigger: plain(unnumbered.map_or(trigger, |(_, rest)| rest)),
        guard: plain(guard),
        action,
        ..Label::default()
    }
}

/// What `/` means in these labels, each with how often it is used. `may_be_learned` allows [`Slash::Output`].
pub fn slash<'t>(
    builder: &mut Builder<'_>,
    labels: impl Iterator<Item = (&'t str, usize)>,
    may_be_learned: bool,
) -> Slash {
    let (mut all, mut slashed, mut spaced, mut loose, mut is_code_seen, mut is_drawn) = (0, 0, 0, 0, false, false);
    for (label, uses) in labels.filter(|(label, _)| !label.trim().is_empty()) {
        all += uses;
        loose += if label.contains('/') { uses } else { 0 };
        let (cause, action) = at_slash(label).unwrap_or((label, ""));
        let has_guard =
            at_guard(cause).is_some_and(|(before, ..)| !before.ends_with(|last: char| !last.is_whitespace()));
        is_drawn |= has_guard || cause.trim().is_empty();
        if cause.len() < label.len() {
            slashed += uses;
            spaced +=
                if cause.ends_with(char::is_whitespace) || action.starts_with(char::is_whitespace) { uses } else { 0 };
            is_code_seen |= is_code(action) || cause.trim().is_empty() || cause.trim_end().ends_with([']', '}']);
        }
    }
    if let Some(given) = builder.slash.or((loose == 0).then_some(Slash::Action)) {
        return given;
    }
    let (slash, meaning) = match () {
        _ if may_be_learned && loose == all && !is_drawn => (Slash::Output, "`a / b` is an input and its output"),
        _ if is_code_seen || 2 * slashed >= all || spaced > 1 && 4 * spaced >= all => {
            (Slash::Action, "`a / b` is a trigger and its action")
        }
        _ => (Slash::Or, "`a / b` is one trigger, \"a or b\""),
    };
    builder.assume(format!("{meaning} (--slash)"));
    slash
}

/// A probability or a rate as people write it: `0.25`, `0,25`, `25%` or `1/4`.
pub fn weight(text: &str, is_rate: bool, span: Span) -> Result<String> {
    let compact: String = text.nfkc().filter(|one| !one.is_whitespace()).collect();
    let is_grouped =
        |(whole, rest): (&str, &str)| (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3;
    if is_rate && compact.split_once(',').is_some_and(is_grouped) {
        let hint = format!("write `{}` or `{}`", compact.replace(',', ""), compact.replace(',', "."));
        return Err(Diagnostic::at(span, format!("the comma in `{text}` may mark thousands or decimals")).hint(hint));
    }
    let compact = compact.replace(',', ".").replace('%', "/100");
    match kripke_chart::fraction(&compact)
        .filter(|_| !compact.contains("/-"))
        .map(|value| value.to_f64())
        .filter(|value| (0.0..f64::INFINITY).contains(value))
    {
        Some(value) if is_rate || value <= 1.0 => Ok(compact),
        Some(_) => Err(Diagnostic::at(span, format!("the probability `{text}` is more than 1"))
            .hint("write a percentage with `%`")),
        None => Err(Diagnostic::at(span, format!("`{text}` is no {}", if is_rate { "rate" } else { "probability" }))
            .hint("write a number that is not negative, such as `0.25`, `25%` or `1/4`")),
    }
}

/// The text without the tags for whose name and rest `is_dropped` is true, and with a line break for each `<br>`.
pub fn without_tags(text: &str, is_dropped: impl Fn(&str, &str) -> bool) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, (tag, after))) =
        rest.split_once('<').and_then(|(before, more)| Some((before, more.split_once('>')?)))
    {
        let tag = tag.trim_start_matches('/');
        let (name, more) = tag.split_at(tag.find([' ', '/', ':', '=']).unwrap_or(tag.len()));
        let name = name.to_lowercase();
        let is_dropped = name == "br" || is_dropped(&name, more);
        out += before;
        rest = if is_dropped { after } else { &rest[before.len() + 1..] };
        out += match name.as_str() {
            _ if !is_dropped => "<",
            "br" | "tr" => "\n",
            _ => "",
        };
    }
    out + rest
}
