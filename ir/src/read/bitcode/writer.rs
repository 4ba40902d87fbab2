//! What the writers of globals, constants, instructions and metadata share: the text, and the numbered values.

use std::cell::Cell;
use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use super::function::Name;
use super::metadata::Node;
use super::module::Module;
use super::stream::{Block, Record};
use super::types::Type;
use super::{damaged, entry, words};
use crate::Error;
use crate::limits::{BITCODE_ALLOWANCE_BYTES, MAX_BITCODE_EXPANSION, MAX_TEXT_BYTES};
use crate::read::cursor::Parsed;

/// The record that gives the type of the constants after it.
const SET_TYPE: u64 = 1;

/// How many more bytes may be spelled. Bitcode shares types and constants that text repeats.
pub(super) struct Budget(Cell<usize>);

impl Budget {
    pub fn for_input(bytes: usize) -> Self {
        Self(Cell::new((BITCODE_ALLOWANCE_BYTES + bytes * MAX_BITCODE_EXPANSION).min(MAX_TEXT_BYTES - 1)))
    }

    #[inline(always)]
    pub fn spend<'s>(&self, text: &'s str) -> Parsed<&'s str> {
        let exhausted = || Error::unsupported(0, "bitcode that stands for so much text");
        self.0.set(self.0.get().checked_sub(text.len()).ok_or_else(exhausted)?);
        Ok(text)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub ty: &'a Type,
    pub kind: ValueKind<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum ValueKind<'a> {
    /// With its sigil.
    Global(&'a str),
    Constant(Record<'a>),
    /// A parameter or a result.
    Local,
}

/// The values and the metadata of a module, or those of a function, whose numbers follow the module's.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub values: Vec<Value<'a>>,
    pub nodes: Vec<Node<'a>>,
}

impl<'a> Scope<'a> {
    pub fn add_constants(&mut self, block: &'a Block, module: &'a Module) -> Parsed<()> {
        let mut ty = None;
        for mut record in block.records() {
            if record.code == SET_TYPE {
                ty = Some(module.types.get(record.field()?)?);
            } else {
                let ty = ty.map_or_else(|| module.types.spelled("i32"), Ok)?;
                self.values.push(Value { ty, kind: ValueKind::Constant(record) });
            }
        }
        Ok(())
    }
}

/// What lasts from one function to the next.
#[derive(Default)]
pub(super) struct Output {
    pub text: String,
    /// The `N` of `!N` for each node that has been mentioned. Only those are written.
    pub node_numbers: Vec<Option<u32>>,
    pub node_count: u32,
    /// The names of the blocks of each function in which an address is taken.
    pub labels: FxHashMap<u64, Vec<Name>>,
}

pub(super) struct Writer<'a> {
    pub module: &'a Module<'a>,
    pub globals: &'a Scope<'a>,
    pub locals: Scope<'a>,
    /// For each of a function's values, of which only parameters and results need one.
    pub names: &'a [Name],
    pub labels: &'a [Name],
    /// The nodes that have been mentioned and are still to be written.
    pub pending: Vec<u64>,
    /// Of the constant being written.
    pub depth: u32,
    pub out: &'a mut Output,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module<'a>, globals: &'a Scope<'a>, out: &'a mut Output) -> Self {
        Self { module, globals, locals: Scope::default(), names: &[], labels: &[], pending: Vec::new(), depth: 0, out }
    }

    #[inline]
    pub fn value_count(&self) -> u64 {
        (self.globals.values.len() + self.locals.values.len()) as u64
    }

    #[inline]
    pub fn value(&self, id: u64) -> Parsed<&Value<'a>> {
        match id.checked_sub(self.globals.values.len() as u64) {
            Some(local) => entry(&self.locals.values, local, "local value"),
            None => entry(&self.globals.values, id, "value"),
        }
    }

    #[inline]
    pub fn ty(&self, id: u64) -> Parsed<&'a Type> {
        self.module.types.get(id)
    }

    /// A value that is already defined, by its own number.
    #[inline]
    pub fn absolute(&self, id: u64) -> Parsed<Typed<'a>> {
        Ok(Typed(self.value(id)?.ty, id))
    }
}

