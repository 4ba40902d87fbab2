//! Compares the object with what the system's assembler makes of the module's assembly.

use downright_ir::{Block, GlobalId};
use downright_isa::asm::Alias;
use object::elf::{self, RelocationType};
use rustc_hash::FxHashMap;

use super::file::{File, Home, Section, Symbol};
use super::relocations::Relocation;
use super::{Image, Place};

/// The offset in its function that a `blockaddress` stands for.
pub type BlockAddresses<'b> = &'b (dyn Fn(GlobalId, Block) -> Option<u32> + Sync);

/// The assembler's output, and where in the object each of its sections should be.
pub struct Assembled<'a> {
    image: &'a Image<'a>,
    made: File<'a>,
    block_addresses: BlockAddresses<'a>,
    /// The section of each template, by its position in the module.
    templates: FxHashMap<usize, usize>,
    /// By section of the output, a section of the object and an offset in it.
    homes: Vec<Option<(usize, u64)>>,
    /// The object's symbols that have a home, by name and value.
    defined: FxHashMap<(&'a [u8], Option<usize>, u64), usize>,
}

impl<'a> Assembled<'a> {
    pub fn new(image: &'a Image<'a>, output: &'a [u8], block_addresses: BlockAddresses<'a>) -> Result<Self, String> {
        let made = File::read(output)?;
        let mut unclaimed = FxHashMap::<&[u8], Vec<usize>>::default();
        for (index, section) in image.file.sections.iter().enumerate() {
            unclaimed.entry(section.name).or_default().push(index);
        }
        let (mut templates, mut homes) = (FxHashMap::default(), vec![None; made.sections.len()]);
        // A copy comes after the compiler's own section of that name.
        for (index, section) in made.sections.iter().enumerate().rev().filter(|(_, section)| !is_table(section)) {
            homes[index] = match Alias::parse(section.name, image.module) {
                Some(Alias::Template(template)) => {
                    templates.insert(template, index);
                    None
                }
                Some(Alias::Global(global)) => home_of(image, global).map(|(section, start, _)| (section, start)),
                _ => unclaimed.get_mut(section.name).and_then(|candidates| {
                    let last = candidates.iter().rposition(|&own| is_copy(&image.file.sections[own], section))?;
                    Some((candidates.remove(last), 0))
                }),
            };
        }
        let symbols = image.file.symbols.iter().enumerate().filter(|(_, symbol)| has_value(symbol));
        let defined = symbols.map(|(index, it)| ((it.name, section_of(it), it.value), index)).collect();
        Ok(Self { image, made, block_addresses, templates, homes, defined })
    }

    /// Takes a template to lie at this offset in a function, and gives the offset of its end.
    pub fn place(&mut self, template: usize, function: GlobalId, offset: u32) -> Result<u32, String> {
        let &index = self.templates.get(&template).ok_or("the assembler made no section of it")?;
        let (home, start, size) = home_of(self.image, function).ok_or("its function has no code")?;
        let (made, start) = (&self.made.sections[index], start.saturating_add(offset.into()));
        let end = u32::try_from(made.size).ok().and_then(|length| offset.checked_add(length));
        let end = end.filter(|&end| u64::from(end) <= size).ok_or("it would run past the end of its function")?;
        if !start.is_multiple_of(made.align) || self.image.file.sections[home].align < made.align {
            return Err(format!("it is not aligned to {}", made.align));
        }
        self.homes[index] = Some((home, start));
        Ok(end)
    }

    /// Call it once every template has its place, since they may refer to each other's labels.
    pub fn check_template(&self, template: usize) -> Result<(), String> {
        self.check_section(*self.templates.get(&template).ok_or("the assembler made no section of it")?)
    }

    /// Checks the sections that are no templates, and the symbols that other objects can see.
    pub fn check_rest(&self) -> Result<(), String> {
        for (index, section) in self.made.sections.iter().enumerate() {
            if !is_table(section) && Alias::parse(section.name, self.image.module).is_none() {
                let name = section.name.escape_ascii();
                self.check_section(index).map_err(|cause| format!("in the section `{name}`, {cause}"))?;
            }
        }
        let is_visible =
            |symbol: &&Symbol| !symbol.is_local() && Alias::parse(symbol.name, self.image.module).is_none();
        match self.made.symbols.iter().filter(is_visible).find(|symbol| !self.has_symbol(symbol)) {
            Some(symbol) => Err(format!("the symbol `{}` is not as the assembler has it", symbol.name.escape_ascii())),
            None => Ok(()),
        }
    }

    fn check_section(&self, index: usize) -> Result<(), String> {
        let (made, file) = (&self.made.sections[index], &self.image.file);
        let (home, start) = self.homes[index].ok_or("the object has no copy of what the assembler makes")?;
        let own = &file.sections[home];
        if own.slice(start, made.bytes.len() as u64) != Some(made.bytes) {
            return Err("the bytes are not those that the assembler makes".to_owned());
        }
        if !self.is_in_its_group(made, own) {
            return Err("the group is not the one that the assembler gives".to_owned());
        }
        let found = file.relocations_over(own, start, made.size);
        let matches = |(found, made): (&Relocation, &Relocation)| {
            found.offset.checked_sub(start) == Some(made.offset) && self.is_same(found, made) == Some(true)
        };
        match found.len() == made.relocations.len() && found.iter().zip(&made.relocations).all(matches) {
            true => Ok(()),
            false => Err("the relocations are not those that the assembler makes".to_owned()),
        }
    }

