//! Chooses how each operation on scalars or lanes becomes legal.

use downright_ir::padding::container;
use downright_ir::{Detail, Flags, Op, Shape, Type, Value, semantics};
use smallvec::SmallVec;

use super::parts::{BFLOAT, is_legal};
use super::{Legaliser, Values};

impl Legaliser<'_> {
    /// Lists legal instructions for an operation that has a [`Op::lane_arity`], on operands of any type.
    pub(super) fn compute(&mut self, op: Op, flags: Flags, ty: Type, args: &[Value]) -> Value {
        let from = self.ty(args[0]);
        match (op, self.function[args[0]].op) {
            (Op::Select, _) if args[1] == args[2] => args[1],
            (Op::Select, Op::Const) => args[if self.function.constant(args[0]) == Some(1) { 1 } else { 2 }],
            (Op::Bitcast, _) if from == ty => args[0],
            (Op::Bitcast, _) if !(is_legal(from) && is_legal(ty)) => self.bitcast(args[0], ty),
            (Op::ExtractElement, _) => self.extract_lane(args[0], args[1]),
            (Op::InsertElement, _) => self.insert_lane(args[0], args[1], args[2]),
            (Op::Splat | Op::Resize | Op::Upper | Op::Join, _) => self.move_lanes(op, ty, args),
            _ if ty.is_vector()
                && let Some(packed) = self.in_registers(op, flags, ty, args) =>
            {
                packed
            }
            (Op::Permute, _) => self.permute_lanes(ty, args),
            (Op::Concat, _) if ty == Type::I128 => self.join(ty, args),
            (Op::Concat, _) => self.assemble(ty, args),
            _ if ty.is_vector() || matches!(op, Op::Select | Op::Freeze) && !is_legal(ty) => {
                self.part_by_part(op.in_each_lane(), flags, ty, args)
            }
            (Op::Freeze, Op::Const | Op::Undef | Op::Poison) => self.settle(args[0]),
            (Op::Select | Op::Freeze, _) => self.compute_scalar(op, flags, ty, args),
            _ => {
                let args: Values = args.iter().map(|&arg| self.settle(arg)).collect();
                self.compute_scalar(op, flags, ty, &args)
            }
        }
    }

    /// An operation with no flags whose result has the type of its first operand.
    pub(super) fn apply(&mut self, op: Op, args: &[Value]) -> Value {
        self.compute(op, Flags::empty(), self.ty(args[0]), args)
    }

    pub(super) fn test(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.compute(op, Flags::empty(), Type::I1, &[a, b])
    }

    pub(super) fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.compute(Op::Select, Flags::empty(), self.ty(if_true), &[condition, if_true, if_false])
    }

    /// A cast, unless the value has the type already.
    pub(super) fn cast(&mut self, op: Op, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.compute(op, Flags::empty(), ty, &[value]) }
    }

    /// Truncates or zero-extends.
    pub(super) fn resize(&mut self, value: Value, ty: Type) -> Value {
        self.cast(if ty.bits() < self.ty(value).bits() { Op::Trunc } else { Op::ZExt }, value, ty)
    }

    fn part_by_part(&mut self, op: Op, flags: Flags, ty: Type, args: &[Value]) -> Value {
        let flags = if ty.is_vector() { flags } else { Flags::empty() };
        self.build(ty, |this, index, part| {
            // A `select` may have one condition for all the parts.
            let operand = |&arg: &Value| if is_legal(this.ty(arg)) { arg } else { this.part(arg, index) };
            let args: Values = args.iter().map(operand).collect();
            this.compute(op, flags, part, &args)
        })
    }

    fn compute_scalar(&mut self, op: Op, flags: Flags, ty: Type, args: &[Value]) -> Value {
        let from = self.ty(args[0]);
        let legal = is_legal(ty) && is_legal(from);
        if legal && let Some(constant) = self.fold(op, flags, ty, args) {
            return constant;
        }
        let node = self.function.add(op, ty, args, Detail::None);
        self.function[node].flags = flags;
        if legal && self.lowers(op, ty, from) {
            self.insts.push(node);
            return node;
        }
        self.expand_by_rule(node).or_else(|| self.expand(op, ty, args)).unwrap_or_else(|| match op.shape() {
            Shape::Cast => self.refuse(ty, format_args!("`{}` from {from} to {ty}", op.name())),
            _ => self.refuse(ty, format_args!("`{}` on {}", op.name(), self.function.principal_type(node))),
        })
    }

    /// What becomes of an operation that the target does not lower and no rule matches.
    fn expand(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let from = self.ty(args[0]);
        // The integer type that the operation works at, if there is one.
        let integer = [from, ty].into_iter().find(|ty| ty.is_int() && op.shape() != Shape::FloatTest);
        match (op, integer) {
            _ if from == BFLOAT || ty == BFLOAT => None,
            (Op::Trunc | Op::ZExt | Op::SExt, _) if is_legal(from) && is_legal(ty) => None,
            (Op::Trunc | Op::ZExt, _) => Some(self.assemble(ty, args)),
            (Op::SExt, _) => Some(self.sign_extend(args[0], ty)),
            (Op::PtrToInt, _) if !is_legal(ty) => {
                let address = self.cast(op, args[0], Type::I64);
                Some(self.resize(address, ty))
            }
            (Op::IntToPtr, _) if !is_legal(from) => {
                let address = self.resize(args[0], Type::I64);
                Some(self.cast(op, address, ty))
            }
            (Op::Select | Op::Bitcast | Op::Low | Op::High | Op::Pack | Op::PtrToInt | Op::IntToPtr, _) => None,
            (_, Some(integer)) if container(integer) != integer => self.in_container(op, ty, args, container(integer)),
            _ => {
                self.call_runtime(op, ty, args).or_else(|| self.through_wider_float(op, ty, args)).or_else(|| {
                    match (integer?.bits(), op.shape() == Shape::Cast) {
                        (129.., true) => Some(self.convert_wide(op, args[0], ty)),
                        (128, true) | (..=64, false) => None,
                        (bits, true) => self.in_container(op, ty, args, Type::int((2 * bits).max(32))),
                        (_, false) => self.on_limbs(op, args),
                    }
                })
            }
        }
    }

    fn fold(&mut self, op: Op, flags: Flags, ty: Type, args: &[Value]) -> Option<Value> {
        let operand = |&arg: &Value| Some((self.ty(arg), self.function.constant(arg)?));
        let operands: SmallVec<[_; 3]> = args.iter().map(operand).collect::<Option<_>>()?;
        // A constant has no provenance.
        if ty.is_pointer() {
            return None;
        }
        Some(match semantics::fold(op, flags, ty, &operands)? {
            Some(bits) => self.function.add_constant(ty, bits),
            None => self.function.add_leaf(Op::Poison, ty, Detail::None),
        })
    }
}
