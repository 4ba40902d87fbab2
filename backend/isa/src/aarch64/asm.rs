//! The registers, constraints and modifiers of AArch64's inline assembly.

use crate::aarch64::fields::{BITMASK32, BITMASK64, IMM12, WIDE32, WIDE64};
use crate::aarch64::{FP, LR, SP};
use crate::asm::{Allowed, Argument, Syntax};
use crate::{Bank, Immediate, Reg, Target};

pub(crate) struct Assembly;

/// A constraint for 32 bits takes an unsigned number, where the field has it sign-extended.
fn fits_narrow(field: &Immediate, number: i64) -> bool {
    u32::try_from(number).is_ok_and(|bits| field.admits((bits as i32).into()))
}

fn register(reg: Reg, modifier: Option<u8>) -> Option<String> {
    let letter = match (reg.bank(), modifier) {
        (Bank::General, None | Some(b'x')) if reg == SP => return Some("sp".to_owned()),
        (Bank::General, None) => b'x',
        (Bank::Vector, None) => b'v',
        (Bank::General, Some(letter @ (b'w' | b'x'))) => letter,
        (Bank::Vector, Some(letter @ (b'b' | b'h' | b's' | b'd' | b'q' | b'z'))) => letter,
        _ => return None,
    };
    Some(format!("{}{}", char::from(letter), reg.index()))
}

impl Syntax for Assembly {
    fn named(&self, name: &str) -> Option<Allowed> {
        let number = |limit| name[1..].parse().ok().filter(|&index| index < limit);
        Some(Allowed::Reg(match name.as_bytes() {
            b"fp" => FP,
            b"lr" => LR,
            b"sp" | b"wsp" => SP,
            [b'x' | b'w' | b'r', ..] => Reg::general(number(31)?),
            [b'v' | b'b' | b'h' | b's' | b'd' | b'q' | b'z', ..] => Reg::vector(number(32)?),
            _ => return None,
        }))
    }

    fn code(&self, code: &str) -> Option<Allowed> {
        Some(match code {
            // The last two ask for the zero register, and any other that holds zero does as well.
            "z" | "Z" => Allowed::GENERAL,
            "@3Uci" => Allowed::Class(Bank::General, 0x0f00),
            "@3Ucj" => Allowed::Class(Bank::General, 0xf000),
            "w" => Allowed::VECTOR,
            "x" => Allowed::Class(Bank::Vector, 0xffff),
            "y" => Allowed::Class(Bank::Vector, 0xff),
            "Q" => Allowed::Memory,
            "I" => Allowed::Number(|number| IMM12.admits(number)),
            "J" => Allowed::Number(|number| IMM12.admits(number.wrapping_neg())),
            "K" => Allowed::Number(|number| fits_narrow(&BITMASK32, number)),
            "L" => Allowed::Number(|number| BITMASK64.admits(number)),
            "M" => Allowed::Number(|number| {
                let inverse = number ^ 0xffff_ffff;
                fits_narrow(&BITMASK32, number) || fits_narrow(&WIDE32, number) || fits_narrow(&WIDE32, inverse)
            }),
            "N" => {
                Allowed::Number(|number| BITMASK64.admits(number) || WIDE64.admits(number) || WIDE64.admits(!number))
            }
            "S" => Allowed::Symbol,
            _ => return None,
        })
    }

    fn has_rich_addresses(&self) -> bool {
        false
    }

    fn spell(&self, operand: &Argument, modifier: Option<u8>, _: bool) -> Option<String> {
        match (operand, modifier) {
            (&Argument::Pair(_, high), Some(b'H')) => register(high, None),
            (&Argument::Reg(reg, _), Some(b'a')) | (&Argument::Based(reg, 0), None | Some(b'a')) => {
                Some(format!("[{}]", register(reg, None)?))
            }
            (&Argument::Reg(reg, _) | &Argument::Pair(reg, _), _) => register(reg, modifier),
            (Argument::Number(0), Some(width @ (b'w' | b'x'))) => Some(format!("{}zr", char::from(width))),
            (Argument::Number(number), None | Some(b'w' | b'x' | b'a')) => Some(number.to_string()),
            (Argument::Symbol(symbol), None | Some(b'w' | b'x' | b'a')) => Some(symbol.clone()),
            _ => None,
        }
    }

    fn read_flag(&self, condition: &str, to: Reg) -> Option<String> {
        let is_known = Target::AArch64.isa().conditions().contains(&condition) || matches!(condition, "cs" | "cc");
        is_known.then(|| format!("cset w{}, {condition}", to.index()))
    }

    fn jump(&self) -> &'static str {
        "b"
    }

    /// Which extensions the processor has is for the author of the assembly to know.
    fn assembler_options(&self) -> &'static [&'static str] {
        &["-march=all"]
    }
}
