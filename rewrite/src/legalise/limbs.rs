//! Chains of steps over the 64-bit limbs of wide integers, which run from the low end.

use downright_ir::padding::LIMB_BITS;
use downright_ir::{Op, Type, Value};

use super::{Legaliser, Values};

impl Legaliser<'_> {
    fn limb_step(&mut self, name: &str, args: &[Value]) -> Value {
        self.step(name, Type::I64, args)
    }

    /// A step that gives a limb and what it carries to the next.
    fn carrying_step(&mut self, name: &str, args: &[Value]) -> (Value, Value) {
        let both = self.step(name, Type::I128, args);
        (self.part(both, 0), self.part(both, 1))
    }

    pub(super) fn bit_is_set(&mut self, limb: Value, bit: u32) -> Value {
        let bit = self.constant(Type::I64, bit.into());
        self.step("bit_is_set", Type::I1, &[limb, bit])
    }

    /// What lies above a number whose top limb this is.
    fn extension(&mut self, top: Value, signed: bool) -> Value {
        if signed { self.limb_step("sign_limb", &[top]) } else { self.constant(Type::I64, 0) }
    }

    pub(super) fn extend_limbs(&mut self, limbs: &mut Values, count: usize, signed: bool) {
        if limbs.len() < count {
            let extension = self.extension(limbs[limbs.len() - 1], signed);
            limbs.resize(count, extension);
        }
    }

    /// The sum or difference, and the carry out of it: for a difference, 1 unless it borrows.
    pub(super) fn add_limbs(&mut self, op: Op, a: &[Value], b: &[Value]) -> (Values, Value) {
        let name = if op == Op::Sub { "subtract_with_carry" } else { "add_with_carry" };
        let (mut sum, mut carry) = (Values::from_slice(a), self.constant(Type::I64, (op == Op::Sub).into()));
        for (limb, &other) in sum.iter_mut().zip(b) {
            (*limb, carry) = self.carrying_step(name, &[*limb, other, carry]);
        }
        (sum, carry)
    }

    /// The low `count` limbs of the unsigned product.
    pub(super) fn multiply_limbs(&mut self, a: &[Value], b: &[Value], count: usize) -> Values {
        let zero = self.constant(Type::I64, 0);
        let mut product = Values::from_elem(zero, count);
        for (row, &x) in a.iter().enumerate() {
            if self.refuse_if_overgrown(Type::VOID).is_some() {
                break;
            }
            let mut carry = zero;
            for (limb, &y) in product[row..].iter_mut().zip(b) {
                (*limb, carry) = self.carrying_step("multiply_accumulate", &[x, y, *limb, carry]);
            }
            product.iter_mut().skip(row + b.len()).take(1).for_each(|limb| *limb = carry);
        }
        product
    }

    /// Shifts by less than the width: first by whole limbs, for each high bit of the count, and then within them.
    pub(super) fn shift_limbs(&mut self, op: Op, limbs: &[Value], count: Value) -> Values {
        let fill = self.extension(limbs[limbs.len() - 1], op == Op::AShr);
        // The limb that a shift by `distance` limbs brings to `at`.
        let source = |limbs: &[Value], at: usize, distance: usize| {
            let from = if op == Op::Shl { at.wrapping_sub(distance) } else { at + distance };
            limbs.get(from).copied().unwrap_or(fill)
        };
        let mut limbs = Values::from_slice(limbs);
        for bit in 0..limbs.len().next_power_of_two().ilog2() {
            let moves = self.bit_is_set(count, LIMB_BITS.ilog2() + bit);
            limbs = (0..limbs.len()).map(|at| self.select(moves, source(&limbs, at, 1 << bit), limbs[at])).collect();
        }
        let funnel = |at| match op {
            Op::Shl => self.limb_step("funnel_left", &[source(&limbs, at, 1), limbs[at], count]),
            _ => self.limb_step("funnel_right", &[limbs[at], source(&limbs, at, 1), count]),
        };
        (0..limbs.len()).map(funnel).collect()
    }

    /// Any `icmp`: each step takes the answer for the limbs below it.
    pub(super) fn compare_limbs(&mut self, op: Op, a: &[Value], b: &[Value]) -> Value {
        let (lower, top, if_equal) = match op {
            Op::Eq => ("all_equal", "all_equal", true),
            Op::Ne => ("any_differs", "any_differs", false),
            Op::Ult | Op::Ule => ("less_unsigned", "less_unsigned", op == Op::Ule),
            Op::Slt | Op::Sle => ("less_unsigned", "less_signed", op == Op::Sle),
            _ => return self.compare_limbs(op.swapped().expect("every `icmp` has a swapped form"), b, a),
        };
        (0..a.len()).fold(self.constant(Type::I1, if_equal.into()), |below, at| {
            self.step(if at + 1 == a.len() { top } else { lower }, Type::I1, &[below, a[at], b[at]])
        })
    }

    /// `ctlz`, `cttz` or `ctpop`, as one limb.
    pub(super) fn count_limbs(&mut self, op: Op, limbs: &[Value]) -> Value {
        let zero = self.constant(Type::I64, 0);
        match op {
            Op::Ctlz => limbs.iter().fold(zero, |rest, &limb| self.limb_step("leading_zeros", &[limb, rest])),
            Op::Cttz => limbs.iter().rfold(zero, |rest, &limb| self.limb_step("trailing_zeros", &[limb, rest])),
            _ => limbs.iter().fold(zero, |rest, &limb| self.limb_step("population", &[limb, rest])),
        }
    }
}
