//! Metadata. Most is never looked at, so a node stays text until someone asks about it.

use cranelift_entity::entity_impl;

/// The `N` of `!N`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MetadataId(u32);
entity_impl!(MetadataId, "!");

#[derive(Debug, Default)]
pub struct Metadata {}

/// A place in the program that the IR was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    /// A `DIFile`.
    pub file: MetadataId,
    pub line: u32,
    pub column: u32,
}
