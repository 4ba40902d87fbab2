//! Memory as a history of writes, and what a read of it gives.

use std::rc::Rc;

use downright_ir::Type;
use downright_ir::semantics::{Bits, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Meaning, Opaque, Theory, id, ids};
use crate::terms::Id;

/// How many merges a read looks behind at once, and how many writes a byte's definition does.
const READ_DEPTH: u32 = 100;
const BYTE_DEPTH: u32 = 10;
const PACKED_BITS: u32 = 9 + Scalar::PROVENANCE_BITS;

/// One state of the bytes at all addresses. What it is made from has a lower number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Memory(u32);

#[derive(Clone, Copy)]
pub enum Content<'d> {
    Word(Scalar<'d>),
    /// One byte, over and over.
    Fill(Scalar<'d>),
    Copy(Memory, Scalar<'d>),
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "most memories are written ones")]
pub(super) enum History<'d> {
    /// Any bytes, the same ones for the same term.
    Arbitrary(Bits<'d>),
    /// These bytes from an address on, over and over.
    Pattern(Bits<'d>, Rc<[Scalar<'d>]>),
    Written {
        before: Memory,
        at: Scalar<'d>,
        length: Bits<'d>,
        content: Content<'d>,
    },
    Merged {
        condition: Bits<'d>,
        yes: Memory,
        no: Memory,
    },
}

/// The memories and terms that a memory is made from, and in which way.
type Recipe = (SmallVec<[Memory; 2]>, Vec<Id>, u8);

#[derive(Default)]
pub(super) struct Memories<'d> {
    /// Each with the first term that is newer.
    list: Vec<(History<'d>, Id)>,
    numbers: FxHashMap<Recipe, Memory>,
    reads: FxHashMap<(Memory, [Id; 2], Type), Scalar<'d>>,
    bytes: FxHashMap<(Memory, [Id; 2]), Scalar<'d>>,
    /// The provenances of pointers that were in memory before the call.
    old: FxHashSet<Id>,
}

impl History<'_> {
    /// The memories and terms that it is made from, and which kind it is.
    fn key(&self) -> (SmallVec<[Memory; 2]>, Vec<Id>, u8) {
        match *self {
            Self::Arbitrary(which) => (SmallVec::new(), vec![id(which)], 0),
            Self::Pattern(start, ref bytes) => {
                (SmallVec::new(), bytes.iter().flat_map(|&byte| ids(byte)).chain([id(start)]).collect(), 1)
            }
            Self::Merged { condition, yes, no } => ([yes, no].into(), vec![id(condition)], 2),
            Self::Written { before, at, length, content } => {
                let (from, scalar, kind) = match content {
                    Content::Word(word) => (None, word, 3),
                    Content::Fill(byte) => (None, byte, 4),
                    Content::Copy(from, pointer) => (Some(from), pointer, 5),
                };
                (
                    [before].into_iter().chain(from).collect(),
                    [&place(at)[..], &ids(scalar), &[id(length)]].concat(),
                    kind,
                )
            }
        }
    }
}

impl<'d> Memories<'d> {
    pub fn history(&self, memory: Memory) -> History<'d> {
        self.list[memory.0 as usize].0.clone()
    }

    /// Adds what a memory is made from, unless all of that is older than a term.
    pub fn parts(&self, memory: Memory, oldest: Id, terms: &mut Vec<Id>, memories: &mut Vec<Memory>) {
        let (history, newer) = &self.list[memory.0 as usize];
        if *newer > oldest {
            let key = history.key();
            memories.extend(key.0);
            terms.extend(key.1);
        }
    }
}

fn place(pointer: Scalar) -> [Id; 2] {
    [ids(pointer)[0], ids(pointer)[2]]
}

fn with_provenance(byte: Scalar) -> Scalar {
    Scalar {
        provenance: Some(byte.provenance.unwrap_or_else(|| byte.bits.domain.int(Scalar::PROVENANCE_BITS, 0))),
        ..byte
    }
}

pub(super) fn pack(byte: Scalar) -> Bits {
    with_provenance(byte).provenance.into_iter().fold(byte.bits.concat(byte.poison), Bits::concat)
}

fn unpack(packed: Bits) -> Scalar {
    let provenance = Some(packed.extract(9, Scalar::PROVENANCE_BITS));
    Scalar { ty: Type::I8, bits: packed.low(8), poison: packed.bit(8), provenance }
}

fn either_byte<'d>(condition: Bits<'d>, yes: Scalar<'d>, no: Scalar<'d>) -> Scalar<'d> {
    let (yes, no) = (with_provenance(yes), with_provenance(no));
    let provenance = yes.provenance.zip(no.provenance).map(|(yes, no)| condition.select(yes, no));
    Scalar {
        bits: condition.select(yes.bits, no.bits),
        poison: condition.select(yes.poison, no.poison),
        provenance,
        ..yes
    }
}

