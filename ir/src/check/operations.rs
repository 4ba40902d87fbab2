//! The types that each operation takes and gives, in a function or in a constant expression.

use super::Verdict;
use crate::{Flags, Module, Op, Shape, Type};

#[inline]
pub(crate) fn flags(op: Op, flags: Flags) -> Verdict {
    match (flags - op.allowed_flags()).iter_names().next() {
        None => Ok(()),
        Some((flag, _)) => Err(format!("`{}` cannot be `{}`", op.name(), flag.to_lowercase())),
    }
}

/// For the operations whose types say it all.
#[inline]
pub(crate) fn operation(module: &Module, op: Op, ty: Type, args: &[Type]) -> Verdict {
    if is_well_typed(module, op, ty, args) { Ok(()) } else { Err(mismatch(module, op, ty, args)) }
}

/// For the operations that have a mask or a path.
pub(super) fn indexed(module: &Module, op: Op, ty: Type, args: &[Type], indices: &[u32]) -> Verdict {
    let member = |whole| module.types.nested_member(whole, indices).filter(|_| !indices.is_empty());
    let fits = match (op, args) {
        (Op::ExtractValue, &[whole]) => member(whole) == Some(ty),
        (Op::InsertValue, &[whole, part]) => whole == ty && member(whole) == Some(part),
        (Op::ShuffleVector, &[first, second]) if first.is_vector() => {
            let lanes = first.lanes().unwrap_or(0);
            super::require(
                indices.iter().all(|&lane| lane < 2 * lanes || lane == u32::MAX),
                "the mask names a lane that does not exist",
            )?;
            first == second && ty.element() == first.element() && ty.lanes() == Some(indices.len() as u32)
        }
        _ => false,
    };
    if fits { Ok(()) } else { Err(mismatch(module, op, ty, args)) }
}

#[cold]
fn mismatch(module: &Module, op: Op, ty: Type, args: &[Type]) -> String {
    let types = &module.types;
    let result = if ty == Type::VOID { String::new() } else { format!(" and give `{}`", types.display(ty)) };
    format!("`{}` cannot take ({}){result}", op.name(), types.display_list(&args[..args.len().min(8)]))
}

#[inline]
fn is_well_typed(module: &Module, op: Op, ty: Type, args: &[Type]) -> bool {
    let all = |wanted: Type| args.iter().all(|&arg| arg == wanted);
    let element = ty.element();
    match (op.shape(), args) {
        (Shape::Int(arity), _) => {
            args.len() == arity as usize
                && all(ty)
                && element.is_int()
                && (op != Op::Bswap || element.bits().is_multiple_of(16))
        }
        (Shape::Float(arity), _) => args.len() == arity as usize && all(ty) && element.is_float(),
        (Shape::IntTest, &[left, right]) => {
            let comparable = left.element().is_int() || left.element().is_pointer() && op.overflowing().is_none();
            comparable && left == right && ty == left.with_element(Type::I1)
        }
        (Shape::FloatTest, &[left, right]) => {
            left.element().is_float() && left == right && ty == left.with_element(Type::I1)
        }
        (Shape::Cast, &[from]) if op == Op::Bitcast => from.can_bitcast_to(ty),
        (Shape::Cast, &[Type::FP80 | Type::FP128]) if matches!(op, Op::Low | Op::High) => ty == Type::I64,
        (Shape::Other, [Type::I64, Type::I64]) if op == Op::Pack => matches!(ty, Type::FP80 | Type::FP128),
        (Shape::Cast, &[from]) => from.lanes() == ty.lanes() && casts(op, from.element(), element),
        (Shape::Other, _) => is_well_typed_other(module, op, ty, args),
        _ => false,
    }
}

fn is_half_of(half: Type, whole: Type) -> bool {
    half.is_vector() && half.element() == whole.element() && 2 * half.bits() == whole.bits()
}

fn casts(op: Op, from: Type, to: Type) -> bool {
    match op {
        Op::Trunc => from.is_int() && to.is_int() && from.bits() > to.bits(),
        Op::ZExt | Op::SExt => from.is_int() && to.is_int() && from.bits() < to.bits(),
        Op::FpTrunc => from.is_float() && to.is_float() && from.bits() > to.bits(),
        Op::FpExt => from.is_float() && to.is_float() && from.bits() < to.bits(),
        Op::FpToUi | Op::FpToSi | Op::FpToUiSat | Op::FpToSiSat => from.is_float() && to.is_int(),
        Op::UiToFp | Op::SiToFp => from.is_int() && to.is_float(),
        Op::PtrToInt => from.is_pointer() && to.is_int(),
        Op::IntToPtr => from.is_int() && to.is_pointer(),
        _ => from.is_pointer() && to.is_pointer() && from != to,
    }
}

#[inline]
fn is_well_typed_other(module: &Module, op: Op, ty: Type, args: &[Type]) -> bool {
    let is_void = ty == Type::VOID;
    match (op, args) {
        (Op::Load | Op::VaArg, &[pointer]) => pointer.is_pointer() && !is_void,
        (Op::Store, &[_, pointer]) | (Op::IndirectBr, &[pointer]) => pointer.is_pointer() && is_void,
        (Op::PtrAdd, &[pointer, offset]) => {
            ty.element().is_pointer() && pointer == ty && offset == ty.with_element(Type::I64)
        }
        (Op::Concat, &[low, high]) => low.is_int() && low == high && ty.is_int() && ty.bits() == 2 * low.bits(),
        (Op::Select, &[condition, yes, no]) => {
            yes == ty && no == ty && (condition == Type::I1 || condition == ty.with_element(Type::I1))
        }
        (Op::Freeze, &[operand]) => operand == ty,
        (Op::Phi, _) => !is_void && args.iter().all(|&arg| arg == ty),
        (Op::ExtractElement, &[vector, index]) => vector.is_vector() && vector.element() == ty && index.is_int(),
        (Op::InsertElement, &[vector, lane, index]) => {
            ty.is_vector() && vector == ty && lane == ty.element() && index.is_int()
        }
        (Op::Permute, &[first, second, indices]) => {
            ty.is_vector() && ty.element().is_int() && [first, second, indices] == [ty; 3]
        }
        (Op::Splat, &[lane]) => ty.is_vector() && lane == ty.element(),
        (Op::Resize, &[vector]) => ty.is_vector() && vector.element() == ty.element(),
        (Op::Upper, &[vector]) => is_half_of(ty, vector),
        (Op::Join, &[first, second]) => first == second && is_half_of(first, ty),
        (Op::ShlAll | Op::LShrAll | Op::AShrAll, &[vector, count]) => {
            ty.is_vector() && vector == ty && count == ty.element() && count.is_int()
        }
        (Op::Alloca, &[count]) => count.is_int() && ty == Type::PTR,
        (Op::CmpXchg, &[pointer, expected, new]) => {
            let gives_pair = module.types.struct_body(ty).is_some_and(|body| *body.fields == [new, Type::I1]);
            pointer.is_pointer() && expected == new && gives_pair
        }
        (Op::CompareSwap, &[pointer, expected, new]) => pointer.is_pointer() && expected == ty && new == ty,
        (Op::AtomicRmw, &[pointer, value]) => pointer.is_pointer() && value == ty,
        (Op::Switch, &[value, ref cases @ ..]) => is_void && value.is_int() && cases.iter().all(|&case| case == value),
        (Op::Br, &[Type::I1])
        | (Op::JumpTable, &[Type::I64])
        | (Op::Fence | Op::Jump | Op::Unreachable, [])
        | (Op::Retain, _) => is_void,
        _ => false,
    }
}
