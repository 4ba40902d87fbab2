//! Runs the IR of a rule.

use downright_ir::semantics::{Bits, Scalar, evaluate};
use downright_ir::{Flags, FloatFormat, Op, Ordering, Type, Update};

use super::Context;
use crate::{Operation, Tree};

/// One run of one side.
pub(super) struct Run<'d> {
    /// The result, or a branch's condition.
    pub value: Option<Scalar<'d>>,
    pub undefined: Bits<'d>,
    pub events: Vec<Event<'d>>,
}

/// An access to memory, or a fence.
pub(super) struct Event<'d> {
    pub action: Action<'d>,
    pub ordering: Ordering,
    /// Whether it is one half of an indivisible load and store.
    pub locked: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Action<'d> {
    Load { address: Bits<'d>, width: u32 },
    Store { address: Bits<'d>, value: Bits<'d>, poison: Bits<'d> },
    Fence,
}

fn reads(op: Op) -> bool {
    matches!(op, Op::Load | Op::AtomicRmw | Op::CompareSwap)
}

/// The type in whose whole bytes a value lies in memory.
fn stored_type(ty: Type) -> Type {
    if ty.is_int() { Type::int(ty.bits().next_multiple_of(8)) } else { ty }
}

impl<'d> Context<'_, 'd> {
    pub(super) fn bind_loads(&mut self) {
        fn collect(tree: &Tree, types: &mut Vec<Type>) {
            if let Tree::Operation(operation) = tree {
                operation.operands.iter().for_each(|operand| collect(operand, types));
                types.extend(reads(operation.op).then_some(operation.principal));
            }
        }
        let mut types = Vec::new();
        collect(&self.rule.pattern, &mut types);
        for ty in types {
            let value = self.any(stored_type(ty));
            self.show_input("in memory".to_owned(), value);
            self.loaded.push(value);
        }
    }

    /// Runs trees in order; the last gives the value.
    pub(super) fn run(&self, trees: &[Tree]) -> Run<'d> {
        let mut run = Run { value: None, undefined: self.domain.truth(false), events: Vec::new() };
        let mut shared = Vec::new();
        for tree in trees {
            run.value = self.tree(tree, &shared, &mut run);
            shared.extend(run.value);
        }
        run
    }

    fn tree(&self, tree: &Tree, shared: &[Scalar<'d>], run: &mut Run<'d>) -> Option<Scalar<'d>> {
        match tree {
            Tree::Variable(id) => Some(self.variables[usize::from(*id)]),
            Tree::Literal(ty, value) => Some(Scalar::defined(*ty, self.evaluate(value))),
            Tree::Shared(index) => Some(shared[usize::from(*index)]),
            Tree::Operation(operation) => {
                let operands: Vec<Scalar> =
                    operation.operands.iter().filter_map(|operand| self.tree(operand, shared, run)).collect();
                if operation.op.scalar_arity().is_some() {
                    Some(self.compute(operation, &operands, run))
                } else {
                    self.act(operation, &operands, run)
                }
            }
        }
    }

    fn compute(
        &self,
        &Operation { op, flags, result, .. }: &Operation,
        operands: &[Scalar<'d>],
        run: &mut Run<'d>,
    ) -> Scalar<'d> {
        // A frozen value most likely keeps the bits that its register happened to hold.
        let frozen = operands.iter().filter(|_| op == Op::Freeze);
        self.steered.hint_locally(
            frozen.flat_map(|value| [value.bits].into_iter().chain(value.provenance)).map(|bits| bits.term),
        );
        let outcome = evaluate(op, flags, result, operands);
        run.undefined = run.undefined | outcome.undefined;
        // Nothing is claimed of arithmetic on the encodings of x86_fp80 that no operation makes.
        let moves_bits = matches!(
            op,
            Op::Select | Op::Freeze | Op::Bitcast | Op::Low | Op::High | Op::FNeg | Op::FAbs | Op::CopySign
        );
        for operand in operands.iter().filter(|operand| operand.ty == Type::FP80 && !moves_bits) {
            run.undefined = run.undefined | !operand.bits.as_float(FloatFormat::X87).is_canonical();
        }
        outcome.value
    }

    /// Runs an operation on memory or control.
    fn act(&self, operation: &Operation, operands: &[Scalar<'d>], run: &mut Run<'d>) -> Option<Scalar<'d>> {
        let (op, ty, ordering) = (operation.op, operation.principal, operation.atomicity.ordering);
        let event = |action| Event { action, ordering, locked: matches!(op, Op::AtomicRmw | Op::CompareSwap) };
        if op == Op::Fence {
            run.events.push(event(Action::Fence));
            return None;
        }
        let decisive = operands[usize::from(op == Op::Store)];
        run.undefined = run.undefined | decisive.poison;
        if op == Op::Br {
            return Some(decisive);
        }

        let (address, width) = (decisive.bits, stored_type(ty).bits());
        let old = reads(op).then(|| {
            let bytes =
                self.loaded[run.events.iter().filter(|event| matches!(event.action, Action::Load { .. })).count()];
            run.events.push(event(Action::Load { address, width }));
            // The LangRef defines such a load only if a store of the same type wrote the bytes.
            let poison =
                if width == ty.bits() { bytes.poison } else { bytes.poison | !bytes.bits.fits_unsigned(ty.bits()) };
            Scalar { ty, bits: bytes.bits.low(ty.bits()), poison, ..bytes }
        });
        let pure = |op, ty, operands: &[Scalar<'d>]| evaluate(op, Flags::empty(), ty, operands).value;
        let new = match (op, old, operation.atomicity.update.and_then(Update::op)) {
            (Op::Load, ..) => return old,
            (Op::CompareSwap, Some(old), _) => {
                pure(Op::Select, ty, &[pure(Op::Eq, Type::I1, &[old, operands[1]]), operands[2], old])
            }
            (_, Some(old), Some(update)) => pure(update, ty, &[old, operands[1]]),
            (_, Some(_), None) => operands[1],
            (_, None, _) => operands[0],
        };
        run.events.push(event(Action::Store { address, value: new.bits.zext(width), poison: new.poison }));
        old
    }
}
