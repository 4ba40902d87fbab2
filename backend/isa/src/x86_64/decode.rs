//! Reads instructions back with yaxpeax, and finds the form that is spelled the same.
//!
//! Of a recipe it uses the mnemonic, the prefixes and the kinds of the arguments, but no opcode.

use smallvec::smallvec;
use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{self as yax, ConditionCode, InstDecoder, RegSpec, Segment, register_class};

use super::fields::{ADDRESS, Link};
use super::table::{Arg, Kind, Opcode, Recipe, Site, Table};
use crate::{Address, Bank, Base, Cond, Extend, Index, Inst, Operand, Reg, Relocation, SymbolId};

const MAX_LENGTH: usize = 15;
/// What stands in a relocated field while it is decoded, to show which operand the field is part of.
const MARK: i32 = 0x5a3c_1e78;

struct Decoded<'b> {
    inst: yax::Instruction,
    bytes: &'b [u8],
    relocation: Option<Relocation>,
}

pub fn decode(table: &Table, bytes: &[u8], relocations: &[Relocation]) -> Option<(Inst, usize)> {
    let decoded = Decoded::new(bytes, relocations)?;
    let inst = table.spelled(&decoded.mnemonic()).iter().find_map(|&form| {
        let recipe = table.recipe(form);
        let mut operands = smallvec![Operand::Imm(0); usize::from(recipe.output_count) + table.forms[usize::from(form.0)].inputs.len()];
        decoded.fill(recipe, &mut operands)?;
        Some(Inst { form, operands }).filter(|inst| inst.is_encoded_as(table, decoded.bytes))
    })?;
    Some((inst, decoded.bytes.len()))
}

fn register(spec: RegSpec, bank: Bank, width: u8) -> Option<Reg> {
    let fits = match (bank, width, spec.class()) {
        (Bank::Vector, _, class) => class == register_class::X,
        (_, 8, class) => class == register_class::RB || class == register_class::B && spec.num() < 4,
        (_, 16, class) => class == register_class::W,
        (_, 32, class) => class == register_class::D,
        (_, _, class) => class == register_class::Q,
    };
    fits.then(|| Reg::new(bank, spec.num().into()))
}

/// An immediate, sign-extended from at most `width` bits.
fn immediate(operand: &yax::Operand, width: u8) -> Option<i64> {
    let value = match *operand {
        yax::Operand::ImmediateI8 { imm } => imm.into(),
        yax::Operand::ImmediateU8 { imm } => imm.into(),
        yax::Operand::ImmediateI16 { imm } => imm.into(),
        yax::Operand::ImmediateU16 { imm } => imm.into(),
        yax::Operand::ImmediateI32 { imm } => imm.into(),
        yax::Operand::ImmediateU32 { imm } => imm.into(),
        yax::Operand::ImmediateI64 { imm } => imm,
        yax::Operand::ImmediateU64 { imm } => imm as i64,
        _ => return None,
    };
    Some(value << (64 - width) >> (64 - width))
}

/// An address that does not depend on the instruction pointer.
fn plain_address(operand: &yax::Operand) -> Option<Address> {
    let (base, index, offset) = match *operand {
        yax::Operand::AbsoluteU32 { addr } => (None, None, addr as i32),
        yax::Operand::MemDeref { base } => (Some(base), None, 0),
        yax::Operand::Disp { base, disp } => (Some(base), None, disp),
        yax::Operand::MemIndexScale { index, scale } => (None, Some((index, scale)), 0),
        yax::Operand::MemIndexScaleDisp { index, scale, disp } => (None, Some((index, scale)), disp),
        yax::Operand::MemBaseIndexScale { base, index, scale } => (Some(base), Some((index, scale)), 0),
        yax::Operand::MemBaseIndexScaleDisp { base, index, scale, disp } => (Some(base), Some((index, scale)), disp),
        _ => return None,
    };
    let base = match base {
        Some(base) => Base::Reg(register(base, Bank::General, 64)?),
        None => Base::None,
    };
    let index = match index {
        Some((index, scale)) => {
            Some(Index { reg: register(index, Bank::General, 64)?, extend: Extend::Whole, shift: scale.ilog2() as u8 })
        }
        None => None,
    };
    Some(Address { base, index, offset })
}

