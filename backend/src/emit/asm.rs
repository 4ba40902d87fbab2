//! Inline assembly: its text, and the moves around it.

use downright_ir::{Error, Symbol};
use downright_isa::asm::{Alias, Argument, template};
use downright_isa::{Address, Base, Operand, SymbolId};
use downright_proofs::certificate::{AssemblySite, Named};

use super::assembler::{Assembled, Position};
use super::{Assembler, Emitter, register};
use crate::Referent;
use crate::asm::{Site, Slot};
use crate::mir::MirInst;

/// What the certificate says of a site whose code has no offsets yet.
pub(super) struct PendingSite {
    instruction: u32,
    operands: Vec<Argument<Named>>,
    /// The index of its first template among the function's, if it has any.
    first: Option<usize>,
    end: Position,
}

impl PendingSite {
    pub fn finish(self, code: &Assembled) -> AssemblySite {
        let end = code.offset(self.end);
        let start = self.first.map_or(end, |first| code.assembly[first].start);
        AssemblySite { instruction: self.instruction, start, end, operands: self.operands }
    }
}

impl Emitter<'_> {
    pub(super) fn assembly(&self, out: &mut Assembler, inst: &MirInst, site: &Site) -> Result<(), Error> {
        let (sequences, line) = (self.sequences, inst.origin.line);
        if site.takes_frame_pointer && self.layout.frame.frame_pointer {
            return Err(Error::unsupported(
                line,
                "assembly that takes the frame pointer from a function that needs it",
            ));
        }
        let operands = self.mir.operands(inst);
        let reg = |index: usize| register(operands[index]);
        let arguments: Vec<_> = site.operands.iter().map(|slot| self.argument(site, slot, operands)).collect();
        let spell = |(id, offset): (SymbolId, i32)| {
            let name = match self.mir.referents.list[id.0 as usize] {
                Referent::Symbol(symbol) if out.listing.is_none() => {
                    Alias::spell(self.names.module, symbol, site.asm.intel_dialect)
                }
                _ => self.names.symbol(&self.mir.referents, id),
            };
            Some(template::displaced(name, offset))
        };
        let spelled: Vec<_> = arguments.iter().filter_map(|argument| argument.try_map(spell)).collect();
        let templates = template::instantiate(&site.asm, &spelled, line, self.names.function, self.target)
            .map_err(|cause| Error::new(line, cause))?;

        site.copied_in.iter().for_each(|&(index, to)| sequences.copy(out, to, reg(index)));
        for &(index, format) in site.pushed.iter().rev() {
            sequences.push_x87(out, reg(index), format, self.scratch());
        }
        let first = (!templates.is_empty()).then_some(out.templates.len());
        templates.into_iter().for_each(|template| out.template(template));
        if let Some(instruction) = site.instruction {
            let operands = arguments.iter().filter_map(|argument| argument.try_map(|symbol| self.named(symbol)));
            out.sites.push(PendingSite { instruction, operands: operands.collect(), first, end: out.position() });
        }
        site.copied_out.iter().for_each(|&(index, from)| sequences.copy(out, reg(index), from));
        for &(index, format) in &site.popped {
            sequences.pop_x87(out, reg(index), format, self.scratch());
        }
        Ok(())
    }

    fn argument(&self, site: &Site, slot: &Slot, operands: &[Operand]) -> Argument<(SymbolId, i32)> {
        let reg = |index: usize| {
            let named = site.copied_in.iter().chain(&site.copied_out).find(|(copied, _)| *copied == index);
            named.map_or_else(|| register(operands[index]), |&(_, named)| named)
        };
        match *slot {
            Slot::Registers(ref halves, _) if let [low, high] = halves[..] => Argument::Pair(reg(low), reg(high)),
            Slot::Registers(ref whole, bits) => Argument::Reg(reg(whole[0]), bits),
            Slot::Flag(index) => Argument::Flag(reg(index)),
            Slot::X87(place) => Argument::X87(place),
            Slot::Operand(index) => match operands[index] {
                Operand::Imm(number) => Argument::Number(number),
                Operand::Symbol(id, offset) => Argument::Symbol((id, offset)),
                Operand::Mem(address) => match self.layout.resolve(address) {
                    Address { base: Base::Reg(base), offset, .. } => Argument::Based(base, offset),
                    Address { base: Base::Symbol(id), offset, .. } => Argument::At((id, offset)),
                    _ => unreachable!("selection gives each address a base"),
                },
                _ => unreachable!("a register has a slot of its own"),
            },
        }
    }

    fn named(&self, (id, offset): (SymbolId, i32)) -> Option<Named> {
        let (global, block) = match self.mir.referents.list[id.0 as usize] {
            Referent::Symbol(Symbol::Global(global)) => (global, None),
            Referent::Symbol(Symbol::Block(function, block)) => (function, Some(block.as_u32())),
            _ => return None,
        };
        Some(Named { global: global.as_u32(), block, offset })
    }
}
