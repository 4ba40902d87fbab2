//! Puts in order a set of moves that are meant to happen all at once.

use downright_isa::Bank;
use rustc_hash::FxHashMap;

use super::registers::{Physical, Set};
use super::values::Value;
use crate::mir::Width;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Register(Physical),
    /// The slot of the web that this value stands for.
    Slot(Value),
    /// One of two slots that hold something only within a shuffle.
    Spare(u8),
    /// As a source: the result of running this value's definition again.
    Repeat(Value),
}

impl Place {
    pub fn register(self) -> Option<Physical> {
        if let Self::Register(reg) = self { Some(reg) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub to: Place,
    pub from: Place,
    pub bank: Bank,
    pub width: Width,
}

/// The moves that wait on one place.
#[derive(Clone, Copy, Default)]
struct Traffic {
    readers: u32,
    writer: Option<u32>,
}

pub(super) struct Shuffle {
    moves: Vec<Move>,
    ready: Vec<u32>,
    registers: [Traffic; Physical::COUNT],
    slots: FxHashMap<u32, Traffic>,
}

impl Shuffle {
    pub fn new() -> Self {
        Self { moves: Vec::new(), ready: Vec::new(), registers: [Traffic::default(); _], slots: FxHashMap::default() }
    }

    /// No two moves may have the same destination.
    pub fn add(&mut self, step: Move) {
        if step.to != step.from {
            self.moves.push(step);
        }
    }

    fn traffic(&mut self, place: Place) -> Option<&mut Traffic> {
        match place {
            Place::Register(reg) => Some(&mut self.registers[reg.index()]),
            Place::Slot(web) => Some(self.slots.entry(web.0).or_default()),
            Place::Spare(_) | Place::Repeat(_) => None,
        }
    }

    /// Emits the moves, each with a register on at least one side. It may overwrite those of `free` that no move names.
    #[inline]
    pub fn run(&mut self, free: Set, mut emit: impl FnMut(Move)) {
        match self.moves[..] {
            [] => return,
            [only] if only.to.register().or(only.from.register()).is_some() => emit(only),
            _ => self.sequence(free, &mut emit),
        }
        self.moves.clear();
    }

    fn sequence(&mut self, mut free: Set, emit: &mut impl FnMut(Move)) {
        let count = self.moves.len() as u32;
        for index in 0..count {
            let Move { to, from, .. } = self.moves[index as usize];
            free = free - to.register() - from.register();
            self.traffic(to).into_iter().for_each(|traffic| traffic.writer = Some(index));
            self.traffic(from).into_iter().for_each(|traffic| traffic.readers += 1);
        }
        for index in (0..count).rev() {
            if self.traffic(self.moves[index as usize].to).is_some_and(|traffic| traffic.readers == 0) {
                self.ready.push(index);
            }
        }
        self.drain(free, emit);

        // Only cycles are left. One is opened by putting a source aside.
        for index in 0..count {
            let step = self.moves[index as usize];
            if self.traffic(step.to).is_some_and(|traffic| traffic.writer.is_some()) {
                let aside = (free & Set::bank(step.bank)).first().map_or(Place::Spare(0), Place::Register);
                perform(Move { to: aside, ..step }, free, emit);
                self.finish_reading(step.from);
                self.moves[index as usize].from = aside;
                self.traffic(aside).into_iter().for_each(|traffic| traffic.readers += 1);
                self.drain(free - aside.register(), emit);
            }
        }
        if !self.slots.is_empty() {
            self.slots = FxHashMap::default();
        }
    }

    fn drain(&mut self, free: Set, emit: &mut impl FnMut(Move)) {
        while let Some(index) = self.ready.pop() {
            let step = self.moves[index as usize];
            perform(step, free, emit);
            self.traffic(step.to).into_iter().for_each(|traffic| traffic.writer = None);
            self.finish_reading(step.from);
        }
    }

    fn finish_reading(&mut self, place: Place) {
        if let Some(traffic) = self.traffic(place) {
            traffic.readers -= 1;
            let writer = traffic.writer.filter(|_| traffic.readers == 0);
            self.ready.extend(writer);
        }
    }
}

/// A move with no register on either side goes through a free one, or else one that is put aside for a moment.
fn perform(step: Move, free: Set, emit: &mut impl FnMut(Move)) {
    if step.to.register().or(step.from.register()).is_some() {
        return emit(step);
    }
    let bank = Set::bank(step.bank);
    let through = bank.prefer(free).first().expect("a bank has registers");
    let (is_borrowed, through) = (!free.contains(through), Place::Register(through));
    let whole = |to, from| is_borrowed.then_some(Move { to, from, width: Width::Whole, ..step });
    let steps = [Move { to: through, ..step }, Move { from: through, ..step }];
    whole(Place::Spare(1), through).into_iter().chain(steps).chain(whole(through, Place::Spare(1))).for_each(emit);
}
