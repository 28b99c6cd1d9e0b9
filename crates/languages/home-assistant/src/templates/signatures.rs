//! The built-in functions, filters, tests and methods that are known, with their parameters.
//!
//! A call that matches no signature here is unknown and may fail, so no argument is ever ignored.

use std::sync::LazyLock;

use kripke_home::{Function, Types, Value};
use rustc_hash::FxHashMap;

use super::Symbol;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CallKind {
    Global = b'g' as isize,
    Filter = b'f' as isize,
    Test = b't' as isize,
    Method = b'm' as isize,
}

/// The subject of a filter, test or method is the first positional argument.
#[derive(Clone, Default)]
pub(super) struct Arguments {
    pub positional: Vec<Symbol>,
    pub named: Vec<(String, Symbol)>,
}

impl FromIterator<Symbol> for Arguments {
    fn from_iter<T: IntoIterator<Item = Symbol>>(positional: T) -> Self {
        Self { positional: positional.into_iter().collect(), named: Vec::new() }
    }
}

/// Each row has names, the kinds of call that they allow, and parameters. `name=literal` has a default, `name?` is left
/// out if it is not given, `_` is only positional, and `*` takes any further positional arguments.
const SIGNATURES: &[(&str, &str, &str)] = &[
    ("states", "gf", "entity_id"),
    ("has_value", "gft", "entity_id"),
    ("is_state", "gt", "entity_id state"),
    ("state_attr", "gf", "entity_id name"),
    ("is_state_attr", "gt", "entity_id name value"),
    ("state_translated", "gf", "_"),
    ("is_hidden_entity", "gt", "_"),
    ("device_attr", "gf", "_ _"),
    ("is_device_attr", "g", "_ _ _"),
    ("expand", "gf", "*"),
    ("float int bool", "gf", "value default?"),
    ("is_number", "gft", "value"),
    ("round", "f", "value precision=0 method=common default?"),
    ("add multiply", "f", "value amount default?"),
    ("bitwise_and bitwise_or", "gf", "_ _"),
    ("clamp", "gf", "value min_value max_value"),
    ("iif", "gf", "value if_true=True if_false=False if_none?"),
    ("default d", "f", "value default_value= boolean=False"),
    ("abs lower upper title capitalize string to_json", "f", "_"),
    ("from_json", "f", "value default?"),
    ("trim", "f", "value chars?"),
    ("replace", "f", "_ old new"),
    ("format", "f", "_ *"),
    ("slugify", "gf", "value"),
    ("regex_match regex_search regex_findall", "f", "value find ignorecase=False"),
    ("match search", "t", "value find ignorecase=False"),
    ("regex_replace", "f", "value find replace= ignorecase=False"),
    ("regex_findall_index", "f", "value find index=0 ignorecase=False"),
    ("contains", "ft", "_ _"),
    ("range", "g", "_ _? _?"),
    ("min max", "g", "_ *"),
    ("dict.fromkeys", "g", "_"),
    ("min max list first last length count unique reverse random", "f", "_"),
    ("sort", "f", "value reverse=False attribute?"),
    ("sum", "f", "_"),
    ("join", "f", "value d="),
    ("select reject", "f", "_ *"),
    ("selectattr rejectattr", "f", "_ _ *"),
    ("now utcnow", "g", ""),
    ("today_at", "gf", "time_str="),
    ("timedelta", "g", "days=0 seconds=0 microseconds=0 milliseconds=0 minutes=0 hours=0 weeks=0"),
    ("as_timestamp as_datetime", "gf", "value default?"),
    ("as_local relative_time", "gf", "value"),
    ("time_since time_until", "gf", "value precision=1"),
    ("timestamp_custom", "f", "value date_format local=True default?"),
    ("timestamp_local timestamp_utc", "f", "value default?"),
    ("defined undefined none boolean true false integer float number string mapping list", "t", "_"),
    ("iterable sequence datetime odd even", "t", "_"),
    ("eq == equalto ne != lt < lessthan le <= gt > greaterthan ge >= in sameas divisibleby", "t", "_ _"),
    ("lower upper capitalize title keys values items", "m", "_"),
    ("strip lstrip rstrip", "m", "_ _?"),
    ("replace", "m", "_ _ _"),
    ("split", "m", "_ sep=None maxsplit=-1"),
    ("startswith endswith join strftime", "m", "_ _"),
    ("format append clear extend insert pop remove reverse setdefault sort update", "m", "_ *"),
    ("get", "m", "_ _ _=None"),
    ("weekday isoweekday timestamp total_seconds time date isoformat astimezone", "m", "_"),
];

