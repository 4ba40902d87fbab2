//! Turns a pattern into flat lists of tests, one for each way to commute it.

use std::cmp::Reverse;

use downright_ir::{Flags, Op, Ordering, Shape, Type};
use serde::{Deserialize, Serialize};

use super::verdicts::Verdicts;
use super::{Leaf, OpSet, Root, RuleId, Table};
use crate::{
    Atomicity, Contract, Expr, Features, Kind, Operation, QuantityOrigin, Replacement, Rule, Tree, VariableKind,
};

/// Beyond this many orders of its operands, a pattern is matched in only some of them.
const MAX_VARIANTS: usize = 64;

/// The place of a matched value. The root is in 0, and an operation's operands are next to each other.
pub(super) type Slot = u8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Candidate {
    /// What each of the root's operands must be able to be.
    pub needs: [OpSet; 3],
    pub root: Demands,
    pub features: Features,
    pub rule: RuleId,
    pub tests: Vec<Test>,
    /// The slot of each variable.
    pub variables: Vec<Slot>,
    /// Constants that must equal an expression, which can be computed only once all is bound.
    pub computed: Vec<(Slot, Expr)>,
    #[serde(skip)]
    pub verdicts: Box<Verdicts>,
}

/// What a pattern asks of an operation besides its name and type.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Demands {
    pub flags: Flags,
    pub atomicity: Atomicity,
    pub once: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Test {
    Operation { slot: Slot, op: Op, principal: Type, demands: Demands, first_operand: Slot, arity: u8 },
    Constant(Slot),
    Number(Slot, [u64; 2]),
    Same(Slot, Slot),
    Type(Slot, Type),
    Leaf(Slot, Leaf),
}

pub(super) fn candidates(rule: &Rule, id: RuleId) -> Vec<(Root, Candidate)> {
    let table = match &rule.kind {
        Kind::Rewrite { .. } => Table::Rewrite,
        Kind::Legalise => Table::Legalise,
        Kind::Lower => Table::Lower,
        Kind::Operand(class) => Table::Class(class.id),
        Kind::Step => return Vec::new(),
    };
    let compile = |pattern: &Tree| {
        let candidate = Candidate {
            needs: Default::default(),
            root: Demands::default(),
            features: rule.features(),
            rule: id,
            tests: Vec::new(),
            variables: vec![Slot::MAX; rule.variables.len()],
            computed: Vec::new(),
            verdicts: Box::default(),
        };
        let mut compiler = Compiler { rule, candidate, free_slot: 4 };
        let principal = match pattern {
            Tree::Operation(root) => {
                compiler.candidate.root = demands(root);
                for (need, operand) in compiler.candidate.needs.iter_mut().zip(&root.operands) {
                    *need = required_op(rule, operand).map_or(OpSet::default(), OpSet::of);
                }
                compiler.operands(root, 1);
                root.principal
            }
            leaf => {
                compiler.tree(leaf, 0);
                rule.ty()
            }
        };
        (Root { table, op: required_op(rule, pattern), principal }, compiler.candidate)
    };
    variants(rule, &rule.pattern).iter().map(compile).collect()
}

fn demands(operation: &Operation) -> Demands {
    Demands { flags: operation.flags, atomicity: operation.atomicity, once: operation.once }
}

fn required_op(rule: &Rule, tree: &Tree) -> Option<Op> {
    match tree {
        Tree::Operation(operation) => Some(operation.op),
        Tree::Variable(id) => match rule.variable(*id).kind {
            VariableKind::Constant => Some(Op::Const),
            VariableKind::Leaf(leaf) => Some(leaf.op()),
            VariableKind::Value | VariableKind::Class(_) => None,
        },
        _ => Some(Op::Const),
    }
}

/// Whether a tree is a variable of which the rule asks nothing.
fn is_unconstrained(rule: &Rule, tree: &Tree) -> bool {
    let &Tree::Variable(id) = tree else { return false };
    let mut occurrences = 0;
    rule.pattern.visit(&mut |other| occurrences += usize::from(other == tree));
    let is_examined = |origin: &QuantityOrigin| matches!(*origin, QuantityOrigin::KnownZeros(of) | QuantityOrigin::KnownOnes(of) if of == id);
    occurrences == 1
        && matches!(rule.variable(id).kind, VariableKind::Value | VariableKind::Class(_))
        && !rule.quantities.iter().any(|quantity| is_examined(&quantity.origin))
}

/// The pattern as written, then with operands exchanged wherever that could match something more.
fn variants(rule: &Rule, tree: &Tree) -> Vec<Tree> {
    let Tree::Operation(operation) = tree else { return vec![tree.clone()] };
    let mut lists = vec![Vec::new()];
    for operand in &operation.operands {
        let options = variants(rule, operand);
        let extended = lists
            .iter()
            .flat_map(|list| options.iter().map(|option| [&list[..], std::slice::from_ref(option)].concat()));
        lists = extended.take(MAX_VARIANTS).collect();
    }
    let mut found: Vec<Operation> =
        lists.into_iter().map(|operands| Operation { operands, ..operation.clone() }).collect();
    let is_symmetric = || operation.operands.iter().all(|operand| is_unconstrained(rule, operand));
    if let Some(op) = operation.op.swapped().filter(|&op| op != operation.op || !is_symmetric()) {
        for index in 0..found.len() {
            let mut swapped = Operation { op, ..found[index].clone() };
            swapped.operands.swap(0, 1);
            if !found.contains(&swapped) {
                found.push(swapped);
            }
        }
    }
    found.into_iter().map(Tree::Operation).collect()
}

