//! Dispatches calls of built-ins, and evaluates those on numbers and texts.

use std::rc::Rc;

use kripke_home::{Expr, Function, Types, Value};
use minijinja::machinery::ast::BinOpKind;

use super::Symbol;
use super::signatures::{Arguments, CallKind, find_lookup_types};
use super::symbol::set_entry;
use crate::Lowering;

impl Lowering<'_, '_> {
    pub(super) fn call_builtin(&mut self, kind: CallKind, name: &str, arguments: Arguments) -> Symbol {
        let result = match (kind, name) {
            _ if !self.take_step() => None,
            (CallKind::Global, "namespace" | "dict") => self.build_object(name == "namespace", &arguments),
            (CallKind::Method, "replace") if !arguments.named.is_empty() => self.replace_clock_parts(&arguments),
            (CallKind::Filter, "map") => self.map_items(&arguments),
            _ => arguments.bind(kind, name).map(|bound| self.call_per_alternative(kind, name, bound, 0)),
        };
        result.unwrap_or_else(|| self.give_up_call(name, &arguments.positional))
    }

    fn give_up_call(&mut self, name: &str, arguments: &[Symbol]) -> Symbol {
        let default = format!("`{name}`");
        match arguments.first() {
            Some(Symbol::Opaque(_, reason) | Symbol::Expr(Expr::Unknown(reason))) => self.give_up(Types::ANY, reason),
            _ => self.give_up(Types::ANY, &default),
        }
    }

    /// Calls the built-in for each alternative of the arguments from `index` on.
    fn call_per_alternative(&mut self, kind: CallKind, name: &str, mut arguments: Vec<Symbol>, index: usize) -> Symbol {
        if let Some(argument) = arguments.get(index) {
            // A method may select a member of a trigger's data, which needs the path.
            let argument = if kind == CallKind::Method && name == "get" {
                argument.clone()
            } else {
                self.resolve_trigger(argument)
            };
            return self.map_choices(argument, &mut |this, alternative| {
                arguments[index] = alternative;
                this.call_per_alternative(kind, name, arguments.clone(), index + 1)
            });
        }
        let result = match kind {
            _ if !self.take_step() => None,
            CallKind::Test => self.call_test(name, &arguments),
            _ if let Some(result) = self.call_time_function(name, &arguments) => Some(result),
            CallKind::Method => self.call_method(name, &arguments),
            _ if kind == CallKind::Global && ["min", "max"].contains(&name) && arguments.len() > 1 => {
                self.call_collection_function(name, &[Symbol::list(arguments.clone())])
            }
            _ => self
                .call_state_function(name, &arguments)
                .or_else(|| self.call_scalar_function(name, &arguments))
                .or_else(|| self.call_text_function(name, &arguments))
                .or_else(|| self.call_collection_function(name, &arguments)),
        };
        result.unwrap_or_else(|| self.give_up_call(name, &arguments))
    }

    fn build_object(&mut self, is_namespace: bool, arguments: &Arguments) -> Option<Symbol> {
        let base = match &arguments.positional[..] {
            [] => Symbol::Map([].into()),
            [base] => base.clone(),
            _ => return None,
        };
        Some(self.map_choices(base, &mut |this, base| {
            let Symbol::Map(entries) = base else { return this.give_up(Types::DEFINED, "`dict`") };
            let mut entries = entries.to_vec();
            arguments.named.iter().for_each(|(key, value)| set_entry(&mut entries, key, value.clone()));
            if !is_namespace {
                return Symbol::Map(entries.into());
            }
            this.templates.renderer.namespaces.push(entries);
            Symbol::Namespace(this.templates.renderer.namespaces.len() - 1)
        }))
    }

    /// Applies `calculate` to `value` as a float. With a `default`, that is the result for what is no number.
    fn calculate_or_default(
        &mut self,
        value: &Symbol,
        default: Option<&Symbol>,
        calculate: impl Fn(&mut Self, Symbol) -> Symbol,
    ) -> Symbol {
        let Some(default) = default else {
            let number = self.apply(Function::Float, std::slice::from_ref(value));
            return calculate(self, number);
        };
        let is_number = self.apply(Function::IsNumber, std::slice::from_ref(value));
        let is_number = self.test_truth(&is_number);
        self.choose_lazily(&is_number, |this, is_number| {
            if !is_number {
                return default.clone();
            }
            let number = this.apply(Function::Float, &[value.clone(), Value::float(0.0).into()]);
            calculate(this, number)
        })
    }

