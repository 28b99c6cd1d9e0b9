//! SCXML. Its executable content is read as the text of actions, and never run.

use std::collections::BTreeSet;

use kripke_chart::{Chart, Kind, Label, ROOT, StateId, Transition};
use kripke_source::{Diagnostic, Result, Span};
use roxmltree::{Document, Node, ParsingOptions};

use super::builder::MOST_NESTING;
use super::{Builder, Text};

fn tag<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

fn children<'a, 'input>(node: Node<'a, 'input>, wanted: &'a str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.is_element() && tag(*child) == wanted)
}

fn attribute(node: Node<'_, '_>, name: &str) -> String {
    node.attribute(name).unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What the elements in these do. What is done only on a condition stays within braces, where it is not evaluated.
fn script<'a, 'input: 'a>(nodes: impl IntoIterator<Item = Node<'a, 'input>>) -> String {
    let statement = |node: Node<'_, '_>| {
        let first = |names: &[&str]| {
            names.iter().map(|name| attribute(node, name)).find(|value| !value.is_empty()).unwrap_or_default()
        };
        let value = Some(first(&["expr"])).filter(|value| !value.is_empty()).unwrap_or_else(|| "?".to_owned());
        Some(match tag(node) {
            "assign" | "var" => format!("{} = {value}", first(&["location", "name"])),
            "data" => format!("{} = {value}", first(&["id", "name"])),
            "raise" => format!("raise {}", first(&["event"])),
            "send" if matches!(&*first(&["target"]), "#_internal") && node.has_attribute("event") => {
                format!("raise {}", first(&["event"]))
            }
            "send" if node.has_attribute("idlocation") => {
                format!("{} = ?; send {}", first(&["idlocation"]), first(&["event", "eventexpr"]))
            }
            "send" => format!("send {}", first(&["event", "eventexpr"])),
            "script" => format!(
                "script {{ {} }}",
                node.text().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
            ),
            "if" => format!("if ({}) {{ {} }}", first(&["cond"]), script([node])),
            "foreach" => {
                let named = ["item", "index"].iter().filter_map(|name| node.attribute(*name));
                let assigned: String = named.map(|name| format!("{name} = ?; ")).collect();
                format!("foreach ({}) {{ {assigned}{} }}", first(&["array"]), script([node]))
            }
            "log" | "" => return None,
            other => other.to_owned(),
        })
    };
    nodes.into_iter().flat_map(|node| node.children()).filter_map(statement).collect::<Vec<_>>().join("; ")
}

fn can_finish(node: Node<'_, '_>) -> bool {
    tag(node) == "parallel" || children(node, "final").next().is_some()
}

/// The descriptor without the `.*` that changes nothing.
fn descriptor(written: &str) -> &str {
    written.trim_end_matches(".*").trim_end_matches('.')
}

struct Reader<'a, 'b, 'input> {
    builder: &'a mut Builder<'b>,
    text: Text<'input>,
    elements: Vec<(Node<'a, 'input>, StateId)>,
    /// Every event that a transition names or that is raised, also by a state that finishes.
    events: BTreeSet<String>,
}

pub fn read(builder: &mut Builder<'_>, text: Text<'_>) -> Result<()> {
    if let Some(at) = text.whole.find("<!DOCTYPE").and_then(|start| Some(start + text.whole[start..].find("<!ENTITY")?))
    {
        return Err(text.error(&text.whole[at..at + 8], "XML entities are not supported").hint("write out their text"));
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text.whole, options).map_err(|error| {
        let line = text.whole.lines().take(error.pos().row as usize).last().unwrap_or(text.whole);
        text.error(line.trim(), format!("this is not well-formed XML: {error}"))
    })?;
    let root = document.root_element();
    let mut reader = Reader { builder, text, elements: Vec::new(), events: BTreeSet::new() };
    if tag(root) != "scxml" {
        return Err(Diagnostic::at(reader.span(root), format!("expected `<scxml>`, found `<{}>`", tag(root))));
    } else if let Some(deep) = root.descendants().find(|node| node.ancestors().nth(MOST_NESTING).is_some()) {
        return Err(Diagnostic::at(reader.span(deep), format!("elements are nested more than {MOST_NESTING} deep")));
    }
    let speakers = root.descendants().filter(|node| matches!(tag(*node), "transition" | "raise"));
    reader.events = speakers
        .filter_map(|node| node.attribute("event"))
        .flat_map(str::split_whitespace)
        .map(|event| descriptor(event).to_owned())
        .collect();
    let finishing = root.descendants().filter(|node| *node != root && can_finish(*node));
    reader.events.extend(finishing.filter_map(|node| Some(format!("done.state.{}", node.attribute("id")?))));
    reader.add_states(root, ROOT)?;
    let elements = std::mem::take(&mut reader.elements);
    elements.iter().try_for_each(|&(node, state)| reader.add_transitions(node, state))?;
    let setup =
        elements.iter().map(|&(node, _)| script(children(node, "datamodel"))).filter(|script| !script.is_empty());
    let scripts = children(root, "script")
        .filter_map(|node| node.text())
        .map(|code| format!("script {{ {} }}", code.split_whitespace().collect::<Vec<_>>().join(" ")));
    let chart = &mut reader.builder.chart;
    chart.states[ROOT].entry = setup.chain(scripts).collect::<Vec<_>>().join("; ");
    (chart.title, chart.runs_to_completion) = (attribute(root, "name"), true);
    Ok(())
}

