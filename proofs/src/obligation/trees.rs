//! Runs the IR of a rule.

use downright_ir::semantics::{Bits, Lanes, Scalar, evaluate, evaluate_lanes};
use downright_ir::{Flags, FloatFormat, Op, Ordering, Type, Update};

use super::Context;
use crate::{Operation, Tree};

/// One run of one side.
pub(super) struct Run<'d> {
    /// The result, or a branch's condition. It has no lanes if there is neither.
    pub value: Lanes<'d>,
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

pub(super) enum Action<'d> {
    Load { address: Bits<'d>, width: u32 },
    Store { address: Bits<'d>, value: Lanes<'d> },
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
            self.show_input("in memory", &value);
            self.loaded.push(value);
        }
    }

    /// Runs trees in order; the last gives the value.
    pub(super) fn run(&self, trees: &[Tree]) -> Run<'d> {
        let mut run = Run { value: Lanes::new(), undefined: self.domain.truth(false), events: Vec::new() };
        let mut shared = Vec::new();
        for tree in trees {
            run.value = self.tree(tree, &shared, &mut run);
            shared.push(run.value.clone());
        }
        run
    }

    fn tree(&self, tree: &Tree, shared: &[Lanes<'d>], run: &mut Run<'d>) -> Lanes<'d> {
        match tree {
            Tree::Variable(id) => self.variables[usize::from(*id)].clone(),
            Tree::Literal(ty, value) => Scalar::defined_lanes(*ty, self.evaluate(value)),
            Tree::Shared(index) => shared[usize::from(*index)].clone(),
            Tree::Operation(operation) => {
                let operands: Vec<Lanes> =
                    operation.operands.iter().map(|operand| self.tree(operand, shared, run)).collect();
                if operation.op.lane_arity().is_some() {
                    self.compute(operation, &operands, run)
                } else {
                    self.act(operation, &operands, run)
                }
            }
        }
    }

    fn compute(
        &self,
        &Operation { op, flags, result, .. }: &Operation,
        operands: &[Lanes<'d>],
        run: &mut Run<'d>,
    ) -> Lanes<'d> {
        let (start, lanes) = (self.steered.position(), result.lanes().unwrap_or(1));
        let (value, undefined) = evaluate_lanes(op, flags, result, operands, |lane, operands| {
            // A frozen value most likely keeps the bits that its register happened to hold.
            let frozen = operands.iter().filter(|_| op == Op::Freeze);
            self.steered.hint_locally(
                frozen.flat_map(|value| [value.bits].into_iter().chain(value.provenance)).map(|bits| bits.term),
            );
            self.steered.enter_lane(start, lane as u32, lanes);
        });
        run.undefined = run.undefined | undefined;
        // Nothing is claimed of arithmetic on the encodings of x86_fp80 that no operation makes.
        let moves_bits = matches!(
            op,
            Op::Select | Op::Freeze | Op::Bitcast | Op::Low | Op::High | Op::FNeg | Op::FAbs | Op::CopySign
        );
        for operand in operands.iter().flatten().filter(|operand| operand.ty == Type::FP80 && !moves_bits) {
            run.undefined = run.undefined | !operand.bits.as_float(FloatFormat::X87).is_canonical();
        }
        value
    }

    /// Runs an operation on memory or control.
    fn act(&self, operation: &Operation, operands: &[Lanes<'d>], run: &mut Run<'d>) -> Lanes<'d> {
        let (op, ty, ordering) = (operation.op, operation.principal, operation.atomicity.ordering);
        let event = |action| Event { action, ordering, locked: matches!(op, Op::AtomicRmw | Op::CompareSwap) };
        if op == Op::Fence {
            run.events.push(event(Action::Fence));
            return Lanes::new();
        }
        let decisive = operands[usize::from(op == Op::Store)][0];
        run.undefined = run.undefined | decisive.poison;
        if op == Op::Br {
            return [decisive].into();
        }

        let (address, width) = (decisive.bits, stored_type(ty).bits());
        let mut old = Lanes::new();
        if reads(op) {
            let earlier = run.events.iter().filter(|event| matches!(event.action, Action::Load { .. })).count();
            old = self.loaded[earlier].clone();
            run.events.push(event(Action::Load { address, width }));
        }
        if let [bytes] = &mut old[..]
            && width != ty.bits()
        {
            // The LangRef defines such a load only if a store of the same type wrote the bytes.
            let poison = bytes.poison | !bytes.bits.fits_unsigned(ty.bits());
            *bytes = Scalar { ty, bits: bytes.bits.low(ty.bits()), poison, ..*bytes };
        }
        let pure = |op, ty, operands: &[Scalar<'d>]| evaluate(op, Flags::empty(), ty, operands).value;
        let mut new = match (op, &old[..], operation.atomicity.update.and_then(Update::op)) {
            (Op::Load, ..) => return old,
            (Op::CompareSwap, &[old], _) => {
                [pure(Op::Select, ty, &[pure(Op::Eq, Type::I1, &[old, operands[1][0]]), operands[2][0], old])].into()
            }
            (_, &[old], Some(update)) => [pure(update, ty, &[old, operands[1][0]])].into(),
            _ => operands[usize::from(op != Op::Store)].clone(),
        };
        if let [only] = &mut new[..] {
            *only = Scalar { poison: only.poison, ..super::integer(only.bits.zext(width)) };
        }
        run.events.push(event(Action::Store { address, value: new }));
        old
    }
}
