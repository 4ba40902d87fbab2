//! Changes to how a module's functions are linked, which the compiler and the validator make alike.

use super::Source;
use crate::inlining::PASSIVE_PERSONALITIES;
use crate::{Attribute, Detail, Error, Global, GlobalId, GlobalKind, Linkage, Module, Symbol, Visibility};

impl Source<'_> {
    /// Makes the module's own each `available_externally` function that is `alwaysinline`. Since such a function is
    /// meant never to be called, it need not exist anywhere else. One that names itself stands for another of that
    /// name, as glibc's wrappers do, and stays.
    pub fn adopt_inline_only_functions(&mut self) -> Result<(), Error> {
        for id in self.module.globals.keys() {
            let global = &self.module.globals[id];
            let is_inlined = || self.module.function_attributes(global).has(Attribute::ALWAYSINLINE);
            if global.linkage == Linkage::AvailableExternally && is_inlined() {
                let (body, itself) = (self.body(id)?, Detail::Symbol(Symbol::Global(id)));
                if body.insts().flat_map(|inst| body.args(inst)).all(|&arg| body[arg].detail != itself) {
                    let global = &mut self.module.globals[id];
                    (global.linkage, global.visibility, global.dso_local) =
                        (Linkage::Internal, Visibility::Default, true);
                }
            }
        }
        Ok(())
    }

    /// Gives the module's personality to each function that has none, if there is just one and it does nothing without
    /// a landing pad. Any function can then take in the landing pads of any other.
    pub fn share_personality(&mut self) {
        let mut routines = self.module.globals.values().filter_map(Global::personality);
        let Some(only) = routines.next().filter(|&first| routines.all(|other| other == first)) else { return };
        if PASSIVE_PERSONALITIES.contains(&&*self.module.globals[only].name) {
            for global in self.module.globals.values_mut() {
                if let GlobalKind::Function { defined: true, personality, .. } = &mut global.kind {
                    *personality = Some(only);
                }
            }
        }
    }

    /// Shows `view` the module with only a declaration of each of some functions, which nothing may name.
    pub fn without<T>(&mut self, functions: &[GlobalId], view: impl FnOnce(&Module) -> T) -> T {
        let declare = |&id: &GlobalId| {
            let global = &mut self.module.globals[id];
            let definition = global.clone();
            if let GlobalKind::Function { defined, personality, .. } = &mut global.kind {
                (*defined, *personality) = (false, None);
            }
            (global.linkage, global.visibility, global.dso_local) = (Linkage::External, Visibility::Default, false);
            (global.comdat, global.section, global.metadata) = (None, None, Vec::new());
            (id, definition)
        };
        let definitions: Vec<_> = functions.iter().map(declare).collect();
        let result = view(&self.module);
        definitions.into_iter().for_each(|(id, definition)| self.module.globals[id] = definition);
        result
    }
}