    fn round_number(&mut self, number: Symbol, precision: i64, method: &str) -> Symbol {
        let scale = Symbol::from(if method == "half" { 2 } else { 10i64.pow(precision as u32) });
        let sign = Symbol::from(if method == "ceil" { -1 } else { 1 });
        let scaled = self.apply(Function::Multiply, &[number.clone(), scale.clone()]);
        let whole = match method {
            "half" => self.apply(Function::Round, &[scaled, 0.into()]),
            "floor" | "ceil" => {
                let floor = self.apply(Function::FloorDivide, &[scaled, sign.clone()]);
                let floor = self.apply(Function::Int, &[floor]);
                self.apply(Function::Multiply, &[floor, sign])
            }
            _ => return self.apply(Function::Round, &[number, precision.into()]),
        };
        let rounded = self.apply(Function::Divide, &[whole, scale]);
        if precision == 0 { self.apply(Function::Int, &[rounded]) } else { rounded }
    }

    pub(super) fn call_scalar_function(&mut self, name: &str, arguments: &[Symbol]) -> Option<Symbol> {
        Some(match (name, arguments) {
            ("float", _) => self.apply(Function::Float, arguments),
            ("int", _) => self.apply(Function::Int, arguments),
            ("bool", [value]) if self.infer_types(value) == Types::BOOL => value.clone(),
            ("bool", _) => self.apply(Function::Bool, arguments),
            ("is_number", _) => self.apply(Function::IsNumber, arguments),
            ("abs", _) => self.apply(Function::Abs, arguments),
            ("bitwise_and", _) => self.apply(Function::BitwiseAnd, arguments),
            ("bitwise_or", _) => self.apply(Function::BitwiseOr, arguments),
            ("round", [value, precision, method, default @ ..]) => {
                let precision = precision.constant()?.as_integer().filter(|digits| (0..=15).contains(digits))?;
                let method = method.text()?;
                self.calculate_or_default(value, default.first(), |this, number| {
                    this.round_number(number, precision, method)
                })
            }
            ("add" | "multiply", [value, amount, default @ ..])
                if default.is_empty() || Types::NUMBER.contains(self.infer_types(amount)) =>
            {
                let function = if name == "add" { Function::Add } else { Function::Multiply };
                self.calculate_or_default(value, default.first(), |this, number| {
                    this.apply(function, &[number, amount.clone()])
                })
            }
            ("clamp", [value, low, high]) => {
                let [value, low, high] =
                    [value, low, high].map(|one| self.apply(Function::Float, std::slice::from_ref(one)));
                let capped = self.call_collection_function("min", &[Symbol::list([high, value])])?;
                self.call_collection_function("max", &[Symbol::list([low, capped])])?
            }
            ("iif", [value, if_true, if_false, if_none @ ..]) => {
                let test = self.test_truth(value);
                let result = self.either(&test, if_true.clone(), if_false.clone());
                let Some(if_none) = if_none.first() else { return Some(result) };
                let is_none = self.test_types(value, Types::NONE);
                self.either(&is_none, if_none.clone(), result)
            }
            ("default" | "d", [value, default, is_boolean]) => {
                let is_kept = match is_boolean.constant()?.is_true() {
                    true => self.test_truth(value),
                    false => self.test_types(value, Types::DEFINED),
                };
                let value = match value {
                    Symbol::Attribute(value) => value.clone().into(),
                    Symbol::Opaque(types, reason) => Symbol::Opaque(types.without(Types::UNDEFINED), reason.clone()),
                    other => other.clone(),
                };
                self.either(&is_kept, value, default.clone())
            }
            ("device_attr" | "is_device_attr", [id, attribute, expected @ ..]) => {
                [id, attribute].into_iter().for_each(|text| self.require_types(text, Types::TEXT));
                Symbol::opaque(if expected.is_empty() { Types::DEFINED } else { Types::BOOL }, &format!("`{name}`"))
            }
            ("is_hidden_entity", [id]) => {
                self.require_types(id, Types::TEXT);
                Symbol::opaque(Types::BOOL, "`is_hidden_entity`")
            }
            ("state_translated", [id]) if id.text().is_some_and(crate::entities::is_entity_id) => {
                Symbol::opaque(Types::TEXT, "`state_translated`")
            }
            (_, [key]) if let Some(types) = find_lookup_types(name) => self.look_up_registry(name, key, types),
            _ => return None,
        })
    }

    fn look_up_registry(&mut self, name: &str, key: &Symbol, types: Types) -> Symbol {
        let reason = format!("`{name}`");
        let unknown = match types {
            Types::LIST => Symbol::Repeated(Rc::new(Symbol::opaque(Types::TEXT, &reason))),
            _ => Symbol::opaque(types, &reason),
        };
        if !Types::TEXT.contains(self.infer_types(key)) {
            self.record_failure(Expr::unknown(&reason));
        }
        let result = self.map_values(key, |this, key| {
            let value = key.as_text().and_then(|key| this.registry.evaluate_lookup(name, key));
            value.map_or(unknown.clone(), |value| Symbol::from_value(&value))
        });
        result.unwrap_or(unknown)
    }

