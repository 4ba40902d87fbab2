//! For passes that replace instructions with plain IR, which may branch.
//!
//! A pass keeps a [`Cursor`], [lists anew](Build::relist) each block that it has work in, and then
//! [finishes](Build::finish). Blocks keep their ids, and new ones follow them.

mod cursor;

use smallvec::{SmallVec, smallvec};

pub use self::cursor::Cursor;
use crate::runtime::Callee;
use crate::{Access, Align, Area, Block, BlockData, Detail, Error, Function, Module, Op, Tail, Type, Value};

/// The weights of a branch that is all but always taken.
pub const LIKELY: [u32; 2] = [2000, 1];

/// A plain access that is aligned to `bytes`.
pub fn aligned(bytes: u64) -> Access {
    Access::plain(Align::covering(bytes))
}

pub fn volatile(access: Access) -> Access {
    Access { volatile: true, ..access }
}

/// The integers of a type's width and lanes.
pub fn as_integers(ty: Type) -> Type {
    ty.with_element(Type::int(ty.element().bits()))
}

/// Appends instructions at a pass's cursor.
pub trait Build<'m>: Sized {
    fn module(&self) -> &'m Module;

    fn function(&self) -> &Function;

    fn cursor(&self) -> &Cursor;

    fn parts(&mut self) -> (&mut Function, &mut Cursor);

    /// Empties a block and hands `each` its instructions in turn, with the successors and weights that it had.
    fn relist(
        &mut self,
        block: Block,
        mut each: impl FnMut(&mut Self, Value, &mut BlockData) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (function, cursor) = self.parts();
        let mut old = cursor.open(function, block);
        for index in 0..old.insts.len() {
            let (inst, function) = (old.insts[index], self.parts().0);
            function.origin = function[inst].origin;
            each(self, inst, &mut old)?;
        }
        self.parts().1.close(old);
        Ok(())
    }

    /// Lists a terminator as it is. `old` has its successors and weights.
    fn keep_terminator(&mut self, inst: Value, old: &mut BlockData) {
        self.keep(inst);
        let (function, cursor) = self.parts();
        let data = &mut function.blocks[cursor.block];
        (data.successors, data.weights) = (std::mem::take(&mut old.successors), std::mem::take(&mut old.weights));
    }

    /// Has `new` stand for an instruction of the source from here on.
    fn replace(&mut self, old: Value, new: Value) {
        self.parts().1.substitution.replace(old, new);
    }

    /// Brings uses, phis and the entry block's slots up to date.
    fn finish(&mut self) {
        let (function, cursor) = self.parts();
        cursor.finish(function);
    }

    /// Where new instructions go.
    fn block(&self) -> Block {
        self.cursor().block
    }

    fn enter(&mut self, block: Block) {
        self.parts().1.block = block;
    }

    #[cold]
    fn unsupported(&self, what: impl std::fmt::Display) -> Error {
        Error::unsupported(self.function().origin.line, what)
    }

    #[cold]
    fn invalid(&self, message: impl Into<String>) -> Error {
        Error::new(self.function().origin.line, message)
    }

    /// The `align` attribute of a call's argument.
    fn stated_align(&self, call: Value, index: usize) -> Align {
        let param = self.function().call_site(call).signature.params[index];
        self.module().attributes(param.attrs).align.unwrap_or(Align::ONE)
    }

    fn ty(&self, value: Value) -> Type {
        self.function()[value].ty
    }

    /// Whether a value is a constant that needs no linker.
    fn is_manifest(&self, value: Value) -> bool {
        match self.function()[value].op {
            Op::Aggregate => self.function().args(value).iter().all(|&member| self.is_manifest(member)),
            op => matches!(op, Op::Const | Op::Zero | Op::Undef | Op::Poison),
        }
    }

    /// An operand of an instruction of the source, or what has replaced it so far.
    fn operand(&self, inst: Value, index: usize) -> Value {
        self.cursor().substitution.resolve(self.function().args(inst)[index])
    }

    /// Lists an instruction of the source as it is.
    fn keep(&mut self, inst: Value) -> Value {
        let (function, cursor) = self.parts();
        function.blocks[cursor.block].insts.push(inst);
        inst
    }

    fn emit_with(&mut self, op: Op, ty: Type, args: &[Value], detail: Detail) -> Value {
        let (function, cursor) = self.parts();
        function.append(cursor.block, op, ty, args, detail)
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.emit_with(op, ty, args, Detail::None)
    }

    /// An operation on two values of one type, which may be a comparison.
    fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        self.emit(op, if op.is_typed_by_operand() { ty.with_element(Type::I1) } else { ty }, &[left, right])
    }

    fn with_constant(&mut self, op: Op, left: Value, right: u128) -> Value {
        let right = self.constant(self.ty(left), right);
        self.binary(op, left, right)
    }

    /// A scalar with these bits, or a vector with them in each lane.
    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let scalar = self.parts().0.add_constant(ty.element(), bits);
        let Some(lanes) = ty.lanes() else { return scalar };
        let lanes: SmallVec<[Value; 32]> = smallvec![scalar; lanes as usize];
        self.parts().0.add(Op::Aggregate, ty, &lanes, Detail::None)
    }

    /// -1, in an integer of any width.
    fn all_ones(&mut self, ty: Type) -> Value {
        self.parts().0.add_wide_constant(ty, &vec![u64::MAX; ty.bits().div_ceil(64) as usize])
    }

    fn poison(&mut self, ty: Type) -> Value {
        self.parts().0.add_leaf(Op::Poison, ty, Detail::None)
    }

    fn area(&mut self, area: Area) -> Value {
        self.parts().0.add_leaf(Op::Area, Type::PTR, Detail::Area(area))
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.emit(Op::Select, self.ty(yes), &[condition, yes, no])
    }

    /// The cast `op`, unless the value has the type already.
    fn cast(&mut self, op: Op, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.emit(op, ty, &[value]) }
    }

    /// Truncates integers, or widens them with `extend`.
    fn resize(&mut self, extend: Op, value: Value, ty: Type) -> Value {
        self.cast(if ty.bits() < self.ty(value).bits() { Op::Trunc } else { extend }, value, ty)
    }

    fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.emit(Op::PtrAdd, self.ty(pointer), &[pointer, bytes])
    }

    fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(Type::I64, bytes.into());
        self.ptr_add(pointer, bytes)
    }

    /// The first address from `pointer` on that is so aligned.
    fn align_up(&mut self, pointer: Value, align: Align) -> Value {
        let address = self.emit(Op::PtrToInt, Type::I64, &[pointer]);
        let negated = self.negate(address);
        let gap = self.with_constant(Op::And, negated, (align.bytes() - 1).into());
        self.ptr_add(pointer, gap)
    }

    fn negate(&mut self, value: Value) -> Value {
        let zero = self.constant(self.ty(value), 0);
        self.binary(Op::Sub, zero, value)
    }

    fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Value {
        self.emit_with(Op::Load, ty, &[pointer], Detail::Access(access))
    }

    fn store(&mut self, value: Value, pointer: Value, access: Access) {
        self.emit_with(Op::Store, Type::VOID, &[value, pointer], Detail::Access(access));
    }

    /// A new local for a scalar or vector, and how to access it.
    fn slot(&mut self, ty: Type) -> (Value, Access) {
        let align = Align::covering(ty.bits().div_ceil(8).into()).min(Align::covering(16));
        (self.local(ty, align), Access::plain(align))
    }

    fn local(&mut self, element: Type, align: Align) -> Value {
        let one = self.constant(Type::I64, 1);
        let slot = self.parts().0.add(Op::Alloca, Type::PTR, &[one], Detail::Alloca { element, align });
        self.parts().1.slots.push(slot);
        slot
    }

    /// Keeps a fixed `alloca` in the entry block, even when what came before it has split that block.
    fn list_slot(&mut self, slot: Value) -> Value {
        if self.block() == Block::ENTRY {
            return self.keep(slot);
        }
        self.parts().1.slots.push(slot);
        slot
    }

    /// A new local that holds the value.
    fn spill(&mut self, value: Value) -> (Value, Access) {
        let (slot, access) = self.slot(self.ty(value));
        self.store(value, slot, access);
        (slot, access)
    }

    fn lane(&mut self, vector: Value, lane: u32) -> Value {
        if self.function()[vector].op == Op::Aggregate {
            return self.function().args(vector)[lane as usize];
        }
        let lane = self.constant(Type::I64, lane.into());
        self.emit(Op::ExtractElement, self.ty(vector).element(), &[vector, lane])
    }

    fn with_lane(&mut self, vector: Value, lane: u32, value: Value) -> Value {
        let lane = self.constant(Type::I64, lane.into());
        self.emit(Op::InsertElement, self.ty(vector), &[vector, value, lane])
    }

    fn shuffle(&mut self, first: Value, second: Value, mask: impl Iterator<Item = u32>) -> Value {
        let mask: SmallVec<[u32; 32]> = mask.collect();
        let detail = self.parts().0.add_indices(&mask);
        let ty = Type::vector(mask.len() as u32, self.ty(first).element());
        self.emit_with(Op::ShuffleVector, ty, &[first, second], detail)
    }

    /// Some of one vector's lanes.
    fn pick(&mut self, vector: Value, mask: impl Iterator<Item = u32>) -> Value {
        let unused = self.poison(self.ty(vector));
        self.shuffle(vector, unused, mask)
    }

    /// A struct's member, whose type is `ty`.
    fn member(&mut self, whole: Value, index: u32, ty: Type) -> Value {
        let path = self.parts().0.add_indices(&[index]);
        self.emit_with(Op::ExtractValue, ty, &[whole], path)
    }

    /// The struct of type `ty` with these members.
    fn structure(&mut self, ty: Type, members: &[Value]) -> Value {
        (0..).zip(members).fold(self.poison(ty), |whole, (index, &member)| {
            let path = self.parts().0.add_indices(&[index]);
            self.emit_with(Op::InsertValue, ty, &[whole, member], path)
        })
    }

    /// Calls a function of libc, libm, libgcc or libatomic.
    fn call(&mut self, name: &str, callee: Callee, result: Type, args: &[Value]) -> Value {
        let module = self.module();
        let call = self.parts().0.add_runtime_call(module, name, callee, result, args);
        self.keep(call)
    }

    /// Lets `call` be a tail call if `replaced`, whose arguments it takes, could be one.
    fn inherit_tail(&mut self, call: Value, replaced: Value) {
        if let Detail::Call(site) = self.function()[call].detail
            && self.function().call_site(replaced).tail == Tail::May
        {
            self.parts().0.calls[site].tail = Tail::May;
        }
    }

    fn new_block(&mut self) -> Block {
        let (function, cursor) = self.parts();
        cursor.sources.push(cursor.source);
        function.add_block()
    }

    /// Ends the current block.
    fn terminate(&mut self, op: Op, args: &[Value], successors: &[Block], weights: &[u32]) {
        self.emit(op, Type::VOID, args);
        self.parts().1.edges_changed = true;
        let (function, cursor) = self.parts();
        let data = &mut function.blocks[cursor.block];
        (data.successors, data.weights) = (successors.into(), weights.into());
    }

    fn jump(&mut self, target: Block) {
        self.terminate(Op::Jump, &[], &[target], &[]);
    }

    fn branch(&mut self, condition: Value, yes: Block, no: Block, weights: &[u32]) {
        self.terminate(Op::Br, &[condition], &[yes, no], weights);
    }

    fn phi(&mut self, args: &[Value], predecessors: &[Block]) -> Value {
        let phi = self.emit(Op::Phi, self.ty(args[0]), &[]);
        self.parts().0.set_incoming(phi, args, predecessors);
        phi
    }

    /// A loop that carries one value. `body` gives the next value, and whether the loop ends with it.
    fn repeat(
        &mut self,
        initial: Value,
        weights: &[u32],
        body: impl FnOnce(&mut Self, Value) -> (Value, Value),
    ) -> Value {
        let (before, head, after) = (self.block(), self.new_block(), self.new_block());
        self.jump(head);
        self.enter(head);
        let current = self.phi(&[initial], &[before]);
        let (next, is_done) = body(self, current);
        let (function, cursor) = self.parts();
        function.set_incoming(current, &[initial, next], &[before, cursor.block]);
        self.branch(is_done, after, head, weights);
        self.enter(after);
        next
    }
}
