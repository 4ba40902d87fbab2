//! A function as the allocator reads it: its virtual registers, and where instructions mention them.

use std::ops::{Index, IndexMut, Range};

use downright_ir::cfg::Groups;
use downright_isa::{Address, Bank, Base, Operand, Reg};

use super::registers::Physical;
use crate::mir::{Kind, Label, Mir, MirBlock, Role, Width, indices, virtual_index};
use crate::traits::Forms;

/// What the bytes of an instruction are worth, in runs of it for each run of the function.
const SIZE_WEIGHT: f32 = 0.5;

/// What one more instruction in a block costs.
pub(super) fn weight(block: &MirBlock) -> f32 {
    block.frequency + SIZE_WEIGHT
}

/// A virtual register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Value(pub u32);

impl Value {
    pub fn of(reg: Reg) -> Self {
        Self(virtual_index(reg) as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// Only its own block uses it.
    Local,
    /// Its place in the sets of live values.
    Tracked(u32),
    /// Other blocks use it, and nothing says which. It keeps its slot throughout, and is there at every join.
    Untracked,
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub bank: Bank,
    pub width: Width,
    /// A register that some instruction reads it from.
    pub wanted_in: Option<Physical>,
    pub is_param: bool,
    /// Whether its definition can run again in place of a reload.
    pub repeatable: bool,
    pub scope: Scope,
    pub block: Label,
    /// The instruction that defines it, or the first of the block that it is a parameter of.
    pub inst: u32,
    /// The first instruction that reads it.
    pub first_use: u32,
    /// The value that stands for its [web](super::webs), whose members share a slot.
    pub web: Value,
}

/// The next use of a value that no later instruction reads.
pub(super) const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Read,
    ReadFrom(Physical),
    /// Read from a register that the instruction then overwrites.
    Consume,
    /// Read from a register or a slot.
    Keep,
    /// Passed to a successor.
    Pass,
    Write,
    WriteTo(Physical),
    /// Written over the input that is this many mentions into the instruction.
    Overwrite(u8),
    WriteEarly,
}

impl Need {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteTo(_) | Self::Overwrite(_) | Self::WriteEarly)
    }

    pub fn fixed(self) -> Option<Physical> {
        if let Self::ReadFrom(reg) | Self::WriteTo(reg) = self { Some(reg) } else { None }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub value: Value,
    /// In [`Mir::operands`].
    pub operand: u32,
    /// The next instruction in the list that reads the value.
    pub next_use: u32,
    pub need: Need,
    /// Whether it is the index of an address.
    pub is_index: bool,
    /// Whether the value is dead after the instruction.
    pub is_last: bool,
}

pub(super) struct Values {
    pub facts: Vec<Facts>,
    pub mentions: Vec<Mention>,
    /// Where each instruction's mentions start, and where the last one's end.
    starts: Vec<u32>,
    pub predecessors: Groups<Label>,
}

impl Index<Value> for Values {
    type Output = Facts;

    fn index(&self, value: Value) -> &Facts {
        &self.facts[value.index()]
    }
}

impl IndexMut<Value> for Values {
    fn index_mut(&mut self, value: Value) -> &mut Facts {
        &mut self.facts[value.index()]
    }
}

impl Values {
    pub fn new(mir: &Mir, forms: Option<&Forms>) -> Self {
        let facts = |(index, &width)| Facts {
            bank: Bank::General,
            width,
            wanted_in: None,
            is_param: false,
            repeatable: false,
            scope: Scope::Local,
            block: Label::ENTRY,
            inst: 0,
            first_use: NEVER,
            web: Value(index),
        };
        let mut edges = Vec::with_capacity(2 * mir.blocks.len());
        for (label, block) in mir.labelled_blocks() {
            edges.extend(block.successors.iter().map(|(next, _)| (next.index(), label)));
        }
        let mut values = Self {
            facts: (0..).zip(&mir.widths).map(facts).collect(),
            mentions: Vec::with_capacity(mir.operands.len() + mir.passed.len()),
            starts: Vec::with_capacity(mir.insts.len() + 1),
            predecessors: Groups::new(mir.blocks.len(), &edges),
        };
        for (label, block) in mir.labelled_blocks() {
            for &param in &mir.passed[indices(&block.params)] {
                values.define(param, label, block.insts.start).is_param = true;
            }
            block.insts.clone().for_each(|inst| values.scan(mir, label, inst, forms));
            for &argument in &mir.passed[indices(&block.arguments)] {
                values.mention(argument, label, Need::Pass, 0, false);
            }
        }
        values.starts.push(values.mentions.len() as u32);
        values
    }

