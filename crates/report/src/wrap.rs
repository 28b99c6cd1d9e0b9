//! Fits text to a terminal, which would otherwise break it in the middle of words.

use unicode_width::UnicodeWidthStr;

use crate::document::plain;

/// A column that starts further right than this from the edge leaves too little room.
const NARROWEST_COLUMN: usize = 32;

/// Breaks long lines at spaces. The rest of a line goes on below the last column that has room.
pub fn wrapped(text: &str, width: usize) -> String {
    let mut out = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let bare = if line.len() > width { plain(line) } else { String::new() };
        if bare.trim_end().width() <= width {
            out += line;
            continue;
        }
        let starts = bare.match_indices("  ").map(|(at, _)| bare.len() - bare[at..].trim_start().len());
        let columns = starts.map(|start| bare[..start].width());
        let indent = columns.take_while(|column| column + NARROWEST_COLUMN <= width).last().unwrap_or(2);
        let mut used = 0;
        for word in line.split_inclusive(' ') {
            let bare = plain(word);
            if used > indent && !bare.trim_end().is_empty() && used + bare.trim_end().width() > width {
                out.truncate(out.trim_end_matches(' ').len());
                out += &format!("\n{:indent$}", "");
                used = indent;
            }
            out += word;
            used += bare.width();
        }
    }
    out
}
