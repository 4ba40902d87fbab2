//! One truth value, cut loose from the domain that built it.

use std::cell::Cell;
use std::collections::BTreeMap;

use downright_ir::semantics::{Bits, Concrete, Domain, Primitive, Term};
use smallvec::SmallVec;

use super::{Node, Symbolic, Variable, in_pieces};

/// A value for each variable. One that is missing is 0.
pub type Model = BTreeMap<Variable, u128>;

/// The nodes that one term depends on, operands first and the term last.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Formula {
    nodes: Vec<(u32, Node)>,
}

impl Symbolic {
    pub fn formula(&self, truth: Term) -> Formula {
        assert_eq!(truth.width, 1, "a formula is a truth value");
        let all = &self.nodes.borrow()[..=truth.raw as usize];
        let needed = dependencies(all, [all.len() - 1]);
        let mut renumbered = vec![0; all.len()];
        let mut nodes = Vec::new();
        for index in (0..all.len()).filter(|&index| needed[index]) {
            let (width, mut node) = all[index].clone();
            if let Node::Apply(_, operands) = &mut node {
                operands.iter_mut().for_each(|operand| operand.raw = renumbered[operand.raw as usize]);
            }
            renumbered[index] = nodes.len() as u128;
            nodes.push((width, node));
        }
        Formula { nodes }
    }
}

/// For each node, whether it is one of the roots or lies below one.
fn dependencies(nodes: &[(u32, Node)], roots: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut needed = vec![false; nodes.len()];
    roots.into_iter().for_each(|root| needed[root] = true);
    for index in (0..nodes.len()).rev() {
        if let (true, Node::Apply(_, operands)) = (needed[index], &nodes[index].1) {
            operands.iter().for_each(|operand| needed[operand.raw as usize] = true);
        }
    }
    needed
}

impl Formula {
    /// Builds the formula in another domain. `replace` sees each node with its width and its operands in that domain,
    /// and may give a term for it. A variable that it leaves alone becomes a choice.
    pub(crate) fn replay<'d>(
        &self,
        domain: &'d dyn Domain,
        mut replace: impl FnMut(&Node, u32, &[Term]) -> Option<Term>,
    ) -> Bits<'d> {
        let mut terms: Vec<Term> = Vec::with_capacity(self.nodes.len());
        for &(width, ref node) in &self.nodes {
            let operands: SmallVec<[Term; 3]> = match node {
                Node::Apply(_, operands) => operands.iter().map(|operand| terms[operand.raw as usize]).collect(),
                _ => SmallVec::new(),
            };
            terms.push(replace(node, width, &operands).unwrap_or_else(|| match *node {
                Node::Constant(value) => domain.constant(width, value),
                Node::Variable(_) => domain.choose(width),
                Node::Apply(primitive, _) => domain.apply(primitive, width, &operands),
            }));
        }
        Bits::new(domain, terms[terms.len() - 1])
    }

    pub fn holds(&self, model: &Model) -> bool {
        Concrete::holds(self.replay(&Concrete::new(), |node, width, _| match node {
            Node::Variable(variable) => Some(Term { width, raw: model.get(variable).copied().unwrap_or(0) }),
            _ => None,
        }))
    }

    pub(crate) fn is_false(&self) -> bool {
        self.nodes == [(1, Node::Constant(0))]
    }

    /// The formula with one variable set to a constant.
    pub(crate) fn with(&self, fixed: Variable, value: u128) -> Self {
        let symbolic = Symbolic::new();
        let truth = self.replay(&symbolic, |node, width, _| match *node {
            Node::Variable(variable) if variable == fixed => Some(symbolic.constant(width, value)),
            Node::Variable(_) => Some(symbolic.intern(width, node.clone())),
            _ => None,
        });
        symbolic.formula(truth.term)
    }

    pub(crate) fn applications(&self) -> impl Iterator<Item = (Primitive, &[Term])> {
        self.nodes.iter().filter_map(|(_, node)| match node {
            Node::Apply(primitive, operands) => Some((*primitive, operands.as_slice())),
            _ => None,
        })
    }

    /// The value of an operand that is a constant.
    pub(crate) fn value(&self, operand: Term) -> Option<u128> {
        match self.nodes[operand.raw as usize].1 {
            Node::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// Each variable, with its width.
    pub(crate) fn variables(&self) -> Vec<(Variable, u32)> {
        self.variables_below([Term { width: 1, raw: self.nodes.len() as u128 - 1 }])
    }

    /// The variables that these operands depend on, with their widths.
    pub(crate) fn variables_below(&self, operands: impl IntoIterator<Item = Term>) -> Vec<(Variable, u32)> {
        let needed = dependencies(&self.nodes, operands.into_iter().map(|operand| operand.raw as usize));
        let variable = |(node, needed): (&(u32, Node), bool)| match *node {
            (width, Node::Variable(variable)) if needed => Some((variable, width)),
            _ => None,
        };
        self.nodes.iter().zip(needed).filter_map(variable).collect()
    }
}

/// Actual bits, where each choice is a model's value for the variable that [`Symbolic`] makes at the same point.
pub struct Assigned<'m> {
    pub concrete: Concrete<'static>,
    model: &'m Model,
    next: Cell<Variable>,
}

impl<'m> Assigned<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self { concrete: Concrete::new(), model, next: Cell::new(0) }
    }
}

impl Domain for Assigned<'_> {
    fn constant(&self, width: u32, value: u128) -> Term {
        self.concrete.constant(width, value)
    }

    fn apply(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Term {
        self.concrete.apply(primitive, width, operands)
    }

    fn choose(&self, width: u32) -> Term {
        in_pieces(self, width, |width| {
            let variable = self.next.replace(self.next.get() + 1);
            self.constant(width, self.model.get(&variable).copied().unwrap_or(0))
        })
    }
}
