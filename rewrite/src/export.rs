//! The last step for a function that goes back to LLVM: it takes back what the optimiser may have made untrue.

use downright_ir::cfg::{Cfg, Dominators};
use downright_ir::{Detail, Error, Function, Module, Op, Symbol, Type};

const LIFETIME_START: &str = "llvm.lifetime.start.p0";

/// Prepares a module's functions for printing.
pub struct Exporter {
    /// Up to LLVM 21 the intrinsic also takes a size, and the module may declare it so.
    lifetime_has_size: bool,
}

impl Exporter {
    pub fn new(module: &Module) -> Self {
        let declared = module.globals.values().find(|global| *global.name == *LIFETIME_START.as_bytes());
        Self { lifetime_has_size: declared.and_then(|it| it.signature()).is_some_and(|it| it.params.len() == 2) }
    }

    pub fn finish(&self, module: &Module, function: &mut Function) -> Result<(), Error> {
        let dominators = Dominators::new(function, &Cfg::new(function));
        let lifetime_start = Detail::Symbol(Symbol::Runtime(module.intern_name(LIFETIME_START)));
        for &block in dominators.preorder() {
            for inst in function.blocks[block].insts.clone() {
                let node = function[inst];
                match (node.op, node.detail, function.args(inst)) {
                    (Op::Low | Op::High | Op::Pack, ..) => {
                        let message = format!("a rule makes `{}`, which LLVM does not have", node.op.name());
                        return Err(Error::new(node.origin.line, message));
                    }
                    // It may have other operands, other users and another place than the one that they spoke of.
                    (op, ..) if op.scalar_arity().is_some() => _ = function.annotations.metadata.remove(&inst),
                    (Op::Call, Detail::Call(site), &[callee, local])
                        if self.lifetime_has_size && function[callee].detail == lifetime_start =>
                    {
                        let whole = function.add_constant(Type::I64, u128::MAX);
                        function.set_args(inst, &[callee, whole, local]);
                        function.calls[site].signature.params.insert(0, Type::I64.into());
                    }
                    _ => {}
                }
            }
            // A branch that has come to close a second loop must not promise for that one what it did for its own.
            let mut headers = function.blocks[block].successors.iter().filter(|&&to| dominators.dominates(to, block));
            if headers.next().is_some_and(|first| headers.any(|other| other != first))
                && let Some(attached) =
                    function.terminator(block).and_then(|it| function.annotations.metadata.get_mut(&it))
            {
                attached.retain(|&(kind, _)| module.name(kind) != "llvm.loop");
            }
        }
        Ok(())
    }
}
