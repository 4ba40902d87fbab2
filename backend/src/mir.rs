//! Machine instructions in a control-flow graph: in SSA form after selection, on physical registers after allocation.

use std::ops::Range;

use downright_ir::{Align, Area, Block, FloatFormat, Origin, PadId, TlsModel, Type, Value};
use downright_isa::{Bank, FormId, Operand, Reg, Slot, SymbolId};
use downright_proofs::RuleId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Referent;
use crate::asm::Site;
use crate::target::Call;

/// An index into [`Mir::blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Label(pub u32);

impl Label {
    pub const ENTRY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(crate) struct Mir {
    /// Each comes after those that dominate it. No edge runs from a block with a choice to one with several sources.
    pub blocks: Vec<MirBlock>,
    pub insts: Vec<MirInst>,
    pub operands: Vec<Operand>,
    /// The role of each operand's registers.
    pub roles: Vec<Role>,
    /// The blocks' parameters and arguments.
    pub passed: Vec<Reg>,
    /// One for each virtual register.
    pub widths: Vec<Width>,
    pub slots: Vec<SlotKind>,
    pub referents: Referents,
    pub tables: Vec<Vec<Label>>,
    /// Where each block that a `blockaddress` names is entered.
    pub taken_blocks: Vec<(Block, Label)>,
    /// Whether some value fills more than 64 bits of a vector register.
    pub has_wide_values: bool,
    pub assembly: Vec<Site>,
    /// The operands of the instructions for each volatile or atomic access, in order.
    pub ordered: Vec<Range<u32>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MirBlock {
    pub insts: Range<u32>,
    /// In [`Mir::passed`].
    pub params: Range<u32>,
    /// What the block passes to its only successor.
    pub arguments: Range<u32>,
    /// Distinct, each with its share of the block's runs.
    pub successors: SmallVec<[(Label, f32); 2]>,
    /// How often it runs for each run of the function, at a guess.
    pub frequency: f32,
    pub cold: bool,
    /// The block of the IR that starts here, if any.
    pub block: Option<Block>,
}

#[derive(Clone, Debug)]
pub(crate) struct MirInst {
    pub kind: Kind,
    pub operands: Range<u32>,
    pub origin: Origin,
}

/// The comments list the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Those of the form.
    Machine {
        form: FormId,
        rule: Option<RuleId>,
    },
    /// To, from. One may be a spill slot. A general register's bits beyond these are cleared.
    Move {
        bits: u8,
    },
    /// The parameters that come in registers.
    Entry,
    /// The callee, the results from the x87 stack, other results, then the arguments.
    Call(CallKind),
    /// The result, the symbol, then perhaps a temporary.
    ThreadLocal(TlsModel),
    /// The result, a temporary, the size.
    Allocate,
    /// The result.
    SaveStack,
    /// The saved pointer.
    RestoreStack,
    /// The result, a return address.
    StripSignature,
    /// What is kept alive.
    Retain,
    /// Those that this entry of [`Mir::assembly`] refers to, then a result in each register that it clobbers.
    Asm(u32),

    // Terminators.
    Jump,
    /// Those of the form but its target. It is taken to the first successor.
    Branch {
        form: FormId,
        rule: RuleId,
    },
    /// The table, the index, two temporaries.
    JumpTable,
    /// The address.
    IndirectJump,
    /// As a call. The second successor is the handler.
    Invoke(CallKind, PadId),
    /// As a call.
    TailCall(Call),
    /// The arguments. It goes to just after the prologue.
    Repeat,
    /// The results for the x87 stack, then the others.
    Return {
        x87_results: X87Results,
    },
    Unreachable,
}

/// The format of each result on the x87 stack, from the top.
pub(crate) type X87Results = [Option<FloatFormat>; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CallKind {
    pub call: Call,
    pub x87_results: X87Results,
    pub returns_twice: bool,
    /// Whether it may share its code with another call.
    pub mergeable: bool,
}

impl Kind {
    /// Whether it overwrites the caller-saved registers and needs an aligned stack.
    pub fn is_call(self) -> bool {
        matches!(
            self,
            Self::Call(_) | Self::Invoke(..) | Self::ThreadLocal(TlsModel::GeneralDynamic | TlsModel::LocalDynamic)
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Read,
    ReadFrom(Reg),
    /// Read from a register or a spill slot.
    Kept,
    Write,
    WriteTo(Reg),
    /// Written to the register of the operand at this index.
    Overwrite(u8),
    /// Written before the inputs are read.
    WriteEarly,
}

impl Role {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteTo(_) | Self::Overwrite(_) | Self::WriteEarly)
    }
}

/// How much of a virtual register matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    /// The low 32 bits of a general register, or the low 64 of a vector register.
    Half,
    /// All of a general register, whose upper half is zero.
    Extended,
    Whole,
}

impl Width {
    pub fn of(ty: Type) -> Self {
        let halves = [Type::I32, Type::I8, Type::I1, Type::I16, Type::DOUBLE, Type::FLOAT, Type::HALF];
        if halves.contains(&ty) { Self::Half } else { Self::Whole }
    }

