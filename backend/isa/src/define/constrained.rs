//! Constrained floating point, which may read the rounding mode and raise exceptions.
//!
//! An operation's operands and result pass through volatile memory, so it is neither folded, moved nor dropped. It is
//! then one instruction of the processor, or a call to a library that honours the environment.

use downright_ir::build::{Build, volatile};
use downright_ir::runtime::Callee;
use downright_ir::{Detail, Error, Op, Shape, Type, Value};
use smallvec::SmallVec;

use super::Definer;
use super::intrinsic::{Call, Intrinsic};
use super::libm::{Math, power_of_two};
use crate::Target;

#[derive(Clone, Copy)]
pub(super) enum Constrained {
    Operation(Op),
    /// With the number of operands.
    Library(Math, usize),
    Compare {
        signals: bool,
    },
}

impl Constrained {
    pub fn named(name: &str, target: Target) -> Option<Self> {
        use Op::*;
        const LIBRARY: [(&str, &str, usize); 11] = [
            ("frem", "fmod", 2),
            ("fma", "fma", 3),
            ("maxnum", "fmax", 2),
            ("minnum", "fmin", 2),
            ("pow", "pow", 2),
            ("atan2", "atan2", 2),
            ("ceil", "ceil", 1),
            ("floor", "floor", 1),
            ("trunc", "trunc", 1),
            ("round", "round", 1),
            ("roundeven", "roundeven", 1),
        ];
        if let Some(&(_, function, arity)) = LIBRARY.iter().find(|row| row.0 == name) {
            return Some(Self::Library(Math::Plain(function), arity));
        }
        Some(match (name, Op::from_name(name)) {
            ("fcmp" | "fcmps", _) => Self::Compare { signals: name == "fcmps" },
            (_, Some(op @ (FAdd | FSub | FMul | FDiv | Sqrt | FMulAdd | FpExt | FpTrunc)))
            | (_, Some(op @ (FpToSi | FpToUi | SiToFp | UiToFp))) => Self::Operation(op),
            _ if name.contains('.') => return None,
            _ => match Intrinsic::named(name, target)? {
                Intrinsic::Math(math @ (Math::Plain(_) | Math::ToInteger(_))) => Self::Library(math, 1),
                Intrinsic::Math(math @ (Math::Ldexp | Math::Powi)) => Self::Library(math, 2),
                _ => return None,
            },
        })
    }
}

