//! Which registers hold something that is yet to be read, after allocation.

use downright_isa::{Bank, Reg};

use crate::mir::{Label, Mir, MirInst};

/// A set of physical registers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Live(u128);

/// A physical register's number among those of both banks.
fn number(reg: Reg) -> usize {
    (reg.index() + reg.bank() as u32 * Reg::FIRST_VIRTUAL) as usize
}

impl Live {
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> number(reg) & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Reg> {
        let bank = |bank| (0..Reg::FIRST_VIRTUAL).map(move |index| Reg::new(bank, index));
        bank(Bank::General).chain(bank(Bank::Vector)).filter(move |&reg| self.contains(reg))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// What is live before an instruction, if this is live after it.
    pub fn before(self, mir: &Mir, inst: &MirInst) -> Self {
        let (read, written) = read_and_written(mir, inst);
        Self(self.0 & !written | read)
    }
}

fn read_and_written(mir: &Mir, inst: &MirInst) -> (u128, u128) {
    let (mut read, mut written) = (0, 0);
    mir.for_each_reg(inst, |reg, role| *(if role.writes() { &mut written } else { &mut read }) |= 1 << number(reg));
    (read, written)
}

pub(crate) struct Liveness {
    entering: Vec<Live>,
}

impl Liveness {
    pub fn new(mir: &Mir) -> Self {
        let labels = mir.labels();
        let summary = |label| {
            mir.block_insts(label).iter().rev().fold((0, 0), |(needed, killed), inst| {
                let (read, written) = read_and_written(mir, inst);
                (needed & !written | read, killed | written)
            })
        };
        let summaries: Vec<(u128, u128)> = labels.clone().map(summary).collect();
        let mut this = Self { entering: vec![Live::default(); summaries.len()] };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (label, &(needed, killed)) in labels.clone().zip(&summaries).rev() {
                let live = Live(this.leaving(mir, label).0 & !killed | needed);
                changed |= std::mem::replace(&mut this.entering[label.index()], live) != live;
            }
        }
        this
    }

    pub fn entering(&self, label: Label) -> Live {
        self.entering[label.index()]
    }

    pub fn leaving(&self, mir: &Mir, label: Label) -> Live {
        let successors = mir.blocks[label.index()].successors.iter();
        successors.fold(Live::default(), |all, &(next, _)| all.union(self.entering(next)))
    }
}
