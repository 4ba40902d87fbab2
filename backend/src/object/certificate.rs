//! The section that holds the certificate.

use downright_ir::{Error, Linkage};
use downright_proofs::certificate::{Certificate, FunctionHints, SECTION};
use object::elf;

use super::Object;
use super::elf::SectionHeader;
use crate::Compiled;

impl Object<'_> {
    /// It comes last, so that no code, data or relocation changes.
    pub(super) fn add_certificate(&mut self, functions: Vec<Compiled>) -> Result<(), Error> {
        // The validator finds each definition by its symbol, which a private one would otherwise lack.
        for (id, _) in self.module.globals.iter().filter(|(_, global)| global.linkage == Linkage::Private) {
            let symbol = &mut self.file.symbols[self.symbols.of(id)];
            symbol.listed |= symbol.place().is_some();
        }
        let named = |function: Compiled| FunctionHints {
            name: self.module.globals[function.id].name.clone(),
            hints: function.hints,
        };
        let certificate =
            Certificate { functions: functions.into_iter().map(named).collect(), rules: self.options.rules.to_vec() };
        let section = self.file.add_section(SectionHeader::new(SECTION, elf::SHT_PROGBITS, elf::SHF_EXCLUDE));
        self.file.append_bytes(section, &certificate.to_bytes(), 1).map(drop)
    }
}
