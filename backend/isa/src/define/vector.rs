//! Reductions, masked accesses and the intrinsics that move lanes.

use downright_ir::build::Build;
use downright_ir::{Access, Align, Error, Flags, Op, Type, Value};

use super::Definer;
use super::intrinsic::Call;

/// Where the lanes of a masked access lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lanes {
    /// Each at its place in a vector.
    InPlace,
    /// Each at its own pointer.
    Scattered,
    /// The enabled ones next to each other.
    Packed,
}

#[derive(Clone, Copy)]
pub(super) enum Movement {
    Reverse,
    Extract,
    Insert,
    Splice,
    Interleave,
    Deinterleave,
}

impl Definer<'_> {
    pub(super) fn lanes(&self, vector: Value) -> u32 {
        self.ty(vector).lanes().unwrap_or(1)
    }

    /// `fadd` and `fmul` have a starting value, and go from the first lane to the last unless they may reassociate.
    pub(super) fn reduce_call(&mut self, call: &Call, op: Op) -> Value {
        match *call.args {
            [start, vector] if self.function[call.inst].flags.contains(Flags::REASSOC) => {
                let total = self.reduce(op, vector);
                self.binary(op, start, total)
            }
            [start, vector] => self.fold_lanes(op, start, vector, 0),
            _ => self.reduce(op, call.args[0]),
        }
    }

    /// Combines the lanes in any order.
    pub(super) fn reduce(&mut self, op: Op, mut vector: Value) -> Value {
        while self.lanes(vector) > 2 && self.lanes(vector).is_multiple_of(2) {
            let half = self.lanes(vector) / 2;
            let (low, high) = (self.pick(vector, 0..half), self.pick(vector, half..2 * half));
            vector = self.binary(op, low, high);
        }
        let first = self.lane(vector, 0);
        self.fold_lanes(op, first, vector, 1)
    }

    fn fold_lanes(&mut self, op: Op, start: Value, vector: Value, first: u32) -> Value {
        (first..self.lanes(vector)).fold(start, |total, lane| {
            let lane = self.lane(vector, lane);
            self.binary(op, total, lane)
        })
    }

    /// The number of the first lane that is not 0, or the number of lanes. `None` if the call has the wrong types.
    pub(super) fn first_set_lane(&mut self, call: &Call) -> Option<Value> {
        let &[vector, _] = &*call.args else { return None };
        let lanes = self.ty(vector).lanes().filter(|_| self.ty(vector).element().is_int() && call.ty.is_int())?;
        let is_set = self.with_constant(Op::Ne, vector, 0);
        let bits = self.emit(Op::Bitcast, Type::int(lanes), &[is_set]);
        let count = self.emit(Op::Cttz, Type::int(lanes), &[bits]);
        Some(self.resize(Op::ZExt, count, call.ty))
    }

    /// A masked load or store: a branch around each lane, since a disabled one may lie in unmapped memory.
    pub(super) fn masked(&mut self, call: &Call, lanes: Lanes) -> Result<Option<Value>, Error> {
        let (is_load, last) = (call.ty != Type::VOID, call.args.len() - 1);
        let (pointer_at, mask, mut vector) =
            if is_load { (0, call.args[last - 1], call.args[last]) } else { (1, call.args[last], call.args[0]) };
        let (mut pointer, element) = (call.args[pointer_at], self.ty(vector).element());
        let stride = u64::from(element.bits() / 8);
        if lanes != Lanes::Scattered && !(stride > 0 && element.bits().is_power_of_two()) {
            return Err(self.unsupported(format_args!("`llvm.{}` of `{element}` lanes", self.stem(call.inst))));
        }
        // Before LLVM 22 the alignment was an argument.
        let align = match call.args.len() {
            4 => self.function.constant(call.args[pointer_at + 1]).and_then(|bytes| Align::new(bytes as u64)),
            _ => Some(self.stated_align(call.inst, pointer_at)),
        };
        let align = align.unwrap_or(Align::ONE);
        let access = Access::plain(if lanes == Lanes::Scattered { align } else { align.at_offset(stride) });
        let mask =
            if self.function[mask].op == Op::Aggregate { mask } else { self.emit(Op::Freeze, self.ty(mask), &[mask]) };
        for lane in 0..self.lanes(vector) {
            let is_enabled = self.lane(mask, lane);
            let skipped = match self.function.constant(is_enabled) {
                Some(1) => None,
                _ if self.is_manifest(is_enabled) => continue,
                _ => {
                    let (before, enabled, after) = (self.block(), self.new_block(), self.new_block());
                    self.branch(is_enabled, enabled, after, &[]);
                    self.enter(enabled);
                    Some((before, after, vector, pointer))
                }
            };
            let address = match lanes {
                Lanes::InPlace => self.offset(pointer, stride * u64::from(lane)),
                Lanes::Scattered => self.lane(pointer, lane),
                Lanes::Packed => {
                    let next = self.offset(pointer, stride);
                    std::mem::replace(&mut pointer, next)
                }
            };
            if is_load {
                let value = self.load(element, address, access);
                vector = self.with_lane(vector, lane, value);
            } else {
                let value = self.lane(vector, lane);
                self.store(value, address, access);
            }
            if let Some((before, after, old_vector, old_pointer)) = skipped {
                let predecessors = [before, self.block()];
                self.jump(after);
                self.enter(after);
                [vector, pointer] = [[old_vector, vector], [old_pointer, pointer]]
                    .map(|[old, new]| if old == new { old } else { self.phi(&[old, new], &predecessors) });
            }
        }
        Ok(is_load.then_some(vector))
    }

    /// `None` if the call has the wrong types.
    pub(super) fn move_lanes(&mut self, call: &Call, movement: Movement) -> Option<Value> {
        let ty = self.ty(*call.args.first()?);
        let (lanes, element) = (ty.lanes()?, ty.element());
        let lanes_of = |ty: Type| ty.lanes().filter(|_| ty.element() == element);
        let start = |at: Value, count: u32| {
            u32::try_from(self.function.constant(at)?).ok().filter(|&at| count <= lanes && at <= lanes - count)
        };
        Some(match (movement, &*call.args) {
            (Movement::Reverse, &[vector]) if call.ty == ty => self.pick(vector, (0..lanes).rev()),
            (Movement::Extract, &[vector, at]) => {
                let count = lanes_of(call.ty)?;
                let at = start(at, count)?;
                self.pick(vector, at..at + count)
            }
            (Movement::Insert, &[vector, part, at]) if call.ty == ty => {
                let count = lanes_of(self.ty(part))?;
                let at = start(at, count)?;
                let part = self.pick(part, (0..count).chain(std::iter::repeat(u32::MAX)).take(lanes as usize));
                self.shuffle(vector, part, (0..at).chain(lanes..lanes + count).chain(at + count..lanes))
            }
            (Movement::Splice, &[first, second, by])
                if [call.ty, self.ty(second), self.ty(by)] == [ty, ty, Type::I32] =>
            {
                let by = self.function.constant(by)? as i32;
                let at = if by < 0 { lanes.checked_add_signed(by)? } else { start(call.args[2], 1)? };
                self.shuffle(first, second, at..at + lanes)
            }
            (Movement::Interleave, &[first, second]) if self.ty(second) == ty && lanes_of(call.ty)? == 2 * lanes => {
                self.shuffle(first, second, (0..lanes).flat_map(|lane| [lane, lanes + lane]))
            }
            (Movement::Deinterleave, &[vector]) if lanes.is_multiple_of(2) => {
                if *self.module.types.struct_body(call.ty)?.fields != [Type::vector(lanes / 2, element); 2] {
                    return None;
                }
                let halves = [0, 1].map(|first| self.pick(vector, (first..lanes).step_by(2)));
                self.structure(call.ty, &halves)
            }
            _ => return None,
        })
    }
}
