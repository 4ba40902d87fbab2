//! Terms as Z3's bit-vectors, and float arithmetic in its theory of floats. Every model is a real one, unless the
//! formula has `fmod` or a non-canonical `x86_fp80`, whose results are left arbitrary.

use std::cell::RefCell;

use downright_ir::FloatFormat;
use downright_ir::semantics::{Bits, Domain, FloatOp, Primitive, Rounding, Term};
use z3::ast::{Ast, BV, Bool, Float, RoundingMode};
use z3::{Context, Sort};
use z3_sys::{Z3_ast, Z3_context, Z3_sort};

use super::query::Encoding;

#[derive(Clone)]
enum Encoded {
    Truth(Bool),
    Vector(BV),
}

#[derive(Default)]
pub struct BitVectors {
    terms: RefCell<Vec<Encoded>>,
    /// The floats whose bits were asked for.
    packed: RefCell<Vec<(Float, FloatFormat)>>,
}

impl BitVectors {
    fn add(&self, width: u32, encoded: Encoded) -> Term {
        let mut terms = self.terms.borrow_mut();
        terms.push(encoded);
        Term { width, raw: terms.len() as u128 - 1 }
    }

    fn vector(&self, term: Term) -> BV {
        match &self.terms.borrow()[term.raw as usize] {
            Encoded::Truth(truth) => truth.ite(&BV::from_u64(1, 1), &BV::from_u64(0, 1)),
            Encoded::Vector(vector) => vector.clone(),
        }
    }

    fn bits(&self, vector: BV) -> Bits<'_> {
        Bits::new(self, self.add(vector.get_size(), Encoded::Vector(vector)))
    }

    /// SMT's floats have no explicit integer bit.
    fn float(&self, term: Term, format: FloatFormat) -> Float {
        let bits = Bits::new(self, term);
        let packed = if format == FloatFormat::X87 { bits.low(63).concat(bits.extract(64, 16)) } else { bits };
        unpack(&self.vector(packed.term), format)
    }

    fn float_bits(&self, float: Float, format: FloatFormat) -> Bits<'_> {
        self.packed.borrow_mut().push((float.clone(), format));
        let mut bits = self.bits(float.to_ieee_bv());
        if format == FloatFormat::X87 {
            bits = bits.low(63).concat(!bits.extract(63, 15).is(0)).concat(bits.extract(63, 16));
        }
        let is_nan = Bits::new(self, self.add(1, Encoded::Truth(float.is_nan())));
        is_nan.select(bits.as_float(format).default_nan().bits, bits)
    }

    fn float_to_int(&self, operand: Term, format: FloatFormat, signed: bool, width: u32) -> Bits<'_> {
        let (float, towards_zero) = (self.float(operand, format), RoundingMode::round_towards_zero());
        let exact = self.bits(match signed {
            true => float.to_sbv_with_rounding_mode(&towards_zero, width),
            false => float.to_ubv_with_rounding_mode(&towards_zero, width),
        });
        let operand = Bits::new(self, operand).as_float(format);
        let least = if signed { exact.signed_min() } else { exact.like(0) };
        let nearest = operand.is_nan().select(exact.like(0), operand.sign().select(least, !least));
        operand.fits_int(signed, width).select(exact, nearest)
    }

    fn float_arithmetic(&self, op: FloatOp, format: FloatFormat, width: u32, operands: &[Term]) -> Bits<'_> {
        let float = |index: usize| self.float(operands[index], format);
        let nearest = RoundingMode::round_nearest_ties_to_even();
        let result = match op {
            FloatOp::Add => nearest.add(float(0), float(1)),
            FloatOp::Sub => nearest.sub(float(0), float(1)),
            FloatOp::Mul => nearest.mul(float(0), float(1)),
            FloatOp::Div => nearest.div(float(0), float(1)),
            // SMT's remainder rounds the quotient to nearest, so it is another function.
            FloatOp::Rem => return Bits::new(self, self.choose(width)),
            FloatOp::Sqrt => float(0).sqrt_with_rounding_mode(&nearest),
            FloatOp::Fma => float(0).fma_with_rounding_mode(float(1), float(2), &nearest),
            FloatOp::RoundToIntegral(rounding) => float(0).round_to_integral_with_rounding_mode(&match rounding {
                Rounding::NearestEven => nearest,
                Rounding::NearestAway => RoundingMode::round_nearest_ties_to_away(),
                Rounding::Down => RoundingMode::round_towards_negative(),
                Rounding::Up => RoundingMode::round_towards_positive(),
                Rounding::TowardZero => RoundingMode::round_towards_zero(),
            }),
            FloatOp::Convert(from) => self.float(operands[0], from).to_fp_with_rounding_mode(&nearest, &sort(format)),
            FloatOp::FromSigned | FloatOp::FromUnsigned => {
                let convert = match op {
                    FloatOp::FromSigned => z3_sys::Z3_mk_fpa_to_fp_signed,
                    _ => z3_sys::Z3_mk_fpa_to_fp_unsigned,
                };
                let integer = self.vector(operands[0]);
                // SAFETY: both operands are alive, and in this thread's context.
                new_float(format, |context, sort| unsafe {
                    convert(context, nearest.get_z3_ast(), integer.get_z3_ast(), sort)
                })
            }
            FloatOp::ToSigned | FloatOp::ToUnsigned => {
                return self.float_to_int(operands[0], format, op == FloatOp::ToSigned, width);
            }
        };
        self.float_bits(result, format)
    }
}

