//! Removes what nothing needs.

use downright_ir::{EntityRef, Function, Module, Op};

/// Keeps the required instructions and all that they use, so a cycle of dead phis goes too.
pub fn remove(module: &Module, function: &mut Function) {
    let mut live = vec![false; function.value_count()];
    let mut pending = Vec::new();
    for inst in function.insts().filter(|&inst| function.effects(module, inst).is_required()) {
        live[inst.index()] = true;
        pending.push(inst);
        while let Some(user) = pending.pop() {
            pending.extend(function.args(user).iter().filter(|arg| !std::mem::replace(&mut live[arg.index()], true)));
        }
    }
    for block in function.blocks.keys() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        // The pieces of a result stay or go together.
        insts.retain(|&inst| {
            live[inst.index()] || function[inst].op == Op::Piece && live[function.args(inst)[0].index()]
        });
        function.blocks[block].insts = insts;
    }
}
