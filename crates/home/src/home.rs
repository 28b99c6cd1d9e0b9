//! A home: its entities, its rules with their triggers, and what was left out of it.

use std::ops::{Index, IndexMut, Range};

use kripke_source::Span;
use rustc_hash::FxHashMap;

use crate::dependencies::TIMER_SIGNALS;
use crate::time::{Millis, Moment, Pattern, SunRange};
use crate::{AssumeStatements, Expr, Instruction, Op, Pc, Property, Slot, Text, UnmodelledEffect, Value};

#[derive(Clone, Debug, Default)]
pub struct Home {
    pub entities: Vec<Entity>,
    pub signals: Vec<Signal>,
    pub rules: Vec<Rule>,
    /// In the order in which they hear of an event.
    pub handlers: Vec<Handler>,
    pub triggers: Vec<Trigger>,
    pub code: Vec<Instruction>,
    /// For each slot, the expressions that are stored in it.
    pub slots: Vec<Vec<Expr>>,
    pub properties: Vec<Property>,
    pub waivers: Vec<Waiver>,
    pub abstractions: Vec<Abstraction>,
    pub effects: Vec<UnmodelledEffect>,
    pub sun_range: SunRange,
    pub assume_statements: AssumeStatements,
    /// Whether it is open how soon a device reports, so that both at once and a moment later must be tried.
    pub has_unknown_latency: bool,
    entity_names: FxHashMap<Text, EntityId>,
    signal_names: FxHashMap<Text, SignalId>,
}

macro_rules! index_type {
    ($name:ident, $item:ty, $list:ident, $all:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$name> for Home {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$list[id.index()]
            }
        }

        impl IndexMut<$name> for Home {
            fn index_mut(&mut self, id: $name) -> &mut $item {
                &mut self.$list[id.index()]
            }
        }

        impl Home {
            pub fn $all(&self) -> impl Iterator<Item = $name> + use<> {
                (0..self.$list.len() as u32).map($name)
            }
        }
    };
}

index_type!(EntityId, Entity, entities, entity_ids);
index_type!(SignalId, Signal, signals, signal_ids);
index_type!(RuleId, Rule, rules, rule_ids);
index_type!(HandlerId, Handler, handlers, handler_ids);
index_type!(EffectId, UnmodelledEffect, effects, effect_ids);
index_type!(TriggerId, Trigger, triggers, trigger_ids);

#[derive(Clone, Debug)]
pub struct Entity {
    pub name: Text,
    pub kind: Kind,
    /// Values that it is known to take.
    pub values: Vec<Value>,
    /// Whether it takes no others, apart from being unavailable.
    pub has_finite_domain: bool,
    /// Whether it holds even numbers as text.
    pub is_textual: bool,
    /// Whether a proof starts it with any of its values, and not only with `idle_value`.
    pub has_unknown_initial_value: bool,
    /// Whether its numbers are whole.
    pub is_integer: bool,
    pub bounds: Option<(f64, f64)>,
    /// Its value in a home at rest. If it is missing, the survey chooses one.
    pub idle_value: Value,
    /// For one that follows others after a delay, what it has caught up with at rest.
    pub follows: Option<Expr>,
    /// Whether it changes from outside in ordinary use even though rules command it, as a media player does.
    pub is_externally_controlled: bool,
    /// Whether it keeps each value for minutes at least, as a schedule does.
    pub is_slow: bool,
    /// Whether nothing but rules ever changes it.
    pub is_rule_controlled: bool,
    /// Whether work that was broken off may be taken up again, as a fan's may and an upload's may not.
    pub can_resume: bool,
    /// Whether a command that takes it out of its rest must not be put off.
    pub is_urgent: bool,
    /// Whether it only serves to model something else, so that no story tells of it.
    pub is_hidden: bool,
    /// For an attribute, its entity.
    pub owner: Option<EntityId>,
    /// How long a command takes to show, if that is stated.
    pub latency: Option<Millis>,
    /// The value that it shows on its way to another, and for how long.
    pub travel: Option<(Value, Millis)>,
    /// Whether it may show `opening` on its way to `open`, and `closing` on its way to `closed`.
    pub has_travel_states: bool,
    /// Whether a restart sets it to `idle_value`: a helper with `initial`, or a timer without `restore`.
    pub is_reset_by_restart: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Sensor,
    Device,
    /// A value kept by the hub itself, which changes at once.
    Helper,
    /// `idle`, `active` or `paused`, with its usual duration.
    Timer(Millis),
    /// A function of other entities.
    Derived(Expr),
    /// A part of an event's data.
    Field(SignalId),
    Calendar(Calendar),
    /// `on` while the rule has a run.
    Running(RuleId),
    /// The rule hears its triggers only while this is `on`.
    Enabled(RuleId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calendar {
    /// From 0 for Monday.
    Weekday,
    Day,
    Month,
}

impl Entity {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            values: Vec::new(),
            has_finite_domain: false,
            is_textual: false,
            has_unknown_initial_value: false,
            is_integer: false,
            bounds: None,
            idle_value: Value::Missing,
            follows: None,
            is_externally_controlled: false,
            is_slow: false,
            is_rule_controlled: false,
            can_resume: true,
            is_urgent: false,
            is_hidden: false,
            owner: None,
            latency: None,
            travel: None,
            has_travel_states: false,
            is_reset_by_restart: false,
        }
    }

