//! The section that holds the certificate.

use downright_ir::Error;
use downright_proofs::certificate::{Certificate, FunctionHints, SECTION};
use object::elf;

use super::Object;
use super::elf::SectionHeader;
use crate::Compiled;

impl Object<'_> {
    /// It comes last and has no symbols or relocations, so that no other section changes.
    pub(super) fn add_certificate(&mut self, functions: Vec<Compiled>) -> Result<(), Error> {
        let named = |function: Compiled| FunctionHints {
            name: self.module.globals[function.id].name.clone(),
            hints: function.hints,
        };
        let certificate = Certificate { functions: functions.into_iter().map(named).collect() };
        let section = self.file.add_section(SectionHeader::new(SECTION, elf::SHT_PROGBITS, elf::SHF_EXCLUDE));
        self.file.append_bytes(section, &certificate.to_bytes(), 1).map(drop)
    }
}
