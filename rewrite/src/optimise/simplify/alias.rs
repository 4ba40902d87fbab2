//! Which writes may change which bytes.

use cranelift_entity::EntitySet;
use cranelift_entity::packed_option::PackedOption;
use downright_ir::cfg::Cfg;
use downright_ir::intrinsic::Open;
use downright_ir::{
    Attribute, Block, Detail, Function, GlobalId, GlobalKind, MemoryUse, Module, Op, Param, SecondaryMap, Substitution,
    Symbol, Value,
};

use super::{Context, constants};

/// How many `ptradd`s are followed in search of the object that a pointer came from.
const MAX_STEPS: usize = 8;

/// A pointer, as a constant offset from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    base: Base,
    offset: u64,
}

impl Address {
    /// The pointer that it is an offset from, unless that is a global.
    pub fn base(self) -> Option<Value> {
        if let Base::Value(base) = self.base { Some(base) } else { None }
    }

    /// Whether `size` bytes from here include all those of another access.
    pub fn covers(self, size: u64, other: Self, other_size: u64) -> bool {
        self.base == other.base && size.checked_sub(other_size) >= Some(other.offset.wrapping_sub(self.offset))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    Value(Value),
    /// Equal symbols need not be one value.
    Global(GlobalId),
}

/// What a pointer's provenance says that it may reach.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Object {
    /// An `alloca`, or what a `noalias` parameter points to.
    Local(Value),
    Variable(GlobalId),
    /// Anything that was there before the function ran.
    Argument,
    /// Anything whose address has escaped.
    Escaped,
    Anything,
}

/// The function as the queries see it, with the replacements that have yet to be made.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub substitution: &'a Substitution,
}

impl View<'_> {
    /// The bits that a load gives, if it reads a number from a constant.
    pub fn constant_load(self, load: Value) -> Option<u128> {
        let (node, Address { base, offset }) = (&self.function[load], self.address(self.function.args(load)[0]));
        let (Base::Global(global), Detail::Access(access)) = (base, node.detail) else { return None };
        let is_number = (node.ty.is_int() || node.ty.is_float()) && node.ty.bits().is_multiple_of(8);
        (access.is_plain() && is_number)
            .then(|| constants::read(self.module, global, offset, node.ty.bits() as u64 / 8))?
    }

    /// What an `extractvalue` gives, if it was inserted just so.
    pub fn inserted_member(self, extract: Value) -> Option<Value> {
        let (function, mut user) = (self.function, extract);
        for _ in 0..MAX_STEPS {
            user = Some(self.substitution.resolve(function.args(user)[0]))
                .filter(|&it| function[it].op == Op::InsertValue)?;
            let (wanted, inserted) = (function.indices(extract), function.indices(user));
            if wanted.iter().zip(inserted).all(|(a, b)| a == b) {
                return (wanted == inserted).then(|| function.args(user)[1]);
            }
        }
        None
    }

    pub fn address(self, pointer: Value) -> Address {
        let (mut pointer, mut offset) = (self.substitution.resolve(pointer), 0u64);
        for _ in 0..MAX_STEPS {
            let (Op::PtrAdd, &[base, step]) = (self.function[pointer].op, self.function.args(pointer)) else { break };
            let Some(step) = self.function.constant(self.substitution.resolve(step)) else { break };
            (pointer, offset) = (self.substitution.resolve(base), offset.wrapping_add(step as u64));
        }
        match self.function[pointer].detail {
            Detail::Symbol(Symbol::Global(global)) => Address { base: Base::Global(global), offset },
            _ => Address { base: Base::Value(pointer), offset },
        }
    }
}

pub struct Aliases {
    context: Context,
    noalias: EntitySet<Value>,
    /// The locals that only pointers made from them by `ptradd` can reach.
    private: EntitySet<Value>,
}

impl Aliases {
    pub fn new(module: &Module, function: &Function, cfg: &Cfg, context: Context) -> Self {
        let mut this = Self { context, noalias: EntitySet::new(), private: EntitySet::new() };
        let declared = module.globals[function.id].signature().map_or(&[][..], |signature| &signature.params);
        for (index, &param) in function.params.iter().enumerate().filter(|_| context == Context::Final) {
            if promises(module, function, &function.params, declared, index, Attribute::NOALIAS) {
                this.noalias.insert(param);
                this.private.insert(param);
            }
        }
        let entry = &function.blocks[Block::ENTRY].insts;
        this.private.extend(entry.iter().copied().filter(|&inst| function[inst].op == Op::Alloca));
        if !this.private.is_empty() {
            this.remove_escaped(module, function, cfg);
        }
        this
    }

