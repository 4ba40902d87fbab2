//! Instruction selection: from legal IR to machine SSA.
//!
//! Blocks and instructions are visited backwards, so every use of a value is selected before the value. By then it is
//! known whether anything needs it in a register, or whether each user covered it with a larger pattern.

mod accesses;
mod asm;
mod calls;
mod control;
mod graph;
mod hoist;
mod intrinsics;
mod rules;
mod subject;

use downright_ir::{Block, Detail, Error, Function, Module, Op, Origin, Value};
use downright_isa::{Bank, Isa, Operand, Reg, Slot};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::frame::row_bytes;
use crate::mir::{Kind, Label, Mir, Role, SlotKind, Width, indices, virtual_index};
use crate::order::{Order, Preheader};
use crate::prepare::Prepared;
use crate::target::{self, Sequences};
use accesses::Shortcuts;
use graph::{Graph, Site};
use subject::Values;

struct Selector<'s> {
    module: &'s Module,
    function: &'s Function,
    options: &'s Options<'s>,
    prepared: &'s Prepared,
    isa: &'static dyn Isa,
    sequences: &'static dyn Sequences,
    graph: Graph,
    values: Values<'s>,
    shortcuts: Shortcuts<'s>,
    mir: Mir,
    origin: Origin,
    /// For each virtual register, another that turned out to hold the same value.
    aliases: Vec<(Reg, Reg)>,
    /// The slots that are no `alloca`s.
    shared_slots: Vec<(SlotKind, Slot)>,
    /// The register for each result of a call that is taken apart by `Piece`s.
    pieces: FxHashMap<(Value, u32), Reg>,
    /// Where the `invoke` about to be selected leaves the exception and its selector.
    exception: Option<[Reg; 2]>,
    /// Where the current block's constants may be made instead.
    preheader: Option<Preheader>,
    hoisted: Vec<hoist::Hoisted>,
}

pub(crate) fn select(
    module: &Module,
    function: &Function,
    prepared: &Prepared,
    options: &Options,
) -> Result<Mir, Error> {
    let order = Order::new(module, function, options.optimise);
    let mut mir = Mir::with_capacity(function.value_count());
    let mut selector = Selector {
        module,
        function,
        options,
        prepared,
        isa: options.target.isa(),
        sequences: target::sequences(options.target),
        graph: Graph::new(function, &order, prepared.demoted, &mut mir),
        values: Values::new(module, function, &order, &mut mir),
        shortcuts: Shortcuts::default(),
        mir,
        origin: Origin::default(),
        aliases: Vec::new(),
        shared_slots: Vec::new(),
        pieces: FxHashMap::default(),
        exception: None,
        preheader: None,
        hoisted: Vec::new(),
    };
    for label in (0..selector.graph.sites.len() as u32).rev().map(Label) {
        let start = selector.mir.insts.len() as u32;
        match selector.graph.sites[label.index()] {
            Site::Block(block) => {
                selector.values.enter(block, order.estimates[block].loop_depth);
                selector.preheader = order.estimates[block].preheader.filter(|_| !prepared.demoted);
                selector.block(block, label)?;
            }
            Site::Edge { from, to } => {
                selector.preheader = None;
                selector.origin = function[function.terminator(from).expect("an edge leaves a terminator")].origin;
                selector.in_order(|selector| selector.jump(label, from, to))?;
            }
        }
        selector.mir.blocks[label.index()].insts = start..selector.mir.insts.len() as u32;
    }
    if !prepared.own.preserved.is_empty() {
        selector.mir.new_slot(SlotKind::Preserved { bytes: row_bytes(prepared.own.preserved.iter().copied()) });
    }
    Ok(selector.finish())
}

