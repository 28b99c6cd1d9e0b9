//! What the text of the rules says about which can meet.

use kripke_home::{
    DependencyIndex, EntityId, Expr, HandlerId, Home, Kind, Match, Op, Pc, RuleKind, TriggerKind, Value,
};

pub fn is_active(value: &Value) -> bool {
    ["on", "open", "unlocked", "heat", "cool"].iter().any(|word| value.is(word))
}

pub fn is_inactive(value: &Value) -> bool {
    ["off", "closed", "locked"].iter().any(|word| value.is(word))
}

/// Whether two commands cannot both have their way. `on` goes with any more exact state.
pub fn are_opposed(a: &Value, b: &Value) -> bool {
    let is_vague = |a: &Value, b: &Value| a.is("on") && !is_inactive(b);
    a.is_definite() && b.is_definite() && !a.equals(b) && !is_vague(a, b) && !is_vague(b, a)
}

/// Whether the instruction may set the entity to such a value.
pub fn may_set(home: &Home, pc: Pc, entity: EntityId, is_wanted: impl Fn(&Value) -> bool) -> bool {
    fn may_be(expr: &Expr, is_wanted: &dyn Fn(&Value) -> bool) -> bool {
        match expr {
            Expr::Constant(value) => is_wanted(value),
            Expr::If(parts) => parts[1..].iter().any(|part| may_be(part, is_wanted)),
            Expr::Unknown(_) => false,
            _ => true,
        }
    }
    matches!(&home.code[pc].op, Op::Set { entity: own, value, .. } if *own == entity && may_be(value, &is_wanted))
}

pub fn commands(
    dependencies: &DependencyIndex,
    handler: HandlerId,
    entity: EntityId,
    is_wanted: impl Fn(&Value) -> bool,
) -> Vec<Pc> {
    let writes = dependencies.get_access_set(handler).writes.iter().map(|(_, pc)| *pc);
    writes.filter(|&pc| may_set(dependencies.home, pc, entity, &is_wanted)).collect()
}

pub fn is_automation(home: &Home, handler: HandlerId) -> bool {
    home[home[handler].rule].kind == RuleKind::Automation
}

/// Whether one event may start both.
pub fn share_event(home: &Home, a: HandlerId, b: HandlerId) -> bool {
    match (home.cause(a), home.cause(b)) {
        (TriggerKind::Signal(a, first), TriggerKind::Signal(b, second)) => {
            a == b && (first.iter().all(|one| second.contains(one)) || second.iter().all(|one| first.contains(one)))
        }
        (TriggerKind::At(a), TriggerKind::At(b)) => a == b,
        (TriggerKind::Every(a), TriggerKind::Every(b)) => {
            a.hours & b.hours != 0 && a.minutes & b.minutes != 0 && a.seconds & b.seconds != 0
        }
        (TriggerKind::Restart, TriggerKind::Restart) => true,
        (
            TriggerKind::Change { entity: a, to: Match::OneOf(values), .. },
            TriggerKind::Change { entity: b, to, .. },
        ) if a == b => values.iter().any(|value| to.accepts(value)),
        (first, second) if first.watched().is_empty() || second.watched().is_empty() => {
            let timer = |cause: &TriggerKind| home.timer_of(cause).or(cause.watched().first().copied());
            timer(first).is_some() && timer(first) == timer(second)
        }
        (first, second) => {
            let inputs = home.with_inputs(first.watched().to_vec());
            home.with_inputs(second.watched().to_vec()).iter().any(|input| inputs.contains(input))
        }
    }
}

/// The handlers that this one's actions may fire with no real pause.
pub fn fired_by(dependencies: &DependencyIndex, handler: HandlerId) -> Vec<HandlerId> {
    let (home, print) = (dependencies.home, dependencies.get_access_set(handler));
    let mut fired: Vec<HandlerId> =
        print.fires.iter().flat_map(|&signal| dependencies.hearers(signal)).copied().collect();
    for &(entity, pc) in &print.writes {
        let hears = |other: &HandlerId| match home.cause(*other) {
            TriggerKind::Change { entity: own, to, .. }
                if *own == entity && !matches!(home[entity].kind, Kind::Timer(_)) =>
            {
                may_set(home, pc, entity, |value| to.accepts(value))
            }
            _ => true,
        };
        fired.extend(
            [entity]
                .into_iter()
                .chain(home[entity].owner)
                .flat_map(|entity| dependencies.watchers(entity))
                .filter(hears),
        );
    }
    fired.retain(|&other| home[home[other].trigger].for_duration.is_none());
    fired.sort();
    fired.dedup();
    fired
}

/// At most two of the handlers that come from one trigger, which differ only in their entity.
pub fn representatives(home: &Home, handlers: impl IntoIterator<Item = HandlerId>) -> Vec<HandlerId> {
    let mut kept: Vec<HandlerId> = Vec::new();
    for handler in handlers {
        let is_alike = |other: &&HandlerId| {
            home[**other].rule == home[handler].rule
                && home[home[**other].trigger].span == home[home[handler].trigger].span
        };
        if kept.iter().rev().take(2).filter(is_alike).count() < 2 {
            kept.push(handler);
        }
    }
    kept
}

/// Whether the instruction does the same as some other.
pub fn does_the_same(a: &Op, b: &Op) -> bool {
    match (a, b) {
        // A group's toggle works out its value beforehand.
        (
            Op::Set { entity, value: kripke_home::Expr::Local(_), assignment: kripke_home::AssignmentKind::Relative },
            Op::Set {
                entity: other,
                value: kripke_home::Expr::Local(_),
                assignment: kripke_home::AssignmentKind::Relative,
            },
        ) => entity == other,
        (Op::Set { entity, value, .. }, Op::Set { entity: other, value: its, .. }) => entity == other && value == its,
        (Op::Emit { key: Some(a), .. }, Op::Emit { key: Some(b), .. }) => a == b,
        (Op::Countdown(a, first), Op::Countdown(b, second)) => {
            a == b && std::mem::discriminant(first) == std::mem::discriminant(second)
        }
        (Op::Fire { signal: a, .. }, Op::Fire { signal: b, .. }) => a == b,
        (Op::Cancel(a), Op::Cancel(b)) => a == b,
        _ => false,
    }
}
