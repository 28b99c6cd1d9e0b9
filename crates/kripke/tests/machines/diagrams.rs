//! Reading each notation.

use kripke::{Reading, Slash};

use crate::*;

fn sizes(system: &mut System) -> [usize; 3] {
    let stats = system.stats(&Search::default()).unwrap();
    [
        stats.declared_states.unwrap(),
        stats.declared_transitions.unwrap(),
        stats.states.unwrap().to_u64().unwrap() as usize,
    ]
}

#[test]
fn dot_has_chains_groups_ports_defaults_and_scenery() {
    let text = r#"/* a lamp */ digraph "лампа" { rankdir=LR; node [shape=box]
        legend [shape=note]; dot [shape=point]
        dot -> вкл
        выкл:e -> вкл -> "half" + " lit" [label=press]  # on and on
        subgraph cluster_a { edge [label="cut\nthe cord"] {вкл "half lit"} -> выкл }
        выкл -> legend [style=invis]
    }"#;
    let mut lamp = read("m.dot", text);
    assert_eq!(sizes(&mut lamp), [3, 4, 3]);
    assert_eq!(after(&mut lamp, &["press", "cut the cord"]), ["выкл"]);
    assert!(check(&mut lamp).assumptions.is_empty());
}

#[test]
fn learned_machines_have_several_ways_to_say_the_same() {
    let plain =
        r#"digraph { __start0 -> b; a -> b [label="x[0] / P(t/r)"]; b -> a [label="y/z"]; b -> a [label="w/z"] }"#;
    let others = [
        r#"digraph { a; b [color="red"]; a -> b [label=<<table><tr><td>x[0]</td><td>/</td><td>P(t/r)</td></tr></table>>]
           b -> a [label=<y | w<br />z>] }"#,
        r#"digraph { a; b [peripheries=2]; a -> b [label="x[0]/P(t/r)"]; b -> a [label="y/z"]; b -> a [label="w/z"] }"#,
    ];
    assert_eq!(steps(&mut read("m.dot", plain)), ["a -> b: x[0] / P(t/r)", "b -> a: w / z", "b -> a: y / z"]);
    for other in others {
        assert!(compare(&mut read("m.dot", plain), &mut read("m.gv", other)).one_to_one, "{other}");
    }
}

#[test]
fn a_moore_machine_gives_its_output_on_entering() {
    let text = r#"digraph { a [label="a|quiet"]; b [label="{ b | beep }"]; a -> b [label=coin]; b -> b [label=coin] }"#;
    assert_eq!(steps(&mut read("m.dot", text)), ["a -> b: coin / beep", "b -> b: coin / beep"]);
}

#[test]
fn a_strict_graph_loses_arrows_with_a_warning() {
    let mut strict = read("m.dot", "strict digraph { a -> b [label=x]; a -> b [label=y]; b -> a [label=z] }");
    assert_eq!(steps(&mut strict), ["a -> b: y", "b -> a: z"]);
    assert_eq!(raised(&mut strict), ["merged-arrows a"]);
}

#[test]
fn the_meaning_of_a_slash_is_decided_said_and_can_be_overridden() {
    let text = "stateDiagram-v2\n[*] --> a\na --> b : Reset/Recovery\nb --> c : go\nc --> a : stop\n";
    let mut guessed = read("m.mmd", text);
    assert_eq!(after(&mut guessed, &["Reset/Recovery"]), ["b"]);
    assert!(check(&mut guessed).assumptions[0].contains("one trigger"));
    let mut told = read_with("m.mmd", text, Reading { slash: Some(Slash::Action), ..Reading::default() });
    assert_eq!(after(&mut told, &["Reset"]), ["b"]);
    assert_eq!(after(&mut read("m.mmd", &text.replace("Recovery", "recover()")), &["Reset"]), ["b"]);
}

#[test]
fn mermaid_passes_over_what_only_dresses_the_picture() {
    let text = "---\ntitle: Door\n---\n%%{init: {\n'theme': 'dark'}}%%\nstateDiagram-v2\n direction LR\n accTitle: a door\n\
        classDef bad fill:#f00\n state \"Wide open\" as open\n [*]-->shut:::bad\n shut --> open: push<br/>hard %% really\n\
        note right of open\n a --> b\n end note\n open --> shut : a#59; b\n class open bad\n note --> shut: drop\n";
    let mut door = read("m.mmd", text);
    assert_eq!(sizes(&mut door), [3, 3, 2]);
    assert_eq!(steps(&mut door), ["open -> shut: a; b", "shut -> open: push hard"]);
}

#[test]
fn plantuml_has_many_arrows_and_much_else() {
    let mut chart = uml("skinparam state { | BackgroundColor<<x>> red | } | /' a --> z | '/ | title Door | [*] -> a \
        | state \"B\" as b <<x>> #pink;line:red : words | a -left[#red,dashed]-> b : one | c <-- b : **two** \
        | c -d-> a : three\\nlines | a -[hidden]-> c | legend right | x --> y | endlegend | note on link | q --> r | end note");
    assert_eq!(steps(&mut chart), ["a -> b: one", "b -> c: two", "c -> a: three lines"]);
}

#[test]
fn a_page_has_diagrams_to_choose_from() {
    let page = "# Two\n```mermaid\ngraph TD\nx --> y\n```\n- first\n  ```mermaid\n  stateDiagram\n  [*] --> a\n  ```\n\n\
        > ```mermaid\n> stateDiagram\n> [*] --> b\n> b --> c\n> ```\n";
    assert!(check(&mut read("p.md", page)).assumptions[0].contains("the first of 2"));
    let mut second = read_with("p.md", page, Reading { diagram: Some(2), ..Reading::default() });
    let outcome = check(&mut second);
    assert_eq!(second.sources().position(outcome.findings[0].span.unwrap()).line, 15);
}

