//! The AAPCS64, as LLVM applies it to the types of its IR on Linux.

use downright_ir::passing::{Carrier, Passing, Used, VaList, for_each_leaf};
use downright_ir::{
    Align, Attribute, AttributeSet, Compound, Convention, FloatFormat, Module, Param, Signature, Type, TypeKind,
};
use smallvec::SmallVec;

use super::table::Table;
use super::{FP, SP, ZR};
use crate::convention::{Placer, in_words, named};
use crate::{Bank, Location, Piece, Placement, Reg, Registers};

macro_rules! registers {
    ($($general:literal)*; $($vector:literal)*) => { &[$(Reg::general($general),)* $(Reg::vector($vector),)*] };
}

/// x18 is left to the platform, and x29 and x30 to the frame record.
pub static REGISTERS: Registers = Registers {
    caller_saved: registers!(8 9 10 11 12 13 14 15 0 1 2 3 4 5 6 7;
        0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31),
    callee_saved: registers!(19 20 21 22 23 24 25 26 27 28; 8 9 10 11 12 13 14 15),
    saved_vector_bits: 64,
    general_arguments: registers!(0 1 2 3 4 5 6 7;),
    vector_arguments: registers!(; 0 1 2 3 4 5 6 7),
    stack_pointer: SP,
    frame_pointer: FP,
    zero: Some(ZR),
    exception: [Reg::general(0), Reg::general(1)],
};

const INDIRECT_RESULT: Reg = Reg::general(8);
const STATIC_CHAIN: Reg = Reg::general(15);
/// Keeps every offset well inside an `i32`.
const MAX_STACK_BYTES: u64 = 1 << 30;

impl Passing for Table {
    fn carrier(&self, ty: Type, attributes: &AttributeSet) -> Option<Carrier> {
        carrier(ty, attributes)
    }

    fn returns_in_registers(&self, module: &Module, signature: &Signature) -> bool {
        let result = signature.result.ty;
        // The test of size spares a walk over a huge array.
        module.layout(result).is_none_or(|layout| layout.size <= 4096)
            && results(module, result.into()).is_ok_and(|pieces| pieces.is_some())
    }

    fn used_by(&self, module: &Module, signature: &Signature) -> Used {
        // A signature that cannot be placed is refused when its function is.
        arguments(module, named(signature)).map_or(Used::default(), |placement| placement.used)
    }

    fn va_list(&self) -> VaList {
        VaList::Aapcs
    }
}

fn carrier(ty: Type, attributes: &AttributeSet) -> Option<Carrier> {
    match ty.kind() {
        TypeKind::Int(8 | 16) if !attributes.has(Attribute::ZEROEXT | Attribute::SIGNEXT) => Some(Carrier::whole(ty)),
        TypeKind::Int(..=32) => Some(Carrier::whole(Type::I32)),
        TypeKind::Int(bits) => in_words(bits),
        TypeKind::Float(FloatFormat::X87 | FloatFormat::PpcDoubleDouble) => None,
        TypeKind::Float(FloatFormat::BFloat) => Some(Carrier { container: ty, piece: Type::HALF, count: 1 }),
        TypeKind::Float(_) | TypeKind::Pointer { .. } => Some(Carrier::whole(ty)),
        TypeKind::Vector { lanes, element } => vector_carrier(lanes, element),
        _ => None,
    }
}

fn vector_carrier(lanes: u32, element: Type) -> Option<Carrier> {
    let in_vectors = |lanes, element| {
        let container = Type::vector(lanes, element);
        let piece = if container.bits() == 64 { Type::DOUBLE } else { Type::FP128 };
        Some(Carrier { container, piece, count: container.bits() / piece.bits() })
    };
    let bits = element.bits();
    match (lanes, bits) {
        (1, 16) if element.is_float() => {
            Some(Carrier { container: Type::vector(1, element), piece: Type::HALF, count: 1 })
        }
        (1, 8 | 16 | 32 | 64) => in_vectors(64 / bits, element),
        (2..=16, 1) | (2.., 8 | 16 | 32 | 64) if lanes.is_power_of_two() => match element.is_int() {
            // A short vector of integers gets wider lanes, and one of floats more lanes.
            true => in_vectors(lanes, Type::int(bits.max(8).max(64 / lanes))),
            false => in_vectors(lanes.max(64 / bits), element),
        },
        (_, 8 | 16 | 32 | 64) if matches!(lanes.next_power_of_two() * bits, 64 | 128) => {
            in_vectors(lanes.next_power_of_two(), element)
        }
        // Any other length travels lane by lane.
        (_, 32 | 64) => {
            let piece = if bits == 64 { Type::DOUBLE } else { element };
            Some(Carrier { container: Type::vector(lanes, element), piece, count: lanes })
        }
        _ => None,
    }
}