    /// The value in the form that this entity holds.
    pub fn holding(&self, value: Value) -> Value {
        if self.is_textual && value.is_definite() && value.as_text().is_none() {
            Value::text(&value.to_string())
        } else {
            value
        }
    }
}

/// A kind of event.
#[derive(Clone, Debug)]
pub struct Signal {
    pub name: Text,
    /// Whether only the home itself sends it.
    pub is_internal: bool,
    /// Whether it stands for a trigger that is not modelled.
    pub is_guess: bool,
    /// Whether it tells of a restart or a reload, which is no ordinary use.
    pub is_lifecycle_event: bool,
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// What findings and waivers call it.
    pub id: String,
    /// What people call it.
    pub name: String,
    pub kind: RuleKind,
    /// The part that it belongs to, or who answers for it.
    pub owner: Option<String>,
    pub span: Span,
    pub mode: Mode,
    pub mode_span: Option<Span>,
    /// The most runs at a time, in the queued and parallel modes.
    pub max_runs: usize,
    /// Whether its author has said that dropped triggers are meant.
    pub drops_on_purpose: bool,
    /// Whether its actions must not be put off.
    pub is_urgent: bool,
    /// Its [`Kind::Enabled`] or [`Kind::Running`] entity, if anything names that.
    pub entity: Option<EntityId>,
    /// The blueprint that it is made from.
    pub blueprint: Option<String>,
    pub flaw: Option<Flaw>,
}

/// Why a rule can never run, where its text alone shows that.
#[derive(Clone, Debug)]
pub struct Flaw {
    pub why: String,
    pub span: Span,
    /// The id of a trigger that it asks for and does not have. With none, the text at `span` lacks its quotes.
    pub stray_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Automation,
    Script,
    /// A part of the world's behaviour, such as a sensor's reports or a physical effect.
    Nature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Single,
    Restart,
    Queued,
    Parallel,
}

impl Rule {
    pub fn new(id: &str, kind: RuleKind, mode: Mode, span: Span) -> Self {
        Self {
            id: id.to_owned(),
            name: id.to_owned(),
            kind,
            owner: None,
            span,
            mode,
            mode_span: None,
            max_runs: 10,
            drops_on_purpose: false,
            is_urgent: false,
            entity: None,
            blueprint: None,
            flaw: None,
        }
    }
}

/// One trigger of a rule, with the code that it starts. Handlers share code that does not ask which trigger fired.
#[derive(Clone, Debug)]
pub struct Handler {
    pub rule: RuleId,
    pub trigger: TriggerId,
    pub code: Range<Pc>,
}

