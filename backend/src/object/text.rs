//! Functions: their code, jump tables and literals.

use downright_ir::{Address, Error, Symbol as IrSymbol};
use object::elf::RelocationType;

use super::elf::{Home, Place, Symbol, SymbolId};
use super::sections::Contents;
use super::{Object, machine};
use crate::hardening::check_float_use;
use crate::{Compiled, Referent};

impl Object<'_> {
    /// Returns where each function starts.
    pub(super) fn add_functions(&mut self, functions: &[Compiled]) -> Result<Vec<Place>, Error> {
        functions.iter().map(|function| self.add_function(function)).collect()
    }

    fn add_function(&mut self, function: &Compiled) -> Result<Place, Error> {
        let (global, bytes) = (&self.module.globals[function.id], &function.code.bytes);
        check_float_use(self.module, function, self.target)?;
        let section = self.section_of(function.id, Contents::Code)?;
        if !self.file.sections[section].header.flags.contains(object::elf::SHF_EXECINSTR) {
            return Err(Error::new(global.line, "this function's section cannot hold code"));
        }
        let align = function.align.max(global.align.unwrap_or_default());
        let place = self.file.append(section, bytes, bytes.len() as u64, align, global.line)?;
        self.define(function.id, Home::At(place), bytes.len() as u64);
        for &(block, offset) in &function.taken_blocks {
            let label = self.label(place.plus(offset.into()));
            self.blocks.insert((function.id, block), label);
        }
        Ok(place)
    }

    fn label(&mut self, place: Place) -> SymbolId {
        self.file.symbols.push(Symbol::local(b".Ltmp", Home::At(place)))
    }

    pub(super) fn add_code_relocations(&mut self, functions: &[Compiled], places: &[Place]) -> Result<(), Error> {
        let mut targets = Vec::new();
        for (function, &start) in functions.iter().zip(places) {
            targets.clear();
            targets.resize(function.referents.len(), None);
            for relocation in &function.code.relocations {
                let index = relocation.symbol.0 as usize;
                let (symbol, bypass) = match targets[index] {
                    Some(target) => target,
                    None => *targets[index].insert(self.resolve(function.referents[index], function, start)?),
                };
                let (at, kind) = (start.plus(relocation.offset.into()), RelocationType(relocation.kind));
                self.relocate_code(at, kind, (symbol, relocation.addend), bypass);
            }
        }
        Ok(())
    }

    /// The symbol for something that code refers to, and whether direct references bypass it.
    fn resolve(&mut self, referent: Referent, function: &Compiled, start: Place) -> Result<(SymbolId, bool), Error> {
        let line = self.module.globals[function.id].line;
        let symbol = match referent {
            Referent::Symbol(IrSymbol::Global(global)) => {
                return Ok((self.symbol_at(Address::Global(global), line)?, self.binds_locally(global)));
            }
            Referent::Symbol(IrSymbol::Block(owner, block)) => self.symbol_at(Address::Block(owner, block), line)?,
            Referent::Symbol(IrSymbol::Runtime(name)) => self.runtime_symbol(name),
            Referent::Literal { bytes, value } => self.literal(bytes, value)?,
            Referent::Table(index) => self.add_table(function, start, &function.tables[index as usize])?,
        };
        Ok((symbol, false))
    }

    /// All functions share the literals, which lie in no group.
    fn literal(&mut self, size: u8, value: u128) -> Result<SymbolId, Error> {
        if let Some(&symbol) = self.literals.get(&(size, value)) {
            return Ok(symbol);
        }
        let section = self.section(Contents::Literals { size: size.into() }.header());
        let place = self.file.append_bytes(section, &value.to_le_bytes()[..size.into()], size.into())?;
        let symbol = self.label(place);
        self.literals.insert((size, value), symbol);
        Ok(symbol)
    }

    fn add_table(&mut self, function: &Compiled, start: Place, targets: &[u32]) -> Result<SymbolId, Error> {
        let section = self.section_beside(function.id, Contents::ReadOnly)?;
        let table = self.file.append_bytes(section, &vec![0; 4 * targets.len()], 4)?;
        let kind = machine::relative_word(self.target);
        for (offset, &target) in (0u32..).step_by(4).zip(targets) {
            // The relocation counts from the entry, and the entry from the table.
            self.file.relocate_to_place(table.plus(offset.into()), kind, start.plus(target.into()), offset.into());
        }
        Ok(self.label(table))
    }
}
