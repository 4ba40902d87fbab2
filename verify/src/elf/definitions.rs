//! What every definition must get right: its symbol, its section and its room there.

use downright_ir::{Global, GlobalId, GlobalKind, Linkage, Module, SecondaryMap, Visibility};
use object::elf;

use super::file::{File, Home, Section, Symbol, is_in_family};
use super::symbols::{Addresses, has_local_linkage, needs_definition, unescaped};
use super::{Image, demand, expect};
use crate::Flaw;

/// The bytes of a function or variable.
#[derive(Clone, Copy)]
pub struct Extent {
    pub section: usize,
    pub start: u64,
    pub end: u64,
    pub global: GlobalId,
}

pub struct Extents {
    /// In the order of their places.
    all: Vec<Extent>,
    /// Another global that shares some of a global's bytes.
    overlaps: SecondaryMap<GlobalId, Option<GlobalId>>,
}

impl Extents {
    pub fn of(file: &File, module: &Module, addresses: &Addresses) -> Self {
        let extent = |(id, global): (GlobalId, &Global)| {
            let has_bytes = matches!(global.kind, GlobalKind::Function { .. } | GlobalKind::Variable { .. });
            let symbol = &file.symbols[addresses.symbols[id].filter(|_| has_bytes && needs_definition(global))?];
            let Home::Section(section) = symbol.home else { return None };
            let end = symbol.value.checked_add(symbol.size).filter(|&end| end <= file.sections[section].size)?;
            Some(Extent { section, start: symbol.value, end, global: id })
        };
        let mut all: Vec<_> = module.globals.iter().filter_map(extent).collect();
        all.sort_by_key(|extent| (extent.section, extent.start, extent.end));

        let mut overlaps = SecondaryMap::new();
        let mut furthest: Option<&Extent> = None;
        for extent in all.iter().filter(|extent| extent.start < extent.end) {
            let earlier = furthest.filter(|earlier| earlier.section == extent.section && extent.start < earlier.end);
            if let Some(earlier) = earlier {
                (overlaps[earlier.global], overlaps[extent.global]) = (Some(extent.global), Some(earlier.global));
            }
            furthest = earlier.filter(|earlier| earlier.end > extent.end).or(Some(extent));
        }
        Self { all, overlaps }
    }

    pub fn within(&self, section: usize) -> &[Extent] {
        let from = |section| self.all.partition_point(|extent| extent.section < section);
        &self.all[from(section)..from(section + 1)]
    }

    /// Whether a definition has any of these bytes.
    pub fn touch(&self, section: usize, start: u64, end: u64) -> bool {
        let extents = self.within(section);
        let earlier = &extents[..extents.partition_point(|extent| extent.start < end)];
        earlier.iter().rfind(|extent| extent.start < extent.end).is_some_and(|extent| start < extent.end)
    }

    /// Where the last definition that ends by `offset` does so.
    pub fn end_before(&self, section: usize, offset: u64) -> u64 {
        let extents = self.within(section);
        extents[..extents.partition_point(|extent| extent.end <= offset)].last().map_or(0, |extent| extent.end)
    }
}

/// The alignment that code may count on.
pub fn least_align(module: &Module, global: &Global) -> u64 {
    let natural = || module.layout(global.ty).filter(|_| matches!(global.kind, GlobalKind::Variable { .. }));
    global.align.or_else(|| Some(natural()?.align)).unwrap_or_default().bytes()
}

/// Whether the global asks to be left out of the linked file.
pub fn is_excluded(module: &Module, global: &Global) -> bool {
    global.metadata.iter().any(|&(kind, _)| module.name(kind) == "exclude")
}

/// The type that goes with a section's name, if it is not a plain one.
pub fn special_kind(name: &[u8]) -> Option<elf::SectionType> {
    let kinds = [
        (".init_array", elf::SHT_INIT_ARRAY),
        (".fini_array", elf::SHT_FINI_ARRAY),
        (".preinit_array", elf::SHT_PREINIT_ARRAY),
        (".note", elf::SHT_NOTE),
    ];
    kinds.into_iter().find(|(family, _)| is_in_family(name, family)).map(|(_, kind)| kind)
}

