//! `memcpy`, `memmove` and `memset`.

use downright_ir::build::Build;
use downright_ir::intrinsic::Transfer;
use downright_ir::runtime::Callee;
use downright_ir::{Access, Align, Attribute, Error, Op, Type, Value};
use smallvec::SmallVec;

use super::Expander;

/// One load or store of a transfer.
#[derive(Clone, Copy)]
struct Chunk {
    offset: u64,
    bytes: u64,
}

impl Chunk {
    fn ty(self) -> Type {
        if self.bytes == 16 { Type::FP128 } else { Type::int(8 * self.bytes as u32) }
    }
}

/// The start of the source or the destination.
#[derive(Clone, Copy)]
struct Side {
    pointer: Value,
    access: Access,
}

/// Covers `size` bytes with chunks of at most `widest`. With `overlap`, one chunk may stand for several at the end.
fn chunks(size: u64, widest: u64, overlap: bool) -> impl Iterator<Item = Chunk> + Clone {
    let mut done = 0;
    std::iter::from_fn(move || {
        let left = size - done;
        let covering = left.min(widest).next_power_of_two();
        let bytes = if covering <= left || overlap && covering <= size { covering } else { covering / 2 };
        let offset = (left > 0).then(|| done.min(size - bytes))?;
        done = offset + bytes;
        Some(Chunk { offset, bytes })
    })
}

impl Expander<'_> {
    /// With `inline`, no function may be called.
    pub(super) fn transfer(&mut self, call: Value, kind: Transfer, inline: bool) -> Result<(), Error> {
        let (to, from, size) = (self.side(call, 0), self.side(call, 1), self.operand(call, 3));
        let is_volatile = to.access.volatile;
        let is_foreign = [to, from].iter().any(|side| !matches!(self.ty(side.pointer), Type::PTR | Type::I8));
        if let Some(size) = self.function.constant(size).and_then(|size| u64::try_from(size).ok()) {
            let sets_variable = kind == Transfer::Set && self.function.constant(from.pointer).is_none();
            let widest = if size < 16 || sets_variable || self.shuns_vectors() { 8 } else { 16 };
            let chunks = chunks(size, widest, !is_volatile);
            if chunks.clone().nth(self.most_chunks(kind, inline)).is_none() {
                match kind {
                    Transfer::Set => self.set_chunks(to, from.pointer, chunks),
                    // Pairs suit `ldp` and `stp`, and hold few registers.
                    Transfer::Copy => self.copy_chunks(to, from, chunks, 2),
                    Transfer::Move => self.copy_chunks(to, from, chunks, usize::MAX),
                }
                return Ok(());
            }
        }
        let size = self.resize(Op::ZExt, size, Type::I64);
        let (name, second) = match kind {
            Transfer::Move if is_foreign => return Err(self.unsupported("`llvm.memmove` in another address space")),
            _ if inline || is_foreign => {
                self.transfer_bytes(kind, to, from, size);
                return Ok(());
            }
            Transfer::Copy => ("memcpy", from.pointer),
            Transfer::Move => ("memmove", from.pointer),
            Transfer::Set if let Some(byte) = self.function.constant(from.pointer) => {
                ("memset", self.constant(Type::I32, byte))
            }
            Transfer::Set => ("memset", self.emit(Op::ZExt, Type::I32, &[from.pointer])),
        };
        let callee = if is_volatile { Callee::Ordered } else { Callee::TouchesArguments };
        let new = self.call(name, callee, Type::VOID, &[to.pointer, second, size]);
        self.inherit_tail(new, call);
        Ok(())
    }

    fn side(&self, call: Value, index: usize) -> Side {
        let volatile = self.function.constant(self.operand(call, 4)) == Some(1);
        Side {
            pointer: self.operand(call, 1 + index),
            access: Access { volatile, ..Access::plain(self.stated_align(call, index)) },
        }
    }

    fn shuns_vectors(&self) -> bool {
        let mut features = self.attributes.string("target-features").unwrap_or_default().split(',');
        self.attributes.has(Attribute::NOIMPLICITFLOAT)
            || self.attributes.string("use-soft-float") == Some("true")
            || features
                .any(|feature| matches!(feature, "+soft-float" | "-fp-armv8" | "-neon" | "-sse" | "-sse2" | "-x87"))
    }

    /// Beyond this many stores, a call or a loop is better.
    fn most_chunks(&self, kind: Transfer, inline: bool) -> usize {
        match kind {
            _ if inline => 64,
            _ if !self.options.optimise || self.attributes.has(Attribute::OPTSIZE | Attribute::MINSIZE) => 4,
            Transfer::Copy | Transfer::Move => 8,
            Transfer::Set => 16,
        }
    }

    fn at(&mut self, side: Side, chunk: Chunk) -> (Value, Access) {
        let access = Access { align: side.access.align.at_offset(chunk.offset), ..side.access };
        (self.offset(side.pointer, chunk.offset), access)
    }

    /// Loads `batch` chunks before it stores them.
    fn copy_chunks(&mut self, to: Side, from: Side, chunks: impl Iterator<Item = Chunk>, batch: usize) {
        let chunks: SmallVec<[Chunk; 8]> = chunks.collect();
        for batch in chunks.chunks(batch) {
            let load = |&chunk: &Chunk| {
                let (address, access) = self.at(from, chunk);
                self.load(chunk.ty(), address, access)
            };
            let values: SmallVec<[Value; 8]> = batch.iter().map(load).collect();
            for (&chunk, value) in batch.iter().zip(values) {
                let (address, access) = self.at(to, chunk);
                self.store(value, address, access);
            }
        }
    }

    fn set_chunks(&mut self, to: Side, byte: Value, chunks: impl Iterator<Item = Chunk>) {
        const EACH_BYTE: u128 = u128::MAX / 0xff;
        let mut word = None;
        for chunk in chunks {
            let value = match self.function.constant(byte) {
                Some(byte) => self.constant(chunk.ty(), byte * EACH_BYTE),
                None if chunk.bytes == 1 => byte,
                None => {
                    let word = *word.get_or_insert_with(|| {
                        let wide = self.emit(Op::ZExt, Type::I64, &[byte]);
                        self.with_constant(Op::Mul, wide, EACH_BYTE)
                    });
                    self.cast(Op::Trunc, word, chunk.ty())
                }
            };
            let (address, access) = self.at(to, chunk);
            self.store(value, address, access);
        }
    }

    /// A loop over single bytes.
    fn transfer_bytes(&mut self, kind: Transfer, to: Side, from: Side, size: Value) {
        let (start, done) = (self.new_block(), self.new_block());
        let is_empty = self.with_constant(Op::Eq, size, 0);
        self.branch(is_empty, done, start, &[]);
        self.enter(start);
        let (zero, access) = (self.constant(Type::I64, 0), Access { align: Align::ONE, ..to.access });
        self.repeat(zero, &[], |this, index| {
            let mut byte = from.pointer;
            if kind != Transfer::Set {
                let address = this.ptr_add(from.pointer, index);
                byte = this.load(Type::I8, address, access);
            }
            let address = this.ptr_add(to.pointer, index);
            this.store(byte, address, access);
            let next = this.with_constant(Op::Add, index, 1);
            (next, this.binary(Op::Eq, next, size))
        });
        self.jump(done);
        self.enter(done);
    }
}
