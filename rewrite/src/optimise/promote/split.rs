//! Rewrites all that touches a promotable local as loads and stores of whole variables, each at its own type.

use std::cmp::Ordering;

use downright_ir::cfg::Cfg;
use downright_ir::{Access, Align, Detail, EntityRef, Function, Module, Op, SecondaryMap, Substitution, Type, Value};
use smallvec::SmallVec;

use super::slices::{Bulk, LocalId, Locals, Place, Slice};
use super::{Variable, Variables};

pub fn into_variables(module: &Module, function: &mut Function, cfg: &Cfg, locals: &Locals) -> Variables {
    let mut splitter = Splitter {
        module,
        function,
        locals,
        first: SecondaryMap::new(),
        variables: Variables::default(),
        substitution: Substitution::default(),
        insts: Vec::new(),
    };
    for (id, local) in locals.locals.iter().filter(|(_, local)| local.promotable) {
        splitter.first[id] = splitter.variables.types.len();
        splitter.variables.types.extend(local.slices.iter().map(|slice| slice.ty));
    }
    for &block in cfg.reverse_postorder() {
        let mut insts = std::mem::take(&mut splitter.function.blocks[block].insts);
        insts.drain(..).for_each(|inst| splitter.split(inst));
        insts.append(&mut splitter.insts);
        splitter.function.blocks[block].insts = insts;
    }
    splitter.function.substitute(&splitter.substitution);
    splitter.variables
}

struct Splitter<'a> {
    module: &'a Module,
    function: &'a mut Function,
    locals: &'a Locals,
    /// The variable of each local's first slice.
    first: SecondaryMap<LocalId, usize>,
    variables: Variables,
    substitution: Substitution,
    insts: Vec<Value>,
}

/// One side of a copy.
#[derive(Clone, Copy)]
struct Side {
    pointer: Value,
    align: Align,
}

