//! The table of instructions.

mod bits;
mod control;
mod integer;
mod moves;
mod packed;
mod packed_floats;
mod sse;
mod x87;

pub use self::sse::convert;
use super::table::Table;

/// An integer width, and its type.
type Size = (u8, &'static str);

const SIZES: [Size; 4] = [(8, "i8"), (16, "i16"), (32, "i32"), (64, "i64")];
/// Those that work on whole registers.
const WORDS: [Size; 2] = [(32, "i32"), (64, "i64")];

/// Decoding takes the first form that fits, so an idiom comes before the instruction that it is a case of.
pub fn all() -> Table {
    let mut table = Table::with_capacity(768);
    for family in
        [moves::add, integer::add, bits::add, sse::add, packed::add, packed_floats::add, x87::add, control::add]
    {
        family(&mut table);
    }
    table
}
