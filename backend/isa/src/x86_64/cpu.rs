//! The machine as an x86 instruction sees it: arguments by their place in the manual, and what writing one does.

use downright_ir::semantics::Bits;
use downright_ir::{Align, Ordering};

use super::fields;
use super::table::{Arg, Flow, Kind};
use crate::{Bank, Flags, Machine, MemoryAccess};

pub struct Cpu<'c, 'm, 'd> {
    pub machine: &'c mut Machine<'m, 'd>,
    args: &'c [Arg],
    /// Whether the instruction's load and store are indivisible.
    pub locked: bool,
    /// What its memory operand must be aligned to.
    pub align: Align,
}

impl<'c, 'm, 'd> Cpu<'c, 'm, 'd> {
    pub fn new(machine: &'c mut Machine<'m, 'd>, args: &'c [Arg], locked: bool) -> Self {
        Self { machine, args, locked, align: Align::ONE }
    }

    pub fn width(&self, arg: usize) -> u32 {
        self.args[arg].width.into()
    }

    fn input_index(&self, arg: usize) -> usize {
        self.args[arg].input.expect("a meaning reads only inputs").into()
    }

    /// The whole of a register or immediate, or the address of a memory operand.
    pub fn whole(&self, arg: usize) -> Bits<'d> {
        self.machine.input(self.input_index(arg))
    }

    /// Under total store order, a plain access of up to 8 bytes has the ordering `plain`. A wider one is not atomic.
    fn access(&self, arg: usize, plain: Ordering) -> MemoryAccess {
        let ordering = match self.width(arg) {
            65.. => Ordering::NotAtomic,
            _ if self.locked => Ordering::SeqCst,
            _ => plain,
        };
        MemoryAccess { align: self.align, ordering, locked: self.locked }
    }

    pub fn read(&mut self, arg: usize) -> Bits<'d> {
        if self.args[arg].is_access() {
            self.machine.load(self.input_index(arg), self.width(arg), self.access(arg, Ordering::SeqCst))
        } else {
            self.whole(arg).low(self.width(arg))
        }
    }

    /// The first two arguments, with an immediate sign-extended to the width of the first.
    pub fn read_pair(&mut self) -> (Bits<'d>, Bits<'d>) {
        (self.read(0), self.read(1).sext(self.width(0)))
    }

    /// Writes an argument. Registers must be written in the order of the arguments.
    pub fn write(&mut self, arg: usize, value: Bits<'d>) {
        let (Arg { kind, flow, .. }, width) = (self.args[arg], self.width(arg));
        assert_eq!(value.width(), width, "a result is as wide as its argument");
        let bank = match kind {
            Kind::Reg(bank) => bank,
            Kind::Fixed(reg) => reg.bank(),
            _ => return self.machine.store(self.input_index(arg), value, self.access(arg, Ordering::Release)),
        };
        let value = match (bank, width, flow) {
            _ if width == bank.bits() => value,
            (Bank::General, 32, _) | (Bank::Vector, _, Flow::Written) => value.zext(bank.bits()),
            (_, _, Flow::Updated) => value.concat(self.whole(arg).extract(width, bank.bits() - width)),
            // The rest of the register keeps whatever it held.
            _ => value,
        };
        self.machine.output(value);
    }

    /// Copies the second argument to the first.
    pub fn copy(&mut self) {
        let value = self.read(1).sext(self.width(0));
        self.write(0, value);
    }

    pub fn flags(&mut self) -> &mut Flags<'d> {
        &mut self.machine.state.flags
    }

    pub fn holds(&mut self, arg: usize) -> Bits<'d> {
        fields::holds(self.whole(arg), self.flags())
    }

    /// Makes the flags arbitrary: those that the manual leaves undefined, and those that no rule needs.
    pub fn clobber_flags(&mut self) {
        *self.flags() = Flags::arbitrary(self.machine.domain);
    }

    pub fn set_flags(&mut self, result: Bits<'d>, carry: Bits<'d>, overflow: Bits<'d>) {
        let parity = (0..8).fold(result.domain.truth(true), |parity, at| parity ^ result.bit(at));
        *self.flags() = Flags { negative: result.sign(), zero: result.is(0), carry, overflow, parity };
    }
}
