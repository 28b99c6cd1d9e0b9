//! Macro definitions and their expansion.

use std::rc::Rc;

use kripke_source::{Diagnostic, Result, Sources, Span, Token, TokenKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::macro_name;
use crate::lexer;

const MAX_TOKENS: usize = 10_000_000;
const MAX_ARGUMENT_NESTING: usize = 200;

struct Macro {
    /// `None` for a macro that is written without brackets.
    parameters: Option<Vec<Rc<str>>>,
    is_variadic: bool,
    body: Vec<Token>,
}

#[derive(Clone)]
struct Item {
    token: Token,
    /// It names a macro but was met inside that macro, so it is never expanded.
    is_spent: bool,
}

enum Pending {
    Item(Item),
    EndOfMacro,
}

#[derive(Default)]
pub struct Macros {
    defined: FxHashMap<Rc<str>, Rc<Macro>>,
    /// The macros being expanded, outermost first.
    active: Vec<Rc<str>>,
    tokens_spent: usize,
    pub calls: FxHashSet<Span>,
}

impl Macros {
    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn define(&mut self, line: &[Token], directive: Span) -> Result<()> {
        let name = macro_name(line, directive)?;
        let mut definition = Macro { parameters: None, is_variadic: false, body: line[1..].to_vec() };
        if line.get(1).is_some_and(|next| next.is("(") && !next.follows_space) {
            let malformed =
                |span| Diagnostic::at(span, "malformed macro parameters").hint("write `#define NAME(a, b) ...`");
            let close = line.iter().position(|token| token.is(")")).ok_or_else(|| malformed(line[1].span))?;
            let parameters =
                line[2..close].split(|token| token.is(",")).filter(|_| close > 2).map(|parameter| match parameter {
                    [name] | [name, _] if name.kind == TokenKind::Word => Ok(name.text.clone()),
                    [dots] if dots.is("...") => Ok("__VA_ARGS__".into()),
                    _ => Err(malformed(parameter.first().unwrap_or(&line[1]).span)),
                });
            definition.parameters = Some(parameters.collect::<Result<_>>()?);
            definition.is_variadic = line[close - 1].is("...");
            definition.body.drain(..close);
        }
        self.defined.insert(name.text.clone(), Rc::new(definition));
        Ok(())
    }

    /// Counts tokens toward the limit, which stops macros and includes that multiply.
    pub fn spend(&mut self, tokens: usize, span: Span) -> Result<()> {
        self.tokens_spent += tokens + 1;
        if self.tokens_spent > MAX_TOKENS {
            let message = format!("the model expands to more than {MAX_TOKENS} tokens");
            return Err(Diagnostic::at(span, message).hint("look for macros or includes that multiply each other"));
        }
        Ok(())
    }

    pub fn expand(&mut self, tokens: Vec<Token>, sources: &Sources) -> Result<Vec<Token>> {
        let mut items: Vec<Item> = tokens.into_iter().map(|token| Item { token, is_spent: false }).collect();
        // To C's preprocessor `1..N` is a single number, so the name in it is no macro.
        for at in 2..items.len() {
            let [number, dots, name] = [2, 1, 0].map(|back| &items[at - back].token);
            items[at].is_spent =
                number.kind == TokenKind::Number && dots.is("..") && !dots.follows_space && !name.follows_space;
        }
        Ok(self.rescan(items, sources, 0)?.into_iter().map(|item| item.token).collect())
    }

    fn rescan(&mut self, items: Vec<Item>, sources: &Sources, nesting: usize) -> Result<Vec<Item>> {
        let mut pending: Vec<Pending> = items.into_iter().rev().map(Pending::Item).collect();
        let mut output = Vec::new();
        // A macro's first token takes the spacing of its name; if it has none, the next token does.
        let mut spacing = (false, false);
        while let Some(mut item) = self.next(&mut pending) {
            item.token.starts_line |= spacing.0;
            item.token.follows_space |= spacing.1;
            spacing = (false, false);
            let name = &item.token;
            let definition = self.defined.get(&name.text).filter(|_| !item.is_spent).cloned();
            let next =
                pending.iter().rev().find_map(|next| if let Pending::Item(item) = next { Some(item) } else { None });
            let is_call = |found: &Rc<Macro>| found.parameters.is_none() || next.is_some_and(|next| next.token.is("("));
            let Some(definition) = definition.filter(is_call) else {
                output.push(with_position_filled_in(item, sources));
                continue;
            };
            if nesting > MAX_ARGUMENT_NESTING {
                let message = format!("macro calls are nested more than {MAX_ARGUMENT_NESTING} deep");
                return Err(Diagnostic::at(name.span, message).hint("split it into smaller parts"));
            }
            let (arguments, call) = self.arguments(name, &definition, &mut pending)?;
            let mut body = self.substitute(&definition, &arguments, sources, nesting)?;
            self.spend(body.len(), call)?;
            for (at, Item { token, .. }) in body.iter_mut().enumerate() {
                (token.span, token.starts_line, token.follows_space) = (call, false, at > 0 && token.follows_space);
            }
            spacing = (name.starts_line, name.follows_space);
            self.calls.insert(call);
            self.active.push(name.text.clone());
            pending.push(Pending::EndOfMacro);
            pending.extend(body.into_iter().rev().map(Pending::Item));
        }
        Ok(output)
    }

    fn next(&mut self, pending: &mut Vec<Pending>) -> Option<Item> {
        loop {
            match pending.pop()? {
                Pending::EndOfMacro => drop(self.active.pop()),
                Pending::Item(item) => {
                    let is_spent =
                        item.is_spent || item.token.kind == TokenKind::Word && self.active.contains(&item.token.text);
                    return Some(Item { is_spent, ..item });
                }
            }
        }
    }

    /// The call's arguments, and the span of the whole call.
    fn arguments(
        &mut self,
        name: &Token,
        definition: &Macro,
        pending: &mut Vec<Pending>,
    ) -> Result<(Vec<Vec<Item>>, Span)> {
        let Some(parameters) = &definition.parameters else { return Ok((Vec::new(), name.span)) };
        let mut arguments = vec![Vec::new()];
        let mut depth = 0;
        self.next(pending);
        let call = loop {
            let unclosed =
                || Diagnostic::at(name.span, format!("the arguments of `{}` never end", name.text)).hint("add `)`");
            let item = self.next(pending).ok_or_else(unclosed)?;
            match &*item.token.text {
                ")" if depth == 0 => break name.span.to(item.token.span),
                "," if depth == 0 && !(definition.is_variadic && arguments.len() == parameters.len()) => {
                    arguments.push(Vec::new());
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            arguments.last_mut().expect("there is always an argument").push(item);
        };
        if parameters.is_empty() && arguments[0].is_empty()
            || definition.is_variadic && arguments.len() + 1 == parameters.len()
        {
            arguments.resize(parameters.len(), Vec::new());
        }
        if arguments.len() != parameters.len() {
            let message =
                format!("`{}` takes {} arguments, but has {} here", name.text, parameters.len(), arguments.len());
            return Err(Diagnostic::at(call, message).hint(format!(
                "it is defined as `{}({})`",
                name.text,
                parameters.join(", ")
            )));
        }
        Ok((arguments, call))
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Item>],
        sources: &Sources,
        nesting: usize,
    ) -> Result<Vec<Item>> {
        let argument = |token: &Token| {
            Some(&arguments[definition.parameters.as_ref()?.iter().position(|name| *name == token.text)?])
        };
        let mut output: Vec<Item> = Vec::new();
        let mut body = definition.body.iter().peekable();
        let (mut pastes, mut last_was_empty) = (false, true);
        while let Some(token) = body.next() {
            if token.is("##") {
                pastes = !last_was_empty;
                continue;
            }
            let quoted = body.peek().and_then(|next| argument(next)).filter(|_| token.is("#"));
            let mut items = match (quoted, argument(token)) {
                (Some(quoted), _) => {
                    body.next();
                    let tokens: Vec<Token> = quoted.iter().map(|item| item.token.clone()).collect();
                    let text = format!("{:?}", kripke_source::spelled(&tokens)).into();
                    vec![Item { token: Token { kind: TokenKind::Text, text, ..token.clone() }, is_spent: false }]
                }
                (_, Some(raw)) if pastes || body.peek().is_some_and(|next| next.is("##")) => raw.clone(),
                (_, Some(raw)) => self.rescan(raw.clone(), sources, nesting + 1)?,
                _ => vec![Item { token: token.clone(), is_spent: false }],
            };
            self.spend(items.len(), token.span)?;
            items.iter_mut().take(1).for_each(|first| first.token.follows_space = token.follows_space);
            last_was_empty = items.is_empty() && !pastes;
            if std::mem::take(&mut pastes) {
                paste(&mut output, &mut items, definition.is_variadic)?;
            }
            output.extend(items);
        }
        Ok(output)
    }
}

/// Joins the last token of `left` and the first of `right`, where they make one token.
fn paste(left: &mut Vec<Item>, right: &mut Vec<Item>, is_variadic: bool) -> Result<()> {
    let Some(last) = left.last_mut() else { return Ok(()) };
    let Some(first) = right.first() else {
        left.pop_if(|last| is_variadic && last.token.is(","));
        return Ok(());
    };
    let text = format!("{}{}", last.token.text, first.token.text);
    if let Ok([joined]) = lexer::lines(last.token.span.file, &text).as_ref().map(|lines| lines[0].as_slice()) {
        *last = Item { token: Token { kind: joined.kind, text: text.into(), ..last.token.clone() }, is_spent: false };
        right.remove(0);
    }
    Ok(())
}

fn with_position_filled_in(mut item: Item, sources: &Sources) -> Item {
    let token = &mut item.token;
    if token.is("__LINE__") {
        (token.kind, token.text) = (TokenKind::Number, sources.position(token.span).line.to_string().into());
    } else if token.is("__FILE__") {
        (token.kind, token.text) = (TokenKind::Text, format!("{:?}", sources.path(token.span.file)).into());
    }
    item
}
