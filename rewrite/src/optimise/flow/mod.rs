//! Cleans up control flow. Blocks keep their ids, and one that is removed is left empty.

mod phis;
mod thread;

use downright_ir::cfg::Cfg;
use downright_ir::{Block, BlockData, Detail, EntityRef, Function, Module, Op, Type, Value};

/// Each step makes work for the others. Stopping early leaves a correct function.
const ROUNDS: usize = 8;

/// Repeats the clean-ups while they find work. Takes and returns the graph that [`prune`] gives.
pub fn tidy(module: &Module, function: &mut Function, mut cfg: Cfg) -> Cfg {
    for _ in 0..ROUNDS {
        phis::remove_trivial(function, &cfg);
        if merge_blocks(function, &cfg) | bypass_empty_blocks(function) | decide_branches(function) {
            cfg = prune(function);
        } else if thread::through_phis(module, function, &cfg) {
            cfg = prune(function);
            super::promote::locals(module, function, &cfg);
            super::dead::remove(module, function);
        } else {
            break;
        }
    }
    cfg
}

/// Removes unreachable blocks, and the operands of phis whose edges are gone.
pub fn prune(function: &mut Function) -> Cfg {
    let cfg = Cfg::new(function);
    for block in function.blocks.keys().filter(|&block| !cfg.is_reachable(block)) {
        let address_taken = function.blocks[block].address_taken;
        function.blocks[block] = BlockData { address_taken, ..BlockData::default() };
        if address_taken {
            function.append(block, Op::Unreachable, Type::VOID, &[], Detail::None);
        }
    }
    phis::prune(function, &cfg);
    cfg
}

/// Whether a block's terminator only picks a successor, so that its edges may be led elsewhere.
fn can_redirect(function: &Function, block: Block) -> bool {
    let op = function.terminator(block).map(|terminator| function[terminator].op);
    matches!(op, Some(Op::Jump | Op::Br | Op::Switch | Op::JumpTable))
}

/// Where a block's terminator goes if its first operand is `value`.
pub fn destination(function: &Function, block: Block, value: u128) -> Option<Block> {
    let terminator = function.terminator(block)?;
    let index = match function[terminator].op {
        Op::Br => usize::from(value == 0),
        Op::Switch => {
            let mut cases = function.args(terminator)[1..].iter();
            cases.position(|&case| function.constant(case) == Some(value)).map_or(0, |case| case + 1)
        }
        Op::JumpTable => usize::try_from(value).ok()?,
        _ => return None,
    };
    function.blocks[block].successors.get(index).copied()
}

/// Turns branches that can go only one way into jumps. If it finds any, the function needs a [`prune`].
pub fn decide_branches(function: &mut Function) -> bool {
    let mut changed = false;
    for block in function.blocks.keys() {
        let Some(terminator) = function.terminator(block).filter(|_| can_redirect(function, block)) else { continue };
        let Some(&selector) = function.args(terminator).first() else { continue };
        let successors = &function.blocks[block].successors;
        let only = match function.constant(selector) {
            Some(value) => destination(function, block, value),
            None => successors.first().copied().filter(|first| successors.iter().all(|other| other == first)),
        };
        let Some(target) = only else { continue };
        function.origin = function[terminator].origin;
        let data = &mut function.blocks[block];
        data.insts.pop();
        data.weights.clear();
        data.successors = [target].into_iter().collect();
        function.append(block, Op::Jump, Type::VOID, &[], Detail::None);
        changed = true;
    }
    changed
}

/// The target of a block that ends in a jump.
fn jump_target(function: &Function, block: Block) -> Option<Block> {
    (function[function.terminator(block)?].op == Op::Jump).then(|| function.blocks[block].successors[0])
}

/// Appends each block to the one that jumps to it, if nothing else leads there.
fn merge_blocks(function: &mut Function, cfg: &Cfg) -> bool {
    let mut merged_into: Vec<Block> = Vec::new();
    for &block in cfg.reverse_postorder() {
        while let Some(next) = jump_target(function, block)
            && cfg.predecessors(next).len() == 1
            && !function.blocks[next].address_taken
            && function.phis(next).is_empty()
        {
            let BlockData { insts, successors, weights, .. } = std::mem::take(&mut function.blocks[next]);
            let data = &mut function.blocks[block];
            data.insts.pop();
            data.insts.extend(insts);
            (data.successors, data.weights) = (successors, weights);
            if merged_into.is_empty() {
                merged_into.extend(function.blocks.keys());
            }
            merged_into[next.index()] = block;
        }
    }
    if !merged_into.is_empty() {
        for_each_phi(function, cfg, |function, _, phi| {
            function.incoming_mut(phi).iter_mut().for_each(|from| *from = merged_into[from.index()]);
        });
    }
    !merged_into.is_empty()
}

/// Leads edges past blocks that only jump. One that jumps to phis stays, since the moves for them need a place.
fn bypass_empty_blocks(function: &mut Function) -> bool {
    let skips_to = |block: Block| {
        let target = (function.blocks[block].insts.len() == 1).then(|| jump_target(function, block))??;
        (function[function.blocks[target].insts[0]].op != Op::Phi).then_some(target)
    };
    let mut ends: Vec<Block> = function.blocks.keys().map(|block| skips_to(block).unwrap_or(block)).collect();
    let mut changed = false;
    let mut path = Vec::new();
    for block in function.blocks.keys() {
        // Marking each block of the path as its own end stops the walk on a cycle.
        let mut end = block;
        while ends[end.index()] != end {
            path.push(end);
            end = std::mem::replace(&mut ends[end.index()], end);
        }
        path.drain(..).for_each(|passed| ends[passed.index()] = end);
    }
    for block in function.blocks.keys() {
        if can_redirect(function, block) {
            for successor in &mut function.blocks[block].successors {
                changed |= ends[successor.index()] != *successor;
                *successor = ends[successor.index()];
            }
        }
    }
    changed
}

fn for_each_phi(function: &mut Function, cfg: &Cfg, mut visit: impl FnMut(&mut Function, Block, Value)) {
    for &block in cfg.reverse_postorder() {
        for index in 0..function.phis(block).len() {
            visit(function, block, function.blocks[block].insts[index]);
        }
    }
}