/// The format of an operation's operands, unless they are integers.
pub fn operand_format(op: FloatOp, format: FloatFormat) -> Option<FloatFormat> {
    match op {
        FloatOp::Convert(from) => Some(from),
        FloatOp::FromSigned | FloatOp::FromUnsigned => None,
        _ => Some(format),
    }
}

fn sort(format: FloatFormat) -> Sort {
    Sort::float(format.exponent_bits(), format.mantissa_bits().expect("ppc_fp128 has no arithmetic"))
}

fn unpack(bits: &BV, format: FloatFormat) -> Float {
    // SAFETY: the operand is alive, in this thread's context, and as wide as the sort.
    new_float(format, |context, sort| unsafe { z3_sys::Z3_mk_fpa_to_fp_bv(context, bits.get_z3_ast(), sort) })
}

/// A float from a function that the `z3` crate does not wrap.
fn new_float(format: FloatFormat, make: impl FnOnce(Z3_context, Z3_sort) -> Option<Z3_ast>) -> Float {
    let (context, sort) = (Context::thread_local(), sort(format));
    let ast = make(context.get_z3_context(), sort.get_z3_sort()).expect("Z3 accepts a well-sorted conversion");
    // SAFETY: the term is a float that this context has just made.
    unsafe { Float::wrap(&context, ast) }
}

