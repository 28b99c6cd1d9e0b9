//! The tutorials and their files, for `kripke example`.

pub struct Example {
    pub name: &'static str,
    pub summary: &'static str,
    /// Each with its name and its text.
    pub files: &'static [(&'static str, &'static str)],
}

macro_rules! example {
    ($name:literal, $summary:literal: $($file:literal),*) => {
        Example { name: $name, summary: $summary, files: &[$(($file, include_str!(concat!($name, "/", $file)))),*] }
    };
}

pub const ALL: &[Example] = &[
    example!("card", "compare a smart card's design with its requirement":
        "README.md", "design.csv", "draft.csv", "requirement.csv"),
    example!("dimmer", "make a test suite, and run it on a simulated lamp":
        "README.md", "adapter.toml", "device.csv", "lamp.csv"),
    example!("fan", "two home rules that break each other":
        "README.md", "automations.yaml", "evening.json", "fan.rules", "fan.smv", "guarded.smv",
        "mended.rules", "merged.yaml", "reporting.rules", "resuming.smv"),
    example!("lamp", "the defects of a state diagram and of its tables":
        "README.md", "faulty.mmd", "lamp.dot", "modes.csv"),
    example!("reliability", "how often a lamp is broken, and how soon":
        "README.md", "daily.prism", "daily.props", "even.prism", "trap.prism"),
    example!("shop", "a fault that lies between three suppliers":
        "README.md", "amended.rules", "rechecked.rules", "shop.pml", "shop.rules", "slow.rules"),
];
