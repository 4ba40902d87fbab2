//! Turns the parameters and arguments that travel on the stack into loads and stores, which rules then select.

use downright_ir::runtime::Callee;
use downright_ir::{Access, Align, Area, Block, Detail, Error, Function, Module, Op, Substitution, Tail, Type, Value};
use downright_isa::{Location, Piece, Placement};

use super::Prepared;

/// A larger `byval` argument is copied by `memcpy`.
const INLINE_COPY_BYTES: u32 = 256;

pub(super) fn make_explicit(module: &Module, function: &mut Function, prepared: &mut Prepared) -> Result<(), Error> {
    if let Some(index) = prepared.own.returned_argument {
        let pointer = function.params[index as usize];
        for ret in function.blocks.keys().filter_map(|block| function.terminator(block)).collect::<Vec<_>>() {
            if function[ret].op == Op::Ret {
                function.set_args(ret, &[function.args(ret), &[pointer]].concat());
            }
        }
    }

    let mut substitution = Substitution::default();
    for block in function.blocks.keys() {
        let uses_stack =
            |inst: Value| placement(function, prepared, inst).is_some_and(|placement| placement.used.stack_bytes > 0);
        let has_parameters = block == Block::ENTRY && prepared.own.used.stack_bytes > 0;
        if !has_parameters && !function.blocks[block].insts.iter().any(|&inst| uses_stack(inst)) {
            continue;
        }
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut writer = Writer { module, function, block };
        if has_parameters {
            writer.function.origin = writer.function[insts[0]].origin;
            writer.load_parameters(&prepared.own, &mut substitution);
        }
        for inst in insts {
            if let Some(placement) = placement(writer.function, prepared, inst).cloned() {
                writer.store_arguments(inst, &placement, prepared)?;
            }
            writer.function.blocks[block].insts.push(inst);
        }
    }
    function.substitute(&substitution);
    Ok(())
}

fn placement<'p>(function: &Function, prepared: &'p Prepared, inst: Value) -> Option<&'p Placement> {
    match (function[inst].op, function[inst].detail) {
        (Op::Call | Op::Invoke, Detail::Call(site)) => prepared.calls[site].as_deref(),
        _ => None,
    }
}

struct Writer<'w> {
    module: &'w Module,
    function: &'w mut Function,
    block: Block,
}

impl Writer<'_> {
    fn append(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let detail =
            if matches!(op, Op::Load | Op::Store) { Detail::Access(Access::plain(Align::ONE)) } else { Detail::None };
        self.function.append(self.block, op, ty, args, detail)
    }

    fn offset(&mut self, pointer: Value, bytes: u32) -> Value {
        let bytes = self.function.add_constant(Type::I64, bytes.into());
        self.append(Op::PtrAdd, Type::PTR, &[pointer, bytes])
    }

    fn address(&mut self, area: Area, offset: u32) -> Value {
        let area = self.function.add_leaf(Op::Area, Type::PTR, Detail::Area(area));
        self.offset(area, offset)
    }

    fn load_parameters(&mut self, own: &Placement, substitution: &mut Substitution) {
        for (index, piece) in own.arguments.iter().enumerate() {
            let (param, ty) = (self.function.params[index], self.function[self.function.params[index]].ty);
            let value = match piece.location {
                Location::Copied { offset, .. } => self.address(Area::StackArguments, offset),
                Location::Stack(offset) => {
                    let address = self.address(Area::StackArguments, offset);
                    // The caller need not have cleared the rest of an `i1`'s byte.
                    let loaded = self.append(Op::Load, if ty == Type::I1 { Type::I8 } else { ty }, &[address]);
                    if ty == Type::I1 { self.append(Op::Trunc, ty, &[loaded]) } else { loaded }
                }
                Location::Reg(_) | Location::X87 => continue,
            };
            substitution.replace(param, value);
        }
    }

    fn store_arguments(&mut self, call: Value, placement: &Placement, prepared: &mut Prepared) -> Result<(), Error> {
        let is_tail = self.function.call_site(call).tail == Tail::Must;
        let area = if is_tail { Area::StackArguments } else { Area::OutgoingArguments };
        self.function.origin = self.function[call].origin;
        let line = self.function.origin.line;
        if is_tail && placement.used.stack_bytes > prepared.own.used.stack_bytes {
            return Err(Error::unsupported(line, "a `musttail` call with more stack arguments than its caller"));
        }
        if !is_tail {
            prepared.outgoing_bytes = prepared.outgoing_bytes.max(placement.used.stack_bytes);
            prepared.outgoing_align = prepared.outgoing_align.max(placement.stack_align);
        }

        let mut stacked = Vec::new();
        for (index, &Piece { location, .. }) in placement.arguments.iter().enumerate() {
            let mut value = self.function.args(call)[1 + index];
            if let (Location::Copied { size, .. }, true) = (location, is_tail) {
                // The source may be one of the parameters that are about to be overwritten.
                let (element, count) = (Type::I8, self.function.add_constant(Type::I64, size.into()));
                let detail = Detail::Alloca { element, align: Align::covering(16) };
                let temporary = self.function.add(Op::Alloca, Type::PTR, &[count], detail);
                self.function.blocks[Block::ENTRY].insts.insert(0, temporary);
                self.copy(temporary, value, size, prepared);
                value = temporary;
            }
            stacked.push((value, location));
        }
        for (value, location) in stacked {
            match location {
                Location::Copied { offset, size } => {
                    let address = self.address(area, offset);
                    self.copy(address, value, size, prepared);
                }
                Location::Stack(offset) => {
                    let address = self.address(area, offset);
                    self.append(Op::Store, Type::VOID, &[value, address]);
                }
                Location::Reg(_) | Location::X87 => {}
            }
        }
        Ok(())
    }

    fn copy(&mut self, to: Value, from: Value, size: u32, prepared: &mut Prepared) {
        if size > INLINE_COPY_BYTES {
            return self.call_memcpy(to, from, size, prepared);
        }
        let mut done = 0;
        while done < size {
            let bytes = 1 << (size - done).min(8).ilog2();
            let (source, destination) = (self.offset(from, done), self.offset(to, done));
            let chunk = self.append(Op::Load, Type::int(8 * bytes), &[source]);
            self.append(Op::Store, Type::VOID, &[chunk, destination]);
            done += bytes;
        }
    }

    /// It has no stack arguments, so it leaves those already stored alone.
    fn call_memcpy(&mut self, to: Value, from: Value, size: u32, prepared: &mut Prepared) {
        let args = [to, from, self.function.add_constant(Type::I64, size.into())];
        let call = self.function.add_runtime_call(self.module, "memcpy", Callee::Ordered, Type::VOID, &args);
        let Detail::Call(site) = self.function[call].detail else { unreachable!("a call has a site") };
        let placement = prepared.isa.place(self.module, &self.function.calls[site].signature);
        prepared.calls[site] = Some(Box::new(placement.expect("every target can call memcpy")));
        self.function.blocks[self.block].insts.push(call);
    }
}
