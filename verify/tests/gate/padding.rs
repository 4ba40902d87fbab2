//! The table of paddings is under the gate, and a wrong row would fail it.

use std::collections::HashSet;

use downright_ir::padding::Padding::{self, *};
use downright_ir::padding::{Paddings, paddings};
use downright_ir::{Op, Type};
use downright_verify::Z3;
use downright_verify::gate::{Fact, Theorem, Verdict};

fn verdict(op: Op, bits: u32, paddings: Paddings) -> Verdict {
    Theorem::Fact(&Fact::padded(op, Type::int(bits), paddings).unwrap()).prove(Z3::load().unwrap())
}

#[test]
fn a_wrong_row_is_refuted() {
    let wrong: [(Op, &[Padding], Padding); 11] = [
        (Op::Shl, &[Any, Any], Any),
        (Op::LShr, &[Any, Zeros], Any),
        (Op::UDiv, &[Zeros, Any], Any),
        (Op::SRem, &[Signs, Zeros], Any),
        (Op::Slt, &[Zeros, Zeros], Any),
        (Op::Mul, &[ZerosBelow, Any], Any),
        (Op::SMulOverflow, &[ZerosBelow, Zeros], Any),
        (Op::UAddSat, &[ZerosBelow, ZerosBelow], Any),
        (Op::Ctlz, &[ZerosBelow], Any),
        (Op::Cttz, &[Zeros], Any),
        (Op::Ctpop, &[Any], Any),
    ];
    for (op, operands, answer) in wrong {
        for bits in [3, 33, 127] {
            assert_eq!(verdict(op, bits, paddings(op).unwrap()), Verdict::Proved, "{op:?} at i{bits}");
            let verdict = verdict(op, bits, Paddings { operands, answer });
            assert!(matches!(verdict, Verdict::Refuted { .. }), "{op:?} at i{bits}: {verdict:?}");
        }
    }
}

#[test]
fn every_odd_width_is_stated() {
    let stated: HashSet<_> = Fact::all().iter().map(Fact::to_string).collect();
    for &op in Op::ALL.iter().filter(|&&op| paddings(op).is_some()) {
        let prefix = format!("padding of {}(", op.name());
        let expected = match op {
            Op::SiToFp | Op::UiToFp => 0,
            Op::Bswap => [48, 80, 96, 112].len(),
            _ => (2..128).filter(|bits| ![8, 16, 32, 64].contains(bits)).count(),
        };
        assert_eq!(stated.iter().filter(|name| name.starts_with(&prefix)).count(), expected, "{op:?}");
    }
}
