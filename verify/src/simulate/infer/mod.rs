//! Guesses what holds at a cut: that whatever is equal on every path there is equal. Nothing here is trusted, since
//! [`Invariant::covers`] checks the guess against each path.

mod align;
mod derive;

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Run;
use super::cells::{Cell, Cells, Spot, common_outline};
use super::invariant::{Arrival, Invariant, promoted_contents};
use super::source::Poison;
use super::state::{Lasting, Object, Registers, Scalar};
use crate::terms::{Id, Node, mask};

/// The widths that values have in registers, the widest first.
const WIDTHS: [u32; 7] = [128, 80, 64, 32, 16, 8, 1];

/// How many of the source's values are tried as the base of another.
const MAX_BASES: usize = 32;

/// What one place holds in each arrival, and then before and after each turn of a loop.
type Column = SmallVec<[Id; 4]>;

/// `turns` are earlier invariants of a loop, each with an arrival that did not keep it. Their terms are stale, and
/// tell only what changed and what changed alike.
pub(super) fn infer(run: &mut Run, arrivals: &[&Arrival], turns: &[[&Arrival; 2]]) -> Invariant {
    let first = run.terms.next_id();
    let mut lasting = arrivals[0].lasting.clone();
    let rows: Vec<&Arrival> = arrivals.iter().copied().chain(turns.iter().flatten().copied()).collect();
    for row in &rows {
        lasting.escaped.extend(&row.lasting.escaped);
        lasting.frame_use = lasting.frame_use.max(row.lasting.frame_use);
        lasting.protection = lasting.protection.join(row.lasting.protection);
        lasting.may_return_again |= row.lasting.may_return_again;
    }
    let mut guess = Guess {
        run,
        rows: &rows,
        arrivals: arrivals.len(),
        lasting,
        general: FxHashMap::default(),
        outlines: FxHashMap::default(),
        odd_widths: SmallVec::new(),
        bases: Vec::new(),
        atoms: Vec::new(),
        leans_on_paths: false,
    };
    let state = guess.state();
    Invariant { state, variables: first..guess.run.terms.next_id(), leans_on_paths: guess.leans_on_paths }
}

struct Guess<'g, 'r> {
    run: &'g mut Run<'r>,
    rows: &'g [&'g Arrival],
    arrivals: usize,
    lasting: Lasting,
    /// The term that stands for each column of the source that varies.
    general: FxHashMap<Column, Id>,
    /// Those columns by the hashes of their samples, which rule out most look-ups before any term is made.
    outlines: FxHashMap<u64, Column>,
    odd_widths: SmallVec<[u32; 2]>,
    /// The columns that have a variable of their own, of the width of an index or an address.
    bases: Vec<Column>,
    /// Each variable, with the column that it stands for.
    atoms: Vec<(Column, Id)>,
    leans_on_paths: bool,
}

/// Where the machine keeps something.
#[derive(Clone, Copy)]
enum Holder {
    Register(downright_isa::Reg),
    Slot(Spot),
}

