//! Runs the decoded bytes, one instruction at a time.

mod assembly;
mod canary;
mod hardening;
mod special;
mod steps;
mod x87;

use std::rc::Rc;

use downright_ir::semantics::{Bits, Domain};
use downright_ir::{Detail, Op, Ordering};
use downright_isa::{
    Address, AddressShape, Base, BaseKind, Cond, Field, Flags, Form, Input, Inst, Memory, MemoryAccess, Operand, Reg,
    Region, Relocation, SymbolId, SymbolUse, Target, effective_address,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use assembly::Sites;
pub use canary::CanaryCheck;
pub use hardening::{Manner, Protection};

use super::calls::{RETURNED, jump_target};
use super::path::{Assumption, Flow, MAX_CONNECTIVES};
use super::source::Demand;
use super::state::{Scalar, State};
use super::symbols::Given;
use super::{Run, Step, Stop, fail};
use crate::Flaw;
use crate::elf::{Executed, FunctionCode, Place, UnwindRow};
use crate::terms::{Effort, Id, Tape};

/// An instruction, and where the next one starts.
pub struct Decoded {
    pub inst: Inst,
    pub end: u32,
}

pub struct Machine<'m> {
    /// By offset.
    decoded: Vec<Option<Rc<Decoded>>>,
    rows: FxHashMap<u32, Option<Rc<UnwindRow>>>,
    specials: &'static [Option<special::Special>],
    /// What meanings run on, kept because it is large.
    scratch: Option<Box<downright_isa::State<'m>>>,
    signed_forms: Option<[Id; 2]>,
}

impl<'m> Machine<'m> {
    pub fn new(target: Target, code: &FunctionCode, tape: &'m Tape) -> Self {
        Self {
            decoded: vec![None; code.bytes.len()],
            rows: FxHashMap::default(),
            specials: special::table(target),
            scratch: Some(Box::new(downright_isa::State::new(Flags::arbitrary(tape)))),
            signed_forms: None,
        }
    }

    pub fn unwind_row(&mut self, code: &FunctionCode, end: u32) -> Result<Option<Rc<UnwindRow>>, Flaw> {
        if let Some(known) = self.rows.get(&end) {
            return Ok(known.clone());
        }
        let row = code.unwind_row(end)?.map(Rc::new);
        Ok(self.rows.entry(end).or_insert(row).clone())
    }
}

impl Executed for Run<'_> {
    fn end_of(&self, start: u32) -> Option<u32> {
        Some(self.machine.decoded.get(start as usize)?.as_ref()?.end)
    }

    fn is_assembly(&self, offset: u32) -> bool {
        self.sites.covers(offset)
    }
}

/// Memory as a meaning sees it. A meaning cannot fail, so the first failure waits here.
struct Bus<'b, 'r> {
    run: &'b mut Run<'r>,
    outcome: Step,
}

impl<'r> Bus<'_, 'r> {
    fn attempt<T>(&mut self, access: impl FnOnce(&mut Run<'r>) -> Step<T>) -> Option<T> {
        self.outcome.as_ref().ok()?;
        access(self.run).map_err(|stop| self.outcome = Err(stop)).ok()
    }
}

impl<'r> Memory<'r> for Bus<'_, 'r> {
    fn load(&mut self, address: Bits<'r>, width: u32, access: MemoryAccess) -> Bits<'r> {
        let loaded = self.attempt(|run| {
            let address = run.force(address);
            run.machine_load(address, width / 8, access).map(|bits| run.tape.lift(&run.terms, bits))
        });
        loaded.unwrap_or_else(|| address.domain.arbitrary(width))
    }

    fn store(&mut self, address: Bits<'r>, value: Bits<'r>, access: MemoryAccess) {
        self.attempt(|run| {
            let (address, value) = (run.force(address), run.force(value));
            run.machine_store(address, value, access)
        });
    }

    fn fence(&mut self, ordering: Ordering) {
        self.attempt(|run| run.fence(ordering));
    }
}

impl<'r> Run<'r> {
    fn force(&mut self, bits: Bits) -> Id {
        self.tape.force(&mut self.terms, bits)
    }

    #[inline]
    pub(super) fn register(&mut self, reg: Reg) -> Id {
        if Some(reg) == self.isa.registers().zero {
            return self.terms.constant(64, 0);
        }
        *self.state.lasting.registers[reg].get_or_insert_with(|| self.terms.atom(reg.bank().bits()))
    }