impl<'a, 'input> Reader<'a, '_, 'input> {
    fn span(&self, node: Node<'_, '_>) -> Span {
        self.text.span(self.text.whole[node.range()].lines().next().unwrap_or(&self.text.whole[..0]))
    }

    fn add_states(&mut self, node: Node<'a, 'input>, state: StateId) -> Result<()> {
        self.elements.push((node, state));
        for child in node.children() {
            let kind = match (tag(child), child.attribute("type")) {
                ("state" | "final", _) => Kind::Plain,
                ("parallel", _) => Kind::Parallel,
                ("history", Some("deep")) => Kind::DeepHistory,
                ("history", _) => Kind::History,
                _ => continue,
            };
            let (span, unnamed) = (self.span(child), format!("{}_{}", tag(child), self.elements.len()));
            let name = child.attribute("id").unwrap_or(&unnamed);
            if self.builder.known(name).is_some() {
                return Err(Diagnostic::at(span, format!("two states have the id `{name}`")));
            }
            let id = self.builder.state(name, state, span);
            let own = &mut self.builder.chart.states[id];
            (own.kind, own.is_final) = (kind, tag(child) == "final" || child.attribute("final") == Some("true"));
            (own.entry, own.exit) = (script(children(child, "onentry")), script(children(child, "onexit")));
            let finalized = script(children(child, "invoke").flat_map(|invoke| children(invoke, "finalize")));
            own.notes.extend((!finalized.is_empty()).then(|| format!("finalize: {finalized}")));
            if !kind.is_lasting() {
                own.name.clear();
            }
            if child.has_attribute("src") {
                self.builder.assume(format!("the file that `{name}` includes adds nothing"));
            }
            self.add_states(child, id)?;
        }
        Ok(())
    }

    /// Several targets get a fork, beside `source`.
    fn target(&mut self, names: &str, source: StateId, span: Span) -> Result<Option<StateId>> {
        let find =
            |name: &str| self.builder.known(name).map_or_else(|| self.builder.chart.require(name, Some(span)), Ok);
        let targets = names.split_whitespace().map(find).collect::<Result<Vec<_>>>()?;
        Ok((!targets.is_empty()).then(|| self.builder.together(&targets, Kind::Fork, source, span)))
    }

    fn add_transitions(&mut self, node: Node<'_, '_>, state: StateId) -> Result<()> {
        let own = &self.builder.chart.states[state];
        let (is_lasting, parent) = (own.kind.is_lasting(), own.parent);
        let first = node
            .children()
            .find(|child| matches!(tag(*child), "state" | "parallel" | "final"))
            .filter(|_| state == ROOT);
        let named = node
            .attribute("initial")
            .or(node.attribute("initialstate"))
            .or(first.and_then(|first| first.attribute("id")));
        let initial = children(node, "initial").flat_map(|initial| children(initial, "transition")).next();
        let names = initial.and_then(|initial| initial.attribute("target")).or(named).unwrap_or_default();
        let span = self.span(initial.unwrap_or(node));
        if let Some(target) = self.target(names, state, span)? {
            let label = initial.map_or(Chart::BLANK, |initial| {
                self.builder.chart.add_label(Label { action: script([initial]), ..Label::default() })
            });
            self.builder.start(state, target, label, span);
        }
        for element in children(node, "transition") {
            let (span, written) = (self.span(element), attribute(element, "event"));
            let state = if state == ROOT { self.builder.point(Kind::Any, ROOT, span) } else { state };
            let target = self.target(element.attribute("target").unwrap_or_default(), parent, span)?;
            let is_matched = |event: &&str| {
                let matches = |own: &str| {
                    own == "*" || event.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
                };
                written.split(' ').map(descriptor).any(matches)
            };
            let own_first = written.split(' ').map(descriptor).take(1);
            let others = self
                .events
                .iter()
                .map(String::as_str)
                .filter(is_matched)
                .filter(|&event| !written.is_empty() && own_first.clone().all(|own| own != event));
            let states = &self.builder.chart.states;
            let is_inside = |target| self.builder.lineage(target).skip(1).any(|own| own == state);
            let is_local = element.attribute("type") == Some("internal")
                && states[state].kind == Kind::Plain
                && target.is_some_and(is_inside);
            for (place, event) in own_first.clone().chain(others).enumerate() {
                let label = Label {
                    trigger: event.to_owned(),
                    guard: attribute(element, "cond"),
                    action: script([element]),
                    ..Label::default()
                };
                let transition = Transition::new(state, target, self.builder.chart.add_label(label), span);
                self.builder.chart.transitions.push(Transition {
                    is_local,
                    is_implied: place > 0 || !is_lasting,
                    ..transition
                });
            }
        }
        Ok(())
    }
}
