//! Writes a rule's pattern as a function, in operations that LLVM has.

use downright::ir::build::aligned;
use downright::ir::{Access, Detail, Error, GlobalId, Op, Ordering, Symbol, Type, Value};
use downright::{BodyBuilder, Build, ModuleBuilder};
use downright_proofs::{Class, Contract, Kind, Leaf, Operation, QuantityOrigin, Rule, Tree, VariableId, VariableKind};

/// For a constant that no expression reads.
const ANY_CONSTANT: u128 = 0x35;

/// A mask is passed as the integers that fill a register with as many lanes.
fn passed(ty: Type) -> Type {
    match ty.lanes() {
        Some(lanes) if ty.element() == Type::I1 => Type::vector(lanes, Type::int(128 / lanes)),
        _ => ty,
    }
}

/// What becomes of the value. A rule that covers its user too may hide another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Store,
    Return,
}

fn consumed(rule: &Rule) -> Type {
    let Kind::Operand(Class { contract, .. }) = &rule.kind else { return passed(rule.ty()) };
    match contract {
        Contract::Condition => Type::PTR,
        Contract::Address { mode } => match mode.strip_prefix("mem.").map_or(32, |bits| bits.parse().unwrap()) {
            128 => Type::FP128,
            bits => Type::int(bits),
        },
        Contract::Extension { to, .. } => *to,
    }
}

/// A module whose one function has the pattern at these quantities, if LLVM can say it.
pub fn module(rule: &Rule, quantities: &[u128], how: Use, attributes: &str) -> Option<String> {
    let mut module = ModuleBuilder::default();
    let symbols = ["near", "far"].map(|name| module.declare(name, Type::VOID, &[]));
    let params = Vec::from_iter([Type::PTR].into_iter().chain(rule.variables.iter().map(|it| passed(it.ty))));
    let function = module.declare("f", if how == Use::Return { consumed(rule) } else { Type::VOID }, &params);
    let define = |body: &mut BodyBuilder, params: &[Value]| {
        let mut writer = Writer { body, rule, quantities, symbols, variables: Vec::new(), seen: Vec::new() };
        for (id, &param) in (0..).zip(&params[1..]) {
            let value = writer.variable(id, param);
            writer.variables.push(value);
        }
        let value = writer.tree(&rule.pattern).ok_or_else(|| Error::new(0, "LLVM lacks an operation"))?;
        writer.consume(value, params[0], how);
        Ok::<_, Error>(())
    };
    module.define(function, define).ok()?;
    let text = module.finish().unwrap();
    let text = text.replace("declare void @near()", "@near = dso_local global [256 x i8] zeroinitializer, align 64");
    let text = text.replace("declare void @far()", "@far = external global [256 x i8]");
    Some(text.replacen(") {\n", &format!(") {attributes} {{\n"), 1))
}

struct Writer<'w, 'm> {
    body: &'w mut BodyBuilder<'m>,
    rule: &'w Rule,
    quantities: &'w [u128],
    symbols: [GlobalId; 2],
    variables: Vec<Value>,
    /// A part that a pattern has twice is one value.
    seen: Vec<(&'w Operation, Value)>,
}

impl<'w> Writer<'w, '_> {
    fn quantity(&self, origin: QuantityOrigin) -> Option<u128> {
        Some(self.quantities[self.rule.quantities.iter().position(|quantity| quantity.origin == origin)?])
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.body.parts().0.add_constant(ty, bits)
    }

    fn variable(&mut self, id: VariableId, mut param: Value) -> Value {
        let ty = self.rule.variable(id).ty;
        match self.rule.variable(id).kind {
            VariableKind::Constant => {
                self.constant(ty, self.quantity(QuantityOrigin::Constant(id)).unwrap_or(ANY_CONSTANT))
            }
            VariableKind::Leaf(Leaf::Frame) => {
                let (slot, _) = self.body.slot(Type::vector(32, Type::I64));
                // Otherwise the optimiser would keep it in registers.
                self.body.store(slot, param, aligned(8));
                slot
            }
            VariableKind::Leaf(leaf) => {
                let symbol = Detail::Symbol(Symbol::Global(self.symbols[usize::from(leaf == Leaf::Far)]));
                self.body.parts().0.add_leaf(Op::Symbol, Type::PTR, symbol)
            }
            _ if passed(ty) != ty => self.body.with_constant(Op::Eq, param, 5),
            _ => {
                let zeros = self.quantity(QuantityOrigin::KnownZeros(id)).map(|zeros| (Op::And, !zeros));
                let ones = self.quantity(QuantityOrigin::KnownOnes(id)).map(|ones| (Op::Or, ones));
                for (op, bits) in zeros.into_iter().chain(ones) {
                    param = self.body.with_constant(op, param, bits);
                }
                param
            }
        }
    }

