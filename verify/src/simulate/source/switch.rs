//! A `switch`, for which the machine has a tree of comparisons, tests of bits, and tables.

use std::collections::BTreeMap;
use std::rc::Rc;

use downright_ir::semantics::Primitive;
use downright_ir::{Block, Op, Value};
use rustc_hash::FxHashMap;

use super::{Demand, Ranges, Way};
use crate::simulate::cells::Spot;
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
pub struct Cases(FxHashMap<(Value, Id), Rc<[Case]>>);

type Case = (u128, Block);

impl Run<'_> {
    /// Takes the source past the `switch` that it waits at, if it does.
    pub(in crate::simulate) fn pass_switch(&mut self) -> Step<bool> {
        Ok(self.is_at(Op::Switch) && self.source_step(Demand::AccessBeyond)?)
    }

    /// Where a `switch` goes, unless the machine may be yet to look in a table.
    pub(super) fn switch(&mut self, inst: Value, demand: Demand) -> Step<Way> {
        let (function, selector) = (self.function, self.scalar(self.function.args(inst)[0])?);
        self.note_not_poison(selector)?;
        let selector = selector.bits;
        if self.terms.width(selector) > 128 {
            return fail("a `switch` on more than 128 bits is not modelled");
        }
        if let Some(value) = self.terms.value(selector) {
            let case = function.args(inst)[1..].iter().position(|&case| function.constant(case) == Some(value));
            return Ok(Way::To(function.blocks[self.state.block].successors[case.map_or(0, |case| case + 1)]));
        }
        if matches!(demand, Demand::Nothing | Demand::Access) {
            return Ok(Way::Undecided);
        }
        let (root, mut targets) = self.targets(inst, selector);
        if (2..=MAX_DOUBTED).contains(&targets.len()) {
            targets.retain(|_, values| {
                let is_taken = values.as_condition(&mut self.terms, root);
                !self.is_refined(is_taken.into(), Id::FALSE, Effort::Slight)
            });
        }
        let side = |(&block, values): (&Block, &Ranges)| (values.as_condition(&mut self.terms, root), block);
        let sides: Vec<_> = targets.iter().filter(|_| (2..=MAX_DOUBTED).contains(&targets.len())).map(side).collect();
        match targets.keys().next() {
            None => Err(Stop::Excused),
            Some(&only) if targets.len() == 1 => Ok(Way::To(only)),
            _ if !sides.is_empty() && self.converge(&sides, demand)? => Ok(Way::Converged),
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
        // A bound on a row of fields, such as a rotation, falls into facts about each field. A choice has its own.
        let is_bounded = self.terms.pieces(root).len() > 1 || self.terms.choices(root).is_some();
        if let Some(&(last, _)) = cases.last().filter(|_| values.count() > MAX_TESTED && is_bounded) {
            let bound = Ranges::between(0, last);
            let is_within = bound.as_condition(&mut self.terms, root);
            if self.is_refined(is_within.into(), Id::TRUE, Effort::Slight) {
                values = values.intersection(&bound);
            }
        }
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

    fn cases(&mut self, inst: Value, selector: Id) -> Rc<[Case]> {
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

    fn group(&self, cases: &[Case], values: &Ranges) -> BTreeMap<Block, Ranges> {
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
        let mut low = 0;
        for piece in self.terms.pieces(part) {
            replaced.insert(piece, self.terms.extract(constant, low, self.terms.width(piece)));
            low += self.terms.width(piece);
        }
        replaced.retain(|&old, _| self.terms.value(old).is_none());
        // A sum's summands turn up in other sums, and narrower parts of a field are taken from what it is a field of.
        let (part, new) = self.terms.solve(part, constant).unwrap_or((part, constant));
        replaced.insert(part, new);
        if let Node::Apply(Primitive::Extract { low }, [whole, ..]) = self.terms.node(part) {
            let (top, width) = (low + self.terms.width(part), self.terms.width(whole));
            let below = (low > 0).then(|| self.terms.low(whole, low));
            let above = (top < width).then(|| self.terms.extract(whole, top, width - top));
            let pieces: Vec<Id> = [below, Some(new), above].into_iter().flatten().collect();
            replaced.insert(whole, self.terms.join(&pieces));
        }
        self.terms.substitute(id, &mut replaced, &mut 64)
    }

    /// What a load gives, if it is from a jump table for the `switch` that the source waits at.
    pub(in crate::simulate) fn table_entry(&mut self, address: Id, bytes: u32) -> Step<Option<Id>> {
        let symbols = &self.symbols;
        if bytes != 4 || !self.is_at(Op::Switch) || !self.terms.has_summand(address, |it| symbols.base(it).is_some()) {
            return Ok(None);
        }
        let inst = self.next_instruction();
        let selector = self.scalar(self.function.args(inst)[0])?.bits;
        let (root, targets) = self.targets(inst, selector);
        let values: Ranges = targets.values().flat_map(Ranges::iter).collect();
        if values.count() > MAX_ENTRIES {
            return Ok(None);
        }
        let mut entries = BTreeMap::<Id, Vec<(u128, u128)>>::new();
        for value in values.values() {
            let spot = self.with_value(address, root, value).map(|address| Spot::at(&mut self.terms, address, bytes));
            // A table of plain numbers is the source's own, which it reads after the switch.
            let entry = spot.and_then(|spot| self.read_only(spot)).filter(|&entry| self.terms.value(entry).is_none());
            let Some(entry) = entry else { return Ok(None) };
            entries.entry(entry).or_default().push((value, value));
        }
        let case = |values: Vec<_>| Assumption::Within(root, values.into_iter().collect());
        match entries.len() {
            1 => Ok(entries.into_keys().next()),
            _ => Err(Stop::Split(entries.into_values().map(case).collect())),
        }
    }
}
