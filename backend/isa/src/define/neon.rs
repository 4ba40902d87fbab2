//! The intrinsics of NEON that round, saturate or interleave. Arithmetic is exact, in lanes twice as wide.

use downright_ir::build::Build;
use downright_ir::{Access, Align, Detail, Op, Type, Value};
use smallvec::SmallVec;

use super::Definer;
use super::intrinsic::Call;
use super::machine::{doubled, is_register};

/// How an exact result is brought into its lane.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    /// Whether the operands are signed, as `Op::SExt` or `Op::ZExt`.
    extend: Op,
    /// Whether a shift to the right rounds to the nearest, and not down.
    rounds: bool,
    /// Whether the range to saturate to is signed. Without one the result wraps.
    range: Option<Op>,
}

/// Where the lanes of several vectors lie in memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    EndToEnd,
    Interleaved,
    /// One lane of each vector.
    OneLane,
    /// One value for all the lanes of each vector.
    Repeated,
}

#[derive(Clone, Copy)]
pub(super) enum Neon {
    /// `abs`, `sqabs` and `sqneg`: the negation, or the greater of it and the operand.
    Negate(Option<Op>, Fit),
    Halve(Op, Fit),
    /// After a shift to the right, if there is a second argument.
    Narrow(Fit),
    /// By the signed low byte of each lane: to the left, or to the right if it is negative.
    Shift(Fit),
    /// The high half of twice the product, with one lane of the second operand if there is a third.
    DoubledHigh(Fit),
    DoubledProduct,
    SumOfPairs(Op),
    /// Shifts the second operand, and fills the gap from the first.
    Insert(Op),
    /// With the rounding, and the saturating cast.
    ToInteger(Option<Op>, Op),
    /// On neighbouring floats, until one is left.
    Across(Op),
    FloatDistance,
    Load(usize, Layout),
    Store(usize, Layout),
}

impl Neon {
    pub fn named(name: &str) -> Option<Self> {
        if let Some(rest) = name.strip_prefix("ld") {
            return structure(rest).map(|(count, layout)| Self::Load(count, layout));
        }
        if let Some((count, layout)) = name.strip_prefix("st").and_then(structure) {
            return (layout != Layout::Repeated).then_some(Self::Store(count, layout));
        }
        if let Some(&[mode, sign @ (b's' | b'u')]) = name.strip_prefix("fcvt").map(str::as_bytes) {
            let rounding = match mode {
                b'z' => None,
                b'n' => Some(Op::RoundEven),
                b'a' => Some(Op::Round),
                b'm' => Some(Op::Floor),
                b'p' => Some(Op::Ceil),
                _ => return None,
            };
            return Some(Self::ToInteger(rounding, if sign == b's' { Op::FpToSiSat } else { Op::FpToUiSat }));
        }

        // A name is its sign, `q` if it saturates, `r` if it rounds, and then the operation.
        let extend = if name.starts_with('u') { Op::ZExt } else { Op::SExt };
        let rest = name.strip_prefix(['s', 'u']).unwrap_or(name);
        let (range, rest) = rest.strip_prefix('q').map_or((None, rest), |rest| (Some(extend), rest));
        let (rounds, rest) = rest.strip_prefix('r').map_or((false, rest), |rest| (true, rest));
        let fit = Fit { extend, rounds, range };
        let to_unsigned = Fit { range: Some(Op::ZExt), ..fit };
        Some(match rest {
            "abs" => Self::Negate(Some(Op::SMax), fit),
            "neg" => Self::Negate(None, fit),
            "hadd" => Self::Halve(Op::Add, fit),
            "hsub" => Self::Halve(Op::Sub, fit),
            "xtn" | "shrn" => Self::Narrow(fit),
            "xtun" | "shrun" => Self::Narrow(to_unsigned),
            "shl" => Self::Shift(fit),
            "shlu" => Self::Shift(to_unsigned),
            "dmulh" | "dmulh.lane" | "dmulh.laneq" => Self::DoubledHigh(fit),
            "dmull" | "dmulls.scalar" => Self::DoubledProduct,
            "addlp" => Self::SumOfPairs(extend),
            "faddv" => Self::Across(Op::FAdd),
            "fmaxv" => Self::Across(Op::Maximum),
            "fminv" => Self::Across(Op::Minimum),
            "fabd" => Self::FloatDistance,
            "vsli" => Self::Insert(Op::Shl),
            "vsri" => Self::Insert(Op::LShr),
            _ => return None,
        })
    }
}