impl<'b> Decoded<'b> {
    fn new(bytes: &'b [u8], relocations: &[Relocation]) -> Option<Self> {
        let decoder = InstDecoder::default();
        let mut inst = decoder.decode_slice(bytes).ok()?;
        let bytes = &bytes[..inst.len().to_const() as usize];
        let mut inside = relocations.iter().copied().filter(|relocation| (relocation.offset as usize) < bytes.len());
        let (relocation, None) = (inside.next(), inside.next()) else { return None };
        if let Some(Relocation { offset, .. }) = relocation {
            let (mut buffer, field) = ([0; MAX_LENGTH], offset as usize..offset as usize + 4);
            let marked = buffer.get_mut(..bytes.len())?;
            marked.copy_from_slice(bytes);
            marked.get_mut(field.clone())?.copy_from_slice(&MARK.to_le_bytes());
            inst = decoder.decode_slice(marked).ok()?;
            if bytes[field] != [0; 4] || inst.len().to_const() as usize != bytes.len() {
                return None;
            }
        }
        Some(Self { inst, bytes, relocation })
    }

    fn is_wide(&self) -> bool {
        self.inst.prefixes.rex().is_some_and(|rex| rex.w())
    }

    /// The operands, with two faults of yaxpeax mended: it gives some instructions 64-bit registers even without REX.W,
    /// and takes the general register of SSE4.1's lane moves for a vector register.
    fn operands(&self) -> impl Iterator<Item = yax::Operand> {
        use yax::Opcode::{BSWAP, BT, BTC, BTR, BTS, MOVQ, PEXTRB, PEXTRD, PINSRB, PINSRD, PINSRQ};
        let general = match self.inst.opcode() {
            PEXTRB | PEXTRD => Some(0),
            PINSRB | PINSRD | PINSRQ => Some(1),
            _ => None,
        };
        let narrow = matches!(self.inst.opcode(), BSWAP | BT | BTC | BTR | BTS | MOVQ) && !self.is_wide();
        (0..self.inst.operand_count()).map(move |index| match self.inst.operand(index) {
            yax::Operand::Register { reg } if narrow && reg.class() == register_class::Q => {
                yax::Operand::Register { reg: RegSpec::d(reg.num()) }
            }
            yax::Operand::Register { reg } if general == Some(index) => yax::Operand::Register {
                reg: if self.is_wide() { RegSpec::q(reg.num()) } else { RegSpec::d(reg.num()) },
            },
            operand => operand,
        })
    }

    fn mnemonic(&self) -> String {
        match self.inst.opcode() {
            opcode if opcode.is_jcc() => "j".into(),
            opcode if opcode.is_setcc() => "set".into(),
            opcode if opcode.is_cmovcc() => "cmov".into(),
            yax::Opcode::INT if self.bytes.len() == 1 => "int3".into(),
            yax::Opcode::NOP if self.inst.prefixes.rep() => "pause".into(),
            yax::Opcode::MOVQ if !self.is_wide() => "movd".into(),
            opcode => opcode.to_string(),
        }
    }

    fn condition(&self) -> Option<Cond> {
        use ConditionCode::*;
        let code = self.inst.opcode().condition()?;
        let number =
            [O, NO, B, AE, Z, NZ, BE, A, S, NS, P, NP, L, GE, LE, G].iter().position(|&other| other == code)?;
        Some(Cond(number as u8))
    }

    /// The symbol and addend of the instruction's relocation, if it is of this kind.
    fn symbol(&self, link: Link) -> Option<(SymbolId, i32)> {
        let Relocation { offset, symbol, addend, .. } = self.relocation.filter(|found| found.kind == link as u32)?;
        let to_end = if link.is_relative() { self.bytes.len() as i64 - i64::from(offset) } else { 0 };
        Some((symbol, addend.checked_add(to_end)?.try_into().ok()?))
    }

    /// Whether the instruction has the recipe's prefixes and no others, since any might change what it does.
    fn has_prefixes(&self, opcode: Opcode) -> bool {
        // The mnemonic and the registers tell all that a VEX prefix holds.
        if opcode.vex {
            return self.bytes[0] == 0xc4;
        }
        let is_prefix = |byte: &&u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
        let wanted = opcode.prefixes.to_be_bytes();
        let mut found: smallvec::SmallVec<[u8; 4]> = self.bytes.iter().take_while(is_prefix).copied().collect();
        let mut wanted: smallvec::SmallVec<[u8; 4]> = wanted.into_iter().filter(|&byte| byte != 0).collect();
        found.sort_unstable();
        wanted.sort_unstable();
        found == wanted
            && self.is_wide() == opcode.wide
            && self.inst.prefixes.lock() == opcode.has_prefix(Opcode::LOCK)
            && (self.inst.prefixes.segment() == Segment::FS) == opcode.has_prefix(0x64)
    }

