//! Turns a branch on `a && b` or `a || b` into a branch on each, so that no comparison is made into a number.

use downright_ir::{Block, Detail, Effects, EntityRef, Function, Module, Op, Shape, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// How deep conditions are taken apart, and how much of what they test goes with them.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy, Default)]
struct Facts {
    uses: u8,
    /// The block that it is in, if it could as well be at the end of it.
    movable_in: Option<Block>,
    is_taken_out: bool,
}

/// Both must hold, or either.
#[derive(Clone, Copy)]
struct Junction {
    is_and: bool,
    operands: [Value; 2],
}

struct Splitter<'s> {
    function: &'s mut Function,
    facts: Vec<Facts>,
    /// The block whose branch is being taken apart.
    home: Block,
}

fn junction(function: &Function, value: Value) -> Option<Junction> {
    let (is_and, operands) = match (function[value].op, function.args(value)) {
        (op @ (Op::And | Op::Or), &[a, b]) => (op == Op::And, [a, b]),
        (Op::Select, &[a, b, otherwise]) if function.constant(otherwise) == Some(0) => (true, [a, b]),
        (Op::Select, &[a, then, b]) if function.constant(then) == Some(1) => (false, [a, b]),
        _ => return None,
    };
    Some(Junction { is_and, operands })
}

pub(super) fn split(module: &Module, function: &mut Function) {
    let is_compound = |&block: &Block| {
        let (branch, successors) = (function.terminator(block), &function.blocks[block].successors);
        branch.is_some_and(|branch| {
            function[branch].op == Op::Br
                && successors[0] != successors[1]
                && junction(function, function.args(branch)[0]).is_some()
        })
    };
    let blocks: Vec<Block> = function.blocks.keys().filter(is_compound).collect();
    if blocks.is_empty() {
        return;
    }
    let mut facts = vec![Facts::default(); function.value_count()];
    for &arg in function.insts().flat_map(|inst| function.args(inst)) {
        facts[arg.index()].uses = facts[arg.index()].uses.saturating_add(1);
    }
    for &block in &blocks {
        let mut is_written = false;
        for &inst in function.blocks[block].insts.iter().rev().skip(1) {
            let effects = function.effects(module, inst);
            let is_movable = effects == Effects::NONE || effects == Effects::LOAD && !is_written;
            facts[inst.index()].movable_in = (is_movable && function[inst].op != Op::Piece).then_some(block);
            is_written |= effects.intersects(Effects::WRITES | Effects::CONTROL);
        }
    }

    let (mut splitter, mut forwarders) = (Splitter { function, facts, home: Block::ENTRY }, FxHashMap::default());
    blocks.into_iter().for_each(|block| splitter.block(block, &mut forwarders));
    for block in function.blocks.keys().take_while(|_| !forwarders.is_empty()) {
        for index in 0..function.phis(block).len() {
            for from in function.incoming_mut(function.blocks[block].insts[index]) {
                *from = forwarders.get(&(*from, block)).copied().unwrap_or(*from);
            }
        }
    }
}

impl Splitter<'_> {
    fn is_free_to_move(&self, value: Value) -> bool {
        self.facts.get(value.index()).is_some_and(|facts| facts.uses == 1 && facts.movable_in == Some(self.home))
    }

    fn junction(&self, value: Value, depth: u32) -> Option<Junction> {
        let is_test = |&operand: &Value| {
            matches!(self.function[operand].op.shape(), Shape::IntTest | Shape::FloatTest)
                || junction(self.function, operand).is_some()
        };
        let found = junction(self.function, value).filter(|found| found.operands.iter().any(is_test));
        found.filter(|_| depth < MAX_DEPTH && self.is_free_to_move(value))
    }

    /// A successor with phis is reached through a new block, which `forwarders` gives for the old edge.
    fn block(&mut self, block: Block, forwarders: &mut FxHashMap<(Block, Block), Block>) {
        self.home = block;
        let branch = self.function.terminator(block).expect("the block branches");
        let condition = self.function.args(branch)[0];
        if self.junction(condition, 0).is_none() {
            return;
        }
        self.function.origin = self.function[branch].origin;
        let data = &mut self.function.blocks[block];
        let weights =
            data.weights.first_chunk().map(|weights| weights.map(|weight| weight / 4 + u32::from(weight > 0)));
        let successors = [data.successors[0], data.successors[1]];
        data.insts.pop();
        let targets = successors.map(|to| {
            if self.function.phis(to).is_empty() {
                return to;
            }
            let forwarder = self.function.add_block();
            self.function.append(forwarder, Op::Jump, Type::VOID, &[], Detail::None);
            self.function.blocks[forwarder].successors.push(to);
            *forwarders.entry((block, to)).or_insert(forwarder)
        });
        self.branch(block, condition, targets, weights, 0);
        let is_left = |inst: &Value| self.facts.get(inst.index()).is_none_or(|facts| !facts.is_taken_out);
        self.function.blocks[block].insts.retain(is_left);
    }

    /// Ends `block` with branches that lead to the first target if the condition holds, and else to the second.
    fn branch(&mut self, block: Block, condition: Value, targets: [Block; 2], weights: Option<[u32; 2]>, depth: u32) {
        let Some(Junction { is_and, operands: [first, second] }) = self.junction(condition, depth) else {
            if block != self.home {
                self.sink(condition, block, 0);
            }
            self.function.append(block, Op::Br, Type::VOID, &[condition], Detail::None);
            let data = &mut self.function.blocks[block];
            data.successors = smallvec![targets[0], targets[1]];
            data.weights = weights.map(SmallVec::from).unwrap_or_default();
            return;
        };
        self.facts[condition.index()].is_taken_out = true;
        // Either test is taken to decide half of the runs that one can decide.
        let (next, onward, decided) = (self.function.add_block(), usize::from(!is_and), usize::from(is_and));
        let (mut early_targets, mut early, mut late) = (targets, weights, weights);
        early_targets[onward] = next;
        if let (Some(early), Some(late)) = (&mut early, &mut late) {
            late[decided] = late[decided].div_ceil(2);
            (early[onward], early[decided]) = (late[0] + late[1], late[decided]);
        }
        self.branch(block, first, early_targets, early, depth + 1);
        self.branch(next, second, targets, late, depth + 1);
    }

    /// Moves to `block` what only this value needs, so that it runs only if it is tested.
    fn sink(&mut self, value: Value, block: Block, depth: u32) {
        if depth < MAX_DEPTH && self.is_free_to_move(value) {
            for index in 0..self.function.args(value).len() {
                self.sink(self.function.args(value)[index], block, depth + 1);
            }
            self.facts[value.index()].is_taken_out = true;
            self.function.blocks[block].insts.push(value);
        }
    }
}
