//! Register allocation, by regalloc2.

mod effort;
mod moves;

use std::cell::RefCell;

use downright_ir::cfg::Groups;
use downright_isa::{Address, Bank, Operand, Reg, Registers};
use regalloc2::{
    Algorithm, Allocation, Block, Ctx, Edit, Inst, InstOrEdit, InstRange, MachineEnv, OperandConstraint, OperandKind,
    OperandPos, PReg, PRegSet, RegClass, RegallocOptions, VReg,
};

use crate::mir::{Kind, Mir, Role, SlotKind, indices};

const SPILL_UNIT_BYTES: u32 = 8;

thread_local! {
    /// The allocator's buffers, kept from one function to the next.
    static CONTEXT: RefCell<Ctx> = RefCell::default();
}

fn class(bank: Bank) -> RegClass {
    match bank {
        Bank::General => RegClass::Int,
        Bank::Vector => RegClass::Float,
    }
}

fn physical(reg: Reg) -> PReg {
    PReg::new(reg.index() as usize, class(reg.bank()))
}

fn virtual_register(reg: Reg) -> VReg {
    VReg::new((reg.index() - Reg::FIRST_VIRTUAL) as usize, class(reg.bank()))
}

/// Replaces virtual registers by physical ones, and adds the moves that this takes.
pub(crate) fn allocate(mir: &mut Mir, registers: &Registers, keeps_frame_pointer: bool, careful: bool) {
    let by_class = |regs: &[Reg]| {
        let free = regs.iter().filter(|&&reg| !(keeps_frame_pointer && reg == registers.frame_pointer));
        let of = |bank| free.clone().filter(|reg| reg.bank() == bank).map(|&reg| physical(reg)).collect();
        [of(Bank::General), of(Bank::Vector), PRegSet::empty()]
    };
    let environment = MachineEnv {
        preferred_regs_by_class: by_class(registers.caller_saved),
        non_preferred_regs_by_class: by_class(registers.callee_saved),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let algorithm = if careful && effort::can_backtrack(mir) { Algorithm::Ion } else { Algorithm::Fastalloc };
    let options = RegallocOptions { verbose_log: false, validate_ssa: cfg!(debug_assertions), algorithm };
    let problem = Problem::new(mir, registers);
    CONTEXT.with_borrow_mut(|context| {
        let output = regalloc2::run_with_ctx(&problem, &environment, &options, context)
            .expect("selection gives allocatable SSA");
        let spills = mir.new_slot(SlotKind::Spills { bytes: output.num_spillslots as u32 * SPILL_UNIT_BYTES });
        let operand = |allocation: Allocation| match (allocation.as_reg(), allocation.as_stack()) {
            (Some(reg), _) => Operand::Reg(Reg::new(
                if reg.class() == RegClass::Int { Bank::General } else { Bank::Vector },
                reg.hw_enc() as u32,
            )),
            (_, slot) => Operand::Mem(Address::in_slot(
                spills,
                slot.map_or(0, |slot| slot.index() as u32 * SPILL_UNIT_BYTES) as i32,
            )),
        };
        let selected = std::mem::replace(&mut mir.insts, Vec::with_capacity(problem.kinds.len() + output.edits.len()));
        for block in 0..mir.blocks.len() {
            let start = mir.insts.len() as u32;
            let mut origin = selected[mir.blocks[block].insts.start as usize].origin;
            for item in output.block_insts_and_edits(&problem, Block::new(block)) {
                let inst = match item {
                    InstOrEdit::Edit(&Edit::Move { from, to }) => {
                        mir.new_inst(Kind::Move, [(operand(to), Role::Write), (operand(from), Role::Read)], origin)
                    }
                    InstOrEdit::Inst(index) => {
                        let (inst, mut allocations) = (&selected[index.index()], output.inst_allocs(index).iter());
                        for own in &mut mir.operands[indices(&inst.operands)] {
                            let mut spilled = None;
                            own.for_each_reg(|reg| {
                                match reg.is_virtual().then(|| allocations.next()).flatten().map(|&to| operand(to)) {
                                    Some(Operand::Reg(physical)) => *reg = physical,
                                    other => spilled = spilled.or(other),
                                }
                            });
                            *own = spilled.unwrap_or(*own);
                        }
                        origin = inst.origin;
                        inst.clone()
                    }
                };
                mir.insts.push(inst);
            }
            mir.blocks[block].insts = start..mir.insts.len() as u32;
        }
    });
    if careful {
        moves::remove_needless(mir, registers);
    }
}

/// A function in regalloc2's terms.
struct Problem {
    blocks: Vec<ProblemBlock>,
    successors: Vec<Block>,
    predecessors: Groups<Block>,
    passed: Vec<VReg>,
    kinds: Vec<InstKind>,
    /// Where each instruction's operands start, and where the last one's end.
    starts: Vec<u32>,
    operands: Vec<regalloc2::Operand>,
    lost_in_calls: PRegSet,
    virtual_registers: usize,
}

struct ProblemBlock {
    insts: InstRange,
    successors: std::ops::Range<usize>,
    params: std::ops::Range<usize>,
    arguments: std::ops::Range<usize>,
    cold: bool,
}

#[derive(Clone, Copy, Default)]
struct InstKind {
    calls: bool,
    branches: bool,
    returns: bool,
}

impl Problem {
    fn new(mir: &Mir, registers: &Registers) -> Self {
        let (mut starts, mut operands) =
            (Vec::with_capacity(mir.insts.len() + 1), Vec::with_capacity(mir.operands.len()));
        let mut kinds = Vec::with_capacity(mir.insts.len());
        for inst in &mir.insts {
            starts.push(operands.len() as u32);
            kinds.push(InstKind { calls: inst.kind.is_call(), ..InstKind::default() });
            mir.for_each_reg(inst, |reg, role| {
                if reg.is_virtual() {
                    operands.push(constrain(virtual_register(reg), role, mir.operands(inst)));
                }
            });
        }
        starts.push(operands.len() as u32);

        let (mut blocks, mut successors, mut edges) = (Vec::with_capacity(mir.blocks.len()), Vec::new(), Vec::new());
        for (index, block) in mir.blocks.iter().enumerate() {
            let (first, insts) = (successors.len(), indices(&block.insts));
            successors.extend(block.successors.iter().map(|(label, _)| Block::new(label.index())));
            edges.extend(block.successors.iter().map(|(label, _)| (label.index(), Block::new(index))));
            let last = &mut kinds[insts.end - 1];
            (last.branches, last.returns) = (!block.successors.is_empty(), block.successors.is_empty());
            blocks.push(ProblemBlock {
                insts: InstRange::new(Inst::new(insts.start), Inst::new(insts.end)),
                successors: first..successors.len(),
                params: indices(&block.params),
                arguments: indices(&block.arguments),
                cold: block.cold,
            });
        }
        // A callee keeps only part of a vector register, which is not enough for a value that fills one.
        let partly_saved =
            registers.callee_saved.iter().filter(|reg| reg.bank() == Bank::Vector && mir.has_wide_values);
        Self {
            predecessors: Groups::new(blocks.len(), &edges),
            blocks,
            successors,
            passed: mir.passed.iter().map(|&reg| virtual_register(reg)).collect(),
            kinds,
            starts,
            operands,
            lost_in_calls: registers.caller_saved.iter().chain(partly_saved).map(|&reg| physical(reg)).collect(),
            virtual_registers: mir.virtual_registers as usize,
        }
    }
}

#[inline]
fn constrain(reg: VReg, role: Role, operands: &[Operand]) -> regalloc2::Operand {
    use OperandConstraint::*;
    let (constraint, position) = match role {
        Role::Read | Role::WriteEarly => (Reg, OperandPos::Early),
        Role::ReadFrom(fixed) => (FixedReg(physical(fixed)), OperandPos::Early),
        Role::Kept => (Any, OperandPos::Early),
        Role::Write => (Reg, OperandPos::Late),
        Role::WriteTo(fixed) => (FixedReg(physical(fixed)), OperandPos::Late),
        Role::Overwrite(index) => {
            let mut before = 0;
            operands[..usize::from(index)]
                .iter()
                .for_each(|operand| operand.clone().for_each_reg(|reg| before += usize::from(reg.is_virtual())));
            (Reuse(before), OperandPos::Late)
        }
    };
    regalloc2::Operand::new(reg, constraint, if role.writes() { OperandKind::Def } else { OperandKind::Use }, position)
}

impl regalloc2::Function for Problem {
    fn num_insts(&self) -> usize {
        self.kinds.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        self.blocks[block.index()].insts
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.successors[self.blocks[block.index()].successors.clone()]
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        self.predecessors.get(block.index())
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.passed[self.blocks[block.index()].params.clone()]
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.kinds[inst.index()].returns
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.kinds[inst.index()].branches
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.passed[self.blocks[block.index()].arguments.clone()]
    }

    fn inst_operands(&self, inst: Inst) -> &[regalloc2::Operand] {
        &self.operands[self.starts[inst.index()] as usize..self.starts[inst.index() + 1] as usize]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        if !self.kinds[inst.index()].calls {
            return PRegSet::empty();
        }
        let mut lost = self.lost_in_calls;
        for operand in self.inst_operands(inst) {
            if let (OperandKind::Def, OperandConstraint::FixedReg(result)) = (operand.kind(), operand.constraint()) {
                lost.remove(result);
            }
        }
        lost
    }

    fn num_vregs(&self) -> usize {
        self.virtual_registers
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        (if class == RegClass::Int { Bank::General } else { Bank::Vector }.bits() / 8 / SPILL_UNIT_BYTES) as usize
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }
}
