//! A recording as a value change dump (IEEE 1364), for waveform viewers.

use std::fmt::Write;

use kripke_model::{Recording, Signal};

#[derive(Clone, Copy)]
enum Kind {
    Bit,
    /// With its width.
    Integer(u32),
    /// An extension that GTKWave and Surfer read.
    Text,
}

fn bit(value: &str) -> Option<char> {
    match value {
        "true" | "TRUE" | "on" => Some('1'),
        "false" | "FALSE" | "off" => Some('0'),
        "" => Some('x'),
        _ => None,
    }
}

impl Kind {
    fn of(signal: &Signal) -> Self {
        let all = |test: fn(&str) -> bool| signal.changes.iter().all(|(_, value)| value.is_empty() || test(value));
        match () {
            _ if all(|value| bit(value).is_some()) => Self::Bit,
            _ if all(|value| value.parse::<i32>().is_ok()) => Self::Integer(32),
            _ if all(|value| value.parse::<i64>().is_ok()) => Self::Integer(64),
            _ => Self::Text,
        }
    }

    fn written(self, value: &str, code: &str) -> String {
        match (self, value.parse::<i64>()) {
            (Self::Bit, _) => format!("{}{code}\n", bit(value).unwrap_or('x')),
            (Self::Integer(width), Ok(number)) => format!("b{:b} {code}\n", number as u64 & u64::MAX >> (64 - width)),
            (Self::Integer(_), _) => format!("bx {code}\n"),
            (Self::Text, _) => format!("s{} {code}\n", if value.is_empty() { "-".to_owned() } else { word(value) }),
        }
    }
}

/// White space ends a name, `$` begins a keyword and `\` an escape.
fn word(text: &str) -> String {
    text.replace(|one: char| one.is_whitespace() || one.is_control() || "$\\".contains(one), "_")
}

/// In printable characters.
fn code(number: usize) -> String {
    let places = std::iter::successors(Some(number), |rest| (rest / 90).checked_sub(1));
    places.map(|place| (b'%' + (place % 90) as u8) as char).collect()
}

/// Each position lasts one `unit`, such as `1 s`, and the dump ends at `end`.
pub fn write(recording: &Recording, unit: &str, end: usize) -> String {
    let mut out = format!("$version kripke $end\n$timescale {unit} $end\n$scope module model $end\n");
    let mut changes = Vec::new();
    for (number, signal) in recording.signals.iter().enumerate() {
        // Brackets would be taken for a choice of bits.
        let (kind, code, name) =
            (Kind::of(signal), code(number), word(&signal.name).replace('[', "(").replace(']', ")"));
        let _ = match kind {
            Kind::Bit => writeln!(out, "$var wire 1 {code} {name} $end"),
            Kind::Integer(width) => writeln!(out, "$var integer {width} {code} {name} $end"),
            Kind::Text => writeln!(out, "$var string 1 {code} {name} $end"),
        };
        let starts_late = signal.changes.first().is_none_or(|&(at, _)| at > 0);
        changes.extend(starts_late.then(|| (0, kind.written("", &code))));
        changes.extend(signal.changes.iter().map(|(at, value)| (*at, kind.written(value, &code))));
    }
    out += "$upscope $end\n$enddefinitions $end\n";
    changes.sort_by_key(|&(at, _)| at);
    for together in changes.chunk_by(|a, b| a.0 == b.0) {
        let _ = writeln!(out, "#{}", together[0].0);
        out.extend(together.iter().map(|(_, line)| line.as_str()));
    }
    out + &format!("#{end}\n")
}
