//! Reads LLVM's bitcode, by transcribing it into text for the text reader. What IR means, and what is refused, is
//! therefore said only there: this module knows how each construct is encoded and how it is spelled.
//!
//! [`stream`] decodes records, [`module`] gathers the tables that they refer to, and a [`writer`] spells the rest.

mod attributes;
mod constant;
mod function;
mod global;
mod instruction;
mod metadata;
mod module;
mod stream;
mod transcript;
mod types;
mod words;
mod writer;

use std::fmt::Display;
use std::ops::RangeInclusive;

use self::stream::{Bits, BlockInfo, Packed};
pub use self::transcript::Transcript;
use super::cursor::Parsed;
use crate::Error;

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
/// A later version may add fields that change the meaning of a record, and nothing would show it.
const VERSIONS: RangeInclusive<u32> = 14..=22;

/// The kinds of block.
mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRINGS: u64 = 23;
}

/// Whether a module is bitcode, and not text.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

pub(super) fn transcribe(bytes: &[u8]) -> Parsed<Transcript> {
    let stream = unwrapped(bytes).and_then(|inner| inner.strip_prefix(MAGIC));
    let blocks = Bits::new(stream.ok_or_else(|| damaged("its wrapper holds no module"))?).top_level()?;
    let of_kind = |id| blocks.iter().copied().filter(move |block| block.id == id);
    of_kind(block::IDENTIFICATION).try_for_each(check_version)?;
    if of_kind(block::MODULE).count() > 1 {
        return Err(Error::unsupported(0, "bitcode that holds several modules").into());
    }
    let (Some(module), Some(strings)) = (of_kind(block::MODULE).next(), of_kind(block::STRINGS).next()) else {
        return Err(damaged("it lacks a module or its table of names"));
    };
    let strings = BlockInfo::default().unpack(strings)?;
    let strings = strings.records().next().map_or(&[][..], |table| table.blob());
    module::transcribe(module, strings, &writer::Budget::for_input(bytes.len())).map(Transcript::new)
}

fn unwrapped(bytes: &[u8]) -> Option<&[u8]> {
    if !bytes.starts_with(WRAPPER_MAGIC) {
        return Some(bytes);
    }
    let [_magic, _version, offset, size] = bytes.as_chunks().0.first_chunk()?.map(u32::from_le_bytes);
    bytes.get(offset as usize..)?.get(..size as usize)
}

/// Writers other than LLVM name themselves as they like, and are judged by their records alone.
fn check_version(identification: Packed) -> Parsed<()> {
    let block = BlockInfo::default().unpack(identification)?;
    let producer = block.records().next().map(|name| name.string()).unwrap_or_default();
    let major =
        str::from_utf8(&producer).ok().and_then(|name| name.strip_prefix("LLVM")?.split('.').next()?.parse().ok());
    let Some(major) = major.filter(|major| !VERSIONS.contains(major)) else { return Ok(()) };
    let (first, last) = VERSIONS.into_inner();
    let message = format!(
        "the bitcode of LLVM {major} is not supported, only that of {first} to {last}: convert it to text with llvm-dis"
    );
    Err(Error::new(0, message).into())
}

#[cold]
fn damaged(cause: impl Display) -> Box<Error> {
    Error::new(0, format!("the bitcode is damaged: {cause}")).into()
}

#[cold]
fn unknown(what: &str, code: u64) -> Box<Error> {
    Error::new(0, format!("the bitcode is damaged, or is from another version of LLVM: {code} is no known {what}"))
        .into()
}

/// The entry of a table that a field names.
#[inline]
fn entry<'t, T>(table: &'t [T], index: u64, what: &str) -> Parsed<&'t T> {
    table.get(index as usize).ok_or_else(|| damaged(format_args!("there is no {what} {index}")))
}
