//! The methods of texts and mappings.

use std::rc::Rc;

use kripke_home::{Expr, Function, Types};

use super::Symbol;
use super::expressions::wrap_test;
use super::members::is_mapping_path;
use super::symbol::SequenceKind;
use crate::Lowering;

const MUTATING_METHODS: [&str; 10] =
    ["append", "clear", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort", "update"];

impl Lowering<'_, '_> {
    pub(super) fn call_method(&mut self, name: &str, arguments: &[Symbol]) -> Option<Symbol> {
        let view = |items: Vec<Symbol>| Symbol::Sequence(SequenceKind::View, Rc::new(Symbol::list(items)));
        Some(match (name, arguments) {
            ("get", [object, key, default]) => {
                if !matches!(object, Symbol::Trigger(_, path) if is_mapping_path(path)) {
                    self.require_types(object, Types::MAP);
                }
                self.require_types(key, Types::ANY.without(Types::LIST | Types::MAP));
                let value = self.get_item(object.clone(), key.clone());
                let value = self.resolve_trigger(&value);
                self.map_choices(value, &mut |this, value| {
                    let result = this.call_scalar_function("default", &[value, default.clone(), false.into()]);
                    result.expect("`default` with a constant flag is modelled")
                })
            }
            ("keys", [Symbol::Map(entries)]) => {
                let keys = entries.iter().map(|(key, _)| key.as_str().into());
                Symbol::Sequence(SequenceKind::Keys, Rc::new(Symbol::list(keys)))
            }
            ("values", [Symbol::Map(entries)]) => view(entries.iter().map(|(_, value)| value.clone()).collect()),
            ("items", [Symbol::Map(entries)]) => {
                view(entries.iter().map(|(key, value)| Symbol::tuple([key.as_str().into(), value.clone()])).collect())
            }
            // The sandbox forbids the methods that modify a list or a mapping, and other JSON values lack them.
            (_, [object, ..])
                if MUTATING_METHODS.contains(&name)
                    && (Types::JSON | Types::UNDEFINED).contains(self.infer_types(object)) =>
            {
                self.fail()
            }
            ("format", [format, values @ ..]) => {
                let mut pieces = format.text()?.split("{}");
                let is_plain = pieces.clone().all(|piece| !piece.contains(['{', '}']));
                (is_plain && pieces.clone().count() == values.len() + 1).then_some(())?;
                let mut parts = Vec::from_iter(pieces.next().map(Symbol::from));
                parts.extend(values.iter().zip(pieces).flat_map(|(value, piece)| [value.clone(), piece.into()]));
                self.concatenate(&parts)
            }
            (_, [text, rest @ ..]) if Types::TEXT.has_attribute(name) => self.call_text_method(name, text, rest)?,
            _ => return None,
        })
    }

    fn call_text_method(&mut self, name: &str, text: &Symbol, rest: &[Symbol]) -> Option<Symbol> {
        let function = match (name, rest) {
            // A date and a time also have a method `replace`.
            ("replace", _) if self.infer_types(text).intersects(Types::DATETIME) => return None,
            ("replace", _) => {
                rest.iter().for_each(|part| self.require_types(part, Types::TEXT));
                Function::Replace
            }
            ("lower", _) => Function::Lower,
            ("upper", _) => Function::Upper,
            ("capitalize", _) => Function::Capitalize,
            ("strip", _) => Function::Trim,
            ("lstrip", _) => Function::TrimStart,
            ("rstrip", _) => Function::TrimEnd,
            ("split", _) => Function::Split,
            ("startswith", _) => Function::StartsWith,
            ("endswith", _) => Function::EndsWith,
            // Unlike the filter, the method starts a word after any character that is no letter.
            ("title", _) => {
                self.require_types(text, Types::TEXT);
                return Some(Symbol::opaque(Types::TEXT, "`title`"));
            }
            ("join", [items]) => {
                self.require_types(text, Types::TEXT);
                let list = self.consume_iterable(items);
                self.for_each_item(&list, |this, item| this.require_types(item, Types::TEXT));
                return Some(self.apply(Function::Join, &[list, text.clone()]));
            }
            _ => return None,
        };
        self.require_types(text, Types::TEXT);
        if let (Function::StartsWith | Function::EndsWith, [Symbol::Sequence(SequenceKind::Tuple, list)]) =
            (function, rest)
        {
            let affixes = list.get_fixed_items().filter(|affixes| affixes.iter().all(|one| one.text().is_some()))?;
            let tests = affixes.iter().map(|affix| Expr::apply(function, [self.expr(text), self.expr(affix)]));
            return Some(wrap_test(Expr::any(tests.collect::<Vec<_>>())));
        }
        Some(self.apply(function, &[std::slice::from_ref(text), rest].concat()))
    }
}
