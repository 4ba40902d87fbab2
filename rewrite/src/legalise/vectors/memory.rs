//! Loads and stores of packed vectors, a register at a time.

use downright_ir::{Op, Type, Value};

use super::{is_mask, lane_count, register_type, with_lanes};
use crate::legalise::memory::Place;
use crate::legalise::{Legaliser, Values};

/// For each register of a vector, the type of the lanes that it holds and their place.
fn shares(ty: Type, place: Place) -> impl Iterator<Item = (Type, Place)> {
    let register = register_type(ty);
    (0..lane_count(ty)).step_by(lane_count(register) as usize).map(move |first| {
        let lanes = (lane_count(ty) - first).min(lane_count(register));
        (with_lanes(register, lanes), lane_place(place, register, first))
    })
}

fn lane_place(place: Place, ty: Type, lane: u32) -> Place {
    place.plus((lane * ty.element().bits() / 8).into())
}

impl Legaliser<'_> {
    /// A few lanes that no one access covers may go one by one, unless the access is volatile.
    fn accesses_registers(&self, op: Op, ty: Type, place: Place) -> bool {
        let suits = |(share, _)| self.lowers_access(op, share) || lane_count(share) <= 3 && !place.access.volatile;
        self.can_pack(ty) && !is_mask(ty) && shares(ty, place).all(suits)
    }

    pub(in crate::legalise) fn load_registers(&mut self, ty: Type, place: Place) -> Option<Value> {
        if !self.accesses_registers(Op::Load, ty, place) {
            return None;
        }
        let load = |(share, place): (Type, Place)| {
            if self.lowers_access(Op::Load, share) {
                let loaded = self.list_load(share, place);
                return self.resized(loaded, register_type(ty));
            }
            let lanes = 0..lane_count(share);
            let lanes: Values = lanes.map(|at| self.load(share.element(), lane_place(place, share, at))).collect();
            self.pack_register(&lanes, register_type(ty))
        };
        let registers: Values = shares(ty, place).map(load).collect();
        Some(self.packed(ty, &registers))
    }

    /// Tells whether it stored the value. Lanes that are apart, and a constant that fits an integer, go as they are.
    pub(in crate::legalise) fn store_registers(&mut self, vector: Value, place: Place) -> bool {
        let ty = self.ty(vector);
        let pays = match self.is_constant(vector) {
            true => ty.bits() > 64,
            false => self.is_packed(vector) || lane_count(ty) > 2 && self.repeated_lane(vector).is_some(),
        };
        if !self.accesses_registers(Op::Store, ty, place) || !pays && !place.access.volatile {
            return false;
        }
        for ((share, place), register) in shares(ty, place).zip(self.registers(vector)) {
            if self.lowers_access(Op::Store, share) {
                let lanes = self.resized(register, share);
                self.list_store(lanes, place);
                continue;
            }
            for at in 0..lane_count(share) {
                let lane = self.part(register, at as usize);
                self.store(lane, lane_place(place, share, at));
            }
        }
        true
    }
}
