//! Guesses how often each block runs, and puts the blocks in the order in which they are selected and allocated.

use std::collections::BinaryHeap;

use downright_ir::cfg::{Cfg, Dominators, Loops};
use downright_ir::{Attribute, Block, Function, Module, Op, SecondaryMap};
use smallvec::SmallVec;

/// How many times a loop is taken to run.
const TRIPS: f32 = 16.0;
/// An edge with a smaller share of its block's runs is cold.
const COLD_SHARE: f32 = 1.0 / 128.0;

#[derive(Clone, Debug, Default)]
pub(crate) struct Estimate {
    pub frequency: f32,
    pub cold: bool,
    pub loop_depth: u8,
    /// For each successor, its share of the block's runs.
    pub shares: SmallVec<[f32; 2]>,
}

pub(crate) struct Order {
    pub cfg: Cfg,
    /// The reachable blocks, each after those that dominate it, with loops in one piece. Cold blocks stay in
    /// their place for now, since the allocator takes any edge that leads backwards for a loop.
    pub blocks: Vec<Block>,
    pub estimates: SecondaryMap<Block, Estimate>,
}

impl Order {
    /// With `careful` unset, loops and likelihoods are ignored.
    pub fn new(module: &Module, function: &Function, careful: bool) -> Self {
        let cfg = Cfg::new(function);
        let mut order = Self { blocks: Vec::new(), estimates: SecondaryMap::with_capacity(function.blocks.len()), cfg };
        if careful && function.blocks.len() > 1 {
            order.estimate(module, function);
        }
        order.arrange(function);
        order
    }

    fn is_forward(&self, from: Block, to: Block) -> bool {
        self.cfg.position(from) < self.cfg.position(to)
    }

    fn estimate(&mut self, module: &Module, function: &Function) {
        let loops = Loops::new(function, &self.cfg, &Dominators::new(function, &self.cfg));
        let mut doomed = SecondaryMap::<Block, bool>::with_capacity(function.blocks.len());
        for &block in self.cfg.reverse_postorder().iter().rev() {
            let data = &function.blocks[block];
            let is_rare = |&inst: &_| match function[inst].op {
                Op::Unreachable | Op::LandingPad => true,
                Op::Call => function.call_attributes(module, inst).0.contains(Attribute::COLD),
                _ => false,
            };
            let all_doomed = !data.successors.is_empty() && data.successors.iter().all(|&next| doomed[next]);
            doomed[block] = all_doomed || data.insts.iter().any(is_rare);
        }

        let mut warm = SecondaryMap::<Block, bool>::with_capacity(function.blocks.len());
        (self.estimates[Block::ENTRY].frequency, warm[Block::ENTRY]) = (1.0, true);
        for &block in self.cfg.reverse_postorder() {
            let shares = shares(function, &loops, &doomed, block);
            let is_header = loops.innermost(block).is_some_and(|inner| loops.header(inner) == block);
            let frequency = (self.estimates[block].frequency * if is_header { TRIPS } else { 1.0 }).clamp(1e-9, 1e12);
            for (&next, &share) in function.blocks[block].successors.iter().zip(&shares) {
                if self.is_forward(block, next) {
                    // All that enters a loop leaves it, so the exits of a large one must not starve what follows.
                    let leaves = loops.depth(next) < loops.depth(block) && !doomed[next];
                    self.estimates[next].frequency += frequency * share;
                    warm[next] |= warm[block] && (share * shares.len() as f32 > COLD_SHARE || leaves);
                }
            }
            let loop_depth = loops.depth(block).min(u8::MAX.into()) as u8;
            self.estimates[block] = Estimate { frequency, cold: !warm[block], loop_depth, shares };
        }
    }

    /// A topological order that goes on with the likeliest successor that is ready.
    fn arrange(&mut self, function: &Function) {
        let mut waiting = SecondaryMap::<Block, u32>::with_capacity(function.blocks.len());
        for &block in self.cfg.reverse_postorder() {
            waiting[block] =
                self.cfg.predecessors(block).iter().filter(|&&from| self.is_forward(from, block)).count() as u32;
        }
        let mut last_from = SecondaryMap::<Block, Option<Block>>::with_capacity(function.blocks.len());
        let mut ready = BinaryHeap::from([(0, 0, 0, std::cmp::Reverse(Block::ENTRY))]);
        while let Some((.., std::cmp::Reverse(block))) = ready.pop() {
            self.blocks.push(block);
            for (index, &next) in function.blocks[block].successors.iter().enumerate() {
                if self.is_forward(block, next) && last_from[next].replace(block) != Some(block) {
                    waiting[next] -= 1;
                    if waiting[next] == 0 {
                        let loop_depth = self.estimates[next].loop_depth;
                        let share = self.estimates[block].shares.get(index).map_or(0, |share| share.to_bits());
                        ready.push((loop_depth, self.blocks.len(), share, std::cmp::Reverse(next)));
                    }
                }
            }
        }
    }
}

fn shares(function: &Function, loops: &Loops, doomed: &SecondaryMap<Block, bool>, block: Block) -> SmallVec<[f32; 2]> {
    let data = &function.blocks[block];
    let mut weights: SmallVec<[f32; 2]> = data.weights.iter().map(|&weight| weight.max(1) as f32).collect();
    if weights.len() != data.successors.len() {
        let leaves = |next| loops.innermost(block).is_some_and(|inner| !loops.contains(inner, next));
        let weight = |&next: &Block| match next {
            _ if doomed[next] && !doomed[block] => COLD_SHARE / 16.0,
            _ if leaves(next) => 1.0 / (TRIPS - 1.0),
            _ => 1.0,
        };
        weights = data.successors.iter().map(weight).collect();
        if let ([taken, other], Some(likely)) = (&mut weights[..], likely_outcome(function, block)) {
            *(if likely { other } else { taken }) *= 0.6;
        }
    }
    let total: f32 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// Programs mostly test for the exception: equal pointers, zero, and negative numbers.
fn likely_outcome(function: &Function, block: Block) -> Option<bool> {
    let branch = function.terminator(block).filter(|&branch| function[branch].op == Op::Br)?;
    let condition = function.args(branch)[0];
    let &[left, right] = function.args(condition) else { return None };
    let (ty, constant) = (function[left].ty, function.constant(right));
    let is_minus_one = constant.is_some_and(|bits| bits.count_ones() == ty.bits());
    let is_special = ty.is_pointer() || (constant == Some(0) || is_minus_one) && function[left].op != Op::And;
    match function[condition].op {
        Op::Eq if is_special => Some(false),
        Op::Ne if is_special => Some(true),
        Op::Slt if matches!(constant, Some(0 | 1)) => Some(false),
        Op::Sgt if constant == Some(0) || is_minus_one => Some(true),
        _ => None,
    }
}