    /// A group that is named after a template stands for the group of its function.
    fn is_in_its_group(&self, made: &Section, own: &Section) -> bool {
        let Some(group) = made.group.map(|group| &self.made.groups[group]) else { return true };
        match Alias::parse(group.name, self.image.module) {
            Some(Alias::Template(template)) => (self.templates.get(&template).and_then(|&index| self.homes[index]))
                .is_some_and(|(home, _)| self.image.file.sections[home].group == own.group),
            _ => own.group.is_some_and(|own| self.image.file.groups[own].name == group.name),
        }
    }

    fn is_same(&self, found: &Relocation, made: &Relocation) -> Option<bool> {
        let symbol = self.made.symbols.get(made.symbol as usize)?;
        let (own, wanted) = (*self.image.addresses.places.get(found.symbol as usize)?, self.address(symbol)?);
        let is_same = match symbol.kind == elf::STT_SECTION || needs_only_the_sum(made.kind) {
            true => own.plus(found.addend) == wanted.plus(made.addend),
            false => (own, found.addend) == (wanted, made.addend),
        };
        Some(is_same && found.kind == made.kind)
    }

    /// What one of the assembler's symbols is in the object.
    fn address(&self, symbol: &Symbol) -> Option<Place> {
        let image = self.image;
        match (symbol.home, Alias::parse(symbol.name, image.module)) {
            (Home::Undefined, Some(Alias::Global(global))) => image.address_of(global),
            (Home::Undefined, Some(Alias::Block(function, block))) => {
                let (section, start, _) = home_of(image, function)?;
                Some(image.file.place_in(section, start).plus((self.block_addresses)(function, block)?.into()))
            }
            (Home::Undefined, _) => image.address_of_name(symbol.name),
            (Home::Section(section), alias) if symbol.kind == elf::STT_SECTION || alias.is_some() => {
                match Alias::parse(self.made.sections[section].name, image.module) {
                    Some(Alias::Global(global)) => image.address_of(global),
                    _ => self.homes[section].map(|(home, start)| image.file.place_in(home, start)),
                }
                .map(|start| start.plus(symbol.value as i64))
            }
            _ => Some(image.addresses.places[self.counterpart(symbol)?]),
        }
    }

    /// The object's symbol that has the name and the place of one that the assembler defines.
    fn counterpart(&self, symbol: &Symbol) -> Option<usize> {
        let (section, start) = match symbol.home {
            Home::Section(section) => self.homes[section].map(|(home, start)| (Some(home), start))?,
            _ => (None, 0),
        };
        self.defined.get(&(symbol.name, section, start.wrapping_add(symbol.value))).copied()
    }

    fn has_symbol(&self, made: &Symbol) -> bool {
        let is_as_visible = |own: &Symbol| [elf::STV_DEFAULT, own.visibility].contains(&made.visibility);
        let symbols = &self.image.file.symbols;
        if made.home == Home::Undefined {
            // One that only a relocation needs is checked with that.
            let own = self.image.names.linked.get(made.name).map(|&index| &symbols[index]);
            return own.is_none_or(|own| is_as_visible(own) && [elf::STB_GLOBAL, own.binding].contains(&made.binding));
        }
        self.counterpart(made).map(|index| &symbols[index]).is_some_and(|own| {
            let is_placed_alike = section_of(made).is_some() || own.home == made.home;
            let is_as_large = [0, own.size].contains(&made.size);
            (own.kind, own.binding) == (made.kind, made.binding) && is_as_visible(own) && is_placed_alike && is_as_large
        })
    }
}

/// The section, offset and size of this object's own definition.
fn home_of(image: &Image, global: GlobalId) -> Option<(usize, u64, u64)> {
    let symbol = &image.file.symbols[image.addresses.symbols[global]?];
    Some((section_of(symbol)?, symbol.value, symbol.size))
}

fn section_of(symbol: &Symbol) -> Option<usize> {
    if let Home::Section(section) = symbol.home { Some(section) } else { None }
}

fn has_value(symbol: &Symbol) -> bool {
    !matches!(symbol.home, Home::Undefined | Home::Malformed)
}

fn is_table(section: &Section) -> bool {
    use elf::*;
    matches!(section.kind, SHT_NULL | SHT_SYMTAB | SHT_SYMTAB_SHNDX | SHT_STRTAB | SHT_RELA | SHT_GROUP)
}

/// An unwind table may be the start of the object's one table.
fn is_copy(own: &Section, made: &Section) -> bool {
    let is_alike =
        (own.kind, own.flags, own.entry_size, own.size) == (made.kind, made.flags, made.entry_size, made.size);
    (is_alike || made.name == b".eh_frame") && own.align >= made.align && own.bytes.starts_with(made.bytes)
}

/// Whether a relocation asks only for its symbol's address plus its addend, so that a section and an offset do as well.
/// No number here means anything else on the other target.
fn needs_only_the_sum(kind: RelocationType) -> bool {
    use elf::*;
    matches!(
        kind,
        R_X86_64_PC32
            | R_X86_64_PLT32
            | R_AARCH64_CALL26
            | R_AARCH64_JUMP26
            | R_AARCH64_ADR_PREL_LO21
            | R_AARCH64_ADR_PREL_PG_HI21
            | R_AARCH64_ADD_ABS_LO12_NC
            | R_AARCH64_LDST8_ABS_LO12_NC
            | R_AARCH64_LDST16_ABS_LO12_NC
            | R_AARCH64_LDST32_ABS_LO12_NC
            | R_AARCH64_LDST64_ABS_LO12_NC
            | R_AARCH64_LDST128_ABS_LO12_NC
    )
}
