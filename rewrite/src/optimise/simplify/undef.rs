//! Which values may be `undef`. To LLVM such a value may differ at each use, which a rule's proof does not allow for.

use cranelift_entity::EntitySet;
use downright_ir::cfg::Groups;
use downright_ir::{Attribute, Attrs, Detail, EntityRef, Function, Module, Op, Value};

/// The values that have no `undef` bits. They may be poison.
pub fn settled(module: &Module, function: &Function) -> EntitySet<Value> {
    let promises = |attrs: Attrs| module.attributes(attrs).has(Attribute::NOUNDEF);
    let is_marked = |load| {
        function.annotations.metadata.get(&load).into_iter().flatten().any(|&(kind, _)| module.name(kind) == "noundef")
    };
    let declared = module.globals[function.id].signature().map_or(&[][..], |signature| &signature.params);
    let inherits = |op: Op| op == Op::Phi || op != Op::Freeze && op.scalar_arity().is_some();
    let may_be_settled = |&value: &Value| match (function[value].op, function[value].detail) {
        (Op::Const | Op::Symbol | Op::Alloca | Op::Freeze, _) => true,
        (Op::Param, Detail::Index(index)) => promises(declared[index as usize].attrs),
        (Op::Load, _) => is_marked(value),
        (Op::Call | Op::Invoke, Detail::Call(site)) => promises(function.calls[site].signature.result.attrs),
        (op, _) => inherits(op),
    };
    let (hopeful, mut pending): (Vec<_>, Vec<_>) =
        (0..function.value_count()).map(Value::new).partition(may_be_settled);
    let mut settled = EntitySet::new();
    settled.extend(hopeful);

    let heirs = function.insts().filter(|&inst| inherits(function[inst].op));
    let uses = Vec::from_iter(heirs.flat_map(|inst| function.args(inst).iter().map(move |arg| (arg.index(), inst))));
    let users = Groups::new(function.value_count(), &uses);
    while let Some(value) = pending.pop() {
        pending.extend(users.get(value.index()).iter().filter(|&&user| settled.remove(user)));
    }
    settled
}
