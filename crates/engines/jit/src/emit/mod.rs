//! Writes a model as Cranelift functions. All have one signature: context, state, argument.

mod advance;
mod commands;
mod effects;
mod expressions;
mod fields;
mod plan;
mod queries;
mod steps;
mod synchronous;

use cranelift_codegen::ir::{
    self, AbiParam, Block, InstBuilder, JumpTableData, MemFlagsData, Signature, Value, types::I64,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use kripke_model::{Model, ProcessId};
use rustc_hash::{FxHashMap, FxHashSet};

pub use plan::{Job, Plan};
pub use synchronous::most_turns;

use crate::Troubles;
use crate::protocol::{advanced, context};

pub fn signature(isa: &dyn TargetIsa) -> Signature {
    Signature {
        params: vec![AbiParam::new(I64); 3],
        returns: vec![AbiParam::new(I64)],
        call_conv: isa.default_call_conv(),
    }
}

impl Plan<'_> {
    pub fn function(&self, job: Job, isa: &dyn TargetIsa) -> Option<ir::Function> {
        let mut function = ir::Function::with_name_signature(ir::UserFuncName::default(), signature(isa));
        let mut scratch = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut function, &mut scratch);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let &[context, state, argument] = builder.block_params(entry) else {
            unreachable!("there are three parameters")
        };
        let (chosen_edge, loops_left) = (builder.declare_var(I64), builder.declare_var(I64));
        let mut emitter = Emitter {
            chosen_edge,
            loops_left,
            builder,
            plan: self,
            model: self.model,
            context,
            state,
            on_fault: Recovery::Quietly(entry),
            landings: FxHashMap::default(),
            known: synchronous::Known::default(),
        };
        match job {
            Job::Step(_) if self.model.is_synchronous() => emitter.synchronous_step(),
            Job::Step(process) if self.model.chance.is_some() => emitter.commands(process),
            Job::Advance(_) if !self.model.is_asynchronous() => emitter.give(advanced::TO_THE_END),
            Job::Offer(channel) => emitter.offer(channel, argument),
            Job::Step(process) if self.chapters(process) > 1 => emitter.turn_to_chapter(process, Job::StepIn, argument),
            Job::Advance(process) if self.chapters(process) > 1 => {
                emitter.turn_to_chapter(process, Job::AdvanceIn, argument)
            }
            Job::Step(process) => emitter.step(process, 0),
            Job::Advance(process) => emitter.advance(process, 0, argument),
            Job::StepIn(process, chapter) => emitter.step(process, chapter),
            Job::AdvanceIn(process, chapter) => emitter.advance(process, chapter, argument),
            Job::Independence => emitter.independence(),
            Job::Observe(observation) => emitter.observe(observation, argument),
        }
        if emitter.known.is_overgrown {
            return None;
        }
        emitter.fill_landings();
        emitter.builder.seal_all_blocks();
        emitter.builder.finalize(isa.frontend_config());
        remove_unreachable_blocks(&mut function);
        Some(function)
    }
}

/// Cranelift would do this itself, but in time quadratic in the number of jumps to one block.
fn remove_unreachable_blocks(function: &mut ir::Function) {
    let reached: FxHashSet<Block> = cranelift_codegen::traversals::Dfs::new().pre_order_iter(function).collect();
    for block in function.layout.blocks().filter(|block| !reached.contains(block)).collect::<Vec<_>>() {
        while let Some(instruction) = function.layout.first_inst(block) {
            function.layout.remove_inst(instruction);
        }
        function.layout.remove_block(block);
    }
}

/// Where to go on when an evaluation fails.
#[derive(Clone, Copy)]
enum Recovery {
    Quietly(Block),
    Reporting(Block),
}

struct Emitter<'a> {
    builder: FunctionBuilder<'a>,
    plan: &'a Plan<'a>,
    model: &'a Model,
    context: Value,
    /// The state that expressions read and effects change.
    state: Value,
    on_fault: Recovery,
    /// Shared by all locations and effects, since each variable costs Cranelift memory for every block.
    chosen_edge: Variable,
    loops_left: Variable,
    /// Blocks that note a trouble and go on to another block.
    landings: FxHashMap<(u64, Block), Block>,
    known: synchronous::Known,
}

