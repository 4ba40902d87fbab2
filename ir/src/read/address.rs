//! Writes a `getelementptr`, in a function or in a constant, as `ptradd` steps.

use super::cursor::Parsed;
use super::parser::Parser;
use crate::{Compound, Flags, Op, Type};

/// Reads operands and combines them, into instructions or into constant expressions.
pub(super) trait Builder<'a, 't> {
    type Operand;

    fn parser(&mut self) -> &mut Parser<'a, 't>;
    fn read_operand(&mut self, ty: Type) -> Parsed<Self::Operand>;
    /// The low bits of an integer constant, or of a vector whose lanes are all that constant.
    fn uniform_bits(&self, operand: &Self::Operand) -> Option<u64>;
    fn offset(&mut self, bits: u64) -> Self::Operand;
    fn splat(&mut self, ty: Type, lane: Self::Operand) -> Parsed<Self::Operand>;
    fn apply<const N: usize>(
        &mut self,
        op: Op,
        flags: Flags,
        ty: Type,
        operands: [(Type, Self::Operand); N],
    ) -> Self::Operand;
}

type Typed<Operand> = (Type, Operand);

/// Reads from the element type to the last index.
#[inline]
pub(super) fn element_pointer<'a, 't: 'a, B: Builder<'a, 't>>(
    builder: &mut B,
    flags: Flags,
) -> Parsed<Typed<B::Operand>> {
    let parser = builder.parser();
    let module = parser.module;
    let mut ty = parser.ty()?;
    parser.expect(b',')?;
    let base_type = parser.ty()?;
    if !base_type.element().is_pointer() {
        return Err(parser.error("the base of a `getelementptr` must be a pointer"));
    }
    let mut pointer = (base_type, builder.read_operand(base_type)?);
    // Constant bytes that are still to be added.
    let mut pending = 0i64;
    let mut first = true;
    while let Some(index_type) = next_index_type(builder.parser(), pointer.0)? {
        let number =
            if index_type.is_int() && index_type.bits() <= 64 { builder.parser().small_integer() } else { None };
        let index = if number.is_none() { Some(builder.read_operand(index_type)?) } else { None };
        let unused_bits = 64u32.checked_sub(index_type.element().bits());
        let bits = number.or_else(|| builder.uniform_bits(index.as_ref()?));
        let constant = bits.zip(unused_bits).map(|(bits, unused)| (bits << unused) as i64 >> unused);
        pointer = spread(builder, pointer, index_type)?;

        let parser = builder.parser();
        if !first && !matches!(module.types.compound(ty), Some(Compound::Array { .. })) && !ty.is_vector() {
            let field = constant.and_then(|field| Some((module.types.member(ty, field as u64)?, field as u64)));
            let Some((member, field)) = field else {
                return Err(parser.error(format!("this index names no field of `{}`", module.types.display(ty))));
            };
            let offset = module.member_offset(ty, field).ok_or_else(|| parser.unsized_type(ty))?;
            pointer = accumulate(builder, pointer, &mut pending, offset as i64, flags)?;
            ty = member;
            continue;
        }
        let is_lane = !first && ty.is_vector();
        if !std::mem::take(&mut first) {
            ty = module.types.contained(ty).next().unwrap_or(ty);
        }
        // The lanes of a vector have no padding between them.
        let scale = if is_lane { module.store_size(ty) } else { module.layout(ty).map(|layout| layout.size) };
        let scale = scale.ok_or_else(|| parser.unsized_type(ty))?;
        if let Some(offset) = constant.and_then(|constant| exact_product(constant, scale, flags)) {
            pointer = accumulate(builder, pointer, &mut pending, offset, flags)?;
        } else {
            let index = match index {
                Some(index) => (index_type, index),
                None => (Type::I64, builder.offset(constant.unwrap_or_default() as u64)),
            };
            pointer = add_bytes(builder, pointer, std::mem::take(&mut pending), flags)?;
            let offset = scaled(builder, index, scale, flags)?;
            pointer = add(builder, pointer, offset, flags)?;
        }
    }
    add_bytes(builder, pointer, pending, flags)
}