/// The byte that the low bits of an index name.
fn pick<'d>(index: Bits<'d>, bytes: &[Scalar<'d>]) -> Scalar<'d> {
    let [_, _, ..] = bytes else { return bytes[0] };
    let bit = (bytes.len() - 1).ilog2();
    let (low, high) = bytes.split_at(1 << bit);
    either_byte(index.bit(bit), pick(index, high), pick(index, low))
}

impl<'d> Theory<'_, 'd> {
    fn memory(&mut self, history: History<'d>) -> Memory {
        let list = &mut self.memories.list;
        *self.memories.numbers.entry(history.key()).or_insert_with(|| {
            list.push((history, self.algebra.terms().next_id()));
            Memory(list.len() as u32 - 1)
        })
    }

    /// The first that is made is taken for the memory before the call.
    pub fn arbitrary_memory(&mut self, which: Bits<'d>) -> Memory {
        self.memory(History::Arbitrary(which))
    }

    pub fn any_memory(&mut self) -> Memory {
        self.arbitrary_memory(self.algebra.unknown(32))
    }

    /// What dead slots hold.
    pub fn dead_memory(&mut self) -> Memory {
        let which = self.apply(Opaque::Dead, 32, &[]);
        self.arbitrary_memory(which)
    }

    pub fn patterned_memory(&mut self, start: Bits<'d>, bytes: Rc<[Scalar<'d>]>) -> Memory {
        self.memory(History::Pattern(start, bytes))
    }

    pub fn written(&mut self, before: Memory, at: Scalar<'d>, length: Bits<'d>, content: Content<'d>) -> Memory {
        self.memory(History::Written { before, at, length, content })
    }

    pub fn either_memory(&mut self, condition: Bits<'d>, yes: Memory, no: Memory) -> Memory {
        if yes == no { yes } else { self.memory(History::Merged { condition, yes, no }) }
    }

    pub(super) fn is_from_before(&self, pointer: Scalar<'d>) -> bool {
        self.memories.old.contains(&place(pointer)[1])
    }

    /// The write in the history of `latest` that came straight after `before`, if it is at this place. With its length.
    pub fn next_write(
        &self,
        mut latest: Memory,
        before: Memory,
        wanted: Scalar<'d>,
    ) -> Option<(Memory, Bits<'d>, Content<'d>)> {
        while latest > before {
            let History::Written { before: earlier, at, length, content } = self.memories.history(latest) else {
                break;
            };
            if earlier == before && place(at) == place(wanted) {
                return Some((latest, length, content));
            }
            latest = earlier;
        }
        None
    }

    /// Whether a value is one that was read, and of which nothing else is known.
    pub fn is_plain_read(&self, value: Scalar<'d>) -> bool {
        [value.bits, value.poison].iter().all(|&part| matches!(self.meanings.get(&id(part)), Some(Meaning::Read(..))))
    }

    /// Steps back over the writes that plainly miss some bytes.
    fn latest_relevant(&self, mut memory: Memory, pointer: Scalar<'d>, size: u32) -> Memory {
        while let History::Written { before, at, length, .. } = self.memories.history(memory) {
            let misses = || {
                let (offset, length) = (self.algebra.value(pointer.bits - at.bits)? as u64, self.algebra.value(length));
                let is_below = (offset as i64) <= -i64::from(size);
                (is_below || u128::from(offset) >= length? && offset as i64 >= 0).then_some(())
            };
            if !self.are_apart(pointer, at) && misses().is_none() {
                break;
            }
            memory = before;
        }
        memory
    }

    pub fn read(&mut self, memory: Memory, pointer: Scalar<'d>, ty: Type) -> Scalar<'d> {
        // The bits of a float are those of an integer.
        let plain = if ty.is_pointer() { ty } else { Type::int(ty.bits()) };
        Scalar { ty, ..self.read_within(memory, pointer, plain, READ_DEPTH) }
    }

    fn read_within(&mut self, memory: Memory, pointer: Scalar<'d>, ty: Type, depth: u32) -> Scalar<'d> {
        let size = ty.bits() / 8;
        let memory = self.latest_relevant(memory, pointer, size);
        if let Some(&known) = self.memories.reads.get(&(memory, place(pointer), ty)) {
            return known;
        }
        let value = match self.memories.history(memory) {
            History::Merged { condition, yes, no } if depth > 0 => {
                let [yes, no] = [yes, no].map(|arm| self.read_within(arm, pointer, ty, depth - 1));
                self.either_scalar(condition, yes, no)
            }
            History::Written { at, length, content, .. }
                if let Some(offset) = self.algebra.value(pointer.bits - at.bits)
                    && let Some(length) = self.algebra.value(length) =>
            {
                match content {
                    _ if offset + u128::from(size) > length => self.assemble(memory, pointer, ty),
                    Content::Word(word) => {
                        self.typed(ty, Scalar { bits: word.bits.extract(8 * offset as u32, ty.bits()), ..word })
                    }
                    Content::Copy(from, start) if depth > 0 => {
                        self.read_within(from, start.plus(offset as u64), ty, depth - 1)
                    }
                    _ => self.assemble(memory, pointer, ty),
                }
            }
            History::Pattern(start, _) if self.algebra.value(pointer.bits - start).is_some() => {
                self.assemble(memory, pointer, ty)
            }
            _ if ty.bits() > 128 => self.assemble(memory, pointer, ty),
            _ => {
                let value = self.any_scalar(ty);
                let parts = [value.bits, value.poison].into_iter().chain(value.provenance);
                self.meanings.extend(parts.map(|part| (id(part), Meaning::Read(memory, pointer, value))));
                self.memories.old.extend(value.provenance.filter(|_| memory == Memory(0)).map(id));
                value
            }
        };
        self.memories.reads.insert((memory, place(pointer), ty), value);
        value
    }

    /// Bits from memory, with the provenance that their first byte had, as a value of a type.
    fn typed(&mut self, ty: Type, word: Scalar<'d>) -> Scalar<'d> {
        let provenance = ty.is_pointer().then(|| match word.provenance {
            Some(own) if word.ty.is_pointer() => own,
            own => {
                let made = self.provenance_at(word.bits);
                own.map_or(made, |own| own.is(0).select(made, own))
            }
        });
        Scalar { ty, provenance, ..word }
    }

    /// A read, byte by byte.
    pub(super) fn assemble(&mut self, memory: Memory, pointer: Scalar<'d>, ty: Type) -> Scalar<'d> {
        let bytes = Vec::from_iter((0..ty.bits() / 8).map(|at| self.byte(memory, pointer.plus(at.into()))));
        self.joined(ty, &bytes)
    }

    pub fn joined(&mut self, ty: Type, bytes: &[Scalar<'d>]) -> Scalar<'d> {
        let poison = bytes.iter().fold(bytes[0].poison, |any, byte| any | byte.poison);
        self.typed(ty, Scalar { bits: Bits::from_lanes(bytes.iter().map(|byte| byte.bits)), poison, ..bytes[0] })
    }

    pub fn byte(&mut self, memory: Memory, pointer: Scalar<'d>) -> Scalar<'d> {
        self.byte_within(memory, pointer, BYTE_DEPTH)
    }

    fn byte_within(&mut self, memory: Memory, pointer: Scalar<'d>, depth: u32) -> Scalar<'d> {
        let memory = self.latest_relevant(memory, pointer, 1);
        if let Some(&known) = self.memories.bytes.get(&(memory, place(pointer))) {
            return known;
        }
        let byte = match self.memories.history(memory) {
            History::Arbitrary(which) => unpack(self.apply(Opaque::Byte, PACKED_BITS, &[which, pointer.bits])),
            History::Pattern(start, bytes) => match self.algebra.value(pointer.bits - start) {
                Some(offset) if offset < bytes.len() as u128 => bytes[offset as usize],
                _ => pick(pointer.bits - start, &bytes),
            },
            _ if depth == 0 => {
                let packed = self.algebra.unknown(PACKED_BITS);
                self.meanings.insert(id(packed), Meaning::Byte(memory, pointer));
                return unpack(packed);
            }
            History::Merged { condition, yes, no } => {
                let [yes, no] = [yes, no].map(|arm| self.byte_within(arm, pointer, depth - 1));
                either_byte(condition, yes, no)
            }
            History::Written { before, at, length, content } => {
                let offset = pointer.bits - at.bits;
                let new = match content {
                    Content::Word(word) => {
                        pick(offset, &Vec::from_iter((0..word.bits.width() / 8).map(|at| word.byte(at))))
                    }
                    Content::Fill(byte) => byte,
                    Content::Copy(from, start) => {
                        self.byte_within(from, Scalar { bits: start.bits + offset, ..start }, depth - 1)
                    }
                };
                match offset.ult(length) {
                    is_hit if id(is_hit) == Id::TRUE => new,
                    is_hit => either_byte(is_hit, new, self.byte_within(before, pointer, depth - 1)),
                }
            }
        };
        self.memories.bytes.insert((memory, place(pointer)), byte);
        byte
    }
}
