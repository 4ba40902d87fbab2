//! Calls that the source does not make, of functions whose contracts are known.

use downright_ir::intrinsic::{Open, Transfer};
use downright_ir::runtime::{self, Routine};
use downright_ir::{Attrs, Convention, Op, Signature, Type};
use downright_isa::{Location, MemoryAccess, Target};

use super::{RETURNED, Site};
use crate::simulate::cells::Spot;
use crate::simulate::passing::Crossing;
use crate::simulate::path::Flow;
use crate::simulate::source::Demand;
use crate::simulate::state::Scalar;
use crate::simulate::{Run, Step, fail};
use crate::terms::Id;

impl Run<'_> {
    pub(super) fn call_runtime(&mut self, callee: Id, site: Site) -> Step<Flow> {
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
            self.source.routines.add(op, result, &operands, bits);
        } else if comparisons.peek().is_some() {
            let (operands, crossing) = self.call_pure(&[Type::FP128; 2], Type::I32, site)?;
            let (order, zero) = (self.terms.atom(32), self.terms.constant(32, 0));
            self.deliver(&crossing, order);
            for (op, (_, test)) in comparisons {
                let holds = self.plain_meaning(test, Type::I1, &[(Type::I32, order), (Type::I32, zero)]);
                self.source.routines.add(op, Type::I1, &operands, holds);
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
        self.end_call(&crossing, stack, site, None)?;
        Ok((operands, crossing))
    }

    /// Makes a call that takes nothing of the program, and touches none of its memory.
    pub(in crate::simulate) fn call_opaque(&mut self, site: Site) -> Step {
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
            let (original, stack) = (Spot::at(&mut self.terms, from, spot.bytes), self.stack_offset()?);
            if spot.offset < stack {
                return fail("the code has `memcpy` write below the stack pointer");
            }
            if original.base == self.entry.base && original.offset < stack || original.overlap(spot).is_some() {
                return fail("the code has `memcpy` read what the call overwrites");
            }
            for chunk in spot.chunks() {
                let address = self.terms.offset(from, chunk.offset - spot.offset);
                let bits = self.load(address, chunk.bytes, MemoryAccess::default())?;
                self.write_slot(chunk, bits)?;
            }
            let stack = self.begin_call(&crossing, site, None)?;
            return self.end_call(&crossing, stack, site, None);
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
        self.end_call(&crossing, stack, site, Some(call))?;
        self.apply_transfer(call)?;
        self.finish_call(call, &[])
    }
}
