//! Accounts for the stores that the machine leaves out, since later ones overwrite them.
//!
//! Nothing says which those are. A write is first taken to be made, and is excused only where the machine goes on
//! without it. The machine's store may by then have been matched with an overwritten write of the same value, so a write
//! is also excused if memory already holds what it writes.

use super::Run;
use super::cells::Spot;
use super::matching::{Cover, share};
use super::source::Demand;
use super::state::Touch;
use crate::terms::{Effort, Id};

/// How many of the machine's latest stores are remembered.
const REMEMBERED: usize = 40;

impl Run<'_> {
    /// Notes that the machine has stored bits for a part of a write.
    pub(super) fn note_stored(&mut self, write: Touch, part: Spot, bits: Id) {
        let (mut stored, new) =
            (std::mem::take(&mut self.state.stored), Touch { spot: part, value: bits.into(), ..write });
        stored.drain(..stored.len().saturating_sub(REMEMBERED));
        for old in Vec::from_iter(stored.extract_if(.., |old| self.may_overlap(old, &new))) {
            let beside = [(old.spot.offset, part.offset), (part.end(), old.spot.end())];
            for (start, end) in beside.into_iter().filter(|(start, end)| old.spot.base == part.base && start < end) {
                let spot = old.spot.between(start, end);
                stored.push(Touch { spot, value: old.part(&mut self.terms, spot), ..old });
            }
        }
        stored.extend(write.order.is_none().then_some(new));
        self.state.stored = stored;
    }

    /// Excuses the first that it can of the writes that a touch waits for, or of all, and tells whether there was one.
    pub(super) fn excuse_write(&mut self, waiting: Option<&Touch>) -> bool {
        // A read, whose time is even, must see what is overwritten only after it.
        let before = waiting.filter(|touch| touch.time % 2 == 0).map_or(u32::MAX, |read| read.time);
        let mut indices = 0..self.state.writes.len();
        indices.any(|index| {
            let write = self.state.writes[index];
            write.is_owed()
                && self.may_leave_out(&write)
                && waiting.is_none_or(|touch| self.awaits(touch, &write))
                && (self.excuse_needless(index) || self.excuse_overwritten(index, before))
        })
    }

    /// Whether a store has other bits than the writes that it seems to make, and one of those has been excused.
    pub(super) fn is_for_later_write(&mut self, cover: &Cover, whole: Spot, bits: Id) -> bool {
        let differs = |&(index, part): &(usize, Spot)| {
            let write = self.state.writes[index];
            let (expected, stored) = (write.part(&mut self.terms, part), whole.cut(&mut self.terms, bits, part));
            self.may_leave_out(&write) && !self.is_refined(expected, stored, Effort::Full)
        };
        let (unequal, equal): (Cover, Cover) = cover.iter().copied().partition(differs);
        !unequal.is_empty()
            && (unequal.iter().any(|&(index, _)| self.excuse_needless(index))
                || unequal.into_iter().chain(equal).any(|(index, part)| self.run_to_overwrite(index, part)))
    }

    fn may_leave_out(&self, write: &Touch) -> bool {
        write.order.is_none() && self.hints.is_optimised && self.paths.search.is_none()
    }

    /// Whether the source overwrites some of a write before it must wait for the machine. If so it has run that far.
    fn run_to_overwrite(&mut self, index: usize, part: Spot) -> bool {
        let (checkpoint, write) = (self.checkpoint(), self.state.writes[index]);
        // The list only grows while the write is owed.
        while self.may_leave_out(&write)
            && self.state.writes.get(index).is_some_and(|own| own.time == write.time && own.is_owed())
        {
            let is_lost = |later: &Touch| overwritten(&write, later).and_then(|lost| lost.overlap(part)).is_some();
            if self.state.writes.iter().any(is_lost) && self.excuse_overwritten(index, u32::MAX) {
                return true;
            }
            if !matches!(self.source_step(Demand::Access), Ok(true)) {
                break;
            }
        }
        self.roll_back(checkpoint);
        false
    }

    fn excuse_overwritten(&mut self, index: usize, before: u32) -> bool {
        let write = self.state.writes[index];
        for at in index + 1..self.state.writes.len() {
            let later = self.state.writes[at];
            let Some(part) = overwritten(&write, &later)
                .filter(|&part| later.time < before && share(&write, part) & !write.done != 0)
            else {
                continue;
            };
            self.state.writes[index].done |= share(&write, part);
            // A read between the two saw what the machine will never have in memory.
            let (mut reads, lost) = (std::mem::take(&mut self.state.reads), Touch { spot: part, ..write });
            reads.retain(|read| !(write.time..later.time).contains(&read.time) || !self.may_overlap(read, &lost));
            self.state.reads = reads;
        }
        self.state.writes[index].done != write.done
    }

    fn excuse_needless(&mut self, index: usize) -> bool {
        let write = self.state.writes[index];
        for at in (0..self.state.stored.len()).filter(|_| write.is_owed()) {
            let stored = self.state.stored[at];
            let Some(part) = write.spot.overlap(stored.spot).filter(|_| self.is_due(&write)) else { continue };
            let [expected, held] = [write, stored].map(|touch| touch.part(&mut self.terms, part).bits);
            // Later reads have been given the source's bits, so poison is no excuse.
            if share(&write, part) & !write.done != 0 && self.is_refined(expected.into(), held, Effort::Slight) {
                self.state.writes[index].done |= share(&write, part);
            }
        }
        let is_excused = self.state.writes[index].done != write.done;
        if is_excused {
            self.close_writes_before(write.time);
        }
        is_excused
    }
}

/// The bytes of a write that a later one, which the machine has yet to make, writes too.
fn overwritten(write: &Touch, later: &Touch) -> Option<Spot> {
    let part = write.spot.overlap(later.spot)?;
    let is_to_come = later.is_owed() && later.order.is_none() && share(later, part) & later.done == 0;
    (later.time > write.time && is_to_come).then_some(part)
}
