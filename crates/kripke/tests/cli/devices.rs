use std::io::{BufRead, BufReader, Read, Write};

use serde_json::{Value, json};

use crate::{Folder, root};

const EMULATED: &str = "timeout = \"20s\"\nsilence = \"5ms\"\nreset = \"!\"\nprocess.command = [\"kripke\", \"emulate\", \"device.csv\"]\n";

fn folder(model: &str, device: &str, adapter: &str) -> Folder {
    let folder = Folder::with("");
    folder.write("m.csv", &format!("From,Trigger,Output,To,Kind\n{model}"));
    folder.write("device.csv", &format!("From,Trigger,Output,To,Kind\n{device}"));
    folder.write("a.toml", adapter);
    folder
}

fn run(folder: &Folder, options: &str) -> (i32, Value) {
    let output =
        folder.command(format!("run m.csv --adapter a.toml --format json {options}").trim_end()).output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

fn verdicts(report: &Value) -> Vec<&str> {
    report["tests"]
        .as_array()
        .unwrap_or_else(|| panic!("{report}"))
        .iter()
        .map(|test| test["verdict"].as_str().unwrap())
        .collect()
}

#[test]
fn a_failure_is_shrunk_and_names_its_transition() {
    let folder = folder("", "", EMULATED);
    for (from, to) in [("lamp.csv", "m.csv"), ("device.csv", "device.csv")] {
        std::fs::copy(root().join("examples/dimmer").join(from), folder.0.path().join(to)).unwrap();
    }
    assert_eq!(run(&folder, "--cover complete").0, 0);
    let (code, report) = run(&folder, "--cover complete --junit out.xml -- --given remembering");
    let failure = report["tests"].as_array().unwrap().iter().find_map(|test| test.get("failure")).unwrap();
    assert_eq!((code, failure["steps"].as_array().unwrap().len()), (1, 6), "{failure}");
    assert!(failure["place"].as_str().unwrap().starts_with("m.csv:"));
    assert!(std::fs::read_to_string(folder.0.path().join("out.xml")).unwrap().contains("<failure message=\"off -&gt;"));
}

#[test]
fn a_failure_that_does_not_come_again_is_flaky() {
    let folder = folder("a,go,ok,a,", "a,go,ok,a,\na,go,oops,a,", &format!("retries = 30\n{EMULATED}"));
    let seen: Vec<String> =
        (0..8).map(|seed| verdicts(&run(&folder, &format!("-- --seed {seed}")).1)[0].to_owned()).collect();
    assert!(seen.contains(&"flaky".to_owned()) && !seen.contains(&"failed".to_owned()), "{seen:?}");
}

#[test]
fn a_device_that_may_choose_is_followed() {
    let model = "a,toss,heads,b,\na,toss,tails,c,\nb,back,from b,a,\nc,back,from c,a,\nc,stay,here,c,";
    let folder = folder(model, model, EMULATED);
    assert!((0..4).all(|seed| run(&folder, &format!("-- --seed {seed}")).0 == 0));
}

#[test]
fn silence_and_a_probe_are_checked() {
    let (model, probing) = ("a,go,,b,\nb,go,,a,", format!("probe = \"?\"\n{EMULATED}"));
    assert!(
        run(&folder(model, model, EMULATED), "").1["errors"][0]["message"]
            .as_str()
            .unwrap()
            .contains("does nothing would pass")
    );
    assert_eq!(run(&folder(model, model, &probing), "").0, 0);
    assert_eq!(
        run(&folder(model, "a,go,,b,\nb,go,,b,", &probing), "").1["tests"][0]["failure"]["observed"],
        json!("the state `b`")
    );
    let chatty = "a,go,log: hi,b,\nb,go,,a,";
    assert_eq!(
        [probing.clone(), format!("ignore = [\"log:*\"]\n{probing}")].map(|adapter| run(
            &folder(model, chatty, &adapter),
            ""
        )
        .0),
        [1, 0]
    );
}

#[test]
fn a_destructive_step_needs_consent() {
    let model = "a,go,ok,b,\nb,burn,ashes,c,destructive";
    let folder = folder(model, "a,go,ok,b,\nb,burn,wrong,c,", EMULATED);
    let (code, report) = run(&folder, "");
    assert_eq!((code, verdicts(&report)), (3, vec!["withheld"]));
    assert_eq!(
        run(&folder, "--dry-run").1["lines"],
        json!(["test 1: send `!`", "    1  send `go`; expect `ok`", "    2  stop, since `burn` is destructive"])
    );
    assert_eq!(verdicts(&run(&folder, "--resume --allow-destructive").1), ["failed"]);
}

#[test]
fn manual_steps_mix_with_automatic_ones_and_a_stopped_run_resumes() {
    let folder = folder("a,go,ok,b,\nb,go,fine,a,\nb,press,,c,manual", "a,go,ok,b,\nb,go,fine,a,", EMULATED);
    let (code, report) = run(&folder, "");
    assert_eq!((code, verdicts(&report), &report["tests"][0]["passed"]), (3, vec!["connection-lost"], &json!(3)));
    assert_eq!(run(&folder, "").0, 2);
    let (code, text) = folder.typing("run m.csv --adapter a.toml --resume", "\n");
    assert!(code == 0 && text.contains("press, then press Enter") && text.contains("4 of 4 steps"), "{text}");
}

#[test]
fn with_no_adapter_a_person_does_and_judges_everything() {
    let folder = folder("a,go,ok,b,", "", "");
    assert_eq!(folder.typing("run m.csv", "\n\ny\n").0, 0);
    let (code, text) = folder.typing("run m.csv", "\n\nn\nsmoke\n");
    assert!(code == 1 && text.contains("but got `smoke`"), "{text}");
}

#[test]
fn a_journal_of_format_1_still_opens() {
    let folder = folder("a,go,ok,b,", "a,go,wrong,b,", EMULATED);
    let heading =
        r#"{"kripke_journal":1,"suite":"f74457c67d3e197d07ed239e9763517d112a309a96f813a16985b9e3fa39ee8e","tests":1}"#;
    folder.write(
        "a.journal",
        &format!("{heading}\n{}\n{{\"test\":", r#"{"test":1,"verdict":"passed","passed":1,"steps":1,"seconds":0.5}"#),
    );
    assert_eq!(verdicts(&run(&folder, "--resume").1), ["passed"]);
    assert_eq!(run(&folder, "--journal m.csv --restart").0, 2);
}

#[test]
fn the_models_text_stays_text() {
    let rehearsed = |trigger: &str, adapter: &str| {
        run(&folder(&format!("a,{trigger},ok,a,"), "", adapter), "--dry-run").1.to_string()
    };
    let web =
        "http.url = \"http://127.0.0.1:1\"\ninputs.\"*\" = { path = \"/do/{input}\", json = { name = \"{input}\" } }";
    assert!(rehearsed("\"../x?y\"\"z\"", web).contains(r#"POST /do/..%2Fx%3Fy%22z `{\"name\":\"../x?y\\\"z\"}`"#));
    assert!(
        rehearsed("a/#", "mqtt = { url = \"mqtt://127.0.0.1:1\", topic = \"lamp/{input}\" }")
            .contains("cannot be put into a topic")
    );
}

#[test]
fn mistakes_in_an_adapter_are_named_and_show_no_secret() {
    let complaint = |adapter: &str| {
        let folder = folder("a,go,ok,a,", "", adapter);
        let output = folder.command("run m.csv --adapter a.toml").env("KEY", "hunter2").output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    for (adapter, expected) in [
        ("[mqtt]\nurl = \"mqtt://127.0.0.1:1\"\npassword = \"hunter2\"", "a.toml:3: unknown field `password`"),
        ("mqtt = { url = \"mqtt://me:hunter2@127.0.0.1:1\", topic = \"t\" }", "no user, password"),
        ("mqtt = { url = \"mqtt://127.0.0.1:1\", topic = \"t\", password_env = \"hunter2\" }", "is not set"),
        ("mqtt = { url = \"mqtt://hub.invalid\", topic = \"t\", password_env = \"KEY\" }", "unencrypted"),
        ("process.command = [\"x\"]\ninputs.og = \"GO\"", "nothing like `og`"),
        ("timeout = 2", "with its unit"),
    ] {
        let text = complaint(adapter);
        assert!(text.contains(expected) && !text.contains("hunter2"), "{text}");
    }
}

/// The two requests of openHAB's REST API, for one switch that tells its caller's token.
fn serve_an_item(listener: std::net::TcpListener) {
    let mut state = "OFF".to_owned();
    for stream in listener.incoming().map(Result::unwrap) {
        let mut reader = BufReader::new(&stream);
        let head: Vec<String> =
            reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let field =
            |name: &str| head.iter().find_map(|line| Some(line.to_lowercase().strip_prefix(name)?.trim().to_owned()));
        let mut body = String::new();
        reader
            .take(field("content-length:").map_or(0, |length| length.parse().unwrap()))
            .read_to_string(&mut body)
            .unwrap();
        let (status, reply) = match (head[0].as_str(), field("authorization:")) {
            (_, None) => (401, ""),
            ("GET /rest/items/Lamp/state HTTP/1.1", _) => (200, state.as_str()),
            ("POST /rest/items/Lamp HTTP/1.1", Some(token)) if field("content-type:").unwrap() == "text/plain" => {
                state = if body == "LEAK" { token } else { body };
                (200, "")
            }
            _ => (404, ""),
        };
        write!(&stream, "HTTP/1.1 {status} .\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{reply}", reply.len())
            .unwrap();
    }
}

#[test]
fn an_openhab_item_is_commanded_and_watched() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || serve_an_item(listener));
    let output = |model: &str, token: &str| {
        let adapter = format!(
            "silence = \"5ms\"\nreset = {{ item = \"Lamp\", text = \"OFF\" }}\ninputs.\"*\" = {{ item = \"Lamp\", text = \"{{input}}\" }}\n[openhab]\nurl = \"{url}\"\nwatch = [\"Lamp\"]\n{token}"
        );
        let folder = folder(model, "", &adapter);
        let output = folder.command("run m.csv --adapter a.toml").env("KEY", "hunter2").output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap()
                + &std::fs::read_to_string(folder.0.path().join("a.journal")).unwrap(),
        )
    };
    let switch = "dark,ON,ON,lit,\ndark,OFF,,dark,\nlit,OFF,OFF,dark,";
    assert_eq!([output(switch, "token_env = \"KEY\"").0, output(switch, "").0], [0, 3]);
    let (code, text) = output("dark,LEAK,ON,lit,", "token_env = \"KEY\"");
    assert!(code == 1 && text.contains("bearer ***") && !text.contains("hunter2"), "{text}");
}

#[test]
fn a_destructive_precondition_of_the_start_needs_consent() {
    let wiping = "{ text = \"ERASE\", destructive = true }";
    let folder = folder("", "a,go,ok,a,", &format!("{EMULATED}preconditions.wiped = {wiping}"));
    folder
        .write("m.mmd", "stateDiagram-v2\n[*] --> a: [wiped]\n[*] --> b: [!wiped]\na --> a: go / ok\nb --> b: go / ok");
    let (code, output) = folder.typing("run m.mmd --adapter a.toml", "");
    assert!(code == 2 && output.contains("--allow-destructive"), "{output}");
    assert!(folder.typing("run m.mmd --adapter a.toml --dry-run", "").1.contains("(destructive)"));
}

#[test]
fn the_results_do_not_replace_the_adapter() {
    let folder = folder("a,go,ok,a,", "a,go,ok,a,", EMULATED);
    assert_eq!((run(&folder, "--junit a.toml").0, &*folder.read("a.toml")), (2, EMULATED));
}
