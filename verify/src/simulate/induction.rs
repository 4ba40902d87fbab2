//! Runs from each cut to the next ones, and goes round a loop again until its invariant holds on every path back.

use std::collections::BTreeSet;
use std::rc::Rc;

use downright_ir::{Block, EntityRef, Op, SecondaryMap};
use downright_proofs::certificate::{Cut, Hint};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::calls::{RETURNED, link_register};
use super::infer::infer;
use super::invariant::{Arrival, Invariant};
use super::liveness::Liveness;
use super::source::Demand;
use super::state::{FrameUse, Registers, State};
use super::{Failure, Run, Step, Stop, fail};
use crate::Flaw;

/// How often the invariant of one loop may turn out too strong.
const MAX_ATTEMPTS: u32 = 200;

/// How many instructions may run in the proof of a function of this size.
pub fn fuel(size: usize) -> u64 {
    2_000_000 + 300 * size as u64
}

/// A cut, and the state of its proof.
struct Point {
    cut: Cut,
    is_empty: bool,
    /// Counts the runs from here. Only the arrivals of the latest count.
    run: u32,
    /// Each with the point and the run that it came from.
    arrivals: Vec<(usize, u32, Arrival)>,
    /// An arrival from further on, for when none comes from before.
    seed: Option<Arrival>,
    invariant: Option<Rc<Invariant>>,
    /// The invariants that did not hold round the loop, each with an arrival that showed it.
    turns: Vec<(Rc<Invariant>, Arrival)>,
    attempts: u32,
}

impl Point {
    fn new(cut: Cut, is_empty: bool) -> Self {
        let (arrivals, seed, invariant, turns) = Default::default();
        Self { cut, is_empty, run: 0, arrivals, seed, invariant, turns, attempts: 0 }
    }
}

struct Induction {
    /// The first stands for the function's entry.
    points: Vec<Point>,
    by_offset: FxHashMap<u32, SmallVec<[usize; 2]>>,
    liveness: Liveness,
    /// The point being run from.
    current: usize,
    /// The points whose invariants have turned out too strong.
    stale: BTreeSet<usize>,
}

