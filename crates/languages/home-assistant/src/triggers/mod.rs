//! Triggers. One of a kind that is not listed here or in the table of purposes is an event at any time.

mod data;
mod events;
mod states;
mod times;

use std::cell::Cell;
use std::rc::Rc;

use kripke_home::{Expr, Function, TriggerId, TriggerKind, Types, Value};

use crate::Lowering;
use crate::conditions::flatten_options;
use crate::templates::Symbol;
use crate::yaml::Node;

/// One trigger for one entity, event type or time.
pub struct Origin {
    pub trigger: TriggerId,
    pub node: Node,
    pub platform: String,
    pub id: String,
    index: usize,
    entity: Option<String>,
    /// An MQTT topic filter with wildcards, which the trigger's kind cannot express.
    topic_filter: Option<String>,
    /// Whether any code has depended on it.
    pub is_asked: Cell<bool>,
}

impl Origin {
    pub fn has_guard(&self) -> bool {
        self.topic_filter.is_some() || self.node.has("weekday")
    }
}

pub struct Cause {
    pub kind: TriggerKind,
    /// The value of `trigger.entity_id`.
    pub entity: Option<String>,
    topic_filter: Option<String>,
}

impl From<TriggerKind> for Cause {
    fn from(kind: TriggerKind) -> Self {
        Self { kind, entity: None, topic_filter: None }
    }
}

impl Cause {
    pub fn for_entity(kind: TriggerKind, name: &str) -> Self {
        Self { entity: Some(name.to_owned()), ..kind.into() }
    }
}

impl Lowering<'_, '_> {
    /// The triggers of an automation. Each handler has to test [`Self::lower_trigger_guard`] first.
    pub fn triggers(&mut self, nodes: &[Node]) -> Vec<Rc<Origin>> {
        self.lower_triggers(nodes, true)
    }

    /// The triggers of a `wait_for_trigger`, which cannot have a guard.
    pub fn lower_wait_triggers(&mut self, nodes: &[Node]) -> Vec<Rc<Origin>> {
        self.lower_triggers(nodes, false)
    }

    fn lower_triggers(&mut self, nodes: &[Node], allows_guards: bool) -> Vec<Rc<Origin>> {
        let flattened_nodes = nodes.iter().flat_map(|node| node.get("triggers").map_or(node.items(), Node::items));
        let mut origins = Vec::new();
        for (index, original_node) in flattened_nodes.enumerate() {
            if !self.is_enabled(original_node) {
                continue;
            }
            let node = flatten_options(original_node);
            let platform = node.first_of(&["trigger", "platform"]).and_then(Node::spelled).unwrap_or_default();
            let needs_guard = |cause: &Cause| cause.topic_filter.is_some() || node.has("weekday");
            let causes =
                self.lower_causes(&platform, &node).filter(|causes| allows_guards || !causes.iter().any(needs_guard));
            let causes = causes.unwrap_or_else(|| {
                let kind = node.word("type").filter(|_| platform == "device").unwrap_or(platform.clone());
                vec![self.guessed_cause(&format!("a trigger of the kind `{kind}` is not modelled"), &node).into()]
            });
            for Cause { kind, entity, topic_filter } in causes {
                let is_guess = matches!(kind, TriggerKind::Signal(signal, _) if self.home[signal].is_guess);
                let for_duration = node
                    .get("for")
                    .filter(|_| !is_guess)
                    .map(|duration| self.lower_for_duration(duration, entity.as_deref()));
                let trigger = self.home.add_trigger(
                    kind,
                    for_duration.filter(|duration| duration.truth() != Some(false)),
                    node.span,
                );
                let (id, platform) = (node.word("id").unwrap_or_else(|| index.to_string()), platform.clone());
                origins.push(Rc::new(Origin {
                    trigger,
                    node: node.clone(),
                    platform,
                    id,
                    index,
                    entity,
                    topic_filter,
                    is_asked: Cell::new(false),
                }));
            }
        }
        origins
    }

