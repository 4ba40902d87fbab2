//! Prologues, epilogues, and all else that moves the stack pointer.

use downright_isa::x86_64::registers::{R11, RAX, RBP, RSP};
use downright_isa::{Address, Cond, Operand, Reg};
use downright_proofs::certificate::FrameStep;

use super::forms::{Forms, find};
use crate::Unwind;
use crate::emit::Assembler;
use crate::target::{Bases, Frame};

/// What a function may use below its stack pointer.
const RED_ZONE_BYTES: i32 = 128;
const NOT_EQUAL: Cond = Cond(5);
const ABOVE: Cond = Cond(7);

/// Distances below the CFA, which is where the stack arguments start.
struct Depths {
    /// The return address and the saved registers.
    pushed: i32,
    /// The start of the body.
    body: i32,
    /// The stack pointer after the prologue, unless that realigns it.
    stack: i32,
}

/// The depth of the frame pointer: the return address, and the caller's frame pointer.
const RECORD: i32 = 16;

impl Depths {
    fn of(frame: &Frame) -> Self {
        let pushed = 8 * (1 + u32::from(frame.frame_pointer) + frame.saved.len() as u32);
        let is_aligned = frame.calls || frame.moves_stack || frame.body_bytes > 0;
        let body = if is_aligned { pushed.next_multiple_of(16) + frame.body_bytes } else { pushed };
        let (pushed, body) = (pushed as i32, body as i32);
        let in_red_zone = frame.red_zone && !frame.calls && !frame.moves_stack && body - pushed <= RED_ZONE_BYTES;
        Self { pushed, body, stack: if in_red_zone { pushed } else { body } }
    }
}

pub(super) fn bases(frame: &Frame) -> Bases {
    let Depths { body, stack, .. } = Depths::of(frame);
    let stack_arguments = if frame.frame_pointer { Address::at(RBP, RECORD) } else { Address::at(RSP, stack) };
    // An address from the frame pointer is a byte shorter, while its offset fits a byte.
    let from_frame_pointer = frame.moves_stack || frame.frame_pointer && i8::try_from(RECORD - body).is_ok();
    let start = if from_frame_pointer { Address::at(RBP, RECORD - body) } else { Address::at(RSP, stack - body) };
    Bases { body: start, body_depth: body, stack_arguments }
}

/// The distance between probes, as a step that keeps the stack aligned.
fn probe_step(frame: &Frame) -> Option<i32> {
    frame.hardening.probe_interval.map(|interval| interval.clamp(16, 1 << 30) as i32 & !15)
}

/// The step, if the frame is so large that the prologue probes it in a loop.
pub(super) fn looping_step(frame: &Frame) -> Option<i32> {
    let Depths { pushed, stack, .. } = Depths::of(frame);
    probe_step(frame).filter(|&step| stack - pushed >= step)
}

fn update(out: &mut Assembler, form: downright_isa::FormId, reg: Reg, with: Operand) {
    out.inst(form, &[Operand::Reg(reg), Operand::Reg(reg), with]);
}

fn round_down(out: &mut Assembler, reg: Reg, frame: &Frame) {
    if let Some(align) = frame.realign {
        update(out, find("and.i64", "ri"), reg, Operand::Imm(-(align.bytes() as i64)));
    }
}

impl Forms {
    fn copy_register(&self, out: &mut Assembler, to: Reg, from: Reg) {
        out.inst(self.copy, &[Operand::Reg(to), Operand::Reg(from)]);
    }

    /// Only reads, since the top of the stack may be in use.
    fn probe(&self, out: &mut Assembler) {
        out.inst(find("test.i64", "mr"), &[Operand::Mem(Address::at(RSP, 0)), Operand::Reg(RSP)]);
    }

    /// Lowers the stack pointer by `step` and probes, for as long as it compares with `limit` as `again` says.
    fn probe_loop(&self, out: &mut Assembler, step: i32, limit: Reg, again: Cond) {
        let start = out.new_label();
        out.bind(start);
        self.probe(out);
        update(out, self.sub_immediate, RSP, Operand::Imm(step.into()));
        out.inst(find("cmp.i64", "rr"), &[Operand::Reg(RSP), Operand::Reg(limit)]);
        out.branch(self.branch, &[Operand::Cond(again)], start);
    }

