//! The simpler intrinsics of SSE, AVX2 and NEON, as operations on lanes.

use downright_ir::build::{Build, as_integers};
use downright_ir::runtime::Callee;
use downright_ir::{Op, Shape, Type, Value};

use super::Definer;
use super::bits::Bits;
use super::intrinsic::Call;
use super::libm::power_of_two;
use super::neon::Neon;
use super::sse::Sse;
use crate::Target;

/// An `Op::ZExt` or `Op::SExt` in a variant says whether the lanes are signed.
#[derive(Clone, Copy)]
pub(super) enum Machine {
    Lanewise(Op),
    /// On neighbouring lanes of the two operands, laid end to end.
    Pairwise(Op),
    /// On all the lanes. LLVM puts zeros above this and a `WideSum`, even if they are signed.
    Across(Op),
    WideSum(Op),
    WideProduct(Op),
    HighProduct(Op),
    /// `pmaddwd`.
    SumOfProducts,
    /// With the maximum and the minimum.
    Distance(Op, Op),
    /// `psadbw`.
    SumOfDistances,
    Average,
    /// Narrows signed lanes, saturating.
    Pack(Op),
    /// By one count for all lanes, which may exceed their width.
    Shift(Op),
    SignBits,
    /// The first operand where the comparison holds, and otherwise the second.
    Choose(Op),
    /// To integers, with the least one for what does not fit.
    Truncate,
    /// `pshufb`.
    ShuffleBytes,
    /// `tbl`.
    Lookup,
    /// With the operation and the test of its overflow.
    Carry(Op, Op),
    ExtendedControl,
    TimeStamp,
    Bits(Bits),
    Neon(Neon),
    Sse(Sse),
}

impl Machine {
    pub fn named(stem: &str, target: Target) -> Option<Self> {
        if stem.starts_with(if target == Target::X86_64 { "x86." } else { "aarch64." })
            && let Some(bits) = Bits::named(stem)
        {
            return Some(Self::Bits(bits));
        }
        match target {
            Target::X86_64 if stem == "readcyclecounter" => Some(Self::TimeStamp),
            Target::X86_64 => Self::x86(stem.strip_prefix("x86.")?),
            Target::AArch64 => {
                let name = stem.strip_prefix("aarch64.neon.")?;
                Self::neon(name).or_else(|| Neon::named(name).map(Self::Neon))
            }
        }
    }

    fn x86(name: &str) -> Option<Self> {
        let extensions = ["sse.", "sse2.", "sse3.", "ssse3.", "sse41.", "avx.", "avx2."];
        let name = extensions.iter().find_map(|extension| name.strip_prefix(extension)).unwrap_or(name);
        Some(match name.trim_end_matches(".128").trim_end_matches(".256") {
            "pshuf.b" => Self::ShuffleBytes,
            "pmovmskb" | "movmsk.ps" | "movmsk.pd" => Self::SignBits,
            "pmulh.w" => Self::HighProduct(Op::SExt),
            "pmulhu.w" => Self::HighProduct(Op::ZExt),
            "pmadd.wd" => Self::SumOfProducts,
            "psad.bw" => Self::SumOfDistances,
            "pavg.b" | "pavg.w" => Self::Average,
            "packsswb" | "packssdw" => Self::Pack(Op::SExt),
            "packuswb" | "packusdw" => Self::Pack(Op::ZExt),
            "pslli.w" | "pslli.d" | "pslli.q" | "psll.w" | "psll.d" | "psll.q" => Self::Shift(Op::Shl),
            "psrli.w" | "psrli.d" | "psrli.q" | "psrl.w" | "psrl.d" | "psrl.q" => Self::Shift(Op::LShr),
            "psrai.w" | "psrai.d" | "psra.w" | "psra.d" => Self::Shift(Op::AShr),
            "cvttps2dq" | "cvttpd2dq" | "cvtt.pd2dq" | "cvtt.ps2dq" | "cvttss2si" | "cvttss2si64" | "cvttsd2si"
            | "cvttsd2si64" => Self::Truncate,
            "addcarry.32" | "addcarry.64" => Self::Carry(Op::Add, Op::UAddOverflow),
            "subborrow.32" | "subborrow.64" => Self::Carry(Op::Sub, Op::USubOverflow),
            "rdtsc" => Self::TimeStamp,
            "xgetbv" => Self::ExtendedControl,
            name => Self::Sse(Sse::named(name)?),
        })
    }

