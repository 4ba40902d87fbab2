//! Prologues, epilogues and stack probes.
//!
//! The saved registers lie in rows of 16 bytes just below the caller's stack pointer. The lowest row is the frame
//! record, if there is one, and the body lies below it.

use downright_isa::aarch64::{FP, IP0, IP1, LR, NOT_EQUAL, NOT_HIGHER, SP, ZR};
use downright_isa::{Address, Bank, Operand, Reg};
use downright_proofs::certificate::FrameStep;
use smallvec::SmallVec;

use super::LOW_12;
use super::forms::Forms;
use crate::emit::Assembler;
use crate::target::{Bases, Frame, Sequences};
use crate::{Signing, Unwind};

use Operand::{Cond, Imm, Mem, Reg as R};

/// How much of the stack a function may leave untouched when it calls, by the convention among probing functions.
const UNPROBED_BYTES: i32 = 1024;
const MAX_UNROLLED_PROBES: i32 = 4;

fn has_record(frame: &Frame) -> bool {
    frame.calls || frame.frame_pointer
}

fn is_signed(frame: &Frame) -> bool {
    match frame.hardening.sign_return {
        Signing::Never => false,
        Signing::WhenSaved => has_record(frame),
        Signing::Always => true,
    }
}

/// One or two registers of a bank for each row, from the lowest up.
fn rows(frame: &Frame) -> SmallVec<[&[Reg]; 10]> {
    let saved = frame.saved.chunk_by(|a, b| a.bank() == b.bank()).flat_map(|bank| bank.chunks(2));
    has_record(frame).then_some(&[FP, LR][..]).into_iter().chain(saved).collect()
}

fn saved_bytes(frame: &Frame) -> i32 {
    16 * rows(frame).len() as i32
}

/// The distance between probes, which keeps the stack aligned and fits an immediate.
fn probe_interval(frame: &Frame) -> Option<i32> {
    frame.hardening.probe_interval.map(|interval| interval.clamp(16, 4096) as i32 & !15)
}

pub(super) fn bases(frame: &Frame) -> Bases {
    let (saved, body) = (saved_bytes(frame), frame.body_bytes as i32);
    Bases {
        body: if frame.moves_stack { Address::at(FP, -body) } else { Address::at(SP, 0) },
        body_depth: body + saved,
        stack_arguments: if frame.frame_pointer { Address::at(FP, saved) } else { Address::at(SP, body + saved) },
    }
}

/// How far the stack pointer is below the CFA, while the unwinder counts from the stack pointer.
struct Depth(Option<i32>);

impl Forms {
    fn move_stack(&self, out: &mut Assembler, depth: &mut Depth, bytes: i32) {
        let low = bytes % (LOW_12 + 1);
        for step in [bytes - low, low].into_iter().filter(|&step| step != 0) {
            self.add_offset(out, SP, SP, step);
            if let Some(depth) = &mut depth.0 {
                *depth -= step;
                out.unwind(Unwind::CfaOffset(*depth));
            }
        }
    }

    pub(super) fn enter(&self, out: &mut Assembler, frame: &Frame) {
        // Signing serves as a landing mark too.
        if is_signed(frame) {
            out.inst(self.paciasp, &[]);
            out.unwind(Unwind::ToggleSigned);
        } else if frame.hardening.mark_targets && frame.indirect_entry {
            out.inst(self.bti_c, &[]);
        }

        let (rows, saved) = (rows(frame), saved_bytes(frame));
        for (offset, &row) in (0..).step_by(16).zip(&rows) {
            let (single, pair, pushing) = match row[0].bank() {
                Bank::General => (self.str, self.stp, self.stp_pre),
                Bank::Vector => (self.str_d, self.stp_d, self.stp_pre_d),
            };
            match (row, offset) {
                (&[first, second], 0) => {
                    out.inst(pushing, &[R(first), R(second), Mem(Address::at(SP, -saved))]);
                    out.unwind(Unwind::CfaOffset(saved));
                }
                (&[first, second], _) => out.inst(pair, &[R(first), R(second), Mem(Address::at(SP, offset))]),
                _ => {
                    if offset == 0 {
                        self.move_stack(out, &mut Depth(Some(0)), -saved);
                    }
                    out.inst(single, &[R(row[0]), Mem(Address::at(SP, offset))]);
                }
            }
        }
        if frame.frame_pointer {
            self.copy(out, FP, SP);
            out.unwind(Unwind::Cfa(FP, saved));
        }
        // No earlier instruction changed a saved register, so the unwinder needs to know of them only now.
        for (offset, row) in (-saved..).step_by(16).zip(rows) {
            (offset..).step_by(8).zip(row).for_each(|(offset, &reg)| out.unwind(Unwind::Saved(reg, offset)));
        }

        self.allocate_body(out, frame, Depth((!frame.frame_pointer).then_some(saved)));
        if frame.realign.is_some() {
            self.copy(out, IP0, SP);
            self.lower_stack_to(out, IP0, frame, FrameStep::Realign);
        }
    }

