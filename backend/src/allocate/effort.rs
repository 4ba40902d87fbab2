//! Tells the functions on which the backtracking allocator would take quadratic time. They get the single-pass one.

use downright_isa::Reg;
use petgraph::unionfind::UnionFind;

use crate::mir::{Mir, Role, indices};

/// Even quadratic time is short for a function this small.
const SMALL_INSTS: usize = 5000;
/// For each instruction, how many blocks all values together may be live in. Real functions reach a dozen.
const LIVE_BLOCKS_PER_INST: u64 = 100;
/// For each instruction, how many uses may be looked at again after a live range is split.
const RESCANS_PER_INST: u64 = 2000;

#[derive(Clone, Copy, Default)]
struct Tally {
    first_block: Option<u32>,
    last_block: u32,
    uses: u64,
    fixed_uses: u64,
}

pub(super) fn can_backtrack(mir: &Mir) -> bool {
    if mir.insts.len() <= SMALL_INSTS {
        return true;
    }
    let index = |reg: Reg| (reg.index() - Reg::FIRST_VIRTUAL) as usize;
    let mut tallies = vec![Tally::default(); mir.virtual_registers as usize];
    // The allocator treats a block's parameter and its arguments as one live range.
    let mut webs = UnionFind::new(tallies.len());
    for (number, block) in (0..).zip(&mir.blocks) {
        let mut note = |reg: Reg, role| {
            if reg.is_virtual() {
                let tally = &mut tallies[index(reg)];
                tally.first_block.get_or_insert(number);
                tally.last_block = number;
                tally.uses += 1;
                tally.fixed_uses += u64::from(matches!(role, Role::ReadFrom(_) | Role::WriteTo(_)));
            }
        };
        let (params, arguments) = (&mir.passed[indices(&block.params)], &mir.passed[indices(&block.arguments)]);
        params.iter().chain(arguments).for_each(|&reg| note(reg, Role::Kept));
        mir.insts[indices(&block.insts)].iter().for_each(|inst| mir.for_each_reg(inst, &mut note));
        if let Some(&(next, _)) = block.successors.first() {
            let params = &mir.passed[indices(&mir.blocks[next.index()].params)];
            arguments.iter().zip(params).for_each(|(&argument, &param)| _ = webs.union(index(argument), index(param)));
        }
    }

    let live_blocks: u64 =
        tallies.iter().filter_map(|tally| Some(u64::from(tally.last_block - tally.first_block?))).sum();
    let mut totals = vec![(0, 0); tallies.len()];
    for (tally, web) in tallies.iter().zip(webs.into_labeling()) {
        totals[web] = (totals[web].0 + tally.uses, totals[web].1 + tally.fixed_uses);
    }
    // Each use in a fixed register may split its range.
    let rescans: u64 = totals.iter().map(|(uses, fixed_uses)| uses * fixed_uses).sum();
    let insts = mir.insts.len() as u64;
    live_blocks <= LIVE_BLOCKS_PER_INST * insts && rescans <= RESCANS_PER_INST * insts
}
