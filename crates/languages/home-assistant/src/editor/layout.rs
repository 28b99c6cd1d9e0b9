//! Changes of YAML text that leave every other byte alone, and new YAML in the file's own manner.

use std::ops::Range;

use kripke_home::edit::{Splice, Unfit, line_end, line_start, whole_lines};
use kripke_source::Span;

/// So many lines show a file's manner. A search of all would make each edit cost as much as the file.
const SAMPLED_LINES: usize = 300;

pub const UNUSUAL: Unfit = Unfit("the YAML there is written in a way that cannot be changed safely");

#[derive(Clone, Debug)]
pub enum Yaml {
    /// As it is to be written.
    Scalar(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
    /// The user's own text, with its later lines moved left as far as its first.
    Verbatim(String),
}

impl Yaml {
    pub fn map<const N: usize>(entries: [(&str, Yaml); N]) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    pub fn word(text: &str) -> Self {
        Self::Scalar(text.to_owned())
    }

    fn flow(&self) -> Result<String, Unfit> {
        let entry = |(key, value): &(String, Yaml)| Ok(format!("{key}: {}", value.flow()?));
        Ok(match self {
            Self::Scalar(text) => text.clone(),
            Self::Verbatim(text) if text.starts_with(['"', '\'']) && !text.contains('\n') => text.clone(),
            Self::Verbatim(text) if text.starts_with('{') && text.ends_with('}') => text.clone(),
            Self::Verbatim(_) => return Err(UNUSUAL),
            Self::List(items) => {
                format!("[{}]", items.iter().map(Self::flow).collect::<Result<Vec<_>, _>>()?.join(", "))
            }
            Self::Map(entries) => {
                format!("{{{}}}", entries.iter().map(entry).collect::<Result<Vec<_>, _>>()?.join(", "))
            }
        })
    }
}

/// How something stands in a list, or in the place of one.
enum Standing {
    /// With its dash's position.
    Block(usize),
    Flow,
    /// It is a key's only value. With the position after the colon.
    Lone(usize),
}

/// One file.
pub struct Layout<'a> {
    text: &'a str,
    file: Span,
    /// How far a map, and a list's dashes, stand to the right of their key.
    map_indent: usize,
    list_indent: usize,
    /// From a dash to its item.
    item_indent: usize,
    quote: char,
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn key_column(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '-']).len()
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

fn is_item(line: &str) -> bool {
    line.trim_start().starts_with("- ") || line.trim() == "-"
}

/// Every line but the first is moved right.
fn hung(text: &str, column: usize) -> String {
    let line = |(number, line): (usize, &str)| {
        if number == 0 || line.is_empty() { line.to_owned() } else { " ".repeat(column) + line }
    };
    text.split('\n').enumerate().map(line).collect::<Vec<_>>().join("\n")
}

impl<'a> Layout<'a> {
    /// It takes its manner from the lines at `near` and after, or else from those before.
    pub fn new(text: &'a str, near: Span) -> Self {
        let (above, below) = text.split_at(line_start(text, near.start as usize));
        let lines = || {
            below.lines().take(SAMPLED_LINES).chain(above.lines().take(SAMPLED_LINES)).filter(|line| is_content(line))
        };
        let nested = |wants_list: bool| {
            let is_nested = |(key, next): &(&str, &str)| {
                key.trim_end().ends_with(':')
                    && is_item(next) == wants_list
                    && indent_of(next) + usize::from(wants_list) > key_column(key)
            };
            lines().zip(lines().skip(1)).find(is_nested).map(|(key, next)| indent_of(next) - key_column(key))
        };
        let item_indent =
            lines().find(|line| line.trim_start().starts_with("- ")).map(|line| 1 + indent_of(&line.trim_start()[1..]));
        let first_quote =
            lines().find_map(|line| line.split_once(": ")?.1.chars().next().filter(|mark| ['"', '\''].contains(mark)));
        let map_indent = nested(false).unwrap_or(2);
        Self {
            text,
            file: near,
            map_indent,
            list_indent: nested(true).unwrap_or(map_indent),
            item_indent: item_indent.unwrap_or(2),
            quote: first_quote.unwrap_or('"'),
        }
    }

