//! Numbers the types that a function's landing pads tell apart.

use downright_ir::{Address, Clause, Constant, Detail, Error, Function, Module, Op, Symbol};

use super::intrinsic_name;

/// Gives the types in the order of their selectors, and replaces each `llvm.eh.typeid.for` by its constant.
pub(super) fn number(module: &Module, function: &mut Function) -> Result<Vec<Constant>, Error> {
    let mut types = Vec::new();
    let mut selector = |ty: &Constant| {
        types.iter().position(|known| known == ty).unwrap_or_else(|| {
            types.push(ty.clone());
            types.len() - 1
        }) + 1
    };
    for clause in function.pads.values().flat_map(|pad| &pad.clauses) {
        let named = match clause {
            Clause::Catch(ty) => std::slice::from_ref(ty),
            Clause::Filter(types) => types,
        };
        named.iter().for_each(|ty| _ = selector(ty));
    }

    let asks =
        |&inst: &_| function[inst].op == Op::Call && intrinsic_name(module, function, inst) == Some("eh.typeid.for");
    let calls: Vec<_> = function.insts().filter(asks).collect();
    for &call in &calls {
        let ty = match function.args(call).get(1).map(|&ty| function[ty].detail) {
            Some(Detail::Symbol(Symbol::Global(global))) => Constant::Address(Address::Global(global)),
            Some(Detail::Bits(0)) => Constant::Zero,
            _ => return Err(Error::new(function[call].origin.line, "`llvm.eh.typeid.for` needs a global or null")),
        };
        function.set_args(call, &[]);
        (function[call].op, function[call].detail) = (Op::Const, Detail::Bits(selector(&ty) as u64));
    }
    if !calls.is_empty() {
        for block in function.blocks.keys() {
            let mut insts = std::mem::take(&mut function.blocks[block].insts);
            insts.retain(|&inst| function[inst].op != Op::Const);
            function.blocks[block].insts = insts;
        }
    }
    Ok(types)
}
