//! Turns edits into changes of a file of rules.

use std::collections::BTreeMap;

use kripke_home::edit::{Action, Edit, NewRule, Splice, Unfit, When, line_end, line_start, whole_lines};
use kripke_home::time::{self, Millis};
use kripke_home::{Condition, Home, Mode, Op, Pc, RuleId, Test, TriggerKind};
use kripke_source::{FileId, Sources, Span, Token};

use crate::declarations::REPORT_OF;
use crate::lexer;
use crate::rules::MODES;

const NO_WORDS: Unfit = Unfit("the rules language cannot say it");
const DECLARATIONS: [&str; 5] = ["sensor", "device", "variable", "quantity", "event"];
const CLAUSES: [&str; 5] = ["after", "once", "if", "for", "until"];

/// An action is a row of these, one for each of its instructions.
#[derive(Clone, Debug)]
enum Part {
    Delay(Millis, String),
    Await(String),
    Guard(String),
    Do(String),
    /// What `for` and `until` do at their end.
    Back(String),
}

pub struct Editor<'a> {
    home: &'a Home,
    sources: &'a Sources,
    file: FileId,
    tokens: Vec<Token>,
}

/// The changes of one repair. An action is written anew once all its edits are known.
#[derive(Default)]
struct Draft {
    splices: Vec<Splice>,
    actions: BTreeMap<Span, Vec<Vec<Part>>>,
}

fn duration(length: Millis) -> String {
    time::spoken(length).split(' ').collect::<Vec<_>>().chunks(2).map(<[_]>::concat).collect::<Vec<_>>().join(" ")
}

/// The actions that do these parts in order, without holding up those that follow.
fn spelled(parts: &[Part]) -> Result<Vec<String>, Unfit> {
    let (mut actions, mut delays, mut awaited, mut guards) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let clause = |word: &str, tests: &[&String]| match tests {
        [] => String::new(),
        [only] => format!(" {word} {only}"),
        _ => format!(" {word} {}", tests.iter().map(|test| format!("({test})")).collect::<Vec<_>>().join(" and ")),
    };
    let mut rest = parts;
    while let [part, later @ ..] = rest {
        rest = later;
        match part {
            Part::Delay(..) if !awaited.is_empty() => return Err(NO_WORDS),
            Part::Delay(length, text) => delays.push((*length, text)),
            Part::Await(test) => awaited.push(test),
            Part::Guard(test) => guards.push(test),
            Part::Do(deed) | Part::Back(deed) => {
                let delay = match delays[..] {
                    [] => String::new(),
                    [(_, text)] => format!(" after {text}"),
                    _ => format!(" after {}", duration(delays.iter().map(|(length, _)| length).sum())),
                };
                let ending;
                (ending, rest) = match later {
                    [Part::Delay(_, text), Part::Back(_), rest @ ..] => (format!(" for {text}"), rest),
                    [Part::Await(test), Part::Back(_), rest @ ..] => (format!(" until {test}"), rest),
                    _ => (String::new(), later),
                };
                actions.push(format!("{deed}{delay}{}{}{ending}", clause("once", &awaited), clause("if", &guards)));
                guards.clear();
            }
        }
    }
    Ok(actions)
}

/// The same with `wait`, which holds up whatever follows.
fn in_turn(parts: &[Part]) -> Result<Vec<String>, Unfit> {
    let actions = |step: &[Part]| match step {
        [Part::Delay(_, text)] => Ok(vec![format!("wait {text}")]),
        [Part::Await(test)] => Ok(vec![format!("wait until {test}")]),
        _ => spelled(step),
    };
    parts
        .chunk_by(|part, _| matches!(part, Part::Guard(_)))
        .map(actions)
        .collect::<Result<Vec<_>, _>>()
        .map(|all| all.concat())
}

impl<'a> Editor<'a> {
    pub fn new(home: &'a Home, sources: &'a Sources, file: FileId) -> Self {
        Self { home, sources, file, tokens: lexer::tokens(sources, file) }
    }

