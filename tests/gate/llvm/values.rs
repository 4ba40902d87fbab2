//! The operands that each case is tried on.

use downright::ir::{FloatFormat, Type};
use fastrand::Rng;

use super::case::lanes;

/// The bits of each lane of each value, or `None` for poison.
pub type Row = Vec<Option<u128>>;

const RANDOM_ROWS: usize = 60;

pub fn mask(ty: Type) -> u128 {
    u128::MAX >> (128 - ty.bits())
}

/// Each value of one scalar, each pair of the main values of two, and some random rows.
pub fn rows(operands: &[Type], with_poison: bool) -> Vec<Row> {
    let mut rows: Vec<Row> = match *operands {
        [] => return vec![Vec::new()],
        _ if operands.iter().any(|ty| ty.is_vector()) => Vec::new(),
        [a] => all_edges(a).into_iter().map(|bits| vec![Some(bits)]).collect(),
        [a, b] => {
            edges(a).into_iter().flat_map(|x| edges(b).into_iter().map(move |y| vec![Some(x), Some(y)])).collect()
        }
        _ => Vec::new(),
    };
    let mut random = Rng::with_seed(1);
    let choices = Vec::from_iter(lanes(operands).map(|ty| [edges(ty), all_edges(ty)]));
    for round in 0..if rows.is_empty() { 3 * RANDOM_ROWS } else { RANDOM_ROWS } {
        let lane = |choices: &[Vec<u128>; 2]| {
            let bits = *random.choice(&choices[round % 2]).unwrap();
            (!with_poison || round % 3 != 0 || random.u8(..3) != 0).then_some(bits)
        };
        rows.push(choices.iter().map(lane).collect());
    }
    rows.sort();
    rows.dedup();
    rows
}

fn edges(ty: Type) -> Vec<u128> {
    let (width, sign) = (u128::from(ty.bits()), 1 << (ty.bits() - 1));
    let Some(format) = ty.float_format() else {
        let values = [0, 1, 2, 3, width - 1, width, sign - 1, sign, sign + 1, !1, !0];
        return values.map(|value| value & mask(ty)).into();
    };
    let Floats { bias, top, half, .. } = Floats::of(format);
    let both = [(0, 0), (0, 1), (bias, 0), (top - 1, 2 * half - 1), (top, 0)];
    let positive = [(bias, 1), (bias + 1, half), (top, half), (top, 1)];
    let [both, positive] = [&both[..], &positive].map(|parts| Floats::of(format).each(parts));
    let negative = both.iter().map(|bits| bits | sign).chain([positive[2] | sign | 2]);
    both.iter().copied().chain(negative).chain(positive.iter().copied()).collect()
}

/// Also those at which a conversion or a rounding changes its mind, and some with no pattern.
fn all_edges(ty: Type) -> Vec<u128> {
    const POWERS: [u128; 17] = [1, 4, 6, 7, 8, 11, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 127];
    let (mut values, mut random) = (edges(ty), Rng::with_seed(2));
    if let Some(floats @ Floats { bias, top, half, .. }) = ty.float_format().map(Floats::of) {
        let mut parts = vec![(0, 2 * half - 1), (1, 0), (bias - 2, 2 * half - 1), (bias - 1, 0), (bias, half)];
        parts.extend([(bias + 1, half / 2), (bias - 1, 2 * half - 1)]);
        for exponent in POWERS.map(|power| bias + power).into_iter().filter(|&exponent| exponent < top) {
            parts.extend([(exponent - 1, 2 * half - 1), (exponent, 0), (exponent, 1)]);
        }
        // The denormals of the narrower formats.
        let small = [15, 24, 25, 127, 149, 150, 1074, 1075].into_iter().filter(|&power| power < bias);
        parts.extend(small.flat_map(|power| [(bias - power, 0), (bias - power, half)]));
        parts.extend((0..12).map(|_| (bias - 3 + random.u128(..12), random.u128(..2 * half))));
        values.extend(floats.each(&parts).into_iter().flat_map(|bits| [bits, bits | 1 << (ty.bits() - 1)]));
    } else {
        let near = POWERS.into_iter().flat_map(|power| [(1u128 << power) - 1, 1 << power, (1 << power) + 1]);
        values.extend(near.chain([5, 20, 40, 50]).flat_map(|value| [value, value.wrapping_neg()]));
        // A number of bits beside a position, and sums that lie halfway between two floats.
        values.extend([
            0x0804,
            0x2010,
            0x4001,
            (1 << 24) + 3,
            (1 << 53) + 3,
            (1 << 63) + (1 << 10),
            (1 << 63) + (1 << 39) + 1,
        ]);
        values.extend((0..24).map(|_| random.u128(..)));
    }
    values.into_iter().map(|value| value & mask(ty)).collect()
}

#[derive(Clone, Copy)]
struct Floats {
    format: FloatFormat,
    bias: u128,
    /// The exponent of infinity.
    top: u128,
    /// The first bit of the fraction.
    half: u128,
}

impl Floats {
    fn of(format: FloatFormat) -> Self {
        let top = (1 << format.exponent_bits()) - 1;
        Self { format, bias: top / 2, top, half: 1 << (format.mantissa_bits().unwrap() - 2) }
    }

    /// The positive floats with these exponents and fractions.
    fn each(self, parts: &[(u128, u128)]) -> Vec<u128> {
        let Self { format, .. } = self;
        let float = |&(exponent, fraction): &(u128, u128)| {
            let leading = u128::from(format == FloatFormat::X87 && exponent != 0) << 63;
            exponent << (format.bits() - 1 - format.exponent_bits()) | leading | fraction
        };
        parts.iter().map(float).collect()
    }
}
