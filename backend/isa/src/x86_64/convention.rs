//! The System V calling convention, as LLVM applies it to the types of the IR.

use downright_ir::passing::{Carrier, Passing, Used, VaList, for_each_leaf};
use downright_ir::{Align, Attribute, AttributeSet, Convention, FloatFormat, Module, Param, Signature, Type};
use smallvec::SmallVec;

use super::registers::{R10, R11, RAX, RCX, RDX, ROLES};
use super::table::Table;
use crate::convention::{Placer, in_words, named};
use crate::{Bank, Location, Piece, Placement, Reg};

/// So that offsets in the frame fit a displacement.
const MAX_STACK_BYTES: u64 = 1 << 29;

impl Passing for Table {
    fn carrier(&self, ty: Type, attributes: &AttributeSet) -> Option<Carrier> {
        carrier(ty, attributes)
    }

    fn returns_in_registers(&self, module: &Module, signature: &Signature) -> bool {
        // A type that cannot be passed at all is left for `place` to refuse.
        !matches!(place_results(module, signature), Ok(None))
    }

    fn used_by(&self, module: &Module, signature: &Signature) -> Used {
        place_arguments(module, named(signature)).map(|placement| placement.used).unwrap_or_default()
    }

    fn va_list(&self) -> VaList {
        VaList::SystemV
    }
}

fn carrier(ty: Type, attributes: &AttributeSet) -> Option<Carrier> {
    let Some(lanes) = ty.lanes() else { return scalar_carrier(ty, attributes) };
    let (element, padded) = (ty.element(), lanes.next_power_of_two());
    let packed = |lanes: u32, element: Type| {
        (lanes <= Type::MAX_LANES).then(|| Carrier {
            container: Type::vector(lanes, element),
            piece: Type::FP128,
            count: lanes * element.bits() / 128,
        })
    };
    let lane_by_lane = || {
        let Carrier { container, piece, count } = scalar_carrier(element, attributes)?;
        Some(Carrier { container: ty.with_element(container), piece, count: count * lanes })
    };
    match element.bits() {
        _ if lanes == 1 => lane_by_lane(),
        _ if element.is_pointer() && element != Type::PTR => None,
        1 if matches!(lanes, 2 | 4 | 8 | 16) => packed(lanes, Type::int(128 / lanes)),
        1 if lanes == 32 || lanes != padded => lane_by_lane(),
        16 if element.is_float() && lanes != padded => packed(8, element).filter(|_| lanes < 8),
        bits @ (8 | 16 | 32 | 64) if lanes == padded || padded * bits == 128 => packed(padded.max(128 / bits), element),
        8 | 16 | 32 | 64 | 128 => lane_by_lane(),
        _ => None,
    }
}

fn scalar_carrier(ty: Type, attributes: &AttributeSet) -> Option<Carrier> {
    if !ty.is_int() {
        let passable =
            ty == Type::PTR || ty.float_format().is_some_and(|format| format != FloatFormat::PpcDoubleDouble);
        return passable.then(|| match ty.float_format() {
            Some(FloatFormat::BFloat) => Carrier { container: ty, piece: Type::HALF, count: 1 },
            _ => Carrier::whole(ty),
        });
    }
    let extended = attributes.has(Attribute::ZEROEXT | Attribute::SIGNEXT);
    match ty.bits() {
        ..=32 if extended => Some(Carrier::whole(Type::I32)),
        1 => Some(Carrier::whole(ty)),
        bits @ ..=64 => Some(Carrier::whole(Type::int(bits.next_power_of_two().max(8)))),
        bits => in_words(bits),
    }
}

/// Calls `visit` with each piece of a parameter, and the scalar or vector that it is part of.
fn for_each_piece(module: &Module, param: Param, mut visit: impl FnMut(Type, Type)) -> Result<(), String> {
    let attributes = module.attributes(param.attrs);
    if param.ty.is_compound() && module.layout(param.ty).is_none_or(|layout| layout.size > MAX_STACK_BYTES) {
        return Err("an aggregate is too large to pass".into());
    }
    let mut refused = None;
    for_each_leaf(module, param.ty, &mut |leaf| match carrier(leaf, attributes) {
        Some(carrier) => (0..carrier.count).for_each(|_| visit(carrier.piece, leaf)),
        None => refused = Some(leaf),
    });
    refused.map_or(Ok(()), |leaf| Err(format!("a value of type {leaf} cannot be passed")))
}

