//! The room that text takes. No font is at hand, so the widths are those of a wide sans-serif, by kind of character.

use unicode_width::UnicodeWidthChar;

pub const FONT_SIZE: f64 = 13.0;
pub const SMALL_FONT_SIZE: f64 = 11.5;
pub const LINE_HEIGHT: f64 = 16.0;
/// In units of the font's size.
const LONGEST_LINE: f64 = 17.0;
const MOST_LINES: usize = 8;

fn ems(text: &str) -> f64 {
    let em = |one: char| match one {
        _ if one.width() == Some(2) => 1.02,
        _ if one.width() == Some(0) => 0.0,
        ' ' | 'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ';' | '!' | '\'' | '|' => 0.31,
        'f' | 't' | 'r' | '(' | ')' | '[' | ']' | '/' | '-' => 0.4,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | 'ж' | 'ш' | 'щ' | 'ю' | 'ы' | 'ф' | 'м' => 0.9,
        'Ж' | 'Ш' | 'Щ' | 'Ю' | 'Ы' | 'Ф' | 'М' | '—' | '→' => 1.05,
        _ if one.is_uppercase() || "<>=+&#".contains(one) => 0.74,
        _ => 0.61,
    };
    text.chars().map(em).sum()
}

pub fn width(lines: &[String], font_size: f64) -> f64 {
    lines.iter().map(|line| ems(line) * font_size).fold(0.0, f64::max)
}

/// Broken at spaces, between ideographs, or anywhere in a word that is far too long.
pub fn wrapped(text: &str) -> Vec<String> {
    wrapped_at(text, LONGEST_LINE)
}

pub fn wrapped_at(text: &str, longest: f64) -> Vec<String> {
    let mut lines = vec![String::new()];
    let words = text.split_inclusive(|one: char| one.is_whitespace() || one.width() == Some(2));
    let pieces = words
        .flat_map(|word| word.split_inclusive(move |_| ems(&word[..word.floor_char_boundary(200)]) > 2.0 * longest));
    for piece in pieces {
        let last = lines.len() - 1;
        match !lines[last].is_empty() && ems(&lines[last]) + ems(piece.trim_end()) > longest {
            true if lines.len() == MOST_LINES => {
                lines[last] += "…";
                break;
            }
            true => lines.push(piece.to_owned()),
            false => lines[last] += piece,
        }
    }
    lines.iter().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect()
}

/// The label with the numbers of the steps that take its arrow.
pub fn numbered(steps: &[usize], label: String) -> String {
    let numbers: Vec<String> = steps.iter().take(6).map(usize::to_string).collect();
    let more = if steps.len() > numbers.len() { ", …" } else { "" };
    if steps.is_empty() { label } else { format!("({}{more}) {label}", numbers.join(", ")) }
}
