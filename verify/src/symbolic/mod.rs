//! The domain of terms over variables. Equal terms are one node, so identity is a comparison of ids.

mod formula;
mod normalise;

use std::cell::{Cell, RefCell};

use downright_ir::semantics::{Bits, Domain, Primitive, Term};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use formula::{Assigned, Formula, Model};

/// The number of the `choose` that made a variable. Wider choices than 128 bits are several variables.
pub type Variable = u32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Constant(u128),
    Variable(Variable),
    /// Each operand's `raw` is the index of an earlier node.
    Apply(Primitive, SmallVec<[Term; 3]>),
}

#[derive(Default)]
pub struct Symbolic {
    nodes: RefCell<Vec<(u32, Node)>>,
    indices: RefCell<FxHashMap<(u32, Node), u32>>,
    variables: Cell<Variable>,
}

impl Symbolic {
    pub fn new() -> Self {
        Self::default()
    }

    fn intern(&self, width: u32, node: Node) -> Term {
        let mut indices = self.indices.borrow_mut();
        let index = *indices.entry((width, node)).or_insert_with_key(|key| {
            let mut nodes = self.nodes.borrow_mut();
            nodes.push(key.clone());
            nodes.len() as u32 - 1
        });
        Term { width, raw: index.into() }
    }

    fn node(&self, term: Term) -> Node {
        self.nodes.borrow()[term.raw as usize].1.clone()
    }

    /// The value of a term that is a constant.
    pub fn value(&self, term: Term) -> Option<u128> {
        match self.nodes.borrow()[term.raw as usize].1 {
            Node::Constant(value) => Some(value),
            _ => None,
        }
    }
}

impl Domain for Symbolic {
    fn constant(&self, width: u32, value: u128) -> Term {
        self.intern(width, Node::Constant(value))
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        let mut operands = SmallVec::from_slice(operands);
        if commutes(primitive) {
            operands[..2].sort_by_key(|&operand: &Term| (self.value(operand).is_some(), operand.raw));
        }
        self.simpler(primitive, width, &operands)
            .unwrap_or_else(|| self.intern(width, Node::Apply(primitive, operands)))
    }

    fn choose(&self, width: u32) -> Term {
        in_pieces(self, width, |width| {
            self.intern(width, Node::Variable(self.variables.replace(self.variables.get() + 1)))
        })
    }
}

/// Whether the order of the first two operands makes no difference.
pub(crate) fn commutes(primitive: Primitive) -> bool {
    use Primitive::*;
    use downright_ir::semantics::FloatOp;
    matches!(primitive, And | Or | Xor | Add | Mul | Eq | Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma, _))
}

fn in_pieces(domain: &dyn Domain, width: u32, mut piece: impl FnMut(u32) -> Term) -> Term {
    let pieces = (0..width).step_by(128).map(|low| Bits::new(domain, piece((width - low).min(128))));
    pieces.reduce(Bits::concat).expect("a choice has at least one bit").term
}
