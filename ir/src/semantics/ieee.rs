//! IEEE 754 arithmetic on actual bits, the same on every host.

use num_bigint::BigUint;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::{FloatOp, Rounding, Term};
use crate::FloatFormat;

macro_rules! with_format {
    ($format:expr, $alias:ident => $body:expr) => {
        match $format {
            FloatFormat::Half => {
                type $alias = Half;
                $body
            }
            FloatFormat::BFloat => {
                type $alias = BFloat;
                $body
            }
            FloatFormat::Single => {
                type $alias = Single;
                $body
            }
            FloatFormat::Double => {
                type $alias = Double;
                $body
            }
            FloatFormat::X87 => {
                type $alias = X87DoubleExtended;
                $body
            }
            FloatFormat::Quad => {
                type $alias = Quad;
                $body
            }
            FloatFormat::PpcDoubleDouble => unreachable!("ppc_fp128 has no arithmetic"),
        }
    };
}

pub(super) fn apply(op: FloatOp, format: FloatFormat, width: u32, operands: &[Term]) -> u128 {
    match op {
        FloatOp::Convert(from) => with_format!(from, From => with_format!(format, To => {
            bits(FloatConvert::<To>::convert(From::from_bits(operands[0].raw), &mut false).value)
        })),
        _ => with_format!(format, F => arithmetic::<F>(op, width, operands)),
    }
}

fn bits<F: Float>(value: F) -> u128 {
    if value.is_nan() { F::NAN } else { value }.to_bits()
}

fn arithmetic<F: Float>(op: FloatOp, width: u32, operands: &[Term]) -> u128 {
    let float = |index: usize| F::from_bits(operands[index].raw);
    let Term { width: from, raw: integer } = operands[0];
    bits(match op {
        FloatOp::Add => (float(0) + float(1)).value,
        FloatOp::Sub => (float(0) - float(1)).value,
        FloatOp::Mul => (float(0) * float(1)).value,
        FloatOp::Div => (float(0) / float(1)).value,
        FloatOp::Rem => float(0).c_fmod(float(1)).value,
        FloatOp::Sqrt => sqrt(float(0)),
        FloatOp::Fma => float(0).mul_add(float(1), float(2)).value,
        FloatOp::RoundToIntegral(rounding) => {
            float(0)
                .round_to_integral(match rounding {
                    Rounding::NearestEven => Round::NearestTiesToEven,
                    Rounding::NearestAway => Round::NearestTiesToAway,
                    Rounding::Down => Round::TowardNegative,
                    Rounding::Up => Round::TowardPositive,
                    Rounding::TowardZero => Round::TowardZero,
                })
                .value
        }
        FloatOp::FromSigned => F::from_i128((integer << (128 - from)) as i128 >> (128 - from)).value,
        FloatOp::FromUnsigned => F::from_u128(integer).value,
        FloatOp::ToSigned => {
            let most = i128::MAX >> (128 - width);
            return float(0).to_i128(128).value.clamp(!most, most) as u128;
        }
        FloatOp::ToUnsigned => return float(0).to_u128(128).value.min(u128::MAX >> (128 - width)),
        FloatOp::Convert(_) => unreachable!("a conversion has two formats"),
    })
}

/// The correctly rounded square root, which `rustc_apfloat` lacks.
fn sqrt<F: Float>(value: F) -> F {
    if value.is_negative() && !value.is_zero() {
        return F::NAN;
    }
    if !value.is_finite_non_zero() {
        return value;
    }
    // Scale the significand by an even power of two so that its root has two bits more than the format keeps. A last,
    // sticky bit says whether the root was inexact, and the conversion then rounds once.
    let precision = F::PRECISION as i32;
    let exponent = value.ilogb() - (precision - 1);
    let significand = value.abs().frexp(&mut 0).scalbn(precision).to_u128(128).value;
    let scale = precision + 4 + ((exponent - precision) & 1);
    let square = BigUint::from(significand) << scale;
    let root = square.sqrt();
    let sticky = u128::from(&root * &root != square);
    let root = u128::try_from(root).expect("the root has a few bits more than a significand");
    F::from_u128(root << 1 | sticky).value.scalbn((exponent - scale) / 2 - 1)
}
