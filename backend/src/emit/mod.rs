//! From the linear form to bytes.

mod asm;
mod assembler;
mod draft;
mod names;

use downright_ir::{Area, Attribute, AttributeSet, Error};
use downright_isa::{Address, Bank, Base, Field, Inst, Isa, Operand, Reg, Slot, Target};
use downright_proofs::certificate::FrameStep;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(crate) use assembler::Assembler;
use draft::Marks;
pub(crate) use draft::finish_all;
pub use draft::{Draft, Emitted};
pub(crate) use names::Names;

use crate::frame::{FrameLayout, argument_registers, row_bytes, row_places};
use crate::hints::Pending;
use crate::linear::{Line, Linear};
use crate::mir::{CallKind, Kind, Label, Mir, MirInst, SlotKind};
use crate::target::{Arrival, Call, Frame, Sequences};
use crate::{Exceptions, Hardening, Signing, Unwind};

pub(crate) struct Emitter<'e> {
    pub mir: &'e Mir,
    pub linear: &'e Linear<'e>,
    pub layout: &'e FrameLayout,
    pub names: &'e Names<'e>,
    pub attributes: &'e AttributeSet,
    pub sequences: &'static dyn Sequences,
    pub target: Target,
    /// See [`Placement::preserved`](downright_isa::Placement::preserved).
    pub preserved: &'e [Reg],
}

fn register(operand: Operand) -> Reg {
    match operand {
        Operand::Reg(reg) => reg,
        _ => unreachable!("selection put a register here"),
    }
}

