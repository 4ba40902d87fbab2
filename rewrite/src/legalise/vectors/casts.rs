//! Casts of packed vectors. One that changes the width of the lanes doubles or halves it at each step.

use downright_ir::{Flags, Op, Type, Value};

use super::{REGISTER_BITS, is_mask, lane_count, register_type, with_lanes};
use crate::legalise::{Legaliser, Values};

impl Legaliser<'_> {
    pub(super) fn convert(&mut self, op: Op, flags: Flags, ty: Type, value: Value) -> Option<Value> {
        use Op::*;
        let (from, to) = (self.ty(value).element().bits(), ty.element().bits());
        let by_way_of = |this: &mut Self, first: Op, bits: u32, second: Op, flags: Flags| {
            let halfway = this.convert(first, flags, ty.with_element(Type::int(bits)), value)?;
            this.convert(second, flags, ty, halfway)
        };
        let (extend, none) = (if op == SiToFp { SExt } else { ZExt }, Flags::empty());
        match op {
            PtrToInt | IntToPtr => (from == to).then(|| {
                let registers = self.registers(value);
                self.packed(ty, &registers)
            }),
            UiToFp | SiToFp if from < 32 => by_way_of(self, extend, 32, SiToFp, none),
            UiToFp if flags.contains(Flags::NNEG) => {
                self.convert(op, none, ty, value).or_else(|| self.convert(SiToFp, none, ty, value))
            }
            FpToUi | FpToSi if to < 32 => by_way_of(self, FpToSi, 32, Trunc, none),
            _ if from == to || from == 1 || to == 1 => self.register_by_register(op, flags, ty, &[value]),
            _ => self.change_width(op, flags, ty, value).or_else(|| match op {
                ZExt | SExt if to > 2 * from => by_way_of(self, op, 2 * from, op, flags),
                Trunc if from > 2 * to => by_way_of(self, op, from / 2, op, flags),
                UiToFp | SiToFp if from < to => by_way_of(self, extend, to, SiToFp, none),
                FpToUi | FpToSi if to < from => by_way_of(self, FpToSi, from, Trunc, none),
                _ => None,
            }),
        }
    }

    /// One step, of a factor of two unless both vectors fit a register.
    fn change_width(&mut self, op: Op, flags: Flags, ty: Type, value: Value) -> Option<Value> {
        let (from, to) = (register_type(self.ty(value)), register_type(ty));
        let lanes = lane_count(from).min(lane_count(to));
        let fits_one = lane_count(ty) <= lanes;
        if !fits_one && 2 * lanes != lane_count(from).max(lane_count(to)) {
            return None;
        }
        let mut parts = self.registers(value);
        if fits_one {
            parts[0] = self.resized(parts[0], with_lanes(from, lanes));
        } else if lanes < lane_count(from) {
            parts = self.halves(&parts, lane_count(ty))?;
        }
        for part in &mut parts {
            *part = self.on_register(op, flags, with_lanes(to, lanes), &[*part])?;
        }
        if fits_one {
            parts[0] = self.resized(parts[0], to);
        } else if lanes < lane_count(to) {
            parts = self.join_pairs(&parts)?;
        }
        Some(self.packed(ty, &parts))
    }

    /// A bitcast to or from a packed vector, where it needs no arithmetic on the bits.
    pub(in crate::legalise) fn bitcast_registers(&mut self, value: Value, ty: Type) -> Option<Value> {
        let from = self.ty(value);
        let is_data = |ty: Type| self.can_pack(ty) && !is_mask(ty);
        let (gives_data, takes_data) = (is_data(ty), is_data(from) && self.is_packed(value));
        match (takes_data, gives_data) {
            (true, true) => {
                let registers = self.registers(value).into_iter();
                let registers: Values = registers.map(|old| self.reinterpret(old, register_type(ty))).collect();
                Some(self.packed(ty, &registers))
            }
            (true, false) if is_piece(ty) => Some(self.pieces_of(value, ty)[0]),
            (false, true) if is_piece(from) && !self.is_constant(value) => Some(self.of_pieces(ty, &[value])),
            _ => None,
        }
    }

    /// The low bits of each of a vector's registers as a scalar, which poison in some lanes does not spoil.
    pub(in crate::legalise) fn pieces_of(&mut self, vector: Value, piece: Type) -> Values {
        let registers = self.registers(vector).into_iter();
        let cut = |register| match piece {
            Type::FP128 => self.reinterpret_frozen(register, piece),
            _ => {
                let register = self.reinterpret_frozen(register, register_type(piece));
                self.unpack_lane(register, 0)
            }
        };
        registers.map(cut).collect()
    }

    /// The inverse of [`Legaliser::pieces_of`].
    pub(in crate::legalise) fn of_pieces(&mut self, ty: Type, pieces: &[Value]) -> Value {
        let fill = |&piece: &Value| {
            let register = match self.ty(piece) {
                Type::FP128 => piece,
                scalar => self.resized(piece, register_type(scalar)),
            };
            self.reinterpret(register, register_type(ty))
        };
        let registers: Values = pieces.iter().map(fill).collect();
        self.packed(ty, &registers)
    }

    /// Whether a vector travels in these pieces just as it is packed.
    pub(in crate::legalise) fn travels_packed(&self, ty: Type, container: Type, piece: Type, count: u32) -> bool {
        self.can_pack(ty)
            && !is_mask(ty)
            && container.element() == ty.element()
            && (piece == Type::FP128 || piece == Type::DOUBLE && ty.bits() <= piece.bits())
            && count == ty.bits().div_ceil(REGISTER_BITS)
    }

    /// The bits of a packed vector as integers, each with the number of them that it holds.
    pub(in crate::legalise) fn words_of(&mut self, vector: Value) -> Option<Vec<(Value, u32)>> {
        let (ty, mut words) = (self.ty(vector), Vec::new());
        let mut left = ty.bits();
        if !is_mask(ty) {
            for register in self.registers(vector) {
                let register = self.reinterpret_frozen(register, register_type(Type::I64));
                for lane in 0..left.div_ceil(64).min(2) as usize {
                    words.push((self.unpack_lane(register, lane), left.min(64)));
                    left -= left.min(64);
                }
            }
            return Some(words);
        }
        let lanes = lane_count(self.packed_type(vector)).max(lane_count(register_type(ty)));
        for mut mask in self.mask_registers(vector, lanes)? {
            if left < lanes {
                mask = self.try_move(Op::Freeze, self.ty(mask), &[mask])?;
            }
            while let narrow @ ..8 = lane_count(self.ty(mask)) {
                let none = self.function.add_constant(self.ty(mask), 0);
                mask = self.try_move(Op::Join, with_lanes(ty, 2 * narrow), &[mask, none])?;
            }
            words.push((self.try_move(Op::Bitcast, Type::int(lanes.max(8)), &[mask])?, left.min(lanes)));
            left -= left.min(lanes);
        }
        Some(words)
    }
}

/// Whether a scalar moves between the low end of a vector register and its own in one step.
fn is_piece(ty: Type) -> bool {
    matches!(ty, Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE | Type::FP128)
}
