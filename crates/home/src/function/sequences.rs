//! Python's operations on lists, mappings and texts as sequences. `None` stands for an exception.

use std::cmp::Ordering;

use super::Function::{self, *};
use super::{MAX_LENGTH, Types};
use crate::Value;

pub fn compare_values(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        (Value::List(a), Value::List(b)) => match a.iter().zip(b.iter()).find(|(a, b)| !a.equals(b)) {
            Some((a, b)) => compare_values(a, b),
            None => Some(a.len().cmp(&b.len())),
        },
        _ => a.as_number()?.partial_cmp(&b.as_number()?),
    }
}

/// The items that iterating over `value` yields.
pub fn list_items(value: &Value) -> Option<Vec<Value>> {
    match value {
        Value::Missing => Some(Vec::new()),
        Value::Text(text) => Some(text.chars().map(|character| Value::text(&character.to_string())).collect()),
        Value::List(items) => Some(items.to_vec()),
        Value::Map(entries) => Some(entries.iter().map(|(key, _)| key.clone()).collect()),
        _ => None,
    }
}

/// Collects `items` into a text if `original` is one, and else into a list.
fn collect_like<'a>(original: &Value, items: impl Iterator<Item = &'a Value>) -> Value {
    match original {
        Value::Text(_) => Value::text(&items.map(Value::to_string).collect::<String>()),
        _ => Value::List(items.cloned().collect()),
    }
}

pub fn repeat_items(sequence: &Value, count: i64) -> Value {
    let items = list_items(sequence).unwrap_or_default();
    match items.len().saturating_mul(count.max(0) as usize) {
        length if length > MAX_LENGTH => Value::Unknown,
        length => collect_like(sequence, items.iter().cycle().take(length)),
    }
}

fn is_hashable(value: &Value) -> bool {
    !matches!(value, Value::List(_) | Value::Map(_))
}

/// Jinja's subscript, which falls back on the Python attribute of that name.
fn get_item(container: &Value, key: &Value) -> Option<Value> {
    Some(match (container, key.as_integer()) {
        (Value::Missing, _) => return None,
        (Value::Map(entries), _) if let Some((_, value)) = entries.iter().find(|(own, _)| own.equals(key)) => {
            value.clone()
        }
        (Value::Text(_) | Value::List(_), Some(index)) => {
            let items = list_items(container)?;
            let index = if index < 0 { index + items.len() as i64 } else { index };
            usize::try_from(index).ok().and_then(|index| items.get(index).cloned()).unwrap_or_default()
        }
        _ if key.as_text().is_some_and(|name| Types::of_value(container).has_attribute(name)) => Value::Unknown,
        _ => Value::Missing,
    })
}

pub fn apply_function(function: Function, arguments: &[Value]) -> Option<Value> {
    Some(match (function, arguments) {
        (In, [part, Value::Text(whole)]) => Value::Bool(whole.contains(part.as_text()?)),
        (In, [part, Value::List(items)]) => Value::Bool(items.iter().any(|item| item.equals(part))),
        (In, [part, Value::Map(_)]) if !is_hashable(part) => return None,
        (In, [part, whole]) => Value::Bool(list_items(whole)?.iter().any(|item| item.equals(part))),
        (List, items) => Value::List(items.into()),
        (Map, parts) => {
            let mut entries: Vec<(Value, Value)> = Vec::new();
            for [key, value] in parts.as_chunks().0 {
                is_hashable(key).then_some(())?;
                match entries.iter_mut().find(|(own, _)| own.equals(key)) {
                    Some(entry) => entry.1 = value.clone(),
                    None => entries.push((key.clone(), value.clone())),
                }
            }
            Value::Map(entries.into())
        }
        (MapFromKeys, [keys]) => {
            Map.apply(&Vec::from_iter(list_items(keys)?.into_iter().flat_map(|key| [key, Value::None])))
        }
        (Iterate, [a]) => Value::List(list_items(a)?.into()),
        (Item, [container, key]) => get_item(container, key)?,
        (Slice, [a @ (Value::Text(_) | Value::List(_)), from, to]) => {
            let items = list_items(a)?;
            let length = items.len() as i64;
            let resolve_index = |limit: &Value, default: i64| {
                let index = if *limit == Value::None { default } else { limit.as_integer()? };
                Some((if index < 0 { index + length } else { index }).clamp(0, length) as usize)
            };
            collect_like(a, items.get(resolve_index(from, 0)?..resolve_index(to, length)?).unwrap_or_default().iter())
        }
        (Slice, _) => return None,
        (Length, [a]) => Value::Int(list_items(a)?.len() as i64),
        (Min | Max, [a]) => {
            let fold_case =
                |item: &Value| item.as_text().map_or(item.clone(), |text| Value::text(&text.to_lowercase()));
            let replacing_order = if function == Min { Ordering::Less } else { Ordering::Greater };
            let mut items = list_items(a)?.into_iter();
            let first = items.next().unwrap_or_default();
            items.try_fold(first, |best, item| {
                Some(if compare_values(&fold_case(&item), &fold_case(&best))? == replacing_order { item } else { best })
            })?
        }
        _ => Value::Unknown,
    })
}
