//! Runs: how they start under their rule's mode, execute, suspend and end.

use super::state::store;
use super::{BusEvent, Command, Interpreter, Run, RunId, Scope, Status, Task, TaskQueue, TimerKind, TraceEvent, Work};
use crate::time::{Millis, SECOND, UNBOUNDED_DURATION};
use crate::{
    AssignmentKind, Countdown, Detail, Exit, Expr, HandlerId, Mode, Op, Pc, RuleId, RuleKind, Slot, TriggerKind, Value,
    Wait,
};

/// After a longer pause, what a run does no longer counts as a reaction to the commands before it.
const MAX_REACTION_PAUSE: Millis = 5 * SECOND;
const MAX_DEPTH: usize = 48;
/// In a proof, a loop's index beyond this is unknown.
const MAX_EXACT_INDEX: f64 = 200.0;

/// Turns of the event loop.
const AFTER_QUEUE: u8 = 1;
const AFTER_CALL: u8 = 3;
const AFTER_RESTART: u8 = 6;

/// What an instruction leads to.
enum Flow {
    Goto(Pc),
    Suspend,
    End(Exit),
}

impl Interpreter<'_, '_> {
    fn run(&mut self, id: RunId) -> &mut Run {
        self.state.run_mut(id).expect("the run is alive")
    }

    fn add(&mut self, run: Run) -> RunId {
        let id = RunId(self.next_run);
        self.next_run += 1;
        self.state.runs.push(Run { id, ..run });
        id
    }

    pub(super) fn start_run(
        &mut self,
        handler: HandlerId,
        locals: Vec<(Slot, Value)>,
        causal_chain: Vec<Command>,
        timed: Millis,
    ) {
        if self.is_enabled(handler) {
            let (rule, pc) = (self.slice.home[handler].rule, self.slice.home[handler].code.start);
            let status = Status::Applying;
            let (is_branch, is_dropped_run) = (false, false);
            let run = self.add(Run {
                id: RunId(0),
                rule,
                handler,
                pc,
                status,
                parent: None,
                is_branch,
                is_dropped_run,
                timed,
                causal_chain,
                marks: 0,
                exit: Exit::Done,
                locals,
            });
            self.emit(TraceEvent::Triggered(run));
            self.execute(run);
        }
    }

    pub(super) fn resume(&mut self, id: RunId) {
        self.interrupt(id);
        if self.state.run(id).is_some() {
            self.execute(id);
        }
    }

    /// Makes a run go on at `pc` some turns from now.
    fn schedule(&mut self, id: RunId, pc: Pc, turns: u8, queue: Option<TaskQueue>) {
        let run = self.run(id);
        (run.status, run.pc) = (Status::Ready, pc);
        self.tasks.push_back(Task { turns, queue, work: Work::Resume(id) });
    }

    /// Whether something outside the slice is taken to interfere with the rule now.
    fn guess_contention(&mut self, rule: RuleId) -> bool {
        let interferes = self.slice.contended_rules.contains(&rule) && self.environment.choose(2) == 1;
        if interferes {
            self.emit(TraceEvent::Untracked(Detail::Callers(rule)));
        }
        interferes
    }

    /// Lets something outside the slice stop the run, or one that waits for it.
    fn interrupt(&mut self, id: RunId) {
        let mut next = (!self.slice.contended_rules.is_empty()).then_some(id);
        while let Some(&Run { rule, parent, is_branch, .. }) = next.and_then(|run| self.state.run(run)) {
            if !is_branch && self.guess_contention(rule) {
                return self.kill_all(rule, None);
            }
            next = parent;
        }
    }

