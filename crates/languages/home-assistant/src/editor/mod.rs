//! Turns edits into changes of a configuration's files.

mod layout;
mod spelling;

use kripke_home::edit::{Edit, NewRule, Splice, Unfit};
use kripke_home::{Home, RuleId, RuleKind, Text, Value};
use kripke_source::{FileId, Sources, Span};

use crate::configuration::Configuration;
use crate::entities::object_of;
use crate::yaml::{Content, Loader, Node};
use layout::{Layout, UNUSUAL, Yaml};
use spelling::{Speller, mode_word};

const TRIGGERS: [&str; 2] = ["triggers", "trigger"];
const CONDITIONS: [&str; 2] = ["conditions", "condition"];
const ACTIONS: [&str; 3] = ["actions", "action", "sequence"];

pub struct Editor<'a> {
    home: &'a Home,
    sources: &'a Sources,
    configuration: Configuration,
    /// By rule: its text, and that with its blueprint filled in.
    rules: Vec<(Node, Node)>,
    /// The blueprints that several rules use.
    shared: Vec<FileId>,
}

fn entry<'n>(map: &'n Node, keys: &[&str]) -> Option<&'n (Node, Node)> {
    map.entries().iter().find(|(key, _)| key.text().is_some_and(|key| keys.contains(&key)))
}