impl Guess<'_, '_> {
    fn state(&mut self) -> Arrival {
        let (rows, mut values) = (self.rows, self.rows[0].values.clone());
        let machine = self.machine_columns();
        // Each varying scalar or cell of the source, as the columns of its parts.
        let mut varying: Vec<(usize, SmallVec<[Column; 1]>)> = Vec::new();
        let mut views = None;
        let mut note = |this: &mut Self, index, column: Column, is_bulk: bool| {
            let whole = this.run.terms.width(column[0]);
            let parts = match is_bulk || whole > 64 {
                true if !is_bulk && machine.iter().all(|(_, held)| *held != column) => {
                    (0..whole).step_by(64).map(|low| this.part(&column, low, (whole - low).min(64))).collect()
                }
                true => {
                    let views = views.get_or_insert_with(|| this.views(&machine));
                    this.split(column, views)
                }
                false => this.narrowed(column, &machine),
            };
            varying.push((index, parts));
        };
        for (index, value) in values.iter_mut().enumerate() {
            if rows.iter().any(|row| row.values[index] != *value)
                && let Some(column) = self.merge(value, rows.iter().map(|row| row.values[index]), &machine)
            {
                note(self, index, column, false);
            }
        }
        let mut cells = common_outline(&rows.iter().map(|row| &row.lasting.promoted).collect::<SmallVec<[_; 4]>>());
        for (index, cell) in cells.iter_mut().enumerate() {
            let mut contents = SmallVec::<[Scalar; 4]>::new();
            for row in rows {
                let (value, mixed) = promoted_contents(&mut self.run.terms, &row.lasting.promoted, cell.spot);
                mixed.into_iter().for_each(|object| self.escape(object));
                contents.push(value);
            }
            cell.value = contents[0];
            if let Some(column) = self.merge(&mut cell.value, contents.into_iter(), &machine) {
                note(self, values.len() + index, column, cell.is_bulk);
            }
        }

        // A narrow value may be part of a wide one, so it gets its variable first.
        let columns: Vec<&Column> = varying.iter().flat_map(|(_, parts)| parts).collect();
        // What the machine does not hold comes last, since it may follow from the rest.
        let views =
            if columns.is_empty() { FxHashSet::default() } else { views.unwrap_or_else(|| self.views(&machine)) };
        let mut columns: Vec<_> =
            columns.into_iter().map(|column| (!self.is_held(column, &machine, &views), column)).collect();
        columns.sort_by_key(|&(is_missing, column)| (is_missing, self.run.terms.width(column[0])));
        for (is_missing, column) in columns {
            let width = self.run.terms.width(column[0]);
            if !WIDTHS.contains(&width) && !self.odd_widths.contains(&width) {
                self.odd_widths.push(width);
            }
            if is_missing
                && !self.general.contains_key(column)
                && let Some(general) = self.derived(column)
            {
                self.name(column, general);
            }
            self.variable(column);
        }
        for (index, parts) in &varying {
            let parts: SmallVec<[Id; 2]> = parts.iter().map(|part| self.variable(part)).collect();
            let bits = self.run.terms.join(&parts);
            match index.checked_sub(values.len()) {
                Some(cell) => cells[cell].value.bits = bits,
                None => values[*index].bits = bits,
            }
        }
        self.lasting.promoted = cells.into_iter().collect();
        self.relate_machine(machine);
        self.keep_known();
        Arrival { lasting: std::mem::take(&mut self.lasting), values, facts: rows[0].facts.clone() }
    }

    /// Whether something is the same in all arrivals, and unchanged by each turn.
    fn is_steady<T: PartialEq>(&self, column: &[T]) -> bool {
        let (arrivals, turns) = column.split_at(self.arrivals);
        arrivals.iter().all(|other| *other == arrivals[0]) && turns.chunks(2).all(|turn| turn[0] == turn[1])
    }

    fn escape(&mut self, object: Object) {
        if let Object::Local(local) = object {
            self.lasting.escaped.insert(local);
        }
    }

    /// Makes a scalar's poison and object fit all rows, and gives its bits if they vary.
    fn merge(
        &mut self,
        merged: &mut Scalar,
        scalars: impl Iterator<Item = Scalar>,
        machine: &[(Holder, Column)],
    ) -> Option<Column> {
        let scalars: SmallVec<[Scalar; 4]> = scalars.collect();
        if self.is_steady(&scalars) {
            return None;
        }
        if !self.is_steady(&scalars.iter().map(|scalar| scalar.object).collect::<SmallVec<[_; 4]>>()) {
            scalars.iter().for_each(|scalar| self.escape(scalar.object));
            merged.object = Object::Escaped;
        }
        let column = self.aligned(&scalars, machine);
        let varies = !self.is_steady(&column);
        if varies || scalars.iter().any(|scalar| scalar.poison != merged.poison) {
            merged.poison = Poison::NEVER;
        }
        merged.bits = column[0];
        varies.then_some(column)
    }

