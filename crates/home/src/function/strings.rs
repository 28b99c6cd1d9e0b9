//! Python's and Jinja's operations on texts, and regular expressions. `None` stands for an exception.

use std::cell::RefCell;
use std::rc::Rc;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::Function::{self, *};
use super::sequences::list_items;
use crate::Value;

const MAX_CACHED_PATTERNS: usize = 256;
/// Pattern syntax that the `regex` crate accepts with another meaning than Python, or that Python rejects.
const DIVERGENT_SYNTAX: [&str; 17] =
    ["[[", "[:", "&&", "--", "~~", "\\<", "\\>", "\\p", "\\P", "\\x{", "\\B", "*+", "++", "?+", "}+", "**", "(?<"];

/// Compiles a Python pattern. Returns `None` if it is invalid or not supported.
pub fn compile_pattern(pattern: &str) -> Option<Rc<Regex>> {
    thread_local!(static CACHE: RefCell<FxHashMap<String, Option<Rc<Regex>>>> = RefCell::default());
    CACHE.with_borrow_mut(|cache| {
        if let Some(compiled) = cache.get(pattern) {
            return compiled.clone();
        }
        if cache.len() >= MAX_CACHED_PATTERNS {
            cache.clear();
        }
        let is_supported = !DIVERGENT_SYNTAX.iter().any(|syntax| pattern.contains(syntax));
        let compiled = is_supported.then(|| Regex::new(pattern).ok().map(Rc::new)).flatten();
        cache.insert(pattern.to_owned(), compiled.clone());
        compiled
    })
}

/// Translates a Python replacement to the syntax of the `regex` crate. Returns `None` if it is invalid or not supported.
pub fn translate_replacement(replacement: &str, pattern: &Regex) -> Option<String> {
    let (mut translated, mut rest) = (String::new(), replacement);
    while let Some((literal, escape)) = rest.split_once('\\') {
        translated += &literal.replace('$', "$$");
        let digit_count = escape.bytes().take_while(u8::is_ascii_digit).count();
        let group;
        (group, rest) = match escape.as_bytes().first()? {
            character @ (b'\\' | b'n') => {
                translated.push(if *character == b'n' { '\n' } else { '\\' });
                rest = &escape[1..];
                continue;
            }
            b'1'..=b'9' if digit_count == 1 => escape.split_at(1),
            _ => escape.strip_prefix("g<")?.split_once('>')?,
        };
        let index = group.parse::<usize>().ok().filter(|&index| index < pattern.captures_len())?;
        translated += &format!("${{{index}}}");
    }
    Some(translated + &rest.replace('$', "$$"))
}

/// Returns `None` if the result is not known.
fn apply_pattern(function: Function, text: &str, pattern: &str, replacement: Option<&Value>) -> Option<Value> {
    // Python's `$` also matches before a final newline.
    let regex = compile_pattern(pattern).filter(|_| !(text.ends_with('\n') && pattern.contains('$')))?;
    Some(match function {
        Search => Value::Bool(regex.is_match(text)),
        // Python also finds an empty match that is adjacent to the previous match.
        _ if regex.is_match("") || regex.find_iter(text).any(|found| found.is_empty()) => return None,
        ReplaceMatches => {
            Value::text(&regex.replace_all(text, translate_replacement(replacement?.as_text()?, &regex)?))
        }
        _ if regex.captures_len() > 2 => return None,
        _ => {
            let groups = regex.captures_iter(text).map(|captures| captures.get(regex.captures_len() - 1));
            Value::List(groups.map(|group| Value::text(group.map_or("", |group| group.as_str()))).collect())
        }
    })
}

fn capitalize_word(word: &str) -> String {
    let mut characters = word.chars();
    let first: String = characters.next().into_iter().flat_map(char::to_uppercase).collect();
    first + &characters.as_str().to_lowercase()
}

fn split_text(text: &str, arguments: &[Value]) -> Option<Value> {
    let max_splits = arguments.get(1).map_or(Some(-1), Value::as_integer)?;
    Some(match arguments.first().unwrap_or(&Value::None) {
        Value::None if max_splits < 0 => Value::List(text.split_whitespace().map(Value::text).collect()),
        Value::None => Value::Unknown,
        separator => {
            let separator = separator.as_text().filter(|separator| !separator.is_empty())?;
            let part_count = usize::try_from(max_splits).map_or(usize::MAX, |max_splits| max_splits + 1);
            Value::List(text.splitn(part_count, separator).map(Value::text).collect())
        }
    })
}

pub fn apply_function(function: Function, arguments: &[Value]) -> Option<Value> {
    let text = match (function, arguments) {
        (StartsWith, [a, b]) => return Some(Value::Bool(a.as_text()?.starts_with(b.as_text()?))),
        (EndsWith, [a, b]) => return Some(Value::Bool(a.as_text()?.ends_with(b.as_text()?))),
        (Search | ReplaceMatches | FindMatches, [a, pattern, rest @ ..]) => {
            let result = apply_pattern(function, &a.to_string(), pattern.as_text()?, rest.first());
            return Some(result.unwrap_or(Value::Unknown));
        }
        (Split, [a, rest @ ..]) => return split_text(a.as_text()?, rest),
        (Concat, [text @ Value::Text(_)]) => return Some(text.clone()),
        (Concat, parts) => parts.iter().map(Value::to_string).collect(),
        (Lower, [a]) => a.to_string().to_lowercase(),
        (Upper, [a]) => a.to_string().to_uppercase(),
        (Capitalize, [a]) => capitalize_word(&a.to_string()),
        (Title, [a]) => {
            let is_delimiter = |character: char| character.is_whitespace() || "-({[<".contains(character);
            a.to_string().split_inclusive(is_delimiter).map(capitalize_word).collect()
        }
        (Trim | TrimStart | TrimEnd, [a, rest @ ..]) => {
            let characters = match rest.first() {
                None | Some(Value::None) => None,
                Some(characters) => Some(characters.as_text()?),
            };
            let is_removed =
                |character: char| characters.map_or(character.is_whitespace(), |set| set.contains(character));
            let text = a.to_string();
            let text = if function == TrimEnd { &text } else { text.trim_start_matches(is_removed) };
            (if function == TrimStart { text } else { text.trim_end_matches(is_removed) }).to_owned()
        }
        (Replace, [a, old, new]) => a.to_string().replace(&old.to_string(), &new.to_string()),
        (Join, [a, separator]) => {
            list_items(a)?.iter().map(Value::to_string).collect::<Vec<_>>().join(&separator.to_string())
        }
        _ => return Some(Value::Unknown),
    };
    Some(Value::text(&text))
}
