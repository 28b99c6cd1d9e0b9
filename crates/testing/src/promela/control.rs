//! Sequences, choices, loops, `atomic`, `d_step` and `unless`.

use super::channels::{Direction, Operation};
use super::features::Feature::*;
use super::variables::Access;
use super::{Generator, braces, label, options, sequence, weight_if};

const DEEPEST: u32 = 3;

/// What the surroundings of a statement allow.
#[derive(Clone, Copy, Default)]
pub struct Context {
    depth: u32,
    /// The statement opens an option or a block, and so shares a state with what is around it.
    leads: bool,
    /// That state is a choice among options.
    opens_option: bool,
    /// That state has an `else` already, or may get one. pan refuses a second.
    else_taken: bool,
    in_atomic: bool,
    /// Two `atomic` blocks that both receive and send could hand control back and forth for ever.
    barred_rendezvous: Option<Direction>,
    can_break: bool,
    jumps_barred: bool,
}

impl Context {
    fn opening(self) -> Self {
        Self { depth: self.depth + 1, leads: true, ..self }
    }

    fn following(self) -> Self {
        Self { leads: false, opens_option: false, else_taken: false, ..self }
    }

    fn allows(self, operation: &Operation) -> bool {
        !operation.channel.is_rendezvous || self.barred_rendezvous != Some(operation.direction)
    }
}

impl Generator {
    pub(super) fn statement(&mut self, context: Context) -> String {
        self.budget = self.budget.saturating_sub(1);
        let nests = context.depth < DEEPEST && self.budget > 0;
        let owes = !self.process().owed.is_empty();
        self.weighted(&[
            (14, &Self::action),
            (if context.leads { 5 } else { 1 }, &Self::guard),
            (weight_if(!self.network.channels.is_empty(), if owes { 16 } else { 4 }), &|this| {
                this.communication(context)
            }),
            // pan refuses a loop that a bare `skip` closes.
            (weight_if(!context.leads, 1), &|_| "skip".into()),
            (weight_if(self.has(ForAndSelect), 2), &Self::select),
            (weight_if(self.has(Hidden), 3), &|this| this.shielded(context, Self::swap_through_hidden)),
            (weight_if(self.has(DStep), 5), &|this| this.shielded(context, Self::d_step)),
            (weight_if(nests, 6), &|this| this.choice(context)),
            (weight_if(nests && !context.in_atomic, 2), &|this| this.repetition(context, true)),
            (weight_if(nests, if self.has(ForAndSelect) { 3 } else { 1 }), &|this| {
                let body =
                    this.block(Context { can_break: false, jumps_barred: true, ..context.following().opening() }, 1);
                this.counted_loop(&body)
            }),
            (weight_if(nests && self.has(LocalWork) && !context.in_atomic, 2), &|this| {
                this.with_own_variables(Self::local_loop)
            }),
            (weight_if(nests && self.has(Atomic), if context.in_atomic { 1 } else { 10 }), &|this| {
                this.atomic(context)
            }),
            // SPIN complains of an `unless` on the first statement of an option.
            (weight_if(nests && self.has(Unless) && !context.opens_option, 10), &|this| this.unless(context)),
        ])
    }

    fn guard(&mut self) -> String {
        self.weighted(&[
            (5, &Self::condition),
            (5, &Self::likely_condition),
            (weight_if(self.has(Timeout), 5), &|_| "timeout".into()),
            (weight_if(self.can_probe(), 4), &Self::fullness_guard),
        ])
    }

    fn communication(&mut self, context: Context) -> String {
        let Some(operation) = self.next_operation(|operation| context.allows(operation)) else {
            return self.action();
        };
        if self.can_probe() && !operation.channel.is_rendezvous && self.chance(20) {
            self.operate_if_possible(&operation)
        } else {
            self.operate(&operation)
        }
    }

    /// Up to `most` statements, whose declarations end with them.
    fn block(&mut self, context: Context, most: u32) -> String {
        let scope = self.variables.len();
        let mut statements = vec![self.statement(context)];
        for _ in 1..most {
            if self.budget > 0 && self.chance(65) {
                statements.extend(self.late_declaration());
                statements.push(self.labelled_statement(context.following()));
            }
        }
        self.variables.truncate(scope);
        sequence(&statements)
    }

    pub(super) fn late_declaration(&mut self) -> Option<String> {
        self.sometimes(LateLocals, 25).then(|| self.declare("late", Access::Local))
    }

    pub(super) fn labelled_statement(&mut self, context: Context) -> String {
        let mut labels = String::new();
        for (feature, stem, percent) in
            [(EndLabels, "end", 45), (ProgressLabels, "progress", 25), (AcceptLabels, "accept", 20)]
        {
            // States inside `atomic` are not stored, so an accept label there has no settled meaning.
            if !(context.in_atomic && feature == AcceptLabels) && self.sometimes(feature, percent) {
                labels += &(self.fresh(stem) + ": ");
            }
        }
        label(&labels, &self.statement(context))
    }

