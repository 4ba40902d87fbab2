//! Normalised terms as a domain in which the source may copy the target's choices.
//!
//! A proof holds for all values of every unknown. So the target's choices can each be a new unknown, and so can the
//! source's; but it is enough that *some* choice of the source matches, so one unknown may serve one choice of each.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use downright_ir::Op;
use downright_ir::semantics::{Bits, Domain, Primitive, Scalar, Term};
use smallvec::SmallVec;

use crate::refine::Side;
use crate::terms::{Id, Normalised, Terms};

/// The oldest choices beyond this many are given up.
const MAX_OPEN_CHOICES: usize = 256;

/// A choice of the source that nothing has settled, and that no branch has depended on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Choice {
    pub atom: Id,
    pub op: Op,
    /// Tells operands apart, in whichever order they come.
    operands: u128,
}

/// The open choices on one path.
#[derive(Default)]
pub struct Choices(pub Rc<RefCell<Vec<Choice>>>);

impl Clone for Choices {
    fn clone(&self) -> Self {
        Self(Rc::new(RefCell::new(self.0.borrow().clone())))
    }
}

pub struct Algebra {
    terms: Normalised,
    chooser: RefCell<(Side, Choices)>,
    purpose: Cell<(Op, u128)>,
}

pub fn id(bits: Bits) -> Id {
    Normalised::id(bits.term)
}

/// All that tells a scalar from another of its type.
pub fn ids(scalar: Scalar) -> [Id; 3] {
    [id(scalar.bits), id(scalar.poison), scalar.provenance.map_or(Id::FALSE, id)]
}

impl Algebra {
    pub fn new() -> Self {
        let chooser = RefCell::new((Side::Source, Choices::default()));
        Self { terms: Normalised::default(), chooser, purpose: Cell::new((Op::Undef, 0)) }
    }

    pub fn terms(&self) -> RefMut<'_, Terms> {
        self.terms.0.borrow_mut()
    }

    pub fn bits(&self, id: Id) -> Bits<'_> {
        Bits::new(self, self.terms.term(id))
    }

    pub fn value(&self, bits: Bits) -> Option<u128> {
        self.terms().value(id(bits))
    }

    /// A new unknown that is no one's choice.
    pub fn unknown(&self, width: u32) -> Bits<'_> {
        Bits::new(self, self.terms.choose(width))
    }

    /// The choices that follow are this side's, on this path.
    pub fn choose_on(&self, side: Side, choices: &Choices) {
        self.chooser.replace((side, Choices(choices.0.clone())));
    }

    pub fn choose_for(&self, op: Op, operands: &[Scalar]) {
        let terms = self.terms();
        let samples = operands.iter().map(|operand| terms.sample(id(operand.bits)));
        self.purpose.set((op, samples.fold(0, u128::wrapping_add)));
    }

    fn choose_piece(&self, width: u32) -> Id {
        let ((side, choices), (op, operands)) = (&*self.chooser.borrow(), self.purpose.get());
        let (mut open, mut terms) = (choices.0.borrow_mut(), self.terms());
        if *side == Side::Source {
            let excess = open.len().saturating_sub(MAX_OPEN_CHOICES);
            open.drain(..excess);
            return open.push_mut(Choice { atom: terms.atom(width), op, operands }).atom;
        }
        let is_alike = |choice: &Choice| choice.op == op && terms.width(choice.atom) == width;
        let same = open.iter().position(|choice| is_alike(choice) && choice.operands == operands);
        match same.or_else(|| open.iter().position(is_alike)) {
            Some(at) => open.remove(at).atom,
            None => terms.atom(width),
        }
    }
}

impl Domain for Algebra {
    fn constant(&self, width: u32, value: u128) -> Term {
        self.terms.constant(width, value)
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        let power = |divisor: Term| self.value(Bits::new(self, divisor)).filter(|value| value.is_power_of_two());
        let first = Bits::new(self, operands[0]);
        match primitive {
            Primitive::UDiv if let Some(power) = power(operands[1]) => {
                first.lshr(first.like(power.ilog2().into())).term
            }
            Primitive::URem if let Some(power) = power(operands[1]) => (first & (power - 1)).term,
            _ => self.terms.apply(primitive, width, operands),
        }
    }

    fn choose(&self, width: u32) -> Term {
        let pieces: SmallVec<[Id; 1]> =
            (0..width).step_by(128).map(|low| self.choose_piece((width - low).min(128))).collect();
        let whole = self.terms().join(&pieces);
        self.terms.term(whole)
    }
}
