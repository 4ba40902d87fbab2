//! The sections, symbols and relocations of an ELF file, and their way into bytes.

use std::borrow::Cow;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use downright_ir::{Align, Error};
use downright_isa::Target;
use object::write::elf::{self as raw, SectionIndex, SymbolIndex, Writer};
use object::{Endianness, elf};

/// Position-independent code reaches 2 GiB, so larger contents could not be linked.
pub const MAX_CONTENT_BYTES: u64 = 1 << 31;
/// The linker aligns a section wherever it lies in the file, so more than this would only waste space.
const MAX_FILE_ALIGN: u64 = 64;
const RELA_BYTES: u64 = 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SectionId(u32);
entity_impl!(SectionId, "section");

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GroupId(u32);
entity_impl!(GroupId, "group");

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub section: SectionId,
    pub offset: u64,
}

impl Place {
    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// What tells one section from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SectionHeader<'m> {
    pub name: Cow<'m, [u8]>,
    pub kind: elf::SectionType,
    pub flags: elf::SectionFlags,
    pub entry_size: u64,
    pub group: Option<GroupId>,
}

impl<'m> SectionHeader<'m> {
    pub fn new(name: &'m str, kind: elf::SectionType, flags: elf::SectionFlags) -> Self {
        Self { name: name.as_bytes().into(), kind, flags, entry_size: 0, group: None }
    }
}

pub struct Section<'m> {
    pub header: SectionHeader<'m>,
    pub bytes: Vec<u8>,
    /// The byte that fills the gaps between members.
    pub padding: u8,
    size: u64,
    align: Align,
    relocations: Vec<Relocation>,
    symbol: SymbolId,
}

struct Relocation {
    offset: u64,
    kind: elf::RelocationType,
    symbol: SymbolId,
    addend: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Undefined,
    Absolute(u64),
    Common(Align),
    At(Place),
    /// The symbol only gives the group its name.
    Group(GroupId),
}

pub struct Symbol<'m> {
    pub name: Cow<'m, [u8]>,
    pub home: Home,
    pub size: u64,
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    pub visibility: elf::SymbolVisibility,
    /// Whether it goes into the symbol table. A relocation against it puts it there.
    pub listed: bool,
}

impl<'m> Symbol<'m> {
    pub fn local(name: impl Into<Cow<'m, [u8]>>, home: Home) -> Self {
        let (kind, binding, visibility) = (elf::STT_NOTYPE, elf::STB_LOCAL, elf::STV_DEFAULT);
        Self { name: name.into(), home, size: 0, kind, binding, visibility, listed: false }
    }

    pub fn place(&self) -> Option<Place> {
        if let Home::At(place) = self.home { Some(place) } else { None }
    }
}

/// Sections that the linker keeps or drops together.
pub struct Group {
    /// Whether it keeps only one of the groups that have this name.
    pub deduplicate: bool,
    pub name: SymbolId,
}

#[derive(Default)]
pub struct File<'m> {
    pub sections: PrimaryMap<SectionId, Section<'m>>,
    pub symbols: PrimaryMap<SymbolId, Symbol<'m>>,
    pub groups: PrimaryMap<GroupId, Group>,
    content_bytes: u64,
}

/// Where a section and its relocations go in the file.
struct Reserved {
    index: SectionIndex,
    name: object::write::StringId,
    offset: u64,
    relocations: Option<(SectionIndex, object::write::StringId, u64)>,
}

impl<'m> File<'m> {
    pub fn add_section(&mut self, header: SectionHeader<'m>) -> SectionId {
        let start = Home::At(Place { section: self.sections.next_key(), offset: 0 });
        let symbol = self.symbols.push(Symbol { kind: elf::STT_SECTION, ..Symbol::local(b"", start) });
        let (bytes, relocations) = Default::default();
        self.sections.push(Section { header, bytes, padding: 0, size: 0, align: Align::ONE, relocations, symbol })
    }

    /// Adds `size` bytes to a section: `bytes`, then zeros. `line` is that of the global that they belong to.
    pub fn append(&mut self, id: SectionId, bytes: &[u8], size: u64, align: Align, line: u32) -> Result<Place, Error> {
        let section = &mut self.sections[id];
        let offset = section.size.next_multiple_of(align.bytes());
        let end = offset + size;
        if section.header.kind != elf::SHT_NOBITS {
            self.content_bytes += end - section.size;
            if self.content_bytes > MAX_CONTENT_BYTES {
                return Err(too_large(line));
            }
            section.bytes.resize(offset as usize, section.padding);
            section.bytes.extend_from_slice(bytes);
            section.bytes.resize(end as usize, 0);
        } else if end > downright_ir::limits::MAX_TYPE_BYTES {
            return Err(too_large(line));
        }
        section.size = end;
        section.align = section.align.max(align);
        Ok(Place { section: id, offset })
    }

