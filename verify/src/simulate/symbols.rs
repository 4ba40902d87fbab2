//! The addresses that the linker and the system supply, as unknowns.

use rustc_hash::FxHashMap;

use super::Run;
use super::cells::Spot;
use crate::elf::{Base, Fixed, Place};
use crate::terms::Id;

/// A value that is the same throughout a run of the function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Given {
    Address(Base),
    /// The address of the slot of the global offset table for a place.
    Slot(Place),
    /// The address of something that the object never names, so that no instruction can have it.
    Unnamed(downright_ir::Symbol),
    ThreadPointer,
    /// A thread-local's distance from the thread pointer is the sum of these two.
    ThreadHigh(Place),
    ThreadLow(Place),
    /// What leads to a thread-local's distance.
    ThreadPage(Place),
    StackGuard,
}

#[derive(Default)]
pub struct Symbols {
    atoms: FxHashMap<Given, Id>,
    bases: FxHashMap<Id, Base>,
    /// What the latest entry of a table of distances stands for.
    pub latest_distance: Option<Id>,
}

impl Symbols {
    pub fn base(&self, id: Id) -> Option<Base> {
        self.bases.get(&id).copied()
    }
}

impl Run<'_> {
    pub(super) fn given(&mut self, given: Given) -> Id {
        *self.symbols.atoms.entry(given).or_insert_with(|| match given {
            Given::Address(base) => {
                let atom = self.terms.aligned_atom(64, self.image.base_align(base).trailing_zeros().min(32) as u8);
                self.symbols.bases.insert(atom, base);
                atom
            }
            Given::Slot(_) => self.terms.aligned_atom(64, 3),
            _ => self.terms.atom(64),
        })
    }

    pub(super) fn address(&mut self, place: Place) -> Id {
        let base = self.given(Given::Address(place.base));
        self.terms.offset(base, place.offset)
    }

    /// The place that a term is, if it is one.
    pub(super) fn place(&self, address: Id) -> Option<Place> {
        let (base, offset) = self.terms.split_offset(address);
        Some(Place { base: self.symbols.base(base)?, offset: offset as i64 })
    }

    /// A term as a user knows it, if it is a number or the address of a global symbol.
    pub(super) fn spelled(&self, id: Id) -> Option<String> {
        match self.terms.value(id) {
            Some(value) => Some(format!("{value:#x}")),
            None => Some(format!("@{}", downright_ir::print::escaped(self.image.name_of(self.place(id)?)?))),
        }
    }

    /// The address of a byte of this function's code.
    pub(super) fn code_address(&mut self, offset: u32) -> Id {
        self.address(Place { offset: self.code.start.offset + i64::from(offset), ..self.code.start })
    }

    pub(super) fn thread_distance(&mut self, place: Place) -> Id {
        let (high, low) = (self.given(Given::ThreadHigh(place)), self.given(Given::ThreadLow(place)));
        self.terms.add(high, low)
    }

    pub(super) fn thread_local(&mut self, place: Place) -> Id {
        let (pointer, distance) = (self.given(Given::ThreadPointer), self.thread_distance(place));
        self.terms.add(pointer, distance)
    }

    /// What the bytes hold, if they are read-only data of this object, or the frame record.
    pub(super) fn read_only(&mut self, spot: Spot) -> Option<Id> {
        let Some(base) = self.symbols.base(spot.base) else { return self.in_record(spot) };
        let place = Place { base, offset: spot.offset };
        Some(match self.image.read_only(place, Some(spot.bytes).filter(|&bytes| bytes <= 16)?)? {
            Fixed::Bits(bits) => self.terms.constant(8 * spot.bytes, bits),
            // The linker refuses a distance that does not fit.
            Fixed::Relative(target) => {
                let (target, own) = (self.address(target), self.address(place));
                let distance = self.terms.subtract(target, own);
                self.symbols.latest_distance = Some(distance);
                self.terms.low(distance, 32)
            }
        })
    }
}
