//! A `switch`, for which the machine has a tree of comparisons, tests of bits, and tables.

use std::collections::BTreeMap;
use std::rc::Rc;

use downright_ir::semantics::Primitive;
use downright_ir::{Block, Op, Value};
use rustc_hash::FxHashMap;

use super::{Demand, Ranges};
use crate::elf::{Fixed, Place};
use crate::simulate::path::Assumption;
use crate::simulate::{Run, Step, Stop, fail};
use crate::terms::{Effort, Id, Node, mask};

/// The most values that are tried one by one: against a path's facts, and as indices of a table.
const MAX_TESTED: u128 = 1024;
const MAX_ENTRIES: u128 = 1 << 20;
/// The most targets that the solver is asked to rule out.
const MAX_DOUBTED: usize = 24;

/// The cases of each `switch`, as values of the term under a selector, in order.
#[derive(Default)]
pub struct Cases(FxHashMap<(Value, Id), Rc<[(u128, Block)]>>);

impl Run<'_> {
    pub(in crate::simulate) fn is_at_switch(&self) -> bool {
        self.function[self.next_instruction()].op == Op::Switch
    }

    /// Takes the source past the `switch` that it waits at, if it does.
    pub(in crate::simulate) fn pass_switch(&mut self) -> Step<bool> {
        Ok(self.is_at_switch() && self.source_step(Demand::Control)?)
    }

    /// Where a `switch` goes, unless the machine may be yet to look in a table.
    pub(super) fn switch(&mut self, inst: Value, demand: Demand) -> Step<Option<Block>> {
        let (function, selector) = (self.function, self.scalar(self.function.args(inst)[0])?.bits);
        if self.terms.width(selector) > 128 {
            return fail("a `switch` on more than 128 bits is not modelled");
        }
        if let Some(value) = self.terms.value(selector) {
            let case = function.args(inst)[1..].iter().position(|&case| function.constant(case) == Some(value));
            return Ok(Some(function.blocks[self.state.block].successors[case.map_or(0, |case| case + 1)]));
        }
        if matches!(demand, Demand::Nothing | Demand::Access) {
            return Ok(None);
        }
        let (root, mut targets) = self.targets(inst, selector);
        if (2..=MAX_DOUBTED).contains(&targets.len()) {
            targets.retain(|_, values| {
                let is_taken = values.as_condition(&mut self.terms, root);
                !self.is_refined(is_taken.into(), Id::FALSE, Effort::Slight)
            });
        }
        match targets.len() {
            0 => Err(Stop::Excused),
            1 => Ok(targets.into_keys().next()),
            _ => Err(Stop::Split(targets.into_values().map(|values| Assumption::Within(root, values)).collect())),
        }
    }

    /// The term under a selector, and the values of it that lead to each target on this path. A target that is
    /// `unreachable` is left out.
    fn targets(&mut self, inst: Value, selector: Id) -> (Id, BTreeMap<Block, Ranges>) {
        let (root, mut values) =
            Ranges::between(0, mask(self.terms.width(selector))).preimage(&mut self.terms, selector);
        if let Some((_, range)) = self.state.range.as_ref().filter(|range| range.0 == root) {
            values = range.clone();
        }
        let mut others = Vec::new();
        for fact in self.facts().to_vec() {
            match Ranges::satisfying(&mut self.terms, fact) {
                Some((about, allowed)) if about == root => values = values.intersection(&allowed),
                _ => others.push(fact),
            }
        }
        let cases = self.cases(inst, selector);
        let mut targets = self.group(&cases, &values);
        if targets.len() > 1 && values.count() <= MAX_TESTED {
            let others = &others[others.len().saturating_sub(6)..];
            let is_possible =
                |&value: &u128| others.iter().all(|&fact| self.with_value(fact, root, value) != Some(Id::FALSE));
            let values = values.values().filter(is_possible).map(|value| (value, value)).collect();
            targets = self.group(&cases, &values);
        }
        (root, targets)
    }

    fn cases(&mut self, inst: Value, selector: Id) -> Rc<[(u128, Block)]> {
        let (function, terms) = (self.function, &mut self.terms);
        let cases = function.args(inst)[1..].iter().zip(&function.blocks[self.state.block].successors[1..]);
        let list = || {
            let case = |(&case, &target): (&Value, &Block)| {
                let value = function.constant(case)?;
                Some((Ranges::between(value, value).preimage(terms, selector).1.values().next()?, target))
            };
            let mut cases: Vec<_> = cases.filter_map(case).collect();
            cases.sort_by_key(|case| case.0);
            cases.into()
        };
        self.source.cases.0.entry((inst, selector)).or_insert_with(list).clone()
    }

    fn group(&self, cases: &[(u128, Block)], values: &Ranges) -> BTreeMap<Block, Ranges> {
        let (function, mut targets) = (self.function, BTreeMap::<Block, Vec<(u128, u128)>>::new());
        let default = function.blocks[self.state.block].successors[0];
        for (low, high) in values.iter() {
            let mut next = Some(low);
            for &(value, target) in
                cases[cases.partition_point(|case| case.0 < low)..].iter().take_while(|case| case.0 <= high)
            {
                if let Some(start) = next.filter(|&start| start < value) {
                    targets.entry(default).or_default().push((start, value - 1));
                }
                targets.entry(target).or_default().push((value, value));
                next = value.checked_add(1);
            }
            if let Some(start) = next.filter(|&start| start <= high) {
                targets.entry(default).or_default().push((start, high));
            }
        }
        let is_defined =
            |block: Block| function[function.blocks[block].insts[self.first_instruction(block)]].op != Op::Unreachable;
        targets
            .into_iter()
            .filter(|target| is_defined(target.0))
            .map(|(block, values)| (block, values.into_iter().collect()))
            .collect()
    }

    /// A term with a constant in the place of a part of it.
    fn with_value(&mut self, id: Id, part: Id, value: u128) -> Option<Id> {
        let constant = self.terms.constant(self.terms.width(part), value);
        let mut replaced = FxHashMap::from_iter([(part, constant)]);
        // Narrower parts of a field are taken from what it is a field of.
        if let Node::Apply(Primitive::Extract { low }, [whole, ..]) = self.terms.node(part) {
            let (top, width) = (low + self.terms.width(part), self.terms.width(whole));
            let below = (low > 0).then(|| self.terms.low(whole, low));
            let above = (top < width).then(|| self.terms.extract(whole, top, width - top));
            let pieces: Vec<Id> = [below, Some(constant), above].into_iter().flatten().collect();
            replaced.insert(whole, self.terms.join(&pieces));
        }
        self.terms.substitute(id, &mut replaced, &mut 64)
    }

    /// What a load gives, if it is from a jump table for the `switch` that the source waits at.
    pub(in crate::simulate) fn table_entry(&mut self, address: Id, bytes: u32) -> Step<Option<Id>> {
        let symbols = &self.symbols;
        if bytes != 4 || !self.terms.has_summand(address, |summand| symbols.base(summand).is_some()) {
            return Ok(None);
        }
        // The entry is the distance from the table to its target, in 32 bits; the linker refuses one that needs more.
        let entry = |this: &mut Self, address: Id| {
            let place = this.place(address)?;
            let Fixed::Relative(target) = this.image.read_only(place, bytes)? else { return None };
            Some((place.base, Place { offset: target.offset - place.offset, ..target }))
        };
        let mut entries = BTreeMap::<i64, Vec<(u128, u128)>>::new();
        let mut found = entry(self, address);
        if found.is_none() && self.is_at_switch() {
            let inst = self.next_instruction();
            let selector = self.scalar(self.function.args(inst)[0])?.bits;
            let (root, targets) = self.targets(inst, selector);
            let values: Ranges = targets.values().flat_map(Ranges::iter).collect();
            match values.count() {
                0 => return Err(Stop::Excused),
                count if count > MAX_ENTRIES => return Ok(None),
                _ => {}
            }
            for value in values.values() {
                let own = self.with_value(address, root, value).and_then(|address| entry(self, address));
                let is_alike =
                    |own: &(_, Place)| found.is_none_or(|first| (first.0, first.1.base) == (own.0, own.1.base));
                let Some(own) = own.filter(is_alike) else { return Ok(None) };
                entries.entry(own.1.offset).or_default().push((value, value));
                found = Some(own);
            }
            if entries.len() > 1 {
                let case = |values: Vec<_>| Assumption::Within(root, values.into_iter().collect());
                return Err(Stop::Split(entries.into_values().map(case).collect()));
            }
        }
        Ok(found.map(|(table, target)| {
            let (target, table) = (self.address(target), self.address(Place { base: table, offset: 0 }));
            let distance = self.terms.subtract(target, table);
            self.machine.distances.insert(self.terms.low(distance, 32), distance);
            self.terms.low(distance, 32)
        }))
    }
}