    /// Text that no YAML reader takes for anything else.
    pub fn quoted(&self, text: &str) -> Yaml {
        Yaml::Scalar(match self.quote == '\'' && !text.contains(|one: char| one == '\'' || one.is_control()) {
            true => format!("'{text}'"),
            false => serde_json::Value::from(text).to_string(),
        })
    }

    fn block(&self, yaml: &Yaml) -> String {
        let entry = |(key, value): &(String, Yaml)| format!("{key}:{}", self.value(value));
        let item = |item: &Yaml| format!("{:1$}{2}", "-", self.item_indent, hung(&self.block(item), self.item_indent));
        match yaml {
            Yaml::Scalar(text) | Yaml::Verbatim(text) => text.clone(),
            Yaml::List(items) => items.iter().map(item).collect::<Vec<_>>().join("\n"),
            Yaml::Map(entries) => entries.iter().map(entry).collect::<Vec<_>>().join("\n"),
        }
    }

    /// What follows a key's colon.
    fn value(&self, yaml: &Yaml) -> String {
        match yaml {
            Yaml::Scalar(text) => format!(" {text}"),
            Yaml::List(items) if items.is_empty() => " []".to_owned(),
            Yaml::List(_) => hung(&format!("\n{}", self.block(yaml)), self.list_indent),
            _ => hung(&format!("\n{}", self.block(yaml)), self.map_indent),
        }
    }

    fn splice(&self, range: Range<usize>, text: impl Into<String>) -> Splice {
        Splice::new(self.file, range, text)
    }

    fn column(&self, at: usize) -> usize {
        at - line_start(self.text, at)
    }