    fn tree(&mut self, tree: &'w Tree) -> Option<Value> {
        Some(match tree {
            Tree::Variable(id) => self.variables[usize::from(*id)],
            Tree::Literal(ty, bits) => self.constant(*ty, bits.value(self.quantities)),
            Tree::Operation(operation) => match self.seen.iter().find(|seen| seen.0 == operation) {
                Some(seen) => seen.1,
                None => {
                    let args =
                        operation.operands.iter().map(|operand| self.tree(operand)).collect::<Option<Vec<_>>>()?;
                    let value = self.operation(operation, &args)?;
                    self.seen.push_mut((operation, value)).1
                }
            },
            Tree::Shared(_) => unreachable!("a pattern shares only variables"),
        })
    }

    fn first_lane(&mut self, ty: Type, scalar: Value) -> Value {
        let empty = self.body.poison(ty);
        self.body.with_lane(empty, 0, scalar)
    }

    fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        let first = self.first_lane(ty, scalar);
        self.body.pick(first, (0..ty.lanes().unwrap()).map(|_| 0))
    }

    fn operation(&mut self, operation: &Operation, args: &[Value]) -> Option<Value> {
        let &Operation { op, flags, principal, result: ty, atomicity, .. } = operation;
        let lanes = ty.lanes().unwrap_or(1);
        Some(match (op, args) {
            // The function's own branch takes its place.
            (Op::Br, &[condition]) => condition,
            (Op::Load | Op::Store | Op::AtomicRmw | Op::CompareSwap | Op::Fence, _) => {
                let bytes = if op == Op::Fence { 1 } else { principal.bits().div_ceil(8).next_power_of_two() };
                let failure = if op == Op::CompareSwap { Ordering::Monotonic } else { Ordering::NotAtomic };
                let access =
                    Access { ordering: atomicity.ordering, update: atomicity.update, failure, ..aligned(bytes.into()) };
                self.body.emit_with(op, ty, args, Detail::Access(access))
            }
            (Op::Splat, &[scalar]) => self.splat(ty, scalar),
            (Op::Resize, &[from]) => match self.body.ty(from).lanes() {
                Some(had) => self.body.pick(from, (0..lanes).map(|lane| if lane < had { lane } else { u32::MAX })),
                None => self.first_lane(ty, from),
            },
            (Op::Upper, &[whole]) => self.body.pick(whole, lanes..2 * lanes),
            (Op::Join, &[low, high]) => self.body.shuffle(low, high, 0..lanes),
            (Op::Permute, &[first, second, indices]) => {
                let (bits, width) = (self.body.function().constant(indices)?, ty.element().bits());
                let mask = (0..lanes).map(|lane| (bits >> (lane * width)) as u32 % (2 * lanes));
                self.body.shuffle(first, second, mask)
            }
            (Op::ShlAll | Op::LShrAll | Op::AShrAll, &[vector, count]) => {
                let counts = match self.body.function().constant(count) {
                    Some(count) => self.body.constant(ty, count),
                    None => self.splat(ty, count),
                };
                self.body.binary(op.in_each_lane(), vector, counts)
            }
            (Op::Low | Op::High | Op::Pack, _) => return None,
            _ => {
                let value = self.body.emit(op, ty, args);
                self.body.parts().0[value].flags = flags;
                value
            }
        })
    }

    /// Uses the value as the rule's kind wants it used, and ends the function.
    fn consume(&mut self, value: Value, pointer: Value, how: Use) {
        let (ty, result) = (self.body.ty(value), consumed(self.rule));
        let value = match &self.rule.kind {
            Kind::Operand(Class { contract, .. }) => match contract {
                Contract::Condition => {
                    let other = self.body.offset(pointer, 8);
                    self.body.select(value, pointer, other)
                }
                Contract::Address { .. } => self.body.load(result, value, aligned(1)),
                Contract::Extension { signed, .. } => {
                    self.body.emit(if *signed { Op::SExt } else { Op::ZExt }, result, &[value])
                }
            },
            _ if matches!(&self.rule.pattern, Tree::Operation(root) if root.op == Op::Br) => {
                let (yes, end) = (self.body.new_block(), self.body.new_block());
                self.body.branch(value, yes, end, &[]);
                self.body.enter(yes);
                self.body.store(pointer, pointer, aligned(8));
                self.body.jump(end);
                self.body.enter(end);
                value
            }
            _ if ty != result => self.body.emit(Op::SExt, result, &[value]),
            _ => value,
        };
        let value = (result != Type::VOID).then_some(value);
        if let (Some(value), Use::Store) = (value, how) {
            self.body.store(value, pointer, aligned(1));
        }
        self.body.ret(value.filter(|_| how == Use::Return));
    }
}
