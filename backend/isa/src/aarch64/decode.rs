//! From bits to operands. yaxpeax takes the word apart, so the opcode bits of the table can only make this refuse.

use smallvec::SmallVec;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand as Decoded, SIMDSizeCode, ShiftStyle, SizeCode};

use super::part::{Part, Specifier, View, WriteBack, XSP};
use super::table::{Encoding, Table};
use super::{CONDITIONS, ZR};
use crate::{Address, Base, Cond, Extend, FormId, Index, Inst, Operand, Reg, Relocation, SymbolUse};

pub fn decode(table: &Table, bytes: &[u8], relocations: &[Relocation]) -> Option<Inst> {
    let decoded = InstDecoder::default().decode(&mut U8Reader::new(bytes.get(..4)?)).ok()?;
    let relocation = match relocations.iter().take_while(|relocation| relocation.offset < 4).count() {
        0 => None,
        1 if relocations[0].offset == 0 => Some(relocations[0]),
        _ => return None,
    };
    let (opcode, condition) = match decoded.opcode {
        Opcode::Bcc(condition) => (Opcode::Bcc(0), condition),
        other => (scaled_twin(other), 0),
    };
    let mut candidates = (0..).map(FormId).zip(&table.encodings).filter(|(_, encoding)| encoding.opcode == opcode);
    candidates.find_map(|(form, encoding)| {
        let mut reader = Reader { rest: &decoded.operands, condition, relocation, operands: SmallVec::new() };
        encoding.parts.iter().try_for_each(|&part| reader.read(part))?;
        let exhausted = reader.relocation.is_none() && reader.rest.iter().all(|rest| *rest == Decoded::Nothing);
        let inst = Inst { form, operands: reader.operands };
        (exhausted && is_predictable(encoding, &inst.operands) && inst.is_encoded_as(table, &bytes[..4]))
            .then_some(inst)
    })
}

/// The manual leaves open what a pair does if it loads one register twice, or moves a base that it also loads or stores.
fn is_predictable(encoding: &Encoding, operands: &[Operand]) -> bool {
    let (Some(&Part::Pair(_, write_back)), &[Operand::Reg(first), Operand::Reg(second), Operand::Mem(address)]) =
        (encoding.parts.last(), operands)
    else {
        return true;
    };
    (encoding.opcode == Opcode::STP || first != second)
        && (matches!(write_back, WriteBack::None) || ![first, second].map(Base::Reg).contains(&address.base))
}

/// One form covers a load or store with either kind of offset.
fn scaled_twin(opcode: Opcode) -> Opcode {
    use Opcode::*;
    match opcode {
        LDUR => LDR,
        LDURB => LDRB,
        LDURH => LDRH,
        LDURSB => LDRSB,
        LDURSH => LDRSH,
        LDURSW => LDRSW,
        STUR => STR,
        STURB => STRB,
        STURH => STRH,
        other => other,
    }
}

struct Reader<'r> {
    rest: &'r [Decoded],
    /// The condition in the opcode of a branch.
    condition: u8,
    /// Until a part claims it.
    relocation: Option<Relocation>,
    operands: SmallVec<[Operand; 4]>,
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

fn general_bits(size: SizeCode) -> u8 {
    if size == SizeCode::W { 32 } else { 64 }
}

fn vector_bits(size: SIMDSizeCode) -> u8 {
    match size {
        SIMDSizeCode::B => 8,
        SIMDSizeCode::H => 16,
        SIMDSizeCode::S => 32,
        SIMDSizeCode::D => 64,
        SIMDSizeCode::Q => 128,
    }
}

fn named_condition(number: u8) -> Option<Cond> {
    (usize::from(number) < CONDITIONS.len()).then_some(Cond(number))
}

fn or_zero(number: u16) -> Reg {
    if number == 31 { ZR } else { Reg::general(number.into()) }
}

fn at(base: u16, offset: i32) -> Address {
    Address::at(Reg::general(base.into()), offset)
}

/// Immediates are kept sign-extended from their width.
fn sign_extend(value: i64, width: u8) -> i64 {
    value << (64 - width) >> (64 - width)
}