impl Emitter<'_> {
    /// Gives the listing too if `listed`.
    pub fn emit(
        &self,
        exceptions: Exceptions,
        hints: Option<Pending>,
        fast: bool,
        listed: bool,
    ) -> Result<(Emitted, Option<String>), Error> {
        let (sequences, global) = (self.sequences, &self.names.module.globals[self.names.function]);
        let (least_align, best_align) = sequences.code_alignment();
        let mut out = Assembler::new(self.names, sequences, self.mir.referents.clone(), self.mir.blocks.len(), listed);
        let (body, mut marks, mut last_was_call) = (out.new_label(), Marks::default(), false);
        // A listing leaves out the labels that control only falls into.
        let targets: FxHashSet<Label> = match listed {
            true => self.linear.lines.iter().filter_map(|line| line.target(body)).collect(),
            false => FxHashSet::default(),
        };
        for line in &self.linear.lines {
            if let Some(inst) = line.inst()
                && marks.locations.last().and_then(|last| last.1) != inst.origin.debug.expand()
            {
                marks.locations.push((out.position(), inst.origin.debug.expand()));
            }
            match *line {
                Line::Prologue => self.prologue(&mut out),
                Line::Body => out.bind_listed_if(body, targets.contains(&body)),
                Line::Label { label, aligned, arrival } => {
                    if aligned {
                        out.align(best_align);
                    }
                    out.bind_listed_if(label, arrival.is_some() || targets.contains(&label));
                    arrival.into_iter().for_each(|arrival| self.mark(&mut out, arrival));
                }
                // A call that does not return needs no trap after it.
                Line::Inst(MirInst { kind: Kind::Unreachable, .. }) if last_was_call => {}
                Line::Inst(inst @ &MirInst { kind: Kind::Asm(site), .. }) => {
                    self.assembly(&mut out, inst, &self.mir.assembly[site as usize])?
                }
                Line::Inst(inst) => self.inst(&mut out, inst, body),
                Line::Covered { call, handler } => {
                    let start = out.position();
                    self.inst(&mut out, call, body);
                    if let Kind::Invoke(_, pad) = call.kind {
                        marks.covered.push((start, out.position(), self.linear.resolve(handler), pad));
                    }
                }
                Line::Branch { branch, inverted, target } | Line::SecondBranch { branch, inverted, target } => {
                    self.branch(&mut out, branch, inverted, target);
                }
                Line::Jump(target) => out.branch(sequences.jump(), &[], target),
            }
            last_was_call = matches!(line, Line::Inst(MirInst { kind: Kind::Call(_), .. }));
        }

        let resolve = |&label: &Label| self.linear.resolve(label);
        if let Some(listing) = &mut out.listing {
            for (index, table) in (0..).zip(&self.mir.tables) {
                let labels: Vec<String> = table.iter().map(|label| self.names.label(resolve(label))).collect();
                *listing += &format!("// {}: {}\n", self.names.table(index), labels.join(" "));
            }
        }
        let draft = Draft {
            id: self.names.function,
            line: global.line,
            align: global.align.unwrap_or_default().max(if fast { best_align } else { least_align }),
            code: out.unplaced(),
            templates: out.templates,
            referents: out.referents.list,
            tables: self.mir.tables.iter().map(|table| table.iter().map(resolve).collect()).collect(),
            taken_blocks: self.mir.taken_blocks.iter().map(|(block, label)| (*block, resolve(label))).collect(),
            unwind: out.unwind,
            exceptions,
            marks,
            hints,
            runtime_calls: out.runtime_calls,
            steps: out.steps,
            sites: out.sites,
            body,
        };
        Ok((draft.finish_or_wait()?, out.listing))
    }

    fn isa(&self) -> &'static dyn Isa {
        self.names.isa
    }

    fn slot(&self, kind: SlotKind) -> Option<Address> {
        let index = self.mir.slots.iter().rposition(|&slot| slot == kind)?;
        Some(self.layout.resolve(Address::in_slot(Slot(index as u32), 0)))
    }

    fn scratch(&self) -> Address {
        self.slot(SlotKind::Scratch).expect("selection asked for scratch space")
    }

    fn mark(&self, out: &mut Assembler, arrival: Arrival) {
        if self.layout.frame.hardening.mark_targets {
            self.sequences.landing_mark(out, arrival);
        }
    }

    fn prologue(&self, out: &mut Assembler) {
        if self.attributes.has(Attribute::NAKED) {
            // An empty frame leaves only the landing mark.
            let frame = &self.layout.frame;
            let hardening = Hardening { sign_return: Signing::Never, ..frame.hardening };
            let empty = Frame {
                saved: Vec::new(),
                body_bytes: 0,
                calls: false,
                frame_pointer: false,
                moves_stack: false,
                realign: None,
                hardening,
                ..*frame
            };
            return self.sequences.prologue(out, &empty);
        }
        self.sequences.prologue(out, &self.layout.frame);
        if let Some(area) = self.slot(SlotKind::Area(Area::SavedRegisters)) {
            let may_touch = |reg: &Reg| reg.bank() == Bank::General || !self.attributes.has(Attribute::NOIMPLICITFLOAT);
            let places = row_places(area, argument_registers(self.isa().registers()));
            places.filter(|(reg, _)| may_touch(reg)).for_each(|(reg, place)| self.sequences.store(out, place, reg));
        }
        self.preserved().for_each(|(reg, place)| self.sequences.store(out, place, reg));
    }

    fn preserved(&self) -> impl Iterator<Item = (Reg, Address)> {
        let row = || self.preserved.iter().copied();
        let slot = (!self.preserved.is_empty()).then(|| self.slot(SlotKind::Preserved { bytes: row_bytes(row()) }));
        slot.flatten().into_iter().flat_map(move |start| row_places(start, row()))
    }

    /// Leaves the function by `exit`. The code after it still has the frame.
    fn leave(&self, out: &mut Assembler, exit: impl FnOnce(&mut Assembler)) {
        self.preserved().for_each(|(reg, place)| self.sequences.load(out, reg, place));
        out.unwind(Unwind::RememberState);
        let steps = out.unwind.len();
        self.sequences.epilogue(out, &self.layout.frame);
        exit(out);
        if out.unwind.len() == steps {
            out.unwind.pop();
        } else {
            out.unwind(Unwind::RestoreState);
        }
    }

    fn call(&self, out: &mut Assembler, callee: Operand, call: Call) {
        self.sequences.call(out, callee, call, self.layout.frame.hardening);
        if call.hinted {
            out.runtime_calls.push(out.position());
        }
    }

    fn branch(&self, out: &mut Assembler, inst: &MirInst, inverted: bool, target: Label) {
        let Kind::Branch { form, rule } = inst.kind else { unreachable!("only a branch has a target") };
        let mut branch = Inst { form, operands: self.mir.operands(inst).into() };
        if inverted {
            self.sequences.invert(&mut branch);
        }
        out.rule = Some(rule);
        out.branch(branch.form, &branch.operands, target);
        out.rule = None;
    }

    fn inst(&self, out: &mut Assembler, inst: &MirInst, body: Label) {
        let (sequences, frame, operands) = (self.sequences, &self.layout.frame, self.mir.operands(inst));
        let reg = |index: usize| register(operands[index]);
        let stack_pointer = self.isa().registers().stack_pointer;
        match (inst.kind, operands) {
            (Kind::Machine { form, rule }, _) => {
                let mut placed = SmallVec::<[Operand; 5]>::from_slice(operands);
                for (index, operand) in placed.iter_mut().enumerate() {
                    if let Operand::Mem(address @ Address { base: Base::Slot(_), .. }) = operand {
                        let form = self.isa().form(form);
                        let Field::Mem(mode) = form.inputs[index - form.outputs.len()] else {
                            unreachable!("an address has a mode")
                        };
                        *address = sequences.reach(out, self.layout.resolve(*address), mode);
                    }
                }
                out.rule = rule;
                out.inst(form, &placed);
                out.rule = None;
            }
            (Kind::Move { bits }, &[to, from]) => {
                let place = |place| {
                    if let Operand::Mem(slot) = place { Operand::Mem(self.layout.resolve(slot)) } else { place }
                };
                sequences.transfer(out, place(to), place(from), bits.into());
            }
            (
                Kind::Call(CallKind { call, x87_results, returns_twice, .. })
                | Kind::Invoke(CallKind { call, x87_results, returns_twice, .. }, _),
                _,
            ) => {
                self.call(out, operands[0], call);
                if returns_twice {
                    self.mark(out, Arrival::Jump);
                }
                for (index, format) in (1..).zip(x87_results.into_iter().flatten()) {
                    sequences.pop_x87(out, reg(index), format, self.scratch());
                }
            }
            (Kind::ThreadLocal(model), &[_, Operand::Symbol(symbol, _), ref temporary @ ..]) => {
                sequences.thread_local(out, reg(0), temporary.first().copied().map(register), symbol, model);
            }
            (Kind::Allocate, _) => sequences.allocate(out, reg(0), reg(1), reg(2), frame),
            (Kind::StripSignature, _) => sequences.strip_signature(out, reg(0), reg(1)),
            (Kind::SaveStack, _) => {
                out.step(FrameStep::Save);
                sequences.copy(out, reg(0), stack_pointer);
            }
            (Kind::RestoreStack, _) => {
                out.step(FrameStep::Restore);
                sequences.copy(out, stack_pointer, reg(0));
            }
            (Kind::JumpTable, &[Operand::Symbol(table, _), ..]) => {
                sequences.jump_table(out, table, reg(1), [reg(2), reg(3)], frame.hardening)
            }
            (Kind::IndirectJump, _) => sequences.indirect_jump(out, reg(0)),
            (Kind::TailCall(call), _) => self.leave(out, |out| self.call(out, operands[0], call)),
            (Kind::Repeat, _) => out.branch(sequences.jump(), &[], body),
            (Kind::Return { x87_results }, _) => {
                for (index, format) in x87_results.into_iter().enumerate().rev() {
                    format.into_iter().for_each(|format| sequences.push_x87(out, reg(index), format, self.scratch()));
                }
                self.leave(out, |out| sequences.ret(out));
            }
            (Kind::Unreachable, _) => out.inst(sequences.intrinsic("trap").expect("every target can trap").0, &[]),
            (Kind::Retain, _) => out.step(FrameStep::Retain),
            (Kind::Entry, _) => {}
            (kind, _) => unreachable!("{kind:?} has other operands, or is a branch"),
        }
    }
}
