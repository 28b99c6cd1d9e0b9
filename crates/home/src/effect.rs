//! Effects that a reader cannot model, each with the entities that it may write.

use kripke_source::Span;

use crate::{Entity, Kind, Text};

/// A set of entities. It includes their attributes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum EffectScope {
    Everything,
    Domain(Text),
    Entity(Text),
}

/// Something that may write any value to the entities in `scopes`, at any time. If an [`crate::Op::Havoc`] names it,
/// it may also do so in the middle of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnmodelledEffect {
    pub scopes: Vec<EffectScope>,
    /// Whether it only replaces the value of the [`crate::Op::Set`] before its [`crate::Op::Havoc`], as when a thermostat
    /// chooses its mode. It then writes no state at any other time, though it may write attributes.
    pub is_command_result: bool,
    /// A clause that names the cause, such as "`python_script.heat` is not modelled".
    pub description: String,
    pub span: Span,
}

impl UnmodelledEffect {
    pub fn may_write(&self, entity: &Entity) -> bool {
        let owner_name = entity.name.split('[').next().unwrap_or_default();
        let is_in_scope = |scope: &EffectScope| match scope {
            EffectScope::Everything => true,
            EffectScope::Domain(domain) => owner_name.split_once('.').is_some_and(|(own, _)| own == &**domain),
            EffectScope::Entity(name) => owner_name == &**name,
        };
        !entity.is_hidden
            && !matches!(entity.kind, Kind::Derived(_) | Kind::Field(_) | Kind::Calendar(_))
            && self.scopes.iter().any(is_in_scope)
    }
}