struct Compiler<'r> {
    rule: &'r Rule,
    candidate: Candidate,
    free_slot: Slot,
}

impl Compiler<'_> {
    fn operands(&mut self, operation: &Operation, first: Slot) {
        for (slot, operand) in (first..).zip(&operation.operands) {
            let is_open = operation.op.shape() == Shape::Cast
                || matches!(operation.op, Op::ExtractElement | Op::Resize)
                || operation.op == Op::Select && operation.principal.is_vector();
            let ty = match operand {
                Tree::Variable(id) => Some(self.rule.variable(*id).ty),
                Tree::Literal(ty, _) => Some(*ty),
                _ => None,
            };
            self.candidate.tests.extend(ty.filter(|_| is_open).map(|ty| Test::Type(slot, ty)));
            self.tree(operand, slot);
        }
    }

    fn tree(&mut self, tree: &Tree, slot: Slot) {
        let tests = &mut self.candidate.tests;
        match tree {
            Tree::Variable(id) => {
                let bound = &mut self.candidate.variables[usize::from(*id)];
                if *bound != Slot::MAX {
                    return tests.push(Test::Same(slot, *bound));
                }
                *bound = slot;
                match self.rule.variable(*id).kind {
                    VariableKind::Constant => tests.push(Test::Constant(slot)),
                    VariableKind::Leaf(leaf) => tests.push(Test::Leaf(slot, leaf)),
                    VariableKind::Value | VariableKind::Class(_) => {}
                }
            }
            &Tree::Literal(_, Expr::Number { value, .. }) => {
                tests.push(Test::Number(slot, [value as u64, (value >> 64) as u64]))
            }
            Tree::Literal(_, expr) => {
                tests.push(Test::Constant(slot));
                self.candidate.computed.push((slot, expr.clone()));
            }
            Tree::Operation(operation @ Operation { op, principal, .. }) => {
                let (first_operand, arity) = (self.free_slot, operation.operands.len() as u8);
                self.free_slot += arity;
                tests.push(Test::Operation {
                    slot,
                    op: *op,
                    principal: *principal,
                    demands: demands(operation),
                    first_operand,
                    arity,
                });
                self.operands(operation, first_operand);
            }
            Tree::Shared(_) => unreachable!("a pattern shares only variables"),
        }
    }
}

/// The operations that a rule lowers whatever their operands, each with its principal type and first operand's.
pub(super) fn always_lowered(rule: &Rule) -> Vec<(Op, Type, Type)> {
    let Tree::Operation(root) = &rule.pattern else { return Vec::new() };
    let is_general = rule.kind == Kind::Lower
        && rule.guard.is_none()
        && root.flags.is_empty()
        && root.atomicity == Atomicity::default()
        && root.operands.iter().all(|operand| is_unconstrained(rule, operand));
    let ops = [root.op].into_iter().chain(root.op.swapped()).filter(|_| is_general);
    ops.map(|op| (op, root.principal, rule.variables[0].ty)).collect()
}

/// Sorts the better of two rules first: by its cost less that of all it covers, then by how much it asks for.
pub(super) fn rank(rule: &Rule) -> (i32, Reverse<i32>, Ordering) {
    // In the units of `Form::cost`, where an addition is 2.
    let price = |trees: &[Tree]| {
        let mut total = 0;
        trees
            .iter()
            .for_each(|tree| tree.visit(&mut |tree| total += 2 * i32::from(matches!(tree, Tree::Operation(_)))));
        total
    };
    let cost = match &rule.replacement {
        Replacement::Ir(trees) => price(trees),
        Replacement::Machine(_) => rule.cost() as i32,
    };
    let (mut covered, mut demands, mut ordering) = (0, i32::from(rule.guard.is_some()), Ordering::NotAtomic);
    rule.pattern.visit(&mut |tree| {
        let (saved, asked) = match tree {
            Tree::Operation(operation) => {
                ordering = ordering.max(operation.atomicity.ordering);
                // These would cost more than most operations if they were left to rules of their own.
                let is_dear = matches!(operation.op, Op::Mul | Op::FMul | Op::Ctlz)
                    || operation.op == Op::Trunc && operation.result.is_vector();
                (if is_dear { 5 } else { 2 }, 4 + operation.flags.bits().count_ones() as i32)
            }
            Tree::Variable(id) => match &rule.variable(*id).kind {
                VariableKind::Value => (0, 0),
                VariableKind::Constant | VariableKind::Leaf(_) => (2, 2),
                VariableKind::Class(class) => (if class.contract == Contract::Condition { 2 } else { 0 }, 1),
            },
            _ => (2, 4),
        };
        covered += saved;
        demands += asked;
    });
    (cost - covered, Reverse(demands), ordering)
}
