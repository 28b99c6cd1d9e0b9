//! Modules and their sections.

mod constants;
mod expressions;
mod specifications;

use kripke_source::{Cursor, Diagnostic, FileId, Grammar, Result, Sources, Span, Token, TokenKind};

use crate::lexer;
use crate::syntax::{Assignment, Constraint, Declaration, Item, Kind, Module, Moment, Node, Program, Section, Type};

const MAX_NESTING: usize = 5000;

const SECTIONS: [&str; 21] = [
    "MODULE",
    "VAR",
    "IVAR",
    "FROZENVAR",
    "DEFINE",
    "MDEFINE",
    "CONSTANTS",
    "ASSIGN",
    "INIT",
    "INVAR",
    "TRANS",
    "FAIRNESS",
    "JUSTICE",
    "COMPASSION",
    "SPEC",
    "CTLSPEC",
    "LTLSPEC",
    "INVARSPEC",
    "PSLSPEC",
    "COMPUTE",
    "ISA",
];

#[rustfmt::skip]
fn is_reserved(word: &str) -> bool {
    SECTIONS.contains(&word) || matches!(
        word,
        "A" | "E" | "F" | "G" | "H" | "O" | "S" | "T" | "U" | "V" | "X" | "Y" | "Z" | "AF" | "AG" | "AX" | "EF" | "EG"
            | "EX" | "ABF" | "ABG" | "EBF" | "EBG" | "BU" | "TRUE" | "FALSE" | "IN" | "MIN" | "MAX" | "NAME" | "READ"
            | "WRITE" | "CONSTARRAY" | "CONSTRAINT" | "Word" | "abs" | "array" | "bool" | "boolean" | "case" | "count"
            | "esac" | "extend" | "in" | "init" | "max" | "min" | "mod" | "next" | "of" | "process" | "resize" | "self"
            | "signed" | "sizeof" | "swconst" | "toint" | "typeof" | "union" | "unsigned" | "uwconst" | "word"
            | "word1" | "xnor" | "xor"
    )
}

struct Parser {
    cursor: Cursor,
    program: Program,
    /// Inside `E [` or `A [`, where `U` ends the first operand.
    awaits_until: bool,
}

pub fn parse(sources: &Sources, file: FileId, properties: &[FileId]) -> Result<Program> {
    let mut parser = Parser::new(sources, file, Program::default())?;
    loop {
        let module = parser.module().map_err(|error| parser.with_hint(error))?;
        parser.program.modules.push(module);
        if parser.cursor.at_end() {
            break;
        }
    }
    for &property in properties {
        parser = Parser::new(sources, property, parser.program)?;
        let specification = parser.given_specification().map_err(|error| parser.with_hint(error))?;
        parser.program.specifications.push(specification);
    }
    Ok(parser.program)
}

impl Parser {
    fn new(sources: &Sources, file: FileId, mut program: Program) -> Result<Self> {
        let tokens = lexer::tokens(file, sources.text(file))?;
        program.tokens.extend_from_slice(&tokens);
        let end = tokens.last().map_or(Span { file, start: 0, end: 0 }, |last| last.span);
        let mut cursor = Cursor::new(tokens, end);
        cursor.max_nesting = MAX_NESTING;
        Ok(Self { cursor, program, awaits_until: false })
    }

    /// Names the habit from another language that most likely led to a syntax error.
    fn with_hint(&self, error: Diagnostic) -> Diagnostic {
        let (previous, next) = (self.cursor.previous(), self.cursor.peek());
        let joined = if next.follows_space { String::new() } else { format!("{}{}", previous.text, next.text) };
        let hint = match (&*next.text, joined.as_str()) {
            _ if error.hint.is_some() => return error,
            (_, "==") => "equality is written `=`",
            (_, "&&" | "||") => "`and` is written `&`, and `or` is written `|`",
            ("/", _) | (_, "/*") => "a comment starts with `--`",
            ("#", _) => "there is no preprocessor: use `DEFINE`, or run `cpp` on the file first",
            ("%", _) => "the remainder is written `mod`",
            ("R", _) => "release is written `V`",
            ("..", _) => "in an expression, both ends of a range must be numbers",
            _ if next.starts_line && error.message.starts_with("expected `;`") => {
                return Diagnostic::at(previous.span, "expected `;` after this");
            }
            _ => return error,
        };
        error.hint(hint)
    }

