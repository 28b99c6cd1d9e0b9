//! The states and attributes of entities, as templates read them.

use std::rc::Rc;

use kripke_home::{Expr, Function, Types, Value};
use minijinja::machinery::ast::BinOpKind;

use super::Symbol;
use super::expressions::wrap_test;
use super::symbol::Items;
use super::times::Time;
use crate::Lowering;
use crate::entities::{Definition, HELPERS, domain_of, object_of};
use crate::yaml::Node;

pub(super) const ALL_ENTITIES: &str = "all the home's entities";
const UNREAD_GROUP: &str = "the members of a group that is not in the files";

fn is_slug(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
    !text.is_empty() && text.bytes().all(is_allowed) && !text.starts_with('_') && !text.ends_with('_')
}

/// The entity that `name` refers to, if it is a valid entity id in any letter case.
fn parse_entity_id(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    name.split_once('.').is_some_and(|(domain, object)| is_slug(domain) && is_slug(object)).then_some(name)
}

fn is_switch_wrapper(name: &str, members: &[String]) -> bool {
    matches!(members, [only] if domain_of(only) == "switch") && !["group", "switch"].contains(&domain_of(name))
}

impl Lowering<'_, '_> {
    /// Applies `read` to the entity that `entity_id` names, or to `None` if that is no valid id.
    fn read_entity(
        &mut self,
        entity_id: &Symbol,
        result_types: Types,
        mut read: impl FnMut(&mut Self, Option<&str>) -> Symbol,
    ) -> Symbol {
        let result = self.map_values(entity_id, |this, value| match value.as_text() {
            Some(name) => read(this, parse_entity_id(name).as_deref()),
            None => this.fail(),
        });
        result.unwrap_or_else(|reason| {
            self.require_types(entity_id, Types::TEXT);
            Symbol::opaque(result_types, &reason)
        })
    }

    pub(super) fn call_state_function(&mut self, name: &str, arguments: &[Symbol]) -> Option<Symbol> {
        Some(match (name, arguments) {
            ("states", [entity_id]) => self.read_entity(entity_id, Types::TEXT, |this, name| {
                name.map_or("unknown".into(), |name| Expr::Entity(this.entity(name)).into())
            }),
            ("has_value", [entity_id]) => self.read_entity(entity_id, Types::BOOL, |this, name| {
                let absent_states = Value::List(["unavailable", "unknown"].map(Value::text).into());
                let state = name.map_or("unknown".into(), |name| Expr::Entity(this.entity(name)));
                Expr::apply(Function::In, [state, absent_states.into()]).negated().into()
            }),
            ("is_state", [entity_id, expected]) => self.read_entity(entity_id, Types::BOOL, |this, name| {
                let Some(name) = name else { return false.into() };
                let (state, is_list) = (Expr::Entity(this.entity(name)), this.test_types(expected, Types::LIST));
                if let Expr::Unknown(reason) = is_list {
                    return Symbol::Opaque(Types::BOOL, reason);
                }
                this.choose_lazily(&is_list, |this, is_list| {
                    let operator = if is_list { BinOpKind::In } else { BinOpKind::Eq };
                    this.apply_operator(operator, state.clone().into(), expected.clone())
                })
            }),
            ("state_attr" | "is_state_attr", [entity_id, attribute, expected @ ..]) => {
                let types = if expected.is_empty() { Types::DEFINED } else { Types::BOOL };
                self.read_entity(entity_id, types, |this, name| {
                    let result =
                        this.map_values(attribute, |this, attribute| match (name, attribute.as_text(), expected) {
                            (_, None, _) => this.give_up(types, "an attribute whose name is no text"),
                            (None, _, []) => Value::None.into(),
                            (None, ..) => false.into(),
                            (Some(name), Some(attribute), []) => this.attribute_value(name, attribute),
                            (Some(name), Some(attribute), [expected, ..]) => {
                                let value = this.get_item(Symbol::Attributes(name.to_owned()), attribute.into());
                                let is_equal = this.apply_operator(BinOpKind::Eq, value, expected.clone());
                                wrap_test(Expr::all([this.test_types(expected, Types::DEFINED), this.expr(&is_equal)]))
                            }
                        });
                    result.unwrap_or_else(|reason| {
                        this.require_types(attribute, Types::TEXT);
                        Symbol::opaque(types, &reason)
                    })
                })
            }
            ("expand", _) => self.expand_entities(arguments),
            _ => return None,
        })
    }

