//! Where x86-64 puts arguments and results. Each expected placement is what `llc` 22 does with the signature.

use downright_isa::{Bank, Location, Piece, Placement, Target};

fn place(declaration: &str) -> Result<Placement, String> {
    let module = downright_ir::read(format!("declare {declaration}").as_bytes()).unwrap();
    Target::X86_64.isa().place(&module, module.globals.values().next().unwrap().signature().unwrap())
}

/// With `[n]` for an offset on the stack.
fn show(pieces: &[Piece]) -> String {
    const GENERAL: [&str; 11] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10"];
    let places = pieces.iter().map(|piece| match piece.location {
        Location::Reg(reg) if reg.bank() == Bank::General => GENERAL[reg.index() as usize].into(),
        Location::Reg(reg) => format!("xmm{}", reg.index()),
        Location::Stack(offset) | Location::Copied { offset, .. } => format!("[{offset}]"),
        Location::X87 => "st".into(),
    });
    places.collect::<Vec<_>>().join(" ")
}

fn check_arguments(before: &str, count: usize, cases: &[(&str, &str)]) {
    for (params, expected) in cases {
        let placement = place(&format!("void @f({}{params})", before.repeat(count))).unwrap();
        assert_eq!(show(&placement.arguments[count..]), *expected, "{params}");
    }
}

#[test]
fn first_arguments() {
    let cases = [
        ("i32, i128, i129", "rdi rsi rdx rcx r8 r9"),
        ("ptr nest, i32 inreg, x86_fp80, half, fp128", "r10 rdi [0] xmm0 xmm1"),
        ("ptr byval(i8), ptr byval([3 x i32]) align 4, ptr byval(i8) align 32, ptr byval(i128)", "[0] [8] [32] [48]"),
        ("ptr byval({}), ptr byval(i16)", "[0] [8]"),
        ("<1 x i8>, <2 x i8>, <16 x i1>, <3 x float>, <8 x i32>", "rdi xmm0 xmm1 xmm2 xmm3 xmm4"),
        ("<3 x i8>, <3 x double>", "rdi rsi rdx xmm0 xmm1 xmm2"),
    ];
    check_arguments("", 0, &cases);
}

#[test]
fn one_general_register_left() {
    let cases = [
        ("i128, i64, i64, i128", "[0] [8] r9 [16] [32] [40]"),
        ("i65, i64, i64, i192", "r9 [0] [8] [16] [24] [32] [40]"),
        ("{i128}", "r9 [0]"),
        ("i64, i64, {i128}", "r9 [0] [8] [16]"),
    ];
    check_arguments("i64, ", 5, &cases);
}

#[test]
fn no_vector_register_left() {
    check_arguments("double, ", 8, &[("half, float, <2 x float>, double, fp128", "[0] [8] [16] [32] [48]")]);
}

#[test]
fn results() {
    for (ty, expected) in [
        ("{i64, i128}", Some("rax rdx rcx")),
        ("i256", None),
        ("[4 x float]", Some("xmm0 xmm1 st st")),
        ("[5 x float]", None),
        ("fastcc [5 x float]", Some("xmm0 xmm1 xmm2 st st")),
        ("fastcc [3 x fp128]", None),
        ("[3 x half]", Some("xmm0 xmm1 xmm2")),
        ("[4 x half]", None),
        ("[4 x <4 x float>]", Some("xmm0 xmm1 xmm2 xmm3")),
        ("{<4 x float>, <4 x float>, double}", Some("xmm0 xmm1 st")),
        ("[3 x fp128]", None),
        ("[2 x x86_fp80]", Some("st st")),
        ("[3 x x86_fp80]", None),
    ] {
        let placed = place(&format!("{ty} @f()")).ok().map(|placement| show(&placement.results));
        assert_eq!(placed.as_deref(), expected, "{ty}");
    }
    assert_eq!(place("void @f(i32, ptr sret(i64))").unwrap().returned_argument, Some(1));
}

#[test]
fn refusals() {
    for (declaration, expected) in [
        ("win64cc void @f()", "the calling convention `win64cc` is not supported"),
        ("void @f(<4 x i7>)", "a value of type <4 x i7> cannot be passed"),
        (r#"void @f(<8 x i32>) "target-features"="+avx""#, "passing <8 x i32> in AVX registers is not supported"),
    ] {
        assert_eq!(place(declaration).unwrap_err(), expected);
    }
}
