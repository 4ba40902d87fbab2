//! The immediates and addresses that instructions can hold.

use downright_ir::FloatFormat;
use downright_ir::semantics::Bits;

use crate::{AddressMode, AddressShape, BaseKind, Immediate};

pub static UIMM1: Immediate = Immediate { name: "uimm1", fits: |value| value.fits_unsigned(1) };
pub static UIMM2: Immediate = Immediate { name: "uimm2", fits: |value| value.fits_unsigned(2) };
pub static UIMM3: Immediate = Immediate { name: "uimm3", fits: |value| value.fits_unsigned(3) };
pub static UIMM4: Immediate = Immediate { name: "uimm4", fits: |value| value.fits_unsigned(4) };
pub static UIMM5: Immediate = Immediate { name: "uimm5", fits: |value| value.fits_unsigned(5) };
pub static UIMM6: Immediate = Immediate { name: "uimm6", fits: |value| value.fits_unsigned(6) };
pub static UIMM8: Immediate = Immediate { name: "uimm8", fits: |value| value.fits_unsigned(8) };
pub static UIMM16: Immediate = Immediate { name: "uimm16", fits: |value| value.fits_unsigned(16) };
/// From 1 to the width of a lane, by the logarithm of its size in bytes.
pub static RIGHT_SHIFT: [Immediate; 4] = [
    Immediate { name: "right_shift.i8", fits: |value| (value - 1).fits_unsigned(3) },
    Immediate { name: "right_shift.i16", fits: |value| (value - 1).fits_unsigned(4) },
    Immediate { name: "right_shift.i32", fits: |value| (value - 1).fits_unsigned(5) },
    Immediate { name: "right_shift.i64", fits: |value| (value - 1).fits_unsigned(6) },
];
/// How far an extended register may be shifted.
pub static EXTEND_SHIFT: Immediate = Immediate { name: "extend_shift", fits: |value| value.ult(value.like(5)) };
/// Twelve bits, shifted left by 0 or 12.
pub static IMM12: Immediate = Immediate { name: "imm12", fits: is_imm12 };
pub static BITMASK32: Immediate =
    Immediate { name: "bitmask.i32", fits: |value| value.fits_signed(32) & is_bitmask(value.low(32)) };
pub static BITMASK64: Immediate = Immediate { name: "bitmask.i64", fits: is_bitmask };
pub static WIDE32: Immediate =
    Immediate { name: "wide.i32", fits: |value| value.fits_signed(32) & is_one_halfword(value.low(32)) };
pub static WIDE64: Immediate = Immediate { name: "wide.i64", fits: is_one_halfword };
/// Where `movk` puts its halfword.
pub static HALFWORD32: Immediate = Immediate { name: "halfword.i32", fits: |value| (value & !16).is(0) };
pub static HALFWORD64: Immediate = Immediate { name: "halfword.i64", fits: |value| (value & !48).is(0) };
pub static SHORT_FLOAT: Immediate =
    Immediate { name: "short.float", fits: |value| value.fits_signed(32) & is_short(value, FloatFormat::Single) };
pub static SHORT_DOUBLE: Immediate =
    Immediate { name: "short.double", fits: |value| is_short(value, FloatFormat::Double) };

pub static IMMEDIATES: [&Immediate; 8] =
    [&UIMM5, &IMM12, &BITMASK32, &BITMASK64, &WIDE32, &WIDE64, &SHORT_FLOAT, &SHORT_DOUBLE];

fn is_imm12(value: Bits) -> Bits {
    (value & !0xfff).is(0) | (value & !0xfff000).is(0)
}

/// Whether the value repeats an element that is one run of ones, rotated.
fn is_bitmask(value: Bits) -> Bits {
    fn has_one_run<'d>(element: Bits<'d>, starts: Bits<'d>) -> Bits<'d> {
        let (single, half) = ((starts & (starts - 1)).is(0), element.width() / 2);
        if half == 1 {
            return single;
        }
        let low = element.low(half);
        single | low.equals(element.extract(half, half)) & has_one_run(low, starts.low(half))
    }
    let starts = value & !value.sign().concat(value.low(value.width() - 1));
    !starts.is(0) & has_one_run(value, starts)
}

fn is_one_halfword(value: Bits) -> Bits {
    let only = |at: u32| (value & !(0xffff << at)).is(0);
    (16..value.width()).step_by(16).fold(only(0), |fits, at| fits | only(at))
}

/// Whether a float has four bits of fraction and an exponent from -3 to 4.
fn is_short(value: Bits, format: FloatFormat) -> Bits {
    let width = format.exponent_bits();
    let fraction = format.bits() - 1 - width;
    let (leading, half) = (value.extract(fraction + 2, width - 2), 1 << (width - 3));
    value.low(fraction - 4).is(0) & (leading.is(half) | leading.is(half - 1))
}

/// The addresses of a load or store, by the logarithm of its size in bytes.
pub static SINGLE: [AddressMode; 5] = [
    AddressMode { name: "mem.8", fits: single::<0> },
    AddressMode { name: "mem.16", fits: single::<1> },
    AddressMode { name: "mem.32", fits: single::<2> },
    AddressMode { name: "mem.64", fits: single::<3> },
    AddressMode { name: "mem.128", fits: single::<4> },
];
pub static PAIR32: AddressMode = AddressMode { name: "pair.32", fits: pair::<2> };
pub static PAIR64: AddressMode = AddressMode { name: "pair.64", fits: pair::<3> };
pub static PAIR128: AddressMode = AddressMode { name: "pair.128", fits: pair::<4> };
pub static BASE: AddressMode = AddressMode { name: "base", fits: |shape| unindexed(shape) & shape.offset.is(0) };
/// What one addition of an immediate can compute.
pub static SUM: AddressMode = AddressMode { name: "sum", fits: |shape| unindexed(shape) & is_imm12(shape.offset) };

fn unindexed<'d>(shape: &AddressShape<'d>) -> Bits<'d> {
    shape.offset.domain.truth(shape.base == BaseKind::Reg && shape.index.is_none())
}

fn single<'d, const SCALE: u32>(shape: &AddressShape<'d>) -> Bits<'d> {
    match (shape.base, shape.index) {
        (BaseKind::Reg, Some((_, shift))) => shape.offset.is(0) & (shift.is(0) | shift.is(SCALE.into())),
        (BaseKind::Reg, None) => shape.offset.fits_signed(9) | (shape.offset & !(0xfff << SCALE)).is(0),
        _ => shape.offset.domain.truth(false),
    }
}

fn pair<'d, const SCALE: u32>(shape: &AddressShape<'d>) -> Bits<'d> {
    unindexed(shape) & shape.offset.low(SCALE).is(0) & shape.offset.fits_signed(7 + SCALE)
}
