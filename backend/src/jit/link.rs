//! Gives an object's sections their places in one image, and resolves its relocations there.

use std::ops::Range;

use downright_isa::Target;
use object::elf::{self, FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian, SymbolIndex};
use rustc_hash::FxHashMap;

use super::LoadError;
use super::fields::{Field, STUB_BYTES, Wanted, write_stub};

type Header = FileHeader64<LittleEndian>;
const LE: LittleEndian = LittleEndian;
/// A symbol's slot has two words: its address, and where its stub goes.
const SLOT_BYTES: usize = 16;
/// Of constructors that state none.
const DEFAULT_PRIORITY: u32 = 65535;

/// The parts of an image, in order. Each starts on a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Code,
    ReadOnly,
    /// The initial values, which are read-only too.
    ThreadLocal,
    Writable,
}

/// Where everything goes, as offsets in the image.
pub struct Layout<'o> {
    object: &'o [u8],
    target: Target,
    sections: SectionTable<'o, Header>,
    symbols: SymbolTable<'o, Header>,
    /// For each section that is loaded.
    offsets: Vec<Option<usize>>,
    commons: FxHashMap<SymbolIndex, usize>,
    /// The stub and the slot of each symbol that may need them have this number.
    indirect: Vec<Option<u32>>,
    stubs: usize,
    slots: usize,
    segments: Vec<Range<usize>>,
    align: usize,
}

/// What is left for the loader to do, by address.
#[derive(Debug, Default)]
pub struct Linked {
    pub exports: FxHashMap<Box<[u8]>, u64>,
    pub unwind_tables: Vec<u64>,
    /// In the order in which they run.
    pub constructors: Vec<u64>,
    /// In the reverse of it.
    pub destructors: Vec<u64>,
    /// For each ifunc, the offset of the word that is to hold its choice, and its resolver.
    pub resolvers: Vec<(usize, u64)>,
}

fn unsupported<T>(what: impl Into<String>) -> Result<T, LoadError> {
    Err(LoadError::Unsupported(what.into()))
}

impl<'o> Layout<'o> {
    pub fn new(object: &'o [u8], page_bytes: usize) -> Result<Self, LoadError> {
        let header = Header::parse(object)?;
        let target = if header.e_machine(LE) == elf::EM_X86_64 { Target::X86_64 } else { Target::AArch64 };
        let sections = header.sections(LE, object)?;
        let symbols = sections.symbols(LE, object, elf::SHT_SYMTAB)?;
        let mut count = 0;
        let number = |symbol: &Sym64<_>| {
            let is_indirect = symbol.st_bind() != elf::STB_LOCAL
                || matches!(symbol.st_type(), elf::STT_GNU_IFUNC | elf::STT_TLS | elf::STT_OBJECT);
            count += u32::from(is_indirect);
            is_indirect.then(|| count - 1)
        };
        let indirect = symbols.iter().map(number).collect();
        let (offsets, commons, segments) = (vec![None; sections.len()], FxHashMap::default(), Vec::new());
        let (stubs, slots, align) = (0, 0, page_bytes);
        let mut this =
            Self { object, target, sections, symbols, offsets, commons, indirect, stubs, slots, segments, align };

        let mut end = 0;
        for segment in [Segment::Code, Segment::ReadOnly, Segment::ThreadLocal, Segment::Writable] {
            let start = end;
            for (index, section) in sections.enumerate() {
                if this.segment_of(section)? == Some(segment) {
                    // A word of zeros ends an unwind table.
                    let size = section.sh_size(LE) + if this.is_unwind_table(section) { 4 } else { 0 };
                    this.offsets[index.0] = Some(this.reserve(&mut end, size, section.sh_addralign(LE))?);
                }
            }
            match segment {
                Segment::Code => this.stubs = this.reserve(&mut end, u64::from(count) * STUB_BYTES as u64, 16)?,
                Segment::ReadOnly => this.slots = this.reserve(&mut end, u64::from(count) * SLOT_BYTES as u64, 16)?,
                Segment::ThreadLocal => {}
                Segment::Writable => {
                    for (index, symbol) in symbols.enumerate().filter(|(_, symbol)| symbol.is_common(LE)) {
                        let offset = this.reserve(&mut end, symbol.st_size(LE), symbol.st_value(LE))?;
                        this.commons.insert(index, offset);
                    }
                }
            }
            end = end.next_multiple_of(page_bytes);
            this.segments.push(start..end);
        }
        Ok(this)
    }

