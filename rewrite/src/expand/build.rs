//! Appending plain IR to the current block.

use downright_ir::{
    Access, Align, Area, Attribute, AttributeSet, Attrs, Block, CallSite, Convention, Detail, MemoryUse, Op, Signature,
    Tail, Type, Value,
};
use smallvec::{SmallVec, smallvec};

use super::Expander;

/// The weights of a branch that is all but always taken.
pub(super) const LIKELY: [u32; 2] = [2000, 1];

/// What the optimiser may take for granted of a function of the run-time libraries.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    /// It computes its result from its arguments.
    Pure,
    /// It touches only what its arguments point to.
    TouchesArguments,
    /// It keeps its order against all other accesses.
    Ordered,
    Aborts,
    Unwinds,
}

impl Callee {
    pub const COUNT: usize = Self::Unwinds as usize + 1;

    fn attributes(self) -> AttributeSet {
        let returns = Attribute::NOUNWIND | Attribute::WILLRETURN;
        let (flags, memory) = match self {
            Self::Pure => (returns, MemoryUse::empty()),
            Self::TouchesArguments => (returns, MemoryUse::READS_ARGUMENTS | MemoryUse::WRITES_ARGUMENTS),
            Self::Ordered => (Attribute::NOUNWIND, MemoryUse::all()),
            Self::Aborts => (Attribute::NORETURN | Attribute::NOUNWIND | Attribute::COLD, MemoryUse::all()),
            Self::Unwinds => (Attribute::NORETURN, MemoryUse::all()),
        };
        AttributeSet { flags, memory, ..AttributeSet::default() }
    }
}

/// A plain access that is aligned to `bytes`.
pub(super) fn aligned(bytes: u64) -> Access {
    Access::plain(Align::covering(bytes))
}

pub(super) fn volatile(access: Access) -> Access {
    Access { volatile: true, ..access }
}

/// The integers of a type's width and lanes.
pub(super) fn as_integers(ty: Type) -> Type {
    ty.with_element(Type::int(ty.element().bits()))
}

