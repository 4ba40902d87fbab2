//! Joins two loads, or two stores, of neighbouring memory into one instruction, where the target has one.

use downright_isa::{Address, Base, FormId, Operand, Reg, Target};

use crate::frame::FrameLayout;
use crate::mir::{Kind, Mir, MirInst, Role, indices};
use crate::target::{self, Pairing};

#[derive(Clone, Copy)]
struct Access {
    pairing: &'static Pairing,
    is_store: bool,
    reg: Reg,
    address: Address,
}

/// The pair takes the place of the second access. Only what touches no memory and neither register may lie between.
pub(super) fn join(mir: &mut Mir, layout: &FrameLayout, target: Target, needless: &mut [bool]) {
    let pairings = target::sequences(target).pairings();
    for block in (0..mir.blocks.len()).take_while(|_| !pairings.is_empty()) {
        let mut waiting: Option<(usize, Access)> = None;
        for index in indices(&mir.blocks[block].insts) {
            let inst = &mir.insts[index];
            let Some(second) = access(mir, layout, pairings, inst) else {
                waiting = waiting.filter(|(_, first)| can_pass(mir, first, inst));
                continue;
            };
            match waiting.take().and_then(|(at, first)| Some((at, pair(first, second)?))) {
                Some((at, (form, operands))) => {
                    let role = if second.is_store { Role::Read } else { Role::Write };
                    let operands = operands.into_iter().zip([role, role, Role::Read]);
                    mir.insts[index] = mir.new_inst(Kind::Machine { form, rule: None }, operands, inst.origin);
                    needless[at] = true;
                }
                None => waiting = Some((index, second)),
            }
        }
    }
}

fn access(mir: &Mir, layout: &FrameLayout, pairings: &'static [Pairing], inst: &MirInst) -> Option<Access> {
    let (&[Operand::Reg(reg), Operand::Mem(address)] | &[Operand::Mem(address), Operand::Reg(reg)]) =
        mir.operands(inst)
    else {
        return None;
    };
    let is_store =
        !mir.roles[inst.operands.start as usize].writes() || matches!(mir.operands(inst)[0], Operand::Mem(_));
    let pairing = pairings.iter().find(|pairing| match inst.kind {
        Kind::Machine { form, .. } => pairing.singles[usize::from(is_store)] == form && !mir.is_ordered(inst),
        Kind::Move { bits } => (pairing.bank, pairing.bytes) == (reg.bank(), i32::from(bits / 8)),
        _ => false,
    })?;
    Some(Access { pairing, is_store, reg, address: layout.resolve(address) }).filter(|_| address.index.is_none())
}

/// Whether the access may be put off until after the instruction.
fn can_pass(mir: &Mir, access: &Access, inst: &MirInst) -> bool {
    // What has no register to write is there for some other effect.
    let (mut writes, mut clashes) = (false, false);
    mir.for_each_reg(inst, |reg, role| {
        writes |= role.writes();
        clashes |= reg == access.reg && (role.writes() || !access.is_store);
        clashes |= role.writes() && access.address.base == Base::Reg(reg);
    });
    matches!(inst.kind, Kind::Machine { rule: Some(_), .. } | Kind::Move { .. })
        && writes
        && !clashes
        && mir.operands(inst).iter().all(|operand| matches!(operand, Operand::Reg(_) | Operand::Imm(_)))
}

fn pair(first: Access, second: Access) -> Option<(FormId, [Operand; 3])> {
    let Pairing { pairs, bytes, .. } = *first.pairing;
    let [low, high] = if first.address.offset < second.address.offset { [first, second] } else { [second, first] };
    let is_pair = std::ptr::eq(first.pairing, second.pairing)
        && (first.is_store, first.address.base) == (second.is_store, second.address.base)
        && (first.is_store || first.reg != second.reg && first.address.base != Base::Reg(first.reg))
        && low.address.offset.checked_add(bytes) == Some(high.address.offset)
        && first.pairing.mode.admits(&low.address);
    let operands = [Operand::Reg(low.reg), Operand::Reg(high.reg), Operand::Mem(low.address)];
    is_pair.then_some((pairs[usize::from(first.is_store)], operands))
}
