//! Runs candidates' tests against a subject.

use std::ops::ControlFlow;

use downright_ir::Ordering;

use super::apply::{Quantities, Slots};
use super::compile::{Candidate, Demands, Test};
use super::{Match, Root, RuleSet, Subject, Table, View};
use crate::QuantityOrigin;

impl RuleSet {
    /// Calls `found` on each match of `root`, a view of `id`, the best rules first, until it breaks. The view of a
    /// constant or a [`Leaf`](super::Leaf) has just its operation and type.
    #[inline]
    pub fn for_each_match<'r, S: Subject, B>(
        &'r self,
        table: Table,
        subject: &S,
        id: S::Id,
        root: &View<S::Id>,
        mut found: impl FnMut(Match<'r, S::Id>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let mut slots: Slots<S::Id> = [id; _];
        if let Some(candidates) =
            self.tables.candidates.get(&Root { table, op: Some(root.op), principal: root.principal })
        {
            slots[1..4].copy_from_slice(&root.operands);
            let has = root.operands.map(|operand| subject.ops(operand).0);
            for candidate in candidates.iter() {
                let [a, b, c] = candidate.needs;
                if a.0 & !has[0] | b.0 & !has[1] | c.0 & !has[2] == 0 && candidate.root.are_met(subject, id, root) {
                    Search { rules: self, subject, candidate, slots: &mut slots, found: &mut found }.test_from(0)?;
                }
            }
        }
        if let Table::Class(_) = table
            && let Some(candidates) = self.tables.candidates.get(&Root { table, op: None, principal: subject.ty(id) })
        {
            for candidate in candidates.iter() {
                Search { rules: self, subject, candidate, slots: &mut slots, found: &mut found }.test_from(0)?;
            }
        }
        ControlFlow::Continue(())
    }

    #[inline]
    pub fn best_match<S: Subject>(
        &self,
        table: Table,
        subject: &S,
        id: S::Id,
        root: &View<S::Id>,
    ) -> Option<Match<'_, S::Id>> {
        self.for_each_match(table, subject, id, root, ControlFlow::Break).break_value()
    }
}

impl Demands {
    #[inline]
    fn are_met<S: Subject>(&self, subject: &S, id: S::Id, view: &View<S::Id>) -> bool {
        let (wanted, access) = (self.atomicity, view.access);
        // An atomic rule leans on natural alignment, so it does not serve a plain access.
        let is_ordered_enough = match access.ordering {
            Ordering::NotAtomic => wanted.ordering == Ordering::NotAtomic,
            ordering => wanted.ordering.covers(ordering.join(access.failure)) && wanted.update == access.update,
        };
        view.flags.contains(self.flags)
            && is_ordered_enough
            && !(self.once && (access.volatile || !subject.can_absorb(id)))
    }
}

struct Search<'s, 'r, S: Subject, F> {
    rules: &'r RuleSet,
    subject: &'s S,
    candidate: &'r Candidate,
    slots: &'s mut Slots<S::Id>,
    found: &'s mut F,
}

impl<'r, S: Subject, B, F: FnMut(Match<'r, S::Id>) -> ControlFlow<B>> Search<'_, 'r, S, F> {
    fn test_from(&mut self, start: usize) -> ControlFlow<B> {
        let subject = self.subject;
        for (position, test) in self.candidate.tests.iter().enumerate().skip(start) {
            let at = |slot: u8| self.slots[usize::from(slot)];
            let passes = match *test {
                Test::Constant(slot) => subject.constant(at(slot)).is_some(),
                Test::Number(slot, [low, high]) => {
                    subject.constant(at(slot)) == Some(u128::from(high) << 64 | u128::from(low))
                }
                Test::Type(slot, ty) => subject.ty(at(slot)) == ty,
                Test::Leaf(slot, leaf) => subject.leaf(at(slot)) == Some(leaf),
                Test::Same(slot, other) => {
                    let (a, b) = (at(slot), at(other));
                    a == b
                        || subject
                            .constant(a)
                            .is_some_and(|value| subject.constant(b) == Some(value) && subject.ty(a) == subject.ty(b))
                }
                Test::Operation { slot, op, principal, demands, first_operand, arity } => {
                    let (id, first, arity) = (at(slot), usize::from(first_operand), usize::from(arity));
                    for view in (0..).map_while(|index| subject.view(id, op, index)) {
                        if view.principal == principal && demands.are_met(subject, id, &view) {
                            (0..arity).for_each(|index| self.slots[first + index] = view.operands[index]);
                            self.test_from(position + 1)?;
                        }
                    }
                    false
                }
            };
            if !passes {
                return ControlFlow::Continue(());
            }
        }
        self.finish()
    }

    fn finish(&mut self) -> ControlFlow<B> {
        let (candidate, subject) = (self.candidate, self.subject);
        if !subject.features().contains(candidate.features) {
            return ControlFlow::Continue(());
        }
        let rule = self.rules.rule(candidate.rule);
        let bound = |variable: u8| self.slots[usize::from(candidate.variables[usize::from(variable)])];
        let mut quantities = Quantities::new();
        let is_complete = rule.measure(&mut quantities, |origin| match *origin {
            QuantityOrigin::Constant(variable) => subject.constant(bound(variable)),
            QuantityOrigin::KnownZeros(variable) => Some(subject.known_bits(bound(variable)).0),
            QuantityOrigin::KnownOnes(variable) => Some(subject.known_bits(bound(variable)).1),
            QuantityOrigin::Defined { .. } => None,
        });
        let equals = |(slot, expr): &(u8, crate::Expr)| {
            subject.constant(self.slots[usize::from(*slot)]) == Some(expr.value(&quantities))
        };
        let holds = is_complete && candidate.verdicts.ask(&quantities, || rule.admits(&quantities));
        if !holds || !candidate.computed.iter().all(equals) {
            return ControlFlow::Continue(());
        }
        (self.found)(Match { rule, candidate, slots: *self.slots, quantities })
    }
}
