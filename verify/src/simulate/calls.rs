//! The calling convention: what the function is given, what it gives its callees, and what it gives back.

use std::rc::Rc;

use downright_ir::intrinsic::{Open, Transfer};
use downright_ir::runtime::{self, Routine};
use downright_ir::{
    Access, Attribute, Attrs, Block, Convention, Function, Linkage, Module, Op, Protector, Signature, Tail, Type, Value,
};
use downright_isa::{Bank, Location, MemoryAccess, Piece, Reg, Target};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cells::{Cell, Cells, Spot};
use super::machine::Manner;
use super::passing::{Crossing, Field, Route};
use super::path::Flow;
use super::source::{Demand, Scalars};
use super::state::{FrameUse, Locals, Object, Scalar, State};
use super::{Run, Step, Stop, fail};
use crate::Flaw;
use crate::terms::{Id, Terms};

/// Stands for the offset of the next instruction after a tail call, where all that is left is to have returned.
pub const RETURNED: u32 = u32::MAX;

/// What the caller gives.
pub struct Entry {
    pub declared: Signature,
    pub placement: downright_isa::Placement,
    pub routes: Vec<Route>,
    result: Option<Route>,
    /// The stack pointer before the call, from which offsets in the frame count.
    pub base: Id,
    /// The offset of the stack pointer at the first instruction.
    pub stack_offset: i64,
    /// How many low bits of the base are 0.
    pub low_zeros: u32,
    pub return_address: Id,
    /// The bits that the caller must find again in each register.
    pub kept: Vec<(Reg, Id)>,
    /// The pointer through which the result goes, or that must be given back.
    result_pointer: Option<Id>,
    /// What the registers that may hold arguments started with, if the function may pass them on unseen.
    incoming: Vec<(Reg, Id)>,
    target: Target,
    crossings: FxHashMap<Value, Rc<Crossing>>,
}

impl Entry {
    pub fn new(module: &Module, function: &Function, target: Target, terms: &mut Terms) -> Result<Self, Flaw> {
        let declared = module.globals[function.id].signature().expect("a body belongs to a function").clone();
        let Crossing { placement, routes, result } = Crossing::new(module, target.isa(), &declared)?;
        let roles = target.isa().registers();
        let frame_pointer = Some(&roles.frame_pointer).filter(|reg| !roles.callee_saved.contains(reg));
        let saved = roles.callee_saved.iter().chain(frame_pointer);
        let saved = saved.map(|&reg| (reg, if reg.bank() == Bank::Vector { roles.saved_vector_bits } else { 64 }));
        let kept = saved.chain(placement.preserved.iter().map(|&reg| (reg, reg.bank().bits())));
        let attributes = module.function_attributes(&module.globals[function.id]);
        // A function that realigns its stack may not count on its caller to have aligned it.
        let realigns = attributes.align_stack.is_some() || attributes.string("stackrealign").is_some();
        let low_zeros = if realigns && target == Target::X86_64 { 3 } else { 4 };
        Ok(Self {
            base: terms.aligned_atom(64, low_zeros),
            low_zeros: low_zeros.into(),
            incoming: Vec::new(),
            stack_offset: if link_register(target).is_some() { 0 } else { -8 },
            return_address: terms.atom(64),
            kept: kept.map(|(reg, bits)| (reg, terms.atom(bits))).collect(),
            result_pointer: None,
            crossings: FxHashMap::default(),
            declared,
            placement,
            routes,
            result,
            target,
        })
    }

    /// In the order of [`Area::SavedRegisters`](downright_ir::Area::SavedRegisters).
    pub fn saved_registers(&self) -> impl Iterator<Item = Reg> + use<> {
        let roles = self.target.isa().registers();
        roles.general_arguments.iter().chain(roles.vector_arguments).copied()
    }
}

/// Where a call leaves the return address, if not on the stack.
pub fn link_register(target: Target) -> Option<Reg> {
    (target == Target::AArch64).then_some(downright_isa::aarch64::LR)
}

/// Where a call is in the code.
#[derive(Clone, Copy)]
pub struct Site {
    pub end: u32,
    /// Whether it is a jump, so that the callee returns to this function's caller.
    pub is_tail: bool,
    pub manner: Manner,
}

