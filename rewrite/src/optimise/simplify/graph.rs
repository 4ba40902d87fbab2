//! The e-graph's language, and what is known of each class.

use std::cmp::Ordering;

use downright_ir::cfg::Cfg;
use downright_ir::semantics::known::KnownBits;
use downright_ir::{Block, Effects, Flags, Op, Type, Value};
use egg::{Analysis, DidMerge, EGraph, Id, Language};
use smallvec::SmallVec;

use crate::CostModel;

pub type Graph<'a> = EGraph<Term, Scopes<'a>>;

/// Whether the e-graph looks into values of this type.
pub fn is_modelled(ty: Type) -> bool {
    ty.is_scalar() && ty.bits() <= 128
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(Type, u128),
    /// A value that stays where it is, such as a load or phi, and the block from which it is available.
    Opaque(Type, Value, Block),
    Operation(Operation),
}

/// Flags are part of an operation's identity: `add nsw` is poison more often than `add`, so they are no one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    arity: u8,
    args: [Id; 3],
}

impl Operation {
    pub fn new(op: Op, flags: Flags, ty: Type, operands: &[Id]) -> Self {
        let args = std::array::from_fn(|index| operands.get(index).copied().unwrap_or_default());
        Self { op, flags, ty, arity: operands.len() as u8, args }
    }

    pub fn args(&self) -> &[Id] {
        &self.args[..self.arity.into()]
    }

    /// The same operation with its first two operands exchanged.
    pub fn swapped(self) -> Option<Self> {
        let [first, second, third] = self.args;
        Some(Self { op: self.op.swapped()?, args: [second, first, third], ..self })
    }

    /// Roughly its latency.
    fn cost(&self) -> u32 {
        match self.op {
            _ if self.op.effects().contains(Effects::MAY_TRAP) => 40,
            Op::Mul | Op::UMulHigh | Op::SMulHigh => 6,
            Op::Select | Op::FDiv => 4,
            Op::Trunc | Op::PtrToInt | Op::IntToPtr => 1,
            _ => 2,
        }
    }
}

impl Term {
    pub fn ty(&self) -> Type {
        match *self {
            Term::Constant(ty, _) | Term::Opaque(ty, ..) | Term::Operation(Operation { ty, .. }) => ty,
        }
    }

    /// Types have no order of their own, but scalars are told apart by their text.
    fn order(&self) -> impl Ord {
        let contents = match *self {
            Term::Constant(_, bits) => (Some(bits), None, None),
            Term::Opaque(_, value, block) => (None, Some((value, block)), None),
            Term::Operation(Operation { op, flags, args, .. }) => (None, None, Some((op, flags, args))),
        };
        (contents, self.ty().to_string())
    }
}

impl Ord for Term {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order().cmp(&other.order())
    }
}

impl PartialOrd for Term {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Language for Term {
    type Discriminant = std::mem::Discriminant<Self>;

    fn discriminant(&self) -> Self::Discriminant {
        std::mem::discriminant(self)
    }

    fn matches(&self, other: &Self) -> bool {
        let childless = |term: &Self| term.map_children(|_| Id::default());
        childless(self) == childless(other)
    }

    fn children(&self) -> &[Id] {
        if let Term::Operation(operation) = self { operation.args() } else { &[] }
    }

    fn children_mut(&mut self) -> &mut [Id] {
        if let Term::Operation(operation) = self { &mut operation.args[..operation.arity.into()] } else { &mut [] }
    }
}

/// A value that computes a class, and the block that holds it.
#[derive(Clone, Copy, Debug)]
pub struct Instance {
    pub value: Value,
    pub block: Block,
}

#[derive(Debug)]
pub struct Facts {
    /// The cheapest term.
    pub best: Term,
    /// The longest path from an opaque value. A sum over the operands would count shared ones many times. It exceeds
    /// the cost of each of `best`'s operands, so the best terms have no cycle.
    pub cost: u32,
    pub known: KnownBits,
    /// The highest block in the dominator tree where every term of the class has its opaque values.
    pub scope: Block,
    /// Those of all the operations in it. A class that has any is never merged, and no pattern looks into it.
    pub effects: Effects,
    /// What stands for the class once the rules have seen it: itself, or something that refines it.
    pub refined: Option<Id>,
    /// How many uses it has, by the source's instructions or the terms that have replaced them.
    pub uses: u32,
    pub instance: Option<Instance>,
}

/// The analysis that gives the [`Facts`].
pub struct Scopes<'a>(pub &'a Cfg, pub Option<&'a CostModel>);

impl Analysis<Term> for Scopes<'_> {
    type Data = Facts;

    fn make(graph: &mut EGraph<Term, Self>, term: &Term, _: Id) -> Facts {
        let mut facts = Facts {
            best: *term,
            cost: 0,
            known: KnownBits::NOTHING,
            scope: Block::ENTRY,
            effects: Effects::NONE,
            refined: None,
            uses: 0,
            instance: None,
        };
        match *term {
            Term::Constant(ty, bits) if ty.is_int() => facts.known = KnownBits::exactly(ty.bits(), bits),
            Term::Constant(..) => {}
            Term::Opaque(_, _, block) => facts.scope = block,
            Term::Operation(operation) => {
                let mut integers = SmallVec::<[_; 3]>::new();
                facts.effects = operation.op.effects();
                for operand in operation.args().iter().map(|&arg| &graph[arg].data) {
                    facts.cost = facts.cost.max(operand.cost);
                    facts.effects |= operand.effects;
                    // Both dominate the operation, so the later one in reverse postorder is the lower.
                    facts.scope =
                        std::cmp::max_by_key(facts.scope, operand.scope, |&block| graph.analysis.0.position(block));
                    let ty = operand.best.ty();
                    integers.extend(ty.is_int().then_some((ty.bits(), operand.known)));
                }
                let own = graph.analysis.1.and_then(|model| model.of(operation.op, operation.ty));
                facts.cost += own.unwrap_or_else(|| operation.cost());
                if operation.ty.is_int() && integers.len() == operation.args().len() {
                    facts.known = KnownBits::of(operation.op, operation.ty.bits(), &integers);
                }
            }
        }
        facts
    }

    fn merge(&mut self, facts: &mut Facts, other: Facts) -> DidMerge {
        if other.cost < facts.cost {
            (facts.best, facts.cost) = (other.best, other.cost);
        }
        // Facts that contradict each other can only be about poison, of which anything is true.
        facts.known.zeros |= other.known.zeros & !facts.known.ones;
        facts.known.ones |= other.known.ones & !facts.known.zeros;
        facts.uses += other.uses;
        facts.refined = facts.refined.or(other.refined);
        facts.instance = facts.instance.or(other.instance);
        // A class is simplified before it has users, so they have nothing to learn.
        DidMerge(false, false)
    }
}
