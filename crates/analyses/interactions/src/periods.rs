//! The periods for which rules mean a device to be on: a command, and the shut-off that belongs to it.

use kripke_home::{Countdown, DependencyIndex, EntityId, Expr, HandlerId, Home, Kind, Match, Op, TriggerKind};

use crate::relations::{commands, is_active, is_automation, is_inactive, may_set, representatives};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Period {
    pub on: HandlerId,
    pub off: HandlerId,
    pub end: End,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// The run that switches it on waits, and switches it off.
    SameRun,
    /// A timer entity runs out, which that handler starts.
    Timer(EntityId, HandlerId),
    /// What switched it on is over, which is when the expression is no longer true.
    Sensor(Expr),
    /// It has been on for some time.
    Limit,
    /// Both are at a time of day.
    Schedule,
}

/// What is true from the moment that a handler is fired, for as long as its cause lasts.
pub fn standing(home: &Home, handler: HandlerId) -> Option<Expr> {
    match home.cause(handler) {
        TriggerKind::Change { entity, to: Match::OneOf(values), .. } => {
            Some(Expr::any(values.iter().map(|value| Expr::Entity(*entity).equals(value.clone()))))
        }
        TriggerKind::Change { entity, from: Match::OneOf(values), .. } => {
            Some(Expr::any(values.iter().map(|value| Expr::Entity(*entity).equals(value.clone()))).negated())
        }
        TriggerKind::Becomes { test, .. } => Some(test.clone()),
        _ => None,
    }
}

impl Period {
    pub fn handlers(&self) -> Vec<HandlerId> {
        let starter = if let End::Timer(_, starter) = self.end { starter } else { self.on };
        vec![self.on, self.off, starter]
    }

    pub fn is_timed(&self, dependencies: &DependencyIndex) -> bool {
        matches!(self.end, End::Timer(..))
            || dependencies.get_access_set(self.off).waits
            || dependencies.home[dependencies.home[self.off].trigger].for_duration.is_some()
    }
}

pub fn periods(dependencies: &DependencyIndex, entity: EntityId) -> Vec<Period> {
    let home = dependencies.home;
    let writers = |is_wanted: fn(&kripke_home::Value) -> bool| {
        let is_plain = |&pc: &usize| {
            !matches!(home.code[pc].op, Op::Set { assignment: kripke_home::AssignmentKind::Relative, .. })
        };
        let handlers = dependencies.writers(entity).iter().copied();
        handlers.filter(move |&handler| {
            is_automation(home, handler) && commands(dependencies, handler, entity, is_wanted).iter().any(is_plain)
        })
    };
    let (offs, mut periods): (Vec<HandlerId>, _) = (writers(is_inactive).collect(), Vec::new());
    let hears_on = |handler: HandlerId| matches!(home.cause(handler), TriggerKind::Change { entity: own, to, .. } if *own == entity && (*to == Match::Any && !dependencies.get_access_set(handler).waits || matches!(to, Match::OneOf(values) if values.iter().all(is_active))));
    let starts = |handler: HandlerId, timer: EntityId| {
        dependencies
            .get_access_set(handler)
            .writes
            .iter()
            .any(|&(own, pc)| own == timer && matches!(home.code[pc].op, Op::Countdown(_, Countdown::Start(_))))
    };
    for on in representatives(home, writers(is_active)) {
        let ends_later = |&pc: &usize| {
            let later = home.after(pc).into_iter().filter(|&wait| home.code[wait].op.waits());
            later.take(8).any(|wait| home.after(wait).into_iter().any(|off| may_set(home, off, entity, is_inactive)))
        };
        if commands(dependencies, on, entity, is_active).iter().any(ends_later) {
            periods.push(Period { on, off: on, end: End::SameRun });
            continue;
        }
        for &off in &offs {
            let (start, stop) = (home.cause(on), home.cause(off));
            let timer = home
                .timer_of(stop)
                .or(stop.watched().first().copied())
                .filter(|&timer| matches!(home[timer].kind, Kind::Timer(_)));
            let end = match (timer, start, stop) {
                (Some(timer), ..) => {
                    let starter = [on]
                        .into_iter()
                        .chain(dependencies.writers(timer).iter().copied().filter(|&handler| hears_on(handler)))
                        .find(|&handler| starts(handler, timer));
                    starter.map(|starter| End::Timer(timer, starter))
                }
                (_, TriggerKind::At(a), TriggerKind::At(b)) => (a != b).then_some(End::Schedule),
                _ if hears_on(off) => (home[home[off].trigger].for_duration.is_some()
                    || dependencies.get_access_set(off).waits)
                    .then_some(End::Limit),
                _ if start.watched().is_empty()
                    || start.watched() != stop.watched()
                    || start.watched().contains(&entity) =>
                {
                    None
                }
                (_, TriggerKind::Change { entity: sensor, .. }, _) if start == stop || standing(home, on).is_none() => {
                    let is_two_valued = home[*sensor].has_finite_domain && home[*sensor].values.len() == 2;
                    let raised = home[*sensor]
                        .values
                        .iter()
                        .find(|value| is_active(value))
                        .filter(|_| is_two_valued && on == off && standing(home, on).is_none());
                    raised.map(|raised| End::Sensor(Expr::Entity(*sensor).equals(raised.clone())))
                }
                // A state in which the home rests is no occasion, and one mode among many has no clear end.
                (_, TriggerKind::Change { entity: sensor, .. }, _)
                    if home[*sensor].values.len() != 2 || home[*sensor].is_externally_controlled =>
                {
                    None
                }
                _ => {
                    let at_rest = |raised: &Expr| {
                        raised.evaluate(&mut |leaf: &Expr| match leaf {
                            Expr::Entity(entity) => home[*entity].idle_value.clone(),
                            _ => kripke_home::Value::Unknown,
                        })
                    };
                    standing(home, on).filter(|raised| start != stop && !at_rest(raised).is_true()).map(End::Sensor)
                }
            };
            periods.extend(end.map(|end| Period { on, off, end }));
        }
    }
    periods
}
