//! Decides what the registers hold at the start of each block, and has each edge put it there.

use std::ops::Range;

use super::Walker;
use crate::allocate::registers::{Physical, Set};
use crate::allocate::shuffle::Place;
use crate::allocate::values::{NEVER, Scope, Value, params, passed, weight};
use crate::mir::{Label, indices};

/// A value starts a join in a register if edges with this share of the weight have it in one.
const QUORUM: f32 = 0.66;

#[derive(Clone, Copy)]
struct Held {
    value: Value,
    reg: Physical,
    clean: bool,
}

/// What the registers hold at some point: a run of [`Edges::held`], in the order of the registers.
#[derive(Clone, Copy, Default)]
struct Record {
    start: u32,
    end: u32,
    occupied: Set,
}

impl Record {
    fn indices(self) -> Range<usize> {
        indices(&(self.start..self.end))
    }
}

/// How a value arrives at a join, over the edges that have been walked.
#[derive(Clone, Copy)]
struct Arrival {
    value: Value,
    /// The weight of the edges that have it in a register.
    in_register: f32,
    /// Where the heaviest of them has it, and that edge's weight.
    likeliest: (Set, f32),
    /// The registers that all of them have it in.
    everywhere: Set,
    /// Whether some edge lacks it in its slot.
    dirty: bool,
}

pub(super) struct Edges {
    held: Vec<Held>,
    /// For each block, what is held at its end, and at its start if it is a join.
    exits: Vec<Record>,
    entries: Vec<Record>,
    arrivals: Vec<Arrival>,
}

impl Edges {
    pub fn new(blocks: usize) -> Self {
        Self {
            held: Vec::new(),
            exits: vec![Record::default(); blocks],
            entries: vec![Record::default(); blocks],
            arrivals: Vec::new(),
        }
    }

    /// If a record has the value in this register, whether its slot may lack it.
    #[inline]
    fn find_in(&self, record: Record, value: Value, reg: Physical) -> Option<bool> {
        let held = record.occupied.contains(reg).then(|| self.held[record.start as usize + record.occupied.rank(reg)]);
        held.filter(|held| held.value == value).map(|held| !held.clean)
    }

    /// The registers that have a value in a record, and whether its slot may lack it.
    fn find(&self, record: Record, value: Value) -> (Set, bool) {
        let copies = self.held[record.indices()].iter().filter(|held| held.value == value);
        copies.fold((Set::EMPTY, false), |(regs, dirty), held| (regs | held.reg, dirty || !held.clean))
    }
}

impl Arrival {
    fn new(value: Value) -> Self {
        Self { value, in_register: 0.0, likeliest: (Set::EMPTY, 0.0), everywhere: Set::EMPTY, dirty: false }
    }

    fn note(&mut self, regs: Set, dirty: bool, weight: f32) {
        self.dirty |= dirty;
        if !regs.is_empty() {
            self.everywhere = if self.in_register == 0.0 { regs } else { self.everywhere & regs };
            self.in_register += weight;
            if weight > self.likeliest.1 {
                self.likeliest = (regs, weight);
            }
        }
    }
}

