//! The registers, constraints and modifiers of x86-64's inline assembly.

use crate::asm::{Allowed, Argument, Syntax};
use crate::x86_64::registers::{RAX, RBX, RCX, RDI, RDX, RSI, name};
use crate::{Bank, Reg};

pub(crate) struct Assembly;

const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];
/// Most have a negation too, with an `n` before them.
const CONDITIONS: [&str; 14] = ["a", "ae", "b", "be", "c", "e", "g", "ge", "l", "le", "o", "p", "s", "z"];

fn register(reg: Reg, bits: u32, modifier: Option<u8>) -> Option<String> {
    Some(match (reg.bank(), modifier) {
        (Bank::General, None | Some(b'V')) => name(reg, bits),
        (Bank::General, Some(b'b')) => name(reg, 8),
        (Bank::General, Some(b'h')) => (*HIGH_BYTES.get(reg.index() as usize)?).to_owned(),
        (Bank::General, Some(b'w')) => name(reg, 16),
        (Bank::General, Some(b'k')) => name(reg, 32),
        (Bank::General, Some(b'q')) => name(reg, 64),
        (Bank::Vector, None | Some(b'x' | b'V')) => format!("xmm{}", reg.index()),
        (Bank::Vector, Some(b't')) => format!("ymm{}", reg.index()),
        (Bank::Vector, Some(b'g')) => format!("zmm{}", reg.index()),
        _ => return None,
    })
}

fn memory(displacement: &str, base: &str, intel: bool) -> String {
    match (intel, displacement) {
        (true, "0") => format!("[{base}]"),
        (true, _) => format!("[{base} + {displacement}]"),
        (false, "0") => format!("(%{base})"),
        (false, _) => format!("{displacement}(%{base})"),
    }
}

impl Syntax for Assembly {
    fn named(&self, wanted: &str) -> Option<Allowed> {
        if let Some(index) = ["xmm", "ymm", "zmm"].iter().find_map(|kind| wanted.strip_prefix(kind)) {
            return index.parse().ok().filter(|&index| index < 16).map(|index| Allowed::Reg(Reg::vector(index)));
        }
        if let Some(place) = wanted.strip_prefix("st") {
            let place = if place.is_empty() { Some(0) } else { place.trim_matches(['(', ')']).parse().ok() };
            return place.map(|place| Allowed::X87(Some(place)));
        }
        let is_named = |reg: &Reg| [8, 16, 32, 64].iter().any(|&bits| name(*reg, bits) == wanted);
        (0..16).map(Reg::general).find(is_named).map(Allowed::Reg)
    }

    fn clobbered(&self, wanted: &str) -> Option<Allowed> {
        let whole = HIGH_BYTES.iter().position(|&high| high == wanted).map(|index| Reg::general(index as u32));
        whole.map(Allowed::Reg).or_else(|| self.named(wanted))
    }

    fn code(&self, code: &str) -> Option<Allowed> {
        Some(match code {
            "q" | "l" => Allowed::GENERAL,
            "Q" => Allowed::Class(Bank::General, 0x0f),
            "R" => Allowed::Class(Bank::General, 0xff),
            "a" => Allowed::Reg(RAX),
            "b" => Allowed::Reg(RBX),
            "c" => Allowed::Reg(RCX),
            "d" => Allowed::Reg(RDX),
            "S" => Allowed::Reg(RSI),
            "D" => Allowed::Reg(RDI),
            "A" => Allowed::Pair(RAX, RDX),
            "x" | "v" | "^Yi" | "^Yt" | "^Y2" => Allowed::VECTOR,
            "^Yz" => Allowed::Reg(Reg::vector(0)),
            "f" => Allowed::X87(None),
            "t" => Allowed::X87(Some(0)),
            "u" => Allowed::X87(Some(1)),
            "I" => Allowed::Number(|number| (0..32).contains(&number)),
            "J" => Allowed::Number(|number| (0..64).contains(&number)),
            "K" => Allowed::Number(|number| i8::try_from(number).is_ok()),
            "L" => Allowed::Number(|number| matches!(number, 0xff | 0xffff | 0xffff_ffff)),
            "M" => Allowed::Number(|number| (0..4).contains(&number)),
            "N" => Allowed::Number(|number| u8::try_from(number).is_ok()),
            "O" => Allowed::Number(|number| (0..128).contains(&number)),
            "e" => Allowed::Number(|number| i32::try_from(number).is_ok()),
            "Z" => Allowed::Number(|number| u32::try_from(number).is_ok()),
            "^Ws" => Allowed::Symbol,
            _ => return None,
        })
    }

    fn has_rich_addresses(&self) -> bool {
        true
    }

    fn spell(&self, operand: &Argument, modifier: Option<u8>, intel: bool) -> Option<String> {
        let prefix = if intel || modifier == Some(b'V') { "" } else { "%" };
        Some(match (operand, modifier) {
            (&Argument::Pair(low, _), _) => return self.spell(&Argument::Reg(low, 64), modifier, intel),
            (&Argument::Reg(reg, _), Some(b'a')) => memory("0", &name(reg, 64), intel),
            (&Argument::Reg(reg, _), Some(b'A')) => format!("{}{}", if intel { "" } else { "*%" }, name(reg, 64)),
            (&Argument::Reg(reg, bits), Some(b'P')) => format!("{prefix}{}", name(reg, bits)),
            (&Argument::Reg(reg, bits), _) => format!("{prefix}{}", register(reg, bits, modifier)?),
            (Argument::X87(place), None) => format!("{prefix}st({place})"),
            (Argument::Number(number), Some(b'a' | b'p' | b'P')) => number.to_string(),
            (Argument::Symbol(symbol), Some(b'p' | b'P')) => symbol.clone(),
            (Argument::Symbol(symbol), Some(b'a')) => memory(symbol, "rip", intel),
            (&Argument::Based(base, offset), Some(b'H')) => {
                memory(&(i64::from(offset) + 8).to_string(), &name(base, 64), intel)
            }
            (Argument::At(symbol), Some(b'H')) => memory(&format!("{symbol}+8"), "rip", intel),
            (Argument::At(symbol), Some(b'P')) => symbol.clone(),
            // The width of a register means nothing to other operands.
            (_, None | Some(b'b' | b'h' | b'w' | b'k' | b'q' | b'P' | b'a')) => match operand {
                Argument::Number(number) => format!("{}{number}", if intel { "" } else { "$" }),
                Argument::Symbol(symbol) => format!("{}{symbol}", if intel { "offset " } else { "$" }),
                &Argument::Based(base, offset) => memory(&offset.to_string(), &name(base, 64), intel),
                Argument::At(symbol) => memory(symbol, "rip", intel),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn read_flag(&self, condition: &str, to: Reg) -> Option<String> {
        let (byte, whole) = (name(to, 8), name(to, 32));
        CONDITIONS
            .contains(&condition.strip_prefix('n').unwrap_or(condition))
            .then(|| format!("set{condition} %{byte}\nmovzbl %{byte}, %{whole}"))
    }

    fn jump(&self) -> &'static str {
        "jmp"
    }

    /// The note would claim things for the whole object that hold only for its assembly.
    fn assembler_options(&self) -> &'static [&'static str] {
        &["--64", "-mx86-used-note=no"]
    }
}
