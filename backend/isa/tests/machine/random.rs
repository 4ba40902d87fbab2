//! Seeded values that favour the edges.

use std::sync::LazyLock;

use downright_ir::FloatFormat;
use downright_ir::semantics::{Concrete, Domain};
use downright_isa::Form;
use quickcheck::{Arbitrary, Gen};

pub struct Random(Gen);

/// The low `width` bits.
pub fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

impl Random {
    /// Seeded by name, so that a form keeps its cases when its table changes.
    pub fn for_form(form: &Form) -> Self {
        let seed = form.name.bytes().fold(0u64, |seed, byte| seed.wrapping_mul(131).wrapping_add(byte.into()));
        Self(Gen::from_size_and_seed(100, seed))
    }

    pub fn bits(&mut self) -> u128 {
        u128::arbitrary(&mut self.0)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.0.choose(choices).expect("there is something to pick")
    }

    /// Evenly spread, unlike quickcheck's integers. The bound is at most 256.
    pub fn below(&mut self, bound: u32) -> u32 {
        static NUMBERS: LazyLock<Vec<u32>> = LazyLock::new(|| (0..256).collect());
        self.pick(&NUMBERS[..bound as usize])
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.below(times) == 0
    }

    /// A number of the kinds that immediates and offsets hold, and at which arithmetic goes wrong.
    pub fn number(&mut self) -> i64 {
        let magnitude = match self.below(8) {
            0 => self.below(5).into(),
            1 => self.below(66).into(),
            2 => (1 << self.pick(&[7, 8, 12, 15, 16, 31, 32, 63])) + u128::from(self.below(3)) - 1,
            3 => (1 << self.below(64)) + u128::from(self.below(3)) - 1,
            4 => self.bits() & mask(self.pick(&[7, 8, 12, 16, 32, 64])),
            5 => (self.bits() & mask(self.pick(&[2, 6, 12, 16]))) << self.pick(&[1, 2, 3, 4, 12, 16, 32, 48]),
            6 => {
                let size = 2 << self.below(6);
                let run = mask(1 + self.below(size - 1)) * (mask(64) / mask(size));
                (run as u64).rotate_left(self.below(64)).into()
            }
            _ => {
                let short = f32::from_bits(0x3e00_0000 + (self.below(128) << 19)) * self.pick(&[1.0, -1.0]);
                return if self.one_in(2) {
                    (short.to_bits() as i32).into()
                } else {
                    f64::from(short).to_bits() as i64
                };
            }
        } as i64;
        match self.below(6) {
            0 => magnitude.wrapping_neg(),
            1 => !magnitude,
            2 => (magnitude as i32).into(),
            _ => magnitude,
        }
    }

    pub fn float(&mut self, format: FloatFormat) -> u128 {
        let (width, exponent_bits) = (format.bits(), format.exponent_bits());
        let fraction_bits = format.mantissa_bits().expect("the format has arithmetic") - 1;
        let (top, bias) = (mask(exponent_bits), mask(exponent_bits - 1));
        let exponent = match self.below(9) {
            0 | 1 => 0,
            2 | 3 => top,
            4 => self.pick(&[1, top - 1]),
            5 => (bias + self.pick(&[7, 15, 16, 30, 31, 32, 62, 63, 64])).min(top),
            6 => self.bits() & top,
            7 => bias - 2 + u128::from(self.below(6)),
            _ => {
                let domain: &dyn Domain = &Concrete::new();
                return Concrete::value(domain.int(64, self.number() as u128).to_float(true, format).bits);
            }
        };
        let fraction = match self.below(6) {
            0 | 1 => 0,
            2 => self.pick(&[1, mask(fraction_bits), 1 << (fraction_bits - 1), 1 << (fraction_bits - 2)]),
            _ => self.bits() & mask(fraction_bits),
        };
        let integer_bit = u128::from(format == FloatFormat::X87 && exponent != 0) << 63;
        u128::from(self.below(2)) << (width - 1) | exponent << (width - 1 - exponent_bits) | integer_bit | fraction
    }

    /// Lanes of floats or else of integers, some of them as `other` has them.
    pub fn vector(&mut self, width: u32, format: Option<FloatFormat>, other: u128) -> u128 {
        let lane = |at: u32| (if self.one_in(5) { other >> at } else { self.value(format) } & mask(width)) << at;
        (0..128).step_by(width as usize).map(lane).sum()
    }

    /// A float of this format or else an integer, often with other bits above it.
    pub fn value(&mut self, format: Option<FloatFormat>) -> u128 {
        let (low, width) = match format {
            Some(format) => (self.float(format), format.bits()),
            None => (self.number() as u128, self.pick(&[8, 16, 32, 64, 64, 64])),
        };
        if self.one_in(3) { low } else { low & mask(width) | self.bits() << width }
    }
}