impl<'b> Image<'b> {
    /// The symbol of a definition, once its binding and visibility are found right.
    pub(super) fn defining_symbol(&self, id: GlobalId) -> Result<&Symbol<'b>, Flaw> {
        let global = &self.module.globals[id];
        let symbol = self.addresses.symbols[id].map(|index| &self.file.symbols[index]);
        let Some(symbol) = symbol.filter(|symbol| matches!(symbol.home, Home::Section(_) | Home::Common)) else {
            let reason = "the object has no symbol that defines it";
            return Err(if has_local_linkage(global) { Flaw::unknown(reason) } else { Flaw::refuted(reason) });
        };
        if let Err(flaw) = check_linkage(global, symbol) {
            // Directives such as `.weak` and `.hidden` have the last word.
            let mentions = |line: &[u8]| line.windows(symbol.name.len().max(1)).any(|word| word == symbol.name);
            self.module.assembly.iter().find(|(_, line)| mentions(line)).ok_or(flaw)?;
        }
        Ok(symbol)
    }

    /// Checks that a function may be missing from the object. The object then has no address for it, so the proof of
    /// any code or data that needs one fails.
    pub fn check_discarded(&self, id: GlobalId) -> Result<(), Flaw> {
        let global = &self.module.globals[id];
        let comdat = global.comdat.map(|comdat| unescaped(&self.module.comdats[comdat].name));
        let checked = demand(global.is_discardable(), || "the object lacks it".into())
            .and_then(|()| {
                expect(self.addresses.symbols[id].is_none(), || {
                    "the object names it, and the certificate does not".into()
                })
            })
            // The linker may take this object's group in the place of one that is whole.
            .and_then(|()| {
                let is_alone = comdat.is_none_or(|name| !self.group_names.contains(name));
                demand(is_alone, || "the object has its comdat without it".into())
            });
        checked.map_err(|flaw| self.blame(id, flaw))
    }

    pub(super) fn stated_section(&self, global: &'b Global) -> Option<&'b [u8]> {
        let implicit = self.module.function_attributes(global).string("implicit-section-name");
        global.section.as_deref().or(implicit.map(str::as_bytes))
    }

    /// Checks where a function or variable lies, and gives the index of its section.
    pub(super) fn check_placement(&self, id: GlobalId, symbol: &Symbol) -> Result<usize, Flaw> {
        let global = &self.module.globals[id];
        let Home::Section(index) = symbol.home else { return Err(Flaw::refuted("its symbol is a common one")) };
        let section = &self.file.sections[index];
        let name = section.name.escape_ascii();
        let is_inside = symbol.value.checked_add(symbol.size).is_some_and(|end| end <= section.size);
        demand(is_inside, || format!("it runs past the end of `{name}`"))?;
        if let Some(other) = self.extents.overlaps[id] {
            return Err(Flaw::unknown(format!("it overlaps `{}`", self.module.globals[other].name.escape_ascii())));
        }
        self.check_align(global, symbol)?;

        let is_typed = match special_kind(section.name) {
            Some(kind) => section.kind == kind,
            None => matches!(section.kind, elf::SHT_PROGBITS | elf::SHT_NOBITS),
        };
        let is_fit = match self.stated_section(global) {
            Some(stated) => {
                demand(stated == section.name, || format!("it lies in `{name}`, not `{}`", stated.escape_ascii()))?;
                section.has(elf::SHF_ALLOC) && section.has_known_flags()
            }
            None => section.is_ordinary(),
        };
        let is_fit = if is_excluded(self.module, global) { section.has(elf::SHF_EXCLUDE) } else { is_fit };
        expect(is_typed && is_fit, || format!("the name, type or flags of its section `{name}` are unexpected"))?;
        demand(self.is_grouped_with(Some(global), section), || format!("the group of `{name}` is not its comdat"))?;
        Ok(index)
    }

    pub(super) fn check_align(&self, global: &Global, symbol: &Symbol) -> Result<(), Flaw> {
        let (wanted, found) = (least_align(self.module, global), self.file.align_of(symbol));
        demand(found >= wanted, || format!("it is aligned to {found} bytes, and needs {wanted}"))
    }

    /// Whether the section is kept and dropped just as the global's comdat is.
    pub(super) fn is_grouped_with(&self, global: Option<&Global>, section: &Section) -> bool {
        let comdat = global.and_then(|global| global.comdat).map(|comdat| &self.module.comdats[comdat]);
        let wanted = comdat.map(|it| (unescaped(&it.name), self.module.name(it.selection) != "nodeduplicate"));
        let found = section.group.map(|group| (self.file.groups[group].name, self.file.groups[group].is_comdat));
        wanted == found && section.has(elf::SHF_GROUP) == found.is_some()
    }
}

/// Checks the binding and visibility of a global's symbol, be it defined or not.
pub fn check_linkage(global: &Global, symbol: &Symbol) -> Result<(), Flaw> {
    let (binding, word) = match global.linkage {
        Linkage::Private | Linkage::Internal => (elf::STB_LOCAL, "local"),
        Linkage::External | Linkage::Common | Linkage::AvailableExternally | Linkage::Appending => {
            (elf::STB_GLOBAL, "global")
        }
        Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::Weak | Linkage::WeakOdr | Linkage::ExternWeak => {
            (elf::STB_WEAK, "weak")
        }
    };
    let name = symbol.name.escape_ascii();
    demand(symbol.binding == binding, || format!("the symbol `{name}` must be {word}"))?;
    let (visibility, word) = match global.visibility {
        Visibility::Default => (elf::STV_DEFAULT, "default"),
        Visibility::Hidden => (elf::STV_HIDDEN, "hidden"),
        Visibility::Protected => (elf::STV_PROTECTED, "protected"),
    };
    demand(symbol.visibility == visibility, || format!("the visibility of the symbol `{name}` must be {word}"))
}

pub fn check_type(symbol: &Symbol, kind: elf::SymbolType) -> Result<(), Flaw> {
    demand(symbol.kind == kind, || format!("the type of its symbol is {}, and must be {}", symbol.kind.0, kind.0))
}
