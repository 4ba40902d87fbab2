//! The instructions that have no meaning of their own in the instruction tables: those of calls, frames and
//! thread-locals, and those that an intrinsic names.

use std::sync::OnceLock;

use downright_isa::aarch64::{LR, SP};
use downright_isa::x86_64::registers::{RAX, RBP, RDI, RSP};
use downright_isa::{Base, Form, MemoryAccess, Operand, Reg, Target};

use super::{Decoded, Manner};
use crate::elf::Place;
use crate::simulate::calls::{Site, jump_target};
use crate::simulate::path::Flow;
use crate::simulate::source::Demand;
use crate::simulate::symbols::Given;
use crate::simulate::{Run, Step, fail};
use crate::terms::Id;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    Nothing,
    Jump,
    /// To a symbol or to the address in a register.
    Transfer {
        is_call: bool,
    },
    Return,
    Push,
    Pop,
    Leave,
    /// Stores or loads two registers, this wide, and moves the base before or after.
    Pair {
        is_store: bool,
        bits: u32,
        moves: Option<When>,
    },
    Sign,
    Authenticate,
    /// Takes any signature off the link register.
    Strip,
    /// Gives a value that is the same throughout.
    Gives(Given),
    Thread(Thread),
    /// Stands for an intrinsic with one of these stems, each with the output that is its result.
    Opaque(&'static [(&'static str, usize)]),
    /// Stands for `llvm.trap`.
    Trap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum When {
    Before,
    After,
}

/// The steps towards a thread-local's address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thread {
    AddDistance,
    AddHigh,
    AddLow,
    Page,
    LoadDistance,
    /// The first of a sequence that asks the run time, and that linkers rewrite as a whole.
    Dynamic,
}

/// By form.
pub fn table(target: Target) -> &'static [Option<Special>] {
    static TABLES: [OnceLock<Vec<Option<Special>>>; 2] = [const { OnceLock::new() }; 2];
    TABLES[target as usize].get_or_init(|| target.isa().forms().iter().map(classify).collect())
}

fn classify(form: &Form) -> Option<Special> {
    use Special::*;
    let words: Vec<&str> = form.name.split('.').collect();
    Some(match words[..] {
        _ if form.meaning.is_some() => return None,
        ["nop" | "endbr64" | "bti", ..] => Nothing,
        ["jmp" | "b"] | ["jmp", "short"] => Jump,
        ["call", "symbol" | "got" | "reg" | "notrack"] | ["bl" | "blr"] => Transfer { is_call: true },
        ["jmp", _] | ["b", "symbol"] | ["br"] => Transfer { is_call: false },
        ["ret"] => Return,
        ["push"] => Push,
        ["pop"] => Pop,
        ["leave"] => Leave,
        [name @ ("stp" | "ldp"), .., ty] => {
            let moves = [("pre", When::Before), ("post", When::After)].into_iter().find(|when| when.0 == words[1]);
            let bits =
                [("i32", 32), ("i64", 64), ("double", 64), ("fp128", 128)].into_iter().find(|row| row.0 == ty)?.1;
            Pair { is_store: name == "stp", bits, moves: moves.map(|when| when.1) }
        }
        ["paciasp"] => Sign,
        ["autiasp"] => Authenticate,
        ["xpaclri"] => Strip,
        ["mov", "thread_pointer"] | ["mrs", "tpidr"] => Gives(Given::ThreadPointer),
        ["mov", "stack_guard"] => Gives(Given::StackGuard),
        ["add", "tpoff" | "gottpoff"] => Thread(self::Thread::AddDistance),
        ["add", "tprel_hi12"] => Thread(self::Thread::AddHigh),
        ["add", "tprel_lo12"] => Thread(self::Thread::AddLow),
        ["adrp", "gottprel"] => Thread(self::Thread::Page),
        ["ldr", "gottprel"] => Thread(self::Thread::LoadDistance),
        ["lea", "tlsgd"] | ["adrp", "tlsdesc"] => Thread(self::Thread::Dynamic),
        ["ud2"] | ["brk", "trap"] => Trap,
        ["int3"] | ["brk", "debug"] => Opaque(&[("debugtrap", 0)]),
        ["pause"] => Opaque(&[("x86.sse2.pause", 0)]),
        ["lfence"] => Opaque(&[("x86.sse2.lfence", 0)]),
        ["sfence"] => Opaque(&[("x86.sse.sfence", 0)]),
        ["isb"] => Opaque(&[("aarch64.isb", 0)]),
        ["rdtsc"] => Opaque(&[("x86.rdtsc.low", 0), ("x86.rdtsc.high", 1)]),
        ["xgetbv"] => Opaque(&[("x86.xgetbv.low", 0), ("x86.xgetbv.high", 1)]),
        _ => return None,
    })
}