    /// What every row has in the same register or slot.
    fn machine_columns(&mut self) -> Vec<(Holder, Column)> {
        let (rows, mut columns) = (self.rows, Vec::new());
        for (reg, _) in rows[0].lasting.registers.iter() {
            let column = rows.iter().map(|row| row.lasting.registers[reg]).collect::<Option<Column>>();
            columns.extend(column.map(|column| (Holder::Register(reg), column)));
        }
        let slots = &rows[0].lasting.slots;
        if rows.iter().all(|row| row.lasting.slots.is_same(slots)) {
            return columns;
        }
        for cell in slots.all() {
            let shortest = |end: i64, row: &&Arrival| match row.lasting.slots.overlapping(cell.spot) {
                [only] => end.min(only.spot.end()),
                _ => end,
            };
            let spot = cell.spot.between(cell.spot.offset, rows.iter().fold(cell.spot.end(), shortest));
            let column =
                rows.iter().map(|row| row.lasting.slots.bits(&mut self.run.terms, spot)).collect::<Option<Column>>();
            columns.extend(column.map(|column| (Holder::Slot(spot), column)));
        }
        self.lasting.slots = Cells::default();
        columns
    }

    fn relate_machine(&mut self, columns: Vec<(Holder, Column)>) {
        self.lasting.registers = Registers::default();
        let mut slots = Vec::new();
        for (holder, column) in columns {
            match (holder, self.related(&column)) {
                (Holder::Register(reg), bits) => self.lasting.registers[reg] = bits,
                (Holder::Slot(spot), bits) => slots.extend(bits.map(|bits| Cell::new(spot, bits.into()))),
            }
        }
        if !slots.is_empty() {
            self.lasting.slots = slots.into_iter().collect();
        }
    }

    fn keep_known(&mut self) {
        let (arrivals, turns) = self.rows.split_at(self.arrivals);
        let is_in = |cell: &Cell, row: &Arrival| matches!(row.lasting.known.overlapping(cell.spot), [it] if (it.spot, it.value, it.object) == (cell.spot, cell.value, cell.object));
        let lost =
            turns.chunks(2).flat_map(|turn| turn[0].lasting.known.all().iter().filter(|cell| !is_in(cell, turn[1])));
        let lost: FxHashSet<_> = lost.map(|cell| (cell.origin, cell.object)).collect();
        self.lasting.known.retain(|cell| {
            !lost.contains(&(cell.origin, cell.object)) && arrivals[1..].iter().all(|row| is_in(cell, row))
        });
    }

    fn part(&mut self, column: &Column, low: u32, width: u32) -> Column {
        column.iter().map(|&bits| self.run.terms.extract(bits, low, width)).collect()
    }

    fn samples(&self, column: &Column, low: u32, width: u32) -> SmallVec<[u128; 4]> {
        column.iter().map(|&bits| self.run.terms.sample(bits).unbounded_shr(low) & mask(width)).collect()
    }

    fn outline(&self, column: &Column, low: u32, width: u32) -> u64 {
        FxBuildHasher.hash_one((width, self.samples(column, low, width)))
    }

    /// The outlines of the low parts and lanes of what varies in the machine.
    fn views(&self, machine: &[(Holder, Column)]) -> FxHashSet<u64> {
        let varying = machine.iter().map(|(_, column)| column).filter(|column| !self.is_steady(column));
        let views = varying.flat_map(|column| {
            let whole = self.run.terms.width(column[0]);
            let starts = move |width: u32| {
                let end = if whole > 64 && self.run.has_vectors { whole - width } else { 0 };
                (0..=end).step_by(width.max(8) as usize).map(move |low| self.outline(column, low, width))
            };
            WIDTHS.into_iter().filter(move |&width| width <= whole).flat_map(starts)
        });
        views.collect()
    }

    /// Whether the machine seems to hold a column. One with nothing computed in it counts as held.
    fn is_held(&mut self, column: &Column, machine: &[(Holder, Column)], views: &FxHashSet<u64>) -> bool {
        let width = self.run.terms.width(column[0]);
        column.iter().all(|&bits| !matches!(self.run.terms.node(bits), Node::Apply(..)))
            || views.contains(&self.outline(column, 0, width))
                && (width > 8
                    || self.run.has_vectors
                    || machine.iter().any(|(_, held)| self.part(held, 0, width) == *column))
    }

