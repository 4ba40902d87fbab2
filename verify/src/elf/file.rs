//! The sections, groups and symbols of a relocatable ELF file, as a linker takes them.

use downright_isa::Target;
use object::elf::{self, FileHeader64, SectionFlags};
use object::read::elf::{FileHeader as _, Rela as _, SectionHeader as _, SectionTable, Sym as _, SymbolTable};
use object::{LittleEndian as LE, SymbolIndex};

use super::relocations::Relocation;
use super::{Base, Place};

type Header = FileHeader64<LE>;

/// The families of sections that a linker only gathers, with no meaning of their own.
const ORDINARY: [&str; 7] = [".text", ".data", ".bss", ".rodata", ".tdata", ".tbss", ".gcc_except_table"];

pub struct File<'b> {
    pub target: Target,
    /// Without this mark GNU ld ignores retained sections.
    pub has_gnu_extensions: bool,
    pub sections: Vec<Section<'b>>,
    pub symbols: Vec<Symbol<'b>>,
    pub groups: Vec<Group<'b>>,
}

pub struct Section<'b> {
    pub name: &'b [u8],
    pub kind: elf::SectionType,
    pub flags: SectionFlags,
    /// Empty if the section holds only zeros.
    pub bytes: &'b [u8],
    pub size: u64,
    pub align: u64,
    pub entry_size: u64,
    pub group: Option<usize>,
    /// In the order of their offsets.
    pub relocations: Vec<Relocation>,
}

pub struct Group<'b> {
    pub name: &'b [u8],
    /// Whether the linker keeps only the first group that has this name.
    pub is_comdat: bool,
}

pub struct Symbol<'b> {
    pub name: &'b [u8],
    pub home: Home,
    pub value: u64,
    pub size: u64,
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    pub visibility: elf::SymbolVisibility,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Undefined,
    Absolute,
    Common,
    Section(usize),
    /// Linkers would refuse the symbol, or disagree about it.
    Malformed,
}

/// Whether a section is named `family`, or that and a dot and more.
pub fn is_in_family(name: &[u8], family: &str) -> bool {
    matches!(name.strip_prefix(family.as_bytes()), Some([] | [b'.', ..]))
}

/// What is left of an alignment `offset` bytes further on.
fn align_at(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}

impl<'b> Section<'b> {
    /// Whether it has any of these flags.
    pub fn has(&self, flags: SectionFlags) -> bool {
        self.flags.0 & flags.0 != 0
    }

    pub fn is_merged(&self) -> bool {
        self.has(elf::SHF_MERGE)
    }

    /// Whether only the dynamic linker writes to it.
    pub fn is_relro(&self) -> bool {
        is_in_family(self.name, ".data.rel.ro")
    }

    /// Whether its flags ask nothing of the linker that is not modelled here.
    pub fn has_known_flags(&self) -> bool {
        let contents = elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR | elf::SHF_TLS;
        let linking = elf::SHF_MERGE | elf::SHF_STRINGS | elf::SHF_GROUP | elf::SHF_GNU_RETAIN;
        self.flags.0 & !(contents | linking).0 == 0
    }

    /// Whether it is loaded as it stands, and does nothing by being there.
    pub fn is_ordinary(&self) -> bool {
        let is_named_for_threads = is_in_family(self.name, ".tdata") || is_in_family(self.name, ".tbss");
        matches!(self.kind, elf::SHT_PROGBITS | elf::SHT_NOBITS)
            && self.has(elf::SHF_ALLOC)
            && self.has_known_flags()
            && self.has(elf::SHF_TLS) == is_named_for_threads
            && ORDINARY.iter().any(|family| is_in_family(self.name, family))
    }

    pub fn slice(&self, start: u64, length: u64) -> Option<&'b [u8]> {
        self.bytes.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(length).ok()?)
    }

    /// In a merged section, the length of the constant or string that starts at `start`. The linker keeps each such
    /// piece whole, but not beside its neighbours.
    pub fn piece_at(&self, start: u64) -> Option<u64> {
        let width = self.entry_size;
        if !self.is_merged() || width == 0 || !start.is_multiple_of(width) || !self.relocations.is_empty() {
            return None;
        }
        let is_null = |at| self.slice(at, width).map(|character| character.iter().all(|&byte| byte == 0));
        is_null(start)?;
        if !self.has(elf::SHF_STRINGS) {
            return Some(width);
        }
        if start > 0 && !is_null(start - width)? {
            return None;
        }
        let mut last = start;
        while !is_null(last)? {
            last += width;
        }
        Some(last + width - start)
    }
}

