//! A summary of a function's body, by which a failed proof can be put down to a changed source.

use std::hash::{Hash, Hasher};

use downright_ir::{Detail, Function, Module, Symbol};
use rustc_hash::FxHasher;

/// Leaves out lines, local names and metadata, which change no code, and the ids that threads intern.
pub fn digest(module: &Module, function: &Function) -> u32 {
    let mut hasher = FxHasher::default();
    for block in function.blocks.values() {
        block.successors.hash(&mut hasher);
        for &inst in &block.insts {
            let node = &function[inst];
            let bits = (!node.ty.is_compound()).then(|| node.ty.bits());
            (node.op, node.flags, bits, function.incoming(inst), function.indices(inst)).hash(&mut hasher);
            for &arg in function.args(inst) {
                match function[arg].detail {
                    Detail::Symbol(Symbol::Global(id)) => module.globals[id].name.hash(&mut hasher),
                    Detail::Bits(_) | Detail::Limbs(_) => function.limbs(arg).hash(&mut hasher),
                    _ => arg.hash(&mut hasher),
                }
            }
        }
    }
    hasher.finish() as u32
}
