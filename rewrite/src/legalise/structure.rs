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
        if !is_legal(ty) {
            return self.build(ty, |this, _, part| this.list_phis(part, stand_ins, incoming));
        }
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
                self.set_phi_operand(new, index, self.substitution.resolve(self.function.args(old)[index]));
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
        let lanes: Values = sources.iter().flat_map(|&source| self.parts(source)).collect();
        self.build(ty, |this, index, _| this.lane_or_poison(&lanes, mask[index].into()))
    }

    fn lane_or_poison(&mut self, lanes: &[Value], index: u128) -> Value {
        let lane = usize::try_from(index).ok().and_then(|index| lanes.get(index).copied());
        lane.unwrap_or_else(|| self.function.add_leaf(Op::Poison, self.ty(lanes[0]), Detail::None))
    }

    /// A variable index halves the lanes with each of its bits, so no index can reach outside the vector.
    pub(super) fn extract_lane(&mut self, vector: Value, index: Value) -> Value {
        let mut lanes = self.parts(vector);
        if let Some(index) = self.function.constant(index) {
            return self.lane_or_poison(&lanes, index);
        }
        let (index, mut bit) = (self.resize(index, Type::I64), 0);
        while lanes.len() > 1 {
            let odd = self.bit_is_set(index, bit);
            lanes = lanes.chunks(2).map(|pair| self.select(odd, pair[pair.len() - 1], pair[0])).collect();
            bit += 1;
        }
        lanes[0]
    }

    pub(super) fn insert_lane(&mut self, vector: Value, element: Value, index: Value) -> Value {
        let mut lanes = self.parts(vector);
        let index = self.resize(index, Type::I64);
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
