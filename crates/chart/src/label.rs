//! What is written on a transition.

use std::fmt;

/// What separates entries that are used in a fixed order.
const ORDER_MARKS: [&str; 3] = [" then ", " -> ", " → "];

/// Each kind of trigger that kripke knows, then the other words for it.
const KINDS: [&[&str]; 7] = [
    &["command", "commands", "remote", "radio", "network", "команда", "命令", "指令", "コマンド"],
    &["sensor", "sensors", "датчик", "传感器", "センサー", "センサ"],
    &["manual", "by hand", "вручную", "ручной", "手动", "手動"],
    &["timer", "timers", "таймер", "定时器", "タイマー"],
    &["destructive", "разрушающий", "破坏性", "破壊的"],
    &["physical", "физический", "物理", "物理的"],
    &["logical", "логический", "逻辑", "論理", "論理的"],
];

/// Every part may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Label {
    /// With its marks: `{a command}`, `<a pin>`, `first then second`.
    pub trigger: String,
    /// How an entry of a strategy graph is used. It is a condition, as the guard is.
    pub usage: String,
    pub guard: String,
    /// Statements, with `;` between them.
    pub action: String,
    /// As [`canonical_kind`] spells them.
    pub kinds: Vec<String>,
    /// A probability or a rate: a decimal number, or one divided by another.
    pub weight: String,
    pub requirement: String,
    /// The title of its table.
    pub mode: String,
    /// Other columns, by their headings.
    pub notes: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nature {
    Unstated,
    /// A command.
    Logical,
    /// A pin or a button.
    Physical,
}

/// One of the things that a trigger uses in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub nature: Nature,
}

/// The English word for a kind that kripke knows, and any other in lower case.
pub fn canonical_kind(word: &str) -> String {
    let word = word.trim().to_lowercase();
    KINDS.iter().find(|words| words.contains(&word.as_str())).map_or(word, |words| words[0].to_owned())
}

impl Label {
    /// Those of the trigger, in their order.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        let has = |kind: &str| self.kinds.iter().any(|own| own == kind);
        let stated = match (has("physical"), has("logical") || has("command")) {
            (true, false) => Nature::Physical,
            (false, true) => Nature::Logical,
            _ => Nature::Unstated,
        };
        let split = |parts: Vec<_>, mark| parts.into_iter().flat_map(|part| str::split(part, mark)).collect();
        let parts = ORDER_MARKS.into_iter().fold(vec![self.trigger.as_str()], split);
        let entry = |part| {
            let within = |open: char, close: char| {
                let inner = str::strip_prefix(part, open)?.strip_suffix(close)?.trim();
                Some(inner).filter(|inner| !inner.is_empty() && !inner.contains([open, close]))
            };
            match (within('{', '}'), within('<', '>')) {
                (Some(name), _) => Entry { name, nature: Nature::Logical },
                (_, Some(name)) => Entry { name, nature: Nature::Physical },
                _ => Entry { name: part, nature: stated },
            }
        };
        parts.into_iter().map(str::trim).filter(|part| !part.is_empty()).map(entry).collect()
    }

    /// The trigger without its marks. Transitions with the same input answer the same event.
    pub fn input(&self) -> String {
        self.entries().iter().map(|entry| entry.name).collect::<Vec<_>>().join(ORDER_MARKS[0])
    }

    /// The stated kinds, and those that the trigger's marks imply.
    pub fn all_kinds(&self) -> Vec<String> {
        let implied = self.entries().into_iter().flat_map(|entry| match entry.nature {
            Nature::Logical => &["command", "logical"][..],
            Nature::Physical => &["physical"],
            Nature::Unstated => &[],
        });
        let mut kinds: Vec<String> = self.kinds.iter().cloned().chain(implied.map(|&kind| kind.to_owned())).collect();
        kinds.sort_unstable();
        kinds.dedup();
        kinds
    }

    /// The usage and the guard together.
    pub fn condition(&self) -> String {
        let part = |text: &str| match text.contains('|') || text.to_lowercase().contains(" or ") {
            true => format!("({text})"),
            false => text.to_owned(),
        };
        match (self.usage.as_str(), self.guard.as_str()) {
            (only, "") | ("", only) => only.to_owned(),
            (usage, guard) => format!("{} && {}", part(usage), part(guard)),
        }
    }

    /// Whether nothing is said of when the transition is taken.
    pub fn is_unconditional(&self) -> bool {
        self.trigger.is_empty() && self.usage.is_empty() && self.guard.is_empty()
    }

    /// `trigger [condition] / action`, with each part as `escape` makes it. That is told the part's number, from 0.
    pub fn written(&self, escape: impl Fn(usize, &str) -> String) -> String {
        let parts = [("", self.trigger.clone(), ""), ("[", self.condition(), "]"), ("/ ", self.action.clone(), "")];
        let present = parts.iter().enumerate().filter(|(_, (_, text, _))| !text.is_empty());
        let parts = present.map(|(number, (open, text, close))| format!("{open}{}{close}", escape(number, text)));
        parts.collect::<Vec<_>>().join(" ")
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.written(|_, text| text.to_owned()))
    }
}
