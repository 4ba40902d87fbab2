//! Holds the accesses of a rule's instructions against those of its pattern.

use downright_ir::semantics::{Bits, Domain, Lanes};
use downright_ir::{Align, Ordering};
use downright_isa::{Memory, MemoryAccess};

use super::trees::{Action, Event, Run};
use super::{Claim, bits_of, integer};

/// Records the machine's accesses. Its nth load reads what the source's nth does, which is sound because the
/// accesses are then claimed to match one for one.
pub(super) struct Bus<'d> {
    pub domain: &'d dyn Domain,
    loaded: std::vec::IntoIter<Lanes<'d>>,
    pub events: Vec<Event<'d>>,
    alignments: Vec<Align>,
}

impl<'d> Bus<'d> {
    pub fn new(domain: &'d dyn Domain, loaded: Vec<Lanes<'d>>) -> Self {
        Self { domain, loaded: loaded.into_iter(), events: Vec::new(), alignments: Vec::new() }
    }

    fn record(&mut self, action: Action<'d>, MemoryAccess { align, ordering, locked }: MemoryAccess) {
        self.events.push(Event { action, ordering, locked });
        self.alignments.push(align);
    }

    pub fn stored(&self) -> impl Iterator<Item = Bits<'d>> {
        self.events.iter().filter_map(|event| {
            if let Action::Store { value, .. } = &event.action { Some(bits_of(value)) } else { None }
        })
    }

    pub fn compare(&self, source: &Run<'d>) -> Vec<Claim<'d>> {
        let claim = |failure: &str, holds| Claim { failure: failure.to_owned(), holds };
        let mut claims = Vec::new();
        // An indivisible exchange serves for a store: what it reads, it reads from the very bytes that it writes.
        let unmatched = match (&self.events[..], &source.events[..]) {
            (
                &[
                    Event { action: Action::Load { address: read, width }, locked: true, .. },
                    Event { action: Action::Store { address, ref value }, locked: true, .. },
                ],
                [Event { action: Action::Store { .. }, .. }],
            ) if width == value[0].bits.width() => {
                claims.push(claim("the instructions touch another address", read.equals(address)));
                1
            }
            _ => 0,
        };
        let mut alike = self.events.len() - unmatched == source.events.len();
        for ((ours, align), theirs) in self.events.iter().zip(&self.alignments).skip(unmatched).zip(&source.events) {
            let (width, addresses) = match (&ours.action, &theirs.action) {
                (Action::Fence, Action::Fence) => (0, None),
                (&Action::Load { address, width }, &Action::Load { address: wanted, width: needed })
                    if width == needed =>
                {
                    (width, Some((address, wanted)))
                }
                (&Action::Store { address, ref value }, &Action::Store { address: wanted, value: ref needed })
                    if bits_of(value).width() == bits_of(needed).width() =>
                {
                    let value = bits_of(value);
                    for (lane, needed) in value.lanes(needed[0].bits.width()).zip(needed) {
                        let is_right = needed.poison | lane.equals(needed.bits);
                        claims.push(claim("the instructions store another value", is_right));
                    }
                    (value.width(), Some((address, wanted)))
                }
                _ => {
                    alike = false;
                    continue;
                }
            };
            claims.extend(
                addresses
                    .map(|(address, wanted)| claim("the instructions touch another address", address.equals(wanted))),
            );
            // Only an atomic access is known to be aligned.
            let aligned =
                if theirs.ordering == Ordering::NotAtomic { Align::ONE } else { Align::covering((width / 8).into()) };
            alike &= *align <= aligned && ours.ordering.covers(theirs.ordering) && ours.locked >= theirs.locked;
        }
        if !alike {
            let failure = "the accesses to memory differ in number, width, alignment or ordering";
            claims.push(claim(failure, self.domain.truth(false)));
        }
        claims
    }
}

impl<'d> Memory<'d> for Bus<'d> {
    fn load(&mut self, address: Bits<'d>, width: u32, access: MemoryAccess) -> Bits<'d> {
        self.record(Action::Load { address, width }, access);
        let value = self.loaded.next().map(|value| bits_of(&value)).filter(|bits| bits.width() == width);
        value.unwrap_or_else(|| self.domain.arbitrary(width))
    }

    fn store(&mut self, address: Bits<'d>, value: Bits<'d>, access: MemoryAccess) {
        self.record(Action::Store { address, value: [integer(value)].into() }, access);
    }

    fn fence(&mut self, ordering: Ordering) {
        self.record(Action::Fence, MemoryAccess::ordered(ordering));
    }
}
