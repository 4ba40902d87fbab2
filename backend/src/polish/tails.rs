//! Where blocks end in the same instructions and go on to the same place, keeps one copy of that tail.

use std::hash::BuildHasher;

use downright_ir::Origin;
use downright_isa::Operand;
use rustc_hash::FxBuildHasher;
use smallvec::smallvec;

use crate::mir::{Kind, Label, Mir, MirBlock, MirInst, indices};

/// A block that runs more often than this does not pay a jump for a shorter function.
const MAX_FREQUENCY: f32 = 4.0;

pub(super) fn merge(mir: &mut Mir) {
    // Each way into an interpreter's dispatch is better off with a copy of its own.
    if mir.blocks.len() < 3 || !mir.taken_blocks.is_empty() {
        return;
    }
    let mut positions: Vec<u32> = (0..mir.blocks.len() as u32).collect();
    let mut pending = vec![positions.iter().copied().map(Label).collect::<Vec<_>>()];
    while let Some(blocks) = pending.pop() {
        let mut keyed: Vec<(u64, Label)> =
            blocks.into_iter().filter_map(|label| Some((key(mir, label)?, label))).collect();
        keyed.sort_unstable();
        for run in keyed.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1) {
            let lengths = run.iter().map(|&(_, label)| (label, common_length(mir, run[0].1, label)));
            let mut group: Vec<(Label, usize)> = lengths.filter(|&(_, length)| length > 1).collect();
            let Some(length) = group.iter().map(|&(_, length)| length).min() else { continue };
            let is_emptied = |label: Label| mir.blocks[label.index()].insts.len() == length;
            group.retain(|&(label, _)| is_emptied(label) || mir.blocks[label.index()].frequency <= MAX_FREQUENCY);
            // The tail may need a jump of its own, and a block that is left empty needs none.
            let emptied = group.iter().filter(|&&(label, _)| is_emptied(label)).count();
            if group.len() > 1 && (group.len() - 1) * (length - 1) + emptied > 1 {
                let group: Vec<Label> = group.into_iter().map(|(label, _)| label).collect();
                share(mir, &group, length);
                positions.push(group.iter().map(|label| positions[label.index()]).max().unwrap_or_default());
                pending.push(group);
            }
        }
    }
    if positions.last().is_some_and(|&last| last + 1 != positions.len() as u32) {
        reorder(mir, &positions);
    }
}

/// Blocks with a tail in common have the same key.
fn key(mir: &Mir, label: Label) -> Option<u64> {
    let [.., inst, last] = mir.block_insts(label) else { return None };
    let successor = match last.kind {
        Kind::Jump => mir.blocks[label.index()].successors[0].0.0,
        Kind::Return { .. } | Kind::TailCall(_) | Kind::Unreachable => u32::MAX,
        _ => return None,
    };
    let form = if let Kind::Machine { form, .. } = inst.kind { Some(form) } else { None };
    Some(FxBuildHasher.hash_one((successor, form, mir.operands(inst), mir.operands(last))))
}

/// How many instructions two blocks end in alike, the terminator included.
fn common_length(mir: &Mir, a: Label, b: Label) -> usize {
    let successor = |label: Label| mir.blocks[label.index()].successors.first().map(|&(next, _)| next);
    let are_alike = |(a, b): &(&MirInst, &MirInst)| {
        let is_same_kind = match (a.kind, b.kind) {
            (Kind::Machine { form, rule: Some(_) }, Kind::Machine { form: other, rule: Some(_) }) => form == other,
            // A trap tells by its address which check failed.
            (Kind::Machine { .. }, _) => {
                a.kind == b.kind && mir.operands(a).iter().any(|it| matches!(it, Operand::Mem(_)))
            }
            (Kind::Call(call), _) => a.kind == b.kind && call.mergeable,
            (Kind::Entry | Kind::Asm(_), _) => false,
            _ => a.kind == b.kind,
        };
        is_same_kind && mir.operands(a) == mir.operands(b)
    };
    let pairs = mir.block_insts(a).iter().rev().zip(mir.block_insts(b).iter().rev());
    if successor(a) == successor(b) { pairs.take_while(are_alike).count() } else { 0 }
}

/// Moves the last `length` instructions of the blocks to one new block.
fn share(mir: &mut Mir, group: &[Label], length: usize) {
    let (tail, first) = (Label(mir.blocks.len() as u32), &mir.blocks[group[0].index()]);
    let (start, end) = (mir.insts.len(), first.insts.end as usize);
    mir.insts.extend_from_within(end - length..end);
    let mut shared = MirBlock {
        insts: start as u32..mir.insts.len() as u32,
        successors: first.successors.clone(),
        cold: true,
        ..MirBlock::default()
    };
    for label in group {
        let block = &mut mir.blocks[label.index()];
        block.insts.end -= length as u32 - 1;
        block.successors = smallvec![(tail, 1.0)];
        (shared.frequency, shared.cold) = (shared.frequency + block.frequency, shared.cold && block.cold);
        let cut = indices(&block.insts).end - 1;
        for offset in 0..length {
            // Code that stands for several lines belongs to none.
            if mir.insts[cut + offset].origin.debug != mir.insts[start + offset].origin.debug {
                mir.insts[start + offset].origin.debug = Origin::default().debug;
            }
        }
        mir.insts[cut] = MirInst { kind: Kind::Jump, operands: 0..0, origin: mir.insts[cut].origin };
    }
    mir.blocks.push(shared);
}

/// Puts each new block after the last of those that lead to it.
fn reorder(mir: &mut Mir, positions: &[u32]) {
    let mut order: Vec<usize> = (0..positions.len()).collect();
    let is_new = |block: usize| positions[block] as usize != block;
    // A tail that was made later comes before the one that it leads to.
    order.sort_by_key(|&block| (positions[block], is_new(block), std::cmp::Reverse(block)));
    let mut labels = vec![Label::ENTRY; order.len()];
    (0..).zip(&order).for_each(|(label, &block)| labels[block] = Label(label));
    mir.blocks = order.iter().map(|&block| std::mem::take(&mut mir.blocks[block])).collect();
    let successors = mir.blocks.iter_mut().flat_map(|block| &mut block.successors).map(|(next, _)| next);
    successors.chain(mir.tables.iter_mut().flatten()).for_each(|label| *label = labels[label.index()]);
}
