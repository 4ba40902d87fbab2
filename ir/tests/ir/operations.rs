//! Operations that only passes make print as LLVM that computes the same.

use downright_ir::{
    Access, Align, Block, Detail, EntityRef, Function, GlobalId, Module, Op, Ordering, Symbol, Type, Value, check,
    check_legalised, print,
};

use crate::{llvm, read};

/// A module whose one function returns a `result`, and an empty body for it.
fn start(result: Type) -> (Module, Function) {
    let module = read(&format!("define {result} @f() {{ ret {result} poison }}"));
    let mut function = Function::new(GlobalId::new(0));
    function.add_block();
    (module, function)
}

fn finish(mut module: Module, mut function: Function, block: Block, result: Value) -> String {
    function.append(block, Op::Ret, Type::VOID, &[result], Detail::None);
    check(&module, &function).unwrap();
    module.bodies[GlobalId::new(0)] = Some(Box::new(function));
    print::module(&module)
}

fn assert_returns(text: &str, expected: &str) {
    let folded = llvm::optimised(text, "default<O1>");
    assert!(folded.contains(&format!("ret {expected}\n")), "{text}\n{folded}");
}

#[test]
fn arithmetic_that_llvm_lacks_keeps_its_value() {
    for (op, ty, expected) in [
        (Op::UMulHigh, Type::I8, "i8 2"),
        (Op::SMulHigh, Type::I8, "i8 -1"),
        (Op::Concat, Type::I16, "i16 1008"),
        (Op::UAddOverflow, Type::I1, "i1 false"),
        (Op::UMulOverflow, Type::I1, "i1 true"),
        (Op::SMulOverflow, Type::I1, "i1 false"),
        (Op::SMin, Type::I8, "i8 -16"),
    ] {
        let (module, mut function) = start(ty);
        let args = [0xf0, 3].map(|bits| function.add_constant(Type::I8, bits));
        let result = function.append(Block::ENTRY, op, ty, &args, Detail::None);
        assert_returns(&finish(module, function, Block::ENTRY, result), expected);
    }
}

#[test]
fn a_jump_table_goes_to_the_successor_of_its_index() {
    for (index, expected) in [(0, "i8 10"), (1, "i8 20"), (2, "i8 10")] {
        let (module, mut function) = start(Type::I8);
        let (side, join) = (function.add_block(), function.add_block());
        let index = function.add_constant(Type::I64, index);
        function.append(Block::ENTRY, Op::JumpTable, Type::VOID, &[index], Detail::None);
        function.blocks[Block::ENTRY].successors.extend([join, side, join]);
        function.append(side, Op::Jump, Type::VOID, &[], Detail::None);
        function.blocks[side].successors.push(join);
        let args = [10, 20].map(|bits| function.add_constant(Type::I8, bits));
        let phi = function.append(join, Op::Phi, Type::I8, &[], Detail::None);
        function.set_incoming(phi, &args, &[Block::ENTRY, side]);
        assert_returns(&finish(module, function, join, phi), expected);
    }
}

#[test]
fn runtime_symbols_are_declared() {
    let (module, mut function) = start(Type::I32);
    let word = function.add_leaf(Op::Symbol, Type::PTR, Detail::Symbol(Symbol::Runtime(module.intern_name("word"))));
    let args = [word, function.add_constant(Type::I32, 1), function.add_constant(Type::I32, 2)];
    let access = Access { ordering: Ordering::SeqCst, failure: Ordering::Acquire, ..Access::plain(Align::covering(4)) };
    let old = function.append(Block::ENTRY, Op::CompareSwap, Type::I32, &args, Detail::Access(access));
    let text = finish(module, function, Block::ENTRY, old);
    llvm::assemble(&text);
    insta::assert_snapshot!(text);
}

#[test]
fn only_a_legalised_function_may_return_pieces() {
    let (module, mut function) = start(Type::I128);
    let halves = [1, 2].map(|bits| function.add_constant(Type::I64, bits));
    function.append(Block::ENTRY, Op::Ret, Type::VOID, &halves, Detail::None);
    assert_eq!(check(&module, &function).unwrap_err().message, "the function returns `i128`");
    assert_eq!(check_legalised(&module, &function), Ok(()));
}
