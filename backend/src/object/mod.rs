//! Writes a module and its compiled functions as a position-independent ELF object.
//!
//! Functions and variables are placed first, with relocations against symbols that may have no place yet. What needs
//! places comes after: aliases, differences of addresses, unwind tables and debug information.

mod assembly;
mod certificate;
mod data;
mod debug;
mod dwarf;
mod elf;
mod exceptions;
mod expression;
mod lists;
mod machine;
mod sections;
mod symbols;
mod text;
mod unwind;

pub(crate) use symbols::is_for_executable;

use downright_ir::{Block, ComdatId, Error, GlobalId, Module, SecondaryMap};
use downright_isa::Target;
use downright_proofs::certificate::UserRules;
use rustc_hash::FxHashMap;

use self::data::Fixup;
use self::elf::{File, GroupId, Place, SectionHeader, SectionId, SymbolId};
use self::symbols::Symbols;
use crate::emit::{self, Emitted};

#[derive(Clone, Copy, Debug, Default)]
pub struct ObjectOptions<'o> {
    /// Give each function a section of its own, so that the linker can drop it.
    pub function_sections: bool,
    /// The same for each variable.
    pub data_sections: bool,
    /// Store the functions' hints.
    pub certify: bool,
    /// The user's rules, which are stored with the hints.
    pub rules: &'o [UserRules],
}

/// `functions` holds the code of every function that the module emits, in the module's order.
pub fn write_object(
    module: &Module,
    target: Target,
    functions: Vec<impl Into<Emitted>>,
    options: &ObjectOptions,
) -> Result<Vec<u8>, Error> {
    let (functions, assembly) = emit::finish_all(module, target, functions.into_iter().map(Into::into).collect())?;
    let mut object = Object::new(module, target, *options)?;
    object.read_retained();
    let places = object.add_functions(&functions)?;
    object.add_variables()?;
    object.add_aliases()?;
    object.add_lists()?;
    if let Some(assembly) = &assembly {
        object.add_assembly(assembly, &functions, &places)?;
    }
    object.add_code_relocations(&functions, &places)?;
    object.add_unwind_tables(&functions, &places)?;
    object.add_debug_information(&functions, &places)?;
    object.apply_fixups()?;
    object.add_notes()?;
    object.name_groups();
    if options.certify {
        object.add_certificate(functions)?;
    }
    object.file.write(target)
}

/// An object in the making.
struct Object<'m> {
    module: &'m Module,
    target: Target,
    options: ObjectOptions<'m>,
    file: File<'m>,
    symbols: Symbols<'m>,
    sections: FxHashMap<SectionHeader<'m>, SectionId>,
    groups: SecondaryMap<ComdatId, Option<GroupId>>,
    /// The members of `llvm.used`.
    retained: SecondaryMap<GlobalId, bool>,
    /// The symbol of each block whose address is taken.
    blocks: FxHashMap<(GlobalId, Block), SymbolId>,
    literals: FxHashMap<(u8, u128), SymbolId>,
    /// The pointers through which unwind and exception tables reach globals.
    slots: FxHashMap<GlobalId, Place>,
    fixups: Vec<Fixup>,
}

impl<'m> Object<'m> {
    fn new(module: &'m Module, target: Target, options: ObjectOptions<'m>) -> Result<Self, Error> {
        let mut file = File::default();
        Ok(Self {
            module,
            target,
            options,
            symbols: Symbols::declare(module, &mut file)?,
            file,
            sections: FxHashMap::default(),
            groups: SecondaryMap::new(),
            retained: SecondaryMap::new(),
            blocks: FxHashMap::default(),
            literals: FxHashMap::default(),
            slots: FxHashMap::default(),
            fixups: Vec::new(),
        })
    }
}
