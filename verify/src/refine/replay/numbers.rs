//! The domain of a replay: numbers, but for the source's choices, which stay unknown.

use std::cell::{Cell, OnceCell, RefCell};

use downright_ir::interpret::Actual;
use downright_ir::semantics::{Bits, Concrete, Domain, Primitive, Term};
use smallvec::SmallVec;

use crate::symbolic::{Formula, Symbolic};

/// Set in a term that is no number. So that it is free, numbers of 128 bits are kept in a list, as wider ones are.
const SYMBOLIC: u128 = 1 << 127;

#[derive(Default)]
pub struct Numbers {
    concrete: Concrete<'static>,
    listed: RefCell<Vec<u128>>,
    symbolic: Symbolic,
    /// What every choice is, as while the target runs. With nothing here, each is a new unknown.
    pub choice: Cell<Option<u128>>,
    is_undef_poison: OnceCell<Term>,
}

fn is_number(term: Term) -> bool {
    term.raw & SYMBOLIC == 0
}

impl Numbers {
    /// A number as [`Concrete`] has it.
    fn unlisted(&self, term: Term) -> Term {
        if term.width == 128 { Term { raw: self.listed.borrow()[term.raw as usize], ..term } } else { term }
    }

    fn list(&self, term: Term) -> Term {
        if term.width != 128 {
            return term;
        }
        let mut listed = self.listed.borrow_mut();
        listed.push(term.raw);
        Term { raw: listed.len() as u128 - 1, ..term }
    }

    fn to_symbolic(&self, term: Term) -> Term {
        if !is_number(term) {
            return Term { raw: term.raw & !SYMBOLIC, ..term };
        }
        let (bits, symbolic): (_, &dyn Domain) = (Bits::new(&self.concrete, self.unlisted(term)), &self.symbolic);
        let pieces = (0..term.width).step_by(128).map(|low| bits.extract(low, (term.width - low).min(128)));
        Bits::from_lanes(pieces.map(|piece| symbolic.int(piece.width(), Concrete::value(piece)))).term
    }

    fn wrap(&self, term: Term) -> Term {
        self.symbolic
            .value(term)
            .map_or(Term { raw: term.raw | SYMBOLIC, ..term }, |value| self.constant(term.width, value))
    }

    /// Where a truth value holds, in terms of the source's choices.
    pub fn formula(&self, truth: Bits) -> Formula {
        self.symbolic.formula(self.to_symbolic(truth.term))
    }
}

impl Domain for Numbers {
    fn constant(&self, width: u32, value: u128) -> Term {
        self.list(self.concrete.constant(width, value))
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        if operands.iter().copied().all(is_number) {
            let operands: SmallVec<[Term; 3]> = operands.iter().map(|&operand| self.unlisted(operand)).collect();
            return self.list(self.concrete.apply(primitive, width, &operands));
        }
        let operands: SmallVec<[Term; 3]> = operands.iter().map(|&operand| self.to_symbolic(operand)).collect();
        self.wrap(self.symbolic.apply(primitive, width, &operands))
    }

    fn choose(&self, width: u32) -> Term {
        match self.choice.get() {
            Some(value) => (self as &dyn Domain).int(width, value).term,
            None => self.wrap(self.symbolic.choose(width)),
        }
    }
}

impl Actual for Numbers {
    fn number(&self, term: Term) -> Option<u128> {
        (is_number(term) && term.width <= 128).then(|| self.unlisted(term).raw)
    }

    /// So a source that uses `undef` where LLVM makes that undefined behaviour is never held against a target.
    fn is_undef_poison(&self) -> Term {
        match self.choice.get() {
            Some(_) => self.constant(1, 0),
            None => *self.is_undef_poison.get_or_init(|| self.choose(1)),
        }
    }
}
