//! Runs the system's assembler.

use std::ffi::OsString;
use std::process::Command;
use std::{env, fs, io};

use downright_ir::{Align, Error, Module};
use downright_isa::Target;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

use super::source::Source;
use super::{Alias, Fragment, Template, syntax};

const MAX_ALIGN: u64 = 1 << 21;

pub(crate) type Elf<'e> = ElfFile64<'e, LittleEndian>;

/// The object that the assembler made of a module's text.
pub(crate) struct Output {
    bytes: Vec<u8>,
    /// The first line of the IR that has assembly.
    pub line: u32,
}

fn program(target: Target) -> OsString {
    env::var_os("DOWNRIGHT_AS").unwrap_or_else(|| match target.name() {
        host if host == env::consts::ARCH => "as".into(),
        other => format!("{other}-linux-gnu-as").into(),
    })
}

/// Assembles the module's own assembly and the templates. `None`, and nothing is run, if they are all blank.
pub(crate) fn assemble(module: &Module, target: Target, templates: &[&Template]) -> Result<Option<Output>, Error> {
    let Some(source) = Source::new(module, target, templates) else { return Ok(None) };
    let (line, program) = (source.first_line, program(target));
    match run(&program, target, &source.text) {
        Ok(Ok(bytes)) => Ok(Some(Output { bytes, line })),
        Ok(Err(messages)) => Err(first_error(&messages, &source)),
        Err(error) => Err(Error::new(
            line,
            format!("cannot run the assembler `{}`, which DOWNRIGHT_AS overrides: {error}", program.display()),
        )),
    }
}

/// The object, or the assembler's messages.
fn run(program: &OsString, target: Target, text: &[u8]) -> io::Result<Result<Vec<u8>, String>> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("input.s"), folder.path().join("output.o"));
    fs::write(&input, text)?;
    let finished = Command::new(program)
        .args(syntax(target).assembler_options())
        .arg("-o")
        .arg(&output)
        .env("LC_ALL", "C")
        .stdin(fs::File::open(input)?)
        .output()?;
    if finished.status.success() {
        fs::read(output).map(Ok)
    } else {
        Ok(Err(String::from_utf8_lossy(&finished.stderr).into_owned()))
    }
}

/// Each message reads `FILE:LINE: Error: CAUSE`.
fn first_error(messages: &str, source: &Source) -> Error {
    let found = messages.lines().find_map(|message| message.split_once("Error: ").or(message.split_once("error: ")));
    let (place, cause) = found.unwrap_or(("", messages.trim()));
    let line = place.split(':').find_map(|part| source.lines.get(part.parse::<usize>().ok()?.checked_sub(1)?));
    Error::new(
        line.copied().filter(|&line| line != 0).unwrap_or(source.first_line),
        format!("the assembler failed: {cause}"),
    )
}

impl Output {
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
