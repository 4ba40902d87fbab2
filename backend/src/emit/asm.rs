//! Inline assembly: its text, and the moves around it.

use downright_ir::Error;
use downright_isa::asm::{self, Alias, Argument, Template};
use downright_isa::{Address, Base, Operand, SymbolId, Target};

use super::{Assembler, Emitter, register};
use crate::Referent;
use crate::asm::{Site, Slot};
use crate::mir::MirInst;

impl Emitter<'_> {
    pub(super) fn assembly(&self, out: &mut Assembler, inst: &MirInst, site: &Site) -> Result<(), Error> {
        let (sequences, syntax, line) = (self.sequences, self.target.syntax(), inst.origin.line);
        if site.takes_frame_pointer && self.layout.frame.frame_pointer {
            return Err(Error::unsupported(
                line,
                "assembly that takes the frame pointer from a function that needs it",
            ));
        }
        let operands = self.mir.operands(inst);
        let reg = |index: usize| register(operands[index]);
        let intel = site.intel && self.target == Target::X86_64;
        let is_listed = out.listing.is_some();
        let arguments: Vec<_> =
            site.operands.iter().map(|slot| self.argument(site, slot, operands, is_listed)).collect();
        let filled =
            asm::template::fill(&site.template, &arguments, syntax, intel).map_err(|cause| Error::new(line, cause))?;
        let mut template = Template::new(&filled, line, self.names.function, self.target);
        if let Some(template) = template.as_mut().filter(|_| intel) {
            template.text = [b".intel_syntax noprefix\n", &*template.text, b"\n.att_syntax"].concat();
        }
        let flags: Vec<_> = site.flags.iter().filter_map(|(index, name)| syntax.read_flag(name, reg(*index))).collect();

        site.copied_in.iter().for_each(|&(index, to)| sequences.copy(out, to, reg(index)));
        for &(index, format) in site.pushed.iter().rev() {
            sequences.push_x87(out, reg(index), format, self.scratch());
        }
        let flags = Template::new(flags.join("\n").as_bytes(), line, self.names.function, self.target);
        template.into_iter().chain(flags).for_each(|template| out.template(template));
        site.copied_out.iter().for_each(|&(index, from)| sequences.copy(out, reg(index), from));
        for &(index, format) in &site.popped {
            sequences.pop_x87(out, reg(index), format, self.scratch());
        }
        Ok(())
    }

    fn argument(&self, site: &Site, slot: &Slot, operands: &[Operand], is_listed: bool) -> Option<Argument> {
        let reg = |index: usize| {
            let named = site.copied_in.iter().chain(&site.copied_out).find(|(copied, _)| *copied == index);
            named.map_or_else(|| register(operands[index]), |&(_, named)| named)
        };
        let symbol = |id: SymbolId, offset: i32| {
            let name = match self.mir.referents.list[id.0 as usize] {
                Referent::Symbol(symbol) if !is_listed => Alias::spell(self.names.module, symbol, site.intel),
                _ => self.names.symbol(&self.mir.referents, id),
            };
            if offset == 0 { name } else { format!("{name}{offset:+}") }
        };
        Some(match *slot {
            Slot::Registers(ref halves, _) if let [low, high] = halves[..] => Argument::Pair(reg(low), reg(high)),
            Slot::Registers(ref whole, bits) => Argument::Reg(reg(whole[0]), bits),
            Slot::X87(place) => Argument::X87(place),
            Slot::Unnamed => return None,
            Slot::Operand(index) => match operands[index] {
                Operand::Imm(number) => Argument::Number(number),
                Operand::Symbol(id, offset) => Argument::Symbol(symbol(id, offset)),
                Operand::Mem(address) => match self.layout.resolve(address) {
                    Address { base: Base::Reg(base), offset, .. } => Argument::Based(base, offset),
                    Address { base: Base::Symbol(id), offset, .. } => Argument::At(symbol(id, offset)),
                    _ => return None,
                },
                _ => return None,
            },
        })
    }
}
