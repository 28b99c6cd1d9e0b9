//! The nine kinds of finding. For each: where the text gives a suspicion, and the monitor that sees the fault.

mod blocks;
mod breaking;
mod clashes;
mod drops;
mod loops;
mod stuck;

use kripke_home::{
    Command, DependencyIndex, EntityId, Expr, HandlerId, Home, Kind, Monitor, Op, RuleId, Slice, State, TraceEvent,
    Value,
};

use crate::periods::{Period, periods};
use crate::relations::fired_by;

#[derive(Clone, Debug)]
pub struct Question {
    pub suspicion: Suspicion,
    /// The two handlers that it is about, which may be one. The one to blame comes first.
    pub pair: [HandlerId; 2],
    pub entity: Option<EntityId>,
    /// The slice's handlers.
    pub handlers: Vec<HandlerId>,
    /// The instructions that the monitor looks at, besides the commands to the entity.
    pub targets: Vec<kripke_home::Pc>,
}

#[derive(Clone, Debug)]
pub enum Suspicion {
    /// A timed off ends this period.
    Breaking(Period),
    Conflict,
    Duplicate,
    Revert,
    Loop,
    Block,
    /// Its "fault" is that the rule does something, which refutes the suspicion.
    Dead,
    /// A condition turns the rule away. That illustrates a dead rule.
    Refused,
    Dropped(RuleId),
    Stuck(Vec<Period>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MonitorState {
    commands: Vec<Command>,
    flags: u8,
}

/// The commands, or other instructions, that make up a fault. The one to blame comes first.
pub type Fault = Vec<Command>;

pub fn questions(dependencies: &DependencyIndex) -> Vec<Question> {
    let (home, mut questions) = (dependencies.home, Vec::new());
    let fired: Vec<Vec<HandlerId>> = home.handler_ids().map(|handler| fired_by(dependencies, handler)).collect();
    for entity in home.entity_ids().filter(|&entity| {
        matches!(home[entity].kind, Kind::Device | Kind::Helper) && !dependencies.writers(entity).is_empty()
    }) {
        let periods = periods(dependencies, entity);
        breaking::suspect(dependencies, entity, &periods, &mut questions);
        stuck::suspect(dependencies, entity, &periods, &mut questions);
        clashes::suspect(dependencies, entity, &fired, &mut questions);
    }
    clashes::suspect_messages(dependencies, &mut questions);
    blocks::suspect(dependencies, &mut questions);
    drops::suspect(dependencies, &fired, &mut questions);
    loops::suspect(dependencies, &fired, &mut questions);
    for rule in home.automations().filter(|&rule| {
        dependencies.callers(rule).iter().all(|&handler| {
            dependencies
                .get_access_set(handler)
                .calls
                .iter()
                .all(|&(called, pc)| called != rule || matches!(home.code[pc].op, Op::Cancel(_)))
        })
    }) {
        questions.extend(
            dependencies
                .get_handlers(rule)
                .iter()
                .map(|&handler| Question::new(Suspicion::Dead, [handler; 2], None, &[])),
        );
    }
    for question in questions.iter_mut().filter(|question| !matches!(question.suspicion, Suspicion::Dead)) {
        question.handlers = dependencies.with_nature(&question.handlers);
    }
    questions
}

impl Question {
    pub fn new(suspicion: Suspicion, pair: [HandlerId; 2], entity: Option<EntityId>, others: &[HandlerId]) -> Self {
        let mut handlers = [&pair, others].concat();
        handlers.sort();
        handlers.dedup();
        Self { suspicion, pair, entity, handlers, targets: Vec::new() }
    }

    pub fn widened(&self, more: &[HandlerId]) -> Self {
        Self {
            targets: self.targets.clone(),
            ..Self::new(self.suspicion.clone(), self.pair, self.entity, &[&self.handlers[..], more].concat())
        }
    }

    pub fn kind(&self) -> &'static str {
        match self.suspicion {
            Suspicion::Breaking(_) => "action-breaking",
            Suspicion::Conflict => "action-conflict",
            Suspicion::Duplicate => "action-duplicate",
            Suspicion::Revert => "action-revert",
            Suspicion::Loop => "loop",
            Suspicion::Block => "condition-block",
            Suspicion::Dead | Suspicion::Refused => "dead-rule",
            Suspicion::Dropped(_) => "dropped-trigger",
            Suspicion::Stuck(_) => "stuck-on",
        }
    }

    /// Questions of one group have one cause, so one warning answers them all.
    pub fn group(&self, home: &Home) -> (&'static str, Vec<RuleId>) {
        let mut rules: Vec<RuleId> = match self.suspicion {
            Suspicion::Dropped(rule) => vec![rule],
            Suspicion::Loop => self.handlers.iter().map(|&handler| home[handler].rule).collect(),
            _ => self.pair.iter().map(|&handler| home[handler].rule).collect(),
        };
        rules.sort();
        rules.dedup();
        (self.kind(), rules)
    }

    pub fn observed(&self) -> Vec<Expr> {
        let timers = self.periods().iter().filter_map(|period| {
            if let crate::periods::End::Timer(timer, _) = period.end { Some(timer) } else { None }
        });
        self.entity.into_iter().chain(timers).map(Expr::Entity).collect()
    }

    fn periods(&self) -> &[Period] {
        match &self.suspicion {
            Suspicion::Breaking(period) => std::slice::from_ref(period),
            Suspicion::Stuck(periods) => periods,
            _ => &[],
        }
    }

    /// Whether the handler belongs to the same rule as one of the pair.
    fn is_of(&self, home: &Home, side: usize, handler: HandlerId) -> bool {
        home[handler].rule == home[self.pair[side]].rule
    }
}

/// An instruction that is no command, in a command's form.
fn mention(handler: HandlerId, pc: usize) -> Command {
    Command { handler, pc, entity: None, value: Value::Missing }
}

impl Monitor for Question {
    type State = MonitorState;
    type Fault = Fault;

    fn observe(
        &self,
        slice: &Slice,
        memory: &mut MonitorState,
        state: &mut State,
        trace_event: &TraceEvent,
    ) -> Option<Fault> {
        match (&self.suspicion, trace_event) {
            (Suspicion::Breaking(period), _) => breaking::see(self, period, slice, memory, state, trace_event),
            (Suspicion::Conflict | Suspicion::Duplicate | Suspicion::Revert, _) => {
                clashes::see(self, slice, memory, state, trace_event)
            }
            (Suspicion::Loop, _) => loops::see(self, state, trace_event),
            (Suspicion::Block, _) => blocks::see(self, slice, memory, state, trace_event),
            (Suspicion::Dropped(rule), _) => drops::see(self, *rule, slice, memory, state, trace_event),
            (Suspicion::Stuck(periods), _) => stuck::see(self, periods, slice, memory, state, trace_event),
            (Suspicion::Dead, TraceEvent::Commanded { run, .. } | TraceEvent::Acted { run, .. }) => {
                self.is_of(slice.home, 0, state.run(*run)?.handler).then(Vec::new)
            }
            (Suspicion::Refused, TraceEvent::Tested { run, pc, passed: false })
                if state.run(*run)?.handler == self.pair[0] =>
            {
                Some(vec![mention(self.pair[0], *pc)])
            }
            _ => None,
        }
    }
}