impl Run<'_> {
    pub(super) fn induct(&mut self, hints: &[Hint]) -> Result<(), Flaw> {
        let mut points = vec![Point::new(Cut { offset: 0, block: 0, loop_end: None, live: 0 }, false)];
        let (mut by_offset, mut is_cut) = (FxHashMap::<u32, SmallVec<_>>::default(), SecondaryMap::new());
        for hint in hints {
            if let Hint::Cut(cut) | Hint::EmptyCut(cut) = *hint
                && (cut.block as usize) < self.function.blocks.len()
                && cut.offset != RETURNED
            {
                by_offset.entry(cut.offset).or_default().push(points.len());
                is_cut[Block::new(cut.block as usize)] = true;
                points.push(Point::new(cut, matches!(hint, Hint::EmptyCut(_))));
            }
        }
        let mut induction = Induction {
            by_offset,
            points,
            liveness: Liveness::new(self.module, self.function, &self.frame, &is_cut),
            current: 0,
            stale: BTreeSet::new(),
        };
        self.source.is_cut = is_cut;
        // What a second return finds depends on all that the function does after the first.
        loop {
            let rewritten = self.frame.rewritten.len();
            self.run_all(&mut induction).map_err(|failure| failure.flaw)?;
            if rewritten == self.frame.rewritten.len() {
                return Ok(());
            }
        }
    }

    fn run_all(&mut self, induction: &mut Induction) -> Result<(), Box<Failure>> {
        let last = induction.points.len() - 1;
        induction.current = 0;
        loop {
            let at = induction.current;
            induction.stale.remove(&at);
            induction.points[at].run += 1;
            self.clear_paths();
            match if at == 0 { self.start().map(|()| true) } else { self.resume(induction) } {
                Ok(true) => self.explore(&mut |this| this.arrive(induction))?,
                Ok(false) => {}
                Err(Stop::Failed(failure)) => return Err(failure),
                Err(_) => unreachable!("nothing has run yet"),
            }
            let is_due = |&&head: &&usize| {
                at == last || induction.points[head].cut.loop_end.is_none_or(|end| (end as usize) < at)
            };
            induction.current = match induction.stale.iter().find(is_due) {
                Some(&head) => head,
                None if at == last => return Ok(()),
                None => at + 1,
            };
        }
    }

    /// Puts both sides at the current cut, in its invariant. Tells whether anything arrives there.
    fn resume(&mut self, induction: &mut Induction) -> Step<bool> {
        let at = induction.current;
        let mut arrivals = std::mem::take(&mut induction.points[at].arrivals);
        arrivals.retain(|&(from, run, _)| induction.points[from].run == run);
        let point = &mut induction.points[at];
        point.arrivals = arrivals;
        let mut arrivals: Vec<&Arrival> = point.arrivals.iter().map(|(.., arrival)| arrival).collect();
        arrivals.extend(point.seed.as_ref().filter(|_| arrivals.is_empty()));
        point.invariant = None;
        if arrivals.is_empty() {
            return Ok(false);
        }
        let turns: Vec<[&Arrival; 2]> = point.turns.iter().map(|(before, after)| [&before.state, after]).collect();
        let mut invariant = infer(self, &arrivals, &turns);
        let lasting = &mut invariant.state.lasting;
        if (0..).zip(&self.frame.locals).any(|(index, local)| local.is_in_frame && lasting.escaped.contains(index)) {
            lasting.frame_use = lasting.frame_use.max(FrameUse::InUse);
        }
        if !arrivals.iter().all(|arrival| invariant.covers(self, arrival)) {
            return fail("no invariant was found where paths meet");
        }
        let block = Block::new(point.cut.block as usize);
        self.state = State { lasting: invariant.state.lasting.clone(), offset: point.cut.offset, ..State::default() };
        self.move_to(block, self.first_instruction(block));
        self.state.has_moved = false;
        let mut scalars = &invariant.state.values[..];
        for &value in induction.liveness.values(block) {
            let count = self.scalar_count(self.function[value].ty)?;
            self.source.values.set(value, scalars.split_off(..count).expect("each live value has its scalars"));
        }
        point.invariant = Some(Rc::new(invariant));
        Ok(true)
    }

    /// If the machine is at a cut, brings the source there too and ends the path.
    #[inline]
    fn arrive(&mut self, induction: &mut Induction) -> Step<bool> {
        let Some(here) = induction.by_offset.get(&self.state.offset) else { return Ok(false) };
        let (from, points) = (induction.current, &induction.points);
        // Each cycle has a step of the machine: without one, only an empty cut leads to another, and not back.
        let has_stepped = from == 0 || self.state.has_stepped;
        let may_follow =
            |&index: &usize| has_stepped || points[from].is_empty && (index > from || !points[index].is_empty);
        let here: SmallVec<[usize; 2]> = here.iter().copied().filter(may_follow).collect();
        let block_of = |index: usize| Block::new(points[index].cut.block as usize);
        if here.iter().all(|&index| points[index].is_empty) {
            return Ok(false);
        }
        // Each cycle has a step back, so the source cannot stand still while the machine goes on for ever.
        let index = loop {
            let state = &self.state;
            let is_reached = |&index: &usize| state.block == block_of(index) && (state.has_moved || index > from);
            if let Some(index) = here.iter().copied().find(is_reached).filter(|_| state.is_at_start) {
                break index;
            }
            let is_entry = here.iter().any(|&index| block_of(index) == Block::ENTRY);
            if !self.source_step(Demand::Control)? && !self.pass_empty_site()? {
                match self.next_instruction() {
                    call if is_entry && self.function[call].op == Op::Call => self.repeat(call)?,
                    _ => return fail("the code goes where the source does not"),
                }
            }
        };
        let (cut, goes_back) = (points[index].cut, index <= from);
        self.synchronise()?;
        if !self.state.x87.is_empty() {
            return fail("the x87 stack is not empty where paths meet");
        }
        if goes_back && induction.points[index].attempts > MAX_ATTEMPTS {
            return fail("no invariant was found for a loop");
        }
        let (arrival, run) = (self.arrival(&induction.liveness, cut)?, induction.points[from].run);
        let point = &mut induction.points[index];
        match point.invariant.clone() {
            _ if !goes_back => point.arrivals.push((from, run, arrival)),
            Some(invariant) if invariant.covers(self, &arrival) => {}
            invariant => {
                point.attempts += u32::from(induction.stale.insert(index));
                match invariant {
                    Some(invariant) => point.turns.push((invariant, arrival)),
                    None => point.seed = Some(arrival),
                }
            }
        }
        Ok(true)
    }

    /// Takes the state, less what cannot matter any more. Nothing may fail after that, since a failure is excused by
    /// running the source on.
    fn arrival(&mut self, liveness: &Liveness, cut: Cut) -> Step<Arrival> {
        let (block, roles) = (self.state.block, self.isa.registers());
        let mut values = Vec::with_capacity(liveness.values(block).len());
        for &value in liveness.values(block) {
            values.extend_from_slice(&self.operand(value)?);
        }
        values.extend(self.stack_at_cut()?);
        let mut lasting = std::mem::take(&mut self.state.lasting);
        for (reg, bits) in lasting.registers.clone().iter() {
            let is_kept = |&(own, kept)| own == reg && self.terms.pieces(bits)[0] == kept;
            let is_live = cut.live >> Registers::number(reg) & 1 == 1
                || [Some(roles.stack_pointer), Some(roles.frame_pointer), link_register(self.target)]
                    .contains(&Some(reg))
                || self.entry.kept.iter().any(is_kept);
            lasting.registers[reg] = is_live.then_some(bits);
        }
        lasting.promoted.retain(|cell| liveness.has_local(block, self.frame.promoted[&cell.spot.base]));
        if !self.hints.is_optimised {
            lasting.known.retain(|_| false);
        }
        let facts = if self.hints.is_optimised { self.premises(crate::terms::Id::TRUE.into()) } else { Vec::new() };
        Ok(Arrival { lasting, values, facts })
    }
}
