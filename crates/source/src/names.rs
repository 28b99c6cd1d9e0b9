//! Names for what kripke writes.

/// The stem, or else the stem with the separator and the least number from 2 that makes it free.
pub fn free_name(stem: &str, separator: &str, is_free: impl FnMut(&String) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{stem}{separator}{number}"));
    std::iter::once(stem.to_owned()).chain(numbered).find(is_free).expect("numbers never end")
}
