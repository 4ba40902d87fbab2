//! LLVM IR for Downright: its data structures, text form and meaning.
//!
//! A [`Module`] holds what functions share: types, globals and attributes. Each [`Function`] owns its values and
//! blocks, and needs only a shared reference to the module, so functions are read and compiled in parallel.

mod attributes;
pub mod build;
pub mod cfg;
mod check;
mod constant;
mod effects;
mod error;
mod function;
pub mod inlining;
mod interner;
pub mod interpret;
pub mod intrinsic;
mod layout;
pub mod limits;
mod metadata;
mod module;
mod op;
pub mod padding;
pub mod passing;
pub mod print;
mod protector;
mod read;
pub mod runtime;
pub mod semantics;
mod spelling;
mod types;

pub use attributes::{Attribute, AttributeSet, Attrs, MemoryUse};
pub use check::{check, check_legalised};
pub use constant::{Address, Constant};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use effects::Effects;
pub use error::Error;
pub use function::*;
pub use interner::Name;
pub use layout::{Align, DataLayout, Layout};
pub use metadata::{CompileUnit, Metadata, MetadataId, MetadataOperand, SourceFile, SourceLocation, Subprogram};
pub use module::*;
pub use op::{Flags, Op, Shape};
pub use protector::Protector;
pub use read::{Source, Transcript, is_bitcode, read};
pub use types::{Compound, FloatFormat, FunctionType, StructBody, Type, TypeKind, Types};
