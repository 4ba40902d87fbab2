//! Guesses what holds at a cut: that whatever is equal on every path there is equal. Nothing here is trusted, since
//! [`Invariant::covers`] checks the guess against each path.

mod align;
mod derive;
mod parts;
mod variables;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Run;
use super::cells::{Cell, Cells, Spot, common_outline};
use super::invariant::{Arrival, Invariant, promoted_contents};
use super::source::Poison;
use super::state::{Lasting, Object, Registers, Scalar};
use crate::terms::Id;

/// The widths that values have in registers, the widest first.
const WIDTHS: [u32; 7] = [128, 80, 64, 32, 16, 8, 1];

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
        let gist = |cell: &Cell| (cell.spot, cell.value, cell.object);
        let is_in =
            |cell: &Cell, row: &Arrival| row.lasting.known.overlapping(cell.spot).iter().map(gist).eq([gist(cell)]);
        let lost =
            turns.chunks(2).flat_map(|turn| turn[0].lasting.known.all().iter().filter(|cell| !is_in(cell, turn[1])));
        let lost: FxHashSet<_> = lost.map(|cell| (cell.origin, cell.object)).collect();
        self.lasting.known.retain(|cell| {
            !lost.contains(&(cell.origin, cell.object)) && arrivals[1..].iter().all(|row| is_in(cell, row))
        });
    }
}