impl Symbol<'_> {
    pub fn is_local(&self) -> bool {
        self.binding == elf::STB_LOCAL
    }
}

impl<'b> File<'b> {
    pub fn read(bytes: &'b [u8]) -> Result<Self, String> {
        Self::parse(bytes).map_err(|error| format!("not a relocatable ELF object for a known target: {error}"))
    }

    fn parse(bytes: &'b [u8]) -> Result<Self, Box<dyn std::error::Error>> {
        let header = Header::parse(bytes)?;
        header.endian()?;
        let target = match (header.e_type(LE), header.e_machine(LE)) {
            (elf::ET_REL, elf::EM_X86_64) => Target::X86_64,
            (elf::ET_REL, elf::EM_AARCH64) => Target::AArch64,
            _ => return Err("it has another type or machine".into()),
        };
        let table = header.sections(LE, bytes)?;
        let symbols = table.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        if table.iter().filter(|section| section.sh_type(LE) == elf::SHT_SYMTAB).count() != 1 {
            return Err("it needs exactly one symbol table".into());
        }
        if table.len() + symbols.len() >= u32::MAX as usize {
            return Err("it has too many symbols".into());
        }
        let mut file = Self {
            target,
            has_gnu_extensions: header.e_ident().os_abi == elf::ELFOSABI_GNU,
            sections: Vec::with_capacity(table.len()),
            symbols: Vec::new(),
            groups: Vec::new(),
        };
        file.read_sections(bytes, &table)?;
        file.read_symbols(&symbols, table.section(symbols.section())?.sh_info(LE) as usize);
        for section in table.iter() {
            let is_linked = section.link(LE) == symbols.section();
            let is_sound = if let Some((entries, _)) = section.rela(LE, bytes)? {
                let is_plain = !section.sh_flags(LE).contains(elf::SHF_ALLOC) && section.sh_entsize(LE) == 24;
                is_linked && is_plain && file.add_relocations(section.sh_info(LE) as usize, entries).is_some()
            } else if let Some((flags, members)) = section.group(LE, bytes)? {
                let members = members.iter().map(|member| member.get(LE) as usize);
                is_linked && file.add_group(section.sh_info(LE) as usize, flags, members).is_some()
            } else {
                !matches!(section.sh_type(LE), elf::SHT_REL | elf::SHT_CREL)
            };
            if !is_sound {
                let name = table.section_name(LE, section)?.escape_ascii();
                return Err(format!("the section `{name}` is malformed").into());
            }
        }
        Ok(file)
    }

    fn read_sections(&mut self, bytes: &'b [u8], table: &SectionTable<'b, Header>) -> object::Result<()> {
        for header in table.iter() {
            let align = header.sh_addralign(LE);
            self.sections.push(Section {
                name: table.section_name(LE, header)?,
                kind: header.sh_type(LE),
                flags: header.sh_flags(LE),
                bytes: if self.sections.is_empty() { &[] } else { header.data(LE, bytes)? },
                size: header.sh_size(LE),
                align: if align.is_power_of_two() { align } else { 1 },
                entry_size: header.sh_entsize(LE),
                group: None,
                relocations: Vec::new(),
            });
        }
        Ok(())
    }

