//! Rules that undo a fault as soon as it has happened, and tell somebody.

use kripke_home::edit::{Action, NewRule};
use kripke_home::time::SECOND;
use kripke_home::{Condition, Event, Expr, Home, Mode, PropertyKind, RuleId, Text, Value};
use kripke_model::Budget;
use kripke_timed::Decision;

use super::properties::forbidden;
use super::{Proposal, Proposer};
use crate::runs::Stage;
use crate::version::{Fault, decide_paced};

/// The entity must not have some value on some occasion.
struct Lapse {
    entity: Text,
    wrong: Condition,
    right: Value,
    occasion: Condition,
    culprit: Option<RuleId>,
}

impl Proposer<'_> {
    fn lapse(&self, fault: &Fault) -> Option<Lapse> {
        let home = self.home;
        match fault {
            Fault::Finding(found) => {
                let ([off, on], entity) =
                    (&found.commands[..], found.entity.filter(|_| found.kind == "action-breaking")?)
                else {
                    return None;
                };
                let (entity, culprit) =
                    (home[entity].name.clone(), Some(home[off.handler].rule.max(home[on.handler].rule)));
                Some(Lapse {
                    wrong: Condition::is(&entity, off.value.clone()),
                    entity,
                    right: on.value.clone(),
                    occasion: self.standing(on.handler)?,
                    culprit,
                })
            }
            Fault::Violation(number, violation) => {
                let claim = Some(&home.properties[*number].claim)
                    .filter(|claim| matches!(claim, PropertyKind::Never { .. } | PropertyKind::NeverHappens { .. }))?;
                let (bad, course) =
                    (forbidden(home, claim).pop()?, self.course(&claim.expressions(), &violation.timeline));
                let remedies = self.remedies(&bad);
                let (handler, (entity, right)) = course.deeds.iter().find_map(|(handler, _, set)| {
                    Some((
                        *handler,
                        remedies
                            .iter()
                            .find(|(name, right)| {
                                set.as_ref().is_some_and(|(own, value)| own == name && value != right)
                            })?
                            .clone(),
                    ))
                })?;
                let [wrong, occasion] = Self::split(&bad, &entity);
                Some(Lapse { entity, wrong, right, occasion, culprit: Some(home[handler].rule) })
            }
        }
    }
}

/// What is not offered, and why, goes to `refused`.
pub fn recoveries<'a>(
    stage: &'a Stage<'a>,
    fault: &Fault,
    budget: &Budget,
    refused: &mut Vec<(String, String)>,
) -> Vec<Proposal> {
    let (mut proposer, home) = (Proposer::new(stage), stage.home);
    let Some(Lapse { entity, wrong, right, occasion, culprit }) = proposer.lapse(fault) else { return Vec::new() };
    let (device, why) = (&home[home.entity_named(&entity).expect("it is commanded")], proposer.words(&occasion));
    let purpose = format!("sets {entity} back to {right} while {why}, and notifies");
    if !device.can_resume && device.idle_value != right {
        refused.push((format!("add a rule that {purpose}"), format!("{entity} is declared unable to resume")));
        return Vec::new();
    }
    // A rule that would undo the command every time only disables it.
    if occasion.expression(home).is_some_and(|always| {
        matches!(decide_paced(&stage.dependencies, &PropertyKind::Settles(always), budget), Decision::Holds(_))
    }) {
        refused.push((format!("add a rule that {purpose}"), "it would undo the command every time".to_owned()));
        return Vec::new();
    }
    let set = match device.idle_value == right {
        true => Action::Set(entity.clone(), right.clone()),
        false => Action::SetUntil(
            entity.clone(),
            [right.clone(), device.idle_value.clone()],
            occasion.negated().affirmed(home),
        ),
    };
    let rule = proposer.new_rule(proposer.rises(&wrong), occasion, (&entity, &right), culprit);
    let actions = vec![Action::Notify(format!("{entity} was set back to {right}, since {why}")), set];
    let rule = NewRule { name: proposer.fresh_name(&["resume", &entity]), actions, ..rule };
    proposer.add("resume", purpose.clone(), rule.clone());
    proposer.add(
        "resume",
        format!("{purpose}; it starts afresh on each trigger"),
        NewRule { mode: Some(Mode::Restart), ..rule },
    );
    proposer.proposals
}

/// Says that the entity comes straight back whenever it goes wrong on that occasion. It is for the edited home.
pub fn recovery_claim<'a>(before: &'a Stage<'a>, fault: &Fault, home: &Home) -> Option<PropertyKind> {
    let Lapse { entity, wrong, occasion, .. } = Proposer::new(before).lapse(fault)?;
    let device = &home[home.entity_named(&entity)?];
    let within = SECOND + device.latency.unwrap_or(0) + device.travel.as_ref().map_or(0, |(_, time)| *time);
    let (wrong, occasion) = (wrong.expression(home)?, occasion.expression(home)?);
    let effect = Event::Becomes(Expr::all([wrong.clone(), occasion]).negated());
    Some(PropertyKind::Follows { cause: Event::Becomes(wrong), effect, within, is_wanted: true })
}
