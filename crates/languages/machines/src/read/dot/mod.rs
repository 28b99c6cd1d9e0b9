//! Graphviz DOT, as people draw it and as learning tools write it.

mod syntax;

use kripke_chart::{Chart, Kind, Label, LabelId, ROOT, StateId, Transition, Weighing, canonical_kind};
use kripke_model::{Finding, Place, Severity};
use kripke_source::{Result, Span};

use super::labels::{self, Slash, plain};
use super::{Builder, Text};
use syntax::{Attributes, Graph, Id, Node};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    State,
    /// A dot or an invisible node, from which the initial arrow comes.
    Start,
    Any,
    /// Text beside the machine, or a node that only steers the layout.
    Scenery,
}

/// With `\n` for a line break, and entities as they are.
fn text_of(id: &Id<'_>) -> String {
    if id.is_html {
        return labels::without_tags(&id.text.replace('\n', " "), |_, _| true);
    }
    let parts = id
        .text
        .split("\\\\")
        .map(|part| ["\\n", "\\l", "\\r"].iter().fold(part.to_owned(), |part, sign| part.replace(sign, "\n")));
    parts.collect::<Vec<_>>().join("\\")
}

/// The labels of an edge. LearnLib writes several inputs with one output as `a | b<br />out`.
fn label_texts(attributes: &Attributes<'_>) -> Vec<String> {
    let given = ["label", "xlabel", "taillabel", "headlabel"].iter().filter_map(|name| attributes.id(name));
    let Some(id) = given.into_iter().find(|id| !id.text.trim().is_empty()) else { return vec![String::new()] };
    match id
        .text
        .split_once("<br />")
        .filter(|(inputs, output)| id.is_html && !inputs.contains(['<', '/', '[']) && !output.contains('<'))
    {
        Some((inputs, output)) => inputs.split('|').map(|input| format!("{input}/{output}")).collect(),
        None => vec![text_of(id)],
    }
}

fn is_invisible(attributes: &Attributes<'_>) -> bool {
    attributes.get("style").contains("invis")
}

fn role(node: &Node<'_>, is_entered: bool, is_left: bool) -> Role {
    let (attributes, shape) = (&node.attributes, node.attributes.get("shape"));
    let shown = attributes.id("label").map_or_else(|| node.name.to_string(), |label| plain(&text_of(label)));
    let is_bare = matches!(shape, "none" | "plaintext" | "plain" | "note");
    let says_start = ["start", "init", "initial", "begin"].contains(&shown.to_lowercase().as_str());
    let is_mark = shape == "point" || shown.trim().is_empty() || is_invisible(attributes);
    match () {
        _ if node.name.starts_with("__start") => Role::Start,
        _ if !attributes.get("role").is_empty() => Role::State,
        _ if !is_entered && !is_left && (is_bare || is_mark) => Role::Scenery,
        _ if shown == "*" => Role::Any,
        _ if !is_entered && (is_mark || is_bare && says_start) => Role::Start,
        _ => Role::State,
    }
}

