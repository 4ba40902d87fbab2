//! The symbol of each global, and how relocations refer to it.

use std::borrow::Cow;

use downright_ir::{
    Error, Global, GlobalId, GlobalKind, Linkage, Module, ModuleFlagValue, Name, PrimaryMap, Visibility,
};
use object::elf;
use rustc_hash::FxHashMap;

use super::elf::{File, Home, Place, Symbol, SymbolId};
use super::expression::{self, Sum};
use super::{Object, machine};

pub struct Symbols<'m> {
    /// Two globals share a symbol when their names differ only by the `\01` prefix.
    of_global: PrimaryMap<GlobalId, SymbolId>,
    by_name: FxHashMap<&'m [u8], SymbolId>,
    /// Whether the object may go into a shared library.
    for_library: bool,
}

/// A leading `\01` tells LLVM to leave a name as it is, which on ELF it does anyway.
fn plain_name(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"\x01").unwrap_or(name)
}

impl<'m> Symbols<'m> {
    pub fn declare(module: &'m Module, file: &mut File<'m>) -> Result<Self, Error> {
        if let Some(name) = module.source_name.as_deref().filter(|name| !name.is_empty() && !name.contains(&0)) {
            let name = name.rsplit(|&byte| byte == b'/').next().unwrap_or(name);
            file.symbols.push(Symbol { kind: elf::STT_FILE, listed: true, ..Symbol::local(name, Home::Absolute(0)) });
        }
        let mut symbols = Self {
            of_global: PrimaryMap::with_capacity(module.globals.len()),
            by_name: FxHashMap::with_capacity_and_hasher(module.globals.len(), Default::default()),
            for_library: !is_for_executable(module),
        };
        for global in module.globals.values() {
            let id = symbols.add(module, global, file)?;
            symbols.of_global.push(id);
        }
        Ok(symbols)
    }

    fn add(&mut self, module: &Module, global: &'m Global, file: &mut File<'m>) -> Result<SymbolId, Error> {
        let name = plain_name(&global.name);
        if name.is_empty() || name.contains(&0) {
            return Err(Error::new(global.line, "a symbol's name cannot be empty or hold a null byte"));
        }
        let symbol = describe(module, global);
        if global.unnamed || global.linkage == Linkage::Private {
            return Ok(file.symbols.push(symbol));
        }
        let id = *self.by_name.entry(name).or_insert(file.symbols.next_key());
        match file.symbols.get_mut(id) {
            None => _ = file.symbols.push(symbol),
            Some(earlier) if earlier.listed && symbol.listed => {
                return Err(Error::new(global.line, format!("the symbol `{}` is defined twice", name.escape_ascii())));
            }
            Some(earlier) if symbol.listed || !earlier.listed && symbol.binding == elf::STB_GLOBAL => *earlier = symbol,
            Some(_) => {}
        }
        Ok(id)
    }

    pub fn find(&self, name: &[u8]) -> Option<SymbolId> {
        self.by_name.get(name).copied()
    }

    pub fn of(&self, global: GlobalId) -> SymbolId {
        self.of_global[global]
    }
}

/// All of a global's symbol but its place and size.
fn describe<'m>(module: &Module, global: &'m Global) -> Symbol<'m> {
    let (name, defined) = (plain_name(&global.name), global.is_emitted() && !is_for_the_compiler(global));
    let private = global.linkage == Linkage::Private;
    Symbol {
        name: match (private, global.unnamed) {
            (true, _) => Cow::Owned([b".L", name].concat()),
            (false, true) => Cow::Owned([b"__unnamed_", name].concat()),
            (false, false) => Cow::Borrowed(name),
        },
        home: Home::Undefined,
        size: 0,
        kind: match global.kind {
            _ if global.thread_local.is_some() => elf::STT_TLS,
            _ if !defined => elf::STT_NOTYPE,
            GlobalKind::IFunc { .. } => elf::STT_GNU_IFUNC,
            _ if module.types.function_type(global.ty).is_some() => elf::STT_FUNC,
            _ => elf::STT_OBJECT,
        },
        binding: match global.linkage {
            Linkage::Private | Linkage::Internal if defined => elf::STB_LOCAL,
            Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::Weak | Linkage::WeakOdr | Linkage::ExternWeak => {
                elf::STB_WEAK
            }
            _ => elf::STB_GLOBAL,
        },
        visibility: match global.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        },
        listed: defined && !private,
    }
}

/// Whether a variable only tells the compiler something, as `llvm.used` does, and has no bytes of its own.
pub fn is_for_the_compiler(global: &Global) -> bool {
    global.linkage == Linkage::Appending || global.section.as_deref() == Some(b"llvm.metadata")
}

