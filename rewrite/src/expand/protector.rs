//! The stack protector: a secret between the locals and the return address, which is checked on the way out.

use downright_ir::build::{Build, LIKELY, aligned, volatile};
use downright_ir::intrinsic::Open;
use downright_ir::runtime::Callee;
use downright_ir::{Area, Detail, Error, Op, Protector, Type, Value};
use downright_proofs::Target;
use rustc_hash::FxHashSet;

use super::Expander;

/// An address that is this many steps from its local counts as taken.
const MAX_STEPS: u32 = 16;

impl Expander<'_> {
    /// Decides as LLVM does, except that an address which meets another in a `phi` or `select` counts as taken.
    pub(super) fn wants_protector(&self) -> Result<bool, Error> {
        let Some(protector) = Protector::of(self.module, self.function)? else { return Ok(false) };
        let mut seen = FxHashSet::default();
        Ok(protector.is_required
            || self.function.insts().any(|inst| match self.function[inst].detail {
                Detail::Alloca { element, .. } => {
                    let count = self.function.constant(self.function.args(inst)[0]);
                    protector.guards(self.module, element, count, &mut seen)
                }
                _ => protector.is_strong && self.takes_address(inst),
            }))
    }

    /// Whether an instruction does more with the address of a local than access it within its bounds.
    fn takes_address(&self, inst: Value) -> bool {
        let (function, args) = (&*self.function, self.function.args(inst));
        let exceeds = |room: u64, ty: Type| self.module.store_size(ty).is_none_or(|size| size > room);
        args.iter().enumerate().any(|(position, &arg)| {
            let Some((room, steps)) = self.room_in_local(arg) else { return false };
            match (function[inst].op, position) {
                (Op::Load, _) => exceeds(room, function[inst].ty),
                (Op::Store, 1) => exceeds(room, self.ty(args[0])),
                (Op::CmpXchg | Op::AtomicRmw, 0) => exceeds(room, self.ty(args[1])),
                (Op::PtrAdd, _) => steps == MAX_STEPS || function.constant(args[1]).is_none_or(|by| by >= room.into()),
                (Op::Bitcast, _) => steps == MAX_STEPS,
                (Op::Call, _) => {
                    !matches!(Open::of(self.module, function, inst), Some(Open::LifetimeStart | Open::LifetimeEnd))
                }
                (op, _) => op != Op::Ret,
            }
        })
    }

    /// For a constant offset into a local: the bytes from there to its end, and the steps that lead there.
    fn room_in_local(&self, mut pointer: Value) -> Option<(u64, u32)> {
        let mut offset = 0u64;
        for steps in 0..=MAX_STEPS {
            let args = self.function.args(pointer);
            match self.function[pointer].op {
                Op::Alloca => return Some((self.alloca_bytes(pointer)?.saturating_sub(offset), steps)),
                Op::PtrAdd => offset = offset.saturating_add(self.function.constant(args[1])? as u64),
                Op::Bitcast => {}
                _ => return None,
            }
            pointer = args[0];
        }
        None
    }

    pub(super) fn leaves_frame(&self, inst: Value) -> bool {
        Protector::checks_before(self.module, self.function, inst)
    }

    /// Reads the secret afresh, since a copy could be spilled to where an overflow reaches it.
    pub(super) fn guard(&mut self) -> Value {
        match self.options.target {
            Target::X86_64 => self.call("llvm.stackguard", Callee::Ordered, Type::PTR, &[]),
            Target::AArch64 => {
                let guard = self.function.add_runtime_symbol(self.module, "__stack_chk_guard");
                self.load(Type::PTR, guard, volatile(aligned(8)))
            }
        }
    }

    pub(super) fn set_canary(&mut self) {
        let (guard, canary) = (self.guard(), self.area(Area::Canary));
        self.store(guard, canary, volatile(aligned(8)));
    }

    pub(super) fn check_canary(&mut self) {
        let (guard, canary) = (self.guard(), self.area(Area::Canary));
        let canary = self.load(Type::PTR, canary, volatile(aligned(8)));
        let (is_intact, intact, smashed) = (self.binary(Op::Eq, guard, canary), self.new_block(), self.new_block());
        self.branch(is_intact, intact, smashed, &LIKELY);
        self.enter(smashed);
        self.call("__stack_chk_fail", Callee::Aborts, Type::VOID, &[]);
        self.terminate(Op::Unreachable, &[], &[], &[]);
        self.enter(intact);
    }
}
