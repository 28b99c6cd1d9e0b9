//! The pages of the manual, for `kripke manual`.

macro_rules! pages {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!($name, ".md")))),*] };
}

/// Each with its name and its Markdown.
pub const PAGES: &[(&str, &str)] = pages!(
    "commands",
    "devices",
    "home-assistant",
    "machines",
    "performance",
    "prism",
    "promela",
    "repair",
    "reports",
    "rules",
    "smv",
    "switching",
    "tests"
);