impl Reader<'_> {
    fn next(&mut self) -> Option<Decoded> {
        self.rest.split_off_first().copied()
    }

    fn register(&mut self, wanted: View) -> Option<Reg> {
        let vector = |number: u16| Reg::vector(number.into());
        let (view, reg) = match self.next()? {
            Decoded::Register(size, number) | Decoded::RegShift(ShiftStyle::LSL, 0, size, number) => {
                (View::General(general_bits(size)), or_zero(number))
            }
            Decoded::RegisterOrSP(size, number) => (View::OrStack(general_bits(size)), Reg::general(number.into())),
            Decoded::SIMDRegister(size, number) => (View::Scalar(vector_bits(size)), vector(number)),
            Decoded::SIMDRegisterElements(size, number, lane) => {
                (View::Lanes(vector_bits(size), vector_bits(lane)), vector(number))
            }
            Decoded::SIMDRegisterGroup(SIMDSizeCode::Q, number, SIMDSizeCode::B, 1) => (View::Table, vector(number)),
            Decoded::SIMDRegisterElementsLane(_, number, SIMDSizeCode::D, 1) => (View::Upper, vector(number)),
            _ => return None,
        };
        (view == if wanted == View::Word { View::General(64) } else { wanted }).then_some(reg)
    }

    fn number(&mut self) -> Option<i64> {
        Some(match self.next()? {
            Decoded::Immediate(value) => value.into(),
            Decoded::Imm16(value) | Decoded::SystemReg(value) | Decoded::ControlReg(value) => value.into(),
            Decoded::Imm64(value) => value as i64,
            Decoded::ImmShift(value, shift) => i64::from(value) << shift,
            Decoded::ImmediateDouble(value) => value.to_bits() as i64,
            Decoded::PCOffset(offset) => offset,
            _ => return None,
        })
    }

    fn cond(&mut self) -> Option<Cond> {
        let Decoded::ConditionCode(number) = self.next()? else { return None };
        named_condition(number)
    }

    fn address(&mut self, write_back: WriteBack) -> Option<Address> {
        match (self.next()?, write_back) {
            (Decoded::RegPreIndex(base, offset, false), WriteBack::None)
            | (Decoded::RegPreIndex(base, offset, true), WriteBack::Before)
            | (Decoded::RegPostIndex(base, offset), WriteBack::After) => Some(at(base, offset)),
            (Decoded::RegRegOffset(base, index, size, style, shift), WriteBack::None) => {
                let extend = match (size, style) {
                    (SizeCode::X, ShiftStyle::LSL) => Extend::Whole,
                    (SizeCode::W, ShiftStyle::UXTW) => Extend::Zero,
                    (SizeCode::W, ShiftStyle::SXTW) => Extend::Sign,
                    _ => return None,
                };
                (index != 31)
                    .then(|| Address { index: Some(Index { reg: or_zero(index), extend, shift }), ..at(base, 0) })
            }
            _ => None,
        }
    }

    /// An address that is only a register.
    fn base(&mut self) -> Option<u16> {
        let Decoded::RegPreIndex(base, 0, false) = self.next()? else { return None };
        Some(base)
    }

    fn symbol(&mut self, specifier: &Specifier) -> Option<Operand> {
        let relocation = self.relocation.take().filter(|relocation| relocation.kind == specifier.kind.into())?;
        require(specifier.usage != SymbolUse::Got || relocation.addend == 0)?;
        Some(Operand::Symbol(relocation.symbol, relocation.addend.try_into().ok()?))
    }

    fn read(&mut self, part: Part) -> Option<()> {
        let last = match part {
            Part::Out(view, _) => Operand::Reg(self.register(view).filter(|&reg| reg != ZR)?),
            Part::In(view, _) => Operand::Reg(self.register(view)?),
            Part::Exchanged(view) => {
                let (input, output) = (self.register(view)?, self.register(view).filter(|&reg| reg != ZR)?);
                self.operands.push(Operand::Reg(output));
                Operand::Reg(input)
            }
            Part::InOut(view) | Part::Compared(view) => {
                let reg = Operand::Reg(self.register(view).filter(|&reg| reg != ZR)?);
                self.operands.push(reg);
                reg
            }
            Part::Shifted(width, wanted) | Part::Extended(width, wanted) => {
                let Decoded::RegShift(style, amount, size, number) = self.next()? else { return None };
                // yaxpeax calls an extension of the whole register a shift; the earlier parts tell the two apart.
                let wanted =
                    if matches!(wanted, ShiftStyle::UXTW | ShiftStyle::UXTX) { ShiftStyle::LSL } else { wanted };
                require(style == wanted && general_bits(size) == width && amount < width)?;
                require(matches!(part, Part::Shifted(..)) || amount <= 4)?;
                self.operands.push(Operand::Reg(or_zero(number)));
                Operand::Imm(amount.into())
            }
            Part::Unsigned(field, _) => Operand::Imm(self.number().filter(|&value| field.admits(value))?),
            Part::Lane(width, _) | Part::ChangedLane(width) => {
                let Decoded::SIMDRegisterElementsLane(_, number, lane, index) = self.next()? else { return None };
                require(vector_bits(lane) == width)?;
                let times = if matches!(part, Part::Lane(..)) { 1 } else { 2 };
                self.operands.extend(std::iter::repeat_n(Operand::Reg(Reg::vector(number.into())), times));
                Operand::Imm(index.into())
            }
            Part::Byte => Operand::Imm(self.number().filter(|byte| (0..256).contains(byte))?),
            Part::Imm12 | Part::RightShift(_) => Operand::Imm(self.number()?),
            Part::Bitmask(width) => {
                Operand::Imm(Some(sign_extend(self.number()?, width)).filter(|mask| !matches!(mask, 0 | -1))?)
            }
            Part::Wide(width) => Operand::Imm(sign_extend(self.number()?, width)),
            Part::Halfword(width) => {
                let Decoded::ImmShift(value, shift) = self.next()? else { return None };
                require(shift < width)?;
                self.operands.push(Operand::Imm(value.into()));
                Operand::Imm(shift.into())
            }
            Part::LeftShift(width) => {
                let (rotation, top, width) = (self.number()?, self.number()?, i64::from(width));
                require(top < width && rotation == (top + 1) % width)?;
                Operand::Imm(width - 1 - top)
            }
            Part::ShortFloat(width) => {
                let Decoded::ImmediateDouble(value) = self.next()? else { return None };
                Operand::Imm(if width == 32 {
                    ((value as f32).to_bits() as i32).into()
                } else {
                    value.to_bits() as i64
                })
            }
            Part::TestedBit => {
                let Decoded::Register(_, number) = self.next()? else { return None };
                self.operands.push(Operand::Reg(or_zero(number)));
                Operand::Imm(self.number()?)
            }
            Part::Cond => Operand::Cond(self.cond()?),
            Part::InverseCond => Operand::Cond(self.cond()?.inverse()),
            Part::BranchCond => Operand::Cond(named_condition(self.condition)?),
            Part::Single(_) => Operand::Mem(self.address(WriteBack::None)?),
            Part::Pair(_, write_back) => Operand::Mem(self.address(write_back)?),
            Part::Base => Operand::Mem(at(self.base()?, 0)),
            Part::Sum => Operand::Mem(Address::at(self.register(XSP)?, self.number()? as i32)),
            Part::Symbol(specifier) => {
                // The field is the linker's to fill, but whether an addition shifts it is not.
                let shift = if let Some(&Decoded::ImmShift(_, shift)) = self.rest.first() { shift } else { 0 };
                require(self.number()? == 0 && (shift == 12) == specifier.is_shifted())?;
                self.symbol(specifier)?
            }
            Part::PageOffset(specifier) => {
                let base = Reg::general(self.base()?.into());
                self.operands.push(Operand::Reg(base));
                self.symbol(specifier)?
            }
            Part::Marker(specifier) => self.symbol(specifier)?,
            Part::Target(_) | Part::ByteTarget => Operand::Target(self.number()? as i32),
            Part::ImpliedZero(view) => return require(self.register(view)? == ZR),
            Part::Implied(value) => return require(self.number()? == value.into()),
            Part::Text(_) => return Some(()),
        };
        self.operands.push(last);
        Some(())
    }
}
