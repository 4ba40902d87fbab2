//! Just enough of an interpreter for the generated programs.

use downright_ir::semantics::{Concrete, Domain, Scalar, evaluate};
use downright_ir::{Block, Detail, EntityRef, Function, Module, Op, Value, intrinsic};

/// Memory is words, with the one global first and this many bytes for each object.
const OBJECT_BYTES: u128 = 16;

/// The arguments of `@observe`, each `None` if it is poison; or `None` if the run has undefined behaviour. The pointer
/// parameter points into the global, and `@observe` writes there.
pub fn trace(module: &Module, function: &Function, input: u128) -> Option<Vec<Option<u128>>> {
    let domain: &dyn Domain = &Concrete::new();
    let mut values: Vec<Option<u128>> =
        (0..function.value_count()).map(|index| function.constant(Value::new(index)).or(Some(0))).collect();
    (values[function.params[0].index()], values[function.params[1].index()]) = (Some(input), Some(4));
    let mut memory = vec![Some(0); OBJECT_BYTES as usize / 4];
    let word = |bytes: Option<u128>| Some(bytes? as usize / 4);
    let (mut trace, mut from, mut block) = (Vec::new(), Block::ENTRY, Block::ENTRY);
    for _ in 0..10_000 {
        let phis = function.phis(block);
        let incoming: Vec<_> =
            phis.iter().map(|&phi| values[function.phi_operand(phi, from).unwrap().index()]).collect();
        phis.iter().zip(incoming).for_each(|(phi, value)| values[phi.index()] = value);
        let mut successor = 0;
        for &inst in &function.blocks[block].insts[phis.len()..] {
            let node = &function[inst];
            let args: Vec<_> = function.args(inst).iter().map(|arg| values[arg.index()]).collect();
            match node.op {
                Op::Alloca => {
                    values[inst.index()] = Some(4 * memory.len() as u128);
                    memory.extend([Some(0); OBJECT_BYTES as usize / 4]);
                }
                Op::Load => values[inst.index()] = memory[word(args[0])?],
                Op::Store => memory[word(args[1])?] = args[0],
                Op::Call => match intrinsic::stem(&module.globals[function.callee(inst)?].name) {
                    Some("memset") => memory[word(args[1])?..][..word(args[3])?].fill(Some(0)),
                    Some(_) => memory.copy_within(word(args[2])?..word(args[2])? + word(args[3])?, word(args[1])?),
                    None => {
                        trace.push(args[1]);
                        memory[1] = Some(trace.len() as u128);
                    }
                },
                Op::Ret => return Some(trace),
                Op::Jump => {}
                Op::Br => successor = usize::from(args[0]? == 0),
                Op::Switch => {
                    let selector = Some(args[0]?);
                    successor = args[1..].iter().position(|&case| case == selector).map_or(0, |case| case + 1);
                }
                op => {
                    assert_eq!(node.detail, Detail::None);
                    let scalar = |(&arg, value): (&Value, &Option<u128>)| {
                        let ty = function[arg].ty;
                        let defined = Scalar::defined(ty, domain.int(ty.bits(), value.unwrap_or(0)));
                        Scalar { poison: domain.truth(value.is_none()), ..defined }
                    };
                    let operands: Vec<_> = function.args(inst).iter().zip(&args).map(scalar).collect();
                    let outcome = evaluate(op, node.flags, node.ty, &operands);
                    if Concrete::holds(outcome.undefined) {
                        return None;
                    }
                    let is_poison = Concrete::holds(outcome.value.poison);
                    values[inst.index()] = (!is_poison).then(|| Concrete::value(outcome.value.bits));
                }
            }
        }
        (from, block) = (block, function.blocks[block].successors[successor]);
    }
    panic!("the program does not end");
}