impl Domain for BitVectors {
    fn constant(&self, width: u32, value: u128) -> Term {
        let encoded = match u64::try_from(value) {
            _ if width == 1 => Encoded::Truth(Bool::from_bool(value == 1)),
            Ok(value) => Encoded::Vector(BV::from_u64(value, width)),
            Err(_) => {
                Encoded::Vector(BV::from_u64((value >> 64) as u64, width - 64).concat(BV::from_u64(value as u64, 64)))
            }
        };
        self.add(width, encoded)
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        use Encoded::{Truth, Vector};
        use Primitive::*;
        let vector = |index: usize| self.vector(operands[index]);
        let truth = |index: usize| self.truth(operands[index]);
        let encoded = match primitive {
            Not if width == 1 => Truth(!truth(0)),
            And if width == 1 => Truth(truth(0) & truth(1)),
            Or if width == 1 => Truth(truth(0) | truth(1)),
            Xor if width == 1 => Truth(truth(0) ^ truth(1)),
            Eq if operands[0].width == 1 => Truth(truth(0).iff(truth(1))),
            Select if width == 1 => Truth(truth(0).ite(&truth(1), &truth(2))),
            Not => Vector(vector(0).bvnot()),
            And => Vector(vector(0).bvand(vector(1))),
            Or => Vector(vector(0).bvor(vector(1))),
            Xor => Vector(vector(0).bvxor(vector(1))),
            Add => Vector(vector(0).bvadd(vector(1))),
            Sub => Vector(vector(0).bvsub(vector(1))),
            Mul => Vector(vector(0).bvmul(vector(1))),
            UDiv => Vector(vector(0).bvudiv(vector(1))),
            URem => Vector(vector(0).bvurem(vector(1))),
            SDiv => Vector(vector(0).bvsdiv(vector(1))),
            SRem => Vector(vector(0).bvsrem(vector(1))),
            Shl => Vector(vector(0).bvshl(vector(1))),
            LShr => Vector(vector(0).bvlshr(vector(1))),
            AShr => Vector(vector(0).bvashr(vector(1))),
            Eq => Truth(vector(0).eq(vector(1))),
            Ult => Truth(vector(0).bvult(vector(1))),
            Slt => Truth(vector(0).bvslt(vector(1))),
            Select => Vector(truth(0).ite(&vector(1), &vector(2))),
            Extract { low } => Vector(vector(0).extract(low + width - 1, low)),
            Concat => Vector(vector(1).concat(vector(0))),
            ZeroExtend => Vector(vector(0).zero_ext(width - operands[0].width)),
            SignExtend => Vector(vector(0).sign_ext(width - operands[0].width)),
            Float(op, format) => {
                let mut result = self.float_arithmetic(op, format, width, operands);
                if operand_format(op, format) == Some(FloatFormat::X87) {
                    for &operand in operands {
                        let canonical = Bits::new(self, operand).as_float(FloatFormat::X87).is_canonical();
                        result = canonical.select(result, result.domain.arbitrary(width));
                    }
                }
                return result.term;
            }
        };
        self.add(width, encoded)
    }

    fn choose(&self, width: u32) -> Term {
        // Numbered names, unlike fresh ones, do not pile up in a context that serves many queries.
        let name = self.terms.borrow().len() as u32;
        self.add(
            width,
            if width == 1 {
                Encoded::Truth(Bool::new_const(name))
            } else {
                Encoded::Vector(BV::new_const(name, width))
            },
        )
    }
}

impl Encoding for BitVectors {
    fn truth(&self, term: Term) -> Bool {
        match &self.terms.borrow()[term.raw as usize] {
            Encoded::Truth(truth) => truth.clone(),
            Encoded::Vector(vector) => vector.eq(BV::from_u64(1, 1)),
        }
    }

    fn definitions(&self) -> Vec<Bool> {
        Vec::new()
    }

    /// SMT-LIB cannot give a float's bits, so a variable that unpacks to the float stands for them.
    fn in_standard_terms(&self, mut assertions: Vec<Bool>) -> Vec<Bool> {
        let mut stand_ins = Vec::new();
        for (index, (float, format)) in self.packed.borrow().iter().enumerate() {
            let bits = float.to_ieee_bv();
            let variable = BV::new_const(format!("bits{index}"), bits.get_size());
            assertions.push(unpack(&variable, *format).eq(float));
            stand_ins.push((bits, variable));
        }
        let stand_ins = Vec::from_iter(stand_ins.iter().map(|(bits, variable)| (bits, variable)));
        assertions.iter().map(|assertion| assertion.substitute(&stand_ins)).collect()
    }

    fn value(&self, model: &z3::Model, term: Term) -> Option<u128> {
        let wide = self.vector(term).zero_ext(128 - term.width);
        let half = |low: u32| model.eval(&wide.extract(low + 63, low), true)?.as_u64().map(u128::from);
        Some(half(64)? << 64 | half(0)?)
    }
}
