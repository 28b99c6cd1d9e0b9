//! Running a home along a timeline.

use std::ops::ControlFlow;

use kripke_home::{
    DependencyIndex, EnvironmentParameters, Expr, Guesses, Kind, Op, Simulation, Slice, Timeline, TimelineBuilder,
    TraceEvent, time,
};
use kripke_model::Moment;
use kripke_source::Diagnostic;
use serde_json::{Value, json};

use crate::{Error, System};

pub struct HomeRun {
    pub moments: Vec<Moment>,
    /// Every change of an entity: its second, its name and its new value.
    pub history: Vec<(f64, String, Value)>,
    /// The timeline with every entity's starting value, in the form that can be run again.
    pub timeline: Value,
    /// What was assumed or passed over.
    pub notes: Vec<String>,
}

impl HomeRun {
    pub fn json(&self) -> Value {
        let story = self
            .moments
            .iter()
            .map(|moment| json!({ "seconds": moment.time.as_secs_f64(), "actor": moment.actor, "text": moment.text }));
        json!({ "replay": self.timeline, "timeline": story.collect::<Value>(), "history": self.history, "notes": self.notes })
    }
}

impl System {
    /// Runs a home along a saved timeline, or a saved trace that has one, or else along so many random events.
    pub fn run_home(&self, saved: Option<&str>, seed: u64, events: usize) -> Result<HomeRun, Error> {
        let household = self.household().ok_or_else(|| Diagnostic::general("only a home runs on a timeline"))?;
        let (home, mut notes) = (&household.home, Vec::new());
        let handlers: Vec<_> = home.handler_ids().collect();
        let derived: Vec<Expr> = home
            .entity_ids()
            .filter(|&id| matches!(home[id].kind, Kind::Derived(_) | Kind::Running(_)))
            .map(Expr::Entity)
            .collect();
        let mut slice = Slice::whole(home, &handlers, &derived, EnvironmentParameters::default());
        let timeline = match saved {
            Some(text) => {
                let inner =
                    serde_json::from_str::<Value>(text).ok().and_then(|json| Some(json.get("replay")?.to_string()));
                let (timeline, unused) = Timeline::from_json(home, inner.as_deref().unwrap_or(text))?;
                notes.extend((!unused.is_empty()).then(|| format!("no rule uses {}", unused.join(", "))));
                timeline
            }
            None => Timeline::random(&DependencyIndex::new(home), &slice, seed, events),
        };
        slice = Slice::whole(home, &handlers, &derived, timeline.get_parameters());
        let (mut timeline_builder, guesses, mut has_guessed) =
            (TimelineBuilder::new(home, None), Guesses::default(), false);
        let end = Simulation::run(&slice, &timeline, &guesses, |now, state, trace_event| {
            has_guessed |= matches!(trace_event, TraceEvent::Guessed(..));
            if let TraceEvent::Acted { pc, .. } = trace_event
                && let Op::Havoc(effect) = home.code[*pc].op
                && !notes.contains(&home[effect].description)
            {
                notes.push(home[effect].description.clone());
            }
            timeline_builder.see(now, state, trace_event);
            ControlFlow::Continue(())
        });
        notes.extend(has_guessed.then(|| {
            "a test that is not modelled was taken to be false, and such a duration to be a minute".to_owned()
        }));
        notes.extend(end.diverged.then(|| {
            format!("the run was cut short after {}, since the rules would not come to rest", time::spoken(end.now))
        }));
        let history = timeline_builder
            .history
            .iter()
            .map(|(at, entity, value)| (time::in_seconds(*at), home[*entity].name.to_string(), value.to_json()));
        let timeline = timeline.to_json(home, &home.entity_ids().collect::<Vec<_>>());
        Ok(HomeRun {
            moments: super::moments(&household.home, &timeline_builder.lines),
            history: history.collect(),
            timeline,
            notes,
        })
    }
}
