//! Brings each `alloca` into one of the two forms that the back end takes.
//!
//! One of constant size in the entry block gets a slot, no more aligned than the stack is. Any other must be
//! `alloca i8, i64 BYTES`, with a multiple of 16 bytes.

use downright_ir::build::Build;
use downright_ir::inlining::is_fixed_alloca;
use downright_ir::limits::MAX_TYPE_BYTES;
use downright_ir::{Align, Block, Detail, Error, Flags, Op, Type, Value};

use super::Expander;

const GRANULE: u64 = 16;

impl Expander<'_> {
    /// A function that is asked to realign its stack cannot trust its caller to have aligned it.
    pub(super) fn stack_align(&self) -> Align {
        let realigns = self.attributes.align_stack.is_some() || self.attributes.string("stackrealign").is_some();
        Align::covering(if realigns { 8 } else { 16 })
    }

    pub(super) fn is_ready_slot(&self, block: Block, inst: Value) -> bool {
        let Detail::Alloca { align, .. } = self.function[inst].detail else { return false };
        is_fixed_alloca(self.function, block, inst) && (align.bytes() <= 8 || align <= self.stack_align())
    }

    /// The size of an `alloca`, if it is a constant.
    pub(super) fn alloca_bytes(&self, inst: Value) -> Option<u64> {
        let Detail::Alloca { element, .. } = self.function[inst].detail else { return None };
        let count = u64::try_from(self.function.constant(self.function.args(inst)[0])?).ok()?;
        self.module.layout(element)?.size.checked_mul(count).filter(|&bytes| bytes <= MAX_TYPE_BYTES)
    }

    pub(super) fn alloca(&mut self, inst: Value) -> Result<Value, Error> {
        if self.is_ready_slot(self.cursor.source(), inst) {
            return Ok(self.list_slot(inst));
        }
        let Detail::Alloca { element, align } = self.function[inst].detail else { unreachable!("it has been checked") };
        let granted = align.min(self.stack_align());
        let slack = align.bytes() - granted.bytes();
        let detail = Detail::Alloca { element: Type::I8, align: granted };
        let start = match self.alloca_bytes(inst) {
            Some(bytes) if self.cursor.source() == Block::ENTRY => {
                let bytes = self.constant(Type::I64, (bytes + slack).into());
                let slot = self.function.add(Op::Alloca, Type::PTR, &[bytes], detail);
                self.choices.padded.push((inst, slot));
                self.list_slot(slot)
            }
            Some(bytes) => {
                let bytes = self.constant(Type::I64, (bytes + slack).next_multiple_of(GRANULE).into());
                self.dynamic_alloca(bytes, detail)
            }
            None => {
                let size =
                    self.module.layout(element).ok_or_else(|| self.invalid("an `alloca` needs a sized type"))?.size;
                let mut bytes = self.resize(Op::ZExt, self.operand(inst, 0), Type::I64);
                if size != 1 {
                    bytes = self.with_constant(Op::Mul, bytes, size.into());
                }
                let bytes = self.with_constant(Op::Add, bytes, (slack + GRANULE - 1).into());
                let bytes = self.with_constant(Op::And, bytes, (!(GRANULE - 1)).into());
                self.dynamic_alloca(bytes, detail)
            }
        };
        Ok(if slack == 0 { start } else { self.align_up(start, align) })
    }

    /// A certificate can give a slot only to an `alloca` that is fixed in the source.
    fn dynamic_alloca(&mut self, bytes: Value, detail: Detail) -> Value {
        let alloca = self.emit_with(Op::Alloca, Type::PTR, &[bytes], detail);
        self.function[alloca].flags = Flags::DYNAMIC;
        alloca
    }
}