    fn line(&self, at: usize) -> &'a str {
        &self.text[line_start(self.text, at)..line_end(self.text, at)]
    }

    /// The end of the line at `at`, and of those after it that belong to it.
    fn extent(&self, at: usize, belongs: impl Fn(&str) -> bool) -> usize {
        let mut end = line_end(self.text, at);
        let mut next = end;
        for line in self.text[end..].split('\n').skip(1) {
            next += 1 + line.len();
            match (line.trim().is_empty(), belongs(line)) {
                (false, true) => end = next,
                (false, false) if is_content(line) => break,
                _ => {}
            }
        }
        end
    }

    /// The position of the last sign before `at` that is no comment or anchor.
    fn sign_before(&self, at: usize) -> Option<usize> {
        let end = self.text[..at].trim_end().len();
        let start = line_start(self.text, end);
        let line = &self.text[start..end];
        let comment = format!(" {line}").find(" #").filter(|_| line_end(self.text, end) < at);
        let anchor = line.rsplit(' ').next().filter(|word| word.starts_with('&')).map(|word| line.len() - word.len());
        match comment.or(anchor) {
            Some(offset) => self.sign_before(start + offset),
            None => self.text[..end].char_indices().next_back().map(|(position, _)| position),
        }
    }

    fn standing(&self, item: Span) -> Result<Standing, Unfit> {
        let sign = self.sign_before(item.start as usize).ok_or(UNUSUAL)?;
        match self.text.as_bytes()[sign] {
            b'-' if indent_of(self.line(sign)) == self.column(sign) => Ok(Standing::Block(sign)),
            b'[' | b',' => Ok(Standing::Flow),
            b':' if !self.line(sign)[..self.column(sign)].contains(['{', '[']) => Ok(Standing::Lone(sign + 1)),
            _ => Err(UNUSUAL),
        }
    }

    /// The item's text, and the column that its later lines hang from.
    fn body(&self, item: Span) -> Result<(Range<usize>, usize), Unfit> {
        let first = |after: usize| self.text.len() - self.text[after..].trim_start().len();
        Ok(match self.standing(item)? {
            Standing::Flow => (item.start as usize..item.end as usize, 0),
            Standing::Block(dash) => {
                let (start, end) = (first(dash + 1), self.extent(dash, |line| indent_of(line) > self.column(dash)));
                let is_scalar = self.text[start..].starts_with(['>', '|', '"', '\'']);
                (start..end, if is_scalar { self.column(dash) } else { self.column(start) })
            }
            Standing::Lone(colon) => {
                let (start, key) = (first(colon), key_column(self.line(colon)));
                let is_below = start > line_end(self.text, colon);
                (
                    start..self.extent(colon, |line| indent_of(line) > key),
                    if is_below { self.column(start) } else { key },
                )
            }
        })
    }

    pub fn verbatim(&self, item: Span) -> Result<Yaml, Unfit> {
        let (range, column) = self.body(item)?;
        let lines = self.text[range].split('\n').map(|line| &line[indent_of(line).min(column)..]);
        Ok(Yaml::Verbatim(lines.collect::<Vec<_>>().join("\n")))
    }

    /// For a second use, which must not bring an anchor with it.
    pub fn copy(&self, item: Span) -> Result<Yaml, Unfit> {
        let has_anchor =
            self.text[self.body(item)?.0].split_whitespace().any(|word| word.starts_with('&') && word.len() > 1);
        if has_anchor { Err(UNUSUAL) } else { self.verbatim(item) }
    }

    fn has_sibling(&self, dash: usize, lines: impl Iterator<Item = &'a str>) -> bool {
        let mut outer = lines.filter(|line| is_content(line) && indent_of(line) <= self.column(dash));
        outer.next().is_some_and(|line| is_item(line) && indent_of(line) == self.column(dash))
    }

    pub fn is_last(&self, item: Span) -> Result<bool, Unfit> {
        Ok(match self.standing(item)? {
            Standing::Block(dash) => !self.has_sibling(dash, self.text[dash..].lines().skip(1)),
            Standing::Flow => self.text[item.end as usize..].trim_start().starts_with(']'),
            Standing::Lone(_) => true,
        })
    }

    /// Puts items before and after one, which it keeps only if `keeps`.
    pub fn surround(&self, item: Span, before: Vec<Yaml>, keeps: bool, after: Vec<Yaml>) -> Result<Splice, Unfit> {
        let (body, _) = self.body(item)?;
        let items = || {
            Ok::<_, Unfit>(
                [before.clone(), Vec::from_iter(keeps.then(|| self.verbatim(item)).transpose()?), after.clone()]
                    .concat(),
            )
        };
        let dash = match self.standing(item)? {
            Standing::Block(dash) => dash,
            Standing::Lone(colon) => {
                let text = hung(&self.value(&Yaml::List(items()?)), key_column(self.line(colon)));
                return Ok(self.splice(colon..body.end, text));
            }
            Standing::Flow => {
                let texts = items()?.iter().map(Yaml::flow).collect::<Result<Vec<_>, _>>()?;
                let rest = self.text[body.end..].strip_prefix(',').filter(|_| texts.is_empty());
                let end = rest.map_or(body.end, |rest| self.text.len() - rest.trim_start_matches(' ').len());
                return Ok(self.splice(body.start..end, texts.join(", ")));
            }
        };
        let (column, start) = (self.column(dash), line_start(self.text, dash));
        let lines = |items: Vec<Yaml>| hung(&format!("\n{}", self.block(&Yaml::List(items))), column);
        let is_only = || self.is_last(item) == Ok(true) && !self.has_sibling(dash, self.text[..start].lines().rev());
        Ok(match (keeps, before.is_empty(), after.is_empty()) {
            (true, true, _) => {
                let is_spaced = self.text[..start].ends_with("\n\n")
                    || self.text[body.end..].starts_with("\n\n") && self.is_last(item) == Ok(false);
                self.splice(body.end..body.end, if is_spaced { "\n" } else { "" }.to_owned() + &lines(after))
            }
            (true, _, true) => {
                // The comments above an item are its own.
                let comments = self.text[..start]
                    .lines()
                    .rev()
                    .take_while(|line| line.trim_start().starts_with('#') && indent_of(line) <= column);
                let top = start - comments.map(|line| line.len() + 1).sum::<usize>();
                self.splice(top..top, format!("{}\n", &lines(before)[1..]))
            }
            (false, true, true) if is_only() => match self.text[..start].strip_suffix(":\n") {
                Some(head) => self.splice(head.len()..body.end, ": []"),
                None => self.splice(
                    dash..body.end,
                    if column == 0 && self.sign_before(dash).is_none() { "[]" } else { "  []" },
                ),
            },
            (false, true, true) => self.splice(whole_lines(self.text, dash..body.end), ""),
            _ => self.splice(start..body.end, &lines(items()?)[1..]),
        })
    }

    /// Whether the value is written after its key, and is no alias, include or input.
    pub fn follows(&self, key: Span, value: Span) -> bool {
        let between = self.text.get(key.end as usize..value.start as usize).filter(|_| key.file == value.file);
        let is_filler = |line: &str| {
            line.split(" #").next().is_some_and(|line| {
                !is_content(line)
                    || line.split_whitespace().all(|word| [":", "-"].contains(&word) || word.starts_with('&'))
            })
        };
        between.is_some_and(|between| between.lines().all(is_filler))
    }

    /// Gives a key whose value is nothing, `[]` or `{}` a new one.
    pub fn fill(&self, key: Span, value: &Yaml) -> Result<Splice, Unfit> {
        let (start, end) = (key.end as usize, line_end(self.text, key.end as usize));
        let (old, comment) = self.text[start..end].split_at(self.text[start..end].find(" #").unwrap_or(end - start));
        match old.trim_start().strip_prefix(':').map(str::trim) {
            Some("" | "[]" | "{}" | "null" | "~") => Ok(self.splice(
                start..end,
                format!(":{comment}{}", hung(&self.value(value), self.column(key.start as usize))),
            )),
            _ => Err(UNUSUAL),
        }
    }

    /// Adds entries to a map, before the key `next` if that begins its line, and else at the end.
    pub fn add(&self, map: Span, entries: Yaml, next: Option<Span>) -> Result<Splice, Unfit> {
        let (start, end) = (map.start as usize, map.end as usize);
        if self.text[start..].starts_with('{') {
            let (flow, inside) = (entries.flow()?, self.text[..end - 1].trim_end());
            let separator = if inside.ends_with(['{', ',']) { "" } else { ", " };
            return Ok(self.splice(inside.len()..inside.len(), format!("{separator}{}", &flow[1..flow.len() - 1])));
        }
        let (column, block) = (self.column(start), self.block(&entries));
        let end = self.extent(start, |line| is_content(line) && indent_of(line) >= column && line.trim_end() != "...");
        let begins_line = |&at: &usize| (start..end).contains(&at) && indent_of(self.line(at)) == self.column(at);
        Ok(match next.filter(|key| key.file == map.file).map(|key| key.start as usize).filter(begins_line) {
            Some(at) => self.splice(at..at, hung(&format!("{block}\n"), column) + &" ".repeat(column)),
            None => self.splice(end..end, hung(&format!("\n{block}"), column)),
        })
    }

    /// A list in a file that has no content yet.
    pub fn begin(&self, items: Vec<Yaml>) -> Splice {
        let (block, end) = (self.block(&Yaml::List(items)), self.text.trim_end().len());
        match self.text.trim_end().strip_suffix("[]") {
            Some(head) => self.splice(head.len()..end, block),
            None => self.splice(end..end, format!("{}{block}", if end == 0 { "" } else { "\n" })),
        }
    }

    /// Makes a file that is one automation into a list of it and more.
    pub fn enlist(&self, map: Span, more: Vec<Yaml>) -> Splice {
        let range = map.start as usize..self.text.trim_end().len();
        let own = Yaml::Verbatim(self.text[range.clone()].to_owned());
        self.splice(range, self.block(&Yaml::List([vec![own], more].concat())))
    }

    pub fn is_whole_file(&self, map: Span) -> bool {
        self.column(map.start as usize) == 0
    }
}
