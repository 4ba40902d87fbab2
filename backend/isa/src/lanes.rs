//! What the meanings of both targets' vector instructions are built from. A lane is computed by the same formula as
//! the operation of the IR that it stands for.

use downright_ir::semantics::{Bits, Scalar, evaluate};
use downright_ir::{Flags, Op, Type};

/// The width of a register's integer lanes, and the register's type in rules.
pub const INTEGERS: [(u32, &str); 4] = [(8, "v16i8"), (16, "v8i16"), (32, "v4i32"), (64, "v2i64")];

pub fn map<'d>(width: u32, a: Bits<'d>, lane: impl Fn(Bits<'d>) -> Bits<'d>) -> Bits<'d> {
    Bits::from_lanes(a.lanes(width).map(lane))
}

pub fn zip<'d>(width: u32, a: Bits<'d>, b: Bits<'d>, lane: impl Fn(Bits<'d>, Bits<'d>) -> Bits<'d>) -> Bits<'d> {
    Bits::from_lanes(a.lanes(width).zip(b.lanes(width)).map(|(a, b)| lane(a, b)))
}

/// An operation on integers. A comparison gives all ones or all zeros.
pub fn integer<'d>(op: Op, operands: &[Bits<'d>]) -> Bits<'d> {
    let (width, ty) = (operands[0].width(), Type::int(operands[0].width()));
    let operands: smallvec::SmallVec<[_; 2]> = operands.iter().map(|&bits| Scalar::defined(ty, bits)).collect();
    let result = if op.is_typed_by_operand() { Type::I1 } else { ty };
    evaluate(op, Flags::empty(), result, &operands).value.bits.sext(width)
}

/// The lanes of the low or the high halves, taken in turns.
pub fn interleave<'d>(width: u32, a: Bits<'d>, b: Bits<'d>, high: bool) -> Bits<'d> {
    let [a, b] = [a, b].map(|whole| whole.extract(64 * u32::from(high), 64));
    Bits::from_lanes(a.lanes(width).zip(b.lanes(width)).flat_map(|(a, b)| [a, b]))
}

/// The lane that the low bits of `index` name.
pub fn lane<'d>(width: u32, vector: Bits<'d>, index: Bits<'d>) -> Bits<'d> {
    index.pick(&Vec::from_iter(vector.lanes(width)))
}

/// The vector with `new` in that lane.
pub fn with_lane<'d>(vector: Bits<'d>, index: Bits<'d>, new: Bits<'d>) -> Bits<'d> {
    let index = index.low((vector.width() / new.width()).ilog2());
    Bits::from_lanes((0..).zip(vector.lanes(new.width())).map(|(at, old)| index.is(at).select(new, old)))
}

/// Sixteen bytes of the two registers, from the byte that the low four bits of `start` name.
pub fn window<'d>(low: Bits<'d>, high: Bits<'d>, start: Bits<'d>) -> Bits<'d> {
    let bytes = Vec::from_iter(low.lanes(8).chain(high.lanes(8)));
    Bits::from_lanes(bytes.windows(16).take(16).map(|reachable| start.pick(reachable)))
}