impl Splitter<'_> {
    fn split(&mut self, inst: Value) {
        let (locals, args) = (self.locals, self.function.args(inst));
        if locals.place(inst).is_some() {
            return;
        }
        let Some((pointer, place)) = args.iter().find_map(|&arg| Some((arg, locals.place(arg)?))) else {
            return self.insts.push(inst);
        };
        let (node, first) = (self.function[inst], args[0]);
        self.function.origin = node.origin;
        match node.op {
            Op::Load | Op::Store => {
                let (ty, side) = (
                    self.function[if node.op == Op::Load { inst } else { first }].ty,
                    Side { pointer, align: Align::ONE },
                );
                match self.only_variable(place, ty).filter(|&variable| self.variables.types[variable] == ty) {
                    Some(variable) => {
                        self.variables.accessed[inst] = variable.into();
                        self.insts.push(inst);
                    }
                    None if node.op == Op::Store => self.store(side, 0, first),
                    None => {
                        let load = self.load(side, 0, ty);
                        self.substitution.replace(inst, load);
                    }
                }
            }
            _ => match Bulk::of(self.module, self.function, inst).expect("any other use keeps a local in memory") {
                // What a local held before is of no use, so it needs no phi round a loop.
                Bulk::LifetimeStart if place.offset == 0 => {
                    for (offset, ty) in self.parts(place, u32::MAX.into()) {
                        let undefined = self.function.add_leaf(Op::Undef, ty, Detail::None);
                        self.store(Side { pointer, align: Align::ONE }, offset, undefined);
                    }
                }
                Bulk::LifetimeStart | Bulk::LifetimeEnd => {}
                Bulk::Clear(length) => {
                    for (offset, ty) in self.parts(place, length) {
                        let zero = match ty.is_scalar() {
                            true => self.function.add_constant(ty, 0),
                            false => self.function.add_leaf(Op::Zero, ty, Detail::None),
                        };
                        self.store(self.side(inst, 0), offset, zero);
                    }
                }
                Bulk::Copy(length) => {
                    // The two sides may overlap, so all is read first.
                    let (to, from, parts) = (self.side(inst, 0), self.side(inst, 1), self.parts(place, length));
                    let values: Vec<_> = parts.into_iter().map(|(at, ty)| (at, self.load(from, at, ty))).collect();
                    values.into_iter().for_each(|(offset, value)| self.store(to, offset, value));
                }
            },
        }
    }

    /// The variables that hold some of a value of this type at a place, each with its slice.
    fn variables(&self, place: Place, ty: Type) -> SmallVec<[(Variable, Slice); 2]> {
        let (local, size) = (&self.locals.locals[place.local], self.size(ty));
        let variable = |index| (Variable::new(self.first[place.local] + index), local.slices[index]);
        local.overlapping(place.offset, place.offset + size).map(variable).collect()
    }

    /// The variable that holds just such a value.
    fn only_variable(&self, place: Place, ty: Type) -> Option<Variable> {
        match self.variables(place, ty)[..] {
            [(variable, slice)] if (slice.offset, slice.size) == (place.offset, self.size(ty)) => Some(variable),
            _ => None,
        }
    }

    fn size(&self, ty: Type) -> u64 {
        self.module.store_size(ty).expect("what a local is cut by has a size")
    }

    /// The type of each slice in `length` bytes from `place`, with its offset from there.
    fn parts(&self, place: Place, length: u64) -> Vec<(u64, Type)> {
        let slices = &self.locals.locals[place.local].slices[self.locals.within(place, length)];
        slices.iter().map(|slice| (slice.offset - place.offset, slice.ty)).collect()
    }

    fn side(&self, call: Value, argument: usize) -> Side {
        let attrs = self.function.call_site(call).signature.params[argument].attrs;
        let align = self.module.attributes(attrs).align.unwrap_or(Align::ONE);
        Side { pointer: self.function.args(call)[argument + 1], align }
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value], detail: Detail) -> Value {
        let value = self.function.add(op, ty, args, detail);
        self.insts.push(value);
        value
    }

    /// The place of the bytes at `offset`, if they are in a local that is promoted.
    fn place(&self, side: Side, offset: u64) -> Option<Place> {
        self.locals.place(side.pointer).map(|place| Place { offset: place.offset + offset, ..place })
    }

    /// How to reach the bytes at `offset` in memory.
    fn reach(&mut self, side: Side, offset: u64) -> (Value, Detail) {
        let access = Detail::Access(Access::plain(side.align.at_offset(offset)));
        if offset == 0 {
            return (side.pointer, access);
        }
        let offset = self.function.add_constant(Type::I64, offset.into());
        (self.emit(Op::PtrAdd, self.function[side.pointer].ty, &[side.pointer, offset], Detail::None), access)
    }

    fn load(&mut self, side: Side, offset: u64, ty: Type) -> Value {
        let Some(place) = self.place(side, offset) else {
            let (pointer, access) = self.reach(side, offset);
            return self.emit(Op::Load, ty, &[pointer], access);
        };
        if let Some(variable) = self.only_variable(place, ty) {
            return self.load_variable(side, variable, ty);
        }
        let (integer, mut whole) = (Type::int(8 * self.size(ty) as u32), None);
        for (variable, slice) in self.variables(place, ty) {
            let part = self.load_variable(side, variable, Type::int(8 * slice.size as u32));
            let part = self.shift(Op::LShr, part, place.offset.saturating_sub(slice.offset));
            let part = self.resize(part, integer);
            let part = self.shift(Op::Shl, part, slice.offset.saturating_sub(place.offset));
            whole = Some(whole.map_or(part, |low| self.emit(Op::Or, integer, &[low, part], Detail::None)));
        }
        let whole = whole.unwrap_or_else(|| self.function.add_leaf(Op::Undef, integer, Detail::None));
        self.reinterpret(whole, ty)
    }

    fn store(&mut self, side: Side, offset: u64, value: Value) {
        let ty = self.function[value].ty;
        let Some(place) = self.place(side, offset) else {
            let (pointer, access) = self.reach(side, offset);
            self.emit(Op::Store, Type::VOID, &[value, pointer], access);
            return;
        };
        if let Some(variable) = self.only_variable(place, ty) {
            return self.store_variable(side, variable, value);
        }
        let whole = self.reinterpret(value, Type::int(8 * self.size(ty) as u32));
        for (variable, slice) in self.variables(place, ty) {
            let part = self.shift(Op::LShr, whole, slice.offset - place.offset);
            let part = self.resize(part, Type::int(8 * slice.size as u32));
            self.store_variable(side, variable, part);
        }
    }

    fn load_variable(&mut self, side: Side, variable: Variable, ty: Type) -> Value {
        let access = Detail::Access(Access::plain(Align::ONE));
        let load = self.emit(Op::Load, self.variables.types[variable], &[side.pointer], access);
        self.variables.accessed[load] = variable.into();
        self.reinterpret(load, ty)
    }

    fn store_variable(&mut self, side: Side, variable: Variable, value: Value) {
        let (value, access) = (self.reinterpret(value, self.variables.types[variable]), Access::plain(Align::ONE));
        let store = self.emit(Op::Store, Type::VOID, &[value, side.pointer], Detail::Access(access));
        self.variables.accessed[store] = variable.into();
    }

    fn shift(&mut self, op: Op, value: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return value;
        }
        let ty = self.function[value].ty;
        let amount = self.function.add_constant(ty, (8 * bytes).into());
        self.emit(op, ty, &[value, amount], Detail::None)
    }

    fn resize(&mut self, value: Value, ty: Type) -> Value {
        match self.function[value].ty.bits().cmp(&ty.bits()) {
            Ordering::Less => self.emit(Op::ZExt, ty, &[value], Detail::None),
            Ordering::Equal => value,
            Ordering::Greater => self.emit(Op::Trunc, ty, &[value], Detail::None),
        }
    }

    /// The same bits as another type.
    fn reinterpret(&mut self, mut value: Value, to: Type) -> Value {
        while self.function[value].ty != to {
            let (op, ty) = match (self.function[value].ty, to) {
                (Type::PTR, _) => (Op::PtrToInt, Type::I64),
                (Type::I64, Type::PTR) => (Op::IntToPtr, Type::PTR),
                (_, Type::PTR) => (Op::Bitcast, Type::I64),
                _ => (Op::Bitcast, to),
            };
            value = self.emit(op, ty, &[value], Detail::None);
        }
        value
    }
}
