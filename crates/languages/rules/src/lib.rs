//! The `.rules` language: devices, IF-THEN rules and properties, in words that can be read aloud.
//!
//! A file adds to a [`Home`], which is empty or has been read from Home Assistant. Names are declared before use.

mod assumptions;
mod conditions;
mod declarations;
mod editor;
mod lexer;
mod properties;
mod rules;

use kripke_home::time::{self, DAY, HOUR, MINUTE, Millis, SECOND};
use kripke_home::{EntityId, Home};
use kripke_source::{Cursor, Diagnostic, FileId, Result, Sources, Span, Token, TokenKind};
use rustc_hash::FxHashMap;

pub use editor::Editor;

const VERSION: &str = "1";
const STATEMENTS: [&str; 18] = [
    "sensor", "device", "variable", "quantity", "event", "effect", "part", "rule", "waive", "property", "always",
    "never", "only", "ltl", "ctl", "urgent", "cannot", "assume",
];

#[derive(Default)]
struct Sensor {
    /// What the rules see of it, if that lags behind the truth.
    reported: Option<EntityId>,
    interval: Option<Millis>,
}

struct Parser<'a> {
    home: &'a mut Home,
    sources: &'a Sources,
    cursor: Cursor,
    sensors: FxHashMap<EntityId, Sensor>,
    owner: Option<String>,
    /// Rules see a sensor's last report, and properties the truth.
    is_in_rule: bool,
    is_temporal: bool,
    /// Each waiver's position in the home, and the names in it.
    waived: Vec<(usize, Vec<Token>)>,
}

/// Whether the file declares a sensor or a device.
pub fn declares(sources: &Sources, file: FileId) -> bool {
    lexer::tokens(sources, file).iter().any(|token| token.starts_line && (token.is("sensor") || token.is("device")))
}

/// The words of a file that may name an entity of Home Assistant.
pub fn entity_names(sources: &Sources, file: FileId) -> Vec<String> {
    lexer::tokens(sources, file)
        .iter()
        .filter(|token| token.kind == TokenKind::Word && token.text.contains('.'))
        .map(|token| token.text.to_string())
        .collect()
}

impl<'a> Parser<'a> {
    fn new(home: &'a mut Home, sources: &'a Sources, file: FileId) -> Self {
        let end = sources.text(file).trim_end().len() as u32;
        let cursor = Cursor::new(lexer::tokens(sources, file), Span { file, start: end, end });
        Self {
            home,
            sources,
            cursor,
            sensors: FxHashMap::default(),
            owner: None,
            is_in_rule: false,
            is_temporal: false,
            waived: Vec::new(),
        }
    }
}

/// `kinds` are the kinds of finding that can be waived.
pub fn read(home: &mut Home, sources: &Sources, file: FileId, kinds: &[&str]) -> Result<()> {
    let mut parser = Parser::new(home, sources, file);
    if parser.cursor.eat("version") && !parser.cursor.eat(VERSION) {
        return Err(Diagnostic::at(
            parser.cursor.peek().span,
            format!("this kripke reads only version {VERSION} of the language"),
        ));
    }
    while !parser.cursor.at_end() {
        let first = parser.cursor.peek().clone();
        match &*first.text {
            "sensor" | "device" | "variable" | "quantity" => parser.entity_declaration()?,
            "event" => parser.event_declaration()?,
            "effect" => parser.effect()?,
            "part" => parser.part()?,
            "rule" => parser.rule()?,
            "urgent" | "cannot" => parser.restriction()?,
            "assume" => parser.parse_assumption()?,
            "waive" => parser.waiver(kinds)?,
            "property" | "always" | "never" | "only" | "ltl" | "ctl" => parser.property(None)?,
            _ if first.starts_line => {
                return Err(parser.cursor.expected("a statement").suggest(
                    &first.text,
                    STATEMENTS,
                    "one begins with a word such as `device`, `rule` or `never`",
                ));
            }
            _ => return Err(parser.cursor.expected("the end of the statement")),
        }
    }
    parser.resolve_waivers()
}

/// Adds a property that is given by itself.
pub fn read_property(home: &mut Home, sources: &Sources, file: FileId, id: String) -> Result<()> {
    let mut parser = Parser::new(home, sources, file);
    parser.property(Some(id))?;
    if parser.cursor.at_end() { Ok(()) } else { Err(parser.cursor.expected("the end of the property")) }
}

impl Parser<'_> {
    fn since(&self, start: Span) -> Span {
        start.to(self.cursor.previous().span)
    }

    /// Reads the words if all of them come next.
    fn phrase(&mut self, words: &str) -> bool {
        let is_next = words.split(' ').enumerate().all(|(at, word)| self.cursor.peek_at(at).is(word));
        words.split(' ').filter(|_| is_next).for_each(|_| drop(self.cursor.advance()));
        is_next
    }

    /// A word, a number or a quoted text, without its quotes.
    fn name(&mut self, what: &str) -> Result<Token> {
        if !matches!(self.cursor.peek().kind, TokenKind::Word | TokenKind::Text | TokenKind::Number) {
            return Err(self.cursor.expected(what));
        }
        let token = self.cursor.advance();
        Ok(Token { text: token.text.trim_matches(['"', '“', '”']).into(), ..token })
    }

    fn number(&mut self) -> Result<f64> {
        let number = self.cursor.peek().text.parse().ok().filter(|_| self.cursor.peek().kind == TokenKind::Number);
        let number = number.ok_or_else(|| self.cursor.expected("a number"))?;
        self.cursor.advance();
        Ok(number)
    }

    fn duration(&mut self) -> Result<Millis> {
        let (start, mut total) = (self.cursor.peek().span, 0.0);
        loop {
            let count = self.number().map_err(|_| self.cursor.expected("a duration, such as `10s`"))?;
            let unit = match &*self.cursor.peek().text {
                "ms" => 1,
                "s" | "sec" | "second" | "seconds" => SECOND,
                "min" | "minute" | "minutes" => MINUTE,
                "h" | "hour" | "hours" => HOUR,
                "d" | "day" | "days" => DAY,
                _ => {
                    return Err(self
                        .cursor
                        .expected("a unit of time")
                        .hint("the units are `ms`, `s`, `min`, `h` and `d`"));
                }
            };
            self.cursor.advance();
            total += count * unit as f64;
            if self.cursor.peek().kind != TokenKind::Number {
                let is_fit = (1.0..=time::MAX_DURATION as f64).contains(&total);
                return is_fit
                    .then_some(total.round() as Millis)
                    .ok_or_else(|| Diagnostic::at(self.since(start), "a duration must be from 1 ms to 10 years"));
            }
        }
    }
}