impl<'m> Object<'m> {
    pub(super) fn define(&mut self, global: GlobalId, home: Home, size: u64) {
        let symbol = &mut self.file.symbols[self.symbols.of(global)];
        (symbol.home, symbol.size) = (home, size);
    }

    pub(super) fn add_named_symbol(&mut self, name: &'m [u8], symbol: Symbol<'m>) -> SymbolId {
        *self.symbols.by_name.entry(name).or_insert_with(|| self.file.symbols.push(symbol))
    }

    pub(super) fn runtime_symbol(&mut self, name: Name) -> SymbolId {
        let name = self.module.name(name).as_bytes();
        self.add_named_symbol(name, Symbol { binding: elf::STB_GLOBAL, ..Symbol::local(name, Home::Undefined) })
    }

    /// Whether a direct reference must bypass the global's symbol. The module promises that nothing interposes it, but
    /// the linker of a shared library does not know that, and would refuse the reference.
    pub(super) fn binds_locally(&self, global: GlobalId) -> bool {
        let global = &self.module.globals[global];
        self.symbols.for_library
            && global.dso_local
            && (global.linkage, global.visibility) == (Linkage::External, Visibility::Default)
            && global.comdat.is_none()
    }

    /// Adds a relocation that needs nothing of `symbol` but its address. It leaves the symbol out where it can, if that
    /// is private or `bypass` is set.
    pub(super) fn relocate_directly(
        &mut self,
        at: Place,
        kind: elf::RelocationType,
        (symbol, addend): (SymbolId, i64),
        bypass: bool,
    ) {
        let target = &self.file.symbols[symbol];
        let is_plain = !matches!(target.kind, elf::STT_GNU_IFUNC | elf::STT_TLS);
        match target.place().filter(|_| is_plain && (bypass || !target.listed)) {
            Some(place) if !self.file.is_merged(place.section) => self.file.relocate_to_place(at, kind, place, addend),
            _ => self.file.relocate(at, kind, symbol, addend),
        }
    }

    /// Adds a relocation of any kind that code may have: [directly](Self::relocate_directly), if the kind allows.
    pub(super) fn relocate_code(
        &mut self,
        at: Place,
        kind: elf::RelocationType,
        (symbol, addend): (SymbolId, i64),
        bypass: bool,
    ) {
        if machine::is_direct(kind) {
            self.relocate_directly(at, kind, (symbol, addend), bypass);
        } else {
            self.file.relocate(at, kind, symbol, addend);
        }
    }

    /// Gives each alias and ifunc the place that it leads to.
    pub(super) fn add_aliases(&mut self) -> Result<(), Error> {
        let module = self.module;
        for (id, alias) in module.globals.iter().filter(|(_, global)| global.is_emitted()) {
            let (mut end, mut offset, mut is_ifunc) = (id, 0u64, false);
            // The reader has made sure that the chain ends.
            while let kind @ (GlobalKind::Alias(next) | GlobalKind::IFunc { resolver: next }) =
                &module.globals[end].kind
            {
                is_ifunc |= matches!(kind, GlobalKind::IFunc { .. });
                let (global, further) = expression::pointer(next)
                    .and_then(Sum::global)
                    .ok_or_else(|| Error::unsupported(alias.line, "an alias of this constant expression"))?;
                (end, offset) = (global, offset.wrapping_add(further));
            }
            if end == id {
                continue;
            }
            let target = &self.file.symbols[self.symbols.of(end)];
            let place = target.place().ok_or_else(|| Error::unsupported(alias.line, "an alias of a common symbol"))?;
            let size = module.layout(alias.ty).map_or(if offset == 0 { target.size } else { 0 }, |layout| layout.size);
            let kind = if is_ifunc { elf::STT_GNU_IFUNC } else { target.kind };
            self.define(id, Home::At(place.plus(offset)), size);
            self.file.symbols[self.symbols.of(id)].kind = kind;
        }
        Ok(())
    }

    /// A group goes by the name of a symbol, which is a new one unless the object defines one of that name.
    pub(super) fn name_groups(&mut self) {
        for (comdat, group) in self.groups.iter().filter_map(|(comdat, group)| Some((comdat, (*group)?))) {
            let name = plain_name(&self.module.comdats[comdat].name);
            let defined = self.symbols.by_name.get(name).copied().filter(|&id| self.file.symbols[id].place().is_some());
            self.file.groups[group].name = defined.unwrap_or_else(|| {
                self.file.symbols.push(Symbol { listed: true, ..Symbol::local(name, Home::Group(group)) })
            });
        }
    }
}

/// Otherwise the object may become part of a shared library.
pub(crate) fn is_for_executable(module: &Module) -> bool {
    module.flag("PIE Level").is_some_and(|flag| flag.value != ModuleFlagValue::Int(0))
}