/// The number of vectors and their layout, from what follows `ld` or `st`.
fn structure(name: &str) -> Option<(usize, Layout)> {
    let (count, layout) = match name.as_bytes() {
        [b'1', b'x', count] => (count, Layout::EndToEnd),
        [count] => (count, Layout::Interleaved),
        [count, b'r'] => (count, Layout::Repeated),
        [count, rest @ ..] if rest == b"lane" => (count, Layout::OneLane),
        _ => return None,
    };
    matches!(count, b'2'..=b'4').then(|| (usize::from(count - b'0'), layout))
}

impl Definer<'_> {
    /// `None` if the arguments have the wrong types. The caller checks the type of the result.
    pub(super) fn neon(&mut self, call: &Call, neon: Neon) -> Option<Value> {
        match (neon, &*call.args) {
            (Neon::Load(count, layout), _) => self.load_structure(call, count, layout),
            (Neon::Store(count, layout), _) => self.store_structure(call, count, layout),
            (_, &[first, ..]) if !is_register(call.ty) || !is_register(self.ty(first)) => None,
            (Neon::Across(op), &[mut vector])
                if self.ty(vector).is_vector() && self.ty(vector).element().is_float() =>
            {
                while self.lanes(vector) > 1 {
                    vector = self.on_neighbours(op, vector);
                }
                Some(self.lane(vector, 0))
            }
            (Neon::FloatDistance, &[left, right])
                if call.ty.element().is_float() && self.has_types(call, call.ty, &[call.ty; 2]) =>
            {
                let difference = self.binary(Op::FSub, left, right);
                Some(self.emit(Op::FAbs, call.ty, &[difference]))
            }
            _ if !call.ty.element().is_int() => None,
            (Neon::ToInteger(rounding, cast), &[value]) => {
                let ty = self.ty(value);
                (ty.element().is_float() && ty.lanes() == call.ty.lanes()).then(|| {
                    let whole = rounding.map_or(value, |op| self.emit(op, ty, &[value]));
                    self.emit(cast, call.ty, &[whole])
                })
            }
            (_, &[first, ref rest @ ..]) if self.ty(first).element().is_int() => {
                self.exactly(call.ty, neon, first, rest)
            }
            _ => None,
        }
    }

    fn exactly(&mut self, result: Type, neon: Neon, first: Value, rest: &[Value]) -> Option<Value> {
        let ty = self.ty(first);
        let (wide, bits) = (doubled(ty), u128::from(ty.element().bits()));
        Some(match (neon, rest) {
            (Neon::Negate(choice, fit), []) => {
                let value = self.emit(Op::SExt, wide, &[first]);
                let negated = self.negate(value);
                let exact = choice.map_or(negated, |op| self.binary(op, value, negated));
                self.fit(exact, fit, ty)
            }
            (Neon::SumOfPairs(extend), []) if ty.lanes().is_some_and(|lanes| lanes % 2 == 0) => {
                let lanes = self.emit(extend, wide, &[first]);
                self.on_neighbours(Op::Add, lanes)
            }
            (Neon::Narrow(fit), [] | [_]) if doubled(result) == ty => {
                let count = rest.first().map_or(Some(0), |&count| self.function.constant(count))?;
                let count = self.constant(wide, Some(count).filter(|&count| count < bits)?);
                let value = self.emit(fit.extend, wide, &[first]);
                let exact = self.shift_right(value, count, fit);
                self.fit(exact, fit, result)
            }
            (Neon::Insert(op), &[second, count]) if self.ty(second) == ty => {
                let count = self.function.constant(count).filter(|&count| count <= bits)?;
                if count == bits {
                    return Some(first);
                }
                let ones = (1 << bits) - 1;
                let gap = !(if op == Op::Shl { ones << count } else { ones >> count }) & ones;
                let (kept, shifted) = (self.with_constant(Op::And, first, gap), self.with_constant(op, second, count));
                self.binary(Op::Or, kept, shifted)
            }
            (Neon::DoubledHigh(_), &[vector, lane]) => {
                let (lanes, available) = (ty.lanes()?, self.ty(vector).lanes()?);
                let lane = self.function.constant(lane).filter(|&lane| lane < available.into())? as u32;
                let second = self.pick(vector, (0..lanes).map(|_| lane));
                self.exactly(result, neon, first, &[second])?
            }
            (_, &[second]) if self.ty(second) != ty => return None,
            (Neon::Halve(op, fit), &[second]) => {
                let (value, one) = (self.widened(op, fit.extend, first, second), self.constant(wide, 1));
                let exact = self.shift_right(value, one, fit);
                self.fit(exact, fit, ty)
            }
            (Neon::DoubledHigh(fit), &[second]) => {
                let (product, count) = (self.widened(Op::Mul, Op::SExt, first, second), self.constant(wide, bits - 1));
                let exact = self.shift_right(product, count, fit);
                self.fit(exact, fit, ty)
            }
            (Neon::DoubledProduct, &[second]) => {
                let product = self.widened(Op::Mul, Op::SExt, first, second);
                self.binary(Op::SAddSat, product, product)
            }
            (Neon::Shift(fit), &[second]) => {
                let leftward = self.cast(Op::Trunc, second, ty.with_element(Type::I8));
                let leftward = self.emit(Op::SExt, wide, &[leftward]);
                let rightward = self.negate(leftward);
                // Longer shifts than these give the same results.
                let [left, right] = [(leftward, bits), (rightward, bits + 1)].map(|(count, most)| {
                    let count = self.with_constant(Op::SMax, count, 0);
                    self.with_constant(Op::SMin, count, most)
                });
                let value = self.emit(fit.extend, wide, &[first]);
                let value = self.binary(Op::Shl, value, left);
                let exact = self.shift_right(value, right, fit);
                self.fit(exact, fit, ty)
            }
            _ => return None,
        })
    }

    fn shift_right(&mut self, mut value: Value, count: Value, fit: Fit) -> Value {
        if fit.rounds {
            let one = self.constant(self.ty(value), 1);
            let unit = self.binary(Op::Shl, one, count);
            let half = self.binary(Op::LShr, unit, one);
            value = self.binary(Op::Add, value, half);
        }
        self.binary(if fit.extend == Op::SExt { Op::AShr } else { Op::LShr }, value, count)
    }

    fn fit(&mut self, mut exact: Value, fit: Fit, ty: Type) -> Value {
        if let Some(range) = fit.range {
            let size = 1i128 << ty.element().bits();
            let least = if range == Op::SExt { -size / 2 } else { 0 };
            if fit.extend == Op::SExt {
                exact = self.with_constant(Op::SMax, exact, least as u128);
            }
            let min = if fit.extend == Op::SExt { Op::SMin } else { Op::UMin };
            exact = self.with_constant(min, exact, (least + size - 1) as u128);
        }
        self.emit(Op::Trunc, ty, &[exact])
    }

    fn load_structure(&mut self, call: &Call, count: usize, layout: Layout) -> Option<Value> {
        let fields = &self.module.types.struct_body(call.ty)?.fields;
        let ty = *fields.first().filter(|&first| fields.len() == count && fields.iter().all(|ty| ty == first))?;
        let given = if layout == Layout::OneLane { count } else { 0 };
        let places = self.places(call, ty, given, count, layout)?;
        let mut vectors: SmallVec<[Value; 4]> = call.args[..given].into();
        vectors.resize(count, self.poison(ty));
        for (vector, lane, address) in places {
            let value = self.load(ty.element(), address, Access::plain(Align::ONE));
            vectors[vector] = self.with_lane(vectors[vector], lane, value);
        }
        Some(self.structure(call.ty, &vectors))
    }

    /// Gives the last store.
    fn store_structure(&mut self, call: &Call, count: usize, layout: Layout) -> Option<Value> {
        let (ty, mut last) = (self.ty(*call.args.first()?), None);
        for (vector, lane, address) in self.places(call, ty, count, count, layout)? {
            let (value, access) = (self.lane(call.args[vector], lane), Detail::Access(Access::plain(Align::ONE)));
            last = Some(self.emit_with(Op::Store, Type::VOID, &[value, address], access));
        }
        last
    }

    /// The vector, lane and address of each value that moves. The call's first `given` arguments are vectors.
    fn places(
        &mut self,
        call: &Call,
        ty: Type,
        given: usize,
        count: usize,
        layout: Layout,
    ) -> Option<Vec<(usize, u32, Value)>> {
        let (vectors, rest) = call.args.split_at_checked(given)?;
        let all = ty.lanes().filter(|_| is_register(ty) && vectors.iter().all(|&vector| self.ty(vector) == ty))?;
        let (lanes, start) = match (layout == Layout::OneLane, rest) {
            (true, &[lane, start]) => {
                let lane = self.function.constant(lane).filter(|&lane| lane < all.into())? as u32;
                (lane..lane + 1, start)
            }
            (false, &[start]) => (0..all, start),
            _ => return None,
        };
        let moved = lanes.flat_map(|lane| (0..count).map(move |vector| (vector, lane)));
        let is_pointer = self.ty(start) == Type::PTR;
        let place = |(vector, lane): (usize, u32)| {
            let index = match layout {
                Layout::EndToEnd => vector * all as usize + lane as usize,
                Layout::Interleaved => lane as usize * count + vector,
                Layout::OneLane | Layout::Repeated => vector,
            };
            (vector, lane, self.offset(start, index as u64 * u64::from(ty.element().bits() / 8)))
        };
        is_pointer.then(|| moved.map(place).collect())
    }
}
