//! Vectors in vector registers.
//!
//! A vector is either *in lanes*, as [`parts`](super::parts) has it, or *packed* into registers of 128 bits, the last
//! of which may have lanes to spare. An operation gives a packed vector if the target has rules for it, and otherwise
//! works lane by lane. Packed pointers are integers. In a *mask*, a vector of `i1`, each lane fills its share of a
//! register, so a mask is packed as tightly as the vectors that were compared.

mod casts;
mod memory;
mod packing;
mod shuffles;

use downright_ir::{Attribute, Detail, EntityRef, Flags, Op, Shape, Type, Value};
use downright_proofs::Features;

use super::parts::is_legal;
use super::{Legaliser, Values};
pub use packing::Packing;

const REGISTER_BITS: u32 = 128;

pub fn is_mask(ty: Type) -> bool {
    ty.is_vector() && ty.element() == Type::I1
}

fn lane_count(ty: Type) -> u32 {
    ty.lanes().unwrap_or(1)
}

/// The type of the registers that a vector is packed in, unless it is a mask that comes from another.
fn register_type(ty: Type) -> Type {
    match ty.element() {
        Type::I1 => Type::vector(lane_count(ty).next_power_of_two().clamp(2, 16), Type::I1),
        Type::PTR => Type::vector(2, Type::I64),
        element => Type::vector(REGISTER_BITS / element.bits(), element),
    }
}

fn with_lanes(ty: Type, lanes: u32) -> Type {
    Type::vector(lanes, ty.element())
}

/// The register of this many integers.
fn integers(lanes: u32) -> Type {
    Type::vector(lanes, Type::int(REGISTER_BITS / lanes))
}