    pub fn splices(&self, edits: &[&Edit]) -> Result<Vec<Splice>, Unfit> {
        let mut draft = Draft::default();
        edits.iter().try_for_each(|edit| self.edit(edit, &mut draft))?;
        for (span, slots) in draft.actions {
            let parts = slots.concat();
            let actions = match self.within(span)[0].is("wait") {
                true => in_turn(&parts)?,
                false if self.after(span).is_some_and(|next| next.is(",") || next.is("and")) => spelled(&parts)?,
                false => spelled(&parts).or_else(|_| in_turn(&parts))?,
            };
            let (before, after) = (self.before(span), self.after(span).filter(|next| next.is(",") || next.is("and")));
            draft.splices.push(match after {
                // After a condition, `and` would go on with that.
                Some(next) if !actions.is_empty() && next.is("and") => {
                    Splice { span: span.to(next.span), text: actions.join(", ") + "," }
                }
                _ if !actions.is_empty() => Splice { span, text: actions.join(", ") },
                _ if !before.is("then") => self.splice(self.before(before.span).span.end..span.end, ""),
                Some(next) => self.splice(span.start..self.after(next.span).ok_or(NO_WORDS)?.span.start, ""),
                None => return Err(Unfit("the rule would have no action left")),
            });
        }
        Ok(draft.splices)
    }

    fn splice(&self, range: std::ops::Range<u32>, text: impl Into<String>) -> Splice {
        Splice { span: Span { file: self.file, start: range.start, end: range.end }, text: text.into() }
    }

    fn within(&self, span: Span) -> &[Token] {
        let position = |at: u32| self.tokens.partition_point(|token| token.span.start < at);
        &self.tokens[position(span.start)..position(span.end)]
    }

    fn before(&self, span: Span) -> &Token {
        &self.tokens[self.tokens.partition_point(|token| token.span.start < span.start) - 1]
    }

    fn after(&self, span: Span) -> Option<&Token> {
        self.tokens.get(self.tokens.partition_point(|token| token.span.start < span.end))
    }

    fn words(&self, tokens: &[Token]) -> String {
        tokens
            .first()
            .zip(tokens.last())
            .map_or("", |(first, last)| self.sources.slice(first.span.to(last.span)))
            .into()
    }

    fn condition(&self, condition: &Condition) -> String {
        condition.spoken(&|span| self.sources.slice(span).to_owned()).replace(REPORT_OF, "")
    }

    /// The instructions of the action at `pc`, each with its part.
    fn parts(&self, pc: Pc) -> Result<Vec<(Pc, Part)>, Unfit> {
        let (code, span) = (&self.home.code, self.home.code[pc].span);
        let tokens = self.within(span);
        let mut clauses: Vec<&[Token]> = Vec::new();
        let (mut start, mut owes_for) = (0, false);
        for (at, token) in tokens.iter().enumerate().skip(2) {
            let is_value = ["=", "is", "not", "been", "wait"].iter().any(|word| tokens[at - 1].is(word));
            owes_for |= token.is("been");
            if CLAUSES.contains(&&*token.text) && !is_value && !(token.is("for") && std::mem::take(&mut owes_for)) {
                clauses.push(&tokens[std::mem::replace(&mut start, at)..at]);
            }
        }
        clauses.push(&tokens[start..]);
        let clause = |word: &str| clauses[1..].iter().find(|own| own[0].is(word)).map(|own| self.words(&own[1..]));
        let own = |at: &Pc| code[*at].span == span;
        let first = (0..pc).rev().take_while(own).last().unwrap_or(pc);
        let mut has_acted = false;
        let part = |at: Pc| {
            let part = match (&code[at].op, has_acted) {
                (Op::Fork { .. } | Op::End, _) => return None,
                (Op::Delay(length), _) => {
                    let text = clause(if has_acted { "for" } else { "after" });
                    let length = length.constant().and_then(|length| length.as_number()).unwrap_or(0.0) as Millis;
                    Some(Part::Delay(length, text.unwrap_or_else(|| self.words(&tokens[1..]))))
                }
                (Op::Wait(_), _) => Some(Part::Await(
                    clause(if has_acted { "until" } else { "once" }).unwrap_or_else(|| self.words(&tokens[2..])),
                )),
                (Op::Branch { .. }, _) => clause("if").map(Part::Guard),
                (_, false) => Some(Part::Do(self.words(clauses[0]))),
                (Op::Set { entity, value, .. }, true) => value
                    .constant()
                    .map(|value| Part::Back(format!("{} = {}", self.home[*entity].name, value.as_word()))),
                _ => None,
            };
            has_acted |= code[at].op.acts();
            Some(part.map(|part| (at, part)).ok_or(NO_WORDS))
        };
        (first..code.len()).take_while(own).filter_map(part).collect()
    }

