//! Leaving the function: by a return, or by a jump back to its start.

use downright_ir::{Block, Linkage, Op, Tail, Value};
use downright_isa::Location;

use super::link_register;
use crate::simulate::cells::{Cells, Spot};
use crate::simulate::path::Flow;
use crate::simulate::source::{Demand, Scalars};
use crate::simulate::state::{Locals, Object, Scalar};
use crate::simulate::{Run, Step, fail};

impl Run<'_> {
    /// Checks that the stack pointer and the return address are as the caller left them.
    pub(in crate::simulate) fn require_frame_gone(&mut self) -> Step {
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
    pub(in crate::simulate) fn require_kept(&mut self, is_last: bool) -> Step {
        for index in 0..self.entry.kept.len() - if is_last { 0 } else { self.entry.placement.preserved.len() } {
            let (reg, expected) = self.entry.kept[index];
            let bits = self.register(reg);
            let bits = self.terms.low(bits, self.terms.width(expected));
            self.require_equal(expected.into(), bits, || "a register that the caller counts on".into())?;
        }
        Ok(())
    }

    /// Follows the machine's return. After a tail call, the callee has used the return address.
    pub(in crate::simulate) fn ret(&mut self, is_after_tail_call: bool) -> Step<Flow> {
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
    pub(in crate::simulate) fn hidden_result(&self) -> Option<Scalar> {
        self.entry.result_pointer.filter(|_| self.entry.result.is_none()).map(Scalar::from)
    }

    /// Takes a call of the function itself, whose result is the function's own, for a jump to its start.
    pub(in crate::simulate) fn repeat(&mut self, call: Value) -> Step {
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
        let (checkpoint, facts, time) = (self.checkpoint(), self.all_facts().len(), self.source.time);
        let mut returns = || -> Step<bool> {
            let result = self.unknown_value(self.function[call].ty)?;
            self.finish_call(call, &result)?;
            let ret = self.advance(Demand::Control)?;
            let returned = self.function.args(ret).first().map(|&value| self.operand(value)).transpose()?;
            Ok(self.function[ret].op == Op::Ret
                && !self.has_written_since(time)
                && self.all_facts().len() == facts
                && returned.is_none_or(|returned| returned == result))
        };
        let returns = matches!(returns(), Ok(true));
        self.roll_back(checkpoint);
        // The call may not return, so nothing follows from what comes after it.
        self.forget_facts_after(facts);
        returns
    }
}
