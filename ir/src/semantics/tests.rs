//! The concrete domain against itself and the host, and known bits against the concrete domain.

use quickcheck::{Arbitrary, Gen};

use super::known::{self, KnownBits};
use super::{Concrete, Domain, Primitive, fold};
use crate::{Flags, Op, Shape, Type};

fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

/// Bits that are often small, near a power of two or at an edge.
fn bits(random: &mut Gen, width: u32) -> u128 {
    let noise = (0..16).fold(0, |noise, _| noise << 8 | u128::from(u8::arbitrary(random)));
    let (power, small) = (1u128 << (u32::from(u8::arbitrary(random)) % width), noise % 3);
    let choices = [noise, noise, noise, small, !small, power + small, power - 1, noise % (u128::from(width) + 1)];
    random.choose(&choices).unwrap() & mask(width)
}

fn seeded() -> Gen {
    Gen::from_size_and_seed(100, 1)
}

#[test]
fn wide_primitives_agree_with_narrow_ones() {
    use Primitive::*;
    let (random, domain) = (&mut seeded(), &Concrete::new() as &dyn Domain);
    for primitive in [And, Or, Xor, Add, Sub, Mul, UDiv, URem, SDiv, SRem, Shl, LShr, AShr, Eq, Ult, Slt] {
        for width in [1, 7, 64, 127, 128].repeat(50) {
            let narrow = [(); 2].map(|()| domain.int(width, bits(random, width)));
            let signed = matches!(primitive, SDiv | SRem | AShr | Slt);
            let wide = narrow.map(|operand| if signed { operand.sext(200) } else { operand.zext(200) });
            let run = |[a, b]: [super::Bits; 2]| {
                let result = if matches!(primitive, Eq | Ult | Slt) { 1 } else { a.width() };
                Concrete::value(a.apply(primitive, result, &[a.term, b.term]).low(result.min(width)))
            };
            assert_eq!(run(narrow), run(wide), "{primitive:?} {:?}", narrow.map(|operand| operand.term));
        }
    }
}

macro_rules! against_the_host {
    ($name:ident, $float:ty, $ty:expr, $other:ty, $convert:expr) => {
        #[test]
        fn $name() {
            let (random, ty) = (&mut seeded(), $ty);
            let limits = [7, 8, 31, 32, 63, 64].map(|power| (2.0 as $float).powi(power));
            let special = [0.0, 0.5, 1.0, 1.5, 2.5, <$float>::MAX, <$float>::MIN_POSITIVE, <$float>::INFINITY];
            for _ in 0..1500 {
                let [a, b, c] = [(); 3].map(|()| {
                    let any = <$float>::from_bits(bits(random, ty.bits()) as _);
                    let (limit, special) = (*random.choose(&limits).unwrap(), *random.choose(&special).unwrap());
                    let choices = [any, any, special, limit, limit.next_up(), limit.next_down(), limit + special];
                    random.choose(&choices).unwrap() * random.choose(&[1.0, -1.0]).unwrap()
                });
                let run = |op: Op, result: Type| {
                    let operands = [a, b, c].map(|operand| (ty, operand.to_bits().into()));
                    fold(op, Flags::empty(), result, &operands[..op.scalar_arity().unwrap()]).unwrap()
                };
                for (op, expected) in [
                    (Op::FAdd, a + b),
                    (Op::FSub, a - b),
                    (Op::FMul, a * b),
                    (Op::FDiv, a / b),
                    (Op::FRem, a % b),
                    (Op::Sqrt, a.sqrt()),
                    (Op::Fma, a.mul_add(b, c)),
                    (Op::Floor, a.floor()),
                    (Op::Ceil, a.ceil()),
                    (Op::FTrunc, a.trunc()),
                    (Op::Round, a.round()),
                    (Op::RoundEven, a.round_ties_even()),
                ] {
                    let got = <$float>::from_bits(run(op, ty).unwrap() as _);
                    let same = got.to_bits() == expected.to_bits() || got.is_nan() && expected.is_nan();
                    assert!(same, "{op:?} {a:e} {b:e} {c:e} gave {got:e}");
                }
                for (op, expected) in [(Op::FOeq, a == b), (Op::FOlt, a < b), (Op::FOge, a >= b), (Op::FUne, a != b)] {
                    assert_eq!(run(op, Type::I1), Some(expected.into()), "{op:?} {a:e} {b:e}");
                }
                let (convert, other) = $convert;
                assert!(a.is_nan() || run(convert, other) == Some((a as $other).to_bits().into()));
                for width in [1, 8, 32, 64] {
                    let (whole, half) = (a as i128, 1i128 << (width - 1));
                    for (exact, saturating, range) in
                        [(Op::FpToSi, Op::FpToSiSat, -half..half), (Op::FpToUi, Op::FpToUiSat, 0..2 * half)]
                    {
                        let nearest = whole.clamp(range.start, range.end - 1) as u128 & mask(width);
                        let fits = !a.is_nan() && range.contains(&whole);
                        assert_eq!(run(exact, Type::int(width)), fits.then_some(nearest), "{exact:?} {a:e} {width}");
                        assert_eq!(run(saturating, Type::int(width)), Some(nearest), "{saturating:?} {a:e} {width}");
                    }
                }
                let integer = bits(random, 128);
                for (op, expected) in [(Op::UiToFp, integer as $float), (Op::SiToFp, integer as i128 as $float)] {
                    let got = fold(op, Flags::empty(), ty, &[(Type::I128, integer)]);
                    assert_eq!(got, Some(Some(expected.to_bits().into())), "{op:?} {integer}");
                }
            }
        }
    };
}

against_the_host!(floats_agree_with_the_host, f32, Type::FLOAT, f64, (Op::FpExt, Type::DOUBLE));
against_the_host!(doubles_agree_with_the_host, f64, Type::DOUBLE, f32, (Op::FpTrunc, Type::FLOAT));

#[test]
fn known_bits_describe_results() {
    let random = &mut seeded();
    for &op in known::OPERATIONS {
        let mut learnt = 0;
        for width in [1u32, 5, 16, 64, 128].repeat(200) {
            let (widths, result) = match (op, op.shape()) {
                (Op::Bswap, _) if width % 16 != 0 => continue,
                (Op::Trunc, _) => (vec![width], width.div_ceil(2)),
                (_, Shape::Cast) => (vec![width.div_ceil(2)], width),
                (_, Shape::IntTest) => (vec![width; 2], 1),
                (_, Shape::Int(arity)) => (vec![width; arity.into()], width),
                _ => (vec![1, width, width], width),
            };
            let values: Vec<_> = widths.iter().map(|&width| (Type::int(width), bits(random, width))).collect();
            let blur = |&(ty, value): &(Type, u128)| {
                let known = !bits(random, ty.bits()) & mask(ty.bits());
                (ty.bits(), KnownBits { zeros: known & !value, ones: known & value })
            };
            let operands: Vec<_> = values.iter().map(blur).collect();
            let known = KnownBits::of(op, result, &operands);
            if let Some(Some(value)) = fold(op, Flags::empty(), Type::int(result), &values) {
                assert_eq!(known.zeros & value | known.ones & !value, 0, "{op:?} {values:?} {operands:?}");
            }
            learnt |= known.zeros | known.ones;
        }
        assert_ne!(learnt, 0, "{op:?} never gives a fact");
    }
}
