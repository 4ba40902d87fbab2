//! Goes through the blocks in order, and keeps track of what each register holds.
//!
//! A live value that is in no register is in its slot. Whenever one leaves its last register and its slot may lack it,
//! the walk proposes a store there. Whether those stores are made, or one at the definition instead, is settled later.

mod edges;
mod inst;

use downright_isa::Bank;

use super::live::{Live, Segment};
use super::plan::Plan;
use super::regions::Region;
use super::registers::{Machine, Physical, Set};
use super::shuffle::{Move, Place, Shuffle};
use super::values::{Scope, Value, Values, weight};
use crate::mir::Mir;
use crate::traits::Forms;
use edges::Edges;

/// A move to be made before an instruction.
#[derive(Clone, Copy)]
pub(super) struct Edit {
    pub before: u32,
    pub step: Move,
    /// The value, if this is only a proposal to store it.
    pub proposed: Option<Value>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Whereabouts {
    registers: Set,
    next_use: u32,
    /// The register that it is defined in.
    pub born_in: Option<Physical>,
    /// Whether anything counts on finding it in its slot.
    pub is_reloaded: bool,
    /// The weight of the stores proposed for it.
    pub stores: f32,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub edits: Vec<Edit>,
    pub written: Set,
    pub values: Vec<Whereabouts>,
    /// The operands that are read straight from a slot: each instruction, operand and web.
    pub in_memory: Vec<(u32, u32, Value)>,
}

struct Walker<'w> {
    mir: &'w mut Mir,
    values: &'w Values,
    live: &'w Live,
    plan: Option<&'w Plan>,
    machine: &'w Machine,
    forms: Option<&'w Forms>,
    out: Outcome,
    shuffle: Shuffle,
    edges: Edges,

    holders: [Value; Physical::COUNT],
    occupied: Set,
    /// The occupied registers whose values can be had again without a store.
    clean: Set,
    /// The registers that need no saving, and those that are saved already.
    cheap: Set,
    /// What the current instruction reads or writes. No other value may be moved there.
    pinned: Set,
    /// The fixed registers that the current instruction is yet to overwrite.
    lost: Set,

    /// The instruction that new moves go before.
    at: u32,
    block_end: u32,
    region: Region,
    weight: f32,
}

/// Gives every operand its physical register.
pub(super) fn walk(
    mir: &mut Mir,
    values: &Values,
    live: &Live,
    plan: Option<&Plan>,
    machine: &Machine,
    forms: Option<&Forms>,
) -> Outcome {
    let whereabouts = values.facts.iter().map(|facts| Whereabouts { next_use: facts.first_use, ..Default::default() });
    let mut walker = Walker {
        out: Outcome { values: whereabouts.collect(), ..Outcome::default() },
        shuffle: Shuffle::new(),
        edges: Edges::new(mir.blocks.len()),
        holders: [Value::default(); _],
        occupied: Set::EMPTY,
        clean: Set::EMPTY,
        cheap: plan.map_or(machine.caller_saved, |plan| plan.cheap),
        pinned: Set::EMPTY,
        lost: Set::EMPTY,
        at: 0,
        block_end: 0,
        region: Region::default(),
        weight: 0.0,
        mir,
        values,
        live,
        plan,
        machine,
        forms,
    };
    for label in walker.mir.labels() {
        let block = &walker.mir.blocks[label.index()];
        let insts = block.insts.clone();
        (walker.at, walker.block_end, walker.weight) = (insts.start, insts.end, weight(block));
        walker.region = plan.map(|plan| plan.regions.of(label)).unwrap_or_default();
        walker.enter(label);
        insts.for_each(|inst| walker.inst(inst));
        walker.leave(label);
    }
    walker.out
}

