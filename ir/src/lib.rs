//! LLVM IR for Downright: its data structures, text form and meaning.
//!
//! A [`Module`] holds what functions share: types, globals and attributes. Each [`Function`] owns its values and
//! blocks, and needs only a shared reference to the module, so functions are read and compiled in parallel.

mod attributes;
pub mod cfg;
mod constant;
mod effects;
mod error;
mod function;
mod interner;
mod layout;
mod metadata;
mod module;
mod op;
pub mod passing;
pub mod semantics;
mod types;

pub use attributes::{Attribute, AttributeSet, Attrs, MemoryUse};
pub use constant::{Address, Constant};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use effects::Effects;
pub use error::Error;
pub use function::*;
pub use interner::Name;
pub use layout::{Align, DataLayout, Layout};
pub use metadata::{Metadata, MetadataId, SourceLocation};
pub use module::*;
pub use op::{Flags, Op, Shape};
pub use types::{Compound, FloatFormat, FunctionType, StructBody, Type, TypeKind, Types};