    fn execute(&mut self, id: RunId) {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            self.fuel = 0;
        }
        // What it does may end the run itself.
        while let Some(pc) = self.state.run(id).map(|run| run.pc).filter(|_| self.fuel > 0) {
            self.fuel -= 1;
            let (flow, instruction) = (self.perform(id, pc), &self.slice.home.code[pc]);
            if !matches!(instruction.op, Op::Set { assignment: AssignmentKind::Aside, .. }) {
                self.dispatch_queue();
            }
            if instruction.op.acts() && !self.slice.contended_rules.is_empty() && !self.slice.skips(pc) {
                self.interrupt(id);
            }
            let Some(run) = self.state.run_mut(id) else { break };
            match flow {
                Flow::Goto(next) => run.pc = next,
                Flow::Suspend => break,
                Flow::End(Exit::Failed) if let Some(next) = instruction.error_handler => run.pc = next,
                Flow::End(exit) => self.end(id, exit),
            }
        }
        self.depth -= 1;
    }

    fn test(&mut self, id: RunId, pc: Pc, test: &Expr) -> bool {
        match self.evaluate(test, Scope { run: Some(id), bus_event: None }) {
            Value::Unknown | Value::Abstract(_) => {
                let handler = self.run(id).handler;
                self.guess(Some(handler), self.slice.home.code[pc].span)
            }
            value => value.is_true(),
        }
    }

    /// The value, or `None` if it is an error. An unknown value may be one if `may_fail` says so.
    fn evaluate_checked(&mut self, id: RunId, pc: Pc, expr: &Expr, may_fail: impl Fn() -> bool) -> Option<Value> {
        let (handler, span) = (self.run(id).handler, self.slice.home.code[pc].span);
        match self.evaluate(expr, Scope { run: Some(id), bus_event: None }) {
            Value::Error => None,
            Value::Unknown if self.slice.is_proof() && may_fail() && self.guess_failure(expr, Some(handler), span) => {
                None
            }
            value => Some(value),
        }
    }

    fn get_length(&mut self, id: RunId, pc: Pc, expr: &Expr) -> Option<[Millis; 2]> {
        let (handler, span) = (self.run(id).handler, self.slice.home.code[pc].span);
        self.evaluate_duration(expr, Scope { run: Some(id), bus_event: None }, Some(handler), span)
    }

    fn perform(&mut self, id: RunId, pc: Pc) -> Flow {
        let (op, scope) = (&self.slice.home.code[pc].op, Scope { run: Some(id), bus_event: None });
        match op {
            Op::Admit => return self.admit(id, pc),
            Op::Jump(target) => return Flow::Goto(*target),
            Op::End => return Flow::End(Exit::Done),
            Op::Branch { end: next, .. } | Op::Call { next, .. } | Op::Fork { next, .. } if self.slice.skips(pc) => {
                return Flow::Goto(*next);
            }
            _ if self.slice.skips(pc) => {}
            Op::Let(slot, expr) => {
                let value = self.evaluate(expr, scope);
                let is_large_index = self.slice.is_proof()
                    && value.as_number().is_some_and(|number| number.abs() > MAX_EXACT_INDEX)
                    && expr.has(|part| *part == Expr::Local(*slot));
                store(&mut self.run(id).locals, *slot, if is_large_index { Value::Unknown } else { value });
            }
            Op::Check(value, exit) => {
                if self.evaluate_checked(id, pc, value, || true).is_none() {
                    self.emit(TraceEvent::Failed { run: id, pc });
                    return Flow::End(*exit);
                }
            }
            Op::Branch { test, otherwise, .. } | Op::Gate { test, otherwise } => {
                let passed = self.test(id, pc, test);
                self.emit(TraceEvent::Tested { run: id, pc, passed });
                return Flow::Goto(if passed { pc + 1 } else { *otherwise });
            }
            Op::Yield if self.slice.is_proof() && self.choose_order(2) == 1 => {}
            Op::Yield => {
                self.schedule(id, pc + 1, 0, None);
                return Flow::Suspend;
            }
            Op::Repeat { start, yields } => {
                self.round_count += 1;
                // Home Assistant aborts a `while` or `until` after 10,000 iterations.
                let may_abort =
                    *yields && self.round_count > 1 && self.slice.is_proof() && self.slice.home.has_unknown_latency;
                if may_abort && self.environment.choose(2) == 1 {
                    let handler = self.run(id).handler;
                    self.emit(TraceEvent::Guessed(Some(handler), self.slice.home.code[pc].span));
                    return Flow::End(Exit::Aborted);
                }
                // The search finds the end of a loop on unknown tests, once its rounds are moves of their own.
                if self.slice.is_proof() && self.round_count > 1 && self.guess_count > 0 {
                    self.run(id).status = Status::Sleeping;
                    self.state.start_interval_timer(TimerKind::Wake(id), [0, 0]);
                } else if *yields {
                    self.schedule(id, *start, 0, None);
                } else {
                    return Flow::Goto(*start);
                }
                return Flow::Suspend;
            }
            Op::Set { entity, value, .. } => {
                let home = self.slice.home;
                match self.evaluate_checked(id, pc, value, || home.may_fail(value)) {
                    Some(value) => self.command(id, pc, *entity, value),
                    None => return Flow::End(Exit::Invalid),
                }
            }
            Op::Emit { .. } => self.emit(TraceEvent::Acted { run: id, pc }),
            Op::Havoc(effect) => {
                self.emit(TraceEvent::Acted { run: id, pc });
                self.havoc(id, pc, *effect);
            }
            Op::Restart => {
                self.emit(TraceEvent::Acted { run: id, pc });
                if self.state.timers.iter().all(|timer| timer.kind != TimerKind::Restart) {
                    self.state.start_timer(TimerKind::Restart, 0);
                    self.fire_all(|_, kind| *kind == TriggerKind::Shutdown);
                }
            }
            Op::Fire { signal, data } => {
                let data = data.iter().map(|(field, value)| (*field, self.evaluate(value, scope))).collect();
                self.emit(TraceEvent::Acted { run: id, pc });
                let causal_chain = self.extend_chain(id, pc, None, Value::Missing);
                self.announce(BusEvent::Signal { signal: *signal, data, is_outside: false }, causal_chain);
            }
            Op::Countdown(entity, action) => {
                self.emit(TraceEvent::Acted { run: id, pc });
                let causal_chain = self.extend_chain(id, pc, Some(*entity), Value::Missing);
                match action {
                    Countdown::Start(given) => match given.as_ref().map(|given| self.get_length(id, pc, given)) {
                        Some(None) => return Flow::End(Exit::Invalid),
                        given => {
                            self.start_countdown(*entity, given.flatten().filter(|given| given[1] > 0), causal_chain)
                        }
                    },
                    Countdown::Pause => self.pause_countdown(*entity, causal_chain),
                    Countdown::Cancel => self.end_countdown(*entity, "timer.cancelled", causal_chain),
                    Countdown::Finish => self.end_countdown(*entity, "timer.finished", causal_chain),
                }
            }
            Op::Delay(length) => match self.get_length(id, pc, length) {
                None => return Flow::End(Exit::Aborted),
                Some(length) if self.is_instant(length) => {}
                length => return self.suspend(id, Status::Sleeping, length),
            },
            Op::Wait(wait) => return self.wait(id, pc, wait),
            Op::Call { rule, entry, next, waits } => return self.call(id, *rule, *entry, *next, *waits),
            Op::Fork { branches, .. } if !branches.is_empty() => {
                self.run(id).status = Status::Joining;
                for &start in branches {
                    let branch = Run { parent: Some(id), is_branch: true, ..self.run(id).clone() };
                    let branch = self.add(branch);
                    self.schedule(branch, start, 0, Some(TaskQueue::ParallelBranches));
                }
                return Flow::Suspend;
            }
            Op::Fork { .. } => {}
            Op::Cancel(rule) => {
                self.emit(TraceEvent::Acted { run: id, pc });
                self.kill_all(*rule, None);
            }
            Op::Stop => return Flow::End(Exit::Aborted),
        }
        Flow::Goto(pc + 1)
    }

    /// Home Assistant refuses a restarting or queued script that one of its own runs waits for.
    fn is_disallowed_recursion(&self, id: RunId) -> bool {
        let mut runs = std::iter::successors(self.state.run(id), |run| self.state.run(run.parent?));
        runs.next().is_some_and(|own| {
            matches!(self.slice.home[own.rule].mode, Mode::Restart | Mode::Queued)
                && runs.any(|run| run.rule == own.rule)
        })
    }

    fn admit(&mut self, id: RunId, pc: Pc) -> Flow {
        let rule_id = self.run(id).rule;
        let rule = &self.slice.home[rule_id];
        let busy: Vec<RunId> = self.state.runs_of(rule_id).map(|run| run.id).collect();
        if self.is_disallowed_recursion(id) || self.guess_contention(rule_id) {
            return Flow::End(Exit::Done);
        }
        let room = match rule.mode {
            Mode::Single => 1,
            Mode::Restart => usize::MAX,
            Mode::Queued | Mode::Parallel => rule.max_runs.max(1),
        };
        if busy.len() >= room {
            self.emit(TraceEvent::Dropped { run: id, busy: busy[0] });
            if self.slice.parameters.mode_override != Some(rule_id) || busy.len() > 1 {
                return Flow::End(Exit::Done);
            }
            self.run(id).is_dropped_run = true;
        }
        self.run(id).status = Status::Ready;
        self.emit(TraceEvent::Admitted(id));
        match rule.mode {
            Mode::Restart if !busy.is_empty() => {
                self.kill_all(rule_id, Some(id));
                if self.state.run(id).is_some() {
                    self.schedule(id, pc + 1, AFTER_RESTART, None);
                }
                Flow::Suspend
            }
            Mode::Queued if !busy.is_empty() => {
                self.run(id).status = Status::Queued;
                self.run(id).causal_chain.clear();
                Flow::Suspend
            }
            // It waits for a run from outside the slice to end.
            Mode::Queued | Mode::Restart if self.guess_contention(rule_id) => {
                self.run(id).status = Status::Sleeping;
                self.state.start_interval_timer(TimerKind::Wake(id), [0, UNBOUNDED_DURATION]);
                Flow::Suspend
            }
            _ => {
                self.show_running(rule_id);
                Flow::Goto(pc + 1)
            }
        }
    }

    fn show_running(&mut self, rule: RuleId) {
        if let Some(entity) = self
            .slice
            .home
            .get_running_entity(rule)
            .filter(|&entity| self.slice.reads(entity) && self.slice.role(entity) != Some(crate::Role::Untracked))
        {
            let value = if self.state.runs_of(rule).next().is_some() { "on" } else { "off" };
            self.change(entity, Value::text(value), Vec::new());
        }
    }

    fn call(&mut self, id: RunId, rule: RuleId, pc: Pc, next: Pc, waits: bool) -> Flow {
        let (status, parent) = (Status::Applying, waits.then_some(id));
        let callee = Run { rule, pc, status, parent, is_branch: false, ..self.run(id).clone() };
        let callee = self.add(callee);
        self.execute(callee);
        let must_wait = waits && self.state.run(callee).is_some();
        match self.state.run_mut(id) {
            Some(run) if must_wait => {
                run.status = Status::Joining;
                Flow::Suspend
            }
            Some(run) if run.exit != Exit::Done => Flow::End(std::mem::take(&mut run.exit)),
            _ => Flow::Goto(next),
        }
    }

    fn suspend(&mut self, id: RunId, status: Status, length: Option<[Millis; 2]>) -> Flow {
        self.run(id).status = status;
        let (rule, at_most) = (self.run(id).rule, length.map(|length| length[1]));
        if at_most.is_none_or(|length| length > MAX_REACTION_PAUSE) {
            let mut waiting = Some(id);
            while let Some(run) = waiting.and_then(|run| self.state.run_mut(run)) {
                run.causal_chain.clear();
                waiting = run.parent;
            }
        }
        if let Some(length) = length {
            let range = self.get_tracked_range(Detail::Timers(rule), length);
            self.state.start_interval_timer(TimerKind::Wake(id), range);
        }
        self.emit(TraceEvent::Suspended { run: id, at_most });
        Flow::Suspend
    }

    fn note(&mut self, id: RunId, slot: Slot, value: Value) {
        if self.slice.keeps(slot) {
            store(&mut self.run(id).locals, slot, value);
        }
    }

    fn wait(&mut self, id: RunId, pc: Pc, wait: &Wait) -> Flow {
        let timeout = match wait.timeout.as_ref().map(|timeout| self.get_length(id, pc, timeout)) {
            Some(None) => return Flow::End(Exit::Aborted),
            timeout => timeout.flatten(),
        };
        let is_over = wait.already.as_ref().is_some_and(|test| self.test(id, pc, test));
        self.note(id, wait.completed, Value::Bool(is_over));
        if is_over || timeout.is_some_and(|timeout| self.is_instant(timeout)) {
            return if is_over || !wait.stops_on_timeout { Flow::Goto(pc + 1) } else { Flow::End(Exit::Aborted) };
        }
        wait.triggers.iter().for_each(|&trigger| self.prime(trigger, Some(id)));
        self.suspend(id, Status::Waiting, timeout)
    }

    fn stop_listening(&mut self, id: RunId) {
        self.state.timers.retain(|timer| timer.run() != Some(id));
        self.state.raised.retain(|(_, run)| *run != Some(id));
    }

    pub(super) fn complete_wait(
        &mut self,
        id: RunId,
        captured: Vec<(Slot, Value)>,
        causal_chain: Vec<Command>,
        timed: Millis,
        turns: u8,
    ) {
        let Some(run) = self.state.run_mut(id).filter(|run| run.status == Status::Waiting) else { return };
        let pc = run.pc;
        (run.causal_chain, run.timed) = (causal_chain, run.timed.max(timed));
        captured.into_iter().for_each(|(slot, value)| store(&mut run.locals, slot, value));
        if let Op::Wait(wait) = &self.slice.home.code[pc].op {
            self.note(id, wait.completed, Value::Bool(true));
        }
        self.stop_listening(id);
        self.schedule(id, pc + 1, turns, None);
    }

    pub(super) fn time_out(&mut self, id: RunId, duration: Millis) {
        self.stop_listening(id);
        let run = self.run(id);
        let pc = run.pc;
        run.timed = run.timed.max(duration);
        match &self.slice.home.code[pc].op {
            Op::Wait(wait) if wait.stops_on_timeout => self.end(id, Exit::Aborted),
            Op::Repeat { start, .. } => self.schedule(id, *start, 0, None),
            _ => self.schedule(id, pc + 1, 0, None),
        }
    }

    fn end(&mut self, id: RunId, exit: Exit) {
        self.emit(TraceEvent::Ended(id));
        self.remove(id, exit);
    }

    pub(super) fn kill_all(&mut self, rule: RuleId, spared: Option<RunId>) {
        let doomed: Vec<RunId> =
            self.state.runs_of(rule).map(|run| run.id).filter(|&run| Some(run) != spared).collect();
        // The youngest first, so that no queued run is woken only to be killed.
        doomed.into_iter().rev().for_each(|run| self.kill(run));
    }

    fn kill(&mut self, id: RunId) {
        if self.state.run(id).is_some() {
            self.emit(TraceEvent::Killed(id));
            self.remove(id, Exit::Done);
        }
    }

    fn remove(&mut self, id: RunId, exit: Exit) {
        let Some(at) = self.state.runs.iter().position(|run| run.id == id) else { return };
        let run = self.state.runs.remove(at);
        self.stop_listening(id);
        let children: Vec<RunId> =
            self.state.runs.iter().filter(|child| child.parent == Some(id)).map(|child| child.id).collect();
        children.into_iter().for_each(|child| self.kill(child));
        if !run.is_branch && run.status != Status::Applying {
            let first = self.state.runs_of(run.rule).next();
            if let Some((next, pc)) = first.filter(|next| next.status == Status::Queued).map(|next| (next.id, next.pc))
            {
                self.schedule(next, pc + 1, AFTER_QUEUE, None);
            }
            self.show_running(run.rule);
        }
        let has_siblings = self.state.runs.iter().any(|other| other.parent == run.parent);
        // Of branches that fail differently, Home Assistant raises the first in the text. A proof covers each.
        let earlier_exit =
            run.parent.and_then(|parent| self.state.run(parent)).map_or(Exit::Done, |parent| parent.exit);
        let keeps_milder_exit = self.slice.is_proof()
            && earlier_exit != exit
            && earlier_exit.min(exit) != Exit::Done
            && self.choose_order(2) == 1;
        let Some(parent) = run.parent.and_then(|parent| self.state.run_mut(parent)) else { return };
        (parent.marks, parent.timed) = (parent.marks | run.marks, parent.timed.max(run.timed));
        // An automation that is triggered by an action keeps its errors to itself.
        let is_caught = exit == Exit::Aborted || self.slice.home[run.rule].kind == RuleKind::Automation;
        if run.is_branch || !is_caught {
            parent.exit = if keeps_milder_exit { parent.exit.min(exit) } else { parent.exit.max(exit) };
        }
        if parent.status == Status::Joining && !has_siblings {
            let (id, at, exit) = (parent.id, &self.slice.home.code[parent.pc], std::mem::take(&mut parent.exit));
            match (&at.op, exit, at.error_handler) {
                (&(Op::Call { next, .. } | Op::Fork { next, .. }), Exit::Done, _) | (_, Exit::Failed, Some(next)) => {
                    self.schedule(id, next, AFTER_CALL, None);
                }
                _ => self.end(id, exit),
            }
        }
    }
}