    fn at_section_end(&self) -> bool {
        self.cursor.at_end() || SECTIONS.contains(&&*self.cursor.peek().text)
    }

    fn name(&mut self, what: &str) -> Result<Token> {
        self.cursor.name(what, "SMV", is_reserved)
    }

    /// Items separated by commas, and then `close`.
    fn list<T>(&mut self, close: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let items = self.separated(",", item)?;
        self.cursor.expect(close).map(|_| items)
    }

    /// A list in parentheses, which may be empty or missing.
    fn arguments<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.cursor.eat("(") && !self.cursor.eat(")") { self.list(")", item) } else { Ok(Vec::new()) }
    }

    fn module(&mut self) -> Result<Module> {
        self.cursor.expect("MODULE")?;
        let name = self.name("the module's name")?;
        let parameters = self.arguments(|parser| parser.name("a parameter"))?;
        let mut items = Vec::new();
        while !self.cursor.at_end() && !self.cursor.at("MODULE") {
            self.section(&mut items)?;
        }
        Ok(Module { name, parameters, items })
    }

    fn section(&mut self, items: &mut Vec<Item>) -> Result<()> {
        if !self.at_section_end() {
            let error = self.cursor.expected("a section such as `VAR` or `SPEC`");
            let close = kripke_source::closest_name(&self.cursor.peek().text, SECTIONS);
            return Err(close.into_iter().fold(error, |error, close| error.hint(format!("did you mean `{close}`?"))));
        }
        let keyword = self.cursor.advance();
        let repeated: fn(&mut Self) -> Result<Item> = match &*keyword.text {
            "VAR" => |parser| parser.declaration(Section::State),
            "IVAR" => |parser| parser.declaration(Section::Input),
            "FROZENVAR" => |parser| parser.declaration(Section::Frozen),
            "DEFINE" | "MDEFINE" => Self::definition,
            "ASSIGN" => Self::assignment,
            _ => {
                items.push(self.single_item(&keyword)?);
                self.cursor.eat(";");
                return Ok(());
            }
        };
        while !self.at_section_end() {
            items.push(repeated(self)?);
            self.cursor.expect(";")?;
        }
        Ok(())
    }

    fn single_item(&mut self, keyword: &Token) -> Result<Item> {
        Ok(match &*keyword.text {
            "INIT" => Item::Constraint(Constraint::Initial, self.expression()?),
            "INVAR" => Item::Constraint(Constraint::Invariant, self.expression()?),
            "TRANS" => Item::Constraint(Constraint::Transition, self.expression()?),
            "FAIRNESS" | "JUSTICE" => Item::Constraint(Constraint::Justice, self.expression()?),
            "COMPASSION" => {
                let (wish, grant) = self.pair("(", ")")?;
                Item::Compassion(wish, grant)
            }
            "CONSTANTS" if self.cursor.at(";") => Item::Constants(Vec::new()),
            "CONSTANTS" => Item::Constants(self.list(";", |parser| parser.name("a constant"))?),
            "ISA" => Item::Inclusion(self.name("a module")?),
            _ => Item::Specification(self.specification(keyword)?),
        })
    }

    fn pair(&mut self, open: &str, close: &str) -> Result<(Node, Node)> {
        self.cursor.expect(open)?;
        let first = self.expression()?;
        self.cursor.expect(",")?;
        let second = self.expression()?;
        self.cursor.expect(close).map(|_| (first, second))
    }

    fn declaration(&mut self, section: Section) -> Result<Item> {
        let name = self.path("a variable's name")?;
        self.cursor.expect(":")?;
        let is_process = self.cursor.eat("process");
        if !is_process && !self.at_module_name() {
            return Ok(Item::Variable(Declaration { name, section, kind: self.kind()? }));
        }
        let module = self.name("a module")?;
        if section != Section::State {
            return Err(Diagnostic::at(module.span, format!("`{}` is not a type", module.text))
                .hint("a module can be instantiated only under `VAR`"));
        }
        Ok(Item::Instance { name, module, arguments: self.arguments(Self::expression)?, is_process })
    }

    /// A name here is a module's, unless it begins the lower bound of a range.
    fn at_module_name(&self) -> bool {
        let (next, after) = (self.cursor.peek(), self.cursor.peek_at(1));
        next.kind == TokenKind::Word
            && !is_reserved(&next.text)
            && (after.is(";") || after.is("(") || after.starts_line && after.kind != TokenKind::Symbol)
    }

    fn kind(&mut self) -> Result<Type> {
        if self.cursor.eat("boolean") {
            return Ok(Type::Boolean);
        }
        if self.cursor.eat("{") {
            return self.list("}", Self::enumeration_value).map(Type::Enumeration);
        }
        let at_word = |token: &Token| token.is("word") || token.is("Word");
        let signed = at_word(self.cursor.peek_at(1)) && self.cursor.eat("signed");
        if at_word(self.cursor.peek()) || at_word(self.cursor.peek_at(1)) && self.cursor.eat("unsigned") {
            self.cursor.advance();
            self.cursor.expect("[")?;
            let bits = self.expression()?;
            return self.cursor.expect("]").map(|_| Type::Word { bits, signed });
        }
        let is_array = self.cursor.eat("array");
        if is_array && at_word(self.cursor.peek()) {
            return Err(Diagnostic::at(self.cursor.peek().span, "arrays indexed by words are not supported")
                .hint("give the indices as a range, as in `array 0..255 of word[8]`"));
        }
        if self.at_module_name() {
            return Err(self.cursor.expected("a type").hint("an array cannot hold modules: declare each instance"));
        }
        let low = self.bound()?;
        self.cursor.expect("..")?;
        let high = self.bound()?;
        if !is_array {
            return Ok(Type::Range(low, high));
        }
        self.cursor.expect("of")?;
        self.cursor.enter()?;
        let element = self.kind()?;
        self.cursor.leave();
        Ok(Type::Array(low, high, Box::new(element)))
    }

    fn enumeration_value(&mut self) -> Result<Node> {
        let start = self.cursor.peek().span;
        if self.cursor.at("TRUE") || self.cursor.at("FALSE") {
            return Err(self
                .cursor
                .expected("a name or an integer")
                .hint("the type of `TRUE` and `FALSE` is `boolean`"));
        }
        let kind = match self.cursor.peek().kind {
            TokenKind::Word => Kind::Name(self.name("a name or an integer")?.text),
            _ => Kind::Integer(self.integer()?),
        };
        Ok(self.add(kind, start))
    }

    fn definition(&mut self) -> Result<Item> {
        let name = self.path("a name")?;
        self.cursor.expect(":=")?;
        Ok(Item::Definition { name, value: self.array_or_expression()? })
    }

    fn array_or_expression(&mut self) -> Result<Node> {
        let start = self.cursor.peek().span;
        if !self.cursor.eat("[") {
            return self.expression();
        }
        self.cursor.enter()?;
        let elements = self.list("]", Self::array_or_expression)?;
        self.cursor.leave();
        Ok(self.add(Kind::Array(elements), start))
    }

    fn assignment(&mut self) -> Result<Item> {
        let start = self.cursor.peek().span;
        let moment = match () {
            _ if self.cursor.eat("init") => Moment::Initial,
            _ if self.cursor.eat("next") => Moment::Next,
            _ => Moment::Always,
        };
        let is_wrapped = moment != Moment::Always;
        is_wrapped.then(|| self.cursor.expect("(")).transpose()?;
        let target = self.path("a variable")?;
        is_wrapped.then(|| self.cursor.expect(")")).transpose()?;
        let span = start.to(self.cursor.previous().span);
        self.cursor.expect(":=")?;
        Ok(Item::Assignment(Assignment { moment, target, value: self.expression()?, span }))
    }
}
