//! Functions that must keep out of the float and vector registers, as a kernel's must.
//!
//! Integer operations and block copies may use those registers too, so it is the finished code that is checked.

use downright_ir::{AttributeSet, Error, Module, Type};
use downright_isa::{Bank, Operand, Relocation, Target};

use super::refused::features;
use crate::Compiled;

const SWITCHES: [&str; 6] = ["+soft-float", "-fp-armv8", "-neon", "-sse", "-sse2", "-x87"];

/// What turns the registers off, if anything does.
fn switch(attributes: &AttributeSet) -> Option<&str> {
    if attributes.string("use-soft-float") == Some("true") {
        return Some("use-soft-float");
    }
    features(attributes, |name| SWITCHES.iter().any(|switch| switch[1..] == *name))
        .find(|feature| SWITCHES.contains(feature))
}

pub(crate) fn check_float_use(module: &Module, function: &Compiled, target: Target) -> Result<(), Error> {
    let global = &module.globals[function.id];
    match switch(module.function_attributes(global)) {
        Some(switch) if holds_float(module, global.ty) || uses_float_registers(function, target) => Err(
            Error::unsupported(global.line, format_args!("code that needs float or vector registers under `{switch}`")),
        ),
        _ => Ok(()),
    }
}

fn holds_float(module: &Module, ty: Type) -> bool {
    ty.is_float() || ty.is_vector() || module.types.contained(ty).any(|member| holds_float(module, member))
}

/// Bytes that cannot be decoded count as a use. Inline assembly is its author's affair.
fn uses_float_registers(function: &Compiled, target: Target) -> bool {
    const LONGEST_INSTRUCTION: u32 = 16;
    let (isa, code, mut assembly) = (target.isa(), &function.code, function.assembly.iter().peekable());
    let (mut offset, mut relocations) = (0, &code.relocations[..]);
    while (offset as usize) < code.bytes.len() {
        if let Some(range) = assembly.next_if(|range| range.start == offset) {
            offset = range.end;
            continue;
        }
        relocations = &relocations[relocations.partition_point(|relocation| relocation.offset < offset)..];
        let near =
            relocations.iter().map(|relocation| Relocation { offset: relocation.offset - offset, ..*relocation });
        let near: Vec<_> = near.take_while(|relocation| relocation.offset < LONGEST_INSTRUCTION).collect();
        let Some((inst, length)) = isa.decode(&code.bytes[offset as usize..], &near) else { return true };
        let is_x87 = target == Target::X86_64 && isa.form(inst.form).name.starts_with('f');
        if is_x87
            || inst.operands.iter().any(|operand| matches!(operand, Operand::Reg(reg) if reg.bank() == Bank::Vector))
        {
            return true;
        }
        offset += length as u32;
    }
    false
}