impl Run<'_> {
    /// Puts both sides at their first instruction.
    pub(super) fn start(&mut self) -> Step {
        self.state = State { is_exact: true, ..State::default() };
        self.require_entry_mark()?;
        let (stack, return_address) =
            (self.terms.offset(self.entry.base, self.entry.stack_offset), self.entry.return_address);
        self.state.lasting.registers[self.isa.registers().stack_pointer] = Some(stack);
        match link_register(self.target) {
            Some(link) => self.state.lasting.registers[link] = Some(return_address),
            None => self.write_slot(self.frame_spot(-8, 8), return_address)?,
        }
        for (reg, bits) in self.entry.kept.clone() {
            self.state.lasting.registers[reg] = Some(self.under_garbage(reg, bits));
        }
        let (arguments, function) = (self.entry.placement.arguments.clone(), self.function);
        for piece in &arguments {
            if let Location::Stack(offset) = piece.location {
                let spot = self.frame_spot(offset.into(), piece.ty.bits().div_ceil(8));
                let bits = self.terms.atom(8 * spot.bytes);
                self.state.lasting.slots.write(&mut self.terms, Cell::new(spot, bits.into()));
            }
        }
        for (&param, route) in function.params.iter().zip(self.entry.routes.clone()) {
            let local = self.frame.by_value.get(&param).copied();
            let mut scalars = match local.and_then(|local| self.frame.pointer_to(local)) {
                Some(copy) => [copy].into_iter().collect(),
                None => self.receive(function[param].ty, &route, &arguments, 0)?,
            };
            scalars.iter_mut().for_each(|scalar| scalar.object = local.map_or(Object::Argument, Object::Local));
            self.source.values.set(param, &scalars);
        }
        let pointer = self.entry.placement.returned_argument.or(self.entry.result.is_none().then_some(0));
        self.entry.result_pointer =
            pointer.map(|piece| self.piece_bits(&arguments, piece as usize, 0, 64)).transpose()?;
        if self.entry.declared.fixed.is_some() || self.attributes.has(Attribute::NAKED) {
            self.entry.incoming = self.entry.saved_registers().map(|reg| (reg, self.register(reg))).collect();
        }
        self.save_argument_registers()
    }

    /// Proves that each register that may hold an argument is as it was at the start, unless one of `named` is there.
    pub(super) fn require_incoming(&mut self, named: &[Piece]) -> Step {
        for (reg, expected) in self.entry.incoming.clone() {
            if named.iter().all(|piece| piece.location != Location::Reg(reg)) {
                let bits = self.register(reg);
                self.require_equal(expected.into(), bits, || "an argument that is passed on".into())?;
            }
        }
        Ok(())
    }

    /// A whole register whose low bits are these.
    pub(super) fn under_garbage(&mut self, reg: Reg, bits: Id) -> Id {
        match reg.bank().bits() - self.terms.width(bits) {
            0 => bits,
            rest => {
                let garbage = self.terms.atom(rest);
                self.terms.join(&[bits, garbage])
            }
        }
    }

    /// The low bits of a piece. `stack` is the offset at which those on the stack start.
    fn piece_bits(&mut self, pieces: &[Piece], index: usize, stack: i64, width: u32) -> Step<Id> {
        let whole = match pieces[index].location {
            Location::Reg(reg) => self.register(reg),
            Location::Stack(offset) => self.read_slot(self.frame_spot(stack + i64::from(offset), width.div_ceil(8)))?,
            Location::X87 => {
                self.x87_piece(pieces, index).and_then(|bits| self.narrowed_from_x87(bits, pieces[index].ty))?
            }
            Location::Copied { .. } => return fail("a value travels in a way that is not modelled"),
        };
        Ok(self.terms.low(whole, width))
    }

    fn x87_piece(&self, pieces: &[Piece], index: usize) -> Step<Id> {
        let above = pieces[..index].iter().filter(|piece| piece.location == Location::X87).count();
        self.state.x87.iter().rev().nth(above).map_or_else(|| fail("a result is missing"), |&bits| Ok(bits))
    }

    fn field_bits(&mut self, field: Field, pieces: &[Piece], stack: i64) -> Step<Id> {
        let piece = self.piece_bits(pieces, field.piece, stack, field.low_in_piece + field.width)?;
        Ok(self.terms.extract(piece, field.low_in_piece, field.width))
    }

    /// The value that the machine has been sent. Nothing is taken for granted of the bits around it.
    fn receive(&mut self, ty: Type, route: &Route, pieces: &[Piece], stack: i64) -> Step<Scalars> {
        let types = self.scalar_types(ty)?;
        let scalar = |fields: &[Field]| {
            let width = types[fields[0].scalar].0.bits();
            let own = fields.iter().filter(|field| field.low < width);
            let own = own.map(|&field| {
                self.field_bits(Field { width: field.width.min(width - field.low), ..field }, pieces, stack)
            });
            let parts: SmallVec<[Id; 2]> = own.collect::<Step<_>>()?;
            Ok(self.terms.join(&parts).into())
        };
        route.chunk_by(|a, b| a.scalar == b.scalar).map(scalar).collect()
    }

    /// Proves that the machine sends a value.
    fn require_sent(
        &mut self,
        value: Value,
        route: &Route,
        pieces: &[Piece],
        stack: i64,
        what: &dyn Fn() -> String,
    ) -> Step {
        let scalars = self.operand(value)?;
        for &field in route {
            let scalar = scalars[field.scalar];
            if let Location::Copied { offset, size } = pieces[field.piece].location {
                for (at, copied) in self.read_bulk(scalar, size, Access::default(), false)? {
                    let slot = self.frame_spot(stack + i64::from(offset) + at, self.terms.width(copied.bits) / 8);
                    let bits = self.read_slot(slot)?;
                    self.require_equal(copied, bits, what)?;
                }
                continue;
            }
            if let (Location::X87, true) = (pieces[field.piece].location, field.width < 80) {
                let part = self.terms.extract(scalar.bits, field.low, field.width);
                let expected = Scalar { bits: self.widened_for_x87(part), ..scalar };
                let bits = self.x87_piece(pieces, field.piece)?;
                self.require_equal(expected, bits, what)?;
                continue;
            }
            let extended = match field.extension {
                Some((width, true)) => self.terms.sign_extend(scalar.bits, width),
                Some((width, false)) => self.terms.zero_extend(scalar.bits, width),
                None => scalar.bits,
            };
            let expected = Scalar { bits: self.terms.extract(extended, field.low, field.width), ..scalar };
            let bits = self.field_bits(field, pieces, stack)?;
            self.require_equal(expected, bits, what)?;
        }
        Ok(())
    }

    pub(super) fn crossing(&mut self, call: Value) -> Step<Rc<Crossing>> {
        if let Some(known) = self.entry.crossings.get(&call) {
            return Ok(known.clone());
        }
        let signature = self.function.call_signature(self.module, call);
        let crossing = Rc::new(Crossing::new(self.module, self.isa, &signature)?);
        self.entry.crossings.insert(call, crossing.clone());
        Ok(crossing)
    }

    /// Follows a call or a tail call of the machine.
    pub(super) fn call(&mut self, callee: Id, site: Site) -> Step<Flow> {
        if self.hints.runtime_calls.contains(&site.end) {
            return self.call_runtime(callee, site);
        }
        let (function, call) = (self.function, self.advance(Demand::Call(callee))?);
        match function[call].op {
            Op::Call | Op::Invoke if self.is_plain_call(call) => {}
            Op::Ret => return self.diverge("the code calls where the source returns"),
            _ => return fail("the code calls where the source does not"),
        }
        self.synchronise()?;
        let expected = self.scalar(function.args(call)[0])?;
        self.require_equal(expected, callee, || "the callee".into())?;
        let crossing = self.crossing(call)?;
        let stack = self.begin_call(&crossing, site, Some(call))?;
        self.require_arguments(call, &crossing, stack)?;
        if crossing.result.is_none() && site.is_tail {
            return self.forward_result(call, &crossing);
        }
        let result_spot = crossing.result.is_none().then(|| self.result_spot(call, &crossing)).transpose()?;

        let (attributes, _) = function.call_attributes(self.module, call);
        self.apply_call(call)?;
        let given_back = crossing.placement.returned_argument.filter(|_| site.is_tail);
        let given_back = given_back
            .map(|piece| self.piece_bits(&crossing.placement.arguments, piece as usize, stack, 64))
            .transpose()?;
        self.end_call(&crossing, stack, site);
        if given_back.is_some() {
            self.state.lasting.registers[self.isa.registers().exception[0]] = given_back;
        }
        if let Some(spot) = result_spot {
            self.yield_slots(spot);
        }
        self.follow_unwinding(call, site, attributes)?;
        if attributes.contains(Attribute::RETURNS_TWICE) {
            self.require_landing_mark(site.end)?;
            self.keep_slots_for_second_return();
        }
        if attributes.contains(Attribute::NORETURN) {
            return Err(Stop::Excused);
        }
        self.push_x87_results(&crossing);
        let result = match (&crossing.result, result_spot) {
            (Some(route), _) => self.receive(function[call].ty, route, &crossing.placement.results, 0)?,
            (None, spot) => self.receive_in_slots(function[call].ty, spot.expect("the result has a place"))?,
        };
        self.finish_call(call, &result)?;
        Ok(Flow::To(if site.is_tail { RETURNED } else { site.end }))
    }

    fn require_arguments(&mut self, call: Value, crossing: &Crossing, stack: i64) -> Step {
        let (function, placement) = (self.function, &crossing.placement);
        let site = function.call_site(call);
        for (index, (&argument, route)) in site.arguments(function.args(call)).iter().zip(&crossing.routes).enumerate()
        {
            if let Some(parameter) = self.replaced_parameter(call, index)? {
                // Once the call has begun, the copy is among the source's writes.
                if !self.state.has_begun {
                    let pointer = self.scalar(argument)?;
                    self.require_equal(pointer, parameter.bits, || format!("argument {}", index + 1))?;
                }
                continue;
            }
            self.require_sent(argument, route, &placement.arguments, stack, &|| format!("argument {}", index + 1))?;
        }
        let mut least = placement.used.vector;
        if site.signature.fixed.is_some() && site.tail == Tail::Must && self.entry.declared.fixed.is_some() {
            // The variable arguments on the stack stay where they are.
            if placement.arguments != self.entry.placement.arguments {
                return fail("a call passes variable arguments on behind other parameters than its caller's");
            }
            self.require_incoming(&placement.arguments)?;
            least = 8;
        }
        if site.signature.fixed.is_some() && self.target == Target::X86_64 {
            let count = self.register(downright_isa::x86_64::registers::RAX);
            let count = self.terms.low(count, 8);
            if !self.terms.value(count).is_some_and(|count| (least.into()..=8).contains(&count)) {
                return fail("`al` does not count the vector arguments of a variadic call");
            }
        }
        Ok(())
    }

    /// The function's own `byval` parameter that an argument of a `musttail` call is copied over, if there is one.
    pub(super) fn replaced_parameter(&mut self, call: Value, index: usize) -> Step<Option<Scalar>> {
        if self.function.call_site(call).tail != Tail::Must {
            return Ok(None);
        }
        let location = |routes: &[Route], pieces: &[Piece]| Some(pieces[routes.get(index)?.first()?.piece].location);
        let crossing = self.crossing(call)?;
        let own = location(&self.entry.routes, &self.entry.placement.arguments);
        if !matches!(own, Some(Location::Copied { .. }))
            || own != location(&crossing.routes, &crossing.placement.arguments)
        {
            return Ok(None);
        }
        Ok(self.frame.by_value.get(&self.function.params[index]).and_then(|&local| self.frame.pointer_to(local)))
    }

    /// Ends the path at a tail call whose callee stores the function's own result.
    fn forward_result(&mut self, call: Value, crossing: &Crossing) -> Step<Flow> {
        let function = self.function;
        let next = function.blocks[self.state.block].insts.get(self.state.next + 1);
        let is_returned = next.is_some_and(|&ret| function[ret].op == Op::Ret && function.args(ret) == [call]);
        let Some(pointer) = self.hidden_result().filter(|_| is_returned && self.entry.placement.preserved.is_empty())
        else {
            return fail("the code jumps to a callee whose result is not the function's own");
        };
        let bits = self.piece_bits(&crossing.placement.arguments, 0, 0, 64)?;
        self.require_equal(pointer, bits, || "the pointer to the result".into())?;
        let gives_back = |placement: &downright_isa::Placement| placement.returned_argument;
        match gives_back(&crossing.placement) == gives_back(&self.entry.placement) {
            true => Ok(Flow::Ended),
            false => fail("the callee does not give the pointer to the result back"),
        }
    }

    /// Checks the stack for a call, and gives the offset of the arguments on it.
    fn begin_call(&mut self, crossing: &Crossing, site: Site, call: Option<Value>) -> Step<i64> {
        let bytes = crossing.placement.used.stack_bytes;
        if !self.state.x87.is_empty() {
            return fail("the x87 stack is not empty at a call");
        }
        self.require_tracked(site.manner, site.is_tail, call)?;
        if let Some(call) = call {
            self.use_arguments(call)?;
            if self.function.call_site(call).tail == Tail::Must && self.is_plain_call(call) && !site.is_tail {
                return fail("a `musttail` call is no jump");
            }
            if Protector::checks_before(self.module, self.function, call) {
                self.require_canary_checked()?;
            }
        }
        if site.is_tail {
            let may_use_locals = call.is_some_and(|call| {
                let is_marked = matches!(self.function.call_site(call).tail, Tail::May | Tail::Must);
                self.function[call].op == Op::Invoke
                    || !is_marked && self.state.lasting.frame_use != FrameUse::Untouched
            });
            if may_use_locals || bytes > self.entry.placement.used.stack_bytes {
                return fail("the code jumps to a callee that may need the frame");
            }
            self.require_frame_gone()?;
            self.require_kept(false)?;
            return Ok(0);
        }
        self.require_locals_for_call(bytes)?;
        self.require_unwind_row(site.end, call)?;
        self.require_record()?;
        self.harden_call()?;
        let wanted =
            crossing.placement.stack_align.max(self.attributes.align_stack.unwrap_or_default()).bytes().max(16);
        let offset = self.stack_offset()?;
        if self.stack_zeros() < wanted.ilog2() {
            return fail("the stack is misaligned at a call");
        }
        let is_kept = self.frame.floor.is_none_or(|floor| offset == floor.offset && bytes <= floor.outgoing);
        if bytes > 0 && !(is_kept && self.is_slot(self.frame_spot(offset, bytes))) {
            return fail("the arguments on the stack overlap a local");
        }
        Ok(offset)
    }

    /// Forgets what a callee may overwrite.
    fn end_call(&mut self, crossing: &Crossing, stack: i64, site: Site) {
        let roles = self.isa.registers();
        for (reg, bits) in self.state.lasting.registers.clone().iter() {
            let is_saved = roles.callee_saved.contains(&reg) || reg == roles.frame_pointer;
            self.state.lasting.registers[reg] = match reg.bank() {
                _ if reg == roles.stack_pointer || crossing.placement.preserved.contains(&reg) => continue,
                Bank::Vector if is_saved => {
                    let low = self.terms.low(bits, roles.saved_vector_bits);
                    Some(self.under_garbage(reg, low))
                }
                _ if is_saved => continue,
                _ => None,
            };
        }
        self.state.flags = None;
        self.state.canary.forget_values();
        if !site.is_tail {
            self.lose_below(stack);
        }
        if let bytes @ 1.. = crossing.placement.used.stack_bytes {
            self.yield_slots(self.frame_spot(stack, bytes));
        }
    }

    fn push_x87_results(&mut self, crossing: &Crossing) {
        let count = crossing.placement.results.iter().filter(|piece| piece.location == Location::X87).count();
        self.state.x87 = (0..count).map(|_| self.terms.atom(80)).collect();
    }

    /// The bytes of the frame that the machine offers for a result that fits no registers.
    fn result_spot(&mut self, call: Value, crossing: &Crossing) -> Step<Spot> {
        let layout = self.module.layout(self.function[call].ty).filter(|layout| layout.size < 1 << 30);
        let Some(layout) = layout else { return fail("this result is not modelled") };
        let (address, stack) = (self.piece_bits(&crossing.placement.arguments, 0, 0, 64)?, self.stack_offset()?);
        let spot = Spot::at(&mut self.terms, address, layout.size as u32);
        let is_fit = self.is_slot(spot)
            && spot.base == self.entry.base
            && spot.offset >= stack + i64::from(crossing.placement.used.stack_bytes)
            && spot.offset % layout.align.bytes().min(16) as i64 == 0;
        if is_fit { Ok(spot) } else { fail("the place for a result is not the machine's own") }
    }

    fn receive_in_slots(&mut self, ty: Type, spot: Spot) -> Step<Scalars> {
        let bits = self.terms.atom(8 * spot.bytes);
        self.write_slot(spot, bits)?;
        let types = self.scalar_types(ty)?;
        Ok(types.iter().map(|&(ty, at)| self.terms.extract(bits, at as u32, ty.bits()).into()).collect())
    }

    /// A call that the source does not make, of a function whose contract is known.
    fn call_runtime(&mut self, callee: Id, site: Site) -> Step<Flow> {
        let name = self.place(callee).and_then(|place| self.image.name_of(place)).unwrap_or_default();
        let transfer = match name {
            b"memcpy" => Some(Transfer::Copy),
            b"memmove" => Some(Transfer::Move),
            b"memset" => Some(Transfer::Set),
            _ => None,
        };
        let comparisons = Op::ALL.iter().filter_map(|&op| Some((op, runtime::comparison(op)?)));
        let mut comparisons = comparisons.filter(|(_, (own, _))| own.as_bytes() == name).peekable();
        if let Some(kind) = transfer {
            self.call_transfer(kind, site)?;
        } else if let Some(Routine { op, operand, result }) = runtime::meaning(name, self.target == Target::X86_64) {
            let arity = op.scalar_arity().unwrap_or(1);
            let (operands, crossing) = self.call_pure(&[operand; 3][..arity], result, site)?;
            let bits = self.plain_meaning(op, result, &operands);
            self.require_defined_routine(op, result, &operands);
            self.deliver(&crossing, bits);
            self.source.outputs.add_computed(op, &operands, bits);
        } else if comparisons.peek().is_some() {
            let (operands, crossing) = self.call_pure(&[Type::FP128; 2], Type::I32, site)?;
            let (order, zero) = (self.terms.atom(32), self.terms.constant(32, 0));
            self.deliver(&crossing, order);
            for (op, (_, test)) in comparisons {
                let holds = self.plain_meaning(test, Type::I1, &[(Type::I32, order), (Type::I32, zero)]);
                self.source.outputs.add_computed(op, &operands, holds);
            }
        } else {
            return fail("the code calls a function that the source does not, and whose meaning is not known");
        }
        Ok(Flow::To(if site.is_tail { RETURNED } else { site.end }))
    }

    /// A routine may trap wherever its operation is undefined.
    fn require_defined_routine(&mut self, op: Op, result: Type, operands: &[(Type, Id)]) {
        let undefined = self.evaluate(op, downright_ir::Flags::empty(), result, operands, |outcome| outcome.undefined);
        self.state.faults.extend((undefined != Id::FALSE).then_some(undefined));
    }

    fn runtime_crossing(&self, params: &[Type], result: Type) -> Step<Crossing> {
        let (params, attrs) = (params.iter().map(|&ty| ty.into()).collect(), Attrs::default());
        let signature = Signature { convention: Convention::C, attrs, result: result.into(), params, fixed: None };
        Ok(Crossing::new(self.module, self.isa, &signature)?)
    }

    /// The arguments of a call of the run-time libraries.
    fn runtime_arguments(&mut self, params: &[Type], crossing: &Crossing, stack: i64) -> Step<Vec<(Type, Id)>> {
        let argument = |(&ty, route)| Ok((ty, self.receive(ty, route, &crossing.placement.arguments, stack)?[0].bits));
        params.iter().zip(&crossing.routes).map(argument).collect()
    }

    /// Makes a call that touches no memory, and gives its arguments.
    fn call_pure(&mut self, params: &[Type], result: Type, site: Site) -> Step<(Vec<(Type, Id)>, Crossing)> {
        let crossing = self.runtime_crossing(params, result)?;
        let stack = self.begin_call(&crossing, site, None)?;
        let operands = self.runtime_arguments(params, &crossing, stack)?;
        self.end_call(&crossing, stack, site);
        Ok((operands, crossing))
    }

    /// Makes a call that takes nothing of the program, and touches none of its memory.
    pub(super) fn call_opaque(&mut self, site: Site) -> Step {
        self.call_pure(&[], Type::VOID, site).map(drop)
    }

    /// Puts a callee's result where it belongs.
    fn deliver(&mut self, crossing: &Crossing, bits: Id) {
        for field in crossing.result.iter().flatten() {
            let part = self.terms.extract(bits, field.low, field.width);
            self.source.outputs.add(&self.terms, part);
            match crossing.placement.results[field.piece].location {
                Location::Reg(reg) => self.state.lasting.registers[reg] = Some(self.under_garbage(reg, part)),
                _ => self.state.x87.push(part),
            }
        }
    }

    fn call_transfer(&mut self, kind: Transfer, site: Site) -> Step {
        let params = [Type::PTR, if kind == Transfer::Set { Type::I8 } else { Type::PTR }, Type::I64];
        let crossing = self.runtime_crossing(&params, Type::VOID)?;
        let [(_, to), (_, from), (_, size)] = self.runtime_arguments(&params, &crossing, 0)?[..] else {
            unreachable!("there are three arguments")
        };
        let bytes = self.terms.value(size).and_then(|size| u32::try_from(size).ok());
        let slots = bytes.map(|bytes| Spot::at(&mut self.terms, to, bytes)).filter(|&spot| self.is_slot(spot));
        if let (Some(spot), Transfer::Copy, false) = (slots, kind, site.is_tail) {
            // A `byval` argument.
            for chunk in spot.chunks() {
                let address = self.terms.offset(from, chunk.offset - spot.offset);
                let bits = self.load(address, chunk.bytes, MemoryAccess::default())?;
                self.write_slot(chunk, bits)?;
            }
            let stack = self.begin_call(&crossing, site, None)?;
            self.end_call(&crossing, stack, site);
            return Ok(());
        }
        let call = self.advance(Demand::Transfer)?;
        let is_served = |wanted| wanted == kind || (wanted, kind) == (Transfer::Copy, Transfer::Move);
        if !matches!(self.intrinsic_stem(call).and_then(Open::named), Some(Open::Transfer { kind, inline: false }) if is_served(kind))
        {
            return fail("the code copies or sets memory where the source does not");
        }
        self.synchronise()?;
        for (index, bits) in [to, from, size].into_iter().enumerate() {
            let expected = self.scalar(self.function.args(call)[1 + index])?;
            let expected = Scalar { bits: self.terms.zero_extend(expected.bits, self.terms.width(bits)), ..expected };
            self.require_equal(expected, bits, || format!("argument {}", index + 1))?;
        }
        let stack = self.begin_call(&crossing, site, Some(call))?;
        self.end_call(&crossing, stack, site);
        self.apply_transfer(call)?;
        self.finish_call(call, &[])
    }

    /// Checks that the stack pointer and the return address are as the caller left them.
    pub(super) fn require_frame_gone(&mut self) -> Step {
        let return_address = match link_register(self.target) {
            Some(link) => self.state.lasting.registers[link],
            None => {
                self.state.lasting.slots.bits(&mut self.terms, Spot { base: self.entry.base, offset: -8, bytes: 8 })
            }
        };
        if self.exact_stack_offset() != Some(self.entry.stack_offset) {
            return self.diverge("the stack pointer is not restored");
        }
        self.require_return_address(return_address)?;
        self.require_canary_checked()
    }

    /// Checks the registers that the caller counts on. Those that only this function's convention keeps may still be
    /// for a tail callee to keep, unless `is_last`.
    pub(super) fn require_kept(&mut self, is_last: bool) -> Step {
        for index in 0..self.entry.kept.len() - if is_last { 0 } else { self.entry.placement.preserved.len() } {
            let (reg, expected) = self.entry.kept[index];
            let bits = self.register(reg);
            let bits = self.terms.low(bits, self.terms.width(expected));
            self.require_equal(expected.into(), bits, || "a register that the caller counts on".into())?;
        }
        Ok(())
    }

    /// Follows the machine's return. After a tail call, the callee has used the return address.
    pub(super) fn ret(&mut self, is_after_tail_call: bool) -> Step<Flow> {
        let (function, ret) = (self.function, self.advance(Demand::Control)?);
        match function[ret].op {
            Op::Ret => {}
            Op::Call | Op::Invoke if self.is_plain_call(ret) => {
                return self.diverge("the code returns where the source calls");
            }
            _ => return fail("the code returns where the source does not"),
        }
        if !is_after_tail_call {
            self.require_frame_gone()?;
        }
        if self.entry.result.is_none() && !self.state.has_begun {
            return fail("the code does not store its result");
        }
        // Nothing can read a local after this.
        let is_local =
            |object| matches!(object, Object::Local(local) if self.frame.locals[local as usize].extent.is_some());
        self.state.writes.retain(|write| write.order.is_some() || !is_local(write.pointer.object));
        self.synchronise()?;
        self.require_kept(true)?;
        let results = self.entry.placement.results.clone();
        if let (Some(route), Some(&value)) = (self.entry.result.clone(), function.args(ret).first()) {
            self.require_sent(value, &route, &results, 0, &|| "the result".into())?;
        }
        if let (Some(_), Some(pointer)) = (self.entry.placement.returned_argument, self.entry.result_pointer) {
            let bits = self.register(self.isa.registers().exception[0]);
            self.require_equal(pointer.into(), bits, || "the pointer to the result".into())?;
        }
        if self.state.x87.len() != results.iter().filter(|piece| piece.location == Location::X87).count() {
            return fail("the x87 stack is not as the caller expects it");
        }
        Ok(Flow::Ended)
    }

    /// The pointer through which a `ret` stores its value, if that fits no registers.
    pub(super) fn hidden_result(&self) -> Option<Scalar> {
        self.entry.result_pointer.filter(|_| self.entry.result.is_none()).map(Scalar::from)
    }

    /// Takes a call of the function itself, whose result is the function's own, for a jump to its start.
    pub(super) fn repeat(&mut self, call: Value) -> Step {
        let (function, own) = (self.function, &self.module.globals[self.function.id]);
        let is_own = function[call].op == Op::Call
            && function.callee(call) == Some(function.id)
            && own.dso_local
            && !matches!(own.linkage, Linkage::Weak | Linkage::LinkOnce)
            && matches!(function.call_site(call).tail, Tail::May | Tail::Must);
        let is_simple = self.entry.declared.fixed.is_none()
            && self.entry.result_pointer.is_none()
            && self.entry.placement.arguments.iter().all(|piece| !matches!(piece.location, Location::Copied { .. }));
        if !(is_own && is_simple && self.returns_result_of(call)) {
            return fail("the code goes back to its start where the source does not");
        }
        let arguments = &function.args(call)[1..];
        if !arguments
            .iter()
            .map(|&value| function[value].ty)
            .eq(function.params.iter().map(|&param| function[param].ty))
        {
            return fail("the function calls itself with other types");
        }
        let arguments: Vec<Scalars> = arguments.iter().map(|&argument| self.operand(argument)).collect::<Step<_>>()?;
        for (&param, mut scalars) in function.params.iter().zip(arguments) {
            let object = self.frame.by_value.get(&param).copied().map_or(Object::Argument, Object::Local);
            scalars.iter_mut().for_each(|scalar| scalar.object = object);
            self.source.values.set(param, &scalars);
        }
        let lasting = &mut self.state.lasting;
        (lasting.promoted, lasting.known, lasting.escaped) = (Cells::default(), Cells::default(), Locals::default());
        self.move_to(Block::ENTRY, 0);
        Ok(())
    }

    /// Whether all that follows the next instruction, a call, is to return its result.
    fn returns_result_of(&mut self, call: Value) -> bool {
        let (state, changes) = (self.state.clone(), self.source.values.changes());
        let mut returns = || -> Step<bool> {
            let result = self.unknown_value(self.function[call].ty)?;
            self.finish_call(call, &result)?;
            let ret = self.advance(Demand::Control)?;
            let returned = self.function.args(ret).first().map(|&value| self.operand(value)).transpose()?;
            Ok(self.function[ret].op == Op::Ret
                && self.state.writes.len() == state.writes.len()
                && returned.is_none_or(|returned| returned == result))
        };
        let returns = matches!(returns(), Ok(true));
        self.state = state;
        self.source.values.undo(changes);
        returns
    }
}
