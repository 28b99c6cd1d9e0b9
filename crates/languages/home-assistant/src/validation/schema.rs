//! Schemas of mappings, and the error that a node which breaks one gives.

use kripke_source::{Span, closest_name};

use crate::yaml::{Content, Node};

pub type Validation = Result<(), SchemaError>;
pub type Validator = fn(&Node) -> Validation;
pub type Field = (&'static str, Validator);

pub struct SchemaError {
    pub span: Span,
    /// The innermost key above the node at fault.
    pub key: Option<String>,
    pub kind: SchemaErrorKind,
}

pub enum SchemaErrorKind {
    /// The node is a scalar, or else of this type, and must be as described.
    WrongValue { found_type: Option<&'static str>, expected: String },
    /// A complete description.
    Other(String),
}

impl SchemaError {
    pub fn new(span: Span, description: String) -> Self {
        Self { span, key: None, kind: SchemaErrorKind::Other(description) }
    }

    pub fn from_expectation(node: &Node, expected: impl Into<String>) -> Self {
        let found_type = match &node.content {
            Content::List(_) => Some("a list"),
            Content::Map(_) => Some("a mapping"),
            _ if is_null(node) => Some("empty"),
            _ => None,
        };
        Self { span: node.span, key: None, kind: SchemaErrorKind::WrongValue { found_type, expected: expected.into() } }
    }
}

/// Whether the node is a secret or an include that is missing. Its value is not known, so every schema accepts it.
pub fn is_opaque(node: &Node) -> bool {
    !matches!(node.content, Content::Scalar(_) | Content::List(_) | Content::Map(_))
}

pub fn is_null(node: &Node) -> bool {
    node.value() == Some(&kripke_home::Value::None)
}

pub fn is_list(node: &Node) -> bool {
    matches!(node.content, Content::List(_))
}

pub fn is_mapping(node: &Node) -> bool {
    matches!(node.content, Content::Map(_))
}

/// The value under `key`, even if it is null.
pub fn get_entry<'n>(node: &'n Node, key: &str) -> Option<&'n Node> {
    node.entries().iter().find(|(known, _)| known.text() == Some(key)).map(|(_, value)| value)
}

pub fn require(node: &Node, is_valid: bool, expected: &str) -> Validation {
    if is_valid || is_opaque(node) { Ok(()) } else { Err(SchemaError::from_expectation(node, expected)) }
}

pub fn require_one_of(node: &Node, text: Option<&str>, choices: &[&str]) -> Validation {
    if text.is_some_and(|text| choices.contains(&text)) {
        return Ok(());
    }
    require(node, false, &list_alternatives(choices))
}

pub fn validate_choice(node: &Node, choices: &[&str]) -> Validation {
    require_one_of(node, node.text(), choices)
}

/// Validates a list's items. Any other node is a list of one, and null is an empty list.
pub fn validate_items(node: &Node, validate_item: impl Fn(&Node) -> Validation) -> Validation {
    node.items().iter().filter(|item| !is_opaque(item)).try_for_each(validate_item)
}

pub fn validate_entry(key: &str, value: &Node, validate_value: impl Fn(&Node) -> Validation) -> Validation {
    if is_opaque(value) {
        return Ok(());
    }
    validate_value(value).map_err(|error| SchemaError { key: error.key.or_else(|| Some(key.to_owned())), ..error })
}

fn list_alternatives(names: &[&str]) -> String {
    match names {
        [first @ .., last] if !first.is_empty() => format!("`{}` or `{last}`", first.join("`, `")),
        _ => format!("`{}`", names.concat()),
    }
}

pub struct Schema<'a> {
    /// With its article, as in `a delay`.
    pub name: &'a str,
    /// The first field of a name applies.
    pub fields: &'a [&'a [Field]],
    /// At least one key of each group must be present.
    pub required: &'a [&'a [&'a str]],
    /// At most one key of each group may be present.
    pub exclusive: &'a [&'a [&'a str]],
    pub allows_other_keys: bool,
}

impl<'a> Schema<'a> {
    pub const fn new(name: &'a str, fields: &'a [&'a [Field]]) -> Self {
        Self { name, fields, required: &[], exclusive: &[], allows_other_keys: false }
    }

    pub const fn with_required(self, required: &'a [&'a [&'a str]]) -> Self {
        Self { required, ..self }
    }

    pub const fn with_exclusive(self, exclusive: &'a [&'a [&'a str]]) -> Self {
        Self { exclusive, ..self }
    }

    pub const fn with_other_keys(self) -> Self {
        Self { allows_other_keys: true, ..self }
    }

    pub fn validate(&self, node: &Node) -> Validation {
        if !is_mapping(node) {
            return require(node, false, self.name);
        }
        let fields = || self.fields.iter().copied().flatten();
        for (key, value) in node.entries() {
            match fields().find(|(name, _)| key.text() == Some(name)) {
                Some((name, validate_value)) => validate_entry(name, value, validate_value)?,
                None if self.allows_other_keys || is_opaque(key) => {}
                None => {
                    let name = key.spelled().unwrap_or_default();
                    let closest = closest_name(&name, fields().map(|(name, _)| *name));
                    let hint = closest.map(|closest| format!(" (`{closest}` is)")).unwrap_or_default();
                    return Err(SchemaError::new(key.span, format!("`{name}` is not a key of {}{hint}", self.name)));
                }
            }
        }
        // An opaque key stands for the entries of a merged include that is missing.
        let is_complete = !node.entries().iter().any(|(key, _)| is_opaque(key));
        if let Some(keys) = self.required.iter().find(|keys| is_complete && !keys.iter().any(|key| node.has(key))) {
            return Err(SchemaError::new(
                node.span,
                format!("{} needs the key {}", self.name, list_alternatives(keys)),
            ));
        }
        for keys in self.exclusive {
            let mut present = keys.iter().filter(|key| node.has(key));
            if let (Some(first), Some(second)) = (present.next(), present.next()) {
                return Err(SchemaError::new(node.span, format!("{} has both `{first}` and `{second}`", self.name)));
            }
        }
        Ok(())
    }
}
