//! Gives each value that outlives its block, or a call that returns twice, a stack slot of its own.

use downright_ir::inlining::is_fixed_alloca;
use downright_ir::{Access, Align, Block, Detail, Function, Module, Op, SecondaryMap, Type, Value};

use super::is_returns_twice;

pub(super) fn demote(module: &Module, function: &mut Function) {
    let mut slots = Slots::default();
    remove_phis(function, &mut slots);

    // A segment runs to the end of its block or to a call that returns twice. The parameters start the first.
    let mut segments = SecondaryMap::<Value, u32>::new();
    let mut segment = 0;
    for (block, data) in function.blocks.iter() {
        let mut ends = false;
        for &inst in &data.insts {
            segment += u32::from(function[inst].op != Op::Piece && std::mem::take(&mut ends));
            segments[inst] = if is_fixed_alloca(function, block, inst) { u32::MAX } else { segment };
            ends |= function[inst].op == Op::Call && is_returns_twice(module, function, inst);
        }
        segment += 1;
    }
    // A call's result is defined after the second return too, and is stored before anything else runs.
    let mut homes = SecondaryMap::<Value, Option<Value>>::new();
    let is_held = |function: &Function, value: Value| {
        segments[value] != u32::MAX && (function[value].op == Op::Param || !function[value].op.is_leaf())
    };
    for block in function.blocks.keys() {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            function.origin = function[inst].origin;
            for index in 0..if function[inst].op == Op::Piece { 0 } else { function.args(inst).len() } {
                let value = function.args(inst)[index];
                if is_held(function, value) && segments[value] != segments[inst] {
                    let home = *homes[value].get_or_insert_with(|| slots.add(function));
                    function.args_mut(inst)[index] =
                        function.append(block, Op::Load, function[value].ty, &[home], volatile());
                }
            }
            function.blocks[block].insts.push(inst);
        }
    }
    for block in function.blocks.keys() {
        let mut defined = if block == Block::ENTRY { function.params.clone() } else { Vec::new() };
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            if function[inst].op != Op::Piece {
                function.origin = function[inst].origin;
                for (value, home) in defined.drain(..).filter_map(|value| Some((value, homes[value]?))) {
                    function.append(block, Op::Store, Type::VOID, &[value, home], volatile());
                }
            }
            function.blocks[block].insts.push(inst);
            defined.push(inst);
        }
    }
    function.blocks[Block::ENTRY].insts.splice(..0, slots.allocas);
}

fn volatile() -> Detail {
    Detail::Access(Access { volatile: true, ..Access::default() })
}

#[derive(Default)]
struct Slots {
    allocas: Vec<Value>,
}

impl Slots {
    /// A slot that any register fits. It joins the entry block at the end.
    fn add(&mut self, function: &mut Function) -> Value {
        let (count, align) = (function.add_constant(Type::I64, 16), Align::covering(16));
        self.allocas.push(function.add(Op::Alloca, Type::PTR, &[count], Detail::Alloca { element: Type::I8, align }));
        self.allocas[self.allocas.len() - 1]
    }
}

/// Each predecessor stores its operand, and the phi becomes a load.
fn remove_phis(function: &mut Function, slots: &mut Slots) {
    for block in function.blocks.keys() {
        let phis = function.phis(block).to_vec();
        let first_plain = |function: &Function| {
            let is_pinned = |&&inst: &&Value| matches!(function[inst].op, Op::LandingPad | Op::Piece);
            function.blocks[block].insts.iter().take_while(is_pinned).count()
        };
        function.blocks[block].insts.drain(..phis.len());
        let at = first_plain(function);
        function.blocks[block].insts.splice(at..at, phis.iter().copied());
        for phi in phis {
            function.origin = function[phi].origin;
            let slot = slots.add(function);
            for (value, from) in
                function.args(phi).iter().copied().zip(function.incoming(phi).to_vec()).collect::<Vec<_>>()
            {
                let store = function.add(Op::Store, Type::VOID, &[value, slot], volatile());
                let insts = &mut function.blocks[from].insts;
                insts.insert(insts.len().saturating_sub(1), store);
            }
            function.set_args(phi, &[slot]);
            (function[phi].op, function[phi].detail) = (Op::Load, volatile());
        }
    }
    function.blocks[Block::ENTRY].insts.splice(..0, slots.allocas.drain(..));
}