impl Walker<'_> {
    fn registers(&self, value: Value) -> Set {
        self.out.values[value.index()].registers
    }

    fn next_use(&self, value: Value) -> u32 {
        self.out.values[value.index()].next_use
    }

    fn allocatable(&self, bank: Bank) -> Set {
        self.machine.allocatable & Set::bank(bank)
    }

    #[inline]
    fn planned(&self, value: Value) -> Option<Physical> {
        self.plan?.piece(self.values[value].web, self.region)?.register
    }

    #[inline]
    fn hold(&mut self, reg: Physical, value: Value, clean: bool) {
        debug_assert!(!self.occupied.contains(reg));
        self.holders[reg.index()] = value;
        self.out.values[value.index()].registers |= reg;
        self.occupied |= reg;
        self.out.written |= reg;
        self.clean = (self.clean - reg) | (clean || self.values[value].repeatable).then_some(reg);
    }

    #[inline]
    fn release(&mut self, regs: Set) {
        for reg in (regs & self.occupied).iter() {
            self.out.values[self.holders[reg.index()].index()].registers -= reg;
        }
        self.occupied -= regs;
    }

    fn is_clean(&self, value: Value) -> bool {
        (self.registers(value) - self.clean).is_empty()
    }

    /// Where to get a value that is in no register.
    fn backing(&mut self, value: Value) -> Place {
        let facts = &self.values[value];
        if facts.repeatable {
            return Place::Repeat(value);
        }
        self.out.values[value.index()].is_reloaded = true;
        Place::Slot(facts.web)
    }

    fn source(&mut self, value: Value) -> Place {
        self.registers(value).first().map_or_else(|| self.backing(value), Place::Register)
    }

    fn step(&self, value: Value, to: Place, from: Place) -> Move {
        Move { to, from, bank: self.values[value].bank, width: self.values[value].width }
    }

    /// Copies or reloads a value into a register, and does not note that it is there.
    fn fetch(&mut self, value: Value, to: Physical) {
        let from = self.source(value);
        self.out.edits.push(Edit {
            before: self.at,
            step: self.step(value, Place::Register(to), from),
            proposed: None,
        });
    }

    fn bring(&mut self, value: Value, to: Physical) {
        self.fetch(value, to);
        self.hold(to, value, self.is_clean(value));
    }

    fn propose_store(&mut self, value: Value, from: Physical, before: u32, weight: f32) {
        let step = self.step(value, Place::Slot(self.values[value].web), Place::Register(from));
        self.out.edits.push(Edit { before, step, proposed: Some(value) });
        self.out.values[value.index()].stores += weight;
    }

    fn run_shuffle(&mut self, before: u32, busy: Set) {
        let out = &mut self.out;
        self.shuffle.run(self.cheap - busy, |step| {
            out.written |= step.to.register();
            out.edits.push(Edit { before, step, proposed: None });
        });
    }

    /// Those of the registers that the plan has no use for until the value is next read.
    fn unplanned(&self, value: Value, regs: Set) -> Set {
        let Some(plan) = self.plan.filter(|_| !regs.is_empty()) else { return regs };
        let until = self.next_use(value).clamp(self.at, self.block_end - 1);
        let start = 2 * self.at + u32::from(self.values[value].inst == self.at && until > self.at);
        let claims = plan.claims(self.values[value].bank, Segment { start, end: 2 * until + 1 });
        let unplanned = regs - claims.taken;
        unplanned.prefer(self.values[value].wanted_in).prefer(self.cheap).shun(claims.wished)
    }

    /// Makes sure that the value in a register outlives it: in one of `refuges` if that is worth a move, or in memory.
    fn rescue(&mut self, reg: Physical, refuges: Set, is_call: bool) {
        let value = self.holders[reg.index()];
        let free = (refuges & Set::bank(reg.bank())) - self.occupied;
        let (planned, is_clean) = (self.planned(value), self.clean.contains(reg));
        let is_wanted = match self.next_use(value) < self.block_end {
            true => !(is_call && is_clean),
            false => planned.is_some() && !is_call,
        };
        let refuge = planned.filter(|&planned| free.contains(planned));
        match refuge.or_else(|| is_wanted.then(|| self.unplanned(value, free & self.cheap).first())?) {
            Some(refuge) => self.bring(value, refuge),
            None if is_clean => {}
            None => {
                self.propose_store(value, reg, self.at, self.weight);
                self.clean |= self.registers(value);
            }
        }
    }

    fn is_spare_copy(&self, reg: Physical) -> bool {
        !(self.registers(self.holders[reg.index()]) - reg - self.lost).is_empty()
    }

    fn vacate(&mut self, reg: Physical) {
        if self.occupied.contains(reg) {
            if !self.is_spare_copy(reg) {
                self.rescue(reg, self.machine.allocatable - self.pinned, false);
            }
            self.release(reg.into());
        }
    }

    /// The register whose value will be missed least.
    fn victim(&self, regs: Set) -> Physical {
        let score = |&reg: &Physical| {
            let value = self.holders[reg.index()];
            let is_planned = self.planned(value) == Some(reg);
            if self.is_spare_copy(reg) && !is_planned {
                return u64::MAX;
            }
            let distance = u64::from(self.next_use(value).saturating_sub(self.at).min(self.block_end - self.at + 32));
            (distance + 1) * (2 + u64::from(self.clean.contains(reg))) * (1 + u64::from(!is_planned))
        };
        regs.iter().max_by_key(score).expect("an instruction leaves some register over")
    }

    /// Empties a register for the value, other than those to avoid.
    #[inline]
    fn claim(&mut self, value: Value, avoid: Set) -> Physical {
        let planned = self.planned(value).filter(|&reg| !avoid.contains(reg));
        match planned {
            Some(reg) if !self.occupied.contains(reg) => reg,
            _ => self.improvise(value, planned, self.allocatable(self.values[value].bank) - avoid),
        }
    }

    fn improvise(&mut self, value: Value, planned: Option<Physical>, allowed: Set) -> Physical {
        let (facts, free) = (&self.values[value], allowed - self.occupied);
        let chosen = match planned {
            // A value that is soon gone is not worth a move.
            Some(reg)
                if facts.scope == Scope::Local
                    && facts.web == value
                    && !self.is_spare_copy(reg)
                    && facts.wanted_in != planned =>
            {
                self.unplanned(value, free & self.cheap).first().or(planned)
            }
            Some(_) => planned,
            None if self.plan.is_none() => (free & self.cheap).prefer(facts.wanted_in).first(),
            None => free.prefer(self.cheap).prefer(self.unplanned(value, free & self.cheap)).first(),
        };
        let reg = chosen.unwrap_or_else(|| {
            let candidates = allowed.prefer(self.cheap);
            (candidates - self.occupied).first().unwrap_or_else(|| self.victim(candidates))
        });
        self.vacate(reg);
        self.cheap |= reg;
        reg
    }
}