    fn probe(&self, out: &mut Assembler) {
        out.inst(self.str, &[R(ZR), Mem(Address::at(SP, 0))]);
    }

    fn probed_step(&self, out: &mut Assembler, depth: &mut Depth, bytes: i32) {
        out.step(FrameStep::Probe);
        self.move_stack(out, depth, -bytes);
        self.probe(out);
    }

    fn allocate_body(&self, out: &mut Assembler, frame: &Frame, mut depth: Depth) {
        let bytes = frame.body_bytes as i32;
        let Some(interval) = probe_interval(frame) else { return self.move_stack(out, &mut depth, -bytes) };
        let (steps, rest) = (bytes / interval, bytes % interval);
        if steps <= MAX_UNROLLED_PROBES {
            for _ in 0..steps {
                self.probed_step(out, &mut depth, interval);
            }
        } else {
            // While the loop runs, the unwinder counts from where it will end.
            self.add_offset(out, IP0, SP, rest - bytes);
            depth.0 = depth.0.map(|depth| depth + bytes - rest);
            depth.0.into_iter().for_each(|depth| out.unwind(Unwind::Cfa(IP0, depth)));
            out.step(FrameStep::Probe);
            let again = out.new_label();
            out.bind(again);
            self.add_offset(out, SP, SP, -interval);
            self.probe(out);
            out.inst(self.cmp_extended, &[R(SP), R(IP0), Imm(0)]);
            out.branch(self.b_cond, &[Cond(NOT_EQUAL)], again);
            depth.0.into_iter().for_each(|depth| out.unwind(Unwind::Cfa(SP, depth)));
        }
        if rest > UNPROBED_BYTES || rest > 0 && frame.moves_stack {
            self.probed_step(out, &mut depth, rest);
        } else {
            self.move_stack(out, &mut depth, -rest);
        }
    }

    /// Moves the stack pointer down to `bottom`, rounded down as the frame requires. There is a frame pointer.
    pub(super) fn lower_stack_to(&self, out: &mut Assembler, bottom: Reg, frame: &Frame, purpose: FrameStep) {
        if let Some(align) = frame.realign {
            out.inst(self.and_imm, &[R(bottom), R(bottom), Imm(-(align.bytes() as i64))]);
        }
        out.step(purpose);
        let Some(interval) = probe_interval(frame) else { return self.copy(out, SP, bottom) };
        let (again, done) = (out.new_label(), out.new_label());
        out.bind(again);
        self.add_offset(out, SP, SP, -interval);
        out.inst(self.cmp_extended, &[R(SP), R(bottom), Imm(0)]);
        out.branch(self.b_cond, &[Cond(NOT_HIGHER)], done);
        self.probe(out);
        out.branch(self.b, &[], again);
        out.bind(done);
        self.copy(out, SP, bottom);
        // A load, since the stack pointer may not have moved.
        out.inst(self.ldr, &[R(IP1), Mem(Address::at(SP, 0))]);
    }

    pub(super) fn leave(&self, out: &mut Assembler, frame: &Frame) {
        let (rows, saved, body) = (rows(frame), saved_bytes(frame), frame.body_bytes as i32);
        if !frame.frame_pointer {
            self.move_stack(out, &mut Depth(Some(saved + body)), body);
        } else if frame.moves_stack || body != 0 {
            self.copy(out, SP, FP);
        }

        for (index, &row) in rows.iter().enumerate().rev() {
            let (single, pair, popping) = match row[0].bank() {
                Bank::General => (self.ldr, self.ldp, self.ldp_post),
                Bank::Vector => (self.ldr_d, self.ldp_d, self.ldp_post_d),
            };
            let place = Mem(Address::at(SP, 16 * index as i32));
            match (row, index) {
                (&[first, second], 0) => out.inst(popping, &[R(first), R(second), Mem(Address::at(SP, saved))]),
                (&[first, second], _) => out.inst(pair, &[R(first), R(second), place]),
                (_, 0) => {
                    out.inst(single, &[R(row[0]), place]);
                    self.add_offset(out, SP, SP, saved);
                }
                _ => out.inst(single, &[R(row[0]), place]),
            }
        }
        if saved != 0 {
            out.unwind(Unwind::Cfa(SP, 0));
            rows.into_iter().flatten().for_each(|&reg| out.unwind(Unwind::Restored(reg)));
        }
        if is_signed(frame) {
            out.inst(self.autiasp, &[]);
            out.unwind(Unwind::ToggleSigned);
        }
    }
}