/// The functions that look something up in the registries, with the types of their results. None can fail on a text.
const LOOKUPS: [(&str, Types); 2] = [
    (
        "area_entities area_devices device_entities floor_areas floor_entities integration_entities label_areas \
         label_devices label_entities labels",
        Types::LIST,
    ),
    ("area_id area_name device_id device_name floor_id floor_name label_id label_name", Types::TEXT.union(Types::NONE)),
];

/// The other global names of Home Assistant's template environment.
const OTHER_GLOBALS: &str = "\
    acos apply areas as_function as_timedelta asin atan atan2 average bitwise_xor closest combine config_entry_attr \
    config_entry_id cos cycler dict difference distance entity_name flatten floors intersect issue \
    issues joiner label_description lipsum log md5 median merge_response namespace pack remap set sha1 sha256 sha512 \
    shuffle sin sqrt state_attr_translated statistical_mode strptime symmetric_difference tan timedelta_string tuple \
    typeof union unpack urlencode version wrap zip";

fn is_listed(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

fn find_parameters(kind: CallKind, name: &str) -> Option<&'static str> {
    static INDEX: LazyLock<FxHashMap<&str, Vec<(&str, &str)>>> = LazyLock::new(|| {
        let mut index = FxHashMap::<_, Vec<_>>::default();
        for (names, kinds, parameters) in SIGNATURES.iter().copied().chain(LOOKUPS.map(|(names, _)| (names, "gf", "_")))
        {
            names.split(' ').for_each(|name| index.entry(name).or_default().push((kinds, parameters)));
        }
        index
    });
    INDEX.get(name)?.iter().find(|(kinds, _)| kinds.contains(kind as u8 as char)).map(|(_, parameters)| *parameters)
}

pub(super) fn find_lookup_types(name: &str) -> Option<Types> {
    LOOKUPS.iter().find(|(names, _)| is_listed(names, name)).map(|(_, types)| *types)
}

pub(super) fn is_builtin_global(name: &str) -> bool {
    find_parameters(CallKind::Global, name).is_some() || is_listed(OTHER_GLOBALS, name)
}

impl Arguments {
    /// Orders the arguments by the signature of `name`. Returns `None` if there is none, or if they do not match it.
    pub fn bind(&self, kind: CallKind, name: &str) -> Option<Vec<Symbol>> {
        let (mut positional, mut named_count, mut bound) = (self.positional.iter().cloned(), 0, Vec::new());
        for parameter in find_parameters(kind, name)?.split_whitespace() {
            if parameter == "*" {
                bound.extend(&mut positional);
                break;
            }
            let (key, default) = parameter.split_once('=').map_or((parameter, None), |(key, text)| (key, Some(text)));
            let value = positional.next().or_else(|| {
                let (_, value) = self.named.iter().find(|(own, _)| own != "_" && own == key.trim_end_matches('?'))?;
                named_count += 1;
                Some(value.clone())
            });
            match value.or_else(|| Some(Function::Native.apply(&[Value::text(default?)]).into())) {
                Some(value) => bound.push(value),
                None if key.ends_with('?') => {}
                None => return None,
            }
        }
        (positional.next().is_none() && named_count == self.named.len()).then_some(bound)
    }
}
