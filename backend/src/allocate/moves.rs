//! Removes the moves that the allocator leaves although their destination has the value already, or is never read.

use downright_isa::{Bank, Operand, Reg, Registers};
use smallvec::SmallVec;

use crate::liveness::Liveness;
use crate::mir::{Kind, Label, Mir, indices};

/// How many spill slots' contents are remembered at a time.
const REMEMBERED_SLOTS: usize = 8;

pub(super) fn remove_needless(mir: &mut Mir, registers: &Registers) {
    let mut needless = vec![false; mir.insts.len()];
    find_repeated(mir, registers, &mut needless);
    remove(mir, &mut needless);
    find_dead(mir, &mut needless);
    remove(mir, &mut needless);
}

/// Places with the same number hold the same value. 0 stands for an unknown one.
#[derive(Clone)]
struct Contents {
    /// By bank, then by index.
    registers: [[u32; 33]; 2],
    /// By offset, the oldest first.
    slots: SmallVec<[(i32, u32); REMEMBERED_SLOTS]>,
}

impl Contents {
    fn unknown() -> Self {
        Self { registers: [[0; _]; _], slots: SmallVec::new() }
    }

    fn of(&mut self, place: Operand) -> &mut u32 {
        match place {
            Operand::Reg(reg) => &mut self.registers[reg.bank() as usize][reg.index() as usize],
            Operand::Mem(address) => {
                let known = self.slots.iter().position(|&(offset, _)| offset == address.offset);
                let at = known.unwrap_or_else(|| {
                    if self.slots.len() == REMEMBERED_SLOTS {
                        self.slots.remove(0);
                    }
                    self.slots.push((address.offset, 0));
                    self.slots.len() - 1
                });
                &mut self.slots[at].1
            }
            _ => unreachable!("a move is between registers and spill slots"),
        }
    }

    fn holder(&self, bank: Bank, value: u32) -> Option<Reg> {
        Some(Reg::new(bank, self.registers[bank as usize].iter().position(|&held| held == value)? as u32))
    }
}

/// Follows values down each block and into those that only it leads to. A reload of what a register still holds
/// becomes a copy.
fn find_repeated(mir: &mut Mir, registers: &Registers, needless: &mut [bool]) {
    let mut sources = vec![0u32; mir.blocks.len()];
    mir.blocks.iter().flat_map(|block| &block.successors).for_each(|(next, _)| sources[next.index()] += 1);
    let (mut pending, mut values) = (Vec::new(), 0);
    for root in (0..mir.blocks.len()).filter(|&block| sources[block] != 1) {
        pending.push((root, Contents::unknown()));
        while let Some((block, mut contents)) = pending.pop() {
            for index in indices(&mir.blocks[block].insts) {
                let inst = &mir.insts[index];
                let (Kind::Move, &[to, from]) = (inst.kind, mir.operands(inst)) else {
                    if inst.kind.is_call() {
                        registers.caller_saved.iter().for_each(|&reg| *contents.of(Operand::Reg(reg)) = 0);
                        // A callee may keep only part of a vector register.
                        contents.registers[Bank::Vector as usize].fill(0);
                    }
                    mir.for_each_reg(inst, |reg, role| {
                        if role.writes() {
                            *contents.of(Operand::Reg(reg)) = 0;
                        }
                    });
                    continue;
                };
                let source = contents.of(from);
                if *source == 0 {
                    values += 1;
                    *source = values;
                }
                let value = *source;
                if let (Operand::Reg(to), Operand::Mem(_)) = (to, from)
                    && let Some(holder) = contents.holder(to.bank(), value)
                {
                    mir.operands[inst.operands.start as usize + 1] = Operand::Reg(holder);
                }
                needless[index] = std::mem::replace(contents.of(to), value) == value;
            }
            let followers = mir.blocks[block].successors.iter().filter(|(next, _)| sources[next.index()] == 1);
            pending.extend(followers.map(|(next, _)| (next.index(), contents.clone())));
        }
    }
}

fn find_dead(mir: &Mir, needless: &mut [bool]) {
    let liveness = Liveness::new(mir);
    for (label, block) in (0..).map(Label).zip(&mir.blocks) {
        let mut live = liveness.leaving(mir, label);
        for index in indices(&block.insts).rev() {
            let inst = &mir.insts[index];
            match (inst.kind, mir.operands(inst)) {
                (Kind::Move, &[Operand::Reg(to), _]) if !live.contains(to) => needless[index] = true,
                _ => live = live.before(mir, inst),
            }
        }
    }
}

/// Drops the marked instructions, and clears the marks.
fn remove(mir: &mut Mir, needless: &mut [bool]) {
    let mut kept = 0;
    for block in &mut mir.blocks {
        let start = kept;
        for index in indices(&block.insts).filter(|&index| !std::mem::take(&mut needless[index])) {
            mir.insts.swap(kept as usize, index);
            kept += 1;
        }
        block.insts = start..kept;
    }
    mir.insts.truncate(kept as usize);
}
