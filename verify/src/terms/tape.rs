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

#[derive(Clone, Copy)]
struct Note {
    width: u32,
    step: Step,
    /// Set once it has been asked for.
    id: Option<Id>,
}

#[derive(Default)]
pub struct Tape {
    steps: RefCell<Vec<Note>>,
}

impl Tape {
    #[inline]
    fn push(&self, width: u32, step: Step) -> Term {
        let mut steps = self.steps.borrow_mut();
        steps.push(Note { width, step, id: None });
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

fn force(notes: &mut [Note], terms: &mut Terms, index: u32, alike: bool) -> Id {
    let Note { width, step, id } = notes[index as usize];
    let id = match (id, step) {
        (Some(id), _) | (_, Step::Known(id)) => return id,
        (_, Step::Constant([low, high])) => terms.constant(width, u128::from(high) << 64 | u128::from(low)),
        (_, Step::Choice) => terms.atom(width),
        (_, Step::Apply(primitive, count, operands)) => {
            let first = force(notes, terms, operands[0], alike);
            match (primitive, first) {
                (Primitive::Select, Id::TRUE) => force(notes, terms, operands[1], alike),
                (Primitive::Select, Id::FALSE) => force(notes, terms, operands[2], alike),
                (Primitive::Or | Primitive::And, _)
                    if width == 1
                        && let Some(order) =
                            order_with_equality(notes, terms, primitive, first, operands[1], alike) =>
                {
                    order
                }
                _ => {
                    if let (Primitive::Select, Note { step: Step::Choice, id: id @ None, .. }) =
                        (primitive, &mut notes[operands[1] as usize])
                    {
                        let last = terms.choices.get(&(first, width)).copied().filter(|_| alike);
                        let choice = *id.insert(last.unwrap_or_else(|| terms.atom(width)));
                        terms.choices.insert((first, width), choice);
                    }
                    let mut ids = [first; 3];
                    (1..count.into()).for_each(|at| ids[at] = force(notes, terms, operands[at], alike));
                    terms.apply(primitive, width, &ids[..count.into()])
                }
            }
        }
    };
    *notes[index as usize].id.insert(id)
}

/// "Less or equal" and "not less and not equal", which is how flags say it, each as one comparison. Only the tape
/// still shows what the test for equality compared.
fn order_with_equality(
    notes: &mut [Note],
    terms: &mut Terms,
    op: Primitive,
    first: Id,
    second: u32,
    alike: bool,
) -> Option<Id> {
    let equality = match (op, notes[second as usize].step) {
        (Primitive::And, Step::Apply(Primitive::Not, _, [inner, ..])) => inner,
        (Primitive::Or, _) => second,
        _ => return None,
    };
    let Step::Apply(Primitive::Eq, _, [a, b, _]) = notes[equality as usize].step else { return None };
    let [a, b] = [a, b].map(|operand| force(notes, terms, operand, alike));
    let less = if op == Primitive::Or { first } else { terms.not(first) };
    let order = [Primitive::Ult, Primitive::Slt].into_iter().find(|&order| terms.less(order, a, b) == less)?;
    let greater = terms.less(order, b, a);
    Some(if op == Primitive::Or { terms.not(greater) } else { greater })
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