/// The carrier of each scalar or vector in a parameter.
fn carriers(module: &Module, param: Param) -> Result<SmallVec<[(Type, Carrier); 4]>, String> {
    let (mut found, mut refused) = (SmallVec::new(), None);
    for_each_leaf(module, param.ty, &mut |leaf| match carrier(leaf, module.attributes(param.attrs)) {
        Some(carrier) => found.push((leaf, carrier)),
        None => refused = Some(leaf),
    });
    refused.map_or(Ok(found), |leaf| Err(format!("passing {leaf} on aarch64 is not supported")))
}

pub fn place(module: &Module, signature: &Signature) -> Result<Placement, String> {
    let keeps: fn(&Reg) -> bool = match signature.convention {
        Convention::C | Convention::Fast | Convention::Cold => |_| false,
        Convention::Other(name) => match module.name(name) {
            "preserve_mostcc" => |reg| reg.bank() == Bank::General && (9..=15).contains(&reg.index()),
            other => return Err(format!("the calling convention `{other}` is not supported")),
        },
    };
    let results = results(module, signature.result)?.ok_or("the result does not fit the result registers")?;
    let placement = Placement { results, ..arguments(module, &signature.params)? };
    Ok(placement.preserving(REGISTERS.caller_saved.iter().copied().filter(keeps)))
}

/// `None` if the registers run out.
fn results(module: &Module, result: Param) -> Result<Option<SmallVec<[Piece; 2]>>, String> {
    let (mut placer, mut pieces) = (Placer::new(&REGISTERS), SmallVec::new());
    for (_, carrier) in carriers(module, result)? {
        for _ in 0..carrier.count {
            let Some(reg) = placer.register(Bank::of(carrier.piece)) else { return Ok(None) };
            pieces.push(Piece { ty: carrier.piece, location: Location::Reg(reg) });
        }
    }
    Ok(Some(pieces))
}

fn arguments(module: &Module, params: &[Param]) -> Result<Placement, String> {
    let mut placer = Placer::new(&REGISTERS);
    for &param in params {
        place_param(&mut placer, module, param)?;
        if placer.stack_bytes > MAX_STACK_BYTES {
            return Err("passing more than 1 GiB of arguments is not supported".into());
        }
    }
    Ok(placer.finish())
}

fn place_param(placer: &mut Placer, module: &Module, param: Param) -> Result<(), String> {
    let attributes = module.attributes(param.attrs);
    if attributes.has(Attribute::NEST) {
        placer.push(param.ty, Location::Reg(STATIC_CHAIN));
    } else if attributes.has(Attribute::SRET) {
        placer.push(param.ty, Location::Reg(INDIRECT_RESULT));
    } else if attributes.has(Attribute::BYVAL) {
        let layout = attributes.pointee.and_then(|ty| module.layout(ty)).ok_or("`byval` needs a sized type")?;
        placer.copy(param.ty, layout.size, attributes.align_stack.or(attributes.align).unwrap_or(layout.align));
    } else {
        let carriers = carriers(module, param)?;
        match block_member(module, param.ty, &carriers) {
            Some((leaf, carrier)) => {
                let align = attributes.align_stack.or(module.layout(leaf).map(|layout| layout.align));
                place_block(placer, Bank::of(carrier.piece), &carriers, align.unwrap_or_default());
            }
            None => carriers.iter().for_each(|&(_, carrier)| place_scalar(placer, carrier)),
        }
    }
    Ok(())
}

fn place_scalar(placer: &mut Placer, Carrier { piece, count, .. }: Carrier) {
    let size = u64::from(piece.bits() / 8).max(8);
    // A value of several words starts in an even register, or aligned to 16.
    let paired = count > 1 && piece == Type::I64;
    if paired {
        placer.placement.used.general = placer.placement.used.general.next_multiple_of(2);
    }
    for index in 0..count {
        placer.piece(piece, size, Align::covering(if paired && index == 0 { 16 } else { size }));
    }
}

/// Places an array wholly in registers, or else packed on the stack, which closes its bank to later arguments.
fn place_block(placer: &mut Placer, bank: Bank, members: &[(Type, Carrier)], align: Align) {
    let pieces = members.iter().flat_map(|(_, carrier)| (0..carrier.count).map(|_| carrier.piece));
    if pieces.clone().count() > placer.registers_left(bank) {
        while placer.register(bank).is_some() {}
    }
    let mut align = Align::covering(align.bytes().clamp(8, 16));
    for piece in pieces {
        placer.piece(piece, (piece.bits() / 8).into(), std::mem::replace(&mut align, Align::ONE));
    }
}

/// The member of an array that is one type throughout, in pieces that are words, floats or vectors.
fn block_member(module: &Module, ty: Type, members: &[(Type, Carrier)]) -> Option<(Type, Carrier)> {
    let machine_type = |ty: Type| if ty.element().is_pointer() { ty.with_element(Type::I64) } else { ty };
    let &(first, carrier) = members.first()?;
    let is_block = matches!(module.types.compound(ty), Some(Compound::Array { .. }))
        && (carrier.piece.is_float() || carrier.piece.bits() == 64)
        && members.iter().all(|&(leaf, _)| machine_type(leaf) == machine_type(first));
    is_block.then_some((first, carrier))
}
