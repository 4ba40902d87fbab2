//! A rule at one choice of its parameters, typed and with every name resolved.

use downright_ir::{Flags, Op, Ordering, Type, Update};
use downright_isa::{Features, Form, Target};
use serde::{Deserialize, Serialize};

use crate::{Expr, Sequence};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    /// With its arguments, as in `add<i32>`.
    pub name: String,
    pub kind: Kind,
    pub target: Option<Target>,
    /// In the order in which the pattern first names them.
    pub variables: Vec<Variable>,
    /// What expressions can name. Each depends only on those before it.
    pub quantities: Vec<Quantity>,
    pub pattern: Tree,
    pub guard: Option<Expr>,
    pub replacement: Replacement,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Rewrite {
        /// Whether each side refines the other.
        equivalence: bool,
    },
    Legalise,
    Step,
    Lower,
    Operand(Class),
}

impl Kind {
    /// The word that declares such a rule.
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Rewrite { .. } => "rewrite",
            Self::Legalise => "legalise",
            Self::Step => "step",
            Self::Lower => "lower",
            Self::Operand(_) => "operand",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class {
    pub id: ClassId,
    pub contract: Contract,
}

/// Tells apart the classes of one [`Library`](crate::Library).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClassId(pub(crate) u16);

/// What an operand of a class is, given a value that is not poison.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Contract {
    /// An address equal to the pointer, in the addressing mode of this name.
    Address { mode: String },
    /// A condition that holds exactly when the value is true, and whose inverse holds exactly when it is false.
    Condition,
    /// A register whose low bits are the value, extended.
    Extension { signed: bool, from: Type, to: Type },
}

impl Contract {
    /// The type of the values that the class takes.
    pub fn ty(&self) -> Type {
        match self {
            Self::Address { .. } => Type::PTR,
            Self::Condition => Type::I1,
            Self::Extension { from, .. } => *from,
        }
    }
}

/// An index into [`Rule::variables`].
pub type VariableId = u8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub kind: VariableKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VariableKind {
    Value,
    Constant,
    Leaf(crate::Leaf),
    Class(Class),
}

/// Bits that are known when the rule fires.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quantity {
    pub width: u32,
    pub origin: QuantityOrigin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum QuantityOrigin {
    Constant(VariableId),
    KnownZeros(VariableId),
    KnownOnes(VariableId),
    /// A `where` definition. The proof of a `forgotten` one holds for any value.
    Defined {
        name: String,
        expr: Expr,
        forgotten: bool,
    },
}

/// A pattern, or IR that a rule makes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tree {
    Variable(VariableId),
    Literal(Type, Expr),
    /// An earlier item of a [`Replacement::Ir`].
    Shared(u8),
    Operation(Operation),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub op: Op,
    pub flags: Flags,
    pub principal: Type,
    pub result: Type,
    pub atomicity: Atomicity,
    /// Whether the rule must be the only user.
    pub once: bool,
    pub operands: Vec<Tree>,
}

/// The default is a plain access, or an operation that makes none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Atomicity {
    pub ordering: Ordering,
    pub update: Option<Update>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Replacement {
    /// The last tree is the result.
    Ir(Vec<Tree>),
    Machine(Sequence),
}

impl Tree {
    /// Visits this tree and then all below it.
    pub fn visit<'t>(&'t self, visitor: &mut impl FnMut(&'t Tree)) {
        visitor(self);
        if let Self::Operation(operation) = self {
            operation.operands.iter().for_each(|operand| operand.visit(visitor));
        }
    }
}

impl Rule {
    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[usize::from(id)]
    }

    /// The rule with each `any` forgetting nothing, so that its obligation has the values that the matcher computes.
    pub fn as_it_fires(&self) -> Self {
        let mut rule = self.clone();
        for quantity in &mut rule.quantities {
            if let QuantityOrigin::Defined { forgotten, .. } = &mut quantity.origin {
                *forgotten = false;
            }
        }
        rule
    }

    /// The instructions on the right.
    fn forms(&self) -> impl Iterator<Item = &'static Form> {
        let insts = if let Replacement::Machine(sequence) = &self.replacement { &sequence.insts[..] } else { &[] };
        insts.iter().map(|inst| self.target.expect("a lowering has a target").isa().form(inst.form))
    }

    /// What a function must have for the rule to fire in it: all that its instructions need.
    pub fn features(&self) -> Features {
        self.forms().map(|form| form.features).collect()
    }

    /// The price of its instructions, in the units of [`Form::cost`].
    pub fn cost(&self) -> u32 {
        self.forms().map(|form| u32::from(form.cost)).sum()
    }

    /// Whether the right side depends on a variable in more than one way.
    pub fn repeats(&self, variable: VariableId) -> bool {
        let Replacement::Ir(trees) = &self.replacement else { return false };
        let mut counts = Vec::<u8>::new();
        for tree in trees {
            let mut count = 0u8;
            tree.visit(&mut |part| match *part {
                Tree::Variable(id) if id == variable => count = count.saturating_add(1),
                Tree::Shared(index) => count = count.saturating_add(counts[usize::from(index)]),
                _ => {}
            });
            counts.push(count);
        }
        counts.last() > Some(&1)
    }

    /// The type of the value that the pattern matches.
    pub fn ty(&self) -> Type {
        match &self.pattern {
            Tree::Variable(id) => self.variable(*id).ty,
            Tree::Literal(ty, _) => *ty,
            Tree::Operation(operation) => operation.result,
            Tree::Shared(_) => unreachable!("a pattern shares only variables"),
        }
    }
}
