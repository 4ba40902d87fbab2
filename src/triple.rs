//! Target triples.

use downright_ir::{Error, Module};
use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, OperatingSystem, PointerWidth, Triple};

use crate::Target;

/// The target that a triple names, or `None` unless it is 64-bit, little-endian x86-64 or AArch64 on Linux or on no
/// system in particular.
pub fn target_of(triple: &str) -> Option<Target> {
    let triple: Triple = triple.parse().ok()?;
    let is_elf =
        matches!(triple.operating_system, OperatingSystem::Linux | OperatingSystem::Unknown | OperatingSystem::None_)
            && matches!(triple.binary_format, BinaryFormat::Elf | BinaryFormat::Unknown);
    match triple.architecture {
        _ if !is_elf || triple.pointer_width() != Ok(PointerWidth::U64) => None,
        Architecture::X86_64 => Some(Target::X86_64),
        Architecture::Aarch64(Aarch64Architecture::Aarch64) => Some(Target::AArch64),
        _ => None,
    }
}

/// The target of a module that has a triple.
pub(crate) fn named_by(module: &Module) -> Option<Result<Target, Error>> {
    let triple = module.triple.as_deref().filter(|triple| !triple.is_empty())?;
    Some(supported(triple, module.triple_line))
}

pub(crate) fn host() -> Result<Target, Error> {
    supported(std::env::consts::ARCH, 0)
}

fn supported(triple: &str, line: u32) -> Result<Target, Error> {
    target_of(triple).ok_or_else(|| Error::unsupported(line, format_args!("the target `{triple}`")))
}
