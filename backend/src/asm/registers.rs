//! Gives the registers of inline assembly their roles.
//!
//! Where the constraints are loose the allocator chooses. Otherwise every register is chosen here, so the allocator
//! sees no more than it does at a call, and running out is found in time to say so.

use downright_isa::{Bank, Reg, Registers};

use crate::mir::Role;

/// With no more operands than this, an allocator cannot run out.
const MAX_LOOSE_OPERANDS: usize = 8;

/// One register that the assembly needs. Each `usize` is the index of an operand of the instruction.
#[derive(Clone, Copy)]
pub(crate) struct Need {
    pub bank: Bank,
    /// A bit for each register that would do.
    pub candidates: u64,
    pub input: Option<usize>,
    pub output: Option<usize>,
    /// Whether it is written while inputs are still to be read.
    pub early: bool,
}

impl Need {
    fn is_held_before(&self) -> bool {
        self.input.is_some() || self.early
    }
}

/// Sets the role of each operand that has a need. Returns the clobbered registers that no output stands for, or `None`
/// if there are too few registers.
pub(crate) fn assign(
    needs: &[Need],
    clobbers: &[Reg],
    registers: &Registers,
    mut set: impl FnMut(usize, Role),
) -> Option<Vec<Reg>> {
    let tied = needs.iter().filter(|need| need.input.is_some() && need.output.is_some()).count();
    let is_loose = clobbers.is_empty()
        && needs.len() <= MAX_LOOSE_OPERANDS
        && needs.iter().all(|need| need.candidates == u64::MAX)
        && (tied == 0 || tied == 1 && needs.iter().all(|need| !need.early));
    if is_loose {
        for need in needs {
            let written = match need.input {
                Some(input) => Role::Overwrite(input.try_into().ok()?),
                None if need.early => Role::WriteEarly,
                None => Role::Write,
            };
            need.input.into_iter().for_each(|input| set(input, Role::Read));
            need.output.into_iter().for_each(|output| set(output, written));
        }
        return Some(Vec::new());
    }

    // The choosiest go first, and of those the ones that are held throughout.
    let mut needs = needs.to_vec();
    needs.sort_by_key(|need| (need.candidates.count_ones(), !(need.is_held_before() && need.output.is_some())));
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for need in needs {
        let is_named = need.candidates.is_power_of_two();
        let is_free = |reg: &Reg| {
            (reg.bank() == need.bank && need.candidates >> reg.index() & 1 != 0)
                && (is_named || !clobbers.contains(reg))
                && !(need.is_held_before() && before.contains(reg))
                && !(need.output.is_some() && after.contains(reg))
        };
        let reg = registers.allocatable().filter(is_free).min_by_key(|reg| *reg == registers.frame_pointer)?;
        before.extend(need.is_held_before().then_some(reg));
        after.extend(need.output.map(|_| reg));
        need.input.into_iter().for_each(|input| set(input, Role::ReadFrom(reg)));
        need.output.into_iter().for_each(|output| set(output, Role::WriteTo(reg)));
    }
    Some(registers.allocatable().filter(|reg| clobbers.contains(reg) && !after.contains(reg)).collect())
}
