//! What legalisation asks of the rule set: what the target lowers, `legalise` rules, and steps.

use std::fmt::Write;

use downright_ir::{Access, Flags, Function, Op, Type, Value};
use downright_proofs::{Binding, Builder, Features, OpSet, Subject, Table, View};
use smallvec::SmallVec;

use super::Legaliser;

/// Rules that nest deeper than this are expanding operations into each other.
const MAX_DEPTH: u32 = 32;

/// A function as rules see it, from the operation that they may replace.
struct Graph<'a> {
    function: &'a Function,
    root: Value,
}

impl Subject for Graph<'_> {
    type Id = Value;

    fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn ops(&self, value: Value) -> OpSet {
        OpSet::of(self.function[value].op)
    }

    fn view(&self, value: Value, op: Op, index: usize) -> Option<View<Value>> {
        let (node, args) = (&self.function[value], self.function.args(value));
        (node.op == op && index == 0 && op.lane_arity().is_some())
            .then(|| view(op, node.flags, self.function.principal_type(value), args))
    }

    fn constant(&self, value: Value) -> Option<u128> {
        self.function.constant(value)
    }

    fn can_absorb(&self, value: Value) -> bool {
        value == self.root
    }
}

/// The operands of an operation as selection is sure to see them: constants, and values that it cannot look into.
struct Operands<'a> {
    function: &'a Function,
    features: Features,
}

impl Subject for Operands<'_> {
    type Id = Value;

    fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn ops(&self, value: Value) -> OpSet {
        OpSet::of(self.function[value].op)
    }

    fn view(&self, _: Value, _: Op, _: usize) -> Option<View<Value>> {
        None
    }

    fn constant(&self, value: Value) -> Option<u128> {
        self.function.constant(value)
    }

    fn features(&self) -> Features {
        self.features
    }
}

fn view(op: Op, flags: Flags, principal: Type, args: &[Value]) -> View<Value> {
    let operands = [0, 1, 2].map(|at| args[at.min(args.len() - 1)]);
    View { op, principal, flags, access: Access::default(), operands }
}

impl Builder for Legaliser<'_> {
    type Id = Value;

    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.function.add_constant(ty, bits)
    }

    fn operation(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        self.compute(op, flags, ty, operands)
    }
}

impl Legaliser<'_> {
    /// Whether the target takes the operation as it is, giving a `result` from a `first` operand, both legal.
    #[inline]
    pub(super) fn lowers(&self, op: Op, result: Type, first: Type) -> bool {
        let principal = if op.is_typed_by_operand() { first } else { result };
        op == Op::Freeze || self.rules.lowers(op, principal, first, self.features)
    }

    /// What the best lowering of an operation on these operands costs, if there is one.
    pub(super) fn price(&self, op: Op, flags: Flags, result: Type, args: &[Value]) -> Option<u32> {
        let root = view(op, flags, if op.is_typed_by_operand() { self.ty(args[0]) } else { result }, args);
        let operands = Operands { function: self.function, features: self.features };
        Some(self.rules.best_match(Table::Lower, &operands, args[0], &root)?.rule.cost())
    }

    #[inline]
    pub(super) fn lowers_access(&self, op: Op, ty: Type) -> bool {
        self.rules.lowers(op, ty, if op == Op::Load { Type::PTR } else { ty }, self.features)
    }

    /// Lists the right side of the best `legalise` rule that matches `node`.
    pub(super) fn expand_by_rule(&mut self, node: Value) -> Option<Value> {
        let (graph, op) = (Graph { function: self.function, root: node }, self.function[node].op);
        let found = self.rules.best_match(Table::Legalise, &graph, node, &graph.view(node, op, 0)?)?;
        if self.depth == MAX_DEPTH || self.refusal.is_some() {
            return Some(self.refuse(self.ty(node), format_args!("`{}`, which rules expand without end,", op.name())));
        }
        self.rules.note_fired(found.rule_id());
        self.depth += 1;
        let value = found.build(self);
        self.depth -= 1;
        Some(value)
    }

    /// Lists the right side of a step that gives a `result`.
    pub(super) fn step(&mut self, name: &str, result: Type, args: &[Value]) -> Value {
        let bind = |&arg: &Value| self.function.constant(arg).map_or(Binding::Value(arg), Binding::Constant);
        let bindings: SmallVec<[_; 4]> = args.iter().map(bind).collect();
        let rules = self.rules;
        let value = rules.step(name).and_then(|step| step.apply(self, &bindings));
        value.unwrap_or_else(|| self.refuse(result, format_args!("without a proof of the step `{name}`, this")))
    }

    /// Like [`Legaliser::step`], for one that has an instance at each legal integer type.
    pub(super) fn sized_step(&mut self, name: &str, args: &[Value]) -> Value {
        let ty = self.ty(args[0]);
        let mut instance = std::mem::take(&mut self.step_name);
        instance.clear();
        write!(instance, "{name}<{ty}>").expect("a string takes any text");
        let value = self.step(&instance, ty, args);
        self.step_name = instance;
        value
    }
}
