//! Purpose-specific triggers and conditions, such as `motion.detected` and `light.is_on`.

mod table;
mod thresholds;

use kripke_home::{EntityId, Expr, Function, Match, TriggerKind, Value};

use crate::Lowering;
use crate::conditions::flatten_options;
use crate::entities::{UNAVAILABLE_STATES, domain_of, object_of};
use crate::registry::Membership;
use crate::services::fields::test_membership;
use crate::targets::TargetOptions;
use crate::templates::Symbol;
use crate::triggers::Cause;
use crate::yaml::Node;
use table::{Predicate, Purpose, find_purpose};

/// Gives an entity's current value, or its value before the change.
type Read = fn(EntityId) -> Expr;

/// A target entity.
struct Subject {
    name: String,
    owner: EntityId,
    /// The entity itself, or the attribute that is tested.
    value: EntityId,
}

fn test_available(subject: &Subject, read: Read) -> Expr {
    test_membership(read(subject.owner), UNAVAILABLE_STATES).negated()
}

fn list_values(texts: &[&str]) -> Vec<Value> {
    texts.iter().map(|text| Value::text(text)).collect()
}

fn list_option_values(node: &Node, key: &str) -> Option<Vec<Value>> {
    node.get(key)?.items().iter().map(|item| Some(Value::text(&item.value()?.to_string()))).collect()
}

/// Whether every key under `options` is one that `predicate` gives a meaning.
fn has_known_options(predicate: Predicate, node: &Node) -> bool {
    let own_key = match predicate {
        Predicate::ListedIn(key) => key,
        Predicate::Threshold(_) | Predicate::ChangedWithin(_) => "threshold",
        Predicate::EventReceived(_) => "event_type",
        Predicate::InZone(_) | Predicate::Occupied(_) => "zone",
        Predicate::Activated if node.word("press_count").is_some_and(|count| count == "1") => "press_count",
        _ => "for",
    };
    node.get("options")
        .into_iter()
        .flat_map(Node::named)
        .all(|(key, _)| ["behavior", "for", own_key].contains(&key.as_str()))
}

/// The values that satisfy `predicate`, if it is a list.
fn list_valid_values(predicate: Predicate, subject: &Subject, node: &Node) -> Option<Vec<Value>> {
    match (predicate, domain_of(&subject.name)) {
        (Predicate::OneOf(states) | Predicate::Between(_, states), _) => Some(list_values(states)),
        (Predicate::ListedIn(key), _) => list_option_values(node, key),
        (Predicate::Open(is_open), "binary_sensor") => Some(list_values(&[if is_open { "on" } else { "off" }])),
        (Predicate::Open(is_open), _) => {
            Some(list_values(if is_open { &["open", "opening", "closing"] } else { &["closed"] }))
        }
        _ => None,
    }
}

impl Lowering<'_, '_> {
    /// An entity's `device_class` or `unit_of_measurement`, if the files give it.
    fn get_entity_option(&self, name: &str, key: &str) -> Option<String> {
        let get_text = |options: &Node| options.get(key)?.text().map(str::to_owned);
        let entry = self.registry.find_entity(name);
        let registered =
            entry.and_then(|entry| if key == "device_class" { entry.device_class.clone() } else { entry.unit.clone() });
        let options = self.helpers.get(name).or(self.declarations.platforms.get(name).map(|(_, options)| options));
        // An entity that the files define in full has no option that they leave out.
        let is_defined = self.definitions.contains_key(name) && options.is_some_and(|options| !options.has(key));
        let declared = options.and_then(get_text).or(is_defined.then(String::new));
        let own_value = registered.or(declared).filter(|_| !self.declarations.has_unknown_customizations);
        self.declarations.customizations.get(name).and_then(get_text).or(own_value)
    }

