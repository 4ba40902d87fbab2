//! Works out what the certificate says of a function. Nothing here has any effect on the code.

mod cuts;

use downright_ir::{Area, Block, CallId, Detail, EntityRef, Function, Op, SecondaryMap, Value};
use downright_isa::Slot;
use downright_proofs::certificate::{Hint, Tables};

use crate::frame::FrameLayout;
use crate::linear::Linear;
use crate::mir::{Label, Mir, SlotKind};

/// What hints need to know of a function's source, taken before it is expanded.
pub struct Outline {
    /// The number of each block that starts where one of the source does.
    blocks: SecondaryMap<Block, Option<u32>>,
    calls: usize,
    /// The position in the source of each instruction, or of the one that it stands for.
    positions: SecondaryMap<Value, Option<u32>>,
    /// The position of each call of inline assembly, by its site, which outlasts its node.
    assembly: SecondaryMap<CallId, Option<u32>>,
    hints: Vec<Hint>,
}

impl Outline {
    pub fn of(source: &Function, tables: Tables) -> Self {
        let Tables { blocks, instructions: positions, inlined: mut hints, digest } = tables;
        let mut assembly = SecondaryMap::new();
        for inst in source.insts().take_while(|_| !source.asms.is_empty()) {
            if let (Op::Call, Detail::Call(site)) = (source[inst].op, source[inst].detail) {
                assembly[site] = positions[inst].filter(|_| source[source.args(inst)[0]].op == Op::Asm);
            }
        }
        // A callee may have been optimised though its caller is not.
        hints.extend((!hints.is_empty()).then_some(Hint::Optimised));
        hints.push(Hint::Source { digest });
        Self { blocks, calls: source.calls.len(), positions, assembly, hints }
    }

    /// Notes that a larger slot has taken the place of an `alloca`.
    pub fn padded(&mut self, alloca: Value, slot: Value) {
        self.positions[slot] = self.positions[alloca];
    }

    /// Notes what `llvm.is.constant` or `llvm.objectsize` gave.
    pub fn answered(&mut self, call: Value, value: u64) {
        self.hints.extend(self.positions[call].map(|instruction| Hint::Answer { instruction, value }));
    }

    /// The position of the call of inline assembly that has this detail.
    pub(crate) fn assembly(&self, call: Detail) -> Option<u32> {
        if let Detail::Call(site) = call { self.assembly[site] } else { None }
    }

    /// A call keeps its site through every pass, and a new call gets a new one.
    pub(crate) fn has_call(&self, site: CallId) -> bool {
        site.index() < self.calls
    }
}

/// The hints of a function whose code has no offsets yet.
pub(crate) struct Pending {
    /// No label stands for the end of the prologue.
    cuts: Vec<(Option<Label>, Hint)>,
    others: Vec<Hint>,
}

impl Pending {
    pub fn new(source: &Outline, mir: &Mir, linear: &Linear, layout: &FrameLayout, optimised: bool) -> Self {
        let place = |(slot, kind): (u32, &SlotKind)| {
            let offset = || layout.offset_from_cfa(Slot(slot));
            Some(match *kind {
                SlotKind::Local { alloca, .. } => {
                    Hint::Local { instruction: source.positions[alloca]?, offset: offset() }
                }
                SlotKind::Area(Area::SavedRegisters) => Hint::SavedRegisters { offset: offset() },
                SlotKind::Area(Area::FrameRecord) => Hint::FrameRecord { offset: layout.record() },
                SlotKind::Area(Area::Canary) => Hint::Canary { offset: offset() },
                _ => return None,
            })
        };
        let mut others = source.hints.clone();
        others.extend(optimised.then_some(Hint::Optimised));
        let (outgoing, align) = (layout.frame.outgoing_bytes, layout.frame.realign.map_or(16, |align| align.bytes()));
        others.extend(layout.floor().map(|offset| Hint::Floor { offset, outgoing, align }));
        others.extend((0..).zip(&mir.slots).filter_map(place));
        Self { cuts: cuts::find(mir, linear, &source.blocks), others }
    }

    /// `placed` has the hints that only the final code can give.
    pub fn finish(self, offset: impl Fn(Option<Label>) -> u32, placed: impl Iterator<Item = Hint>) -> Vec<Hint> {
        let cuts = self.cuts.into_iter().map(|(label, mut hint)| {
            if let Hint::Cut(cut) | Hint::EmptyCut(cut) = &mut hint {
                cut.offset = offset(label);
            }
            hint
        });
        cuts.chain(self.others).chain(placed).collect()
    }
}