#[inline]
fn next_index_type(parser: &mut Parser, pointer: Type) -> Parsed<Option<Type>> {
    if !parser.eat_operand_comma() {
        return Ok(None);
    }
    parser.eat_word("inrange");
    let ty = parser.ty()?;
    if !ty.element().is_int() || ty.is_vector() && pointer.is_vector() && ty.lanes() != pointer.lanes() {
        return Err(parser.error("an index must be an integer, or a vector of as many as there are pointers"));
    }
    Ok(Some(ty))
}

/// `index * scale`, unless the flags make that poison.
fn exact_product(index: i64, scale: u64, flags: Flags) -> Option<i64> {
    let (product, wraps) = index.overflowing_mul(scale as i64);
    let wraps_unsigned = (index as u64).checked_mul(scale).is_none();
    (!(wraps && flags.contains(Flags::NSW) || wraps_unsigned && flags.contains(Flags::NUW))).then_some(product)
}

/// Joins `offset` to the pending bytes if one step is poison exactly when the two are, which takes steps that go the
/// same way. Otherwise it takes the pending step first.
#[inline]
fn accumulate<'a, 't, B: Builder<'a, 't>>(
    builder: &mut B,
    pointer: Typed<B::Operand>,
    pending: &mut i64,
    offset: i64,
    flags: Flags,
) -> Parsed<Typed<B::Operand>> {
    let (sum, wraps) = pending.overflowing_add(offset);
    let same_way = *pending >= 0 && offset >= 0 || *pending < 0 && offset < 0 && !flags.contains(Flags::NUW);
    if flags.is_empty() || offset == 0 || same_way && !wraps {
        *pending = sum;
        return Ok(pointer);
    }
    add_bytes(builder, pointer, std::mem::replace(pending, offset), flags)
}

fn scaled<'a, 't, B: Builder<'a, 't>>(
    builder: &mut B,
    index: Typed<B::Operand>,
    scale: u64,
    flags: Flags,
) -> Parsed<Typed<B::Operand>> {
    let ty = index.0.with_element(Type::I64);
    let flags = flags - Flags::INBOUNDS;
    let index = match index.0.element().bits() {
        64 => index.1,
        ..64 => builder.apply(Op::SExt, Flags::empty(), ty, [index]),
        _ => builder.apply(Op::Trunc, flags, ty, [index]),
    };
    if scale == 1 {
        return Ok((ty, index));
    }
    let (op, amount) = if scale.is_power_of_two() { (Op::Shl, scale.ilog2().into()) } else { (Op::Mul, scale) };
    let amount = (Type::I64, builder.offset(amount));
    let amount = spread(builder, amount, ty)?;
    Ok((ty, builder.apply(op, flags, ty, [(ty, index), amount])))
}

#[inline]
fn add_bytes<'a, 't, B: Builder<'a, 't>>(
    builder: &mut B,
    pointer: Typed<B::Operand>,
    bytes: i64,
    flags: Flags,
) -> Parsed<Typed<B::Operand>> {
    if bytes == 0 {
        return Ok(pointer);
    }
    let offset = (Type::I64, builder.offset(bytes as u64));
    add(builder, pointer, offset, flags)
}

#[inline]
fn add<'a, 't, B: Builder<'a, 't>>(
    builder: &mut B,
    pointer: Typed<B::Operand>,
    offset: Typed<B::Operand>,
    flags: Flags,
) -> Parsed<Typed<B::Operand>> {
    let ty = pointer.0;
    let offset = spread(builder, offset, ty)?;
    Ok((ty, builder.apply(Op::PtrAdd, flags, ty, [pointer, offset])))
}

/// Gives a scalar as many lanes as `like` has.
#[inline]
fn spread<'a, 't, B: Builder<'a, 't>>(
    builder: &mut B,
    operand: Typed<B::Operand>,
    like: Type,
) -> Parsed<Typed<B::Operand>> {
    if operand.0.is_vector() || !like.is_vector() {
        return Ok(operand);
    }
    let ty = like.with_element(operand.0);
    Ok((ty, builder.splat(ty, operand.1)?))
}

impl Parser<'_, '_> {
    /// Takes a comma unless an attachment follows it.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut after = self.cursor;
        let found = after.eat(b',') && after.peek() != b'!';
        if found {
            self.cursor = after;
        }
        found
    }
}
