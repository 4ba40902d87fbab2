//! Layouts agree with LLVM's, and types answer the usual questions.

use downright_ir::{Module, StructBody, Type};

use crate::{llvm, read};

const LAYOUTS: [&str; 4] = [
    "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128",
    "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
    "e-p:64:32-i24:64-f64:32:64-v128:64-v96:32-a:32:128",
];

const TYPES: &str = "i1;i8;i16;i24;i33;i64;i65;i128;i300;half;double;x86_fp80;fp128;ppc_fp128;ptr;<3 x i1>;<17 x i1>;\
    <3 x float>;<4 x i32>;<8 x double>;<3 x ptr>;[3 x i24];[0 x i64];{};{ i8 };{ i8, i128, i8 };<{ i8, i64 }>;\
    { <{ i8, i16 }>, [2 x { i32, i8 }], double }";

#[test]
fn sizes_and_alignments_are_llvms() {
    for layout in LAYOUTS {
        let mut text = format!("target datalayout = \"{layout}\"\n");
        for (index, ty) in TYPES.split(';').enumerate() {
            text += &format!("@v{index} = external global {ty}\n");
            // LLVM folds the size, and fills in the preferred alignment and then the ABI's.
            text += &format!(
                "define i64 @f{index}() {{ %p = alloca {ty} store volatile {ty} undef, ptr %p
                 %n = ptrtoint ptr getelementptr ({ty}, ptr null, i64 1) to i64 ret i64 %n }}\n"
            );
        }
        let folded = llvm::optimised(&text, "instsimplify");
        let lines = folded.lines().filter(|line| line.starts_with("  "));
        let numbers: Vec<u64> = lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
        assert_eq!(numbers.len(), 3 * TYPES.split(';').count());
        let module = read(&text);
        for (variable, llvms) in module.globals.values().step_by(2).zip(numbers.chunks(3)) {
            let (own, preferred) = (module.layout(variable.ty).unwrap(), module.preferred_align(variable.ty).unwrap());
            let ty = module.types.display(variable.ty);
            assert_eq!([preferred.bytes(), own.align.bytes(), own.size], llvms, "{ty} in {layout}");
        }
    }
}

#[test]
fn an_opaque_struct_gets_its_body_later_but_never_itself() {
    let module = Module::default();
    let types = &module.types;
    let inner = types.opaque(b"inner");
    let outer = types.structure(&[Type::I8, types.array(2, inner)], false);
    assert!(types.is_opaque(inner) && !types.is_first_class(inner) && !module.is_sized(outer));
    assert!(types.set_body(inner, StructBody { fields: [outer].into(), packed: false }).is_err());

    types.set_body(inner, StructBody { fields: [Type::I32, Type::I8].into(), packed: false }).unwrap();
    assert!(types.is_first_class(inner) && types.is_aggregate(outer));
    assert_eq!((module.layout(outer).unwrap().size, module.member_offset(outer, 1)), (20, Some(4)));
    assert_eq!(types.display(outer).to_string(), "{ i8, [2 x %inner] }");
}

#[test]
fn types_answer_the_usual_questions() {
    let module = Module::default();
    let floats = Type::vector(2, Type::FLOAT);
    let function = module.types.function(Type::VOID, &[floats], true);
    assert_eq!(module.types.contained(function).collect::<Vec<_>>(), [Type::VOID, floats]);
    assert!(!module.is_sized(function) && !module.types.is_aggregate(function));
    assert_eq!([floats, Type::FP80, Type::I8].map(Type::mantissa_bits), [Some(24), Some(64), None]);
    assert_eq!([Type::I64, Type::PTR, Type::I32].map(|ty| floats.can_bitcast_to(ty)), [true, false, false]);
    assert_eq!([Type::I1, Type::FLOAT, Type::I64].map(Type::vararg_promotion), [Type::I32, Type::DOUBLE, Type::I64]);
}
