//! Proposals as changes of the text, and the homes that they give.

use std::collections::{BTreeMap, BTreeSet};

use kripke_home::edit::{Edit, Splice, keep_comments};
use kripke_home::{Home, RuleId, RuleKind};
use kripke_source::{Sources, Span};

use crate::Notation;
use crate::proposals::Proposal;
use crate::version::Reading;

/// What it costs, in words, to drop a condition or to make up a delay between two rules that contradict each other.
/// That changes what the rules mean, however short it is.
const GUESSING: usize = 30;

/// A proposal in the user's notation.
pub struct Change {
    pub proposal: Proposal,
    splices: Vec<Splice>,
    pub size: usize,
}

/// The home after one or more changes.
pub struct Draft {
    pub reading: Reading,
    pub history: History,
}

#[derive(Clone, Default)]
pub struct History {
    pub steps: Vec<Step>,
    /// The keys of the rules that are changed, added or removed.
    pub touched: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Step {
    pub summary: String,
    pub family: &'static str,
    pub size: usize,
    /// The keys of the rules that it changes, and their owners.
    pub rules: Vec<String>,
    pub owners: Vec<String>,
    /// What takes it out of the present text, unless a later step has changed its words.
    undo: Option<Vec<Splice>>,
}

impl History {
    pub fn size(&self) -> usize {
        self.steps.iter().map(|step| step.size).sum()
    }

    pub fn family(&self) -> &'static str {
        self.steps.last().map_or("", |step| step.family)
    }
}

/// Where the span is once the splices are made. `None` if they change it.
fn moved(span: Span, splices: &[Splice]) -> Option<Span> {
    let own = || splices.iter().filter(|splice| splice.span.file == span.file);
    let is_before = |splice: &&Splice| splice.span.end <= span.start;
    let shift = own().filter(is_before).map(Splice::growth).sum();
    let is_apart = own().all(|splice| is_before(&splice) || splice.span.start >= span.end);
    is_apart.then(|| Span {
        start: span.start.wrapping_add_signed(shift),
        end: span.end.wrapping_add_signed(shift),
        ..span
    })
}

impl Draft {
    /// The splices are in order.
    fn spliced(
        notation: &dyn Notation,
        before: &Reading,
        history: &History,
        splices: &[Splice],
    ) -> Result<(Self, Vec<Splice>), String> {
        let (mut sources, mut undo) = (before.sources.clone(), Vec::new());
        for own in splices.chunk_by(|a, b| a.span.file == b.span.file) {
            let (mut text, mut shift) = (sources.text(own[0].span.file).to_owned(), 0);
            for splice in own {
                let (old, start) =
                    (before.sources.slice(splice.span), splice.span.start.wrapping_add_signed(shift) as usize);
                text.replace_range(start..start + old.len(), &splice.text);
                undo.push(Splice::new(splice.span, start..start + splice.text.len(), old));
                shift += splice.growth();
            }
            sources.replace(own[0].span.file, &text);
        }
        let home =
            notation.read(&mut sources).map_err(|error| format!("the result cannot be read: {}", error.message))?;
        let mut history = history.clone();
        for step in &mut history.steps {
            let follow = |one: Splice| Some(Splice { span: moved(one.span, splices)?, ..one });
            step.undo = step.undo.take().and_then(|undo| undo.into_iter().map(follow).collect());
        }
        Ok((Self { reading: Reading::new(sources, home), history }, undo))
    }

    /// The same changes, but for one step.
    pub fn without(notation: &dyn Notation, reading: &Reading, history: &History, step: usize) -> Option<Self> {
        let mut rest = history.clone();
        let undo = rest.steps.remove(step).undo?;
        Self::spliced(notation, reading, &rest, &undo).ok().map(|(draft, _)| draft)
    }
}

/// The words that are new, and twice those that go, since the user meant something by them. Moving costs nothing.
fn size(sources: &Sources, splices: &[Splice]) -> usize {
    let mut balance: BTreeMap<&str, isize> = BTreeMap::new();
    for splice in splices {
        for (text, sign) in [(splice.text.as_str(), 1), (sources.slice(splice.span), -1)] {
            let words = text.split(|one: char| !one.is_alphanumeric() && !"._".contains(one));
            words.filter(|word| !word.is_empty()).for_each(|word| *balance.entry(word).or_default() += sign);
        }
    }
    splices.len() + balance.values().map(|&count| count.max(-2 * count) as usize).sum::<usize>()
}

