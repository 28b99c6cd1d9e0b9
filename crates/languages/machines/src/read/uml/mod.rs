//! The state diagrams of Mermaid and PlantUML, which share most of their syntax.

mod lines;
mod words;

use kripke_chart::{Chart, Kind, Label, ROOT, StateId, Transition};
use kripke_model::Numbering;
use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::FxHashSet;

use super::builder::MOST_NESTING;
use super::labels::{self, Slash, plain};
use super::{Builder, Text};
pub use lines::{COMPOSITE_DESCRIPTION, diagrams};
pub use words::identifier;
use words::{arrow, at_colon, first, undressed, unmarked};

/// How firmly a line puts a state in the block that it is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mention {
    Target,
    Subject,
    /// By `state`, or as the target of `[*]`.
    Declaration,
}

struct Reader<'a, 'b, 'c> {
    builder: &'b mut Builder<'c>,
    text: Text<'a>,
    is_mermaid: bool,
    /// The open composites and their opening lines, each with the state or region that lines now add to.
    blocks: Vec<(StateId, &'a str, StateId)>,
    declared: FxHashSet<StateId>,
    last_declared: Option<StateId>,
    /// Until all is read, a transition's label is a number among these.
    texts: Numbering<String>,
    descriptions: Vec<(StateId, String, Span)>,
}

pub fn read<'a>(builder: &mut Builder<'_>, text: Text<'a>, part: &'a str, is_mermaid: bool) -> Result<()> {
    let lines = if is_mermaid { lines::mermaid(builder, text, part)? } else { lines::plantuml(builder, text, part)? };
    let (first_transition, (declared, texts, descriptions)) = (builder.chart.transitions.len(), Default::default());
    let blocks = vec![(ROOT, part, ROOT)];
    let mut reader = Reader { builder, text, is_mermaid, blocks, declared, last_declared: None, texts, descriptions };
    lines.into_iter().try_for_each(|line| reader.line(line))?;
    if let [_, .., (_, opening, _)] = reader.blocks[..] {
        return Err(text.error(opening, "this has no `}`"));
    }
    // A state may have been moved inward with all that it holds.
    (0..reader.builder.chart.states.len()).try_for_each(|state| reader.builder.check_depth(state))?;
    reader.finish(first_transition);
    Ok(())
}

impl<'a> Reader<'a, '_, '_> {
    fn scope(&self) -> StateId {
        self.blocks[self.blocks.len() - 1].2
    }

    fn is_within(&self, state: StateId, outer: StateId) -> bool {
        self.builder.lineage(state).any(|own| own == outer)
    }

    /// A state lies where it is declared, or else where it first appears. In Mermaid, a line about it moves it inward.
    fn named(&mut self, written: &'a str, mention: Mention) -> Result<StateId> {
        let ((name, kind), span, scope) = (undressed(written), self.text.span(written), self.scope());
        let is_odd = |name: &str| name.contains("->") || name.contains(['{', '}', '[', ']', '"']);
        let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        if quoted.map_or(name.is_empty() || is_odd(name), str::is_empty) {
            let hint = "a line has one arrow, as in `a --> b : label`";
            return Err(Diagnostic::at(span, format!("expected the name of a state, found `{name}`")).hint(hint));
        }
        let name = &*labels::tidy(quoted.unwrap_or(name));
        let path = name.rsplit_once('.').filter(|_| !self.is_mermaid && self.builder.known(name).is_none());
        let inner = path.and_then(|(outer, name)| Some((self.builder.known(outer.rsplit('.').next()?)?, name)));
        let state =
            self.builder.state(inner.map_or(name, |(_, name)| name), inner.map_or(scope, |(outer, _)| outer), span);
        let moves = match mention {
            _ if inner.is_some() => false,
            Mention::Declaration => self.declared.insert(state) && scope != ROOT,
            Mention::Subject if self.is_mermaid => {
                !self.declared.contains(&state) && self.is_within(scope, self.builder.chart.states[state].parent)
            }
            _ => false,
        };
        if moves && !self.is_within(scope, state) {
            self.builder.chart.states[state].parent = scope;
        }
        kind.into_iter().for_each(|kind| self.builder.chart.states[state].kind = kind);
        self.builder.check_depth(state).map(|()| state)
    }

    fn end(&mut self, written: &'a str, point: Kind, mention: Mention) -> Result<StateId> {
        let (name, span) = (undressed(written).0, self.text.span(written));
        let history = [("[H]", Kind::History), ("[H*]", Kind::DeepHistory)];
        Ok(match history.into_iter().find_map(|(sign, kind)| Some((name.strip_suffix(sign)?, kind))) {
            Some(("", kind)) => self.builder.point(kind, self.scope(), span),
            Some((owner, kind)) => {
                self.named(owner, Mention::Target).map(|owner| self.builder.point(kind, owner, span))?
            }
            None if name == "[*]" => self.builder.point(point, self.scope(), span),
            None if point == Kind::Start && (name == "*" || name == "any_state") => {
                self.builder.point(Kind::Any, self.scope(), span)
            }
            None => self.named(written, mention)?,
        })
    }

