//! Runs the source, one instruction at a time, as far as the machine makes it necessary.

mod adoption;
mod compute;
mod converge;
mod effects;
mod intrinsics;
mod lanes;
mod lemmas;
mod memory;
mod outputs;
mod poison;
mod ranges;
mod retain;
mod switch;
mod values;

use downright_ir::intrinsic::{Open, Transfer};
use downright_ir::{Block, Detail, Function, Module, Op, SecondaryMap, Type, Value};
use smallvec::SmallVec;

pub use poison::Poison;
pub use ranges::Ranges;
pub use values::Scalars;

use super::path::{Assumption, MISSING_ACCESS};
use super::state::{Scalar, Touch};
use super::{Run, Step, Stop, fail};
use crate::terms::{Effort, Id};

/// What the machine has done that the source must account for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    /// The source only catches up. It stops short of any choice, and of any block where it may have to wait.
    Nothing,
    Access,
    /// An access that is no look in the table of the `switch` at which the source waits.
    AccessBeyond,
    /// A call of `memcpy` or the like.
    Transfer,
    Call(Id),
    /// A change of the stack pointer by an amount that may vary.
    Stack,
    /// A return, or the arrival at a cut.
    Control,
}

/// Where a branch goes.
enum Way {
    To(Block),
    /// Its sides have been run already, to where they meet.
    Converged,
    /// The source need not know yet.
    Undecided,
}

pub struct Source {
    pub values: values::Values,
    pub outputs: outputs::Outputs,
    pub routines: lemmas::Routines,
    poisons: poison::Poisons,
    cases: switch::Cases,
    /// Whether each block belongs to a cut.
    pub is_cut: SecondaryMap<Block, bool>,
    is_used: SecondaryMap<Value, bool>,
    pub has_ordered_loads: bool,
    /// The time of the latest [`Touch`].
    pub time: u32,
    /// The most steps that the source may take for one of the machine.
    pub patience: usize,
    pub steps: usize,
    lemma_depth: u8,
    /// How many branches are being run to where their sides meet.
    nesting: u8,
    cfg: Option<downright_ir::cfg::Cfg>,
    /// Each operand of the phis that have many, by the block that it comes from.
    long_phis: rustc_hash::FxHashMap<(Value, Block), Value>,
}

/// A phi with more operands is indexed.
const SHORT_PHI: usize = 16;

impl Source {
    pub fn new(module: &Module, function: &Function, instructions: usize) -> Self {
        let mut source = Self {
            values: values::Values::new(function),
            outputs: outputs::Outputs::new(instructions),
            routines: lemmas::Routines::default(),
            poisons: poison::Poisons::default(),
            cases: switch::Cases::default(),
            is_cut: SecondaryMap::new(),
            is_used: SecondaryMap::with_capacity(function.value_count()),
            has_ordered_loads: false,
            time: 0,
            patience: 2 * instructions + 100,
            steps: 0,
            lemma_depth: 0,
            nesting: 0,
            cfg: None,
            long_phis: Default::default(),
        };
        for inst in function.insts() {
            let (node, args) = (&function[inst], function.args(inst));
            args.iter().for_each(|&arg| source.is_used[arg] = true);
            source.has_ordered_loads |= matches!((node.op, node.detail), (Op::Load, Detail::Access(access)) if !access.is_plain())
                || volatile_copy_source(module, function, inst).is_some();
            if node.op == Op::Phi && args.len() > SHORT_PHI {
                source
                    .long_phis
                    .extend(function.incoming(inst).iter().map(|&from| (inst, from)).zip(args.iter().copied()));
            }
        }
        source
    }
}

/// What an instruction reads from, if it is a volatile `memcpy` or `memmove`.
fn volatile_copy_source(module: &Module, function: &Function, inst: Value) -> Option<Value> {
    let (Op::Call, &[_, _, from, _, volatile]) = (function[inst].op, function.args(inst)) else { return None };
    let copies = || {
        matches!(Open::of(module, function, inst), Some(Open::Transfer { kind: Transfer::Copy | Transfer::Move, .. }))
    };
    (function.constant(volatile) == Some(1) && copies()).then_some(from)
}