    /// Returns `None` unless `object` is a state, or a collection of states or of attributes.
    pub(super) fn get_state_member(&mut self, object: &Symbol, key: &str) -> Option<Symbol> {
        Some(match (object, key) {
            (Symbol::States, _) if key.contains('.') => parse_entity_id(key).map_or_else(|| self.fail(), Symbol::State),
            (Symbol::States, _) if is_slug(key) => Symbol::Domain(key.to_owned()),
            (Symbol::States, _) => self.fail(),
            (Symbol::Domain(domain), _) => self.get_state_member(&Symbol::States, &format!("{domain}.{key}"))?,
            (Symbol::State(name) | Symbol::This(name, _), "entity_id") => name.as_str().into(),
            (Symbol::State(name) | Symbol::This(name, true), "state") => Expr::Entity(self.entity(name)).into(),
            (Symbol::State(name) | Symbol::This(name, true), "attributes") => Symbol::Attributes(name.clone()),
            (Symbol::This(..), "attributes") => Symbol::opaque(Types::MAP, "`this.attributes` during a run"),
            (Symbol::This(..), _) => Symbol::opaque(Types::JSON | Types::UNDEFINED, &format!("`this.{key}`")),
            (Symbol::State(name), "domain") => domain_of(name).into(),
            (Symbol::State(name), "object_id") => object_of(name).into(),
            (Symbol::State(name), "last_changed" | "last_updated") => {
                let mut entities = vec![self.entity(name)];
                // The attributes of a helper change only with its state.
                if key == "last_updated" && !HELPERS.contains(&domain_of(name)) {
                    entities.push(self.attribute(name, "other attributes"));
                }
                Time::last_change(entities).into_symbol()
            }
            (Symbol::State(_) | Symbol::Opaque(Types::STATE, _), _) => {
                let types = match key {
                    "state" | "entity_id" | "domain" | "object_id" | "name" | "state_with_unit" => Types::TEXT,
                    "last_changed" | "last_updated" | "last_reported" => Types::DATETIME,
                    "attributes" => Types::MAP,
                    "context" => Types::OTHER,
                    _ => Types::ANY,
                };
                match object {
                    Symbol::Opaque(_, reason) => Symbol::Opaque(types, reason.clone()),
                    _ => Symbol::opaque(types, &format!("a state's `{key}`")),
                }
            }
            (Symbol::Attributes(name), _) => match self.attribute_value(name, key) {
                Symbol::Expr(value @ Expr::Entity(_)) => Symbol::Attribute(value),
                Symbol::Opaque(types, reason) => Symbol::Opaque(types | Types::UNDEFINED, reason),
                declared => declared,
            },
            _ => return None,
        })
    }

    /// An attribute that reads as `None` is either missing or present as `None`, which a flag entity distinguishes.
    pub(super) fn is_attribute_defined(&mut self, value: &Expr) -> Expr {
        let mut attribute = None;
        self.home.trace(value, &mut |part| {
            if let &Expr::Entity(entity) | &Expr::Before(entity) = part {
                attribute = self.home[entity].owner.map(|owner| (entity, owner));
            }
        });
        let is_present = value.clone().equals(Value::None).negated();
        let Some((entity, owner)) = attribute else { return is_present };
        let (name, full_name) = (self.home[owner].name.clone(), self.home[entity].name.clone());
        let flag =
            self.attribute(&name, &format!("{}, if it is none", full_name[name.len()..].trim_matches(['[', ']'])));
        Expr::any([is_present, Expr::Entity(flag).equals("defined")])
    }

