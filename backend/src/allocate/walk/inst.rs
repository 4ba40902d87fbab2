//! Meets the constraints of one instruction.

use downright_isa::{Address, Base, Operand};

use super::Walker;
use crate::allocate::registers::{Physical, Set};
use crate::allocate::shuffle::Place;
use crate::allocate::values::{Mention, Need};
use crate::mir::Kind;

impl Walker<'_> {
    pub(super) fn inst(&mut self, inst: u32) {
        self.at = inst;
        let (mentions, is_call) = (self.values.of(inst), self.mir.insts[inst as usize].kind.is_call());
        let (mut fixed_inputs, mut fixed_outputs, mut is_plain) = (Set::EMPTY, Set::EMPTY, true);
        for mention in mentions {
            match mention.need {
                Need::ReadFrom(reg) => fixed_inputs |= reg,
                Need::WriteTo(reg) => fixed_outputs |= reg,
                Need::Consume | Need::WriteEarly => is_plain = false,
                // Only a jump passes values, and it does nothing else.
                Need::Pass => return self.note_uses(mentions),
                _ => {}
            }
        }
        let lost = fixed_outputs | if is_call { self.machine.lost_in_calls } else { Set::EMPTY };
        (self.lost, self.pinned) = (lost, lost | fixed_inputs);
        if !self.pinned.is_empty() {
            self.fix_inputs(mentions, fixed_inputs, lost, is_call);
        }
        let read = self.read(mentions, fixed_inputs);
        let early = if is_plain { Set::EMPTY } else { self.write_early(mentions, read, lost) };

        for mention in mentions.iter().filter(|mention| !mention.need.writes()) {
            self.out.values[mention.value.index()].next_use = mention.next_use;
            if mention.is_last {
                self.release(self.registers(mention.value));
            }
        }
        self.release(lost);
        self.lost = Set::EMPTY;
        self.write(mentions, fixed_outputs | early);
        if !fixed_outputs.is_empty() && inst + 1 < self.block_end && self.plan.is_some() {
            self.at += 1;
            self.move_to_plan(mentions);
        }
    }

    fn note_uses(&mut self, mentions: &[Mention]) {
        mentions.iter().for_each(|mention| self.out.values[mention.value.index()].next_use = mention.next_use);
    }

    #[inline]
    fn assign(&mut self, mention: &Mention, reg: Physical) {
        match &mut self.mir.operands[mention.operand as usize] {
            Operand::Mem(Address { index: Some(index), .. }) if mention.is_index => index.reg = reg.reg(),
            Operand::Mem(address) => address.base = Base::Reg(reg.reg()),
            operand => *operand = Operand::Reg(reg.reg()),
        }
    }

    /// Saves what the instruction would destroy, and fills the registers that it insists on.
    fn fix_inputs(&mut self, mentions: &[Mention], fixed: Set, lost: Set, is_call: bool) {
        let (mut dying, mut loose, mut overwritten) = (Set::EMPTY, Set::EMPTY, Set::EMPTY);
        for mention in mentions.iter().filter(|mention| !mention.need.writes()) {
            let held = self.registers(mention.value);
            dying |= if mention.is_last { held } else { Set::EMPTY };
            match mention.need {
                Need::ReadFrom(reg) => overwritten |= Set::from(reg) - held,
                _ => loose |= held,
            }
        }
        for reg in ((overwritten | lost) & self.occupied).iter() {
            let doomed = match (dying.contains(reg), loose.contains(reg)) {
                (false, _) => overwritten | lost,
                (true, true) => overwritten,
                (true, false) => continue,
            };
            let held = self.registers(self.holders[reg.index()]);
            if (held - doomed).is_empty() && held.first() == Some(reg) {
                self.rescue(reg, self.machine.allocatable - doomed - fixed, is_call && !dying.contains(reg));
            }
        }
        if overwritten.is_empty() {
            return;
        }

        let (mut filled, mut clean) = (Set::EMPTY, Set::EMPTY);
        for mention in mentions {
            if let Need::ReadFrom(reg) = mention.need
                && (overwritten - filled).contains(reg)
            {
                let from = self.source(mention.value);
                self.shuffle.add(self.step(mention.value, Place::Register(reg), from));
                filled |= reg;
                clean |= self.is_clean(mention.value).then_some(reg);
            }
        }
        self.run_shuffle(self.at, self.occupied);
        self.release(overwritten);
        for mention in mentions {
            if let Need::ReadFrom(reg) = mention.need
                && !self.occupied.contains(reg)
            {
                self.hold(reg, mention.value, clean.contains(reg));
            }
        }
    }

    /// Places every input but those to be overwritten, and gives the registers that they are read from.
    #[inline]
    fn read(&mut self, mentions: &[Mention], mut read: Set) -> Set {
        let mut is_complete = true;
        for mention in mentions {
            match mention.need {
                Need::ReadFrom(reg) => self.assign(mention, reg),
                Need::Read | Need::Keep => match self.best_copy(mention) {
                    Some(reg) => {
                        read |= reg;
                        self.assign(mention, reg);
                    }
                    None => is_complete = false,
                },
                _ => {}
            }
        }
        self.pinned |= read;
        if is_complete { read } else { self.reload(mentions, read) }
    }

    #[inline]
    fn best_copy(&self, mention: &Mention) -> Option<Physical> {
        let held = self.registers(mention.value);
        if held.has_several() { held.prefer(self.planned(mention.value)).first() } else { held.first() }
    }

    fn reload(&mut self, mentions: &[Mention], mut read: Set) -> Set {
        let consumed = mentions.iter().filter(|mention| mention.need == Need::Consume);
        let consumed = consumed.fold(Set::EMPTY, |all, mention| all | self.best_copy(mention));
        for mention in mentions.iter().filter(|mention| matches!(mention.need, Need::Read | Need::Keep)) {
            let reg = match (self.registers(mention.value) & read).first() {
                Some(reg) => reg,
                None if self.read_in_place(mention) => continue,
                None => {
                    let reg = self.claim(mention.value, read | consumed);
                    self.bring(mention.value, reg);
                    reg
                }
            };
            read |= reg;
            self.pinned |= reg;
            self.assign(mention, reg);
        }
        read
    }

    /// Has the instruction read a value from its slot, if it can and if no later use would gain from a reload.
    fn read_in_place(&mut self, mention: &Mention) -> bool {
        let (value, inst) = (mention.value, self.mir.insts[self.at as usize].clone());
        if self.values[value].repeatable {
            return false;
        }
        if mention.need != Need::Keep {
            let (Kind::Machine { form, rule }, Some(forms)) = (inst.kind, self.forms) else { return false };
            let before = inst.operands.start as usize..mention.operand as usize;
            let input = self.mir.roles[before].iter().filter(|role| !role.writes()).count();
            let is_wanted = !mention.is_last && (mention.next_use < self.block_end || self.planned(value).is_some());
            let Some(&Some(form)) = forms.traits(form).from_memory.get(input).filter(|_| !is_wanted) else {
                return false;
            };
            self.mir.insts[self.at as usize].kind = Kind::Machine { form, rule };
        }
        self.out.values[value.index()].is_reloaded = true;
        self.out.in_memory.push((self.at, mention.operand, self.values[value].web));
        true
    }

    /// Places the outputs that need their registers before the instruction runs, and gives those registers.
    fn write_early(&mut self, mentions: &[Mention], read: Set, lost: Set) -> Set {
        let mut written = Set::EMPTY;
        for output in mentions {
            if let Need::Overwrite(input) = output.need {
                let input = &mentions[usize::from(input)];
                let reg = self.consume(input, output, read, lost | written);
                self.assign(input, reg);
                written |= self.define(output, reg);
            }
        }
        for output in mentions.iter().filter(|output| output.need == Need::WriteEarly) {
            let reg = self.claim(output.value, self.pinned);
            written |= self.define(output, reg);
        }
        written
    }

    /// Gives a register that has the input, but that no value counts on.
    fn consume(&mut self, input: &Mention, output: &Mention, read: Set, avoid: Set) -> Physical {
        let (held, planned) = (self.registers(input.value) - avoid, self.planned(output.value));
        let is_better_elsewhere = planned.is_some_and(|reg| !(self.occupied | self.pinned).contains(reg));
        let expendable = match input.is_last {
            true if is_better_elsewhere => Set::EMPTY,
            true => held,
            false if held.has_several() && !is_better_elsewhere => held - self.planned(input.value),
            false => Set::EMPTY,
        };
        let reg = expendable.prefer(planned).first().or_else(|| (held & planned).first()).unwrap_or_else(|| {
            let source = self.best_copy(input);
            self.pinned |= source;
            let reg = self.claim(output.value, read | avoid | source);
            self.fetch(input.value, reg);
            reg
        });
        if input.is_last {
            self.release(reg.into());
        } else {
            self.pinned |= reg;
            self.vacate(reg);
        }
        reg
    }

    #[inline]
    fn define(&mut self, output: &Mention, reg: Physical) -> Physical {
        self.assign(output, reg);
        self.pinned |= reg;
        self.hold(reg, output.value, false);
        self.out.values[output.value.index()].born_in = Some(reg);
        reg
    }

    #[inline]
    fn write(&mut self, mentions: &[Mention], mut written: Set) {
        let mut unused = Set::EMPTY;
        for output in mentions.iter().filter(|mention| mention.need.writes()) {
            match output.need {
                Need::WriteTo(reg) => _ = self.define(output, reg),
                Need::Write => {
                    let reg = self.claim(output.value, written);
                    written |= self.define(output, reg);
                }
                _ => {}
            }
            if output.is_last {
                unused |= self.registers(output.value);
            }
        }
        self.release(unused);
    }

    /// Copies the results from their fixed registers to those that the plan has for them.
    fn move_to_plan(&mut self, mentions: &[Mention]) {
        let mut moved = true;
        while std::mem::take(&mut moved) {
            for output in mentions.iter().filter(|output| matches!(output.need, Need::WriteTo(_)) && !output.is_last) {
                let Some(reg) = self.planned(output.value) else { continue };
                if !self.occupied.contains(reg)
                    || self.is_spare_copy(reg) && self.planned(self.holders[reg.index()]) != Some(reg)
                {
                    self.release(reg.into());
                    self.bring(output.value, reg);
                    moved = true;
                }
            }
        }
    }
}
