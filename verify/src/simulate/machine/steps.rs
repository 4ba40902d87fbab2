//! The sequences that move the stack pointer by amounts that vary, or probe the stack.
//!
//! A probe loop runs while the source stands still, so it is the one exception to lock step. It must be exactly one of
//! the sequences here, whose effect is written out by hand.

use downright_ir::Op;
use downright_isa::aarch64::{NOT_EQUAL, NOT_HIGHER, SP, ZR};
use downright_isa::x86_64::registers::RSP;
use downright_isa::{Address, Cond, Operand, Reg, Target};
use downright_proofs::certificate::FrameStep;
use smallvec::SmallVec;

use crate::simulate::{Run, Step, fail};

use Operand::{Imm, Mem, Reg as R};

const X86_NOT_EQUAL: Cond = Cond(5);
const X86_ABOVE: Cond = Cond(7);

/// Reads a sequence.
struct Reader<'a, 'r> {
    run: &'a mut Run<'r>,
    offset: u32,
}

/// What a sequence does.
#[derive(Default)]
struct Sequence {
    /// The register whose value the stack pointer takes. Otherwise it goes down by one stride.
    limit: Option<Reg>,
    /// The distance between its probes, if it makes any.
    stride: Option<i64>,
    /// Whether it stops only on meeting the limit exactly.
    is_exact: bool,
    /// Whether it probes before each stride, and not after it.
    probes_first: bool,
    clobbered: Option<Reg>,
}

impl Reader<'_, '_> {
    /// The operands of the next instruction, if it has this name. A target is given as an offset in the function.
    fn next(&mut self, name: &str) -> Option<SmallVec<[Operand; 4]>> {
        let (start, decoded) = (self.offset, self.run.decode(self.offset).ok()?);
        (self.run.isa.form(decoded.inst.form).name.trim_end_matches(".short") == name).then_some(())?;
        self.offset = decoded.end;
        let placed = |&operand: &Operand| match operand {
            Operand::Target(distance) => target(start.wrapping_add_signed(distance)),
            _ => operand,
        };
        Some(decoded.inst.operands.iter().map(placed).collect())
    }

    fn expect(&mut self, name: &str, operands: &[Operand]) -> Option<()> {
        (self.next(name)?[..] == *operands).then_some(())
    }

    /// Reads a part that may be absent.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.offset;
        let found = read(self);
        self.offset = if found.is_some() { self.offset } else { start };
        found
    }

    /// Lowers the stack pointer by a constant that keeps it aligned.
    fn stride(&mut self, stack: Reg) -> Option<i64> {
        match self.next("sub.i64")?[..] {
            [R(to), R(from), Imm(bytes @ 16..)] if [to, from] == [stack; 2] && bytes % 16 == 0 => Some(bytes),
            _ => None,
        }
    }

    fn copy_to_stack(&mut self) -> Option<Reg> {
        let name = if self.run.target == Target::X86_64 { "mov.i64" } else { "add.i64" };
        match self.next(name)?[..] {
            [R(to), R(from)] | [R(to), R(from), Imm(0)] if to == self.run.stack_pointer => Some(from),
            _ => None,
        }
    }

    fn sequence(&mut self) -> Option<Sequence> {
        match self.attempt(Self::copy_to_stack) {
            limit @ Some(_) => Some(Sequence { limit, ..Sequence::default() }),
            None if self.run.target == Target::X86_64 => self.x86_64(),
            None => self.aarch64(),
        }
    }

    fn x86_64(&mut self) -> Option<Sequence> {
        let probe = |this: &mut Self| this.expect("test.i64", &[Mem(Address::at(RSP, 0)), R(RSP)]);
        let start = target(self.offset);
        probe(self)?;
        let stride = Some(self.stride(RSP)?);
        let [R(RSP), R(limit)] = self.next("cmp.i64")?[..] else { return None };
        let is_exact = self.attempt(|this| this.expect("j", &[Operand::Cond(X86_NOT_EQUAL), start])).is_some();
        if !is_exact {
            self.expect("j", &[Operand::Cond(X86_ABOVE), start])?;
            self.copy_to_stack().filter(|&from| from == limit)?;
        }
        probe(self)?;
        Some(Sequence { limit: Some(limit), stride, is_exact, probes_first: true, clobbered: None })
    }

    /// Each store is to bytes that lay below the stack pointer when the sequence began.
    fn aarch64(&mut self) -> Option<Sequence> {
        let probe = |this: &mut Self| this.expect("str.i64", &[R(ZR), Mem(Address::at(SP, 0))]);
        let compare = |this: &mut Self| match this.next("cmp.uxtx.i64")?[..] {
            [R(SP), R(limit), Imm(0)] => Some(limit),
            _ => None,
        };
        let (start, stride) = (target(self.offset), Some(self.stride(SP)?));
        if self.attempt(probe).is_some() {
            let limit = self.attempt(|this| {
                let limit = compare(this)?;
                this.expect("b.cond", &[Operand::Cond(NOT_EQUAL), start]).map(|()| limit)
            });
            return Some(Sequence { limit, stride, is_exact: true, ..Sequence::default() });
        }
        let limit = compare(self)?;
        let [Operand::Cond(NOT_HIGHER), done] = self.next("b.cond")?[..] else { return None };
        probe(self)?;
        self.expect("b", &[start]).filter(|()| done == target(self.offset))?;
        self.copy_to_stack().filter(|&from| from == limit)?;
        match self.next("ldr.i64")?[..] {
            [R(to), Mem(from)] if to != ZR && from == Address::at(SP, 0) => {
                Some(Sequence { limit: Some(limit), stride, clobbered: Some(to), ..Sequence::default() })
            }
            _ => None,
        }
    }
}

