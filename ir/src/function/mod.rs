//! A function's body: values and blocks, as dense ids into flat arrays.

mod detail;
mod edit;

use std::ops::{Index, IndexMut};

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

pub use detail::*;
pub use edit::Substitution;

use crate::{Flags, GlobalId, MetadataId, Name, Op, Type};

/// A parameter, constant or instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

impl Block {
    pub const ENTRY: Self = Self(0);
}

/// A run of items in one of a function's pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    start: u32,
    len: u32,
}

impl Span {
    fn append<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Self {
        let start = pool.len() as u32;
        pool.extend_from_slice(items);
        Self { start, len: items.len() as u32 }
    }

    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// Where an instruction came from. Whatever replaces an instruction inherits its origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The line of the IR text.
    pub line: u32,
    /// The `!dbg` location.
    pub debug: PackedOption<MetadataId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub flags: Flags,
    /// The type of the result.
    pub ty: Type,
    pub detail: Detail,
    pub origin: Origin,
    args: Span,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Phis, then other instructions, then one terminator. A block that a pass has removed is empty.
    pub insts: Vec<Value>,
    /// The terminator's targets. One block may appear more than once.
    pub successors: SmallVec<[Block; 2]>,
    /// The branch weight of each successor, or nothing.
    pub weights: SmallVec<[u32; 2]>,
    /// Whether a `blockaddress` names the block. Such a block is never removed or merged into another.
    pub address_taken: bool,
}

/// What the text says of a function that only printing it again needs.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    pub value_names: rustc_hash::FxHashMap<Value, Box<[u8]>>,
    pub block_names: rustc_hash::FxHashMap<Block, Box<[u8]>>,
    /// `!kind !N` attachments other than `!dbg`.
    pub metadata: rustc_hash::FxHashMap<Value, Vec<(Name, MetadataId)>>,
}

/// A function's body.
///
/// Leaves ([`Op::is_leaf`]) lie in no block, and equal constants need not share an id. Any other node counts only
/// while a block lists it. Blocks are numbered in the order of the text, and keep their ids through every pass.
#[derive(Clone, Debug)]
pub struct Function {
    /// The global that this is the body of.
    pub id: GlobalId,
    pub params: Vec<Value>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub calls: PrimaryMap<CallId, CallSite>,
    pub asms: PrimaryMap<AsmId, InlineAsm>,
    pub pads: PrimaryMap<PadId, LandingPad>,
    pub annotations: Annotations,
    /// The origin that new nodes get.
    pub origin: Origin,
    /// Whether legalisation has cut parameters, calls and returns into [pieces](crate::passing).
    pub in_pieces: bool,
    nodes: PrimaryMap<Value, Node>,
    args: Vec<Value>,
    incoming: Vec<Block>,
    indices: Vec<u32>,
    limbs: Vec<u64>,
}

impl Index<Value> for Function {
    type Output = Node;

    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.nodes[value]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value]
    }
}

impl Function {
    pub fn new(id: GlobalId) -> Self {
        Self {
            id,
            params: Vec::new(),
            blocks: PrimaryMap::new(),
            calls: PrimaryMap::new(),
            asms: PrimaryMap::new(),
            pads: PrimaryMap::new(),
            annotations: Annotations::default(),
            origin: Origin::default(),
            in_pieces: false,
            nodes: PrimaryMap::new(),
            args: Vec::new(),
            incoming: Vec::new(),
            indices: Vec::new(),
            limbs: Vec::new(),
        }
    }

    /// One more than the highest value id.
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// How many values and operands have been made, whether or not a block still lists them.
    pub fn size(&self) -> usize {
        self.nodes.len() + self.args.len()
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        &self.args[self[value].args.range()]
    }

    /// Every instruction, block by block.
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    pub fn terminator(&self, block: Block) -> Option<Value> {
        self.blocks[block].insts.last().copied()
    }

    pub fn phis(&self, block: Block) -> &[Value] {
        let insts = &self.blocks[block].insts;
        &insts[..insts.iter().take_while(|&&inst| self[inst].op == Op::Phi).count()]
    }

    /// The predecessor of each of a phi's operands.
    pub fn incoming(&self, phi: Value) -> &[Block] {
        match self[phi].detail {
            Detail::Incoming(span) => &self.incoming[span.range()],
            _ => &[],
        }
    }

    /// The operand that a phi takes when control comes from `predecessor`.
    pub fn phi_operand(&self, phi: Value, predecessor: Block) -> Option<Value> {
        Some(self.args(phi)[self.incoming(phi).iter().position(|&block| block == predecessor)?])
    }

    /// A shuffle's mask, or the path of an `extractvalue` or `insertvalue`.
    pub fn indices(&self, value: Value) -> &[u32] {
        match self[value].detail {
            Detail::Indices(span) => &self.indices[span.range()],
            _ => &[],
        }
    }

    /// A scalar constant's bits in 64-bit limbs from the low end, zero beyond its width; empty for other values.
    pub fn limbs(&self, value: Value) -> &[u64] {
        match &self[value].detail {
            Detail::Bits(bits) => std::slice::from_ref(bits),
            Detail::Limbs(span) => &self.limbs[span.range()],
            _ => &[],
        }
    }

    /// The bits of a scalar constant no wider than 128, zero-extended.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u128> {
        match *self.limbs(value) {
            [low] => Some(low.into()),
            [low, high] => Some(u128::from(high) << 64 | u128::from(low)),
            _ => None,
        }
    }

    /// The type that rules write after the operation's name.
    #[inline]
    pub fn principal_type(&self, value: Value) -> Type {
        let node = &self[value];
        if node.op.is_typed_by_operand() { self[self.args(value)[0]].ty } else { node.ty }
    }

    /// The site of a call or invoke.
    pub fn call_site(&self, call: Value) -> &CallSite {
        match self[call].detail {
            Detail::Call(site) => &self.calls[site],
            _ => unreachable!("{} is no call", self[call].op.name()),
        }
    }

    /// The global that a call or invoke names.
    pub fn callee(&self, call: Value) -> Option<GlobalId> {
        match self[self.args(call)[0]].detail {
            Detail::Symbol(Symbol::Global(global)) => Some(global),
            _ => None,
        }
    }
}