impl Walker<'_> {
    fn is_join(&self, label: Label) -> bool {
        self.values.predecessors.get(label.index()).len() > 1 || !self.mir.blocks[label.index()].params.is_empty()
    }

    fn record(&mut self) -> Record {
        let start = self.edges.held.len() as u32;
        let held = |reg: Physical| Held { value: self.holders[reg.index()], reg, clean: self.clean.contains(reg) };
        self.edges.held.extend(self.occupied.iter().map(held));
        Record { start, end: self.edges.held.len() as u32, occupied: self.occupied }
    }

    pub(super) fn enter(&mut self, label: Label) {
        let sources = self.values.predecessors.get(label.index());
        if self.is_join(label) {
            let walked = &sources[..sources.partition_point(|&source| source < label)];
            self.release(self.occupied);
            self.gather(label, walked, walked.len() < sources.len());
            self.settle(walked, walked.len() < sources.len());
            self.edges.entries[label.index()] = self.record();
            return walked.iter().for_each(|&source| self.connect(source, label));
        }
        let stays = |walker: &Self, value: Value| walker.live.may_enter(label, walker.values[value].scope);
        match *sources {
            [source] if source.0 + 1 == label.0 => {
                let dead = self.occupied.iter().filter(|reg| !stays(self, self.holders[reg.index()]));
                self.release(dead.fold(Set::EMPTY, |all, reg| all | reg));
            }
            [source] => {
                self.release(self.occupied);
                for index in self.edges.exits[source.index()].indices() {
                    let Held { value, reg, clean } = self.edges.held[index];
                    if stays(self, value) {
                        self.hold(reg, value, clean);
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn leave(&mut self, label: Label) {
        let successors = &self.mir.blocks[label.index()].successors;
        let Some(&(next, _)) = successors.first() else { return };
        self.edges.exits[label.index()] = self.record();
        if next <= label {
            self.connect(label, next);
        }
    }

    /// Lists the values that might start a join in a register.
    fn gather(&mut self, label: Label, walked: &[Label], is_header: bool) {
        let (values, edges) = (self.values, &mut self.edges);
        edges.arrivals.clear();
        edges.arrivals.extend(params(self.mir, &self.mir.blocks[label.index()]).map(Arrival::new));
        let first_through = edges.arrivals.len();
        if is_header {
            let is_planned = |value: &Value| {
                self.plan.and_then(|plan| plan.piece(values[*value].web, self.region)?.register).is_some()
            };
            edges.arrivals.extend(self.live.entering(label).filter(is_planned).map(Arrival::new));
        } else if self.plan.is_some() {
            // What the heaviest edge lacks is better reloaded when it is needed.
            let weight = |source: &&Label| weight(&self.mir.blocks[source.index()]).to_bits();
            let heaviest = walked.iter().max_by_key(weight).expect("a join has an edge");
            for &Held { value, .. } in &edges.held[edges.exits[heaviest.index()].indices()] {
                let scope = values[value].scope;
                if scope != Scope::Untracked
                    && self.live.may_enter(label, scope)
                    && edges.arrivals[first_through..].iter().all(|known| known.value != value)
                {
                    edges.arrivals.push(Arrival::new(value));
                }
            }
        }

        for source in walked {
            let (block, exit) = (&self.mir.blocks[source.index()], edges.exits[source.index()]);
            for (index, (argument, param)) in passed(self.mir, block).enumerate() {
                let (regs, dirty) = edges.find(exit, argument);
                let shares_slot = values[argument].web == values[param].web && !values[argument].repeatable;
                // An argument that has to be moved anyway is as good as in a register.
                let regs = if regs.is_empty() && !shares_slot { Set::bank(values[param].bank) } else { regs };
                edges.arrivals[index].note(regs, dirty || !shares_slot, weight(block));
            }
            for index in first_through..edges.arrivals.len() {
                let Arrival { value, everywhere, .. } = edges.arrivals[index];
                let as_before = everywhere.first().and_then(|reg| Some((reg.into(), edges.find_in(exit, value, reg)?)));
                let (regs, dirty) = as_before.unwrap_or_else(|| edges.find(exit, value));
                edges.arrivals[index].note(regs, dirty, weight(block));
            }
        }
    }

    /// Fills the registers for the start of a join: first as the plan says, then with what is there anyway.
    fn settle(&mut self, walked: &[Label], is_header: bool) {
        let total: f32 = walked.iter().map(|source| weight(&self.mir.blocks[source.index()])).sum();
        let arrivals = std::mem::take(&mut self.edges.arrivals);
        let start = self.at;
        let is_own = |walker: &Self, value: Value| walker.values[value].is_param && walker.values[value].inst == start;
        let place = |walker: &mut Self, arrival: &Arrival, reg: Physical| {
            let is_own = is_own(walker, arrival.value);
            walker.hold(reg, arrival.value, !(arrival.dirty || is_own && is_header));
            if is_own {
                walker.out.values[arrival.value.index()].born_in = Some(reg);
            }
        };
        let is_there = |arrival: &Arrival| arrival.in_register >= QUORUM * total;
        let values = self.values;
        let used = || arrivals.iter().filter(|arrival| values[arrival.value].first_use != NEVER);
        for arrival in used() {
            if let Some(piece) = self.plan.and_then(|plan| plan.piece(values[arrival.value].web, self.region))
                && let Some(reg) = piece.register.filter(|&reg| !self.occupied.contains(reg))
                && (is_there(arrival) || is_header && piece.is_used())
            {
                place(self, arrival, reg);
            }
        }
        for arrival in used().filter(|arrival| !is_header && is_there(arrival)) {
            let value = arrival.value;
            if self.registers(value).is_empty() {
                let free = (self.cheap & Set::bank(values[value].bank)) - self.occupied;
                let regs = match is_own(self, value) {
                    true => free.prefer(arrival.likeliest.0).prefer(self.unplanned(value, free & arrival.likeliest.0)),
                    false if arrival.in_register < total => continue,
                    false => free & arrival.everywhere,
                };
                regs.first().into_iter().for_each(|reg| place(self, arrival, reg));
            }
        }
        self.edges.arrivals = arrivals;
    }

    /// Adds the moves on an edge into a join. They go before the jump that ends its source.
    fn connect(&mut self, source: Label, target: Label) {
        let (values, block) = (self.values, &self.mir.blocks[source.index()]);
        let (before, weight) = (block.insts.end - 1, weight(block));
        let (exit, entry) = (self.edges.exits[source.index()], self.edges.entries[target.index()]);
        let (arguments, params) = (indices(&block.arguments), indices(&self.mir.blocks[target.index()].params));
        let is_param = |value: Value| values[value].is_param && values[value].block == target;

        let mut stored = Set::EMPTY;
        for index in exit.indices() {
            let Held { value, reg, clean } = self.edges.held[index];
            if !clean
                && !stored.contains(reg)
                && self.live.may_enter(target, values[value].scope)
                && !is_param(value)
                && !self.edges.find_in(entry, value, reg).unwrap_or_else(|| self.edges.find(entry, value).1)
            {
                self.propose_store(value, reg, before, weight);
                stored |= self.edges.find(exit, value).0;
            }
        }

        let mut busy = Set::EMPTY;
        for index in entry.indices() {
            let Held { value, reg, .. } = self.edges.held[index];
            busy |= reg;
            if self.edges.find_in(exit, value, reg).is_none() && !is_param(value) {
                self.carry(value, value, Place::Register(reg), exit);
            }
        }
        for (argument, param) in arguments.zip(params) {
            let (argument, param) = (Value::of(self.mir.passed[argument]), Value::of(self.mir.passed[param]));
            if values[param].first_use == NEVER {
                continue;
            }
            let (regs, may_lack) = self.edges.find(entry, param);
            if let Some(reg) = regs.first() {
                self.carry(argument, param, Place::Register(reg), exit);
            }
            if may_lack {
                continue;
            }
            if values[argument].web != values[param].web || values[argument].repeatable {
                self.carry(argument, param, Place::Slot(values[param].web), exit);
            } else {
                self.out.values[argument.index()].is_reloaded = true;
                if let (held, true) = self.edges.find(exit, argument) {
                    held.first().into_iter().for_each(|reg| self.propose_store(argument, reg, before, weight));
                }
            }
        }
        self.run_shuffle(before, busy);
    }

    /// Adds to the shuffle a move of `value` to where it will be known as `becomes`.
    fn carry(&mut self, value: Value, becomes: Value, to: Place, exit: Record) {
        let held = self.edges.find(exit, value).0.prefer(to.register());
        let from = held.first().map_or_else(|| self.backing(value), Place::Register);
        self.shuffle.add(self.step(becomes, to, from));
    }
}