    fn set_register(&mut self, reg: Reg, bits: Id) -> Step {
        let roles = self.isa.registers();
        let from = (reg == roles.stack_pointer).then(|| self.stack_offset()).transpose()?;
        if Some(reg) != roles.zero {
            self.state.lasting.registers[reg] = Some(bits);
        }
        if reg == roles.frame_pointer {
            self.frame_pointer_moved();
        }
        let Some(from) = from else { return Ok(()) };
        self.stack_moved(from)?;
        self.note_descent(from - self.stack_offset()?)
    }

    fn decode(&mut self, offset: u32) -> Step<Rc<Decoded>> {
        let Some(slot) = self.machine.decoded.get_mut(offset as usize) else {
            return fail("control leaves the function's code");
        };
        if let Some(known) = slot {
            return Ok(known.clone());
        }
        // A relocation that starts just before an instruction may reach into it.
        let all = &self.code.relocations;
        let first = all.partition_point(|relocation| relocation.offset + 4 <= offset);
        let near = all[first..].iter().take_while(|relocation| relocation.offset < offset + 16);
        let near = near.map(|&own| Some(Relocation { offset: own.offset.checked_sub(offset)?, ..own }));
        let decoded = near
            .collect::<Option<SmallVec<[_; 4]>>>()
            .and_then(|near| self.isa.decode(&self.code.bytes[offset as usize..], &near));
        let is_aligned = self.target != Target::AArch64 || offset.is_multiple_of(4);
        let Some((inst, length)) = decoded.filter(|_| is_aligned) else {
            return fail(format!("the bytes at offset {offset:#x} are no known instruction"));
        };
        Ok(slot.insert(Rc::new(Decoded { inst, end: offset + length as u32 })).clone())
    }

    pub(super) fn recent_instructions(&mut self) -> Vec<(u32, String)> {
        let recent = self.state.recent;
        let show = |offset: u32| {
            let Decoded { inst, .. } = &*self.decode(offset).ok()?;
            let name = |id| {
                self.image
                    .name_of(self.code.symbol(id))
                    .map_or(".local".into(), |name| String::from_utf8_lossy(name).into())
            };
            let target = match inst.operands.last() {
                Some(&Operand::Target(distance)) => format!("{:#x}", offset.wrapping_add_signed(distance)),
                _ => String::new(),
            };
            Some((offset, self.isa.display(inst.form, &inst.operands, &name, &target)))
        };
        recent.into_iter().flatten().filter_map(show).collect()
    }

    fn symbol_place(&self, symbol: SymbolId, addend: i32) -> Place {
        let place = self.code.symbol(symbol);
        Place { offset: place.offset.wrapping_add(addend.into()), ..place }
    }

    fn lift_register(&mut self, reg: Reg) -> Bits<'r> {
        let bits = self.register(reg);
        self.tape.lift(&self.terms, bits)
    }