    fn remove_escaped(&mut self, module: &Module, function: &Function, cfg: &Cfg) {
        let insts = || cfg.reverse_postorder().iter().flat_map(|&block| &function.blocks[block].insts).copied();
        let mut roots = SecondaryMap::<Value, PackedOption<Value>>::with_capacity(function.value_count());
        self.private.iter().for_each(|local| roots[local] = local.into());
        for inst in insts().filter(|&inst| function[inst].op == Op::PtrAdd) {
            roots[inst] = roots[function.args(inst)[0]];
        }
        for inst in insts() {
            for (index, &arg) in function.args(inst).iter().enumerate() {
                if let Some(local) = roots[arg].expand()
                    && captures(module, function, inst, index)
                {
                    self.private.remove(local);
                }
            }
        }
    }

    /// Whether an instruction that writes memory may change any of `size` bytes at `address`.
    pub fn may_change(&self, view: View, writer: Value, address: Address, size: u64) -> bool {
        let View { module, function, .. } = view;
        let object = self.object(view, address.base);
        let is_private = matches!(object, Object::Local(local) if self.private.contains(local));
        let reaches = |other: Address| self.may_be_one(object, self.object(view, other.base));
        match (function[writer].op, function[writer].detail, function.args(writer)) {
            (Op::Store, Detail::Access(access), &[value, pointer]) if access.is_plain() => {
                let written = view.address(pointer);
                if written.base != address.base {
                    return reaches(written);
                }
                let distance = written.offset.wrapping_sub(address.offset);
                distance < size
                    || module.store_size(function[value].ty).is_none_or(|size| distance.wrapping_neg() < size)
            }
            (Op::Call | Op::Invoke, _, args) => {
                let (flags, memory) = function.call_attributes(module, writer);
                let is_reached = |&arg: &Value| function[arg].ty.element().is_pointer() && reaches(view.address(arg));
                // The second return of `setjmp` comes after any of the function's own stores.
                flags.contains(Attribute::RETURNS_TWICE)
                    || !is_private && (memory.contains(MemoryUse::WRITES_OTHER) || function[args[0]].op == Op::Asm)
                    || memory.contains(MemoryUse::WRITES_ARGUMENTS) && args[1..].iter().any(is_reached)
            }
            _ => !is_private,
        }
    }

    fn object(&self, view: View, base: Base) -> Object {
        let variable = |global: GlobalId| match view.module.globals[global].kind {
            GlobalKind::Variable { .. } => Object::Variable(global),
            _ => Object::Escaped,
        };
        let mut pointer = match base {
            Base::Global(global) => return variable(global),
            Base::Value(pointer) => pointer,
        };
        for _ in 0..MAX_STEPS {
            let node = &view.function[pointer];
            match (node.op, node.detail) {
                (Op::PtrAdd, _) => pointer = view.substitution.resolve(view.function.args(pointer)[0]),
                (_, Detail::Symbol(Symbol::Global(global))) => return variable(global),
                (Op::Alloca, _) => return Object::Local(pointer),
                (Op::Param, _) if self.noalias.contains(pointer) => return Object::Local(pointer),
                (Op::Param, _) if self.context == Context::Final => return Object::Argument,
                // A rule may have made this from a private local since the escapes were found.
                (op, _) if op.scalar_arity().is_some() => break,
                _ => return Object::Escaped,
            }
        }
        Object::Anything
    }

    fn may_be_one(&self, a: Object, b: Object) -> bool {
        use Object::*;
        match (a, b) {
            (Local(_) | Variable(_), Local(_) | Variable(_)) => a == b,
            (Local(_), Argument) | (Argument, Local(_)) => false,
            (Local(local), Escaped) | (Escaped, Local(local)) => !self.private.contains(local),
            _ => true,
        }
    }
}

/// Whether an instruction may let something else reach memory through its operand at `index`.
fn captures(module: &Module, function: &Function, inst: Value, index: usize) -> bool {
    match (function[inst].op, function[inst].detail) {
        (Op::PtrAdd, _) => false,
        (Op::Load | Op::Store, Detail::Access(access)) => !access.is_plain() || index + 1 < function.args(inst).len(),
        (Op::Call, _) if Open::of(module, function, inst).is_some() => false,
        (Op::Call | Op::Invoke, _) if index > 0 => {
            let site = function.call_site(inst);
            let callee = function.callee(inst).and_then(|callee| module.globals[callee].signature());
            let arguments = site.arguments(function.args(inst));
            let says_not = |signature: &downright_ir::Signature| {
                promises(module, function, arguments, &signature.params, index - 1, Attribute::NOCAPTURE)
            };
            !says_not(&site.signature) && !callee.is_some_and(says_not)
        }
        _ => true,
    }
}

/// Whether the value at `index` is declared with an attribute. Values that were cut into pieces no longer line up with
/// their declarations, and promise nothing.
fn promises(
    module: &Module,
    function: &Function,
    values: &[Value],
    declared: &[Param],
    index: usize,
    attribute: Attribute,
) -> bool {
    declared.get(index).is_some_and(|param| module.attributes(param.attrs).has(attribute))
        && values.len() == declared.len()
        && function[values[index]].ty.is_pointer()
        && declared.iter().all(|param| !param.ty.is_compound())
}
