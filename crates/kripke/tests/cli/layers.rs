//! Dependencies point one way.

use std::collections::BTreeMap;
use std::path::Path;

use crate::root;

/// Each folder of `crates`, with those that its crates may use.
const LAYERS: [(&str, &[&str]); 11] = [
    ("source", &[]),
    ("logic", &[]),
    ("model", &["source", "logic"]),
    ("chart", &["source", "logic", "model"]),
    ("home", &["source", "logic"]),
    ("languages", &["source", "logic", "model", "chart", "home"]),
    ("engines", &["source", "logic", "model", "home", "engines"]),
    ("analyses", &["source", "logic", "model", "chart", "home", "engines", "analyses"]),
    ("devices", &["source", "model", "analyses"]),
    ("drawing", &["source", "logic", "model", "chart"]),
    ("report", &["source", "logic", "model"]),
];

fn dependencies(folder: &Path, table: &[&str]) -> toml::Table {
    let manifest: toml::Value = toml::from_str(&std::fs::read_to_string(folder.join("Cargo.toml")).unwrap()).unwrap();
    let found = table.iter().try_fold(&manifest, |value, key| value.get(key));
    found.and_then(toml::Value::as_table).cloned().unwrap_or_default()
}

#[test]
fn no_crate_uses_one_that_should_not_know_of_it() {
    let declared = dependencies(&root(), &["workspace", "dependencies"]);
    let paths: BTreeMap<&String, &str> =
        declared.iter().filter_map(|(name, value)| Some((name, value.get("path")?.as_str()?))).collect();
    let layer = |path: &str| path.split('/').nth(1).unwrap_or(path).to_owned();
    for (name, path) in paths.iter().filter(|(_, path)| !["testing", "examples", "docs"].contains(&&*layer(path))) {
        let (_, allowed) = LAYERS.iter().find(|(own, _)| *own == layer(path)).expect("every folder has a layer");
        for used in dependencies(&root().join(path), &["dependencies"]).keys().filter_map(|used| paths.get(used)) {
            assert!(allowed.contains(&&*layer(used)), "{name} uses {used}");
        }
    }
}
