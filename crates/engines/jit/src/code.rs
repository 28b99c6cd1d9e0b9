//! Turns a model into machine code, and is the only place that calls it.
//!
//! The emitted functions touch only the context, the state that they are given, and at most `most_successors` entries
//! after the context's output address. Every index is clamped, so that holds for any model and any bits in a state.
#![allow(unsafe_code)]

use std::sync::Mutex;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, ModuleReloc, default_libcall_names};
use kripke_model::{ExprId, Model};

use crate::emit::{self, Job, Plan};
use crate::protocol::{HEADER_WORDS, context};
use crate::{Batch, Layout};
use kripke_model::threads::in_parallel;

type Function = unsafe extern "C" fn(context: *mut u64, state: *mut u64, argument: u64) -> u64;

pub struct Code {
    /// By process.
    steps: Vec<Function>,
    advances: Vec<Function>,
    independence: Option<Function>,
    /// With the length of its letter.
    observers: Vec<(Function, usize)>,
    most_successors: usize,
    state_words: usize,
    context_words: usize,
    module: Mutex<Option<JITModule>>,
}

impl Code {
    /// `None` where Cranelift does not know the processor, the system gives no executable memory, the code would be
    /// far larger than the model, or `may_go_on` says no.
    pub fn compile(
        model: &Model,
        layout: &Layout,
        observations: &[Vec<ExprId>],
        threads: usize,
        may_go_on: &(dyn Fn() -> bool + Sync),
    ) -> Option<Self> {
        let mut flags = settings::builder();
        flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }).ok()?;
        flags.set("unwind_info", "false").ok()?;
        // Windows needs each page of a large frame to be touched in turn.
        flags.set("enable_probestack", "true").ok()?;
        flags.set("probestack_strategy", "inline").ok()?;
        // Optimising gains a twentieth on long searches, and loses more than that on all others.
        flags.set("opt_level", "none").ok()?;
        let isa = cranelift_native::builder()
            .ok()?
            .finish(settings::Flags::new(flags))
            .ok()
            .filter(|isa| isa.pointer_bits() == 64)?;
        let plan = Plan::of(model, layout, observations);
        let jobs = &plan.jobs;
        let compiled = in_parallel(threads, jobs.iter().zip(0..).collect(), |(&job, number)| {
            may_go_on().then_some(())?;
            let mut context = Context::for_function(plan.function(job, &*isa)?);
            context
                .compile(&*isa, &mut ControlPlane::default())
                .map_err(|error| debug_assert!(false, "{error:?}"))
                .ok()?;
            let buffer = &context.compiled_code()?.buffer;
            let relocations = buffer
                .relocs()
                .iter()
                .map(|found| ModuleReloc::from_mach_reloc(found, &context.func, FuncId::from_u32(number)));
            Some((buffer.min_alignment.max(16), buffer.data().to_vec(), relocations.collect::<Vec<_>>()))
        });
        let compiled: Vec<_> = compiled.into_iter().collect::<Option<_>>()?;

        // One arena keeps every call within reach of a 32-bit offset.
        let size: usize = compiled.iter().map(|(alignment, bytes, _)| bytes.len() + *alignment as usize).sum();
        let signature = emit::signature(&*isa);
        let mut builder = JITBuilder::with_isa(isa, default_libcall_names());
        builder.memory_provider(Box::new(ArenaMemoryProvider::new_with_size(2 * size + (1 << 20)).ok()?));
        let mut module = JITModule::new(builder);
        let ids: Vec<FuncId> =
            jobs.iter().map(|_| module.declare_anonymous_function(&signature).ok()).collect::<Option<_>>()?;
        for (&id, (alignment, bytes, relocations)) in ids.iter().zip(&compiled) {
            module.define_function_bytes(id, (*alignment).into(), bytes, relocations).ok()?;
        }
        module.finalize_definitions().ok()?;
        let functions = |wanted: fn(&Job) -> bool| {
            let addresses = jobs
                .iter()
                .zip(&ids)
                .filter(move |(job, _)| wanted(job))
                .map(|(_, &id)| module.get_finalized_function(id));
            // SAFETY: each was emitted with this signature, in the platform's C convention.
            addresses.map(|address| unsafe { std::mem::transmute::<*const u8, Function>(address) })
        };
        Some(Self {
            steps: functions(|job| matches!(job, Job::Step(_))).collect(),
            advances: functions(|job| matches!(job, Job::Advance(_))).collect(),
            independence: functions(|job| matches!(job, Job::Independence)).next(),
            observers: functions(|job| matches!(job, Job::Observe(_)))
                .zip(observations.iter().map(|list| 2 * list.len().div_ceil(64)))
                .collect(),
            most_successors: plan.most_successors(),
            state_words: layout.words(),
            context_words: context::MESSAGE + layout.message_fields + layout.words(),
            module: Mutex::new(Some(module)),
        })
    }

    pub fn processes(&self) -> usize {
        self.steps.len()
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().ok().and_then(Option::take) {
            // SAFETY: the functions are reached only through a `Caller`, which borrows this.
            unsafe { module.free_memory() }
        }
    }
}