    /// The bits that a copy between registers must move.
    pub fn copied_bits(self, bank: Bank) -> u8 {
        (if self == Self::Whole { bank.bits() } else { bank.bits() / 2 }) as u8
    }

    /// The bits that a spill slot must hold, since an instruction may read any that matter from there.
    pub fn stored_bits(self, bank: Bank) -> u8 {
        (if self == Self::Half { bank.bits() / 2 } else { bank.bits() }) as u8
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SlotKind {
    Local {
        alloca: Value,
        bytes: u64,
        align: Align,
    },
    Area(Area),
    /// What rules call `scratch`.
    Scratch,
    /// For the registers that only the function's own convention keeps.
    Preserved {
        bytes: u32,
    },
    /// All the spill slots.
    Spills {
        bytes: u32,
    },
}

/// What a function's [`SymbolId`]s stand for.
#[derive(Clone, Default)]
pub(crate) struct Referents {
    pub list: Vec<Referent>,
    ids: FxHashMap<Referent, SymbolId>,
}

impl Referents {
    pub fn id(&mut self, referent: Referent) -> SymbolId {
        *self.ids.entry(referent).or_insert_with(|| {
            self.list.push(referent);
            SymbolId(self.list.len() as u32 - 1)
        })
    }
}

/// The number of a virtual register, from 0.
#[inline]
pub(crate) fn virtual_index(reg: Reg) -> usize {
    (reg.index() - Reg::FIRST_VIRTUAL) as usize
}

pub(crate) fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Mir {
    /// With room for what this many values of the IR mostly become.
    pub fn with_capacity(values: usize) -> Self {
        Self {
            insts: Vec::with_capacity(2 * values),
            operands: Vec::with_capacity(3 * values),
            roles: Vec::with_capacity(3 * values),
            widths: Vec::with_capacity(values),
            ..Self::default()
        }
    }

    pub fn new_register(&mut self, bank: Bank) -> Reg {
        self.widths.push(Width::Whole);
        Reg::new(bank, Reg::FIRST_VIRTUAL + self.widths.len() as u32 - 1)
    }

    pub fn set_width(&mut self, reg: Reg, width: Width) {
        self.widths[virtual_index(reg)] = width;
    }

    pub fn labels(&self) -> impl DoubleEndedIterator<Item = Label> + ExactSizeIterator + Clone + use<> {
        (0..self.blocks.len() as u32).map(Label)
    }

    pub fn labelled_blocks(&self) -> impl DoubleEndedIterator<Item = (Label, &MirBlock)> {
        self.labels().zip(&self.blocks)
    }

    /// A copy of an instruction, with another first operand.
    pub fn redirect(&mut self, inst: &MirInst, first: Operand) -> MirInst {
        let start = self.operands.len();
        self.operands.extend_from_within(indices(&inst.operands));
        self.roles.extend_from_within(indices(&inst.operands));
        self.operands[start] = first;
        MirInst { operands: start as u32..self.operands.len() as u32, ..*inst }
    }

    pub fn new_slot(&mut self, kind: SlotKind) -> Slot {
        self.slots.push(kind);
        Slot(self.slots.len() as u32 - 1)
    }

    #[inline]
    pub fn new_inst(
        &mut self,
        kind: Kind,
        operands: impl IntoIterator<Item = (Operand, Role)>,
        origin: Origin,
    ) -> MirInst {
        let start = self.operands.len() as u32;
        for (operand, role) in operands {
            self.operands.push(operand);
            self.roles.push(role);
        }
        MirInst { kind, operands: start..self.operands.len() as u32, origin }
    }

    pub fn operands(&self, inst: &MirInst) -> &[Operand] {
        &self.operands[indices(&inst.operands)]
    }

    /// Calls `visit` on each register of an instruction.
    pub fn for_each_reg(&self, inst: &MirInst, mut visit: impl FnMut(Reg, Role)) {
        for index in indices(&inst.operands) {
            self.operands[index].clone().for_each_reg(|reg| visit(*reg, self.roles[index]));
        }
    }

    /// Whether it is part of a volatile or atomic access, which must keep its width.
    pub fn is_ordered(&self, inst: &MirInst) -> bool {
        let at = self.ordered.partition_point(|operands| operands.end <= inst.operands.start);
        self.ordered.get(at).is_some_and(|operands| operands.contains(&inst.operands.start))
    }

    pub fn block_insts(&self, label: Label) -> &[MirInst] {
        &self.insts[indices(&self.blocks[label.index()].insts)]
    }
}
