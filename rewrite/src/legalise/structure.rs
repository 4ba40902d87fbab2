//! Operations that only move parts about: phis, and those on members and lanes.

use downright_ir::{Block, Detail, Op, Type, Value};

use super::parts::is_legal;
use super::{Legaliser, Values};

impl Legaliser<'_> {
    pub(super) fn split_phi(&mut self, phi: Value) -> Value {
        let (args, incoming) = (self.function.args(phi).to_vec(), self.function.incoming(phi).to_vec());
        let value = self.list_phis(self.ty(phi), &args, &incoming);
        self.split_phis.push((phi, value));
        value
    }

    /// Lists a phi for each legal part of `ty`, with stand-in operands until [`Legaliser::set_phi_operand`].
    pub(super) fn list_phis(&mut self, ty: Type, stand_ins: &[Value], incoming: &[Block]) -> Value {
        if self.can_pack(ty) {
            let phis: Values = Self::phi_types(ty).map(|ty| self.list_phi(ty, stand_ins, incoming)).collect();
            return self.packed(ty, &phis);
        }
        if !is_legal(ty) {
            return self.build(ty, |this, _, part| this.list_phis(part, stand_ins, incoming));
        }
        self.list_phi(ty, stand_ins, incoming)
    }

    fn list_phi(&mut self, ty: Type, stand_ins: &[Value], incoming: &[Block]) -> Value {
        let phi = self.list(Op::Phi, ty, &[], Detail::None);
        self.function.set_incoming(phi, stand_ins, incoming);
        phi
    }

    pub(super) fn set_phi_operand(&mut self, phis: Value, index: usize, operand: Value) {
        for (phi, part) in self.legal_parts(phis).into_iter().zip(self.legal_parts(operand)) {
            self.function.args_mut(phi)[index] = part;
        }
    }

    /// Gives the split phis their operands, now that every value has been split.
    pub(super) fn complete_phis(&mut self) {
        for (old, new) in std::mem::take(&mut self.split_phis) {
            for index in 0..self.function.args(old).len() {
                let operand = self.substitution.resolve(self.function.args(old)[index]);
                self.set_phi_operand(new, index, operand);
                // A vector may have to change its shape on the way.
                if !self.insts.is_empty() {
                    let first = self.legal_parts(new)[0];
                    let from = self.function.incoming(first)[index];
                    let insts = &mut self.function.blocks[from].insts;
                    insts.splice(insts.len() - 1..insts.len() - 1, self.insts.drain(..));
                }
            }
        }
    }

    pub(super) fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Value {
        path.iter().fold(aggregate, |value, &index| self.part(value, index as usize))
    }

    pub(super) fn insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Value {
        let Some((&index, rest)) = path.split_first() else { return member };
        let mut parts = self.parts(aggregate);
        parts[index as usize] = self.insert_value(parts[index as usize], member, rest);
        self.join(self.ty(aggregate), &parts)
    }

    pub(super) fn shuffle(&mut self, ty: Type, sources: &[Value], mask: &[u32]) -> Value {
        self.shuffle_registers(ty, sources, mask).unwrap_or_else(|| {
            let lanes: Values = sources.iter().flat_map(|&source| self.parts(source)).collect();
            self.build(ty, |this, index, lane| {
                let found = lanes.get(mask[index] as usize).copied();
                found.unwrap_or_else(|| this.function.add_leaf(Op::Poison, lane, Detail::None))
            })
        })
    }

    /// One of the operations on lanes that only legalisation makes, as the shuffle that it is.
    pub(super) fn move_lanes(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let (count, from) = (self.part_count(ty) as u32, self.ty(args[0]));
        let Some(given) = from.lanes() else {
            let rest = if op == Op::Splat { args[0] } else { self.function.add_leaf(Op::Poison, from, Detail::None) };
            return self.build(ty, |_, index, _| if index == 0 { args[0] } else { rest });
        };
        let second = if op == Op::Join { args[1] } else { self.function.add_leaf(Op::Poison, from, Detail::None) };
        let start = if op == Op::Upper { count } else { 0 };
        let mask: Vec<u32> = (start..start + count).map(|index| index.min(2 * given - 1)).collect();
        self.shuffle(ty, &[args[0], second], &mask)
    }

    /// A `permute` that the target has no rule for.
    pub(super) fn permute_lanes(&mut self, ty: Type, args: &[Value]) -> Value {
        let lanes: Values = args[..2].iter().flat_map(|&source| self.parts(source)).collect();
        self.build(ty, |this, at, lane| {
            let index = this.part(args[2], at);
            let (index, count) = (this.resize(index, Type::I64), this.constant(Type::I64, lanes.len() as u64));
            let (exists, found) = (this.test(Op::Ult, index, count), this.pick_lane(lanes.clone(), index));
            let zero = this.constant(lane, 0);
            this.select(exists, found, zero)
        })
    }

    pub(super) fn extract_lane(&mut self, vector: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        match self.function.constant(index) {
            Some(index) if index < self.part_count(ty) as u128 => self.part(vector, index as usize),
            Some(_) => self.function.add_leaf(Op::Poison, ty.element(), Detail::None),
            None => {
                let (lanes, index) = (self.parts(vector), self.resize(index, Type::I64));
                self.pick_lane(lanes, index)
            }
        }
    }

    /// The index halves the lanes with each of its bits, so none can reach outside them.
    fn pick_lane(&mut self, mut lanes: Values, index: Value) -> Value {
        let mut bit = 0;
        while lanes.len() > 1 {
            let odd = self.bit_is_set(index, bit);
            lanes = lanes.chunks(2).map(|pair| self.select(odd, pair[pair.len() - 1], pair[0])).collect();
            bit += 1;
        }
        lanes[0]
    }

    pub(super) fn insert_lane(&mut self, vector: Value, element: Value, index: Value) -> Value {
        let index = self.resize(index, Type::I64);
        if self.is_packed(vector)
            && let Some(index) = self.function.constant(index).and_then(|index| index.try_into().ok())
            && let Some(replaced) = self.replace_lane(vector, element, index)
        {
            return replaced;
        }
        let mut lanes = self.parts(vector);
        if let Some(index) = self.function.constant(index) {
            lanes.iter_mut().skip(index as usize).take(1).for_each(|lane| *lane = element);
        } else {
            for (at, lane) in (0..).zip(&mut lanes) {
                let at = self.constant(Type::I64, at);
                let here = self.step("is_lane", Type::I1, &[index, at]);
                *lane = self.select(here, element, *lane);
            }
        }
        self.join(self.ty(vector), &lanes)
    }
}