    fn line(&mut self, line: &'a str) -> Result<()> {
        let (head, label) = at_colon(line);
        let after_word = |word: &str| {
            let rest =
                line.get(..word.len()).filter(|start| start.eq_ignore_ascii_case(word)).map(|_| &line[word.len()..])?;
            Some(rest.trim_start()).filter(|name| name.len() < rest.len() && !name.starts_with(['-', ':']))
        };
        let is_all = |sign: char| line.len() > 1 && line.chars().all(|one| one == sign);
        match line {
            "" => {}
            "{" if let Some(state) = self.last_declared => self.open(state, line)?,
            "}" | "};" | "end state" | "endstate" if self.blocks.len() > 1 => _ = self.blocks.pop(),
            "}" => return Err(self.text.error(line, "this `}` closes nothing")),
            _ if is_all('-') || is_all('|') => self.divide(self.text.span(line)),
            _ if let Some(rest) = after_word("state") => self.declaration(line, rest)?,
            _ if !self.is_mermaid && after_word("frame").is_some() => {
                self.blocks.push(self.blocks[self.blocks.len() - 1])
            }
            _ if let Some(arrow) = arrow(line) => {
                let source = self.end(arrow.source, Kind::Start, Mention::Subject)?;
                let is_start = self.builder.chart.states[source].kind == Kind::Start;
                let is_inward = |known: StateId| self.is_within(self.scope(), self.builder.chart.states[known].parent);
                let declares = is_start
                    && self.scope() != ROOT
                    && self.builder.known(undressed(arrow.target).0).is_none_or(is_inward);
                let target =
                    self.end(arrow.target, Kind::End, if declares { Mention::Declaration } else { Mention::Target })?;
                let label = self.texts.number(unmarked(label.unwrap_or_default().trim(), self.is_mermaid)) as usize;
                let transition = Transition::new(source, Some(target), label, self.text.span(line));
                self.builder.chart.transitions.extend((!arrow.is_hidden).then_some(transition));
            }
            _ if label.is_some() && (self.is_mermaid || !head.trim().contains(' ') || head.contains('"')) => {
                let state = self.end(head.trim(), Kind::Start, Mention::Subject)?;
                self.describe(state, label);
            }
            _ if self.is_mermaid && !line.contains(['>', '{', '}']) => {
                line.split_whitespace().try_for_each(|name| self.named(name, Mention::Subject).map(drop))?;
            }
            _ => {
                let hint = "expected an arrow `a --> b : label`, a state `state a`, or a description `a : text`";
                return Err(self.text.error(line, "this is no line of a state diagram").hint(hint));
            }
        }
        Ok(())
    }

    fn describe(&mut self, state: StateId, text: Option<&'a str>) {
        let described = text
            .map(|text| (state, unmarked(text.trim_start_matches(':').trim(), self.is_mermaid), self.text.span(text)));
        self.descriptions.extend(described);
    }

    /// What follows the word `state`.
    fn declaration(&mut self, line: &'a str, rest: &'a str) -> Result<()> {
        let (head, description) = at_colon(rest);
        let brace = first(head, |at| head[at..].starts_with('{').then_some(at));
        let (head, has_begun) = head.trim_end().strip_suffix(" begin").map_or((head, false), |head| (head, true));
        let head = head[..brace.unwrap_or(head.len())].trim();
        let (caption, name) = match first(head, |at| {
            head[at..].starts_with(" as ").then(|| (head[..at].trim(), head[at + 4..].trim()))
        }) {
            Some((name, caption)) if caption.starts_with('"') && !name.starts_with('"') => (undressed(caption).0, name),
            Some((caption, name)) => (caption, name),
            None => ("", head),
        };
        if name == "any_state" {
            return Ok(());
        }
        let state = self.named(name, Mention::Declaration)?;
        undressed(head).1.into_iter().for_each(|kind| self.builder.chart.states[state].kind = kind);
        let caption = unmarked(undressed(caption).0.trim_matches('"'), self.is_mermaid);
        let (own, mut lines) =
            (&mut self.builder.chart.states[state], caption.lines().map(plain).filter(|line| !line.is_empty()));
        if let Some(caption) = lines.next() {
            (own.caption, own.notes) = (caption, lines.collect());
        }
        self.last_declared = Some(state);
        match brace {
            Some(at) => {
                self.open(state, line)?;
                let inside = rest[at + 1..].trim();
                let (inside, closing) = inside.split_at(inside.len() - usize::from(inside.ends_with('}')));
                self.line(inside.trim()).and_then(|()| self.line(closing))
            }
            None if has_begun => self.open(state, line),
            None => {
                self.describe(state, description);
                Ok(())
            }
        }
    }

    fn open(&mut self, state: StateId, line: &'a str) -> Result<()> {
        let states = &self.builder.chart.states;
        let region =
            states.iter().rposition(|own| own.parent == state).filter(|_| states[state].kind == Kind::Parallel);
        self.blocks.push((state, line, region.unwrap_or(state)));
        match self.blocks.len() > MOST_NESTING {
            true => Err(self.text.error(line, format!("states are nested more than {MOST_NESTING} deep"))),
            false => Ok(()),
        }
    }

