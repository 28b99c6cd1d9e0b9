//! YAML as Home Assistant reads it: version 1.1 scalars, merges, and its own tags. Every node keeps its span.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};
use kripke_home::Value;
use kripke_source::{Diagnostic, FileId, Result, Sources, Span};
use rustc_hash::FxHashMap;

/// Aliases and includes can make a small file stand for a huge tree.
const MAX_NODES: usize = 5_000_000;
const MAX_INCLUDE_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub struct Node {
    pub content: Content,
    /// From its first character to its last. An alias or an include has the span of what it stands for.
    pub span: Span,
    size: usize,
}

#[derive(Clone, Debug)]
pub enum Content {
    Scalar(Value),
    List(Rc<[Node]>),
    Map(Rc<[(Node, Node)]>),
    /// A blueprint's `!input`.
    Input(Rc<str>),
    /// A secret or an environment variable, by name. It is never looked up.
    Secret(Rc<str>),
    /// An include that could not be read.
    Absent,
}

impl Node {
    pub fn new(content: Content, span: Span) -> Self {
        let size = match &content {
            Content::List(items) => items.iter().map(|item| item.size).sum(),
            Content::Map(entries) => entries.iter().map(|(_, value)| value.size).sum(),
            _ => 0,
        };
        Self { content, span, size: size + 1 }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.content, Content::Absent)
    }

    pub fn entries(&self) -> &[(Node, Node)] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The entries with their keys as text.
    pub fn named(&self) -> impl Iterator<Item = (String, &Node)> {
        self.entries().iter().filter_map(|(key, value)| Some((key.spelled()?, value)))
    }

    /// Its items. Anything but a list counts as a list of one, and nothing as a list of none.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            Content::Scalar(Value::None) => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries().iter().any(|(known, _)| known.text() == Some(key))
    }

    /// The value under a key, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let (_, value) = self.entries().iter().find(|(known, _)| known.text() == Some(key))?;
        (value.value() != Some(&Value::None)).then_some(value)
    }

    pub fn first_of(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn list(&self, keys: &[&str]) -> &[Node] {
        self.first_of(keys).map_or(&[], Node::items)
    }

    pub fn value(&self) -> Option<&Value> {
        match &self.content {
            Content::Scalar(value) => Some(value),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        self.value()?.as_text()
    }

    /// Any scalar as text. A secret is known by its name.
    pub fn spelled(&self) -> Option<String> {
        match &self.content {
            Content::Secret(name) => Some(format!("secret_{name}")),
            _ => self.value().map(Value::to_string),
        }
    }

    pub fn word(&self, key: &str) -> Option<String> {
        self.get(key)?.spelled()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        Some(kripke_home::Function::Affirms.apply(&[self.get(key)?.value()?.clone()]).is_true())
    }

    pub fn template(&self) -> Option<&str> {
        self.text().filter(|text| ["{{", "{%", "{#"].iter().any(|mark| text.contains(mark)))
    }

    /// With each `!input` replaced. One that has no value stays.
    pub fn filled(&self, inputs: &FxHashMap<String, Node>) -> Node {
        let content = match &self.content {
            Content::Input(name) => return inputs.get(&**name).unwrap_or(self).clone(),
            Content::List(items) => Content::List(items.iter().map(|item| item.filled(inputs)).collect()),
            Content::Map(entries) => {
                Content::Map(entries.iter().map(|(key, value)| (key.clone(), value.filled(inputs))).collect())
            }
            other => other.clone(),
        };
        Node::new(content, self.span)
    }

    /// A map of the entries, in which a later key replaces an earlier one.
    pub fn merged(entries: impl IntoIterator<Item = (Node, Node)>, span: Span) -> Node {
        let (mut merged, mut places) = (Vec::new(), FxHashMap::default());
        for (key, value) in entries {
            match *places.entry(key.spelled()).or_insert(merged.len()) {
                at if at == merged.len() => merged.push((key, value)),
                at => merged[at] = (key, value),
            }
        }
        Node::new(Content::Map(merged.into()), span)
    }
}

/// The value of an unquoted scalar.
fn plain(text: &str) -> Value {
    let digits = text.trim_start_matches(['+', '-']).replace('_', "");
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let sexagesimal = || {
        let mut parts = digits.split(':');
        let first: i64 = parts.next().filter(|first| !first.starts_with('0'))?.parse().ok()?;
        parts.try_fold(first, |sum, part| {
            sum.checked_mul(60)?.checked_add(part.parse().ok().filter(|&part: &i64| part < 60)?)
        })
    };
    let whole = match digits.as_str() {
        _ if !text.trim_start_matches(['+', '-']).starts_with(|first: char| first.is_ascii_digit()) => None,
        "0" => Some(0),
        hex if hex.starts_with("0x") => i64::from_str_radix(&hex[2..], 16).ok(),
        octal if octal.starts_with('0') => i64::from_str_radix(octal, 8).ok(),
        _ => sexagesimal(),
    };
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::None,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Value::Bool(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Value::Bool(false),
        _ => match (whole, text.parse::<f64>()) {
            (Some(whole), _) => Value::Int(sign * whole),
            (None, Ok(number)) if text.contains('.') => Value::float(number),
            _ => Value::text(text),
        },
    }
}

pub struct Loader<'s> {
    pub sources: &'s mut Sources,
    /// What could not be read, and where it was asked for.
    pub missing: Vec<(String, Span)>,
    /// The includes of directories that are missing, which Home Assistant reads as empty.
    pub missing_directories: Vec<Span>,
    open: Vec<PathBuf>,
    loaded: FxHashMap<PathBuf, Node>,
}

