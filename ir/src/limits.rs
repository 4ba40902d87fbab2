//! The limits on what Downright reads. Each lies far above what front ends emit, and keeps hostile or damaged input
//! from exhausting the stack or memory. [`Type`](crate::Type) adds the limits on integer widths and lanes.

/// The length of a module's text. Lines and pool offsets are 32 bits wide.
pub const MAX_TEXT_BYTES: usize = u32::MAX as usize;

/// Bitcode may stand for this much text, and [`MAX_BITCODE_EXPANSION`] bytes more for each of its own.
pub const BITCODE_ALLOWANCE_BYTES: usize = 128 << 20;
pub const MAX_BITCODE_EXPANSION: usize = 128;

/// How deep types or constants may nest, and how long a chain of aliases or debug scopes may be.
pub const MAX_NESTING: u32 = 200;

/// How many members, at all depths, an array or struct may have when it is a value and not just the type of some memory.
/// Each lane counts, and each 64 bits of a wide integer.
pub const MAX_VALUE_MEMBERS: u64 = 1 << 20;

/// The size of a vector.
pub const MAX_VECTOR_BITS: u64 = 1 << 20;

/// How many terms a `splat` of a constant expression may stand for.
pub const MAX_SPLAT_TERMS: usize = 1 << 16;

/// When values are split into registers, a function may reach this [size](crate::Function::size), and
/// [`MAX_SPLIT_GROWTH`] times the size that it had.
pub const SPLIT_ALLOWANCE: usize = 1 << 22;
pub const MAX_SPLIT_GROWTH: usize = 64;

/// What one function or call may take from attribute groups, each use of which is a copy.
pub const MAX_GROUPED_ATTRIBUTES: usize = 256;
pub const MAX_GROUPED_ATTRIBUTE_BYTES: usize = 64 << 10;

/// The greatest alignment, which is LLVM's too.
pub const MAX_ALIGN_BYTES: u64 = 1 << 32;

/// The size of a type. Sizes in bits, and sums of a few sizes, still fit 64 bits.
pub const MAX_TYPE_BYTES: u64 = 1 << 60;

/// The length, when spelled out, of a named type that is not a struct. No front end emits one at all.
pub const MAX_TYPE_ALIAS_BYTES: usize = 4096;