pub fn read<'a>(builder: &mut Builder<'_>, text: Text<'a>, part: &'a str) -> Result<()> {
    let mut graph = syntax::parse(text, part)?;
    let sets = std::mem::take(&mut graph.attributes).items;
    let hidden: Vec<bool> = sets.iter().map(is_invisible).collect();
    let (backward, both_ways): (Vec<bool>, Vec<bool>) =
        sets.iter().map(|set| (set.get("dir") == "back", set.get("dir") == "both")).unzip();
    graph.edges.retain(|edge| !hidden[edge.attributes]);
    let (mut is_entered, mut is_left) = (vec![false; graph.nodes.len()], vec![false; graph.nodes.len()]);
    for edge in &mut graph.edges {
        if backward[edge.attributes] {
            std::mem::swap(&mut edge.tail, &mut edge.head);
        }
        (is_left[edge.tail], is_entered[edge.head]) = (true, true);
    }
    let roles: Vec<Role> =
        graph.nodes.iter().enumerate().map(|(at, node)| role(node, is_entered[at], is_left[at])).collect();

    let (mut uses, mut first_uses) = (vec![0; sets.len()], vec![None; sets.len()]);
    for edge in &graph.edges {
        uses[edge.attributes] += usize::from(roles[edge.tail] != Role::Start);
        first_uses[edge.attributes].get_or_insert(edge.span);
    }
    let texts: Vec<Vec<String>> = sets.iter().map(label_texts).collect();
    let used = texts.iter().zip(&uses).filter(|(_, uses)| **uses > 0).map(|(texts, &uses)| (texts[0].as_str(), uses));
    let is_chance = |(text, _): (&str, _)| text.trim().parse::<f64>().is_ok_and(|chance| (0.0..=1.0).contains(&chance));
    let is_chain = used.clone().all(is_chance) && used.clone().any(|(text, _)| text.contains('.'));
    let slash = labels::slash(builder, used, true);
    let mut labels: Vec<Vec<LabelId>> = Vec::new();
    for ((set, texts), span) in sets.iter().zip(&texts).zip(first_uses) {
        let add = |text: &String| {
            let label = if is_chain { Label::default() } else { labels::parse(text, slash) };
            add_label(builder, label, set, is_chain.then_some(text.trim()), span.unwrap_or_default())
        };
        labels.push(texts.iter().filter(|_| span.is_some()).map(add).collect::<Result<_>>()?);
    }

    let states = add_states(builder, &graph, &roles, slash == Slash::Output);
    let several_wildcards = roles.iter().filter(|&&role| role == Role::Any).count() > 1;
    let cluster = |set: &Attributes<'_>| graph.clusters.iter().position(|(name, _)| name == set.get("ltail"));
    let tail_clusters: Vec<Option<usize>> = sets.iter().map(cluster).collect();
    let mut starts = Vec::new();
    for edge in &graph.edges {
        let (own, target) = (&labels[edge.attributes], states[edge.head].filter(|_| roles[edge.head] == Role::State));
        let Some(source) = states[edge.tail] else {
            starts.extend(
                target.map(|target| (target, if slash == Slash::Output { Chart::BLANK } else { own[0] }, edge.span)),
            );
            continue;
        };
        let is_local_wildcard = several_wildcards && roles[edge.tail] == Role::Any;
        let cluster = tail_clusters[edge.attributes].or(graph.nodes[edge.tail].cluster.filter(|_| is_local_wildcard));
        for &label in own {
            let transition = Transition::new(source, target, label, edge.span);
            let transitions = &mut builder.chart.transitions;
            match cluster {
                None => transitions.push(transition),
                Some(cluster) => {
                    let members = graph.clusters[cluster].1.iter().filter(|&&node| roles[node] == Role::State);
                    let copies = members.filter_map(|&node| states[node]).enumerate();
                    transitions.extend(copies.map(|(at, source)| Transition {
                        source,
                        is_implied: at > 0,
                        ..transition
                    }));
                }
            }
            let back = target.filter(|_| both_ways[edge.attributes]);
            transitions.extend(back.map(|target| Transition::new(target, Some(source), label, edge.span).implied()));
        }
    }
    starts.into_iter().for_each(|(target, label, span)| builder.start(ROOT, target, label, span));
    builder.first =
        builder.first.or(first_state(&graph, &states, &roles, (&is_entered, &is_left), slash == Slash::Output));
    builder.chart.title = plain(&text_of(&graph.title));
    warn_of_merged_arrows(builder, &graph, &texts);
    Ok(())
}

/// Adds what the edge's other attributes say. `chance` is a label that is only a probability.
fn add_label(
    builder: &mut Builder<'_>,
    mut label: Label,
    set: &Attributes<'_>,
    chance: Option<&str>,
    span: Span,
) -> Result<LabelId> {
    let get = |name: &str| set.id(name).map(|id| plain(&text_of(id))).unwrap_or_default();
    label.kinds = get("kind").split(',').map(canonical_kind).filter(|kind| !kind.is_empty()).collect();
    (label.requirement, label.mode) = (get("requirement"), get("mode"));
    let weights =
        [(chance.unwrap_or(set.get("probability")), Weighing::Probabilities), (set.get("rate"), Weighing::Rates)];
    for (weight, weighing) in weights.into_iter().filter(|(weight, _)| !weight.is_empty()) {
        label.weight = labels::weight(weight, weighing == Weighing::Rates, span)?;
        builder.weigh(weighing, span)?;
    }
    Ok(builder.chart.add_label(label))
}