    fn operand(&self, arg: &Arg, found: &yax::Operand) -> Option<Operand> {
        let size = self.inst.mem_size().and_then(|size| size.bytes_size());
        if arg.is_access() && size != Some(arg.width / 8) {
            return None;
        }
        let at_symbol = *found == yax::Operand::Disp { base: RegSpec::rip(), disp: MARK };
        match (arg.kind, found) {
            (Kind::Reg(bank), &yax::Operand::Register { reg }) => register(reg, bank, arg.width).map(Operand::Reg),
            (Kind::Fixed(fixed), &yax::Operand::Register { reg }) => {
                register(reg, fixed.bank(), arg.width).filter(|&reg| reg == fixed).map(Operand::Reg)
            }
            (Kind::Mem, _) if at_symbol => {
                let (symbol, offset) = self.symbol(Link::Pc32)?;
                Some(Address { base: Base::Symbol(symbol), index: None, offset })
                    .filter(|at| ADDRESS.admits(at))
                    .map(Operand::Mem)
            }
            (Kind::Mem, _) => plain_address(found).map(Operand::Mem),
            (Kind::Imm(field), _) => immediate(found, arg.width).filter(|&value| field.admits(value)).map(Operand::Imm),
            (Kind::Target, _) if (arg.width == 8) == (self.bytes.len() == 2) => {
                let distance = immediate(found, arg.width)? + self.bytes.len() as i64;
                Some(Operand::Target(distance.try_into().ok()?))
            }
            (Kind::Symbol(link), _) => {
                let marked = if arg.site == Site::Rm { at_symbol } else { immediate(found, 64) == Some(MARK.into()) };
                self.symbol(link).filter(|_| marked).map(|(symbol, addend)| Operand::Symbol(symbol, addend))
            }
            _ => None,
        }
    }

    /// Fills in the operands, if the instruction is the recipe's.
    fn fill(&self, recipe: &Recipe, operands: &mut [Operand]) -> Option<()> {
        let is_nop = recipe.args.first().is_some_and(|arg| arg.site == Site::Length);
        (is_nop || self.has_prefixes(recipe.opcode)).then_some(())?;
        let mut found = self.operands();
        if self.inst.opcode() == yax::Opcode::FLD || self.inst.opcode() == yax::Opcode::FILD {
            found.next();
        }
        for arg in &recipe.args {
            let operand = match (arg.kind, arg.site) {
                (Kind::Fixed(reg), Site::Hidden) => Operand::Reg(reg),
                (Kind::Cond, _) => Operand::Cond(self.condition()?),
                (Kind::Imm(field), Site::Length) => {
                    Operand::Imm(Some(self.bytes.len() as i64).filter(|&length| field.admits(length))?)
                }
                (Kind::Stack(index), _) => {
                    (found.next()? == yax::Operand::Register { reg: RegSpec::st(index) }).then_some(())?;
                    continue;
                }
                (Kind::Thread(offset), _) => {
                    (found.next()? == yax::Operand::AbsoluteU32 { addr: offset.into() }).then_some(())?;
                    continue;
                }
                (_, Site::Both) => {
                    let first = found.next()?;
                    self.operand(arg, &found.next().filter(|second| *second == first)?)?
                }
                _ => self.operand(arg, &found.next()?)?,
            };
            for index in recipe.operand_index(arg).into_iter().chain(arg.output.map(usize::from)) {
                operands[index] = operand;
            }
        }
        // The x87's loads and stores name the top of its stack, and `int3` its vector, which the forms leave unsaid.
        let is_unsaid = |operand: yax::Operand| {
            is_nop || recipe.mnemonic == "int3" || operand == yax::Operand::Register { reg: RegSpec::st0() }
        };
        let uses_relocation = operands.iter().any(|operand| {
            matches!(operand, Operand::Symbol(..) | Operand::Mem(Address { base: Base::Symbol(_), .. }))
        });
        (found.all(is_unsaid) && uses_relocation == self.relocation.is_some()).then_some(())
    }
}
