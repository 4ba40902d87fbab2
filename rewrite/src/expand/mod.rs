//! Expansion: turns all that is no plain operation into plain IR, of any type.
//!
//! Afterwards there is no `switch`, `va_arg`, `cmpxchg` or `resume`, every `alloca` and atomic access has a form that
//! the back end takes, and the only intrinsics left are the few that stand for one machine instruction.
//!
//! Nothing here is proved, so each expansion stays close to the definition of its construct.

mod alloca;
mod atomic;
mod bits;
mod build;
mod constrained;
mod float;
mod frame;
mod hints;
mod intrinsic;
mod libm;
mod machine;
mod memory;
mod neon;
mod phis;
mod protector;
mod sse;
mod switch;
mod varargs;
mod vector;

use downright_ir::passing::Passing;
use downright_ir::{
    AttributeSet, Attrs, Block, BlockData, Detail, EntityRef, Error, Function, GlobalId, Module, Op, Signature,
    Substitution, Type, Value,
};
use downright_proofs::Target;
use smallvec::SmallVec;

use self::build::Callee;
use self::intrinsic::Intrinsic;

#[derive(Clone, Copy, Debug)]
pub struct ExpandOptions {
    pub target: Target,
    /// Whether the optimiser will run.
    pub optimise: bool,
}

/// What expansion decided that a validator cannot work out.
#[derive(Debug, Default)]
pub struct Choices {
    /// Each fixed `alloca` that is more aligned than the stack, and the larger slot that holds it.
    pub padded: Vec<(Value, Value)>,
    /// What each call to `llvm.is.constant` or `llvm.objectsize` gave.
    pub answers: Vec<(Value, u64)>,
}

/// Expands a function that has passed [`downright_ir::check`]. Its blocks keep their ids, and new ones follow them.
pub fn expand(
    module: &Module,
    function: &mut Function,
    passing: &dyn Passing,
    options: ExpandOptions,
) -> Result<Choices, Error> {
    let global = &module.globals[function.id];
    let signature = global.signature().ok_or_else(|| Error::new(global.line, "a variable cannot have a body"))?;
    Expander {
        module,
        passing,
        options,
        signature,
        attributes: module.attributes(signature.attrs),
        block: Block::ENTRY,
        source: Block::ENTRY,
        source_blocks: function.blocks.len(),
        sources: Vec::new(),
        edges_changed: false,
        substitution: Substitution::default(),
        slots: Vec::new(),
        choices: Choices::default(),
        protected: false,
        expectation: None,
        intrinsics: SmallVec::new(),
        callee_attrs: Default::default(),
        function,
    }
    .run()
}

struct Expander<'a> {
    module: &'a Module,
    function: &'a mut Function,
    passing: &'a dyn Passing,
    options: ExpandOptions,
    signature: &'a Signature,
    attributes: &'a AttributeSet,
    /// Where new instructions go.
    block: Block,
    /// The block of the source that is being expanded.
    source: Block,
    /// How many blocks the source has.
    source_blocks: usize,
    /// For each new block, the block of the source that it is part of.
    sources: Vec<Block>,
    /// Whether phis may have lost or gained predecessors.
    edges_changed: bool,
    substitution: Substitution,
    /// Fixed `alloca`s that the entry block has yet to list.
    slots: Vec<Value>,
    choices: Choices,
    /// Whether the function has a stack protector.
    protected: bool,
    /// The latest `llvm.expect`, and what it expects.
    expectation: Option<(Value, u128)>,
    /// The intrinsics seen so far, sorted.
    intrinsics: SmallVec<[(GlobalId, Intrinsic); 8]>,
    callee_attrs: [Option<Attrs>; Callee::COUNT],
}