    pub(super) fn call_text_function(&mut self, name: &str, arguments: &[Symbol]) -> Option<Symbol> {
        let function = match name {
            "lower" => Function::Lower,
            "upper" => Function::Upper,
            "title" => Function::Title,
            "capitalize" => Function::Capitalize,
            "string" => Function::Concat,
            "trim" => Function::Trim,
            "replace" => Function::Replace,
            "to_json" => return Some(self.format_json(&arguments[0])),
            "from_json" if arguments.len() == 1 => Function::FromJson,
            "format" => return Some(self.format_printf(&arguments[0], &arguments[1..])),
            "contains" => return Some(self.apply_operator(BinOpKind::In, arguments[1].clone(), arguments[0].clone())),
            "slugify" => return Some(slugify_symbol(&arguments[0])),
            _ => return self.call_regex_function(name, arguments),
        };
        Some(self.apply(function, arguments))
    }

    fn format_json(&mut self, value: &Symbol) -> Symbol {
        let is_scalar = |this: &mut Self, leaf: &Symbol| {
            (Types::NUMBER | Types::TEXT | Types::NONE).contains(this.infer_types(leaf))
        };
        let is_serializable =
            matches!(value, Symbol::Map(entries) if entries.iter().all(|(_, one)| is_scalar(self, one)));
        let failure_count = self.templates.failures.len();
        let text = self.apply(Function::ToJson, std::slice::from_ref(value));
        if is_serializable {
            self.templates.failures.truncate(failure_count);
        }
        text
    }

    fn call_regex_function(&mut self, name: &str, arguments: &[Symbol]) -> Option<Symbol> {
        let name = name.strip_prefix("regex_").or(Some(name).filter(|name| ["match", "search"].contains(name)))?;
        let [value, pattern, extra @ .., ignores_case] = arguments else { return None };
        let flags = if ignores_case.constant()?.is_true() { "(?i)" } else { "" };
        let (start, end) = if name == "match" { ("^(?:", ")") } else { ("", "") };
        self.require_types(pattern, Types::TEXT);
        let pattern = self.apply(Function::Concat, &[flags.into(), start.into(), pattern.clone(), end.into()]);
        let operands = [value.clone(), pattern];
        Some(match name {
            "match" | "search" => self.apply(Function::Search, &operands),
            "replace" => self.apply(Function::ReplaceMatches, &[&operands, extra].concat()),
            "findall" => self.apply(Function::FindMatches, &operands),
            _ => {
                let matches = self.apply(Function::FindMatches, &operands);
                let found = self.get_item(matches, extra.first()?.clone());
                self.require_types(&found, Types::DEFINED);
                found
            }
        })
    }

    /// Python's `%` on a text. Only `%s`, `%d` and `%02d` are exact.
    pub(super) fn format_printf(&mut self, format: &Symbol, values: &[Symbol]) -> Symbol {
        let reason = "`format`";
        let Some(format) = format.text().filter(|format| !format.contains("%%")) else {
            return self.give_up(Types::TEXT, reason);
        };
        let mut pieces = format.split('%');
        let mut parts = Vec::from_iter(pieces.next().map(Symbol::from));
        if pieces.clone().count() != values.len() {
            return self.give_up(Types::TEXT, reason);
        }
        for (piece, value) in pieces.zip(values) {
            let rest = piece.trim_start_matches(|character: char| character.is_ascii_digit() || character == '.');
            let (width, types) = (&piece[..piece.len() - rest.len()], self.infer_types(value));
            parts.push(match (width, rest.chars().next()) {
                ("", Some('s')) if !types.intersects(Types::OTHER) => value.clone(),
                (_, Some(conversion @ ('d' | 'f'))) if width.matches('.').count() <= 1 => {
                    self.require_types(value, Types::NUMBER);
                    let integer = self.apply(Function::Int, std::slice::from_ref(value));
                    match (width, conversion) {
                        ("", 'd') => integer,
                        ("02", 'd') => super::times::pad_two_digits(self.expr(&integer)).into(),
                        _ => Symbol::opaque(Types::TEXT, reason),
                    }
                }
                _ => return self.give_up(Types::TEXT, reason),
            });
            parts.push(rest[1..].into());
        }
        self.concatenate(&parts)
    }
}

fn slugify_symbol(value: &Symbol) -> Symbol {
    let is_plain = |text: &&str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-.".contains(&byte));
    match value.text().filter(is_plain).map(crate::entities::slug).filter(|slug| !slug.is_empty()) {
        Some(slug) => slug.as_str().into(),
        None => Symbol::opaque(Types::TEXT, "`slugify`"),
    }
}
