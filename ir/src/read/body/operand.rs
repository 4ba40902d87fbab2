//! Reads operands, and turns constants into nodes.

use super::BodyReader;
use super::locals::Slot;
use crate::read::address::Builder;
use crate::read::cursor::{Id, Parsed};
use crate::read::parser::Parser;
use crate::{Address, Constant, Detail, Flags, Op, Symbol, Type, Value};

impl<'t> BodyReader<'_, 't> {
    #[inline]
    pub(super) fn typed_operand(&mut self) -> Parsed<Value> {
        let ty = self.ty()?;
        self.operand(ty)
    }

    /// A comma, then a type and an operand.
    pub(super) fn next_operand(&mut self) -> Parsed<Value> {
        self.expect(b',')?;
        self.typed_operand()
    }

    #[inline]
    pub(super) fn operand(&mut self, ty: Type) -> Parsed<Value> {
        if self.peek() != b'%' {
            return self.constant_operand(ty);
        }
        let id = self.id(b'%')?;
        match *self.locals.slot(&id) {
            Slot::Value(value) | Slot::Promised(value) if self.function[value].ty == ty => Ok(value),
            slot => self.promise(id, slot, ty),
        }
    }

    /// Deals with a name that is not yet a value of type `ty`.
    fn promise(&mut self, id: Id<'t>, slot: Slot, ty: Type) -> Parsed<Value> {
        match slot {
            Slot::Free => {
                let promise = self.function.add_leaf(Op::Poison, ty, Detail::None);
                *self.locals.slot(&id) = Slot::Promised(promise);
                self.locals.promises.push((id, self.function.origin.line));
                Ok(promise)
            }
            Slot::Value(value) | Slot::Promised(value) => {
                Err(self.error(self.mismatch(&id, self.function[value].ty, ty)))
            }
            Slot::Label(_) => Err(self.error(format!("`%{id}` is both a value and a label"))),
        }
    }

    fn constant_operand(&mut self, ty: Type) -> Parsed<Value> {
        if ty.is_int()
            && ty.bits() <= 64
            && let Some(bits) = self.small_integer()
        {
            return Ok(self.function.add_constant(ty, bits.into()));
        }
        let constant = self.constant(ty)?;
        Ok(self.materialise(ty, &constant))
    }

    /// Makes a constant a leaf, with instructions for whatever in it is an expression.
    fn materialise(&mut self, ty: Type, constant: &Constant) -> Value {
        let (op, detail) = match *constant {
            Constant::Zero if ty.is_scalar() => return self.function.add_constant(ty, 0),
            Constant::Zero => (Op::Zero, Detail::None),
            Constant::Undef => (Op::Undef, Detail::None),
            Constant::Poison => (Op::Poison, Detail::None),
            Constant::Bits(ref limbs) => return self.function.add_wide_constant(ty, limbs),
            Constant::Address(Address::Global(global)) => (Op::Symbol, Detail::Symbol(Symbol::Global(global))),
            Constant::Address(Address::Block(global, block)) => {
                (Op::Symbol, Detail::Symbol(Symbol::Block(global, block)))
            }
            Constant::Data(ref bytes) => {
                let width = self.module.types.member(ty, 0).map_or(1, |element| element.bits() as usize / 8);
                return self.materialise_members(ty, &Constant::numbers(bytes, width).collect::<Vec<_>>());
            }
            Constant::Aggregate(ref members) => return self.materialise_members(ty, members),
            Constant::Expression { op, flags, ref operands } => {
                let args: smallvec::SmallVec<[Value; 4]> =
                    operands.iter().map(|(ty, operand)| self.materialise(*ty, operand)).collect();
                return self.emit(op, flags, ty, &args, Detail::None);
            }
        };
        self.function.add_leaf(op, ty, detail)
    }

    fn materialise_members(&mut self, ty: Type, members: &[Constant]) -> Value {
        let (mut leaves, mut computed) = (Vec::with_capacity(members.len()), Vec::new());
        for (index, member) in members.iter().enumerate() {
            let member_type = self.module.types.member(ty, index as u64).unwrap_or(ty.element());
            let mut value = self.materialise(member_type, member);
            if !self.function[value].op.is_leaf() {
                computed.push((index as u32, value));
                value = self.function.add_leaf(Op::Poison, member_type, Detail::None);
            }
            leaves.push(value);
        }
        let known = self.function.add(Op::Aggregate, ty, &leaves, Detail::None);
        computed.into_iter().fold(known, |whole, (index, member)| self.insert(whole, index, member))
    }

    /// Replaces one lane or member.
    pub(super) fn insert(&mut self, whole: Value, index: u32, member: Value) -> Value {
        let ty = self.function[whole].ty;
        if ty.is_vector() {
            let index = self.function.add_constant(Type::I64, index.into());
            self.emit(Op::InsertElement, Flags::empty(), ty, &[whole, member, index], Detail::None)
        } else {
            let path = self.function.add_indices(&[index]);
            self.emit(Op::InsertValue, Flags::empty(), ty, &[whole, member], path)
        }
    }
}

impl<'a, 't> Builder<'a, 't> for BodyReader<'a, 't> {
    type Operand = Value;

    #[inline]
    fn parser(&mut self) -> &mut Parser<'a, 't> {
        &mut self.parser
    }

    #[inline]
    fn read_operand(&mut self, ty: Type) -> Parsed<Value> {
        self.operand(ty)
    }

    fn uniform_bits(&self, &operand: &Value) -> Option<u64> {
        match self.function[operand].op {
            Op::Zero => Some(0),
            Op::Aggregate => {
                let mut lanes = self.function.args(operand).iter().map(|lane| self.uniform_bits(lane));
                let first = lanes.next()?;
                first.filter(|_| lanes.all(|lane| lane == first))
            }
            _ => self.function.limbs(operand).first().copied(),
        }
    }

    #[inline]
    fn offset(&mut self, bits: u64) -> Value {
        self.function.add_leaf(Op::Const, Type::I64, Detail::Bits(bits))
    }

    fn splat(&mut self, ty: Type, lane: Value) -> Parsed<Value> {
        let lanes = ty.lanes().unwrap_or(1) as usize;
        if matches!(self.function[lane].op, Op::Const | Op::Symbol) {
            return Ok(self.function.add(Op::Aggregate, ty, &vec![lane; lanes], Detail::None));
        }
        let poison = self.function.add_leaf(Op::Poison, ty, Detail::None);
        let first = self.insert(poison, 0, lane);
        let mask = self.function.add_indices(&vec![0; lanes]);
        Ok(self.emit(Op::ShuffleVector, Flags::empty(), ty, &[first, poison], mask))
    }

    #[inline]
    fn apply<const N: usize>(&mut self, op: Op, flags: Flags, ty: Type, operands: [(Type, Value); N]) -> Value {
        self.emit(op, flags, ty, &operands.map(|operand| operand.1), Detail::None)
    }
}