    /// The target entities that `purpose` applies to. `None` if they are not all known.
    fn select_subjects(&mut self, kind: &str, purpose: &Purpose, node: &Node) -> Option<Vec<Subject>> {
        let name_entity = |name: &str| Symbol::Map([("entity_id".to_owned(), name.into())].into());
        let target = match (domain_of(kind), purpose.predicate) {
            ("sun", _) => name_entity("sun.sun"),
            (_, Predicate::Occupied(_)) if node.has("zone") => name_entity(node.get("zone")?.text()?),
            _ => self.render(node.get("target")?),
        };
        let membership = if domain_of(kind) == "battery" { Membership::Visible } else { Membership::Primary };
        let selection = self.select_entities(&target, TargetOptions { domain: "", membership, expands_groups: false });
        let is_definite = |(guard, _): &(Expr, String)| guard.truth().is_some();
        if !matches!(target, Symbol::Map(_))
            || selection.unresolved_reason.is_some()
            || !selection.entities.iter().all(is_definite)
        {
            return None;
        }
        let named_entities = target.entry("entity_id").map(Symbol::leaves).unwrap_or_default();
        let mut subjects = Vec::new();
        for (_, name) in selection.entities {
            let mut suffixes = purpose.selectors.iter().filter_map(|selector| selector.strip_prefix(domain_of(&name)));
            let Some(suffix) = suffixes.find(|suffix| suffix.is_empty() || suffix.starts_with([':', '['])) else {
                continue;
            };
            match (suffix.strip_prefix(':'), self.get_entity_option(&name, "device_class")) {
                (Some(expected), Some(actual)) if expected != actual => continue,
                // The editor offers only entities of the right class, but an area holds any.
                (Some(_), None) if !named_entities.iter().any(|id| id.text().is_some_and(|id| id.contains(&name))) => {
                    return None;
                }
                (Some(expected), None) => {
                    self.remark(format!("{name} is taken to have the device class `{expected}`"), node.span)
                }
                _ => {}
            }
            let attribute = suffix.strip_prefix('[').and_then(|suffix| suffix.strip_suffix(']'));
            subjects.push(Subject {
                owner: self.entity(&name),
                value: self.get_state_or_attribute(&name, attribute),
                name,
            });
        }
        Some(subjects)
    }

    fn read_volume_attributes(&mut self, subject: &Subject, read: Read) -> [Expr; 2] {
        ["is_volume_muted", "volume_level"].map(|attribute| read(self.attribute(&subject.name, attribute)))
    }

    /// Whether `subject` counts for the behaviours `all`, `any` and `first`.
    fn test_included(&mut self, predicate: Predicate, subject: &Subject) -> Expr {
        let required_values = match predicate {
            Predicate::Muted(_) => self.read_volume_attributes(subject, Expr::Entity).into(),
            Predicate::Threshold(_) | Predicate::ListedIn("source")
                if subject.value != subject.owner && domain_of(&subject.name) != "light" =>
            {
                vec![Expr::Entity(subject.value)]
            }
            _ => return test_available(subject, Expr::Entity),
        };
        let has_value = Expr::any(required_values.into_iter().map(|value| value.equals(Value::None).negated()));
        Expr::all([test_available(subject, Expr::Entity), has_value])
    }

    /// Whether `subject` satisfies `predicate`, given that it is available.
    fn test_predicate(&mut self, predicate: Predicate, subject: &Subject, read: Read, node: &Node) -> Option<Expr> {
        let value = read(subject.value);
        Some(match predicate {
            Predicate::NoneOf(states) => test_membership(value, states.iter().copied()).negated(),
            Predicate::Threshold(unit) | Predicate::ChangedWithin(unit) => {
                self.test_threshold(value, subject, unit, node)?
            }
            Predicate::Activated if domain_of(&subject.name) == "event" => return None,
            Predicate::Changed | Predicate::Activated | Predicate::Counted(_) => true.into(),
            Predicate::EventReceived(event_type) => {
                let event_types = event_type.map_or_else(
                    || list_option_values(node, "event_type"),
                    |event_type| Some(list_values(&[event_type])),
                )?;
                test_membership(read(self.attribute(&subject.name, "event_type")), event_types)
            }
            Predicate::CounterAt(key) => {
                self.helpers.get(&subject.name)?;
                match self.get_helper_number(&subject.name, key).or((key == "initial").then(|| 0.into())) {
                    Some(limit) => value.equals(limit.constant()?.to_string().as_str()),
                    None => false.into(),
                }
            }
            Predicate::Muted(is_muted) => {
                let [mute_flag, volume] = self.read_volume_attributes(subject, read);
                let test = Expr::any([mute_flag.equals(true), volume.equals(0)]);
                if is_muted { test } else { test.negated() }
            }
            Predicate::InZone(is_inside) => {
                let test = self.test_zone(&subject.name, node.get("zone")?.text()?, read);
                if is_inside { test } else { test.negated() }
            }
            Predicate::Occupied(true) => Expr::apply(Function::Within, [value, 0.into(), Value::None.into()]),
            Predicate::Occupied(false) => value.equals("0"),
            _ => test_membership(value, list_valid_values(predicate, subject, node)?),
        })
    }

