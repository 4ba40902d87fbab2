//! From lanes to registers and back.

use std::mem;

use downright_ir::{Detail, EntityRef, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::{integers, is_mask, lane_count, register_type, with_lanes};
use crate::legalise::{Legaliser, Values};

/// A vector in lanes is packed where it was made, not where it is first needed: that may be in a loop, and need not
/// dominate its other uses. Until the run ends, the block lists the vector itself to mark the place.
#[derive(Default)]
pub struct Packing {
    is_marked: bool,
    /// For each vector that was packed, its registers and the instructions that make them.
    done: FxHashMap<Value, (Values, Vec<Value>)>,
}

impl Legaliser<'_> {
    pub(in crate::legalise) fn is_packed(&self, value: Value) -> bool {
        self.ty(value).is_vector() && !self.function[value].op.is_leaf()
    }

    pub(in crate::legalise) fn is_constant(&self, value: Value) -> bool {
        match self.function[value].op {
            Op::Aggregate | Op::Concat => self.function.args(value).iter().all(|&part| self.is_constant(part)),
            op => matches!(op, Op::Const | Op::Zero | Op::Undef | Op::Poison),
        }
    }

    /// The vector that these registers hold.
    pub(in crate::legalise) fn packed(&mut self, ty: Type, registers: &[Value]) -> Value {
        if self.ty(registers[0]) == ty {
            registers[0]
        } else {
            self.function.add(Op::Concat, ty, registers, Detail::None)
        }
    }

    /// The type of the registers of a packed vector.
    pub(super) fn packed_type(&self, vector: Value) -> Type {
        match self.function[vector].op {
            Op::Concat => self.ty(self.function.args(vector)[0]),
            _ => register_type(self.ty(vector)),
        }
    }

    pub(in crate::legalise) fn mark_place(&mut self, vector: Value) {
        if self.can_pack(self.ty(vector)) && !self.is_constant(vector) {
            self.packing.is_marked = true;
            self.insts.push(vector);
        }
    }

    /// Puts the instructions that pack each vector in the place of its mark.
    pub(in crate::legalise) fn replace_marks(&mut self) {
        for block in self.function.blocks.keys().filter(|_| self.packing.is_marked) {
            for inst in mem::take(&mut self.function.blocks[block].insts) {
                let own = match self.function[inst].op {
                    Op::Aggregate => self.packing.done.get(&inst).map_or(&[][..], |(_, insts)| insts),
                    _ => &[inst],
                };
                self.function.blocks[block].insts.extend_from_slice(own);
            }
        }
    }

    /// The registers of a vector that [`Legaliser::can_pack`].
    pub(in crate::legalise) fn registers(&mut self, vector: Value) -> Values {
        let (node, register) = (self.function[vector], register_type(self.ty(vector)));
        match node.op {
            Op::Concat => Values::from_slice(self.function.args(vector)),
            Op::Const if node.ty == register => Values::from_slice(&[vector]),
            _ if self.is_packed(vector) => Values::from_slice(&[self.resized(vector, register)]),
            _ if self.is_constant(vector) => self.pack(vector, register),
            _ if let Some((registers, _)) = self.packing.done.get(&vector) => registers.clone(),
            _ => {
                let later = mem::take(&mut self.insts);
                let registers = self.pack(vector, register);
                let mut insts = mem::replace(&mut self.insts, later);
                // The source's own vectors of addresses have no mark, and depend on nothing.
                if vector.index() < self.first_new {
                    self.temporaries.append(&mut insts);
                }
                self.packing.done.insert(vector, (registers.clone(), insts));
                registers
            }
        }
    }

    /// The registers of a mask, with this many lanes in each.
    pub(super) fn mask_registers(&mut self, mask: Value, lanes: u32) -> Option<Values> {
        let (ty, wanted) = (self.ty(mask), lane_count(self.ty(mask)).div_ceil(lanes) as usize);
        if !self.is_packed(mask) && self.is_constant(mask) {
            return Some(self.pack(mask, with_lanes(ty, lanes)));
        }
        let mut registers = self.registers(mask);
        while let present = lane_count(self.ty(registers[0]))
            && present != lanes
        {
            registers = match present < lanes {
                true => self.join_pairs(&registers)?,
                false => self.halves(&registers, lane_count(ty))?,
            };
        }
        registers.truncate(wanted);
        Some(registers)
    }

    /// Half as many vectors with twice the lanes.
    pub(super) fn join_pairs(&mut self, vectors: &[Value]) -> Option<Values> {
        let half = self.ty(vectors[0]);
        let whole = with_lanes(half, 2 * lane_count(half));
        let join = |pair: &[Value]| match *pair {
            [last] => Some(self.resized(last, whole)),
            _ => self.try_move(Op::Join, whole, pair),
        };
        vectors.chunks(2).map(join).collect()
    }

    /// Those halves of the registers that hold some of the first `lanes`.
    pub(super) fn halves(&mut self, registers: &[Value], lanes: u32) -> Option<Values> {
        let whole = self.ty(registers[0]);
        let half = with_lanes(whole, lane_count(whole) / 2);
        let take = |index: usize| match index % 2 {
            0 => Some(self.resized(registers[index / 2], half)),
            _ => self.try_move(Op::Upper, half, &[registers[index / 2]]),
        };
        (0..lanes.div_ceil(lane_count(half)) as usize).map(take).collect()
    }

    /// The scalar that is in every lane but those that are poison, if that is plain to see.
    pub(super) fn repeated_lane(&self, vector: Value) -> Option<Value> {
        let args = self.function.args(vector);
        match self.function[vector].op {
            Op::Splat => Some(args[0]),
            Op::Aggregate => self.common(args),
            Op::Concat if self.ty(vector).element() != Type::PTR => self.repeated_lane(self.common(args)?),
            _ => None,
        }
    }

    fn common(&self, values: &[Value]) -> Option<Value> {
        let mut defined = values.iter().copied().filter(|&value| self.function[value].op != Op::Poison);
        let first = defined.next()?;
        let bits = self.function.constant(first);
        defined.all(|other| other == first || bits.is_some() && self.function.constant(other) == bits).then_some(first)
    }

    fn pack(&mut self, vector: Value, register: Type) -> Values {
        let (lanes, mut registers) = (self.parts(vector), Values::new());
        let mut previous: &[Value] = &[];
        for share in lanes.chunks(lane_count(register) as usize) {
            let same = registers.last().copied().filter(|_| previous.starts_with(share));
            registers.push(same.unwrap_or_else(|| self.pack_register(share, register)));
            previous = share;
        }
        registers
    }

    /// A register whose first lanes are these.
    pub(super) fn pack_register(&mut self, lanes: &[Value], ty: Type) -> Value {
        let (count, width) = (lane_count(ty), ty.element().bits());
        let common = self.common(lanes);
        let number = |this: &Self, lane: Option<Value>| {
            let defined = lane.filter(|&lane| this.function[lane].op != Op::Poison);
            defined.or(common).and_then(|lane| this.function.constant(lane)).unwrap_or(0)
        };
        let bits = (0..count).fold(0, |bits, at| bits | number(self, lanes.get(at as usize).copied()) << (at * width));
        if lanes.iter().all(|&lane| self.is_constant(lane)) {
            return self.function.add_constant(ty, bits);
        }
        if is_mask(ty) {
            return self.pack_mask(lanes, common, ty);
        }
        let defined = lanes.iter().filter(|&&lane| self.function[lane].op != Op::Poison).count();
        match common {
            Some(lane) if defined > 1 || lane != lanes[0] => {
                let lane = self.as_lane(lane);
                return self.must_move(Op::Splat, ty, &[lane]);
            }
            _ => {}
        }
        let lanes: Values = lanes.iter().map(|&lane| self.as_lane(lane)).collect();
        self.insert_each(&lanes, bits, ty).unwrap_or_else(|| self.interleave(&lanes, ty))
    }

    fn as_lane(&mut self, scalar: Value) -> Value {
        match self.function[scalar].op {
            Op::Poison => self.function.add_leaf(Op::Poison, register_type(self.ty(scalar)).element(), Detail::None),
            _ if self.ty(scalar) == Type::PTR => self.cast(Op::PtrToInt, scalar, Type::I64),
            _ => self.settle(scalar),
        }
    }

    fn pack_mask(&mut self, lanes: &[Value], common: Option<Value>, ty: Type) -> Value {
        let wide = integers(lane_count(ty));
        let mut extend = |&lane: &Value| self.cast(Op::SExt, lane, wide.element());
        let lanes: Values = match common {
            Some(lane) => Values::from_elem(extend(&lane), lanes.len()),
            None => lanes.iter().map(extend).collect(),
        };
        let (register, zero) = (self.pack_register(&lanes, wide), self.function.add_constant(wide, 0));
        self.must_move(Op::Slt, ty, &[register, zero])
    }

    /// Starts from the constant lanes, which are `bits`, and inserts the others, if the target can.
    fn insert_each(&mut self, lanes: &[Value], bits: u128, ty: Type) -> Option<Value> {
        let has_numbers = lanes.iter().any(|&lane| self.function[lane].op == Op::Const);
        let skips_first = !has_numbers && !self.is_constant(lanes[0]);
        let mut register = if skips_first { self.resized(lanes[0], ty) } else { self.function.add_constant(ty, bits) };
        for (at, &lane) in (0..).zip(lanes).skip(skips_first.into()) {
            if !self.is_constant(lane) {
                let at = self.constant(Type::I64, at);
                register = self.try_move(Op::InsertElement, ty, &[register, lane, at])?;
            }
        }
        Some(register)
    }

    /// Packs the even lanes and the odd ones, and interleaves the two.
    fn interleave(&mut self, lanes: &[Value], ty: Type) -> Value {
        if lanes.iter().all(|&lane| self.is_constant(lane)) {
            return self.pack_register(lanes, ty);
        }
        if let [only] = *lanes {
            return self.resized(only, ty);
        }
        let halves = [0, 1].map(|first| {
            let lanes: Values = lanes.iter().copied().skip(first).step_by(2).collect();
            self.interleave(&lanes, ty)
        });
        let wanted: Vec<_> = (0..lane_count(ty)).map(|at| Some(at / 2 + at % 2 * lane_count(ty))).collect();
        let register = self.shuffle_pair(halves, &wanted);
        register.unwrap_or_else(|| self.refuse(ty, format_args!("without a proved rule, interleaving {ty}")))
    }

    /// Lists the instructions that take one lane from a packed vector.
    pub(in crate::legalise) fn unpack_lane(&mut self, vector: Value, index: usize) -> Value {
        let (element, ty) = (self.ty(vector).element(), self.packed_type(vector));
        let lanes = lane_count(ty) as usize;
        let mut register = match self.function[vector].op {
            Op::Concat => self.function.args(vector)[index / lanes],
            _ => self.resized(vector, ty),
        };
        if is_mask(ty) {
            register = self.must_move(Op::SExt, integers(lanes as u32), &[register]);
        }
        let lane = self.repeated_lane(register).unwrap_or_else(|| {
            let at = self.constant(Type::I64, (index % lanes) as u64);
            self.must_move(Op::ExtractElement, self.ty(register).element(), &[register, at])
        });
        self.cast(if element == Type::PTR { Op::IntToPtr } else { Op::Trunc }, lane, element)
    }

    /// A packed vector with one lane replaced, if the target can do that in a register.
    pub(in crate::legalise) fn replace_lane(&mut self, vector: Value, lane: Value, index: u32) -> Option<Value> {
        let (ty, register) = (self.ty(vector), self.packed_type(vector));
        if is_mask(ty) || index >= lane_count(ty) {
            return None;
        }
        let (mut registers, lane, lanes) = (self.registers(vector), self.as_lane(lane), lane_count(register));
        let (old, at) = (&mut registers[(index / lanes) as usize], self.constant(Type::I64, (index % lanes).into()));
        *old = self.try_move(Op::InsertElement, register, &[*old, lane, at]).or_else(|| {
            let wanted: Vec<_> = (0..lanes).map(|at| Some(if at == index % lanes { lanes + at } else { at })).collect();
            let everywhere = self.try_move(Op::Splat, register, &[lane])?;
            self.shuffle_pair([*old, everywhere], &wanted)
        })?;
        Some(self.packed(ty, &registers))
    }

    /// The types of the phis that stand for one of a vector.
    pub(in crate::legalise) fn phi_types(ty: Type) -> impl Iterator<Item = Type> {
        let register = register_type(ty);
        std::iter::repeat_n(register, lane_count(ty).div_ceil(lane_count(register)) as usize)
    }

    /// The operands that a vector gives to those phis.
    pub(in crate::legalise) fn phi_registers(&mut self, vector: Value) -> Values {
        let ty = self.ty(vector);
        if !is_mask(ty) {
            return self.registers(vector);
        }
        self.mask_registers(vector, lane_count(register_type(ty))).unwrap_or_else(|| {
            let refused = self.refuse(register_type(ty), format_args!("without a proved rule, a phi of {ty}"));
            Self::phi_types(ty).map(|_| refused).collect()
        })
    }
}