    fn jump(&mut self, context: Context) -> Option<String> {
        if context.can_break && self.chance(20) {
            return Some("break".into());
        }
        let target = self.pick(&self.processes[self.current?].targets.clone());
        (!context.jumps_barred && self.sometimes(Goto, 30)).then(|| format!("goto {target}"))
    }

    fn then_jump(&mut self, statements: String, context: Context) -> String {
        match self.jump(context) {
            Some(jump) => format!("{statements};\n{jump}"),
            None => statements,
        }
    }

    fn alternatives(&mut self, context: Context) -> Vec<String> {
        let count = self.pick(&[1, 2, 2, 2, 3]);
        let has_else = !context.else_taken && self.chance(if count == 1 { 80 } else { 35 });
        let heir_to_else = (!has_else && !context.else_taken).then(|| self.rng.usize(..count));
        let mut alternatives = Vec::new();
        for index in 0..count {
            let else_taken = heir_to_else != Some(index);
            let body = self.block(Context { opens_option: true, else_taken, ..context.opening() }, 2);
            alternatives.push(self.then_jump(body, context));
        }
        if has_else {
            let body = format!("else -> {}", self.action());
            let body = self.then_jump(body, context);
            alternatives.insert(self.rng.usize(..=count), body);
        }
        alternatives
    }

    fn choice(&mut self, context: Context) -> String {
        options("if", &self.alternatives(context), "fi")
    }

    pub(super) fn repetition(&mut self, context: Context, ends: bool) -> String {
        let mut alternatives = self.alternatives(Context { can_break: ends, ..context });
        if ends {
            // A bare `break` in a loop that opens another loop's option would be an unconditional self-loop.
            let is_bare = !context.leads && self.chance(40);
            alternatives.push(if is_bare { "break".into() } else { format!("{} -> break", self.guard()) });
        } else {
            while let Some(operation) = self.process().owed.pop() {
                alternatives.push(self.operate(&operation));
            }
            if self.chance(50) {
                alternatives.push(self.assignment());
            }
        }
        options("do", &alternatives, "od")
    }

    /// A cycle of invisible steps, which a reduction must not follow to the neglect of other processes.
    fn local_loop(&mut self) -> String {
        options("do", &[self.assignment(), format!("{} -> break", self.comparison())], "od")
    }

    fn atomic(&mut self, context: Context) -> String {
        let may_relay = self.current == Some(0) && self.process().instances == 1;
        let barred = (!may_relay).then(|| self.pick(&[Direction::Send, Direction::Receive]));
        let inside =
            Context { in_atomic: true, barred_rendezvous: context.barred_rendezvous.or(barred), ..context.opening() };
        self.budget += 2;
        let body = self.block(inside, 4);
        braces("atomic", &self.then_jump(body, context))
    }

    fn unless(&mut self, context: Context) -> String {
        self.budget += 1;
        let body = self.block(context.opening(), 3);
        let trigger =
            match self.chance(35).then(|| self.next_operation(|operation| context.allows(operation))).flatten() {
                Some(operation) => self.operate(&operation),
                None if self.sometimes(Timeout, 40) => "timeout".into(),
                None => self.atom(),
            };
        let escape = if self.chance(70) { format!("{trigger} -> {}", self.action()) } else { trigger };
        braces(&(braces("", &body) + " unless"), &self.then_jump(escape, context))
    }

    /// SPIN takes a label on a `d_step`, or a `break` that lands on one, for a jump into it.
    fn shielded(&mut self, context: Context, d_step: fn(&mut Self) -> String) -> String {
        let shield = if context.opens_option { String::new() } else { self.assignment() + ";\n" };
        shield + &self.without_remote_tests(d_step)
    }

    /// Only its first statement may block.
    fn d_step(&mut self) -> String {
        let mut statements = vec![if self.chance(40) { self.condition() } else { self.assignment() }];
        statements.push(self.weighted(&[
            (2, &Self::action),
            (3, &|this| {
                let mut alternatives: Vec<_> =
                    (0..2).map(|_| format!("{} -> {}", this.atom(), this.action())).collect();
                alternatives.push(this.pick(&["else", "true"]).into());
                options("if", &alternatives, "fi")
            }),
            (2, &|this| {
                let body = this.action();
                // Without a statement after the loop, its `break` would jump out of the `d_step`.
                this.counted_loop(&body) + ";\nskip"
            }),
            (2, &|this| match this.next_operation(|operation| !operation.channel.is_rendezvous) {
                Some(operation) => this.operate_if_possible(&operation),
                None => this.action(),
            }),
        ]));
        braces("d_step", &sequence(&statements))
    }
}
