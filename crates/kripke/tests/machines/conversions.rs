//! `convert`.

use kripke::{Converted, Target};
use kripke_testing::machines::Mealy;

use crate::*;

const NOTATIONS: [Target; 8] = [
    Target::Dot,
    Target::Table,
    Target::Tsv,
    Target::Markdown,
    Target::Xlsx,
    Target::Matrix,
    Target::Mermaid,
    Target::Plantuml,
];

fn convert(system: &System, target: Target) -> Converted {
    system.convert(target, &Search::default()).unwrap_or_else(|error| panic!("{target:?}: {error}"))
}

fn reread(converted: &Converted, target: Target, input: &Input) -> System {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m").with_extension(target.extension());
    std::fs::write(&path, &converted.bytes).unwrap();
    System::load(path, input).unwrap_or_else(|error| panic!("{error}\n{}", String::from_utf8_lossy(&converted.bytes)))
}

#[test]
fn random_machines_come_back_equivalent_from_each_notation() {
    let mealy = (0..10).map(|seed| ("m.dot", Mealy::random(seed, 8, 3, 3).dot(), Target::Dot));
    for (name, text, own) in mealy.chain(statecharts(60).map(|text| ("m.puml", text, Target::Plantuml))) {
        let mut original = read(name, &text);
        for target in NOTATIONS {
            let converted = convert(&original, target);
            assert!(
                converted.notes.iter().all(|note| !note.contains("as it is written")),
                "{target:?} had to flatten\n{text}"
            );
            let mut back =
                reread(&convert(&reread(&converted, target, &Input::default()), own), own, &Input::default());
            assert!(compare(&mut original, &mut back).equivalent, "{target:?}\n{text}");
        }
    }
}

#[test]
fn odd_names_and_labels_survive() {
    let table = "From,Trigger,Guard,Action,To\nstate,a/b [c],,-,end\nend,\"x: \"\"y\"\"; #1\",a[0] < b,p\\n <i>,R & D\n\
        R & D,-->,,'-,50% off\n50% off,1. **go** | &amp;,,%%,note\nnote,7,,,state\n";
    let mut original = read("m.csv", table);
    for target in NOTATIONS {
        let mut again = reread(&convert(&original, target), target, &Input::default());
        assert!(compare(&mut original, &mut again).one_to_one, "{target:?}");
    }
}

#[test]
fn defects_and_waivers_survive() {
    for (name, target) in ["lamp/lamp.dot", "lamp/faulty.mmd", "lamp/modes.csv", "card/draft.csv"]
        .into_iter()
        .flat_map(|name| NOTATIONS.map(|target| (name, target)))
    {
        let mut original = load(example(name));
        let mut again = reread(&convert(&original, target), target, &Input::default());
        assert_eq!(raised(&mut original), raised(&mut again), "{name} as {target:?}");
    }
}

#[test]
fn what_a_notation_cannot_hold_is_said() {
    let notes = convert(&load(example("card/requirement.csv")), Target::Mermaid).notes;
    assert_eq!(notes, ["Mermaid cannot hold usages, which are written as guards", "Mermaid cannot hold requirements"]);
    let nested = uml("[*] --> P | state P { | [*] --> a | a --> b : e | } | P --> P[H] : f");
    assert!(convert(&nested, Target::Plantuml).notes.is_empty());
    assert!(
        convert(&nested, Target::Mermaid).notes[0]
            .starts_with("Mermaid cannot hold history, so the machine is written flat")
    );
}

#[test]
fn no_cell_becomes_a_formula() {
    let machine = read("m.dot", r#"digraph { "=A1" -> "@b" [label="+cmd / -2+3"] }"#);
    let text = String::from_utf8(convert(&machine, Target::Table).bytes).unwrap();
    assert_eq!(text, "From,Trigger,Action,To\n'=A1,'+cmd,'-2+3,'@b\n");
    let mut book: calamine::Xlsx<_> =
        calamine::Reader::new(std::io::Cursor::new(convert(&machine, Target::Xlsx).bytes)).unwrap();
    assert!(calamine::Reader::worksheet_formula(&mut book, "Sheet1").unwrap().is_empty());
    assert_eq!(calamine::Reader::worksheet_range(&mut book, "Sheet1").unwrap()[(1, 0)], "=A1");
}

#[test]
fn exports_have_the_chart_s_verdicts() {
    let spellings = [
        (Target::Promela, ["AG EF in_s0", "AF in_s1"]),
        (Target::Smv, ["AG EF in_s0", "AF in_s1"]),
        (Target::Prism, ["A [ G E [ F \"in_s0\" ] ]", "Pmin>=1 [ F \"in_s1\" ]"]),
    ];
    let input = |formulas: [&str; 2]| Input { properties: formulas.map(str::to_owned).into(), ..Input::default() };
    let verdicts = |system: &mut System| {
        let outcome = check(system);
        ["property#1", "property#2"].map(|id| outcome.verdict(id).unwrap().name())
    };
    for text in statecharts(40) {
        let mut chart = System::from_text("m.puml", &text, &input(["AG EF s0", "AF s1"])).unwrap();
        let expected = verdicts(&mut chart);
        for (target, formulas) in spellings {
            assert_eq!(
                verdicts(&mut reread(&convert(&chart, target), target, &input(formulas))),
                expected,
                "{target:?}\n{text}"
            );
        }
    }
}

#[test]
fn prism_gets_the_probabilities() {
    let converted = convert(&read("m.csv", "From,To,Probability\na,a,0.75\na,b,0.25\nb,a,1\n"), Target::Prism);
    let input = Input { properties: vec!["S=? [ \"in_b\" ]".to_owned()], ..Input::default() };
    let outcome = check(&mut reread(&converted, Target::Prism, &input));
    assert_eq!(kripke::text::verdict(&outcome.answers[0].verdict), "0.2");
}

/// SPIN refuses a formula whose conditions expand to a few thousand characters.
#[test]
fn a_state_with_many_numbers_is_no_long_macro_in_promela() {
    let chart = read("m.csv", "From,Trigger,Guard,Action,To\na,tick,n < 300,n++,a\na,stop,,,b\n");
    let text = String::from_utf8(convert(&chart, Target::Promela).bytes).unwrap();
    assert!(text.contains("a (n = 300)"));
    assert!(text.contains("bool in_a = true") && !text.contains("#define"), "{text}");
}
