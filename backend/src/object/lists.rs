//! What a module says of itself as a whole: constructors, destructors, retained globals and notes.

use downright_ir::{Constant, Error, Global, GlobalKind, Linkage, Type};
use object::elf;

use super::data::{Fixup, inexpressible};
use super::elf::SectionHeader;
use super::expression::{self, Sum};
use super::{Object, machine};
use crate::hardening::protections;

const DEFAULT_PRIORITY: u128 = 65535;

fn members(constant: &Constant) -> &[Constant] {
    if let Constant::Aggregate(members) = constant { members } else { &[] }
}

fn entries(list: &Global) -> &[Constant] {
    if let GlobalKind::Variable { initialiser: Some(constant), .. } = &list.kind { members(constant) } else { &[] }
}

impl<'m> Object<'m> {
    fn lists(&self) -> impl Iterator<Item = &'m Global> + use<'m> {
        self.module.globals.values().filter(|global| global.linkage == Linkage::Appending)
    }

    pub(super) fn read_retained(&mut self) {
        for entry in self.lists().filter(|list| *list.name == *b"llvm.used").flat_map(entries) {
            if let Some((global, _)) = expression::pointer(entry).and_then(Sum::global) {
                self.retained[global] = true;
            }
        }
    }

    pub(super) fn add_lists(&mut self) -> Result<(), Error> {
        self.lists().try_for_each(|list| match &*list.name {
            b"llvm.global_ctors" => self.add_calls(list, ".init_array", elf::SHT_INIT_ARRAY),
            b"llvm.global_dtors" => self.add_calls(list, ".fini_array", elf::SHT_FINI_ARRAY),
            b"llvm.used" | b"llvm.compiler.used" => Ok(()),
            _ if list.section.as_deref() == Some(b"llvm.metadata") => Ok(()),
            name => {
                Err(Error::unsupported(list.line, format_args!("the appending variable `{}`", name.escape_ascii())))
            }
        })
    }

    /// Each entry has a priority, a function, and perhaps a global that it is dropped with. The linker sorts the
    /// sections by the priority in their names.
    fn add_calls(&mut self, list: &Global, name: &'static str, kind: elf::SectionType) -> Result<(), Error> {
        for entry in entries(list) {
            let field = |index, ty| match members(entry).get(index) {
                Some(member) => expression::evaluate(ty, member, 0).ok_or_else(|| inexpressible(list.line)),
                None => Ok(Sum::default()),
            };
            let (priority, function, key) = (field(0, Type::I32)?.number, field(1, Type::PTR)?, field(2, Type::PTR)?);
            if function.is_number() {
                break;
            }
            let key = key.global().map(|(key, _)| &self.module.globals[key]);
            if key.is_some_and(|key| !key.is_emitted()) {
                continue;
            }
            let mut header = SectionHeader::new(name, kind, elf::SHF_ALLOC | elf::SHF_WRITE);
            header.group = self.group(key.and_then(|key| key.comdat))?;
            if priority < DEFAULT_PRIORITY {
                header.name = format!("{name}.{priority}").into_bytes().into();
            }
            let section = self.section(header);
            let at = self.file.append_bytes(section, &[0; 8], 8)?;
            self.fixups.push(Fixup { at, bytes: 8, value: function, line: list.line });
        }
        Ok(())
    }

    pub(super) fn add_notes(&mut self) -> Result<(), Error> {
        // Without this section the linker would make the stack executable.
        self.section(SectionHeader::new(".note.GNU-stack", elf::SHT_PROGBITS, elf::SectionFlags(0)));
        let protections = protections(self.module, self.target);
        if protections != 0 {
            let header = [4, 16, elf::NT_GNU_PROPERTY_TYPE_0.0, u32::from_le_bytes(*b"GNU\0")];
            let property = [machine::protection_property(self.target).0, 4, protections, 0];
            let note: Vec<u8> = header.into_iter().chain(property).flat_map(u32::to_le_bytes).collect();
            let section = self.section(SectionHeader::new(".note.gnu.property", elf::SHT_NOTE, elf::SHF_ALLOC));
            self.file.append_bytes(section, &note, 8)?;
        }
        Ok(())
    }
}