fn target(offset: u32) -> Operand {
    Operand::Target(offset as i32)
}

impl Run<'_> {
    /// Runs the steps that the certificate puts at the machine's offset, and tells where the machine goes on if one
    /// of them has instructions.
    pub(super) fn pass_steps(&mut self) -> Step<Option<u32>> {
        let offset = self.state.offset;
        let first = self.hints.steps.partition_point(|step| step.0 < offset);
        for index in first..self.hints.steps.partition_point(|step| step.0 <= offset) {
            match self.hints.steps[index].1 {
                FrameStep::Retain => self.run_past(|this, inst| this.function[inst].op == Op::Retain),
                FrameStep::Save => self.run_past(|this, inst| this.intrinsic_stem(inst) == Some("stacksave")),
                step => return self.stack_step(step).map(Some),
            }
        }
        Ok(None)
    }

    fn stack_step(&mut self, step: FrameStep) -> Step<u32> {
        let mut reader = Reader { offset: self.state.offset, run: self };
        let (sequence, end) = (reader.sequence(), reader.offset);
        let Some(sequence) = sequence.filter(|it| it.limit != Some(self.stack_pointer)) else {
            return fail("the code moves the stack pointer by a sequence that is not known");
        };
        let from = self.register(self.stack_pointer);
        let to = match sequence.limit {
            Some(limit) => self.register(limit),
            None => self.terms.offset(from, -sequence.stride.unwrap_or(0)),
        };
        let distance = self.terms.subtract(from, to);
        let distance = self.terms.value(distance).and_then(|bytes| i64::try_from(bytes).ok());
        let unprobed = if sequence.probes_first { 0 } else { self.state.lasting.protection.unprobed };
        if step != FrameStep::Restore {
            self.require_probed(i64::from(unprobed).saturating_add(sequence.stride.or(distance).unwrap_or(i64::MAX)))?;
        }
        let mut left_unprobed = 0;
        match (step, sequence.stride) {
            (FrameStep::Probe, Some(stride))
                if sequence.is_exact && distance.is_some_and(|bytes| bytes > 0 && bytes % stride == 0) =>
            {
                let before = self.stack_offset()?;
                self.state.lasting.registers[self.stack_pointer] = Some(to);
                self.stack_moved(before)?;
            }
            (FrameStep::Realign | FrameStep::Allocate, stride) if !sequence.is_exact => {
                match step == FrameStep::Allocate {
                    true => self.awaited_stack_change().and_then(|alloca| self.allocate(alloca, to))?,
                    false => self.realign(to)?,
                }
                left_unprobed =
                    if stride.is_some() { 0 } else { unprobed.saturating_add(distance.unwrap_or(0) as u32) };
            }
            (FrameStep::Restore, None) => {
                let call = self.awaited_stack_change()?;
                self.restore_stack(call, to)?;
                left_unprobed = unprobed;
            }
            _ => return fail("a probe loop may not stop where it should"),
        }
        self.state.lasting.protection.unprobed =
            if self.hardening.probe_interval.is_some() { left_unprobed } else { 0 };
        sequence.clobbered.into_iter().for_each(|reg| self.state.lasting.registers[reg] = None);
        self.state.flags = self.state.flags.filter(|_| sequence.stride.is_none());
        Ok(end)
    }
}
