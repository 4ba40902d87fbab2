//! What crosses a call in registers.

use downright_ir::{Attribute, Block, Detail, Error, Linkage, Op, Tail, Value};
use downright_isa::{Bank, Location, Operand, Piece, Reg};
use downright_proofs::{Leaf, Subject};
use smallvec::SmallVec;

use super::Selector;
use crate::mir::{CallKind, Kind, Role, SlotKind, X87Results};
use crate::prepare::intrinsic_name;
use crate::target::Call;

type Operands = SmallVec<[(Operand, Role); 10]>;

/// Where the nth x87 result of a call or return is while it is not on the x87 stack. No other result is there.
fn x87_stand_in(index: usize) -> Reg {
    Reg::vector(8 + index as u32)
}

impl Selector<'_> {
    /// Defines the parameters. It runs last, so it goes first.
    pub(super) fn entry(&mut self) {
        let mut operands = Operands::new();
        for (&param, piece) in self.function.params.iter().zip(&self.prepared.own.arguments) {
            if let (Location::Reg(from), Some(reg)) = (piece.location, *self.values.register_mut(param)) {
                operands.push((Operand::Reg(reg), Role::WriteTo(from)));
            }
        }
        self.emit(Kind::Entry, operands);
    }

    /// The register of each result, those for the x87 stack first, with its index; and the formats of those.
    fn result_registers(&mut self, results: &[Piece]) -> (SmallVec<[(usize, Reg); 2]>, X87Results) {
        let on_x87 = results.iter().enumerate().filter(|(_, piece)| piece.location == Location::X87);
        let mut registers: SmallVec<[(usize, Reg); 2]> =
            on_x87.enumerate().map(|(nth, (index, _))| (index, x87_stand_in(nth))).collect();
        let x87_results = [0, 1].map(|nth| registers.get(nth).and_then(|&(index, _)| results[index].ty.float_format()));
        if !registers.is_empty() {
            self.shared_slot(SlotKind::Scratch);
        }
        for (index, piece) in results.iter().enumerate() {
            if let Location::Reg(reg) = piece.location {
                registers.push((index, reg));
            }
        }
        (registers, x87_results)
    }

    pub(super) fn ret(&mut self, inst: Value) -> Result<(), Error> {
        let (mut registers, x87_results) = self.result_registers(&self.prepared.own.results);
        if self.prepared.own.returned_argument.is_some() {
            registers.push((registers.len(), self.isa.registers().exception[0]));
        }
        let mut operands = Operands::new();
        for (index, reg) in registers {
            operands.push((Operand::Reg(self.register(self.function.args(inst)[index])?), Role::ReadFrom(reg)));
        }
        self.emit(Kind::Return { x87_results }, operands);
        Ok(())
    }

    pub(super) fn is_tail_call(&self, inst: Value) -> bool {
        let node = &self.function[inst];
        matches!((node.op, node.detail), (Op::Call, Detail::Call(site))
            if self.function.calls[site].tail == Tail::Must && self.prepared.calls[site].is_some())
    }

    pub(super) fn call(&mut self, inst: Value, block: Block) -> Result<(), Error> {
        let (module, function) = (self.module, self.function);
        let Detail::Call(site) = function[inst].detail else { unreachable!("a call has a site") };
        let Some(placement) = &self.prepared.calls[site] else {
            return match intrinsic_name(module, function, inst) {
                Some(name) if function[inst].op == Op::Call => self.intrinsic(inst, name),
                Some(name) => self.unsupported(format_args!("invoking `llvm.{name}`")),
                None => match function[function.args(inst)[0]].detail {
                    Detail::Asm(asm) if function[inst].op == Op::Call => self.assembly(inst, &function.asms[asm]),
                    _ => self.unsupported("invoking inline assembly"),
                },
            };
        };
        let (callee, arguments) = function.args(inst).split_first().expect("a call has a callee");
        let (attributes, _) = function.call_attributes(module, inst);
        let is_variadic = function.calls[site].signature.fixed.is_some();
        let call = Call {
            tail: self.is_tail_call(inst),
            vector_arguments: is_variadic.then_some(placement.used.vector as u8),
            through_got: attributes.contains(Attribute::NONLAZYBIND) && self.values.leaf(*callee) == Some(Leaf::Far),
            untracked: attributes.contains(Attribute::NOCF_CHECK),
            hinted: self.options.source.is_some_and(|source| !source.has_call(site)),
        };
        let own = &module.globals[function.id];
        let repeats = call.tail
            && function.callee(inst) == Some(function.id)
            && !is_variadic
            && own.dso_local
            && !self.values.moves_stack
            && !matches!(own.linkage, Linkage::Weak | Linkage::LinkOnce);

        let mut operands = Operands::new();
        if !repeats {
            operands.push(match self.values.leaf(*callee) {
                Some(Leaf::Near | Leaf::Far) => (Operand::Symbol(self.symbol(*callee), 0), Role::Read),
                _ if call.tail || is_variadic => {
                    (Operand::Reg(self.register(*callee)?), Role::ReadFrom(self.sequences.callee_register()))
                }
                _ => (Operand::Reg(self.register(*callee)?), Role::Read),
            });
        }
        let x87_results =
            if call.tail { [None; 2] } else { self.define_results(inst, &placement.results, &mut operands) };
        for (&argument, piece) in arguments.iter().zip(&placement.arguments) {
            if let Location::Reg(reg) = piece.location {
                self.values.note_argument(argument);
                operands.push((Operand::Reg(self.register(argument)?), Role::ReadFrom(reg)));
            }
        }

        let returns_twice = attributes.contains(Attribute::RETURNS_TWICE);
        let mergeable = !returns_twice && !attributes.contains(Attribute::NOMERGE);
        let kind = CallKind { call, x87_results, returns_twice, mergeable };
        let pad = function.blocks[block]
            .successors
            .get(1)
            .filter(|_| function[inst].op == Op::Invoke)
            .and_then(|&handler| self.landing_pad(handler));
        self.emit(
            match pad.map(|pad| function[pad].detail) {
                Some(Detail::Pad(pad)) => Kind::Invoke(kind, pad),
                _ if repeats => Kind::Repeat,
                _ if call.tail => Kind::TailCall(call),
                _ => Kind::Call(kind),
            },
            operands,
        );
        Ok(())
    }

    /// Adds the results that are needed, and all on the x87 stack, since those must be popped. Gives their formats.
    fn define_results(&mut self, call: Value, results: &[Piece], operands: &mut Operands) -> X87Results {
        let (registers, x87_results) = self.result_registers(results);
        for (index, from) in registers {
            let needed = self.values.register_mut(call).or_else(|| self.pieces.get(&(call, index as u32)).copied());
            let reg = needed
                .or_else(|| (results[index].location == Location::X87).then(|| self.mir.new_register(Bank::Vector)));
            operands.extend(reg.map(|reg| (Operand::Reg(reg), Role::WriteTo(from))));
        }
        if self.function[call].op == Op::Invoke {
            // The unwinder delivers in the result registers, and an instruction can write each only once.
            for (reg, from) in self.exception.take().into_iter().flatten().zip(self.isa.registers().exception) {
                match operands.iter().find(|(_, role)| *role == Role::WriteTo(from)) {
                    Some(&(Operand::Reg(result), _)) => self.aliases.push((reg, result)),
                    _ => operands.push((Operand::Reg(reg), Role::WriteTo(from))),
                }
            }
        }
        x87_results
    }
}