/// Something that a [`Writer`] can spell. This is much quicker than formatting.
pub(super) trait Part {
    fn put(self, writer: &mut Writer) -> Parsed<()>;
}

/// Writes each [`Part`] in turn, and returns any error from the calling function.
macro_rules! put {
    ($writer:expr, $($part:expr),+ $(,)?) => {{
        $($crate::read::bitcode::writer::Part::put($part, $writer)?;)+
    }};
}
pub(super) use put;

impl Part for &str {
    #[inline(always)]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        writer.out.text.push_str(writer.module.budget.spend(self)?);
        Ok(())
    }
}

impl Part for u64 {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        itoa::Buffer::new().format(self).put(writer)
    }
}

impl Part for i64 {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        itoa::Buffer::new().format(self).put(writer)
    }
}

impl Part for fmt::Arguments<'_> {
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        let start = writer.out.text.len();
        writer.out.text.write_fmt(self).map_err(damaged)?;
        writer.module.budget.spend(&writer.out.text[start..]).map(drop)
    }
}

impl<P: Part> Part for Option<P> {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        self.map_or(Ok(()), |part| part.put(writer))
    }
}

impl<A: Part, B: Part> Part for (A, B) {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        self.0.put(writer)?;
        self.1.put(writer)
    }
}

impl Part for &Type {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        self.text.as_str().put(writer)
    }
}

/// A part that is there only if a field is not 0.
#[inline]
pub(super) fn when<P: Part>(field: u64, part: P) -> Option<P> {
    (field != 0).then_some(part)
}

/// What comes before an item of a list.
#[inline]
pub(super) fn comma(index: usize) -> Option<&'static str> {
    when(index as u64, ", ")
}

/// A value, by its number.
#[derive(Clone, Copy)]
pub(super) struct Operand(pub u64);

impl Part for Operand {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        let defined = if self.0 < writer.value_count() { Some(writer.value(self.0)?) } else { None };
        match defined.map(|value| (value.ty, value.kind)) {
            Some((_, ValueKind::Global(name))) => name.put(writer),
            Some((ty, ValueKind::Constant(record))) => writer.constant(ty, record),
            _ => ("%", entry(writer.names, self.0 - writer.globals.values.len() as u64, "local value")?).put(writer),
        }
    }
}

/// A value after its type.
#[derive(Clone, Copy)]
pub(super) struct Typed<'a>(pub &'a Type, pub u64);

impl Part for Typed<'_> {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        put!(writer, self.0, " ", Operand(self.1));
        Ok(())
    }
}

/// An operation's keyword, its field of flags, and a space.
pub(super) struct Opcode(pub &'static str, pub u64);

impl Part for Opcode {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        put!(writer, self.0, " ");
        if self.1 != 0 {
            words::of_mask(self.1, words::flags_of(self.0)).try_for_each(|flag| (flag, " ").put(writer))?;
        }
        Ok(())
    }
}

/// The field is one more than the logarithm, or 0 if no alignment is stated.
pub(super) fn alignment(prefix: &'static str, field: u64) -> Option<impl Part> {
    field.checked_sub(1).map(|logarithm| (prefix, 1u64 << logarithm.min(63)))
}

pub(super) fn address_space(prefix: &'static str, space: u64) -> Option<impl Part> {
    when(space, ((prefix, "addrspace("), (space, ")")))
}

/// A calling convention after a space.
pub(super) struct Convention(pub u64);

impl Part for Convention {
    #[inline]
    fn put(self, writer: &mut Writer) -> Parsed<()> {
        if self.0 == 0 {
            return Ok(());
        }
        match words::CONVENTIONS.iter().find(|known| known.0 == self.0) {
            Some(&(_, keyword)) => (" ", keyword).put(writer),
            None => (" cc ", self.0).put(writer),
        }
    }
}
