//! From operands to the GNU assembler's text.

use super::encode::{is_scaled, split_wide};
use super::part::{Part, Specifier, View, W, WriteBack, X, XSP, scale};
use super::table::{Encoding, Operands};
use super::{CONDITIONS, SP, ZR};
use crate::{Address, Base, Extend, Operand, Reg, SymbolId};

pub fn display(encoding: &Encoding, operands: &[Operand], symbol: &dyn Fn(SymbolId) -> String, target: &str) -> String {
    let mut text = Text { mnemonic: encoding.mnemonic.into(), operands: Operands(operands.iter()), symbol, target };
    let parts: Vec<String> = encoding.parts.iter().filter_map(|&part| text.part(part)).collect();
    if parts.is_empty() { text.mnemonic } else { format!("{} {}", text.mnemonic, parts.join(", ")) }
}

struct Text<'t> {
    mnemonic: String,
    operands: Operands<'t>,
    symbol: &'t dyn Fn(SymbolId) -> String,
    target: &'t str,
}

fn register(reg: Reg, view: View) -> String {
    let number = reg.index();
    match view {
        View::General(width) | View::OrStack(width) => match (reg, if width == 32 { "w" } else { "x" }) {
            (SP, "x") => "sp".into(),
            (SP, _) => "wsp".into(),
            (ZR, letter) => format!("{letter}zr"),
            (_, letter) => format!("{letter}{number}"),
        },
        View::Word => register(reg, W),
        View::Scalar(width) => format!("{}{number}", letter(width)),
        View::Lanes(bits, width) => format!("v{number}.{}{}", bits / width, letter(width)),
        View::Table => format!("{{v{number}.16b}}"),
        View::Upper => format!("v{number}.d[1]"),
    }
}

fn letter(width: u8) -> &'static str {
    ["b", "h", "s", "d", "q"][scale(width) as usize]
}

fn shifted(value: impl std::fmt::LowerHex, shift: i64) -> String {
    if shift == 0 { format!("#{value:#x}") } else { format!("#{value:#x}, lsl #{shift}") }
}

impl Text<'_> {
    fn register(&mut self, view: View) -> String {
        register(self.operands.reg(), view)
    }

    fn symbol(&mut self, specifier: &Specifier) -> String {
        let (symbol, addend) = self.operands.symbol();
        let name = format!("{}{}", specifier.prefix, (self.symbol)(symbol));
        if addend == 0 { name } else { format!("{name}{addend:+}") }
    }

    fn base(&self, address: Address) -> String {
        match address.base {
            Base::Reg(reg) => register(reg, XSP),
            Base::Slot(slot) => format!("slot{}", slot.0),
            Base::None | Base::Symbol(_) => unreachable!("no addressing mode admits {address:?}"),
        }
    }

    fn address(&self, address: Address, write_back: WriteBack) -> String {
        let (base, offset) = (self.base(address), address.offset);
        match (address.index, write_back) {
            (Some(index), _) => {
                let (view, extend) = match index.extend {
                    Extend::Whole => (X, "lsl"),
                    Extend::Zero => (W, "uxtw"),
                    Extend::Sign => (W, "sxtw"),
                };
                let reg = register(index.reg, view);
                match (index.extend, index.shift) {
                    (Extend::Whole, 0) => format!("[{base}, {reg}]"),
                    (_, 0) => format!("[{base}, {reg}, {extend}]"),
                    (_, shift) => format!("[{base}, {reg}, {extend} #{shift}]"),
                }
            }
            (None, WriteBack::None) if offset == 0 => format!("[{base}]"),
            (None, WriteBack::None) => format!("[{base}, #{offset}]"),
            (None, WriteBack::Before) => format!("[{base}, #{offset}]!"),
            (None, WriteBack::After) => format!("[{base}], #{offset}"),
        }
    }

    fn part(&mut self, part: Part) -> Option<String> {
        Some(match part {
            Part::Out(view, _) | Part::In(view, _) => self.register(view),
            Part::Exchanged(view) => {
                let output = self.register(view);
                format!("{}, {output}", self.register(view))
            }
            Part::InOut(view) | Part::Compared(view) => {
                self.operands.reg();
                self.register(view)
            }
            Part::Shifted(width, style) | Part::Extended(width, style) => {
                format!("{}, {style} #{}", self.register(View::General(width)), self.operands.number())
            }
            Part::Unsigned(..) | Part::Imm12 | Part::LeftShift(_) | Part::RightShift(_) | Part::Byte => {
                format!("#{}", self.operands.number())
            }
            Part::Lane(width, _) | Part::ChangedLane(width) => {
                if matches!(part, Part::ChangedLane(_)) {
                    self.operands.reg();
                }
                format!("v{}.{}[{}]", self.operands.reg().index(), letter(width), self.operands.number())
            }
            Part::Bitmask(width) => shifted(self.operands.number() as u64 & u64::MAX >> (64 - width), 0),
            Part::Wide(width) => {
                let (halfword, shift) = split_wide(self.operands.number(), width);
                shifted(halfword, shift.into())
            }
            Part::Halfword(_) => shifted(self.operands.number(), self.operands.number()),
            Part::ShortFloat(32) => format!("#{:?}", f64::from(f32::from_bits(self.operands.number() as u32))),
            Part::ShortFloat(_) => format!("#{:?}", f64::from_bits(self.operands.number() as u64)),
            Part::TestedBit => {
                let (reg, bit) = (self.operands.reg(), self.operands.number());
                format!("{}, #{bit}", register(reg, if bit < 32 { W } else { X }))
            }
            Part::Cond | Part::InverseCond => CONDITIONS[usize::from(self.operands.cond().0)].into(),
            Part::BranchCond => {
                self.mnemonic = format!("b.{}", CONDITIONS[usize::from(self.operands.cond().0)]);
                return None;
            }
            Part::Single(bits) => {
                let address = self.operands.address();
                if !is_scaled(address.offset, scale(bits)) {
                    self.mnemonic.insert(2, 'u');
                }
                self.address(address, WriteBack::None)
            }
            Part::Pair(_, write_back) => {
                let address = self.operands.address();
                self.address(address, write_back)
            }
            Part::Base => {
                let address = self.operands.address();
                self.address(address, WriteBack::None)
            }
            Part::Sum => {
                let address = self.operands.address();
                format!("{}, #{}", self.base(address), address.offset)
            }
            Part::Symbol(specifier) if specifier.is_shifted() => format!("#{}, lsl #12", self.symbol(specifier)),
            Part::Symbol(specifier) => self.symbol(specifier),
            Part::PageOffset(specifier) => format!("[{}, {}]", self.register(XSP), self.symbol(specifier)),
            Part::Marker(specifier) => {
                self.mnemonic = format!("{}; {}", self.symbol(specifier), self.mnemonic);
                return None;
            }
            Part::Target(_) | Part::ByteTarget => self.target.into(),
            Part::ImpliedZero(_) | Part::Implied(_) => return None,
            Part::Text(text) => text.into(),
        })
    }
}