    pub fn append_bytes(&mut self, id: SectionId, bytes: &[u8], align: u64) -> Result<Place, Error> {
        self.append(id, bytes, bytes.len() as u64, Align::covering(align), 0)
    }

    pub fn relocate(&mut self, at: Place, kind: elf::RelocationType, symbol: SymbolId, addend: i64) {
        self.symbols[symbol].listed = true;
        self.sections[at.section].relocations.push(Relocation { offset: at.offset, kind, symbol, addend });
    }

    /// Refers to a place by its section, which needs no symbol and which no other file can interpose.
    pub fn relocate_to_place(&mut self, at: Place, kind: elf::RelocationType, to: Place, addend: i64) {
        self.relocate(at, kind, self.sections[to.section].symbol, addend.wrapping_add_unsigned(to.offset));
    }

    /// Whether the linker may move the section's members apart.
    pub fn is_merged(&self, id: SectionId) -> bool {
        self.sections[id].header.flags.contains(elf::SHF_MERGE)
    }

    pub fn write(&self, target: Target) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.write_to(target, &mut bytes)
            .map_err(|error| Error::new(0, format!("cannot write the object: {error}")))?;
        Ok(bytes)
    }

    /// The writer wants everything twice in the same order: to reserve its space, then to write it.
    fn write_to(&self, target: Target, bytes: &mut Vec<u8>) -> object::write::Result<()> {
        let rela_name = |section: &Section| match section.relocations[..] {
            [] => Vec::new(),
            _ => [b".rela", &*section.header.name].concat(),
        };
        let rela_names: Vec<_> = self.sections.values().map(rela_name).collect();
        let mut writer = Writer::new(Endianness::Little, true, bytes);
        writer.reserve_file_header();

        // A group must come before its members.
        let group_indices: PrimaryMap<GroupId, _> =
            self.groups.keys().map(|_| writer.reserve_section_index()).collect();
        let group_name = (!self.groups.is_empty()).then(|| writer.add_section_name(b".group"));
        let mut members = SecondaryMap::<GroupId, Vec<SectionIndex>>::new();
        let mut reserved = PrimaryMap::<SectionId, Reserved>::new();
        for (section, rela_name) in self.sections.values().zip(&rela_names) {
            let (index, name) = (writer.reserve_section_index(), writer.add_section_name(&section.header.name));
            let offset = writer.reserve(section.bytes.len() as u64, section.align.bytes().min(MAX_FILE_ALIGN));
            let relocations = (!section.relocations.is_empty()).then(|| {
                let offset = writer.reserve_relocations(section.relocations.len(), true);
                (writer.reserve_section_index(), writer.add_section_name(rela_name), offset)
            });
            if let Some(group) = section.header.group {
                members[group].push(index);
                members[group].extend(relocations.map(|(index, ..)| index));
            }
            reserved.push(Reserved { index, name, offset, relocations });
        }
        let group_offsets: Vec<_> = self.groups.keys().map(|id| writer.reserve_comdat(members[id].len())).collect();

        let (mut listed, global): (Vec<_>, Vec<_>) =
            self.symbols.iter().filter(|entry| entry.1.listed).partition(|entry| entry.1.binding == elf::STB_LOCAL);
        let first_global = listed.len() as u32 + 1;
        listed.extend(global);
        let section_of = |symbol: &Symbol| match symbol.home {
            Home::At(place) => Some(reserved[place.section].index),
            Home::Group(group) => Some(group_indices[group]),
            _ => None,
        };
        let mut indices = SecondaryMap::<SymbolId, SymbolIndex>::with_capacity(self.symbols.len());
        let mut names = Vec::with_capacity(listed.len());
        writer.reserve_null_symbol_index();
        for &(id, symbol) in &listed {
            indices[id] = writer.reserve_symbol_index(section_of(symbol));
            names.push((!symbol.name.is_empty()).then(|| writer.add_string(&symbol.name)));
        }
        let symtab = writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        if writer.symtab_shndx_needed() {
            writer.reserve_symtab_shndx_section_index();
        }
        writer.reserve_symtab_shndx();
        writer.require_strtab();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab()?;
        writer.reserve_shstrtab_section_index();
        writer.reserve_shstrtab()?;
        writer.reserve_section_headers();

        writer.write_file_header(&self.file_header(target))?;
        for section in self.sections.values() {
            section.write(&mut writer, &indices);
        }
        for (id, group) in self.groups.iter() {
            writer.write_align(4);
            writer.write(&u32::from(group.deduplicate).to_le_bytes());
            members[id].iter().for_each(|&member| writer.write_comdat_entry(member));
        }
        writer.write_null_symbol();
        for (&(_, symbol), name) in listed.iter().zip(names) {
            writer.write_symbol(&symbol.entry(writer.string_offset(name), section_of(symbol)));
        }
        writer.write_symtab_shndx();
        writer.write_strtab();
        writer.write_shstrtab();

        writer.write_null_section_header();
        if let Some(name) = group_name {
            for ((id, group), offset) in self.groups.iter().zip(group_offsets) {
                writer.write_comdat_section_header(name, symtab, indices[group.name], offset, members[id].len());
            }
        }
        for (id, section) in self.sections.iter() {
            section.write_headers(&mut writer, &reserved[id], symtab);
        }
        writer.write_symtab_section_header(first_global);
        writer.write_symtab_shndx_section_header();
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        Ok(())
    }

    fn file_header(&self, target: Target) -> raw::FileHeader {
        // GNU ld honours these two extensions only in a file that says it has them.
        let extended = self.symbols.values().any(|symbol| symbol.kind == elf::STT_GNU_IFUNC)
            || self.sections.values().any(|section| section.header.flags.contains(elf::SHF_GNU_RETAIN));
        raw::FileHeader {
            os_abi: if extended { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: if target == Target::X86_64 { elf::EM_X86_64 } else { elf::EM_AARCH64 },
            e_entry: 0,
            e_flags: elf::FileFlags(0),
        }
    }
}

