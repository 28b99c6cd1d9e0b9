//! What each kind of finding means, with an example and its usual repair.

use std::sync::LazyLock;

use kripke_report::text::{STRONG, inert};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kind {
    pub name: String,
    pub meaning: String,
    /// A name for the example, whose extension gives its language.
    pub file: String,
    /// A whole model that has such a finding.
    pub example: String,
    /// The `--property` that the example is checked with, if it cannot state its own.
    pub property: Option<String>,
    pub repair: String,
    /// The same model without it.
    pub repaired: String,
}

#[derive(Deserialize)]
struct Listing {
    kind: Vec<Kind>,
}

impl Kind {
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Listing> =
            LazyLock::new(|| toml::from_str(include_str!("kinds.toml")).expect("it is tested"));
        &ALL.kind
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|kind| kind.name == name)
    }

    /// For a terminal, coloured with ANSI codes.
    pub fn text(&self) -> String {
        let Self { name, meaning, file, example, property, repair, repaired } = self;
        let file = property
            .as_ref()
            .map_or_else(|| file.clone(), |property| format!("{file}, with the property `{property}`"));
        let indented = |model: &str| {
            model.lines().map(|line| format!("    {}", inert(line)).trim_end().to_owned() + "\n").collect::<String>()
        };
        let (example, repaired) = (indented(example), indented(repaired));
        format!(
            "{STRONG}{name}{STRONG:#}\n  {meaning}\n\n{STRONG}For example{STRONG:#}, in {file}:\n{example}\n\
             {STRONG}The usual repair{STRONG:#}\n  {repair}\n\n{repaired}"
        )
    }
}