impl Legaliser<'_> {
    pub(super) fn can_pack(&self, ty: Type) -> bool {
        use Type as T;
        lane_count(ty) > 1
            && matches!(ty.element(), T::I1 | T::I8 | T::I16 | T::I32 | T::I64 | T::PTR | T::FLOAT | T::DOUBLE)
            && *self.packs.get_or_init(|| self.may_pack())
    }

    /// Spare lanes may raise float exceptions. Around `setjmp`, and among several `indirectbr`s, each value needs a load
    /// and a store of its type.
    fn may_pack(&self) -> bool {
        let (module, function) = (self.module, &*self.function);
        let returns_twice = |value: Value| {
            matches!(function[value].op, Op::Call | Op::Invoke)
                && function.call_attributes(module, value).0.contains(Attribute::RETURNS_TWICE)
        };
        self.features.contains(Features::VECTORS)
            && !module.function_attributes(&module.globals[function.id]).has(Attribute::STRICTFP)
            && !(0..self.first_new).map(Value::new).any(returns_twice)
            && (0..self.first_new).filter(|&value| function[Value::new(value)].op == Op::IndirectBr).count() < 2
    }

    /// Whether an instruction that takes or gives a vector is one that an earlier run made.
    pub(super) fn keeps_vector(&self, inst: Value) -> bool {
        let (node, args) = (&self.function[inst], self.function.args(inst));
        let is_ready = |&value: &Value| {
            let ty = self.ty(value);
            is_legal(ty)
                || ty == Type::VOID
                || self.can_pack(ty) && !matches!(self.function[value].op, Op::Aggregate | Op::Concat | Op::Zero)
        };
        self.function.in_pieces
            && args.iter().chain([&inst]).all(is_ready)
            && match node.op {
                Op::Phi => node.ty == register_type(node.ty),
                Op::Retain => true,
                Op::Load | Op::Store => self.lowers_access(node.op, self.function.principal_type(inst)),
                op => op.lane_arity().is_some() && self.price(op, node.flags, node.ty, args).is_some(),
            }
    }

    /// Does an operation that gives a vector on whole registers, if the target can and it pays.
    pub(super) fn in_registers(&mut self, op: Op, flags: Flags, ty: Type, args: &[Value]) -> Option<Value> {
        let mut vectors = args.iter().copied().filter(|&arg| self.ty(arg).is_vector());
        if !self.can_pack(ty) || !vectors.clone().all(|vector| self.can_pack(self.ty(vector))) {
            return None;
        }
        if !vectors.any(|vector| self.is_packed(vector)) {
            // Packing two integers costs more than it saves.
            let is_small = lane_count(ty) == 2 && !ty.element().is_float();
            let is_splat = |&arg: &Value| !self.is_constant(arg) && self.repeated_lane(arg).is_some();
            if op == Op::Freeze
                || args.iter().all(|&arg| self.is_constant(arg))
                || is_small && !args.iter().any(is_splat)
            {
                return None;
            }
        }
        let by_scalar = [Op::ShlAll, Op::LShrAll, Op::AShrAll].into_iter().find(|all| all.in_each_lane() == op);
        if let Some(all) = by_scalar
            && let Some(count) = self.repeated_lane(args[1])
            && let Some(shifted) = self.register_by_register(all, Flags::empty(), ty, &[args[0], count])
        {
            return Some(shifted);
        }
        match op {
            Op::PtrAdd => self.register_by_register(Op::Add, Flags::empty(), ty, args),
            Op::Permute if ty != register_type(ty) => None,
            _ if op.shape() == Shape::Cast => self.convert(op, flags, ty, args[0]),
            _ => self.register_by_register(op, flags, ty, args),
        }
    }

    /// For an operation whose vectors, masks aside, all have lanes of one width.
    fn register_by_register(&mut self, op: Op, flags: Flags, ty: Type, args: &[Value]) -> Option<Value> {
        let data = args.iter().map(|&arg| self.ty(arg)).chain([ty]).find(|&ty| ty.is_vector() && !is_mask(ty));
        let packed = args.iter().copied().find(|&arg| self.is_packed(arg));
        let lanes = lane_count(match (data, packed) {
            (None, Some(mask)) => self.packed_type(mask),
            _ => register_type(data.unwrap_or(ty)),
        });
        let mut operands = Vec::new();
        for &arg in args {
            operands.push(match self.ty(arg) {
                mask if is_mask(mask) => self.mask_registers(arg, lanes)?,
                vector if vector.is_vector() => self.registers(arg),
                _ => Values::from_slice(&[arg]),
            });
        }
        let result = with_lanes(register_type(ty), lanes);
        let each = |index: u32| {
            let args: Values = operands.iter().map(|all| all[(index as usize).min(all.len() - 1)]).collect();
            self.on_register(op, flags, result, &args)
        };
        let registers: Values = (0..lane_count(ty).div_ceil(lanes)).map(each).collect::<Option<_>>()?;
        Some(self.packed(ty, &registers))
    }

    /// Lists an operation on single registers, or the right side of a `legalise` rule for it.
    fn on_register(&mut self, op: Op, flags: Flags, ty: Type, args: &[Value]) -> Option<Value> {
        let node = self.function.add(op, ty, args, Detail::None);
        self.function[node].flags = flags;
        if self.price(op, flags, ty, args).is_some() {
            self.insts.push(node);
            return Some(node);
        }
        if !ty.is_vector() || ty != register_type(ty) {
            return None;
        }
        let value = self.expand_by_rule(node)?;
        Some(if is_mask(ty) { self.mask_registers(value, lane_count(ty))?[0] } else { self.registers(value)[0] })
    }

    fn try_move(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        self.on_register(op, Flags::empty(), ty, args)
    }

    /// Lists one of the moves that every target must have rules for.
    fn must_move(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let moved = self.try_move(op, ty, args);
        moved.unwrap_or_else(|| self.refuse(ty, format_args!("without a proved rule, `{}` giving {ty}", op.name())))
    }

    /// The bits of a register, or of an `fp128`, as another such type.
    fn reinterpret(&mut self, mut value: Value, ty: Type) -> Value {
        while self.function[value].op == Op::Bitcast && self.ty(value) != ty {
            value = self.function.args(value)[0];
        }
        match self.function.constant(value) {
            _ if self.ty(value) == ty => value,
            Some(bits) => self.function.add_constant(ty, bits),
            None => self.must_move(Op::Bitcast, ty, &[value]),
        }
    }

    /// Like [`Legaliser::reinterpret`], but no poison lane spoils another that it comes to share a lane with.
    fn reinterpret_frozen(&mut self, mut register: Value, ty: Type) -> Value {
        let node = self.function[register];
        let came_as_wide =
            node.op == Op::Bitcast && lane_count(self.ty(self.function.args(register)[0])) <= lane_count(ty);
        if lane_count(ty) < lane_count(node.ty) && node.op != Op::Const && !came_as_wide {
            register = self.must_move(Op::Freeze, node.ty, &[register]);
        }
        self.reinterpret(register, ty)
    }

    /// The same register with more or fewer lanes. Added ones are arbitrary.
    fn resized(&mut self, value: Value, ty: Type) -> Value {
        match self.function.args(value) {
            _ if self.ty(value) == ty => value,
            &[original] if self.function[value].op == Op::Resize && self.ty(original) == ty => original,
            _ => self.must_move(Op::Resize, ty, &[value]),
        }
    }
}
