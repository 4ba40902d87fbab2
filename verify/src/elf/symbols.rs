//! Which symbol stands for each global, and what address each symbol has.

use downright_ir::{Global, GlobalId, Linkage, Module, SecondaryMap};
use object::elf;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Place;
use super::file::{File, Home, Symbol};

pub struct Addresses {
    /// By symbol.
    pub places: Vec<Place>,
    pub symbols: SecondaryMap<GlobalId, Option<usize>>,
}

impl Addresses {
    pub fn of_global(&self, global: GlobalId) -> Option<Place> {
        self.symbols[global].map(|symbol| self.places[symbol])
    }
}

pub struct Names<'b> {
    /// What a reference by name reaches: a global symbol, or one of the module's own internal definitions.
    pub linked: FxHashMap<&'b [u8], usize>,
    pub by_place: FxHashMap<Place, &'b [u8]>,
    /// By symbol, the global that says what it must be like.
    pub owners: Vec<Option<GlobalId>>,
    /// By symbol, whether this object's definition is the one that counts.
    pub is_final: Vec<bool>,
}

/// A leading `\01` is no part of a name.
pub fn unescaped(name: &[u8]) -> &[u8] {
    name.strip_prefix(&[1]).unwrap_or(name)
}

/// Whether the object must define a symbol for the global.
pub fn needs_definition(global: &Global) -> bool {
    global.is_emitted() && global.linkage != Linkage::Appending && global.section.as_deref() != Some(b"llvm.metadata")
}

pub fn has_local_linkage(global: &Global) -> bool {
    matches!(global.linkage, Linkage::Private | Linkage::Internal)
}

/// Whether the linker must take this module's definition, though the dynamic linker may not.
pub fn is_strong(global: &Global) -> bool {
    has_local_linkage(global) || global.linkage == Linkage::External && global.is_emitted() && global.comdat.is_none()
}

fn spell(global: &Global, name: &mut Vec<u8>) {
    name.clear();
    match global.linkage {
        Linkage::Private => name.extend_from_slice(b".L"),
        _ if global.unnamed => name.extend_from_slice(b"__unnamed_"),
        _ => {}
    }
    name.extend_from_slice(unescaped(&global.name));
}

pub fn bind<'b>(file: &File<'b>, module: &Module) -> (Names<'b>, Addresses) {
    let mut linked = FxHashMap::default();
    // Local names may repeat. Those of definitions come in the module's order, and labels have no type.
    let mut locals = FxHashMap::<&[u8], SmallVec<[usize; 2]>>::default();
    for (index, symbol) in file.symbols.iter().enumerate().rev() {
        match symbol.kind {
            _ if !symbol.is_local() => _ = linked.insert(symbol.name, index),
            elf::STT_SECTION | elf::STT_FILE => {}
            _ => locals.entry(symbol.name).or_default().push(index),
        }
    }

    let mut symbols = SecondaryMap::with_capacity(module.globals.len());
    let mut owners = vec![None; file.symbols.len()];
    let mut name = Vec::new();
    for (id, global) in module.globals.iter().filter(|(_, global)| needs_definition(global)) {
        spell(global, &mut name);
        let local = locals.get_mut(&*name).filter(|_| has_local_linkage(global)).and_then(|candidates| {
            let last = candidates.iter().rposition(|&index| file.symbols[index].kind != elf::STT_NOTYPE)?;
            Some(candidates.remove(last))
        });
        symbols[id] = local.or_else(|| linked.get(&*name).copied()).filter(|&index| owners[index].is_none());
        if let Some(index) = symbols[id] {
            owners[index] = Some(id);
            if global.linkage == Linkage::Internal {
                linked.entry(file.symbols[index].name).or_insert(index);
            }
        }
    }
    for (id, global) in module.globals.iter().filter(|(_, global)| !global.is_emitted()) {
        spell(global, &mut name);
        // Assembly may define it without exporting it.
        symbols[id] = linked.get(&*name).or_else(|| locals.get(&*name)?.last()).copied();
        if let Some(index) = symbols[id]
            && owners[index].is_none_or(|owner| module.globals[owner].linkage == Linkage::ExternWeak)
        {
            owners[index] = Some(id);
        }
    }

    let is_final = |(symbol, owner): (&Symbol, &Option<GlobalId>)| {
        let is_promised = owner.is_some_and(|id| module.globals[id].dso_local && is_strong(&module.globals[id]));
        matches!(symbol.home, Home::Section(_))
            && (symbol.is_local() || symbol.binding == elf::STB_GLOBAL && is_promised)
    };
    let is_final: Vec<_> = file.symbols.iter().zip(&owners).map(is_final).collect();
    let places: Vec<_> = (0..file.symbols.len()).map(|index| place_of(file, index, is_final[index])).collect();
    let exported = file.symbols.iter().zip(&places).filter(|(symbol, _)| !symbol.is_local());
    let by_place = exported.rev().map(|(symbol, &place)| (place, symbol.name)).collect();
    (Names { linked, by_place, owners, is_final }, Addresses { places, symbols })
}

/// A reference may name a final definition or its section, so both must come to the same place.
fn place_of(file: &File, index: usize, is_final: bool) -> Place {
    let symbol = &file.symbols[index];
    match symbol.home {
        Home::Section(section)
            if is_final
                && !matches!(symbol.kind, elf::STT_GNU_IFUNC | elf::STT_TLS)
                && !file.sections[section].has(elf::SHF_MERGE | elf::SHF_TLS) =>
        {
            file.place_in(section, symbol.value)
        }
        // The linker finds a merged piece by such a symbol's addend, so it says nothing on its own.
        Home::Section(section) if symbol.kind == elf::STT_SECTION => file.place_in(section, 0),
        _ => file.place_by(index),
    }
}
