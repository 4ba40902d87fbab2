//! The gate can fail, and it can prove what is hard.

mod damage;
mod division;
mod padding;

use std::path::Path;

use downright_proofs::{BUILT_IN_FOLDER, Ledger, Library, RuleFile};
use downright_verify::Z3;
use downright_verify::gate::{Theorem, Verdict};

fn built_in() -> Library {
    Library::new(RuleFile::read_folder(Path::new(BUILT_IN_FOLDER)).unwrap()).unwrap()
}

/// The verdict on the one instance of a rule.
fn verdict(rule: &str) -> Verdict {
    let file = RuleFile { path: "test.rules".into(), text: rule.into(), ledger: Ledger::default() };
    let [instance] = &Library::new(vec![file]).unwrap().instances[..] else { panic!("{rule} is not one instance") };
    Theorem::Rule(instance).prove(Z3::load().unwrap())
}

#[track_caller]
fn assert_refuted(rule: &str) {
    let verdict = verdict(rule);
    assert!(matches!(verdict, Verdict::Refuted { .. }), "{rule}: {verdict:?}");
}

#[test]
fn rewrites_keep_provenance() {
    assert_refuted("rewrite r  inttoptr.ptr(ptrtoint.i64(p: ptr)) => p");
    assert_refuted("rewrite r  ptradd(p, sub.i64(ptrtoint(q: ptr), ptrtoint(p))) => q");
    assert_eq!(verdict("rewrite r  ptrtoint.i64(inttoptr.ptr(x: i64)) => x"), Verdict::Proved);
}

#[test]
fn an_equivalence_must_refine_both_ways() {
    assert_eq!(verdict("rewrite r  sub.i32(add(x, y), y) => x"), Verdict::Proved);
    assert_refuted("rewrite r  sub.i32(add(x, y), y) <=> x");
}

#[test]
fn an_impossible_guard_is_no_proof() {
    assert_eq!(verdict("rewrite r  add.i64(x, #c) => x  if c <u 3 && c >u 7"), Verdict::Vacuous);
    assert_eq!(verdict("rewrite r  add.i64(x, #c) => x  where any m = c & 1  if m == 2"), Verdict::Vacuous);
}

/// No sample hits these, so the counterexample is Z3's: from bit-vectors, integers, one of many cases, and floats.
#[test]
fn rules_that_are_rarely_wrong_are_refuted() {
    assert_refuted("rewrite r  icmp.eq.i64(xor(x, 0x1234567890abcdef), 0x0fedcba987654321) => 0");
    assert_refuted("rewrite r  icmp.eq.i64(udiv(x, 1000003), 987654321987) => 0");
    assert_refuted("rewrite r  icmp.eq.i64(udiv(x, #c), 0x1234567) => 0  if is_pow2(c) && c >u 1 << 36");
    assert_refuted("rewrite r  fcmp.oeq.float(fadd(x, 0x3f800000), 0x42f6e979) => 0");
}

#[test]
fn hard_arithmetic_is_proved() {
    for rule in [
        "udiv.i64(x, 10) => lshr(umulh(x, 0xcccccccccccccccd), 3)",
        "srem.i64(x, y) => sub(x, mul(sdiv(x, y), y))",
        "sdiv.i16(x, y) => trunc.i16(sdiv.i64(sext.i64(x), sext.i64(y)))",
        "mul.i128(concat(a, b), concat(c, d)) => concat(mul.i64(a, c), add(umulh(a, c), add(mul(a, d), mul(b, c))))",
        "smulh.i64(a, b) => sub(sub(umulh(a, b), and(ashr(a, 63), b)), and(ashr(b, 63), a))",
        "fmul.double(x, y) => fmul(y, x)",
    ] {
        assert_eq!(verdict(&format!("rewrite r  {rule}")), Verdict::Proved, "{rule}");
    }
}