    fn reserve(&mut self, end: &mut usize, size: u64, align: u64) -> Result<usize, LoadError> {
        self.align = self.align.max(align as usize);
        let offset = end.next_multiple_of(align.max(1) as usize);
        *end = offset.saturating_add(size as usize);
        if *end > i32::MAX as usize { unsupported("more than 2 GiB of code and data") } else { Ok(offset) }
    }

    fn name(&self, section: &SectionHeader64<LittleEndian>) -> &'o [u8] {
        self.sections.section_name(LE, section).unwrap_or_default()
    }

    fn is_unwind_table(&self, section: &SectionHeader64<LittleEndian>) -> bool {
        self.name(section) == b".eh_frame"
    }

    fn segment_of(&self, section: &SectionHeader64<LittleEndian>) -> Result<Option<Segment>, LoadError> {
        let has = |flag| section.sh_flags(LE).contains(flag);
        Ok(Some(match (has(elf::SHF_EXECINSTR), has(elf::SHF_WRITE)) {
            _ if !has(elf::SHF_ALLOC) => return Ok(None),
            _ if has(elf::SHF_TLS) => Segment::ThreadLocal,
            (true, true) => return unsupported("a section that is both writable and executable"),
            (true, false) => Segment::Code,
            (false, true) if !self.name(section).starts_with(b".data.rel.ro") => Segment::Writable,
            (false, _) => Segment::ReadOnly,
        }))
    }

    pub fn target(&self) -> Target {
        self.target
    }

    pub fn range(&self, segment: Segment) -> Range<usize> {
        self.segments[segment as usize].clone()
    }

    pub fn size(&self) -> usize {
        self.range(Segment::Writable).end
    }

    /// What the image's address must be a multiple of.
    pub fn align(&self) -> usize {
        self.align
    }

    /// Fills an image of zeros that is to lie at `base`. `thread_local` gives the argument for `__tls_get_addr`, from
    /// the address of an own variable's initial value, or else from what `resolve` gave.
    pub fn link(
        &self,
        image: &mut [u8],
        base: u64,
        thread_local: &dyn Fn(u64) -> Option<[u64; 2]>,
        resolve: &dyn Fn(&[u8]) -> Option<u64>,
    ) -> Result<Linked, LoadError> {
        let loaded =
            || self.sections.iter().zip(&self.offsets).filter_map(|(section, &offset)| Some((section, offset?)));
        for (section, offset) in loaded() {
            let bytes = section.data(LE, self.object)?;
            image[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        let addresses = vec![None; self.symbols.len()];
        let mut linker =
            Linker { layout: self, image, base, thread_local, resolve, addresses, linked: Linked::default() };
        for section in self.sections.iter() {
            if let Some((relocations, _)) = section.rela(LE, self.object)?
                && let Some(&Some(start)) = self.offsets.get(section.sh_info(LE) as usize)
            {
                relocations.iter().try_for_each(|relocation| linker.relocate(start, relocation))?;
            }
        }
        for (index, symbol) in self.symbols.enumerate() {
            if symbol.st_bind() != elf::STB_LOCAL && !symbol.is_undefined(LE) && symbol.st_type() != elf::STT_TLS {
                let address = linker.address(index)?;
                linker.linked.exports.insert(self.symbols.symbol_name(LE, symbol)?.into(), address);
            }
        }

        let calls = |kind| {
            let mut lists = Vec::from_iter(loaded().filter(|(section, _)| section.sh_type(LE) == kind));
            lists.sort_by_key(|(section, _)| {
                let suffix = self.name(section).rsplit(|&byte| byte == b'.').next().unwrap_or_default();
                String::from_utf8_lossy(suffix).parse().unwrap_or(DEFAULT_PRIORITY)
            });
            let words = lists.into_iter().flat_map(|(section, offset)| {
                linker.image[offset..][..section.sh_size(LE) as usize].as_chunks().0.iter().copied()
            });
            Vec::from_iter(words.map(u64::from_le_bytes))
        };
        let tables = loaded().filter(|(section, _)| self.is_unwind_table(section));
        Ok(Linked {
            constructors: [calls(elf::SHT_PREINIT_ARRAY), calls(elf::SHT_INIT_ARRAY)].concat(),
            destructors: calls(elf::SHT_FINI_ARRAY),
            unwind_tables: tables.map(|(_, offset)| base + offset as u64).collect(),
            ..linker.linked
        })
    }
}

struct Linker<'l> {
    layout: &'l Layout<'l>,
    image: &'l mut [u8],
    base: u64,
    thread_local: &'l dyn Fn(u64) -> Option<[u64; 2]>,
    resolve: &'l dyn Fn(&[u8]) -> Option<u64>,
    /// Of the symbols that have been asked for. Their slots and stubs are filled.
    addresses: Vec<Option<u64>>,
    linked: Linked,
}