impl<'a> Editor<'a> {
    /// The home was read from `file`.
    pub fn new(home: &'a Home, sources: &'a Sources, file: FileId) -> kripke_source::Result<Self> {
        let mut again = sources.clone();
        let mut loader = Loader::new(&mut again);
        let (configuration, mut rules) = (Configuration::read(&mut loader, file)?, Vec::new());
        for (domain, _, given) in configuration.rules() {
            rules.push((given.clone(), configuration.instance(&mut loader, domain, &given)?.unwrap_or(given)));
        }
        let blueprint = |(_, filled): &(Node, Node)| entry(filled, &["blueprint"]).map(|(key, _)| key.span.file);
        let mut used: Vec<FileId> = rules.iter().filter_map(blueprint).collect();
        used.sort();
        let shared = used.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).collect();
        Ok(Self { home, sources, configuration, rules, shared })
    }

    pub fn splices(&self, edits: &[&Edit]) -> Result<Vec<Splice>, Unfit> {
        let timers =
            edits.iter().filter_map(|edit| if let Edit::DeclareTimers(_, names) = edit { Some(names) } else { None });
        let declared: Vec<Text> = timers.flatten().cloned().collect();
        let splices = edits.iter().map(|edit| self.edit(edit, &declared)).collect::<Result<Vec<_>, _>>()?.concat();
        match splices.iter().any(|splice| self.shared.contains(&splice.span.file)) {
            true => Err(Unfit("it would change a blueprint that other automations use")),
            false => Ok(splices),
        }
    }

    fn layout(&self, near: Span) -> Layout<'a> {
        Layout::new(self.sources.text(near.file), near)
    }

    fn speller<'s>(&'s self, near: Span, declared: &'s [Text]) -> Speller<'s> {
        let holds = |span: &Span| span.file == near.file && (span.start..=span.end).contains(&near.start);
        let rule = self.rules.iter().map(|(given, _)| given.span).find(holds).unwrap_or(near);
        let texts = [self.sources.slice(rule), self.sources.text(near.file)];
        let says = |new: &str, old: &str| {
            texts.iter().find_map(|text| (text.contains(new) != text.contains(old)).then(|| text.contains(new)))
        };
        let sections = texts.iter().find_map(|text| {
            (text.contains("triggers:") || text.contains("trigger:")).then(|| text.contains("triggers:"))
        });
        let is_new = sections.unwrap_or(true);
        let is_new = [
            is_new,
            says("- trigger: ", "platform: ").unwrap_or(is_new),
            says("- action: ", "service: ").unwrap_or(is_new),
        ];
        Speller { editor: self, layout: self.layout(near), is_new, declared }
    }

    /// What depends on its own rule's trigger or variables means nothing elsewhere.
    fn copy(&self, item: Span) -> Result<Yaml, Unfit> {
        let text = self.sources.slice(item);
        let is_bound = ["trigger.", "condition: trigger", "!input", "wait.", "repeat.", "this."]
            .iter()
            .any(|word| text.contains(word));
        let has_variables = || {
            let holders = self.rules.iter().filter(|(given, _)| {
                given.span.file == item.file && given.span.start <= item.start && item.end <= given.span.end
            });
            holders.into_iter().all(|(given, _)| {
                ["variables:", "fields:"].iter().any(|word| self.sources.slice(given.span).contains(word))
            })
        };
        match is_bound || (text.contains("{{") || text.contains("{%")) && has_variables() {
            true => Err(Unfit("it depends on its own automation's trigger or variables")),
            false => self.layout(item).copy(item),
        }
    }

    fn rule(&self, rule: RuleId) -> Result<&(Node, Node), Unfit> {
        self.rules.get(rule.index()).ok_or(UNUSUAL)
    }

    /// The items under one of the keys, if they are written there.
    fn written<'n>(&self, (key, value): &'n (Node, Node)) -> Result<&'n [Node], Unfit> {
        let layout = self.layout(key.span);
        match value.value() == Some(&Value::None) || layout.follows(key.span, value.span) {
            true => Ok(value.items()),
            false => Err(Unfit("that part is an alias, an include or a blueprint's input")),
        }
    }

    fn extend(&self, list: &(Node, Node), items: Vec<Yaml>) -> Result<Splice, Unfit> {
        let (layout, own) = (self.layout(list.0.span), self.written(list)?);
        let is_here = |item: &&Node| item.span.file == list.1.span.file && item.span.start >= list.1.span.start;
        match own.last() {
            None => layout.fill(list.0.span, &Yaml::List(items)),
            Some(last) => layout.surround(Some(last).filter(is_here).ok_or(UNUSUAL)?.span, Vec::new(), true, items),
        }
    }

    /// Takes an automation out of its list, or empties the file that is nothing else.
    fn removal(&self, rule: RuleId) -> Result<Splice, Unfit> {
        let span = self.home[rule].span;
        match self.layout(span) {
            _ if self.home[rule].entity.is_some() => Err(Unfit("other rules name the automation")),
            layout if layout.is_whole_file(span) => Err(Unfit("the automation has a file of its own")),
            layout => layout.surround(span, Vec::new(), false, Vec::new()),
        }
    }

    fn addition(&self, rule: &NewRule, declared: &[Text]) -> Result<Splice, Unfit> {
        let is_listed = |rule: &RuleId| {
            self.home[*rule].kind == RuleKind::Automation
                && rule.index() < self.rules.len()
                && !self.layout(self.home[*rule].span).is_whole_file(self.home[*rule].span)
        };
        let (root, others) = (&self.configuration.root, self.home.automations().filter(is_listed));
        let neighbour = rule.after.filter(is_listed).or(others.last()).map(|rule| self.home[rule].span);
        let speller = self.speller(neighbour.unwrap_or(root.span), declared);
        let (layout, new) = (&speller.layout, vec![speller.automation(rule)?]);
        match (neighbour, &root.content) {
            (Some(span), _) => layout.surround(span, Vec::new(), true, new),
            (None, Content::Map(_)) if self.rules.first().is_some_and(|(given, _)| given.span == root.span) => {
                Ok(layout.enlist(root.span, new))
            }
            (None, Content::Map(_)) => match entry(root, &["automation"]) {
                Some(list) if self.written(list).is_ok_and(<[Node]>::is_empty) => {
                    layout.fill(list.0.span, &Yaml::List(new))
                }
                Some((_, list))
                    if matches!(&list.content, Content::List(items) if items.is_empty())
                        && list.span.file != root.span.file =>
                {
                    Ok(self.layout(list.span).begin(new))
                }
                known => {
                    let key =
                        if known.is_some() { format!("automation {}", rule.name) } else { "automation".to_owned() };
                    layout.add(root.span, Yaml::Map(vec![(key, Yaml::List(new))]), None)
                }
            },
            (None, _) => Ok(layout.begin(new)),
        }
    }

    fn timers(&self, names: &[Text]) -> Result<Splice, Unfit> {
        let root = &self.configuration.root;
        let timer = |name: &Text| (object_of(name).to_owned(), Yaml::map([("restore", Yaml::word("true"))]));
        let timers = Yaml::Map(names.iter().map(timer).collect());
        let is_configuration =
            matches!(root.content, Content::Map(_)) && self.rules.iter().all(|(given, _)| given.span != root.span);
        match entry(root, &["timer"]) {
            _ if !is_configuration => {
                Err(Unfit("a timer is declared in the configuration, and only its automations were given"))
            }
            None => self.layout(root.span).add(root.span, Yaml::map([("timer", timers)]), None),
            Some((key, known)) => match known.entries().first() {
                None => self.layout(key.span).fill(key.span, &timers),
                Some((first, _))
                    if first.span.file == known.span.file && !self.sources.slice(known.span).starts_with('!') =>
                {
                    self.layout(known.span).add(known.span, timers, None)
                }
                Some(_) => Err(UNUSUAL),
            },
        }
    }

    fn choice(&self, [own, other]: [RuleId; 2]) -> Result<Vec<Splice>, Unfit> {
        let (first, second) = (&self.rule(own)?.0, &self.rule(other)?.0);
        let items = |rule, keys: &[&str]| entry(rule, keys).map_or(Ok(&[][..]), |list| self.written(list));
        let option = |rule, take: &dyn Fn(Span) -> Result<Yaml, Unfit>| {
            let list = |keys: &[&str]| {
                items(rule, keys)?.iter().map(|item| take(item.span)).collect::<Result<_, _>>().map(Yaml::List)
            };
            Ok(Yaml::map([("conditions", list(&CONDITIONS)?), ("sequence", list(&ACTIONS)?)]))
        };
        let layout = self.layout(first.span);
        let options = vec![option(first, &|span| layout.verbatim(span))?, option(second, &|span| self.copy(span))?];
        let (mut choice, mut splices) =
            (vec![Yaml::map([("choose", Yaml::List(options))])], vec![self.removal(other)?]);
        if items(first, &ACTIONS)?.is_empty() {
            return Err(UNUSUAL);
        }
        for item in items(first, &ACTIONS)?.iter().chain(items(first, &CONDITIONS)?) {
            splices.push(layout.surround(item.span, std::mem::take(&mut choice), false, Vec::new())?);
        }
        Ok(splices)
    }

    fn edit(&self, edit: &Edit, declared: &[Text]) -> Result<Vec<Splice>, Unfit> {
        let (home, place) = (self.home, edit.place(self.home).unwrap_or(self.configuration.root.span));
        let speller = self.speller(place, declared);
        let (layout, none) = (&speller.layout, Vec::new);
        let part = |rule: RuleId, keys: &[&str]| self.rule(rule).map(|(_, filled)| entry(filled, keys));
        Ok(vec![match edit {
            Edit::Mode(rule, mode) => match entry(&self.rule(*rule)?.0, &["mode"]) {
                Some((key, value)) if key.span.file == place.file && key.span.start >= place.start => {
                    self.written(&(key.clone(), value.clone()))?;
                    Splice { span: value.span, text: mode_word(*mode).to_owned() }
                }
                _ => {
                    let next =
                        part(*rule, &["triggers", "trigger", "sequence", "use_blueprint"])?.map(|(key, _)| key.span);
                    layout.add(place, Yaml::map([("mode", Yaml::word(mode_word(*mode)))]), next)?
                }
            },
            Edit::Require(rule, condition) => match (part(*rule, &CONDITIONS)?, part(*rule, &ACTIONS)?) {
                _ if home[*rule].kind != RuleKind::Automation => return Err(Unfit("a script has no conditions")),
                (Some(list), _) => self.extend(list, speller.conditions(condition)?)?,
                (None, actions) => {
                    let conditions =
                        Yaml::Map(vec![(speller.section("condition"), Yaml::List(speller.conditions(condition)?))]);
                    layout.add(place, conditions, actions.map(|(key, _)| key.span))?
                }
            },
            Edit::Condition(pc, condition) if matches!(home.code[*pc].op, kripke_home::Op::Gate { .. }) => {
                layout.surround(place, speller.conditions(condition)?, false, none())?
            }
            Edit::Condition(..) => return Err(UNUSUAL),
            Edit::AddTrigger(rule, when) => {
                self.extend(part(*rule, &TRIGGERS)?.ok_or(UNUSUAL)?, vec![speller.trigger(when)?])?
            }
            Edit::Hold(rule, trigger, length) => {
                let span = home[*trigger].span;
                let node =
                    self.rule(*rule)?.1.list(&TRIGGERS).iter().find(|node| node.span == span && !node.has("for"));
                let kind = node.and_then(|node| node.first_of(&["trigger", "platform"])?.text());
                kind.filter(|kind| ["state", "numeric_state", "template"].contains(kind))
                    .ok_or(Unfit("that trigger takes no `for`"))?;
                self.layout(span).add(span, Yaml::map([("for", speller.time(*length))]), None)?
            }
            // In a parallel block, a condition would not hold the next step back.
            Edit::Guard(_, condition) if layout.is_last(place)? && !self.is_parallel(place) => {
                layout.surround(place, speller.conditions(condition)?, true, none())?
            }
            Edit::Guard(_, condition) => layout.surround(
                place,
                vec![speller.guarded(condition, vec![layout.verbatim(place)?])?],
                false,
                none(),
            )?,
            Edit::InsertBefore(_, actions) if self.is_parallel(place) => {
                let steps = [speller.actions(actions)?, vec![layout.verbatim(place)?]].concat();
                layout.surround(place, vec![Yaml::map([("sequence", Yaml::List(steps))])], false, none())?
            }
            Edit::InsertBefore(_, actions) => layout.surround(place, speller.actions(actions)?, true, none())?,
            Edit::Append(rule, action) => {
                self.extend(part(*rule, &ACTIONS)?.ok_or(UNUSUAL)?, speller.actions(std::slice::from_ref(action))?)?
            }
            Edit::Replace(_, actions) => layout.surround(place, speller.actions(actions)?, false, none())?,
            Edit::AddRule(rule) => self.addition(rule, declared)?,
            Edit::RemoveRule(rule) => self.removal(*rule)?,
            Edit::Reorder(_, after) if home[*after].span.file != place.file => {
                return Err(Unfit("they are in different files"));
            }
            Edit::Reorder(_, after) => {
                let moved = layout.surround(home[*after].span, none(), true, vec![layout.verbatim(place)?])?;
                return Ok(vec![layout.surround(place, none(), false, none())?, moved]);
            }
            Edit::Choose(own, other) => return self.choice([*own, *other]),
            Edit::DeclareTimers(_, names) => self.timers(names)?,
            Edit::Respell(span, text) => match layout.quoted(text) {
                Yaml::Scalar(text) => Splice { span: *span, text },
                _ => return Err(UNUSUAL),
            },
        }])
    }

    fn is_parallel(&self, step: Span) -> bool {
        fn holds(node: &Node, step: Span) -> bool {
            match &node.content {
                Content::List(items) => items.iter().any(|item| holds(item, step)),
                _ => {
                    node.list(&["parallel"]).iter().any(|item| item.span == step)
                        || node.entries().iter().any(|(_, value)| holds(value, step))
                }
            }
        }
        self.sources.text(step.file).contains("parallel:") && self.rules.iter().any(|(_, filled)| holds(filled, step))
    }
}