    fn new_parts(&self, action: &Action) -> Result<Vec<Part>, Unfit> {
        let set = |name: &str, value: &str| format!("{name} = {value}");
        Ok(match action {
            Action::Set(name, value) => vec![Part::Do(set(name, &value.as_word()))],
            Action::SetUntil(name, [first, second], end) => {
                let is_usual = self.home.entity_named(name).is_some_and(|id| self.home[id].values.len() == 2);
                let back = if is_usual { Part::Back } else { Part::Do };
                vec![
                    Part::Do(set(name, &first.as_word())),
                    Part::Await(self.condition(end)),
                    back(set(name, &second.as_word())),
                ]
            }
            Action::Toggle(name) => vec![Part::Do(format!("toggle {name}"))],
            Action::Delay(length) => vec![Part::Delay(*length, duration(*length))],
            Action::WaitUntil(test) => vec![Part::Await(self.condition(test))],
            Action::Notify(text) => vec![Part::Do(format!("notify \"{}\"", text.replace(['"', '“', '”'], "")))],
            Action::StartTimer(name, length) => {
                vec![
                    Part::Do(set(name, "active")),
                    Part::Delay(*length, duration(*length)),
                    Part::Back(set(name, "idle")),
                ]
            }
            Action::Copy(pc) => match self.parts(*pc)?.into_iter().find(|(own, _)| own == pc).ok_or(NO_WORDS)?.1 {
                Part::Back(deed) => vec![Part::Do(deed)],
                part => vec![part],
            },
            Action::Only(test, action) => [vec![Part::Guard(self.condition(test))], self.new_parts(action)?].concat(),
        })
    }

    fn row(&self, actions: &[Action]) -> Result<Vec<Part>, Unfit> {
        actions.iter().map(|action| self.new_parts(action)).collect::<Result<Vec<_>, _>>().map(|parts| parts.concat())
    }

    fn change(&self, draft: &mut Draft, pc: Pc, change: impl FnOnce(&mut Vec<Part>)) -> Result<(), Unfit> {
        let parts = self.parts(pc)?;
        let slot = parts.iter().position(|(own, _)| *own == pc).ok_or(NO_WORDS)?;
        let slots = draft.actions.entry(self.home.code[pc].span);
        change(&mut slots.or_insert_with(|| parts.into_iter().map(|(_, part)| vec![part]).collect())[slot]);
        Ok(())
    }

    fn trigger(&self, when: &When) -> Result<String, Unfit> {
        Ok(match when {
            When::Becomes(Test::Past(moment), true, None) => format!("it is {moment}"),
            When::Becomes(Test::Past(_), false, None) => "it is 00:00".to_owned(),
            When::Becomes(Test::Lasted(name, value, time), true, None) => {
                self.trigger(&When::Becomes(Test::Is(name.clone(), value.clone()), true, Some(*time)))?
            }
            When::Becomes(test @ (Test::Is(..) | Test::Above(..) | Test::Below(..)), holds, hold) => {
                let words = self.condition(&Condition::Literal(test.clone(), *holds)).replacen(" is ", " becomes ", 1);
                words + &hold.map(|length| format!(" for {}", duration(length))).unwrap_or_default()
            }
            When::Changes(name) => format!("{} changes", name.replace(REPORT_OF, "")),
            When::Event(name) => name.to_string(),
            When::Copy(trigger) if !self.within(self.home[*trigger].span)[0].is("while") => {
                self.sources.slice(self.home[*trigger].span).to_owned()
            }
            _ => return Err(NO_WORDS),
        })
    }