    fn neon(name: &str) -> Option<Self> {
        let (extend, max, min, add, sub) = match name.starts_with('s') {
            true => (Op::SExt, Op::SMax, Op::SMin, Op::SAddSat, Op::SSubSat),
            false => (Op::ZExt, Op::UMax, Op::UMin, Op::UAddSat, Op::USubSat),
        };
        Some(match name {
            "tbl1" | "tbl2" | "tbl3" | "tbl4" => Self::Lookup,
            "addp" => Self::Pairwise(Op::Add),
            "faddp" => Self::Pairwise(Op::FAdd),
            "fmax" => Self::Lanewise(Op::Maximum),
            "fmaxp" => Self::Pairwise(Op::Maximum),
            "fminp" => Self::Pairwise(Op::Minimum),
            "fmin" => Self::Lanewise(Op::Minimum),
            _ => match name.strip_prefix(['s', 'u'])? {
                "max" => Self::Lanewise(max),
                "min" => Self::Lanewise(min),
                "qadd" => Self::Lanewise(add),
                "qsub" => Self::Lanewise(sub),
                "maxp" => Self::Pairwise(max),
                "minp" => Self::Pairwise(min),
                "maxv" => Self::Across(max),
                "minv" => Self::Across(min),
                "addv" => Self::Across(Op::Add),
                "addlv" => Self::WideSum(extend),
                "mull" => Self::WideProduct(extend),
                "abd" => Self::Distance(max, min),
                _ => return None,
            },
        })
    }
}

/// Whether a value of the type could fill a register.
pub(super) fn is_register(ty: Type) -> bool {
    matches!(ty.bits(), 32 | 64 | 128 | 256) && matches!(ty.element().bits(), 8 | 16 | 32 | 64)
}

/// The same lanes, twice as wide.
pub(super) fn doubled(ty: Type) -> Type {
    ty.with_element(Type::int(2 * ty.element().bits()))
}