/// The smallest first. What cannot be written goes to `refused`.
pub fn written(
    notation: &dyn Notation,
    reading: &Reading,
    proposals: Vec<Proposal>,
    refused: &mut Vec<(String, String)>,
) -> Vec<Change> {
    let lists: Vec<&[Edit]> = proposals.iter().map(|proposal| &proposal.edits[..]).collect();
    let (results, mut changes) = (notation.write(&reading.sources, &reading.home, &lists), Vec::<Change>::new());
    for (proposal, result) in proposals.into_iter().zip(results) {
        match result {
            Err(unfit) => refused.push((proposal.summary, unfit.0.to_owned())),
            Ok(mut splices) => {
                splices.sort_by_key(|splice| splice.span);
                splices.dedup();
                keep_comments(&reading.sources, &mut splices);
                let overlap =
                    |pair: &[Splice]| pair[0].span.file == pair[1].span.file && pair[0].span.end > pair[1].span.start;
                if !splices.windows(2).any(overlap) && changes.iter().all(|known| known.splices != splices) {
                    changes.push(Change {
                        size: size(&reading.sources, &splices)
                            + if matches!(proposal.family, "drop" | "grace") { GUESSING } else { 0 },
                        proposal,
                        splices,
                    });
                }
            }
        }
    }
    changes.sort_by_key(|change| change.size);
    changes
}

impl Change {
    /// Through scripts, anchors and blueprints, one stretch of text may belong to several rules.
    fn touched(&self, home: &Home) -> Vec<RuleId> {
        let places: Vec<Span> = self
            .proposal
            .edits
            .iter()
            .filter(|edit| !matches!(edit, Edit::AddRule(_)))
            .filter_map(|edit| edit.place(home))
            .collect();
        let meets = |span: Span| {
            places.iter().any(|place| place.file == span.file && place.start < span.end && span.start < place.end)
        };
        let handlers = home.handlers.iter().filter(|handler| {
            meets(home[handler.trigger].span) || home.code[handler.code.clone()].iter().any(|one| meets(one.span))
        });
        let others = self
            .proposal
            .edits
            .iter()
            .filter_map(|edit| if let Edit::Choose(_, other) = edit { Some(*other) } else { None });
        let rules = home
            .rule_ids()
            .filter(|&rule| meets(home[rule].span))
            .chain(handlers.map(|handler| handler.rule))
            .chain(others);
        rules.filter(|&rule| home[rule].kind != RuleKind::Nature).collect()
    }

    /// Whether it would revise what the repair itself has written, such as a rule that `original` lacks.
    pub fn revises(&self, draft: &Draft, original: &Reading) -> bool {
        let is_undone = |step: &Step| {
            matches!((step.family, self.proposal.family), ("mode", "mode") | ("reorder", "reorder") | ("guard", "drop"))
        };
        let mut keys = self.touched(&draft.reading.home).into_iter().map(|rule| draft.reading.key(rule));
        keys.any(|key| {
            !original.keys.contains(key)
                || draft.history.steps.iter().any(|step| is_undone(step) && step.rules.contains(key))
        })
    }

    pub fn applied(&self, notation: &dyn Notation, before: &Reading, history: &History) -> Result<Draft, String> {
        let (Draft { reading, mut history }, undo) = Draft::spliced(notation, before, history, &self.splices)?;
        let old = self.touched(&before.home).into_iter().map(|rule| (before, rule));
        let new = reading.home.automations().filter(|&rule| !before.keys.contains(reading.key(rule)));
        let touched: Vec<_> = old.chain(new.map(|rule| (&reading, rule))).collect();
        let rules: Vec<String> = touched.iter().map(|(reading, rule)| reading.key(*rule).clone()).collect();
        let owners = touched.iter().filter_map(|(reading, rule)| reading.home[*rule].owner.clone()).collect();
        let (summary, family) = (self.proposal.summary.clone(), self.proposal.family);
        history.touched.extend(rules.clone());
        history.steps.push(Step { summary, family, size: self.size, rules, owners, undo: Some(undo) });
        Ok(Draft { reading, history })
    }
}
