//! A suite for another test runner. The model's text is always inside a quoted string.

use std::io::{self, Write};

use kripke_suites::Suite;
use serde_json::json;

use super::{described, opening, target};

const PYTEST_HEAD: &str = r#""""Tests made by `kripke tests`.

They need a fixture `device`, as in conftest.py, with these methods:

    reset(state, precondition)    puts it in its initial state
    send(action, precondition)    gives the output as a string, which is empty for silence; an empty action waits
    state()                       gives the name of its state; optional

A test with a destructive step is skipped unless KRIPKE_DESTRUCTIVE=1.
"""

import os

import pytest

"#;

const PYTEST_TAIL: &str = r#"]


@pytest.mark.parametrize(("start", "is_destructive", "steps"), TESTS, ids=[str(n + 1) for n in range(len(TESTS))])
def test_device(device, start, is_destructive, steps):
    if is_destructive and os.environ.get("KRIPKE_DESTRUCTIVE") != "1":
        pytest.skip("it has a destructive step")
    device.reset(*start)
    for number, (action, precondition, output, state) in enumerate(steps, 1):
        assert device.send(action, precondition) == output, f"step {number}: {action}"
        if hasattr(device, "state"):
            assert device.state() == state, f"step {number}: {action}"
"#;

/// JSON's strings are Python's too. Separators of lines that JSON lets pass are escaped for Gherkin's sake.
fn quoted(text: &str) -> String {
    json!(text).to_string().replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

pub fn pytest(suite: &Suite, out: &mut dyn Write) -> io::Result<()> {
    let specification = &suite.specification;
    let step = described(suite, |arc| {
        let input = specification.input(arc);
        [&input.trigger, &input.precondition, specification.output(arc), &target(specification, arc)]
            .map(quoted)
            .join(", ")
    });
    write!(out, "{PYTEST_HEAD}GUARANTEE = {}\n\nTESTS = [\n", quoted(&suite.guarantee))?;
    for test in &suite.tests {
        let (state, precondition) = opening(suite, test);
        let is_destructive = test.arcs.iter().any(|&arc| specification.detail(arc as usize).is_destructive);
        writeln!(
            out,
            "    (({}, {}), {}, [",
            quoted(&state),
            quoted(&precondition),
            if is_destructive { "True" } else { "False" }
        )?;
        test.arcs.iter().try_for_each(|&arc| writeln!(out, "        ({}),", step(arc)))?;
        writeln!(out, "    ]),")?;
    }
    out.write_all(PYTEST_TAIL.as_bytes())
}

pub fn gherkin(suite: &Suite, name: &str, out: &mut dyn Write) -> io::Result<()> {
    let specification = &suite.specification;
    let given = |precondition: &str| {
        if precondition.is_empty() { String::new() } else { format!("    Given that {}\n", quoted(precondition)) }
    };
    let step = described(suite, |arc| {
        let (input, output) = (specification.input(arc), specification.output(arc));
        let action = if input.trigger.is_empty() {
            "the device is left alone".to_owned()
        } else {
            format!("the device gets {}", quoted(&input.trigger))
        };
        let answer = if output.is_empty() {
            "it gives no output".to_owned()
        } else {
            format!("its output is {}", quoted(output))
        };
        format!(
            "{}    When {action}\n    Then {answer}\n    And its state is {}\n",
            given(&input.precondition),
            quoted(&target(specification, arc))
        )
    });
    writeln!(out, "Feature: {}\n  # {}", quoted(name), quoted(&suite.guarantee))?;
    for (test, number) in suite.tests.iter().zip(1..) {
        let tags = test.arcs.iter().map(|&arc| specification.detail(arc as usize)).flat_map(|detail| {
            let kinds = [detail.is_manual.then_some("manual"), detail.is_destructive.then_some("destructive")];
            kinds.into_iter().flatten().chain(detail.requirements.iter().map(String::as_str))
        });
        let tags: std::collections::BTreeSet<String> = tags
            .map(|tag| format!("@{}", tag.replace(|one: char| !one.is_alphanumeric() && !"-.".contains(one), "_")))
            .collect();
        let tags = if tags.is_empty() { String::new() } else { format!("  {}\n", Vec::from_iter(tags).join(" ")) };
        let (state, precondition) = opening(suite, test);
        write!(
            out,
            "\n{tags}  Scenario: test {number}\n{}    Given the device is reset to {}\n",
            given(&precondition),
            quoted(&state)
        )?;
        test.arcs.iter().try_for_each(|&arc| out.write_all(step(arc).as_bytes()))?;
    }
    Ok(())
}
