//! Operations on an integer that lies in a wider container, and on a `half` that lies in a wider float.

use downright_ir::padding::{Padding, Paddings, container, paddings};
use downright_ir::{Flags, Op, Shape, Type, Value};

use super::{Legaliser, Values};

impl Legaliser<'_> {
    /// Does an operation that takes or gives an integer at the wider type `wide`, which adds at most one limb.
    pub(super) fn in_container(&mut self, op: Op, ty: Type, args: &[Value], wide: Type) -> Option<Value> {
        let result = match op {
            Op::FpToUi | Op::FpToSi => self.cast(op, args[0], wide),
            Op::FpToUiSat | Op::FpToSiSat => self.saturate_in(op, args[0], ty, wide),
            Op::Fshl | Op::Fshr => self.funnel_in(op, args, wide),
            _ => {
                let Paddings { operands, answer } = paddings(op)?;
                let args: Values = args.iter().zip(operands).map(|(&arg, &how)| self.pad(arg, how, wide)).collect();
                let Shape::Int(_) = op.shape() else { return Some(self.compute(op, Flags::empty(), ty, &args)) };
                let result = self.apply(op, &args);
                if answer == Padding::ZerosBelow {
                    return Some(self.extract(ty, &[result], wide.bits() - ty.bits()));
                }
                result
            }
        };
        Some(self.resize(result, ty))
    }

    fn pad(&mut self, value: Value, padding: Padding, wide: Type) -> Value {
        let ty = self.ty(value);
        let mut filler = |bits| self.constant(Type::int(wide.bits() - ty.bits()), bits);
        let halves = match padding {
            Padding::Any if container(ty) == wide => {
                let limbs = self.legal_parts(value);
                return self.integer(wide, &limbs);
            }
            Padding::Any | Padding::Zeros => return self.cast(Op::ZExt, value, wide),
            Padding::Signs => return self.cast(Op::SExt, value, wide),
            Padding::Ones => [value, filler(u64::MAX)],
            Padding::ZerosBelow => [filler(0), value],
            Padding::OnesBelow => [filler(u64::MAX), value],
        };
        self.assemble(wide, &halves)
    }

    fn saturate_in(&mut self, op: Op, float: Value, ty: Type, wide: Type) -> Value {
        let mut result = self.cast(op, float, wide);
        let (least, greatest) = self.limits(ty, op == Op::FpToSiSat);
        let bounds: &[_] = match op {
            Op::FpToSiSat => &[(Op::SMax, least, Op::SExt), (Op::SMin, greatest, Op::SExt)],
            _ => &[(Op::UMin, greatest, Op::ZExt)],
        };
        for &(clamp, bound, extend) in bounds {
            let bound = self.cast(extend, bound, wide);
            result = self.apply(clamp, &[result, bound]);
        }
        result
    }

    /// With the low operand at the top of its container the two are adjacent, and a right shift has further to go.
    fn funnel_in(&mut self, op: Op, args: &[Value], wide: Type) -> Value {
        let bits = self.ty(args[0]).bits();
        let (high, low) = (self.pad(args[0], Padding::Any, wide), self.pad(args[1], Padding::ZerosBelow, wide));
        let (count, width) = (self.pad(args[2], Padding::Zeros, wide), self.constant(wide, bits.into()));
        let mut count = self.apply(Op::URem, &[count, width]);
        if op == Op::Fshr {
            let padding = self.constant(wide, (wide.bits() - bits).into());
            count = self.apply(Op::Add, &[count, padding]);
        }
        self.apply(op, &[high, low, count])
    }

    /// The least and greatest integers of a type.
    pub(super) fn limits(&mut self, ty: Type, signed: bool) -> (Value, Value) {
        let mut least = vec![0; self.part_count(ty)];
        least[self.part_count(ty) - 1] = u64::from(signed) << ((ty.bits() - 1) % 64);
        let greatest: Vec<u64> = least.iter().map(|limb| !limb).collect();
        (self.function.add_wide_constant(ty, &least), self.function.add_wide_constant(ty, &greatest))
    }

    /// Does an operation on `half` in a format so much more precise that rounding twice changes nothing.
    pub(super) fn through_wider_float(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let from = self.ty(args[0]);
        if from != Type::HALF && ty != Type::HALF || op == Op::FpTrunc || ty == Type::FLOAT {
            return None;
        }
        let wider = if op == Op::Fma { Type::DOUBLE } else { Type::FLOAT };
        let widen = |&arg: &Value| if from == Type::HALF { self.cast(Op::FpExt, arg, wider) } else { arg };
        let args: Values = args.iter().map(widen).collect();
        let result = self.compute(op, Flags::empty(), if ty == Type::HALF { wider } else { ty }, &args);
        Some(self.cast(Op::FpTrunc, result, ty))
    }
}
