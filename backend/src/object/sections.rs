//! Which section each global goes into.

use downright_ir::{Align, ComdatId, Error, Global, GlobalId};
use object::elf::{self, SHF_ALLOC, SHF_EXECINSTR, SHF_MERGE, SHF_STRINGS, SHF_TLS, SHF_WRITE};

use super::elf::{Group, GroupId, SectionHeader, SectionId, SymbolId};
use super::{Object, machine};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Code,
    Writable,
    Zeros,
    ThreadLocal,
    ThreadLocalZeros,
    ReadOnly,
    /// Read-only once the dynamic linker has filled in addresses.
    Relocated,
    /// Strings of characters this wide, each ending at its first null, that the linker may merge.
    Strings {
        width: u64,
        align: Align,
    },
    /// Constants of this size that the linker may merge.
    Literals {
        size: u64,
    },
    ExceptionTable,
}

impl Contents {
    pub fn header(self) -> SectionHeader<'static> {
        let bytes = |name, flags| SectionHeader::new(name, elf::SHT_PROGBITS, flags);
        let merged = |name: String, flags, entry_size| SectionHeader {
            name: name.into_bytes().into(),
            entry_size,
            ..bytes("", flags)
        };
        match self {
            Self::Code => bytes(".text", SHF_ALLOC | SHF_EXECINSTR),
            Self::Writable => bytes(".data", SHF_ALLOC | SHF_WRITE),
            Self::Zeros => SectionHeader::new(".bss", elf::SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
            Self::ThreadLocal => bytes(".tdata", SHF_ALLOC | SHF_WRITE | SHF_TLS),
            Self::ThreadLocalZeros => SectionHeader::new(".tbss", elf::SHT_NOBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
            Self::ReadOnly => bytes(".rodata", SHF_ALLOC),
            Self::Relocated => bytes(".data.rel.ro", SHF_ALLOC | SHF_WRITE),
            Self::Strings { width, align } => {
                merged(format!(".rodata.str{width}.{}", align.bytes()), SHF_ALLOC | SHF_MERGE | SHF_STRINGS, width)
            }
            Self::Literals { size } => merged(format!(".rodata.cst{size}"), SHF_ALLOC | SHF_MERGE, size),
            Self::ExceptionTable => bytes(".gcc_except_table", SHF_ALLOC),
        }
    }
}

/// Some names tell the linker what a section holds, and its type and flags must agree.
fn named_header<'m>(name: &'m [u8], contents: Contents) -> SectionHeader<'m> {
    let is = |family: &str| matches!(name.strip_prefix(family.as_bytes()), Some([] | [b'.', ..]));
    let mut header = match contents {
        _ if is(".bss") => Contents::Zeros,
        _ if is(".tbss") => Contents::ThreadLocalZeros,
        _ if is(".tdata") => Contents::ThreadLocal,
        _ => contents,
    }
    .header();
    let kinds = [
        (".init_array", elf::SHT_INIT_ARRAY),
        (".fini_array", elf::SHT_FINI_ARRAY),
        (".preinit_array", elf::SHT_PREINIT_ARRAY),
        (".note", elf::SHT_NOTE),
    ];
    header.kind = kinds.into_iter().find(|row| is(row.0)).map_or(header.kind, |row| row.1);
    SectionHeader { name: name.into(), ..header }
}

impl<'m> Object<'m> {
    pub(super) fn section(&mut self, header: SectionHeader<'m>) -> SectionId {
        *self.sections.entry(header).or_insert_with_key(|header| {
            let id = self.file.add_section(header.clone());
            if header.flags.contains(SHF_EXECINSTR) {
                self.file.sections[id].padding = machine::code_padding(self.target);
            }
            id
        })
    }

    /// The section that a global asks for.
    pub(super) fn stated_section(&self, global: &'m Global) -> Option<&'m [u8]> {
        let by_pragma = || self.module.function_attributes(global).string("implicit-section-name");
        global.section.as_deref().or_else(|| by_pragma().map(str::as_bytes))
    }

    /// Whether a global's bytes may be merged with equal ones, as far as its placement goes.
    pub(super) fn may_merge(&self, id: GlobalId) -> bool {
        let global = &self.module.globals[id];
        global.section.is_none() && global.comdat.is_none() && !self.retained[id] && !self.binds_locally(id)
    }

    pub(super) fn section_of(&mut self, id: GlobalId, contents: Contents) -> Result<SectionId, Error> {
        let global = &self.module.globals[id];
        let mut header = match self.stated_section(global) {
            Some(name) if name.contains(&0) => {
                return Err(Error::new(global.line, "a section's name cannot hold a null byte"));
            }
            Some(name) => named_header(name, contents),
            None => self.header_beside(id, contents),
        };
        header.group = self.group(global.comdat)?;
        if self.retained[id] {
            header.flags |= elf::SHF_GNU_RETAIN;
        }
        for &(kind, _) in &global.metadata {
            match self.module.name(kind) {
                "exclude" => header.flags = elf::SHF_EXCLUDE,
                "associated" => return Err(Error::unsupported(global.line, "`!associated`")),
                _ => {}
            }
        }
        Ok(self.section(header))
    }

    /// The section for a table that points into a function, and so must be dropped when the function is.
    pub(super) fn section_beside(&mut self, function: GlobalId, contents: Contents) -> Result<SectionId, Error> {
        let group = self.group(self.module.globals[function].comdat)?;
        Ok(self.section(SectionHeader { group, ..self.header_beside(function, contents) }))
    }

    fn header_beside(&self, id: GlobalId, contents: Contents) -> SectionHeader<'m> {
        let global = &self.module.globals[id];
        let asked =
            if global.signature().is_some() { self.options.function_sections } else { self.options.data_sections };
        let mut header = contents.header();
        if (asked || global.comdat.is_some() || self.retained[id]) && !header.flags.contains(SHF_MERGE) {
            header.name = [&*header.name, b".", &self.file.symbols[self.symbols.of(id)].name].concat().into();
        }
        header
    }

    pub(super) fn group(&mut self, comdat: Option<ComdatId>) -> Result<Option<GroupId>, Error> {
        let Some(id) = comdat else { return Ok(None) };
        if self.groups[id].is_none() {
            let comdat = &self.module.comdats[id];
            let deduplicate = match self.module.name(comdat.selection) {
                "any" => true,
                "nodeduplicate" => false,
                other => return Err(Error::unsupported(comdat.line, format_args!("the comdat selection `{other}`"))),
            };
            if comdat.name.contains(&0) {
                return Err(Error::new(comdat.line, "a comdat's name cannot hold a null byte"));
            }
            self.groups[id] = Some(self.file.groups.push(Group { deduplicate, name: SymbolId::default() }));
        }
        Ok(self.groups[id])
    }
}
