//! Tables and matrices as people save them.

use kripke::{Across, Reading};
use rust_xlsxwriter::{Format, Workbook};

use crate::*;

const CLEAN: &str =
    "From,Trigger,Action,To\nвыкл,включить,щелчок,горит\nвыкл,скачок напряжения,,сломана\nгорит,выключить,,выкл\n";

fn clean_steps() -> Vec<String> {
    steps(&mut read("m.csv", CLEAN))
}

#[test]
fn untidy_tables_give_the_same_machine() {
    let untidy = [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t").replace('\n', "\r\n"),
        CLEAN.replace(',', " , ").replace('\n', "\n,,,\n\n"),
        format!("The lamp, second edition\n\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace("выкл,скачок", ",скачок"),
        CLEAN.replace(",,", ",-,").replace("скачок ", "скачок\u{a0}"),
        CLEAN.replace("From,Trigger,Action,To", "Текущее состояние,СОБЫТИЕ,Действие,Новое состояние"),
        CLEAN.replace("From,Trigger,Action,To", "当前状态,事件,动作,下一状态"),
        CLEAN.replace("From,Trigger,Action,To", "遷移元,イベント,アクション,遷移先"),
        "#,Next state,Event,Current state,Who\n1,горит,включить / щелчок(),выкл,Ann\n2,сломана,скачок напряжения,выкл,\n3,выкл,выключить,горит,\n".to_owned(),
        ",выкл,горит,сломана\nвыкл,,включить / щелчок,скачок напряжения\nгорит,выключить,,\nсломана,,,\n".to_owned(),
        "State;включить;скачок напряжения;выключить;Notes\nвыкл;горит / щелчок;сломана;-;hm\nгорит;;;выкл;\n".to_owned(),
        "Event \\ State,выкл,горит\nвключить,горит / щелчок,\nскачок напряжения,сломана,\nвыключить,,выкл\n".to_owned(),
    ];
    for text in untidy {
        let found: Vec<String> = steps(&mut read("m.csv", &text)).iter().map(|step| step.replace("()", "")).collect();
        assert_eq!(found, clean_steps(), "{text}");
    }
}

#[test]
fn any_encoding_gives_the_same_machine() {
    let folder = tempfile::tempdir().unwrap();
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows =
        CLEAN.chars().map(|one| if one.is_ascii() { one as u8 } else { (one as u32 - 0x350) as u8 }).collect();
    for bytes in [format!("\u{feff}{CLEAN}").into_bytes(), utf16, windows] {
        std::fs::write(folder.path().join("m.csv"), bytes).unwrap();
        assert_eq!(steps(&mut load(folder.path().join("m.csv"))), clean_steps());
    }
}

#[test]
fn sheets_form_one_machine_and_findings_name_their_cells() {
    let (folder, mut book) = (tempfile::tempdir().unwrap(), Workbook::new());
    book.add_worksheet().set_name("Read me").unwrap().write(0, 0, "Two modes follow").unwrap();
    let day = book.add_worksheet().set_name("Day").unwrap();
    day.write(0, 1, "By day").unwrap().write_row(2, 1, ["Trigger", "From", "To"]).unwrap();
    day.merge_range(3, 2, 4, 2, "off", &Format::new()).unwrap();
    day.write_column(3, 1, ["press", "hold"]).unwrap().write_column(3, 3, ["lit", "dark"]).unwrap();
    let rows = [["From", "Trigger", "To"], ["off", "press", "dark"], ["lit, dark", "cut", "off"]];
    book.add_worksheet().set_name("Night").unwrap().write_row_matrix(0, 0, rows).unwrap();
    let path = folder.path().join("m.xlsx");
    book.save(&path).unwrap();

    let mut lamp = load(&path);
    assert_eq!(after(&mut lamp, &["hold", "cut"]), ["off"]);
    let outcome = check(&mut lamp);
    let cells: Vec<_> =
        outcome.findings[0].places.iter().map(|place| lamp.sources().cell(place.span).unwrap()).collect();
    assert_eq!((outcome.findings[0].kind, cells), ("conflict", vec!["Day!C4".to_owned(), "Night!A2".to_owned()]));
    let reading = Reading { without: vec!["night".to_owned()], ..Reading::default() };
    assert_eq!(after(&mut System::load(&path, &Input { reading, ..Input::default() }).unwrap(), &["press"]), ["lit"]);
}

#[test]
fn several_files_and_markdown_tables_form_one_machine() {
    let folder = tempfile::tempdir().unwrap();
    let page =
        "| Name | Use |\n|--|--|\n| x | y |\n\n## Back\n| From | Event | To |\n|--|--|--|\n| `b` | **back** | a |\n";
    std::fs::write(folder.path().join("back.md"), page).unwrap();
    let input = Input { more_files: vec![folder.path().join("back.md")], ..Input::default() };
    let mut both = System::from_text("forth.csv", "From,Event,To\na,forth,b\n", &input).unwrap();
    assert_eq!(steps(&mut both), ["a -> b: forth", "b -> a: back"]);
}

#[test]
fn initial_and_final_states_can_be_marked() {
    let marked = [
        "From,Event,To\na,x,b (final)\nc (initial),y,a\n",
        "From,Event,To\na,x,*b\n-> c,y,a\n",
        "From,Event,To\na,x,b\n[*],,c\nc,y,a\nb (final),,\n",
        "Initial,From,Event,To,Final\n,a,x,b,yes\nx,c,y,a,\n",
        "From,Event,To\na,x,b\nc,y,a\n# kripke: initial c\n# kripke: final b\n",
    ];
    for text in marked {
        let mut machine = read("m.csv", text);
        assert_eq!((after(&mut machine, &["y", "x"]), raised(&mut machine)), (vec!["b".to_owned()], vec![]), "{text}");
    }
}

#[test]
fn names_that_look_alike_are_pointed_out() {
    let findings = check(&mut read("m.csv", "From,Event,To\nPower off,go,on\non,Go,power  off\n")).findings;
    let similar: Vec<_> =
        findings.iter().filter(|one| one.kind == "similar-names").map(|one| one.subjects.join("|")).collect();
    assert_eq!(similar, ["Power off|power  off", "go|Go"]);
    assert_eq!(steps(&mut read("m.csv", "From,To\ncafé,b\nb,cafe\u{301}\n")), ["b -> café: ", "café -> b: "]);
}

#[test]
fn what_is_ambiguous_is_refused_with_its_cause() {
    let square = ",0,1\n0,0,1\n1,1,0\n";
    let cases = [
        (square, "1: this matrix may have targets or triggers along its top: both are also names of its rows"),
        ("From,To,Probability\na,b,0,5\n", "2: this row has more cells than the header: `5` is in none of its columns"),
        ("From;To;Rate\na;b;1,000\n", "2: the comma in `1,000` may mark thousands or decimals"),
        ("From;To;Probability\na;b;25\n", "2: the probability `25` is more than 1"),
        ("From,Event,Result\nlamp,x,fine\n", "1: this table has no To or Next column, and is no matrix of states"),
        ("From,Event,To\n,x,b\n", "2: this row has no From, and no row above it has"),
        ("From,Event,To\na,x,b\nTotal,1,\n", "3: this row has no To, and no other row has the state `Total`"),
        ("From,Event,To\na,\"x,b\nb,y,a\n", "2: a quotation mark in this row is never closed"),
        ("From,To,To\na,b,c\n", "1: two columns are headed `To`"),
    ];
    for (text, expected) in cases {
        assert_eq!(refusal("m.csv", text), expected);
    }
    let told =
        |across| steps(&mut read_with("m.csv", square, Reading { across: Some(across), ..Reading::default() })).len();
    assert_eq!((told(Across::Targets), told(Across::Triggers)), (2, 4));
}

#[test]
fn a_row_that_looks_like_a_header_or_a_comment_is_still_a_row() {
    let menu = "From,Trigger,To\nMenu,select,Source\nSettings,,\nSource,next,Menu\nMenu,gear,Settings\n";
    assert_eq!(after(&mut read("m.csv", menu), &["select", "next", "gear"]), ["Settings"]);
    let indented = "Keypad,,,\n,From,Trigger,To\n,a,x,b\n,# b,y,c\n";
    assert_eq!(steps(&mut read("m.csv", indented)), ["a -> b: x"]);
    let keypad = "From,Trigger,To\n# a note,b,c\nidle,1 key,dial\n,# key,admin\n";
    assert_eq!(steps(&mut read("m.csv", keypad)), ["idle -> admin: # key", "idle -> dial: 1 key"]);
}
