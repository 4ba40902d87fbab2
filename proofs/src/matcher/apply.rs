//! What a match binds, and the IR that a rule then makes.

use downright_ir::{Flags, Op, Type};
use smallvec::SmallVec;

use super::compile::{Candidate, Test};
use super::{MAX_PATTERN_NODES, RuleId};
use crate::{Expr, QuantityOrigin, Replacement, Rule, Tree, VariableId};

/// The root always has room for three operands.
pub(super) type Slots<Id> = [Id; MAX_PATTERN_NODES + 3];
pub(super) type Quantities = SmallVec<[u128; 4]>;

/// A rule whose pattern matched and whose guard holds. It does not borrow the subject.
#[derive(Clone)]
pub struct Match<'r, Id> {
    pub rule: &'r Rule,
    pub(super) candidate: &'r Candidate,
    pub(super) slots: Slots<Id>,
    pub(super) quantities: Quantities,
}

/// Makes the IR on the right of a rule.
pub trait Builder {
    type Id: Copy;

    fn constant(&mut self, ty: Type, bits: u128) -> Self::Id;

    /// `ty` is the type of the result.
    fn operation(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Self::Id]) -> Self::Id;
}

/// What a variable of a `step` stands for.
#[derive(Clone, Copy, Debug)]
pub enum Binding<Id> {
    Value(Id),
    Constant(u128),
}

impl<Id: Copy> Match<'_, Id> {
    pub fn rule_id(&self) -> RuleId {
        self.candidate.rule
    }

    #[inline]
    pub fn bound(&self, variable: VariableId) -> Id {
        self.slots[usize::from(self.candidate.variables[usize::from(variable)])]
    }

    #[inline]
    pub fn evaluate(&self, expr: &Expr) -> u128 {
        expr.value(&self.quantities)
    }

    /// The values below the root that the pattern's operations matched.
    pub fn covered(&self) -> impl Iterator<Item = Id> {
        self.candidate.tests.iter().filter_map(|test| match *test {
            Test::Operation { slot, .. } => Some(self.slots[usize::from(slot)]),
            _ => None,
        })
    }

    /// Makes the right side of a rule that gives IR.
    pub fn build<B: Builder<Id = Id>>(&self, builder: &mut B) -> Id {
        self.rule.build(builder, &self.quantities, &|_, variable| self.bound(variable))
    }

    /// The same with something else for each variable.
    pub fn build_from<B: Builder>(&self, builder: &mut B, variable: &dyn Fn(&mut B, VariableId) -> B::Id) -> B::Id {
        self.rule.build(builder, &self.quantities, variable)
    }
}

impl Rule {
    /// Makes the right side of a `step`, given its variables in the order in which the pattern names them. `None` if
    /// the guard fails, or a constant variable has no constant.
    pub fn apply<B: Builder>(&self, builder: &mut B, bindings: &[Binding<B::Id>]) -> Option<B::Id> {
        assert_eq!(bindings.len(), self.variables.len(), "{} needs a binding for each variable", self.name);
        let mut quantities = Quantities::new();
        let is_complete = self.measure(&mut quantities, |origin| match *origin {
            QuantityOrigin::Constant(variable) => match bindings[usize::from(variable)] {
                Binding::Constant(bits) => Some(bits & u128::MAX >> (128 - self.variable(variable).ty.bits())),
                Binding::Value(_) => None,
            },
            _ => Some(0),
        });
        (is_complete && self.admits(&quantities)).then(|| {
            self.build(builder, &quantities, &|builder, variable| match bindings[usize::from(variable)] {
                Binding::Value(id) => id,
                Binding::Constant(bits) => builder.constant(self.variable(variable).ty, bits),
            })
        })
    }

    /// Computes the quantities, asking `look_up` for all but the definitions, and tells whether it had them all.
    #[inline]
    pub(super) fn measure(
        &self,
        quantities: &mut Quantities,
        look_up: impl Fn(&QuantityOrigin) -> Option<u128>,
    ) -> bool {
        for quantity in &self.quantities {
            let value = match &quantity.origin {
                QuantityOrigin::Defined { expr, .. } => Some(expr.value(quantities)),
                origin => look_up(origin),
            };
            let Some(value) = value else { return false };
            quantities.push(value);
        }
        true
    }

    #[inline]
    pub(super) fn admits(&self, quantities: &[u128]) -> bool {
        self.guard.as_ref().is_none_or(|guard| guard.value(quantities) != 0)
    }

    fn build<B: Builder>(
        &self,
        builder: &mut B,
        quantities: &[u128],
        variable: &dyn Fn(&mut B, VariableId) -> B::Id,
    ) -> B::Id {
        fn make<B: Builder>(
            tree: &Tree,
            builder: &mut B,
            shared: &[B::Id],
            quantities: &[u128],
            variable: &dyn Fn(&mut B, VariableId) -> B::Id,
        ) -> B::Id {
            match tree {
                Tree::Variable(id) => variable(builder, *id),
                Tree::Literal(ty, value) => builder.constant(*ty, value.value(quantities)),
                Tree::Shared(index) => shared[usize::from(*index)],
                Tree::Operation(operation) => {
                    let operands: SmallVec<[B::Id; 3]> = operation
                        .operands
                        .iter()
                        .map(|operand| make(operand, builder, shared, quantities, variable))
                        .collect();
                    builder.operation(operation.op, operation.flags, operation.result, &operands)
                }
            }
        }

        let Replacement::Ir(trees) = &self.replacement else { unreachable!("{} makes no IR", self.name) };
        let mut shared = SmallVec::<[B::Id; 8]>::new();
        for tree in trees {
            let id = make(tree, builder, &shared, quantities, variable);
            shared.push(id);
        }
        shared[trees.len() - 1]
    }
}
