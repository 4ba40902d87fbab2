//! Guesses how often each block runs, and puts the blocks in the order in which they are selected and allocated.

use std::collections::BinaryHeap;

use downright_ir::cfg::{Cfg, Dominators, Loop, Loops};
use downright_ir::{Attribute, Block, Function, Module, Op, SecondaryMap};
use smallvec::SmallVec;

/// How many times a loop with one exit is taken to run, and the most that any is.
const TRIPS: f32 = 10.0;
const MAX_TRIPS: f32 = 1024.0;
/// Loops deeper than this count as running once.
const MAX_DEPTH: u32 = 32;
/// An edge with a smaller share of its block's runs is cold.
const COLD_SHARE: f32 = 1.0 / 128.0;

#[derive(Clone, Debug, Default)]
pub(crate) struct Estimate {
    pub frequency: f32,
    pub cold: bool,
    pub loop_depth: u8,
    /// For each successor, its share of the block's runs.
    pub shares: SmallVec<[f32; 2]>,
    /// Set in a loop that seldom calls, if some block before it runs much less often than this one.
    pub preheader: Option<Preheader>,
}

/// The last block that every path into a loop passes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Preheader {
    pub block: Block,
    /// In instructions.
    pub loop_size: u32,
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
        let dominators = (careful && function.blocks.len() > 1).then(|| Dominators::new(function, &order.cfg));
        let loops = dominators.as_ref().map(|dominators| Loops::new(function, &order.cfg, dominators));
        loops.iter().for_each(|loops| order.estimate(module, function, loops));
        order.arrange(function, loops.as_ref());
        if let Some((loops, dominators)) = loops.zip(dominators) {
            order.count_runs(function, &loops);
            order.find_preheaders(function, &loops, &dominators);
        }
        order
    }

    fn find_preheaders(&mut self, function: &Function, loops: &Loops, dominators: &Dominators) {
        // By header. An inner loop counts towards those around it.
        let mut contents = SecondaryMap::<Block, (u32, bool)>::new();
        let looping = || self.blocks.iter().filter_map(|&block| Some((block, loops.header(loops.innermost(block)?))));
        for (block, header) in looping().filter(|&(block, _)| !self.estimates[block].cold) {
            let insts = &function.blocks[block].insts;
            contents[header].0 += insts.len() as u32;
            contents[header].1 |= insts.iter().any(|&inst| matches!(function[inst].op, Op::Call | Op::Invoke));
        }
        for (inner, outer) in loops.iter().filter_map(|inner| Some((inner, loops.parent(inner)?))) {
            let ((size, calls), around) = (contents[loops.header(inner)], &mut contents[loops.header(outer)]);
            *around = (around.0 + size, around.1 || calls);
        }
        for (block, header) in looping() {
            let ((loop_size, calls), own) = (contents[header], &self.estimates[block]);
            let pays = |&before: &Block| !calls && !own.cold && own.frequency > 2.0 * self.estimates[before].frequency;
            let before = dominators.immediate(header).filter(pays);
            self.estimates[block].preheader = before.map(|block| Preheader { block, loop_size });
        }
    }

    fn is_forward(&self, from: Block, to: Block) -> bool {
        self.cfg.position(from) < self.cfg.position(to)
    }

    fn estimate(&mut self, module: &Module, function: &Function, loops: &Loops) {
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
        warm[Block::ENTRY] = true;
        for &block in self.cfg.reverse_postorder() {
            let shares = shares(function, loops, &doomed, block);
            for (&next, &share) in function.blocks[block].successors.iter().zip(&shares) {
                if self.is_forward(block, next) {
                    // All that enters a loop leaves it, so the exits of a large one must not starve what follows.
                    let leaves = loops.depth(next) < loops.depth(block) && !doomed[next];
                    warm[next] |= warm[block] && (share * shares.len() as f32 > COLD_SHARE || leaves);
                }
            }
            let loop_depth = loops.depth(block).min(u8::MAX.into()) as u8;
            self.estimates[block] =
                Estimate { frequency: 0.0, cold: !warm[block], loop_depth, shares, preheader: None };
        }
    }

    /// Lets each loop's header run once, and when the loop ends scales it so that as much leaves as entered.
    fn count_runs(&mut self, function: &Function, loops: &Loops) {
        let mut open = vec![OpenLoop { inner: None, entries: 1.0, exits: Vec::new() }];
        let mut scales = SecondaryMap::<Block, f32>::with_default(1.0);
        self.estimates[Block::ENTRY].frequency = 1.0;
        for &block in &self.blocks {
            while let Some(done) = open.pop_if(|last| last.inner.is_some_and(|inner| !loops.contains(inner, block))) {
                let leaving: f32 = done.exits.iter().map(|&(_, runs)| runs).sum();
                let (scale, around) = (done.entries / leaving.max(1.0 / MAX_TRIPS), open.len() - 1);
                done.inner.into_iter().for_each(|inner| scales[loops.header(inner)] = scale);
                for (next, runs) in done.exits {
                    open[around].flow(loops, &mut self.estimates, next, runs * scale);
                }
            }
            if is_header(loops, block) && loops.depth(block) <= MAX_DEPTH {
                let entries = std::mem::replace(&mut self.estimates[block].frequency, 1.0);
                open.push(OpenLoop { inner: loops.innermost(block), entries, exits: Vec::new() });
            }
            let current = open.len() - 1;
            for (index, &next) in function.blocks[block].successors.iter().enumerate() {
                let runs = self.estimates[block].frequency * self.estimates[block].shares[index];
                open[current].flow(loops, &mut self.estimates, next, runs);
            }
        }
        // The loops that are still open never end.
        for OpenLoop { inner, entries, .. } in open {
            inner.into_iter().for_each(|inner| scales[loops.header(inner)] = entries * TRIPS);
        }
        for inner in loops.iter().rev() {
            scales[loops.header(inner)] *= loops.parent(inner).map_or(1.0, |outer| scales[loops.header(outer)]);
            scales[loops.header(inner)] = scales[loops.header(inner)].min(1e12);
        }
        for &block in &self.blocks {
            let scale = loops.innermost(block).map_or(1.0, |inner| scales[loops.header(inner)]);
            self.estimates[block].frequency = (self.estimates[block].frequency * scale).clamp(1e-9, 1e12);
        }
    }

    /// A topological order that goes on with the likeliest successor that is ready.
    fn arrange(&mut self, function: &Function, loops: Option<&Loops>) {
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
                        // A header waits its turn among the blocks around its loop.
                        let loop_depth = loops.map_or(0, |loops| loops.depth(next) - u32::from(is_header(loops, next)));
                        let share = self.estimates[block].shares.get(index).map_or(0, |share| share.to_bits());
                        ready.push((loop_depth, self.blocks.len(), share, std::cmp::Reverse(next)));
                    }
                }
            }
        }
    }
}

/// A loop whose blocks are being counted, or the function itself.
struct OpenLoop {
    inner: Option<Loop>,
    /// How often it is entered, for each run of the header around it.
    entries: f32,
    /// Where control leaves it for, and how often for each run of its header.
    exits: Vec<(Block, f32)>,
}

impl OpenLoop {
    fn flow(&mut self, loops: &Loops, estimates: &mut SecondaryMap<Block, Estimate>, to: Block, runs: f32) {
        match self.inner {
            Some(inner) if !loops.contains(inner, to) => self.exits.push((to, runs)),
            Some(inner) if loops.header(inner) == to => {}
            _ => estimates[to].frequency += runs,
        }
    }
}

fn is_header(loops: &Loops, block: Block) -> bool {
    loops.innermost(block).is_some_and(|inner| loops.header(inner) == block)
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