fn add_states(builder: &mut Builder<'_>, graph: &Graph<'_>, roles: &[Role], is_learned: bool) -> Vec<Option<StateId>> {
    let captions: Vec<String> =
        graph.nodes.iter().map(|node| node.attributes.id("label").map(text_of).unwrap_or_default()).collect();
    let moore_output = |node: usize| {
        let (name, output) = captions[node].trim_matches(['{', '}', ' ']).split_once('|')?;
        (name.trim() == graph.nodes[node].name && !output.contains('|')).then(|| plain(output))
    };
    let is_moore = (0..roles.len()).all(|node| roles[node] != Role::State || moore_output(node).is_some());
    let add = |(at, node): (usize, &Node<'_>)| {
        if roles[at] != Role::State {
            return (roles[at] == Role::Any).then(|| builder.point(Kind::Any, ROOT, node.span));
        }
        let (attributes, name) = (&node.attributes, plain(&text_of(&Id { text: node.name.clone(), is_html: false })));
        let kind = match attributes.get("role") {
            "choice" => Kind::Choice,
            "fork" => Kind::Fork,
            "join" => Kind::Join,
            "end" => Kind::End,
            _ => Kind::Plain,
        };
        let is_named = kind == Kind::Plain || !name.starts_with("__");
        let id = if is_named {
            builder.state(if name.is_empty() { "\"\"" } else { &name }, ROOT, node.span)
        } else {
            builder.unnamed(kind, ROOT, node.span)
        };
        let state = &mut builder.chart.states[id];
        let is_doubled =
            attributes.get("shape").starts_with("double") || attributes.get("peripheries") == "2" && !is_learned;
        state.is_final |= kind == Kind::Plain && (is_doubled || matches!(attributes.get("shape"), "point" | "Msquare"));
        state.kind = kind;
        if is_moore {
            state.entry = moore_output(at).unwrap_or_default();
        } else if is_named {
            let is_record = attributes.get("shape").ends_with("record");
            let caption = captions[at].replace("\\N", &name);
            let caption = if is_record {
                labels::without_tags(&caption.replace('|', "\n").replace(['{', '}'], ""), |_, _| true)
            } else {
                caption
            };
            let mut lines = caption.lines().map(plain).filter(|line| !line.is_empty());
            state.caption = lines.next().filter(|caption| *caption != name).unwrap_or_default();
            state.notes = lines.collect();
        }
        Some(id)
    };
    graph.nodes.iter().enumerate().map(add).collect()
}

/// Learning tools mark the initial state in red or with a double border. Otherwise it is the first that has an arrow.
fn first_state(
    graph: &Graph<'_>,
    states: &[Option<StateId>],
    roles: &[Role],
    (is_entered, is_left): (&[bool], &[bool]),
    is_learned: bool,
) -> Option<(StateId, &'static str)> {
    let proper = || (0..roles.len()).filter(|&node| roles[node] == Role::State);
    let only = |name: &str, value: &str| {
        let marked: Vec<usize> = proper().filter(|&node| graph.nodes[node].attributes.get(name) == value).collect();
        marked.first().copied().filter(|_| marked.len() == 1 && (is_learned || name == "shape"))
    };
    let candidates = [
        (only("color", "red"), "the one red node"),
        (only("peripheries", "2"), "the one node with a double border"),
        (only("shape", "Mdiamond"), "the one `Mdiamond`"),
        (proper().find(|&node| is_left[node] || is_entered[node] && roles.contains(&Role::Any)), "the first node"),
    ];
    candidates.into_iter().find_map(|(node, why)| Some((states[node?]?, why)))
}

fn warn_of_merged_arrows(builder: &mut Builder<'_>, graph: &Graph<'_>, texts: &[Vec<String>]) {
    let Some(first) = graph.merged.first() else { return };
    let name = |node: usize| graph.nodes[node].name.to_string();
    let place = |edge: &syntax::Edge| Place {
        span: edge.span,
        text: format!("{} -> {}: {}", name(edge.tail), name(edge.head), plain(&texts[edge.attributes][0])),
    };
    let message = "`strict` keeps only the last arrow between two nodes, so these are lost, here and in Graphviz";
    builder.chart.remarks.push(Finding {
        span: Some(first.span),
        places: graph.merged.iter().map(place).collect(),
        hint: Some("remove the word `strict`".to_owned()),
        ..Finding::new(
            "merged-arrows",
            Severity::Warning,
            graph.merged.iter().map(|edge| name(edge.tail)).collect(),
            message,
        )
    });
}
