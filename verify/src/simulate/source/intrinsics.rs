//! The intrinsics that have no definition in plain IR.

use downright_ir::intrinsic::{Open, Transfer};
use downright_ir::{Address, Constant, Detail, GlobalKind, Linkage, Symbol, Value};

use super::Demand;
use crate::simulate::state::{Object, Scalar};
use crate::simulate::symbols::Given;
use crate::simulate::{Run, Step, fail};
use crate::terms::mask;

impl Run<'_> {
    /// Runs an intrinsic, unless it stands for something that the machine has yet to do.
    pub(super) fn intrinsic(&mut self, call: Value, stem: &str, demand: Demand) -> Step<bool> {
        let (args, width) = (&self.function.args(call)[1..], self.function[call].ty.bits());
        let result = match (Open::named(stem), stem) {
            // A local in the frame that outlives its lifetime keeps its contents, which are as good as any.
            (Some(Open::LifetimeStart | Open::LifetimeEnd), _) => {
                let local = self.scalar(args[args.len() - 1])?.bits;
                self.state.lasting.promoted.retain(|cell| cell.spot.base != local);
                return Ok(true);
            }
            (Some(Open::Transfer { kind, .. }), _) => return self.try_transfer(call, kind, demand),
            (Some(open @ (Open::IsConstant | Open::ObjectSize)), _) => {
                let answer = self.answer(call, open)?;
                self.terms.constant(width, answer).into()
            }
            (Some(Open::StackGuard), _) => self.given(Given::StackGuard).into(),
            (_, "threadlocal.address") => self.scalar(args[0])?,
            (_, "stacksave") if self.frame.floor.is_some() => self.floating_stack()?.into(),
            (_, "stacksave") => self.register(self.stack_pointer).into(),
            (_, "thread.pointer") => self.given(Given::ThreadPointer).into(),
            (_, "eh.typeid.for") => {
                let ty = match self.function[args[0]].detail {
                    Detail::Symbol(Symbol::Global(id)) => Constant::Address(Address::Global(id)),
                    Detail::Bits(0) => Constant::Zero,
                    _ => return fail("`llvm.eh.typeid.for` is modelled only for a global or null"),
                };
                let Some(selector) = self.code.selector(&ty) else { return fail("the type table lacks a type") };
                self.terms.constant(width, selector.into()).into()
            }
            _ => return Ok(false),
        };
        self.source.values.set(call, &[result]);
        Ok(true)
    }

    /// Runs a transfer as loads and stores, unless the machine may be about to call the C library for it.
    fn try_transfer(&mut self, call: Value, kind: Transfer, demand: Demand) -> Step<bool> {
        let args = &self.function.args(call)[1..];
        let (to, from, size) = (self.scalar(args[0])?, self.scalar(args[1])?, self.scalar(args[2])?);
        let Some(size) = self.terms.value(size.bits) else { return Ok(false) };
        let cannot_be_called = self.function.constant(args[2]) == Some(0)
            || self.points_to_promoted(to)
            || kind != Transfer::Set && self.points_to_promoted(from);
        let may_be_called = matches!(demand, Demand::Transfer | Demand::Nothing) && !cannot_be_called;
        if may_be_called { Ok(false) } else { self.transfer(call, kind, size) }
    }

    /// The compiler's answer to a question about what it knows, if the source allows that answer.
    fn answer(&mut self, call: Value, question: Open) -> Step<u128> {
        let (function, args) = (self.function, &self.function.args(call)[1..]);
        let ignorant = match question {
            Open::ObjectSize if function.constant(args[1]) == Some(0) => mask(function[call].ty.bits()),
            _ => 0,
        };
        let answer = self.hints.answers.get(&call).map_or(ignorant, |&answer| answer.into());
        self.state.is_exact = false;
        let operand = self.operand(args[0])?;
        let is_right = match question {
            _ if answer == ignorant => true,
            Open::IsConstant => operand.iter().all(|scalar| self.terms.value(scalar.bits).is_some()),
            _ if self.terms.value(operand[0].bits) == Some(0) => answer == 0 && function.constant(args[2]) == Some(0),
            _ => self.bytes_from(operand[0]) == Some(answer),
        };
        if is_right { Ok(answer) } else { fail("the answer to `llvm.is.constant` or `llvm.objectsize` may be wrong") }
    }

    /// How many bytes of its object lie at and after a pointer.
    fn bytes_from(&mut self, pointer: Scalar) -> Option<u128> {
        let (start, size) = match pointer.object {
            Object::Local(local) => self.frame.locals[local as usize].extent?,
            Object::Variable(id) => {
                let global = &self.module.globals[id];
                let is_final = matches!(global.kind, GlobalKind::Variable { initialiser: Some(_), .. })
                    && !matches!(global.linkage, Linkage::Weak | Linkage::LinkOnce | Linkage::Common);
                let size = self.module.layout(global.ty).filter(|_| is_final)?.size;
                (self.symbol(Symbol::Global(id)).ok()?.bits, size)
            }
            _ => return None,
        };
        let offset = self.terms.subtract(pointer.bits, start);
        Some(u128::from(size).saturating_sub(self.terms.value(offset)?))
    }
}