pub fn too_large(line: u32) -> Error {
    Error::unsupported(line, "an object of more than 2 GiB")
}

impl Symbol<'_> {
    fn entry(&self, st_name: u32, section: Option<SectionIndex>) -> raw::Sym {
        let (st_shndx, st_value) = match self.home {
            Home::Undefined | Home::Group(_) => (elf::SHN_UNDEF, 0),
            Home::Absolute(value) => (elf::SHN_ABS, value),
            Home::Common(align) => (elf::SHN_COMMON, align.bytes()),
            Home::At(place) => (elf::SHN_UNDEF, place.offset),
        };
        let (st_info, st_other) = (self.binding | self.kind, self.visibility.into());
        let section = section.map(|index| index.0);
        raw::Sym { section, st_name, st_info, st_other, st_shndx, st_value, st_size: self.size }
    }
}

impl Section<'_> {
    fn write(&self, writer: &mut Writer, symbols: &SecondaryMap<SymbolId, SymbolIndex>) {
        writer.write_align(self.align.bytes().min(MAX_FILE_ALIGN));
        writer.write(&self.bytes);
        if !self.relocations.is_empty() {
            writer.write_align_relocation();
        }
        for &Relocation { offset, kind, symbol, addend } in &self.relocations {
            let entry = raw::Rel { r_offset: offset, r_sym: symbols[symbol].0, r_type: kind, r_addend: addend };
            writer.write_relocation(true, &entry);
        }
    }

    fn write_headers(&self, writer: &mut Writer, reserved: &Reserved, symtab: SectionIndex) {
        let grouped = if self.header.group.is_some() { elf::SHF_GROUP } else { elf::SectionFlags(0) };
        writer.write_section_header(&raw::SectionHeader {
            sh_name: writer.section_name_offset(Some(reserved.name)),
            sh_type: self.header.kind,
            sh_flags: self.header.flags | grouped,
            sh_addr: 0,
            sh_offset: reserved.offset,
            sh_size: self.size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: self.align.bytes(),
            sh_entsize: self.header.entry_size,
        });
        if let Some((_, name, offset)) = reserved.relocations {
            writer.write_section_header(&raw::SectionHeader {
                sh_name: writer.section_name_offset(Some(name)),
                sh_type: elf::SHT_RELA,
                sh_flags: elf::SHF_INFO_LINK | grouped,
                sh_addr: 0,
                sh_offset: offset,
                sh_size: self.relocations.len() as u64 * RELA_BYTES,
                sh_link: symtab.0,
                sh_info: reserved.index.0,
                sh_addralign: 8,
                sh_entsize: RELA_BYTES,
            });
        }
    }
}
