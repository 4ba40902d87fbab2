//! Definition and expansion of the `.ll` files here, and what they refuse.

mod switch;

use std::fmt::Write;

use downright_ir::{Error, Function, Module, print};
use downright_proofs::Target;
use downright_rewrite::{ExpandOptions, expand};

fn expanded(module: &Module, source: &Function, target: Target) -> Result<Function, Error> {
    let mut function = source.clone();
    downright_isa::define(module, &mut function, target)?;
    expand(module, &mut function, ExpandOptions { target, optimise: true })?;
    downright_ir::check(module, &function)
        .unwrap_or_else(|error| panic!("{error}\n{}", print::function(module, &function)));
    Ok(function)
}

/// A snapshot has each function or its refusal, once for each target where they differ.
#[test]
fn files_match_their_snapshots() {
    insta::glob!("*.ll", |path| {
        let module = downright_ir::read(&std::fs::read(path).unwrap()).unwrap();
        let mut snapshot = String::new();
        for source in module.bodies.values().flatten() {
            let texts = Target::ALL.map(|target| match expanded(&module, source, target) {
                Ok(function) => print::function(&module, &function),
                Err(error) => format!("; {error}\n"),
            });
            if texts[0] == texts[1] {
                writeln!(snapshot, "{}", texts[0]).unwrap();
                continue;
            }
            for (target, text) in Target::ALL.iter().zip(texts) {
                writeln!(snapshot, "; On {}:\n{text}", target.name()).unwrap();
            }
        }
        insta::assert_snapshot!(snapshot);
    });
}

/// The checker knows the types of few target intrinsics, so expansion must.
#[test]
fn intrinsics_of_any_types_are_expanded_or_refused() {
    let names = "x86.ssse3.pshuf.b.128 x86.sse2.pmovmskb.128 x86.sse2.pmulh.w x86.sse2.pmadd.wd x86.sse2.psad.bw \
        x86.sse2.pavg.b x86.sse2.packsswb.128 x86.sse2.pslli.w x86.sse.min.ps x86.sse2.cvttps2dq x86.xgetbv \
        aarch64.neon.tbl1 aarch64.neon.faddp aarch64.neon.umax aarch64.neon.umaxv aarch64.neon.uaddlv \
        aarch64.neon.umull vector.reverse vector.extract vector.interleave2 vector.deinterleave2 frexp sincos \
        eh.dwarf.cfa get.rounding experimental.constrained.fadd experimental.constrained.fptoui \
        experimental.constrained.uitofp experimental.constrained.ldexp experimental.constrained.lrint \
        x86.sse.cmp.ps x86.sse2.cvtps2dq x86.sse41.round.ps x86.sse3.hadd.ps x86.ssse3.pmadd.ub.sw.128 x86.avx2.permd \
        x86.sse42.crc32.32.8 x86.bmi.bextr.32 aarch64.neon.sqrshrn aarch64.neon.urshl aarch64.neon.uaddlp \
        aarch64.neon.faddv aarch64.neon.fcvtns aarch64.neon.ld2 aarch64.neon.st2 \
        convert.to.fp16 experimental.cttz.elts";
    let types =
        ["i32", "ptr", "double", "<16 x i8>", "<8 x i16>", "<4 x float>", "<2 x ptr>", "<3 x i1>", "{ i8, i8 }"];
    let mut accepted = 0;
    for name in names.split_whitespace() {
        let target = if name.starts_with("aarch64") { Target::AArch64 } else { Target::X86_64 };
        for (result, first) in types.iter().flat_map(|result| types.map(|first| (result, first))) {
            for rest in [String::new(), format!(", {first} %x"), ", i32 1".into()] {
                let text = format!(
                    "declare void @llvm.{name}()\ndefine {result} @f({first} %x) {{\n\
                     %r = call {result} @llvm.{name}({first} %x{rest})\nret {result} %r\n}}"
                );
                let Ok(module) = downright_ir::read(text.as_bytes()) else { continue };
                let source = module.bodies.values().flatten().next().unwrap();
                accepted += usize::from(expanded(&module, source, target).is_ok());
            }
        }
    }
    assert!(accepted > 30, "only {accepted} calls were accepted");
}