/// One thread's means of calling the code.
pub struct Caller<'a> {
    pub code: &'a Code,
    pub context: Box<[u64]>,
}

impl<'a> Caller<'a> {
    pub fn new(code: &'a Code) -> Self {
        // The spare words keep another thread's context off these cache lines.
        Self { code, context: vec![0; code.context_words + 16].into() }
    }

    #[inline]
    fn check(&self, state: &[u64]) {
        assert!(state.len() == self.code.state_words && self.context.len() >= self.code.context_words);
    }

    /// Adds the first moves of these processes to `batch`, and gives a bit for each process that had one.
    #[inline]
    pub fn step(&mut self, processes: std::ops::Range<usize>, state: &[u64], batch: &mut Batch) -> u64 {
        self.check(state);
        assert!(batch.stride == HEADER_WORDS + state.len());
        batch.reserve(self.code.most_successors);
        let output = batch.words[batch.end..].as_mut_ptr().expose_provenance();
        self.context[context::OUTPUT] = output as u64;
        let mut enabled = 0;
        for step in &self.code.steps[processes] {
            // SAFETY: the lengths are checked and room is reserved above. A step does not write to its source.
            enabled |= unsafe { step(self.context.as_mut_ptr(), state.as_ptr().cast_mut(), 0) };
        }
        batch.end += (self.context[context::OUTPUT] as usize - output) / 8;
        enabled
    }

    /// Lets a process go on in place for as long as it has exactly one move.
    #[inline]
    pub fn advance(&mut self, process: usize, state: &mut [u64], in_control: bool) -> u64 {
        self.check(state);
        // SAFETY: the lengths are checked above, and this function writes no output.
        unsafe { self.code.advances[process](self.context.as_mut_ptr(), state.as_mut_ptr(), in_control.into()) }
    }

    /// Zero, or twice one more than the process's number, plus one if its location is recurrent.
    #[inline]
    pub fn independence(&mut self, state: &[u64]) -> u64 {
        let Some(function) = self.code.independence else { return 0 };
        self.check(state);
        // SAFETY: the lengths are checked above, and this function only reads.
        unsafe { function(self.context.as_mut_ptr(), state.as_ptr().cast_mut(), 0) }
    }

    #[inline]
    pub fn observe(&mut self, observation: usize, state: &[u64], letter: &mut [u64]) {
        let (function, length) = self.code.observers[observation];
        self.check(state);
        assert!(letter.len() == length);
        // SAFETY: the lengths are checked above, and this function writes only the letter.
        unsafe {
            function(
                self.context.as_mut_ptr(),
                state.as_ptr().cast_mut(),
                letter.as_mut_ptr().expose_provenance() as u64,
            )
        };
    }
}
