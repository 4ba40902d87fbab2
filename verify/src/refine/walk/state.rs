//! Where the two functions are on one path, and how paths merge.

use std::rc::Rc;

use downright_ir::semantics::{Bits, Lanes, Scalar};
use downright_ir::{Block, Value};

use super::calls::Answered;
use super::loops::Entered;
use super::undef::Combination;
use crate::refine::theory::{Choices, Facts, Memory, Theory, id, ids};
use crate::refine::{Both, Side};

/// Why a side has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pause {
    /// It has come to a block with several predecessors, where other paths may merge with this.
    Join,
    /// It has come to a loop from outside.
    Loop,
    /// It has not.
    None,
    Branch,
    /// It is at something that the other side must do too, such as a call or a return.
    Event,
    /// It is on its way back to this header.
    Repeat(Block),
    /// The target has undefined behaviour, so the source must come to have some.
    Undefined,
}

#[derive(Clone)]
pub struct Half<'d> {
    pub block: Block,
    pub position: usize,
    pub pause: Pause,
    pub values: Vec<Option<Rc<Lanes<'d>>>>,
    /// All but the private slots.
    pub memory: Memory,
    /// By the number of the object.
    pub slots: Vec<SlotState<'d>>,
}

#[derive(Clone, Copy)]
pub struct SlotState<'d> {
    pub is_alive: Bits<'d>,
    /// If it is private.
    pub memory: Option<Memory>,
}

/// What the target needs to be free of undefined behaviour, and the source has not yet been seen to need too.
#[derive(Clone, Copy)]
pub struct Debt<'d> {
    pub premise: Bits<'d>,
    pub claim: Bits<'d>,
    pub fault: &'static str,
    pub inst: Value,
}

#[derive(Clone)]
pub struct State<'d> {
    pub halves: Both<Half<'d>>,
    pub facts: Facts,
    /// The conditions of the branches taken. No two states that exist at once have paths that can both hold.
    pub path: Vec<Bits<'d>>,
    pub debts: Vec<Debt<'d>>,
    pub choices: Choices,
    /// Stands for which objects calls have freed.
    pub epoch: Bits<'d>,
    /// Stands for the state that only callees can reach.
    pub outside: Bits<'d>,
    /// The source's latest accesses that the target has not made too.
    pub accesses: Vec<Scalar<'d>>,
    pub answered: Vec<Rc<Answered<'d>>>,
    pub combinations: Vec<Rc<Combination<'d>>>,
    /// The latest bits that may be `undef`, and that the source needs to be none.
    pub relied_on: Vec<Bits<'d>>,
    pub loops: Vec<Rc<Entered<'d>>>,
}

fn keep_common<T>(mine: &mut Vec<Rc<T>>, theirs: &[Rc<T>]) {
    mine.retain(|own| theirs.iter().any(|other| Rc::ptr_eq(own, other)));
}

impl<'d> State<'d> {
    pub fn assume(&mut self, theory: &Theory<'_, 'd>, fact: Bits<'d>) {
        self.facts.assume(&mut theory.algebra.terms(), id(fact));
    }

    pub fn knows(&self, theory: &Theory<'_, 'd>, claim: Bits<'d>) -> bool {
        self.facts.knows(&mut theory.algebra.terms(), id(claim))
    }

    /// A scalar, without its poison if the path rules that out.
    pub fn tidied(&self, theory: &Theory<'_, 'd>, scalar: Scalar<'d>) -> Scalar<'d> {
        if self.knows(theory, !scalar.poison) {
            Scalar { poison: theory.domain().truth(false), ..scalar }
        } else {
            scalar
        }
    }

    /// Goes on only where a condition holds.
    pub fn narrow(&mut self, theory: &Theory<'_, 'd>, condition: Bits<'d>) {
        // A choice that has decided the path can no longer be made to suit what lies on it.
        let mut open = self.choices.0.borrow_mut();
        let decisive = theory.dependencies(condition, &Vec::from_iter(open.iter().map(|choice| choice.atom)));
        open.retain(|choice| !decisive.contains(&choice.atom));
        drop(open);
        self.path.push(condition);
        self.assume(theory, condition);
    }

    /// How many branches two paths took alike.
    pub fn shared_branches(&self, other: &Self) -> usize {
        self.path.iter().zip(&other.path).take_while(|&(&a, &b)| id(a) == id(b)).count()
    }

    /// Becomes the state of either path. Both are at the same place.
    pub fn merge(&mut self, theory: &mut Theory<'_, 'd>, other: Self) {
        let (shared, always) = (self.shared_branches(&other), theory.domain().truth(true));
        let [mine, theirs] =
            [&self.path, &other.path].map(|path| path[shared..].iter().fold(always, |all, &this| all & this));
        // Where the paths first part they may have taken the two arms of one branch, and that tells them apart.
        let parting = self.path.get(shared).zip(other.path.get(shared)).filter(|&(&a, &b)| id(!a) == id(b));
        let condition = parting.map_or(mine, |(&first, _)| first);
        self.path.truncate(shared);
        self.facts.meet(&mut theory.algebra.terms(), id(condition), &other.facts);
        if id(mine | theirs) != id(always) {
            self.path.push(mine | theirs);
            self.assume(theory, mine | theirs);
        }
        for side in Side::BOTH {
            self.halves[side].merge(theory, condition, &other.halves[side]);
        }
        let is_same = |a: &Debt, b: &Debt| (id(a.premise), id(a.claim)) == (id(b.premise), id(b.claim));
        let common = self.debts.iter().zip(&other.debts).take_while(|(a, b)| is_same(a, b)).count();
        self.debts[common..].iter_mut().for_each(|debt| debt.premise = debt.premise & condition);
        self.debts
            .extend(other.debts[common..].iter().map(|&debt| Debt { premise: debt.premise & !condition, ..debt }));
        self.choices.0.borrow_mut().retain(|choice| other.choices.0.borrow().contains(choice));
        self.epoch = theory.either(condition, self.epoch, other.epoch);
        self.outside = theory.either(condition, self.outside, other.outside);
        self.accesses.clear();
        keep_common(&mut self.answered, &other.answered);
        keep_common(&mut self.combinations, &other.combinations);
        self.relied_on.retain(|&own| other.relied_on.iter().any(|&theirs| id(own) == id(theirs)));
        keep_common(&mut self.loops, &other.loops);
    }
}

impl<'d> Half<'d> {
    fn merge(&mut self, theory: &mut Theory<'_, 'd>, condition: Bits<'d>, other: &Self) {
        for (mine, theirs) in self.values.iter_mut().zip(&other.values) {
            match (&*mine, theirs) {
                (Some(yes), Some(no))
                    if Rc::ptr_eq(yes, no) || yes.iter().zip(&**no).all(|(&a, &b)| ids(a) == ids(b)) => {}
                (Some(yes), Some(no)) => {
                    let lanes = yes.iter().zip(&**no).map(|(&yes, &no)| theory.either_scalar(condition, yes, no));
                    *mine = Some(Rc::new(lanes.collect()));
                }
                // It does not dominate this place.
                _ => *mine = None,
            }
        }
        self.memory = theory.either_memory(condition, self.memory, other.memory);
        for (mine, theirs) in self.slots.iter_mut().zip(&other.slots) {
            mine.is_alive = theory.either(condition, mine.is_alive, theirs.is_alive);
            mine.memory = mine.memory.zip(theirs.memory).map(|(yes, no)| theory.either_memory(condition, yes, no));
        }
    }
}