impl Definer<'_> {
    /// `None` if the call has the wrong types.
    pub(super) fn constrained(&mut self, call: &Call, constrained: Constrained) -> Result<Option<Value>, Error> {
        let args: SmallVec<_> = call.args.iter().copied().take_while(|&arg| self.ty(arg) != Type::METADATA).collect();
        let types: SmallVec<[Type; 4]> = args.iter().map(|&arg| self.ty(arg)).collect();
        let Some(&ty) = types.first() else { return Ok(None) };
        // Arithmetic on the narrow formats is partly done on their bits, which raises nothing, and the lanes that pad
        // a short vector could raise anything.
        let is_unsafe = |ty: &&Type| ty.element().bits() < 32 || ty.is_vector() && !ty.bits().is_multiple_of(128);
        if let Some(ty) = [ty, call.ty].iter().filter(|ty| ty.element().is_float()).find(is_unsafe) {
            return Err(self.unsupported(format_args!("constrained arithmetic on `{ty}`")));
        }
        let (from, to) = (ty.element(), call.ty.element());
        let is_uniform = from.is_float() && types.iter().all(|&other| other == ty);
        let suits = ty.lanes() == call.ty.lanes()
            && match (constrained, &*types) {
                (Constrained::Operation(op), _) if let Shape::Float(arity) = op.shape() => {
                    is_uniform && types.len() == arity.into() && from == to
                }
                (Constrained::Operation(Op::FpExt), [_]) => is_uniform && to.is_float() && from.bits() < to.bits(),
                (Constrained::Operation(Op::FpTrunc), [_]) => is_uniform && to.is_float() && from.bits() > to.bits(),
                (Constrained::Operation(Op::SiToFp | Op::UiToFp), [_]) => from.is_int() && to.is_float(),
                (Constrained::Operation(_) | Constrained::Library(Math::ToInteger(_), _), _) => {
                    is_uniform && types.len() == 1 && to.is_int()
                }
                (Constrained::Library(Math::Plain(_), arity), _) => is_uniform && types.len() == arity && from == to,
                (Constrained::Library(..), &[_, exponent]) => {
                    from == to && exponent.element().is_int() && (exponent.is_int() || exponent.lanes() == ty.lanes())
                }
                (Constrained::Compare { .. }, [_, _]) => is_uniform && to == Type::I1,
                _ => false,
            };
        if !suits {
            return Ok(None);
        }
        Ok(match constrained {
            Constrained::Library(math, _) => Some(self.math(&Call { args, ..*call }, math, Callee::Ordered)?),
            Constrained::Compare { signals } => self.constrained_compare(call, signals)?,
            Constrained::Operation(Op::FMulAdd) => {
                let product = self.pinned(Op::FMul, ty, &args[..2]);
                Some(self.pinned(Op::FAdd, ty, &[product, args[2]]))
            }
            Constrained::Operation(op @ (Op::FpToSi | Op::FpToUi | Op::SiToFp | Op::UiToFp)) => {
                Some(self.constrained_conversion(call, op)?)
            }
            Constrained::Operation(op) => Some(self.pinned(op, call.ty, &args)),
        })
    }

    fn pinned(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let args: SmallVec<[Value; 2]> = args.iter().map(|&arg| self.opaque(arg)).collect();
        let result = self.emit(op, ty, &args);
        self.opaque(result)
    }

    fn opaque(&mut self, value: Value) -> Value {
        let (slot, access) = self.slot(self.ty(value));
        self.store(value, slot, volatile(access));
        self.load(self.ty(value), slot, volatile(access))
    }

    fn constrained_compare(&mut self, call: &Call, signals: bool) -> Result<Option<Value>, Error> {
        let Some(Detail::Name(text)) = call.args.get(2).map(|&predicate| self.function[predicate].detail) else {
            return Ok(None);
        };
        let predicate = self.module.name(text).trim_matches(['!', '"', ' ']);
        let Some(op) = Op::from_name(&format!("fcmp.{predicate}")) else { return Ok(None) };
        let operands = &call.args[..2];
        if signals {
            // The plain comparison lets a quiet NaN pass, so 0 / 0 raises the exception in its place.
            let (ty, is_unordered) = (self.ty(operands[0]), self.pinned(Op::FUno, call.ty, operands));
            let one = power_of_two(self.format(call)?, 0);
            let (zero, one) = (self.constant(ty, 0), self.constant(ty, one));
            let divisor = self.select(is_unordered, zero, one);
            self.pinned(Op::FDiv, ty, &[zero, divisor]);
        }
        Ok(Some(self.pinned(op, call.ty, operands)))
    }

    /// x86-64 converts only signed integers in one instruction, and the sequences for unsigned ones round twice or
    /// raise exceptions of their own. So those go through signed ones here.
    fn constrained_conversion(&mut self, call: &Call, op: Op) -> Result<Value, Error> {
        let (value, result) = (call.args[0], call.ty);
        let to_float = result.element().is_float();
        let integer = if to_float { self.ty(value) } else { result };
        let bits = integer.element().bits();
        if bits > 128 {
            return Err(self.unsupported(format_args!("a constrained conversion of `{integer}`")));
        }
        if self.target == Target::AArch64 || bits > 64 || matches!(op, Op::FpToSi | Op::SiToFp) {
            return Ok(self.pinned(op, result, &[value]));
        }
        if to_float {
            let value =
                self.emit(Op::ZExt, integer.with_element(if bits < 64 { Type::I64 } else { Type::I128 }), &[value]);
            return Ok(self.pinned(Op::SiToFp, result, &[value]));
        }
        if bits < 64 {
            let value = self.pinned(Op::FpToSi, integer.with_element(Type::I64), &[value]);
            return Ok(self.emit(Op::Trunc, result, &[value]));
        }
        // Taking 2^63 from a number that is at least that is exact.
        let (ty, limit) = (self.ty(value), power_of_two(self.format(call)?, 63));
        let (zero, limit) = (self.constant(ty, 0), self.constant(ty, limit));
        let is_large = self.pinned(Op::FOge, ty.with_element(Type::I1), &[value, limit]);
        let excess = self.select(is_large, limit, zero);
        let rest = self.pinned(Op::FSub, ty, &[value, excess]);
        let rest = self.pinned(Op::FpToSi, result, &[rest]);
        let top = self.emit(Op::ZExt, result, &[is_large]);
        let top = self.with_constant(Op::Shl, top, 63);
        Ok(self.binary(Op::Xor, rest, top))
    }
}