#[derive(Clone, Debug)]
pub struct Trigger {
    pub cause: TriggerKind,
    /// How long the cause must last, in milliseconds.
    pub for_duration: Option<Expr>,
    /// What the run remembers of the cause.
    pub captures: Vec<(Slot, Expr)>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TriggerKind {
    /// With `any_update`, a change of an attribute counts too.
    Change {
        entity: EntityId,
        from: Match,
        to: Match,
        any_update: bool,
    },
    /// The test turns true. It is looked at when one of `watched` changes, and as the time of day passes.
    Becomes {
        test: Expr,
        watched: Vec<EntityId>,
    },
    /// A change of `watched[0]` or of one of its attributes, after which `fires` is true. `fires` may use
    /// [`Expr::Before`]. A `for` is cancelled when any of `watched` changes and `sustains` is false.
    Transition {
        watched: Vec<EntityId>,
        fires: Expr,
        sustains: Expr,
    },
    /// An event with at least this data.
    Signal(SignalId, Vec<(EntityId, Value)>),
    At(Moment),
    /// The time of day is `offset` after the one that the entity holds, as [`crate::Function::TimeOfDay`] reads it.
    AtEntity {
        entity: EntityId,
        offset: Millis,
    },
    Every(Pattern),
    /// Home Assistant has started, for the first time or again.
    Restart,
    /// Home Assistant is about to restart.
    Shutdown,
    /// The first instant of every run of the home.
    Begin,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Match {
    Any,
    OneOf(Vec<Value>),
    NoneOf(Vec<Value>),
}

impl Match {
    pub fn accepts(&self, value: &Value) -> bool {
        self.values().iter().any(|listed| listed.equals(value)) == matches!(self, Self::OneOf(_))
    }

    /// `None` if it depends on which member of a set the value is, or the value is unknown.
    pub(crate) fn decide(&self, value: &Value) -> Option<bool> {
        let differences = self.values().iter().map(|listed| listed.compare_equal(value).map(|is_equal| !is_equal));
        Some(crate::abstract_value::conjoin(differences)? != matches!(self, Self::OneOf(_)))
    }

    pub fn values(&self) -> &[Value] {
        match self {
            Self::Any => &[],
            Self::OneOf(values) | Self::NoneOf(values) => values,
        }
    }
}

impl TriggerKind {
    pub fn becomes(test: Expr) -> Self {
        Self::Becomes { watched: test.entities(), test }
    }

    /// The expressions that decide whether it fires.
    pub fn get_tests(&self) -> impl Iterator<Item = &Expr> {
        let tests = match self {
            Self::Becomes { test, .. } => [Some(test), None],
            Self::Transition { fires, sustains, .. } => [Some(fires), Some(sustains)],
            _ => [None, None],
        };
        tests.into_iter().flatten()
    }

    pub fn watched(&self) -> &[EntityId] {
        match self {
            Self::Change { entity, .. } => std::slice::from_ref(entity),
            Self::Becomes { watched, .. } | Self::Transition { watched, .. } => watched,
            _ => &[],
        }
    }
}

/// Says that findings of one kind about some rules are known and accepted.
#[derive(Clone, Debug)]
pub struct Waiver {
    pub kind: String,
    pub rules: Vec<RuleId>,
    pub reason: String,
    pub span: Span,
}

impl Waiver {
    pub fn covers(&self, kind: &str, rules: &[RuleId]) -> bool {
        self.kind == kind && self.rules.iter().all(|rule| rules.contains(rule))
    }
}

/// Something that was treated as unknown or skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Abstraction {
    /// The automation that it makes inexact, if any.
    pub rule: Option<RuleId>,
    pub what: String,
    pub span: Span,
}

impl Home {
    pub fn entity_named(&self, name: &str) -> Option<EntityId> {
        self.entity_names.get(name).copied()
    }

    pub fn signal_named(&self, name: &str) -> Option<SignalId> {
        self.signal_names.get(name).copied()
    }

    pub fn add_entity(&mut self, entity: Entity) -> EntityId {
        let id = EntityId(self.entities.len() as u32);
        self.entity_names.insert(entity.name.clone(), id);
        self.entities.push(entity);
        id
    }

    pub fn signal(&mut self, name: &str) -> SignalId {
        self.signal_named(name).unwrap_or_else(|| {
            let id = SignalId(self.signals.len() as u32);
            self.signal_names.insert(name.into(), id);
            self.signals.push(Signal {
                name: name.into(),
                is_internal: TIMER_SIGNALS.contains(&name),
                is_guess: false,
                is_lifecycle_event: false,
            });
            id
        })
    }

