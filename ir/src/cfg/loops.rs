//! The forest of natural loops.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use super::{Cfg, Dominators};
use crate::{Block, Function};

/// A header, and the blocks on cycles through it that it dominates. A cycle with several entries is no loop of its
/// own, so a block outside every loop may still run many times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

struct LoopData {
    header: Block,
    parent: PackedOption<Loop>,
    depth: u32,
    /// With `size`, the range of the loop's subtree in a preorder of the forest.
    position: u32,
    size: u32,
}

pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<PackedOption<Loop>>,
}

impl Loops {
    pub fn new(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut loops = PrimaryMap::<Loop, LoopData>::new();
        let mut innermost = vec![PackedOption::<Loop>::default(); function.blocks.len()];
        // Leads from each loop towards the outermost one found so far around it.
        let mut around = PrimaryMap::<Loop, Loop>::new();
        let mut pending = Vec::new();
        for &header in cfg.reverse_postorder().iter().rev() {
            pending.extend(cfg.predecessors(header).iter().filter(|&&latch| dominators.dominates(header, latch)));
            if pending.is_empty() {
                continue;
            }
            let this = loops.push(LoopData { header, parent: None.into(), depth: 1, position: 0, size: 1 });
            around.push(this);
            innermost[header.index()] = this.into();
            while let Some(block) = pending.pop() {
                let Some(mut inner) = innermost[Block::index(block)].expand() else {
                    innermost[block.index()] = this.into();
                    pending.extend(cfg.predecessors(block));
                    continue;
                };
                while around[inner] != inner {
                    around[inner] = around[around[inner]];
                    inner = around[inner];
                }
                if inner != this {
                    around[inner] = this;
                    loops[inner].parent = this.into();
                    loops[inner].position = loops[this].size;
                    loops[this].size += loops[inner].size;
                    pending.extend(cfg.predecessors(loops[inner].header));
                }
            }
        }
        let mut next_root = 0;
        for this in loops.keys().rev() {
            if let Some(parent) = loops[this].parent.expand() {
                loops[this].depth += loops[parent].depth;
                loops[this].position += loops[parent].position;
            } else {
                loops[this].position = next_root;
                next_root += loops[this].size;
            }
        }
        Self { loops, innermost }
    }

    /// Every loop, each before the one around it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block.index()].expand()
    }

    #[inline]
    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    #[inline]
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent.expand()
    }

    /// How many loops contain the block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |inner| self.loops[inner].depth)
    }

    /// Whether the block lies in the loop, at any depth.
    #[inline]
    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        let LoopData { position, size, .. } = self.loops[outer];
        self.innermost(block).is_some_and(|inner| (position..position + size).contains(&self.loops[inner].position))
    }
}
