//! The validator's reading of an object file. It trusts nothing in the file, and shares no code with the writer.
//!
//! Only a file whose headers cannot be read fails to open. Any other damage is a flaw of the definition that it
//! touches, or of the rest. Names only say where to look: whatever they lead to is checked.

mod assembled;
mod code;
mod data;
mod definitions;
mod exceptions;
mod file;
mod frames;
mod linking;
mod lists;
mod relocations;
mod rest;
mod rows;
mod symbols;
mod value;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use downright_ir::{Block, GlobalId, GlobalKind, Linkage, Module};
use downright_isa::Target;
use object::elf::{SHF_EXECINSTR, SHF_TLS, SHF_WRITE};
use rustc_hash::FxHashSet;

pub use self::assembled::{Assembled, BlockAddresses};
pub use self::code::FunctionCode;
use self::definitions::Extents;
pub use self::exceptions::Handling;
use self::file::{File, Home};
use self::frames::Frames;
pub use self::linking::Executed;
use self::relocations::DataKind;
pub use self::rows::UnwindRow;
use self::symbols::{Addresses, Names};
use crate::Flaw;

const CERTIFICATE_SECTION: &[u8] = downright_proofs::certificate::SECTION.as_bytes();

/// Something that the linker places independently of all else. It is a section, or a symbol that is undefined, may be
/// replaced or merged, or is a thread-local or an ifunc.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Base(pub u32);

/// An address at run time. Equal places are equal addresses, and others may or may not be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub base: Base,
    pub offset: i64,
}

impl Place {
    pub fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// What read-only memory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixed {
    Bits(u128),
    /// 32 bits that hold this address less their own.
    Relative(Place),
}

/// An object, beside the module that it should have come from.
pub struct Image<'b> {
    module: &'b Module,
    file: File<'b>,
    names: Names<'b>,
    addresses: Arc<Addresses>,
    extents: Extents,
    frames: Frames,
    group_names: FxHashSet<&'b [u8]>,
    /// Whether some assembly may have added sections or symbols of its own.
    has_directives: AtomicBool,
}

impl<'b> Image<'b> {
    pub fn open(bytes: &'b [u8], module: &'b Module) -> Result<Self, String> {
        let file = File::read(bytes)?;
        let (names, addresses) = symbols::bind(&file, module);
        let extents = Extents::of(&file, module, &addresses);
        let frames = Frames::index(&file);
        let group_names = file.groups.iter().map(|group| group.name).collect();
        let has_directives = AtomicBool::new(false);
        let image =
            Self { module, file, names, addresses: Arc::new(addresses), extents, frames, group_names, has_directives };
        module.assembly.iter().for_each(|(_, line)| image.note_assembly(line));
        Ok(image)
    }

    pub fn target(&self) -> Target {
        self.file.target
    }

    pub fn certificate(&self) -> Option<&'b [u8]> {
        self.file.sections.iter().find(|section| section.name == CERTIFICATE_SECTION).map(|section| section.bytes)
    }

    /// What `@global` is at run time, or for a thread-local its symbol. `None` if the object never names it.
    pub fn address_of(&self, global: GlobalId) -> Option<Place> {
        self.addresses.of_global(global)
    }

    /// The address of a routine that code may call without the source's naming it.
    pub fn address_of_name(&self, name: &[u8]) -> Option<Place> {
        self.names.linked.get(name).map(|&symbol| self.addresses.places[symbol])
    }

    /// The name of a global symbol that is exactly there.
    pub fn name_of(&self, place: Place) -> Option<&[u8]> {
        self.names.by_place.get(&place).copied()
    }

    /// The alignment that the linker gives a base, or that the source promises of another object's definition.
    pub fn base_align(&self, base: Base) -> u64 {
        if let Some(section) = self.file.section_at(base) {
            return if section.is_merged() { 1 } else { section.align };
        }
        let Some(index) = self.file.symbol_at(base) else { return 1 };
        match self.names.owners[index] {
            _ if self.names.is_final[index] => self.file.align_of(&self.file.symbols[index]),
            Some(owner) => definitions::least_align(self.module, &self.module.globals[owner]),
            None => 1,
        }
    }

    /// What up to 16 bytes hold, if this object supplies them and nothing can change them.
    pub fn read_only(&self, place: Place, bytes: u32) -> Option<Fixed> {
        let (section, start) = match self.file.section_at(place.base) {
            Some(section) if section.is_merged() => return None,
            Some(section) => (section, u64::try_from(place.offset).ok()?),
            None => {
                let index = self.file.symbol_at(place.base).filter(|&index| self.names.is_final[index])?;
                let symbol = &self.file.symbols[index];
                let Home::Section(section) = symbol.home else { return None };
                let (section, offset) = (&self.file.sections[section], u64::try_from(place.offset).ok()?);
                let is_inside = offset + u64::from(bytes) <= section.piece_at(symbol.value)?;
                (section, is_inside.then(|| symbol.value + offset)?)
            }
        };
        // A linker may rewrite instructions beyond the fields of their relocations.
        let is_fixed = section.is_ordinary() && !section.has(SHF_WRITE | SHF_TLS | SHF_EXECINSTR);
        let field = section.slice(start, bytes.into()).filter(|_| is_fixed && bytes <= 16)?;
        if self.file.relocations_over(section, start, bytes.into()).is_empty() {
            return Some(Fixed::Bits(value::little_endian(field)));
        }
        let relocation = self.file.sole_relocation(section, start, DataKind::Relative(4)).filter(|_| bytes == 4)?;
        Some(Fixed::Relative(self.target_of(relocation)?))
    }

    /// Checks a global that is not a function. `block_address` gives a block's offset in its function.
    pub fn check_global(
        &self,
        id: GlobalId,
        block_address: &dyn Fn(GlobalId, Block) -> Option<u32>,
    ) -> Result<(), Flaw> {
        let global = &self.module.globals[id];
        let checked = match &global.kind {
            GlobalKind::Variable { initialiser: Some(list), .. } if global.linkage == Linkage::Appending => {
                self.check_list(global, list)
            }
            // Nothing stands for it but an undefined symbol, which belongs to the rest.
            _ if !symbols::needs_definition(global) => Ok(()),
            GlobalKind::Variable { initialiser: Some(initialiser), constant } => {
                self.check_variable(id, initialiser, *constant, block_address)
            }
            GlobalKind::Alias(next) | GlobalKind::IFunc { resolver: next } => self.check_alias(id, next),
            _ => Err(Flaw::unknown("a function is proved by its code")),
        };
        checked.map_err(|flaw| self.blame(id, flaw))
    }

    fn blame(&self, id: GlobalId, flaw: Flaw) -> Flaw {
        Flaw { line: Some(self.module.globals[id].line), ..flaw }
    }
}

/// Refutes what breaks a demand of the source.
fn demand(holds: bool, reason: impl FnOnce() -> String) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(Flaw::refuted(reason())) }
}

/// Gives up on what may be harmless, but is not known to be.
fn expect(holds: bool, reason: impl FnOnce() -> String) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(Flaw::unknown(reason())) }
}