/// `None` if the result does not fit the registers.
fn place_results(module: &Module, signature: &Signature) -> Result<Option<SmallVec<[Piece; 2]>>, String> {
    let (mut pieces, mut fits) = (SmallVec::new(), true);
    let (mut general, mut vectors, mut x87) = ([RAX, RDX, RCX].into_iter(), 0, 0);
    for_each_piece(module, signature.result, |ty, leaf| {
        let vector_limit = match ty {
            Type::FP80 => 0,
            Type::HALF => 3,
            Type::FLOAT | Type::DOUBLE if signature.convention == Convention::Fast => 3,
            Type::FP128 if leaf.element() != Type::FP128 => 4,
            _ => 2,
        };
        let location = if Bank::of(ty) == Bank::General {
            general.next().map(Location::Reg)
        } else if vectors < vector_limit {
            vectors += 1;
            Some(Location::Reg(Reg::vector(vectors - 1)))
        } else if matches!(ty, Type::FLOAT | Type::DOUBLE | Type::FP80) && x87 < 2 {
            x87 += 1;
            Some(Location::X87)
        } else {
            None
        };
        fits &= location.is_some();
        pieces.extend(location.map(|location| Piece { ty, location }));
    })?;
    Ok(fits.then_some(pieces))
}

fn place_piece(placer: &mut Placer, ty: Type) {
    let size = if ty.bits() > 64 { 16 } else { 8 };
    if ty == Type::FP80 {
        let offset = placer.reserve(size, Align::covering(size));
        placer.push(ty, Location::Stack(offset));
    } else {
        placer.piece(ty, size, Align::covering(size));
    }
}

fn place_arguments(module: &Module, params: &[Param]) -> Result<Placement, String> {
    let mut placer = Placer::new(&ROLES);
    for &param in params {
        let attributes = module.attributes(param.attrs);
        if attributes.has(Attribute::SRET) {
            placer.placement.returned_argument = Some(placer.placement.arguments.len() as u32);
        }
        if attributes.has(Attribute::BYVAL) {
            let layout = attributes.pointee.and_then(|ty| module.layout(ty));
            let layout = layout.filter(|layout| layout.size <= MAX_STACK_BYTES).ok_or("a `byval` type is too large")?;
            placer.copy(param.ty, layout.size, attributes.align.unwrap_or(layout.align));
        } else if attributes.has(Attribute::NEST) && param.ty == Type::PTR {
            placer.push(param.ty, Location::Reg(R10));
        } else if attributes.has(Attribute::NEST) {
            return Err("a `nest` parameter must be a pointer".into());
        } else if param.ty == Type::I128 && placer.registers_left(Bank::General) < 2 {
            // Only a lone `i128` is kept in one place. A later argument may take the register that it leaves.
            let offset = placer.reserve(16, Align::covering(16));
            placer.push(Type::I64, Location::Stack(offset));
            placer.push(Type::I64, Location::Stack(offset + 8));
        } else {
            for_each_piece(module, param, |ty, _| place_piece(&mut placer, ty))?;
        }
        if placer.stack_bytes > MAX_STACK_BYTES {
            return Err("the arguments are too large to pass".into());
        }
    }
    Ok(placer.finish())
}

/// Refuses a signature whose vectors would travel in `ymm`, `zmm` or mask registers. That depends on the
/// `attributes` of the function that declares or calls it.
pub fn refuse_wide_vectors(module: &Module, signature: &Signature, attributes: &AttributeSet) -> Result<(), String> {
    let mut wide = None;
    for param in signature.params.iter().chain([&signature.result]).filter(|param| !param.ty.is_scalar()) {
        for_each_piece(module, *param, |_, leaf| {
            if leaf.is_vector() && (leaf.bits() > 128 || leaf.element() == Type::I1 && leaf.bits() > 16) {
                wide = Some(leaf);
            }
        })?;
    }
    let has_avx = |features: &str| features.split(',').any(|feature| feature.starts_with("+avx"));
    match wide.filter(|_| attributes.string("target-features").is_some_and(has_avx)) {
        Some(ty) => Err(format!("passing {ty} in AVX registers is not supported")),
        None => Ok(()),
    }
}

pub fn place(module: &Module, signature: &Signature) -> Result<Placement, String> {
    let keeps: fn(&Reg) -> bool = match signature.convention {
        Convention::C | Convention::Fast => |_| false,
        Convention::Cold => |&reg| reg != RAX,
        Convention::Other(name) => match module.name(name) {
            "x86_64_sysvcc" => |_| false,
            "preserve_mostcc" => |&reg| reg != R11 && reg.bank() == Bank::General,
            "preserve_allcc" => |&reg| reg != R11,
            other => return Err(format!("the calling convention `{other}` is not supported")),
        },
    };
    refuse_wide_vectors(module, signature, module.attributes(signature.attrs))?;
    let results = place_results(module, signature)?.ok_or("the result does not fit the result registers")?;
    let placement = Placement { results, ..place_arguments(module, &signature.params)? };
    let returns_pointer = placement.returned_argument.is_some();
    let kept = ROLES.caller_saved.iter().copied().filter(keeps);
    Ok(placement.preserving(kept.filter(|&reg| !(returns_pointer && reg == RAX))))
}
