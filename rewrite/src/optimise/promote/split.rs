//! Rewrites all that touches a promotable local as loads and stores of whole variables, each at its own type.

use downright_ir::cfg::Cfg;
use downright_ir::{Access, Align, Detail, EntityRef, Function, Module, Op, SecondaryMap, Substitution, Type, Value};

use super::slices::{Bulk, LocalId, Locals, Place};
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
                let variable = self.variable(place);
                let ty = self.variables.types[variable];
                if node.op == Op::Store {
                    self.function.args_mut(inst)[0] = self.reinterpret(first, ty);
                } else if ty != node.ty {
                    let load = self.load(Side { pointer, align: Align::ONE }, 0, node.ty);
                    return self.substitution.replace(inst, load);
                }
                self.variables.accessed[inst] = variable.into();
                self.insts.push(inst);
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

    fn variable(&self, place: Place) -> Variable {
        Variable::new(self.first[place.local] + self.locals.within(place, 1).start)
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

    /// How to reach the bytes at `offset`: by a pointer, or else as a variable.
    fn reach(&mut self, side: Side, offset: u64) -> (Value, Detail, Option<Variable>) {
        let access = Detail::Access(Access::plain(side.align.at_offset(offset)));
        let place = self.locals.place(side.pointer);
        if place.is_some() || offset == 0 {
            let variable = place.map(|place| self.variable(Place { offset: place.offset + offset, ..place }));
            return (side.pointer, access, variable);
        }
        let offset = self.function.add_constant(Type::I64, offset.into());
        (self.emit(Op::PtrAdd, self.function[side.pointer].ty, &[side.pointer, offset], Detail::None), access, None)
    }

    fn load(&mut self, side: Side, offset: u64, ty: Type) -> Value {
        let (pointer, access, variable) = self.reach(side, offset);
        let load =
            self.emit(Op::Load, variable.map_or(ty, |variable| self.variables.types[variable]), &[pointer], access);
        self.variables.accessed[load] = variable.into();
        self.reinterpret(load, ty)
    }

    fn store(&mut self, side: Side, offset: u64, value: Value) {
        let (pointer, access, variable) = self.reach(side, offset);
        let value = variable.map_or(value, |variable| self.reinterpret(value, self.variables.types[variable]));
        let store = self.emit(Op::Store, Type::VOID, &[value, pointer], access);
        self.variables.accessed[store] = variable.into();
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
