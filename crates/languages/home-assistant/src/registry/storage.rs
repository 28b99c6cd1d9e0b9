//! Reads the JSON files in `.storage`.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::PathBuf;

use kripke_home::Value;
use kripke_source::{Sources, Span};
use serde_json::Value as Json;

use super::ConfigEntry;
use crate::effects::WriteScope;
use crate::yaml::{Content, Node};

/// The integrations whose config entries define helpers. The entries of all others may hold credentials.
const HELPER_INTEGRATIONS: [&str; 5] = ["group", "template", "tod", "generic_thermostat", "generic_hygrostat"];

pub struct Storage<'s> {
    pub sources: &'s mut Sources,
    pub directory: PathBuf,
    pub damaged_files: Vec<(String, Vec<WriteScope>)>,
}

pub fn json_to_node(json: &Json, span: Span) -> Node {
    let content = match json {
        Json::Array(items) => Content::List(items.iter().map(|item| json_to_node(item, span)).collect()),
        Json::Object(entries) => Content::Map(
            entries
                .iter()
                .map(|(key, value)| (json_to_node(&key.as_str().into(), span), json_to_node(value, span)))
                .collect(),
        ),
        scalar => Content::Scalar(Value::from_json(scalar)),
    };
    Node::new(content, span)
}

impl Storage<'_> {
    /// Returns the file's `data`. Its text is not added to the sources, so no report can quote it.
    fn read_data(&mut self, file_name: &str, scopes: &[WriteScope]) -> Option<Json> {
        let reason = match self.sources.read_unlisted(&self.directory.join(file_name)) {
            Ok(text) => match serde_json::from_str::<Json>(&text) {
                Ok(mut json) if json["data"].is_object() => return Some(json["data"].take()),
                _ => "was not understood".to_owned(),
            },
            Err(error) if [NotFound, NotADirectory].contains(&error.kind()) => return None,
            Err(error) => format!("was not read: {error}"),
        };
        self.damaged_files.push((format!(".storage/{file_name} {reason}"), scopes.to_vec()));
        None
    }

    /// Concatenates the lists under `keys`, of which the first is required. `scopes` applies if the file is damaged.
    pub fn read_list(&mut self, file_name: &str, keys: &[&str], scopes: &[WriteScope]) -> Option<Vec<Json>> {
        let mut data = self.read_data(file_name, scopes)?;
        if !data[keys[0]].as_array().is_some_and(|items| items.iter().all(Json::is_object)) {
            self.damaged_files.push((format!(".storage/{file_name} was not understood"), scopes.to_vec()));
            return None;
        }
        Some(keys.iter().filter_map(|&key| data[key].as_array_mut().map(std::mem::take)).flatten().collect())
    }

    /// Keeps only the `options` of helpers.
    pub fn read_config_entries(&mut self, span: Span) -> Vec<ConfigEntry> {
        let entries = self.read_list("core.config_entries", &["entries"], &[WriteScope::Everything]);
        let enabled_entries = entries.iter().flatten().filter(|entry| entry["disabled_by"].is_null());
        let helpers = enabled_entries.filter_map(|entry| {
            Some(ConfigEntry {
                domain: entry["domain"].as_str().filter(|domain| HELPER_INTEGRATIONS.contains(domain))?.to_owned(),
                id: entry["entry_id"].as_str()?.to_owned(),
                options: json_to_node(&entry["options"], span),
            })
        });
        helpers.collect()
    }

    pub fn read_location(&mut self, span: Span) -> Option<Node> {
        let data = self.read_data("core.config", &[])?;
        let location = ["latitude", "longitude", "radius", "time_zone", "unit_system_v2"]
            .map(|key| (key.to_owned(), data[key].clone()));
        Some(json_to_node(&Json::Object(location.into_iter().collect()), span))
    }
}
