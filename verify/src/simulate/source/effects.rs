//! What a call does to the source's state. A callee is opaque, but keeps the promises of its attributes.

use downright_ir::intrinsic;
use downright_ir::{Attribute, Detail, MemoryUse, Op, Signature, Symbol, Value};
use downright_isa::Location;
use smallvec::SmallVec;

use super::{Demand, Poison};
use crate::simulate::state::{Object, Scalar};
use crate::simulate::{Run, Step};
use crate::terms::mask;

impl<'r> Run<'r> {
    /// The stem of the intrinsic that a call names.
    pub(in crate::simulate) fn intrinsic_stem(&self, call: Value) -> Option<&'r str> {
        let (module, node) = (self.module, &self.function[call]);
        let callee = matches!(node.op, Op::Call | Op::Invoke).then(|| self.function.args(call)[0])?;
        match self.function[callee].detail {
            Detail::Symbol(Symbol::Global(id)) => intrinsic::stem(&module.globals[id].name),
            Detail::Symbol(Symbol::Runtime(name)) => intrinsic::stem(module.name(name).as_bytes()),
            _ => None,
        }
    }

    /// Whether a call is of a function, and not of an intrinsic or of assembly.
    pub(in crate::simulate) fn is_plain_call(&self, call: Value) -> bool {
        self.intrinsic_stem(call).is_none() && self.function[self.function.args(call)[0]].op != Op::Asm
    }

    /// Runs a call, if that takes nothing of the machine.
    pub(super) fn source_call(&mut self, call: Value, demand: Demand) -> Step<bool> {
        if let Some(stem) = self.intrinsic_stem(call) {
            return self.intrinsic(call, stem, demand);
        }
        if self.function.effects(self.module, call).is_required() || self.sites.has(call) {
            return Ok(false);
        }
        // A call that only computes may be left out. The machine then cannot have its result.
        let is_skipped = !self.source.is_used[call]
            || match demand {
                Demand::Nothing => false,
                Demand::Call(callee) => {
                    !self.is_plain_call(call)
                        || self.scalar(self.function.args(call)[0])?.bits != callee
                        || self.is_sent_something_else(call)?
                }
                Demand::Access => !(self.is_plain_call(call) && self.copies_arguments(call)?),
                _ => true,
            };
        // Whether this is the call that the machine makes is only a guess.
        self.state.is_exact &= demand == Demand::Nothing && !is_skipped;
        if is_skipped {
            // The result may point where an argument does.
            if self.source.is_used[call] {
                self.arguments(call)?.into_iter().for_each(|(_, scalar)| self.escape(scalar.object));
            }
            let result = self.unknown_value(self.function[call].ty)?;
            self.source.values.set(call, &result);
        }
        Ok(is_skipped)
    }

    /// Whether a register seems to hold another value than the call's argument.
    fn is_sent_something_else(&mut self, call: Value) -> Step<bool> {
        let crossing = self.crossing(call)?;
        for (&argument, route) in self.function.args(call)[1..].iter().zip(&crossing.routes) {
            if let ([field], &[scalar]) = (&route[..], &self.operand(argument)?[..])
                && let Location::Reg(reg) = crossing.placement.arguments[field.piece].location
                && scalar.poison == Poison::NEVER
            {
                let (sent, width) = (self.register(reg), self.terms.width(scalar.bits));
                if field.low_in_piece == 0 && self.terms.sample(sent) & mask(width) != self.terms.sample(scalar.bits) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn copies_arguments(&mut self, call: Value) -> Step<bool> {
        let crossing = self.crossing(call)?;
        Ok(crossing.placement.arguments.iter().any(|piece| matches!(piece.location, Location::Copied { .. })))
    }

    /// Each argument's scalars, with its position.
    fn arguments(&mut self, call: Value) -> Step<SmallVec<[(usize, Scalar); 8]>> {
        let (function, mut all) = (self.function, SmallVec::new());
        for (index, &argument) in function.args(call)[1..].iter().enumerate() {
            all.extend(self.operand(argument)?.into_iter().map(|scalar| (index, scalar)));
        }
        Ok(all)
    }

    /// Notes that a callee may reach what the arguments point to.
    pub(in crate::simulate) fn use_arguments(&mut self, call: Value) -> Step {
        for (_, scalar) in self.arguments(call)? {
            self.use_object(scalar.object);
            self.take_address(scalar.object)?;
        }
        Ok(())
    }

    pub(in crate::simulate) fn apply_call(&mut self, call: Value) -> Step {
        let (module, function) = (self.module, self.function);
        let (attributes, memory) = function.call_attributes(module, call);
        let declared = function.callee(call).and_then(|callee| module.globals[callee].signature());
        let keeps_no_copy = |signature: &Signature, index: usize| {
            signature.params.get(index).is_some_and(|param| module.attributes(param.attrs).has(Attribute::NOCAPTURE))
        };
        self.state.touched.clear();
        self.state.stored.clear();
        self.state.canary = Default::default();
        if memory.intersects(MemoryUse::WRITES) || attributes.contains(Attribute::RETURNS_TWICE) {
            self.state.reads.clear();
        }
        let is_assembly = function[function.args(call)[0]].op == Op::Asm;
        for (index, scalar) in self.arguments(call)? {
            if !keeps_no_copy(&function.call_site(call).signature, index)
                && !declared.is_some_and(|it| keeps_no_copy(it, index))
            {
                self.escape(scalar.object);
            }
            let is_pointer =
                self.terms.width(scalar.bits) == 64 && !function[function.args(call)[1 + index]].ty.is_int();
            // Where all that has escaped is forgotten anyway, only a local is left to see to.
            let is_covered = memory.contains(MemoryUse::WRITES_OTHER) && !matches!(scalar.object, Object::Local(_));
            if memory.contains(MemoryUse::WRITES_ARGUMENTS) && is_pointer && !is_covered {
                self.forget_through(scalar, None);
            }
        }
        if attributes.contains(Attribute::RETURNS_TWICE) {
            self.state.lasting.known.retain(|_| false);
        } else if memory.contains(MemoryUse::WRITES_OTHER) || is_assembly && memory.intersects(MemoryUse::WRITES) {
            self.forget_through(crate::terms::Id::FALSE.into(), None);
        }
        self.state.is_exact &= memory.contains(MemoryUse::WRITES_OTHER);
        Ok(())
    }

    /// Applies a `memcpy`, `memmove` or `memset` that the C library makes.
    pub(in crate::simulate) fn apply_transfer(&mut self, call: Value) -> Step {
        let to = self.scalar(self.function.args(call)[1])?;
        let is_volatile = self.function.constant(self.function.args(call)[4]) != Some(0);
        self.forget_through(to, None);
        self.state.reads.clear();
        (self.state.is_exact, self.state.canary) = (false, Default::default());
        if is_volatile {
            self.order(Some(to));
        }
        Ok(())
    }

    /// Gives a call its result, and goes on after it.
    pub(in crate::simulate) fn finish_call(&mut self, call: Value, result: &[Scalar]) -> Step {
        self.source.values.set(call, result);
        match self.function[call].op {
            Op::Invoke => self.enter(self.function.blocks[self.state.block].successors[0])?,
            _ => self.pass(),
        }
        match self.function[self.next_instruction()].op {
            Op::Unreachable => Err(crate::simulate::Stop::Excused),
            _ => Ok(()),
        }
    }
}
