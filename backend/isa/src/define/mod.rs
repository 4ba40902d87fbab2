//! The definitions of intrinsics and of the other compound constructs, in plain IR of any type.
//!
//! They are part of what a program means, for the compiler and the validator alike, and so are trusted. They depend on
//! no option, and each stays close to the text that describes its construct.

mod assembly;
mod atomic;
mod bits;
mod constrained;
mod exact;
mod float;
mod frame;
mod intrinsic;
mod libm;
mod machine;
mod neon;
mod sse;
mod varargs;
mod vector;

use downright_ir::build::{Build, Cursor, LIKELY};
use downright_ir::passing::Passing;
use downright_ir::runtime::Callee;
use downright_ir::{Block, BlockData, Detail, Error, Function, GlobalId, Module, Op, Signature, Type, Value};
use smallvec::SmallVec;

use self::intrinsic::Intrinsic;
use crate::Target;

/// Puts the definitions in place, in a function that has passed [`downright_ir::check`]. Its blocks keep their ids, and
/// new ones follow them.
///
/// Afterwards there is no `va_arg`, `cmpxchg` or `resume`, and no intrinsic is invoked. The atomic accesses left are
/// those that the target has an instruction for. The intrinsics left are the [open](downright_ir::intrinsic::Open) ones
/// and the few that stand for one machine instruction. Each operand of inline assembly has one constraint.
pub fn define(module: &Module, function: &mut Function, target: Target) -> Result<(), Error> {
    define_all_but_resume(module, function, target).map(|()| define_resume(module, function))
}

/// The last part of [`define`], which waits until inlining has found each `resume` that leads to a caller's pad.
pub fn define_resume(module: &Module, function: &mut Function) {
    for block in function.blocks.keys() {
        let Some(resume) = function.terminator(block).filter(|&last| function[last].op == Op::Resume) else { continue };
        function.origin = function[resume].origin;
        function.blocks[block].insts.pop();
        let first = function.add_indices(&[0]);
        let exception = function.append(block, Op::ExtractValue, Type::PTR, &[function.args(resume)[0]], first);
        let call = function.add_runtime_call(module, "_Unwind_Resume", Callee::Unwinds, Type::VOID, &[exception]);
        function.blocks[block].insts.push(call);
        function.append(block, Op::Unreachable, Type::VOID, &[], Detail::None);
    }
}

/// The first part of [`define`].
pub fn define_all_but_resume(module: &Module, function: &mut Function, target: Target) -> Result<(), Error> {
    Definer::new(module, function, target)?.run()
}

/// As [`define`], but only for the intrinsics whose definitions mean exactly what they do, where the call makes no
/// promise that would be lost. All else stays as it is.
pub fn define_exactly(module: &Module, function: &mut Function, target: Target) -> Result<(), Error> {
    Definer::new(module, function, target)?.run_exactly()
}

struct Definer<'a> {
    module: &'a Module,
    function: &'a mut Function,
    cursor: Cursor,
    target: Target,
    passing: &'a dyn Passing,
    signature: &'a Signature,
    /// The latest `llvm.expect`, and what it expects.
    expectation: Option<(Value, u128)>,
    /// The intrinsics seen so far, sorted.
    intrinsics: SmallVec<[(GlobalId, Intrinsic); 8]>,
}

impl<'a> Build<'a> for Definer<'a> {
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

impl<'a> Definer<'a> {
    fn new(module: &'a Module, function: &'a mut Function, target: Target) -> Result<Self, Error> {
        let global = &module.globals[function.id];
        let signature = global.signature().ok_or_else(|| Error::new(global.line, "a variable cannot have a body"))?;
        let (cursor, passing, intrinsics) = (Cursor::new(function), target.isa(), SmallVec::new());
        Ok(Self { module, function, cursor, target, passing, signature, expectation: None, intrinsics })
    }

    fn run(mut self) -> Result<(), Error> {
        for block in self.function.blocks.keys() {
            let mut positions = 0..self.function.blocks[block].insts.len();
            if positions.any(|position| self.has_work(self.function.blocks[block].insts[position])) {
                self.relist(block, |this, inst, old| match this.function[inst].op.is_terminator() {
                    true => this.terminator(inst, old),
                    false => this.instruction(inst),
                })?;
            }
        }
        self.finish();
        Ok(())
    }

    #[inline]
    fn has_work(&mut self, inst: Value) -> bool {
        match self.function[inst].op {
            Op::Load | Op::Store => atomic::is_atomic(&self.function[inst]),
            Op::Call | Op::Invoke if !self.function.call_site(inst).bundles.is_empty() => true,
            Op::Call if self.calls_intrinsic(inst) => !matches!(self.classify(inst), Some(Intrinsic::Open)),
            Op::Call | Op::Invoke => self.calls_intrinsic(inst) || self.called_assembly(inst).is_some(),
            Op::CmpXchg | Op::AtomicRmw | Op::Fence | Op::VaArg => true,
            _ => false,
        }
    }

    fn instruction(&mut self, inst: Value) -> Result<(), Error> {
        let result = match self.function[inst].op {
            Op::Call if let Some(asm) = self.called_assembly(inst) => self.assembly(inst, asm)?,
            Op::Call if self.is_defined_call(inst)? => self.intrinsic(inst)?,
            Op::Alloca if self.is_fixed(inst) => Some(self.list_slot(inst)),
            Op::VaArg => Some(self.va_arg(inst)?),
            _ if atomic::is_atomic(&self.function[inst]) => self.atomic(inst)?,
            _ => Some(self.keep(inst)),
        };
        if let Some(result) = result {
            self.replace(inst, result);
        }
        Ok(())
    }

    fn is_fixed(&self, alloca: Value) -> bool {
        self.cursor.source() == Block::ENTRY && self.function.constant(self.operand(alloca, 0)).is_some()
    }

    /// `old` has the terminator's successors and weights.
    fn terminator(&mut self, inst: Value, old: &mut BlockData) -> Result<(), Error> {
        match self.function[inst].op {
            Op::Invoke if self.called_assembly(inst).is_some() => {
                return Err(self.unsupported("invoking inline assembly"));
            }
            // No intrinsic that is supported unwinds.
            Op::Invoke if self.is_defined_call(inst)? => {
                self.function[inst].op = Op::Call;
                self.instruction(inst)?;
                self.jump(old.successors[0]);
            }
            op => {
                if op == Op::Br && old.weights.is_empty() {
                    old.weights.extend(self.expected_weights(inst).into_iter().flatten());
                }
                self.keep_terminator(inst, old);
            }
        }
        Ok(())
    }

    /// The weights of a `br` on the latest `llvm.expect`, or on its comparison with a constant.
    fn expected_weights(&self, branch: Value) -> Option<[u32; 2]> {
        let (call, expected) = self.expectation?;
        let condition = self.function.args(branch)[0];
        let is_taken = match (self.function[condition].op, self.function.args(condition)) {
            _ if condition == call => expected != 0,
            (op @ (Op::Eq | Op::Ne), &[left, right]) if left == call => {
                (self.function.constant(right)? == expected) == (op == Op::Eq)
            }
            _ => return None,
        };
        Some(if is_taken { LIKELY } else { [LIKELY[1], LIKELY[0]] })
    }
}
