//! Carries what gimli writes into the object.

use downright_ir::{EntityRef, Error};
use gimli::LittleEndian;
use gimli::write::{Address, EndianVec, RelocateWriter, Relocation, RelocationTarget};

use super::elf::{Place, SectionId};
use super::{Object, machine};

#[derive(Clone)]
pub struct Buffer {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl Buffer {
    pub fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.slice()
    }
}

impl RelocateWriter for Buffer {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// The symbols that gimli sees are our sections.
pub fn address(place: Place) -> Address {
    Address::Symbol { symbol: place.section.index(), addend: place.offset as i64 }
}

pub fn failure(error: gimli::write::Error) -> Error {
    Error::new(0, format!("cannot write the DWARF tables: {error}"))
}

impl Object<'_> {
    /// Adds the relocations of a buffer that lies at `start`. `others` says where the buffers that it refers to lie.
    pub(super) fn relocate_buffer(
        &mut self,
        buffer: &Buffer,
        start: Place,
        others: &[(gimli::SectionId, Place)],
    ) -> Result<(), Error> {
        for relocation in &buffer.relocations {
            let to = match relocation.target {
                RelocationTarget::Symbol(section) => Some(Place { section: SectionId::new(section), offset: 0 }),
                RelocationTarget::Section(id) => others.iter().find(|other| other.0 == id).map(|other| other.1),
            };
            let kind = if relocation.eh_pe.is_some() { machine::relative } else { machine::absolute };
            let (to, kind) = to
                .zip(kind(self.target, relocation.size))
                .ok_or_else(|| failure(gimli::write::Error::InvalidReference))?;
            self.file.relocate_to_place(start.plus(relocation.offset as u64), kind, to, relocation.addend);
        }
        Ok(())
    }
}
