//! Jumps, and the values that they pass.

use downright_ir::{Block, Detail, Error, Op, Value};
use downright_isa::{Bank, Operand, Reg};
use smallvec::SmallVec;

use super::Selector;
use crate::Referent;
use crate::mir::{Kind, Label, Role};

impl Selector<'_> {
    /// The `landingpad` of a block, if it has one.
    pub(super) fn landing_pad(&self, block: Block) -> Option<Value> {
        let first = self.function.blocks[block].insts[self.function.phis(block).len()];
        (self.function[first].op == Op::LandingPad).then_some(first)
    }

    /// The phis that something uses, then a landing pad's exception and selector.
    pub(super) fn block_params(&mut self, block: Block, label: Label) {
        let start = self.mir.passed.len() as u32;
        for &phi in self.function.phis(block) {
            if self.values.is_used(phi) {
                let reg = self.own_register(phi);
                self.mir.passed.push(reg);
            }
        }
        if let Some(pad) = self.landing_pad(block) {
            for index in 0..2 {
                let reg =
                    self.pieces.get(&(pad, index)).copied().unwrap_or_else(|| self.mir.new_register(Bank::General));
                self.mir.passed.push(reg);
            }
        }
        self.mir.blocks[label.index()].params = start..self.mir.passed.len() as u32;
    }

    pub(super) fn jump(&mut self, label: Label, from: Block, to: Block) -> Result<(), Error> {
        let mut arguments = SmallVec::<[Reg; 8]>::new();
        for &phi in self.function.phis(to) {
            if self.values.is_used(phi) {
                let value = self.values.phi_operand(phi, from);
                arguments.push(self.register(value)?);
            }
        }
        if self.landing_pad(to).is_some() {
            let exception = [(); 2].map(|()| self.mir.new_register(Bank::General));
            arguments.extend(*self.exception.insert(exception));
        }
        let start = self.mir.passed.len() as u32;
        self.mir.passed.extend(arguments);
        self.mir.blocks[label.index()].arguments = start..self.mir.passed.len() as u32;
        self.emit(Kind::Jump, []);
        Ok(())
    }

    pub(super) fn terminator(&mut self, inst: Value, block: Block, label: Label) -> Result<(), Error> {
        let (data, args) = (&self.function.blocks[block], self.function.args(inst));
        match self.function[inst].op {
            Op::Jump => self.jump(label, block, data.successors[0])?,
            Op::Br => self.emit(Kind::Jump, []),
            Op::JumpTable => {
                let table = Operand::Symbol(self.mir.referents.id(Referent::Table(self.graph.tables[block])), 0);
                let index = Operand::Reg(self.register(args[0])?);
                let temporaries =
                    [(); 2].map(|()| (Operand::Reg(self.mir.new_register(Bank::General)), Role::WriteEarly));
                self.emit(Kind::JumpTable, [(table, Role::Read), (index, Role::Read)].into_iter().chain(temporaries));
            }
            Op::IndirectBr if !data.successors.is_empty() => {
                let address = Operand::Reg(self.register(args[0])?);
                self.emit(Kind::IndirectJump, [(address, Role::Read)]);
            }
            Op::Unreachable if matches!(data.insts[..], [.., call, _] if self.is_tail_call(call)) => {}
            Op::Unreachable | Op::IndirectBr => self.emit(Kind::Unreachable, []),
            op => return self.unsupported(format_args!("`{}` before its expansion", op.name())),
        }
        Ok(())
    }

    pub(super) fn retain(&mut self, inst: Value) {
        let held = self.function.args(inst).iter().filter(|&&value| !self.values.is_rematerialised(value));
        let held: SmallVec<[Value; 4]> = held.copied().collect();
        for value in held {
            let reg = self.own_register(value);
            self.emit(Kind::Retain, [(Operand::Reg(reg), Role::Kept)]);
        }
    }

    /// An `alloca` with no fixed place.
    pub(super) fn allocate(&mut self, inst: Value) -> Result<(), Error> {
        if !matches!(self.function[inst].detail, Detail::Alloca { element: downright_ir::Type::I8, .. }) {
            return self.unsupported("a dynamic `alloca` before its expansion");
        }
        let bytes = self.register(self.function.args(inst)[0])?;
        let [result, temporary] = [self.own_register(inst), self.mir.new_register(Bank::General)];
        let operands = [(result, Role::WriteEarly), (temporary, Role::WriteEarly), (bytes, Role::Read)];
        self.emit(Kind::Allocate, operands.map(|(reg, role)| (Operand::Reg(reg), role)));
        Ok(())
    }
}
