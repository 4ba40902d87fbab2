//! The object that the system's assembler made of a module's text.

use downright_ir::{Align, Error, Module};
use downright_isa::Target;
use downright_isa::asm::{Alias, Template, system};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

use super::Fragment;

const MAX_ALIGN: u64 = 1 << 21;

pub(crate) type Elf<'e> = ElfFile64<'e, LittleEndian>;

pub(crate) struct Output {
    bytes: Vec<u8>,
    /// The first line of the IR that has assembly.
    pub line: u32,
}

impl Output {
    /// `None` if there is nothing to assemble.
    pub fn new(module: &Module, target: Target, templates: &[&Template]) -> Result<Option<Self>, Error> {
        Ok(system::assemble(module, target, templates)?.map(|(bytes, line)| Self { bytes, line }))
    }

    pub fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(self.line, format!("cannot read the assembler's output: {cause}"))
    }

    pub fn elf(&self) -> Result<Elf<'_>, Error> {
        Elf::parse(&self.bytes).map_err(|error| self.unreadable(error))
    }

    /// The code of each template.
    pub fn fragments(
        &self,
        module: &Module,
        target: Target,
        templates: &[&Template],
    ) -> Result<Vec<Fragment<'_>>, Error> {
        let (elf, least_align) = (self.elf()?, crate::target::sequences(target).code_alignment().0);
        let mut fragments: Vec<_> = templates.iter().map(|_| None).collect();
        for symbol in elf.symbols() {
            if let Some(Alias::End(index)) = symbol.name_bytes().ok().and_then(|name| Alias::parse(name, module))
                && let Some(section) = symbol.section_index().and_then(|index| elf.section_by_index(index).ok())
                && section.name() == Ok(&Alias::Template(index).name())
                && section.size() == symbol.address()
                && section.size().is_multiple_of(least_align.bytes())
                && section.align() <= MAX_ALIGN
                && let (Some(fragment), Ok(bytes)) = (fragments.get_mut(index), section.data())
            {
                *fragment = Some(Fragment { bytes, align: Align::covering(section.align().max(1)) });
            }
        }
        let stray = "assembly that ends in another section or within an instruction, or aligns to over 2 MiB,";
        let checked = |(fragment, template): (Option<_>, &&Template)| {
            fragment.ok_or_else(|| Error::unsupported(template.line, stray))
        };
        fragments.into_iter().zip(templates).map(checked).collect()
    }
}
