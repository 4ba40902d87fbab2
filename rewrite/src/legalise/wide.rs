//! Every integer operation at a whole number of limbs, in terms of the chains in [`limbs`](super::limbs).

use downright_ir::{Detail, Op, Shape, Type, Value};

use super::{Legaliser, Values};

impl Legaliser<'_> {
    pub(super) fn on_limbs(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        use Op::*;
        let (x, y, ty) = (args[0], args[args.len().min(2) - 1], self.ty(args[0]));
        let (mut a, mut b) = (self.parts(x), self.parts(y));
        let count = a.len();
        let limbs: Values = match op {
            And | Or | Xor => a.iter().zip(&b).map(|(&a, &b)| self.apply(op, &[a, b])).collect(),
            Bswap | BitReverse => a.iter().rev().map(|&limb| self.apply(op, &[limb])).collect(),
            Add | Sub => self.add_limbs(op, &a, &b).0,
            Mul => self.multiply_limbs(&a, &b, count),
            UMulHigh | SMulHigh => {
                if op == SMulHigh {
                    self.extend_limbs(&mut a, 2 * count, true);
                    self.extend_limbs(&mut b, 2 * count, true);
                }
                self.multiply_limbs(&a, &b, 2 * count)[count..].into()
            }
            Shl | LShr | AShr => self.shift_limbs(op, &a, b[0]),
            Fshl | Fshr => {
                let distance = self.modulo_width(args[2]);
                b.extend(a);
                match op {
                    Fshl => self.shift_limbs(Shl, &b, distance)[count..].into(),
                    _ => self.shift_limbs(LShr, &b, distance)[..count].into(),
                }
            }
            Ctlz | Cttz | Ctpop => {
                let count = self.count_limbs(op, &a);
                return Some(self.resize(count, ty));
            }
            Eq | Ne | Ult | Ule | Ugt | Uge | Slt | Sle | Sgt | Sge => return Some(self.compare_limbs(op, &a, &b)),
            _ if op.shape() == Shape::IntTest => return self.overflows(op, x, y),
            _ => return self.by_cases(op, x, y),
        };
        Some(self.join(ty, &limbs))
    }

    /// The low limb of a funnel shift's count, modulo the width.
    fn modulo_width(&mut self, count: Value) -> Value {
        let ty = self.ty(count);
        let (op, operand) = if ty.bits().is_power_of_two() { (Op::And, ty.bits() - 1) } else { (Op::URem, ty.bits()) };
        let operand = self.constant(ty, operand.into());
        let count = self.apply(op, &[count, operand]);
        self.part(count, 0)
    }

    pub(super) fn is_negative(&mut self, value: Value) -> Value {
        self.extract(Type::I1, &[value], self.ty(value).bits() - 1)
    }

    fn negate_if(&mut self, condition: Value, value: Value) -> Value {
        let zero = self.constant(self.ty(value), 0);
        let negated = self.apply(Op::Sub, &[zero, value]);
        self.select(condition, negated, value)
    }

    fn overflows(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        let ty = self.ty(x);
        let zero = self.constant(ty, 0);
        Some(match op {
            Op::USubOverflow => self.test(Op::Ult, x, y),
            Op::UAddOverflow => {
                let sum = self.apply(Op::Add, &[x, y]);
                self.test(Op::Ult, sum, x)
            }
            // Without overflow, the sign of `y` says on which side of `x` the result lies.
            Op::SAddOverflow | Op::SSubOverflow => {
                let (op, side) = if op == Op::SAddOverflow { (Op::Add, Op::Slt) } else { (Op::Sub, Op::Sgt) };
                let result = self.apply(op, &[x, y]);
                let (moved, negative) = (self.test(side, result, x), self.is_negative(y));
                self.test(Op::Ne, moved, negative)
            }
            Op::UMulOverflow => {
                let high = self.apply(Op::UMulHigh, &[x, y]);
                self.test(Op::Ne, high, zero)
            }
            Op::SMulOverflow => {
                let (high, low) = (self.apply(Op::SMulHigh, &[x, y]), self.apply(Op::Mul, &[x, y]));
                let negative = self.is_negative(low);
                let signs = self.cast(Op::SExt, negative, ty);
                self.test(Op::Ne, high, signs)
            }
            _ => return None,
        })
    }

    /// The operations that choose between the results of simpler ones.
    fn by_cases(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        use Op::*;
        let negative = self.is_negative(x);
        let (plain, check) = match op {
            UDiv | URem => return Some(self.divide(op, x, y)),
            SDiv | SRem => {
                let (dividend, divisor) = (self.apply(Abs, &[x]), self.apply(Abs, &[y]));
                let result = self.apply(if op == SDiv { UDiv } else { URem }, &[dividend, divisor]);
                let sign = if op == SDiv { self.apply(Xor, &[x, y]) } else { x };
                let negative = self.is_negative(sign);
                return Some(self.negate_if(negative, result));
            }
            Abs => return Some(self.negate_if(negative, x)),
            UMin => return Some(self.pick(Ult, x, y)),
            UMax => return Some(self.pick(Ugt, x, y)),
            SMin => return Some(self.pick(Slt, x, y)),
            SMax => return Some(self.pick(Sgt, x, y)),
            UAddSat => (Add, UAddOverflow),
            USubSat => (Sub, USubOverflow),
            SAddSat => (Add, SAddOverflow),
            SSubSat => (Sub, SSubOverflow),
            UShlSat => (Shl, LShr),
            SShlSat => (Shl, AShr),
            _ => return None,
        };
        let result = self.apply(plain, &[x, y]);
        let overflows = if plain == Shl {
            let restored = self.apply(check, &[result, y]);
            self.test(Ne, restored, x)
        } else {
            self.test(check, x, y)
        };
        let signed = matches!(op, SAddSat | SSubSat | SShlSat);
        let (least, greatest) = self.limits(self.ty(x), signed);
        let limit = match op {
            _ if signed => self.select(negative, least, greatest),
            USubSat => least,
            _ => greatest,
        };
        Some(self.select(overflows, limit, result))
    }

    fn pick(&mut self, comparison: Op, x: Value, y: Value) -> Value {
        let first = self.test(comparison, x, y);
        self.select(first, x, y)
    }

    /// Long division, a bit at a time, since libgcc has none beyond 128 bits. The dividend shifts out into the
    /// remainder as the quotient shifts in behind it.
    fn divide(&mut self, op: Op, dividend: Value, divisor: Value) -> Value {
        let ty = self.ty(dividend);
        let (before, body, after) = (self.block, self.function.add_block(), self.function.add_block());
        let initial = [dividend, self.constant(ty, 0), self.constant(Type::I64, (ty.bits() - 1).into())];
        self.list(Op::Jump, Type::VOID, &[], Detail::None);
        self.continue_in(body, &[body]);
        let phis = initial.map(|value| self.list_phis(self.ty(value), &[value; 2], &[before, body]));

        let both: Values = phis[..2].iter().flat_map(|&phi| self.parts(phi)).collect();
        let (doubled, _) = self.add_limbs(Op::Add, &both, &both);
        let (quotient, remainder) = doubled.split_at(doubled.len() / 2);
        let divisor = self.parts(divisor);
        let (reduced, fits) = self.add_limbs(Op::Sub, remainder, &divisor);
        let mut quotient = Values::from_slice(quotient);
        quotient[0] = self.add_limbs(Op::Add, &quotient[..1], &[fits]).0[0];
        let (quotient, reduced, remainder) =
            (self.join(ty, &quotient), self.join(ty, &reduced), self.join(ty, remainder));
        let fits = self.bit_is_set(fits, 0);
        let remainder = self.select(fits, reduced, remainder);
        let one = self.constant(Type::I64, 1);
        let (rounds, more) = self.add_limbs(Op::Sub, &phis[2..], &[one]);
        let more = self.bit_is_set(more, 0);

        for ((phi, first), next) in phis.into_iter().zip(initial).zip([quotient, remainder, rounds[0]]) {
            self.set_phi_operand(phi, 0, first);
            self.set_phi_operand(phi, 1, next);
        }
        self.list(Op::Br, Type::VOID, &[more], Detail::None);
        self.continue_in(after, &[body, after]);
        if op == Op::UDiv { quotient } else { remainder }
    }
}