    fn read_symbols(&mut self, table: &SymbolTable<'b, Header>, first_global: usize) {
        let read = |(SymbolIndex(index), entry): (SymbolIndex, &elf::Sym64<LE>)| {
            let name = table.symbol_name(LE, entry).ok();
            let home = match (entry.st_shndx(LE), table.symbol_section(LE, entry, SymbolIndex(index))) {
                _ if name.is_none() || index == 0 || entry.is_local() != (index < first_global) => Home::Malformed,
                // Linkers differ over the value of a section's own symbol.
                _ if entry.st_type() == elf::STT_SECTION && (entry.st_value(LE) != 0 || !entry.is_local()) => {
                    Home::Malformed
                }
                (elf::SHN_UNDEF, _) if !entry.is_local() => Home::Undefined,
                (elf::SHN_COMMON, _) if !entry.is_local() => Home::Common,
                (elf::SHN_ABS, _) => Home::Absolute,
                (_, Ok(Some(section))) if (1..self.sections.len()).contains(&section.0) => Home::Section(section.0),
                _ => Home::Malformed,
            };
            Symbol {
                name: name.unwrap_or_default(),
                home,
                value: entry.st_value(LE),
                size: entry.st_size(LE),
                kind: entry.st_type(),
                binding: entry.st_bind(),
                visibility: entry.st_visibility(),
            }
        };
        self.symbols = table.enumerate().map(read).collect();
    }

    fn add_relocations(&mut self, section: usize, entries: &[elf::Rela64<LE>]) -> Option<()> {
        let section = self.sections.get_mut(section).filter(|section| section.relocations.is_empty())?;
        if section.name.starts_with(b".debug_") && !section.has(elf::SHF_ALLOC) {
            return Some(());
        }
        section.relocations.extend(entries.iter().map(|entry| Relocation {
            offset: entry.r_offset(LE),
            kind: entry.r_type(LE, false),
            symbol: entry.r_sym(LE, false),
            addend: entry.r_addend(LE),
        }));
        section.relocations.sort_by_key(|relocation| relocation.offset);
        Some(())
    }

    fn add_group(&mut self, symbol: usize, flags: elf::GroupFlags, members: impl Iterator<Item = usize>) -> Option<()> {
        for member in members {
            let group = &mut self.sections.get_mut(member)?.group;
            group.replace(self.groups.len()).is_none().then_some(())?;
        }
        let name = self.name_of(self.symbols.get(symbol)?);
        self.groups.push(Group { name, is_comdat: flags == elf::GRP_COMDAT });
        (flags.0 & !elf::GRP_COMDAT.0 == 0).then_some(())
    }

    /// A section's own symbol goes by the section's name.
    fn name_of(&self, symbol: &Symbol<'b>) -> &'b [u8] {
        match symbol.home {
            Home::Section(section) if symbol.kind == elf::STT_SECTION => self.sections[section].name,
            _ => symbol.name,
        }
    }

    /// Bases number the sections first, and then the symbols.
    pub fn place_in(&self, section: usize, offset: u64) -> Place {
        Place { base: Base(section as u32), offset: offset as i64 }
    }

    pub fn place_by(&self, symbol: usize) -> Place {
        Place { base: Base((self.sections.len() + symbol) as u32), offset: 0 }
    }

    pub fn section_at(&self, base: Base) -> Option<&Section<'b>> {
        self.sections.get(base.0 as usize)
    }

    pub fn symbol_at(&self, base: Base) -> Option<usize> {
        (base.0 as usize).checked_sub(self.sections.len()).filter(|&symbol| symbol < self.symbols.len())
    }

    /// Where this object's own definition lies, whether or not the linker picks it.
    pub fn home_of(&self, symbol: &Symbol) -> Option<Place> {
        if let Home::Section(section) = symbol.home { Some(self.place_in(section, symbol.value)) } else { None }
    }

    /// The alignment of this object's own definition.
    pub fn align_of(&self, symbol: &Symbol) -> u64 {
        match symbol.home {
            Home::Common if symbol.value.is_power_of_two() => symbol.value,
            // Its address is that of whatever its resolver picks.
            _ if symbol.kind == elf::STT_GNU_IFUNC => 1,
            Home::Section(section) => {
                let section = &self.sections[section];
                let align = align_at(section.align, symbol.value);
                match section.piece_at(symbol.value) {
                    _ if !section.is_merged() => align,
                    Some(_) if section.has(elf::SHF_STRINGS) => align,
                    Some(size) => align_at(align, size),
                    None => 1,
                }
            }
            _ => 1,
        }
    }

    pub fn describe(&self, base: Base) -> String {
        let name = match self.section_at(base) {
            Some(section) => section.name,
            None => self.symbol_at(base).map_or(&[][..], |symbol| self.name_of(&self.symbols[symbol])),
        };
        name.escape_ascii().to_string()
    }
}
