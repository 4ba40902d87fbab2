//! Building and changing a function.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::{Block, BlockData, Detail, Function, Node, Span, Symbol, Value};
use crate::{Flags, Module, Op, Type};

impl Function {
    /// Makes room for this many more nodes, and for the operands that so many usually have.
    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes);
        self.args.reserve(nodes + nodes / 4);
    }

    /// Makes a node. Unless it is a leaf, the caller then lists it in a block.
    #[inline]
    pub fn add(&mut self, op: Op, ty: Type, args: &[Value], detail: Detail) -> Value {
        let args = Span::append(&mut self.args, args);
        self.nodes.push(Node { op, flags: Flags::empty(), ty, detail, origin: self.origin, args })
    }

    /// Makes a node and lists it last in `block`.
    pub fn append(&mut self, block: Block, op: Op, ty: Type, args: &[Value], detail: Detail) -> Value {
        let value = self.add(op, ty, args, detail);
        self.blocks[block].insts.push(value);
        value
    }

    #[inline]
    pub fn add_leaf(&mut self, op: Op, ty: Type, detail: Detail) -> Value {
        self.add(op, ty, &[], detail)
    }

    /// The address of a function or variable that the module need not declare; see [`Symbol::Runtime`].
    pub fn add_runtime_symbol(&mut self, module: &Module, name: &str) -> Value {
        self.add_leaf(Op::Symbol, Type::PTR, Detail::Symbol(Symbol::Runtime(module.intern_name(name))))
    }

    /// A scalar constant from the low bits of `bits`, zero-extended if the type is wider.
    #[inline]
    pub fn add_constant(&mut self, ty: Type, bits: u128) -> Value {
        if ty.bits() <= 64 {
            self.add_leaf(Op::Const, ty, Detail::Bits(bits as u64 & u64::MAX >> (64 - ty.bits())))
        } else {
            self.add_wide_constant(ty, &[bits as u64, (bits >> 64) as u64])
        }
    }

    /// A scalar constant from limbs, cut or zero-extended to the type's width.
    pub fn add_wide_constant(&mut self, ty: Type, limbs: &[u64]) -> Value {
        let count = ty.bits().div_ceil(64);
        if count == 1 {
            return self.add_constant(ty, limbs.first().copied().unwrap_or(0).into());
        }
        let span = Span { start: self.limbs.len() as u32, len: count };
        self.limbs.extend(limbs.iter().copied().chain(std::iter::repeat(0)).take(count as usize));
        self.limbs[span.range().end - 1] &= u64::MAX >> (count * 64 - ty.bits());
        self.add_leaf(Op::Const, ty, Detail::Limbs(span))
    }

    /// Makes a node like one of another function. The caller then renumbers its operands and any predecessors.
    pub fn add_copy(&mut self, other: &Self, value: Value) -> Value {
        let node = other[value];
        let detail = match node.detail {
            Detail::Limbs(_) => Detail::Limbs(Span::append(&mut self.limbs, other.limbs(value))),
            Detail::Indices(_) => self.add_indices(other.indices(value)),
            Detail::Incoming(_) => Detail::Incoming(Span::append(&mut self.incoming, other.incoming(value))),
            Detail::Call(site) => Detail::Call(self.calls.push(other.calls[site].clone())),
            Detail::Asm(asm) => Detail::Asm(self.asms.push(other.asms[asm].clone())),
            Detail::Pad(pad) => Detail::Pad(self.pads.push(other.pads[pad].clone())),
            detail => detail,
        };
        self.nodes.push(Node { detail, args: Span::append(&mut self.args, other.args(value)), ..node })
    }

    pub fn add_indices(&mut self, indices: &[u32]) -> Detail {
        Detail::Indices(Span::append(&mut self.indices, indices))
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let range = self[value].args.range();
        &mut self.args[range]
    }

    pub fn set_args(&mut self, value: Value, args: &[Value]) {
        if args.len() <= self[value].args.len as usize {
            self[value].args.len = args.len() as u32;
            self.args_mut(value).copy_from_slice(args);
        } else {
            self[value].args = Span::append(&mut self.args, args);
        }
    }

    /// Sets a phi's operands and the predecessor of each.
    pub fn set_incoming(&mut self, phi: Value, args: &[Value], predecessors: &[Block]) {
        debug_assert_eq!(args.len(), predecessors.len());
        self.set_args(phi, args);
        self[phi].detail = Detail::Incoming(Span::append(&mut self.incoming, predecessors));
    }

    pub fn incoming_mut(&mut self, phi: Value) -> &mut [Block] {
        match self[phi].detail {
            Detail::Incoming(span) => &mut self.incoming[span.range()],
            _ => &mut [],
        }
    }

    /// Tells the phis of `block` that control now comes from `new` where it came from `old`.
    pub fn rename_predecessor(&mut self, block: Block, old: Block, new: Block) {
        for index in 0..self.phis(block).len() {
            let phi = self.blocks[block].insts[index];
            self.incoming_mut(phi).iter_mut().filter(|from| **from == old).for_each(|from| *from = new);
        }
    }

    /// Tells the phis of `block` that control no longer comes from `predecessor`.
    pub fn remove_predecessor(&mut self, block: Block, predecessor: Block) {
        for index in 0..self.phis(block).len() {
            let phi = self.blocks[block].insts[index];
            let Some(at) = self.incoming(phi).iter().position(|&from| from == predecessor) else { continue };
            let last = self.args(phi).len() - 1;
            self.args_mut(phi).swap(at, last);
            self.incoming_mut(phi).swap(at, last);
            let node = &mut self[phi];
            node.args.len -= 1;
            if let Detail::Incoming(span) = &mut node.detail {
                span.len -= 1;
            }
        }
    }

    /// Replaces every use of the substitution's values, in one pass over the operands.
    pub fn substitute(&mut self, substitution: &Substitution) {
        if !substitution.is_empty {
            self.args.iter_mut().for_each(|arg| *arg = substitution.resolve(*arg));
        }
    }
}

/// Replacements that a pass collects and then applies at once, since values keep no list of their uses.
#[derive(Clone, Debug)]
pub struct Substitution {
    replacements: SecondaryMap<Value, PackedOption<Value>>,
    is_empty: bool,
}

impl Default for Substitution {
    fn default() -> Self {
        Self { replacements: SecondaryMap::new(), is_empty: true }
    }
}

impl Substitution {
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if new != old {
            self.replacements[old] = new.into();
            self.is_empty = false;
        }
    }

    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.replacements[value].expand() {
            value = next;
        }
        value
    }
}
