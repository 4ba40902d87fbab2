//! The intrinsics of checksums and bit fields, a bit at a time where need be.

use downright_ir::build::Build;
use downright_ir::{Op, Type, Value};

use super::Definer;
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
    /// `pext`.
    Gather,
    /// `pdep`.
    Scatter,
    /// `pmull64`, or `pclmulqdq` with its choice of halves.
    CarrylessProduct,
}

impl Bits {
    pub fn named(stem: &str) -> Option<Self> {
        if let Some(rest) = stem.strip_prefix("aarch64.crc32") {
            let (polynomial, size) = rest.strip_prefix('c').map_or((IEEE, rest), |size| (CASTAGNOLI, size));
            return Some(Self::Checksum(polynomial, 8 << ["b", "h", "w", "x"].iter().position(|&name| name == size)?));
        }
        if matches!(stem, "aarch64.neon.pmull64" | "x86.pclmulqdq") {
            return Some(Self::CarrylessProduct);
        }
        Some(match stem.strip_prefix("x86.")? {
            "sse42.crc32.32.8" => Self::Checksum(CASTAGNOLI, 8),
            "sse42.crc32.32.16" => Self::Checksum(CASTAGNOLI, 16),
            "sse42.crc32.32.32" => Self::Checksum(CASTAGNOLI, 32),
            "sse42.crc32.64.64" => Self::Checksum(CASTAGNOLI, 64),
            "bmi.bzhi.32" | "bmi.bzhi.64" => Self::KeepLow,
            "bmi.bextr.32" | "bmi.bextr.64" => Self::Field,
            "bmi.pext.32" | "bmi.pext.64" => Self::Gather,
            "bmi.pdep.32" | "bmi.pdep.64" => Self::Scatter,
            _ => return None,
        })
    }
}

impl Definer<'_> {
    /// `None` if the call has the wrong types.
    pub(super) fn bits(&mut self, call: &Call, bits: Bits) -> Option<Value> {
        if let Bits::CarrylessProduct = bits {
            return self.carryless_product(call);
        }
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
            Bits::Gather | Bits::Scatter => {
                // `packed` counts the mask's bits so far.
                let zero = self.constant(ty, 0);
                let (mut result, mut packed) = (zero, zero);
                for position in 0..ty.bits() {
                    let spread = self.constant(ty, position.into());
                    let (from, to) = if let Bits::Gather = bits { (spread, packed) } else { (packed, spread) };
                    let (wanted, bit) = (self.bit(second, spread), self.bit(first, from));
                    let bit = self.binary(Op::And, bit, wanted);
                    let bit = self.binary(Op::Shl, bit, to);
                    (result, packed) = (self.binary(Op::Or, result, bit), self.binary(Op::Add, packed, wanted));
                }
                result
            }
            Bits::CarrylessProduct => return None,
        })
    }

    fn bit(&mut self, value: Value, position: Value) -> Value {
        let shifted = self.binary(Op::LShr, value, position);
        self.with_constant(Op::And, shifted, 1)
    }

    fn carryless_product(&mut self, call: &Call) -> Option<Value> {
        let (pair, bytes) = (Type::vector(2, Type::I64), Type::vector(16, Type::I8));
        let (left, right) = match *call.args {
            [left, right] if self.has_types(call, bytes, &[Type::I64; 2]) => (left, right),
            [left, right, halves] if self.has_types(call, pair, &[pair, pair, Type::I8]) => {
                let halves = self.function.constant(halves)? as u32;
                (self.lane(left, halves & 1), self.lane(right, halves >> 4 & 1))
            }
            _ => return None,
        };
        let (left, zero) = (self.emit(Op::ZExt, Type::I128, &[left]), self.constant(Type::I128, 0));
        let product = (0..64).fold(zero, |product, position| {
            let bit = self.with_constant(Op::And, right, 1 << position);
            let (is_set, shifted) = (self.with_constant(Op::Ne, bit, 0), self.with_constant(Op::Shl, left, position));
            let term = self.select(is_set, shifted, zero);
            self.binary(Op::Xor, product, term)
        });
        Some(self.emit(Op::Bitcast, call.ty, &[product]))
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
