//! Finds the value of a load in an earlier load or store.

use downright_ir::cfg::{Cfg, Dominators, Groups};
use downright_ir::{Block, Detail, Effects, EntityRef, Function, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::alias::{Address, Aliases, View};

/// How many blocks and writes the search for a clobber may pass before it assumes one.
const BUDGET: usize = 64;

/// A place between a block's writes.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    writes_before: usize,
}

/// That an address held a value at some point.
struct Sighting {
    value: Value,
    point: Point,
    /// The sighting before it at this address, which dominates it.
    earlier: Option<u32>,
}

/// It is shown the instructions in a preorder of the dominator tree.
pub struct Memory<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    aliases: Aliases,
    writes: Groups<Value>,
    now: Point,
    sightings: Vec<Sighting>,
    latest: FxHashMap<(Address, Type), u32>,
    /// The blocks that a search has come to.
    region: Vec<Block>,
}

impl<'a> Memory<'a> {
    pub fn new(
        module: &Module,
        function: &Function,
        cfg: &'a Cfg,
        dominators: &'a Dominators,
        aliases: Aliases,
    ) -> Self {
        let (mut writes, mut accesses) = (Vec::new(), 0);
        for (block, data) in function.blocks.iter() {
            for &inst in &data.insts {
                accesses += usize::from(matches!(function[inst].detail, Detail::Access(_)));
                if function.effects(module, inst).contains(Effects::WRITES) {
                    writes.push((block.index(), inst));
                }
            }
        }
        Self {
            cfg,
            dominators,
            aliases,
            writes: Groups::new(function.blocks.len(), &writes),
            now: Point { block: Block::ENTRY, writes_before: 0 },
            sightings: Vec::with_capacity(accesses),
            latest: FxHashMap::with_capacity_and_hasher(accesses, Default::default()),
            region: Vec::new(),
        }
    }

    pub fn enter(&mut self, block: Block) {
        self.now = Point { block, writes_before: 0 };
    }

    /// Takes note of the next instruction. For a load whose value is known already, returns that value.
    pub fn visit(&mut self, view: View, inst: Value) -> Option<Value> {
        if self.writes.get(self.now.block.index()).get(self.now.writes_before) == Some(&inst) {
            self.now.writes_before += 1;
        }
        let node = &view.function[inst];
        let (value, pointer) = match (node.op, node.detail, view.function.args(inst)) {
            (Op::Load, Detail::Access(access), &[pointer]) if access.is_plain() => (inst, pointer),
            (Op::Store, Detail::Access(access), &[value, pointer]) if access.is_plain() => (value, pointer),
            _ => return None,
        };
        let (address, ty) = (view.address(pointer), view.function[value].ty);
        let mut earlier = self.latest.insert((address, ty), self.sightings.len() as u32);
        while let Some(sighting) = earlier.map(|index| &self.sightings[index as usize])
            && !self.dominators.dominates(sighting.point.block, self.now.block)
        {
            earlier = sighting.earlier;
        }
        let known = earlier.filter(|_| node.op == Op::Load).and_then(|index| {
            let Sighting { value, point, .. } = self.sightings[index as usize];
            self.is_unchanged_since(view, point, address, view.module.store_size(ty)?).then_some(value)
        });
        self.sightings.push(Sighting { value: known.unwrap_or(value), point: self.now, earlier });
        known
    }

    /// Whether no path from `then` to here, without passing `then` again, may write the bytes.
    fn is_unchanged_since(&mut self, view: View, then: Point, address: Address, size: u64) -> bool {
        let Self { cfg, aliases, writes, now, region, .. } = self;
        let mut spent = 0;
        let mut are_harmless = |writes: &[Value], edges: usize| {
            spent += writes.len() + edges;
            spent <= BUDGET && !writes.iter().any(|&writer| aliases.may_change(view, writer, address, size))
        };
        let so_far = &writes.get(now.block.index())[..now.writes_before];
        if then.block == now.block {
            return are_harmless(&so_far[then.writes_before..], 0);
        }
        if !are_harmless(&writes.get(then.block.index())[then.writes_before..], 0) {
            return false;
        }
        region.clear();
        let (mut block, mut own, mut next) = (now.block, so_far, 0);
        while are_harmless(own, cfg.predecessors(block).len()) {
            for &from in cfg.predecessors(block) {
                if from != then.block && !region.contains(&from) {
                    region.push(from);
                }
            }
            let Some(&from) = region.get(next) else { return true };
            (block, own, next) = (from, writes.get(from.index()), next + 1);
        }
        false
    }
}
