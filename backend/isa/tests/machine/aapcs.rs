//! Where AArch64 puts arguments. Each expected placement is what `llc` 22 does with the signature.

use downright_isa::{Bank, Location, Target};

/// The places of the arguments after the first `skip`, with `[n]` for an offset on the stack.
fn places(params: &str, skip: usize) -> Result<String, String> {
    let module = downright_ir::read(format!("declare void @f({params})").as_bytes()).unwrap();
    let signature = module.globals.values().next().unwrap().signature().unwrap();
    let placement = Target::AArch64.isa().place(&module, signature)?;
    let places = placement.arguments[skip..].iter().map(|piece| match piece.location {
        Location::Reg(reg) => format!("{}{}", if reg.bank() == Bank::General { "x" } else { "v" }, reg.index()),
        Location::Stack(offset) | Location::Copied { offset, .. } => format!("[{offset}]"),
        Location::X87 => unreachable!(),
    });
    Ok(places.collect::<Vec<_>>().join(" "))
}

fn check(before: &str, count: usize, cases: &[(&str, &str)]) {
    for (params, expected) in cases {
        assert_eq!(places(&(before.repeat(count) + params), count).unwrap(), *expected, "{params}");
    }
}

#[test]
fn first_arguments() {
    let cases = [
        ("i32, i128, i32", "x0 x2 x3 x4"),
        ("i32, i192, i32", "x0 x2 x3 x4 x5"),
        ("i32, i65, i33", "x0 x2 x3 x4"),
        ("i32, [1 x i128]", "x0 x1 x2"),
        ("i32, [2 x i64] alignstack(16)", "x0 x1 x2"),
        ("ptr nest, ptr sret(i8), i8", "x15 x8 x0"),
        ("ptr byval([3 x i8]), ptr byval([9 x i8]) align 32, ptr byval(i128)", "[0] [32] [48]"),
        ("ptr byval({}), ptr byval(i8)", "[0] [8]"),
        ("<1 x i8>, <2 x i8>, <16 x i1>, <3 x float>, <32 x i8>", "v0 v1 v2 v3 v4 v5"),
        ("<3 x i64>, <5 x i32>", "v0 v1 v2 x0 x1 x2 x3 x4"),
    ];
    check("", 0, &cases);
}

#[test]
fn one_general_register_left() {
    let cases = [
        ("i128, i32", "[0] [8] [16]"),
        ("[2 x i64], i32", "[0] [8] [16]"),
        ("i64, i8, [2 x i64] alignstack(16), i32", "x7 [0] [16] [24] [32]"),
        ("i64, i8, [1 x i128]", "x7 [0] [16] [24]"),
        ("i64, i8, i64 alignstack(16), i8", "x7 [0] [8] [16]"),
        ("[3 x i32], [2 x i8]", "x7 [0] [8] [16] [24]"),
    ];
    check("i64, ", 7, &cases);
}

#[test]
fn one_vector_register_left() {
    let cases = [
        ("[3 x float], float, [3 x half], [2 x fp128]", "[0] [4] [8] [16] [24] [26] [28] [32] [48]"),
        ("double, float, [2 x double] alignstack(16), [2 x <2 x float>]", "v7 [0] [16] [24] [32] [40]"),
        ("{float, float}", "v7 [0]"),
        ("[2 x {float, float}], [1 x {float, double}]", "[0] [4] [8] [12] [16] [24]"),
        ("<8 x float>, <2 x float>, <4 x i32>, half, bfloat", "v7 [0] [16] [32] [48] [56]"),
    ];
    check("double, ", 7, &cases);
}

#[test]
fn refusals() {
    assert_eq!(places("x86_fp80", 0).unwrap_err(), "passing x86_fp80 on aarch64 is not supported");
    assert_eq!(places("<32 x i1>", 0).unwrap_err(), "passing <32 x i1> on aarch64 is not supported");
}
