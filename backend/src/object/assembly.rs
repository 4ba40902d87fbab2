//! Takes over the sections, symbols and relocations that the assembler made, much as a linker would.

use downright_ir::{Address, Align, Error, GlobalId};
use downright_isa::asm::Alias;
use object::read::elf::{Rela, SectionHeader as _, Sym};
use object::{LittleEndian as LE, Object as _, ObjectComdat, ObjectSection, ObjectSymbol, SymbolSection, elf};

use super::Object;
use super::elf::{Group, GroupId, Home, Place, SectionHeader, Symbol, SymbolId};
use crate::Compiled;
use crate::asm::output::{Elf, Output};

/// What became of one of the assembler's sections.
#[derive(Clone, Copy)]
enum Fate {
    /// It was a table of the file's own.
    Dropped,
    Spliced(Place),
    Copied(Place),
    /// It only stood in for this global.
    StandIn(GlobalId),
}

/// What a relocation against one of the assembler's symbols refers to.
#[derive(Clone, Copy)]
enum Reference {
    Symbol(SymbolId),
    Place(Place),
    Global(GlobalId),
}

type ElfSymbol<'m, 'e> = object::read::elf::ElfSymbol64<'m, 'e, LE>;

impl<'m> Object<'m> {
    /// Runs once the module's functions, variables and aliases have their places.
    pub(super) fn add_assembly(
        &mut self,
        output: &'m Output,
        functions: &[Compiled],
        places: &[Place],
    ) -> Result<(), Error> {
        let elf = output.elf()?;
        let templates: Vec<_> = (functions.iter().zip(places))
            .flat_map(|(function, start)| function.assembly.iter().map(|range| start.plus(range.start.into())))
            .collect();
        let (groups, unnamed) = self.add_groups(&elf, &templates);
        let fates = self.add_sections(output, &elf, &templates, &groups)?;
        let mut references = vec![None; elf.elf_symbol_table().len()];
        for symbol in elf.symbols() {
            references[symbol.index().0] = self.add_symbol(&symbol, &fates, output.line)?;
        }
        for (group, comdat) in unnamed.into_iter().zip(elf.comdats()).filter_map(|(group, it)| Some((group?, it))) {
            self.file.groups[group].name = match references.get(comdat.symbol().0) {
                Some(&Some(Reference::Symbol(name))) if self.file.symbols[name].place().is_some() => name,
                _ => {
                    let name = comdat.name_bytes().map_err(|error| output.unreadable(error))?;
                    self.file.symbols.push(Symbol::local(name, Home::Group(group)))
                }
            };
            self.file.symbols[self.file.groups[group].name].listed = true;
        }

        for section in elf.sections() {
            let (Fate::Spliced(start) | Fate::Copied(start)) = fates[section.index().0] else { continue };
            for entry in section.elf_linked_rela().map_err(|error| output.unreadable(error))? {
                let (at, kind, addend) = (start.plus(entry.r_offset(LE)), entry.r_type(LE, false), entry.r_addend(LE));
                match references.get(entry.r_sym(LE, false) as usize).copied().flatten() {
                    Some(Reference::Symbol(symbol)) => self.file.relocate(at, kind, symbol, addend),
                    Some(Reference::Place(place)) => self.file.relocate_to_place(at, kind, place, addend),
                    Some(Reference::Global(global)) => {
                        let symbol = self.symbol_at(Address::Global(global), output.line)?;
                        self.relocate_code(at, kind, (symbol, addend), self.binds_locally(global));
                    }
                    None => {
                        return Err(Error::unsupported(output.line, "in assembly, a relocation that has no symbol"));
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives the group of each section, and for each of the assembler's groups the new one that is yet to be named.
    fn add_groups(&mut self, elf: &Elf, templates: &[Place]) -> (Vec<Option<GroupId>>, Vec<Option<GroupId>>) {
        let (mut groups, mut unnamed) = (vec![None; elf.elf_section_table().len()], Vec::new());
        for comdat in elf.comdats() {
            let name = comdat.name_bytes().unwrap_or_default();
            let member_name =
                comdat.sections().next().and_then(|first| elf.section_by_index(first).ok()?.name_bytes().ok());
            // A group that is named after its section has that section's symbol, which has no name.
            let shared =
                match Alias::parse(if name.is_empty() { member_name.unwrap_or_default() } else { name }, self.module) {
                    Some(Alias::Template(index)) => {
                        templates.get(index).and_then(|place| self.file.sections[place.section].header.group)
                    }
                    _ => None,
                };
            let new =
                shared.is_none().then(|| self.file.groups.push(Group { deduplicate: true, name: SymbolId::default() }));
            unnamed.push(new);
            for member in comdat.sections() {
                groups.get_mut(member.0).into_iter().for_each(|own| *own = shared.or(new));
            }
        }
        (groups, unnamed)
    }

    /// A copy is a section of its own, even where one of ours has the same name.
    fn add_sections(
        &mut self,
        output: &Output,
        elf: &Elf<'m>,
        templates: &[Place],
        groups: &[Option<GroupId>],
    ) -> Result<Vec<Fate>, Error> {
        let mut fates = vec![Fate::Dropped; groups.len()];
        for section in elf.sections() {
            let (raw, index) = (section.elf_section_header(), section.index().0);
            let name = section.name_bytes().map_err(|error| output.unreadable(error))?;
            let (kind, flags) = (raw.sh_type(LE), raw.sh_flags(LE));
            fates[index] = match (kind, Alias::parse(name, self.module)) {
                (elf::SHT_SYMTAB | elf::SHT_STRTAB | elf::SHT_RELA | elf::SHT_GROUP | elf::SHT_SYMTAB_SHNDX, _) => {
                    continue;
                }
                (_, Some(Alias::Template(index))) if let Some(&place) = templates.get(index) => Fate::Spliced(place),
                (_, Some(Alias::Global(global))) => Fate::StandIn(global),
                _ if flags.contains(elf::SHF_LINK_ORDER)
                    || flags.contains(elf::SHF_GROUP) && groups[index].is_none() =>
                {
                    let what = format!("in assembly, the link or group of the section `{}`", name.escape_ascii());
                    return Err(Error::unsupported(output.line, what));
                }
                _ => {
                    let header = SectionHeader {
                        name: name.into(),
                        kind,
                        flags,
                        entry_size: raw.sh_entsize(LE),
                        group: groups[index],
                    };
                    let bytes = section.data().map_err(|error| output.unreadable(error))?;
                    // Tools expect one unwind table, which padding would end.
                    let is_shared = name == b".eh_frame" && header.group.is_none() && bytes.len().is_multiple_of(8);
                    let copy = if is_shared { self.unwind_section() } else { self.file.add_section(header) };
                    let align = Align::covering(section.align().max(1));
                    Fate::Copied(self.file.append(copy, bytes, section.size(), align, output.line)?)
                }
            };
        }
        Ok(fates)
    }

    fn add_symbol(
        &mut self,
        symbol: &ElfSymbol<'m, '_>,
        fates: &[Fate],
        line: u32,
    ) -> Result<Option<Reference>, Error> {
        let (raw, name, value) = (symbol.elf_symbol(), symbol.name_bytes().unwrap_or_default(), symbol.address());
        let fate = symbol.section_index().and_then(|index| fates.get(index.0).copied());
        let mut size = symbol.size();
        let home = match (fate, Alias::parse(name, self.module)) {
            (Some(Fate::StandIn(global)), _) if raw.st_type() == elf::STT_SECTION => {
                return Ok(Some(Reference::Global(global)));
            }
            (Some(Fate::Spliced(start) | Fate::Copied(start)), Some(Alias::End(_))) => {
                return Ok(Some(Reference::Place(start.plus(value))));
            }
            (Some(Fate::Spliced(start) | Fate::Copied(start)), _) if raw.st_type() == elf::STT_SECTION => {
                return Ok(Some(Reference::Place(start)));
            }
            (None, Some(Alias::Global(global))) => return Ok(Some(Reference::Global(global))),
            (None, Some(Alias::Block(function, block))) => {
                return Ok(Some(Reference::Symbol(self.symbol_at(Address::Block(function, block), line)?)));
            }
            // A mark of data would cover our code after the template too.
            (Some(Fate::Spliced(_)), _) if matches!(name, b"$x" | b"$d") => return Ok(None),
            (Some(Fate::Dropped), _) => return Ok(None),
            (Some(Fate::Spliced(start) | Fate::Copied(start)), _) => Home::At(start.plus(value)),
            (Some(Fate::StandIn(global)), _) => {
                let own = &mut self.file.symbols[self.symbols.of(global)];
                if *own.name == *name {
                    restate(own, raw);
                    return Ok(Some(Reference::Global(global)));
                }
                size = if size == 0 && value == 0 { own.size } else { size };
                own.place().map_or(Home::Undefined, |place| Home::At(place.plus(value)))
            }
            (None, _) if raw.st_type() == elf::STT_FILE => return Ok(None),
            (None, _) => match symbol.section() {
                SymbolSection::Absolute => Home::Absolute(value),
                SymbolSection::Common => Home::Common(Align::covering(raw.st_value(LE).max(1))),
                _ => Home::Undefined,
            },
        };
        let (kind, binding, visibility) = (raw.st_type(), raw.st_bind(), raw.st_visibility());
        let new = Symbol { name: name.into(), home, size, kind, binding, visibility, listed: true };
        let id = match self.symbols.find(name) {
            None if binding == elf::STB_LOCAL => self.file.symbols.push(new),
            None => self.add_named_symbol(name, new),
            Some(id) => {
                let own = &mut self.file.symbols[id];
                if home == Home::Undefined {
                    own.listed |= binding == elf::STB_WEAK || visibility != elf::STV_DEFAULT;
                    restate(own, raw);
                } else if own.home == Home::Undefined {
                    let is_stated = visibility != elf::STV_DEFAULT;
                    *own = Symbol { visibility: if is_stated { visibility } else { own.visibility }, ..new };
                } else {
                    return Err(Error::new(line, format!("the symbol `{}` is defined twice", name.escape_ascii())));
                }
                id
            }
        };
        Ok(Some(Reference::Symbol(id)))
    }
}

/// Applies what `.globl`, `.weak`, `.hidden` and `.protected` said of a symbol of ours.
fn restate(own: &mut Symbol, stated: &elf::Sym64<LE>) {
    if stated.st_bind() == elf::STB_WEAK || !stated.is_undefined(LE) {
        own.binding = stated.st_bind();
    }
    if stated.st_visibility() != elf::STV_DEFAULT {
        own.visibility = stated.st_visibility();
    }
}
