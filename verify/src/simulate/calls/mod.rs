//! The calling convention: what the function is given, what it gives its callees, and what it gives back.

mod returns;
mod runtime;
mod values;

use std::rc::Rc;

use downright_ir::{Attribute, Function, Module, Op, Protector, Signature, Tail, Type, Value};
use downright_isa::{Bank, Location, Piece, Reg, Target};
use rustc_hash::FxHashMap;

use crate::Flaw;
use crate::simulate::cells::{Cell, Spot};
use crate::simulate::machine::Manner;
use crate::simulate::passing::{Crossing, Route};
use crate::simulate::path::Flow;
use crate::simulate::source::{Demand, Scalars};
use crate::simulate::state::{FrameUse, Object, Scalar, State};
use crate::simulate::{Run, Step, Stop, fail};
use crate::terms::{Id, Terms};

/// Stands for the offset of the next instruction after a tail call, where all that is left is to have returned.
pub const RETURNED: u32 = u32::MAX;

/// An offset that the object or its certificate sends control to. It must not pass for a return.
pub(super) fn jump_target(offset: u32) -> Step<u32> {
    if offset == RETURNED { fail("control leaves the function's code") } else { Ok(offset) }
}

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
    pub(in crate::simulate) fn start(&mut self) -> Step {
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
    pub(in crate::simulate) fn require_incoming(&mut self, named: &[Piece]) -> Step {
        for (reg, expected) in self.entry.incoming.clone() {
            if named.iter().all(|piece| piece.location != Location::Reg(reg)) {
                let bits = self.register(reg);
                self.require_equal(expected.into(), bits, || "an argument that is passed on".into())?;
            }
        }
        Ok(())
    }

    pub(in crate::simulate) fn crossing(&mut self, call: Value) -> Step<Rc<Crossing>> {
        if let Some(known) = self.entry.crossings.get(&call) {
            return Ok(known.clone());
        }
        let signature = self.function.call_signature(self.module, call);
        let crossing = Rc::new(Crossing::new(self.module, self.isa, &signature)?);
        self.entry.crossings.insert(call, crossing.clone());
        Ok(crossing)
    }

    /// Follows a call or a tail call of the machine.
    pub(in crate::simulate) fn call(&mut self, callee: Id, site: Site) -> Step<Flow> {
        self.note_callee(callee);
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
        if let Some(spot) = result_spot {
            self.yield_slots(spot);
        }
        self.end_call(&crossing, stack, site, Some(call))?;
        if given_back.is_some() {
            self.state.lasting.registers[self.isa.registers().exception[0]] = given_back;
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
    pub(in crate::simulate) fn replaced_parameter(&mut self, call: Value, index: usize) -> Step<Option<Scalar>> {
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
            return self.begin_tail_call(crossing, call).map(|()| 0);
        }
        self.require_locals_for_call(bytes)?;
        self.require_record()?;
        self.harden_call()?;
        let offset = self.stack_offset()?;
        self.require_aligned_stack(crossing, self.stack_zeros())?;
        let is_kept = self.frame.floor.is_none_or(|floor| offset == floor.offset && bytes <= floor.outgoing);
        if bytes > 0 && !(is_kept && self.is_slot(self.frame_spot(offset, bytes))) {
            return fail("the arguments on the stack overlap a local");
        }
        Ok(offset)
    }

    /// Checks that the callee can take the function's place.
    fn begin_tail_call(&mut self, crossing: &Crossing, call: Option<Value>) -> Step {
        let (bytes, lasting) = (crossing.placement.used.stack_bytes, &self.state.lasting);
        let tail = call.map(|call| self.function.call_site(call).tail);
        // A callee may change its arguments, and so any `byval` parameter that lies in their place.
        let has_locals =
            lasting.frame_use != FrameUse::Untouched || bytes > 0 && !self.is_slot(self.frame_spot(0, bytes));
        if has_locals && tail.is_some_and(|tail| !matches!(tail, Tail::May | Tail::Must))
            || call.is_some_and(|call| self.function[call].op == Op::Invoke)
            || lasting.may_return_again
            || bytes > self.entry.placement.used.stack_bytes
        {
            return fail("the code jumps to a callee that may need the frame");
        }
        if tail != Some(Tail::Must) {
            self.require_aligned_stack(crossing, self.entry.low_zeros)?;
        }
        self.require_frame_gone()?;
        self.require_kept(false)
    }

    /// `low_zeros` is how many low bits of the stack pointer are 0 before the call.
    fn require_aligned_stack(&self, crossing: &Crossing, low_zeros: u32) -> Step {
        let wanted =
            crossing.placement.stack_align.max(self.attributes.align_stack.unwrap_or_default()).bytes().max(16);
        if low_zeros >= wanted.ilog2() { Ok(()) } else { fail("the stack is misaligned at a call") }
    }

    /// Forgets what a callee may overwrite. An unwinder must find its way by what is left.
    fn end_call(&mut self, crossing: &Crossing, stack: i64, site: Site, call: Option<Value>) -> Step {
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
        if site.is_tail { Ok(()) } else { self.require_unwind_row(site.end, call, &crossing.placement.preserved) }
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
}