impl Selector<'_> {
    fn block(&mut self, block: Block, label: Label) -> Result<(), Error> {
        let function = self.function;
        // A call with no effect is still needed if one of the pieces that follow it is.
        let mut piece_source = None;
        for &inst in function.blocks[block].insts.iter().rev() {
            if self.values.is_needed(inst)
                || piece_source == Some(inst)
                || function.effects(self.module, inst).is_required()
                || self.is_tail_call(inst)
            {
                self.origin = function[inst].origin;
                self.values.select_at(inst);
                self.in_order(|selector| selector.inst(inst, block, label))?;
                if function[inst].op == Op::Piece {
                    piece_source = Some(function.args(inst)[0]);
                }
                if !self.hoisted.is_empty() && function[inst].op.is_terminator() {
                    self.make_hoisted(block)?;
                }
            }
        }
        if block == Block::ENTRY {
            self.entry();
        }
        self.block_params(block, label);
        Ok(())
    }

    fn inst(&mut self, inst: Value, block: Block, label: Label) -> Result<(), Error> {
        let node = &self.function[inst];
        match (node.op, node.detail) {
            (Op::Phi | Op::LandingPad, _) => {}
            (Op::Piece, Detail::Index(index)) => {
                let reg = self.own_register(inst);
                if let Some(twin) = self.pieces.insert((self.function.args(inst)[0], index), reg) {
                    self.aliases.push((twin, reg));
                }
            }
            (Op::Call | Op::Invoke, _) => self.call(inst, block)?,
            (Op::Ret, _) => self.ret(inst)?,
            (Op::Alloca, _) => self.allocate(inst)?,
            (Op::Retain, _) => self.retain(inst),
            (Op::Br, _) if self.mir.blocks[label.index()].successors.len() > 1 => self.by_rule(inst)?,
            (op, _) if op.is_terminator() => self.terminator(inst, block, label)?,
            (_, Detail::Access(access)) if !access.is_plain() => {
                let start = self.mir.operands.len() as u32;
                self.by_rule(inst)?;
                self.mir.ordered.push(start..self.mir.operands.len() as u32);
            }
            (Op::Load | Op::Store, _) => self.plain_access(inst)?,
            _ => self.by_rule(inst)?,
        }
        Ok(())
    }

    /// Runs `select`, which emits forwards, and turns what it emitted round to fit the backward list.
    fn in_order(&mut self, select: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let start = self.mir.insts.len();
        select(self)?;
        self.mir.insts[start..].reverse();
        Ok(())
    }

    #[inline]
    fn emit(&mut self, kind: Kind, operands: impl IntoIterator<Item = (Operand, Role)>) {
        let inst = self.mir.new_inst(kind, operands, self.origin);
        self.mir.insts.push(inst);
    }

    /// The register that an instruction or parameter defines. Asking for it makes the value needed.
    #[inline]
    fn own_register(&mut self, value: Value) -> Reg {
        *self.values.register_mut(value).get_or_insert_with(|| {
            let ty = self.function[value].ty;
            self.mir.has_wide_values |= Bank::of(ty) == Bank::Vector && Width::of(ty) == Width::Whole;
            let reg = self.mir.new_register(Bank::of(ty));
            self.mir.set_width(reg, Width::of(ty));
            reg
        })
    }

    /// A register that holds the value here. Constants and addresses are made afresh for each use.
    #[inline]
    fn register(&mut self, value: Value) -> Result<Reg, Error> {
        if self.values.is_rematerialised(value) { self.materialise(value) } else { Ok(self.own_register(value)) }
    }

    fn shared_slot(&mut self, kind: SlotKind) -> Slot {
        if let Some(&(_, slot)) = self.shared_slots.iter().find(|(known, _)| *known == kind) {
            return slot;
        }
        let slot = self.mir.new_slot(kind);
        self.shared_slots.push((kind, slot));
        slot
    }

    fn unsupported<T>(&self, what: impl std::fmt::Display) -> Result<T, Error> {
        Err(Error::unsupported(self.origin.line, what))
    }

    /// Turns the instructions the right way round, and resolves aliases.
    fn finish(self) -> Mir {
        let Self { mut mir, aliases, .. } = self;
        mir.insts.reverse();
        let count = mir.insts.len() as u32;
        mir.blocks.iter_mut().for_each(|block| block.insts = count - block.insts.end..count - block.insts.start);

        if aliases.is_empty() {
            return mir;
        }
        let mut originals = vec![None; mir.widths.len()];
        // An alias is found before any alias of its original is.
        for &(alias, original) in aliases.iter().rev() {
            originals[virtual_index(alias)] = originals[virtual_index(original)].or(Some(original));
        }
        let resolve = |reg: &mut Reg| {
            if reg.is_virtual() {
                *reg = originals[virtual_index(*reg)].unwrap_or(*reg);
            }
        };
        mir.operands.iter_mut().for_each(|operand| operand.for_each_reg(resolve));
        for block in &mir.blocks {
            mir.passed[indices(&block.arguments)].iter_mut().for_each(resolve);
        }
        mir
    }
}