struct Open {
    items: Vec<Node>,
    is_map: bool,
    is_flow: bool,
    anchor: usize,
    span: Span,
}

impl<'s> Loader<'s> {
    pub fn new(sources: &'s mut Sources) -> Self {
        Self {
            sources,
            missing: Vec::new(),
            missing_directories: Vec::new(),
            open: Vec::new(),
            loaded: FxHashMap::default(),
        }
    }

    /// A file that cannot be read is absent, but one that is not YAML is an error.
    pub fn include(&mut self, path: &Path, at: Span) -> Result<Node> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(known) = self.loaded.get(&identity) {
            return Ok(known.clone());
        }
        if self.open.contains(&identity) || self.open.len() > MAX_INCLUDE_DEPTH {
            return Err(Diagnostic::at(at, format!("`{}` includes itself", path.display())));
        }
        let is_secret =
            [path, &identity].iter().any(|path| path.file_name().is_some_and(|name| name == "secrets.yaml"));
        let file = match is_secret {
            true => Err(std::io::Error::other("secrets are never read")),
            false => self.sources.include(path),
        };
        match file {
            Ok(file) => {
                self.open.push(identity.clone());
                let node = self.parse(file)?;
                self.open.pop();
                self.loaded.insert(identity, node.clone());
                Ok(node)
            }
            Err(error) => {
                let cause = if error.kind() == std::io::ErrorKind::NotFound {
                    "it is missing".to_owned()
                } else {
                    error.to_string()
                };
                self.missing
                    .push((format!("{} was not read: {cause}", path.file_name().unwrap_or_default().display()), at));
                Ok(Node::new(Content::Absent, at))
            }
        }
    }

    pub fn parse(&mut self, file: FileId) -> Result<Node> {
        // A legacy code page can give controls, which YAML forbids even in a comment. The offsets stay as they are.
        let text = self.sources.text(file).replace(|one| ('\u{80}'..'\u{a0}').contains(&one), "¿");
        let offset =
            |marker: &granit_parser::Marker| text.floor_char_boundary(marker.byte_offset().unwrap_or_default()) as u32;
        let (mut stack, mut anchors): (Vec<Open>, FxHashMap<usize, Node>) = Default::default();
        let mut root = None;
        for event in Parser::new_from_str(&text) {
            let (event, at) = event.map_err(|error| {
                let start = offset(error.marker());
                Diagnostic::at(Span { file, start, end: start }, format!("this is not valid YAML: {}", error.info()))
            })?;
            let start = offset(&at.tag_start().unwrap_or(at.start)).min(offset(&at.start));
            let mut span = Span { file, start, end: offset(&at.end).max(start) };
            let (node, anchor) = match &event {
                Event::SequenceStart { style, anchor_id, .. } | Event::MappingStart { style, anchor_id, .. } => {
                    let (is_map, is_flow) =
                        (matches!(event, Event::MappingStart { .. }), *style == StructureStyle::Flow);
                    stack.push(Open {
                        items: Vec::new(),
                        is_map,
                        is_flow,
                        anchor: *anchor_id,
                        span: Span { end: span.start, ..span },
                    });
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let open = stack.pop().expect("the parser pairs them");
                    span = if open.is_flow { open.span.to(span) } else { open.span };
                    (collection(open.items, open.is_map, span), open.anchor)
                }
                Event::Alias { anchor_id, .. } => (
                    anchors
                        .get(anchor_id)
                        .cloned()
                        .ok_or_else(|| Diagnostic::at(span, "this alias is inside its own anchor"))?,
                    0,
                ),
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    span.end = span.start + text[span.start as usize..span.end as usize].trim_end().len() as u32;
                    let node = match tag {
                        Some(tag) if !tag.is_yaml_core_schema() => self.tagged(tag.suffix(), value.trim(), span)?,
                        None if matches!(style, ScalarStyle::Plain { .. }) => {
                            Node::new(Content::Scalar(plain(value)), span)
                        }
                        _ => Node::new(Content::Scalar(Value::text(value)), span),
                    };
                    (node, *anchor_id)
                }
                _ => continue,
            };
            if node.size > MAX_NODES {
                return Err(Diagnostic::at(
                    span,
                    format!("with its aliases and includes, this has more than the limit of {MAX_NODES} parts"),
                ));
            }
            anchors.extend((anchor != 0).then(|| (anchor, node.clone())));
            match stack.last_mut() {
                Some(open) => {
                    open.span = if span.start < span.end { open.span.to(span) } else { open.span };
                    open.items.push(node);
                }
                None if root.is_some() && node.value() != Some(&Value::None) => {
                    return Err(Diagnostic::at(span, "a second YAML document starts here")
                        .hint("Home Assistant reads one to a file; remove the `---`"));
                }
                None => root = root.or(Some(node)),
            }
        }
        Ok(root.unwrap_or(Node::new(Content::Scalar(Value::None), Span { file, start: 0, end: 0 })))
    }

    fn tagged(&mut self, tag: &str, argument: &str, span: Span) -> Result<Node> {
        let path = self.sources.path(span.file).with_file_name("").join(argument);
        let content = match tag {
            "secret" | "env_var" => Content::Secret(argument.split(' ').next().unwrap_or_default().into()),
            "input" => Content::Input(argument.into()),
            "include" => return self.include(&path, span),
            "include_dir_list" | "include_dir_merge_list" | "include_dir_named" | "include_dir_merge_named" => {
                let (mut items, mut entries) = (Vec::new(), Vec::new());
                let is_allowed = self.sources.is_allowed(&path);
                for path in if is_allowed { files_under(&path, 0) } else { Vec::new() } {
                    let node = self.include(&path, span)?;
                    let name = Value::text(&path.file_stem().unwrap_or_default().to_string_lossy());
                    match (tag, &node.content) {
                        (_, Content::Scalar(Value::None)) => {}
                        ("include_dir_list", _) | ("include_dir_merge_list", Content::Absent) => items.push(node),
                        ("include_dir_merge_list", Content::List(more)) => items.extend(more.iter().cloned()),
                        ("include_dir_merge_list", _) => {
                            self.missing
                                .push(("this file is no list, so Home Assistant passes over it".to_owned(), node.span));
                        }
                        ("include_dir_named", _) | (_, Content::Absent) => {
                            entries.push((Node::new(Content::Scalar(name), node.span), node))
                        }
                        _ => entries.extend(node.entries().iter().cloned()),
                    }
                }
                self.missing_directories.extend((!path.is_dir()).then_some(span));
                if !path.is_dir() || !is_allowed {
                    let cause = if path.is_dir() { kripke_source::NOT_ALLOWED } else { "it is missing" };
                    self.missing.push((format!("the folder {argument} was not read: {cause}"), span));
                }
                if path.is_dir() && !is_allowed {
                    return Ok(Node::new(Content::Absent, span));
                }
                return Ok(if tag.ends_with("list") {
                    Node::new(Content::List(items.into()), span)
                } else {
                    Node::merged(entries, span)
                });
            }
            _ => {
                let known = [
                    "include",
                    "include_dir_list",
                    "include_dir_merge_list",
                    "include_dir_named",
                    "include_dir_merge_named",
                    "secret",
                    "input",
                ];
                return Err(Diagnostic::at(span, format!("Home Assistant has no tag `!{tag}`")).suggest(
                    tag,
                    known,
                    "quote the text if the `!` is part of it",
                ));
            }
        };
        Ok(Node::new(content, span))
    }
}

