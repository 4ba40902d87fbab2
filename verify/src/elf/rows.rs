//! Runs an unwind entry's instructions, which say how to find the caller's registers from each place in the code.

use std::sync::OnceLock;

use downright_isa::{Reg, Target};
use gimli::{BaseAddresses, CallFrameInstruction, EhFrame, FrameDescriptionEntry, Register};
use smallvec::SmallVec;

use super::frames::Bytes;
use crate::Flaw;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnwindRow {
    /// The canonical frame address is this register plus this offset.
    pub cfa: (Reg, i64),
    /// Offsets from that address, the return address aside. Other registers are unchanged.
    pub saved: SmallVec<[(Reg, i64); 12]>,
    /// Its offset from that address, unless it is in the link register.
    pub return_address: Option<i64>,
    /// Whether the return address is signed.
    pub signed: bool,
}

#[derive(Clone, Default)]
struct State {
    cfa: Option<(Register, i64)>,
    saved: SmallVec<[(Register, i64); 12]>,
    signed: bool,
}

pub struct Rows {
    target: Target,
    /// Each state with the offset from which it holds. The first is at 0.
    states: Vec<(u64, State)>,
}

fn return_column(target: Target) -> Register {
    if target == Target::X86_64 { gimli::X86_64::RA } else { gimli::AArch64::X30 }
}

/// The general and vector registers, by their numbers in unwind tables.
fn registers(target: Target) -> &'static [Option<Reg>] {
    static TABLES: [OnceLock<Vec<Option<Reg>>>; 2] = [const { OnceLock::new() }; 2];
    TABLES[target as usize].get_or_init(|| {
        let count = if target == Target::X86_64 { 16 } else { 32 };
        let all = (0..count).map(Reg::general).chain((0..count).map(Reg::vector));
        (0..128).map(|number| all.clone().find(|&reg| target.isa().dwarf_number(reg) == number)).collect()
    })
}

impl Rows {
    /// `None` if an instruction is malformed, or is one that unwinders differ over or that compiled code never needs.
    pub fn read(
        target: Target,
        section: &EhFrame<Bytes>,
        bases: &BaseAddresses,
        fde: &FrameDescriptionEntry<Bytes>,
    ) -> Option<Self> {
        let cie = fde.cie();
        (cie.return_address_register() == return_column(target)).then_some(())?;
        let scaled = |factor: i64| factor.checked_mul(cie.data_alignment_factor());
        let (mut states, mut remembered) = (Vec::new(), Vec::new());
        let (mut offset, mut state, mut initial) = (0u64, State::default(), State::default());
        for (is_common, mut steps) in
            [(true, cie.instructions(section, bases)), (false, fde.instructions(section, bases))]
        {
            while let Some(step) = steps.next().ok()? {
                use CallFrameInstruction::*;
                match step {
                    AdvanceLoc { delta } if !is_common => {
                        states.push((offset, state.clone()));
                        offset = offset.checked_add(cie.code_alignment_factor().checked_mul(delta.into())?)?;
                    }
                    DefCfa { register, offset } => state.cfa = Some((register, offset.try_into().ok()?)),
                    DefCfaRegister { register } => state.cfa.as_mut()?.0 = register,
                    DefCfaOffset { offset } => state.cfa.as_mut()?.1 = offset.try_into().ok()?,
                    Offset { register, factored_offset } => {
                        state.set(register, Some(scaled(factored_offset.try_into().ok()?)?));
                    }
                    OffsetExtendedSf { register, factored_offset } => {
                        state.set(register, Some(scaled(factored_offset)?))
                    }
                    // libgcc forgets the register, where others go back to the common part's rule.
                    Restore { register } if initial.offset_of(register).is_none() => state.set(register, None),
                    RememberState if !is_common => remembered.push(state.clone()),
                    RestoreState => state = remembered.pop()?,
                    NegateRaState => state.signed = !state.signed,
                    Nop => {}
                    _ => return None,
                }
                // No target has more registers, and more would make each state costly.
                (state.saved.len() <= 64).then_some(())?;
            }
            if is_common {
                initial = state.clone();
            }
        }
        states.push((offset, state));
        Some(Self { target, states })
    }

    pub fn at(&self, offset: u32) -> Result<UnwindRow, Flaw> {
        let (_, state) = &self.states[self.states.partition_point(|(start, _)| *start <= offset.into()) - 1];
        self.row(state).ok_or_else(|| Flaw::refuted(format!("the unwind row at {offset:#x} cannot find the caller")))
    }

    fn row(&self, state: &State) -> Option<UnwindRow> {
        let column = return_column(self.target);
        let stack_pointer = if self.target == Target::X86_64 { gimli::X86_64::RSP } else { gimli::AArch64::SP };
        let registers = registers(self.target);
        let reg = |Register(number)| *registers.get(usize::from(number))?;
        let (base, offset) = state.cfa?;
        // The caller's stack pointer must be the canonical frame address.
        state.offset_of(stack_pointer).is_none().then_some(())?;
        let return_address = state.offset_of(column);
        (return_address.is_some() || reg(column).is_some()).then_some(())?;
        let saved = state.saved.iter().filter(|(register, _)| *register != column);
        Some(UnwindRow {
            cfa: (reg(base)?, offset),
            saved: saved.map(|&(register, offset)| Some((reg(register)?, offset))).collect::<Option<_>>()?,
            return_address,
            signed: state.signed,
        })
    }
}

impl State {
    fn offset_of(&self, register: Register) -> Option<i64> {
        self.saved.iter().find(|(saved, _)| *saved == register).map(|&(_, offset)| offset)
    }

    fn set(&mut self, register: Register, offset: Option<i64>) {
        self.saved.retain(|(saved, _)| *saved != register);
        self.saved.extend(offset.map(|offset| (register, offset)));
    }
}