    /// Lowers the stack pointer to the value of a register, in a function with a frame pointer.
    fn descend_to(&self, out: &mut Assembler, limit: Reg, frame: &Frame, purpose: FrameStep) {
        out.step(purpose);
        let Some(step) = probe_step(frame) else { return self.copy_register(out, RSP, limit) };
        self.probe_loop(out, step, limit, ABOVE);
        self.copy_register(out, RSP, limit);
        self.probe(out);
    }

    pub(super) fn prologue(&self, out: &mut Assembler, frame: &Frame) {
        let Depths { pushed, stack, .. } = Depths::of(frame);
        let reached = |out: &mut Assembler, step: Unwind| {
            if !frame.frame_pointer {
                out.unwind(step);
            }
        };
        if frame.hardening.mark_targets && frame.indirect_entry {
            out.inst(self.endbr64, &[]);
        }
        let mut depth = 8;
        if frame.frame_pointer {
            depth = RECORD;
            out.inst(self.push, &[Operand::Reg(RBP)]);
            out.unwind(Unwind::CfaOffset(RECORD));
            out.unwind(Unwind::Saved(RBP, -RECORD));
            self.copy_register(out, RBP, RSP);
            out.unwind(Unwind::Cfa(RBP, RECORD));
        }
        for &reg in &frame.saved {
            depth += 8;
            out.inst(self.push, &[Operand::Reg(reg)]);
            reached(out, Unwind::CfaOffset(depth));
            out.unwind(Unwind::Saved(reg, -depth));
        }
        if let Some(step) = looping_step(frame) {
            let whole_steps = (stack - pushed) / step * step;
            depth += whole_steps;
            out.inst(self.lea, &[Operand::Reg(R11), Operand::Mem(Address::at(RSP, -whole_steps))]);
            reached(out, Unwind::Cfa(R11, depth));
            out.step(FrameStep::Probe);
            self.probe_loop(out, step, R11, NOT_EQUAL);
            reached(out, Unwind::Cfa(RSP, depth));
            self.probe(out);
        }
        if stack > depth {
            match stack - depth {
                8 => out.inst(self.push, &[Operand::Reg(RAX)]),
                bytes => update(out, self.sub_immediate, RSP, Operand::Imm(bytes.into())),
            }
            reached(out, Unwind::CfaOffset(stack));
        }
        if frame.realign.is_some() {
            self.copy_register(out, R11, RSP);
            round_down(out, R11, frame);
            self.descend_to(out, R11, frame, FrameStep::Realign);
        }
    }

    pub(super) fn epilogue(&self, out: &mut Assembler, frame: &Frame) {
        let Depths { pushed, stack, .. } = Depths::of(frame);
        let leaves = frame.frame_pointer && frame.saved.is_empty() && (frame.moves_stack || stack > pushed);
        if frame.moves_stack && !leaves {
            out.inst(self.lea, &[Operand::Reg(RSP), Operand::Mem(Address::at(RBP, RECORD - pushed))]);
        } else if stack > pushed && !leaves {
            update(out, self.add_immediate, RSP, Operand::Imm((stack - pushed).into()));
            if !frame.frame_pointer {
                out.unwind(Unwind::CfaOffset(pushed));
            }
        }
        // What has been popped is still in the red zone, so an unwinder may go on reading it there.
        for (popped, &reg) in (1..).zip(frame.saved.iter().rev()) {
            out.inst(self.pop, &[Operand::Reg(reg)]);
            if !frame.frame_pointer {
                out.unwind(Unwind::CfaOffset(pushed - 8 * popped));
            }
        }
        if frame.frame_pointer {
            if leaves {
                out.inst(self.leave, &[])
            } else {
                out.inst(self.pop, &[Operand::Reg(RBP)])
            }
            out.unwind(Unwind::Cfa(RSP, 8));
        }
    }

    pub(super) fn allocate(&self, out: &mut Assembler, to: Reg, temporary: Reg, bytes: Reg, frame: &Frame) {
        self.copy_register(out, temporary, RSP);
        update(out, self.sub, temporary, Operand::Reg(bytes));
        round_down(out, temporary, frame);
        self.descend_to(out, temporary, frame, FrameStep::Allocate);
        out.inst(self.lea, &[Operand::Reg(to), Operand::Mem(Address::at(RSP, frame.outgoing_bytes as i32))]);
    }
}
