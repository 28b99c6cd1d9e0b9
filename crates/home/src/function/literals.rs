//! Parses values from text as Home Assistant does: template results, booleans, durations, times and JSON.

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::Function;
use crate::Value;
use crate::time::{self, HOUR, MINUTE, Millis, SECOND};
use crate::value::parse_float;

const MAX_NESTING: usize = 64;

pub fn parse_boolean(value: &Value) -> Option<bool> {
    let Some(text) = value.as_text() else { return Some(value.as_number()? != 0.0) };
    let is_one_of = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()));
    let is_true = is_one_of(["1", "true", "yes", "on", "enable"]);
    (is_true || is_one_of(["0", "false", "no", "off", "disable"])).then_some(is_true)
}

fn parse_integer(text: &str) -> Option<i64> {
    text.trim().parse().ok()
}

pub fn parse_duration(value: &Value) -> Option<Millis> {
    let seconds = match value {
        Value::Map(entries) if !entries.is_empty() => {
            let part_seconds = entries.iter().map(|(unit, count)| {
                let (_, length) = time::UNITS.iter().find(|(name, _)| unit.is(name))?;
                Some(count.to_number()? * time::in_seconds(*length))
            });
            part_seconds.sum::<Option<f64>>()?
        }
        Value::Text(text) if text.contains(':') => {
            let (sign, magnitude) = text.strip_prefix('-').map_or((1.0, &**text), |rest| (-1.0, rest));
            let mut parts = magnitude.splitn(3, ':');
            let (hours, minutes) = (parse_integer(parts.next()?)?, parse_integer(parts.next()?)?);
            let seconds = parts.next().map_or(Some(0.0), parse_float).filter(|seconds| seconds.is_finite())?;
            sign * (hours as f64 * 3600.0 + minutes as f64 * 60.0 + seconds)
        }
        number => number.to_number()?,
    };
    Some(time::from_seconds(seconds))
}

pub fn parse_time_of_day(text: &str) -> Option<Millis> {
    let mut parts = text.split(':');
    let parse_part = |part: &str, limit: i64| parse_integer(part).filter(|number| (0..limit).contains(number));
    let (hour, minute) = (parse_part(parts.next()?, 24)?, parse_part(parts.next()?, 60)?);
    Some(hour * HOUR + minute * MINUTE + parse_part(parts.next().unwrap_or("0"), 60)? * SECOND)
}

/// The result of a template whose whole output is `value`.
pub fn parse_result(value: &Value) -> Value {
    match value {
        Value::None | Value::Bool(_) | Value::Int(_) => value.clone(),
        Value::Text(text) => parse_output(text.trim()),
        other => parse_output(&other.to_string()),
    }
}

fn parse_output(text: &str) -> Value {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let has_leading_zero = digits.starts_with('0') && digits[1..].starts_with(|next: char| next.is_ascii_digit());
    let is_decimal = digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') && !has_leading_zero;
    let mut parser = LiteralParser { rest: text };
    match text {
        _ if is_decimal && let Some(number) = parse_number(text) => number,
        "True" | "False" | "None" => parser.parse_value(0).unwrap_or_default(),
        _ if text.starts_with(['[', '{'])
            && let Some(container) = parser.parse_value(0)
            && parser.rest.is_empty() =>
        {
            container
        }
        _ if may_be_other_literal(text) => Value::Unknown,
        _ => Value::text(text),
    }
}

fn parse_number(text: &str) -> Option<Value> {
    let number = text.parse::<f64>().ok()?;
    let is_float = text.contains(['.', 'e', 'E']);
    Some(if is_float { Value::float(number) } else { text.parse().map_or(Value::Unknown, Value::Int) })
}

