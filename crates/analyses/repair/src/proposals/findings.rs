//! Edits for each kind of finding.

use std::ops::ControlFlow;

use kripke_home::edit::{Action, Edit};
use kripke_home::time::{self, MINUTE, Millis, SECOND};
use kripke_home::{
    AssignmentKind, Command, Condition, Guesses, HandlerId, Mode, Op, Pc, RuleId, Simulation, Test, Timeline,
    TraceEvent, TriggerKind, Value,
};
use kripke_interactions::{Interaction, is_active, is_automation, is_inactive, may_set};
use kripke_source::{Span, closest_name};

use super::Proposer;

/// How long a command is respected before a rule may undo it.
const GRACE: Millis = 10 * MINUTE;

/// Whether the two speak of one entity, or both of the time of day.
fn may_clash(a: &Condition, b: &Condition) -> bool {
    let subjects = |condition: &Condition| {
        let tests = condition.literals().into_iter().filter(|(test, _)| !matches!(test, Test::Written(_)));
        tests.map(|(test, _)| test.entity().cloned()).collect::<Vec<_>>()
    };
    subjects(a).iter().any(|subject| subjects(b).contains(subject))
}

impl Proposer<'_> {
    pub(super) fn for_finding(&mut self, found: &Interaction) {
        let home = self.home;
        match (found.kind, found.entity, &found.commands[..]) {
            ("action-breaking", Some(entity), [off, on]) => self.for_breaking(entity, off, on),
            ("stuck-on", Some(entity), [on, ..]) => {
                let refusals = found
                    .timeline
                    .iter()
                    .flat_map(|timeline| self.refusals(&found.handlers, timeline))
                    .collect::<Vec<_>>();
                self.for_stuck(entity, on, &refusals);
            }
            ("action-conflict", _, [last, first]) => {
                self.keep_apart([last, first]);
                self.unite(first, last);
                // Where a rule tests something, the two are meant as alternatives, and not as one after the other.
                let is_flat = [last, first].iter().all(|command| self.way_to(command.handler, command.pc).is_empty());
                if let Some(off) = [last, first].into_iter().find(|command| is_flat && is_inactive(&command.value)) {
                    self.put_off("grace", off.handler, off.pc, GRACE);
                }
            }
            ("action-duplicate", entity, [last, first]) => {
                self.keep_apart([last, first]);
                [[last, first], [first, last]].into_iter().for_each(|[own, other]| self.leave_to(own, other));
                let rules = entity.map(|entity| self.alike(entity, first.handler)).filter(|rules| rules.len() > 1);
                rules.inspect(|rules| self.offer("merge", format!("merge {}", self.names(rules)), self.merger(rules)));
            }
            ("action-revert", _, [undoing, cause]) => {
                let (rule, trigger) = (home[undoing.handler].rule, home[undoing.handler].trigger);
                let summary = format!(
                    "let {} {} only once that trigger has held for {}",
                    self.name(rule),
                    self.deed(undoing.pc),
                    time::spoken(GRACE)
                );
                self.offer("hold", summary, vec![Edit::Hold(rule, trigger, GRACE)]);
                self.keep_apart([undoing, cause]);
            }
            ("loop", ..) => found.timeline.iter().for_each(|timeline| self.for_loop(&found.rules, timeline)),
            ("condition-block", _, [blocker, test]) => self.for_block(blocker, test),
            ("dropped-trigger", _, [lost, ..]) => {
                let prolongs = lost.entity.is_some_and(|entity| may_set(home, lost.pc, entity, is_active));
                self.modes(
                    found.rules[0],
                    &if prolongs {
                        [Mode::Restart, Mode::Queued, Mode::Parallel]
                    } else {
                        [Mode::Queued, Mode::Parallel, Mode::Restart]
                    },
                );
                self.delay_to_hold(lost.handler);
            }
            _ => self.for_dead(found.rules[0]),
        }
    }

    /// The tests that fail as these handlers run the timeline.
    pub(super) fn refusals(&self, handlers: &[HandlerId], timeline: &Timeline) -> Vec<(HandlerId, Pc)> {
        let (slice, mut refusals) = (self.stage.whole(handlers, &[], timeline.latency), Vec::new());
        Simulation::run(&slice, timeline, &Guesses::default(), |_, state, trace_event| {
            if let TraceEvent::Tested { run, pc, passed: false } = *trace_event {
                let refusal = state.run(run).map(|run| (run.handler, pc));
                refusals.extend(refusal.filter(|one| is_automation(self.home, one.0) && !refusals.contains(one)));
            }
            ControlFlow::Continue(())
        });
        refusals.into_iter().rev().take(6).collect()
    }

    /// The tests that the handler passes on its plain way to the instruction.
    fn way_to(&self, handler: HandlerId, pc: Pc) -> Vec<Condition> {
        let test = |at: Pc| match self.home.code[at].op {
            Op::Gate { otherwise, .. } | Op::Branch { otherwise, .. } if pc < otherwise => self.test(at),
            Op::Branch { end, .. } if pc < end => self.test(at).map(|test| test.negated()),
            _ => None,
        };
        (self.home[handler].code.start..pc).filter_map(test).collect()
    }

    /// Each acts only when the other has no cause to.
    fn keep_apart(&mut self, [a, b]: [&Command; 2]) {
        for (own, other) in [(a, b), (b, a)] {
            let (tests, standing) = (self.way_to(other.handler, other.pc), self.standing(other.handler));
            let (all, both) =
                (Condition::all(tests.clone()), Condition::all(tests.iter().cloned().chain(standing.clone())));
            let once_done = own.entity.map(|entity| all.given(&self.home[entity].name, &own.value));
            for cause in once_done.into_iter().chain([all, both]).chain(standing).chain(tests.into_iter().take(4)) {
                self.guard(own.handler, own.pc, &cause.negated());
            }
            if let Some(entity) = own.entity.filter(|_| own.value.is_definite()) {
                self.guard(own.handler, own.pc, &Condition::is(&self.home[entity].name, own.value.clone()).negated());
            }
        }
    }

    /// Two rules on the same triggers become one that chooses.
    fn unite(&mut self, first: &Command, last: &Command) {
        let (home, rules) = (self.home, [first, last].map(|command| self.home[command.handler].rule));
        let occasions = |rule: RuleId| {
            self.stage
                .dependencies
                .get_handlers(rule)
                .iter()
                .map(|&handler| (self.stage.occasion(handler), home[home[handler].trigger].for_duration.clone()))
                .collect::<Vec<_>>()
        };
        let summary = format!("put {} after {}", self.name(rules[0]), self.name(rules[1]));
        self.offer("reorder", summary, vec![Edit::Reorder(rules[0], rules[1])]);
        if occasions(rules[0]) != occasions(rules[1]) || home[rules[0]].mode != home[rules[1]].mode {
            return;
        }
        let Some(name) = first.entity.filter(|&entity| home[entity].values.len() == 2).map(|entity| &home[entity].name)
        else {
            return;
        };
        let flips = |own: &Command, other: &Command| {
            self.acts(own.handler).count() == 1
                && self.requirement(own.handler).affirmed(home) == Condition::is(name, other.value.clone())
        };
        if flips(first, last) && flips(last, first) {
            let gates = self.gates(first.handler).into_iter().map(|pc| Edit::Condition(pc, true.into()));
            let edits =
                gates.chain([Edit::Replace(first.pc, vec![Action::Toggle(name.clone())]), Edit::RemoveRule(rules[1])]);
            self.offer(
                "merge",
                format!("merge {} into one rule that toggles {name}", self.names(&rules)),
                edits.collect(),
            );
        }
        if !self.gates(first.handler).is_empty() {
            self.offer(
                "merge",
                format!("merge {} into one rule that chooses", self.names(&rules)),
                vec![Edit::Choose(rules[0], rules[1])],
            );
        }
    }

    /// Takes the action out, with its rule if that does nothing else.
    fn removal(&self, command: &Command) -> Edit {
        let (home, rule) = (self.home, self.home[command.handler].rule);
        let does_more = self
            .stage
            .dependencies
            .get_handlers(rule)
            .iter()
            .flat_map(|&handler| self.acts(handler))
            .any(|pc| home.code[pc].span != home.code[command.pc].span);
        if does_more { Edit::Replace(command.pc, Vec::new()) } else { Edit::RemoveRule(rule) }
    }

    fn leave_to(&mut self, own: &Command, other: &Command) {
        let (home, way) = (self.home, self.way_to(own.handler, own.pc));
        if self.way_to(other.handler, other.pc).iter().all(|test| way.contains(test)) {
            let summary = format!(
                "leave it to {} to {}, and not to {}",
                self.name(home[other.handler].rule),
                self.deed(own.pc),
                self.name(home[own.handler].rule)
            );
            self.offer("remove", summary, vec![self.removal(own)]);
        }
    }

    fn for_loop(&mut self, rules: &[RuleId], timeline: &Timeline) {
        let own: Vec<HandlerId> =
            rules.iter().flat_map(|&rule| self.stage.dependencies.get_handlers(rule)).copied().collect();
        let handlers = &self.stage.dependencies.cone(&own, &[], &[]);
        let (home, mut commands) = (self.home, Vec::<Command>::new());
        Simulation::run(
            &self.stage.whole(handlers, &[], timeline.latency),
            timeline,
            &Guesses::default(),
            |_, _, trace_event| {
                if let TraceEvent::Commanded { command, .. } = *trace_event {
                    let is_new = own.contains(&command.handler) && commands.iter().all(|known| known.pc != command.pc);
                    commands.extend(is_new.then(|| command.clone()));
                }
                ControlFlow::Continue(())
            },
        );
        for (own, other) in commands.iter().zip(commands.iter().cycle().skip(1)).take(4) {
            self.keep_apart([own, other]);
            let (
                Op::Set { entity, assignment: AssignmentKind::Relative, .. },
                TriggerKind::Change { entity: source, .. },
            ) = (&home.code[own.pc].op, home.cause(own.handler))
            else {
                continue;
            };
            if entity != source && home[*entity].values == home[*source].values && home[*entity].values.len() == 2 {
                let [entity, source] = [entity, source].map(|&id| &home[id]);
                let follow = |value: &Value| {
                    Action::Only(
                        Condition::is(&source.name, value.clone()),
                        Box::new(Action::Set(entity.name.clone(), value.clone())),
                    )
                };
                let summary = format!(
                    "let {} set {} to the state of {}, and not toggle it",
                    self.name(home[own.handler].rule),
                    entity.name,
                    source.name
                );
                self.offer("follow", summary, vec![Edit::Replace(own.pc, entity.values.iter().map(follow).collect())]);
            }
        }
    }

    fn for_block(&mut self, blocker: &Command, test: &Command) {
        let (home, [first, second]) = (self.home, [blocker, test].map(|command| self.home[command.handler].rule));
        let hold = home[home[test.handler].trigger]
            .for_duration
            .as_ref()
            .and_then(|hold| hold.constant()?.as_number())
            .unwrap_or(0.0) as Millis;
        let delays: Millis = (home[test.handler].code.start..test.pc).filter_map(|pc| self.constant_delay(pc)).sum();
        if hold + delays == 0 {
            self.offer(
                "reorder",
                format!("put {} after {}", self.name(first), self.name(second)),
                vec![Edit::Reorder(first, second)],
            );
        }
        self.put_off("put off", blocker.handler, blocker.pc, hold + delays + SECOND);
        let summary = format!(
            "let {} {} after its test, in place of {}",
            self.name(second),
            self.deed(blocker.pc),
            self.name(first)
        );
        self.offer("move", summary, vec![self.removal(blocker), Edit::Append(second, Action::Copy(blocker.pc))]);
        self.open_gate(test.handler, test.pc, false);
    }

    /// Words that may be slips of the pen, each with what may have been meant.
    fn slips(&self, rule: RuleId) -> Vec<(Span, String)> {
        let (home, sources) = (self.home, &self.stage.reading.sources);
        let respelled = |within: Span, old: &str, known: &[&str]| {
            let meant = known
                .iter()
                .copied()
                .find(|word| word.eq_ignore_ascii_case(old))
                .or_else(|| closest_name(old, known.iter().copied()))?;
            let quotes = ["\"", "'", ""].map(|quote| format!("{quote}{old}{quote}"));
            let (at, length) = quotes
                .iter()
                .find_map(|written| Some((sources.slice(within).rfind(written)? as u32, written.len() as u32)))?;
            Some((Span { start: within.start + at, end: within.start + at + length, ..within }, meant.to_owned()))
        };
        let mut slips = Vec::new();
        if let Some(kripke_home::Flaw { span, stray_id, .. }) = &home[rule].flaw {
            let ids = sources
                .slice(home[rule].span)
                .lines()
                .filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix("id:"));
            let (ids, text) = (ids.map(|id| id.trim().trim_matches(['"', '\''])), sources.slice(*span));
            slips.extend(match stray_id.as_deref() {
                Some(stray) => respelled(*span, stray, &ids.filter(|id| *id != stray).collect::<Vec<_>>()),
                None => Some((*span, text.to_owned())),
            });
        }
        for &handler in self.stage.dependencies.get_handlers(rule) {
            let tests = home[handler].code.clone().filter_map(|pc| Some((home.code[pc].span, self.test(pc)?)));
            for (span, test) in
                self.standing(handler).map(|test| (home[home[handler].trigger].span, test)).into_iter().chain(tests)
            {
                for (test, _) in test.literals() {
                    let Test::Is(name, value) = test else { continue };
                    let entity = home
                        .entity_named(name)
                        .map(|id| &home[id])
                        .filter(|entity| entity.has_finite_domain && !entity.values.contains(value));
                    slips.extend(entity.and_then(|entity| {
                        respelled(
                            span,
                            &value.to_string(),
                            &entity.values.iter().filter_map(Value::as_text).collect::<Vec<_>>(),
                        )
                    }));
                }
            }
        }
        slips
    }

    fn for_dead(&mut self, rule: RuleId) {
        let (home, name) = (self.home, self.name(rule));
        for (span, text) in self.slips(rule) {
            let old = self.stage.reading.sources.slice(span);
            self.offer("respell", format!("write `\"{text}\"` for `{old}` in {name}"), vec![Edit::Respell(span, text)]);
        }
        let Some(&handler) = self.stage.dependencies.get_handlers(rule).first() else { return };
        let gates: Vec<(Pc, Condition)> =
            home[handler].code.clone().filter_map(|pc| Some((pc, self.test(pc)?))).take(8).collect();
        let admission = self.admission(handler);
        let written = |pc: Pc| Condition::from(Test::Written(home.code[pc].span));
        for (at, (pc, test)) in gates.iter().enumerate() {
            for (other, its) in gates[at + 1..].iter().filter(|(other, its)| *other < admission && may_clash(test, its))
            {
                let edits = vec![
                    Edit::Condition(*pc, Condition::any([written(*pc), written(*other)])),
                    Edit::Condition(*other, true.into()),
                ];
                self.offer(
                    "either",
                    format!("let {name} run if {} or if {}", self.words(test), self.words(its)),
                    edits,
                );
            }
            let parts = test.clone().conjuncts();
            for (a, b) in (0..parts.len().min(5))
                .flat_map(|b| (0..b).map(move |a| (a, b)))
                .filter(|&(a, b)| may_clash(&parts[a], &parts[b]))
            {
                let (either, rest) = (
                    Condition::any([a, b].map(|at| parts[at].clone())),
                    (0..parts.len()).filter(|at| ![a, b].contains(at)),
                );
                let relaxed = Condition::all([either].into_iter().chain(rest.map(|at| parts[at].clone())));
                self.offer(
                    "either",
                    format!("let {name} run if {}", self.words(&relaxed)),
                    vec![Edit::Condition(*pc, relaxed)],
                );
            }
            self.open_gate(handler, *pc, false);
        }
    }
}
