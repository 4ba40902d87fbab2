//! Expansion: turns into plain IR what a compiler may do in more than one way.
//!
//! Afterwards there is no `switch`, every `alloca` has a form that the back end takes, the stack protector is in
//! place, and the only intrinsics left are the few that stand for one machine instruction.

mod alloca;
mod hints;
mod memory;
mod protector;
mod switch;

use downright_ir::build::{Build, Cursor};
use downright_ir::intrinsic::Open;
use downright_ir::{AttributeSet, Block, BlockData, Error, Function, Module, Op, Value};
use downright_proofs::Target;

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

/// Expands a function whose intrinsics have been given their definitions. Its blocks keep their ids, and new ones
/// follow them.
pub fn expand(module: &Module, function: &mut Function, options: ExpandOptions) -> Result<Choices, Error> {
    let (attributes, cursor) = (module.function_attributes(&module.globals[function.id]), Cursor::new(function));
    Expander { module, function, cursor, options, attributes, choices: Choices::default(), protected: false }.run()
}

struct Expander<'a> {
    module: &'a Module,
    function: &'a mut Function,
    cursor: Cursor,
    options: ExpandOptions,
    attributes: &'a AttributeSet,
    choices: Choices,
    /// Whether the function has a stack protector.
    protected: bool,
}

impl<'a> Build<'a> for Expander<'a> {
    fn module(&self) -> &'a Module {
        self.module
    }

    fn function(&self) -> &Function {
        self.function
    }

    fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    fn parts(&mut self) -> (&mut Function, &mut Cursor) {
        (self.function, &mut self.cursor)
    }
}

impl Expander<'_> {
    fn run(mut self) -> Result<Choices, Error> {
        self.protected = self.wants_protector()?;
        for block in self.function.blocks.keys() {
            let insts = &self.function.blocks[block].insts;
            if self.protected && block == Block::ENTRY || insts.iter().any(|&inst| self.has_work(block, inst)) {
                self.expand_block(block)?;
            }
        }
        self.finish();
        Ok(self.choices)
    }

    #[inline]
    fn has_work(&self, block: Block, inst: Value) -> bool {
        match self.function[inst].op {
            Op::Call | Op::Invoke => {
                Open::of(self.module, self.function, inst).is_some() || self.protected && self.leaves_frame(inst)
            }
            Op::Alloca => !self.is_ready_slot(block, inst),
            Op::Ret => self.protected,
            op => op == Op::Switch,
        }
    }

    fn expand_block(&mut self, block: Block) -> Result<(), Error> {
        let (mut must_set, mut must_check) = (self.protected && block == Block::ENTRY, self.protected);
        self.relist(block, |this, inst, old| {
            if std::mem::take(&mut must_set) {
                this.set_canary();
            }
            if must_check && this.leaves_frame(inst) {
                this.check_canary();
                must_check = false;
            }
            this.instruction(inst, old)
        })
    }

    /// `old` has the terminator's successors and weights.
    fn instruction(&mut self, inst: Value, old: &mut BlockData) -> Result<(), Error> {
        match self.function[inst].op {
            Op::Call if let Some(open) = Open::of(self.module, self.function, inst) => self.intrinsic(inst, open)?,
            Op::Alloca => {
                let address = self.alloca(inst)?;
                self.replace(inst, address);
            }
            Op::Switch => self.switch(inst, old),
            // The side that `llvm.is.constant` rules out may name symbols that do not exist.
            Op::Br if let Some(condition) = self.function.constant(self.operand(inst, 0)) => {
                self.jump(old.successors[usize::from(condition == 0)]);
            }
            op if op.is_terminator() => self.keep_terminator(inst, old),
            _ => drop(self.keep(inst)),
        }
        Ok(())
    }

    /// [`downright_ir::check`] has seen to the types of these.
    fn intrinsic(&mut self, call: Value, open: Open) -> Result<(), Error> {
        let value = match open {
            Open::LifetimeStart | Open::LifetimeEnd => return Ok(()),
            Open::Transfer { kind, inline } => return self.transfer(call, kind, inline),
            Open::IsConstant => self.answer(call, self.is_manifest(self.operand(call, 1)).into()),
            Open::ObjectSize => self.object_size(call),
            Open::StackGuard => self.guard(),
        };
        self.replace(call, value);
        Ok(())
    }
}
