//! Objects of bytes, each byte with its poison and provenance.

use std::collections::BTreeMap;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{Align, Block, GlobalId};

/// Bytes are kept in pages, so that a large object costs only what is touched.
const PAGE: u64 = 128;
/// The space between objects, so that no address is both the end of one and the start of another.
const GAP: u64 = 16;

/// An object, or one way to reach it. Its number is a pointer's provenance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(u32);
entity_impl!(ObjectId, "object");

impl ObjectId {
    /// What null reaches: no bytes, at address 0. It is also the provenance of an integer's bytes.
    pub const NONE: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Global(GlobalId),
    Block(GlobalId, Block),
    Stack,
    Heap,
    /// By the host's own number.
    Host(u32),
}

impl Owner {
    /// Whether the run itself makes the object, so that the compiler has a say in its address.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Stack | Self::Heap)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    /// With the provenance of the pointer that it is part of.
    Known(u8, ObjectId),
    Poison,
    /// Uninitialised, or dependent on what the semantics leaves open.
    Open,
    /// As it was before the run, and not yet looked at.
    Initial,
}

pub struct Object {
    pub owner: Owner,
    pub start: u64,
    pub size: u64,
    pub align: Align,
    pub is_alive: bool,
    pub is_constant: bool,
    blank: Byte,
    pages: FxHashMap<u64, Box<[Byte; PAGE as usize]>>,
}

impl Object {
    pub fn byte(&self, offset: u64) -> Byte {
        self.pages.get(&(offset / PAGE)).map_or(self.blank, |page| page[(offset % PAGE) as usize])
    }

    pub fn set_byte(&mut self, offset: u64, byte: Byte) {
        let page = self.pages.entry(offset / PAGE).or_insert_with(|| Box::new([self.blank; PAGE as usize]));
        page[(offset % PAGE) as usize] = byte;
    }

    /// Makes every byte the same.
    pub fn clear(&mut self, blank: Byte) {
        (self.blank, self.pages) = (blank, FxHashMap::default());
    }

    /// The offsets of the bytes that have been set to something new, in order.
    pub fn touched(&self) -> Vec<u64> {
        let offsets = self.pages.keys().flat_map(|page| page * PAGE..(page + 1) * PAGE);
        let mut offsets: Vec<_> = offsets.filter(|&offset| self.byte(offset) != self.blank).collect();
        offsets.sort_unstable();
        offsets
    }
}

/// A second provenance for an object, which a parameter's attributes restrict.
#[derive(Clone, Copy)]
pub(super) struct View {
    object: ObjectId,
    pub parameter: usize,
}

enum Entry {
    Object(Object),
    View(View),
}

pub struct Memory {
    entries: PrimaryMap<ObjectId, Entry>,
    by_address: BTreeMap<u64, ObjectId>,
    next: u64,
}

impl Default for Memory {
    fn default() -> Self {
        let mut memory = Self { entries: PrimaryMap::new(), by_address: BTreeMap::new(), next: Self::OWN_ADDRESSES };
        let none = memory.place(Owner::Host(u32::MAX), 0, 0, Byte::Open);
        memory[none].is_alive = false;
        memory
    }
}

impl Memory {
    /// The addresses from here up are those of [`Memory::allocate`].
    pub const OWN_ADDRESSES: u64 = 1 << 46;

    /// A new object whose every byte is `blank`, or nothing if the addresses have run out. None is ever used again.
    pub fn allocate(&mut self, owner: Owner, size: u64, align: Align, blank: Byte) -> Option<ObjectId> {
        // No more aligned than was asked, so that an access that counts on more is caught.
        let start = self.next.checked_next_multiple_of(2 * align.bytes())? + align.bytes();
        self.next = start.checked_add(size).filter(|&end| end < 1 << 62)? + GAP;
        let id = self.place(owner, start, size, blank);
        self[id].align = align;
        Some(id)
    }

    /// A new object at an address below [`Memory::OWN_ADDRESSES`], which the host keeps apart from its others.
    pub fn place(&mut self, owner: Owner, start: u64, size: u64, blank: Byte) -> ObjectId {
        let pages = FxHashMap::default();
        let object = Object { owner, start, size, align: Align::ONE, is_alive: true, is_constant: false, blank, pages };
        let id = self.entries.push(Entry::Object(object));
        self.by_address.insert(start, id);
        id
    }

    pub(super) fn add_view(&mut self, of: ObjectId, parameter: usize) -> ObjectId {
        self.entries.push(Entry::View(View { object: self.object_of(of), parameter }))
    }

    pub(super) fn view(&self, provenance: ObjectId) -> Option<View> {
        if let Some(&Entry::View(view)) = self.entries.get(provenance) { Some(view) } else { None }
    }

    /// The object that a provenance reaches.
    pub fn object_of(&self, provenance: ObjectId) -> ObjectId {
        match self.entries.get(provenance) {
            Some(Entry::View(view)) => view.object,
            Some(Entry::Object(_)) => provenance,
            None => ObjectId::NONE,
        }
    }

    /// The object that holds an address, or ends at it.
    pub fn object_at(&self, address: u64) -> ObjectId {
        let below = self.by_address.range(..=address).next_back().map(|(_, &id)| id);
        below.filter(|&id| address - self[id].start <= self[id].size).unwrap_or(ObjectId::NONE)
    }

    pub fn objects(&self) -> impl Iterator<Item = ObjectId> {
        self.by_address.values().copied()
    }
}

impl std::ops::Index<ObjectId> for Memory {
    type Output = Object;

    fn index(&self, provenance: ObjectId) -> &Object {
        let Entry::Object(object) = &self.entries[self.object_of(provenance)] else {
            unreachable!("views do not nest")
        };
        object
    }
}

impl std::ops::IndexMut<ObjectId> for Memory {
    fn index_mut(&mut self, provenance: ObjectId) -> &mut Object {
        let id = self.object_of(provenance);
        let Entry::Object(object) = &mut self.entries[id] else { unreachable!("views do not nest") };
        object
    }
}