/// Whether Python may parse `text` as a literal that [`LiteralParser`] does not support, such as a tuple or a set.
fn may_be_other_literal(text: &str) -> bool {
    if text.starts_with('#') {
        return text.contains('\n');
    }
    let (mut rest, mut has_structure) = (text, false);
    while let Some(first) = rest.chars().next() {
        let word_length = rest.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(rest.len());
        let (word, after_word) = rest.split_at(word_length.max(first.len_utf8()));
        rest = after_word;
        match first {
            '#' => return true,
            '\'' | '"' if rest.contains('\\') || rest.starts_with(&format!("{first}{first}")) => return true,
            '\'' | '"' => match rest.split_once(first) {
                Some((_, after_string)) => rest = after_string,
                None => return false,
            },
            '[' | '{' | '(' | ',' => has_structure = true,
            '.' if rest.starts_with("..") => has_structure = true,
            '.' => rest = rest.trim_start_matches(|next: char| next.is_ascii_alphanumeric()),
            ']' | '}' | ')' | ':' | '+' | '-' | '\\' | '0'..='9' => {}
            _ if first.is_whitespace() || ["True", "False", "None", "set"].contains(&word) => {}
            _ => return word.len() <= 2 && "bBrRuU".contains(first) && rest.starts_with(['\'', '"']),
        }
    }
    has_structure
}

/// Parses Python's lists and dictionaries of numbers, strings, booleans and `None`.
struct LiteralParser<'a> {
    rest: &'a str,
}

impl LiteralParser<'_> {
    fn skip_token(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn parse_value(&mut self, depth: usize) -> Option<Value> {
        (depth < MAX_NESTING).then_some(())?;
        for (opener, closer, function) in [("[", "]", Function::List), ("{", "}", Function::Map)] {
            if self.skip_token(opener) {
                let mut parts = Vec::new();
                while !self.skip_token(closer) {
                    parts.push(self.parse_value(depth + 1)?);
                    if function == Function::Map {
                        self.skip_token(":").then_some(())?;
                        parts.push(self.parse_value(depth + 1)?);
                    }
                    (self.skip_token(",") || self.rest.starts_with(closer)).then_some(())?;
                }
                return Some(function.apply(&parts)).filter(Value::is_definite);
            }
        }
        if let Some(quote) = self.rest.chars().next().filter(|first| ['\'', '"'].contains(first)) {
            let content;
            (content, self.rest) = self.rest[1..].split_once(quote)?;
            return (!content.contains(['\\', '\n', '\r'])).then(|| Value::text(content));
        }
        let token;
        let token_length = self.rest.find(|next: char| !next.is_ascii_alphanumeric() && !"+-.".contains(next));
        (token, self.rest) = self.rest.split_at(token_length.unwrap_or(self.rest.len()));
        match token.trim_start_matches(['+', '-']).as_bytes() {
            _ if token == "None" => Some(Value::None),
            _ if token == "True" || token == "False" => Some(Value::Bool(token == "True")),
            [b'0', b'0'..=b'9', ..] => None,
            [b'0'..=b'9' | b'.', ..] => parse_number(token),
            _ => None,
        }
    }
}

/// A JSON value whose objects keep the order of their keys.
struct OrderedJson(Value);

impl<'de> Deserialize<'de> for OrderedJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OrderedJson(Value::None)).map(Self)
    }
}

impl<'de> Visitor<'de> for OrderedJson {
    type Value = Value;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::None)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.try_into().map_or(Value::Unknown, Value::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Value::float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::text(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(OrderedJson(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(Function::List.apply(&items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut parts = Vec::new();
        while let Some((OrderedJson(key), OrderedJson(value))) = access.next_entry()? {
            parts.extend([key, value]);
        }
        Ok(Function::Map.apply(&parts))
    }
}

pub fn parse_json(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().map(|OrderedJson(value)| value)
}

/// Formats compact JSON with the keys in their own order. Returns `None` for an undefined value.
pub fn format_json(value: &Value) -> Option<Value> {
    let join_parts = |opener: &str, parts: Option<Vec<Value>>, closer: &str| {
        let joined = Function::Join.apply(&[Function::List.apply(&parts?), Value::text(",")]);
        Some(Function::Concat.apply(&[Value::text(opener), joined, Value::text(closer)]))
    };
    match value {
        Value::Missing => None,
        Value::List(items) => join_parts("[", items.iter().map(format_json).collect(), "]"),
        Value::Map(entries) if entries.iter().all(|(key, _)| key.as_text().is_some()) => {
            let format_entry = |(key, value): &(Value, Value)| {
                Some(Function::Concat.apply(&[format_json(key)?, Value::text(":"), format_json(value)?]))
            };
            join_parts("{", entries.iter().map(format_entry).collect(), "}")
        }
        Value::Map(_) => Some(Value::Unknown),
        Value::Float(_) if value.to_string().contains('e') => Some(Value::Unknown),
        scalar => Some(Value::text(&scalar.to_json().to_string())),
    }
}
