//! Reads numbers from variables that nothing can change.

use downright_ir::{Constant, GlobalId, GlobalKind, Linkage, Module, Type};

/// The bits of a scalar of `bytes` bytes at an offset into a constant, if they lie within one of its numbers or arrays
/// of numbers.
pub fn read(module: &Module, id: GlobalId, mut offset: u64, bytes: u64) -> Option<u128> {
    let global = &module.globals[id];
    let GlobalKind::Variable { initialiser: Some(constant), constant: true } = &global.kind else { return None };
    let is_final =
        matches!(global.linkage, Linkage::Private | Linkage::Internal | Linkage::External) && global.dso_local;
    let is_plain = global.section.is_none() && global.comdat.is_none() && global.thread_local.is_none();
    if !is_final || !is_plain || bytes > 16 || holds_address(constant, &mut { MAX_MEMBERS }) {
        return None;
    }
    let (mut constant, mut ty) = (constant, global.ty);
    loop {
        (offset.checked_add(bytes)? <= module.store_size(ty)?).then_some(())?;
        let within = offset as usize..(offset + bytes) as usize;
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        match constant {
            Constant::Zero => return Some(0),
            Constant::Data(data) => return data.get(within).map(number),
            Constant::Bits(limbs) if ty.bits().is_multiple_of(8) => {
                let data: Vec<u8> = limbs.iter().flat_map(|limb| limb.to_le_bytes()).collect();
                return data.get(within).map(number);
            }
            Constant::Aggregate(members) if module.types.is_aggregate(ty) => {
                let index = member_at(module, ty, members.len(), offset)?;
                offset -= module.member_offset(ty, index)?;
                (constant, ty) = (&members[index as usize], module.types.member(ty, index)?);
            }
            _ => return None,
        }
    }
}

/// A constant with more members is taken to hold an address.
const MAX_MEMBERS: usize = 256;

/// The loader writes to a variable that holds an address, so its object does not show that it is constant.
fn holds_address(constant: &Constant, budget: &mut usize) -> bool {
    match constant {
        Constant::Address(_) | Constant::Expression { .. } => true,
        Constant::Aggregate(members) => match budget.checked_sub(members.len()) {
            Some(left) => {
                *budget = left;
                members.iter().any(|member| holds_address(member, budget))
            }
            None => true,
        },
        _ => false,
    }
}

/// The last member that starts at or before an offset.
fn member_at(module: &Module, ty: Type, count: usize, offset: u64) -> Option<u64> {
    (0..count as u64).take_while(|&index| module.member_offset(ty, index).is_some_and(|start| start <= offset)).last()
}