#[test]
fn graphwalker_models_share_states_and_count() {
    let text = r#"{"models": [
        {"startElementId": "e0", "vertices": [{"id": "n0", "name": "home", "sharedState": "H"}],
         "edges": [{"id": "e0", "targetVertexId": "n0", "actions": ["items = 0;"]}]},
        {"vertices": [{"id": "n0", "name": "shop", "sharedState": "H"}, {"id": "n1", "name": "till"}],
         "edges": [{"id": "e1", "name": "add", "sourceVertexId": "n0", "targetVertexId": "n0", "actions": ["items++;"]},
                   {"id": "e2", "name": "pay", "sourceVertexId": "n0", "targetVertexId": "n1", "guard": "items > 0"},
                   {"id": "e3", "name": "go", "sourceVertexId": "n1", "targetVertexId": "n0", "properties": {"blocked": true}}]}]}"#;
    let mut shop = read("m.json", text);
    assert_eq!(sizes(&mut shop), [3, 3, 3]);
    assert!(after(&mut shop, &["", "pay"]).is_empty());
    assert_eq!(after(&mut shop, &["", "add", "pay"]), ["till (items = 1)"]);
    assert_eq!(raised(&mut shop), ["dead-end 2.n1"]);
}

#[test]
fn scxml_runs_to_completion_in_the_order_written() {
    let text = r#"<scxml xmlns="http://www.w3.org/2005/07/scxml" initial="job">
        <datamodel><data id="n" expr="0"/></datamodel>
        <state id="job">
          <state id="a">
            <transition event="reply.ok" target="b"><assign location="n" expr="n + 1"/><raise event="next"/></transition>
            <transition event="reply" target="a"/>
            <transition event="reply.late" target="b"/>
          </state>
          <state id="b"><transition event="next" cond="n &gt;= 1" target="end"/><transition event="stop" target="a"/></state>
          <final id="end"/>
          <transition event="done.state.job" target="over"/>
        </state>
        <final id="over"/></scxml>"#;
    let mut job = read("m.xml", text);
    assert_eq!(after(&mut job, &["reply.late"]), ["a (n = 0)"]);
    assert!(after(&mut job, &["reply.ok", "stop"]).is_empty());
    assert_eq!(after(&mut job, &["reply.ok", "", ""]), ["over (n = 1)"]);
    assert_eq!(raised(&mut job), ["dead-transition a", "dead-transition b"]);
}

#[test]
fn a_script_is_not_run_and_what_it_assigns_is_free() {
    let text = r#"<scxml><datamodel><data id="n" expr="5"/></datamodel><state id="a">
        <onentry><script>while (true) { n = n - 1 }</script></onentry>
        <transition event="go" cond="n == 0" target="b"/></state><final id="b"/></scxml>"#;
    assert_eq!(after(&mut read("m.scxml", text), &["go [n == 0]"]), ["b"]);
}

#[test]
fn mistakes_are_named_with_their_line() {
    let cases = [
        ("m.dot", "digraph {\n a -> [label=x] }", "2: expected a name, found `[`"),
        ("m.dot", "graph { a -- b }", "1: expected `digraph`, found `graph`"),
        ("m.dot", "digraph {\n a -> b [label=\"x] }", "2: this quotation mark is never closed"),
        ("m.mmd", "flowchart TD\na --> b", "1: this is no Mermaid state diagram"),
        ("m.mmd", "stateDiagram\nstate a {\nb --> c", "2: this has no `}`"),
        ("m.mmd", "stateDiagram\na --> b --> c", "2: expected the name of a state, found `b --> c`"),
        ("m.mmd", "stateDiagram\na --> b\n%% kripke: final c", "3: there is no state `c`"),
        ("m.mmd", "stateDiagram\na --> b\n%% kripke: waive dead-end b", "3: a waiver needs a reason"),
        ("m.puml", "@startuml\nparticipant Bob\n@enduml", "2: this is no line of a state diagram"),
        ("m.scxml", "<scxml>\n<state id='a'><transition target='z'/></state></scxml>", "2: there is no state `z`"),
        (
            "m.json",
            "{\"models\": [{\"edges\": [\n{\"targetVertexId\": \"z\"}]}]}",
            "2: this edge names a vertex `z` that its model lacks",
        ),
        ("m.md", "# Nothing here", "1: the file has no state diagram and no table"),
    ];
    for (name, text, expected) in cases {
        assert_eq!(refusal(name, text), expected);
    }
}

/// Whatever is left of a file is read or refused, and never crashes.
#[test]
fn files_with_a_piece_cut_out_do_not_crash() {
    let mut random = fastrand::Rng::with_seed(5);
    let files = ["lamp/lamp.dot", "lamp/faulty.mmd", "lamp/modes.csv", "card/draft.csv"];
    let examples = files.map(|name| (name, std::fs::read_to_string(example(name)).unwrap()));
    let charts = (0..12).map(|seed| ("m.puml", kripke_testing::machines::statechart(seed)));
    for (name, text) in examples.into_iter().chain(charts) {
        for _ in 0..40 {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(start + random.usize(1..30));
            if let Ok(mut system) = System::from_text(name, &[&text[..start], &text[end..]].concat(), &Input::default())
            {
                let _ = (system.check(&Search::default()), system.draw(true, &Search::default()));
            }
        }
    }
}
