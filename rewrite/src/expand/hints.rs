//! The intrinsics that ask the compiler what it knows.

use downright_ir::build::Build;
use downright_ir::{Detail, GlobalKind, Linkage, Op, Symbol, Value};

use super::Expander;

/// How far `llvm.objectsize` follows a pointer back.
const MAX_STEPS: u32 = 32;

impl Expander<'_> {
    pub(super) fn object_size(&mut self, call: Value) -> Value {
        let ty = self.ty(call);
        let [is_lower_bound, null_is_unknown] =
            [1, 2].map(|index| self.function.constant(self.operand(call, 1 + index)) == Some(1));
        let pointer = self.function.args(call)[1];
        let is_null = self.function.constant(pointer) == Some(0);
        let size = if is_null && !null_is_unknown { Some(0) } else { self.bytes_from(pointer) };
        match size.filter(|size| size.checked_shr(ty.bits()).unwrap_or(0) == 0) {
            Some(size) => self.answer(call, size),
            None if is_lower_bound => self.answer(call, 0),
            None => {
                self.choices.answers.push((call, u64::MAX >> u64::BITS.saturating_sub(ty.bits())));
                self.all_ones(ty)
            }
        }
    }

    pub(super) fn answer(&mut self, call: Value, value: u64) -> Value {
        self.choices.answers.push((call, value));
        self.constant(self.ty(call), value.into())
    }

    /// The bytes from a constant offset into a local or a variable, to its end.
    fn bytes_from(&self, mut pointer: Value) -> Option<u64> {
        let mut offset = 0u64;
        for _ in 0..MAX_STEPS {
            let (node, args) = (&self.function[pointer], self.function.args(pointer));
            match (node.op, node.detail) {
                (Op::Alloca, _) => return Some(self.alloca_bytes(pointer)?.saturating_sub(offset)),
                (_, Detail::Symbol(Symbol::Global(global))) => {
                    let global = &self.module.globals[global];
                    // The linker may pick another definition, of another size.
                    let is_final = matches!(global.kind, GlobalKind::Variable { initialiser: Some(_), .. })
                        && !matches!(global.linkage, Linkage::Weak | Linkage::LinkOnce | Linkage::Common);
                    return Some(self.module.layout(global.ty).filter(|_| is_final)?.size.saturating_sub(offset));
                }
                (Op::PtrAdd, _) => offset = offset.wrapping_add(self.function.constant(args[1])? as u64),
                (Op::Bitcast, _) => {}
                _ => return None,
            }
            pointer = args[0];
        }
        None
    }
}
