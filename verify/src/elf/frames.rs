//! The entries of `.eh_frame`, and which function each describes.
//!
//! gimli reads the section before relocation, as if it lay at address 0. A blank pointer that counts from itself
//! then comes out as its own offset, which leads to its relocation.

use downright_isa::Target;
use gimli::{BaseAddresses, DwEhPe, EhFrame, EhFrameOffset, EndianSlice, LittleEndian, Pointer, UnwindSection, Vendor};
use object::elf;

use super::file::{File, Section};
use super::relocations::DataKind;
use super::rows::Rows;
use super::value::little_endian;
use super::{Image, expect};
use crate::Flaw;

pub type Bytes<'b> = EndianSlice<'b, LittleEndian>;
type Fde<'b> = gimli::FrameDescriptionEntry<Bytes<'b>>;

/// A 32-bit distance.
const RELATIVE: DwEhPe = DwEhPe(gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);
/// A 32-bit distance to a pointer.
pub const INDIRECT: DwEhPe = DwEhPe(gimli::DW_EH_PE_indirect.0 | RELATIVE.0);

/// Where an entry has its code's address: after its length, and the distance to its common part.
const CODE_POINTER: u64 = 8;
/// Where it has its exception table's: after the code's address and length, and the length of what follows.
const TABLE_POINTER: u64 = 17;

/// A section's index, and an offset in it.
pub type Position = (usize, u64);

struct Entry {
    code: Position,
    length: u64,
    at: Position,
}

pub struct Frames {
    /// In the order of their code.
    entries: Vec<Entry>,
    /// The offset of the first entry that could not be read.
    damage: Option<u64>,
}

/// What a function's entry says.
pub struct Frame {
    pub rows: Rows,
    /// Where the pointer to the personality routine lies.
    pub personality: Option<Position>,
    pub exception_table: Option<Position>,
}

struct Table<'a, 'b> {
    file: &'a File<'b>,
    section: &'a Section<'b>,
    frame: EhFrame<Bytes<'b>>,
    bases: BaseAddresses,
}

impl<'a, 'b> Table<'a, 'b> {
    fn new(file: &'a File<'b>, index: usize) -> Self {
        let section = &file.sections[index];
        let mut frame = EhFrame::new(section.bytes, LittleEndian);
        frame.set_address_size(8);
        frame.set_vendor(if file.target == Target::AArch64 { Vendor::AArch64 } else { Vendor::Default });
        Self { file, section, frame, bases: BaseAddresses::default().set_eh_frame(0) }
    }

    fn word(&self, offset: u64) -> Option<u64> {
        self.section.slice(offset, 4).map(|bytes| little_endian(bytes) as u64)
    }

    fn fde(&self, offset: u64) -> Option<Fde<'b>> {
        self.frame.fde_from_offset(&self.bases, EhFrameOffset(offset as usize), EhFrame::cie_from_offset).ok()
    }

    fn pointer(&self, offset: u64) -> Option<Position> {
        self.file.local_target(self.file.sole_relocation(self.section, offset, DataKind::Relative(4))?)
    }

    /// The code that the entry here describes, and its length.
    fn code(&self, offset: u64) -> Option<(Position, u64)> {
        let fde = self.fde(offset).filter(|fde| fde.cie().fde_address_encoding() == Some(RELATIVE))?;
        Some((self.pointer(offset + CODE_POINTER)?, fde.len()))
    }

    /// Reads the entry here, and gives the next one's offset. `commons` holds the offsets of the common parts so far.
    fn step(&self, at: Position, commons: &mut Vec<u64>, frames: &mut Frames) -> Option<u64> {
        let offset = at.1;
        let length = self.word(offset).filter(|&length| length >= 4 && length.is_multiple_of(4))?;
        self.section.slice(offset + 4, length)?;
        match self.word(offset + 4)? {
            0 => {
                self.frame.cie_from_offset(&self.bases, EhFrameOffset(offset as usize)).ok()?;
                commons.push(offset);
            }
            distance => {
                if commons.binary_search(&(offset + 4).checked_sub(distance)?).is_err() {
                    frames.damage.get_or_insert(offset);
                }
                let (code, length) = self.code(offset)?;
                frames.entries.push(Entry { code, length, at });
            }
        }
        Some(offset + 4 + length)
    }

    /// The first entry after this offset, going by the relocations rather than the lengths.
    fn entry_after(&self, offset: u64) -> Option<u64> {
        let relocations = &self.section.relocations;
        let later =
            &relocations[relocations.partition_point(|relocation| relocation.offset <= offset + CODE_POINTER)..];
        later.iter().map(|relocation| relocation.offset - CODE_POINTER).find(|&start| self.code(start).is_some())
    }

    /// `None` unless the entry has the one form that every unwinder and linker reads alike.
    fn frame(&self, offset: u64, rows: Rows, fde: &Fde) -> Option<Frame> {
        let cie = fde.cie();
        let common = cie.offset() as u64;
        let count = |start, length: usize| self.file.relocations_over(self.section, start, 4 + length as u64).len();
        let header = self.section.slice(common + 8, (cie.entry_len() as u64).checked_sub(4)?)?;
        // After the letters come three factors and a length, each in one byte, then what the letters call for.
        let (fields, personality) = match header {
            [1, b'z', b'R', 0, fields @ ..] => (fields, None),
            [1, b'z', b'P', b'L', b'R', 0, fields @ ..] => (fields, Some(common + 19)),
            [1, b'z', b'L', b'P', b'R', 0, fields @ ..] => (fields, Some(common + 20)),
            _ => return None,
        };
        let &[0..0x80, 0..0x80, 0..0x80, data_length, ..] = fields else { return None };
        let lengths = (data_length, self.section.slice(offset + TABLE_POINTER - 1, 1)?[0]);
        let counts = (count(common, cie.entry_len()), count(offset, fde.entry_len()));
        let Some(field) = personality else {
            return (lengths == (1, 0) && counts == (0, 1)).then_some(Frame {
                rows,
                personality: None,
                exception_table: None,
            });
        };
        let is_plain = cie.personality_with_encoding() == Some((INDIRECT, Pointer::Indirect(field)))
            && cie.lsda_encoding() == Some(RELATIVE)
            && lengths == (7, 4)
            && counts == (1, 2);
        let (personality, exception_table) = (Some(self.pointer(field)?), Some(self.pointer(offset + TABLE_POINTER)?));
        is_plain.then_some(Frame { rows, personality, exception_table })
    }
}