impl Run<'_> {
    #[inline]
    pub(super) fn next_instruction(&self) -> Value {
        self.function.blocks[self.state.block].insts[self.state.next]
    }

    /// The line of the instruction that the source has come to.
    pub(super) fn line(&self) -> u32 {
        let touch = self.state.writes.iter().any(|write| write.time == self.source.time) && !self.state.is_at_start;
        let insts = &self.function.blocks[self.state.block].insts;
        let inst = insts.get(self.state.next.saturating_sub(touch.into()));
        inst.map_or(self.module.globals[self.function.id].line, |&inst| self.function[inst].origin.line)
    }

    /// Runs the source until it must wait for the machine, and gives the instruction that it waits at. The machine may
    /// not demand what comes after a volatile or atomic access that it has yet to make.
    pub(super) fn advance(&mut self, demand: Demand) -> Step<Value> {
        while self.source_step(demand)? {}
        if demand != Demand::Nothing && self.has_open_order() {
            return fail(MISSING_ACCESS);
        }
        Ok(self.next_instruction())
    }

    /// Runs the source past the next instruction of a kind, if it gets there without waiting. Otherwise it stays put.
    pub(super) fn run_past(&mut self, is_wanted: impl Fn(&Self, Value) -> bool) {
        let checkpoint = self.checkpoint();
        loop {
            let is_last = is_wanted(self, self.next_instruction());
            match self.source_step(Demand::Stack) {
                Ok(true) if is_last => return,
                Ok(true) => {}
                _ => break,
            }
        }
        self.roll_back(checkpoint);
    }

    /// Whether the source is sure to be undefined before it does anything that shows.
    pub(super) fn is_doomed(&mut self) -> bool {
        let checkpoint = self.checkpoint();
        self.source.steps = 0;
        let is_doomed = matches!(self.advance(Demand::Control), Err(Stop::Excused));
        self.roll_back(checkpoint);
        is_doomed
    }

    /// Whether the machine has yet to finish a volatile or atomic access.
    pub(super) fn has_open_order(&self) -> bool {
        let is_open = |touches: &[Touch]| {
            touches.iter().rev().take_while(|touch| touch.order.is_some()).any(|touch| !touch.is_done())
        };
        is_open(&self.state.reads) || is_open(&self.state.writes)
    }

    /// Whether the source has come to an instruction of this kind. It may never, while an ordered access is open.
    pub(super) fn is_at(&self, op: Op) -> bool {
        self.function[self.next_instruction()].op == op && !self.has_open_order()
    }

    pub(super) fn has_written_since(&self, time: u32) -> bool {
        self.state.writes.last().is_some_and(|write| write.time > time)
    }

    /// Runs one instruction, unless the source must wait for the machine.
    pub(super) fn source_step(&mut self, demand: Demand) -> Step<bool> {
        if self.has_open_order() {
            return Ok(false);
        }
        self.spend()?;
        self.source.steps += 1;
        if self.source.steps > self.source.patience {
            return fail("the source goes on where the code does not");
        }
        let (function, inst) = (self.function, self.next_instruction());
        let successors = &function.blocks[self.state.block].successors;
        let target = match function[inst].op {
            Op::Jump => Way::To(successors[0]),
            Op::Br => self.branch_way(function.args(inst)[0], demand)?,
            Op::Switch => self.switch(inst, demand)?,
            Op::Unreachable => return Err(Stop::Excused),
            Op::Ret | Op::Invoke => return self.begin(inst, demand),
            Op::IndirectBr => Way::Undecided,
            _ => {
                let has_run = self.instruction(inst, demand)?;
                if has_run {
                    self.pass();
                }
                return Ok(
                    has_run || function[inst].op == Op::Call && self.is_plain_call(inst) && self.begin(inst, demand)?
                );
            }
        };
        match target {
            Way::To(block) if demand != Demand::Nothing || !self.source.is_cut[block] => {
                self.enter(block).map(|()| true)
            }
            Way::Converged => Ok(true),
            _ => Ok(false),
        }
    }

    /// Goes on to the next instruction of the block.
    pub(super) fn pass(&mut self) {
        (self.state.next, self.state.is_at_start, self.state.has_begun) = (self.state.next + 1, false, false);
    }

    fn instruction(&mut self, inst: Value, demand: Demand) -> Step<bool> {
        match self.function[inst].op {
            Op::Load | Op::Store | Op::CompareSwap | Op::AtomicRmw | Op::Fence => self.access(inst),
            Op::Call => self.source_call(inst, demand),
            Op::Alloca => Ok(self.frame.by_value.contains_key(&inst) || self.skip_alloca(inst, demand)?),
            Op::Retain => self.retain(inst, demand),
            _ => {
                let value = self.compute(inst)?;
                self.source.values.set(inst, &value);
                Ok(true)
            }
        }
    }

    /// Leaves out a dynamic `alloca` that the machine has passed. The machine then cannot have its address.
    fn skip_alloca(&mut self, inst: Value, demand: Demand) -> Step<bool> {
        let is_skipped = !matches!(demand, Demand::Nothing | Demand::Stack);
        if is_skipped {
            let address = self.unknown_value(Type::PTR)?;
            self.source.values.set(inst, &address);
            self.state.is_exact = false;
        }
        Ok(is_skipped)
    }

    fn branch_way(&mut self, condition: Value, demand: Demand) -> Step<Way> {
        let (condition, successors) = (self.scalar(condition)?, &self.function.blocks[self.state.block].successors);
        self.note_not_poison(condition)?;
        if condition.poison != Poison::NEVER && self.terms.value(condition.bits).is_some() {
            let mut premises = Vec::new();
            self.state_not_poison(condition.poison, &mut premises);
            if premises.contains(&Id::FALSE) {
                return Err(Stop::Excused);
            }
        }
        if let Some(holds) = self.decided(condition.bits) {
            return Ok(Way::To(successors[usize::from(!holds)]));
        }
        if demand == Demand::Nothing {
            return Ok(Way::Undecided);
        }
        for (&block, truth) in successors.iter().zip([Id::TRUE, Id::FALSE]) {
            if self.is_refined(condition, truth, Effort::Slight) {
                return Ok(Way::To(block));
            }
        }
        let sides = [(condition.bits, successors[0]), (self.terms.not(condition.bits), successors[1])];
        match self.converge(&sides, demand)? {
            true => Ok(Way::Converged),
            false => Err(Stop::Split(sides.map(|(fact, _)| Assumption::Holds([fact, Id::TRUE])).into())),
        }
    }

    /// The condition of the branch at which the source waits, if it does.
    pub(super) fn pending_condition(&mut self) -> Step<Option<Scalar>> {
        let inst = self.advance(Demand::Nothing)?;
        self.is_at(Op::Br).then(|| self.scalar(self.function.args(inst)[0])).transpose()
    }

    /// The position of a block's first instruction that does not take effect on the way in.
    pub(super) fn first_instruction(&self, block: Block) -> usize {
        let insts = &self.function.blocks[block].insts;
        insts.iter().take_while(|&&inst| matches!(self.function[inst].op, Op::Phi | Op::LandingPad)).count()
    }

    /// Takes the edge from the current block to another.
    pub(super) fn enter(&mut self, block: Block) -> Step {
        let (function, from, first) = (self.function, self.state.block, self.first_instruction(block));
        let mut given = SmallVec::<[(Value, Scalars); 4]>::new();
        for &inst in &function.blocks[block].insts[..first] {
            let operand = match function.args(inst).len() {
                ..=SHORT_PHI => function.phi_operand(inst, from),
                _ => self.source.long_phis.get(&(inst, from)).copied(),
            };
            given.push((
                inst,
                match operand {
                    Some(operand) => self.operand(operand)?,
                    None => self.exception(inst)?,
                },
            ));
        }
        given.iter().for_each(|(inst, scalars)| self.source.values.set(*inst, scalars));
        self.move_to(block, first);
        Ok(())
    }

    pub(super) fn move_to(&mut self, block: Block, next: usize) {
        let state = &mut self.state;
        (state.block, state.next) = (block, next);
        (state.is_at_start, state.has_moved, state.has_begun) = (true, true, false);
    }

    /// The value of a `landingpad`, which the unwinder leaves in registers.
    fn exception(&mut self, pad: Value) -> Step<Scalars> {
        let types = self.scalar_types(self.function[pad].ty)?;
        if self.function[pad].op != Op::LandingPad || !types.iter().map(|scalar| scalar.0).eq([Type::PTR, Type::I32]) {
            return fail("this `landingpad` is not modelled");
        }
        let [pointer, selector] = self.isa.registers().exception.map(|reg| self.register(reg));
        Ok([pointer, self.terms.low(selector, 32)].into_iter().map(Scalar::from).collect())
    }
}
