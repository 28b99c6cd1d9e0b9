//! The share of the time that a machine spends in each of its states, from the numeric engine.

use std::collections::BTreeMap;

use kripke_chart::{Behaviour, StateId, fraction};
use kripke_model::{Budget, Change, Dynamics, Estimate, Function, Row, Table};
use kripke_numeric::{Horizon, Numbers};
use kripke_source::{Diagnostic, Result};

use crate::{Number, Outcome, Search};

pub fn add(
    behaviour: &Behaviour<'_>,
    uniform: bool,
    search: &Search,
    budget: &Budget<'_>,
    outcome: &mut Outcome,
) -> Result<()> {
    let draws = behaviour.draws(uniform)?;
    if search.numbers.distributions.iter().any(|horizon| *horizon != Horizon::LongRun) {
        return Err(Diagnostic::general("a state diagram or table has only its long-run distribution")
            .hint("`kripke convert --to prism` gives a model that can be asked for any"));
    }
    let assumptions = [
        (uniform, "each transition that a state can take is as likely as another"),
        (draws.dynamics == Dynamics::Decisions, "a state's triggers are equally likely"),
        (behaviour.graph.starts.len() > 1, "the starts are equally likely"),
    ];
    outcome
        .assumptions
        .extend(assumptions.into_iter().filter(|&(is_made, _)| is_made).map(|(_, text)| text.to_owned()));
    let numbers = Numbers { distributions: vec![Horizon::LongRun], ..search.numbers.clone() };
    let checked = kripke_numeric::check(&behaviour.chain(&draws), &[], &numbers, search.settings(), budget);
    for mut answer in checked.map_err(|flaw| Diagnostic::general(flaw.message))?.answers {
        (answer.id, answer.text) =
            ("shares".to_owned(), "the share of the time in each state, in the long run".to_owned());
        if answer.table.as_ref().is_some_and(|table| table.left_out > 0) || behaviour.is_blurred() {
            answer = super::undecided(
                &answer.id,
                &answer.text,
                "the machine has too many states or values to add up their shares".to_owned(),
            );
        }
        answer.table = answer.table.map(|table| by_name(behaviour, table));
        outcome.answers.push(answer);
    }
    Ok(())
}

/// The rows of the graph's states, added up for each named state in which they are.
fn by_name(behaviour: &Behaviour<'_>, table: Table) -> Table {
    let chart = behaviour.chart();
    let mut shares = BTreeMap::<StateId, Estimate>::new();
    for Row { state, value, .. } in table.rows {
        let (Ok(number), Some(value)) = (state[0].value.parse::<u32>(), value) else { continue };
        let is_shown = |&state: &StateId| {
            chart.states.get(state).is_some_and(|own| !own.name.is_empty() || own.kind == kripke_chart::Kind::End)
        };
        for state in behaviour.active(number).iter().copied().filter(is_shown) {
            shares.entry(state).and_modify(|sum| *sum = plus(sum, &value)).or_insert_with(|| value.clone());
        }
    }
    let never = Estimate { value: 0.0, low: 0.0, high: 0.0, exact: Some("0".to_owned()), digits: 1 };
    chart
        .named()
        .filter(|(_, state)| state.kind.is_lasting())
        .for_each(|(state, _)| _ = shares.entry(state).or_insert(never.clone()));
    let row = |(state, share): (StateId, Estimate)| Row {
        state: vec![Change { name: "state".to_owned(), value: chart.states[state].sign().to_owned() }],
        value: Some(share),
        remark: String::new(),
    };
    Table { title: "in the long run".to_owned(), rows: shares.into_iter().map(row).collect(), left_out: 0 }
}

fn plus(a: &Estimate, b: &Estimate) -> Estimate {
    let exact = |estimate: &Estimate| fraction(estimate.exact.as_ref()?);
    let sum = exact(a).zip(exact(b)).map(|(a, b)| a.apply(Function::Add, &b));
    Estimate {
        value: a.value + b.value,
        low: (a.low + b.low).next_down().max(0.0),
        high: (a.high + b.high).next_up().min(1.0),
        exact: sum.as_ref().and_then(Number::as_exact).map(ToString::to_string),
        digits: a.digits,
    }
}
