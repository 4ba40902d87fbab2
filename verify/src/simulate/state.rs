//! Where one path stands, in the source and in the machine.

use downright_ir::semantics::Term;
use downright_ir::{Access, Align, Block, GlobalId};
use downright_isa::{Bank, Reg};
use smallvec::SmallVec;

use super::cells::{Cells, Spot};
use super::machine::{CanaryCheck, Protection};
use super::source::{Poison, Ranges};
use crate::terms::{Id, Terms};

/// A scalar of the source, or some of its bytes in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub bits: Id,
    pub poison: Poison,
    pub object: Object,
}

impl From<Id> for Scalar {
    fn from(bits: Id) -> Self {
        Self { bits, poison: Poison::NEVER, object: Object::Escaped }
    }
}

/// What a pointer's provenance lets it reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// Anything but the locals that have not escaped.
    Escaped,
    /// Anything that was there before the function ran, other than what a `noalias` parameter points to.
    Argument,
    Variable(GlobalId),
    /// An index into [`Frame::locals`](super::frame::Frame::locals).
    Local(u32),
}

/// A set of locals.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Locals(SmallVec<[u64; 2]>);

impl Locals {
    pub fn contains(&self, local: u32) -> bool {
        self.0.get(local as usize / 64).is_some_and(|word| word >> (local % 64) & 1 == 1)
    }

    pub fn insert(&mut self, local: u32) {
        self.0.resize(self.0.len().max(local as usize / 64 + 1), 0);
        self.0[local as usize / 64] |= 1 << (local % 64);
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    pub fn includes(&self, other: &Self) -> bool {
        other.0.iter().enumerate().all(|(at, word)| word & !self.0.get(at).unwrap_or(&0) == 0)
    }

    /// Whether pointers to these objects may reach one byte, if these are the locals that have escaped.
    pub fn may_alias(&self, a: Object, b: Object) -> bool {
        use Object::*;
        match (a, b) {
            (Local(_) | Variable(_), Local(_) | Variable(_)) => a == b,
            (Local(_), Argument) | (Argument, Local(_)) => false,
            (Local(local), Escaped) | (Escaped, Local(local)) => self.contains(local),
            _ => true,
        }
    }
}

/// At most 16 bytes that the source has read or written, in memory that it shares with the machine.
#[derive(Clone, Copy)]
pub struct Touch {
    pub spot: Spot,
    pub value: Scalar,
    /// What the whole access went through.
    pub pointer: Scalar,
    pub align: Align,
    /// Set for a volatile or atomic access.
    pub order: Option<Access>,
    /// Rises with each instruction, and from its reads to its writes.
    pub time: u32,
    /// Whether it is read for a `memcpy`, whose writes cannot change it.
    pub is_copied: bool,
    /// A bit for each byte that the machine has touched too.
    pub done: u16,
}

impl Touch {
    /// Its value in some of its bytes.
    pub fn part(&self, terms: &mut Terms, part: Spot) -> Scalar {
        Scalar { bits: self.spot.cut(terms, self.value.bits, part), ..self.value }
    }

    pub fn is_done(&self) -> bool {
        self.done.count_ones() == self.spot.bytes
    }

    /// Whether a write has yet to be made. Memory may keep what it has in place of poison.
    pub fn is_owed(&self) -> bool {
        !self.is_done() && (self.value.poison != Poison::ALWAYS || self.order.is_some())
    }
}

/// What the machine's registers hold, where that is known.
#[derive(Clone, PartialEq, Eq)]
pub struct Registers([Option<Id>; Self::COUNT]);

impl Default for Registers {
    fn default() -> Self {
        Self([None; _])
    }
}

impl Registers {
    const PER_BANK: u32 = 32;
    const COUNT: usize = 2 * Self::PER_BANK as usize;

    /// Also its bit in [`Cut::live`](downright_proofs::certificate::Cut::live).
    pub fn number(reg: Reg) -> usize {
        debug_assert!(reg.index() < Self::PER_BANK);
        (reg.index() + reg.bank() as u32 * Self::PER_BANK) as usize
    }

