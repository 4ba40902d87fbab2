//! The intrinsics of checksums and bit fields, a bit at a time where need be.

use downright_ir::{Op, Type, Value};

use super::Expander;
use super::intrinsic::Call;

/// The polynomials of CRC-32 and CRC-32C, with their bits reversed.
const IEEE: u32 = 0xedb8_8320;
const CASTAGNOLI: u32 = 0x82f6_3b78;

#[derive(Clone, Copy)]
pub(super) enum Bits {
    /// With the polynomial and the number of bits of data.
    Checksum(u32, u32),
    /// `bzhi`.
    KeepLow,
    /// `bextr`.
    Field,
}

impl Bits {
    pub fn named(stem: &str) -> Option<Self> {
        if let Some(rest) = stem.strip_prefix("aarch64.crc32") {
            let (polynomial, size) = rest.strip_prefix('c').map_or((IEEE, rest), |size| (CASTAGNOLI, size));
            return Some(Self::Checksum(polynomial, 8 << ["b", "h", "w", "x"].iter().position(|&name| name == size)?));
        }
        Some(match stem.strip_prefix("x86.")? {
            "sse42.crc32.32.8" => Self::Checksum(CASTAGNOLI, 8),
            "sse42.crc32.32.16" => Self::Checksum(CASTAGNOLI, 16),
            "sse42.crc32.32.32" => Self::Checksum(CASTAGNOLI, 32),
            "sse42.crc32.64.64" => Self::Checksum(CASTAGNOLI, 64),
            "bmi.bzhi.32" | "bmi.bzhi.64" => Self::KeepLow,
            "bmi.bextr.32" | "bmi.bextr.64" => Self::Field,
            _ => return None,
        })
    }
}

impl Expander<'_> {
    /// `None` if the call has the wrong types.
    pub(super) fn bits(&mut self, call: &Call, bits: Bits) -> Option<Value> {
        let (ty, &[first, second]) = (call.ty, &*call.args) else { return None };
        if !matches!(ty, Type::I32 | Type::I64) || self.ty(first) != ty || !self.ty(second).is_int() {
            return None;
        }
        Some(match bits {
            Bits::Checksum(polynomial, count) => {
                let [sum, data] = [(first, 32), (second, count)].map(|(value, bits)| {
                    let low = self.resize(Op::ZExt, value, Type::int(bits));
                    self.resize(Op::ZExt, low, Type::I64)
                });
                let sum = (0..count).fold(self.binary(Op::Xor, sum, data), |sum, _| {
                    let (lowest, rest) = (self.with_constant(Op::And, sum, 1), self.with_constant(Op::LShr, sum, 1));
                    let mask = self.negate(lowest);
                    let multiple = self.with_constant(Op::And, mask, polynomial.into());
                    self.binary(Op::Xor, rest, multiple)
                });
                self.resize(Op::ZExt, sum, ty)
            }
            _ if self.ty(second) != ty => return None,
            Bits::KeepLow => self.keep_low(first, second),
            Bits::Field => {
                let (start, zero) = (self.with_constant(Op::And, second, 0xff), self.constant(ty, 0));
                let is_within = self.with_constant(Op::Ult, start, ty.bits().into());
                let shifted = self.binary(Op::LShr, first, start);
                let (shifted, length) =
                    (self.select(is_within, shifted, zero), self.with_constant(Op::LShr, second, 8));
                self.keep_low(shifted, length)
            }
        })
    }

    /// As many of the value's low bits as the low byte of `count` says.
    fn keep_low(&mut self, value: Value, count: Value) -> Value {
        let ty = self.ty(value);
        let (count, ones) = (self.with_constant(Op::And, count, 0xff), self.all_ones(ty));
        let (high, is_within) =
            (self.binary(Op::Shl, ones, count), self.with_constant(Op::Ult, count, ty.bits().into()));
        let mask = self.binary(Op::Xor, high, ones);
        let low = self.binary(Op::And, value, mask);
        self.select(is_within, low, value)
    }
}