impl Definer<'_> {
    /// `None` if the arguments have the wrong types. The caller checks the type of the result.
    pub(super) fn machine(&mut self, call: &Call, machine: Machine) -> Option<Value> {
        match (machine, &*call.args) {
            (Machine::ExtendedControl, &[register]) if self.ty(register) == Type::I32 => {
                let halves = ["llvm.x86.xgetbv.low", "llvm.x86.xgetbv.high"]
                    .map(|name| self.call(name, Callee::Ordered, Type::I32, &[register]));
                Some(self.join_halves(halves))
            }
            (Machine::Carry(op, test), &[carry, left, right]) => self.with_carry(call, op, test, [carry, left, right]),
            (Machine::TimeStamp, []) => {
                // A call gives one register. If the high half moved on meanwhile, the low one has passed through 0.
                let [before, low, high] = ["llvm.x86.rdtsc.high", "llvm.x86.rdtsc.low", "llvm.x86.rdtsc.high"]
                    .map(|name| self.call(name, Callee::Ordered, Type::I32, &[]));
                let (is_steady, zero) = (self.binary(Op::Eq, before, high), self.constant(Type::I32, 0));
                let low = self.select(is_steady, low, zero);
                Some(self.join_halves([low, high]))
            }
            (Machine::Bits(bits), _) => self.bits(call, bits),
            (Machine::Neon(neon), _) => self.neon(call, neon),
            (Machine::Sse(sse), _) => self.sse(call, sse),
            (_, args) if !args.iter().all(|&arg| is_register(self.ty(arg))) => None,
            (Machine::Lookup, &[ref tables @ .., indices]) => self.lookup(tables, indices),
            (Machine::Shift(op), &[value, count]) => self.shift_all(op, value, count),
            (_, &[vector]) if self.ty(vector).is_vector() => self.on_one(call.ty, machine, vector),
            (_, &[left, right]) if self.ty(left) == self.ty(right) => self.on_two(machine, left, right),
            _ => None,
        }
    }

    fn join_halves(&mut self, halves: [Value; 2]) -> Value {
        let [low, high] = halves.map(|half| self.emit(Op::ZExt, Type::I64, &[half]));
        let high = self.with_constant(Op::Shl, high, 32);
        self.binary(Op::Or, low, high)
    }

    pub(super) fn on_one(&mut self, result: Type, machine: Machine, vector: Value) -> Option<Value> {
        let (ty, lanes) = (self.ty(vector), self.lanes(vector));
        let is_summable = ty.element().is_int() && result.is_int();
        Some(match machine {
            Machine::Across(op) if is_summable => {
                let total = self.reduce(op, vector);
                self.resize(Op::ZExt, total, result)
            }
            Machine::WideSum(extend) if is_summable => {
                let wide = self.emit(extend, doubled(ty), &[vector]);
                self.on_one(result, Machine::Across(Op::Add), wide)?
            }
            Machine::SignBits if !ty.element().is_pointer() => {
                let integers = self.cast(Op::Bitcast, vector, as_integers(ty));
                let signs = self.with_constant(Op::Slt, integers, 0);
                let signs = self.emit(Op::Bitcast, Type::int(lanes), &[signs]);
                self.resize(Op::ZExt, signs, Type::I32)
            }
            Machine::Truncate if lanes == 2 && result == Type::vector(4, Type::I32) => {
                let pair = Type::vector(2, Type::I32);
                let (low, zero) = (self.on_one(pair, machine, vector)?, self.constant(pair, 0));
                self.shuffle(low, zero, 0..4)
            }
            Machine::Truncate if matches!(ty.element(), Type::FLOAT | Type::DOUBLE) && is_register(result) => {
                let value = if result.is_vector() { vector } else { self.lane(vector, 0) };
                let (ty, bits) = (self.ty(value), result.element().bits());
                if result != ty.with_element(Type::int(bits)) {
                    return None;
                }
                // Just below the negated bound the answer is the least integer either way.
                let bound = power_of_two(ty.element().float_format()?, bits - 1);
                let size = self.emit(Op::FAbs, ty, &[value]);
                let fits = self.with_constant(Op::FOlt, size, bound);
                let (whole, least) = (self.emit(Op::FpToSi, result, &[value]), self.constant(result, 1 << (bits - 1)));
                self.select(fits, whole, least)
            }
            _ => return None,
        })
    }

    pub(super) fn on_two(&mut self, machine: Machine, left: Value, right: Value) -> Option<Value> {
        let (ty, lanes) = (self.ty(left), self.lanes(left));
        let (bits, is_whole) = (ty.element().bits(), ty.is_vector() && ty.bits() >= 128);
        let takes_floats = match machine {
            Machine::Lanewise(op) | Machine::Pairwise(op) | Machine::Choose(op) => {
                matches!(op.shape(), Shape::Float(_) | Shape::FloatTest)
            }
            _ => false,
        };
        if !(if takes_floats { ty.element().is_float() } else { ty.element().is_int() }) {
            return None;
        }
        Some(match machine {
            Machine::Lanewise(op) => self.binary(op, left, right),
            Machine::Pairwise(op) if ty.is_vector() => {
                let [even, odd] = [0, 1].map(|first| self.shuffle(left, right, (first..2 * lanes).step_by(2)));
                self.binary(op, even, odd)
            }
            Machine::Choose(test) => {
                let holds = self.binary(test, left, right);
                self.select(holds, left, right)
            }
            Machine::WideProduct(extend) => self.widened(Op::Mul, extend, left, right),
            Machine::HighProduct(extend) => {
                let product = self.widened(Op::Mul, extend, left, right);
                let high = self.with_constant(Op::LShr, product, bits.into());
                self.emit(Op::Trunc, ty, &[high])
            }
            Machine::SumOfProducts if is_whole => {
                let products = self.widened(Op::Mul, Op::SExt, left, right);
                self.on_neighbours(Op::Add, products)
            }
            Machine::Average => {
                let sum = self.widened(Op::Add, Op::ZExt, left, right);
                let sum = self.with_constant(Op::Add, sum, 1);
                let half = self.with_constant(Op::LShr, sum, 1);
                self.emit(Op::Trunc, ty, &[half])
            }
            Machine::Distance(max, min) => {
                let (max, min) = (self.binary(max, left, right), self.binary(min, left, right));
                self.binary(Op::Sub, max, min)
            }
            Machine::SumOfDistances if is_whole && bits == 8 => {
                let distances = self.on_two(Machine::Distance(Op::UMax, Op::UMin), left, right)?;
                let distances = self.emit(Op::ZExt, doubled(ty), &[distances]);
                let sums = (0..3).fold(distances, |sums, _| self.on_neighbours(Op::Add, sums));
                self.emit(Op::ZExt, Type::vector(lanes / 8, Type::I64), &[sums])
            }
            Machine::Pack(extend) if is_whole && bits > 8 => {
                // Each 128 bits of the result take the same part of both operands.
                let part = 128 / bits;
                let starts = (0..lanes).step_by(part as usize).flat_map(|start| [start, lanes + start]);
                let both = self.shuffle(left, right, starts.flat_map(|start| start..start + part));
                let range = 1i128 << (bits / 2);
                let least = if extend == Op::SExt { -range / 2 } else { 0 };
                let both = self.with_constant(Op::SMax, both, least as u128);
                let both = self.with_constant(Op::SMin, both, (least + range - 1) as u128);
                self.emit(Op::Trunc, Type::vector(2 * lanes, Type::int(bits / 2)), &[both])
            }
            Machine::ShuffleBytes if is_whole && bits == 8 => {
                // Each 128 bits have a table of their own, and an index whose sign is set lies beyond it.
                let indices = self.with_constant(Op::And, right, 0x8f);
                let mut parts = (0..lanes).step_by(16).map(|start| {
                    let [table, indices] = [left, indices].map(|bytes| self.pick(bytes, start..start + 16));
                    self.look_up(&[table], indices)
                });
                match (parts.next()?, parts.next(), parts.next()) {
                    (only, None, _) => only,
                    (low, Some(high), None) => self.shuffle(low, high, 0..32),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    pub(super) fn widened(&mut self, op: Op, extend: Op, left: Value, right: Value) -> Value {
        let [left, right] = [left, right].map(|value| self.emit(extend, doubled(self.ty(value)), &[value]));
        self.binary(op, left, right)
    }

    pub(super) fn on_neighbours(&mut self, op: Op, vector: Value) -> Value {
        let lanes = self.lanes(vector);
        let [even, odd] = [0, 1].map(|first| self.pick(vector, (first..lanes).step_by(2)));
        self.binary(op, even, odd)
    }

    /// The count is an `i32`, or the low 64 bits of a vector.
    fn shift_all(&mut self, op: Op, value: Value, mut count: Value) -> Option<Value> {
        let (ty, lanes) = (self.ty(value), self.ty(value).lanes()?);
        if !ty.element().is_int() || !self.ty(count).element().is_int() {
            return None;
        }
        if self.ty(count).bits() == 128 {
            let halves = self.cast(Op::Bitcast, count, Type::vector(2, Type::I64));
            count = self.lane(halves, 0);
        } else if self.ty(count) != Type::I32 {
            return None;
        }
        let last = u128::from(ty.element().bits() - 1);
        let counts = match self.function.constant(count) {
            Some(count) if count <= last => {
                return Some(self.with_constant(op, value, count));
            }
            _ => {
                let bounded = self.with_constant(Op::UMin, count, last);
                let (bounded, empty) = (self.resize(Op::ZExt, bounded, ty.element()), self.poison(ty));
                let first = self.with_lane(empty, 0, bounded);
                self.pick(first, (0..lanes).map(|_| 0))
            }
        };
        let shifted = self.binary(op, value, counts);
        if op == Op::AShr {
            return Some(shifted);
        }
        let (clears, zero) = (self.with_constant(Op::Ugt, count, last), self.constant(ty, 0));
        Some(self.select(clears, zero, shifted))
    }

    /// Bytes from the tables laid end to end, and 0 for an index beyond them.
    fn lookup(&mut self, tables: &[Value], indices: Value) -> Option<Value> {
        let is_table = |&table: &Value| self.ty(table) == Type::vector(16, Type::I8);
        let is_bytes = self.ty(indices).is_vector() && self.ty(indices).element() == Type::I8;
        if !is_bytes || self.lanes(indices) > 16 || !(1..=4).contains(&tables.len()) || !tables.iter().all(is_table) {
            return None;
        }
        let lanes = self.lanes(indices);
        let indices = self.pick(indices, (0..16).map(|lane| if lane < lanes { lane } else { u32::MAX }));
        let mut bytes = self.look_up(&tables[..tables.len().min(2)], indices);
        if let Some(rest @ [_, ..]) = tables.get(2..) {
            let indices = self.with_constant(Op::Sub, indices, 32);
            let later = self.look_up(rest, indices);
            bytes = self.binary(Op::Or, bytes, later);
        }
        Some(self.pick(bytes, 0..lanes))
    }

    /// The bytes of one or two tables at these indices, and 0 for an index beyond them.
    fn look_up(&mut self, tables: &[Value], indices: Value) -> Value {
        let ty = self.ty(indices);
        let second = tables.get(1).copied().unwrap_or_else(|| self.constant(ty, 0));
        self.emit(Op::Permute, ty, &[tables[0], second, indices])
    }

    fn with_carry(&mut self, call: &Call, op: Op, test: Op, [carry, left, right]: [Value; 3]) -> Option<Value> {
        let ty = self.ty(left);
        let gives_pair = *self.module.types.struct_body(call.ty)?.fields == [Type::I8, ty];
        if !gives_pair || !matches!(ty, Type::I32 | Type::I64) || !self.has_types(call, call.ty, &[Type::I8, ty, ty]) {
            return None;
        }
        let carry = self.with_constant(Op::Ne, carry, 0);
        let carry = self.emit(Op::ZExt, ty, &[carry]);
        let (partial, first) = (self.binary(op, left, right), self.binary(test, left, right));
        let (total, second) = (self.binary(op, partial, carry), self.binary(test, partial, carry));
        let carry = self.binary(Op::Or, first, second);
        let carry = self.emit(Op::ZExt, Type::I8, &[carry]);
        Some(self.structure(call.ty, &[carry, total]))
    }
}
