//! Prints constants.

use std::fmt::{self, Display, Formatter};

use num_bigint::{BigInt, BigUint};

use super::attributes::opcode;
use crate::spelling::{Identifier, Quoted, separated};
use crate::{Address, Constant, FloatFormat, GlobalId, Module, Op, Shape, Type};

/// What the label of a block whose address is taken starts with. Its number follows, so that other functions and
/// globals can name it without its function at hand.
pub(super) const TAKEN_LABEL: &str = "taken.";

pub(super) fn global_name(module: &Module, id: GlobalId) -> impl Display {
    super::global::name(&module.globals[id])
}

pub(super) fn address(module: &Module, address: Address) -> impl Display {
    fmt::from_fn(move |out| match address {
        Address::Global(id) => global_name(module, id).fmt(out),
        Address::Block(id, block) => {
            write!(out, "blockaddress({}, %{TAKEN_LABEL}{})", global_name(module, id), block.as_u32())
        }
    })
}

pub(super) fn runtime_name(name: &str) -> String {
    format!("@{}", Identifier::name(name.as_bytes()))
}

pub(super) fn typed(module: &Module, ty: Type, constant: &Constant) -> impl Display {
    fmt::from_fn(move |out| {
        write!(out, "{} ", module.types.display(ty))?;
        write_constant(out, module, ty, constant)
    })
}

fn write_constant(out: &mut Formatter, module: &Module, ty: Type, constant: &Constant) -> fmt::Result {
    match constant {
        Constant::Zero if ty.is_scalar() => scalar(out, ty, &[0, 0]),
        Constant::Zero => out.write_str("zeroinitializer"),
        Constant::Undef => out.write_str("undef"),
        Constant::Poison => out.write_str("poison"),
        Constant::Bits(limbs) => scalar(out, ty, limbs),
        Constant::Data(bytes) => match module.types.contained(ty).next().unwrap_or(Type::I8) {
            Type::I8 => write!(out, "c{}", Quoted(bytes)),
            element => {
                let numbers = Constant::numbers(bytes, module.layout(element).map_or(1, |layout| layout.size as usize));
                aggregate(out, module, ty, separated(numbers, |out, number| typed(module, element, &number).fmt(out)))
            }
        },
        Constant::Aggregate(members) => {
            let members = separated((0..).zip(members), |out, (index, member)| {
                typed(module, module.types.member(ty, index).unwrap_or(ty.element()), member).fmt(out)
            });
            aggregate(out, module, ty, members)
        }
        Constant::Address(target) => address(module, *target).fmt(out),
        Constant::Expression { op, flags, operands } => {
            let operands = separated(operands, |out, (ty, operand)| typed(module, *ty, operand).fmt(out));
            let opcode = opcode(*op, *flags);
            match op {
                Op::PtrAdd => write!(out, "{opcode} (i8, {operands})"),
                _ if op.shape() == Shape::Cast => write!(out, "{opcode} ({operands} to {ty})"),
                _ => write!(out, "{opcode} ({operands})"),
            }
        }
    }
}

/// Puts the brackets of `ty` around its members.
pub(super) fn aggregate(out: &mut Formatter, module: &Module, ty: Type, members: impl Display) -> fmt::Result {
    match module.types.struct_body(ty) {
        // LLVM reads `[]` as poison.
        _ if module.types.member_count(ty) == Some(0) => out.write_str("zeroinitializer"),
        Some(body) if body.packed => write!(out, "<{{ {members} }}>"),
        Some(_) => write!(out, "{{ {members} }}"),
        None if ty.is_vector() => write!(out, "<{members}>"),
        None => write!(out, "[{members}]"),
    }
}

pub(super) fn scalar(out: &mut Formatter, ty: Type, limbs: &[u64]) -> fmt::Result {
    let limb = |index: usize| limbs.get(index).copied().unwrap_or(0);
    let (low, high) = (limb(0), limb(1));
    match ty.float_format() {
        Some(FloatFormat::Half) => write!(out, "0xH{low:04X}"),
        Some(FloatFormat::BFloat) => write!(out, "0xR{low:04X}"),
        Some(FloatFormat::Single) => double(out, widen(low as u32)),
        Some(FloatFormat::Double) => double(out, low),
        Some(FloatFormat::X87) => write!(out, "0xK{high:04X}{low:016X}"),
        Some(FloatFormat::Quad) => write!(out, "0xL{low:016X}{high:016X}"),
        Some(FloatFormat::PpcDoubleDouble) => write!(out, "0xM{low:016X}{high:016X}"),
        None if ty.is_pointer() && low == 0 => out.write_str("null"),
        None if ty.is_pointer() => write!(out, "inttoptr (i64 {} to {ty})", low as i64),
        None if ty == Type::I1 => write!(out, "{}", low != 0),
        None if ty.bits() <= 64 => write!(out, "{}", (low << (64 - ty.bits())) as i64 >> (64 - ty.bits())),
        None => {
            let value =
                BigInt::from(BigUint::new(limbs.iter().flat_map(|&limb| [limb as u32, (limb >> 32) as u32]).collect()));
            let is_negative = value.bit(u64::from(ty.bits()) - 1);
            write!(out, "{}", if is_negative { value - (BigInt::from(1) << ty.bits()) } else { value })
        }
    }
}

/// LLVM writes a `float` as the `double` of the same value. A NaN is moved by hand, so that it stays signalling.
fn widen(bits: u32) -> u64 {
    match f32::from_bits(bits) {
        single if single.is_nan() => {
            u64::from(bits >> 31) << 63 | f64::INFINITY.to_bits() | u64::from(bits & 0x7f_ffff) << 29
        }
        single => f64::from(single).to_bits(),
    }
}

fn double(out: &mut Formatter, bits: u64) -> fmt::Result {
    let decimal = format!("{:?}", f64::from_bits(bits));
    if decimal.len() <= 12 && decimal.contains('.') { out.write_str(&decimal) } else { write!(out, "0x{bits:016X}") }
}
