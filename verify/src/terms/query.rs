//! The part of a claim that is put to the solver. What both of its sides share becomes an unknown, so that a claim
//! that recurs with other operands is the same query.

use std::collections::BinaryHeap;

use downright_ir::semantics::{Bits, Domain, Primitive};
use rustc_hash::FxHashMap;

use super::{Id, Node, Terms};
use crate::symbolic::{Formula, Symbolic};

/// How much of its terms a query keeps.
#[derive(Clone, Copy)]
pub struct Reach {
    /// Levels below where the sides meet.
    pub shared: u32,
    /// Levels below the top of a side.
    pub own: u32,
    pub nodes: usize,
}

/// A query that reaches no further below where its sides meet has none of the long products that they share.
const SHALLOW: u32 = 2;

impl Reach {
    pub const WHOLE: Self = Self { shared: u32::MAX, own: u32::MAX, nodes: 20_000 };
}

/// Whether two terms can differ while some truth values hold. Operands are positions in `nodes`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Query {
    /// Each with its width, and for an unknown how many of its low bits are 0.
    nodes: Vec<(u32, Node, u8)>,
    /// The two terms, then the premises.
    roots: Vec<Id>,
}

/// How a term was reached.
#[derive(Clone, Copy)]
struct Visit {
    /// A bit for each of the two terms, and one for the premises.
    sides: u8,
    depth: u32,
    shared_depth: u32,
    is_open: bool,
    position: Option<Id>,
}

/// Whether a term does more than rearrange or invert bits.
fn is_step(terms: &Terms, id: Id) -> bool {
    !matches!(terms.node(id), Node::Apply(Primitive::Concat | Primitive::Extract { .. } | Primitive::Not, _))
}

/// Whether a term is a product that takes the solver long even to set up.
fn is_long_product(terms: &Terms, id: Id) -> bool {
    let is_long = |factor| {
        terms.value(factor).is_none_or(|value| value.count_ones().min(terms.width(id) - value.count_ones()) > 8)
    };
    terms.width(id) >= 64 && terms.applied(Primitive::Mul, id).is_some_and(|[_, factor, _]| is_long(factor))
}

/// The terms that a query holds.
pub struct Extent(FxHashMap<Id, Visit>);

impl Extent {
    pub fn new(terms: &Terms, roots: &[Id], reach: Reach) -> Self {
        let (mut visits, mut pending) = (FxHashMap::<Id, Visit>::default(), BinaryHeap::new());
        let reached = |visits: &mut FxHashMap<Id, Visit>, pending: &mut BinaryHeap<Id>, id, new: Visit| {
            let visit = visits.entry(id).or_insert_with(|| {
                pending.push(id);
                new
            });
            visit.sides |= new.sides;
            (visit.depth, visit.shared_depth) = (visit.depth.min(new.depth), visit.shared_depth.min(new.shared_depth));
        };
        for (index, &root) in roots.iter().enumerate() {
            let visit = Visit { sides: 1 << index.min(2), depth: 0, shared_depth: 0, is_open: false, position: None };
            reached(&mut visits, &mut pending, root, visit);
        }
        // The newest first, so that every way to a term is known before it is opened.
        while let Some(id) = pending.pop() {
            let (visit, count) = (visits[&id], visits.len());
            let is_shared = visit.sides & 3 == 3;
            let is_open = match is_shared {
                true => visit.shared_depth < reach.shared && (reach.shared > SHALLOW || !is_long_product(terms, id)),
                false => visit.depth < reach.own,
            };
            if is_open && count < reach.nodes {
                visits.insert(id, Visit { is_open, ..visit });
                let is_step = is_step(terms, id);
                let shared_depth = visit.shared_depth + u32::from(is_shared && is_step);
                let below = Visit { depth: visit.depth + u32::from(is_step), shared_depth, ..visit };
                terms.operands(id).for_each(|operand| reached(&mut visits, &mut pending, operand, below));
            }
        }
        Self(visits)
    }

    /// Whether a term speaks of something in here, within a few levels. A step counts as three.
    pub fn is_touched_by(&self, terms: &Terms, id: Id, levels: u32) -> bool {
        terms.value(id).is_none()
            && (self.0.contains_key(&id)
                || levels > 0
                    && terms.operands(id).any(|operand| {
                        self.is_touched_by(terms, operand, levels - if is_step(terms, id) { 3.min(levels) } else { 1 })
                    }))
    }

    /// The query, and the term behind each of its unknowns.
    pub fn into_query(mut self, terms: &Terms, roots: &[Id]) -> (Query, Vec<Id>) {
        let (mut query, mut unknowns, mut pending) = (Query::default(), Vec::new(), Vec::new());
        for &root in roots {
            pending.push(root);
            while let Some(&id) = pending.last() {
                let Visit { is_open, position, .. } = self.0[&id];
                let is_new = |operand: &Id| self.0[operand].position.is_none();
                if let Some(operand) = terms.operands(id).filter(|_| is_open).find(is_new) {
                    pending.push(operand);
                    continue;
                }
                pending.pop();
                if position.is_some() {
                    continue;
                }
                let (node, low_zeros) = match terms.node(id) {
                    node @ Node::Constant(_) => (node, 0),
                    Node::Apply(primitive, operands) if is_open => {
                        let position = |operand| self.0.get(&operand).and_then(|visit| visit.position);
                        (Node::Apply(primitive, operands.map(|operand| position(operand).unwrap_or(Id::ABSENT))), 0)
                    }
                    _ => {
                        unknowns.push(id);
                        (Node::Atom, if is_open { terms.entry(id).low_zeros } else { 0 })
                    }
                };
                self.0.entry(id).and_modify(|visit| visit.position = Some(Id(query.nodes.len() as u32)));
                query.nodes.push((terms.width(id), node, low_zeros));
            }
            query.roots.extend(self.0[&root].position);
        }
        (query, unknowns)
    }
}

impl Query {
    /// Whether Z3's steps take several times as long as usual.
    pub fn is_heavy(&self) -> bool {
        use Primitive::*;
        self.nodes.iter().any(|&(width, node, _)| match node {
            Node::Apply(Mul, [_, factor, _]) => {
                width > 64 || !matches!(self.nodes[factor.0 as usize].1, Node::Constant(_))
            }
            Node::Apply(primitive, _) => matches!(primitive, UDiv | SDiv | URem | SRem | Float(..)),
            _ => false,
        })
    }

    pub fn size(&self) -> u32 {
        self.nodes.len() as u32
    }

    /// What holds exactly where the claim fails. Each unknown of up to 128 bits is one variable, in their order.
    pub fn counterexample(&self) -> Formula {
        let symbolic = Symbolic::new();
        let domain: &dyn Domain = &symbolic;
        let mut built: Vec<Bits> = Vec::with_capacity(self.nodes.len());
        for &(width, node, low_zeros) in &self.nodes {
            built.push(match node {
                Node::Constant([low, high]) => domain.int(width, u128::from(high) << 64 | u128::from(low)),
                Node::Atom if low_zeros > 0 => domain.arbitrary(width) & u128::MAX << low_zeros,
                Node::Atom => domain.arbitrary(width),
                Node::Apply(primitive, operands) => {
                    let present = operands.iter().filter(|&&operand| operand != Id::ABSENT);
                    let operands: Vec<_> = present.map(|operand| built[operand.0 as usize].term).collect();
                    Bits::new(domain, domain.apply(primitive, width, &operands))
                }
            });
        }
        let root = |index: usize| built[self.roots[index].0 as usize];
        symbolic.formula((2..self.roots.len()).fold(root(0).differs(root(1)), |all, premise| all & root(premise)).term)
    }
}
