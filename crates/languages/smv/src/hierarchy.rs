//! The instances of the modules, and what each name in them stands for.

use std::rc::Rc;

use kripke_source::{Diagnostic, Result, Span, Token};
use rustc_hash::FxHashMap;

use crate::syntax::{Declaration, Item, Kind, Module, Name, Node, Program, Type};

const MAX_ITEMS: usize = 4_000_000;
const MAX_DEPTH: usize = 1000;

/// An instance, by its number. `main` is the first.
pub type Scope = usize;
pub type Symbol = u32;

#[derive(Clone, Copy)]
pub enum Entity {
    /// By its number among the declarations.
    Variable(usize),
    Definition(usize),
    Instance(Scope),
    /// The `running` of the process with this number.
    Running(usize),
    /// `_process_selector_`, whose value is the process that runs.
    Selector,
}

pub struct Instance {
    /// What comes before its own names: nothing for `main`, or as in `car.engine.`
    pub prefix: String,
    pub names: FxHashMap<Name, Entity>,
    /// The process that it moves with.
    pub process: usize,
}

/// A `DEFINE`, or a parameter with its argument.
#[derive(Clone, Copy)]
pub struct Definition {
    pub value: Node,
    /// Where the value was written.
    pub scope: Scope,
    pub is_parameter: bool,
}

#[derive(Default)]
pub struct Hierarchy<'p> {
    pub instances: Vec<Instance>,
    /// Each with its full name.
    pub declarations: Vec<(Scope, &'p Declaration, String)>,
    pub definitions: Vec<Definition>,
    /// Everything that declares no name in its own instance.
    pub items: Vec<(Scope, &'p Item)>,
    /// The instance at the top of each process.
    pub processes: Vec<Scope>,
    /// By process, its value of the selector. Empty if `main` is alone.
    pub process_symbols: Rc<[Symbol]>,
    pub symbols: FxHashMap<Name, Symbol>,
    pub symbol_names: Vec<Name>,
}

struct Builder<'p> {
    program: &'p Program,
    modules: FxHashMap<&'p str, &'p Module>,
    hierarchy: Hierarchy<'p>,
    /// The modules that are being expanded.
    open: Vec<&'p str>,
    items: usize,
}

pub fn instantiate(program: &Program) -> Result<Hierarchy<'_>> {
    let mut modules = FxHashMap::default();
    for module in &program.modules {
        if modules.insert(&*module.name.text, module).is_some() {
            return Err(Diagnostic::at(module.name.span, format!("there are two modules `{}`", module.name.text)));
        }
    }
    let main = *modules.get("main").ok_or_else(|| {
        Diagnostic::at(program.modules[0].name.span, "there is no module `main`")
            .hint("a model starts from `MODULE main`")
    })?;
    if let Some(parameter) = main.parameters.first() {
        return Err(Diagnostic::at(parameter.span, "`main` cannot have parameters"));
    }
    let mut builder = Builder { program, modules, hierarchy: Hierarchy::default(), open: Vec::new(), items: 0 };
    builder.hierarchy.instances.push(Instance { prefix: String::new(), names: FxHashMap::default(), process: 0 });
    builder.hierarchy.processes.push(0);
    builder.expand(0, &main.name)?;
    let mut hierarchy = builder.hierarchy;
    if hierarchy.processes.len() > 1 {
        hierarchy.name_processes();
    }
    Ok(hierarchy)
}

impl Hierarchy<'_> {
    /// The name of the instance, or `main`.
    pub fn name_of(&self, scope: Scope) -> &str {
        self.instances[scope].prefix.strip_suffix('.').unwrap_or("main")
    }

    fn name_processes(&mut self) {
        let mut symbols = Vec::new();
        for (process, scope) in self.processes.clone().into_iter().enumerate() {
            self.instances[scope].names.entry("running".into()).or_insert(Entity::Running(process));
            let name: Name = self.name_of(scope).into();
            symbols.push(self.symbols.get(&name).copied().unwrap_or_else(|| {
                self.symbol_names.push(name);
                self.symbol_names.len() as Symbol - 1
            }));
        }
        self.process_symbols = symbols.into();
        self.instances[0].names.entry("_process_selector_".into()).or_insert(Entity::Selector);
    }

    /// The value of the selector for an instance that is a process.
    pub fn process_symbol(&self, scope: Scope) -> Option<Symbol> {
        let process = self.instances[scope].process;
        self.process_symbols.get(process).copied().filter(|_| self.processes[process] == scope)
    }

    pub fn declare(&mut self, scope: Scope, name: Name, span: Span, entity: Entity) -> Result<()> {
        match self.instances[scope].names.insert(name.clone(), entity) {
            Some(_) => Err(Diagnostic::at(span, format!("`{name}` is declared twice"))),
            None => Ok(()),
        }
    }

    pub fn define(&mut self, definition: Definition) -> Entity {
        self.definitions.push(definition);
        Entity::Definition(self.definitions.len() - 1)
    }
}