    /// The duration is computed before the run has captured anything of the trigger.
    fn lower_for_duration(&mut self, duration: &Node, entity: Option<&str>) -> Expr {
        let outer_variables = self.scope.variables.clone();
        let trigger = [
            ("to_state", entity.map_or(Value::None.into(), |name| Symbol::State(name.to_owned()))),
            ("from_state", Symbol::unknown("`trigger.from_state`")),
            ("platform", Symbol::unknown("`trigger.platform`")),
            ("entity_id", entity.unwrap_or_default().into()),
        ];
        self.scope
            .variables
            .insert("trigger".to_owned(), Symbol::Map(trigger.map(|(key, value)| (key.to_owned(), value)).into()));
        let duration = self.period(duration);
        self.scope.variables = outer_variables;
        duration
    }

    /// What must be true for `origin`, the trigger in scope, to start a run.
    pub fn lower_trigger_guard(&mut self, origin: &Origin) -> Expr {
        let is_weekday = self.test_weekday(&origin.node);
        let is_topic = origin.topic_filter.as_ref().map(|filter| self.test_topic(filter));
        self.steering(Expr::all([is_weekday].into_iter().chain(is_topic)), "a trigger", origin.node.span)
    }

    /// An event that may come at any time, in place of a trigger that is not modelled.
    pub fn guessed_cause(&mut self, reason: &str, node: &Node) -> TriggerKind {
        self.abstracted(reason.to_owned(), node.span);
        let signal = self.home.signal(&format!("the trigger at {}", self.loader.sources.place(node.span)));
        self.home[signal].is_guess = true;
        TriggerKind::Signal(signal, Vec::new())
    }

    /// The test of `template`, and the trigger that fires when it becomes true.
    pub fn turning_true(&mut self, template: &Node) -> (Expr, TriggerKind) {
        let test = self.lower_watched_template(template);
        match self.unknown_in(&test) {
            Some(unknown) => {
                (test, self.guessed_cause(&format!("a template that is waited for uses {unknown}"), template))
            }
            None => (test.clone(), TriggerKind::becomes(test)),
        }
    }

    fn has_single_true_result(&mut self, template: &Node) -> bool {
        let result = self.expression(template);
        let (mut pending, mut true_results) = (vec![&result], Vec::new());
        while let Some(expr) = pending.pop() {
            match expr {
                Expr::If(parts) => pending.extend(&parts[1..]),
                Expr::Constant(value) => {
                    true_results
                        .extend(Function::Affirms.apply(std::slice::from_ref(value)).is_true().then(|| value.clone()));
                }
                // `turning_true` reports what is unknown.
                _ if Types::BOOL.contains(self.infer_expr_types(expr)) || self.unknown_in(expr).is_some() => {
                    true_results.push(Value::Bool(true));
                }
                _ => return false,
            }
        }
        true_results.windows(2).all(|pair| pair[0] == pair[1])
    }

    /// `None` if the trigger is not modelled.
    fn lower_causes(&mut self, platform: &str, node: &Node) -> Option<Vec<Cause>> {
        let kind = match platform {
            "state" | "numeric_state" | "zone" => return self.lower_entity_causes(platform, node),
            "device" if node.has("entity_id") => return self.lower_entity_causes(platform, node),
            "event" => return self.lower_event_causes(node),
            "mqtt" => return self.lower_mqtt_cause(node).map(|cause| vec![cause]),
            "time" => return node.list(&["at"]).iter().map(|time| self.lower_time_cause(time, node)).collect(),
            // A change from one true result to another cancels the `for`, and does not start it again.
            "template" if node.has("for") && !self.has_single_true_result(node.get("value_template")?) => {
                self.guessed_cause("a template trigger with `for` has several true results", node)
            }
            "template" => self.turning_true(node.get("value_template")?).1,
            "time_pattern" => times::parse_time_pattern(node)?,
            "sun" => self.lower_sun_cause(node.get("event")?.text()?, node)?,
            "sun.sunrise" | "sun.sunset" => self.lower_sun_cause(crate::entities::object_of(platform), node)?,
            "homeassistant" => match node.get("event")?.text()? {
                "start" => TriggerKind::Restart,
                "shutdown" => TriggerKind::Shutdown,
                _ => return None,
            },
            "device" | "webhook" | "tag" | "calendar" | "conversation" | "persistent_notification" | "geo_location" => {
                return self.lower_external_causes(platform, node);
            }
            "calendar.event_started" | "calendar.event_ended" => return self.lower_external_causes(platform, node),
            _ => return self.lower_purpose_causes(platform, node),
        };
        Some(vec![kind.into()])
    }
}