    pub fn lower_purpose_condition(&mut self, kind: &str, node: &Node) -> Option<Expr> {
        let (purpose, node) = (find_purpose(kind, false)?, &flatten_options(node));
        let needs_all = match node.word("behavior").as_deref().filter(|_| has_known_options(purpose.predicate, node)) {
            Some("all") => true,
            Some("any") => false,
            _ => (!node.has("behavior") && has_known_options(purpose.predicate, node)).then_some(false)?,
        };
        let mut tests = Vec::new();
        for subject in self.select_subjects(kind, &purpose, node)? {
            let is_included = self.test_included(purpose.predicate, &subject);
            let is_valid = self.test_predicate(purpose.predicate, &subject, Expr::Entity, node)?;
            let valid_values =
                list_valid_values(purpose.predicate, &subject, node).filter(|_| subject.value == subject.owner);
            let has_lasted = match self.test_unchanged(subject.value, node.get("for")) {
                test if valid_values.as_ref().is_some_and(|values| values.len() == 1) || test.truth().is_some() => test,
                // A change between two valid values does not restart the duration.
                test if valid_values.is_some() => Expr::any([test, Expr::unknown("a `for` over several values")]),
                _ => Expr::unknown("a `for` over several values"),
            };
            let is_satisfied = Expr::all([is_valid, has_lasted]);
            tests.push(match valid_values {
                _ if needs_all => Expr::any([is_included.negated(), is_satisfied]),
                Some(_) if !matches!(purpose.predicate, Predicate::ListedIn(_)) => is_satisfied,
                _ => Expr::all([is_included, is_satisfied]),
            });
        }
        Some(if needs_all { Expr::all(tests) } else { Expr::any(tests) })
    }

    /// The trigger as a change between two sets of states, where that is exact.
    fn lower_simple_change(&mut self, predicate: Predicate, subject: &Subject, node: &Node) -> Option<TriggerKind> {
        let exclude_states = |states: &[Value]| Match::NoneOf([&list_values(&UNAVAILABLE_STATES), states].concat());
        let (from, to) = match predicate {
            _ if subject.value != subject.owner => return None,
            // A block that starts as another ends only updates an attribute.
            Predicate::OneOf(["on"]) if domain_of(&subject.name) == "schedule" => {
                let (from, to) = (exclude_states(&[]), Match::OneOf(list_values(&["on"])));
                return (!node.has("for")).then_some(TriggerKind::Change {
                    entity: subject.owner,
                    from,
                    to,
                    any_update: true,
                });
            }
            Predicate::Changed => (exclude_states(&[]), exclude_states(&[])),
            Predicate::Activated if domain_of(&subject.name) != "event" => {
                (Match::NoneOf(list_values(&["unavailable"])), exclude_states(&[]))
            }
            Predicate::InZone(is_inside)
                if let (state, None) = self.get_zone_state(&subject.name, node.get("zone")?.text()?) =>
            {
                let (outside, inside) = (exclude_states(std::slice::from_ref(&state)), Match::OneOf(vec![state]));
                if is_inside { (outside, inside) } else { (inside, outside) }
            }
            Predicate::Between(from, to) => (Match::OneOf(list_values(from)), Match::OneOf(list_values(to))),
            _ => {
                let values = list_valid_values(predicate, subject, node)?;
                (exclude_states(&values), Match::OneOf(values))
            }
        };
        let has_one_state = matches!(&to, Match::OneOf(values) if values.len() == 1);
        (has_one_state || !node.has("for")).then_some(TriggerKind::Change {
            entity: subject.owner,
            from,
            to,
            any_update: false,
        })
    }

    /// Whether the change of `subject` is one that fires the trigger, whatever the other targets are.
    fn test_transition(&mut self, predicate: Predicate, subject: &Subject, node: &Node) -> Option<Expr> {
        let (before, after) = (Expr::Before(subject.value), Expr::Entity(subject.value));
        let has_changed = before.clone().equals(after.clone()).negated();
        let to_number = |value: Expr| Expr::apply(Function::Float, [value, Value::None.into()]);
        let is_transition = match predicate {
            Predicate::Between(from, _) => test_membership(before, from.iter().copied()),
            Predicate::ChangedWithin(_) => to_number(before).equals(to_number(after)).negated(),
            Predicate::Changed | Predicate::CounterAt(_) => has_changed,
            Predicate::Counted(true) => Expr::apply(Function::Within, [after, before, Value::None.into()]),
            Predicate::Counted(false) => Expr::apply(Function::Within, [after, Value::None.into(), before]),
            Predicate::Activated | Predicate::EventReceived(_) => {
                return Some(Expr::all([before.equals("unavailable").negated(), has_changed]));
            }
            _ => self.test_predicate(predicate, subject, Expr::Before, node)?.negated(),
        };
        Some(Expr::all([test_available(subject, Expr::Before), is_transition]))
    }

