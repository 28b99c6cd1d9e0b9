//! Source files, spans and diagnostics, and the parsing tools that every language shares.

mod cursor;
mod diagnostic;
mod encoding;
mod files;
mod names;
mod precedence;

pub use cursor::{Cursor, Token, TokenKind, spelled, tokens_of};
pub use diagnostic::{Diagnostic, Result, closest_name};
pub use encoding::{Encoding, normalised};
pub use files::{FileId, NOT_ALLOWED, Position, Sources, Span};
pub use names::free_name;
pub use precedence::{Grammar, Grouping, parse_infix};