    /// Cuts a value in two if the machine holds only its low bits, as it may where no more are used.
    fn narrowed(&mut self, column: Column, machine: &[(Holder, Column)]) -> SmallVec<[Column; 1]> {
        let (whole, mut widest) = (self.run.terms.width(column[0]), 0);
        if whole > 8 && machine.iter().all(|(_, held)| *held != column) {
            for (_, held) in machine {
                let is_alike = |(&a, &b): (&Id, &Id)| self.run.terms.sample(a) as u8 == self.run.terms.sample(b) as u8;
                if held.iter().zip(&column).all(is_alike) {
                    let most = whole.min(self.run.terms.width(held[0]));
                    let mut widths = [whole, 32, 16, 8].into_iter().filter(|&width| width <= most);
                    let same = widths.find(|&width| {
                        let low = self.part(&column, 0, width);
                        self.part(held, 0, width) == low && !self.is_steady(&low)
                    });
                    widest = widest.max(same.unwrap_or(0));
                }
            }
        }
        match widest == 0 || widest == whole {
            true => [column].into(),
            false => {
                [(0, widest), (widest, whole - widest)].into_iter().map(|it| self.part(&column, it.0, it.1)).collect()
            }
        }
    }

    /// Cuts some bytes of the source into the parts that the machine holds, and what lies between them.
    fn split(&mut self, column: Column, views: &FxHashSet<u64>) -> SmallVec<[Column; 1]> {
        let (whole, mut parts, mut start, mut at) = (self.run.terms.width(column[0]), SmallVec::new(), 0, 0);
        while at < whole {
            let is_held = |&width: &u32| match whole {
                ..=128 if width >= 8 && at + width <= whole => {
                    views.contains(&self.outline(&column, at, width))
                        && !self.is_steady(&self.samples(&column, at, width))
                }
                _ => false,
            };
            let limb = (whole > 128).then(|| (whole - at).min(64));
            let Some(width) = WIDTHS.into_iter().find(is_held).or(limb) else {
                at = whole.min(at + 8);
                continue;
            };
            parts.extend((start < at).then(|| self.part(&column, start, at - start)));
            parts.push(self.part(&column, at, width));
            (start, at) = (at + width, at + width);
        }
        parts.extend((start < whole).then(|| self.part(&column, start, whole - start)));
        parts
    }

    /// The term for the widest low part of a column that has one already, or with `or_steady` that needs none.
    fn low_part(&mut self, column: &Column, or_steady: bool) -> Option<(Id, Column)> {
        let whole = self.run.terms.width(column[0]);
        let mut widths: SmallVec<[u32; 10]> =
            WIDTHS.into_iter().chain(self.odd_widths.iter().copied()).filter(|&width| width < whole).collect();
        widths.sort_unstable_by(|a, b| b.cmp(a));
        widths.into_iter().find_map(|width| {
            let may_be_steady = or_steady && self.is_steady(&self.samples(column, 0, width));
            (may_be_steady || self.outlines.contains_key(&self.outline(column, 0, width))).then_some(())?;
            let low = self.part(column, 0, width);
            let general = if or_steady && self.is_steady(&low) {
                low[0]
            } else {
                self.general.get(&low).copied().or_else(|| self.equal_variable(&low))?
            };
            Some((general, self.part(column, width, whole - width)))
        })
    }

    fn existing(&self, column: &Column) -> Option<Id> {
        if self.is_steady(column) { Some(column[0]) } else { self.general.get(column).copied() }
    }

    /// The term for a column that is one of the source plus a constant.
    fn shifted(&mut self, column: &Column) -> Option<Id> {
        let is_alike = |base: &&Column| {
            let gap =
                |row: usize| self.run.terms.sample(column[row]).wrapping_sub(self.run.terms.sample(base[row])) as u32;
            self.run.terms.width(base[0]) == self.run.terms.width(column[0])
                && (1..base.len()).all(|row| gap(row) == gap(0))
        };
        let base = self.bases.iter().find(is_alike)?.clone();
        let gaps: Column = column.iter().zip(&base).map(|(&own, &base)| self.run.terms.subtract(own, base)).collect();
        let is_constant = self.run.terms.value(gaps[0]).is_some() && gaps.iter().all(|&gap| gap == gaps[0]);
        is_constant.then(|| self.run.terms.add(self.general[&base], gaps[0]))
    }

