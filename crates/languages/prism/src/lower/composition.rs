//! Which modules take which actions together.

use std::collections::{BTreeMap, BTreeSet};

use kripke_source::{Diagnostic, Result};

use super::Lowering;
use crate::syntax::System;

const MOST_PARTIES: usize = 10_000;

/// The modules that move together, each with its own name for the action.
pub type Party<'p> = Vec<(usize, &'p str)>;

/// By the action's name outside. A hidden one has an empty name.
pub type Parties<'p> = BTreeMap<&'p str, Vec<Party<'p>>>;

fn parallel<'p>(mut left: Parties<'p>, right: Parties<'p>, listed: Option<BTreeSet<&'p str>>) -> Result<Parties<'p>> {
    let shared = listed
        .unwrap_or_else(|| right.keys().copied().filter(|name| !name.is_empty() && left.contains_key(name)).collect());
    for &name in &shared {
        let (own, others) = (left.entry(name).or_default(), right.get(name).map_or(&[][..], Vec::as_slice));
        if own.len() * others.len() > MOST_PARTIES {
            return Err(Diagnostic::general(format!(
                "more than {MOST_PARTIES} sets of modules can take `{name}` together"
            )));
        }
        *own = own.iter().flat_map(|party| others.iter().map(move |other| [&**party, other].concat())).collect();
    }
    right
        .into_iter()
        .filter(|(name, _)| !shared.contains(name))
        .for_each(|(name, parties)| left.entry(name).or_default().extend(parties));
    Ok(left)
}

impl<'p> Lowering<'p> {
    fn alone(&self, instance: usize) -> Parties<'p> {
        let actions = self.instances[instance].body.commands.iter().filter_map(|command| command.action.as_ref());
        actions
            .map(|action| &*self.renamed(Some(instance), action).text)
            .map(|name| (name, vec![vec![(instance, name)]]))
            .collect()
    }

    /// Within the modules, and as `system` renames them.
    pub(super) fn action_names(&self) -> Result<BTreeSet<&'p str>> {
        let own = (0..self.instances.len()).flat_map(|instance| self.alone(instance).into_keys());
        Ok(own.chain(self.parties()?.into_keys()).collect())
    }

    pub(super) fn parties(&self) -> Result<Parties<'p>> {
        let Some(system) = &self.program.system else {
            return (0..self.instances.len())
                .try_fold(Parties::new(), |all, instance| parallel(all, self.alone(instance), None));
        };
        let mut is_used = vec![false; self.instances.len()];
        let parties = self.composed(system, &mut is_used)?;
        match is_used.iter().position(|is_used| !is_used).map(|missing| &self.program.modules[missing].name) {
            Some(name) => Err(Diagnostic::at(name.span, format!("`system` leaves out the module `{}`", name.text))),
            None => Ok(parties),
        }
    }

    fn composed(&self, system: &'p System, is_used: &mut [bool]) -> Result<Parties<'p>> {
        Ok(match system {
            System::Module(name) => {
                match self.program.modules.iter().position(|module| module.name.text == name.text) {
                    Some(instance) if !std::mem::replace(&mut is_used[instance], true) => self.alone(instance),
                    Some(_) => {
                        return Err(Diagnostic::at(name.span, format!("`{}` is in the system twice", name.text)));
                    }
                    None => return Err(Diagnostic::at(name.span, format!("there is no module `{}`", name.text))),
                }
            }
            System::Parallel(sides, listed) => {
                let listed = listed.as_ref().map(|actions| actions.iter().map(|action| &*action.text).collect());
                parallel(self.composed(&sides[0], is_used)?, self.composed(&sides[1], is_used)?, listed)?
            }
            System::Renamed(inner, changes) => {
                self.composed(inner, is_used)?.into_iter().fold(Parties::new(), |mut all, (name, parties)| {
                    let change = changes.iter().find(|(old, _)| old.is(name));
                    all.entry(change.map_or(name, |(_, new)| new.as_ref().map_or("", |new| &new.text)))
                        .or_default()
                        .extend(parties);
                    all
                })
            }
        })
    }
}