impl Expander<'_> {
    pub(super) fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// An operand of an instruction of the source, or what has replaced it so far.
    pub(super) fn operand(&self, inst: Value, index: usize) -> Value {
        self.substitution.resolve(self.function.args(inst)[index])
    }

    /// Lists an instruction of the source as it is.
    pub(super) fn keep(&mut self, inst: Value) -> Value {
        self.function.blocks[self.block].insts.push(inst);
        inst
    }

    pub(super) fn emit_with(&mut self, op: Op, ty: Type, args: &[Value], detail: Detail) -> Value {
        self.function.append(self.block, op, ty, args, detail)
    }

    pub(super) fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.emit_with(op, ty, args, Detail::None)
    }

    /// An operation on two values of one type, which may be a comparison.
    pub(super) fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        self.emit(op, if op.is_typed_by_operand() { ty.with_element(Type::I1) } else { ty }, &[left, right])
    }

    pub(super) fn with_constant(&mut self, op: Op, left: Value, right: u128) -> Value {
        let right = self.constant(self.ty(left), right);
        self.binary(op, left, right)
    }

    /// A scalar with these bits, or a vector with them in each lane.
    pub(super) fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let scalar = self.function.add_constant(ty.element(), bits);
        let Some(lanes) = ty.lanes() else { return scalar };
        let lanes: SmallVec<[Value; 32]> = smallvec![scalar; lanes as usize];
        self.function.add(Op::Aggregate, ty, &lanes, Detail::None)
    }

    /// -1, in an integer of any width.
    pub(super) fn all_ones(&mut self, ty: Type) -> Value {
        self.function.add_wide_constant(ty, &vec![u64::MAX; ty.bits().div_ceil(64) as usize])
    }

    pub(super) fn poison(&mut self, ty: Type) -> Value {
        self.function.add_leaf(Op::Poison, ty, Detail::None)
    }

    pub(super) fn area(&mut self, area: Area) -> Value {
        self.function.add_leaf(Op::Area, Type::PTR, Detail::Area(area))
    }

    pub(super) fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.emit(Op::Select, self.ty(yes), &[condition, yes, no])
    }

    /// The cast `op`, unless the value has the type already.
    pub(super) fn cast(&mut self, op: Op, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.emit(op, ty, &[value]) }
    }

    /// Truncates integers, or widens them with `extend`.
    pub(super) fn resize(&mut self, extend: Op, value: Value, ty: Type) -> Value {
        self.cast(if ty.bits() < self.ty(value).bits() { Op::Trunc } else { extend }, value, ty)
    }

    pub(super) fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.emit(Op::PtrAdd, self.ty(pointer), &[pointer, bytes])
    }

    pub(super) fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(Type::I64, bytes.into());
        self.ptr_add(pointer, bytes)
    }

    /// The first address from `pointer` on that is so aligned.
    pub(super) fn align_up(&mut self, pointer: Value, align: Align) -> Value {
        let address = self.emit(Op::PtrToInt, Type::I64, &[pointer]);
        let negated = self.negate(address);
        let gap = self.with_constant(Op::And, negated, (align.bytes() - 1).into());
        self.ptr_add(pointer, gap)
    }

    pub(super) fn negate(&mut self, value: Value) -> Value {
        let zero = self.constant(self.ty(value), 0);
        self.binary(Op::Sub, zero, value)
    }

    pub(super) fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Value {
        self.emit_with(Op::Load, ty, &[pointer], Detail::Access(access))
    }

    pub(super) fn store(&mut self, value: Value, pointer: Value, access: Access) {
        self.emit_with(Op::Store, Type::VOID, &[value, pointer], Detail::Access(access));
    }

    /// A new local for a scalar or vector, and how to access it.
    pub(super) fn slot(&mut self, ty: Type) -> (Value, Access) {
        let align = Align::covering(ty.bits().div_ceil(8).into()).min(self.stack_align());
        let one = self.constant(Type::I64, 1);
        let slot = self.function.add(Op::Alloca, Type::PTR, &[one], Detail::Alloca { element: ty, align });
        self.slots.push(slot);
        (slot, Access::plain(align))
    }

    /// A new local that holds the value.
    pub(super) fn spill(&mut self, value: Value) -> (Value, Access) {
        let (slot, access) = self.slot(self.ty(value));
        self.store(value, slot, access);
        (slot, access)
    }

    pub(super) fn lane(&mut self, vector: Value, lane: u32) -> Value {
        if self.function[vector].op == Op::Aggregate {
            return self.function.args(vector)[lane as usize];
        }
        let lane = self.constant(Type::I64, lane.into());
        self.emit(Op::ExtractElement, self.ty(vector).element(), &[vector, lane])
    }

    pub(super) fn with_lane(&mut self, vector: Value, lane: u32, value: Value) -> Value {
        let lane = self.constant(Type::I64, lane.into());
        self.emit(Op::InsertElement, self.ty(vector), &[vector, value, lane])
    }

    pub(super) fn shuffle(&mut self, first: Value, second: Value, mask: impl Iterator<Item = u32>) -> Value {
        let mask: SmallVec<[u32; 32]> = mask.collect();
        let detail = self.function.add_indices(&mask);
        let ty = Type::vector(mask.len() as u32, self.ty(first).element());
        self.emit_with(Op::ShuffleVector, ty, &[first, second], detail)
    }

    /// Some of one vector's lanes.
    pub(super) fn pick(&mut self, vector: Value, mask: impl Iterator<Item = u32>) -> Value {
        let unused = self.poison(self.ty(vector));
        self.shuffle(vector, unused, mask)
    }

    /// The struct of type `ty` with these members.
    pub(super) fn structure(&mut self, ty: Type, members: &[Value]) -> Value {
        (0..).zip(members).fold(self.poison(ty), |whole, (index, &member)| {
            let path = self.function.add_indices(&[index]);
            self.emit_with(Op::InsertValue, ty, &[whole, member], path)
        })
    }

    /// Calls a function of libc, libm, libgcc or libatomic.
    pub(super) fn call(&mut self, name: &str, callee: Callee, result: Type, args: &[Value]) -> Value {
        let signature = Signature {
            convention: Convention::C,
            attrs: self.attrs_of(callee),
            result: result.into(),
            params: args.iter().map(|&arg| self.ty(arg).into()).collect(),
            fixed: None,
        };
        let site = self.function.calls.push(CallSite { signature, tail: Tail::Unmarked, bundles: Vec::new() });
        let mut operands: SmallVec<[Value; 8]> = smallvec![self.function.add_runtime_symbol(self.module, name)];
        operands.extend_from_slice(args);
        self.emit_with(Op::Call, result, &operands, Detail::Call(site))
    }

    /// Lets `call` be a tail call if `replaced`, whose arguments it takes, could be one.
    pub(super) fn inherit_tail(&mut self, call: Value, replaced: Value) {
        if let Detail::Call(site) = self.function[call].detail
            && self.function.call_site(replaced).tail == Tail::May
        {
            self.function.calls[site].tail = Tail::May;
        }
    }

    fn attrs_of(&mut self, callee: Callee) -> Attrs {
        *self.callee_attrs[callee as usize].get_or_insert_with(|| self.module.intern_attributes(&callee.attributes()))
    }

    pub(super) fn new_block(&mut self) -> Block {
        self.sources.push(self.source);
        self.function.add_block()
    }

    /// Ends the current block.
    pub(super) fn terminate(&mut self, op: Op, args: &[Value], successors: &[Block], weights: &[u32]) {
        self.emit(op, Type::VOID, args);
        let data = &mut self.function.blocks[self.block];
        (data.successors, data.weights) = (successors.into(), weights.into());
    }

    pub(super) fn jump(&mut self, target: Block) {
        self.terminate(Op::Jump, &[], &[target], &[]);
    }

    pub(super) fn branch(&mut self, condition: Value, yes: Block, no: Block, weights: &[u32]) {
        self.terminate(Op::Br, &[condition], &[yes, no], weights);
    }

    pub(super) fn phi(&mut self, args: &[Value], predecessors: &[Block]) -> Value {
        let phi = self.emit(Op::Phi, self.ty(args[0]), &[]);
        self.function.set_incoming(phi, args, predecessors);
        phi
    }

    /// A loop that carries one value. `body` gives the next value, and whether the loop ends with it.
    pub(super) fn repeat(
        &mut self,
        initial: Value,
        weights: &[u32],
        body: impl FnOnce(&mut Self, Value) -> (Value, Value),
    ) -> Value {
        let (before, head, after) = (self.block, self.new_block(), self.new_block());
        self.jump(head);
        self.block = head;
        let current = self.phi(&[initial], &[before]);
        let (next, is_done) = body(self, current);
        self.function.set_incoming(current, &[initial, next], &[before, self.block]);
        self.branch(is_done, after, head, weights);
        self.block = after;
        next
    }
}