    fn define(&mut self, reg: Reg, block: Label, inst: u32) -> &mut Facts {
        let facts = &mut self[Value::of(reg)];
        (facts.bank, facts.block, facts.inst) = (reg.bank(), block, inst);
        facts
    }

    #[inline(always)]
    fn mention(&mut self, reg: Reg, block: Label, need: Need, operand: u32, is_index: bool) {
        if !reg.is_virtual() {
            return;
        }
        let value = Value::of(reg);
        if need.writes() {
            self.define(reg, block, self.starts.len() as u32 - 1);
        } else {
            let facts = &mut self[value];
            facts.wanted_in = facts.wanted_in.or(need.fixed());
            if facts.block != block {
                facts.scope = Scope::Untracked;
            }
        }
        self.mentions.push(Mention { value, operand, next_use: NEVER, need, is_index, is_last: false });
    }

    fn scan(&mut self, mir: &Mir, block: Label, index: u32, forms: Option<&Forms>) {
        let (inst, start) = (&mir.insts[index as usize], self.mentions.len());
        self.starts.push(start as u32);
        let mut has_ties = false;
        for operand in inst.operands.clone() {
            let need = match mir.roles[operand as usize] {
                Role::Read => Need::Read,
                Role::ReadFrom(reg) => Need::ReadFrom(Physical::of(reg)),
                Role::Kept => Need::Keep,
                Role::Write => Need::Write,
                Role::WriteTo(reg) => Need::WriteTo(Physical::of(reg)),
                Role::WriteEarly => Need::WriteEarly,
                Role::Overwrite(input) => {
                    has_ties = true;
                    Need::Overwrite(input)
                }
            };
            match mir.operands[operand as usize] {
                Operand::Reg(reg) => self.mention(reg, block, need, operand, false),
                Operand::Mem(Address { base, index, .. }) => {
                    if let Base::Reg(base) = base {
                        self.mention(base, block, need, operand, false);
                    }
                    if let Some(index) = index {
                        self.mention(index.reg, block, need, operand, true);
                    }
                }
                _ => {}
            }
        }
        let own = &mut self.mentions[start..];
        if has_ties {
            link_ties(own, inst.operands.start);
        }
        if let (&mut [Mention { value, need: Need::Write, .. }], Kind::Machine { form, .. }, Some(forms)) =
            (own, inst.kind, forms)
        {
            self[value].repeatable = forms.traits(form).repeatable;
        }
    }

    pub fn span(&self, insts: Range<u32>) -> Range<usize> {
        self.starts[insts.start as usize] as usize..self.starts[insts.end as usize] as usize
    }

    pub fn of(&self, inst: u32) -> &[Mention] {
        &self.mentions[self.span(inst..inst + 1)]
    }
}

/// Makes each tied output name its input by mention, where it did so by operand.
fn link_ties(mentions: &mut [Mention], first_operand: u32) {
    for output in 0..mentions.len() {
        if let Need::Overwrite(operand) = mentions[output].need {
            let input = mentions.iter().position(|input| input.operand == first_operand + u32::from(operand));
            let input = input.expect("an output is tied to a virtual register");
            (mentions[output].need, mentions[input].need) = (Need::Overwrite(input as u8), Need::Consume);
        }
    }
}

pub(super) fn params<'m>(mir: &'m Mir, block: &MirBlock) -> impl Iterator<Item = Value> + use<'m> {
    mir.passed[indices(&block.params)].iter().map(|&reg| Value::of(reg))
}

/// What a block passes to its successor: each argument with its parameter.
pub(super) fn passed<'m>(mir: &'m Mir, block: &MirBlock) -> impl Iterator<Item = (Value, Value)> + use<'m> {
    let arguments = &mir.passed[indices(&block.arguments)];
    let params = if arguments.is_empty() { 0..0 } else { indices(&mir.blocks[block.successors[0].0.index()].params) };
    arguments.iter().zip(&mir.passed[params]).map(|(&argument, &param)| (Value::of(argument), Value::of(param)))
}
