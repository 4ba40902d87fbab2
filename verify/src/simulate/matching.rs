//! Accounts for each of the machine's loads and stores.
//!
//! A load must repeat a read of the source, from memory that is still as the source saw it, so it cannot fault where
//! the source does not. Stores must add up to the source's writes, in order wherever two may overlap.

use downright_ir::{Access, Op, Ordering};
use downright_isa::MemoryAccess;
use smallvec::SmallVec;

use super::cells::{Cell, Spot};
use super::source::{Demand, Poison};
use super::state::{Scalar, Touch};
use super::{Run, Step, fail};
use crate::terms::{Effort, Id};

/// How many instructions the source runs to see whether it reads some bytes again.
const MAX_LOOKAHEAD: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Read,
    Write,
}

/// The touches that hold a machine access's bytes, from the low end: each one's index and its share.
pub(super) type Cover = SmallVec<[(usize, Spot); 2]>;

impl Run<'_> {
    pub(super) fn load(&mut self, address: Id, bytes: u32, access: MemoryAccess) -> Step<Id> {
        let spot = Spot::at(&mut self.terms, address, bytes);
        if self.is_slot(spot) {
            self.require_aligned_slot(spot, access)?;
            return self.read_slot(spot);
        }
        if let Some(bits) = self.load_given(spot, access)? {
            return Ok(bits);
        }
        // What looks like a plain load made again may be a volatile one that the source has yet to come to.
        for _ in 0..if self.source.has_ordered_loads { MAX_LOOKAHEAD } else { 0 } {
            let latest = self.state.reads.iter().rfind(|read| read.spot.overlap(spot).is_some());
            if !latest.is_some_and(Touch::is_done) || !self.source_step(Demand::Nothing)? {
                break;
            }
        }
        let cover = loop {
            if let Some(cover) = self.find(Direction::Read, spot)? {
                break cover;
            }
            if let Some(entry) = self.table_entry(address, bytes)? {
                return Ok(entry);
            }
            // An exchange may stand for a store.
            if access.locked && self.find(Direction::Write, spot)?.is_some() {
                return Ok(self.terms.atom(8 * bytes));
            }
            if !self.pass_switch()? && !self.excuse_write(None) {
                return fail("the code loads what the source does not read");
            }
        };
        self.require_manner(Direction::Read, &cover, access)?;
        tick_off(&mut self.state.reads, &cover);
        let part = |&(index, part): &(usize, Spot)| self.state.reads[index].part(&mut self.terms, part).bits;
        let parts: SmallVec<[Id; 4]> = cover.iter().map(part).collect();
        self.close_reads_before(self.state.reads[cover[0].0]);
        Ok(self.terms.join(&parts))
    }

    /// Loads what needs no read of the source: read-only data, and the stack protector's secret.
    fn load_given(&mut self, spot: Spot, access: MemoryAccess) -> Step<Option<Id>> {
        let Some(bits) = self.read_only(spot).or_else(|| self.stack_guard_at(spot)) else { return Ok(None) };
        if self.source.has_ordered_loads {
            let inst = self.advance(Demand::Nothing)?;
            let is_wanted = |read: &Touch| read.order.is_some() && !read.is_done() && read.spot.overlap(spot).is_some();
            if self.state.reads.iter().any(is_wanted) || self.volatile_copy_base(inst)? == Some(spot.base) {
                return Ok(None);
            }
        }
        self.require_aligned_slot(spot, access).map(|()| Some(bits))
    }

    fn require_aligned_slot(&mut self, spot: Spot, access: MemoryAccess) -> Step {
        if access.align.bytes() > 1 {
            let address = spot.address(&mut self.terms);
            let low = self.terms.low(address, access.align.bytes().ilog2());
            if self.terms.value(low) != Some(0) {
                return fail("an instruction needs more alignment than its address is known to have");
            }
        }
        Ok(())
    }

    pub(super) fn store(&mut self, address: Id, bits: Id, access: MemoryAccess) -> Step {
        let bytes = self.terms.width(bits) / 8;
        let spot = Spot::at(&mut self.terms, address, bytes);
        if self.is_slot(spot) {
            self.require_aligned_slot(spot, access)?;
            return self.write_slot(spot, bits);
        }
        self.source.outputs.add(&self.terms, bits);
        let cover = loop {
            match self.find(Direction::Write, spot)? {
                Some(cover) if self.is_for_later_write(&cover, Spot { bytes, ..cover[0].1 }, bits) => {}
                Some(cover) => break cover,
                None if self.pass_switch()? || self.excuse_write(None) => {}
                None => return fail("the code stores where the source does not write"),
            }
        };
        self.require_manner(Direction::Write, &cover, access)?;
        let whole = Spot { bytes: spot.bytes, ..cover[0].1 };
        for &(index, part) in &cover {
            let write = self.state.writes[index];
            let expected = write.part(&mut self.terms, part);
            let stored = whole.cut(&mut self.terms, bits, part);
            let outcome = self.require_equal(expected, stored, || "the value stored".into());
            // Nothing waited for a write of poison, so later reads may have seen what memory had before it.
            let is_unforeseen = self.judge_store(write, part, outcome)? || expected.poison == Poison::ALWAYS;
            if is_unforeseen {
                self.forget_through(write.pointer, Some(part.base));
                self.state.lasting.known.forget(&mut self.terms, part);
            } else if expected.bits != stored {
                self.adopt_stored(write, part, expected, stored);
            }
            let may_differ = expected.bits != stored && expected.poison != Poison::NEVER;
            self.outdate_reads(write, part, is_unforeseen || may_differ);
            self.note_stored(write, part, stored);
        }
        // Only now may the source go on. What is undefined after a volatile store does not excuse its value.
        tick_off(&mut self.state.writes, &cover);
        self.close_reads_before(self.state.writes[cover[0].0]);
        let time = cover.iter().fold(0, |latest, &(index, _)| self.state.writes[index].time.max(latest));
        self.close_writes_before(time);
        if self.state.writes.iter().all(|write| write.time != time || !write.is_owed()) {
            self.state.reads.retain(|read| !read.is_copied || read.time + 1 != time);
        }
        Ok(())
    }

    /// Earlier writes must not be made again, over one that has been made.
    pub(super) fn close_writes_before(&mut self, time: u32) {
        self.state.writes.retain(|write| write.time >= time || write.is_owed());
    }

    /// No load may be put off until after a volatile or atomic access.
    fn close_reads_before(&mut self, touch: Touch) {
        if touch.order.is_some() {
            self.state.reads.retain(|read| read.order.is_some() && (read.time + 1 >= touch.time || !read.is_done()));
        }
    }

    /// Where the source wrote poison, memory has the machine's bits.
    fn adopt_stored(&mut self, write: Touch, part: Spot, expected: Scalar, stored: Id) {
        let is_latest = self.source.time == write.time;
        let known = &mut self.state.lasting.known;
        match known.overlapping(part) {
            &[cell] if is_latest => {
                known.write(&mut self.terms, Cell { spot: part, value: Scalar { bits: stored, ..expected }, ..cell });
            }
            _ => known.forget(&mut self.terms, part),
        }
    }

    pub(super) fn may_overlap(&self, a: &Touch, b: &Touch) -> bool {
        match a.spot.base == b.spot.base {
            true => a.spot.overlap(b.spot).is_some(),
            false => self.state.lasting.escaped.may_alias(a.pointer.object, b.pointer.object),
        }
    }

    /// Drops the reads whose bytes a store may have changed. With `is_other`, it need not have the source's bits.
    fn outdate_reads(&mut self, write: Touch, part: Spot, is_other: bool) {
        let (mut reads, write) = (std::mem::take(&mut self.state.reads), Touch { spot: part, ..write });
        reads.retain(|read| {
            // A copy onto itself leaves its original as it was.
            let is_safe = !is_other && (read.time > write.time || read.is_copied && read.time + 1 == write.time);
            is_safe || read.order.is_some() && !read.is_done() || !self.may_overlap(read, &write)
        });
        self.state.reads = reads;
    }

    fn touches(&self, direction: Direction) -> &[Touch] {
        if direction == Direction::Read { &self.state.reads } else { &self.state.writes }
    }

    /// Whether the machine has made each earlier write that may be to the same bytes.
    pub(super) fn is_due(&self, touch: &Touch) -> bool {
        !self.state.writes.iter().any(|write| self.awaits(touch, write))
    }

    pub(super) fn awaits(&self, touch: &Touch, write: &Touch) -> bool {
        write.time < touch.time && write.is_owed() && self.may_overlap(write, touch)
    }

    /// Runs the source until it has touched the bytes, if it does before it must wait for the machine.
    fn find(&mut self, direction: Direction, spot: Spot) -> Step<Option<Cover>> {
        let mut seen = None;
        loop {
            if seen != Some(self.source.time) {
                if let Some(cover) = self.cover(direction, spot) {
                    return Ok(Some(cover));
                }
                let is_new = |touch: &Touch| !touch.is_done() && seen.is_none_or(|seen| touch.time > seen);
                if let Some(cover) = self.cover_alike(direction, spot, is_new) {
                    return Ok(Some(cover));
                }
                let is_waiting = |touch: &&Touch| self.distance_into(touch, spot).is_some() && !self.is_due(touch);
                let waiting = self.touches(direction).iter().find(is_waiting).copied();
                if waiting.is_some_and(|touch| self.excuse_write(Some(&touch))) {
                    seen = None;
                    continue;
                }
                seen = Some(self.source.time);
            }
            if !self.source_step(Demand::Access)? {
                break;
            }
        }
        if let Some(cover) = self.cover_alike(direction, spot, Touch::is_done) {
            return Ok(Some(cover));
        }
        // An address that is the same only unless it is poison may not seem so at the sample.
        let open = self.touches(direction).iter().filter(|touch| !touch.is_done() && touch.spot.base != spot.base);
        let open: SmallVec<[Touch; 4]> = open.copied().take(if self.is_at(Op::Switch) { 0 } else { 6 }).collect();
        Ok(open.into_iter().find_map(|touch| self.cover_from(direction, spot, touch, 0)))
    }

    /// Covers the bytes by way of a touch that holds their start at the sample.
    fn cover_alike(&mut self, direction: Direction, spot: Spot, is_wanted: impl Fn(&Touch) -> bool) -> Option<Cover> {
        (0..self.touches(direction).len()).find_map(|index| {
            let touch = self.touches(direction)[index];
            let distance = self.distance_into(&touch, spot).filter(|_| is_wanted(&touch))?;
            self.cover_from(direction, spot, touch, distance)
        })
    }

    /// How far into a touch the bytes start, at the sample.
    fn distance_into(&self, touch: &Touch, spot: Spot) -> Option<i64> {
        let distance = spot.sample(&self.terms).wrapping_sub(touch.spot.sample(&self.terms));
        (distance < touch.spot.bytes.into()).then_some(distance as i64)
    }

    /// Covers the bytes, if they are shown to start this far into a touch whose address is another term.
    fn cover_from(&mut self, direction: Direction, spot: Spot, touch: Touch, distance: i64) -> Option<Cover> {
        let there = Spot { offset: touch.spot.offset + distance, bytes: spot.bytes, ..touch.spot };
        let cover = self.cover(direction, there)?;
        let (expected, address) = (there.address(&mut self.terms), spot.address(&mut self.terms));
        self.is_refined(Scalar { bits: expected, ..touch.pointer }, address, Effort::Full).then_some(cover)
    }

    fn cover(&self, direction: Direction, spot: Spot) -> Option<Cover> {
        let (touches, mut cover, mut at) = (self.touches(direction), Cover::new(), spot.offset);
        while at < spot.end() {
            let rest = spot.between(at, spot.end());
            let holding = touches.iter().enumerate().filter(|(_, touch)| {
                touch.spot.base == spot.base && touch.spot.offset <= at && at < touch.spot.end() && self.is_due(touch)
            });
            // What is still to do comes first, and of that what must be done.
            let is_open = |touch: &Touch| touch.done >> (at - touch.spot.offset) & 1 == 0;
            let (index, touch) =
                holding.max_by_key(|(_, touch)| (is_open(touch), touch.order.is_some(), touch.time))?;
            cover.push((index, rest.overlap(touch.spot)?));
            at = touch.spot.end();
        }
        let is_new = |&(index, part): &(usize, Spot)| share(&touches[index], part) & !touches[index].done != 0;
        let is_repeatable =
            |&(index, _): &(usize, Spot)| direction == Direction::Read && touches[index].order.is_none();
        (cover.iter().any(is_new) || cover.iter().all(is_repeatable)).then_some(cover)
    }

    /// Checks the manner of an access against those that it stands for.
    fn require_manner(&mut self, direction: Direction, cover: &Cover, access: MemoryAccess) -> Step {
        let (first, start) = (self.touches(direction)[cover[0].0], cover[0].1);
        if first.align.at_offset((start.offset - first.spot.offset) as u64) < access.align {
            self.require_aligned_slot(start, access)?;
        }
        for &(index, part) in cover {
            let touch = self.touches(direction)[index];
            self.require_locals_for_access(touch.pointer.object)?;
            if let Some(order) = touch.order {
                let is_whole = cover.len() == 1 && part == touch.spot;
                if touch.time != first.time || share(&touch, part) & touch.done != 0 {
                    return fail("the code merges or repeats a volatile access");
                }
                if matches!(touch.spot.bytes, 2 | 4 | 8) && part != touch.spot {
                    return fail("the code splits a volatile or atomic access");
                }
                if order.ordering != Ordering::NotAtomic && !(is_whole && is_strong_enough(direction, order, access)) {
                    return fail("the code's access is not as atomic as the source's");
                }
                self.require_no_fault()?;
                self.paths.is_committed = true;
            }
        }
        Ok(())
    }
}

fn tick_off(touches: &mut [Touch], cover: &Cover) {
    cover.iter().for_each(|&(index, part)| touches[index].done |= share(&touches[index], part));
}

/// The bits of [`Touch::done`] for some of a touch's bytes.
pub(super) fn share(touch: &Touch, part: Spot) -> u16 {
    (((1u32 << part.bytes) - 1) << (part.offset - touch.spot.offset)) as u16
}

/// An access that both reads and writes has an [`Access::update`].
fn is_strong_enough(direction: Direction, order: Access, access: MemoryAccess) -> bool {
    let needed = match (order.ordering.join(order.failure), direction) {
        (Ordering::Release, Direction::Read) | (Ordering::Acquire, Direction::Write) => Ordering::Monotonic,
        (Ordering::AcqRel, Direction::Read) => Ordering::Acquire,
        (Ordering::AcqRel, Direction::Write) => Ordering::Release,
        (ordering, _) => ordering,
    };
    access.ordering.covers(needed) && (access.locked || order.update.is_none())
}