    pub fn field_named(&self, signal: SignalId, key: &str) -> Option<EntityId> {
        self.entity_named(&format!("{}:{key}", self[signal].name))
    }

    pub fn field(&mut self, signal: SignalId, key: &str) -> EntityId {
        self.field_named(signal, key).unwrap_or_else(|| {
            self.add_entity(Entity::new(&format!("{}:{key}", self[signal].name), Kind::Field(signal)))
        })
    }

    /// A field's name within its event.
    pub fn key_of(&self, field: EntityId) -> &str {
        match self[field].kind {
            Kind::Field(signal) => &self[field].name[self[signal].name.len() + 1..],
            _ => &self[field].name,
        }
    }

    pub fn add_rule(&mut self, rule: Rule) -> RuleId {
        self.rules.push(rule);
        RuleId(self.rules.len() as u32 - 1)
    }

    pub fn add_trigger(&mut self, cause: TriggerKind, for_duration: Option<Expr>, span: Span) -> TriggerId {
        self.triggers.push(Trigger { cause, for_duration, captures: Vec::new(), span });
        TriggerId(self.triggers.len() as u32 - 1)
    }

    pub fn add_effect(&mut self, effect: UnmodelledEffect) -> EffectId {
        self.effects.push(effect);
        EffectId(self.effects.len() as u32 - 1)
    }

    pub fn add_slot(&mut self) -> Slot {
        self.slots.push(Vec::new());
        Slot(self.slots.len() as u32 - 1)
    }

    pub fn capture(&mut self, trigger: TriggerId, slot: Slot, value: Expr) {
        self.slots[slot.0 as usize].push(value.clone());
        self[trigger].captures.push((slot, value));
    }

    pub fn emit(&mut self, op: Op, span: Span) -> Pc {
        if let Op::Let(slot, value) = &op {
            self.slots[slot.0 as usize].push(value.clone());
        }
        self.code.push(Instruction { op, span, error_handler: None });
        self.code.len() - 1
    }

    pub fn cause(&self, handler: HandlerId) -> &TriggerKind {
        &self[self[handler].trigger].cause
    }

    /// The entities whose changes a trigger looks at.
    pub fn get_subscriptions(&self, kind: &TriggerKind) -> Vec<EntityId> {
        let mut entities = kind.watched().to_vec();
        if let TriggerKind::Transition { watched, .. } = kind {
            for id in kind.get_tests().flat_map(Expr::entities) {
                let is_attribute = self[id].owner.is_some_and(|owner| watched.contains(&owner));
                entities.extend((is_attribute && !entities.contains(&id)).then_some(id));
            }
        }
        entities
    }

    pub fn get_running_entity(&self, rule: RuleId) -> Option<EntityId> {
        self[rule].entity.filter(|&entity| matches!(self[entity].kind, Kind::Running(_)))
    }

    /// Visits an expression, and through its variables all that is stored in them.
    pub fn trace<'a>(&'a self, expr: &'a Expr, see: &mut impl FnMut(&'a Expr)) {
        let (mut waiting, mut seen) = (vec![expr], Vec::new());
        while let Some(expr) = waiting.pop() {
            expr.visit(&mut |part| {
                see(part);
                if let Expr::Local(slot) = part
                    && !seen.contains(slot)
                {
                    seen.push(*slot);
                    waiting.extend(&self.slots[slot.0 as usize]);
                }
            });
        }
    }

    pub fn waiver(&self, kind: &str, rules: &[RuleId]) -> Option<&Waiver> {
        self.waivers.iter().find(|waiver| waiver.covers(kind, rules))
    }

    pub fn automations(&self) -> impl Iterator<Item = RuleId> {
        self.rule_ids().filter(|&rule| self[rule].kind == RuleKind::Automation)
    }

    /// The number of automations in which nothing that steers was treated as unknown or skipped.
    pub fn exact_automations(&self) -> usize {
        let inexact: rustc_hash::FxHashSet<RuleId> = self.abstractions.iter().filter_map(|one| one.rule).collect();
        self.automations().filter(|rule| !inexact.contains(rule)).count()
    }
}