impl Linker<'_> {
    fn relocate(&mut self, section: usize, relocation: &elf::Rela64<LittleEndian>) -> Result<(), LoadError> {
        let (layout, kind) = (self.layout, relocation.r_type(LE, false));
        let index = SymbolIndex(relocation.r_sym(LE, false) as usize);
        let symbol = layout.symbols.symbol(index)?;
        let name = layout.symbols.symbol_name(LE, symbol)?.escape_ascii();
        let field = Field::of(layout.target, kind);
        if symbol.st_type() == elf::STT_TLS && field.is_none() {
            return unsupported(format!("the thread-local variable `@{name}`"));
        }
        let Some(field) = field else { return unsupported(format!("relocations of type {}", kind.0)) };
        let address = self.address(index)?;
        let address = match (field.wanted, self.stub_and_slot(index)) {
            (Wanted::Entry, Some((stub, _))) if symbol.is_undefined(LE) => self.base + stub as u64,
            (Wanted::Itself | Wanted::Entry, _) => address,
            (Wanted::Slot | Wanted::ThreadLocal, Some((_, slot))) => self.base + slot as u64,
            (_, None) => return unsupported(format!("an indirect reference to the label `{name}`")),
        };
        let offset = section + relocation.r_offset(LE) as usize;
        let address = address.wrapping_add_signed(relocation.r_addend(LE));
        let filled = field.fill(&mut self.image[offset..], self.base + offset as u64, address);
        filled.map_or_else(|| unsupported(format!("a reference that is too short to reach `@{name}`")), Ok)
    }

    fn stub_and_slot(&self, symbol: SymbolIndex) -> Option<(usize, usize)> {
        let number = self.layout.indirect[symbol.0]? as usize;
        Some((self.layout.stubs + number * STUB_BYTES, self.layout.slots + number * SLOT_BYTES))
    }

    fn address(&mut self, index: SymbolIndex) -> Result<u64, LoadError> {
        if let Some(address) = self.addresses[index.0] {
            return Ok(address);
        }
        let (symbol, base) = (self.layout.symbols.symbol(index)?, self.base);
        let mut address = self.find(index, symbol)?;
        if let Some((stub, slot)) = self.stub_and_slot(index) {
            let mut words = [address; 2];
            if symbol.st_type() == elf::STT_TLS {
                let name = self.layout.symbols.symbol_name(LE, symbol)?.escape_ascii();
                let absent = || unsupported(format!("a definition of `@{name}` that is not thread-local"));
                words = (self.thread_local)(address).map_or_else(absent, Ok)?;
            } else if symbol.st_type() == elf::STT_GNU_IFUNC {
                self.linked.resolvers.push((slot + 8, address));
                address = base + stub as u64;
                words = [address, 0];
            }
            self.image[slot..][..SLOT_BYTES].copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
            write_stub(self.layout.target, &mut self.image[stub..], base + stub as u64, base + slot as u64 + 8)
                .expect("all of an image is within reach");
        }
        Ok(*self.addresses[index.0].insert(address))
    }

    fn find(&self, index: SymbolIndex, symbol: &Sym64<LittleEndian>) -> Result<u64, LoadError> {
        let Layout { symbols, offsets, commons, .. } = self.layout;
        let name = symbols.symbol_name(LE, symbol)?;
        let offset = match symbols.symbol_section(LE, symbol, index)? {
            Some(section) => offsets[section.0].map(|offset| (offset as u64).wrapping_add(symbol.st_value(LE))),
            None if symbol.is_absolute(LE) => return Ok(symbol.st_value(LE)),
            None => commons.get(&index).map(|&offset| offset as u64),
        };
        let address = offset.map(|offset| self.base.wrapping_add(offset)).or_else(|| (self.resolve)(name));
        let address = address.or(symbol.is_weak().then_some(0));
        address.ok_or_else(|| LoadError::Undefined(downright_ir::print::escaped(name)))
    }
}
