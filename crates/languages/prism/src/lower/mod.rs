//! From the syntax to the common model.

mod clocks;
mod commands;
mod composition;
mod expressions;
mod paths;
mod queries;
mod tables;
mod timed_queries;
mod variables;

use kripke_model::{Chance, Dynamics, Model, Reward, Rewards, VariableId};
use kripke_source::{Diagnostic, Result, Token};
use rustc_hash::FxHashMap;

use crate::syntax::{Constant, ModelType, Module, Node, Program};
use clocks::Clocks;
use expressions::Term;

#[derive(Clone, Copy)]
enum Entity<'p> {
    Constant(&'p Constant),
    Formula(Node),
    /// With the module that owns it, unless it is global.
    Variable(VariableId, Option<usize>),
}

/// A module, or a renamed copy of one.
struct Instance<'p> {
    body: &'p Module,
    renaming: FxHashMap<&'p str, &'p Token>,
}

/// The instance whose renaming applies, if any.
type Scope = Option<usize>;

struct Lowering<'p> {
    program: &'p Program,
    model: Model,
    instances: Vec<Instance<'p>>,
    names: FxHashMap<&'p str, Entity<'p>>,
    /// The constants and formulas so far. `None` marks one that is being worked out.
    known: FxHashMap<(&'p str, Scope), Option<Term>>,
    clocks: Clocks,
    depth: usize,
    /// Of the property in hand.
    parts: usize,
}

pub fn lower(program: &Program) -> Result<Model> {
    let first = Lowering::run(program, Clocks::default())?;
    // The clocks' ranges and unit depend on the constants that they meet, so a first pass collects those.
    Ok(if program.kind == ModelType::Pta { Lowering::run(program, first.clocks.settled())? } else { first }.model)
}

impl<'p> Lowering<'p> {
    fn run(program: &'p Program, clocks: Clocks) -> Result<Self> {
        let (model, instances, names, known) = Default::default();
        let mut lowering = Self { program, model, instances, names, known, clocks, depth: 0, parts: 0 };
        program
            .constants
            .iter()
            .try_for_each(|constant| lowering.declare(&constant.name, Entity::Constant(constant)))?;
        program.formulas.iter().try_for_each(|(name, value)| lowering.declare(name, Entity::Formula(*value)))?;
        lowering.check_settings()?;
        program.modules.iter().try_for_each(|module| lowering.add_instance(module))?;
        lowering.add_variables()?;
        lowering.add_commands()?;
        let tick = (program.kind == ModelType::Pta).then(|| lowering.add_time()).transpose()?;
        let dynamics = match program.kind {
            ModelType::Dtmc => Dynamics::DiscreteChain,
            ModelType::Ctmc => Dynamics::ContinuousChain,
            ModelType::Mdp | ModelType::Pta => Dynamics::Decisions,
        };
        lowering.model.chance = Some(Chance { dynamics, rewards: lowering.rewards()?, tick });
        lowering.add_properties()?;
        Ok(lowering)
    }

    fn declare(&mut self, name: &'p Token, entity: Entity<'p>) -> Result<()> {
        match self.names.insert(&name.text, entity) {
            Some(_) => Err(Diagnostic::at(name.span, format!("`{}` is declared twice", name.text))),
            None => Ok(()),
        }
    }

    fn check_settings(&self) -> Result<()> {
        for (position, (name, _)) in self.program.settings.iter().enumerate() {
            let error = |problem: &str| Diagnostic::at(name.span, format!("`{}` {problem}", name.text));
            match self.names.get(&*name.text) {
                _ if self.program.settings[..position].iter().any(|(earlier, _)| earlier.text == name.text) => {
                    return Err(error("is given twice"));
                }
                Some(Entity::Constant(Constant { value: None, .. })) => {}
                Some(Entity::Constant(_)) => {
                    return Err(
                        error("has its value in the model").hint("leave the value out there, as in `const int N;`")
                    );
                }
                _ => {
                    let open = self.program.constants.iter().map(|constant| &*constant.name.text);
                    return Err(error("is not a constant of the model").suggest(
                        &name.text,
                        open,
                        "declare it with `const`",
                    ));
                }
            }
        }
        Ok(())
    }

    fn add_instance(&mut self, module: &'p Module) -> Result<()> {
        let named = |name: &Token| self.program.modules.iter().find(|other| other.name.text == name.text);
        if !named(&module.name).is_some_and(|first| std::ptr::eq(first, module)) {
            return Err(Diagnostic::at(module.name.span, format!("there are two modules `{}`", module.name.text)));
        }
        let (mut body, mut renaming) = (module, FxHashMap::default());
        if let Some((original, pairs)) = &module.copy_of {
            body = named(original).filter(|body| body.copy_of.is_none()).ok_or_else(|| {
                Diagnostic::at(original.span, format!("there is no module `{}` that is written out", original.text))
            })?;
            if let Some((old, _)) = pairs.iter().find(|(old, new)| renaming.insert(&*old.text, new).is_some()) {
                return Err(Diagnostic::at(old.span, format!("`{}` is renamed twice", old.text)));
            }
            if let Some(kept) = body.variables.iter().find(|variable| !renaming.contains_key(&*variable.name.text)) {
                return Err(Diagnostic::at(
                    module.name.span,
                    format!("this copy must rename the variable `{}`", kept.name.text),
                ));
            }
        }
        self.instances.push(Instance { body, renaming });
        Ok(())
    }

    fn renamed(&self, scope: Scope, name: &'p Token) -> &'p Token {
        scope.and_then(|instance| self.instances[instance].renaming.get(&*name.text).copied()).unwrap_or(name)
    }

    fn rewards(&mut self) -> Result<Vec<Rewards>> {
        if self.program.rewards.is_empty() {
            return Ok(Vec::new());
        }
        let (mut all, actions) = (Vec::<Rewards>::new(), self.action_names()?);
        for (name, items) in &self.program.rewards {
            let mut rewards = Rewards { name: name.iter().map(|name| &*name.text).collect(), items: Vec::new() };
            if let Some(name) = name.as_ref().filter(|_| all.iter().any(|earlier| earlier.name == rewards.name)) {
                return Err(Diagnostic::at(name.span, format!("there are two reward structures {}", name.text)));
            }
            for item in items {
                if let Some(Some(name)) = &item.action
                    && !actions.contains(&*name.text)
                {
                    let unknown = Diagnostic::at(name.span, format!("no command has the action `{}`", name.text));
                    return Err(unknown.suggest(&name.text, actions, "a reward for it would never be earned"));
                }
                let action = item.action.as_ref().map(|action| action.iter().map(|name| &*name.text).collect());
                let reward = Reward {
                    action,
                    guard: self.boolean(None, item.guard)?,
                    value: self.real(None, item.value)?,
                    span: item.span,
                };
                rewards.items.push(if self.program.kind == ModelType::Pta {
                    self.timed_reward(reward)?
                } else {
                    reward
                });
            }
            all.push(rewards);
        }
        Ok(all)
    }
}
