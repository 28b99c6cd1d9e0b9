//! `draw`.

use roxmltree::{Document, Node};

use crate::*;

fn svg(system: &mut System) -> String {
    system.draw(true, &Search::default()).unwrap()
}

fn of_class<'a>(picture: &'a Document<'a>, class: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    picture.descendants().filter(move |node| {
        class.split(' ').all(|word| node.attribute("class").unwrap_or_default().split(' ').any(|own| own == word))
    })
}

fn texts<'a>(picture: &'a Document<'a>) -> Vec<&'a str> {
    picture.descendants().filter(|node| node.has_tag_name("text")).filter_map(|node| node.text()).collect()
}

/// Left, top, right and bottom of each state's box.
fn boxes(picture: &Document<'_>) -> Vec<[f64; 4]> {
    let area = |state: Node<'_, '_>| {
        let [x, y, width, height] = ["x", "y", "width", "height"]
            .map(|name| state.first_element_child().unwrap().attribute(name).unwrap().parse().unwrap());
        [x, y, x + width, y + height]
    };
    of_class(picture, "state").map(area).collect()
}

#[test]
fn a_strategy_graph_has_boxes_bars_lifelines_and_classes() {
    let text = svg(&mut load(example("card/draft.csv")));
    let picture = Document::parse(&text).unwrap();
    let count = |class| of_class(&picture, class).count();
    assert_eq!(
        ["bar", "sequence", "lifeline", "edge conflicting", "edge merging", "edge concurrent"].map(count),
        [2, 1, 3, 2, 3, 6]
    );
    // One of each is in the legend.
    assert_eq!(["entry physical", "entry logical"].map(count), [6, 8]);
}

#[test]
fn defects_and_a_counterexample_stand_out() {
    let input = Input { properties: vec!["AG !alert".to_owned()], ..Input::default() };
    let mut lamp = System::load(example("lamp/faulty.mmd"), &input).unwrap();
    let text = svg(&mut lamp);
    let picture = Document::parse(&text).unwrap();
    assert_eq!(["state defect", "state faded", "edge run"].map(|class| of_class(&picture, class).count()), [3, 1, 3]);
    assert!(texts(&picture).contains(&"(2) overheat"));
    assert!(!lamp.draw(false, &Search::default()).unwrap().contains("defect"));
}

#[test]
fn wide_scripts_fit_and_text_stays_text() {
    let text =
        svg(&mut read("m.csv", "From,Event,To\n等待配对的状态,<script>&,Неисправна\nНеисправна,x,等待配对的状态\n"));
    let picture = Document::parse(&text).unwrap();
    let widths: Vec<f64> = boxes(&picture).iter().map(|area| area[2] - area[0]).collect();
    assert!(widths[0] > 7.0 * 13.0 + 10.0 && widths[1] > 10.0 * 8.5, "{widths:?}");
    assert!(texts(&picture).contains(&"<script>&"));
}

#[test]
fn boxes_lie_apart_or_within_each_other() {
    for seed in 0..60 {
        let text = svg(&mut read("m.puml", &kripke_testing::machines::statechart(seed)));
        assert!(!text.contains("NaN") && !text.contains("inf"), "seed {seed}");
        let boxes = boxes(&Document::parse(&text).unwrap());
        for (a, b) in boxes.iter().enumerate().flat_map(|(at, a)| boxes[at + 1..].iter().map(move |b| (a, b))) {
            let is_apart = a[2] < b[0] || b[2] < a[0] || a[3] < b[1] || b[3] < a[1];
            assert!(is_apart || a[0] < b[0] && a[1] < b[1] && a[2] > b[2] && a[3] > b[3], "seed {seed}");
        }
    }
}

#[test]
fn a_small_model_in_any_language_is_drawn_as_its_states() {
    let models = [
        (
            "m.pml",
            "byte n; active proctype p() { do :: d_step { n < 2; n++ } :: d_step { n == 2; n = 0 } od } ltl low { [] (n < 2) }",
            2,
        ),
        ("m.smv", "MODULE main VAR n : 0..2; ASSIGN init(n) := 0; next(n) := (n + 1) mod 3; INVARSPEC n < 2", 2),
        ("m.prism", "dtmc module m n : [0..2]; [] true -> 0.5 : (n' = mod(n + 1, 3)) + 0.5 : true; endmodule", 0),
    ];
    for (name, model, steps) in models {
        let text = svg(&mut read(name, model));
        let picture = Document::parse(&text).unwrap();
        assert_eq!((boxes(&picture).len(), of_class(&picture, "edge run").count()), (3, steps), "{name}");
        assert!(texts(&picture).contains(&"n = 2"));
    }
    let error =
        read("m.pml", "int n; active proctype p() { do :: n++ od }").draw(true, &Search::default()).unwrap_err();
    assert!(error.diagnostic.message.contains("more than 300 states"));
}