    fn rule(&self, rule: &NewRule) -> Result<String, Unfit> {
        let head = match &rule.triggers[..] {
            [When::While(standing)] => format!("while {}", self.condition(standing)),
            triggers => {
                format!(
                    "when {}",
                    triggers.iter().map(|when| self.trigger(when)).collect::<Result<Vec<_>, _>>()?.join(" or ")
                )
            }
        };
        let mode = MODES.iter().find(|(_, mode)| Some(*mode) == rule.mode).map(|(words, _)| format!(", {words}"));
        let condition = rule.condition.truth().is_none().then(|| format!(" if {}", self.condition(&rule.condition)));
        let (mode, condition, actions) =
            (mode.unwrap_or_default(), condition.unwrap_or_default(), spelled(&self.row(&rule.actions)?)?);
        Ok(format!("rule {}{mode}: {head}{condition} then {}", rule.name, actions.join(", ")))
    }

    /// On a line of its own after the rule, if all names are declared by then, and else at the end.
    fn statement(&self, after: Option<RuleId>, statement: &str) -> Splice {
        let text = self.sources.text(self.file);
        let declares = |token: &Token| token.starts_line && DECLARATIONS.contains(&&*token.text);
        let last = self.tokens.iter().rfind(|token| declares(token)).map_or(0, |token| token.span.start);
        let (at, indent) = match after.map(|rule| self.home[rule].span).filter(|span| span.start > last) {
            Some(span) => (line_end(text, span.end as usize), self.indent(span)),
            None => (text.trim_end().len(), ""),
        };
        self.splice(at as u32..at as u32, format!("{}{indent}{statement}", if at == 0 { "" } else { "\n" }))
    }

    fn indent(&self, span: Span) -> &str {
        let text = self.sources.text(self.file);
        let line = &text[line_start(text, span.start as usize)..span.start as usize];
        &line[..line.len() - line.trim_start().len()]
    }

    fn removal(&self, rule: RuleId) -> Splice {
        let (span, text) = (self.home[rule].span, self.sources.text(self.file));
        let is_alone = self.within(span)[0].starts_line && self.after(span).is_none_or(|next| next.starts_line);
        let range = span.start as usize..span.end as usize;
        Splice::new(span, if is_alone { whole_lines(text, range) } else { range }, "")
    }

    /// The rule's `if` if it has one, and its `then`.
    fn joints(&self, rule: RuleId) -> (Option<&Token>, &Token) {
        let tokens = &self.within(self.home[rule].span)[2..];
        let then = tokens.iter().position(|token| token.is("then")).expect("a rule has one");
        (tokens[..then].iter().find(|token| token.is("if")), &tokens[then])
    }

    /// The end of what comes before `if`, `and if` or `then`.
    fn end_before(&self, joint: &Token) -> u32 {
        let last = self.before(joint.span);
        if last.is("and") { self.before(last.span).span.end } else { last.span.end }
    }