impl<'p> Builder<'p> {
    fn module(&self, name: &Token) -> Result<&'p Module> {
        self.modules.get(&*name.text).copied().ok_or_else(|| {
            let error = Diagnostic::at(name.span, format!("there is no module or type `{}`", name.text));
            match &*name.text {
                "integer" | "int" | "real" => error.hint("every variable needs a finite type, such as `0..100`"),
                text => {
                    error.suggest(text, self.modules.keys().copied().chain(["boolean"]), "declare it with `MODULE`")
                }
            }
        })
    }

    fn expand(&mut self, scope: Scope, name: &'p Token) -> Result<()> {
        let module = self.module(name)?;
        if self.open.contains(&&*name.text) {
            return Err(Diagnostic::at(name.span, format!("the module `{}` contains itself", name.text)));
        }
        self.items += 1 + module.items.len();
        if self.items > MAX_ITEMS || self.open.len() > MAX_DEPTH {
            let limits = format!("{MAX_ITEMS} declarations and statements, or {MAX_DEPTH} levels");
            return Err(Diagnostic::at(name.span, format!("the instances have more than {limits}")));
        }
        self.open.push(&name.text);
        module.items.iter().try_for_each(|item| self.item(scope, item))?;
        self.open.pop();
        Ok(())
    }

    fn item(&mut self, scope: Scope, item: &'p Item) -> Result<()> {
        match item {
            Item::Variable(declaration) => {
                let name =
                    self.declare(scope, declaration.name, Entity::Variable(self.hierarchy.declarations.len()))?;
                self.hierarchy.declarations.push((scope, declaration, name));
                let mut kind = &declaration.kind;
                while let Type::Array(_, _, element) = kind {
                    kind = element;
                }
                for &value in if let Type::Enumeration(values) = kind { values.as_slice() } else { &[] } {
                    if let Kind::Name(name) = &self.program[value].kind {
                        self.add_symbol(name);
                    }
                }
            }
            Item::Instance { name, module, arguments, is_process } => {
                let (own, parameters) = (self.hierarchy.instances.len(), &self.module(module)?.parameters);
                if parameters.len() != arguments.len() {
                    let counts = format!("{} parameters, but is given {}", parameters.len(), arguments.len());
                    return Err(Diagnostic::at(module.span, format!("`{}` has {counts}", module.text)));
                }
                let prefix = self.declare(scope, *name, Entity::Instance(own))? + ".";
                let hierarchy = &mut self.hierarchy;
                let process = if *is_process { hierarchy.processes.len() } else { hierarchy.instances[scope].process };
                hierarchy.processes.extend(is_process.then_some(own));
                hierarchy.instances.push(Instance { prefix, names: FxHashMap::default(), process });
                for (parameter, &value) in parameters.iter().zip(arguments) {
                    let entity = hierarchy.define(Definition { value, scope, is_parameter: true });
                    hierarchy.declare(own, parameter.text.clone(), parameter.span, entity)?;
                }
                self.expand(own, module)?;
            }
            &Item::Definition { name, value } if matches!(self.program[name].kind, Kind::Name(_)) => {
                let entity = self.hierarchy.define(Definition { value, scope, is_parameter: false });
                self.declare(scope, name, entity)?;
            }
            Item::Constants(names) => names.iter().for_each(|name| self.add_symbol(&name.text)),
            Item::Inclusion(module) => self.expand(scope, module)?,
            other => self.hierarchy.items.push((scope, other)),
        }
        Ok(())
    }

    /// Gives the full name. One such as `a.b` or `a[0]` is declared as a whole.
    fn declare(&mut self, scope: Scope, name: Node, entity: Entity) -> Result<String> {
        let span = self.program[name].span;
        let text: Name = match &self.program[name].kind {
            Kind::Name(text) => text.clone(),
            _ => self.program.text(span).replace(' ', "").into(),
        };
        // One that comes before the enumeration is an error only where it is used.
        if scope == 0 && self.hierarchy.symbols.contains_key(&text) {
            return Err(
                Diagnostic::at(span, format!("`{text}` is also a value of an enumeration")).hint("rename one of them")
            );
        }
        self.hierarchy.declare(scope, text.clone(), span, entity)?;
        Ok(format!("{}{text}", self.hierarchy.instances[scope].prefix))
    }

    fn add_symbol(&mut self, name: &Name) {
        let Hierarchy { symbols, symbol_names, .. } = &mut self.hierarchy;
        symbols.entry(name.clone()).or_insert_with(|| {
            symbol_names.push(name.clone());
            symbol_names.len() as Symbol - 1
        });
    }
}
