//! The immediates, addresses, conditions and relocations that instructions can hold.

use downright_ir::semantics::Bits;

use crate::{AddressMode, BaseKind, Extend, Flags, Immediate, SymbolUse};

pub static SIMM8: Immediate = Immediate { name: "simm8", fits: |value| value.fits_signed(8) };
pub static SIMM16: Immediate = Immediate { name: "simm16", fits: |value| value.fits_signed(16) };
pub static SIMM32: Immediate = Immediate { name: "simm32", fits: |value| value.fits_signed(32) };
pub static IMM64: Immediate = Immediate { name: "imm64", fits: |value| value.domain.truth(true) };
pub static IMMEDIATES: [&Immediate; 4] = [&SIMM8, &SIMM16, &SIMM32, &IMM64];

/// The numbers of lanes and bytes.
pub static UIMM3: Immediate = Immediate { name: "uimm3", fits: |value| value.fits_unsigned(3) };
pub static UIMM4: Immediate = Immediate { name: "uimm4", fits: |value| value.fits_unsigned(4) };
/// Which comparison `cmpss` or `cmpsd` makes.
pub static PREDICATE: Immediate = Immediate { name: "predicate", fits: |value| value.fits_unsigned(3) };
/// Which way `roundss` and its kin round, with the bit that keeps them from reporting an inexact result.
pub static ROUNDING: Immediate = Immediate { name: "rounding", fits: |value| (value & !3).is(8) };
/// The lengths for which the manual recommends a `nop`.
pub static NOP_LENGTH: Immediate = Immediate { name: "nop_length", fits: |value| (value - 1).ult(value.like(9)) };

/// A symbol is reached from the instruction pointer, and so takes no index. Its offset stays within the 16 MiB that
/// the small code model keeps free at the end of the 2 GiB range.
pub static ADDRESS: AddressMode = AddressMode {
    name: "mem",
    fits: |shape| {
        let never = shape.offset.domain.truth(false);
        match (shape.base, shape.index) {
            (BaseKind::Symbol, None) => shape.offset.fits_signed(25),
            (BaseKind::Symbol, Some(_)) | (_, Some((Extend::Zero | Extend::Sign, _))) => never,
            (_, None) => shape.offset.fits_signed(32),
            (_, Some((Extend::Whole, shift))) => shape.offset.fits_signed(32) & shift.fits_unsigned(2),
        }
    },
};

pub static CONDITIONS: [&str; 16] =
    ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

pub fn holds<'d>(cond: Bits<'d>, flags: &Flags<'d>) -> Bits<'d> {
    let Flags { negative, zero, carry, overflow, parity } = *flags;
    let less = negative ^ overflow;
    let pair = |even, odd| cond.bit(1).select(odd, even);
    let unsigned = cond.bit(2).select(pair(zero, carry | zero), pair(overflow, carry));
    let signed = cond.bit(2).select(pair(less, less | zero), pair(negative, parity));
    cond.bit(3).select(signed, unsigned) ^ cond.bit(0)
}

/// The relocations in code, by their `R_X86_64_*` numbers. Each fills four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Pc32 = 2,
    Plt32 = 4,
    TlsGd = 19,
    GotTpOff = 22,
    TpOff32 = 23,
    GotPcRelX = 41,
    RexGotPcRelX = 42,
}

impl Link {
    /// Whether the field counts from the end of its instruction.
    pub fn is_relative(self) -> bool {
        self != Self::TpOff32
    }

    pub fn symbol_use(self) -> SymbolUse {
        match self {
            Self::Pc32 => SymbolUse::Direct,
            Self::RexGotPcRelX => SymbolUse::Got,
            _ => SymbolUse::Special,
        }
    }

    /// What the assembler writes after the symbol.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Pc32 => "",
            Self::Plt32 => "@PLT",
            Self::TlsGd => "@TLSGD",
            Self::GotTpOff => "@GOTTPOFF",
            Self::TpOff32 => "@TPOFF",
            Self::GotPcRelX | Self::RexGotPcRelX => "@GOTPCREL",
        }
    }
}
