//! Whether a template compiles.

use minijinja::ErrorKind;
use minijinja::machinery::{Token, parse, tokenize};

use super::schema::{SchemaError, Validation, is_list, validate_entry};
use super::values::validate_scalar;
use crate::templates::MAX_TOKENS;
use crate::yaml::Node;

/// Jinja's filters and Home Assistant's.
const FILTERS: &str = "abs acos add apply area_devices area_entities area_id area_name as_datetime as_function as_local \
    as_timedelta as_timestamp asin atan atan2 attr average base64_decode base64_encode batch bitwise_and \
    bitwise_or bitwise_xor bool capitalize center clamp closest combine config_entry_attr config_entry_id \
    contains cos count d default device_attr device_entities device_id device_name dictsort difference e \
    entity_name escape expand filesizeformat first flatten float floor_areas floor_entities floor_id floor_name \
    forceescape format from_hex from_json groupby has_value iif indent int integration_entities intersect \
    is_defined is_number issue items join label_areas label_description label_devices label_entities label_id \
    label_name labels last length list log lower map max md5 median min multiply ord ordinal pack pprint random \
    regex_findall regex_findall_index regex_match regex_replace regex_search reject rejectattr relative_time \
    remap replace reverse round safe select selectattr sha1 sha256 sha512 shuffle sin slice slugify sort sqrt \
    state_attr state_attr_translated state_translated states statistical_mode string striptags sum \
    symmetric_difference tan time_since time_until timedelta_string timestamp_custom timestamp_local \
    timestamp_utc title to_json today_at tojson trim truncate typeof union unique unpack upper urlencode urlize \
    version wordcount wordwrap wrap xmlattr";
const TESTS: &str = "apply boolean callable contains datetime defined divisibleby eq equalto escaped even false filter float ge \
    greaterthan gt has_value in integer is_device_attr is_hidden_entity is_number is_state is_state_attr \
    iterable le lessthan list lower lt mapping match ne none number odd sameas search sequence set string \
    string_like test timedelta true tuple undefined upper";

/// The starts of the parser's messages for the errors that Jinja reports too. The parser also refuses some valid Jinja,
/// such as `{% if x: %}`, so its other errors prove nothing.
const COMMON_SYNTAX_ERRORS: [&str; 17] = [
    "unexpected end of",
    "unexpected input after end of variable block",
    "unexpected character",
    "unexpected identifier",
    "unexpected `|`",
    "unexpected `}`",
    "unexpected `)`",
    "unexpected `.`",
    "'_' may not occur",
    "'break' must be",
    "'continue' must be",
    "unexpected `=`",
    "unexpected `{`",
    "unexpected `%`",
    "unexpected string",
    "unexpected integer",
    "unknown statement",
];

fn find_syntax_error(source: &str) -> Option<String> {
    let error = parse(source, "template", Default::default()).err()?;
    let detail = error.detail().filter(|_| error.kind() == ErrorKind::SyntaxError)?;
    let is_common = COMMON_SYNTAX_ERRORS.iter().any(|start| detail.starts_with(start));
    (is_common && detail != "unknown statement print").then(|| detail.to_owned())
}

/// Jinja looks filters and tests up when it compiles, except inside an `if` statement or a conditional expression.
fn find_unknown_function(tokens: &[Token]) -> Option<String> {
    let mut if_depth = 0_usize;
    for tag in tokens.split(|token| matches!(token, Token::VariableEnd | Token::BlockEnd)) {
        let mut unknown = None;
        let mut is_conditional = false;
        for (index, token) in tag.iter().enumerate() {
            let Token::Ident(name) = token else { continue };
            let is_among = |names: &str| names.split(' ').any(|known| known == *name);
            match (&tag[..index], *name) {
                ([.., Token::BlockStart], "if") => if_depth += 1,
                ([.., Token::BlockStart], "endif") => if_depth = if_depth.saturating_sub(1),
                (_, "if") => is_conditional = true,
                ([.., Token::Pipe], _) if !is_among(FILTERS) => unknown = Some(format!("no filter is named `{name}`")),
                ([.., Token::Dot, Token::Ident("is")], _) | (_, "not") => {}
                ([.., Token::Ident("is")] | [.., Token::Ident("is"), Token::Ident("not")], _) if !is_among(TESTS) => {
                    unknown = Some(format!("no test is named `{name}`"));
                }
                _ => {}
            }
        }
        if unknown.is_some() && if_depth == 0 && !is_conditional {
            return unknown;
        }
    }
    None
}

fn find_compile_error(source: &str) -> Option<String> {
    let tokens = tokenize(source, false, Default::default()).map_while(Result::ok).map(|(token, _)| token);
    let tokens: Vec<Token> = tokens.take(MAX_TOKENS).collect();
    // The parser recurses along a row of operators.
    if tokens.len() == MAX_TOKENS {
        return None;
    }
    find_syntax_error(source).or_else(|| find_unknown_function(&tokens))
}

/// Any scalar is a template, if only a constant one.
pub fn validate_template(node: &Node) -> Validation {
    validate_scalar(node)?;
    match node.template().and_then(find_compile_error) {
        Some(error) => Err(SchemaError::new(node.span, format!("a template does not compile ({error})"))),
        None => Ok(()),
    }
}

pub fn validate_nested_templates(node: &Node) -> Validation {
    if is_list(node) {
        return node.items().iter().try_for_each(validate_nested_templates);
    }
    for (key, value) in node.entries() {
        validate_nested_templates(key)?;
        validate_entry(key.text().unwrap_or_default(), value, validate_nested_templates)?;
    }
    node.template().map_or(Ok(()), |_| validate_template(node))
}