    /// `timer.started`, `timer.finished` and `timer.cancelled`, which are the timer's events of those names.
    fn lower_timer_causes(&mut self, kind: &str, node: &Node) -> Option<Vec<Cause>> {
        let purpose = Purpose { selectors: vec!["timer".to_owned()], predicate: Predicate::Changed };
        let timers = self.select_subjects(kind, &purpose, node)?;
        let is_independent =
            timers.len() == 1 || node.word("behavior").is_none_or(|behavior| behavior == "each" || behavior == "any");
        if !is_independent || self.get_constant_duration(node.get("for")) != Some(0) {
            return None;
        }
        let causes = timers.iter().map(|timer| {
            let data = Symbol::Map([("entity_id".to_owned(), timer.name.as_str().into())].into());
            Cause::for_entity(self.lower_signal(kind, &data, node), &timer.name)
        });
        Some(causes.collect())
    }

    pub fn lower_purpose_causes(&mut self, kind: &str, node: &Node) -> Option<Vec<Cause>> {
        if domain_of(kind) == "timer" && ["started", "finished", "cancelled"].contains(&object_of(kind)) {
            return self.lower_timer_causes(kind, node);
        }
        let purpose = find_purpose(kind, true).filter(|purpose| has_known_options(purpose.predicate, node))?;
        let (predicate, subjects) = (purpose.predicate, self.select_subjects(kind, &purpose, node)?);
        let behavior = match node.word("behavior").as_deref() {
            None | Some("each" | "any") => "each",
            Some("all" | "last") => "all",
            Some("first") => "first",
            Some(_) => return None,
        };
        // For each subject, whether it counts and whether it satisfies the predicate.
        let mut tests = Vec::new();
        for subject in &subjects {
            tests.push((
                self.test_included(predicate, subject),
                self.test_predicate(predicate, subject, Expr::Entity, node)?,
            ));
        }
        let test_match = |index: usize| Expr::all([tests[index].0.clone(), tests[index].1.clone()]);
        let mut causes = Vec::new();
        for (index, subject) in subjects.iter().enumerate() {
            let other_indices: Vec<usize> =
                (0..subjects.len()).filter(|&other| other != index && behavior != "each").collect();
            let simple_change =
                other_indices.is_empty().then(|| self.lower_simple_change(predicate, subject, node)).flatten();
            let kind = match simple_change {
                Some(kind) => kind,
                None if kind == "schedule.block_started" => return None,
                None => {
                    let is_any_match = Expr::any(other_indices.iter().map(|&other| test_match(other)));
                    let test_no_obstacle =
                        |index: usize| Expr::any([tests[index].0.clone().negated(), tests[index].1.clone()]);
                    let are_all_matches = Expr::all(other_indices.iter().map(|&other| test_no_obstacle(other)));
                    let has_match = Expr::any([test_match(index), is_any_match.clone()]);
                    let (others_allow, sustains) = match behavior {
                        "all" => {
                            (are_all_matches.clone(), Expr::all([has_match, test_no_obstacle(index), are_all_matches]))
                        }
                        _ => (is_any_match.negated(), has_match),
                    };
                    let fires =
                        Expr::all([self.test_transition(predicate, subject, node)?, test_match(index), others_allow]);
                    // A threshold that an entity holds is read, and not watched.
                    let is_target = |entity: &EntityId| {
                        subjects.iter().any(|subject| subject.owner == self.home[*entity].owner.unwrap_or(*entity))
                    };
                    let mut watched = vec![subject.owner];
                    watched.extend(
                        sustains.entities().into_iter().filter(|entity| *entity != subject.owner && is_target(entity)),
                    );
                    TriggerKind::Transition { watched, fires, sustains }
                }
            };
            causes.push(Cause::for_entity(kind, &subject.name));
        }
        Some(causes)
    }
}