    pub fn iter(&self) -> impl Iterator<Item = (Reg, Id)> + '_ {
        let bank = |number| if number < Self::PER_BANK { Bank::General } else { Bank::Vector };
        (0..).zip(&self.0).filter_map(move |(number, &id)| Some((Reg::new(bank(number), number % Self::PER_BANK), id?)))
    }
}

impl std::ops::Index<Reg> for Registers {
    type Output = Option<Id>;

    fn index(&self, reg: Reg) -> &Option<Id> {
        &self.0[Self::number(reg)]
    }
}

impl std::ops::IndexMut<Reg> for Registers {
    fn index_mut(&mut self, reg: Reg) -> &mut Option<Id> {
        &mut self.0[Self::number(reg)]
    }
}

/// Whether the stack must still hold the source's locals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FrameUse {
    #[default]
    Untouched,
    InUse,
    /// The stack pointer has risen above locals that were in use.
    Released,
}

/// What outlasts a cut, besides the source's values.
#[derive(Clone, Default)]
pub struct Lasting {
    pub registers: Registers,
    /// The parts of the frame that only the machine knows of.
    pub slots: Cells,
    /// The contents of the locals that only the source has. What is missing is uninitialised.
    pub promoted: Cells,
    /// What the source knows of the memory that both have.
    pub known: Cells,
    pub escaped: Locals,
    pub frame_use: FrameUse,
    pub protection: Protection,
    /// Whether a call that returns twice has been made.
    pub may_return_again: bool,
}

#[derive(Clone)]
pub struct State {
    pub lasting: Lasting,

    /// The machine's next instruction.
    pub offset: u32,
    /// Whether the machine has finished an instruction since the last cut.
    pub has_stepped: bool,
    pub canary: CanaryCheck,
    /// On the tape.
    pub flags: Option<[Term; 5]>,
    /// Top last.
    pub x87: Vec<Id>,
    /// Conditions under which an instruction has trapped. The source must be undefined under each.
    pub faults: SmallVec<[Id; 2]>,
    /// The offsets of the latest instructions, the last one last.
    pub recent: [Option<u32>; 6],
    /// The offsets that the machine has gone back to since the last cut.
    pub returns: SmallVec<[u32; 4]>,

    /// The source's next instruction.
    pub block: Block,
    pub next: usize,
    /// Whether the source has only just entered its block.
    pub is_at_start: bool,
    /// Whether the source has entered a block since the last cut.
    pub has_moved: bool,
    /// The reads that the machine may repeat, and the writes that it must.
    pub reads: Vec<Touch>,
    pub writes: Vec<Touch>,
    /// The machine's latest stores that memory still holds.
    pub stored: Vec<Touch>,
    /// Whether the next call has read its `byval` arguments, or the next `ret` has stored its value.
    pub has_begun: bool,
    /// The values that a term can have on this path, from the latest split at a `switch`.
    pub range: Option<(Id, Ranges)>,
    /// How often the path has split for the source's sake since it last did for the machine's.
    pub splits: u8,
    /// Whether each valuation that satisfies the path's facts is a run of the source.
    pub is_exact: bool,
    /// In a search, what the source has touched since its last call.
    pub touched: Vec<Spot>,
    /// In a search, bytes that may have the wrong value. Nothing has seen them yet, so they may still be put right.
    pub(super) wrong_store: Option<(Spot, Box<super::Failure>)>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            lasting: Lasting::default(),
            offset: 0,
            has_stepped: false,
            canary: CanaryCheck::default(),
            flags: None,
            x87: Vec::new(),
            faults: SmallVec::new(),
            recent: [None; _],
            returns: SmallVec::new(),
            block: Block::ENTRY,
            next: 0,
            is_at_start: true,
            has_moved: false,
            reads: Vec::new(),
            writes: Vec::new(),
            stored: Vec::new(),
            has_begun: false,
            range: None,
            splits: 0,
            is_exact: false,
            touched: Vec::new(),
            wrong_store: None,
        }
    }
}