    /// Begins another region. What the block has so far becomes its first.
    fn divide(&mut self, span: Span) {
        let last = self.blocks.len() - 1;
        let (mut owner, count) = (self.blocks[last].0, self.builder.chart.states.len());
        if self.builder.chart.states[owner].kind != Kind::Parallel {
            let old = owner;
            owner = if old == ROOT { self.builder.unnamed(Kind::Parallel, ROOT, span) } else { old };
            let region = self.builder.unnamed(Kind::Plain, owner, span);
            let states = &mut self.builder.chart.states;
            states[1..count].iter_mut().filter(|state| state.parent == old).for_each(|state| state.parent = region);
            states[owner].kind = Kind::Parallel;
        }
        (self.blocks[last].0, self.blocks[last].2) = (owner, self.builder.unnamed(Kind::Plain, owner, span));
    }

    fn finish(self, first_transition: usize) {
        let Self { builder, texts, descriptions, is_mermaid, .. } = self;
        let mut uses = vec![0; texts.items.len()];
        builder.chart.transitions[first_transition..].iter().for_each(|transition| uses[transition.label] += 1);
        let slash = labels::slash(builder, texts.items.iter().map(String::as_str).zip(uses), false);
        let (first_label, chart) = (builder.chart.labels.len(), &mut builder.chart);
        chart.labels.extend(texts.items.iter().map(|text| labels::parse(text, slash)));
        chart.transitions[first_transition..].iter_mut().for_each(|transition| transition.label += first_label);
        let triggers: FxHashSet<String> = chart.labels.iter().map(Label::input).collect();
        for (state, text, span) in descriptions {
            apply_description(
                chart,
                state,
                &text,
                span,
                |trigger| slash != Slash::Or && triggers.contains(trigger),
                is_mermaid,
            );
        }
        for state in chart.states.iter_mut().filter(|state| !state.caption.is_empty()) {
            // A name that could not be an identifier comes back as it was.
            if identifier(&state.caption) == state.name {
                let id = std::mem::replace(&mut state.name, std::mem::take(&mut state.caption));
                state.id = Some(id).filter(|id| *id != state.name);
            }
        }
        let is_top = |state: StateId| chart.states[state].parent == ROOT && chart.states[state].kind.is_lasting();
        let source = chart.transitions.iter().map(|transition| transition.source).find(|&source| is_top(source));
        let first = (1..chart.states.len()).find(|&state| is_top(state) && chart.states[state].name.is_empty());
        let first = first.or(source).or_else(|| (1..chart.states.len()).find(|&state| is_top(state)));
        builder.first = builder.first.or(first.map(|state| (state, "the first state")));
    }
}

/// A line about a state is an entry or exit action, a transition within it, or only words.
fn apply_description(
    chart: &mut Chart,
    state: StateId,
    text: &str,
    span: Span,
    is_trigger: impl Fn(&str) -> bool,
    is_mermaid: bool,
) {
    let after = |words: &[&str]| {
        let bare = text.trim_start_matches(['/', ' ']);
        let word =
            words.iter().find(|word| bare.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word)))?;
        let rest = &bare[word.len()..];
        let is_marked = rest.trim_start().starts_with(['/', ':']) || text.starts_with('/') && rest.starts_with(' ');
        is_marked.then(|| rest.trim_start().trim_start_matches([':', '/']))
    };
    let own = &mut chart.states[state];
    let add = |known: &mut String, action: &str| {
        let gap = if known.is_empty() {
            ""
        } else if known.ends_with(';') {
            " "
        } else {
            "; "
        };
        *known += &format!("{gap}{}", labels::statements(action));
    };
    let internal = after(&["internal"]);
    let label = labels::parse(internal.unwrap_or(text), Slash::Action);
    let has_action =
        labels::at_slash(text).is_some() && !label.is_unconditional() && after(&["do", "during", "process"]).is_none();
    let is_spaced_word = !label.trigger.contains(' ') && text.contains(" / ");
    if let Some(action) = after(&["entry", "enter", "on entry", "on enter", "onentry", "onenter", "on_entry"]) {
        add(&mut own.entry, action);
    } else if let Some(action) = after(&["exit", "leave", "on exit", "onexit", "on_exit"]) {
        add(&mut own.exit, action);
    } else if internal.is_some()
        || has_action && (is_trigger(&label.input()) || is_spaced_word && labels::is_code(&label.action))
    {
        let label = chart.add_label(label);
        chart.transitions.push(Transition::new(state, None, label, span).implied());
    } else {
        let mut lines = text.lines().map(plain).filter(|line| !line.is_empty());
        if is_mermaid && own.caption.is_empty() && !labels::is_code(text) {
            own.caption = lines.next().unwrap_or_default();
        }
        own.notes.extend(lines);
    }
}