    fn effective_address(&mut self, address: Address) -> Bits<'r> {
        let domain: &'r dyn Domain = self.tape;
        let base = match address.base {
            Base::Reg(reg) => Some(self.lift_register(reg)),
            Base::Symbol(symbol) => {
                let bits = self.address(self.symbol_place(symbol, 0));
                Some(self.tape.lift(&self.terms, bits))
            }
            Base::None | Base::Slot(_) => None,
        };
        let shape = AddressShape {
            base: BaseKind::Reg,
            index: address.index.map(|index| (index.extend, domain.int(64, index.shift.into()))),
            offset: domain.int(64, address.offset as u128),
        };
        effective_address(&shape, base, address.index.map(|index| self.lift_register(index.reg)))
    }

    fn input(&mut self, field: &Field, operand: Operand) -> Input<'r> {
        let (tape, domain): (_, &'r dyn Domain) = (self.tape, self.tape);
        match operand {
            Operand::Reg(reg) => Input::Bits(self.lift_register(reg)),
            Operand::Imm(value) => Input::Bits(domain.int(64, value as u128)),
            Operand::Cond(cond) => Input::Bits(domain.int(Cond::BITS, cond.0.into())),
            Operand::Mem(address) => Input::Place { address: self.effective_address(address), region: Region::Program },
            Operand::Symbol(symbol, addend) if matches!(field, Field::Symbol(SymbolUse::Got)) => {
                let place = self.symbol_place(symbol, addend);
                // With an addend the field names no slot.
                let contents = if addend == 0 { self.address(place) } else { self.terms.atom(64) };
                let slot = self.given(Given::Slot(place));
                Input::Place {
                    address: tape.lift(&self.terms, slot),
                    region: Region::Constant(tape.lift(&self.terms, contents)),
                }
            }
            Operand::Symbol(symbol, addend) => {
                let address = self.address(self.symbol_place(symbol, addend));
                Input::Place { address: tape.lift(&self.terms, address), region: Region::Program }
            }
            Operand::Target(_) => Input::Target,
        }
    }

    pub(super) fn machine_step(&mut self) -> Step<Flow> {
        let offset = self.state.offset;
        if offset == RETURNED {
            return self.ret(true);
        }
        self.spend()?;
        if self.state.recent.last().copied().flatten().is_some_and(|last| last >= offset) {
            self.note_return_to(offset)?;
        }
        if self.state.recent.last() != Some(&Some(offset)) {
            self.state.recent[0] = Some(offset);
            self.state.recent.rotate_left(1);
        }
        if !self.sites.is_empty()
            && let Some(end) = self.pass_sites()?
        {
            return Ok(Flow::To(end));
        }
        if !self.hints.steps.is_empty()
            && let Some(end) = self.pass_steps()?
        {
            return Ok(Flow::To(end));
        }
        let decoded = self.decode(offset)?;
        match self.machine.specials[usize::from(decoded.inst.form.0)] {
            Some(special) => self.special(special, &decoded),
            None => self.by_meaning(self.isa.form(decoded.inst.form), &decoded),
        }
    }

    fn by_meaning(&mut self, form: &Form, decoded: &Decoded) -> Step<Flow> {
        if !self.features.contains(form.features) {
            return fail(format!("the instruction `{}` needs a feature that the function lacks", form.name));
        }
        let (tape, operands) = (self.tape, &decoded.inst.operands);
        let flags = *self.state.flags.get_or_insert_with(|| flag_terms(Flags::arbitrary(tape)));
        let (mark, [negative, zero, carry, overflow, parity]) = (tape.mark(), flags.map(|term| Bits::new(tape, term)));
        let mut cpu = self.machine.scratch.take().expect("one instruction runs at a time");
        let never = tape.lift(&self.terms, Id::FALSE);
        (cpu.flags, cpu.faulted, cpu.taken) = (Flags { negative, zero, carry, overflow, parity }, never, None);
        cpu.x87.clear();
        cpu.x87.extend(self.state.x87.iter().map(|&value| tape.lift(&self.terms, value)));
        let inputs = form.inputs.iter().zip(&operands[form.outputs.len()..]);
        let inputs: SmallVec<[Input; 4]> = inputs.map(|(field, &operand)| self.input(field, operand)).collect();

        let mut bus = Bus { run: self, outcome: Ok(()) };
        let (outputs, outcome) = (form.run(&inputs, &mut cpu, &mut bus), bus.outcome);
        let (new_flags, faulted, taken) = (flag_terms(cpu.flags), cpu.faulted, cpu.taken);
        let x87: Vec<Id> =
            if outcome.is_ok() { cpu.x87.iter().map(|&value| self.force(value)).collect() } else { Vec::new() };
        self.machine.scratch = Some(cpu);
        outcome?;
        let Some(outputs) = outputs else { return fail(format!("the instruction `{}` is not modelled", form.name)) };

        self.state.x87 = x87;
        let fault = self.force(faulted);
        self.state.faults.extend((fault != Id::FALSE).then_some(fault));
        for (output, &operand) in outputs.into_iter().zip(operands) {
            let (Operand::Reg(reg), bits) = (operand, self.force(output)) else {
                unreachable!("an output is a register")
            };
            self.source.outputs.add(&self.terms, bits);
            self.set_register(reg, bits)?;
        }
        let taken = taken.map(|taken| self.force(taken));
        if new_flags == flags {
            tape.rewind(mark);
        }
        self.state.flags = Some(new_flags);
        match (taken, operands.last()) {
            (Some(condition), Some(&Operand::Target(distance))) => {
                self.branch(condition, jump_target(self.state.offset.wrapping_add_signed(distance))?, decoded.end)
            }
            _ => Ok(Flow::To(decoded.end)),
        }
    }

    fn branch(&mut self, condition: Id, taken: u32, otherwise: u32) -> Step<Flow> {
        if let Some(intact) = self.check_canary(condition, taken, otherwise)? {
            return Ok(Flow::To(intact));
        }
        if let Some(holds) = self.decided(condition) {
            return Ok(Flow::To(if holds { taken } else { otherwise }));
        }
        let (opposite, own) = (self.terms.not(condition), self.source_condition(condition)?);
        let alike = own.map_or([Id::TRUE; 2], |own| [own, self.terms.not(own)]);
        self.state.splits = 0;
        let state = State { offset: taken, has_stepped: true, ..self.state.clone() };
        self.branch_off(state, Assumption::Holds([condition, alike[0]]));
        self.paths.depth += 1;
        [opposite, alike[1]].into_iter().try_for_each(|fact| self.assume(fact))?;
        Ok(Flow::To(otherwise))
    }

    /// The source's term for a condition, if the source waits at a branch on it, on its opposite or on more than it.
    fn source_condition(&mut self, condition: Id) -> Step<Option<Id>> {
        let Some(own) = self.pending_condition()? else { return Ok(None) };
        let mut parts = Vec::new();
        self.open_parts(own.bits, MAX_CONNECTIVES, &mut parts);
        let mut sides: Vec<Id> = parts.iter().flat_map(|&part| [part, self.terms.not(part)]).collect();
        let found = sides.iter().copied().find(|&side| side == condition).or_else(|| {
            sides.sort_by_key(|&side| self.terms.sample(side) != self.terms.sample(condition));
            // A later part may be poison unless an earlier one has failed to decide.
            let effort = if parts.first() != Some(&own.bits) { Effort::Slight } else { Effort::Guess };
            sides.into_iter().find(|&bits| self.is_refined(Scalar { bits, ..own }, condition, effort))
        });
        // Both sides are at the end of a block, so what the machine has not loaded by now it never will.
        if found.is_some() && parts.len() == 1 {
            self.state.reads.clear();
        }
        Ok(found)
    }

    fn fence(&mut self, ordering: Ordering) -> Step {
        if self.target == Target::X86_64 && ordering < Ordering::SeqCst {
            return Ok(());
        }
        let inst = self.advance(Demand::Control)?;
        let is_enough = match (self.function[inst].op, self.function[inst].detail) {
            (Op::Fence, Detail::Access(access)) => ordering.covers(access.ordering),
            _ => self.intrinsic_stem(inst) == Some("x86.sse2.mfence"),
        };
        if !is_enough {
            return fail("the code's fence is not one that the source asks for");
        }
        self.synchronise()?;
        self.order(None);
        self.pass();
        Ok(())
    }

    /// Follows a jump to an address: within the function, or a tail call.
    fn jump_to(&mut self, address: Id, end: u32, manner: Manner) -> Step<Flow> {
        let start = self.code_address(0);
        let mut offset = self.terms.subtract(address, start);
        if let Some(distance) = self.symbols.latest_distance {
            // An entry of a table, extended, is the whole distance.
            let entry = self.terms.low(distance, 32);
            let extended = self.terms.sign_extend(entry, 64);
            let rest = self.terms.subtract(offset, extended);
            offset = self.terms.add(rest, distance);
        }
        // A jump to the very start would be a call.
        if let Some(offset) =
            self.terms.value(offset).filter(|offset| (1..self.code.bytes.len() as u128).contains(offset))
        {
            // The target is fixed, so it need not be tracked.
            if let Manner::Through(_) = manner {
                self.require_landing_mark(offset as u32)?;
            }
            return Ok(Flow::To(offset as u32));
        }
        let is_runtime = self.hints.runtime_calls.contains(&end);
        let inst = if is_runtime { self.next_instruction() } else { self.advance(Demand::Call(address))? };
        if is_runtime || self.function[inst].op != Op::IndirectBr {
            return self.call(address, super::calls::Site { end, is_tail: true, manner });
        }
        let expected = self.scalar(self.function.args(inst)[0])?;
        self.require_equal(expected, address, || "the target of an `indirectbr`".into())?;
        self.require_tracked(manner, false, None)?;
        let mut targets = self.function.blocks[self.state.block].successors.to_vec();
        targets.sort_unstable();
        targets.dedup();
        self.state.is_exact = false;
        // The source may go only to a block whose address was taken.
        for block in targets.into_iter().filter(|&block| self.function.blocks[block].address_taken) {
            let Some(&offset) = self.hints.block_addresses.get(&block.as_u32()) else {
                return fail("a block has no address");
            };
            self.require_landing_mark(offset)?;
            self.branch_off(self.state.clone(), Assumption::Takes(block, offset));
        }
        Err(Stop::Excused)
    }
}

fn flag_terms(flags: Flags) -> [downright_ir::semantics::Term; 5] {
    [flags.negative, flags.zero, flags.carry, flags.overflow, flags.parity].map(|flag| flag.term)
}