impl Emitter<'_> {
    fn block(&mut self) -> Block {
        self.builder.create_block()
    }

    fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
    }

    fn jump(&mut self, block: Block) {
        self.builder.ins().jump(block, &[]);
    }

    /// Ends the current block with a jump to `block`, and goes on there.
    fn continue_in(&mut self, block: Block) {
        self.jump(block);
        self.enter(block);
    }

    fn branch(&mut self, test: Value, then: Block, otherwise: Block) {
        self.builder.ins().brif(test, then, &[], otherwise, &[]);
    }

    /// Goes on here if `test` is not zero, and at `otherwise` if it is.
    fn require(&mut self, test: Value, otherwise: Block) {
        let then = self.block();
        self.branch(test, then, otherwise);
        self.enter(then);
    }

    fn number(&mut self, value: i64) -> Value {
        self.builder.ins().iconst(I64, value)
    }

    fn give(&mut self, value: u64) {
        let value = self.number(value as i64);
        self.builder.ins().return_(&[value]);
    }

    fn load(&mut self, base: Value, word: usize) -> Value {
        self.builder.ins().load(I64, MemFlagsData::trusted(), base, 8 * word as i32)
    }

    fn store(&mut self, base: Value, word: usize, value: Value) {
        self.builder.ins().store(MemFlagsData::trusted(), value, base, 8 * word as i32);
    }

    fn store_number(&mut self, base: Value, word: usize, value: u64) {
        let value = self.number(value as i64);
        self.store(base, word, value);
    }

    fn address(&mut self, base: Value, word: usize) -> Value {
        self.builder.ins().iadd_imm_s(base, 8 * word as i64)
    }

    fn call(&mut self, job: Job, state: Value, argument: Value) -> Value {
        let number = self.plan.jobs.binary_search(&job).expect("only planned functions are called");
        let name = self.builder.func.declare_imported_user_function(ir::UserExternalName::new(0, number as u32));
        let signature = self.builder.import_signature(self.builder.func.signature.clone());
        let callee =
            ir::ExtFuncData { name: ir::ExternalName::user(name), signature, colocated: true, patchable: false };
        let callee = self.builder.import_function(callee);
        let call = self.builder.ins().call(callee, &[self.context, state, argument]);
        self.builder.inst_results(call)[0]
    }

    /// Hands the whole job to the function for the chapter that the process is in.
    fn turn_to_chapter(&mut self, process: ProcessId, job: fn(ProcessId, usize) -> Job, argument: Value) {
        let cases: Vec<(usize, Block)> =
            (0..self.plan.chapters(process)).map(|chapter| (chapter, self.block())).collect();
        let location = self.location_of(process);
        let chapter = self.builder.ins().ushr_imm_s(location, i64::from(plan::CHAPTER.ilog2()));
        self.dispatch(chapter, &cases, cases[0].1);
        for (chapter, block) in cases {
            self.enter(block);
            let result = self.call(job(process, chapter), self.state, argument);
            self.builder.ins().return_(&[result]);
        }
    }

    /// Goes to the block listed for `value`, or to `otherwise`.
    fn dispatch(&mut self, value: Value, cases: &[(usize, Block)], otherwise: Block) {
        if cases.len() <= 3 {
            for &(case, block) in cases {
                let (is_case, next) =
                    (self.builder.ins().icmp_imm_s(ir::condcodes::IntCC::Equal, value, case as i64), self.block());
                self.branch(is_case, block, next);
                self.enter(next);
            }
            return self.jump(otherwise);
        }
        // The cases are in rising order. A table across a wide gap would take long to compile.
        if cases[cases.len() - 1].0 - cases[0].0 > plan::CHAPTER.max(8 * cases.len()) {
            let (low, high) = cases.split_at(cases.len() / 2);
            let is_low = self.builder.ins().icmp_imm_s(ir::condcodes::IntCC::SignedLessThan, value, high[0].0 as i64);
            let sides = [self.block(), self.block()];
            self.branch(is_low, sides[0], sides[1]);
            for (block, part) in sides.into_iter().zip([low, high]) {
                self.enter(block);
                self.dispatch(value, part, otherwise);
            }
            return;
        }
        // Those of a later chapter would leave most of a table from zero empty.
        let first = cases[0].0 / plan::CHAPTER * plan::CHAPTER;
        let value = if first == 0 { value } else { self.builder.ins().iadd_imm_s(value, -(first as i64)) };
        let mut blocks = vec![otherwise; cases[cases.len() - 1].0 + 1 - first];
        cases.iter().for_each(|&(case, block)| blocks[case - first] = block);
        let calls: Vec<ir::BlockCall> =
            blocks.iter().map(|&block| self.builder.func.dfg.block_call(block, &[])).collect();
        let default = self.builder.func.dfg.block_call(otherwise, &[]);
        let (table, index) = (
            self.builder.create_jump_table(JumpTableData::new(default, &calls)),
            self.builder.ins().ireduce(ir::types::I32, value),
        );
        self.builder.ins().br_table(index, table);
    }

    /// Makes a block for each of the locations, and goes to the one that the process is at.
    fn dispatch_on_location(
        &mut self,
        process: ProcessId,
        locations: impl IntoIterator<Item = usize>,
        otherwise: Block,
    ) -> Vec<(usize, Block)> {
        let cases: Vec<(usize, Block)> = locations.into_iter().map(|location| (location, self.block())).collect();
        let location = self.location_of(process);
        self.dispatch(location, &cases, otherwise);
        cases
    }

    /// The block to go to when the current evaluation runs into `trouble`.
    fn fault_target(&mut self, trouble: Troubles) -> Block {
        match self.on_fault {
            Recovery::Quietly(block) => block,
            Recovery::Reporting(block) => self.landing(trouble, block),
        }
    }

    fn landing(&mut self, trouble: Troubles, then: Block) -> Block {
        *self.landings.entry((trouble.0, then)).or_insert_with(|| self.builder.create_block())
    }

    /// Leaves for the fault's block. Whatever is emitted next is never reached.
    fn fail(&mut self, trouble: Troubles) {
        let (target, unreachable) = (self.fault_target(trouble), self.block());
        self.jump(target);
        self.enter(unreachable);
    }

    fn fill_landings(&mut self) {
        for ((trouble, then), block) in std::mem::take(&mut self.landings) {
            self.builder.set_cold_block(block);
            self.enter(block);
            let earlier = self.load(self.context, context::TROUBLES);
            let troubles = self.builder.ins().bor_imm_s(earlier, trouble as i64);
            self.store(self.context, context::TROUBLES, troubles);
            self.jump(then);
        }
    }
}