    fn edit(&self, edit: &Edit, draft: &mut Draft) -> Result<(), Unfit> {
        let (home, insertion) = (self.home, |at: u32, text: String| self.splice(at..at, text));
        let splice = match edit {
            Edit::Mode(rule, mode) => {
                let words = MODES.iter().find(|(_, own)| own == mode).expect("every mode has words").0;
                match (home[*rule].mode_span, mode) {
                    (Some(span), _) => Splice { span, text: words.to_owned() },
                    (None, Mode::Parallel) => return Err(NO_WORDS),
                    (None, _) => insertion(self.within(home[*rule].span)[1].span.end, format!(", {words}")),
                }
            }
            Edit::Require(rule, condition) => {
                let (joint, then) = self.joints(*rule);
                let (end, words) = (self.before(then.span).span.end, self.condition(condition));
                let Some(joint) = joint else {
                    draft.splices.push(insertion(end, format!(" if {words}")));
                    return Ok(());
                };
                let old = Span { start: self.after(joint.span).ok_or(NO_WORDS)?.span.start, end, ..joint.span };
                let is_loose =
                    self.within(old).iter().any(|token| ["or", "||", "->", "implies"].contains(&&*token.text));
                let grouped = |text: &str, is_loose: bool| if is_loose { format!("({text})") } else { text.to_owned() };
                let new = grouped(&words, matches!(condition, Condition::Any(_)));
                Splice { span: old, text: format!("{} and {new}", grouped(self.sources.slice(old), is_loose)) }
            }
            Edit::Condition(pc, condition) if matches!(home.code[*pc].op, Op::Branch { .. }) => {
                let guard = condition.truth().is_none().then(|| Part::Guard(self.condition(condition)));
                return self.change(draft, *pc, |parts| *parts = Vec::from_iter(guard));
            }
            Edit::Condition(pc, condition) => match (home.code[*pc].span, condition.truth()) {
                (span, _) if !self.before(span).is("if") => return Err(NO_WORDS),
                (span, Some(_)) => self.splice(self.end_before(self.before(span))..span.end, ""),
                (span, None) => Splice { span, text: self.condition(condition) },
            },
            Edit::AddTrigger(rule, when) => {
                let (joint, then) = self.joints(*rule);
                self.within(home[*rule].span).iter().find(|token| token.is("when")).ok_or(NO_WORDS)?;
                insertion(self.end_before(joint.unwrap_or(then)), format!(" or {}", self.trigger(when)?))
            }
            Edit::Hold(_, trigger, length) => {
                let (span, cause) = (home[*trigger].span, &home[*trigger].cause);
                if !matches!(cause, TriggerKind::Change { .. } | TriggerKind::Becomes { .. })
                    || self.within(span)[0].is("while")
                {
                    return Err(NO_WORDS);
                }
                insertion(span.end, format!(" for {}", duration(*length)))
            }
            Edit::Guard(pc, test) => {
                return self.change(draft, *pc, |parts| parts.insert(0, Part::Guard(self.condition(test))));
            }
            Edit::InsertBefore(pc, actions) => {
                let new = self.row(actions)?;
                return self.change(draft, *pc, |parts| drop(parts.splice(0..0, new)));
            }
            Edit::Replace(pc, actions) => {
                let new = self.row(actions)?;
                return self.change(draft, *pc, |parts| *parts = new);
            }
            Edit::Append(rule, action) => {
                insertion(home[*rule].span.end, format!(", {}", spelled(&self.new_parts(action)?)?.join(", ")))
            }
            Edit::AddRule(rule) => self.statement(rule.after, &self.rule(rule)?),
            Edit::RemoveRule(rule) => self.removal(*rule),
            Edit::Reorder(rule, after) if home[*rule].owner == home[*after].owner => {
                draft.splices.push(self.removal(*rule));
                self.statement(Some(*after), self.sources.slice(home[*rule].span))
            }
            Edit::DeclareTimers(rule, names) => {
                let span = home[*rule].span;
                let line = |name: &kripke_home::Text| format!("variable {name}: idle | active\n{}", self.indent(span));
                let comments =
                    self.sources.text(self.file)[self.before(span).span.end as usize..span.start as usize].trim();
                match comments.is_empty() {
                    true => insertion(span.start, names.iter().map(line).collect()),
                    false => {
                        let end = line_end(self.sources.text(self.file), self.before(span).span.end as usize) as u32;
                        insertion(end, format!("\n{}", names.iter().map(line).collect::<String>().trim_end()))
                    }
                }
            }
            Edit::Reorder(..) | Edit::Choose(..) | Edit::Respell(..) => return Err(NO_WORDS),
        };
        draft.splices.push(splice);
        Ok(())
    }
}