impl Frames {
    /// Goes on past a damaged entry, so that the functions after it are not blamed.
    pub fn index(file: &File) -> Self {
        let mut frames = Self { entries: Vec::new(), damage: None };
        for (index, section) in file.sections.iter().enumerate().filter(|(_, section)| section.name == b".eh_frame") {
            let is_typed = section.kind == elf::SHT_PROGBITS
                || file.target == Target::X86_64 && section.kind == elf::SHT_X86_64_UNWIND;
            let is_inside = section.relocations.last().is_none_or(|last| last.offset < section.size);
            if !is_typed || section.flags.0 & !elf::SHF_GROUP.0 != elf::SHF_ALLOC.0 || !is_inside {
                frames.damage.get_or_insert(0);
            }
            let (table, mut commons) = (Table::new(file, index), Vec::new());
            let (mut previous, mut offset) = (0, 0);
            while offset < section.bytes.len() as u64 {
                if let Some(next) = table.step((index, offset), &mut commons, &mut frames) {
                    (previous, offset) = (offset, next);
                    continue;
                }
                // The fault may lie in the length of the entry before.
                frames.damage.get_or_insert(offset);
                let Some(next) = table.entry_after(previous) else { break };
                (previous, offset) = (next, next);
            }
        }
        frames.entries.sort_by_key(|entry| entry.code);
        frames
    }
}

impl Image<'_> {
    /// The entry for the function that has these bytes of a section.
    pub(super) fn frame_of(&self, section: usize, start: u64, size: u64) -> Result<Option<Frame>, Flaw> {
        let from = |offset| self.frames.entries.partition_point(|entry| entry.code < (section, offset));
        let entry = match &self.frames.entries[from(start)..from(start + size.max(1))] {
            [] => return Ok(None),
            [entry] if (entry.code.1, entry.length) == (start, size) => entry,
            _ => return Err(Flaw::unknown("no single unwind entry covers exactly its code")),
        };
        let (table, offset) = (Table::new(&self.file, entry.at.0), entry.at.1);
        let read = || {
            let fde = table.fde(offset).filter(|_| self.outlasts(table.section, &self.file.sections[section]))?;
            table.frame(offset, Rows::read(self.target(), &table.frame, &table.bases, &fde)?, &fde)
        };
        read().map(Some).ok_or_else(|| Flaw::unknown("its unwind entry is malformed, or of an unexpected form"))
    }

    /// Whether the linker keeps a table whenever it keeps the code. It says nothing if it drops one.
    pub(super) fn outlasts(&self, table: &Section, code: &Section) -> bool {
        table.group.is_none() || table.group == code.group
    }

    /// Only assembly may have entries beside those of the functions, and they must keep clear of the functions.
    pub(super) fn check_stray_frames(&self, has_directives: bool) -> Result<(), Flaw> {
        if let Some(offset) = self.frames.damage {
            return Err(Flaw::unknown(format!("`.eh_frame` is malformed at offset {offset:#x}")));
        }
        for &Entry { code: (section, start), length, at } in &self.frames.entries {
            let touches = |length| self.extents.touch(section, start, start.saturating_add(length));
            let is_in_code = self.file.sections[section].has(elf::SHF_EXECINSTR);
            expect(is_in_code && (touches(1) || has_directives && !touches(length)), || {
                format!("the entry at offset {:#x} of `.eh_frame` describes no function", at.1)
            })?;
        }
        Ok(())
    }
}