impl Expander<'_> {
    fn run(mut self) -> Result<Choices, Error> {
        self.protected = self.wants_protector()?;
        let mut spare = Vec::new();
        for block in (0..self.source_blocks).map(Block::new) {
            let insts = &self.function.blocks[block].insts;
            if self.protected && block == Block::ENTRY || insts.iter().any(|&inst| self.has_work(block, inst)) {
                spare = self.expand_block(block, spare)?;
            }
        }
        if !self.slots.is_empty() {
            self.function.blocks[Block::ENTRY].insts.splice(..0, self.slots.drain(..));
        }
        if self.edges_changed {
            self.mend_phis();
        }
        self.function.substitute(&self.substitution);
        Ok(self.choices)
    }

    #[inline]
    fn has_work(&self, block: Block, inst: Value) -> bool {
        let node = &self.function[inst];
        match node.op {
            Op::Load | Op::Store => atomic::is_atomic(node),
            Op::Call | Op::Invoke => {
                self.intrinsic_callee(inst).is_some()
                    || !self.function.call_site(inst).bundles.is_empty()
                    || self.protected && self.leaves_frame(inst)
            }
            Op::Alloca => !self.is_ready_slot(block, inst),
            Op::Ret => self.protected,
            Op::Switch | Op::CmpXchg | Op::AtomicRmw | Op::Fence | Op::VaArg | Op::Resume => true,
            _ => false,
        }
    }

    /// Lists the block's instructions anew, in `spare`, and gives back the old list for the next block to use.
    fn expand_block(&mut self, block: Block, mut spare: Vec<Value>) -> Result<Vec<Value>, Error> {
        spare.clear();
        let data = &mut self.function.blocks[block];
        let emptied = BlockData { insts: spare, address_taken: data.address_taken, ..BlockData::default() };
        let mut old = std::mem::replace(data, emptied);
        (self.block, self.source) = (block, block);
        let mut is_checked = false;
        for index in 0..old.insts.len() {
            let inst = old.insts[index];
            self.function.origin = self.function[inst].origin;
            if self.protected {
                if block == Block::ENTRY && index == 0 {
                    self.set_canary();
                }
                if !is_checked && self.leaves_frame(inst) {
                    self.check_canary();
                    is_checked = true;
                }
            }
            if self.function[inst].op.is_terminator() {
                self.terminator(inst, &mut old)?;
            } else {
                self.instruction(inst)?;
            }
        }
        self.edges_changed |= self.block != block;
        Ok(old.insts)
    }

    fn instruction(&mut self, inst: Value) -> Result<(), Error> {
        let result = match self.function[inst].op {
            Op::Call if self.is_expanded_call(inst)? => self.intrinsic(inst)?,
            Op::Alloca => Some(self.alloca(inst)?),
            Op::VaArg => Some(self.va_arg(inst)?),
            _ if atomic::is_atomic(&self.function[inst]) => self.atomic(inst)?,
            _ => Some(self.keep(inst)),
        };
        if let Some(result) = result {
            self.substitution.replace(inst, result);
        }
        Ok(())
    }

    /// `old` has the terminator's successors and weights.
    fn terminator(&mut self, inst: Value, old: &mut BlockData) -> Result<(), Error> {
        match self.function[inst].op {
            Op::Switch => self.switch(inst, old),
            Op::Resume => self.resume(inst),
            // No intrinsic that is supported unwinds.
            Op::Invoke if self.is_expanded_call(inst)? => {
                (self.function[inst].op, self.edges_changed) = (Op::Call, true);
                self.instruction(inst)?;
                self.jump(old.successors[0]);
            }
            // The side that `llvm.is.constant` rules out may name symbols that do not exist.
            Op::Br if let Some(condition) = self.function.constant(self.operand(inst, 0)) => {
                self.edges_changed = true;
                self.jump(old.successors[usize::from(condition == 0)]);
            }
            op => {
                if op == Op::Br && old.weights.is_empty() {
                    old.weights.extend(self.expected_weights(inst).into_iter().flatten());
                }
                self.keep(inst);
                let data = &mut self.function.blocks[self.block];
                (data.successors, data.weights) =
                    (std::mem::take(&mut old.successors), std::mem::take(&mut old.weights));
            }
        }
        Ok(())
    }

    fn resume(&mut self, inst: Value) {
        let first = self.function.add_indices(&[0]);
        let exception = self.emit_with(Op::ExtractValue, Type::PTR, &[self.operand(inst, 0)], first);
        self.call("_Unwind_Resume", Callee::Unwinds, Type::VOID, &[exception]);
        self.emit_with(Op::Unreachable, Type::VOID, &[], Detail::None);
    }

    #[cold]
    fn unsupported(&self, what: impl std::fmt::Display) -> Error {
        Error::unsupported(self.function.origin.line, what)
    }

    #[cold]
    fn invalid(&self, message: impl Into<String>) -> Error {
        Error::new(self.function.origin.line, message)
    }
}