    /// The value of `state_attr`.
    pub fn attribute_value(&mut self, name: &str, attribute: &str) -> Symbol {
        let helper = self.helpers.get(name).cloned();
        let declared = helper.as_ref().and_then(|helper| helper.get(attribute));
        let declared_value = |default: Value| declared.and_then(Node::value).cloned().unwrap_or(default);
        match (domain_of(name), attribute) {
            (_, "entity_id") => match self.definitions.get(name) {
                Some(Definition::Group { members, .. }) => Symbol::list(members.iter().map(|one| one.as_str().into())),
                _ => Symbol::opaque(Types::LIST | Types::TEXT | Types::NONE, UNREAD_GROUP),
            },
            ("input_select", "options") if let Some(options) = declared => {
                match self.previous_facts.changing_options.contains(name) {
                    true => Symbol::Repeated(Rc::new(Symbol::opaque(Types::TEXT, "options that an action sets"))),
                    false => {
                        Symbol::list(options.items().iter().filter_map(Node::spelled).map(|one| one.as_str().into()))
                    }
                }
            }
            ("input_number", "min" | "max" | "step") if helper.is_some() => {
                Function::Float.apply(&[declared_value(Value::Int(1))]).into()
            }
            ("counter", "initial" | "step") if helper.is_some() => {
                Function::Int.apply(&[declared_value(Value::Int((attribute == "step").into()))]).into()
            }
            ("automation" | "script", "last_triggered") if let Some(&rule) = self.rules.get(name) => {
                let marker = self.get_start_marker(rule);
                let is_never_triggered = Expr::Entity(marker).equals(crate::automations::NEVER_STARTED);
                self.either(&is_never_triggered, Value::None.into(), Time::last_change(vec![marker]).into_symbol())
            }
            ("automation" | "script", "last_triggered") => {
                let reason = "`last_triggered` of a rule that is not in the files";
                self.either(&Expr::unknown(reason), Value::None.into(), Symbol::opaque(Types::DATETIME, reason))
            }
            ("automation" | "script", "current") => Symbol::opaque(Types::INT, "`current`"),
            ("timer", "finishes_at" | "remaining" | "duration") => {
                Symbol::opaque(Types::TEXT | Types::NONE, &format!("`{attribute}`"))
            }
            _ => Expr::Entity(self.attribute(name, attribute)).into(),
        }
    }

    /// Home Assistant's `expand`, which visits its arguments from the last to the first.
    fn expand_entities(&mut self, arguments: &[Symbol]) -> Symbol {
        let unknown_states = |reason: &str| Symbol::Repeated(Rc::new(Symbol::opaque(Types::STATE, reason)));
        let mut stack: Items = arguments.iter().map(|argument| (true.into(), argument.clone())).collect();
        let mut states: Items = Vec::new();
        while let Some((guard, item)) = stack.pop() {
            let name = match &item {
                _ if !self.take_step() => return unknown_states("too long a loop"),
                Symbol::State(name) => Some(name.clone()),
                _ => item.text().and_then(parse_entity_id),
            };
            let parts = match (&item, name.as_deref()) {
                (_, Some(name)) if let Some(members) = self.get_expanded_members(name) => {
                    members.iter().map(|member| (true.into(), member.as_str().into())).collect()
                }
                (_, Some(name)) if ["group", "zone"].contains(&domain_of(name)) => return unknown_states(UNREAD_GROUP),
                (_, Some(name)) => {
                    let state = Symbol::State(name.to_owned());
                    let earlier = states.iter().filter(|(_, known)| *known == state).map(|(guard, _)| guard.clone());
                    let is_first = Expr::all([guard, Expr::any(earlier).negated()]);
                    states.extend((is_first.truth() != Some(false)).then_some((is_first, state)));
                    continue;
                }
                (Symbol::Generator(list, failures), _) => {
                    self.under(&guard, |this| this.record_deferred(failures));
                    vec![(true.into(), (**list).clone())]
                }
                (Symbol::Choice(test, both), _) => {
                    vec![(test.clone(), both[0].clone()), (test.clone().negated(), both[1].clone())]
                }
                _ if let Some(items) = item.items() => items,
                _ if item.constant().is_some() => continue,
                _ => match self.cases(&item) {
                    Ok(cases) => cases.into_iter().map(|(test, value)| (test, Symbol::from_value(&value))).collect(),
                    Err(reason) => return unknown_states(&reason),
                },
            };
            stack.extend(parts.into_iter().map(|(test, part)| (Expr::all([guard.clone(), test]), part)));
        }
        Symbol::List(states.into())
    }

    /// The members that `expand` replaces `name` by, if it is a group.
    fn get_expanded_members(&self, name: &str) -> Option<Vec<String>> {
        match self.definitions.get(name)? {
            // A switch that is shown as another kind of device is no group in Home Assistant.
            Definition::Group { members, .. } if is_switch_wrapper(name, members) => None,
            Definition::Group { members, .. } => Some(members.clone()),
            _ => None,
        }
    }
}