impl Run<'_> {
    pub(super) fn special(&mut self, special: Special, decoded: &Decoded) -> Step<Flow> {
        let (operands, end, plain) = (&decoded.inst.operands[..], decoded.end, MemoryAccess::default());
        match (special, operands) {
            (Special::Nothing, _) => {}
            (Special::Jump, &[Operand::Target(distance)]) => {
                return jump_target(self.state.offset.wrapping_add_signed(distance)).map(Flow::To);
            }
            (Special::Transfer { is_call }, &[target]) => {
                let manner = match target {
                    _ if self.isa.form(decoded.inst.form).name.ends_with(".notrack") => Manner::Untracked,
                    Operand::Reg(reg) => Manner::Through(reg),
                    _ => Manner::Direct,
                };
                let address = self.transfer_target(target)?;
                return if is_call {
                    self.call(address, Site { end, is_tail: false, manner })
                } else {
                    self.jump_to(address, end, manner)
                };
            }
            (Special::Return, [] | [Operand::Reg(LR)]) => return self.ret(false),
            (Special::Push, &[Operand::Reg(reg)]) => {
                let (bits, top) = (self.register(reg), self.top_of_stack()? - 8);
                self.set_stack(top)?;
                self.write_own_slot(top, bits)?;
            }
            (Special::Pop, &[Operand::Reg(reg)]) => self.pop(reg)?,
            (Special::Leave, _) => {
                let frame = self.register(RBP);
                self.set_register(RSP, frame)?;
                self.pop(RBP)?;
            }
            (
                Special::Pair { is_store, bits, moves },
                &[Operand::Reg(first), Operand::Reg(second), Operand::Mem(address)],
            ) => {
                let (Base::Reg(base), true) = (address.base, is_store || first != second) else {
                    return fail("a pair is malformed");
                };
                if moves.is_some() && base != SP {
                    return fail("a pair that moves its base is modelled only on the stack");
                }
                let before = self.register(base);
                let moved = self.terms.offset(before, address.offset.into());
                if moves == Some(When::Before) {
                    self.set_register(base, moved)?;
                }
                let start = if moves == Some(When::After) { before } else { moved };
                let mut loaded = Vec::new();
                for (reg, offset) in [(first, 0), (second, bits / 8)] {
                    let address = self.terms.offset(start, offset.into());
                    let spot = crate::simulate::cells::Spot::at(&mut self.terms, address, bits / 8);
                    if moves.is_some() && !self.is_slot(spot) {
                        return fail("a pair that moves its base overlaps a local");
                    }
                    if is_store {
                        let value = self.register(reg);
                        let value = self.terms.low(value, bits);
                        self.machine_store(address, value, plain)?;
                    } else {
                        let value = self.machine_load(address, bits / 8, plain)?;
                        loaded.push((reg, self.terms.zero_extend(value, reg.bank().bits())));
                    }
                }
                loaded.extend((moves == Some(When::After)).then_some((base, moved)));
                loaded.into_iter().try_for_each(|(reg, value)| self.set_register(reg, value))?;
            }
            (Special::Sign | Special::Authenticate, _) => self.sign(special == Special::Authenticate)?,
            (Special::Strip, _) => self.strip_signature()?,
            (Special::Gives(given), &[Operand::Reg(reg), ..]) => {
                let bits = if given == Given::StackGuard { self.read_guard() } else { self.given(given) };
                self.set_register(reg, bits)?;
            }
            (Special::Thread(step), &[Operand::Reg(to), ref from @ .., Operand::Symbol(symbol, 0)]) => {
                return self.thread_step(step, to, from.first().copied(), self.code.symbol(symbol), end);
            }
            (Special::Opaque(stems), _) => self.opaque(stems, decoded)?,
            (Special::Trap, _) => {
                let inst = self.advance(Demand::Control)?;
                if !matches!(self.intrinsic_stem(inst), Some("trap" | "ubsantrap")) {
                    return self.diverge("the code traps where the source does not");
                }
                return self.synchronise().map(|()| Flow::Ended);
            }
            _ => return fail("an instruction has operands that are not modelled"),
        }
        Ok(Flow::To(end))
    }

    pub(super) fn transfer_target(&mut self, target: Operand) -> Step<Id> {
        match target {
            Operand::Reg(reg) => Ok(self.register(reg)),
            // A call may go through a table, whose entries have no addend.
            Operand::Symbol(symbol, addend)
                if addend == 0 || self.image.name_of(self.code.symbol(symbol)).is_none() =>
            {
                Ok(self.address(self.symbol_place(symbol, addend)))
            }
            _ => fail("a call's target is not modelled"),
        }
    }

    fn strip_signature(&mut self) -> Step {
        let call = self.advance(Demand::Control)?;
        if self.intrinsic_stem(call) != Some("aarch64.xpaclri") {
            return fail("the code has `xpaclri` where the source does not");
        }
        let (expected, bits) = (self.scalar(self.function.args(call)[1])?, self.register(LR));
        self.require_equal(expected, bits, || "an operand".into())?;
        let stripped = self.terms.atom(64);
        self.set_register(LR, stripped)?;
        self.finish_call(call, &[stripped.into()])
    }

    /// The offset of the stack pointer, for a push or a pop.
    fn top_of_stack(&self) -> Step<i64> {
        self.exact_stack_offset().map_or_else(|| fail("the stack pointer is at no known place"), Ok)
    }

    fn set_stack(&mut self, offset: i64) -> Step {
        let pointer = self.terms.offset(self.entry.base, offset);
        self.set_register(self.isa.registers().stack_pointer, pointer)
    }

    /// A push that only makes room may land on a local, before the source has used any.
    fn write_own_slot(&mut self, offset: i64, bits: Id) -> Step {
        match self.frame_spot(offset, 8) {
            spot if self.is_slot(spot) => self.write_slot(spot, bits),
            spot if self.state.lasting.frame_use == crate::simulate::state::FrameUse::Untouched => {
                self.state.lasting.protection.has_canary = false;
                self.note_probe(spot);
                self.yield_slots(spot);
                Ok(())
            }
            _ => fail("a push overwrites a local"),
        }
    }

    fn pop(&mut self, reg: Reg) -> Step {
        let top = self.top_of_stack()?;
        let bits = self.read_slot(self.frame_spot(top, 8))?;
        self.set_stack(top + 8)?;
        self.set_register(reg, bits)
    }

    fn thread_step(&mut self, step: Thread, to: Reg, from: Option<Operand>, place: Place, end: u32) -> Step<Flow> {
        // Linkers turn the load into an instruction that keeps the rest of its own result.
        if step == Thread::LoadDistance && from != Some(Operand::Reg(to)) {
            return fail("the steps towards a thread-local do not fit together");
        }
        let from = if let Some(Operand::Reg(reg)) = from { Some(self.register(reg)) } else { None };
        let bits = match (step, from) {
            (Thread::Dynamic, _) => return self.thread_sequence(to, place, end),
            (Thread::Page, _) => self.given(Given::ThreadPage(place)),
            (Thread::LoadDistance, Some(page)) if page == self.given(Given::ThreadPage(place)) => {
                self.thread_distance(place)
            }
            (Thread::AddDistance | Thread::AddHigh | Thread::AddLow, Some(from)) => {
                let added = match step {
                    Thread::AddHigh => self.given(Given::ThreadHigh(place)),
                    Thread::AddLow => self.given(Given::ThreadLow(place)),
                    _ => self.thread_distance(place),
                };
                self.state.flags = None;
                self.terms.add(from, added)
            }
            _ => return fail("the steps towards a thread-local do not fit together"),
        };
        self.set_register(to, bits).map(|()| Flow::To(end))
    }

    /// The rest of a sequence that gives a thread-local's address on x86-64, and its distance on AArch64.
    fn thread_sequence(&mut self, first: Reg, place: Place, mut end: u32) -> Step<Flow> {
        let (x0, x1) = (Reg::general(0), Reg::general(1));
        let (expected, result, named, rest): (_, _, _, &[(&str, &[Reg])]) = match self.target {
            Target::X86_64 => (RDI, RAX, self.image.address_of_name(b"__tls_get_addr"), &[("call.tlsgd", &[])]),
            Target::AArch64 => {
                (x0, x0, Some(place), &[("ldr.tlsdesc", &[x1, x0]), ("add.tlsdesc", &[x0, x0]), ("blr.tlsdesc", &[x1])])
            }
        };
        for &(name, registers) in rest {
            let next = self.decode(end)?;
            let is_expected = match next.inst.operands[..] {
                [ref own @ .., Operand::Symbol(symbol, 0)] => {
                    Some(self.code.symbol(symbol)) == named
                        && own.iter().copied().eq(registers.iter().copied().map(Operand::Reg))
                }
                _ => false,
            };
            if first != expected || self.isa.form(next.inst.form).name != name || !is_expected {
                return fail("the steps towards a thread-local do not fit together");
            }
            end = next.end;
        }
        self.call_opaque(Site { end, is_tail: false, manner: Manner::Direct })?;
        let bits = if self.target == Target::X86_64 { self.thread_local(place) } else { self.thread_distance(place) };
        self.set_register(result, bits).map(|()| Flow::To(end))
    }

    fn opaque(&mut self, stems: &[(&str, usize)], decoded: &Decoded) -> Step {
        let (call, form) = (self.advance(Demand::Control)?, self.isa.form(decoded.inst.form));
        let Some(&(_, result)) = stems.iter().find(|stem| Some(stem.0) == self.intrinsic_stem(call)) else {
            return fail(format!("the code has `{}` where the source does not", form.name));
        };
        self.synchronise()?;
        self.order(None);
        let (outputs, inputs) = decoded.inst.operands.split_at(form.outputs.len());
        for (&input, &argument) in inputs.iter().zip(&self.function.args(call)[1..]) {
            let (Operand::Reg(reg), expected) = (input, self.scalar(argument)?) else { continue };
            let bits = self.register(reg);
            let bits = self.terms.low(bits, self.terms.width(expected.bits));
            self.require_equal(expected, bits, || "an operand".into())?;
        }
        let value = self.unknown_value(self.function[call].ty)?;
        for (index, &output) in outputs.iter().enumerate() {
            let Operand::Reg(reg) = output else { unreachable!("an output is a register") };
            self.state.lasting.registers[reg] =
                value.first().filter(|_| index == result).map(|it| self.under_garbage(reg, it.bits));
        }
        self.finish_call(call, &value)
    }
}