fn collection(items: Vec<Node>, is_map: bool, span: Span) -> Node {
    if !is_map {
        return Node::new(Content::List(items.into()), span);
    }
    let pairs = || items.as_chunks().0.iter().map(|[key, value]| (key.clone(), value.clone()));
    let is_merge = |(key, _): &(Node, Node)| key.text() == Some("<<");
    let get_entries =
        |base: &Node| if base.is_absent() { vec![(base.clone(), base.clone())] } else { base.entries().to_vec() };
    let inherited = pairs()
        .filter(is_merge)
        .flat_map(|(_, bases)| Vec::from_iter(bases.items().iter().rev().flat_map(get_entries)));
    Node::merged(inherited.chain(pairs().filter(|pair| !is_merge(pair))), span)
}

/// A folder's own YAML files by name, and then those of its folders.
fn files_under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let listed = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_wanted = |entry: &std::fs::DirEntry| {
        !entry.file_name().to_string_lossy().starts_with('.') && entry.file_name() != "secrets.yaml"
    };
    let mut entries: Vec<_> = listed
        .filter(is_wanted)
        .map(|entry| (entry.file_type().is_ok_and(|kind| kind.is_dir()), entry.path()))
        .collect();
    entries.sort();
    let files = entries.into_iter().flat_map(|(is_folder, path)| match is_folder {
        true if depth < MAX_INCLUDE_DEPTH => files_under(&path, depth + 1),
        _ => Vec::from_iter(path.extension().is_some_and(|extension| extension == "yaml").then_some(path)),
    });
    files.collect()
}