    /// The term for a column of the source.
    fn variable(&mut self, column: &Column) -> Id {
        if let Some(existing) = self.existing(column) {
            return existing;
        }
        let width = self.run.terms.width(column[0]);
        // A byte that holds a truth value may be that one bit in the machine.
        if width == 8 && column.iter().all(|&bits| self.run.terms.leading_zeros(bits) >= 7) {
            let bit = self.part(column, 0, 1);
            self.variable(&bit);
        }
        let general = match self.low_part(column, false) {
            None if let Some(shifted) = self.shifted(column) => shifted,
            Some((low, rest)) => {
                let high = self.variable(&rest);
                self.run.terms.join(&[low, high])
            }
            None => {
                self.bases.extend((matches!(width, 32 | 64) && self.bases.len() < MAX_BASES).then(|| column.clone()));
                let atom = self.run.terms.atom(width);
                self.atoms.push((column.clone(), atom));
                atom
            }
        };
        self.name(column, general);
        general
    }

    fn name(&mut self, column: &Column, general: Id) {
        self.outlines.insert(self.outline(column, 0, self.run.terms.width(general)), column.clone());
        self.general.insert(column.clone(), general);
    }

    /// The term for a column of the machine, unless it says nothing of the source.
    fn related(&mut self, column: &Column) -> Option<Id> {
        self.existing(column).or_else(|| self.equal_variable(column)).or_else(|| {
            if self.run.has_vectors && self.run.terms.width(column[0]) > 64 {
                return self.related_lanes(column);
            }
            if let Some(common) = self.common(&column.iter().map(|&bits| bits.into()).collect::<SmallVec<[_; 4]>>()) {
                return Some(common[0]);
            }
            if self.low_part(column, false).is_none()
                && let Some(derived) = self.shifted(column).or_else(|| self.derived(column))
            {
                return Some(derived);
            }
            let (low, rest) = self.low_part(column, true)?;
            let high = self.related(&rest).unwrap_or_else(|| self.run.terms.atom(self.run.terms.width(rest[0])));
            Some(self.run.terms.join(&[low, high]))
        })
    }

    /// As [`Guess::related`], for a vector. Each lane is cut from the whole, as the source's operations cut it.
    fn related_lanes(&mut self, column: &Column) -> Option<Id> {
        let (whole, mut lanes, mut at) = (self.run.terms.width(column[0]), SmallVec::<[Id; 4]>::new(), 0);
        let mut is_related = false;
        while at < whole {
            let widths = [64, 32, 16, 8].into_iter().filter(|&width| at.is_multiple_of(width) && at + width <= whole);
            let lane = widths.clone().find_map(|width| self.source_lane(column, at, width)).or_else(|| {
                widths.clone().find_map(|width| {
                    self.is_steady(&self.samples(column, at, width)).then_some(())?;
                    let lane = self.part(column, at, width);
                    self.is_steady(&lane).then_some(lane[0])
                })
            });
            is_related |= lane.is_some();
            lanes.push(lane.unwrap_or_else(|| self.run.terms.atom((whole - at).min(8))));
            at += self.run.terms.width(lanes[lanes.len() - 1]);
        }
        is_related.then(|| self.run.terms.join(&lanes))
    }

    /// The term for a lane that is a value of the source, or copies of one of its truth values.
    fn source_lane(&mut self, column: &Column, at: u32, width: u32) -> Option<Id> {
        let has_outline = |this: &Self, width| this.outlines.contains_key(&this.outline(column, at, width));
        let is_mask = self.samples(column, at, width).iter().all(|&sample| sample == 0 || sample == mask(width));
        (has_outline(self, width) || is_mask && has_outline(self, 1)).then_some(())?;
        let lane = self.part(column, at, width);
        let whole = self.general.get(&lane).copied().or_else(|| self.equal_variable(&lane));
        whole.or_else(|| {
            let bits = self.part(&lane, 0, 1);
            let bit = *self.general.get(&bits)?;
            let is_filled = lane.iter().zip(&bits).all(|(&lane, &bit)| self.run.terms.sign_extend(bit, width) == lane);
            is_filled.then(|| self.run.terms.sign_extend(bit, width))
        })
    }
}
