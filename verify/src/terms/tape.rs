//! A domain that only takes notes. A meaning works out much that nothing reads, such as most flags, so a step becomes
//! a term only when it is asked for.

use std::cell::RefCell;

use downright_ir::semantics::{Bits, Domain, Primitive, Term};

use super::{Id, Terms};

#[derive(Clone, Copy)]
enum Step {
    Known(Id),
    Constant([u64; 2]),
    Choice,
    Apply(Primitive, u8, [u32; 3]),
}

#[derive(Default)]
pub struct Tape {
    /// Each with its width.
    steps: RefCell<Vec<(u32, Step)>>,
}

impl Tape {
    #[inline]
    fn push(&self, width: u32, step: Step) -> Term {
        let mut steps = self.steps.borrow_mut();
        steps.push((width, step));
        Term { width, raw: steps.len() as u128 - 1 }
    }

    pub fn mark(&self) -> usize {
        self.steps.borrow().len()
    }

    /// Forgets the steps since a [`Tape::mark`], none of which may be used again.
    pub fn rewind(&self, mark: usize) {
        self.steps.borrow_mut().truncate(mark);
    }

    #[inline]
    pub fn lift(&self, terms: &Terms, id: Id) -> Bits<'_> {
        Bits::new(self, self.push(terms.width(id), Step::Known(id)))
    }

    /// The term for bits of this domain. Each choice becomes a new atom, once.
    #[inline]
    pub fn force(&self, terms: &mut Terms, bits: Bits) -> Id {
        force(&mut self.steps.borrow_mut(), terms, bits.term.raw as u32, false)
    }

    /// As [`Tape::force`], where any choice will do. One that is made under a condition is made as it last was.
    pub fn force_alike(&self, terms: &mut Terms, bits: Bits) -> Id {
        force(&mut self.steps.borrow_mut(), terms, bits.term.raw as u32, true)
    }
}

fn force(steps: &mut [(u32, Step)], terms: &mut Terms, index: u32, alike: bool) -> Id {
    let id = match steps[index as usize] {
        (_, Step::Known(id)) => return id,
        (width, Step::Constant([low, high])) => terms.constant(width, u128::from(high) << 64 | u128::from(low)),
        (width, Step::Choice) => terms.atom(width),
        (width, Step::Apply(primitive, count, operands)) => {
            let first = force(steps, terms, operands[0], alike);
            match (primitive, first) {
                (Primitive::Select, Id::TRUE) => force(steps, terms, operands[1], alike),
                (Primitive::Select, Id::FALSE) => force(steps, terms, operands[2], alike),
                _ => {
                    if let (Primitive::Select, step @ (_, Step::Choice)) = (primitive, &mut steps[operands[1] as usize])
                    {
                        let last = terms.choices.get(&(first, width)).copied().filter(|_| alike);
                        let choice = last.unwrap_or_else(|| terms.atom(width));
                        terms.choices.insert((first, width), choice);
                        step.1 = Step::Known(choice);
                    }
                    let mut ids = [first; 3];
                    (1..count.into()).for_each(|at| ids[at] = force(steps, terms, operands[at], alike));
                    terms.apply(primitive, width, &ids[..count.into()])
                }
            }
        }
    };
    steps[index as usize].1 = Step::Known(id);
    id
}

impl Domain for Tape {
    fn constant(&self, width: u32, value: u128) -> Term {
        self.push(width, Step::Constant([value as u64, (value >> 64) as u64]))
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        let indices = [0, 1, 2].map(|at| operands.get(at).map_or(0, |operand| operand.raw as u32));
        self.push(width, Step::Apply(primitive, operands.len() as u8, indices))
    }

    fn choose(&self, width: u32) -> Term {
        self.push(width, Step::Choice)
    }
}
